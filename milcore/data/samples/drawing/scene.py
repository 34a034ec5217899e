"""Compose one scene from a sky, a ground, props and the subjects that its classes call for."""

from collections.abc import Collection
from typing import NamedTuple

import numpy as np
from PIL import Image

from milcore.data.samples.drawing import decoys, landscape, props, subjects
from milcore.data.samples.drawing.canvas import HEIGHT, WIDTH, SceneCanvas, lit, mix, rgb

CLASSES = ("balloon", "beach", "cottage", "sunflowers")

_OVERSAMPLING = 2  # scenes are painted this much larger, to smooth their edges
_GROUNDS = (landscape.meadow, landscape.lake, landscape.coast, landscape.desert, landscape.desert)
_DECOYS = (decoys.tent, decoys.windmill, decoys.broom)
_PROPS = {
    landscape.meadow: (props.tree, props.tree, props.pine, props.rock),
    landscape.lake: (props.tree, props.pine, props.pine, props.rock),
    landscape.coast: (props.tree, props.pine, props.palm, props.rock),
    landscape.desert: (props.palm, props.palm, props.rock),
    landscape.beach: (props.palm, props.palm, props.tree, props.rock),
}


class Scene(NamedTuple):
    """An RGB picture, and for each of its classes (H, W) booleans that mark where it shows."""

    picture: Image.Image
    masks: dict[str, np.ndarray]


def draw_scene(seed: int, classes: Collection[str], width: int = 384) -> Scene:
    """Draw a 4:3 landscape with the given `CLASSES`. Equal arguments give equal pictures."""
    if unknown := set(classes) - set(CLASSES):
        raise ValueError(f"Cannot draw {sorted(unknown)}. The classes are {', '.join(CLASSES)}.")
    rng = np.random.default_rng(seed)
    c = SceneCanvas(rng, _OVERSAMPLING * width / WIDTH)
    light = landscape.LIGHTS[rng.integers(len(landscape.LIGHTS))]
    horizon = rng.uniform(108, 138)
    landscape.sky(c, light, horizon)
    if rng.random() < 0.4:
        props.birds(c, rng.uniform(40, 280), rng.uniform(25, 60))

    ground = _GROUNDS[rng.integers(len(_GROUNDS))]
    if "beach" in classes:
        ground, c.subject = landscape.beach, CLASSES.index("beach")
    edge = ground(c, light, horizon)
    c.subject = -1
    if ground in (landscape.lake, landscape.coast, landscape.beach) and rng.random() < 0.6:
        props.sailboat(c, rng.uniform(30, 290), horizon + rng.uniform(8, 20), rng.uniform(22, 38))

    def footing(x: float, depth: float) -> float:
        return min(float(np.interp(x, c.x, edge)) + depth, HEIGHT - 6)

    for depth in np.sort(rng.uniform(3, 24, rng.integers(1, 3))):
        x, prop = rng.uniform(10, 310), _PROPS[ground][rng.integers(len(_PROPS[ground]))]
        prop(c, x, footing(x, depth), rng.uniform(50, 80) + 1.6 * depth)

    things = [name for name in CLASSES if name in classes and name != "beach"]
    places = (
        np.linspace(68, 252, len(things))
        if len(things) > 1
        else [rng.choice([-1, 1]) * rng.uniform(25, 85) + 160]
    )
    room = 1 if len(things) < 2 else 0.88
    free = [np.clip((places[0] + WIDTH / 2) % WIDTH, 45, 275), places[0]][: max(0, 2 - len(things))]
    for x, kind in zip(free, rng.permutation(len(_DECOYS)), strict=False):
        if rng.random() < 0.8:
            _DECOYS[kind](c, x, footing(x, rng.uniform(25, 36)), rng.uniform(80, 125))
    for name, x in zip(things, rng.permutation(places), strict=False):
        c.subject = CLASSES.index(name)
        if name == "balloon":
            _balloons(c, x, room)
        elif name == "cottage":
            subjects.cottage(c, x, footing(x, rng.uniform(24, 36)), room * rng.uniform(32, 62))
        else:
            _sunflowers(c, x, room)
    return _finish_picture(c, light, classes, (width, round(width * HEIGHT / WIDTH)))


def _balloons(c: SceneCanvas, x: float, room: float) -> None:
    for _ in range(c.rng.choice([0, 0, 1, 2])):
        far = (x + c.rng.uniform(80, 240)) % WIDTH
        subjects.balloon(c, far, c.rng.uniform(25, 70), c.rng.uniform(8, 20))
    radius = room * c.rng.uniform(25, 50)
    subjects.balloon(c, x, radius + c.rng.uniform(6, 26), radius)


def _sunflowers(c: SceneCanvas, x: float, room: float) -> None:
    count = c.rng.integers(1, 5) if room == 1 else 3
    across = c.rng.permutation(np.linspace(-1, 1, count)) * count * 15 * room
    for offset, y in zip(across, np.linspace(118, 192, count), strict=True):
        radius = room * c.rng.uniform(21, 35)
        subjects.sunflower(c, x + offset, y + c.rng.normal(0, 7), radius)


def _finish_picture(
    c: SceneCanvas, light: landscape.Light, classes: Collection[str], size: tuple[int, int]
) -> Scene:
    """Add haze and tint, darken the corners, and reduce the size, which smooths every edge."""
    vignette = 1.03 - 0.09 * ((2 * c.x / WIDTH - 1) ** 2 + (2 * c.y / HEIGHT - 1) ** 2)
    pixels = mix(c.pixels, rgb(light.haze), 0.12 * c.rng.random() ** 2)
    pixels = lit(pixels * rgb(light.tint), vignette).clip(0, 1)
    picture = Image.fromarray(np.rint(pixels * 255).astype(np.uint8))
    owner = np.asarray(
        Image.fromarray(c.owner.astype(np.int32)).resize(size, Image.Resampling.NEAREST)
    )
    masks = {name: owner == k for k, name in enumerate(CLASSES) if name in classes}
    return Scene(picture.resize(size, Image.Resampling.LANCZOS), masks)
