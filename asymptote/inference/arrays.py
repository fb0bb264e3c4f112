"""Tensors as sums of products of arrays, which are contracted as late as possible.

The third cumulant of a regression's score is Σ_i c_i x_ir x_is x_it. It is held as those factors
until it has met i^{st}, so Firth's adjustment costs n d², and no array of d³ is built.

An axis is a number, and is summed unless a free index ends on it; or it is a named observation or a
draw from a posterior, for each of whose values the tensor is computed at once.
"""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import count, product
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import opt_einsum

from asymptote.models.backends.arithmetic import Arithmetic, Array
from asymptote.models.cumulants.conditioning import ParameterBasis
from asymptote.models.cumulants.rows import Cumulants, DerivativeOf
from asymptote.models.evaluation.contraction import require_room

ArrayOnAxes: TypeAlias = tuple[Array, tuple[Hashable, ...]]
# An index is in the user's parameters, or in a well-conditioned basis: there a derivative has lower
# indices and an inverse upper ones. Where the two meet, the basis cancels and costs no digits.
LOWER, PLAIN, UPPER = -1, 0, 1
_RUN = 2048
new_axis = count().__next__


class FreeIndex(NamedTuple):
    letter: str
    axis: int
    level: int


class UnobservedDerivative(NamedTuple):
    """A derivative in each row of a sample that an expectation will integrate out.

    Its axes are the row's and then the function's variables. `part` is the argument of the
    cumulant in which it stands. If it `is_kernel`, summands free of the parameters are left out.
    """

    sample: int
    derivative: DerivativeOf
    at: Cumulants
    axes: tuple[Hashable, ...]
    part: int = 0
    is_kernel: bool = False


@dataclass(frozen=True)
class ArrayProduct:
    factors: tuple[ArrayOnAxes, ...] = ()
    indices: tuple[FreeIndex, ...] = ()
    unobserved: tuple[UnobservedDerivative, ...] = ()

    @property
    def axes(self) -> list[Hashable]:
        own = [*(axes for _, axes in self.factors), *(x.axes for x in self.unobserved)]
        return list(dict.fromkeys(axis for axes in own for axis in axes))

    @property
    def named_axes(self) -> list[Hashable]:
        return [axis for axis in self.axes if not isinstance(axis, int)]

    def renamed(self, names: Mapping[Any, Any]) -> "ArrayProduct":
        def new(axes: tuple[Hashable, ...]) -> tuple[Hashable, ...]:
            return tuple(names.get(axis, axis) for axis in axes)

        return ArrayProduct(
            tuple((array, new(axes)) for array, axes in self.factors),
            tuple(x._replace(axis=names.get(x.axis, x.axis)) for x in self.indices),
            tuple(x._replace(axes=new(x.axes)) for x in self.unobserved),
        )

    def times(self, *factors: ArrayOnAxes) -> "ArrayProduct":
        return replace(self, factors=self.factors + factors)


ArraySum: TypeAlias = list[ArrayProduct]


class DenseTensor(NamedTuple):
    """Its axes are the `named` ones, and then one for each of the `levels`."""

    array: Array
    named: tuple[Hashable, ...] = ()
    levels: tuple[int, ...] = ()

    def with_letters(self, letters: Sequence[str] = ()) -> ArraySum:
        indices = [FreeIndex(x, new_axis(), y) for x, y in zip(letters, self.levels, strict=True)]
        axes = (*self.named, *(x.axis for x in indices))
        return [ArrayProduct(((np.asarray(self.array), axes),), tuple(indices))]


def constant(value: Any) -> ArraySum:
    return DenseTensor(np.asarray(value, dtype=float)).with_letters()


