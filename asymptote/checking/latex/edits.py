"""Putting other tokens in the place of some atoms, with the braces and brackets that they need."""

from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

from asymptote.checking.latex.atoms import SEPARATORS, Atom, Atoms, Part, atoms_of, outside_brackets
from asymptote.checking.latex.tokens import Token, Tokens, around
from asymptote.checking.latex.typography import INEQUALITIES, RELATIONS, WITH_LIMITS

SIGNS = ("+", "-")
BOUNDARIES = (*SEPARATORS, *RELATIONS, *INEQUALITIES, "&")
OPERATORS = (*WITH_LIMITS, r"\nabla", r"\partial", r"\log", "E")


class Edit(NamedTuple):
    start: int
    end: int
    tokens: Sequence[Token] = ()


def edited(tokens: Tokens, edits: list[Edit]) -> Tokens:
    found, place = [], 0
    for start, end, new in edits:
        closing, opening = _stray_braces(tokens[max(start, place) : end])
        found += [*tokens[place:start], *closing, *new, *opening]
        place = max(end, place)
    return (*found, *tokens[place:])


def tokens_of(tokens: Tokens, atoms: Atoms) -> Tokens:
    found = tokens[atoms[0].start : atoms[-1].end]
    strays = [id(x) for side in _stray_braces(found) for x in side]
    return tuple(x for x in found if id(x) not in strays)


def _stray_braces(tokens: Tokens) -> tuple[Tokens, Tokens]:
    """Those that close an earlier brace, and those that stay open."""
    closing, opening = [], []
    for token in tokens:
        if token.text == "{":
            opening.append(token)
        elif token.text == "}":
            opening.pop() if opening else closing.append(token)
    return tuple(closing), tuple(opening)


def in_braces(tokens: Tokens, part: Part, edits: list[Edit]) -> Iterator[Edit]:
    """An argument of one token may become longer."""
    start, at = part.start + bool(part.sign), tokens[part.start]
    is_braced = tokens[start].text == "{" and edits[0].start > start
    yield from [Edit(start, start, [at._replace(text="{", dress="")])] * (not is_braced)
    yield from edits
    yield from [Edit(part.end, part.end, [at._replace(text="}", dress="")])] * (not is_braced)


def neighbours(
    atoms: Atoms, start: int, end: int, before: Sequence[str] = (), after: Sequence[str] = ()
) -> tuple[Atom, Atom]:
    """Those on either side. A bracket, a boundary and any of these given counts as an empty one."""
    none = Atom("", 0, 0)
    left, right = atoms[start - 1] if start else none, atoms[end] if atoms[end:] else none
    return (
        none if left.opens > 0 or left.text in (*BOUNDARIES, *before) else left,
        none if right.opens < 0 or right.text in (*BOUNDARIES, ".", *after) else right,
    )


def put(
    tokens: Tokens,
    atoms: Atoms,
    start: int,
    end: int,
    further: list[Part],
    formula: Tokens,
    words: Collection[str],
) -> Edit:
    """The formula for these atoms, in brackets unless it is one symbol, an operator or alone."""
    own = atoms_of(formula, words)
    shown, last = list(outside_brackets(own)), own[-1] if own else Atom("", 0, 0)
    is_sum = any(x.text in SIGNS for x in shown)
    is_derivative = last.text == r"\frac" and [x.text for x in last.parts[0].atoms] == [r"\partial"]
    is_measure = [x.text for x in own[-2:-1]] == ["d"] and len(own) > 2
    is_operator = not is_sum and (last.text in OPERATORS or is_derivative or is_measure)
    is_one = len(shown) == 1 or (len(shown) == 2 and shown[1].opens and not (is_sum or further))
    is_one = is_one and not (own[0].text[:1].isdigit() or any(last.of(x.sign) for x in further))
    before, after = neighbours(atoms, start, end)
    is_alone = not (before.text or after.text or further)
    is_signed = own[0].text in SIGNS and atoms[start].text in SIGNS
    is_plain = is_one or is_operator or is_alone or is_signed
    found = list(formula) if is_plain else around("(", formula, ")")
    first = tokens[atoms[start].start]
    found = [x._replace(place=first.place) for x in found]
    found[0] = found[0]._replace(after_space=first.after_space)
    found += [x for part in further for x in tokens[part.start : part.end]]
    return Edit(atoms[start].start, atoms[end - 1].end, found)


def substitutions(
    tokens: Tokens, atoms: Atoms, values: dict[str, Tokens], words: Collection[str]
) -> Iterator[Edit]:
    for place, atom in enumerate(atoms):
        if atom.text in values and not atom.accents:
            start, end, new = put(
                tokens, atoms, place, place + 1, [*atom.parts], values[atom.text], words
            )
            kept = sum(x.end - x.start for x in atom.parts)  # its scripts may have values too
            yield Edit(start, atom.parts[0].start if kept else end, new[: len(new) - kept])
        elif atom.text in values and atom.text.startswith("#"):  # under an accent
            start = next(k for k in range(atom.start, atom.end) if tokens[k].text == "#")
            yield Edit(start, start + 2, around("{", values[atom.text], "}"))
        for part in atom.parts:
            if inner := list(substitutions(tokens, part.atoms, values, words)):
                yield from in_braces(tokens, part, inner)
