"""A picture's DINOv2 tokens, kept small for dense maps."""

import struct
from dataclasses import dataclass

import numpy as np

from milcore.errors import DataError

# Attention spreads the whole picture into every token, so the grass beside a cow also says "cow".
# This share of the picture's mean is subtracted from each region. 0.25 and 0.8 did worse on tiles.
CONTEXT = 0.5
_RANK = 24  # one picture's tokens vary in few directions; more did not improve the maps
_HEAD = struct.Struct("<4H")  # rows, columns, rank and width


@dataclass(frozen=True, eq=False)
class Patches:
    """A grid of t tokens of p features, each `mean + code @ axes`.

    Attributes:
        shape: The rows and columns of the grid.
        mean: (p,) the mean token.
        codes: (t, rank) in reading order.
        axes: (rank, p) orthonormal.
    """

    shape: tuple[int, int]
    mean: np.ndarray
    codes: np.ndarray
    axes: np.ndarray

    @classmethod
    def from_tokens(cls, tokens: np.ndarray) -> "Patches":
        """Reduce (rows, columns, p) tokens to their principal components."""
        from scipy.linalg import eigh

        rows, columns, _ = tokens.shape
        mean = tokens.mean(axis=(0, 1))
        centred = tokens.reshape(rows * columns, -1) - mean
        leading = (max(0, len(centred) - _RANK), len(centred) - 1)
        axes = eigh(centred @ centred.T, subset_by_index=leading)[1].T @ centred
        axes /= np.linalg.norm(axes, axis=1, keepdims=True).clip(1e-3)
        return cls((rows, columns), mean, centred @ axes.T, axes)

    @property
    def features(self) -> np.ndarray:
        """(t, p) each token as if it were a region, so that it can be compared with regions."""
        return self.codes @ self.axes + (1 - CONTEXT) * self.mean

    def pack(self) -> bytes:
        """Write the sizes, `mean` and the steps as float16, then `codes` and `axes` as int8."""
        factors = self.codes.T, self.axes
        steps = [(np.abs(rows).max(axis=1) / 127).clip(1e-4) for rows in factors]
        levels = np.hstack(
            [rows / step[:, None] for rows, step in zip(factors, steps, strict=True)]
        )
        floats = np.concatenate([self.mean, *steps], dtype="<f2")
        head = _HEAD.pack(*self.shape, *self.axes.shape)
        return head + floats.tobytes() + np.rint(levels).astype(np.int8).tobytes()

    @classmethod
    def unpack(cls, packed: bytes) -> "Patches":
        rows, columns, rank, width = _HEAD.unpack_from(packed.ljust(_HEAD.size))
        count = rows * columns
        end = len(packed) - rank * (count + width)
        start = end - 2 * (width + 2 * rank)
        # Models of format 2 and libraries of format 1 have one more float16 per token here, unused.
        if not 0 < count <= 64**2 or start not in (_HEAD.size, _HEAD.size + 2 * count):
            raise DataError("A picture's DINOv2 tokens are damaged. Load the pictures again.")
        floats = np.nan_to_num(np.frombuffer(packed[start:end], "<f2")).astype(np.float32)
        mean, code_steps, axis_steps = np.split(floats, np.cumsum([width, rank]))
        levels = np.frombuffer(packed[end:], np.int8).reshape(rank, count + width)
        codes, axes = levels[:, :count].T * code_steps, levels[:, count:] * axis_steps[:, None]
        return cls((rows, columns), mean, codes, axes)
