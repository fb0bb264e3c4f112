"""The operators and functions that a term of a formula may use."""

import ast
from collections.abc import Callable
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from formulaic.transforms import TRANSFORMS

from asymptote.arguments import has_long_integers, require_spread_kept
from asymptote.models.backends.arithmetic import Array
from asymptote.selection.rows import listing

MAX_BASIS_SIZE = 1000
# These take a centre, a scale or knots from the whole column.
ADAPTED_TO_DATA = "center", "scale", "poly", "bs", "cr", "cc"


class _Treatment(NamedTuple):
    reference: Any = None


def _factor(values: Any, contrasts: _Treatment | None = None) -> pd.Series:
    if not isinstance(contrasts, _Treatment | None):
        raise TypeError("the only contrast is Treatment(level). No criterion depends on it.")
    if np.ndim(values) != 1 or pd.isna(values).any():
        raise ValueError("a factor needs one defined value for each row.")
    factor = pd.Series(values).astype("category")
    if contrasts is None or contrasts.reference is None:
        return factor
    levels = list(factor.cat.categories)
    if contrasts.reference not in levels:
        raise ValueError(f"{contrasts.reference!r} is not among the levels {listing(levels)}.")
    return factor.cat.reorder_categories(sorted(levels, key=lambda x: x != contrasts.reference))


def _on_floats(function: Callable[..., Any], count: int) -> Callable[..., Array]:
    """Integer columns would overflow in silence, and integer constants grow without bound."""

    def applied(*values: Any, **options: Any) -> Array:
        # A ufunc would take one argument too many as the place for its output.
        if options or len(values) != count:
            raise TypeError(f"the function takes {count} argument(s), with no names.")
        return np.asarray(function(*map(_floats, values)))

    return applied


def _floats(values: Any) -> Array:
    require_spread_kept("a column", values)
    return np.asarray(values, dtype=float)


def _on_integers(name: str) -> Callable[..., Array]:
    """Exact for long integers: in floats, end - start would lose a duration in nanoseconds."""
    on_floats = _ufunc(name)

    def applied(*values: Any) -> Array:
        arrays = [np.asarray(x) for x in values]
        if any(map(has_long_integers, arrays)) and all(x.dtype.kind in "iu" for x in arrays):
            exact = getattr(np, name)(*(x.astype(object) for x in arrays))
            with suppress(OverflowError):
                return np.asarray(exact, dtype=np.int64)
        return on_floats(*values)

    return applied


def _ufunc(name: str) -> Callable[..., Array]:
    function = getattr(np, name)
    return _on_floats(function, function.nin)


def _comparison(function: np.ufunc) -> Callable[..., Array]:
    """An ordered factor is compared by its order, which an array of its labels would lose."""

    def operand(values: Any) -> Any:
        is_ordered = isinstance(values, pd.Series) and getattr(values.dtype, "ordered", False)
        return values if is_ordered or np.isscalar(values) else np.asarray(values)

    return lambda left, right: np.asarray(function(operand(left), operand(right)))


def _formulaic(name: str) -> Callable[..., Array]:
    def applied(values: Any, *arguments: Any, **options: Any) -> Array:
        sizes = [*arguments[:1], options.get("df", 0), options.get("degree", 0)]
        if name not in ("center", "scale") and max(map(np.max, sizes)) > MAX_BASIS_SIZE:
            raise ValueError(f"a basis may have at most {MAX_BASIS_SIZE} columns.")
        built = TRANSFORMS[name](_floats(values), *arguments, **options)
        return np.column_stack([*built.values()]) if isinstance(built, dict) else np.asarray(built)

    return applied


FUNCTIONS: dict[str, Callable[..., Any]] = {
    **{x: _ufunc(x) for x in ("log", "log2", "log10", "log1p", "exp", "sqrt", "power", "abs")},
    **{x: _ufunc(x) for x in ("sin", "cos", "tan", "minimum", "maximum")},
    **{x: _formulaic(x) for x in ADAPTED_TO_DATA},
    "I": TRANSFORMS["I"],
    "C": _factor,
    "factor": _factor,
    "Treatment": _Treatment,
    "offset": _ufunc("positive"),
    "cbind": _on_floats(lambda *columns: np.column_stack(columns), 2),
}
OPERATORS: dict[type, Callable[..., Array]] = {
    ast.Add: _on_integers("add"),
    ast.Sub: _on_integers("subtract"),
    ast.Mult: _ufunc("multiply"),
    ast.Div: _ufunc("divide"),
    ast.FloorDiv: _on_integers("floor_divide"),
    ast.Mod: _on_integers("mod"),
    ast.Pow: _ufunc("power"),
    ast.USub: _on_integers("negative"),
    ast.UAdd: _ufunc("positive"),
    ast.BitAnd: _ufunc("logical_and"),
    ast.BitOr: _ufunc("logical_or"),
    ast.Invert: _ufunc("logical_not"),
    ast.Eq: _comparison(np.equal),
    ast.NotEq: _comparison(np.not_equal),
    ast.Lt: _comparison(np.less),
    ast.LtE: _comparison(np.less_equal),
    ast.Gt: _comparison(np.greater),
    ast.GtE: _comparison(np.greater_equal),
}
