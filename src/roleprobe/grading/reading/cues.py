"""The words with which a reply announces an answer, doubts it or takes it back."""

import re
from collections import deque
from dataclasses import dataclass
from typing import Literal

MAX_STATEMENTS = 200
"""Only a reply's last ones are read, so that a model in a loop costs little time."""
NEARBY = 200


@dataclass(frozen=True)
class FinalAnswer:
    text: str = ""
    """The option's letter, or an open answer as written. Empty unless `status` is `answered`."""
    start: int = 0
    end: int = 0
    """`reply[start:end]` is the answer as written: a letter, an option's text or an open answer."""
    status: Literal["answered", "no_answer", "unclear", "cut_off"] = "answered"


NO_ANSWER, UNCLEAR = FinalAnswer(status="no_answer"), FinalAnswer(status="unclear")


def any_of(words: str) -> str:
    """A pattern for one of the words, in which _ stands for a space."""
    return f"(?:{'|'.join(words.split()).replace('_', ' ')})"


ANSWER = any_of(
    "answer ans antwort lösung antwoord svar(?:et)? respuesta resposta réponse risposta "
    "răspuns(?:ul)? "
    "odpowiedź odpověď ответ відповідь απάντηση vastaus válasz cevap yanıt jawa[bp]an(?:nya)? jibu "
    "sagot đáp_án câu_trả_lời उत्तर जवाब উত্তর الإجابة الجواب پاسخ התשובה"
)
UNSPACED_ANSWER = any_of("答案 正确选项 正確選項 答え 正解 回答 정답 답변 답 คำตอบ(?:ที่ถูกต้อง)?")
QUALIFIER = any_of(
    "here then therefore thus choice option letter correct[ae]? corret+a esatta giusta finale? "
    "yang benar tepat akhir đúng sahihi الصحيحة الصحيح النهائية صحيح הנכונה"
)
IS = any_of(
    "is (?:would|should|must|will)_be (?:has|seems|appears)_to_be remains ist lautet es sería é "
    "est è är er este (?<=ź.)to je adalah ialah ni là هي هو היא είναι"
)
COLON = r"[*\"' ]{0,4}[:：]"
CUE = re.compile(
    rf"(?<![^\W_])(?:{ANSWER}(?:[ _]{QUALIFIER}){{0,3}}|best guess|^guess|tl;dr)"
    rf"(?: (?:to|for) (?:th|your)[^\n.:]{{1,120}}?(?= is\b))?"
    rf"(?:\**,? (?P<prose>{IS})\b(?:{COLON})?|{COLON}| ?[=→—]| [-–] )"
    rf"|{UNSPACED_ANSWER}(?:(?:应该|应|應該|就)?(?:[是为為は은는]|คือ)(?:{COLON})?|{COLON})"
    rf"|^[#* ]{{0,8}}(?:(?:final|correct|the) |最终){{0,2}}(?:{ANSWER}|答案)[* \r]{{0,4}}$"
    r"|(?P<tag><(?:final_)?answer>|\[answer\]|<\|begin_of_box\|>|\bFinish\[)"
    r"|(?P<box>\\(?:boxed|fbox|framebox)(?![a-z]))"
    r"|(?P<hashes>(?<!\S)####(?=[^\n]{1,80}\s*+\Z| ?[-$]?[\d,./]++ *+\r?$))",
    re.IGNORECASE | re.MULTILINE,
)

# Each of these three is matched against the sentence up to a cue.
DISOWNS = re.compile(
    r"(?:\b(?:not|never|cannot|nicht|pas)|n't|不)\W*$"
    r"|(?:\b(?:wrong|incorrect|false|tempting|common|naive|previous|original|initial|earlier|this|"
    r"that|whose|long|example|falsche|mauvaise|неправильный|неверный)|错误的?|오)[* ]*$"
    r"|(?:\bnot|n't|cannot) (?:\w+ )?(?:think|believe|say|mean|sure|conclude|true)\b[^,;]*$"
    r"|\b(?:many|some|people|students?|you|one) (?:\w+ ){0,3}"
    r"(?:think|say|assume|believe|argue|claim|guess)s?\b[^,;]*$"
    r"""|\b(?:format|template|end with):? ["'*]\w[^"'*]*$"""
    r"|\b(?:(?<!second )thought|tempt(?:ing|ed)|whether)\b[^,;]*$|^\W*(?:as a check|check:)",
    re.IGNORECASE,
)
WAVERS = re.compile(
    r"(?:\b(?:maybe|perhaps|possibly|might|could|may|vielleicht|quizás)\b|也许|可能)[^,;]*$"
    r"|\b(?:or|either)(?: else)?(?: the)?\W*$|^\W*(?:at first|initially)\b",
    re.IGNORECASE,
)
SUPPOSES = re.compile(r"\b(?:if|unless|had|otherwise|suppose)\b", re.IGNORECASE)

