"""The controls, each beside the quantity that it tests, with their paired difference."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from roleprobe.findings.cells import auc_cells, prefixed
from roleprobe.findings.evidence import Evidence
from roleprobe.findings.shortcuts import strata_of
from roleprobe.probes.controls import PERCENTAGES
from roleprobe.probes.fits import CEILING, TRANSFER, WITHIN_VERIFIER, Key
from roleprobe.probes.rows import fold_count
from roleprobe.prompts.ladder_names import QUESTION_ONLY
from roleprobe.statistics.resampling import interval


class Control(NamedTuple):
    key: Key
    reference: str
    meaning: str
    needs: str = ""


def _of(key: Key, control: str) -> Key:
    return key._replace(control=control)


OWN = "self_verifier"
ROLE = "the self_verifier role"
CONFIDENCE = "the columns top_probability, margin and entropy"
SUBJECTS = "a subject column with several subjects"
G, T, V = "within_generator", "transfer_selected", "within_verifier"
REFERENCES = {G: CEILING, T: TRANSFER, V: WITHIN_VERIFIER, "outputs": _of(CEILING, "outputs")}

CONTROLS: dict[str, dict[str, Control]] = {
    "Is it the role, or the kind of label?": {
        "within_self_verifier": Control(
            Key(OWN, OWN), G, "Own probe, judging its own answer", ROLE
        ),
        "verifier_to_self_verifier": Control(
            Key("verifier", OWN), T, "Verifier's probe, judging its own answer", ROLE
        ),
        "self_verifier_to_generator": Control(
            Key(OWN, "generator"), G, "Self-verifier's probe on the generator", ROLE
        ),
    },
    "Does a probe beat reading the output?": {
        "top_probability": Control(
            Key("", "generator", "top_probability"), G, "Top probability", CONFIDENCE
        ),
        "margin": Control(
            Key("", "generator", "margin"), G, "Margin over the runner-up", CONFIDENCE
        ),
        "entropy": Control(Key("", "generator", "entropy"), G, "Entropy", CONFIDENCE),
        "own_verdict": Control(
            Key("", "generator", "own_verdict"),
            G,
            "Yes/No probability on its own answer",
            f"{ROLE}, with wrong_probability",
        ),
        "outputs": Control(REFERENCES["outputs"], G, "All outputs together", CONFIDENCE),
        "outputs_and_generator_probe": Control(
            _of(CEILING, "with_outputs"), "outputs", "Outputs and the generator's probe", CONFIDENCE
        ),
        "outputs_and_verifier_probe": Control(
            _of(TRANSFER, "with_outputs"), "outputs", "Outputs and the verifier's probe", CONFIDENCE
        ),
    },
    "Is it only difficulty, or a shortcut?": {
        "question_only": Control(
            Key(QUESTION_ONLY, QUESTION_ONLY),
            G,
            "Probe at the question's last token",
            "the question_only activations",
        ),
        "subject": Control(_of(CEILING, "subject"), G, "Subject alone", SUBJECTS),
        "length": Control(
            _of(CEILING, "length"), G, "Prompt length alone", "the column prompt_length"
        ),
        "letter": Control(
            _of(CEILING, "letter"), G, "Chosen letter alone", "multiple-choice answers"
        ),
        "candidate_text": Control(
            _of(WITHIN_VERIFIER, "candidate_text"),
            V,
            "Verifier's candidate alone",
            "the column candidate",
        ),
        "ceiling_within_confidence": Control(
            _of(CEILING, "within_confidence"),
            G,
            "Ceiling within top-probability tenths",
            CONFIDENCE,
        ),
        "ceiling_within_subject": Control(
            _of(CEILING, "within_subject"), G, "Ceiling within subjects", SUBJECTS
        ),
    },
    "Did both probes miss a shared axis?": {
        "joint_on_generator": Control(
            Key("both", "generator", "joint"), G, "One probe for both, on the generator"
        ),
        "joint_on_verifier": Control(
            Key("both", "verifier", "joint"), V, "One probe for both, on the verifier"
        ),
        "generator_after_erasure": Control(
            _of(CEILING, "erased"), G, "Generator, verifier's direction erased"
        ),
        "verifier_after_erasure": Control(
            _of(WITHIN_VERIFIER, "erased"), V, "Verifier, generator's direction erased"
        ),
    },
}


def controls(evidence: Evidence) -> pd.DataFrame:
    records = []
    for question, members in CONTROLS.items():
        for name, (key, reference, meaning, needs) in members.items():
            found = _measured(evidence, key)
            layer, draws = found or (None, np.full(2, np.nan))
            against = _measured(evidence, REFERENCES[reference]) if found else None
            records.append(
                {"control": name, **auc_cells(key, layer, draws), "reference": reference}
                | prefixed("difference", interval(draws - against[1] if against else draws))
                | {"question": question, "meaning": meaning}
                | {"left_out": "" if found else f"needs {needs}"}
            )
    return pd.DataFrame(records)


def learning_curve(evidence: Evidence) -> pd.DataFrame:
    records = []
    training_share = 1 - 1 / fold_count(evidence.roles)
    for key in (CEILING, TRANSFER):
        layer, questions = evidence.choice(key).layer, len(set(evidence.roles[key.train].units))
        for share in (*PERCENTAGES, 100):
            draws = evidence.nested(_of(key, f"percent_{share}" if share < 100 else ""))
            size = round(questions * training_share * share / 100)
            records.append({"training_questions": size, **auc_cells(key, layer, draws)})
    return pd.DataFrame(records)


def _measured(evidence: Evidence, key: Key) -> tuple[int | None, np.ndarray] | None:
    """The layer, if it has one, and the draws. None where the study does not allow it."""
    if key.control.startswith("within_"):
        pair, feature = _of(key, ""), key.control.removeprefix("within_")
        if (strata := strata_of(evidence.roles[key.test]).get(feature)) is None:
            return None
        choice = evidence.choice(pair)
        return choice.layer, evidence.within(pair, strata, choice) + evidence.luck_of_choice(pair)
    if not evidence.has(key):
        return None
    if key.control and key not in evidence.control_fits[0].layers:
        return None, evidence.of_control(key)
    # Beside the outputs a probe counts for little, and so does the luck of its layer.
    draws = evidence.of_control(key) if key.control == "with_outputs" else evidence.nested(key)
    return evidence.choice(key).layer, draws
