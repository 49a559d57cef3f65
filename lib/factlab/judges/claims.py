"""An answer as a row of spans: each is a claim with the context that it needs, or is left unchecked for a reason."""

import re
from collections.abc import Iterator
from itertools import groupby, pairwise
from textwrap import shorten
from typing import NamedTuple

from factlab.core.markdown import Block, is_ended, read_blocks
from factlab.core.sentences import sentence_spans
from factlab.core.words import content_words, words
from factlab.engines.chat import END_THINK
from factlab.judges.citations import CITATION, REFERENCE, REFERENCES
from factlab.judges.pronouns import NAME, Protagonist, leans_back
from factlab.judges.refusals import asides

_CONTEXT = "\nContext: "  # no statement has a line break, so no answer can hide words behind this
_LONGEST_CONTEXT = 200  # characters
_EMPTY = re.compile(r"\b(?:also|again|indeed|additionally|moreover|furthermore)\b|[.,!。！](?!\d)")
_LONGEST_FRAGMENT = 4  # words
_NOT_CLAIMS = {"heading": "a heading", "header": "a table's header", "code": "code"}

_BARE_YES_OR_NO = re.compile(r"\W*(?:yes|no)\W*", re.IGNORECASE)
_DENIES = re.compile(
    r"\b(?:not|never|no|none|myths?|misconceptions?|false\w*|wrong\w*|avoid|mistakes|if)\b|n['’]t", re.I
)
_HAS_VERB = re.compile(r"(?:[^\s:]+ ){1,8}?(?:is|are|was|were|has|have|had|can|will|may|should|must) ")
_NAME_THEN_VERB = re.compile(r"(?:[A-Z]\S* ){2,4}(?!(?:of|in|at|on|for|and|with|from|to|the|by)\b)[a-z]+ \S")
_LABELLED = re.compile(r"[^:]{1,40}: ")
_SECTIONS = content_words(
    """early later final personal life year childhood background biography overview summary introduction conclusion
    education career work major notable key main fact detail point achievement award honour honor recognition legacy
    death family history feature answer information profile timeline highlight contribution impact influence step"""
)


class Part(NamedTuple):
    """A stretch of an answer. A sentence with a citation in its middle is two parts with one statement."""

    start: int
    end: int
    statement: str = ""  # its words, with the lead-in or column names that complete them
    context: str = ""  # what it refers to, which it does not assert
    reason: str = ""  # why it has no statement

    @property
    def claim(self) -> str:
        return with_context(self.statement, self.context)


def with_context(statement: str, context: str) -> str:
    return statement + _CONTEXT + " ".join(context.split()) if context.strip() else statement


def split_context(claim: str) -> tuple[str, str]:
    statement, _, context = claim.partition(_CONTEXT)
    return statement, context


def answering(question: str, claims: list[str]) -> list[str]:
    """Complete a reply of a few words, such as "In Warsaw.", with its question, and an opening "She" as context."""
    question = " ".join(question[-_LONGEST_CONTEXT:].split())
    if not question or not claims:
        return claims
    if all(len(claim.split()) <= _LONGEST_FRAGMENT and not _HAS_VERB.match(claim) for claim in claims):
        return [f"{question.rstrip('?')}? {claim}" for claim in claims]
    statement, context = split_context(claims[0])
    return [with_context(statement, context or question * leans_back(statement)), *claims[1:]]


def wording(claim: str) -> str:
    """Give the form in which a repeat equals its original: without case, end marks and a few empty words."""
    return " ".join(_EMPTY.sub(" ", claim.casefold()).split())


def read_answer(text: str) -> list[Part]:
    """Cut an answer into parts, in order. Only markup and punctuation lie between them."""
    answer = len(text) - len(text.rpartition(END_THINK)[2])
    reader, blocks = _Reader(), read_blocks(text[answer:])
    found = [part for block, after in pairwise([*blocks, None]) if block for part in reader.read(block, after)]
    parts = [Part(0, answer, reason="thinking")] * bool(answer)
    for part in [*found, Part(len(text) - answer, len(text) - answer)]:
        done = parts[-1].end if parts else 0
        if re.search(r"(?<![`\w])[^\W\d_]{2}", text[done : answer + part.start]):
            parts.append(Part(done, answer + part.start, reason="markup"))
        if part.end > part.start:
            parts.append(part._replace(start=max(answer + part.start, done), end=answer + part.end))
    return parts


