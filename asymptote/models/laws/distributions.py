"""What a `sympy.stats` distribution says: its support, and its log-density or probabilities."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from operator import mul
from typing import Any, TypeAlias

import sympy as sp

from asymptote.errors import ModelError
from asymptote.models.backends.stable import logarithm, with_logs_split

_MOST_LISTED_TRIALS = 8
OF_TRIALS = ("Binomial", "BetaBinomial")


@dataclass(frozen=True)
class Points:
    """A variable with finitely many values."""

    symbol: sp.Symbol
    points: tuple[sp.Expr, ...]
    probabilities: tuple[sp.Expr, ...]

    @property
    def expressions(self) -> sp.Tuple:
        return sp.Tuple(*self.points, *self.probabilities)

    def substituted(self, values: dict[sp.Symbol, sp.Expr]) -> "Points":
        parts = (sp.Tuple(*x).xreplace(values) for x in (self.points, self.probabilities))
        return Points(self.symbol, *map(tuple, parts))


@dataclass(frozen=True)
class Density:
    """A variable on an interval, or on the integers in it.

    `meaning` says what it is in the user's symbols, if its name does not.
    """

    symbol: sp.Symbol
    log_density: sp.Expr
    lower: sp.Expr
    upper: sp.Expr
    discrete: bool
    meaning: sp.Expr | None = field(default=None, compare=False)

    def shown(self, function: sp.Expr) -> sp.Expr:
        return function if self.meaning is None else function.xreplace({self.symbol: self.meaning})

    @property
    def expressions(self) -> sp.Tuple:
        return sp.Tuple(self.log_density, self.lower, self.upper)

    @property
    def count(self) -> int:
        """The number of its values if that is finite and known, else 0."""
        width = self.upper - self.lower
        return int(width) + 1 if self.discrete and width.is_Integer else 0

    @cached_property
    def is_standard_normal(self) -> bool:
        return self == standard_normal(self.symbol)

    def substituted(self, values: dict[sp.Symbol, sp.Expr]) -> "Density":
        log_density, lower, upper = self.expressions.xreplace(values)
        meaning = self.shown(self.symbol).xreplace(values)
        return Density(self.symbol, log_density, lower, upper, self.discrete, meaning)


Draw: TypeAlias = Points | Density


def standard_normal(symbol: sp.Symbol, meaning: sp.Expr | None = None) -> Density:
    return Density(symbol, -(symbol**2) / 2 - sp.log(2 * sp.pi) / 2, -sp.oo, sp.oo, False, meaning)


def beta_draw(a: sp.Expr, b: sp.Expr) -> Draw:
    y = sp.Dummy("y", positive=True)
    return draw_on(sp.Interval(0, 1), _log_dirichlet([a, b], [y, 1 - y]), y)


def binomial_draw(trials: sp.Expr, chance: sp.Expr, most: sp.Expr) -> Draw:
    """`trials` may be random. If they are at `most` a few, the points are listed."""
    y = sp.Dummy("y", real=True)
    if not most.is_Integer or most > _MOST_LISTED_TRIALS:
        log_density = _log_multinomial(trials, [chance, 1 - chance], [y, trials - y])
        return draw_on(_up_to(trials), log_density, y)
    points = tuple(sp.Range(most + 1))
    ways = (sp.expand_func(sp.binomial(trials, k)) for k in points)
    chances = (chance**k * (1 - chance) ** sp.Max(trials - k, 0) for k in points)
    return Points(y, points, tuple(map(mul, ways, chances)))


def _log_multinomial(trials: Any, chances: Iterable[sp.Expr], counts: Iterable[sp.Expr]) -> sp.Expr:
    parts = (y * sp.log(p) - sp.loggamma(y + 1) for p, y in zip(chances, counts, strict=True))
    return sp.Add(sp.loggamma(trials + 1, evaluate=False), *parts)


def _log_dirichlet(shapes: Sequence[sp.Expr], shares: Iterable[sp.Expr]) -> sp.Expr:
    parts = ((a - 1) * sp.log(y) for a, y in zip(shapes, shares, strict=True))
    return sp.Add(*parts) - _log_beta(shapes)


def _log_beta(shapes: Sequence[sp.Expr]) -> sp.Expr:
    return sp.Add(*map(sp.loggamma, shapes)) - sp.loggamma(sp.Add(*shapes))


def dimension_of(distribution: Any) -> int | None:
    """The length of a vector whose law is known here."""
    place = {"MultivariateNormal": 0, "MultivariateBeta": 0, "Multinomial": 1}
    name = family_name(distribution)
    return len(distribution.args[place[name]]) if name in place else None


def joint_density_of(distribution: Any, ys: Sequence[sp.Symbol]) -> tuple[sp.Expr, sp.Set, Any]:
    """A vector's log-density, the support of each component, and their total if that is fixed."""
    if family_name(distribution) == "Multinomial":
        trials, chances = distribution.args
        return _log_multinomial(trials, chances, ys), _up_to(trials), trials
    if family_name(distribution) == "MultivariateBeta":
        return _log_dirichlet(list(distribution.alpha), ys), sp.Interval(0, 1), sp.S.One
    mean, covariance = map(sp.Matrix, distribution.args)
    residual, determinant = sp.Matrix(ys) - mean.reshape(len(ys), 1), sp.factor(covariance.det())
    distance = (residual.T * covariance.adjugate() * residual)[0] / determinant
    return -(distance + sp.log(determinant) + len(ys) * sp.log(2 * sp.pi)) / 2, sp.S.Reals, None


