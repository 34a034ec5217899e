"""Images of more than 8 bits, or with channels of their own, made into ordinary 8-bit files.

It is done once, at reading, on one scale for a whole data set. Brightness is a feature, so a level
has to become the same grey in every image.
"""

import colorsys
from collections.abc import Iterable, Sequence
from contextlib import suppress
from io import BytesIO
from math import ceil, log2, prod
from typing import Literal, NamedTuple

import numpy as np
from PIL import ExifTags, Image

from milcore.data import limits
from milcore.data.files.sources import SourceFile
from milcore.data.images.decoding import UnreadableImage, check_pixels, decoding
from milcore.errors import DataError

Span = tuple[float, float]  # the levels of black and white
# Black and white, once or for each channel in turn. "own" scales each image by itself, and takes
# only its first page.
Levels = tuple[float, ...] | Literal["own"] | None

_TIFF, _PNG = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+"), b"\x89PNG"
_NO_DATA = 1e30  # the largest floats mark pixels without a value
_MOST_PAGES = 64  # more unnamed pages than this are no channels. A judgement
_ROWS = 256  # that are scaled at a time, to bound the memory


class _Samples(NamedTuple):
    channels: np.ndarray  # (C, H, W)
    alpha: np.ndarray | None
    inverted: bool
    orientation: int
    stained: bool = False  # whether each channel is a stain of its own, and no primary colour
    profile: bytes | None = None  # the ICC colour profile


def shared_levels(images: Iterable[SourceFile]) -> tuple[float, ...] | None:
    """Find black and white for all the images of more than 8 bits, or None if there is none.

    If all have the same stains, each stain gets its own: one may be a hundred times as bright.
    """
    spans, stains = [], set()
    for entry in images:
        with suppress(UnreadableImage):
            samples = _samples(entry.read(), str(entry.path))
            if samples and samples.channels.dtype != np.uint8:
                spans.append([_span(channel) for channel in samples.channels])
                stains.add(len(samples.channels) if samples.stained else 1)
    if len(stains) == 1 and stains != {1}:
        return tuple(level for own in zip(*spans, strict=True) for level in _round_white(own))
    return _round_white([span for own in spans for span in own]) if spans else None


def levels_note(levels: Levels) -> list[str]:
    """Describe the scale in a note, if there is one."""
    if levels is None or isinstance(levels, str):
        return []
    if len(levels) > 2:
        whites = "; ".join(f"{white:,g}" for white in levels[1::2])
        return [f"Images of more than 8 bits share one scale per channel, with white at {whites}."]
    return [
        f"Images of more than 8 bits share one scale, with black at {levels[0]:,g} and white at "
        f"{levels[1]:,g}."
    ]


def as_eight_bit(data: bytes, name: str, levels: Levels) -> bytes:
    """Convert the image to a PNG file on this scale. An ordinary image is returned as it is."""
    if isinstance(levels, str) or not (samples := _samples(data, name)):
        return data
    channels = samples.channels
    if channels.dtype == np.uint8:
        levels = (0, 255)
    levels = levels or _round_white([_span(channel) for channel in channels])
    if len(levels) % 2 or any(np.greater_equal(levels[::2], levels[1::2])):
        raise DataError(f"levels is {levels}. Give black, and then a higher level for white.")
    spans = np.reshape(levels, (-1, 2))
    if len(spans) != len(channels):
        spans = np.array([[spans.min(), spans.max()]])
    black, white = spans.T[..., None, None]
    colours = _colours(len(channels))
    pixels = np.empty((*channels.shape[1:], colours.shape[1]), dtype=np.uint8)
    for top in range(0, len(pixels), _ROWS):
        strip = channels[:, top : top + _ROWS].clip(black, white, dtype=float)
        strip = np.nan_to_num((strip - black) / (white - black))
        strip = np.tensordot(1 - strip if samples.inverted else strip, colours, (0, 0))
        pixels[top : top + _ROWS] = np.rint(255 * strip)
    picture = Image.fromarray(pixels[..., 0] if len(channels) == 1 else pixels)
    if (alpha := samples.alpha) is not None and (top := alpha.max()) > 0:
        opaque = _round_white([(0, float(top))])[1]
        picture.putalpha(Image.fromarray(np.rint(alpha * np.float32(255 / opaque)).astype("u1")))
    exif, file = Image.Exif(), BytesIO()
    exif[ExifTags.Base.Orientation] = samples.orientation
    picture.save(file, "PNG", compress_level=1, exif=exif, icc_profile=samples.profile)
    return file.getvalue()


def _samples(data: bytes, name: str) -> _Samples | None:
    """Read the values of a file that Pillow would cut down or refuse, or else return None."""
    with decoding(name):
        if data.startswith(_TIFF):
            return _of_tiff(data, name)
        if data.startswith(_PNG) and data[24] == 16:  # the bit depth, in the first chunk
            return _of_png(data, name)
    return None


