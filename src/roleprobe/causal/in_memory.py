"""`roleprobe.causal_test`: the causal test on a study's results, in this process."""

import os
from pathlib import Path
from typing import TYPE_CHECKING, Any

from roleprobe.causal.outcomes import measure_outcomes
from roleprobe.causal.results import CausalResults
from roleprobe.causal.settings import Causal, check_causal
from roleprobe.engine.opening import KEYS_OF_A_LOADED_MODEL, opened
from roleprobe.errors import UserError
from roleprobe.probes.folds import split
from roleprobe.probes.settings import Probing
from roleprobe.prompts.settings import RoleSet
from roleprobe.settings import validated
from roleprobe.statistics.settings import Bootstrap

if TYPE_CHECKING:
    from roleprobe.study.results import Results


def causal_test(
    model: Any,
    results: "Results",
    questions: int = 100,
    *,
    tokenizer: Any = None,
    cache: str | Path | None = None,
    **settings: Any,
) -> CausalResults:
    """Push the model along each role's direction, and see what it does in the other role.

    `model`, `tokenizer` and `cache` are as for `extract`, and the model is the one behind
    `results`. `settings` are the keys of the config's `causal`, of a model or of `extraction`.
    """
    activations = getattr(results, "activations", None)
    if activations is None or not activations.record:
        raise UserError(
            "The causal test needs the Results of activations that roleprobe extracted, with "
            "their prompts: from `compare_roles(extract(...))`, or `Results.open` on a study."
        )
    record, config = activations.record, results.provenance["config"]
    own = {key: settings.pop(key) for key in Causal.model_fields if key in settings}
    causal = validated(Causal, own | {"questions": questions})
    if not causal.questions:
        raise UserError("`questions` is 0. Ask for some.")
    check_causal(causal, RoleSet.model_validate(record["role_set"]), activations.layers)
    rows = {role: activations.rows(role) for role in activations.roles}
    roles = split(rows, Probing(**config["probe"]))[0]
    layers = causal.layers or [results.verdict.layer]
    with opened(model, tokenizer, cache, _as_in_the_study(model, record) | settings) as found:
        loader, extraction = found
        outcomes = measure_outcomes(loader, activations, roles, layers, causal, extraction)
    bootstrap = Bootstrap(**config["bootstrap"])
    return CausalResults(outcomes.to_pandas(), bootstrap, results.verdict.layer)


def _as_in_the_study(model: Any, record: dict[str, Any]) -> dict[str, Any]:
    keys = record["checkpoint"] | {"dtype": record["identity"]["dtype"]}
    if not isinstance(model, str | os.PathLike):
        return {key: keys[key] for key in KEYS_OF_A_LOADED_MODEL}
    # A folder of results is no consent to run a model's own code.
    withheld = {"id", "trust_remote_code", "hub_kernels"}
    withheld |= set() if os.fspath(model) == keys["id"] else {"revision"}
    return {key: value for key, value in keys.items() if key not in withheld}
