"""Crashes, full disks, damage and rival writers lose nothing that was kept."""

import errno
import json
import os
import shutil
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import replace
from io import BytesIO
from multiprocessing import get_context

import numpy as np
import pytest

from milcore import DataError
from milcore.data.files.sources import Upload
from milcore.data.marks import Mark
from milcore.evaluation.predicting import save_run
from milcore.library.entries import Damaged
from milcore.library.folder import VERSION, OutOfSpace
from milcore.library.store import Library
from tests.library.examples import HARMS, cohort, contents, files_under, table, trained
from tests.library.file_events import audited
from tests.runs import dataset

MARKS = [Mark("bag 1", 0, "is", "bee")]


def model_file(with_bags=True):
    save_run(trained(), file := BytesIO(), with_bags)
    return Upload("model.milcore", file.getvalue())


WRITES = {
    "add": lambda library, id: library.add(table(1).with_marks(MARKS)),
    "add pictures": lambda library, id: library.add(dataset("pictures").subset([0, 1])),
    "add a model": lambda library, id: library.add_model(model_file(), "model"),
    "add a bare model": lambda library, id: library.add_model(model_file(False)),
    "outcome": lambda library, id: library.with_outcome(library.find("cohort").id, "grade"),
    "rename": lambda library, id: library.rename(id, "other"),
    "rename classes": lambda library, id: library.rename(id, classes={"bee": "wasp"}),
    "share": lambda library, id: library.share(id, True),
    "marks": lambda library, id: library.set_marks(id, []),
    "a sample's marks": lambda library, id: library.set_marks("scenes", MARKS),
    "run": lambda library, id: library.store_run(id, "b", trained(), {}),
    "a sample's run": lambda library, id: library.store_run("scenes", "b", trained(), {}),
    "rename a run": lambda library, id: library.rename_run(id, "a", "best"),
    "share a run": lambda library, id: library.share_run(id, "a", True),
    "delete a run": lambda library, id: library.delete_run(id, "a"),
    "delete": lambda library, id: library.delete(id),
}


@pytest.fixture(scope="module")
def stocked(tmp_path_factory):
    library = Library(tmp_path_factory.mktemp("stocked"))
    library.store_run(library.add(table().with_marks(MARKS)).id, "a", trained(), {})
    library.add(cohort(), "cohort")
    return library


def copy_of(library, folder):
    return Library(shutil.copytree(library.folder, folder))


def crashes(library, folder, work):
    """Do `work`, and give the library as a kill before each change to a file would leave it."""
    copies, copying, thread = [], [], threading.current_thread()

    def copy(event, details):
        writes = event == "open" and "w" in (details[1] or "")
        changes = writes or event in ("os.rename", "os.link", "os.rmdir", "shutil.rmtree")
        if changes and not copying and threading.current_thread() is thread:
            copying.append(True)
            unlocked = shutil.ignore_patterns("*.lock") if os.name == "nt" else None
            place = shutil.copytree(library.folder, folder / str(len(copies)), ignore=unlocked)
            copies.append(Library(place))
            copying.clear()

    with audited(copy):
        work()
    return copies


@contextmanager
def files_of_at_most(size):
    """Have the system itself cut each file short."""
    resource = pytest.importorskip("resource", reason="Windows cannot limit a file's size")
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)


@pytest.mark.slow
@pytest.mark.parametrize("write", WRITES)
def test_a_kill_at_any_step_leaves_the_old_state_or_the_new(stocked, tmp_path, write):
    id, done = stocked.find("table").id, copy_of(stocked, tmp_path / "done")
    killed = crashes(done, tmp_path, lambda: WRITES[write](done, id))
    before, after = contents(stocked), contents(done)
    assert killed and before != after
    for library in killed:
        assert contents(library) in (before, after)
        library.prepare()
        assert list(library.folder.glob("drafts/*")) == []


def test_a_kill_during_the_first_writes_leaves_a_usable_library(library, tmp_path):
    killed = crashes(library, tmp_path, lambda: (library.owner_key(), library.cache.put("a", b"1")))
    assert len(killed) >= 8
    for library in killed:
        assert library.cache.get("a") in (None, b"1") and library.folder.parent == tmp_path
        assert library.owner_key() == library.owner_key() and len(library.owner_key()) >= 32
        assert list(library.folder.glob("drafts/*")) == []


