"""Lists and mappings that an export has turned into text.

`ast.literal_eval` will not do: it reads NumPy's `['a' 'b']` as `['ab']`, and 1.50 as 1.5.
"""

import codecs
import re
from collections.abc import Iterator
from typing import Any

from roleprobe.questions import limits

TOKEN = re.compile(
    r"""[\s,]*+(?:
        (?P<string>'(?:[^'\\]++|\\.)*+'|"(?:[^"\\]++|\\.)*+")
      | (?P<wrapper>np\.\w++\(|array\()
      | (?P<dtype>dtype=(?:\w++|'[^']*+'))
      | (?P<open>[\[({]) | (?P<close>[\])}]) | (?P<colon>:)
      | (?P<word>(?:[-+]?(?:\d++\.?\d*+|\.\d++)(?:[eE][-+]?\d++)?|[Tt]rue|[Ff]alse|None|null|nan)
                 (?=[\s,:\])}]))
      | (?P<other>.)
    )""",
    re.VERBOSE | re.DOTALL,
)
ESCAPE = re.compile(r"""\\(x[0-9a-fA-F]{2}|u[0-9a-fA-F]{4}|U[0-9a-fA-F]{8}|[\\'"/bfnrt])""")


def parse_literal(text: str) -> list | dict | None:
    """None if `text` is not one whole list or mapping, as JSON, Python or NumPy print them."""
    if not text.startswith(("[", "(", "{", "array(")):
        return None
    try:
        values = _items(TOKEN.finditer(text.rstrip()), depth=0)
    except ValueError:
        return None
    return values[0] if len(values) == 1 and isinstance(values[0], list | dict) else None


def unpacked(cell: Any) -> Any:
    """The list or mapping that a cell holds as text, or else the cell."""
    return (parse_literal(cell.strip()) or cell) if isinstance(cell, str) else cell


def _items(tokens: Iterator[re.Match[str]], depth: int, in_mapping: bool = False) -> list[Any]:
    if depth > limits.MAX_NESTING:
        raise ValueError("nested too deeply")
    items: list[Any] = []
    for token in tokens:
        kind = token.lastgroup or ""
        text = token[kind]
        if kind == "string":
            items.append(_unescaped(text[1:-1]))
        elif kind == "word":
            items.append(None if text in ("None", "null", "nan") else text)
        elif kind == "wrapper":
            (wrapped,) = _items(tokens, depth + 1)
            items.append(wrapped)
        elif kind == "open":
            inner = _items(tokens, depth + 1, in_mapping=text == "{")
            items.append(_mapping(inner) if text == "{" else inner)
        elif kind == "close" and depth:
            return items
        elif kind != "dtype" and not (kind == "colon" and in_mapping):
            raise ValueError(text)
    if depth:
        raise ValueError("not closed")
    return items


def _mapping(items: list[Any]) -> dict[str, Any]:
    mapping = dict(zip(map(str, items[::2]), items[1::2], strict=True))
    if 2 * len(mapping) != len(items):
        raise ValueError("a repeated key")
    return mapping


def _unescaped(text: str) -> str:
    if "\\" not in text:
        return text
    text = ESCAPE.sub(lambda m: "/" if m[1] == "/" else codecs.decode(m[0], "unicode_escape"), text)
    # JSON spells a character above U+FFFF as two escapes.
    return text.encode("utf-16", "surrogatepass").decode("utf-16")
