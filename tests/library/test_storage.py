"""A data set comes back whole, from the library and from a saved model."""

import io
import json
import zipfile
from dataclasses import fields, replace

import numpy as np
import pytest
from PIL import Image

from milcore import M3I, DataError, save_model
from milcore.data.dataset import Dataset
from milcore.data.files import disk_bags
from milcore.data.files.sources import Upload
from milcore.data.images.decoding import encode
from milcore.data.marks import Mark
from milcore.data.media.tiles import TilePictures
from milcore.library.store import Library
from milcore.models.saving import read_saved
from milcore.storage.dataset import BagsTree, LabelsTree, bags_tree, labels_tree
from tests.data.test_contact_sheet import folders, read
from tests.planted import planted
from tests.runs import dataset


def full(ids=None):
    """Ten labelled bags and two others, with every optional member."""
    bags, y = planted(n_bags=12)
    rng, ids = np.random.default_rng(0), ids or [f"bag {i}" for i in range(12)]
    coords = [np.column_stack([np.arange(len(bag)), np.zeros(len(bag))]) for bag in bags]
    labels, rows = np.array(["no", "yes"])[y], np.delete(np.arange(12), [2, 7])
    whole = Dataset(
        [bag.astype(np.float16) for bag in bags],
        None,
        ids,
        [],
        [f"x{j}" for j in range(bags[0].shape[1])],
        groups=np.arange(12) // 2,
        folds=np.array(["train", "train", "test"] * 4, dtype=object),
        notes=["A note."],
        name="full",
        instance_names=[[f"é{j}" for j in range(len(bag))] for bag in bags],
        instance_truth=[np.full((len(bag), 2), np.nan) for bag in bags],
        coords=coords,
        pictures=TilePictures.from_coords(coords),
        recipe={"columns": {"copy": "ignore"}},
        origin={"source": "full.csv", "options": {"missing": "drop"}},
        outcomes={"ill": {ids[i]: labels[i] for i in rows}, "old": dict.fromkeys(ids, "1")},
        outcome="ill",
        left_out=[rng.normal(size=(len(bag), 1)) for bag in bags],
        left_out_names=["copy"],
        texts=[[f"<b>句 {j}\0" for j in range(len(bag))] for bag in bags],
        times=[np.sort(rng.random(len(bag))) for bag in bags],
        metadata={"site": {ids[0]: "Oslo"}},
    )
    return whole.labelled(rows, labels[rows], ["no", "yes"])


def saved(data):
    save_model(M3I(variant="c2b").fit(data.bags, data.y), file := io.BytesIO(), data)
    return file.getvalue()


def through_model(data, _=None):
    return read_saved(Upload("m", saved(data))).data


def through_library(data, home):
    library = Library(home / "library")
    return library.data(library.add(data).id)


def rewritten(content, member, change):
    with (
        zipfile.ZipFile(io.BytesIO(content)) as old,
        zipfile.ZipFile(file := io.BytesIO(), "w") as new,
    ):
        for name in old.namelist():
            text = old.read(name)
            new.writestr(name, change(text.decode()) if name == member else text)
    return Upload("m", file.getvalue())


@pytest.mark.parametrize("through", [through_model, through_library])
@pytest.mark.parametrize("ids", [None, list(np.arange(100, 112))], ids=["text", "integers"])
def test_nothing_is_lost(through, ids, tmp_path):
    data = full(ids)
    back = through(data, tmp_path)
    for before, after in ((data, back), (data.whole, back.whole)):
        for name in {field.name for field in fields(Dataset)} - {"whole", "pictures"}:
            np.testing.assert_equal(getattr(after, name), getattr(before, name), name)
        np.testing.assert_equal(after.pictures.boxes(5), before.pictures.boxes(5))
    assert back.bags[0].dtype == np.float16
    assert len(back.with_outcome("old")) == 12


def test_large_bags_are_mapped_and_marks_are_kept(monkeypatch):
    monkeypatch.setattr(disk_bags, "MOST_BYTES_IN_MEMORY", 100)
    data = full().with_marks([Mark("bag 3", 1, "is", "yes")])
    back = through_model(data)
    np.testing.assert_equal((back.bags, back.marks), (data.bags, data.marks))


def test_a_contact_sheet_stays_one_in_a_saved_model(tmp_path):
    folders(tmp_path, [3] * 6)
    data = read(tmp_path).labelled(range(6), np.array(["a", "b"] * 3), ["a", "b"])
    back = through_model(data)
    assert back.nouns == data.nouns == ("folder", "picture")
    np.testing.assert_equal(back.region_map(2), data.region_map(2))
    assert np.abs(back.pictures.image(2) - data.pictures.image(2).astype(int)).mean() < 2


def test_every_member_is_stored_under_its_pinned_name():
    apart = {"name", "marks", "pictures", "whole"}
    assert {*BagsTree.model_fields, *LabelsTree.model_fields} == {
        f.name for f in fields(Dataset)
    } - apart
    assert " ".join(bags_tree(full())) == "bags bag_ids instance_names coords left_out texts times"
    assert " ".join(labels_tree(full())["data"]) == (
        "y class_names feature_names groups folds notes instance_truth recipe origin outcomes "
        "outcome left_out_names instance_labels metadata"
    )


def test_a_saved_model_neither_reveals_nor_chooses_a_sentence_model():
    data = replace(full(), origin={"source": "a.csv", "options": {"text_model": "/my/model"}})
    with zipfile.ZipFile(io.BytesIO(saved(data))) as archive:
        assert b"/my/model" not in archive.read("data/labels.json")
    for option in ("text_model", "print(1), x"):
        altered = rewritten(
            saved(full()), "data/labels.json", lambda t, o=option: t.replace("missing", o)
        )
        assert read_saved(altered).data.origin["options"] == {}


@pytest.mark.parametrize(
    ("member", "old", "new"),
    [
        ("bags", '"<f2"', '"O"'),
        ("bags", '"<f2"', '"|S2"'),
        ("bags", '"bag 0", ', ""),
        ("bags", '"\\u00e90", ', ""),
        ("bags", '"texts"', '"pictures"'),
        ("labels", '"columns"', '"text_model"'),
        ("labels", '"yes"]', '"maybe"]'),
        ("labels", '["copy"]', '["copy", "more"]'),
        ("labels", '"A note."', "[]"),
    ],
)
def test_members_that_do_not_fit_are_damage(member, old, new):
    altered = rewritten(saved(full()), f"data/{member}.json", lambda text: text.replace(old, new))
    with pytest.raises(DataError, match="is damaged"):
        read_saved(altered)


def test_arrays_may_not_share_their_bytes():
    def repeat_first(text):
        bags = (tree := json.loads(text))["dict"][0][1]
        bags[1]["array"][2] = 0
        return json.dumps(tree)

    with pytest.raises(DataError, match="out of place"):
        read_saved(rewritten(saved(full()), "data/bags.json", repeat_first))


def test_true_masks_are_kept(tmp_path):
    data = dataset("pictures").subset(range(8))
    masks = [encode(Image.new("L", (9, 9), i), "PNG") if i % 2 else None for i in range(8)]
    data = replace(data, pictures=replace(data.pictures, masks=masks))
    for through in (through_model, through_library):
        assert list(through(data, tmp_path).pictures.masks) == masks
