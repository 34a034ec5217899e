"""A clone runs without being installed, so its version cannot come from package metadata."""

import re
from pathlib import Path

import milcore


def test_nothing_asks_the_installed_package_for_its_version():
    asks = re.compile(r"""(version|distribution|metadata)\(\s*["']mil[-_]explorer""")
    files = list(Path(milcore.__file__).parent.rglob("*.py"))
    assert files and [file.name for file in files if asks.search(file.read_text("utf-8"))] == []