@dataclass(frozen=True)
class TensorAlgebra:
    """Products and sums of tensors over a parameter of this `dimension`."""

    dimension: int
    basis: ParameterBasis | None
    arithmetic: Arithmetic
    max_bytes: float

    def product(self, *operands: ArraySum) -> ArraySum:
        """Summed over each letter that stands twice."""
        return [self._joined(terms) for terms in product(*operands)]

    def _joined(self, terms: Iterable[ArrayProduct]) -> ArrayProduct:
        # One value may stand twice in a product, and each copy has sums of its own.
        own = [x.renamed({y: new_axis() for y in x.axes if isinstance(y, int)}) for x in terms]
        factors = [factor for term in own for factor in term.factors]
        free: dict[str, FreeIndex] = {}
        same = {}
        for index in (index for term in own for index in term.indices):
            if (other := free.pop(index.letter, None)) is None:
                free[index.letter] = index
            elif index.level + other.level == 0:
                same[index.axis] = other.axis
            else:
                same[self._plain_axis(index, factors)] = self._plain_axis(other, factors)
        unobserved = tuple(x for term in own for x in term.unobserved)
        return ArrayProduct(tuple(factors), tuple(free.values()), unobserved).renamed(same)

    def _plain_axis(self, index: FreeIndex, factors: list[ArrayOnAxes]) -> int:
        """The index in the user's parameters. The change of basis joins the factors."""
        if index.level == PLAIN or self.basis is None:
            return index.axis
        change = self.basis.matrix.T if index.level == UPPER else self.basis.inverse
        factors.append((self.arithmetic.rounded(change), (index.axis, axis := new_axis())))
        return axis

    def simplified(self, terms: ArraySum) -> ArraySum:
        """One array, if that is no more than a matrix."""
        if not terms or any(x.unobserved or x.named_axes or len(x.indices) > 2 for x in terms):
            return terms
        letters = [x.letter for x in terms[0].indices]
        return self.dense(terms, letters).with_letters(letters)

    def dense(
        self, terms: ArraySum, letters: Sequence[str] = (), *, plain: bool = False
    ) -> DenseTensor:
        """An index stays in the basis if it is so in every term, unless all must be `plain`."""
        levels = []
        for letter in letters:
            found = {x.level for term in terms for x in term.indices if x.letter == letter}
            levels.append(found.pop() if len(found) == 1 and not plain else PLAIN)
        named = tuple(dict.fromkeys(axis for term in terms for axis in term.named_axes))
        total = np.zeros((1,) * len(named) + (self.dimension,) * len(letters)) if not terms else 0
        for place, term in enumerate(terms):
            factors, by_letter = list(term.factors), {x.letter: x for x in term.indices}
            result = [
                by_letter[letter].axis if level else self._plain_axis(by_letter[letter], factors)
                for letter, level in zip(letters, levels, strict=True)
            ]
            own = term.named_axes
            array = self._contracted(factors, [*(x for x in named if x in own), *result])
            array = np.expand_dims(array, [k for k, x in enumerate(named) if x not in own])
            total = total + self.arithmetic.rounded(array, place)
        return DenseTensor(np.asarray(total), named, tuple(levels))

    def _contracted(self, factors: list[ArrayOnAxes], result: list[Hashable]) -> Array:
        symbols: dict[Hashable, str] = {}
        scalar, arrays, subscripts = 1.0, [], []
        for array, axes in factors:
            # Most regressions have one predictor, and its axis would only hide a matrix product.
            idle = [k for k, x in enumerate(axes) if array.shape[k] == 1 and x not in result]
            if len(idle) == len(axes):
                scalar *= array.item()
                continue
            arrays.append(array.squeeze(tuple(idle)))
            kept = (x for k, x in enumerate(axes) if k not in idle)
            names = (symbols.setdefault(x, opt_einsum.get_symbol(len(symbols))) for x in kept)
            subscripts.append("".join(names))
        if not arrays:
            return np.asarray(scalar)
        output = "".join(symbols[x] for x in result)
        return np.asarray(scalar * self._einsum_by_blocks(subscripts, output, arrays))

    def _einsum_by_blocks(self, subscripts: list[str], output: str, arrays: list[Array]) -> Array:
        """A long axis is cut into runs, which stay in the cache from one product to the next."""
        equation = f"{','.join(subscripts)}->{output}"
        operands = list(zip(arrays, subscripts, strict=True))
        size, longest = max(
            x for array, own in operands for x in zip(array.shape, own, strict=True)
        )
        if size < 4 * _RUN or max(map(len, subscripts)) < 2:
            return self._einsum(equation, arrays)
        shares = []
        for start in range(0, size, _RUN):
            cut = {longest: slice(start, start + _RUN)}
            run = [array[tuple(cut.get(x, slice(None)) for x in own)] for array, own in operands]
            shares.append(self._einsum(equation, run))
            require_room(shares[0].nbytes * len(shares), self.max_bytes)
        if longest in output:
            return np.concatenate(shares, output.index(longest))
        return np.asarray(sum(shares))

    def _einsum(self, equation: str, arrays: list[Array]) -> Array:
        contract, largest = _plan(equation, tuple(x.shape for x in arrays))
        require_room(8 * largest, self.max_bytes)
        return np.asarray(contract(*arrays))


@lru_cache(maxsize=2**12)
def _plan(equation: str, shapes: tuple[tuple[int, ...], ...]) -> tuple[Any, int]:
    """The contraction in a good order, and the size of its largest array."""
    search = "dp" if 2 < len(shapes) <= 10 else "greedy"
    path, cost = opt_einsum.contract_path(equation, *shapes, shapes=True, optimize=search)
    contract = opt_einsum.contract_expression(equation, *shapes, optimize=path)
    return contract, int(cost.largest_intermediate)
