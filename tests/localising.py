"""How well maps find the object in photographs with masks. The benchmark uses these too."""

from dataclasses import replace
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw
from skimage.filters import threshold_otsu
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import StratifiedKFold

from milcore import M3I, load_dataset, load_sample
from milcore.data.files.sources import Upload
from milcore.data.images.decoding import encode
from milcore.data.images.masks import near_mask, true_mask
from milcore.data.marks import Mark
from milcore.evaluation.predicting import conform, predict_run, predictor_of
from milcore.evaluation.run import train_run
from milcore.models.baselines import Majority

BADGE = (6, 6, 62, 62)
SIDE = 320


def read(files, **options):
    return load_dataset([Upload(name, file) for name, file in files.items()], **options)


def msrc8(public, features):
    """The photographs, with their `instance_truth`; and the mask of each one's class."""
    paths = sorted((public / "msrc8/images").glob("*/*"))
    masks = {path.stem: path for path in (public / "msrc8/masks").rglob("*.*")}
    files = {f"{path.parent.name}/{path.name}": path.read_bytes() for path in paths}
    data = read(files, features=features, masks=public / "msrc8/masks")
    return data, [np.array(Image.open(masks[Path(i).stem]).convert("L")) > 0 for i in data.bag_ids]


def small(public, name):
    """Tiles or platelets, read with no option but their masks."""
    return load_dataset(public / "small" / name / "images", masks=public / "small" / name / "masks")


def planted_signs(count=100, seed=0):
    """Flower photographs, half of them with a small drawn sign, whose class is not the last."""
    rng, flowers, files = np.random.default_rng(seed), load_sample("flowers").pictures, {}
    for n, i in enumerate(rng.permutation(239)[:count]):
        picture, label = Image.fromarray(flowers.image(i)), "ab"[n % 2]
        if label == "a":
            x, y = (rng.integers(20, side - 20) for side in picture.size)
            r, mask = rng.integers(9, 15), Image.new("L", picture.size)
            for layer, fill in ((picture, (20, 60, 200)), (mask, 255)):
                ImageDraw.Draw(layer).ellipse([x - r, y - r, x + r, y + r], fill=fill)
            ImageDraw.Draw(picture).rectangle([x - 0.7 * r, y - 2, x + 0.7 * r, y + 2], "white")
            files[f"masks/a/{n}.png"] = encode(mask, "PNG")
        files[f"images/{label}/{n}.jpg"] = encode(picture)
    return read(files)


def folds(data, count=2, seed=0):
    return list(StratifiedKFold(count, shuffle=True, random_state=seed).split(data.bags, data.y))


def runs_of(data, model=None, count=2, seed=0):
    return [train_run(data, model or M3I(), *sides) for sides in folds(data, count, seed)]


def small_targets(runs, name):
    """On held-out pictures: peak on the target, bag AUC, and lit with and without the target."""
    hits, aucs, lit, has = [], [], [], []
    for run in runs:
        k = run.data.class_index(name)
        aucs.append(roc_auc_score(run.truth[run.test, k], run.scores[run.test, k]))
        has.extend(run.truth[run.test, k])
        lit.extend(values[:, k].max() > 0 for values in run.values("activation", run.test))
        for i in run.test[run.truth[run.test, k]]:
            values, near = run.pixel_map(i, k, SIDE), near_mask(true_mask(run.data, i, k, SIDE))
            hits.append(near[values == np.nanmax(values)].mean())
    lit, has = np.array(lit), np.array(has)
    return np.array([np.mean(hits), np.mean(aucs), lit[has].mean(), lit[~has].mean()])


def significance_hits(runs, name):
    """How often a training picture's top significance region touches the target."""
    hits = []
    for run in runs:
        k = run.data.class_index(name)
        for i in run.train[run.truth[run.train, k]]:
            top = np.nanargmax(run.values("significance", [i])[0][:, k])
            region = run.data.pictures.region_map(i, SIDE) == top
            hits.append((region & true_mask(run.data, i, k, SIDE)).any())
    return np.mean(hits)


def lit_iou(runs, masks):
    """The mean IoU between what is lit for a held-out picture's class and its mask."""
    cases = ((run.pixel_map(i, run.data.y[i]) > 0, masks[i]) for run in runs for i in run.test)
    return np.mean([(lit & mask).sum() / (lit | mask).sum() for lit, mask in cases])


def agreement(values, mask):
    """Pointing, average precision, and IoU at Otsu's threshold. Ties count by their share."""
    levels, level = np.unique(-values, return_inverse=True)
    pixels, hits = np.bincount(level.ravel()), np.bincount(level.ravel(), mask.ravel())
    precision = np.cumsum(hits) / np.cumsum(pixels)
    found = values > threshold_otsu(values) if len(levels) > 1 else np.ones_like(mask)
    return precision[0], hits @ precision / hits.sum(), (found & mask).sum() / (found | mask).sum()


