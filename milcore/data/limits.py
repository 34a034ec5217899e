"""How much input is accepted. Readers check these before they allocate."""

from milcore.errors import DataError

MAX_UPLOAD_BYTES = 1024**3
MAX_FILES = 20_000
MAX_UNPACKED_BYTES = 4 * 1024**3
MAX_PIXELS = 100_000_000
MAX_INSTANCES = 2_000_000
MAX_FEATURES = 100_000
MAX_CELLS = 1_000_000_000


def check_instances(count: int, where: str) -> None:
    """Refuse more instances than the limit. `where` names the file."""
    if count > MAX_INSTANCES:
        raise DataError(
            f"{where} holds {count:,} instances, and the limit is {MAX_INSTANCES:,}. "
            "Keep fewer bags, or a sample of each bag's instances."
        )


def check_cells(instances: int, features: int, where: str) -> None:
    """Refuse a dense array that would be too long, too wide or too large."""
    check_instances(instances, where)
    if features > MAX_FEATURES or instances * features > MAX_CELLS:
        raise DataError(
            f"{where} holds {instances:,} instances of {features:,} features, and the limits are "
            f"{MAX_FEATURES:,} features and {MAX_CELLS:,} values. Keep fewer features or instances."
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
