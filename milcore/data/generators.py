"""Bags of points in a plane, made to order under each of the three MIL assumptions."""

from dataclasses import replace

import numpy as np

from milcore.data.dataset import Dataset
from milcore.errors import DataError

ASSUMPTIONS = ("standard", "generalised", "hybrid")
NEGATIVE, POSITIVE = "negative", "positive"
BACKGROUND, WITNESS, PART_A, PART_B = "background", "witness", "part A", "part B"
CENTRES = {WITNESS: (0.0, 2.3), PART_A: (-3.6, 2.3), PART_B: (3.6, 2.3)}
_BAND = ((-5.4, -3.4), (5.4, 0.2))  # background is uniform between these corners


def generate(
    assumption: str = "standard",
    n_bags: int = 80,
    bag_size: int = 8,
    witness_rate: float = 0.25,
    noise: float = 0.5,
    seed: int = 0,
) -> Dataset:
    """Make positive and negative bags in turn. `instance_names` holds each instance's kind.

    The label is chosen first and the bag is built to suit it, so the classes stay balanced at
    any bag size.

    Args:
        assumption: "standard": a positive bag holds a witness. "generalised": it holds both
            part A and part B, and a negative bag holds just one of them. "hybrid": positive bags
            take turns at the two, and a negative bag holds one part.
        witness_rate: The share of a bag that is not background, rounded, and raised to the one
            witness or two parts that the label needs.
        noise: The standard deviation of witnesses and parts about their `CENTRES`.

    >>> generate("hybrid", n_bags=10, bag_size=5)
    Dataset('hybrid': 10 bags, 50 instances, 2 features, 2 classes)
    """
    least = 1 if assumption == "standard" else 2
    rules = {
        f"assumption must be one of {', '.join(ASSUMPTIONS)}": assumption in ASSUMPTIONS,
        "n_bags must be at least 2": n_bags >= 2,
        f"bag_size must be at least {least} under this assumption": bag_size >= least,
        "witness_rate must be above 0 and at most 1": 0 < witness_rate <= 1,
        "noise must be a finite number of at least 0": 0 <= noise < np.inf,
        "seed must be at least 0": seed >= 0,
    }
    for rule, kept in rules.items():
        if not kept:
            raise DataError(f"{rule}.")
    rng = np.random.default_rng(seed)
    count = max(1, round(witness_rate * bag_size))
    bags, names, truth = [], [], []
    for i in range(n_bags):
        positive = i % 2 == 0
        planted = _kinds(assumption, positive, turn=i // 2 % 2)
        kinds = [planted[j % len(planted)] for j in range(max(count, len(planted)))]
        kinds = rng.permutation(kinds + [BACKGROUND] * (bag_size - len(kinds))).tolist()
        # Every setting draws the same numbers, so that changing one moves only what it concerns.
        bag, offsets = rng.uniform(*_BAND, (bag_size, 2)), rng.normal(size=(bag_size, 2))
        special = np.array(kinds) != BACKGROUND
        for j in np.flatnonzero(special):
            bag[j] = CENTRES[kinds[j]] + noise * offsets[j]
        bags.append(bag)
        names.append(kinds)
        # Nothing is a witness of being negative, so that column is unknown.
        truth.append(np.column_stack([np.full(bag_size, np.nan), special & positive]))
    return Dataset(
        bags=bags,
        y=np.where(np.arange(n_bags) % 2 == 0, POSITIVE, NEGATIVE),
        bag_ids=[f"bag {i + 1}" for i in range(n_bags)],
        class_names=[NEGATIVE, POSITIVE],
        feature_names=["x", "y"],
        name=assumption,
        instance_names=names,
        instance_truth=truth,
    )


def with_artefact(
    data: Dataset, kind: str, at: tuple[float, float], spread: float, chosen: np.ndarray
) -> Dataset:
    """Add to each `chosen` generated bag one instance near `at`, which is never a witness."""
    assert data.instance_names and data.instance_truth
    bags, names, truth = list(data.bags), list(data.instance_names), list(data.instance_truth)
    points = np.random.default_rng(0).normal(at, spread, (len(data), 2))
    for i in np.flatnonzero(chosen):
        bags[i] = np.vstack([bags[i], points[i]])
        names[i] = [*names[i], kind]
        truth[i] = np.vstack([truth[i], [np.nan, 0]])
    return replace(data, bags=bags, instance_names=names, instance_truth=truth)


def _kinds(assumption: str, positive: bool, turn: int) -> tuple[str, ...]:
    """List the kinds planted in a bag. `turn` alternates between 0 and 1 within each class."""
    if assumption == "standard":
        return (WITNESS,) if positive else (BACKGROUND,)
    if not positive:
        return ((PART_A, PART_B)[turn],)
    return (WITNESS,) if assumption == "hybrid" and turn == 0 else (PART_A, PART_B)
