"""Files of features as bags, with their tiles laid over slides or thumbnails."""

from collections.abc import Sequence
from importlib.util import find_spec

import numpy as np

from milcore.data import limits
from milcore.data.cohorts.files import BagFile, NoFeatures, as_bag, read_file
from milcore.data.cohorts.pipelines import PipelineFiles, label_tables
from milcore.data.cohorts.tile_positions import (
    TileCoordinates,
    match_slides,
    pictures_of,
    side_in_microns,
)
from milcore.data.dataset import Dataset
from milcore.data.features import numbered_features
from milcore.data.files.disk_bags import SpooledArrays
from milcore.data.files.sources import TABLE_SUFFIXES, SourceFile, list_files, parsing, source_name
from milcore.data.media import slide_files
from milcore.data.media.slide_files import is_slide, upload_notes
from milcore.data.options import File, Options, option
from milcore.data.reader import ClaimedFiles, Reader
from milcore.data.wording import counted, listed
from milcore.errors import DataError, Remedy
from milcore.progress import Progress, span

_PICTURES_PER_BAG = 8  # with more, the arrays are strays among photographs. A judgement


class CohortOptions(Options):
    slides: File = option(
        None, "Whole slides", "A folder with the slides that the features were made from."
    )
    feature_set: str | None = option(
        None, "Set of features", "The folder to read, if there are several.", recipe=True
    )
    patch_size: float | None = option(
        None, "Tile size", "A tile's side, in the units of the coordinates.", recipe=True, gt=0
    )
    coordinate_scale: float | None = option(
        None,
        "Thumbnail scale",
        "Units of the coordinates per thumbnail pixel, if all thumbnails share one scale.",
        recipe=True,
        gt=0,
    )


class CohortReader(Reader[CohortOptions]):
    name, title, Options = "slides", "One file of features per bag", CohortOptions

    def claims(self, entries: Sequence[SourceFile], name: str) -> ClaimedFiles | None:
        output = PipelineFiles.of(entries)
        bags, pictures = output.features, output.having("picture")
        in_place = len(output.having("features")) > 1
        if not bags or (len(pictures) > _PICTURES_PER_BAG * len(bags) and not in_place):
            return None
        if pictures and bags[0].suffix == ".txt":  # points or boxes that annotate photographs
            return None
        others = output.having("other format", "coords", "truth", "label", "slide", "config")
        strays = [entry for entry in output.having("array") if output.notes]
        taken = {*bags, *others, *pictures, *strays}
        tables = [e for e in entries if e.suffix in TABLE_SUFFIXES and e not in taken]
        tables = label_tables(tables, bags)
        files = [entry for entry in entries if entry in taken]
        named = output.bags()
        paths = {bag: entry.path for entry, (bag, _) in named.items()}
        return ClaimedFiles(
            name, files, tables, dict(named.values()), bool(output.having("label")), paths
        )

    def read(self, claim: ClaimedFiles, options: CohortOptions, progress: Progress) -> Dataset:
        output = PipelineFiles.of(claim.files)
        files = output.feature_set(options.feature_set, claim.name)
        slides = _slides(output, files, options)
        share = 0.5 if any(slides.values()) else 1
        bags, tiles = _read_bags(output, files, options, claim.name, span(progress, 0, share))
        notes = list(output.notes)
        if empty := [entry.path for entry in files if entry not in tiles]:
            notes.append(f"Skipped files without any instance: {listed(empty)}.")
        if len(cohorts := output.cohorts()) > 1 and len(files) == len(output.features):
            notes.append(f"The folders {listed(cohorts)} were taken for cohorts, not for classes.")
        files, named = list(tiles), output.bags()
        ids = [named[entry][0] for entry in files]
        features = numbered_features(bags[0].shape[1] if bags else 0)
        data = Dataset(bags, None, ids, [], features, name=claim.name, notes=notes)
        if output.having("label"):
            data.y = np.array([_label(output.beside("label", e.path), options) for e in files])
        data.instance_labels = _instance_labels(output, files, data.sizes, options)
        placed = [own for own in tiles.values() if own]
        if placed and len(placed) == len(files):
            pictures = pictures_of(
                ids,
                placed,
                [slides[entry] for entry in files],
                [_thumbnail(output, entry) for entry in files],
                patch_size=options.patch_size,
                scale=options.coordinate_scale,
                trusted=options.trusted,
                progress=span(progress, share, 1),
            )
            data.coords, data.pictures = [own.coords for own in placed], pictures
            data.notes += pictures.notes + upload_notes(filter(None, slides.values()))
        elif placed or any(slides.values()) or output.having("picture"):
            lacking = (bag for bag, entry in zip(ids, files, strict=True) if not tiles[entry])
            data.notes.append(f"No maps are drawn, since {listed(lacking)} has no x and y.")
        return data


