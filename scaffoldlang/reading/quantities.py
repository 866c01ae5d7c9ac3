"""A number as people and spreadsheets write it: `$1,200`, `45%`, `5 cm`, `(45)`, `0,5`, `two`.

Truths and marked answers are both read here, so a reply that copies a truth has its value.
"""

import re
from typing import NamedTuple

ONES = (
    *("zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten", "eleven"),
    *("twelve", "thirteen", "fourteen", "fifteen", "sixteen", "seventeen", "eighteen", "nineteen"),
)
TENS = ("twenty", "thirty", "forty", "fifty", "sixty", "seventy", "eighty", "ninety")
IN_WORDS = {word: number for number, word in enumerate(ONES)} | {
    f"{tens} {ONES[ones]}".removesuffix(" zero"): 10 * place + ones
    for place, tens in enumerate(TENS, 2)
    for ones in range(10)
}
"""The numbers up to 99 by their names, in lower case and with a space for the hyphen."""
_MAX_LENGTH = 100
_SPELLINGS = str.maketrans("\u2212\u2013\uff0d\uff0e\uff0c\uff05\u00a0\u202f\u2009\u2019", "---.,%   '")
_BY_MARK = {
    mark: re.compile(
        rf"(\d{{1,18}}|[1-9]\d{{0,2}}(?:[{other}' ]\d{{3}}){{1,5}}|(?=[{mark}]))"
        rf"(?:[{mark}](\d+))?([eE][+-]\d\d?)?"
    )
    for mark, other in (".,", ",.")
}
# Each entry spells one unit. A name of three letters or more may also end in `s`.
_CURRENCIES = (
    *("$ us$ usd dollar", "€ eur euro", "£ gbp", "¥ ￥ jpy cny rmb yen yuan", "₹ inr rs rs. rupee", "₩ krw"),
    *("₽ rub", "chf", "c$ cad", "a$ aud", "r$ brl", "kr sek nok dkk", "zł pln", "¢ cent"),
)
_MEASURES = (
    *("% percent pct", "° deg degree", "°c", "°f", "px pixel", "mph", "km/h kph", "m/s", "rpm", "kcal"),
    *("mm millimeter millimetre", "cm centimeter centimetre", "m meter metre", "km kilometer kilometre"),
    *("in inch inches", "ft foot feet", "yd yard", "mi mile", "µm μm", "nm", "pcs piece", "unit"),
    *("mm² mm2", "cm² cm2 cm^2", "m² m2 m^2", "km² km2", "cm³ cm3 cm^3", "m³ m3 m^3", "ha hectare"),
    *("mg", "g gram", "kg kilogram", "t ton tonne", "lb lbs pound", "oz ounce", "ml", "l liter litre"),
    *("ms", "s sec second", "min minute", "h hr hrs hour", "day", "week", "month", "yr yrs year"),
    *("hz", "khz", "mhz", "ghz", "v volt", "w watt", "kw", "kwh", "kb", "mb", "gb", "tb"),
)
_UNITS = {
    spelling: names[0]
    for names in map(str.split, (*_CURRENCIES, *_MEASURES))
    for name in names
    for spelling in ((name, f"{name}s") if len(name) > 2 and name.isalpha() else (name,))
}
_MONEY = {names.split()[0] for names in _CURRENCIES}
_PARTS = re.compile(
    r"(?P<sign>[+-]?)\s?(?P<before>Rs\.|[^\d\s.,()+-]{0,3})\s?(?P<inner>[-(]?)"
    r"(?P<digits>[.,]?\d(?:[\d.,' ]*\d)?(?:[eE][+-]\d\d?)?)(?P<end>[-)]?)(?P<gap>\s?)(?P<after>\D.*)?"
)


class Quantity(NamedTuple):
    readings: dict[str, float]
    """The number, by each decimal mark that it can be read with, the point first. `45%` is 45."""
    unit: str = ""
    """One spelling for each unit or currency."""

    @property
    def number(self) -> float:
        """The likeliest reading, where no column tells."""
        return next(iter(self.readings.values()))


def read_quantity(text: str) -> Quantity | None:
    """None unless the whole text is one number. `5 million` and `$5m` are not, since no scale is applied."""
    if len(text) > _MAX_LENGTH:
        return None
    if text.isdecimal() and len(text) < 19:  # the commonest case needs no pattern
        return Quantity(dict.fromkeys(".,", int(text)))
    text = text.translate(_SPELLINGS)
    if (number := IN_WORDS.get(text.lower().replace("-", " ").removesuffix("."))) is not None:
        return Quantity({".": number, ",": number})
    bracketed = text.startswith("(") and text.endswith(")")
    if not (parts := _PARTS.fullmatch(text[1:-1].strip() if bracketed else text)):
        return None
    signs = ("()" if bracketed else "") + parts["sign"] + parts["inner"] + parts["end"]
    unit = _unit(parts["before"], parts["after"] or "", spaced=bool(parts["gap"]))
    if unit is None or signs not in ("", "+", "-", "()"):
        return None
    found = _readings(parts["digits"], -1 if signs in ("-", "()") else 1)
    return Quantity(found, unit) if found else None


def _unit(before: str, after: str, *, spaced: bool) -> str | None:
    if before:
        unit = _UNITS.get(before.lower())
        return unit if unit in _MONEY and (not after or _UNITS.get(after.lower()) in _MONEY) else None
    if not after:
        return ""
    if len(after) == 1 and after.isalpha() and not (spaced or after in "mg"):
        return None  # `1990s` and `5G` are names
    return None if after == "M" else _UNITS.get(after.lower().replace(" ", "").removesuffix("."))


def _readings(digits: str, sign: int) -> dict[str, float]:
    found = {}
    for mark, pattern in _BY_MARK.items():
        if match := pattern.fullmatch(digits):
            whole, fraction, exponent = re.sub("[.,' ]", "", match[1]), match[2] or "", match[3] or ""
            number = sign * (float(f"{whole}.{fraction}{exponent}") if fraction or exponent else int(whole))
            found[mark] = int(number) if number % 1 == 0 else number
    return found
