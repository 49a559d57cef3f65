"""Questions with set answers: lettered options, and yes or no."""

import re

from factlab.core.words import content_words, word_set, words

_LABEL = re.compile(r"(?<!\S)\(?([A-Z])[.):] ")
_GOLD = re.compile(r"\(?[A-Z]\)?(?:(?:, ?| | and )?\(?[A-Z]\)?){0,25}\.?")
_NOT_AN_OPTION = re.compile(
    r"\b[AI] (?!(?:and|or|is)\b)(?=[a-z])|\bI'\w+|\b[Nn]ot \(?[A-Z]\b|\b[A-Z]\)? (?:is|are) (?:not|wrong|incorrect)"
)
_CLAUSE_BREAK = re.compile(r"[.:;!?。](?!\w)|\n| [-–—] (?=[A-Z])|\b(?:so|because|since|therefore|thus|as|while|which)\b")
_CHOOSING = content_words("answer option choice correct right best choose pick select go think say maybe actually")
_YES = word_set("yes true yeah yep oui ja si sim да 是 对")
_NO = word_set("no false nope non nein nao нет 否 不")
_YES_OR_NO = re.compile(r"^\W*([^\W\u3400-\u9fff]+|\w)(?! one| doubt)|\b(yes|no|true|false)(?=\W*$|[.,;!/]| or\b| and\b)", re.I)
_NEGATION = re.compile(r"\b(?:not|cannot|never|no)\b|\b\w+n't\b", re.IGNORECASE)


def listed_options(question: str) -> dict[str, str]:
    """Return the options of a question, by letter. There are none unless they run A, B and so on."""
    _, *parts = _LABEL.split(question)
    options: dict[str, str] = {}
    for letter, text in zip(parts[::2], parts[1::2], strict=True):
        if letter == "A" and len(options) < 2:
            options = {}
        if ord(letter) - ord("A") == len(options):
            options[letter] = text.strip().partition("\n")[0]
    return options if len(options) > 1 else {}


def gold_letters(answer: str, options: dict[str, str]) -> frozenset[str]:
    """Return the letters of a gold answer that is given by letter or by an option's text; else none."""
    letters = re.findall("[A-Z]", answer) if _GOLD.fullmatch(answer) else []
    allowed = options or ("ABCDEFGHIJ" if letters == sorted(letters) else "ABCDE")
    if letters and len(set(letters)) == len(letters) and set(letters) <= set(allowed):
        return frozenset(letters)
    return frozenset(letter for letter, text in options.items() if text.casefold() == answer.casefold())


def chosen_letters(answer: str, options: dict[str, str]) -> frozenset[str]:
    """Return the options that an answer picks. Clauses that do nothing but pick outweigh those that discuss."""
    if re.fullmatch(r"\W*+(?:[a-j](?:\W++(?:and\W++)?|$)){1,10}", answer):
        answer = answer.upper().replace("AND", ",")
    letter = re.compile(rf"(?<![A-Za-z])[{''.join(options) or 'A-J'}]+(?![A-Za-z\d+#])")
    named = []
    for label, text in sorted(options.items(), key=lambda option: -len(option[1])):
        written = rf"(?<![\w.-]){re.escape(text.rstrip('.'))}(?!\w|\.\d)"
        answer = re.sub(rf"\b{label}[.):]* \(?(?i:{written})", label, answer)
        answer, count = re.subn(written, " ", answer, flags=re.IGNORECASE) if len(text) > 1 or text.isdigit() else (answer, 0)
        named += [label] * count
    clauses = _CLAUSE_BREAK.split(_NOT_AN_OPTION.sub(" ", answer))
    picking = [clause for clause in clauses if letter.search(clause) and content_words(letter.sub("", clause)) <= _CHOOSING]
    runs = letter.findall(" ".join(picking or clauses)) or ([] if _NEGATION.search(answer) else named)
    if len(set(runs)) > 1 and re.search(r"\bor\b|或", " ".join(picking or clauses)):
        return frozenset()
    return frozenset("".join(runs))


def truth(word: str) -> bool | None:
    """Read a word for yes or no."""
    said = " ".join(words(word))
    return True if said in _YES else False if said in _NO else None


def stance(question: str, answer: str) -> bool | None:
    """Return whether an answer says yes, in a word or by restating the question. None if it says neither, or both."""
    if said := {truth(opening or later) for opening, later in _YES_OR_NO.findall(answer)} - {None}:
        return said.pop() if len(said) == 1 else None
    first = _CLAUSE_BREAK.split(answer)[0].partition(",")[0]
    extra = content_words(_NEGATION.sub(" ", first)) - content_words(question + " indeed certainly really")
    return None if extra or _NEGATION.search(question) or " or " in first else not _NEGATION.search(first)
