"""What the library knows of a data set or a run without opening it: its `entry.json`.

The fields' names are the stored format. Like marks and predictions, an entry carries its own
checksum, so that any change to it is noticed.
"""

import builtins
import hashlib
import json
from collections.abc import Container, Iterator, Mapping
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from pathlib import Path
from threading import Lock
from typing import Any, NamedTuple, Self

from cachetools import LRUCache, cached
from pydantic import BaseModel, Field

from milcore.errors import DataError
from milcore.library.folder import DELETED, retry_while_in_use, sync
from milcore.version import VERSION

_CHECKSUM = "checksum"
ENTRY, MARKS = "entry.json", "marks.json"
# A smaller file is hashed whenever it is opened. A larger one takes over 50 ms, so each process
# hashes it once, and again whenever the file system says that it was written to.
LARGE_BYTES = 64 * 1024**2


class Damaged(DataError):
    """An entry's files are not as they were written. Adding the same data again repairs it."""


class FileDigest(NamedTuple):
    size: int
    sha256: str


def now() -> datetime:
    return datetime.now(UTC)


class Entry(BaseModel, frozen=True):
    """What data sets and runs have in common.

    Attributes:
        files: Those that never change, by their paths within the entry's folder.
        damage: Empty, or a sentence that says why it cannot be opened.
    """

    name: str
    shared: bool = False
    files: dict[str, FileDigest] = Field(repr=False)
    damage: str = Field(default="", exclude=True)

    @property
    def bytes(self) -> int:
        return sum(file.size for file in self.files.values())

    def but(self, **changes: Any) -> Self:
        """Return a copy with these fields changed."""
        return self.model_copy(update=changes)

    def dump(self) -> builtins.bytes:
        return with_checksum(self.model_dump())

    def is_intact(self, folder: Path) -> bool:
        return not (self.damage or self._fault(folder, self.files))

    def verify(self, folder: Path, prefix: str = "") -> None:
        """Raise `Damaged` unless its files with this prefix are as they were written."""
        chosen = [name for name in self.files if name.startswith(prefix)]
        if damage := self.damage or self._fault(folder, chosen):
            raise Damaged(damage)

    @contextmanager
    def opened(self, folder: Path, prefix: str = "") -> Iterator[None]:
        """Verify its files, and turn a failure to read them into `Damaged`."""
        self.verify(folder, prefix)
        try:
            yield
        except (OSError, ValueError, LookupError, TypeError) as error:
            raise Damaged(self._damage_message(str(error).partition(". ")[0][:200])) from error

    @classmethod
    def _read(cls, folder: Path, blank: Self, **known: str) -> Self | None:
        """Read a folder's entry, if the folder exists. `blank` stands in for an unreadable one."""
        try:
            entry = cls.model_validate(read_checked(folder / ENTRY) | known)
            damage = entry._fault(folder)
        except (OSError, ValueError, TypeError):
            entry = blank.but(**known)
            damage = entry._damage_message(f"{ENTRY} cannot be read")
        return entry.but(damage=damage) if folder.is_dir() else None

    def _fault(self, folder: Path, to_read: Container[str] = ()) -> str:
        """Check every file's length and the hash of those `to_read`, and word the first fault."""
        for name, file in self.files.items():
            try:
                if (folder / name).stat().st_size != file.size:
                    return self._damage_message(f"{name} has the wrong length")
                if name in to_read and describe_file(folder / name) != file:
                    return self._damage_message(f"{name} has changed")
            except OSError:
                return self._damage_message(f"{name} cannot be read")
        return ""

    def _damage_message(self, fault: str) -> str:
        """Word a fault for the user, with the way to repair it."""
        raise NotImplementedError


