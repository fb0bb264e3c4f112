"""The functions of one row of a small regression, and its given arrays, in numbers."""

from collections.abc import Callable
from fractions import Fraction
from functools import cache, cached_property, lru_cache, partial, reduce
from itertools import permutations
from operator import add
from typing import Any, TypeAlias

import numpy as np
import sympy as sp
from flint import fmpq, fmpq_mpoly_ctx

from asymptote.algebra.partitions import moment_less_cumulant
from asymptote.algebra.terms import Label
from asymptote.calculus import nodes
from asymptote.calculus.nodes import Node
from asymptote.checking.deciding.numerical import arrays
from asymptote.checking.deciding.numerical.any_functions import Tuning, any_function_at
from asymptote.checking.deciding.numerical.arrays import (
    NamedArray,
    NoValueError,
    as_number,
    product,
    scalar,
)
from asymptote.checking.deciding.numerical.regressions import RandomRegression
from asymptote.checking.reading.shapes import IS_INSTRUMENT, Axis
from asymptote.checking.rules.families.curves import FLAT, AnyFunction, Curve, Stem, curve
from asymptote.checking.rules.families.dispersion import (
    BEND,
    ROW_CONSTANTS,
    SHIFT,
    DispersionFamily,
)
from asymptote.checking.rules.families.row_functions import PREDICTOR, functions_of
from asymptote.checking.rules.regression.given_arrays import (
    DEFINITE,
    GIVEN,
    GIVEN_WEIGHTS,
    OF_COVARIATES,
    OF_INSTRUMENTS,
    PROJECTION,
    RowMatrixEntry,
    name_of,
)
from asymptote.regression.families.links import Link, LinkDerivative, eta, mu
from asymptote.regression.families.specification import y
from asymptote.regression.least_squares.linear_model import SIGMA

Lookup: TypeAlias = Callable[[Any], NamedArray]

_TRUTH = sp.Dummy("truth")
_RESPONSE = fmpq_mpoly_ctx.get("y").gen(0)
_OF_LEAST_SQUARES = {
    None: -((y - mu) ** 2) / 2, "response": y, "truth": _TRUTH, "mean": mu, PREDICTOR: mu,
    "variance": SIGMA**2,
}  # fmt: skip
_FUNCTIONS = {sp.log: "log", sp.exp: "exp", sp.loggamma: "lgamma"}
_PI = fmpq(*map(int, sp.Rational(str(sp.pi.evalf(130))).as_numer_denom()))


def value_of(formula: sp.Expr, symbol_value: Lookup) -> NamedArray:
    if formula.is_Rational:
        return scalar(fmpq(int(formula.p), int(formula.q)))
    if formula.is_Symbol:
        return symbol_value(formula)
    if formula.func is curve(FLAT, 0, False):
        return scalar(0)
    if formula in (sp.pi, sp.E):
        return scalar(_PI if formula is sp.pi else arrays.elementary("exp", 1))
    if isinstance(formula, sp.Integral):
        raise NoValueError("The criterion of an estimating equation has no value.")
    parts = [value_of(x, symbol_value) for x in formula.args]
    if isinstance(formula, AnyFunction):
        return symbol_value(formula.func)(parts)  # type: ignore[operator, no-any-return]
    if formula.is_Add or formula.is_Mul:
        return reduce(add, parts) if formula.is_Add else product(parts)
    if formula.is_Pow and formula.exp.is_Rational:
        exponent = Fraction(int(formula.exp.p), int(formula.exp.q))
        return parts[0].mapped(partial(arrays.power, exponent=exponent))
    if isinstance(formula, Curve):
        function = formula.in_numbers(int(symbol_value(Stem(formula.stem)).entries[()]))
        return parts[0].mapped(lambda x: arrays.in_full_precision(function, as_number(x)))
    if formula.func not in _FUNCTIONS:
        raise NoValueError(f"{formula} has no value on a design.")
    return parts[0].mapped(partial(arrays.elementary, _FUNCTIONS[formula.func]))