def held_out_agreement(runs, masks, quantity=None):
    """The mean `agreement` for each picture's true class; of the pixel map by default."""

    def map_of(run, i, k):
        if quantity is None:
            return run.pixel_map(i, k)
        return run.data.pictures.paint(i, run.values(quantity, [i])[0][:, k])

    cases = ((run, i, run.truth[i].argmax()) for run in runs for i in run.test)
    return np.mean([agreement(map_of(*case), masks[case[1]]) for case in cases], axis=0)


def pointing_in_pairs(runs, masks, count):
    """Held-out pictures of two classes, joined side by side and read as one new picture."""
    rng, hits = np.random.default_rng(0), []
    for run in runs:
        data, files, truths = run.data, {}, {}
        while len(files) < count // len(runs):
            pair = rng.choice(run.test, 2)
            if data.y[pair[0]] == data.y[pair[1]]:
                continue
            halves = [Image.fromarray(data.pictures.image(i)) for i in pair]
            sizes = [(round(213 * half.width / half.height), 213) for half in halves]
            joined = np.hstack([half.resize(s) for half, s in zip(halves, sizes, strict=True)])
            left, right = (
                np.array(Image.fromarray(masks[i]).resize(size))
                for i, size in zip(pair, sizes, strict=True)
            )
            files[name := f"{len(files)}.png"] = encode(Image.fromarray(joined), "PNG")
            sides = np.hstack([left, right & False]), np.hstack([left & False, right])
            truths[name] = list(zip(run.truth[pair].argmax(axis=1), sides, strict=True))
        new = read(files, **data.recipe)
        shown = predict_run(run.model, conform(new, predictor_of(run)), run)
        for i, name in enumerate(new.bag_ids):
            hits += [agreement(shown.pixel_map(i, k), m)[0] for k, m in truths[name]]
    return np.mean(hits)


def significance_auc(runs):
    """The mean over folds and classes of the AUC of significance against the true instances."""
    scores = []
    for run in runs:
        weights = np.concatenate(run.values("significance", run.train))
        truth = np.concatenate([run.data.instance_truth[i] for i in run.train])
        for k, rows in enumerate(np.isfinite(weights + truth).T):
            if rows.any():
                scores.append(roc_auc_score(truth[rows, k], weights[rows, k]))
    return np.mean(scores)


def accuracy(runs):
    return np.concatenate([run.right[run.test] for run in runs]).mean()


def marked_runs(data, seed=0, model=None):
    """Simulated marks: in three training pictures a class, a random region on and off its mask.

    Without a model, the runs are only for likeness.
    """
    rng, runs = np.random.default_rng(seed), []
    for train, test in folds(data):
        marks = []
        for k, name in enumerate(data.class_names):
            usable = [i for i in train if 0 < data.instance_truth[i][:, k].mean() < 1]
            for i in rng.permutation(usable)[:3]:
                for kind, value in (("is", 1), ("is not", 0)):
                    instance = rng.choice(np.flatnonzero(data.instance_truth[i][:, k] == value))
                    marks.append(Mark(data.bag_ids[i], instance, kind, name))
        runs.append(train_run(data.with_marks(marks), model or Majority(), train, test))
    return runs


def badge_accuracies(data):
    """With classic features on two classes: no badge, a badge that changes sides, and that ignored.

    The badge is on the first class's training pictures and the second class's held-out ones.
    """
    versions = [{}, {}]
    for i, name in enumerate(data.bag_ids):
        picture = Image.fromarray(data.pictures.image(i))
        versions[0][name] = encode(picture)
        ImageDraw.Draw(picture).rectangle(BADGE, fill=(20, 60, 230))
        ImageDraw.Draw(picture).ellipse(np.add(BADGE, [14, 14, -14, -14]).tolist(), fill="white")
        versions[1][name] = encode(picture)
    clean, badged = (read(files, features="classic") for files in versions)
    first, tricked, cured = clean.membership[:, 0], [], []
    for train, test in folds(clean):
        has_badge = first == np.isin(range(len(clean)), train)
        bags = [(badged if has else clean).bags[i] for i, has in enumerate(has_badge)]
        planted = replace(clean, bags=bags, pictures=None)
        marks = [
            Mark(clean.bag_ids[i], int(badged.region_map(i)[12, 12]), "ignore")
            for i in train[first[train]][:3]
        ]
        tricked.append(train_run(planted, M3I(), train, test))
        cured.append(train_run(planted.with_marks(marks), M3I(), train, test))
    return accuracy(runs_of(clean)), accuracy(tricked), accuracy(cured)


def two_classes(data, *names):
    return data.subset(np.flatnonzero(np.isin(data.y, names)))
