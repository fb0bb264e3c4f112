"""Expectations as weighted sums over a grid, each checked for convergence."""

from collections.abc import Callable, Iterable, Iterator
from copy import copy
from functools import cached_property, lru_cache, reduce
from math import prod
from typing import Any

import numpy as np
import sympy as sp

from asymptote.errors import DivergenceError, LimitError, ModelError, UndefinedError
from asymptote.models.backends.arithmetic import Arithmetic, Array, Columns, Exact, symbols_in
from asymptote.models.laws.distributions import Density, Draw
from asymptote.models.laws.far_tails import FarTail, poles, steep_axes
from asymptote.models.laws.kinks import STEPPED, bumps, kinks, kinks_by_draw, singularities
from asymptote.models.laws.quadrature import rule_for, with_gaps
from asymptote.models.laws.rules import RARE, QuadratureRule
from asymptote.models.laws.trial_values import trial_values, value_at
from asymptote.models.laws.truths import Truth

_MOST_BYTES = 10**8
# A moment this small, as in the far tail of a curve, has lost digits to underflow and is as 0.
_UNDERFLOW = 1e-250
# From this level of refinement on, an integral is also cut at the centres of the truth's bumps.
_BUMP_LEVEL = 3
_MEAN = sp.Dummy("mean", real=True)


class NotNormalised(DivergenceError):
    """A finer or wider grid may still find the missing probability."""


class Pole(DivergenceError):
    """No finer grid can help."""


def _not_one(total: float) -> str:
    return (
        f"The density is not normalised: its probabilities add up to {total:.6g}, not 1. Check its "
        "constants, arguments and support."
    )


@lru_cache(maxsize=2**10)
def require_total_of_one(total: sp.Expr, *positive: sp.Expr) -> None:
    """For all values of its symbols at which the `positive` expressions are so."""
    for values in trial_values(sp.Tuple(total, *positive).free_symbols):
        number, *margins = (value_at(x, values) for x in (total, *positive))
        if all(x > 0 for x in margins) and abs(number - 1) > 1e-6:
            raise ModelError(_not_one(number))


