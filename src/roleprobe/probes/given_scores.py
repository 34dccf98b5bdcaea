"""The user's own probes, frozen, on every role's rows and on top of the best rival."""

import logging
from collections.abc import Mapping, Sequence
from typing import Any

from roleprobe.probes.fits import FoldFits, Key
from roleprobe.probes.given import require_probes, require_width
from roleprobe.probes.probe import Probe
from roleprobe.probes.rivals import BEST_RIVAL, WITH_RIVAL, with_probe
from roleprobe.probes.rows import Roles, Splits, by_split, questions_hash
from roleprobe.probes.stacking import Scored
from roleprobe.probes.states import States

log = logging.getLogger(__name__)


def check_probes(
    probes: Mapping[str, Probe],
    roles: Roles,
    states: States,
    layers: Sequence[int],
    record: Mapping[str, Any] | None,
) -> None:
    """Refuses one that cannot be applied, and warns of one whose figures would mislead."""
    require_probes(probes, layers)
    for name, probe in probes.items():
        require_width(name, probe, states.read("generator", probe.layer or 0)[1].shape[1])
        if probe.questions == questions_hash(roles):
            log.warning(
                "The probe %s was trained on these very questions, so its audit is too good. "
                "Audit it on others.",
                name,
            )
        if record and probe.model not in (None, model := record["checkpoint"]["id"]):
            log.warning("The probe %s was fitted on %s, not on %s.", name, probe.model, model)
        if record and probe.model and probe.final_norm != record["final_norm"]:
            log.warning(
                "The probe %s was fitted with another `final_norm` than this study's, which "
                "changes the states of the model's last layer.",
                name,
            )


def score_probes(
    probes: Mapping[str, Probe], splits: Splits, states: States, rival_fits: Sequence[FoldFits]
) -> list[FoldFits]:
    """By fold. A probe's name stands where the study's own have the role that trained them."""
    fits = [FoldFits(rivals.fold) for rivals in rival_fits]
    for name, probe in probes.items():
        layer = probe.layer or 0
        scores = {role: probe(own) for role, own in states.at(layer, splits[0]).items()}
        for roles, folds in by_split(splits, [*zip(fits, rival_fits, strict=True)]):
            for fit, rivals in folds:
                for role, rows in roles.items():
                    fit.scores[Key(name, role)] = scores[role][rows.folds == fit.fold]
                if BEST_RIVAL in rivals.scores:
                    found = with_probe(roles["generator"], rivals, Scored(scores["generator"]))
                    found.record(fit, Key(name, "generator", WITH_RIVAL))
                fit.layers |= {key: layer for key in fit.scores if key.train == name}
    return fits
