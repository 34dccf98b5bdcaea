"""The reference of commands and Python names, from the parser and the docstrings."""

import ast
import inspect
import textwrap
from argparse import Action, _SubParsersAction
from collections.abc import Iterator
from itertools import pairwise

import roleprobe
from roleprobe.cli import parser

# What a release promises of each class. Its other members are for roleprobe's own use.
PUBLIC = {
    "Activations": "open rows layer answers save",
    "Monitor": "__init__ prompt score watch evaluate",
    "Probe": "open",
    "Question": "answer accepted response correct messages",
    "Results": "open verdict tables questions scores audits probe direction figure save",
    "Verdict": "name sides_with sentence evidence",
}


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
    reading = {own.help for own in choices["questions"]._actions if own.option_strings}
    for name, command in choices.items():
        actions = command._actions[1:]
        taken = [f"{argument(own)} {own.help or ''}" for own in actions]
        if name != "questions" and any(own.help in reading for own in actions):
            taken = [t for t, own in zip(taken, actions, strict=True) if own.help not in reading]
            taken.append("The options of `questions`, to read the source.")
        yield row(f"`{name}`", f"{command.description} {command.epilog or ''}", "<br>".join(taken))


def call(name: str, function: object) -> str:
    plain = [
        own.replace(annotation=own.empty)
        for own in inspect.signature(function).parameters.values()
        if own.name not in ("self", "cls") and not own.name.startswith("_")
    ]
    # This default is the machine's.
    plain = [own.replace(default=...) if own.name == "cores" else own for own in plain]
    return f"`{name}{inspect.Signature(plain)}`".replace("Ellipsis", "...")


def members(kind: type) -> Iterator[tuple[str, str]]:
    [definition] = ast.parse(textwrap.dedent(inspect.getsource(kind))).body
    fields = {
        node.target.id: after.value.value
        for node, after in pairwise(definition.body)
        if isinstance(node, ast.AnnAssign) and isinstance(after, ast.Expr)
    }
    for own in PUBLIC.get(kind.__name__, "").split():
        name = f"{kind.__name__}.{own}".removesuffix(".__init__")
        if own in fields:
            yield f"`{name}`", fields[own]
        else:
            member = getattr(kind, own)
            yield call(name, member) if callable(member) else f"`{name}`", member.__doc__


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
    return "\n".join(["## Commands\n", *commands(), "\n## Names\n", *names()])
