"""How much input is accepted, by judgement. Readers check these before they allocate."""

from collections.abc import Sequence
from math import prod

from milcore.errors import DataError, Remedy

MAX_UPLOAD_BYTES = 1024**3  # an upload lies in the server's memory
MAX_FILES = 20_000  # bags that are files, or members of an archive
MAX_UNPACKED_BYTES = 4 * 1024**3  # of an archive
MAX_PIXELS = 100_000_000  # of one picture, which then takes 400 MB
MAX_INSTANCES = 20_000_000  # a cohort of 2,000 slides of 10,000 tiles
MAX_FEATURES = 100_000  # a large vocabulary of words
MAX_CELLS = 20_000_000_000  # values of a data set: that cohort with 1,000 features, on disk
MAX_CELLS_IN_MEMORY = 1_000_000_000  # values of one file, which is read whole: 8 GB as doubles
MAX_MEMBERSHIPS = 50_000_000  # bags times classes: 400 MB as integers
MAX_EXPANSION = 250  # bytes in memory for each byte of a file; measurements seldom reach 20
ALWAYS_ALLOWED_BYTES = 128 * 1024**2  # in memory for any file, however small


def check_instances(count: int, where: str) -> None:
    """Refuse more instances than the limit. `where` names the file."""
    if count > MAX_INSTANCES:
        raise DataError(
            f"{where} holds {count:,} instances, and the limit is {MAX_INSTANCES:,}. "
            "Keep fewer bags, or a sample of each bag's instances."
        )


def check_cells(instances: int, features: int, where: str, on_disk: bool = False) -> None:
    """Refuse too many instances, features or values. `on_disk` bags are read one at a time."""
    check_instances(instances, where)
    most = MAX_CELLS if on_disk else min(MAX_CELLS, MAX_CELLS_IN_MEMORY)
    if features > MAX_FEATURES or instances * features > most:
        advice = "" if on_disk or features > MAX_FEATURES else ", or save one file per bag"
        raise DataError(
            f"{where} holds {instances:,} instances of {features:,} features, and the limits are "
            f"{MAX_FEATURES:,} features and {most:,} values. Keep fewer features or instances"
            f"{advice}."
        )


def check_classes(rows: int, classes: int) -> None:
    """Refuse so many classes that a row of them for each bag or instance would not fit."""
    if rows * classes > MAX_MEMBERSHIPS:
        raise DataError(
            f"The labels name {classes:,} classes for {rows:,} rows, and the limit is "
            f"{MAX_MEMBERSHIPS:,} for the two multiplied. Check that the label is no id.",
            Remedy("columns"),
        )


def check_files(count: int, size: int, where: str) -> None:
    """Refuse too many files, or too many bytes once they are unpacked."""
    if count > MAX_FILES:
        raise DataError(f"{where} holds more than {MAX_FILES:,} files, the limit. Use fewer files.")
    if size > MAX_UNPACKED_BYTES:
        raise DataError(
            f"{where} is larger than {MAX_UNPACKED_BYTES / 1024**3:g} GB unpacked, the limit. "
            "Use fewer or smaller files."
        )


def _allowance(stored: int) -> int:
    """Return the bytes of memory that the content of a file of `stored` bytes may take."""
    return max(ALWAYS_ALLOWED_BYTES, MAX_EXPANSION * stored)


def check_expansion(needed: int, stored: int, where: str) -> None:
    """Refuse content that is out of all proportion to its file, as a compressed or sparse one's."""
    if needed > _allowance(stored):
        raise DataError(
            f"{where} has {stored:,} bytes, and would take at least {needed / 1024**2:,.0f} MB "
            f"once read. The limit is {MAX_EXPANSION} times its size, or "
            f"{ALWAYS_ALLOWED_BYTES // 1024**2} MB. Leave out what is empty or repeated, or save "
            "it dense and without compression."
        )


class Budget:
    """The memory that the arrays of one file may still take. Ask before allocating each."""

    def __init__(self, stored: int, where: str) -> None:
        self.stored, self.where, self.spent = stored, where, 0

    def allows(self, shape: Sequence[int]) -> bool:
        """Tell whether there is room for an array of doubles."""
        count = prod(map(int, shape))
        return count <= MAX_CELLS_IN_MEMORY and self.spent + 8 * count <= _allowance(self.stored)

    def spend(self, size: int) -> None:
        self.spent += size
        check_expansion(self.spent, self.stored, self.where)

    def array(self, shape: Sequence[int], itemsize: int) -> None:
        """Charge for an array. A narrow number counts as the double that it becomes."""
        count = prod(map(int, shape))
        if max(count, *shape, 0) > MAX_CELLS_IN_MEMORY:
            raise DataError(
                f"{self.where} holds an array of {' × '.join(f'{n:,}' for n in shape)} values, "
                f"and the limit is {MAX_CELLS_IN_MEMORY:,}. Keep fewer features or instances."
            )
        self.spend(count * max(8, itemsize))
