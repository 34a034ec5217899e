"""Train, show and report, as a notebook does."""

import re
from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from bs4 import BeautifulSoup

import milcore
from milcore.evaluation.explanation import Explanation
from milcore.evaluation.holdout import holdout
from milcore.evaluation.predicting import predict_run
from milcore.evaluation.trust import check_trust
from tests.driving import ROOT


@cache
def reviews():
    """Sentence 3 of each "broken" review is the witness."""
    y = np.array(["fine", "broken"] * 20)
    bags = np.random.default_rng(0).normal(size=(40, 6, 4))
    bags[1::2, 3, 0] += 9
    texts = [[f"<i>${i}.{j}$" for j in range(6)] for i in range(40)]
    ids, classes = [f"review {i}" for i in range(40)], ["broken", "fine"]
    return milcore.Dataset(list(bags), y, ids, classes, list("abcd"), name="<i>", texts=texts)


@cache
def trained():
    return milcore.train(reviews())


def test_train_uses_the_apps_split_and_a_copy_of_the_model():
    model = milcore.MILMPC(nc=2)
    run = milcore.train(reviews(), model)
    assert run.test.tolist() == holdout(reviews())[1].tolist()
    assert run.model.nc == 2 and not hasattr(model, "classes_")
    assert isinstance(trained().model, milcore.M3I)


def test_show_takes_names_or_positions_and_finds_the_witness():
    run = trained()
    shown = run.show("review 5", label="broken")
    assert shown == run.show(5, label=0) and repr(shown).endswith("at sentence 3.")
    page = BeautifulSoup(shown._repr_html_(), "html.parser")
    assert " ".join(reviews().texts[5]) in page.text and not page.find("i")
    assert "held out" in repr(run.show())


def test_every_quantity_is_shown_without_naming_a_bag():
    for name, quantity in trained().quantities.items():
        assert f"{quantity.title} for " in trained().show(quantity=name).html


def test_a_training_bag_of_either_class_shows_its_own_significance():
    for label in ("broken", "fine"):
        (top,) = trained().top("significance", label, 1)
        assert f"Significance for {label}" in trained().show(top.bag, quantity="significance").html


def test_unlabelled_and_new_bags_are_shown():
    data = reviews()
    run = milcore.train(data.labelled(range(38), data.y[:38], data.class_names))
    new = replace(data.subset([39]), y=None)
    for each in (run, predict_run(run.model, new, run), predict_run(run.model, new)):
        said = repr(each.show("review 39", label="broken"))
        assert said.startswith("review 39: new, predicted") and said.endswith("at sentence 3.")


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda run: run.show("review 99"), "no bag 'review 99'"),
        (lambda run: run.show(0, label="good"), "no class 'good'"),
        (lambda run: run.show(0, quantity="heat"), "no quantity named 'heat'"),
        (lambda run: run.show(run.test[0], quantity="significance"), "only in training bags"),
        (lambda run: run.report("no such folder/report.html"), "cannot be written"),
        (lambda run: milcore.train("bags.csv"), "load_dataset"),
        (lambda run: milcore.train(run.data, milcore.M3I), r"such as M3I\(\)"),
        (lambda run: milcore.train(replace(run.data, y=None)), "no labels"),
    ],
)
def test_mistakes_are_explained(call, message):
    with pytest.raises(milcore.DataError, match=message):
        call(trained())


def test_results_print_as_one_line_and_a_short_table():
    run = trained()
    for result in (run, Explanation(run, run, 1), check_trust(run)):
        assert len(repr(result)) < 200 and "\n" not in repr(result)
        table = BeautifulSoup(result._repr_html_(), "html.parser")
        assert 1 < len(table.select("tr")) < 15 and not table.find("i")
    assert f"{run.right[run.test].mean():.0%}" in repr(run)


@pytest.mark.slow
def test_the_readmes_example_in_a_jupyter_kernel(tmp_path):
    from nbclient import NotebookClient
    from nbformat import v4

    (example,) = re.findall(r"```python\n(.*?)```", (ROOT / "README.md").read_text("utf-8"), re.S)
    sources = [
        example,
        "run",
        'run.report("report.html", note="From a notebook")',
        'import sys\n"streamlit" in sys.modules',
    ]
    notebook = v4.new_notebook(cells=[v4.new_code_cell(source) for source in sources])
    NotebookClient(notebook, resources={"metadata": {"path": str(tmp_path)}}).execute()
    picture, table, _, streamlit = (cell.outputs[-1].data for cell in notebook.cells)
    assert "<table" in table["text/html"] and len(table["text/plain"]) < 200
    assert "<svg" in picture["text/html"] and streamlit["text/plain"] == "False"
    assert "From a notebook" in (tmp_path / "report.html").read_text(encoding="utf-8")


def test_a_method_can_be_named():
    assert type(milcore.train(reviews(), "milmpc").model) is milcore.MILMPC
    with pytest.raises(milcore.DataError, match=r"no method 'svm'\. There are m3i, "):
        milcore.train(reviews(), "svm")
