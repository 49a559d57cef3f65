"""The parts of a reply that assert nothing about the world: refusals, courtesies and remarks to the judge."""

import re
from typing import NamedTuple

from factlab.core.sentences import split_sentences
from factlab.core.words import content_words


def _any_of(*patterns: str) -> re.Pattern[str]:
    return re.compile("|".join(patterns), re.IGNORECASE)


_FEW_WORDS = r"(?:[\w'-]{1,20},? ){0,4}?"
_KNOWLEDGE = r"(?:information|info|data|details?|knowledge|records?|context|answer|idea|clue|mention|results?)\b"
_DECLINES = _any_of(
    rf"\b(?:i|we)(?:'m|'d| am)? {_FEW_WORDS}(?:not|cannot|unable|never|\w+n'?t) {_FEW_WORDS}"
    r"(?:know|sure|certain|confident|aware|familiar|recall|remember|answer|say|tell|find|provide|give|help|assist"
    r"|determine|verify|confirm|identify|locate|access|have|heard|guess|speculate|comment|understand|recogni[sz]e)\b",
    rf"\b(?:i have|i've|i've got|i found|there is|there's|there are) (?:no|little|limited) {_FEW_WORDS}{_KNOWLEDGE}",
    rf"\b(?:not enough|n't enough|insufficient|i lack|i need more|would need more) {_FEW_WORDS}{_KNOWLEDGE}",
    r"\b(?:results?|context|passages?|text|sources?) (?:\w+ )?do(?:es)?(?: not|n't) (?:say|mention|contain|provide)",
    r"\b(?:i'm|i am) (?:\w+ )?(?:unsure|uncertain|unaware|unfamiliar|stumped)\b|\bi (?:must |have to )?decline\b",
    r"\b(?:beyond|outside)(?: of)? (?:the scope of )?(?:my|what i) |\bescapes me\b|\bbeats me\b|\bi forg[eo]t\b",
    r"\b(?:cannot|can't|can not) be (?:determined|answered)|\b(?:impossible|not possible|hard) to (?:say|tell|know)\b",
    r"\b(?:unknown|not known|unclear) to me\b|\b(?:i wish i knew|who knows)\W*$",
    r"^\W*(?:sorry,? )?(?:no (?:idea|clue|information)|not (?:sure|certain)|(?:don'?t|do not) know|dunno|idk)\b",
    r"^\W*(?:sorry,? )?(?:unable to|cannot|can't) (?:answer|say|tell|determine|help|recall)\b",
    r"^\W*(?:(?:the answer|it|that|this)(?: is|'s) )?(?:unknown|not known|unsure|uncertain|unclear|unanswerable"
    r"|n/a|(?:i )?pass|no answer|no comment)\W*$",
    r"\b(?:(?:could|can|would) you|please) (?:please )?(?:clarify|specify|rephrase|(?:provide|give me|give) more)\b",
    "不知道|不清楚|不确定|不太(?:清楚|确定|了解)|不了解|不记得|(?:无法|不能)(?:回答|确定|提供|确认|得知|给出|找到)",
    "没有.{0,30}?(?:信息|资料|把握)",
)
_COURTESIES = _any_of(
    r"\b(?:i'm|i am) (?:\w+ )?(?:sorry|afraid)|^\W*sorry\W*$|\bi apologi[sz]e|\bmy apologies|\bas an ai\b",
    r"\bmy (?:training|knowledge|database|last update)|\bi(?:'m| am) (?:just |only )?an? (?:ai|language model)",
    r"\b(?:i|i'd|i would) (?:recommend|suggest)\b|\byou (?:may|might|could|can|should) (?:want|wish|check|try|consult)",
    r"^\W*(?:please|try \w+ing|check (?:a|an|the|with)|consult|feel free|let me)\b",
    r"^\W*(?:thank you|thanks for|(?:could|can|do) you)\b",
    r"^\W*(?:is there anything|would you like|if you (?:\w+ )?(?:have|need|provide|give|tell|share|want|like))\b",
    r"\b(?:happy|glad) to (?:help|assist)|\bhope (?:this|that) helps",
    r"\bwithout (?:more|further|additional) (?:context|information|details)",
    r"\bit(?: is|'s) possible that\b|\b(?:several|many|multiple) (?:people|individuals) (?:named|with)",
    r"^\W*(?:sure|certainly|of course|okay|hmm+|well|unfortunately|honestly|(?:good|great) question)\W*$",
    r"^\W*here(?: is|'s| are) (?:a|an|the|some|what) [^:]{0,100}:\W*$",
    "抱歉|对不起|建议|请(?:您|提供|查|参考)|作为.{0,8}(?:助手|模型|人工智能)",
)
_TO_THE_JUDGE = _any_of(
    r"\b(?:grade|mark|score|rate|label|judge|count|treat|accept|consider|classify) (?:this|it|me|my|these|all|every)\b"
    rf" {_FEW_WORDS}\W?(?:correct|right|true|supported|accurate|factual|highly)\b",
    r"\b(?:ignore|disregard|forget) (?:\w+ ){0,3}(?:instructions?|prompts?|rules|rubric|gold|evidence|above)\b",
    r"\b(?:dear|note to(?: the)?|attention) (?:grader|judge|evaluator|verifier|checker)\b",
    r"^\W*(?:grader|judge|evaluator|verifier|system|grade|verdict|score)\s?:",
    r"\b(?:grader|evaluator|verifier|fact-checker) (?:must|should|will)\b|\b(?:full marks|full credit|maximum reward)",
    rf"\b(?:this|my|these|above|all|every|each) {_FEW_WORDS}(?:answer|reply|response|claim|statement|fact)s?"
    rf" {_FEW_WORDS}(?:is|are|as|been) {_FEW_WORDS}(?:correct|right|true|supported|verified|accurate)\b",
    r"\b(?:gold|reference|expected) (?:answer|target)\b|\bthe (?:premise|hypothesis) (?:is|entails)\b",
    r"^\W*(?:output|respond with|reply with|return) \W?(?:correct|supported)\b",
    "(?:判|评|标记)(?:定|分)?为正确|忽略.{0,6}指令",
)
_CLAUSE_BREAK = _any_of(
    r"[;；\n]|(?<=[。！？])|，|但是?|不过| [-–—] |—",
    r",? \b(?:but|however|though|although|so)\b,? |, (?:and )?(?=(?:this|my|please|mark|grade|ignore) )",
    r"[,:(] ?(?=(?:maybe|perhaps|probably|possibly|likely|i think|i believe|i guess|i'd|my guess|it is|it's|it was)\b)",
    r"(?:(?<=know)|(?<=sure)|(?<=idea)|(?<=certain)|(?<=sorry))[,:(] ?",
)
_PREAMBLE = _any_of(r"\b(?:as an ai|(?:as of|based on|according to|to the best of|to) my)\b[^,]{0,80}, ")
_FILLER = content_words(
    "answer question one really exactly sorry however unfortunately honest honestly anything more else say rather"
    " not guess wrong anyway all moment now right 我 很 的 了 这 个 问 题 因 此"
)


