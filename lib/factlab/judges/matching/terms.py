"""Text as a sequence of terms: words, numbers, dates and the marks between them."""

import re
from decimal import Decimal
from typing import Literal, NamedTuple

from factlab.core.words import FUNCTION_WORDS, HAN, stem, unaccented


class Date(NamedTuple):
    year: int | None
    month: int | None = None
    day: int | None = None


class Term(NamedTuple):
    kind: Literal["word", "function", "han", "number", "date", "mark"]
    key: str  # equal for two spellings of one thing
    capital: bool = False
    value: Decimal = Decimal(0)
    tolerance: Decimal = Decimal(0)  # half of the last significant figure
    date: Date | None = None  # also set for a number that may be a year

    @property
    def has_content(self) -> bool:
        return self.kind not in ("function", "mark")


_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_MONTH = (
    r"(?:january|february|march|april|may|june|july|august|september|october|november|december"
    r"|(?:jan|feb|mar|apr|jun|jul|aug|sept?|oct|nov|dec)\.?)(?![a-z])"
)
_DAY = r"(?:[12]\d|3[01]|0?[1-9])(?!\d)"
_TH = r"(?:st|nd|rd|th)?"
_SMALL = "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen"
_ORDINAL = "zeroth first second third fourth fifth sixth seventh eighth ninth tenth eleventh twelfth thirteenth"
_NUMERALS = {
    **{word: value for value, word in enumerate(f"{_SMALL} seventeen eighteen nineteen twenty".split())},
    **{word: value for value, word in enumerate(f"{_ORDINAL} fourteenth fifteenth sixteenth seventeenth".split())},
    **{"eighteenth": 18, "nineteenth": 19, "twentieth": 20},
    **{word: 10 * n for n, word in enumerate(("thirty", "forty", "fifty", "sixty", "seventy", "eighty", "ninety"), 3)},
    **{char: value for value, char in enumerate("零一二三四五六七八九")},
    **{"两": 2, "〇": 0},
}
_SCALES = {"hundred": 2, "thousand": 3, "k": 3, "million": 6, "billion": 9, "bn": 9, "trillion": 12}
_SCALES |= {"十": 1, "百": 2, "千": 3, "万": 4, "亿": 8}
_UNITS = "|".join(word for word, value in _NUMERALS.items() if word.isascii() and value < 10)
_TENS = "|".join(word for word, value in _NUMERALS.items() if value >= 20)
_BELOW_100 = rf"(?:(?:{_TENS})[ -](?:{_UNITS})|{'|'.join(filter(str.isascii, _NUMERALS))})\b"
_SCALE = r"(?:hundred|thousand|million|billion|trillion)\b"
_TERM = re.compile(
    rf"""(?P<date>
        (?P<y1>\d{{4}})[-/](?P<m1>\d\d?)[-/](?P<d1>\d\d?)(?!\d)
      | (?P<y2>\d{{3,4}})\ ?年\ ?(?P<m2>\d\d?)\ ?月(?:\ ?(?P<d2>\d\d?)\ ?[日号])?
      | (?P<d3>{_DAY}){_TH}\ (?:of\ )?(?P<m3>{_MONTH})(?:\ ?,?\ (?P<y3>\d{{3,4}})(?!\d))?
      | (?P<m4>{_MONTH})\ (?:the\ )?(?P<d4>{_DAY}){_TH}(?:\ ?,?\ ?(?P<y4>\d{{3,4}})(?!\d))?
      | (?P<m5>{_MONTH}),?\ (?:of\ )?(?P<y5>\d{{4}})(?!\d)
      | (?P<m6>\d\d?)[/.](?P<d6>\d\d?)[/.](?P<y6>\d{{4}})(?!\d))
    | (?P<decade>\d{{1,3}}0'?s\b)
    | (?P<digits>(?:(?<![^\s(=$:{HAN}])-)?(?:\d{{1,3}}(?:,\d{{3}}){{1,6}}(?!\d)|\d{{1,40}})(?:\.\d{{1,40}})?
        (?:e[-+]?\d\d?\b)?)(?:(?:st|nd|rd|th)\b|\ ?(?P<scale>{_SCALE}|bn\b|[万亿])|(?P<k>k\b))?
    | (?P<spelt>{_BELOW_100}(?:\ {_SCALE}(?:,?\ (?:and\ )?{_BELOW_100})?){{0,6}}|[零〇一二两三四五六七八九十]
        [零〇一二两三四五六七八九十百千万亿]{{0,20}})
    | (?P<mark>或者?|还是|不是|并非|而非|以及|[和与、。,;:/|\n()?!&]|\.(?!\w)|n't\b)
    | (?P<han>[{HAN}])
    | (?P<initials>(?:[a-z]\.\ ?){{1,5}}[a-z]\.|(?:(?-i:[A-Z])|mrs?|dr|st|jr|mt)\.(?=\ ))
    | (?P<word>(?:[^\W\d_{HAN}](?!'t\b))+(?:\+{{1,2}}|\#)?|%)(?:'s\b)?""",
    re.IGNORECASE | re.VERBOSE,
)
_GLUED = re.compile(r"(?<=[a-z]{2})(?=[A-Z][a-z])")
_PLAIN = str.maketrans("’‘−", "''-")
_MARKS = {"或": "or", "或者": "or", "还是": "or", "nor": "not", "和": "and", "与": "and", "以及": "and", "&": "and"}
_MARKS |= {"不是": "not", "并非": "not", "而非": "not", "n't": "not", "never": "not", "neither": "not"}
_MARKS |= {"、": ",", "|": "/", "。": ".", "\n": ".", "?": ".", "!": ".", ";": "."}
_SPELLINGS = {
    "percent": "% pct",
    "km": "kilometre kilometer kilometres kilometers",
    "m": "metre meter metres meters",
    "cm": "centimetre centimeter centimetres centimeters",
    "kg": "kilogram kilograms",
    "ft": "foot feet",
    "lb": "lbs pound pounds",
    "year": "yr yrs",
    "ad": "ce",
    "bc": "bce",
    "saint": "st",
    "mount": "mt",
}
_SAME_AS = {spelling: word for word, spellings in _SPELLINGS.items() for spelling in spellings.split()}


