import json
import runpy
from dataclasses import replace
from io import StringIO

import numpy as np
import pandas as pd
import pytest

from milcore import M3I, MILMPC, DataError, load_dataset, load_sample
from milcore.cli import main
from milcore.data.samples import example_files
from milcore.evaluation.comparison import compare
from milcore.evaluation.folds import Procedure
from milcore.evaluation.holdout import holdout
from milcore.evaluation.methods import BASELINES, make_method
from milcore.evaluation.run import train_run
from milcore.evaluation.tuned import Tuned
from milcore.evaluation.tuning import search
from milcore.export import tables
from milcore.export.comparison import escape_latex, to_latex, to_text
from milcore.export.script import to_script
from milcore.export.spreadsheet import to_csv
from milcore.library.datasets import with_class_names
from milcore.library.store import Library
from milcore.viz.comparison import confusion_figure, roc_figure
from tests.evaluation.bags import dataset, table
from tests.planted import planted, planted_labels


def assert_reproduced(comparison, script, folder):
    (folder / "reproduce.py").write_text(script, encoding="utf-8")
    again = runpy.run_path(str(folder / "reproduce.py"))["comparison"]
    assert (
        again.fold_scores()
        .drop(columns="fit_seconds")
        .equals(comparison.fold_scores().drop(columns="fit_seconds"))
    )


@pytest.mark.slow
def test_the_script_reproduces_a_sample(tmp_path):
    methods = {name: make_method(name) for name in BASELINES}
    methods |= {"m3i": M3I(C=np.float64(30), margin=0.3)}
    methods |= {"tuned": Tuned(MILMPC(positive_class="musk"), {"nc": np.array([1, 5])})}
    data = load_sample("musk1")
    data = data.with_marks([(data.bag_ids[3], 1, "ignore"), (data.bag_ids[4], 0, "is", "musk")])
    found = compare(data, methods, Procedure(2, 1, seed=np.int64(5)))
    assert_reproduced(found, to_script(found), tmp_path)


