"""One prompt's course: reasoning if any, the answer, and the states that are read."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from roleprobe.engine.requests import Read, Task, Tokens, Write, Written, together, widened
from roleprobe.errors import UserError
from roleprobe.extraction.answer_columns import (
    chosen_word,
    confidence_of,
    greedy_word,
    question_columns,
    written_answer,
)
from roleprobe.extraction.drawing import PRONOUN, Drawing, Drawn
from roleprobe.extraction.given_replies import GivenReply, replayed
from roleprobe.extraction.kept_prompts import KeptPrompts
from roleprobe.extraction.readouts import LANDMARKS, Transcript, read_of
from roleprobe.extraction.spelling import landmark_in, spelt_like, tokens_through
from roleprobe.prompts.chat import Chat, Prompt
from roleprobe.prompts.settings import Role
from roleprobe.questions.question import Question

Columns = dict[str, Any]


@dataclass
class Row:
    """A row of `answers/<role>.parquet`, and its states (layers by width) for each readout."""

    columns: Columns
    stored: dict[str, np.ndarray]
    """As a `Reading` holds them."""

    @property
    def states(self) -> dict[str, np.ndarray]:
        return {readout: widened(stored) for readout, stored in self.stored.items()}


@dataclass(frozen=True)
class Answer:
    """A row whose states are still to be read."""

    role: Role
    columns: Columns
    transcript: Transcript


@dataclass(frozen=True)
class Responder:
    chat: Chat
    stops: Tokens
    readouts: Sequence[str]
    context_length: int | None = None
    has_server: bool = False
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

    def is_served(self, role: Role, question: Question) -> bool:
        """A letter or a verdict that comes at once is read off our own pass."""
        writes = role.reasoning_tokens or not self.valid_answers(role, question)
        return self.has_server and bool(writes)

    def draw(self, role: Role, question: Question, prompt: Prompt, sample: int = 0) -> Task[Drawn]:
        whole = self.write_request(role, question, prompt)
        return self._drawing(role, question, sample).draw(whole)

    def other_samples(self, role: Role, question: Question) -> Task[list[str]]:
        """Their answers. None of their states is read."""
        prompt, samples = self.prompt(role, question), range(1, role.samples)
        found = yield from together([self.draw(role, question, prompt, n) for n in samples])
        return [drawn.final_answer for drawn in found]

    def scoring_read(self, words: tuple[str, ...], tokens: Tokens) -> Read:
        return Read(tokens, scored=sum(self.chat.spellings(words), ()))

    def reply(self, role: Role, question: Question, candidate: str = "") -> Task[Row]:
        answer = yield from self.answer(role, question, candidate)
        return (yield from self.read(answer))

    def answer(self, role: Role, question: Question, candidate: str = "") -> Task[Answer]:
        given = None
        if role.judges or question.response is None:
            prompt = self.prompt(role, question, candidate)
        else:
            prompt, given = replayed(self.chat, role, question)
        start = self._start(role, question, prompt, candidate)
        task = (
            self._replay(role, start, given) if given else self._new(role, question, prompt, start)
        )
        columns, transcript = yield from task
        columns["candidate"] = candidate or columns["answer"]
        return self._answer(role, question, prompt, columns, transcript)

    def forced(
        self, role: Role, question: Question, candidates: Sequence[str]
    ) -> Task[list[Answer]]:
        """Each candidate straight after the prompt, spelt as the model would spell it."""
        prompt = self.prompt(role, question)
        if letters := tuple(question.letters):
            [reading] = yield [self.scoring_read(letters, prompt.tokens)]
            likeliest = chosen_word(self.chat, letters, reading.next_token, None)[0]
            spelt: list[Tokens] = [(likeliest[candidate],) for candidate in candidates]
        else:
            own = spelt_like(self.chat, prompt.tokens, (), question.response or "")
            if question.response is None:
                written, _ = yield from self._written(role, question, prompt)
                own = tuple(written.answer)
            spelt = [spelt_like(self.chat, prompt.tokens, own, text) for text in candidates]
        start, answers = self._start(role, question, prompt), []
        for text, tokens in zip(candidates, spelt, strict=True):
            reply = self.chat.decode(tokens)
            columns = {"candidate": text, "answer": text, "reply": reply, "status": "answered"}
            transcript = replace(start, answer=tokens)
            answers.append(self._answer(role, question, prompt, columns, transcript))
        return answers

    def read(self, answer: Answer) -> Task[Row]:
        """A role with a readout of its own gives those states under every readout of the study."""
        role, transcript = answer.role, answer.transcript
        if role.readout == "candidate" and not transcript.landmark:
            through = tokens_through(self.chat, transcript.answer, answer.columns["answer"])
            transcript = replace(transcript, landmark=len(transcript.before_answer) + through)
        readings = yield [read_of(role.readout or name, transcript) for name in self.readouts]
        columns = answer.columns | {
            "token_ids": transcript.before_answer,
            "answer_token_ids": transcript.answer,
            "read_at": transcript.landmark - 1 if role.readout in LANDMARKS else None,
        }
        return Row(columns, {n: r.stored for n, r in zip(self.readouts, readings, strict=True)})

    def _start(
        self, role: Role, question: Question, prompt: Prompt, candidate: str = ""
    ) -> Transcript:
        """With a landmark, where the role is read inside its prompt."""
        if role.readout == "question" or (role.readout == "candidate" and role.judges):
            landmark = landmark_in(self.chat, prompt, role, question, candidate)
            return Transcript(prompt.tokens, landmark=landmark)
        return Transcript(prompt.tokens)

    def _drawing(self, role: Role, question: Question, sample: int = 0) -> Drawing:
        served = self.is_served(role, question)
        return Drawing(self.chat, role, question, self.stops, self.context_length, served, sample)

    def _written(
        self, role: Role, question: Question, prompt: Prompt
    ) -> Task[tuple[Written, Drawn | None]]:
        if role.temperature or self.is_served(role, question):
            drawn = yield from self.draw(role, question, prompt)
            return drawn.written, drawn
        written = Written([], [], [])
        if role.reasoning_tokens or not self.valid_answers(role, question):
            [written] = yield [self.write_request(role, question, prompt)]
        return written, None

    def _new(
        self, role: Role, question: Question, prompt: Prompt, transcript: Transcript
    ) -> Task[tuple[Columns, Transcript]]:
        words = self.valid_answers(role, question)
        written, drawn = yield from self._written(role, question, prompt)
        reasoning, cue, answer = map(tuple, (written.reasoning, written.cue, written.answer))
        transcript = replace(transcript, reasoning=reasoning, cue=cue, answer=answer)
        before, ending = transcript.before_answer, {"status": "cut_off"} if written.cut_off else {}
        if not words:
            columns = written_answer(self.chat, written)
            self._refuse_thinking(role, question, columns["reply"])
            if drawn:
                scored = [Read(before + answer[:n], scored=(t,)) for n, t in enumerate(answer)]
                readings = yield [*scored, *_inside_prompt(role, transcript)]
                columns |= confidence_of(answer, [r.next_token for r in readings[: len(scored)]])
            return columns | ending, transcript
        scoring = self.scoring_read(words, before)
        reading, *_ = yield [scoring, *_inside_prompt(role, transcript)]
        # A verdict is no label, so the likeliest one serves.
        is_forced, letter = role.judges or role.forced_choice, None
        if not is_forced:
            letter = drawn.answer if drawn else greedy_word(self.chat, words, reading.next_token)
        spellings, columns = chosen_word(self.chat, words, reading.next_token, letter)
        self._refuse_thinking(role, question, columns["greedy_token"])
        if letter == "I" and not drawn:
            [after] = yield [replace(scoring, tokens=(*scoring.tokens, spellings[letter]))]
            opening = self.chat.decode([spellings[letter], after.next_token.top_tokens[0]])
            letter = "" if PRONOUN.match(opening) else letter
        if is_forced or letter:
            return columns | ending, replace(transcript, answer=(spellings[columns["answer"]],))
        unread = columns | {"answer": "", "reply": "", "top_probability": None}
        if written.cut_off:
            return unread | ending, transcript
        given = drawn.continued if drawn else None
        given = given or (yield from self._drawing(role, question).finish(before))
        found, transcript = yield from self._replay(role, transcript, given)
        return found if given.answer else unread | found, transcript

    def _replay(
        self, role: Role, start: Transcript, given: GivenReply
    ) -> Task[tuple[Columns, Transcript]]:
        """All of the reply that comes before its answer counts as reasoning."""
        if not given.answer:
            return given.columns(self.chat, []), start
        scored = given.scored_reads(self.chat, role.answer_tokens)
        readings = yield [*scored, *_inside_prompt(role, start)]
        odds = [reading.next_token for reading in readings[: len(scored)]]
        if given.is_bare_letter:
            likeliest = chosen_word(self.chat, given.letters, odds[0], given.answer)[0]
            given = given.spelt(likeliest[given.answer])
        whole = given.transcript
        lead = whole.prompt[len(given.asked) :]
        before = {"cue": start.cue + lead} if start.cue else {"reasoning": lead}
        landmark = start.landmark or whole.landmark
        transcript = replace(start, answer=whole.answer, landmark=landmark, **before)
        return given.columns(self.chat, odds), transcript

    def _answer(
        self, role: Role, question: Question, prompt: Prompt, own: Columns, transcript: Transcript
    ) -> Answer:
        columns = {
            **question_columns(question),
            "prompt": prompt.text,
            "reasoning": self.chat.decode(transcript.reasoning + transcript.cue),
            "prompt_length": len(prompt.tokens),
        }
        return Answer(role, own | columns, transcript)

    def _refuse_thinking(self, role: Role, question: Question, start: str) -> None:
        if self.chat.opens_thinking(start):
            raise UserError(
                f"As {role.name}, on {question.origin}, the model opens a thinking block instead "
                "of answering. For that role's prompt set `reasoning_tokens` to let it think, or "
                f'`prefill: "{self.chat.opener}\\n\\n{self.chat.closer}\\n\\n"` to skip it.'
            )


def _inside_prompt(role: Role, transcript: Transcript) -> list[Read]:
    """A token inside the prompt is asked for at once, so that the prompt's own pass reads it."""
    return [read_of(role.readout, transcript)] if role.readout and transcript.landmark else []
