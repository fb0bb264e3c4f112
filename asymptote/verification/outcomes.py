"""Every way in which a subset or a sample can fall, as counts with their probabilities."""

from collections.abc import Callable, Iterator, Sequence
from typing import TypeAlias

import numpy as np
from scipy.special import gammaln, xlogy

from asymptote.algebra.terms import Label
from asymptote.calculus.kinds import Cell, Resample
from asymptote.errors import LimitError
from asymptote.verification.states import AVERAGED, StateBatch, source_of
from asymptote.verification.tensors import Numbers

# A batch of states, the state that each comes from, and its probability given that one.
Branches: TypeAlias = Iterator[tuple[StateBatch, Numbers, Numbers]]

BATCH_ENTRIES = 2**18
_NEGLIGIBLE, _RARE = 1e-19, 1e-9


class TooManyStates(LimitError):
    """An average cannot be taken by listing its terms."""


class _CountTree:
    """Counts chosen one after another. It keeps links, so that rows are built only on demand."""

    def __init__(self, states: Numbers, mass: Numbers, limit: float) -> None:
        self.origin, self.log_chance = states, np.zeros(len(states))
        self._floor = np.log(np.minimum(_NEGLIGIBLE / mass, _RARE))
        self._levels: list[tuple[Numbers, Numbers]] = []
        self._limit = limit

    def grow(
        self,
        span: tuple[Numbers, Numbers],
        mean: Numbers,
        log_pmf: Callable[[Numbers, Numbers], Numbers],
    ) -> tuple[Numbers, Numbers]:
        """Add a count. Returns the leaf that each new leaf extends, and its value."""
        # By Bernstein's inequality, what lies further out is negligible.
        half_width = 10 * np.sqrt(np.minimum(mean - span[0], span[1] - mean).clip(0)) + 32
        low = np.maximum(span[0], np.floor(mean - half_width)).astype(int)
        widths = np.minimum(span[1], np.ceil(mean + half_width)).astype(int) - low + 1
        if widths.sum() > 4 * self._limit + 256:
            raise TooManyStates
        leaf = np.repeat(np.arange(len(low)), widths)
        value = np.arange(len(leaf)) - (np.cumsum(widths) - widths - low)[leaf]
        log_chance = self.log_chance[leaf] + log_pmf(leaf, value)
        kept = log_chance > self._floor[self.origin[leaf]]
        leaf, value = leaf[kept], value[kept]
        if not 0 < len(leaf) <= self._limit:
            raise TooManyStates
        self.origin, self.log_chance = self.origin[leaf], log_chance[kept]
        self._levels.append((leaf.astype(np.int32), value.astype(np.min_scalar_type(value.max()))))
        return leaf, value

    def rows(self, leaves: Numbers) -> Numbers:
        columns = []
        for leaf, value in reversed(self._levels):
            columns.append(value[leaves])
            leaves = leaf[leaves]
        return np.column_stack(columns[::-1]).astype(int)


def _log_choose(total: Numbers, chosen: Numbers) -> Numbers:
    return np.asarray(gammaln(total + 1) - gammaln(chosen + 1) - gammaln(total - chosen + 1))


def _hypergeometric(
    tree: _CountTree, here: Numbers, later: Numbers, left: Numbers
) -> tuple[Numbers, Numbers]:
    """How many of `left` places fall to `here` members, with `later` members still to come."""
    whole = _log_choose(here + later, left)
    return tree.grow(
        (np.maximum(left - later, 0), np.minimum(left, here)),
        left * (here / np.maximum(here + later, 1)),
        lambda i, x: _log_choose(here[i], x) + _log_choose(later[i], left[i] - x) - whole[i],
    )


def _binomial(
    tree: _CountTree, trials: Numbers, here: Numbers, later: Numbers
) -> tuple[Numbers, Numbers]:
    """How many trials fall to the weight `here`. 1 - p would lose a tiny `later` to rounding."""
    p, q = np.nan_to_num(here / (here + later), nan=1), np.nan_to_num(later / (here + later))
    return tree.grow(
        (trials * (q == 0), trials * (p > 0)),
        trials * p,
        lambda i, x: _log_choose(trials[i], x) + xlogy(x, p[i]) + xlogy(trials[i] - x, q[i]),
    )


