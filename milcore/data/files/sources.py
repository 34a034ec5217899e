"""A file, a folder, a ZIP or an upload, seen as one flat list of files that are read on demand."""

import io
import os
import re
import zipfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from itertools import pairwise
from pathlib import Path, PurePosixPath, PureWindowsPath
from typing import IO, Any, NamedTuple
from unicodedata import normalize

import numpy as np

from milcore.data import limits
from milcore.errors import DataError, Remedy

_DELIMITED = (".csv", ".tsv", ".psv", ".tab", ".txt")
TABLE_SUFFIXES = (*_DELIMITED, ".xlsx", ".xlsm", ".xls", ".parquet", ".pq")
TEXT_SUFFIXES = (*_DELIMITED, ".data", ".dat", ".train", ".test")  # of what may be a table as text
OPTIONS_FILE = "milcore.toml"
_CLUTTER = {"__macosx", "thumbs.db", "desktop.ini"}
_LISTED_PER_READ = 50  # files in a folder for each that may be read, as pipelines leave many others
_ENCRYPTED, _UTF8_NAME = 0x1, 0x800  # flags of a ZIP member
_WORD = re.compile(rb"[@-\x7f]{0,12}[\x80-\xff][@-\xff]*")  # one that is not ASCII
_UNIT = re.compile(rb"[@-z]*[\xb5\xb0][A-z]+[\xb2\xb3]?")  # µm and °C belong to no language
_ENCODINGS = ("utf-8", "utf-8-sig", "utf-16", "gb18030", "big5hkscs", "cp932", "cp949")
_WINDOWS_PAGES = ("cp1252", "cp1250", "cp1251", "cp1253", "cp1254", "cp1255", "cp1256")
_DOS_PAGES = ("cp850", "cp852", "cp866")  # Windows names the members of a ZIP in these


class Upload(NamedTuple):
    """A file held in memory. In a folder upload, `name` is the path inside the folder."""

    name: str
    content: bytes


InputFiles = str | os.PathLike[str] | Upload | Sequence[Upload]


@dataclass(frozen=True)
class SourceFile:
    """One file of a source: its relative path, its unpacked size and a way to its bytes.

    `file` is its place on disk, unless it is uploaded or in a ZIP. `encoding` is the user's choice.
    `packed` is its size within a ZIP.
    """

    path: PurePosixPath
    size: int
    _open: Callable[[], IO[bytes]]
    file: Path | None = None
    encoding: str | None = None
    packed: int | None = None

    @property
    def suffix(self) -> str:
        """The extension in lower case, with its dot."""
        return self.path.suffix.lower()

    def open(self) -> IO[bytes]:
        with parsing(self.path, "a file"):
            return self._open()

    def read(self, size: int = -1) -> bytes:
        """Return the content, or its first `size` bytes."""
        with parsing(self.path, "a file"), self.open() as file:
            return file.read(self.size if size < 0 else size)

    def text(self) -> tuple[str, list[str]]:
        """Return the decoded content, and a note if its encoding had to be assumed."""
        content = self.read()
        encoding = self.encoding or _encoding_of(content, _WINDOWS_PAGES)
        with _decoding_as(self.path, encoding):
            text = content.decode(encoding).removeprefix("\ufeff")
        if text[:200].count("\0") > 1:
            raise DataError(
                f"{self.path} is not a text file, or is UTF-16 without a byte order mark. Check "
                'that its extension is right, or set the encoding (encoding="utf-16-le").',
                Remedy("encoding"),
            )
        note = f"Read {self.path} as {encoding}. If its text looks wrong, set the encoding."
        return text, [] if self.encoding or encoding.startswith("utf") else [note]


@contextmanager
def parsing(name: object, kind: str) -> Iterator[None]:
    """Turn whatever a library raises on a damaged file into a DataError that names the file."""
    try:
        yield
    except DataError:
        raise
    except Exception as error:
        reason = " ".join(str(error).split())[:200] or type(error).__name__
        raise DataError(
            f"{name} cannot be read as {kind} ({reason}). Check the file, or save it again."
        ) from error


