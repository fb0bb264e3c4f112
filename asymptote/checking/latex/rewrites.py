"""Pieces that a `let` retypes, wherever they stand: as a formula, or as nothing."""

import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice
from typing import TypeAlias

from asymptote.checking.latex.atoms import (
    SEPARATORS,
    Atom,
    Atoms,
    Part,
    atoms_of,
    atoms_within,
    outside_brackets,
    shape_of,
)
from asymptote.checking.latex.edits import (
    BOUNDARIES,
    OPERATORS,
    SIGNS,
    Edit,
    edited,
    in_braces,
    neighbours,
    put,
    substitutions,
    tokens_of,
)
from asymptote.checking.latex.labels import dropped
from asymptote.checking.latex.tokens import Token, Tokens, around, unreadable
from asymptote.checking.latex.typography import WITH_LIMITS, is_name, usual

MOST_TOKENS = 20_000
_INDICES = (*"ijklrst", r"\mu", r"\nu")
_OF_POWERS = (*"-/Tt'", r"\frac", r"\otimes")

_Values: TypeAlias = dict[str, Atoms]


@dataclass(frozen=True)
class Rewrite:
    """`let PIECE = FORMULA`; or with no formula, `let PIECE be ignored`.

    One that `is_of_symbol` stands in for a definition, so its font counts, and it leaves alone
    the scripts and arguments that only the definition can judge.
    """

    piece: Tokens
    formula: Tokens = ()
    is_of_symbol: bool = False


@dataclass(frozen=True)
class Rewriter:
    """The longest piece counts, and then the first. No piece is retyped in its own formula.

    `words` are names of several letters, and `points` the letters of the parameter.
    """

    rewrites: Sequence[Rewrite]
    words: Collection[str] = ()
    points: Collection[str] = ()

    def __call__(self, tokens: Sequence[Token]) -> Tokens:
        found = tuple(tokens)
        for label in (x for x in self.rewrites if not x.formula):
            atoms = atoms_of(found, self.words)
            found = edited(found, list(dropped(atoms_of(label.piece, self.words), atoms)))
        if self._patterns:
            found = edited(found, list(self._edits(found, atoms_of(found, self.words))))
        if len(found) > max(MOST_TOKENS, len(tokens)):
            problem = f"With its `let` lines, it is past the limit of {MOST_TOKENS:,} tokens."
            raise unreadable(tokens, problem)
        return found

    @cached_property
    def _patterns(self) -> list["_Pattern"]:
        patterns = (_Pattern(x, self) for x in self.rewrites if x.formula)
        return sorted(patterns, key=lambda x: (-x.length, len(x.below)))

    def _edits(self, tokens: Tokens, atoms: Atoms, is_script: bool = False) -> Iterator[Edit]:
        place, patterns = 0, self._patterns
        while place < len(atoms):
            matches = (x.replacement(tokens, atoms, place, is_script) for x in patterns)
            if found := next(filter(None, matches), None):
                yield found[0]
                place = found[1]
                continue
            for part in atoms[place].parts:
                scripts = (x.for_script(tokens, atoms[place], part) for x in patterns)
                if edit := next(filter(None, scripts), None):
                    yield edit
                elif inner := list(self._edits(tokens, part.atoms, is_script or bool(part.sign))):
                    yield from in_braces(tokens, part, inner)
            place += 1


