"""Imports point down the layers in pyproject.toml, and form no cycle."""

from graphlib import TopologicalSorter

import grimp
from importlinter.cli import lint_imports

from tests.driving import ROOT


def test_imports_point_down():
    assert lint_imports(str(ROOT / "pyproject.toml"), no_cache=True) == 0


def test_there_is_no_import_cycle():
    found = grimp.build_graph("milcore", exclude_type_checking_imports=True, cache_dir=None)
    found.remove_import(importer="milcore.evaluation.run", imported="milcore.notebook")  # on use
    graph = {name: found.find_modules_directly_imported_by(name) for name in found.modules}
    assert set(TopologicalSorter(graph).static_order()) == found.modules
