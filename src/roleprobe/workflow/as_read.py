"""Whether a dataset still gives the same questions, after its file, keys or reader changed."""

import subprocess
import sys
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory

from roleprobe.errors import UserError
from roleprobe.files.atomic import write_text
from roleprobe.questions.settings import Dataset
from roleprobe.workflow.code import LAUNCHER

HASHES = Path("work/questions/hashes")


@dataclass(frozen=True)
class PlannedDataset:
    settings: Dataset
    signature: str
    """Changes with the source's content, the keys, and the code that reads it."""
    size: int
    """Roughly, where all questions are used."""
    grader_code: str = ""

    @property
    def known_hash(self) -> str:
        """That of the questions as read, or nothing if they never were under this signature."""
        note = HASHES / self.signature
        return note.read_text() if note.exists() else ""

    @cached_property
    def hash_as_read(self) -> str:
        """Reads them if need be. If that fails, the `questions` job will, and say why."""
        if not self.known_hash:
            with TemporaryDirectory() as folder:
                command = [sys.executable, *LAUNCHER, "workflow.as_read:read_questions"]
                command += ["--log", f"{folder}/log", "--out", f"{folder}/questions"]
                command += ["--dataset", self.settings.model_dump_json()]
                subprocess.run([*command, "--signature", self.signature], capture_output=True)
        return self.known_hash


def read_questions(dataset: Dataset, signature: str, out: Path) -> None:
    """The `questions` job."""
    from roleprobe.files.parquet import notes_of, open_parquet
    from roleprobe.questions.selection import prepare_questions

    expected = PlannedDataset(dataset, signature, 0).known_hash
    prepare_questions(dataset, out)
    found = notes_of(open_parquet(out).schema_arrow)["data_hash"]
    write_text(HASHES / signature, found)
    if expected and expected != found:
        raise UserError(f"The questions of {dataset.name} have just changed. Run again.")
