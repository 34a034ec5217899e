import io
import pickle
import zipfile
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

from milcore import M3I, MILMPC, DataError, load_model, load_sample
from milcore.data.images.cutting import ImageRecipe, cut, regions_on
from milcore.data.images.decoding import encode
from milcore.data.images.edges import resize_map, upsample_map
from milcore.data.images.masks import pack_masks, true_mask
from milcore.data.images.regions import cluster_regions, token_clusters
from milcore.data.marks import Mark
from milcore.data.media.patches import Patches
from milcore.evaluation.explanation import Explanation
from milcore.evaluation.holdout import holdout
from milcore.evaluation.predicting import predict_run, save_run
from milcore.evaluation.run import train_run
from milcore.export.overlays import masks_zip, overlays_zip
from milcore.models.baselines import Majority
from milcore.models.registry import METHODS
from tests.planted import planted
from tests.runs import run_of, table_of


@pytest.fixture(scope="module")
def flowers():
    data = load_sample("flowers").subset(range(0, 239, 3))
    return train_run(data, M3I(), *holdout(data))


@pytest.fixture(scope="module")
def platelets():
    data = load_sample("platelets")
    return train_run(data, M3I(), *holdout(data))


def disc_picture():
    y, x = np.mgrid[:240, :320]
    disc = np.hypot(x - 150, y - 110) < 61
    return disc, Image.fromarray(np.where(disc[..., None], [200, 30, 30], 90).astype(np.uint8))


def lit(run, k):
    return np.array([values[:, k].max() > 0 for values in run.values("activation", run.test)])


def test_a_coarse_map_takes_the_edges_of_its_picture():
    disc, picture = disc_picture()
    coarse = disc.reshape(6, 40, 8, 40).mean(axis=(1, 3))
    plain, fine = resize_map(coarse, picture.size), upsample_map(coarse, picture)
    assert ((fine > 0.45) != disc).sum() < 0.1 * ((plain > 0.45) != disc).sum()


def test_regions_take_the_edges_of_their_picture():
    disc, picture = disc_picture()
    clusters = (disc.reshape(15, 16, 20, 16).mean(axis=(1, 3)) > 0.5).astype(int)
    squares, truth = clusters.repeat(8, axis=0).repeat(8, axis=1), disc[::2, ::2]
    assert (cluster_regions(picture, clusters) != truth).sum() < 0.5 * (squares != truth).sum()


@pytest.mark.parametrize("seed", range(5))
def test_one_odd_token_gets_a_region_and_no_region_is_lost(seed):
    rng = np.random.default_rng(seed)
    tokens, (row, column) = rng.normal(size=(15, 20, 30)), rng.integers(15, size=2)
    tokens[row, column] += 3
    clusters = token_clusters(tokens, int(rng.integers(2, 400)))
    assert (clusters == clusters[row, column]).sum() == 1
    noise = Image.fromarray(rng.integers(256, size=(60, 80, 3), dtype=np.uint8))
    assert np.unique(cluster_regions(noise, clusters)).tolist() == list(range(clusters.max() + 1))


def test_a_thin_target_has_a_true_region():
    mask = np.zeros((40, 40), np.uint8)
    mask[5, :22] = 255
    quarters = np.arange(4).reshape(2, 2).repeat(20, axis=0).repeat(20, axis=1)
    assert regions_on(Image.fromarray(mask), quarters).tolist() == [True, False, False, False]
    assert not regions_on(Image.fromarray(0 * mask), quarters).any()


def test_each_of_a_pictures_classes_has_its_own_mask():
    data = load_sample("scenes-multilabel").subset([0])
    layers = np.random.default_rng(0).random((2, *data.region_map(0).shape)) < 0.3
    data.pictures.masks = [pack_masks(list(layers))]
    for k, layer in zip(np.flatnonzero(data.membership[0]), layers, strict=True):
        np.testing.assert_array_equal(true_mask(data, 0, k), layer)


