"""A short table of integrals and sums, of exp(Σ c_j T_j(y)) times powers of the T_j.

A power of T_j is a derivative in c_j. So the gamma integral also gives that of y^a exp(-y) log² y.
"""

from collections.abc import Iterable
from functools import lru_cache
from typing import NamedTuple

import sympy as sp

from asymptote.models.backends.stable import logarithm
from asymptote.models.laws.distributions import Density
from asymptote.models.laws.monomials import (
    Monomials,
    exponent_terms,
    in_lowest_terms,
    margin_of,
    one_plus,
)

# What is added to the c_j for the derivatives; and the slope of a denominator 1 + c y.
_T, _U, _SLOPE = sp.Dummy("t"), sp.Dummy("u"), sp.Dummy("c", positive=True)


class Integral(NamedTuple):
    """It converges if each of the `positive` expressions is so."""

    value: sp.Expr
    positive: list[sp.Expr]


def weighted_sum(terms: Iterable[tuple[sp.Expr, Integral | None]]) -> Integral | None:
    values, positive = [], []
    for weight, integral in terms:
        if integral is None:
            return None
        values += [weight * x for x in sp.Add.make_args(integral.value)]
        positive += integral.positive
    return Integral(sp.Add(*values), positive)


@lru_cache(maxsize=2**14)
def known_integral(monomial: sp.Expr, draw: Density) -> Integral | None:
    """The integral or sum of the monomial times the density, without the density's constant."""
    y, on_half_line = draw.symbol, not draw.discrete and draw.lower == 0
    powers = dict.fromkeys([sp.log(y), sp.log(one_plus(-y))] if on_half_line else [y], 0)
    rest = sp.S.One
    for factor in sp.Mul.make_args(monomial):
        base, power = factor.as_base_exp()
        if base in powers and power.is_Integer and power > 0:
            powers[base] += int(power)
        else:
            rest *= factor
    kernel = sp.Add(*(c * x for x, c in exponent_terms(draw.log_density, y).items() if x != 1))
    terms = exponent_terms(kernel + logarithm(rest), y)
    constant = sp.exp(terms.pop(sp.S.One, sp.S.Zero))
    if on_half_line:
        shape = in_lowest_terms(terms.pop(sp.log(y), sp.S.Zero) + 1)
        linear = [x for x in terms if x.func is sp.log and x.args[0].func is one_plus]
        factors = {sp.factor(x.args[0].args[0] / y): terms.pop(x) for x in linear}
        found = _from_zero(shape, factors, terms, draw, *powers.values())
    else:
        terms[y] = terms.get(y, sp.S.Zero) + _T
        entry = _series if draw.discrete else _normal
        found = _derivative(entry(terms, draw), powers[y])
    return weighted_sum([(constant, found)])


def _from_zero(
    shape: sp.Expr, factors: Monomials, terms: Monomials, draw: Density, j: int, k: int
) -> Integral | None:
    """Of y^(shape - 1) Π (1 + slope y)^power exp(terms) log^j y log^k (1 - y), from 0.

    `factors` gives the power for each slope. Those that the table lacks are multiplied out, or
    parted into partial fractions.
    """

    def changed(shift: int, powers: Monomials) -> Integral | None:
        left = {slope: power for slope, power in (factors | powers).items() if power != 0}
        return _from_zero(shape + shift, left, terms, draw, j, k)

    if draw.upper == 1 and not terms and set(factors) <= {-1}:
        return _beta(shape, in_lowest_terms(factors.get(-1, sp.S.Zero) + 1), j, k)
    if draw.upper == sp.oo and not factors and not k:
        wald = None if j else _bessel(shape, terms, draw.symbol)
        return wald or _derivative(_gamma(shape + _T, terms, draw.symbol), j)
    whole = {slope: int(power) for slope, power in factors.items() if power.is_Integer}
    for slope in sorted(whole, key=lambda x: x == -1):
        if (power := whole[slope]) > 0:
            return weighted_sum(
                (sp.binomial(power, x) * slope**x, changed(x, {slope: sp.S.Zero}))
                for x in range(power + 1)
            )
    if len(whole) > 1:
        # 1 = (b (1 + a y) - a (1 + b y)) / (b - a)
        a, b, *_ = whole
        pairs = (a, b), (b, a)
        return weighted_sum((z / (z - x), changed(0, {x: factors[x] + 1})) for x, z in pairs)
    if len(whole) == len(factors) == 1 and not k:
        ((slope, power),) = whole.items()
        if (
            _is_even_under_inversion(slope, terms, draw)
            and (shape - sp.S.Half).is_Integer
            and not j
        ):
            # I(s, m) + c I(s + 1, m) = I(s, m - 1) leads to the middle, about which I is even.
            excess = shape + sp.Rational(power, 2)
            if excess == 0:
                return _folded(slope, -power, terms[draw.symbol], draw)
            if excess == -sp.S.Half:
                return weighted_sum([(sp.S.Half, changed(0, {slope: factors[slope] + 1}))])
            step = -1 if excess > 0 else 0
            lower, moved = changed(step, {slope: factors[slope] + 1}), changed(2 * step + 1, {})
            return weighted_sum([(slope**step, lower), (-(slope ** (2 * step + 1)), moved)])
        return _over_linear_factor(shape, slope, -power, terms, draw, j)
    return None


