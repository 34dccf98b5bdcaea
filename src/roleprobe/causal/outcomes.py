"""Runs every intervention on every tested question: `causal/outcomes.parquet`."""

import logging
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from roleprobe.activations.dataset import Activations
from roleprobe.causal.cases import Case, cases_of, ordered_items
from roleprobe.causal.continuation import CONTINUATIONS
from roleprobe.causal.continuation_choice import choose_continuation
from roleprobe.causal.directions import NULL, UNSTEERED, FoldDirections, fit_directions
from roleprobe.causal.settings import TEST_ROLES, Causal, check_causal, direction_roles, even_odds
from roleprobe.causal.steering.runner import SteeringRunner
from roleprobe.causal.steering.trials import Push
from roleprobe.engine.requests import AFTER_FINAL_NORM
from roleprobe.engine.settings import Extraction
from roleprobe.errors import UserError
from roleprobe.extraction.progress import with_progress
from roleprobe.models.loaded_model import HASHED, SUMMED, LoadedModel
from roleprobe.models.loading import Loader
from roleprobe.models.shape import state_width
from roleprobe.probes.rows import Roles
from roleprobe.prompts.chat import Chat
from roleprobe.prompts.settings import RoleSet

log = logging.getLogger(__name__)

# Their unsteered states give the means that `erase` sets. A fixed number keeps the cache good
# when questions are added.
MEAN_QUESTIONS = 20
Pushes = dict[tuple[str, str, float], Push]
"""By direction, intervention and signed dose."""


def measure_outcomes(
    loader: Loader,
    activations: Activations,
    roles: Roles,
    layers: Sequence[int],
    settings: Causal,
    extraction: Extraction,
) -> pa.Table:
    record = activations.record
    assert record is not None
    role_set = RoleSet.model_validate(record["role_set"])
    check_causal(settings, role_set, activations.layers)
    _require_same_model(loader, record["identity"])
    chat = Chat(loader.tokenizer, role_set.system, loader.files.checkpoint.thinking_tags)
    items, context = ordered_items(activations, settings.seed), loader.context_length or np.inf
    if len(items) < settings.questions:
        log.warning("The causal test uses all %d distinct questions of the study.", len(items))

    def cases_with(continuation: str) -> list[Case]:
        cases = cases_of(items[: settings.questions], activations, role_set, chat, continuation)
        if _length(longest := max(cases, key=_length)) > context:
            raise UserError(
                f"With `causal.continuation`, {longest.item.question.origin} does not fit the "
                "model's context. Shorten one of them."
            )
        return cases

    longest = max(cases_with(settings.continuation or CONTINUATIONS[0]), key=_length)
    normed = record["depth"] if record["final_norm"] else None
    sites = {layer: AFTER_FINAL_NORM if layer == normed else layer for layer in sorted(layers)}
    directions = {}
    for layer in layers:
        vectors = {role: activations.layer(role, layer)[1] for role in direction_roles(role_set)}
        if vectors["verifier"].shape[1] != state_width(loader.config.get_text_config()):
            raise UserError("This model is not as wide as the study's. Use that one.")
        directions[layer] = fit_directions(roles, vectors, settings)
    sample = [trials[0] for trials in longest.trials.values()]
    runner = SteeringRunner(loader, list(sites.values()), extraction, sample)
    folds = dict(roles["verifier"].keys("question_id", "fold"))

    def measured(continuation: str) -> Iterator[pa.Table]:
        cases = cases_with(continuation)
        means = _mean_states(runner, cases[:MEAN_QUESTIONS])
        for number, case in enumerate(cases):
            fold, nulls = folds[case.item.question.id], number < settings.null_count(len(cases))
            doses = settings.doses if number < settings.dose_count(len(cases)) else ()
            pushes = {
                (layer, role): _pushes(
                    directions[layer][role, fold], means[role, site], doses, nulls
                )
                for layer, site in sites.items()
                for role in TEST_ROLES
            }
            yield pa.Table.from_pylist(_rows(runner, case, fold, continuation, sites, pushes))

    try:
        chosen = settings.continuation or choose_continuation(
            items, activations, chat, context, runner.unsteered
        )
        count = min(len(items), settings.questions)
        table = pa.concat_tables(with_progress(measured(chosen), count, "Causal test"))
    finally:
        runner.flush()
    log.info("Ran %d steered prompts. The rest was cached.", runner.pushes_run)
    return table


