import numpy as np
import pytest

from milcore.data.checks import MissingValues, handle_missing_values, training_warnings
from milcore.data.dataset import Dataset
from milcore.data.files.sources import Upload
from milcore.data.labels.classes import encode_labels
from milcore.data.load import load_dataset
from milcore.data.media.tiles import TilePictures
from milcore.data.options import Options
from milcore.errors import DataError

LABELS = np.array(list("abbabaab"))


def dataset(extra=None, labels=LABELS):
    values = np.random.default_rng(0).normal(size=(24, 2))
    if extra is not None:
        values[:, 1] = extra
    y, names = encode_labels(labels)
    return Dataset(np.split(values, 8), y, list("stuvwxyz"), names, ["noise", "extra"])


@pytest.mark.parametrize("extra", [None, 0, np.arange(24)])
def test_ordinary_features_get_no_note(extra):
    assert training_warnings(dataset(extra)) == []


@pytest.mark.parametrize(
    ("labels", "note"),
    [
        ("a a a a a a a a", "only one class"),
        ("a a a a b b b c", "Only one bag has the class c"),
        ("a a A A b b b b", "A, a may be one class"),
        ("1 1 1.0 1.0 0 0 0 0", "1, 1.0 may be one class"),
        ("1 1 \uff11 \uff11 0 0 0 0", "may be one class"),
        ("a a a|b a|b b b b b", "a|b may be several labels"),
        ("a a a,b a,b a,c a,c a a", "a,b, a,c may be several labels"),
    ],
)
def test_doubtful_classes_are_named(labels, note):
    assert note in " ".join(training_warnings(dataset(labels=labels.split())))


def test_a_comma_in_a_class_name_is_no_list():
    assert training_warnings(dataset(labels=["grade 1, low", "grade 2, low"] * 4)) == []


def test_new_bags_get_no_notes_on_training():
    table = Upload("new.csv", b"bag,label,size\na,ill,1\nb,ill,1\nc,well,0\n")
    for_training, for_prediction = load_dataset(table), load_dataset(table, training=False)
    assert [note[:12] for note in for_training.notes[1:]] == ["Feature size", "Only one bag"]
    assert for_prediction.notes == for_training.notes[:1]


def test_dropping_keeps_everything_about_an_instance_aligned():
    data = dataset()
    data.bags[0][:] = np.nan
    data.bags[1][1, 0] = np.inf
    data.coords = [np.array([[0.0, 0], [10, 0], [20, 0]])] * 8
    data.pictures = whole = TilePictures.from_coords(data.coords)
    with pytest.raises(MissingValues, match="row 1 of bag s, column noise"):
        handle_missing_values(data, Options())
    kept = handle_missing_values(data, Options(missing="drop"))
    assert (kept.bag_ids[0], kept.y.tolist()) == ("t", LABELS[1:].tolist())
    assert (kept.instance_names[0], kept.coords[0][:, 0].tolist()) == (["0", "2"], [0, 20])
    np.testing.assert_array_equal(kept.region_map(0) == 1, whole.region_map(1) == 2)
    np.testing.assert_array_equal(kept.pictures.boxes(0), whole.boxes(1)[[0, 2]])
    np.testing.assert_array_equal(
        kept.pictures.paint(0, np.array([5, 7])), whole.paint(1, np.array([5, np.nan, 7]))
    )


def test_dropping_everything_is_refused():
    with pytest.raises(DataError, match="leaves nothing"):
        handle_missing_values(dataset(np.nan), Options(missing="drop"))


def test_a_subset_keeps_its_order_and_all_class_names():
    part = dataset().subset([3, 0])
    assert (part.bag_ids, part.class_names) == (["v", "s"], ["a", "b"])
    assert part.membership.tolist() == [[True, False], [True, False]]
