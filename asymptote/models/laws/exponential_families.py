"""Moments that need no integral, because they follow from differentiating ∫ f = 1.

For a function g of the response, ∂_a E g = E(g ∂_a ℓ). In a full exponential family the scores are
linear in as many statistics t, so this gives E(g t) from E g, and every moment of t from E 1 = 1.
"""

from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache

import sympy as sp

from asymptote.algebra.coefficients import to_sympy
from asymptote.models.backends.constants import as_coefficient
from asymptote.models.backends.stable import stabilised
from asymptote.models.backends.stable_functions import plain_form
from asymptote.models.laws.distributions import Density
from asymptote.models.laws.monomials import Monomials, factored, monomials


def _cancelled(expression: sp.Expr) -> sp.Expr:
    return to_sympy(as_coefficient(expression))


class StatisticMoments:
    """The means of products of the sufficient `statistics` t, as functions of the `parameters`.

    The scores are `slopes` (t - E t), and equal `offsets` where t = 0. Results are `simplified`.
    """

    def __init__(
        self,
        statistics: Sequence[sp.Expr],
        parameters: Sequence[sp.Symbol],
        slopes: sp.Matrix,
        offsets: sp.Matrix,
        simplified: Callable[[sp.Expr], sp.Expr],
    ) -> None:
        self._parameters, self._simplified = parameters, simplified
        self._inverse = slopes.inv().applyfunc(simplified)
        self.means = dict(zip(statistics, map(simplified, -self._inverse * offsets), strict=True))
        self._known: dict[sp.Expr, sp.Expr | None] = {sp.S.One: sp.S.One}

    def of(self, function: sp.Expr) -> sp.Expr | None:
        """None if the function is no product of the statistics."""
        if function not in self._known:
            self._known[function] = next(self.by_each_factor(function), None)
        return self._known[function]

    def by_each_factor(self, function: sp.Expr) -> Iterator[sp.Expr]:
        """The mean, by way of each statistic that is a factor of the function."""
        for place, (t, mean) in enumerate(self.means.items()):
            lower = self.of(sp.powsimp(function / t)) if _divides(t, function) else None
            if lower is not None:
                pairs = zip(self._inverse[place, :], self._parameters, strict=True)
                change = sp.Add(*(weight * lower.diff(x) for weight, x in pairs))
                yield self._simplified(mean * lower + change)


def _divides(factor: sp.Expr, product: sp.Expr) -> bool:
    powers = sp.powsimp(product).as_powers_dict()
    ratios = (powers.get(base, sp.S.Zero) / sp.S(k) for base, k in factor.as_powers_dict().items())
    return all(ratio.is_number and ratio >= 1 for ratio in ratios)


class SufficientStatistics:
    """`statistics` gives the function of the response for which each symbol t stands.

    The other arguments are those of `StatisticMoments`.
    """

    def __init__(
        self,
        statistics: Sequence[Monomials],
        parameters: Sequence[sp.Symbol],
        slopes: sp.Matrix,
        offsets: sp.Matrix,
    ) -> None:
        self.statistics = {sp.Dummy("t", real=True): x for x in statistics}
        self._moments = StatisticMoments(
            [*self.statistics], parameters, slopes, offsets, _cancelled
        )

    def moment(self, product: sp.Expr) -> sp.Expr:
        """The mean of a product of the symbols t."""
        return self._moments.of(product)

    def central_moment(self, symbols: Sequence[sp.Symbol]) -> sp.Expr:
        """The mean of the product of t - E t over these symbols."""
        means = {t: sp.Dummy() for t in symbols}
        terms = sp.expand(sp.Mul(*(t - means[t] for t in symbols))).as_coefficients_dict(*symbols)
        total = sp.Add(*(multiple * self.moment(x) for x, multiple in terms.items()))
        return _cancelled(total.xreplace({mean: self.moment(t) for t, mean in means.items()}))


@lru_cache(maxsize=2**8)
def sufficient_statistics(
    draw: Density, parameters: tuple[sp.Symbol, ...]
) -> SufficientStatistics | None:
    """Those of a density that is normalised in the parameters, if it is a full exponential family.

    The first monomial of each statistic has the coefficient 1, and occurs in no other.
    """
    y, log_density = draw.symbol, stabilised(draw.log_density)
    scores = [monomials(factored(plain_form(log_density.diff(x)), draw), y) for x in parameters]
    functions = list(sp.ordered({x for score in scores for x in score} - {sp.S.One}))
    if not functions or sp.Tuple(draw.lower, draw.upper, *functions).has(*parameters):
        return None
    slopes = sp.Matrix([[_cancelled(sp.S(x.get(f, 0))) for f in functions] for x in scores])
    combinations, leading = slopes.rref(simplify=_cancelled)
    if (combinations := combinations.applyfunc(_cancelled)).has(*parameters):
        return None
    # A regression has more parameters than statistics, and any that move them all will do.
    _, chosen = slopes[:, list(leading)].T.rref(simplify=_cancelled)
    rows = combinations.tolist()[: len(leading)]
    return SufficientStatistics(
        [{f: c for f, c in zip(functions, row, strict=True) if c != 0} for row in rows],
        [parameters[x] for x in chosen],
        slopes[list(chosen), list(leading)],
        sp.Matrix([scores[x].get(sp.S.One, 0) for x in chosen]),
    )