def _batches(
    batch: StateBatch, fill: Callable[[_CountTree], None], limit: float
) -> Iterator[tuple[Numbers, Numbers, Numbers, float]]:
    """The origin, chance and counts of the leaves, a few at a time, and how many there are."""
    likeliest = _CountTree(
        batch.probability.argmax(0, keepdims=True), batch.probability, limit / batch.total_states
    )
    fill(likeliest)
    each = len(likeliest.origin)
    size = max(BATCH_ENTRIES // (2 * len(batch.row) + 16), 1)
    step = max(size // each, 1)
    for first in range(0, len(batch), step):
        tree = likeliest
        if len(batch) > 1:
            tree = _CountTree(
                np.arange(first, min(first + step, len(batch))), batch.probability, np.inf
            )
            fill(tree)
        for start in range(0, len(tree.origin), size):
            leaves = np.arange(start, min(start + size, len(tree.origin)))
            chance = np.exp(tree.log_chance[leaves])
            yield tree.origin[leaves], chance, tree.rows(leaves), batch.total_states * each


def with_cells(batch: StateBatch, cells: Sequence[Cell | Label], counts: Numbers) -> StateBatch:
    """The states with counts[state, cell, pattern] members of each pattern in each of the cells.

    A last cell with no count gets the rest.
    """
    counts = np.concatenate([counts, (batch.count - counts.sum(axis=1))[:, None]], axis=1)
    pattern, cell = np.nonzero((counts != 0).any(axis=0).T)
    split = batch.regrouped(pattern, counts[:, cell, pattern])
    split.inclusions |= {x: (cell == k)[None].astype(float) for k, x in enumerate(cells)}
    return split


def sizes_to_choose(batch: StateBatch, cells: Sequence[Cell | Label]) -> list[int]:
    sizes = [batch.case.size(cell) for cell in cells]
    return sizes[:-1] if len(sizes) > 1 and sum(sizes) == batch.case.n else sizes


def splits(batch: StateBatch, cells: Sequence[Cell | Label], limit: float) -> Branches:
    """Multivariate hypergeometric counts. A named observation is a subset of size one."""
    sizes, patterns = sizes_to_choose(batch, cells), len(batch.row)

    def fill(tree: _CountTree) -> None:
        free = batch.count[tree.origin]
        for done, size in enumerate(sizes):
            if done:
                taken = tree.rows(np.arange(len(tree.origin))).reshape(-1, done, patterns)
                free = batch.count[tree.origin] - taken.sum(axis=1)
            later = free.sum(axis=1, keepdims=True) - np.cumsum(free, axis=1)
            start, left = np.arange(len(free)), np.full(len(free), size)
            for pattern in range(patterns):
                leaf, value = _hypergeometric(
                    tree, free[start, pattern], later[start, pattern], left
                )
                start, left = start[leaf], left[leaf] - value

    listed = _single_observations(batch, limit) if sizes == [1] else _batches(batch, fill, limit)
    for origin, chance, rows, total_states in listed:
        child = batch.child(origin, chance, [source_of(cells[0])])
        child.total_states = total_states
        yield with_cells(child, cells, rows.reshape(len(rows), -1, patterns)), origin, chance


def resamples(batch: StateBatch, scheme: Resample, limit: float) -> Branches:
    """Multinomial counts of the draws from each pattern, which its members share equally."""
    cell = Cell(scheme, 1)

    def fill(tree: _CountTree) -> None:
        left = np.full(len(tree.origin), batch.case.size(cell))
        for here, later in _with_later(batch.count.T):
            leaf, value = _binomial(tree, left, here[tree.origin], later[tree.origin])
            left = left[leaf] - value

    for origin, chance, rows, total_states in _batches(batch, fill, limit):
        child = batch.child(origin, chance, [scheme])
        child.total_states, child.inclusions[cell] = total_states, rows / child.count.clip(1)
        yield child, origin, chance


def _with_later(weights: Numbers) -> Iterator[tuple[Numbers, Numbers]]:
    """Each along the first axis, and the sum of those after it."""
    tails = np.cumsum(weights[::-1], axis=0)[::-1]
    return zip(weights, [*tails[1:], 0 * tails[0]], strict=True)


def _single_observations(
    batch: StateBatch, limit: float
) -> Iterator[tuple[Numbers, Numbers, Numbers, float]]:
    """As `_batches`, for one observation."""
    origins, patterns = np.nonzero(batch.count != 0)
    total_states = batch.total_states * len(patterns) / len(batch)
    if total_states > limit:
        raise TooManyStates
    size = max(BATCH_ENTRIES // len(batch.row), 1)
    # Among counts in many digits, a plain 1 must not be divided in floats.
    everyone = batch.case.number(batch.case.n) if batch.count.dtype == object else batch.case.n
    for start in range(0, len(patterns), size):
        origin, pattern = origins[start : start + size], patterns[start : start + size]
        rows = (pattern[:, None] == np.arange(len(batch.row))).astype(int)
        yield origin, batch.count[origin, pattern] / everyone, rows, total_states


def with_points(batch: StateBatch, sample: int, needed: Numbers, counts: Numbers) -> StateBatch:
    """The states with counts[state, j, point] members of the j-th needed pattern at each point."""
    table = np.zeros((*batch.count.shape, counts.shape[2] + 1), dtype=counts.dtype)
    table[:, needed, :-1], table[:, ~needed, -1] = counts, batch.count[:, ~needed]
    pattern, point = np.nonzero((table != 0).any(axis=0))
    split = batch.regrouped(pattern, table[:, pattern, point])
    split.point[sample] = np.where(needed[pattern], point, AVERAGED)
    return split


def responses(batch: StateBatch, sample: int, needed: Numbers, limit: float) -> Branches:
    """Multinomial counts of the responses, within each pattern that is `needed`."""
    truth = batch.case.truth
    if not truth.is_discrete:
        raise TooManyStates

    def fill(tree: _CountTree) -> None:
        for pattern in np.flatnonzero(needed):
            left = batch.count[tree.origin, pattern]
            for pair in _with_later(truth.weights[batch.row[pattern]]):
                leaf, value = _binomial(tree, left, *(np.full(len(left), x) for x in pair))
                left = left[leaf] - value

    for origin, chance, rows, total_states in _batches(batch, fill, limit):
        child = batch.child(origin, chance, [sample])
        child.total_states = total_states
        yield (
            with_points(child, sample, needed, rows.reshape(len(rows), needed.sum(), -1)),
            origin,
            chance,
        )
