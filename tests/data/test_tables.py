import io
import json

import numpy as np
import openpyxl
import pandas as pd
import pytest

from milcore.data.checks import MissingValues
from milcore.data.files.sources import Upload
from milcore.data.load import load_dataset, reader_of
from milcore.data.summary import describe_dataset
from milcore.data.tables import ROLES, preview_table
from milcore.errors import DataError

PLAIN = """bag,label,width,height
007,bénin,0.5,-12.25
007,bénin,1.5,3
7,malin,2.5,1400.5
NA,bénin,3.5,6
7,malin,4.5,7
"""
BAGS = [[[0.5, -12.25], [1.5, 3]], [[2.5, 1400.5], [4.5, 7]], [[3.5, 6]]]


def upload(text, name="data.csv"):
    return Upload(name, text.encode() if isinstance(text, str) else text)


def load(text, name="data.csv", **options):
    return load_dataset(upload(text, name), **options)


def values(data):
    return [bag.tolist() for bag in data.bags]


def assert_plain(data):
    assert data.bag_ids == ["007", "7", "NA"]
    assert data.y.tolist() == ["bénin", "malin", "bénin"]
    assert data.feature_names == ["width", "height"]
    assert values(data) == BAGS


SAVED = {
    "plain": PLAIN,
    "byte order mark": PLAIN.encode("utf-8-sig"),
    "utf-16 with tabs": PLAIN.replace(",", "\t").encode("utf-16"),
    "decomposed accents": PLAIN.replace("é", "e\u0301", 1),
    "windows encoding": PLAIN.encode("cp1252"),
    "windows lines": PLAIN.replace("\n", "\r\n"),
    "mac lines": PLAIN.replace("\n", "\r"),
    "decimal commas": PLAIN.replace(",", ";").replace(".", ","),
    "separator line": "sep=;\n" + PLAIN.replace(",", ";"),
    "titles": "Study export\nRows,5\n\n" + PLAIN,
    "two header rows": "About,About,Size,Size\n" + PLAIN,
    "blank rows": PLAIN.replace("\n7,", "\n\n  \n7,") + ",,,\n",
    "title of two lines": '"Study\nexport",,,\n' + PLAIN,
    "wrapped header": PLAIN.replace("width", '"width\n"'),
    "padding": PLAIN.replace(",", " , "),
    "trailing separator": PLAIN.replace("\n", ",\n"),
    "capitals": PLAIN.replace("bag,label", "Bag ID,CLASS"),
    "typographic minus": PLAIN.replace("-", "−"),
    "label on one row": PLAIN.replace("bénin,1.5", ",1.5"),
}


@pytest.mark.parametrize("how", SAVED)
def test_a_file_reads_the_same_however_it_was_saved(how):
    assert_plain(load(SAVED[how]))


@pytest.mark.parametrize("label", ["Lië Dögü", "良性", "ok ✅"])
def test_utf8_is_never_taken_for_another_encoding(label):
    assert load(PLAIN.replace("bénin", label)).y[0] == label


@pytest.mark.parametrize("suffix", ["xlsx", "parquet", "csv", "tsv"])
def test_pandas_files_load_without_their_index(tmp_path, suffix):
    frame = pd.read_csv(io.StringIO(PLAIN), dtype={"bag": str}, keep_default_na=False)
    frame.index = [9, 4, 6, 1, 30]
    path = tmp_path / f"data.{suffix}"
    if suffix.endswith("sv"):
        frame.to_csv(path, sep="\t" if suffix == "tsv" else ",")
    else:
        (frame.to_excel if suffix == "xlsx" else frame.to_parquet)(path)
    assert_plain(load_dataset(path))
    assert reader_of(path)[0].name == "table"


def test_a_workbook_skips_its_cover_sheet_and_title(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["About this study"])
    sheet = book.create_sheet("Bags")
    for row in [["Measurements"], [], *(line.split(",") for line in PLAIN.splitlines())]:
        sheet.append(row)
    book.save(tmp_path / "data.xlsx")
    assert_plain(load_dataset(tmp_path / "data.xlsx"))