class _Pattern:
    """Its variables are #1 to #9, and its indices and lone arguments that the formula has too."""

    def __init__(self, rewrite: Rewrite, rewriter: Rewriter) -> None:
        self._rewrite, self._rewriter = rewrite, rewriter
        self._atoms = atoms = atoms_of(rewrite.piece, rewriter.words)
        self._own = own = atoms_of(rewrite.formula, rewriter.words)
        self.length = len(list(atoms_within(atoms))) + sum(len(x.accents) for x in atoms)
        summed = {x.text for y in atoms_within(own) if y.text in WITH_LIMITS for x in _scripts([y])}
        self._indices = {*_INDICES} & _texts(_scripts(atoms)) & _texts(_scripts(own)) - summed
        plain = {x.text for x in atoms_within(own) if not x.accents} - summed
        lone = {x.text for x in _lone_arguments(atoms)} & plain
        lone |= _texts(x for x in _scripts(atoms) if x.is_bare and self._is_point(x.text)) & plain
        # As the A of P_A, or the λ of β_λ.
        whole = (y.atoms[0] for x in atoms for y in x.of("_") if len(y.atoms) == 1)
        factors = {x for x in plain - lone - {"T"} if is_name(x) and not self._is_point(x)}
        self.below = {
            x.text for x in whole if x.is_bare and not re.fullmatch(r"[a-z]|\w\w+", x.text)
        } & factors
        self._arguments = self.below | {
            x for x in lone if not (rewrite.is_of_symbol and self._is_point(x))
        }
        self._arguments |= {x.text for x in atoms_within(atoms) if x.text.startswith("#")}

    @cached_property
    def _formula(self) -> Tokens:
        others = [x for x in self._rewriter.rewrites if x is not self._rewrite]
        return replace(self._rewriter, rewrites=others)(self._rewrite.formula)

    def _is_point(self, letter: str) -> bool:
        return usual(letter) in self._rewriter.points

    def replacement(
        self, tokens: Tokens, atoms: Atoms, place: int, is_script: bool
    ) -> tuple[Edit, int] | None:
        """For a match that starts at this atom, and the atom after it."""
        own = self._atoms
        if is_script and len(own) == 1 and own[0].is_bare and len(own[0].text) == 1:
            return None  # there a letter is an index or a label
        if self._is_free(own[0]) and atoms[place].text in OPERATORS:
            return None  # in Σ a ⊗ b, the first operand is a
        for end, values in self._matches(own, atoms, place, {}, is_open=True):
            further = (
                _further_scripts(own[-1], atoms[end - 1]) if not self._is_free(own[-1]) else []
            )
            if self._is_whole(atoms, place, end, further) and (
                formula := self._filled(tokens, values)
            ):
                edit = put(tokens, atoms, place, end, further, formula, self._rewriter.words)
                is_value = formula[0].text != edit.tokens[0].text or self._own[-1].opens < 0
                is_call = is_value and _holds_argument(atoms[end:])
                if not (is_call and self._rewrite.is_of_symbol):
                    return edit, end
        return None

    def for_script(self, tokens: Tokens, atom: Atom, part: Part) -> Edit | None:
        """A piece such as ^{(i)} is that script on any symbol."""
        first = self._atoms[0]
        if first.text or first.parts[0].sign != part.sign or atom.text in WITH_LIMITS:
            return None
        values = next(self._whole_matches(first.parts[0].atoms, part.atoms, {}), None)
        formula = values is not None and self._filled(tokens, values)
        placed = [x._replace(place=tokens[part.start].place) for x in formula or ()]
        return Edit(part.start, part.end, placed) if placed else None

    def _is_free(self, atom: Atom) -> bool:
        return atom.is_bare and atom.text in self._arguments

    def _is_whole(self, atoms: Atoms, start: int, end: int, further: list[Part]) -> bool:
        """In 2a + b there is no a + b, and in ab² no ab. Nor is β̂₁ the β̂ that is defined as it."""
        shown = list(outside_brackets(self._atoms))
        if any(x.text in SIGNS for x in shown):
            before, after = (x.text for x in neighbours(atoms, start, end, ("+",), SIGNS))
            is_led = shown[0].text in SIGNS or not before
            return is_led and not (after or further)
        below = [x for part in further if part.sign == "_" for x in part.atoms if x.text != ","]
        if self._rewrite.is_of_symbol:
            is_index = len(below) <= 2 and all(x.text in _INDICES for x in below)
            above = (x for part in further if part.sign == "^" for x in part.atoms)
            is_index &= all(x.text.isdigit() or x.text in _OF_POWERS for x in above)
            return is_index and shape_of(atoms[start:end]) != shape_of(self._own)
        return not further or len([x for x in shown if not x.opens]) < 2

    def _matches(
        self, own: Atoms, atoms: Atoms, place: int, values: _Values, is_open: bool = False
    ) -> Iterator[tuple[int, _Values]]:
        """If it `is_open`, the last atom may have further scripts."""
        if not own:
            yield place, values
            return
        if place == len(atoms):
            return
        first, atom = own[0], atoms[place]
        if self._is_free(first) or (first.is_bare and first.text in self._indices):
            for end in self._ends(first, atoms, place):
                value = values.get(first.text, atoms[place:end])
                if shape_of(value) == shape_of(atoms[place:end]):
                    given = values | {first.text: value}
                    yield from self._matches(own[1:], atoms, end, given, is_open)
            return
        if first.text.startswith("#"):
            for end, value in self._scripted(first, atoms, place):
                given = values | {first.text: value}
                if shape_of(values.get(first.text, value)) == shape_of(value):
                    base = atoms[end - 1]._replace(
                        text="", parts=atoms[end - 1].parts[len(value[-1].parts) :], accents=()
                    )
                    rest = (*atoms[: end - 1], base, *atoms[end:])
                    yield from self._matches(
                        (first._replace(text=""), *own[1:]), rest, end - 1, given, is_open
                    )
            return
        is_other_font = self._rewrite.is_of_symbol and first.is_bold != atom.is_bold
        if (first.text, first.accents) != (atom.text, atom.accents) or is_other_font:
            return
        pairs = [
            x for sign in ("", "_", "^") for x in zip(first.of(sign), atom.of(sign), strict=False)
        ]
        if len(pairs) < len(first.parts) or (atom.parts[len(pairs) :] and (own[1:] or not is_open)):
            return
        found = [values]
        for mine, theirs in pairs:
            found = [y for x in found for y in self._whole_matches(mine.atoms, theirs.atoms, x)]
        for each in found:
            yield from self._matches(own[1:], atoms, place + 1, each, is_open)

    def _scripted(self, variable: Atom, atoms: Atoms, place: int) -> Iterator[tuple[int, Atoms]]:
        """The #1 of #1^+ is a symbol or a pair of brackets, without the scripts that follow."""
        for end in islice(self._ends(variable, atoms, place), 1):
            last = atoms[end - 1]
            cut = next((k for k, x in enumerate(last.parts) if variable.of(x.sign)), None)
            if cut is not None:
                bare = last._replace(end=last.parts[cut].start, parts=last.parts[:cut])
                yield end, (*atoms[place : end - 1], bare)

    def _whole_matches(self, own: Atoms, atoms: Atoms, values: _Values) -> Iterator[_Values]:
        if (
            len(own) == 1
            and own[0].text[:1] == "#"
            and own[0].is_bare
            and own[0].text not in values
            and atoms
        ):
            return iter([values | {own[0].text: atoms}])
        return (x for end, x in self._matches(own, atoms, 0, values) if end == len(atoms))

    def _ends(self, variable: Atom, atoms: Atoms, place: int) -> Iterator[int]:
        """An index is one letter or digit, and an argument ends at its comma or bracket."""
        if variable.text not in self._arguments:
            text = atoms[place].text
            if (re.fullmatch("[a-z1-9]", text) or text in _INDICES) and atoms[place].is_bare:
                yield place + 1
            return
        depth = 0
        for end, atom in enumerate(atoms[place:], place + 1):
            depth += atom.opens
            if depth < 0 or (not depth and atom.text in BOUNDARIES):
                return
            if not depth and (
                variable.text not in self.below or _is_like(variable, atoms[place:end])
            ):
                yield end

    def _filled(self, tokens: Tokens, values: _Values) -> Tokens:
        """The formula for these values; none if one of its own indices would capture theirs."""
        rewriter = self._rewriter
        changed = {
            x: y for x, y in values.items() if [(z.text, z.is_bare) for z in y] != [(x, True)]
        }
        letters = {x.text for value in changed.values() for x in (*value, *_scripts(value))}
        if letters & {*_INDICES} & _texts(_scripts(self._own)) - values.keys():
            return ()
        given = {x: rewriter(tokens_of(tokens, value)) for x, value in changed.items()}
        points = [x for x in given if self._is_point(x)]
        formula = self._formula
        if points[1:]:
            return ()
        plain = {x: y for x, y in given.items() if x not in points}
        atoms = atoms_of(formula, rewriter.words)
        formula = edited(formula, list(substitutions(formula, atoms, plain, rewriter.words)))
        for point in points:  # a mean or a derivative in the formula comes first
            formula = (*around("(", formula, ")"), *around(f"_{{{point}=", given[point], "}"))
        return formula


