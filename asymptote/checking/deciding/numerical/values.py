"""The value of a definition in a small regression."""

import itertools
from fractions import Fraction
from functools import partial, reduce
from operator import add, mul
from typing import Any

import numpy as np
import sympy as sp
from flint import fmpq_mat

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
from asymptote.checking.deciding.numerical.matrix_functions import of_matrix
from asymptote.checking.deciding.numerical.means import POINT, AveragedSamples, MeansInRegression
from asymptote.checking.deciding.numerical.row_values import (
    given_array,
    given_in,
    value_of,
)
from asymptote.checking.deciding.numerical.series import derivative_of_meaning
from asymptote.checking.reading.row_sums import unwrapped
from asymptote.checking.reading.shapes import COLUMN, ROW, Axis
from asymptote.checking.rules.families.row_functions import ARGUMENTS, FunctionOfScalars
from asymptote.checking.rules.regression.given_arrays import (
    GIVEN_WEIGHTS,
    CoordinateSum,
    Embedding,
    RowMatrixFunction,
    at_coordinate,
)
from asymptote.checking.settings import CORRELATED, HETEROSKEDASTIC, NONLINEAR, WEIGHTED

_SUMMED = Label(-501)
_MATRIX = ROW.label, COLUMN.label
_FIRST = "first"
_MOST_NEWTON_STEPS, _LONGEST_STEP = 25, 30


class ValuesInRegression(MeansInRegression):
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
            case FunctionOfScalars():
                return self._applied(node, averaged)
            case nodes.SmoothDerivative(name, letters, at) if name in self._meanings:
                return self.of(derivative_of_meaning(self._meanings[name], letters, at), averaged)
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
                return self._point(at, averaged).renamed({POINT: letter})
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

    def _applied(self, node: FunctionOfScalars, averaged: AveragedSamples) -> NamedArray:
        values = dict(zip(ARGUMENTS, (self.of(x, averaged) for x in node.arguments), strict=False))
        rows = {x for value in values.values() for x in value.axes}
        row: Any = rows.pop() if len(rows) == 1 else None
        others = self.functions.at(scalar(0), scalar(0), partial(scalar, 0), row)
        return value_of(node.formula, lambda x: values.get(x) or others(x))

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
            case nodes.LogDet():
                determinant = self.determinant(node, averaged)
                return determinant.mapped(lambda x: arrays.elementary("log", abs(x)))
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

    def determinant(self, node: nodes.LogDet, averaged: AveragedSamples) -> NamedArray:
        kept = self._regression.nuisance if node.nuisance else range(self._regression.dimension)
        return self.of(node.body, averaged).of_matrices(node.axes, kept, lambda x: x.det())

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
        if own := self._meanings.get(node.function or ""):
            value = self.of(derivative_of_meaning(own, node.letters, node.at), averaged)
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
            variance = partial(mul, along_variance(POINT), point)
        values = self.functions.at(covariates(POINT) * point, response, variance, label)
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
            return point * NamedArray.of(np.eye(self._regression.dimension, dtype=int)[-1], POINT)
        return self._mean_square(at.rows, point, averaged)

    def _mean_square(self, rows: Rows, point: NamedArray, averaged: AveragedSamples) -> NamedArray:
        if not rows:
            raise NoValueError("A point that is given by its coefficients has no variance.")
        squares = self._total(rows, partial(self._row, "square", (), point, None, averaged))
        count = self._total(rows, lambda *_: scalar(1))
        return squares * count.mapped(partial(arrays.power, exponent=Fraction(-1)))

    def _fitted_point(self, at: Fit | None, averaged: AveragedSamples) -> NamedArray:
        regression = self._regression
        point = NamedArray.of(regression.target, POINT)
        if at is None:
            return point
        if at.formula:
            return self.of(at.formula.node, averaged).renamed({at.formula.letter: POINT})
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
                for x in ((_FIRST,), (POINT, _FIRST))
            )
            step = hessian.of_matrices((POINT, _FIRST), free, arrays.inverse) * score
            point = point - step
            if regression.is_linear or step.is_zero:
                break
            point = point.mapped(arrays.rounded)
            if np.any(np.abs(point.entries) > _LONGEST_STEP):
                raise UndefinedHereError("The fit does not exist.")
        else:
            raise UndefinedHereError("The fit does not exist.")
        if regression.is_rough and not self._may_be_maximum(at, point, hessian, free):
            raise UndefinedHereError("The fit was not found.")
        if not self._model.variance_axis:
            return point
        change = self._mean_square(at.rows, point, averaged) - scalar(regression.variance)
        return point + change * NamedArray.of(np.eye(regression.dimension, dtype=int)[-1], POINT)

    def _may_be_maximum(
        self, at: Fit, point: NamedArray, hessian: NamedArray, free: list[int]
    ) -> bool:
        """Whether it is a local one, and no lower than the target."""
        own, start = (
            self._total(at.rows, partial(self._row, None, (), x, lambda: scalar(1), frozenset()))
            for x in (point, NamedArray.of(self._regression.target, POINT))
        )
        is_peak = hessian.of_matrices((POINT, _FIRST), free, arrays.is_negative_definite)
        return bool(np.all(is_peak.entries) and np.all((own - start).entries >= 0))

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
        return NamedArray.of(inverse @ rows.T @ weights @ self.responses(0, 0 in averaged), POINT)
