"""`.roleprobe.json`: the files that roleprobe wrote in a folder, and what they held."""

from pathlib import Path
from typing import Annotated

from pydantic import AfterValidator, BaseModel, ValidationError

from roleprobe.errors import UserError
from roleprobe.files.hashing import file_digest
from roleprobe.files.json_files import read_json, write_json

MANIFEST = ".roleprobe.json"
FORMAT_VERSION = 1


def _inside(name: str) -> str:
    if Path(name).is_absolute() or ".." in Path(name).parts:
        raise ValueError(f"{name} is outside the folder")
    return name


class Stamp(BaseModel):
    sha256: str
    lines: int | None = None
    """Of a table, which is still a table when its last rows are cut off."""

    @classmethod
    def of(cls, path: Path) -> "Stamp":
        lines = path.read_bytes().count(b"\n") if path.suffix == ".csv" else None
        return cls(sha256=file_digest(path), lines=lines)

    def fits(self, path: Path) -> bool:
        return path.is_file() and not path.is_symlink() and file_digest(path) == self.sha256


class Manifest(BaseModel):
    format_version: int = FORMAT_VERSION
    files: dict[Annotated[str, AfterValidator(_inside)], Stamp] = {}
    complete: bool = False
    """False beside files of the workflow or of an earlier release, which are not listed."""


def read_manifest(path: Path) -> Manifest:
    if not path.exists():
        return Manifest()
    cure = "Restore it from a copy, or delete it."
    try:
        return Manifest.model_validate(read_json(path, FORMAT_VERSION, cure))
    except ValidationError as error:
        raise UserError(f"{path} is damaged ({error.errors()[0]['msg']}). {cure}") from None


def write_manifest(manifest: Manifest, path: Path) -> None:
    write_json(manifest.model_dump(exclude_none=True), path)
