"""Sky and ground. Each ground returns the line below which things can stand."""

from typing import NamedTuple

import numpy as np

from milcore.data.samples.drawing.canvas import HEIGHT, WIDTH, SceneCanvas, lit, mix, rgb, step


class Light(NamedTuple):
    """The colours of one time of day. `tint` falls on the finished picture."""

    zenith: str
    middle: str
    haze: str
    cloud: str
    tint: str


_SANDS = ("#efc282", "#f0cf98", "#f4deb0", "#e9b474")
LIGHTS = (
    Light("#2468c8", "#6db3ee", "#dff0fa", "#ffffff", "#ffffff"),
    Light("#3a86d4", "#93cdf0", "#fdf3dc", "#ffffff", "#fffdf6"),
    Light("#4b7fc0", "#b3cfe0", "#ffdca0", "#fff2d8", "#fff4e2"),
    Light("#4a559f", "#d79bb4", "#ffc78a", "#ffdcc4", "#fbe9e2"),
    Light("#5f8fbd", "#a9c6dc", "#e9eef0", "#f8fafc", "#f1f6fb"),
)


def sky(c: SceneCanvas, light: Light, horizon: float) -> None:
    height = c.y / horizon
    upper = mix(rgb(light.zenith), rgb(light.middle), height / 0.6)
    c.wash(np.ones(1), mix(upper, rgb(light.haze), (height - 0.55) / 0.45))
    sun = np.hypot(c.x - c.rng.uniform(15, 150), c.y - horizon * c.rng.uniform(0.2, 0.6))
    glow = 0.65 * np.exp(-sun / 38) + (c.rng.random() < 0.5) * step(sun, 11, 7)
    c.wash(glow, rgb("#fffbe6"))
    vapour = c.noise(85, 26, 5)
    underside = vapour - np.roll(vapour, -round(3 * c.scale), axis=0)
    cloud = mix(rgb(light.cloud), rgb(light.middle) * 0.5 + 0.36, 0.15 + 0.9 * underside)
    cover = c.rng.uniform(0.2, 1.0)
    c.wash(0.92 * step(vapour, cover, cover + 0.8) * step(height, 1, 0.6), cloud)


def mountains(c: SceneCanvas, light: Light, horizon: float, rock: str = "#47608c") -> None:
    """Paint two ranges that fade into the haze, the farther one sometimes under snow."""
    tall = c.rng.uniform(14, 40)
    for rise, distance in ((tall, 0.38), (tall * 0.42, 0.12)):
        ridge = horizon - rise * (1 + 0.65 * c.skyline(150, 5, jagged=True))
        rough, below = c.noise(14, 20, 3), c.y - ridge
        # Spurs run down from the ridge, and take the light on the side that rises to the right.
        slope = -np.gradient(np.convolve(np.pad(ridge, 12, "edge"), np.ones(25) / 25, "valid"))
        facing = step(np.interp(c.x + rough * below * 0.16, c.x, slope * c.scale), -0.15, 0.15)
        colour = mix(rgb(rock), rgb(light.haze), distance)
        if rise > 27:
            snowline = horizon - 0.95 * rise
            colour = mix(colour, rgb(light.cloud), step(c.y + 4 * rough - snowline, 1, -1))
        colour = colour * mix(rgb("#c0c8e4"), rgb("#ffffff"), facing)
        mist = 0.6 * step(c.y, horizon - rise, horizon + 6)
        c.wash(step(below, -0.3, 0.3), mix(colour, rgb(light.haze), mist))


def meadow(c: SceneCanvas, light: Light, horizon: float) -> np.ndarray:
    mountains(c, light, horizon)
    green = c.colour("#6fae3c", "#86b53a", "#58a04a", "#a2b447")
    for depth in (0, 0.16, 0.38):
        edge = horizon + (HEIGHT - horizon) * depth - 3 + (5 + 14 * depth) * c.skyline(300, 2)
        _grass(c, edge, mix(green, rgb(light.haze), 0.38 - depth), depth)
    return edge


def lake(c: SceneCanvas, light: Light, horizon: float) -> np.ndarray:
    mountains(c, light, horizon)
    _water(c, horizon, c.colour("#1f6f9c", "#1b7f98", "#2a5f98"), mirror=0.55)
    edge = horizon + (HEIGHT - horizon) * c.rng.uniform(0.48, 0.6) + 12 * c.skyline(380, 3)
    _grass(c, edge, c.colour("#6fae3c", "#86b53a", "#58a04a"), 0.4)
    return edge


