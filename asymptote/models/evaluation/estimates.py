"""What the vertices and edges of a term are worth for a fit to data."""

from collections.abc import Callable
from functools import cache, reduce
from math import prod
from typing import Self

import numpy as np
import sympy as sp

from asymptote.algebra.partitions import moebius, splittings
from asymptote.algebra.terms import Kind
from asymptote.calculus.kinds import Expected, Fit, InverseHessian, Observed
from asymptote.errors import ModelError
from asymptote.models.backends.arithmetic import Array
from asymptote.models.cumulants.derivatives import Derivatives
from asymptote.models.cumulants.distinct_rows import DistinctRows
from asymptote.models.cumulants.row_sums import Factor
from asymptote.models.cumulants.rows import Cumulants, DerivativeOf
from asymptote.models.cumulants.solving import Equations
from asymptote.models.evaluation.plug_in import Moment
from asymptote.models.evaluation.quantities import Block, Quantities


class Estimates(Quantities):
    """Observed quantities at the `fit`. Cumulants come from the `law`, if there is one, and
    products of one row's moments from the rows that agree in the `covariates`."""

    def __init__(
        self,
        observed: Cumulants,
        equations: Equations,
        function: Callable[[str | None], Derivatives],
        nuisance: Callable[[], list[int]],
        fit: Fit,
        law: Callable[[], Cumulants] | None,
        covariates: list[sp.Symbol],
    ) -> None:
        super().__init__(observed, equations, function, nuisance)
        self._fit, self._covariates = fit, covariates
        self._law = law and cache(law)

    def _changed(self, change: Callable[[Cumulants], Cumulants]) -> Self:
        changed, law = super()._changed(change), self._law
        changed._law = law and cache(lambda: change(law()))
        return changed

    def _rows_in_use(self) -> list[DistinctRows]:
        kinds = (kind for blocks in self._sums for block in blocks for kind, _ in block)
        uses_law = any(isinstance(kind, Expected) for kind in kinds)
        return super()._rows_in_use() + ([self._law().rows] if self._law and uses_law else [])

    def point(self, at: Fit | None) -> Array:
        if at not in (None, self._fit):
            raise _unobserved_error()
        return self.cumulants.point

    def _matrix_to_invert(self, kind: Kind) -> Array:
        hessian = DerivativeOf(self._equations.function, 2)
        if isinstance(kind, InverseHessian):
            if (kind.rows, kind.at) != (self._fit.rows, self._fit):
                raise _unobserved_error()
            return self.cumulants.total(hessian)
        information = super()._matrix_to_invert(kind)
        if self._law and not hessian.function.is_nonrandom(2):
            return -self._law().total(hessian)
        return information

    def _factors(self, blocks: tuple[Block, ...]) -> tuple[Factor, ...]:
        moments = [block for block in blocks if isinstance(block[0][0], Moment)]
        factors = [self._factor(block) for block in blocks]
        if not moments:
            return tuple(factors)
        whole = _product(factors)
        return (
            Factor(
                cache(lambda: self._product_over_replicates(blocks, factors)),
                whole.shape,
                whole.slopes,
            ),
        )

    def _factor(self, block: Block) -> Factor:
        if not isinstance(kind := block[0][0], Expected | Moment | Observed):
            raise _unobserved_error()
        slots = self._slots(block)
        if isinstance(kind, Expected) and self._law:
            return self._law().factor(slots)
        if isinstance(kind, Moment):
            return _product([self.cumulants.factor((slot,)) for slot in slots])
        if not isinstance(kind, Observed) or (kind.sample, kind.at) != (0, self._fit):
            raise _unobserved_error()
        return self.cumulants.factor(slots)

    def _product_over_replicates(self, blocks: tuple[Block, ...], factors: list[Factor]) -> Array:
        """An unbiased estimate of a product of moments takes each from a different replicate."""
        groups = self.cumulants.variant(_replicate_groups, *self._covariates)
        cores = _broadcast_cores(factors)
        moments = [place for place, block in enumerate(blocks) if isinstance(block[0][0], Moment)]
        sizes = np.bincount(groups)
        if sizes.min() < len(moments):
            raise ModelError(
                "This needs the mean of each row, and one response per row identifies T + B but "
                f"neither alone. Give at least {len(moments)} replicates of every row of "
                "covariates, or a larger model as fit(data, truth=larger.fit(data)); or derive the "
                "expansion for a Sample that is centred, iid or correct."
            )

        def summed(places: list[int]) -> Array:
            summands = prod(cores[place] for place in places)
            totals: Array = np.zeros(
                (len(sizes), *np.shape(summands)[1:]), dtype=self.arithmetic.dtype
            )
            np.add.at(totals, groups, summands)
            return np.asarray(totals * moebius(len(places)))

        distinct = np.asarray(sum(prod(map(summed, x)) for x in splittings(moments)))
        ways = prod(sizes - float(step) for step in range(len(moments)))
        others = (core for place, core in enumerate(cores) if place not in moments)
        return np.asarray((distinct.T / ways).T[groups] * prod(others))


def _replicate_groups(at: Cumulants, *covariates: sp.Symbol) -> Array:
    """For each row, a number that it shares with the rows that have the same covariates."""
    columns = [np.zeros(len(at.rows.counts)), *(at.rows.columns[x] for x in covariates)]
    return np.unique(np.column_stack(columns).astype(float), axis=0, return_inverse=True)[1].ravel()


def _broadcast_cores(factors: list[Factor]) -> list[Array]:
    """The cores, shaped so that their product is the outer product within each row."""
    cores, before, rank = [], 0, sum(len(factor.shape) for factor in factors)
    for factor in factors:
        after = rank - before - len(factor.shape)
        cores.append(factor.core().reshape(-1, *[1] * before, *factor.shape, *[1] * after))
        before += len(factor.shape)
    return cores


def _product(factors: list[Factor]) -> Factor:
    return Factor(
        cache(lambda: reduce(np.multiply, _broadcast_cores(factors))),
        tuple(size for factor in factors for size in factor.shape),
        tuple(slope for factor in factors for slope in factor.slopes),
    )


def _unobserved_error() -> ModelError:
    return ModelError(
        "A fit gives values to expected quantities, and to observed ones at Y.mle. This holds "
        "others, of the unknown target, another fit, a subset or a named observation. Take its "
        "expectation, or expand it with about=Y.mle."
    )
