"""An integrand beyond the last node of a grid, on the log scale.

A grid ends where its summands have died away, but they may rise again. The mean of exp(Y / 10) is
infinite for a lognormal Y, and that of 1 / Y for a Poisson count, though neither shows among the
values that are ever observed. So the integrand is also tried at a ladder of points further out.
"""

from collections.abc import Sequence
from functools import lru_cache, reduce

import numpy as np
import sympy as sp

from asymptote.models.backends.arithmetic import FLOATS, Array, Columns
from asymptote.models.backends.stable import stabilised
from asymptote.models.laws.distributions import Density, Draw

# Multiples of the distance from the mode to the last node.
_LADDER = np.concatenate([1.08 ** np.arange(1, 30), 10 ** (1.3 ** np.arange(22))])
# How many rows, and nodes of each other draw, go with the ladder.
_FEW = 4


class FarTail:
    """Beyond both ends of one draw, whose `axis` runs over the ladder. All is in floats."""

    def __init__(self, draws: Sequence[Draw], axis: int, columns: Columns, weights: Array) -> None:
        draw = draws[axis - 1]
        assert isinstance(draw, Density)
        self._ndim = weights.ndim
        self._nodes = {k: _typical_nodes(weights, k) for k in range(1, weights.ndim) if k != axis}
        near = {x: self._few(column) for x, column in columns.items()}
        nodes, weights = np.broadcast_arrays(near[draw.symbol], self._few(weights))
        heaviest = weights.argmax(axis, keepdims=True)
        near = {x: _taken(column, heaviest, axis) for x, column in near.items()}
        mode, ladder = near[draw.symbol], _LADDER.reshape(-1, *[1] * (weights.ndim - 1 - axis))
        lower, upper = FLOATS.apply(draw.lower, near), FLOATS.apply(draw.upper, near)
        sides, discounts = [], []
        for extreme in np.min, np.max:
            edge = extreme(np.where(weights > 0, nodes, mode), axis, keepdims=True)
            points = mode + (edge - mode) * ladder
            if draw.discrete:
                sides.append(np.clip(np.rint(points), lower, upper))
            else:
                sides.append(np.where((lower < points) & (points < upper), points, np.nan))
            # At a node of the grid, only an infinite value is news.
            discounts.append(np.where(sides[-1] == edge, 1e300, 0 * sides[-1]))
        self._columns = {**near, draw.symbol: np.concatenate(sides, axis)}
        densities = (x.log_density for x in draws[axis - 1 :] if isinstance(x, Density))
        log_density = stabilised(sp.Add(*densities))
        fall = FLOATS.apply(log_density, self._columns) - FLOATS.apply(log_density, near)
        mass = np.log(weights.sum(axis, keepdims=True))
        self.log_weights = mass + fall - 1e-12 * np.abs(fall) - np.concatenate(discounts, axis)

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


def _typical_nodes(weights: Array, axis: int) -> Array:
    """All of a few nodes, or else some quantiles."""
    if weights.shape[axis] <= _FEW:
        return np.arange(weights.shape[axis])
    shares = np.moveaxis(weights, axis, 0).reshape(weights.shape[axis], -1).sum(axis=1).cumsum()
    return np.asarray(np.searchsorted(shares, shares[-1] * np.array([0.01, 0.5, 0.99])))


def _taken(array: Array, places: Array, axis: int) -> Array:
    return np.take_along_axis(array, places, axis) if array.shape[axis] > 1 else array


@lru_cache(maxsize=2**12)
def may_outgrow(expression: sp.Expr, draws: tuple[Draw, ...], axis: int) -> bool:
    """Whether it may rise again in a tail of that draw. Powers and logarithms do so only at a pole,
    which the grid of a continuous draw has among its nodes."""
    draw, y = draws[axis - 1], draws[axis - 1].symbol
    if not isinstance(draw, Density) or not (draw.discrete or draw.expressions.has(sp.oo, -sp.oo)):
        return False
    # A far tail's weights leave out listed probabilities.
    if any(x.expressions.has(y) for x in draws if not isinstance(x, Density)):
        return False
    steep = expression.atoms(sp.exp, sp.cosh, sp.sinh, sp.gamma, sp.factorial, sp.Piecewise, sp.Max)
    steep |= {x.exp for x in expression.atoms(sp.Pow)}
    if draw.discrete:
        steep |= expression.atoms(sp.log)
        steep |= {x.base for x in expression.atoms(sp.Pow) if not x.exp.is_positive}
    return any(x.has(y) for x in steep)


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
        size = np.nan
    return np.where(direct < np.inf, direct, size)


def _least_sum(parts: list[Array]) -> Array:
    """Less what rounding may have added, for the parts can be huge and cancel."""
    return np.asarray(sum(x * (1 - 1e-12 * np.sign(x)) for x in parts))
