import numpy as np
import pandas as pd
import pytest

from roleprobe.extraction.behaviour import behaviour_warnings, measures
from roleprobe.findings.diagnostics import control_warnings
from roleprobe.findings.strengths import strength_warnings
from roleprobe.probes.settings import Probing


def answers(errors=100, **changes):
    columns = {
        "question_id": range(300),
        "label": (np.arange(300) < errors) * 1.0,
        "answer": list("ABCD") * 75,
        "options": 4,
        "valid_probability": 0.9,
        "status": "answered",
    }
    return {"generator": pd.DataFrame(columns | changes)}


@pytest.mark.parametrize(
    ("found", "expected"),
    [
        (answers(), set()),
        (answers(valid_probability=0.2), {"generator_format"}),
        (answers(errors=222), {"at_chance"}),
        (answers(answer="D"), {"one_letter"}),
        (answers(reasoning=["", "\n", "It is"] * 100), {"mixed_forms"}),
        (answers(reasoning="It is"), set()),
        (answers(errors=9), {"few_wrong_answers"}),
        (
            answers(label=[0, 1, None] * 100, status=["answered"] * 200 + ["cut_off"] * 100),
            {"ungraded"},
        ),
    ],
)
def test_each_fault_has_its_warning(found, expected):
    assert set(behaviour_warnings(measures(found))) == expected


def test_the_ladder_repeats_no_warning_that_one_prefill_cures():
    judges = ("verifier", "self_verifier", "reworded_verifier", "verifier_at_candidate")
    found = measures(answers()) | {f"{role}_valid_probability": 0.2 for role in judges}
    assert set(behaviour_warnings(found)) == {"verifier_format", "self_verifier_format"}
    others = behaviour_warnings(found | {"verifier_valid_probability": 0.6})
    assert set(others) == {"self_verifier_format", "reworded_verifier_format"}
    assert "Give the verifier's prompt" in others["self_verifier_format"]
    answering = ("generator", "own_answer", "question_only")
    found = measures(answers()) | {f"{role}_valid_probability": 0.2 for role in answering}
    assert set(behaviour_warnings(found)) == {"generator_format"}


@pytest.mark.parametrize(("says_no", "warned"), [(81, True), (80, False), (20, False), (19, True)])
def test_a_verifier_that_gives_one_word_is_warned_of(says_no, warned):
    odds = [0.9] * says_no + [0.1] * (100 - says_no)
    verifier = pd.DataFrame({"label": [0, 1] * 50, "wrong_probability": odds})
    assert (
        "one_word" in behaviour_warnings(measures(answers() | {"verifier": verifier}))
    ) == warned


@pytest.mark.parametrize(
    ("chosen", "C", "named"),
    [
        ([1e-5] * 2 + [1e-3], "auto", "smallest"),
        ([0.1] * 3, "auto", "largest"),
        ([1e-4, 1e-3, 0.1], "auto", None),
        ([0.1] * 3, 0.1, None),
    ],
)
def test_a_strength_at_the_edge_of_its_grid_is_warned_of(chosen, C, named):
    table = pd.DataFrame({"train_role": "verifier", "test_role": "verifier", "C": chosen})
    found = strength_warnings(table, Probing(C=C))
    assert named in found["C_at_edge"] if named else not found


def test_a_trial_is_judged_by_the_size_of_the_full_run():
    assert not behaviour_warnings(measures(answers(errors=9)), planned=3000)


def test_error_rate_and_verifier_accuracy():
    verifier = pd.DataFrame({"label": [0, 1, 0, 1], "wrong_probability": [0.1, 0.9, 0.8, 0.7]})
    found = measures(answers(label=[0, 1, None] * 100) | {"verifier": verifier})
    assert (found["generator_error_rate"], found["verifier_accuracy"]) == (0.5, 0.75)


@pytest.mark.parametrize(("auc", "warned"), [(0.59, False), (0.61, True), (np.nan, False)])
def test_a_candidate_that_gives_its_label_away_is_warned_of(auc, warned):
    assert (
        bool(control_warnings(pd.DataFrame({"control": ["candidate_text"], "auc": [auc]})))
        == warned
    )