class RowFunctions:
    """Each is a formula in the response, the mean, the link's derivatives and any variance."""

    def __init__(self, regression: RandomRegression, definition: Node) -> None:
        self._regression, family = regression, regression.model.family
        self.moment, self._cumulants = cache(self._moment), cache(self._cumulant)
        self._link = family.link if family else Link.of("identity")
        self._variance = family.shared[0].symbol if family and family.shared else BEND
        self._formulas: dict[str | None, sp.Expr] = {"square": (y - mu) ** 2}
        if family:
            self._formulas.update(
                [(None, family.loglik), *functions_of(family, definition).items()]
            )
        else:
            self._formulas |= _OF_LEAST_SQUARES

    def derivative(self, name: str | None, by_predictor: int, by_variance: int) -> sp.Expr:
        if name not in self._formulas:
            raise NoValueError(f"The function {name} has no value on a design.")
        formula = self._formulas[name].diff(self._variance, by_variance)
        return _by_predictor(self._link, formula, by_predictor)

    def is_data(self, name: str | None, rank: int) -> bool:
        """Whether it is the same at any point, so that no fit need be found for it."""
        is_fixed = self.derivative(name, rank, 0).free_symbols <= {y, _TRUTH}
        return is_fixed and not self._formulas[name].has(self._variance)

    @cached_property
    def true_means(self) -> Any:
        regression = self._regression
        return self.of_means(regression.inverse_link, regression.target) + regression.missed

    def tuning(self) -> Tuning:
        """Such that in each row the mean of any criterion has its maximum at the target."""
        regression, family, row = self._regression, self._regression.model.family, Label(0)
        if not isinstance(family, DispersionFamily) or family.criterion is None:
            return Tuning()
        score = family.criterion.diff(eta)
        lowest = min(score.atoms(AnyFunction), key=lambda x: (sum(x.orders), x.stem), default=None)
        if lowest is None:
            return Tuning()
        tuning = Tuning(lowest.stem, sum(lowest.orders))
        predictor = NamedArray.of(regression.design @ regression.target, row)
        moments = partial(self.moment, tuple(regression.target))

        def mean(formula: sp.Expr, tilts: Any) -> Any:
            own = tuning._replace(tilts=np.broadcast_to(tilts, regression.n))
            lookup = self.at(predictor, scalar(_RESPONSE), lambda: predictor, row, own)
            entries = np.broadcast_to(value_of(formula, lookup).along([row]), regression.n)
            powers = ((x + 0 * _RESPONSE).terms() for x in entries)
            means = ([x * moments(int(k))[i] for (k,), x in y] for i, y in enumerate(powers))
            return np.array([sum(x, fmpq(0)) for x in means])

        start = mean(score, 0)
        tilts = start * [arrays.power(x, Fraction(-1)) for x in start - mean(score, 1)]
        if not all(map(arrays.is_negligible, mean(score, tilts))):
            raise NoValueError("Expected a criterion that is linear in your function.")
        return tuning._replace(tilts=tilts, sign=-1 if mean(score.diff(eta), tilts)[0] > 0 else 1)

    def _moment(self, coefficients: tuple[fmpq, ...], order: int) -> Any:
        """That of the response in each row, in a dispersion family."""
        if not order:
            return np.full(self._regression.n, fmpq(1))
        cumulant, moment = (partial(x, coefficients) for x in (self._cumulants, self.moment))
        return cumulant(order) + moment_less_cumulant(order, cumulant, moment)

    def _cumulant(self, coefficients: tuple[fmpq, ...], order: int) -> Any:
        family: Any = self._regression.model.family
        return self.of_means(family.true_cumulant(order), np.array(coefficients))

    def of_means(self, formula: sp.Expr, coefficients: Any) -> Any:
        """The value in each row of a formula that has no response in it."""
        regression, row = self._regression, Label(0)
        predictor = NamedArray.of(regression.design @ coefficients, row)
        bend = NamedArray.of(regression.bends @ coefficients, row)
        found = value_of(formula, self.at(predictor, predictor, lambda: bend, row))
        return np.broadcast_to(found.along([row]), regression.n)

    def at(
        self,
        predictor: NamedArray,
        response: NamedArray,
        variance: Callable[[], NamedArray],
        label: Label | None,
        tuning: Tuning | None = None,
    ) -> Lookup:
        inverse_link = self._regression.inverse_link

        def of_link(symbol: sp.Symbol) -> NamedArray:
            return symbol_value(symbol) if isinstance(symbol, Stem) else predictor

        @cache
        def symbol_value(symbol: Any) -> Any:
            if isinstance(symbol, type):
                own = tuning or _tuning_in(self._regression)
                return partial(any_function_at, self._regression, symbol, own, label)
            if symbol == y:
                return response
            if symbol == self._variance:
                return variance()
            if symbol == _TRUTH:
                return NamedArray.of(self.true_means, label)
            if symbol in ROW_CONSTANTS:
                return NamedArray.of(self._regression.row_constant(symbol), label)
            if symbol == eta:
                return predictor + symbol_value(SHIFT) if self._regression.has_offset else predictor
            if symbol == mu:
                return value_of(inverse_link, of_link)
            if isinstance(symbol, LinkDerivative):
                return value_of(_link_derivative(inverse_link, symbol.order), of_link)
            return scalar(self._regression.constant(symbol))

        return symbol_value


