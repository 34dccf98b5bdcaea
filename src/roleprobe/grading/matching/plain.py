"""An answer without its markup."""

import re
import unicodedata

SYMBOLS = str.maketrans({"−": "-", "–": "-", "‐": "-", "⁄": "/", "’": "'", "。": ". ", "、": ", "})
MARKUP = [
    (re.compile(pattern), replacement)
    for pattern, replacement in (
        (r"(?<!\d)\*\*|\*\*(?!\d)|`", ""),
        (r"\\(?:text(?:bf|it|rm)?|mathrm|mathbf|mbox) ?\{([^{}]*+)\}", r" \1 "),
        (r"\\(?:left|right|displaystyle)(?![a-z])|,?\\!(?=\d{3})|\\!|\\?\$|(?<!\\)\\[][()]", ""),
        (r"(?<!\\)\\[,;: ]|\\q?quad", " "),
        (r"\{,\}", ","),
        (r"\\%", "%"),
        (r" ?\^ ?(?:\\circ|\{\\circ\})", "°"),
        (r"\\[dt]frac", r"\\frac"),
        (r"[ \t]++", " "),
    )
]


def plain(text: str) -> str:
    if not text.isascii():
        # NFKC alone would turn 10² into 102, and 1½ into 11/2.
        text = re.sub("[⁰¹²³⁴-⁹⁻]+", r"^\g<0>", re.sub("[¼-¾⅐-⅞]", r" \g<0>", text))
        text = unicodedata.normalize("NFKC", text).translate(SYMBOLS)
    for pattern, replacement in MARKUP:
        text = pattern.sub(replacement, text)
    return text.strip()
