"""Tell the positions of tiles from measurements that happen to be named x and y."""

import numpy as np

from milcore.data.labels.names import key
from milcore.data.rows import split_by
from milcore.data.tables.table import Column, Table

_LEAST_TILE = 8  # pixels


def are_positions(table: Table, x: str, y: str, bag: Column) -> bool:
    """Tell whether two columns place tiles: on a grid, and no two of one bag in the same place.

    Plain x and y may be measurements, so their grid must have steps of several units, or be full.
    """
    if not (table[x].numeric and table[y].numeric):
        return False
    if key(x) != "x":
        return True
    across, down = table[x].floats, table[y].floats
    if across is None or down is None:
        return False
    points = np.column_stack([across, down])
    bags = [own for own in split_by(bag.codes, points)[:200] if len(own) > 1]
    if not bags or not np.isfinite(points).all():
        return False
    if sum(len(np.unique(own, axis=0)) for own in bags) < 0.99 * sum(map(len, bags)):
        return False
    offsets = [own - own.min(axis=0) for own in bags]
    # The commonest step along a row or a column. Each piece of tissue may have its own grid.
    steps = np.concatenate([_steps(own, axis) for own in bags for axis in (0, 1)]).round(3)
    whole = (points == np.round(points)).all()
    if whole and np.gcd.reduce(np.concatenate(offsets).astype(np.int64).ravel()) >= _LEAST_TILE:
        return True
    if not len(steps):
        return False
    values, counts = np.unique(steps, return_counts=True)
    neighbours = counts.max() / sum(len(own) - 1 for own in bags)
    wide = values[counts.argmax()] >= _LEAST_TILE
    return bool(neighbours >= 0.4 if wide else whole and neighbours >= 0.9)


def _steps(points: np.ndarray, axis: int) -> np.ndarray:
    """Return the distances along one axis between neighbours that are level on the other."""
    moves = np.diff(points[np.lexsort((points[:, axis], points[:, 1 - axis]))], axis=0)
    return moves[moves[:, 1 - axis] == 0, axis]
