"""A dataset on the Hugging Face hub."""

from dataclasses import dataclass

from roleprobe.errors import UserError
from roleprobe.files.hashing import digest
from roleprobe.questions.formats.files import read_table
from roleprobe.questions.layout.columns import Unlabelled
from roleprobe.questions.layout.logs import answered_questions_in
from roleprobe.questions.layout.rows import questions_in
from roleprobe.questions.question import Question
from roleprobe.questions.settings import Logged, Source


@dataclass(frozen=True)
class HubDataset:
    preset: Source | None = None
    """A built-in's id, revision and layout. Keys that the user sets replace these."""
    rows: int = 10_000

    def load(self, source: Source, need_answers: bool) -> list[Question]:
        from roleprobe.questions.hub_download import download

        read = answered_questions_in if isinstance(source, Logged) else questions_in
        source = self._completed(source)
        files, split, other_splits = download(source, use_card=self.preset is None)
        questions = []
        for file, path in files.items():
            table = read_table(path, f"{source.source}/{file}", source)
            try:
                questions += read(table, source, need_answers=need_answers, default_subject="")
            except Unlabelled as error:
                if not other_splits:
                    raise
                raise UserError(
                    f"The split {split!r} of {source.source} has no gold answers. Set `split` to "
                    f"one that has, of: {', '.join(other_splits[:100])}. ({error})"
                ) from None
        return questions

    def signature(self, source: Source) -> str:
        source = self._completed(source)
        return digest(source.source, source.config, source.split, source.revision)

    def estimated_rows(self) -> int:
        return self.rows

    def _completed(self, source: Source) -> Source:
        if self.preset is None:
            return source
        keys = self.preset.model_dump()
        chosen = source.model_dump(include=set(keys) - {"source"}, exclude_defaults=True)
        columns = keys["columns"] | chosen.get("columns", {})
        return Source(**keys | chosen | {"columns": columns})
