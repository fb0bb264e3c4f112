"""A relation with cases on one side, as one relation for each case."""

import re
from collections.abc import Callable, Iterator
from dataclasses import replace

from asymptote.checking.latex.asides import DISTINCT, text_ahead
from asymptote.checking.latex.atoms import atoms_of, atoms_within
from asymptote.checking.latex.rows import begins_cases
from asymptote.checking.latex.statements import Statement
from asymptote.checking.latex.tokens import Stream, Token, Tokens, spelled, unreadable
from asymptote.checking.latex.typography import visible

_EQUAL = re.compile(r"([a-z])=([a-z])")
_OTHERWISE = re.compile(r"otherwise|else|elsewhere|not|o\.?w")


def by_cases(formula: Tokens, read: Callable[[Tokens], list[Statement]]) -> list[list[Statement]]:
    """For each equation of a display, its cases; which is itself alone if it has none."""
    start = next((k for k, x in enumerate(formula) if begins_cases(x, list(formula[:k]))), None)
    if start is None:
        return [[x] for x in read(formula)]
    stream, opening = Stream(formula[start + 1 :]), formula[start]
    if opening.text == r"\begin{array}":
        stream.argument(opening)
    cases = list(_cases(stream.until(opening.text.replace("begin", "end"), opening)))
    before = formula[: start - 2 * (spelled(formula[start - 2 : start - 1]) == r"\left")]
    after = formula[len(formula) - len(stream) :]
    displays = [read((*before, *value, *after)) for value, _ in cases]
    if not cases or len({len(x) for x in displays}) > 1 or spelled(before[-1:]) not in ("=", "&"):
        return [[x] for x in read(formula)]
    conditions = [condition for _, condition in cases]
    return [
        [_under(x, conditions, k) for k, x in enumerate(each)]
        if any(x.sides != each[0].sides for x in each)
        else [each[0]]
        for each in zip(*displays, strict=True)
    ]


def _cases(inside: Tokens) -> Iterator[tuple[list[Token], list[Token]]]:
    """Each value, and its condition."""
    stream = Stream([*inside, *(x._replace(text="\\\\") for x in inside[:1])])
    while stream:
        if not (row := stream.until("\\\\", inside[0])):
            continue
        cut = next((k for k, x in enumerate(row) if x.text in ("&", r"\quad", r"\qquad") and k), 0)
        value, condition = ([x for x in part if x.text != "&"] for part in (row[:cut], row[cut:]))
        if not (value and (condition := _without_stop(list(visible(tuple(condition)))))):
            raise unreadable(row, "Expected a value, and after & its condition.")
        yield _without_stop(value), condition


def _without_stop(tokens: list[Token]) -> list[Token]:
    return tokens[: -1 if spelled(tokens[-1:]) in (",", ".", ";") else None]


def _bare(condition: list[Token]) -> list[Token]:
    """Without its "if" and braces."""
    shown = [x for x in condition if x.text not in "{}"]
    lead = re.match("(if|for|when|where)?", spelled(shown))
    return _without_stop(shown[lead.end() if lead else 0 :])


def _under(statement: Statement, conditions: list[list[Token]], number: int) -> Statement:
    """Where i = j, the one letter stands for the other. Any other condition is a proviso."""
    own = _bare(conditions[number])
    if _OTHERWISE.fullmatch(spelled(own)) and len(conditions) == 2:
        first = _bare(conditions[1 - number])
        if _EQUAL.fullmatch(text_ahead(first)) or DISTINCT.fullmatch(text_ahead(first)):
            sign = r"\ne" if first[1].text == "=" else "="
            own = [first[0], first[1]._replace(text=sign), first[2]]
    if DISTINCT.fullmatch(text_ahead(own)):
        return replace(statement, condition=own)
    if (same := _EQUAL.fullmatch(text_ahead(own))) and set(same.groups()) <= set("ijk"):
        return replace(statement, sides=[_renamed(x, *same.groups()) for x in statement.sides])
    return replace(statement, provisos=[*statement.provisos, conditions[number]])


def _renamed(side: list[Token], kept: str, lost: str) -> list[Token]:
    """In scripts, unless a sum binds either letter."""
    atoms = list(atoms_within(atoms_of(tuple(side))))
    scripts = [
        (x, y) for x in atoms for part in x.parts if part.sign for y in atoms_within(part.atoms)
    ]
    if any(x.text == r"\sum" and y.text in (kept, lost) for x, y in scripts):
        raise unreadable(side, f"Expected no sum over {kept} or {lost} in a claim by their cases.")
    places = {y.start for _, y in scripts if y.text == lost}
    return [x._replace(text=kept) if k in places else x for k, x in enumerate(side)]
