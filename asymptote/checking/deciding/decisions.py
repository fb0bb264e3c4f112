"""Whether a claim holds, from the orders of the terms that are left in its difference."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from fractions import Fraction
from math import ceil, floor
from typing import NamedTuple

from asymptote.algebra.dominance import PROPORTIONAL, admits, points_within, telling_points
from asymptote.algebra.orders import GrowthRates, Rate
from asymptote.algebra.polynomials import Polynomial
from asymptote.calculus import nodes
from asymptote.calculus.exact.sizes import polynomial_orders
from asymptote.calculus.language.statistic import Statistic
from asymptote.calculus.series.logarithms import (
    highest_power_of_log,
    logarithmic_divisor,
    logarithmic_slopes,
    orders_with_logs,
)
from asymptote.checking.deciding.claims import EQUALS, Claim
from asymptote.checking.deciding.examples import Example
from asymptote.checking.deciding.terms import ExpandedDifference
from asymptote.checking.deciding.work import MOST_TERMS
from asymptote.checking.rates import StatedRemainder, is_covered, remainder_latex
from asymptote.checking.reading.shapes import Axis
from asymptote.checking.symbols.meanings import Role
from asymptote.errors import ExpansionError, LimitError, ModelError

_HALF = Fraction(1, 2)
_COARSE_ORDER = Fraction(-3)
_CHEAP_ORDER = Fraction(3, 2)
_HIGHEST_ORDER = Fraction(12)
# No order would prove an exact claim, so the search for a difference stops at this many terms.
_SEARCH_TERMS = 20_000
_CONSTANT_ARRAYS = {Role.MATRIX, Role.SYMMETRIC, Role.VECTOR}
_FUNCTION_OF_LOG = "The difference has a function of log n that may pass the remainder."


@dataclass(frozen=True)
class Comparison:
    """The terms of a claim's difference, held against its remainder."""

    claim: Claim
    terms: ExpandedDifference
    rates: frozenset[Rate]
    order: Fraction | None
    observed: bool
    # The sizes of terms that pass the remainder only by a power of log n.
    logarithms: tuple[StatedRemainder, ...] = ()

    @classmethod
    def of(cls, claim: Claim, order: Fraction | None, observed: bool = False) -> "Comparison":
        limit = MOST_TERMS if claim.bounds or order is None else _SEARCH_TERMS
        terms = claim.theory.terms(claim.difference, order, observed, limit)
        return cls(claim, terms, frozenset(terms.rates), order, observed)

    def everywhere(self, further: Iterable[Rate] = ()) -> list[GrowthRates]:
        rates = {*self.rates, *self.terms.error, *(x.rate for x in self.claim.bounds), *further}
        return telling_points(rates, self.claim.theory.settings.regime)

    def points(self, further: Iterable[Rate] = ()) -> list[GrowthRates]:
        return [x for x in self.everywhere(further) if admits(self.claim.theory.settings.regime, x)]

    def holds_at(self, point: GrowthRates) -> bool:
        return is_covered(self.rates | self.terms.error, self.claim.bounds, point)

    def fails_at(self, point: GrowthRates) -> bool:
        """Some term is too large, and larger than all that the expansion left out."""
        if is_covered(self.rates, self.claim.bounds, point):
            return False
        return is_covered(
            self.terms.error, [StatedRemainder(x, strict=True) for x in self.rates], point
        )

    @property
    def holds(self) -> bool:
        return all(map(self.holds_at, self.points()))

    def is_excess(self, rate: Rate) -> bool:
        is_within = all(is_covered([rate], self.claim.bounds, x) for x in self.points([rate]))
        return not is_within or any(rate == x.rate for x in self.logarithms)


class ExcessLogarithm(NamedTuple):
    """A power of log n that the remainder does not cover at the `point`, and what multiplies it.

    There is no `multiple` if the logarithm stands under a root or another function.
    """

    comparison: Comparison
    point: GrowthRates
    multiple: ExpandedDifference | None


def excess_logarithm(comparison: Comparison) -> ExcessLogarithm | None:
    """A log-determinant counts as of order 1 in a comparison, but may grow as log n."""
    claim, order = comparison.claim, comparison.order
    parts = nodes.every_node(claim.difference.node)
    if not claim.bounds or not any(isinstance(x, nodes.LogDet | nodes.LogMarginal) for x in parts):
        return None
    deeper = Comparison.of(claim, None if order is None else order + _HALF, comparison.observed)
    dimensions = [claim.context.size_of(x) for x in (Axis.PARAMETERS, Axis.NUISANCE)]
    polynomial = deeper.terms.polynomial
    highest = highest_power_of_log(polynomial)
    is_plain = highest is not None and highest.denominator == 1

    for point in comparison.points():
        derivatives = [polynomial]
        for _ in range(int(highest or 0)):
            derivatives.append(logarithmic_slopes(derivatives[-1], point, dimensions))
        for power, multiple in reversed(list(enumerate(derivatives))):
            orders = polynomial_orders(multiple) if is_plain else orders_with_logs(multiple)
            sizes = [StatedRemainder(x.rate, logs=Fraction(power + x.logs)) for x in sorted(orders)]
            if excess := [x for x in sizes if not any(y.covers(x, point) for y in claim.bounds)]:
                terms = deeper.terms.with_polynomial(multiple) if is_plain else None
                return ExcessLogarithm(replace(deeper, logarithms=tuple(excess)), point, terms)
    return None


