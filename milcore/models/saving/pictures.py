"""The training bags' pictures, reduced. Positions stay in the pixels of the originals."""

from typing import Literal

import numpy as np
from PIL import Image

from milcore.data.images.contact_sheet import ContactSheets
from milcore.data.images.decoding import decode, encode
from milcore.data.images.region_pictures import PREVIEW_SIDE, RegionPictures, compact
from milcore.data.limits import MAX_PIXELS
from milcore.data.media.pictures import Pictures, ThinnedPictures
from milcore.data.media.tiles import Frame, TilePictures
from milcore.models.codec import Archive, ZipMembers, require

Kind = Literal["regions", "tiles", "sheets"]
_SHEET_SIDE = 2048  # of a saved contact sheet, so that each of 300 pictures keeps 100 pixels


def write_pictures(pictures: Pictures, count: int, members: ZipMembers) -> Kind:
    """Add the pictures to `members`. They are encoded afresh, which drops their EXIF data."""
    whole, kept = pictures, None
    if isinstance(pictures, ThinnedPictures):
        whole, kept = pictures.whole, pictures.kept
    members["pictures/sizes"] = np.array([pictures.full_size(i) for i in range(count)])
    sheets = isinstance(whole, ContactSheets)
    side = _SHEET_SIDE if sheets else PREVIEW_SIDE
    for i in range(count):
        if not isinstance(whole, TilePictures) or whole.thumbnails[i] is not None:
            members[f"pictures/{i}.jpg"] = encode(Image.fromarray(pictures.image(i, side)))
        if isinstance(whole, TilePictures):
            edges = whole.edges[i].astype(float)
            members[f"pictures/{i}"] = edges if kept is None else edges[kept[i]]
            if frame := whole.frames and whole.frames[i]:
                members[f"pictures/{i}.frame"] = np.array(frame, dtype=float)
        elif isinstance(pictures, RegionPictures):
            members[f"pictures/{i}"] = pictures.maps[i]
        else:
            members[f"pictures/{i}"] = compact(pictures.region_map(i))
        if isinstance(whole, RegionPictures):
            optional = {"patches": whole.packed_patches[i], "masks": whole.masks[i]}
            members |= {f"pictures/{i}.{name}": own for name, own in optional.items() if own}
    return "sheets" if sheets else "tiles" if isinstance(whole, TilePictures) else "regions"


def read_pictures(
    kind: Kind, bag_sizes: list[int], credits: list[str | None] | None, archive: Archive
) -> Pictures:
    """Rebuild the pictures of bags of these sizes, and check that each can be decoded."""
    shapes = archive.integers("pictures/sizes", range(1, MAX_PIXELS), len(bag_sizes), 2)
    require((shapes.prod(axis=1) <= MAX_PIXELS).all(), "a picture is too large")
    sizes = [(width, height) for width, height in shapes.tolist()]
    names = [f"pictures/{i}.jpg" for i in range(len(sizes))]
    if kind != "regions":
        edges = [archive.numbers(f"pictures/{i}", n, 4) for i, n in enumerate(bag_sizes)]
        thumbnails = [_image(archive, name) if name in archive else None for name in names]
        if kind == "sheets":
            return ContactSheets(edges, sizes, thumbnails)
        frames = [_frame(archive, f"pictures/{i}.frame") for i in range(len(sizes))]
        return TilePictures(edges, sizes, thumbnails, frames=frames)
    maps = [
        compact(archive.integers(f"pictures/{i}", range(-1, n), None, None))
        for i, n in enumerate(bag_sizes)
    ]
    require(credits is None or len(credits) == len(sizes), "its credits do not fit its pictures")
    packed = [f"pictures/{i}.patches" for i in range(len(sizes))]
    masks = [f"pictures/{i}.masks" for i in range(len(sizes))]
    return RegionPictures(
        [_image(archive, name) for name in names],
        maps,
        sizes,
        packed_patches=[archive.read(name) if name in archive else None for name in packed],
        credits=credits or (),
        masks=[_image(archive, name) if name in archive else None for name in masks],
    )


def _frame(archive: Archive, name: str) -> Frame | None:
    if f"{name}.npy" not in archive:
        return None
    x, y, width, height = archive.numbers(name, 4).tolist()
    require(width > 0 and height > 0, f"{name} has no area")
    return x, y, width, height


def _image(archive: Archive, name: str) -> bytes:
    content = archive.read(name)
    decode(content, name, max_side=1)  # so that it fails now, and not on some page
    return content
