"""The joint cumulants of each row's derivatives, at one point of the parameter space."""

from collections.abc import Callable, Hashable, Sequence
from functools import cache, cached_property, partial, reduce
from itertools import product
from math import prod
from operator import mul
from typing import Any, NamedTuple, TypeVar, cast

import numpy as np
import sympy as sp

from asymptote.algebra.partitions import moebius, splittings
from asymptote.errors import UndefinedError
from asymptote.models.backends.arithmetic import FLOATS, Array, Columns, Exact
from asymptote.models.backends.graphs import IN_ORDER, Graph
from asymptote.models.cumulants.derivatives import Derivatives
from asymptote.models.cumulants.distinct_rows import DistinctRows, ResponseLaw, some_rows
from asymptote.models.cumulants.row_sums import Factor, FactoredSum
from asymptote.models.cumulants.tables import Separated
from asymptote.models.laws.grids import Grid

T = TypeVar("T")


class DerivativeOf(NamedTuple):
    """The derivative of some rank of a function."""

    function: Derivatives
    rank: int


class _Ingredients(NamedTuple):
    """For some slots: their `tables`, the `joint` cumulants of those tables' random parts in each
    row, and the values of the `coefficients` for each slot that has any."""

    tables: list[Separated]
    joint: Array
    coefficients: dict[int, Array]


