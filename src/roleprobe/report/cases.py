"""Real cases for the report: the model's errors, and which of the two probes catches each."""

from pathlib import Path
from typing import Any

import pandas as pd

from roleprobe.parquet import read_parquet
from roleprobe.questions.store import read_items
from roleprobe.tables.csv_files import read_table

# A probe catches an error when it scores it above this share of its fold's right answers.
CAUGHT_ABOVE = 0.8
MOST_CASES = 3000
CAUGHT_BY = {
    (True, False): "generator's probe only",
    (False, True): "verifier's probe only",
    (True, True): "both probes",
    (False, False): "neither probe",
}


def error_cases(folder: Path, questions: Path | None) -> list[dict[str, Any]]:
    """Those on which the probes disagree most come first."""
    scores = read_parquet(folder / "scores.parquet").to_pandas()
    chosen = read_table(folder / "tables" / "chosen_layers.csv").astype({"layer": int})
    scores = scores.merge(chosen[chosen["test_role"] == "generator"])
    errors = pd.concat(
        [
            _error_ranks(scores[scores["train_role"] == role], role)
            for role in ("generator", "verifier")
        ],
        axis=1,
    ).dropna()
    order = (
        (errors["generator"] - errors["verifier"]).abs().sort_values(ascending=False, kind="stable")
    )
    items = {item.question.id: item for item in read_items(questions)} if questions else {}
    cases = []
    for question_id, answer in order.index[:MOST_CASES]:
        ranks = errors.loc[(question_id, answer)]
        case = {"question": question_id, "options": [], "subject": "", "gold": "", "answer": answer}
        if item := items.get(question_id):
            question = item.question
            options = [f"{a}. {b}" for a, b in zip(question.letters, question.choices, strict=True)]
            gold = item.gold if options else " | ".join(question.accepted[:5])
            case |= {"question": question.text, "options": options}
            case |= {"subject": question.subject, "gold": gold}
        caught = CAUGHT_BY[ranks["generator"] > CAUGHT_ABOVE, ranks["verifier"] > CAUGHT_ABOVE]
        cases.append(case | (ranks * 100).round().astype(int).to_dict() | {"caught": caught})
    return cases


def _error_ranks(scores: pd.DataFrame, name: str) -> pd.Series:
    """For each error, the share of its fold's right answers that score lower."""
    wrong = scores["label"] == 1
    among_all = scores.groupby("fold")["score"].rank()
    among_errors = scores[wrong].groupby("fold")["score"].rank()
    right_answers = (~wrong).groupby(scores["fold"]).transform("sum")
    errors = scores[wrong].assign(rank=(among_all - among_errors) / right_answers)
    errors["candidate"] = errors["candidate"].fillna("")
    return errors.groupby(["question_id", "candidate"])["rank"].mean().rename(name)
