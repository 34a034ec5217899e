"""Small files that would take gigabytes are refused, or read, in little memory and time."""

import io
import json
import struct
import subprocess
import sys
import zipfile
import zlib
from importlib.util import find_spec

import h5py
import numpy as np
import pytest
import scipy.io
import scipy.sparse
import tifffile

pytestmark = [
    pytest.mark.skipif(sys.platform != "linux", reason="caps memory as Linux does"),
    pytest.mark.slow,
]

# Each file gets 300 MB beyond what the imports took, and all together a minute of processor time.
LOADER = """
import json, pathlib, resource, sys
import h5py, imagecodecs, scipy.io, tifffile
from milcore import DataError, load_dataset
from milcore.data.load import readers
list(readers())
paths = sorted(pathlib.Path(sys.argv[1]).iterdir())
if any(path.suffix == ".pt" for path in paths):
    import torch
used = int(pathlib.Path("/proc/self/statm").read_text().split()[5]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_DATA, (used + 300 * 2**20,) * 2)
resource.setrlimit(resource.RLIMIT_CPU, (60, 60))
for path in paths:
    try:
        said = repr(load_dataset(path, **json.loads(sys.argv[2]).get(path.name, {})))
    except DataError as error:
        said = f"{error} {error.__cause__!r}"
    print(json.dumps([path.name, said]), flush=True)
"""
GIGABYTE = 2**30


def zeros_deflated(head, size):
    """A zlib stream of `head` and then zeros, made of one repeated block and left unfinished."""
    packer = zlib.compressobj()
    start = packer.compress(head) + packer.flush(zlib.Z_FULL_FLUSH)
    return start + (packer.compress(bytes(2**20)) + packer.flush(zlib.Z_FULL_FLUSH)) * (size >> 20)


def matlab(array_class, shape, rest=b"", zeros=0):
    body = struct.pack("<8i2H4s", 6, 8, array_class, 0, 5, 8, *shape, 1, 1, b"X") + rest
    body += struct.pack("<2I", 9, zeros) if zeros else b""
    element = struct.pack("<2I", 14, len(body) + zeros) + body
    if zeros:
        element = zeros_deflated(element, zeros)
        element = struct.pack("<2I", 15, len(element)) + element
    return b"MATLAB 5.0".ljust(124) + b"\0\1IM" + element


def saved(write, *arguments, **options):
    write(file := io.BytesIO(), *arguments, **options)
    return file.getvalue()


def hdf5(fill, matlab=False):
    file = io.BytesIO()
    with h5py.File(file, "w", userblock_size=512 * matlab) as root:
        fill(root)
    head = b"MATLAB 7.3".ljust(124) + b"\0\2IM" if matlab else b""
    return head + file.getvalue()[len(head) :]


def declared(name, shape, dtype, matlab=False, **options):
    return hdf5(lambda root: root.create_dataset(name, shape, dtype, **options), matlab)


def repeated_cells(root):
    one = root.create_dataset("#refs#/a", (1000, 1000), "f8")
    root.create_dataset("bags", data=[[one.ref] * 500], dtype=h5py.ref_dtype)


def cell_in_itself(root):
    cell = root.create_dataset("bags", (1, 2), h5py.ref_dtype)
    cell[0, 0] = cell[0, 1] = cell.ref


def npy_header(shape, dtype):
    header = {"descr": dtype, "fortran_order": False, "shape": shape}
    return saved(np.lib.format.write_array_header_1_0, header)


def zipped(files):
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return file.getvalue()


def png(width, height, depth):
    def chunk(kind, body):
        return (
            struct.pack(">I", len(body)) + kind + body + struct.pack(">I", zlib.crc32(kind + body))
        )

    head = chunk(b"IHDR", struct.pack(">2I5B", width, height, depth, 6, 0, 0, 0))
    return b"\x89PNG\r\n\x1a\n" + head + chunk(b"IDAT", zeros_deflated(b"", 2**20))


