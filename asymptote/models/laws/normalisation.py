"""Whether a log-density that a user wrote may be trusted as a model's own law."""

from contextlib import suppress

import numpy as np
import sympy as sp

from asymptote.errors import AsymptoteError, DivergenceError
from asymptote.models.backends.arithmetic import FLOATS, Array, Columns
from asymptote.models.backends.precision import is_extreme
from asymptote.models.laws.grids import Grid, NotNormalised
from asymptote.models.laws.kinks import kinks
from asymptote.models.laws.trial_values import trial_values
from asymptote.models.laws.truths import Truth

_MOST_ROWS = 64


def is_normalised(truth: Truth, columns: Columns) -> bool:
    """Whether the probabilities add up to 1 for all parameters near those in the columns.

    Bartlett's identities are the derivatives of that equation. Checking them instead would fail
    by rounding where the information is small, as for a negative binomial with a large k.
    Quadrature may miss mass at extreme values, so a failure there is tried at ordinary ones. If
    they fail too, a density that is not normalised at the given numbers themselves is refused.
    """
    rows = np.random.default_rng(0).permutation(max(map(len, columns.values())))
    rows = rows[: max(1, _MOST_ROWS // 8 ** (len(truth.draws) - 1))]
    columns = {x: column[rows] if len(column) > 1 else column for x, column in columns.items()}
    if _symbols_in(columns):
        return _is_normalised_somewhere(truth, columns)
    ordinary = dict(columns)
    for place, parameter in enumerate(truth.parameters):
        size = sp.Symbol(f"size{place}", positive=True)
        ordinary[parameter] = np.array([sp.sign(columns[parameter][0]) * size])
    try:
        floats = {x: FLOATS.array(column) for x, column in columns.items()}
        return _is_normalised_nearby(truth, floats, levels=7) or (
            any(is_extreme(columns[x][0]) for x in truth.parameters)
            and _is_normalised_somewhere(truth, ordinary)
        )
    except NotNormalised:
        if _is_normalised_somewhere(truth, ordinary):
            return True
        raise


def _symbols_in(columns: Columns) -> set[sp.Symbol]:
    return set(
        sp.Tuple(*(x for y in columns.values() if y.dtype == object for x in y)).free_symbols
    )


def _is_normalised_somewhere(truth: Truth, columns: Columns) -> bool:
    """With no kink the total is analytic: 1 near a point means 1 wherever the law exists."""
    draws = {draw.symbol for draw in truth.draws}
    if any(x.free_symbols - draws for x in kinks(truth.expressions)):
        return False
    for values in trial_values(_symbols_in(columns)):
        floats = {x: _floats_at(column, values) for x, column in columns.items()}
        with suppress(NotNormalised):
            if _is_normalised_nearby(truth, floats, levels=3):
                return True
    return False


def _floats_at(column: Array, values: dict[sp.Symbol, sp.Expr]) -> Array:
    return FLOATS.array([sp.sympify(x).xreplace(values) for x in column])


def _is_normalised_nearby(truth: Truth, columns: Columns, levels: int) -> bool:
    changes = np.linspace(0.03, 0.1, len(truth.parameters))
    for sign in 0, 1, -1:
        moved = dict(columns)
        for parameter, change in zip(truth.parameters, sign * changes, strict=True):
            size = columns[parameter] if parameter.is_positive else 1 + abs(columns[parameter])
            moved[parameter] = columns[parameter] + change * size
        try:
            _require_total_of_one(truth, moved, levels)
        except AsymptoteError as error:
            if sign == 0 and isinstance(error, NotNormalised):
                raise
            return False
    return True


def _require_total_of_one(truth: Truth, columns: Columns, levels: int) -> None:
    errors = []
    for level in range(levels):
        try:
            with np.errstate(all="ignore"):
                Grid(truth, columns, FLOATS, level)
            return
        except DivergenceError as error:
            errors.append(error)
    raise errors[0]
