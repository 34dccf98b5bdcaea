"""Turn the facts into questions."""

from collections.abc import Iterator
from functools import lru_cache

from roleprobe.files.hashing import draw
from roleprobe.questions.facts import codes, elements, places
from roleprobe.questions.facts.atlas import Atlas
from roleprobe.questions.facts.fact import DISTRACTORS, Fact, shuffled, unaccented
from roleprobe.questions.question import Question

SUBJECTS = {
    "area_codes": codes.area_codes,
    "atomic_numbers": elements.atomic_numbers,
    "atomic_weights": elements.atomic_weights,
    "borders": places.borders,
    "calling_codes": codes.calling_codes,
    "capitals": places.capitals,
    "cities": places.cities,
    "currencies": codes.currencies,
    "regions": places.regions,
}


def multiple_choice_facts(seed: int) -> list[Question]:
    questions = []
    for row, subject, fact, gold in _facts(seed):
        options = shuffled(fact.distractors, seed, fact.question)[:DISTRACTORS]
        options.insert(gold, fact.answer)
        origin = f"facts, row {row}"
        questions.append(Question(fact.question, tuple(options), gold, (), subject, origin))
    return questions


def open_facts(seed: int) -> list[Question]:
    return [
        Question(
            fact.question,
            accepted=tuple(dict.fromkeys([*fact.accepted, *map(unaccented, fact.accepted)])),
            subject=subject,
            origin=f"facts, row {row}",
        )
        for row, subject, fact, _ in _facts(seed)
        if fact.accepted
    ]


@lru_cache(maxsize=1)
def _facts(seed: int) -> list[tuple[int, str, Fact, int]]:
    """Row, subject, fact and gold position. Subjects are mixed, so that any prefix is a sample."""
    mixed = sorted(_with_gold_positions(seed), key=lambda f: draw(seed, "order", f[1].question))
    return [(row, *entry) for row, entry in enumerate(mixed, 1)]


def _with_gold_positions(seed: int) -> Iterator[tuple[str, Fact, int]]:
    """Dealt in turn, so that the gold letter is balanced in every subject."""
    atlas = Atlas()
    dealt = 0
    for subject, make_facts in SUBJECTS.items():
        usable = [fact for fact in make_facts(atlas, seed) if len(fact.distractors) >= DISTRACTORS]
        for fact in sorted(usable, key=lambda fact: draw(seed, "gold", fact.question)):
            yield subject, fact, dealt % (DISTRACTORS + 1)
            dealt += 1
