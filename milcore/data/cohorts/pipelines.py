"""Which files of an output folder hold the features of slides, and which others belong to each."""

import re
import zipfile
from collections import defaultdict
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import PurePosixPath

from milcore.data.files.sources import SourceFile
from milcore.data.images import decoding
from milcore.data.labels.names import part_within
from milcore.data.labels.paths import without_common_folders
from milcore.data.media import slide_files
from milcore.data.media.slide_files import is_slide
from milcore.data.wording import listed
from milcore.errors import DataError, Remedy

H5_SUFFIXES, TORCH_SUFFIXES = (".h5", ".hdf5"), (".pt", ".pth")
TEXT_SUFFIXES = (".csv", ".tsv", ".txt")
# Of several files with one slide's features, the first kind here is read.
ARRAY_SUFFIXES = (*H5_SUFFIXES, ".npy", ".npz", *TORCH_SUFFIXES, *TEXT_SUFFIXES)
ARRAY_NAMES = {
    "features": ("features", "feats", "embeddings", "feature", "feat", "embedding"),
    "coords": ("coords", "coordinates", "locations"),
}

# Folders that a pipeline names. Those above such a folder are cohorts, and not classes.
_OUTPUT = re.compile(
    r"(h5|pt|npy)_files|[\d.]+x_\d+px_\d+px_overlap|patches_\d+|.+-(?=.*[a-f]|.{9})[0-9a-f]{8,64}"
)
_BY_FORMAT = re.compile(r"(h5|pt|npy)(_files)?")
# What a folder holds, by its name. The innermost folder that has such a name decides.
_FOLDERS = {
    "features": r"(features?|feats|embeddings)([_-].*)?|(h5|pt|npy)(_files)?|bags",
    "coords": r"coords|coordinates|patches",
    "truth": r"(patch|inst|instance|tile|slice|frame)_labels",
    "label": r"(bag_)?labels",
    "other": r"slide_features_.*|patch_images|masks|stitches|contours|visuali[sz]ations?"
    r"|heatmaps|checkpoints?|adj",
}
_ENDING = re.compile(r"[_.-](patches|coords|index|thumb|thumbnail)$", re.IGNORECASE)
_COORDS_ENDING = (".index", "_coords", "_patches")
_NUMBERED = re.compile(rb'[,;\t]?"?([a-z_]*)(0"?[,;\t] ?"?\1[1]|1"?[,;\t] ?"?\1[2])\b', re.I)
_DECIMALS = re.compile(rb"((-?\d+\.\d+(e[-+]?\d+)?|nan)(, ?|[ \t]+|$)){2}", re.IGNORECASE)


