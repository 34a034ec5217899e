"""Text, numbers and workbooks as they are saved around the world."""

import io
import re
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pytest

from milcore import DataError
from tests.data.files import bags, csv, load, noted


@pytest.mark.parametrize(
    ("encoding", "classes", "features"),
    [
        ("gbk", "正常 肿瘤", "面积 亮度"),
        ("gbk", "阳性 阴性", "f g"),
        ("gbk", "猫 狗", "f g"),
        ("big5", "良性 惡性", "面積 亮度"),
        ("cp932", "正常 腫瘍", "f g"),
        ("cp949", "정상 종양", "f g"),
        ("cp1251", "норма опухоль", "площадь яркость"),
        ("cp1252", "bösartig gutartig", "Größe Fläche"),
        ("cp1252", "a b", "µm °C"),
        ("cp1250", "łagodny złośliwy", "f g"),
    ],
)
def test_legacy_encodings(encoding, classes, features):
    rows = [(f"b{i}", classes.split()[i % 2], i / 7, i * i) for i in range(30)]
    data = load(csv(f"bag,label,{features.replace(' ', ',')}", rows).encode(encoding))
    assert (data.y[:2].tolist(), data.feature_names) == (classes.split(), features.split())
    assert noted(data, "set the encoding")


def legacy_zip(names, encoding):
    class Legacy(zipfile.ZipInfo):
        def _encodeFilenameFlags(self):
            return self.filename.encode(encoding), self.flag_bits

    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        for name, content in bags(names).items():
            archive.writestr(Legacy(name), content)
    return {"a.zip": file.getvalue()}


@pytest.mark.parametrize(
    ("encoding", "classes"),
    [("gbk", "猫 狗"), ("gbk", "良性 恶性"), ("cp932", "表 裏側"), ("cp866", "кошка собака")],
)
def test_legacy_names_in_a_zip(encoding, classes):
    files = legacy_zip(
        [f"{name}/{name}{i}" for name in classes.split() for i in range(9)], encoding
    )
    assert load(files).class_names == sorted(classes.split())


def test_the_encoding_can_be_given():
    text = "bag,label,f\na,да,1\nb,нет,2\n"
    assert load(text.encode("koi8-r"), encoding="koi8-r").class_names == ["да", "нет"]
    assert load(text.encode("utf-16-le"), encoding="utf-16-le").class_names == ["да", "нет"]
    files = legacy_zip(["да/1", "нет/2"], "koi8-r")
    assert load(files, encoding="koi8-r").class_names == ["да", "нет"]
    for wrong in ("ascii", "no such", "base64"):
        with pytest.raises(DataError, match="encoding") as caught:
            load(text, encoding=wrong)
        assert caught.value.remedies[0].option == "encoding"


def column(cells, separator="\t", **options):
    rows = [f"b{i}{separator}{i % 2}{separator}{cell}" for i, cell in enumerate(cells)]
    data = load("\n".join([separator.join(["bag", "label", "f"]), *rows]), **options)
    return np.concatenate(data.bags).ravel().tolist()


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["1.628,1", "12,5", "1.200"], [1628.1, 12.5, 1200]),
        (["1,628.1", "12.5", "-1,200"], [1628.1, 12.5, -1200]),
        (["1,200,000", "1,200"], [1200000, 1200]),
        (["1.200.000", "1.200"], [1200000, 1200]),
        (["1\xa0628,1", "2\u202f000", "3 000 000"], [1628.1, 2000, 3e6]),
        (["1'628.1", "1’200"], [1628.1, 1200]),
        (["1,23,456.5", "7"], [123456.5, 7]),
        (["0,125", "1,200"], [0.125, 1.2]),
        (["1.200", "950"], [1.2, 950]),
        (["1,5e3", "2"], [1500, 2]),
    ],
)
def test_numbers_that_can_be_read_in_one_way(cells, values):
    assert column(cells) == values


@pytest.mark.parametrize(
    ("cell", "separator"), [("1,200", "\t"), ('"1,200"', ","), ("1.200", ";"), ("1,200", ";")]
)
def test_a_number_that_could_be_either_is_asked_about(cell, separator):
    with pytest.raises(DataError, match=r"row 2, column f.*decimals or thousands"):
        column([cell, "950"], separator)
    read = {column([cell, "950"], separator, decimal=mark)[0] for mark in ".,"}
    assert read == {1200, 1.2}


