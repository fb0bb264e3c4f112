"""What the vertices and edges of a term are worth in one case and one arithmetic."""

from collections.abc import Callable
from contextlib import suppress
from copy import copy
from math import prod
from typing import Any, Self, TypeAlias

import numpy as np
import sympy as sp

from asymptote.algebra.terms import Kind
from asymptote.calculus.kinds import Expected, Fit, InverseInformation, Known
from asymptote.errors import DivergenceError, ModelError, UndefinedError
from asymptote.models.backends.arithmetic import Array
from asymptote.models.backends.precision import extreme_decades, has_tiny_part
from asymptote.models.cumulants.conditioning import ParameterBasis, basis_for, in_basis
from asymptote.models.cumulants.derivatives import Derivatives
from asymptote.models.cumulants.distinct_rows import DistinctRows
from asymptote.models.cumulants.row_sums import Factor, FactoredSum
from asymptote.models.cumulants.rows import Cumulants, DerivativeOf
from asymptote.models.cumulants.sensitivity import formula_error, perturbed, sample_of, sampled
from asymptote.models.cumulants.solving import Equations
from asymptote.models.evaluation.smoothness import require_no_kink, smooth_at

Block: TypeAlias = tuple[tuple[Kind, int], ...]
# Most entries of a long table of cumulants are copies.
_DISTINCT_MOMENTS = 100


def random_quantity_error() -> ModelError:
    return ModelError(
        "This varies with the data, a subset or a named observation, so a case does not fix its "
        "value. Take its expectation first, or expand it about Y.mle and use model.fit(data)."
    )


