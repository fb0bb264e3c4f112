"""Cumulants under the model's own law at a point, of derivatives that may stand at others."""

import weakref
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property, lru_cache, partial
from typing import Any

import numpy as np
import sympy as sp

from asymptote.inference.arrays import UnobservedDerivative
from asymptote.inference.exact_moments import ExactMoments, exact_moments
from asymptote.models.backends.arithmetic import Array, Columns
from asymptote.models.backends.graphs import Graph, graph_of
from asymptote.models.cumulants.derivatives import Derivatives
from asymptote.models.cumulants.distinct_rows import DistinctRows, some_rows
from asymptote.models.cumulants.rows import Cumulants, DerivativeOf
from asymptote.models.laws.distributions import Points
from asymptote.models.laws.kinks import kinks
from asymptote.models.laws.normalisation import is_normalised
from asymptote.models.laws.truths import Truth


class CumulantsAtSeveralPoints(Cumulants):
    """Of each function at the law's own point, and of the copies that stand at `others`.

    The `plain` cumulants have no such copies. Most moments do not involve one, and are shared.
    What the law's `exact` moments do not give is found by quadrature.
    """

    def __init__(
        self,
        rows: DistinctRows,
        variables: Callable[[Derivatives], Array],
        exact: ExactMoments | None,
        others: Mapping[Derivatives, Array],
        plain: Cumulants | None,
    ) -> None:
        super().__init__(rows, np.empty(0))
        self._own, self.exact, self._plain = variables, exact, plain
        self._others = {function.variables: values for function, values in others.items()}
        self._moved = {x for function in others for x in function.variables}

    def slopes(self, function: Derivatives) -> None:
        return None

    def _variables_of(self, function: Derivatives) -> Array:
        if function.variables in self._others:
            return self._others[function.variables]
        if self._plain:
            self._plain._add_variables(function)
        return self._own(function)

    def _moment(self, formulas: tuple[Graph, ...]) -> Array:
        if self._plain and all(x.symbols.isdisjoint(self._moved) for x in formulas):
            return self._plain._moment(formulas)
        if self.exact and formulas not in self._moments:
            self._add_variables(self.exact.function)
            moment = self.exact.moment(formulas, self.columns, self.rows.arithmetic)
            if moment is not None and np.isfinite(moment).all():
                self._moments[formulas] = moment + self._zeros
        return super()._moment(formulas)


def variables_at(at: Cumulants, function: Derivatives) -> Array:
    """The function's predictors and other variables, each as a column."""
    return at.row_values(function, *map(graph_of, function.variables))


@lru_cache(maxsize=256)
def _copy_of(function: Derivatives, params: tuple[sp.Symbol, ...], _number: int) -> Derivatives:
    """The same function in new variables, which can then stand at another point."""
    return Derivatives(function.formula, params, tuple(function.random))


class FittedLaw:
    """The law of each row of the data, as a function of the parameter."""

    def __init__(self, model: Any, data: Columns) -> None:
        self._model, self._function = model, model._definition.derivatives
        self._covariates = {x: y for x, y in data.items() if x not in model.responses}
        self._size = len(data[model.responses[0]])
        count = len(self._function.variables)
        self._symbols = [sp.Dummy(f"variable {k}", real=True) for k in range(count)]

    @cached_property
    def _truth(self) -> Truth:
        model, function = self._model, self._function
        names = dict(zip(function.variables, self._symbols, strict=True))
        truth = Truth([*self._covariates, *model.params, *self._symbols], {})
        if isinstance(model.support, sp.FiniteSet | sp.Range):
            # Under separation 1 - p is lost in rounding, unless it comes from its logarithm.
            loglik = function.graph.expression.xreplace(names)
            truth.add_density(model.responses, [model.support], loglik)
        else:
            # In its predictors a log-density is short, however many covariates it has.
            model._add_own_law(truth, function.in_predictors[0].xreplace(names))
        return truth

    @cached_property
    def _distinct(self) -> tuple[Array | slice, Array | slice]:
        """One row for each law, and each row's place among those. A short sum is not worth it."""
        if all(isinstance(draw, Points) for draw in self._truth.draws):
            return slice(None), slice(None)
        table = np.column_stack([np.zeros(self._size), *self._covariates.values()])
        _, first, places = np.unique(table, axis=0, return_index=True, return_inverse=True)
        return first, places.ravel()

    def cumulant(self, law_at: Cumulants, derivatives: Sequence[UnobservedDerivative]) -> Array:
        """Their joint cumulant in each row."""
        copies: dict[tuple[Derivatives, Cumulants], Derivatives] = {}
        slots = []
        for _, (function, rank), at, *_, is_kernel in derivatives:
            if at is not law_at and (function, at) not in copies:
                copies[function, at] = _copy_of(function, self._model.params, len(copies))
            own = copies.get((function, at), function)
            slots.append(DerivativeOf(own.of_kernel if is_kernel else own, rank))
        cumulants: Cumulants = law_at.variant(self._at_own_point)
        if copies:
            # These are kept with another point, since one law may serve many of those.
            other = next(at for _, at in copies)
            cumulants = other.variant(self._at_others, law_at, tuple(copies.items()))
        return cumulants.factor(tuple(slots)).core()[self._distinct[1]]

    def _variables(self, at: Cumulants, function: Derivatives) -> Array:
        return variables_at(at, function)[:, self._distinct[0]]

    def _at_own_point(self, at: Cumulants) -> CumulantsAtSeveralPoints:
        # The point keeps these. Were it kept by them in turn, its large grids would outlive it.
        variables = partial(self._variables, weakref.proxy(at))
        rows = self._rows(at)
        return CumulantsAtSeveralPoints(rows, variables, self._exact_moments(rows), {}, None)

    def _exact_moments(self, rows: DistinctRows) -> ExactMoments | None:
        """They take the density to be normalised, which quadrature would check."""
        is_on_real_line = self._model.support == sp.S.Reals
        exact = None if rows.is_finite else exact_moments(self._function, is_on_real_line)
        if exact and (self._model._is_normalised or is_normalised(self._truth, rows.columns)):
            return exact
        return None

    def _at_others(self, _: Cumulants, law_at: Cumulants, copies: Any) -> Cumulants:
        plain = law_at.variant(self._at_own_point)
        others = {copy: self._variables(at, function) for (function, at), copy in copies}
        variables = partial(self._variables, law_at)
        return CumulantsAtSeveralPoints(plain.rows, variables, plain.exact, others, plain)

    def _rows(self, at: Cumulants) -> DistinctRows:
        arithmetic, first = at.rows.arithmetic, self._distinct[0]
        by_row = dict(zip(self._symbols, variables_at(at, self._function), strict=True))
        columns = {
            **self._covariates,
            **by_row,
            **dict(zip(self._model.params, at.point[:, None], strict=True)),
            **{x: arithmetic.array([value]) for x, value in self._truth.constants.items()},
        }
        corners = list(kinks(self._function.formula))
        counts = at.rows.counts[first]
        return DistinctRows(self._truth, some_rows(columns, first), counts, arithmetic, corners)