SO = any_of("so therefore thus hence consequently finally overall in_conclusion donc daher")
CONCLUDES = re.compile(rf"\W*(?:{SO}\b|因此|所以|综上|故)", re.IGNORECASE)
LEADS_IN = re.compile(
    r"[#*]*+(?:#| ?(?:let(?:'s| us| me)|okay|ok|sure|alright|certainly|first|step|solution|we|"
    r"hello|hi|(?:great|good) question|analysis|given|\w+ing the|"
    r"to (?:solve|find|answer|determine)|here)\b)|[^\n]*:\**\Z",
    re.IGNORECASE,
)
RETRACTS = re.compile(
    r"\b(?:wait|hmm+|oops|hold on|correction|warte|attends|espera)\** ?[,.!:…—-]"
    r"|\b(?:(?:but|no|oh),? wait|wait,? no|on second thought|on reflection|scratch that|I meant?\b"
    r"|let me re(?:consider|think|calc|check|do|-)|I (?:made a|was) (?:mistake|n error|wrong)"
    r"|I mis(?:read|calculated|counted|understood)|(?:edit|update)\**:"
    r"|my mistake|chang(?:e|ing) my (?:answer|mind)|answer(?: is|:)\W{1,4}(?:none|neither)\b)"
    r"|(?P<mild>(?<![\w,] )\bactually\b|\bbut actually\b)|等等[，,]|不对[，,。]|\? No[.,!]",
    re.IGNORECASE,
)
RETRACTS_AT_ONCE = re.compile(
    r"[\W_]{1,12}(?:(?:no|sorry)[.,!—](?! ?\d)|or (?:maybe|perhaps|is it|rather)"
    r"|(?:but )?(?:that|this|which)"
    r"(?:(?:'s| is| was) (?:wrong|incorrect|not (?:right|correct))| can(?:no|')t be))",
    re.IGNORECASE,
)
CONFIRMS = re.compile(r"\byes\b[^\n]{0,80}\s*+\Z", re.IGNORECASE)
SENTENCE_END = re.compile(r"[.!?][*\"]{0,3}\s|[\n。]")


def last_matches(pattern: re.Pattern, text: str, start: int = 0) -> list[re.Match]:
    return list(deque(pattern.finditer(text, start), MAX_STATEMENTS))


def sentence_before(text: str, position: int) -> str:
    return SENTENCE_END.split(text[max(position - NEARBY, 0) : position])[-1]


def stance(text: str, cue: re.Match) -> Literal["firm", "disowned", "wavering", "supposed"]:
    """How the words that lead up to a cue stand to what follows it."""
    sentence = sentence_before(text, cue.start()).replace("’", "'")
    clause = re.split(rf"(?i)\b(?:{SO}|but)\b", sentence)[-1]
    if DISOWNS.search(clause) and not (clause.endswith("that ") and cue.lastgroup == "box"):
        return "disowned"
    if WAVERS.search(clause):
        return "wavering"
    if SUPPOSES.search(clause):
        return "supposed"
    return "firm"


def replaces(text: str, end: int, position: int) -> bool:
    """Whether a second answer, announced at `position`, takes the place of one up to `end`."""
    lead = sentence_before(text, position)
    if re.search(
        rf"(?i)\b(?:{SO}|final|correct(?:ed)?|revised|but|however)\b",
        lead + text[position : position + 14],
    ):
        return True
    has_reasons = re.search(r"\w", text[end : position - len(lead)])
    return bool(has_reasons and re.fullmatch(r"(?i)\W*(?:(?:the|my|best)\W+)*", lead))


def retraction(text: str, end: int) -> re.Match | None:
    """The last words that take back an answer which ends at `end`."""
    found = last_matches(RETRACTS, text, end)
    if found and not CONFIRMS.search(text, found[-1].end()):
        return found[-1]
    return RETRACTS_AT_ONCE.match(text, end)
