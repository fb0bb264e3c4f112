"""Functions whose definitions overflow or cancel in floats, each with a safe version."""

from collections.abc import Callable, Iterator, Sequence
from functools import reduce
from typing import Any

import mpmath
import numpy as np
import sympy as sp

from asymptote.errors import ModelError


class Stable(sp.Function):
    """A function whose definition overflows or cancels in floats.

    SciPy has a safe version of the same name, unless `in_floats` is overridden.
    """

    @classmethod
    def in_floats(cls, *arguments: Any) -> Any:
        from scipy import special

        return getattr(special, cls.__name__)(*arguments)

    @classmethod
    def kinds(cls) -> Iterator[Any]:
        for kind in cls.__subclasses__():
            yield from (kind, *kind.kinds())

    def definition(self) -> sp.Expr:
        raise NotImplementedError

    def _eval_is_real(self) -> Any:
        return self.args[0].is_real

    def _eval_evalf(self, precision: int) -> sp.Expr:
        return self.definition()._eval_evalf(precision)


class expit(Stable):
    @classmethod
    def in_floats(cls, *arguments: Any) -> Any:
        # NumPy's exponential is several times as fast as SciPy's version of this and the next.
        with np.errstate(over="ignore"):
            return 1 / (1 + np.exp(-arguments[0]))

    def definition(self) -> sp.Expr:
        return 1 / (1 + sp.exp(-self.args[0]))

    def fdiff(self, argindex: int = 1) -> sp.Expr:
        return self * expit(-self.args[0])


class log_expit(Stable):
    @classmethod
    def in_floats(cls, *arguments: Any) -> Any:
        return np.minimum(arguments[0], 0) - np.log1p(np.exp(-np.abs(arguments[0])))

    def definition(self) -> sp.Expr:
        return -sp.log(1 + sp.exp(-self.args[0]))

    def fdiff(self, argindex: int = 1) -> sp.Expr:
        return expit(-self.args[0])


class log_ndtr(Stable):
    def definition(self) -> sp.Expr:
        return sp.log(sp.erfc(-self.args[0] / sp.sqrt(2)) / 2)

    def fdiff(self, argindex: int = 1) -> sp.Expr:
        return sp.exp(-(self.args[0] ** 2) / 2 - self) / sp.sqrt(2 * sp.pi)


class expm1(Stable):
    def definition(self) -> sp.Expr:
        return sp.exp(self.args[0]) - 1

    def fdiff(self, argindex: int = 1) -> sp.Expr:
        return sp.exp(self.args[0])


class log1p(Stable):
    def definition(self) -> sp.Expr:
        return sp.log(1 + self.args[0])


class zero_unless_negative(Stable):
    """A summand that makes a log-density undefined outside the support or the parameter space."""

    @classmethod
    def eval(cls, x: sp.Expr) -> sp.Expr | None:
        return sp.S.Zero if x.is_nonnegative else None

    @classmethod
    def in_floats(cls, *arguments: Any) -> Any:
        return np.where(arguments[0] < 0, np.nan, 0.0)

    def definition(self) -> sp.Expr:
        return sp.S.Zero

    def _eval_derivative(self, x: sp.Symbol) -> sp.Expr:
        return sp.S.Zero


def _pairs(arguments: Sequence[Any]) -> list[tuple[Any, Any]]:
    return list(zip(arguments[::2], arguments[1::2], strict=True))


def scaled_sum(*terms: Any) -> tuple[Any, Any]:
    """The largest u, and Σ c exp(u) over its exponential."""
    largest = reduce(np.fmax, terms[1::2])
    return largest, reduce(np.add, [c * np.exp(u - largest) for c, u in _pairs(terms)])


class OfExponentials(Stable):
    """A function of Σ c exp(u), whose derivative is written in the slopes of all its arguments."""

    @classmethod
    def in_floats(cls, *arguments: Any) -> Any:
        first = len(arguments) % 2
        return cls.of_scaled_sum(scaled_sum(*arguments[first:]), *arguments[:first])

    @staticmethod
    def of_scaled_sum(scaled: tuple[Any, Any], *others: Any) -> Any:
        """The value in floats, from the `scaled_sum` and any argument before the terms."""
        raise NotImplementedError

    @classmethod
    def derivative_terms(
        cls, call: Callable[..., Any], arguments: Sequence[Any], slopes: Sequence[Any]
    ) -> list[Any]:
        """For SymPy's expressions or for graphs. `call` applies a function to its arguments."""
        raise NotImplementedError

    def _eval_derivative(self, x: sp.Symbol) -> sp.Expr:
        slopes = [argument.diff(x) for argument in self.args]
        return sp.Add(*self.derivative_terms(lambda kind, *own: kind(*own), self.args, slopes))