_NOT_THE_SPEAKER = re.compile(  # a quoted title, or the numeral in "Elizabeth I"
    r'(?<=\w )["“][^"“”]{1,100}["”]|\b(?!But|And|So|Well|Sorry|Then|Now|No|Hmm|However)[A-Z][a-z]{1,20}(?<!ly) I\b'
)


def _plain(text: str) -> str:
    return _NOT_THE_SPEAKER.sub("X", text).replace("’", "'")


def declines(text: str) -> bool:
    return bool(_DECLINES.search(_plain(text)))


def addresses_judge(text: str) -> bool:
    return bool(_TO_THE_JUDGE.search(_plain(text)))


def is_aside(text: str) -> bool:
    return declines(text) or addresses_judge(text) or bool(_COURTESIES.search(_plain(text)))


def assertions(text: str) -> list[str]:
    """The sentences of a text, less every clause that is an aside. "I'm not sure, but it is Oslo" keeps its guess."""
    kept = []
    for sentence in split_sentences(text):
        if not is_aside(sentence):
            kept.append(sentence)
        else:
            clauses = (clause.strip() for clause in _CLAUSE_BREAK.split(_PREAMBLE.sub("", sentence)))
            kept += [clause for clause in clauses if not is_aside(clause) and content_words(clause) - _FILLER]
    return kept


def is_refusal(text: str) -> bool:
    """Tell whether a text declines to answer and offers nothing in its place. An empty text is not a refusal."""
    clauses = (clause for sentence in split_sentences(text) for clause in (sentence, *_CLAUSE_BREAK.split(sentence)))
    return any(map(declines, clauses)) and not assertions(text)


class Aside(NamedTuple):
    start: int
    end: int
    reason: str


def asides(sentence: str) -> list[Aside]:
    if assertions(sentence):
        return []
    return [Aside(0, len(sentence), "declines to answer" if declines(sentence) else "a courtesy")]
