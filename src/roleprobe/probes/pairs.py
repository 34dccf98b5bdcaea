"""Which role's probe is tested on which role."""

from collections.abc import Collection

from roleprobe.prompts.ladder_names import AT_CANDIDATE, LADDER_NAMES, QUESTION_ONLY


def ladder_roles(roles: Collection[str], left_out: Collection[str] = ()) -> list[str]:
    """A user's own role can have a ladder role's name. That rung is then in `left_out`."""
    return [role for role in roles if role in LADDER_NAMES and role not in left_out]


def tested_on(train: str, roles: Collection[str], ladder: Collection[str]) -> list[str]:
    """The two probes that climb the ladder meet every role. No other meets a rung but its own."""
    if train == QUESTION_ONLY and train in ladder:
        return [train]
    if train in ("verifier", AT_CANDIDATE):
        return [test for test in roles if test != QUESTION_ONLY or test not in ladder]
    if train in ladder:
        return [test for test in roles if test in (train, "generator")]
    return [test for test in roles if test not in ladder]


def chooses_layer(train: str, test: str, ladder: Collection[str]) -> bool:
    """On the ladder, a probe is always read at the layer that its own role chose."""
    return train == test or not (train in ladder or test in ladder)
