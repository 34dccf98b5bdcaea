"""The roles between verifier and generator, and why a study may have to do without one."""

from collections.abc import Collection, Iterator
from contextlib import suppress
from typing import Any

from roleprobe.errors import UserError
from roleprobe.prompts.ladder_names import (
    AT_CANDIDATE,
    FORCED_ANSWER,
    OWN_ANSWER,
    QUESTION_ONLY,
    REWORDED,
)
from roleprobe.prompts.settings import Prompts, Role
from roleprobe.prompts.templates import (
    CANDIDATE_VARIABLES,
    STEM,
    THINK,
    ends_of,
    user_turn,
)
from roleprobe.questions.question import Question

REWORDING = (
    'Check the proposed answer. Say "{{ correct }}" if it is right and "{{ wrong }}" if it is not.'
    "\nProposed answer: {{ candidate }}"
)
# A template is tried on each kind of question, with a candidate. It need not suit both.
TRIALS = ((Question("Which?", ("w", "x", "y", "z")), "B"), (Question("Which?"), "x"))


def ladder_roles(
    prompts: Prompts, taken: Collection[str], wanted: bool, readout: str
) -> tuple[list[Role], dict[str, str]]:
    """The roles that make sense, and the reason for each of the others."""
    roles, left_out = [], {}
    for role in _roles(prompts):
        if role.name in {name.casefold() for name in taken}:
            left_out[role.name] = "one of the study's own `roles` has this name"
        elif not wanted:
            left_out[role.name] = "`ladder` is off"
        elif readout != "before_answer":
            left_out[role.name] = f"the ladder needs the readout `before_answer`, not `{readout}`"
        elif reason := _objection(role, prompts):
            left_out[role.name] = reason
        else:
            roles.append(role)
    return roles, left_out


def _roles(prompts: Prompts) -> list[Role]:
    generator: dict[str, Any] = dict(prompts.generator) | {"samples": 1}
    verifier: dict[str, Any] = dict(prompts.verifier)
    built_in = STEM + (THINK if prompts.verifier.reasoning_tokens else "") + REWORDING
    changes: dict[str, Any] = {"template": built_in}
    changes |= prompts.reworded_verifier.model_dump(exclude_none=True)
    at_once: dict[str, Any] = generator | {"reasoning_tokens": 0}
    return [
        Role(name=REWORDED, like="verifier", **verifier | changes),
        Role(name=AT_CANDIDATE, like="verifier", readout="candidate", **verifier),
        Role(name=FORCED_ANSWER, like="forced_answer", readout="candidate", **at_once),
        Role(name=OWN_ANSWER, like="generator", readout="candidate", **generator),
        Role(name=QUESTION_ONLY, like="generator", readout="question", **generator),
    ]


def _objection(role: Role, prompts: Prompts) -> str | None:
    if role.name == REWORDED and role.template == prompts.verifier.template:
        return "its template is the verifier's. Set `prompts.reworded_verifier.template`"
    if role.name == AT_CANDIDATE and not _always(_ends_with_candidate(role)):
        return "the verifier's template does not end with the candidate"
    if role.name == FORCED_ANSWER and prompts.generator.reasoning_tokens:
        return "the generator reasons first, and its reasoning would argue for its own answer"
    if role.name == QUESTION_ONLY and not _always(_asks_before_options(role)):
        return "the generator's template does not show the question before the options"
    return None


def _always(findings: Iterator[bool]) -> bool:
    return set(findings) == {True}


def _ends_with_candidate(role: Role) -> Iterator[bool]:
    for question, candidate in TRIALS:
        with suppress(UserError):
            ends = ends_of(CANDIDATE_VARIABLES, role, question, candidate)
            turn = user_turn(role, question, candidate)
            yield bool(ends) and not any(map(str.isalnum, turn[ends[-1] :]))


def _asks_before_options(role: Role) -> Iterator[bool]:
    for question, _ in TRIALS:
        with suppress(UserError):
            ends = ends_of({"question"}, role, question, "")
            # Options can be shown through a loop's variable, so other ones are put in to find them.
            other = Question(question.text, tuple(text * 2 for text in question.choices))
            turns = [user_turn(role, asked, "") for asked in (question, other)]
            yield bool(ends) and turns[0][: ends[0]] == turns[1][: ends[0]]
