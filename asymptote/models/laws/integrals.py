"""Expectations in closed form.

Each draw is first given the variable that suits it (`substitutions.py`). The function is then a sum
of monomials, whose means come from the table (`known_integrals.py`): directly, piece by piece
between kinks, or from the two halves of an even density. If all that fails and a `search` is
allowed, SymPy tries.
"""

from contextlib import suppress
from functools import lru_cache
from itertools import islice, pairwise

import sympy as sp

from asymptote.errors import DivergenceError, NoClosedFormError
from asymptote.limits import sympy_search
from asymptote.models.laws.distributions import Density, Draw, Points
from asymptote.models.laws.kinks import form_at, kinks, zeros
from asymptote.models.laws.known_integrals import (
    Integral,
    elementary_integral,
    known_integral,
    weighted_sum,
)
from asymptote.models.laws.monomials import factored, monomials, with_plain_sums
from asymptote.models.laws.substitutions import half_of, standardised, standardised_draws
from asymptote.models.laws.trial_values import trial_values


def expectation(expression: sp.Expr, draws: tuple[Draw, ...], search: bool = True) -> sp.Expr:
    return _mean_of_any(expression, draws, search).value


def _mean_of_any(expression: sp.Expr, draws: tuple[Draw, ...], search: bool) -> Integral:
    values, standard = standardised_draws(draws)
    return mean_with_conditions(expression.xreplace(values), standard, search)


@lru_cache(maxsize=2**14)
def mean_with_conditions(expression: sp.Expr, draws: tuple[Draw, ...], search: bool) -> Integral:
    """The mean under standardised draws, and what must be positive for it to exist."""
    positive: list[sp.Expr] = []
    for draw in reversed(draws):
        if expression.has(draw.symbol):
            summands = []
            for monomial, factor in monomials(factored(expression, draw), draw.symbol).items():
                if (moment := _moment(monomial, draw, search)) is None:
                    raise NoClosedFormError(
                        f"No closed form was found for the mean of {_shown(monomial, draws)}. "
                        "Declare positive symbols as such; or give every symbol a number, and use "
                        'backend="mpmath" or "numpy".'
                    )
                if any(x.is_positive is False for x in moment.positive):
                    raise DivergenceError(
                        "A moment that the expansion needs diverges: the mean of "
                        f"{_shown(monomial, draws)} is infinite. Ask for a lower order, or take a "
                        "truth with lighter tails."
                    )
                summands.append(factor * moment.value)
                positive += moment.positive
                if moment.value == 0:
                    # An odd factor does not give a mean to a product that has none.
                    positive += mean_with_conditions(factor, draws, search).positive
            expression = sp.Add(*summands)
    return Integral(expression, positive)


@lru_cache(maxsize=2**14)
def _moment(monomial: sp.Expr, draw: Draw, search: bool) -> Integral | None:
    y = draw.symbol
    if not monomial.has(y):
        return Integral(monomial, [])
    if isinstance(draw, Points):
        pairs = zip(draw.points, draw.probabilities, strict=True)
        return Integral(sp.Add(*(monomial.xreplace({y: x}) * p for x, p in pairs if p != 0)), [])
    if draw.count:
        summand = monomial * sp.exp(draw.log_density)
        summands = (summand.xreplace({y: draw.lower + x}) for x in range(draw.count))
        return Integral(sp.Add(*summands), [])
    for method in _by_table, _by_pieces, _by_symmetry:
        if (known := method(monomial, draw)) is not None:
            return known
    if search:
        with suppress(NoClosedFormError):
            return sympy_search(lambda: _by_sympy(monomial, draw), "find an integral")
    return None


def _shown(monomial: sp.Expr, draws: tuple[Draw, ...]) -> sp.Expr:
    """In the user's own symbols."""
    shown = with_plain_sums(monomial)
    for draw in reversed(draws):
        shown = draw.shown(shown) if isinstance(draw, Density) else shown
    shown = min(shown, shown.replace(lambda x: x.is_Add, sp.factor), key=sp.count_ops)
    return shown.xreplace({x: sp.Symbol(x.name) for x in shown.atoms(sp.Dummy)})


@lru_cache(maxsize=2**10)
def total_probability(draw: Density) -> Integral | None:
    """The integral of a standardised density, if our rules give it. A mean is divided by it."""
    if (total := known_integral(sp.S.One, draw)) is not None:
        constant = monomials(draw.log_density, draw.symbol).get(sp.S.One, sp.S.Zero)
        return Integral(sp.exp(constant) * total.value, total.positive)
    if (half := half_of(draw)) is not None:
        return total_probability(standardised(half).draw)
    return _piecewise_integral(sp.S.One, draw)


