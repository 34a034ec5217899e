"""CIELAB from 8-bit sRGB, through a look-up table: several times quicker than the general way."""

import numpy as np
from PIL import Image

_LEVELS = np.arange(256, dtype=np.float32) / 255
_LINEAR = np.where(_LEVELS > 0.04045, ((_LEVELS + 0.055) / 1.055) ** 2.4, _LEVELS / 12.92)
_TO_XYZ = np.array(  # each row is divided by the D65 white point
    [[0.43395, 0.37622, 0.18983], [0.21267, 0.71516, 0.07217], [0.01776, 0.10948, 0.87276]],
    dtype=np.float32,
)


def to_lab(picture: Image.Image) -> np.ndarray:
    """Return (3, H, W) lightness, green to red, and blue to yellow."""
    linear = _LINEAR.take(np.array([np.asarray(band) for band in picture.split()]))
    xyz = np.einsum("ij,jhw->ihw", _TO_XYZ, linear)
    x, y, z = np.where(xyz > 0.008856, xyz ** np.float32(1 / 3), 7.787 * xyz + 16 / 116)
    return np.array([116 * y - 16, 500 * (x - y), 200 * (y - z)])
