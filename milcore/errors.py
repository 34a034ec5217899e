"""The exceptions that the package raises on purpose."""


class DataError(ValueError):
    """Input that cannot be used. The message names the cause and what to do, in plain text."""


class Cancelled(Exception):
    """Raise this from a progress callback to abandon the work that called it."""
