"""What import-linter cannot check of the package's layout."""

import ast
import re
from graphlib import TopologicalSorter

from helpers import ROOT

MODULES = {
    ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__"): ast.parse(path.read_text("utf-8"))
    for path in (ROOT / "detect_eval").rglob("*.py")
}


def imported_by(tree):
    """Within functions and under TYPE_CHECKING too."""
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            assert not node.level
            names = (f"{node.module}.{alias.name}" for alias in node.names)
            yield from (name if name in MODULES else node.module for name in names)


def test_no_files_import_each_other_in_a_circle():
    imports = {name: set(imported_by(tree)) & MODULES.keys() for name, tree in MODULES.items()}
    order = list(TopologicalSorter(imports).static_order())  # which raises, and names the circle
    assert order.index("detect_eval.data.table") < order.index("detect_eval.api.result")


def test_only_the_command_spells_its_flags():
    def sentences(tree):
        docstrings = {node.value for node in ast.walk(tree) if isinstance(node, ast.Expr)}
        texts = (node.value for node in ast.walk(tree) if isinstance(node, ast.Constant) and node not in docstrings)
        return (text for text in texts if isinstance(text, str))

    spelled = [
        (name, text)
        for name, tree in MODULES.items()
        for text in sentences(tree)
        if not name.startswith("detect_eval.cli") and re.search(r"--[a-z]", text) and "detect-eval" not in text
    ]
    assert spelled == []
