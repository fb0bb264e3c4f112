"""A model fitted to data, which gives observed quantities and plug-in estimates their values."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any

import numpy as np
import sympy as sp

from asymptote.algebra.polynomials import Polynomial
from asymptote.arguments import require_spread_kept
from asymptote.calculus import nodes
from asymptote.calculus.kinds import ESTIMATING, Fit, rows_of
from asymptote.calculus.language.statistic import Statistic
from asymptote.calculus.language.tensors import Estimate
from asymptote.errors import (
    DivergenceError,
    FitError,
    ModelError,
    SingularError,
)
from asymptote.models.backends.arithmetic import FLOATS, Arithmetic, Array, each
from asymptote.models.backends.bases import condition_number
from asymptote.models.backends.precision import MPMATH_LOCK
from asymptote.models.cancellation import DIGITS, Cancellation
from asymptote.models.constant_points import require_parameters
from asymptote.models.cumulants import checks
from asymptote.models.cumulants.conditioning import basis_for, in_basis
from asymptote.models.cumulants.distinct_rows import DistinctRows, some_rows
from asymptote.models.cumulants.rows import Cumulants, DerivativeOf
from asymptote.models.cumulants.solving import Equations, SearchedEquations
from asymptote.models.definition import Objective
from asymptote.models.evaluation.accuracy import NumericalEvaluation
from asymptote.models.evaluation.estimates import Estimates
from asymptote.models.evaluation.options import Options
from asymptote.models.evaluation.plug_in import PlugIn
from asymptote.models.evaluation.totals import Evaluation
from asymptote.models.influence import Influence, influence_at
from asymptote.models.laws.columns import column_of, length_of
from asymptote.models.maximisation import fit_of, refuse_rounded_columns, regular_point
from asymptote.results.domains import require_domain, unseen_arguments

if TYPE_CHECKING:
    import pandas as pd

# The condition number of the information at which floats keep some seven digits of its inverse.
_ROUNDED_AWAY = 1e8


def columns_for(symbols: Sequence[sp.Symbol], data: Mapping[str, Any]) -> dict[sp.Symbol, Array]:
    if missing := [x.name for x in symbols if x.name not in data]:
        raise ModelError(f"The data have no column {missing[0]}. Their columns are {list(data)}.")
    columns = {x: column_of(data[x.name], x.name) for x in symbols}
    length_of(columns.values())
    if any(x.dtype == object and sp.Tuple(*x).free_symbols for x in columns.values()):
        raise ModelError("Data must be numbers. For symbols, use model.at or model.under.")
    for x, column in columns.items():
        require_spread_kept(f"The column {x}", column)
    return {x: FLOATS.array(column) for x, column in columns.items()}


def _in_arithmetic(
    observed: Cumulants, params: tuple[sp.Symbol, ...], arithmetic: Arithmetic
) -> Cumulants:
    """The same rows in more digits, at the root that is found again in those."""
    assert observed.solves is not None
    rows = observed.rows.converted(arithmetic.array, arithmetic)
    return Cumulants(
        rows,
        Equations(rows, observed.solves, params).refined_root(arithmetic.array(observed.point)),
    )


class Fitted:
    """The `estimate` of a `model`, from `n` rows of `data`. Get one from `Model.fit`.

    What evaluates definitions on data is in the package `inference`, which builds on this one.
    """

    def __init__(
        self,
        model: Any,
        definition: Objective,
        columns: Mapping[sp.Symbol, Array],
        start: Array | None = None,
        truth: Any = None,
        unread: Mapping[str, Any] | None = None,
        estimator: Any = None,
        options: Mapping[str, Any] | None = None,
    ) -> None:
        # The `Model`, which imports this module.
        self.model = model
        self._definition, self.n = definition, length_of(columns.values())
        self.data = columns
        # A loss or an estimating function may ask for columns that the model does not.
        self._truth, self._unread = truth, unread or {}
        self._estimator: Estimate | None = None
        self._estimator_options = options or {}
        self._failure: ModelError | None = None
        equations = self._equations
        if start is None:
            start = model._own_start(columns)
            if start is not None and model._needs_search:
                equations = SearchedEquations(*equations)
        with np.errstate(all="ignore"):
            self.data = equations.rows.copied_columns(definition.derivatives)
            try:
                self._observed = fit_of(equations, start, model.covariates)
                refuse_rounded_columns(self._observed, model._computed_columns)
                self._maximum: Array = self._observed.point.copy()
            except (FitError, SingularError) as error:
                regular = None if estimator is None else regular_point(equations, start)
                if regular is None:
                    raise
                self._failure, self._maximum = error.with_traceback(None), regular
        self._point = self._maximum
        if estimator is not None:
            from asymptote.inference.values import estimate_on_data

            self._estimator, self._point = estimate_on_data(
                self, estimator, self._estimator_options
            )

    def _centre(self) -> Cumulants:
        """At the MLE; or with none, at the estimate, or where the search for it begins."""
        return Cumulants(self._equations.rows, self._point) if self._failure else self._observed

    @cached_property
    def _observed(self) -> Cumulants:
        observed = Cumulants(self._equations.rows, self.mle.copy())
        observed.solves = self._definition.derivatives
        return observed

    def __getstate__(self) -> dict[str, Any]:
        remade = "_equations", "_observed", "_cancellation"
        return {x: value for x, value in vars(self).items() if x not in remade}

    def __repr__(self) -> str:
        estimates = ", ".join(f"{x} = {value:.6g}" for x, value in self.params.items())
        return f"<Fitted to {self.n} rows: {estimates}>"

    @cached_property
    def _equations(self) -> Equations:
        rows = DistinctRows.of_data(self.data, np.ones(self.n), FLOATS)
        return Equations(rows, self._definition.derivatives, self.model.params)

    @property
    def mle(self) -> Array:
        """The maximum likelihood estimate, whatever the estimator; an error if there is none."""
        if self._failure:
            raise type(self._failure)(f"This needs the MLE. {self._failure}")
        return self._maximum

    @property
    def estimate(self) -> pd.Series:
        """The estimate, by the parameters' names."""
        import pandas as pd

        return pd.Series(self._point.copy(), [x.name for x in self.model.params], name="estimate")

    @property
    def params(self) -> dict[sp.Symbol, float]:
        """The estimate of each parameter."""
        return dict(zip(self.model.params, self._point.tolist(), strict=True))

    def summary(self) -> pd.DataFrame:
        """Each parameter's estimate, standard error and first-order bias."""
        from asymptote.inference.tables import summary

        return summary(self)

    def test(self, null: Mapping[Any, Any], *, corrected: bool = True) -> pd.DataFrame:
        """The likelihood ratio, score, Wald and gradient tests, and r and r* for one parameter.

        null: values for some parameters or functions of them, as in {"b": 0} or {a / b: 1}.
            The name of a formula's term, such as a factor, stands for each of its coefficients.
        corrected: whether to add Bartlett's correction and its kin, which take most of the time.
        """
        from asymptote.inference.tables import tests

        return tests(self, null, corrected)

    def interval(
        self, interest: Any = None, level: float = 0.95, *, method: str | None = None
    ) -> pd.DataFrame:
        """Confidence limits for a parameter, a function of them, or a list of those; or for all.

        method: "r*", "r" or "Wald"; by default the first of these that the fit has.
        """
        from asymptote.inference.intervals import intervals

        return intervals(self, interest, level, method)

    @property
    def loglik(self) -> float:
        """The log-likelihood at the estimate."""
        return float(self.logliks.sum())

    @property
    def logliks(self) -> Array:
        """The log-density of each row at the estimate."""
        return self.logliks_at(self)

    def logliks_at(self, point: Sequence[float] | Array | Fitted) -> Array:
        """The log-density of each row at any point, or at the estimate of a refit.

        With nearly collinear columns, a refit holds its estimate to more digits than its `mle`.
        """
        function, rows = self._definition.derivatives_of(None, Options(), ()), self._equations.rows
        if isinstance(point, Fitted) and point.model.params != self.model.params:
            raise ModelError("That fit is of a model with other parameters.")
        if isinstance(point, Fitted) and point._estimator is not None:
            at = Cumulants(rows, point._point)
        elif isinstance(point, Fitted):
            at = point._observed if self._cancellation.blurs_rows else point._well_conditioned()
            at = at if point is self else at.moved(self._point * 0, rows)
        elif isinstance(point, np.ndarray) and point.shape == self._point.shape:
            at = Cumulants(rows, FLOATS.array(point))
        else:
            at = Cumulants(rows, self._definition.float_point(point))
        if self._cancellation.blurs_rows:
            return self._cancellation.precise_logliks(at.point)
        with np.errstate(all="ignore"):
            return np.asarray(at.row_values(function, function.graph)[0])

    @cached_property
    def _cancellation(self) -> Cancellation:
        return Cancellation(self._equations.rows, self._definition.derivatives, self._point)

    def _well_conditioned(self) -> Cumulants:
        basis = self._observed.variant(basis_for, self._definition.derivatives, ())
        return self._observed.variant(in_basis, basis)

    def influence(self) -> Influence:
        """Each row's `leverage` tr(J⁻¹ J_i) and `distance` s_i′ J⁻¹ s_i."""
        function = self._definition.derivatives_of(None, Options(), ())
        at = self._well_conditioned()
        condition = condition_number(self._observed.total(DerivativeOf(function, 2)))
        if at.rows.slopes(function) is None and condition > _ROUNDED_AWAY:
            # With no linear predictor, the derivatives are rounded before a basis can help.
            with MPMATH_LOCK:
                return Influence(
                    *map(FLOATS.array, influence_at(self._observed_in(DIGITS), function))
                )
        return influence_at(at, function)

    def refit(self, rows: Sequence[int] | Array) -> Fitted:
        """The fit to the rows at these positions, found by starting from this one."""
        try:
            positions = np.arange(self.n)[np.asarray(rows)]
        except (IndexError, ValueError):
            positions = np.empty(0)
        if positions.ndim != 1 or not len(positions):
            raise ModelError(
                f"A refit needs at least one row: give positions below {self.n}, or a mask of that "
                "length."
            )
        kept = some_rows(self.data, positions)
        return Fitted(
            self.model,
            self._definition,
            kept,
            self._point,
            estimator=self._estimator,
            options=self._estimator_options,
        )

    def _in_parameters(self, model: Any, point: Array) -> Fitted:
        """This fit in other parameters, in which the estimate is the point."""
        if self._estimator is None:
            return Fitted(model, model._definition, self.data, point, None, self._unread)
        failure = FitError("A function of the parameters has only Wald's test at this estimate.")
        changes = {"model": model, "_definition": model._definition, "_failure": failure}
        return self._with(_point=point, **changes)

    def _with(self, **changes: Any) -> Fitted:
        fitted = Fitted.__new__(Fitted)
        vars(fitted).update(self.__getstate__(), **changes)
        return fitted

    def _value_on_data(self, statistic: Statistic, given: Mapping[str, Any]) -> Any:
        """What a statistic's `evaluate` returns."""
        from asymptote.inference.values import value_on_data

        return value_on_data(self, statistic, given)

    def _value_of(self, polynomial: Polynomial, statistic: Statistic, **given: Any) -> Any:
        """What an expansion's `evaluate` returns."""
        if hasattr(given.get("interest"), "items"):
            from asymptote.inference.values import value_under_null

            return value_under_null(self, polynomial, statistic, given)
        fitted, options = self._as_assumed(statistic, given)
        value = fitted._value(polynomial, statistic, options)
        fit = Fit(rows_of(0), fitted._definition.name) if nodes.randomness(statistic.node) else None
        require_domain(
            unseen_arguments(polynomial, statistic, fit),
            partial(fitted._value, statistic=replace(statistic, free=frozenset()), options=options),
        )
        params, law = fitted._definition.params, self.model._distribution
        require_parameters(statistic, partial(fitted._value, options=options), params, law, options)
        return value

    def _as_assumed(self, statistic: Statistic, given: Mapping[str, Any]) -> tuple[Fitted, Options]:
        """With any estimating function, and any further columns, that the options call for."""
        options, assumptions = Options.read(given), statistic.assumptions
        if options.backend not in (None, "numpy") or "n" in options.values:
            raise ModelError(
                "A fit is evaluated in floats, at the size of its data. For another back-end or "
                "size, use model.at(fit.mle, ...)."
            )
        further = [x for x in options.symbols_of_functions if x.name in self._unread]
        data = {**self.data, **columns_for(further, self._unread)}
        definition = self._definition.as_assumed(assumptions, options, data)
        if definition is self._definition and not further:
            return self, options
        if assumptions.estimating_function and ESTIMATING in options.functions:
            return Fitted(self.model, definition, data, self.mle, self._truth), options
        # The estimate stays the same.
        return self._with(_definition=definition, data=data), options

    def _value(self, polynomial: Polynomial, statistic: Statistic, options: Options) -> Any:
        model, assumptions = self.model, statistic.assumptions
        checks.require_form(assumptions, self._equations.function, len(model.params))
        scalars = options.scalars(polynomial, statistic, model.params, sp.Integer(self.n))
        if nodes.randomness(statistic.node):
            checks.require_no_target(polynomial)
        function = partial(self._definition.derivatives_of, options=options, columns=self.data)
        fit = Fit(rows_of(0), self._definition.name)
        has_law = assumptions.correct or self._truth is not None
        plug_in = PlugIn(assumptions, fit, lambda x, rank: function(x).is_nonrandom(rank), has_law)

        def estimates(arithmetic: Arithmetic) -> Estimates:
            observed = self._observed_in(arithmetic)
            return Estimates(
                observed,
                self._equations._replace(rows=observed.rows),
                function,
                partial(options.nuisance, model.params),
                fit,
                partial(observed.variant, self._law, assumptions.correct) if has_law else None,
                [x for x in self.data if x not in model.responses],
            )

        evaluation = partial(
            Evaluation,
            scalars=scalars,
            unit=sp.S.One,
            max_bytes=options.max_bytes,
            vectors=options.vectors,
        )
        with np.errstate(all="ignore"):
            numerical = NumericalEvaluation(estimates, evaluation)
            estimate, letters = plug_in.applied(polynomial), sorted(statistic.free)
            try:
                array = numerical.in_floats(estimate, letters)
            except DivergenceError:
                # At a huge shape the density has lost half its digits, and seems not to converge.
                if not (
                    assumptions.correct and len(self.data) == 1 and self._cancellation.blurs_rows
                ):
                    raise
                array = numerical.beyond_floats(estimate, letters)
        return array if statistic.free else array.item()

    def _observed_in(self, arithmetic: Arithmetic) -> Cumulants:
        """The observed derivatives at the estimate."""
        if arithmetic is FLOATS:
            return self._observed
        return self._observed.variant(_in_arithmetic, self.model.params, arithmetic)

    def _law(self, observed: Cumulants, is_correct: bool) -> Cumulants:
        """The cumulants of each row under the fitted law, or under the truth that was given."""
        arithmetic = observed.rows.arithmetic
        columns = {x: y for x, y in self.data.items() if x not in self.model.responses}
        if isinstance(larger := self._truth, Fitted):
            columns |= {x: larger.data[x] for x in larger.model.covariates if x not in columns}
        sizes = {"design": columns} if columns else {"n": self.n}
        if is_correct or isinstance(larger, Fitted):
            fit = self if is_correct else larger
            case = fit.model.at(
                each(arithmetic.to_sympy, fit._observed_in(arithmetic).point), **sizes
            )
        else:
            case = self.model.under(self._truth, **sizes)
        setting = (
            case._setting if is_correct else case._setting.redefined(self._definition, self.mle)
        )
        law: Cumulants = setting.cumulants(arithmetic)
        return law
