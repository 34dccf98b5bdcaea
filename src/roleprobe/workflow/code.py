"""A hash of the code behind a job, so that an edit reruns just the jobs that use it."""

import ast
from collections.abc import Iterator
from functools import cache
from pathlib import Path

from roleprobe.files.hashing import digest

PACKAGE = Path(__file__).parents[1]
LAUNCHER = ("-P", str(PACKAGE / "workflow/launch.py"))
# Reached at run time rather than by an import statement.
PLUG_INS = {"probes.kinds": "*.py", "findings.evidence": "*.py", "report.pages": "templates/*"}
# Extraction imports these, but they change no activation and no answer. What the readers and the
# download give is in its fingerprint by content. Open answers are graded by a later job, but the
# reader of replies stays in: later roles are shown the answer that it finds.
INERT_IN_EXTRACTION = (
    *("files.atomic", "errors", "logs"),
    *("models.describe", "models.files", "models.hub", "models.shape"),
    *("grading.grade", "grading.graders", "grading.matching.rough"),
    *("extraction.progress", "engine.settings", "engine.inventory"),
    *("questions.selection", "questions.limits", "questions.settings", "questions.sources"),
    *("activations.dataset", "activations.reading", "activations.record"),
)


def code_hash(module: str, without: tuple[str, ...] = ()) -> str:
    return digest(sorted(code_files(module, without).values()))


def extraction_code_hash() -> str:
    return code_hash("extraction.export", INERT_IN_EXTRACTION)


@cache
def code_files(module: str, without: tuple[str, ...] = ()) -> dict[Path, str]:
    """The module and all that it imports from roleprobe, hashed less comments and docstrings."""
    found: dict[Path, str] = {}
    left_out = {_file_of(name) for name in without}
    waiting = [_file_of(module)]
    while waiting:
        if (path := waiting.pop()) not in found and path not in left_out:
            found[path], used = _read(path)
            waiting += used
    return found


@cache
def _read(path: Path) -> tuple[str, list[Path]]:
    source = path.read_text(encoding="utf-8")
    if path.suffix != ".py":
        return digest(source), []
    code, modules = _parsed(source)
    imported = [found for module in modules for found in _paths(module)]
    return code, [*_plug_ins().get(path, ()), *imported]


@cache
def _plug_ins() -> dict[Path, list[Path]]:
    found = {}
    for module, pattern in PLUG_INS.items():
        path = _file_of(module)
        found[path] = list(path.parent.glob(pattern))
        if not found[path]:
            raise LookupError(f"No file beside {path} matches {pattern}. Correct PLUG_INS.")
    return found


def _file_of(module: str) -> Path:
    """A name that matched nothing would let results go stale in silence."""
    if not (paths := _paths(f"roleprobe.{module}")):
        raise LookupError(f"There is no module roleprobe.{module}. Correct the name.")
    return paths[0]


@cache
def _parsed(source: str) -> tuple[str, list[str]]:
    """Its hash, and the modules that it may import."""
    tree, modules = ast.parse(source), []
    for node in _statements(tree):
        if isinstance(node, ast.ImportFrom):
            modules += [node.module or "", *(f"{node.module}.{alias.name}" for alias in node.names)]
        elif isinstance(node, ast.Import):
            modules += [alias.name for alias in node.names]
        elif isinstance(node, ast.Module | ast.ClassDef | ast.FunctionDef):
            node.body = [statement for statement in node.body if not _is_docstring(statement)]
    return digest(ast.dump(tree)), modules


def _statements(node: ast.AST) -> Iterator[ast.AST]:
    """Like `ast.walk`, but several times quicker, since it enters no expression."""
    yield node
    for field in ("body", "orelse", "finalbody", "handlers", "cases"):
        for inner in getattr(node, field, ()):
            yield from _statements(inner)


def _is_docstring(statement: ast.stmt) -> bool:
    return isinstance(statement, ast.Expr) and isinstance(statement.value, ast.Constant)


@cache
def _paths(module: str) -> list[Path]:
    top, *parts = module.split(".")
    if top != "roleprobe" or not parts:
        return []
    base = PACKAGE.joinpath(*parts)
    return [path for path in (base.with_suffix(".py"), base / "__init__.py") if path.is_file()]
