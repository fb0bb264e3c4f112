"""Each factor of a term, in the symbols of the author whose claim is being answered.

For a factor such as the expected Hessian, several spellings are proposed: what the author has
typed, their own symbols at their own points, and last a formula built from those, as E[∇²ℓ(β₀)] is.
The first that reads back as a multiple of the factor is used. The multiple accounts for its sign,
and for whether it is a total, a mean or one observation's. A proposal can therefore be useless, but
never wrong.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from typing import NamedTuple

import sympy as sp

from asymptote.algebra.coefficients import ONE, Coefficient, N, d, n
from asymptote.algebra.matrices import InverseMatrix
from asymptote.algebra.polynomials import Polynomial
from asymptote.algebra.terms import DIRECT, Kind, Label
from asymptote.calculus import nodes
from asymptote.calculus.kinds import (
    ESTIMATING,
    INFORMATION,
    EstimationError,
    Expected,
    Fluctuation,
    InverseEnd,
    InverseHessian,
    Known,
    NamedVector,
    Observed,
    Point,
    rows_of,
)
from asymptote.calculus.language.statistic import Statistic
from asymptote.checking.deciding.claims import Claim
from asymptote.checking.deciding.phrases import AXES, Phrase, Phrasebook, without_spacing
from asymptote.checking.deciding.proposals import (
    Proposals,
    WantedDerivative,
    cumulants_of,
    entries_of,
)
from asymptote.checking.deciding.rescaling import ROOT_OF_N, times_root_of_n
from asymptote.checking.reading.reader import Reader
from asymptote.checking.rules.inputs.points import parameter_item
from asymptote.checking.symbols.meanings import Role
from asymptote.checking.symbols.table import Provenance
from asymptote.printing.boxes import EMPTY, Box, NameBox, RowBox, literal, sum_of
from asymptote.printing.diagrams import InterestInverse, SumOfCumulants, SumOfInverses
from asymptote.printing.factors import Occurrence, ScaledSymbol
from asymptote.printing.formulas import definition_of_factor
from asymptote.printing.names import Abbreviation, Named
from asymptote.printing.scalars import ScalarPrinter
from asymptote.printing.sums import ScaledFactors
from asymptote.printing.symbols import index
from asymptote.printing.writers import as_latex, as_text

# A symbol, perhaps with arguments, after which an exponent or a factor may safely stand.
_CLOSED = re.compile(r"(?!\\(sum|int|frac|log|ln)\b)[^^' ]*(\(.*\)|\[.*\]|\\\{.*\\\})?")


class AuthorsScalars(ScalarPrinter):
    def __init__(self, letters: dict[str, str]) -> None:
        self._letters = letters

    def symbol(self, symbol: sp.Symbol) -> Box:
        letter = self._letters.get(symbol.name)
        return super().symbol(symbol) if letter is None else NameBox(letter, letter)


class _Multiple(NamedTuple):
    """A factor is `multiple` × n^(degree/2) × the LaTeX."""

    latex: str
    multiple: Coefficient
    degree: int


class AuthorsSymbols:
    """The `typed` phrases are preferred, and `names` are those that the terms are written in."""

    def __init__(
        self, claim: Claim, book: Phrasebook, typed: Sequence[Phrase], names: Iterable[Abbreviation]
    ) -> None:
        self._book, self._context, self._typed = book, claim.context, typed
        self._assumptions = claim.theory.sample.assumptions
        context = claim.context
        self._parameter = parameter_item(Reader(context, context.table)).letter or r"\theta"
        self.is_of_a_school = _is_of_a_school(claim, book, self._parameter)
        self.is_index_free = _is_index_free(claim, self.is_of_a_school)
        self.scalars: ScalarPrinter = scalars_of(claim)
        targets = ["^*", "_0"] if self.is_of_a_school else ["_0", "^*"]
        rows = [name for name in context.names.values() if name.isalpha()]
        size = as_latex(self.scalars.scalar(N))
        self._own = Proposals(book, self._parameter, targets, rows, size)
        self._names = {name.symbol: name for name in names}
        self._found: dict[tuple[Occurrence, bool], _Multiple | None] = {}

    def symbol(
        self, at: Occurrence, usual: ScaledSymbol | None, as_array: bool
    ) -> ScaledSymbol | None:
        kind = at.kinds[0]
        if isinstance(kind, Named) and as_array:
            return ScaledSymbol(kind.symbol)
        if isinstance(kind, SumOfCumulants | SumOfInverses | InterestInverse):
            return usual
        if self.is_of_a_school and usual and not as_array and self._may_stay(at, usual):
            return usual
        is_plain = as_array or (self.is_index_free and self._assumptions.dim == 1)
        if found := self._spelled(at, is_plain):
            return ScaledSymbol(phrase_box(found.latex), found.degree, found.multiple)
        # The inverse of any matrix is written from that matrix's own terms.
        is_free_to_use = self._context.settings.notation.is_index_free or isinstance(
            kind.holder(), InverseMatrix
        )
        return usual if is_free_to_use or not as_array else None

    def _may_stay(self, at: Occurrence, usual: ScaledSymbol) -> bool:
        """Whether the notation's symbol suits the author, and has its usual meaning for them."""
        latex, parameter = as_latex(usual.symbol), "\\" + self._context.settings.notation.parameter
        if isinstance(at.kinds[0], Named):
            return False
        if parameter in latex:
            has_own_target = without_spacing(self._own.point(None)) != parameter + "^*"
            return parameter == self._parameter and not (has_own_target and "^{*}" in latex)
        return self._first(at, False, [latex]) is not None

    def _spelled(self, at: Occurrence, as_array: bool) -> _Multiple | None:
        if (at, as_array) not in self._found:
            is_plain = as_array or not any(at.groups)
            typed = (x.latex for x in self._typed if is_plain)
            proposals = chain(typed, self._proposals(at, as_array))
            self._found[at, as_array] = self._first(at, as_array, proposals)
        return self._found[at, as_array]

    def _first(self, at: Occurrence, as_array: bool, proposals: Iterable[str]) -> _Multiple | None:
        """The first proposal that is a multiple of the factor."""
        letters = sum(at.groups, ())
        is_scalar = self._assumptions.dim == 1
        if len(set(letters)) < len(letters) and not (as_array or is_scalar):
            return None
        if not (wanted := self._value(at, as_array or is_scalar)):
            return None
        rows = [as_text(at.selection)] if as_text(at.selection).isalpha() else []
        for latex in proposals:
            phrase = self._book.phrase(latex, rows)
            value = phrase and self._book.value(phrase.statistic)
            if value and (ratio := _ratio(wanted, value)):
                return _Multiple(latex, *ratio)
        return None

    def _value(self, at: Occurrence, as_array: bool) -> Polynomial | None:
        kind, groups, label = at.kinds[0], at.groups, self._observation(at.selection)
        if as_array:
            axes = chain(AXES, (f"t{k}" for k in range(99)))
            groups = tuple(tuple(next(axes) for _ in group) for group in groups)
        if isinstance(kind, Named):
            return self._names[kind.symbol].value_at(sum(groups, ()))
        if (at.selection and label is None) or any(x.isdigit() for y in groups for x in y):
            return None
        node = definition_of_factor(at.kinds, groups, label, self._assumptions)
        return self._book.value(Statistic(node))

    def _observation(self, selection: Box) -> Label | None:
        """The one observation that a factor belongs to, which a sum may have named."""
        text = as_text(selection)
        for item, name in self._context.names.items():
            if name and index(name) == selection:
                return item if isinstance(item, Label) else None
        selector = self._context.observation(text).rows[0].selector if text.isalpha() else None
        return selector if isinstance(selector, Label) else None

    def _proposals(self, at: Occurrence, as_array: bool) -> Iterator[str]:
        kind, letters = at.kinds[0].holder(), sum(at.groups, ())
        if isinstance(kind, Named):
            at = at.in_order_of_kinds()
            yield from entries_of(as_latex(kind.symbol), sum(at.groups, ()))
            return
        if letters and not as_array and len(letters) < 3:
            arrays = [x.latex for x in self._typed if x.is_array and _CLOSED.fullmatch(x.latex)]
            yield from (entry for x in arrays for entry in entries_of(x, letters))
        wanted = WantedDerivative(len(letters), () if as_array else letters)
        match kind:
            case Observed(_, point, function):
                yield from self._own.derivatives(function, point, as_latex(at.selection), wanted)
            case Known(name, point):
                for function in self._book.symbols(Role.FUNCTION) or [name]:
                    yield wanted.of(function, f"({self._own.point(point)})")
            case Expected():
                yield from self._expectations(at, as_array)
            case Fluctuation():
                yield from self._centred(at, kind, as_array)
            case _:
                for array in self._arrays(at, kind):
                    yield from entries_of(array, wanted.letters)

    def _arrays(self, at: Occurrence, kind: Kind) -> Iterator[str]:
        function = ESTIMATING if isinstance(at.kinds[0], InverseEnd) else None
        match kind:
            case Point(point):
                yield self._own.point(point)
            case EstimationError(fit):
                yield f"({self._own.point(fit)} - {self._own.point(None)})"
            case NamedVector():
                yield from self._book.symbols(Role.VECTOR)
                points = self._book.symbols(Role.ANY_POINT, Role.PARAMETER)
                yield from (f"({x} - {self._own.point(None)})" for x in points)
            case InverseHessian(rows, point, False) if rows == rows_of(0):
                yield from self._inverses(Observed(0, point, function))
            case _ if kind is INFORMATION:
                yield from self._inverses(Expected(function))
            case _ if kind is DIRECT:
                yield from [*self._book.symbols(Role.IDENTITY), "I_d", r"\mathbb{I}"]

    def _inverses(self, hessian: Kind) -> Iterator[str]:
        if matrix := self._spelled(Occurrence((hessian,), (AXES,)), True):
            is_closed = _CLOSED.fullmatch(matrix.latex) and not matrix.latex.startswith(
                ("E", r"\nabla")
            )
            yield from [f"{matrix.latex}^{{-1}}"] * bool(is_closed)
            yield rf"\{{{matrix.latex}\}}^{{-1}}"

    def _expectations(self, at: Occurrence, as_array: bool) -> Iterator[str]:
        point = self._own.point(None)
        if not at.selection:
            for symbol in self._book.symbols(Role.INFORMATION, Role.SCORE_VARIANCE):
                for array in f"{symbol}({point})", symbol:
                    yield from entries_of(array, () if as_array else sum(at.groups, ()))
        # For iid data the total is n times the cumulant of any one observation.
        has_choice = self._assumptions.iid and not at.selection
        ways = []
        for selection in [literal("1"), EMPTY, literal("i")] if has_choice else [at.selection]:
            is_any = selection == literal("1")
            sample = self._context.any_observation(0).rows[0].sample if is_any else 0
            members = []
            for kind, group in zip(at.kinds, at.groups, strict=True):
                assert isinstance(kind, Expected)
                derivative = Observed(sample, None, kind.function)
                members.append(
                    self._spelled(Occurrence((derivative,), (group,), selection), as_array)
                )
            if all(members):
                ways += cumulants_of([member.latex for member in members if member])
        yield from sorted(ways, key=len)

    def _centred(self, at: Occurrence, kind: Fluctuation, as_array: bool) -> Iterator[str]:
        parts = Observed(kind.sample, None, kind.function), Expected(kind.function)
        observed, mean = (self._spelled(at._replace(kinds=(x,)), as_array) for x in parts)
        if observed and mean:
            ratio = -mean.multiple / observed.multiple
            terms = (
                ScaledFactors(ONE, [literal(observed.latex)]),
                ScaledFactors(ratio, [literal(mean.latex)]),
            )
            yield rf"\{{{as_latex(sum_of(x.summand(self.scalars) for x in terms))}\}}"


