"""Which of two classes is the positive one."""

import re
from collections.abc import Sequence

from milcore.errors import DataError

_ORDINARY = re.compile(
    r"(no|not|neg|negative|normal|benign|healthy|control|other|rest|without|inactive)"
    r"(?![a-z])|non",
    re.IGNORECASE,
)


def named_positive(labels: Sequence[object], given: object) -> int:
    """Find the class that a `positive_class` parameter names, as it is or as text."""
    for k, label in enumerate(labels):
        if label == given or str(label) == str(given):
            return k
    known = ", ".join(map(str, labels))
    raise DataError(f"The positive class {given} is not one of the classes: {known}.")


def default_positive(labels: Sequence[object]) -> int:
    """Pick the later of two sorted labels, unless only its name marks it as the ordinary case.

    >>> default_positive([0, 1]), default_positive(["cancer", "normal"])
    (1, 0)
    """
    first, second = (bool(_ORDINARY.match(str(label))) for label in labels)
    return 0 if second and not first else 1


def suggested_positive(labels: Sequence[object]) -> int | None:
    """Return `default_positive` if the names say more than their alphabetical order does.

    >>> [suggested_positive(pair) for pair in ([-1, 1], ["musk", "non-musk"], ["cat", "dog"])]
    [1, 0, None]
    """
    first, second = (bool(_ORDINARY.match(str(label))) for label in labels)
    flags = str(labels[0]).lower().removesuffix(".0") in ("0", "-1", "false")
    return default_positive(labels) if first != second or flags else None