def _derivative(integral: Integral | None, j: int, k: int = 0) -> Integral | None:
    """Of order j in _T and k in _U, where both are 0."""
    if integral is None:
        return None
    untilted = {_T: sp.S.Zero, _U: sp.S.Zero}
    ratio = _relative_derivative(logarithm(integral.value), (_T,) * j + (_U,) * k)
    value = integral.value.xreplace(untilted) * sp.expand_log(ratio.xreplace(untilted))
    return Integral(value, [x.xreplace(untilted) for x in integral.positive])


@lru_cache(maxsize=2**10)
def _relative_derivative(log: sp.Expr, steps: tuple[sp.Symbol, ...]) -> sp.Expr:
    """The derivative of exp(log) over exp(log). `expand` would multiply out its denominators."""
    if not steps:
        return sp.S.One
    earlier, t = _relative_derivative(log, steps[:-1]), steps[-1]
    products = (x * y for x in sp.Add.make_args(earlier) for y in sp.Add.make_args(log.diff(t)))
    return sp.Add(earlier.diff(t), *products)


def _series(terms: Monomials, draw: Density) -> Integral | None:
    """The geometric, exponential and negative binomial series."""
    y, lower = draw.symbol, draw.lower
    rate = sp.exp(terms.pop(y))
    if draw.upper != sp.oo:
        return None
    if not terms and lower.is_finite:
        return Integral(rate**lower / (1 - rate), [1 - rate])
    if lower != 0 or terms.pop(sp.loggamma(y + 1), None) != -1:
        return None
    if not terms:
        return Integral(sp.exp(rate), [])
    (top, power), *others = terms.items()
    if others or power != 1 or not isinstance(top, sp.loggamma) or (top.args[0] - y).has(y):
        return None
    size = top.args[0] - y
    return Integral(sp.gamma(size) * (1 - rate) ** -size, [1 - rate])


def _normal(terms: Monomials, draw: Density) -> Integral | None:
    y = draw.symbol
    if set(terms) != {y, y**2} or (draw.lower, draw.upper) != (-sp.oo, sp.oo):
        return None
    precision, shift = -2 * terms[y**2], terms[y]
    return Integral(sp.exp(shift**2 / precision / 2) * sp.sqrt(2 * sp.pi / precision), [precision])


def _gamma(shape: sp.Expr, terms: Monomials, y: sp.Symbol) -> Integral | None:
    """Of y^(shape - 1) exp(-rate y^power), over the half-line."""
    if len(terms) != 1:
        return None
    ((growth, coefficient),) = terms.items()
    power, rate = sp.cancel(logarithm(growth) / sp.log(y)), -coefficient
    if power.has(y):
        return None
    index = in_lowest_terms(shape / power)
    return Integral(sp.gamma(index) / rate**index / abs(power), [index, rate])


def _beta(a: sp.Expr, b: sp.Expr, j: int, k: int) -> Integral | None:
    """Of y^(a - 1) (1 - y)^(b - 1) log^j y log^k (1 - y), over (0, 1).

    As log y vanishes at 1, this converges for b > -j, where the poles of Γ(b) must cancel.
    """
    positive, p, q = [a + k, b + j], a + _T, b + _U
    if any(x.is_nonpositive for x in positive):
        return Integral(sp.oo, positive)
    if a.is_Rational and a <= 0:
        return None if b.is_Rational and b <= 0 else _beta(b, a, k, j)
    if not (b.is_Rational and b <= 0):
        found = _derivative(Integral(sp.gamma(p) * sp.gamma(q) / sp.gamma(p + q), []), j, k)
        return found and Integral(found.value, positive)
    steps = int(-b) + 1
    value = sp.gamma(p) * sp.gamma(q + steps) / sp.gamma(p + q + steps)
    value *= sp.Mul(*((p + q + x) / (q + x) for x in range(steps)))
    if b.is_Integer:
        # The k-th derivative at 0 of a smooth f is the next one of u f, over k + 1.
        value, k = value * _U / (k + 1), k + 1
    return Integral(value.diff(_T, j, _U, k).xreplace({_T: 0, _U: 0}), positive)


def _bessel(shape: sp.Expr, terms: Monomials, y: sp.Symbol) -> Integral | None:
    """Of y^(shape - 1) exp(-rising y - falling / y). K of half a whole order is elementary."""
    degree = abs(shape) - sp.S.Half
    if set(terms) != {y, 1 / y} or not degree.is_Integer:
        return None
    rising, falling = -terms[y], -terms[1 / y]
    z = 2 * sp.sqrt(rising * falling)
    series = sum(
        sp.rf(degree - k + 1, 2 * k) / sp.factorial(k) / (2 * z) ** k for k in range(degree + 1)
    )
    bessel = series * sp.exp(-z) * sp.sqrt(sp.pi / 2) / sp.sqrt(z)
    return Integral(2 * (falling / rising) ** (shape / 2) * bessel, [rising, falling])


