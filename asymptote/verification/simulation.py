"""Unbiased Monte Carlo estimates of expectations, nested ones included."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numpy as np

from asymptote.calculus import nodes
from asymptote.calculus.kinds import Cell, Resample, Scheme
from asymptote.calculus.nodes import Node, Source, Sources
from asymptote.errors import LimitError
from asymptote.verification import dependence, moments, outcomes
from asymptote.verification.controls import controls, subset_controls, without_controls
from asymptote.verification.enumeration import (
    Enumeration,
    cells_of,
    in_listing_order,
)
from asymptote.verification.gaussian import GaussianLinear
from asymptote.verification.interpreter import Diagnostics
from asymptote.verification.states import StateBatch
from asymptote.verification.strata import Strata
from asymptote.verification.tails import Tail
from asymptote.verification.tensors import Numbers, StateTensor, product

MONTE_CARLO = "Monte Carlo"
# An average over subsets is listed if it has few terms, or one for each pattern of observation.
_FEW, _MOST_LISTED = 64, 20_000
_INNER_DRAWS, _FEWEST_DRAWS = 16, 200
_MOST_PER_RUN = 3 * 10**8


class Simulation(Enumeration):
    """Each estimate of an inner average is a fresh one, so that sums and products stay unbiased.

    Under any other function an inner average is taken exactly, or refused.
    """

    def __init__(
        self,
        diagnostics: Diagnostics,
        gaussian: GaussianLinear | None,
        draws: int,
        rng: np.random.Generator,
    ) -> None:
        super().__init__(diagnostics, gaussian, _FEW)
        self.exact = Enumeration(diagnostics, gaussian, _MOST_LISTED)
        self._draws, self._rng, self._is_inner = draws, rng, False

    def value(self, node: Node, batch: StateBatch) -> StateTensor:
        if not dependence.has_general_average(node):
            return self.exact.value(node, batch)
        match node:
            case nodes.Power(body, exponent) if exponent.denominator == 1 and exponent > 0:
                return product([self.value(body, batch) for _ in range(int(exponent))])
            case nodes.Power() | nodes.Function() | nodes.SignedRoot():
                return self.exact.value(node, batch)
        if batch.parent is not None and not nodes.sources(node) & batch.changed:
            return self.value(node, batch.parent)[batch.origin]
        return self.uncached_value(node, batch)

    def listed_mean(self, node: Node, over: Sources, batch: StateBatch) -> StateTensor:
        first = in_listing_order(over)[0]
        if isinstance(first, Scheme) and first.has_indicators:
            patterns = len(batch.row)
            self.limit = (
                max(_FEW, patterns) if self._is_inner else min(_FEW, max(patterns, _FEW // 8))
            )
            with suppress(outcomes.TooManyStates):
                # Any refusal comes with the first batch, before work is lost.
                next(self.branches(node, first, batch))
                return super().listed_mean(node, over, batch)
        rest: Sources = frozenset()
        if self._has_closed_form(node, over):
            rest = frozenset(x for x in over if isinstance(x, int))
        count, uses_controls = self._number_of_draws(batch), not self._is_inner
        strata = None
        if isinstance(first, Scheme) and first.has_indicators and uses_controls and len(batch) == 1:
            strata = Strata.of(batch.case, batch.case.size(cells_of(node, first)[0]), count)
            count = len(strata.taken) if strata else count

        def evaluate(state: StateBatch) -> list[StateTensor]:
            found = self.mean(node, rest, state)
            if not uses_controls:
                return [found]
            if rest and self.gaussian:
                return [found, subset_controls(self.gaussian.row_features, over, state)]
            return [found, controls(node, over, state, batch)]

        value, *variates = self.replicates(node, over - rest, batch, count, evaluate, strata)
        weights = strata.weights[:, None] if strata else np.ones((count, 1))
        rows = value.array.reshape(len(batch), count, -1)
        self._watch_tail((node,), over - rest, rows, batch)
        # Weights would add noise to any constant that the values share.
        centre = value.centre().flat(1)
        rows = weights * (rows - centre)
        if variates:
            weighted = weights * variates[0].array.reshape(len(batch), count, -1)
            rows = without_controls(rows, weighted, strata.taken if strata else np.zeros(count))
        defined = self._defined_draws(rows, batch, weights)
        total = np.where(defined, rows, 0).sum(axis=1)
        return value.shaped(centre + total / (weights * defined).sum(axis=1))

    def _has_closed_form(self, node: Node, over: Sources) -> bool:
        """Whether only subsets need be drawn, as the mean over the samples has a closed form."""
        splits = {x for x in nodes.schemes_among(over) if x.has_indicators}
        samples = nodes.samples_among(over)
        only_splits = bool(splits and samples) and over == splits | samples
        return only_splits and self._has_shortcut(node, over) and isinstance(node, nodes.Derivative)

    def joint_cumulant(
        self, parts: tuple[Node, ...], over: Sources, batch: StateBatch
    ) -> StateTensor:
        count = max(self._number_of_draws(batch), 4 * len(parts))
        whole = dependence.any_function_of(*parts)
        values = self.replicates(
            whole,
            over & nodes.sources(whole),
            batch,
            count,
            lambda x: [self.value(y, x) for y in parts],
        )
        values = [x - x.centre() for x in values]
        every = np.concatenate([x.array.reshape(len(batch), count, -1) for x in values], axis=2)
        defined = self._defined_draws(every, batch)
        self._watch_tail(parts, over, product(values).array.reshape(len(batch), count, -1), batch)

        def mean(block: moments.Positions) -> StateTensor:
            value = product([values[k] for k in block])
            rows = np.where(defined, value.array.reshape(len(batch), count, -1), 0)
            return value.shaped(rows.sum(axis=1) / defined.sum(axis=1))

        return moments.k_statistic(len(parts), mean, defined.sum(axis=(1, 2)).astype(float))

    def _number_of_draws(self, batch: StateBatch) -> int:
        if self._is_inner:
            return _INNER_DRAWS
        fewest = min(self._draws, _FEWEST_DRAWS) if batch.total_states <= _FEW else _INNER_DRAWS
        return max(int(self._draws / batch.total_states), fewest)

    def _watch_tail(
        self, parts: tuple[Node, ...], drawn: Sources, rows: Numbers, batch: StateBatch
    ) -> None:
        """A mean over finitely many subsets and responses is finite, whatever its draws show."""
        can_diverge = batch.case.truth.has_tails and any(isinstance(x, int) for x in drawn)
        if can_diverge and not self._is_inner:
            medians = np.ma.median(np.ma.masked_invalid(rows), axis=1, keepdims=True)
            self.diagnostics.tails.setdefault(parts, Tail()).add(rows - medians.filled(0))

    def _defined_draws(
        self, rows: Numbers, batch: StateBatch, weights: Numbers | float = 1
    ) -> Numbers:
        defined = np.asarray(np.isfinite(rows).all(axis=2, keepdims=True))
        lost = (weights * ~defined).mean(axis=(1, 2)) * defined.any(axis=(1, 2))
        self.diagnostics.undefined += float(batch.probability @ lost)
        return defined

    def replicates(
        self,
        node: Node,
        over: Sources,
        batch: StateBatch,
        count: int,
        evaluate: Callable[[StateBatch], list[StateTensor]],
        strata: Strata | None = None,
    ) -> list[StateTensor]:
        """The values in `count` draws from each state, which follow one another."""
        self.diagnostics.methods.add(MONTE_CARLO)
        origins = np.repeat(np.arange(len(batch)), count)
        width = min(batch.case.n, 4 * len(batch.row) * self._response_values(batch))
        was_inner, self._is_inner, results = self._is_inner, True, []
        pieces = -(-len(origins) * width // outcomes.BATCH_ENTRIES)
        for draws in np.array_split(np.arange(len(origins)), min(pieces, len(origins))):
            state = batch.child(origins[draws], 1 / count, over)
            state.total_states, sources = 1, in_listing_order(over)
            if strata:
                state.probability = state.probability * strata.weights[draws]
                share = strata.influential[state.row], strata.taken[draws]
                state = self._with_drawn_subsets(node, sources.pop(0), state, share)
            for source in sources:
                state = self._with_draw(node, source, state)
            results.append([x.shaped(x.flat(len(state))) for x in evaluate(state)])
        self._is_inner = was_inner
        return [
            StateTensor(np.concatenate([x.array for x in column]), column[0].letters)
            for column in zip(*results, strict=True)
        ]

    @staticmethod
    def _response_values(batch: StateBatch) -> int:
        """The number of patterns into which a response can divide one."""
        truth = batch.case.truth
        return int(truth.weights.shape[1]) if truth.is_discrete else batch.case.n

    def _with_draw(self, node: Node, source: Source, batch: StateBatch) -> StateBatch:
        rng, case = self._rng, batch.case
        if isinstance(source, Resample):
            batch = batch.ungrouped() if dependence.tells_members_apart(node, source) else batch
            times = rng.multinomial(case.size(Cell(source, 1)), batch.count / case.n)
            batch.inclusions[Cell(source, 1)] = times / batch.count.clip(1)
            return batch
        if not isinstance(source, int):
            return self._with_drawn_subsets(node, source, batch)
        if not (needed := dependence.needed_patterns(node, source, batch)).any():
            return batch
        if len(batch.row) * self._response_values(batch) < case.n:
            counts = rng.multinomial(batch.count[:, needed], case.truth.weights[batch.row[needed]])
            return outcomes.with_points(batch, source, needed, counts)
        if case.n * max(self._draws, 30) > _MOST_PER_RUN:
            raise LimitError(
                f"Simulating samples of {case.n:,} one observation at a time would take hours. "
                "Take a smaller n or fewer replications, or a truth with few values."
            )
        wanted = np.repeat(np.broadcast_to(needed, batch.count.shape).ravel(), batch.count.ravel())
        batch = batch.ungrouped()
        points = case.truth.draws(np.broadcast_to(batch.row, batch.count.shape), rng)
        batch.drawn[source] = np.where(wanted.reshape(len(batch), -1, 1), points, np.nan)
        return batch

    def _with_drawn_subsets(
        self,
        node: Node,
        source: Any,
        batch: StateBatch,
        share: tuple[Numbers, Numbers] | None = None,
    ) -> StateBatch:
        """A `share` names some patterns, and how many of their members the first cell takes."""
        cells, free = cells_of(node, source), batch.count
        chosen: list[Numbers] = []
        for size in outcomes.sizes_to_choose(batch, cells):
            if share and not chosen:
                patterns, taken = share
                within = self._hypergeometric(free * patterns, taken)
                chosen.append(within + self._hypergeometric(free * ~patterns, size - taken))
            else:
                chosen.append(self._hypergeometric(free, size))
            free = free - chosen[-1]
        return outcomes.with_cells(batch, cells, np.stack(chosen, axis=1))

    def _hypergeometric(self, free: Numbers, size: Numbers | int) -> Numbers:
        later = free.sum(axis=1, keepdims=True) - np.cumsum(free, axis=1)
        left, chosen = np.full(len(free), size), np.zeros_like(free)
        for pattern in np.flatnonzero(free.any(axis=0)):
            chosen[:, pattern] = self._rng.hypergeometric(free[:, pattern], later[:, pattern], left)
            left = left - chosen[:, pattern]
        return chosen
