"""Tokens as they look on the page: symbols and signs, each with its accents and scripts.

Unlike the grammar, this takes anything, so that a `let` can name a piece that cannot be parsed.
"""

from __future__ import annotations

from collections.abc import Collection, Iterator
from typing import NamedTuple, TypeAlias

from asymptote.checking.latex.lexemes import ACCENTS, COMMANDS, PAIRS, WORDS
from asymptote.checking.latex.tokens import Tokens, spelled
from asymptote.checking.latex.typography import is_bold, is_upright, usual

SEPARATORS = (",", ";", "|")
# The reader takes these for one parameter, but an author may not.
_APART = (r"\theta", r"\vartheta")


class Part(NamedTuple):
    """A script, whose `sign` is _ or ^, or a command's argument. Its tokens include the sign."""

    sign: str
    atoms: Atoms
    start: int
    end: int


class Atom(NamedTuple):
    """It is made of the tokens from `start` to `end`. A bracket is an atom by itself."""

    text: str
    start: int
    end: int
    accents: tuple[str, ...] = ()
    parts: tuple[Part, ...] = ()
    is_bold: bool = False

    def of(self, sign: str) -> list[Part]:
        return [x for x in self.parts if x.sign == sign]

    @property
    def is_bare(self) -> bool:
        return not (self.accents or self.parts)

    @property
    def opens(self) -> int:
        """1 if it opens a bracket, and -1 if it closes one."""
        return (self.text in PAIRS) - (self.text in PAIRS.values())


Atoms: TypeAlias = tuple[Atom, ...]


def atoms_of(tokens: Tokens, words: Collection[str] = ()) -> Atoms:
    """`words` are names of several letters. Scripts that follow nothing have an empty atom."""
    return _Cutter(tokens, [*WORDS.split(), *words]).run(0, len(tokens))


def atoms_within(atoms: Atoms) -> Iterator[Atom]:
    for atom in atoms:
        yield atom
        for part in atom.parts:
            yield from atoms_within(part.atoms)


def outside_brackets(atoms: Atoms) -> Iterator[Atom]:
    """A pair of brackets shows as its opening."""
    depth = 0
    for atom in atoms:
        if not depth:
            yield atom
        depth += atom.opens


def shape_of(atoms: Atoms) -> tuple[object, ...]:
    """It is equal for two runs that look alike."""
    return tuple(
        (x.text, x.accents, [[shape_of(y.atoms) for y in x.of(sign)] for sign in ("", "_", "^")])
        for x in atoms
    )


class _Cutter:
    def __init__(self, tokens: Tokens, words: Collection[str]) -> None:
        self._tokens, self._words = tokens, sorted(words, key=len, reverse=True)

    def run(self, place: int, end: int, is_script: bool = False) -> Atoms:
        found: list[Atom] = []
        while place < end:
            sign = usual(self._tokens[place].text)
            if sign not in ("_", "^", "'") or (sign == "'" and is_script and not found):
                atoms, place = self._next(place, end, is_script, joins=not is_script)
                found += atoms
                continue
            atoms, after = self._next(place + (sign != "'"), end, True)
            last = found.pop() if found else Atom("", place, place)
            script = Part("_" if sign == "_" else "^", atoms, place, after)
            found.append(last._replace(end=after, parts=(*last.parts, script)))
            place = after
        return tuple(found)

    def _next(
        self, place: int, end: int, is_script: bool, joins: bool = False
    ) -> tuple[Atoms, int]:
        """What a command would take for its argument here, and the place after it."""
        if place >= end:
            return (), end
        token, text = self._tokens[place], usual(self._tokens[place].text)
        if text == "{":
            return self._group(place, end, is_script)
        atom = Atom(token.text if token.text in _APART else text, place, place + 1)
        if text in ACCENTS:
            under, after = self._next(place + 1, end, is_script)
            if len(under) == 1:
                accents = (text, *under[0].accents)
                return (under[0]._replace(start=place, end=after, accents=accents),), after
        for _ in range(COMMANDS.get(text, text in ACCENTS)):
            atoms, after = self._next(atom.end, end, is_script)
            atom = atom._replace(end=after, parts=(*atom.parts, Part("", atoms, atom.end, after)))
        if (joins or text == "#") and (count := self._length_of_name(place, end)) > 1:
            atom = Atom(spelled(self._tokens[place : place + count]), place, place + count)
        text = "T" if atom.text == r"\top" else atom.text
        return (atom._replace(text=text, is_bold=is_bold(token)),), atom.end

    def _group(self, place: int, end: int, is_script: bool) -> tuple[Atoms, int]:
        """Braces do not show, but upright letters in them are one word."""
        brace, depth, after = self._tokens[place], 1, place + 1
        while depth and after < end:
            depth += self._tokens[after].braces
            after += 1
        inside = self._tokens[place + 1 : after - 1]
        if is_upright(brace) and not is_script and not {"_", "^"} & {x.text for x in inside}:
            return (
                Atom("".join(x.text for x in inside if x.text not in "{}"), place, after),
            ), after
        atoms = self.run(place + 1, after - 1, is_script)
        atoms = tuple(x._replace(is_bold=x.is_bold or is_bold(brace)) for x in atoms)
        return (atoms[0]._replace(start=place, end=after),) if len(atoms) == 1 else atoms, after

    def _length_of_name(self, place: int, end: int) -> int:
        """Of the number, the word or the placeholder #1 that starts here."""
        texts = [x.text for x in self._tokens[place : min(end, place + 20)]]
        if texts[0] == "#":
            return len(texts[:2])
        if texts[0].isdigit():
            return next((k for k, x in enumerate(texts) if k and not x.isdigit()), len(texts))
        return next((len(x) for x in self._words if list(x) == texts[: len(x)]), 1)
