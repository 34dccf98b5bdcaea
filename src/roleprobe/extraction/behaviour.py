"""How the model behaved, and the warnings that follow. For a report, `check` and `extract`."""

from collections.abc import Mapping

import pandas as pd
from scipy.special import bdtr

from roleprobe.prompts.ladder_names import AT_CANDIDATE, OWN_ANSWER, QUESTION_ONLY, REWORDED

READ_FROM_ANOTHER_REPLY = (AT_CANDIDATE, OWN_ANSWER, QUESTION_ONLY)
LEAST_VALID_PROBABILITY = 0.5
MOST_ONE_ANSWER = 0.8
LEAST_PER_CLASS = 50
MOST_UNGRADED = MOST_OF_ANOTHER_FORM = 0.05
UNGRADED = {
    "cut_off": "were cut off",
    "no_answer": "held no answer",
    "unclear": "could not be graded",
}

Answers = Mapping[str, pd.DataFrame]


def _has(table: pd.DataFrame, column: str) -> bool:
    return column in table and bool(table[column].notna().any())


def measures(answers: Answers) -> dict[str, float]:
    generator = answers["generator"]
    graded = generator.dropna(subset="label")
    found = {
        "questions": len(generator),
        "distinct_questions": generator["question_id"].nunique(),
        "graded_questions": len(graded),
        "generator_errors": graded["label"].sum(),
        "generator_error_rate": graded["label"].mean(),
    }
    if _has(graded, "options") and graded["options"].all() and _has(graded, "answer"):
        found["chance_error_rate"] = 1 - (1 / graded["options"]).mean()
        found["generator_commonest_answer_share"] = graded["answer"].value_counts(True).max()
    if _has(graded, "reasoning") and (late := graded["reasoning"].str.contains(r"\w").sum()):
        found["generator_answers_after_text"] = late
    for role, table in answers.items():
        if _has(table, "wrong_probability"):
            says_wrong = table["wrong_probability"] > 0.5
            found[f"{role}_accuracy"] = (says_wrong == table["label"]).mean()
            found[f"{role}_says_wrong_share"] = says_wrong.mean()
        if _has(table, "valid_probability"):
            found[f"{role}_valid_probability"] = table["valid_probability"].mean()
        for status in UNGRADED if "status" in table else ():
            found[f"{role}_{status}"] = (table["status"] == status).sum()
    return {name: float(value) for name, value in found.items()}


def behaviour_warnings(found: Mapping[str, float], planned: int | None = None) -> dict[str, str]:
    """`planned` is the size of the full run, where `found` comes from a trial."""
    warnings = {}
    graded, errors = int(found["graded_questions"]), int(found["generator_errors"])
    astray = {
        name.removesuffix("_valid_probability"): value
        for name, value in found.items()
        if name.endswith("_valid_probability") and value < LEAST_VALID_PROBABILITY
    }
    for role, value in astray.items():
        # The reworded verifier takes the verifier's prefill.
        if role in READ_FROM_ANOTHER_REPLY or (role == REWORDED and "verifier" in astray):
            continue
        whose = "the verifier's" if role == "self_verifier" else "that role's"
        warnings[f"{role}_format"] = (
            f"As {role} the model does not answer in the format: only {value:.0%} of its "
            f"probability is on valid answers. Give {whose} prompt a `prefill` such as "
            '"Answer:", or use an instruction-tuned model.'
        )
    if graded and "chance_error_rate" in found:
        chance = found["chance_error_rate"]
        if bdtr(errors, graded, chance) > 0.05:
            warnings["at_chance"] = (
                f"The model is not shown to beat chance: {errors} of {graded} answers are wrong, "
                f"and guessing gets {chance:.0%} wrong. Its errors may be luck, which no probe "
                "can foresee. Use a larger model, or easier or more questions."
            )
    if (share := found.get("generator_commonest_answer_share", 0)) >= MOST_ONE_ANSWER:
        warnings["one_letter"] = (
            f"The model picks one letter for {share:.0%} of the questions, so a probe may only "
            "learn the gold letter. Use a larger model or another prompt."
        )
    says_wrong = found.get("verifier_says_wrong_share", 0.5)
    if (usual := max(says_wrong, 1 - says_wrong)) > MOST_ONE_ANSWER:
        warnings["one_word"] = (
            f"As verifier the model gives one word to {usual:.0%} of the candidates: it calls them "
            f"{'wrong' if says_wrong > 0.5 else 'right'}. Its spoken verdict says little, whatever "
            "its states hold. Reword the verifier's `template`, or use a larger model."
        )
    late = found.get("generator_answers_after_text", 0)
    if min(late, graded - late) > MOST_OF_ANOTHER_FORM * graded:
        warnings["mixed_forms"] = (
            f"{late:.0f} of {graded} answers come after other text, and the rest at once. Each "
            "is read just before its answer, so a probe may learn the form of the reply. Unless "
            "the replies are logged, give the generator's prompt another `prefill`."
        )
    scale = planned / found["questions"] if planned else 1
    for kind, count, cure in (("wrong", errors, "harder"), ("right", graded - errors, "easier")):
        if count * scale < LEAST_PER_CLASS:
            warnings[f"few_{kind}_answers"] = (
                f"{'The full run will have about' if planned else 'There are only'} "
                f"{count * scale:.0f} {kind} answers, too few to probe reliably "
                f"({LEAST_PER_CLASS} are the least). Use more or {cure} questions."
            )
    if found["questions"] - graded > MOST_UNGRADED * found["questions"]:
        warnings["ungraded"] = (
            f"Of {found['questions']:.0f} replies, {ungraded_counts(found)}. They are left out, "
            "not counted as errors. "
            "Raise `reasoning_tokens` or `answer_tokens`, or change the prompt."
        )
    return warnings


def ungraded_counts(found: Mapping[str, float]) -> str:
    counts = {text: found.get(f"generator_{status}", 0) for status, text in UNGRADED.items()}
    return " and ".join(f"{count:,.0f} {text}" for text, count in counts.items() if count)
