"""The final answer of a reply, apart from its thinking, its working and its markup."""

import re
from typing import NamedTuple

from factlab.core.sentences import split_sentences
from factlab.engines.chat import after_thinking

_TAGGED = re.compile(r"<answer>((?:(?!<answer>).)*?)</answer>", re.DOTALL)
_BOX = re.compile(r"\\boxed ?\{")
_BETWEEN_ALTERNATIVES = re.compile(r"\W*+(?:(?:or|and|maybe|perhaps|possibly)\W++)*+")
_ANNOUNCEMENT = re.compile(
    r"""(?: \b(?:the|my|final|correct|right|best)\ answers?(?:\ to\ [^.\n]{1,40}?)?\ (?:is|are|would\ be|must\ be)\b
      | \b(?:correct|right|best)\ (?:choice|option)s?\ (?:is|are)\b | ^final\ answer$
      | \b(?:answers?|réponse|antwort|respuesta|resposta|risposta|ответ|정답)"?\ ?: | (?:答案|正解|答え)[是为は:]
      | ^\#{4}(?=\ ?[-$\d][^\n]{0,30}\Z)
    ) (?!\ (?:correct|right|wrong|incorrect|based|consistent|reasonable|verified|confirmed)\b)[:\s]*+(?=.*?\w)""",
    re.IGNORECASE | re.MULTILINE | re.VERBOSE,
)
_DISOWNED = re.compile(r"(?:\bnot|n't)\b[^,.;:\n]*$")  # "I don't think the answer is ..."
_AFTERTHOUGHT = re.compile(r"\W*(?:or|but|no|actually|wait|maybe|perhaps|alternatively)\b|(?:\S++\s*+){1,3}$", re.I)
_REASON = re.compile(r"(?<=\S) (?:because|since)\b.*")
_LATEX_STYLE = re.compile(r"\\(?:text(?:bf|it)?|math(?:rm|bf)|mbox)\{([^{}]*+)\}")
_MARKUP = re.compile(
    r"(?<![\w)*])\*++(?=\S)|(?<=[^\s*])\*{1,3}+(?![\w(])|(?<!\w)_{1,2}|_{1,2}(?!\w)|`"  # emphasis and code
    r"|^ *+(?:[-*•>]|#{1,3}|####(?! ?[-$\d])) "  # bullets and headings
    r"|(?<=[a-z .\]])(?<!sqrt)\[\^?\d\d?\^?\]|(?<=\])\(http[^ ()]*\)"  # citations and links
    r"|\\[()\[\],!]|\\(?=[$%])|\\(?:left|right)\b|\{(?=,\})|(?<=\{,)\}",  # LaTeX's delimiters and spacing
    re.MULTILINE,
)
_INLINE_MATHS = re.compile(r"\$\$?(?!\s)([^$\n]{1,200})(?<![\s\\])\$\$?(?!\d)")
_SPLIT_DECIMAL = re.compile(r"^((?:[a-z]++ )?\d++\.) (\d\d?(?: [a-z%]++){0,2})$")  # a tokeniser's "2. 5 years"
_NUMBERING = re.compile(r"^\d\d?[.)] ", re.MULTILINE)
_PLAIN = {code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F)} | str.maketrans("’‘\u00a0", "'' ")  # full width too


class Box(NamedTuple):
    start: int
    end: int
    content: str


def final_answer(reply: str) -> str:
    """Return the last answer that a reply tags, boxes or announces, or else all that follows its thinking.

    Answers that are boxed or tagged side by side are all kept, since the reply has not chosen among them.
    """
    text = after_thinking(reply)
    text = plain(" or ".join(dict.fromkeys(_TAGGED.findall(text))) or text)
    found = boxes(text)
    for said in reversed([*_ANNOUNCEMENT.finditer(text, found[-1].end if found else 0)]):
        if not _DISOWNED.search(text[max(said.start() - 40, 0) : said.start()]):
            return _first_statement(text[said.end() :])
    if not found:
        return text
    side_by_side = [found.pop()]
    while found and _BETWEEN_ALTERNATIVES.fullmatch(text, found[-1].end, side_by_side[-1].start):
        side_by_side.append(found.pop())
    return ", ".join(dict.fromkeys(box.content for box in reversed(side_by_side)))


def boxes(text: str) -> list[Box]:
    """Return each `\\boxed{}`. One that is never closed ends at the next."""
    found = []
    openings = list(_BOX.finditer(text))
    for opening, limit in zip(openings, [*(box.start() for box in openings[1:]), len(text)], strict=False):
        depth, end = 1, opening.end()
        while end < limit and (depth := depth + (text[end] == "{") - (text[end] == "}")):
            end += 1
        found.append(Box(opening.start(), end, _LATEX_STYLE.sub(r"\1", text[opening.end() : end]).strip()))
    return found


def plain(text: str) -> str:
    """Strip Markdown, and the LaTeX that only styles."""
    text = _INLINE_MATHS.sub(r"\1", _LATEX_STYLE.sub(r"\1", text.translate(_PLAIN)))
    text = _SPLIT_DECIMAL.sub(r"\1\2", text)
    text = re.sub(r"\^\{?\\circ\}?", "°", _MARKUP.sub("", text))
    return (_NUMBERING.sub("", text) if len(_NUMBERING.findall(text)) > 1 else text).strip()


def _first_statement(text: str) -> str:
    """Return the first sentence less its reasons, with any afterthoughts."""
    first, *rest = (sentence for line in text.splitlines() for sentence in split_sentences(line))
    kept = [_REASON.sub("", first)]
    for sentence in rest:
        if not _AFTERTHOUGHT.match(sentence):
            break
        kept.append(sentence)
    return "\n".join(kept)
