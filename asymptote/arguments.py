"""Checks of what users pass: options, sizes and arrays. Each returns the value as we use it."""

from collections.abc import Collection, Hashable, Iterable, Mapping
from math import inf, isfinite
from numbers import Integral, Real
from typing import Any, TypeGuard, cast

import numpy as np
import sympy as sp
from numpy.typing import NDArray

from asymptote.errors import ModelError, OptionError, RegimeError


def flag(value: object, name: str) -> bool:
    if not isinstance(value, Hashable) or value not in {True, False}:
        raise OptionError(f"{name} is True or False, not {value!r}.")
    return bool(value)


def is_whole(value: object, least: float, most: float = inf) -> TypeGuard[int]:
    """Whether it is an integer of Python, NumPy or SymPy in this range. True is none."""
    is_integer = isinstance(value, Integral) and not isinstance(value, bool)
    return is_integer and least <= int(cast(Integral, value)) <= most


def whole(value: object, name: str, least: int, most: float = inf) -> int:
    if not is_whole(value, least, most):
        span = f"from {least:,} to {most:,}" if isfinite(most) else f"of at least {least:,}"
        raise OptionError(f"{name} must be a whole number {span}, not {value!r}.")
    return int(value)


def positive(value: object, name: str) -> float:
    if isinstance(value, bool) or not isinstance(value, Real) or not 0 < float(value) < inf:
        raise OptionError(f"{name} must be a positive number, not {value!r}.")
    return float(value)


def one_of(value: object, name: str, choices: Collection[str]) -> str:
    if not isinstance(value, str) or value not in choices:
        raise OptionError(f"{name} must be one of {', '.join(choices)}; not {value!r}.")
    return value


def some_of(values: object, name: str, choices: Collection[str]) -> list[str]:
    """One of the choices, or several."""
    given = (
        list(values) if isinstance(values, Iterable) and not isinstance(values, str) else [values]
    )
    return list(dict.fromkeys(one_of(x, name, choices) for x in given or [values]))


def rounded_m(m: object, n: int) -> int:
    """A whole number, or an expression in n such as n / 5, rounded at this n."""
    size = m
    if isinstance(m, sp.Expr) and {str(x) for x in m.free_symbols} == {"n"}:
        exact = m.subs(dict.fromkeys(m.free_symbols, n))
        size = int(exact + sp.S.Half) if exact.is_real else None
    if isinstance(size, bool) or not isinstance(size, Real) or size % 1:
        raise RegimeError(
            f"m must be a whole number, or a SymPy expression in n like n / 5; not {m!r}."
        )
    return int(float(size))


def rows_left_out(m: object, n: int) -> int:
    size = rounded_m(m, n)
    if size < 1:
        raise RegimeError(f"m must be a whole number of at least 1, and at n = {n} it is {size}.")
    if size >= n:
        raise RegimeError(f"m = {size} leaves none of the {n} rows to fit. Take m below {n}.")
    return size


def real_array(name: str, given: Any, shape: tuple[int, ...] | None = None) -> NDArray[Any]:
    """The input as finite floats, of the given shape if there is one."""
    try:
        if np.iscomplexobj(given):
            raise TypeError("it is complex")
        array = np.asarray(given, dtype=float)
    except (TypeError, ValueError) as error:
        raise ModelError(f"{name} must hold real numbers only: {error}") from None
    if shape is not None and array.shape != shape:
        raise ModelError(f"{name} must have the shape {shape}, not {array.shape}.")
    if not np.isfinite(array).all():
        raise ModelError(f"{name} has missing or infinite values. Leave out any rows with NaN.")
    require_spread_kept(name, given)
    return array


def has_long_integers(given: Any) -> bool:
    """Whether it holds integers that floats would round, such as times in nanoseconds."""
    array = np.asarray(given)
    return array.dtype.kind in "iu" and bool(((array > 2**53) | (array < -(2**53))).any())


def require_spread_kept(name: str, given: Any) -> None:
    """The rounding of long integers matters if they are close together."""
    if not has_long_integers(given):
        return
    integers, floats = np.asarray(given), np.asarray(given, dtype=float)
    errors = np.abs(np.vectorize(int, [object])(floats) - integers.astype(object)).astype(float)
    for axis in range(floats.ndim):
        spread = np.ptp(integers, axis=axis).astype(float)
        if ((spread > 0) & (spread < 1e9 * errors.max(axis))).any():
            raise ModelError(f"{name} has integers too long for floats. Subtract a constant.")


def real_number(name: str, given: Any) -> float:
    if isinstance(given, str):
        raise ModelError(f"{name} must be a finite real number, not {given!r}.")
    return float(real_array(name, given, ()))


def by_names(values: Any, argument: str = "values=") -> dict[str, Any]:
    """A dict whose keys are symbols or their names, with names alone."""
    if not isinstance(values, Mapping | None):
        raise ModelError(f"{argument} takes a dict from symbols or names, not {values!r}.")
    return {str(key): value for key, value in (values or {}).items()}


def list_of(name: str, given: Any) -> list[Any]:
    if isinstance(given, str) or not isinstance(given, Iterable):
        raise ModelError(f"{name}= takes a list, not {given!r}.")
    return list(given)


def design_matrix(given: Any) -> NDArray[Any]:
    if hasattr(given, "resized"):
        raise ModelError(
            "This takes a design matrix. A case goes to the expansion's own evaluate instead."
        )
    matrix = real_array("The design", given)
    if matrix.ndim != 2 or not len(matrix):
        raise ModelError(
            "The design must be a matrix with one row for each observation, not of shape "
            f"{matrix.shape}."
        )
    return matrix


def require_same_row_order(given: Mapping[str, Any]) -> None:
    """Rows are paired by position. If pandas would pair them otherwise, either may be meant."""
    distinct: dict[str, Any] = {}
    for name, rows in given.items():
        if not hasattr(rows, "sort_index") or any(map(rows.index.equals, distinct.values())):
            continue
        for earlier, labels in distinct.items():
            if set(labels) == set(rows.index):
                raise ModelError(
                    f"The rows of {earlier} and {name} have the same labels in different orders. "
                    "Call sort_index() on both to pair them by label, or to_numpy() by position."
                )
        distinct[name] = rows.index


def in_order_of_columns(coefficients: Any, design: Any) -> Any:
    """A Series beside a DataFrame goes by its labels, if they are that frame's columns."""
    labels, columns = getattr(coefficients, "index", None), getattr(design, "columns", None)
    if columns is None or not isinstance(labels, Iterable) or set(labels) != set(columns):
        return coefficients
    return coefficients[list(columns)]
