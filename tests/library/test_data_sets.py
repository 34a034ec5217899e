"""Data sets come back as they went in, under names that never replace each other."""

import pickle
import tracemalloc
from dataclasses import fields, replace

import numpy as np
import pytest

from milcore import Cancelled, DataError, Dataset
from milcore.data.marks import Mark
from milcore.library.store import Library, default_home
from milcore.storage.arrays import read_arrays, write_arrays
from tests.library.examples import assert_same, cohort, table, trained
from tests.runs import KINDS, dataset

MARKS = (
    Mark("bag 1", 0, "is", "bee"),
    Mark("bag 2", 1, "is not", "cow"),
    Mark("bag 0", 0, "ignore"),
)


def with_every_member():
    data = cohort().whole
    count, sizes = len(data), data.sizes
    whole = replace(
        data,
        groups=np.array([f"p{i // 2}" for i in range(count)], dtype=object),
        folds=np.array(["train", "train", "test"] * 4),
        instance_names=[[f"é{j}" for j in range(n)] for n in sizes],
        coords=[np.arange(2.0 * n).reshape(n, 2) for n in sizes],
        pictures=dataset("pictures").pictures.subset(range(count)),
        texts=[[f"Sentence {j}." for j in range(n)] for n in sizes],
        times=[np.arange(float(n)) for n in sizes],
        metadata={"site": dict.fromkeys(data.bag_ids, "north")},
        left_out=[np.ones((n, 1)) for n in sizes],
        left_out_names=["copy"],
        outcome=None,
    )
    data = whole.with_outcome("status")
    data = replace(data, instance_truth=[np.full((n, 2), np.nan) for n in data.sizes])
    return replace(data, notes=["A note."]).with_marks([Mark("s0", 1, "is", "sick")])


def test_every_member_of_a_dataset_survives(library):
    data, bare = with_every_member(), Dataset([], None, [], [], [])
    for name in {field.name for field in fields(Dataset)} - {"instance_labels"}:
        unset = repr(getattr(data, name)) == repr(getattr(bare, name))
        assert not unset, f"give {name} a value here, so that its storage is tested"
    kept = Library(library.folder).data(library.add(data).id)
    assert_same(kept, data)
    assert kept.unlabelled.bag_ids == ["s10", "s11"]


@pytest.mark.slow
@pytest.mark.parametrize("kind", [*KINDS, "odd names"])
def test_each_kind_of_data_survives_and_goes_to_a_worker(library, kind):
    data = replace(dataset(kind), name="mine")
    entry = library.add(data)
    assert (entry.bags, entry.classes) == (len(data), data.class_names)
    kept = library.data(entry.id)
    assert_same(kept, data)
    assert_same(pickle.loads(pickle.dumps(kept)), data)
    assert library.add(kept).id == entry.id


def test_unlabelled_data_and_numeric_labels_keep_their_types(library):
    plain = table()
    numbered = replace(plain, y=np.array([2, 10, 33] * 8), class_names=["2", "10", "33"], name="n")
    for data in (numbered, replace(plain, y=None, class_names=[])):
        assert_same(library.data(library.add(data).id), data)


@pytest.mark.parametrize("mapped", [True, False])
def test_arrays_of_any_layout_survive(tmp_path, mapped):
    grid = np.arange(24.0).reshape(4, 6)
    tree = [
        *(grid.T, grid[::2, 1::2], grid[:, 0], grid[:0], grid.astype(">f4"), np.array(3)),
        *(np.array(["猫", ""]), np.array([None, "a"]), np.array([True]), np.ones(3, np.int8)),
        {"array": 1, 2: ("tuple", None)},
    ]
    write_arrays(tree, tmp_path / "tree")
    assert_same(read_arrays(tmp_path / "tree", mapped), tree)


def test_bags_are_neither_stacked_when_added_nor_read_when_opened(library):
    # Each bag outweighs the 4 MB or so that the interpreter now and then allocates for itself.
    data = replace(table().subset(range(5)), bags=[np.zeros((5000, 250), np.float32)] * 5)
    tracemalloc.start()
    kept = library.data(library.add(data).id)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 2 * data.bags[0].nbytes
    assert not kept.bags[0].flags.writeable


