"""Small regressions with random entries, which have no more structure than a claim assumes."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property, lru_cache, partial
from math import factorial
from random import Random
from typing import Any, ClassVar

import numpy as np
import sympy as sp
from flint import fmpq, fmpq_mat

from asymptote.algebra.coefficients import d, d_interest, n
from asymptote.algebra.partitions import moment_less_cumulant
from asymptote.calculus.nodes import Node
from asymptote.checking.deciding.linear_models import LinearAssumptions
from asymptote.checking.deciding.numerical.arrays import ALMOST_ZERO, NoValueError, inverse, power
from asymptote.checking.deciding.numerical.matrix_functions import of_matrix
from asymptote.checking.reading.shapes import Axis
from asymptote.checking.rules.families.curves import Stem
from asymptote.checking.rules.families.dispersion import SHIFT, SKEWNESS, DispersionFamily
from asymptote.checking.rules.regression.given_arrays import INSTRUMENT_COUNT
from asymptote.checking.rules.regression.scripts import NEW_POINT
from asymptote.checking.settings import (
    CENTRED_DESIGN,
    CORRELATED,
    ENDOGENOUS,
    HETEROSKEDASTIC,
    INDEPENDENT,
    NULL,
    OFFSET,
    ORTHONORMAL,
    SEPARATE_INTERCEPT,
    WRONG_VARIANCE,
    ZERO_COEFFICIENTS,
    ZERO_SLOPES,
)
from asymptote.regression.families.links import eta
from asymptote.regression.families.specification import Specification, sigma_0
from asymptote.regression.least_squares.linear_model import SIGMA, order_of_cumulant

# Rows, coefficients, and those in the second block. The only linear relation that all three
# satisfy is 2n - 5d + 2q = 1, which no one will write.
_SIZES = ((7, 3, 1), (10, 5, 3), (6, 3, 2))
# Counts and binary data need more rows for their fits to exist.
_DISCRETE_SIZES = ((11, 2, 1), (14, 3, 2), (13, 3, 1))
_PAIRED_SIZES = ((10, 2, 1), (14, 3, 1), (12, 3, 2))
_ROUNDS = 4
ONE_OF_INTEREST = "d_interest = 1"
_LARGEST_DIMENSION = 8
_SIGMA = fmpq(7, 5)
_CANONICAL = {"gaussian": eta, "poisson": sp.exp(eta), "bernoulli": 1 / (1 + sp.exp(-eta))}


@dataclass(frozen=True)
class DesignAssumptions:
    """The `words` are those of the claim. `coefficients` is their number, if that is fixed.

    Where a normal model has no `variance_axis`, its indices run over the coefficients alone.
    `row_functions` are what some names stand for, and `has_wide_indices` if an index may run over
    the instruments. Other arrays then have zeros beyond the coefficients. If it `is_paired`, two
    rows at a time have the same instruments, so that those do not determine the covariates.
    The constant arrays are such that the `constraints` are zero. The constants that are named as
    `signed` may be negative, and the `singular` ones may have no inverse.
    """

    linear: LinearAssumptions
    family: Specification | None
    words: frozenset[str]
    coefficients: int | None
    variance_axis: bool = False
    has_wide_indices: bool = False
    has_instruments: bool = False
    is_paired: bool = False
    constraints: tuple[Node, ...] = ()
    signed: frozenset[str] = frozenset()
    singular: frozenset[str] = frozenset()
    row_functions: tuple[tuple[str, Node], ...] = ()


@dataclass(frozen=True)
class RandomRegression:
    """The errors are ε = L z, where the z_i are independent, with variance 1.

    Another `draw` has other rows, and the same constants.
    """

    model: DesignAssumptions
    n: int
    columns: int
    interest: int
    seed: int
    draw: int = 0
    most_spare_instruments: ClassVar[int] = 2
    # What stands for "any link": the canonical one after this.
    bend: ClassVar[sp.Expr] = eta + sp.log(1 + sp.exp(eta / 2 + sp.S.Half)) / 3
    # Whether Newton's method may end at a point that is no maximum.
    is_rough: ClassVar[bool] = False

    @cached_property
    def sigma(self) -> fmpq:
        return _SIGMA

    def drawn(self, name: str, *shape: int, positive: bool = False) -> Any:
        """Whole numbers other than 0, which are the same whenever the name is."""
        choices = [x for x in range(-9, 10) if x > 0 or (x and not positive)]
        name += "'" * self.draw * (self.n in shape)
        numbers = Random(f"{name} {self.seed}").choices(choices, k=int(np.prod(shape)))
        return np.array([fmpq(x) for x in numbers]).reshape(shape)

    def of_any_sign(self, name: str, definite: Any) -> Any:
        """A number or a symmetric matrix. Here it stays positive, so that it has a root."""
        return definite

    def form_of(self, stem: str) -> int:
        """That of a cumulant function or a link."""
        return 0

    def _rank(self, name: str) -> int:
        """Two letters differ in it, in one regression or another."""
        return 1 + (sum(map(ord, name)) + 3 * self.seed) % (self.n - 1)

    def projection(self, name: str) -> Any:
        if not (rank := self._rank(name)):
            return np.full((self.n, self.n), fmpq(0))
        basis = fmpq_mat(self.drawn(name, self.n, rank).tolist())
        return np.array((basis * inverse(basis.transpose() * basis) * basis.transpose()).tolist())

    @property
    def dimension(self) -> int:
        if self.model.has_wide_indices:
            return self.instruments
        return self.columns + self.model.variance_axis

    @property
    def instruments(self) -> int:
        return self.columns + 1 + self.seed % self.most_spare_instruments

    @property
    def nuisance(self) -> list[int]:
        """The first block or the slopes, and any variance."""
        if SEPARATE_INTERCEPT in self.model.words:
            return [*range(1, self.dimension)]
        return [*range(self.columns - self.interest), *range(self.columns, self.dimension)]

    def places(self, axis: Axis | None) -> list[int]:
        """Where the entries of an axis lie among the rows or the parameters. The rest are zeros."""
        if axis is None or axis.is_of_rows:
            return [*range({None: 1, Axis.INSTRUMENTS: self.instruments}.get(axis, self.n))]
        wanted = {Axis.NUISANCE: (True,), Axis.INTEREST: (False,)}.get(axis, (True, False))
        return [x for x in range(self.columns) if (x in self.nuisance) in wanted]

    def embedding(self, layout: tuple[Axis | None, ...], part: int) -> Any:
        """The matrix that puts a part into a stack; or for a scalar, the vector."""
        axis, lengths = layout[part], [len(self.places(x)) for x in layout]
        found = np.zeros(
            (sum(lengths), self.n if axis and axis.is_of_rows else self.dimension), int
        )
        found[sum(lengths[:part]) + np.arange(lengths[part]), self.places(axis)] = 1
        return found if axis else found[:, 0]

    @cached_property
    def design(self) -> Any:
        """With a column of zeros for any variance."""
        rows = self.drawn("design", self.n, self.dimension)
        rows[:, self.columns :] = fmpq(0)
        if self.model.linear.intercept:
            rows[:, 0] = fmpq(1)
        covariates = rows[:, int(self.model.linear.intercept) : self.columns]
        if CENTRED_DESIGN in self.model.words:
            covariates -= self.chances @ covariates
        if ORTHONORMAL in self.model.words:
            root = of_matrix("chol", fmpq_mat((covariates.T @ covariates).tolist()))
            covariates[:] = covariates @ np.array(inverse(root).transpose().tolist())
        return rows

    @cached_property
    def target(self) -> Any:
        family, words = self.model.family, self.model.words
        beta = self.drawn("beta", self.dimension) / (1 if self.is_linear else 53)
        first_zero = {NULL: self.columns - self.interest, ZERO_SLOPES: 1, ZERO_COEFFICIENTS: 0}
        for word in first_zero.keys() & words:
            beta[first_zero[word] :] = fmpq(0)
        beta[self.columns :] = self.variance if family else fmpq(0)
        return beta

    @property
    def is_linear(self) -> bool:
        return self.model.family is None or bool(self.model.family.link.slope == 1)

    @property
    def is_discrete(self) -> bool:
        return bool(self.model.family and self.model.family.is_discrete)

    @property
    def has_own_law(self) -> bool:
        """Whether the responses have a family's moments, and are not the means plus errors."""
        return self.is_discrete or isinstance(self.model.family, DispersionFamily)

    @cached_property
    def bends(self) -> Any:
        """The second design of a nonlinear mean."""
        return self.drawn("bends", self.n, self.dimension)

    @property
    def has_offset(self) -> bool:
        return OFFSET in self.model.words

    def row_constant(self, symbol: sp.Symbol) -> Any:
        """Offsets, numbers of trials, prior weights or dispersions."""
        numbers = self.drawn(symbol.name, self.n, positive=symbol != SHIFT)
        if symbol == SKEWNESS and not self.has_laws_by_row:
            numbers[:] = numbers[0]
        return numbers / 13 if symbol == SHIFT else numbers + 1

    @property
    def variance(self) -> fmpq:
        return self.sigma**2

    @cached_property
    def inverse_link(self) -> sp.Expr:
        if not (family := self.model.family):
            return eta
        return family.link.inverse or _CANONICAL[family.name].subs(eta, self.bend)

    @cached_property
    def chances(self) -> Any:
        """Random rows are drawn from the design's own, with these probabilities."""
        weights = self.drawn("chances", self.n, positive=True) ** int(self.model.linear.random)
        return weights / weights.sum()

    @cached_property
    def given_instruments(self) -> Any:
        """The matrix that takes a function of the rows to its mean within each pair."""
        pairs = np.arange(self.n) // 2
        chances = (pairs[:, None] == pairs) * self.chances
        return chances / chances.sum(axis=1, keepdims=True)

    @cached_property
    def missed(self) -> Any:
        """What the target misses of the true means. It is orthogonal to the design; or if that is
        endogenous, it has mean zero given the instruments."""
        vector = self.drawn("missed", self.n) * int(not self.model.linear.correct)
        if ENDOGENOUS in self.model.words:  # and it is smaller than σ
            return (vector - self.given_instruments @ vector) * self.sigma / (3 * max(abs(vector)))
        rows = self.design[:, : self.columns]
        gram = inverse(fmpq_mat(((rows.T * self.chances) @ rows).tolist()))
        return vector - rows @ np.array(gram.tolist()) @ rows.T @ (self.chances * vector)

    @cached_property
    def error_factor(self) -> Any:
        spreads = np.full(self.n, self.sigma)
        unequal = self.drawn("spreads", self.n, positive=True) / 3
        if not self.model.linear.homoskedastic or self.model.words & {HETEROSKEDASTIC, CORRELATED}:
            spreads = unequal
        elif ENDOGENOUS in self.model.words:  # σ² is the variance given the instruments alone
            room = self.variance - self.given_instruments @ self.missed**2
            squares = room * unequal**2 / (self.given_instruments @ unequal**2)
            spreads = np.array([power(x, Fraction(1, 2)) for x in squares])
        below = np.tril(self.drawn("correlations", self.n, self.n), -1) * fmpq(1, 4)
        return np.diag(spreads) + below * int(CORRELATED in self.model.words)

    @property
    def has_laws_by_row(self) -> bool:
        """Whether the shape of an error's law varies with the covariates."""
        words = self.model.words
        return WRONG_VARIANCE in words or (self.model.linear.random and INDEPENDENT not in words)

    def error_cumulant(self, order: int, row: int) -> fmpq:
        """That of z."""
        if order < 3 or self.model.linear.normal:
            return fmpq(int(order == 2))
        # Those of a gamma law.
        skewness = fmpq(2 + self.seed + row * self.has_laws_by_row, 3)
        return factorial(order - 1) * skewness ** (order - 2)

    @lru_cache(maxsize=4096)  # noqa: B019
    def error_moment(self, order: int, row: int) -> fmpq:
        if not order:
            return fmpq(1)
        cumulant, moment = (partial(x, row=row) for x in (self.error_cumulant, self.error_moment))
        return fmpq(cumulant(order) + moment_less_cumulant(order, cumulant, moment))

    def observed(self, sample: int) -> Any:
        """The z_i of one sample; or for discrete data, its responses."""
        values = self.drawn(f"errors {sample}", self.n, positive=self.is_discrete)
        if not self.is_discrete:  # with a curved link, Newton's method needs small errors
            return values if self.is_linear else values / 1000
        return np.array([self._counts[int(x) % len(self._counts)] for x in values])

    @property
    def _counts(self) -> list[fmpq]:
        """A 0 is a negligible positive number, so that 0 log 0 is 0, as in a deviance."""
        if self.model.family and self.model.family.is_binary:
            return [ALMOST_ZERO, 1 - ALMOST_ZERO]
        return [ALMOST_ZERO, *map(fmpq, range(1, self._most_counts))]

    @property
    def _most_counts(self) -> int:
        return 5

    def vector(self, name: str) -> Any:
        values = self.drawn(name, self.dimension) / (1 if self.is_linear else 17)
        if name == NEW_POINT and self.model.linear.intercept:
            values[0] = fmpq(1)
        return self.within_parameters(values, [0])

    def within_parameters(self, entries: Any, axes: Iterable[int]) -> Any:
        """With zeros where only the instruments have entries."""
        for axis in axes if self.model.has_wide_indices else ():
            np.moveaxis(entries, axis, 0)[self.columns :] = fmpq(0)
        return entries

    def constant(self, symbol: sp.Symbol) -> fmpq:
        known: dict[sp.Symbol, Any] = {
            n: self.n, d: self.columns + self.model.linear.counts_variance,
            INSTRUMENT_COUNT: self.instruments, d_interest: self.interest,
            SIGMA: self.sigma, sigma_0: self.sigma,
        }  # fmt: skip
        if symbol in known:
            return fmpq(known[symbol])
        if isinstance(symbol, Stem):
            return fmpq(self.form_of(symbol.name))
        if order := order_of_cumulant(symbol):
            return self.error_cumulant(order, 0) * self.sigma**order
        if symbol != sp.Symbol(symbol.name):
            raise NoValueError(f"{symbol} has no value on a design.")
        value = self._positive(symbol.name)
        return self.of_any_sign(symbol.name, value) if symbol.name in self.model.signed else value

    def _positive(self, name: str) -> fmpq:
        return fmpq(Random(f"{name} {self.seed}").randrange(30, 200), 29)


