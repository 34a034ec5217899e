import io
import json
import pickle
import zipfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV

from milcore import M3I, MILMPC, DataError, load_model, save_model
from milcore.data import limits
from milcore.data.files.sources import Upload
from milcore.data.marks import Mark
from milcore.data.media.pictures import ThinnedPictures
from milcore.evaluation.predicting import restore_run, save_run
from milcore.evaluation.run import train_run
from milcore.models.m3i import FORMULATIONS, VARIANTS
from milcore.models.saving import check_destination, read_saved
from tests.planted import planted, planted_labels
from tests.runs import KINDS, dataset, run_of

FIXTURES = Path(__file__).parent.parent / "fixtures"
MODELS = [
    *(M3I(variant=v, formulation=f) for v in VARIANTS for f in FORMULATIONS),
    M3I(n_components=2, max_instances=2, standardize=False, shrinkage=0.5),
    M3I(exact=False),
    MILMPC(nc=3),
    MILMPC(nc=3, concept="single"),
    MILMPC(nc=np.int64(3), n_components=2, max_instances=2),
]


def reloaded(model):
    save_model(model, file := io.BytesIO())
    return load_model(Upload("m", file.getvalue()))


def altered(method, change):
    """The fixture, after `change(header, members)`."""
    with zipfile.ZipFile(FIXTURES / f"{method}-v1.milcore") as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    header = json.loads(members["model.json"])
    change(header, members)
    members["model.json"] = json.dumps(header).encode()
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return Upload("altered.milcore", file.getvalue())


def npy(array):
    np.save(file := io.BytesIO(), array)
    return file.getvalue()