def coast(c: SceneCanvas, light: Light, horizon: float) -> np.ndarray:
    """Paint the sea and surf of a beach, below a grassy headland."""
    edge = _sea(c, light, horizon)
    _surf(c, edge - 7, horizon)
    _grass(c, edge, c.colour("#6fae3c", "#86b53a", "#a2b447"), 0.4)
    return edge


def desert(c: SceneCanvas, light: Light, horizon: float) -> np.ndarray:
    mountains(c, light, horizon, rock="#96584e")
    colour = c.colour(*_SANDS)
    for depth in (0, 0.17, 0.42):
        edge = horizon + (HEIGHT - horizon) * depth - 3 + (5 + 16 * depth) * c.skyline(230, 2)
        below = c.y - edge
        crest = c.x - 0.9 * below + 9 * np.sin(below / 9)
        lee = step(np.interp(crest, c.x, np.gradient(edge) * c.scale), 0.02, 0.06)
        dune = mix(colour, colour * rgb("#c4a8a8"), lee * np.exp(-below.clip(0) / 30))
        dune = mix(lit(dune, _ripples(c, depth)), rgb(light.haze), 0.3 - depth)
        c.wash(step(below, -0.3, 0.3), dune)
    return edge


def beach(c: SceneCanvas, light: Light, horizon: float) -> np.ndarray:
    """Sea, surf and sand: the only ground that has both sand and water."""
    edge = _sea(c, light, horizon)
    ashore = c.y - edge
    sand = lit(c.colour(*_SANDS), _ripples(c, 0.35))
    c.wash(step(ashore, -7, 2), lit(sand, 0.78 + 0.22 * step(ashore, 4, 13)))
    _surf(c, edge, horizon)
    return edge + 10


def _sea(c: SceneCanvas, light: Light, horizon: float) -> np.ndarray:
    """Water that turns turquoise towards the shoreline, which is returned."""
    subject, c.subject = c.subject, -1
    if c.rng.random() < 0.6:
        mountains(c, light, horizon)
    c.subject = subject
    _water(c, horizon, c.colour("#1668a8", "#1b7f98", "#2a5f98"), mirror=0.22)
    slant = c.rng.uniform(-0.14, 0.14) * (c.x - WIDTH / 2)
    edge = horizon + (HEIGHT - horizon) * c.rng.uniform(0.45, 0.6) + slant + 6 * c.skyline(190, 3)
    shallows = c.rng.uniform(0.3, 0.85) * step(c.y - edge, -42, 0) * (c.y > horizon)
    c.wash(shallows, c.colour("#52d2c8", "#62c6cc", "#58b4bc"))
    return edge


def _surf(c: SceneCanvas, edge: np.ndarray, horizon: float) -> None:
    froth = c.noise(7, 1.8, 2)
    for offset, width in ((0, 2.2), (-10, 1.5), (-21, 0.9))[: c.rng.integers(1, 4)]:
        wave = np.abs(c.y - edge - offset + 2.5 * c.skyline(70, 2)) / width
        c.wash(0.92 * step(wave + 0.55 * froth, 1.3, 0.3) * (c.y > horizon), rgb("#ffffff"))


def _grass(c: SceneCanvas, edge: np.ndarray, green: np.ndarray, depth: float) -> None:
    below, blades = c.y - edge, c.noise(0.9, 4)
    colour = mix(green * rgb("#fffcc8") * 1.15, green * rgb("#90b0a4"), below / 75)
    texture = 1 + 0.04 * c.noise(40, 7, 2) + (0.01 + 0.17 * depth) * blades
    c.wash(step(below + 2 * depth * blades, -0.3, 0.3), lit(colour, texture))


def _ripples(c: SceneCanvas, depth: float) -> np.ndarray:
    waves = np.sin(c.y * 1.5 + c.x * 0.2 + 2.2 * c.noise(34, 14))
    return 1 + depth * (0.07 * waves + 0.05 * c.noise(0.9, 0.9))


def _water(c: SceneCanvas, horizon: float, colour: np.ndarray, mirror: float) -> None:
    """Water that reflects whatever has been painted above the horizon."""
    near = ((c.y - horizon) / (HEIGHT - horizon)).clip(0)
    swell = c.noise(15, 1.3) * (0.3 + near)
    rows = ((2 * horizon - c.y - 1 + 4 * swell).clip(0, horizon - 1) * c.scale).astype(int)
    reflection = np.take_along_axis(c.pixels, rows[..., None], axis=0)
    water = lit(mix(colour, reflection, mirror * (1 - 0.6 * near)), 1 + 0.06 * swell)
    c.wash(step(c.y, horizon - 0.3, horizon + 0.3), mix(water, rgb("#ffffff"), swell - 1.15))
