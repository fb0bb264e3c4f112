"""The fits of a definition: of weighted rows, with parameters held, or with an adjusted score."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import lru_cache
from typing import NamedTuple

import numpy as np
import sympy as sp

from asymptote.errors import (
    BoundaryError,
    FitError,
    LimitError,
    ModelError,
    SingularError,
    UndefinedError,
)
from asymptote.inference.points import DataAtPoints
from asymptote.models.backends.arithmetic import FLOATS, Array
from asymptote.models.cumulants.collinear import root_of
from asymptote.models.cumulants.derivatives import Derivatives
from asymptote.models.cumulants.distinct_rows import DistinctRows, some_rows
from asymptote.models.cumulants.rows import Cumulants, DerivativeOf
from asymptote.models.cumulants.solving import Equations, SearchedEquations

_MOST_STEPS, _REMEMBERED_STEPS, _IDLE_STEPS = 400, 6, 10
# In standard errors: an error that ends the search, and one that does if rounding allows no better.
_CONVERGED, _STALLED = 1e-11, 1e-6
# No step is longer than this, in standard deviations of a fit to one observation.
_LONGEST = 3
# A difference of log-likelihoods that rounding might explain.
_NEGLIGIBLE = 1e-4
ROUNDED_AWAY = (
    "Rounding error leaves fewer than six digits of this value. Centre and scale the covariates "
    "and the response, or use parameters that are less correlated."
)

# The value of some equations at a point, and a matrix near minus their derivative.
Linearised = Callable[[Cumulants], tuple[Array, Array]]


@lru_cache(maxsize=64)
def _in_parameters(function: Derivatives, params: tuple[sp.Symbol, ...]) -> Derivatives:
    return Derivatives(function.formula, params, tuple(function.random))


def maximum(data: DataAtPoints, weights: Array, held: dict[int, float]) -> Array:
    """Of the weighted rows' log-likelihood, with the parameters at some positions held.

    With none held it is the peak next to the full fit, so that a mixture keeps its labels.
    """
    free = [k for k in range(len(data.params)) if k not in held]
    point = data.centre.point.copy()
    point[list(held)] = list(held.values())
    if not free:
        return point
    params = tuple(data.params[k] for k in free)
    used = np.flatnonzero(weights) if not weights.all() else slice(None)
    columns = some_rows(data.fit.data, used) | {data.params[k]: point[[k]] for k in held}
    function = _in_parameters(data.objective, params) if held else data.objective
    equations = Equations(DistinctRows.of_data(columns, weights[used], FLOATS), function, params)
    near = None
    for start in _starts(data, point, list(held), free):
        with suppress(FitError, SingularError, UndefinedError):
            near = root_of(equations, start)
            break
    peak = near or root_of(equations, None)
    if held and data.searches and not (function.is_vector or function.has_one_peak):
        if near:
            peak = root_of(SearchedEquations(*equations), near.point)
            gap = peak.point - near.point
            if -gap @ near.total(DerivativeOf(function, 2)) @ gap > _NEGLIGIBLE:
                data.nulls_on_other_peaks.append(held)
        point[free] = peak.point
        if (weights == 1).all():
            _require_below_fit(data, point)
    point[free] = peak.point
    return point


def _require_below_fit(data: DataAtPoints, point: Array) -> None:
    rise = (data.fit.logliks_at(point) - data.fit.logliks_at(data.fit.mle)).sum()
    if rise > _NEGLIGIBLE:
        raise ModelError(
            f"The log-likelihood is {rise:.4g} higher under the null hypothesis than at the fit, "
            f"which is therefore not its highest peak. Fit again, with start={point.tolist()}."
        )


def _starts(data: DataAtPoints, point: Array, held: list[int], free: list[int]) -> Iterator[Array]:
    """The maximum of the log-likelihood's quadratic approximation, and then the full fit."""
    hessian = data.centre.total(DerivativeOf(data.objective, 2))
    if held and (inverse := FLOATS.inverse(hessian[np.ix_(free, free)])) is not None:
        step = data.in_basis(point - data.centre.point)
        step[free] = -inverse @ hessian[np.ix_(free, held)] @ step[held]
        start = (data.centre.point + data.in_parameters(step))[free]
        if all(x > 0 for x, k in zip(start, free, strict=True) if data.params[k].is_positive):
            yield start
    yield point[free]


class _Iterate(NamedTuple):
    """A point that is `offset` from the start, and the scoring `step` that is proposed there."""

    at: Cumulants
    offset: Array
    step: Array


