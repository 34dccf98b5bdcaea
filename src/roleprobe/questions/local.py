"""A file, or a folder of files."""

import logging
import re
from dataclasses import dataclass
from pathlib import Path

from roleprobe.errors import UserError
from roleprobe.files.hashing import digest, file_digest
from roleprobe.questions.formats.files import SUFFIXES, format_suffix, read_table
from roleprobe.questions.formats.table import check_size
from roleprobe.questions.layout.logs import read_rows
from roleprobe.questions.question import Question
from roleprobe.questions.settings import Source

log = logging.getLogger(__name__)

BYTES_PER_ROW = 300
NOT_SUBJECT = re.compile(r"(_test|_dev|_val|-\d{5}-of-\d{5})?\.\w+(\.gz)?$", re.IGNORECASE)
# Notes, and the metadata that `datasets` saves beside its files.
NOT_DATA = re.compile(r"readme|licen[cs]e|dataset_(infos?|dict)\.json|state\.json", re.IGNORECASE)


@dataclass(frozen=True)
class LocalFiles:
    path: Path

    def load(self, source: Source, need_answers: bool) -> list[Question]:
        files, others = self._contents()
        if others:
            log.warning(
                "%s: not read, being no question file: %s", self.path, ", ".join(others[:10])
            )
        questions = []
        for file in files:
            table = read_table(file, str(file), source)
            named_by_file = file != self.path or not table.has_header
            subject = NOT_SUBJECT.sub("", file.name) if named_by_file else ""
            questions += read_rows(table, source, need_answers, subject)
        return questions

    def signature(self, source: Source) -> str:
        parts = []
        for file in self._contents()[0]:
            try:
                check_size(file.stat().st_size, str(file))
                parts.append((file.name, file_digest(file)))
            except OSError as error:
                raise UserError(f"{file} cannot be read ({error}). Check it.") from None
        return digest(parts)

    def estimated_rows(self) -> int:
        size = sum(file.stat().st_size for file in self._contents()[0] if file.exists())
        return size // BYTES_PER_ROW + 1

    def _contents(self) -> tuple[list[Path], list[str]]:
        """The question files in name order, and the names of what else is there."""
        if self.path.is_file():
            return [self.path], []
        try:
            entries = sorted(self.path.iterdir(), key=lambda entry: entry.name)
        except OSError as error:
            raise UserError(f"{self.path} is no readable file or folder ({error}).") from None
        entries = [
            entry
            for entry in entries
            if not entry.name.startswith((".", "~$")) and not NOT_DATA.match(entry.name)
        ]
        files = [e for e in entries if format_suffix(e) in SUFFIXES and not e.is_dir()]
        others = [e.name + "/" * e.is_dir() for e in entries if e not in files]
        if not files:
            raise UserError(
                f"{self.path} holds no {', '.join(SUFFIXES)} file. Point `source` at a file, or at "
                f"the folder that has them. This one holds: {', '.join(others[:10]) or 'nothing'}."
            )
        return files, others
