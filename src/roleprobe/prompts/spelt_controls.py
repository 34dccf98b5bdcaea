"""A control token that a question spells out stays text. Only the template's own become tokens.

transformers 5.17 accepts `sanitize_control_tokens` and ignores it. These are the tokens that later
versions give with it.
"""

import re
from collections.abc import Callable
from functools import partial
from typing import Any

from tokenizers import Tokenizer

# Unicode keeps these two for a program's own use.
OPEN, CLOSE = "\ufdd0", "\ufdd1"
Encode = Callable[[str], list[int]]


def fenced(text: str, control: re.Pattern) -> str:
    """A user's text as the chat template is to get it. The template can still see each token."""
    return control.sub(rf"{OPEN}\g<0>{CLOSE}", re.sub(f"[{OPEN}{CLOSE}]", "", text))


def encode_fenced(tokenizer: Any, chat: str, control: re.Pattern) -> tuple[int, ...]:
    usual = partial(tokenizer.encode, add_special_tokens=False)
    plain = _blind_to_added_tokens(tokenizer)
    # A template that cuts a message at a tag leaves half of a fence.
    start, *rest = re.split(f"{OPEN}({control.pattern}){CLOSE}|[{OPEN}{CLOSE}]", chat)
    tokens = usual(start)
    for spelt, following in zip(rest[::2], rest[1::2], strict=True):
        if spelt:
            own = _in_mid_text(plain, spelt)
            # Some vocabularies hold the token as a word too.
            if tokenizer.convert_tokens_to_ids(spelt) in own:
                own = _in_mid_text(plain, spelt[:1]) + _in_mid_text(plain, spelt[1:])
            tokens += own
        tokens += _in_mid_text(usual, following)
    return tuple(tokens)


def _blind_to_added_tokens(tokenizer: Any) -> Encode:
    if not tokenizer.is_fast:
        return partial(tokenizer.encode, add_special_tokens=False, split_special_tokens=True)
    # A fast tokenizer's `split_special_tokens` spares those, such as <think>, that are only added.
    backend = tokenizer.backend_tokenizer
    bare = Tokenizer(backend.model)
    bare.normalizer, bare.pre_tokenizer = backend.normalizer, backend.pre_tokenizer
    return lambda text: bare.encode(text).ids


def _in_mid_text(encode: Encode, text: str) -> list[int]:
    """Without the space that some tokenizers put before a text."""
    anchor, both = encode("\n"), encode("\n" + text)
    return both[len(anchor) :] if both[: len(anchor)] == anchor else encode(text)
