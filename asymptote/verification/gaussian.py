"""The mean log-likelihood at a least-squares fit to normal data, in closed form.

For k training rows and p coefficients, the fit is normal and independent of the residual sum of
squares, which is the true variance times a noncentral chi-square on k - p degrees of freedom.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import sympy as sp
from numpy.polynomial.chebyshev import chebinterpolate, chebval
from scipy.special import digamma, gammaln, xlogy

from asymptote.calculus import nodes
from asymptote.calculus.kinds import Fit
from asymptote.calculus.nodes import Node, Sources
from asymptote.errors import ModelError
from asymptote.verification.functions import values_over
from asymptote.verification.interpreter import Diagnostics
from asymptote.verification.marginals import Gaussian, Marginal
from asymptote.verification.numeric_case import NumericCase
from asymptote.verification.states import StateBatch
from asymptote.verification.tensors import Numbers, StateTensor, inverse

CHI_SQUARE = "noncentral chi-square"
MOST_NAMED = 10


@dataclass(frozen=True)
class GaussianLinear:
    """Per design row: an orthonormal `basis` of the model's means, the part of the true mean that
    they miss, and the log-density's `constant`. `known` is the model's variance if it is fixed."""

    basis: Numbers
    lack_of_fit: Numbers
    constant: Numbers
    true_variance: float
    known: float | None

    @classmethod
    def of(cls, case: NumericCase) -> GaussianLinear | None:
        """The linear model that the case is, however it is written; or None."""
        truth, loglik, y = case.truth, case.formulas[None], case.truth.columns[-1]
        variables = [x for _, x in truth.steps if isinstance(x, Marginal)]
        if case.fitted or [type(x) for x in variables] != [Gaussian]:
            return None
        if len(truth.columns) != len(truth.design) + 1:
            return None
        responses, weights = truth.points[:, :, -1], truth.weights
        mean = (weights * responses).sum(axis=1)
        errors = responses - mean[:, None]
        # The rule's points are evenly spaced, and stay so just if the response is normal.
        step = errors[0, 1] - errors[0, 0]
        if not np.allclose(np.diff(errors), step, rtol=1e-9, atol=0):
            return None
        params, slope = set(case.params), loglik.diff(y)
        if slope.diff(y) == 0 or not (variance := -1 / slope.diff(y)).free_symbols <= params:
            return None
        scale = variance.free_symbols
        fitted = sp.expand(variance * slope.subs(y, 0))
        columns = [fitted.diff(x) for x in case.params if x not in scale]
        if len(scale) > 1 or sp.Tuple(*columns).has(*params) or fitted.has(*scale):
            return None
        # What is left of the log-density at its peak must be free of the parameters.
        peak, rows = loglik.subs(y, fitted) + sp.log(variance) / 2, np.zeros(len(mean))
        constant, moved = (
            values_over(
                peak, truth.design | {x: v + rows for x, v in zip(case.params, at, strict=True)}
            )
            for at in (case.target[0], case.target[0] + case.scale / 8)
        )
        if not columns or not np.allclose(constant, moved, rtol=0, atol=1e-9):
            return None
        offset, *design = (
            rows + values_over(x, truth.design)
            for x in (fitted.subs(dict.fromkeys(params, 0)), *columns)
        )
        root = np.sqrt(case.counts)[:, None]
        basis = np.nan_to_num(
            np.linalg.qr(root * np.column_stack(design)).Q / root, posinf=0, neginf=0
        )
        lack_of_fit = mean - offset - basis @ (basis.T @ (case.counts * (mean - offset)))
        true_variance = float(weights[0] @ errors[0] ** 2)
        return cls(basis, lack_of_fit, constant, true_variance, None if scale else float(variance))

    @cached_property
    def row_features(self) -> Numbers:
        """What a design row's effect on a subset's score mostly depends on, without units."""
        leverage, bias = (self.basis**2).sum(axis=1), self.lack_of_fit**2 / self.true_variance
        return np.column_stack([leverage, bias, leverage * bias, leverage**2, bias**2])

    def mean(
        self, node: Node, over: Sources, batch: StateBatch, diagnostics: Diagnostics
    ) -> StateTensor | None:
        """The mean over the samples of a log-likelihood at a fit, if the node is one."""
        if not isinstance(node, nodes.Derivative) or node.letters or node.function or not node.at:
            return None
        samples = frozenset(x for x in nodes.sources(node) if isinstance(x, int))
        trained = {x.sample for x in node.at.rows}
        if over != samples or node.at != Fit(node.at.rows) or len(trained) > 1:
            return None
        train = batch.weight(node.at.rows)
        reuses = batch.weight(x for x in node.rows if x.sample in trained) * train
        if not np.isin(train, (0, 1)).all() or (reuses != reuses.max() * train).any():
            return None
        diagnostics.methods.add(CHI_SQUARE)
        fresh = batch.by_row(batch.weight(node.rows) - reuses)
        return StateTensor(
            self._mean_loglik(batch.by_row(train), float(reuses.max()), fresh, batch, diagnostics)
        )

    def _mean_loglik(
        self,
        train: Numbers,
        reuses: float,
        fresh: Numbers,
        batch: StateBatch,
        diagnostics: Diagnostics,
    ) -> Numbers:
        """The training rows count `reuses` times; the `fresh` ones are independent of them."""
        size, p = round(train[0].sum()), self.basis.shape[1]
        tests, noise = fresh.sum(axis=1), self.true_variance
        if self.known is None and size - p <= (2 if tests.any() else 0):
            raise ModelError(
                f"With {size} training rows and {p} coefficients the mean is infinite: the "
                "inverse of the fitted variance has a mean only with at least 3 rows to spare."
            )
        outer = (self.basis[:, :, None] * self.basis[:, None, :]).reshape(len(self.basis), -1)
        inverted = inverse((train @ outer).reshape(-1, p, p))
        inverted[~(np.abs(inverted).max(axis=(1, 2)) < 1e11)] = np.nan
        shift = np.einsum("brs,bs->br", inverted, (train * self.lack_of_fit) @ self.basis)
        squares = (self.lack_of_fit - shift @ self.basis.T) ** 2
        leverage = (inverted.reshape(-1, p * p) * (fresh @ outer)).sum(axis=1)
        loss = noise * (tests + leverage) + (fresh * squares).sum(axis=1)
        centrality = (train * squares).sum(axis=1) / noise
        _record_singular(np.isnan(centrality), batch.case.counts - train, diagnostics)
        constant = (fresh + reuses * train) @ self.constant
        if self.known is not None:
            loss = loss + reuses * noise * (size - p + centrality)
            weight = tests + reuses * size
            return np.asarray(constant - (weight * np.log(self.known) + loss / self.known) / 2)
        mean_log, mean_reciprocal = _noncentral_means(size - p, centrality)
        log_variance = np.log(2 * noise / size) + mean_log
        total = (tests + reuses * size) * log_variance + reuses * size
        if tests.any():
            total += loss * size / noise * mean_reciprocal
        return np.asarray(constant - total / 2)


def _record_singular(singular: Numbers, left_out: Numbers, diagnostics: Diagnostics) -> None:
    diagnostics.fits += len(singular)
    diagnostics.failed += int(singular.sum())
    for counts in left_out[singular][: MOST_NAMED - len(diagnostics.singular)]:
        diagnostics.singular.append(
            tuple(np.repeat(np.arange(len(counts)), counts.astype(int)).tolist())
        )


def _noncentral_means(freedom: int, centrality: Numbers) -> Numbers:
    """E log(χ²/2) and E(1/χ²), as Poisson mixtures of those of central chi-squares."""

    def at(positions: Numbers) -> Numbers:
        rate = (freedom * np.expm1(positions) / 2).clip(0)[:, None]
        # Thinning the terms of a wide, smooth sum changes nothing that can be felt.
        stride = np.maximum(np.floor(np.sqrt(rate) / 4), 1)
        terms = np.floor(rate) + stride * np.arange(-120, 121)
        counts = terms.clip(0)
        # Poisson's probabilities; scipy.stats takes longer to import than most cases to solve.
        weights = (terms >= 0) * np.exp(xlogy(counts, rate) - gammaln(counts + 1) - rate)
        half = freedom / 2 + counts
        values = np.array([digamma(half), 1 / (2 * half - 2)])
        return np.asarray((weights * values).sum(axis=-1) / weights.sum(axis=1))

    positions = np.log1p(centrality / freedom)
    if len(positions) < 200 or np.isnan(positions).all():
        return np.where(np.isnan(positions), np.nan, at(np.nan_to_num(positions)))
    low, width = np.nanmin(positions), np.nanmax(positions) - np.nanmin(positions) + 1e-3

    def on_unit_interval(x: Numbers) -> Any:
        return at(low + width * (x + 1) / 2).T

    series = chebinterpolate(on_unit_interval, 64)
    return np.asarray(chebval(2 * (positions - low) / width - 1, series))
