import io
import itertools
import json
from functools import cache

import h5py
import numpy as np
import pytest
import scipy.io
import scipy.sparse

from milcore.data.files.sources import Upload
from milcore.data.formats.assemble import from_bags
from milcore.data.labels.classes import encode_labels
from milcore.data.load import load_dataset, reader_of
from milcore.errors import DataError

pytestmark = pytest.mark.usefixtures("loadmat_in_this_process")

SIZES = [2, 4, 1, 3]
X = np.arange(50.0).reshape(10, 5) ** 2 / 8
BAGS = np.split(X, np.cumsum(SIZES)[:-1])
IDS = np.repeat([1, 2, 3, 4], SIZES)
Y = np.array([1, 0, 0, 1])
WITNESS = np.array([0, 1, 0, 0, 0, 0, 0, 1, 1, 0])

RELATIONAL = """% a comment
@RELATION cells
@attribute 'slide name' string
@attribute bag relational
  @attribute size numeric
  @attribute shape {round,flat}
@end bag
@attribute spots {0,1}
@attribute rings {0,1}
@data
'a, b',"1.5,round\\n2,flat",1,0
c,'3,flat',1,1
"""


load_public = cache(load_dataset)


@pytest.mark.slow
def test_public_files_give_their_expected_answers(public_data):
    folder = public_data / "formats"
    for name, expected in json.loads((folder / "expected.json").read_text()).items():
        if "refused" in expected:
            with pytest.raises(DataError, match=r"class object.*plain arrays"):
                load_dataset(folder / name)
            continue
        data = load_public(folder / name)
        counts = data.membership.sum(axis=0).tolist()
        found = {"bags": len(data), "instances": data.sizes.sum()}
        found["features"] = len(data.feature_names)
        found |= (
            {"bags_per_label": counts} if data.multilabel else {"bags_per_class": sorted(counts)}
        )
        assert found == {k: v for k, v in expected.items() if k not in ("source", "note")}, name


def test_every_copy_of_musk1_has_the_same_values(public_data):
    def content(name):
        data = load_public(public_data / name)
        positive = data.membership[:, 1]
        return sorted((p, sorted(b.tolist())) for p, b in zip(positive, data.bags, strict=True))

    expected = content("benchmarks/musk1.npz")
    for name in (
        "uci/clean1.data", "arff/musk1.arff", "headerless/musk1.csv", "keel/musk1.dat",
        "mill/example.data", "mill/sparse_example.data", "mat/prtools_musk1.mat",
    ):  # fmt: skip
        assert content(f"formats/{name}") == expected, name


def cells(*columns):
    array = np.empty((len(columns[0]), len(columns)), dtype=object)
    for j, column in enumerate(columns):
        for i, value in enumerate(column):
            array[i, j] = value
    return array


def mat(**variables):
    file = io.BytesIO()
    scipy.io.savemat(file, variables)
    return Upload("set.mat", file.getvalue())


def mat73(**variables):
    """As MATLAB saves with -v7.3: HDF5 behind a header, transposed, with cells as references."""

    def write(group, name, value):
        if isinstance(value, dict):
            node = group.create_group(name)
            for field, member in value.items():
                write(node, field, member)
            kind = "struct"
        elif scipy.sparse.issparse(value):
            node, kind = group.create_group(name), "double"
            node.update(
                data=value.data, ir=value.indices.astype("u8"), jc=value.indptr.astype("u8")
            )
            node.attrs["MATLAB_sparse"] = np.uint64(value.shape[0])
        elif isinstance(value, str):
            codes = np.frombuffer(value.encode("utf-16-le"), "u2")
            node, kind = group.create_dataset(name, data=codes[:, None]), "char"
        elif (value := np.atleast_2d(value)).dtype == object:
            node, kind = group.create_dataset(name, value.T.shape, h5py.ref_dtype), "cell"
            for at, cell in np.ndenumerate(value.T):
                node[at] = write(referred, str(next(numbers)), cell).ref
        else:
            node = group.create_dataset(name, data=value.T.astype(float), compression="gzip")
            kind = "double"
        node.attrs["MATLAB_class"] = np.bytes_(kind)
        return node

    file, numbers = io.BytesIO(), itertools.count()
    with h5py.File(file, "w", userblock_size=512) as root:
        referred = root.create_group("#refs#")
        for name, value in variables.items():
            write(root, name, value)
    return Upload("set.mat", b"MATLAB 7.3".ljust(124) + b"\0\2IM" + file.getvalue()[128:])


