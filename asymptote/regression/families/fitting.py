"""A family's fit or target on a design: found in floats, and refined in any arithmetic."""

from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import Any

import numpy as np
import sympy as sp

from asymptote.errors import BoundaryError, FitError, SingularError, UndefinedError
from asymptote.models.backends.arithmetic import FLOATS, Arithmetic, Array, Digits
from asymptote.models.backends.precision import MPMATH_LOCK, extreme_decades
from asymptote.models.backends.stable import stabilised
from asymptote.models.cumulants.collinear import root_of
from asymptote.models.cumulants.derivatives import Derivatives
from asymptote.models.cumulants.distinct_rows import DistinctRows
from asymptote.models.cumulants.solving import Equations, SearchedEquations
from asymptote.regression.design.spans import full_rank_basis, is_spanned
from asymptote.regression.design.values import as_numbers, basis_vectors, numeric
from asymptote.regression.families.likelihood import linear_predictor, with_predictor, y
from asymptote.regression.families.links import eta

_SCALES = np.logspace(-12, 12, 49)


class Maximum:
    """The maximum of Σ_i counts_i loglik(y_i, η_i, shared), where `data` gives y and constants.

    It is held as coordinates in an orthonormal basis of the design, and then the shared parameters.
    """

    def __init__(
        self,
        loglik: sp.Expr,
        shared: Sequence[sp.Symbol],
        design: Array,
        counts: Array,
        data: Mapping[sp.Symbol, Any],
        has_one_peak: bool,
    ) -> None:
        # The user's own names must not meet those of the model's coefficients and columns.
        own = [*shared, *sorted(data.keys() - {y}, key=str)]
        names = {x: sp.Symbol(f"own {k}", **x.assumptions0) for k, x in enumerate(own)}
        self._loglik = loglik.xreplace(names)
        self._shared = tuple(names[x] for x in shared)
        self._data = {names.get(x, x): value for x, value in data.items()}
        self._design, self._counts = design, counts
        self._basis = full_rank_basis(design, counts / counts.sum())
        # A location family is searched about the least squares fit, however far that is from 0.
        response, vectors = self._data[y], self._basis.vectors
        origin = (counts * response) @ vectors / counts.sum() * _is_location(self._loglik)
        residuals = response - vectors @ origin
        is_small = np.abs(residuals).max() < 1e-9 * np.abs(response).max()
        self._data[y] = residuals * (not (is_small and _is_perfect_fit(design, response)))
        self._point = self._found(has_one_peak)
        information = self._information()
        self._data[y] = response
        self._point[: len(origin)] += origin
        if not np.isfinite(information).all():
            raise _no_maximum(BoundaryError)
        if (covariance := FLOATS.inverse(information)) is None:
            raise _no_maximum(FitError)
        self._covariance = covariance

    def _found(self, has_one_peak: bool) -> Array:
        vectors, terms = self._basis.vectors, linear_predictor(self._design.shape[1])
        columns = {x: np.broadcast_to(value, len(vectors)) * 1.0 for x, value in self._data.items()}
        columns |= dict(zip(terms.values(), vectors.T, strict=True))
        equations = (Equations if has_one_peak else SearchedEquations)(
            DistinctRows.of_data(columns, self._counts, FLOATS),
            _in_coefficients(self._loglik, len(terms), self._shared),
            (*terms, *self._shared),
        )
        level, start = self._start()
        try:
            with np.errstate(all="ignore"):
                return root_of(equations, np.array(start)).point.copy()
        except BoundaryError as error:
            raise _no_maximum(type(error)) from None
        except (FitError, SingularError, UndefinedError):
            # The likelihood rose all the way to a predictor of 0, which the link does not admit.
            is_at_edge = abs(level) == _SCALES[0]
            raise _no_maximum(BoundaryError if is_at_edge else FitError) from None

    def _start(self) -> tuple[float, list[float]]:
        """The best of some constant predictors, and that point with a scale for each parameter."""
        constant = self._counts @ self._basis.vectors / self._counts.sum()
        shape = self._basis.vectors @ constant
        values = {**self._data, **{x: float(bool(x.is_positive)) for x in self._shared}}

        def best(symbol: sp.Symbol, levels: Sequence[float], unit: Any) -> float:
            trials = (values | {symbol: level * unit} for level in levels)
            heights = np.array([self._counts @ numeric(self._loglik, trial) for trial in trials])
            level = levels[int(np.argmax(np.where(np.isfinite(heights), heights, -np.inf)))]
            values[symbol] = level * unit
            return level

        level = best(eta, [0.0, *_SCALES, *-_SCALES], shape)
        shared = [best(x, [1.0, *_SCALES], 1) if x.is_positive else 0.0 for x in self._shared]
        return level, [*constant * level, *shared]

    def _at(self, point: Array, vectors: Array, arithmetic: Arithmetic) -> dict[sp.Symbol, Any]:
        columns = vectors.shape[1]
        shared = dict(zip(self._shared, point[columns:], strict=True))
        return {**self._data, **shared, eta: arithmetic.rounded(vectors @ point[:columns])}

    def _slopes(self, vectors: Array) -> dict[sp.Symbol, Array]:
        """The derivative of η, and of each shared parameter, by its own coordinates."""
        return {eta: vectors, **dict.fromkeys(self._shared, np.ones((len(vectors), 1), int))}

    def _information(self) -> Array:
        values = self._at(self._point, self._basis.vectors, FLOATS)
        slopes = self._slopes(self._basis.vectors)
        is_extreme = extreme_decades(values[x] for x in self._shared) > 3
        is_extreme &= not _is_location(self._loglik)

        def block(first: sp.Symbol, second: sp.Symbol) -> Array:
            # The curvature in a tiny dispersion is a small difference of large terms.
            cancels = is_extreme and eta not in (first, second)
            with MPMATH_LOCK:
                formula = _derivative(self._loglik, first, second)
                curvatures = numeric(formula, values, Digits(60) if cancels else FLOATS)
            weights = self._counts * FLOATS.array(curvatures)
            return np.asarray(-(slopes[first].T * weights) @ slopes[second])

        return np.block([[block(first, second) for second in slopes] for first in slopes])

    def standard_errors(self) -> Array:
        """Those of each row's linear predictor."""
        vectors, columns = self._basis.vectors, self._design.shape[1]
        variances = np.einsum("ir,ir->i", vectors @ self._covariance[:columns, :columns], vectors)
        return np.asarray(np.sqrt(variances))

    def refined(self, arithmetic: Arithmetic) -> tuple[Array, Array, Array]:
        """β, the linear predictors, and the shared parameters.

        Newton's steps with the information in floats gain several digits each. In perturbed
        floats, one step shows how far rounding error and the search leave the point in doubt.
        """
        vectors = basis_vectors(self._design, self._basis, arithmetic)
        point, counts = as_numbers(arithmetic, self._point), as_numbers(arithmetic, self._counts)
        covariance, previous = as_numbers(arithmetic, self._covariance), np.inf
        steps = int(arithmetic is not FLOATS) if arithmetic.dtype is float else 100
        for _ in range(steps):
            values = self._at(point, vectors, arithmetic)
            score = np.concatenate([
                (counts * numeric(_derivative(self._loglik, x), values, arithmetic)) @ slope
                for x, slope in self._slopes(vectors).items()
            ])  # fmt: skip
            step = covariance @ score
            point, length = point + step, abs(step @ score)
            if not 0 < length < previous / 4:
                break
            previous = length
        columns = vectors.shape[1]
        change = arithmetic.rounded(as_numbers(arithmetic, self._basis.change))
        return change @ point[:columns], self._at(point, vectors, arithmetic)[eta], point[columns:]


