"""The config keys of the causal test, and the studies that it can be run on."""

import math
from typing import Literal

from pydantic import Field, NonNegativeInt, PositiveInt, field_validator

from roleprobe.causal.continuation import check_continuation
from roleprobe.errors import UserError
from roleprobe.prompts.settings import RoleSet
from roleprobe.settings import Settings

DIRECTION_ROLES = ("verifier", "verifier_at_candidate", "forced_answer", "generator")
TEST_ROLES = ("verifier", "forced_answer")
OUTCOMES_FILE = "causal/outcomes.parquet"
LEAST_QUESTIONS = 2
LEAST_DOSE_QUESTIONS = 10


class Causal(Settings):
    questions: NonNegativeInt = Field(
        default=0, description="How many held-out questions the causal test uses. 0 turns it off."
    )
    layers: tuple[PositiveInt, ...] = Field(
        default=(), description="Where to intervene. Unset: at the verdict's layer."
    )
    continuation: str | None = Field(
        default=None,
        min_length=1,
        description="Follows a forced answer, and invites the model to answer again. A template. "
        "Unset: of a few, the one that leaves most probability on a letter.",
    )
    doses: tuple[float, ...] = Field(
        default=(0.5, 2.0), description="Further multiples of the direction to add, besides 1."
    )
    null_directions: int = Field(
        default=20, ge=5, description="How many directions are fitted on permuted labels."
    )
    null_questions: PositiveInt | Literal["auto"] = Field(
        default="auto",
        description="How many of the questions the null and the further doses use. Effects are "
        "set against the null on those alone. `auto` is all for the null, and for the doses a "
        "tenth, at least 10.",
    )
    seed: NonNegativeInt = Field(
        default=42, description="Seeds the choice of questions, and the permutations."
    )

    @field_validator("questions")
    @classmethod
    def _enough(cls, count: int) -> int:
        if 0 < count < LEAST_QUESTIONS:
            raise ValueError(f"an interval needs at least {LEAST_QUESTIONS} questions")
        return count

    @field_validator("doses")
    @classmethod
    def _sizes(cls, doses: tuple[float, ...]) -> tuple[float, ...]:
        if not all(0 <= dose < float("inf") for dose in doses):
            raise ValueError("a dose is a number from 0 up. Each is both added and subtracted")
        return doses

    def null_count(self, questions: int) -> int:
        return questions if self.null_questions == "auto" else self.null_questions

    def dose_count(self, questions: int) -> int:
        if self.null_questions == "auto":
            return max(questions // 10, LEAST_DOSE_QUESTIONS)
        return self.null_questions


def objection(role_set: RoleSet) -> str | None:
    """Why a study with these roles cannot have the test."""
    if reason := dict(role_set.left_out).get("forced_answer"):
        return f"it needs the role forced_answer, which is left out: {reason}"
    if role_set.roles[1].reasoning_tokens:
        return "the verifier reasons first, and a push would not change that reasoning"
    return None


def check_causal(settings: Causal, role_set: RoleSet, layers: tuple[int, ...] | list[int]) -> None:
    if reason := objection(role_set):
        raise UserError(f"The causal test cannot run: {reason}. Mend that, or remove `causal`.")
    if missing := sorted(set(settings.layers) - set(layers)):
        raise UserError(
            f"`causal.layers` lists {missing}, but the study reads only {list(layers)}. Add them "
            "to the model's `layers`."
        )
    if settings.continuation:
        check_continuation(settings.continuation)


def even_odds(options: int) -> float:
    """The doubt where all answers are as likely. `options` is 0 for an open question."""
    return math.log(max(options - 1, 1))


def direction_roles(role_set: RoleSet) -> list[str]:
    return [role for role in DIRECTION_ROLES if role not in dict(role_set.left_out)]