def as_source(source: Any) -> Any:
    """Turn a DataFrame into the CSV file that it would save, or Parquet if its cells hold lists."""
    if not hasattr(source, "to_csv"):
        return source
    unnumbered = source.index.dtype.kind != "i" or any(source.index.names)
    if any(isinstance(cell, list | np.ndarray) for cell in source.head(1).to_numpy().flat):
        with parsing("The DataFrame", "a table"):
            return Upload("DataFrame.parquet", source.to_parquet(index=unnumbered))
    return Upload("DataFrame.csv", source.to_csv(index=unnumbered).encode())


def list_files(source: InputFiles, encoding: str | None = None) -> list[SourceFile]:
    """Return the files of a source, sorted by path, without system clutter or wrapping folders.

    Nothing is extracted to disk, and limits are checked before any content is read.
    """
    name = source_name(source)
    if isinstance(source, str | os.PathLike):
        with parsing(source, "a file or folder"):
            entries = _from_path(Path(source).expanduser(), encoding)
    else:
        entries = _from_uploads([source] if isinstance(source, Upload) else source, encoding)
    if not entries:
        raise DataError(f"{name} holds no files. Choose a data file, or a folder or ZIP of them.")
    packed = [entry for entry in entries if entry.file is None]
    limits.check_files(len(packed), sum(entry.size for entry in packed), name)
    entries.sort(key=lambda entry: entry.path)
    for first, second in pairwise(entries):
        if first.path == second.path:
            raise DataError(f"{name} holds two files named {first.path}. Rename or remove one.")
    return [replace(entry, encoding=encoding) for entry in entries] if encoding else entries


def source_name(source: InputFiles) -> str:
    """Name a source after its file or folder."""
    if isinstance(source, str | os.PathLike):
        return Path(source).absolute().name
    uploads = [source] if isinstance(source, Upload) else source
    tops = {PureWindowsPath(upload.name).parts[:1] for upload in uploads} - {(), (OPTIONS_FILE,)}
    return tops.pop()[0] if len(tops) == 1 else "upload"


def resolve_under(root: str | os.PathLike[str], relative: str | os.PathLike[str]) -> Path:
    """Return the real path of `relative` inside `root`. Anything that leads outside is refused."""
    with parsing(relative, "a path"):
        base = Path(root).resolve()
        path = (base / relative).resolve()
    if not path.is_relative_to(base):
        raise DataError(f"{relative} is outside the data folder. Choose a path inside it.")
    return path


def _from_path(path: Path, encoding: str | None) -> list[SourceFile]:
    if path.is_dir():
        return _unwrap(_from_folder(path.resolve()), wrapped=True)
    if not path.is_file():
        raise DataError(f"There is no file or folder at {path}. Check the path.")
    if path.suffix.lower() == ".zip":
        return _from_zip(path, path.name, encoding)
    return [_on_disk(PurePosixPath(path.name), path)]


def _on_disk(relative: PurePosixPath, path: Path) -> SourceFile:
    return SourceFile(relative, path.stat().st_size, lambda: path.open("rb"), path)