class Cumulants:
    """For data, the only cumulants are means, which are the observed values.

    If the point is the root of some function's total score, then it `solves` that function.
    """

    def __init__(self, rows: DistinctRows, point: Array) -> None:
        self.rows, self.point = rows, point
        self.solves: Derivatives | None = None
        # The part of Newton's step that is due to taking a sample of the rows.
        self.sampling_step: Array | int = 0
        self._variants: dict[Hashable, Any] = {}
        self._columns: dict[sp.Symbol, Array] = {}
        self._random = frozenset(rows.truth.values)
        self._variables: dict[Hashable, Array] = {}
        self._moments: dict[tuple[Graph, ...], Array] = {}
        self._factors: dict[tuple[DerivativeOf, ...], Factor] = {}
        self._totals: dict[tuple[DerivativeOf, ...], Array] = {}

    def variant(self, make: Callable[..., T], *arguments: Hashable) -> T:
        """What is made from these cumulants, such as the same in another basis. It is kept."""
        if (key := (make, *arguments)) not in self._variants:
            self._variants[key] = make(self, *arguments)
        return cast(T, self._variants[key])

    def moved(self, step: Array, rows: DistinctRows | None = None) -> "Cumulants":
        """At a point a step away, of these rows or others."""
        moved = Cumulants(rows or self.rows, self.point + step)
        moved.solves = self.solves
        return moved

    def as_given(self, rows: DistinctRows) -> "Cumulants":
        """Of other rows, at the point as their arithmetic takes it in."""
        return Cumulants(rows, rows.arithmetic.given(self.point))

    def slopes(self, function: Derivatives) -> Array | None:
        """What turns a derivative in the function's variables into one in the parameter."""
        return self.rows.slopes(function)

    def factor(self, slots: tuple[DerivativeOf, ...]) -> Factor:
        """The joint cumulant of the slots. It is computed when it is first contracted."""
        if slots not in self._factors:
            shape = tuple(size for function, rank in slots for size in function.shape(rank))
            slopes = tuple(
                None if function.is_vector and not axis else self.slopes(function)
                for function, rank in slots
                for axis in range(rank)
            )
            ingredients = cache(lambda: self._ingredients(slots))

            def in_rows(run: slice) -> Array:
                return self._core(slots, ingredients(), run)

            self._factors[slots] = Factor(
                cache(lambda: in_rows(slice(None))), shape, slopes, in_rows
            )
        return self._factors[slots]

    def total(self, *slots: DerivativeOf) -> Array:
        if slots not in self._totals:
            function, rank = slots[0]
            if len(slots) == 1 and self.slopes(function) is None:
                # Each distinct derivative is added up once.
                means = self.rows.arithmetic.rounded(self._distinct(self._ingredients(slots)))
                total = np.asarray((self.rows.counts @ means)[function.table(rank).places])
            else:
                total = FactoredSum(self.rows.counts, (self.factor(slots),)).total()
            self._totals[slots] = total
        return self._totals[slots]

    def mean(self, function: Derivatives, formula: Graph) -> Array:
        """The mean in each row of a formula in the function's variables."""
        self._add_variables(function)
        return self._moment((formula,))

    def row_values(self, function: Derivatives, *formulas: Graph) -> Array:
        """A row of values, finite or not, for each such formula that is not random."""
        self._add_variables(function)
        return self._values(formulas)

    def _values(self, formulas: tuple[Graph, ...]) -> Array:
        arithmetic = self.rows.arithmetic
        values: Array = np.empty((len(formulas), len(self.rows.counts)), dtype=arithmetic.dtype)
        columns = self.columns
        if arithmetic is FLOATS:
            # NumPy works with a scalar much faster than it broadcasts a column of length 1.
            columns = {x: y[0] if len(y) == 1 else y for x, y in columns.items()}
        for place, column in enumerate(arithmetic.apply_all(formulas, columns)):
            values[place, ...] = column
        return values

    def _finite_values(self, formulas: tuple[Graph, ...]) -> Array:
        arithmetic, values = self.rows.arithmetic, self._values(formulas)
        if not isinstance(arithmetic, Exact) and not np.isfinite(arithmetic.floats(values)).all():
            raise UndefinedError.at_target()
        return values

    @property
    def columns(self) -> Columns:
        """Those of the rows, and of the variables of each function that has been used."""
        return {**self.rows.columns, **self._columns}

    def joint(self, function: Derivatives, formulas: Sequence[Graph]) -> Array:
        """Their joint cumulant in each row."""
        self._add_variables(function)
        return self._cumulant(tuple(sorted(formulas, key=IN_ORDER)))

    def separated(self, slot: DerivativeOf) -> Separated:
        self._add_variables(slot.function)
        return slot.function.table(slot.rank).separated(self._random)

    def observations(self, function: Derivatives) -> tuple[Columns, Array]:
        """The first run of rows as a table of weighted observations, in which a formula in the
        function's variables can be evaluated."""
        self._add_variables(function)
        run, law = self.rows.refined(self.rows.laws)[0]
        assert isinstance(law, Grid)
        truth, counts = self.rows.truth, self.rows.counts[run]
        responses, weights = law.nodes([*truth.values, *(x.symbol for x in truth.draws)], counts)
        columns = some_rows(self.columns, run)
        by_node = np.arange(len(counts)).repeat(len(weights) // len(counts))
        return {**some_rows(columns, by_node), **responses}, weights

    def _add_variables(self, function: Derivatives) -> None:
        if function.variables[0] not in self._columns:
            self._columns.update(zip(function.variables, self._variables_of(function), strict=True))

    def _variables_of(self, function: Derivatives) -> Array:
        """The values of the function's variables, each as a column."""
        slopes = self.rows.slopes(function)
        return self.point[:, None] if slopes is None else self.point @ slopes.transpose(1, 2, 0)

    def _ingredients(self, slots: tuple[DerivativeOf, ...]) -> _Ingredients:
        tables = [self.separated(slot) for slot in slots]
        if len(tables) == 1 and all(map(self._is_nonrandom, tables[0].parts)):
            joint = self._finite_values(tables[0].parts).T
        else:
            cumulant = cache(self._cumulant)
            choices = product(*(table.parts for table in tables))
            joint = np.stack([cumulant(tuple(sorted(x, key=IN_ORDER))) for x in choices], axis=-1)
        joint = joint.reshape(len(self.rows.counts), *(len(table.parts) for table in tables))
        values = {
            slot: self._finite_values(table.coefficients)
            for slot, table in enumerate(tables)
            if table.coefficients
        }
        return _Ingredients(tables, joint, values)

    def _distinct(self, ingredients: _Ingredients, run: slice = slice(None)) -> Array:
        """The cumulants in some rows, with an axis over the distinct entries of each slot."""
        arithmetic, joint = self.rows.arithmetic, ingredients.joint[run]
        if not ingredients.coefficients:
            return joint
        if arithmetic.stretch != 1:
            joint = arithmetic.rounded(joint) * arithmetic.stretch
        for slot, values in ingredients.coefficients.items():
            coefficients = values[:, run].T.take(ingredients.tables[slot].places, axis=1)
            moved = np.moveaxis(joint, slot + 1, 1)
            combined = coefficients @ moved.reshape(*moved.shape[:2], -1)
            joint = np.moveaxis(combined.reshape(len(moved), -1, *moved.shape[2:]), 1, slot + 1)
        return joint if arithmetic.stretch == 1 else joint / arithmetic.stretch

    def _core(
        self, slots: tuple[DerivativeOf, ...], ingredients: _Ingredients, run: slice
    ) -> Array:
        """Each distinct cumulant is computed once, and copied to all its places."""
        core = self.rows.arithmetic.rounded(self._distinct(ingredients, run))
        for axis, (function, rank) in reversed(list(enumerate(slots, 1))):
            core = core.take(function.table(rank).places, axis=axis)
        return core

    @cached_property
    def _zeros(self) -> Array:
        return self.rows.counts * 0

    def _is_nonrandom(self, formula: Graph) -> bool:
        return formula.symbols.isdisjoint(self._random)

    def _cumulant(self, formulas: tuple[Graph, ...]) -> Array:
        if len(formulas) < 4:
            return self._moment(formulas)
        total = self._zeros
        for blocks in splittings(formulas, smallest=2):
            total = total + prod(self._moment(tuple(x)) for x in blocks) * moebius(len(blocks))
        return total

    def _moment(self, formulas: tuple[Graph, ...]) -> Array:
        """The mean of one formula, or the central moment of several."""
        if formulas not in self._moments:
            if not any(map(self._is_nonrandom, formulas)):
                moment = self.rows.refined(lambda: self._integrated(formulas))
            elif len(formulas) > 1:
                moment = self._zeros
            else:
                moment = self._finite_values(formulas)[0]
            self._moments[formulas] = moment
        return self._moments[formulas]

    def _integrated(self, formulas: tuple[Graph, ...]) -> Array:
        means = {x: self._moment((x,)) for x in formulas} if len(formulas) > 1 else {}
        # Variables on many grids, or on one that fails, would take too much memory to keep.
        variables, self._variables = self._variables, {}
        laws, moments = self.rows.laws(), []
        for run, law in laws:
            kept = variables if len(laws) == 1 else {}
            variable = self._product(law, run, formulas, means, kept)
            self.rows.nodes_per_row = max(self.rows.nodes_per_row, prod(variable.shape[1:]))
            if not isinstance(law, Grid):
                moment = law.mean(variable)
            else:
                moment = self._grid_mean(
                    law,
                    variable,
                    partial(self._product, run=run, formulas=formulas, means=means, kept={}),
                )
                factors = [(x.expression, means.get(x, self._zeros)[run]) for x in formulas]
                law.require_light_tails(variable, factors, some_rows(self._columns, run), kept)
            moments.append(moment + self._zeros[run])
        self._variables = variables
        return np.concatenate(moments)

    def _grid_mean(self, grid: Grid, variable: Array, on_grid: Callable[[Grid], Array]) -> Array:
        """`on_grid` gives the variable again, for the grid's check of its own convergence."""
        arithmetic = self.rows.arithmetic
        if (stretch := arithmetic.stretch) == 1:
            return grid.mean(variable, lambda: on_grid(grid.nudged()))
        stretched = arithmetic.rounded(variable) * stretch
        return grid.mean(stretched, lambda: on_grid(grid.nudged()) * stretch) / stretch

    def _product(
        self,
        law: ResponseLaw,
        run: slice,
        formulas: tuple[Graph, ...],
        means: dict[Graph, Array],
        kept: dict[Hashable, Array],
    ) -> Array:
        """The product of the formulas, which are centred if there are `means`."""
        for x in formulas:
            if (law, x, False) not in kept:
                kept[law, x, False] = law.variable(x.expression, some_rows(self._columns, run))
            if means and (law, x, True) not in kept:
                kept[law, x, True] = law.centred(kept[law, x, False], means[x][run])
        return reduce(mul, (kept[law, x, bool(means)] for x in formulas))
