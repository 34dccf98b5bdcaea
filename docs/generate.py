"""Writes the config's schema and the reference pages from the package."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import get_origin

import yaml

from docs.reference import reference
from roleprobe.settings import Settings
from roleprobe.workflow.config import Config, section_of

ROOT = Path(__file__).parents[1]
MARK = "<!-- docs/generate.py writes the rest of this page. -->\n"


def keys(section: type[Settings], prefix: str, listed: dict[type, str]) -> Iterator[str]:
    fields, parent = section.model_fields, section.__mro__[1]
    if parent in listed:
        yield f"| `{prefix[:-1]}` | | The keys of `{listed[parent]}`, and these. |"
        fields = {name: field for name, field in fields.items() if name in section.__annotations__}
    for name, field in fields.items():
        inner = section_of(field.annotation)
        key = prefix + name + "[]" * (inner is not None and get_origin(field.annotation) is tuple)
        if inner in listed:
            yield f"| `{key}` | | The keys of `{listed[inner]}`. |"
        elif inner:
            listed[inner] = key
            yield from keys(inner, f"{key}.", listed)
        else:
            default = (
                "required" if field.is_required() else f"`{json.dumps(field.default, default=str)}`"
            )
            kinds = section.model_json_schema()["properties"][name]
            options = [o for kind in kinds.get("anyOf", [kinds]) for o in kind.get("enum", [])]
            choices = f" One of {', '.join(f'`{o}`' for o in options)}." if options else ""
            yield f"| `{key}` | {default} | {field.description}{choices} |"


def completed(page: Path, text: str) -> str:
    return page.read_text().split(MARK)[0] + MARK + "\n" + text + "\n"


def generated() -> dict[Path, str]:
    schema = {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        **Config.model_json_schema(),
    }
    config, python = ROOT / "docs/config.md", ROOT / "docs/python.md"
    rows = ["| key | default | meaning |", "|---|---|---|", *keys(Config, "", {})]
    return {
        ROOT / "workflow/schemas/config.schema.yaml": "# Written by docs/generate.py.\n"
        + yaml.safe_dump(schema, sort_keys=False, allow_unicode=True),
        config: completed(config, "\n".join(rows)),
        python: completed(python, reference()),
    }


if __name__ == "__main__":
    for path, text in generated().items():
        path.write_text(text)
