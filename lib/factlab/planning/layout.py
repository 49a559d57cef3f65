"""A plan as text for a terminal."""

import os
import textwrap
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

from factlab.data.benchmarks import BENCHMARKS
from factlab.planning.duration import SERVER_LATENCY, SERVER_TOKENS
from factlab.planning.hardware import GB

if TYPE_CHECKING:
    from factlab.planning.plan import Plan

_WIDTH, _LABEL = 100, 11


def text(plan: "Plan") -> str:
    title = f"Profile {plan.run.profile.name}{', in full,' if plan.run.full else ''} on {plan.hardware}"
    return "\n\n".join(filter(None, [title, _table(plan), "\n".join(_needs(plan)), "\n".join(_verdict(plan))]))


def _table(plan: "Plan") -> str:
    rows = [
        (cost.stage.name + (f" (x{cost.stage.times})" if cost.stage.times > 1 else ""), cost.memory, cost.seconds)
        for cost in plan.costs
    ]
    rows.append(("Whole run", plan.memory, plan.seconds))
    width = max(len(name) for name, _, _ in rows)
    lines = [f"{name:<{width}}{_size(memory):>14}{_duration(seconds):>12}" for name, memory, seconds in rows]
    return "\n".join([f"{'Stage':<{width}}{'Each device':>14}{'Time':>12}", *lines]) if plan.costs else ""


def _needs(plan: "Plan") -> Iterator[str]:
    sizes, calls = plan.downloads(), plan.calls()
    downloads = [f"{name}  {_size(size)}" for name, size in sorted(sizes.items(), key=lambda item: -item[1])]
    if sizes:
        downloads.insert(0, f"{_size(sum(sizes.values()))} in all, less what is in the Hub's cache")
    if small := [name for name in plan.hub_data() if name not in sizes]:
        downloads.append(f"and the data sets {', '.join(small)}")
    yield from _listed("Downloads", downloads or ["None"])
    yield from _listed("Gated", [f"{name}: accept its terms on the Hub, and set HF_TOKEN" for name in plan.gated()])
    yield from _listed("Missing", map(_missing, plan.missing_data()))

    paid, served = [], []
    for server, (requests, tokens) in calls.items():
        use = f"{server.model}: about {_count(requests)} requests, of {_count(tokens)} tokens in all"
        if key := server.key_variable:
            paid.append(f"{use}; {key} is {'set' if os.environ.get(key, '').strip() else 'not set'}")
        else:
            served.append(f"{use}, to {server.url}")
    yield from _listed("Paid calls", paid or ["None"])
    yield from _listed("Servers", [*served, "Their own memory is not counted"] if served else [])
    yield from _listed("No figures", [", ".join(plan.left_out)] if plan.left_out else [])


def _verdict(plan: "Plan") -> Iterator[str]:
    refusals, doubts = plan.refusals(), plan.doubts()
    if refusals:
        yield "It does not fit, and would be refused."
    elif doubts:
        yield "It may not fit, and would start with a warning."
    else:
        yield f"It fits: at most {_size(plan.memory)} of {_size(plan.hardware.memory)}."
    yield from (f"  {line}" for line in (*refusals, *doubts))
    if (at_once := min(plan.run.profile.launch.side_by_side, plan.hardware.cores)) > 1:
        yield f"Up to {at_once} notebooks run at once, each with that memory, and so they end sooner."
    rates = f"{plan.hardware.rates} for each device"
    if plan.calls():
        rates += f", and {SERVER_LATENCY} s and {SERVER_TOKENS} tokens/s a request"
    note = f"Times are rough estimates, not measurements: arithmetic at {rates}, for an empty store."
    yield textwrap.fill(note, _WIDTH)


def _missing(name: str) -> str:
    return f"{name}: give --data a folder with {BENCHMARKS[name].files}" if name in BENCHMARKS else name


def _listed(label: str, entries: Iterable[str]) -> Iterator[str]:
    for number, entry in enumerate(entries):
        first = ("" if number else label).ljust(_LABEL + 1)
        rest = " " * (_LABEL + 3)
        yield textwrap.fill(entry, _WIDTH, initial_indent=first, subsequent_indent=rest, break_on_hyphens=False)


def _size(count: float) -> str:
    return f"{count / GB:.1f} GB" if count < 100 * GB else f"{count / GB:,.0f} GB"


def _count(number: float) -> str:
    for name, unit in (("billion", 1e9), ("million", 1e6)):
        if number >= unit:
            return f"{_rounded(number / unit)} {name}"
    return _rounded(number)


def _duration(seconds: float) -> str:
    for name, unit, least in (("days", 86400, 2), ("h", 3600, 1.5), ("min", 60, 1)):
        if seconds >= least * unit:
            return f"{_rounded(seconds / unit)} {name}"
    return "under 1 min"


def _rounded(number: float) -> str:
    """Write two significant digits."""
    return f"{float(f'{number:.2g}'):,g}"
