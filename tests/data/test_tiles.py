import numpy as np
import pytest
from PIL import Image

from milcore import DataError
from milcore.data.images.decoding import encode
from milcore.data.media.tiles import TilePictures


def grid(columns, rows, step):
    return np.argwhere(np.ones((columns, rows))) * step


def thumbnail(size, marker=None):
    picture = Image.new("RGB", size)
    if marker:
        picture.paste("white", marker)
    return encode(picture, "PNG")


def test_overlaps_are_averaged_and_holes_are_transparent():
    coords = np.array([[0, 0], [4, 0], [20, 0]])
    pictures = TilePictures.from_coords(
        [coords], thumbnails=[thumbnail((28, 8))], patch_size=8, scale=1
    )
    expected = np.repeat([1, 2, 3, np.nan, np.nan, 7, 7], 4)
    np.testing.assert_array_equal(pictures.paint(0, [1, 3, 7]), np.tile(expected, (8, 1)))
    np.testing.assert_array_equal(pictures.region_map(0)[0] < 0, np.isnan(expected))


@pytest.mark.parametrize("max_side", [None, 400])
def test_level_0_coordinates_line_up_with_a_small_thumbnail(max_side):
    coords = grid(20, 12, 1600) + np.array([96, 544])  # the last tile ends in the corner
    file = thumbnail((1003, 617), marker=(953, 567, 1003, 617))
    pictures = TilePictures.from_coords([coords], thumbnails=[file], scale=32)
    painted = np.argwhere(pictures.paint(0, np.arange(240), max_side) == 239)
    marker = np.argwhere(pictures.image(0, max_side)[..., 0] > 127)
    assert np.abs(painted[[0, -1]] - marker[[0, -1]]).max() <= 1


def test_a_thumbnail_of_unknown_scale_is_left_out_and_named():
    files = [thumbnail((100, 100))] * 2
    pictures = TilePictures.from_coords(
        [grid(2, 2, 256)] * 2, thumbnails=files, scale=[8, None], names=["known", "other"]
    )
    assert pictures.thumbnails == [files[0], None]
    assert "tiles of other are drawn without their thumbnail" in pictures.notes[-1]


def test_coordinates_off_the_image_get_a_message():
    with pytest.raises(DataError, match=r"tiles of slide-7 lie off .* coordinate_scale"):
        TilePictures.from_coords(
            [grid(9, 9, 256)], thumbnails=[thumbnail((72, 72))], scale=1, names=["slide-7"]
        )


@pytest.mark.parametrize("step", [1, 0.01, 512])
def test_without_a_thumbnail_tiles_fill_their_own_box_in_any_units(step):
    pictures = TilePictures.from_coords([grid(4, 2, step) - 70 * step])
    expected = np.arange(8).reshape(4, 2).T.repeat(160, 0).repeat(160, 1)
    np.testing.assert_array_equal(pictures.region_map(0), expected)
    assert pictures.image(0, 100).shape == (50, 100, 3)


def test_lone_repeated_and_far_apart_tiles_stay_visible():
    far = np.array([[0, 0], [1, 0], [10**9, 10**8]])
    pictures = TilePictures.from_coords([np.zeros((1, 2)), np.zeros((3, 2)), far]).subset([2, 1, 0])
    assert np.nanmax(pictures.paint(0, [1, 1, 5], 200)) == 5
    assert (pictures.paint(1, [1, 2, 3], 50) == 2).all()
    assert (pictures.region_map(2) == 0).all()


def test_impossible_values_are_refused():
    with pytest.raises(DataError, match="finite"):
        TilePictures.from_coords([np.array([[0, np.nan]])])
    with pytest.raises(DataError, match="patch_size"):
        TilePictures.from_coords([grid(2, 2, 1)], patch_size=0)
