"""Small files to download, which show how an upload should look."""

import zipfile
from functools import cache
from io import BytesIO
from itertools import compress

import numpy as np
from PIL import Image

from milcore.data.dataset import Dataset
from milcore.data.images.decoding import encode
from milcore.data.images.region_pictures import RegionPictures
from milcore.data.samples import scenes
from milcore.paths import SAMPLE_DATA

_PICTURES = 32  # in an example: enough to train on, and quick to download
_SLIDES, _FEATURES = 24, 16  # of the example cohort, which is as small for the same reasons
_PATCH, _REDUCTION = 256, 32  # a tile's side in pixels, and how much smaller a thumbnail is


@cache
def example_files() -> dict[str, tuple[str, bytes]]:
    """Return each synthetic example's description and content, by file name."""
    single = scenes.load("scenes")
    return {
        "bags.csv": ("A table with one row per instance: bag, label, features.", _table(single)),
        "class-folders.zip": ("Pictures in one folder per class.", _class_folders(single)),
        "multi-label.zip": (
            "Pictures, and a table that gives each of them one or more labels.",
            _with_table(scenes.load("scenes-multilabel")),
        ),
        "slide-embeddings.zip": (
            "One .h5 file of features and coordinates per slide, with labels and thumbnails.",
            _slides(),
        ),
        scenes.NEW_SCENES: (
            "Unlabelled scenes that are in no sample, to predict on.",
            (SAMPLE_DATA / scenes.NEW_SCENES).read_bytes(),
        ),
    }


def zipped(files: dict[str, bytes]) -> bytes:
    """Make a ZIP archive without time stamps, so that equal files give equal bytes."""
    buffer = BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, content in files.items():
            archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED)
    return buffer.getvalue()


def _table(data: Dataset) -> bytes:
    lines = [",".join(["bag", "label", *data.feature_names])]
    for i, labels in enumerate(_labels(data)):
        start = f"{data.bag_ids[i]},{labels},"
        lines += [start + ",".join(f"{value:.3f}" for value in row) for row in data.bags[i]]
    return "\n".join([*lines, ""]).encode()


def _class_folders(data: Dataset) -> bytes:
    pairs = zip(_labels(data), _files(data).items(), strict=True)
    return zipped({f"{label}/{name}": file for label, (name, file) in pairs})


def _with_table(data: Dataset) -> bytes:
    files = _files(data)
    rows = (f"{name},{labels}\n" for name, labels in zip(files, _labels(data), strict=True))
    table = "image,labels\n" + "".join(rows)
    return zipped({"labels.csv": table.encode()} | {f"images/{n}": f for n, f in files.items()})


def _labels(data: Dataset) -> list[str]:
    return [";".join(compress(data.class_names, row)) for row in data.membership[:_PICTURES]]


def _files(data: Dataset) -> dict[str, bytes]:
    assert isinstance(data.pictures, RegionPictures)
    return {f"scene-{i + 1:03}.jpg": data.pictures.images[i] for i in range(_PICTURES)}


def _slides() -> bytes:
    """Make two slides per patient. A tumour is a patch of tiles whose features are shifted."""
    import h5py

    rng = np.random.default_rng(0)
    shift = rng.choice([-1.2, 1.2], _FEATURES)
    cell = _PATCH // _REDUCTION
    y, x = np.mgrid[: 12 * cell, : 16 * cell] / cell
    centres = np.s_[cell // 2 :: cell, cell // 2 :: cell]
    files, rows = {}, ["case_id,slide_id,label"]
    for i in range(_SLIDES):
        name, ill = f"slide-{i + 1:02}", i // 2 % 2 == 1
        outline = 1 + 0.12 * np.sin(3 * np.arctan2(y - 6, x - 8) + rng.uniform(0, 6))
        tissue = np.hypot((x - 8) / 6.5, (y - 6) / 4.8) < outline
        tumour = ill & (np.hypot(x - rng.uniform(6, 10), y - rng.uniform(4.5, 7.5)) < 2)
        kept = tissue[centres]
        features = rng.normal(size=(kept.sum(), _FEATURES)) + np.outer(tumour[centres][kept], shift)
        buffer = BytesIO()
        with h5py.File(buffer, "w") as file:
            file["features"] = features.astype(np.float32)
            file["coords"] = np.argwhere(kept)[:, ::-1] * _PATCH
            file["coords"].attrs["patch_size"] = _PATCH
        stains = np.array([(246, 244, 246), (232, 172, 204), (150, 96, 176)])
        pixels = stains[tissue * (1 + tumour)] + tissue[..., None] * rng.normal(0, 7, (*x.shape, 1))
        thumbnail = Image.fromarray(pixels.clip(0, 255).astype(np.uint8))
        files[f"features/{name}.h5"] = buffer.getvalue()
        files[f"thumbnails/{name}.jpg"] = encode(thumbnail)
        rows.append(f"patient-{i // 2 + 1:02},{name},{'tumour' if ill else 'normal'}")
    return zipped({"labels.csv": "\n".join([*rows, ""]).encode()} | files)
