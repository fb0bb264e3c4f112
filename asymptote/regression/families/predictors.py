"""The means that linear predictors give, and whether a family admits them."""

from collections.abc import Mapping
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
import sympy as sp

from asymptote.errors import BoundaryError
from asymptote.models.backends.arithmetic import FLOATS, Arithmetic, Array
from asymptote.models.backends.stable import stabilised
from asymptote.regression.design.values import as_numbers, numeric
from asymptote.regression.families.links import eta, mu
from asymptote.regression.families.specification import Specification

_GRID = np.sinh(np.linspace(-40, 40, 8001))


@lru_cache(maxsize=64)
def _logarithm(probability: sp.Expr) -> sp.Expr:
    return stabilised(sp.log(probability))


class InverseLink(NamedTuple):
    """A family's inverse link, with values for the `constants` in it."""

    family: Specification
    constants: Mapping[sp.Expr, Any]
    arithmetic: Arithmetic = FLOATS

    def _values(self, function: sp.Expr, predictor: Array) -> Array:
        values = numeric(function, {eta: predictor, **self.constants}, self.arithmetic)
        return np.broadcast_to(values, predictor.shape)

    def at(self, predictor: Array, derivative: int = 0) -> Array:
        """The mean of each row, or its derivative by the predictor."""
        inverse = self.family.link.particular_inverse()
        if not derivative and self.saturates():
            return self._probability(inverse, predictor)
        return self._values(inverse.diff(eta, derivative), predictor)

    def _probability(self, function: sp.Expr, predictor: Array) -> Array:
        return self._values(sp.exp(eta), self._values(_logarithm(function), predictor))

    def complement(self, predictor: Array) -> Array:
        """1 - μ, if the link `saturates`. It keeps its digits where μ is near 1."""
        return self._probability(1 - self.family.link.particular_inverse(), predictor)

    def saturates(self) -> bool:
        """Whether the mean is a probability that reaches 0 and 1 only in the limit."""
        ends = {eta: np.array([-1e300, 1e300]), **self.constants}
        return sorted(numeric(self.family.link.particular_inverse(), ends)) == [0, 1]

    def clipped(self, predictor: Array, gap: float) -> Array:
        """The nearest predictors whose means are at least `gap` from 0 and from 1."""
        if not self.saturates():
            return predictor
        link, ends = self._replace(arithmetic=FLOATS), self.arithmetic.floats(predictor)
        if link._is_inside(np.array([ends.min(), ends.max()]), gap).all():
            return predictor
        low, high = as_numbers(self.arithmetic, _GRID[link._is_inside(_GRID, gap)][[0, -1]])
        return np.asarray(np.clip(predictor, low, high))

    def _is_inside(self, predictor: Array, gap: float) -> Array:
        return np.asarray(np.minimum(self.at(predictor), self.complement(predictor)) > gap)

    def require_inside(self, predictor: Array, margin: Array | float, source: str) -> None:
        """Each predictor, and all within its margin, must have a mean that the family admits."""
        if self.saturates():
            return
        here = self._room(predictor)
        around = np.minimum(self._room(predictor - margin), self._room(predictor + margin))
        # A mean such as η² may touch the end of its range, and turn back.
        is_inside = (around > 0) & (here >= around / 4)
        if not is_inside.all():
            row, (low, high) = np.argmin(is_inside), self.family.range_of_mean
            raise BoundaryError(
                f"{source} gives row {row} (counting from 0) the predictor {predictor[row]:.3g}. "
                f"That is on the boundary of what the {self.family.link.name} link admits for "
                f"means from {low:g} to {high:g}, or outside it, where the expansions do not "
                "hold. Try another link, or fewer covariates."
            )

    def _room(self, predictor: Array) -> Array:
        """How far each mean is inside its range; 0 if the link does not lead back from it."""
        mean, (low, high) = self.at(predictor), self.family.range_of_mean
        room = np.minimum(mean - low, high - mean)
        if (forward := self.family.link.forward) is None:
            return np.asarray(room)
        slope = numeric(forward.diff(mu), {mu: mean, **self.constants})
        return np.where(slope * self.at(predictor, 1) < 0, 0, room)
