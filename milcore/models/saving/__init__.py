"""Saved models: a versioned ZIP of JSON and plain arrays, described in docs/inspecting.md."""

from milcore.models.saving.file import SUFFIX, Saved, load_model, read_saved, save_model

__all__ = ["SUFFIX", "Saved", "load_model", "read_saved", "save_model"]