def npz(**arrays):
    file = io.BytesIO()
    np.savez(file, **arrays)
    return Upload("set.npz", file.getvalue())


def marked(marks):
    return np.split(np.column_stack([X, marks]), np.cumsum(SIZES)[:-1])


def sparse_text(head, separator):
    lines = (
        head.format(i=i, bag=IDS[i], label=WITNESS[i])
        + separator.join(f"{j + 1}:{value}" for j, value in enumerate(row) if value)
        for i, row in enumerate(X)
    )
    return Upload("set.txt", ("# a comment\n" + "\n".join(lines)).encode())


KEEL = "@relation r\n@attribute id {1,2,3,4}\n" + "".join(
    f"@attribute f{j} real [0.0, 400.0]\n" for j in range(5)
)
KEEL += "@attribute Class{0,1}\n@outputs Class\n@data\n" + "\n".join(
    ", ".join(map(str, [bag, *row, Y[bag - 1]])) for bag, row in zip(IDS, X, strict=True)
)
PRTOOLS = {"data": X, "nlab": Y[IDS - 1] + 1, "lablist": [[0], [1]], "ident": {"milbag": IDS}}
SECOND_LIST = {
    "nlab": np.column_stack([IDS, Y[IDS - 1] + 1]),
    "lablist": cells(
        [np.arange(4), np.arange(2), "names"], [0.5, 0.5, 2], [0, 0, 0], ["crisp"] * 3
    ),
}
LAYOUTS = {
    "andrews": mat(features=scipy.sparse.csc_matrix(X), bag_ids=IDS, labels=WITNESS),
    "flat": mat(Data=X, DataZ=X[:, :3], bags=IDS - 1, labels=Y, folds=np.eye(4)),
    "flat, other names, turned": mat(A=X.T, member=IDS, truth=Y),
    "flat in a struct": mat(s={"X": X, "bag": IDS, "y": Y}),
    "cells": mat(D=cells([bag.T for bag in BAGS]).T, L=Y),
    "cells, other names": mat(molecules=cells(BAGS), active=Y),
    "cells with bag labels": mat(data=cells(marked(Y[IDS - 1]), Y)),
    "cells with instance labels": mat(data=cells(marked(WITNESS), Y).T),
    "cells without a label column": mat(data=cells(BAGS, Y)),
    "train and test": mat(
        train_bags=cells(BAGS[:2]), train_label=Y[:2], test_bags=cells(BAGS[2:]), test_label=Y[2:]
    ),
    "prtools": mat(a=PRTOOLS),
    "prtools, second list": mat(a=PRTOOLS | SECOND_LIST),
    "7.3, flat": mat73(s={"X": X, "bag": IDS, "y": Y}),
    "7.3, sparse": mat73(features=scipy.sparse.csc_matrix(X), bag_ids=IDS, labels=WITNESS),
    "7.3, cells": mat73(data=cells(BAGS, Y), about=cells(["é", "a text"])),
    "7.3, prtools": mat73(a=PRTOOLS | SECOND_LIST),
    "npz": npz(X=X, bag=IDS, y=Y),
    "npz, text ids": npz(X=X, bag=np.array(list("zyxw"))[IDS - 1], y=Y),
    "keel": Upload("set.dat", KEEL.encode()),
    "andrews text": sparse_text("{i}:{bag}:{label} ", " "),
    "mill sparse": sparse_text("i{i},b{bag},{label},", ","),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_each_layout_gives_the_same_bags(layout):
    data = load_dataset(LAYOUTS[layout])
    assert [bag.tolist() for bag in data.bags] == [bag.tolist() for bag in BAGS]
    assert data.y.tolist() == Y.tolist()
    assert reader_of(LAYOUTS[layout])[0].name == "format"


@pytest.mark.parametrize("turn", [np.asarray, np.transpose])
def test_miml_targets_in_either_orientation(turn):
    targets = np.array([[1, -1], [1, 1], [-1, 1], [1, -1]])
    names = cells(["sea", "sand"])
    data = load_dataset(mat(bags=cells(BAGS), targets=turn(targets), class_name=names))
    assert (data.y.tolist(), data.class_names) == ((targets > 0).tolist(), ["sea", "sand"])


def test_labels_follow_the_bag_number_when_rows_are_shuffled():
    data = load_dataset(npz(X=X[::-1], bag=IDS[::-1], y=[0, 0, 1, 2], classes=["c", "b", "a"]))
    assert dict(zip(data.bag_ids, data.y, strict=True)) == {"4": "a", "3": "b", "2": "c", "1": "c"}


def test_a_binary_last_feature_stays_if_it_is_not_the_label():
    data = load_dataset(mat(data=cells(marked(np.arange(10) % 2), Y)))
    assert len(data.feature_names) == 6


def test_relational_arff_with_and_without_its_label_list():
    arff = Upload("set.arff", RELATIONAL.encode())
    data = load_dataset(arff)
    assert (data.bag_ids, data.y.tolist()) == (["a, b", "c"], [[1, 0], [1, 1]])
    assert data.feature_names == ["size", "shape=round", "shape=flat"]
    assert data.bags[0].tolist() == [[1.5, 1, 0], [2, 0, 1]]
    xml = Upload("set.xml", b'<labels xmlns="urn:x"><label name="rings"/></labels>')
    assert load_dataset([arff, xml]).y.tolist() == [0, 1]


def test_a_recipe_keeps_the_width_of_sparse_data():
    recipe = load_dataset(LAYOUTS["andrews text"]).recipe
    new = load_dataset(Upload("new.svm", b"1:1:0 2:0.5\n"), **recipe)
    assert new.bags[0].tolist() == [[0, 0.5, 0, 0, 0]]


@pytest.mark.slow
def test_a_damaged_matlab_file_does_not_end_the_process(monkeypatch):
    monkeypatch.undo()
    assert load_dataset(LAYOUTS["prtools"]).y.tolist() == Y.tolist()
    content = bytearray(mat(X=X).content)
    content[176] = 200  # the type code of the values, which SciPy uses as an index unchecked
    with pytest.raises(DataError, match="cannot be read as MATLAB"):
        load_dataset(Upload("set.mat", bytes(content)))


def test_a_label_table_labels_any_format():
    labels = Upload("labels.csv", b"bag,label\n4,d\n3,c\n2,b\n1,a\n")
    assert load_dataset(npz(X=X, bag=IDS), labels=labels).y.tolist() == list("abcd")


@pytest.mark.parametrize(
    ("source", "message"),
    [
        (mat(weights=X), r"weights \(10x5\).*Accepted"),
        (mat(X=X, y=WITNESS), "not a known layout"),
        (mat(X=X, bag=IDS, y=Y[:3]), "4 bags, but y"),
        (mat(bags=cells(BAGS), one=Y, two=1 - Y), "any of one, two could be the labels"),
        (mat(bags=cells([X, X[:2, :3]]), y=[0, 1]), "no side in common"),
        (Upload("new.mat", b"MATLAB 7.3".ljust(124) + b"\x00\x02IM"), "cannot be read as MATLAB"),
        (npz(X=X, bag=IDS.astype(object), y=Y), "never unpickled"),
        (npz(X=X, bag=IDS, y=np.arange(10)), "bag 1 has the labels 0, 1"),
        (Upload("a.svm", b"1:1:1 1:0.5\n2:1:1 1:x\n"), "line 2: '1:x'"),
        (Upload("a.svm", b"1:1:1 99999999999:0.5\n"), "limits"),
        (Upload("a.arff", RELATIONAL.replace("3,flat", "3").encode()), "line 12: found 1 values"),
        (Upload("a.arff", RELATIONAL.replace("3,flat", "?,flat").encode()), "missing"),
        (Upload("bags.pkl", b"\x80\x04"), "bags.pkl. Accepted"),
    ],
)
def test_what_cannot_be_read_is_explained(source, message):
    with pytest.raises(DataError, match=message):
        load_dataset(source)


def test_a_comment_after_an_arff_line_is_no_part_of_it():
    text = RELATIONAL.replace(",1,0", ",1,0 % Ann's, 2 rings").replace("a, b", "a % b")
    data = load_dataset(Upload("set.arff", text.replace("flat}", "flat} % {oval}").encode()))
    assert (data.bag_ids, data.y.tolist()) == (["a % b", "c"], [[1, 0], [1, 1]])
    assert data.feature_names == ["size", "shape=round", "shape=flat"]


def test_groups_per_instance_become_groups_per_bag():
    groups = np.array(["p", "q", "p", "r"])[IDS - 1]
    assert load_dataset(npz(X=X, bag=IDS, y=Y, groups=groups)).groups.tolist() == list("pqpr")
    groups[0] = "q"
    with pytest.raises(DataError, match="bag 1 is in the groups p, q"):
        load_dataset(npz(X=X, bag=IDS, y=Y, groups=groups))


def test_a_list_of_the_bag_ids_gives_the_order_of_the_labels():
    ids = np.array(list("abcd"))[IDS - 1]
    data = load_dataset(
        npz(X=X, bag=ids, bag_ids=list("cadb"), y=list("CADB"), groups=[3, 1, 4, 2])
    )
    assert (data.y.tolist(), data.groups.tolist()) == (list("ABCD"), list("1234"))


def test_bag_sizes_are_not_bag_ids():
    with pytest.raises(DataError, match="not a known layout"):
        load_dataset(npz(X=X[:, :4], bag_sizes=SIZES, y=Y))


def parts(name, **halves):
    """Variables of the first three bags and of the last, named by the pattern."""
    return {
        name.format(part=part, role=role): values[j]
        for role, values in halves.items()
        for j, part in enumerate(("train", "test"))
    }


FLAT = {"X": (X[:7], X[7:]), "bag": (IDS[:7], IDS[7:] - 3), "y": (Y[:3], Y[3:])}
CELLS = {"bags": (cells(BAGS[:3]), cells(BAGS[3:])), "label": (Y[:3], Y[3:])}
SPLITS = {
    "X_train": npz(**parts("{role}_{part}", **FLAT)),
    "train_X": mat(**parts("{part}_{role}", **FLAT)),
    "Xtrain": mat(**parts("{role}{part}", **FLAT)),
    "trainX": npz(**parts("{part}{role}", **FLAT)),
    "structs": mat(
        **{p: {r: v[j] for r, v in FLAT.items()} for j, p in enumerate(["train", "test"])}
    ),
    "cells": mat(**parts("{part}_{role}", **CELLS)),
    "cells, 7.3": mat73(**parts("{role}_{part}", **CELLS)),
    "X_tr": mat(X_tr=CELLS["bags"][0], y_tr=Y[:3], X_te=CELLS["bags"][1], y_te=Y[3:]),
    "places from 1": mat(bags=cells(BAGS), y=Y, trainIdx=[3, 1, 2], testIdx=[4]),
    "places from 0": npz(X=X, bag=IDS, y=Y, train_idx=[0, 1, 2], test_idx=[3]),
    "masks": npz(X=X, bag=IDS, y=Y, is_train=[1, 1, 1, 0], is_test=[0, 0, 0, 1]),
    "one mask": npz(X=X, bag=IDS, y=Y, is_test=[0, 0, 0, 1]),
    "words per instance": mat(X=X, bag=IDS, y=Y, part=cells(["train"] * 7 + ["test"] * 3)),
    "words": npz(X=X, bag=IDS, y=Y, split=["train"] * 3 + ["test"]),
}


@pytest.mark.parametrize("naming", SPLITS)
def test_train_and_test_variables_are_one_split(naming):
    data = load_dataset(SPLITS[naming])
    assert [bag.tolist() for bag in data.bags] == [bag.tolist() for bag in BAGS]
    assert (data.y.tolist(), data.folds.tolist()) == (Y.tolist(), ["train"] * 3 + ["test"])


def test_a_list_of_test_bags_that_could_count_from_0_or_1_is_refused():
    with pytest.raises(DataError, match="from 0 or from 1"):
        load_dataset(npz(X=X, bag=IDS, y=Y, test_idx=[1, 2]))


@pytest.mark.parametrize("layout", ["per bag", "per instance", "cells", "pair"])
def test_a_spare_vector_that_nests_the_bags_is_their_group(layout):
    values, bag = np.random.default_rng(0).normal(size=(48, 3)), np.arange(48) // 2
    mouse = np.arange(24) // 3 + 10
    bags, y = cells(np.split(values, 24)), mouse % 2
    halves = {"bags": bags, "y": y, "mouse": mouse}
    source = {
        "per bag": npz(X=values, bag=bag, y=y, mouse=mouse),
        "per instance": npz(X=values, bag=bag, y=y, mouse=mouse[bag]),
        "cells": mat(s=halves),
        "pair": mat(**parts("{role}_{part}", **{r: (v[:18], v[18:]) for r, v in halves.items()})),
    }[layout]
    assert load_dataset(source).groups.tolist() == mouse.astype(str).tolist()


def test_matlab_7_3_gives_texts():
    file = mat73(bags=cells(BAGS), labels=cells(["séa", "sand", "sand", "séa"]))
    assert load_dataset(file).y.tolist() == ["séa", "sand", "sand", "séa"]


WEKA = r"""@relation r
@attribute id {a b}% ids
@attribute bag relational
@attribute id numeric
@attribute	class	{u v}
@attribute z numeric
@end bag
@attribute class {'a;b',no}
@data
{1 "{1 v}"}
"""


@pytest.mark.parametrize(
    "line",
    [
        r"""b,"1,u,2\n3,u,5\n0,u,0",no""",
        'b\t"1 u 2\\n3\tu\t5\\n0, u ,0"  no%c',
        r"""b,,'1,u,2,{4}\n{0 3,2 5}\n{}',no,{2}""",
        r"""{0 b, 1 '1 \'u\' 2 % one\n{0 3, 2 5}\n{}', 2 "no"} {2}""",
    ],
)
def test_arff_is_read_as_weka_reads_it(line):
    data = load_dataset(Upload("set.arff", (WEKA + line).encode()))
    assert (data.bag_ids, data.y.tolist()) == (["a", "b"], ["a;b", "no"])
    assert data.feature_names == ["id", "class=u", "class=v", "z"]
    assert data.bags[0].tolist() == [[0, 0, 1, 0]]
    assert data.bags[1].tolist() == [[1, 1, 0, 2], [3, 1, 0, 5], [0, 1, 0, 0]]


def test_a_numeric_class_in_arff_is_a_measurement():
    head = WEKA.replace("{'a;b',no}", "numeric")
    arff = Upload("set.arff", (head + "b,'1,u,2',3").encode())
    with pytest.raises(DataError, match=r"class is declared numeric.*measurement"):
        load_dataset(arff)
    assert load_dataset(arff, training=False).y is None
    table = Upload("labels.csv", b"bag,label\na,low\nb,high\n")
    assert load_dataset(arff, labels=table).y.tolist() == ["low", "high"]
    assert load_dataset(Upload("a.arff", (head + "b,'1,u,2',1").encode())).y.tolist() == [0, 1]


@pytest.mark.parametrize("relational", [True, False])
def test_arff_attributes_that_nest_or_split_the_bags_are_no_features(relational):
    mice = ",".join(f"m{m}" for m in range(8))
    size = "@attribute size real\n"
    text = f"@relation r\n@attribute id string\n@attribute mouse {{{mice}}}\n"
    text += "@attribute set {train,test}\n"
    text += f"@attribute bag relational\n{size}@end bag\n" if relational else size
    text += "@attribute class {a,b}\n@data\n"
    for i in range(16):
        start, label = f"b{i},m{i // 2},{'train' if i < 12 else 'test'}", "ab"[i // 2 % 2]
        sizes = [f"'{i}.5\\n0.1'"] if relational else [f"{i}.5", "0.1"]
        text += "".join(f"{start},{own},{label}\n" for own in sizes)
    data = load_dataset(Upload("set.arff", text.encode()))
    assert data.feature_names == ["size"]
    assert data.groups.tolist() == [f"m{i // 2}" for i in range(16)]
    assert data.folds.tolist() == ["train"] * 12 + ["test"] * 4


BIRDS = {
    "features": "bag_id, [segment features]\n1,0.5,7\n1,0.25,8\n2,1.5,9\n3,2.5,1\n",
    "bag_labels": "bag_id, [labels]\n1,1,3\n3,3\n2,2\n",
    "instance_labels": "bag_id, instance label\n1,3\n1,-1\n2,2\n3,3\n",
    "class_names": "1\tWREN - Winter Wren\n2\tJAY - Steller's Jay\n3\tOWL - Barn Owl",
}


def birds(files):
    return [Upload(f"song_{role}.txt", text.encode()) for role, text in files.items()]


def test_birdsong_is_four_files():
    data = load_dataset(birds(BIRDS))
    assert [bag.tolist() for bag in data.bags] == [[[0.5, 7], [0.25, 8]], [[1.5, 9]], [[2.5, 1]]]
    assert data.y.tolist() == [[1, 0, 1], [0, 1, 0], [0, 0, 1]]
    assert data.class_names[1] == "JAY - Steller's Jay"
    np.testing.assert_array_equal(data.instance_truth[0][:, 1:], [[0, 1], [np.nan, np.nan]])
    assert load_dataset(birds(BIRDS)[:2]).class_names == ["1", "2", "3"]
    assert load_dataset(birds(BIRDS)[:1], **data.recipe).y is None
    with pytest.raises(DataError, match="line 6: expected a bag id and 2 numbers"):
        load_dataset(birds(BIRDS | {"features": BIRDS["features"] + "3,1\n"}))
    with pytest.raises(DataError, match="row for row"):
        load_dataset(birds(BIRDS | {"instance_labels": "bag_id, label\n1,3\n"}))


@pytest.mark.parametrize("form", ["text", "matlab"])
def test_wide_sparse_data_keeps_only_the_features_that_occur(form):
    def source(last):
        rows, columns = np.arange(400), np.where(np.arange(400) % 3, 4, last)
        if form == "text":
            lines = (f"{i}:{i // 4}:{i // 4 % 2} {columns[i] + 1}:{i + 0.5}" for i in rows)
            return Upload("set.svm", "\n".join(lines).encode())
        matrix = scipy.sparse.csc_matrix((rows + 0.5, (rows, columns)), shape=(400, 99_999))
        return mat(features=matrix, bag_ids=rows // 4, labels=rows // 4 % 2)

    data = load_dataset(source(99_998))
    assert data.feature_names == ["f5", "f99999"]
    assert data.bags[0].tolist() == [[0, 0.5], [1.5, 0], [2.5, 0], [0, 3.5]]
    assert load_dataset(source(7), **data.recipe).bags[0][:2].tolist() == [[0, 0], [1.5, 0]]


def test_a_new_format_may_give_lists_of_class_names_and_is_checked():
    bags = [np.zeros((2, 3))] * 3
    data = from_bags("new", bags, [["sea", "sand"], ["sea"], []])
    assert encode_labels(data.y)[0].tolist() == [[1, 1], [0, 1], [0, 0]]
    with pytest.raises(DataError, match="equal features"):
        from_bags("new", [np.zeros((2, 3)), np.zeros((2, 4))], ["a", "b"])
