"""Pieces that a `let` retypes, wherever they stand: as a formula, or as nothing."""

import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, TypeAlias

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
from asymptote.checking.latex.tokens import Token, Tokens, around, unreadable
from asymptote.checking.latex.typography import INEQUALITIES, RELATIONS, is_name, usual

MOST_TOKENS = 20_000
_INDICES = tuple("ijklrst")
_SIGNS = ("+", "-")
_BOUNDARIES = (*SEPARATORS, *RELATIONS, *INEQUALITIES, "&")
_WITH_LIMITS = (r"\sum", r"\prod", r"\int")
_OF_POWERS = (*"-/Tt'", r"\frac", r"\otimes")
_OPERATORS = (*_WITH_LIMITS, r"\nabla", r"\partial", r"\log", "E")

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


class _Edit(NamedTuple):
    start: int
    end: int
    tokens: Sequence[Token] = ()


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
            found = _edited(found, list(_dropped(atoms_of(label.piece, self.words), atoms)))
        if self._patterns:
            found = _edited(found, list(self._edits(found, atoms_of(found, self.words))))
        if len(found) > max(MOST_TOKENS, len(tokens)):
            problem = f"With its `let` lines, it is past the limit of {MOST_TOKENS:,} tokens."
            raise unreadable(tokens, problem)
        return found

    @cached_property
    def _patterns(self) -> list["_Pattern"]:
        patterns = (_Pattern(x, self) for x in self.rewrites if x.formula)
        return sorted(patterns, key=lambda x: -x.length)

    def _edits(self, tokens: Tokens, atoms: Atoms, is_script: bool = False) -> Iterator[_Edit]:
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
                    yield from _in_braces(tokens, part, inner)
            place += 1


class _Pattern:
    """Its variables are #1 to #9, and its indices and lone arguments that the formula has too."""

    def __init__(self, rewrite: Rewrite, rewriter: Rewriter) -> None:
        self._rewrite, self._rewriter = rewrite, rewriter
        self._atoms = atoms = atoms_of(rewrite.piece, rewriter.words)
        self._own = own = atoms_of(rewrite.formula, rewriter.words)
        self.length = len(list(atoms_within(atoms))) + sum(len(x.accents) for x in atoms)
        summed = {
            x.text for y in atoms_within(own) if y.text in _WITH_LIMITS for x in _scripts([y])
        }
        self._indices = {*_INDICES} & _texts(_scripts(atoms)) & _texts(_scripts(own)) - summed
        plain = {x.text for x in atoms_within(own) if not x.accents} - summed
        lone = {x.text for x in _lone_arguments(atoms)} & plain
        lone |= _texts(x for x in _scripts(atoms) if x.is_bare and self._is_point(x.text)) & plain
        self._arguments = {x for x in lone if not (rewrite.is_of_symbol and self._is_point(x))}
        self._arguments |= {x.text for x in atoms_within(atoms) if x.text.startswith("#")}

    @cached_property
    def _formula(self) -> Tokens:
        others = [x for x in self._rewriter.rewrites if x is not self._rewrite]
        return replace(self._rewriter, rewrites=others)(self._rewrite.formula)

    def _is_point(self, letter: str) -> bool:
        return usual(letter) in self._rewriter.points

    def replacement(
        self, tokens: Tokens, atoms: Atoms, place: int, is_script: bool
    ) -> tuple[_Edit, int] | None:
        """For a match that starts at this atom, and the atom after it."""
        own = self._atoms
        if is_script and len(own) == 1 and own[0].is_bare and len(own[0].text) == 1:
            return None  # there a letter is an index or a label
        for end, values in self._matches(own, atoms, place, {}, is_open=True):
            further = (
                _further_scripts(own[-1], atoms[end - 1]) if not self._is_free(own[-1]) else []
            )
            if self._is_whole(atoms, place, end, further) and (
                formula := self._filled(tokens, values)
            ):
                edit = _put(tokens, atoms, place, end, further, formula, self._rewriter.words)
                is_call = formula[0].text != edit.tokens[0].text and _holds_argument(atoms[end:])
                if not (is_call and self._rewrite.is_of_symbol):
                    return edit, end
        return None

    def for_script(self, tokens: Tokens, atom: Atom, part: Part) -> _Edit | None:
        """A piece such as ^{(i)} is that script on any symbol."""
        first = self._atoms[0]
        if first.text or first.parts[0].sign != part.sign or atom.text in _WITH_LIMITS:
            return None
        values = next(self._whole_matches(first.parts[0].atoms, part.atoms, {}), None)
        formula = values is not None and self._filled(tokens, values)
        placed = [x._replace(place=tokens[part.start].place) for x in formula or ()]
        return _Edit(part.start, part.end, placed) if placed else None

    def _is_free(self, atom: Atom) -> bool:
        return atom.is_bare and atom.text in self._arguments

    def _is_whole(self, atoms: Atoms, start: int, end: int, further: list[Part]) -> bool:
        """In 2a + b there is no a + b, and in ab² no ab. Nor is β̂₁ the β̂ that is defined as it."""
        shown = list(outside_brackets(self._atoms))
        if any(x.text in _SIGNS for x in shown):
            before, after = (x.text for x in _neighbours(atoms, start, end, ("+",), _SIGNS))
            is_led = shown[0].text in _SIGNS or not before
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

    def _whole_matches(self, own: Atoms, atoms: Atoms, values: _Values) -> Iterator[_Values]:
        return (x for end, x in self._matches(own, atoms, 0, values) if end == len(atoms))

    def _ends(self, variable: Atom, atoms: Atoms, place: int) -> Iterator[int]:
        """An index is one letter or digit, and an argument ends at its comma or bracket."""
        if variable.text not in self._arguments:
            if re.fullmatch("[a-z1-9]", atoms[place].text) and atoms[place].is_bare:
                yield place + 1
            return
        depth = 0
        for end, atom in enumerate(atoms[place:], place + 1):
            depth += atom.opens
            if depth < 0 or (not depth and atom.text in _BOUNDARIES):
                return
            if not depth:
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
        given = {x: rewriter(_tokens_of(tokens, value)) for x, value in changed.items()}
        points = [x for x in given if self._is_point(x)]
        formula = self._formula
        if points[1:]:
            return ()
        plain = {x: y for x, y in given.items() if x not in points}
        atoms = atoms_of(formula, rewriter.words)
        formula = _edited(formula, list(_substitutions(formula, atoms, plain, rewriter.words)))
        for point in points:  # a mean or a derivative in the formula comes first
            formula = (*around("(", formula, ")"), *around(f"_{{{point}=", given[point], "}"))
        return formula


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