class ScoringIteration:
    """Solves equations U = 0 for the `free` parameters, by steps J⁻¹U.

    J leaves out the derivative of an adjustment, so those steps converge only linearly, and slowly
    under separation. Anderson's extrapolation from the last few makes up for it. Lengths are in the
    information at the start: where U fades on the way to infinity, the steps do not.
    """

    def __init__(self, data: DataAtPoints, equations: Linearised, free: Sequence[int]) -> None:
        self._data, self._equations, self._free = data, equations, list(free)
        self._positive = np.array([bool(x.is_positive) for x in data.params])
        self._root: Array | None = None

    def root(self, start: Cumulants, *, is_near: bool = False) -> Cumulants:
        """If the start `is_near`, it is the root but for rounding."""
        if not self._free:
            return start
        history = [self._iterate(start, np.zeros(len(start.point)))]
        previous, record, idle = np.nan, np.inf, 0
        for _ in range(_MOST_STEPS):
            last = history[-1]
            length = self._length(last.step)
            if length < _CONVERGED / 100:
                return last.at
            if length < _STALLED and (is_near or length > previous):
                return last.at.moved(last.step)
            # What the step will leave, at the present rate.
            if length < _CONVERGED or (length < _STALLED and length**2 < _CONVERGED * previous):
                return last.at.moved(self._extrapolated(history))
            # Extrapolation can settle where the step is short but not zero. Plain steps lead on.
            record, idle = (length, 0) if length < record / 2 else (record, idle + 1)
            if is_near and idle > _IDLE_STEPS:
                raise LimitError(ROUNDED_AWAY)
            if not (history := self._with_next_iterate(history if idle < _IDLE_STEPS else [last])):
                break
            previous = length
        pairs = zip(self._data.params, last.at.point, strict=True)
        raise FitError(
            "The estimating equations have no root that could be found: the search ended at "
            f"{', '.join(f'{x} = {value:.4g}' for x, value in pairs)}, on its way to a boundary or "
            "to infinity. If there is a root, give start= near it."
        )

    def _iterate(self, at: Cumulants, offset: Array) -> _Iterate:
        if (at.point[self._positive] <= 0).any():
            raise BoundaryError("A positive parameter is not positive.")
        # The score may be finite where the density is not, as for a negative Poisson mean.
        if not self._data.objective.is_vector:
            at.mean(self._data.objective, self._data.objective.kernel)
        value, slope = self._equations(at)
        value, slope = value[self._free], slope[np.ix_(self._free, self._free)]
        scale = np.sqrt(np.abs(slope.diagonal()))
        root = np.diag(scale)
        if not self._data.objective.is_vector and scale.all():
            sizes, directions = np.linalg.eigh(slope / np.outer(scale, scale))
            root = np.sqrt(np.abs(sizes))[:, None] * directions.T * scale
            slope = root.T @ root
        if (inverse := FLOATS.inverse(slope)) is None:
            raise SingularError(
                "The information matrix is singular, so the data do not identify the parameters."
            )
        if self._root is None:
            self._root = root
        step = np.zeros(len(offset))
        step[self._free] = inverse @ value
        return _Iterate(at, offset, step)

    def _whitened(self, step: Array) -> Array:
        return np.asarray(self._root @ step[self._free])

    def _length(self, step: Array) -> float:
        return float(np.linalg.norm(self._whitened(step)))

    def _extrapolated(self, history: list[_Iterate]) -> Array:
        """The step to where the combination of the iterates with the shortest step leads."""
        *earlier, last = history
        if not earlier:
            return last.step
        changes = np.array([self._whitened(last.step - x.step) for x in earlier]).T
        sizes = np.linalg.norm(changes, axis=0) + 1e-300
        shares = np.linalg.lstsq(changes / sizes, self._whitened(last.step), rcond=1e-8)[0] / sizes
        moves = np.array([last.offset + last.step - x.offset - x.step for x in earlier])
        return np.asarray(last.step - shares @ moves)

    def _with_next_iterate(self, history: list[_Iterate]) -> list[_Iterate]:
        """With one more iterate; empty if no step can be taken."""
        last = history[-1]
        length, longest = self._length(last.step), _LONGEST * np.sqrt(self._data.fit.n)

        # A point holds its law's grids, and of an earlier one only the steps are needed.
        past = last._replace(at=self._data.centre)

        def after(step: Array) -> _Iterate | None:
            try:
                return self._iterate(last.at.moved(step), last.offset + step)
            except ModelError:
                return None

        if len(history) > 1 and self._length(step := self._extrapolated(history)) < longest:
            new = after(step)
            if new and self._length(new.step) < length:
                return [*history[-_REMEMBERED_STEPS:-1], past, new]
        step = last.step * min(1, longest / length)
        for _ in range(12):
            if new := after(step):
                has_overshot = self._whitened(new.step) @ self._whitened(last.step) < 0
                if length < _STALLED or not has_overshot or self._length(new.step) < length:
                    return [past, new]
            step = step / 2
        return []
