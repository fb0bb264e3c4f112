"""A fit's summary and its tests. Every entry is the value of a definition or an expansion."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache, partial
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from scipy import special

from asymptote.arguments import flag
from asymptote.calculus import nodes
from asymptote.calculus.kinds import Fit, rows_of
from asymptote.calculus.language.samples import Sample
from asymptote.calculus.language.statistic import Statistic
from asymptote.calculus.language.tensors import Estimate
from asymptote.catalogue import estimation, testing
from asymptote.errors import AsymptoteError, LimitError, ModelError
from asymptote.inference.hypotheses import hypothesis_of, null_among
from asymptote.inference.values import DataEvaluation, sample_for
from asymptote.models.backends.arithmetic import Array
from asymptote.models.backends.bases import condition_number
from asymptote.models.evaluation.options import Options
from asymptote.models.fitted import Fitted
from asymptote.results.chi_square import ChiSquareSeries
from asymptote.results.edgeworth import edgeworth
from asymptote.results.expansion import Expansion
from asymptote.results.verbs import E, cumulant, expand

Row: TypeAlias = dict[str, Any]
_TESTS: dict[str, Callable[[Sample], Statistic]] = {
    "likelihood ratio": testing.likelihood_ratio,
    "score": testing.score_test,
    "Wald": testing.wald_test,
    "gradient": testing.gradient_test,
}
ROOTS: dict[str, Callable[[Sample], Statistic]] = {
    "r": testing.likelihood_root,
    "r*": testing.r_star,
}
OTHER_PEAK = "The fit under the null hypothesis is on another peak of the likelihood"
_NO_LAW = "the model has no support=, so no expectations"


@cache
def _derived(definition: Callable[[Sample], Statistic], **assumed: Any) -> Expansion:
    return expand(definition(Sample(**assumed)), order=1)


@cache
def _series(definition: Callable[[Sample], Statistic]) -> ChiSquareSeries:
    series = edgeworth(definition(Sample(correct=True)), order=1)
    assert isinstance(series, ChiSquareSeries)
    return series


@contextmanager
def errors_as_notes(row: Row) -> Iterator[None]:
    """A part of a table that has no value stays NaN, and the row's note says why."""
    try:
        yield
    except AsymptoteError as error:
        row["note"] = f"{row.get('note', '')} {error}".strip()


def table_of(rows: dict[str, Row], columns: list[str], index: str) -> pd.DataFrame:
    """It has a column of notes only if there is one."""
    table = pd.DataFrame(list(rows.values()), pd.Index(list(rows), name=index), columns, float)
    notes = [row.get("note", "") for row in rows.values()]
    return table.assign(note=notes) if any(notes) else table


def evaluation_of(
    fit: Fitted, options: Options, source: Statistic | None = None, *, searches: bool = True
) -> DataEvaluation:
    """A table falls back on the observed information, where `evaluate` would refuse."""
    has_no_law = fit.model.support is None
    return DataEvaluation(
        fit, options, source, searches=searches, has_observed_information=has_no_law
    )


def covariance_of(fit: Fitted) -> Array:
    """The first term of the estimate's variance: mostly the inverse information."""
    if fit.model.loglik is None:
        variance = _derived(estimation.mle_variance, centred=True, estimating_function=True)
        return np.asarray(variance.evaluate(fit))
    if (formula := _own_variance(fit)) is None:
        formula = _derived(estimation.mle_variance, correct=True).formula
    return _at_estimate(fit, formula)


def _own_variance(fit: Fitted) -> Statistic | None:
    """None if the estimator has the MLE's variance."""
    if (estimator := fit._estimator) is None or _has_fixed_adjustment(estimator.fit):
        return None
    variance = cumulant(estimator["r"], estimator["s"], order=1)
    mle = Estimate(Fit(rows_of(0), fit._definition.name), estimator.population)
    return None if variance == cumulant(mle["r"], mle["s"], order=1) else variance.formula


def require_efficient(fit: Fitted) -> None:
    if _own_variance(fit) is not None:
        raise ModelError(
            "Tests and intervals are for an estimator that agrees with the MLE to first order. "
            "This one has another variance, which summary() gives."
        )


def _at_estimate(fit: Fitted, formula: Statistic) -> Array:
    """An expected quantity of one or two indices. Its digits count beside the standard errors."""
    *_, options = null_among(fit, fit._estimator_options)
    # The options were checked against the estimator, whose symbols the formula need not hold.
    source = fit._estimator["r"] if options and fit._estimator else None
    evaluation = evaluation_of(*fit._as_assumed(formula, options), source)
    errors = evaluation.standard_errors / 100
    floor = np.outer(errors, errors) if len(formula.free) == 2 else errors
    try:
        values = evaluation.value(formula, given={None: fit._point}, floor=floor)
    except LimitError:
        if fit._estimator is not None:
            raise
        # At the MLE an expansion can be evaluated in more digits.
        values = formula.evaluate(fit)
    return np.where(np.abs(values) < 1e-7 * floor, 0, values)


def summary(fit: Fitted) -> pd.DataFrame:
    errors = np.sqrt(covariance_of(fit).diagonal())
    shared: Row = {}
    bias = np.full(len(errors), np.nan)
    with errors_as_notes(shared):
        bias = _bias(fit)
    columns = ["estimate", "standard error", "bias", "corrected"]
    corrected = np.where(np.isclose(fit._point, bias, rtol=1e-9, atol=0), 0, fit._point - bias)
    by_parameter = np.column_stack([fit._point, errors, bias, corrected])
    rows = {
        x.name: dict(zip(columns, values, strict=True)) | shared
        for x, values in zip(fit.model.params, by_parameter, strict=True)
    }
    return table_of(rows, columns, "parameter")


