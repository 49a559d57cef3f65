"""The title and the text of a PDF, with its printed lines joined into paragraphs again."""

import logging
import re
from collections import Counter
from itertools import pairwise, takewhile
from pathlib import Path
from statistics import median
from typing import Any

from factlab.data.files import whole_bytes

_PLACEHOLDER_TITLE = re.compile(r"untitled.*|microsoft \w+ - .*|.*\.(?:docx?|pdf|tex|dvi|odt|rtf|indd)", re.IGNORECASE)
_BROKEN_WORD = re.compile(r"(\w+)[\x02\xad\ufffe]\s*(\w+)")  # PDFium marks a hyphen at the end of a line so
_SHORT_LINE = 0.7  # of a full one
_TITLE_HEIGHT = 1.15  # times that of the text
_log = logging.getLogger(__name__)


class NoText(ValueError):
    """The file is whole, but its text cannot be had."""


def read_pdf(path: Path) -> tuple[str, str]:
    """The title is that of the file's properties, or else the large type that it opens with."""
    import pypdfium2 as pdfium

    try:
        with pdfium.PdfDocument(whole_bytes(path)) as pdf:
            texts = [page.get_textpage().get_text_range() for page in pdf]
            if not "".join(texts).strip():
                raise NoText(f"{path} has no text, and may be a scan; run OCR on it first")
            blank = [index for index, text in enumerate(texts) if not text.strip()]
            if scans := [at + 1 for at in blank if any(pdf[at].get_objects([pdfium.raw.FPDF_PAGEOBJ_IMAGE]))]:
                _log.warning(f"{path}: the pages {scans} are pictures with no text; run OCR on it.")
            title = pdf.get_metadata_value("Title").strip()
            if not title or _PLACEHOLDER_TITLE.fullmatch(title):
                title = _large_opening(pdf[0].get_textpage())
    except pdfium.PdfiumError as error:
        if error.err_code in (pdfium.raw.FPDF_ERR_PASSWORD, pdfium.raw.FPDF_ERR_SECURITY):
            raise NoText(f"{path} is encrypted; save a copy without the password") from None
        raise ValueError(f"{path} is damaged, or is no PDF; save it again or remove it") from None
    heading = r"\s+".join(map(re.escape, title.split()))
    return title, pages_as_prose([re.sub(rf"\A\s*{heading} *\r?\n", "", texts[0]), *texts[1:]])


def _large_opening(page: Any) -> str:
    boxes = [page.get_charbox(index, loose=True) for index in range(page.count_chars())]
    heights = [top - bottom for _, bottom, _, top in boxes]  # which are 0 for the spaces that PDFium adds
    usual = median([height for height in heights if height] or [0])
    if not heights or heights[0] < _TITLE_HEIGHT * usual:
        return ""
    count = len(list(takewhile(lambda height: not height or abs(height / heights[0] - 1) < 0.1, heights)))
    return " ".join(page.get_text_range(0, count).split())


def pages_as_prose(texts: list[str]) -> str:
    """Drops page numbers and running heads, and joins lines. A paragraph ends at a short line before a new start."""
    pages = [[line.strip() for line in text.splitlines() if line.strip()] for text in texts]
    lines = _without_margins(pages)
    full = sorted(map(len, lines))[len(lines) * 3 // 4] if lines else 0
    parts = []
    for line, following in pairwise([*lines, ""]):
        if re.search(r"\w[-–—/]$", line):
            parts.append(line)
        elif len(line) < _SHORT_LINE * full and not following[:1].islower():
            parts.append(f"{line}\n\n")
        else:
            parts.append(f"{line} ")
    return _unhyphenated("".join(parts).strip())


def _without_margins(pages: list[list[str]]) -> list[str]:
    """Leaves out a page's first or last line if it is the page's number, or recurs on other pages but for a number."""

    def shape(line: str) -> str:
        return re.sub(r"\d+", "0", line)

    counts = Counter(each for page in pages for each in set(map(shape, page[:1] + page[-1:])))
    often = min(5, max(2, len(pages) // 2))
    lines = []
    for number, page in enumerate(pages, 1):
        for index, line in enumerate(page):
            is_margin = line == str(number) or (counts[shape(line)] >= often and not line.endswith("."))
            if not (is_margin and index in (0, len(page) - 1)):
                lines.append(re.sub(r"(?<=[^\W\d])-$", "\xad", line))
    return lines


def _unhyphenated(text: str) -> str:
    """Joins words that were broken over two lines. The hyphen stays where the rest of the text suggests a compound.

    Word processors break lines only at real hyphens, so all stay unless some broken word also occurs whole.
    """
    unbroken = _BROKEN_WORD.sub(" ", text).casefold()
    known = {*re.findall(r"\w+", unbroken), *re.findall(r"(?=\b(\w+-\w+))", unbroken)}
    breaks_words = any((head + tail).casefold() in known for head, tail in _BROKEN_WORD.findall(text))

    def joined(word: re.Match[str]) -> str:
        head, tail = word[1].casefold(), word[2].casefold()
        is_compound = f"{head}-{tail}" in known or {head, tail} <= known or not word[2][0].islower() or head.isdigit()
        is_one_word = head + tail in known or (breaks_words and not is_compound)
        return word[1] + word[2] if is_one_word else f"{word[1]}-{word[2]}"

    return re.sub("[\x02\xad\ufffe]", "-", _BROKEN_WORD.sub(joined, text))
