"""Means and cumulants in a small regression.

Outside an expectation the responses are numbers. Within one they are variables, so that what is
averaged is a polynomial in them, and its mean is exact.
"""

from collections.abc import Hashable
from dataclasses import replace
from functools import cache, cached_property, lru_cache, partial, reduce
from math import prod
from operator import add
from typing import Any, TypeAlias, cast

import numpy as np
from flint import fmpq, fmpq_mpoly_ctx

from asymptote.algebra.partitions import cumulant_of
from asymptote.algebra.terms import Label
from asymptote.calculus import nodes
from asymptote.calculus.kinds import Fit, rows_of
from asymptote.calculus.nodes import Node
from asymptote.checking.deciding.numerical import arrays
from asymptote.checking.deciding.numerical.arrays import (
    NamedArray,
    NoValueError,
    product,
    scalar,
)
from asymptote.checking.deciding.numerical.constraints import UNCONSTRAINED, Arrays, constrained
from asymptote.checking.deciding.numerical.random_rows import NO_EXACT_MEAN, is_total, only_row
from asymptote.checking.deciding.numerical.regressions import RandomRegression
from asymptote.checking.deciding.numerical.row_values import (
    RowFunctions,
)
from asymptote.checking.rules.families.dispersion import DispersionFamily
from asymptote.checking.rules.regression.rows import GivenInstruments
from asymptote.checking.settings import CORRELATED
from asymptote.limits import budget
from asymptote.regression.families.specification import y

# The samples whose responses are variables.
AveragedSamples: TypeAlias = frozenset[int]

POINT = "point"
_OTHER = Label(-502)
_DIVIDING = nodes.Power, nodes.MatrixInverse, nodes.Derivative
_MOST_SAMPLES, _HIGHEST_DEGREE = 3, 8
_FEW_MONOMIALS = 5000  # which are cheap at any degree
_MONOMIALS_PER_TERM = 4
_CHANCES = fmpq(2, 17), fmpq(4, 17), fmpq(11, 17)


class MeansInRegression:
    """`definitions` are all that will be evaluated. Other draws share the `first` one's means.

    If the regression is more general than the claim's, a `caveat` says why a fault proves nothing.
    """

    def __init__(
        self,
        regression: RandomRegression,
        *definitions: Node,
        first: "MeansInRegression | None" = None,
        constants: Arrays | None = None,
    ) -> None:
        self._first, self.caveat = first or self, ""
        self._regression, self._model = regression, regression.model
        self._meanings = dict(self._model.row_functions)
        self.whole = nodes.Sum((*definitions, *self._meanings.values()))
        self.functions = RowFunctions(regression, self.whole)
        found = (nodes.sources(x) for x in nodes.every_node(self.whole))
        self.samples = sorted(nodes.samples_among(frozenset([0]).union(*found)))
        if len(self.samples) > _MOST_SAMPLES:
            raise NoValueError("Too many samples are averaged over.")
        self._known: dict[tuple[Node, AveragedSamples], NamedArray] = {}
        self._point = cache(self._fitted_point)
        self.responses, self._moments = cache(self._responses_of), cache(self._moments_of_variables)
        if constants is None and self._model.constraints:
            constants = _constrained(cast(Hashable, type(self)), regression)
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

    def _value(self, node: Node, averaged: AveragedSamples) -> NamedArray:
        raise NotImplementedError

    def _fitted_point(self, at: Fit | None, averaged: AveragedSamples) -> NamedArray:
        raise NotImplementedError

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
        if family and regression.has_own_law and point.axes == (POINT,):
            if isinstance(family, DispersionFamily):
                return self.functions.moment(tuple(point.entries), order)
            return self.functions.of_means(family.moments.of(y**order), point.entries)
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
    def _draws(self) -> list[tuple[fmpq, "MeansInRegression"]]:
        """A law of the whole design, which has three values. What holds for any such law holds for
        independent rows; but what fails may hold for those."""
        if self._first is not self:
            return self._first._draws
        self.caveat = NO_EXACT_MEAN
        others = (replace(self._regression, draw=k + 1) for k in range(len(_CHANCES)))
        values = (type(self)(x, *self.whole.parts, first=self) for x in others)
        return list(zip(_CHANCES, values, strict=True))

    def _summed(self, value: NamedArray, label: Label) -> NamedArray:
        return value.summed(label) if label in value.axes else value * scalar(self._regression.n)

    def _cumulant(
        self, node: nodes.Cumulant, averaged: AveragedSamples, at: Fit | None = None
    ) -> NamedArray:
        if at and nodes.samples_among(nodes.sources_of_point(at)) & averaged:
            raise NoValueError("An exact expectation needs a polynomial in the responses.")
        samples, parts = nodes.samples_among(node.over), node.parts
        if samples != node.over:
            raise NoValueError("A random subset has no value on a design.")
        designs = samples - getattr(node, "given", frozenset()) if self._model.linear.random else ()
        if samples == {0} and CORRELATED not in self._model.words and all(map(is_total, parts)):
            # They are sums of independent terms.
            rows = rows_of(0, _OTHER)
            own = replace(
                node,
                parts=tuple(
                    replace(x, rows=rows) for x in parts if isinstance(x, nodes.Derivative)
                ),
            )
            return self._summed(self._cumulant(own, averaged, at), _OTHER)
        named = [only_row(nodes.Product(parts), sample) for sample in designs]
        labels = [label for x in named for label in x or ()]
        draws = self._draws if None in named else [(fmpq(1), self)]
        paired = _row_of_instruments(node)
        entries = [[*draws[0][1].of(part, averaged | samples).entries.flat] for part in parts]
        degrees = [max(map(_degree, x)) for x in entries]
        length = prod(max(len(x) if _degree(x) else 1 for x in y) for y in entries)
        if sum(degrees) > _HIGHEST_DEGREE and length > _FEW_MONOMIALS:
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
def _constrained(kind: Any, regression: RandomRegression) -> Arrays | None:
    return constrained(regression, lambda x, own: kind(regression, x, constants=own).of(x))


def _row_of_instruments(node: nodes.Cumulant) -> set[Label]:
    if not isinstance(node, GivenInstruments):
        return set()
    rows = [only_row(nodes.Product(node.parts), sample) for sample in node.given & node.over]
    if None in rows:
        raise NoValueError("Given the instruments alone, only a mean of one row is decided.")
    return {label for x in rows for label in x or ()}


def _degree(entry: Any) -> int:
    return 0 if isinstance(entry, fmpq | int) else int(entry.total_degree())
