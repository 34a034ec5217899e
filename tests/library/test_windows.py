"""The library under Windows' rules for open files, which are simulated on other systems."""

import gc
from threading import Timer

import pytest

from milcore.data.marks import Mark
from milcore.library.store import Library
from milcore.library.user_libraries import UserLibraries
from milcore.library.visitor import Visitor
from tests.library.examples import table, trained
from tests.library.file_events import held_files, windows_rules


@pytest.fixture(autouse=True)
def as_on_windows(tmp_path):
    with windows_rules(tmp_path):
        yield


def test_the_rules_hold(tmp_path):
    with (tmp_path / "open").open("w"), pytest.raises(PermissionError):
        (tmp_path / "open").unlink()


def test_data_that_is_still_open_is_gone_at_once_and_its_files_later(library):
    entry = library.add(table())
    data = library.data(entry.id)
    library.delete(entry.id)
    assert library.entries() == [] and library.find(entry.id) is None
    assert library.add(table()).name == entry.name and data.bags[0].size
    del data
    gc.collect()
    library.prepare()
    assert not (library.folder / "data" / entry.id).exists()
    assert not list(library.folder.glob("drafts/*"))


def test_deleting_data_that_a_page_opened_frees_its_space(tmp_path):
    owner = Visitor(UserLibraries(tmp_path / "home"))
    id = owner.library.add(table()).id
    assert len(owner.source(id).data) == 24 and held_files(tmp_path)
    owner.delete(id)
    assert not held_files(tmp_path) and owner.library.size() == 0


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "write"),
    [
        ("entry.json", lambda library, id: library.rename(id, "other")),
        ("marks.json", lambda library, id: library.set_marks(id, [Mark("bag 0", 0, "ignore")])),
        ("runs/a/run.bin", lambda library, id: library.delete_run(id, "a")),
    ],
)
def test_a_write_waits_for_a_reader(library, name, write):
    id = library.add(table()).id
    library.store_run(id, "a", trained(), {})
    before = library.entries(), library.runs(id)
    reader = (library.folder / "data" / id / name).open("rb")
    Timer(0.3, reader.close).start()
    write(library, id)
    assert reader.closed and (library.entries(), library.runs(id)) != before


def test_the_cache_passes_over_a_value_that_is_being_read(tmp_path):
    guest = Library(tmp_path / "guest", most_bytes=40_000)
    guest.cache.put("a", bytes(39_000))
    with next(guest.folder.glob("cache/*.cached")).open("rb"):
        assert guest.add(table()).bags == 24
