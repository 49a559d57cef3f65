"""One check: list a paragraph's claims, search for each, and repair the paragraph from what is found."""

from difflib import SequenceMatcher

from factlab.core.sentences import split_sentences
from factlab.core.words import words
from factlab.engines.base import Completion
from factlab.engines.chat import END_THINK, THINK
from factlab.judges.parsing import first_string_list
from factlab.methods.checkrlm.reasoning import Inquiry
from factlab.methods.checkrlm.trace import Step

CLAIM_LIST = {"type": "array", "items": {"type": "string"}}
SPARE_WORDS = 12  # that any edit may add or replace: room for a long name in a short sentence


async def check(inquiry: Inquiry, unit: str, always_correct: bool = False) -> str:
    """Return the paragraph as the reasoner should go on from it."""
    prompts = inquiry.prompts
    asked = prompts.recognise.messages(question=inquiry.question, text=unit)
    listing = await inquiry.ask("recognition", asked, schema=CLAIM_LIST)
    claims = first_string_list(listing.text)
    inquiry.trace.counts["parse_failures"] += claims is None
    if claims is None:
        inquiry.trace.unreadable = listing.text
    if not claims and not always_correct:
        return inquiry.step(unit, []).accepted
    step = inquiry.step(unit, claims or [], inquiry.question)
    await repair(inquiry, step)
    if inquiry.settings.summary:
        digest = await inquiry.ask("digest", prompts.digest.messages(passages="\n".join(step.evidence), query=unit))
        step.accepted += f" {digest.text.strip()}"
    return step.accepted


async def repair(inquiry: Inquiry, step: Step, by: str = "checker") -> None:
    """Ask for a correction of the step from its evidence, and accept it if it is usable."""
    edit = await correction(inquiry, step.original, step.evidence, by)
    doubtful = inquiry.settings.cautious and swaps_within_a_passage(step.original, edit.text, step.evidence)
    if is_usable(step.original, edit) and not doubtful:
        step.accepted = edit.text.strip("\n")
    else:
        inquiry.trace.counts["rejections"] += 1


async def correction(inquiry: Inquiry, text: str, evidence: list[str], by: str = "checker") -> Completion:
    prompt = inquiry.prompts.correct.messages(passages="\n".join(evidence), text=text)
    return await inquiry.ask("correction", prompt, by)


def is_usable(original: str, edit: Completion) -> bool:
    """Tell whether a correction may replace a paragraph, as a blank, cut-off or rambling one may not."""
    if not edit.text.strip() or edit.finish == "length" or THINK in edit.text or END_THINK in edit.text:
        return False
    before, after = words(original), words(edit.text)
    kept = _words_kept(before, after)
    only_adds = kept == len(before) and len(split_sentences(edit.text)) > len(split_sentences(original))
    is_another_text = len(before) > 3 and kept < len(before) / 4
    return (
        not only_adds and not is_another_text and max(len(before), len(after)) - kept <= SPARE_WORDS + len(before) / 2
    )


def swaps_within_a_passage(original: str, edited: str, evidence: list[str]) -> bool:
    """Tell whether one passage has both the old words and the new, as when a town is swapped for its country."""
    before, after = set(words(original)), set(words(edited))
    return bool(before - after) and any(before ^ after <= set(words(passage)) for passage in evidence)


def edit_size(original: str, edited: str) -> int:
    """Count the words removed or added, whichever is more."""
    before, after = words(original), words(edited)
    return max(len(before), len(after)) - _words_kept(before, after)


def _words_kept(before: list[str], after: list[str]) -> int:
    return sum(block.size for block in SequenceMatcher(None, before, after, autojunk=False).get_matching_blocks())