def _neighbours(
    atoms: Atoms, start: int, end: int, before: Sequence[str] = (), after: Sequence[str] = ()
) -> tuple[Atom, Atom]:
    """Those on either side. A bracket, a boundary and any of these given counts as an empty one."""
    none = Atom("", 0, 0)
    left, right = atoms[start - 1] if start else none, atoms[end] if atoms[end:] else none
    return (
        none if left.opens > 0 or left.text in (*_BOUNDARIES, *before) else left,
        none if right.opens < 0 or right.text in (*_BOUNDARIES, ".", *after) else right,
    )


def _put(
    tokens: Tokens,
    atoms: Atoms,
    start: int,
    end: int,
    further: list[Part],
    formula: Tokens,
    words: Collection[str],
) -> _Edit:
    """The formula for these atoms, in brackets unless it is one symbol, an operator or alone."""
    own = atoms_of(formula, words)
    shown, last = list(outside_brackets(own)), own[-1] if own else Atom("", 0, 0)
    is_sum = any(x.text in _SIGNS for x in shown)
    is_derivative = last.text == r"\frac" and [x.text for x in last.parts[0].atoms] == [r"\partial"]
    is_operator = not is_sum and (last.text in _OPERATORS or is_derivative)
    is_one = len(shown) == 1 or (len(shown) == 2 and shown[1].opens and not (is_sum or further))
    is_one = is_one and not (own[0].text[:1].isdigit() or any(last.of(x.sign) for x in further))
    before, after = _neighbours(atoms, start, end)
    is_alone = not (before.text or after.text or further)
    is_signed = own[0].text in _SIGNS and atoms[start].text in _SIGNS
    is_plain = is_one or is_operator or is_alone or is_signed
    found = list(formula) if is_plain else around("(", formula, ")")
    first = tokens[atoms[start].start]
    found = [x._replace(place=first.place) for x in found]
    found[0] = found[0]._replace(after_space=first.after_space)
    found += [x for part in further for x in tokens[part.start : part.end]]
    return _Edit(atoms[start].start, atoms[end - 1].end, found)