@pytest.mark.slow
def test_the_script_reproduces_a_file_with_its_options(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    name = "it's ''' é.csv"
    (tmp_path / name).write_text(table(dataset(*planted(strength=2))) + "bag0,0,,1,1,1\n")
    options = {"columns": {"f3": "ignore"}, "missing": "fill"}
    found = compare(load_dataset(name, **options), ["milmpc"], Procedure(3, shuffled=True))
    assert_reproduced(found, to_script(found), tmp_path)


def test_names_stay_literal_in_latex_and_figures():
    bags, y = planted()
    data = dataset(bags, [["<b>a</b>", "$x$"][k] for k in y])
    data = replace(data, name="50%_of {a} & \\input{b} $c$")
    found = compare(data, {"[m]#1": M3I(), "majority": make_method("majority")}, Procedure(3, 1))
    latex = to_latex(found)
    assert r"50\%\_of \{a\} \& \textbackslash{}input\{b\} \$c\$" in latex
    assert rf"{{[}}m{{]}}\#1 & \textbf{{{found.table().accuracy[0]:.3f}}}" in latex
    assert {line.count(" & ") for line in latex.splitlines() if r" \\" in line} == {6}
    ticks = confusion_figure(found, "majority").layout.xaxis.ticktext
    assert ticks == ("&#36;x&#36;", "&lt;b&gt;a&lt;/b&gt;")
    assert "&lt;b&gt;" in roc_figure(found, 1).layout.title.text


@pytest.mark.parametrize(
    ("text", "latex"),
    [
        ("Größe cafe\u0301 ł", "Größe café ł"),
        ("a--b\n\x01!`", r"a-{}-b !\textasciigrave{}"),
        ("数据_1", r"\ifdefined\Umathchar 数据\else ??\fi{}\_1"),
        ("mąka", r"m\ifdefined\Umathchar ą\else a\fi{}ka"),
    ],
)
def test_latex_guards_what_pdflatex_would_refuse_or_join(text, latex):
    assert escape_latex(text) == latex


def test_a_multi_label_table_is_folded_to_fit_a_page_and_ties_are_bold_alike():
    methods = {"one": make_method("majority"), "two": make_method("majority")}
    found = compare(dataset(*planted_labels()), methods, Procedure(3, 1))
    lines = to_latex(found).splitlines()
    assert [line.count(" & ") for line in lines if line.startswith("Method")] == [6, 5]
    assert sum(line.count(r"\textbf") for line in lines) == 2 * 8
    assert "the best exact match" in to_text(found, "accuracy")


@pytest.fixture
def path(tmp_path):
    (tmp_path / "bags.csv").write_text(table(dataset(*planted(n_bags=12))))
    return str(tmp_path / "bags.csv")


@pytest.mark.slow
def test_the_command_prints_the_apis_numbers_as_json(path, capsys):
    flags = ["--method", "c2b-sc", "--method", "milmpc:nc=1", "--repeats", "1", "--json"]
    assert main(["evaluate", path, *flags]) == 0
    printed = json.loads(capsys.readouterr().out)
    methods = {"c2b-sc": M3I(variant="c2b-sc"), "milmpc:nc=1": MILMPC(nc=1)}
    found = compare(load_dataset(path), methods, Procedure(repeats=1))
    expected = found.table().set_index("method")
    assert {name: row["accuracy"] for name, row in printed.items()} == expected.accuracy.to_dict()


def test_false_and_none_are_read_in_any_case(path, capsys):
    method = "mean-svm:standardize=false,n_components=none,C=1"
    assert main(["evaluate", path, "--method", method, "--json"]) == 0
    printed = json.loads(capsys.readouterr().out)[method]["intervals"]["accuracy"]
    raw, scaled = (
        compare(load_dataset(path), {"m": make_method("mean-svm", C=1, standardize=standardize)})
        for standardize in (False, True)
    )
    assert tuple(printed) == raw.interval("m", "accuracy")[1:3]
    assert tuple(printed) != scaled.interval("m", "accuracy")[1:3]


def test_leave_one_out_gives_null_and_not_nan(path, capsys):
    assert main(["evaluate", path, "--method", "mean-svm", "--folds", "12", "--json"]) == 0
    scores = json.loads(capsys.readouterr().out, parse_constant=pytest.fail)["mean-svm"]
    assert scores["auc"] is None and scores["folds"] == 12 and 0 <= scores["accuracy"] <= 1


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--method", "forest"], "no method named 'forest'"),
        (["--method", "m3i:gamma=1"], "no parameter gamma"),
        (["--method", "m3i:C=high"], "C must be a number"),
        (["--method", "m3i:variant=[1]"], "variant must be one of"),
        (["--method", "m3i:standardize=never"], "true or false"),
        (["--method", "m3i:C"], "NAME=VALUE"),
        (["--folds", "13"], "from 12 bags"),
        (["--repeats", "0"], "repeats must be"),
        (["--jobs", "0"], "--jobs"),
    ],
)
def test_the_command_refuses_in_one_line(path, capsys, flags, message):
    assert main(["evaluate", path, *flags]) == 1
    printed = capsys.readouterr()
    assert message in printed.err and not printed.out


@pytest.fixture
def study(tmp_path, monkeypatch):
    """A file with two outcomes, read by the first."""
    monkeypatch.chdir(tmp_path)
    bags, y = planted(n_bags=30, strength=3)
    rows = [
        f"b{i},{['healthy', 'sick'][y[i]]},{['low', 'high'][i // 2 % 2]},{u},{v}"
        for i, bag in enumerate(bags)
        for u, v in bag[:, :2]
    ]
    (tmp_path / "study.csv").write_text("\n".join(["bag,label,grade,u,v", *rows]))
    return load_dataset("study.csv")


def renamed_and_marked(data):
    """The new names sort the other way round."""
    renamed = with_class_names(data, {"healthy": "normal", "sick": "disease"})
    return renamed.with_marks([("b1", 0, "is", "disease")])


@pytest.mark.slow
@pytest.mark.parametrize("shuffled", [False, True])
@pytest.mark.parametrize("change", [lambda data: data.with_outcome("grade"), renamed_and_marked])
def test_the_script_follows_another_outcome_and_renamed_classes(study, tmp_path, change, shuffled):
    found = compare(change(study), ["milmpc"], Procedure(3, 1, shuffled=shuffled))
    assert_reproduced(found, to_script(found), tmp_path)


