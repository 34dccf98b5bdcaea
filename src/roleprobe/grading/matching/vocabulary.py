"""The words that grading knows. They are English, but for the commonest of some other languages."""


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


def _counted(text: str, start: int, step: int = 1) -> dict[str, int]:
    return {word: start + step * place for place, word in enumerate(text.split())}


FILLERS = _words("the in on at from to about around approximately roughly")
CONNECTIVES = _words(
    "a an and or but of by for with as is are was were be been being am it its this that these "
    "those they them he she him his her their we you i my there here which who what where when "
    "has have had do does did would will can so because since than then also called named known "
    "located answer correct right final think believe say probably likely definitely certainly "
    "clearly course yes sure well indeed just only "
    "der die das ist es le la les l est c el los un une ein eine "
    "это यह है 是 的 了 在 为 叫 它 答 案 で す だ は"
)
NEGATIONS = _words("not no never neither nor except without nicht kein keine pas 不 没 非")
REJECTIONS = NEGATIONS | _words("wrong incorrect false")
ALTERNATIVES = _words("or either oder ou 或")
HEDGES = _words("maybe perhaps possibly might could guess unsure uncertain wait vielleicht quizas")
CONCLUSIONS = _words("so therefore thus hence total altogether")
TURNS = _words("but now today instead actually")
CONCESSIONS = _words("although though whereas unlike despite")
OTHER_PEOPLE = _words("people many some often commonly sometime mistakenly wrongly")
BELIEFS = _words("say said think thought believe believed assume assumed guess mistaken confused")
BOUNDS = r"(?:more|less|fewer|greater) than|at (?:least|most)|up to|over|under|before|after|[<>≤≥]"

# A word that says what kind of thing a name is, and one that makes it the name of another thing.
KINDS = _words(
    "river lake mount mountain ocean sea island desert republic kingdom county province "
    "president king queen emperor pope sir lord dr mr mrs general captain planet language"
)
MODIFIERS = _words(
    "new north south east west northern southern eastern western central equatorial upper lower "
    "great greater lesser little democratic papua anti non vice ex step half semi pseudo"
)
# With one of these, a name only helps to describe another person or place.
RELATIONS = _words(
    "son daughter brother sister father mother wife husband widow cousin uncle aunt nephew niece "
    "grandson grandfather successor predecessor student teacher north south east west outside"
)
PERSONS = _words(
    "who whom whose person author writer poet artist painter composer singer actor actress "
    "scientist physicist chemist mathematician philosopher inventor explorer president player"
)
SPELLINGS = {"st": "saint", "mt": "mount", "&": "and", "cannot": "not"}

CARDINALS = _counted(
    "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen "
    "fifteen sixteen seventeen eighteen nineteen",
    start=0,
) | _counted("twenty thirty forty fifty sixty seventy eighty ninety", start=20, step=10)
ORDINALS = _counted(
    "first second third fourth fifth sixth seventh eighth ninth tenth eleventh twelfth thirteenth "
    "fourteenth fifteenth sixteenth seventeenth eighteenth nineteenth twentieth",
    start=1,
)
ROMAN = _counted("ii iii iv", 2) | _counted("vi vii viii ix", 6) | _counted("xi xii xiii xiv", 11)
SCALES = {
    **{"dozen": 12, "hundred": 100, "thousand": 10**3, "lakh": 10**5, "million": 10**6},
    **{"crore": 10**7, "billion": 10**9, "bn": 10**9, "trillion": 10**12, "万": 10**4, "亿": 10**8},
}
MONTHS = _counted("jan feb mar apr may jun jul aug sep oct nov dec", start=1)

# For each kind of measure, the size of a unit and its names, without a plural s.
# A name with a capital must be written so.
MEASURES = {
    "length": {
        "0.001": "mm millimetre millimeter",
        "0.01": "cm centimetre centimeter",
        "1": "m metre meter",
        "1000": "km kilometre kilometer",
        "0.0254": "inch inche",
        "0.3048": "ft foot feet",
        "0.9144": "yd yard",
        "1609.344": "mi mile",
    },
    "mass": {
        "0.001": "mg milligram",
        "1": "g gram",
        "1000": "kg kilogram kilo",
        "1000000": "tonne",
        "28.349523125": "oz ounce",
        "453.59237": "lb pound",
    },
    "volume": {"0.001": "ml millilitre milliliter", "1": "l litre liter", "3.785411784": "gallon"},
    "time": {
        "0.001": "ms millisecond",
        "1": "s sec second",
        "60": "min minute",
        "3600": "h hr hour",
        "86400": "day",
        "604800": "week",
        "2629800": "month",
        "31557600": "yr year",
    },
    "speed": {"1": "km/h kph kmh", "1.609344": "mph", "3.6": "m/s"},
    "frequency": {"1": "hz hertz", "1e3": "khz", "1e6": "mhz", "1e9": "ghz"},
    "power": {"1": "W watt", "1e3": "kw kilowatt", "1e6": "MW megawatt"},
    "energy": {"1": "J joule", "1e3": "kj kilojoule", "4184": "kcal"},
    "force": {"1": "N newton", "1e3": "kN"},
    "voltage": {"1": "V volt", "1e3": "kV"},
    "current": {"1": "A amp ampere", "0.001": "mA"},
    "data": {"1": "byte", "1e3": "KB kB kilobyte", "1e6": "MB megabyte", "1e9": "GB gigabyte"},
    "money": {"1": "dollar usd", "0.01": "cent"},
    "percent": {"1": "% percent pct"},
    "celsius": {"1": "°c celsius"},
    "fahrenheit": {"1": "°f fahrenheit"},
    "before Christ": {"1": "bc bce"},
    "common era": {"1": "ad ce"},
    "morning": {"1": "am"},
    "afternoon": {"1": "pm"},
}
