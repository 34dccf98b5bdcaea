"""The final answer of a reply, generated or logged, to a question with options or without."""

from collections.abc import Sequence
from dataclasses import replace

from roleprobe.grading.reading.choice import chosen_option
from roleprobe.grading.reading.cues import FinalAnswer
from roleprobe.grading.reading.extent import after_thinking, before_running_on
from roleprobe.grading.reading.open_answer import open_answer


def find_answer(
    reply: str,
    choices: Sequence[str] = (),
    *,
    thinking: bool = False,
    tags: tuple[str, str] | None = None,
) -> FinalAnswer:
    """The answer that a reply ends up with.

    `choices` are the options' texts, or just their letters. `thinking` says that the chat template
    opened a thinking block before the reply. `tags` adds a model's own to the known thinking tags.
    """
    if not (turn := after_thinking(reply, thinking, tags)):
        return FinalAnswer(status="cut_off")
    texts = [str(choice) for choice in choices]
    start, end = (turn[0] + place for place in before_running_on(reply[slice(*turn)], texts))
    said = reply[start:end].rstrip()
    found = chosen_option(said, texts) if texts else open_answer(said)
    return replace(found, start=start + found.start, end=start + found.end) if found.text else found


def read_choice(reply: str, choices: Sequence[str]) -> str | None:
    """The letter of the option that a reply chooses. None where it chooses none, or is unclear."""
    return (find_answer(reply, choices).text or None) if len(choices) else None
