"""A maximum that rounding error blurs or hides, found again in higher precision.

A gamma density of shape 10¹² is a difference of terms near 10¹³. In floats its likelihood is rough,
and a climb stalls just as it does on the way to a boundary. In more digits the two are told apart:
near a peak Newton's steps shrink faster and faster, and on the way to a boundary they do not.
"""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import numpy as np
import sympy as sp

from asymptote.errors import FitError, UndefinedError
from asymptote.models.backends.arithmetic import FLOATS, Array, Digits, each
from asymptote.models.backends.bases import condition_number
from asymptote.models.backends.perturbed import PERTURBED
from asymptote.models.backends.precision import MPMATH_LOCK
from asymptote.models.cumulants.derivatives import Derivatives, summands_of
from asymptote.models.cumulants.rows import Cumulants, DerivativeOf

_DIGITS, _MOST_STEPS = Digits(60), 25
# Entries of the rows' Hessians that take about a second a step, and about a minute.
_QUICK_WORK, _MOST_WORK = 1e4, 1e6


def rounding_error_of_height(at: Cumulants, function: Derivatives) -> float:
    """That of the log-likelihood, whose summands may be far larger than their sum."""
    sizes = sum(np.abs(at.mean(function, x)) for x in summands_of(function.kernel))
    return float(at.rows.arithmetic.epsilon * (at.rows.counts @ sizes))


def graininess(at: Cumulants, function: Derivatives) -> float:
    """What the log-likelihood loses over the last bits of its parameters or linear predictors.
    It counts where a mean is 10¹⁰ times its standard deviation."""
    hessian = DerivativeOf(function, 2)
    if function.slopes is None:
        return float(np.abs(at.total(hessian).diagonal()) @ np.spacing(at.point) ** 2)
    curvatures = at.rows.counts @ np.abs(at.factor((hessian,)).core().diagonal(axis1=1, axis2=2))
    sizes = [np.abs(at.columns[x]).mean() for x in function.variables]
    return float(curvatures @ np.spacing(sizes) ** 2)


def fits_exactly(at: Cumulants, covariance: Array) -> bool:
    """Whether a standard error is below the rounding error of its estimate."""
    return bool((covariance.diagonal() * at.rows.counts.sum() < (1e-14 * at.point) ** 2).any())


def hidden_peak(
    end: Cumulants, function: Derivatives, params: Sequence[sp.Symbol]
) -> Cumulants | None:
    """The peak near the `end` of a climb that failed, if rounding error made it fail."""
    if end.rows.truth.draws or _work(end, function) > _QUICK_WORK:
        return None
    try:
        information, size = -end.total(DerivativeOf(function, 2)), end.rows.counts.sum()
        may_be_rounding = (
            rounding_error_of_height(end, function) > 1e-12 * size
            or condition_number(information) > 1e11
            or (information.diagonal() * (1e-10 * end.point) ** 2 > size).any()
        )
    except UndefinedError:
        return None
    return _precise_peak(end, function, params) if may_be_rounding else None


def is_blurred(peak: Cumulants, function: Derivatives) -> bool:
    """Whether terms of the score cancel so far that the peak may have under six digits."""
    rows = peak.rows
    if function.is_vector or rows.truth.draws:
        return False
    if graininess(peak, function) > 1e-12 * rows.counts.sum():
        return True
    if function.has_one_peak or rounding_error_of_height(peak, function) < 1e-9 * rows.counts.sum():
        return False
    if (covariance := FLOATS.inverse(-peak.total(DerivativeOf(function, 2)))) is None:
        return True
    perturbed = Cumulants(rows.like(rows.columns, rows.counts, PERTURBED), peak.point)
    step = covariance @ perturbed.total(DerivativeOf(function, 1))
    scale = np.maximum(np.abs(peak.point), np.sqrt(np.abs(covariance.diagonal())))
    return not (np.abs(step) < 1e-5 * scale).all()


def refined_peak(peak: Cumulants, function: Derivatives, params: Sequence[sp.Symbol]) -> Cumulants:
    """A peak that `is_blurred`, to the last digit."""
    if _work(peak, function) <= _MOST_WORK and (found := _precise_peak(peak, function, params)):
        return found
    raise FitError(
        "The terms of the log-likelihood cancel so far that rounding error leaves under six digits "
        "of its maximum, and higher precision would take too long or finds none. If the data "
        "differ only in their last digits, centre them."
    )


