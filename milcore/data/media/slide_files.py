"""Whole-slide images, read a region at a time through OpenSlide, an optional extra."""

import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import cache, lru_cache
from hashlib import sha256
from itertools import accumulate, product
from math import ceil, floor
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

from PIL import Image

from milcore.data import limits
from milcore.data.files.sources import SourceFile, parsing
from milcore.errors import DataError

SUFFIXES = (".svs", ".ndpi", ".mrxs", ".scn", ".vms", ".vmu", ".bif", ".svslide", ".czi")
TIFF_SUFFIXES = (".tif", ".tiff")

_LARGEST_PICTURE = 1024  # pixels; a pyramid no larger is an ordinary image. A judgement
_PLAUSIBLE_MICRONS = (0.02, 20)  # per pixel; a TIFF's nominal 72 dots per inch would be 353
_PIECE = 2048  # the side of the largest region that is read at once: 16 MB
_CACHE_BYTES = 64 * 1024**2  # of decoded tiles, for all slides together
_SAMPLES, _SAMPLE_BYTES = 64, 2**18  # a checksum reads 16 MB of a slide, which may have 10 GB

Box = tuple[float, float, float, float]  # left, top, right and bottom


class SlideFile(NamedTuple):
    """A slide's path and its measures, in pixels of level 0, the full resolution.

    `microns` is a pixel's side, if known. `left` and `top` are where the scanned part begins.
    `checksum` tells the slide from another that takes its place. Libraries of format 1 have none.
    The order of the fields is the stored format.
    """

    path: str
    width: int
    height: int
    microns: float | None
    left: int
    top: int
    checksum: str | None = None

    @classmethod
    def at(cls, path: Path, name: object) -> "SlideFile":
        """Open the slide at `path`. `name` is what a message calls it."""
        with _open_slide(path, name) as (slide, checksum):
            microns, left, top = (
                float(slide.properties.get(f"openslide.{key}", 0))
                for key in ("mpp-x", "bounds-x", "bounds-y")
            )
            known = _PLAUSIBLE_MICRONS[0] <= microns <= _PLAUSIBLE_MICRONS[1]
            width, height = slide.dimensions
        place = str(path.resolve())
        return cls(place, width, height, microns if known else None, int(left), int(top), checksum)

    @property
    def at_hand(self) -> bool:
        """Whether the file is still there, and can be opened."""
        return self.fault is None

    @property
    def fault(self) -> str | None:
        """Why the slide cannot be shown, if it cannot: it is gone, damaged or replaced."""
        try:
            with self._opened():
                return None
        except DataError as error:
            return str(error)

    def thumbnail(self, max_side: int) -> Image.Image:
        scale = min(1, max_side / max(self.width, self.height))
        size = max(1, round(self.width * scale)), max(1, round(self.height * scale))
        return self.region((0, 0, self.width, self.height), size)

    def region(self, box: Box, size: tuple[int, int]) -> Image.Image:
        """Return the tissue in `box`, in RGB at this size. What was not scanned is white."""
        steps = (box[2] - box[0]) / size[0], (box[3] - box[1]) / size[1]
        picture = Image.new("RGB", size)
        with self._opened() as slide:
            factors = [self._factor(slide, level) for level in range(slide.level_count)]
            level = max(k for k, factor in enumerate(factors) if not k or factor <= min(steps))
            span = max(1, int(_PIECE * factors[level] / max(steps)))
            for x, y in product(range(0, size[0], span), range(0, size[1], span)):
                piece = min(span, size[0] - x), min(span, size[1] - y)
                left, top = box[0] + x * steps[0], box[1] + y * steps[1]
                edges = left, top, left + piece[0] * steps[0], top + piece[1] * steps[1]
                on_level = [edge / factors[level] for edge in edges]
                picture.paste(_read(slide, level, on_level, piece), (x, y))
        return picture

    def _factor(self, slide: Any, level: int) -> float:
        """Return a level's reduction. OpenSlide says 4.0003 for 4, if an odd pixel was lost."""
        stated, (width, height) = slide.level_downsamples[level], slide.level_dimensions[level]
        whole = max(1, round(stated))
        exact = abs(self.width / whole - width) <= 1 and abs(self.height / whole - height) <= 1
        return whole if exact else stated

    @contextmanager
    def _opened(self) -> Iterator[Any]:
        path = Path(self.path)
        with _open_slide(path, path.name) as (slide, checksum):
            same = slide.dimensions == (self.width, self.height)
            if not same or self.checksum not in (None, checksum):
                raise DataError(
                    f"{path.name} is no longer the slide that was read. Put that slide back, or "
                    "add the data again."
                )
            yield slide


