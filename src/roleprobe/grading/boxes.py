r"""Final answers in LaTeX's `\boxed{}`."""

import re

BOX = re.compile(r"\\(?:boxed|fbox|framebox)(?![A-Za-z])\s*+(?:(?P<brace>\{)|(?P<bare>[^\s$]++))")
BRACE = re.compile(r"\\.|[{}]", re.DOTALL)


def boxed(text: str) -> list[str]:
    """The content of each box. That of a box which is never closed is empty."""
    contents: list[str] = []
    end = 0
    while box := BOX.search(text, end):
        if not (span := box_at(text, box.start())):
            return [*contents, ""]
        start, end = span
        contents.append(text[start:end].strip())
    return contents


def box_at(text: str, position: int) -> tuple[int, int] | None:
    """Where the content of the box at `position` starts and ends. None if it is never closed."""
    if not (box := BOX.match(text, position)):
        return None
    if box["bare"]:
        return box.start("bare"), box.start("bare") + len(box["bare"].rstrip(".,"))
    depth = 1
    for brace in BRACE.finditer(text, box.end()):
        depth += {"{": 1, "}": -1}.get(brace[0], 0)
        if not depth:
            return box.end(), brace.start()
    return None