class log_sum(OfExponentials):
    """log Σ c exp(u), of the arguments c, u, c, u, ..."""

    @staticmethod
    def of_scaled_sum(scaled: tuple[Any, Any], *others: Any) -> Any:
        largest, total = scaled
        return largest + np.log(total)

    def definition(self) -> sp.Expr:
        return sp.log(sp.Add(*(c * sp.exp(u) for c, u in _pairs(self.args))))

    @classmethod
    def derivative_terms(
        cls, call: Callable[..., Any], arguments: Sequence[Any], slopes: Sequence[Any]
    ) -> list[Any]:
        return [
            call(share, u, *arguments) * (dc + c * du)
            for (c, u), (dc, du) in zip(_pairs(arguments), _pairs(slopes), strict=True)
        ]


class share(OfExponentials):
    """exp(v) / Σ c exp(u), of the arguments v, c, u, c, u, ..."""

    @staticmethod
    def of_scaled_sum(scaled: tuple[Any, Any], *others: Any) -> Any:
        largest, total = scaled
        return np.exp(others[0] - largest) / total

    def definition(self) -> sp.Expr:
        return sp.exp(self.args[0]) / sp.Add(*(c * sp.exp(u) for c, u in _pairs(self.args[1:])))

    @classmethod
    def derivative_terms(
        cls, call: Callable[..., Any], arguments: Sequence[Any], slopes: Sequence[Any]
    ) -> list[Any]:
        # As Σ c share = 1, the slope of v goes inside the sum, and cancels there before rounding.
        terms, dv = arguments[1:], slopes[0]
        first, *changes = (
            call(share, u, *terms) * (c * (dv - du) - dc)
            for (c, u), (dc, du) in zip(_pairs(terms), _pairs(slopes[1:]), strict=True)
        )
        return [call(share, *arguments) * sum(changes, first)]


# The arguments of these two are a sign, orders and x. The sign is 1 for I and -1 for K, which grow
# as exp(sign x). Each has the derivative sign (f(order - 1) + f(order + 1)) / 2.
_BESSEL = {1: sp.besseli, -1: sp.besselk}


def _scaled_bessel(sign: int, order: Any, x: Any) -> Any:
    from scipy import special

    values = special.ive(order, x) if sign == 1 else special.kve(order, x)
    if not np.any(x > 1e9):
        return values
    # SciPy gives up at 2³⁰, where two terms of Hankel's series serve for a small order.
    far = np.maximum(x, 1e9)
    first = sign * (1 - 4 * order**2) / (8 * far)
    series = (1 + first) / np.sqrt(2 * far * np.pi**sign)
    return np.where((x > 1e9) & (np.abs(first) < 1e-8), series, values)


class log_bessel(Stable):
    @classmethod
    def in_floats(cls, *arguments: Any) -> Any:
        sign, order, x = arguments
        return sign * abs(x) + np.log(_scaled_bessel(sign, order, x))

    def definition(self) -> sp.Expr:
        return sp.log(_BESSEL[self.args[0]](*self.args[1:]))

    def fdiff(self, argindex: int = 3) -> sp.Expr:
        if argindex != 3:
            raise ModelError("SymPy cannot find the derivative of a Bessel function in its order.")
        sign, order, x = self.args
        return sign * sp.Add(*(bessel_ratio(sign, order + k, order, x) for k in (-1, 1))) / 2


class bessel_ratio(Stable):
    @classmethod
    def eval(cls, sign: sp.Expr, top: sp.Expr, bottom: sp.Expr, x: sp.Expr) -> sp.Expr | None:
        if top.is_Integer and top < 0:
            return cls(sign, -top, bottom, x)
        return sp.S.One if top == bottom else None

    @classmethod
    def in_floats(cls, *arguments: Any) -> Any:
        sign, top, bottom, x = arguments
        return _scaled_bessel(sign, top, x) / _scaled_bessel(sign, bottom, x)

    def definition(self) -> sp.Expr:
        sign, top, bottom, x = self.args
        return _BESSEL[sign](top, x) / _BESSEL[sign](bottom, x)

    def fdiff(self, argindex: int = 4) -> sp.Expr:
        sign, top, bottom, x = self.args
        above = sign * sp.Add(*(bessel_ratio(sign, top + k, bottom, x) for k in (-1, 1))) / 2
        return above - self * log_bessel(sign, bottom, x).fdiff()


class zeta_derivative(sp.Function):
    """The derivative of Riemann's function of some order, which SymPy leaves unevaluated."""

    def fdiff(self, argindex: int = 1) -> sp.Expr:
        return zeta_derivative(self.args[0], self.args[1] + 1)

    def _eval_evalf(self, precision: int) -> sp.Expr | None:
        if not self.args[0].is_number:
            return None
        with mpmath.workprec(precision):
            value = mpmath.zeta(self.args[0]._to_mpmath(precision), 1, int(self.args[1]))
        return sp.Float(value, precision=precision)


def plain_form(expression: sp.Expr, kept: tuple[type, ...] = ()) -> sp.Expr:
    """The expression in SymPy's own functions, and those that are `kept`."""
    if not expression.has(Stable):
        return expression
    return expression.replace(
        lambda x: isinstance(x, Stable) and not isinstance(x, kept), lambda x: x.definition()
    )


def indicator_of_equal(left: sp.Expr, right: sp.Expr) -> sp.Expr:
    return sp.Piecewise((1, sp.Eq(left, right)), (0, True))
