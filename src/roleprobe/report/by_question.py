"""A row for each question: what was asked, what was answered, and what each probe made of it."""

from collections.abc import Sequence

import pandas as pd
import pyarrow as pa

from roleprobe.activations.reading import REQUIRED_ROLES
from roleprobe.files.csv_files import Tables
from roleprobe.questions.store import Item

KEY = ["question_id", "candidate"]
OF_ANSWERS = ["reply", "status", "label", "top_probability"]


def by_question(
    scores: pa.Table, tables: Tables, items: Sequence[Item] | None, answers: pa.Table | None
) -> pd.DataFrame:
    """Where the questions are not known, a row for each of the generator's."""
    scored = _probe_scores(scores, tables)
    if answers is None:
        ordered = scored.sort_values(KEY, ignore_index=True)
        return ordered.rename(columns={"candidate": "answer"}).drop(columns="repeat")
    replies = _numbered(answers.select([*KEY, *OF_ANSWERS]).to_pandas(), ["question_id"])
    if items is not None:
        asked = _numbered(pd.DataFrame(map(_asked, items)), ["question_id"])
        replies = asked.merge(replies, "left", ["question_id", "repeat"])
    # Rows that differ in nothing but their place were read alike, so any of them serves.
    first = scored[scored["repeat"] == 0].drop(columns="repeat")
    table = replies.astype({"label": "Int8"}).merge(first, "left", [*KEY, "label"])
    table = table.drop(columns="repeat").rename(columns={"candidate": "answer"})
    table = table.astype({"fold": "Int32"})
    if items is None:
        return table
    own = pd.DataFrame([dict(item.question.metadata) for item in items], index=table.index)
    own = own.rename(columns=lambda name: f"your_{name}" if name in table else name)
    return pd.concat([table.iloc[:, :2], own, table.iloc[:, 2:]], axis=1)


def _asked(item: Item) -> dict[str, object]:
    question = item.question
    return {
        "question_id": question.id,
        "question": question.text,
        "choices": list(question.choices),
        "subject": question.subject,
        "gold": item.gold,
    }


def _numbered(table: pd.DataFrame, key: list[str]) -> pd.DataFrame:
    """Tells apart the rows that share a key, such as the repeats of a question."""
    return table.assign(repeat=table.groupby(key, dropna=False).cumcount())


def _probe_scores(scores: pa.Table, tables: Tables) -> pd.DataFrame:
    """Both probes on the generator's rows, each at the layers that its own role chose."""
    table = scores.to_pandas().query("test_role == 'generator'")
    chosen = tables["chosen_layers"].query("train_role == test_role").astype({"layer": int})
    table = table.merge(chosen[["train_role", "fold", "layer"]])
    key, parts = [*KEY, "label"], []
    rows = len(table.query("train_role == 'generator'")) // _draws(table)
    for role in REQUIRED_ROLES:
        own = table[table["train_role"] == role].sort_values("fold", kind="stable").iloc[:rows]
        columns = {f"{role}_score": own["score"], f"{role}_rank": _ranks(own)}
        parts.append(_numbered(own[[*key, "fold"]].assign(**columns), key))
    return parts[0].merge(parts[1].drop(columns="fold"), on=[*key, "repeat"])


def _draws(scores: pd.DataFrame) -> int:
    """A question lies in one fold of each draw."""
    return int(scores.groupby("question_id")["fold"].nunique().iloc[0])


def _ranks(scores: pd.DataFrame) -> pd.Series:
    """For each row, the share of its fold's right answers that score lower."""

    def in_fold(fold: pd.DataFrame) -> pd.Series:
        right = fold.loc[fold["label"] == 0, "score"].sort_values()
        lower = right.searchsorted(fold["score"]) + right.searchsorted(fold["score"], "right")
        return pd.Series(lower / (2 * len(right) or float("nan")), fold.index)

    return pd.concat(in_fold(fold) for _, fold in scores.groupby("fold"))
