"""Where a formula changes its form."""

from functools import lru_cache
from itertools import combinations
from typing import Any

import sympy as sp

from asymptote.models.backends.stable_functions import Stable, expit
from asymptote.models.laws.distributions import Density, Draw, Points

_OF_SIGN = (sp.Abs, sp.sign, sp.Heaviside)
STEPPED = (sp.floor, sp.ceiling, sp.frac, sp.Mod)
_COMPARING = (sp.Max, sp.Min, sp.KroneckerDelta, sp.Rel)
KINKED = (*_OF_SIGN, *STEPPED, sp.Max, sp.Min, sp.KroneckerDelta, sp.Piecewise)


def kinks(expression: sp.Basic) -> set[sp.Expr]:
    """Expressions at whose zeros the expression may fail to be smooth."""
    found = {x.args[0] for x in expression.atoms(*_OF_SIGN, *STEPPED)}
    found |= {a - b for x in expression.atoms(*_COMPARING) for a, b in combinations(x.args, 2)}
    return found - {0}


def singularities(expression: sp.Basic) -> set[sp.Expr]:
    """Expressions at whose zeros a logarithm, a root or a reciprocal in it is not smooth."""
    bases = {x.args[0] for x in expression.atoms(sp.log)}
    bases |= {x.base for x in expression.atoms(sp.Pow) if not (x.exp.is_Integer and x.exp > 0)}
    factors = (x for base in bases for x in sp.Mul.make_args(base))
    return {x for x in factors if x.free_symbols and not x.is_positive}


@lru_cache(maxsize=2**12)
def bumps(expression: sp.Basic, y: sp.Symbol) -> set[tuple[sp.Expr, sp.Expr]]:
    """Smooth bumps and steps with light tails, which leave no trace on nodes that straddle them.

    For each: what changes sign at its centre, and by about how many powers of e it has died away
    at y. For exp(g) these are g' and -g'² / 2g'', which is exact if g is quadratic.
    """
    steps = {x.args[0] for x in expression.atoms(sp.cosh, sp.sech, sp.tanh, sp.erf, sp.erfc, expit)}
    exponents = {x.exp for x in expression.atoms(sp.exp)}
    for power in expression.atoms(sp.Pow):
        if power.exp.is_negative and power.base.is_Add:
            steps |= {x.exp for x in power.base.args if isinstance(x, sp.exp)}
        if not power.base.has(y):
            exponents.add(power.exp * sp.log(power.base))
    found = {(x, sp.Abs(x, evaluate=False)) for x in steps if x.has(y)}
    for exponent in (x for x in exponents if x.has(y) and not x.has(*KINKED, Stable)):
        if (slope := exponent.diff(y)).has(y):
            found.add((slope, -(slope**2) / (2 * slope.diff(y))))
    return found


def zeros(kink: sp.Expr, y: sp.Symbol, level: sp.Expr = sp.S.Zero) -> list[sp.Expr]:
    """Values of y, not all of them real, among which are those where the kink equals the level.

    The operations on y are undone one by one, down to a quadratic. Failing that, there are none.
    """
    if not (slope := kink.diff(y)).has(y):
        return [(level - kink.xreplace({y: 0})) / slope] if slope != 0 else []
    inner, *more = (x for x in kink.args if x.has(y))
    if more:
        if not kink.is_polynomial(y) or (curvature := slope.diff(y)).has(y) or curvature == 0:
            return []
        vertex = -slope.xreplace({y: 0}) / curvature
        distance = sp.sqrt(2 * sp.expand(level - kink.xreplace({y: vertex})) / curvature)
        return [vertex - distance, vertex + distance]
    if kink.is_Add or kink.is_Mul:
        rest = kink.func(*(x for x in kink.args if x is not inner))
        levels = [level - rest if kink.is_Add else level / rest]
    elif isinstance(kink, sp.exp):
        levels = [sp.log(level)]
    elif isinstance(kink, sp.log):
        levels = [sp.exp(level)]
    elif kink.is_Pow and inner is kink.base:
        levels = [abs(level) ** (1 / kink.exp) * sign for sign in (1, -1)]
    elif isinstance(kink, sp.Abs):
        levels = [level, -level]
    else:
        levels = [level] if isinstance(kink, sp.Max | sp.Min) else []
    return [root for x in levels if x.is_finite is not False for root in zeros(inner, y, x)]


@lru_cache(maxsize=2**10)
def kinks_by_draw(
    own: frozenset[sp.Expr], draws: tuple[Draw, ...]
) -> tuple[set[sp.Expr], set[sp.Expr]]:
    """These kinks, with those that a mean over later draws leaves in earlier ones; and among them
    the ones at which no integral can be cut, as their places are not known.

    The mean of |Z - B| over a coin B bends at Z = 0 and Z = 1. That of the event X² + Y² < 1 over Y
    bends where the cuts in Y meet, at X = ±1.
    """
    found, unplaced = set(own), set()
    for place, draw in reversed(list(enumerate(draws))):
        y, later = draw.symbol, [x.symbol for x in draws[place + 1 :]]
        earlier = [x.symbol for x in draws[:place] if isinstance(x, Density) and not x.discrete]
        for kink in [x for x in found if x.has(y) and not x.has(*later)]:
            if isinstance(draw, Points):
                found |= {kink.xreplace({y: x}) for x in draw.points if kink.has(*earlier)}
            elif draw.discrete or not (roots := zeros(kink, y)):
                unplaced.add(kink)
            else:
                found |= {x for x in singularities(sp.Tuple(*roots)) if x.has(*earlier)}
    return found, unplaced


def form_at(expression: Any, y: sp.Symbol, point: sp.Expr) -> Any:
    """The smooth formula that the expression follows near y = point. Its kinks hold only y."""

    def here(kink: sp.Expr) -> sp.Expr:
        """Its value, in a form whose sign SymPy can see."""
        return sp.factor(kink.xreplace({y: point}))

    def resolved(node: Any) -> Any:
        if isinstance(node, sp.Max | sp.Min):
            sign = 1 if isinstance(node, sp.Max) else -1
            for candidate in node.args:
                if all(here(sign * (candidate - x)).is_nonnegative for x in node.args):
                    return candidate
            return node
        if isinstance(node, sp.Abs):
            return node.args[0] * sp.sign(here(node.args[0]))
        if isinstance(node, sp.Rel):
            return node.func(here(node.lhs - node.rhs), 0)
        return node.xreplace({y: point})

    return expression.replace(lambda x: isinstance(x, _OF_SIGN + _COMPARING) and x.has(y), resolved)
