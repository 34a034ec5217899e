"""Made-up files in the layouts that people publish, each with the reading that it must give."""

import io
import re
import shlex
from collections import Counter

import numpy as np
import pandas as pd
import pytest

from milcore import DataError, load_dataset
from milcore.cli import main
from milcore.data import text
from milcore.errors import Question
from tests.data.files import bags, csv, load, noted, npy, photos

RNG = np.random.default_rng(0)
N = 24
K = np.arange(N)
Y, IDS, HELD = K % 2, np.array([f"s{i:02}" for i in K]), K >= 16
SPLIT = {"train": 16, "test": 8}
REVIEW = "We came at noon. The soup was cold. We left early."


def columns(**values):
    return csv(",".join(values), zip(*values.values(), strict=True))


def instances(**values):
    """Three rows for each bag, with two features. A bag's rows are the same in every table."""
    rows = [row for row in zip(*values.values(), strict=True) for _ in range(3)]
    seeds = [np.random.default_rng([j % 3, *str(row).encode()]) for j, row in enumerate(rows)]
    cells = ([*row, *seed.random(2).round(4)] for row, seed in zip(rows, seeds, strict=True))
    return csv(",".join([*values, "u", "v"]), cells)


def measurements(header="u,v"):
    return csv(header, RNG.normal(size=(3, max(2, header.count(",") + 1))).round(3))


def per_bag(make, form="{y}/{bag}.csv"):
    return {form.format(y=y, bag=bag): make(bag) for bag, y in zip(IDS, Y, strict=True)}


def workbook(content):
    pd.read_csv(io.StringIO(content)).to_excel(file := io.BytesIO(), index=False)
    return file.getvalue()


