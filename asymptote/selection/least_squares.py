"""Normal linear regression, where a fit without some rows is an update of the fit to all.

Several responses can share a design: they are the leading axes of every array here.
"""

from collections.abc import Iterable
from functools import cached_property
from itertools import compress
from typing import NamedTuple

import numpy as np

from asymptote.models.backends.arithmetic import Array
from asymptote.regression.design.spans import leverages
from asymptote.selection.rows import named_rows

# Rounding error is 1e-16 of an orthonormal basis, or of the residuals. So a training set that
# keeps less than this share of a direction, or of the residuals, would give under six digits.
_LEAST_SHARE = 1e-9
# An update that magnifies rounding error by more than this gives way to a refit.
_MAGNIFICATION = 1e5
_LARGEST_SWEPT = 10
# An outlier's squared error exceeds this many variances, and this share of the others' sum.
_OUTLYING, _LARGE_SHARE = 16, 0.1


class HeldOut(NamedTuple):
    """Sums over each held-out subset, at the fit to the other rows; NaN if there is no such fit."""

    loglik: Array
    squares: Array | None
    reasons: list[str]


def isolated_rows(leverages: Array, labels: Iterable[object]) -> str | None:
    """Names the rows that nothing else can predict, if there are any."""
    alone = leverages > 1 - 1e-12
    return f"leverage 1 in {named_rows(compress(labels, alone))}" if alone.any() else None


def squares_out_of_range(response: Array) -> str | None:
    """Says so if sums of squares would overflow, or lose their digits to gradual underflow."""
    size = np.max(np.abs(response), initial=0)
    # The margin leaves room for residuals far smaller than the response, and for long sums.
    if size == 0 or 1e-140 < size < 1e140:
        return None
    return f"squares of numbers near {size:.0e} do not fit in floats. Change the response's units"


def normal_loglik(squares: Array | float, count: int, variance: Array | float) -> Array:
    return np.asarray(-(count * np.log(2 * np.pi * variance) + squares / variance) / 2)


