"""Token ids of texts that start alike, with their common start tokenised once."""

import re
from bisect import bisect
from functools import lru_cache
from typing import Any, NamedTuple

from transformers import TokenizersBackend

ENDINGS_KEPT = 1024
JOINS_CHECKED = 32
BEFORE_LAST_WORD = re.compile(r".*\S(?= \S)", re.DOTALL)


class Encoded(NamedTuple):
    text: str
    tokens: tuple[int, ...]


class Encoder:
    """Gives what `tokenizer.encode` gives, without special tokens of its own.

    Tokens merge across a cut, so each join is proved. The earlier text's ending, tokenised alone,
    must give its last tokens: so no token spans the cut, and the start changes nothing after it.
    And both endings must open with the same token. Then every two neighbours have stood side by
    side in a real encoding, which under BPE makes the whole one real too.
    """

    def __init__(self, tokenizer: Any) -> None:
        self._tokenizer = tokenizer
        self._may_join = _is_plain_bpe(tokenizer)
        self._unchecked = JOINS_CHECKED
        self._ending = lru_cache(ENDINGS_KEPT)(self._quickly)

    def encode(self, text: str, like: Encoded) -> tuple[int, ...]:
        """`like` is an earlier text, which may start as this one does."""
        if self._may_join and not self._unchecked:
            return self._joined(text, like) or self._quickly(text)
        whole = tuple(self._tokenizer.encode(text, add_special_tokens=False))
        # The proof leaves out a normaliser, or a rule for splitting, that looks far ahead.
        if self._may_join and (joined := self._joined(text, like)):
            self._may_join = joined == whole
            self._unchecked = max(self._unchecked - 1, 0)
        return whole

    def _joined(self, text: str, like: Encoded) -> tuple[int, ...] | None:
        shared = bisect(range(len(text)), False, key=lambda n: text[: n + 1] != like.text[: n + 1])
        start = BEFORE_LAST_WORD.match(text, 0, shared)
        # The proof would cost more than it saves.
        if not start or 2 * start.end() < len(like.text):
            return None
        theirs, ours = self._ending(like.text[start.end() :]), self._ending(text[start.end() :])
        if theirs and theirs[:1] == ours[:1] and like.tokens[-len(theirs) :] == theirs:
            return like.tokens[: -len(theirs)] + ours
        return None

    def _quickly(self, text: str) -> tuple[int, ...]:
        """Without the offsets and the wrapping, which take half of the time."""
        backend = self._tokenizer.backend_tokenizer
        return tuple(backend.encode_batch_fast([text], add_special_tokens=False)[0].ids)


def _is_plain_bpe(tokenizer: Any) -> bool:
    kind, methods = type(tokenizer), ("encode", "_encode_plus")
    return (
        all(getattr(kind, name, None) is getattr(TokenizersBackend, name) for name in methods)
        and type(tokenizer.backend_tokenizer.model).__name__ == "BPE"
        # An added token of several words could span a cut in one text, and not in the other.
        and not any(map(BEFORE_LAST_WORD.match, tokenizer.get_added_vocab()))
    )
