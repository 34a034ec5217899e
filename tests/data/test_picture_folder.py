import pickle
from dataclasses import fields, replace

import numpy as np
import pytest
from PIL import Image

from milcore import DataError
from milcore.data.files.disk_bags import SpooledFiles
from milcore.data.images.decoding import encode
from milcore.data.images.region_pictures import RegionPictures
from milcore.data.media.pictures import ThinnedPictures
from milcore.data.media.tiles import TilePictures
from milcore.storage.pictures import KINDS, read_pictures, write_pictures


def regions():
    rng = np.random.default_rng(0)
    noise = [rng.integers(0, 256, (90, 100 + i, 3), dtype=np.uint8) for i in range(3)]
    files = [encode(Image.fromarray(pixels), "PNG") for pixels in noise]
    maps = [rng.permutation(np.arange(12) % 4).reshape(3, 4) for _ in files]
    return RegionPictures(files, maps, credits=["Piñera", None, "李"])


def spooled():
    held = regions()
    return replace(
        held, images=SpooledFiles([np.frombuffer(file, np.uint8) for file in held.images])
    )


def tiles():
    return TilePictures.from_coords([np.array([[0, 0], [8, 0], [8, 8 * i]]) for i in (1, 2, 3)])


def thinned():
    return ThinnedPictures(regions(), [np.arange(4) != i for i in range(3)])


@pytest.mark.parametrize("make", [regions, spooled, tiles, thinned])
def test_stored_pictures_draw_as_before(make, tmp_path):
    pictures = make()
    write_pictures(pictures, tmp_path / "first")
    write_pictures(read_pictures(tmp_path / "first").subset([2, 0]), tmp_path / "second")
    stored = read_pictures(tmp_path / "second")
    for new, old in enumerate([2, 0]):
        assert stored.full_size(new) == pictures.full_size(old)
        assert stored.credit(new) == pictures.credit(old)
        for member in ("image", "region_map", "boxes"):
            expected = getattr(pictures, member)(old)
            np.testing.assert_array_equal(getattr(stored, member)(new), expected)


def test_the_names_of_the_stored_fields_stay():
    tiles = "edges sizes thumbnails notes frames slides"
    assert {name: " ".join(f.name for f in fields(kind)) for name, kind in KINDS.items()} == {
        "regions": "images maps sizes previews packed_patches credits masks",
        "tiles": tiles,
        "sheets": tiles,
        "thinned": "whole kept",
    }


def test_stored_pictures_go_to_a_worker_without_their_pixels(tmp_path):
    write_pictures(regions(), tmp_path)
    sent = pickle.dumps(read_pictures(tmp_path).subset([1]))
    assert len(sent) < len(regions().images[1]) / 10
    np.testing.assert_array_equal(pickle.loads(sent).image(0), regions().image(1))


@pytest.mark.parametrize("name", ["pictures.json", "images.bin", "maps.npy"])
@pytest.mark.parametrize("share", [0, 0.5])
def test_a_file_cut_short_is_reported(name, share, tmp_path):
    write_pictures(regions(), tmp_path)
    content = (tmp_path / name).read_bytes()
    (tmp_path / name).write_bytes(content[: int(share * len(content))])
    with pytest.raises(DataError, match="damaged"):
        read_pictures(tmp_path)