@lru_cache(maxsize=64)
def _tuning_in(regression: RandomRegression) -> Tuning:
    return RowFunctions(regression, nodes.Sum(())).tuning()


@lru_cache(maxsize=256)
def _by_predictor(link: Link, formula: sp.Expr, count: int) -> sp.Expr:
    if not count:
        return formula
    found = link.differentiate(_by_predictor(link, formula, count - 1))
    return found if found.has(eta) else sp.factor(found)


@lru_cache(maxsize=64)
def _link_derivative(inverse_link: sp.Expr, order: int) -> sp.Expr:
    """That of the predictor by the mean, as a function of the predictor."""
    lower = _link_derivative(inverse_link, order - 1) if order > 1 else eta
    return lower.diff(eta) / inverse_link.diff(eta)


def given_array(
    regression: RandomRegression, name: str, axes: tuple[Axis, ...], is_symmetric: bool = False
) -> Any:
    """A constant of the claim. A symmetric matrix is positive definite, so that it has a root."""
    is_instrument = (np.arange(regression.n) < regression.instruments).astype(int).astype(object)
    if name == IS_INSTRUMENT:
        return is_instrument
    if name.startswith(GIVEN + PROJECTION):
        return regression.projection(name)
    shape = [regression.n if axis.is_of_rows else regression.dimension for axis in axes]
    is_positive = name == GIVEN_WEIGHTS or (name.startswith(GIVEN + DEFINITE) and not is_symmetric)
    found = regression.drawn(name, *shape, positive=is_positive)
    found = (found @ found.T + np.eye(len(found), dtype=int)) / 16 if is_symmetric else found
    if is_symmetric and not name.startswith(GIVEN + DEFINITE):
        found = regression.of_any_sign(name, found)
    is_exogenous = regression.model.is_paired and not name.startswith(OF_COVARIATES)
    if is_exogenous and axes[0] is Axis.OBSERVATIONS not in axes[1:]:
        found = found[np.arange(regression.n) // 2]
    if OF_INSTRUMENTS not in name:
        regression.within_parameters(found, (k for k, x in enumerate(axes) if not x.is_of_rows))
    if axes[0] is Axis.INSTRUMENTS:
        found = found * is_instrument[:, None]
    return found * is_instrument if axes[-1] is Axis.INSTRUMENTS else found


def given_in(regression: RandomRegression, node: Node) -> tuple[str, Any] | None:
    """The name and the entries of a node that is a constant array."""
    match node:
        case _ if name_of(node) in dict(regression.model.row_functions):
            return None
        case RowMatrixEntry(name, axes, is_symmetric):
            return name, given_array(regression, name, axes, is_symmetric)
        case nodes.SmoothDerivative(name, (_, _), None) if name.startswith(GIVEN):
            return name, given_array(regression, name, (Axis.PARAMETERS,) * 2, True)
        case nodes.SmoothDerivative(name, letters, None) if not regression.model.family:
            entries = regression.drawn(
                f"{name} {len(letters)}", *[regression.dimension] * len(letters)
            )
            entries = sum(map(entries.transpose, permutations(range(len(letters)))), 0 * entries)
            entries = regression.within_parameters(np.array(entries, object), range(len(letters)))
            return name + "'" * len(letters), entries
        case nodes.Derivative(_, letters, _, str(name)) if name.startswith(GIVEN):
            axes = (Axis.OBSERVATIONS, *[Axis.PARAMETERS] * len(letters))
            return name, given_array(regression, name, axes)
        case nodes.ConstantVector(name):
            return name, regression.vector(name)
    return None
