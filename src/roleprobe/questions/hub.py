"""A dataset on the Hugging Face hub."""

from dataclasses import dataclass

from roleprobe.errors import UserError
from roleprobe.files.hashing import digest
from roleprobe.questions.formats.files import read_table
from roleprobe.questions.layout.columns import Unlabelled
from roleprobe.questions.layout.logs import read_rows
from roleprobe.questions.question import Question
from roleprobe.questions.settings import Logged, Source


@dataclass(frozen=True)
class HubDataset:
    preset: Source | None = None
    """A built-in's id, revision and layout. Keys that the user sets replace these."""
    rows: int = 10_000

    def load(self, source: Source, need_answers: bool) -> list[Question]:
        from roleprobe.questions.hub_download import download

        source = self._completed(source)
        folder, split = download(source, use_card=self.preset is None)
        questions = []
        for file in split.files:
            table = read_table(folder / file, f"{source.source}/{file}", source)
            try:
                questions += read_rows(table, source, need_answers, subject="")
            except Unlabelled as error:
                if not split.others:
                    raise
                raise UserError(
                    f"The split {split.name!r} of {source.source} has no gold answers. Set `split` "
                    f"to one that has, of: {', '.join(split.others[:100])}. ({error})"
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
        kind = Logged if isinstance(source, Logged) else Source
        return kind(**keys | chosen | {"columns": columns})
