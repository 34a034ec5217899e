"""What a saved model holds of a MILMPC."""

from typing import Literal

import numpy as np
from pydantic import NonNegativeInt, PositiveFloat, PositiveInt

from milcore.data.limits import MAX_INSTANCES
from milcore.models.codec import Archive, Codec, Part, ZipMembers, require
from milcore.models.milmpc.detector import Detector
from milcore.models.milmpc.estimator import MILMPC
from milcore.models.milmpc.selection import ConceptSet
from milcore.models.svm import RbfSvm

_INDEX = range(MAX_INSTANCES)


class StoredIteration(Part):
    iteration: PositiveInt
    size: PositiveInt
    relevance: float
    novelty: NonNegativeInt
    seed: NonNegativeInt


class StoredConceptSet(Part):
    """One class's concept set and detector. `k` counts the classes from 0."""

    k: NonNegativeInt
    history: list[StoredIteration]
    stop_reason: Literal["nc", "converged", "exhausted", "empty"]
    width: PositiveFloat | None = None  # only in version 1, which has no `widths`
    intercept: float
    gamma: PositiveFloat


class StoredMILMPC(Part):
    sets: list[StoredConceptSet]
    bounded: bool = False
    positive_chosen_by: Literal["user", "data", "name"] | None = None


def _write(model: MILMPC, members: ZipMembers) -> StoredMILMPC:
    sets = []
    for label, found in model.concept_sets_.items():
        k, detector = model.classes_.tolist().index(label), model.detectors_[label]
        arrays = {
            "relevance": found.relevance,
            "concepts": np.array(found.concepts) if found.concepts else np.empty((0, 0), int),
            "bag": found.bag,
            "instance": found.instance,
            "points": detector.points,
            "typical": detector.typical,
            "emphasis": detector.emphasis,
            "widths": detector.widths,
            "vectors": detector.svm.vectors,
            "coefficients": detector.svm.coefficients,
        }
        members |= {f"milmpc/{k}/{name}": array for name, array in arrays.items()}
        sets.append(
            {"k": k, "history": found.history, "stop_reason": found.stop_reason}
            | {"intercept": detector.svm.intercept, "gamma": detector.svm.gamma}
        )
    return StoredMILMPC.model_validate(
        {"sets": sets, "bounded": model.bounded_, "positive_chosen_by": model.positive_chosen_by_}
    )


def _read(model: MILMPC, state: StoredMILMPC, archive: Archive) -> None:
    r = model.scaler_.n_coordinates
    labels, listed = model.classes_.tolist(), [fields.k for fields in state.sets]
    every = len(labels) > 2 or model.multilabel_
    require(listed in ([list(range(len(labels)))] if every else [[0], [1]]), "a class is missing")
    model.concept_sets_, model.detectors_ = {}, {}
    model.bounded_ = state.bounded
    by = state.positive_chosen_by or ("name" if model.positive_class is None else "user")
    model.positive_chosen_by_ = None if every else by
    for fields in state.sets:
        folder = f"milmpc/{fields.k}"
        relevance = archive.array(f"{folder}/relevance", "f", None)
        n = len(relevance)
        found = model.concept_sets_[labels[fields.k]] = ConceptSet(
            relevance,
            list(archive.integers(f"{folder}/concepts", range(n), len(fields.history), None)),
            [row.model_dump() for row in fields.history],
            fields.stop_reason,
            archive.integers(f"{folder}/bag", _INDEX, n),
            archive.integers(f"{folder}/instance", _INDEX, n),
        )
        grown = zip(fields.history, found.concepts, strict=True)
        require(all(row.seed in concept for row, concept in grown), "a concept lacks its seed")
        points = archive.numbers(f"{folder}/points", len(found.members), r)
        vectors = archive.numbers(f"{folder}/vectors", None, len(points))
        coefficients = archive.numbers(f"{folder}/coefficients", len(vectors))
        svm = RbfSvm(vectors, coefficients, fields.intercept, fields.gamma)
        if f"{folder}/typical.npy" in archive:
            typical = archive.numbers(f"{folder}/typical", len(points))
            emphasis = archive.numbers(f"{folder}/emphasis", len(points))
            widths = archive.numbers(f"{folder}/widths", len(points))
        else:  # version 1: the positive support vectors stand for all positive bags
            positive = vectors[coefficients > 0]
            typical = positive.sum(axis=0) / max(len(positive), 1)
            emphasis, widths = np.ones(len(points)), np.full(len(points), fields.width or 0.0)
        require((widths > 0).all(), "a concept has no width")
        home = found.bag[found.members]
        model.detectors_[labels[fields.k]] = Detector(points, home, typical, emphasis, widths, svm)


def _trained_on(model: MILMPC, sizes: np.ndarray, membership: np.ndarray) -> bool:
    labels = model.classes_.tolist()
    return all(
        np.array_equal(np.unique(found.bag), np.flatnonzero(membership[:, k]))
        and (found.instance < sizes[found.bag]).all()
        for k, found in ((labels.index(label), s) for label, s in model.concept_sets_.items())
    )


CODEC = Codec("milmpc", MILMPC, StoredMILMPC, _write, _read, _trained_on)
