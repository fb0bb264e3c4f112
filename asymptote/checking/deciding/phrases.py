"""What an author has typed or defined, and what each piece of that means.

Nothing here assumes a meaning. A piece of LaTeX is put through the claim's own reader, and counts
only for the normal form that comes out.
"""

import re
from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from itertools import product
from typing import NamedTuple

import sympy as sp

from asymptote.algebra.coefficients import ONE
from asymptote.algebra.polynomials import Polynomial
from asymptote.algebra.rewriting import Algebra
from asymptote.algebra.terms import Index, Label
from asymptote.calculus.language.statistic import Statistic, worked_out
from asymptote.calculus.language.tensors import Estimate
from asymptote.checking.deciding.claims import Claim
from asymptote.checking.latex.syntax import Expression, Item, items_within, parsed, tokens_in
from asymptote.checking.latex.tokens import written
from asymptote.checking.reading import matrices
from asymptote.checking.reading.choices import Choices
from asymptote.checking.reading.glossaries import Glossary
from asymptote.checking.reading.reader import Reader
from asymptote.checking.reading.readings import Reading
from asymptote.checking.reading.shapes import Axis
from asymptote.checking.rules.inputs.points import point
from asymptote.checking.symbols.meanings import Role
from asymptote.checking.symbols.table import Provenance, SymbolTable
from asymptote.errors import AsymptoteError, NotationError
from asymptote.limits import limited_to
from asymptote.printing.boxes import NameBox

# The row and the column of a vector or a matrix, as letters that no author has.
AXES = ("r00", "s00")
_LONGEST_PRODUCT = 12
_MOST_PHRASES = 60
_MOST_TERMS = 2000


class Phrase(NamedTuple):
    """LaTeX, and its value: with the `letters` of its own indices, or if an array, with `AXES`."""

    latex: str
    statistic: Statistic
    letters: tuple[str, ...]
    is_array: bool

    @property
    def stem(self) -> NameBox | None:
        """T of T_{rs}: a symbol whose indices stand below it in alphabetical order."""
        stem, _, script = self.latex.rpartition("_")
        is_plain = script.strip("{}").replace(",", "") == "".join(self.letters)
        return NameBox(stem, stem) if stem and is_plain and " " not in stem else None


class TypedTerm(NamedTuple):
    """A summand without its sign: the `latex` of a `constant` times a `product`."""

    latex: str
    negative: bool
    constant: sp.Expr
    product: str
    statistic: Statistic | None