def _is_of_a_school(claim: Claim, book: Phrasebook, parameter: str) -> bool:
    """Whether the author writes in a known notation, or shows nothing that is foreign to it."""
    context = claim.context
    if context.has_known_notation:
        return True
    declares = any(entry.source > Provenance.NOTATION for entry in context.table)
    return bool(book.symbols(Role.MOMENT, Role.CUMULANT)) or (
        parameter == r"\omega" and not declares
    )


def _is_index_free(claim: Claim, is_of_a_school: bool) -> bool:
    """Whether the claim is one of vectors and matrices; or with d = 1, of plain derivatives."""
    context = claim.context
    if claim.indices or claim.difference.free:
        return bool(claim.indices)
    used = {x for node in nodes.walk(claim.difference.node) for x in getattr(node, "letters", ())}
    if used & context.letters.indices - context.letters.observed:
        return False
    return context.is_index_free or context.settings.notation.is_index_free or not is_of_a_school


def scalars_of(claim: Claim) -> AuthorsScalars:
    """With the author's letters for the sample size, the dimension and the constants."""
    letters = {symbol.name: latex for symbol, latex in claim.context.unknown_values.items()}
    for entry in reversed(list(claim.context.table)):
        meaning, name = entry.meanings[0], entry.spelling.name
        own = {Role.SIZE: n.name, Role.DIMENSION: d.name, Role.CONSTANT: meaning.value}.get(
            meaning.role
        )
        if own and entry.source > Provenance.NOTATION:
            letters[own] = entry.spelling.latex(name)
    for symbol, meaning in claim.context.meanings.items():
        if meaning.role in (Role.SIZE, Role.DIMENSION):
            letters[n.name if meaning.role is Role.SIZE else d.name] = symbol
    return AuthorsScalars(letters)


def phrase_box(latex: str) -> Box:
    """One that gets brackets before an exponent, unless it is plainly one thing."""
    box = NameBox(latex, latex)
    return box if _CLOSED.fullmatch(latex) else RowBox((box,))


def _ratio(wanted: Polynomial, value: Polynomial) -> tuple[Coefficient, int] | None:
    """c and k, if the one is c n^(k/2) times the other."""
    has_root = ROOT_OF_N.scalars[0][0] in dict(next(iter(value.as_dict())).scalars)
    if has_root:
        value = times_root_of_n(value)
    multiple = wanted.ratio_to(value)
    return (multiple, int(has_root)) if multiple else None