@lru_cache(maxsize=256)
def _in_coefficients(loglik: sp.Expr, p: int, shared: tuple[sp.Symbol, ...]) -> Derivatives:
    terms = linear_predictor(p)
    return Derivatives(with_predictor(loglik, terms), (*terms, *shared), (y,))


@lru_cache(maxsize=256)
def _derivative(loglik: sp.Expr, *variables: sp.Symbol) -> sp.Expr:
    return stabilised(loglik).diff(*variables)


@lru_cache(maxsize=64)
def _is_location(loglik: sp.Expr) -> bool:
    """Whether it depends on y and η only through y - η."""
    return bool(sp.expand(loglik.diff(y) + loglik.diff(eta)) == 0)


def _is_perfect_fit(design: Array, response: Array) -> bool:
    try:
        return is_spanned(design, response)
    except SingularError:
        raise FitError(
            "The residuals are so small beside the responses that their rounding error would "
            "decide the result. Subtract a constant from the responses."
        ) from None


def _no_maximum(kind: type[FitError]) -> FitError:
    """The solver's own words name coefficients that the user has never seen."""
    return kind(
        "The likelihood has no maximum inside the parameter space that Newton's method could "
        "reach. Check for responses outside the support, separation, or a perfect fit; and "
        "rescale responses that are huge, or that differ only in their last digits."
    )
