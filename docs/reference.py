"""The reference of commands and Python names, from the parser and the docstrings."""

import ast
import inspect
import textwrap
from argparse import Action, _SubParsersAction
from collections.abc import Iterator
from itertools import pairwise

import roleprobe
from roleprobe.cli import parser


def row(*cells: str) -> str:
    return "| " + " | ".join(" ".join(cell.split()).replace("|", r"\|") for cell in cells) + " |"


def argument(action: Action) -> str:
    if not action.option_strings:
        return f"`{action.metavar or '|'.join(action.choices or [action.dest])}`"
    value = "" if action.nargs == 0 else f" {action.metavar or action.dest.upper()}"
    return f"`{action.option_strings[-1]}{value}`"


def commands() -> Iterator[str]:
    [choices] = (own.choices for own in parser()._actions if isinstance(own, _SubParsersAction))
    yield "| `roleprobe` | does | arguments |\n|---|---|---|"
    for name, command in choices.items():
        taken = (f"{argument(own)} {own.help or ''}" for own in command._actions[1:])
        yield row(f"`{name}`", f"{command.description} {command.epilog or ''}", "<br>".join(taken))


def call(name: str, function: object) -> str:
    plain = [
        own.replace(annotation=own.empty)
        for own in inspect.signature(function).parameters.values()
        if own.name not in ("self", "cls") and not own.name.startswith("_")
    ]
    # This default is the machine's.
    plain = [own.replace(default=own.empty) if own.name == "cores" else own for own in plain]
    return f"`{name}({', '.join(map(str, plain))})`"


def members(kind: type) -> Iterator[tuple[str, str]]:
    """The fields, properties and methods that have a docstring."""
    [definition] = ast.parse(textwrap.dedent(inspect.getsource(kind))).body
    for node, after in pairwise([*definition.body, None]):
        if isinstance(node, ast.AnnAssign) and isinstance(after, ast.Expr):
            yield f"`{kind.__name__}.{node.target.id}`", after.value.value
        elif isinstance(node, ast.FunctionDef) and node.name[0] != "_" and ast.get_docstring(node):
            name, member = f"{kind.__name__}.{node.name}", getattr(kind, node.name)
            yield call(name, member) if callable(member) else f"`{name}`", ast.get_docstring(node)


def names() -> Iterator[str]:
    yield "| `roleprobe.` | is |\n|---|---|"
    for name in sorted(set(roleprobe.__all__) - {"__version__"}, key=lambda n: (n[0].isupper(), n)):
        found = getattr(roleprobe, name)
        if not inspect.isclass(found):
            yield row(call(name, found), found.__doc__)
            continue
        yield row(f"`{name}`", found.__doc__)
        yield from (row(*member) for member in members(found))


def reference() -> str:
    return "\n".join(["## Commands\n", *commands(), "\n## Python\n", *names()])
