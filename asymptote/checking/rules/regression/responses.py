"""Rules for the response, the errors and the residuals."""

from collections import deque
from dataclasses import replace
from functools import partial

import sympy as sp

from asymptote.calculus.language.observations import Observations
from asymptote.calculus.language.statistic import Statistic, enclosed
from asymptote.calculus.language.tensors import Estimate
from asymptote.checking.latex.scripts import text_in
from asymptote.checking.reading.reader import Items, Reader
from asymptote.checking.reading.readings import Reading
from asymptote.checking.rules.families.row_functions import applied
from asymptote.checking.rules.regression.means import fitted
from asymptote.checking.rules.regression.rows import RegressionRows
from asymptote.checking.rules.regression.scripts import (
    BAR,
    HAT,
    TILDE,
    RowEntry,
    Script,
    has_new_point,
    mean_at_new_point,
    point_argument,
    rows_of_model,
    vector_of,
    with_scripts,
    without_deleted,
)
from asymptote.checking.symbols.meanings import Role
from asymptote.checking.symbols.table import Symbol
from asymptote.errors import NotationError


def _error_at_new_point(reader: Reader) -> Statistic:
    return rows_of_model(reader).error(reader.context.any_observation(0))


def _of_new_sample(reader: Reader, entry: RowEntry) -> RowEntry:
    """A star marks a new response at the same design points."""
    rows, number = rows_of_model(reader), reader.context.copy("Z", 0).rows[0].sample
    if rows.is_random:
        raise NotationError("With random rows, expected a new observation, as in y_0 and x_0.")
    return lambda one: entry(rows.row(one.rows[0].selector, number))  # type: ignore[arg-type]


def _is_exponential(symbol: Symbol) -> bool:
    above = text_in(symbol.sup)
    return symbol.name == "e" and not symbol.sub and above not in ("", "t", "2", r"\otimes2")


def _script_of(reader: Reader, symbol: Symbol, rest: Items) -> Script:
    """With any row in brackets, as in Y(x_0). A star is taken off."""
    script = Script.of(reader, symbol)
    if symbol.role is Role.NEW_RESPONSE and not script.letters and has_new_point(reader, symbol):
        script = script._replace(letters=["0"])
    at, given = point_argument(reader, script, ahead := deque(rest))
    if not at and len(ahead) < len(rest):
        script, _ = given, rest.popleft()
    return script._replace(
        symbol=replace(script.symbol, marks=script.symbol.marks.replace("*", "", 1))
    )


def response(reader: Reader, symbol: Symbol, rest: Items) -> Reading | None:
    rows, accents = rows_of_model(reader), [x for x in symbol.accents if x != BAR]
    if accents == [HAT]:
        return fitted(reader, symbol, rest)
    is_new = symbol.role is Role.NEW_RESPONSE or "*" in symbol.marks
    script = _script_of(reader, symbol, rest)
    if accents == [TILDE] and not (symbol.is_declared or rows.family):
        return vector_of(reader, script, rest, partial(_with_own_fit_substituted, rows))
    if accents:
        return None
    if script.is_new_point:
        new = mean_at_new_point(reader, reader.context.target) + _error_at_new_point(reader)
        return with_scripts(reader, Reading(new**1), script.symbol, rest)
    entry = _of_new_sample(reader, rows.response) if is_new else rows.response
    value = vector_of(reader, script, rest, without_deleted(reader, script, entry))
    if rest and rest[0].name == "!" and (node := applied(sp.loggamma, (value.statistic + 1).node)):
        rest.popleft()  # a factorial is held by its logarithm, as a Poisson likelihood is
        return Reading(sp.S.One, log_factor=enclosed(value.statistic, node))
    return value


def _with_own_fit_substituted(rows: RegressionRows, one: Observations) -> Statistic:
    """The prediction at x_i after y_i is replaced by ŷ_i. It is linear in y_i, with slope h_i."""
    fit = one.loss(rows.sample.mle, "mean")
    return fit + rows.leverage(one, rows.sample.target) * (fit - rows.response(one))


def errors(reader: Reader, symbol: Symbol, rest: Items) -> Reading | None:
    rows, accents = rows_of_model(reader), [x for x in symbol.accents if x != BAR]
    if accents == [HAT]:
        return residuals(reader, symbol, rest)
    if accents or _is_exponential(symbol):
        return None
    script = _script_of(reader, symbol, rest)
    if script.is_new_point:
        return with_scripts(reader, Reading(_error_at_new_point(reader) ** 1), script.symbol, rest)
    entry = _of_new_sample(reader, rows.error) if "*" in symbol.marks else rows.error
    at, script = point_argument(reader, script, rest)
    if at or reader.varied is not None:  # then it is a function of the parameter
        entry = partial(_residual, rows, reader.taken_at(at))
    return vector_of(reader, script, rest, without_deleted(reader, script, entry))


def _residual(rows: RegressionRows, at: Estimate, one: Observations) -> Statistic:
    return rows.response(one) - rows.function("mean", one, at)


def residuals(reader: Reader, symbol: Symbol, rest: Items) -> Reading | None:
    if set(symbol.accents) - {HAT, BAR} or _is_exponential(symbol):
        return None
    at, script = point_argument(reader, Script.of(reader, symbol).at_own_row(reader), rest)
    at = reader.taken_at(at or script.kept(reader).mle)
    return vector_of(reader, script, rest, partial(_residual, rows_of_model(reader), at))
