"""Maps and masks as PNG files at the pictures' full size."""

import re
import zipfile
from collections.abc import Callable, Iterable
from io import BytesIO

import numpy as np
from PIL import Image
from PIL.PngImagePlugin import PngInfo

from milcore.data.dataset import Dataset
from milcore.errors import DataError
from milcore.evaluation.run import Run
from milcore.viz.overlay import legend, map_of, overlay
from milcore.viz.scale import Scale, scale_of


def overlay_png(
    data: Dataset, i: int, values: np.ndarray, scale: Scale, k: int, style: str = "spotlight"
) -> bytes:
    """Draw bag i with its values or pixel map for class k. The caption is in the metadata."""
    if data.pictures is None:
        raise DataError(f"{data.name} has no pictures, so it has no overlays.")
    _, low, high = legend(scale.showing(values), style)
    picture = overlay(data.pictures, i, values, scale, style=style)
    return _captioned_png(picture, data, i, k, scale.title, f"Colours run from {low} to {high}")


def mask_png(run: Run, i: int, k: int) -> bytes:
    """Encode a mask that is 255 where class k's activation is lit in bag i, and 0 elsewhere."""
    mask = Image.fromarray((run.pixel_map(i, k) > 0).astype(np.uint8) * 255)
    return _captioned_png(mask, run.data, i, k, "Mask", "White where activation is above 0")


def overlays_zip(
    run: Run,
    quantity: str,
    bags: Iterable[int] | None = None,
    scale: Scale | None = None,
    style: str = "spotlight",
) -> bytes:
    """Zip `<quantity>/<class>/<bag>.png` for each true or predicted class that has a map."""
    shared = scale or scale_of(run, quantity)

    def png(i: int, k: int) -> bytes:
        return overlay_png(run.data, i, map_of(run, quantity, i, k), shared, k, style)

    return _zip_maps(run, quantity, bags, quantity, png)


def masks_zip(run: Run, bags: Iterable[int] | None = None) -> bytes:
    """Zip `masks/<class>/<bag>.png` for each true or predicted class of the (held-out) bags."""
    return _zip_maps(run, "activation", bags, "masks", lambda i, k: mask_png(run, i, k))


def _zip_maps(
    run: Run,
    quantity: str,
    bags: Iterable[int] | None,
    folder: str,
    png: Callable[[int, int], bytes],
) -> bytes:
    data = run.data
    classes = run.truth | run.predicted if run.quantity(quantity).bags == "any" else run.truth
    files = (
        (f"{folder}/{file_name(data.class_names[k])}/{file_name(data.bag_ids[i])}", png(i, k))
        for i in (run.bags_with(quantity) if bags is None else bags)
        for k in np.flatnonzero(classes[i]).tolist()
        if np.isfinite(run.values(quantity, [i])[0][:, k]).any()
    )
    return zip_of(files, ".png", zipfile.ZIP_STORED)


def zip_of(
    files: Iterable[tuple[str, str | bytes]], suffix: str, compression: int = zipfile.ZIP_DEFLATED
) -> bytes:
    """Zip names and contents. Names that differ only in capitals are lengthened to differ more."""
    file, taken = BytesIO(), set()
    with zipfile.ZipFile(file, "w", compression) as archive:
        for name, content in files:
            while name.casefold() in taken:
                name += "_"
            taken.add(name.casefold())
            archive.writestr(name + suffix, content)
    return file.getvalue()


def _captioned_png(
    picture: Image.Image, data: Dataset, i: int, k: int, what: str, note: str
) -> bytes:
    title = f"{what} for {data.class_names[k]} in {data.bag_ids[i]}"
    return png_of(picture, title, note, data.pictures.credit(i) if data.pictures else None)


def png_of(picture: Image.Image, title: str, description: str, credit: str | None) -> bytes:
    """Encode a picture, with these texts in the PNG's metadata."""
    metadata, file = PngInfo(), BytesIO()
    for key, text in {"Title": title, "Description": description, "Copyright": credit}.items():
        if text:
            metadata.add_text(key, text.encode(errors="replace").decode())
    picture.save(file, "PNG", pnginfo=metadata, compress_level=3)
    return file.getvalue()


def file_name(text: str) -> str:
    """Replace whatever in `text` would lead to another folder or break a name.

    Windows refuses these characters, and file systems limit a name's length in bytes.
    """
    name = re.sub(r'[/\\:*?"<>|\x00-\x1f]|^[. ]*$', "_", text)
    return name.encode(errors="ignore")[:200].decode(errors="ignore")
