"""Delivering the digits that were asked for, whatever cancels on the way."""

from collections.abc import Callable, Iterable, Mapping
from threading import RLock
from typing import Any, NamedTuple

import numpy as np
import sympy as sp

from asymptote.errors import DivergenceError, ModelError
from asymptote.models.backends.arithmetic import Array, Digits, each

# SymPy's evalf sets and restores mpmath's global precision, and mpmath's own functions do so with
# that of any context. Two threads that interleave would spoil each other's digits.
MPMATH_LOCK = RLock()
# The digits in which two results must agree, to confirm a float.
FLOAT_AGREEMENT = 6
# Inputs within so many powers of ten of 1 are ordinary, and call for no further digits.
_ORDINARY = 4


class Precisions(NamedTuple):
    """The `working` precisions to try in turn, and the least at which a zero is believed."""

    working: tuple[int, ...]
    for_zero: int = 0


def significant_value(
    expression: sp.Expr,
    digits: int,
    values: Mapping[sp.Symbol, sp.Expr] | None = None,
    most_cancelled: int = 1000,
) -> sp.Expr:
    """A closed form to so many right digits; or 0, if more than that many digits cancel."""
    number = expression.evalf(digits, subs=dict(values or {}), maxn=most_cancelled)
    # SymPy marks a float that has no right digit as not comparable.
    return (
        sp.S.Zero if number.is_Float and number.is_finite and not number.is_comparable else number
    )


def is_extreme(value: object) -> bool:
    """Whether it is a number at which a density may lose too many digits for quadrature."""
    return isinstance(value, sp.Number) and bool(value) and not 1e-7 < abs(value) < 1e7


def extreme_decades(inputs: Iterable[Array | float]) -> int:
    """By how many powers of ten the most extreme of some numbers or columns is not ordinary."""
    sizes = np.array([np.abs(x).max(initial=0) for x in inputs], dtype=float)
    decades = np.abs(np.log10(sizes[(sizes > 0) & np.isfinite(sizes)]))
    return int(np.ceil(decades.max(initial=_ORDINARY))) - _ORDINARY


def has_tiny_part(numbers: Array) -> bool:
    """Whether a number or a column may make a value so small that floats would take it for zero.

    It may if it is tiny or huge, as 1e-13, or is just off a round number, as 0.5 + 1e-13.
    """
    numbers = np.asarray(numbers, dtype=float)
    if not 0 < (size := np.abs(numbers).max(initial=0)) < np.inf:
        return False
    if numbers.size == 1 and not 1e-7 < size < 1e13:
        return True
    unit = 10 ** (np.floor(np.log10(size)) - 3)
    return bool(1e-15 < np.abs(numbers - unit * np.rint(numbers / unit)).max() / size < 1e-9)


def precisions_for(digits: int, decades: int, quadrature_work: float = 0) -> Precisions:
    """For a result of so many digits, from inputs that are extreme by so many `decades`.

    Two precisions can agree in a wrong result: with φ = 1e-70, 1 + φ is 1 in both 30 and 60 digits.
    So extreme inputs raise them all. More digits cost little, and a zero is followed past the range
    of floats, unless there is a quadrature. Its nodes grow with the digits, so it gets only as many
    as its work, counted in operations, allows in some seconds.
    """
    first = max(30, digits + 8)
    if quadrature_work:
        first = max(first, min(first + 3 * decades, 200, int(3e6 / quadrature_work)))
        return Precisions((first, first + 30, first + 90))
    first += 4 * decades
    return Precisions((first, first + 30, first + 370, first + 400), first + 370)


def precisions_for_quadrature_zero(first: int) -> Precisions:
    """Those that follow a quadrature's zero as far as its grid can check itself, to 1e-240."""
    return Precisions((first, first + 30, 300, 330), 300)


def converged(
    compute: Callable[[Digits], Array],
    precisions: Precisions,
    digits: int,
    in_floats: Array | None = None,
) -> Array:
    """Raise the working precision until two results in a row agree in so many digits.

    An entry that shrinks with the rounding error, down to the third result, is zero.
    """
    earlier, earlier_precision, count = in_floats, 16, int(in_floats is not None)
    for attempt, precision in enumerate(precisions.working):
        with MPMATH_LOCK:
            try:
                result, count = compute(Digits(precision)), count + 1
            except DivergenceError:
                # To a quadrature, an integrand that has lost half its digits seems not to converge.
                if attempt:
                    raise
                continue
            if earlier is not None and earlier.shape == result.shape:
                may_vanish = count > 2 and precision >= precisions.for_zero
                shrinking = 10 ** (3 * (precision - earlier_precision) // 4) if may_vanish else None
                settled = each(
                    _agreed_value, earlier, result, np.array(10**digits, object), shrinking
                )
                if all(x is not None for x in settled.flat):
                    return settled
        earlier, earlier_precision = result, precision
    raise ModelError(
        f"So many digits cancel that {digits} right ones were not reached. For a case, use "
        'backend="sympy".'
    )


def _agreed_value(earlier: Any, last: Any, agreement: int, shrinking: int | None) -> Any:
    if last and abs(last - earlier) * agreement <= abs(last):
        return last
    is_zero = abs(last) * shrinking <= abs(earlier) if shrinking else False
    return last * 0 if is_zero else None
