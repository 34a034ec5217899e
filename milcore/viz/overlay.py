"""Per-instance values painted over a bag's picture, and thumbnails of single instances."""

from base64 import b64encode
from collections.abc import Callable, Collection
from functools import wraps
from io import BytesIO
from threading import Lock
from weakref import ref

import numpy as np
from cachetools import LRUCache, cached
from PIL import Image, ImageColor, ImageDraw, ImageFilter
from scipy.ndimage import find_objects, label, maximum_filter

from milcore.data.images.edges import resize_map
from milcore.data.images.masks import true_mask
from milcore.data.media.pictures import Pictures
from milcore.data.media.tiles import close_up
from milcore.errors import DataError
from milcore.evaluation.run import Run
from milcore.viz.scale import DENSE, STEPS, Scale, format_number, scale_of

STYLES = {"spotlight": "Spotlight", "heat": "Heat map"}
OPACITY = 0.65  # the default: what is dimmed can still be made out
# These were chosen by eye, on flowers, grey tiles and blood smears at 150 and 600 pixels.
_UNLIT = "#404040"  # mid grey, as a spotlight dims it
_TINT_POWER = 4  # the default opacity tints by about a fifth, and the highest paints solid
_LINE_WIDTH = 1 / 160  # of an outline, as a share of the picture's longer side
_SMALL, _RINGS = 0.14, 3  # up to 3 lit patches are ringed, if none spans more of the picture
RING = 0.11  # a ring's radius, as a share of the picture's longer side
_LEAST_VIEW = 0.12  # the share of the picture's longer side that a thumbnail shows at least
_LEAST_FILL = 0.1  # of the square around several pieces, which they must cover to be shown together
MASK_COLOUR = "#3DF5FF"  # no scale has this colour
_AROUND = [round(0.5 * level + 15) for level in range(256)] * 3  # what surrounds one instance
_LEVELS = 255  # colours in an overlay's palette; one more entry is transparent
_CACHED_PIXELS = 12_000_000  # about 50 MB, for pictures and again for thumbnails


def _cached(draw: Callable[..., Image.Image]) -> Callable[..., Image.Image]:
    """Cache a function of (pictures, ...). The keys do not keep a data set alive."""
    cache: LRUCache = LRUCache(_CACHED_PIXELS, lambda picture: picture.width * picture.height)
    kept = cached(cache, key=lambda pictures, *rest: (ref(pictures), *rest), lock=Lock())(draw)
    return wraps(draw)(lambda *arguments: kept(*arguments).copy())


@_cached
def plain_picture(pictures: Pictures, i: int, max_side: int | None = None, /) -> Image.Image:
    """Return bag i's picture with nothing drawn on it."""
    return Image.fromarray(pictures.image(i, max_side))


def overlay(
    pictures: Pictures,
    i: int,
    values: np.ndarray,
    scale: Scale,
    opacity: float = OPACITY,
    max_side: int | None = None,
    style: str = "spotlight",
    mask: np.ndarray | None = None,
) -> Image.Image:
    """Draw values on bag i's picture, at full size unless `max_side` is given.

    A value has the same colour in every picture that is drawn on the same scale.

    Args:
        values: (n_i,) one per instance, or a pixel map of any size.
        opacity: From 0, the bare picture, to 1.
        style: A "spotlight" tints and outlines values above `scale.cutoff` in four steps of colour,
            and dims the rest. A "heat" map colours every value, on a picture that fades to grey.
        mask: Booleans of the drawn size, such as the true mask, to outline.
    """
    if style not in STYLES:
        raise DataError(f"style is {style!r}. Choose {' or '.join(STYLES)}.")
    picture, values = plain_picture(pictures, i, max_side), np.asarray(values, dtype=float)
    if opacity:
        dense = values.ndim == 2
        field = resize_map(values, picture.size) if dense else pictures.paint(i, values, max_side)
        picture = (_heat if style == "heat" else _spotlight)(picture, field, scale, opacity)
    return with_mask(picture, mask)


def draw(
    run: Run,
    quantity: str,
    i: int,
    k: int,
    scale: Scale | None = None,
    opacity: float = OPACITY,
    max_side: int | None = None,
    style: str = "spotlight",
    masks: bool = False,
) -> Image.Image:
    """Draw the map of a quantity for class k on bag i of a run, and if `masks`, the true mask."""
    if run.data.pictures is None:
        raise DataError(f"{run.data.name} has no pictures, so it has no overlays.")
    values, scale = map_of(run, quantity, i, k, max_side), scale or scale_of(run, quantity)
    mask = true_mask(run.data, i, k, max_side) if masks else None
    return overlay(run.data.pictures, i, values, scale, opacity, max_side, style, mask)


