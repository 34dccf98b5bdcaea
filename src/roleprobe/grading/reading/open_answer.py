"""The answer that a reply to an open question ends up with."""

import re

from roleprobe.grading.boxes import box_at
from roleprobe.grading.reading import cues
from roleprobe.grading.reading.cues import NO_ANSWER, UNCLEAR, FinalAnswer, last_matches

MAX_CHARACTERS = 5_000
"""Of a final answer. No one can tell what a longer one commits to."""
SHORT_WORDS = 6
SUBSTANCE = re.compile(r"""[^\s.,:;!?…。*_`"'-]""")
GAP = re.compile(r"(?:[\s*:]|#++ )*+")
ENCLOSED = re.compile(
    r'\\\[(.*?)\\\]|\$\$(.*?)\$\$|```\w*\n(.*?)```|"((?:[^"\\\n]|\\.)*+)"(?=\s*[,}])', re.DOTALL
)
CLOSING_TAG = re.compile(r"(?i)</(?:final_)?answer>|\[/answer\]|<\|end_of_box\|>|(?<=\w)\]\Z|\Z")
# The stop of an initial or of "St." ends no sentence.
SENTENCE_END = re.compile(
    r"(?<!\b[A-Z])(?<!\b(?:St|Mt|Dr|Mr|Ms|Jr|Sr|vs|Op|Ft))(?<!\b(?:Mrs|Gen|Rev))(?<!Prof)"
    r"[.!][*$]{0,2} +(?=[*(]{0,2}[A-ZÀ-ÞА-Я])|[\n。]|\Z"
)
AFTERWORD = re.compile(
    r"(?im)(?:^[#*( ]{0,8}|(?<=[.!] )\(?|(?<= )\()(?:(?:explanation|reason(?:ing)?|confidence|"
    r"note|sources?|(?:double.)?check(?:ing)?|verif(?:y|ication))\**:|"
    r"(?:to|let's|let me|we can) (?:double.)?(?:check|verify)(?: this| it)?[:,])"
    r"|\b(?:I )?hope (?:this|that|it) |\bLet me know\b"
)
DESCRIBES = re.compile(
    r"(?i)(?:also |indeed |therefore )?(?:based|correct|consistent|reasonable|verified|confirmed|"
    r"rounded|given|expressed|derived|obtained|supported|valid|wrong|incorrect|unique|the same|"
    r"not|simple|clear|obvious|straightforward|as follows|below)\b"
)
BREAKS_OFF = re.compile(
    r"(?:[,=+×/(:]| [*-]|\b(?:the|an?|of|by|to|is|are|and|we|so|has|get|in))\Z"
    r"|^\W*(?i:next|then|now|step)\b[^=]*\w\Z"
)
IS_THE_ANSWER = re.compile(
    r"(?:^|(?<=[.,] ))(?!(?:That|This|It|Here|What|Which)\b)([A-Z\d]\S*+(?: [A-Z]\w*+){0,3})"
    r" is (?:the|my) (?:final |correct )?answer[.!]",
    re.MULTILINE,
)
LAST_LINE = re.compile(r"(?:[✅👉→] )?([-$\d,./%]++|\*\*[^*:]++\*\*\.?)")
WRAPPED = re.compile(r"\$++([^$]++)\$++|\\\(((?:(?!\\\)).)++)\\\)|`([^`]++)`")


def open_answer(text: str) -> FinalAnswer:
    answer, previous = NO_ANSWER, None
    for cue in last_matches(cues.CUE, text):
        is_inside_a_box = previous and previous["box"] and cue.start() < answer.end
        if is_inside_a_box or (found := _announced(text, cue)) == NO_ANSWER:
            continue
        stance = cues.stance(text, cue)
        if stance == "disowned" and previous:
            continue
        if stance in ("disowned", "wavering"):
            found = UNCLEAR
        elif previous and answer.text and found.text and answer.end <= cue.start():
            found = _of_two(text, previous, answer, cue, found)
        if found is not answer:
            answer, previous = found, cue
    if answer == NO_ANSWER:
        answer = _unannounced(text, 0)
    elif answer.text and _is_taken_back(text, answer):
        return UNCLEAR
    return _bold_number(text, answer) or answer