def _bias(fit: Fitted) -> Array:
    """Of the fit's own estimator, to order 1/n. With no law, sums over the rows estimate it."""
    estimator = fit._estimator
    if fit.model.support is None:
        if estimator is not None:
            raise ModelError(f"The bias of this estimator is not known: {_NO_LAW}.")
        assumed = {"centred": True, "estimating_function": fit.model.loglik is None}
        return np.asarray(_derived(estimation.mle_bias, **assumed).evaluate(fit))
    bias = _derived(estimation.mle_bias, correct=True).formula
    if estimator is not None and _has_fixed_adjustment(estimator.fit):
        # The adjustment moves the mean by the inverse information times itself, and at the
        # estimate it is minus the score. This spares a derivation, which for a median is long.
        Y = Sample(correct=True)
        bias -= Y.inverse_information("rs") * Y.score("s")
    elif estimator is not None:
        bias = E(estimator["r"] - Estimate(None, estimator.population)["r"], order=1).formula
    return _at_estimate(fit, bias)


def _has_fixed_adjustment(point: Fit | None) -> bool:
    """Whether it solves the whole sample's score plus a function of the parameter alone."""
    if not point or not point.adjustment or point.restricted:
        return False
    return point.rows == rows_of(0) and not nodes.sources(point.adjustment.node)


def tests(fit: Fitted, null: Any, corrected: bool) -> pd.DataFrame:
    flag(corrected, "corrected")
    require_efficient(fit)
    fit, values = hypothesis_of(fit, null)
    evaluation = evaluation_of(fit, Options(interest=list(values)))
    columns = ["statistic", "df", "p"]
    if has_likelihood_tests(fit):
        corrected = corrected and fit.model.support is not None
        rows = _likelihood_tests(evaluation, values, corrected)
        columns += ["corrected", "corrected p"] * corrected
    else:
        rows = {"Wald": _chi_square_row(_wald_at_estimate(fit, evaluation, values), len(values))}
    return table_of(rows, columns, "test").astype({"df": "Int64"})


def has_likelihood_tests(fit: Fitted) -> bool:
    return fit._estimator is None and fit.model.loglik is not None


def _likelihood_tests(
    evaluation: DataEvaluation, null: dict[int, float], corrected: bool
) -> dict[str, Row]:
    fit, Y, count = evaluation.data.fit, Sample(correct=True), len(null)
    # A null hypothesis that has no fit is an error, and not a table of notes.
    evaluation.value(testing.likelihood_ratio(Y), null, floor=1)
    is_far, case = evaluation.is_on_other_peak(null), cache(partial(evaluation.null_case, null))
    rows: dict[str, Row] = {}
    for name, definition in _TESTS.items():
        rows[name] = row = Row(df=count)
        if name in ("score", "Wald") and fit.model.support is None:
            row["note"] = f"With the observed information: {_NO_LAW}."
        with errors_as_notes(row):
            if is_far and name in ("Wald", "gradient"):
                raise ModelError(f"{OTHER_PEAK}, and this test compares the two as if on one.")
            row |= _chi_square_row(evaluation.value(definition(Y), null, floor=1), count)
            if corrected:
                row["corrected"] = _corrected(name, row["statistic"], case(), list(null))
                row["corrected p"] = special.chdtrc(count, row["corrected"])
    for name in ROOTS if count == 1 else ():
        rows[name] = row = {}
        with errors_as_notes(row):
            root = signed_root_statistic(fit, name)
            if is_far and name == "r*":
                raise ModelError(f"{OTHER_PEAK}, so there is no r*.")
            row["statistic"] = value = float(evaluation.value(root, null, floor=1))
            row["p"] = 2 * special.ndtr(-abs(value))
    return rows


def _chi_square_row(statistic: Array, count: int) -> Row:
    if statistic < -1e-6:
        raise ModelError(
            f"The statistic is {statistic:.4g}, as the log-likelihood is not concave here, so it "
            "has no p-value."
        )
    value = max(float(statistic), 0.0)
    return {"statistic": value, "df": count, "p": special.chdtrc(count, value)}


def signed_root_statistic(fit: Fitted, name: str) -> Statistic:
    if name == "r*" and fit.model.support is None:
        raise ModelError(f"There is no r*: {_NO_LAW}.")
    return ROOTS[name](sample_for(fit, dim_interest=1))


def _wald_at_estimate(fit: Fitted, evaluation: DataEvaluation, null: dict[int, float]) -> Array:
    positions, held = list(null), fit._point.copy()
    held[positions] = list(null.values())
    if fit.model.loglik is None:
        difference = (fit._point - held)[positions]
        covariance = covariance_of(fit)[np.ix_(positions, positions)]
        if condition_number(covariance) > 1e9:
            raise LimitError("These estimates are too correlated for a joint test in six digits.")
        return np.asarray(difference @ np.linalg.solve(covariance, difference))
    Y = Sample(correct=True)
    return evaluation.value(
        testing.wald_test(Y), given={None: held, Y.mle.fit: fit._point}, floor=1
    )


def _corrected(name: str, statistic: float, case: Any, interest: list[int]) -> float:
    """Bartlett's correction, or Cordeiro and Ferrari's, with coefficients at the restricted fit."""
    options = {"interest": interest, "backend": "numpy"}
    if name != "likelihood ratio":
        return float(_series(_TESTS[name]).evaluate(case, **options).corrected(statistic))
    factor = _derived(testing.bartlett_factor, correct=True).evaluate(case, **options)
    if not factor > 0:
        raise ModelError(f"The Bartlett factor is {factor:.4g}. It needs a larger n.")
    return float(statistic / factor)
