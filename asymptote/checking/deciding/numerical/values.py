"""The value of a definition in a small regression.

Outside an expectation the responses are numbers. Within one they are variables, so that what is
averaged is a polynomial in them, and its mean is exact.
"""

import itertools
from dataclasses import replace
from fractions import Fraction
from functools import cache, cached_property, lru_cache, partial, reduce
from math import prod
from operator import add, mul
from typing import Any, TypeAlias

import numpy as np
import sympy as sp
from flint import fmpq, fmpq_mat, fmpq_mpoly_ctx

from asymptote.algebra.partitions import cumulant_of
from asymptote.algebra.terms import Label
from asymptote.calculus import nodes
from asymptote.calculus.kinds import Fit, Rows, rows_of, samples_of
from asymptote.calculus.language.own_law import without_likelihood_ratio
from asymptote.calculus.nodes import Node
from asymptote.checking.deciding.numerical import arrays
from asymptote.checking.deciding.numerical.arrays import (
    NamedArray,
    NoValueError,
    UndefinedHereError,
    product,
    scalar,
)
from asymptote.checking.deciding.numerical.constraints import UNCONSTRAINED, Arrays, constrained
from asymptote.checking.deciding.numerical.matrix_functions import of_matrix
from asymptote.checking.deciding.numerical.random_rows import NO_EXACT_MEAN, is_total, only_row
from asymptote.checking.deciding.numerical.regressions import RandomRegression
from asymptote.checking.deciding.numerical.row_values import (
    RowFunctions,
    given_array,
    given_in,
    value_of,
)
from asymptote.checking.reading.row_sums import unwrapped
from asymptote.checking.reading.shapes import COLUMN, ROW, Axis
from asymptote.checking.rules.dispersion_families import DispersionFamily
from asymptote.checking.rules.given_arrays import (
    GIVEN_WEIGHTS,
    CoordinateSum,
    Embedding,
    RowMatrixFunction,
    at_coordinate,
)
from asymptote.checking.rules.regression_rows import GivenInstruments
from asymptote.checking.settings import CORRELATED, HETEROSKEDASTIC, NONLINEAR, WEIGHTED
from asymptote.limits import budget
from asymptote.regression.families.specification import y

# The samples whose responses are variables.
AveragedSamples: TypeAlias = frozenset[int]

_SUMMED, _OTHER = Label(-501), Label(-502)
_MATRIX = ROW.label, COLUMN.label
_DIVIDING = nodes.Power, nodes.MatrixInverse, nodes.Derivative
_POINT, _FIRST = "point", "first"
_MOST_NEWTON_STEPS, _LONGEST_STEP = 25, 30
_MOST_SAMPLES, _HIGHEST_DEGREE = 3, 8
_MONOMIALS_PER_TERM = 4
_CHANCES = fmpq(2, 17), fmpq(4, 17), fmpq(11, 17)


