"""Floats whose rounding errors are made larger on purpose, to see what they do to a result.

Each inexact summand of a formula, and each inexact argument of a function, is moved by up to 2,048
rounding errors. So the difference from the plain result overstates its error about a thousandfold,
wherever the digits are lost. This is Monte Carlo arithmetic, except that a move is a hash of the
number moved: a run can be repeated, and equal rows err alike, as they do in truth.

What is left of a sum that cancels is a small multiple of the summands' last bit, so two runs could
agree in it by chance. Summands are therefore stretched by a factor, which is then divided out.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce
from typing import Any, NamedTuple

import numpy as np

from asymptote.models.backends.arithmetic import Array, Columns, Floats
from asymptote.models.backends.graphs import CALL, PRODUCT, Graph, values_of
from asymptote.models.backends.programs import float_function, float_weight

# How far a result may move, as a share of itself, and still be trusted to six digits. That leaves
# room for a trial that understates the error five hundredfold.
TOLERANCE = 1e-6
# The same where higher precision is out of reach, with room for tenfold.
LOOSE_TOLERANCE = 5e-5
_MIXER, _HALF = np.uint64(0x9E3779B97F4A7C15), np.uint64(32)
# So many numbers stay in the processor's cache through the several passes of the hash.
_CACHED = 2**13


class _Computed(NamedTuple):
    values: Array
    is_exact: bool


@dataclass(frozen=True)
class PerturbedFloats(Floats):
    epsilon = 2.0**-42
    stretch = 1.3247179572447460

    def rounded(self, array: Any, salt: int | Array = 0) -> Array:
        values = np.asarray(array, dtype=float)
        if values.size > _CACHED and np.ndim(salt) == 0:
            flat, moved = values.ravel(), np.empty(values.size)
            for start in range(0, values.size, _CACHED):
                moved[start : start + _CACHED] = self.rounded(flat[start : start + _CACHED], salt)
            return moved.reshape(values.shape)
        bits = values.ravel().view(np.uint64) + np.uint64(salt * 0x51ED270B + 1)
        bits *= _MIXER
        bits ^= bits >> _HALF
        bits *= _MIXER
        factors = bits.view(np.int64) * (self.epsilon / 2.0**63) + 1
        return np.asarray(values * factors.reshape(values.shape))

    def given(self, array: Array, salt: int = 0) -> Array:
        return array if _is_whole(array) else self.rounded(array, salt)

    def apply_all(self, graphs: tuple[Graph, ...], columns: Columns) -> Sequence[Array]:
        def computed(node: Graph, operands: list[_Computed]) -> _Computed:
            are_exact = all(x.is_exact for x in operands)
            if node.operation is CALL:
                symbols, function = float_function(node.template, len(operands))
                given = (np.asarray(columns[x], dtype=float) for x in symbols)
                values = function(*map(self._moved, node.operands, operands), *given)
            elif node.operation is PRODUCT:
                values = _product(node, operands)
            else:
                values = self._sum(node, operands)
            values = np.asarray(values)
            return _Computed(values, are_exact and _is_whole(values))

        results = values_of(graphs, computed)
        return [x.values if x.is_exact else self.rounded(x.values) for x in results]

    def _moved(self, node: Graph, operand: _Computed) -> Array:
        salt = node.order[1] % 2**20
        return operand.values if operand.is_exact else self.rounded(operand.values, salt)

    def _sum(self, node: Graph, operands: list[_Computed]) -> Any:
        terms = []
        for operand, weight in zip(operands, node.weights, strict=True):
            values = np.asarray(operand.values * float_weight(weight))
            terms.append(_Computed(values, operand.is_exact and _is_whole(values)))
        if len(terms) < 2 or all(x.is_exact for x in terms):
            return sum((x.values for x in terms), 0.0)
        stretched = (x * self.stretch for x in map(self._moved, node.operands, terms))
        return reduce(np.add, stretched) / self.stretch


def _product(node: Graph, operands: list[_Computed]) -> Any:
    """It passes on the relative errors of its factors, and magnifies none."""
    above: Any = np.float64(1)
    below = above
    for (values, _), power in zip(operands, node.weights, strict=True):
        factor = values if power in (1, -1) else values ** abs(float(power))
        above, below = (above * factor, below) if power > 0 else (above, below * factor)
    return above / below


def _is_whole(array: Array) -> bool:
    if array.size and not float(array.flat[-1]).is_integer():
        return False
    return bool(((array == np.rint(array)) & (np.abs(array) <= 2.0**53)).all())


PERTURBED = PerturbedFloats()
