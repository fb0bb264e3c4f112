"""An integrand beyond the last node of a grid, on the log scale.

A grid ends where its summands have died away, but they may rise again. The mean of exp(Y / 10) is
infinite for a lognormal Y, and that of 1 / Y for a normal one, though neither shows among the
values that are ever observed. So the integrand is also tried further out, and at its poles.
"""

from collections.abc import Sequence
from functools import lru_cache, reduce
from itertools import combinations

import numpy as np
import sympy as sp

from asymptote.models.backends.arithmetic import FLOATS, Array, Columns
from asymptote.models.backends.stable import stabilised
from asymptote.models.laws.distributions import Density, Draw
from asymptote.models.laws.kinks import zeros
from asymptote.models.laws.rules import RARE

# Multiples of the distance from the mode to the last node.
_LADDER = np.concatenate([1.08 ** np.arange(1, 30), 10 ** (1.3 ** np.arange(22))])
# How many rows, and nodes of each other draw, go with the ladder.
_FEW = 4
# Two distances from a pole, on either side, as shares of its size.
_GAPS = np.outer([1e-9, 1e-12], [-1, 1])


class FarTail:
    """Beyond both ends of some draws, whose `axes` run over the ladder. All is in floats."""

    def __init__(
        self, draws: Sequence[Draw], axes: tuple[int, ...], columns: Columns, weights: Array
    ) -> None:
        self._ndim, self._axis = weights.ndim, axes[-1]
        self._nodes = {k: _typical_nodes(weights, k) for k in range(1, self._ndim) if k not in axes}
        near, weights = {x: self._few(column) for x, column in columns.items()}, self._few(weights)
        log_mass = np.log(weights.sum(axes, keepdims=True))
        far: dict[sp.Symbol, Array] = {}
        for axis in axes:
            draw = draws[axis - 1]
            assert isinstance(draw, Density)
            nodes, own = np.broadcast_arrays(near[draw.symbol], weights)
            own = own.sum(tuple(k for k in axes if k > axis), keepdims=True)
            nodes = nodes[tuple(map(slice, own.shape))]
            heaviest = own.argmax(axis, keepdims=True)
            near = {x: _taken(column, heaviest, axis) for x, column in near.items()}
            weights, mode, sides = _taken(weights, heaviest, axis), near[draw.symbol], []
            for extreme in np.min, np.max:
                edge = extreme(np.where(own > 0, nodes, mode), axis, keepdims=True)
                points = mode + (edge - mode) * self._along(_LADDER, axis)
                points = _in_support(points, draw, near | far)
                # At a node of the grid, only an infinite value is news.
                sides.append((points, np.where(points == edge, 1e300, 0 * points)))
            far[draw.symbol], discount = (np.concatenate(x, axis) for x in zip(*sides, strict=True))
            log_mass, self._draw = log_mass - discount, draw
        self._near, self._columns = near, near | far
        densities = (x.log_density for x in draws[axes[0] - 1 :] if isinstance(x, Density))
        log_density = stabilised(sp.Add(*densities))
        fall = FLOATS.apply(log_density, self._columns) - FLOATS.apply(log_density, near)
        self.log_weights = log_mass + fall - 1e-12 * np.abs(fall)

    def _along(self, steps: Array, axis: int) -> Array:
        return steps.reshape(-1, *[1] * (self._ndim - 1 - axis))

    def _few(self, array: Array) -> Array:
        array = np.reshape(array, (1,) * (self._ndim - np.ndim(array)) + np.shape(array))
        array = array[:: 1 + len(array) // _FEW]
        for axis, nodes in self._nodes.items():
            array = array.take(nodes, axis) if array.shape[axis] > 1 else array
        return array

    def by_row(self, column: Array) -> Array:
        """The entries of the rows that are tried, in the shape of the other arrays."""
        return self._few(np.reshape(column, (-1,) + (1,) * (self._ndim - 1)))

    def log_size(self, expression: sp.Expr, further: Columns) -> Array:
        columns = {x: self.by_row(column) for x, column in further.items()}
        return _log_size(expression, {**self._columns, **columns})

    def diverges_at(self, pole: sp.Expr, factors: Sequence[sp.Expr], further: Columns) -> bool:
        """Whether their product has no mean, on account of a rare value of the draw."""
        draw, y = self._draw, self._draw.symbol
        near = self._near | {x: self.by_row(column) for x, column in further.items()}
        place = _in_support(FLOATS.apply(pole, near) + 0 * near[y], draw, near)
        if np.isnan(place).all():
            return False
        log_density = stabilised(draw.log_density)
        fall = FLOATS.apply(log_density, near | {y: place}) - FLOATS.apply(log_density, near)
        # The grid itself judges a pole among its nodes, where it can also tell a removable one.
        if not (is_rare := np.isfinite(fall) & (fall < np.log(RARE))).any():
            return False

        def size(points: Array) -> Array:
            return np.asarray(sum(_log_size(x, near | {y: points}) for x in factors))

        if draw.discrete:
            return bool((is_rare & (size(place) == np.inf)).any())
        unit = np.abs(place) + np.abs(place - near[y])
        outer, inner = (size(place + unit * self._along(x, self._axis)) for x in _GAPS)
        return bool((is_rare & (inner - outer > 0.99 * np.log(_GAPS[0, 0] / _GAPS[1, 0]))).any())


def _in_support(points: Array, draw: Density, columns: Columns) -> Array:
    """The nearest values of a count; NaN where a continuous draw has none."""
    lower, upper = FLOATS.apply(draw.lower, columns), FLOATS.apply(draw.upper, columns)
    if draw.discrete:
        return np.asarray(np.clip(np.rint(points), lower, upper))
    return np.where((lower < points) & (points < upper), points, np.nan)


def _typical_nodes(weights: Array, axis: int) -> Array:
    """All of a few nodes, or else some quantiles."""
    if weights.shape[axis] <= _FEW:
        return np.arange(weights.shape[axis])
    shares = np.moveaxis(weights, axis, 0).reshape(weights.shape[axis], -1).sum(axis=1).cumsum()
    return np.asarray(np.searchsorted(shares, shares[-1] * np.array([0.01, 0.5, 0.99])))


def _taken(array: Array, places: Array, axis: int) -> Array:
    return np.take_along_axis(array, places, axis) if array.shape[axis] > 1 else array


@lru_cache(maxsize=2**12)
def poles(expression: sp.Expr, draws: tuple[Draw, ...]) -> frozenset[tuple[int, sp.Expr]]:
    """The values, each with its draw's axis, at which it may be infinite."""
    bases = {x.base for x in expression.atoms(sp.Pow) if not x.exp.is_positive}
    bases |= {x.args[0] + side * sp.pi / 2 for x in expression.atoms(sp.tan) for side in (-1, 1)}
    logarithms = {x.args[0] for x in expression.atoms(sp.log)}
    return frozenset(
        (axis, root)
        for axis, draw in enumerate(draws, 1)
        if isinstance(draw, Density)
        for base in (bases | logarithms if draw.discrete else bases)
        for root in _roots(base, draw.symbol)
        if draw.discrete or root not in (draw.lower, draw.upper)
    )


@lru_cache(maxsize=2**10)
def _roots(base: sp.Expr, y: sp.Symbol) -> list[sp.Expr]:
    factors = (x for x in sp.Mul.make_args(base) if x.has(y) and not x.is_positive)
    return [root for x in factors for root in zeros(x, y) if root.is_real is not False]


@lru_cache(maxsize=2**12)
def steep_axes(expression: sp.Expr, draws: tuple[Draw, ...]) -> frozenset[tuple[int, ...]]:
    """Those of each draw, and of each pair, in whose tails it may rise again, as no power does."""
    steep = expression.atoms(sp.exp, sp.cosh, sp.sinh, sp.gamma, sp.factorial)
    arguments = {x.args[0] for x in steep} | {x.exp for x in expression.atoms(sp.Pow)}
    changing = sp.Tuple(*arguments, *expression.atoms(sp.Piecewise, sp.Max))
    # A far tail's weights leave out listed probabilities.
    listed = sp.Tuple(*(x.expressions for x in draws if not isinstance(x, Density)))
    unbounded = {
        axis: draw
        for axis, draw in enumerate(draws, 1)
        if isinstance(draw, Density)
        and (draw.discrete or draw.expressions.has(sp.oo, -sp.oo))
        and not listed.has(draw.symbol)
    }
    alone = [axis for axis, draw in unbounded.items() if changing.has(draw.symbol)]

    def interact(first: Density, second: Density) -> bool:
        """As in exp(X Z), or in exp(Y) where X is the mean of Y."""
        own = (x for x in arguments if x.has(second.symbol))
        return any(
            second.expressions.has(first.symbol)
            or (x.has(first.symbol) and x.diff(second.symbol).has(first.symbol))
            for x in own
        )

    pairs = (x for x in combinations(unbounded, 2) if interact(*map(unbounded.__getitem__, x)))
    return frozenset([*zip(alone), *pairs])


def _log_size(expression: sp.Expr, columns: Columns) -> Array:
    """log |expression|. Where floats overflow, it is put together from that of the parts."""
    direct = np.log(np.abs(FLOATS.apply(expression, columns)))
    if (direct < np.inf).all() or not expression.args:
        return np.asarray(direct)
    if expression.is_Add:
        size = reduce(np.fmax, (_log_size(x, columns) for x in expression.args))
    elif expression.is_Mul:
        size = _least_sum([_log_size(x, columns) for x in expression.args])
    elif expression.is_Pow:
        size = FLOATS.apply(expression.exp, columns) * _log_size(expression.base, columns)
    elif isinstance(expression, sp.exp):
        size = _least_sum([FLOATS.apply(x, columns) for x in sp.Add.make_args(expression.exp)])
    elif isinstance(expression, sp.cosh | sp.sinh):
        size = np.abs(FLOATS.apply(expression.args[0], columns))
    elif isinstance(expression, sp.gamma | sp.factorial):
        size = FLOATS.apply(stabilised(sp.log(expression)), columns)
    elif isinstance(expression, sp.log):
        size = np.log(np.abs(_log_size(expression.args[0], columns)))
    else:
        size = np.array(np.nan)
    return np.where(direct < np.inf, direct, size)


def _least_sum(parts: list[Array]) -> Array:
    """Less what rounding may have added, for the parts can be huge and cancel."""
    return np.asarray(sum(x * (1 - 1e-12 * np.sign(x)) for x in parts))
