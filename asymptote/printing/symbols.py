"""The symbol of each tensor, in the notation that the style carries."""

from collections.abc import Hashable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import cache, singledispatch
from itertools import count
from typing import NamedTuple

import sympy as sp

from asymptote.algebra.coefficients import Coefficient, M, N, factored, from_sympy
from asymptote.algebra.terms import Label
from asymptote.calculus import nodes
from asymptote.calculus.kinds import (
    ESTIMATING,
    INTEREST,
    UNKNOWN,
    Cell,
    Fit,
    InverseHessian,
    InverseInformation,
    Piece,
    Rows,
    Scheme,
    rows_of,
)
from asymptote.calculus.nodes import posterior_of
from asymptote.errors import NotationError
from asymptote.printing.boxes import (
    EMPTY,
    UNITY,
    Accent,
    AccentBox,
    BinomialBox,
    Box,
    BracketBox,
    FractionBox,
    NameBox,
    OperatorBox,
    Signed,
    call,
    literal,
    raised,
    row,
    scripted,
    sum_of,
    term_of,
)
from asymptote.printing.scalars import SCALARS, ScalarPrinter, function_name
from asymptote.printing.schools import GREEK, Style

OBSERVATION_LETTERS = "ijklhp"
LOWERED_DIGITS = str.maketrans("0123456789", "₀₁₂₃₄₅₆₇₈₉")
SUM, PARTIAL = NameBox("Σ", r"\sum"), NameBox("∂", r"\partial")
_IN, _NOT_IN = NameBox("∈", r" \in "), NameBox("∉", r" \notin ")
INVERSE_SIGN = NameBox("⁻¹", "^{-1}")
_DATA = literal("Y")


def observation_letter(position: int, letters: str = OBSERVATION_LETTERS) -> str:
    lap, place = divmod(position, len(letters))
    return letters[place] + (str(lap) if lap else "")


def letter(name: str) -> Box:
    """A Latin letter as it is, or a Greek one by its name."""
    return NameBox(GREEK[name], "\\" + name) if name in GREEK else literal(name)


@cache
def index(name: str) -> Box:
    """A letter with its digits lowered; or the number of a coordinate, as it is."""
    if name == INTEREST:
        return NameBox(name, r"{\psi}")
    if name.isdigit() or len(name) == 1:
        return literal(name)
    return NameBox(name.translate(LOWERED_DIGITS), f"{name[0]}_{{{name[1:]}}}")


def indices(letters: Iterable[str], between: str = "") -> Box:
    return row(*map(index, letters), between=between)


def indexed_name(name: Box, letters: Sequence[str]) -> Box:
    # TeX looks through the braces round a lone accented letter, so an empty group joins it.
    if letters and isinstance(name, NameBox) and set(name.latex) & set("_^'"):
        name = NameBox(name.text, f"{{{name.latex}{{}}}}")
    return scripted(name, indices(letters))


def array_of(entries: Box, letters: Sequence[str]) -> Box:
    """The vector or matrix that has these entries."""
    return scripted(BracketBox(entries, "square"), indices(letters))


def kronecker_delta(letters: Iterable[str]) -> Box:
    return scripted(letter("delta"), indices(letters))


def matrix_inverse(matrix: Box, letters: Iterable[str], nuisance: bool) -> Box:
    """An entry of the inverse. The `matrix` is a whole one, as from `array_of`."""
    block = call(function_name("nuisance"), matrix, "tall") if nuisance else matrix
    return scripted(BracketBox(row(block, INVERSE_SIGN)), indices(letters))


def log_determinant(matrix: Box, nuisance: bool) -> Box:
    names = ["log", *["nuisance"] * nuisance, "det"]
    return call(row(*map(function_name, names), between=" "), matrix, "tall")


def _observation_letters() -> Iterator[str]:
    return map(observation_letter, count())


def _primed(name: str) -> Iterator[str]:
    return (name + "'" * primes for primes in count())


def _accented_if(condition: bool, base: Box, accent: Accent) -> Box:
    return AccentBox(base, accent) if condition else base


def _is_complement(rows: Rows) -> bool:
    sample, weights = rows[0].sample, [(piece.weight, piece.sample) for piece in rows]
    return rows[0].selector is None and weights == [(1, sample), (-1, sample)]


def is_weighted_sum(rows: Rows) -> bool:
    """Whether the rows are other than one part of a sample, or all of the sample but one part."""
    return not (len(rows) == 1 and rows[0].weight == 1) and not _is_complement(rows)


class MeanSign(NamedTuple):
    """1/C(n,m) Σ_q, with the number of `subsets`; or, with none, E_q."""

    sign: Box
    subsets: Box | None = None

    def of(self, body: Box) -> Box:
        if self.subsets is None:
            return call(self.sign, body, "curly")
        return term_of([FractionBox(UNITY, self.subsets), OperatorBox(self.sign, body)])


