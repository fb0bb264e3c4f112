"""Small linear models in whole numbers, on which the exact terms of least squares are evaluated."""

from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from math import factorial
from typing import Any, NamedTuple

import numpy as np
import sympy as sp

from asymptote.algebra.coefficients import d, n
from asymptote.algebra.polynomials import Polynomial
from asymptote.algebra.powers import kinds_in, polynomials_in
from asymptote.algebra.terms import Index, Kind, Label
from asymptote.calculus.kinds import Direction, NamedVector, Point
from asymptote.checking.deciding.design_polynomials import labels_in
from asymptote.checking.deciding.examples import Example, at_largest_gap
from asymptote.checking.deciding.linear_models import (
    COVARIATE,
    LAW,
    MISSED,
    SLOPE,
    LinearAssumptions,
    RidgeInverse,
    conditional_cumulant,
)
from asymptote.errors import ModelError
from asymptote.regression.design.contents import scalars_within
from asymptote.regression.design.kinds import HAT, LEVERAGE, RowSymbol
from asymptote.regression.design.spans import full_rank_basis
from asymptote.regression.design.values import DesignValues
from asymptote.regression.least_squares.linear_model import SIGMA, error_cumulant
from asymptote.regression.least_squares.moments import MOST_ERRORS
from asymptote.regression.least_squares.vectors import VectorPart

_SIZES = ((5, 2), (6, 2), (7, 3), (9, 4), (12, 5))
_SIGMA = 2
# Far above rounding error, as a share of the terms' own size.
_NONZERO = 1e-7


class SmallDesign(NamedTuple):
    """Random rows are drawn from these very rows, with the `chances`."""

    n: int
    rows: Any
    beta: Any
    missed: Any
    chances: Any
    spreads: Any


class _ValuesWithRidge(DesignValues):
    def inverse(self, kind: Kind) -> Any:
        if not isinstance(kind, RidgeInverse):
            return super().inverse(kind)
        shift = self._number(kind.penalty) * self.identity
        return np.linalg.inv(self._design.T @ self._design + shift)


