"""A small library and saved models with something of every kind, and what must be seen in them.

`python -m tests.library.fixture_contents` writes the fixtures of the present formats. Run it once,
when a new format is settled. It needs DINOv2's weights and the abmil extra.
"""

import json
import shutil
from dataclasses import fields, replace
from io import BytesIO
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from PIL import Image

from milcore import M3I, Dataset, load_dataset, load_sample
from milcore.data.files.sources import Upload
from milcore.data.images.decoding import encode
from milcore.data.marks import Mark
from milcore.data.media.pictures import Pictures, ThinnedPictures
from milcore.data.media.tiles import TilePictures
from milcore.evaluation.holdout import holdout
from milcore.evaluation.predicting import save_run
from milcore.evaluation.run import train_run
from milcore.library.datasets import StoredPrediction
from milcore.library.folder import VERSION
from milcore.library.store import Library
from milcore.models.registry import METHODS, trainable_methods
from milcore.models.saving import header
from tests.library.examples import table

FIXTURES = Path(__file__).parents[1] / "fixtures"


def seen(value):
    """What a user could learn from a value, as JSON would hold it."""
    if isinstance(value, Dataset):
        members = {field.name: getattr(value, field.name) for field in fields(value)}
        count = 0 if value.pictures is None else len(value)
        members["pictures"] = [_picture(value.pictures, i) for i in range(count)]
        members["bags"] = [[*bag.shape, *bag.sum(axis=1)] for bag in value.bags]
        members["feature_names"] = value.feature_names[:4]
        return seen(members)
    if isinstance(value, dict):
        return {key: seen(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [seen(item) for item in value]
    if isinstance(value, np.ndarray | np.generic):
        return seen(value.tolist())
    return float(f"{value:.7g}") if isinstance(value, float) else value


def _picture(pictures: Pictures, i):
    patches = pictures.patches(i)
    return {
        "size": pictures.full_size(i),
        "colour": pictures.image(i).mean(axis=(0, 1)),
        "boxes": pictures.boxes(i),
        "credit": pictures.credit(i),
        "patches": patches and [np.abs(patches.codes).mean()],
    }


def seen_in(run):
    """What is kept of a run, and what its model makes of bags that it has never met."""
    new, some = [bag[::-1] * 0.9 for bag in run.data.bags[:3]], [run.train[0], run.test[0]]
    return seen(
        {
            "train": run.train,
            "marks": run.data.marks,
            "scores": run.scores,
            "evidence": run.values("evidence", some),
            "learned": run.values(run.learned, run.train[:3]),
            "new": [run.model.predict(new), run.model.predict_proba(new)],
        }
    )


def _cohort():
    rng, rows = np.random.default_rng(0), []
    for i in range(26):
        status = ["sick", "well"][i // 2 % 2] if i < 24 else ""
        grade = ["low", "high"][i % 2]
        for j, (a, b) in enumerate(rng.normal(size=(3, 2))):
            a += 5 * (status == "sick" and j == 0)
            rows.append(f"s{i},p{i // 2},{status},{grade},{a:.3f},{b:.3f}")
    text = "\n".join(["bag,patient,label,grade,size,µ", *rows])
    data = load_dataset(Upload("cohort.csv", text.encode()), missing="drop")
    return data.with_marks([Mark("s0", 0, "is", "sick"), Mark("s2", 1, "ignore")])


def _photos():
    files = []
    for i in range(6):
        pixels = np.full((24, 32, 3), 40 * i, np.uint8)
        pixels[:12, :16] = [(250, 0, 0), (0, 0, 250)][i % 2]
        name = f"{['red', 'blue'][i % 2]}/{i}.png"
        files.append(Upload(name, encode(Image.fromarray(pixels), "PNG")))
    data = load_dataset(files, regions="grid", n_regions=4)
    data.pictures.credits = ["Drawn for this test", *[None] * 5]
    data.pictures.packed_patches = [data.pictures.packed_patches[0], *[None] * 5]
    return replace(data, name="photos")


def _tiles():
    data = table(name="tiles").subset(range(6))
    spare = [256 * np.column_stack(np.divmod(np.arange(n + 1), 3)) for n in data.sizes]
    kept = [np.arange(len(corners)) > 0 for corners in spare]
    return replace(
        data,
        coords=[corners[1:] for corners in spare],
        pictures=ThinnedPictures(TilePictures.from_coords(spare), kept),
        instance_truth=[np.eye(n, 3) for n in data.sizes],
    )


def _passages():
    """Eight passages of the text sample, whose credit is in sample_data/README.md."""
    data = load_sample("terms")
    first, second = (np.flatnonzero(data.y == name) for name in data.class_names[:2])
    shortest = [bags[np.argsort(data.sizes[bags], kind="stable")[:4]] for bags in (first, second)]
    data = data.subset(np.column_stack(shortest).ravel())
    names, truth = data.class_names[:2], [each[:, :2] for each in data.instance_truth]
    return replace(data, name="passages", class_names=names, instance_truth=truth, groups=None)


def _signals():
    """Rows in half precision along a time axis. Rare extreme values carry the label."""
    rng, y = np.random.default_rng(0), np.arange(48) % 2
    bags = rng.normal(size=(len(y), 6, 12))
    bags[np.flatnonzero(y), 2, np.flatnonzero(y) // 2 % 12] += 9
    bags[:, :, 0] = np.exp(2 * bags[:, :, 0].clip(max=4))
    return Dataset(
        list(bags.astype(np.float16)),
        np.array(["steady", "spike"])[y],
        [f"strip {i}" for i in range(len(y))],
        ["spike", "steady"],
        [f"lead {j}" for j in range(12)],
        name="signals",
        times=[np.arange(6) / 4 + i for i in range(len(y))],
    )


def _save_models():
    expected = {}
    for name, data, method, parameters in (
        ("m3i", _signals(), "m3i", {}),
        ("milmpc", _cohort(), "milmpc", {"nc": 3}),
        ("abmil", _tiles(), "abmil", {}),
        ("text", _passages(), "m3i", {"n_components": 4}),
        ("photographs", _photos(), "milmpc", {"nc": 2, "n_components": 2}),
    ):
        run = train_run(data, METHODS[method].build(**parameters), test=np.array([0, 5]))
        save_run(run, FIXTURES / f"{name}-v{header.VERSION}.milcore")
        expected[name] = {"data": seen(data), "run": seen_in(run)}
        for picture in expected[name]["data"]["pictures"]:
            del picture["colour"]  # a saved model encodes its pictures afresh
    return expected


def _fill(library):
    """The expected values are taken from what goes in, never from what comes out."""
    expected = {"data": {}, "runs": {}}

    def keep(data, id, key, model, *split):
        run = train_run(data, model, *split)
        library.store_run(id, key, run, {"key": key})
        expected["runs"][f"{data.name} {key}"] = seen_in(run)
        return run

    added = cohort, photos, *_ = _cohort(), _photos(), _tiles(), _passages(), _signals()
    ids = {data.name: library.add(data).id for data in added}
    for key, method in enumerate(trainable_methods()):
        run = keep(cohort, ids[cohort.name], str(key), method.build(), *holdout(cohort))
    best = keep(photos, ids["photos"], "a", M3I(n_components=2), np.array([0, 1, 3, 4]))
    expected["accuracy"] = best.accuracy()[0]
    graded = library.with_outcome(ids[cohort.name], "grade").name
    graded = replace(cohort.with_outcome("grade"), name=graded, marks=())
    expected["data"] = {data.name: seen(data) for data in (*added, graded)}

    save_run(run, file := BytesIO(), with_bags=False)
    id = library.add_model(Upload("first name.milcore", file.getvalue()))[0].id
    library.rename(id, "predictor")
    library.rename(id, classes={"sick": "worse"})
    expected["predictor"] = seen(run.model.predict_proba(cohort.bags[:3])[:, ::-1])
    library.share(ids["photos"], True)
    library.rename_run(ids["photos"], "a", "best")
    library.set_marks("scenes", [Mark("x", 1, "is not", "beach")])
    expected["predictions"] = {"bag": ["s0", "s1"], "predicted": ["sick", None]}
    kept = StoredPrediction(key="k", model="M3I", query={}, table=expected["predictions"])
    library.store_prediction(ids[cohort.name], kept)
    return expected


if __name__ == "__main__":
    stem = FIXTURES / f"library-v{VERSION}"
    with TemporaryDirectory() as folder:
        stem.with_suffix(".json").write_text(json.dumps(_fill(Library(folder))) + "\n")
        shutil.make_archive(str(stem), "zip", folder)
    (FIXTURES / f"models-v{header.VERSION}.json").write_text(json.dumps(_save_models()) + "\n")
