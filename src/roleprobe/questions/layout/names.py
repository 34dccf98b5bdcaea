"""The column names that are recognised. Within a role, an earlier tier wins over a later one."""

import re
import unicodedata
from collections.abc import Iterable
from difflib import get_close_matches
from functools import lru_cache
from typing import Any

from roleprobe.questions.settings import Columns

STATEMENT = {"statement", "claim"}
UNUSUAL_QUESTION = (STATEMENT, {"inputs", "ctx", "goal"}, {"sentence"}, {"instruction"})
QUESTION = (
    {"question", "questions", "questiontext", "questionstem", "stem"},
    {"prompt", "problem", "query"},
    {"input", "text", "q"},
    *UNUSUAL_QUESTION,
)
OPTIONS = (
    {"choices", "options", "answerchoices", "answeroptions", "alternatives", "endings"},
    {"candidates", "multiplechoicetargets"},
)
SCORED_OPTIONS = ({"targetscores"}, {"mc1targets"}, {"mc0targets"})
RIGHT_ANSWERS = {"correctanswers", "rightanswers"}
ANSWER = (
    {
        *("answer", "answerkey", "answerindex", "answeridx", "answerletter", "answerlabel"),
        *("correctanswer", "correctoption", "correctchoice", "correctindex", "correctletter"),
        *("rightanswer", "gold", "goldanswer", "goldindex", "goldlabel", "groundtruth"),
        *("acceptedanswers", "goldenanswers"),
    },
    {"correct", "label", "target", "ans", "cop"},
    {"answers", "key", "solution"},
    {"bestanswer", "finalanswer", "targets", "istrue", "truth"},
    RIGHT_ANSWERS,
    {"possibleanswers"},
)
RESPONSE = (
    {"response"},
    {
        *("responses", "prediction", "predictions", "pred", "completion", "completions", "reply"),
        *("output", "outputs", "modeloutput", "modeloutputs", "modelresponse", "modelanswer"),
        *("resps", "generation", "generatedtext"),
    },
)
GRADE = ({"iscorrect"}, {"correct"})
SUBJECT = ({"subject", "subjectname"}, {"category"}, {"topic"}, {"domain"})
ALIASES = {"aliases", "answeraliases", *RIGHT_ANSWERS}
TRUTH = {
    **dict.fromkeys(("true", "t", "1", "yes", "y", "correct", "right"), True),
    **dict.fromkeys(("false", "f", "0", "no", "n", "incorrect", "wrong"), False),
}

# What plainly stands before a question, in this order.
PASSAGES = (
    {"instruction", "instructions", "taskprefix"},
    {"passage", "context", "article", "paragraph", "story", "narrative"},
)
MEDIA = re.compile(r"(image|img|figure|picture|diagram|table|audio|video)s?(\d+|url|path|file)?")

# Words in a name, without a plural s.
CONTEXT = {
    *("context", "ctx", "passage", "article", "paragraph", "story", "document", "background"),
    *("instruction", "sentence", "premise", "hypothesi", "scenario", "narrative", "dialogue"),
    *("preamble", "excerpt", "vignette", "situation", "conversation", "transcript", "snippet"),
    *("stimulu", "abstract"),
}
LOGGED = {
    *("response", "resp", "prediction", "predicted", "pred", "completion", "output", "reply"),
    *("generation", "generated"),
}
ABOUT_A_COLUMN = {
    *("id", "idx", "index", "no", "num", "number", "len", "length", "count", "type", "url"),
    *("title", "source", "token", "time", "format", "date", "at", "by"),
}
ABOUT_THE_OPTIONS = {"answer", "correct", "gold", "model", "order", "score", "prob", "n"}
GOLD = {"expected", "gold", "reference", "target", "correct", "ideal"}

DISTRACTORS = (
    re.compile(r"(distractor|(incorrect|wrong)(answer|option|choice)?)(s|\d+)?"),
    re.compile(r"best(incorrect|wrong)answer|falseanswers?"),
)
OPTION_WORD = re.compile("choice|option|alternativ|distractor|candidate")
OPTION_COLUMN = re.compile(
    r"(|options?|opt|op|choices?|answer|ans|alternative|ending|sol)([a-z]|\d\d?)"
)
IDENTIFIER = re.compile(r"|.*id|idx|index|no|nr|number|unnamed\d+|indexlevel\d+")


def key(name: str) -> str:
    """A name without its letter case, padding and punctuation."""
    return re.sub(r"[\W_]+", "", unicodedata.normalize("NFKC", name).casefold())


def option_slot(column_key: str) -> tuple[str, str] | None:
    """`optionb` is ("option", "b")."""
    match = OPTION_COLUMN.fullmatch(column_key)
    return (match[1], match[2]) if match else None


def as_list(value: Any) -> list[Any]:
    return list(value) if isinstance(value, list | tuple) else [] if value is None else [value]


def best_tier(columns: list[str], tiers: tuple[set[str], ...]) -> list[str]:
    matches = ([column for column in columns if key(column) in tier] for tier in tiers)
    return next(filter(None, matches), [])


@lru_cache(maxsize=4096)
def is_context(name: str) -> bool:
    is_prefix = key(name) in ("prefix", "taskprefix")
    is_misspelt = bool(get_close_matches(key(name)[:100], PASSAGES[0] | PASSAGES[1], cutoff=0.85))
    has_word = not words(name).isdisjoint(CONTEXT)
    return (is_prefix or is_misspelt or has_word) and words(name).isdisjoint(ABOUT_A_COLUMN)


def response_columns(columns: Iterable[str]) -> list[str]:
    """Those whose names suggest answers that a model gave."""

    def suggests(found: set[str]) -> bool:
        is_models = "answer" in found and not found.isdisjoint({"model", "llm", "ai", "gpt"})
        return (is_models or bool(found & LOGGED)) and found.isdisjoint(ABOUT_A_COLUMN | GOLD)

    return [c for c in columns if best_tier([c], RESPONSE) or suggests(words(c))]


def words(name: str) -> set[str]:
    return {word.lower().removesuffix("s") for word in re.findall("[A-Z]?[a-z]+|[A-Z]+", name)}


def is_plural(name: str) -> bool:
    return key(name).endswith("s")


def mapped(columns: Columns) -> list[str]:
    return [name for _, value in columns for name in as_list(value)]


def expected(columns: Columns) -> tuple[set[str], set[str]]:
    """The keys that may name the question's column, and those that may name any column."""
    question = set(map(key, as_list(columns.question))) or set().union(*QUESTION)
    others = (*OPTIONS, *SCORED_OPTIONS, *ANSWER, *SUBJECT, map(key, mapped(columns)))
    return question, question.union(*others)
