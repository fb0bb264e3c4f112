"""A function of one observation and the parameter, and its derivatives summed over observations."""

from collections.abc import Callable, Sequence
from functools import lru_cache, partial
from typing import Any, NamedTuple

import numpy as np
import sympy as sp

from asymptote.verification.precise import is_precise, values_of
from asymptote.verification.tensors import Numbers

# About how many operations the formula of a derivative takes.
_ARRAYS_PER_DERIVATIVE = 4


class WeightedPoints(NamedTuple):
    """weights[state, j] copies of the observation points[state, j]; states may share points."""

    weights: Numbers
    points: Numbers


def data_of_states(data: Sequence[WeightedPoints], states: Numbers) -> list[WeightedPoints]:
    """`states` is a mask or a list. Nothing is copied while all are still wanted."""
    is_wanted = states if states.dtype == bool else states == np.arange(len(states))
    whole = (1, len(states)) if is_wanted.all() else (1,)
    return [WeightedPoints(*(x if len(x) in whole else x[states] for x in part)) for part in data]


def _values(
    expressions: tuple[sp.Expr, ...], symbols: tuple[sp.Symbol, ...], *arrays: Numbers
) -> list[Numbers]:
    if any(map(is_precise, arrays)):
        return values_of(expressions, dict(zip(symbols, arrays, strict=True)))
    return compiled(expressions, symbols)(*arrays)  # type: ignore[no-any-return]


@lru_cache(maxsize=512)
def compiled(expressions: tuple[sp.Expr, ...], symbols: tuple[sp.Symbol, ...]) -> Any:
    whole = sp.Tuple(*expressions)
    # NumPy has no functions of integers beyond 64 bits.
    whole = whole.xreplace({x: sp.Float(x, 17) for x in whole.atoms(sp.Integer) if abs(x) > 2**62})
    # SymPy has split exp(1000.0 - x) into factors that floats cannot hold.
    if extreme := [x for x in whole.atoms(sp.Float) if x and not 1e-100 < abs(x) < 1e100]:
        powers = {x: sp.sign(x) * sp.exp(sp.Rational(float(sp.log(abs(x))))) for x in extreme}
        whole = sp.Tuple(*(sp.powsimp(x.xreplace(powers), True, "exp") for x in whole))
    return sp.lambdify(symbols, list(whole), ["scipy", "numpy"], cse=True, dummify=True)


def values_over(expression: sp.Expr, columns: dict[sp.Symbol, Numbers]) -> Numbers:
    """The expression over columns that broadcast together."""
    (value,) = _values((sp.sympify(expression),), tuple(columns), *columns.values())
    shape = np.broadcast_shapes((1,), *(column.shape for column in columns.values()))
    kind = np.result_type(float, *columns.values())
    return np.broadcast_to(np.asarray(value, dtype=kind), shape)


@lru_cache(maxsize=4096)
def _partial(expression: sp.Expr, params: tuple[sp.Symbol, ...]) -> sp.Expr:
    return _partial(expression, params[:-1]).diff(params[-1]) if params else expression


@lru_cache(maxsize=512)
def _distinct_partials(
    formula: sp.Expr | tuple[sp.Expr, ...],
    params: tuple[sp.Symbol, ...],
    columns: tuple[sp.Symbol, ...],
    rank: int,
) -> tuple[Any, Numbers]:
    """The distinct derivatives of a rank, compiled; and which of them each entry is."""
    is_vector = isinstance(formula, tuple)
    numbers: dict[sp.Expr, int] = {}
    which = np.empty((len(params),) * rank, dtype=int)
    for index in np.ndindex(which.shape):
        component, tail = (formula[index[0]], index[1:]) if is_vector else (formula, index)
        derivative = _partial(component, tuple(params[r] for r in sorted(tail)))
        which[index] = numbers.setdefault(derivative, len(numbers))
    return partial(_values, tuple(numbers), params + columns), which


class Differentiable:
    """An expression in the parameters and in the columns of an observation, or a vector of them.

    For a vector, the first index of a derivative is the component. `spend` is told how many
    entries of arrays are worked out.
    """

    def __init__(
        self,
        formula: sp.Expr | tuple[sp.Expr, ...],
        params: Sequence[sp.Symbol],
        columns: Sequence[sp.Symbol],
        spend: Callable[[int], None],
    ) -> None:
        self._spend = spend
        self.formula, self.params, self.columns = formula, tuple(params), tuple(columns)
        self._is_positive = np.array([bool(x.is_positive) for x in params])

    def _arrays(
        self, rank: int, at: Numbers, points: Numbers, reduce: Callable[[Numbers], Numbers]
    ) -> Numbers:
        """The derivatives, with `reduce` applied to each entry's array over states and points."""
        function, which = _distinct_partials(self.formula, self.params, self.columns, rank)
        self._spend(
            _ARRAYS_PER_DERIVATIVE * which.size * max(len(at), len(points)) * points.shape[1]
        )
        at = np.where(self._is_positive & (at <= 0), np.nan, at)
        entries = function(*at.T[:, :, None], *points.transpose(2, 0, 1))
        values = np.broadcast_arrays(*(reduce(np.atleast_2d(entry)) for entry in entries))
        return np.stack(values, axis=1)[:, which]

    def each(self, rank: int, at: Numbers, points: Numbers) -> Numbers:
        """The derivatives for each state's parameter and each point, along one axis."""
        shape = len(at), len(points)
        return self._arrays(rank, at, points[None], lambda x: np.broadcast_to(x, shape).ravel())

    def distinct(self, rank: int, at: Numbers, points: Numbers) -> Numbers:
        """At one parameter, each distinct derivative in each point, along a last axis."""
        function, _ = _distinct_partials(self.formula, self.params, self.columns, rank)
        columns = np.moveaxis(points, -1, 0)
        return np.stack(
            np.broadcast_arrays(columns[0], *function(*map(np.asarray, at), *columns))[1:], axis=-1
        )

    def total(self, rank: int, at: Numbers, data: Sequence[WeightedPoints]) -> Numbers:
        """The derivatives, summed over the data, at each state's parameter."""

        def summed(part: WeightedPoints) -> Numbers:
            return self._arrays(
                rank, at, part.points, lambda x: np.einsum("...j,...j", part.weights, x)
            )

        return sum(map(summed, data), np.zeros((len(at),) + (len(self.params),) * rank))