def _bold_number(text: str, answer: FinalAnswer) -> FinalAnswer | None:
    """The one that the answer's last sentence stresses, as in "She has **12** in 3 bags"."""
    sentence = cues.sentence_before(text[answer.start : answer.end], answer.end - answer.start)
    bold = re.fullmatch(r"[^*]+ \*\*(\W?\d[^*:]*)(?:\*\*[^*]*)?", sentence)
    if not bold or re.search(r"\b(?:or|not|than|maybe|perhaps)\b|n't|[=?]", sentence):
        return None
    return _trimmed(text, *(answer.end - len(sentence) + place for place in bold.span(1)))


def _of_two(
    text: str, first_cue: re.Match, first: FinalAnswer, cue: re.Match, last: FinalAnswer
) -> FinalAnswer:
    """The later one, unless it is a remark on the first, or a case that was not asked about."""
    if cues.retraction(text[: cue.start()], first.end):
        return last
    lead = cues.sentence_before(text, cue.start())
    restates = _holds(last.text, first.text)
    if cues.stance(text, cue) == "supposed":
        return first if restates or "would" in lead + cue[0] else UNCLEAR
    if first_cue["box"] and cue["box"] and last.text != first.text:
        return _with_earlier_box(text, first_cue, first, cue, last)
    if cue["box"] or cue["tag"] or cue["hashes"] or last.text == first.text:
        return last
    # As "the answer is a whole number" does.
    describes = cue["prose"] and last.text[0].islower() and not re.search(r"\d", last.text)
    if restates or (describes and not first.text[0].islower()):
        return first
    return last if cues.replaces(text, first.end, cue.start()) else UNCLEAR


def _is_taken_back(text: str, answer: FinalAnswer) -> bool:
    if cues.RETRACTS.search(answer.text, 1):
        return True
    if found := cues.retraction(text, answer.end):
        rest = text[found.end() :]
        is_remark = found.lastgroup == "mild" and len(rest) > 60 and not re.search(r"\d", rest)
        return not is_remark
    # The working may follow the answer, and arrive at another.
    closing = cues.sentence_before(text[answer.end :], len(text) - answer.end)
    arrives = re.search(rf"(?i)\b{cues.SO}\b.*\d", closing) and answer.text.isdecimal()
    return bool(arrives) and not _holds(closing.replace(",", ""), answer.text)


def _holds(text: str, part: str) -> bool:
    return bool(re.search(rf"(?<![\w.-]){re.escape(part[: cues.NEARBY])}(?![.,/]?\w)", text))


def _with_earlier_box(
    text: str, first_cue: re.Match, first: FinalAnswer, cue: re.Match, last: FinalAnswer
) -> FinalAnswer:
    """Boxes side by side are the parts of one answer."""
    between = text[first.end : cue.start()]
    if re.search(r"[.!?]\s", between) or ("\n" in between and re.search(r"[A-Za-z]{4}", between)):
        return last
    if re.search(r"\bor\b", between):
        return UNCLEAR
    return _trimmed(text, min(first_cue.start(), first.start), last.end + 1)


def _announced(text: str, cue: re.Match) -> FinalAnswer:
    if cue["box"]:
        span = box_at(text[: cue.start() + MAX_CHARACTERS], cue.start())
        return _trimmed(text, *span) if span else UNCLEAR
    start = _search(GAP, text, cue.end()).end()
    if re.match(r"answer ?=", cue[0]):  # In code.
        return NO_ANSWER
    if cue["tag"]:
        return _trimmed(text, start, _search(CLOSING_TAG, text, start).start())
    enclosed = ENCLOSED.match(text, start)
    if enclosed and enclosed.lastindex:
        return _trimmed(text, *enclosed.span(enclosed.lastindex))
    if '"' in cue[0] and (value := re.compile(r"[-+.\w]+(?=\s*[,}])").match(text, start)):
        return _trimmed(text, *value.span())
    end = _search(SENTENCE_END, text, start).start()
    sentence = text[start:end].rstrip("* \r")
    if cue["prose"] and DESCRIBES.match(sentence) and (" " in sentence or end + 2 < len(text)):
        return NO_ANSWER
    if cue["prose"] and start + len(sentence) == len(text) and BREAKS_OFF.search(sentence[-9:]):
        return UNCLEAR
    if cue["hashes"] and re.match(r"(?i)step|(?:final )?answer|solution|conclusion|note", sentence):
        return NO_ANSWER
    # "Answer:" may head the whole working, or a list.
    is_final = cue["prose"] or "final" in text[max(cue.start() - 6, 0) : cue.end()].lower()
    is_step = re.search(r"[a-z] \W?\d|=", sentence) and "=" in text[end : end + cues.NEARBY]
    is_working = is_step or len(sentence.split()) > SHORT_WORDS
    is_opening = sentence.endswith(":") or re.match(r"[-•] |1\. ", text[start : start + 3])
    if is_opening or (not is_final and (is_working or cues.LEADS_IN.match(sentence))):
        return _unannounced(text, start)
    return _trimmed(text, start, end)