@pytest.mark.parametrize("cell", ["1,2,3", "1.62,8.1", "12 34", "1,20.5", "12%"])
def test_odd_numbers_are_refused(cell):
    with pytest.raises(DataError, match="not a plain number"):
        column([cell, "0.5", "2"])


FRAME = pd.DataFrame(
    {"bag": list("aabb"), "label": ["ill", "ill", "well", "well"], "f": [0.5, -112.25, 3, 4.5]}
    | {"g": [1.5, 20, 300.5, 4]}
)
ALIGNED = FRAME.to_string(index=False)


@pytest.mark.parametrize(
    "text",
    [
        ALIGNED,
        FRAME.to_string(),
        ALIGNED.replace("\n", "  \r\n"),
        ALIGNED.replace(".", ","),
        "Measured on Monday\n\n" + ALIGNED,
        re.sub(" +", " \t", ALIGNED),
        FRAME.to_csv(sep="\t", index=False).replace("\till\t", "\till\t\t"),
        '"bag" "label" "f" "g"\n' + FRAME.to_csv(sep=" ", header=False, quoting=2),
    ],
)
def test_tables_aligned_with_spaces(text):
    data = load({"data.txt": text})
    assert (data.y.tolist(), data.feature_names) == (["ill", "well"], ["f", "g"])
    assert np.vstack(data.bags).tolist() == FRAME[["f", "g"]].to_numpy().tolist()


GRID = np.array([(x, y) for x in range(3) for y in range(4)])
RNG = np.random.default_rng(0)


@pytest.mark.parametrize(
    ("points", "tiles"),
    [
        (GRID, True),
        (GRID * 256 + 1037, True),
        (GRID[[0, 5, 7, 10]] * 224, True),
        (GRID * 112.5, True),
        (np.vstack([GRID * 256, GRID * 256 + 5003]), True),
        (RNG.normal(size=(12, 2)).round(3), False),
        (RNG.integers(0, 500, (12, 2)), False),
        (RNG.integers(0, 4, (12, 2)), False),
        (RNG.integers(0, 10, (4, 2)), False),
    ],
)
def test_x_and_y_are_features_unless_they_place_tiles(points, tiles):
    rows = [(b, b % 2, *xy, j * j / 7) for b in range(2) for j, xy in enumerate(points)]
    data = load(csv("bag,label,x,y,f", rows))
    assert data.feature_names == (["f"] if tiles else ["x", "y", "f"])
    assert (data.coords is not None) == tiles


def workbook(cells, change=lambda xml: xml):
    """A workbook with these cells in the column g, and its sheet's XML changed."""
    book = openpyxl.Workbook()
    book.active.append(["bag", "label", "f", "g"])
    for i, cell in enumerate(cells):
        book.active.append([f"b{i}", i % 2, i + 0.5, cell])
    book.save(saved := io.BytesIO())
    with zipfile.ZipFile(saved) as old, zipfile.ZipFile(file := io.BytesIO(), "w") as new:
        for name in old.namelist():
            new.writestr(name, change(old.read(name)) if "sheet1" in name else old.read(name))
    return {"data.xlsx": file.getvalue()}


def stored(value):
    return lambda xml: re.sub(rb"<v ?/>|<v></v>", b"<v>%d</v>" % value, xml)


@pytest.mark.parametrize(
    "files",
    [workbook(["=C2*2", "=C3*2"]), workbook([1, "=C3*2"]), workbook(["=C2", "=C3"], stored(0))],
)
def test_a_formula_without_a_value_is_named(files):
    with pytest.raises(DataError, match="column g: the formula has no stored value"):
        load(files, missing="fill")
    assert load(files, columns={"g": "ignore"}).feature_names == ["f"]


def test_a_formula_gives_its_stored_value():
    assert load(workbook([3, "=C3*2"], stored(7))).bags[1].tolist() == [[1.5, 7]]


def test_numbers_as_text_beside_real_ones():
    data = load(workbook(["1.628,1", 1.234, "2\xa0000", "1.200"]))
    assert np.vstack(data.bags)[:, 1].tolist() == [1628.1, 1.234, 2000, 1200]
    with pytest.raises(DataError, match="decimals or thousands"):
        load(workbook(["1,200", 0.25]))
