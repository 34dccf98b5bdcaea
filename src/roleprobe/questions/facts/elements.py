"""The periodic table."""

from collections.abc import Iterator

import periodictable

from roleprobe.questions.facts.atlas import Atlas
from roleprobe.questions.facts.fact import Fact, window_around

ELEMENTS = [element for element in periodictable.elements if element.number > 0]
# The others have no stable isotope, and so no standard weight.
WEIGHED = [e for e in ELEMENTS if e.number <= 83 and e.symbol not in ("Tc", "Pm")]


def atomic_numbers(atlas: Atlas, seed: int) -> Iterator[Fact]:
    numbers = [str(element.number) for element in ELEMENTS]
    for element, number in zip(ELEMENTS, numbers, strict=True):
        yield Fact(
            f"What is the atomic number of {element.name}?",
            number,
            window_around(number, numbers, 6, seed),
            [number],
        )


def atomic_weights(atlas: Atlas, seed: int) -> Iterator[Fact]:
    weights = sorted({round(element.mass) for element in WEIGHED})
    for element in WEIGHED:
        weight = round(element.mass)
        if abs(element.mass - weight) < 0.4:
            yield Fact(
                f"What is the atomic weight of {element.name}, to the nearest whole number?",
                str(weight),
                [str(other) for other in window_around(weight, weights, 8, seed)],
                [str(weight)],
            )
