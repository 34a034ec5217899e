"""Layouts that are stated, follow a convention, or are asked about."""

import io
import pickle
import tomllib
import zipfile
from collections import Counter

import numpy as np
import pandas as pd
import pytest
import scipy.io

from milcore import DataError, load_dataset
from milcore.cli import main
from milcore.data import text
from milcore.data.files.options_file import as_toml
from milcore.data.files.sources import SourceFile
from milcore.data.labels import OutcomeNeeded
from milcore.data.labels.paths import match_all
from milcore.data.preview import preview
from milcore.errors import Question
from tests.data.files import bags, csv, load, noted, photos, same_sets, uploads

N = 40
Y = np.arange(N) % 2
NAMES = [f"s{i:02}" for i in range(N)]


def table(size=3, **columns):
    """Bags of noise, with a value per bag in each column."""
    rng = np.random.default_rng(0)
    rows = [row for row in zip(*columns.values(), strict=True) for _ in range(size)]
    return csv(",".join([*columns, "u", "v"]), ([*r, *rng.normal(size=2).round(4)] for r in rows))


def by_bag(data, values):
    return dict(zip(data.bag_ids, map(str, values), strict=True))


@pytest.mark.parametrize("seed", range(12))
def test_no_pattern_of_values_removes_a_feature_or_groups_the_bags(seed):
    rng = np.random.default_rng(seed)
    values = [rng.poisson(4, N), np.arange(N) // 4, np.arange(N), rng.integers(9000, 9015, N)]
    y = [Y, np.arange(N) // 20, rng.permutation(Y)][seed % 3]
    data = load(table(bag=NAMES, label=y, count=values[seed % 4] * 3 + (seed > 7) * np.arange(N)))
    if not same_sets(values[seed % 4] // 5, y):  # which would be a finer grade of the label
        assert data.feature_names == ["count", "u", "v"]
    assert data.groups is None and data.folds is None


def test_a_coarser_class_and_a_stratum_are_no_groups():
    kinds = np.array(list("abcdefghij"))[np.arange(N) % 10]
    assert load(table(bag=NAMES, label=kinds, genus=[min(k, "h") for k in kinds])).groups is None
    sites = np.array(list("pqrst"))[np.arange(N) // 8]
    strata = [f"{site}{y}" for site, y in zip(sites, Y, strict=True)]
    assert load(table(bag=NAMES, label=Y, site=sites, stratum=strata)).groups is None
    assert same_sets(load(table(bag=NAMES, label=Y, home=strata)).groups, strata)


def test_all_that_is_open_is_asked_at_once_and_the_first_answers_load():
    people = np.repeat(np.arange(10), 4)
    content = table(1, ID=people, Recording=[1, 2, 3, 4] * 10, ill=people % 2, male=people // 5)
    with pytest.raises(OutcomeNeeded, match=r"named by ID; or.*ill \(0: 5.*male") as caught:
        load(content)
    error = pickle.loads(pickle.dumps(caught.value))
    data = load(content, **error.assumed({}))
    assert (len(data), data.outcome, data.feature_names[-3:]) == (10, "ill", ["male", "u", "v"])


@pytest.mark.parametrize(
    "columns",
    [
        {"sex": np.array(["f", "m"])[Y]},
        {"ill": Y, "smoker": np.arange(N) // 20},
        {"rings": np.arange(N) % 4},
    ],
)
def test_a_covariate_is_never_taken_for_the_label(columns):
    with pytest.raises(OutcomeNeeded):
        load(table(bag=NAMES, **columns))


def test_the_only_id_with_one_label_is_the_bag():
    rows = [(f"c{c}", f"m{m}", m % 2, np.sin(m + c / 7)) for m in range(8) for c in range(3)]
    assert len(load(csv("pose_id,ligand_id,label,u", rows))) == 8
    with pytest.raises(Question, match=r"ligand_id; or pose_id"):
        load(csv("pose_id,ligand_id,u", (row[:2] + row[3:] for row in rows)))


def test_an_arm_is_not_the_bag_and_a_label_per_trial_is_asked_about():
    assert load(table(Subject=NAMES, Group=Y)).y.tolist() == Y.tolist()
    with pytest.raises(Question, match="named by patient and trial_id; or"):
        load(table(patient=np.arange(N) // 4, trial_id=np.arange(N) % 4, label=Y))


@pytest.mark.parametrize("names", [["CD1", "CD2", "FSC"], ["mV"]])
@pytest.mark.parametrize("kind", ["csv", "parquet"])
def test_tables_of_one_bag_each_may_have_any_names(names, kind):
    frames = [pd.DataFrame(k + np.eye(3, len(names)) / 2, columns=names) for k in range(4)]
    saved = [getattr(frame, f"to_{kind}")(index=False) for frame in frames]
    data = load({f"{'ab'[k // 2]}/d{k}.{kind}": saved[k] for k in range(4)})
    assert data.feature_names == names and np.array_equal(data.bags, frames)


def test_several_columns_name_the_bag_also_in_a_label_table():
    pairs = [(s, v) for s in range(5) for v in range(4)]
    content = table(subject=[s for s, _ in pairs], video=[v for _, v in pairs])
    labels = csv("subject,video,label", ((s, v, (s + v) % 2) for s, v in pairs))
    with pytest.raises(Question, match="subject and video"):
        load(content)
    roles = {"subject": "bag", "video": "bag"}
    data = load({"data.csv": content, "labels.csv": labels}, columns=roles)
    assert by_bag(data, data.y) == {f"{s}/{v}": str((s + v) % 2) for s, v in pairs}
    assert same_sets(data.groups, [s for s, _ in pairs])
    assert load(content, **data.recipe, training=False).bag_ids == data.bag_ids


@pytest.mark.parametrize(
    ("pattern", "path", "fields"),
    [
        ("{group}_*", "my_eyes/31_left_2.jpg", {"group": "31"}),
        ("{group}_{label}", "31_left.jpg", {"group": "31", "label": "left"}),
        ("{label}/*", "cat/more/1.jpg", {"label": "cat"}),
        ("*-{group}-*.png", "a-b-c-d.png", {"group": "b"}),
        ("{fold}/{label}/{group}/*", "a/b/c/1.png", {"fold": "a", "label": "b", "group": "c"}),
        ("**/{bag}/*", "a/b/c/1.png", {"bag": "c"}),
    ],
)
def test_patterns(pattern, path, fields):
    assert match_all(pattern, [path, "z" + path])[0].groupdict() == fields


@pytest.mark.parametrize(
    ("pattern", "message"),
    [
        ("{patient}_*", "needs one or more"),
        ("*", "needs one or more"),
        ("{group}/{group}/*", "at most once"),
        ("{group}-*", "does not fit a/1_1"),
        ("*_" * 100 + "{group}x", "does not fit"),
    ],
)
def test_a_wrong_pattern_is_explained(pattern, message):
    with pytest.raises(DataError, match=message):
        load(bags(["a/1_1", "b/" + "_" * 200]), pattern=pattern)


@pytest.mark.parametrize("make", [bags, lambda names: photos(f"{n}.png" for n in names)])
def test_a_pattern_gives_label_group_and_fold(make):
    paths = [f"all/p{k}/{'xy'[k // 3]}/{'ab'[j]}_{k}{j}" for k in range(6) for j in range(2)]
    data = load(make(paths) | {"README.md": ""}, pattern="{group}/{fold}/{label}_*")
    assert "".join(data.y) == "ab" * 6 and "".join(data.folds) == "x" * 6 + "y" * 6
    assert data.groups.tolist() == [f"p{i // 2}" for i in range(12)]


@pytest.mark.parametrize("name", ["{}_{}", "{}-{}", "slide{}_2_{}"])
def test_names_that_begin_alike_are_asked_about(name):
    names = [name.format(30 + i // 2, i % 2) for i in range(N)]
    files = {"t.csv": table(bag=names, label=np.arange(N) // 2 % 2)}
    with pytest.raises(Question, match="may share a slide or patient"):
        load(files)
    together, apart = preview(uploads(files)).patterns.values()
    assert same_sets(load(files, pattern=together).groups, np.arange(N) // 2)
    assert load(files, pattern=apart).groups is None


def test_a_pattern_gathers_the_rows_of_a_table():
    rows = [(f"{'ab'[k % 2]}/s{k}_t{j}", np.sin(k + j / 9)) for k in range(4) for j in range(3)]
    data = load(csv("file,u", rows), pattern="{label}/{bag}_*")
    assert (by_bag(data, data.y), data.sizes.tolist()) == (
        {"s0": "a", "s1": "b", "s2": "a", "s3": "b"},
        [3] * 4,
    )
    new = load("file,u\nn_t1,1\nn_t2,2\nm_t1,3\n", **data.recipe, training=False)
    assert new.bag_ids == ["n", "m"]


def test_a_folder_of_pictures_is_a_bag_also_among_new_files():
    paths = [f"{label}/{k}/cell{j}.png" for label in "ab" for k in (1, 2) for j in (2, 9, 10)]
    files = photos(paths)
    (pattern,) = preview(uploads(files)).patterns.values()
    data = load(files, pattern=pattern)
    assert by_bag(data, data.y) == {"a/1": "a", "a/2": "a", "b/1": "b", "b/2": "b"}
    assert data.instance_names[0] == ["cell2.png", "cell9.png", "cell10.png"]
    assert data.groups is None and data.nouns == ("folder", "picture")
    assert not data.bag_columns()  # so the class folder is not reported as a shortcut
    for top in ("", "d/", "batch/d/"):
        new = {top + path[4:]: files[path] for path in paths[:3]}
        again = load_dataset(uploads(new), **data.recipe, training=False)
        np.testing.assert_array_equal(again.bags, data.bags[:1])
    flat = photos(f"d{k}/{j}.png" for k in range(2) for j in range(2))
    labelled = load(flat | {"labels.csv": "donor,label\nd0,x\nd1,y\n"}, pattern="{bag}/*")
    assert by_bag(labelled, labelled.y) == {"d0": "x", "d1": "y"}


CLINICAL = csv("slide,msi,stage", zip(NAMES, "ab" * 20, "x" * 20 + "y" * 20, strict=True))


def test_milcore_toml_in_a_zip_an_upload_and_beside_a_file(tmp_path):
    stated = as_toml({"labels": "tables/é.csv", "columns": {"stage": "label"}})
    files = {"d.csv": table(bag=NAMES), "milcore.toml": stated}
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        for name, content in (bags(NAMES) | {"milcore.toml": stated}).items():
            archive.writestr(f"top/{name}", content)
        archive.writestr("top/tables/é.csv", CLINICAL)
    assert load_dataset(tmp_path / "a.zip").class_names == ["x", "y"]
    (tmp_path / "tables").mkdir()
    for name, content in (files | {"tables/é.csv": CLINICAL}).items():
        (tmp_path / name).write_text(content, "utf-8")
    assert load_dataset(tmp_path / "d.csv").class_names == ["x", "y"]
    assert load_dataset(tmp_path / "d.csv", columns={"msi": "label"}).class_names == ["a", "b"]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ('labels = "../outside.csv"', "outside the data folder|not among the files"),
        ("labels = '{}'", "outside the data folder|not among the files"),
        ("trusted = true", "cannot set trusted"),
        ('text_model = "a/b"', "cannot set text_model"),
        ("columns = 3", "columns cannot be 3"),
        ("labels =", "cannot be read as TOML"),
    ],
)
def test_milcore_toml_stays_within_the_data(tmp_path, line, message):
    (outside := tmp_path / "outside.csv").write_text(CLINICAL)
    files = {"d.csv": table(bag=NAMES, label=Y), "milcore.toml": line.format(outside)}
    (tmp_path / "data").mkdir()
    for name, content in files.items():
        (tmp_path / "data" / name).write_text(content)
    for source in (uploads(files), tmp_path / "data"):
        with pytest.raises(DataError, match=message):
            load_dataset(source)


def test_the_command_line_asks_in_flags_and_prints_the_answers(tmp_path, capsys):
    (path := tmp_path / "d.csv").write_text(table(bag=NAMES, arm=Y, fate=np.arange(N) % 3))
    assert main(["info", str(path)]) == 1
    assert "as in --column arm=label." in capsys.readouterr().err
    assert main(["info", str(path), "--column", "fate=label", "--toml"]) == 0
    stated = capsys.readouterr().out
    assert tomllib.loads(stated) == {"columns": {"bag": "bag", "fate": "label"}}
    (tmp_path / "milcore.toml").write_text(stated)
    assert load_dataset(path).outcome == "fate"


def test_a_folder_of_tables_is_read_in_time_linear_in_their_number(monkeypatch):
    reads, read = Counter(), SourceFile.read
    monkeypatch.setattr(
        SourceFile, "read", lambda file, *size: reads.update([file.path]) or read(file, *size)
    )
    data = load({f"{'ab'[i % 2]}/{i}.csv": f"area,width\n{i}.5,1\n2,3\n" for i in range(30)})
    assert len(data) == len(reads) == 30 and max(reads.values()) < 10


def test_one_table_per_bag_keeps_its_names_and_roles():
    files = {
        f"{'ab'[k % 2]}/d{k}.csv": csv("time,size,glow", [(2, k, 0.5), (1, k + 0.5, 7)])
        for k in range(4)
    }
    data = load(files)
    assert by_bag(data, data.y) == {"d0": "a", "d2": "a", "d1": "b", "d3": "b"}
    assert data.feature_names == ["size", "glow"] and data.bags[0].tolist() == [[0.5, 7], [0, 0.5]]
    new = load({"n.csv": "glow,size\n1,2\n"}, **data.recipe, training=False)
    assert (new.bag_ids, new.bags[0].tolist()) == (["n"], [[2, 1]])
    with pytest.raises(DataError, match=r"a/d0\.csv, row 4, column glow"):
        load(files | {"a/d0.csv": files["a/d0.csv"] + "3,1,\n"})


@pytest.mark.parametrize(
    "header",
    [
        "Image,Image,Cell,Cell,Core,Core\nImageNumber,label,Area,Glow,Area,Glow",
        ",,Cell,,Core,\nbag,label,Area,Glow,Area,Glow",
        "bag,label,Cell,Cell,Core,Core\n,,Area,Glow,Area,Glow",
    ],
)
def test_a_header_of_two_rows(header):
    data = load(csv(header, ((i // 2, i // 2 % 2, i, 0.5, i * i, 2.5) for i in range(8))))
    assert data.feature_names == ["Cell Area", "Cell Glow", "Core Area", "Core Glow"]
    assert data.y.tolist() == [0, 1, 0, 1]


PARTS = dict(zip(NAMES, ["train"] * 24 + ["val"] * 8 + ["test"] * 8, strict=True))
LABELS = csv("slide,label", zip(NAMES, Y, strict=True))


def lists(form, parts):
    return {
        form.format(part): csv("slide", ([bag] for bag in parts if parts[bag] == part))
        for part in set(parts.values())
    }


@pytest.mark.parametrize("form", ["{{}}_{}.csv", "fold{}/{{}}.csv"])
def test_the_first_of_several_rounds_is_used_and_another_can_be_given(form):
    rounds = [dict(zip(np.roll(NAMES, 8 * k), PARTS.values(), strict=True)) for k in range(5)]
    files = bags(NAMES) | {"labels.csv": LABELS}
    for k, parts in enumerate(rounds):
        files |= lists(form.format(k), parts)
    data = load(files)
    assert by_bag(data, data.folds) == PARTS and noted(data, "give that file")
    data = load(files, labels=uploads(lists(form.format(3), rounds[3])))
    assert by_bag(data, data.folds) == rounds[3]


@pytest.mark.usefixtures("loadmat_in_this_process")
def test_only_the_test_part_is_named():
    header, *rows = table(bag=NAMES, outcome_code=Y).splitlines()
    held = "\n".join([header, *rows[-9:]])
    cells = np.empty(N, dtype=object)
    cells[:] = list(np.random.default_rng(0).normal(size=(N, 3, 2)))
    variables = {
        "bags": cells[:37],
        "labels": Y[:37],
        "test_bags": cells[37:],
        "test_labels": Y[37:],
    }
    scipy.io.savemat(file := io.BytesIO(), variables)
    for files in (
        {"cells.csv": "\n".join([header, *rows[:-9]]), "cells_test.csv": held},
        {"all.csv": "\n".join([header, *rows]), "test.csv": held},
        {"a.mat": file.getvalue()},
    ):
        data = load(files)
        assert (data.folds.tolist(), data.y.tolist()) == (["train"] * 37 + ["test"] * 3, list(Y))


def test_ids_that_all_say_test_are_no_split():
    data = load(table(bag=NAMES, label=Y, case_id=[f"TEST-{i // 8}" for i in range(N)]))
    assert data.folds is None and len(set(data.groups)) == 5


def test_folder_paths_may_begin_above_the_data():
    visits = {f"knee/p{p}/visit{v}": (p + v) % 2 for p in range(8) for v in (1, 2)}
    files = photos(f"{visit}/{k}.png" for visit in visits for k in (1, 2))
    data = load(files | {"labels.csv": csv("", ((f"X-v1/{v}/", y) for v, y in visits.items()))})
    assert data.y.tolist() == np.repeat(list(visits.values()), 2).tolist()
    assert same_sets(data.groups, np.arange(32) // 4)


def test_exported_ids_match_when_given_back():
    ids = ["=a", "-b", "@c", "d"]
    exported = csv("bag,label", zip(["'=a", "'-b", "'@c", "d"], "xyxy", strict=True))
    assert "".join(load({"d.csv": table(bag=ids), "labels.csv": exported}).y) == "xyxy"


@pytest.mark.parametrize("header", [True, False])
def test_the_answer_is_left_out_of_sparse_features(header):
    rng = np.random.default_rng(0)
    words = (rng.random((N, 4, 30)) < 0.05) * (rng.integers(1, 4, (N, 4, 30)) / 21 if header else 1)
    rows = [(i, Y[i], int(Y[i] and j == i % 4), *words[i, j]) for i in range(N) for j in range(4)]
    names = ",".join(["bag,label,hit", *(f"w{j}" for j in range(30))])
    assert len(load(csv(names * header, rows)).feature_names) == 30


def test_a_data_frame_may_be_the_data_or_the_labels():
    frame = pd.read_csv(io.StringIO(table(bag=NAMES))).set_index("bag")
    data = load_dataset(frame, labels=pd.DataFrame({"bag": NAMES, "label": Y}))
    assert data.y.tolist() == Y.tolist() and np.array_equal(np.vstack(data.bags), frame)


@pytest.mark.parametrize(
    ("times", "seconds"),
    [
        ([7, 1, 2.5], [1, 2.5, 7]),
        ([7, 1, '"2,5"'], [1, 2.5, 7]),
        (["2024-01-02 00:00", "2024-01-01 00:00", "2024-01-01 00:01"], [0, 60, 86400]),
        (["00:01:10", "00:00:05", "00:00:30"], [5, 30, 70]),
    ],
)
def test_time_orders_a_bag_and_is_no_feature(times, seconds):
    rows = [(b, b, t, f"n{j}", j + b / 2) for b in range(2) for j, t in enumerate(times)]
    data = load(csv("bag,label,time,instance,u", rows))
    assert (data.feature_names, data.times[0].tolist()) == (["u"], seconds)
    assert (data.bags[0].ravel().tolist(), data.instance_names[0]) == (
        [1, 2, 0],
        ["n1", "n2", "n0"],
    )


def test_a_time_per_bag_or_of_an_older_model_stays_a_feature():
    assert "time" in load(table(bag=NAMES, label=Y, time=np.arange(N) * 1.5)).feature_names
    assert load("bag,time,u\na,2,1\na,1,3\n", feature_names=["time", "u"]).times is None


@pytest.fixture
def lengths(monkeypatch):
    """Embed a sentence as its length."""

    def embed(texts, options, progress):
        arrays = [np.array([[len(sentence)] for sentence in bag], float) for bag in texts]
        return arrays, ["length"], {"text_encoder": text.models.DEFAULT_ID}, []

    monkeypatch.setattr(text, "embed_bags", embed)


SENTENCES = [["It rained.", "We stayed in."], ["The sun shone.", "We went out."]] * 2
DOCUMENTS = list(map(" ".join, SENTENCES))


@pytest.mark.usefixtures("lengths")
@pytest.mark.parametrize(
    "files",
    [
        csv("label,text", zip("0101", DOCUMENTS, strict=True)),
        csv("text,sunny", zip(DOCUMENTS, "0101", strict=True)),
        csv("diary,label,text", ((f"d{i}", i % 2, s) for i in range(4) for s in SENTENCES[i])),
        {f"{i % 2}/{i}.txt": DOCUMENTS[i] for i in range(4)} | {"README.txt": "About them."},
    ],
)
def test_text_loads_with_no_option(files):
    data = load(files)
    assert sorted(zip(data.y.tolist(), data.texts, strict=True))[::2] == [*enumerate(SENTENCES[:2])]
    assert data.bags[0].tolist() == [[10], [13]] and data.nouns == ("passage", "sentence")
    for new in ({"new.txt": DOCUMENTS[0]}, f"text,stars\n{DOCUMENTS[0]},2.5\n"):
        again = load(new, **data.recipe, training=False)
        assert again.bags[0].tolist() == [[10], [13]]


def test_text_beside_numbers_is_only_shown():
    data = load("bag,label,text,u\na,0,One.,0.5\na,0,Two.,\nb,1,Three.,2\n", missing="drop")
    assert (data.feature_names, data.texts) == (["u"], [["One."], ["Three."]])
