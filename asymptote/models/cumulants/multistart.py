"""The highest peak of a likelihood that may have several.

1. Many rows, or rows with a law, are replaced by a small sample of observations.
2. Starts are drawn from its scale, and ranked by their likelihood.
3. Newton's method climbs from starts of high and middling rank, and from the more of them the
   more different ends it meets. Parts of the best are then drawn again.
4. Unless there were few peaks and the best was met often, steps 2 and 3 are repeated with new
   draws, until two such rounds agree on the best. If none do, the search refuses.
5. The best few ends are climbed again on all the rows.

A full exponential family has one regular peak, so a search that finds such a peak ends early.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import chain, count, islice
from operator import attrgetter

import numpy as np
import sympy as sp

from asymptote.errors import BoundaryError, FitError, ModelError, SingularError, UndefinedError
from asymptote.models.backends.arithmetic import FLOATS, Array
from asymptote.models.cumulants.derivatives import Derivatives
from asymptote.models.cumulants.distinct_rows import DistinctRows
from asymptote.models.cumulants.maxima import Climb, NewtonAscent, UnfinishedClimb
from asymptote.models.cumulants.precise_peaks import hidden_peak
from asymptote.models.cumulants.ranking import (
    ranked_starts,
    sample_for_search,
    sample_size,
    variations,
)
from asymptote.models.cumulants.row_sums import FactoredSum
from asymptote.models.cumulants.rows import Cumulants, DerivativeOf
from asymptote.models.cumulants.starts import plain_starts

_CLIMBS_PER_END, _MOST_CLIMBS, _SCOUTING_STEPS, _FINALISTS = 10, 48, 50, 4
_FEW_STARTS, _MOST_VARIATIONS, _MOST_ROUNDS = 64, 20, 8
_HEIGHT = attrgetter("height")


class UncertainPeak(FitError):
    """Searches from different draws end on different peaks."""


def highest_peak(
    rows: DistinctRows,
    function: Derivatives,
    params: Sequence[sp.Symbol],
    ascent_on: Callable[[DistinctRows], NewtonAscent],
    start: Array | None = None,
) -> Cumulants:
    """Of peaks that are equally high, it is the one that `start` leads to."""
    for size in sample_size(params), 10 * sample_size(params):
        sample = sample_for_search(rows, size)
        scout = ascent_on(sample)
        if climbs := _only_peak(sample, function, params, scout):
            break
        search = _Search(sample, function, params, scout)
        reached, climbs = search.fresh_climbs(), search.ends
        # Among several peaks, a small sample may hide one that is faint in each row.
        if search.has_one_end:
            search.improved(reached)
        if search.has_one_end:
            break
        if len(rows.counts) <= size or size > sample_size(params):
            search.confirm(reached)
            break
    ascent, used_starts = ascent_on(rows), [x.start for x in climbs]
    if sample is not rows:
        climbs = [ascent.climb(x) for x in _finalists(scout, climbs, size)]
        if all(x.error for x in climbs):
            climbs += map(ascent.climb, plain_starts(function, params))
    if start is not None:
        climbs.insert(0, ascent.climb(start))
    try:
        return _best(ascent, climbs)
    except (FitError, SingularError) as error:
        if peak := hidden_peak(max(climbs, key=_HEIGHT).at, function, params):
            return peak
        if isinstance(error, FitError) or not any(
            _has_independent_scores(sample, function, x) for x in used_starts
        ):
            raise
        raise BoundaryError(
            "The likelihood is highest on the boundary of the parameter space or at infinity, as "
            f"when a curve becomes a step. {error}"
        ) from None


def _only_peak(
    data: DistinctRows, function: Derivatives, params: Sequence[sp.Symbol], ascent: NewtonAscent
) -> list[Climb]:
    """The climb to the peak of a full exponential family; none if that is left in doubt.

    The likelihood is concave in the natural parameters, so its one peak is any at which those
    move with the model's own. The scores then vary in every direction. A formula may only look
    like such a density, as when it holds a penalty, so a few drawn starts must agree.
    """
    if not function.is_full_exponential_family:
        return []
    drawn = islice(ranked_starts(data, function, params, most=_FEW_STARTS), 2)
    climbs: list[Climb] = []
    for start in chain(drawn, plain_starts(function, params)[:1]):
        climbs.append(ascent.climb(start, _peaks(climbs), _SCOUTING_STEPS))
    peak = next((x for x in climbs if not x.error), None)
    if peak is None or (products := _score_products(peak.at, function)) is None:
        return []
    for other in climbs:
        is_higher, is_lower = ascent.is_higher(other, peak), ascent.is_higher(peak, other)
        if other.error is None and (is_higher or is_lower):
            return []
        if is_higher and not ascent.is_unbounded(other, peak):
            return []
    covariance = FLOATS.inverse(-peak.at.total(DerivativeOf(function, 2)))
    if covariance is None or not np.linalg.eigvals(covariance @ products).real.min() > 1e-4:
        return []
    return [peak]


def _score_products(at: Cumulants, function: Derivatives) -> Array | None:
    """The sum over rows of the score's outer product with itself, if that is finite."""
    scores = at.factor((DerivativeOf(function, 1),))
    try:
        products = FactoredSum(at.rows.counts, (scores, scores)).total()
    except UndefinedError:
        return None
    return products if np.isfinite(products).all() else None


