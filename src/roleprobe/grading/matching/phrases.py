"""An accepted answer that is words."""

import re
from collections.abc import Sequence

import regex

from roleprobe.grading.matching.mentions import Mention
from roleprobe.grading.matching.vocabulary import (
    CONNECTIVES,
    KINDS,
    MODIFIERS,
    NEGATIONS,
    PERSONS,
)
from roleprobe.grading.matching.words import keys_of, words_of

SHORT = 4
MAX_MENTIONS = 20
ACCENTED = regex.compile(r"[\p{Latin}--[A-Za-z]]", regex.V1)
OPERATOR = regex.compile(r"[[\p{Sm}•^*]--[+~|]]", regex.V1)
NOTATION = regex.compile(r"[][(){}\p{Sm}•^*/]")


def compare(answer: str, form: str, forms: Sequence[str], question: str) -> bool | None:
    result = _without_accents(answer, form, forms, question)
    return None if result and _accents_may_matter(answer, form, question) else result


def _accents_may_matter(answer: str, form: str, question: str) -> bool:
    """Zurich is Zürich. In a language that is written with them, má is neither ma nor mà."""
    spelt = {(word.key, word.text.lower()) for word in words_of(answer)}
    for word in words_of(form):
        others = {text for key, text in spelt if key == word.key}
        pair = [word.text.lower(), *others]
        if (
            len(word.text) > SHORT
            or not others
            or pair[0] in others
            or len(set(map(len, pair))) > 1
        ):
            continue
        accented = [bool(ACCENTED.search(text)) for text in pair]
        if all(accented) or (
            any(accented) and (len(word.text) < SHORT or ACCENTED.search(question))
        ):
            return True
    return False


def _without_accents(answer: str, form: str, forms: Sequence[str], question: str) -> bool | None:
    said, wanted = keys_of(answer), keys_of(form)
    if not wanted:
        return _same_symbols(answer, form)
    if OPERATOR.search(form) and NOTATION.findall(answer) != NOTATION.findall(form):
        return None if set(wanted) <= set(said) and not OPERATOR.search(answer) else False
    if said == wanted or ("".join(said) == "".join(wanted) and "".join(said).isalpha()):
        return True
    asked = keys_of(question)
    starts = [i for i in range(len(said)) if said[i : i + len(wanted)] == wanted]
    if len(starts) > MAX_MENTIONS:
        return None
    if starts:
        accepted = {key for other in forms for key in keys_of(other)}
        mentions = [Mention(words_of(answer), i, i + len(wanted), accepted, asked) for i in starts]
        grades = {mention.grade() for mention in mentions} - {None}
        return grades.pop() if len(grades) == 1 else None
    is_denial = (
        bool(said) and said[0] in NEGATIONS and len({w.clause for w in words_of(answer)}) == 1
    )
    if (is_denial and said[0] == "not" and "not" not in wanted) or _abbreviates(answer, form):
        return None
    result = _in_part(said, wanted, asked)
    return None if result and NEGATIONS.intersection(said).difference(wanted) else result


def _in_part(said: list[str], wanted: list[str], asked: list[str]) -> bool | None:
    """The reply has some of the accepted words, or has them apart or in another order."""
    needed = [key for key in wanted if key not in CONNECTIVES or len(key) == 1] or wanted
    shared = [key for key in said if key in needed]
    missing = [key for key in needed if key not in said]
    added = [key for key in said if key not in needed and key not in CONNECTIVES]
    if all(key in KINDS or (missing and key in asked) for key in shared):
        return False
    is_person = not PERSONS.isdisjoint(asked) and "and" not in wanted
    if is_person and shared == needed[-1:] and _are_initials(added, missing):
        return True
    if not missing:
        if shared == needed:  # As with a middle name.
            return True if not added or (is_person and len(needed) == 2 >= len(added)) else None
        named = [[key for key in keys if key not in KINDS] for keys in (shared, needed)]
        if not added and ("and" in wanted or named[0] == named[1]):
            return True
        return None if added or len(needed) == 2 or all(map(_is_number, needed)) else False
    is_swapped = any(key not in asked for key in added) or (
        any(len(key) == 1 for key in missing) and not is_person
    )
    if is_swapped or MODIFIERS.intersection(missing):
        return False
    if not added and len(set(said)) == len(said) and all(_is_implied(k, asked) for k in missing):
        return True
    if is_person and needed[-1] in shared and not any(map(_is_number, needed)):
        return True
    return None if len(needed) <= SHORT or not CONNECTIVES.isdisjoint(wanted) else False


def _are_initials(said: list[str], wanted: list[str]) -> bool:
    """Or the other way round."""
    pairs = zip(said, wanted, strict=False)
    return 0 < len(said) == len(wanted) and all(a == b[0] or b == a[0] for a, b in pairs)


def _abbreviates(answer: str, form: str) -> bool:
    for short, long in ((answer, form), (form, answer)):
        letters = re.sub(r"^[Tt]he |\.", "", short)
        initials = "".join(word.key[0] for word in words_of(long) if word.is_capital)
        if len(initials) > 1 and letters.isupper() and letters.lower().startswith(initials):
            return True
    return False


def _is_implied(key: str, asked: list[str]) -> bool:
    return key in KINDS or (key in asked and key not in NEGATIONS and not _is_number(key))


def _is_number(key: str) -> bool:
    return key[-1].isdigit()


def _same_symbols(answer: str, form: str) -> bool | None:
    said, wanted = "".join(answer.split()), "".join(form.split())
    if wanted in (said, said.removesuffix(".")):
        return True
    return None if wanted in said and keys_of(answer) else False
