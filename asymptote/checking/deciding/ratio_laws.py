"""Student's and Fisher's laws, as claims about the two sums of squares in a ratio.

A/B has the law F(a, b) if, with c the mean of B, aA/c and bB/c are chi-squares and have no
covariance: for quadratic forms in normal errors, they are then independent. T has Student's law if
its square has F(1, b).
"""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from fractions import Fraction

from asymptote.calculus import nodes
from asymptote.calculus.language.statistic import Statistic, as_statistic, product
from asymptote.checking.deciding.claims import EQUALS, IS_DISTRIBUTED, Claim, Side
from asymptote.checking.reading.readings import Reading, total
from asymptote.checking.reading.row_sums import factors_with_powers
from asymptote.checking.settings import FLAT_PRIOR
from asymptote.errors import ExpansionError
from asymptote.results.chi_square import chi_square_cumulant
from asymptote.results.verbs import cumulant


def conditions_of_ratio(claim: Claim, variable: Side, law: Side) -> Iterator[tuple[str, Claim]]:
    """The equalities that the law rests on, each with what it means if it fails."""
    settings, given = claim.theory.settings, law.reading.law
    assert given

    def equality(left: Statistic, right: Statistic | int) -> Claim:
        sides = Side("", Reading(left)), Side("", Reading(as_statistic(right)))
        return Claim.of(*sides, claim.relation, (), claim.theory, claim.context)

    own = variable.reading.law
    if own and claim.relation == EQUALS and len(own.freedoms) == len(given.freedoms):
        parameters = (
            [x.reading, y.variance, *y.freedoms] for x, y in ((variable, own), (law, given))
        )
        for first, second in zip(*parameters, strict=True):
            yield "The laws differ.", equality(first.statistic, second.statistic)
        return
    is_normal = "normal" in settings.regression or settings.model == "gaussian"
    if claim.relation != IS_DISTRIBUTED or not (is_normal and claim.theory.is_exact):
        raise ExpansionError(
            "A t or an F law is decided only as the exact one, with `normal` errors."
        )
    if claim.context.held and FLAT_PRIOR not in settings.regression:
        raise ExpansionError(
            f"A posterior t or F law is decided only for a `{FLAT_PRIOR}` on β and log σ."
        )
    if variable.reading.law or variable.reading.shape.rank:
        raise ExpansionError("A t or an F law is compared only with a scalar statistic.")
    centre = replace(law.reading, law=None)
    if len(given.freedoms) == 1:
        value = total([variable.reading, -centre]).statistic ** 2 / given.variance.statistic
    elif claim.theory.vanishes(centre.statistic**2 - given.variance.statistic):
        value = variable.reading.multiplied_out().statistic / centre.statistic
    else:
        raise ExpansionError("An F law may be scaled, but not shifted.")
    above, below = _above_and_below(value)
    freedoms = [as_statistic(1), *(x.statistic for x in given.freedoms)][-2:]

    for name, squares, freedom in zip(
        ("numerator", "denominator"), (above, below), freedoms, strict=True
    ):
        scaled = (freedom * squares / cumulant(below)) ** 1
        for rank in range(1, 5):
            wanted = chi_square_cumulant(rank) * freedom
            yield (
                f"The {name} is not that of the law.",
                equality(cumulant(*[scaled] * rank), wanted),
            )
    yield "The numerator and the denominator are dependent.", equality(cumulant(above, below), 0)


def _above_and_below(value: Statistic) -> tuple[Statistic, Statistic]:
    """The denominator has the random factors with a negative exponent."""
    above, below = list[Statistic](), list[Statistic]()
    exponents = defaultdict[nodes.Node, Fraction](Fraction)
    for node, exponent in factors_with_powers(value.node):
        exponents[node] += exponent
    for node, exponent in exponents.items():
        is_below = exponent < 0 and nodes.randomness(node)
        power = nodes.Power(node, -exponent if is_below else exponent)
        (below if is_below else above).append(Statistic(power, value.population))
    if not below:
        raise ExpansionError("Expected a ratio whose denominator is a sum of squares.")
    return product([as_statistic(1), *above]) ** 1, product(below) ** 1