class Symbols:
    """Copies, subsets, observations and adjustments are named as they are met."""

    def __init__(self, style: Style, scalars: ScalarPrinter = SCALARS) -> None:
        self.style, self.notation, self.scalars = style, style.notation, scalars
        self.names = dict(style.kept)
        # The user's own symbols and names in the result.
        self.taken: set[str] = set()

    def _name(self, item: Hashable, choices: Iterable[str]) -> str:
        if item not in self.names:
            self.names[item] = next(x for x in choices if x not in self.names.values())
        return self.names[item]

    def sample(self, number: int) -> Box:
        return literal(self._name(number, _primed("Z"))) if number else _DATA

    def scheme(self, scheme: Scheme) -> Box:
        return literal(self._name(scheme, _primed(scheme.letter)))

    def label(self, label: Label) -> Box:
        return index(self._name(label, _observation_letters()))

    def spare_letters(self) -> Iterator[Box]:
        """Letters for sums over observations, which no single observation has so far."""
        return (index(x) for x in _observation_letters() if x not in self.names.values())

    def cell(self, cell: Cell) -> Box:
        name = self.scheme(cell.scheme)
        if not cell.scheme.has_indicators:
            return raised(name, cell.number)
        if not cell.scheme.is_subset:
            return scripted(name, self.names.get(cell, str(cell.number + 1)))
        return BracketBox(name) if cell.number else name

    @contextmanager
    def running_fold(self, scheme: Scheme) -> Iterator[str]:
        """Within a sum over folds, the first cell is q_k."""
        cell, before = Cell(scheme, 0), self.names.get(Cell(scheme, 0))
        self.names[cell] = next(x for x in _primed("k") if x not in self.names.values())
        yield self.names[cell]
        self.names[cell] = before or "1"

    def membership(self, observation: Box, cell: Cell) -> Box:
        if cell.scheme.is_subset and cell.number:
            return row(observation, _NOT_IN, self.scheme(cell.scheme))
        return row(observation, _IN, self.cell(cell))

    def summation(self, observation: Box, cells: Sequence[Cell]) -> Box:
        """Where i could be a parameter index, a sum over all observations shows its limits."""
        if cells:
            ranges = (self.membership(observation, cell) for cell in cells)
            return scripted(SUM, row(*ranges, between=", "))
        if self.notation.is_vidonis:
            return scripted(SUM, observation)
        return scripted(SUM, row(observation, "=1"), self.scalars.scalar(N))

    def weight(self, observation: Box, selector: Cell | Label) -> Box:
        """One observation's count in a resample, or the indicator that it is selected."""
        if isinstance(selector, Label):
            return scripted(UNITY, row(observation, "=", self.label(selector)))
        if not selector.scheme.has_indicators:
            return raised(scripted(self.scheme(selector.scheme), observation), selector.number)
        return scripted(UNITY, self.membership(observation, selector))

    def selection(self, rows: Rows) -> Box:
        """Which observations the rows are: nothing for all, q, (q), i, (i), or a weighted sum."""
        if is_weighted_sum(rows):
            return BracketBox(self.data(rows), "square")
        last = self._selector(rows[-1])
        return BracketBox(last) if _is_complement(rows) else last

    def _selector(self, piece: Piece) -> Box:
        if isinstance(piece.selector, Cell):
            return self.cell(piece.selector)
        return self.label(piece.selector) if piece.selector else EMPTY

    def data(self, rows: Rows) -> Box:
        if not is_weighted_sum(rows):
            return scripted(self.sample(rows[0].sample), self.selection(rows))
        summands = []
        for piece in rows:
            negative, size = self.scalars.coefficient(from_sympy(piece.weight))
            data = scripted(self.sample(piece.sample), self._selector(piece))
            summands.append(Signed(negative, term_of([data], size)))
        return sum_of(summands)

    def point(self, at: Fit | None, letters: Sequence[str] = ()) -> Box:
        """A hat marks a fit, a tilde a restricted one, and a check an adjusted one.

        In square brackets after a tilde stands the point at which the interest parameters are held,
        unless that is the target. A draw from a posterior has no mark.
        """
        omega = letter(self.notation.parameter)
        if at is None or at == UNKNOWN:
            return scripted(_accented_if(at is None, omega, "star"), indices(letters))
        if posterior := posterior_of(at):
            primes = self._name(posterior, _primed("draw")).removeprefix("draw")
            return scripted(row(omega, primes), indices(letters))
        if at.formula:
            given = node_symbol(at.formula, self)
            return scripted(BracketBox(given), indices(letters)) if letters else given
        fit: Box = AccentBox(omega, "tilde" if at.restricted else "hat")
        if at.held_at:
            held = BracketBox(self.point(nodes.point_of(at.held_at.node)), "square")
            return row(self.point(replace(at, adjustment=None), letters), held)
        if at.adjustment:
            fit = row(AccentBox(omega, "check"), self._name(at.adjustment, _primed("")))
        if at.rows[0].sample or is_weighted_sum(at.rows):
            return call(scripted(fit, indices(letters)), self.data(at.rows))
        return scripted(fit, row(self.selection(at.rows), indices(letters)))

    def function(self, name: str | None) -> Box:
        if name is None or name == ESTIMATING:
            return letter(name or "ell")
        if name == self.notation.derivative:
            raise NotationError(
                f"In the notation {self.notation.name}, {name} is the log-likelihood. Give the "
                "function another name."
            )
        return self.scalars.symbol(sp.Symbol(name))

    def vector(self, name: str, letters: Sequence[str]) -> Box:
        return scripted(self.function(name), indices(letters))

    def smooth(self, name: str, at: Fit | None, letters: Sequence[str]) -> Box:
        return _differentiated(call(self.function(name), self.point(at)), letters)

    def derivative(
        self, data: Box, at: Fit | None, letters: Sequence[str], function: str | None = None
    ) -> Box:
        arguments = row(self.point(at), "; ", data)
        if letters and function is None and not self.notation.is_vidonis:
            base = letter(self.notation.derivative)
            if data == _DATA and at in (None, Fit(rows_of(0))):
                return scripted(_accented_if(at is not None, base, "hat"), indices(letters))
            return call(scripted(base, indices(letters)), arguments)
        own = int(function == ESTIMATING)
        name = scripted(self.function(function), indices(letters[:own]))
        return _differentiated(call(name, arguments), letters[own:])

    def inverse_hessian(
        self, kind: InverseHessian, letters: Sequence[str], function: str | None = None
    ) -> Box:
        sign = scripted(_accented_if(kind.nuisance, PARTIAL, "tilde"), above=indices(letters))
        return OperatorBox(sign, self.derivative(self.data(kind.rows), kind.at, (), function))

    def inverse_information(
        self,
        kind: InverseInformation,
        letters: Sequence[str],
        bar: bool = False,
        comma: bool = False,
    ) -> Box:
        """The notation's inverse, whose sign and scale are the caller's to mind.

        A tilde marks that of the nuisance block.
        """
        base = _accented_if(kind.nuisance, letter(self.notation.inverse), "tilde")
        selection = self.selection(kind.rows) if kind.rows else EMPTY
        return scripted(_accented_if(bar, base, "bar"), selection, indices(letters, "," * comma))

    def interest_inverse(self, letters: Sequence[str], bar: bool) -> Box:
        return scripted(_accented_if(bar, literal("m"), "bar"), above=indices(letters))

    def group(self, letters: Sequence[str], function: str | None) -> Box:
        """One derivative within a subscript: rs or 0 for the log-likelihood, else L|rs or a|rs."""
        if function is None:
            return indices(letters or "0")
        own = int(function == ESTIMATING)
        name = indices(letters[:1]) if own else self.function(function)
        return row(name, indices(letters[own:]), between="|")

    def mean_loglik(self, selection: Box) -> Box:
        density = call("f", row(scripted(_DATA, selection), "; ", self.point(None)))
        return call(scripted("E", _DATA), OperatorBox(function_name("log"), density), "curly")

    def expected(
        self,
        is_moment: bool,
        selection: Box,
        groups: Sequence[Box],
        bar: bool = False,
        along: Sequence[str] = (),
    ) -> Box:
        """A moment or cumulant, differentiated `along` some indices."""
        base = letter(self.notation.moment if is_moment else self.notation.cumulant)
        script = row(selection, row(*groups, between=","), between=";")
        box = scripted(_accented_if(bar, base, "bar"), script)
        if not along:
            return box
        if self.notation.differentiated == "raised":
            return scripted(box, above=BracketBox(indices(along)))
        return scripted(BracketBox(box), indices(along))

    def fluctuation(self, sample: int, selection: Box, group: Box) -> Box:
        box = scripted(self.notation.fluctuation, row(selection, group, between=";"))
        return call(box, self.sample(sample)) if sample else box

    def mean_over(self, scheme: Scheme, value: Coefficient) -> tuple[Coefficient, MeanSign]:
        """A multiple of the mean over subsets. A factor n/m turns C(n, m) into C(n-1, m-1)."""
        name, scalar = self.scheme(scheme), self.scalars.scalar
        if not scheme.is_subset:
            return value, MeanSign(scripted("E", name))
        size = from_sympy(scheme.sizes[0])
        shift = int(_complexity(value * size / N) < _complexity(value))
        subsets = BinomialBox(scalar(N - shift), scalar(size - shift))
        which = name if size == M else row("|", name, "|=", scalar(size))
        return value * (size / N) ** shift, MeanSign(scripted(SUM, which), subsets)


@singledispatch
def node_symbol(node: object, symbols: Symbols) -> Box:
    """A node that is neither a scalar, a sum nor a product. definitions.py has the cases."""
    raise AssertionError(f"No way to print {node} is registered.")


def _differentiated(function: Box, letters: Sequence[str]) -> Box:
    return OperatorBox(scripted(PARTIAL, indices(letters)), function) if letters else function


def _complexity(value: Coefficient) -> int:
    return sum(abs(power) for _, power in factored(value)[1])