def tiff(shape, dtype, tile, **options):
    count = int(np.prod(shape[:-2]) * np.prod(-(-np.array(shape[-2:]) // tile)))
    tiles = iter([zeros_deflated(b"", 2**20)] * count)
    options |= {"shape": shape, "dtype": dtype, "tile": (tile, tile), "compression": "zlib"}
    return saved(tifffile.imwrite, tiles, **options)


def sparse_arff(attribute, count, rows):
    lines = ["@relation r", "@attribute bag {a,b}"]
    lines += [f"@attribute f{j} {attribute}" for j in range(count)]
    return "\n".join([*lines, "@attribute class {0,1}", "@data", *["{1 1}"] * rows]).encode()


def expanded_tensor():
    import torch

    return saved(lambda file: torch.save(torch.zeros(1).expand(1_000_000, 500), file))


def sparse_text(rows, index, bag=lambda i: i // 5):
    return "\n".join(f"{i}:{bag(i)}:{i // 5 % 2} {index(i)}:{i}.5" for i in range(rows)).encode()


def long_texts():
    names = np.array([["x" * 100_000], *[["a"]] * 5000], dtype=object)
    return saved(scipy.io.savemat, {"names": names}, do_compression=True)


EYE = scipy.sparse.eye_array(20_000, format="csc")
WORDS = "{" + ",".join(f"w{j}" for j in range(20_000)) + "}"
LIMIT = "limit"
FILES = {
    "zeros.mat": (lambda: matlab(6, (2**20, 64), zeros=2**29), LIMIT),
    "short-of-values.mat": (lambda: matlab(6, (1, 1), zeros=GIGABYTE), LIMIT),
    "cells.mat": (lambda: matlab(1, (20_000, 20_000)), LIMIT),
    "structs.mat": (
        lambda: matlab(
            2, (3000, 1000), struct.pack("<2Hi2i", 5, 4, 8, 1, 800) + b"field\0\0\0" * 100
        ),
        LIMIT,
    ),
    "texts.mat": (long_texts, LIMIT),
    "eye.mat": (
        lambda: saved(
            scipy.io.savemat, {"X": EYE, "bag": np.arange(20_000) // 5, "y": [0, 1] * 2000}
        ),
        LIMIT,
    ),
    "unwritten-73.mat": (lambda: declared("X", (500, 10**6), "f8", matlab=True), LIMIT),
    "repeated-73.mat": (lambda: hdf5(repeated_cells, matlab=True), LIMIT),
    "circular-73.mat": (lambda: hdf5(cell_in_itself, matlab=True), "nested too deeply"),
    "strings.h5": (lambda: declared("features", (1000, 1000), "S1000"), "numbers are expected"),
    "records.h5": (lambda: declared("features", (999, 9), "(99999,)f8"), "numbers are expected"),
    "unwritten.h5": (lambda: declared("features", (10**6, 900), "f4"), LIMIT),
    "chunk.h5": (
        lambda: declared("features", (2, 2), "f4", maxshape=(None, None), chunks=(2**14, 2**14)),
        LIMIT,
    ),
    "many.zip": (
        lambda: zipped(
            dict.fromkeys(map("{}.h5".format, range(50)), declared("feats", (9999, 999), "f4"))
        ),
        LIMIT,
    ),
    "header.npy": (lambda: npy_header((10**6, 500), "<f8"), LIMIT),
    "header.npz": (lambda: zipped({"X.npy": npy_header((10**6, 500), "<f8")}), LIMIT),
    "strings.npz": (lambda: zipped({"bag.npy": npy_header((10**4,), "<U100000")}), LIMIT),
    "bytes.npz": (
        lambda: saved(
            np.savez_compressed, X=np.zeros((10**5, 500), "u1"), bag=np.arange(10**5) // 9
        ),
        LIMIT,
    ),
    "one-index.svm": (lambda: sparse_text(1500, lambda i: 1 if i else 99_999), "2 features"),
    "every-index.svm": (lambda: sparse_text(12_000, lambda i: i + 1), LIMIT),
    "long-id.svm": (lambda: sparse_text(5000, lambda i: 1, lambda i: i or "x" * 60_000), LIMIT),
    "sparse.arff": (lambda: sparse_arff("real", 5000, 30_000), LIMIT),
    "nominal.arff": (lambda: sparse_arff(WORDS.replace("w1,", "1,"), 1, 10_000), LIMIT),
    "wide.png": (lambda: png(40_000, 40_000, 8), LIMIT),
    "blank.png": (lambda: png(9000, 9000, 8), LIMIT),
    "deep.png": (lambda: png(9000, 9000, 16), LIMIT),
    "deep.tif": (lambda: tiff((9000, 9000), "f8", 1024), LIMIT),
    "pages.tif": (lambda: tiff((50, 4096, 4096), "u2", 4096, photometric="minisblack"), LIMIT),
    "tile.tif": (lambda: tiff((16, 16), "u1", 2**15), LIMIT),
    "deep-tile.tif": (lambda: tiff((16, 16), "u2", 2**15), LIMIT),
} | ({"expanded.pt": (expanded_tensor, LIMIT)} if find_spec("torch") else {})


@pytest.mark.slow
def test_no_small_file_takes_much_memory(tmp_path):
    for name, (make, _) in FILES.items():
        assert (tmp_path / name).write_bytes(make()) < 1.2e6, name
    options = {name: {"features": "classic"} for name in FILES}
    command = [sys.executable, "-c", LOADER, tmp_path, json.dumps(options)]
    child = subprocess.run(command, capture_output=True, text=True)
    said = dict(map(json.loads, child.stdout.splitlines()))
    assert said.keys() == FILES.keys(), child.stderr
    wrong = {name: text for name, text in said.items() if FILES[name][1] not in text}
    assert not wrong and "MemoryError" not in child.stdout
