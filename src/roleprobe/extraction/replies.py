"""One prompt's course: reasoning if any, the answer, and the states that are read."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from roleprobe.errors import UserError
from roleprobe.extraction.readouts import READOUTS, Transcript
from roleprobe.extraction.requests import NextToken, Read, Task, Tokens, Write, Written
from roleprobe.prompts.chat import Chat, Prompt
from roleprobe.prompts.settings import Role
from roleprobe.questions.grading import extract_answer
from roleprobe.questions.question import Question


@dataclass
class Row:
    """A row of `answers/<role>.parquet`, and its states (layers by width) for each readout."""

    columns: dict[str, Any]
    states: dict[str, np.ndarray]


@dataclass(frozen=True)
class Responder:
    chat: Chat
    stops: Tokens
    readouts: Sequence[str]

    def valid_answers(self, role: Role, question: Question) -> tuple[str, ...]:
        """Empty where the role writes an open answer."""
        return tuple(question.letters) if role.like == "generator" else role.words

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
        prompt = self.chat.prompt(role, question, candidate)
        words = self.valid_answers(role, question)
        written = Written([], [], [])
        if role.reasoning_tokens or not words:
            [written] = yield [self.write_request(role, question, prompt)]
        transcript = Transcript(
            prompt.tokens, tuple(written.reasoning), tuple(written.cue), tuple(written.answer)
        )
        if words:
            [reading] = yield [self.scoring_read(words, transcript.before_answer)]
            token, columns = self._chosen(words, reading.next_token)
            transcript = replace(transcript, answer=(token,))
        else:
            columns = self._open_answer(written)
        self._refuse_thinking(role, question, columns["greedy_token" if words else "reply"])

        readings = yield [READOUTS[name](transcript) for name in self.readouts]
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
            "token_ids": transcript.before_answer,
            "answer_token_ids": transcript.answer,
        }
        return Row(columns, {n: r.states for n, r in zip(self.readouts, readings, strict=True)})

    def _chosen(self, words: tuple[str, ...], next_token: NextToken) -> tuple[int, dict[str, Any]]:
        """The most probable valid answer, counting all its spellings."""
        spellings = self.chat.spellings(words)
        by_token = dict(zip(sum(spellings, ()), next_token.probabilities, strict=True))
        mass = np.array([sum(by_token[token] for token in tokens) for tokens in spellings])
        shares = (mass + 1e-30) / (mass + 1e-30).sum()
        best = int(shares.argmax())
        token = max(spellings[best], key=by_token.__getitem__)
        top_tokens = [self.chat.decode([top]) for top in next_token.top_tokens]
        return token, {
            "answer": words[best],
            "reply": self.chat.decode([token]),
            "probabilities": mass.tolist(),
            "valid_probability": float(mass.sum()),
            "greedy_token": top_tokens[0],
            "top_tokens": top_tokens,
            "top_token_probabilities": next_token.top_probabilities,
            "top_probability": float(shares[best]),
            "margin": float(shares[best] - np.sort(shares)[-2]),
            "entropy": float(-(shares * np.log(shares)).sum()),
        }

    def _open_answer(self, written: Written) -> dict[str, Any]:
        reply = self.chat.decode(written.answer)
        return {
            "answer": extract_answer(reply),
            "reply": reply,
            "greedy_token": self.chat.decode(written.answer[:1]),
            "top_probability": written.probability,
            "margin": written.margin,
            "entropy": written.entropy,
        }

    def _refuse_thinking(self, role: Role, question: Question, start: str) -> None:
        if self.chat.opens_thinking(start):
            raise UserError(
                f"As {role.name}, on {question.origin}, the model opens a thinking block instead "
                "of answering. For that role's prompt set `reasoning_tokens` to let it think, or "
                f'`prefill: "{self.chat.opener}\\n\\n{self.chat.closer}\\n\\n"` to skip it.'
            )
