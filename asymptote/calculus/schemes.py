"""Resampling schemes: exchangeable random weights on the observations.

A scheme has numbered cells, each of which gives every observation a weight. It says how the weights
of one observation multiply, and what their mean product on distinct observations is. Every
expectation follows from that, in exact/weights.py.

A new scheme also needs a method of `Sample` that makes it, and its own ways to be listed and drawn
in verification/. All else asks for the properties that it declares.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product
from math import prod
from typing import ClassVar, TypeAlias

import sympy as sp
from sympy.functions.combinatorial.numbers import stirling

from asymptote.algebra.coefficients import ONE, ZERO, Coefficient, N, falling, from_sympy, m, n


@dataclass(frozen=True)
class Split:
    """A uniformly random partition of the observations. A cell's weight is its indicator."""

    # Each observation lies in one cell, so a weight is 0 or 1. Otherwise weights are counts.
    has_indicators: ClassVar[bool] = True
    # The cell that stands for the scheme, its letter, and the size which that letter implies.
    first_cell: ClassVar[int] = 0
    letter: ClassVar[str] = "q"
    usual_size: ClassVar[sp.Expr] = m
    # For proofs, of the first cell: its size; and its `moment` on one observation and on two.
    size_in_words: ClassVar[str] = "Here {} has size {}."
    moments_in_words: ClassVar[str] = (
        "An observation lies in {} with probability {}, and two given ones with probability {}."
    )
    serial: int
    sizes: tuple[sp.Expr, ...]

    def __hash__(self) -> int:
        return self.serial  # the sizes of many folds are slow to hash

    @property
    def is_subset(self) -> bool:
        """Whether its cells are just one subset and the complement."""
        return len(self.sizes) == 2

    @property
    def has_equal_folds(self) -> bool:
        """Whether its cells are exchangeable, and more than a subset and its complement.

        A split with a negative serial is what `fold_symmetry.py` has left of one, and is final.
        """
        return len(self.sizes) > 2 and self.serial > 0 and len(set(self.sizes)) == 1

    @property
    def fold_count(self) -> sp.Expr:
        return n / self.sizes[0]

    def size(self, cell: int) -> Coefficient:
        """The expected sum of the cell's weights."""
        return from_sympy(self.sizes[cell])

    def has_fixed_size(self, cell: int) -> bool:
        return True

    def variance(self) -> Coefficient:
        """As large as the variance of a weighted sum of bounded numbers: m (n - m) / n."""
        return self.size(0) * (1 - self.size(0) / N)

    def product(self, first: int, second: int) -> int | None:
        """The cell whose weight is the product of these two; None if that is zero."""
        return first if first == second else None

    def moment(self, cells: Sequence[int]) -> Coefficient:
        """The mean product of the cells' weights on distinct observations."""
        ways = (falling(self.size(cell), count) for cell, count in Counter(cells).items())
        return prod(ways, start=ONE) / falling(N, len(cells))

    def independent_cells(self, cell: int) -> list[tuple[int, Coefficient]]:
        """A centred weight in linearly independent ones. Those of all cells add up to zero."""
        last = len(self.sizes) - 1
        return [(cell, ONE)] if cell < last else [(other, -ONE) for other in range(last)]


class Folds(Split):
    """A partition into any number of equal folds, with sizes for just the first and the rest."""

    is_subset = False
    has_equal_folds = True


@dataclass(frozen=True)
class Resample:
    """Draws with replacement; `sizes` holds just their number. All else is as for a `Split`.

    The weight of cell k is the k-th power of the number of times that an observation is drawn.
    """

    has_indicators: ClassVar[bool] = False
    is_subset: ClassVar[bool] = False
    has_equal_folds: ClassVar[bool] = False
    fold_count: ClassVar[sp.Expr] = sp.S.One
    first_cell: ClassVar[int] = 1
    letter: ClassVar[str] = "w"
    usual_size: ClassVar[sp.Expr] = n
    size_in_words: ClassVar[str] = "Here {} counts {} draws."
    moments_in_words: ClassVar[str] = (
        "The counts {} are multinomial. Each has mean {}, and two have mean product {}."
    )
    serial: int
    sizes: tuple[sp.Expr, ...]

    def size(self, cell: int) -> Coefficient:
        return N * self.moment([cell])

    def has_fixed_size(self, cell: int) -> bool:
        return cell == 1

    def variance(self) -> Coefficient:
        return from_sympy(self.sizes[0])

    def product(self, first: int, second: int) -> int | None:
        return first + second

    def moment(self, cells: Sequence[int]) -> Coefficient:
        # Powers are sums of falling factorials, whose multinomial moments are simple.
        draws, total = from_sympy(self.sizes[0]), ZERO * N
        for lengths in product(*(range(1, power + 1) for power in cells)):
            count = prod(int(stirling(power, k)) for power, k in zip(cells, lengths, strict=True))
            total += falling(draws, sum(lengths)) / N ** sum(lengths) * count
        return total

    def independent_cells(self, cell: int) -> list[tuple[int, Coefficient]]:
        return [(cell, ONE)]


Scheme: TypeAlias = Split | Resample
