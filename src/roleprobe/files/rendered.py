"""Figures and pages that are ready to be written."""

from dataclasses import dataclass
from pathlib import Path

from roleprobe.errors import UserError
from roleprobe.files.atomic import atomic

Files = dict[str, bytes]
"""By file name."""


@dataclass(frozen=True, repr=False)
class Picture:
    png: bytes
    pdf: bytes

    @classmethod
    def among(cls, files: Files, name: str) -> "Picture":
        if f"figure_{name}.png" not in files:
            names = sorted({Path(file).stem.removeprefix("figure_") for file in files})
            raise UserError(f"There is no figure {name!r}. Use one of {names}.")
        return cls(files[f"figure_{name}.png"], files[f"figure_{name}.pdf"])

    def _repr_png_(self) -> tuple[bytes, dict[str, int]]:
        return self.png, {"width": 640}


def write_files(files: Files, *paths: Path) -> None:
    for path in (path for path in paths if path.name in files):
        with atomic(path) as partial:
            partial.write_bytes(files[path.name])


def read_files(*paths: Path) -> Files:
    return {path.name: path.read_bytes() for path in paths}
