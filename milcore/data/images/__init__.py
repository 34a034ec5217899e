"""Photographs as bags of regions."""

from milcore.data.images.reader import holds_images, preview_regions, read_images

__all__ = ["holds_images", "preview_regions", "read_images"]
