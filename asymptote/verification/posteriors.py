"""Posterior means and marginal likelihoods, by Gauss-Hermite quadrature about each state's fit.

At a huge n the posterior is so nearly normal that a rule of given size will do. In floats the rule
grows until the value stands still, and each is placed by the mean and the covariance that the last
one found, as by Naylor and Smith. There a parameter with a bounded range is first stretched over
the whole line, so that the rule meets no edge.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from itertools import product
from math import prod
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import sympy as sp
from scipy.special import expit

from asymptote.algebra.terms import Label
from asymptote.calculus import nodes
from asymptote.calculus.nodes import LogMarginal, Node, PosteriorAverage
from asymptote.errors import LimitError
from asymptote.verification.fitting import maximum
from asymptote.verification.gauss_rules import normal_rule
from asymptote.verification.numeric_case import NumericCase
from asymptote.verification.outcomes import BATCH_ENTRIES
from asymptote.verification.precise import Numbers, is_finite, log_determinants, midpoints
from asymptote.verification.states import StateBatch
from asymptote.verification.tensors import StateTensor, aligned, inverse

if TYPE_CHECKING:
    from asymptote.verification.interpreter import Interpreter

# The nodes for each parameter, in floats; and the most for one state, and for a batch.
_SIZES = (8, 12, 18, 27, 40, 60, 90, 135)
_MOST_NODES, _MOST_IN_A_BATCH = 25_000, 3 * 10**7
# The mean change at which the rule stops growing, and the most that one state's may then be.
_SETTLED, _USABLE = 1e-9, 1e-5
_NEGLIGIBLE = 1e-14


class _Draws(NamedTuple):
    """For each state, points[state, node] with their probabilities; and the log integral."""

    points: Numbers
    stretched: Numbers
    weights: Numbers
    log_integral: Numbers


class _Ranges(NamedTuple):
    """The ends of each parameter's range, which may be infinite."""

    low: Numbers
    high: Numbers

    @classmethod
    def of(cls, case: NumericCase) -> _Ranges:
        """As far as a symbol's positivity tells, or a logarithm such as log(1 - p)."""
        low, high = np.full(case.dim, -np.inf), np.full(case.dim, np.inf)
        positive = [x.args[0] for x in sp.sympify(case.function(None).formula).atoms(sp.log)]
        for place, param in enumerate(case.params):
            for argument in positive + [param] * bool(param.is_positive):
                slope = argument.diff(param)
                if argument.free_symbols == {param} and slope.is_number:
                    end = float(-argument.subs(param, 0) / slope)
                    if end < float(case.target[0, place]):
                        low[place] = max(low[place], end)
                    else:
                        high[place] = min(high[place], end)
        return cls(low, high)

    def stretched(self, points: Numbers) -> Numbers:
        """A log or a logit, as the range has one end or two."""
        gaps = (points - self.low, self.high - points)
        above, below = (np.where(np.isinf(gap), 0, np.log(gap)) for gap in gaps)
        return np.where(np.isinf(self.low) & np.isinf(self.high), points, above - below)

    def unstretched(self, u: Numbers) -> tuple[Numbers, Numbers]:
        """The points, and their derivatives along the stretched coordinates."""
        has_low, has_high = np.isfinite(self.low), np.isfinite(self.high)
        width = self.high - self.low
        cases = [has_low & has_high, has_low, has_high]
        points = [self.low + width * expit(u), self.low + np.exp(u), self.high - np.exp(-u)]
        slopes = [width * expit(u) * expit(-u), np.exp(u), np.exp(-u)]
        return np.select(cases, points, u), np.select(cases, slopes, 1.0)


def integral(
    route: Interpreter, node: LogMarginal | PosteriorAverage, batch: StateBatch
) -> StateTensor:
    """The node's value in each state, or NaN where the integral does not converge."""
    if isinstance(node, PosteriorAverage) and (tilted := _with_tilted_density(node)):
        return route.value(tilted, batch)
    dim = batch.case.dim
    if route.nodes_per_parameter:
        _require_few(route.nodes_per_parameter**dim, batch)
        return _by_rule(route, node, batch, route.nodes_per_parameter)[0]
    _require_few(_SIZES[1] ** dim, batch)
    previous: Numbers | float = np.inf
    for size in (x for x in _SIZES if _are_few(x**dim, batch)):
        value, scale = _by_rule(route, node, batch, size)
        change = np.abs(value.flat(len(batch)) - previous).max(axis=1) / (scale + 1e-300)
        if (
            np.nansum(batch.probability * np.minimum(change, 1))
            <= _SETTLED * batch.probability.sum()
        ):
            return value
        previous = value.flat(len(batch))
    if batch.probability @ (change > _USABLE) > 0.5:
        raise LimitError(
            "The integral over a posterior does not settle. It may be improper, have heavy tails, "
            "or press against an end of the parameter's range. Take a larger n or another prior."
        )
    return value.times(np.where(change <= _USABLE, 1, np.nan))