def test_parquet_lists_hold_labels_and_vectors(tmp_path):
    columns = {"bag": [1, 2], "labels": [["a", "b"], ["b"]], "e": [[0.5, 1.0], [2.0, 3.0]]}
    pd.DataFrame(columns).to_parquet(tmp_path / "data.parquet")
    data = load_dataset(tmp_path / "data.parquet")
    assert (data.y.tolist(), values(data)) == ([[1, 1], [0, 1]], [[[0.5, 1]], [[2, 3]]])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (PLAIN.replace("2.5,", "about 2.5,"), "row 4, column width: 'about 2.5'"),
        (PLAIN.replace("2.5,", "10²,"), "row 4, column width"),
        ('bag,label,n\na,1,"1,200"\nb,0,"3,400"\n', "thousands"),
        (PLAIN.replace("1.5,3", "1,5,3"), "row 3 .*number of fields is 5"),
        (PLAIN.replace("height\n", "height\n,,mm,mm\n"), "row 2, column bag: the bag id is empty"),
        (PLAIN + "Total,,12.5,1404.25\n", "row 7.*totals"),
        (PLAIN.replace("malin,4.5", "bénin,4.5"), "bag 7 has the label 'bénin' here and 'malin'"),
        (PLAIN.replace("NA,bénin", "NA,"), "no label for bag NA"),
        (PLAIN.replace("height", "width"), "several columns named width"),
        (PLAIN.replace("bag,", "thing,"), "no column of bag ids"),
        ("bag,label\na,1\nb,0\n", "no column of numbers"),
        ("bag,label,width\n", "no rows"),
        ("", "empty"),
        (b"PK\x03\x04\x14\x00\x00\x00", "not a text file"),
        ("bag,label,group,f\na,1,p,1\na,1,q,2\n", "belongs to one group"),
    ],
)
def test_a_fault_is_named(text, message):
    with pytest.raises(DataError, match=message):
        load(text)


@pytest.mark.parametrize("gap", ["", "NaN", "n/a", "inf", "#DIV/0!"])
def test_gaps_are_refused_dropped_or_filled(gap):
    text = PLAIN.replace("1.5,3", f"{gap},3")
    with pytest.raises(MissingValues, match="row 3, column width"):
        load(text)
    assert values(load(text, missing="drop")) == [BAGS[0][:1], *BAGS[1:]]
    assert load(text, missing="fill").bags[0][1, 0] == 3.0


def test_every_role_is_found_by_name():
    data = load(
        "row,case_id,slide_id,fold,tile,x,y,instance_label,label,class,stain,scanner_id,f\n"
        "0,p1,s1,0,t1,0,0,1,tumour,1,HE,4,0.1\n"
        "1,p1,s1,0,t2,256,0,0,tumour,1,HE,4,0.2\n"
        "2,p2,s2,1,t1,0,256,0,normal,0,HE,5,0.3\n"
    )
    assert (data.bag_ids, data.feature_names) == (["s1", "s2"], ["f"])
    assert (data.groups.tolist(), data.folds.tolist()) == (["p1", "p2"], [0, 1])
    assert data.instance_names == [["t1", "t2"], ["t1"]]
    assert data.coords[0].tolist() == [[0, 0], [256, 0]]
    assert set(np.unique(data.region_map(0))) >= {0, 1}
    np.testing.assert_array_equal(data.instance_truth[0], [[np.nan, 1], [np.nan, 0]])
    assert (
        "Not features (named as an index, id or label): row, fold, class, scanner_id." in data.notes
    )


@pytest.mark.parametrize(
    ("text", "features"),
    [
        ("bag,label,x,y\na,1,1.5,2\nb,0,3,4.5\n", ["x", "y"]),
        ("bag,label,x,y,z\na,1,1.5,2,0\nb,0,3,4.5,1\n", ["x", "y", "z"]),
        ("bag,x,f,y\na,1.5,2,1\na,2.5,2,1\nb,3,4.5,0\n", ["x", "f"]),
        ("bag,label,0,1,2\na,1,1.5,2,0\nb,0,3,4.5,1\n", ["0", "1", "2"]),
    ],
)
def test_short_names_are_features_unless_they_act_otherwise(text, features):
    data = load(text)
    assert (data.feature_names, data.y.tolist(), data.coords) == (features, [1, 0], None)


