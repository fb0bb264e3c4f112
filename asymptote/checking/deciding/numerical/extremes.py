"""Regressions near the edge of what a claim admits, which is where a wrong bound fails.

Their rows, columns, entries and constants differ by factors of hundreds, they may have only one row
more than they have columns, and their errors may have light tails.
"""

from collections.abc import Iterator
from functools import cached_property, partial
from random import Random
from typing import Any

import numpy as np
from flint import fmpq

from asymptote.algebra.partitions import moment_less_cumulant
from asymptote.checking.deciding.numerical.regressions import (
    DesignAssumptions,
    RandomRegression,
    of_sizes,
)

# Most are small, as those are quick and have the least room.
_SIZES = ((3, 2, 1), (4, 2, 1), (4, 3, 1), (5, 3, 2)) * 20 + ((7, 6, 2), (9, 2, 1), (8, 4, 3)) * 4
_LONG = ((20, 2, 1),) * 2
_CURVED_SIZES = ((8, 2, 1), (10, 3, 2), (12, 2, 1)) * 12


class _ExtremeRegression(RandomRegression):
    def _scales(self, name: str, *shape: int) -> Any:
        """Along no axis, or along one or all; or one factor for all the entries."""
        random, base = Random(f"scale of {name} {self.seed}"), fmpq(20 if self.is_linear else 2)
        found = np.full(shape, base ** random.randint(-2, 2))
        lines = [[x if k == axis else 1 for k, x in enumerate(shape)] for axis in range(len(shape))]
        for varying in (x for x in (*lines, shape) if random.random() < 0.4):
            powers = [base ** random.randint(-1, 1) for _ in range(int(np.prod(varying)))]
            found = found * np.array(powers).reshape(varying)
        return found

    def drawn(self, name: str, *shape: int, positive: bool = False) -> Any:
        values = super().drawn(name, *shape, positive=positive)
        if Random(f"ties in {name} {self.seed}").random() < 0.3:
            values = values / 100 + np.where(values > 0, 1, -1)
        return values * self._scales(name, *shape)

    def of_any_sign(self, name: str, definite: Any) -> Any:
        share = Random(f"sign of {name} {self.seed}").choice([0, 0, 2, 9])
        return definite - np.diag(np.diagonal(definite)) * share

    @cached_property
    def sigma(self) -> fmpq:
        return self._positive("sigma")

    @property
    def _most_counts(self) -> int:
        return 30

    def _positive(self, name: str) -> fmpq:
        return super()._positive(name) * fmpq(self._scales(name, 1)[0])

    def error_cumulant(self, order: int, row: int) -> fmpq:
        """Every other law has two values. None has lighter tails for its skewness."""
        if order < 3 or self.model.linear.normal or self.seed % 2:
            return super().error_cumulant(order, row)
        random = Random(f"law {row * self.model.linear.random} {self.seed}")
        high = fmpq(random.choice([-30, -2, 1, 1, 3, 30]))

        def moment(k: int) -> fmpq:
            return (high**k + high**2 * (-1 / high) ** k) / (1 + high**2)

        cumulant = partial(self.error_cumulant, row=row)
        return fmpq(moment(order) - moment_less_cumulant(order, cumulant, moment))


def extreme_regressions(model: DesignAssumptions) -> Iterator[RandomRegression]:
    is_curved = model.family and model.family.link.slope != 1
    return of_sizes(_ExtremeRegression, model, _CURVED_SIZES if is_curved else _SIZES + _LONG)