def is_slide(entry: SourceFile) -> bool:
    """Tell whether it is a scanner's file, or a tiled colour TIFF that is a pyramid or huge."""
    if entry.suffix in TIFF_SUFFIXES:
        from tifffile import TiffFile

        with suppress(Exception), entry.open() as file, TiffFile(file) as tiff:
            page = tiff.pages.first
            width, height = page.imagewidth, page.imagelength
            if not page.is_tiled or page.samplesperpixel < 3 or page.bitspersample != 8:
                return False
            pyramid = page.subifds or any(p.shape[:2] < page.shape[:2] for p in tiff.pages[1:3])
            large = max(width, height) > _LARGEST_PICTURE
            return bool(pyramid and large) or width * height > limits.MAX_PIXELS
    return entry.suffix in SUFFIXES


@contextmanager
def opened_slide(entry: SourceFile, trusted: bool) -> Iterator[SlideFile]:
    """Open a slide. OpenSlide reads only from disk, so an upload is copied there meanwhile."""
    if not trusted and entry.read(2) not in (b"II", b"MM"):  # the others can name further files
        raise DataError(
            f"{entry.path} is not a slide in one TIFF file, such as .svs or .ndpi. Only this "
            "app's owner may add other kinds."
        )
    if entry.file:
        yield SlideFile.at(entry.file, entry.path)
        return
    with TemporaryDirectory() as folder:
        path = Path(folder, f"slide{entry.suffix}")
        with parsing(entry.path, "a slide"), entry.open() as source, path.open("wb") as copy:
            shutil.copyfileobj(source, copy)
        try:
            yield SlideFile.at(path, entry.path)
        finally:
            close_slides()


def upload_notes(slides: Iterable[SourceFile]) -> list[str]:
    """Say, if some of these slides have no file on disk, that they cannot be zoomed into."""
    if all(entry.file for entry in slides):
        return []
    return [
        "Of slides in an upload or a ZIP, only a thumbnail is kept. To zoom into them, open them "
        "from a folder."
    ]


def name_prefixes(name: str) -> list[str]:
    """List a name up to each of its dots, and whole. TCGA's slides go on after the bag's name."""
    return list(accumulate(name.split("."), "{}.{}".format))


def close_slides() -> None:
    """Let go of the files that are open, so that they can be deleted."""
    _handle.cache_clear()


def _read(slide: Any, level: int, edges: list[float], size: tuple[int, int]) -> Image.Image:
    """Read the part of a level within `edges`, which are in that level's pixels."""
    x, y = floor(edges[0]), floor(edges[1])
    corner = [round(edge * slide.level_downsamples[level]) for edge in (x, y)]
    rgba = slide.read_region(corner, level, (ceil(edges[2]) - x, ceil(edges[3]) - y))
    paper = Image.new("RGB", rgba.size, "white")
    paper.paste(rgba, mask=rgba)
    inside = edges[0] - x, edges[1] - y, edges[2] - x, edges[3] - y
    return paper.resize(size, Image.Resampling.BILINEAR, inside)


@contextmanager
def _open_slide(path: Path, name: object) -> Iterator[tuple[Any, str]]:
    """Yield the open slide and its checksum."""
    try:
        import openslide  # noqa: F401
    except ImportError as error:
        raise DataError(
            "Whole slides need OpenSlide, which the default install leaves out. "
            'Run pip install ".[slides]" in the project\'s folder.'
        ) from error
    try:
        status = path.stat()
        yield _handle(path, (status.st_mtime_ns, status.st_ctime_ns, status.st_size))
    except (DataError, MemoryError):
        raise
    except OSError as error:
        raise DataError(f"The slide {name} cannot be opened ({error.strerror}).") from error
    except Exception as error:  # OpenSlide, tifffile and each codec raise their own
        close_slides()  # a handle that has failed once fails for good
        raise DataError(
            f"{name} is damaged, or is no slide that OpenSlide reads. Convert it to a tiled TIFF."
        ) from error


@lru_cache(8)
def _handle(path: Path, version: tuple[int, ...]) -> tuple[Any, str]:
    import openslide

    from milcore.data.media.ome_tiff import TiffSlide, needs_tifffile

    slide: Any
    if path.suffix.lower() in TIFF_SUFFIXES and needs_tifffile(path):
        slide = TiffSlide(path)
    else:
        slide = openslide.OpenSlide(path)
        slide.set_cache(_shared_cache())
    # OpenSlide's own hash covers the lowest level, also where that lies in another file.
    checksum = sha256(slide.properties.get("openslide.quickhash-1", "").encode())
    size = path.stat().st_size
    with path.open("rb") as file:
        for start in range(0, size, max(_SAMPLE_BYTES, size // _SAMPLES)):
            file.seek(start)
            checksum.update(file.read(_SAMPLE_BYTES))
    return slide, f"{size}-{checksum.hexdigest()[:32]}"


@cache
def _shared_cache() -> Any:
    import openslide

    return openslide.OpenSlideCache(_CACHE_BYTES)
