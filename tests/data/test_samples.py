import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial import KDTree

from milcore import DataError, load_dataset, load_sample
from milcore.data.files.sources import Upload
from milcore.data.images import dinov2
from milcore.data.images.cutting import pool_tokens
from milcore.data.images.decoding import decode
from milcore.data.media.patches import CONTEXT
from milcore.data.samples import SAMPLES, benchmarks, build, draw_scene, example_files, scenes
from milcore.data.samples.photographs import FLOWERS
from milcore.paths import APP_ROOT


def sample(name):
    if not SAMPLES[name].available:
        pytest.skip("the samples extra is not installed")
    return load_sample(name)


@pytest.mark.parametrize(
    ("name", "counts", "features"),
    [
        ("flowers", [48, 48, 48, 47, 48], 384),
        ("platelets", [60, 60], 384),
        ("scenes", [30] * 4, 32),
        ("scenes-multilabel", [60] * 4, 32),
        ("digits", [60, 60], 64),
        ("musk1", [47, 45], 166),
        ("musk2", [39, 63], 166),
        ("elephant", [100, 100], 230),
        ("corel", [100] * 20, 9),
    ],
)
def test_samples_have_their_stated_size(name, counts, features):
    data = sample(name)
    assert data.membership.sum(axis=0).tolist() == counts
    assert {bag.shape[1] for bag in data.bags} == {len(data.feature_names)} == {features}
    assert len(set(data.bag_ids)) == len(data)
    assert SAMPLES[name].positive_class in (data.class_names if len(counts) == 2 else [None])


def test_corel_categories_agree_with_corel_1000(public_data):
    data, public = sample("corel"), np.load(public_data / "benchmarks/corel1000.npz")
    ours = {tuple(bag[0].round(3)): label for bag, label in zip(data.bags, data.y, strict=True)}
    firsts = public["X"][np.sort(np.unique(public["bag"], return_index=True)[1])].astype(float)
    pairs = [(k, ours.get(tuple(x.round(3)))) for x, k in zip(firsts, public["y"], strict=True)]
    matched = [pair for pair in pairs if pair[1]]
    assert len(matched) > 900
    assert len(set(matched)) == len({label for _, label in matched}) == 10


def test_corel_categories_follow_the_numbers_in_the_original_file(public_data):
    data, public = sample("corel"), load_dataset(public_data / "formats/mat/corel_cells.mat")
    rows = KDTree([bag.mean(axis=0) for bag in public.bags]).query(
        [bag.mean(axis=0) for bag in data.bags]
    )[1]
    pairs = sorted(set(zip(public.y[rows].tolist(), data.y.tolist(), strict=True)))
    assert [number for number, _ in pairs] == list(range(20))
    assert [pairs[k][1] for k in (0, 9, 10, 11, 18)] == [
        "Africa",
        "food",
        "dogs",
        "lizards",
        "skiing",
    ]


def test_a_missing_extra_or_name_is_explained(monkeypatch):
    monkeypatch.setattr(benchmarks, "mil_folder", lambda: None)
    assert [name for name in SAMPLES if not SAMPLES[name].available] == ["elephant", "corel"]
    with pytest.raises(DataError, match=r"\[samples\]"):
        load_sample("elephant")
    with pytest.raises(DataError, match="musk1, musk2"):
        load_sample("musk")


def test_digit_labels_follow_the_witnesses_and_no_digit_is_used_twice():
    data = load_sample("digits")
    assert [truth[:, 1].any() for truth in data.instance_truth] == data.membership[:, 1].tolist()
    assert len(np.unique(np.concatenate(data.bags), axis=0)) == data.sizes.sum()
    darkness = 255 - data.pictures.image(0).mean(axis=2)
    drawn = [darkness[data.region_map(0) == j].mean() for j in range(data.sizes[0])]
    assert np.corrcoef(drawn, data.bags[0].sum(axis=1))[0, 1] > 0.98


@pytest.mark.parametrize("name", build.PLANS)
def test_stored_scenes_agree_with_an_upload_of_their_pictures(name):
    data = load_sample(name).subset(range(0, 120, 15))
    uploads = [Upload(f"{i}.jpg", file) for i, file in enumerate(data.pictures.images)]
    fresh = load_dataset(uploads, **data.recipe)
    assert fresh.feature_names == data.feature_names
    # Rounding on another processor may move a border in the odd picture.
    pairs = zip(fresh.bags, data.bags, strict=True)
    assert sum(a.shape == b.shape and np.allclose(a, b, 0.01, 0.02) for a, b in pairs) >= 6