def rounds(form, names=("train", "test")):
    held = [k == K // 8 for k in (2, 1, 0)]
    return {
        form.format(part=part, k=k + 1): instances(mol_id=IDS[own], label=Y[own])
        for k in range(3)
        for part, own in zip(names, (~held[k], held[k]), strict=True)
    }


def side_by_side(**values):
    padded = {f"test_{name}": [*own[HELD], *[""] * 8] for name, own in values.items()}
    return columns(**{f"train_{name}": own[~HELD] for name, own in values.items()}, **padded)


def in_folders(form):
    parts = np.where(HELD, "test", "train")
    return [form.format(part=parts[i], y=Y[i], bag=IDS[i], fold=i // 8) for i in K]


LABELS = {"labels.csv": columns(slide=IDS, label=Y)}
TRAIN, TEST = (instances(bag=IDS[own], label=Y[own]) for own in (~HELD, HELD))
CASES = {  # the files, the options, and what differs from N bags labelled Y with the features u, v
    "a workbook per bag": (per_bag(lambda _: workbook(measurements()), "{y}/{bag}.xlsx"), {}, {}),
    "CellProfiler's table per bag": (
        per_bag(lambda _: "ImageNumber,ObjectNumber,u,v\n1,1,.5,2\n1,2,.1,3\n2,1,.7,4\n"),
        {},
        {},
    ),
    "a table per bag that names it": (per_bag(lambda bag: instances(bag=[bag])), {}, {}),
    "a table per bag, one with a gap": (
        per_bag(lambda bag: "u,v\n,\t\n,1\n2,3\n" if bag == "s02" else measurements()),
        {"missing": "fill"},
        {},
    ),
    "a table per bag with one number": (
        per_bag(lambda _: f"timestamp,u\n12:00,{RNG.random()}\n12:01,3\n"),
        {},
        {"features": ["u"]},
    ),
    "a table per bag with two header rows": (
        per_bag(lambda _: "A,A,B,B\n" + measurements("u,v,u,v")),
        {},
        {"features": ["A u", "A v", "B u", "B v"]},
    ),
    "a table of points per bag, and a summary": (
        per_bag(lambda _: measurements("x,y")) | {"summary.csv": columns(file=IDS, x=K, y=K)},
        {},
        {"features": ["x", "y"]},
    ),
    "pandas' two header rows over an index": (
        ",,A,A\n,,u,v\n" + instances(bag=IDS, label=Y).replace("u,v", ","),
        {},
        {"features": ["A u", "A v"]},
    ),
    "documents full of figures": (
        per_bag(lambda _: "Q3 2019, name: up 12.5%.\nCosts fell in 2018/19.", "{y}/{bag}.txt"),
        {},
        {"features": None},
    ),
    "numpy.savetxt per bag": (
        per_bag(lambda _: measurements("").replace(",", " "), "{y}/{bag}.txt"),
        {},
        {"features": ["f1", "f2"]},
    ),
    "a vector per instance": (
        {
            f"{folder}/{j}.npy": npy(RNG.random(2))
            for folder in in_folders("{y}/{bag}")
            for j in "ab"
        },
        {"pattern": "{label}/{bag}/*"},
        {"features": ["f1", "f2"]},
    ),
    "the bag ends the name": (
        bags(f"{view}_{bag}" for bag in IDS for view in "ab") | LABELS,
        {"pattern": "*_{bag}"},
        {"features": None},
    ),
    "the id is part of the name": (
        bags(f"feats_{bag}" for bag in IDS) | LABELS,
        {"pattern": "feats_{bag}"},
        {"features": None},
    ),
    "a text file per instance": (
        {f"{folder}/{j}.txt": REVIEW for folder in in_folders("{y}/{bag}") for j in "ab"},
        {"pattern": "{label}/{bag}/*"},
        {"features": None},
    ),
    "a pattern below the parts": (
        photos(f"{folder}/{j}.png" for folder in in_folders("{part}/{y}/{bag}") for j in "ab"),
        {"pattern": "{label}/{bag}/*"},
        {"features": None, "folds": SPLIT},
    ),
    "folders of folds": (
        bags(in_folders("fold_{fold}/{y}/{bag}")),
        {},
        {"features": None, "folds": {"0": 8, "1": 8, "2": 8}},
    ),
    "folders of rounds": (
        bags(in_folders("fold1/{part}/{y}/{bag}") + in_folders("fold2/train/{y}/{bag}")),
        {},
        {"features": None, "folds": SPLIT},
    ),
    "rounds of data files": (rounds("{part}_{k}.csv"), {}, {"folds": SPLIT}),
    "KEEL's rounds": (rounds("m-3-{k}{part}.csv", ("tra", "tst")), {}, {"folds": SPLIT}),
    "UCI's .test": ({"a.data": TRAIN, "a.test": TEST}, {}, {"folds": SPLIT}),
    "a form for submissions": (
        {"train.csv": TRAIN, "test.csv": TEST, "sample_submission.csv": "bag,p\ns16,0\n"},
        {},
        {"folds": SPLIT},
    ),
    "side by side, ids last": (
        bags(IDS) | {"s.csv": side_by_side(grade=Y, case=K // 2 + 500, wsi=IDS)},
        {},
        {"features": None, "folds": SPLIT, "groups": 12},
    ),
    "strat_fold": (
        instances(bag=IDS, label=Y, strat_fold=K // 12),
        {},
        {"folds": {"0": 12, "1": 12}},
    ),
    "ids under split": (instances(bag=IDS, label=Y, split=[f"TEST-{i}" for i in K]), {}, {}),
    "four arms": (instances(bag=IDS, label=Y, Group=np.array(list("abcd"))[K // 6]), {}, {}),
    "distinct headings": (
        "Image,Class,A,B\n" + instances(ImageNumber=K, label=Y),
        {},
        {"features": ["A u", "B v"]},
    ),
    "documents and a list": (
        per_bag(lambda _: REVIEW, "{y}/{bag}.txt")
        | {"test_ids.txt": "\n".join(IDS[HELD]), "0/LICENSE.txt": REVIEW},
        {},
        {"features": None, "folds": SPLIT},
    ),
    "documents without a header": (
        {"sms.tsv": "\n".join(f"{y}\t{REVIEW} Bill {i}." for i, y in enumerate(Y))},
        {},
        {"features": None},
    ),
}
QUESTIONS = {  # the same, once the first answer to each question is given
    "0/1 under test": (instances(bag=IDS, label=Y, test=HELD * 1), {"folds": SPLIT}),
    "test and another word": (
        instances(bag=IDS, label=Y, cohort=np.where(HELD, "test", "first")),
        {"folds": {"first": 16, "test": 8}},
    ),
    "three 0/1 columns": (
        instances(bag=IDS, death=Y, diabetes=K // 12, smoker=K // 3 % 2),
        {"features": ["diabetes", "smoker", "u", "v"]},
    ),
    "a pair of unusual names": (instances(user=K // 4, trial=K % 4, label=(K + K // 4) % 2), {}),
    "a numbered speaker": (instances(state=np.array(["0a", "1b"])[Y], talker=K), {}),
}


@pytest.fixture(autouse=True)
def _no_sentence_model(monkeypatch):
    def embed(texts, options, progress):
        arrays = [RNG.random((len(bag), 1)) for bag in texts]
        return arrays, ["noise"], {"text_encoder": text.models.DEFAULT_ID}, []

    monkeypatch.setattr(text, "embed_bags", embed)


def check(data, features=("u", "v"), folds=None, groups=None):
    assert len(data) == N and data.membership.sum(axis=0).tolist() == [N / 2, N / 2]
    for bag, label in zip(data.bag_ids, data.y, strict=True):
        if number := re.search(r"s(\d\d)", bag):
            assert label == Y[int(number[1])]
    assert features is None or data.feature_names == list(features)
    assert folds == (None if data.folds is None else Counter(map(str, data.folds)))
    if folds == SPLIT:
        assert all(
            re.search("s1[6-9]|s2", bag) for bag in np.array(data.bag_ids)[data.folds == "test"]
        )
    assert groups == (None if data.groups is None else len(set(data.groups)))


@pytest.mark.slow
@pytest.mark.parametrize("case", CASES)
def test_a_layout_is_read_with_no_question(case):
    files, options, expected = CASES[case]
    check(load(files, **options), **expected)


@pytest.mark.parametrize("case", QUESTIONS)
def test_a_question_is_answered_in_python_by_flags_and_in_milcore_toml(case, tmp_path, capsys):
    content, expected = QUESTIONS[case]
    (path := tmp_path / "data.csv").write_text(content)
    with pytest.raises(Question) as caught:
        load_dataset(path)
    check(load_dataset(path, **caught.value.assumed({})), **expected)
    assert main(["info", str(path)]) == 1
    flags = re.search(r"(?: ?--column \w+=\w+)+", capsys.readouterr().err)[0]
    assert main(["info", str(path), "--toml", *shlex.split(flags)]) == 0
    (tmp_path / "milcore.toml").write_text(capsys.readouterr().out)
    check(load_dataset(path), **expected)


@pytest.mark.parametrize(
    ("files", "options", "message"),
    [
        (per_bag(lambda bag: measurements("u,v,w" if bag > "s00" else "u,v,z")), {}, "column w, z"),
        (bags(["p/a/1", "p/b/1", "q/a/1"]), {"pattern": "{bag}/{label}/*"}, "A bag has one label"),
        ({"a/1.npy": npy([1.5, 2]), "a/2.npy": npy([3.5, 4])}, {}, 'pattern="{bag}/'),
        ("mouse,u\nm1_a,1.5\nm1_b,2.5\n", {}, 'pattern="{bag}_'),
        ("bag,ill\na,0\na,0\nb,1\nb,1\n", {}, "no column of numbers but its label"),
        (
            {f"{p}_{k}.csv": instances(bag=[f"{p}{k}"]) for p in SPLIT for k in (1, 2)},
            {},
            "several data files",  # shards, of which none may be lost
        ),
    ],
)
def test_what_cannot_be_read_is_explained(files, options, message):
    with pytest.raises(DataError, match=message):
        load(files, **options)


def test_a_bag_whose_table_has_no_rows_is_named():
    data = load(per_bag(lambda bag: measurements() if bag > "s00" else "u,v\n"))
    assert len(data) == N - 1 and noted(data, "without any instance", "s00")


def test_coordinates_in_text_files_leave_photographs_as_they_are():
    files = photos(in_folders("{y}/{bag}.png")) | per_bag(lambda _: "1.5 2.5\n", "{y}/{bag}.txt")
    assert load(files).recipe["regions"] == "grid"


def test_a_few_tables_of_many_bags_are_not_taken_for_one_bag_each():
    files = {f"{y}.csv": instances(mol_id=IDS[y::2], label=Y[y::2]) for y in (0, 1)}
    with pytest.raises(Question, match="named by mol_id; or") as caught:
        load(files)
    check(load(files, **caught.value.assumed({})))


def test_a_class_that_is_named_like_a_part_of_a_split():
    def folders(*names):
        return {f"{names[k % len(names)]}/{IDS[k]}.csv": measurements() for k in K}

    with pytest.raises(Question, match="control, test could be classes") as caught:
        load(folders("control", "test"))
    data = load(folders("control", "test"), **caught.value.assumed({}))
    assert (data.class_names, data.folds, len(data)) == (["control", "test"], None, N)
    vehicles = folders("train/bus", "train/train", "test/bus", "test/train")
    data = load(vehicles, pattern="{label}/*")
    assert Counter(zip(data.folds, data.y, strict=True)) == {
        (part, label): N / 4 for part in ("train", "test") for label in ("bus", "train")
    }


def test_a_data_frame_takes_roles_for_numbered_columns():
    frame = pd.read_csv(io.StringIO(instances(bag=IDS, label=Y))).set_axis(range(4), axis=1)
    check(load_dataset(frame, columns={0: "bag", 1: "label"}), features=["2", "3"])
