"""Scalars, vectors and matrices of a least squares problem, always in normal form."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING, Any

import sympy as sp

from asymptote.algebra.coefficients import Coefficient, from_sympy, n, to_sympy
from asymptote.algebra.terms import Label
from asymptote.arguments import by_names, list_of
from asymptote.calculus.language.scalars import is_scalar, scalar_value, substitution
from asymptote.calculus.language.statistic import as_statistic
from asymptote.errors import ExpansionError, NotationError
from asymptote.printing.display import LabelledFormula, PageLimits
from asymptote.printing.schools import Style, notation_named
from asymptote.regression.design.contents import scalars_within
from asymptote.regression.design.kinds import RowSymbol, with_function_changed
from asymptote.regression.least_squares.conditions import after_substitution
from asymptote.regression.least_squares.entries import SHAPES, GeneralEntry
from asymptote.regression.least_squares.legend import legend_of_entry
from asymptote.regression.least_squares.linear_model import (
    AXES,
    COLUMN,
    INNER,
    ROW,
    SIGMA,
    LinearModel,
    error_cumulant,
    order_of_cumulant,
)
from asymptote.regression.least_squares.moments import homogeneous_in_errors, joint_cumulant
from asymptote.regression.least_squares.presentation import entry_box
from asymptote.regression.least_squares.vectors import ERRORS, parts_in
from asymptote.results.conditions import require_known
from asymptote.results.substitution import ScalarChange
from asymptote.results.truncated import ExactResult

if TYPE_CHECKING:
    from numpy.typing import ArrayLike


@dataclass(frozen=True, eq=False, repr=False)
class Quantity(ExactResult):
    """An exact function of the hat matrix, the mean and the errors. Get one from `LeastSquares`.

    `@` is the matrix product. `*`, `/` and `**` act on each entry of a vector, and a scalar that
    is added to a vector is added to each entry.
    """

    _entry: GeneralEntry

    # NumPy scalars must leave the arithmetic to us, and an index must not be taken for a count.
    __array_ufunc__ = None
    __iter__ = None

    @property
    def rank(self) -> int:
        """0 for a scalar, 1 for a vector of length n, and 2 for an n × n matrix."""
        return self._entry.rank

    def _beside(self, other: object) -> GeneralEntry:
        return as_entry(other, self._entry.linear_model)

    def __add__(self, other: object) -> Quantity:
        low, high = sorted([self._entry, self._beside(other)], key=lambda x: x.rank)
        if low.rank < high.rank == 2 and (low.rank or low.polynomial):
            raise NotationError(
                f"A {SHAPES[low.rank]} and a matrix cannot be added. Multiply a scalar by the "
                "identity, or put a vector on a diagonal with .diag()."
            )
        return Quantity(high.like(low.polynomial + high.polynomial, low))

    __radd__ = __add__

    def __neg__(self) -> Quantity:
        return Quantity(self._entry.like(-self._entry.polynomial))

    def __pos__(self) -> Quantity:
        return self

    def __sub__(self, other: object) -> Quantity:
        return self + -Quantity(self._beside(other))

    def __rsub__(self, other: object) -> Quantity:
        return -self + other

    def __mul__(self, other: object) -> Quantity:
        factor = self._beside(other)
        if self.rank + factor.rank > 2:
            raise NotationError(
                "Write A @ B for a product with a matrix, or A[i, j] * B[i, j] for its entries."
            )
        return Quantity(self._entry.times(factor))

    __rmul__ = __mul__

    def __truediv__(self, other: object) -> Quantity:
        return self * Quantity(self._beside(other)) ** -1

    def __rtruediv__(self, other: object) -> Quantity:
        return self**-1 * other

    def __pow__(self, exponent: object) -> Quantity:
        value = scalar_value(exponent) if is_scalar(exponent) else None
        if value is None or not value.is_Rational:
            raise NotationError(f"An exponent must be a rational number, not {exponent}.")
        if self.rank == 2:
            raise NotationError(
                "A matrix cannot be a divisor or take an exponent. Write A @ A for its square, or "
                "A[i, j]**2 for that of an entry."
            )
        return Quantity(self._entry.raised(value))

    def __matmul__(self, other: object) -> Quantity:
        factor = self._beside(other)
        if not self.rank or not factor.rank:
            raise NotationError("@ takes vectors and matrices. Multiply by a scalar with *.")
        rank, last = self.rank + factor.rank - 2, AXES[self.rank - 1]
        left = self._entry.renamed({last: INNER}, rank)
        right = factor.renamed({ROW: INNER, COLUMN: last}, rank)
        return Quantity(left.times(right).summed(INNER, rank))

    def __rmatmul__(self, other: object) -> Quantity:
        return Quantity(self._beside(other)) @ self

    def __getitem__(self, at: ObservationIndex | tuple[ObservationIndex, ...]) -> Quantity:
        """The entry v[i] or A[i, j]; or the row A[i]."""
        indices = at if isinstance(at, tuple) else [at]
        labels = [label_of(index, self._entry.linear_model) for index in indices]
        if len(labels) > self.rank:
            raise NotationError(
                f"A {SHAPES[self.rank]} takes {('no index', 'one index', 'two')[self.rank]}, "
                f"not {len(labels)}."
            )
        first, second, *_ = *labels, *AXES
        return Quantity(self._entry.renamed({ROW: first, COLUMN: second}, self.rank - len(labels)))

    @property
    def T(self) -> Quantity:
        """The transpose. As in NumPy, a vector is neither a row nor a column."""
        if self.rank < 2:
            return self
        return Quantity(self._entry.renamed({ROW: COLUMN, COLUMN: ROW}, 2))

    def diag(self) -> Quantity:
        """The diagonal matrix of a vector, or the diagonal of a matrix as a vector."""
        if self.rank == 2:
            return Quantity(self._entry.renamed({COLUMN: ROW}, 1))
        vector = self._entry.require(1, "diag")
        return Quantity(vector.times(GeneralEntry.of_identity(vector.linear_model)))

    def sum(self) -> Quantity:
        """The sum of all entries."""
        vector = self._entry.summed(COLUMN, 1) if self.rank == 2 else self._entry
        return Quantity(vector.require(1, "sum").summed(ROW, 0))

    def mean(self) -> Quantity:
        """The mean of a vector's entries."""
        self._entry.require(1, "mean")
        return self.sum() / Quantity(self._beside(n))

    def trace(self) -> Quantity:
        """The sum of a matrix's diagonal."""
        self._entry.require(2, "trace")
        return self.diag().sum()

    def outer(self, other: Quantity) -> Quantity:
        """The matrix u v' of two vectors."""
        row = self._beside(other).require(1, "outer").renamed({ROW: COLUMN}, 2)
        return Quantity(self._entry.require(1, "outer").times(row))

    def squared_norm(self, matrix: Quantity | None = None) -> Quantity:
        """The quadratic form v'Av of a vector; without a matrix, v'v."""
        self._entry.require(1, "squared_norm")
        if matrix is None:
            return self @ self
        self._beside(matrix).require(2, "The norm's weight")
        return self @ matrix @ self

    def by_degree(self) -> dict[int, Quantity]:
        """Its parts that are homogeneous in the errors: constant, linear, quadratic, ..."""
        parts = homogeneous_in_errors(self._entry.polynomial)
        return {degree: Quantity(self._entry.like(part)) for degree, part in parts.items()}

    def _cumulant(self, operands: Sequence[object], over: object, **options: object) -> Quantity:
        """The joint cumulant over the errors. That of two vectors is their covariance matrix."""
        if given := [name for name, value in options.items() if value is not None]:
            raise ExpansionError(f"Moments of least squares are exact, and take no {given[0]}=.")
        linear_model = self._entry.linear_model
        factors, rank = [], 0
        for operand in operands:
            factor = as_entry(operand, linear_model)
            if rank + factor.rank > 2:
                raise NotationError(
                    "This cumulant would have more than two indices. Take it of entries, like v[i]."
                )
            factors.append(factor.renamed({ROW: COLUMN} if rank else {}, 0))
            rank += factor.rank
        chosen = None
        if over is not None:
            responses = over if isinstance(over, Iterable) else [over]
            chosen = frozenset(_source(response, linear_model) for response in responses)
        moment = joint_cumulant([factor.polynomial for factor in factors], chosen, linear_model)
        return Quantity(replace(self._entry.like(moment, *factors), rank=rank))

    def subs(self, values: Mapping[Any, Any]) -> Quantity:
        """The formula with values for `sigma`, `kappa_3`, ... or the user's symbols, by name."""
        linear_model, by_name = self._entry.linear_model, substitution(values)
        held = scalars_within([self._entry.polynomial])
        own = {x for x in held.free_symbols - held.atoms(RowSymbol) if str(x) not in ("n", "d")}
        of_errors = (x for x in by_name if x == str(SIGMA) or order_of_cumulant(sp.Symbol(x)))
        require_known(by_name, {*map(str, own), *of_errors})
        fixed = after_substitution(self._entry.fixed, by_name, own, linear_model)
        new = {x: _in_own_symbols(by_name[str(x)], linear_model) for x in own if str(x) in by_name}

        def scalar(value: Coefficient) -> Coefficient:
            return from_sympy(scalar_value(to_sympy(value).xreplace(new)))

        change = ScalarChange(linear_model.algebra, scalar, partial(with_function_changed, scalar))
        return Quantity(replace(self._entry.like(change(self._entry.polynomial)), fixed=fixed))

    def legend(self, notation: str = "vidoni") -> str:
        """What its symbols stand for, one to a line. They are the same in every notation."""
        notation_named(notation)
        return "\n".join(legend_of_entry(self._entry))

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Quantity) and not is_scalar(other):
            return NotImplemented
        entry = self._beside(other)
        comparable = self.rank == entry.rank or not (entry.rank or entry.polynomial)
        return comparable and self._entry.polynomial == entry.polynomial

    def __hash__(self) -> int:
        return hash(self._entry.polynomial)

    def __bool__(self) -> bool:
        return bool(self._entry.polynomial)

    def evaluate(
        self,
        design: ArrayLike,
        *,
        response: ArrayLike | None = None,
        mean: ArrayLike | None = None,
        new_responses: Sequence[ArrayLike] = (),
        values: Mapping[Any, float] | None = None,
        **symbols: float,
    ) -> Any:
        """The value for an n × d design matrix: a float, or an array for a vector or a matrix.

        Give only what the quantity depends on: the `response` y, its `mean` μ, any new responses
        in the order they were made, and symbols by name, such as `sigma=2.0` or `kappa_3=0.5`,
        or in a dict of `values`. A response may be a 2-D array with one sample in each row; the
        result then has one too.
        """
        from asymptote.regression.least_squares.evaluation import evaluate

        responses, axes = [response, *list_of("new_responses", new_responses)], AXES[: self.rank]
        return evaluate(self._entry, axes, design, responses, mean, by_names(values) | symbols)

    def _formulas(self, style: Style, limits: PageLimits) -> list[LabelledFormula]:
        return [LabelledFormula(entry_box(self._entry))]


