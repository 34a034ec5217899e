"""Imports point down the list of layers and form no cycle."""

import ast
from graphlib import TopologicalSorter
from pathlib import Path

import milcore

PACKAGE = Path(milcore.__file__).parent
LAYERS = ["cli", "ui", "lessons", "export", "viz", "evaluation", "models", "data"]


def imports():
    """Each module, and the modules that it imports anywhere in its text."""
    paths = {
        ".".join(("milcore", *path.relative_to(PACKAGE).with_suffix("").parts)): path
        for path in PACKAGE.rglob("*.py")
    }
    paths = {name.removesuffix(".__init__"): path for name, path in paths.items()}
    graph = {}
    for name, path in paths.items():
        graph[name] = set()
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.Import):
                graph[name] |= {alias.name for alias in node.names}
            elif isinstance(node, ast.ImportFrom):
                inner = {f"{node.module}.{alias.name}" for alias in node.names}
                graph[name] |= {module if module in paths else node.module for module in inner}
    return {
        name: used for name, used in graph.items() if name.count(".") and "__main__" not in name
    }


def depth(module):
    part = module.split(".")[1]
    return LAYERS.index(part) if part in LAYERS else len(LAYERS)


def test_imports_point_down():
    for module, used in imports().items():
        for other in used:
            if other.startswith("milcore."):
                assert depth(other) >= depth(module), f"{module} imports {other}"
            if other.split(".")[0] == "streamlit":
                assert depth(module) <= LAYERS.index("ui"), f"{module} imports Streamlit"


def test_there_is_no_import_cycle():
    graph = imports()
    assert set(TopologicalSorter(graph).static_order()) >= set(graph)
