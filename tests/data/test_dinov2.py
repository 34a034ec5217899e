import json
import pickle
from pathlib import Path
from threading import Event

import huggingface_hub
import numpy as np
import pytest
from PIL import Image

from milcore import Cancelled, DataError, load_dataset
from milcore.data.files.sources import Upload
from milcore.data.images import cutting, dinov2
from milcore.data.images.cutting import ImageRecipe, cut
from milcore.data.images.decoding import encode
from milcore.data.images.regions import grid_regions
from milcore.data.media.patches import Patches
from milcore.data.samples import draw_scene
from milcore.data.samples.photographs import FLOWERS
from milcore.evaluation.predicting import read_new
from milcore.models.saving import read_saved
from milcore.pretrained import hub

FIXTURES = Path(__file__).parents[1] / "fixtures"


@pytest.fixture(scope="module")
def weights():
    try:
        return dinov2.download()
    except dinov2.WeightsUnavailable:
        pytest.skip("DINOv2 cannot be downloaded")


@pytest.fixture(scope="module")
def picture():
    return draw_scene(0, ["cottage"]).picture


def cosines(a, b):
    return (a * b).sum(axis=-1) / np.linalg.norm(a, axis=-1) / np.linalg.norm(b, axis=-1)


@pytest.mark.slow
def test_features_equal_those_of_the_torch_model(weights, picture):
    torch, transformers = pytest.importorskip("torch"), pytest.importorskip("transformers")
    model = transformers.Dinov2Model.from_pretrained(dinov2.MODEL, revision=dinov2.REVISION).eval()
    for columns, rows in [(20, 14), (14, 20)]:
        resized = picture.resize((14 * columns, 14 * rows))
        pixels = (np.asarray(resized) / 255 - [0.485, 0.456, 0.406]) / [0.229, 0.224, 0.225]
        with torch.inference_mode():
            tensor = torch.tensor(pixels, dtype=torch.float32).permute(2, 0, 1)[None]
            whole, *tokens = model(pixel_values=tensor).last_hidden_state[0].numpy()
        quarters = np.reshape(tokens, (2, rows // 2, 2, columns // 2, -1)).mean(axis=(1, 3))
        expected = quarters.reshape(4, -1) - np.mean(tokens, axis=0) / 2
        regions = grid_regions(resized, 4)
        pooled = (cutting.pool_tokens(dinov2.tokens(resized, v), regions) for v in (1, 2))
        exact, quick = (bag - bag.mean(axis=0) / 2 for bag in pooled)
        np.testing.assert_allclose(exact, expected, atol=1e-3)
        patches = Patches.from_tokens(dinov2.tokens(resized))
        assert cosines(quick, expected).min() > 0.98
        kept = Patches.unpack(patches.pack()).features
        assert cosines(kept, tokens - np.mean(tokens, axis=0) / 2).mean() > 0.85
        assert cosines(dinov2.embed(np.asarray(resized)), whole) > 0.97


@pytest.mark.slow
@pytest.mark.parametrize("size", [(1, 1), (900, 3), (2, 700)])
def test_a_picture_of_any_shape_gives_finite_features(weights, size):
    image = cut(
        encode(Image.new("RGB", size, "teal"), "PNG"), "odd", ImageRecipe(features="dinov2")
    )
    assert np.isfinite(image.bag).all()
    assert np.isfinite(Patches.unpack(image.patches).features).all()


@pytest.mark.slow
def test_without_a_connection_the_classic_features_are_offered(monkeypatch, picture, tmp_path):
    def refuse(*arguments, **options):
        raise ConnectionError

    monkeypatch.setattr(hub, "cached", lambda *file: None)
    monkeypatch.setattr(huggingface_hub, "hf_hub_download", refuse)
    picture.save(tmp_path / "a.jpg")
    with pytest.raises(dinov2.WeightsUnavailable, match="connection") as caught:
        load_dataset(tmp_path, features="dinov2")
    (remedy,) = pickle.loads(pickle.dumps(caught.value)).remedies
    data = load_dataset(tmp_path, **remedy.applied({}, *remedy.choices))
    assert "lightness" in data.feature_names


def test_a_download_reports_its_progress_and_can_be_cancelled(monkeypatch):
    cancelled, reports = Event(), []

    def stall(*arguments, revision, tqdm_class):
        assert revision == dinov2.REVISION
        tqdm_class(total=88e6).update(22e6)
        cancelled.wait(10)
        return "weights"

    def cancel_once_begun(fraction, message):
        reports.append(fraction)
        if fraction:
            cancelled.set()
            raise Cancelled

    monkeypatch.setattr(hub, "cached", lambda *file: None)
    monkeypatch.setattr(huggingface_hub, "hf_hub_download", stall)
    with pytest.raises(Cancelled):
        dinov2.download(cancel_once_begun)
    assert reports[-1] == 0.25


def test_a_picture_is_cut_once_per_recipe(monkeypatch, picture):
    file, cache, calls, original = encode(picture), {}, [], cutting._cut
    monkeypatch.setattr(cutting, "_cut", lambda *given: calls.append(1) or original(*given))
    first = cut(file, "a.jpg", ImageRecipe(), cache)
    np.testing.assert_equal(cut(file, "renamed.jpg", ImageRecipe(), cache), first)
    assert len(calls) == 1
    (key,) = cache
    cache[key] = cache[key][:500] + b"damage" + cache[key][506:]
    np.testing.assert_equal(cut(file, "a.jpg", ImageRecipe(), cache), first)
    cut(file, "a.jpg", ImageRecipe(n_regions=9), cache)
    cut(encode(picture.rotate(180)), "a.jpg", ImageRecipe(), cache)
    assert (len(calls), len(cache)) == (4, 3)


def test_tokens_of_low_rank_survive_packing_and_damage_is_refused():
    rng = np.random.default_rng(0)
    tokens = (rng.normal(size=(6, 7, 5)) @ rng.normal(size=(5, 384)) + 1).astype(np.float32)
    packed = Patches.from_tokens(tokens).pack()
    patches = Patches.unpack(packed)
    expected = tokens.reshape(42, -1) - tokens.mean(axis=(0, 1)) / 2
    np.testing.assert_allclose(patches.features, expected, atol=0.15)
    assert patches.shape == (6, 7)
    for damaged in (b"", packed[:5], packed[:-1], packed + b"0"):
        with pytest.raises(DataError, match="damaged"):
            Patches.unpack(damaged)


@pytest.mark.parametrize("features", ["classic", pytest.param("dinov2", marks=pytest.mark.slow)])
def test_a_model_of_format_1_scores_raw_photographs_as_it_did(features, request):
    """The fixtures were saved, and scored with torch, at commit b07f045."""
    if features == "dinov2":
        request.getfixturevalue("weights")
    expected = json.loads((FIXTURES / "photographs-v1-expected.json").read_text())[features]
    saved = read_saved(FIXTURES / f"photographs-{features}-v1.milcore")
    files = [Upload(name, (FLOWERS.folder / "images" / name).read_bytes()) for name in expected]
    new = read_new(files, saved)
    scores = [expected[name] for name in new.bag_ids]
    np.testing.assert_allclose(
        saved.model.decision_function(new.bags), scores, atol=0.002 * np.std(scores)
    )
