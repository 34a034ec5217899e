"""Tell the whole slides among a source's files, and open them wherever they lie."""

import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from milcore.data import limits
from milcore.data.files.sources import SourceFile, parsing
from milcore.data.media.slide_files import SUFFIXES, TIFF_SUFFIXES, SlideFile, close_slides
from milcore.errors import DataError

_LARGEST_PICTURE = 1024  # pixels; a pyramid no larger is an ordinary image. A judgement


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
    if all(entry.file for entry in slides):
        return []
    return [
        "Of slides in an upload or a ZIP, only a thumbnail is kept. To zoom into them, open them "
        "from a folder."
    ]
