import numpy as np
import pytest
from PIL import Image, ImageColor

from milcore.data.images.decoding import encode
from milcore.data.images.region_pictures import RegionPictures
from milcore.models.m3i.method import SIGNIFICANCE
from milcore.models.milmpc.method import CONCEPT
from milcore.models.quantities import EVIDENCE
from milcore.viz.faces.pictures import PictureFace
from milcore.viz.overlay import (
    MASK_COLOUR,
    RING,
    legend,
    main_box,
    overlay,
    plain_picture,
    thumbnail,
    with_mask,
)
from milcore.viz.scale import Scale


@pytest.fixture
def pictures():
    """A red left half and a green right half, with a top strip that is in no region."""
    pixels = np.zeros((60, 80, 3), dtype=np.uint8)
    pixels[:, :40, 0] = pixels[:, 40:, 1] = 200
    regions = np.tile(np.arange(80) // 40, (60, 1))
    regions[:10] = -1
    return RegionPictures([encode(Image.fromarray(pixels), "PNG")], [regions])


def test_each_region_takes_the_colour_of_its_value(pictures):
    scale, values = Scale(SIGNIFICANCE, 0, 2), np.array([0.0, 2.0])
    painted = np.array(overlay(pictures, 0, values, scale, opacity=1, style="heat"))
    np.testing.assert_allclose(painted[30, [39, 40]], 255 * scale.rgba(values)[:, :3], atol=1)
    assert np.ptp(painted[0, 0]) == 0  # grey
    np.testing.assert_array_equal(overlay(pictures, 0, values, scale, 0), pictures.image(0))


def test_drawing_on_a_picture_leaves_the_next_one_clean(pictures):
    plain_picture(pictures, 0).paste("white", (0, 0, 80, 60))
    np.testing.assert_array_equal(plain_picture(pictures, 0), pictures.image(0))


def test_a_thumbnail_outlines_its_region_and_dims_the_rest(pictures):
    row = np.array(thumbnail(pictures, 0, 1))[70]
    assert row[-1].tolist() == [0, 200, 0]
    assert 50 < row[0, 0] < 130
    assert row.min(axis=1).max() > 200


def is_grey(pixels):
    return np.ptp(np.asarray(pixels, dtype=int), axis=-1) <= 1


def grey_pictures(*sides):
    """Mid-grey pictures of 320 pixels, each with a square of one of `sides` as its instance 1."""
    picture = encode(Image.new("RGB", (320, 320), (142, 142, 142)), "PNG")
    maps = [np.pad(np.ones((side, side), int), (160 - side // 2,)) for side in sides]
    return RegionPictures([picture] * len(sides), maps)


def lit(picture):
    return ~is_grey(picture)


@pytest.mark.parametrize("values", [[-1, 1], [[-1] * 40 + [1] * 40]], ids=["regions", "pixel map"])
def test_a_spotlight_colours_what_is_high_and_dims_the_rest(pictures, values):
    painted = np.array(overlay(pictures, 0, np.array(values), Scale(EVIDENCE, -1, 1)))
    assert lit(painted)[20:, 40:].all()
    assert not lit(painted)[:, :36].any() and painted[:, :36].max() < 80


def test_on_a_grey_picture_each_size_of_weight_has_the_colour_that_the_legend_gives_it():
    pictures, scale = grey_pictures(100), Scale(SIGNIFICANCE, 0, 3)
    colours, low, high = legend(scale)
    assert (low, high) == ("dark: counts less  ≤ 1", "3  counts more")
    drawn = [overlay(pictures, 0, np.array([0, w]), scale) for w in (0.9, 1.4, 1.9, 2.4, 2.9)]
    bar = [ImageColor.getrgb(colour) for colour in dict.fromkeys(colours)]
    np.testing.assert_allclose([each.getpixel((160, 109)) for each in drawn], bar, atol=25)
    inside = np.array([each.getpixel((160, 160)) for each in drawn[1:]])
    assert (np.abs(inside - 142) <= 0.3 * np.abs(np.array(bar[1:]) - 142) + 1).all()
    assert len(np.unique(inside, axis=0)) == 4


def test_a_colour_depends_on_the_value_and_on_nothing_else_in_the_bag():
    pictures, scale = grey_pictures(100), Scale(SIGNIFICANCE, 0, 3)
    for own, *others in np.random.default_rng(0).uniform(0, 5, (20, 4)):
        drawn = [overlay(pictures, 0, np.array([other, own]), scale) for other in others]
        (colour,) = {each.getpixel((160, 160)) for each in drawn}
        assert lit(colour) == (own > 1)


def test_a_target_of_a_few_pixels_is_ringed_and_a_large_one_is_not():
    pictures, scale = grey_pictures(4, 100), Scale(SIGNIFICANCE, 0, 4)
    small, large = (np.array(overlay(pictures, i, np.array([0, 4]), scale)) for i in (0, 1))
    ring = np.argwhere((small == 255).all(axis=2))
    assert np.linalg.norm(ring - 160, axis=1) == pytest.approx(RING * 320, abs=3)
    assert len(ring) > 300 and not (large == 255).all(axis=2).any()
    at, values = PictureFace(None, pictures).instance_at, np.array([0, 4])
    assert at(0, 0.55, 0.45, values) == 1
    assert at(0, 0.55, 0.45) == at(0, 0.9, 0.9, values) == 0


def test_a_mask_is_outlined_and_what_it_covers_stays_visible():
    pictures = grey_pictures(20)
    mask = pictures.region_map(0) == 1
    drawn = np.array(with_mask(plain_picture(pictures, 0), mask))
    assert (drawn[mask] == 142).all() and tuple(drawn[160, 149]) == ImageColor.getrgb(MASK_COLOUR)


def test_a_spotlight_falls_on_every_member_of_a_concept(pictures):
    painted = np.array(overlay(pictures, 0, np.array([9, np.nan]), Scale(CONCEPT, 1, 9)))
    assert is_grey(painted[40, [10, 70]]).tolist() == [False, True]


def test_a_region_of_scattered_specks_is_shown_by_its_largest():
    regions = np.zeros((320, 320), int)
    regions[10:30, 10:30] = regions[290:309, 290:309] = 1
    picture = encode(Image.new("RGB", (320, 320)), "PNG")
    pictures = RegionPictures([picture], [regions], [(320, 320)])
    assert main_box(pictures, 0, 1).tolist() == [10, 10, 30, 30]