@dataclass
class PipelineFiles:
    """The files of features, and every file by its role and its slide's name.

    "bag" is the file that is read, and "other format" a copy of it, as a .pt beside an .h5.
    """

    features: list[SourceFile]
    by_role: dict[tuple[str, str], list[SourceFile]]
    notes: list[str]

    @classmethod
    def of(cls, entries: Sequence[SourceFile]) -> "PipelineFiles":
        by_role = defaultdict(list)
        for entry in entries:
            if role := _role(entry):
                by_role[role, _slide_name(entry.path)].append(entry)
        placed, loose, tables = (
            [entry for (role, _), own in by_role.items() if role == kind for entry in own]
            for kind in ("features", "array", "table")
        )
        notes = []
        if placed and loose:
            notes.append(f"Ignored {listed(e.path for e in loose)}, outside the features' folder.")
        features = placed or loose
        if all(entry.suffix == ".npz" for entry in features) and not _are_bags(features):
            features = []
        if not features and not (_one_data_set(tables) and not _is_dsmil(tables)):
            features = tables
        if not features and not any(map(is_slide, entries)):  # reading says what these lack
            patches = (e for (role, _), own in by_role.items() if role == "coords" for e in own)
            features = [entry for entry in patches if entry.suffix in H5_SUFFIXES]
        best: dict[PurePosixPath, SourceFile] = {}
        for entry in sorted(features, key=lambda entry: ARRAY_SUFFIXES.index(entry.suffix)):
            parts = (part for part in entry.path.parts[:-1] if not _BY_FORMAT.fullmatch(part))
            if best.setdefault(PurePosixPath(*parts, entry.path.stem), entry) is not entry:
                by_role["other format", _slide_name(entry.path)].append(entry)
        for entry in (chosen := sorted(best.values(), key=lambda entry: entry.path)):
            by_role["bag", _slide_name(entry.path)].append(entry)
        return cls(chosen, by_role, notes)

    def having(self, *roles: str) -> list[SourceFile]:
        return [entry for (role, _), own in self.by_role.items() if role in roles for entry in own]

    def beside(self, role: str, path: PurePosixPath) -> SourceFile | None:
        """Find the nearest file with this slide's name, unless it is nearer to a namesake's."""
        name = _slide_name(path)
        namesakes = [entry.path for entry in self.by_role["bag", name]]
        return closest_file(self.by_role.get((role, name), []), path, namesakes)

    def bags(self) -> dict[SourceFile, tuple[str, PurePosixPath]]:
        """Return each file's bag id, and its path through class and split folders only."""
        paths = without_common_folders([_class_path(entry.path) for entry in self.features])
        unique = len({path.stem for path in paths}) == len({p.with_suffix("") for p in paths})
        ids = [path.stem if unique else str(path.with_suffix("")) for path in paths]
        return dict(zip(self.features, zip(ids, paths, strict=True), strict=True))

    def cohorts(self) -> list[str]:
        """Return the folders that lie above a pipeline's output."""
        above = {"/".join(entry.path.parts[: _output_depth(entry.path)]) for entry in self.features}
        return sorted(folder for folder in above if folder and not part_within(folder))

    def feature_set(self, chosen: str | None, name: str) -> list[SourceFile]:
        """List one file per bag. Of several sets of features, `chosen` names one's folders."""
        files = self.features
        if chosen:
            wanted = set(PurePosixPath(chosen).parts)
            named = any(re.match(r"(features?|feats)[_-]", p) for e in files for p in e.path.parts)
            files = [entry for entry in files if wanted <= set(entry.path.parts)]
            if not files and not named and not self._sets(self.features):
                files = self.features
        if files and not self._sets(files):
            return files
        sets = self._sets(self.features) or sorted({str(e.path.parent) for e in self.features})
        raise DataError(
            f"{name} holds {'several sets of features' if files else f'no features in {chosen}'}. "
            f'Choose among {listed(sets)}, as in feature_set="{sets[0]}".',
            Remedy("feature_set", dict(zip(sets, sets, strict=True))),
        )

    def _sets(self, files: Sequence[SourceFile]) -> list[str]:
        """Return the folders in which the files of one bag differ."""
        bags, folders = self.bags(), defaultdict(list)
        for entry in files:
            folders[bags[entry][0]].append(entry.path.parts[:-1])
        return sorted(
            {
                "/".join(part for part in own if not all(part in other for other in paths))
                or "/".join(own)
                for paths in folders.values()
                if len(paths) > 1
                for own in paths
            }
        )


def label_tables(tables: Sequence[SourceFile], features: Sequence[SourceFile]) -> list[SourceFile]:
    """Return the tables that may say something new about the bags.

    CLAM lists each slide's settings, whose yes-or-no columns would pass for labels. DSMIL lists
    each class folder, and then all of them, with a number in place of the folder's name.
    """
    folders = {entry.path.parent for entry in features}
    lists = [entry for entry in tables if entry.read(9).splitlines()[:1] == [b"0,label"]]
    if not any(entry.path.with_suffix("") in folders for entry in lists):
        lists = []
    kept = (entry for entry in tables if entry not in lists)
    return [entry for entry in kept if not entry.path.name.startswith(("process_list", "_logs_"))]


