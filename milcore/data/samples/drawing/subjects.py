"""The things that give a scene its class. Each stands at x, y and varies in size and colour."""

import numpy as np

from milcore.data.samples.drawing.canvas import (
    SceneCanvas,
    ellipse,
    leaf,
    lit,
    mix,
    placer,
    rgb,
    step,
)

WALLS = ("#fbf1dc", "#f6e0b0", "#f3ece6", "#eccdb4", "#d9a184", "#cfdde6")
TILES = ("#c4502e", "#b23c30", "#cc6a3a", "#8c4a3c", "#56657e", "#b8934e")
TRIMS = ("#2c6a8e", "#2f6e52", "#6b4226", "#a83a34")
_FABRICS = (
    ("#e5303a", "#fff3dc"),
    ("#e5303a", "#ff9420", "#ffd426", "#2fae6a", "#2678d8", "#8a45c0"),
    ("#d92f7e", "#ffb02e"),
    ("#7a3cc0", "#f0559c", "#fff3dc"),
    ("#e8452c", "#1d3f94"),
    ("#ffc81e", "#f07818"),
    ("#159fa8", "#fff3dc"),
    ("#d3233f", "#ffd426", "#d3233f", "#15999f"),
)


def fabric(c: SceneCanvas) -> np.ndarray:
    """Pick (n, 3) colours that go together."""
    return np.array([c.colour(code) for code in _FABRICS[c.rng.integers(len(_FABRICS))]])


def balloon(c: SceneCanvas, x: float, y: float, radius: float) -> None:
    """Paint a hot-air balloon, centred on the widest part of its envelope."""
    cloth = fabric(c)
    gores, pattern = c.rng.integers(8, 13), c.rng.integers(3)
    levels = np.concatenate([-np.cos(np.linspace(0, np.pi / 2, 24)), np.linspace(0.04, 1.35, 24)])
    taper = 0.18 + 0.82 * np.cos(levels.clip(0) / 1.35 * np.pi / 2 * 0.92) ** 1.25
    widths = np.where(levels <= 0, np.sqrt((1 - levels**2).clip(0)), taper - 0.05 * levels)

    def envelope(px: np.ndarray, py: np.ndarray) -> np.ndarray:
        down = (py - y) / radius
        across = ((px - x) / radius / np.interp(down, levels, widths).clip(0.01)).clip(-1, 1)
        gore = (np.arcsin(across) / np.pi + 0.5) * gores
        bulge = np.sqrt(1 - across**2)
        zigzag = 3.2 * (down - 0.12 * bulge) + np.abs(gore % 2 - 1) * 0.6
        panel = (gore, zigzag, np.floor(gore) + np.floor(2.6 * (down - 0.12 * bulge)))[pattern]
        light = 0.6 + 0.34 * bulge - 0.16 * across - 0.1 * down
        seams = 0.86 + 0.16 * np.abs(np.sin(np.pi * gore)) ** 0.5
        colour = lit(cloth[np.floor(panel).astype(int) % len(cloth)], light * seams * 1.08)
        gleam = np.exp(-(((px - x) / radius + 0.4) ** 2 + (down + 0.45) ** 2) * 7)
        return mix(colour, rgb("#ffffff"), 0.35 * gleam)

    placed = placer(x, y, radius, radius)
    for side in (-1, -0.35, 0.35, 1):
        c.stroke(placed((0.17 * side, 1.33), (0.1 * side, 1.58)), 0.4, rgb("#4a3524"))
    c.fill(
        placed((-0.12, 1.56), (0.12, 1.56), (0.1, 1.74), (-0.1, 1.74)),
        lambda px, py: lit(rgb("#94612f"), 1 - 2 * (px - x) / radius + 0.1 * np.sin(py * 4)),
    )
    edge = np.column_stack([widths, levels])
    c.fill(placed(*edge, *(edge[::-1] * (-1, 1))), envelope)


