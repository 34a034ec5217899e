"""What every reader's options give: keywords, flags, controls, recipes and remedies."""

import argparse
import json

import numpy as np
import pytest

from milcore import DataError, load_dataset
from milcore.cli import reading
from milcore.data.files.sources import Upload
from milcore.data.load import checked_recipe, readers
from milcore.data.marks import Mark, marks_csv, read_marks
from milcore.data.options import controls
from tests.data.files import bags, load, npy

TABLE = "bag,label,f,g\n=a,-ill,1,10\n=a,-ill,2,20\nb,well,9,60\n"


@pytest.mark.parametrize("reader", list(readers()), ids=lambda reader: reader.name)
def test_every_control_is_a_flag_that_gives_its_keyword(reader):
    parser = argparse.ArgumentParser()
    reading.add_arguments(parser)
    for control in controls(reader.Options):
        assert control.title and control.help
        value = {"flag": True, "integer": 64, "number": 0.5, "roles": {"a": "bag"}}.get(
            control.kind, next(iter(control.choices), "text")
        )
        words = [f"--{control.name.replace('_', '-')}", *[str(value)] * (control.kind != "flag")]
        words = ["--column", "a=bag"] if control.kind == "roles" else words
        given = reading.options(parser.parse_args(["path", *words]))
        assert given == {control.name: value}
        assert getattr(reader.Options.of(given), control.name) == value


def test_a_wrong_keyword_or_value_is_named():
    with pytest.raises(TypeError, match="lables"):
        load(TABLE, lables="x")
    with pytest.raises(DataError, match="missing cannot be 'skip'"):
        load(TABLE, missing="skip")
    with pytest.raises(DataError, match="cannot be 'lable'"):
        load(TABLE, columns={"f": "lable"})


def test_a_recipe_from_a_file_names_no_path():
    recipe = json.loads(json.dumps(load(TABLE).recipe))
    assert checked_recipe(recipe) == recipe
    for odd in ({"labels": "a.csv"}, {"masks": "a"}, {"trusted": True}, {"n_regions": 10**9}):
        with pytest.raises(DataError, match=next(iter(odd))):
            checked_recipe(recipe | odd)


@pytest.mark.parametrize(
    "text",
    [
        TABLE.replace("2,20", ",20"),
        TABLE.replace("2,20", "2 mm,20"),
        TABLE.replace("2,20", '"2,000",20'),
        TABLE.replace("well", "NA"),
        "bag,label,f\na,0,1\na,1,2\nb,0,3\n",
        "bag,label,patient,f\na,0,p,1\nb,1,,3\n",
    ],
)
def test_every_choice_of_a_remedy_resolves_its_error(text):
    with pytest.raises(DataError) as caught:
        load(text)
    (remedy,) = caught.value.remedies
    assert remedy.choices
    for title in remedy.choices:
        assert len(load(text, **remedy.applied({}, title)))


def test_gaps_in_new_files_get_the_training_medians():
    new = load("bag,g,f\nc,,100\nc,500,\n", **load(TABLE).recipe, missing="fill")
    assert new.bags[0].tolist() == [[100, 20], [2, 500]]
    data = load(bags("abc"))
    filled = load({"n.npy": npy(np.full((1, 4), np.nan))}, **data.recipe, missing="fill")
    np.testing.assert_allclose(filled.bags[0][0], np.median(np.vstack(data.bags), axis=0))


def test_test_bags_do_not_move_the_medians():
    text = "bag,label,split,f\na,0,train,1\na,0,train,\nb,1,train,3\nc,1,test,99\n"
    assert load(text, missing="fill").bags[0].tolist() == [[1], [2]]


MARKS = [Mark("=a", 1, "is", "-ill"), Mark("=a", 1, "is not", "well"), Mark("b", 0, "ignore")]


def test_marks_stay_with_their_bags_and_the_later_wins():
    data = load(TABLE)
    marked = data.with_marks(MARKS)
    assert (data.marks, marked.marks) == ((), tuple(MARKS))
    assert marked.subset([1]).marks == (MARKS[2],)
    later = [Mark("=a", 1, "is not", "-ill"), Mark("b", 0, "is", "well")]
    assert set(marked.with_marks([*MARKS, *later]).marks) == {MARKS[1], *later}


@pytest.mark.parametrize(
    ("mark", "message"),
    [
        (Mark("c", 0, "ignore"), "no labelled bag"),
        (Mark("b", 1, "ignore"), "from 0 to 0"),
        (Mark("b", -1, "ignore"), "from 0 to 0"),
        (Mark("b", 0, "was", "well"), "kinds"),
        (Mark("b", 0, "is"), "classes"),
    ],
)
def test_a_mark_that_does_not_fit_is_refused(mark, message):
    with pytest.raises(DataError, match=message):
        load(TABLE).with_marks([mark])


@pytest.mark.parametrize("marks", [MARKS, MARKS[2:], [], [Mark("007", 3, "is", "1")]])
@pytest.mark.parametrize("separator", ",;")
def test_marks_survive_a_spreadsheet(marks, separator):
    text = marks_csv(marks)
    assert "\n=" not in text and ",-" not in text
    assert read_marks(Upload("m.csv", text.replace(",", separator).encode("utf-8-sig"))) == marks


def test_a_faulty_file_of_marks_is_explained():
    with pytest.raises(DataError, match="row 2"):
        read_marks(Upload("m.csv", b"bag,instance,kind,label\na,first,is,x\n"))
    with pytest.raises(DataError, match="no column instance, kind"):
        read_marks(Upload("m.csv", TABLE.encode()))


def test_several_label_tables_by_path(tmp_path):
    texts = {"d.csv": "bag,f\na,1\nb,2\n", "s.csv": "bag,patient\na,p\nb,q\n"}
    for name, text in (texts | {"c.csv": "patient,label\nq,x\np,y\n"}).items():
        (tmp_path / name).write_text(text)
    data = load_dataset(tmp_path / "d.csv", labels=[tmp_path / "c.csv", str(tmp_path / "s.csv")])
    assert data.y.tolist() == ["y", "x"]
    assert data.origin == {"source": "d.csv", "options": {"labels": ["c.csv", "s.csv"]}}
