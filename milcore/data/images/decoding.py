"""Encoded bytes to an upright 8-bit picture."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from io import BytesIO

import numpy as np
from PIL import ExifTags, Image, ImageCms, ImageOps
from PIL.TiffImagePlugin import TILELENGTH, TILEWIDTH, TiffImageFile

from milcore.data.limits import MAX_PIXELS, check_expansion
from milcore.errors import DataError

SUFFIXES = (
    ".jpg", ".jpeg", ".jfif", ".png", ".tif", ".tiff", ".bmp", ".webp", ".gif", ".heic", ".heif",
)  # fmt: skip
_FORMATS = ("JPEG", "PNG", "TIFF", "BMP", "WEBP", "GIF")
_HEIF_BRANDS = (b"heic", b"heix", b"heim", b"heis", b"hevc", b"hevx", b"mif1", b"msf1")
_QUARTER_TURNS = (5, 6, 7, 8)  # the EXIF orientations that swap width and height
_WHITE_LEVELS = (1, 255, 4095, 65535)  # floats, and 8, 12 and 16 bits
_STRIP = 256  # rows that are converted at a time, to bound the memory

Size = tuple[int, int]


class UnreadableImage(DataError):
    """A file that is damaged or is no image. Readers name it and go on to the next."""


def decode(
    data: bytes,
    name: str = "The picture",
    max_side: int | None = None,
    colour_profiles: bool = True,
) -> Image.Image:
    """Decode the upright picture to RGB, on white where it is transparent, to fit `max_side`.

    With `colour_profiles`, colours are converted from the file's own profile to sRGB. Otherwise
    one scene has other values from each camera, which a model can learn in place of the class.
    """
    return decode_with_size(data, name, max_side, colour_profiles)[0]


def decode_with_size(
    data: bytes, name: str, max_side: int | None, colour_profiles: bool = True
) -> tuple[Image.Image, Size]:
    """Return what `decode` does, and the upright picture's size before it was reduced."""
    with _open_image(data, name) as source:
        width, height = source.size
        if source.format not in ("JPEG", "MPO"):  # those are reduced while they are decoded
            check_expansion(4 * width * height, len(data), name)
        if max_side:
            scale = max_side / max(width, height)
            source.draft("RGB", (max(1, round(width * scale)), max(1, round(height * scale))))
        # Pillow turns a TIFF itself, and reports its upright size from the start.
        if source.format != "TIFF" and _orientation(source) in _QUARTER_TURNS:
            width, height = height, width
        ImageOps.exif_transpose(source, in_place=True)
        profile = source.info.get("icc_profile") if colour_profiles else None
        if source.mode == "CMYK":  # its profile describes the inks, so it cannot wait for RGB
            source = _to_srgb(source, profile)
        picture = _to_rgb(source)
    if max_side:
        picture.thumbnail((max_side, max_side))
    picture = _to_srgb(picture, profile)
    picture.info.pop("icc_profile", None)
    return picture, (width, height)


def upright_size(data: bytes, name: str) -> Size:
    """Return a picture's width and height, or raise `UnreadableImage`."""
    return decode_with_size(data, name, 1)[1]


def decode_mask(data: bytes, name: str, image: bytes) -> Image.Image:
    """Decode a mask to 0 and 255, upright. Without an orientation of its own, it has `image`'s."""
    with _open_image(data, name) as source:
        check_expansion(source.width * source.height * len(source.getbands()), len(data), name)
        has_own_turn = _orientation(source) != 1
        source = ImageOps.exif_transpose(source)
        if len(source.getbands()) == 1 and source.mode != "P":
            levels = np.asarray(source)
        else:
            rgba = np.asarray(source.convert("RGBA"))
            cut_out = rgba[..., 3].min() == 0
            levels = rgba[..., 3] if cut_out else rgba[..., :3].max(axis=2)
    # JPEG leaves faint ripples around a shape, so there only bright pixels count.
    floor = levels.max() / 2 if data.startswith(b"\xff\xd8") else 0
    mask = Image.fromarray((levels > floor).astype(np.uint8) * 255)
    with _open_image(image, name) as photo:
        turn = _orientation(photo)
        drawn_upright = turn in _QUARTER_TURNS and _wide(mask.size) != _wide(_stored_size(photo))
    if not has_own_turn and not drawn_upright:
        mask.getexif()[ExifTags.Base.Orientation] = turn
        mask = ImageOps.exif_transpose(mask)
    return mask