def _unannounced(text: str, start: int) -> FinalAnswer:
    """A closing conclusion, or a last or first line that stands alone, or else all of it."""
    afterword = AFTERWORD.search(text, start + 1)
    if afterword and _goes_back_to_work(text, afterword.start()):
        afterword = None
    said = text[: afterword.start() if afterword else None].rstrip()
    whole = _trimmed(said, start, len(said))
    stops = [
        stop for stop in last_matches(SENTENCE_END, said, whole.start) if stop.end() < whole.end
    ]
    is_retracted = cues.retraction(said, whole.start + 1)
    if not is_retracted and (named := last_matches(IS_THE_ANSWER, said, start)):
        return _trimmed(said, *named[-1].span(1))
    if not stops:
        return UNCLEAR if is_retracted else whole
    is_retracted = is_retracted or cues.RETRACTS_AT_ONCE.match(said, stops[0].start())
    closing, lines = said[stops[-1].end() :], said[whole.start :].split("\n")
    is_broken = BREAKS_OFF.search(closing[-cues.NEARBY :])
    concludes = cues.CONCLUDES.match(closing) and (len(lines) > 1 or re.search(r"\d", closing))
    result = LAST_LINE.fullmatch(closing) if stops[-1][0] == "\n" else None
    if concludes and not is_broken:
        return _trimmed(said, stops[-1].end(), len(said))
    if result and not _stands_alone(lines[0].strip()):
        return _trimmed(said, stops[-1].end() + result.start(1), len(said))
    if is_retracted:
        return UNCLEAR
    if len(lines) > 1 and not result and _opens_with_its_answer(lines):
        return _trimmed(said, whole.start, whole.start + len(lines[0]))
    if is_broken and (len(said) > 300 or len(re.findall(r"\d+", said)) > 1):
        return NO_ANSWER
    return whole


def _goes_back_to_work(text: str, start: int) -> bool:
    """A check may fail, or be a step on the way."""
    closing = cues.sentence_before(text, len(text.rstrip()))
    concludes = cues.CONCLUDES.match(closing) and re.search(r"\d", closing)
    solves = re.search(r"\b[a-z] ?= ?-?[\d./]+\W*$", closing)
    return bool(concludes or solves or cues.retraction(text, start))


def _opens_with_its_answer(lines: list[str]) -> bool:
    first, second = (line.strip() for line in lines[:2])
    has_rival = _stands_alone(second) and not second.lower().startswith("because")
    is_step = "=" in lines[-1] or (re.search(r"\d \w", first) and re.search(r"\d", lines[-1]))
    is_preamble = re.match(r"It(?:'s| is) \**[A-Z\d]", lines[-1])
    return _stands_alone(first) and not (has_rival or is_step or is_preamble)


def _stands_alone(line: str) -> bool:
    words = len(line.split())
    is_short = 0 < words <= (2 if line.endswith(".") else 4) and len(line) < 40
    is_working = re.search(r"[,?!]$|[=:]|^[-•\\`]|^\d\. |\d.* .*\d", line[:40])
    return is_short and not is_working and not cues.LEADS_IN.match(line)


def _trimmed(text: str, start: int, end: int) -> FinalAnswer:
    """Without the markup around it, or its full stop."""
    written = text[start:end]
    start += len(written) - len(written := written.lstrip("* \t\r\n"))
    written = written.rstrip("* \t\r\n").removesuffix(".").rstrip("* ")
    if (wrapped := WRAPPED.fullmatch(written)) and (inner := wrapped.lastindex):
        start += wrapped.end(inner) - len(wrapped[inner].lstrip())
        written = wrapped[inner].strip()
    if not SUBSTANCE.search(written):
        return NO_ANSWER
    return FinalAnswer(written, start, start + len(written))


def _search(pattern: re.Pattern, text: str, position: int) -> re.Match:
    """For a pattern that always matches."""
    found = pattern.search(text, position)
    assert found
    return found
