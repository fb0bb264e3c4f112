"""Drawn starts, in the order in which to climb from them. A sample of the rows ranks them."""

from collections.abc import Iterator, Sequence, Sized

import numpy as np
import sympy as sp

from asymptote.models.backends.arithmetic import FLOATS, Array
from asymptote.models.cumulants.derivatives import Derivatives
from asymptote.models.cumulants.distinct_rows import DistinctRows
from asymptote.models.cumulants.rows import Cumulants, DerivativeOf
from asymptote.models.cumulants.starts import drawn_starts, plain_starts, wave_arguments
from asymptote.models.laws.grids import Grid

_MANY_STARTS, _LOCAL_STARTS = 1024, 256
_GOLDEN_RATIO = (1 + 5**0.5) / 2


def ranked_starts(
    rows: DistinctRows,
    function: Derivatives,
    params: Sequence[sp.Symbol],
    seed: int = 0,
    most: int = _MANY_STARTS,
) -> Iterator[Array]:
    """The best comes first; then good and middling ones alternate."""
    few = sample_for_search(rows, sample_size(params))
    nothing_kept = np.full((_count(few, function, params, most), len(params)), np.nan)
    points = drawn_starts(function.formula, params, few.columns, nothing_kept, seed)
    if function.is_vector:
        yield from points
        return
    if function.walls:
        # Half the starts get a diagonal matrix, as few that are drawn whole are positive definite.
        inside = {x for wall in function.walls for x in wall.symbols if not x.is_positive}
        points[::2, [x in inside for x in function.variables]] = 0
    ranked = points[_ranking(rows, function, points, plain_starts(function, params)[0])]
    # The ranks are evenly spread on the log scale, however few of them are used.
    exponents = np.arange(256) * _GOLDEN_RATIO % 1
    for rank in dict.fromkeys((len(ranked) ** exponents).astype(int)) if len(ranked) else ():
        yield ranked[rank - 1]


def variations(
    peak: Cumulants, function: Derivatives, params: Sequence[sp.Symbol], seed: int
) -> Iterator[Array]:
    """Starts that keep a part of a peak, and draw the rest again.

    In a sum of three waves, few starts have all three right, but many mend the one that a peak has
    wrong. Each parameter in turn gets the best start that moves it well away.
    """
    few, size = sample_for_search(peak.rows, sample_size(params)), len(params)
    count = max(_count(few, function, params, _MANY_STARTS), 3 * _LOCAL_STARTS)
    generator = np.random.default_rng(seed)
    is_drawn = generator.random((count, size)) < generator.uniform(0, 0.8, (count, 1))
    moved = np.arange(count) % size
    is_drawn[np.arange(count), moved] = True
    kept = np.where(is_drawn, np.nan, peak.point)
    # The rows that the peak fits worst may hold a narrow feature, which few other draws would meet.
    worst = np.argsort(peak.row_values(function, function.graph)[0])
    tables = [few, peak.rows.selected(worst[:3]), peak.rows.selected(worst[:12])]
    shares = np.split(kept, [count - 2 * _LOCAL_STARTS, count - _LOCAL_STARTS])
    points = np.vstack([
        drawn_starts(function.formula, params, table.columns, share, seed)
        for table, share in zip(tables, shares, strict=True)
    ])  # fmt: skip
    information = -peak.total(DerivativeOf(function, 2)).diagonal()
    # A part of a mixture that has no use may serve beside another, which stands for two.
    for row, other in enumerate(generator.integers(size, size=count // 4)):
        value = generator.normal(peak.point[other], 10 / np.sqrt(abs(information[other])))
        if other != moved[row] and (value > 0 or not params[moved[row]].is_positive):
            points[row] = np.where(np.arange(size) == moved[row], value, peak.point)
    is_far = ((points - peak.point) ** 2 * information > 25)[np.arange(count), moved]
    order = _ranking(peak.rows, function, points, peak.point)
    order = order[is_far[order]]
    for rank in 0, 3:
        for place in generator.permutation(size):
            yield from points[order[moved[order] == place][rank : rank + 1]]


def _count(few: DistinctRows, function: Derivatives, params: Sequence[sp.Symbol], most: int) -> int:
    affordable = np.log2(2**21 / len(few.counts) / len(params))
    # A wave has about as many peaks as there are rows, and each is narrow.
    more = 16 if wave_arguments(function.formula, params) else 1
    return more << int(np.clip(affordable, 4, np.log2(most)))


def _ranking(rows: DistinctRows, function: Derivatives, points: Array, inside: Array) -> Array:
    """The positions of the points that have a likelihood, from the highest down. Those come last
    that a wall parts from a point `inside` the parameter space."""
    sample = sample_for_search(rows, 10 * sample_size(inside))
    # So many numbers at a time stay in the processor's cache.
    groups = min(len(points), 1 + len(points) * len(sample.counts) // 2**14)
    heights = np.hstack([_heights(sample, function, x) for x in np.array_split(points, groups)])
    valid = np.flatnonzero(np.isfinite(heights))
    is_near = function.is_defined_between(inside, points[valid])
    return np.asarray(valid[np.lexsort((-heights[valid], ~is_near))])


def _heights(data: DistinctRows, function: Derivatives, points: Array) -> Array:
    """The log-likelihood at many points at once."""
    slopes = data.slopes(function)
    variables = points.T[..., None] if slopes is None else points @ slopes.transpose(1, 2, 0)
    columns = {**data.columns, **dict(zip(function.variables, variables, strict=True))}
    return np.asarray((FLOATS.apply_all((function.kernel,), columns)[0] * data.counts).sum(axis=1))


def sample_size(params: Sized) -> int:
    return max(1000, 50 * len(params))


def sample_for_search(rows: DistinctRows, size: int) -> DistinctRows:
    """So many observations, whose likelihood has about the shape of the rows' expected one."""
    if len(rows.counts) > size:
        rows = rows.selected(np.random.default_rng(0).choice(len(rows.counts), size, replace=False))
    if not rows.truth.draws:
        return rows
    pieces, masses = [], []
    for run, grid in rows.refined(rows.laws):
        assert isinstance(grid, Grid)
        nodes, weights = grid.nodes([*rows.columns, *rows.truth.values], rows.counts[run])
        pieces.append(nodes)
        masses.append(weights)
    # Systematic resampling keeps the nodes at evenly spaced quantiles of the weight.
    cumulative = np.cumsum(np.concatenate(masses))
    places = np.searchsorted(cumulative, cumulative[-1] * (np.arange(size) + 0.5) / size)
    kept, counts = np.unique(places, return_counts=True)
    columns = {x: np.concatenate([piece[x] for piece in pieces])[kept] for x in pieces[0]}
    return DistinctRows.of_data(columns, counts.astype(float), FLOATS)