def _orders(claim: Claim) -> list[Fraction]:
    """From the order that the remainder suggests, a few steps down."""
    if not claim.bounds:
        return [Fraction(k, 2) for k in range(-2, 5)]
    points = points_within([], claim.theory.settings.regime)
    needed = [-max(x.rate.at(point) for x in claim.bounds) for point in (PROPORTIONAL, *points)]
    first = min(Fraction(ceil(2 * needed[0]) - 1, 2), _CHEAP_ORDER)
    deepest = Fraction(floor(2 * max(needed)), 2)
    last = min(max(deepest, first) + _CHEAP_ORDER, _HIGHEST_ORDER)
    return [first + step * _HALF for step in range(int(2 * (last - first)) + 1)]


def compared(claim: Claim, observed: bool = False) -> Comparison:
    """Expand until the claim holds or fails at every point of its regime, or has clearly failed."""
    if not claim.bounds and claim.theory.is_finite(claim.difference):
        return Comparison.of(claim, None)
    # A slip such as a missing inverse adds powers of n, and would make any usual order costly.
    coarse = Comparison.of(claim, _COARSE_ORDER, observed)
    if any(map(coarse.fails_at, coarse.points())) and _orders(claim)[0] >= _COARSE_ORDER:
        return coarse
    comparison, failures = coarse, 0
    for order in _orders(claim):
        try:
            comparison = Comparison.of(claim, order, observed)
        except LimitError:
            if claim.bounds:
                raise
            break
        points = comparison.points()
        is_complete = all(is_covered(comparison.terms.error, claim.bounds, x) for x in points)
        failures += any(map(comparison.fails_at, points))
        if (
            is_complete
            or failures > 2
            or (failures and (order >= _CHEAP_ORDER or not claim.bounds))
        ):
            break
    return comparison


def about_the_fit(claim: Claim) -> Comparison | None:
    """The comparison in observed quantities, if the claim has only such."""
    if claim.theory.is_observed(claim.difference):
        with suppress(ExpansionError):  # as when a fit pools two samples
            return compared(claim, observed=True)
    return None


def proof(claim: Claim) -> Comparison | None:
    """The comparison that settles the claim; None if its sides are plainly the same."""
    is_zero = claim.theory.needs_no_series if claim.bounds else claim.theory.vanishes
    if not claim.needs_series and is_zero(claim.difference):
        return None
    # About the fit, fewer terms arise; but only about the target are all identities in play.
    found = about_the_fit(claim)
    return found if found and found.holds else compared(claim)


@dataclass(frozen=True)
class Decision:
    """A status. If it is a fault, `example` shows it where m and n - m grow as at `point`."""

    status: str
    comparison: Comparison | None = None
    point: GrowthRates | None = None
    example: Example | None = None
    size: float = 0
    reason: str | None = None


def decided(claim: Claim) -> Decision:
    """An exact claim that its terms leave open may still be settled in numbers."""
    if _is_matrix_identity(claim) and (settled := _by_exact_values(claim, None)):
        return settled
    try:
        decision = _decided_by(proof(claim), claim)
    except (ExpansionError, ModelError):
        if settled := _refuted_in_numbers(claim) or _by_exact_values(claim, None):
            return settled
        raise
    if decision.status != "undecided":
        return decision
    return _refuted_in_numbers(claim) or _by_exact_values(claim, decision.comparison) or decision


def _is_matrix_identity(claim: Claim) -> bool:
    """As Woodbury's is: no rule proves it, and no small dimension is needed."""
    if claim.bounds or claim.theory.settings.model or not claim.context.roles & _CONSTANT_ARRAYS:
        return False
    from asymptote.checking.deciding.constant_matrices import cancels_in_a_large_dimension

    gap = claim.difference
    return cancels_in_a_large_dimension(gap) and not claim.theory.vanishes(gap)


def _by_exact_values(claim: Claim, series: Comparison | None) -> Decision | None:
    settings, context = claim.theory.settings, claim.context
    # The examples have no true density, and no values for Φ(x).
    is_open = (
        context.unknown_values or context.has_probability or Role.TRUE_DENSITY in context.roles
    )
    if claim.bounds or claim.relation != EQUALS or settings.model or is_open:
        return None
    if series and series.rates and not settings.dim:  # they may cancel only for a small d
        return None
    from asymptote.checking.deciding.exact_values import DIGITS, evaluated

    found = evaluated(claim.difference, settings)
    if found and found.example:
        where = f"at n = {found.example.case.n:,} if {found.example.description}"
        return Decision("false", reason=f"The sides differ by {found.gap} {where}.")
    # The root of a square may have the right sign by chance, unless the series agree too.
    has_one_sign = all(map(_has_one_sign, nodes.every_node(claim.difference.node)))
    if not found or not (has_one_sign or (series and not series.rates)):
        return None
    reason = (
        f"Its sides agree in {found.agreeing} arbitrary models, evaluated to {DIGITS[-1]} digits. "
        "That is a test and not a proof."
    )
    return Decision("holds", reason=reason)


