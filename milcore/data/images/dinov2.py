"""Features of each region from DINOv2 (Oquab and others, 2023), an optional extra."""

from contextlib import suppress
from functools import cache, partial
from importlib.util import find_spec
from typing import Any

import numpy as np
from PIL import Image

from milcore.errors import DataError

MODEL = "facebook/dinov2-small"
FEATURE_NAMES = [f"dinov2 {i}" for i in range(384)]
HOW_TO_INSTALL = (
    "DINOv2 features need torch and transformers, which the default install leaves out. "
    'Run pip install ".[dinov2]" in the project\'s folder, or choose the classic features.'
)

_PATCH = 14  # pixels along the side of one token
_TOKENS = 20  # tokens along the picture's longer side
_CONTEXT = 0.5  # the share of a picture's mean that is taken out of each of its regions
_MEAN, _STD = np.array([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]], np.float32)  # ImageNet's


def available() -> bool:
    """Whether the `dinov2` extra is installed."""
    return all(find_spec(package) for package in ("torch", "transformers"))


@cache
def network() -> Any:
    """The pretrained network. The first call on a machine downloads it, about 90 MB."""
    if not available():
        raise DataError(HOW_TO_INSTALL)
    from transformers import Dinov2Model

    load = partial(Dinov2Model.from_pretrained, MODEL, use_safetensors=True)
    with suppress(Exception):  # once it is on disk, no request leaves the machine
        return load(local_files_only=True).eval()
    try:
        return load().eval()
    except Exception as error:  # the hub's client raises its HTTP library's own kinds
        raise DataError(
            f"The model {MODEL} could not be downloaded from huggingface.co. Check the "
            "connection and try again, or choose the classic features."
        ) from error


def describe(picture: Image.Image, region_map: np.ndarray) -> np.ndarray:
    """(n, 384) mean of the patch tokens under each region, weighted by the area that they share.

    Attention spreads the whole picture into every token, so that the grass beside a cow also
    says "cow". Taking out part of the picture's mean leaves more of what is in the region itself.
    """
    import torch

    columns, rows = (max(1, round(_TOKENS * side / max(picture.size))) for side in picture.size)
    resized = picture.resize((columns * _PATCH, rows * _PATCH))
    pixels = (np.asarray(resized, dtype=np.float32) / 255 - _MEAN) / _STD
    with torch.inference_mode():
        output = network()(pixel_values=torch.from_numpy(pixels).permute(2, 0, 1)[None])
    tokens = output.last_hidden_state[0, 1:].numpy()  # the first token stands for the whole picture

    y, x = np.nonzero(region_map >= 0)
    height, width = region_map.shape
    shared = np.zeros((region_map.max() + 1, rows, columns), dtype=np.float32)
    np.add.at(shared, (region_map[y, x], y * rows // height, x * columns // width), 1)
    weights = shared.reshape(len(shared), -1)
    pooled = weights @ tokens / weights.sum(axis=1, keepdims=True)
    return pooled - _CONTEXT * pooled.mean(axis=0)
