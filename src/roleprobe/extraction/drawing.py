"""Replies that are sampled, or that a server writes. They are drawn whole, and only then read."""

import re
from dataclasses import dataclass, replace

from roleprobe.engine.requests import Sampling, Task, Tokens, Write, Written
from roleprobe.extraction.answer_columns import written_answer
from roleprobe.extraction.given_replies import GivenReply, of_tokens
from roleprobe.files.hashing import draw
from roleprobe.prompts.chat import Chat
from roleprobe.prompts.settings import Role
from roleprobe.questions.question import Question

# For a reply that does not open with a letter, unless `answer_tokens` is higher.
FINISHING_TOKENS = 256
# With nine options "I" is a letter, but "I think" and "I'm" choose none.
PRONOUN = re.compile(r"\s*I ?[a-z'’]")
OPENING_TOKENS = 2
# llama.cpp takes 32 bits, and the highest value means "at random".
SEEDS = 2**31


@dataclass(frozen=True)
class Drawn:
    written: Written
    answer: str = ""
    """The letter that it opens with, or the open answer."""
    continued: GivenReply | None = None
    """The rest of a reply that had options, and opened with none of their letters."""

    @property
    def final_answer(self) -> str:
        """Empty where it was cut off, or gives none."""
        if self.written.cut_off:
            return ""
        return self.continued.answer if self.continued else self.answer


@dataclass(frozen=True)
class Drawing:
    """One sample of a role's reply. Each step is one request, so none is ever asked for twice."""

    chat: Chat
    role: Role
    question: Question
    stops: Tokens
    context_length: int | None
    served: bool
    sample: int = 0

    def draw(self, whole: Write) -> Task[Drawn]:
        written = Written([], [], [])
        if whole.reasoning_budget:
            written = yield from self._ask(replace(whole, answer_budget=0))
        before = (*whole.tokens, *written.reasoning, *written.cue)
        if whole.answer_budget:
            end = yield from self._ask(replace(whole, tokens=before, reasoning_budget=0))
            written = replace(written, answer=end.answer, cut_off=written.cut_off or end.cut_off)
            return Drawn(written, written_answer(self.chat, written)["answer"])
        if self.role.judges or self.role.forced_choice:
            return Drawn(written)
        opening = yield from self._ask(Write.freely(before, OPENING_TOKENS, self.stops))
        if (letter := self._letter(opening.reasoning)) or written.cut_off:
            return Drawn(written, letter)
        return Drawn(written, continued=(yield from self.finish(before, opening)))

    def finish(self, before: Tokens, opening: Written | None = None) -> Task[GivenReply]:
        """The model opens with something else than a letter, so it writes until it stops."""
        budget = max(self.role.answer_tokens, FINISHING_TOKENS)
        if self.context_length:
            # A server is asked for one token more, which shows whether the reply had ended.
            budget = min(budget, self.context_length - len(before) - self.served)
        reply = tuple(opening.reasoning) if opening else ()
        is_cut_off = not opening or opening.cut_off
        if is_cut_off and budget > len(reply):
            rest = Write.freely(before + reply, budget - len(reply), self.stops)
            written = yield from self._ask(rest)
            reply, is_cut_off = (*reply, *written.reasoning), written.cut_off
        if is_cut_off:
            return GivenReply.unread(before, self.chat.decode(reply), "cut_off")
        letters, choices = self.question.letters, self.question.choices
        return of_tokens(self.chat, self.role, before, reply, letters, choices)

    def _letter(self, opening: list[int]) -> str:
        if not opening or PRONOUN.match(self.chat.decode(opening)):
            return ""
        letters = tuple(self.question.letters)
        spelt = zip(letters, self.chat.spellings(letters), strict=True)
        return next((letter for letter, tokens in spelt if opening[0] in tokens), "")

    def _ask(self, write: Write) -> Task[Written]:
        role, write = self.role, replace(write, served=self.served)
        if role.temperature:
            seed = draw(role.seed, self.sample, write.tokens) % SEEDS
            sampling = Sampling(role.temperature, role.top_p, role.top_k)
            write = replace(write, sampling=sampling, seed=seed)
        [written] = yield [write]
        return written
