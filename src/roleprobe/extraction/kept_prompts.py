"""Prompts are rendered to check their length, again to run, and by every role that shares them."""

import sys
from array import array

from roleprobe.prompts.chat import Chat, Prompt
from roleprobe.prompts.settings import Role
from roleprobe.questions.question import Question

# With the ladder, about 10,000 questions of MMLU's length.
PACKED_BYTES = 64 * 2**20
LATEST_PROMPTS = 256


class KeptPrompts:
    """The first prompts, packed, until their room is full; and the latest, ready for use."""

    def __init__(self) -> None:
        self._packed: dict[tuple, tuple[str, array, bool]] = {}
        self._room = PACKED_BYTES
        self._latest: dict[tuple, Prompt] = {}

    def prompt(self, chat: Chat, role: Role, question: Question, candidate: str) -> Prompt:
        wording = (role.judges, role.template, role.prefill, role.words, role.reasoning_tokens)
        key = (*wording, role.examples, question, candidate)
        if prompt := self._latest.get(key):
            return prompt
        if packed := self._packed.get(key):
            text, tokens, thinking = packed
            prompt = Prompt(text, tuple(tokens), thinking)
        else:
            prompt = chat.prompt(role, question, candidate)
            if self._room > 0:
                self._packed[key] = packed = (
                    prompt.text,
                    array("I", prompt.tokens),
                    prompt.thinking,
                )
                self._room -= sum(map(sys.getsizeof, (key, packed, *packed)))
        if len(self._latest) >= LATEST_PROMPTS:
            self._latest.clear()
        self._latest[key] = prompt
        return prompt
