"""Questions with set answers: lettered options, and yes or no."""

import re

from factlab.core.words import content_words, word_set, words

_LABEL = re.compile(r"(?<!\S)\(?([A-Z])[.):] ")
_GOLD = re.compile(r"\(?[A-Z]\)?(?:(?:, ?| | and )?\(?[A-Z]\)?){0,25}\.?")
_NOT_A_PICK = re.compile(
    r"\b[AI] (?!(?:and|or|is)\b)(?=[a-z])|\bI'\w+"  # the article and the pronoun
    r"|\b(?:[Nn]ot|than|unlike)\b[^,.;\n]*|\b[A-Z]\b[A-Z() ]{0,8} (?:is|are)(?: not|n't| wrong| incorrect)"
)
_CLAUSE_BREAK = re.compile(
    r"[.:;!?。](?!\w)|\n| [-–—] (?=[A-Z])|\b(?:so|because|since|therefore|thus|as|while|whereas|which|but)\b"
)
_CHOOSING = content_words("answer option choice correct right best choose pick select go think say maybe actually")
TRUTHS = {"yes": True, "true": True, "是": True, "no": False, "false": False, "否": False}
_TRUTH_WORDS = TRUTHS | dict.fromkeys(word_set("yeah yep correct oui ja si sim да 对"), True)
_TRUTH_WORDS |= dict.fromkeys(word_set("nope incorrect non nein nao нет 不"), False)
_YES_OR_NO = re.compile(
    r"^\W*([^\W\u3400-\u9fff]+|\w)(?! one| doubt)|\b(yes|no|true|false)(?=\W*$|[.,;!/]| or\b| and\b)", re.I
)
_AUXILIARY = re.compile(r"\b(?:is|are|was|were|do|does|did|can|could|has|have|had|will|would)(?:n?'t|not)?\b")
_EMPHASIS = content_words("indeed certainly really")
_DETAIL = re.compile(r" (?:through|with|by|using|that|when|and) ")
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
    by_text = {text.rstrip(".").casefold(): label for label, text in options.items() if len(text) > 1 or text.isdigit()}
    longest_first = "|".join(map(re.escape, sorted(by_text, key=len, reverse=True))) or "(?!)"
    texts = rf"(?<![\w.-])((?i:{longest_first}))s?(?!\w|\.\d)"

    def label_of(match: re.Match[str]) -> str:
        return f" ({by_text.get(match[1].casefold(), '')}) "

    answer = re.sub(rf"(?<=\b[A-Z])[.):]* \(?{texts}", label_of, answer)  # a letter and its text must agree
    answer = _NOT_A_PICK.sub(" ", answer)
    answer = re.sub(texts, " thing " if letter.search(re.sub(texts, " ", answer)) else label_of, answer)
    clauses = [clause for clause in _CLAUSE_BREAK.split(answer) if letter.search(clause)]
    picking = " ".join([part for part in clauses if content_words(letter.sub("", part)) <= _CHOOSING] or clauses[-1:])
    runs = set(letter.findall(picking))
    return frozenset("" if len(runs) > 1 and re.search(r"\bor\b|或", picking) else "".join(runs))


def stance(question: str, answer: str) -> bool | None:
    """Return whether an answer says yes, in a word or by restating the question. None if it says neither, or both."""
    found = (" ".join(words(opening or later)) for opening, later in _YES_OR_NO.findall(answer))
    if said := {_TRUTH_WORDS[word] for word in found if word in _TRUTH_WORDS}:
        return said.pop() if len(said) == 1 else None
    first = _CLAUSE_BREAK.split(answer)[0].partition(",")[0]
    if _NEGATION.search(question) or " or " in first:
        return None
    denies, asked = bool(_NEGATION.search(first)), content_words(question)
    stated = content_words(_NEGATION.sub(" ", first)) - _EMPHASIS
    is_short = stated <= asked and _AUXILIARY.search(first)  # "They do."
    opening = content_words(_DETAIL.split(first)[0]) - _EMPHASIS
    return not denies if is_short or opening == asked or (denies and stated >= asked) else None
