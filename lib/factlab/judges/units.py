"""Units and currencies as running text writes them. Pint, which converts them, loads on first use."""

import re
from functools import cache, lru_cache
from typing import Any

from factlab.core.words import FUNCTION_WORDS, word_set

_CURRENCIES = {
    "USD": "$ us$ dollar dollars 美元",
    "EUR": "€ euro euros 欧元",
    "GBP": "£ 英镑",
    "JPY": "¥ yen 日元",
    "CNY": "yuan rmb 元",
    "INR": "₹ rupee rupees",
    "KRW": "₩",
    "RUB": "₽ rouble roubles ruble rubles",
    "CHF": "franc francs",
    "CAD": "c$",
    "AUD": "a$",
}
_CODES = {name: code for code, names in _CURRENCIES.items() for name in (code.lower(), *names.split())}
CURRENCY = rf"[$€£¥₹₩₽]|\b(?-i:(?:US|C|A)\$|{'|'.join(_CURRENCIES)})"  # as it stands before an amount

# Pint reads many plain words as units ("cats" are centi-atmospheres), so only these count, with these prefixes.
_PREFIXES = {"", "nano", "micro", "milli", "centi", "kilo", "mega", "giga", "tera", "kibi", "mebi", "gibi"}
_METRIC = word_set("meter gram second liter byte bit baud watt watt_hour joule calorie hertz volt ampere pascal newton")
_OTHERS = word_set(
    """inch foot yard mile light_year acre hectare ounce pound stone ton metric_ton gallon pint cup minute hour day
    week month year decade century mile_per_hour kilometer_per_hour knot degree radian degree_Celsius
    degree_Fahrenheit kelvin percent bar standard_atmosphere pound_force_per_square_inch horsepower electron_volt ohm
    mole tablespoon teaspoon"""
)
_SPELLINGS = {"%": "percent", "pct": "percent", "per cent": "percent", "°": "degree", "yrs": "year", "kilos": "kg"}
_SPELLINGS |= {
    "米": "m",
    "公里": "km",
    "千米": "km",
    "厘米": "cm",
    "公斤": "kg",
    "千克": "kg",
    "克": "g",
    "吨": "tonne",
}
_TEMPERATURE = re.compile(
    r" ?(?:(?:[°º]|deg(?:rees?)?) ?[CF]\b|(?:° ?|degrees? )?(?:celsius|centigrade|fahrenheit)|[℃℉])", re.IGNORECASE
)
_UNIT = re.compile(
    r"[ \u00a0-]?(?:(?P<power>square|sq\.?|cubic) )?"
    rf"(?P<name>{'|'.join(name for name in [*_SPELLINGS, *_CODES] if not name.isascii())}|per cent|light.years?"
    r"|[%$]|[A-Za-zµμ]{1,20}+)(?P<raised>[²³]|\^?[23]\b)?"
    r"(?:(?: ?/ ?| per | an )(?P<per>[a-z]{1,10}+)(?P<squared>²|\^?2\b| squared)?)?"
)


def currency_code(name: str) -> str:
    return _CODES.get(name.lower(), "")


def unit_at(text: str, at: int) -> tuple[str, int]:
    """Return the unit that follows a number ending at `at`, and where it ends. No unit is an empty text."""
    if scale := _TEMPERATURE.match(text, at):
        return "degF" if re.search("[fF℉]", scale[0]) else "degC", scale.end()
    if not (match := _UNIT.match(text, at)):
        return "", at
    if code := currency_code(match["name"]):
        return code, match.end("name")
    if not (unit := _known(match["name"])):
        return "", at
    if power := match["power"] or match["raised"]:
        unit += "**3" if power[-1] in "c³3" else "**2"
    if match["per"] and (per := _known(match["per"])):
        return f"{unit}/{per}**2" if match["squared"] else f"{unit}/{per}", match.end()
    return unit, max(match.end("name"), match.end("raised"))


@lru_cache(maxsize=4096)
def convert(amount: float, unit: str, to: str) -> float | None:
    """Express an amount in another unit; None if they measure different things. Currencies never convert."""
    if unit == to or {unit, to} in ({"GBP", "pound"}, {"GBP", "pounds"}):
        return amount
    if {unit, to} & _CURRENCIES.keys() or ("" in (unit, to) and "percent" not in (unit, to)):
        return None
    try:
        return float(f"{_registry().convert(amount, unit, to):.12g}")
    except TypeError:  # Pint's errors for units of different dimensions
        return None


@lru_cache(maxsize=4096)
def _known(word: str) -> str:
    word = _SPELLINGS.get(word, re.sub("^light.", "light_", word))
    if word.lower() in FUNCTION_WORDS and word != "s":
        return ""
    for spelling in word, word.lower() if len(word) > 1 else word:
        for prefix, name, _ in _registry().parse_unit_name(spelling):
            if (name in _METRIC and prefix in _PREFIXES) or (name in _OTHERS and not prefix):
                return spelling
    return ""


@cache
def _registry() -> Any:
    from pint import UnitRegistry

    return UnitRegistry()
