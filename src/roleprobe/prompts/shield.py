"""Keeps a control token's spelling inside a question from becoming that token."""

import json
import re
from functools import cached_property
from typing import Any

# Unicode noncharacters, which are reserved for use inside a program.
SHIELD, CONTROL = "\ufdd0", "\ufdd1"


class Shield:
    """`protect` the user's text, render the prompt around it, then `encode` the whole."""

    def __init__(self, tokenizer: Any, also: tuple[str, ...], chat_template: str) -> None:
        self._tokenizer = tokenizer
        self._controls = {
            token.content: token_id
            for token_id, token in tokenizer.added_tokens_decoder.items()
            if len(token.content.strip()) > 1
            and (token.special or token.content in chat_template or token.content in also)
        }
        longest_first = sorted(self._controls, key=len, reverse=True)
        self._pattern = re.compile("|".join(map(re.escape, longest_first)) or "(?!)")

    def protect(self, text: str) -> str:
        text = text.replace(SHIELD, "").replace(CONTROL, "")
        return self._pattern.sub(lambda found: SHIELD.join(found[0]), text)

    def encode(self, text: str) -> tuple[str, tuple[int, ...]]:
        """The prompt as it reads, and its token ids."""
        if SHIELD not in text:
            return text, tuple(self._tokenizer.encode(text, add_special_tokens=False))
        marked = self._pattern.sub(lambda found: CONTROL + found[0], text).replace(SHIELD, "")
        twin, original_ids = self._twin
        ids = twin.encode(marked, add_special_tokens=False).ids
        return text.replace(SHIELD, ""), tuple(original_ids.get(i, i) for i in ids)

    @cached_property
    def _twin(self) -> tuple[Any, dict[int, int]]:
        """The tokenizer with control tokens that match only behind a mark, and their true ids."""
        backend = self._tokenizer.backend_tokenizer
        layout = json.loads(backend.to_str()) | {"truncation": None, "padding": None}
        true_ids = {token["content"]: token["id"] for token in layout["added_tokens"]}
        for token in layout["added_tokens"]:
            if token["content"] in self._controls:
                token["content"] = CONTROL + token["content"]
        twin = type(backend).from_str(json.dumps(layout))
        return twin, {
            token_id: true_ids[token.content.removeprefix(CONTROL)]
            for token_id, token in twin.get_added_tokens_decoder().items()
        }
