"""One prompt's course: reasoning if any, the answer, and the states that are read."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from roleprobe.engine.requests import Read, Task, Tokens, Write, Written
from roleprobe.errors import UserError
from roleprobe.extraction.answer_columns import chosen_word, written_answer
from roleprobe.extraction.kept_prompts import KeptPrompts
from roleprobe.extraction.readouts import LANDMARKS, Transcript, read_of
from roleprobe.extraction.responses import confidence_in, given_answer
from roleprobe.extraction.spelling import landmark_in, spelt_like, tokens_through
from roleprobe.prompts.chat import Chat, Prompt
from roleprobe.prompts.settings import Role
from roleprobe.questions.question import Question

PROMPT_COLUMNS = (
    *("question_id", "group", "subject", "options"),
    *("prompt", "reasoning", "prompt_length"),
)


@dataclass
class Row:
    """A row of `answers/<role>.parquet`, and its states (layers by width) for each readout."""

    columns: dict[str, Any]
    states: dict[str, np.ndarray]


@dataclass(frozen=True)
class Answer:
    """A row whose states are still to be read."""

    role: Role
    columns: dict[str, Any]
    transcript: Transcript
    spellings: dict[str, int] = field(default_factory=dict)
    """Each valid answer's most probable token."""


@dataclass(frozen=True)
class Responder:
    chat: Chat
    stops: Tokens
    readouts: Sequence[str]
    _prompts: KeptPrompts = field(default_factory=KeptPrompts)

    def prompt(self, role: Role, question: Question, candidate: str = "") -> Prompt:
        return self._prompts.prompt(self.chat, role, question, candidate)

    def valid_answers(self, role: Role, question: Question) -> tuple[str, ...]:
        """Empty where the role writes an open answer."""
        return role.words if role.judges else tuple(question.letters)

    def write_request(self, role: Role, question: Question, prompt: Prompt) -> Write:
        return Write(
            tokens=prompt.tokens,
            reasoning_budget=role.reasoning_tokens,
            answer_budget=0 if self.valid_answers(role, question) else role.answer_tokens,
            stops=self.stops,
            thinking=prompt.thinking,
            opener=self.chat.opener,
            closer=self.chat.closer,
            closer_tokens=self.chat.continuation("\n" + self.chat.closer),
            cue=self.chat.continuation("\n\n" + role.cue.rstrip(" ")),
        )

    def scoring_read(self, words: tuple[str, ...], tokens: Tokens) -> Read:
        return Read(tokens, scored=sum(self.chat.spellings(words), ()))

    def reply(self, role: Role, question: Question, candidate: str = "") -> Task[Row]:
        answer = yield from self.answer(role, question, candidate)
        return (yield from self.read(answer))

    def answer(self, role: Role, question: Question, candidate: str = "") -> Task[Answer]:
        prompt = self.prompt(role, question, candidate)
        words = self.valid_answers(role, question)
        transcript, written = Transcript(prompt.tokens), Written([], [], [])
        spellings: dict[str, int] = {}
        # A token inside the prompt is asked for at once, so that the prompt's own pass reads it.
        early = []
        if role.readout == "question" or (role.readout == "candidate" and role.judges):
            landmark = landmark_in(self.chat, prompt, role, question, candidate)
            transcript = replace(transcript, landmark=landmark)
            early = [read_of(role.readout, transcript)]
        given = None if role.judges or question.response is None else given_answer(question)
        if given is None and (role.reasoning_tokens or not words):
            [written] = yield [self.write_request(role, question, prompt)]
            reasoning, cue, answer = map(tuple, (written.reasoning, written.cue, written.answer))
            transcript = replace(transcript, reasoning=reasoning, cue=cue, answer=answer)
        if words:
            reading, *_ = yield [self.scoring_read(words, transcript.before_answer), *early]
            spellings, columns = chosen_word(self.chat, words, reading.next_token, given)
            if columns["answer"]:
                transcript = replace(transcript, answer=(spellings[columns["answer"]],))
        elif given is None:
            columns = written_answer(self.chat, written)
        else:
            answer = spelt_like(self.chat, prompt.tokens, (), question.response or "")
            transcript = replace(transcript, answer=answer)
            columns = yield from confidence_in(prompt.tokens, answer[: role.answer_tokens])
        if given is None:
            self._refuse_thinking(role, question, columns["greedy_token" if words else "reply"])
        else:
            columns |= {"answer": given, "reply": question.response}

        status = "answered" if columns["answer"] else "no_answer"
        columns |= {
            "question_id": question.id,
            "group": question.group,
            "subject": question.subject,
            "options": len(question.choices),
            "candidate": candidate or columns["answer"],
            "prompt": prompt.text,
            "reasoning": self.chat.decode(transcript.reasoning + transcript.cue),
            "status": "cut_off" if written.cut_off else status,
            "prompt_length": len(prompt.tokens),
        }
        return Answer(role, columns, transcript, spellings)

    def forced(self, own: Answer, candidate: str) -> Answer:
        """The candidate in the place of the model's own answer, spelt as the model would."""
        transcript = own.transcript
        if own.spellings:
            tokens: Tokens = (own.spellings[candidate],)
        else:
            tokens = spelt_like(self.chat, transcript.before_answer, transcript.answer, candidate)
        columns = {name: own.columns[name] for name in PROMPT_COLUMNS} | {
            "candidate": candidate,
            "answer": candidate,
            "reply": self.chat.decode(tokens),
            "status": "answered",
        }
        return Answer(own.role, columns, replace(transcript, answer=tokens))

    def read(self, answer: Answer) -> Task[Row]:
        """A role with a readout of its own gives those states under every readout of the study."""
        role, transcript = answer.role, answer.transcript
        if role.readout == "candidate" and not role.judges:
            through = tokens_through(self.chat, transcript.answer, answer.columns["answer"])
            transcript = replace(transcript, landmark=len(transcript.before_answer) + through)
        readings = yield [read_of(role.readout or name, transcript) for name in self.readouts]
        columns = answer.columns | {
            "token_ids": transcript.before_answer,
            "answer_token_ids": transcript.answer,
            "read_at": transcript.landmark - 1 if role.readout in LANDMARKS else None,
        }
        return Row(columns, {n: r.states for n, r in zip(self.readouts, readings, strict=True)})

    def _refuse_thinking(self, role: Role, question: Question, start: str) -> None:
        if self.chat.opens_thinking(start):
            raise UserError(
                f"As {role.name}, on {question.origin}, the model opens a thinking block instead "
                "of answering. For that role's prompt set `reasoning_tokens` to let it think, or "
                f'`prefill: "{self.chat.opener}\\n\\n{self.chat.closer}\\n\\n"` to skip it.'
            )
