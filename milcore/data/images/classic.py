"""Colour and texture of each region, as features that a person can name."""

import numpy as np
from PIL import Image
from scipy import ndimage

from milcore.data.images.colour import to_lab
from milcore.data.images.regions import region_means

# Where each hue peaks, in degrees of the CIELAB hue angle.
_HUES = {"red": 30, "orange": 65, "yellow": 97, "green": 130, "cyan": 205, "blue": 275, "pink": 335}
_WHEEL = np.array(
    [np.interp(range(360), list(_HUES.values()), own, period=360) for own in np.eye(len(_HUES))],
    dtype=np.float32,
)
_DIRECTIONS = ("vertical", "rising", "horizontal", "falling")

FEATURE_NAMES = [
    *("lightness", "green to red", "blue to yellow", "saturation"),
    *("lightness spread", "green-red spread", "blue-yellow spread"),
    *(f"share of {colour}" for colour in (*_HUES, "black", "grey", "white")),
    *("fine grain", "fine edges", "medium edges", "coarse edges", "colour edges"),
    *("bright specks", "dark specks", "smooth share", "edge unevenness"),
    *("straight fine edges", "straight coarse edges"),
    *(f"{direction} edges" for direction in _DIRECTIONS),
]


def region_features(picture: Image.Image, region_map: np.ndarray) -> np.ndarray:
    """Return (n, p) features of each region, in the order of `FEATURE_NAMES`."""
    height, width = region_map.shape
    small = picture.resize((width, height), Image.Resampling.BOX)
    lab = to_lab(small)
    grey = picture.convert("L").resize((2 * width, 2 * height), Image.Resampling.BILINEAR)
    fine = np.asarray(grey, dtype=np.float32) / 2.55
    return np.hstack([_colour(lab, region_map), _texture(lab, fine, region_map)])


def _colour(lab: np.ndarray, region_map: np.ndarray) -> np.ndarray:
    lightness, a, b = lab
    chroma = np.sqrt(a * a + b * b)
    means = region_means(region_map, np.array([*lab, chroma]))
    offsets = lab - means[:, :3].T.astype(np.float32).take(region_map, axis=1)
    spread = np.sqrt(region_means(region_map, offsets * offsets))

    # Each pixel is shared out between its two nearest hues and, the paler it is, the greys.
    vivid = ((chroma - 5) / 12).clip(0, 1)
    degree = np.degrees(np.arctan2(b, a)).astype(np.intp) % 360
    hues = _WHEEL.take(degree, axis=1) * vivid
    black, white = ((35 - lightness) / 20).clip(0, 1), ((lightness - 65) / 20).clip(0, 1)
    greys = np.array([black, 1 - black - white, white]) * (1 - vivid)
    shares = region_means(region_map, np.concatenate([hues, greys]))
    return np.hstack([means, np.log1p(spread), shares])


def _texture(lab: np.ndarray, fine: np.ndarray, region_map: np.ndarray) -> np.ndarray:
    """Measure texture. `fine` is the lightness at twice the map's size, where grain shows."""
    lightness = lab[0]
    blurred = ndimage.gaussian_filter(lightness, 1.5, truncate=2.5)
    fine_slope, slope, coarse_slope = _slope(fine), _slope(lightness), _slope(blurred)
    fine_edges = _halve_size(np.abs(fine_slope))
    specks = lightness - blurred
    layers = [
        _halve_size(np.abs(_laplacian(fine))),
        fine_edges,
        np.abs(slope),
        np.abs(coarse_slope),
        np.abs(_slope(lab[1])) + np.abs(_slope(lab[2])),
        (specks - 4).clip(0),
        (-specks - 4).clip(0),
    ]
    energy = region_means(region_map, np.array(layers))
    smooth, squares = region_means(region_map, np.array([fine_edges < 1, fine_edges**2])).T
    unevenness = np.sqrt((squares - energy[:, 1] ** 2).clip(0)) / (energy[:, 1] + 0.5)

    # Squaring a slope doubles its angle, so that the two sides of a line add up and do not cancel.
    fine_axis, axis = _halve_size(fine_slope * fine_slope), slope * slope
    straight = [_coherence(fine_axis, 3), _coherence(axis, 7)]
    unit = fine_axis / (np.abs(fine_axis) + 1)
    directions = (np.array([unit.real, unit.imag, -unit.real, -unit.imag]).clip(0) ** 2) ** 2
    shape = region_means(region_map, np.array([*straight, *directions]))
    return np.column_stack([np.log1p(energy), smooth, unevenness, shape])


def _slope(layer: np.ndarray) -> np.ndarray:
    """Return the gradient at each pixel, as the complex number dx + i dy."""
    slope = np.zeros(layer.shape, dtype=np.complex64)
    slope.real[:, 1:-1] = (layer[:, 2:] - layer[:, :-2]) / 2
    slope.imag[1:-1] = (layer[2:] - layer[:-2]) / 2
    return slope


def _laplacian(layer: np.ndarray) -> np.ndarray:
    padded = np.pad(layer, 1, mode="edge")
    return padded[:-2, 1:-1] + padded[2:, 1:-1] + padded[1:-1, :-2] + padded[1:-1, 2:] - 4 * layer


def _coherence(axis: np.ndarray, window: int) -> np.ndarray:
    """Score each pixel: near 1 if the edges around it run one way, near 0 if they scatter."""
    together = np.abs(ndimage.uniform_filter(axis, window))
    return together / (ndimage.uniform_filter(np.abs(axis), window) + 1)


def _halve_size(layer: np.ndarray) -> np.ndarray:
    rows = layer[::2] + layer[1::2]
    return (rows[:, ::2] + rows[:, 1::2]) / 4
