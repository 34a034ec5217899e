import os
import stat
import tempfile

import pytest

from milcore import DataError, load_sample
from milcore.library import user_libraries as module
from milcore.library.user_libraries import UserLibraries

DATA = load_sample("musk1")  # 630 kB of features


@pytest.fixture(autouse=True)
def temporary(tmp_path, monkeypatch):
    (tmp_path / "tmp").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "tmp"))
    return tmp_path / "tmp"


def test_on_this_machine_a_guests_work_is_kept_privately(tmp_path):
    first = UserLibraries(tmp_path / "home")
    first.guest("a").add(DATA, "mine")
    first.close()
    again = UserLibraries(tmp_path / "home")
    assert [entry.name for entry in again.guest("a").entries()] == ["mine"]
    assert not again.guest("b").entries() and not again.owner.entries() and again.key == first.key
    assert stat.S_IMODE(again.owner.folder.stat().st_mode) == 0o700 or os.name == "nt"


def test_hosted_spaces_are_temporary_and_expire(tmp_path, temporary):
    libraries = UserLibraries(tmp_path / "home", hosted=True)
    for guest in "ab":
        libraries.guest(guest).add(DATA)
    away = libraries.guest("a").folder
    assert away.is_relative_to(temporary)
    os.utime(away, (0, 0))
    libraries.expire()
    assert not libraries.guest("a").entries() and libraries.guest("b").entries()
    libraries.close()
    assert not list(temporary.iterdir())


def test_a_full_server_refuses_and_no_visitor_displaces_another(tmp_path, monkeypatch):
    monkeypatch.setattr(module, "ALL_GUESTS_BYTES", 10**6)
    libraries = UserLibraries(tmp_path / "home", hosted=True)
    libraries.guest("first").add(DATA)
    for number in range(300):
        assert not libraries.guest(str(number)).entries()
    libraries._sizes.clear()
    with pytest.raises(DataError, match="Your space holds"):
        libraries.guest("second").add(DATA)
    assert libraries.guest("first").entries() and len(list(libraries._guests.iterdir())) == 1


def test_a_killed_servers_folder_is_removed_and_a_live_ones_is_not(tmp_path, temporary):
    live, killed = (UserLibraries(tmp_path / "home", hosted=True) for _ in range(2))
    killed._in_use.release()
    later = UserLibraries(tmp_path / "home", hosted=True)
    assert set(temporary.iterdir()) == {live._temporary, later._temporary}


def test_without_a_writable_home_the_app_says_that_work_is_not_kept(tmp_path):
    (tmp_path / "file").touch()
    libraries = UserLibraries(tmp_path / "file" / "home")
    assert "only while the app runs" in libraries.fallback_warning and libraries.owner.add(DATA)
