"""YAML and JSON readers keep the last of two equal keys, and drop the first without a word."""

from contextlib import suppress
from pathlib import Path

import yaml

from roleprobe.errors import UserError


def refuse_repeated_keys(path: Path) -> None:
    waiting: list[tuple[str, yaml.Node | None]] = []
    # Whoever loads the file reports one that cannot be read. JSON, unlike YAML, allows tabs.
    with suppress(OSError, yaml.YAMLError):
        waiting.append(("", yaml.compose(path.read_bytes().replace(b"\t", b" "), yaml.SafeLoader)))
    seen = set()
    while waiting:
        place, node = waiting.pop()
        if id(node) in seen:
            continue
        seen.add(id(node))
        if isinstance(node, yaml.SequenceNode):
            waiting += [(f"{place}[{index}]", item) for index, item in enumerate(node.value)]
        elif isinstance(node, yaml.MappingNode):
            lines: dict[str, int] = {}
            for key, value in node.value:
                name, line = f"{place}.{key.value}".lstrip("."), key.start_mark.line + 1
                if name in lines and key.value != "<<":
                    raise UserError(
                        f"The config {path} has `{name}` twice, on lines {lines[name]} and {line}. "
                        "Only the last would count. Join them, or remove one."
                    )
                lines[name] = line
                waiting.append((name, value))