class ValuesInRegression:
    """`definitions` are all that will be evaluated. Other draws share the `first` one's means.

    If the regression is more general than the claim's, a `caveat` says why a fault proves nothing.
    """

    def __init__(
        self,
        regression: RandomRegression,
        *definitions: Node,
        first: "ValuesInRegression | None" = None,
        constants: Arrays | None = None,
    ) -> None:
        self._first, self.caveat = first or self, ""
        self._regression, self._model = regression, regression.model
        self.whole = nodes.Sum((*definitions, *dict(self._model.row_functions).values()))
        self.functions = RowFunctions(regression, self.whole)
        found = (nodes.sources(x) for x in nodes.every_node(self.whole))
        self.samples = sorted(nodes.samples_among(frozenset([0]).union(*found)))
        if len(self.samples) > _MOST_SAMPLES:
            raise NoValueError("Too many samples are averaged over.")
        self._known: dict[tuple[Node, AveragedSamples], NamedArray] = {}
        self._point = cache(self._fitted_point)
        self.responses, self._moments = cache(self._responses_of), cache(self._moments_of_variables)
        if constants is None and self._model.constraints:
            constants = _constrained(regression)
            self.caveat = UNCONSTRAINED * (constants is None)
        self.constants = constants or {}

    def of(self, node: Node, averaged: AveragedSamples = frozenset()) -> NamedArray:
        if self._first is not self and 0 not in nodes.sources(node):
            return self._first.of(node, averaged)
        key = node, averaged and nodes.samples_among(nodes.sources(node)) & averaged
        if key not in self._known:
            value = self._value(*key)
            is_long = self._regression.has_own_law and isinstance(node, _DIVIDING)
            self._known[key] = value.mapped(arrays.shortened) if is_long else value
        return self._known[key]

    def shown(self, node: Node) -> NamedArray:
        """The value where its indices run over the parameters. Of the instruments, which are all
        alike, that is as many as there are coefficients."""
        value, end = self.of(node), self._regression.columns + self._model.variance_axis
        ranges = (slice(end if isinstance(x, str) else None) for x in value.axes)
        return NamedArray(value.entries[(*ranges, ...)], value.axes)

    def _value(self, node: Node, averaged: AveragedSamples) -> NamedArray:
        regression, identity = self._regression, partial(np.eye, dtype=int)
        if given := given_in(regression, node):
            return self._given(node, self.constants.get(*given))
        match node:
            case nodes.Scalar(value):
                return value_of(value, lambda x: scalar(regression.constant(x)))
            case nodes.Sum(parts):
                return reduce(add, (self.of(x, averaged) for x in parts))
            case nodes.Product(parts):
                return product([self.of(x, averaged) for x in parts])
            case nodes.Power(body, exponent):
                return self.of(body, averaged).mapped(partial(arrays.power, exponent=exponent))
            case nodes.Function(name, body):
                return self.of(body, averaged).mapped(partial(arrays.elementary, name))
            case nodes.Identity(letters):
                return NamedArray.of(identity(regression.dimension), *letters)
            case nodes.Unit(int(position), letters) if position < regression.columns:
                return NamedArray.of(identity(regression.dimension)[position], *letters)
            case nodes.Unit(str(), letters):  # the second block is then one column
                return NamedArray.of(
                    identity(regression.dimension)[regression.columns - 1], *letters
                )
            case CoordinateSum(body, position, first):
                terms = (at_coordinate(body, position, k) for k in range(first, regression.columns))
                return reduce(add, (self.of(x, averaged) for x in terms))
            case nodes.Membership(label, Label() as other):
                return NamedArray.of(identity(regression.n), label, other)
            case nodes.Coordinate(at, (letter,)):
                return self._point(at, averaged).renamed({_POINT: letter})
            case nodes.Derivative():
                return self._derivative(node, averaged)
            case nodes.RowSum(label, body, ()):
                return self._row_sum(label, body, averaged)
            case nodes.Cumulant():
                plain, at = without_likelihood_ratio(node)
                return self._cumulant(plain, averaged, at)
            case nodes.ModelCumulant(parts, sample, at):
                return self._cumulant(nodes.Cumulant(parts, frozenset([sample])), averaged, at)
        return self._of_matrices(node, averaged)

    def _given(self, node: Any, entries: Any) -> NamedArray:
        if isinstance(node, nodes.Derivative):
            return self._total(node.rows, lambda row, _: NamedArray.of(entries, row, *node.letters))
        return NamedArray.of(entries, *getattr(node, "letters", _MATRIX))

    def _of_matrices(self, node: Any, averaged: AveragedSamples) -> NamedArray:
        regression = self._regression
        match node:
            case nodes.MatrixInverse(body, axes, letters, nuisance):
                inverse = self.inverse(self.of(body, averaged), axes, nuisance)
                return inverse.renamed(dict(zip(axes, letters, strict=True)))
            case nodes.Inverse(rows, letters, at, observed, nuisance, None) if observed or not at:
                hessian: Node = nodes.Derivative(rows, ("r", "s"), at)
                if not observed:
                    mean = nodes.Cumulant((hessian,), frozenset(samples_of(rows)))
                    hessian = nodes.Product((nodes.Scalar(sp.S.NegativeOne), mean))
                return self.of(
                    nodes.MatrixInverse(hessian, ("r", "s"), letters, nuisance), averaged
                )
            case nodes.LogDet(body, axes, nuisance):
                kept = regression.nuisance if nuisance else range(regression.dimension)
                return self.of(body, averaged).of_matrices(
                    axes, kept, lambda x: arrays.elementary("log", abs(x.det()))
                )
            case RowMatrixFunction(body, axis, function):
                matrix = self.of(body, averaged)
                is_stack = axis is Axis.STACK and ROW.label in matrix.axes
                length = matrix.entries.shape[matrix.axes.index(ROW.label)] if is_stack else 0
                kept = range(length) or regression.places(axis)
                return matrix.of_matrices(_MATRIX, kept, partial(of_matrix, function))
            case Embedding(layout, part, letters):
                ends = (ROW.label, *(letters or [COLUMN.label] * bool(layout[part])))
                return NamedArray.of(regression.embedding(layout, part), *ends)
        raise NoValueError("This has no value on a design.")

    def inverse(self, matrix: NamedArray, axes: tuple[str, str], nuisance: bool) -> NamedArray:
        """X'X has no entries for the variance or for further instruments, so it is without them."""
        kept = self._regression.nuisance if nuisance else [*range(self._regression.dimension)]
        if axes[0] in matrix.axes:
            lines = np.moveaxis(matrix.entries, matrix.axes.index(axes[0]), 0)
            kept = [x for x in kept if x < self._regression.columns or np.any(lines[x] != 0)]
        return matrix.of_matrices(axes, kept, arrays.inverse)

    def _row_sum(self, label: Label, body: Node, averaged: AveragedSamples) -> NamedArray:
        if self._model.linear.random and any(
            x.sample and x.selector == label
            for y in nodes.walk(body)
            for x in getattr(y, "rows", ())
        ):
            raise NoValueError("A second sample of random rows has no design of its own.")
        factors = list(map(unwrapped, getattr(unwrapped(body), "parts", ())))
        if isinstance(unwrapped(body), nodes.Product):
            # Σ_j δ_ij v_j is v_i. That is how vectors and matrices move between their slots.
            for place, factor in enumerate(factors):
                ends = (
                    {factor.label, factor.selector} if type(factor) is nodes.Membership else set()
                )
                if label in ends and isinstance(other := next(iter(ends - {label}), None), Label):
                    others = [self.of(x, averaged) for x in factors[:place] + factors[place + 1 :]]
                    return product([x.renamed({label: other}) for x in others])
        return self._summed(self.of(body, averaged), label)

    def _summed(self, value: NamedArray, label: Label) -> NamedArray:
        return value.summed(label) if label in value.axes else value * scalar(self._regression.n)

    def _total(self, rows: Rows, summand: Any) -> NamedArray:
        """`summand` takes an observation and the number of its sample."""
        parts = []
        for weight, sample, selector in rows:
            if selector and not isinstance(selector, Label):
                raise NoValueError("A random subset has no value on a design.")
            part = summand(selector or _SUMMED, sample)
            part = part if selector else self._summed(part, _SUMMED)
            parts.append(part * self.of(nodes.Scalar(weight)))
        return reduce(add, parts)

    def _derivative(self, node: nodes.Derivative, averaged: AveragedSamples) -> NamedArray:
        if own := dict(self._model.row_functions).get(node.function or ""):
            value = self.of(own, averaged).renamed(
                dict(zip(own.free_letters(), node.letters, strict=True))
            )
            return self._total(node.rows, lambda row, _: value.renamed({ROW.label: row}))
        is_data = self.functions.is_data(node.function, len(node.letters))
        at = None if is_data else node.at
        point = self._point(at, averaged)
        variance = partial(self._variance_at, at, point, averaged)
        row = partial(self._row, node.function, node.letters, point, variance, averaged)
        return self._total(node.rows, row)

    def _row(
        self,
        function: str | None,
        letters: tuple[str, ...],
        point: NamedArray,
        variance: Any,
        averaged: AveragedSamples,
        label: Label,
        sample: int,
    ) -> NamedArray:
        """A derivative of one row's function: by the predictor, or along the variance's axis."""
        regression = self._regression
        covariates = partial(NamedArray.of, regression.design, label)
        along_variance = partial(NamedArray.of, np.eye(regression.dimension, dtype=int)[-1])
        response = NamedArray.of(self.responses(sample, sample in averaged), label)
        if is_bent := NONLINEAR in self._model.words:  # the second direction is then the row's own
            along_variance = partial(NamedArray.of, regression.bends, label)
            variance = partial(mul, along_variance(_POINT), point)
        values = self.functions.at(covariates(_POINT) * point, response, variance, label)
        terms = []
        for ways in itertools.product(
            range(1 + (self._model.variance_axis or is_bent)), repeat=len(letters)
        ):
            directions = (
                (along_variance if way else covariates)(letter)
                for way, letter in zip(ways, letters, strict=True)
            )
            derivative = self.functions.derivative(function, ways.count(0), ways.count(1))
            terms.append(product([value_of(derivative, values), *directions]))
        return reduce(add, terms)

    def _variance_at(
        self, at: Fit | None, point: NamedArray, averaged: AveragedSamples
    ) -> NamedArray:
        if at is None or not self._model.linear.counts_variance:
            return scalar(self._regression.variance)
        if self._model.variance_axis:
            return point * NamedArray.of(np.eye(self._regression.dimension, dtype=int)[-1], _POINT)
        return self._mean_square(at.rows, point, averaged)

    def _mean_square(self, rows: Rows, point: NamedArray, averaged: AveragedSamples) -> NamedArray:
        if not rows:
            raise NoValueError("A point that is given by its coefficients has no variance.")
        squares = self._total(rows, partial(self._row, "square", (), point, None, averaged))
        count = self._total(rows, lambda *_: scalar(1))
        return squares * count.mapped(partial(arrays.power, exponent=Fraction(-1)))

    def _fitted_point(self, at: Fit | None, averaged: AveragedSamples) -> NamedArray:
        regression = self._regression
        point = NamedArray.of(regression.target, _POINT)
        if at is None:
            return point
        if at.formula:
            return self.of(at.formula.node, averaged).renamed({at.formula.letter: _POINT})
        if at.adjustment or not at.rows:
            raise NoValueError("Only a plain or a restricted fit has a value on a design.")
        if WEIGHTED in self._model.words:
            return self._weighted_fit(at, averaged)
        free = [
            x for x in range(regression.columns) if x in regression.nuisance or not at.restricted
        ]
        for _ in range(_MOST_NEWTON_STEPS):
            score, hessian = (
                self._total(
                    at.rows, partial(self._row, None, x, point, lambda: scalar(1), averaged)
                )
                for x in ((_FIRST,), (_POINT, _FIRST))
            )
            step = hessian.of_matrices((_POINT, _FIRST), free, arrays.inverse) * score
            point = point - step
            if regression.is_linear or step.is_zero:
                break
            point = point.mapped(arrays.rounded)
            if np.any(np.abs(point.entries) > _LONGEST_STEP):
                raise UndefinedHereError("The fit does not exist.")
        else:
            raise UndefinedHereError("The fit does not exist.")
        if not self._model.variance_axis:
            return point
        change = self._mean_square(at.rows, point, averaged) - scalar(regression.variance)
        return point + change * NamedArray.of(np.eye(regression.dimension, dtype=int)[-1], _POINT)

    def _weighted_fit(self, at: Fit, averaged: AveragedSamples) -> NamedArray:
        """By the inverse of the errors' covariance if that is general, or else by the weights."""
        regression = self._regression
        if at != Fit(rows_of(0)) or self._model.variance_axis:
            raise NoValueError("A weighted fit is one to all the data.")
        rows, weights = (
            regression.design,
            np.diag(given_array(regression, GIVEN_WEIGHTS, (Axis.OBSERVATIONS,))),
        )
        if self._model.words & {CORRELATED, HETEROSKEDASTIC}:
            covariance = regression.error_factor @ regression.error_factor.T
            weights = np.array(arrays.inverse(fmpq_mat(covariance.tolist())).tolist())
        inverse = np.array(arrays.inverse(fmpq_mat((rows.T @ weights @ rows).tolist())).tolist())
        return NamedArray.of(inverse @ rows.T @ weights @ self.responses(0, 0 in averaged), _POINT)

    @cached_property
    def _variables(self) -> Any:
        count = self._regression.n * len(self.samples)
        generators = fmpq_mpoly_ctx.get(("z", count)).gens()
        return np.fromiter(generators, object).reshape(len(self.samples), -1)

    def _responses_of(self, sample: int, are_variables: bool) -> Any:
        regression = self._regression
        values = regression.observed(sample)
        values = self._variables[self.samples.index(sample)] if are_variables else values
        if regression.is_discrete or (regression.has_own_law and are_variables):
            return values
        if isinstance(family := self._model.family, DispersionFamily):  # within any bounds
            slopes = self.functions.of_means(
                family.cumulant(2) / family.dispersion, regression.target
            )
            return self.functions.true_means + slopes * values * 25
        return self.functions.true_means + regression.error_factor @ values

    def _moments_of_variables(self, order: int, at: Fit | None) -> Any:
        """For each row, under the law at a point."""
        regression, family = self._regression, self._model.family
        point = self._point(at, frozenset())
        if family and regression.has_own_law and point.axes == (_POINT,):
            is_general = isinstance(family, DispersionFamily)
            formula = family.moment(order) if is_general else family.moments.of(y**order)  # type: ignore[attr-defined]
            return self.functions.of_means(formula, point.entries)
        if at:
            raise NoValueError("A mean under this point has no value on a design.")
        return [regression.error_moment(order, row) for row in range(regression.n)]

    def _over_responses(self, samples: AveragedSamples, at: Fit | None, entry: Any) -> Any:
        """The mean of one entry. The variables of other samples stay."""
        if isinstance(entry, fmpq | int) or entry.context() != self._variables.flat[0].context():
            return entry
        budget().spend(len(entry) // _MONOMIALS_PER_TERM)
        size, terms = self._regression.n, dict[tuple[int, ...], fmpq]()
        is_averaged = [sample in samples for sample in self.samples for _ in range(size)]
        for powers, value in entry.terms():
            own = [(k, int(x)) for k, x in enumerate(powers) if x and is_averaged[k]]
            if value := value * prod(self._moments(order, at)[k % size] for k, order in own):
                left = tuple(0 if gone else x for x, gone in zip(powers, is_averaged, strict=True))
                terms[left] = terms.get(left, 0) + value
        mean = entry.context().from_dict(terms)
        return arrays.as_number(mean) if mean.is_constant() else mean

    @cached_property
    def _draws(self) -> list[tuple[fmpq, "ValuesInRegression"]]:
        """A law of the whole design, which has three values. What holds for any such law holds for
        independent rows; but what fails may hold for those."""
        if self._first is not self:
            return self._first._draws
        self.caveat = NO_EXACT_MEAN
        others = (replace(self._regression, draw=k + 1) for k in range(len(_CHANCES)))
        values = (ValuesInRegression(x, *self.whole.parts, first=self) for x in others)
        return list(zip(_CHANCES, values, strict=True))

    def _cumulant(
        self, node: nodes.Cumulant, averaged: AveragedSamples, at: Fit | None = None
    ) -> NamedArray:
        if at and nodes.samples_among(nodes.sources_of_point(at)) & averaged:
            raise NoValueError("An exact expectation needs a polynomial in the responses.")
        samples, parts = nodes.samples_among(node.over), node.parts
        if samples != node.over:
            raise NoValueError("A random subset has no value on a design.")
        designs = samples - getattr(node, "given", frozenset()) if self._model.linear.random else ()
        if designs and all(map(is_total, parts)):  # they are sums of independent terms
            rows = rows_of(min(samples), _OTHER)
            own = replace(
                node,
                parts=tuple(
                    replace(x, rows=rows) for x in parts if isinstance(x, nodes.Derivative)
                ),
            )
            return self.of(own, averaged) * scalar(self._regression.n)
        named = [only_row(nodes.Product(parts), sample) for sample in designs]
        labels = [label for x in named for label in x or ()]
        draws = self._draws if None in named else [(fmpq(1), self)]
        paired = _row_of_instruments(node)
        degrees = [
            max(map(_degree, draws[0][1].of(part, averaged | samples).entries.flat))
            for part in parts
        ]
        if sum(degrees) > _HIGHEST_DEGREE:
            raise NoValueError(f"Exact moments go up to degree {_HIGHEST_DEGREE} in the errors.")
        is_normal = self._model.linear.normal and not (labels or draws[1:] or paired)
        is_normal &= averaged <= samples
        if is_normal and len(parts) > 2 and max(degrees) < 2:
            return scalar(0)

        @cache
        def moment(block: tuple[Node, ...]) -> NamedArray:
            means = (
                product([own.of(x, averaged | samples) for x in block]).mapped(
                    partial(self._over_responses, samples, at)
                )
                * scalar(chance)
                for chance, own in draws
            )
            found = reduce(add, means)
            for label in [x for x in labels if x in found.axes]:
                found = (found * NamedArray.of(self._regression.chances, label)).summed(label)
            for label in [x for x in paired if x in found.axes]:
                within = NamedArray.of(self._regression.given_instruments, _OTHER, label)
                found = (found * within).summed(label).renamed({_OTHER: label})
            return found

        terms = cumulant_of(parts)
        return reduce(add, (product([scalar(k), *map(moment, blocks)]) for k, blocks in terms))


@lru_cache(maxsize=64)
def _constrained(regression: RandomRegression) -> Arrays | None:
    return constrained(
        regression, lambda x, own: ValuesInRegression(regression, x, constants=own).of(x)
    )


def _row_of_instruments(node: nodes.Cumulant) -> set[Label]:
    if not isinstance(node, GivenInstruments):
        return set()
    rows = [only_row(nodes.Product(node.parts), sample) for sample in node.given & node.over]
    if None in rows:
        raise NoValueError("Given the instruments alone, only a mean of one row is decided.")
    return {label for x in rows for label in x or ()}


def _degree(entry: Any) -> int:
    return 0 if isinstance(entry, fmpq | int) else int(entry.total_degree())
