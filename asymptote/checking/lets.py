"""What the `let` and `read` marks before a claim come to."""

import re
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, TypeAlias

from asymptote.checking.latex.atoms import atoms_of, atoms_within
from asymptote.checking.latex.rewrites import Rewrite, Rewriter
from asymptote.checking.latex.scripts import text_in
from asymptote.checking.latex.tokens import Token, Tokens, spelled, unreadable
from asymptote.checking.latex.typography import is_name, visible
from asymptote.checking.reading.glossaries import Glossary
from asymptote.checking.symbols.constraints import CONSTRAINT, with_constraints
from asymptote.checking.symbols.declarations import Declaration
from asymptote.checking.symbols.definitions import Definition
from asymptote.checking.symbols.descriptions import PRIOR
from asymptote.checking.symbols.meanings import PARTS, Role
from asymptote.checking.symbols.sayings import Said, declarations_in
from asymptote.checking.symbols.table import Spelling
from asymptote.errors import ReadingError


class Let(NamedTuple):
    """One mark, its text, and what it says; which is nothing if it could not be read."""

    mark: Token
    text: Tokens
    said: Sequence[Said] = ()


# A string is what a `read` mark says.
Marks: TypeAlias = Sequence[Let | str]


@dataclass(frozen=True)
class Lets:
    """The `marks` are in their order, and the `displayed` definitions the preferred first."""

    marks: Marks
    displayed: Sequence[Definition] = ()

    @cached_property
    def _said(self) -> list[Said]:
        """The latest first. A label is ignored in the other lets too, whichever comes first."""
        lets = [x for x in reversed(self.marks) if isinstance(x, Let)]
        said = [x for let in lets for x in let.said[::-1]]
        if labels := [x for x in said if isinstance(x, Rewrite) and not x.formula]:
            said = []
            for let in (x for x in reversed(lets) if x.said and x.said[0] not in labels):
                said += declarations_in(let.mark, let.text, said, Rewriter(labels))
            said = [*labels, *said[::-1]]
        points = Glossary([x for x in said if isinstance(x, Declaration)]).rewriter(()).points
        return with_constraints([_as_law(x, points) for x in said])

    @cached_property
    def _plain(self) -> Glossary:
        """A declaration ends a formula for its symbol. A later formula only says more of it,
        unless it makes the symbol a name for another."""
        declarations, formulas = list[Declaration](), list[Definition]()
        for said in self._said:
            if isinstance(said, Declaration):
                if not any(_is_renamed(said, x) for x in formulas):
                    declarations.append(said)
            elif isinstance(said, Definition):
                formulas += [said] * (not any(_is_same_symbol(x, said) for x in declarations))
        readings = [x for x in reversed(self.marks) if isinstance(x, str)]
        return Glossary(declarations, [*formulas, *self.displayed], readings)

    @cached_property
    def rewriter(self) -> Rewriter:
        return self._plain.rewriter([x for x in self._said if isinstance(x, Rewrite)])

    @cached_property
    def without_labels(self) -> Rewriter:
        return replace(self.rewriter, rewrites=[x for x in self.rewriter.rewrites if not x.formula])

    def retyped(self, definition: Definition) -> Definition:
        if not self.rewriter.rewrites or text_in(definition.symbol.sub).startswith(CONSTRAINT):
            return definition
        with suppress(ReadingError):
            for rewriter in self.without_labels, self.rewriter:  # the latter for its arguments
                if (piece := rewriter(definition.piece)) != definition.piece:
                    own = Definition.of(piece, definition.right, is_declared=True)
                    if own.symbol.name == definition.symbol.name:
                        definition = replace(own, source=definition.source)
        return replace(definition, right=self.rewriter(definition.right))

    def glossary(self, named: Sequence[Definition] = ()) -> Glossary:
        """The claim's own display may have `named` things too."""
        declarations = self._plain.declarations
        definitions = [*map(self.retyped, self._plain.definitions), *named]
        if labels := frozenset(x.symbol.name for x in declarations if x.meaning.role in PARTS):
            definitions = [replace(x, labels=labels) for x in definitions]
        for letter in (x.symbol.name for x in declarations if x.meaning.role is Role.PARAMETER):
            definitions = [x.with_point_below(letter) for x in definitions]
        if sizes := [x.symbol.name for x in declarations if x.meaning.role is Role.SIZE]:
            size = "n" if "n" in sizes else sizes[0]
            definitions = [replace(x, size=size) for x in definitions]
        return replace(self._plain, definitions=definitions)

    def require_read(self, sides: Sequence[Sequence[Token]]) -> None:
        """A symbol does not fall back on its usual meaning if its latest `let` could not be read.
        Nor does the derivative of a function that is only retyped."""
        lets = [x for x in self.marks if isinstance(x, Let)]
        calls = {x.text[0].text for x in lets if spelled(x.text[1:3]) == "(#"}
        if all(x.said for x in lets) and not calls:
            return
        latest = {_first_symbol(x.text): x for x in lets}
        for side in map(tuple, sides):
            for atom in atoms_within(atoms_of(side)):
                own = spelled(side[atom.start : atom.end + 1])
                if atom.text in calls and re.fullmatch(r"(\\d+ot.*|.*'.*)\(", own):
                    problem = "For a derivative, expected letters in its `let` instead of #1."
                    raise unreadable(side[atom.start : atom.end], problem)
                if (let := latest.get((atom.text, atom.accents))) and not let.said:
                    problem = f"Its `let`, on line {let.mark.place.line}, could not be read."
                    raise unreadable(side[atom.start : atom.end], problem)


def _as_law(said: Said, points: Collection[str]) -> Said:
    """`let Z ~ N(0, V)` gives a prior only to the parameter. Any other Z stands for that law."""
    if not isinstance(said, Definition) or text_in(said.symbol.sub) != PRIOR:
        return said
    is_prior = said.symbol.name in (*points, r"\sigma") and not said.symbol.accents
    piece = said.piece[: -len(f"_{{{PRIOR}}}")]
    return said if is_prior else Definition.of(piece, said.right, is_declared=True)


def _is_same_symbol(declaration: Declaration, definition: Definition) -> bool:
    """A formula with arguments says more of a declared function, as of the density."""
    return not definition.arguments and Spelling.of(declaration.symbol) == definition.entry.spelling


def _is_renamed(declaration: Declaration, definition: Definition) -> bool:
    if Spelling.of(declaration.symbol) != Spelling.of(definition.symbol):
        return False
    own, other = ([x.text for x in atoms_of(side)] for side in (definition.piece, definition.right))
    is_other = len(other) == 1 and other != own and not definition.arguments
    return is_other and declaration.meaning.role is not Role.SIZE


def _first_symbol(text: Tokens) -> tuple[str, tuple[str, ...]] | None:
    with suppress(ReadingError):
        for atom in atoms_of(visible(text))[:1]:
            return (atom.text, atom.accents) if is_name(atom.text) else None
    return None
