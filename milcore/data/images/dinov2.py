"""Features of regions and tiles from DINOv2 (Oquab and others, 2023), run in onnxruntime.

Version 2 of the features multiplies in 8-bit integers, and gives a long picture more tokens.
Version 1 does neither; models that were trained on it keep to it.
"""

from collections.abc import Mapping
from functools import cache, lru_cache
from math import isqrt
from pathlib import Path
from threading import Lock

import numpy as np
from PIL import Image

from milcore.errors import DataError, Remedy
from milcore.pretrained import hub
from milcore.progress import Progress, silent

MODEL, REVISION = "facebook/dinov2-small", "ed25f3a31f01632728cabb09d1542f84ab7b0056"
VERSION = 2  # of the features

_FILE, _MEGABYTES = "model.safetensors", 88  # the published weights, and their size
_LAYERS, _HEADS, _WIDTH = 12, 6, 384  # of the published network
_PATCH = 14  # pixels along the side of one token
_ALONG, _MOST_ALONG = 20, 64  # least and most tokens along the picture's longer side
_LEAST_TOKENS = 260  # as many as a picture of 3 by 2 gets
_MEAN, _STD = np.array([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]], np.float32)  # ImageNet's
_building = Lock()  # or each thread of a pool would build the network

FEATURE_NAMES = [f"dinov2 {i}" for i in range(_WIDTH)]


class WeightsUnavailable(DataError):
    """DINOv2's weights are not on this machine, and could not be downloaded."""


def downloaded() -> Path | None:
    """Return the path of the weights, if they are on this machine. No request is made."""
    return hub.cached(MODEL, _FILE, REVISION)


def download(progress: Progress = silent) -> Path:
    """Return the path of the weights, fetched the first time, or raise `WeightsUnavailable`."""
    failed = _unavailable(
        f"({_MEGABYTES} MB) could not be downloaded from huggingface.co. Check the connection "
        "and the free disk space and try again"
    )
    try:
        path = hub.fetch(MODEL, _FILE, REVISION, "DINOv2", progress)
    except hub.DownloadFailed as error:
        raise failed from error
    if path is None:
        raise failed
    return path


def tokens(picture: Image.Image, version: int = VERSION) -> np.ndarray:
    """Return the (rows, columns, 384) patch tokens of a picture."""
    short, long = sorted(picture.size)
    along = np.clip((_LEAST_TOKENS * long / short) ** 0.5, _ALONG, _MOST_ALONG)
    along = _ALONG if version == 1 else round(along)
    columns, rows = (max(1, round(along * side / long)) for side in picture.size)
    return _run(np.asarray(picture.resize((columns * _PATCH, rows * _PATCH))), version)[1]


def embed(tile: np.ndarray) -> np.ndarray:
    """Return the (384,) CLS token of an (H, W, 3) uint8 tile whose sides are multiples of 14."""
    return _run(tile, VERSION)[0].copy()


def _run(pixels: np.ndarray, version: int) -> tuple[np.ndarray, np.ndarray]:
    """Turn (H, W, 3) uint8 pixels into the CLS token and the (rows, columns, 384) tokens."""
    with _building:
        network = _network(version)
    rows, columns = len(pixels) // _PATCH, pixels.shape[1] // _PATCH
    pixels = (pixels.astype(np.float32) / 255 - _MEAN) / _STD
    patches = pixels.reshape(rows, _PATCH, columns, _PATCH, 3).transpose(0, 2, 4, 1, 3)
    patches = patches.reshape(rows * columns, -1)
    patches = np.vstack([np.zeros_like(patches[:1]), patches])  # the CLS token has no pixels
    inputs = {"patches": patches[None], "positions": network.positions(rows, columns)[None]}
    states = network.session.run(None, inputs)[0][0]
    return states[0], states[1:].reshape(rows, columns, -1)


@cache
def _network(version: int) -> "_Network":
    from safetensors import SafetensorError
    from safetensors.numpy import load_file

    path = download()
    try:
        return _Network(load_file(path), quantised=version > 1)
    except (SafetensorError, OSError) as error:
        raise _unavailable(f"are damaged. Delete {path} and try again") from error


class _Network:
    """The vision transformer, from weights named as in `Dinov2Model`. Threads may share it."""

    def __init__(self, weights: Mapping[str, np.ndarray], quantised: bool) -> None:
        from milcore.pretrained.graph import Graph, session

        positions = weights["embeddings.position_embeddings"][0]
        projection = "embeddings.patch_embeddings.projection"
        side = isqrt(len(positions) - 1)
        self._cls_token = weights["embeddings.cls_token"][0] + positions[0]
        self._grid = positions[1:].reshape(side, side, -1) + weights[f"{projection}.bias"]
        self.positions = lru_cache(16)(self._resized_positions)

        graph = Graph(weights, quantised, epsilon=1e-6)
        node, linear, norm = graph.node, graph.linear, graph.norm
        kernel = weights[f"{projection}.weight"].reshape(_WIDTH, -1).T
        x = node("MatMul", graph.input("patches", np.float32, len(kernel)), kernel)
        x = node("Add", x, graph.input("positions", np.float32, _WIDTH))
        for layer in (f"encoder.layer.{i}" for i in range(_LAYERS)):
            first, second = (weights[f"{layer}.layer_scale{n}.lambda1"] for n in (1, 2))
            normed = norm(x, f"{layer}.norm1")
            attended = graph.attention(normed, f"{layer}.attention.attention", _HEADS)
            x = node("Add", x, linear(attended, f"{layer}.attention.output.dense", first))
            hidden = node("Gelu", linear(norm(x, f"{layer}.norm2"), f"{layer}.mlp.fc1"))
            x = node("Add", x, linear(hidden, f"{layer}.mlp.fc2", second))
        self.session = session(graph.serialised(norm(x, "layernorm"), _WIDTH))

    def _resized_positions(self, rows: int, columns: int) -> np.ndarray:
        """Return what is added to each projected patch, for a grid of this shape."""
        down, across = _bicubic(len(self._grid), rows), _bicubic(len(self._grid), columns)
        grid = across @ np.tensordot(down, self._grid, 1)
        return np.vstack([self._cls_token, grid.reshape(rows * columns, -1)], dtype=np.float32)


def _bicubic(old: int, new: int) -> np.ndarray:
    """Return (new, old) weights as torch resizes: Keys' kernel, a = -0.75, no antialiasing."""
    centres = (np.arange(new) + 0.5) * old / new - 0.5
    taps = np.floor(centres).astype(int)[:, None] + np.arange(-1, 3)
    x = np.abs(taps - centres[:, None])
    kernel = np.where(x <= 1, (1.25 * x - 2.25) * x * x + 1, -0.75 * (((x - 5) * x + 8) * x - 4))
    return np.einsum("nt,nto->no", kernel, np.eye(old)[taps.clip(0, old - 1)])


def _unavailable(why: str) -> WeightsUnavailable:
    return WeightsUnavailable(
        f"The weights of DINOv2 {why}. A new model can do without them, on the classic features.",
        Remedy("features", {"Use the classic features": "classic"}),
    )
