"""What a saved model holds of an M3I."""

from typing import Annotated, Literal

import numpy as np
from pydantic import Field, NonNegativeInt, PositiveFloat

from milcore.data.limits import MAX_INSTANCES
from milcore.models.codec import Archive, Codec, Part, ZipMembers, require
from milcore.models.m3i.estimator import M3I
from milcore.models.m3i.super_bag import SuperBag

_INDEX = range(MAX_INSTANCES)


class StoredStep(Part):
    round: NonNegativeInt
    step: Literal["start", "metric", "weight"]
    objective: float
    slack: float
    violated: NonNegativeInt
    misordered: NonNegativeInt
    constraints: NonNegativeInt


class StoredM3I(Part):
    scales: list[PositiveFloat]
    history: Annotated[list[StoredStep], Field(min_length=1)]
    stop_reason: Literal["converged", "max_rounds", "nothing_to_learn"]
    bounded: bool = False
    relative: bool = True


def _write(model: M3I, members: ZipMembers) -> StoredM3I:
    members["m3i/bag_sizes"] = model.bag_sizes_
    if model.thresholds_ is not None:
        members["m3i/thresholds"] = model.thresholds_
    for k, pooled in enumerate(model.super_bags_):
        for name in ("points", "bag", "instance", "weights", "reference", "metric"):
            members[f"m3i/{k}/{name}"] = getattr(pooled, name)
    scales = [pooled.scale for pooled in model.super_bags_]
    return StoredM3I.model_validate(
        {
            "scales": scales,
            "history": model.history_,
            "stop_reason": model.stop_reason_,
            "bounded": model.bounded_,
            "relative": model.relative_,
        }
    )


def _read(model: M3I, state: StoredM3I, archive: Archive) -> None:
    r = model.scaler_.n_coordinates
    n_classes = len(model.classes_)
    require(len(state.scales) == n_classes, "it has not one super-bag per class")
    sizes = model.bag_sizes_ = archive.integers("m3i/bag_sizes", _INDEX[1:], None)
    require(0 < sizes.sum() <= MAX_INSTANCES, "its bag sizes are out of range")
    model.thresholds_ = archive.numbers("m3i/thresholds", n_classes) if model.multilabel_ else None
    model.bounded_ = state.bounded
    model.relative_ = state.relative and model.formulation == "balanced"
    model.history_ = [step.model_dump() for step in state.history]
    model.stop_reason_, model.snapshots_, model.super_bags_ = state.stop_reason, [], []
    for k, scale in enumerate(state.scales):
        points = archive.numbers(f"m3i/{k}/points", None, r)
        m = len(points)
        pooled = SuperBag(
            points=points,
            bag=archive.integers(f"m3i/{k}/bag", range(len(sizes)), m),
            instance=archive.integers(f"m3i/{k}/instance", _INDEX, m),
            weights=archive.numbers(f"m3i/{k}/weights", m),
            reference=archive.numbers(f"m3i/{k}/reference", m),
            metric=archive.numbers(f"m3i/{k}/metric", r, r),
            scale=scale,
        )
        require((pooled.instance < sizes[pooled.bag]).all(), "an instance lies outside its bag")
        require(m or model.multilabel_, "a super-bag is empty")
        model.super_bags_.append(pooled)


def _trained_on(model: M3I, sizes: np.ndarray, membership: np.ndarray) -> bool:
    return np.array_equal(model.bag_sizes_, sizes) and all(
        has[pooled.bag].all() and has.any() == bool(len(pooled.bag))
        for pooled, has in zip(model.super_bags_, membership.T, strict=True)
    )


CODEC = Codec("m3i", M3I, StoredM3I, _write, _read, _trained_on)
