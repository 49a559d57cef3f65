"""The numbers, quantities, dates and times in a text, whatever their form."""

import math
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import datetime
from decimal import Decimal
from typing import Literal, NamedTuple
from unicodedata import numeric

from dateutil.parser import parse as parse_date
from text_to_num import Token, find_numbers

from factlab.judges.units import CURRENCY, convert, currency_code, unit_at


class Date(NamedTuple):
    year: int | None = None  # negative before the common era
    month: int | None = None
    day: int | None = None


@dataclass(frozen=True)
class Value:
    """A value, and its place in the text."""

    kind: Literal["number", "date", "decade", "time"]
    amount: float = 0  # a number in its unit, a decade's first year, or the minutes since midnight
    unit: str = ""  # a currency's code, or a unit as Pint reads it
    slack: float = 0  # how far rounding may have moved the amount
    date: Date | None = None  # also set for a number that may be a year
    start: int = 0
    end: int = 0

    def equals(self, other: "Value") -> bool:
        """Tell whether both are one value, as 1.5 kg and 1,500 g are."""
        return self.covers(other) and other.covers(self)

    def covers(self, other: "Value") -> bool:
        """Tell whether this states the other at the other's precision, as 4 May 1962 states 1962."""
        if self.date and other.date:
            return all(wanted in (None, given) for given, wanted in zip(self.date, other.date, strict=True))
        if other.kind == "decade":
            year = self.amount if self.kind == "decade" else self.date and self.date.year
            if year is None:
                return False
            return 0 <= (year % 100 if other.amount < 100 else year) - other.amount < 10  # "the '60s" has no century
        if self.kind != other.kind or (amount := convert(self.amount, self.unit, other.unit)) is None:
            return False
        shift = math.log10(abs(amount / self.amount)) if amount and self.amount else 0
        is_exact = math.isclose(shift, round(shift), abs_tol=1e-9)  # miles in kilometres are always rounded
        is_close = math.isclose(amount, other.amount, rel_tol=1e-15 if is_exact else 0.005)
        return is_close or -other.slack <= amount - other.amount < other.slack


