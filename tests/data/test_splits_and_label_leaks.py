"""The data's own split, its groups, and columns that give the label away."""

import io
import json
import re

import numpy as np
import pytest
import scipy.io

from milcore import DataError
from milcore.data.labels import MissingLabels, given_test_bags
from milcore.data.tables import preview_table
from milcore.errors import Question
from tests.data.files import bags, csv, load, noted, photos, same_sets, uploads

N = 48
Y = np.arange(N) // 4 % 2


def table(y=Y, size=3, header=True, **extra):
    """Bags of noise. Each extra column has a value per bag, or a row of values per bag."""
    rng = np.random.default_rng(0)
    columns = [np.broadcast_to(np.reshape(v, (len(y), -1)), (len(y), size)) for v in extra.values()]
    rows = [
        [f"b{i}", y[i], *rng.normal(size=2).round(4), *(column[i, j] for column in columns)]
        for i in range(len(y))
        for j in range(size)
    ]
    return csv(",".join(["bag,label,u,v", *extra]) if header else "", rows)


def held_out(data):
    return [
        bag for bag, held in zip(data.bag_ids, given_test_bags(data.folds), strict=True) if held
    ]


LAST = np.arange(N) >= 40
LAST_IDS = [f"b{i}" for i in range(40, N)]


@pytest.mark.parametrize(
    "extra",
    [
        {"split": np.where(LAST, "test", "train")},
        {"Set": np.where(LAST, "Testing", "Training")},
        {"partition": np.where(LAST, "holdout", "train")},
        {"usage": np.where(LAST, "val", "train")},
        {"is_test": LAST.astype(int)},
        {"is_train": ~LAST},
        {"划分": np.where(LAST, "测试集", "训练集")},
        {"split": np.where(LAST, "test", "")},
        {"set": np.where(LAST, "test", "dev")},
        {"fold": np.where(LAST, "test", np.arange(N) % 5)},
        {"fold": np.arange(N) % 5, "subset": np.where(LAST, "test", "train")},
    ],
)
def test_a_column_gives_the_split(extra):
    data = load(table(**extra))
    assert held_out(data) == LAST_IDS and data.feature_names == ["u", "v"]
    assert not noted(data, "in place of")


def test_a_column_gives_the_split_without_a_header():
    assert held_out(load(table(header=False, part=np.where(LAST, "test", "train")))) == LAST_IDS


@pytest.mark.parametrize(
    "files",
    [
        {"split.csv": csv("bag,split", ((f"b{i}", ["train", "test"][i >= 40]) for i in range(N)))},
        {"train.txt": "\n".join(f"b{i}" for i in range(40)), "test.txt": "\n".join(LAST_IDS)},
        {"test_ids.txt": "\n".join(LAST_IDS)},
    ],
)
def test_a_table_beside_the_data_gives_the_split(files):
    assert held_out(load({"data.csv": table()} | files)) == LAST_IDS


@pytest.mark.parametrize(
    "names",
    [("train.csv", "test.csv"), ("train/a.csv", "test/a.csv"), ("xTrain.tsv", "xTest.tsv")],
)
def test_a_pair_of_tables_is_one_split(names):
    header, *rows = table().splitlines()
    swapped = [",".join(np.array(row.split(","))[[0, 1, 3, 2]]) for row in [header, *rows[120:]]]
    data = load({names[0]: "\n".join([header, *rows[:120]]), names[1]: "\n".join(swapped)})
    assert held_out(data) == LAST_IDS and data.y.tolist() == Y.tolist()
    np.testing.assert_array_equal(data.bags, load(table()).bags)


def test_parts_that_number_their_bags_alike_stay_apart():
    data = load({"train.csv": table(Y[:16]), "test.csv": table(Y[:8])})
    assert len(data) == 24 and held_out(data) == [f"test/b{i}" for i in range(8)]


def test_a_test_file_without_labels_is_kept_for_prediction():
    data = load({"train.csv": table(), "test.csv": "bag,u,v\nnew,1,2\n"})
    assert (len(data), data.folds, data.unlabelled.bag_ids) == (N, None, ["new"])


