"""Files as other programs write them or hold them."""

import io
import struct
import subprocess
import sys
import zipfile
from pathlib import Path

import h5py
import numpy as np
import openpyxl
import pytest
import tifffile
from PIL import Image

from milcore import DataError, load_dataset
from milcore.data.files.sources import Upload
from milcore.data.images.decoding import decode
from milcore.data.images.depth import as_eight_bit
from milcore.evaluation.predicting import read_new
from milcore.library.store import Library
from milcore.models.saving import read_saved

FIXTURES = Path(__file__).parents[1] / "fixtures"
# Linear sRGB to linear Display P3, and P3's primaries in XYZ under D50.
TO_P3 = np.array([[0.8225, 0.1775, 0], [0.0332, 0.9668, 0], [0.0171, 0.0724, 0.9105]])
PRIMARIES = [(0.5151, 0.2412, -0.0011), (0.2920, 0.6922, 0.0419), (0.1571, 0.0666, 0.7841)]
COLOURS = np.array([[[220, 40, 40], [40, 180, 60], [50, 60, 200], [128, 128, 128]]], np.uint8)


def display_p3():
    """An ICC profile with P3's primaries and sRGB's tone curve."""

    def fixed(*values):
        return struct.pack(f">{len(values)}i", *(round(value * 65536) for value in values))

    white = fixed(0.9642, 1, 0.8249)
    curve = b"para\0\0\0\0\0\3\0\0" + fixed(2.4, 1 / 1.055, 0.055 / 1.055, 1 / 12.92, 0.04045)
    tags = {b"wtpt": b"XYZ \0\0\0\0" + white}
    for name, primary in zip((b"r", b"g", b"b"), PRIMARIES, strict=True):
        tags |= {name + b"XYZ": b"XYZ \0\0\0\0" + fixed(*primary), name + b"TRC": curve}
    table, at = struct.pack(">I", len(tags)), 132 + 12 * len(tags)
    for name, content in tags.items():
        table, at = table + name + struct.pack(">II", at, len(content)), at + len(content)
    head = struct.pack(">I", at) + b"\0\0\0\0\4\0\0\0mntrRGB XYZ " + bytes(12) + b"acsp"
    return (head + bytes(28) + white).ljust(128, b"\0") + table + b"".join(tags.values())


def in_p3(pixels):
    linear = ((pixels / 255 + 0.055) / 1.055) ** 2.4 @ TO_P3.T
    return 1.055 * linear ** (1 / 2.4) - 0.055


def photograph(format="PNG", profile=None):
    pixels = np.rint(255 * in_p3(COLOURS)).astype(np.uint8).repeat(32, 0).repeat(32, 1)
    options = {"icc_profile": profile or display_p3(), "quality": 100}
    Image.fromarray(pixels).save(file := io.BytesIO(), format, **options)
    return file.getvalue()


@pytest.mark.parametrize("format", ["PNG", "JPEG", "TIFF", "WEBP", "16 bits"])
def test_display_p3_gives_the_colours_of_the_same_scene_in_srgb(format):
    if format == "16 bits":
        deep = np.rint(65535 * in_p3(COLOURS)).astype(np.uint16).repeat(32, 0).repeat(32, 1)
        tifffile.imwrite(file := io.BytesIO(), deep, photometric="rgb", iccprofile=display_p3())
        content = as_eight_bit(file.getvalue(), "deep", None)
    else:
        content = photograph(format)
    np.testing.assert_allclose(np.asarray(decode(content))[16, 16::32], COLOURS[0], atol=4)
    ignored = np.asarray(decode(content, colour_profiles=False), int)[16, 16::32]
    assert np.abs(ignored - COLOURS[0]).max() > 20


def test_a_damaged_profile_is_passed_over():
    content = photograph(profile=b"no profile")
    np.testing.assert_array_equal(decode(content), decode(content, colour_profiles=False))


def test_an_earlier_model_goes_on_ignoring_profiles():
    saved = read_saved(FIXTURES / "photographs-classic-v1.milcore")
    tagged, bare = (Upload("a.png", photograph(profile=p)) for p in (display_p3(), b"none"))
    np.testing.assert_array_equal(read_new(tagged, saved).bags, read_new(bare, saved).bags)
    now, before = (load_dataset(file, features="classic").bags[0] for file in (tagged, bare))
    assert not np.array_equal(now, before)


def test_an_earlier_library_goes_on_ignoring_profiles(tmp_path):
    data, library = (
        load_dataset(Upload("a.png", photograph()), features="classic"),
        Library(tmp_path),
    )
    assert library.data(library.add(data).id).recipe["colour_profiles"] is True
    del data.recipe["colour_profiles"]
    assert library.data(library.add(data).id).recipe["colour_profiles"] is False


@pytest.mark.slow
def test_heic_needs_its_extra_only_when_one_is_read(monkeypatch):
    monkeypatch.setitem(sys.modules, "pi_heif", None)
    with pytest.raises(DataError, match=r"\[heic\]"):
        load_dataset(FIXTURES / "turned-ramp.heic", features="classic")
    script = "import sys; sys.modules['pi_heif'] = None; import milcore.data.images.decoding"
    subprocess.run([sys.executable, "-c", script], check=True)


@pytest.mark.parametrize("mode", ["r", "a"])
@pytest.mark.parametrize("libver", ["earliest", "latest"])
def test_an_h5_file_that_a_notebook_has_open(tmp_path, mode, libver):
    for name in "ab":
        with h5py.File(tmp_path / f"{name}.h5", "w", libver=libver) as file:
            file["features"] = np.eye(3, dtype=np.float16)
    with h5py.File(tmp_path / "a.h5", mode, libver=libver):
        bags = load_dataset(tmp_path).bags
    np.testing.assert_array_equal(bags[0], np.eye(3, dtype=np.float16), strict=True)


def test_an_h5_file_that_is_still_being_written(tmp_path):
    with h5py.File(tmp_path / "a.h5", "w") as file:
        file["features"] = np.eye(3)
        with pytest.raises(DataError, match="close it there"):
            load_dataset(tmp_path)


def test_a_strict_open_xml_workbook_reads_like_an_ordinary_one():
    book = openpyxl.Workbook()
    for row in [("bag", "label", "size"), ("a", "yes", 1.5), ("b", "no", 2)]:
        book.active.append(row)
    book.save(ordinary := io.BytesIO())
    with zipfile.ZipFile(ordinary) as old, zipfile.ZipFile(strict := io.BytesIO(), "w") as new:
        for name in old.namelist():
            text = old.read(name).decode().replace("<workbook ", '<workbook conformance="strict" ')
            for part in ("spreadsheetml", "officeDocument", "drawingml"):
                text = text.replace(
                    f"schemas.openxmlformats.org/{part}/2006/", f"purl.oclc.org/ooxml/{part}/"
                )
            new.writestr(name, text)
    data = load_dataset(Upload("strict.xlsx", strict.getvalue()))
    assert (data.y.tolist(), np.ravel(data.bags).tolist()) == (["yes", "no"], [1.5, 2])