_SCALES = {"hundred": 2, "thousand": 3, "lakh": 5, "million": 6, "crore": 7, "billion": 9, "trillion": 12}
_SHORT_SCALES = {"k": 3, "m": 6, "mn": 6, "b": 9, "bn": 9, "万": 4, "亿": 8}
_PARTS = {"half": 2, "quarter": 4}
_SUPERSCRIPTS = str.maketrans("⁰¹²³⁴⁵⁶⁷⁸⁹⁻−", "0123456789--")
_MONTH = (
    r"(?:january|february|march|april|(?-i:May)|may(?=,? \d)|june|july|august|september|october|november|december"
    r"|(?:jan|feb|mar|apr|jun|jul|aug|sept?|oct|nov|dec)\.?)(?![a-z])"
).replace(" ", r"\s")
_DAY = r"(?:[12]\d|3[01]|0?[1-9])(?:st|nd|rd|th)?\b"
_YEAR = r"(?:\s?,\s?|\s|\sof\s)\d{4}(?!\d)"
_MINUS = r"(?<![a-z\d)%°–-])(?<!\d\s)(?:[-−–]|minus\s|negative\s)|负|零下"
_VALUE = re.compile(
    rf"""(?<![a-z\d])(?:
      (?P<date>\d{{4}}[-/]\d\d?[-/]\d\d?(?!\d) | \d\d?(?P<stop>[-/.])\d\d?(?P=stop)\d{{4}}(?!\d)
        | \d{{4}}\s?年\s?\d\d?\s?月(?:\s?\d\d?\s?[日号])?
        | {_DAY}\s(?:of\s)?{_MONTH}(?:{_YEAR})? | {_MONTH}(?:\s(?:the\s)?{_DAY}(?:{_YEAR})?|{_YEAR}))
    | (?P<era>(?-i:A\.?D\.?\s\d{{1,4}}\b) | \d{{1,4}}\s?(?:b\.?c\.?(?:e\.?)?|a\.?d\.?|c\.?e\.?)(?![a-z]))
    | (?P<time>(?:1[0-2]|0?\d)(?:[:.][0-5]\d)?\s?[ap]\.?m\b\.? | (?:2[0-3]|[01]?\d)(?::[0-5]\d){{1,2}}(?!\d))
    | (?P<decade>(?:\d\d)?\d0)['’]?s\b
    ) | (?P<minus>{_MINUS})? (?:(?P<currency>{CURRENCY})\s?(?P<owed>[-−])?)? (?<![a-z\d])(?:
      (?:(?P<whole>\d{{1,3}})(?:\sand\s|\ (?=\d)|\ ?(?=[¼-¾⅐-⅞])))?
        (?: (?P<glyph>[¼-¾⅐-⅞]) | (?P<top>\d{{1,9}})[/⁄](?P<bottom>[1-9]\d{{0,8}})(?![\d/]|\.\d)
          | (?P<count>[1-9]|a)[\s-](?P<part>half|quarter|(?:[3-9]|10)(?=(?:rd|th)s?(?:\sof\b|(?![\s-]?\w))))
            (?:rd|th)?s?\b | (?<!\d[snrt][tdh]\s)half(?:\sa)?\b)
      | (?P<digits>\d{{1,3}}(?:(?:,\d\d){{0,3}}(?:,\d{{3}}){{1,6}}|(?:[ \u00a0\u2009\u202f]\d{{3}}){{1,6}})
          (?!\d)(?:\.\d{{1,40}})?
        | (?P<dotted>\d{{1,3}}(?:\.\d{{3}}){{2,6}}(?!\d)) | \d{{1,40}}(?:\.\d{{1,40}})? | (?<![\w.)])\.\d{{1,40}})
        (?: (?P<ordinal>st|nd|rd|th)\b
          | (?:e|\s?[x×*·]\s?10(?:\^[{{(]?|(?=[⁻⁰¹²³⁴-⁹])))(?P<power>[-+−⁻]?[\d⁰¹²³⁴-⁹]{{1,2}})[}})]?)?
    ) (?:\s?(?P<scale>(?:{"|".join(_SCALES)}|bn)\b|[万亿]) | (?P<letter>(?(currency)\s?(?:k|mn?|b)|(?-i:k|M|B)))\b)?""",
    re.IGNORECASE | re.VERBOSE,
)
_BELOW_ZERO = re.compile(r" below 0\b", re.IGNORECASE)
_DECADES = {
    f"{tens}ties": f"{n}0s" for n, tens in enumerate(("twen", "thir", "for", "fif", "six", "seven", "eigh", "nine"), 2)
}
_DECADE = re.compile(rf"\b(?:{'|'.join(_DECADES)})\b", re.IGNORECASE | re.ASCII)
_WORD = re.compile(r"[A-Za-z]+|\d+|[^ \w-]|\w")
_CHINESE_NUMBER = re.compile(
    "(?!一[共般些定直样起切])[零〇一二两三四五六七八九十][零〇一二两三四五六七八九十百千万亿]{0,20}"
)


def values(text: str) -> list[Value]:
    """Return the values in a text, in order. Ordinals count as numbers, and digits that end a word (CO2) do not."""
    plain, starts, ends = _in_digits(text)
    found, at = [], 0
    while match := _VALUE.search(plain, at):
        try:
            value, at = _read(match)
            found.append(replace(value, start=starts[match.start()], end=ends[at - 1]))
        except ValueError:  # a date that no calendar has, so look for its parts
            at = match.start() + 1
    return found


def _read(match: re.Match[str]) -> tuple[Value, int]:
    """Return the value that begins with this match, and its end."""
    if written := match["date"]:
        return Value("date", date=_date(written, day_first=match["stop"] == ".")), match.end()
    if written := match["era"]:
        year = int(re.sub(r"\D", "", written))
        year *= -1 if "b" in written.lower() else 1
        return Value("number" if year > 0 else "date", year, date=Date(year)), match.end()
    if written := match["time"]:
        clock = parse_date(re.sub(r"\.(?=\d)", ":", written))
        return Value("time", 60 * clock.hour + clock.minute + clock.second / 60), match.end()
    if written := match["decade"]:
        return Value("decade", int(written)), match.end()
    amount, slack = _size(match)
    unit, end = unit_at(match.string, match.end())
    if match["currency"] or match["ordinal"]:
        unit, end = currency_code(match["currency"] or ""), match.end()
    below_zero = _BELOW_ZERO.match(match.string, end)
    sign = -1 if match["minus"] or match["owed"] or below_zero else 1
    is_year = match[0].isdecimal() and not unit and 500 <= amount <= 2200
    value = Value("number", sign * amount, unit, slack, Date(int(amount)) if is_year else None)
    return value, below_zero.end() if below_zero else end


