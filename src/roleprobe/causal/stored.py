"""Reads `causal/outcomes.parquet`, as this version or an earlier one wrote it."""

import logging
from pathlib import Path

import pandas as pd

from roleprobe.activations.record import find_questions
from roleprobe.causal.settings import OUTCOMES_FILE, even_odds
from roleprobe.files.parquet import notes_of, read_parquet
from roleprobe.questions.question import LETTERS
from roleprobe.questions.store import read_items

log = logging.getLogger(__name__)


def read_outcomes(study: Path) -> pd.DataFrame:
    table = read_parquet(study / OUTCOMES_FILE)
    outcomes = table.to_pandas()
    if "even_odds" in outcomes:
        return outcomes
    # Version 0.2 had neither column.
    own_turn = outcomes["test_role"] == "forced_answer"
    continuation = notes_of(table.schema).get("causal", {}).get("continuation", "")
    return outcomes.assign(
        even_odds=_option_counts(study, outcomes).map(even_odds).where(own_turn, 0.0),
        continuation=own_turn.map({True: continuation, False: ""}),
    )


def _option_counts(study: Path, outcomes: pd.DataFrame) -> pd.Series:
    if path := find_questions(study):
        counts = {item.question.id: len(item.question.choices) for item in read_items(path)}
        return outcomes["question_id"].map(counts)
    candidates = set(outcomes["candidate"])
    count = LETTERS.index(max(candidates)) + 1 if candidates <= set(LETTERS) else 0
    log.warning(
        "%s lacks its questions. From the candidates, each is taken to %s. If some do not, the "
        "effects at even odds are off: run the causal test again.",
        *(study, f"have {count} options" if count else "be open"),
    )
    return pd.Series(count, outcomes.index)
