"""The span of a design whose powers or products are of covariates far from 0.

Near x = 10⁵, rounding x³ loses all that it adds to 1, x and x². But a criterion depends only on the
span of the columns, and that of a whole polynomial is the same in x − 10⁵.
"""

from contextlib import suppress
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd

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
    numbers = data[list(dict.fromkeys(formula.columns))].select_dtypes("number").astype(float)
    far = numbers.loc[:, (numbers.mean().abs() > _FAR * numbers.std()) & (numbers.std() > 0)]

    matrix = partial(formula.matrix_with, data)
    centred = far - far.mean()
    columns = matrix(centred)
    basis = orthonormal_basis(columns, weights)
    # Centring must not pass off the last bit of the data as a column of its own.
    last_bits = np.spacing(far) * (far % 1 != 0).any() / 2
    last_bits *= np.random.default_rng(0).uniform(-1, 1, far.shape)
    noise = (matrix(centred + last_bits) - columns) @ basis.change
    if not far.empty and _is_negligible(noise, basis.vectors):
        # If one shift that is chosen blindly leaves the span as it is, then all do.
        shifts = far.std() * np.random.default_rng(0).uniform(0.5, 1, far.shape[1])
        shifted = matrix(centred + shifts) @ basis.change
        outside = shifted - basis.vectors @ np.linalg.lstsq(basis.vectors, shifted)[0]
        if _is_negligible(outside, shifted / 100):
            return replace(design, columns=list(columns.T)), basis
        if len(orthonormal_basis(design.matrix, weights).dependent) > len(basis.dependent):
            raise SingularError(
                "Rounding error hides a power or a product of covariates that are far from 0. "
                "Centre them, or give the formula all the lower powers."
            )
    return design, orthonormal_basis(design.matrix, weights)


def columns_cancel(matrix: Array, basis: Basis) -> bool:
    """Whether their rounding error, times a strong signal, could show in the residuals."""
    few = slice(None, None, 1 + len(matrix) // 200)
    terms = np.abs(matrix[few]) @ np.abs(basis.change)
    return bool(terms.max(initial=0) > 1e3 * np.abs(basis.vectors[few]).max(initial=0))


def _is_negligible(errors: Array, vectors: Array) -> bool:
    return bool((np.linalg.norm(errors, axis=0) < 1e-6 * np.linalg.norm(vectors, axis=0)).all())