@dataclass(frozen=True)
class ObservationIndex:
    """An index that runs over the observations. Two of them may fall on the same one."""

    _label: Label
    _linear_model: LinearModel

    def __repr__(self) -> str:
        return f"<observation {self._label.serial}>"

    def sum(self, summand: object) -> Quantity:
        """The sum as this index runs from 1 to n."""
        body = as_entry(summand, self._linear_model)
        return Quantity(body.summed(self._label, body.rank))

    def mean(self, summand: object) -> Quantity:
        """The sum, divided by n."""
        return self.sum(summand) / Quantity(as_entry(n, self._linear_model))

    def vector(self, entry: object) -> Quantity:
        """The vector that has this entry at this index."""
        scalar = as_entry(entry, self._linear_model).require(0, "The entry of a vector")
        return Quantity(scalar.renamed({self._label: ROW}, 1))


def entry_of(quantity: Quantity) -> GeneralEntry:
    return quantity._entry


def _require_same(found: LinearModel, linear_model: LinearModel) -> None:
    if found != linear_model:
        raise NotationError(
            "These come from two LeastSquares objects, each with its own hat matrix and errors. "
            "Build both from one."
        )


def label_of(index: object, linear_model: LinearModel) -> Label:
    if not isinstance(index, ObservationIndex):
        raise NotationError(f"An index must come from .observation(), not be {index!r}.")
    _require_same(index._linear_model, linear_model)
    return index._label


