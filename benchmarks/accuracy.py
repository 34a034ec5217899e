"""Cross-validated accuracy with default settings, on the same folds for every method."""

import os
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.metrics import f1_score
from sklearn.model_selection import StratifiedKFold, cross_val_predict, cross_validate
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler
from sklearn.svm import SVC

from benchmarks.common import CLASSIC, REPEATS, has_public_data, header, public, row, verdict
from benchmarks.peers import Abmil, Miles
from milcore import M3I, MILMPC, Dataset, load_dataset
from milcore.data.samples.benchmarks import mil_folder
from milcore.evaluation.methods import make_method
from milcore.models.m3i import VARIANTS

BINARY = (*CLASSIC, "mutagenesis1", "protein", "newsgroups1", "corel_african", "winter_wren")
# The rest of the `mil` package's sets. They played no part in choosing the defaults; keep it so.
UNSEEN = ("ucsb_breast_cancer", "birds_brown_creeper", "web_recommendation_1")
MEASURES = {"balanced accuracy, %": 1, "AUC, %": 1, "Brier score": 3}  # with decimals to print


def accuracy(model: Any, data: Dataset, folds: int, repeats: int = REPEATS) -> float:
    """Return it in per cent. Seeds count from 0; the defaults were chosen on seeds from 100."""
    splits = (StratifiedKFold(folds, shuffle=True, random_state=seed) for seed in range(repeats))
    predictions = [cross_val_predict(model, data.bags, data.y, cv=cv, n_jobs=-1) for cv in splits]
    return float(100 * np.mean(np.array(predictions) == data.y))


def classic_table(models: dict[str, tuple[Any, float | None]], repeats: int = REPEATS) -> None:
    """Print the classic table. Each model comes with the mean that it should reach, or None."""
    sets = [public(name) for name in CLASSIC]
    header("10-fold accuracy, %", *CLASSIC, "Mean", "Target")
    for name, (model, target) in models.items():
        scores = [accuracy(model, data, 10, repeats) for data in sets]
        mean = np.mean(scores)
        outcome = verdict(f"{target:g}", mean >= target) if target else ""
        row(name, *(f"{score:.1f}" for score in [*scores, mean]), outcome)


def micro_f1(model: Any, data: Dataset, seed: int) -> float:
    order = np.random.default_rng(seed).permutation(len(data))
    train, test = data.subset(order[:800]), data.subset(order[800:1300])
    predicted = clone(model).fit(train.bags, train.y).predict(test.bags)
    return f1_score(test.y, predicted, average="micro")


def binary_scores(model: Any, data: Dataset, repeats: int = REPEATS) -> np.ndarray:
    """Return the means of `MEASURES` over stratified 5-fold cross-validation."""
    splits = [
        split
        for seed in range(repeats)
        for split in StratifiedKFold(5, shuffle=True, random_state=seed).split(data.bags, data.y)
    ]
    scoring = ["balanced_accuracy", "roc_auc", "neg_brier_score"]
    scoring = scoring[: 2 + hasattr(model, "predict_proba")]
    y = data.membership[:, 1].astype(int)
    found = cross_validate(model, data.bags, y, cv=splits, scoring=scoring, error_score="raise")
    means = [abs(found[f"test_{name}"].mean()) for name in scoring]
    return np.array([*means, np.nan][:3]) * [100, 100, 1]


def baselines() -> dict[str, Any]:
    """Return the two simple baselines, and scikit-learn's plainest min-max SVM as a check."""
    extremes = FunctionTransformer(lambda bags: [np.r_[b.min(axis=0), b.max(axis=0)] for b in bags])
    plain = make_pipeline(extremes, StandardScaler(), SVC(C=10, class_weight="balanced"))
    simple = {"Min-max SVM": "minmax-svm", "Extra trees": "extra-trees"}
    return {title: make_method(name) for title, name in simple.items()} | {"Plain SVM": plain}


