"""Who may see what. Every page, download and route asks a `Visitor`, at the moment of use."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

from milcore.data.dataset import Dataset
from milcore.data.files.sources import OPTIONS_FILE
from milcore.evaluation.run import Run
from milcore.library.entries import Damaged, DataEntry, RunEntry
from milcore.library.open_files import release_open_files
from milcore.library.source import Source, samples
from milcore.library.store import Library
from milcore.library.user_libraries import UserLibraries

OFFERED = "data-dir/"  # begins the name of what lies under --data-dir


class DataUse(NamedTuple):
    """What a page or a file is made from: a data set and, if there is a key, one of its runs."""

    source: Source
    run: str = ""


@dataclass(frozen=True)
class Visitor:
    """The owner or a guest. `guest` is the secret in a guest's cookie, and None for the owner."""

    libraries: UserLibraries
    guest: str | None = None

    @property
    def is_owner(self) -> bool:
        return self.guest is None

    @property
    def library(self) -> Library:
        """The one library that this visitor may write to."""
        return self.libraries.owner if self.guest is None else self.libraries.guest(self.guest)

    def may_use(self, uses: Iterable[DataUse]) -> bool:
        """Tell whether all of these are open to this visitor now, as the libraries on disk say."""
        return all(
            self._may_open(source) and (not run or run in self.runs(source)) for source, run in uses
        )

    def sources(self) -> list[Source]:
        """List its own data sets, the shared ones, and the samples."""
        earlier = self.earlier_cuts()
        return [source for source in self._sources() if not source.earlier_cut or source in earlier]

    def earlier_cuts(self) -> list[Source]:
        """List the samples' earlier cuts on which this visitor has marks or runs."""
        cuts = (source for source in samples(self.libraries.owner) if source.earlier_cut)
        library = self.library
        return [source for source in cuts if library.holds_work_on(source.stored_as)]

    def offered(self) -> dict[str, Path]:
        """List by name what lies under `--data-dir`, which is read when it is first opened."""
        root = self.libraries.data_dir
        paths = sorted(root.iterdir()) if root else []
        data = (path for path in paths if path.name[0] != "." and path.name != OPTIONS_FILE)
        return {OFFERED + path.name: path for path in data}

    def source(self, name: str, id: str = "") -> Source | None:
        """Find a data set by its id, its name, or else as the last that had this name.

        With the start of an `id`, a later data set that has taken the name is never given. What
        is not this visitor's to see does not exist.
        """
        sources = self._sources()
        present = [source for source in sources if name in (source.name, source.id)]
        earlier = {s: t for s in sources if s.entry and (t := s.entry.earlier_names.get(name))}
        named = present + sorted(earlier, key=earlier.__getitem__, reverse=True)
        meant = [source for source in sources if id and source.entry and source.id.startswith(id)]
        if meant and (meant[0] in named or not named):  # else another name was typed over it
            return meant[0]
        if id and not meant:
            named = [source for source in named if source.sample]
        return next(iter(named), None)

    def runs(self, source: Source) -> dict[str, tuple[RunEntry, Library]]:
        """List by key, oldest first, the runs that the owner shares and then the visitor's own."""
        found, owner, library, id = {}, self.libraries.owner, self.library, source.stored_as
        if not self.is_owner and source.kind != "own":
            found = {run.key: (run, owner) for run in owner.runs(id) if run.shared}
        return found | {run.key: (run, library) for run in library.runs(id)}

    def computed(self, source: Source, key: str) -> Run | None:
        """Open the run of a fit with this key. If the owner has it, a guest need not train it."""
        run = self.library.run(source.stored_as, key, source.data)
        if run is None and not self.is_owner and source.kind != "own":
            with suppress(Damaged):
                return self.libraries.owner.run(source.stored_as, key, source.data)
        return run

    def marked(self, source: Source) -> Source:
        """Add this visitor's marks. Data in its own library has them already."""
        if source.kind == "own":
            return source
        return replace(source, marks=self.library.marks(source.entry or source.stored_as))

    def derive(self, source: Source, data: Dataset, name: str) -> DataEntry:
        """Keep `data`, made from `source`. It is open for only as long as `source` is shared."""
        entry = source.entry
        origin = source.id if source.kind == "shared" else entry.derived_from if entry else ""
        return self.library.add(data, name, derived_from=origin)

    def delete(self, id: str) -> None:
        """Delete an own data set and all that guests made from it, and free the space."""
        release_open_files()
        self.library.delete(id)
        if self.is_owner:
            self.libraries.delete_guests_copies(id)

    def _sources(self) -> list[Source]:
        library, owner = self.library, self.libraries.owner
        own = (entry for entry in library.entries() if self._is_shared(entry.derived_from))
        found = [self._own(entry, library) for entry in own]
        taken = {source.name for source in found}
        for entry in () if self.is_owner else owner.entries():
            if entry.shared:
                found.append(Source.of(entry, owner, "shared", entry.id * (entry.name in taken)))
        taken = {source.name for source in found}  # a sample may be newer than its namesake
        return found + [
            replace(sample, name=f"sample/{sample.id}") if sample.name in taken else sample
            for sample in samples(owner)
        ]

    def _own(self, entry: DataEntry, library: Library) -> Source:
        """Open an own entry. A guest's reaches no slide outside `--data-dir`, whatever it holds."""
        source, root = Source.of(entry, library, "own"), self.libraries.data_dir
        if self.is_owner or entry.derived_from:
            return source
        return replace(source, slide_folders=(root.resolve(),) if root else ())

    def _may_open(self, source: Source) -> bool:
        if source.kind == "sample":
            return True
        if source.kind == "offered":
            return source.name in self.offered()
        own = self.library.entry(source.id)
        return self._is_shared(own.derived_from if own else source.id)

    def _is_shared(self, id: str) -> bool:
        """Tell whether the owner's data set `id` is shared. An empty id needs nobody's consent."""
        return not id or bool((entry := self.libraries.owner.entry(id)) and entry.shared)
