"""Each question's row for a monitor: of the answer that it brings, or of a new one."""

import logging
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, nullcontext
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from roleprobe.engine.settings import Extraction
from roleprobe.errors import UserError
from roleprobe.extraction.given_replies import GivenReply, letters_in, of_question
from roleprobe.extraction.question_runner import QuestionRunner
from roleprobe.extraction.replies import Row
from roleprobe.models.loaded_model import evaluating
from roleprobe.monitor.format import Card
from roleprobe.monitor.live.model import MonitoredModel
from roleprobe.questions.question import Question
from roleprobe.questions.store import Item

log = logging.getLogger(__name__)

# For fewer, checking a faster way costs more than it saves.
LEAST_TO_SHARE = 8


class Answering:
    def __init__(self, model: MonitoredModel, card: Card, cache: str | Path | None) -> None:
        self._model, self._card, self._cache = model, card, cache

    def fitting(self, question: Question) -> Question:
        """Refuses the other kind of question. A chat's options are known by their letters only."""
        card, place = self._card, question.origin or repr(question.text[:60])
        if card.multiple_choice and question.messages and not question.choices:
            letters = letters_in(question.text, card.options)
            gold = question.accepted[0].strip("().").upper() if question.accepted else None
            if gold not in (None, *letters):
                raise UserError(f"{place}: give the gold answer as a letter, one of {letters}.")
            answer = None if gold is None else letters.index(gold)
            return replace(question, choices=tuple(letters), answer=answer, accepted=())
        if bool(question.choices) != card.multiple_choice:
            kind = "multiple-choice" if card.multiple_choice else "open"
            raise UserError(
                f"{place}: this monitor was trained on {kind} questions. Give it only those, or "
                "set `kind` if they were taken for the other."
            )
        return question

    def rows(self, questions: Sequence[Question]) -> Iterator[Row]:
        """In order. All is checked at the call, before the weights are loaded."""
        reads_answer = self._card.reads_answer
        if not reads_answer and any(map(_has_response, questions)):
            log.warning(
                "This monitor reads the state before the answer, so it answers anew. To score the "
                "responses that are given, use the study's `answer_monitor`."
            )
        is_given = [reads_answer and question.response is not None for question in questions]
        pairs = list(zip(questions, is_given, strict=True))
        replies = [self._reply(question) for question, given in pairs if given]
        stack = ExitStack()
        new = self._new_rows([question for question, given in pairs if not given], stack)
        return self._merged(is_given, replies, new, stack)

    def _merged(
        self, is_given: list[bool], replies: list[GivenReply], new: Iterator[Row], stack: ExitStack
    ) -> Iterator[Row]:
        model = self._model
        with stack:
            old = model.reader.rows(replies) if replies else iter(())
            for given in is_given:
                # Row by row, since the caller has the model between them.
                with evaluating(model.loader.model) if model.is_borrowed else nullcontext():
                    row = next(old if given else new)
                yield row

    def _reply(self, question: Question) -> GivenReply:
        reply = of_question(self._model.chat, self._model.role, question)
        if (context := self._model.loader.context_length) and reply.length > context:
            raise UserError(
                f"{question.origin or 'A question'} has {reply.length} tokens with its answer, and "
                f"the model's context holds {context}. Nothing is cut: shorten or remove it."
            )
        return reply

    def _new_rows(self, questions: Sequence[Question], stack: ExitStack) -> Iterator[Row]:
        if not questions:
            return iter(())
        model, card = self._model, self._card
        cache = self._cache or stack.enter_context(TemporaryDirectory(prefix="roleprobe-"))
        way = "auto" if len(questions) >= LEAST_TO_SHARE else "alone"
        # Without their gold answers, which must not touch a score.
        unknown = {"answer": None, "accepted": (), "response": None, "correct": None}
        items = [Item(replace(question, **unknown)) for question in questions]  # type: ignore[arg-type]
        generator = model.role.model_copy(update={"name": "generator"})
        runner = QuestionRunner(
            *(model.loader, card.prompt.model_copy(update={"roles": (generator,)}), items),
            *([card.layer], [model.readout]),
            Extraction.model_validate({"cache": cache, "way": way}),
            card.final_norm,
        )
        found = runner.rows()
        # It writes to the cache as it ends, so it must end before that is removed.
        stack.callback(getattr(found, "close", list))
        return (rows["generator"][0] for rows in found)


def _has_response(question: Question) -> bool:
    unread = (text for name, text in question.metadata if name.casefold() == "response")
    return question.response is not None or any(unread)