class Grid:
    """Some rows' laws. A variable is an array with an axis for the rows and one for each draw."""

    def __init__(
        self,
        truth: Truth,
        columns: Columns,
        arithmetic: Arithmetic,
        level: int = 0,
        corners: Iterable[sp.Expr] = (),
    ) -> None:
        self._truth, self._arithmetic = truth, arithmetic
        self._axes = tuple(range(1, len(truth.draws) + 1))
        self._rules: list[QuadratureRule] = []
        self._columns = dict(columns)
        self._weights = arithmetic.array([1])
        self._continuous = {
            axis: draw
            for axis, draw in enumerate(truth.draws, 1)
            if isinstance(draw, Density) and not draw.discrete
        }
        self._far_tails: dict[Any, FarTail] = {}
        values = sp.Tuple(*truth.values.values())
        own = {x.xreplace(truth.values) for x in corners} | kinks(truth.expressions)
        bends, unplaced = kinks_by_draw(frozenset(own), tuple(truth.draws))
        bends = bends | singularities(values)
        for draw in truth.draws if level >= _BUMP_LEVEL else ():
            for centre, _ in bumps(values, draw.symbol):
                bends |= set(sp.Mul.make_args(centre))
        for draw in truth.draws:
            self._columns = {x: column[..., None] for x, column in self._columns.items()}
            rule = rule_for(draw, self._columns, arithmetic, level, bends)
            shape = np.broadcast_shapes((*self._weights.shape, 1), rule.weights.shape)
            if prod(shape) * arithmetic.bytes_per_number > _MOST_BYTES:
                raise _too_many(len(truth.draws), prod(shape), level)
            self._weights = self._weights[..., None] * rule.weights
            self._columns |= rule.columns
            self._rules.append(rule)
        if truth.draws:
            self._normalise()
            self._require_no_kink_between_nodes(values, unplaced)
            for symbol, value in truth.values.items():
                if singularities(value) and not isinstance(arithmetic, Exact):
                    self._require_finite(symbol)

    def _along_draw(self, axis: int, columns: Columns, *expressions: sp.Expr) -> list[Array]:
        """The weights and the expressions' values in floats, with the draw's axis first."""
        arrays = [self._weights, *(self._arithmetic.apply(x, columns) for x in expressions)]
        whole = np.broadcast_arrays(*map(self._arithmetic.floats, arrays))
        return [np.moveaxis(x, axis, 0) for x in whole]

    def _require_no_kink_between_nodes(self, values: sp.Tuple, unplaced: set[sp.Expr]) -> None:
        """A narrow window between two nodes leaves no trace, and the coarse rule agrees."""
        for axis, draw in self._continuous.items():
            if any(x.has(draw.symbol) for x in values.atoms(*STEPPED)):
                raise DivergenceError(
                    "The quadrature of a moment does not converge: the truth has endless jumps. "
                    "Write it as a discrete variable."
                )
            for kink in unplaced:
                if kink.has(draw.symbol) and kink.free_symbols <= self._columns.keys():
                    weights, sizes = self._along_draw(axis, self._columns, kink)
                    nearest = np.minimum(np.abs(sizes[1:]), np.abs(sizes[:-1]))
                    is_near = nearest < np.abs(np.diff(sizes, axis=0))
                    if (is_near & (np.minimum(weights[1:], weights[:-1]) > RARE)).any():
                        raise DivergenceError(
                            "The quadrature of a moment does not converge: the integrand has a "
                            "jump or a bend whose place could not be solved for."
                        )

    def _require_finite(self, symbol: sp.Symbol) -> None:
        """Beside a singularity some nodes are lost to rounding, but they weigh next to nothing."""
        values, weights = map(self._arithmetic.floats, (self.variable(symbol, {}), self._weights))
        if (weights * ~np.isfinite(values)).sum(axis=self._axes).max() > RARE:
            raise ModelError(
                f"The truth does not always give {symbol} a finite, real value: it takes the "
                "logarithm or a root of a negative number, or has a pole that quadrature cannot "
                "isolate. Check its formula, or give its density."
            )

    def _normalise(self) -> None:
        if not (self._arithmetic.floats(self._weights) >= 0).all() and not self._has_symbols():
            raise ModelError(
                "The truth has a negative or undefined probability. Check its arguments in every "
                "row of the design; a Poisson mean, for one, cannot be 0."
            )
        masses = self._arithmetic.floats(self._weights.sum(axis=self._axes))
        # A total that is off by far more than the rule's own error is the density's fault.
        slack = max(1e-6, 1e9 * self._arithmetic.epsilon) + 10 * self._coarse_error(self._weights)
        if (wrong := ~(np.abs(masses - 1) < slack)).any():
            if all(x.ends is None for x in self._rules):
                raise ModelError(_not_one(masses[wrong][0]))
            raise NotNormalised(
                f"{_not_one(masses[wrong][0])} If they are right, the quadrature has missed mass, "
                "as in a mixture of distant parts. Write such a mixture with a Bernoulli variable."
            )
        if isinstance(self._arithmetic, Exact):
            for total in set(self._weights.sum(axis=self._axes)):
                require_total_of_one(self._arithmetic.to_sympy(total))
        mass = self.mean(self._arithmetic.array(1))
        self._weights = self._weights / np.expand_dims(mass, self._axes)

    @cached_property
    def has_rare_piece(self) -> bool:
        """Whether, in every row, what lies beyond some kink is too unlikely to show in floats."""
        for axis, rule in zip(self._axes, self._rules, strict=True):
            if rule.piece_starts:
                others = tuple(x for x in self._axes if x != axis)
                weights = self._arithmetic.floats(self._weights).sum(axis=others)
                chances = np.add.reduceat(weights, rule.piece_starts, axis=1).max(axis=0)
                if ((chances > 0) & (chances < RARE)).any():
                    return True
        return any(rule.has_rare_kink for rule in self._rules)

    def _has_symbols(self) -> bool:
        exact = isinstance(self._arithmetic, Exact)
        return exact and any(self._arithmetic.to_sympy(x).free_symbols for x in self._weights.flat)

    def variable(self, expression: sp.Expr, columns: Columns) -> Array:
        """The expression, in the responses, the design, and these further columns."""
        expression = reduce(
            with_gaps, self._truth.draws, _with_values(expression, *self._truth.values.items())
        )
        further = {x: np.expand_dims(column, self._axes) for x, column in columns.items()}
        columns = {**self._columns, **further}
        for axis, draw in self._continuous.items():
            for centre, decay in bumps(expression, draw.symbol):
                _require_bump_seen(*self._along_draw(axis, columns, centre, decay))
            for wave in _waves_in(expression) if draw.is_standard_normal else ():
                _require_wave_resolved(*self._along_draw(axis, columns, wave))
        return self._arithmetic.apply(expression, columns)

    def require_light_tails(
        self,
        product: Array,
        factors: list[tuple[sp.Expr, Array]],
        columns: Columns,
        known: dict[Any, Array],
    ) -> None:
        """Refuse a product whose mean is not all on the grid. Each factor is an expression less a
        number for each row. Their far sizes are kept in `known`."""
        if isinstance(self._arithmetic, Exact) or self._arithmetic.stretch != 1:
            return
        floats = self._arithmetic.floats
        expressions = [_with_values(x, *self._truth.values.items()) for x, _ in factors]
        # Draws after the last that is used integrate to 1.
        draws, used = tuple(self._truth.draws), frozenset().union(*map(symbols_in, expressions))
        while draws and draws[-1].symbol not in used:
            draws = draws[:-1]
        for axis, pole in frozenset().union(*(poles(x, draws) for x in expressions)):
            further = {x: floats(column) for x, column in columns.items()}
            if self._far_tail(draws, (axis,)).diverges_at(pole, expressions, further):
                raise Pole(
                    "A moment that the expansion needs diverges: the integrand has a pole at a "
                    "value that is rare, but possible, as 1/Y has for a normal Y. Take a truth or "
                    "a covariate that stays away from it."
                )
        for axes in sorted(frozenset().union(*(steep_axes(x, draws) for x in expressions))):
            tail = self._far_tail(draws, axes)
            far = tail.log_weights
            for expression, (_, mean) in zip(expressions, factors, strict=True):
                if (key := (tail, expression, len(factors) > 1)) not in known:
                    further = {x: floats(column) for x, column in {**columns, _MEAN: mean}.items()}
                    known[key] = tail.log_size(expression - _MEAN, further)
                far = far + known[key]
            sizes = np.abs(floats(self._weights) * floats(product))
            scale = sizes.sum(self._axes, where=np.isfinite(sizes))
            if (far > tail.by_row(np.log(1e-11 * scale + _UNDERFLOW))).any():
                raise DivergenceError.of_tails()

    def _far_tail(self, draws: tuple[Draw, ...], axes: tuple[int, ...]) -> FarTail:
        if (key := (len(draws), axes)) not in self._far_tails:
            floats = self._arithmetic.floats
            own = {x: floats(column) for x, column in self._columns.items()}
            self._far_tails[key] = FarTail(draws, axes, own, floats(self._weights))
        return self._far_tails[key]

    def centred(self, variable: Array, mean: Array) -> Array:
        return np.asarray(variable - np.expand_dims(mean, self._axes))

    def nudged(self) -> "Grid":
        """The grid with its continuous nodes moved by a rounding error."""
        grid, factor = copy(self), 1 + 4 * self._arithmetic.array(self._arithmetic.epsilon)
        grid._columns = dict(self._columns)
        for axis in self._continuous:
            grid._columns |= {x: self._columns[x] * factor for x in self._rules[axis - 1].columns}
        return grid

    def nodes(self, symbols: Iterable[sp.Symbol], counts: Array) -> tuple[Columns, Array]:
        """The grid as a table of weighted observations, for rows that occur so often."""
        weights = self._weights * np.expand_dims(counts, self._axes)
        values = {x: np.broadcast_to(self.variable(x, {}), weights.shape) for x in symbols}
        return {x: column.ravel() for x, column in values.items()}, weights.ravel()

    def mean(self, variable: Array, nudged: Callable[[], Array] | None = None) -> Array:
        """`nudged` gives the variable again from inputs that differ by rounding. That tells a
        quadrature that fails from an integrand that has cancelled to noise."""
        summands = self._weights * variable
        if isinstance(self._arithmetic, Exact):
            self._arithmetic.spend(summands.size)
            return np.asarray(summands.sum(axis=self._axes))
        sizes = np.abs(self._arithmetic.floats(summands))
        lost = ~np.isfinite(sizes)
        if lost.any():
            if (self._arithmetic.floats(self._weights) * lost).sum() > self._arithmetic.epsilon:
                raise UndefinedError.at_target()
            summands, sizes = np.where(lost, 0, summands), np.where(lost, 0, sizes)
        scale, epsilon = sizes.sum(axis=self._axes) + _UNDERFLOW, self._arithmetic.epsilon
        if any((x > 1e4 * epsilon * scale).any() for x in self._tails(sizes, lost)):
            raise DivergenceError.of_tails()
        # Halving the step squares the error, so the coarse rule needs only half the digits.
        excess = self._coarse_error(summands) - epsilon**0.55 * scale
        if (excess > 0).any():
            # What is tiny and arises only where nothing is ever observed, as between the distant
            # parts of a mixture, need not be resolved.
            unseen = (sizes * (self._arithmetic.floats(self._weights) < epsilon)).sum(self._axes)
            excess -= unseen * (scale < epsilon)
        if nudged and (excess > 0).any():
            noise = np.abs(self._arithmetic.floats(self._weights * (variable - nudged())))
            excess -= 10 * np.where(np.isfinite(noise), noise, 0).sum(axis=self._axes)
        if (excess > 0).any():
            raise DivergenceError(
                "The quadrature of a moment does not converge: the integrand has a pole or a "
                "jump inside the support, or oscillates. The moment may diverge."
            )
        return np.asarray(summands.sum(axis=self._axes))

    def _along(self, axis: int, array: Array) -> Array:
        return array[(..., *[None] * (len(self._axes) - axis))]

    def _tails(self, sizes: Array, lost: Array) -> Iterator[Array]:
        """For each draw, the size of the summands where they were cut short or overflowed."""
        for axis, rule in zip(self._axes, self._rules, strict=True):
            if rule.ends is not None:
                gone = lost if rule.coarse is None else lost | (self._weights == 0)
                beside = _beside(gone, axis)
                yield (sizes * (self._along(axis, rule.ends) + beside)).sum(axis=self._axes)

    def _coarse_error(self, summands: Array) -> Array:
        """The most that a sum changes when every other node of one draw is left out."""
        changes = (
            (summands * (self._along(axis, rule.coarse) - 1)).sum(axis=self._axes)
            for axis, rule in zip(self._axes, self._rules, strict=True)
            if rule.coarse is not None
        )
        return reduce(
            np.maximum, (np.abs(self._arithmetic.floats(x)) for x in changes), np.zeros(1)
        )


