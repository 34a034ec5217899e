"""Imports keep the contracts in pyproject.toml, and form no cycle."""

import ast
from graphlib import TopologicalSorter

import grimp
from importlinter.cli import lint_imports

from milcore.models.registry import METHODS
from tests.driving import ROOT

SHARED_BY_ALL_METHODS = (
    *("ui/shell.py", "ui/page_context.py", "ui/settings.py", "ui/links.py", "ui/sidebar.py"),
    *("ui/views/inspect/reasons.py", "ui/views/model/exports.py", "export/report.py"),
    *("library/tasks/fit.py", "evaluation/run.py", "method_views.py"),
)


def test_imports_keep_their_contracts():
    assert lint_imports(str(ROOT / "pyproject.toml"), no_cache=True) == 0


def test_there_is_no_import_cycle():
    found = grimp.build_graph("milcore", exclude_type_checking_imports=True, cache_dir=None)
    found.remove_import(importer="milcore.evaluation.run", imported="milcore.notebook")  # on use
    graph = {name: found.find_modules_directly_imported_by(name) for name in found.modules}
    assert set(TopologicalSorter(graph).static_order()) == found.modules


def test_code_that_serves_every_method_names_none():
    for path in SHARED_BY_ALL_METHODS:
        nodes = ast.walk(ast.parse((ROOT / "milcore" / path).read_text(encoding="utf-8")))
        constants = {node.value for node in nodes if isinstance(node, ast.Constant)}
        assert not constants & METHODS.keys(), path
        if not path.startswith("ui/"):  # a URL names the positive class too, for any method
            assert not constants & {"positive_class", "positive_class_"}, path