def terms(text: str) -> list[Term]:
    return [_term(match) for match in _TERM.finditer(_GLUED.sub(" ", unaccented(text).translate(_PLAIN)))]


def _term(match: re.Match[str]) -> Term:
    text = match[0].casefold()
    if match["date"]:
        date = _date(match)
        return Term("date", str(date), date=date)
    if match["decade"]:
        return Term("word", text.replace("'", "")[-3:])
    if match["digits"]:
        return _written_number(match["digits"], _SCALES.get((match["scale"] or match["k"] or "").lower(), 0))
    if match["spelt"]:
        return _written_number(str(_spelt_number(text)), 0)
    if match["han"]:
        return Term("function" if text in "的是了在为年" else "han", text)
    written = match["word"] or match[0].replace(".", "").replace(" ", "")
    word = written.casefold()
    if match["mark"] or word in ("or", "and", "not", *_MARKS):
        return Term("mark", _MARKS.get(text, text))
    if word in FUNCTION_WORDS and not (len(written) > 1 and written.isupper() and word in ("us", "who", "it")):
        return Term("function", word, written[0].isupper())
    return Term("word", stem(_SAME_AS.get(word, word)), written[0].isupper())


def _date(match: re.Match[str]) -> Date:
    fields = {name[0]: text for name, text in match.groupdict().items() if text and name[1:].isdigit()}
    month = int(fields["m"]) if fields["m"].isdigit() else _MONTHS.index(fields["m"][:3].casefold()) + 1
    year, day = (int(fields[name]) if name in fields else None for name in "yd")
    return Date(year, day, month) if month > 12 else Date(year, month, day)


def _written_number(digits: str, scale: int) -> Term:
    """Trailing zeros are significant in "120" and not in "120k" or "120,000". No whole number has over 5% of slack."""
    value = Decimal(digits.replace(",", "")).scaleb(scale)
    last_figure = value.normalize() if "." not in digits and (scale or "," in digits) else value
    tolerance = Decimal("0.5").scaleb(int(last_figure.as_tuple().exponent))
    if "." not in digits:
        tolerance = min(tolerance, abs(value) / 20)
    year = Date(int(digits)) if digits.isdigit() and not scale and 500 <= value <= 2200 else None
    return Term("number", str(value.normalize()), value=value, tolerance=tolerance, date=year)


def _spelt_number(text: str) -> int:
    parts = [part for part in re.findall("[a-z]+", text) or text if part in _NUMERALS or part in _SCALES]
    if not text.isascii() and not any(part in _SCALES for part in parts):
        return int("".join(str(_NUMERALS[part]) for part in parts))
    sums: list[int] = []
    for part in parts:
        if part in _NUMERALS:
            sums.append(_NUMERALS[part])
        else:
            scale, smaller = 10 ** _SCALES[part], 0
            while sums and sums[-1] < scale:
                smaller += sums.pop()
            sums.append((smaller or 1) * scale)
    return sum(sums)
