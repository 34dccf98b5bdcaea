"""The text of a role's prompt, from sandboxed templates."""

from collections.abc import Sequence
from functools import cache, lru_cache

from jinja2 import StrictUndefined, Template, TemplateError, meta, nodes
from jinja2.sandbox import ImmutableSandboxedEnvironment

from roleprobe.errors import UserError
from roleprobe.prompts.settings import Role
from roleprobe.questions.question import Question

SANDBOX = ImmutableSandboxedEnvironment(undefined=StrictUndefined)
QUESTION_VARIABLES = {
    *("question", "options", "choices", "letters", "subject", "examples", "correct", "wrong")
}
CANDIDATE_VARIABLES = {"candidate", "candidate_text"}
OPTION_VARIABLES = {"options", "choices"}
# Noncharacters, which no text is meant to hold.
MARK = "\ufdd0\ufdd1\ufdd0"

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


@lru_cache(1)
def user_turn(role: Role, question: Question, candidate: str) -> str:
    """The search for a place in a prompt asks for it twice in a row."""
    return _render(role, question, candidate, frozenset())


def ends_of(variables: set[str], role: Role, question: Question, candidate: str) -> list[int]:
    """For each expression that shows one of the variables, where in the user's turn it ends."""
    pieces = _render(role, question, candidate, frozenset(variables)).split(MARK)
    if "".join(pieces) != user_turn(role, question, candidate):
        return []
    return [len("".join(pieces[:count]).rstrip()) for count in range(1, len(pieces))]


def _render(role: Role, question: Question, candidate: str, marked: frozenset[str]) -> str:
    choices = list(question.choices)
    values = {
        "question": question.text,
        "options": _options(question),
        "choices": choices,
        "letters": list(question.letters),
        "subject": question.subject,
        "examples": role.examples or "",
        "correct": role.words[0],
        "wrong": role.words[1],
    }
    if role.judges:
        text = choices[question.letters.index(candidate)] if choices else candidate
        values |= {"candidate": candidate, "candidate_text": text}
    source = role.template or _built_in(role, question)
    try:
        if role.examples and "examples" not in _variables(source):
            source = "{{ examples }}\n\n" + source
        return _compiled(source, marked).render(values)
    except (TemplateError, TypeError, ValueError, ArithmeticError) as error:
        raise UserError(
            f"The template of {role.name} fails on {question.origin}: {error}. Correct `template`."
        ) from None


def solved(examples: Sequence[Question]) -> str:
    """Every role is shown the same examples, so that the roles still share their tokens."""
    blocks = []
    for example in examples:
        gold = example.accepted[0] if example.answer is None else example.letters[example.answer]
        blocks.append("\n".join(filter(None, [example.text, _options(example), f"Answer: {gold}"])))
    return "\n\n".join(blocks)


def prefill_of(role: Role, question: Question) -> str:
    if role.prefill is not None:
        # A trailing space would be a token of its own, and the answer's token holds that space.
        return role.prefill.rstrip(" ")
    writes_at_once = not (role.judges or question.choices or role.reasoning_tokens)
    return "Answer:" if writes_at_once else ""


def check_template(role: Role) -> None:
    """Refuse a template that could not give a meaningful prompt."""
    if role.template is None:
        return
    place = f"The template of {role.name}"
    try:
        used = _variables(role.template)
    except TemplateError as error:
        raise UserError(f"{place} is not valid Jinja: {error}") from None
    known = QUESTION_VARIABLES | (CANDIDATE_VARIABLES if role.judges else set())
    if unknown := used - known:
        raise UserError(f"{place} uses {sorted(unknown)}. It may use {sorted(known)}.")
    if "question" not in used:
        raise UserError(f"{place} never shows the question. Add {{{{ question }}}} to it.")
    if role.judges and not used & CANDIDATE_VARIABLES:
        raise UserError(f"{place} never shows the candidate. Add {{{{ candidate }}}} to it.")


def hides_options(role: Role) -> bool:
    """Whether the role would be asked for a letter without seeing what the letters stand for."""
    if role.judges or role.template is None:
        return False
    return not _variables(role.template) & OPTION_VARIABLES


def _built_in(role: Role, question: Question) -> str:
    instruction = INSTRUCTIONS[role.judges, bool(question.choices)]
    if not role.reasoning_tokens:
        return STEM + instruction
    if role.judges:
        return STEM + THINK + instruction.replace("Reply only", "Then reply")
    return STEM + THINK + "Then give the final answer."


@lru_cache(1)
def _options(question: Question) -> str:
    return "\n".join(f"{a}. {b}" for a, b in zip(question.letters, question.choices, strict=True))


@cache
def _variables(source: str) -> set[str]:
    return meta.find_undeclared_variables(SANDBOX.parse(source))


@cache
def _compiled(source: str, marked: frozenset[str]) -> Template:
    tree = SANDBOX.parse(source)
    for output in list(tree.find_all(nodes.Output)):
        shown, output.nodes = output.nodes, []
        for node in shown:
            output.nodes.append(node)
            if marked & {name.name for name in nodes.Output([node]).find_all(nodes.Name)}:
                output.nodes.append(nodes.TemplateData(MARK))
    tree.set_environment(SANDBOX)
    template = SANDBOX.from_string(tree)
    # Jinja copies these for every rendering, and its own ChainMap makes that most of the time.
    template.globals = dict(template.globals)
    return template
