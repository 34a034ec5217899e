"""Images of more than 8 bits, channels as pages, and HEIC."""

import json
from io import BytesIO
from pathlib import Path

import imagecodecs
import numpy as np
import pytest
import tifffile
from PIL import Image

from milcore import load_dataset
from milcore.data.files.sources import Upload, list_files
from milcore.data.images.decoding import UnreadableImage, decode
from milcore.data.images.depth import as_eight_bit, shared_levels

RAMP = np.add.outer(np.arange(40) * 2, np.arange(60) * 3).clip(0, 255).astype(np.uint8)
PLANES = np.array([RAMP, RAMP[::-1], 255 - RAMP])
RGB, GREY = np.moveaxis(PLANES, 0, 2), np.dstack([RAMP] * 3)


def tiff(*pages, imagej=False, ome=False, **options):
    file = BytesIO()
    with tifffile.TiffWriter(file, imagej=imagej, ome=ome) as writer:
        for page in pages:
            writer.write(page, **options)
    return file.getvalue()


def twelve(values):
    return np.rint(values * (4095 / 255)).astype(np.uint16)


def pillow_pages(planes):
    first, *rest = map(Image.fromarray, planes)
    first.save(file := BytesIO(), "TIFF", save_all=True, append_images=rest)
    return file.getvalue()


def levels_of(*files):
    return shared_levels(list_files([Upload(f"{i}.tif", file) for i, file in enumerate(files)]))


def shown(file, levels=None):
    return np.asarray(decode(as_eight_bit(file, "a", levels or levels_of(file))), dtype=int)


FILES = {
    "12 bits in 16, RGB": (tiff(twelve(RGB)), RGB),
    "planes": (tiff(twelve(PLANES), photometric="rgb", planarconfig="separate"), RGB),
    "LZW, tiled": (tiff(twelve(RGB), compression="lzw", predictor=True, tile=(16, 16)), RGB),
    "big-endian": (tiff(twelve(RAMP).astype(">u2")), GREY),
    "opaque alpha": (tiff(np.dstack([twelve(RGB), np.full(RAMP.shape, 65535, "u2")])), RGB),
    "PNG, RGB": (imagecodecs.png_encode(np.ascontiguousarray(twelve(RGB))), RGB),
    "PNG, grey": (imagecodecs.png_encode(twelve(RAMP)), GREY),
    "float RGB": (tiff(RGB / np.float32(255), photometric="rgb"), RGB),
    "double": (tiff(RAMP / 255), GREY),
    "half": (tiff((RAMP / 255).astype("f2")), GREY),
    "floats to 255": (tiff(RAMP.astype("f4")), GREY),
    "32 bits": (tiff(RAMP.astype("u4") * 0x01010101), GREY),
    "signed": (tiff((RAMP.astype(int) * 257 - 32768).astype("i2")), GREY),
    "MinIsWhite": (tiff(twelve(255 - RAMP), photometric="miniswhite"), GREY),
    "MinIsWhite, 8 bits": (tiff(255 - RAMP, photometric="miniswhite"), GREY),
    "turned": (tiff(twelve(np.rot90(RGB)), extratags=[(274, "H", 1, 6)]), RGB),
    "ImageJ": (tiff(twelve(PLANES), imagej=True, metadata={"axes": "CYX"}), RGB),
    "ImageJ, 8 bits": (tiff(PLANES, imagej=True, metadata={"axes": "CYX"}), RGB),
    "ImageJ slices": (tiff(np.array([PLANES, 0 * PLANES]), imagej=True), RGB),
    "slices alone": (tiff(PLANES, imagej=True, metadata={"axes": "ZYX"}), GREY),
    "OME": (tiff(PLANES, ome=True, photometric="minisblack", metadata={"axes": "CYX"}), RGB),
    "page by page": (tiff(*twelve(PLANES)), RGB),
    "Pillow's pages": (pillow_pages(PLANES), RGB),
    "two channels": (pillow_pages(PLANES[:2]), RGB * [1, 1, 0]),
    "pages in colour": (pillow_pages([RGB, GREY]), RGB),
}


@pytest.mark.parametrize("kind", FILES)
def test_every_way_to_store_a_picture_shows_it(kind):
    file, expected = FILES[kind]
    assert np.abs(shown(file) - expected).max() <= 1


@pytest.mark.parametrize("count", [4, 5, 9])
def test_each_of_many_channels_has_a_colour_of_its_own(count):
    instances = np.eye(count, dtype=np.uint16)[:, None].repeat(8, axis=1) * 4095
    colours = shown(tiff(instances, imagej=True, metadata={"axes": "CYX"}))[0]
    assert len(np.unique(colours, axis=0)) == count and colours.max(axis=1).min() > 40


def test_a_brighter_image_stays_brighter():
    files = [tiff(np.full((8, 8), level, np.uint16)) for level in (200, 3900, 4300)]
    assert (levels := levels_of(*files, b"II*\0 damaged")) == (0, 8191)
    assert [shown(file, levels).max() for file in files] == [6, 121, 134]


def test_a_faint_stain_keeps_its_levels_beside_a_bright_one():
    stacks = (np.array([30_000, faint], "u2").repeat(64).reshape(2, 8, 8) for faint in (200, 400))
    files = [Upload(f"{i}.tif", tiff(*stack)) for i, stack in enumerate(stacks)]
    data = load_dataset(files, features="classic")
    assert [data.pictures.image(i)[0, 0].tolist() for i in (0, 1)] == [[233, 100, 0], [233, 200, 0]]
    new = load_dataset(files[0], **json.loads(json.dumps(data.recipe)))
    np.testing.assert_array_equal(new.bags[0], data.bags[0])


def test_stray_and_empty_pixels_do_not_set_the_scale():
    hot = np.full((40, 40), 100, np.uint16)
    hot[::9, ::7], hot[20:22, 20:22] = 65535, 3000
    assert levels_of(tiff(hot)) == (0, 4095)
    gaps = np.array([[np.nan, -3.4e38, np.inf, 0.5]], np.float32)
    assert shown(tiff(gaps))[0, :, 0].tolist() == [0, 0, 255, 128]


def test_ordinary_files_and_old_recipes_are_left_alone():
    plain, deep = tiff(RGB), FILES["ImageJ"][0]
    assert levels_of(plain) is None and as_eight_bit(plain, "a", (0, 4095)) is plain
    assert as_eight_bit(deep, "a", "own") is deep
    assert np.abs(np.asarray(decode(deep), dtype=int) - GREY).max() <= 1


def test_an_iphone_photograph_is_read_upright():
    file = (Path(__file__).parents[1] / "fixtures/turned-ramp.heic").read_bytes()
    assert np.abs(shown(file) - GREY).mean() < 2
    with pytest.raises(UnreadableImage, match="HEIC"):
        decode(file[:300])