def _from_folder(root: Path) -> list[SourceFile]:
    entries = []
    for folder, subfolders, names in os.walk(root):
        subfolders[:] = [name for name in subfolders if not _is_clutter(name)]
        for path in (Path(folder, name) for name in subfolders + names if not _is_clutter(name)):
            relative = PurePosixPath(normalize("NFC", path.relative_to(root).as_posix()))
            if path.is_symlink() and not path.resolve().is_relative_to(root):
                raise DataError(
                    f"In {root.name}, {relative} is a link that leads outside the folder, and is "
                    "not followed. Replace it with a copy or a hard link, or remove it."
                )
            if path.is_file():
                entries.append(_on_disk(relative, path))
                limits.check_files(len(entries) // _LISTED_PER_READ, 0, root.name)
    return entries


def _from_uploads(uploads: Sequence[Upload], encoding: str | None) -> list[SourceFile]:
    if sum(len(upload.content) for upload in uploads) > limits.MAX_UPLOAD_BYTES:
        raise DataError(
            f"The upload is larger than {limits.MAX_UPLOAD_BYTES / 1024**3:g} GB, the limit. "
            "Upload less, or start the app with --data-dir and open the files from there."
        )
    loose, archives = [], []
    for name, content in uploads:
        path = _relative(name, "The upload")
        if any(map(_is_clutter, path.parts)):
            continue
        if path.suffix.lower() == ".zip" and len(path.parts) == 1:
            archives.append((path.stem, _from_zip(io.BytesIO(content), name, encoding)))
        else:
            loose.append(SourceFile(path, len(content), partial(io.BytesIO, content)))
    stated = [entry for entry in loose if str(entry.path) == OPTIONS_FILE]
    loose = stated + _unwrap([entry for entry in loose if entry not in stated])
    return loose + [
        replace(entry, path=stem / entry.path) if len(archives) > 1 else entry
        for stem, entries in archives
        for entry in entries
    ]


def _from_zip(file: Path | io.BytesIO, name: str, encoding: str | None) -> list[SourceFile]:
    with parsing(name, "a ZIP archive"):
        archive = zipfile.ZipFile(file)
    stored = file.stat().st_size if isinstance(file, Path) else len(file.getvalue())
    limits.check_expansion(sum(member.file_size for member in archive.infolist()), stored, name)
    entries = []
    for member, text in zip(archive.infolist(), _names(archive, name, encoding), strict=True):
        path = _relative(text, name)
        if text.endswith(("/", "\\")) or any(map(_is_clutter, path.parts)):
            continue
        if member.flag_bits & _ENCRYPTED:
            raise DataError(f"{name} is protected by a password. Zip the files again without one.")
        entries.append(
            SourceFile(
                path, member.file_size, partial(archive.open, member), packed=member.compress_size
            )
        )
    return _unwrap(entries)


def _names(archive: zipfile.ZipFile, name: str, encoding: str | None) -> list[str]:
    """Return the members' names. `zipfile` takes those that state no encoding for code page 437."""
    members = archive.infolist()
    raw = {
        member: member.orig_filename.encode("cp437")
        for member in members
        if not member.flag_bits & _UTF8_NAME and not member.filename.isascii()
        if member.filename == member.orig_filename.replace(os.sep, "/")
    }
    if not raw:
        return [member.filename for member in members]
    encoding = encoding or _encoding_of(b"\n".join(raw.values()), _DOS_PAGES)
    with _decoding_as(f"A name in {name}", encoding):
        return [raw[m].decode(encoding) if m in raw else m.filename for m in members]


def _relative(name: str, where: str) -> PurePosixPath:
    path = PureWindowsPath(normalize("NFC", name))  # splits at either slash, knows drive letters
    if path.anchor or ".." in path.parts:
        raise DataError(
            f"{where} holds the path {name}, which leads outside it. Use relative paths only."
        )
    return PurePosixPath(*path.parts)


def _is_clutter(name: str) -> bool:
    return name.startswith((".", "~$")) or name.lower() in _CLUTTER


def _unwrap(entries: list[SourceFile], wrapped: bool = False) -> list[SourceFile]:
    """Remove folders that hold everything.

    A folder inside a wrapper that has neither subfolders nor a table is a class, and stays.
    """
    while entries and all(entry.path.parts[1:] for entry in entries):
        if len({entry.path.parts[0] for entry in entries}) > 1:
            break
        if wrapped and all(
            len(entry.path.parts) == 2 and entry.suffix not in TABLE_SUFFIXES for entry in entries
        ):
            break
        entries = [replace(entry, path=PurePosixPath(*entry.path.parts[1:])) for entry in entries]
        wrapped = True
    return entries


def _encoding_of(content: bytes, pages: tuple[str, ...]) -> str:
    """Ask chardet, which expects prose, about each distinct word that is not ASCII."""
    if content.isascii():
        return "utf-8"
    import chardet

    words = dict.fromkeys(word[0] for word in _WORD.finditer(content))
    found = chardet.detect(
        b",".join(word for word in words if not _UNIT.fullmatch(word)),
        include_encodings=_ENCODINGS + pages,
        no_match_encoding=pages[0],
        empty_input_encoding=pages[0],
        compat_names=False,
    )
    return found["encoding"] or pages[0]


@contextmanager
def _decoding_as(name: object, encoding: str) -> Iterator[None]:
    """Turn a failure to decode into a `DataError` that names the option."""
    try:
        yield
    except (UnicodeError, LookupError) as error:
        raise DataError(
            f"{name} cannot be read as {encoding[:40]} text ({str(error)[:200]}). Set the "
            'encoding, such as encoding="gbk" or "cp1252", or save it again as UTF-8.',
            Remedy("encoding"),
        ) from error
