"""Each question's row for a monitor: of the answer that it brings, or of a new one."""

import logging
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, nullcontext, suppress
from dataclasses import replace
from itertools import starmap
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from roleprobe.engine.cache import Cache
from roleprobe.engine.settings import Extraction
from roleprobe.errors import UserError
from roleprobe.extraction.given_replies import GivenReply, letters_in, of_question
from roleprobe.extraction.question_runner import QuestionRunner
from roleprobe.extraction.replies import Row
from roleprobe.models.loaded_model import evaluating
from roleprobe.monitor.format import Card
from roleprobe.monitor.live.model import MonitoredModel
from roleprobe.monitor.live.prompt_matching import DATE
from roleprobe.monitor.prompt_marks import OtherPrompt
from roleprobe.prompts.templates import prefill_of
from roleprobe.questions.layout.names import response_columns
from roleprobe.questions.question import Question
from roleprobe.questions.store import Item

log = logging.getLogger(__name__)

# For fewer, checking a faster way costs more than it saves.
LEAST_TO_SHARE = 8
SYSTEM_ROLES = ("system", "developer")


class Answered(NamedTuple):
    question: Question
    row: Row
    other_prompt: OtherPrompt | None
    """None under the study's."""


class Answering:
    def __init__(self, model: MonitoredModel, card: Card, cache: str | Path | None) -> None:
        self._model, self._card, self._cache = model, card, cache
        self._idle_caches: list[Cache] = []

    def fitting(self, question: Question) -> Question:
        """Refuses the other kind of question. A chat's options are known by their letters only."""
        card, place = self._card, place_of(question)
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

    def answers(self, questions: Sequence[Question]) -> Iterator[Answered]:
        """In order. All is checked at the call, before the weights are loaded."""
        for question in questions:
            self._refuse_unread_answers(question)
        replies = [None if q.response is None else self._reply(q) for q in questions]
        if any(replies) and not all(replies):
            log.warning(
                "%d of these %d questions have no logged answer, so the model answers them now. "
                "`logged` tells the two kinds apart.",
                *(replies.count(None), len(replies)),
            )
        prompts = list(map(self._prompt, questions, replies))
        stack = ExitStack()
        new = self._new_rows([q for q in questions if q.response is None], stack)
        rows = self._merged(replies, new, stack)
        return starmap(Answered, zip(questions, rows, prompts, strict=True))

    def _merged(
        self, replies: list[GivenReply | None], new: Iterator[Row], stack: ExitStack
    ) -> Iterator[Row]:
        model = self._model
        with stack:
            old = model.reader.rows(filter(None, replies)) if any(replies) else iter(())
            for reply in replies:
                # Row by row, since the caller has the model between them.
                with evaluating(model.loader.model) if model.is_borrowed else nullcontext():
                    row = next(old if reply else new)
                yield row

    def _prompt(self, question: Question, reply: GivenReply | None) -> OtherPrompt | None:
        if not question.messages and (not reply or self._card.whole_replies):
            return None
        model = self._model
        usual = model.chat.prompt(model.role, question).tokens
        # A reply that thinks is read under another prompt than a study's that did not.
        asked, before_answer = (reply.asked, reply.transcript.prompt) if reply else (usual, ())
        if not question.messages and asked == usual:
            return None
        prompt = model.matcher.other_prompt(asked, before_answer)
        system = "\n".join(text for role, text in question.messages if role in SYSTEM_ROLES)
        return prompt and prompt._replace(system=DATE.sub("", system))

    def _refuse_unread_answers(self, question: Question) -> None:
        """The model's own answer must never be scored in the place of a logged one."""
        unread = response_columns(name for name, _ in question.metadata)
        if question.response is None and not unread:
            return
        column = unread[0] if question.response is None else question.response_column or "response"
        if not self._card.reads_answer:
            cure = "This monitor reads before the answer: use the study's `answer_monitor`"
        elif question.response is None:
            cure = "Read the file with `load_questions(path, responses=True)`"
        else:
            return
        raise UserError(
            f"{place_of(question)}: the logged answer in {column!r} would not be scored. {cure}. "
            f"For new answers, leave it out, as `--ignore-column {column}` (`columns.ignore`) does."
        )

    def _reply(self, question: Question) -> GivenReply:
        role = self._model.role
        if not (question.messages or self._card.whole_replies):
            # As the study's answers stood, for which the threshold was set.
            role = role.model_copy(update={"prefill": prefill_of(role, question)})
            question = replace(question, reply=None)
        reply = of_question(self._model.chat, role, question)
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
        items = [Item(replace(q, answer=None, accepted=(), correct=None)) for q in questions]
        generator = model.role.model_copy(update={"name": "generator", "samples": 1})
        runner = QuestionRunner(
            *(model.loader, card.prompt.model_copy(update={"roles": (generator,)}), items),
            *([card.layer], [model.readout]),
            Extraction.model_validate({"cache": cache, "way": way}),
            card.final_norm,
        )
        if self._cache:
            # An open cache serves one call at a time.
            with suppress(IndexError):
                runner.request_runner.cache = self._idle_caches.pop()
            stack.callback(self._idle_caches.append, runner.request_runner.cache)
        found = runner.rows()
        # It writes to the cache as it ends, so it must end before that is removed or handed on.
        stack.callback(getattr(found, "close", list))
        return (rows["generator"][0] for rows in found)


def place_of(question: Question) -> str:
    return question.origin or repr(question.text[:60])