def map_of(run: Run, quantity: str, i: int, k: int, max_side: int | None = None) -> np.ndarray:
    """Return what `draw` draws: a pixel map if the quantity has one, or else (n_i,) values."""
    if quantity in DENSE:
        return (run.pixel_map if quantity == "activation" else run.likeness_map)(i, k, max_side)
    return run.values(quantity, [i])[0][:, k]


def legend(scale: Scale, style: str = "spotlight") -> tuple[list[str], str, str]:
    """Return the evenly spaced colours of a bar, and the words at its low and high ends."""
    if style == "heat":
        return scale.colours, *scale.ends
    stepped = np.repeat([_UNLIT, *STEPS], 12).tolist()  # so that a gradient shows steps
    if scale.quantity.shape == "order":
        return stepped, "dark: not chosen", scale.quantity.ends[0]
    limit = f"  ≤ {format_number(scale.cutoff)}" * scale.numbered
    low = "little or none" if scale.quantity.name == "evidence" else scale.quantity.ends[0]
    return stepped, f"dark: {low}{limit}", scale.ends[1]


def _spotlight(
    picture: Image.Image, field: np.ndarray, scale: Scale, opacity: float
) -> Image.Image:
    """Dim the picture where the (H, W) values are not lit, and tint and outline it elsewhere."""
    strength, width = min(1.0, opacity / OPACITY), _line_width(picture)
    steps, grey = scale.steps(field), picture.convert("L")
    dimmed = grey.point(lambda level: (level + 30) * (1.05 - opacity)).convert("RGB")
    dimmed = Image.blend(picture, dimmed, strength)
    if not steps.any():
        return dimmed
    # An outline lies outside its patch, so that it never covers a small target.
    grown = maximum_filter(steps, 2 * width + 1)
    colours = Image.fromarray(grown)
    colours.putpalette([part for each in (_UNLIT, *STEPS) for part in ImageColor.getrgb(each)])
    colours = colours.convert("RGB")
    # The outline gives the level. The tint is light, so that what is lit can still be recognised.
    tinted = Image.blend(picture, colours, opacity**_TINT_POWER)
    drawn = Image.composite(tinted, dimmed, Image.fromarray(steps > 0))
    line = Image.fromarray((grown > steps) * np.uint8(255 * strength))
    drawn.paste(colours, mask=line.filter(ImageFilter.GaussianBlur(width / 4)))
    _ring_small_patches(drawn, grown)
    return drawn


def _ring_small_patches(picture: Image.Image, steps: np.ndarray) -> None:
    """Ring the picture's brightest patches if they are too small to find in a thumbnail."""
    patches, side, top = label(steps)[0], max(picture.size), steps.max()
    boxes = [
        np.array([columns.start, rows.start, columns.stop, rows.stop]).reshape(2, 2)
        for n, (rows, columns) in enumerate(find_objects(patches), 1)
        if (steps[rows, columns][patches[rows, columns] == n] == top).any()
    ]
    if len(boxes) > _RINGS or max(np.ptp(box, axis=0).max() for box in boxes) > _SMALL * side:
        return
    pen, radius = ImageDraw.Draw(picture), RING * side
    for box in boxes:
        pen.circle(box.mean(axis=0).tolist(), radius, None, "white", _line_width(picture))


def with_mask(picture: Image.Image, mask: np.ndarray | None) -> Image.Image:
    """Return the picture with a line around the (H, W) boolean mask, if there is one."""
    if mask is None:
        return picture
    picture, width = picture.copy(), _line_width(picture)
    for colour, reach in (("black", width + 1), (MASK_COLOUR, width)):
        picture.paste(colour, mask=Image.fromarray(maximum_filter(mask, 2 * reach + 1) & ~mask))
    return picture


def _line_width(picture: Image.Image) -> int:
    return max(1, round(_LINE_WIDTH * max(picture.size)))


def highlight(picture: Image.Image, chosen: np.ndarray) -> Image.Image:
    """Dim the picture where `chosen` is false, and draw a white line along that side."""
    width = _line_width(picture)
    framed = Image.composite(picture, picture.point(_AROUND), Image.fromarray(chosen))
    line = Image.fromarray((maximum_filter(chosen, 2 * width + 1) & ~chosen) * np.uint8(255))
    framed.paste("white", mask=line.filter(ImageFilter.GaussianBlur(width / 2)))
    return framed


