"""The JSON records in a study's folder, each with the version of its format."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from roleprobe.errors import UserError
from roleprobe.files.atomic import write_text
from roleprobe.files.damage import CURE, reading


def write_json(record: Mapping[str, Any], path: Path) -> None:
    write_text(path, json.dumps(record, indent=2, ensure_ascii=False) + "\n")


def read_json(path: Path, newest_format: int, cure: str = CURE) -> dict[str, Any]:
    with reading(path, cure=cure):
        found = json.loads(path.read_bytes())
        if not isinstance(found, dict) or not found:
            raise ValueError("it holds no record")
        if found.get("format_version", newest_format) > newest_format:
            raise UserError(f"{path} has a newer format. Upgrade roleprobe to read it.")
    return found