def binary_tables(models: dict[str, Any], sets: dict[str, Dataset]) -> dict[str, np.ndarray]:
    """Print a table for each of `MEASURES`, and return each model's balanced accuracies."""
    scores = {n: np.array([binary_scores(m, d) for d in sets.values()]) for n, m in models.items()}
    for column, (title, decimals) in enumerate(MEASURES.items()):
        header(f"5-fold {title}", *sets, "Mean")
        for name, table in scores.items():
            if np.isfinite(values := table[:, column]).all():
                row(name, *(f"{value:.{decimals}f}" for value in [*values, values.mean()]))
    return {name: table[:, 0] for name, table in scores.items()}


def binary() -> None:
    methods = {"M3I": M3I(), "MILMPC": MILMPC()}
    scores = binary_tables(methods | baselines(), {name: public(name) for name in BINARY})
    better = max(scores["Min-max SVM"].mean(), scores["Extra trees"].mean())
    header("Balanced accuracy", "Worst set, against the min-max SVM", "Lead over better baseline")
    for name in methods:
        gaps, lead = scores[name] - scores["Min-max SVM"], scores[name].mean() - better
        worst = verdict(
            f"{gaps.min():+.1f} on {BINARY[gaps.argmin()]}, target -5", gaps.min() >= -5
        )
        row(name, worst, verdict(f"{lead:+.1f}, target +3", lead >= 3))


def unseen() -> None:
    if folder := mil_folder():
        sets = {name: load_dataset(folder / f"{name}.csv") for name in UNSEEN}
        binary_tables({"M3I": M3I(), "MILMPC": MILMPC()} | baselines(), sets)


def token_bags() -> Dataset:
    """Read the msrc8 photographs, each as the bag of its DINOv2 tokens."""
    data = load_dataset(Path(os.environ["MILCORE_TEST_DATA"], "msrc8", "images"))
    assert data.pictures is not None
    grids = [data.pictures.patches(i) for i in range(len(data))]
    tokens = [grid.mean + grid.codes @ grid.axes for grid in grids if grid is not None]
    return replace(data, bags=tokens, pictures=None, instance_names=None)


def bounded() -> None:
    header("Accuracy, %", "Method", "Exact", "Bounded", "Target")
    for name, data, folds, repeats in (
        ("MUSK2, 10-fold", public("musk2"), 10, REPEATS),
        ("msrc8 tokens, 2-fold", token_bags(), 2, 1),
    ):
        for method in (M3I, MILMPC):
            exact, bound = (accuracy(method(exact=e), data, folds, repeats) for e in (True, False))
            close = verdict("at most 1 lower", bound >= exact - 1)
            row(name, method.__name__, f"{exact:.1f}", f"{bound:.1f}", close)


def many_classes() -> None:
    ours = {variant: M3I(variant=variant) for variant in VARIANTS} | {"milmpc": MILMPC()}
    header("Data", *ours, "Target for m3i")
    corel, scene = public("corel1000"), public("scene_miml")
    scores = [accuracy(model, corel, 2) for model in ours.values()]
    ahead = verdict("82, and ahead of its variants", scores[0] >= max(82, *scores[1:4]))
    row("corel1000, 2-fold accuracy, %", *(f"{score:.1f}" for score in scores), ahead)
    f1 = [
        np.mean([micro_f1(model, scene, seed) for seed in range(REPEATS)])
        for model in ours.values()
    ]
    row("scene_miml, micro-F1", *(f"{score:.3f}" for score in f1), verdict("0.60", f1[0] >= 0.6))


def run() -> None:
    if not has_public_data():
        return
    many_classes()
    simple = make_method("minmax-svm")
    classic_table({"M3I": (M3I(), 83.6), "MILMPC": (MILMPC(), 81.6), "Min-max SVM": (simple, None)})
    binary()
    unseen()
    bounded()
    peers = {"M3I": (M3I(), None), "ABMIL": (Abmil(), None), "MILES": (Miles(), None)}
    classic_table(dict(peers), repeats=1)  # MILES alone takes minutes for each repeat