def cottage(c: SceneCanvas, x: float, y: float, size: float) -> None:
    """Paint a house that stands on y, about twice `size` wide, with its gable to one side."""
    turn = c.rng.choice([-1, 1])
    wall = c.colour(*WALLS)
    tiles = c.colour(*TILES)
    trim = c.colour(*TRIMS)
    mortar, rows = c.rng.choice([0.02, 0.07, 0.14]), c.rng.uniform(5, 12)
    placed = placer(x, y, turn * size, -size)

    def box(left: float, low: float, width: float, height: float) -> np.ndarray:
        right, high = left + width, low + height
        return placed((left, low), (right, low), (right, high), (left, high))

    def masonry(px: np.ndarray, py: np.ndarray) -> np.ndarray:
        course = (y - py) / size * 13
        joints = (course % 1 < 0.18) | (((px - x) / size * 6 + np.floor(course) / 2) % 1 < 0.08)
        return lit(wall, 1 - mortar * joints)

    def roof(px: np.ndarray, py: np.ndarray) -> np.ndarray:
        up = (y - py) / size
        along = (turn * (px - x) / size - 0.45 * up) * 10 + np.floor(up * rows) / 2
        scallop = (up * rows + 0.25 * np.abs(np.sin(np.pi * along))) % 1
        return lit(tiles, 1.02 - 0.42 * scallop**2 + 0.15 * up - 0.12 * (along % 1 < 0.15))

    c.shadow(x + 0.2 * size, y, 1.3 * size, 0.14 * size)
    front, gable = (1.0, 0.74) if turn > 0 else (0.84, 1.0)
    c.fill(
        box(-1, 0, 1.35, 0.72),
        lambda px, py: lit(masonry(px, py), front * (1 - 0.3 * step((y - py) / size, 0.5, 0.7))),
    )
    c.fill(
        placed((0.35, 0), (1, 0.05), (1, 0.72), (0.67, 1.32), (0.35, 0.72)),
        lambda px, py: masonry(px, py) * gable,
    )
    chimney = c.rng.uniform(-0.55, 0.2)
    c.fill(box(chimney, 1.2, 0.17, 0.33), lambda px, py: masonry(px, py) * 0.72)
    c.fill(box(chimney - 0.02, 1.5, 0.21, 0.05), tiles * 0.6)
    c.fill(placed((-1.1, 0.67), (0.33, 0.65), (0.67, 1.36), (-0.76, 1.34)), roof)
    c.stroke(placed((0.33, 0.65), (0.67, 1.35), (1.06, 0.67)), 0.05 * size, tiles * 0.55)
    c.fill(box(-0.45, 0, 0.25, 0.5), trim * 0.6)
    c.fill(box(-0.43, 0, 0.21, 0.48), trim)
    windows = [(0.67, 0.4), (-0.75, 0.38), (0.08, 0.38), (0.67, 0.82)][: c.rng.integers(2, 5)]
    for left, top in placed(*windows):
        window(c, left, top, size, trim)


def window(c: SceneCanvas, x: float, y: float, size: float, trim: np.ndarray) -> None:
    """Four panes between shutters, centred on x, y, for a building of this `size`."""
    square = np.array([(-1, -1), (1, -1), (1, 1), (-1, 1)]) * size
    c.fill(square * (0.16, 0.125) + (x, y), trim)
    c.fill(square * (0.1, 0.125) + (x, y), rgb("#ffffff"))
    glass = c.colour("#35506e", "#35506e", "#ffd070")
    for centre in square * (0.045, 0.057) + (x, y):
        c.fill(square * (0.03, 0.042) + centre, glass)


def sunflower(c: SceneCanvas, x: float, y: float, radius: float) -> None:
    """Paint a flower with its head at x, y and its stem running out of the picture."""
    green = c.colour("#3c7c2c", "#4a8a30")
    t = np.linspace(0, 1, 12)
    stem = np.column_stack([x + c.rng.uniform(-14, 14) * np.sin(t * 1.6), y + t * (250 - y)])
    c.stroke(stem, radius * 0.12, green * 0.85)
    for joint, angle in ((4, -0.2), (6, np.pi + 0.3), (8, -0.4), (10, np.pi + 0.4)):
        (left, top), angle = stem[joint], angle + c.rng.normal(0, 0.25)
        c.fill(leaf(left, top, radius * 1.1, radius * 0.62, angle), green * c.rng.uniform(0.7, 1.1))
        c.fill(leaf(left, top, radius, radius * 0.04, angle), green * 1.4)
    petal, squash = (
        c.colour("#ffc81e", "#ffb514", "#ffd83a", "#f88c1c", "#ffe878"),
        c.rng.uniform(0.82, 1),
    )

    def reach(px: np.ndarray, py: np.ndarray) -> np.ndarray:
        return np.hypot((px - x) / squash, py - y) / radius

    def petals(px: np.ndarray, py: np.ndarray) -> np.ndarray:
        return mix(petal * rgb("#f0a050"), petal, (reach(px, py) - 0.35) / 0.4) * shade

    def seeds(px: np.ndarray, py: np.ndarray) -> np.ndarray:
        r, angle = reach(px, py), np.arctan2(py - y, px - x)
        spirals = np.sin(13 * angle + 40 * r) * np.sin(21 * angle - 40 * r)
        ring = np.exp(-(((r - 0.28) / 0.1) ** 2))
        return lit(mix(rgb("#3a2010"), rgb("#84501a"), ring), 1 + 0.35 * spirals)

    for layer, brightness in enumerate((0.84, 1.0)):
        for angle in (np.arange(17) + layer / 2) / 17 * 2 * np.pi + c.rng.normal(0, 0.04, 17):
            shade = brightness * c.rng.uniform(0.92, 1.04)
            outline = leaf(0, 0, radius * c.rng.uniform(0.92, 1.08), radius * 0.27, angle)
            c.fill(outline * (squash, 1) + (x, y), petals)
    c.fill(ellipse(x, y, 0.41 * radius * squash, 0.41 * radius), seeds)
