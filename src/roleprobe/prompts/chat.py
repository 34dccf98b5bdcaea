"""A role's prompt in the model's own chat format, as text and token ids."""

import re
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from jinja2 import TemplateError

from roleprobe.errors import UserError
from roleprobe.prompts.settings import Role
from roleprobe.prompts.templates import prefill_of, user_turn
from roleprobe.questions.question import Question

# Some templates print today's date. This is the one that Llama 3.1's has built in.
FIXED_DATE = datetime(2024, 7, 26)
PLAIN_TEMPLATE = "{{ messages | map(attribute='content') | join('\\n\\n') }}{{ '\\n' }}"
THINKING_TAGS = (
    ("<think>", "</think>"),
    ("[THINK]", "[/THINK]"),
    ("<seed:think>", "</seed:think>"),
    ("<|START_THINKING|>", "<|END_THINKING|>"),
    ("<|channel|>analysis<|message|>", "<|end|><|start|>assistant<|channel|>final<|message|>"),
)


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
        start = "{{ bos_token }}" if tokenizer.encode("a")[0] == tokenizer.bos_token_id else ""
        self._template = _with_fixed_date(template or start + PLAIN_TEMPLATE)
        added = tokenizer.get_added_vocab()
        declared = thinking_tags or next(
            (t for t in THINKING_TAGS if t[0] in added or t[0] in template or t[1] in template),
            None,
        )
        self._may_think = declared is not None
        self.opener, self.closer = declared or THINKING_TAGS[0]
        self._added_token = re.compile("|".join(map(re.escape, added)) or "(?!)")
        self._spellings: dict[tuple[str, ...], tuple[tuple[int, ...], ...]] = {}

    def prompt(self, role: Role, question: Question, candidate: str = "") -> Prompt:
        turn, prefill = user_turn(role, question, candidate), prefill_of(role, question)
        reasons = role.reasoning_tokens > 0
        if not (self.tokenizer.chat_template or prefill or reasons):
            prefill = "Answer:"
        turns, text = self._in_chat_format(turn, reasons)
        thinking = text.rstrip().endswith(self.opener)
        if thinking and not reasons and self.closer not in prefill:
            prefill = f"\n{self.closer}\n\n{prefill}"
        thinking = (thinking or self.opener in prefill) and self.closer not in prefill
        if self._added_token.search(turn):
            # A question spells a control token. Only the template's own may become one.
            ending = "{{ " + repr(prefill) + " }}"
            options = {"tokenize": True, "return_dict": False, "sanitize_control_tokens": True}
            tokens = self._render(turns, reasons, ending, **options)
        else:
            tokens = self.tokenizer.encode(text + prefill, add_special_tokens=False)
        return Prompt(text + prefill, tuple(tokens), thinking)

    def continuation(self, text: str) -> tuple[int, ...]:
        """Token ids of `text` in mid-sequence, where a tokenizer adds no leading space."""
        anchor = self.tokenizer.encode("a", add_special_tokens=False)
        ids = self.tokenizer.encode("a" + text, add_special_tokens=False)
        if ids[: len(anchor)] == anchor:
            return tuple(ids[len(anchor) :])
        return tuple(self.tokenizer.encode(text, add_special_tokens=False))

    def decode(self, tokens: tuple[int, ...] | list[int]) -> str:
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

    def _render(
        self, turns: dict[str, str], reasons: bool, ending: str = "", **options: Any
    ) -> Any:
        return self.tokenizer.apply_chat_template(
            [{"role": role, "content": content} for role, content in turns.items()],
            chat_template=self._template + ending,
            add_generation_prompt=True,
            enable_thinking=reasons,
            **{"tokenize": False} | options,
        )

    def _in_chat_format(self, turn: str, reasons: bool) -> tuple[dict[str, str], str]:
        if self._system:
            turns = {"system": self._system, "user": turn}
            with suppress(TemplateError):
                if self._system.strip() in (text := self._render(turns, reasons)):
                    return turns, text
            # The template refuses or drops a system message.
            turn = f"{self._system}\n\n{turn}"
        try:
            text = self._render({"user": turn}, reasons)
        except TemplateError as error:
            raise UserError(f"The chat template fails: {error}. Set `chat_template`.") from None
        if turn.strip() not in text:
            raise UserError("The chat template drops or alters the question. Set `chat_template`.")
        return {"user": turn}, text


def _with_fixed_date(template: str) -> str:
    """Puts a macro in front that hides the clock. Templates can be passed data, but no function."""
    fields = {f"%{code}": FIXED_DATE.strftime(f"%{code}") for code in "aAbBcdDeFHIjmMpSTuwxXyY"}
    fields |= {"%-d": str(FIXED_DATE.day), "%-m": str(FIXED_DATE.month)}
    replaced = "".join(f" | replace({code!r}, {text!r})" for code, text in fields.items())
    # Jinja drops one newline at a template's end, and would keep it if anything were appended.
    template = template.removesuffix("\n") + "{{ '' }}"
    return "{% macro strftime_now(format) %}{{ format" + replaced + " }}{% endmacro %}" + template
