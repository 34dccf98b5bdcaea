"""`ladder.csv`: the verifier's frozen probe on every rung, at the verdict's layers and at each."""

from collections.abc import Collection, Iterator

import pandas as pd

from roleprobe.findings.cells import estimate, prefixed
from roleprobe.probes.fits import Key
from roleprobe.statistics.ladder import LADDERS, Climb
from roleprobe.statistics.resampled_aucs import ResampledAucs
from roleprobe.statistics.resampling import interval


def ladder_table(aucs: ResampledAucs, ladder: Collection[str]) -> pd.DataFrame:
    """The rows marked `chosen` come first: there each fold is at the layer that it chose."""
    probes = [probe for probe in LADDERS if probe in ("verifier", *ladder)]
    records: list[dict[str, object]] = []
    for probe in probes:
        choice = aucs.choice(Key(probe, probe))
        place = {"layer": choice.layer, "layers": choice.listed, "chosen": True}
        records += _rungs(Climb(aucs, ladder, probe, choice), probe, place)
    for probe in probes:
        for layer in aucs.layers:
            place = {"layer": layer, "layers": str(layer), "chosen": False}
            records += _rungs(Climb(aucs, ladder, probe, layer), probe, place)
    return pd.DataFrame(records)


def _rungs(climbed: Climb, probe: str, place: dict[str, object]) -> Iterator[dict[str, object]]:
    for step, rung in climbed.rungs.items():
        yield (
            {"step": step, "test_role": rung.role, "train_role": probe, **place}
            | estimate(rung.auc, "auc")
            | prefixed("ceiling", interval(rung.ceiling))
            | prefixed("share", rung.share.interval())
            | prefixed("kept", climbed.kept(step))
            | prefixed("loss", climbed.loss(step))
            | {"has_signal": rung.has_signal}
            | {"loss_spans": " ".join(rung.spans) if climbed.has_loss(step) else ""}
        )
