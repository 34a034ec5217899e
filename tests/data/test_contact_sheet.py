import pickle

import numpy as np
import pytest
from PIL import Image

from milcore import DataError
from milcore.data.files.sources import list_files
from milcore.data.images import classic
from milcore.data.images.contact_sheet import ContactSheets, read_picture_bags
from milcore.data.images.cutting import ImageRecipe
from milcore.data.media.tiles import close_up
from milcore.storage.pictures import read_pictures, write_pictures


def folders(root, counts, seed=0):
    """Bags of plain pictures of many shapes, and each picture's colour."""
    rng, colours = np.random.default_rng(seed), []
    for i, count in enumerate(counts):
        (root / f"b{i}").mkdir()
        colours.append(rng.integers(0, 256, (count, 3)))
        for j, colour in enumerate(colours[-1].tolist()):
            size = tuple(rng.integers(20, 90, 2).tolist())
            Image.new("RGB", size, tuple(colour)).save(root / f"b{i}" / f"{j:02}.png")
    return colours


def read(root, **options):
    bags = {folder.name: list_files(folder) for folder in sorted(root.iterdir())}
    return read_picture_bags("crops", bags, ImageRecipe("whole"), **options)


def test_each_picture_is_an_instance_at_its_own_place_on_the_sheet(tmp_path, tmp_path_factory):
    colours = folders(tmp_path, [1, 2, 7, 13])
    data = read(tmp_path)
    assert data.sizes.tolist() == [1, 2, 7, 13]
    assert data.instance_names[1] == ["00.png", "01.png"]
    write_pictures(data.pictures, stored := tmp_path_factory.mktemp("stored"))
    pictures = pickle.loads(pickle.dumps(read_pictures(stored).subset([3, 2, 1, 0])))
    assert isinstance(pictures, ContactSheets)
    for i, expected in enumerate(colours[::-1]):
        sheet, regions = pictures.image(i, 400), pictures.region_map(i, 400)
        found = [np.median(sheet[regions == j], axis=0) for j in range(len(expected))]
        np.testing.assert_allclose(found, expected, atol=6)
        alone = close_up(pictures, i, len(expected) - 1, 48).reshape(-1, 3).astype(int)
        own, paper = (np.abs(alone - c).max(axis=1) < 30 for c in (expected[-1], 250))
        assert own[48 * 24 + 24] and (own | paper).mean() > 0.9
    lightness = data.bags[3][:, data.feature_names.index("lightness")]
    assert np.corrcoef(lightness, colours[3] @ [0.25, 0.65, 0.1])[0, 1] > 0.9


def test_damaged_pictures_are_named_and_leave_no_gap(tmp_path):
    folders(tmp_path, [3, 1])
    for name in ("b0/01.png", "b1/00.png"):
        (tmp_path / name).write_bytes(b"no picture")
    data = read(tmp_path)
    assert (data.bag_ids, data.instance_names) == (["b0"], [["00.png", "02.png"]])
    assert len(data.pictures.boxes(0)) == 2
    assert "2 pictures" in data.notes[0] and "b1" in data.notes[1]
    with pytest.raises(DataError, match="no picture that can be decoded"):
        read_picture_bags("crops", {"b1": list_files(tmp_path / "b1")}, ImageRecipe("whole"))


def test_a_picture_is_described_once(tmp_path, monkeypatch):
    folders(tmp_path, [3])
    first = read(tmp_path, cache=(cache := {}))
    monkeypatch.delattr(classic, "region_features")
    again = read(tmp_path, cache=cache)
    np.testing.assert_array_equal(again.bags[0], first.bags[0])
    np.testing.assert_array_equal(again.pictures.image(0), first.pictures.image(0))
