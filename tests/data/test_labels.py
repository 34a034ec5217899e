import pytest

from milcore import DataError, load_dataset
from milcore.data.files.sources import Upload
from milcore.data.labels.classes import encode_labels


def joined(text, bags, **options):
    """The bags with these ids, labelled by a table."""
    rows = "".join(f"{bag},{i}.5\n" for i, bag in enumerate(bags))
    table = Upload("labels.csv", text.encode())
    return load_dataset(Upload("data.csv", f"bag,f\n{rows}".encode()), labels=table, **options)


@pytest.mark.parametrize(
    ("texts", "y", "names"),
    [
        (["10", "-1", "2"], [10, -1, 2], ["-1", "2", "10"]),
        (["01", "1"], ["01", "1"], ["01", "1"]),
        (["b; a", "", "b"], [[1, 1], [0, 0], [0, 1]], ["a", "b"]),
    ],
)
def test_labels_stay_as_written(texts, y, names):
    encoded, class_names = encode_labels(texts)
    assert (encoded.tolist(), class_names) == (y, names)


def test_a_pathology_table_gives_labels_groups_and_folds():
    labels = "case_id,slide_id,label,fold\np1,s.1.svs,a,0\np1,s.2.svs,b,0\np2,s3,c,1\n"
    found = joined(labels, ["features/s.2.h5", "s.1"])
    assert (found.y.tolist(), found.class_names) == (["b", "a"], ["a", "b"])
    assert (found.groups.tolist(), found.folds.tolist()) == (["p1", "p1"], [0, 0])
    assert "s3" in " ".join(found.notes)


@pytest.mark.parametrize(
    "text",
    ["a.jpg,cat\nb.jpg,dog\nc.jpg,cat\n", "picture,animal\na,cat\nb,dog\n", "id,y\na,cat\nb,dog\n"],
)
def test_two_columns_are_id_and_label_whatever_their_names(text):
    assert joined(text, ["b.jpg", "a.jpg"]).y.tolist() == ["dog", "cat"]


@pytest.mark.parametrize("name", ["slide_file", "Image filename", "wsi_path"])
def test_a_column_of_file_names_is_the_id_rather_than_the_patient(name):
    found = joined(f"patient,{name},label\n2,1.png,cat\n1,2.png,dog\n", ["1.png", "2.png"])
    assert (found.y.tolist(), found.groups.tolist()) == (["cat", "dog"], ["2", "1"])


def test_labels_in_exponent_notation_are_plain_numbers():
    found = joined("bag,label\na,1.000000e+00\nb,0E+00\nc,1.2e+01\n", ["a", "b", "c"])
    assert found.y.tolist() == [1, 0, 12]


def test_columns_of_flags_are_classes():
    found = joined("image,sea,sand\na,1,0\nb,1,1\n", ["a", "b"])
    assert (found.class_names, found.y.tolist()) == (["sea", "sand"], [[1, 0], [1, 1]])


def test_folders_tell_equal_file_names_apart():
    labels = "image,label\ncat\\1.jpg,cat\ndog\\1.jpg,dog\n"
    assert joined(labels, ["all/dog/1.jpg", "cat/1.jpg"]).y.tolist() == ["dog", "cat"]


@pytest.mark.parametrize(
    ("text", "bags", "message"),
    [
        ("bag,label\na,1\n", ["a", "b"], "no row for 1 bag: b"),
        ("bag,label\na,1\nb,\n", ["a", "b"], "no label for bag b"),
        ("bag,label\na,1\na,0\n", ["a"], "has the label '0' here and '1'"),
        ("image,label\n1.jpg,a\n", ["x/1.jpg", "y/1.jpg"], "could mean x/1.jpg or y/1.jpg"),
        ("image,label\nx/1.jpg,a\ny/1.jpg,b\n", ["1.jpg"], "several rows that could mean"),
        ("bag,age,weight\na,31,70\n", ["a"], "no column that could be the label"),
    ],
)
def test_doubt_is_refused(text, bags, message):
    with pytest.raises(DataError, match=message):
        joined(text, bags)
