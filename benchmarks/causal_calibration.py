"""The causal test's false alarms and coverage, on outcomes whose true effects are planted."""

from argparse import Namespace
from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from roleprobe.causal.settings import TEST_ROLES
from roleprobe.causal.tables import RAISES, REVERSED, causal_tables
from roleprobe.statistics.settings import Bootstrap

STUDIES = 500
# Each direction's (shift, slope). `generator` is left to be one more null direction.
PUSHES = {
    "verifier": (0.6, -0.1),
    "forced_answer": (1.2, 0.0),
    "verifier_at_candidate": (0.0, -0.3),
}


def main(_: Namespace) -> None:
    found = {
        f"{questions} questions, the null on {with_null}": rates(
            range(1000 * number, 1000 * number + STUDIES), questions, with_null
        )
        for number, (questions, with_null) in enumerate([(20, 20), (100, 10), (100, 100)], 1)
    }
    print(f"Of {STUDIES} studies each:")
    print(pd.DataFrame(found).to_string(float_format="{:.1%}".format))


def rates(seeds: Sequence[int], questions: int, null_questions: int) -> dict[str, float]:
    studies = (planted(seed, PUSHES, questions, null_questions) for seed in seeds)
    table = pd.concat(causal_tables(own, Bootstrap(resamples=1000))["causal"] for own in studies)
    table["beats"] = table["reading"].isin([RAISES, REVERSED])
    rows = dict(list(table.groupby(["direction", "intervention"])))
    null, flat, shift = (
        rows[name, "add"] for name in ("generator", "verifier_at_candidate", "verifier")
    )

    def covered(prefix: str, truth: float) -> float:
        low, high = shift[f"{prefix}low"].dropna(), shift[f"{prefix}high"].dropna()
        return float(((low < truth) & (truth < high)).mean())

    return {
        "a null direction passes the t test, add": (null["p_value"] < 0.05).mean(),
        "the same, erase": (rows["generator", "erase"]["p_value"] < 0.05).mean(),
        "a null direction beats the null": null["beats"].mean(),
        "a flattening beats the null": flat["beats"].mean(),
        "its plain mean would": (flat["plain_effect"] > flat["null_high"]).mean(),
        "a shift beats the null": shift["beats"].mean(),
        "coverage of the effect": covered("", 0.6),
        "coverage of the slope": covered("slope_", -0.1),
        "coverage of the share": covered("share_", 0.5),
    }


def planted(
    seed: int,
    pushes: Mapping[str, tuple[float, float]],
    questions: int = 60,
    null_questions: int | None = None,
    roles: Sequence[str] = ("forced_answer",),
) -> pd.DataFrame:
    """Laid out as `causal/outcomes.parquet`.

    The model is mostly sure of its answer, and a question's two cases are alike. Each null
    direction has a shift and a slope of its own.
    """
    random = np.random.default_rng(seed)
    options = random.choice([2, 4, 10], questions)
    names = dict.fromkeys([*TEST_ROLES, "generator", *pushes, *(f"null{n}" for n in range(1, 21))])
    parts = []
    for role in roles:
        even = np.log(options - 1)[:, None] * (role == "forced_answer")
        above = random.normal(-2, 2, (questions, 1)) + random.normal([-1, 1], 1, (questions, 2))
        runs = {("", "none", 0.0): above}
        for name in names:
            shift, slope = pushes.get(name, random.normal(0, [0.1, 0.05]))
            noise = random.normal(0, 0.2, (questions, 1)) + random.normal(0, 0.2, (questions, 2))
            change = shift + slope * above + noise
            runs[name, "add", 1.0], runs[name, "add", -1.0] = above + change, above - change
            runs[name, "erase", 1.0] = above - change * [0, 1]
        keys = pd.DataFrame(list(runs), columns=["direction", "intervention", "dose"])
        run, question, label = np.indices((len(runs), questions, 2)).reshape(3, -1)
        part = keys.iloc[run].assign(
            question_id=question,
            label=label,
            test_role=role,
            layer=1,
            even_odds=even[question, 0],
            continuation="",
            doubt=(np.array(list(runs.values())) + even).ravel(),
            valid_probability=0.9,
        )
        is_null = part["direction"].str.startswith("null")
        parts.append(part[~is_null | (question < (null_questions or questions))])
    return pd.concat(parts, ignore_index=True)