def _of_png(data: bytes, name: str) -> _Samples:
    from imagecodecs import png_decode

    with Image.open(BytesIO(data), formats=["PNG"]) as source:
        check_pixels(source.width * source.height, name)
        needed = 2 * source.width * source.height * len(source.getbands())
        limits.check_expansion(needed, len(data), name)
        orientation = source.getexif().get(ExifTags.Base.Orientation, 1)
        profile = source.info.get("icc_profile")
    planes = np.moveaxis(np.atleast_3d(png_decode(data)), 2, 0)
    if len(planes) in (2, 4):
        return _Samples(planes[:-1], planes[-1], False, orientation, profile=profile)
    return _Samples(planes, None, False, orientation, profile=profile)


def _of_tiff(data: bytes, name: str) -> _Samples | None:
    from tifffile import EXTRASAMPLE, PHOTOMETRIC, TiffFile

    with TiffFile(BytesIO(data)) as file:
        series = file.series[0]
        page, sizes = series.keyframe, dict(zip(series.axes, series.shape, strict=True))
        grey = page.photometric in (PHOTOMETRIC.MINISBLACK, PHOTOMETRIC.MINISWHITE)
        if not (grey or page.photometric == PHOTOMETRIC.RGB) or page.bitspersample < 8:
            return None
        # Pages of grey are channels, unless the file calls them slices or times.
        named = "CQI" if grey and series.size <= _MOST_PAGES * page.size else "C"
        axes = [axis for axis in series.axes if axis in named or axis == "S"]
        alike = [other for other in file.series if other.keyframe.hash == page.hash]
        parts = alike if grey and series.axes == "YX" and len(alike) <= _MOST_PAGES else [series]
        has_alpha = bool({EXTRASAMPLE.ASSOCALPHA, EXTRASAMPLE.UNASSALPHA} & {*page.extrasamples})
        count = len(parts) * prod(sizes[axis] for axis in axes) - has_alpha
        if series.dtype == np.uint8 and count == (1 if grey else 3):
            return None
        check_pixels(sizes["Y"] * sizes["X"], name)
        needed = sum(part.nbytes for part in parts) + prod(page.chunks) * series.dtype.itemsize
        limits.check_expansion(needed, len(data), name)
        first = tuple(slice(None) if axis in (*axes, "Y", "X") else 0 for axis in series.axes)
        arrays = [part.asarray(maxworkers=1)[first] for part in parts]
        values = np.stack(arrays) if len(arrays) > 1 else arrays[0]
        if series.axes.endswith("S"):
            values = np.moveaxis(values, -1, -3)
        planes = np.abs(values) if values.dtype.kind == "c" else values
        planes = planes.reshape(-1, sizes["Y"], sizes["X"])
        return _Samples(
            planes[:-1] if has_alpha else planes,
            planes[-1] if has_alpha else None,
            page.photometric == PHOTOMETRIC.MINISWHITE,
            int(page.tags.valueof("Orientation", 1)),
            stained=grey,
            profile=None if grey else page.tags.valueof("InterColorProfile"),
        )


def _span(channel: np.ndarray) -> Span:
    """Find the lowest and highest level that two neighbours reach, as a hot pixel does not."""
    lows: list[float] = []
    highs: list[float] = []
    neighbours = [(channel[1:], channel[:-1]), (channel[:, 1:], channel[:, :-1])]
    for first, second in neighbours if channel.size > 1 else [(channel, channel)]:
        for found, both, extreme in ((lows, np.maximum, np.min), (highs, np.minimum, np.max)):
            reached = both(first, second)
            reached = reached[np.abs(reached) < np.float64(_NO_DATA)]
            found += [float(extreme(reached))] if reached.size else []
    return min(lows, default=0.0), max(highs, default=0.0)


def _round_white(spans: Sequence[Span]) -> Span:
    """Round white up to the top of the fewest bits that hold every level, such as 4,095."""
    low, high = min(low for low, _ in spans), max(high for _, high in spans)
    if high > 16:
        white = max(255, 2.0 ** ceil(log2(high + 1)) - 1)
    elif high <= 0 or 1 / 8 < high <= 1:
        white = 1
    else:
        white = 2.0 ** ceil(log2(high))
    # Noise just below zero, as after subtracting a background, is still black.
    return (-(2.0 ** ceil(log2(-low))) if low < -white / 16 else 0.0), float(white)


def _colours(count: int) -> np.ndarray:
    """Return (C, 3) what each channel adds: red, green and blue, or hues that make white."""
    if count <= 3:
        return np.eye(count, 1 if count == 1 else 3)
    hues = np.array([colorsys.hsv_to_rgb(c / count, 1, 1) for c in range(count)])
    return hues / hues.sum(axis=0)
