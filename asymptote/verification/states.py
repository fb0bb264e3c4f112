"""Batches of states: what is known so far of the samples, subsets and named observations."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from asymptote.algebra.terms import Label
from asymptote.calculus.kinds import Cell, Piece, Rows
from asymptote.calculus.nodes import Source, Sources
from asymptote.verification.functions import WeightedPoints
from asymptote.verification.numeric_case import NumericCase
from asymptote.verification.precise import is_finite, is_precise
from asymptote.verification.tensors import Numbers

AVERAGED = -1


def source_of(selector: Cell | Label) -> Source:
    return selector.scheme if isinstance(selector, Cell) else selector


@dataclass(eq=False)
class StateBatch:
    """Many states at once. A state is one way in which the samples and subsets so far can fall.

    In each state the n observations fall into patterns, as into covariate patterns: the members
    of one share their design row, and their response and subset where those have values. So a
    state lists counts, and not sequences. With two design rows of 5 observations, a binary
    response gives 4 patterns and 6 x 6 states, in place of 2^10.

    Pattern u lies in design row `row[u]`, and has `count[state, u]` members, each of which has the
    weight `inclusions[selector][state, u]`. In a sample, its response is `point[sample][u]` of the
    truth's table, or `drawn[sample][state, u]`. A response or a weight that has no value yet
    stands for its mean, which is right wherever a statistic is linear in it.
    """

    case: NumericCase
    row: Numbers
    count: Numbers
    inclusions: dict[Cell | Label, Numbers] = field(default_factory=dict)
    point: dict[int, Numbers] = field(default_factory=dict)
    drawn: dict[int, Numbers] = field(default_factory=dict)
    # The probability of each state, and about how many states there are in all such batches.
    probability: Numbers = field(default_factory=lambda: np.ones(1))
    total_states: float = 1
    # Each state comes from state `origin` of `parent`, and differs from it in the `changed`.
    parent: StateBatch | None = None
    origin: Numbers = field(default_factory=lambda: np.zeros(1, dtype=int))
    changed: Sources = frozenset()
    cache: dict[Any, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.case.spend(self.count.size * (1 + len(self.inclusions) + len(self.drawn)))

    @classmethod
    def of(cls, case: NumericCase) -> StateBatch:
        return cls(case, np.arange(len(case.counts)), case.counts[None])

    def __len__(self) -> int:
        return len(self.count)

    def child(
        self, origin: Numbers, chance: Numbers | float, changed: Iterable[Source]
    ) -> StateBatch:
        """Copies of some states, with that share of their probability, less the `changed`."""
        gone = frozenset(changed)

        def copied(array: Numbers) -> Numbers:
            return array if len(array) == 1 else array[origin]

        return StateBatch(
            self.case,
            self.row,
            self.count[origin],
            {key: copied(x) for key, x in self.inclusions.items() if source_of(key) not in gone},
            {key: x for key, x in self.point.items() if key not in gone},
            {key: copied(x) for key, x in self.drawn.items() if key not in gone},
            self.probability[origin] * chance,
            self.total_states,
            self,
            origin,
            gone,
        )

    def summed_by_origin(self, origin: Numbers, rows: Numbers) -> Numbers:
        """For each state, the sum of the rows that come from it."""
        return _bin_totals(rows.T, origin, len(self)).T

    def without(self, sources: Iterable[Source]) -> StateBatch:
        return self.child(np.arange(len(self)), 1, sources)

    def regrouped(self, pattern: Numbers, count: Numbers) -> StateBatch:
        """The same states with new patterns, each a part of the old `pattern`."""
        return replace(
            self,
            row=self.row[pattern],
            count=count,
            inclusions={key: x[:, pattern] for key, x in self.inclusions.items()},
            point={key: x[pattern] for key, x in self.point.items()},
            drawn={key: x[:, pattern] for key, x in self.drawn.items()},
            cache={},
        )

    def _responses(self) -> dict[int, Numbers]:
        table = self.case.truth.points
        tabled = {
            key: np.where((x == AVERAGED)[:, None], np.nan, table[self.row, x])[None]
            for key, x in self.point.items()
        }
        return self.drawn | tabled

    def ungrouped(self) -> StateBatch:
        """The same states, with a pattern for each observation."""
        patterns = np.broadcast_to(np.arange(len(self.row)), self.count.shape)
        pattern = np.repeat(patterns.ravel(), self.count.ravel()).reshape(len(self), -1)

        def spread(array: Numbers) -> Numbers:
            index = pattern.reshape(pattern.shape + (1,) * (array.ndim - 2))
            return np.take_along_axis(array, index, 1)

        return replace(
            self,
            row=self.row[pattern[0]],
            count=np.ones_like(pattern),
            inclusions={key: spread(x) for key, x in self.inclusions.items()},
            point={},
            drawn={key: spread(x) for key, x in self._responses().items()},
            cache={},
        )

    def each_observation(self, label: Label) -> Iterator[tuple[StateBatch, Numbers, Numbers]]:
        """As the splits for a named observation, but in batches that hold no other."""
        for row in np.unique(self.row):
            origin, pattern = np.nonzero((self.count != 0) & (self.row == row))

            def own(
                array: Numbers, origin: Numbers = origin, pattern: Numbers = pattern
            ) -> Numbers:
                return np.asarray(array[origin * (len(array) > 1), pattern, None])

            inclusions = {key: own(x) for key, x in self.inclusions.items()}
            chance = self.count[origin, pattern] / self.case.n
            single = StateBatch(
                self.case,
                np.array([row]),
                np.ones((len(pattern), 1), dtype=self.count.dtype),
                inclusions | {label: np.ones((1, 1))},
                drawn={key: own(x) for key, x in self._responses().items()},
                probability=self.probability[origin] * chance,
                parent=self,
                origin=origin,
                changed=frozenset([label]),
            )
            yield single, origin, chance

    def inclusion(self, selector: Cell | Label | None) -> Numbers:
        if selector in self.inclusions:
            return self.inclusions[selector]
        if (
            isinstance(selector, Cell)
            and not selector.scheme.has_indicators
            and selector.number > 1
        ):
            return self.inclusion(Cell(selector.scheme, 1)) ** selector.number
        return np.full((1, len(self.row)), self.case.mean_weight(selector))

    def weight(self, pieces: Iterable[Piece]) -> Numbers:
        """The weight that the pieces give to one member of each pattern."""
        terms = (self.case.number(x.weight) * self.inclusion(x.selector) for x in pieces)
        return sum(terms, np.zeros((1, len(self.row))))

    def by_row(self, weight: Numbers) -> Numbers:
        """The weights summed over the members of each design row."""
        return _bin_totals(self.count * weight, self.row, len(self.case.counts))

    def data(self, rows: Rows, averaged: bool = False) -> list[WeightedPoints]:
        """The observations that the rows stand for; if `averaged`, their law instead."""
        if (rows, averaged) not in self.cache:
            self.cache[rows, averaged] = self._data(rows, averaged)
        return self.cache[rows, averaged]  # type: ignore[no-any-return]

    def _data(self, rows: Rows, averaged: bool) -> list[WeightedPoints]:
        truth = self.case.truth
        width = truth.weights.shape[1]
        found, tabled = [], []
        for sample in sorted({piece.sample for piece in rows}):
            weight = self.weight(piece for piece in rows if piece.sample == sample)
            if not averaged and sample in self.drawn:
                points = self.drawn[sample]
                given = is_finite(points[:, :, -1])
                filled = np.where(given[:, :, None], points, truth.points[self.row, 0])
                found.append(_without_weightless(self.count * weight * given, filled))
                weight = weight * ~given
            elif not averaged and sample in self.point:
                given = self.point[sample] != AVERAGED
                cell = self.row * width + self.point[sample] * given
                tabled.append(_bin_totals(self.count * weight * given, cell, truth.weights.size))
                weight = weight * ~given
            if (weight != 0).any():
                tabled.append(
                    (self.by_row(weight)[:, :, None] * truth.weights).reshape(len(self), -1)
                )
        if tabled:
            table = truth.points.reshape(1, truth.weights.size, -1)
            found.append(_without_weightless(sum(tabled[1:], tabled[0]), table))
        return found


def _bin_totals(values: Numbers, bins: Numbers, size: int) -> Numbers:
    if is_precise(values):
        totals = np.zeros((size, *values.shape[:-1]), dtype=object)
        np.add.at(totals, bins, np.moveaxis(values, -1, 0))
        return np.moveaxis(totals, 0, -1)
    ones = np.ones(len(bins))
    return np.asarray(values @ csr_array((ones, (np.arange(len(bins)), bins)), (len(bins), size)))


def _without_weightless(weights: Numbers, points: Numbers) -> WeightedPoints:
    """Leave out the points that have no weight."""
    present = weights != 0
    used, most = present.any(axis=0), present.sum(axis=1).max()
    if 3 * most > used.sum() or used.sum() < 16:
        return (
            WeightedPoints(weights, points)
            if used.all()
            else WeightedPoints(weights[:, used], points[:, used])
        )
    order = np.argsort(~present, axis=1, kind="stable")[:, :most]
    return WeightedPoints(
        np.take_along_axis(weights, order, 1), np.take_along_axis(points, order[:, :, None], 1)
    )