def _over_linear_factor(
    shape: sp.Expr, slope: sp.Expr, power: int, terms: Monomials, draw: Density, j: int
) -> Integral | None:
    """Of y^(shape - 1) / (1 + slope y)^power, times log^j y on (0, 1) or exp(-rate y) on (0, ∞).

    The first power gives a polylogarithm or an incomplete gamma function, and the others follow
    by differentiating in the slope.
    """
    y, c, positive = draw.symbol, _SLOPE, [shape, margin_of(slope, draw)]
    if draw.upper == 1 and not terms and shape.is_Integer and shape > 0:
        first_terms = sp.Add(*((-c) ** x / x ** (j + 1) for x in range(1, shape)))
        tail = sp.polylog(j + 1, -c) - first_terms
        value = (-1) ** j * sp.factorial(j) * tail / (-c) ** shape
    elif draw.upper == sp.oo and set(terms) == {y} and not j:
        rate = -terms[y]
        value = sp.gamma(shape) / c**shape * sp.exp(rate / c) * _upper_gamma(1 - shape, rate / c)
        positive.append(rate)
    else:
        return None
    for lower in range(1, power):
        value = sp.expand(value + c * value.diff(c) / lower)
    return Integral(value.replace(sp.polylog, _polylog).xreplace({c: slope}), positive)


def _is_even_under_inversion(slope: sp.Expr, terms: Monomials, draw: Density) -> bool:
    """Whether the exponent is a multiple of v + 1 / v, for v = slope y."""
    y = draw.symbol
    is_pair = draw.upper == sp.oo and set(terms) == {y, 1 / y} and slope.is_positive
    return bool(is_pair) and in_lowest_terms(terms[y] - slope**2 * terms[1 / y]) == 0


def _folded(slope: sp.Expr, power: int, coefficient: sp.Expr, draw: Density) -> Integral | None:
    """Of y^(m/2 - 1) (1 + v)^-m exp(-r (v + 1 / v)) for an odd m, in w = v + 1 / v - 2."""
    rate = -coefficient / slope
    found = _over_linear_factor(
        sp.S.Half, sp.Rational(1, 4), (power + 1) // 2, {draw.symbol: -rate}, draw, 0
    )
    return weighted_sum([(sp.exp(-2 * rate) / (2 * sp.sqrt(slope)) ** power, found)])


def _polylog(order: sp.Expr, x: sp.Expr) -> sp.Expr:
    return sp.expand_func(sp.polylog(order, x))


def _upper_gamma(shape: sp.Expr, x: sp.Expr) -> sp.Expr:
    """Γ(shape, x), by way of one function for all shapes that differ by a whole number."""
    if shape.as_coeff_Add()[0] >= 0:
        return sp.uppergamma(shape, x)
    return (_upper_gamma(shape + 1, x) - x**shape * sp.exp(-x)) / shape


def elementary_integral(term: sp.Expr, y: sp.Symbol, low: sp.Expr, high: sp.Expr) -> sp.Expr | None:
    """Of y^k exp(r y - p y² / 2) for a whole k, if the term is that and surely converges."""
    polynomial, exponential = term.as_independent(sp.exp, as_Add=False)
    terms = exponent_terms(logarithm(exponential), y)
    rest, power = polynomial.as_coeff_exponent(y)
    if not set(terms) <= {y, y**2} or rest != 1 or not (power.is_Integer and power >= 0):
        return None
    rate, precision = terms.get(y, sp.S.Zero), -2 * terms.get(y**2, sp.S.Zero)

    def change(function: sp.Expr) -> sp.Expr:
        at_low, at_high = (0 if x.is_infinite else function.xreplace({y: x}) for x in (low, high))
        return at_high - at_low

    if precision.is_positive:
        centre, width = rate / precision, sp.sqrt(2 / precision)
        tails = sp.erfc((low - centre) / width if low.is_finite else low)
        tails -= sp.erfc((high - centre) / width if high.is_finite else high)
        before, integral = sp.S.Zero, tails * sp.sqrt(sp.pi) * width / 2 * sp.exp(rate * centre / 2)
        for k in range(power):
            by_parts = (k * before - change(y**k * exponential)) / precision
            before, integral = integral, centre * integral + by_parts
        return integral
    diverges = any(x.is_infinite and not (rate * sp.sign(x)).is_negative for x in (low, high))
    if precision != 0 or diverges:
        return None
    if rate == 0:
        return change(y ** (power + 1) / (power + 1))
    parts = (sp.ff(power, k) * y ** (power - k) / (-rate) ** k for k in range(power + 1))
    return change(exponential * sp.Add(*parts) / rate)
