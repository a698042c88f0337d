"""Imports point down the list in docs/architecture.md, and nowhere else."""

import ast

from comfy_host import PACK

LAYERS = [
    *("cli", "training", "evaluation", "files", "pipeline", "stages", "film", "guidance", "prints"),
    *("models", "prediction", "imaging", "settings", "atomic", "errors"),
]
CORE = PACK / "colorize_core"


def imports():
    """Each module's path below the library, with that of each module that it imports from there."""
    for path in CORE.rglob("*.py"):
        own = path.relative_to(CORE).with_suffix("").parts
        for node in ast.walk(ast.parse(path.read_text("utf-8"))):
            if isinstance(node, ast.ImportFrom) and node.level and not own[0].startswith("__"):
                yield own, (*own[: -node.level], *(node.module or node.names[0].name).split("."))


def test_imports_point_down():
    found = list(imports())
    assert len(found) > 100
    assert not [(own, to) for own, to in found if LAYERS.index(to[0]) < LAYERS.index(own[0])]


def test_only_the_table_of_families_knows_them():
    families = {"dino", "densenet"}
    outsiders = {own for own, to in imports() if families & set(to) and not families & set(own)}
    assert outsiders == {("models", "families")}
