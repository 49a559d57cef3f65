"""An extractor, a verifier and a grader behind one interface, which shares work and counts failures."""

import copy
import math
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from numbers import Real
from pathlib import Path
from typing import Any

from factlab.core.failures import Unscored
from factlab.core.progress import progress
from factlab.core.settings import listed
from factlab.engines.base import encodable
from factlab.judges.base import Answered, Check, Extractor, Grade, Grader, Judge, Verdict, Verifier
from factlab.judges.cache import JudgeCache

CHUNK = 256  # items judged between writes to the cache
LONGEST_ITEM = 1_000_000  # characters


class Judges:
    """Each distinct item is judged once. A failure gives None, is counted in `failures`, and is never cached."""

    def __init__(self, extractor: Extractor, verifier: Verifier, grader: Grader, cache: Path | None = None) -> None:
        self.extractor, self.verifier, self.grader = extractor, verifier, grader
        self.failures: Counter[str] = Counter()  # by cause
        self._cache = cache and JudgeCache(cache)

    @property
    def identity(self) -> list[str]:
        return [judge.identity for judge in (self.extractor, self.verifier, self.grader)]

    def support_only(self) -> "Judges":
        """Return faster judges that tell only which claims are supported, and may call a refuted one unknown."""
        lean = copy.copy(self)
        if hasattr(self.verifier, "support_only"):
            lean.verifier = self.verifier.support_only()
        return lean

    def extract(self, texts: Sequence[str]) -> list[list[str] | None]:
        """Return each text's claims."""
        texts = [text.strip() for text in as_texts(texts, "texts")]
        found = self._judge("extracting", self.extractor, [text for text in texts if text])
        found[""] = []
        return [None if (claims := found[text]) is None else list(claims) for text in texts]

    def verify(self, claims: Sequence[str], evidence: Sequence[Sequence[Any]]) -> list[Verdict]:
        """Judge each claim in the light of its own passages, which may be strings or `Passage`s."""
        checks = [
            Check(claim, _passages(passages))
            for claim, passages in paired(claims=as_texts(claims, "claims"), evidence=evidence)
        ]
        found = self._judge("verifying", self.verifier, checks)
        return [Verdict(*found[check] or (None, math.nan)) for check in checks]

    def grade(self, questions: Sequence[str], gold: Sequence[Any], replies: Sequence[str]) -> list[Grade | None]:
        """Grade each reply. A question's gold is one answer, or several of which any is right."""
        attempts = [
            Answered(question, _gold_answers(answers), reply)
            for question, answers, reply in paired(
                questions=as_texts(questions, "questions"), gold=gold, replies=as_texts(replies, "replies")
            )
        ]
        if blank := next((attempt for attempt in attempts if not "".join(attempt.gold).strip()), None):
            raise ValueError(f"there is no gold answer to {blank.question!r}")
        found = self._judge("grading", self.grader, attempts)
        return [found[attempt] for attempt in attempts]

    def _judge(self, label: str, judge: Judge[Any, Any], items: list[Any]) -> dict[Any, Any]:
        sizes = {item: len(str(item)) for item in items}
        if max(sizes.values(), default=0) > LONGEST_ITEM:
            raise ValueError(f"an item has over {LONGEST_ITEM:,} characters; split it, or search it first")
        found = self._cache.get(judge.identity, list(sizes)) if self._cache else {}
        todo = sorted((item for item in sizes if item not in found), key=sizes.__getitem__)
        with progress(label, total=len(todo)) as bar:
            for at in range(0, len(todo), CHUNK):
                results = dict(zip(todo[at : at + CHUNK], judge(todo[at : at + CHUNK]), strict=True))
                self.failures.update(result.cause for result in results.values() if isinstance(result, Unscored))
                scored = {item: result for item, result in results.items() if not isinstance(result, Unscored)}
                if self._cache:
                    self._cache.put(judge.identity, scored)
                found |= dict.fromkeys(results) | scored
                bar.update(len(results))
        return found


def _passages(evidence: Any) -> tuple[str, ...]:
    passages = [evidence] if isinstance(evidence, str) else listed(evidence, "a claim's evidence")
    return tuple(encodable(str(passage)) for passage in passages)


def _gold_answers(gold: Any) -> tuple[str, ...]:
    several = isinstance(gold, Iterable) and not isinstance(gold, str | Mapping)
    answers = listed(gold, "a question's gold") if several else [gold]
    for answer in answers:
        if not isinstance(answer, str | Real) or answer != answer:  # NaN stands for an empty cell
            raise ValueError(
                f"a gold answer is {answer!r:.80}; for each question pass a text, a number or a list of them, "
                "such as answers['text'] of a SQuAD row"
            )
    return tuple(encodable(str(answer)) for answer in answers)


def as_texts(items: Sequence[str], name: str) -> list[str]:
    """Return the items as a list of texts that can be encoded, and refuse anything else."""
    items = listed(items, name)
    for position, item in enumerate(items):
        if not isinstance(item, str):
            raise TypeError(f"{name}[{position}] is {item!r}, not text")
    return encodable(items)


def paired(**columns: Sequence[Any]) -> list[tuple[Any, ...]]:
    lists = {name: listed(column, name) for name, column in columns.items()}
    if len({len(column) for column in lists.values()}) > 1:
        raise ValueError("the lengths differ: " + ", ".join(f"{len(column)} {name}" for name, column in lists.items()))
    return list(zip(*lists.values(), strict=True))