def test_m3is_activation_is_its_formula():
    run = run_of("three classes")
    points = run.model.scaler_.transform([run.data.bags[run.train[3]]]).instances
    found = run.method.activation(run.model, points, 3)
    for k, pooled in enumerate(run.model.super_bags_):
        terms = list(zip(pooled.points, pooled.shares(3), pooled.reference, strict=True))
        expected = [
            sum(w * max(0, ref - (s - x) @ pooled.metric @ (s - x)) for s, w, ref in terms)
            for x in points
        ]
        np.testing.assert_allclose(found[:, k], expected, rtol=1e-3, atol=1e-5)


def test_milmpcs_activation_is_its_formula():
    run = run_of("three classes", "milmpc")
    points = run.model.scaler_.transform([run.data.bags[run.train[3]]]).instances
    found = run.method.activation(run.model, points, 3)
    for k, detector in enumerate(run.model.detectors_.values()):
        h, alpha = detector.svm.vectors / detector.emphasis, detector.svm.coefficients
        reference = np.average(h[alpha < 0], axis=0, weights=alpha[alpha < 0])
        mean = np.average(h[alpha > 0], axis=0, weights=alpha[alpha > 0])
        v = (mean - reference).clip(0) * detector.emphasis**2 * (detector.home != 3)
        log_h = [-np.square(detector.points - x).sum(axis=1) / detector.widths for x in points]
        expected = (log_h - np.log(reference)).clip(0) @ v
        np.testing.assert_allclose(found[:, k], expected, rtol=1e-3, atol=1e-3)


@pytest.mark.slow
@pytest.mark.parametrize("method", [M3I, MILMPC])
def test_sentences_of_new_companies_raise_few_false_alarms(method):
    """PCA fits the training companies' wording, and new sentences once passed half of the time."""
    data = load_sample("terms")
    runs = [train_run(data, method(), *holdout(data, seed=seed)) for seed in range(3)]
    alarms = [lit(run, k)[~run.truth[run.test, k]].mean() for run in runs for k in range(4)]
    assert np.mean(alarms) <= 0.25


def test_regions_and_tokens_lose_the_same_share_of_their_pictures_mean(monkeypatch):
    """The map scores tokens with what was learned on regions, however uneven their sizes."""
    tokens = np.random.default_rng(0).normal(size=(15, 20, 40)).astype(np.float32)
    tokens[7, 9] += 50
    monkeypatch.setattr("milcore.data.images.dinov2.tokens", lambda *_: tokens)
    image = cut(encode(disc_picture()[1]), "disc.jpg", ImageRecipe("features", features="dinov2"))
    odd_token = Patches.from_tokens(tokens).features[7 * 20 + 9]
    np.testing.assert_allclose(image.bag[image.bag[:, 0].argmax()], odd_token, atol=0.1)


@pytest.mark.slow
@pytest.mark.parametrize("method", ["m3i", "milmpc", pytest.param("abmil", marks=pytest.mark.slow)])
def test_witnesses_are_lit_and_noise_stays_dark(method):
    if not METHODS[method].available:
        pytest.skip(METHODS[method].install)
    data = table_of(*planted(n_bags=200, sizes=(20, 21), strength=8))
    run = train_run(data, METHODS[method].build(), np.arange(100))
    values = np.array(run.values("activation", run.test))[..., 1]
    has = run.truth[run.test, 1]
    assert (values[has, 0] > 0).mean() >= 0.9 and (values[has, 1:] > 0).mean() < 0.03
    assert lit(run, 1)[~has].mean() <= 0.25


@pytest.mark.slow
@pytest.mark.parametrize("method", [M3I, MILMPC])
def test_bags_stay_dark_when_there_is_nothing_to_find(method):
    sets = (table_of(*planted(seed, n_bags=160, strength=0)) for seed in range(4))
    runs = [train_run(data, method(), np.arange(100)) for data in sets]
    assert np.mean([lit(run, run.witness_class) for run in runs]) < 0.12


