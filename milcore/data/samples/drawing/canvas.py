"""A picture under construction that remembers which class covers each pixel."""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike
from PIL import Image, ImageColor, ImageDraw

WIDTH, HEIGHT = 320, 240  # the units in which everything is placed, whatever the size in pixels

Paint = np.ndarray | Callable[[np.ndarray, np.ndarray], np.ndarray]


def rgb(code: str) -> np.ndarray:
    return np.array(ImageColor.getrgb(code), dtype=np.float32) / 255


def mix(first: np.ndarray, second: np.ndarray, share: ArrayLike) -> np.ndarray:
    """Colours from `first` at a share of 0 to `second` at 1."""
    return first + (second - first) * np.asarray(share, dtype=np.float32).clip(0, 1)[..., None]


def lit(colour: np.ndarray, light: ArrayLike) -> np.ndarray:
    return colour * np.asarray(light, dtype=np.float32)[..., None]


def step(values: np.ndarray, low: float, high: float) -> np.ndarray:
    """Rise smoothly from 0 at `low` to 1 at `high`."""
    t = ((values - low) / (high - low)).clip(0, 1)
    return t * t * (3 - 2 * t)


def placer(x: float, y: float, across: float, down: float) -> Callable[..., np.ndarray]:
    """Make a function that scales the points of a shape by these factors, and moves it to x, y."""
    return lambda *points: np.array(points) * (across, down) + (x, y)


def ellipse(x: float, y: float, along: float, across: float, angle: float = 0) -> np.ndarray:
    """Return the (n, 2) outline of an ellipse, turned by `angle` radians."""
    t = np.linspace(0, 2 * np.pi, 32)
    outline = (along * np.cos(t) + 1j * across * np.sin(t)) * np.exp(1j * angle)
    return np.column_stack([x + outline.real, y + outline.imag])


def leaf(x: float, y: float, length: float, width: float, angle: float) -> np.ndarray:
    """Return the (n, 2) outline of a pointed leaf or petal that grows from x, y."""
    t = np.linspace(0, 1, 10)
    edge = length * t + 0.5j * width * np.sin(np.pi * t**0.85)
    outline = np.concatenate([edge, edge[::-1].conj()]) * np.exp(1j * angle)
    return np.column_stack([x + outline.real, y + outline.imag])


class SceneCanvas:
    """Pixels, and the class that each shows. What is painted belongs to the current `subject`.

    Args:
        rng: The source of all variation.
        scale: Pixels per unit.
    """

    def __init__(self, rng: np.random.Generator, scale: float) -> None:
        self.rng, self.scale = rng, scale
        self.size = round(WIDTH * scale), round(HEIGHT * scale)
        self.x, self.y = (
            (np.arange(side, dtype=np.float32) + 0.5) / np.float32(scale) for side in self.size
        )
        self.y = self.y[:, None]
        self.pixels = np.zeros((*self.size[::-1], 3), dtype=np.float32)
        self.owner = np.full(self.size[::-1], -1, dtype=np.int8)
        self.subject = -1

    def colour(self, *codes: str) -> np.ndarray:
        """Pick one of the colours, and vary it a little."""
        return rgb(self.rng.choice(codes)) * self.rng.uniform(0.94, 1.06, 3).astype(np.float32)

    def noise(self, across: float, down: float, octaves: int = 1) -> np.ndarray:
        """Make (H, W) smooth noise of about unit spread, with blobs of `across` by `down` units."""
        total = np.zeros(self.owner.shape, dtype=np.float32)
        for octave in range(octaves):
            cells = int(HEIGHT / down * 2**octave) + 2, int(WIDTH / across * 2**octave) + 2
            grid = Image.fromarray(self.rng.standard_normal(cells, dtype=np.float32))
            total += np.asarray(grid.resize(self.size, Image.Resampling.BICUBIC)) * 0.5**octave
        return total

    def skyline(self, period: float, octaves: int, jagged: bool = False) -> np.ndarray:
        """Make a (W,) wavy or jagged line between about -1 and 1."""
        line = np.zeros_like(self.x)
        for octave in range(octaves):
            phase = self.x / period * self.rng.uniform(0.8, 1.2) * 2.1**octave + self.rng.random()
            wave = 4 * np.abs(phase % 1 - 0.5) - 1 if jagged else np.sin(2 * np.pi * phase)
            line += wave * 0.65 * (0.48 if jagged else 0.35) ** octave
        return line

    def wash(self, cover: np.ndarray, colour: np.ndarray, solid: bool = True) -> None:
        """Lay colour over the whole picture, by the (H, W) share in `cover`."""
        cover = np.broadcast_to(cover, self.owner.shape)
        self.pixels = mix(self.pixels, colour, cover)
        if solid:
            self.owner[cover > 0.5] = self.subject

    def fill(self, outline: ArrayLike, paint: Paint, opacity: float = 1) -> None:
        """Fill a polygon with a colour, or with a function from x and y to colours."""
        points = np.asarray(outline, dtype=float) * self.scale
        left, top = np.floor(points.min(axis=0)).clip(0, self.size).astype(int)
        right, bottom = np.ceil(points.max(axis=0) + 1).clip(0, self.size).astype(int)
        if left == right or top == bottom:
            return
        stencil = Image.new("1", (right - left, bottom - top))
        ImageDraw.Draw(stencil).polygon((points - (left, top)).ravel().tolist(), fill=1)
        inside, window = np.asarray(stencil), np.s_[top:bottom, left:right]
        colour = paint(self.x[left:right], self.y[top:bottom]) if callable(paint) else paint
        patch = self.pixels[window]
        np.copyto(patch, patch + (colour - patch) * opacity, where=inside[..., None])
        if opacity > 0.5:
            self.owner[window][inside] = self.subject

    def stroke(self, path: ArrayLike, width: float, paint: Paint) -> None:
        points = np.asarray(path, dtype=float)
        heading = np.gradient(points, axis=0)
        normal = heading[:, ::-1] * (1, -1) / np.hypot(*heading.T)[:, None] * width / 2
        self.fill(np.concatenate([points + normal, (points - normal)[::-1]]), paint)

    def shadow(self, x: float, y: float, along: float, across: float) -> None:
        """Paint a soft shadow on the ground."""
        for spread in (1.15, 1, 0.85, 0.7):
            self.fill(ellipse(x, y, along * spread, across * spread), rgb("#16203a"), 0.1)
