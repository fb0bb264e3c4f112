"""Means that differentiation left standing, by the evaluator's quadrature."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import sympy as sp

from asymptote.models.backends.arithmetic import FLOATS, Array
from asymptote.models.cumulants.distinct_rows import DistinctRows
from asymptote.models.laws.truths import Truth
from asymptote.regression.families.specification import y


def row_means(
    function: sp.Expr, log_density: sp.Expr, support: sp.Set, values: Mapping[sp.Expr, Any]
) -> Array:
    """The mean of a function of y in each row."""
    # A truth goes by names, and the true mean has the same name as the target's.
    symbols = sp.Tuple(function, log_density, support).free_symbols - {y}
    names = {x: sp.Symbol(f"column {k}", **x.assumptions0) for k, x in enumerate(symbols)}
    function, log_density, support = (x.xreplace(names) for x in (function, log_density, support))
    arrays = np.broadcast_arrays(*(np.atleast_1d(values[x]) for x in names))
    columns = dict(zip(names.values(), arrays, strict=True))
    truth = Truth(columns, {})
    truth.add_density([y], [support], log_density)
    counts = np.ones(len(arrays[0]))
    rows = DistinctRows(truth, columns, counts, FLOATS)
    return rows.refined(
        lambda: np.concatenate(
            [law.mean(law.variable(function, {})) * counts[run] for run, law in rows.laws()]
        )
    )
