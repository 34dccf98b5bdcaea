"""A hash of the code behind a job, so that an edit reruns just the jobs that use it."""

import ast
from functools import cache
from pathlib import Path

from roleprobe.hashing import digest

PACKAGE = Path(__file__).parents[1]
# Reached at run time rather than by an import statement.
PLUG_INS = {"probes/kinds/__init__.py": "*.py", "report/pages.py": "templates/*"}


@cache
def code_hash(module: str) -> str:
    """Covers the module and all that it imports from roleprobe, less comments and docstrings."""
    found: dict[Path, str] = {}
    waiting = _paths(f"roleprobe.{module}")
    assert waiting, module
    while waiting:
        if (path := waiting.pop()) not in found:
            found[path], used = _read(path)
            waiting += used
    return digest(sorted(found.values()))


@cache
def _read(path: Path) -> tuple[str, list[Path]]:
    source = path.read_text(encoding="utf-8")
    if path.suffix != ".py":
        return digest(source), []
    tree = ast.parse(source)
    pattern = PLUG_INS.get(path.relative_to(PACKAGE).as_posix())
    used = list(path.parent.glob(pattern)) if pattern else []
    for node in ast.walk(tree):
        if isinstance(node, ast.ImportFrom):
            for name in (node.module, *(f"{node.module}.{alias.name}" for alias in node.names)):
                used += _paths(name or "")
        elif isinstance(node, ast.Import):
            used += [found for alias in node.names for found in _paths(alias.name)]
        elif isinstance(node, ast.Module | ast.ClassDef | ast.FunctionDef):
            node.body = [statement for statement in node.body if not _is_docstring(statement)]
    return digest(ast.dump(tree)), used


def _is_docstring(statement: ast.stmt) -> bool:
    return isinstance(statement, ast.Expr) and isinstance(statement.value, ast.Constant)


def _paths(module: str) -> list[Path]:
    top, *parts = module.split(".")
    if top != "roleprobe" or not parts:
        return []
    base = PACKAGE.joinpath(*parts)
    return [path for path in (base.with_suffix(".py"), base / "__init__.py") if path.is_file()]
