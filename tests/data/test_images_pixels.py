"""Decoding, regions and features of single pictures."""

from io import BytesIO

import numpy as np
import pytest
from PIL import ExifTags, Image
from skimage.color import rgb2lab

from milcore import load_dataset
from milcore.data.files.sources import Upload
from milcore.data.images.classic import FEATURE_NAMES
from milcore.data.images.colour import to_lab
from milcore.data.images.decoding import decode, decode_mask
from milcore.data.images.regions import region_means

RAMP = np.add.outer(np.arange(40) * 2, np.arange(60) * 3).clip(0, 255).astype(np.uint8)


def saved(picture, format="PNG", **options):
    buffer = BytesIO()
    picture.save(buffer, format, **options)
    return buffer.getvalue()


def load(picture, **options):
    return load_dataset(Upload("a.png", saved(picture)), features="classic", **options)


@pytest.mark.parametrize(
    ("mode", "format"),
    [
        *(("RGB", format) for format in ("JPEG", "PNG", "TIFF", "BMP", "WEBP")),
        *((mode, "PNG") for mode in ("L", "LA", "P", "RGBA", "I;16")),
        *(("CMYK", "JPEG"), ("CMYK", "TIFF"), ("I;16", "TIFF"), ("F", "TIFF")),
    ],
)
def test_every_mode_and_format_gives_the_same_picture(mode, format):
    deep = {"I;16": RAMP.astype(np.uint16) * 257, "F": RAMP / np.float32(255)}
    picture = Image.fromarray(deep[mode]) if mode in deep else Image.fromarray(RAMP).convert(mode)
    decoded = np.asarray(decode(saved(picture, format)), dtype=float)
    assert np.abs(decoded - RAMP[..., None]).mean() < 2


def test_transparency_is_white_whatever_lies_under_it():
    assert decode(saved(Image.new("RGBA", (4, 4), (9, 0, 0, 0)))).getpixel((0, 0)) == (255,) * 3


@pytest.mark.parametrize("format", ["JPEG", "PNG", "TIFF", "WEBP"])
def test_exif_rotation_turns_picture_map_and_mask(format):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    file = saved(Image.fromarray(np.rot90(RAMP)), format, exif=exif)
    data = load_dataset(Upload(f"a.{format}", file), features="classic")
    assert data.region_map(0).shape == RAMP.shape
    assert np.abs(data.pictures.image(0)[..., 0] - RAMP.astype(float)).mean() < 2
    for drawn in (RAMP > 99, np.rot90(RAMP > 99)):
        mask = decode_mask(saved(Image.fromarray(drawn)), "mask", file)
        np.testing.assert_array_equal(np.asarray(mask) > 0, RAMP > 99)


@pytest.mark.parametrize("regions", ["slic", "grid"])
@pytest.mark.parametrize("size", [(1, 1), (2, 3), (900, 2), (3, 200), (333, 517)])
def test_every_instance_has_pixels_at_any_size(regions, size):
    data = load(Image.fromarray(RAMP).resize(size), regions=regions)
    assert data.region_map(0).shape == size[::-1]
    assert np.unique(data.region_map(0)).tolist() == list(range(len(data.bags[0])))


@pytest.mark.parametrize("max_side", [None, 400])
def test_the_overlay_does_not_drift(max_side):
    picture = Image.new("RGB", (1003, 617), "black")
    picture.paste("red", (round(1003 * 4 / 5), round(617 * 3 / 4), 1003, 617))
    data = load(picture, regions="grid", n_regions=20)
    redness = data.bags[0][:, FEATURE_NAMES.index("share of red")]
    assert redness.argmax() == len(redness) - 1
    painted = np.argwhere(data.pictures.paint(0, redness, max_side) == redness.max())
    marker = np.argwhere(data.pictures.image(0, max_side)[..., 0] > 127)
    assert np.abs(painted[[0, -1]] - marker[[0, -1]]).max() <= 1


def test_features_mean_what_their_names_say():
    pixels = np.zeros((160, 160, 3), dtype=np.uint8)
    pixels[:80, :80], pixels[:80, 80:] = (30, 170, 40), (30, 90, 220)
    stripes = np.arange(80) // 4 % 2 * 200
    pixels[80:, :80], pixels[80:, 80:] = stripes[None, :, None], stripes[:, None, None]
    bag = load(Image.fromarray(pixels), regions="grid", n_regions=4).bags[0]
    names = ["share of green", "share of blue", "vertical edges", "horizontal edges"]
    assert [bag[:, FEATURE_NAMES.index(name)].argmax() for name in names] == [0, 1, 2, 3]


def test_quick_kernels_equal_their_definitions():
    rng = np.random.default_rng(0)
    pixels = rng.integers(0, 256, (20, 30, 3), dtype=np.uint8)
    lab = to_lab(Image.fromarray(pixels))
    np.testing.assert_allclose(np.moveaxis(lab, 0, 2), rgb2lab(pixels), atol=0.01)
    region_map = rng.integers(-1, 4, (20, 10)).repeat(3, axis=1)
    literal = [lab[:, region_map == j].mean(axis=1) for j in range(4)]
    np.testing.assert_allclose(region_means(region_map, lab), literal, atol=1e-3)