@pytest.mark.parametrize("make", [bags, lambda names: photos(f"{name}.png" for name in names)])
@pytest.mark.parametrize(
    "layout", ["{part}/{label}/{i}", "{label}/{part}/{i}", "x/{part}/{label}/{i}"]
)
def test_folders_give_the_split(make, layout):
    parts = ["train"] * 4 + ["val"] * 2 + ["test"] * 2
    data = load(make(layout.format(part=p, label="ab"[i % 2], i=i) for i, p in enumerate(parts)))
    numbers = [int(bag.removesuffix(".png")[-1]) for bag in data.bag_ids]
    assert data.folds.tolist() == [parts[i] for i in numbers]
    assert data.y.tolist() == ["ab"[i % 2] for i in numbers]


@pytest.mark.parametrize(
    "layout", ["seg_{0}/seg_{0}/{1}", "{1}_{0}", "{2}Images/{1}", "0{3}_{0}/{1}", "{4}/{1}"]
)
def test_a_word_in_a_folders_name_gives_the_split(layout):
    parts = [("train", "Train", 1, "训练集"), ("test", "Test", 2, "测试集")]
    said = {
        f"{layout.format(part, label, *rest)}/1.png": (part, label)
        for part, *rest in parts
        for label in ("cats", "dogs")
    }
    data = load(photos([*said, *["seg_pred/seg_pred/1.png"] * layout.startswith("seg")]))
    assert list(zip(data.folds, data.y, strict=True)) == [said[bag] for bag in data.bag_ids]
    assert len(data) == 4 and data.groups is None


def test_classes_may_have_such_a_word():
    assert load(photos(["steam_train/1.png", "test_tube/1.png"])).folds is None


def test_bags_in_another_part_are_not_trained_on():
    data = load(table(split=np.resize(["train", "test", "external"], N)))
    assert set(data.folds) == {"train", "test"} and len(data.unlabelled) == N / 3


def test_a_label_may_be_train_or_test():
    data = load(table(np.resize(["train", "test", "bus"], N)))
    assert (data.class_names, data.folds) == (["bus", "test", "train"], None)


