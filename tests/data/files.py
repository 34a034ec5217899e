"""Small files for the readers' tests."""

import io

import numpy as np
from PIL import Image

from milcore import load_dataset
from milcore.data.files.sources import Upload
from milcore.data.images.decoding import encode


def csv(header, rows):
    lines = [header] if header else []
    return "\n".join(lines + [",".join(map(str, row)) for row in rows]) + "\n"


def npy(array):
    np.save(file := io.BytesIO(), array)
    return file.getvalue()


def bags(names):
    """One file of features for each name."""
    rng = np.random.default_rng(0)
    return {f"{name}.npy": npy(rng.normal(size=(3, 4))) for name in names}


def photos(paths):
    rng = np.random.default_rng(0)
    return {p: encode(Image.fromarray(rng.integers(0, 255, (8, 8, 3), "u1")), "PNG") for p in paths}


def uploads(files):
    return [Upload(n, c.encode() if isinstance(c, str) else c) for n, c in files.items()]


def load(files, **options):
    """The data set in these files, or in this one table."""
    files = {"data.csv": files} if isinstance(files, str | bytes) else files
    quick = {"regions": "grid", "n_regions": 1, "features": "classic"}
    return load_dataset(uploads(files), **quick | options)


def noted(data, *words):
    return any(all(word in note for word in words) for note in data.notes)


def same_sets(groups, truth):
    """Whether two lists of names gather the bags alike."""
    return len(set(zip(groups, truth, strict=True))) == len(set(groups)) == len(set(truth))
