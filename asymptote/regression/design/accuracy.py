"""A value on a design with at least six right digits, or a refusal.

It is computed in floats, and again with rounding errors that are a thousand times as large. If it
hardly moves, it stands. Otherwise mpmath takes over, at a precision that rises until it settles.
"""

from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from functools import cache
from typing import NamedTuple, TypeAlias

import numpy as np

from asymptote.errors import LimitError, ModelError
from asymptote.models.backends.arithmetic import FLOATS, Arithmetic, Array, Digits
from asymptote.models.backends.perturbed import LOOSE_TOLERANCE, PERTURBED, TOLERANCE
from asymptote.models.backends.precision import (
    FLOAT_AGREEMENT,
    MPMATH_LOCK,
    Precisions,
    converged,
    extreme_decades,
    has_tiny_part,
)

# Operations on mpmath's numbers that take a moment, a second, and minutes.
_QUICK_WORK, _SLOW_WORK, _MOST_WORK = 2e4, 2e5, 2e7
# Terms with larger factors may cancel by the formula's design, as partial fractions do.
_MODERATE_FACTOR = 1e3
# A long vector over the rows has entries near zero by chance. Those below this share of the largest
# get the loose tolerance.
_SMALL_ENTRY = 1e-3
# A zero is believed from the third precision on, and only if what it may hide is this small.
_PRECISIONS, _NEGLIGIBLE = (30, 60, 270, 300), 1e-150
# Rounding error shrinks with the precision. What is below this many times its forecast is zero.
_NOISE_MARGIN = 1e6
# The square of a smaller value may have left the range of floats.
_NEAR_UNDERFLOW = 1e-140


class TermSum(NamedTuple):
    """A `value`, the sum of the `sizes` of its terms, and the terms' scalar `factors`."""

    value: Array
    sizes: Array
    factors: Array


class FloatResult(NamedTuple):
    """A `value`, how far larger rounding errors move it, and where that leaves it `doubtful`."""

    value: Array
    errors: Array
    doubtful: Array


Computation: TypeAlias = Callable[[Arithmetic], TermSum]


def with_six_digits(
    compute: Computation, work: float, row_axes: int, undefined: str, inputs: Sequence[Array]
) -> Array:
    """`work` is about the number of operations, and the last `row_axes` run over observations.

    `undefined` is the message for a value that is not finite. The `inputs` are numbers and
    columns; extreme ones call for more digits.
    """
    rough = in_floats(compute, work, row_axes, inputs)
    return (
        in_higher_precision(compute, work, rough, undefined, extreme_decades(inputs))
        if rough.doubtful.any()
        else rough.value
    )


def in_floats(
    compute: Computation, work: float, row_axes: int, inputs: Iterable[Array]
) -> FloatResult:
    underflows: list[str] = []
    with np.errstate(under="call", call=lambda kind, _: underflows.append(kind)):
        plain = compute(FLOATS)
    perturbed = compute(PERTURBED)
    value, errors = plain.value, np.abs(perturbed.value - plain.value)
    scale = np.abs(value)
    allowed = TOLERANCE * scale
    if work > _QUICK_WORK:
        largest = scale.max(axis=tuple(range(-row_axes, 0)), keepdims=True, initial=0)
        allowed = np.clip(TOLERANCE * _SMALL_ENTRY * largest, allowed, LOOSE_TOLERANCE * scale)
    is_accurate = np.isfinite(value) & (errors <= allowed)
    if work > _QUICK_WORK and np.allclose(perturbed.factors, plain.factors, TOLERANCE, 0):
        # Each term may be a sum over rows that vanishes, as by a design's symmetry. On a long
        # design, moderate terms may also cancel one another, as those of 1 - 2μ do at β = 0.
        may_cancel = work > _SLOW_WORK and (np.abs(plain.factors) <= _MODERATE_FACTOR).all()
        size = np.abs(value) if may_cancel else plain.sizes
        is_zero = ~is_accurate & (size <= 3 * errors) & np.isfinite(errors)
        if is_zero.any() and not any(map(has_tiny_part, inputs)):
            value, is_accurate = np.where(is_zero, 0.0, value), is_accurate | is_zero
    if underflows:
        is_accurate &= (plain.sizes > _NEAR_UNDERFLOW) | (work > _QUICK_WORK)
    return FloatResult(value, errors, ~is_accurate)


def _forecast_noise(rough: FloatResult, arithmetic: Arithmetic) -> Array:
    return rough.errors * (_NOISE_MARGIN * arithmetic.epsilon / PERTURBED.epsilon)


def in_higher_precision(
    compute: Computation, work: float, rough: FloatResult, undefined: str, decades: int = 0
) -> Array:
    """The value, of which floats gave only the `rough` one."""

    @cache
    def without_noise(arithmetic: Arithmetic) -> Array:
        value = compute(arithmetic).value
        noise = _forecast_noise(rough, arithmetic)
        is_noise = (noise < _NEGLIGIBLE) & (np.abs(arithmetic.floats(value)) < noise)
        return np.where(is_noise, 0, value)

    if work <= _MOST_WORK:
        working = tuple(x + 4 * decades for x in _PRECISIONS)
        fine = Digits(working[2])
        may_vanish = _forecast_noise(rough, fine) < _NEGLIGIBLE
        with suppress(ModelError), MPMATH_LOCK:
            # Entries that are all rounding error are often zeros, and one run can confirm that.
            is_noise = may_vanish & (np.abs(rough.value) <= 3 * rough.errors)
            if is_noise[rough.doubtful].all() and not without_noise(fine)[rough.doubtful].any():
                return np.where(rough.doubtful, 0.0, rough.value)
            settled = converged(without_noise, Precisions(working), FLOAT_AGREEMENT)
            value = FLOATS.array(settled)
            is_sound = np.where(settled == 0, may_vanish, np.abs(value) > 1e-315)
            if (is_sound & np.isfinite(value)).all():
                return value
        if np.isfinite(rough.value).all():
            raise ModelError(
                "Higher precision did not give six right digits either. A divisor may be zero, the "
                "value beyond the range of floats, or a mean found by quadrature too coarse for it."
            )
    if not np.isfinite(rough.value).all():
        raise ModelError(undefined)
    raise LimitError(
        "Rounding error leaves fewer than six digits of this value, and it is too large a job for "
        "higher precision. Use fewer rows, or centre and scale the covariates and the response."
    )