class DataEntry(Entry, frozen=True):
    """A data set or, with 0 `bags`, a model that can only predict.

    Attributes:
        id: Never changes, and is never that of another entry in any library.
        content: A hash of all that was added, but for its name.
        family: The `content` of the entry whose bags it has with another `outcome`, or its own.
        first_names: For each class's present name, the name that it was added with.
        asked: The name that it was to have, before a number made that a free one.
        earlier_names: Each name that it had, and until when.
        earlier_classes: What `first_names` was before each renaming of classes, oldest first.
        shared_for_runs: Whether it is `shared` only for as long as one of its runs is.
        derived_from: The id of the shared data set that a guest made it from, which decides
            whether it may be opened.
        slides: By bag id, the fields of a `SlideFile` that was moved or attached later.
        revision: Changes whenever `Library.data` would give something else.
        loaded_run: From `Library.add_model`, the key of that model's run.
    """

    id: str = Field(default="", exclude=True)
    added: datetime
    content: str
    family: str
    bags: int = 0
    outcome: str | None = None
    multilabel: bool
    first_names: dict[str, str]
    asked: str = ""
    earlier_names: dict[str, datetime] = {}
    earlier_classes: list[dict[str, str]] = []
    shared_for_runs: bool = False
    derived_from: str = ""
    slides: dict[str, list[Any]] = {}
    revision: str = Field(default="", exclude=True)
    loaded_run: str = Field(default="", exclude=True)

    @classmethod
    def of(
        cls, name: str, files: dict[str, FileDigest], classes: list[str], multilabel: bool
    ) -> Self:
        """Make the entry of data that has just been written as these files."""
        content = digest(sorted((path, file.sha256) for path, file in files.items()))
        return cls(
            name=name,
            files={path: file for path, file in files.items() if path != MARKS},
            added=now(),
            content=content,
            family=content,
            multilabel=multilabel,
            first_names={name: name for name in classes},
        )

    @classmethod
    def read(cls, folder: Path) -> Self | None:
        """Read a data set's entry and compute its `revision`, unless it has been deleted."""
        if folder.with_suffix(DELETED).exists():
            return None
        blank = cls.of(f"damaged-{folder.name[:6]}", {}, [], False)
        if (entry := cls._read(folder, blank, id=folder.name)) is None:
            return None
        stamps: list[object] = []
        with suppress(OSError):
            stamps += [(folder / name).stat().st_mtime_ns for name in entry.files]
            stamps.append(describe_file(folder / MARKS))
        revision = digest(entry.id, entry.name, entry.first_names, entry.slides, stamps)[:16]
        return entry.but(revision=revision)

    @property
    def classes(self) -> list[str]:
        return list(self.first_names)

    @property
    def present_names(self) -> dict[str, str]:
        return {first: present for present, first in self.first_names.items()}

    def _damage_message(self, fault: str) -> str:
        return (
            f"The data set {self.name} is damaged: {fault}. Add the same files again. That repairs "
            "it, and keeps its marks and runs."
        )


class RunEntry(Entry, frozen=True):
    """A kept run. Its `name` is empty until it is given one.

    Attributes:
        method: Its name in the registry.
        settings: As the caller gave them.
        scores: The measures that are defined on its held-out bags, the headline first.
        trained_on: A hash that tells its bags from others of the same name.
    """

    key: str = Field(default="", exclude=True)
    made: datetime
    method: str
    settings: dict[str, Any]
    scores: dict[str, float]
    trained_on: str

    @property
    def is_loaded(self) -> bool:
        """Whether it came from a saved model, and was not trained here."""
        return "parameters" in self.settings and "split" not in self.settings

    @property
    def is_outdated(self) -> bool:
        """Whether another release trained it, so that its settings may give another model now."""
        return "parameters" in self.settings and self.settings.get("release") != VERSION

    @classmethod
    def read(cls, folder: Path) -> Self | None:
        blank = cls(name="", files={}, made=now(), method="", settings={}, scores={}, trained_on="")
        return cls._read(folder, blank, key=folder.name)

    def _damage_message(self, fault: str) -> str:
        name = self.name or self.key[:8]
        return f"The run {name} is damaged: {fault}. To repair it, train or load it again."


def seal_draft(draft: Path, known: Mapping[str, FileDigest] | None = None) -> dict[str, FileDigest]:
    """Make a draft's files private and durable, and describe them. `known` ones are not read."""
    files = {}
    for path in [*sorted(draft.rglob("*")), draft]:
        path.chmod(0o700 if path.is_dir() else 0o600)
        sync(path)
        if path.is_file():
            name = path.relative_to(draft).as_posix()
            files[name] = (known or {}).get(name) or describe_file(path)
    return files


def as_json(value: object) -> bytes:
    """Encode as JSON. Unlike pydantic's writer, this keeps infinities and invalid Unicode."""

    def plain(other: Any) -> Any:
        return other.isoformat() if isinstance(other, datetime) else other.item()

    return json.dumps(value, default=plain).encode()


def with_checksum(members: dict[str, Any]) -> bytes:
    """Encode an object, with the SHA-256 of its other members as the last."""
    return as_json(members | {_CHECKSUM: hashlib.sha256(as_json(members)).hexdigest()})


def read_checked(path: Path) -> Any:
    """Read a file from `with_checksum`, or one of library format 1, which has no checksum.

    Raises:
        OSError, ValueError: If it cannot be read, or has changed.
    """
    value = json.loads(content := retry_while_in_use(path.read_bytes, attempts=5))
    if isinstance(value, dict) and _CHECKSUM in value:
        del value[_CHECKSUM]
        if with_checksum(value) != content:
            raise ValueError(f"{path.name} has changed")
    return value


def digest(*parts: object) -> str:
    """Hash text, numbers, bytes and containers of them."""
    return hashlib.sha256(ascii(parts).encode()).hexdigest()


def describe_file(path: Path) -> FileDigest:
    status = path.stat()
    if status.st_size <= LARGE_BYTES:
        return _hash_file(path)
    return _hash_once(path, status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns)


@cached(LRUCache(1024), lambda path, *stamp: stamp, Lock())
def _hash_once(path: Path, *stamp: int) -> FileDigest:
    return _hash_file(path)


def _hash_file(path: Path) -> FileDigest:
    with path.open("rb") as file:
        return FileDigest(path.stat().st_size, hashlib.file_digest(file, "sha256").hexdigest())
