"""Naming the person behind "he" or "she", in the one case where that is safe."""

import re

from factlab.core.words import FUNCTION_WORDS, word_set

_PERSONAL = re.compile(r"\b(?:he|she|his|her|him)\b", re.IGNORECASE)
_POINTS_BACK = re.compile(r"(?:he|she|his|her|it|its|they|their|this|these|that|those|such|both)\b", re.IGNORECASE)
_SUBJECT = re.compile(r"\b(?:he|she|his|her(?= (?!(?:to|in|an?|the|as|at|for|and|with|from|on)\b)\w))\b(?!['’])", re.I)
_WORD = r"(?:[A-Z]\.|[A-ZÀ-ÞĀ-Ž][\w'’-]+)"
NAME = re.compile(rf"\b{_WORD}(?: (?:(?:de|da|del|di|du|la|van|von|der|bin|al|el) ){{0,2}}{_WORD}){{0,7}}")
_SETTING = re.compile(
    r"(?:\w+ly|However|Later|Today|Overall|(?:In|On|At|By|After|Before|During|Throughout|Since|From|Despite|As|Born)"
    r" [^,]{1,60}(?:, \d{4})?), "
)
_NO_PERSON = re.compile(  # a name that follows an article or a word of place, or qualifies a noun
    r"\b(?:the|an?|in|at|from|near|on|(?:University|College|School|Institute) of) (?:[\"“]|[A-Z][\w.-]*,? |\d+,? ){0,4}$"
)
_QUALIFIER = re.compile(r"\w+(?:an|ish|ese|ch|[^aeiou]i)(?= [a-z])")
_OTHER_PEOPLE = word_set(
    """father mother brother sister son daughter wife husband partner friend uncle aunt cousin grandfather grandmother
    girlfriend boyfriend man woman boy girl child whose"""
)
_NOT_NAMES = FUNCTION_WORDS | word_set(
    """after before during since despite born however yes no sure according based january february march april may june
    july august september october november december"""
)


def leans_back(sentence: str) -> bool:
    """Tell whether a sentence has a pronoun for something in an earlier one."""
    pronoun = _PERSONAL.search(sentence)
    has_own_name = pronoun and any(_is_name(name[0]) for name in NAME.finditer(sentence, 0, pronoun.start()))
    return bool(_POINTS_BACK.match(sentence, _subject_at(sentence)) or (pronoun and not has_own_name))


def _subject_at(sentence: str) -> int:
    return setting.end() if (setting := _SETTING.match(sentence)) else 0


def _is_name(capitalised: str) -> bool:
    return capitalised.split()[0].lower() not in _NOT_NAMES


class Protagonist:
    """The person with whose name a text opens. A pronoun is theirs only while the sentences stay on them."""

    def __init__(self) -> None:
        self.name = ""
        self._is_female: bool | None = None
        self._in_focus = False

    def hear_title(self, title: str) -> None:
        if NAME.fullmatch(title) and len(title.split()) > 1 and _is_name(title):
            self.name, self._is_female, self._in_focus = title, None, True

    def named(self, sentence: str) -> str:
        """Read the next sentence, and return it with the name for a pronoun that is its subject."""
        start = _subject_at(sentence)
        pronoun, subject = _SUBJECT.match(sentence, start), NAME.match(sentence, start)
        others = set(re.findall(r"\w+", sentence.lower())) & _OTHER_PEOPLE
        if pronoun:
            is_female = pronoun[0].lower() in ("she", "her")
            self._in_focus &= self._is_female in (None, is_female) and not self._has_rival(sentence[:start])
            if not self._in_focus:
                return sentence
            self._is_female, self._in_focus = is_female, not others
            name = self.name + "'s" * (pronoun[0].lower() in ("his", "her"))
            return sentence[:start] + name + sentence[pronoun.end() :]
        name = subject[0] if subject and _is_name(subject[0]) else ""
        if not self.name:
            self.name = name if " " in name and not name.endswith(("'s", "’s")) else "?"
        is_theirs = bool(name) and self._is_theirs(name)
        is_alone = not others and not self._has_rival(re.sub(r"\([^()]*\)", "", sentence))
        self._in_focus = (is_theirs and not others and (is_alone or self._is_female is not None)) or (
            self._in_focus and is_alone and not name and self._is_female is not None
        )
        return sentence

    def _is_theirs(self, name: str) -> bool:
        return set(re.sub(r"['’]s$", "", name).split()) <= set(self.name.split())

    def _has_rival(self, text: str) -> bool:
        """Tell whether it holds another name that could be a person's."""
        return any(
            not self._is_theirs(name[0])
            and name[0].lower() not in _NOT_NAMES
            and not _NO_PERSON.search(text[max(name.start() - 80, 0) : name.start()].replace("In ", "in "))
            and not _QUALIFIER.match(text, name.start())
            for name in NAME.finditer(text)
        )
