"""The release number. It is kept in the source, so that a clone runs without being installed."""

VERSION = "0.3.0"