@dataclass(frozen=True, kw_only=True)
class DesignExample(Example):
    model: LinearAssumptions

    def _vector(self, kind: Kind) -> Any:
        size, columns = self.case.rows.shape
        if isinstance(kind, VectorPart):
            rng = np.random.default_rng([size, kind.source])
            return rng.integers(-1, 5, size=size).astype(float)
        if isinstance(kind, NamedVector):
            return np.array([1.0, *range(len(kind.name) + 1, len(kind.name) + columns)])
        if isinstance(kind, Direction):
            if not isinstance(kind.position, int) or kind.position >= columns:
                raise ModelError("The design has too few columns.")
            return np.eye(columns)[kind.position]
        return self.case.beta

    def _values(self, polynomials: Sequence[Polynomial]) -> DesignValues:
        case, rows = self.case, self.case.rows.astype(float)
        values: dict[sp.Symbol, Any] = {n: case.n, d: len(case.beta), SIGMA: _SIGMA}
        values |= {MISSED: case.missed, LAW: case.chances}
        values |= {COVARIATE: case.rows[:, 0], SLOPE: case.beta[0]}
        for order in range(2, MOST_ERRORS + 1):  # those of an exponential law
            values[conditional_cumulant(order)] = factorial(order - 1) * case.spreads**order
            values.setdefault(error_cumulant(order), factorial(order - 1) * _SIGMA**order)
        del values[error_cumulant(2)]
        others = scalars_within(polynomials).free_symbols - values.keys() - {LEVERAGE}
        values |= {x: 3 for x in others if not isinstance(x, RowSymbol)} | dict(self.constants)
        vectors: dict[Kind, Any] = {
            x: self._vector(x) for x in _kinds(polynomials) if isinstance(x, _VECTORS)
        }
        numbers = _ValuesWithRidge(
            rows, lambda _, x: full_rank_basis(rows, x), values, vectors=vectors
        )
        numbers.include(HAT)
        return numbers

    @np.errstate(all="ignore")
    def size_of(self, polynomial: Polynomial) -> float:
        """The largest entry; zero if that is rounding error, or is not defined here."""
        try:
            total = self._values([polynomial]).total(polynomial, _axes([polynomial]))
        except (ModelError, OverflowError):
            return 0
        gap = float(np.max(np.abs(total.value)))
        return gap if _NONZERO * max(np.max(total.sizes), 1) < gap < _NONZERO**-2 else 0

    @np.errstate(all="ignore")
    def sides(
        self, left: Polynomial, right: Polynomial, names: Mapping[Hashable, str]
    ) -> tuple[str, float, float]:
        """The example in words, and the entries of the sides that differ most."""
        values, axes = self._values([left, right]), _axes([left, right])
        first, second = (values.total(side, axes).value for side in (left, right))
        letters = (x.letter if isinstance(x, Index) else names.get(x, "the new row") for x in axes)
        return at_largest_gap(self.in_words([left, right]), first, second, letters)

    def in_words(self, polynomials: Sequence[Polynomial]) -> str:
        case, model, kinds = self.case, self.model, _kinds(polynomials)
        mean = case.rows @ case.beta + case.missed
        words = [f"design rows {', '.join(map(_listed, case.rows))}", f"μ = {_listed(mean)}"]
        for kind in sorted(kinds, key=lambda x: (not isinstance(x, VectorPart), x.key)):
            if isinstance(kind, VectorPart):
                words.append(f"y{'*' * bool(kind.source)} = {_listed(mean + self._vector(kind))}")
            elif isinstance(kind, NamedVector):
                words.append(f"{kind.name} = {_listed(self._vector(kind))}")
        words.append(f"β = {_listed(case.beta)}")
        spread = _SIGMA if model.homoskedastic else _listed(case.spreads)
        words.append(
            f"{'normal' if model.normal else 'centred exponential'} errors with σ = {spread}"
        )
        words += [f"rows are drawn from these with chances {_listed(case.chances)}"] * model.random
        return "; ".join(words + [f"{x} = {value}" for x, value in self.constants.items()])


_VECTORS = (VectorPart, NamedVector, Direction, Point)


def _kinds(polynomials: Sequence[Polynomial]) -> set[Kind]:
    return {x for whole in polynomials for part in polynomials_in(whole) for x in kinds_in(part)}


def _axes(polynomials: Sequence[Polynomial]) -> list[Index | Label]:
    found: set[Index | Label] = {x for x in _kinds(polynomials) if isinstance(x, Index)}
    return sorted(
        found.union(*map(labels_in, polynomials)), key=lambda x: (type(x) is Label, x.key)
    )


def design_examples(
    model: LinearAssumptions, constants: Mapping[sp.Symbol, int]
) -> Iterator[DesignExample]:
    rng = np.random.default_rng(0)
    for size, columns in _SIZES:
        size, columns = size + max((model.dim or 0) - columns, 0), model.dim or columns
        rows = rng.integers(-3, 4, size=(size, columns))
        if model.intercept:
            rows[:, 0] = 1
        mean = rows @ rng.integers(1, 4, size=columns)
        mean += rng.integers(-4, 5, size=size) * (not model.correct)
        weights = rng.integers(1, 4, size=size) if model.random else np.ones(size)
        root = np.sqrt(weights)
        basis = np.linalg.qr(rows)[0]
        if np.linalg.matrix_rank(rows) < columns or (basis**2).sum(axis=1).max() > 1 - _NONZERO:
            continue
        beta = np.linalg.lstsq(rows * root[:, None], mean * root)[0]
        spreads = np.full(size, _SIGMA) if model.homoskedastic else rng.integers(1, 4, size=size)
        case = SmallDesign(size, rows, beta, mean - rows @ beta, weights / weights.sum(), spreads)
        yield DesignExample(case, 1, "", model=model, constants=constants)


def _listed(vector: Any) -> str:
    return f"({', '.join(f'{x + 0:.6g}' for x in np.round(vector, 9))})"