def _are_few(count: int, batch: StateBatch) -> bool:
    return count <= _MOST_NODES and count * len(batch) <= _MOST_IN_A_BATCH


def _require_few(count: int, batch: StateBatch) -> None:
    if not _are_few(count, batch):
        raise LimitError(
            f"The second route would need {count:,} points to integrate over each posterior. "
            "Take a model with fewer parameters."
        )


def _with_tilted_density(node: PosteriorAverage) -> Node | None:
    """The same mean with a factor exp(x) moved into the density, which it may shift and narrow.

    One observation's likelihood does neither, and stays.
    """
    factors = list(node.body.parts if isinstance(node.body, nodes.Product) else [node.body])
    for factor in factors:
        if not isinstance(factor, nodes.Function) or factor.name != "exp":
            continue
        if not any(isinstance(source, Label) for source in nodes.sources(factor)):
            old = node.marginal
            new = replace(old, body=nodes.Sum((*old.body.parts, factor.body)))
            ratio = nodes.Sum((new, nodes.Product((nodes.Scalar(sp.S.NegativeOne), old))))
            factors.remove(factor)
            rest = nodes.averaged(new, nodes.Product((nodes.Scalar(sp.S.One), *factors)))
            return nodes.Product((nodes.Function("exp", ratio), rest))
    return None


def _by_rule(
    route: Interpreter, node: LogMarginal | PosteriorAverage, batch: StateBatch, size: int
) -> tuple[StateTensor, Numbers]:
    """The value by a rule of that size, and the scale against which to judge its error."""
    marginal = node if isinstance(node, LogMarginal) else node.marginal
    # The draws are shared by all states that differ only in what the posterior does not use.
    owner, origin = batch, np.arange(len(batch))
    while owner.parent is not None and not nodes.sources(marginal) & owner.changed:
        owner, origin = owner.parent, owner.origin[origin]
    draws = _draws(route, marginal, owner, size)
    if isinstance(node, LogMarginal):
        return StateTensor(draws.log_integral[origin]), np.ones(len(batch))
    means, scales = [], []
    for states, child in _at_points(marginal, batch, draws.points, origin):
        value, weights = route.value(node.body, child), draws.weights[origin[states], :, None]
        values = value.flat(len(child)).reshape(*weights.shape[:2], -1)
        # Far out, a point may be rounded onto the edge of the range, where nothing is defined.
        is_lost = ~is_finite(values) & (weights < _NEGLIGIBLE)
        terms = np.where(is_lost, 0, weights * values)
        means.append(terms.sum(axis=1))
        scales.append(np.abs(terms.astype(float)).sum(axis=1).max(axis=1))
    return value.shaped(np.concatenate(means)), np.concatenate(scales)


