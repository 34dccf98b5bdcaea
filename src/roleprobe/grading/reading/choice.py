"""The option that a reply ends up with."""

import re
from collections.abc import Iterator, Sequence
from enum import IntEnum
from typing import NamedTuple

from roleprobe.grading.reading import cues
from roleprobe.grading.reading.cues import NO_ANSWER, UNCLEAR, FinalAnswer, any_of, last_matches
from roleprobe.grading.reading.options import OPTION, REJECTED, Options, masked

BEST = any_of("correct right best closest final only_correct most_(?:appropriate|accurate|likely)")
CHOOSES = re.compile(
    rf"\b(?:{BEST}|my) (?:option|choice|letter|one|statement|match)(?: here)?"
    rf"(?: {cues.IS}\b|{cues.COLON})|\b{OPTION} {cues.QUALIFIER}(?: {cues.IS}\b|:)"
    r"|(?:\*|^)(?:choice|option|letter|correct|final|selected|selection|decision)\**:"
    r"|<(?:choice|option|letter)>|\[x\]"
    r"|\b(?:I|we)(?:'ll|'d|'m| am| will| would| must)? "
    r"(?:choose|pick|select|go(?:ing)? (?:with|for)|lean(?:ing)? towards?|say|guess)\b"
    r"|\brichtig ist\b|(?:故|应|應|以|此|案|题|我)[选選]择?",
    re.IGNORECASE | re.MULTILINE,
)
POINTS = any_of(
    "it's it_(?:is|must_be|should_be) I_think I_believe I_meant second_thought, leaves left_with "
    "(?:closest|nearest)_(?:is|would_be) cevap đáp_án उत्तर"
)
MATCHES = any_of("correspond(?:s|ing)_to closest_to match(?:es|ing) aligns_with consistent_with")
LINKS = re.compile(
    rf"\b(?:(?P<so>{cues.SO},?|{POINTS})|is|are|be|{MATCHES})(?![\w'])|答案", re.IGNORECASE
)
IS_RIGHT = re.compile(
    r"[ *]*+(?:(?:is|would be|seems(?: to be)?) (?:therefore |thus |indeed )?(?:(?P<announced>the "
    rf"(?:{BEST} (?:answer|option|choice)|answer)|my (?:final )?answer)"
    rf"|(?:the )?{BEST}(?: one| fit)?)|ist (?:richtig|korrekt)|es (?:la )?correcta|est correcte?"
    r"|是?正确的?|が正解です|[-–—:(][ *]*correct|[✅✓✔])"
    r"(?=[ *]*+(?:$|[.,;:!)]|because|since|as |here))",
    re.IGNORECASE | re.MULTILINE,
)
VERB = re.compile(r" (?:is|are|was|has|have|does|would|can|seems|says|states|ist|hat|es|est)\b")
VERB_OR_ROLE = re.compile(rf"{VERB.pattern}| (?:as|to be) (?:the|our) (?!answer|{BEST})")
LONE_LETTER = re.compile(r"[(\[]?(?<![A-Za-z\d'.])[A-Z](?![A-Za-z\d'])")
ITEM = re.compile(
    r"^[-*•# ]{0,8}(?:Option )?\(?([A-Za-z])\**(?:[.):]| [-–—]|[ *]*+$)", re.MULTILINE
)
ENDS_SENTENCE = re.compile(
    r"[ *]*+(?:$|[.!;](?!\d)|,? ?(?:because|since|as|which|it is)\b|है|'d[iıu]r)", re.MULTILINE
)
CONTRASTS = re.compile(
    r"(?:not|n't|\b(?:never|no|n?or|and|but|than|unlike|n?either|between|except))\b"
)
ASIDE = re.compile(
    r"(?i)\b(?:another|other|next|first|second|remaining|distractors?|trap|mistake|wrong|"
    r"incorrect|eliminat\w+|rule[ds]? out|exclud\w+|discard\w*|reject\w*|neither|nor)\b"
)


class Weight(IntEnum):
    IMPLIED = 0  # "so the tree is (B)", "B is correct"
    ALONE = 1  # The reply opens with it, or it is the last line.
    ANNOUNCED = 2  # "Answer: B"


class Statement(NamedTuple):
    start: int
    end: int
    answer: FinalAnswer
    weight: Weight


def chosen_option(reply: str, choices: Sequence[str]) -> FinalAnswer:
    options = Options(text := masked(reply), choices)
    rules = (_announced, _opening, _closing, _implied, _named_at_the_end)
    found = sorted((said for rule in rules for said in rule(options)), key=lambda said: said[:2])
    if not found:
        return NO_ANSWER
    first, last = _weightiest(found)[0], _weightiest(found)[-1]
    standing = last if last.weight == Weight.ANNOUNCED else first
    if taken_back := cues.retraction(text, standing.end):
        later = [said for said in found if said.end > taken_back.end()]
        if later:
            found, last = later, _weightiest(later)[-1]
        elif taken_back.lastgroup != "mild" or _names_another(options, last):
            return UNCLEAR
    return UNCLEAR if _is_contradicted(options, last, found) else last.answer


