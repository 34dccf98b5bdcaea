"""Real cases for the report: the model's errors, and which of the two probes catches each."""

from collections.abc import Sequence
from typing import Any

import pandas as pd

from roleprobe.questions.store import Item

# A probe catches an error when it scores it above this share of its fold's right answers.
CAUGHT_ABOVE = 0.8
MOST_CASES = 3000
CAUGHT_BY = {
    (True, False): "generator's probe only",
    (False, True): "verifier's probe only",
    (True, True): "both probes",
    (False, False): "neither probe",
}


def error_cases(questions: pd.DataFrame, items: Sequence[Item] | None) -> list[dict[str, Any]]:
    """`questions` has a row for each of `items`. Where the probes disagree most comes first."""
    ranks = questions[["generator_rank", "verifier_rank"]].set_axis(
        ["generator", "verifier"], axis=1
    )
    errors = ranks[questions["label"].isin([1])].dropna()
    disagreement = (errors["generator"] - errors["verifier"]).abs()
    cases = []
    for index in disagreement.sort_values(ascending=False, kind="stable").index[:MOST_CASES]:
        row, rank = questions.loc[index], errors.loc[index]
        case = {"id": "", "question": row["question_id"], "options": [], "subject": "", "gold": ""}
        if items and "question" in questions:
            case |= _described(items[index])
        caught = CAUGHT_BY[rank["generator"] > CAUGHT_ABOVE, rank["verifier"] > CAUGHT_ABOVE]
        case |= {"answer": row["answer"] if pd.notna(row["answer"]) else "", "caught": caught}
        cases.append(case | (rank * 100).round().astype(int).to_dict())
    return cases


def _described(item: Item) -> dict[str, Any]:
    question = item.question
    options = [f"{a}. {b}" for a, b in zip(question.letters, question.choices, strict=True)]
    return {
        "id": question.user_id or "",
        "question": question.text,
        "options": options,
        "subject": question.subject,
        "gold": item.gold if options else " | ".join(question.accepted[:5]),
    }
