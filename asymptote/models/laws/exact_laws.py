"""Rows' laws in exact arithmetic, where a variable is a sum of monomials in the draws."""

from dataclasses import dataclass
from functools import cache, reduce
from math import prod
from typing import TypeAlias

import numpy as np
import sympy as sp

from asymptote.algebra.coefficients import ZERO, Coefficient
from asymptote.errors import ModelError
from asymptote.models.backends.arithmetic import Array, Columns, Exact, each
from asymptote.models.backends.constants import expanded_length
from asymptote.models.backends.precision import is_extreme
from asymptote.models.backends.stable_functions import plain_form
from asymptote.models.laws.distributions import Draw, Points
from asymptote.models.laws.exponential_families import SufficientStatistics, sufficient_statistics
from asymptote.models.laws.grids import require_total_of_one
from asymptote.models.laws.integrals import mean_with_conditions, total_probability
from asymptote.models.laws.known_integrals import known_integral
from asymptote.models.laws.monomials import factored, monomials
from asymptote.models.laws.normalisation import is_normalised
from asymptote.models.laws.substitutions import standardised_draws
from asymptote.models.laws.truths import Truth

ExactValues: TypeAlias = dict[sp.Symbol, sp.Expr]
# The work that SymPy does for a term of an expanded sum, a product of two, an integral, and the
# search for a density's sufficient statistics.
_PER_TERM, _PER_PRODUCT, _PER_INTEGRAL, _PER_FAMILY = 100, 10, 2000, 100_000


@dataclass(frozen=True)
class LinearCombination:
    parts: dict[sp.Expr, Coefficient]
    arithmetic: Exact

    def __mul__(self, other: "LinearCombination") -> "LinearCombination":
        self.arithmetic.spend(_PER_PRODUCT * len(self.parts) * len(other.parts))
        parts: dict[sp.Expr, Coefficient] = {}
        for left, first in self.parts.items():
            for right, second in other.parts.items():
                monomial = left * right
                parts[monomial] = first * second + parts.get(monomial, ZERO)
        return LinearCombination({x: value for x, value in parts.items() if value}, self.arithmetic)

    def __sub__(self, constant: Coefficient) -> "LinearCombination":
        difference = self.parts.get(sp.S.One, ZERO) - constant
        return LinearCombination({**self.parts, sp.S.One: difference}, self.arithmetic)


class _RowLaw:
    """One row's draws, in the variables that suit their integrals."""

    def __init__(self, truth: Truth, row: ExactValues, arithmetic: Exact) -> None:
        self._row, self._arithmetic = row, arithmetic
        given = tuple(draw.substituted(row) for draw in truth.draws)
        self._changes, self._draws = standardised_draws(given)
        self._symbols = [draw.symbol for draw in self._draws]
        self._means: dict[sp.Expr, Coefficient] = {}
        self._family = self._family_outside_table(truth)
        if self._family is not None:
            self._changes, self._draws, self._symbols = {}, given, [given[0].symbol]
        for draw in self._draws:
            _require_probabilities(draw)

    def _family_outside_table(self, truth: Truth) -> SufficientStatistics | None:
        """The table goes first, as it also says for which values of the symbols a moment exists."""
        draw, *others = self._draws
        if others or not truth.parameters or isinstance(draw, Points) or draw.count:
            return None
        has_symbols = any(x.free_symbols or is_extreme(x) for x in self._row.values())
        if known_integral(sp.S.One, draw) or (has_symbols and not self._arithmetic.searches):
            return None
        self._arithmetic.spend(_PER_FAMILY)
        fixed = {x: y for x, y in self._row.items() if x not in truth.parameters}
        family = sufficient_statistics(truth.draws[0].substituted(fixed), tuple(truth.parameters))
        columns = {x: np.array([value]) for x, value in self._row.items()}
        return family if family and is_normalised(truth, columns) else None

    def variable(self, expression: sp.Expr, values: ExactValues) -> LinearCombination:
        arithmetic = self._arithmetic
        own = plain_form(expression).xreplace(values).xreplace(self._changes)
        arithmetic.spend(_PER_TERM * expanded_length(own))
        terms = monomials(reduce(factored, self._draws, own), *self._symbols)
        parts = {x: arithmetic.number(coefficient) for x, coefficient in terms.items()}
        for t, statistic in self._family.statistics.items() if self._family else ():
            parts[t] = parts.get(next(iter(statistic)), ZERO)
            for x, coefficient in statistic.items():
                parts[x] = parts.get(x, ZERO) - parts[t] * arithmetic.number(coefficient)
        return LinearCombination({x: value for x, value in parts.items() if value}, arithmetic)

    def mean(self, monomial: sp.Expr) -> Coefficient:
        if monomial not in self._means:
            self._arithmetic.spend(_PER_INTEGRAL + _PER_TERM * prod(map(_summands, self._draws)))
            self._means[monomial] = self._arithmetic.number(self._integral(monomial))
        return self._means[monomial]

    def _integral(self, monomial: sp.Expr) -> sp.Expr:
        if self._family is not None:
            if not monomial.has(*self._symbols):
                return sp.expand_log(self._family.moment(monomial).xreplace(self._row))
            for t, statistic in self._family.statistics.items():
                monomial = monomial.xreplace({t: sp.Add(*(c * x for x, c in statistic.items()))})
        mean, positive = mean_with_conditions(monomial, self._draws, self._arithmetic.searches)
        self._arithmetic.assume("positive", *positive)
        return mean


class ExactLaws:
    """The counterpart of `Grid` for a truth with infinitely many values."""

    def __init__(self, truth: Truth, columns: Columns, arithmetic: Exact) -> None:
        self._truth, self._arithmetic = truth, arithmetic
        self._rows = self._by_row(columns, max(map(len, columns.values()), default=1))
        # Rows that differ only in what the draws do not hold share their integrals.
        used = sp.Tuple(*(x.expressions for x in truth.draws), *truth.parameters).free_symbols
        law_of = cache(lambda pairs: _RowLaw(truth, dict(pairs), arithmetic))
        self._laws = [law_of(tuple(x for x in row.items() if x[0] in used)) for row in self._rows]

    def _by_row(self, columns: Columns, count: int) -> list[ExactValues]:
        to_sympy = self._arithmetic.to_sympy
        values = {x: np.broadcast_to(each(to_sympy, columns[x]), count) for x in columns}
        return [{x: column[row] for x, column in values.items()} for row in range(count)]

    def variable(self, expression: sp.Expr, columns: Columns) -> Array:
        expression = expression.xreplace(self._truth.values)
        rows = zip(self._laws, self._rows, self._by_row(columns, len(self._rows)), strict=True)
        return np.array([law.variable(expression, row | further) for law, row, further in rows])

    def centred(self, variable: Array, mean: Array) -> Array:
        return np.asarray(variable - mean)

    def mean(self, variable: Array) -> Array:
        means = [
            sum((value * law.mean(x) for x, value in row.parts.items() if value), ZERO)
            for row, law in zip(variable, self._laws, strict=True)
        ]
        return np.array(means, dtype=object)


def _require_probabilities(draw: Draw) -> None:
    if isinstance(draw, Points):
        if any(p.is_negative for p in draw.probabilities):
            raise ModelError("The truth has a negative probability. Check its arguments.")
        require_total_of_one(sp.Add(*draw.probabilities))
    elif (total := total_probability(draw)) is not None:
        require_total_of_one(total.value, *total.positive)


def _summands(draw: Draw) -> int:
    return len(draw.points) if isinstance(draw, Points) else 30 * draw.count or 1
