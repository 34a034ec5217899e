"""A folder of named data sets with their marks and runs. docs/stored-formats.md has its layout."""

import hashlib
import os
import re
import secrets
from collections.abc import Iterable, Mapping
from dataclasses import replace
from math import ceil
from pathlib import Path
from typing import Any

import numpy as np
from platformdirs import user_data_path

from milcore.data.dataset import Dataset
from milcore.data.files.sources import Upload, source_name
from milcore.data.marks import Mark
from milcore.data.media.slide_files import SlideFile
from milcore.data.wording import listed
from milcore.errors import DataError
from milcore.evaluation.predicting import restore_run
from milcore.evaluation.run import Run
from milcore.library import cache, datasets, names, runs, slides
from milcore.library.datasets import PREDICTIONS, StoredPrediction, encode_marks, load_marks
from milcore.library.entries import (
    ENTRY,
    MARKS,
    Damaged,
    DataEntry,
    Entry,
    RunEntry,
    digest,
    now,
    seal_draft,
    with_checksum,
)
from milcore.library.folder import DELETED, Folder, OutOfSpace, bytes_under
from milcore.library.repair import repair
from milcore.models.saving import Saved, header, read_saved
from milcore.progress import Progress, silent, span
from milcore.version import VERSION

_GONE = "That data set is no longer in the library. Choose another, or add it again."
# The names of the folders of data sets and of runs. No other text becomes part of a path.
_ID, _KEY = re.compile(r"[0-9a-f]{24}"), re.compile(r"[0-9a-f]{1,128}")


def default_home() -> Path:
    return Path(os.environ.get("MILCORE_HOME") or user_data_path("milcore", appauthor=False))


