"""Equality of mathematical expressions, by Math-Verify.

It runs in a child process. Its time limits use signals, which only a main thread receives, and without them a reply
such as 9^{9^{9^9}} would never be graded.
"""

import json
import re
import subprocess
import sys
from collections.abc import Sequence

from factlab.core.failures import Unscored

_NOTATION = re.compile(
    r"\\[a-zA-Z{]|[\^√π±≤≥]|\bsqrt\b|^[(\[].*\d.*,.*[)\]]$"  # LaTeX, a point or an interval
    r"|^[-(]*(?:\d*[a-z]|\d+) ?[+*=<>]=? ?[-\w(]|^[-(]*\d*[a-z] ?[-/] ?(?:[\d(]|[a-z]\b)|^-?\d*[xyz]$"  # algebra
)
_WORD = re.compile(r"(?<!\S)(?!sqrt|sin|cos|tan|log|exp|and)[a-zA-Z]{3,}(?!\S)")
_PROSE = re.compile(r"\b(?:is|are|equals|gives|get|be)\b:?")  # what leads up to an expression
_SECONDS = 3  # for each parse and each comparison
_START_SECONDS = 60


def is_maths(text: str) -> bool:
    """Tell whether a text is an expression, as opposed to prose or a plain value."""
    return bool(_NOTATION.search(text.strip("$. "))) and not _WORD.search(text)


def equal(pairs: Sequence[tuple[Sequence[str], str]]) -> list[bool | Unscored]:
    """Per (gold answers, answer), whether the answer equals any of them."""
    if not pairs:
        return []
    limit = _START_SECONDS + _SECONDS * sum(2 * len(gold) + 1 for gold, _ in pairs)
    command = [sys.executable, "-P", "-m", __name__]
    try:
        child = subprocess.run(
            command, input=json.dumps(pairs), capture_output=True, text=True, timeout=limit, check=True
        )
    except subprocess.SubprocessError as error:
        return [Unscored(f"Math-Verify failed: {type(error).__name__}")] * len(pairs)
    return [Unscored(result) if isinstance(result, str) else result for result in json.loads(child.stdout)]


def _compare(gold: Sequence[str], answer: str) -> bool | str:
    from math_verify import parse, verify
    from math_verify.errors import TimeoutException

    def read(text: str) -> list:
        latex = re.sub(r"(?:√|(?<!\\)sqrt)(?:\(([^()]*)\)|(\w+))", r"\\sqrt{\1\2}", text).replace("π", r"\pi ")
        delimited = f"${_PROSE.split(latex.rstrip('. '))[-1]}$"
        return parse(delimited, parsing_timeout=_SECONDS, raise_on_error=True)

    try:
        said = read(answer)
        return any(verify(read(wanted), said, timeout_seconds=_SECONDS, raise_on_error=True) for wanted in gold)
    except TimeoutException:
        return "Math-Verify ran out of time"
    except Exception:  # SymPy raises all sorts for expressions that cannot be compared, and so are not equal
        return False


if __name__ == "__main__":
    json.dump([_compare(*pair) for pair in json.load(sys.stdin)], sys.stdout)
