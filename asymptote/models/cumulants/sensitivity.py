"""The rows' cumulants again with larger rounding errors, and a few rows that stand in for many."""

from dataclasses import dataclass

import numpy as np

from asymptote.models.backends.arithmetic import FLOATS, Array, Columns
from asymptote.models.backends.graphs import Graph, graph_of
from asymptote.models.backends.perturbed import PERTURBED
from asymptote.models.backends.stable import stabilised
from asymptote.models.cumulants.conditioning import newton_step
from asymptote.models.cumulants.distinct_rows import some_rows
from asymptote.models.cumulants.rows import Cumulants, DerivativeOf
from asymptote.models.laws.distributions import Density

_FEWEST_ROWS, _ROWS_PER_PARAMETER = 64, 8


@dataclass(frozen=True, eq=False)
class RowSample:
    """The rows at these `positions`, whose counts are multiplied by the `weights`."""

    positions: Array
    weights: Array


def sample_of(at: Cumulants) -> RowSample | None:
    """Rows at even steps, and those where a column is extreme. None if that would save little."""
    count = len(at.rows.counts)
    step = count // max(_FEWEST_ROWS, _ROWS_PER_PARAMETER * len(at.point))
    if step < 6:
        return None
    weights = np.zeros(count)
    weights[[find(x) for x in at.rows.columns.values() for find in (np.argmin, np.argmax)]] = 1
    # The offsets vary, so that a design with a period is not met at one phase alone.
    starts = np.arange(0, count - step + 1, step)
    weights[starts + np.random.default_rng(0).integers(step, size=len(starts))] = step
    return RowSample(np.flatnonzero(weights), weights[weights > 0])


def sampled(at: Cumulants, sample: RowSample | None) -> Cumulants:
    if sample is None or len(at.rows.counts) == 1:
        return at
    columns = some_rows(at.rows.columns, sample.positions)
    counts = at.rows.counts[sample.positions] * sample.weights
    few = at.moved(at.point * 0, at.rows.like(columns, counts, at.rows.arithmetic))
    few.sampling_step = newton_step(few) - newton_step(at)
    return few


def perturbed(at: Cumulants) -> Cumulants:
    """In `PERTURBED` floats. A root moves to where they put it, which shows also what the solver
    left undone."""
    # The errors of the counts stand for those of adding up the rows.
    counts = PERTURBED.rounded(at.rows.counts, np.arange(len(at.rows.counts)))
    rows = at.rows.like(at.rows.columns, counts, PERTURBED)
    if at.solves is None:
        return at.as_given(rows)
    unmoved = at.moved(at.point * 0, rows)
    return unmoved.moved(newton_step(unmoved) - at.sampling_step)


def formula_error(at: Cumulants, slot: DerivativeOf) -> float:
    """The most that a derivative moves in `PERTURBED` floats, as a share of its mean size; or that
    the probabilities do."""
    columns, weights = at.observations(slot.function)
    parts, coefficients, _ = at.separated(slot)
    draws = (x for x in at.rows.truth.draws if isinstance(x, Density))
    densities = tuple(graph_of(stabilised(draw.log_density)) for draw in draws)
    errors = [change for change, _ in _changes_and_sizes(densities, columns, weights)]
    found = _changes_and_sizes(parts, columns, weights)
    found += _changes_and_sizes(coefficients, at.columns, at.rows.counts)
    errors += [change / max(size, change) for change, size in found if change]
    return max(errors, default=0)


def _changes_and_sizes(
    formulas: tuple[Graph, ...], columns: Columns, weights: Array
) -> list[tuple[float, float]]:
    def mean(values: Array) -> float:
        return float(np.nan_to_num(weights * np.abs(values), posinf=0).sum() / weights.sum())

    plain, moved = (x.apply_all(formulas, columns) for x in (FLOATS, PERTURBED))
    return [(mean(y - x), mean(x)) for x, y in zip(plain, moved, strict=True)]
