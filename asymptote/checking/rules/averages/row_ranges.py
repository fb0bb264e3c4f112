"""A sum over some of the observations: a subset, a resample, one of them, or all but one."""

from collections import deque
from collections.abc import Callable
from dataclasses import replace
from functools import partial

import sympy as sp

from asymptote.algebra.coefficients import n
from asymptote.algebra.terms import Label
from asymptote.calculus import nodes
from asymptote.calculus.kinds import Cell
from asymptote.calculus.language.observations import Observations
from asymptote.calculus.language.samples import Observation
from asymptote.calculus.language.statistic import Statistic, as_statistic, enclosed
from asymptote.checking.reading.reader import Items
from asymptote.checking.reading.readings import Reading, total
from asymptote.checking.reading.shapes import Value
from asymptote.errors import NotationError


def sum_over(
    within: Observations,
    observation: Observation,
    body: Callable[[Observations, Items], Reading],
    rest: Items,
    cells: tuple[Cell, ...] = (),
) -> Reading:
    """The `body` reads the `rest` for the running `observation`, which lies in the `cells` too."""
    if not any(isinstance(x.selector, Label) for x in within.rows):
        each = body(observation, rest)
        sums = []
        for weight, _, cell in within.rows:
            ranges = (cell, *cells) if isinstance(cell, Cell) else cells
            sums.append(Reading(weight) * each.mapped(partial(_row_sum, observation, ranges), n))
        return total(sums)
    if cells:
        raise NotationError("Expected further ranges only in a sum over a subset, or all.")
    if [x.weight for x in within.rows] not in ([1], [1, -1]) or (
        within.rows[1:] and within.rows[0].selector
    ):
        raise NotationError("Expected a sum over one observation, or all but one.")
    one = Observations((within.rows[-1]._replace(weight=sp.S.One),), within.population)
    if len(within.rows) == 1:
        return body(one, rest)
    own = body(one, deque(rest))
    every = body(observation, rest).mapped(observation.sum, n)
    own = own.mapped(as_statistic)
    return replace(every, value=every.value - own.value, summands=None)


def _row_sum(observation: Observation, cells: tuple[Cell, ...], value: Value) -> Statistic:
    whole = observation.sum(value)
    assert isinstance(whole.node, nodes.RowSum)
    return enclosed(whole, replace(whole.node, cells=cells))
