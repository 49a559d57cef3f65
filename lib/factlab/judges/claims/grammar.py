"""Just enough English grammar to find the joints of a sentence: closed word classes, verb forms and names."""

import re
from itertools import takewhile

from factlab.core.words import word_set

Tokens = list[str]


BE = word_set("is are was were")
HAVE = word_set("has have had")
AUXILIARIES = BE | HAVE | word_set("does do did can could will would may might must cannot isn't wasn't didn't doesn't")
PRONOUNS = word_set("he she it they")
DETERMINERS = word_set("a an the his her its their this these both")
QUANTIFIERS = word_set("several numerous many various multiple some other two three four five six")
PREPOSITIONS = word_set(
    "in on at for with as to from by of about under over during since until through throughout into between among"
    " against across near alongside despite within without including like before after following upon"
)
SUBORDINATORS = word_set(
    "that because when if after before until although though while whether since unless whose whom"
)
NEGATIONS = word_set("not never no neither nor cannot isn't wasn't didn't doesn't")
CLOSED = (
    AUXILIARIES | PRONOUNS | DETERMINERS | PREPOSITIONS | SUBORDINATORS | word_set(", ; : and but or who which where")
)
_ADVERBS = word_set(
    "also later then now still often never not first best well once soon since again twice perhaps further"
)
_NAME_LINKS = word_set("of de da del della di du van von der la le bin al dos &")
PARTICIPLES = word_set(
    "born known grown given taken written chosen drawn seen shown spoken broken driven been become gone done sung"
    " raised based located named nicknamed considered regarded educated buried elected appointed nominated inducted"
    " sentenced executed convicted imprisoned promoted"
)
_IRREGULAR = word_set(
    """becoming:became beginning:began winning:won writing:wrote making:made taking:took leading:led
    going:went coming:came growing:grew giving:gave holding:held leaving:left losing:lost meeting:met running:ran
    rising:rose selling:sold spending:spent teaching:taught building:built fighting:fought singing:sang sitting:sat
    speaking:spoke drawing:drew driving:drove falling:fell finding:found flying:flew fleeing:fled getting:got
    keeping:kept bringing:brought buying:bought saying:said seeing:saw sending:sent setting:set standing:stood
    telling:told choosing:chose breaking:broke beating:beat seeking:sought paying:paid wearing:wore having:had
    overseeing:oversaw undergoing:underwent withdrawing:withdrew sinking:sank being:was splitting:split"""
)
_PASTS = dict(pair.split(":") for pair in _IRREGULAR)
_PRESENTS = word_set(
    """plays works lives serves holds includes remains continues resides owns runs teaches writes competes represents
    contains consists lies flows covers produces features appears hosts performs speaks uses makes became include
    borders orbits stands means causes specializes focuses enjoys supports leads"""
)
_MONTH = "(?:January|February|March|April|May|June|July|August|September|October|November|December)"
_TOKEN = re.compile(
    rf"""["“][^"“”]{{1,150}}["”]|\([^()]{{1,150}}\)|{_MONTH}\ \d\d?(?:st|nd|rd|th)?,\ \d{{3,4}}\b
    |(?:\d[,:]\d|[^\s,;:])+|[,;:]""",
    re.VERBOSE,
)
_NATIONALITY = re.compile(r"[A-Z][a-z]+(?:an|ish|ese|[lqn]i)|French|Dutch|Greek|Swiss|Welsh|Czech|Thai|Argentine")
_ROLE = re.compile(r"(?:er|or|ist|ian|ess|ant|ent|eur|man|ect|ate|poet|model|coach|critic|host|judge|chef|lar|ity)$")


def tokenise(sentence: str) -> Tokens:
    """Words and commas. A quotation, a bracket and a date are each one token."""
    tidy = re.sub(r'([,.])(["”])(?=\s|$)', r"\2\1", sentence.strip())
    return _TOKEN.findall(tidy if re.search(r"\b(?:[A-Z]\.[A-Z]|Jr|Sr|Inc)\.$", tidy) else tidy.rstrip(".!"))


def render(tokens: Tokens) -> str:
    text = re.sub(r" (?=[,;:])", "", " ".join(tokens))
    return text[:1].upper() + text[1:] + ("" if text.endswith((".", "。")) else ".")


def trim(tokens: Tokens) -> Tokens:
    kept = [at for at, token in enumerate(tokens) if token not in (",", ";", ":", "and", "but")]
    return tokens[kept[0] : kept[-1] + 1] if kept else []


def is_adverb(token: str) -> bool:
    return token in _ADVERBS or (token.islower() and token.endswith("ly") and token not in ("family", "assembly"))


def is_verb(token: str) -> bool:
    """Tell whether a word has the form of a finite verb or a past participle."""
    word = token.removeprefix("co-").removeprefix("re-")
    is_regular = word.isalpha() and word.islower() and len(word) > 3 and re.search("[^e]ed$|^agreed$", word)
    return bool(is_regular and word != "hundred") or word in _VERBS


_VERBS = AUXILIARIES | PARTICIPLES | _PRESENTS | set(_PASTS.values())


def past_tense(gerund: str) -> str:
    return _PASTS.get(gerund) or re.sub(r"(?<=[^aeiou])y$", "i", gerund.removesuffix("ing")) + "ed"


def is_name(token: str) -> bool:
    return token[0] in '"“' or (token[0].isupper() and token.lower() not in CLOSED)


def is_role(token: str) -> bool:
    return token.islower() and bool(_ROLE.search(token))


def is_nationality(token: str) -> bool:
    return bool(_NATIONALITY.fullmatch(token))


def head_noun(phrase: Tokens) -> str:
    """Return the last word before any preposition."""
    return [phrase[0], *takewhile(lambda word: word not in PREPOSITIONS, phrase)][-1].lower()


def skip_adverbs(tokens: Tokens, at: int = 0) -> int:
    while at < len(tokens) and is_adverb(tokens[at]):
        at += 1
    return at


def name_start(tokens: Tokens) -> int:
    """Where the name that ends these tokens begins; their length if they end in no name."""
    at = len(tokens) - (bool(tokens) and tokens[-1].startswith("("))
    if at and tokens[at - 1][0] in '"“':
        return at - 1
    start = len(tokens)
    while at and (tokens[at - 1][0].isupper() or (at == start and tokens[at - 1] in _NAME_LINKS)):
        at -= 1
        start = at if tokens[at][0].isupper() else start
    return start


def is_whole_name(tokens: Tokens) -> bool:
    return bool(tokens) and name_start(tokens) == 0 and (len(tokens) > 1 or is_name(tokens[0]))