def _at_points(
    marginal: LogMarginal, batch: StateBatch, points: Numbers, origin: Numbers
) -> Iterator[tuple[Numbers, StateBatch]]:
    """A few states at a time, and a batch that has each of them at each of its points."""
    _, count, dim = points.shape
    step = max(BATCH_ENTRIES // (count * len(batch.row)), 1)
    for first in range(0, len(batch), step):
        states = np.arange(first, min(first + step, len(batch)))
        child = batch.child(np.repeat(states, count), 1 / count, [marginal.posterior])
        child.total_states *= count
        child.cache[nodes.drawn_point(marginal.posterior)] = points[origin[states]].reshape(-1, dim)
        yield states, child


def _draws(route: Interpreter, marginal: LogMarginal, batch: StateBatch, size: int) -> _Draws:
    if (marginal, size) not in batch.cache:
        centre, factor = _placement(route, marginal, batch, size)
        standard, weights = _normal_nodes(route, size, batch.case.dim)
        points = stretched = centre[:, None] + standard @ factor.swapaxes(1, 2)
        slopes = np.ones((1, 1, 1))
        if not route.nodes_per_parameter:
            points, slopes = _Ranges.of(batch.case).unstretched(stretched)
        logs = _log_densities(route, marginal, batch, points) + np.log(slopes).sum(axis=2)
        # Outside the parameter's range there is no mass.
        inside = is_finite(logs)
        peak = np.where(inside, logs.astype(float), -np.inf).max(axis=1, keepdims=True)
        ratios = np.exp(logs - peak + (standard**2).sum(axis=1) / 2)
        masses = np.where(inside, weights * ratios, 0.0)
        total = masses.sum(axis=1)
        volume = batch.case.number(sp.log(2 * sp.pi) / 2) * batch.case.dim
        if route.nodes_per_parameter:
            total, factor = midpoints(total), midpoints(factor)
        log_integral = np.log(total) + peak[:, 0] + log_determinants(factor) + volume
        batch.cache[marginal, size] = _Draws(
            points, stretched, masses / total[:, None], log_integral
        )
    return batch.cache[marginal, size]  # type: ignore[no-any-return]


def _normal_nodes(route: Interpreter, size: int, dim: int) -> tuple[Numbers, Numbers]:
    """A product rule for the standard normal law."""
    if route.nodes_per_parameter:
        rule = normal_rule(size)
    else:
        points, weights = np.polynomial.hermite_e.hermegauss(size)
        rule = list(zip(points, weights / weights.sum(), strict=True))
    choices = list(product(rule, repeat=dim))
    return (
        np.array([[point for point, _ in choice] for choice in choices]),
        np.array([prod(weight for _, weight in choice) for choice in choices]),
    )


def _log_densities(
    route: Interpreter, marginal: LogMarginal, batch: StateBatch, points: Numbers
) -> Numbers:
    children = _at_points(marginal, batch, points, np.arange(len(batch)))
    logs = [route.value(marginal.body, child).flat(len(child)) for _, child in children]
    return np.concatenate(logs).reshape(points.shape[:2])


def _placement(
    route: Interpreter, marginal: LogMarginal, batch: StateBatch, size: int
) -> tuple[Numbers, Numbers]:
    """A centre near the posterior mean, and a root of about its covariance."""
    if not route.nodes_per_parameter and size != _SIZES[0]:
        _, points, weights, _ = _draws(route, marginal, batch, _SIZES[_SIZES.index(size) - 1])
        centre = np.einsum("bk,bkr->br", weights, points)
        deviations = points - centre[:, None]
        return centre, _root(np.einsum("bk,bkr,bks->brs", weights, deviations, deviations))
    centre, factor = _about_the_fit(marginal, batch)
    if not route.nodes_per_parameter:
        ranges = _Ranges.of(batch.case)
        centre = ranges.stretched(centre)
        return centre, factor / ranges.unstretched(centre)[1][:, :, None]
    # The prior may matter too. The quadratic through three nodes an axis is right to n^-1/2.
    standard, weights = _normal_nodes(route, 3, batch.case.dim)
    points = centre[:, None] + standard @ factor.swapaxes(1, 2)
    logs = _log_densities(route, marginal, batch, points)
    masses = (weights * (logs - logs[:, :1])).astype(float)
    z = standard.astype(float)
    products = np.eye(z.shape[1]) - z[:, :, None] * z[:, None]
    covariance = inverse(np.einsum("bk,krs->brs", masses, products))
    shift = factor @ covariance @ (masses @ z)[:, :, None]
    return centre + shift[:, :, 0], factor @ _root(covariance)


def _about_the_fit(marginal: LogMarginal, batch: StateBatch) -> tuple[Numbers, Numbers]:
    """The fit and its observed information; or, with no fit, the target and the information."""
    case, rows = batch.case, marginal.posterior.rows
    loglik, data = case.function(None), batch.data(rows)
    whiten = np.linalg.inv(np.linalg.cholesky(case.information))
    fit = np.broadcast_to(maximum(loglik, data, case.target, whiten), (len(batch), case.dim))
    inside = _Ranges.of(case).stretched(fit.astype(float))
    exists = np.asarray(is_finite(inside).all(axis=1, keepdims=True))
    observed = -loglik.total(2, fit, data).astype(float)
    count = batch.by_row(batch.weight(rows)).sum(axis=1).astype(float).clip(1)
    expected = aligned(count, observed) * case.information
    information = np.where(exists[:, :, None], observed, expected)
    return np.where(exists, fit, case.target), _root(inverse(information))


def _root(covariances: Numbers) -> Numbers:
    """A matrix F with F F' each covariance; NaN where that is not positive."""
    scale = np.sqrt(np.einsum("bii->bi", covariances))[:, :, None]
    correlations = covariances / scale / scale.swapaxes(1, 2)
    values, vectors = np.linalg.eigh(np.nan_to_num(correlations, nan=0, posinf=0, neginf=0))
    return np.asarray(scale * vectors * np.sqrt(np.where(values > 0, values, np.nan))[:, None])
