"""The column names that are recognised. Within a role, an earlier tier wins over a later one."""

import re
import unicodedata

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
)
SUBJECT = ({"subject", "subjectname"}, {"category"}, {"topic"}, {"domain"})
ALIASES = {"aliases", "answeraliases", *RIGHT_ANSWERS}
TRUTH = {
    **dict.fromkeys(("true", "t", "1", "yes", "y", "correct", "right"), True),
    **dict.fromkeys(("false", "f", "0", "no", "n", "incorrect", "wrong"), False),
}

# Words in a name, without a plural s.
CONTEXT = {
    *("context", "ctx", "passage", "article", "paragraph", "story", "document", "background"),
    *("instruction", "sentence", "premise", "hypothesi", "scenario", "narrative", "dialogue"),
    *("preamble", "excerpt", "vignette"),
}
ABOUT_A_COLUMN = {"id", "idx", "index", "no", "number", "len", "length", "count", "type", "url"}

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


def as_list(mapped: str | tuple[str, ...] | None) -> list[str]:
    return [mapped] if isinstance(mapped, str) else list(mapped or ())


def best_tier(columns: list[str], tiers: tuple[set[str], ...]) -> list[str]:
    matches = ([column for column in columns if key(column) in tier] for tier in tiers)
    return next(filter(None, matches), [])


def is_context(name: str) -> bool:
    words = {word.lower().removesuffix("s") for word in re.findall("[A-Z]?[a-z]+|[A-Z]+", name)}
    is_prefix = key(name) in ("prefix", "taskprefix")
    return (is_prefix or not words.isdisjoint(CONTEXT)) and words.isdisjoint(ABOUT_A_COLUMN)


def is_plural(name: str) -> bool:
    return key(name).endswith("s")


def mapped(columns: Columns) -> list[str]:
    return [name for _, value in columns for name in as_list(value)]


def expected(columns: Columns) -> tuple[set[str], set[str]]:
    """The keys that may name the question's column, and those that may name any column."""
    question = set(map(key, as_list(columns.question))) or set().union(*QUESTION)
    others = (*OPTIONS, *SCORED_OPTIONS, *ANSWER, *SUBJECT, map(key, mapped(columns)))
    return question, question.union(*others)