def _is_like(variable: Atom, value: Atoms) -> bool:
    """Below a symbol, a capital stands for another, and λ for the likes of 2λ."""
    if variable.text.isupper():
        return len(value) == 1 and len(value[0].text) == 1 and value[0].text.isupper()
    return variable.text in _texts(iter(value))


def _texts(atoms: Iterator[Atom]) -> set[str]:
    return {x.text for x in atoms}


def _scripts(atoms: Sequence[Atom]) -> Iterator[Atom]:
    """All that stands in scripts."""
    parts = (part for atom in atoms_within(tuple(atoms)) for part in atom.parts if part.sign)
    return (x for part in parts for x in atoms_within(part.atoms))


def _lone_arguments(atoms: Atoms) -> Iterator[Atom]:
    for before, atom, after in zip(atoms, atoms[1:], atoms[2:], strict=False):
        is_led = before.opens > 0 or before.text in SEPARATORS
        if is_led and (after.opens < 0 or after.text in SEPARATORS) and atom.is_bare:
            yield from [atom] * is_name(atom.text)
    for part in (part for atom in atoms for part in atom.parts if not part.sign):
        yield from _lone_arguments(part.atoms)


def _holds_argument(atoms: Atoms) -> bool:
    """Whether they begin with brackets that hold a list or one symbol, and so no factor."""
    inside = list(outside_brackets(atoms[1:])) if atoms and atoms[0].opens > 0 else []
    inside = inside[: next((k for k, x in enumerate(inside) if x.opens < 0), 0)]
    return len(inside) == 1 or any(x.text in SEPARATORS for x in inside)


def _further_scripts(own: Atom, atom: Atom) -> list[Part]:
    return [part for sign in "_^" for part in atom.of(sign)[len(own.of(sign)) :]]