def _weightiest(found: list[Statement]) -> list[Statement]:
    weight = max(said.weight for said in found)
    return [said for said in found if said.weight == weight]


def _is_contradicted(options: Options, last: Statement, found: list[Statement]) -> bool:
    text = options.text
    for said in found:
        if said.answer.text == last.answer.text:
            continue
        if said.weight == last.weight < Weight.ANNOUNCED:
            return True
        sentence = cues.sentence_before(text, said.start) + text[said.start : said.end]
        is_conclusion = re.search(rf"(?i)\b(?:{cues.SO}|but|it)\b", sentence)
        if said.start >= last.end and (is_conclusion or said.weight == Weight.ALONE):
            return True
    for letter in last_matches(LONE_LETTER, text, last.end):
        named = options.named_at(letter.start())
        if named and named[0].text == last.answer.text and REJECTED.match(text, named[1]):
            return True
    return _overrules_in_passing(options, last, found)


def _overrules_in_passing(options: Options, last: Statement, found: list[Statement]) -> bool:
    """As "For seeds with wings the answer is A" does after "The answer is B"."""
    earlier = [said for said in found if said.weight == Weight.ANNOUNCED and said.end <= last.start]
    if not earlier or not earlier[-1].answer.text or earlier[-1].answer.text == last.answer.text:
        return False
    if cues.retraction(options.text, earlier[-1].end):
        return False
    if options.is_by_text(last.answer) and not options.is_by_text(earlier[-1].answer):
        return True
    return not cues.replaces(options.text, earlier[-1].end, last.start)


def _names_another(options: Options, last: Statement) -> bool:
    starts = [word.start() for word in last_matches(re.compile(r"\S+"), options.text, last.end)]
    return any(n[0].text != last.answer.text for n in map(options.named_at, starts) if n)


def _announced(options: Options) -> Iterator[Statement]:
    text, reached, firm = options.text, 0, ""
    marks = [*last_matches(cues.CUE, text), *last_matches(CHOOSES, text)]
    for cue in sorted(marks, key=re.Match.start):
        chosen = options.chosen_at(cue.end()) or _in_brackets(options, cue.end())
        stance = cues.stance(text, cue)
        if not chosen or cue.start() < reached or stance == "disowned":
            continue
        answer, reached = chosen
        if "\n" in text[cue.start() : answer.start] and _is_listed(text, answer):
            continue
        # As in "Answer: A is too hard" and "we pick A as the origin".
        goes_on = VERB if cue.re is cues.CUE else VERB_OR_ROLE
        is_subject = reached == answer.end and goes_on.match(text, reached)
        if is_subject and not IS_RIGHT.match(text, reached):
            continue
        if stance == "supposed" and firm and "would" in text[max(cue.start() - 12, 0) : cue.end()]:
            continue
        is_supposed = stance == "supposed" and firm
        if answer.text != firm and (stance == "wavering" or is_supposed):
            answer = UNCLEAR
        firm = answer.text
        yield Statement(cue.start(), reached, answer, Weight.ANNOUNCED)


def _in_brackets(options: Options, position: int) -> tuple[FinalAnswer, int] | None:
    """As in "the answer is the tall tree (B)." and "... the tall tree, option B."."""
    ahead = options.text[position : position + cues.NEARBY]
    letter = r"\((?:[Oo]ption )?[A-Z]\)|(?<=, )option [A-Z]|(?<=: )[B-Z]"
    found = re.match(rf"((?:[^\n.(]|\.\d)+ \**)(?:{letter})\**(?:\.?(?:\Z|\n)|(?<=[)*])\.)", ahead)
    if not found or CONTRASTS.search(found[1]):
        return None
    return options.chosen_at(position + found.end(1))


def _opening(options: Options) -> Iterator[Statement]:
    text = options.text
    # "A:" may stand for "Answer:".
    cue = re.match(r"A:(?=[ *(]*+[A-Z][ *).]*+$)", text, re.MULTILINE)
    if not (chosen := options.chosen_at(cue.end() if cue else 0)) or _is_listed(text, chosen[0]):
        return
    answer, end = chosen
    after = text[end : end + 40]
    if options.is_by_text(answer):
        # "1." may number a step.
        is_sentence = re.search(
            r"(?i)[a-z]{2}\.|^(?:yes|no|true|false),", text[answer.start : end + 1]
        )
        stands = bool(is_sentence or re.match(r"[ *.!]*(?:\n|\Z)", after))
    else:
        goes_on = re.match(r":[ *]*\w", after) or cues.LEADS_IN.match(after.lstrip(".:)"))
        is_cue = answer.text == "A" and end <= answer.end + 2 and goes_on
        is_subject = re.match(r"[ *]+[a-z]", after) and not ENDS_SENTENCE.match(after)
        is_denied = re.match(r"(?i)[^\n]{0,8}\b(?:incorrect|wrong|no\b)", after)
        stands = not (is_cue or is_subject or is_denied)
    if stands:
        yield Statement(0, end, answer, Weight.ALONE)