def _has_independent_scores(data: DistinctRows, function: Derivatives, point: Array) -> bool:
    """If so at any point, the model is identified, and a level ridge is only a limit of it."""
    products = _score_products(Cumulants(data, point), function)
    return products is not None and FLOATS.inverse(products) is not None


def _finalists(scout: NewtonAscent, climbs: list[Climb], size: int) -> list[Array]:
    """Where to climb again from, for the ends that the sample's noise could put first."""
    climbs = sorted((x for x in climbs if x.height > -np.inf), key=lambda x: -x.height)
    if best := next((x for x in climbs if not x.error), None):
        climbs = [x for x in climbs if x.height > best.height - 3 * np.sqrt(size)]
        climbs = [x for x in climbs if not (x.error and scout.is_unbounded(x, best))]
    peaks = [x.at.point for x in climbs if not x.error]
    return peaks[:_FINALISTS] + [x.start for x in climbs if x.error][:2]


class _Search:
    """Climbs on some rows. `ends` holds one for each height at which any has ended."""

    def __init__(
        self,
        rows: DistinctRows,
        function: Derivatives,
        params: Sequence[sp.Symbol],
        ascent: NewtonAscent,
    ) -> None:
        self._rows, self._function, self._params, self._ascent = rows, function, params, ascent
        self._seeds = count()
        self.ends: list[Climb] = []

    @property
    def has_one_end(self) -> bool:
        """Whether every climb so far has led to the same peak."""
        return [x.error for x in self.ends if x.height > -np.inf] == [None]

    def fresh_climbs(self) -> list[Climb]:
        """The end of each climb from new draws."""
        seed = next(self._seeds)
        plain = [] if seed else plain_starts(self._function, self._params)
        starts = chain(plain, ranked_starts(self._rows, self._function, self._params, seed))
        reached: list[Climb] = []
        for start in islice(starts, _MOST_CLIMBS):
            if (end := self._end_from(start)).height > -np.inf:
                reached.append(end)
            peaks, has_failed = len({*_peaks(reached)}), any(x.error for x in reached)
            if peaks and len(reached) >= _CLIMBS_PER_END * (peaks + has_failed):
                break
        return self._finished(reached)

    def confirm(self, reached: list[Climb]) -> None:
        """Search on from the first climbs, until the highest end is in no real doubt."""
        winners = [self.improved(reached)]
        if len(_peaks(self.ends)) <= 2 and sum(x is winners[0] for x in reached) >= 3:
            return
        for _ in range(_MOST_ROUNDS - 1):
            winners.append(self.improved(self.fresh_climbs()))
            leader = self._leader(self.ends)
            # An end that is no peak leads to a refusal of its own.
            if leader is None or leader.error or winners.count(leader) > 1:
                return
        assert leader is not None
        raise UncertainPeak(
            f"The likelihood has {len(_peaks(self.ends))} peaks or more, and only one of "
            f"{_MOST_ROUNDS} searches reached the highest of them, so there may be a higher one. "
            f"To take that peak, give start={leader.at.point.tolist()}."
        )

    def improved(self, reached: list[Climb]) -> Climb | None:
        """The best of these ends, once no variation of their best peak leads higher."""
        reached, varied = list(reached), None
        # Even a peak with no rival so far is varied: every climb may have missed a narrow one.
        while (best := self._leader(_peaks(reached))) is not varied:
            assert best is not None
            starts = variations(best.at, self._function, self._params, next(self._seeds))
            reached += self._finished([*map(self._end_from, islice(starts, _MOST_VARIATIONS))])
            varied = best
        return self._leader(reached)

    def _leader(self, ends: list[Climb]) -> Climb | None:
        """The highest that is not on its way to a pole."""
        peak = max(_peaks(self.ends), key=_HEIGHT, default=None)
        for end in sorted(ends, key=_HEIGHT, reverse=True):
            if not (end.error and peak and self._ascent.is_unbounded(end, peak)):
                return end
        return None

    def _end_from(self, start: Array) -> Climb:
        return self._recorded(self._ascent.climb(start, _peaks(self.ends), _SCOUTING_STEPS))

    def _recorded(self, climb: Climb) -> Climb:
        """The earlier end of the same kind and height, if there is one."""
        is_higher = self._ascent.is_higher
        for end in self.ends:
            is_alike = type(end.error) is type(climb.error)
            if is_alike and not (is_higher(end, climb) or is_higher(climb, end)):
                return end
        self.ends.append(climb)
        return climb

    def _finished(self, reached: list[Climb]) -> list[Climb]:
        """A slow climb is finished only if it is among the leaders."""
        for slow in sorted(self.ends, key=_HEIGHT, reverse=True)[: 2 * _FINALISTS]:
            if isinstance(slow.error, UnfinishedClimb) and slow in reached:
                self.ends.remove(slow)
                climb = self._ascent.climb(slow.at.point, _peaks(self.ends))
                end = self._recorded(replace(climb, start=slow.start))
                reached = [end if x is slow else x for x in reached]
        return reached


