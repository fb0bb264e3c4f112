"""What the second route reads from a case: log-density, truth, design, counts and target."""

from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from itertools import product
from typing import Any

import numpy as np
import sympy as sp
from flint import arb
from sympy.stats import ContinuousRV, DiscreteRV, FiniteRV

from asymptote.algebra.coefficients import d_interest, exact
from asymptote.algebra.terms import Label
from asymptote.calculus.kinds import ESTIMATING, INTEREST, Cell, Position
from asymptote.errors import LimitError, ModelError, RegimeError
from asymptote.verification.fitting import root
from asymptote.verification.functions import Differentiable, WeightedPoints
from asymptote.verification.precise import from_sympy, is_finite
from asymptote.verification.tensors import Numbers, inverse
from asymptote.verification.truths import SamplingLaw

# Beyond this, floats would hide the terms that are to be checked.
LARGEST_N_IN_FLOATS = 10**8
# An inverse loses as many digits as a variance inflation factor has.
_MOST_INFLATION = 1e10
# What a step costs in Python, however small its arrays.
_ENTRIES_PER_STEP = 10_000


def by_name(expression: Any, values: Mapping[str, Any]) -> sp.Expr:
    """The expression with values put for the symbols that have those names."""
    try:
        formula = sp.sympify(expression, strict=True)
    except sp.SympifyError:
        raise ModelError(f"Expected a number or a SymPy expression, not {expression!r}.") from None
    return formula.subs({x: values[str(x)] for x in formula.free_symbols if str(x) in values})


def sample_size(case: Any, n: int | None) -> int:
    if not hasattr(case, "resized"):
        raise ModelError(
            f"Expected a case from model.under or model.at, not {type(case).__name__}."
        )
    size = (case if n is None else case.resized(n)).n
    if not sp.sympify(size).is_Integer:
        raise ModelError("The second route needs a number for n. Give n=.")
    return int(size)