def _closing(options: Options) -> Iterator[Statement]:
    text = options.text.rstrip("*. \n")
    line = text.rfind("\n") + 1
    sentence = len(text) - len(cues.sentence_before(text, len(text)))
    for start in filter(None, (line, sentence)):
        if (chosen := options.chosen_at(start)) and chosen[1] >= len(text):
            lead = text[:start].rstrip("* \n")
            is_aside = lead.endswith(":") and ASIDE.search(cues.sentence_before(lead, len(lead)))
            is_in_line = start > line and options.is_by_text(chosen[0])
            if not (is_aside or is_in_line or _is_listed(options.text, chosen[0])):
                yield Statement(start, chosen[1], chosen[0], Weight.ALONE)
            return


def _implied(options: Options) -> Iterator[Statement]:
    text = options.text
    is_finished = text.rstrip("* \n").lower().endswith((*".!)✗❌✅✓", "correct"))
    for mark in (*last_matches(LINKS, text), *last_matches(LONE_LETTER, text)):
        position = mark.end() if mark.re is LINKS else mark.start()
        if not (chosen := options.chosen_at(position)) or chosen[0] == NO_ANSWER:
            continue
        (answer, end), weight = chosen, Weight.IMPLIED
        lead = cues.sentence_before(text, mark.start())
        is_last = len(text) - end < 9 and not text[end:].strip("*.! \n")
        is_first = len(lead) == mark.start()
        written = text[answer.start : answer.end]
        is_bare = end == answer.end and not text[position : answer.start].strip()
        if mark.re is LONE_LETTER:
            verdict = IS_RIGHT.match(text, end)
            if not verdict or re.search(r"(?:\b(?:and|or|[Ss]tatement)|[A-Z]\)?,)[ *]+$", lead):
                continue
            end, weight = verdict.end(), Weight.ANNOUNCED if verdict["announced"] else weight
        elif not ENDS_SENTENCE.match(text, end) or _is_listed(text, answer):
            continue
        elif options.is_by_text(answer):
            if not (is_last and (is_first or cues.CONCLUDES.match(lead + mark[0]))):
                continue
        elif is_bare and (not mark["so"] or written.islower() or options.use(written)):
            continue  # It may be a variable, or a vitamin.
        is_firm = cues.stance(text, mark) == "firm" and not ASIDE.search(lead.rpartition(",")[2])
        if is_firm and (is_finished or is_last or is_first or weight == Weight.ANNOUNCED):
            yield Statement(mark.start(), end, answer, weight)


def _named_at_the_end(options: Options) -> Iterator[Statement]:
    """As in "It is made in the pancreas (B).", where no other option is named."""
    text = options.text.rstrip("*. \n")
    sentence = cues.sentence_before(text, len(text))
    start = len(text) - len(sentence)
    concludes = cues.CONCLUDES.match(sentence) or (not start and options.text.endswith("."))
    is_doubted = ASIDE.search(sentence) or cues.WAVERS.search(sentence)
    chosen = concludes and not is_doubted and _in_brackets(options, start)
    if chosen and chosen[1] >= len(text):
        yield Statement(start, chosen[1], chosen[0], Weight.IMPLIED)


def _is_listed(text: str, answer: FinalAnswer) -> bool:
    """Whether its line is one of a list that goes through the options."""
    line = text.rfind("\n", 0, answer.start) + 1
    if not answer.text or not (own := ITEM.match(text, line)) or own.start(1) > answer.start:
        return False
    is_bare = not text[own.end() : own.end() + 20].partition("\n")[0].strip("* ")
    if following := ITEM.search(text, own.end()):
        between = text[own.end() : following.start()]
        is_next = ord(following[1]) == ord(own[1]) + 1
        explains = is_bare or re.search(r"(?i)\n\W{0,8}(?:explanation|why|the other)", between)
        if following[1] != own[1] and between.count("\n") == 1 and (is_next or not is_bare):
            return True
        if is_next and own[1] in "Aa" and not explains:
            return True
    before = text[max(line - 2_000, 0) : line]
    earlier = last_matches(ITEM, before)
    if not earlier or re.search(r"\b(?:is|be)\W{0,3}:\W{0,9}\Z", before[-40:]):
        return False
    is_adjacent = before.count("\n", earlier[-1].start()) == 1
    return (is_adjacent and not is_bare) or ord(earlier[-1][1]) == ord(own[1]) - 1
