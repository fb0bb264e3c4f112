"""A verdict in words: as plain text, and as Markdown for a notebook."""

import re
from collections.abc import Callable, Iterator
from itertools import count
from typing import Any

_MOST_READINGS = 8


class _Mathematics(str):
    """LaTeX, which a notebook typesets."""


# How deep a line is indented, and its pieces.
Line = tuple[int, list[str]]


def _details(verdict: Any, depth: int = 0) -> Iterator[Line]:
    yield from _findings(verdict, depth)
    yield from ((depth, [f"conflict: {conflict}"]) for conflict in verdict.conflicts)
    pieces: list[str] = []
    for symbol, meaning in verdict.symbols.items():
        pieces += ["; " if pieces else "read as: ", _Mathematics(symbol), f": {meaning}"]
    if pieces:
        yield depth, pieces


def _findings(verdict: Any, depth: int) -> Iterator[Line]:
    numbers = count(1)
    for link in verdict.links:
        name = "side" if link.error else f"link {next(numbers)}"
        yield depth, [f"{name}, line {link.line}: {link.status}"]
        yield from _findings(link, depth + 1)
    if verdict.links:
        return
    if verdict.reason:
        where = f"at `{verdict.error.piece}`" if verdict.error else "reason"
        yield depth, [f"{where}: {verdict.reason}"]
    for reading in verdict.readings[:_MOST_READINGS]:
        yield depth, [f"{reading.status} with:"]
        yield from ((depth + 1, [line]) for line in reading.lets)
    if more := len(verdict.readings[_MOST_READINGS:]):
        yield depth, [f"and {more} more readings"]
    formulas = {
        "true remainder": verdict.remainder,
        "left - right": verdict.difference,
        "corrected": verdict.corrected,
        "or with the missing terms": verdict.completed,
    }
    for name, formula in formulas.items():
        if formula and formula != "0":
            yield depth, [f"{name}: ", _Mathematics(formula)]
    if verdict.holds_if or (verdict.status in ("false", "remainder") and verdict._link.is_compared):
        found, is_complete = verdict._link.conditions
        nowhere = "no standard assumption or regime is enough"
        words = [*found, *["others that were too costly to try"] * (not is_complete)]
        yield depth, [f"holds if: {'; or '.join(words) or nowhere}"]
    if verdict.counterexample:
        model, *rows = str(verdict.counterexample).splitlines()
        yield depth, [f"counterexample: {model}"]
        yield from ((depth + 1, [row.strip()]) for row in rows)


def _summary(verdict: Any, stress: Callable[[str], str]) -> str:
    status, expected = stress(verdict.status), verdict.expected
    if verdict.error or verdict.status == "skipped":
        return status
    if expected != "holds":
        status += ", as expected" if verdict.status == expected else f", but expected {expected}"
    return f"{status} ({verdict.assumptions}; notation {verdict.notation})"


def as_text(verdict: Any) -> str:
    place = verdict.place if verdict.error else f"{verdict.place.file}:{verdict.line}"
    head = " ".join(filter(None, [f"{place}:", verdict.label, _summary(verdict, str)]))
    details = ("  " * (depth + 1) + "".join(pieces) for depth, pieces in _details(verdict))
    return "\n".join([head, *details])


def _plain(text: str) -> str:
    """Someone's own text, with no character left that Markdown or HTML would act on."""
    return re.sub(r"[\\`*_\[\]<>$&!]", lambda mark: f"&#{ord(mark[0])};", text)


def _in_markdown(piece: str) -> str:
    """An author's name for a symbol may hold a tag or a dollar, which would end the formula."""
    is_typeset = isinstance(piece, _Mathematics) and not re.search(r"<\S|\$", piece)
    return f"$\\displaystyle {piece}$" if is_typeset else _plain(piece)


def as_markdown(verdict: Any) -> str:
    label = f"{_plain(verdict.label)}: " if verdict.label else ""
    lines = [label + _summary(verdict, "**{}**".format), ""]
    for depth, pieces in _details(verdict):
        lines.append(f"{'    ' * depth}- {''.join(map(_in_markdown, pieces))}")
    return "\n".join(lines).strip()
