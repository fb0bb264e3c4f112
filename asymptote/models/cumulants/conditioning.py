"""The rows' cumulants in a basis of the parameter space in which the information is near 1.

With θ = θ₀ + Bγ, a derivative in γ is the derivative in θ with B on each index. For a linear
predictor x'θ that only replaces the slopes x by B'x, which is done before any sum over rows is
rounded. So a quadratic in the calendar year keeps the digits that a centred one has.
"""

from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from asymptote.errors import SingularError
from asymptote.models.backends.arithmetic import Array
from asymptote.models.backends.bases import (
    WELL_CONDITIONED,
    accurate_product,
    condition_number,
    orthonormal_basis,
)
from asymptote.models.cumulants.derivatives import Derivatives
from asymptote.models.cumulants.distinct_rows import DistinctRows
from asymptote.models.cumulants.rows import Cumulants, DerivativeOf

# Up to these condition numbers of the information: the slopes can be changed by a plain product;
# the information itself has digits enough to choose the basis.
_PLAIN_PRODUCT, _PLAIN_INFORMATION = 1e5, 1e13
# A step that is shorter, in standard deviations of a fit to one observation, changes nothing.
_NEGLIGIBLE_STEP = 1e-12


@dataclass(frozen=True, eq=False)
class ParameterBasis:
    """B, its inverse, and the condition number of the information that it mends."""

    matrix: Array
    inverse: Array
    condition: float


class CumulantsInBasis(Cumulants):
    """At `origin` + B `offset`, which is more precise than its `point`. Every axis is in γ."""

    def __init__(
        self, rows: DistinctRows, origin: Array, basis: ParameterBasis, offset: Array
    ) -> None:
        super().__init__(rows, origin + basis.matrix @ offset)
        self.basis, self._origin, self._offset = basis, origin, offset
        self._slopes: dict[Derivatives, Array] = {}

    def slopes(self, function: Derivatives) -> Array:
        if function not in self._slopes:
            matrix, plain = self.basis.matrix, self.rows.slopes(function)
            if plain is None:
                slopes = np.broadcast_to(matrix, (len(self.rows.counts), *matrix.shape))
            else:
                slopes = self.rows.arithmetic.rounded(self._slopes_times(plain, matrix))
            self._slopes[function] = slopes
        return self._slopes[function]

    def _variables_of(self, function: Derivatives) -> Array:
        if (plain := self.rows.slopes(function)) is None:
            return self.point[:, None]
        at_origin = self._slopes_times(plain, self._origin[:, None])[..., 0]
        return np.asarray((at_origin + self.slopes(function) @ self._offset).T)

    def _slopes_times(self, slopes: Array, matrix: Array) -> Array:
        product = np.matmul if self.basis.condition < _PLAIN_PRODUCT else accurate_product
        return product(slopes.reshape(-1, len(matrix)), matrix).reshape(*slopes.shape[:2], -1)

    def moved(self, step: Array, rows: DistinctRows | None = None) -> "CumulantsInBasis":
        moved = CumulantsInBasis(rows or self.rows, self._origin, self.basis, self._offset + step)
        moved.solves = self.solves
        if rows is None:
            moved._slopes = self._slopes
        return moved

    def as_given(self, rows: DistinctRows) -> "CumulantsInBasis":
        origin = rows.arithmetic.given(self._origin)
        return CumulantsInBasis(rows, origin, self.basis, self._offset)


def basis_for(
    at: Cumulants, function: Derivatives, first: tuple[int, ...]
) -> ParameterBasis | None:
    """None if none is needed, or none is found. It is triangular once the parameters at the `first`
    positions lead, so their coordinates still span the same subspace."""
    information = -at.total(DerivativeOf(function, 2))
    condition, triangle = condition_number(information), None
    if function.is_vector or condition < WELL_CONDITIONED:
        return None
    order = [*first, *(x for x in range(len(information)) if x not in first)]
    if condition < _PLAIN_INFORMATION:
        with suppress(np.linalg.LinAlgError):
            triangle = np.linalg.inv(np.linalg.cholesky(information[np.ix_(order, order)]).T)
    if triangle is None and (slopes := at.rows.slopes(function)) is not None:
        curvatures = np.abs(
            at.factor((DerivativeOf(function, 2),)).core().diagonal(axis1=1, axis2=2)
        )
        weights = at.rows.counts[:, None] * curvatures
        with suppress(SingularError):
            basis = orthonormal_basis(slopes.reshape(-1, len(order))[:, order], weights.ravel())
            triangle = None if basis.dependent else basis.change
    if triangle is None:
        return None
    back = np.ix_(*[np.argsort(order)] * 2)
    return ParameterBasis(triangle[back], np.linalg.inv(triangle)[back], condition)


def in_basis(at: Cumulants, basis: ParameterBasis | None) -> Cumulants:
    """The same cumulants in the basis. A root is found again there, to more digits."""
    if basis is None:
        return at
    changed: Cumulants = CumulantsInBasis(at.rows, at.point, basis, at.point * 0)
    changed.solves = at.solves
    for _ in range(4 if at.solves else 0):
        step = newton_step(changed)
        if not np.linalg.norm(step) > _NEGLIGIBLE_STEP * np.sqrt(at.rows.counts.sum()):
            break
        changed = changed.moved(step)
    return changed


def newton_step(at: Cumulants) -> Array:
    """Towards the root that the point stands for; zero if it stands for none."""
    if at.solves is None:
        return at.point * 0
    inverse = at.rows.arithmetic.inverse(-at.total(DerivativeOf(at.solves, 2)))
    return (
        at.point * 0
        if inverse is None
        else np.asarray(inverse @ at.total(DerivativeOf(at.solves, 1)))
    )
