"""DINOv2's vision transformer, assembled for onnxruntime from its published weights."""

from collections.abc import Mapping
from functools import lru_cache
from math import isqrt

import numpy as np
from onnx import TensorProto, helper

from milcore.pretrained.graph import Graph, session

_PATCH = 14  # pixels along the side of one token
_LAYERS, _HEADS, _WIDTH = 12, 6, 384


class Transformer:
    """The network, which threads may share.

    Args:
        weights: Named as in transformers' `Dinov2Model`.
        quantised: Multiply in 8-bit integers, which is about twice as quick.
    """

    def __init__(self, weights: Mapping[str, np.ndarray], quantised: bool) -> None:
        positions = weights["embeddings.position_embeddings"][0]
        projection = "embeddings.patch_embeddings.projection"
        side = isqrt(len(positions) - 1)
        self._first = weights["embeddings.cls_token"][0] + positions[0]
        self._grid = positions[1:].reshape(side, side, -1) + weights[f"{projection}.bias"]
        self._positions = lru_cache(16)(self._resized_grid)
        self._session = session(_graph(weights, quantised))

    def __call__(self, pixels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Turn normalised (H, W, 3) pixels into the CLS token and (rows, columns, 384) tokens."""
        rows, columns = len(pixels) // _PATCH, pixels.shape[1] // _PATCH
        patches = pixels.reshape(rows, _PATCH, columns, _PATCH, 3).transpose(0, 2, 4, 1, 3)
        patches = patches.reshape(rows * columns, -1)
        patches = np.vstack([np.zeros_like(patches[:1]), patches])  # the CLS token has no pixels
        inputs = {"patches": patches[None], "positions": self._positions(rows, columns)[None]}
        tokens = self._session.run(None, inputs)[0][0]
        return tokens[0], tokens[1:].reshape(rows, columns, -1)

    def _resized_grid(self, rows: int, columns: int) -> np.ndarray:
        down, across = _bicubic(len(self._grid), rows), _bicubic(len(self._grid), columns)
        grid = across @ np.tensordot(down, self._grid, 1)
        return np.vstack([self._first, grid.reshape(rows * columns, -1)], dtype=np.float32)


def _bicubic(old: int, new: int) -> np.ndarray:
    """Return (new, old) weights as torch resizes: Keys' kernel, a = -0.75, no antialiasing."""
    centres = (np.arange(new) + 0.5) * old / new - 0.5
    taps = np.floor(centres).astype(int)[:, None] + np.arange(-1, 3)
    x = np.abs(taps - centres[:, None])
    kernel = np.where(x <= 1, (1.25 * x - 2.25) * x * x + 1, -0.75 * (((x - 5) * x + 8) * x - 4))
    return np.einsum("nt,nto->no", kernel, np.eye(old)[taps.clip(0, old - 1)])


def _graph(weights: Mapping[str, np.ndarray], quantised: bool) -> bytes:
    graph = Graph(weights, quantised, epsilon=1e-6)
    node, linear, norm = graph.node, graph.linear, graph.norm
    projection = weights["embeddings.patch_embeddings.projection.weight"].reshape(_WIDTH, -1)
    x = node("Add", node("MatMul", "patches", projection.T), "positions")
    for layer in (f"encoder.layer.{i}" for i in range(_LAYERS)):
        first, second = (weights[f"{layer}.layer_scale{n}.lambda1"] for n in (1, 2))
        attended = graph.attention(
            norm(x, f"{layer}.norm1"), f"{layer}.attention.attention", _HEADS
        )
        x = node("Add", x, linear(attended, f"{layer}.attention.output.dense", first))
        hidden = node("Gelu", linear(norm(x, f"{layer}.norm2"), f"{layer}.mlp.fc1"))
        x = node("Add", x, linear(hidden, f"{layer}.mlp.fc2", second))
    patches, positions, tokens = (
        helper.make_tensor_value_info(name, TensorProto.FLOAT, [1, "tokens", width])
        for name, width in [
            ("patches", projection.shape[1]),
            ("positions", _WIDTH),
            (norm(x, "layernorm"), _WIDTH),
        ]
    )
    return graph.serialised([patches, positions], tokens)
