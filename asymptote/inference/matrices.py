"""Inverses and determinants of a statistic's value, or of its nuisance block."""

from collections.abc import Callable

import numpy as np

from asymptote.errors import SingularError
from asymptote.inference.arrays import DenseTensor
from asymptote.inference.points import DataAtPoints
from asymptote.models.backends.arithmetic import Array, diagonal_scale

# A matrix's value; if the argument is true, in the user's own parameters.
MatrixValue = Callable[[bool], DenseTensor]
_SINGULAR = 1e13


def _block(
    data: DataAtPoints, value: MatrixValue, nuisance: bool
) -> tuple[DenseTensor, list[int], Array, Array]:
    """The matrix, the block's positions, the block with a unit diagonal, and its scale."""
    matrix = value(False)
    # The basis keeps the nuisance block of a matrix of derivatives, and of no other.
    if nuisance and matrix.levels != (data.lower, data.lower):
        matrix = value(True)
    positions = data.nuisance if nuisance else list(range(len(data.params)))
    block = matrix.array[..., positions, :][..., positions]
    roots = diagonal_scale(block)
    scale = roots[..., None] * roots[..., None, :]
    block = data.algebra.arithmetic.rounded(block / scale)
    if positions and not (np.isfinite(block).all() and (np.linalg.cond(block) < _SINGULAR).all()):
        raise SingularError(
            "A matrix that this inverts, such as the information, is singular on these data."
        )
    return matrix, positions, block, scale


def inverse(data: DataAtPoints, value: MatrixValue, nuisance: bool) -> DenseTensor:
    matrix, positions, block, scale = _block(data, value, nuisance)
    padded = np.zeros(matrix.array.shape)
    rows, columns = np.ix_(positions, positions)
    padded[..., rows, columns] = np.linalg.inv(block) / scale
    return DenseTensor(padded, matrix.named, tuple(-x for x in reversed(matrix.levels)))


def logdet(data: DataAtPoints, value: MatrixValue, nuisance: bool) -> DenseTensor:
    matrix, positions, block, scale = _block(data, value, nuisance)
    total = np.linalg.slogdet(block)[1] + np.log(scale.diagonal(axis1=-2, axis2=-1)).sum(axis=-1)
    if data.basis:
        # The basis is triangular, in some order of the parameters.
        total += sum(matrix.levels) * np.log(np.abs(data.basis.matrix.diagonal()[positions])).sum()
    return DenseTensor(total, matrix.named)