@pytest.mark.slow
@pytest.mark.parametrize("write", WRITES)
def test_a_full_disk_refuses_every_write_but_a_deletion(stocked, tmp_path, write):
    def work():
        with files_of_at_most(1):
            library.cache.put("a", b"value")
            WRITES[write](library, stocked.find("table").id)

    library = copy_of(stocked, tmp_path / "home")
    if write.startswith("delete"):
        work()
        assert library.size() < stocked.size()
    else:
        with pytest.raises(OutOfSpace):
            work()
        assert contents(library) == contents(stocked)
    assert list(library.folder.glob("drafts/*")) == []


def test_a_disk_that_fills_within_any_file_is_named(library):
    data = dataset("pictures").subset([0, 1])
    data.pictures.images = [b"a small file"] * 2
    sizes = {file.size for file in library.add(data).files.values()}
    library.delete(library.entries()[0].id)
    for most in {size - 1 for size in sizes} | {size // 2 for size in sizes}:
        with pytest.raises(OutOfSpace), files_of_at_most(most):
            library.add(data)
    assert library.entries() == []


def test_a_folder_with_other_files_is_left_as_it_is(tmp_path):
    for name in ("drafts/milcore-paper.docx", "owner.key", "library.json", "cache/a.cached"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text('{"version": 9}')
    tmp_path.chmod(0o755)
    before, mode = files_under(tmp_path), tmp_path.stat().st_mode
    Library(tmp_path).owner_key()
    Library(tmp_path).add(table())
    assert files_under(tmp_path).items() >= before.items() and tmp_path.stat().st_mode == mode
    assert Library(tmp_path).folder == tmp_path / "milcore-library" and Library(tmp_path).entries()


def test_a_disk_that_fills_as_it_flushes_is_named(library, monkeypatch):
    def full(descriptor):
        raise OSError(errno.ENOSPC, "No space left on device")

    entry = library.add(table())
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(OutOfSpace, match="disk is full"):
        library.add(table(1))
    assert library.entries() == [entry]


def test_a_folder_that_cannot_be_written_is_named(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(DataError, match="cannot be written to"):
        Library(tmp_path / "file").add(table())


@pytest.mark.slow
@pytest.mark.parametrize("harm", HARMS)
def test_damage_to_any_file_is_named_and_spares_the_rest(library, tmp_path, harm):
    library.add(table(), "sound")
    expected, data = contents(library), dataset("pictures").subset([0, 1])
    entry = library.add(data, "harmed")
    for i, name in enumerate([*entry.files, "entry.json"]):
        copy = copy_of(library, tmp_path / str(i))
        HARMS[harm](copy.folder / "data" / entry.id / name)
        assert harm == "flipped" or name in copy.find(entry.id).damage
        with pytest.raises(Damaged, match="same files again"):
            copy.data(entry.id)
        assert len(copy.data(copy.find("sound").id)) == 24
        again = copy.add(data, "harmed")
        assert len(copy.data(again.id)) == 2
        assert again.id == entry.id
        copy.delete(entry.id)
        assert contents(copy) == expected


@pytest.mark.slow
@pytest.mark.parametrize("harm", HARMS)
def test_a_damaged_run_spares_its_data_and_is_mended_by_training(stocked, tmp_path, harm):
    id = stocked.find("table").id
    for name in [*stocked.runs(id)[0].files, "entry.json"]:
        library = copy_of(stocked, tmp_path / name)
        HARMS[harm](library.folder / "data" / id / "runs" / "a" / name)
        assert harm == "flipped" or name in library.runs(id)[0].damage
        data = library.data(id)
        with pytest.raises(Damaged, match="train or load it again"):
            library.run(id, "a", data)
        library.store_run(id, "a", trained(), {})
        assert contents(library) == contents(stocked)


def test_a_damaged_marker_or_key_and_stray_files_hide_nothing(stocked, tmp_path):
    library = copy_of(stocked, tmp_path / "home")
    runs = f"data/{library.find('table').id}/runs"
    mine = "drafts/milcore-paper.docx"
    for name in ("library.json", "owner.key", "data/.DS_Store", f"{runs}/.DS_Store", mine):
        (library.folder / name).write_bytes(b"")
    assert len(library.owner_key()) >= 32
    assert contents(library) == contents(stocked)
    assert (library.folder / mine).exists()


def test_a_newer_library_is_refused_and_left_untouched(stocked, tmp_path):
    library, id = copy_of(stocked, tmp_path / "home"), stocked.find("table").id
    marker = library.folder / "library.json"
    marker.write_text(json.dumps(json.loads(marker.read_text()) | {"version": VERSION + 1}))
    (library.folder / "drafts" / f"milcore-{0:016}.draft").touch()
    before = files_under(library.folder)
    reads = [lambda library, id: library.entries(), Library.data, Library.runs, Library.marks]
    for use in (*WRITES.values(), *reads, lambda library, id: library.owner_key()):
        with pytest.raises(DataError, match="newer MIL Explorer"):
            use(library, id)
    library.cache.put("a", b"value")
    assert files_under(library.folder) == before


def test_everything_is_private_and_nothing_is_a_pickle(stocked, tmp_path):
    library = copy_of(stocked, tmp_path / "home")
    for write, work in WRITES.items():
        if not write.startswith("delete"):
            work(library, stocked.find("table").id)
    library.cache.put("a", b"value")
    library.owner_key()
    for path in library.folder.rglob("*") if os.name != "nt" else ():
        assert path.stat().st_mode & 0o777 == (0o700 if path.is_dir() else 0o600), path

    def refuse(event, details):
        assert event != "pickle.find_class"

    with audited(refuse):
        contents(library)


def serve(library, run, n):
    (library.folder.parent / f"key {n}").write_text(library.owner_key())
    id = library.add(table(), "common").id
    for turn in range(3):
        library.add(table(1 + 3 * n + turn), "mine")
        library.store_run(id, f"{n}{turn}", run, {})
        library.store_run(id, "ff", run, {})
        library.cache.put("key", bytes([n]) * 1000)
        assert len(set(library.cache.get("key"))) == 1
        assert not any(entry.damage for entry in library.entries())
    library.rename(id, classes={["ant", "bee", "cow"][n]: str(n)})


def exit_codes(*jobs):
    """Run each function, with its arguments, in a process of its own."""
    context = get_context("spawn" if os.name == "nt" else "forkserver")
    context.set_forkserver_preload([__name__])  # so that the engine is imported only once
    processes = [context.Process(target=job[0], args=job[1:]) for job in jobs]
    for step in ("start", "join"):
        for process in processes:
            getattr(process, step)()
    return [process.exitcode for process in processes]


@pytest.mark.slow
def test_processes_on_one_folder_lose_nothing_of_each_other(library, tmp_path):
    assert exit_codes(*((serve, library, trained(), n) for n in range(3))) == [0, 0, 0]
    assert {path.read_text() for path in tmp_path.glob("key *")} == {library.owner_key()}
    seen, common = contents(library)[0], library.find("common")
    assert set(seen) == {"common", "mine", *(f"mine-{n}" for n in range(2, 10))}
    assert len(library.runs(common.id)) == 10 and common.classes == ["0", "1", "2"]


def die_while_adding(library):
    library.add(table(1), progress=lambda fraction, message: os._exit(9))


@pytest.mark.slow
def test_cleaning_up_spares_a_live_writers_draft(library):
    paused, resume = threading.Event(), threading.Event()

    def pause(fraction, message):
        paused.set()
        assert resume.wait(60)

    def drafts():
        return set(library.folder.glob("drafts/*.draft"))

    with ThreadPoolExecutor() as pool:
        slow = pool.submit(library.add, table(0), "slow", pause)
        try:
            assert paused.wait(60)
            live = drafts()
            assert exit_codes((die_while_adding, library)) == [9]
            assert drafts() > live
            library.add(table(2), "quick")
            assert drafts() == live
        finally:
            resume.set()
    np.testing.assert_array_equal(library.data(slow.result().id).bags[5], table(0).bags[5])


def test_a_guests_space_is_bounded_and_the_cache_gives_way(tmp_path):
    guest = Library(tmp_path, most_bytes=40_000)
    guest.cache.put("a", bytes(39_000))
    assert guest.cache.get("a")
    id = guest.add(table()).id
    assert guest.cache.get("a") is None
    with pytest.raises(OutOfSpace, match="Your space"):
        for key in range(100):
            guest.store_run(id, str(key), trained(), {})
    before = contents(guest)
    huge = replace(table(), bags=[np.zeros((10**5, 4))] * 24)
    for write in (
        lambda: guest.add(huge, progress=lambda *_: pytest.fail("it was being written")),
        lambda: guest.add(dataset("pictures")),
        lambda: guest.add_model(model_file(), "model"),
        lambda: guest.set_marks("scenes", MARKS * 5000),
    ):
        with pytest.raises(OutOfSpace):
            write()
    for key in "abcdefgh":
        guest.cache.put(key, bytes(3000))
    assert contents(guest) == before and guest.size() <= 40_000
    guest.delete(id)
    assert guest.add(table(1)).bags == 24
