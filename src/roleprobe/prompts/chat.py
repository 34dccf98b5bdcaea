"""A role's prompt in the model's own chat format, as text and token ids."""

import logging
import re
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from functools import cache, lru_cache
from typing import Any
from weakref import WeakSet

from jinja2 import TemplateError

from roleprobe.errors import UserError
from roleprobe.grading.thinking import (
    ANALYSIS_CHANNEL,
    CHANNEL,
    FINAL_CHANNEL,
    OPEN_TURN,
    THINKING_TAGS,
)
from roleprobe.prompts.encoding import Encoded, Encoder
from roleprobe.prompts.settings import Role
from roleprobe.prompts.spelt_controls import encode_fenced, fenced
from roleprobe.prompts.templates import prefill_of, user_turn
from roleprobe.questions.question import Question

log = logging.getLogger(__name__)

# Some templates print today's date. This is the one that Llama 3.1's has built in.
FIXED_DATE = datetime(2024, 7, 26)
PLAIN_TEMPLATE = "{{ messages | map(attribute='content') | join('\\n\\n') }}{{ '\\n' }}"
TEXTS_KEPT = 1024
_SAID_TO_BE_PLAIN: WeakSet = WeakSet()
Turns = tuple[tuple[str, str], ...]


@dataclass(frozen=True)
class Prompt:
    text: str
    tokens: tuple[int, ...]
    thinking: bool
    """It ends inside an open thinking block."""