def bounds(support: sp.Set) -> tuple[sp.Expr, sp.Expr, bool]:
    """The ends of a support, and whether it holds only the integers between them."""
    if isinstance(support, sp.Intersection):
        lower, upper, discrete = zip(*map(bounds, support.args), strict=True)
        return sp.Max(*lower), sp.Min(*upper), any(discrete)
    if isinstance(support, sp.Interval):
        return support.start, support.end, False
    if isinstance(support, sp.Range) and support.step == 1:
        return support.start, support.stop - 1, True
    if support in (sp.S.Naturals, sp.S.Naturals0, sp.S.Integers):
        return support.inf, support.sup, True
    raise ModelError(
        f"A support is an Interval, a FiniteSet, a Range, Naturals0 or the like; not {support}."
    )


@lru_cache(maxsize=2**8)
def draw_on(support: sp.Set, log_density: sp.Expr, response: sp.Symbol) -> Draw:
    """The variable that has this log-density, which is written in `response`."""
    if isinstance(support, sp.FiniteSet):
        points = tuple(support.args)
        weights = (sp.exp(log_density.xreplace({response: x})) for x in points)
        return Points(sp.Dummy("y", real=True), points, tuple(weights))
    lower, upper, discrete = bounds(support)
    sign = "nonnegative" if discrete else "positive"
    y = sp.Dummy(response.name, real=True, **{sign: lower.is_nonnegative or None})
    return Density(y, with_logs_split(log_density).xreplace({response: y}), lower, upper, discrete)


def distribution_of(variable: Any) -> Any:
    """The distribution of a named random variable. Its arguments may be random themselves."""
    distribution = getattr(getattr(variable, "pspace", None), "distribution", None)
    if distribution is None or not hasattr(variable, "symbol"):
        raise ModelError(
            f"{variable} is not a plain sympy.stats variable, like Normal('Y', a, 1). Write a "
            "conditional or truncated law as a ContinuousRV or DiscreteRV, with its density."
        )
    return distribution.args[0] if family_name(distribution) == "Compound" else distribution


def family_name(distribution: Any) -> str:
    return type(distribution).__name__.removesuffix("Distribution")


def is_univariate(distribution: Any) -> bool:
    from sympy.stats import crv, drv, frv

    kinds = crv.ContinuousDistribution, drv.DiscreteDistribution, frv.SingleFiniteDistribution
    return isinstance(distribution, kinds)


def support_of(distribution: Any) -> sp.Set:
    if family_name(distribution) == "Kumaraswamy":
        # SymPy 1.14 gives it the whole half-line.
        return sp.Interval(0, 1)
    if family_name(distribution) in ("Frechet", "Davis"):
        # SymPy 1.14 ignores their location, which is the last argument.
        return sp.Interval(distribution.args[-1], sp.oo)
    if family_name(distribution) in OF_TRIALS:
        return (
            sp.Range(0, distribution.n + 1) if distribution.n.is_Integer else _up_to(distribution.n)
        )
    support = distribution.set
    return sp.FiniteSet(*support) if isinstance(support, set | frozenset | list) else support


def _up_to(count: sp.Expr) -> sp.Set:
    return sp.Intersection(sp.S.Naturals0, sp.Interval(0, count), evaluate=False)


def probabilities_of(distribution: Any) -> dict[sp.Expr, sp.Expr] | None:
    """The probability of each point, if the points can be listed."""
    if not hasattr(distribution, "pmf") or distribution.is_symbolic:
        return None
    if family_name(distribution) in OF_TRIALS and distribution.n > 64:
        return None
    return {sp.sympify(x, strict=True): p for x, p in distribution.dict.items()}


def log_density_of(distribution: Any, y: sp.Symbol) -> sp.Expr:
    """The log-density on the support, with no condition that merely restates the support."""
    name = family_name(distribution)
    if name in ("Bernoulli", "Binomial"):
        if (distribution.succ, distribution.fail) != (1, 0):
            raise ModelError(f"Write this {name} variable with succ=1 and fail=0.")
        p = distribution.p
        if name == "Bernoulli":
            return y * sp.log(p) + (1 - y) * sp.log(1 - p)
        return _log_multinomial(distribution.n, [p, 1 - p], [y, distribution.n - y])
    if name == "BetaBinomial":
        trials, a, b = distribution.args
        ways = _log_multinomial(trials, [1, 1], [y, trials - y])
        return ways + _log_beta([a + y, b + trials - y]) - _log_beta([a, b])
    if listed := probabilities_of(distribution):
        *first, (_, last) = listed.items()
        return sp.Piecewise(*((sp.log(p), sp.Eq(y, x)) for x, p in first), (sp.log(last), True))
    if not hasattr(distribution, "pdf"):
        raise ModelError(f"Give the arguments of this {name} variable as numbers.")
    density = distribution.pdf(y)
    restates = name.endswith("Handmade") or name == "Uniform"
    if restates and isinstance(density, sp.Piecewise) and len(density.args) == 2:
        (inside, _), (outside, _) = density.args
        whole = name == "Uniform" or inside == distribution.args[0](y)
        density = inside if outside == 0 and whole else density
    return logarithm(density)
