"""Tells from its tokens whether a prompt is the study's, around some question."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from itertools import product
from typing import NamedTuple

from roleprobe.engine.requests import Tokens
from roleprobe.errors import UserError
from roleprobe.monitor.prompt_marks import OtherPrompt
from roleprobe.prompts.chat import Chat
from roleprobe.prompts.settings import Role
from roleprobe.questions.question import LETTERS, Question

# Stands for a question's own text. Every tokenizer can spell digits, and filters leave them alone.
BLANK = "730198504276"
# As chat templates write today's.
DATE = re.compile(r"\b(?:\d\d? [A-Z][a-z]+ \d{4}|[A-Z][a-z]+ \d\d?, \d{4}|\d{4}-\d\d-\d\d)\b")


class Form(NamedTuple):
    """The study's prompt for one kind of question."""

    parts: tuple[str, ...]
    """The text between the blanks."""
    controls: int

    def fits(self, text: str, controls: int) -> bool:
        """A blank takes any text, but no further turn of a chat."""
        first, *inner, last = self.parts
        if controls != self.controls or not (text.startswith(first) and text.endswith(last)):
            return False
        rest = text[len(first) : len(text) - len(last)]
        for part in filter(None, inner):
            _, found, rest = rest.partition(part)
            if not found:
                return False
        return True


class PromptMatcher:
    def __init__(self, chat: Chat, role: Role, multiple_choice: bool) -> None:
        self._chat, self._role, self._multiple_choice = chat, role, multiple_choice

    def other_prompt(self, asked: Tokens, before_answer: Tokens = ()) -> OtherPrompt | None:
        """None for the study's, whose prefill may stand in the reply, `before_answer`."""
        for tokens in filter(None, (asked, before_answer)):
            text, controls = self._text(tokens), self._count_controls(tokens)
            if any(form.fits(text, controls) for form in self._forms):
                return None
        pieces = filter(None, self._boundary.split(self._text(asked)))
        return OtherPrompt(tuple(pieces), self._count_controls(asked))

    @cached_property
    def _forms(self) -> set[Form]:
        prompts = [(self._text(tokens), tokens) for tokens in self._blank_prompts]
        return {
            Form(tuple(text.split(BLANK)), self._count_controls(tokens))
            for text, tokens in prompts
            if BLANK in text
        }

    @cached_property
    def _blank_prompts(self) -> list[Tokens]:
        def prompts() -> Iterator[Tokens]:
            counts = range(2, len(LETTERS) + 1) if self._multiple_choice else [0]
            for count, subject in product(counts, ("", BLANK)):
                question = Question(BLANK, (BLANK,) * count, subject=subject)
                # A template may need more options than these.
                with suppress(UserError):
                    yield self._chat.prompt(self._role, question).tokens

        return list(prompts())

    @cached_property
    def _controls(self) -> dict[int, str]:
        """The special tokens, and the other added ones that the study's prompt has."""
        used = {token for tokens in self._blank_prompts for token in tokens}
        return {
            number: token.content
            for number, token in self._chat.tokenizer.added_tokens_decoder.items()
            if token.special or (number in used and not token.content.isspace())
        }

    @cached_property
    def _boundary(self) -> re.Pattern:
        breaks = (*map(re.escape, self._controls.values()), r"\n", r"[.:?!] ")
        return re.compile(f"({'|'.join(breaks)})")

    def _count_controls(self, tokens: Sequence[int]) -> int:
        return sum(token in self._controls for token in tokens)

    def _text(self, tokens: Tokens) -> str:
        text = self._chat.tokenizer.decode(list(tokens), clean_up_tokenization_spaces=False)
        return DATE.sub("", text)
