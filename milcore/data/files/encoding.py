"""The encoding of a text file, or of the names in a ZIP."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

from milcore.errors import DataError, Remedy

_WORD = re.compile(rb"[@-\x7f]{0,12}[\x80-\xff][@-\xff]*")  # one that is not ASCII
_UNIT = re.compile(rb"[@-z]*[\xb5\xb0][A-z]+[\xb2\xb3]?")  # µm and °C belong to no language
_ENCODINGS = ("utf-8", "utf-8-sig", "utf-16", "gb18030", "big5hkscs", "cp932", "cp949")
WINDOWS_PAGES = ("cp1252", "cp1250", "cp1251", "cp1253", "cp1254", "cp1255", "cp1256")
DOS_PAGES = ("cp850", "cp852", "cp866")  # Windows names the members of a ZIP in these


def encoding_of(content: bytes, pages: tuple[str, ...]) -> str:
    """chardet knows prose, and a table repeats a few words, so it is shown each of them once."""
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
def decoding_as(name: object, encoding: str) -> Iterator[None]:
    try:
        yield
    except (UnicodeError, LookupError) as error:
        raise DataError(
            f"{name} cannot be read as {encoding[:40]} text ({str(error)[:200]}). Set the "
            'encoding, such as encoding="gbk" or "cp1252", or save it again as UTF-8.',
            Remedy("encoding"),
        ) from error
