import io
import os
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

from milcore import M3I, MILMPC, load_dataset, load_model, save_model
from milcore.cli import main
from milcore.models.saving import read_saved
from tests.driving import ROOT
from tests.planted import planted
from tests.runs import example


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("bags.csv", "class-folders.zip", "new-scenes.zip"):
        (tmp_path / name).write_bytes(example(name).content)


def predicted(capsys, *arguments):
    capsys.readouterr()
    assert main(["predict", *arguments]) == 0
    return pd.read_csv(io.StringIO(capsys.readouterr().out))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("options", "model"),
    [
        (
            "--method m3i --set margin=.3 --set n_components=None",
            M3I(margin=0.3, n_components=None),
        ),
        ("--method milmpc --set nc=3 --set standardize=False", MILMPC(nc=3, standardize=False)),
    ],
)
def test_train_and_predict_equal_the_api(options, model, capsys):
    assert main(["train", "bags.csv", "-o", "m", *options.split()]) == 0
    data = load_dataset("bags.csv")
    model.fit(data.bags, data.y)
    assert load_model("m").get_params() == model.get_params()
    pd.read_csv("bags.csv").drop(columns="label").iloc[:, ::-1].to_csv("new.csv", index=False)
    table = predicted(capsys, "m", "new.csv")
    assert table.bag.tolist() == data.bag_ids and "label" not in table
    assert table.predicted.tolist() == model.predict(data.bags).tolist()
    assert table.filter(like="score").to_numpy() == pytest.approx(model.class_scores(data.bags))


@pytest.mark.slow
def test_new_images_are_cut_as_in_training(capsys):
    cutting = ["--regions", "grid", "--n-regions", "12", "--features", "classic"]
    assert main(["train", "class-folders.zip", "-o", "m", "--held-out", "0.25", *cutting]) == 0
    assert "Held-out accuracy" in capsys.readouterr().out and len(read_saved("m").test) == 8
    table = predicted(capsys, "m", "new-scenes.zip", "--instances")
    bags = load_dataset("new-scenes.zip", regions="grid", n_regions=12, features="classic").bags
    evidence = np.concatenate(load_model("m").explain(bags))
    assert table.filter(like="evidence").to_numpy() == pytest.approx(evidence)


def test_a_bare_model_takes_features_by_position(capsys):
    bags, y = planted()
    save_model(model := M3I().fit(bags, y), "m")
    rows = pd.DataFrame(np.concatenate(bags), columns=["length", "mass", "hue", "age"])
    rows.assign(bag=np.repeat(range(len(bags)), list(map(len, bags)))).to_csv("n.csv", index=False)
    assert predicted(capsys, "m", "n.csv").predicted.tolist() == model.predict(bags).tolist()


@pytest.mark.slow
def test_a_redirected_csv_is_utf_8_whatever_the_locale():
    rows = pd.read_csv("bags.csv")
    rows.assign(bag="数据 " + rows.bag.astype(str)).to_csv("named.csv", index=False)
    assert main(["train", "named.csv", "-o", "m", "--set", "variant=c2b"]) == 0
    printed = subprocess.check_output(
        [sys.executable, "-m", "milcore", "predict", "m", "named.csv"],
        env=os.environ | {"PYTHONIOENCODING": "cp1252", "PYTHONPATH": str(ROOT)},
    )
    assert set(pd.read_csv(io.BytesIO(printed)).bag) == set(pd.read_csv("named.csv").bag)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("train bags.csv -o absent/m", "folder that exists"),
        ("train bags.csv -o bags.csv", "not a saved model"),
        ("train bags.csv -o n --method miles", "not one of m3i, "),
        ("train bags.csv -o n --set standardize=no", "true or false"),
        ("train bags.csv -o n --set variant=[1]", "variant must be one of"),
        ("train bags.csv -o n --set nc=3", "--set nc=3"),
        ("train bags.csv -o n --set C=high", "C must be a number"),
        ("train bags.csv -o n --held-out 25", "not a share"),
        ("train new-scenes.zip -o n --regions grid --features classic", "has no labels"),
        ("predict bags.csv bags.csv", "is not a model"),
        ("predict absent bags.csv", "There is no file"),
        ("predict m sample:musk1", "166 features where"),
    ],
)
def test_bad_input_gets_one_message(command, message, capsys):
    if command.startswith("predict m "):
        main(["train", "bags.csv", "-o", "m", "--set", "variant=c2b", "--without-bags"])
    capsys.readouterr()
    assert main(command.split()) == 1
    out, err = capsys.readouterr()
    assert not out and message in err.splitlines()[-1]


def test_train_keeps_to_the_datas_split_and_says_what_it_chose(capsys):
    rows = pd.read_csv("bags.csv")
    number = rows.bag.factorize()[0]
    rows["label"] = np.where(rows.label == rows.label[0], "infected", "uninfected")
    rows.assign(split=np.where(number % 3, "train", "test")).to_csv("split.csv", index=False)
    assert main(["train", "split.csv", "-o", "m", "--method", "milmpc", "--held-out", "0.5"]) == 0
    (out, err), saved = capsys.readouterr(), read_saved("m")
    assert saved.test.tolist() == list(range(0, number.max() + 1, 3)) and "its own split" in err
    assert "Concepts come from the class" in out and all(
        said in out for said in saved.model.choices(saved.feature_names)
    )


def test_predict_gives_every_bag_and_group_a_probability(capsys):
    assert main(["train", "bags.csv", "-o", "m"]) == 0
    rows = pd.read_csv("bags.csv")
    number = rows.bag.factorize()[0]
    rows.assign(patient=number // 2, label=rows.label.where(number > 2)).to_csv(
        "n.csv", index=False
    )
    table = predicted(capsys, "m", "n.csv").set_index("bag").loc[rows.bag.unique()]
    expected = load_model("m").predict_proba(load_dataset("bags.csv").bags)
    assert table.filter(like="probability").to_numpy() == pytest.approx(expected)
    groups = predicted(capsys, "m", "n.csv", "--groups").set_index("group").sort_index()
    means = table.groupby("group").mean(numeric_only=True).filter(like="score")
    assert groups.filter(like="score").to_numpy() == pytest.approx(means.to_numpy())
    assert set(predicted(capsys, "m", "n.csv", "--instances")["predicted by"]) == {"activation"}
