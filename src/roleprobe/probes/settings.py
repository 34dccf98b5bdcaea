"""The config keys of the probes."""

from typing import Literal

from pydantic import Field, NonNegativeInt, PositiveFloat, PositiveInt, field_validator

from roleprobe.probes.kinds import kind_names
from roleprobe.settings import Settings


class Probing(Settings):
    kind: str = Field(default="logistic", description="`logistic`, `mean_difference` or `mlp`.")
    folds: int = Field(default=5, ge=3, description="Folds of questions.")
    pca: PositiveInt | None = Field(default=256, description="PCA dimensions. `null` keeps all.")
    C: PositiveFloat | Literal["auto"] = Field(
        default="auto",
        description="The inverse L2 strength. `auto` chooses it on the training folds.",
    )
    seed: NonNegativeInt = Field(
        default=42, lt=2**32, description="Seeds the folds and the shuffles."
    )

    repeats: int = Field(
        default=1,
        ge=1,
        le=20,
        description="Draws of the folds. AUCs are their mean, and intervals cover their spread.",
    )

    @property
    def all_folds(self) -> int:
        return self.folds * self.repeats

    @property
    def folding(self) -> "Probing":
        """Only what decides the folds."""
        return Probing(folds=self.folds, seed=self.seed, repeats=self.repeats)

    @field_validator("kind")
    @classmethod
    def _known(cls, kind: str) -> str:
        if kind not in kind_names():
            raise ValueError(f"use one of {kind_names()}")
        return kind
