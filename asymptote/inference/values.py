"""A definition's value on data, with six right digits.

It is computed in floats, and again with rounding errors a thousand times as large. If it hardly
moves, it stands. A function of the signed root, such as r*, is 0/0 where the null value is the
estimate, and loses digits near there. It is smooth, so it is then interpolated from both sides.
"""

from collections.abc import Mapping
from contextlib import suppress
from functools import cached_property
from typing import Any

import numpy as np
import sympy as sp
from numpy.polynomial import polynomial

from asymptote.algebra.coefficients import d_interest
from asymptote.algebra.polynomials import Polynomial
from asymptote.calculus import nodes
from asymptote.calculus.exact.fold_symmetry import by_symmetry
from asymptote.calculus.kinds import Fit, rows_of
from asymptote.calculus.language.samples import Sample
from asymptote.calculus.language.statistic import Evaluator, Statistic, worked_out
from asymptote.calculus.language.tensors import Estimate
from asymptote.errors import ExpansionError, LimitError, ModelError, OptionError, UndefinedError
from asymptote.inference.hypotheses import hypothesis_of, null_among
from asymptote.inference.interpreter import DataInterpreter
from asymptote.inference.points import DataAtPoints
from asymptote.inference.roots import ROUNDED_AWAY
from asymptote.inference.scopes import DefinitionScope
from asymptote.models.backends.arithmetic import Array, diagonal_scale
from asymptote.models.cumulants import checks
from asymptote.models.cumulants.rows import DerivativeOf
from asymptote.models.evaluation.options import Options
from asymptote.models.fitted import Fitted

# How far the perturbed run may move a value. It overstates the error about a thousandfold.
_TOLERANCE = 5e-5
# Interpolation is from these multiples of one of these steps, which are in standard errors.
_NODES, _STEPS = np.array([-1, 1, -2, 2, -3, 3, -4, 4]), (0.05, 0.15, 0.4, 0.015)


