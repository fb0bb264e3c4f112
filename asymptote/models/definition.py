"""What defines a fit: a log-density or an estimating function, and the roles of its symbols."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from numbers import Real
from typing import Any

import sympy as sp

from asymptote.calculus.assumptions import Assumptions
from asymptote.calculus.kinds import ESTIMATING
from asymptote.errors import BoundaryError, ModelError
from asymptote.limits import rare_collections
from asymptote.models.backends.arithmetic import FLOATS, Array
from asymptote.models.backends.scalars import by_name, formula, listed, scalar
from asymptote.models.backends.stable_functions import zero_unless_negative
from asymptote.models.cumulants.derivatives import Derivatives
from asymptote.models.evaluation.options import Options
from asymptote.models.laws.columns import columns_by_name


class Objective:
    """`function` is a log-density, or a tuple of the components of an estimating function.

    `name` is what an expansion calls it, and `derivatives` are its own. The function is defined
    only where the `margins` are positive.
    """

    @rare_collections()
    def __init__(
        self,
        function: sp.Basic,
        params: tuple[sp.Symbol, ...],
        responses: tuple[sp.Symbol, ...],
        margins: Sequence[sp.Expr] = (),
    ) -> None:
        self.function, self.params, self.responses = function, params, responses
        self.margins = margins
        self.name = ESTIMATING if isinstance(function, sp.Tuple) else None
        if self.name and len(function) != len(params):
            raise ModelError("An estimating function needs one component for each parameter.")
        own, symbols = {*responses, *params}, function.free_symbols
        self.covariates = tuple(sorted(symbols - own, key=str))
        names = [x.name for x in (*responses, *params, *self.covariates)]
        if twice := [name for name in names if names.count(name) > 1]:
            raise ModelError(
                f"The name {twice[0]} stands for two things. Symbols that were declared with "
                "different assumptions are different symbols."
            )
        if absent := sorted(own - symbols, key=str):
            raise ModelError(f"The model does not depend on {absent[0]}, so it is not identified.")
        guarded = sum(map(zero_unless_negative, margins), function)
        self.derivatives = Derivatives(guarded, params, responses)
        self._known: dict[Any, Derivatives] = {(function, ()): self.derivatives}

    def point(self, values: Any) -> list[sp.Expr]:
        """A value for each parameter, from a list or from a dict by symbol or name."""
        if hasattr(values, "items"):
            table = columns_by_name(values, "A point")
            values = [table[x.name] for x in self.params if x.name in table]
        point = [scalar(x, "A parameter's value") for x in listed(values)]
        if len(point) != len(self.params):
            raise ModelError(f"Give one value for each of the parameters {list(self.params)}.")
        for param, value in zip(self.params, point, strict=True):
            if param.is_positive and value.is_positive is False:
                raise BoundaryError(
                    f"{param} is positive, so {value} is on the boundary or outside it."
                )
        return point

    def float_point(self, values: Any) -> Array:
        point = self.point(values)
        if sp.Tuple(*point).free_symbols:
            raise ModelError(f"Give a number for each parameter here, not {values!r}.")
        return FLOATS.array(point)

    def as_assumed(
        self, assumptions: Assumptions, options: Options, columns: Iterable[sp.Symbol]
    ) -> Objective:
        """As an estimating function, if the expansion is about one."""
        if assumptions.estimating_function and ESTIMATING in options.functions:
            psi = self._in_own_symbols(ESTIMATING, options, columns)
        elif assumptions.estimating_function and self.name is None:
            psi = [self.function.diff(x) for x in self.params]
        else:
            return self
        return Objective(sp.Tuple(*psi), self.params, self.responses)

    def derivatives_of(
        self,
        name: str | None,
        options: Options,
        columns: Iterable[sp.Symbol],
        random: tuple[sp.Symbol, ...] = (),
    ) -> Derivatives:
        """Those of the function that an expansion calls by this name."""
        if name == self.name:
            function = self.function
        elif name is None:
            raise ModelError("An estimating function has no log-likelihood.")
        elif name not in options.functions:
            raise ModelError(f'Say what {name} is, as in functions={{"{name}": expression}}.')
        else:
            function, *more = self._in_own_symbols(name, options, (*columns, *random))
            if more:
                raise ModelError(f"The function {name} is a scalar, not a list.")
        if (function, random) not in self._known:
            self._known[function, random] = Derivatives(
                function, self.params, self.responses, random
            )
        return self._known[function, random]

    def _in_own_symbols(
        self, name: str, options: Options, columns: Iterable[sp.Symbol]
    ) -> list[sp.Expr]:
        own = {x.name: x for x in (*columns, *self.covariates, *self.responses, *self.params)}
        role = f"The function {name}"
        formulas = [
            scalar(x, role) if isinstance(x, Real) else formula(x, role)
            for x in listed(options.functions[name])
        ]
        formulas = [by_name(x, {**options.values, **own}) for x in formulas]
        if strays := sp.Tuple(*formulas).free_symbols - set(own.values()):
            if any(str(x) == "n" for x in strays):
                raise ModelError(
                    f"The function {name} holds n, but the expansion takes it to stay fixed as n "
                    "grows. Put n into the definition. A log prior of order n moves the target."
                )
            raise ModelError(
                f"The function {name} holds {min(strays, key=str)}, which is not a symbol of the "
                "model or the design. Give it a number, as a keyword of evaluate."
            )
        return formulas
