import random
import re

import pytest
import turbohtml
from markupsafe import escape

from factlab.core.marking import marked_rows


def rendered(source, *wanted):
    stretches = [(source.index(text), source.index(text) + len(text)) for text in wanted]
    rows = marked_rows(source, stretches, lambda index, text, last: f"<u>{escape(text)}</u>{str(index) * last}")
    return [str(row.html) for row in rows]


@pytest.mark.parametrize(
    "source, wanted, expected",
    [
        ("é **b c** d", ["c** d"], ["<p>é <strong>b <u>c</u></strong><u> d</u>0</p>"]),
        ("3. a\n3. b", ["a", "b"], ['<ol start="3"><li><u>a</u>0</li></ol>', '<ol start="3"><li><u>b</u>1</li></ol>']),
        ("- a\n  - b", ["b"], ["<ul><li>a<ul><li><u>b</u>0</li></ul></li></ul>"]),
        ("2*3*4 `<a>` &amp;", ["<a>"], ["<p>2*3*4 <code><u>&lt;a&gt;</u>0</code> &amp;</p>"]),
        ("[a](b) ![c](d) <e:f> <i>", [], ["<p>[a](b) ![c](d) &lt;e:f&gt; &lt;i&gt;</p>"]),
        ("a\n\n[b]: c", [], ["<p>a</p>", "<p>\n[b]: c</p>"]),
        ("", [], []),
    ],
)
def test_worked_examples(source, wanted, expected):
    assert rendered(source, *wanted) == expected


MARKUP = [
    *(" ", " ", " ", "\n", "\n\n", "\r\n", "\n- ", "\n  - ", "\n1. ", "\n# ", "\n> ", "\n    ", "\n---\n", "\n- [x] "),
    *("*", "**", "_", "`", "\n```\n", "\\", "[", "](", ")", "![", "]: ", "<", ">", "<div>", "&", "é😀", "\t", "\0"),
    *(" | ", "\n\n| a | b |\n|-|-|\n| "),
]


@pytest.mark.parametrize("seed", range(3))
def test_every_word_is_shown_once_and_marked_as_its_own(seed):
    rng = random.Random(seed)
    for _ in range(300):
        source = "".join(f"{''.join(rng.choices(MARKUP, k=rng.randint(1, 2)))}w{at}w" for at in range(12))
        found = list(re.finditer(r"w\d+w", source))
        rows = marked_rows(source, [word.span() for word in found], lambda at, text, _: f"<u>{escape(text)}={at}</u>")
        page = turbohtml.parse("".join(row.html for row in rows))
        assert [node.text for node in page.select("u")] == [f"w{at}w={at}" for at in range(12)], source
        assert not page.select("a, img, div"), source
