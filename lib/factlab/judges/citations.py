"""Where an answer points to its sources. That is no part of what it claims."""

import re

_NUMBERS = r" ?#?\d{1,2}(?:(?:,|,? and|,? &) (?:passage )?\d{1,2}\b)*"
_SOURCE = (
    r"(?:(?:the|all|both|these) )?(?:(?:three|information|details) (?:(?:provided|given) )?(?:in |from )?(?:the )?)?"
    r"(?:(?:given|provided|supplied|above|first|second|third) )?"
    r"(?:passage|document|doc|source|context|article|text|excerpt|information|search result)s?"
    rf"(?:{_NUMBERS})?(?: (?:given|provided|above))?"
)
_SAYS = r"(?:stat|mention|not|say|indicat|explain|suggest|report|show|add|highlight|describ|discuss|outlin)(?:e?[sd]?)"
_MONTH = r"(?:Jan|Febr)uary|March|April|May|June|July|August|\w+ber"
_AUTHORS = rf"(?!{_MONTH})[A-Z][\w'-]+(?: (?:and|&) [A-Z][\w'-]+)?(?:,| et al\.,?)"

CITATION = re.compile(
    "|".join(
        [
            r"(?<!\b[a-z])\[\^?\d{1,3}(?:\s?[,;–-]\s?\d{1,3})*\]|\[\^\w{1,20}\]|【[^【】]{1,60}】",
            r"(?:(?<=[\s.,])|(?<=[a-z]{3}))\^\d{1,3}(?:, ?\d{1,3})*",  # a raised number, but not the 2 of m^2
            rf"\((?:{_AUTHORS} (?:19|20)\d\d[a-z]?(?:, pp?\. ?[\d–-]+)?(?:; )?){{1,6}}\)(?=[.,;]|\s*$)",
            rf"(?i:[\[(](?:(?:see|from|per|as {_SAYS} in|according to) )?(?:{_SOURCE}|refs?\.? ?\d+)"
            r"(?:[:,;][^()\[\]]{1,80})?[\])])",
            rf"(?i:(?:, )?\b(?:according to|based on|as per|as (?:{_SAYS}|seen|shown) in) {_SOURCE}"
            r"(?:,|(?=[.:;]| \(|\))))",
            rf"(?i:(?:^|(?<=[,:.] )){_SOURCE} (?:also |further )?{_SAYS} that\b)",
            rf"(?i:(?:^|(?<=[,:.] ))passages?{_NUMBERS} (?:also |further )?{_SAYS}\b)",
            r"(?:(?<=[.,])|(?<=[a-z]{3}))[⁰¹²³⁴-⁹]{1,3}",
            r"[\[(](?:see )?(?:https?://[^\s()\[\]]{1,300}"
            r"|[\w/-]{1,80}\.(?:md|pdf|txt|html|docx)(?:, [^()\[\]]{1,20})?)[\])]",
            r"\[[A-Z][\w'-]+(?: et al\.)?,? (?:19|20)\d\d[a-z]?\]",
            r"(?<=[Pp]assage )\d{1,2}\b",
        ]
    )
)
REFERENCES = re.compile(r"\W*(?:sources?|references?|citations?|bibliography|further reading)\W*(?::|$)", re.IGNORECASE)
REFERENCE = re.compile(r"\W{0,9}(?:\[\d+\] .{0,200})?(?:https?://|www\.)\S+|\[(?:\^\w+|\d+)\]: .*")  # a line of its own
