"""Where cities, regions and borders lie."""

from collections.abc import Iterator

import pycountry

from roleprobe.questions.facts.atlas import Atlas, Country, is_plain_name
from roleprobe.questions.facts.fact import Fact, gives_away, shuffled, unaccented, words

CITIES_PER_COUNTRY = 9
REGIONS_PER_COUNTRY = 10
# Several capitals, a disputed one, or one that is being moved.
UNCLEAR_CAPITAL = {"BI", "BJ", "BO", "CH", "CI", "GQ", "ID", "IL", "LK", "ME", "MY", "NL", "SD"}
UNCLEAR_CAPITAL |= {"SZ", "TZ", "YE", "ZA"}
CAPITAL_SPELLINGS = {
    "Kyiv": ["Kiev"],
    "Nay Pyi Taw": ["Naypyidaw", "Naypyitaw"],
    "Washington": ["Washington, D.C.", "Washington DC"],
}
CONTESTED_CITIES = {"AZ", "CY", "GE", "IL", "MD", "SO", "UA"}
CONTESTED_REGIONS = CONTESTED_CITIES | {"CN", "IN", "MA", "PK", "RS", "SY"}
# Redrawn so lately that ISO 3166-2 still lists the old regions.
REDRAWN_REGIONS = {"AO", "BF", "BI", "KR", "NO", "VN"}
REGION_KINDS = {"Canton", "County", "Department", "District", "Governorate", "Prefecture"}
REGION_KINDS |= {"Province", "Region", "State"}
# With one of these a name may be another country's too, in translation.
GENERIC_STARTS = (
    *("nor", "sou", "sud", "sur", "east", "est", "west", "oest", "ouest", "cent"),
    *("upper", "lower", "capital", "coast", "lake", "lac", "litoral", "plateau"),
)
# ISO spells some names with their kind, which would put it in the question twice.
KIND_WORDS = {"apskritis", "gewest", "kraj", "landskapet", "oblysy", "province", "region"}
KIND_WORDS |= {"zupanija"}
# Pairs that meet only at a point, overseas or in disputed land.
DOUBTFUL_BORDERS = [
    set(pair.split("-"))
    for pair in (
        *("AE-QA", "CU-US", "AF-IN", "AL-RS", "BW-ZM", "CY-GB", "CY-TR", "DK-SE", "ES-GB", "FR-GB"),
        *("FR-NL", "MA-MR", "NA-ZW", "BH-SA", "MY-SG", "MK-ME", "KE-SD", "CD-SD", "SD-UG"),
    )
]


def capitals(atlas: Atlas, seed: int) -> Iterator[Fact]:
    for country in atlas.countries:
        listed = country.record["capital"]
        towns = [t["name"] for t in atlas.towns[country.code] if words(t["name"]) == words(listed)]
        if country.code in UNCLEAR_CAPITAL or not towns or gives_away(listed, country.name):
            continue
        yield Fact(
            f"What is the capital of {country.in_sentence}?",
            towns[0],
            [city for city in atlas.cities(country, 6) if not gives_away(city, listed)],
            [towns[0], listed, *CAPITAL_SPELLINGS.get(listed, [])],
        )


def cities(atlas: Atlas, seed: int) -> Iterator[Fact]:
    for country in atlas.countries:
        if country.code in CONTESTED_CITIES:
            continue
        for city in atlas.cities(country, CITIES_PER_COUNTRY):
            # A capital's own question would hold this one's answer.
            if words(city) != words(country.record["capital"]) and _is_fair(city, country, atlas):
                yield Fact(
                    f"In which country is the city of {city}?",
                    country.name,
                    country.nearest(atlas.on_continent_of(country), 24),
                    country.names,
                )


def regions(atlas: Atlas, seed: int) -> Iterator[Fact]:
    for country in atlas.countries:
        if country.code in CONTESTED_REGIONS | REDRAWN_REGIONS:
            continue
        asked = {words(city) for city in atlas.cities(country, CITIES_PER_COUNTRY)}
        kinds = {
            region.name: region.type.lower()
            for region in sorted(
                pycountry.subdivisions.get(country_code=country.code), key=lambda r: r.code
            )
            if region.type in REGION_KINDS
            and is_plain_name(region.name)
            and words(region.name) not in asked
            and not any(word.startswith(GENERIC_STARTS) for word in words(region.name))
            and KIND_WORDS.isdisjoint(words(region.name))
            and _is_fair(region.name, country, atlas)
        }
        for name in shuffled(kinds, seed, "regions")[:REGIONS_PER_COUNTRY]:
            yield Fact(
                f"Which country has a {kinds[name]} named {name}?",
                country.name,
                country.nearest(atlas.on_continent_of(country), 12),
                country.names,
            )


def borders(atlas: Atlas, seed: int) -> Iterator[Fact]:
    for country in atlas.countries:
        neighbours, others = [], []
        for other in atlas.on_continent_of(country):
            if {country.code, other.code} in DOUBTFUL_BORDERS:
                continue
            listed = [_lists_neighbour(country, other), _lists_neighbour(other, country)]
            if all(listed) and not gives_away(other.name, country.name):
                neighbours.append(other.name)
            elif not any(listed):
                others.append(other)
        if neighbours:
            yield Fact(
                f"Which country has a land border with {country.in_sentence}?",
                shuffled(neighbours, seed, country.code)[0],
                country.nearest(others, 10),
            )


def _lists_neighbour(country: Country, other: Country) -> bool:
    return other.code in country.record["neighbours"].split(",")


def _is_fair(place: str, country: Country, atlas: Atlas) -> bool:
    names_it = gives_away(place, country.name) or country.name.lower() in unaccented(place).lower()
    return not names_it and atlas.is_only_in(place, country)
