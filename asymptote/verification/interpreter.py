"""The value of a definition in each state of a batch."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field, replace
from fractions import Fraction
from functools import reduce
from operator import add

import numpy as np
from flint import ctx

from asymptote.calculus import nodes
from asymptote.calculus.kinds import Fit, rows_of
from asymptote.calculus.nodes import Node, Sources
from asymptote.errors import ModelError
from asymptote.verification.dependence import sees_one_observation
from asymptote.verification.fitting import maximum, root
from asymptote.verification.functions import data_of_states
from asymptote.verification.outcomes import splits
from asymptote.verification.posteriors import integral
from asymptote.verification.precise import is_finite, is_precise, log_determinants, power
from asymptote.verification.states import StateBatch
from asymptote.verification.tails import Tail
from asymptote.verification.tensors import Numbers, StateTensor, inverse, product

# The point that is being tried in an adjusted score equation, as if it were a fit to a sample.
_TRIAL_SAMPLE = -1
_TRIAL = Fit(rows_of(_TRIAL_SAMPLE))


@dataclass
class Diagnostics:
    """What was done on the way to a value, and what went wrong."""

    fits: int = 0
    failed: int = 0
    undefined: float = 0
    methods: set[str] = field(default_factory=set)
    singular: list[tuple[int, ...]] = field(default_factory=list)
    # By the parts of each simulated mean or cumulant.
    tails: dict[tuple[Node, ...], Tail] = field(default_factory=dict)


class Interpreter(ABC):
    """Everything but expectations."""

    # The size of the rule for a posterior, if it is not to be found by trial.
    nodes_per_parameter: int | None = None

    def __init__(self, diagnostics: Diagnostics) -> None:
        self.diagnostics = diagnostics

    @abstractmethod
    def cumulant(
        self, parts: tuple[Node, ...], over: Sources, batch: StateBatch
    ) -> StateTensor: ...

    def value(self, node: Node, batch: StateBatch) -> StateTensor:
        if node not in batch.cache:
            if batch.parent is not None and not nodes.sources(node) & batch.changed:
                return self.value(node, batch.parent)[batch.origin]
            batch.cache[node] = value = self.uncached_value(node, batch)
            batch.case.spend(batch.count.size + value.array.size)
        return batch.cache[node]  # type: ignore[no-any-return]

    def uncached_value(self, node: Node, batch: StateBatch) -> StateTensor:
        case = batch.case
        match node:
            case nodes.Scalar(value):
                return StateTensor(np.array([case.number(value)]))
            case nodes.Derivative() | nodes.Inverse():
                # One array serves every choice of letters.
                shape = "array", replace(node, letters=("",) * len(node.letters))
                if shape not in batch.cache:
                    batch.cache[shape] = self._derivative_array(node, batch)
                return StateTensor.of(batch.cache[shape], node.letters)
            case nodes.MatrixInverse(body, axes, letters, nuisance):
                inverses = self._block_inverse(self._matrices(body, axes, batch), nuisance, batch)
                return StateTensor.of(inverses, letters)
            case nodes.LogDet(body, axes, nuisance):
                block = case.nuisance if nuisance else np.arange(case.dim)
                matrices = self._matrices(body, axes, batch)[:, block][:, :, block]
                return _nan_unless_finite(log_determinants(matrices))
            case nodes.ConstantVector(name, letters):
                return StateTensor(case.vector(name)[None], letters)
            case nodes.SmoothDerivative(name, letters, at):
                smooth = case.function(name)
                if smooth.formula.free_symbols - set(case.params):  # type: ignore[union-attr]
                    raise ModelError(f"The function {name} must depend on the parameters alone.")
                anywhere = case.truth.points[0, :1]
                return StateTensor.of(
                    smooth.each(len(letters), self.point(at, batch), anywhere), letters
                )
            case nodes.Coordinate(at, letters):
                return StateTensor(self.point(at, batch), letters)
            case nodes.Unit(position, letters):
                return StateTensor(np.eye(case.dim)[None, case.coordinate(position)], letters)
            case nodes.Identity(letters):
                return StateTensor.of(np.eye(case.dim)[None], letters)
            case nodes.Membership(label, selector):
                return StateTensor(
                    (batch.count * batch.inclusion(label) * batch.inclusion(selector)).sum(axis=1)
                )
            case nodes.Sum(parts):
                return reduce(add, (self.value(part, batch) for part in parts))
            case nodes.Product(parts):
                return product([self.value(part, batch) for part in parts])
            case nodes.Power(body, exponent):
                return _nan_unless_finite(power(self.value(body, batch).array, exponent))
            case nodes.Function(name, body):
                return _nan_unless_finite(getattr(np, name)(self.value(body, batch).array))
            case nodes.SignedRoot(square, sign):
                return _signed_root(self.value(square, batch).array, self.value(sign, batch).array)
            case nodes.LogMarginal() | nodes.PosteriorAverage():
                return integral(self, node, batch)
            case nodes.RowSum():
                return self.row_sum(node, batch)
            case nodes.Cumulant(parts, over):
                return self.cumulant(parts, over, batch)
        assert isinstance(node, nodes.StandingAverage)
        return self.cumulant((node.body,), frozenset([node.scheme]), batch)

    def _matrices(self, body: Node, axes: tuple[str, str], batch: StateBatch) -> Numbers:
        value = self.value(body, batch)
        return value.array if value.letters == axes else value.array.swapaxes(1, 2)

    def _derivative_array(
        self, node: nodes.Derivative | nodes.Inverse, batch: StateBatch
    ) -> Numbers:
        case = batch.case
        function, at = case.function(node.function), self.point(node.at, batch)
        if isinstance(node, nodes.Derivative):
            case.require_mean(node.function, len(node.letters))
            return function.total(len(node.letters), at, batch.data(node.rows))
        hessian = function.total(2, at, batch.data(node.rows, averaged=not node.observed))
        return self._block_inverse(hessian if node.observed else -hessian, node.nuisance, batch)

    def _block_inverse(self, matrices: Numbers, nuisance: bool, batch: StateBatch) -> Numbers:
        block = batch.case.nuisance if nuisance else np.arange(batch.case.dim)
        result, index = np.zeros_like(matrices), np.ix_(np.arange(len(matrices)), block, block)
        if len(block):
            result[index] = inverse(matrices[index])
        return result

    def row_sum(
        self, node: nodes.RowSum, batch: StateBatch, averaged: Sources = frozenset()
    ) -> StateTensor:
        """The sum of the terms, or of their means over some samples, as the observation runs on."""
        total, value = np.zeros((len(batch), 1)), StateTensor(np.zeros(1))
        many = len(batch.row) > 4 * len(batch.case.counts)
        alone = many and not averaged and sees_one_observation(node.body, node.label)
        branches = (
            batch.each_observation(node.label) if alone else splits(batch, [node.label], np.inf)
        )
        for state, origin, chance in branches:
            weight = state.count * state.inclusion(node.label)
            for cell in node.cells:
                weight = weight * state.inclusion(cell)
            weight = (weight.sum(axis=1) * chance * batch.case.n)[:, None]
            value = self.cumulant((node.body,), averaged, state)
            total = total + batch.summed_by_origin(
                origin, np.where(weight != 0, weight * value.flat(len(state)), 0)
            )
        return value.shaped(total)

    def point(self, fit: Fit | None, batch: StateBatch) -> Numbers:
        """The fit in each state, with NaN where it does not exist."""
        if fit is None:
            return batch.case.target
        if fit not in batch.cache:
            if batch.parent is not None and not nodes.sources_of_point(fit) & batch.changed:
                return StateTensor(self.point(fit, batch.parent))[batch.origin].array
            batch.cache[fit] = found = self._fitted_point(fit, batch)
            self.diagnostics.fits += len(found)
            self.diagnostics.failed += int((~is_finite(found[:, 0])).sum())
        return batch.cache[fit]  # type: ignore[no-any-return]

    def _fitted_point(self, fit: Fit, batch: StateBatch) -> Numbers:
        if fit.formula:
            return self.value(fit.formula.node, batch).array
        case = batch.case
        function, data = case.function(fit.function), batch.data(fit.rows)
        if fit.restricted or not (fit.function or fit.adjustment):
            free = case.nuisance if fit.restricted else np.arange(case.dim)
            start = case.target
            if fit.held_at:
                held = self.value(fit.held_at.node, batch).array
                start = np.where(np.isin(np.arange(case.dim), free), start, held)
            if not len(free):
                return start
            factor = np.linalg.cholesky(case.information[np.ix_(free, free)])
            whiten = np.linalg.solve(factor, np.eye(case.dim)[free])
            return maximum(function, data, start, whiten)
        preconditioner = (
            np.linalg.inv(case.information).T / batch.by_row(batch.weight(fit.rows))[0].sum()
        )

        def equations(at: Numbers, states: Numbers) -> Numbers:
            score = function.total(1, at, data_of_states(data, states))
            if fit.adjustment:
                trial = batch.child(states, 1, [_TRIAL_SAMPLE])
                trial.cache[_TRIAL] = at
                score = score + self.value(nodes.at_root(fit.adjustment.node, _TRIAL), trial).array
            return np.asarray(score @ preconditioner)

        return root(equations, np.repeat(case.target, len(batch), axis=0), case.scale)


def _signed_root(square: Numbers, sign: Numbers) -> StateTensor:
    """A square that is zero but for rounding has the root 0, so that nothing is divided by it."""
    sizes = np.abs(square[is_finite(square)].astype(float))
    rounding = (10.0 ** -(ctx.dps / 2) if is_precise(square) else 1e-10) * np.median(sizes)
    root = power(square, Fraction(1, 2)) * np.sign(sign.astype(float))
    return _nan_unless_finite(np.where(np.abs(square.astype(float)) <= rounding, 0, root))


def _nan_unless_finite(array: Numbers) -> StateTensor:
    return StateTensor(np.where(is_finite(array), array, np.nan))
