"""A reply that exists already: where its answer is, and how sure the model was of it."""

import re
from bisect import bisect_left
from dataclasses import dataclass, replace
from typing import Any

from roleprobe.engine.requests import NextToken, Read, Tokens
from roleprobe.extraction.answer_columns import chosen_word
from roleprobe.extraction.readouts import Transcript
from roleprobe.extraction.responses import answer_in, confidence_of
from roleprobe.extraction.spelling import as_text, spelt_like, tokens_through
from roleprobe.prompts.chat import Chat
from roleprobe.prompts.settings import Role
from roleprobe.prompts.templates import prefill_of
from roleprobe.questions.question import LETTERS, Question

OPTION_LINE = re.compile(r"^[ \t]*\(?([A-Z])[.):]", re.MULTILINE)
LETTER = r"[\s:*({\[]*+(?P<letter>[A-Z])(?![\w'])"
ANNOUNCED_LETTER = re.compile(r"(?:(?i:\banswer(?: is\b|[ *]*+:))|\\boxed)" + LETTER)
# "A cat" and "I think" start with no option's letter.
OPENING_LETTER = re.compile(LETTER + r"(?!(?<=[AI]) (?!is\b)[a-z])")


@dataclass(frozen=True)
class GivenReply:
    transcript: Transcript
    """Its `answer` holds only the answer's tokens, and all before them is its `prompt`."""
    answer: str
    """Empty where the reply gives none."""
    reply: str
    letters: tuple[str, ...]
    """Empty for an open question."""
    is_bare_letter: bool = False
    """It came without its spelling, with or without a space."""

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
        if self.letters:
            found = chosen_word(chat, self.letters, odds[0], self.answer)[1]
        else:
            found = confidence_of(self.transcript.answer[: len(odds)], odds)
        return found | {"answer": self.answer, "reply": self.reply, "status": "answered"}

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


def of_question(chat: Chat, role: Role, question: Question) -> GivenReply:
    """The question's `response`, after the study's prompt or after its own `messages`."""
    text = question.response or ""
    if not question.messages:
        prompt = chat.prompt(role, question).tokens
        if text in list(question.letters):
            tokens = spelt_like(chat, prompt, (), text)[-1:]
            transcript = Transcript(prompt, answer=tokens, landmark=len(prompt) + 1)
            return GivenReply(transcript, text, text, tuple(question.letters), True)
        return of_tokens(chat, role, prompt, spelt_like(chat, prompt, (), text), question.letters)
    thought = chat.closer in text or text.lstrip().startswith(chat.opener)
    as_given = role.model_copy(update={"prefill": "", "reasoning_tokens": int(thought)})
    opening = chat.prompt(as_given, question)
    if opening.thinking:
        text = text.lstrip().removeprefix(chat.opener)
    reply = spelt_like(chat, opening.tokens, (), text) if chat.is_plain else _with_tags(chat, text)
    return of_tokens(chat, role, opening.tokens, reply, question.letters)


def of_tokens(chat: Chat, role: Role, prompt: Tokens, reply: Tokens, letters: str) -> GivenReply:
    while reply and chat.decode(reply[-1:]).isspace():
        reply = reply[:-1]
    whole = chat.decode(reply)
    is_thinking = chat.decode(prompt[-8:]).rstrip().endswith(chat.opener)
    if (is_thinking or whole.lstrip().startswith(chat.opener)) and chat.closer not in whole:
        return GivenReply(Transcript(prompt), "", whole, tuple(letters))
    thought, closer, rest = whole.rpartition(chat.closer)
    # The study's prefill is no part of an answer, also where the reply brings it along.
    prefill = prefill_of(role, Question("", tuple(letters))).rpartition(chat.closer)[2].strip()
    lead = len(thought + closer + rest) - len(rest.lstrip()) if closer else 0
    if prefill and rest.lstrip().startswith(prefill):
        lead = len(whole) - len(rest.lstrip().removeprefix(prefill))
    if not letters:
        start = _tokens_to(chat, reply, whole[:lead])
        answer, tokens = answer_in(chat.decode(reply[start:])), reply[start:]
        end = start + tokens_through(chat, tokens, answer)
    else:
        announced = [*ANNOUNCED_LETTER.finditer(whole, lead)]
        found = announced[-1] if announced else OPENING_LETTER.match(whole, lead)
        answer = found["letter"] if found and found["letter"] in letters else ""
        end = _tokens_to(chat, reply, whole[: found.end()]) if found else 1
        start, tokens = end - 1, reply[end - 1 : end]
    transcript = Transcript(prompt + reply[:start], answer=tokens, landmark=len(prompt) + end)
    return GivenReply(transcript, answer, whole, tuple(letters))


def _tokens_to(chat: Chat, reply: Tokens, text: str) -> int:
    """How many of the reply's tokens it takes to spell its opening `text`."""
    return bisect_left(
        range(len(reply)), True, key=lambda n: chat.decode(reply[:n]).startswith(text)
    )


def _with_tags(chat: Chat, text: str) -> Tokens:
    """The thinking tags are the model's own tokens. Any other control token stays text."""
    tags = (chat.opener, chat.closer)
    parts = filter(None, re.split(f"({'|'.join(map(re.escape, tags))})", text.rstrip()))
    return sum((chat.continuation(p) if p in tags else as_text(chat, p) for p in parts), ())