class Phrasebook:
    def __init__(self, claim: Claim, glossary: Glossary) -> None:
        self._claim, self._glossary, self._context = claim, glossary, claim.context
        known = {x.meanings[0].value for x in claim.context.table if x.source > Provenance.NOTATION}
        unused = (x.entry for x in glossary.definitions if x not in known)
        # A definition that restates a usual meaning has an entry of that meaning already.
        spelled = {x.spelling for x in claim.context.table if x.source > Provenance.NOTATION}
        self._table = SymbolTable(
            [*(x for x in unused if x.spelling not in spelled), *claim.context.table]
        )
        self._phrases: dict[str, Phrase | None] = {}

    def _reader(self) -> Reader:
        """One that leaves the claim's record of its symbols as it is."""
        known = self._context
        context = replace(
            known,
            table=self._table,
            choices=Choices(known.choices.picks),
            meanings={},
            names=dict(known.names),
            positions=list(known.positions),
            known_positions=(),
            symbols_read=0,
        )
        return Reader(context, self._table, known.settings.size)

    def _require_no_doubt(self, reader: Reader) -> None:
        asked = reader.context.choices.asked
        if any(x.usual > 1 and key not in self._context.choices.asked for key, x in asked.items()):
            raise NotationError("It would be ambiguous.")

    def phrase(self, latex: str, observations: Sequence[str] = ()) -> Phrase | None:
        """None unless it is one factor, with one meaning. Letters in `observations` name rows."""
        if latex not in self._phrases:
            self._phrases[latex] = None
            with suppress(AsymptoteError), limited_to(_MOST_TERMS):
                reader = self._reader()
                reader = replace(
                    reader, bound={x: self._context.observation(x) for x in observations}
                )
                (negative, items, _), *others = reader.formula(tokens_in(latex))
                rest = deque(items)
                reading = reader.factor(rest)
                self._require_no_doubt(reader)
                if not (negative or others or rest):
                    self._phrases[latex] = _as_phrase(latex, reading)
        return self._phrases[latex]

    def point(self, latex: str) -> Estimate | None:
        with suppress(AsymptoteError):
            reader = self._reader()
            found = point(reader, reader.formula(tokens_in(latex)))
            self._require_no_doubt(reader)
            return found
        return None

    def value(self, statistic: Statistic) -> Polynomial | None:
        """The normal form, if it needs no series. With d = 1, without its free indices."""
        try:
            with limited_to(_MOST_TERMS):
                polynomial = worked_out(
                    replace(statistic, population=self._context.sample.population)
                )
        except AsymptoteError:
            return None
        return without_indices(polynomial) if self._context.settings.dim == 1 else polynomial

    def symbols(self, *roles: Role) -> list[str]:
        """Those that may have one of the roles: the claim's, then those that are only declared."""
        found = [x for role in roles for x, y in self._context.meanings.items() if y.role is role]
        for entry in self._table:
            if entry.source > Provenance.NOTATION and entry.may_be(roles):
                found.append(entry.spelling.latex(self._letter(entry.spelling.name)))
        return list(dict.fromkeys(found))

    def _letter(self, name: str) -> str:
        items = (*self._context.items, *self._glossary.symbols)
        return next((x.letter for x in items if x.name == name and x.letter), name)

    @cached_property
    def defined(self) -> list[Phrase]:
        """The left sides of the manuscript's definitions."""
        found = []
        for definition in sorted(
            self._glossary.definitions, key=lambda x: x.symbol.tokens[0].place
        ):
            given = (
                written(x for term in part for x in term.tokens) for part in definition.arguments
            )
            arguments = f"({', '.join(given)})" * bool(definition.arguments)
            found.append(self.phrase(written(definition.symbol.tokens) + arguments))
        # A vector function is held as two factors, which only its own name can join.
        points = self.symbols(Role.TARGET, Role.PARAMETER)
        for name, at in product(self.symbols(Role.VECTOR_FUNCTION), points):
            found += map(self.phrase, [f"{name}({at})", rf"\nabla {name}({at})"])
        return list(filter(None, found))

    def typed(self, latex: str) -> list[Phrase]:
        """The factors within a formula, at any depth. Each is as long as it can be, so that no
        function is parted from its arguments."""
        products = _products(self._parsed(latex))
        starts = [items[start:] for items in products for start in range(len(items))]
        found = []
        for items in starts[:_MOST_PHRASES]:
            ends = range(len(items) if len(items) <= _LONGEST_PRODUCT else 0, 0, -1)
            phrases = (self.phrase(_latex_of(items[:end])) for end in ends)
            found += [x for x in [next(filter(None, phrases), None)] if x]
        return found

    def terms(self, latex: str) -> list[TypedTerm]:
        """The summands of a formula."""
        found = []
        for negative, items, _ in self._parsed(latex):
            ends = range(len(items), 0, -1)
            constants = ((end, self._constant(_latex_of(items[:end]))) for end in ends)
            end, constant = next(((k, x) for k, x in constants if x is not None), (0, sp.S.One))
            statistic = self.entry("-" * negative + _latex_of(items))
            product = _latex_of(items[end:]).removeprefix(r"\cdot").strip()
            found.append(TypedTerm(_latex_of(items), negative, constant, product, statistic))
        return found

    def entry(self, latex: str) -> Statistic | None:
        """The value of a term, at the indices at which the claim's sides are compared."""
        labels = {name: x for x, name in self._context.names.items() if isinstance(x, Label)}
        with suppress(AsymptoteError):
            reader = self._reader()
            reading = reader.sum(reader.formula(tokens_in(latex))).multiplied_out()
            reading = reading.sized(self._context.vocabulary.axis)
            places = [labels.get(letter, letter) for letter in self._claim.indices]
            if reading.shape.rank == len(places) and reading.log_factor is None:
                value = matrices.entry(reading, places).statistic
                return replace(value, population=self._context.sample.population)
        return None

    def _parsed(self, latex: str) -> Expression:
        with suppress(AsymptoteError):
            return parsed(tokens_in(latex), self._context.words) if latex else ()
        return ()

    def _constant(self, latex: str) -> sp.Expr | None:
        with suppress(AsymptoteError):
            reader = self._reader()
            reading = reader.sum(reader.formula(tokens_in(latex)))
            return None if reading.shape.rank else reading.constant("a factor")
        return None

    def letters_in_use(self) -> set[str]:
        """Those that mean something in the manuscript, and so cannot be new indices."""
        return {x.spelling.name for x in self._table if x.source > Provenance.NOTATION}


def without_indices(polynomial: Polynomial) -> Polynomial:
    """With d = 1 a free index says nothing."""
    return Algebra((), ONE).collect(
        (term.without([v for v, kind in enumerate(term.kinds) if type(kind) is Index]), value)
        for term, value in polynomial
    )


def without_spacing(latex: str) -> str:
    """Without spaces and braces, for comparing what is typed."""
    return re.sub(r"[\s{}]", "", latex)


def _latex_of(items: Sequence[Item]) -> str:
    return written(token for item in items for token in item.tokens)


def _products(formula: Expression) -> Iterator[tuple[Item, ...]]:
    yield from (term.items for term in formula)
    for item in items_within(formula):
        yield from (term.items for part in item.parts for term in part)


def _as_phrase(latex: str, reading: Reading) -> Phrase | None:
    if reading.law or reading.root or reading.bounds or reading.scale != 1:
        return None
    reading = reading.sized(Axis.PARAMETERS)
    if reading.log_factor is not None or Axis.OBSERVATIONS in reading.shape.axes:
        return None
    if not (rank := reading.shape.rank):
        return Phrase(latex, reading.statistic, tuple(sorted(reading.statistic.free)), False)
    # A symbol is used as a column, and transposed where a row is needed.
    if len(reading.statistic.free) > rank or reading.shape.is_row:
        return None
    return Phrase(latex, matrices.entry(reading, list(AXES[:rank])).statistic, AXES[:rank], True)