@pytest.mark.parametrize("names", [["defect", "ok"], ["ok", "sick"], ["b", "a"], ["x", "normal"]])
def test_the_witness_class_comes_from_the_data(names):
    bags, y = planted(n_bags=40)
    data = replace(table_of(bags, y, names), class_names=sorted(names))
    assert data.class_names[train_run(data, Majority()).witness_class] == names[1]
    assert run_of("three classes").witness_class is None


@pytest.mark.slow
@pytest.mark.parametrize(
    ("method", "moved"),
    [(M3I, {"C": 10}), (M3I, {"margin": 0.5}), (MILMPC, {"C": 0.1}), (MILMPC, {"nc": 2})],
)
def test_the_map_follows_the_sliders(platelets, method, moved):
    data, i = platelets.data.subset(range(0, 120, 4)), 0
    before, after = (train_run(data, method(**given)).pixel_map(i, 0, 80) for given in ({}, moved))
    assert np.abs(before - after).max() > 0.02


@pytest.mark.parametrize("method", [M3I, MILMPC])
def test_the_map_follows_the_marks(method):
    """Instances 0 and 1 both go with the class, and the marks say that it is the weaker one."""
    bags, y = planted(n_bags=60, sizes=(8, 9), strength=5)
    for bag, label in zip(bags, y, strict=True):
        bag[1, 2] -= 12 * label
    data = table_of(bags, y)
    train, test = holdout(data)
    marks = [
        Mark(data.bag_ids[i], j, kind, "class 1")
        for i in train[y[train] == 1][:3]
        for j, kind in enumerate(["is", "is not"])
    ]
    runs = [train_run(each, method(), train, test) for each in (data, data.with_marks(marks))]
    shown = test[y[test] == 1]
    before, after = (np.argmax(run.values("activation", shown), axis=1)[:, 1] == 0 for run in runs)
    assert before.mean() < 0.6 and after.mean() > 0.85
    assert runs[1].description == f"{runs[0].description}, with 6 marks"


@pytest.mark.slow
def test_smoothing_follows_the_size_of_the_target(flowers, platelets):
    assert platelets.mapper.levels.smoothing[0] == 0
    assert np.median(flowers.mapper.levels.smoothing) == 1


def test_regions_and_pixels_have_one_peak_at_any_size(platelets):
    for i in platelets.test[::5]:
        peak = platelets.values("activation", [i])[0][:, 0].max()
        for side in (40, 320):
            assert platelets.pixel_map(i, 0, side).max() == pytest.approx(peak, abs=1e-4)


@pytest.mark.slow
@pytest.mark.parametrize("with_bags", [False, True])
def test_a_loaded_model_lights_a_new_picture_as_its_run_does(platelets, with_bags, tmp_path):
    save_run(platelets, tmp_path / "model", with_bags)
    i = platelets.test[0]
    new = predict_run(load_model(tmp_path / "model"), platelets.data.subset([i]))
    np.testing.assert_allclose(new.pixel_map(0, 0, 80), platelets.pixel_map(i, 0, 80), atol=1e-3)


def test_a_model_without_levels_takes_them_from_its_predictions(platelets):
    new = predict_run(platelets.model, platelets.data.subset(platelets.test))
    assert (lit(new, 0) == lit(platelets, 0)).mean() >= 0.7
    assert pickle.loads(pickle.dumps(new)).pixel_map(0, 0, 40).shape == (30, 40)


def test_the_concept_map_lights_few_regions_and_the_right_ones(platelets):
    run = train_run(platelets.data, MILMPC(), platelets.train)
    bags = run.train[run.truth[run.train, 0]]
    members = np.isfinite(np.concatenate(run.values("concept", bags))[:, 0])
    truth = np.concatenate([run.data.instance_truth[i][:, 0] for i in bags])
    assert members.mean() < 0.15 and truth[members].mean() > 5 * truth.mean()