class _Reader:
    """Reads blocks in order, and remembers what a later sentence may lean on."""

    def __init__(self) -> None:
        self.headings: dict[int, str] = {}  # by level
        self.lead_ins: dict[int, str] = {}  # by the depth of the list that each introduces
        self.anchor = self.previous = ""  # the last sentence that stood alone, and the last of all
        self.person, self.block = Protagonist(), Block()

    def read(self, block: Block, following: Block | None) -> Iterator[Part]:
        depth = block.depth + (block.kind in ("row", "header"))
        before, self.block = self.block, block
        is_new = before.kind == "row" != block.kind or (block.kind == "header" and before.depth >= depth)
        self.lead_ins = {at: text for at, text in self.lead_ins.items() if at <= depth - is_new}
        if block.kind == "heading":
            self._enter_section(block)
        is_citation = any(map(REFERENCES.fullmatch, [*self.headings.values(), *self.lead_ins.values()]))
        is_citation |= bool(REFERENCE.fullmatch(block.text) or REFERENCES.match(block.text))
        opens_list = following is not None and following.depth + (following.kind == "header") > depth
        if reason := _NOT_CLAIMS.get(block.kind) or "a citation" * is_citation:
            self.lead_ins |= {depth + 1: block.text} if is_citation else {}
            yield Part(*block.span(), reason=reason)
            return
        reasons = [""] * len(block.text)
        for citation in CITATION.finditer(block.text):
            reasons[citation.start() : citation.end()] = ["a citation"] * len(citation[0])
        blanked = CITATION.sub(lambda mark: mark[0] if mark[0][0].isalpha() else " " * len(mark[0]), block.text)
        spans = [(0, len(blanked))] if block.kind == "row" and len(blanked) < 600 else sentence_spans(blanked)
        for start, end in spans:
            is_last = end == spans[-1][1] and following is not None
            sentence = _tidy(blanked[start:end])
            leads = is_last and (sentence.endswith((":", "：")) or (opens_list and not is_ended(sentence)))
            yield from self._parts(block.cut(start, end), reasons[start:end], start == 0, leads)
            if leads:
                self.lead_ins[depth + opens_list] = self.previous.rstrip(":： ")[-_LONGEST_CONTEXT:]
            elif not block.depth and block.kind != "row":
                self.lead_ins.pop(0, None)

    def _enter_section(self, heading: Block) -> None:
        title = _tidy(heading.text).rstrip(":")[:_LONGEST_CONTEXT]
        self.headings = {level: text for level, text in self.headings.items() if level < heading.level}
        self.headings[heading.level] = title
        self.lead_ins = {}
        if _is_subject(title):
            self.anchor = self.previous = title
            self.person.hear_title(title)

    def _parts(self, piece: Block, reasons: list[str], opens: bool, leads: bool) -> Iterator[Part]:
        for aside in asides(piece.text):
            reasons[aside.start : aside.end] = [aside.reason] * (aside.end - aside.start)
        said = _tidy("".join(" " if reason else char for char, reason in zip(piece.text, reasons, strict=True)))
        unchecked = _why_unchecked(said, leads)
        is_entry = opens and (piece.kind in ("item", "row") or piece.depth in self.lead_ins)
        statement, context = ("", "") if unchecked else self._complete(said, is_entry)
        if leads and not statement:
            self.previous = self.person.named(said) if len(said.split()) > 2 else said
            self.anchor = self.anchor if said or not NAME.search(piece.text, 1) else _tidy(piece.text)
        self.previous = statement or self.previous
        at = 0
        for reason, run in groupby(reasons):
            stretch = piece.cut(at, at := at + len(list(run)))
            if words(stretch.text) and stretch.span() != (0, 0):
                reason = reason or unchecked
                yield Part(*stretch.span(), reason=reason) if reason else Part(*stretch.span(), statement, context)

    def _complete(self, said: str, is_entry: bool) -> tuple[str, str]:
        """Give a sentence its statement and context. What stands above it joins the statement if it is a fragment."""
        above = [*self.headings.values(), *self.lead_ins.values()]
        subjects = [text for text in self.headings.values() if _is_subject(text)][-1:]
        binding = [text for text in above if _DENIES.search(text)]
        is_labelled = bool(_LABELLED.match(said))
        if not (is_entry or is_labelled) or _is_sentence(said):
            statement = self.person.named(said)
            leans = leans_back(statement)
            context = [self.anchor, self.previous] if leans else [*self.lead_ins.values()] if is_entry else []
            self.anchor = self.anchor if leans else statement
        else:
            statement = said
            binding = [text for text in above if text in (*binding, *subjects, *self.lead_ins.values())]
            binding = [self.person.name] * (self.person.in_focus and not subjects) + binding
            context = [self.anchor, *above]
            binding = [text for at, text in enumerate(binding) if text not in " ".join([*binding[at + 1 :], said])]
        context = [text for text in dict.fromkeys(context) if text and text not in binding and text not in statement]
        context = [shorten(text, _LONGEST_CONTEXT, placeholder="...") for text in context[-3:]]
        return ": ".join([*binding, statement]), " ".join(
            text if is_ended(text) else f"{text.rstrip(':')}." for text in context
        )


def _why_unchecked(said: str, leads: bool) -> str:
    if leads and not re.search(r"\d{3}", said):
        return "introduces what follows"
    if said.endswith(("?", "？")):
        return "a question"
    return "a bare yes or no" if _BARE_YES_OR_NO.fullmatch(said) or not words(said) else ""


def _is_sentence(said: str) -> bool:
    """Tell whether an entry of a list says something without the words above it."""
    body = said[label.end() :] if (label := _LABELLED.match(said)) else said
    has_subject = bool(leans_back(body) or _HAS_VERB.match(body) or _NAME_THEN_VERB.match(body))
    return not said[0].islower() and (has_subject or (is_ended(body) and len(body.split()) > 6))


def _is_subject(title: str) -> bool:
    """Tell a heading that names a thing from one that only names a section, such as "Early life"."""
    return not any(word in _SECTIONS for word in content_words(title))


def _tidy(text: str) -> str:
    return re.sub(r" (?=[.,;:!?](?: |$))|(?<=[,;:]) ?,", "", " ".join(text.split())).lstrip(",;: ")