@pytest.mark.parametrize(
    "text",
    [
        "bag,labels,f\na,sand;sea,1\na,sea; sand,2\nb,sea,3\nc,sand,4\n",
        "bag,sand,sea,f\na,1,1,1\na,1,1,2\nb,0,1,3\nc,1,0,4\n",
        "bag,label_sand,label_sea,f\na,TRUE,TRUE,1\nb,FALSE,TRUE,3\nc,TRUE,FALSE,4\n",
    ],
)
def test_several_labels(text):
    data = load(text)
    assert (data.class_names, data.feature_names) == (["sand", "sea"], ["f"])
    assert data.y.tolist() == [[1, 1], [0, 1], [1, 0]]


def test_instance_labels_give_the_bag_labels_when_asked():
    text = "bag,label,f\na,0,1\na,1,2\nb,0,3\n"
    with pytest.raises(DataError, match="instance label"):
        load(text)
    assert load(text, columns={"label": "instance label"}).y.tolist() == [1, 0]


def test_interleaved_rows_with_a_separate_label_file():
    table = upload("bag,f\nb,1\na,2.5\nb,3\na,4\n")
    labels = upload("bag,patient,label\na,p1,no\nb,p2,yes\n", "labels.csv")
    for data in (load_dataset(table, labels=labels), load_dataset([table, labels])):
        assert values(data) == [[[1], [3]], [[2.5], [4]]]
        assert (data.y.tolist(), data.groups.tolist()) == (["yes", "no"], ["p2", "p1"])
    assert load_dataset(table).y is None


def headerless(layout):
    rows = [(b + 1, b % 2, 3 * b + i) for b in range(4) for i in range(3)]
    return "\n".join(
        layout.format(bag=b, label=label, i=i, features=f"0,{i * i + 0.5},{7 * i % 5}")
        for b, label, i in rows
    )


@pytest.mark.parametrize(
    "layout",
    [
        "{label},{bag},{features}",
        "{bag},{label},{features}",
        "{bag},{features},{label}",
        "{bag},c{i},{features},{label}.",
        "c{i},{bag},{label},{features}",
        "{i},{bag},{label},{features}",
        "{i},{label},{bag},{features}",
    ],
)
def test_layouts_without_a_header(layout):
    data = load(headerless(layout), "set.data")
    assert (data.bag_ids, data.y.tolist()) == (["1", "2", "3", "4"], [0, 1, 0, 1])
    assert data.bags[0].tolist() == [[0, 0.5, 0], [0, 1.5, 2], [0, 4.5, 4]]


def test_a_preview_shows_roles_that_can_be_changed():
    source = upload(PLAIN.replace("bag,", "thing,"))
    preview = preview_table(source)
    assert preview.header and preview.rows[0] == ["007", "bénin", "0.5", "-12.25"]
    assert "bag ids" in preview.problem
    changed = preview_table(source, columns={"thing": "bag"})
    assert changed.problem is None and set(changed.roles.values()) <= set(ROLES)
    assert_plain(load_dataset(source, columns=changed.roles))
    with pytest.raises(DataError, match="no column named thign"):
        load_dataset(source, columns={"thign": "bag"})


def test_a_recipe_finds_the_same_features_in_new_unlabelled_data():
    trained = load(PLAIN.replace("bag,", "thing,"), columns={"thing": "bag"})
    recipe = json.loads(json.dumps(trained.recipe))
    new = load("height,extra,thing,width\n1,5,n,0\n1,6,n,0\n0,7,m,1\n", **recipe)
    assert (new.y, new.feature_names) == (None, ["width", "height"])
    assert values(new) == [[[0, 1], [0, 1]], [[1, 0]]]
    assert load("thing,label,width,height\nn,,1,2\n", **recipe).y is None
    with pytest.raises(DataError, match="lacks height"):
        load("thing,width,depth\nn,1,2\n", **recipe)


def test_a_recipe_works_without_a_header_or_the_label_column():
    trained = load(headerless("{label},{bag},{features}"))
    for layout in ("{bag},{features}", "{label},{bag},{features}"):
        assert values(load(headerless(layout), **trained.recipe)) == values(trained)
    assert load(headerless("{bag},{features}"), **trained.recipe).y is None
    with pytest.raises(DataError, match="4 features where 3"):
        load(headerless("{label},{bag},{features},0.5"), **trained.recipe)


def test_the_summary_shows_what_was_read():
    text = describe_dataset(load(PLAIN))
    for fact in ("3 (007, 7, NA)", "bénin: 2, malin: 1", "width, height", "1400.5", "bag = bag"):
        assert fact in text
