"""A definition under a law and a design: its target, and the rows' cumulants there."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, fields, replace
from functools import cached_property, partial
from typing import Any

import numpy as np
import sympy as sp

from asymptote.algebra.polynomials import Polynomial
from asymptote.calculus.assumptions import Assumptions
from asymptote.calculus.kinds import ESTIMATING
from asymptote.errors import DivergenceError, ModelError, NoClosedFormError
from asymptote.models.backends.arithmetic import EXACT, FLOATS, Arithmetic, Array, Exact, each
from asymptote.models.backends.metered import ClosedFormArithmetic, MeteredExact
from asymptote.models.backends.scalars import by_name
from asymptote.models.cumulants import checks
from asymptote.models.cumulants.collinear import root_of
from asymptote.models.cumulants.conditioning import basis_for, in_basis
from asymptote.models.cumulants.derivatives import Derivatives
from asymptote.models.cumulants.distinct_rows import DistinctRows
from asymptote.models.cumulants.exact_roots import exact_root, is_root
from asymptote.models.cumulants.rows import Cumulants, DerivativeOf
from asymptote.models.cumulants.solving import Equations
from asymptote.models.definition import Objective
from asymptote.models.evaluation.options import Options
from asymptote.models.laws.columns import Design
from asymptote.models.laws.kinks import kinks
from asymptote.models.laws.truths import Truth


@dataclass(frozen=True, eq=False)
class TargetProblem:
    """`constants` gives values to the symbols that stand in for floats and free symbols in the law.

    The target is `given`, or else searched for from `start`. Under the distribution's own law a
    given target needs no check.
    """

    definition: Objective
    law: Truth
    design: Design
    constants: Mapping[sp.Symbol, sp.Expr]
    given: Sequence[sp.Expr] | None = None
    start: Array | None = None
    is_own_law: bool = False
    # The targets that were solved for, or why not. Settings that differ only in size share them.
    _solved: dict[type, Any] = field(default_factory=dict)
    _rows: dict[Arithmetic, DistinctRows] = field(default_factory=dict, init=False)
    _cumulants: dict[Arithmetic, Cumulants] = field(default_factory=dict, init=False)

    def __post_init__(self) -> None:
        if sizes := sorted({x.name for x in self.free_symbols} & {"n", "m"}):
            raise ModelError(
                f"{sizes[0]} is the size of the sample or a subset, on which a model and its truth "
                "cannot depend. Rename the symbol, or give it a column in the design."
            )

    def __reduce__(self) -> tuple[Any, ...]:
        return TargetProblem, tuple(getattr(self, x.name) for x in fields(self) if x.init)

    @cached_property
    def _inputs(self) -> sp.Tuple:
        columns = (x for x in self.design.columns.values() if x.dtype == object)
        return sp.Tuple(*self.constants.values(), *sp.flatten(columns), *(self.given or ()))

    @property
    def free_symbols(self) -> set[sp.Symbol]:
        return set(self._inputs.free_symbols)

    @property
    def columns(self) -> dict[sp.Symbol, Array]:
        """The design's, and one of length 1 for each constant."""
        constants = {x: np.array([value]) for x, value in self.constants.items()}
        return {**self.design.columns, **constants}

    @cached_property
    def has_floats(self) -> bool:
        in_design = any(column.dtype.kind == "f" for column in self.design.columns.values())
        return in_design or self._inputs.has(sp.Float) or self.definition.function.has(sp.Float)

    def resized(self, n: Any) -> TargetProblem:
        return replace(self, design=self.design.resized(n))

    def redefined(self, definition: Objective, start: Array | None) -> TargetProblem:
        """The same law and design, for another fit to the same response."""
        responses = zip(self.definition.responses, definition.responses, strict=True)
        law = self.law.renamed(dict(responses))
        return TargetProblem(definition, law, self.design, self.constants, None, start)

    def adapted(self, assumptions: Assumptions, options: Options) -> TargetProblem:
        """With the symbols' values put in, and with the estimating function asked for."""
        setting = self.resized(options.values["n"]) if "n" in options.values else self
        if any(x.name in options.values for x in self.free_symbols):
            setting = setting.substituted(options.values)
        definition = self.definition.as_assumed(assumptions, options, self.design.columns)
        if definition is self.definition:
            return setting
        if ESTIMATING not in options.functions:
            return replace(setting, definition=definition)
        start = None if setting.free_symbols else setting.cumulants(FLOATS).point
        return setting.redefined(definition, start)

    def substituted(self, values: Mapping[str, sp.Expr]) -> TargetProblem:
        put_in = partial(by_name, values=values)
        columns = self.design.columns
        symbolic = {x: each(put_in, y) for x, y in columns.items() if y.dtype == object}
        return replace(
            self,
            design=replace(self.design, columns={**columns, **symbolic}),
            constants={x: put_in(value) for x, value in self.constants.items()},
            given=self.given and self.definition.point([put_in(x) for x in self.given]),
            _solved={},
        )

    def function(self, options: Options, name: str | None) -> Derivatives:
        design = self.design
        return self.definition.derivatives_of(name, options, design.columns, tuple(design.random))

    def equations(self, arithmetic: Arithmetic) -> Equations:
        if (rows := self._rows.get(arithmetic)) is None:
            columns = {x: arithmetic.array(column) for x, column in self.columns.items()}
            counts, corners = arithmetic.array(self.design.counts), kinks(self.definition.function)
            rows = DistinctRows(self.law, columns, counts, arithmetic, list(corners))
            if not isinstance(arithmetic, MeteredExact):
                self._rows[arithmetic] = rows
        function = self.function(Options(), self.definition.name)
        return Equations(rows, function, self.definition.params)

    def cumulants(self, arithmetic: Arithmetic) -> Cumulants:
        """The rows' cumulants at the target. A metered attempt leaves nothing for the next."""
        if arithmetic in self._cumulants:
            return self._cumulants[arithmetic]
        equations = self.equations(arithmetic)
        with np.errstate(all="ignore"):
            solve = self._exact_target if isinstance(arithmetic, Exact) else self._target
            at = Cumulants(equations.rows, solve(equations))
            at.solves = None if self.is_own_law else equations.function
            if isinstance(arithmetic, ClosedFormArithmetic):
                arithmetic.assume_in_range(self.definition.params, at.point)
                if at.solves and self.given is None:
                    # The target was solved for elsewhere, and holds only where this mean exists.
                    at.total(DerivativeOf(equations.function, 1))
            if not (self.given is None or self.is_own_law or equations.function.is_vector):
                if not self.free_symbols:
                    checks.require_maximum(at, equations.function)
                elif isinstance(arithmetic, ClosedFormArithmetic):
                    hessian = at.total(DerivativeOf(equations.function, 2))
                    matrix = -sp.Matrix(each(arithmetic.to_sympy, hessian))
                    minors = (matrix[:k, :k].det("berkowitz") for k in range(1, len(hessian) + 1))
                    arithmetic.assume("positive", *minors)
        if not isinstance(arithmetic, MeteredExact):
            self._cumulants[arithmetic] = at
        return at

    def _target(self, equations: Equations) -> Array:
        arithmetic = equations.rows.arithmetic
        if self.is_own_law:
            return arithmetic.array(self.given)
        if arithmetic is not FLOATS:
            return equations.refined_root(arithmetic.array(self.cumulants(FLOATS).point))
        if self.given is None:
            if float not in self._solved:
                self._solved[float] = root_of(equations, self.start).point
            return np.asarray(self._solved[float])
        given = Cumulants(equations.rows, FLOATS.array(self.given))
        basis = basis_for(given, equations.function, ())
        at = in_basis(given, basis)
        for _ in range(8):
            step, distance = equations.newton_step(at)
            if distance > 0.01:
                raise self._not_a_root()
            if distance < 1e-13:
                break
            at = at.moved(step)
            if distance < 1e-9:
                break
        return at.point

    def _exact_target(self, equations: Equations) -> Array:
        arithmetic = equations.rows.arithmetic
        if self.given is not None:
            point = arithmetic.array(self.given)
            if self.is_own_law or is_root(equations, point):
                return point
            if self.free_symbols:
                raise self._not_a_root()
        if (kind := type(arithmetic)) not in self._solved:
            near = None
            # A tail may be too heavy for quadrature, and its moments yet finite.
            with suppress(DivergenceError):
                near = None if self.free_symbols else self.cumulants(FLOATS).point
            try:
                own = self.equations(EXACT if arithmetic is EXACT else MeteredExact())
                self._solved[kind] = exact_root(own, near)
            except NoClosedFormError as error:
                self._solved[kind] = str(error)
        if isinstance(self._solved[kind], str):
            raise NoClosedFormError(self._solved[kind])
        return arithmetic.array(self._solved[kind])

    def _not_a_root(self) -> ModelError:
        return ModelError(
            f"The expected score is not zero at {self.given}, so that is not the target, or the "
            "target is on the boundary. Leave target= out, and it is solved for. With model.at, "
            "check that the log-density is normalised on its support."
        )

    def require(
        self, assumptions: Assumptions, polynomial: Polynomial, arithmetic: Arithmetic
    ) -> None:
        """Refuse if the assumptions under which the polynomial was derived do not hold."""
        rows, function, params = self.equations(arithmetic)
        checks.require_form(assumptions, function, len(params))
        if assumptions.iid:
            used = self.law.expressions.free_symbols | self.definition.function.free_symbols
            checks.require_iid(rows, used)
        if self.is_own_law:
            return
        if assumptions.centred and not assumptions.iid:
            checks.require_centred(self.cumulants(arithmetic), function, assumptions)
        if assumptions.correct:
            checks.require_correct(self.cumulants(arithmetic), function, polynomial)