def random_regressions(model: DesignAssumptions) -> Iterator[RandomRegression]:
    sizes = _DISCRETE_SIZES if model.family and model.family.is_discrete else _SIZES
    return of_sizes(
        RandomRegression, model, (_PAIRED_SIZES if model.is_paired else sizes) * _ROUNDS
    )


def of_sizes(
    kind: type[RandomRegression], model: DesignAssumptions, sizes: Iterable[tuple[int, int, int]]
) -> Iterator[RandomRegression]:
    family = model.family
    if (model.coefficients or 0) > _LARGEST_DIMENSION or (family and family.omitted):
        raise NoValueError("This model is not evaluated on a design.")
    for seed, (rows, columns, interest) in enumerate(sizes):
        if model.coefficients:
            rows += max(model.coefficients - columns, 0) * (1 + model.is_paired)
            columns = model.coefficients
        spare = 1 + seed % kind.most_spare_instruments
        # The covariates must not be in the span of the instruments, even in part.
        rows = max(rows, (2 * columns + spare) * model.has_instruments)
        rows = max(rows, 2 * (columns + max(spare + 1, 3)) * model.is_paired)
        rows += rows % 2 * model.is_paired
        interest = 1 if model.words & {ONE_OF_INTEREST, SEPARATE_INTERCEPT} else interest
        yield kind(model, rows, columns, min(interest, columns - 1), seed)
