"""Print the benchmark tables, as Markdown. With no names, run every part."""

import argparse
import os
import platform
from importlib import import_module

import psutil

PARTS = ("accuracy", "ablation", "speed", "scale", "app", "classroom", "maps", "slides", "tuned")

parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
parser.add_argument("parts", nargs="*", metavar="PART", help=", ".join(PARTS))
parts = parser.parse_args().parts or PARTS
if unknown := set(parts) - set(PARTS):
    parser.error(f"unknown part: {', '.join(unknown)}")
memory = psutil.virtual_memory().total / 1024**3
print(f"{os.cpu_count()} cores, {memory:.0f} GB, Python {platform.python_version()}")
for part in parts:
    print(f"\n## {part}", flush=True)
    import_module(f"benchmarks.{part}").run()
