"""What stands for an author's own function in a small regression.

It is a sum of polynomials in linear forms of its arguments, and is another in each regression.
"""

from collections.abc import Sequence
from functools import partial, reduce
from math import prod
from operator import add
from random import Random
from typing import Any, NamedTuple

from flint import fmpq, fmpq_poly

from asymptote.algebra.terms import Label
from asymptote.checking.deciding.numerical.arrays import NamedArray, NoValueError, scalar, shortened
from asymptote.checking.deciding.numerical.regressions import RandomRegression
from asymptote.checking.rules.families.curves import DEGREE


class Tuning(NamedTuple):
    """The function that defines the fit gains a multiple of a power, with `tilts` for the rows."""

    stem: str = ""
    power: int = 0
    tilts: Any = None
    sign: int = 1


def _ridges(regression: RandomRegression, stem: str, count: int) -> list[tuple[list[fmpq], Any]]:
    """The slopes of each linear form, and its polynomial. That is convex near 0."""
    random = Random(f"{stem} {regression.seed}")

    def ridge() -> tuple[list[fmpq], Any]:
        slopes = [fmpq(random.choice([-1, 1]) * random.randint(20, 90), 97) for _ in range(count)]
        terms = [fmpq(random.randint(30, 90), 59 * 3**k) for k in range(DEGREE + 1)]
        return slopes if count > 1 else [abs(slopes[0])], fmpq_poly(terms)

    return [ridge() for _ in range(2 * count - 1)]


def any_function_at(
    regression: RandomRegression,
    function: Any,
    tuning: Tuning,
    row: Label | None,
    arguments: Sequence[NamedArray],
) -> NamedArray:
    def of_ridge(slopes: list[fmpq], polynomial: Any) -> NamedArray:
        for _ in range(sum(function.orders)):
            polynomial = polynomial.derivative()
        form = reduce(add, (x * scalar(y) for x, y in zip(arguments, slopes, strict=True)))
        factor = prod(x**k for x, k in zip(slopes, function.orders, strict=True))
        return form.mapped(partial(_by_horner, polynomial * factor))

    if sum(function.orders) > DEGREE:
        raise NoValueError(f"Derivatives of your function go up to order {DEGREE}.")
    ridges = _ridges(regression, function.stem, len(arguments))
    found = reduce(add, (of_ridge(*x) for x in ridges))
    if function.stem != tuning.stem:
        return found * scalar((-1) ** regression.seed)
    if not row and len(set(tuning.tilts)) > 1:
        raise NoValueError("With errors of unequal laws, expected the function at one row.")
    tilts = NamedArray.of(tuning.tilts, row) if row else scalar(tuning.tilts[0])
    power = fmpq_poly([0] * tuning.power + [1, fmpq(1, 20)])
    return (found + tilts * of_ridge(ridges[0][0], power)) * scalar(tuning.sign)


def _by_horner(polynomial: Any, argument: Any) -> Any:
    if isinstance(argument, fmpq):
        return shortened(polynomial(argument))
    return reduce(lambda value, x: value * argument + x, reversed(polynomial.coeffs()), fmpq(0))
