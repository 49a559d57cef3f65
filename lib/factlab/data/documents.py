"""The title and the text of a document: plain text, Markdown, HTML, Word, reStructuredText or PDF."""

import html
import re
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import fromstring
from xml.parsers.expat import ExpatError
from zipfile import ZipFile

import yaml

from factlab.data.files import open_office_file, whole_bytes, whole_text
from factlab.data.pdfs import read_pdf

_FRONT_MATTER = re.compile(r"---\n(\S.*?)\n(?:---|\.\.\.)\n", re.DOTALL)  # a blank line after --- makes it a rule
_FRONT_MATTER_KEY = re.compile(r"[a-z]\S*|Title")  # and not the start of a sentence, as in "Note: ..."
_HEADING = re.compile(r"\s*(?:# +(.*?)(?: +#+)?|(.+)\n=+)\n")
_NOT_CONTENT = (
    "script, style, noscript, template, svg, nav, button, select, dialog, [hidden], [aria-hidden=true], "
    "[role=navigation], [role=banner], [role=contentinfo], [role=search], "
    ":is(header, footer, aside):not(main *, article *, section *), "
    ":is(div, ul, ol, table):is(.nav, .navbar, .navigation, .navheader, .navfooter, .breadcrumb, .breadcrumbs, .toc, "
    "#nav, #navigation, #toc), a.headerlink, sup.reference, .mw-editsection, "
    "a[href^='#footnote-'], a[href^='#endnote-']"
)
_ROLE = re.compile(r":[\w:.+-]+:`~?([^`<]*?)(?: ?<[^`]*>)?`")
_DIRECTIVE_MARKUP = re.compile(
    r"\A\.\. (?:toctree|literalinclude|image)::(?s:.*)|\A\.\. (?:code\S*::.*|\S+::)|^ +(:[\w-]+:.*)?", re.MULTILINE
)
_RST_ERROR = 3  # the level at which docutils gives up on a block, and quotes it
_Document = tuple[str, str]


def _markdown(path: Path) -> _Document:
    """The title is that of the front matter, or else the opening heading."""
    title, text = "", whole_text(path)
    if block := _FRONT_MATTER.match(text):
        with suppress(yaml.YAMLError):
            matter = yaml.load(block[1], yaml.BaseLoader)
            if isinstance(matter, dict) and any(map(_FRONT_MATTER_KEY.fullmatch, matter)):
                named = matter.get("title") or matter.get("Title")
                title, text = named if isinstance(named, str) else "", text[block.end() :]
    if (heading := _HEADING.match(text)) and title in ("", heading[1] or heading[2]):
        return heading[1] or heading[2], text[heading.end() :]
    return title, text


def _html(path: Path) -> _Document:
    return _page(whole_bytes(path))


def _page(markup: str | bytes) -> _Document:
    """The title is the page's own, or its first heading if that is the same without the site's name."""
    import turbohtml

    page = turbohtml.parse(markup)
    named, first = page.select_one("head > title"), page.select_one("main h1, article h1") or page.select_one("h1")
    page.remove(_NOT_CONTENT)
    title, heading = (" ".join(node.text.split()) if node else "" for node in (named, first))
    content = page.select_one("main, [role=main]") or page
    text = content.to_text(turbohtml.PlainText(bullet="", table_cell_separator=" | "))
    text = "\n".join(" ".join(line.split()) for line in text.splitlines()).strip()
    if heading and (heading in title if title else text.startswith(heading)):
        title = heading
    return title, text.removeprefix(f"{title}\n")


def _word(path: Path) -> _Document:
    import mammoth

    with open_office_file(path) as file:
        try:
            body = mammoth.convert_to_html(
                file,
                style_map="p[style-name='Title'] => h1:fresh\np[style-name^='toc '] => !",
                convert_image=lambda image: [],
                include_embedded_style_map=False,
                external_file_access=False,
            ).value
        except ExpatError as error:
            raise OSError(error) from None
        title = ""
        with suppress(KeyError):  # the properties are optional
            title = fromstring(ZipFile(file).read("docProps/core.xml")).findtext("{*}title", "")
    return _page(f"<title>{html.escape(title)}</title>{body}")


def _restructured_text(path: Path) -> _Document:
    """Directives that would read another file or a URL are off. A block that docutils cannot parse is kept."""
    from docutils import core, nodes

    settings: dict[str, Any] = {"file_insertion_enabled": False, "raw_enabled": False, "_disable_config": True}
    settings |= {"warning_stream": False, "syntax_highlight": "none", "halt_level": 5, "line_length_limit": 1 << 20}
    tree = core.publish_doctree(_ROLE.sub(r"\1", whole_text(path)), settings_overrides=settings)

    def blocks(node: Any) -> list[str]:
        if isinstance(node, nodes.system_message):
            is_unparsed = node["level"] >= _RST_ERROR and isinstance(node[-1], nodes.literal_block)
            return [_DIRECTIVE_MARKUP.sub("", node[-1].astext())] if is_unparsed else []
        if isinstance(node, nodes.Invisible | nodes.image) or "contents" in node.get("classes", ()):
            return []
        if isinstance(node, nodes.row):
            return [" | ".join(" ".join(blocks(entry)) for entry in node.children)]
        if isinstance(node, nodes.TextElement):
            return [node.astext() if isinstance(node, nodes.FixedTextElement) else " ".join(node.astext().split())]
        return [block for child in node.children for block in blocks(child)]

    title = tree.get("title", "")
    return title, "\n\n".join(filter(None, map(str.strip, blocks(tree)))).removeprefix(f"{title}\n")


READERS: dict[str, Callable[[Path], _Document]] = {
    **dict.fromkeys((".txt", ".md", ".markdown"), _markdown),
    **dict.fromkeys((".html", ".htm", ".xhtml"), _html),
    ".docx": _word,
    ".rst": _restructured_text,
    ".pdf": read_pdf,
}
