"""Control variates: the noise that a statistic shares with sums whose means are known."""

from contextlib import suppress
from functools import cache
from itertools import product

import numpy as np

from asymptote.calculus.kinds import Cell, Rows
from asymptote.calculus.nodes import Derivative, Node, Sources, schemes_among, sources_of_rows
from asymptote.errors import DivergenceError
from asymptote.verification.dependence import bound_in, nonlinear_rows, rows_in
from asymptote.verification.functions import WeightedPoints
from asymptote.verification.moments import cumulant_of_sums
from asymptote.verification.states import StateBatch
from asymptote.verification.tensors import Numbers, StateTensor

_DRAWS_PER_CONTROL, _LARGEST_DIMENSION = 16, 6


def controls(node: Node, drawn: Sources, state: StateBatch, before: StateBatch) -> StateTensor:
    """Functions of the draws that have mean zero, the most useful first.

    They are the score and log-likelihood of the node's rows at the target, less their
    means, and for the rows of a fit the score times itself and the Hessian, less their means.
    """
    case, unknown = state.case, before.without(drawn)
    function = case.function(case.fitted)
    inner = {x for x in bound_in(node) if not isinstance(x, int)}

    @cache
    def observed(rank: int, rows: Rows) -> StateTensor:
        return StateTensor(function.total(rank, case.target, state.data(rows)))

    def deviation(rank: int, rows: Rows, law: list[WeightedPoints], origin: Numbers) -> Numbers:
        total = observed(rank, rows)
        found = total - StateTensor(function.total(rank, case.target, law))[origin]
        # Rounding error is no control: its mean is not zero.
        is_noticeable = np.abs(found.array).max(axis=0) > 1e-7 * case.n * case.mean_size(rank)
        return StateTensor(found.array * is_noticeable).flat(len(state))

    def is_usable(rows: Rows) -> bool:
        return bool(sources_of_rows(rows) & drawn) and not sources_of_rows(rows) & inner

    every = list(filter(is_usable, rows_in(node)))
    columns = [np.zeros((len(state), 0))]
    for rank in (1,) if case.fitted else (1, 0):
        columns += [deviation(rank, rows, unknown.data(rows), state.origin) for rows in every]
    if case.dim <= _LARGEST_DIMENSION and all(x.has_indicators for x in schemes_among(drawn)):
        scores: dict[Rows, Numbers] = {}  # found at rank 1, which comes first
        for rank, rows in product((1, 2), every):
            sample = rows[0].sample
            fitted = sample in drawn and rows in nonlinear_rows(node, sample)
            if fitted and all(piece.sample == sample for piece in rows):
                law, same = state.data(rows, averaged=True), np.arange(len(state))
                own = deviation(rank, rows, law, same)
                pairs = scores.setdefault(rows, own)[:, :, None] * own[:, None]
                pairs = pairs.reshape(len(state), -1)
                with suppress(DivergenceError):
                    columns.append((pairs - _covariance(rank, rows, state)) * pairs.any(axis=0))
    return StateTensor(np.hstack(columns), ("control",))


def subset_controls(row_features: Numbers, drawn: Sources, state: StateBatch) -> StateTensor:
    """The totals over each drawn subset of some traits of the design rows, less their means."""
    cells = [x for x in state.inclusions if isinstance(x, Cell) and x.scheme in drawn]
    deviations = (state.by_row(state.inclusion(x) - state.case.mean_weight(x)) for x in cells)
    totals = np.hstack([deviation @ row_features for deviation in deviations])
    return StateTensor(totals * (np.abs(totals).max(axis=0) > 1e-7), ("control",))


def _covariance(rank: int, rows: Rows, state: StateBatch) -> Numbers:
    """Of the rows' score with their derivatives of that rank."""
    case = state.case
    parts = [Derivative(rows, tuple(x), None, case.fitted) for x in ("a", "bc"[:rank])]
    over = frozenset([rows[0].sample])
    return cumulant_of_sums(parts, [case.target] * 2, over, state).flat(len(state))


def without_controls(values: Numbers, variates: Numbers, strata: Numbers) -> Numbers:
    """values[state, draw] less their regression on the variates, which leaves their mean as it was.

    Each half of the draws uses the other's coefficients, so that no bias enters. Among draws that
    are defined the variates need not have mean zero, so they are not used if any draw is not.
    The regression is within the draws' `strata`, whose differences are no noise.
    """
    spread = variates.std(axis=1, keepdims=True)
    # A variate that hardly varies, or whose rare values were not drawn, would only add an offset.
    varies = spread > 2 * np.abs(variates.mean(axis=1, keepdims=True))
    _, distinct = np.unique(variates[:, :8].sum(axis=(0, 1)).astype(np.float32), return_index=True)
    variates = np.where(varies, variates / spread, 0)[:, :, np.sort(distinct)]
    variates = variates[:, :, variates.any(axis=(0, 1))]
    variates = variates[:, :, : values.shape[1] // _DRAWS_PER_CONTROL]
    if not variates.size or not np.isfinite(values).all() or not np.isfinite(variates).all():
        return values
    result = values.copy()
    even, odd = slice(0, None, 2), slice(1, None, 2)
    for used, fitted in (even, odd), (odd, even):
        x, y = (_centred(a[:, fitted], strata[fitted]) for a in (variates, values))
        result[:, used] -= variates[:, used] @ (np.linalg.pinv(x, 1e-6) @ y)
    return result


def _centred(values: Numbers, strata: Numbers) -> Numbers:
    """values[state, draw] less the mean of the draw's stratum. The strata come in runs."""
    _, starts, sizes = np.unique(strata, return_index=True, return_counts=True)
    means = np.add.reduceat(values, starts, axis=1) / sizes[:, None]
    return np.asarray(values - np.repeat(means, sizes, axis=1))
