"""Which start of the model's turn gets it to answer in the format. No gold answer is used."""

import json
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np

from roleprobe.extraction.question_runner import QuestionRunner
from roleprobe.prompts.ladder_names import REWORDED
from roleprobe.prompts.settings import Role, RoleSet
from roleprobe.questions.store import Item

PREFILLS = ("Answer:", "The answer is", "My answer is:", "**")
GOOD_ENOUGH, LEAST_GAIN = 0.9, 0.05
QUESTIONS = 16

MakeRunner = Callable[[RoleSet, Sequence[Item]], QuestionRunner]


def try_prefills(
    make_runner: MakeRunner,
    role_set: RoleSet,
    items: Sequence[Item],
    own_answers: Sequence[str],
    valid_probabilities: Mapping[str, float],
) -> Iterator[str]:
    """Lines of the report, for the roles that put too little probability on valid answers."""
    astray = {name for name, share in valid_probabilities.items() if share < GOOD_ENOUGH}
    if "verifier" in astray:
        # It would inherit the verifier's new prefill, which may not suit it.
        astray.add(REWORDED)
    trials = {
        role.name: _with_each_prefill(role)
        for role in role_set.roles
        if role.name in astray & {"generator", "verifier", REWORDED} and not role.reasoning_tokens
    }
    blind = [_blinded(item, own) for item, own in zip(items, own_answers, strict=True) if own]
    if not (trials and blind):
        return
    roles = [role_set.roles[0], *(role for tried in trials.values() for role in tried)]
    trial_set = RoleSet(system=role_set.system, roles=tuple(roles))
    found = list(make_runner(trial_set, blind[:QUESTIONS]).rows())

    yield f"\nThe probability on valid answers with each prefill, on {len(found)} questions:"
    shares = {
        name: {
            role.prefill or "": float(
                np.mean([rows[role.name][0].columns["valid_probability"] for rows in found])
            )
            for role in tried
        }
        for name, tried in trials.items()
    }
    for name, own in shares.items():
        labels = ["as it is", *map(json.dumps, list(own)[1:])]
        figures = (f"{a} {b:.2f}" for a, b in zip(labels, own.values(), strict=True))
        yield f"  {name}: {', '.join(figures)}"
    if chosen := choose_prefills(shares):
        keys = (f"{name}: {{prefill: {json.dumps(text)}}}" for name, text in chosen.items())
        yield "To use the best, put this in the config, or merge it with your `prompts`:"
        yield f"  prompts: {{{', '.join(keys)}}}"
    else:
        yield "None is clearly better."


def choose_prefills(shares: Mapping[str, Mapping[str, float]]) -> dict[str, str]:
    """`shares` holds each role's probability on valid answers by prefill, the present one first."""
    chosen: dict[str, str] = {}
    for name, own in shares.items():
        # Where it can, the rewording keeps the verifier's prefill, and so the token that is read.
        follows = name == REWORDED and "verifier" in chosen
        usual = chosen["verifier"] if follows and chosen["verifier"] in own else next(iter(own))
        best = max(own, key=own.__getitem__)
        if own[best] >= own[usual] + LEAST_GAIN:
            chosen[name] = best
        elif follows:
            chosen[name] = usual
    return chosen


def _with_each_prefill(role: Role) -> list[Role]:
    # Control tokens of the user's own, such as a closed thinking block, stay in front.
    controls = re.match(r"(.*[>\]]\s*)?", role.prefill or "", re.DOTALL)
    prefills = [role.prefill, *((controls[0] if controls else "") + text for text in PREFILLS)]
    return [
        role.model_copy(update={"name": f"{role.name}{number}", "prefill": prefill})
        for number, prefill in enumerate(dict.fromkeys(prefills))
    ]


def _blinded(item: Item, own: str) -> Item:
    """The model's own answer stands for the gold one, so it is all that a verifier is shown."""
    question = item.question
    answer = question.letters.index(own) if question.choices else None
    accepted = () if question.choices else (own,)
    blind = replace(question, answer=answer, accepted=accepted, response=None, correct=None)
    return replace(item, question=blind, distractor=own)
