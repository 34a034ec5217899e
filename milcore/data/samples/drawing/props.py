"""Things that turn up in scenes of any class, and so say nothing about the label."""

import numpy as np

from milcore.data.samples.drawing.canvas import SceneCanvas, ellipse, leaf, lit, mix, placer, rgb


def tree(c: SceneCanvas, x: float, y: float, height: float) -> None:
    """Paint a broad crown of small leaves: green, in autumn colours or in blossom."""
    foliage = c.colour("#4c9238", "#4c9238", "#3c8440", "#e8a422", "#d65a28", "#f2a6c0")
    c.shadow(x + 0.12 * height, y, 0.4 * height, 0.05 * height)
    trunk = np.array([(-0.06, 0), (-0.03, -0.2), (-0.04, -0.6), (0.03, -0.6), (0.055, 0)])
    c.fill(trunk * height + (x, y), rgb("#54392a"))
    c.fill(ellipse(x, y - 0.62 * height, 0.33 * height, 0.28 * height), foliage * 0.5)
    for across, down in c.rng.uniform(-1, 1, (330, 2)):
        if across**2 + down**2 < 1:
            light = 0.88 - 0.18 * across - 0.26 * down + c.rng.normal(0, 0.08)
            centre = x + 0.39 * height * across, y + height * (0.33 * down - 0.63)
            dab = ellipse(*centre, 0.058 * height, 0.036 * height, c.rng.uniform(0, np.pi))
            c.fill(dab, foliage * light)


def pine(c: SceneCanvas, x: float, y: float, height: float) -> None:
    green = c.colour("#2a6644", "#357248")
    c.shadow(x + 0.1 * height, y, 0.28 * height, 0.04 * height)
    c.stroke([(x, y), (x, y - 0.3 * height)], 0.05 * height, rgb("#54392a"))
    for tier in np.linspace(0, 1, 8):
        top, spread = y - height * (0.36 + 0.64 * tier), height * (0.36 - 0.22 * tier)
        for angle in c.rng.normal((-0.85, 0.85, -0.55, 0.55, -0.2, 0.2), 0.06):
            light = 0.85 + 0.3 * angle + 0.25 * tier
            c.fill(leaf(x, top, spread, 0.24 * spread, np.pi / 2 + angle), green * light)


def palm(c: SceneCanvas, x: float, y: float, height: float) -> None:
    green, t = c.colour("#3a8a3c", "#4c9238"), np.linspace(0, 1, 14)
    c.shadow(x + 0.15 * height, y, 0.3 * height, 0.035 * height)
    trunk = np.column_stack([x + c.rng.uniform(-0.25, 0.25) * height * t**2, y - height * t * 0.85])
    c.stroke(trunk, 0.045 * height, lambda px, py: lit(rgb("#86603e"), 1 + 0.14 * np.sin(py * 2)))
    for angle in np.linspace(0.25, -np.pi - 0.25, 9) + c.rng.normal(0, 0.1, 9):
        frond = 0.4 * height * (t * np.exp(1j * angle) + 0.45j * t**2) + complex(*trunk[-1])
        colour = green * c.rng.uniform(0.65, 1.15)
        for point, heading, along in zip(frond[1:], np.angle(np.diff(frond)), t[1:], strict=True):
            for side in (-0.75, 0.75):
                length = height * (0.12 - 0.06 * along)
                c.fill(leaf(point.real, point.imag, length, 0.2 * length, heading + side), colour)


def rock(c: SceneCanvas, x: float, y: float, height: float) -> None:
    size, stone = 0.17 * height, c.colour("#9a948c", "#a58d7a")
    c.shadow(x + 0.3 * size, y, 1.4 * size, 0.25 * size)
    rim = np.exp(-1j * np.linspace(0, np.pi, 7)) * c.rng.uniform(0.8, 1.15, 7) * size
    corners = np.column_stack([x + 1.2 * rim.real, y + rim.imag])
    for face in range(6):
        c.fill([*corners[face : face + 2], (x, y - 0.3 * size)], stone * (0.62 + 0.1 * face))
    c.fill([corners[0], corners[-1], (x, y - 0.3 * size)], stone * 0.72)


def sailboat(c: SceneCanvas, x: float, y: float, height: float) -> None:
    placed = placer(x, y, height, -height)
    white = rgb("#fffdf5")
    c.fill(placed((-0.35, -0.03), (0.35, -0.03), (0, -0.5)), white, 0.18)
    c.fill(
        placed((-0.02, 0.16), (-0.02, 1), (-0.24, 0.6), (-0.4, 0.17)),
        lambda px, py: mix(white, rgb("#c4cede"), (py - y + height) / height - 0.3),
    )
    c.fill(placed((0.03, 0.15), (0.02, 0.9), (0.38, 0.15)), c.colour("#fffdf5", "#e8452c"))
    c.fill(placed((-0.42, 0.11), (0.46, 0.12), (0.3, -0.02), (-0.34, -0.02)), rgb("#27364f"))


def birds(c: SceneCanvas, x: float, y: float) -> None:
    wings = np.array([(-1, -0.15), (-0.5, -0.4), (0, 0), (0.5, -0.45), (1, -0.25)])
    for offset in c.rng.normal(0, (18, 7), (c.rng.integers(2, 6), 2)):
        c.stroke(wings * c.rng.uniform(2.5, 4.5) + offset + (x, y), 0.5, rgb("#39445c"))
