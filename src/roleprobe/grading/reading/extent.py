"""The part of a reply that answers: after its thinking, and before it runs on."""

import re
from collections.abc import Sequence

from roleprobe.grading.reading.cues import CUE, LEADS_IN
from roleprobe.grading.thinking import THINKING_TAGS, WRITTEN_TAGS

END_OF_TURN = (
    r"<[|｜](?i:end(?!_of_(?:box|thought)|_thinking)|eo[tms]|im_end|return|user)[\w▁]{0,20}[|｜]>"
    r"|</s>|<(?:seed:)?eos>|<end_of_turn>|<turn\|>|\[INST\]|</response>"
)
OPENING = re.compile(r"\s*+(?:<response>|<\|(?:START_RESPONSE|begin_of_solution)\|>)?\s*+")
NEW_QUESTION = re.compile(
    r"(?:^[ #*\[]{0,8}|(?<=[.)]) ?(?=Q|Human))"
    r"(?:(?:(?:New|Next) )?(?:[Qq]uestion|QUESTION|Q|Problem|Exercise|Passage|Instruction|Human|"
    r"User|USER|Frage|Pregunta|Pergunta|Domanda|Вопрос|问题|题目|問題|質問|질문|문제)"
    r"(?: ?\d{1,3}[.)]|(?: ?\d{1,3})?\** ?[:：\]]|(?: \d{1,3})?\**\r?$)"
    r"|The following are multiple.choice|You are an AI assistant|user\r?$)",
    re.MULTILINE,
)
UNMARKED_QUESTION = re.compile(
    r"^[^\n]{8,400}(?:[?？]\s{1,4}^(?:Answer|A):|(?:[?？]|(?P<stop>[.:_]))\s{1,4}^"
    r"(?:Options:\s{1,4})?\(?A[.)] (?P<first>[^\n]{1,200}?)\s{1,4}\(?B[.)] )",
    re.MULTILINE,
)


def after_thinking(
    reply: str, thinking: bool, tags: tuple[str, str] | None
) -> tuple[int, int] | None:
    """From the end of the thinking to the end of the turn. None if the thinking never ends."""
    pairs = [*THINKING_TAGS, *WRITTEN_TAGS, *filter(None, [tags])]
    if reply.startswith("analysis") and not reply.startswith("analysis "):
        # gpt-oss's channels, decoded without their special tokens.
        pairs, thinking = [*pairs, ("assistantanalysis", "assistantfinal")], True
    closes = {tag: bool(place) for pair in pairs for place, tag in enumerate(pair) if tag}
    marks = "|".join(map(re.escape, sorted(closes, key=len, reverse=True)))
    parts, start, end, opener = [], 0, len(reply), ""
    for mark in re.finditer(f"{marks}|{END_OF_TURN}", reply):
        tag = mark[0]
        if tag not in closes:
            if not thinking and reply[start : mark.start()].strip():
                end = mark.start()
                break
        elif not closes[tag] and not thinking:
            parts.append((start, mark.start()))
            thinking, opener = True, tag
        elif closes[tag] and (not opener or (opener, tag) in pairs):
            if start and not thinking:  # A closer too many.
                parts.append((start, mark.start()))
            thinking, start, opener = False, mark.end(), ""
    if thinking:
        return None
    # An answer may come before its reasons, or before a new question that is thought about.
    for first, last in parts:
        if NEW_QUESTION.search(reply, first + 1, last):
            return first, last
    said = [part for part in (*parts, (start, end)) if reply[slice(*part)].strip()]
    return said[-1] if said else (end, end)


def before_running_on(text: str, choices: Sequence[str]) -> tuple[int, int]:
    """Up to a new question. One that only a lead-in comes before is the question restated."""
    start, end = len(OPENING.findall(text)[0]), len(text)
    for mark in NEW_QUESTION.finditer(text, start):
        before = text[start : mark.start()].strip()
        if before and (CUE.search(before) or not LEADS_IN.match(before) or len(before) > 200):
            end = mark.start()
            break
    cue = CUE.search(text, start, end)
    for mark in UNMARKED_QUESTION.finditer(text, start + 1, end):
        first = (mark["first"] or "").lower()
        if choices and choices[0] != "A":
            is_new = choices[0][:20].lower() not in first and "correct" not in first
        else:
            is_new = not mark["stop"]
        is_short = mark.start() - start < 40 and not LEADS_IN.match(text[start : mark.start()])
        if is_new and ((is_short and not mark["stop"]) or (cue and cue.end() < mark.start())):
            return start, mark.start()
    return start, end
