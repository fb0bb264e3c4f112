"""Claims about a free point that stays away from the target, as in a law of large numbers.

A free point is the target plus h/√n, where both sides of such a claim may well tend to 0. With
√n h in the place of h, the series in 1/√n turns into Taylor's about the target.
"""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from fractions import Fraction
from math import inf

import sympy as sp

from asymptote.algebra.coefficients import n
from asymptote.algebra.dominance import PROPORTIONAL
from asymptote.algebra.orders import Rate
from asymptote.calculus import nodes
from asymptote.calculus.language.statistic import Statistic
from asymptote.checking.deciding.chains import Chain
from asymptote.checking.deciding.claims import APPROXIMATES, Claim
from asymptote.checking.deciding.decisions import Decision
from asymptote.checking.rates import StatedRemainder, is_covered, rates_of
from asymptote.checking.reading.sizes import by_power_of_steps
from asymptote.errors import AsymptoteError

# The square of a norm needs six powers of the step to tell a divergence from its reverse.
_POWERS = 6
_NEAR = "The free point was taken within O(n^{-1/2}) of the target."
_FIXED = (
    "The free point was held fixed, and the sides compared in powers of its step from the target."
)
_VACUOUS = (
    "Within O(n^{-1/2}) of the target the free point makes no difference, and at a fixed point "
    "elsewhere the series of the sides differ. If it is near the target, write it as "
    r"\theta_0 + h/\sqrt{n}."
)


def for_a_fixed_point(decision: Decision, chain: Chain, link: int, claim: Claim) -> Decision:
    """The decision near the target stands only if the point matters there."""
    if not any(
        isinstance(x, nodes.ConstantVector) for x in nodes.every_node(claim.difference.node)
    ):
        return decision  # the point was named, as below G_θ, but nothing is taken there
    assert decision.comparison
    bounds, settings = decision.comparison.claim.bounds, claim.theory.settings
    near = replace(decision, reason=_NEAR) if decision.status == "holds" else decision
    if not bounds or claim.has_law:
        return near

    order = _order_of(bounds)
    if decision.status != "holds":
        # Near the target, the noise in a mean is as large as its limit.
        with suppress(AsymptoteError):
            if claim.relation == APPROXIMATES and _is_close(claim, order):
                return Decision("holds", reason=_FIXED)
        return decision
    moving = (rate for x in claim.shown for power, rate in _rates(claim, x, order) if power)
    if not is_covered(moving, bounds, PROPORTIONAL):
        return near
    covered = _first_power_covered(
        claim.bounds, replace(chain, reach=1 / n).claims(settings)[link].bounds
    )
    for depth in _depths(order):
        rates = _fixed_rates(claim, claim.difference, depth, covered)
        if not is_covered(rates, bounds, PROPORTIONAL):
            return Decision("undecided", reason=_VACUOUS)
    return replace(decision, reason=_FIXED)


def _order_of(bounds: Sequence[StatedRemainder]) -> Fraction:
    return -max(x.rate.at(PROPORTIONAL) for x in bounds)


def _depths(order: Fraction) -> Iterator[Fraction]:
    return (order + Fraction(k + 1, 2) for k in range(_POWERS))


def _first_power_covered(
    bounds: Sequence[StatedRemainder], closer: Sequence[StatedRemainder]
) -> float:
    """A remainder in the step itself, such as O(|θ - θ₀|³), covers its higher powers."""
    own, moved = [x for x in bounds if x not in closer], [x for x in closer if x not in bounds]
    if not (own and moved):
        return 0 if own else inf
    return int(2 * (_order_of(moved) - _order_of(own))) + all(x.strict for x in own)


def _is_close(claim: Claim, order: Fraction) -> bool:
    """Whether at a fixed point the difference is smaller than every term."""
    for depth in _depths(order):
        gap, *sizes = (_fixed_rates(claim, x, depth) for x in (claim.difference, *claim.shown))
        bounds = [[StatedRemainder(x, strict=True) for x in size] for size in sizes if size]
        if not bounds or not all(is_covered(gap, x, PROPORTIONAL) for x in bounds):
            return False
    return True


def _rates(claim: Claim, statistic: Statistic, order: Fraction) -> Iterator[tuple[int, Rate]]:
    """The size of each term near the target, with its power of the step."""
    terms = claim.theory.terms(statistic, order)
    for power, part in by_power_of_steps(terms.polynomial, claim.context.steps).items():
        yield from ((power, x) for x in terms.with_polynomial(part).rates)


def _fixed_rates(
    claim: Claim, statistic: Statistic, order: Fraction, below: float = inf
) -> set[Rate]:
    """The sizes at a fixed point, of the terms `below` that power of the step."""
    root = rates_of(sp.sqrt(n))[0]
    return {x.times(root, Fraction(k)) for k, x in _rates(claim, statistic, order) if k < below}
