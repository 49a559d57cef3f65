import random
import time

import pytest

from factlab.judges.values import values


def one(text):
    [value] = values(text)
    return value


@pytest.mark.parametrize(
    "forms",
    [
        "-7|−7|–7|minus 7|negative seven|7 below zero",
        "45000|45,000|45 000|45k|forty-five thousand|4.5e4|4.5 × 10^4|4.5 x 10⁴|四万五千|4.5万",
        "0.5|.5|1/2|½|one half|half|50%|50 per cent",
        "3.25|3 1/4|3¼|three and a quarter|three point two five",
        "2/3|two thirds|two-thirds",
        "500,000|half a million|5,00,000",
        "2,500,000|2.5 million|two and a half million|2.5M",
        "105|a hundred and five|one hundred and five",
        "21|21st|twenty-first",
        "$1.2M|$1,200,000|1.2 million dollars|USD 1.2 million|US$1.2m",
        "-$40|$-40|minus 40 dollars",
        "£30|30 pounds|30 GBP",
        "1.5 kg|1,500 g|1.5kg|1.5 kilograms|1.5公斤",
        "100 °C|212 °F|100 degrees Celsius|100℃|373.15 K",
        "36 km/h|10 m/s|36 kilometres per hour|10 metres per second",
        "2 km²|2 square kilometres|200 hectares|2 sq km",
        "90 minutes|1.5 hours|5400 seconds",
        "4 May 1962|May 4, 1962|1962-05-04|the fourth of May, 1962|May 4th 1962|5/4/1962|4.5.1962|1962年5月4日",
        "23 November 2021|23/11/2021|Nov. 23, 2021|November twenty-third, 2021",
        "May 1962|May of 1962|1962年5月",
        "44 BC|44 B.C.|44 BCE",
        "AD 1066|1066 CE|1066",
        "9 p.m.|21:00|9:00 PM|9pm|nine pm",
        "1960s|1960's",
    ],
)
def test_one_value_in_many_forms(forms):
    first, *others = forms.split("|")
    assert [form for form in others if not one(form).equals(one(first))] == []


@pytest.mark.parametrize(
    "forms",
    [
        "7|-7|0.7|70|7.1|7%|$7|€7|£7|7 kg|7 g|7 m|7 °C|7 °F|7 am|7 pm|7 BC|7 million",
        "45,000|45,001|45.000",
        "5 km|5,001 m|5 miles|5 km/h|5 km²",
        "£20|20 lb",
        "4 May 1962|5 April 1962|4 May 1963|4 June",
        "1960s|1860s|1970s",
        "44 BC|AD 44",
    ],
)
def test_different_values(forms):
    forms = forms.split("|")
    assert [(a, b) for a in forms for b in forms if a != b and one(a).covers(one(b))] == []


@pytest.mark.parametrize(
    ("fine", "coarse"),
    [
        ("4 May 1962", "1962"),
        ("4 May 1962", "May 1962"),
        ("4 May 1962", "May 4"),
        ("1962", "the 1960s"),
        ("the 1960s", "the '60s"),
        ("3.14159", "3.14"),
        ("1,230,000", "1.2 million"),
    ],
)
def test_a_finer_value_covers_a_coarser_one_only(fine, coarse):
    assert one(fine).covers(one(coarse))
    assert not one(coarse).covers(one(fine))


def test_offsets_in_running_text():
    text = "In 1952-1990 twenty-one cats may emit CO2, 3 in a 5-km race on June first, 1962, at 9 a.m. for $4.50 each."
    spans = ["1952", "1990", "twenty-one", "3", "5-km", "June first, 1962", "9 a.m.", "$4.50"]
    assert [text[value.start : value.end] for value in values(text)] == spans
    assert all(value.amount >= 0 for value in values(text))


def test_any_text_gives_ordered_spans():
    rng = random.Random(0)
    parts = "31 February May 0 1962 / - . , : e 99 half a million third 十 万 零 $ % ° C km per ² ½ pm s BC İ ſept ٣ １"
    for _ in range(3000):
        text = "".join(part + rng.choice(["", " "]) for part in rng.choices(parts.split(), k=6))
        found = values(text)
        edges = [edge for value in found for edge in (value.start, value.end)]
        assert edges == sorted(edges), text
        assert all(a.covers(b) or a is not b for a in found for b in found), text


@pytest.mark.parametrize("unit", ["1", "1,", "1 ", "one hundred ", "May ", "-", "十", "5 km/"])
def test_long_texts_take_linear_time(unit):
    values("5 km 十")
    start = time.process_time()
    values(unit * (20_000 // len(unit)))
    assert time.process_time() - start < 1
