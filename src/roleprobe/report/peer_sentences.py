"""Does a model have privileged access to its own errors? Sentences from `peers.csv`."""

from typing import NamedTuple

import pandas as pd

from roleprobe.findings.comparison import PAIR
from roleprobe.report.numbers import row_interval, with_interval
from roleprobe.statistics.resampling import CHANCE

# By rival and subset.
PEER_QUESTIONS = {
    ("states", "all"): "Do its own states beat the peer's states?",
    ("states", "disagreeing"): "Also where just one of the two is wrong?",
    ("outputs", "all"): "Do they beat both models' outputs?",
}
ACCESS = {
    "beats_both": "Its own states beat both rivals, as privileged access predicts. A much weaker "
    "peer is beaten without it, so try a stronger one too.",
    "beats_states": "Its own states beat the peer's, but are not shown to beat the outputs.",
    "not_shown": "No privileged access is shown.",
}
ONLY_AGREEMENT = (
    " Where the peer's probability of this model's answer is not stored, the rival has only how "
    "surely the peer answered otherwise."
)


class Pair(NamedTuple):
    names: dict[str, str]
    """By the columns of `PAIR`."""
    conclusion: str
    answers: dict[str, str]
    """By question."""


def pairs_in(peers: pd.DataFrame) -> list[Pair]:
    found = []
    for _, table in peers.groupby(PAIR, sort=False, dropna=False):
        rows, first = table.set_index(["rival", "subset"]).sort_index(), table.iloc[0]
        answers = {question: _answer(rows.loc[key]) for key, question in PEER_QUESTIONS.items()}
        found.append(Pair(dict(first[PAIR]), ACCESS[first["access"]], answers))
    return found


def _answer(row: pd.Series) -> str:
    if pd.isna(row["gain"]):
        return f"Not measured: {row['left_out']}."
    opening = "Yes" if row["low"] > 0 else "No" if row["high"] < 0 else "Not shown"
    own = f"{row['own_auc']:.2f}"
    if opening == "Yes" and not row["own_auc_low"] > CHANCE:
        opening, own = "Not shown to beat chance", row_interval(row, "own_auc", ".2f")
    gain = with_interval(row["gain"], row["low"], row["high"], "+.3f")
    return (
        f"{opening}: an AUC of {own} against {row['rival_auc']:.2f} on {row['questions']:,.0f} "
        f"questions, a gain of {gain}.{ONLY_AGREEMENT * (row['peer_gives'] == 'agreement')}"
    )
