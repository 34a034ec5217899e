"""Damage is noticed at any size, and the good data repairs it with its marks and runs."""

import os
import shutil
from dataclasses import replace

import pytest

from milcore.data.marks import Mark
from milcore.library import entries
from milcore.library.datasets import DamagedMarks
from milcore.library.entries import Damaged
from milcore.library.store import Library
from tests.library.examples import HARMS, cohort, contents, flip, table, trained
from tests.library.fixture_contents import FIXTURES, _cohort

MARKS = (Mark("bag 1", 0, "is", "bee"),)


@pytest.mark.slow
@pytest.mark.parametrize("harm", HARMS)
@pytest.mark.parametrize("name", ["bags.bin", "bags.json", "labels.bin", "labels.json"])
def test_adding_the_data_again_repairs_it_in_place(library, harm, name):
    id = library.add(table(), "mine").id
    library.set_marks(id, MARKS)
    library.store_run(id, "a", trained(), {})
    library.rename(id, "renamed", {"ant": "zebra"})
    library.share(id, True)
    before = contents(library)
    HARMS[harm](library.folder / "data" / id / name)
    with pytest.raises(Damaged, match="Add the same files again"):
        library.data(id)
    assert library.add(replace(table(), notes=["Read by a later release."])).id == id
    assert contents(library) == before


@pytest.mark.parametrize("harm", HARMS)
def test_an_unreadable_entry_is_known_by_its_files(library, harm):
    id = library.add(table(), "mine").id
    library.set_marks(id, MARKS)
    library.store_run(id, "a", trained(), {})
    before = contents(library)
    HARMS[harm](library.folder / "data" / id / "entry.json")
    assert library.add(table(), "mine").id == id and contents(library) == before


@pytest.mark.parametrize(
    ("name", "other"),
    [("bags.bin", table(1)), ("labels.bin", replace(table(), y=table().y[::-1]))],
)
def test_other_data_repairs_nothing(library, name, other):
    id = library.add(table()).id
    flip(library.folder / "data" / id / name)
    assert library.add(other).id != id
    with pytest.raises(Damaged):
        library.data(id)


def test_another_outcome_is_repaired_with_the_features_that_it_shares(library):
    first = library.add(cohort())
    second = library.with_outcome(first.id, "grade")
    before = contents(library)
    flip(library.folder / "data" / first.id / "bags.bin")
    library.add(cohort())
    assert contents(library) == before
    flip(library.folder / "data" / second.id / "labels.bin")
    assert library.with_outcome(first.id, "grade").id == second.id and contents(library) == before


def test_an_entry_of_format_1_is_repaired(tmp_path):
    shutil.unpack_archive(FIXTURES / "library-v1.zip", tmp_path)
    library = Library(tmp_path)
    id, before = library.find("cohort.csv").id, contents(library)
    flip(library.folder / "data" / id / "labels.json")
    assert library.add(_cohort()).id == id and contents(library) == before


@pytest.mark.parametrize("name", ["bags.bin", "bags.json", "labels.bin", "entry.json"])
def test_half_precision_bags_repair_the_single_precision_copy_of_format_1(library, name):
    def stored_as(*types):
        data = cohort()
        for kind in types:
            whole = replace(data.whole, bags=[bag.astype(kind) for bag in data.whole.bags])
            data = replace(data, bags=[bag.astype(kind) for bag in data.bags], whole=whole)
        return data

    old = library.add(stored_as("f2", "f4"))
    graded = library.with_outcome(old.id, "grade")
    library.set_marks(old.id, marks := (Mark("s1", 0, "ignore"),))
    flip(library.folder / "data" / old.id / name)
    assert library.add(stored_as("f2")).id == old.id and library.data(old.id).marks == marks
    for id in (old.id, graded.id):
        assert (library.data(id).whole.bags[3] == stored_as("f2").whole.bags[3]).all()


def test_damage_to_a_large_file_is_noticed_after_it_was_found_sound(library, monkeypatch):
    monkeypatch.setattr(entries, "LARGE_BYTES", 0)
    entry = library.add(table())
    path = library.folder / "data" / entry.id / "bags.bin"
    os.utime(path, (0, 0))
    revision = library.entry(entry.id).revision
    library.data(entry.id)
    flip(path)
    assert library.entry(entry.id).revision != revision  # so that no open copy is served
    with pytest.raises(Damaged, match=r"bags\.bin has changed"):
        library.data(entry.id)


@pytest.mark.parametrize(
    ("name", "old", "new"),
    [
        ("entry.json", b'"shared": false', b'"shared": true'),
        ("marks.json", b'"bag 1", 0', b'"bag 1", 1'),
        ("runs/a/entry.json", b'"m3i"', b'"m4i"'),
    ],
)
def test_a_change_that_leaves_valid_json_is_noticed(library, name, old, new):
    id = library.add(table().with_marks(MARKS)).id
    library.store_run(id, "a", trained(), {})
    path = library.folder / "data" / id / name
    path.write_bytes(path.read_bytes().replace(old, new))
    with pytest.raises(Damaged):
        library.run(id, "a", library.data(id))
    assert not library.entry(id).shared


@pytest.mark.parametrize("harm", HARMS)
def test_damaged_marks_are_named_and_spare_the_bags(library, harm):
    id = library.add(table().with_marks(MARKS)).id
    HARMS[harm](library.folder / "data" / id / "marks.json")
    with pytest.raises(DamagedMarks):
        library.data(id)
    assert len(library.data(id, with_marks=False)) == 24
    library.set_marks(id, [])
    assert library.data(id).marks == ()


def test_a_repaired_run_keeps_its_name_and_sharing(library):
    library.store_run("scenes", "a", trained(), {}, "best")
    library.share_run("scenes", "a", True)
    flip(next(library.folder.glob("borrowed/*/runs/a/run.bin")))
    library.store_run("scenes", "a", trained(), {})
    assert [(run.name, run.shared) for run in library.runs("scenes")] == [("best", True)]
    assert library.run("scenes", "a", table())
