"""Whether two amounts are one, across units, percentages and rounding."""

import re

from roleprobe.grading.matching.amounts import Amount

EXACT_DECIMALS = 6
ASKS_TO_ROUND = re.compile(r"nearest|\bround(?:ed)? (?:to|off)|decimal place", re.IGNORECASE)


def same_amount(said: Amount, wanted: Amount, question: str) -> bool | None:
    if not said.values:
        return False
    value, target = said.values[0], wanted.values[0]
    measures = {amount.unit[0] for amount in (said, wanted) if amount.unit}
    if said.unit and wanted.unit and said.unit != wanted.unit:
        if len(measures) > 1:
            return None if measures == {"celsius", "fahrenheit"} and value != target else False
        error = abs(value * said.unit[1] / wanted.unit[1] - target)
        return True if not error else None if error <= abs(target) / 50 else False
    if value == target:
        return True
    if measures == {"percent"} and said.unit != wanted.unit:
        percent, share = (value, target) if said.unit else (target, value)
        if percent == share * 100:
            return True
    if value * 100 == target and not said.unit and re.search(r"cents?\b|percent|%", question):
        return None
    # 1.234 for 1234, or "2 million" where the question counts in millions.
    if set(said.values) & set(wanted.values) or value / said.scale == target / wanted.scale:
        return None if said.scale == wanted.scale or 1 in (said.scale, wanted.scale) else False
    return _same_when_rounded(said, wanted, question)


def _same_when_rounded(said: Amount, wanted: Amount, question: str) -> bool | None:
    value, target = said.values[0], wanted.values[0]
    if round(value, wanted.decimals) == target and ASKS_TO_ROUND.search(question):
        return None
    for exact, rounded, decimals in (
        (value, target, wanted.decimals),
        (target, value, said.decimals),
    ):
        if decimals and rounded and round(exact, decimals) == rounded:
            return True if decimals >= EXACT_DECIMALS else None
    return False