@lru_cache(maxsize=2**12)
def _with_values(expression: sp.Expr, *values: tuple[sp.Symbol, sp.Expr]) -> sp.Expr:
    return expression.xreplace(dict(values))


@lru_cache(maxsize=2**12)
def _waves_in(expression: sp.Expr) -> list[sp.Expr]:
    return [x.args[0] for x in expression.atoms(sp.sin, sp.cos)]


def _require_bump_seen(weights: Array, sides: Array, decays: Array) -> None:
    """A bump between two nodes is missed, and the coarse rule agrees."""
    is_far = ~(decays <= 10) & (weights > RARE)
    if (is_far[1:] & is_far[:-1] & (sides[1:] * sides[:-1] < 0)).any():
        raise DivergenceError(
            "The quadrature of a moment does not converge: the integrand has a peak or a step "
            "that is too narrow for it."
        )


def _require_wave_resolved(weights: Array, phases: Array) -> None:
    """On equal steps a fast wave looks like a slow one, and the coarse rule agrees."""
    if (np.abs(np.diff(phases, axis=0)) * (weights[1:] > RARE) > 1).any():
        raise DivergenceError(
            "The quadrature of a moment does not converge: the integrand oscillates."
        )


def _beside(marked: Array, axis: int) -> Array:
    """The nodes next to a marked one, along an axis."""
    beside = np.zeros_like(marked)
    own, given = beside.swapaxes(axis, 0), marked.swapaxes(axis, 0)
    own[1:] |= given[:-1]
    own[:-1] |= given[1:]
    return beside


def _too_many(draws: int, nodes: int, level: int) -> ModelError | LimitError:
    if level:
        return DivergenceError("The quadrature of a moment does not converge on the largest grid.")
    return LimitError(
        f"Integrating over {draws} random variables needs at least {nodes:,} nodes. Draw a large "
        "sample of the random covariates, and give it as the design."
    )
