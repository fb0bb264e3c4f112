"""Functions of a number that stand for any cumulant function, link or distribution function.

SymPy knows only their derivatives' names. In numbers each is one particular function, which has no
symmetry and satisfies no differential equation that an author would write. That will do for an
equality. An inequality is also tried with others, whose derivatives have other signs and sizes.
"""

from collections.abc import Callable
from functools import cache, partial
from math import factorial
from typing import Any, ClassVar

import sympy as sp
from flint import arb, arb_series

# The curve that is 0 wherever it is taken, and of which only the derivatives show.
FLAT = "c"
FORMS = USUAL, MIRRORED, WAVY = "", " mirrored", " wavy"
# In numbers an author's own function is a polynomial, so that it has exact means.
DEGREE, MOST_DERIVATIVES = 6, 4
_MOST_STEPS = 120
_LONGEST_STEP = 2
_SETTLED = arb(2) ** -400


def _logistic(t: Any) -> Any:
    return 1 / (1 + (-t).exp())


# Each is a function of a power series, with its description. The cumulant function is that of a
# normal variable plus Poisson jumps of three sizes, so any dispersion gives a true family.
_CURVES: dict[str, tuple[Callable[[Any], Any], str]] = {
    "b": (
        lambda t: t * t / 14 + 9 * (t / 3).exp() + 2 * (t / 2).exp() + (-t / 5).exp(),
        "t²/14 + 9 exp(t/3) + 2 exp(t/2) + exp(-t/5)",
    ),
    "h": (
        lambda t: 4 * (t / 4).exp() + (1 + t.exp()).log() / 2,
        "4 exp(t/4) + log{1 + exp(t)}/2",
    ),
    "F": (
        lambda t: (2 * _logistic(t) + _logistic((4 * t + 3) / 6)) / 3,
        "{2 expit(t) + expit(2t/3 + 1/2)}/3",
    ),
    "S": (
        lambda t: (2 * _logistic(t) + _logistic(2 * t / 5)) / 3,
        "{2 expit(t) + expit(2t/5)}/3",
    ),
    "Φ": (lambda t: (-t / arb(2).sqrt()).erfc() / 2, "the normal distribution function"),
    "k": (lambda t: t / 4 + 2 * _logistic(3 * t), "t/4 + 2 expit(3t)"),
    "softplus": (lambda t: (1 + t.exp()).log(), "log{1 + exp(t)}"),
    FLAT: (lambda t: t.atan(), "atan(t), less its value at the data"),
    # A normal variable less Poisson jumps; and one plus a Bernoulli variable.
    "b" + MIRRORED: (lambda t: t * t / 14 + (-t).exp() - 9, "t²/14 + exp(-t) - 9"),
    "b" + WAVY: (lambda t: t * t / 60 + (1 + (3 * t).exp()).log(), "t²/60 + log{1 + exp(3t)}"),
    "h" + MIRRORED: (lambda t: -t - (t / 2).exp(), "-t - exp(t/2)"),
    "h" + WAVY: (lambda t: (t / 4).exp() / 4 + 2 * _logistic(3 * t), "exp(t/4)/4 + 2 expit(3t)"),
    "F" + WAVY: (
        lambda t: (_logistic(6 * t) + _logistic(t / 2 - 1)) / 2,
        "{expit(6t) + expit(t/2 - 1)}/2",
    ),
    "S" + WAVY: (lambda t: (_logistic(6 * t) + _logistic(t / 2)) / 2, "{expit(6t) + expit(t/2)}/2"),
}


class Stem(sp.Symbol):
    """Its value is the place in FORMS of the form that its curve has."""


def _in_form(stem: str, form: int) -> str:
    return stem + FORMS[form] if stem + FORMS[form] in _CURVES else stem


class Curve(sp.Function):
    """A derivative of one of the curves; or if it `is_inverse`, the inverse function of that."""

    nargs = 1
    stem: ClassVar[str]
    order: ClassVar[int]
    is_inverse: ClassVar[bool]

    @classmethod
    def eval(cls, argument: sp.Expr) -> sp.Expr | None:
        undoes = argument.func is curve(cls.stem, cls.order, not cls.is_inverse)
        return argument.args[0] if undoes else None

    def fdiff(self, argindex: int = 1) -> sp.Expr:
        slope = curve(self.stem, self.order + 1, False)
        return 1 / slope(self) if self.is_inverse else slope(self.args[0])

    @classmethod
    @cache
    def in_numbers(cls, form: int) -> Callable[[arb], arb | None]:
        return partial(cls._value, _in_form(cls.stem, form))

    @classmethod
    def _value(cls, stem: str, argument: arb) -> arb | None:
        """At the working precision. None if the argument is outside the range of the curve."""
        if not cls.is_inverse:
            return _derivatives(stem, cls.order, argument)[0]
        root = arb(0)
        for _ in range(_MOST_STEPS):
            value, slope = _derivatives(stem, cls.order, root)
            step = ((value - argument) / slope).mid()
            if abs(step) < _SETTLED:
                return root - step
            root = (root - step / max(arb(1), (abs(step) / _LONGEST_STEP).mid())).mid()
        return None


@cache
def curve(stem: str, order: int, is_inverse: bool) -> Any:
    name = stem + "'" * order + "⁻¹" * is_inverse
    return sp.FunctionClass(
        name, (Curve,), {"stem": stem, "order": order, "is_inverse": is_inverse}
    )


def _derivatives(stem: str, order: int, argument: arb) -> tuple[arb, arb]:
    """That of this order, and the next."""
    terms = _CURVES[stem][0](arb_series([argument, 1], prec=order + 2)).coeffs()
    terms += [arb(0)] * (order + 2 - len(terms))
    return terms[order] * factorial(order), terms[order + 1] * factorial(order + 1)


class AnyFunction(sp.Function):
    """A partial derivative of an author's own function, which has these `orders`."""

    stem: ClassVar[str]
    orders: ClassVar[tuple[int, ...]]

    def fdiff(self, argindex: int = 1) -> sp.Expr:
        orders = tuple(x + (k == argindex) for k, x in enumerate(self.orders, 1))
        return any_function(self.stem, orders)(*self.args)


@cache
def any_function(stem: str, orders: tuple[int, ...]) -> Any:
    name = stem + f"^{orders}" * any(orders)
    return sp.FunctionClass(name, (AnyFunction,), {"stem": stem, "orders": orders})


def described(formula: sp.Expr, form_of: Callable[[str], int]) -> list[str]:
    """What the curves in the formula are."""
    stems = sorted({x.stem for x in formula.atoms(Curve)})
    return [f"{stem}(t) = {_CURVES[_in_form(stem, form_of(stem))][1]}" for stem in stems]
