"""Features of regions and tiles from DINOv2 (Oquab and others, 2023).

Version 2 of the features multiplies in 8-bit integers, and gives a long picture more tokens.
Version 1 does neither; models that were trained on it keep to it.
"""

from functools import cache
from pathlib import Path
from threading import Lock
from typing import TYPE_CHECKING

import numpy as np
from PIL import Image

from milcore.errors import DataError, Remedy
from milcore.pretrained import hub
from milcore.progress import Progress, silent

if TYPE_CHECKING:
    from milcore.data.images.transformer import Transformer

MODEL, REVISION = "facebook/dinov2-small", "ed25f3a31f01632728cabb09d1542f84ab7b0056"
VERSION = 2  # of the features
FEATURE_NAMES = [f"dinov2 {i}" for i in range(384)]

_FILE, _MEGABYTES = "model.safetensors", 88
_PATCH = 14  # pixels along the side of one token
_ALONG, _MOST_ALONG = 20, 64  # tokens along the picture's longer side
_LEAST_TOKENS = 260  # as many as a picture of 3 by 2 gets
_MEAN, _STD = np.array([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]], np.float32)  # ImageNet's
_building = Lock()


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


def network(version: int = VERSION) -> "Transformer":
    """Return the pretrained network, which threads may share. It is downloaded if need be."""
    with _building:
        return _built(version)


def tokens(picture: Image.Image, version: int = VERSION) -> np.ndarray:
    """Return the (rows, columns, 384) patch tokens of a picture."""
    short, long = sorted(picture.size)
    along = np.clip((_LEAST_TOKENS * long / short) ** 0.5, _ALONG, _MOST_ALONG)
    along = _ALONG if version == 1 else round(along)
    columns, rows = (max(1, round(along * side / long)) for side in picture.size)
    resized = picture.resize((columns * _PATCH, rows * _PATCH))
    return network(version)(_normalised(np.asarray(resized)))[1]


def embed(tile: np.ndarray) -> np.ndarray:
    """Return the (384,) CLS token of an (H, W, 3) uint8 tile whose sides are multiples of 14."""
    return network()(_normalised(tile))[0].copy()


def _normalised(pixels: np.ndarray) -> np.ndarray:
    return (pixels.astype(np.float32) / 255 - _MEAN) / _STD


@cache
def _built(version: int) -> "Transformer":
    from safetensors import SafetensorError
    from safetensors.numpy import load_file

    from milcore.data.images.transformer import Transformer

    path = download()
    try:
        return Transformer(load_file(path), quantised=version > 1)
    except (SafetensorError, OSError) as error:
        raise _unavailable(f"are damaged. Delete {path} and try again") from error


def _unavailable(why: str) -> WeightsUnavailable:
    return WeightsUnavailable(
        f"The weights of DINOv2 {why}, or choose the classic features, which need no download.",
        Remedy("features", {"Use the classic features": "classic"}),
    )
