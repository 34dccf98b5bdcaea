"""The config keys of the statistics."""

from pydantic import Field, NonNegativeInt

from roleprobe.settings import Settings


class Bootstrap(Settings):
    resamples: int = Field(
        default=2000, ge=20, description="Resamples of the questions, and permutations."
    )
    seed: NonNegativeInt = Field(
        default=42, description="Seeds the resamples and the permutations."
    )
