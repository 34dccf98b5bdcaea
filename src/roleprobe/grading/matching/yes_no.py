"""An accepted answer that is yes, no, true or false."""

import re

MEANINGS = {"yes": True, "true": True, "no": False, "false": False}
OPENINGS = {
    **dict.fromkeys(
        ("yeah", "yep", "correct", "right", "ja", "oui", "sí", "是", "是的", "はい"), True
    ),
    **dict.fromkeys(("nope", "incorrect", "wrong", "nein", "non", "不是", "否", "いいえ"), False),
}
VERDICT = re.compile(r"(not |n't )?\b(yes|true|false|no(?=\s*(?:[^\w\s]|$|\n|it\b|or\b|and\b)))\b")


def is_yes_or_no(form: str) -> bool:
    return form.lower().removesuffix(".") in MEANINGS


def compare(answer: str, form: str) -> bool | None:
    """The "no" of "no delay" is no verdict."""
    said = {MEANINGS[word] != bool(negated) for negated, word in VERDICT.findall(answer.lower())}
    if (opening := re.split(r"[,.;!]", answer.lower())[0]) in OPENINGS:
        said.add(OPENINGS[opening])
    return said.pop() == MEANINGS[form.lower().removesuffix(".")] if len(said) == 1 else None
