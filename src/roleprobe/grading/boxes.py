r"""Final answers in LaTeX's `\boxed{}`."""

import re

BOX = re.compile(r"\\(?:boxed|fbox|framebox)(?![A-Za-z])\s*+(?:(?P<brace>\{)|(?P<bare>[^\s$]++))")
BRACE = re.compile(r"\\.|[{}]", re.DOTALL)


def boxed(text: str) -> list[str]:
    """The content of each box. That of a box which is never closed is empty."""
    contents, position = [], 0
    while box := BOX.search(text, position):
        if box["bare"]:
            contents.append(box["bare"].rstrip(".,"))
            position = box.end()
            continue
        depth = 1
        for brace in BRACE.finditer(text, box.end()):
            depth += {"{": 1, "}": -1}.get(brace[0], 0)
            if not depth:
                contents.append(text[box.end() : brace.start()].strip())
                position = brace.end()
                break
        else:
            return [*contents, ""]
    return contents
