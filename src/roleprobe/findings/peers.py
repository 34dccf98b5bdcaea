"""`peers.csv`: a model's own states against another model's states and outputs."""

from collections.abc import Iterator, Sequence
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd

from roleprobe.activations.dataset import Activations
from roleprobe.files.csv_files import write_table
from roleprobe.findings.cells import estimate, prefixed
from roleprobe.findings.comparison import PAIR, PEER_COLUMNS
from roleprobe.probes.fits import CEILING, FoldFits, LayerFits
from roleprobe.probes.folds import split
from roleprobe.probes.peers import Peer, fit_on_outputs, fit_on_states
from roleprobe.probes.rows import Roles, Rows, Splits
from roleprobe.probes.settings import Probing
from roleprobe.statistics.bootstrap import bootstrap
from roleprobe.statistics.resampled_aucs import ResampledAucs
from roleprobe.statistics.resampling import CHANCE, interval, tally
from roleprobe.statistics.series import out_of_fold
from roleprobe.statistics.settings import Bootstrap

# Resamples of fewer wrong or right answers cannot show how an AUC varies.
LEAST_OF_EACH = 10
NO_OUTPUTS = "it needs both models' answers, and this one's top_probability, margin and entropy"
RIVALS, SUBSETS = ("states", "outputs"), ("all", "disagreeing")


def against_peer(
    names: Sequence[str],
    own: Activations,
    peer: Activations,
    probing: Probing,
    resampling: Bootstrap,
) -> pd.DataFrame:
    """Four rows. `names` fills the columns of `PAIR`."""
    records = list(_records(own, peer, probing, resampling))
    table = pd.DataFrame(records, columns=PEER_COLUMNS)
    return table.assign(**dict(zip(PAIR, names, strict=True)), access=access(table))


def write_against_peer(
    names: list[str], studies: list[Path], probing: Probing, resampling: Bootstrap, out: Path
) -> None:
    """`studies` names this model's folder, then the peer's."""
    own, peer = map(Activations.open, studies)
    write_table(against_peer(names, own, peer, probing, resampling), out)


def access(pair: pd.DataFrame) -> str:
    """Whether the model's own states are shown to beat the peer's, and then its outputs too.

    A gain on all questions may be a clearer view of their difficulty. Where the two disagree, a
    gain may be the peer's probe following the peer's own errors, which there are the opposite.
    """
    rows = pair.set_index(["rival", "subset"]).sort_index()
    beats = rows["low"] > 0
    if not (beats["states"].all() and rows["own_auc_low"]["states", "disagreeing"] > CHANCE):
        return "not_shown"
    return "beats_both" if beats["outputs", "all"] else "beats_states"


def _records(
    own: Activations, other: Activations, probing: Probing, resampling: Bootstrap
) -> Iterator[dict[str, object]]:
    ours, theirs = (Rows(model.rows("generator")) for model in (own, other))
    answered = set(theirs.column("question_id"))
    common = np.array([name in answered for name in ours.column("question_id")], bool)
    rows = Rows(ours.table.filter(common))
    if reason := _too_few(rows, max(LEAST_OF_EACH, probing.folds)):
        for rival, subset in product(RIVALS, SUBSETS):
            yield {"rival": rival, "subset": subset, "left_out": reason}
        return

    # The study's own folds. Both probes are fitted on the common questions, or the one that had
    # more to learn from would win.
    drawn = split({role: own.rows(role) for role in own.roles}, probing.folding)
    splits = [
        {**roles, "generator": Rows(roles["generator"].table.filter(common))} for roles in drawn
    ]
    peer = Peer(other, rows)
    fits = {
        "own": fit_on_states(splits, own, lambda vectors: vectors[common], probing),
        "states": fit_on_states(splits, other, peer.aligned, probing),
    }
    gives, support = {"states": "states"}, peer.support()
    if support is not None and (outputs := fit_on_outputs(splits, support)):
        fits["outputs"] = {0: outputs}
        gives["outputs"] = "agreement" if support[:, 1].any() else "probability"
    detectors = {name: _resampled(splits, found, resampling) for name, found in fits.items()}

    subsets = {"all": np.ones(len(rows), bool), "disagreeing": peer.disagrees()}
    for rival, subset in product(RIVALS, SUBSETS):
        kept = Rows(rows.table.filter(subsets[subset]))
        reason = _too_few(kept, LEAST_OF_EACH) if rival in detectors else NO_OUTPUTS
        record: dict[str, object] = {"rival": rival, "subset": subset, "left_out": reason}
        record |= {
            "questions": len(set(kept.column("question_id"))),
            "peer_gives": gives.get(rival),
        }
        if not reason:
            first, second = (_auc(detectors[name], subsets[subset]) for name in ("own", rival))
            record |= prefixed("own_auc", interval(first)) | prefixed("rival_auc", interval(second))
            record |= estimate(first - second, "gain")
        yield record


def _too_few(rows: Rows, least: int) -> str:
    ids = rows.column("question_id")
    right, wrong = (len(set(ids[rows.labels == label])) for label in (0, 1))
    reason = (
        f"the model is wrong on {wrong} and right on {right} of these questions, and needs {least} "
        "of each"
    )
    return reason if min(right, wrong) < least else ""


def _resampled(splits: Splits, fits: LayerFits, resampling: Bootstrap) -> ResampledAucs:
    resampled = {layer: bootstrap(splits, found, resampling) for layer, found in fits.items()}
    return ResampledAucs(splits, fits, [], resampled, resampling)


def _auc(detector: ResampledAucs, kept: np.ndarray) -> np.ndarray:
    """Over these rows only. The probes were fitted on all, and so chose their layers."""

    def count(roles: Roles, fits: Sequence[FoldFits]) -> np.ndarray:
        rows = Rows(roles["generator"].table.filter(kept))
        return tally(out_of_fold(roles, fits, CEILING)[kept], rows, detector.counts, len(fits))

    choice = detector.choice(CEILING)
    # Only these rows' labels are in both a probe's training and this AUC.
    draws = detector.counted(count, choice, kept.mean() * detector.noise(CEILING, choice))
    return np.clip(draws + detector.luck_of_choice(CEILING), 0, 1)