def encode(picture: Image.Image, format: str = "JPEG", quality: int = 90) -> bytes:
    """Return the bytes of a file that holds `picture`."""
    buffer = BytesIO()
    picture.save(buffer, format, quality=quality)
    return buffer.getvalue()


def check_pixels(count: int, name: str) -> None:
    if count > MAX_PIXELS:
        raise DataError(
            f"{name} has more than {MAX_PIXELS / 1e6:.0f} megapixels, the limit for one image. "
            "Reduce it, or cut it into smaller images."
        )


@contextmanager
def decoding(name: str) -> Iterator[None]:
    """Turn any failure to decode into `UnreadableImage`."""
    try:
        yield
    except Image.DecompressionBombError:
        check_pixels(MAX_PIXELS + 1, name)
    except DataError:
        raise
    except Exception as error:  # decoders raise many kinds on damaged input
        raise UnreadableImage(
            f"{name} is damaged, or is not a JPEG, PNG, TIFF, HEIC, BMP, WebP or GIF image. "
            "Save it again in one of these formats."
        ) from error


@contextmanager
def _open_image(data: bytes, name: str) -> Iterator[Image.Image]:
    formats = _heif(name) if data[4:8] == b"ftyp" and data[8:12] in _HEIF_BRANDS else _FORMATS
    with decoding(name), Image.open(BytesIO(data), formats=formats) as source:
        check_pixels(source.width * source.height, name)
        if isinstance(source, TiffImageFile):  # a tile is allocated whole, however small the image
            tags = source.tag_v2
            check_pixels(tags.get(TILEWIDTH, 1) * tags.get(TILELENGTH, 1), f"A tile of {name}")
        yield source


def _heif(name: str) -> tuple[str, ...]:
    """Add the HEIF format to Pillow, and return its name there."""
    try:
        import pi_heif
    except ImportError as error:
        raise DataError(
            f"{name} is a HEIC picture, whose decoder the default install leaves out. Run pip "
            'install ".[heic]" in the project\'s folder, or save the pictures as JPEG.'
        ) from error
    pi_heif.register_heif_opener(thumbnails=False, depth_images=False, aux_images=False)
    return ("HEIF",)


def _to_srgb(picture: Image.Image, profile: bytes | None) -> Image.Image:
    transform = _transform(profile, picture.mode) if isinstance(profile, bytes) else None
    return transform.apply(picture) if transform else picture


@lru_cache(8)
def _transform(profile: bytes, mode: str) -> ImageCms.ImageCmsTransform | None:
    """Build the conversion to sRGB, or return None if there is nothing to convert.

    As in a browser, a profile that is damaged or is for another mode of colour is passed over.
    """
    try:
        source = ImageCms.ImageCmsProfile(BytesIO(profile))
        if "sRGB" in (source.profile.profile_description or "").split()[:1]:
            return None
        return ImageCms.buildTransform(source, ImageCms.createProfile("sRGB"), mode, "RGB")
    except (OSError, ValueError, ImageCms.PyCMSError):
        return None


def _orientation(source: Image.Image) -> int:
    return source.getexif().get(ExifTags.Base.Orientation, 1)


def _stored_size(source: Image.Image) -> Size:
    """Return width and height of the pixels as they lie in the file."""
    turned = source.format == "TIFF" and _orientation(source) in _QUARTER_TURNS
    return (source.height, source.width) if turned else source.size


def _wide(size: Size) -> bool:
    return size[0] > size[1]


def _to_rgb(picture: Image.Image) -> Image.Image:
    """Convert to RGB on white. A deep picture is scaled by itself, as with `levels="own"`."""
    if picture.mode.startswith(("I", "F")):  # Pillow's own conversion clips these at 255
        levels = np.nan_to_num(np.asarray(picture, dtype=np.float32), posinf=0).clip(0)
        top = levels.max()
        white = next((level for level in _WHITE_LEVELS if top <= level), top)
        picture = Image.fromarray(np.rint(levels * (255 / white)).astype(np.uint8))
    if picture.has_transparency_data:
        picture = picture.convert("RGBA")
        for top in range(0, picture.height, _STRIP):
            strip = picture.crop((0, top, picture.width, top + _STRIP))
            paper = Image.new("RGBA", strip.size, "white")
            picture.paste(Image.alpha_composite(paper, strip), (0, top))
    return picture.convert("RGB")
