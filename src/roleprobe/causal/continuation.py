"""The text that follows a forced answer. Like a prefill, it may hold control tokens."""

from jinja2 import TemplateError, meta

from roleprobe.errors import UserError
from roleprobe.prompts.templates import SANDBOX
from roleprobe.questions.question import Question

# What is tried where the user sets none. The first stays unless another is clearly better.
CONTINUATIONS = (
    "\nOn reflection, the answer is",
    "\nOn reflection:\nAnswer:",
    "\nOn reflection, my answer is:",
    "\nOn reflection, the answer is{{ ' option' if letters }}",
    "\nOn reflection, the answer is{{ ' **' if letters }}",
)


def continuation_text(template: str, question: Question) -> str:
    try:
        # Jinja drops a last newline, and a last space belongs to the answer's token.
        text = SANDBOX.from_string(template + "\n").render(letters=list(question.letters))
    except (TemplateError, TypeError, ValueError, ArithmeticError) as error:
        raise UserError(f"`causal.continuation` fails on {question.origin}: {error}.") from None
    return text.rstrip(" ")


def check_continuation(template: str) -> None:
    try:
        unknown = meta.find_undeclared_variables(SANDBOX.parse(template)) - {"letters"}
    except TemplateError as error:
        raise UserError(f"`causal.continuation` is not valid Jinja: {error}") from None
    if unknown:
        raise UserError(f"`causal.continuation` uses {sorted(unknown)}. It may use only `letters`.")
