"""Tables as CSV, Markdown and LaTeX. In each, a user's or a model's text stays text."""

import re
from pathlib import Path

import pandas as pd

from factlab.core.store import replacing


def write_csv(table: pd.DataFrame, path: Path) -> None:
    """A name that a spreadsheet would run as a formula gets a leading apostrophe."""
    safe = table.map(lambda cell: f"'{cell}" if isinstance(cell, str) and cell.startswith(tuple("=+-@\t\r")) else cell)
    with replacing(path) as draft:
        safe.to_csv(draft, index=False, float_format="%.6g")


def write_for_papers(table: pd.DataFrame, title: str, stem: Path) -> None:
    """As `stem.md` and `stem.tex`. The LaTeX needs booktabs."""
    flat = table.set_axis([" ".join(name) if isinstance(name, tuple) else name for name in table], axis=1)
    flat = flat.astype(object).fillna("").reset_index().astype(str)
    cells = [[_markdown(cell) for cell in row] for row in [flat.columns, *flat.to_numpy()]]
    lines = [f"| {' | '.join(row)} |" for row in [cells[0], ["---"] * len(flat.columns), *cells[1:]]]
    latex = flat.style.hide().format(escape="latex").format_index(escape="latex", axis=1).to_latex(hrules=True)
    for suffix, text in {
        ".md": "\n".join([_markdown(title), "", *lines, ""]),
        ".tex": f"% {' '.join(title.split())}\n{latex}",
    }.items():
        with replacing(stem.with_name(stem.name + suffix)) as draft:
            draft.write_text(text, encoding="utf-8")


def _markdown(text: str) -> str:
    return re.sub(r"[\\|*`<$]|(?<!\w)_|\](?=\()", r"\\\g<0>", " ".join(text.split()))