def _read_bags(
    output: PipelineFiles,
    files: list[SourceFile],
    options: CohortOptions,
    name: str,
    progress: Progress,
) -> tuple[list[np.ndarray], dict[SourceFile, TileCoordinates | None]]:
    """Read the bags that have instances, one at a time, and their tiles by file."""
    spooled, tiles = SpooledArrays(), {}
    widths: dict[str, SourceFile] = {}
    encoders: dict[str, SourceFile] = {}
    count = needed = 0
    stored = sum(entry.size for entry in files)
    for done, entry in enumerate(files):
        progress(done / len(files), f"Bag {done + 1:,} of {len(files):,}")
        content = _content(output, entry, options.trusted)
        array = content.arrays["features"]
        one_instance = options.gathering and array.ndim == 1 and array.size
        if not len(bag := as_bag(array[None] if one_instance else array, entry)):
            continue
        _check_alike(widths, f"{bag.shape[1]} features", entry)
        if made_by := content.attributes.get("extractor", content.attributes.get("encoder")):
            _check_alike(encoders, f"features of {made_by}", entry)
        count, needed = count + len(bag), needed + bag.nbytes
        limits.check_cells(count, bag.shape[1], name, on_disk=True)
        limits.check_expansion(needed, stored, name)
        spooled.add(bag)
        tiles[entry] = _tiles(output, entry, content, len(bag), options)
    return spooled.bags(), tiles


def _content(output: PipelineFiles, entry: SourceFile, trusted: bool) -> BagFile:
    """Read a bag's arrays. If its .h5 file has only coordinates, a .pt file has the features."""
    try:
        return read_file(entry, "features", trusted)
    except NoFeatures:
        if not (other := output.beside("other format", entry.path)):
            raise
    content = read_file(entry, "coords", trusted)
    content.arrays["features"] = read_file(other, "features", trusted).arrays["features"]
    return content


def _check_alike(seen: dict[str, SourceFile], kind: str, entry: SourceFile) -> None:
    seen.setdefault(kind, entry)
    if len(seen) > 1:
        first, second = (f"{file.path} has {own}" for own, file in seen.items())
        raise DataError(f"{second}, and {first}. Every bag needs the same features.")


def _tiles(
    output: PipelineFiles,
    entry: SourceFile,
    content: BagFile,
    count: int,
    options: CohortOptions,
) -> TileCoordinates | None:
    """Read the coordinates from the file of features, and from any file of them beside it."""
    coords, attributes, centred = content.arrays.get("coords"), content.attributes, False
    if beside := output.beside("coords", entry.path):
        other = read_file(beside, "coords", options.trusted)
        attributes = other.attributes | attributes
        if coords is None:
            coords, centred = other.arrays["coords"], beside.path.stem.endswith(".index")
    if coords is None:
        return None
    coords = coords[0] if coords.ndim == 3 and len(coords) == 1 else coords
    if coords.shape[:1] == (count,) and coords.shape[1:] != (2,):  # of slices, frames or voxels
        return None
    if coords.shape != (count, 2) or coords.dtype.kind not in "fiu":
        raise DataError(
            f"{entry.path} has {counted(count, 'row')} of features, but its coordinates "
            f"have the shape {coords.shape}. Give a numeric x and y for each row."
        )
    tiles = TileCoordinates.of(coords, attributes)
    if centred:
        configs = output.by_role.get(("config", "bags_config"), [])
        config = next((file for file in configs if file.path.parent == entry.path.parent), None)
        tiles.centred, tiles.side_microns = True, side_in_microns(config)
    return tiles


def _slides(
    output: PipelineFiles, files: list[SourceFile], options: CohortOptions
) -> dict[SourceFile, SourceFile | None]:
    """Find each bag's slide, through the option or among the files."""
    paths = [entry.path for entry in files]
    if options.slides:
        suffixes = slide_files.SUFFIXES + slide_files.TIFF_SUFFIXES
        given = [entry for entry in list_files(options.slides) if entry.suffix in suffixes]
        if not any(found := match_slides(given, paths)):
            raise DataError(
                f"No slide in {source_name(options.slides)} has the name of a bag. It holds "
                f"{listed((entry.path.name for entry in given), 3) or 'no slides'}, and the bags "
                f"are {listed((path.stem for path in paths), 3)}.",
                Remedy("slides"),
            )
    else:
        given = [entry for entry in output.having("slide", "picture") if is_slide(entry)]
        found = match_slides(given if find_spec("openslide") else [], paths)
    return dict(zip(files, found, strict=True))


def _thumbnail(output: PipelineFiles, entry: SourceFile) -> SourceFile | None:
    picture = output.beside("picture", entry.path)
    return None if picture is None or is_slide(picture) else picture


def _label(entry: SourceFile | None, options: CohortOptions) -> str:
    if entry is None:
        return ""
    values = read_file(entry, "label", options.trusted).arrays["label"].ravel()
    if len(values) != 1:
        raise DataError(
            f"{entry.path} must hold exactly one label. For several labels, use a label table."
        )
    return str(values.astype(int if values.dtype == bool else str)[0]).removesuffix(".0")


def _instance_labels(
    output: PipelineFiles, files: list[SourceFile], sizes: np.ndarray, options: CohortOptions
) -> list[np.ndarray] | None:
    """Read a label per instance. Beside 0 and 1, torchmil's -1 means that it is unknown."""
    if not output.having("truth"):
        return None
    labels = []
    for entry, size in zip(files, sizes, strict=True):
        values = np.full(size, np.nan)
        if file := output.beside("truth", entry.path):
            with parsing(file.path, "numbers"):
                values = read_file(file, "truth", options.trusted).arrays["truth"].astype(float)
            if values.size != size:
                raise DataError(
                    f"{file.path} has {counted(values.size, 'label')} for "
                    f"{counted(size, 'instance')}. Give one for each."
                )
        distinct, codes = np.unique(values.ravel(), return_inverse=True)
        labels.append(np.array([f"{value:g}" if value >= 0 else "" for value in distinct])[codes])
    return labels


READER = CohortReader()