def _size(match: re.Match[str]) -> tuple[float, float]:
    """Return an amount and its slack: half of the last figure, within 5% for 120k, 1% for 1.2 and none for 120."""
    scale = (_SCALES | _SHORT_SCALES).get((match["scale"] or match["letter"] or "").lower(), 0)
    if not match["digits"]:
        top, bottom = match["top"] or match["count"] or "a", (match["bottom"] or match["part"] or "half").lower()
        share = (1 if top in "aA" else int(top)) / int(_PARTS.get(bottom, bottom))
        return (int(match["whole"] or 0) + (numeric(match["glyph"]) if match["glyph"] else share)) * 10**scale, 0
    power = int((match["power"] or "0").translate(_SUPERSCRIPTS))
    digits = re.sub(r"\D" if match["dotted"] else r"[,\s]", "", match["digits"])
    amount, has_decimals = Decimal(digits).scaleb(scale + power), "." in digits
    last_figure = int((amount if has_decimals else amount.normalize()).as_tuple().exponent)
    return float(amount), min(10.0**last_figure / 2, float(amount) * (0.05 if scale else 0.01 if has_decimals else 0))


def _date(written: str, day_first: bool) -> Date:
    """Read a date under two defaults: the parts that come out the same were written."""
    plain = re.sub(r"\s?[年月]\s?|[日号]|\bthe\b", " ", written)
    one, other = (parse_date(plain, default=datetime(4 * n, 2 * n - 1, n), dayfirst=day_first) for n in (1, 2))
    return Date(*(a if a == b else None for a, b in zip(one.timetuple()[:3], other.timetuple()[:3], strict=True)))


def _in_digits(text: str) -> tuple[str, list[int], list[int]]:
    """Put spelt numbers into digits. Also return where each new character starts and ends in the old text."""
    plain, at = [], 0
    starts: list[int] = []
    ends: list[int] = []
    decades = [(*match.span(), _DECADES[match[0].lower()]) for match in _DECADE.finditer(text)]
    spelt = sorted([*_english_numbers(text), *_chinese_numbers(text), *decades])
    for start, end, digits in [*spelt, (len(text), len(text), "")]:
        if plain and text[at:start] in (" ", "-") and re.fullmatch(r"(?:1[3-9]|20) \d\ds?", f"{plain[-1]} {digits}"):
            at = start  # nineteen sixty-nine
        plain += [text[at:start], digits]
        starts += [*range(at, start), *[start] * len(digits)]
        ends += [*range(at + 1, start + 1), *[end] * len(digits)]
        at = end
    return "".join(plain), starts, ends


class _Word(Token):
    def __init__(self, match: re.Match[str]) -> None:
        self.match = match

    def text(self) -> str:
        return self.match[0]

    def not_a_number_part(self) -> bool:
        return self.text().lower() in ("o", "oh", "seconds")


def _english_numbers(text: str) -> Iterator[tuple[int, int, str]]:
    words = [_Word(match) for match in _WORD.finditer(text)]
    for number in find_numbers(words, "en", threshold=0):
        first, before = words[number.start], words[number.start - 1].text().lower() if number.start else ""
        if first.text().lower() in _SCALES:  # it scales the digits before it, unless it follows "a"
            if before != "a":
                continue
            if text.endswith(("half a ", "Half a "), 0, first.match.start()):
                continue
            first = words[number.start - 1]
        elif first.text() == "second" and (before == "per" or before.isdigit()):
            continue
        yield first.match.start(), words[number.end - 1].match.end(), number.text


def _chinese_numbers(text: str) -> Iterator[tuple[int, int, str]]:
    for match in _CHINESE_NUMBER.finditer(text):
        from cn2an import cn2an

        with suppress(ValueError, KeyError):
            yield match.start(), match.end(), str(int(cn2an(match[0], "smart")))
