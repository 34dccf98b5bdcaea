"""Text as words that can be compared, in any script."""

import unicodedata
from functools import lru_cache
from typing import NamedTuple

import regex

from roleprobe.grading.matching import vocabulary

UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
WORD = regex.compile(
    r"(?:(?<![^\s,(])-)?\d++(?:[.,]\d++)*+\p{Latin}*+"
    r"|\b(?:A|B|AB|O)-(?!\S)"
    rf"|[{UNSPACED}]\p{{M}}*+"
    rf"|(?:(?![{UNSPACED}])[\p{{L}}\p{{M}}\d])++[+#♯♭]*+"
    r"|&"
)
# Elsewhere a mark makes another letter: a vowel sign, or the dots that voice a kana.
ACCENTS = regex.compile(r"(?<=[\p{Latin}\p{Greek}\p{Hebrew}])\p{M}++")
KOREAN_IS = regex.compile(r"(?<=.)(?:입니다|이에요|예요|이다)$")
INITIALS = regex.compile(r"\b(?:\p{L}\.){2,}+(?:\p{L}\b)?|\b\p{Lu}\.\p{Lu}\b")
CLAUSE_BREAK = regex.compile(r"[,;:.!?()\n—]| - ")
NUMERALS = vocabulary.CARDINALS | vocabulary.ORDINALS | vocabulary.ROMAN


class Word(NamedTuple):
    key: str
    """Without letter case, accents or a plural s, and with numbers as digits."""
    text: str
    gap: str
    """The text since the word before, with any filler words that were dropped."""
    clause: int

    @property
    def is_capital(self) -> bool:
        return self.text[0].isupper()


@lru_cache(maxsize=256)
def words_of(text: str) -> tuple[Word, ...]:
    """Without articles and filler words, unless there is nothing else."""
    text = INITIALS.sub(lambda match: match[0].replace(".", ""), text)
    text = regex.sub(r"'s\b", "", regex.sub(r"n't\b|\b(?:rather than|instead of)\b", " not", text))
    matches = list(WORD.finditer(text))
    kept = [match for match in matches if not _is_filler(match)] or matches
    words, end, clause = [], 0, 0
    for match in kept:
        gap, end = text[end : match.start()], match.end()
        clause += bool(CLAUSE_BREAK.search(gap)) or match[0] == "but"
        words.append(Word(key(match[0]), match[0], gap, clause))
    return tuple(words)


def keys_of(text: str) -> list[str]:
    return [word.key for word in words_of(text)]


@lru_cache(maxsize=4096)
def key(word: str) -> str:
    word = word.casefold()
    if not word.isascii():
        word = ACCENTS.sub("", unicodedata.normalize("NFD", word))
        word = KOREAN_IS.sub("", unicodedata.normalize("NFC", word))
    if word in NUMERALS:
        return str(NUMERALS[word])
    if word[-1:].isdigit() or word[0].isdigit():
        return regex.sub(r"(?<=\d)(?:st|nd|rd|th)$|,(?=\d{3}\b)", "", word)
    if word in KNOWN or len(word) < 4:
        return vocabulary.SPELLINGS.get(word, word)
    return regex.sub(r"(?<=o|x|ch|sh|ss)es$|(?<!s)s$", "", regex.sub("ies?$", "y", word))


def _is_filler(match: regex.Match) -> bool:
    """The A of "vitamin A" or of "A major" is no article."""
    word, following = match[0], match.string[match.end() : match.end() + 9].lower()
    if word.lower() not in ("a", "an"):
        return word.lower() in vocabulary.FILLERS
    if word == "A" and match.string[max(match.start() - 2, 0) : match.start()].strip().isalpha():
        return False
    return bool(
        regex.match(r" (?!major|minor|flat|sharp|positive|negative|or |and |is )\w", following)
    )


KNOWN = (
    vocabulary.CONNECTIVES | vocabulary.HEDGES | vocabulary.CONCLUSIONS | {*vocabulary.SPELLINGS}
)
