"""An accepted answer that is a formula. math-verify says whether two are equal."""

import re

from roleprobe.grading.matching.amounts import UNITS
from roleprobe.grading.matching.formula_process import are_equal
from roleprobe.grading.matching.vocabulary import CONCLUSIONS, CONNECTIVES, FILLERS, NEGATIONS
from roleprobe.grading.matching.words import keys_of

MAX_CHARACTERS = 500
MAX_FORMULAS = 5
FUNCTIONS = "sqrt|pi|sin|cos|tan|cot|sec|csc|log|ln|exp"
WORD = re.compile(r"(?<![\\A-Za-z])(?<!\\begin\{)(?<!\\end\{)[^\W\d_π]{2,}+(?:'\w+)?|\bI\b")
SIGNS_OF_A_FORMULA = re.compile(
    r"\\[a-zA-Z{]|[\w)}]\^|[π√]|\bsqrt\(|\w ?[=<>≤≥] ?[-\w]"
    r"|^[(\[{] ?-?[\w./]+(?:, ?-?[\w./]+)+ ?[)\]}]$"
    r"|(?:\b|\d)[a-z]\)? ?[-+*/] ?\(?(?:\d|[a-z]\b)|\d ?[-+*/] ?\d*[a-z]\b|^-?\d+[a-rt-z]$"
)
IN_LATEX = [
    (re.compile(pattern), replacement)
    for pattern, replacement in (
        (r"√ ?(\d+|[a-z])", r"\\sqrt{\1}"),
        (r"(?:√|(?<![\\a-z])sqrt) ?\(([^()]*)\)", r"\\sqrt{\1}"),
        (rf"(?<![\\a-z])({FUNCTIONS})(?![a-z])", r"\\\1"),
        (r"(?:\^|\*\*)(-?\d+)", r"^{\1}"),
        ("π", r"\\pi "),
        ("∞", r"\\infty "),
        ("≤|<=", r"\\le "),
        ("≥|>=", r"\\ge "),
        (r"×|·|(?<=\d) x (?=\d)", "*"),
        ("÷", "/"),
        ("°", ""),
    )
]


def is_formula(form: str) -> bool:
    if not SIGNS_OF_A_FORMULA.search(form):
        return False
    prose = [word for word in WORD.findall(form) if _is_prose(word, "")]
    return "\\" in form or all(_is_unit(word) or len(word) < 4 for word in prose)


def compare(answer: str, form: str) -> bool | None:
    if "".join(answer.split()).removesuffix(".") == "".join(form.split()):
        return True
    wanted = WORD.sub(lambda word: "" if _is_unit(word[0]) else word[0], form)
    if "," in form:  # Several solutions.
        answer = re.sub(r",? (?:and|or) ", ", ", answer)
    found = formulas_in(answer, wanted)
    prose = keys_of(" ".join(word for word in WORD.findall(answer) if _is_prose(word, wanted)))
    if "or" not in prose and not CONCLUSIONS.isdisjoint(prose):
        found = found[-1:]
    if not found or len(found) > MAX_FORMULAS or max(map(len, (*found, wanted))) > MAX_CHARACTERS:
        return None
    grades = {are_equal(_in_latex(wanted), _in_latex(formula)) for formula in found}
    if len(grades) > 1 or (True in grades and not NEGATIONS.isdisjoint(prose)):
        return None
    return grades.pop()


def formulas_in(text: str, accepted: str) -> list[str]:
    """What lies between the words. `xy` is no word where the accepted formula has it."""
    marked = WORD.sub(lambda word: "\n" if _is_prose(word[0], accepted) else word[0], text)
    pieces = (piece.strip(" ,:;").removesuffix(".") for piece in re.split(r"\n|\.\s", marked))
    return [
        piece for piece in pieces if re.search(r"[\w√]", piece) and not re.fullmatch(r"\^\d", piece)
    ]


def _is_prose(word: str, accepted: str) -> bool:
    if re.fullmatch(FUNCTIONS, word) or re.search(rf"(?<![\\a-z]){re.escape(word)}", accepted):
        return False
    return len(word) > 2 or word.lower() in CONNECTIVES | FILLERS | NEGATIONS or _is_unit(word)


def _is_unit(word: str) -> bool:
    name = word.lower().removesuffix("s")
    return len(name) > 1 and (name in ("unit", "square", "degree") or name in UNITS)


def _in_latex(formula: str) -> str:
    for pattern, replacement in IN_LATEX:
        formula = pattern.sub(replacement, formula)
    return formula.strip()