def as_entry(value: object, linear_model: LinearModel) -> GeneralEntry:
    """A quantity of this model. Symbols named sigma, kappa_3, ... are those of the errors."""
    if isinstance(value, Quantity):
        _require_same(value._entry.linear_model, linear_model)
        return value._entry
    if not is_scalar(value):
        raise NotationError(
            f"Expected a least squares quantity, a number or a SymPy scalar, not a "
            f"{type(value).__name__}. Data go to .evaluate()."
        )
    scalar = _in_own_symbols(scalar_value(value), linear_model)
    return GeneralEntry(as_statistic(scalar).normal_form, 0, linear_model)


def _in_own_symbols(scalar: sp.Expr, linear_model: LinearModel) -> sp.Expr:
    ours = {x: SIGMA for x in scalar.free_symbols if str(x) == str(SIGMA)}
    for symbol in scalar.free_symbols:
        if order := order_of_cumulant(symbol):
            ours[symbol] = 0 if linear_model.normal else error_cumulant(order)
    return scalar.subs(ours)


def _source(response: object, linear_model: LinearModel) -> int:
    """Whose errors a response, or a vector of errors, holds."""
    vector = as_entry(response, linear_model)
    random = {part for part in parts_in(vector.polynomial) if part.source >= ERRORS}
    sources = {part.source for part in random}
    if vector.rank != 1 or len(sources) != 1 or len(random) != 2:
        raise NotationError("over= takes the response, a new response, or a list of them.")
    return sources.pop()
