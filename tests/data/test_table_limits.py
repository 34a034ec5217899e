"""Small tables that would be huge once read are refused or read cheaply, under a cap."""

import io
import subprocess
import sys
import zipfile

import numpy as np
import openpyxl
import pyarrow as pa
import pyarrow.parquet
import pytest
from openpyxl.styles import PatternFill

pytest.importorskip("resource")

# The child may take 400 MB beyond its imports, and 20 s of CPU.
CAPPED = """
import resource, sys
import openpyxl, pyarrow.csv, pyarrow.parquet
from milcore import DataError, load_dataset
resource.setrlimit(resource.RLIMIT_CPU, (20, 20))
resource.setrlimit(resource.RLIMIT_DATA, (3 * 2**30, 3 * 2**30))
def peak():
    return int(open("/proc/self/status").read().split("VmHWM:")[1].split()[0]) / 1024
before = peak()
for path in sys.argv[1:]:
    try:
        print(load_dataset(path))
    except DataError as error:
        print(error)
assert peak() - before < 400, peak() - before
"""


def workbook(path, change):
    book = openpyxl.Workbook()
    for row in (["bag", "label", "f"], ["a", 0, 0.5], ["b", 1, 1.5]):
        book.active.append(row)
    change(book.active)
    book.save(path)


def colour(*places):
    def change(sheet):
        for place in places:
            sheet[place].fill = PatternFill("solid", "FFFF00")

    return change


def diagonal(sheet):
    for j in range(4, 16_000):
        sheet.cell(1, j, f"f{j}")
        sheet.cell(j, j, 1)


def parquet(path, rows, **columns):
    zeros = pa.array(np.zeros(rows, dtype=np.int8))
    table = pa.table({"bag": zeros, "f": zeros} | {n: make(zeros) for n, make in columns.items()})
    pyarrow.parquet.write_table(table, path, store_schema=False)


def zipped(path, text, copies):
    archive = zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED)
    with archive, archive.open("a.csv", "w") as file:
        file.writelines([text.encode()] * copies)


def rows(path, label):
    text = io.StringIO()
    text.writelines(f"b{i},{label(i)},0.5\n" for i in range(20_000))
    path.write_text("bag,label,f\n" + text.getvalue())


READ = "2 bags, 2 instances, 1 features"
CASES = {
    "corner.xlsx": (lambda p: workbook(p, colour("XFD1048576")), READ),
    "edge.xlsx": (lambda p: workbook(p, colour(*(f"XFD{i}" for i in range(1, 5000)))), READ),
    "remark.xlsx": (lambda p: workbook(p, lambda sheet: sheet.cell(2, 16_000, "note")), READ),
    "diagonal.xlsx": (lambda p: workbook(p, diagonal), "limit"),
    "zeros.parquet": (
        lambda p: parquet(p, 1_000_000, **{f"f{j}": lambda zeros: zeros for j in range(40)}),
        "limit",
    ),
    "text.parquet": (
        lambda p: parquet(p, 10**5, t=lambda z: pa.DictionaryArray.from_arrays(z, ["x" * 10**5])),
        "limit",
    ),
    "zeros.zip": (lambda p: zipped(p, "0," * 2**19 + "\n", 150), "limit"),
    "cells.zip": (lambda p: zipped(p, ("0," * 99 + "0\n") * 1000, 300), "limit"),
    "long.csv": (lambda p: rows(p, lambda i: "x" * 50_000 if i == 99 else i % 2), "too long"),
    "classes.csv": (lambda p: rows(p, lambda i: f"c{i}"), "limit"),
    "lists.csv": (lambda p: rows(p, lambda i: f"c{i};d"), "limit"),
}


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="the caps are Linux's")
def test_under_a_cap_on_memory_and_time(tmp_path, pytestconfig):
    for name, (write, _) in CASES.items():
        write(tmp_path / name)
    command = [sys.executable, "-c", CAPPED, *(tmp_path / name for name in CASES)]
    child = subprocess.run(command, capture_output=True, text=True, cwd=pytestconfig.rootpath)
    assert child.returncode == 0, child.stdout + child.stderr
    for line, (_, expected) in zip(child.stdout.splitlines(), CASES.values(), strict=True):
        assert expected in line
