"""Calling codes, area codes and currencies."""

from collections import Counter
from collections.abc import Iterator
from difflib import SequenceMatcher

import phonenumbers
import pycountry
from phonenumbers import geocoder

from roleprobe.questions.facts.atlas import Atlas, Country, Place, centre
from roleprobe.questions.facts.fact import Fact, gives_away, shuffled, window_around, words

AREA_CODES_PER_STATE = 6
SEVERAL_CURRENCIES = {"BN", "BT", "CU", "KH", "LB", "LR", "LS", "NA", "PA", "SG", "SV", "SZ"}
SEVERAL_CURRENCIES |= {"TL", "VE", "ZW"}


def calling_codes(atlas: Atlas, seed: int) -> Iterator[Fact]:
    codes = {c.code: phonenumbers.country_code_for_region(c.code) for c in atlas.countries}
    users = Counter(codes.values())
    for country in atlas.countries:
        code = codes[country.code]
        if users[code] > 1 or str(code) != country.record["phone"]:
            continue
        same_length = sorted(other for other in users if len(str(other)) == len(str(code)))
        yield Fact(
            f"What is the international calling code of {country.in_sentence}?",
            f"+{code}",
            [f"+{other}" for other in window_around(code, same_length, 16, seed)],
            [f"+{code}", str(code)],
        )


def area_codes(atlas: Atlas, seed: int) -> Iterator[Fact]:
    states = {
        state["name"]: Place(
            state["name"], *centre([t for t in atlas.towns["US"] if t["admin1code"] == code])
        )
        for code, state in sorted(atlas.geonames.get_us_states().items())
        if code != "DC"
    }
    owners = {code: _area_of(code) for code in range(200, 1000)}
    for name, state in states.items():
        owned = [code for code, owner in owners.items() if owner == name]
        for code in shuffled(owned, seed, "area codes")[:AREA_CODES_PER_STATE]:
            yield Fact(
                f"Which US state has the telephone area code {code}?",
                name,
                state.nearest(states.values(), 16),
                [name],
            )


def _area_of(area_code: int) -> str:
    number = phonenumbers.PhoneNumber(country_code=1, national_number=area_code * 10**7)
    return geocoder.description_for_valid_number(number, "en").removesuffix(" State")


def currencies(atlas: Atlas, seed: int) -> Iterator[Fact]:
    for country in atlas.countries:
        unit = _currency_unit(country)
        if not unit or country.code in SEVERAL_CURRENCIES or gives_away(unit, country.name):
            continue
        nearby = {_currency_unit(other) for other in atlas.on_continent_of(country)} - {""}
        yield Fact(
            f"What is the currency of {country.in_sentence} called?",
            unit,
            # Krona and krone, or rial and riyal, are one word in two spellings.
            [other for other in nearby if SequenceMatcher(None, unit, other).ratio() < 0.5],
        )


def _currency_unit(country: Country) -> str:
    """Empty where ISO 4217 does not confirm what GeoNames says."""
    unit = country.record["currencyname"].lower()
    iso = pycountry.currencies.get(alpha_3=country.record["currencycode"])
    return unit if iso and unit in words(iso.name) else ""
