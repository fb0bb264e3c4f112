"""The span of a design whose powers or products are of covariates far from 0.

Near x = 10⁵, rounding x³ loses all that it adds to 1, x and x². But a criterion depends only on the
span of the columns, and that of a whole polynomial is the same in x − 10⁵.
"""

from contextlib import suppress
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd

from asymptote.arguments import has_long_integers
from asymptote.errors import SingularError
from asymptote.models.backends.arithmetic import Array
from asymptote.models.backends.bases import Basis, orthonormal_basis
from asymptote.selection.formulas import Formula, RegressionData

# A covariate is far from 0 if its mean is so many times its standard deviation.
_FAR = 3


def spanning_design(
    formula: Formula, data: pd.DataFrame, design: RegressionData, weights: Array | None
) -> tuple[RegressionData, Basis]:
    """The design and its basis; or, if its columns cancel, a centred one with the same span."""
    with suppress(SingularError):
        basis = orthonormal_basis(design.matrix, weights)
        if not (basis.dependent or columns_cancel(design.matrix, basis)):
            return design, basis
    rank = 0
    with suppress(SingularError):
        columns, basis, has_same_span = _centred(formula, data, weights)
        if has_same_span:
            return replace(design, columns=list(columns.T)), basis
        rank = basis.vectors.shape[1]
    basis = orthonormal_basis(design.matrix, weights)
    if basis.vectors.shape[1] < rank:
        raise SingularError(
            "Rounding error hides a power or a product of covariates that are far from 0. "
            "Centre them, or give the formula all the lower powers."
        )
    return design, basis


def _centred(
    formula: Formula, data: pd.DataFrame, weights: Array | None
) -> tuple[Array, Basis, bool]:
    """The columns with far covariates centred, their basis, and whether the span is the same."""
    numbers = data[list(dict.fromkeys(formula.columns))].select_dtypes("number")
    # Long integers, such as times in nanoseconds, must be shifted before floats round them.
    moved = numbers.apply(lambda x: (x - x.min() if has_long_integers(x) else x).astype(float))
    numbers = numbers.astype(float)
    is_far = (numbers.mean().abs() > _FAR * moved.std()) & (moved.std() > 0)
    far, moved = numbers.loc[:, is_far], moved.loc[:, is_far]
    matrix, centred = partial(formula.matrix_with, data), moved - moved.mean()
    columns, generator = matrix(centred), np.random.default_rng(0)
    basis = orthonormal_basis(columns, weights)
    # Centring must not pass off the last bit of the data as a column of its own.
    last_bits = np.spacing(far) * (far % 1 != 0).any() * generator.uniform(-0.5, 0.5, far.shape)
    if not _is_negligible((matrix(centred + last_bits) - columns) @ basis.change, basis.vectors):
        raise SingularError("The covariates vary only in their last digits.")
    # If one shift that is chosen blindly leaves the span as it is, then all do.
    shifted = matrix(centred + moved.std() * generator.uniform(0.5, 1, far.shape[1])) @ basis.change
    outside = shifted - basis.vectors @ np.linalg.lstsq(basis.vectors, shifted)[0]
    return columns, basis, _is_negligible(outside, shifted / 100)


def columns_cancel(matrix: Array, basis: Basis) -> bool:
    """Whether their rounding error, times a strong signal, could show in the residuals."""
    few = slice(None, None, 1 + len(matrix) // 200)
    terms = np.abs(matrix[few]) @ np.abs(basis.change)
    return bool(terms.max(initial=0) > 1e3 * np.abs(basis.vectors[few]).max(initial=0))


def _is_negligible(errors: Array, vectors: Array) -> bool:
    return bool((np.linalg.norm(errors, axis=0) < 1e-6 * np.linalg.norm(vectors, axis=0)).all())