def _has_one_sign(node: nodes.Node) -> bool:
    if isinstance(node, nodes.Power) and node.exponent.denominator > 1:
        return not any(hasattr(x, "letters") for x in nodes.walk(node))
    return not isinstance(node, nodes.SignedRoot)


def _refuted_in_numbers(claim: Claim) -> Decision | None:
    terms = None if claim.bounds else claim.theory.in_numbers(claim.difference)
    if not terms or not terms.rates:
        return None
    return _decided_by(Comparison(claim, terms, frozenset(terms.rates), None, False), claim)


def _decided_by(comparison: Comparison | None, claim: Claim) -> Decision:
    if comparison is None:
        return Decision("holds", reason=claim.theory.grounds_for_zero(claim.difference))
    if claim.bounds and (divisor := logarithmic_divisor(comparison.terms.polynomial)):
        return _decided_with_divisor(comparison, divisor)
    if comparison.holds:
        excess = excess_logarithm(comparison)
        return _decided_by_logarithm(*excess) if excess else Decision("holds", comparison)
    if not any(map(comparison.fails_at, comparison.points())):
        left_out = remainder_latex(
            map(StatedRemainder, sorted(comparison.terms.error)), claim.is_random
        )
        reason = (
            f"The sides were compared up to {left_out}, and no difference was found that is "
            "larger. That is not enough to show the claim throughout its regime."
        )
        return Decision("undecided", comparison, reason=reason)
    has_remainder = _may_be_of_remainder(claim)
    sizes = list(_sizes_shown(comparison)) if has_remainder else []
    failing = [x for x in comparison.points(set().union(*sizes)) if comparison.fails_at(x)]
    grave = [
        point
        for point in failing
        if not has_remainder
        or not all(
            is_covered(comparison.rates, [StatedRemainder(x, True) for x in size], point)
            for size in sizes
        )
    ]
    candidates = grave or failing
    point = PROPORTIONAL if PROPORTIONAL in candidates else candidates[len(candidates) // 2]
    return _witnessed("false" if grave else "remainder", comparison, comparison.terms, point)


def _decided_with_divisor(comparison: Comparison, divisor: Polynomial) -> Decision:
    """A claim that divides by log n is multiplied through, remainder and all."""
    claim, logs = comparison.claim, highest_power_of_log(divisor)
    if logs is not None:
        factor = comparison.terms.with_polynomial(divisor).expansion.formula
        bounds = tuple(x.times(StatedRemainder(Rate(), logs=logs)) for x in claim.bounds)
        cleared = compared(replace(claim, difference=claim.difference**1 * factor, bounds=bounds))
        if not logarithmic_divisor(cleared.terms.polynomial):
            decision = _decided_by(cleared, cleared.claim)
            return replace(decision, comparison=comparison)
    return Decision("undecided", comparison, reason=_FUNCTION_OF_LOG)


def _may_be_of_remainder(claim: Claim) -> bool:
    """Only an equality can be right in its terms and wrong in its remainder."""
    is_placed = claim.context.positions or claim.context.has_quadrature
    return bool(claim.bounds) and claim.relation == EQUALS and not is_placed


def _decided_by_logarithm(
    comparison: Comparison, point: GrowthRates, multiple: ExpandedDifference | None
) -> Decision:
    if multiple is None:
        return Decision("undecided", comparison, reason=_FUNCTION_OF_LOG)
    is_small = _may_be_of_remainder(comparison.claim) and all(
        is_covered(multiple.rates, [StatedRemainder(x, True) for x in size], point)
        for size in _sizes_shown(comparison)
    )
    return _witnessed("remainder" if is_small else "false", comparison, multiple, point)


def _witnessed(
    status: str, comparison: Comparison, excess: ExpandedDifference, point: GrowthRates
) -> Decision:
    """The fault, if its leading terms are not zero in some example."""
    claim, leading = comparison.claim, excess.leading(point)
    for example in claim.theory.witnesses(leading, claim.difference, point):
        with suppress(ModelError):  # as when the terms cancel to no digits at all
            if (size := leading.size(example)) > leading.noise(example):
                return Decision(status, comparison, point, example, size)
    reason = (
        "The difference has terms that are too large, but their sum vanished in every model that "
        "was tried. They may cancel by an identity that is not known, as some do for a fixed d."
    )
    return Decision("undecided", comparison, reason=reason)


def _sizes_shown(comparison: Comparison) -> Iterator[set[Rate]]:
    """The size of each term on the page that is not zero."""
    assert comparison.order is not None
    for term in {x.node: x for x in comparison.claim.shown}.values():
        if size := _size(comparison.claim, term, comparison.order):
            yield size


def _size(claim: Claim, term: Statistic, deepest: Fraction) -> set[Rate]:
    order = min(Fraction(-1), deepest)
    while not (found := claim.theory.terms(term, order)).rates and order < deepest:
        order += _HALF
    return found.rates or (set() if claim.theory.vanishes(term) else found.error)
