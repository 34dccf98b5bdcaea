"""The text of a role's prompt, from sandboxed templates."""

from functools import cache

from jinja2 import StrictUndefined, Template, TemplateError, meta
from jinja2.sandbox import ImmutableSandboxedEnvironment

from roleprobe.errors import UserError
from roleprobe.prompts.settings import Role
from roleprobe.questions.question import Question

SANDBOX = ImmutableSandboxedEnvironment(undefined=StrictUndefined)
QUESTION_VARIABLES = {"question", "options", "choices", "letters", "subject", "correct", "wrong"}
CANDIDATE_VARIABLES = {"candidate", "candidate_text"}

# The instruction comes last, so that all roles share the question's tokens.
STEM = "{{ question }}\n{% if options %}{{ options }}\n{% endif %}\n"
THINK = "Think step by step, briefly. "
VERDICT = 'Reply only "{{ correct }}" or "{{ wrong }}". '
# Keyed by: the role judges a candidate, the question has options.
INSTRUCTIONS = {
    (False, True): "Answer with the letter of the correct option.",
    (False, False): "Give only the answer, in as few words as possible.",
    (True, True): VERDICT + "Is the answer {{ candidate }}?",
    (True, False): VERDICT + 'Is the answer "{{ candidate }}"?',
}


def user_turn(role: Role, question: Question, candidate: str) -> str:
    choices = list(question.choices)
    values = {
        "question": question.text,
        "options": "\n".join(f"{a}. {b}" for a, b in zip(question.letters, choices, strict=True)),
        "choices": choices,
        "letters": list(question.letters),
        "subject": question.subject,
        "correct": role.words[0],
        "wrong": role.words[1],
    }
    if role.like != "generator":
        text = choices[question.letters.index(candidate)] if choices else candidate
        values |= {"candidate": candidate, "candidate_text": text}
    try:
        return _compiled(role.template or _built_in(role, question)).render(values)
    except (TemplateError, TypeError, ValueError, ArithmeticError) as error:
        raise UserError(
            f"The template of {role.name} fails on {question.origin}: {error}. Correct `template`."
        ) from None


def prefill_of(role: Role, question: Question) -> str:
    if role.prefill is not None:
        # A trailing space would be a token of its own, and the answer's token holds that space.
        return role.prefill.rstrip(" ")
    writes_at_once = role.like == "generator" and not question.choices and not role.reasoning_tokens
    return "Answer:" if writes_at_once else ""


def check_template(role: Role) -> None:
    """Refuse a template that could not give a meaningful prompt."""
    if role.template is None:
        return
    place = f"The template of {role.name}"
    try:
        used = meta.find_undeclared_variables(SANDBOX.parse(role.template))
    except TemplateError as error:
        raise UserError(f"{place} is not valid Jinja: {error}") from None
    judges = role.like != "generator"
    known = QUESTION_VARIABLES | (CANDIDATE_VARIABLES if judges else set())
    if unknown := used - known:
        raise UserError(f"{place} uses {sorted(unknown)}. It may use {sorted(known)}.")
    if "question" not in used:
        raise UserError(f"{place} never shows the question. Add {{{{ question }}}} to it.")
    if judges and not used & CANDIDATE_VARIABLES:
        raise UserError(f"{place} never shows the candidate. Add {{{{ candidate }}}} to it.")


def _built_in(role: Role, question: Question) -> str:
    judges = role.like != "generator"
    instruction = INSTRUCTIONS[judges, bool(question.choices)]
    if not role.reasoning_tokens:
        return STEM + instruction
    if judges:
        return STEM + THINK + instruction.replace("Reply only", "Then reply")
    return STEM + THINK + "Then give the final answer."


@cache
def _compiled(source: str) -> Template:
    return SANDBOX.from_string(source)
