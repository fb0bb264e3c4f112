"""Sums over rows, such as Σ_i c_i x_ir x_is x_it, which stay factored until they are needed."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from itertools import count
from math import prod

import numpy as np

from asymptote.models.backends.arithmetic import Array
from asymptote.models.backends.products import (
    Axes,
    LabelledArray,
    contracted_in_turn,
    transposed,
)

_ROW = -1
# Runs of rows that fit in the cache, and are still long enough for BLAS.
_RUN, _FEWEST_ROWS, _GRAM_RUN = 2**16, 256, 200_000
_LARGEST_CORE = 2**20


@dataclass(frozen=True, eq=False)
class Factor:
    """`core()` runs over rows and then has this `shape`. An axis with `slopes` is a linear
    predictor, which they turn into a parameter index.

    `in_rows` gives the core of some rows alone, for a core that is too large to keep.
    """

    core: Callable[[], Array]
    shape: tuple[int, ...]
    slopes: tuple[Array | None, ...]
    in_rows: Callable[[slice], Array] | None = None


@dataclass(eq=False)
class FactoredSum:
    """The sum over rows of their counts times the product of the factors."""

    counts: Array
    factors: tuple[Factor, ...]
    _total: Array | None = field(default=None, init=False)

    def total(self) -> Array:
        if self._total is None:
            axes = tuple(range(sum(len(factor.shape) for factor in self.factors)))
            gram = self._gram() if len(axes) == 2 else None
            self._total = self.summed(axes, [], axes) if gram is None else gram
        return self._total

    def _gram(self) -> Array | None:
        """X'WX for weights of one sign, by a symmetric product, which is half the work."""
        first, second = (slope for factor in self.factors for slope in factor.slopes)
        if first is None or first is not second or first.shape[1] > 1 or first.dtype != float:
            return None
        weights = prod((factor.core().ravel() for factor in self.factors), start=self.counts)
        sign = -1 if weights.min() < 0 else 1
        if not (sign * weights >= 0).all():
            return None
        roots, total = np.sqrt(sign * weights), np.zeros((first.shape[2],) * 2)
        step = min(len(roots), max(_GRAM_RUN // len(total), 4 * _FEWEST_ROWS))
        reused = np.empty((len(total), step))
        for run in (slice(x, x + step) for x in range(0, len(roots), step)):
            scaled = np.multiply(first[run, 0].T, roots[run], out=reused[:, : len(roots[run])])
            total += scaled @ scaled.T
        return sign * total

    def operands(
        self, axes: Axes, row: int, fresh: "count[int]", run: slice = slice(None)
    ) -> tuple[list[LabelledArray], list[LabelledArray]]:
        """The counts and the cores, and the slopes that lead from them to the axes."""
        counts = self.counts[run]
        cores: list[LabelledArray] = [(counts, (row,))]
        slopes: list[LabelledArray] = []
        outer = iter(axes)
        for factor in self.factors:
            inner = []
            for slope, axis in zip(factor.slopes, outer, strict=False):
                inner.append(axis if slope is None else next(fresh))
                slopes += [] if slope is None else [(slope[run], (row, inner[-1], axis))]
            if factor.in_rows and self._is_large(factor):
                core = factor.in_rows(run)
            else:
                core = np.broadcast_to(factor.core(), (len(self.counts), *factor.shape))[run]
            cores.append((core, (row, *inner)))
        return cores, slopes

    def _is_large(self, factor: Factor) -> bool:
        return len(self.counts) * prod(factor.shape) > _LARGEST_CORE

    def summed(self, axes: Axes, absorbed: Sequence[LabelledArray], loose: Axes) -> Array:
        """The sum, contracted with arrays that lie on some of its axes, in runs of rows."""
        step, total = self._run_length(axes, absorbed, loose), None
        for start in range(0, len(self.counts), step):
            cores, slopes = self.operands(axes, _ROW, count(-2, -1), slice(start, start + step))
            inner = {axis for _, own in cores for axis in own}
            taken = [
                contracted_in_turn([x, *(y for y in slopes if y[1][2] in x[1])], inner)
                for x in absorbed
            ]
            rest = [*cores, *(x for x in slopes if x[1][2] in loose)]
            share = transposed(contracted_in_turn(taken + rest, set(loose)), loose)
            total = share if total is None else np.add(total, share)
        return np.asarray(total, dtype=self.counts.dtype)

    def _run_length(self, axes: Axes, absorbed: Sequence[LabelledArray], loose: Axes) -> int:
        lengths = [
            length if slope is None else slope.shape[2]
            for factor in self.factors
            for length, slope in zip(factor.shape, factor.slopes, strict=True)
        ]
        size = dict(zip(axes, lengths, strict=True))
        groups = (loose, *(x[1] for x in absorbed))
        widest = max(prod(size[axis] for axis in group[1:]) for group in groups)
        # An absorbed array meets the slopes, and so has a parameter axis on the way.
        least = 32 if absorbed or len(loose) > 1 else 2
        step = max(_RUN // max(widest, least), min(_FEWEST_ROWS, 32 * _RUN // widest))
        return max(1, min(step, _LARGEST_CORE // max(prod(x.shape) for x in self.factors)))
