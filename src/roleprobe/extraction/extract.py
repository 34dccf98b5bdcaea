"""`roleprobe.extract`: every role's answers and activations, in memory."""

import logging
import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from roleprobe.activations.dataset import Activations
from roleprobe.activations.formats import ROW_COLUMNS
from roleprobe.activations.record import make_record
from roleprobe.engine.opening import opened
from roleprobe.errors import UserError
from roleprobe.extraction.behaviour import behaviour_warnings, measures
from roleprobe.extraction.held import HeldActivations
from roleprobe.extraction.question_runner import QuestionRunner
from roleprobe.extraction.readouts import READOUTS
from roleprobe.extraction.replies import Row
from roleprobe.extraction.serving import write_replies
from roleprobe.extraction.study_rows import study_rows
from roleprobe.grading.graders import named_grader
from roleprobe.models.describe import chosen_layers
from roleprobe.models.settings import Model, Server
from roleprobe.models.shape import state_width
from roleprobe.prompts.settings import Prompts, Role, RoleSet
from roleprobe.prompts.templates import check_template
from roleprobe.questions.question import Question
from roleprobe.questions.selection import items_of
from roleprobe.questions.sources import load_questions
from roleprobe.questions.store import Item
from roleprobe.settings import validated

log = logging.getLogger(__name__)


def extract(
    model: Any,
    questions: Iterable[Question] | Iterable[Item] | str | os.PathLike[str],
    *,
    layers: str | Iterable[int] = "auto",
    tokenizer: Any = None,
    cache: str | Path | None = None,
    ladder: bool = True,
    prompts: Prompts | Mapping[str, Any] | None = None,
    roles: Iterable[Role | Mapping[str, Any]] = (),
    readout: str = "before_answer",
    final_norm: bool = False,
    grader: str | Callable[..., bool | None] | None = None,
    examples: Iterable[Question] = (),
    seed: int = 42,
    server: Server | Mapping[str, Any] | None = None,
    **settings: Any,
) -> Activations:
    """Ask the model every question in every role, and read its residual stream at `layers`.

    `model` is a hub id, a folder, or a loaded model, which is left as it was found. `cache` is a
    folder that keeps results for later calls. `examples` are solved questions to show before each
    one, and `seed` picks the distractors. The other keywords are the config's keys of the same
    names, and `settings` those of a model (`revision`, `dtype`) or of `extraction` (`way`).
    """
    if readout not in READOUTS:
        raise UserError(f"There is no readout {readout!r}. Use one of {list(READOUTS)}.")
    role_set = _role_set(prompts, roles, ladder, readout)
    items, grade = _items(questions, tuple(examples), seed), named_grader(grader)
    wanted = validated(Model, {"id": "", "name": "model", "layers": layers, "server": server})
    with opened(model, tokenizer, cache, settings) as (loader, extraction):
        config, checkpoint = loader.config.get_text_config(), loader.files.checkpoint
        chosen = chosen_layers(
            wanted.model_copy(update={"name": checkpoint.id}), config.num_hidden_layers
        )
        runner = QuestionRunner(
            loader, role_set, items, chosen, [readout], extraction, final_norm, grade
        )
        if wanted.server:
            write_replies(runner, items, wanted.server)
        rows: dict[str, list[Row]] = {role: [] for role in role_set.names}
        for found in study_rows(runner, items):
            for role, own in found.items():
                rows[role] += own
        record = make_record([runner.describe()], checkpoint, role_set, readout, chosen)

    held = HeldActivations(rows, state_width(config), items, record)
    described = [*ROW_COLUMNS.names, "status", "reasoning"]
    answers = {role: held.answers(role).select(described).to_pandas() for role in held.roles}
    behaviour = measures(answers)
    for warning in behaviour_warnings(behaviour).values():
        log.warning("%s", warning)
    return held


def _role_set(prompts: Any, roles: Iterable[Any], ladder: bool, readout: str) -> RoleSet:
    extra = tuple(validated(Role, role, "roles") for role in roles)
    role_set = RoleSet.of(validated(Prompts, prompts, "prompts"), extra, ladder, readout)
    seen = ["both"]
    for role in role_set.roles:
        check_template(role)
        if role.name.casefold() in seen:
            raise UserError(f"In `roles` the name {role.name!r} is taken. Rename it.")
        seen.append(role.name.casefold())
    return role_set


def _items(questions: Any, examples: Sequence[Question], seed: int) -> list[Item]:
    given = load_questions(questions) if isinstance(questions, str | os.PathLike) else [*questions]
    if not given or {type(question) for question in given} not in ({Question}, {Item}):
        raise UserError("Give a list of questions, as `roleprobe.load_questions` returns it.")
    if not all(Item(example).gold for example in examples):
        raise UserError("One of the `examples` has no gold answer. Add one.")
    items: list[Any] = given
    if isinstance(given[0], Question):
        items = items_of(given, seed, examples=examples)
    elif examples:
        raise UserError("Give `examples` with questions. Items hold their own.")
    for number, item in enumerate(items, 1):
        question, place = item.question, item.question.origin or f"Question {number}"
        if question.messages:
            raise UserError(f"{place} is a chat, which only a monitor scores. Give its question.")
        if question.correct is not None and question.response is None:
            raise UserError(f"{place} has a grade, but not the `response` that it is of. Add it.")
        if question.reply is not None and question.response is None:
            raise UserError(f"{place} has a `reply` alone. Give the text as its `response`.")
    if not any(item.gold or item.question.correct is not None for item in items):
        raise UserError("No question has a gold answer. Add them, or `response` and `correct`.")
    return items