class NumericCase:
    """A case in numbers, with values for the symbols and functions of a statistic."""

    # A caller may limit the work on it.
    entries_left: float = np.inf

    def __init__(
        self,
        case: Any,
        n: int | None,
        symbols: Mapping[str, Any],
        functions: Mapping[str, Any],
        interest: Sequence[Any] | None,
        estimating: bool,
        rough_target: Callable[[Any], Numbers],
        precise: bool = False,
    ) -> None:
        """`rough_target` gives the point from which the target is solved for again.

        The numbers are floats, or if `precise` have FLINT's current precision.
        """
        self.n, self._precise = sample_size(case, n), precise
        model, sized = case.model, case if n is None else case.resized(n)
        self.counts = np.array([(arb if precise else int)(int(x)) for x in sized.counts])
        if self.n > LARGEST_N_IN_FLOATS and not precise:
            raise LimitError(
                f"This method works in floating point, with n up to {LARGEST_N_IN_FLOATS:,}; at "
                f"n = {self.n:,} rounding would hide the terms that are to be checked. Leave out "
                "method=."
            )
        self.params, self.dim = tuple(model.params), len(model.params)
        self.fitted = ESTIMATING if estimating else None
        own = model.estimating_function
        self.formulas: dict[str | None, Any] = {None: model.loglik}
        self.formulas |= {ESTIMATING: list(own)} if estimating else {}
        self.formulas |= {str(name): x for name, x in functions.items()}
        self._interest = interest
        self._symbols = {"n": self.n, "d": self.dim}
        self._vectors = {name: x for name, x in symbols.items() if np.ndim(x)}
        scalars = {name: x for name, x in symbols.items() if name not in self._vectors}
        self._symbols |= {name: by_name(x, self._symbols) for name, x in scalars.items()}
        if interest is not None:
            self._symbols[str(d_interest)] = self.dim - len(self.nuisance)
        self._numbers: dict[sp.Expr, Any] = {}
        self._mean_sizes: dict[int, Numbers] = {}
        self._with_mean: set[tuple[str | None, int]] = set()
        self._functions: dict[str | None, Differentiable] = {}
        design = {key: self._numbers_of(x) for key, x in case.design.items()}
        # The target in floats, where it can be had, spares a search for its closed form.
        is_given = case.free_symbols or (precise and case.truth is None)
        start = self._numbers_of(case.target if is_given else rough_target(case))
        random = [([key], law) for key, law in case.random_covariates.items()]
        responses = case.truth
        if responses is None:
            at = [exact(by_name(x, self._symbols)) for x in case.target] if precise else start
            responses = _own_law(model, at)
        self.truth = SamplingLaw(
            design,
            len(self.counts),
            [*random, (model.responses, responses)],
            self._symbols,
            precise,
        )
        self.target = self._root_of_mean_score(start[None])

    def spend(self, entries: int) -> None:
        """Count one step, which works out so many entries of arrays."""
        self.entries_left -= entries + _ENTRIES_PER_STEP
        if self.entries_left < 0:
            raise LimitError("The second route has passed its limit on work.")

    def _numbers_of(self, values: Numbers) -> Numbers:
        if self._precise:
            return np.array([self.number(sp.sympify(x, strict=True)) for x in values])
        numbers = map(self.number, values) if np.asarray(values).dtype == object else values
        return np.array(list(numbers), dtype=float)

    def number(self, scalar: sp.Expr) -> Any:
        if scalar not in self._numbers:
            value = by_name(scalar, self._symbols)
            if missing := sorted(map(str, value.free_symbols)):
                hint = {"m": "m=", str(d_interest): "interest="}.get(missing[0], "values={...}")
                raise ModelError(f"The second route needs a value for {missing[0]}. Give {hint}.")
            if not value.is_real:
                raise ModelError(f"The coefficient {scalar} has no value at {self._symbols}.")
            self._numbers[scalar] = from_sympy(value) if self._precise else float(value)
        return self._numbers[scalar]

    def coordinate(self, position: Position) -> int:
        if position != INTEREST:
            if position >= self.dim:
                raise ModelError(f"There is no component {position}: d is {self.dim}.")
            return position
        named = np.setdiff1d(np.arange(self.dim), self.nuisance if self.dim > 1 else [])
        if len(named) != 1:
            raise ModelError(f"This has one interest parameter, but {len(named)} were named.")
        return int(named[0])

    def vector(self, name: str) -> Numbers:
        entries = np.array(self._vectors.get(name, ()), dtype=object)
        if entries.shape != (self.dim,):
            raise ModelError(
                f'The vector {name} needs {self.dim} numbers. Give values={{"{name}": [...]}}.'
            )
        return self._numbers_of(entries)

    def size(self, selector: Cell | Label) -> int:
        """The number of observations in a cell, or of draws in a resample."""
        if isinstance(selector, Label):
            return 1
        sizes = selector.scheme.sizes
        for size in sizes:
            number = float(self.number(size))
            if number < 1 or number % 1:
                raise RegimeError(
                    f"With n = {self.n}, a subset of size {size} has {number:g} "
                    "observations. Choose n and m so that this is a whole number, from 1 to n - 1."
                )
        return int(by_name(sizes[selector.number if len(sizes) > 1 else 0], self._symbols))

    def mean_weight(self, selector: Cell | Label | None) -> Any:
        return 1 if selector is None else self.number(sp.Rational(self.size(selector), self.n))

    def function(self, name: str | None) -> Differentiable:
        if name not in self._functions:
            self._functions[name] = Differentiable(
                self._formula(name), self.params, self.truth.columns, self.spend
            )
        return self._functions[name]

    def _formula(self, name: str | None) -> sp.Expr | tuple[sp.Expr, ...]:
        if self.formulas.get(name) is None:
            raise ModelError(
                f'The statistic uses the function {name}. Give functions={{"{name}": ...}}.'
                if name
                else "The statistic uses the log-likelihood, but the model has none."
            )
        ours = {str(x): x for x in (*self.params, *self.truth.columns)}
        given, vector = self.formulas[name], name == ESTIMATING
        if vector and (not np.iterable(given) or len(list(given)) != self.dim):
            raise ModelError(f"{name} must be a list of {self.dim} expressions, one a parameter.")
        parts = tuple(by_name(x, self._symbols | ours) for x in (given if vector else [given]))
        if unknown := sp.Tuple(*parts).free_symbols - set(ours.values()):
            raise ModelError(
                f"The function {name} uses {min(map(str, unknown))}, which is no parameter, "
                "response or covariate."
            )
        return parts if vector else parts[0]

    @cached_property
    def nuisance(self) -> Numbers:
        """The positions of the nuisance parameters."""
        if self._interest is None:
            raise ModelError("The statistic has nuisance parameters. Give interest=[...].")
        names = list(map(str, self.params))
        positions = {str(k): k for k in range(self.dim)} | {x: k for k, x in enumerate(names)}
        is_list = np.iterable(self._interest) and not isinstance(self._interest, str)
        chosen = list(self._interest) if is_list else [self._interest]
        if unknown := [x for x in chosen if str(x) not in positions]:
            raise ModelError(f"interest names {unknown[0]}, which is none of {', '.join(names)}.")
        return np.setdiff1d(np.arange(self.dim), [positions[str(x)] for x in chosen])

    def _mean_derivatives(self, rank: int, at: Numbers) -> Numbers:
        weights = (self.counts[:, None] / self.n * self.truth.weights).reshape(1, -1)
        law = WeightedPoints(weights, self.truth.points.reshape(1, weights.size, -1))
        return self.function(self.fitted).total(rank, at, [law])

    def mean_size(self, rank: int) -> Numbers:
        """The mean size of each entry of an observation's derivatives at the target."""
        if rank not in self._mean_sizes:
            points = self.truth.points.reshape(self.truth.weights.size, -1)
            sizes = np.abs(self.function(self.fitted).each(rank, self.target, points))
            self._mean_sizes[rank] = np.average(sizes, 0, self.truth.weights.ravel())
        return self._mean_sizes[rank]

    def require_mean(self, name: str | None, rank: int) -> None:
        """Refuse a function whose derivatives of this rank have no mean at the target."""
        if self.truth.has_tails and (name, rank) not in self._with_mean:
            values = self.function(name).distinct(rank, self.target[0], self.truth.points)
            self.truth.require_convergent(values)
            self._with_mean.add((name, rank))

    def _root_of_mean_score(self, start: Numbers) -> Numbers:
        """The root of the mean score, found afresh from the case's target."""
        self.information = -self._mean_derivatives(2, start)[0].astype(float)
        inverse_information = inverse(self.information[None])[0]
        self.scale = np.sqrt(np.abs(np.diag(inverse_information)))
        inflation = self.scale**2 * np.abs(np.diag(self.information))
        if np.isfinite(self.information).all() and not (inflation < _MOST_INFLATION).all():
            raise ModelError(
                "The information is singular, or too nearly so for the second route, which works "
                "in the model's own parameters. Centre the covariates."
            )
        target = root(
            lambda at, _: self._mean_derivatives(1, at) @ inverse_information.T, start, self.scale
        )
        if not is_finite(target).all():
            raise ModelError(
                "The mean score has no regular root near the case's target: a moment diverges, or "
                "the noise is too small beside the parameters for floating point."
            )
        self.information = -self._mean_derivatives(2, target)[0].astype(float)
        return target


def _own_law(model: Any, at: Any) -> list[sp.Expr]:
    """The model's law at a point, from its density and its support."""
    density = sp.exp(model.loglik.subs(dict(zip(model.params, at, strict=True))))
    supports = model.support if len(model.responses) > 1 else [model.support]
    if not all(isinstance(x, sp.FiniteSet) for x in supports):
        variable = ContinuousRV if isinstance(model.support, sp.Interval) else DiscreteRV
        point = sp.Symbol("point", real=True)
        return [variable(point, density.subs(model.response, point), set=model.support)]
    points = list(product(*supports))
    chances = (density.subs(dict(zip(model.responses, x, strict=True))) for x in points)
    which = FiniteRV("point", dict(enumerate(chances)))

    def indicator(k: int) -> sp.Expr:
        """The second difference of |x| is 2 at zero, and 0 at every other whole number."""
        below, middle, above = (sp.Abs(which - k + j, evaluate=False) for j in (-1, 0, 1))
        return (below + above - 2 * middle) / 2

    columns = zip(*points, strict=True)
    return [sp.Add(*(x * indicator(k) for k, x in enumerate(column))) for column in columns]
