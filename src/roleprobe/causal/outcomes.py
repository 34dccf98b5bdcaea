"""Runs every intervention on every tested question: `causal/outcomes.parquet`."""

import logging
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from roleprobe.activations.dataset import Activations
from roleprobe.causal.cases import Case, choose_cases
from roleprobe.causal.directions import NULL, FoldDirections, fit_directions
from roleprobe.causal.settings import TEST_ROLES, Causal, check_causal, direction_roles
from roleprobe.causal.steering.runner import SteeringRunner
from roleprobe.causal.steering.trials import Push
from roleprobe.engine.requests import AFTER_FINAL_NORM
from roleprobe.engine.settings import Extraction
from roleprobe.errors import UserError
from roleprobe.extraction.progress import with_progress
from roleprobe.models.loading import Loader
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
    _require_same_model(loader.identity, record["identity"])
    chat = Chat(loader.tokenizer, role_set.system, loader.files.checkpoint.thinking_tags)
    cases = choose_cases(activations, roles, role_set, chat, settings)
    longest = max(cases, key=lambda case: len(case.trials["forced_answer"][0].tokens))
    if len(longest.trials["forced_answer"][0].tokens) > (loader.context_length or np.inf):
        raise UserError(
            f"With `causal.continuation`, {longest.item.question.origin} does not fit the model's "
            "context. Shorten one of them."
        )
    normed = record["depth"] if record["final_norm"] else None
    sites = {layer: AFTER_FINAL_NORM if layer == normed else layer for layer in sorted(layers)}
    directions = {}
    for layer in layers:
        vectors = {role: activations.layer(role, layer)[1] for role in direction_roles(role_set)}
        if vectors["verifier"].shape[1] != loader.config.get_text_config().hidden_size:
            raise UserError("This model is not as wide as the study's. Use that one.")
        directions[layer] = fit_directions(roles, vectors, settings)
    sample = [trials[0] for trials in longest.trials.values()]
    runner = SteeringRunner(loader, list(sites.values()), extraction, sample)

    def measured() -> Iterator[pa.Table]:
        means = _mean_states(runner, cases[:MEAN_QUESTIONS])
        null_count = settings.null_count(len(cases))
        for number, case in enumerate(cases):
            doses = settings.doses if number < null_count else None
            pushes = {
                (layer, role): _pushes(directions[layer][role, case.fold], means[role, site], doses)
                for layer, site in sites.items()
                for role in TEST_ROLES
            }
            yield pa.Table.from_pylist(_rows(runner, case, sites, pushes))

    try:
        table = pa.concat_tables(with_progress(measured(), len(cases), "Causal test"))
    finally:
        runner.flush()
    log.info("Ran %d steered prompts. The rest was cached.", runner.pushes_run)
    return table


def _require_same_model(now: dict[str, Any], then: dict[str, Any]) -> None:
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


def _pushes(directions: FoldDirections, means: np.ndarray, doses: Sequence[float] | None) -> Pushes:
    """Without `doses`, neither further doses nor null directions are tried."""
    pushes = {("", "none", 0.0): Push(np.zeros(means.shape[1], np.float32))}
    for name, unit in directions.units.items():
        if (is_null := name.startswith(NULL)) and doses is None:
            continue
        for dose in {1.0, *(() if is_null else doses or ())}:
            for signed in (dose, -dose):
                pushes[name, "add", signed] = Push(signed * directions.length * unit)
        pushes[name, "erase", 1.0] = Push(unit, means @ unit)
    return pushes


def _rows(
    runner: SteeringRunner, case: Case, sites: dict[int, int], pushes: dict[tuple[int, str], Pushes]
) -> list[dict[str, Any]]:
    rows, jobs = [], {site: [] for site in sites.values()}  # type: ignore[var-annotated]
    for (layer, role), own in pushes.items():
        for label, trial in enumerate(case.trials[role]):
            for (direction, intervention, dose), push in own.items():
                jobs[sites[layer]].append((trial, push))
                rows.append(
                    {
                        "question_id": case.item.question.id,
                        "candidate": (case.item.gold, case.item.distractor)[label],
                        "label": label,
                        "fold": case.fold,
                        "test_role": role,
                        "layer": layer,
                        "direction": direction,
                        "intervention": intervention,
                        "dose": dose,
                    }
                )
    outcomes = [outcome for own in runner.outcomes(jobs).values() for outcome in own]
    return [row | outcome._asdict() for row, outcome in zip(rows, outcomes, strict=True)]