def _peaks(climbs: list[Climb]) -> list[Climb]:
    return [x for x in climbs if not x.error]


def _best(ascent: NewtonAscent, climbs: list[Climb]) -> Cumulants:
    """The highest peak, unless the likelihood levels off at a greater height on a boundary.

    A pole does not count: in a mixture the estimate that has the usual theory is an interior peak.
    """
    best = None
    for peak in _peaks(climbs):
        if best is None or ascent.is_higher(peak, best):
            best = peak
    failed = sorted((x for x in climbs if x.error), key=lambda x: -x.height)
    if best:
        failed = [
            x for x in failed if not (ascent.is_higher(best, x) or ascent.is_unbounded(x, best))
        ]
    for ridge in failed:
        if isinstance(ridge.error, SingularError) and not ascent.is_higher(failed[0], ridge):
            raise ridge.error
    if best is None:
        errors = [x.error for x in failed if x.error]
        raise most_telling(sorted(errors, key=lambda x: isinstance(x, UnfinishedClimb)))
    for rival in failed:
        if rival.error and ascent.is_higher(rival, best):
            raise rival.error
    return best.at


def most_telling(errors: list[ModelError]) -> ModelError:
    """The first of the errors that says more than that its start was a bad one."""
    for error in errors:
        if not isinstance(error, UndefinedError):
            return error
    return FitError(
        "The log-likelihood is not finite at the starting values. Give others as start=, and "
        "check that every response is in the model's support, and that no moment diverges."
    )
