"""Solving the score equations when the columns of a linear predictor are nearly collinear."""

from functools import lru_cache

import numpy as np
import sympy as sp

from asymptote.models.backends.arithmetic import Array
from asymptote.models.backends.bases import (
    accurate_product,
    condition_number,
    orthonormal_basis,
)
from asymptote.models.cumulants.conditioning import basis_for, in_basis
from asymptote.models.cumulants.derivatives import Derivatives
from asymptote.models.cumulants.precise_peaks import is_blurred, refined_peak
from asymptote.models.cumulants.rows import Cumulants, DerivativeOf
from asymptote.models.cumulants.solving import Equations

# Condition numbers of X'X or the information: where Newton's method starts to stall, and where its
# root starts to lose digits that matter.
_STALLS, _LOSES_DIGITS = 1e10, 1e6
_ROWS_PER_PARAMETER = 20


def root_of(equations: Equations, start: Array | None) -> Cumulants:
    """The solution, which is sought for orthonormal columns if the design's own will not do."""
    function = equations.function
    point = _root_for_orthonormal_columns(equations, start)
    at = equations.solution(start) if point is None else Cumulants(equations.rows, point)
    at.solves = function
    if is_blurred(at, function):
        at = refined_peak(at, function, equations.params)
    elif condition_number(at.total(DerivativeOf(function, 2))) > _LOSES_DIGITS:
        at = Cumulants(at.rows, in_basis(at, basis_for(at, function, ())).point)
    at.solves = function
    return at


def _root_for_orthonormal_columns(equations: Equations, start: Array | None) -> Array | None:
    """None if X'X is well enough conditioned."""
    rows, function, params = equations.rows, equations.function, tuple(equations.params)
    if function.is_vector or (slopes := rows.slopes(function)) is None:
        return None
    # A parameter that is positive, or also stands outside the predictors, must stay as it is.
    mixed = [k for k, x in enumerate(params) if not (x.is_positive or x in function.alone)]
    step = max(1, len(slopes) // (_ROWS_PER_PARAMETER * len(params)))
    for some in slopes[::step], slopes:
        design = some.reshape(-1, len(params))[:, mixed]
        if condition_number(design.T @ design) < _STALLS:
            return None
    _, change, dependent = orthonormal_basis(design)
    if dependent:
        raise equations.singular(design.T @ design)
    change = change * np.sqrt(len(slopes))
    changed = np.array(slopes)
    changed[..., mixed] = accurate_product(design, change).reshape(*slopes.shape[:2], -1)
    used = changed[:, : len(function.predictors)].any(axis=0)
    places = tuple(zip(*(x.tolist() for x in np.nonzero(used)), strict=True))
    general, symbols = _with_general_columns(function, params, places)
    columns = {x: changed[:, k, r] for x, (k, r) in zip(symbols, places, strict=True)}
    rows = rows.like({**rows.columns, **columns}, rows.counts, rows.arithmetic)
    if start is not None:
        start = start.copy()
        start[mixed] = np.linalg.solve(change, start[mixed])
    point = equations._replace(rows=rows, function=general).solution(start).point.copy()
    point[mixed] = accurate_product(change, point[mixed, None])[:, 0]
    return point


@lru_cache(maxsize=64)
def _with_general_columns(
    function: Derivatives, params: tuple[sp.Symbol, ...], places: tuple[tuple[int, int], ...]
) -> tuple[Derivatives, list[sp.Symbol]]:
    """The function with a new column for each pair of a predictor and a parameter in it."""
    symbols = [sp.Dummy("z", real=True) for _ in places]
    forms = dict.fromkeys(function.predictors, sp.S.Zero)
    for symbol, (predictor, param) in zip(symbols, places, strict=True):
        forms[function.predictors[predictor]] += symbol * params[param]
    formula = function.in_predictors[0].xreplace(forms)
    return Derivatives(formula, params, tuple(function.random)), symbols