@pytest.mark.slow
@pytest.mark.parametrize("model", MODELS, ids=str)
@pytest.mark.parametrize("labels", ["two", "three", "several"])
def test_a_bare_estimator_gives_identical_results(model, labels):
    bags, y = (
        planted_labels(n_bags=12) if labels == "several" else planted(0, 9, len(labels) // 2 + 1)
    )
    loaded, new = reloaded(model.fit(bags, y)), planted(seed=1)[0]
    assert type(loaded) is type(model) and loaded.get_params() == model.get_params()
    assert np.array_equal(loaded.decision_function(new), model.decision_function(new))
    assert np.array_equal(np.concatenate(loaded.explain(new)), np.concatenate(model.explain(new)))
    assert np.array_equal(loaded.predict_proba(new), model.predict_proba(new))
    own = range(len(bags))
    assert np.array_equal(loaded.class_scores(bags, own), model.class_scores(bags, own))
    assert loaded.choices() == model.choices()
    assert (loaded.history_, loaded.stop_reason_) == (model.history_, model.stop_reason_)
    assert vars(loaded).keys() == vars(model).keys()


@pytest.mark.parametrize("method", [M3I, MILMPC])
def test_single_precision_and_labels_that_no_bag_or_every_bag_has(method):
    bags, y = planted(n_bags=20, p=300, sizes=(9, 11))
    model = method().fit(bags, np.column_stack([y, 0 * y, 0 * y + 1]))
    assert model.scaler_.dtype == "float32"
    assert np.array_equal(reloaded(model).class_scores(bags), model.class_scores(bags))


@pytest.mark.parametrize(
    "classes",
    [
        np.array([False, True]),
        np.array([-1, 1], dtype=np.int8),
        np.array([0.1, 2.5], dtype=np.float32),
        np.array(["007", "größe"]),
        np.array([b"a", b"b"]),
        np.array(["1", "b"], dtype=object),
        np.array([1, 2**70], dtype=object),
        np.array(["2020-01-01", "2021-01-01"], dtype="datetime64[D]"),
    ],
    ids=repr,
)
def test_labels_keep_their_type(classes):
    bags, y = planted()
    for model in (M3I(variant="c2b"), MILMPC(nc=2, positive_class=classes[0])):
        before, after = model.fit(bags, classes[y]).predict(bags), reloaded(model).predict(bags)
        assert after.dtype == before.dtype and after.tolist() == before.tolist()


@pytest.mark.slow
@pytest.mark.parametrize("method", ["m3i", "milmpc"])
@pytest.mark.parametrize("kind", KINDS)
def test_a_run_comes_back_whole(kind, method, tmp_path):
    run = run_of(kind, method)
    save_run(run, tmp_path / "m")
    back = restore_run(read_saved(tmp_path / "m"))
    assert np.array_equal(back.scores, run.scores) and np.array_equal(back.test, run.test)
    for name in ("y", "groups", "bag_ids", "class_names", "feature_names", "recipe", "notes"):
        np.testing.assert_equal(getattr(back.data, name), getattr(run.data, name))
    np.testing.assert_equal(back.data.instance_truth, run.data.instance_truth)
    np.testing.assert_equal(back.data.coords, run.data.coords)
    np.testing.assert_equal(back.values(run.learned, run.train), run.values(run.learned, run.train))
    if pictures := run.data.pictures:
        assert np.array_equal(back.data.region_map(3), pictures.region_map(3))
        assert np.abs(back.data.pictures.image(3) - pictures.image(3).astype(int)).mean() < 4


@pytest.mark.parametrize("kind", ["pictures", "tiles"])
def test_pictures_that_lost_instances_keep_their_places(kind, tmp_path):
    data = dataset(kind).subset(range(8))
    kept = [np.arange(size) != 2 for size in data.sizes]
    data = replace(data, pictures=ThinnedPictures(data.pictures, kept), coords=None)
    data.bags, data.instance_truth = [np.delete(bag, 2, axis=0) for bag in data.bags], None
    save_run(train_run(data, M3I(variant="c2b")), tmp_path / "m")
    assert np.array_equal(read_saved(tmp_path / "m").data.region_map(1), data.region_map(1))


@pytest.mark.parametrize("method", ["m3i", "milmpc"])
def test_version_1_files_still_load(method):
    """These files are never written again: they stand for those that users have kept."""
    expected = json.loads((FIXTURES / "v1-expected.json").read_text())
    path, bags = FIXTURES / f"{method}-v1.milcore", expected["bags"]
    assert load_model(path).decision_function(bags) == pytest.approx(expected[method]["scores"])
    assert load_model(path).predict(bags).tolist() == expected[method]["predicted"]
    chances = load_model(path).predict_proba(bags)
    assert ((chances[:, 1] > 0.5) == (np.array(expected[method]["scores"]) > 0)).all()
    assert chances.max() < 1 and chances.max(axis=1).mean() > 0.55
    run = restore_run(read_saved(path))
    assert run.scores[run.test] == pytest.approx(np.array(expected[method]["held_out"]))
    assert run.data.pictures.boxes(0)[3].tolist() == [8, 6, 16, 12]


@pytest.mark.parametrize("method", ["m3i", "milmpc"])
def test_version_2_files_still_load(method):
    """They hold every optional part: logarithms, codes, tails, their sum, components and marks."""
    expected = json.loads((FIXTURES / "v2-expected.json").read_text())
    saved = read_saved(FIXTURES / f"{method}-v2.milcore")
    model, bags = saved.model, saved.data.bags[:6]
    assert model.predict_proba(bags) == pytest.approx(np.array(expected[method]["chances"]), 1e-4)
    assert model.choices() == expected[method]["choices"]
    assert [mark.kind for mark in saved.data.marks] == ["is", "ignore"]


@pytest.mark.parametrize("method", [M3I, MILMPC])
def test_marks_travel_and_still_apply(method, tmp_path):
    data = dataset("table")
    data = data.with_marks([Mark(data.bag_ids[0], 1, "ignore")])
    save_run(run := train_run(data, method()), tmp_path / "m")
    back = restore_run(read_saved(tmp_path / "m"))
    assert back.data.marks == data.marks and np.array_equal(back.scores, run.scores)
    assert not back.model.explain(data.bags[:1])[0][1].any()


def test_a_class_with_only_is_not_marks_is_still_only_dimmed():
    bags, y = planted()
    model = M3I().fit(bags, y, marks=[(1, 1, "is not", 1), (0, 0, "is", 0)])
    points = model.scaler_.transform(bags).instances
    np.testing.assert_array_equal(
        reloaded(model).mark_effects_.shift(points), model.mark_effects_.shift(points)
    )


def test_only_a_model_is_ever_replaced(tmp_path):
    model, path = run_of("table").model, tmp_path / "taken"
    np.savez(other := io.BytesIO(), x=[1])
    with zipfile.ZipFile(keras := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("model.json", '{"format": "layers-model"}')
    for content in (b"bag,label\n", other.getvalue(), keras.getvalue()):
        path.write_bytes(content)
        with pytest.raises(DataError, match="not a saved model"):
            save_model(model, path)
        assert path.read_bytes() == content
    for content in (b"", (FIXTURES / "m3i-v1.milcore").read_bytes()[:5000]):
        path.write_bytes(content)
        save_model(model, path)
        assert load_model(path).history_ == model.history_


def test_replacing_follows_a_link_and_keeps_permissions(tmp_path):
    save_model(run_of("table").model, target := tmp_path / "target")
    target.chmod(0o640)
    (link := tmp_path / "link").symlink_to(target)
    save_model(run_of("table", "milmpc").model, link)
    assert link.is_symlink() and isinstance(load_model(target), MILMPC)
    assert target.stat().st_mode & 0o777 == 0o640


def test_an_unwritable_folder_is_found_before_any_work(tmp_path, monkeypatch):
    def refuse(**_):  # permissions would not stop a test that runs as root
        raise PermissionError(13, "Permission denied")

    assert check_destination(tmp_path / "m") == tmp_path / "m" and not list(tmp_path.iterdir())
    monkeypatch.setattr("tempfile.TemporaryFile", refuse)
    with pytest.raises(DataError, match="Permission denied"):
        check_destination(tmp_path / "m")


def test_a_failed_write_leaves_the_old_file(tmp_path, monkeypatch):
    save_model(run_of("table").model, path := tmp_path / "m")
    before = path.read_bytes()

    def full(*_, **__):
        raise OSError("No space left on device")

    monkeypatch.setattr(np.lib.format, "write_array", full)
    with pytest.raises(OSError, match="No space"):
        save_model(run_of("table", "milmpc").model, path)
    assert path.read_bytes() == before and list(tmp_path.iterdir()) == [path]


@pytest.mark.parametrize("method", ["m3i", "milmpc"])
def test_what_cannot_be_saved_is_refused(method, tmp_path):
    run = run_of("table", method)
    with pytest.raises(DataError, match="not fitted on these bags"):
        save_model(run.model, tmp_path / "m", run.data)
    with pytest.raises(DataError, match="folder that exists"):
        save_model(run.model, tmp_path / "absent" / "m")
    with pytest.raises(DataError, match="save the best_estimator_"):
        save_model(GridSearchCV(run.model, {"C": [1]}), tmp_path / "m")
    with pytest.raises(NotFittedError):
        save_model(type(run.model)(), tmp_path / "m")


def test_foreign_files_are_named_as_such(tmp_path):
    np.savez(other := io.BytesIO(), x=[1])
    another_tool = altered("m3i", lambda header, _: header.pop("format")).content
    for content in (b"", b"bag,label\n", pickle.dumps(M3I()), other.getvalue(), another_tool):
        with pytest.raises(DataError, match=r"^x\.bin is not a model saved by MIL Explorer"):
            load_model(Upload("x.bin", content))
    with pytest.raises(DataError, match="There is no file"):
        load_model(tmp_path)


def test_a_newer_file_asks_for_an_upgrade():
    with pytest.raises(DataError, match=r"format 99 .* Upgrade"):
        load_model(altered("m3i", lambda header, _: header.update(version=99, estimator=None)))


def test_size_is_checked_before_reading_and_before_writing(monkeypatch, tmp_path):
    monkeypatch.setattr(limits, "MAX_UNPACKED_BYTES", 1000)
    with pytest.raises(DataError, match="larger, once unpacked"):
        load_model(FIXTURES / "m3i-v1.milcore")
    with pytest.raises(DataError, match="with_bags=False"):
        save_run(run_of("table"), tmp_path / "m")


@pytest.mark.parametrize(
    ("method", "member", "content"),
    [
        ("m3i", "m3i/0/weights.npy", npy(np.ones(3))),
        ("m3i", "m3i/0/weights.npy", npy(np.full(16, np.nan))),
        ("m3i", "m3i/0/weights.npy", npy(np.array([{}] * 16))),
        (
            "m3i",
            "m3i/0/points.npy",
            npy(np.ones((16, 4))).replace(b"16, 4), }" + b" " * 10, b"160000000000, 4), }"),
        ),
        ("m3i", "m3i/1/bag.npy", npy(np.full(16, 99))),
        ("m3i", "m3i/1/instance.npy", npy(np.full(16, 4))),
        ("m3i", "space/spread.npy", npy(np.zeros(4))),
        ("m3i", "classes.npy", npy(np.array(["yes", "no"]))),
        ("m3i", "pictures/sizes.npy", npy(np.full((10, 2), 10**6))),
        ("m3i", "pictures/2.jpg", b"not a picture"),
        ("milmpc", "milmpc/1/concepts.npy", npy(np.full((2, 4), -1))),
        ("milmpc", "milmpc/1/vectors.npy", npy(np.ones((2, 99)))),
        ("milmpc", "data/train.npy", npy(np.arange(1, 9))),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_inconsistent_arrays_are_damage(method, member, content):
    with pytest.raises(DataError, match="is damaged"):
        read_saved(altered(method, lambda _, members: members.update({member: content})))


@pytest.mark.parametrize(
    "change",
    [
        lambda header: header["estimator"]["parameters"].update(variant="other"),
        lambda header: header["estimator"]["parameters"].update(unknown=1),
        lambda header: header["estimator"]["state"]["scales"].pop(),
        lambda header: header["estimator"].update(clip=float("nan")),
        lambda header: header["names"]["features"].pop(),
        lambda header: header["names"]["recipe"].update(labels="a/path.csv"),
        lambda header: header["data"]["bag_ids"].pop(),
        lambda header: header.update(version="one"),
    ],
)
def test_an_inconsistent_header_is_damage(change):
    with pytest.raises(DataError, match="is damaged"):
        read_saved(altered("m3i", lambda header, _: change(header)))


@pytest.mark.slow
@pytest.mark.parametrize("method", ["m3i", "milmpc"])
def test_a_cut_or_flipped_file_fails_plainly_or_scores_the_same(method):
    content = (FIXTURES / f"{method}-v1.milcore").read_bytes()
    scores = restore_run(read_saved(Upload("m", content))).scores
    with pytest.raises(DataError, match="is damaged"):
        load_model(Upload("m", content[: len(content) // 2]))
    refused = 0
    for place in np.random.default_rng(0).integers(len(content), size=150):
        flipped = bytearray(content)
        flipped[place] ^= 0x21
        try:
            saved = read_saved(Upload("m", bytes(flipped)))
        except DataError:
            refused += 1
        else:
            assert np.array_equal(restore_run(saved).scores, scores)
    assert refused > 75