class DataEvaluation:
    """Statistics on one fit, which share the fits that they hold.

    The options name the symbols of each statistic, or those of the `source` if there is one.
    The `choices` are those of `DataAtPoints`.
    """

    def __init__(
        self, fit: Fitted, options: Options, source: Statistic | None = None, **choices: bool
    ) -> None:
        self._source = source
        with np.errstate(all="ignore"):
            self.data = DataAtPoints(fit, options, **choices)
        self._scopes: tuple[Any, list[DefinitionScope]] = None, []

    def value(
        self,
        statistic: Statistic,
        null: dict[int, float] | None = None,
        *,
        given: Mapping[Fit | None, Array] | None = None,
        floor: float | Array = 0,
    ) -> Array:
        """The `given` points stand for others. Digits count beside `floor`, if that is larger."""
        with np.errstate(all="ignore"):
            try:
                return self._checked(statistic, null, given or {}, floor)
            except (LimitError, UndefinedError):
                if null and (value := self._interpolated(statistic, null, floor)) is not None:
                    return value
                raise

    def unchecked(self, statistic: Statistic, null: dict[int, float]) -> float:
        """A scalar from the plain run alone, for a search whose result will be checked."""
        scope = self._outermost_scopes(statistic, null, {})[0]
        with np.errstate(all="ignore"):
            return float(_run(statistic, scope)[0])

    def restricted_fit(self, null: dict[int, float]) -> Array:
        return self.value(Sample().restricted_mle["r"], null, floor=self.standard_errors)

    def is_on_other_peak(self, null: dict[int, float]) -> bool:
        """Whether the restricted fit is far from the peak to which a climb from the fit leads."""
        if self.data.searches:
            self.restricted_fit(null)
        return null in self.data.nulls_on_other_peaks

    def null_case(self, null: dict[int, float]) -> Evaluator:
        """The model under its own law at the restricted fit, on these rows."""
        fit, restricted = self.data.fit, self.restricted_fit(null)
        columns = {x: fit.data[x] for x in fit.model.covariates}
        case: Evaluator = fit.model.at(
            restricted, **({"design": columns} if columns else {"n": fit.n})
        )
        return case

    def _checked(
        self,
        statistic: Statistic,
        null: dict[int, float] | None,
        given: Mapping[Fit | None, Array],
        floor: float | Array,
    ) -> Array:
        runs = (_run(statistic, x) for x in self._outermost_scopes(statistic, null, given))
        (value, arguments), (moved, moved_arguments) = runs
        error = np.abs(moved - value)
        is_accurate = error <= _TOLERANCE * np.maximum(np.abs(value), floor)
        is_zero = np.abs(value) <= error
        if not is_accurate.all():
            is_sound = all(
                x.shape == moved_arguments[node].shape
                and np.allclose(x, moved_arguments[node], rtol=_TOLERANCE, atol=0)
                for node, x in arguments.items()
                if node in moved_arguments
            )
            if not (is_sound and (is_accurate | is_zero).all()):
                raise LimitError(ROUNDED_AWAY)
        return np.where(is_zero, 0.0, value)

    def _outermost_scopes(
        self, statistic: Statistic, null: dict[int, float] | None, given: Mapping[Fit | None, Array]
    ) -> list[DefinitionScope]:
        """For the plain run and the perturbed one. They keep the fits of the last hypothesis."""
        data = self.data
        checks.require_form(statistic.assumptions, data.objective, len(data.params))
        size = sp.Integer(data.fit.n)
        source = statistic if self._source is None else self._source
        sizes = data.options.scalars(Polynomial(), source, data.params, size)
        scalars = {**data.options.values, **{x.name: value for x, value in sizes.items()}}
        if data.options.interest is not None or len(data.params) == 1:
            scalars[d_interest.name] = sp.Integer(len(data.interest))
        key = null, scalars, {x: y.tolist() for x, y in given.items()}
        if key != self._scopes[0]:
            scopes = [
                DefinitionScope(run, scalars, null, {x: run.at(y) for x, y in given.items()})
                for run in (data, self._perturbed)
            ]
            self._scopes = key, scopes
        return self._scopes[1]

    @cached_property
    def _perturbed(self) -> DataAtPoints:
        return self.data.perturbed()

    @cached_property
    def standard_errors(self) -> Array:
        """Rough ones, from the observed information at the centre."""
        data = self.data
        hessian = data.centre.total(DerivativeOf(data.objective, 2))
        scale = np.outer(*[diagonal_scale(hessian)] * 2)
        inverse = np.linalg.pinv(hessian / scale) / scale
        covariance = data.in_parameters(data.in_parameters(inverse).T)
        return np.asarray(np.sqrt(np.abs(covariance.diagonal())))

    def _interpolated(
        self, statistic: Statistic, null: dict[int, float], floor: float | Array
    ) -> Array | None:
        """None unless the null is near the estimate, and two degrees of the polynomial agree."""
        has_root = any(isinstance(x, nodes.SignedRoot) for x in nodes.walk(statistic.node))
        if not has_root or statistic.free or len(null) > 1:
            return None
        ((position, value),) = null.items()
        estimate = self.data.fit.mle[position]
        for step in self.standard_errors[position] * np.array(_STEPS):
            if abs(place := (value - estimate) / step) > 2:
                continue
            with suppress(ModelError, LimitError):
                nulls = ({position: estimate + step * x} for x in _NODES)
                values = np.array([self._checked(statistic, x, {}, 1) for x in nulls])
                fine, coarse = (
                    polynomial.polyval(place, polynomial.polyfit(_NODES[:k], values[:k], k - 1))
                    for k in (8, 6)
                )
                if (error := abs(fine - coarse)) <= 1e-6 * max(np.abs(values).max(), floor):
                    return np.asarray(fine if abs(fine) > error else 0.0)
        return None


def _run(statistic: Statistic, scope: DefinitionScope) -> tuple[Array, dict[nodes.Node, Array]]:
    """The value, and the arguments of its powers and functions."""
    interpreter = DataInterpreter(scope.data, statistic)
    array = interpreter.dense(
        by_symmetry(statistic.node), scope, sorted(statistic.free), plain=True
    ).array
    if not np.isfinite(array).all():
        raise UndefinedError(
            "The statistic divides by zero on these data, or takes the root or the logarithm of a "
            "negative number."
        )
    return array, scope.arguments


