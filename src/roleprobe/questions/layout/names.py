"""The column names that are recognised. Within a role, an earlier tier wins over a later one."""

import re
import unicodedata

from roleprobe.questions.settings import Columns

QUESTION = (
    {"question", "questions", "questiontext", "questionstem", "stem"},
    {"prompt", "problem", "query"},
    {"input", "text", "q"},
)
OPTIONS = (
    {"choices", "options", "answerchoices", "answeroptions", "alternatives", "endings"},
    {"candidates"},
)
ANSWER = (
    {
        *("answer", "answerkey", "answerindex", "answeridx", "answerletter", "answerlabel"),
        *("correctanswer", "correctoption", "correctchoice", "correctindex", "correctletter"),
        *("rightanswer", "gold", "goldanswer", "goldindex", "goldlabel", "groundtruth"),
        *("acceptedanswers", "goldenanswers"),
    },
    {"correct", "label", "target", "ans", "cop"},
    {"answers", "key", "solution"},
)
SUBJECT = ({"subject", "subjectname"}, {"category"}, {"topic"}, {"domain"})
ALIASES = {"aliases", "answeraliases"}
CONTEXT = {"context", "passage", "article", "paragraph", "story"}

DISTRACTOR = re.compile(r"(distractor|(incorrect|wrong)(answer|option|choice)?)(s|\d+)?")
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


def expected(columns: Columns) -> tuple[set[str], set[str]]:
    """The keys that may name the question's column, and those that may name any column."""
    question = set(map(key, as_list(columns.question))) or set().union(*QUESTION)
    mapped = [*as_list(columns.choices), *as_list(columns.answer), *as_list(columns.subject)]
    return question, question.union(*OPTIONS, *ANSWER, *SUBJECT, map(key, mapped))