def _work(at: Cumulants, function: Derivatives) -> int:
    return len(at.rows.counts) * (len(function.variables) ** 2 + len(at.point) ** 2 // 10)


def _precise_peak(
    near: Cumulants, function: Derivatives, params: Sequence[sp.Symbol]
) -> Cumulants | None:
    with MPMATH_LOCK, suppress(UndefinedError):
        ascent = _PreciseAscent(near, function, params)
        if found := ascent.peak_from(_DIGITS.bit_for_bit(near.point)):
            peak = Cumulants(near.rows, FLOATS.array(found[0]))
            return None if fits_exactly(peak, FLOATS.array(found[1])) else peak
    return None


class _PreciseAscent:
    """Newton's method in mpmath's numbers, on the log scale for positive parameters."""

    def __init__(self, near: Cumulants, function: Derivatives, params: Sequence[sp.Symbol]) -> None:
        self._rows, self._function = near.rows.converted(_DIGITS.bit_for_bit, _DIGITS), function
        self._positive = np.array([bool(x.is_positive) for x in params])
        self._size = near.rows.counts.sum()

    def peak_from(self, point: Array) -> tuple[Array, Array] | None:
        """The peak and the inverse of the information there. None if there is no regular one."""
        height, earlier_gain = self._height(point), np.inf
        for _ in range(_MOST_STEPS):
            score, curvature = self._score_and_curvature(point)
            if (inverse := _DIGITS.inverse(curvature)) is None:
                return None
            step = inverse @ score
            gain = abs(score @ step) / self._size
            if gain < 1e-30:
                is_peak = (
                    _is_positive_definite(curvature)
                    and self._has_settled(self._after(point, step), inverse)
                    and self._falls(point, curvature)
                )
                scale = np.where(self._positive, point, 1)
                return (point, inverse * np.outer(scale, scale)) if is_peak else None
            if earlier_gain < 1e-6 and gain > earlier_gain / 10:
                return None
            step = step / max(1, np.abs(step * self._positive).max() / 2)
            step = step if score @ step > 0 else -step
            for _ in range(8):
                with suppress(UndefinedError):
                    if (reached := self._height(moved := self._after(point, step))) > height:
                        break
                step = step / 3
            else:
                return None
            point, height, earlier_gain = moved, reached, gain
        return None

    def _score_and_curvature(self, point: Array) -> tuple[Array, Array]:
        at, scale = Cumulants(self._rows, point), np.where(self._positive, point, 1)
        score = at.total(DerivativeOf(self._function, 1)) * scale
        information = -at.total(DerivativeOf(self._function, 2)) * np.outer(scale, scale)
        return score, information - np.diag(score * self._positive)

    def _has_settled(self, point: Array, inverse: Array) -> bool:
        """Whether the inverse is the same a step on. Near a level ridge it keeps growing."""
        later = _DIGITS.inverse(self._score_and_curvature(point)[1])
        return later is not None and all(abs(later.diagonal() / inverse.diagonal() - 1) < 1e-2)

    def _falls(self, point: Array, curvature: Array) -> bool:
        """Whether the height falls as the curvature says. Far out on a plateau it does not."""
        height = self._height(point)
        steps = np.diag(1e-6 / curvature.diagonal() ** 0.5)
        return all(
            0.4e-12 < height - self._height(self._after(point, step)) < 0.6e-12 for step in steps
        )

    def _height(self, point: Array) -> Any:
        at = Cumulants(self._rows, point)
        return self._rows.counts @ at.mean(self._function, self._function.kernel)

    def _after(self, point: Array, step: Array) -> Array:
        logs = _DIGITS.array(step * self._positive)
        return np.where(
            self._positive, point * each(lambda x: x.context.exp(x), logs), point + step
        )


def _is_positive_definite(matrix: Array) -> bool:
    """By the signs of the pivots, which works for any kind of number."""
    while len(matrix) and matrix[0, 0] > 0:
        matrix = matrix[1:, 1:] - np.outer(matrix[1:, 0], matrix[0, 1:]) / matrix[0, 0]
    return not len(matrix)
