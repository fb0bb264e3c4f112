"""Arrays with named indices, one for each state of a batch."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from opt_einsum import contract

from asymptote.verification.precise import Numbers as Numbers
from asymptote.verification.precise import inverses, is_finite, is_precise

_WORST_CONDITION = 1e12


@dataclass(frozen=True)
class StateTensor:
    """Axis 0 runs over the states, or has length 1 if they agree. The others follow `letters`.

    NaN stands for a value that is undefined, as when a fit does not exist.
    """

    array: Numbers
    letters: tuple[str, ...] = ()

    @classmethod
    def of(cls, array: Numbers, letters: Sequence[str]) -> "StateTensor":
        """The array with its indices in alphabetical order, and repeated ones summed."""
        return product([cls(array, tuple(letters))])

    def __getitem__(self, states: Numbers) -> "StateTensor":
        return self if len(self.array) == 1 else StateTensor(self.array[states], self.letters)

    def __add__(self, other: "StateTensor") -> "StateTensor":
        # Only a zero can lack the indices of the other term.
        full, bare = sorted((self, other), key=lambda x: -len(x.letters))
        return StateTensor(full.array + aligned(bare.array, full.array), full.letters)

    def __sub__(self, other: "StateTensor") -> "StateTensor":
        return self + other.times(-1.0)

    def times(self, factor: Numbers | float) -> "StateTensor":
        return StateTensor(self.array * aligned(np.atleast_1d(factor), self.array), self.letters)

    def centre(self) -> "StateTensor":
        """The mean over the states where it is defined, or zero."""
        defined = is_finite(self.array)
        total = np.where(defined, self.array, 0).sum(axis=0, keepdims=True)
        return StateTensor(total / defined.sum(axis=0).clip(1), self.letters)

    def flat(self, states: int) -> Numbers:
        """One row for each state."""
        rows = self.array.reshape(len(self.array), -1)
        return np.broadcast_to(rows, (states, rows.shape[1]))

    def shaped(self, rows: Numbers) -> "StateTensor":
        """The inverse of `flat`."""
        return StateTensor(rows.reshape(len(rows), *self.array.shape[1:]), self.letters)


def aligned(array: Numbers, like: Numbers) -> Numbers:
    return array.reshape(array.shape + (1,) * (like.ndim - array.ndim))


def product(factors: Sequence[StateTensor]) -> StateTensor:
    """The product, summed over each index that stands twice."""
    uses = Counter(letter for factor in factors for letter in factor.letters)
    free = tuple(sorted(letter for letter, count in uses.items() if count == 1))
    number = {letter: position for position, letter in enumerate(uses, 1)}
    scale = np.ones(1)
    operands: list[Any] = []
    for factor in factors:
        if factor.letters:
            operands += [factor.array, [0, *(number[x] for x in factor.letters)]]
        else:
            scale = scale * factor.array
    if not operands:
        return StateTensor(scale)
    operands.append([0, *(number[x] for x in free)])
    # Finding a good order costs more than it saves on two factors.
    array = np.einsum(*operands) if len(operands) <= 5 else contract(*operands, optimize="greedy")
    return StateTensor(np.asarray(array), free).times(scale)


def inverse(matrices: Numbers) -> Numbers:
    """The inverse of each matrix, and NaN for one that is singular to working precision."""
    if is_precise(matrices):
        return inverses(matrices)
    identity = np.eye(matrices.shape[-1])
    size = np.sqrt(np.abs(np.einsum("bii->bi", matrices)))
    size = np.where(size > 0, size, 1)
    scale = size[:, :, None] * size[:, None, :]
    scaled = matrices / scale
    usable = np.isfinite(scaled).all(axis=(1, 2))
    try:
        result = np.linalg.inv(np.where(usable[:, None, None], scaled, identity))
    except np.linalg.LinAlgError:  # rare, so only then is each factorised to find which
        usable[usable] = np.linalg.slogdet(scaled[usable]).sign != 0
        result = np.linalg.inv(np.where(usable[:, None, None], scaled, identity))
    usable &= np.abs(result).max(axis=(1, 2)) < _WORST_CONDITION
    return np.where(usable[:, None, None], result / scale, np.nan)