@pytest.mark.parametrize("name", build.PLANS)
def test_true_regions_belong_to_the_labels(name):
    data = load_sample(name)
    shown = np.array([truth.any(axis=0) for truth in data.instance_truth])
    assert not (shown & ~data.membership).any()
    assert shown[data.membership].mean() > 0.9


@pytest.mark.slow
def test_the_build_draws_the_stored_scenes(tmp_path):
    seed, labels = build.PLANS["scenes"]
    build.store(tmp_path / "two.npz", seed, labels[:2])
    built, stored = scenes.load("two", tmp_path), load_sample("scenes")
    assert built.y.tolist() == stored.y[:2].tolist()
    assert np.abs(built.pictures.image(1) - stored.pictures.image(1).astype(float)).mean() < 1


def test_a_mask_marks_what_its_class_adds_to_a_scene():
    first, second = (draw_scene(3, [name], width=128) for name in ("balloon", "sunflowers"))
    difference = np.asarray(first.picture, dtype=float) - np.asarray(second.picture)
    changed = np.abs(difference).max(axis=2) > 30
    marked = first.masks["balloon"] | second.masks["sunflowers"]
    assert (changed & marked).sum() > 0.7 * (changed | marked).sum()


@pytest.mark.slow
@pytest.mark.parametrize(
    ("file", "bags", "classes"),
    [
        ("bags.csv", 32, 4),
        ("class-folders.zip", 32, 4),
        ("multi-label.zip", 32, 4),
        ("slide-embeddings.zip", 24, 2),
        ("new-scenes.zip", 8, 0),
    ],
)
def test_example_files_need_no_option_but_for_speed(file, bags, classes):
    quick = {} if file in ("bags.csv", "slide-embeddings.zip") else {"features": "classic"}
    data = load_dataset(Upload(file, example_files()[file][1]), **quick)
    assert (len(data), len(data.class_names)) == (bags, classes)
    assert data.multilabel == (file == "multi-label.zip")


@pytest.mark.slow
def test_the_opening_sample_loads_without_heavy_libraries():
    code = (
        "import sys; from milcore.data.samples import load_sample; load_sample('flowers');"
        "print(*{'sklearn', 'skimage', 'pandas', 'onnx', 'huggingface_hub'} & set(sys.modules))"
    )
    assert not subprocess.check_output([sys.executable, "-c", code], cwd=APP_ROOT).strip()


def test_every_flower_is_credited_and_the_sample_stays_small():
    data = load_sample("flowers")
    for i, name in enumerate(data.bag_ids):
        credit = data.subset([i]).pictures.credit(0)
        assert "CC BY 2.0" in credit and name.split("/")[1].removesuffix(".jpg") in credit
    assert sum(file.stat().st_size for file in FLOWERS.folder.rglob("*.*")) < 18e6  # two cuts


def test_the_first_cut_of_flowers_keeps_its_colour_regions():
    first, latest = load_sample("flowers", cut=1), load_sample("flowers")
    assert first.bag_ids == latest.bag_ids
    assert (first.recipe["regions"], latest.recipe["regions"]) == ("slic", "features")
    with pytest.raises(DataError, match="latest is 2"):
        load_sample("flowers", cut=3)


@pytest.mark.slow
def test_the_build_gives_the_stored_flowers(tmp_path):
    try:
        dinov2.download()
    except dinov2.WeightsUnavailable:
        pytest.skip("DINOv2 cannot be downloaded")
    (tmp_path / "images").symlink_to(FLOWERS.folder / "images")
    rows = (FLOWERS.folder / "credits.csv").read_bytes().splitlines()
    (tmp_path / "credits.csv").write_bytes(b"\n".join(rows[:1] + rows[1::80]))
    three = replace(FLOWERS, folder=tmp_path)
    three.store()
    built, stored = three.load(), load_sample("flowers").subset(range(0, 239, 80))
    assert built.bag_ids == stored.bag_ids
    for i in range(3):  # another processor rounds otherwise
        pair = [data.pictures.patches(i).features.ravel() for data in (built, stored)]
        assert np.corrcoef(pair)[0, 1] > 0.98
        tokens = dinov2.tokens(decode(stored.pictures.images[i]))
        pooled = pool_tokens(tokens, stored.pictures.maps[i]) - CONTEXT * tokens.mean(axis=(0, 1))
        assert np.corrcoef(pooled.ravel(), stored.bags[i].ravel())[0, 1] > 0.95
        # Rounding also changes which tokens are clustered together, and so the regions' borders.
        pair = [data.bags[i][data.region_map(i)[::16, ::16]].ravel() for data in (built, stored)]
        assert np.corrcoef(pair)[0, 1] > 0.9 and built.sizes[i] == stored.sizes[i]