def _substitutions(
    tokens: Tokens, atoms: Atoms, values: dict[str, Tokens], words: Collection[str]
) -> Iterator[_Edit]:
    for place, atom in enumerate(atoms):
        if atom.text in values and not atom.accents:
            yield _put(tokens, atoms, place, place + 1, [*atom.parts], values[atom.text], words)
            continue
        for part in atom.parts:
            if inner := list(_substitutions(tokens, part.atoms, values, words)):
                yield from _in_braces(tokens, part, inner)


def _dropped(label: Atoms, atoms: Atoms, is_script: bool = False) -> Iterator[_Edit]:
    """One symbol is dropped only as an argument or in a script, and anything else anywhere."""
    lead = label[0].text if label[0].text in SEPARATORS else ""
    sign, own = ("", label[bool(lead) :]) if label[0].text else label[0].parts[0][:2]
    is_listed = bool(lead) or (len(own) == 1 and (is_name(own[0].text) and not _is_word(own[0])))
    place = 0
    while place < len(atoms):
        end = place + len(own)
        is_here = shape_of(atoms[place:end]) == shape_of(own) and (is_script or not sign)
        if is_here and not (is_listed or sign):
            yield _Edit(atoms[place].start, atoms[end - 1].end)
        elif is_here and (edit := _without_argument(atoms, place, end, bool(lead))):
            yield edit
        else:
            end, atom = place + 1, atoms[place]
            for part in atom.parts:
                is_own = part.sign and sign in ("", part.sign) and atom.text not in _WITH_LIMITS
                if is_own and not lead and shape_of(part.atoms) == shape_of(own):
                    yield _Edit(part.start, part.end)
                else:
                    yield from _dropped(label, part.atoms, bool(is_own))
        place = end


def _is_word(atom: Atom) -> bool:
    return len(atom.text) > 1 and atom.text.isalpha()


def _without_argument(atoms: Atoms, start: int, end: int, is_led: bool) -> _Edit | None:
    """It takes a separator with it, and a comma rather than a bar; or else its brackets."""
    if any(x.text for x in _neighbours(atoms, start, end)):
        return None
    before, after = (atoms[k].text if 0 <= k < len(atoms) else "" for k in (start - 1, end))
    if before == after == "|" or (is_led and before not in SEPARATORS):
        return None
    if after == "," or (after in SEPARATORS and before not in SEPARATORS):
        return _Edit(atoms[start].start, atoms[end].end)
    if before in SEPARATORS:
        return _Edit(atoms[start - 1].start, atoms[end - 1].end)
    is_call = start > 1 and atoms[start - 1].opens > 0 and is_name(atoms[start - 2].text)
    if not (is_call and after and atoms[end].opens < 0):
        return None
    scripts = atoms[end].parts
    return _Edit(atoms[start - 1].start, scripts[0].start if scripts else atoms[end].end)


def _in_braces(tokens: Tokens, part: Part, edits: list[_Edit]) -> Iterator[_Edit]:
    """An argument of one token may become longer."""
    start, at = part.start + bool(part.sign), tokens[part.start]
    is_braced = tokens[start].text == "{" and edits[0].start > start
    yield from [_Edit(start, start, [at._replace(text="{", dress="")])] * (not is_braced)
    yield from edits
    yield from [_Edit(part.end, part.end, [at._replace(text="}", dress="")])] * (not is_braced)


def _stray_braces(tokens: Tokens) -> tuple[Tokens, Tokens]:
    """Those that close an earlier brace, and those that stay open."""
    closing, opening = [], []
    for token in tokens:
        if token.text == "{":
            opening.append(token)
        elif token.text == "}":
            opening.pop() if opening else closing.append(token)
    return tuple(closing), tuple(opening)


def _tokens_of(tokens: Tokens, atoms: Atoms) -> Tokens:
    found = tokens[atoms[0].start : atoms[-1].end]
    strays = [id(x) for side in _stray_braces(found) for x in side]
    return tuple(x for x in found if id(x) not in strays)


def _edited(tokens: Tokens, edits: list[_Edit]) -> Tokens:
    found, place = [], 0
    for start, end, new in edits:
        closing, opening = _stray_braces(tokens[max(start, place) : end])
        found += [*tokens[place:start], *closing, *new, *opening]
        place = max(end, place)
    return (*found, *tokens[place:])