def _by_table(monomial: sp.Expr, draw: Density) -> Integral | None:
    total = known_integral(sp.S.One, draw)
    if total is None or (found := known_integral(monomial, draw)) is None:
        return None
    ratios = (x / total.value for x in sp.Add.make_args(found.value))
    ratios = (x.replace(sp.gamma, lambda z: sp.expand_func(sp.gamma(z))) for x in ratios)
    return Integral(sp.Add(*map(sp.powsimp, ratios)), found.positive + total.positive)


def _by_pieces(monomial: sp.Expr, draw: Density) -> Integral | None:
    found = _piecewise_integral(monomial, draw)
    total = found and _piecewise_integral(sp.S.One, draw)
    return found and total and Integral(found.value / total.value, [])


@lru_cache(maxsize=2**10)
def _piecewise_integral(monomial: sp.Expr, draw: Density) -> Integral | None:
    """Between its kinks, the integrand may be a polynomial times an exponential or a bell."""
    y, whole = draw.symbol, with_plain_sums(sp.Tuple(monomial, draw.log_density))
    cuts = {root for kink in kinks(whole) if kink.has(y) for root in zeros(kink, y) or [y]}
    if draw.discrete or not all(x.is_number or (x.is_real and x != y) for x in cuts):
        return None
    try:
        inner = sorted(x for x in cuts if x.is_real and draw.lower < x < draw.upper)
    except TypeError:
        # The order of the cuts depends on the symbols.
        return None
    total = sp.S.Zero
    for low, high in pairwise([draw.lower, *inner, draw.upper]):
        function, log_density = form_at(whole, y, _point_between(low, high))
        for term, factor in monomials(function * sp.exp(log_density), y).items():
            if (integral := elementary_integral(term, y, low, high)) is None:
                return None
            total += factor * integral
    return Integral(total, [])


def _point_between(low: sp.Expr, high: sp.Expr) -> sp.Expr:
    if low.is_infinite:
        return sp.S.Zero if high.is_infinite else high - 1
    return low + 1 if high.is_infinite else (low + high) / 2


def _by_symmetry(monomial: sp.Expr, draw: Density) -> Integral | None:
    """An even density is that of a random sign times a variable on the half-line."""
    if (half := half_of(draw)) is None:
        return None
    sides = (monomial.xreplace({draw.symbol: x}) for x in (half.symbol, -half.symbol))
    try:
        return weighted_sum((sp.S.Half, _mean_of_any(x, (half,), False)) for x in sides)
    except DivergenceError:
        # The caller says so, in its simpler variable.
        return Integral(sp.oo, [sp.S.Zero])
    except NoClosedFormError:
        return None


def _by_sympy(monomial: sp.Expr, draw: Density) -> Integral | None:
    """SymPy's answer, if it comes with no condition and numerical values bear it out."""
    density = sp.exp(sp.piecewise_fold(draw.log_density))
    density = sp.piecewise_fold(density).replace(sp.loggamma, lambda x: sp.log(sp.gamma(x)))
    y = sp.Dummy("y", integer=draw.discrete or None, **draw.symbol._assumptions_orig)
    integrands = with_plain_sums(sp.Tuple(monomial * density, density)).xreplace({draw.symbol: y})
    total, mass = (
        (sp.Sum if draw.discrete else sp.Integral)(x, (y, draw.lower, draw.upper))
        for x in integrands.rewrite(sp.Abs, sp.Piecewise)
    )
    with suppress(ArithmeticError, NotImplementedError, TypeError, ValueError, sp.PolynomialError):
        value = total.doit().rewrite([sp.sinh, sp.cosh], sp.exp)
        if value.has(sp.Integral, sp.Sum, sp.Piecewise, sp.I, sp.oo, sp.zoo, sp.nan, sp.meijerg):
            return None
        for values in islice(trial_values(total.free_symbols), 2):
            exact, numerical, scale = (
                complex(x.xreplace(values).evalf(8, maxn=12)) for x in (value, total, mass)
            )
            if not abs(exact * scale - numerical) <= 1e-4 * abs(numerical) + 1e-10 * abs(scale):
                return None
        return Integral(value, [])
    return None
