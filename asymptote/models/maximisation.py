"""The MLE of some data; or why there is none, and where another estimator can start."""

from collections.abc import Collection, Sequence
from contextlib import suppress

import numpy as np
import sympy as sp

from asymptote.errors import FitError, ModelError, SeparationError, SingularError, UndefinedError
from asymptote.models.backends.arithmetic import FLOATS, Array
from asymptote.models.cumulants.collinear import root_of
from asymptote.models.cumulants.conditioning import basis_for
from asymptote.models.cumulants.distinct_rows import DistinctRows
from asymptote.models.cumulants.rows import Cumulants, DerivativeOf
from asymptote.models.cumulants.solving import Equations
from asymptote.models.cumulants.starts import plain_starts

# A covariate is far from 0 if its mean is so many times its standard deviation.
_FAR = 30


def fit_of(equations: Equations, start: Array | None, covariates: Sequence[sp.Symbol]) -> Cumulants:
    """At the root. If there is none, the error names a remedy where one is known."""
    try:
        return root_of(equations, start)
    except (FitError, SingularError) as error:
        if start is None:
            _refuse_far_origins(equations, covariates)
        if isinstance(error, SeparationError):
            raise SeparationError(
                f"{error} Or take an estimate that stays finite, as in "
                "model.fit(data, estimator=catalogue.bias_reduced_mle)."
            ) from None
        raise


def refuse_rounded_columns(at: Cumulants, computed: Collection[sp.Symbol]) -> None:
    """A column such as x² is rounded before the fit sees it, and so are those that are `computed`.
    No basis restores what that loses if its term dwarfs the residuals."""
    function = at.solves
    if function is None or function.is_vector or (slopes := at.rows.slopes(function)) is None:
        return
    information = np.abs(at.total(DerivativeOf(function, 2)).diagonal())
    for k in np.flatnonzero(information * np.spacing(at.point) ** 2 > 1e-12 * len(slopes)):
        is_data = all(x[k].is_Atom and x[k] not in computed for x in function.slopes or ())
        is_whole = np.abs(column := slopes[..., k]).max() <= 2**53 and not (column % 1).any()
        if not (is_data or is_whole):
            raise SingularError(
                "The terms of the predictor are so nearly collinear, beside its precision, that "
                "rounding error would decide the fit. Centre the covariates before taking powers."
            )


def _refuse_far_origins(equations: Equations, covariates: Sequence[sp.Symbol]) -> None:
    """In a exp(b year), a may be 1e-300 or less, which looks like a boundary and is none."""
    data = equations.rows.columns
    columns = {x: data[x] for x in covariates if x in data}
    origins = {x: y.mean() for x, y in columns.items() if abs(y.mean()) > _FAR * y.std() > 0}
    if not origins or equations.function.has_one_peak:
        return
    centred = {**data, **{x: columns[x] - origin for x, origin in origins.items()}}
    rows = DistinctRows.of_data(centred, equations.rows.counts, FLOATS)
    try:
        root_of(equations._replace(rows=rows), None)
    except ModelError:
        return
    shifted = ", ".join(f"{x} - {origin:.10g}" for x, origin in origins.items())
    raise FitError(
        f"No regular maximum was found, but there is one with {shifted} in place of "
        f"{', '.join(map(str, origins))}. So far from 0, floats may not hold the estimates "
        "or their information. Centre the covariate."
    ) from None


def regular_point(equations: Equations, start: Array | None) -> Array | None:
    """The start, or a plain one, if the derivatives are finite there. A design that is collinear
    is refused."""
    function = equations.function
    for point in plain_starts(function, equations.params) if start is None else [start]:
        with suppress(UndefinedError):
            at = Cumulants(equations.rows, point)
            if basis_for(at, function, ()) is None:
                equations.inverse(at.total(DerivativeOf(function, 2)))
            return point
    return None
