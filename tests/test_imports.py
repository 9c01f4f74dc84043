"""Imports run one way."""

import ast
from graphlib import TopologicalSorter
from pathlib import Path

import dtbench

PACKAGE = Path(dtbench.__file__).parent
LAYERS = [
    "runtime",
    "data",
    "model",
    "engine",
    "prune",
    "cluster",
    "learners",
    "report",
    "experiments",
    "review",
    "cli",
]


def imports():
    """Each module, with the package's modules that it imports from."""
    modules = {".".join(path.relative_to(PACKAGE).with_suffix("").parts): path for path in PACKAGE.rglob("*.py")}
    for module, path in modules.items():
        statements = [node for node in ast.walk(ast.parse(path.read_text("utf-8"))) if isinstance(node, ast.ImportFrom)]
        names = {
            name for node in statements for name in (node.module, *(f"{node.module}.{n.name}" for n in node.names))
        }
        yield module, {name for name in modules if f"dtbench.{name}" in names}


def test_each_layer_imports_only_from_those_before_it():
    def layer(module):
        return LAYERS.index(module.split(".")[0])

    pairs = [(module, other) for module, others in imports() if not module.startswith("__") for other in others]
    assert len(pairs) > 100
    assert [(module, other) for module, other in pairs if layer(other) > layer(module)] == []


def test_no_import_cycle():
    assert list(TopologicalSorter(dict(imports())).static_order())
