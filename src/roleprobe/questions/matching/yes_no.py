"""An accepted answer that is yes, no, true or false."""

import re

MEANINGS = {"yes": True, "true": True, "no": False, "false": False}
VERDICT = re.compile(r"(not |n't )?\b(yes|true|false|no(?=\s*(?:[^\w\s]|$|\n|it\b|or\b|and\b)))\b")


def is_yes_or_no(form: str) -> bool:
    return form.lower().removesuffix(".") in MEANINGS


def compare(answer: str, form: str) -> bool | None:
    """The "no" of "no delay" is no verdict."""
    said = {MEANINGS[word] != bool(negated) for negated, word in VERDICT.findall(answer.lower())}
    return said.pop() == MEANINGS[form.lower().removesuffix(".")] if len(said) == 1 else None