class Quantities:
    """The expected quantities of a case. `function` gives each function by its name.

    If there is a `basis`, the sums over rows and the inverses are in it, and all else is not.
    """

    def __init__(
        self,
        cumulants: Cumulants,
        equations: Equations,
        function: Callable[[str | None], Derivatives],
        nuisance: Callable[[], list[int]],
    ) -> None:
        self.dimension = len(equations.params)
        self.basis: ParameterBasis | None = None
        self._equations, self._function, self._nuisance = equations, function, nuisance
        self._use(cumulants)

    def _use(self, cumulants: Cumulants) -> None:
        self.cumulants, self.arithmetic = cumulants, cumulants.rows.arithmetic
        self.identity = self.arithmetic.array(np.eye(self.dimension, dtype=int))
        self._sums: dict[tuple[Block, ...], FactoredSum] = {}
        self._inverses: dict[Kind, Array] = {}
        self._used: set[tuple[Cumulants, DerivativeOf]] = set()
        # Whether a term has had to contract in the user's parameters, though there is a basis.
        self.has_left_basis = False

    def _changed(self, change: Callable[[Cumulants], Cumulants]) -> Self:
        """With the change made to every set of cumulants."""
        changed = copy(self)
        changed._use(change(self.cumulants))
        return changed

    def well_conditioned(self) -> Self:
        """The same floats, in a basis where the information is near 1 if it is not so already."""
        first: list[int] = []
        with suppress(ModelError):
            first = self._nuisance()
        try:
            function = self._equations.function
            basis = self.cumulants.variant(basis_for, function, tuple(first))
        except (UndefinedError, DivergenceError):
            # The expansion may have no need of the information.
            return self
        changed = self._changed(lambda at: at.variant(in_basis, basis))
        changed.basis = basis
        return changed

    def sampled(self) -> Self | None:
        """Of a few rows that stand in for all, if there are many."""
        sample = self.cumulants.variant(sample_of)
        return self._changed(lambda at: at.variant(sampled, sample)) if sample else None

    def perturbed(self) -> Self:
        """With larger rounding errors."""
        return self._changed(lambda at: at.variant(perturbed))

    @property
    def has_inverted(self) -> bool:
        return bool(self._inverses)

    def information(self) -> Array:
        return -self.cumulants.total(DerivativeOf(self._equations.function, 2))

    def may_underflow(self) -> bool:
        """Whether the units are such that the highest cumulant so far may have left the floats."""
        if not self.has_inverted:
            return False
        rank = max(
            (sum(x for block in blocks for _, x in block) for blocks in self._sums), default=2
        )
        sizes = np.abs(self.information().diagonal())
        if self.basis is not None:
            sizes = (self.basis.inverse**2).sum(axis=0)
        return bool(np.abs(np.log10(sizes[sizes > 0])).max(initial=0) * rank > 300)

    def formula_error(self) -> float:
        """The greatest relative error, in perturbed floats, of the formulas used so far."""
        return max((at.variant(formula_error, slot) for at, slot in self._used), default=0)

    def work(self) -> float:
        """About how many operations the cumulants so far take, were they done one by one."""
        entries = sum(prod(x.shape) for row in self._sums.values() for x in row.factors)
        rows = len(self.cumulants.rows.counts)
        return self._nodes() * min(1 + entries, _DISTINCT_MOMENTS) + rows * self.dimension**2

    def _nodes(self) -> int:
        return sum(rows.precise_nodes() for rows in self._rows_in_use())

    def _rows_in_use(self) -> list[DistinctRows]:
        return [self.cumulants.rows]

    def has_quadrature(self) -> bool:
        return not all(rows.is_finite for rows in self._rows_in_use())

    def has_rare_piece(self) -> bool:
        return any(rows.has_rare_piece() for rows in self._rows_in_use())

    def _inputs(self) -> list[Any]:
        """A point that was solved for is none: its zeros are like 1e-17."""
        rows = self.cumulants.rows
        return [*rows.columns.values(), *map(float, rows.truth.expressions.atoms(sp.Rational))]

    def extreme_decades(self) -> int:
        return extreme_decades(self._inputs())

    def has_tiny_input(self) -> bool:
        """Or a tiny factor in the truth, such as exp(-40 x)."""
        rows = self.cumulants.rows
        values = sp.Tuple(*rows.truth.values.values())
        parts = (
            x for x in values.atoms(sp.Function, sp.Pow) if x.free_symbols <= set(rows.columns)
        )
        factors = (np.abs(self.arithmetic.apply(x, rows.columns)).max() for x in parts)
        return any(map(has_tiny_part, [*self._inputs(), *factors]))

    def positions(self, nuisance: bool) -> list[int]:
        """Those of the nuisance parameters, or of all."""
        return self._nuisance() if nuisance else list(range(self.dimension))

    def interest(self) -> int:
        """The position of the only interest parameter."""
        positions = set(range(self.dimension)) - set(self._nuisance())
        if len(positions) != 1:
            raise ModelError(f"This has one interest parameter, but {len(positions)} were named.")
        return positions.pop()

    def point(self, at: Fit | None) -> Array:
        if at is not None:
            raise random_quantity_error()
        return self.cumulants.point

    def known(self, kind: Known, rank: int) -> Array:
        function = self._function(kind.name)
        slopes = sp.Tuple(*sp.flatten(function.slopes or []))
        if (function.graph.symbols | slopes.free_symbols) - set(function.variables):
            raise ModelError(f"The function {kind.name} must depend on the parameters alone.")
        at = smooth_at(self.point(kind.at), function, self._equations.params, self.arithmetic)
        self._used.add((at, slot := DerivativeOf(function, rank)))
        return at.total(slot)

    def row_sum(self, blocks: tuple[Block, ...]) -> FactoredSum:
        if blocks not in self._sums:
            self._sums[blocks] = FactoredSum(self.cumulants.rows.counts, self._factors(blocks))
        return self._sums[blocks]

    def inverse(self, kind: Kind) -> Array:
        if kind not in self._inverses:
            require_no_kink(self.cumulants, self._equations.function, self._equations.params)
            matrix = self._matrix_to_invert(kind)
            if getattr(kind, "nuisance", False):
                block, inverse = np.ix_(*[self._nuisance()] * 2), self.identity * 0
                if block[0].size:
                    inverse[block] = self._inverse_of(matrix[block])
            else:
                inverse = self._inverse_of(matrix)
            self._inverses[kind] = inverse
        return self._inverses[kind]

    def _inverse_of(self, matrix: Array) -> Array:
        rounded = self.arithmetic.rounded
        return rounded(self._equations.inverse(rounded(matrix)))

    def _matrix_to_invert(self, kind: Kind) -> Array:
        if not isinstance(kind, InverseInformation) or kind.rows is not None:
            raise random_quantity_error()
        return self.information()

    def _factors(self, blocks: tuple[Block, ...]) -> tuple[Factor, ...]:
        if not all(isinstance(kind, Expected) for block in blocks for kind, _ in block):
            raise random_quantity_error()
        return tuple(self.cumulants.factor(self._slots(block)) for block in blocks)

    def _slots(self, block: Block) -> tuple[DerivativeOf, ...]:
        slots = tuple(
            DerivativeOf(self._function(vars(kind)["function"]), rank) for kind, rank in block
        )
        self._used.update((self.cumulants, slot) for slot in slots)
        for function in {slot.function for slot in slots if slot.rank}:
            require_no_kink(self.cumulants, function, self._equations.params)
        return slots