def _heat(picture: Image.Image, field: np.ndarray, scale: Scale, opacity: float) -> Image.Image:
    picture = Image.blend(picture, picture.convert("L").convert("RGB"), min(1, 1.5 * opacity))
    levels = np.nan_to_num(np.rint(scale.place(field) * (_LEVELS - 1)), nan=_LEVELS)
    palette = scale.rgba(np.append(np.linspace(scale.low, scale.high, _LEVELS), np.nan))
    layer = Image.fromarray(levels.astype(np.uint8))
    layer.putpalette(np.rint(255 * palette * [1, 1, 1, opacity]).astype(np.uint8).tobytes(), "RGBA")
    layer = layer.convert("RGBA")
    picture.paste(layer, mask=layer)
    return picture


@_cached
def with_borders(pictures: Pictures, i: int, max_side: int | None = None, /) -> Image.Image:
    """Draw bag i's picture with the borders between its instances."""
    pixels = np.array(plain_picture(pictures, i, max_side))
    border = borders(pictures.region_map(i, max_side))
    pixels[border] = 0.15 * pixels[border] + 0.85 * np.array([255, 170, 0])
    return Image.fromarray(pixels)


def hatch_out(picture: Image.Image, region_map: np.ndarray, off: Collection[int]) -> Image.Image:
    """Hatch out the instances `off`."""
    pixels = np.array(picture)
    y, x = np.nonzero(np.isin(region_map, list(off)))
    stripe = (x + y) // max(2, max(picture.size) // 70) % 2
    pixels[y, x] = 0.15 * pixels[y, x] + (25 + 45 * stripe)[:, None]
    return Image.fromarray(pixels)


@_cached
def thumbnail(pictures: Pictures, i: int, instance: int, side: int = 112, /) -> Image.Image:
    """Cut a square around one instance, outlined, with its surroundings dimmed."""
    if (crop := close_up(pictures, i, instance, side)) is not None:
        return Image.fromarray(crop)
    boxes, full = pictures.boxes(i), pictures.full_size(i)
    left, top, right, bottom = main_box(pictures, i, instance)
    extent = np.clip(1.25 * max(right - left, bottom - top), _LEAST_VIEW * max(full), max(full))
    max_side = min(1280, max(side, round(max(full) * side / extent)))
    picture = Image.fromarray(pictures.image(i, max_side))
    inside = Image.fromarray(pictures.paint(i, np.arange(len(boxes)) == instance, max_side) > 0)
    zoom = picture.width / full[0]
    centre = np.array([left + right, top + bottom]) / 2
    room = np.array(full) - extent  # negative where the picture is narrower than the square
    corner = np.where(room < 0, room / 2, np.clip(centre - extent / 2, 0, room.clip(0))) * zoom
    box = (*corner, *(corner + max(1, extent * zoom)))
    picture = picture.crop(box).resize((side, side))
    chosen = np.asarray(inside.convert("L").crop(box).resize((side, side))) > 127
    return highlight(picture, chosen)


def main_box(pictures: Pictures, i: int, instance: int) -> np.ndarray:
    """Return left, top, right and bottom, in full-size pixels, around most of an instance.

    A region may be several pieces. The box holds the largest, up to two thirds of the area,
    or only the largest one if they are specks that lie far apart.
    """
    pieces, count = label(pictures.region_map(i, 320) == instance)
    if count < 2:
        return pictures.boxes(i)[instance]
    areas = np.bincount(pieces.ravel())[1:]
    order = np.argsort(-areas, kind="stable")
    kept = order[: 1 + np.cumsum(areas[order]).searchsorted(areas.sum() * 2 / 3)] + 1
    places = np.argwhere(np.isin(pieces, kept))[:, ::-1]
    if len(places) < _LEAST_FILL * (np.ptp(places, axis=0).max() + 1) ** 2:
        places = np.argwhere(pieces == kept[0])[:, ::-1]
    zoom = pictures.full_size(i)[0] / pieces.shape[1]
    return zoom * np.append(places.min(axis=0), places.max(axis=0) + 1)


def borders(region_map: np.ndarray) -> np.ndarray:
    """Mark the pixels whose right or lower neighbour is another instance's."""
    border = np.zeros(region_map.shape, dtype=bool)
    border[:, :-1] = region_map[:, :-1] != region_map[:, 1:]
    border[:-1] |= region_map[:-1] != region_map[1:]
    return border


def data_uri(picture: Image.Image) -> str:
    """Encode the picture as a JPEG that a page or a figure can hold inline."""
    buffer = BytesIO()
    picture.save(buffer, "JPEG", quality=88, subsampling=0)
    return "data:image/jpeg;base64," + b64encode(buffer.getvalue()).decode()
