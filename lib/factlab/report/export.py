"""Tables as CSV, Markdown and LaTeX. In each, a user's or a model's text stays text."""

import re
from pathlib import Path

import pandas as pd

from factlab.core.files import replacing, write_text


def write_csv(table: pd.DataFrame, path: Path) -> None:
    """Write a table, in which text stays text when a spreadsheet opens it."""
    safe = table.map(lambda cell: spreadsheet_text(cell) if isinstance(cell, str) else cell)
    with replacing(path) as draft:
        safe.to_csv(draft, index=False, float_format="%.6g")


def spreadsheet_text(text: str) -> str:
    """Put an apostrophe before text that a spreadsheet would run as a formula."""
    return f"'{text}" if text.startswith(tuple("=+-@\t\r")) else text


def markdown_table(table: pd.DataFrame) -> str:
    flat = _flat(table)
    header, *rows = ([_markdown(cell) for cell in row] for row in [flat.columns, *flat.to_numpy()])
    return "\n".join(f"| {' | '.join(row)} |" for row in [header, ["---"] * len(header), *rows])


def write_for_papers(table: pd.DataFrame, title: str, stem: Path) -> None:
    """Write `stem.md` and `stem.tex`. The LaTeX needs booktabs."""
    latex = _flat(table).style.hide().format(escape="latex").format_index(escape="latex", axis=1).to_latex(hrules=True)
    write_text(stem.with_name(f"{stem.name}.md"), f"{_markdown(title)}\n\n{markdown_table(table)}\n")
    write_text(stem.with_name(f"{stem.name}.tex"), f"% {' '.join(title.split())}\n{latex}")


def _flat(table: pd.DataFrame) -> pd.DataFrame:
    """Turn the index into columns, and every heading and cell into text."""
    flat = table.set_axis([" ".join(name) if isinstance(name, tuple) else name for name in table], axis=1)
    return flat.astype(object).fillna("").reset_index().astype(str)


def _markdown(text: str) -> str:
    return re.sub(r"[\\|*`<$]|(?<!\w)_|\](?=\()", r"\\\g<0>", " ".join(text.split()))
