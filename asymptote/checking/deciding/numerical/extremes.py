"""Regressions near the edge of what a claim admits, which is where a wrong bound fails.

Their rows, columns, entries and constants differ by factors of hundreds, they may have only one row
more than they have columns, and their errors may have light tails. A constant may be negative or
singular, unless the claim says otherwise.
"""

from collections.abc import Iterator
from functools import cached_property, partial
from random import Random
from typing import Any

import numpy as np
import sympy as sp
from flint import fmpq

from asymptote.algebra.partitions import moment_less_cumulant
from asymptote.checking.deciding.numerical.regressions import (
    DesignAssumptions,
    RandomRegression,
    of_sizes,
)
from asymptote.checking.rules.families.curves import FORMS, MIRRORED, WAVY, curve
from asymptote.checking.rules.families.dispersion import COUNT, SHIFT, SKEWNESS
from asymptote.checking.rules.regression.given_arrays import GIVEN
from asymptote.checking.settings import CENTRED_DESIGN, NULLS, SEPARATE_INTERCEPT
from asymptote.regression.families.links import eta

# Most are small, as those are quick and have the least room.
_SIZES = ((3, 2, 1), (4, 2, 1), (4, 3, 1), (5, 3, 2)) * 20 + ((7, 6, 2), (9, 2, 1), (8, 4, 3)) * 4
_LONG = ((20, 2, 1),) * 2
_CURVED_SIZES = ((8, 2, 1), (10, 3, 2), (12, 2, 1)) * 10
# Rows to spare, and columns.
_VARIED = (2, 2), (3, 3), (5, 2), (2, 4), (4, 3), (3, 2), (1, 5), (6, 3), (4, 2), (3, 4), (2, 3)
_SINGLE = (2, 1, 0), (3, 1, 0), (6, 1, 0)
_WITHIN_BOUNDS: Any = fmpq(1, 26)
_HUGE = ((10**40, 2, 1), (10**40, 10**40 - 1, 1), (10**40, 10**20, 10**20 - 1))


class _ExtremeRegression(RandomRegression):
    most_spare_instruments = 5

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
        random = Random(f"sign of {name} {self.seed}")
        is_matrix, share = bool(np.ndim(definite)), random.choice([0, 0, 2, 9])
        may_be_singular = name.removeprefix(GIVEN).startswith(tuple(self.model.singular))
        if may_be_singular and random.random() < 0.25:
            return np.outer(definite[0], definite[0]) if is_matrix else fmpq(0)
        return definite - (np.diag(np.diagonal(definite)) if is_matrix else definite) * share

    def _rank(self, name: str) -> int:
        return Random(f"rank of {name} {self.seed}").randint(0, self.n)

    @property
    def _is_bounded(self) -> bool:
        return bool(self.model.family and self.model.family.name in ("poisson", "bernoulli"))

    def observed(self, sample: int) -> Any:
        values = super().observed(sample)
        is_near_mean = self._is_bounded and not self.is_discrete
        return np.clip(values, -_WITHIN_BOUNDS, _WITHIN_BOUNDS) if is_near_mean else values

    def row_constant(self, symbol: sp.Symbol) -> Any:
        if symbol in (COUNT, SHIFT) or (symbol == SKEWNESS and not self.has_laws_by_row):
            return super().row_constant(symbol)
        return self.drawn(symbol.name, self.n, positive=symbol != SKEWNESS)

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
        random = Random(f"law {row * self.has_laws_by_row} {self.seed}")
        high = fmpq(random.choice([-30, -2, 1, 1, 3, 30]))

        def moment(k: int) -> fmpq:
            return (high**k + high**2 * (-1 / high) ** k) / (1 + high**2)

        cumulant = partial(self.error_cumulant, row=row)
        return fmpq(moment(order) - moment_less_cumulant(order, cumulant, moment))


class _RoughRegression(_ExtremeRegression):
    """It has another cumulant function and link, and errors that are not small."""

    is_rough = True
    bend = curve("k", 0, False)(eta)

    def form_of(self, stem: str) -> int:
        family: Any = self.model.family
        form = Random(f"form of {stem} {self.seed}").choice(FORMS)
        # Counts have positive means, and a Bernoulli variable has no free dispersion.
        is_barred = form == MIRRORED and self._is_bounded
        is_barred |= stem == "b" and form == WAVY and family.dispersion != 1
        return 0 if is_barred else FORMS.index(form)

    def observed(self, sample: int) -> Any:
        return super().observed(sample) * (1 if self._is_bounded else 10 ** (self.seed // 3 % 3))


class _VariedRegression(_ExtremeRegression):
    """Its σ, its constants and its law vary, but all are of a usual size."""

    def drawn(self, name: str, *shape: int, positive: bool = False) -> Any:
        return RandomRegression.drawn(self, name, *shape, positive=positive)

    def _scales(self, name: str, *shape: int) -> Any:
        return np.full(shape, fmpq(1, 2))


def varied_regressions(model: DesignAssumptions) -> Iterator[RandomRegression]:
    """No simple relation holds between their sizes."""
    spare = 5 * bool(model.family and model.family.link.slope != 1)
    sizes = ((x + y + spare, y, 1 + x % 3) for x, y in _VARIED * 3)
    return of_sizes(_VariedRegression, model, sizes)


def extreme_regressions(model: DesignAssumptions) -> Iterator[RandomRegression]:
    is_curved = model.family and model.family.link.slope != 1
    yield from of_sizes(_ExtremeRegression, model, _CURVED_SIZES if is_curved else _SIZES + _LONG)
    if is_curved:
        yield from of_sizes(_RoughRegression, model, _CURVED_SIZES)


def of_one_column(model: DesignAssumptions) -> list[RandomRegression]:
    """None if the words speak of a second one."""
    has_more = model.coefficients or model.words & {*NULLS, SEPARATE_INTERCEPT, CENTRED_DESIGN}
    return [] if has_more else [*of_sizes(_VariedRegression, model, _SINGLE)]


def huge_regressions(model: DesignAssumptions) -> Iterator[RandomRegression]:
    """Only their sizes can be asked for."""
    return of_sizes(_ExtremeRegression, model, _HUGE)
