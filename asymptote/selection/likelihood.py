"""Any model's fit to data, with the refits and the derived formulas that criteria need."""

from collections.abc import Mapping, Sequence
from functools import cache, cached_property, lru_cache
from typing import Any

import numpy as np
import sympy as sp

from asymptote.algebra import coefficients
from asymptote.algebra.regimes import Regime
from asymptote.calculus.language.samples import Sample
from asymptote.errors import FitError, SeparationError, SingularError
from asymptote.models.backends.arithmetic import FLOATS, Array
from asymptote.models.backends.perturbed import PERTURBED
from asymptote.models.model import Model
from asymptote.results.expansion import Expansion
from asymptote.results.verbs import expand
from asymptote.selection.criteria import Undefined
from asymptote.selection.least_squares import HeldOut

_FAILURES = {SeparationError: "separated", SingularError: "singular"}

# The column that says which rows are scored.
_COUNTED = sp.Symbol("counted row", real=True)


@cache
def _one_fit_formula(order: int, m_is_one: bool, of_loss: bool = False) -> Expansion:
    """Ψ expanded about the fit to all the data. The terms that vanish at m = 1 are the dearest."""
    Y, size = Sample(), 1 if m_is_one else coefficients.m
    q = Y.subset(size)
    held_out = (q.loss if of_loss else q.loglik)((~q).mle)
    psi = coefficients.n / size * q.average(held_out)
    return expand(psi, about=Y.mle, order=order, regime=Regime(delta=0) if m_is_one else None)


class LikelihoodFit:
    """The maximum likelihood fit of a model to columns named as its symbols are."""

    def __init__(
        self, model: Model, columns: Mapping[str, Array], start: Sequence[float] | None
    ) -> None:
        self._model, self._columns = model, columns
        self._fitted = model.fit(columns, start=start)
        self.n, self.d = self._fitted.n, len(model.params)
        self._one_fit: dict[tuple[int, int], float] = {}
        self._mean: sp.Expr | None
        self._mean, self.p = _regression_function(model) or (None, self.d)
        if self._fitted._cancellation.is_grainy or self._has_blurred_residuals():
            raise FitError(
                "The model's terms are so large beside its residuals that criteria would have "
                "under six digits. Centre the response and the covariates."
            )
        self.rss = None if self._mean is None else self.residuals @ self.residuals

    @cached_property
    def logliks(self) -> Array:
        return self._fitted.logliks

    def _values(self, estimate: Array, rows: Array | slice) -> dict[sp.Symbol, Any]:
        data = {symbol: column[rows] for symbol, column in self._fitted.data.items()}
        return data | dict(zip(self._model.params, estimate, strict=True))

    @cached_property
    def residuals(self) -> Array:
        return self._errors(self._fitted.mle)

    def _errors(self, estimate: Array) -> Array:
        assert self._mean is not None
        values = self._values(estimate, slice(None))
        return np.asarray(values[self._model.response] - FLOATS.apply(self._mean, values))

    def _has_blurred_residuals(self) -> bool:
        if self._mean is None:
            return False
        values = self._values(self._fitted.mle, slice(None, None, 1 + self.n // 200))
        moved = PERTURBED.apply(self._mean, values) - FLOATS.apply(self._mean, values)
        return bool(np.abs(moved).mean() > 5e-4 * self.residuals.std() > 0)

    def trace(self) -> Any:
        """tr(J⁻¹ Σ s_i s_i′), which is the first correction of leave-one-out."""
        return self.logliks.sum() - self.one_fit(1, 0)

    def one_fit(self, m: int, order: int) -> float:
        if (m, order) not in self._one_fit:
            self._one_fit[m, order] = _one_fit_formula(order, m == 1).evaluate(self._fitted, m=m)
        return self._one_fit[m, order]

    def one_fit_without(self, rows: Array, m: int, order: int) -> float:
        """The terms of Ψ that score the other rows. Every row still counts in the fits."""
        counted = {_COUNTED.name: np.isin(np.arange(self.n), rows, invert=True)}
        fitted = self._model.fit({**self._columns, **counted}, start=self._fitted.mle)
        loss = {"L": _COUNTED * self._model.loglik}
        return float(_one_fit_formula(order, m == 1, True).evaluate(fitted, m=m, functions=loss))

    def influence(self) -> tuple[Array, Array]:
        return self._fitted.influence()

    def full_cv(self) -> Any:
        """The mean squared error at each row when its response gives way to its fitted value."""
        name = self._model.response.name
        errors = np.empty(self.n)
        for row in range(self.n):
            response = self._columns[name].copy()
            response[row] -= self.residuals[row]
            try:
                refit = self._model.fit({**self._columns, name: response}, start=self._fitted.mle)
            except (FitError, SingularError) as error:
                raise Undefined(f"a refit with one response replaced fails: {error}") from None
            errors[row] = self._errors(refit.mle)[row]
        return np.mean(errors**2)

    def outliers(self, most: int) -> list[int]:
        """Up to `most` rows, each of which moves the estimate by a standard error or more."""
        distances = self.influence()[1]
        return [int(row) for row in np.argsort(-distances)[:most] if distances[row] > 1]

    def seconds_per_subset(self, m: int) -> float:
        return 2e-3 + self.n * (5e-7 + 5e-8 * self.d + 1e-9 * self.d**2)

    def held_out(self, subsets: Array) -> HeldOut:
        loglik, squares = np.full((2, len(subsets)), np.nan)
        reasons = set()
        for position, subset in enumerate(subsets):
            try:
                refit = self._fitted.refit(np.delete(np.arange(self.n), subset))
            except (FitError, SingularError) as error:
                reasons.add(_FAILURES.get(type(error), "without a maximum"))
                continue
            with np.errstate(all="ignore"):
                loglik[position] = self._fitted.logliks_at(refit)[subset].sum()
                if self._mean is not None:
                    squares[position] = np.sum(self._errors(refit.mle)[subset] ** 2)
            if not np.isfinite(loglik[position]):
                reasons.add("unable to predict the rows held out")
        return HeldOut(loglik, squares, list(reasons))


@lru_cache(maxsize=256)
def _regression_function(model: Model) -> tuple[sp.Expr, int] | None:
    """If maximum likelihood is least squares: the mean, and the number of its parameters."""
    y, loglik = model.response, model.loglik
    if len(model.responses) > 1 or not loglik.is_polynomial(y):
        return None
    curvature = loglik.diff(y, 2)
    if curvature == 0 or not curvature.free_symbols <= set(model.params):
        return None
    mean = sp.factor_terms(-loglik.diff(y).subs(y, 0) / curvature)
    if mean.free_symbols & curvature.free_symbols:
        return None
    # The rest must not involve the mean, as it does in a truncated normal law.
    params = mean.free_symbols & set(model.params)
    if loglik.subs(y, mean).free_symbols & params:
        return None
    return mean, len(params)
