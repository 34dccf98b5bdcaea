"""Which start of the model's turn gets it to answer in form. Only the form of answers is judged."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from statistics import fmean
from typing import NamedTuple

from roleprobe.engine.requests import Task
from roleprobe.engine.scheduler import run_tasks
from roleprobe.extraction.answer_columns import greedy_word
from roleprobe.extraction.question_runner import QuestionRunner, with_examples
from roleprobe.extraction.replies import Responder
from roleprobe.extraction.roles import shown_candidates
from roleprobe.files.hashing import digest
from roleprobe.files.json_files import read_json, write_json
from roleprobe.prompts.ladder_names import REWORDED
from roleprobe.prompts.settings import Role
from roleprobe.questions.store import Item

PREFILLS = ("Answer:", "The answer is", "My answer is:", "**")
GOOD_ENOUGH, LEAST_GAIN = 0.9, 0.05
QUESTIONS = 16
FORMAT_VERSION = 1


class Form(NamedTuple):
    """How well a prompt is answered. The better one is the greater."""

    greedy: float
    """The share of replies that open with a valid letter. 1 for a judge, whose word is no label."""
    probability: float
    """The mean probability on valid answers."""


Trial = dict[str | None, Form]
"""By prefill. None stands for the built-in prompt."""


@dataclass(frozen=True)
class Choice:
    prefills: dict[str, str] = field(default_factory=dict)
    """By role, for those that get one."""
    trials: dict[str, Trial] = field(default_factory=dict)
    """By role, where prefills had to be tried."""


def choose_prefills(
    runner: QuestionRunner, study: Sequence[Item], kept: Path | None = None
) -> Choice:
    """For the roles whose prefill is unset, on the first of all the study's questions.

    The folder `kept` holds each choice, for as long as the model and the role's wording stay.
    """
    choice, items = Choice(), study[:QUESTIONS]
    by_wording: dict[str, list[Role]] = {}
    for role in runner.role_set.roles:
        # A server has written its replies already, after the prompt as it is.
        is_served = any(runner.responder.is_served(role, item.question) for item in study)
        if _is_open_to_choice(role, items) and not is_served:
            by_wording.setdefault(_wording(runner, role, items), []).append(role)
    for wording, roles in by_wording.items():
        path = kept / f"{wording}.json" if kept else None
        if not (path and path.exists()):
            prefill = _choose(runner, roles[0], items, choice)
            # Another part of the study may have been quicker.
            if path and not path.exists():
                entry = {"role": roles[0].name, "prefill": prefill}
                write_json({"format_version": FORMAT_VERSION, **entry}, path)
        if path:
            prefill = read_json(path, FORMAT_VERSION)["prefill"]
        if prefill:
            choice.prefills.update({role.name: prefill for role in roles})
    return choice


def best_prefill(trial: Trial, usual: str | None) -> str | None:
    best = max(trial, key=trial.__getitem__)
    clearly_better = trial[usual]._replace(probability=trial[usual].probability + LEAST_GAIN)
    return best if trial[best] >= clearly_better else usual


def _is_open_to_choice(role: Role, items: Sequence[Item]) -> bool:
    if role.prefill is not None or role.reasoning_tokens:
        return False
    questions = [item.question for item in items]
    # A logged answer was given without a prefill, and an open one has no form to check.
    is_asked = all(q.response is None for q in questions) and any(q.choices for q in questions)
    return role.judges or (is_asked and not role.forced_choice)


def _wording(runner: QuestionRunner, role: Role, items: Sequence[Item]) -> str:
    files, template = runner.loader.files, runner.responder.chat.template
    prompt = (runner.role_set.system, role.judges, role.template, role.words, role.examples)
    return digest(files.weights, files.adapter_weights, template, prompt, bool(items[0].examples))


def _choose(
    runner: QuestionRunner, role: Role, items: Sequence[Item], choice: Choice
) -> str | None:
    generator = runner.role_set.with_prefills(choice.prefills).roles[0]
    generator = generator.model_copy(update={"forced_choice": True})

    def try_out(prefills: Sequence[str | None], shown: Callable[[Item], list[str]]) -> Trial:
        roles = [role.model_copy(update={"prefill": prefill}) for prefill in prefills]
        tasks = (_forms(runner.responder, generator, roles, item, shown(item)) for item in items)
        found = [forms for own in run_tasks(tasks, runner.request_runner) for forms in own]
        means = (Form(*map(fmean, zip(*forms, strict=True))) for forms in zip(*found, strict=True))
        return dict(zip(prefills, means, strict=True)) if found else {}

    # Where it can, the rewording keeps the verifier's prefill, and so the token that is read.
    usual = choice.prefills.get("verifier") if role.name == REWORDED else None
    # These are the study's own prompts, so a model that answers in form runs no others.
    form = try_out([usual], lambda item: shown_candidates(role, item)).get(usual)
    if form is None or form >= Form(1, GOOD_ENOUGH):
        return usual
    if not (trial := try_out([None, *PREFILLS], lambda _: [] if role.judges else [""])):
        return usual
    choice.trials[role.name] = trial
    return best_prefill(trial, usual)


def _forms(
    responder: Responder, generator: Role, roles: Sequence[Role], item: Item, shown: list[str]
) -> Task[list[list[Form]]]:
    """By candidate and role. Where none is `shown`, a judge gets the model's own answer."""
    question, words = item.question, responder.valid_answers(roles[0], item.question)
    generator, *roles = with_examples([generator, *roles], item.examples)
    if not shown:
        own = (yield from responder.answer(generator, question)).columns["answer"]
        shown = [own] if own else []
    if not (words and shown):
        return []
    prompts = [responder.prompt(role, question, text) for text in shown for role in roles]
    readings = yield [responder.scoring_read(words, prompt.tokens) for prompt in prompts]
    forms = [
        Form(
            roles[0].judges or bool(greedy_word(responder.chat, words, reading.next_token)),
            sum(reading.next_token.probabilities),
        )
        for reading in readings
    ]
    return [forms[start : start + len(roles)] for start in range(0, len(forms), len(roles))]