class Chat:
    def __init__(
        self, tokenizer: Any, system: str | None, thinking_tags: tuple[str, str] | None = None
    ) -> None:
        self.tokenizer = tokenizer
        self._system = system
        template = tokenizer.get_chat_template() if tokenizer.chat_template else ""
        self.is_plain = not template
        if self.is_plain and tokenizer not in _SAID_TO_BE_PLAIN:
            _SAID_TO_BE_PLAIN.add(tokenizer)
            log.warning(
                "The model has no chat template, so it is prompted as a base model, in plain "
                "text. If it is a chat model, set `chat_template`."
            )
        start = "{{ bos_token }}" if tokenizer.encode("a")[0] == tokenizer.bos_token_id else ""
        self.template = _with_fixed_date(template or start + PLAIN_TEMPLATE)
        added = tokenizer.get_added_vocab()
        declared = thinking_tags or next(
            (t for t in THINKING_TAGS if t[0] in added or t[0] in template or t[1] in template),
            None,
        )
        self._may_think = declared is not None
        self.tags = declared or THINKING_TAGS[0]
        self.opener, self.closer = self.tags
        self._has_channels = CHANNEL in added or CHANNEL in template
        # Gemma adds thousands of ordinary tokens, the newline among them.
        self._added_token = _any_of(token for token in added if not token.isspace())
        listed = tokenizer.init_kwargs.get("chat_control_tokens") or ()
        self._controls = [
            text
            for token in tokenizer.added_tokens_decoder.values()
            if (text := token.content) in listed
            or token.special
            or (text in template and not text.isspace())
        ]
        self._control_token = _any_of(self._controls)
        self._spellings: dict[tuple[str, ...], tuple[tuple[int, ...], ...]] = {}
        # Every question asks for the same few cues and single tokens.
        self.continuation = lru_cache(TEXTS_KEPT)(self._continuation)
        self._decoded = lru_cache(TEXTS_KEPT)(self._decode)
        self.token_text = cache(lambda token: self._decode((token,)))
        self.encoder, self._latest = Encoder(tokenizer), Encoded("", ())
        self._frames: dict[tuple, list[str]] = {}
        self._usual_question: Question | None = None

    def prompt(
        self, role: Role, question: Question, candidate: str = "", thinks: bool | None = None
    ) -> Prompt:
        """`thinks` says whether a reply that exists already opens with a thinking block."""
        prefill = prefill_of(role, question)
        reasons = role.reasoning_tokens > 0 if thinks is None else thinks
        if self.is_plain and not (
            prefill or reasons or (role.reasoning_tokens and not question.messages)
        ):
            prefill = "Answer:"
        if question.messages:
            text = self._as_it_stands(question, reasons)
            turn = "\n".join(content for _, content in question.messages)
        else:
            turn = user_turn(role, question, candidate)
            text = self._framed(turn, question, reasons, (role.name, role.template, candidate))
        if self._has_channels and text.endswith(OPEN_TURN) and CHANNEL not in prefill:
            prefill = (ANALYSIS_CHANNEL if reasons else FINAL_CHANNEL) + prefill
        thinking = text.rstrip().endswith(self.opener)
        if thinking and not reasons and self.closer not in prefill:
            prefill = f"\n{self.closer}\n\n{prefill}"
        thinking = (thinking or self.opener in prefill) and self.closer not in prefill
        prefilled = self._added_token.findall(prefill)
        if self._control_token.search(turn) or any(token in turn for token in prefilled):
            turns = question.messages or self._in_chat_format(turn, reasons)[0]
            control = _any_of([*self._controls, *prefilled])
            chat = self._render(tuple((by, fenced(said, control)) for by, said in turns), reasons)
            tokens = encode_fenced(self.tokenizer, chat + prefill, control)
        else:
            tokens = self.encoder.encode(text + prefill, self._latest)
            self._latest = Encoded(text + prefill, tokens)
        return Prompt(text + prefill, tokens, thinking)

    def _continuation(self, text: str) -> tuple[int, ...]:
        """Token ids of `text` in mid-sequence, where a tokenizer adds no leading space."""
        anchor = self.tokenizer.encode("a", add_special_tokens=False)
        ids = self.tokenizer.encode("a" + text, add_special_tokens=False)
        if ids[: len(anchor)] == anchor:
            return tuple(ids[len(anchor) :])
        return tuple(self.tokenizer.encode(text, add_special_tokens=False))

    def decode(self, tokens: tuple[int, ...] | list[int]) -> str:
        return self._decoded(tuple(tokens))

    def _decode(self, tokens: tuple[int, ...]) -> str:
        return self.tokenizer.decode(list(tokens), clean_up_tokenization_spaces=False)

    def opens_thinking(self, reply: str) -> bool:
        """Whether a reply, or just its first token, starts a thinking block."""
        start = reply.strip()
        telling = len(start) >= (1 if self._may_think else 3)
        return start.startswith(self.opener) or (telling and self.opener.startswith(start))

    def spellings(self, words: tuple[str, ...]) -> tuple[tuple[int, ...], ...]:
        """For each word, the tokens that start it, with or without a space before it."""
        if words not in self._spellings:
            found = [self._first_tokens(word) for word in words]
            every = [token for tokens in found for token in tokens]
            if not all(found) or len(set(every)) < len(every):
                raise UserError(
                    f"This model's tokenizer cannot tell {list(words)} apart by their first "
                    "token. Choose other `words`."
                )
            self._spellings[words] = tuple(tuple(sorted(tokens)) for tokens in found)
        return self._spellings[words]

    def _first_tokens(self, word: str) -> set[int]:
        starts = set()
        for before in ("", " ", "\n"):
            ids = self.tokenizer.encode(before + word, add_special_tokens=False)
            start = next((token for token in ids if self.decode([token]).strip()), None)
            if start is not None and start != self.tokenizer.unk_token_id:
                starts.add(start)
        return starts

    def _render(self, turns: Turns, reasons: bool) -> str:
        return self.tokenizer.apply_chat_template(
            [{"role": role, "content": content} for role, content in turns],
            chat_template=self.template,
            add_generation_prompt=True,
            enable_thinking=reasons,
            tokenize=False,
        )

    def _as_it_stands(self, question: Question, reasons: bool) -> str:
        try:
            return self._render(question.messages, reasons)
        except TemplateError as error:
            raise UserError(
                f"{question.origin}: the model's chat template refuses its `messages` ({error}). "
                "Mend them, or remove the row."
            ) from None

    def _framed(self, turn: str, question: Question, reasons: bool, kind: tuple) -> str:
        """The chat template runs once a question, since it may act on what a question says.

        Where it puts the usual text around one `kind` of prompt, the other kinds get their own.
        """
        usual = self._frames.get((kind, reasons)) if turn == turn.strip() else None
        if usual and question is self._usual_question:
            return turn.join(usual)
        text = self._in_chat_format(turn, reasons)[1]
        # An open question's candidates are free text too.
        if question.choices and len(frame := text.split(turn)) == 2:
            if frame == usual or not self._frames:
                self._usual_question = question
            if question is self._usual_question:
                self._frames[kind, reasons] = frame
        return text

    def _in_chat_format(self, turn: str, reasons: bool) -> tuple[Turns, str]:
        if self._system:
            turns = (("system", self._system), ("user", turn))
            with suppress(TemplateError):
                if self._system.strip() in (text := self._render(turns, reasons)):
                    return turns, text
            # The template refuses or drops a system message.
            turn = f"{self._system}\n\n{turn}"
        try:
            text = self._render((("user", turn),), reasons)
        except TemplateError as error:
            raise UserError(f"The chat template fails: {error}. Set `chat_template`.") from None
        if turn.strip() not in text:
            raise UserError("The chat template drops or alters the question. Set `chat_template`.")
        return (("user", turn),), text


def _any_of(tokens: Iterable[str]) -> re.Pattern:
    longest_first = sorted(tokens, key=len, reverse=True)
    return re.compile("|".join(map(re.escape, longest_first)) or "(?!)")


def _with_fixed_date(template: str) -> str:
    """Puts a macro in front that hides the clock. Templates can be passed data, but no function."""
    fields = {f"%{code}": FIXED_DATE.strftime(f"%{code}") for code in "aAbBcdDeFHIjmMpSTuwxXyY"}
    fields |= {"%-d": str(FIXED_DATE.day), "%-m": str(FIXED_DATE.month)}
    replaced = "".join(f" | replace({code!r}, {text!r})" for code, text in fields.items())
    # Jinja drops one newline at a template's end, and would keep it if anything were appended.
    template = template.removesuffix("\n") + "{{ '' }}"
    return "{% macro strftime_now(format) %}{{ format" + replaced + " }}{% endmacro %}" + template