def value_on_data(fit: Fitted, statistic: Statistic, given: Mapping[str, Any]) -> Any:
    """What `Statistic.evaluate` returns for a fit."""
    _require_bound(statistic)
    fit, null, given = null_among(fit, given)
    if null is None and _holds_only_the_mle(statistic, fit):
        # Its normal form has exact zeros, and more digits if floats will not do.
        with suppress(ExpansionError):
            return fit._value_of(worked_out(statistic), statistic, **given)
    fit, options = fit._as_assumed(statistic, given)
    is_expected = null is None and not nodes.randomness(statistic.node)
    points: dict[Fit | None, Array] = {None: fit._point} if is_expected else {}
    value = DataEvaluation(fit, options).value(statistic, null, given=points)
    return value if statistic.free else value.item()


def value_under_null(
    fit: Fitted, polynomial: Polynomial, statistic: Statistic, given: Mapping[str, Any]
) -> Any:
    """What an expansion's `evaluate` returns for a fit, if `interest=` gives a null."""
    if nodes.randomness(statistic.node) or not statistic.assumptions.correct:
        raise ModelError(
            "An expansion has a value under a null hypothesis if it is an expected quantity of a "
            "correct model. For its value at the MLE, give interest= a list."
        )
    fit, null = hypothesis_of(fit, given["interest"])
    case = DataEvaluation(fit, Options(interest=list(null))).null_case(null)
    return case._value_of(
        polynomial, statistic, **{**given, "interest": list(null), "backend": "numpy"}
    )


def _holds_only_the_mle(statistic: Statistic, fit: Fitted) -> bool:
    """Whether it needs no other point. Expected quantities need the fit's own estimate."""
    for node in nodes.walk(statistic.node):
        at = nodes.point_of(node)
        if at and not at.solves(rows_of(0), at.function):
            return False
        if isinstance(node, nodes.OwnLawMoment | nodes.ModelCumulant | nodes.LogMarginal):
            return False
        if isinstance(node, nodes.Inverse) and node.observed and node.rows != rows_of(0):
            return False
    return fit._estimator is None or bool(nodes.randomness(statistic.node))


def _require_bound(statistic: Statistic) -> None:
    if nodes.sources(statistic.node) - {0}:
        raise ModelError(
            "This varies with a subset, a named observation, a draw or an independent copy, which "
            "the data do not fix. Take its average, sum or expectation over that."
        )


def estimate_on_data(
    fit: Fitted, estimator: Any, given: Mapping[str, Any]
) -> tuple[Estimate | None, Array]:
    """The estimator's definition for the fit's model, or None for the MLE; and its value."""
    point = estimator
    if callable(estimator):
        point = estimator(sample := sample_for(fit))
        if isinstance(point, Statistic) and len(point.free) == 1:
            point = sample.point(point)
    if not isinstance(point, Estimate):
        raise OptionError(
            "estimator= takes a function from a sample to a point, such as "
            f"catalogue.bias_reduced_mle or lambda Y: Y.penalised_mle(g); not {estimator!r}."
        )
    if point.fit and point.fit.solves(rows_of(0), point.fit.function) and not given:
        return None, fit.mle
    statistic = point["r"]
    _require_bound(statistic)
    same, null, given = null_among(fit, given)
    if same is not fit:
        raise OptionError("An estimator can hold parameters fixed, but not a function of them.")
    evaluation = DataEvaluation(*fit._as_assumed(statistic, given))
    # An estimate that is nearly zero needs no digits beyond a millionth of its standard error.
    return point, evaluation.value(statistic, null, floor=evaluation.standard_errors)


def sample_for(fit: Fitted, **assumed: Any) -> Sample:
    """The sample of which the data are taken to be a draw: from the model, if there is one."""
    dimension = len(fit.model.params)
    if fit.model.loglik is None:
        return Sample(centred=True, estimating_function=True)
    return Sample(correct=True, dim=dimension, **assumed)
