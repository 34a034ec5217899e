"""Find the features that give the label away: a copy of it, or the labels of the instances."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from milcore.data.files.disk_bags import stream_bags

# All of these are judgements.
_SAMPLED_BAGS, _SAMPLED_ROWS = 200, 20  # read to find the columns that have few values
_MAY_DISAGREE = 0.08  # the share of bags that may disagree
_BY_CHANCE = 0.12  # how many columns may be expected to agree as well by chance
_FEWEST_BAGS = 6  # for a copy to be told from chance, and on average for each grade
_MOST_GRADES = 10  # values of a finer grade of the label


class LeakingColumn(NamedTuple):
    """A column that agrees with the labels.

    Attributes:
        column: Its position.
        sure: False if there are too few bags to tell this from chance.
        witness: If it varies within bags and has two values, the one that marks a witness.
    """

    column: int
    sure: bool
    witness: float | None


def find_label_leaks(
    bags: Sequence[np.ndarray], member: np.ndarray, multilabel: bool, suspects: Sequence[int] = ()
) -> list[LeakingColumn]:
    """Find the columns in which the presence of a value is the class, in all bags but a few.

    Among many columns of its own kind, such as 0/1 words, one that marks witnesses is what the
    data is about. There only a column that is constant within bags counts, or one of `suspects`.
    """
    most = member.shape[1] + 2  # values: one per class, the background, and one for unknown
    grades = max(most, min(_MOST_GRADES, len(bags) // _FEWEST_BAGS))
    columns = _few_valued(bags, grades)
    if not len(columns) or member.all(axis=0).all():
        return []
    low, high = np.empty((2, len(bags), len(columns)))
    for i, bag in enumerate(stream_bags(bags)):
        part = bag[:, columns]
        low[i], high[i] = np.fmin.reduce(part), np.fmax.reduce(part)
    bottom, top = np.fmin.reduce(low), np.fmax.reduce(high)
    varied, within_bags = bottom < top, (low < high).any(axis=0)
    agreeing = np.zeros(len(columns), dtype=bool)
    # A quick screen: does having a column's lowest or highest value follow the classes?
    for present in (low == bottom, high == top, high == np.fmin.reduce(high)):
        agreeing |= _agrees(present, member, multilabel)[0]
    graded = np.zeros(len(columns), dtype=bool)
    if not multilabel and max(map(len, bags)) > 1:
        for j in np.flatnonzero(varied & ~within_bags):
            graded[j] = _is_grade(high[:, j], member, grades)
    # Count the like columns that do not agree. Ten that are a fifth of all, or five that are half
    # of all, are many.
    flags = (top - bottom == 1) & ((high == top) | (high == bottom)).all(axis=0)
    others = np.where(flags, np.sum(flags & ~agreeing), np.sum(varied & ~agreeing))
    among_many = (others >= 5) & (others >= bags[0].shape[1] * np.where(others >= 10, 0.2, 0.5))
    agreeing &= ~among_many | (~within_bags & within_bags.any()) | np.isin(columns, suspects)
    found = []
    for j in columns[agreeing & varied].tolist():
        cells = [bag[:, j].copy() for bag in stream_bags(bags)]
        if copy := _examine_column(j, cells, member, multilabel, most, int(varied.sum())):
            found.append(copy)
    copied = {copy.column for copy in found}
    others = [j for j in columns[graded].tolist() if j not in copied]
    return found + [LeakingColumn(j, True, None) for j in others]


def _is_grade(values: np.ndarray, member: np.ndarray, most: int) -> bool:
    """Tell whether a value per bag is a finer label, from which the class follows."""
    distinct, codes = np.unique(values, return_inverse=True)
    if not member.shape[1] < len(distinct) <= min(most, len(values) / _FEWEST_BAGS):
        return False
    counts = np.zeros((len(distinct), member.shape[1]))
    np.add.at(counts, codes, member)
    rarer = len(values) - member.sum(axis=0).max()
    errors = len(values) - counts.max(axis=1).sum()
    return rarer >= _FEWEST_BAGS and errors <= min(_MAY_DISAGREE * len(values), rarer / 8)


def _few_valued(bags: Sequence[np.ndarray], most: int) -> np.ndarray:
    """Find the columns that have at most `most` values in a sample of the instances."""
    some = bags[:: 1 + len(bags) // _SAMPLED_BAGS]
    rows = max(1, min(_SAMPLED_ROWS, 2_000_000 // (len(some) * bags[0].shape[1])))
    sample = np.sort(np.concatenate([bag[:rows].copy() for bag in stream_bags(some)]), axis=0)
    return np.flatnonzero((sample[1:] > sample[:-1]).sum(axis=0) < most)


def _examine_column(
    j: int, cells: list[np.ndarray], member: np.ndarray, multilabel: bool, most: int, tried: int
) -> LeakingColumn | None:
    """Judge column j by all its cells. Of `tried` columns, some may agree by chance."""
    values = np.unique(np.concatenate(cells))
    values = values[np.isfinite(values)]
    if len(values) > most or len(values) >= len(cells):
        return None
    present = np.array([np.isin(values, bag) for bag in cells])
    agrees, errors = _agrees(present, member, multilabel)
    constant = present.sum(axis=1).max() == 1
    if agrees.sum() < max(1, len(values) - 2, 2 * (constant and not multilabel)):
        return None
    if not constant and len(values) > 2 and (values != np.round(values)).any():
        return None
    best = np.flatnonzero(agrees)[errors[agrees].argmin()]
    count, wrong = len(cells), int(errors[best])
    # Bound the expected number of columns that agree this well with shuffled labels.
    ways = 2 * sum(math.comb(count, k) for k in range(wrong + 1)) * tried
    sure = count >= _FEWEST_BAGS and ways / math.comb(count, present[:, best].sum()) <= _BY_CHANCE
    if not sure and wrong:
        return None
    witness = float(values[best]) if len(values) == 2 and not constant else None
    return LeakingColumn(j, sure, witness)


def _agrees(
    present: np.ndarray, member: np.ndarray, multilabel: bool
) -> tuple[np.ndarray, np.ndarray]:
    """Tell which columns of (N, c) booleans follow the classes, and count each one's errors."""
    count, sizes = len(member), member.sum(axis=0)[:, None]
    having = present.sum(axis=0)
    both = member.T.astype(float) @ present
    if multilabel:  # one of the classes, or its absence
        unlike = sizes + having - 2 * both
        errors = np.minimum(unlike, count - unlike).min(axis=0)
    else:  # any union of classes
        errors = np.minimum(both, sizes - both).sum(axis=0)
    rarer = np.minimum(having, count - having)
    return (rarer > 0) & (errors <= np.minimum(max(2, _MAY_DISAGREE * count), rarer / 4)), errors
