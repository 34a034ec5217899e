"""Things in scenes of any class that share a subject's colours or texture, and so mislead."""

import numpy as np

from milcore.data.samples.drawing.canvas import SceneCanvas, ellipse, leaf, lit, placer, rgb
from milcore.data.samples.drawing.subjects import TILES, TRIMS, WALLS, fabric, window


def tent(c: SceneCanvas, x: float, y: float, height: float) -> None:
    """Paint a striped pavilion in the same cloth as the balloons."""
    cloth, size = fabric(c), 0.62 * height
    levels, widths = np.array([0, 0.5, 0.51, 0.68, 0.85, 1.1]), [0.68, 0.64, 0.72, 0.4, 0.18, 0.01]

    def stripes(px: np.ndarray, py: np.ndarray) -> np.ndarray:
        up = (y - py) / size
        across = ((px - x) / size / np.interp(up, levels, widths)).clip(-1, 1)
        panel = (np.arcsin(across) / np.pi + 0.5) * 13
        under_eaves = up < 0.47 - 0.06 * np.abs(np.sin(np.pi * panel))
        light = 0.72 + 0.26 * np.sqrt(1 - across**2) - 0.15 * across - 0.6 * up * under_eaves
        return lit(cloth[panel.astype(int) % len(cloth)], light)

    placed = placer(x, y, size, -size)
    c.shadow(x + 0.15 * size, y, 0.85 * size, 0.1 * size)
    edge = np.column_stack([widths, levels])
    c.fill(placed(*edge, *(edge[::-1] * (-1, 1)), (-0.3, -0.04), (0.3, -0.04)), stripes)
    c.fill(
        placed((-0.16, -0.04), (-0.06, 0.18), (0, 0.4), (0.06, 0.18), (0.16, -0.04)), cloth[0] / 4
    )
    c.stroke(placed((0, 1.08), (0, 1.3)), 0.7, rgb("#4a3524"))
    c.fill(placed((0, 1.3), (0.22, 1.25), (0, 1.19)), cloth[0])


def windmill(c: SceneCanvas, x: float, y: float, height: float) -> None:
    """Paint a tower with a cottage's walls and roof."""
    wall, tiles, wood = c.colour(*WALLS), c.colour(*TILES), rgb("#5c402a")
    placed = placer(x, y, height, -height)

    def rounded(px: np.ndarray, py: np.ndarray, courses: float) -> np.ndarray:
        across = (px - x) / height / 0.25
        return 0.96 - 0.17 * across - 0.17 * across**2 - 0.12 * (py / height * courses % 1 < 0.2)

    c.shadow(x + 0.1 * height, y, 0.36 * height, 0.045 * height)
    tower = placed((-0.25, 0), (0, -0.02), (0.25, 0), (0.17, 0.64), (-0.17, 0.64))
    c.fill(tower, lambda px, py: lit(wall, rounded(px, py, 20)))
    cap = placed((-0.22, 0.62), (0.22, 0.62), (0.13, 0.8), (0, 0.92), (-0.13, 0.8))
    c.fill(cap, lambda px, py: lit(tiles, rounded(px, py, 18)))
    c.fill(placed((-0.05, -0.02), (-0.05, 0.15), (0, 0.18), (0.05, 0.15), (0.05, -0.02)), wood)
    trim = c.colour(*TRIMS)
    for across, up in ((-0.11, 0.2), (0.11, 0.2), (0, 0.36)):
        window(c, x + across * height, y - up * height, 0.55 * height, trim)
    for heading in np.exp(1j * (c.rng.uniform(0.4, 1.2) + np.arange(4) * np.pi / 2)):
        sail = np.array([0, 0.5, 0.5 + 0.11j, 0.13 + 0.09j, 0.13]) * heading + 0.69j
        corners = placed(*zip(sail.real, sail.imag, strict=True))
        c.fill(corners[1:], rgb("#fff6e4"), 0.9)
        for share in np.linspace(0, 1, 7):
            c.stroke(corners[[4, 3]] * (1 - share) + corners[[1, 2]] * share, 0.35, wood)
        c.stroke(corners[:2], 0.014 * height, wood)


def broom(c: SceneCanvas, x: float, y: float, height: float) -> None:
    """Paint a bush in a sunflower's yellow and green."""
    green, yellow = c.colour("#3c7c2c", "#4a8a30"), c.colour("#ffc81e", "#ffb514", "#ffd83a")
    size = 0.5 * height
    c.shadow(x + 0.1 * size, y, size, 0.12 * size)
    for angle in c.rng.uniform(-np.pi, 0, 70):
        length = size * c.rng.uniform(0.6, 1.05)
        c.fill(leaf(x, y, length, 0.17 * size, angle), green * c.rng.uniform(0.55, 1.1))
    for point in (
        size * c.rng.uniform(0.1, 1, 70) ** 0.5 * np.exp(-1j * c.rng.uniform(0.2, 2.9, 70))
    ):
        centre, radius = (x + point.real, y + point.imag), size * c.rng.uniform(0.07, 0.11)
        for angle in np.arange(3) * np.pi / 3 + c.rng.random():
            c.fill(ellipse(*centre, radius, 0.4 * radius, angle), yellow * c.rng.uniform(0.88, 1))
        c.fill(ellipse(*centre, 0.3 * radius, 0.3 * radius), yellow * rgb("#f0b060"))