def test_a_group_on_both_sides_of_the_given_split_is_named():
    data = load(
        table(split=np.where(np.arange(N) >= 42, "test", "train"), patient=np.arange(N) // 4)
    )
    assert noted(data, "group 10 on both sides")


MICE = np.arange(N) // 4
UNEVEN = np.repeat(np.arange(16), [1, 2, 3, 6] * 4)
SHUFFLE = np.random.default_rng(1).permutation(N)


@pytest.mark.parametrize(
    ("name", "values", "y"),
    [
        ("mouse_id", [f"m{k}" for k in MICE], Y),
        ("tier", [f"m{k}" for k in MICE[SHUFFLE]], Y),
        ("animal", MICE, Y),
        ("animal", 7 * MICE[SHUFFLE] + 100, Y[SHUFFLE]),
        ("hospital_id", np.arange(N) // 6, Y),
        ("litter_id", 3 * UNEVEN[SHUFFLE] + 50, Y),
        ("donor_code", [f"d{min(i, 43)}" for i in range(N)], Y),
    ],
)
def test_a_column_that_nests_the_bags_is_their_group(name, values, y):
    text = table(y, sex=np.array(["f", "m"])[np.arange(N) % 2], **{name: values})
    data = load(text)
    assert same_sets(data.groups, values) and data.feature_names == ["u", "v"]
    assert noted(data, name, "groups")
    preview = preview_table(uploads({"data.csv": text}))
    assert preview.roles[name] == "group"
    assert same_sets(load(text, columns=preview.roles).groups, values)
    assert load(text, columns={name: "ignore"}).groups is None


@pytest.mark.parametrize(
    "extra",
    [
        {"sex": np.array(["f", "m"])[np.arange(N) % 2]},
        {"site": [f"site {k}" for k in np.arange(N) % 4]},
        {"site": np.arange(N) % 5},
        {"plate": MICE + 1},
        {"bonds": UNEVEN[SHUFFLE]},
        {"species": np.array(list("abcdef"))[np.arange(N) // 4 % 6]},
        {"Group": np.array(["placebo", "low", "high"])[np.arange(N) % 3]},
        {"age": np.random.default_rng(0).integers(50, 70, N)},
        {"cells": np.random.default_rng(0).integers(50, 90, N)},
        {"note": [f"seen on day {i}" for i in range(N)]},
    ],
)
def test_few_values_and_measurements_are_no_group(extra):
    data = load(table(**extra))
    assert data.groups is None and not data.left_out_names


def test_a_count_is_no_group_where_each_bag_is_one_row():
    assert load(table(size=1, count=np.arange(N) % 7)).groups is None


def test_the_coarser_of_two_nested_columns_is_the_group():
    data = load(table(organ_id=[f"o{i // 2}" for i in range(N)], home=[f"m{k}" for k in MICE]))
    assert same_sets(data.groups, MICE)
    assert same_sets(load(table(case_id=np.arange(N) // 2, family_id=MICE)).groups, MICE)


def test_a_group_before_the_label_without_a_header():
    rows = [(f"m{MICE[i]}", f"b{i}", Y[i], i * j / 7) for i in range(N) for j in (1, 2)]
    data = load(csv("", rows))
    assert same_sets(data.groups, MICE) and data.y.tolist() == Y.tolist()


def test_new_bags_need_no_group():
    recipe = load(table(mouse=MICE)).recipe
    assert len(load("bag,mouse,u,v\nn,,1,2\nm,3,1,2\n", **recipe, training=False)) == 2


def test_a_group_is_found_in_a_label_table():
    rows = [(f"s{i:02}", Y[i], f"cage {MICE[i]}", "fm"[i % 2]) for i in range(N)]
    files = bags(row[0] for row in rows) | {"t.csv": csv("slide,label,housing,sex", rows)}
    assert same_sets(load(files).groups, MICE)


@pytest.mark.parametrize("top", ["", "train/"])
def test_tiles_of_one_slide_are_one_group(top):
    paths = [f"{top}{'ab'[k % 2]}/slide{k}/{j}.png" for k in range(4) for j in range(2)]
    data = load(photos([*paths, f"{top}a/slide1/9.png"]))
    assert data.groups.tolist() == [bag.split("/")[1] for bag in data.bag_ids]


@pytest.mark.parametrize(
    "layout",
    [
        "{slide}/{label}/{j}",
        "{label}/{slide}_x{j}_y0",
        "{label}/{slide}_tile_{j}",
        "{label}/{slide}_5{j}2_0",
        "{label}/{slide}_node_{j}",
        "{label}/{slide}-Patch{j}",
        "{label}/{slide}.rf.{j:032x}",
    ],
)
def test_other_layouts_of_tiles(layout):
    unit = "patient_" if "node" in layout else "slide"
    tiles = [{"slide": f"{unit}{k}", "label": "ab"[j], "j": j} for k in range(4) for j in range(2)]
    said = {f"{layout.format(**tile)}.png": tile for tile in tiles}
    answers = {}
    if re.search("_x|_5|_tile|-Patch", layout):  # these are no convention, so the user is asked
        with pytest.raises(Question, match="may share a slide") as caught:
            load(photos(said))
        answers = caught.value.assumed({})
        assert load(photos(said), pattern="{bag}").groups is None
    data = load(photos(said), **answers)
    assert data.groups.tolist() == [said[bag]["slide"] for bag in data.bag_ids]
    assert data.y.tolist() == [said[bag]["label"] for bag in data.bag_ids]


@pytest.mark.parametrize(("copied", "grouped"), [(20, True), (1, True), (0, False)])
def test_copies_of_a_picture_are_one_group(copied, grouped):
    files = photos(f"{'ab'[i % 2]}/{i}.png" for i in range(20))
    files |= {name.replace(".", " - Copy."): files[name] for name in list(files)[:copied]}
    data = load(files)
    originals = [bag.replace(" - Copy", "") for bag in data.bag_ids]
    assert same_sets(data.groups, originals) if grouped else data.groups is None
    assert noted(data, f"Copies: {copied}.") == grouped


def test_bags_that_only_begin_alike_are_no_copies():
    rows = [[f"b{i}", Y[i], j * np.sin(i), j * np.cos(i)] for i in range(N) for j in range(3)]
    assert load(csv("bag,label,u,v", rows)).groups is None


@pytest.mark.parametrize("spellings", [("P{}", "p{}"), ("{}", "{}.0")])
def test_a_group_is_one_however_it_is_spelled(spellings):
    data = load(table(patient=[spellings[i % 2].format(i // 4) for i in range(N)]))
    assert same_sets(data.groups, np.arange(N) // 4)


@pytest.mark.parametrize(("folders", "grouped"), [("abcdefgh", False), ("12345678", True)])
def test_folders_under_a_table_are_groups_if_they_are_numbered(folders, grouped):
    rows = [(f"s{name}/{j}.png", k % 2) for k, name in enumerate(folders) for j in range(10)]
    data = load(photos(path for path, _ in rows) | {"labels.csv": csv("image,label", rows)})
    assert (data.groups is not None) == grouped


def test_tiles_take_the_label_and_group_of_their_slide_in_a_table():
    files = photos(f"s{k}/{j}.png" for k in range(4) for j in range(2))
    data = load(files | {"t.csv": "slide,label\ns0,a\ns1,b\ns2,a\ns3,b\n"})
    assert "".join(data.y) == "aabbaabb" and same_sets(data.groups, np.arange(8) // 2)


def flipped(values, count):
    return np.where(np.arange(N) < count, 1 - values, values)


WITNESS = np.outer(Y, [0, 1, 0])
THREE = np.arange(N) % 3


@pytest.mark.parametrize(
    ("y", "copy"),
    [
        (Y, Y),
        (Y, 1 - 2 * Y),
        (Y, Y + 0.5),
        (Y, Y == 1),
        (Y, flipped(Y, 3)),
        (Y, WITNESS),
        (Y, Y * (1 + THREE)),
        (Y, 2 - WITNESS),
        (Y, np.outer(flipped(Y, 2), [1, 1, 0])),
        (np.array(["ill", "well"])[Y], WITNESS),
        (THREE, 10 * THREE),
        (THREE, (THREE == 2).astype(int)),
        (THREE, np.where(np.arange(N) == 0, 1, THREE)),
        (THREE, np.outer(THREE + 1, [0, 1, 0])),
        (np.array(["a", "b", "a;b"])[THREE], (THREE > 0).astype(int)),
    ],
)
def test_a_copy_of_the_label_is_left_out_and_can_be_put_back(y, copy):
    text = table(y, flag=copy)
    data = load(text)
    assert data.feature_names == ["u", "v"] and noted(data, "Left out", "flag")
    assert preview_table(uploads({"data.csv": text})).roles["flag"] == "ignore"
    back, asked = data.with_feature("flag"), load(text, columns={"flag": "feature"})
    assert back.feature_names == asked.feature_names == ["u", "v", "flag"]
    np.testing.assert_array_equal(back.bags, asked.bags)
    assert back.origin == asked.origin
    np.testing.assert_allclose(back.recipe["medians"], asked.recipe["medians"])


def test_a_copy_with_blanks_is_no_missing_value():
    data = load(table(flag=np.where(np.arange(N) % 20, Y, "")))
    assert (len(data), data.left_out_names) == (N, ["flag"])


def test_instance_labels_among_the_features_become_the_truth():
    truth = np.array(load(table(flag=WITNESS)).instance_truth)
    np.testing.assert_array_equal(truth[..., 1], WITNESS)


def test_a_copy_is_found_when_the_labels_come_from_another_file():
    text = "\n".join(",".join(np.delete(r.split(","), 1)) for r in table(flag=Y).splitlines())
    labels = csv("bag,label", ((f"b{i}", ["no", "yes"][y]) for i, y in enumerate(Y)))
    assert load({"data.csv": text, "labels.csv": labels}).feature_names == ["u", "v"]


def test_a_recipe_finds_the_features_around_a_copy_without_a_header():
    noise = np.random.default_rng(2).normal(size=(N, 3)).round(3)
    text = table(header=False, flag=WITNESS, w=noise)
    data = load(text)
    assert data.feature_names == ["f1", "f2", "f4"]
    assert load(text, columns={"column 5": "feature"}).bags[0].shape[1] == 4
    assert load(text, columns={"f3": "feature"}).bags[0].shape[1] == 4
    for lacking in ([], [1], [1, 4]):
        new = "\n".join(",".join(np.delete(row.split(","), lacking)) for row in text.splitlines())
        again = load(new, **json.loads(json.dumps(data.recipe)))
        np.testing.assert_array_equal(again.bags, data.bags)


@pytest.mark.parametrize("column", [0, 3])
@pytest.mark.usefixtures("loadmat_in_this_process")
def test_a_copy_is_left_out_of_matlab_cells(column):
    rng = np.random.default_rng(0)
    clean = [rng.normal(size=(2 + i % 3, 3)) for i in range(N)]
    cells = np.empty((N, 2), dtype=object)
    for i, (bag, flag) in enumerate(zip(clean, flipped(Y, 2), strict=True)):
        cells[i] = np.insert(bag, column, flag, axis=1), Y[i]
    scipy.io.savemat(file := io.BytesIO(), {"data": cells})
    data = load({"a.mat": file.getvalue()})
    np.testing.assert_array_equal(np.vstack(data.bags), np.vstack(clean))
    assert noted(data, f"f{column + 1}", "copy")


def test_one_telling_word_among_many_stays_but_a_copy_does_not():
    rng = np.random.default_rng(0)
    words = {f"w{j}": (rng.random((N, 3)) < 0.2).astype(int) for j in range(30)}
    data = load(table(**words, telling=WITNESS, flag=Y))
    assert "telling" in data.feature_names and data.left_out_names == ["flag"]


@pytest.mark.parametrize("seed", range(10))
def test_chance_agreement_takes_no_feature(seed):
    rng = np.random.default_rng(seed)
    y = np.arange(8 + 4 * seed) % 2
    flags = {f"c{j}": rng.integers(0, 2, len(y)) for j in range(40)}
    assert not load(table(y, **flags)).left_out_names


def test_a_strong_but_honest_flag_stays():
    assert not load(table(smoker=flipped(Y, 8))).left_out_names


@pytest.mark.parametrize(
    "word",
    [
        "-999",
        "",
        "NA",
        "n/a",
        "NaN",
        "None",
        "?",
        "-",
        "#N/A",
        "[Not Available]",
        "[Unknown]",
        "'--",
    ],
)
def test_words_for_no_label_are_no_class(word):
    text = table(np.where(LAST, word, Y))
    with pytest.raises(MissingLabels, match="b40"):
        load(text)
    data = load(text, missing="drop")
    assert (data.y.tolist(), data.unlabelled.bag_ids) == (Y[:40].tolist(), LAST_IDS)
    assert len(load(text, training=False)) == N


@pytest.mark.parametrize("classes", ["- +", "None Mild Severe", "none some", "unknown known"])
def test_such_words_are_classes_beside_their_like(classes):
    names = classes.split()
    assert load(table(np.resize(names, N))).class_names == sorted(names)


@pytest.mark.parametrize(
    "y", [np.linspace(0, 1, N).round(3), np.arange(N) * 37 + 5, np.arange(N) % 12 / 4 + 0.1]
)
def test_a_measurement_is_no_label(y):
    with pytest.raises(DataError, match="label is a continuous measurement"):
        load(table(y))


@pytest.mark.parametrize("y", [np.arange(N) % 3 / 2, np.arange(N) // 2, Y * 1.0])
def test_numbered_classes_are_labels(y):
    assert len(load(table(y)).class_names) == len(set(y))