def test_adding_never_replaces(library):
    first, second, third = (library.add(table(seed), "mine") for seed in range(3))
    assert [entry.name for entry in library.entries()] == ["mine", "mine-2", "mine-3"]
    np.testing.assert_array_equal(library.data(first.id).bags[0], table(0).bags[0])
    assert library.add(table(1), "mine").id == library.add(table(1, name="other")).id == second.id
    copy = library.add(table(2), "copy")
    assert (copy.content, copy.name) == (third.content, "copy") and copy.id != third.id
    relabelled = replace(table(0), y=table(0).y[::-1])
    assert library.add(relabelled).content != first.content


@pytest.mark.parametrize("name", ["scenes", "own"])
def test_names_that_links_already_use_are_taken(library, name):
    entry = library.add(table(name=name))
    assert entry.name == f"{name}-2"
    assert library.find(name) is None
    with pytest.raises(DataError, match="taken"):
        library.rename(entry.id, name)


@pytest.mark.parametrize("name", ["../../x", "a/b\\c", "CON", ".", "猫 & <b>?=#", "x" * 100])
def test_any_name_is_only_text(library, name):
    entry = library.add(table(), name)
    assert library.find(name) == entry and entry.name == name
    assert len(library.add(table(1), name).name) <= 100
    assert [path.name for path in library.folder.parent.iterdir()] == ["home"]


@pytest.mark.parametrize("text", ["", "..", "/", "\0", "\udc80", "x" * 9999, "0" * 24, "*"])
def test_text_that_names_nothing_finds_and_deletes_nothing(library, text):
    entry = library.add(table())
    library.store_run(entry.id, "ab", trained(), {})
    assert library.find(text) is None
    assert (library.runs(text), library.marks(text)) == ([], ())
    assert library.run(entry.id, text, table()) is None
    library.delete(text)
    library.delete_run(entry.id, text)
    with pytest.raises(DataError, match="no longer"):
        library.data(text)
    assert library.entries() == [entry] and len(library.runs(entry.id)) == 1


def test_a_file_name_is_tidied_and_a_given_name_is_checked(library):
    assert library.add(table(name=" a\n\udc80b " + "c" * 200)).name == "a b " + "c" * 96
    for name in (" ", "x" * 101):
        with pytest.raises(DataError, match="from 1 to 100"):
            library.add(table(1), name)


def test_names_from_folders_that_are_not_unicode_survive(library):
    data = table(classes=("caf\udce9", "tea"))
    data.bag_ids[0] = "caf\udce9/1"
    data = data.with_marks([Mark("caf\udce9/1", 0, "is", "caf\udce9")])
    assert_same(library.data(library.add(data).id), data)


def test_an_earlier_name_leads_to_its_last_holder(library):
    first = library.add(table(0), "x")
    renamed = library.rename(first.id, "y")
    assert library.find("x") == library.find("y") == library.find(first.id) == renamed
    assert library.data(first.id).name == "y" and renamed.revision != first.revision
    second = library.add(table(1), "x")
    assert library.find("x").id == second.id
    with pytest.raises(DataError, match="taken"):
        library.rename(second.id, "y")
    library.rename(second.id, "z")
    assert library.find("x").id == second.id


def test_marks_change_the_revision_and_sharing_does_not(library):
    entry = library.add(table())
    library.share(entry.id, True)
    shared = library.find("table")
    assert shared.shared and not entry.shared and shared.revision == entry.revision
    library.set_marks(entry.id, MARKS)
    assert library.data(entry.id).marks == library.marks(entry.id) == MARKS
    assert library.find("table").revision != entry.revision
    assert library.add(table()).id == entry.id and library.marks(entry.id) == MARKS


def test_renamed_classes_are_sorted_with_their_truth_and_marks(library):
    data = table().with_marks(MARKS)
    data.instance_truth = [np.tile([0.0, 1.0, np.nan], (n, 1)) for n in data.sizes]
    before = library.add(data)
    library.rename(before.id, classes={"ant": "zebra"})
    entry = library.rename(before.id, classes={"bee": "cow", "cow": "bee"})
    kept = library.data(entry.id)
    assert kept.class_names == entry.classes == ["bee", "cow", "zebra"]
    assert kept.y[:3].tolist() == ["zebra", "cow", "bee"]
    np.testing.assert_array_equal(kept.instance_truth[0][0], [np.nan, 1, 0])
    assert [mark.label for mark in kept.marks] == ["cow", "bee", None]
    assert entry.revision != before.revision
    library.set_marks(entry.id, kept.marks)
    library.rename(entry.id, classes={"zebra": "ant", "bee": "cow", "cow": "bee"})
    assert_same(library.data(entry.id), data)