def closest_file(
    candidates: Iterable[SourceFile], path: PurePosixPath, namesakes: Sequence[PurePosixPath]
) -> SourceFile | None:
    """Find the candidate that shares most folders with `path`, and no more with a namesake."""

    def shared(entry: SourceFile, other: PurePosixPath) -> int:
        return len(set(entry.path.parent.parts) & set(other.parent.parts))

    own = [e for e in candidates if shared(e, path) >= max(shared(e, n) for n in namesakes)]
    return max(own, key=lambda entry: shared(entry, path), default=None)


def _role(entry: SourceFile) -> str | None:
    folder = next(filter(None, map(_folder_role, entry.path.parts[-2::-1])), None)
    if folder == "other":
        return None
    if entry.suffix in slide_files.SUFFIXES:
        return "slide"
    if entry.suffix in decoding.SUFFIXES:
        return None if folder == "coords" else "picture"
    if entry.path.name == "bags_config.json":
        return "config"
    if entry.suffix in TEXT_SUFFIXES:
        return "table" if _holds_numbers(entry) else None
    if entry.suffix not in ARRAY_SUFFIXES:
        return None
    stem = entry.path.stem.lower()
    if stem.endswith(".index") or (stem.endswith(_COORDS_ENDING) and folder != "features"):
        return "coords"
    return folder or "array"


def _folder_role(folder: str) -> str | None:
    return next((role for role, name in _FOLDERS.items() if re.fullmatch(name, folder, re.I)), None)


def _slide_name(path: PurePosixPath) -> str:
    return _ENDING.sub("", path.stem)


def _output_depth(path: PurePosixPath) -> int:
    """Count the folders above the outermost one that a pipeline names, if there is one."""
    return next((i for i, folder in enumerate(path.parts[:-1]) if _OUTPUT.fullmatch(folder)), 0)


def _class_path(path: PurePosixPath) -> PurePosixPath:
    """Drop the folders of cohorts and pipelines, but for a word in them such as train or test."""
    depth = _output_depth(path)
    folders = (
        part_within(folder)
        if i < depth or _OUTPUT.fullmatch(folder) or _folder_role(folder)
        else folder
        for i, folder in enumerate(path.parts[:-1])
    )
    return PurePosixPath(*folders, path.name)


def _holds_numbers(entry: SourceFile) -> bool:
    """Tell whether a table is only features, under a header such as 0,1,2 or f1,f2, or none."""
    head = entry.read(200).removeprefix(b"\xef\xbb\xbf").splitlines() or [b""]
    names = re.split(rb"[,;\t]", head[0].lstrip(b",;\t"))[: None if head[1:] else -1]
    alike = len({name.strip(b'" ').rstrip(b"0123456789") for name in names}) == 1
    return bool((_NUMBERED.match(head[0]) and alike) or _DECIMALS.match(head[0]))


def _one_data_set(files: Sequence[SourceFile]) -> bool:
    """Tell whether each file likely holds many bags: it is alone, or is a part of a split."""
    parts = {part_within(entry.path.stem) for entry in files} - {""}
    return len(files) < 2 or len(parts) == len(files)


def _are_bags(archives: Sequence[SourceFile]) -> bool:
    """Tell whether .npz files hold a bag each, judged by the names of the first one's arrays."""
    with suppress(Exception), archives[0].open() as file:
        names = {name.removesuffix(".npy").lower() for name in zipfile.ZipFile(file).namelist()}
        others = names - {"arr_0", *ARRAY_NAMES["features"], *ARRAY_NAMES["coords"]}
        if _one_data_set(archives):
            return not others and not names & {"arr_0"}
        return others != names and not any("bag" in name for name in others)
    return False


def _is_dsmil(tables: Sequence[SourceFile]) -> bool:
    """Tell whether a lone table has DSMIL's four decimals where a bag's id would stand."""
    row = rb"\A0,1[\d,]*\r?\n(-?\d+\.\d{4},){2}"
    return len(tables) == 1 and bool(re.match(row, tables[0].read(2**16)))