class Library:
    """Data sets with their marks and runs, in a folder that the first write creates.

    Any number of threads and processes may use one folder.

    Marks and runs may also be kept for data that lies elsewhere: its `data_id` is then a sample's
    `Source.stored_as`, or its id in another library.

    Args:
        folder: If it holds other files and no library, a subfolder is used.
        most_bytes: A bound on `size()`. A write that would pass it raises `OutOfSpace`.
        beside: A library whose shared data sets are listed with these, and keep their names.
    """

    def __init__(
        self,
        folder: str | os.PathLike[str],
        most_bytes: int | None = None,
        beside: "Library | None" = None,
    ) -> None:
        self._disk = Folder.at(Path(folder).expanduser().absolute())
        self.folder, self.most_bytes, self._beside = self._disk.path, most_bytes, beside

    def prepare(self) -> None:
        """Create the folder now, and raise `DataError` if it cannot be written to."""
        with self._disk.locked():
            pass

    def add(
        self,
        data: Dataset,
        name: str | None = None,
        progress: Progress = silent,
        derived_from: str = "",
    ) -> DataEntry:
        """Keep `data`, replacing nothing. Equal content under no new name is not kept twice.

        If the library has a damaged copy of it, that is repaired instead.
        """
        name = name and names.check_name(name)
        self._check_fits(sum(bag.nbytes for bag in data.bags))
        with self._disk.draft() as draft:
            entry = datasets.write_dataset(data, draft, progress)
            return self._commit(draft, entry.but(derived_from=derived_from), name)

    def with_outcome(self, id: str, outcome: str) -> DataEntry:
        """Label the same bags by another column, as an entry with its own marks and runs."""
        source, home = self._entry(id), self._home(id)
        wanted = source.family, outcome, source.derived_from
        for entry in (source, *self.entries()):
            same = (entry.family, entry.outcome, entry.derived_from) == wanted
            if same and entry.is_intact(self._home(entry.id)):
                return entry
        source.verify(home)
        with self._disk.draft() as draft:
            entry = datasets.write_relabelled(source, home, outcome, draft)
            entry = entry.but(family=source.family, derived_from=source.derived_from)
            return self._commit(draft, entry.but(slides=source.slides))

    def add_model(
        self,
        file: str | os.PathLike[str] | Upload,
        name: str | None = None,
        progress: Progress = silent,
    ) -> tuple[DataEntry, RunEntry | None]:
        """Keep a saved model as a data set with one run or, if it has no bags, only to predict."""
        name, saved = name and names.check_name(name), read_saved(file)
        stem = names.clean_name(Path(source_name(file)).stem)
        content = file.content if isinstance(file, Upload) else Path(file).expanduser().read_bytes()
        if saved.data is None:
            with self._disk.draft() as draft:
                (draft / runs.MODEL).write_bytes(content)
                entry = DataEntry.of(
                    stem, seal_draft(draft), saved.class_names, saved.model.multilabel_
                )
                return self._commit(draft, entry, name), None
        run, key = restore_run(saved, span(progress, 0, 0.8)), hashlib.sha256(content).hexdigest()
        settings = {"method": run.method.name, "parameters": run.model.get_params()}
        if saved.version == header.VERSION:  # an earlier format is from an earlier release
            settings["release"] = VERSION
        with self._disk.draft() as draft:
            data = replace(saved.data, name=stem)
            entry = datasets.write_dataset(data, draft, span(progress, 0.8, 1))
            for folder in (draft / "runs", draft / "runs" / key):
                folder.mkdir(0o700)
            runs.write_run(run, draft / "runs" / key, settings, stem)
            entry = self._commit(draft, entry, name)
        kept = self.store_run(entry.id, key, run, settings, stem)  # in case the bags were known
        return entry.but(loaded_run=key), kept

    def entries(self) -> list[DataEntry]:
        """List the data sets, oldest first."""
        self._disk.check_version()
        found = (DataEntry.read(f) for f in self.folder.glob("data/*") if _ID.fullmatch(f.name))
        return sorted(filter(None, found), key=lambda entry: entry.added)

    def entry(self, id: str) -> DataEntry | None:
        """Read the entry with this id, if there is one."""
        return self._resolved(id)[1]

    def find(self, name_or_id: str) -> DataEntry | None:
        """Find an entry by its id or its name, or else the last one that had this name."""
        entries, name = self.entries(), names.clean_name(name_or_id)
        present = (entry for entry in entries if name in (entry.id, entry.name))
        earlier = [entry for entry in entries if name in entry.earlier_names]
        return next(present, None) or max(
            earlier, key=lambda entry: entry.earlier_names[name], default=None
        )

    def data(self, id: str, with_marks: bool = True) -> Dataset:
        """Open a data set under its present names. The bags are memory-mapped and read-only."""
        entry = self._entry(id)
        if not entry.bags and not entry.damage:
            raise DataError(f"{entry.name} was saved without its bags, so it can only predict.")
        with entry.opened(self._home(id)):
            data = datasets.read_dataset(self._home(id), entry.name)
            data = datasets.with_class_names(data, entry.present_names)
        data = slides.with_slides(data, entry.slides)
        return replace(data, marks=self.marks(entry) if with_marks else ())

    def feature_names(self, id: str) -> list[str]:
        """Read a data set's feature names, without opening or verifying its bags."""
        with self._entry(id).opened(self._home(id), prefix="labels."):
            return datasets.read_feature_names(self._home(id))

    def saved(self, id: str) -> Saved:
        """Open the model of an entry that has no bags."""
        entry = self._entry(id)
        if entry.bags:
            raise DataError(f"{entry.name} is a data set. Predict with one of its runs.")
        with entry.opened(self._home(id)):
            saved = read_saved(self._home(id) / runs.MODEL)
            present = [entry.present_names[name] for name in saved.class_names]
        if present != saved.class_names and not entry.multilabel:
            saved.model = saved.model.renamed(present)
        return replace(saved, class_names=entry.classes)

    def rename(
        self, id: str, name: str | None = None, classes: Mapping[str, str] = {}
    ) -> DataEntry:
        """Rename a data set and any of its classes, or else refuse and change nothing.

        Links with the earlier names keep working. Classes may swap their names.
        """
        with self._disk.locked():
            entry = self._entry(id)
            changes: dict[str, Any] = {}
            if name is not None and (name := names.check_name(name)) != entry.name:
                if names.unique_name(name, self._taken_names(but=id)) != name:
                    raise DataError(f"The name {name} is taken. Choose another.")
                changes["name"] = name
                changes["earlier_names"] = entry.earlier_names | {entry.name: now()}
            if (renamed := _renamed_classes(entry, classes)) != entry.first_names:
                changes["first_names"] = renamed
                changes["earlier_classes"] = [*entry.earlier_classes, entry.first_names]
            self._update(self._home(id), entry, **changes)
            return self._entry(id)

    def set_slides(self, id: str, found: Mapping[str, SlideFile]) -> None:
        """Record, by bag id, where whole slides lie now."""
        with self._disk.locked():
            entry = self._entry(id)
            known = entry.slides | {bag: list(slide) for bag, slide in found.items()}
            self._update(self._home(id), entry, slides=known)

    def share(self, id: str, on: bool) -> None:
        """Let guests open a data set, or stop them from opening it and any of its runs."""
        with self._disk.locked():
            entry = self._entry(id)
            if not entry.shared:
                self._unshare_runs(id)
            self._update(self._home(id), entry, shared=on, shared_for_runs=False)
            if not on:
                self._unshare_runs(id)

    def delete(self, id: str) -> None:
        """Delete a data set with its marks and runs, even if it is damaged or the disk is full."""
        with self._disk.locked():
            home = self._home(id)
            if home.name == id:
                self._disk.delete(home)
            else:
                self._disk.discard(home)

    def holds_work_on(self, data_id: str) -> bool:
        """Tell whether marks or runs were ever kept for this data."""
        return self._home(data_id).is_dir()

    def marks(self, data: str | DataEntry) -> tuple[Mark, ...]:
        """Read the marks. Pass data of another library as its entry, to follow renamed classes."""
        home, entry = self._resolved(data)
        marks = load_marks(home, required=bool(entry and entry.bags and home.name == entry.id))
        return datasets.renamed_marks(marks, entry.present_names if entry else {})

    def set_marks(self, data: str | DataEntry, marks: Iterable[Mark]) -> None:
        with self._disk.locked():
            home, entry = self._resolved(data)
            self._check_not_deleted(data if isinstance(data, str) else data.id)
            marks = datasets.renamed_marks(marks, entry.first_names if entry else {})
            self._write(home / MARKS, encode_marks(marks))

    def predictions(self, id: str) -> list[StoredPrediction]:
        """List what models have predicted for a data set's bags, oldest first."""
        return datasets.read_predictions(self._home(id))

    def store_prediction(self, id: str, kept: StoredPrediction) -> None:
        with self._disk.locked():
            self._entry(id)
            path = self._home(id) / PREDICTIONS / f"{digest(kept.key)[:16]}.json"
            self._write(path, with_checksum(kept.model_dump()))

    def store_run(
        self, data_id: str, key: str, run: Run, settings: Mapping[str, Any], name: str = ""
    ) -> RunEntry:
        """Keep a run under a hexadecimal `key`. An intact one that has this key already stays."""
        if not _KEY.fullmatch(key):
            raise ValueError(f"A run's key is hexadecimal, not {key!r}.")
        with self._disk.draft() as draft:
            entry = runs.write_run(run, draft, settings, names.clean_name(name))
            with self._disk.locked():
                self._check_not_deleted(data_id)
                old = RunEntry.read(place := self._home(data_id) / "runs" / key)
                if old and old.trained_on == entry.trained_on and old.is_intact(place):
                    return old
                if old and old.trained_on == entry.trained_on:  # a repair
                    entry = entry.but(name=old.name, shared=old.shared)
                    self._disk.write(draft / ENTRY, entry.dump())
                self._make_room(bytes_under(draft))
                self._disk.discard(place)
                self._disk.put(draft, place)
        return entry.but(key=key)

    def runs(self, data_id: str) -> list[RunEntry]:
        """List a data set's runs, oldest first."""
        self._disk.check_version()
        found = (self._run_entry(data_id, f.name) for f in self._home(data_id).glob("runs/*"))
        return sorted(filter(None, found), key=lambda entry: entry.made)

    def run(self, data_id: str, key: str, data: Dataset) -> Run | None:
        """Open a run on `data`, with the marks that it was trained with, if it is there."""
        self._disk.check_version()
        entry = self._run_entry(data_id, key)
        if entry is None or (not entry.damage and entry.trained_on != runs.fingerprint(data)):
            return None
        with entry.opened(place := self._home(data_id) / "runs" / key):
            return runs.read_run(place, data)

    def split_of(self, data_id: str, entry: RunEntry) -> tuple[np.ndarray, np.ndarray]:
        """Read the indices of a run's training bags and of its held-out ones."""
        with entry.opened(place := self._home(data_id) / "runs" / entry.key, prefix="run."):
            return runs.read_split(place)

    def rename_run(self, data_id: str, key: str, name: str) -> None:
        """Name a run. An empty name takes its name away."""
        with self._disk.locked():
            self._update_run(data_id, key, name=names.clean_name(name) and names.check_name(name))

    def share_run(self, data_id: str, key: str, on: bool) -> None:
        """Share a run, or stop. Private data is shared for as long as one of its runs is."""
        with self._disk.locked():
            entry = self.entry(data_id)
            if on and entry and not entry.shared:
                self._unshare_runs(data_id)  # format 1 left them marked when the data was unshared
                self._update_run(data_id, key, shared=True)
                self._update(self._home(data_id), entry, shared=True, shared_for_runs=True)
                return
            if not on:
                self._unshare_data_without(data_id, key)
            self._update_run(data_id, key, shared=on)

    def delete_run(self, data_id: str, key: str) -> None:
        if _KEY.fullmatch(key):
            with self._disk.locked():
                self._unshare_data_without(data_id, key)
                self._disk.discard(self._home(data_id) / "runs" / key)

    @property
    def cache(self) -> cache.Cache:
        """The cache. In a bounded library it has only the room that data and runs leave."""
        if self.most_bytes is None:
            return cache.Cache(self._disk)
        return cache.Cache(self._disk, min(cache.MOST_BYTES, self.most_bytes - self._kept_bytes()))

    def size(self) -> int:
        """Count the bytes of data, marks, runs and cache."""
        return self._kept_bytes() + cache.Cache(self._disk).size()

    def owner_key(self) -> str:
        """Read the secret in the owner's link, or make one if it is absent or damaged."""
        path = self.folder / "owner.key"
        with self._disk.locked():
            if not (path.exists() and re.fullmatch(rb"[\w-]{32,}", path.read_bytes())):
                self._disk.write(path, secrets.token_urlsafe(24).encode())
            return path.read_text(encoding="ascii")

    def _home(self, data_id: str) -> Path:
        """Return the folder of its marks and runs, and of the data itself if that is kept here."""
        own = self.folder / "data" / data_id
        if _ID.fullmatch(data_id) and own.is_dir() and not own.with_suffix(DELETED).exists():
            return own
        return self.folder / "borrowed" / digest(data_id)

    def _entry(self, id: str) -> DataEntry:
        if (entry := self._resolved(id)[1]) is None:
            raise DataError(_GONE)
        return entry

    def _run_entry(self, data_id: str, key: str) -> RunEntry | None:
        return RunEntry.read(self._home(data_id) / "runs" / key) if _KEY.fullmatch(key) else None

    def _resolved(self, data: str | DataEntry) -> tuple[Path, DataEntry | None]:
        """Return the data's folder here, and its entry if it has one."""
        self._disk.check_version()
        if isinstance(data, DataEntry):
            return self._home(data.id), data
        home = self._home(data)
        return home, DataEntry.read(home) if home.name == data else None

    def _check_not_deleted(self, data_id: str) -> None:
        own = self.folder / "data" / data_id
        if _ID.fullmatch(data_id) and own.with_suffix(DELETED).exists():
            raise DataError(_GONE)

    def _commit(self, draft: Path, entry: DataEntry, name: str | None = None) -> DataEntry:
        """Put a finished draft in place, unless the same data is there already."""
        with self._disk.locked():
            homes = [(old, self._home(old.id)) for old in self.entries()]
            wanted = name or names.clean_name(entry.name)[: names.LONGEST].strip() or "data"
            entry = entry.but(name=names.unique_name(wanted, self._taken_names()), asked=wanted)
            repaired = [
                old.id for old, home in homes if repair(self._disk, old, home, entry, draft)
            ]
            if repaired:
                return self._entry(repaired[0])
            for old, home in homes:
                named = not name or name in (old.name, old.asked, *old.earlier_names)
                same = (old.content, old.derived_from) == (entry.content, entry.derived_from)
                if same and named and old.is_intact(home):
                    return old
            self._disk.write(draft / ENTRY, entry.dump())
            if entry.bags:
                self._disk.write(draft / MARKS, encode_marks(load_marks(draft, required=False)))
            parent, id = self.folder / "data", secrets.token_hex(12)
            self._make_room(bytes_under(parent, draft) - bytes_under(parent))  # links cost nothing
            self._disk.put(draft, parent / id)
            return self._entry(id)

    def _taken_names(self, but: str = "") -> set[str]:
        shared = [entry for entry in self._beside.entries() if entry.shared] if self._beside else []
        entries = [entry for entry in self.entries() if entry.id != but]
        taken = {text for entry in entries + shared for text in (entry.name, entry.id)}
        return taken.union(*(entry.earlier_names for entry in shared))

    def _unshare_runs(self, data_id: str) -> None:
        for run in self.runs(data_id):
            if run.shared and not run.damage:
                self._update_run(data_id, run.key, shared=False)

    def _unshare_data_without(self, data_id: str, key: str) -> None:
        """Make the data private again, if it was shared for the sake of the run `key` alone."""
        entry = self.entry(data_id)
        others = (run.shared for run in self.runs(data_id) if run.key != key)
        if entry and entry.shared_for_runs and not any(others):
            private = entry.but(shared=False, shared_for_runs=False)
            self._write(self._home(data_id) / ENTRY, private.dump())

    def _update(self, folder: Path, entry: Entry, **changes: Any) -> None:
        """Rewrite an `entry.json` with these changes."""
        if entry.damage:
            raise Damaged(entry.damage)
        self._write(folder / ENTRY, entry.but(**changes).dump())

    def _update_run(self, data_id: str, key: str, **changes: Any) -> None:
        if (entry := self._run_entry(data_id, key)) is None:
            raise DataError("That run is no longer in the library. Choose another.")
        self._update(self._home(data_id) / "runs" / key, entry, **changes)

    def _write(self, path: Path, content: bytes) -> None:
        self._make_room(len(content) - (path.stat().st_size if path.exists() else 0))
        self._disk.write(path, content)

    def _kept_bytes(self) -> int:
        return bytes_under(self.folder / "data", self.folder / "borrowed")

    def _make_room(self, size: int) -> None:
        """Make room for `size` more bytes by trimming the cache, or raise `OutOfSpace`."""
        if self.most_bytes is not None and size > 0:
            self._check_fits(needed := self._kept_bytes() + size)
            self.cache.trim(self.most_bytes - needed)

    def _check_fits(self, size: int) -> None:
        if self.most_bytes is not None and size > self.most_bytes:
            raise OutOfSpace(
                f"Your space holds {self.most_bytes / 1e6:,.0f} MB, and with this it would need "
                f"{ceil(size / 1e6):,} MB. Delete a data set or a run, or use less data."
            )


def _renamed_classes(entry: DataEntry, new: Mapping[str, str]) -> dict[str, str]:
    """Return the entry's `first_names` once its classes are called as `new` says."""
    if unknown := [name for name in new if name not in entry.first_names]:
        raise DataError(f"{entry.name} has no class {listed(unknown)}.")
    first = {
        names.check_name(new[name]) if new.get(name, name) != name else name: first
        for name, first in entry.first_names.items()
    }
    if len(first) < len(entry.first_names):
        raise DataError("Two classes would have the same name. Give each its own.")
    return {name: first[name] for name in datasets.class_order(first, entry.multilabel)}