@pytest.mark.parametrize(
    "change",
    [
        lambda data: data.subset(range(20)),
        lambda data: data.subset(range(29, -1, -1)),
        lambda data: replace(data, bags=[bag[:, :1] for bag in data.bags]),
        lambda data: replace(data, groups=np.arange(30) // 2),
        lambda data: replace(data, y=data.y[[1, *range(1, 30)]]),
    ],
)
def test_the_script_refuses_data_that_was_changed_after_reading(study, tmp_path, change):
    found = compare(change(study), ["majority"], Procedure(3, 1))
    with pytest.raises(DataError, match="fingerprint"):
        assert_reproduced(found, to_script(found), tmp_path)


def test_the_script_refuses_a_file_with_one_changed_value(study, tmp_path):
    found, file = compare(study, ["majority"], Procedure(3, 1)), tmp_path / "study.csv"
    file.write_text(file.read_text().rpartition(",")[0] + ",0.5")
    with pytest.raises(DataError, match="fingerprint"):
        assert_reproduced(found, to_script(found), tmp_path)


@pytest.mark.parametrize("name", ["slide-embeddings.zip", "study.csv"])
def test_the_script_accepts_the_file_of_data_in_a_library(study, tmp_path, name):
    if name != "study.csv":
        (tmp_path / name).write_bytes(example_files()[name][1])
    library = Library(tmp_path / "home")
    stored = library.data(library.add(load_dataset(name)).id)
    found = compare(stored, ["mean-svm"], Procedure(2, 1))
    assert_reproduced(found, to_script(found), tmp_path)


@pytest.mark.slow
def test_tables_name_the_marks(study):
    descriptions = set()
    for marks in ([], [("b1", 0, "is", "sick")], [("b3", 0, "is", "sick")]):
        data = study.with_marks(marks)
        run, found = train_run(data, M3I()), compare(data, ["majority"], Procedure(3, 1))
        (description,) = {*tables.predictions(run).model, *tables.instance_scores(run).model}
        descriptions.add(description)
        texts = description, to_text(found), to_csv(found.table()), to_csv(found.fold_scores())
        texts += (to_csv(search(data, MILMPC(), {"nc": [1]}, Procedure(2, 1)).fold_scores()),)
        assert all(("1 mark (1 is; id " in text) == bool(marks) for text in texts)
    marked = tables.instance_scores(run).query("mark != ''")
    assert marked[["bag", "instance", "mark"]].to_numpy().tolist() == [["b3", "0", "is sick"]]
    assert len(descriptions) == 3


def test_instance_tables_carry_text_and_time_safely(study):
    texts = [[f'=SUM({i}), "{j}"\nnext' for j in range(n)] for i, n in enumerate(study.sizes)]
    data = replace(study, texts=texts, times=[np.arange(n) / 2 for n in study.sizes])
    run = train_run(data, M3I(), *holdout(data))
    for made in (tables.instance_scores(run), tables.top_instances(run)):
        for row in pd.read_csv(StringIO(to_csv(made))).itertuples():
            assert row.text == f'\'=SUM({row.bag[1:]}), "{row.instance}"\nnext'
            assert row.time == row.instance / 2


def test_the_best_method_has_no_interval_against_itself(study):
    found = compare(study, ["mean-svm", "majority"], Procedure(3, 1))
    gaps = found.table().filter(regex="minus_best|^p$").to_numpy()
    assert gaps[0, 0] == 0 and np.isnan(gaps[0, 1:]).all() and np.isfinite(gaps[1]).all()


def test_a_baseline_is_not_called_ahead_of_every_baseline():
    data = dataset(*planted(n_bags=60, strength=9))
    assert "ahead of every other method" in to_text(compare(data, ["minmax-svm", "majority"]))


@pytest.mark.parametrize("grid", [{"nc": (1, 3)}, {"C": (10, 1), "nc": (1, 3)}])
def test_results_show_as_one_line_and_as_a_table(study, grid):
    study = replace(study, name="<b>\nx")
    compared = compare(study, {"<i>": "majority"}, Procedure(3, 1))
    searched = search(study, MILMPC(), grid, Procedure(2, 1))
    means = compared.interval("<i>", "accuracy").mean, searched.means("accuracy").flat[-1]
    for result, mean in zip((compared, searched), means, strict=True):
        page = result._repr_html_()
        assert "\n" not in repr(result) and len(repr(result)) < 100
        assert f"<td>{mean:.3f}" in page and "<b>" not in page and "<i>" not in page
