"""The distinct rows of a design: their columns, counts and laws, in one arithmetic."""

from collections.abc import Callable, Sequence
from itertools import chain
from math import prod
from typing import TypeAlias, TypeVar

import numpy as np
import sympy as sp

from asymptote.errors import DivergenceError
from asymptote.models.backends.arithmetic import Arithmetic, Array, Columns, Digits, Exact
from asymptote.models.cumulants.derivatives import Derivatives
from asymptote.models.laws.distributions import Points
from asymptote.models.laws.exact_laws import ExactLaws
from asymptote.models.laws.grids import Grid, Pole
from asymptote.models.laws.truths import Truth

T = TypeVar("T")
ResponseLaw: TypeAlias = Grid | ExactLaws
# How much a quadrature rule grows from floats to 60 digits.
_MORE_NODES = 10


class DistinctRows:
    """Distinct observations, how often each occurs, and their laws."""

    def __init__(
        self,
        truth: Truth,
        columns: Columns,
        counts: Array,
        arithmetic: Arithmetic,
        corners: Sequence[sp.Expr] = (),
    ) -> None:
        self.truth, self.columns, self.counts, self.arithmetic = truth, columns, counts, arithmetic
        self._corners, self.nodes_per_row = corners, 1
        self.is_finite = all(isinstance(draw, Points) for draw in truth.draws)
        digits = arithmetic.digits if isinstance(arithmetic, Digits) else 16
        self.level = max(0, int(np.ceil(np.log2(digits / 16) * 0.9)))
        self._last_level = self.level + (6 if arithmetic.dtype is float else 3)
        self._laws: dict[int, list[tuple[slice, ResponseLaw]]] = {}
        self._slopes: dict[Derivatives, Array] = {}

    @classmethod
    def of_data(cls, columns: Columns, counts: Array, arithmetic: Arithmetic) -> "DistinctRows":
        """Rows in which nothing is random."""
        return cls(Truth((), {}), columns, counts, arithmetic)

    def laws(self) -> list[tuple[slice, ResponseLaw]]:
        """The laws of runs of rows that are short enough for their grids to be small."""
        if self.level not in self._laws:
            whole = self.is_finite or isinstance(self.arithmetic, Exact)
            step = len(self.counts) if whole else max(1, 1024 // 64 ** (len(self.truth.draws) - 1))
            runs = [slice(start, start + step) for start in range(0, len(self.counts), step)]
            self._laws = {
                self.level: [(run, self._law(some_rows(self.columns, run))) for run in runs]
            }
        return self._laws[self.level]

    def _law(self, columns: Columns) -> ResponseLaw:
        if isinstance(self.arithmetic, Exact) and not self.is_finite:
            return ExactLaws(self.truth, columns, self.arithmetic)
        return Grid(self.truth, columns, self.arithmetic, self.level, self._corners)

    def refined(self, compute: Callable[[], T]) -> T:
        """The result on the first grid that is fine and wide enough."""
        start, first_error = self.level, None
        while True:
            try:
                return compute()
            except DivergenceError as error:
                first_error = first_error or error.with_traceback(None)
                exhausted = self.level >= self._last_level or isinstance(error, Pole)
                if exhausted or isinstance(self.arithmetic, Exact):
                    self.level, self._laws = start, {}
                    raise first_error from None
                self.level += 1

    def like(self, columns: Columns, counts: Array, arithmetic: Arithmetic) -> "DistinctRows":
        """Other rows under the same truth."""
        return DistinctRows(self.truth, columns, counts, arithmetic, self._corners)

    def converted(
        self, convert: Callable[[Array], Array], arithmetic: Arithmetic
    ) -> "DistinctRows":
        """Rows of floats, with each column taken into a more precise arithmetic."""
        columns = {x: convert(column) for x, column in self.columns.items()}
        return self.like(columns, arithmetic.array(self.counts.astype(int)), arithmetic)

    def selected(self, run: slice | Array) -> "DistinctRows":
        """Some of the rows."""
        return self.like(some_rows(self.columns, run), self.counts[run], self.arithmetic)

    def precise_nodes(self) -> int:
        """About how many points the rows' laws would have in some 60 digits, judged from floats."""
        growth = (1 if isinstance(draw, Points) else _MORE_NODES for draw in self.truth.draws)
        return len(self.counts) * self.nodes_per_row * prod(growth)

    def has_rare_piece(self) -> bool:
        """Whether a kink lies in a far tail of the laws that have been used."""
        laws = [law for runs in self._laws.values() for _, law in runs]
        return bool(laws) and all(isinstance(x, Grid) and x.has_rare_piece for x in laws)

    def slopes(self, function: Derivatives) -> Array | None:
        """An array over rows, the function's variables, and parameters."""
        if function.slopes is None:
            return None
        if function not in self._slopes:
            count, arithmetic = len(self.counts), self.arithmetic
            columns = [
                np.broadcast_to(arithmetic.given(arithmetic.apply(x, self.columns), place), count)
                for place, x in enumerate(chain(*function.slopes))
            ]
            # The columns stay contiguous, as transposing them would cost more than it saves.
            slopes: Array = np.array(columns, dtype=self.arithmetic.dtype)
            self._slopes[function] = slopes.reshape(len(function.slopes), -1, count).transpose(
                2, 0, 1
            )
        return self._slopes[function]

    def copied_columns(self, function: Derivatives) -> Columns:
        """Stop sharing the columns with the caller. Those among the slopes are copied already."""
        copies = {}
        if (slopes := self.slopes(function)) is not None:
            copies = dict(
                zip(chain(*function.slopes or ()), chain(*slopes.transpose(1, 2, 0)), strict=True)
            )
        self.columns = {x: copies[x] if x in copies else y.copy() for x, y in self.columns.items()}
        return self.columns


def some_rows(columns: Columns, run: slice | Array) -> dict[sp.Symbol, Array]:
    """Some rows of the columns. A column of length 1 is a constant."""
    return {x: column[run] if len(column) > 1 else column for x, column in columns.items()}