class LinearFit:
    """The maximum likelihood fit of `response` on an orthonormal `basis`."""

    def __init__(self, basis: Array, response: Array, variance: float | None = None) -> None:
        self.basis, self.known_variance = basis, variance
        self.n, self.p = len(basis), int(basis.shape[1])
        self.d = self.p + (variance is None)
        self.coefficients = response @ basis
        self.residuals = response - self.coefficients @ basis.T
        self.rss = np.sum(self.residuals**2, axis=-1)
        self.variance = self.rss / self.n if variance is None else variance
        # A training set's sum of squares below this is not told from that of a perfect fit.
        self._noise = 1e-27 * np.sum(response**2, axis=-1) + _LEAST_SHARE**2 * self.rss

    @cached_property
    def logliks(self) -> Array:
        return normal_loglik(self.residuals**2, 1, np.expand_dims(self.variance, -1))

    @cached_property
    def leverages(self) -> Array:
        return leverages(self.basis)

    @cached_property
    def _residuals_by_row(self) -> Array:
        return np.ascontiguousarray(self.residuals.reshape(-1, self.n).T)

    def trace(self) -> Array:
        """tr(J⁻¹ Σ s_i s_i′); J has one block for the coefficients and one for the variance."""
        ratios = self.residuals**2 / np.expand_dims(self.variance, -1)
        of_variance = np.mean((ratios - 1) ** 2, axis=-1) / 2
        return np.asarray(ratios @ self.leverages + of_variance * (self.known_variance is None))

    def full_cv(self) -> Array:
        """The mean squared error at each row when its response gives way to its fitted value."""
        return np.asarray(np.mean(((1 + self.leverages) * self.residuals) ** 2, axis=-1))

    def outliers(self, most: int) -> list[int]:
        """Up to `most` rows without which the variance is far smaller.

        The largest residual is deleted in turn, so that outliers do not hide one another.
        """
        deleted: list[int] = []
        residuals, found = self.residuals, 0
        for size in range(1, min(most, (self.n - self.p) // 4) + 1):
            deleted.append(int(np.argmax(np.abs(residuals))))
            rows = self.basis[deleted]
            errors = _prediction_errors(rows[None], self.residuals[None, deleted, None])[0].ravel()
            residuals = self.residuals + self.basis @ (errors @ rows)
            residuals[deleted] = 0
            rss = residuals @ residuals
            if errors[-1] ** 2 > rss * max(_OUTLYING / (self.n - self.p - size), _LARGE_SHARE):
                found = size
        return deleted[:found]

    def seconds_per_subset(self, m: int) -> float:
        """A rough cost, by which a method is chosen. It is no measurement, so results repeat."""
        size = min(m, self.p)
        return 1e-6 + 1e-8 * m * (self.p + 2) + 2e-10 * size * (m * self.p + 5 * size**2)

    def held_out(self, subsets: Array) -> HeldOut:
        m = subsets.shape[1]
        rows = self.basis[subsets]
        residuals = self._residuals_by_row[subsets]
        errors, magnification = _prediction_errors(rows, residuals)
        squares = np.einsum("sik,sik->sk", errors, errors)
        training = self.rss - np.einsum("sik,sik->sk", errors, residuals)
        doubtful = ~(np.abs(magnification) < _MAGNIFICATION)
        doubtful |= np.any(training * _MAGNIFICATION < self.rss * magnification[:, None], axis=1)
        if doubtful.any():
            squares[doubtful], training[doubtful] = self._refitted(subsets[doubtful])
        perfect = (training <= self._noise) & (self.known_variance is None)
        failures = {"singular": np.isnan(squares), "fitted perfectly, to nine digits": perfect}
        reasons = [reason for reason, found in failures.items() if found.any()]
        training[perfect] = np.nan
        variance = training / (self.n - m) if self.known_variance is None else self.known_variance
        shape = (*self.residuals.shape[:-1], -1)
        loglik = normal_loglik(squares, m, variance)
        return HeldOut(loglik.T.reshape(shape), squares.T.reshape(shape), reasons)

    def _refitted(self, subsets: Array) -> tuple[Array, Array]:
        """The held-out and the training sums of squares, with no update."""
        responses = self._residuals_by_row
        sums = np.full((2, len(subsets), responses.shape[1]), np.nan)
        for position, subset in enumerate(subsets):
            kept = np.delete(np.arange(self.n), subset)
            shift, _, _, singular_values = np.linalg.lstsq(self.basis[kept], responses[kept])
            if np.sum(singular_values > _LEAST_SHARE) == self.p:
                squares = (responses - self.basis @ shift) ** 2
                sums[:, position] = squares[subset].sum(axis=0), squares[kept].sum(axis=0)
        return sums[0], sums[1]


def _prediction_errors(rows: Array, residuals: Array) -> tuple[Array, Array]:
    """(I − H_qq)⁻¹ e_q for each subset q, through the smaller of an m × m and a p × p inverse;
    and about the largest eigenvalue of that inverse."""
    _, m, p = rows.shape
    columns = rows.transpose(0, 2, 1)
    size = min(m, p)
    gram = rows @ columns if m <= p else columns @ rows
    # The trace of ridge keeps one singular matrix from stopping the whole batch.
    inverse = _inverses((1 + 1e-14) * np.eye(size) - gram)
    magnification = np.einsum("sii->s", inverse) - size + 1
    if m <= p:
        return inverse @ residuals, magnification
    return residuals + rows @ (inverse @ (columns @ residuals)), magnification


def _inverses(matrices: Array) -> Array:
    """Small ones are swept all at once, as LAPACK's time would go into calling it for each. They
    are positive semidefinite, so no pivot need be chosen."""
    if matrices.shape[1] > _LARGEST_SWEPT:
        return np.linalg.inv(matrices)
    swept = matrices.transpose(1, 2, 0).copy()
    with np.errstate(all="ignore"):  # a subset whose inverse is not finite is refitted
        for k, pivot_row in enumerate(swept):
            column, reciprocal = swept[:, k].copy(), 1 / pivot_row[k]
            column[k], swept[:, k], pivot_row[k] = 0, 0, 1
            pivot_row *= reciprocal
            swept -= column[:, None] * pivot_row
    return swept.transpose(2, 0, 1)
