"""A reply that exists already: its context, where its answer is, and how sure the model was."""

import re
from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from roleprobe.engine.requests import NextToken, Read, Tokens
from roleprobe.extraction.answer_columns import chosen_word, confidence_of
from roleprobe.extraction.readouts import Transcript
from roleprobe.extraction.spelling import as_text, spelt_like
from roleprobe.grading.answer import FinalAnswer, find_answer
from roleprobe.grading.thinking import THINKING_TAGS
from roleprobe.prompts.chat import Chat, Prompt
from roleprobe.prompts.settings import Role
from roleprobe.prompts.templates import prefill_of
from roleprobe.questions.question import LETTERS, Question

OPTION_LINE = re.compile(r"^[ \t]*\(?([A-Z])[.):]", re.MULTILINE)


@dataclass(frozen=True)
class GivenReply:
    asked: Tokens
    """The prompt alone, without any of the reply."""
    transcript: Transcript
    """Its `answer` holds only the answer's tokens, and all before them is its `prompt`."""
    answer: str
    """Empty where the reply gives none."""
    reply: str
    letters: tuple[str, ...] = ()
    """Empty where the answer is written out, as an open one is."""
    is_bare_letter: bool = False
    """It came without its spelling, with or without a space."""
    status: str = "answered"

    @classmethod
    def unread(cls, asked: Tokens, reply: str, status: str) -> "GivenReply":
        return cls(asked, Transcript(asked), "", reply, status=status)

    @property
    def length(self) -> int:
        return len(self.transcript.prompt) + len(self.transcript.answer)

    def scored_reads(self, chat: Chat, budget: int) -> list[Read]:
        """The next-token odds that the confidence is made of."""
        before, answer = self.transcript.prompt, self.transcript.answer[:budget]
        if self.letters:
            return [Read(before, scored=sum(chat.spellings(self.letters), ()))]
        return [Read(before + answer[:n], scored=(token,)) for n, token in enumerate(answer)]

    def columns(self, chat: Chat, odds: list[NextToken]) -> dict[str, Any]:
        if not self.answer:
            found: dict[str, Any] = {"top_probability": None}
        elif self.letters:
            found = chosen_word(chat, self.letters, odds[0], self.answer)[1]
        else:
            found = confidence_of(self.transcript.answer[: len(odds)], odds)
        return found | {"answer": self.answer, "reply": self.reply, "status": self.status}

    def spelt(self, token: int) -> "GivenReply":
        transcript = replace(self.transcript, answer=(token,))
        return replace(self, transcript=transcript, is_bare_letter=False)


def letters_in(prompt: str, usual: int) -> str:
    """Those of the last list of options in a prompt that no `Question` describes."""
    count, latest = 0, usual
    for letter in OPTION_LINE.findall(prompt):
        count = 1 if letter == "A" else count + (LETTERS[count : count + 1] == letter)
        latest = count if count > 1 else latest
    return LETTERS[:latest]


def given_answer(question: Question, tags: tuple[str, str] | None = None) -> str:
    """The letter that a response chooses, or an open one's answer. Empty where it gives none."""
    response = question.response or ""
    if response in list(question.letters):
        return response
    return find_answer(response, question.choices, tags=tags).text


def of_question(chat: Chat, role: Role, question: Question) -> GivenReply:
    """The question's whole reply, after the study's prompt or after its own `messages`."""
    return replayed(chat, role, question)[1]


