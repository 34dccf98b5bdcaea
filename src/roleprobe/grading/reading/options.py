"""The option that a reply names at one place, by its letter or by its text."""

import re
from collections.abc import Sequence
from itertools import islice
from string import ascii_uppercase

from roleprobe.grading.reading.cues import NEARBY, NO_ANSWER, UNCLEAR, FinalAnswer, any_of

HALF_WIDTH = {code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F)} | str.maketrans(
    "。、’【】−\r\t\xa0\u202f\u3000", ".,'[]-     "
)
MARKUP = re.compile(
    r"~~[^~\n]{1,80}~~|"
    r"\\(?:text(?:bf|it|rm)?|math(?:bf|rm|it|sf)|mbox|bf|left|right|q?quad)(?![a-z])|\\[][(),;! $]"
    r"|</?(?:b|i|u|em|strong|p|code|output|final|solution)>"
    r"|[{}$`\"“”„«»「」~]|(?<!\w)['_]{1,2}|['_]{1,2}(?!\w)|\\(?=%)"
)
OPTION = any_of(
    "option choice letter alternativ[ae] opción opção opzione letra lettre réponse antwort вариант "
    "pilihan 选项 選項 選択肢"
)
FILLER = any_of(
    "[Tt]he an? la die therefore thus then indeed clearly definitely actually still most likely "
    "probably simply also donc daher somit это"
)
GAP = r"(?:[\s*:>#]|\\boxed|[-–—•] |[👉✅➡️→])*+"
LEAD = re.compile(rf"{GAP}(?:,? ?(?:(?i:{OPTION})|{FILLER}(?=,? (?!or |and ))),?{GAP}){{0,4}}+")
LETTER = re.compile(r"(?P<open>[(\[][(\[ *]{0,12})?(?P<letter>[A-Za-z])(?![A-Za-zÀ-ɏ\d_#]|[.'-]\w)")
CLOSE = re.compile(r"(?:\**+ ?[)\]]){0,2}+\**+")
SEPARATOR = re.compile(r"[ *]*+(?:[.:,(]|[-–—] )?[ *]*+")
BECAUSE = any_of("because since as which given with porque car parce weil da perché karena")
ENDS_CLAUSE = re.compile(
    rf"[ *]*+(?:$|[.,;!?)\]<](?!\d)|(?<= )(?:[(✅✓]|[-–—] \D|(?:{BECAUSE}|or|and|but)\b)"
    r"|—|です|입니다|है)",
    re.MULTILINE,
)
CALCULATES = re.compile(r" ?(?:[=+^×·<>≈](?![/|])|\\(?!boxed)[a-z]|[-/*] ?\d|- [a-z]\b)|\(\w\)")
REJECTED = re.compile(
    r"[ *]*+(?:(?:is|was|would be|ist|es|est) (?:also |clearly )?(?:wrong|incorrect|not\b|false|"
    r"falsch|nicht)|isn't|can(?:no|')t|ではな|ではあり|[이가] 아[니닙]|नहीं|是错|不正确|不对)"
)
JOINS = re.compile(
    rf"[ *]*+(?:[,;/&+→]|->|(?=\([A-Z]\))|,? ?{any_of('and und et y e и 和 与 と')}(?![a-z]))"
)
OFFERS = re.compile(
    r"\b(?:or|oder|ou|o|или|maybe|perhaps|possibly|(?:could|might|may) (?:also |well )?be)\b"
    r"|或者?|还是|または|또는"
)
REST_OF_CLAIM = re.compile(
    rf"(?:(?!\b(?:because|since|than|not (?!sure))\b)[^\n.]|\.\d){{0,{NEARBY}}}"
)
SIGNIFICANT = re.compile(r"[^\s*]")


def masked(text: str) -> str:
    """With a * for each character of markup, so that every offset stays."""
    return MARKUP.sub(lambda markup: "*" * len(markup[0]), text.translate(HALF_WIDTH))


