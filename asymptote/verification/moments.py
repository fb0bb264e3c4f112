"""Between moments and cumulants, and the cumulants of sums over independent observations."""

from collections.abc import Callable, Iterator, Sequence
from functools import cache, reduce
from itertools import combinations
from math import factorial, prod
from operator import add
from typing import TypeAlias

import numpy as np
from sympy.utilities.iterables import multiset_partitions

from asymptote.calculus.nodes import Derivative, Sources
from asymptote.verification.states import StateBatch
from asymptote.verification.tensors import Numbers, StateTensor, product

Positions: TypeAlias = tuple[int, ...]


def blocks(size: int) -> list[Positions]:
    return [x for length in range(1, size + 1) for x in combinations(range(size), length)]


def partitions(size: int) -> Iterator[list[Positions]]:
    return ([tuple(block) for block in x] for x in multiset_partitions(size))


def mobius(parts: int) -> int:
    return (1 if parts % 2 else -1) * factorial(parts - 1)


def over_partitions(
    size: int,
    of_block: Callable[[Positions], StateTensor],
    weight: Callable[[list[Positions]], float],
) -> StateTensor:
    known = cache(of_block)
    return reduce(add, (product([known(x) for x in p]).times(weight(p)) for p in partitions(size)))


def cumulant_from(size: int, moment: Callable[[Positions], StateTensor]) -> StateTensor:
    return over_partitions(size, moment, lambda partition: mobius(len(partition)))


def moment_from(size: int, cumulant: Callable[[Positions], StateTensor]) -> StateTensor:
    return over_partitions(size, cumulant, lambda _: 1)


def k_statistic(size: int, mean: Callable[[Positions], StateTensor], draws: Numbers) -> StateTensor:
    """Fisher's unbiased estimate of a joint cumulant, from means of products over the draws."""

    def weight(coarse: list[Positions]) -> Numbers:
        # Sum over the finer partitions, whose blocks are each given a draw of their own.
        total = np.zeros(len(draws))
        for fine in partitions(size):
            inside = [sum(set(x) <= set(block) for x in fine) for block in coarse]
            if sum(inside) == len(fine):
                ways = prod(draws - k for k in range(len(fine)))
                total = total + mobius(len(fine)) * prod(map(mobius, inside)) / ways
        return np.asarray(total * draws ** float(len(coarse)))

    return over_partitions(size, mean, weight)  # type: ignore[arg-type]


def cumulant_of_sums(
    parts: Sequence[Derivative], points: Sequence[Numbers], over: Sources, batch: StateBatch
) -> StateTensor:
    """The joint cumulant of two or more sums, which is the sum of each observation's own."""
    truth = batch.case.truth
    rows, width = truth.weights.shape
    states = max(map(len, points))
    table = truth.points.reshape(rows * width, -1)
    each = [
        StateTensor.of(
            batch.case.function(x.function).each(
                len(x.letters), np.broadcast_to(at, (states, at.shape[1])), table
            ),
            x.letters,
        )
        for x, at in zip(parts, points, strict=True)
    ]

    def moment(block: Positions) -> StateTensor:
        values = product([each[k] for k in block])
        flat = values.array.reshape(states, rows, width, -1)
        truth.require_convergent(flat)
        return values.shaped(
            np.einsum("gk,bgke->bge", truth.weights, flat).reshape(states * rows, -1)
        )

    own = cumulant_from(len(parts), moment)
    weight = sum(
        prod(batch.weight(x for x in part.rows if x.sample == sample) for part in parts)
        for sample in over
    )
    by_row = batch.by_row(np.asarray(weight))
    return own.shaped((by_row[:, None] @ own.array.reshape(states, rows, -1))[:, 0])