def _length(case: Case) -> int:
    return max(len(trial.tokens) for trial in case.trials["forced_answer"])


def _require_same_model(loader: Loader, then: dict[str, Any]) -> None:
    now: dict[str, Any] = loader.identity
    kind = then["weights"].rpartition("-")[0]
    if isinstance(loader, LoadedModel) and kind in {HASHED, SUMMED} - {loader.kind}:
        now["weights"] = loader.weights_as(kind)
    # Stored weights are known by their files, and loaded ones by their values.
    kinds = {found["weights"].rpartition("-")[0] for found in (now, then)}
    if len(kinds) > 1 or "once" in kinds:
        log.warning("This model cannot be checked to be the study's. Make sure that it is.")
    elif now | {"dtype": None} != then | {"dtype": None}:
        raise UserError(
            f"The study was run on the model {then}, and this one is {now}. Its directions mean "
            "nothing on another: use that one."
        )


def _mean_states(runner: SteeringRunner, cases: Sequence[Case]) -> dict[tuple, np.ndarray]:
    """By role and site: positions, from the candidate's token on, by width."""
    found: dict[tuple, list[np.ndarray]] = {}
    for case in cases:
        role_of = {trial: role for role, trials in case.trials.items() for trial in trials}
        for (trial, site), states in runner.states(list(role_of)).items():
            found.setdefault((role_of[trial], site), []).append(states)
    return {
        key: np.array(
            [np.mean([s[n] for s in own if n < len(s)], 0) for n in range(max(map(len, own)))]
        )
        for key, own in found.items()
    }


def _pushes(
    directions: FoldDirections, means: np.ndarray, doses: Sequence[float], nulls: bool
) -> Pushes:
    pushes = {UNSTEERED: Push(np.zeros(means.shape[1], np.float32))}
    for name, unit in directions.units.items():
        if (is_null := name.startswith(NULL)) and not nulls:
            continue
        for dose in {1.0, *(() if is_null else doses)}:
            for signed in (dose, -dose):
                pushes[name, "add", signed] = Push(signed * directions.length * unit)
        pushes[name, "erase", 1.0] = Push(unit, means @ unit)
    return pushes


def _rows(
    runner: SteeringRunner,
    case: Case,
    fold: int,
    continuation: str,
    sites: dict[int, int],
    pushes: dict[tuple[int, str], Pushes],
) -> list[dict[str, Any]]:
    rows, jobs = [], {site: [] for site in sites.values()}  # type: ignore[var-annotated]
    for (layer, role), own in pushes.items():
        own_turn = role == "forced_answer"
        for label, trial in enumerate(case.trials[role]):
            for (direction, intervention, dose), push in own.items():
                jobs[sites[layer]].append((trial, push))
                rows.append(
                    {
                        "question_id": case.item.question.id,
                        "candidate": (case.item.gold, case.item.distractor)[label],
                        "label": label,
                        "fold": fold,
                        "test_role": role,
                        "layer": layer,
                        "direction": direction,
                        "intervention": intervention,
                        "dose": dose,
                        "even_odds": even_odds(len(case.item.question.choices))
                        if own_turn
                        else 0.0,
                        "continuation": continuation if own_turn else "",
                    }
                )
    outcomes = [outcome for own in runner.outcomes(jobs).values() for outcome in own]
    return [row | outcome._asdict() for row, outcome in zip(rows, outcomes, strict=True)]