@pytest.mark.parametrize("method", ["m3i", "milmpc"])
@pytest.mark.parametrize("kind", ["table", "three classes", "multi-label table"])
def test_the_waterfall_shows_the_evidence_of_the_map(kind, method):
    run = run_of(kind, method)
    contrast = Explanation(run, run, run.test[0]).contrast()
    evidence = run.values("evidence", run.test[:1])[0][:, contrast.k]
    np.testing.assert_array_equal(contrast.parts, evidence)


@pytest.mark.slow
@pytest.mark.parametrize("name", ["pixel_map", "likeness_map"])
def test_a_sunflowers_map_falls_on_yellow_and_other_classes_stay_dark(flowers, name):
    data, draw = flowers.data, getattr(flowers, name)
    inside, outside, others = [], [], []
    for i in flowers.test[data.y[flowers.test] == "sunflower"]:
        red, green, blue = data.pictures.image(i).astype(int).transpose(2, 0, 1)
        yellow, found = (red > 150) & (green > blue + 50), draw(data.bag_ids[i], "sunflower") > 0
        inside.append(yellow[found].sum() / max(found.sum(), 1))
        outside.append(yellow[~found].sum() / max((~found).sum(), 1))
        others.append((draw(i, "rose") > 0).mean())
    assert np.median(inside) > 3 * np.median(outside)
    assert np.mean(others) < 0.02


@pytest.mark.parametrize("kind", ["pictures", "multi-label pictures", "tiles"])
def test_a_pixel_map_covers_the_instances_and_nothing_else(kind):
    run = run_of(kind)
    for i in (run.train[0], run.test[0]):
        np.testing.assert_array_equal(np.isnan(run.pixel_map(i, 1)), run.data.region_map(i) < 0)
        assert max(run.likeness_map(i, 1, 50).shape) == 50


def test_tiles_keep_their_values_and_their_corners():
    run = run_of("tiles")
    i = run.test[run.truth[run.test, 1]][0]
    tiles, values = run.data.region_map(i), run.values("activation", [i])[0][:, 1]
    np.testing.assert_allclose(run.pixel_map(i, 1)[tiles >= 0], values[tiles[tiles >= 0]], 1e-5)


def test_an_ignored_region_is_never_lit(flowers):
    data, i = flowers.data, flowers.train[0]
    k, regions = flowers.truth[i].argmax(), data.region_map(i)
    brightest = int(regions.flat[flowers.pixel_map(i, k).argmax()])
    marked = data.with_marks([Mark(data.bag_ids[i], brightest, "ignore")])
    found = train_run(marked, M3I(), flowers.train, flowers.test).pixel_map(i, k)
    assert found[regions == brightest].max() <= 0 < flowers.pixel_map(i, k).max()


def test_masks_and_overlays_are_full_size_and_credited(flowers):
    data, i = flowers.data, flowers.test[flowers.right[flowers.test]][0]
    pngs = []
    for content in (masks_zip(flowers, [i]), overlays_zip(flowers, "activation", [i])):
        archive = zipfile.ZipFile(io.BytesIO(content))
        (name,) = archive.namelist()
        assert name.split("/")[1] == data.y[i]
        pngs.append(Image.open(archive.open(name)))
        assert pngs[-1].size == data.pictures.full_size(i)
        assert "CC BY 2.0" in pngs[-1].text["Copyright"]
    np.testing.assert_array_equal(pngs[0], 255 * (flowers.pixel_map(i, data.y[i]) > 0))


def test_a_map_needs_pictures_and_a_class(flowers):
    with pytest.raises(DataError, match="no pictures"):
        run_of("table").pixel_map(0, 0)
    with pytest.raises(DataError, match="no class"):
        flowers.pixel_map(0, "orchid")
