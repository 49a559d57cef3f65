"""One check: list a paragraph's claims, search for each, and repair the paragraph from what is found."""

from difflib import SequenceMatcher

from factlab.core.sentences import split_sentences
from factlab.core.words import words
from factlab.engines.base import Completion
from factlab.judges.parsing import first_string_list
from factlab.methods.reasoning import Attempt, Step

SPARE_WORDS = 12  # that any edit may add or replace: room for a long name in a short sentence


async def check(attempt: Attempt, unit: str, always_correct: bool = False) -> str:
    prompts = attempt.prompts
    listing = await attempt.ask("recognition", prompts.recognise.messages(question=attempt.question, text=unit))
    claims = first_string_list(listing.text)
    attempt.trace.counts["parse_failures"] += claims is None
    if not claims and not always_correct:
        return attempt.step(unit, []).accepted
    step = attempt.step(unit, claims or [], attempt.question)
    await repair(attempt, step)
    if attempt.settings.summary:
        digest = await attempt.ask("digest", prompts.digest.messages(passages="\n".join(step.evidence), query=unit))
        step.accepted += f" {digest.text.strip()}"
    return step.accepted


async def repair(attempt: Attempt, step: Step, by: str = "checker") -> None:
    prompt = attempt.prompts.correct.messages(passages="\n".join(step.evidence), text=step.original)
    edit = await attempt.ask("correction", prompt, by)
    doubtful = attempt.settings.cautious and swaps_within_a_passage(step.original, edit.text, step.evidence)
    if is_usable(step.original, edit) and not doubtful:
        step.accepted = edit.text.strip("\n")
    else:
        attempt.trace.counts["rejections"] += 1


def is_usable(original: str, edit: Completion) -> bool:
    """A correction that is blank, cut off or rambling never replaces a paragraph."""
    if not edit.text.strip() or edit.finish == "length" or "think>" in edit.text:
        return False
    before, after = words(original), words(edit.text)
    kept = _words_kept(before, after)
    only_adds = kept == len(before) and len(split_sentences(edit.text)) > len(split_sentences(original))
    is_another_text = len(before) > 3 and kept < len(before) / 4
    return (
        not only_adds and not is_another_text and max(len(before), len(after)) - kept <= SPARE_WORDS + len(before) / 2
    )


def swaps_within_a_passage(original: str, edited: str, evidence: list[str]) -> bool:
    """As when a small checker puts a town's country in its place. A made-up value is seldom there by chance."""
    before, after = set(words(original)), set(words(edited))
    return bool(before - after) and any(before ^ after <= set(words(passage)) for passage in evidence)


def edit_size(original: str, edited: str) -> int:
    """The words removed or added, whichever is more."""
    before, after = words(original), words(edited)
    return max(len(before), len(after)) - _words_kept(before, after)


def _words_kept(before: list[str], after: list[str]) -> int:
    return sum(block.size for block in SequenceMatcher(None, before, after, autojunk=False).get_matching_blocks())