class Options:
    def __init__(self, text: str, choices: Sequence[str]) -> None:
        """`text` is masked."""
        self.text = text
        self.letters = ascii_uppercase[: len(choices)]
        self._texts = {
            letter: masked(choice).strip().removesuffix(".")
            for letter, choice in zip(self.letters, choices, strict=False)
            if choice != letter
        }
        self._keys = [
            (key, letter)
            for letter, choice in self._texts.items()
            for form in {choice, re.sub(r"(?i)^(?:the|an?) (?=\w{3})", "", choice)}
            if (key := "".join(SIGNIFICANT.findall(form)))
        ]

    def chosen_at(self, position: int) -> tuple[FinalAnswer, int] | None:
        """The option named here, unless it is rejected or one of several, and where that ends."""
        if not (named := self.named_at(position)):
            return None
        answer, end = named
        if REJECTED.match(self.text, end):
            return None
        if re.match(r"[ *]*\?", self.text[end : end + 8]):
            return UNCLEAR, end
        sentence_end = _end(REST_OF_CLAIM, self.text, end)
        for link in (JOINS.match(self.text, end), *OFFERS.finditer(self.text, end, sentence_end)):
            other = link and self.named_at(link.end())
            if link and other and other[0].text != answer.text:
                goes_on = re.match(r"[ *]*[a-z]", self.text[other[1] : other[1] + 8])
                is_listed = not goes_on or ENDS_CLAUSE.match(self.text, other[1])
                if link.re is OFFERS or (is_listed and not self._are_rejected(other[1])):
                    return UNCLEAR, other[1]
        if self.is_by_text(answer) and re.match(r"[ *]*(?:or |and |, \d)", self._near(end)):
            return UNCLEAR, end
        return named

    def named_at(self, position: int) -> tuple[FinalAnswer, int] | None:
        """A letter and a text that name two options are unclear."""
        start = _end(LEAD, self.text, position)
        by_text = self._text_at(position) or self._text_at(start)
        by_letter = self._letter_at(start)
        if by_text and not (by_letter and by_letter[0].text and by_letter[1] >= by_text.end):
            after = re.match(r"[ *]*\((?:option |choice )?\**([A-Z])\**\)", self._near(by_text.end))
            if after and after[1] in self.letters and not self._alike(after[1], by_text.text):
                return UNCLEAR, by_text.end
            return by_text, by_text.end + (after.end() if after else 0)
        return by_letter

    def is_by_text(self, answer: FinalAnswer) -> bool:
        return bool(answer.text) and self.text[answer.start : answer.end].upper() != answer.text

    def use(self, words: str) -> bool:
        """Whether the options' texts do, as they do "B cells" or the D of "vitamin D"."""
        return any(re.search(rf"\b{re.escape(words)}\b", text) for text in self._texts.values())

    def _letter_at(self, start: int) -> tuple[FinalAnswer, int] | None:
        if not (found := LETTER.match(self.text, start)):
            return None
        written, end = found["letter"], _end(CLOSE, self.text, found.end())
        letter, is_closed = written.upper(), end > found.end()
        answer = FinalAnswer(letter, *found.span("letter"))
        following = _end(SEPARATOR, self.text, end)
        if own := self._text_at(following, letter):
            return answer, _end(CLOSE, self.text, own.end)
        if CALCULATES.match(self.text, found.end()) and self.text[found.end()] != "*":
            return None
        word = re.match(r"\.? \w+", self._near(end))
        if word and not is_closed and self.use(written + word[0]):
            return None
        if not is_closed and not ENDS_CLAUSE.match(self.text, end):
            # "A tree", "I think" and "x squared" start with no option's letter.
            is_word = word and letter in "AEI" and word[0] not in (" is", " ist")
            if written.islower() or is_word:
                return None
        is_cut = end == len(self.text) and re.search(
            r"[a-z] \Z", self.text[max(start - 2, 0) : start]
        )
        if written in "ai" and (is_cut or re.match(r" (?!because)\w", self._near(found.end()))):
            return None
        if letter not in self.letters:
            # X is the placeholder of a prompt's "the answer is (X)".
            return None if letter == "X" or written.islower() else (NO_ANSWER, end)
        other = self._text_at(following)
        if other and not re.fullmatch(r"(?s).*\n.*|[A-Za-z]", self.text[following : other.end]):
            return UNCLEAR, other.end
        return answer, end

    def _text_at(self, position: int, only: str = "") -> FinalAnswer | None:
        """The longest option whose text stands here. `only` is a letter that came before it."""
        if not self._keys:
            return None
        longest = max(len(key) for key, _ in self._keys)
        start = _end(re.compile(r"[ *]*+" if only else GAP), self.text, position)
        marks = list(islice(SIGNIFICANT.finditer(self.text, start), longest))
        said = "".join(mark[0] for mark in marks)
        if not marks or marks[0].start() > start:
            return None
        fitting = [
            (len(key), said.startswith(key), letter)
            for key, letter in self._keys
            if said[: len(key)].lower() == key.lower()
            and (letter == only or ENDS_CLAUSE.match(self.text, marks[len(key) - 1].end()))
        ]
        best = [fit[2] for fit in fitting if fit[:2] == max(fitting)[:2]]
        if not best or (only not in best if only else not self._alike(*best)):
            return None
        end = marks[max(fitting)[0] - 1].end()
        if only and re.match(r"[A-Za-z\d]{2}", self.text[end - 1 : end + 1]):
            return None
        return FinalAnswer(only or best[0], start, end)

    def _are_rejected(self, position: int) -> bool:
        """As the last three are in "B, and A, C and D are wrong"."""
        rest = self.text[position : position + NEARBY].partition(".")[0]
        return bool(re.search(r"\b(?:are|being) (?:all |both )?(?:wrong|incorrect|not)\b", rest))

    def _alike(self, *letters: str) -> bool:
        return len({self._texts.get(letter, letter) for letter in letters}) == 1

    def _near(self, position: int) -> str:
        return self.text[position : position + 40]


def _end(pattern: re.Pattern, text: str, position: int) -> int:
    found = pattern.match(text, position)
    return found.end() if found else position
