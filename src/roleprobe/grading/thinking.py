"""Thinking blocks: the tags that models put around them, and where they end in a reply."""

import re

# gpt-oss's template stops here, and leaves the choice of a channel to the model.
OPEN_TURN, CHANNEL = "<|start|>assistant", "<|channel|>"
ANALYSIS_CHANNEL, FINAL_CHANNEL = f"{CHANNEL}analysis<|message|>", f"{CHANNEL}final<|message|>"
THINKING_TAGS = (
    ("<think>", "</think>"),
    ("[THINK]", "[/THINK]"),
    ("<seed:think>", "</seed:think>"),
    ("<|START_THINKING|>", "<|END_THINKING|>"),
    (ANALYSIS_CHANNEL, f"<|end|>{OPEN_TURN}{FINAL_CHANNEL}"),
    ("<|channel>thought", "<channel|>"),
)
"""Each opener with its closer, as chat templates spell them."""


def after_thinking(reply: str, thinking: bool, tags: tuple[str, str] | None) -> int | None:
    """Where the reply proper starts. None if a thinking block is never closed."""
    closes = {tag: bool(n) for pair in (*THINKING_TAGS, tags or ()) for n, tag in enumerate(pair)}
    start = None if thinking else 0
    for tag in re.finditer("|".join(map(re.escape, closes)), reply):
        start = tag.end() if closes[tag[0]] else None
    return start
