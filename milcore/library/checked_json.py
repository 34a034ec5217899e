"""Small JSON files that carry their own checksum, so that any change to one is noticed."""

import hashlib
import json
from datetime import datetime
from pathlib import Path
from typing import Any

from milcore.library.folder import retried

_CHECKSUM = "checksum"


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
    value = json.loads(content := retried(path.read_bytes, attempts=5))
    if isinstance(value, dict) and _CHECKSUM in value:
        del value[_CHECKSUM]
        if with_checksum(value) != content:
            raise ValueError(f"{path.name} has changed")
    return value