@pytest.mark.parametrize(
    ("new", "cause"),
    [({"ant": "bee "}, "same name"), ({"elk": "x"}, "no class"), ({"ant": ""}, "characters")],
)
def test_a_class_name_that_cannot_be_is_refused(library, new, cause):
    entry = library.add(table())
    with pytest.raises(DataError, match=cause):
        library.rename(entry.id, classes=new)
    assert library.entries() == [entry]


def test_unlabelled_bags_keep_their_truth_under_renamed_classes(library):
    whole = replace(cohort().whole, instance_truth=[np.tile([1.0, 0.0], (3, 1))] * 12)
    id = library.add(whole.labelled(range(10), np.array(["a", "b"] * 5), ["a", "b"])).id
    library.rename(id, classes={"a": "z"})
    data = library.data(id)
    for part in (data, data.unlabelled):
        assert part.instance_truth[0][0, part.class_index("z")] == 1


def test_a_refused_class_name_leaves_the_data_sets_name_too(library):
    entry = library.add(table())
    with pytest.raises(DataError, match="same name"):
        library.rename(entry.id, "other", {"ant": "bee"})
    assert library.entries() == [entry]


def test_a_guests_marks_follow_the_owners_renames(library, tmp_path):
    guest, entry = Library(tmp_path / "guest"), library.add(table())
    guest.set_marks(entry, MARKS)
    entry = library.rename(entry.id, classes={"bee": "wasp"})
    assert [mark.label for mark in guest.marks(entry)] == ["wasp", "cow", None]
    assert library.marks(entry.id) == () and guest.entries() == []
    assert guest.add(table()).id != entry.id


def test_another_outcome_shares_the_features(library):
    data = with_every_member()
    first = library.add(data, "cohort")
    size = library.size()
    second = library.with_outcome(first.id, "grade")
    assert (second.name, second.classes, second.bags) == ("cohort-grade", ["high", "low"], 11)
    assert library.size() - size < first.bytes / 10
    assert library.with_outcome(first.id, "grade") == second
    assert library.with_outcome(second.id, "status") == first
    with pytest.raises(DataError, match="stage"):
        library.with_outcome(first.id, "stage")
    library.delete(first.id)
    expected = replace(data.with_outcome("grade"), name="cohort-grade", marks=())
    assert_same(library.data(second.id), expected)


def test_deleting_takes_all_of_one_data_set_and_nothing_later_brings_it_back(library):
    other = library.add(table(1), "other")
    size, entry = library.size(), library.add(table().with_marks(MARKS))
    library.store_run(entry.id, "ab", trained(), {})
    library.delete(entry.id)
    with pytest.raises(DataError, match="no longer"):
        library.store_run(entry.id, "cd", trained(), {})
    with pytest.raises(DataError, match="no longer"):
        library.set_marks(entry.id, MARKS)
    assert (library.entries(), library.runs(entry.id), library.size()) == ([other], [], size)


def test_a_cancelled_add_leaves_nothing(library):
    def cancel(fraction, message):
        if fraction > 0.5:
            raise Cancelled

    with pytest.raises(Cancelled):
        library.add(table(), progress=cancel)
    assert library.entries() == [] == list(library.folder.glob("drafts/*"))


def test_looking_creates_nothing(library):
    assert (library.entries(), library.runs("scenes"), library.marks("scenes")) == ([], [], ())
    assert (library.size(), library.cache.get("a"), library.find("a")) == (0, None, None)
    assert not library.folder.exists()
    assert pickle.loads(pickle.dumps(library)).folder == library.folder


def test_the_home_is_named_by_the_environment(monkeypatch, tmp_path):
    monkeypatch.setenv("MILCORE_HOME", str(tmp_path))
    assert default_home() == tmp_path
    monkeypatch.setenv("MILCORE_HOME", "")
    assert default_home().name == "milcore" and default_home().is_absolute()