def replayed(chat: Chat, role: Role, question: Question) -> tuple[Prompt, GivenReply]:
    text, letters = _in_own_tags(chat, question.reply or question.response or ""), question.letters
    thinks = chat.closer in text or text.lstrip().startswith(chat.opener)
    is_short = not (thinks or question.messages) and _is_short(role, text, chat.continuation(text))
    # The built-in prefill stands only before a bare answer, and none before thoughts or in a chat.
    is_prefilled = not (thinks or question.messages) and bool(is_short or role.prefill)
    asked = role if is_prefilled else role.model_copy(update={"prefill": ""})
    prompt = chat.prompt(asked, question, thinks=thinks)
    if prompt.thinking and text.lstrip().startswith(chat.opener):
        text = text.lstrip().removeprefix(chat.opener).removeprefix(prompt.text[-1])

    def read(text: str) -> GivenReply:
        follows_text = is_prefilled or (chat.is_plain and not thinks)
        tokens = spelt_like(chat, prompt.tokens, (), text) if follows_text else _tagged(chat, text)
        return of_tokens(chat, role, prompt.tokens, tokens, letters, question.choices)

    if text in list(letters) and not question.messages:
        tokens = spelt_like(chat, prompt.tokens, (), text)[-1:]
        transcript = Transcript(prompt.tokens, answer=tokens, landmark=len(prompt.tokens) + 1)
        return prompt, GivenReply(prompt.tokens, transcript, text, text, tuple(letters), True)
    found = read(text)
    if question.reply is None or found.answer == (logged := given_answer(question, chat.tags)):
        return prompt, found
    # The log names its own answer, as a harness's filter does.
    if logged and not (letters and found.answer) and found.status != "cut_off":
        found = read(f"{text.rstrip()}\n\n{role.cue.rstrip()} {logged}")
    if found.answer != logged:
        status = found.status if found.status == "cut_off" else "unclear"
        found = GivenReply.unread(prompt.tokens, text, status)
    return prompt, replace(found, reply=question.reply)


def of_tokens(
    chat: Chat, role: Role, prompt: Tokens, reply: Tokens, letters: str, choices: Sequence[str] = ()
) -> GivenReply:
    """With `choices`, a reply may also name an option by its text."""
    while reply and chat.decode(reply[-1:]).isspace():
        reply = reply[:-1]
    whole = chat.decode(reply)
    is_thinking = chat.decode(prompt[-len(chat.opener) - 2 :]).rstrip().endswith(chat.opener)
    found = find_answer(whole, choices or tuple(letters), thinking=is_thinking, tags=chat.tags)
    if not found.text:
        return GivenReply.unread(prompt, whole, found.status)
    end = _tokens_to(chat, reply, whole[: found.end])
    start, stop = _tokens_to(chat, reply, whole[: found.start + 1]) - 1, end
    if not letters and (line := _short_line(chat, role, reply, found)) is not None:
        start, stop = min(line, start), len(reply)
    transcript = Transcript(
        prompt + reply[:start], answer=reply[start:stop], landmark=len(prompt) + end
    )
    is_letter = whole[found.start : found.end] == found.text
    return GivenReply(prompt, transcript, found.text, whole, tuple(letters) if is_letter else ())


def _short_line(chat: Chat, role: Role, reply: Tokens, found: FinalAnswer) -> int | None:
    """Where an open reply starts that a study's generator could have written: all of it counts."""
    whole = chat.decode(reply)
    thought, closer, rest = whole.rpartition(chat.closer)
    lead = len(thought + closer + rest) - len(rest.lstrip()) if closer else 0
    # The study's prefill is no part of an answer, also where the reply brings it along.
    prefill = prefill_of(role, Question("")).rpartition(chat.closer)[2].strip()
    if prefill and rest.lstrip().startswith(prefill):
        lead = len(whole) - len(rest.lstrip().removeprefix(prefill))
    start = _tokens_to(chat, reply, whole[: min(lead, found.start)])
    return start if _is_short(role, whole[lead:], reply[start:]) else None


def _is_short(role: Role, text: str, tokens: Tokens) -> bool:
    return "\n" not in text.strip() and len(tokens) <= role.answer_tokens


def _tokens_to(chat: Chat, reply: Tokens, text: str) -> int:
    """How many of the reply's tokens it takes to spell its opening `text`."""
    return bisect_left(
        range(len(reply)), True, key=lambda n: chat.decode(reply[:n]).startswith(text)
    )


def _in_own_tags(chat: Chat, text: str) -> str:
    """A log that keeps the reasoning apart is read with the usual tags around it."""
    for usual, own in zip(THINKING_TAGS[0], chat.tags, strict=True):
        text = text.replace(usual, own, 1)
    return text


def _tagged(chat: Chat, text: str) -> Tokens:
    """The thinking tags are the model's own tokens. Any other control token stays text."""
    parts = filter(None, re.split(f"({'|'.join(map(re.escape, chat.tags))})", text.rstrip()))
    return sum((chat.continuation(p) if p in chat.tags else as_text(chat, p) for p in parts), ())
