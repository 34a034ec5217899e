"""Reading files into a library."""

import secrets
from collections.abc import Hashable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from milcore.data.files.sources import OPTIONS_FILE, source_name
from milcore.data.files.sources import InputFiles as Files
from milcore.data.load import load_dataset
from milcore.errors import DataError, Remedy
from milcore.evaluation.predicting import read_new
from milcore.library.entries import DataEntry
from milcore.library.store import Library
from milcore.library.tasks.task import Lane, Task, json_digest
from milcore.models.saving import SUFFIX, Saved
from milcore.progress import Progress, span


@dataclass(frozen=True, eq=False)
class Load(Task[DataEntry]):
    """Adds data or a saved model to a library. With `saved`, the files are for it to predict."""

    files: Files
    library: Library
    options: dict[str, Any] = field(default_factory=dict)
    name: str | None = None
    saved: Saved | None = None
    quick: bool = False
    token: str = field(default_factory=secrets.token_hex)

    @property
    def identity(self) -> Hashable:
        return "load", self.library.folder, self.token

    def lane(self) -> Lane:
        return "quick" if self.quick else "long"

    def run(self, progress: Progress) -> DataEntry:
        if is_model_source(self.files):
            file: Any = self.files[0] if isinstance(self.files, list) else self.files
            return self.library.add_model(file, self.name, progress)[0]
        reading, options = span(progress, 0, 0.9), self.options | {"cache": self.library.cache}
        if self.saved:
            data = read_new(self.files, self.saved, reading, **options)
        elif (data := load_dataset(self.files, progress=reading, **options)).y is None:
            raise DataError(
                f"{data.name} has no labels, and training needs them. Add a label column, class "
                "folders or a label table. To label these bags with a model, use the Model page.",
                Remedy("labels"),
            )
        return self.library.add(data, self.name, span(progress, 0.9, 1))


@dataclass(frozen=True, eq=False)
class LoadServerData(Load):
    """Loads a file or folder under `--data-dir`: once for all visitors, and again if it changes."""

    @classmethod
    def of(cls, path: Path, library: Library) -> "LoadServerData":
        files = sorted(path.rglob("*")) if path.is_dir() else [path]
        files += [] if path.is_dir() else path.parent.glob(OPTIONS_FILE)
        stamps = [(file, (s := file.lstat()).st_size, s.st_mtime_ns) for file in files]
        name = f"{json_digest(path)[:16]}-{json_digest(stamps)[:16]}"
        return cls(path, library, name=name, token=name)

    def recall(self) -> DataEntry | None:
        entry = self.library.find(self.token)
        return None if entry is None or entry.damage else entry

    def run(self, progress: Progress) -> DataEntry:
        for entry in self.library.entries():
            if entry.name.startswith(self.token.partition("-")[0]):  # the same path, as it was
                self.library.delete(entry.id)
        return super().run(progress)


def is_model_source(files: Files) -> bool:
    single = not isinstance(files, list) or len(files) == 1
    return single and source_name(files).lower().endswith(SUFFIX)
