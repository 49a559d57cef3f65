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
    r"\b(?:the|an?|in|at|from|near|on|(?:University|College|School) of) (?:[\"“]|[A-Z][\w.-]*,? |\d+,? ){0,4}$"
)
_QUALIFIER = re.compile(r"\w+(?:an|ish|ese|ch|[^aeiou]i)(?= [a-z])")
_DESCRIBES = re.compile(r"(?:,[^,]{1,80},)? (?:is|was) (?:an?|the|born|one|(?:best )?known)\b")
_COMMON_NOUN = re.compile(r"(?:[^aeiosu]s|ies|ing|[st]ion|ment|ness|ship|ity|ney|ance|ence)$")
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
    subject = NAME.match(sentence, _subject_at(sentence))
    is_named = subject and _is_name(subject[0]) and not re.search(r"(?:ly|ing|ed)$", subject[0])
    return bool(_POINTS_BACK.match(sentence, _subject_at(sentence)) or (pronoun and not is_named))


def has_own_subject(sentence: str) -> bool:
    """Tell whether it is about a person or a named thing, and not just "it" or "the bridge"."""
    subject = NAME.match(sentence, _subject_at(sentence))
    return bool(_PERSONAL.search(sentence) or (subject and (_is_name(subject[0]) or " " in subject[0])))


def _subject_at(sentence: str) -> int:
    return setting.end() if (setting := _SETTING.match(sentence)) else 0


def _is_name(capitalised: str) -> bool:
    return capitalised.split()[0].lower() not in _NOT_NAMES


class Protagonist:
    """The person whom a text opens by describing. A pronoun is theirs only while the sentences stay on them."""

    def __init__(self) -> None:
        self.name = ""
        self.in_focus = False
        self._has_opened = False
        self._is_female: bool | None = None

    def hear_title(self, title: str) -> None:
        """Take a heading as their name if it can be one. Any other name ends the focus on them."""
        is_name = NAME.fullmatch(title) and " " in title and _is_name(title) and not _COMMON_NOUN.search(title)
        if is_name and not self.name:
            self.name = title
        if is_name or self.name in title:
            self.in_focus = self._is_theirs(title) or bool(self.name and self.name in title)

    def named(self, sentence: str) -> str:
        """Read the next sentence, and return it with the name for a pronoun that is its subject."""
        start, opens, self._has_opened = _subject_at(sentence), not self._has_opened, True
        pronoun, subject = _SUBJECT.match(sentence, start), NAME.match(sentence, start)
        has_others = not _OTHER_PEOPLE.isdisjoint(re.findall(r"\w+", sentence.lower()))
        if pronoun:
            is_female = pronoun[0].lower() in ("she", "her")
            self.in_focus &= self._is_female in (None, is_female) and not self._has_rival(sentence[:start])
            if not self.in_focus:
                return sentence
            self._is_female, self.in_focus = is_female, not has_others
            name = self.name + "'s" * (pronoun[0].lower() in ("his", "her"))
            return sentence[:start] + name + sentence[pronoun.end() :]
        name = subject[0] if subject and _is_name(subject[0]) else ""
        if opens and " " in name and not name.endswith(("'s", "’s")) and not self._is_theirs(name):
            self.name = name
        bare = re.sub(r" ?\([^()]*\)", "", sentence[start + len(name) :])
        is_theirs, is_alone = bool(name) and self._is_theirs(name), not self._has_rival(f"x{bare}")
        if self._is_female is None:
            self.in_focus = is_theirs and is_alone and bool(_DESCRIBES.match(bare) or (self.in_focus and not opens))
        else:
            self.in_focus = is_theirs or (self.in_focus and is_alone and not name)
        self.in_focus &= not has_others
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
