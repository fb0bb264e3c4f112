r"""Approximations, limits in law and intermediate points, as equalities with a remainder.

A ≈ B says that A - B is of smaller order than every term shown. X → N(μ, V) says that the first
four cumulants of X - μ are those of the law, up to what is small beside V. The leading term of a
statistic is a polynomial in normal variables, so its cumulants tell a normal or a chi-square from
all else.
"""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from fractions import Fraction
from itertools import product
from typing import NamedTuple

import sympy as sp

from asymptote.algebra.coefficients import n, to_sympy
from asymptote.algebra.dominance import PROPORTIONAL
from asymptote.algebra.orders import Rate
from asymptote.algebra.terms import Label
from asymptote.calculus import nodes
from asymptote.calculus.language.statistic import Statistic, as_statistic
from asymptote.calculus.series.logarithms import logarithmic_slopes
from asymptote.checking.deciding.chains import Chain
from asymptote.checking.deciding.claims import EQUALS, IS_DISTRIBUTED, Claim, Side
from asymptote.checking.deciding.decisions import Decision
from asymptote.checking.deciding.estimators import moved_to_the_target
from asymptote.checking.deciding.ratio_laws import conditions_of_ratio
from asymptote.checking.deciding.terms import ExpandedDifference
from asymptote.checking.deciding.theories import Theory
from asymptote.checking.rates import StatedRemainder, is_covered, rates_of
from asymptote.checking.reading import matrices, shapes
from asymptote.checking.reading.readings import Reading, alike, total
from asymptote.checking.reading.shapes import COLUMN, ROW, Axis, Shape
from asymptote.checking.reading.vocabulary import Vocabulary
from asymptote.errors import AsymptoteError, ExpansionError, LimitError, NotationError
from asymptote.results.verbs import cumulant

_HALF = Fraction(1, 2)
_COARSEST, _FINEST = Fraction(-3), Fraction(5, 2)
_FINEST_OF_STEPS, _TWO_STEPS = Fraction(10), Fraction(4)
_SEARCH_TERMS = 50_000
_MOST_POSITIONS = 2
# For two points: where Lagrange's tends to in a series of up to five terms, from either end.
_POSITIONS = [sp.Rational(a, b) for b in range(2, 7) for a in {1, b - 1}]


class Subclaim(NamedTuple):
    """An equality that a claim rests on, and what it means if it fails."""

    claim: Claim
    failure: str | None = None
    # If the theory has one already.
    decision: Decision | None = None


def leading_terms(
    theory: Theory, statistic: Statistic, finest: Fraction = _FINEST
) -> ExpandedDifference:
    """The expansion to the first order that has terms; or as far as the search went."""
    found = theory.terms(statistic, order := min(_COARSEST, finest))
    while not found.rates and found.error and order < finest:
        largest = max(rate.at(PROPORTIONAL) for rate in found.error)
        order = min(max(order + _HALF, -largest), finest)
        try:
            found = theory.terms(statistic, order, max_terms=_SEARCH_TERMS)
        except LimitError:
            break
    return found


def _little_o(rates: set[Rate], power: Fraction = Fraction(1)) -> tuple[StatedRemainder, ...]:
    return tuple(StatedRemainder(Rate().times(rate, power), strict=True) for rate in sorted(rates))


def with_intermediate_points(
    chain: Chain, link: int, claim: Claim
) -> tuple[Claim, tuple[StatedRemainder, ...]]:
    """The claim with its intermediate points in their places, and the order below which it is
    then not judged, if it states none."""
    if claim.context.positions:
        positions, floor = _positions_of(claim)
        claim = replace(chain, positions=positions).claims(claim.theory.settings)[link]
    elif claim.context.has_quadrature and not claim.theory.vanishes(claim.difference):
        # The path of the integral first matters one order below the smallest term.
        smallest = _tolerances(claim)[0]
        floor = tuple(replace(x, rate=x.rate.times(rates_of(1 / sp.sqrt(n))[0])) for x in smallest)
    else:
        return claim, ()
    if claim.relation != EQUALS or claim.has_law:
        return claim, ()
    rates = (x.rate for x in floor)
    if claim.bounds and is_covered(rates, claim.bounds, PROPORTIONAL):
        return claim, ()
    return replace(claim, bounds=claim.bounds + floor), floor


def _positions_of(claim: Claim) -> tuple[tuple[sp.Rational, ...], tuple[StatedRemainder, ...]]:
    """Where the intermediate points lie, and the order down to which that is all that matters.

    Their positions first show at some order. The terms of that order must vanish for some positions
    on the segment, and the larger ones for all.
    """
    unknowns = claim.context.positions
    middle = (sp.S.Half,) * len(unknowns)
    if claim.theory.vanishes(claim.difference):
        return middle, ()
    terms = leading_terms(claim.theory, claim.difference)
    if not terms.rates:
        return middle, tuple(map(StatedRemainder, sorted(terms.error)))
    values = {to_sympy(value) for _, value in terms.polynomial.samples()}
    known = _cancelling(values, [x for x in unknowns if any(value.has(x) for value in values)])
    return tuple(known.get(x, sp.S.Half) for x in unknowns), _little_o(terms.rates)


def _cancelling(values: set[sp.Expr], present: list[sp.Symbol]) -> dict[sp.Symbol, sp.Rational]:
    """Positions at which all the values vanish, if any are found."""
    if len(present) == 1 and all(value.is_polynomial(*present) for value in values):
        position = _position_from(sp.gcd_list(list(values)), *present)
        if position is not None:
            return {present[0]: position}
    if 0 < len(present) <= _MOST_POSITIONS:
        for chosen in product(_POSITIONS, repeat=len(present)):
            known = dict(zip(present, chosen, strict=True))
            if all(value.subs(known) == 0 for value in values):
                return known
    return {}


def _position_from(common: sp.Expr, unknown: sp.Symbol) -> sp.Rational | None:
    """A root on the segment, of the factor that all leading terms share."""
    factors = [
        x
        for x, _ in sp.factor_list(sp.numer(sp.together(common)))[1]
        if x.free_symbols == {unknown}
    ]
    roots = [root for x in factors for root in sp.real_roots(x) if 0 < root < 1]
    if roots and not any(root.is_Rational for root in roots):
        raise ExpansionError("The intermediate point would lie at an irrational position.")
    return next((root for root in roots if root.is_Rational), None)


def parts_of(claim: Claim) -> Iterator[Subclaim]:
    first, second = (nodes.randomness(x.reading.statistic.node) for x in (claim.left, claim.right))
    is_drawn = nodes.posteriors_in(claim.left.reading.statistic.node)
    if claim.relation != EQUALS and first and second and not first & second and not is_drawn:
        raise ExpansionError(
            "The sides are independent, so at most their laws can agree. A law is compared only "
            "with a normal or a chi-square."
        )
    if claim.is_in_law and second and not claim.right.reading.law:
        gap = leading_terms(claim.theory, claim.difference, Fraction(0)).rates
        if not is_covered(gap, claim.bounds, PROPORTIONAL):
            raise ExpansionError(
                "The sides differ, though their laws may agree. A law is compared only with a "
                "normal or a chi-square."
            )
    if claim.has_law:
        yield from _parts_of_law(claim)
    elif claim.relation == EQUALS or claim.bounds or claim.theory.vanishes(claim.difference):
        yield Subclaim(claim)
    else:
        # The series of a probability has a remainder of its own.
        own = claim.left.reading.bounds + claim.right.reading.bounds
        cut = [x.rate for x in own if claim.context.has_probability]
        for bounds in _tolerances(claim):
            if not is_covered(cut, bounds, PROPORTIONAL):
                raise ExpansionError("A probability is expanded only to order 1/n.")
            yield Subclaim(replace(claim, bounds=bounds))


def _tolerances(claim: Claim) -> list[tuple[StatedRemainder, ...]]:
    """o of each of the smallest terms. A lone term or an increment that is about 0 tends to 0."""
    theory, sizes = claim.theory, list[set[Rate]]()
    limit = _FINEST_OF_STEPS if claim.context.has_fixed_size else _FINEST
    gap = leading_terms(theory, claim.difference, limit)
    finest = -max((rate.at(PROPORTIONAL) for rate in gap.rates or gap.error), default=-limit)
    terms = [x for x in {y.node: y for y in claim.shown}.values() if not theory.vanishes(x)]
    is_about_zero = any(theory.vanishes(x.reading.statistic) for x in (claim.left, claim.right))
    if is_about_zero:  # the other side as a whole is then no term, even if it stands in brackets
        ratio = Vocabulary().ratio
        terms = [x for x in terms if ratio(x, claim.difference) is None] or terms
    without_logarithm = []
    for term in terms:
        # A term far below the gap counts too, but the search must end for one that is secretly 0.
        depth = min(finest + (_TWO_STEPS if claim.context.has_fixed_size else 1), limit)
        leading = leading_terms(theory, term, _FINEST_OF_STEPS if theory.is_finite(term) else depth)
        if leading.rates:
            sizes.append(leading.rates)
            if not logarithmic_slopes(leading.polynomial, PROPORTIONAL):
                without_logarithm.append(leading.rates)
    if not sizes or (is_about_zero and (len(sizes) == 1 or _is_increment(claim, terms))):
        return [_little_o({Rate()})]
    least = min(max(rate.at(PROPORTIONAL) for rate in size) for size in sizes)
    if claim.mentions_m:  # which is smallest then depends on the regime
        return list(dict.fromkeys(map(_little_o, sizes)))
    smallest = [x for x in sizes if max(y.at(PROPORTIONAL) for y in x) == least]
    if not any(x in without_logarithm for x in smallest):  # O(1) is small beside log n
        return [tuple(map(StatedRemainder, sorted(smallest[0])))]
    return [_little_o(smallest[0])]


def _is_increment(claim: Claim, terms: list[Statistic]) -> bool:
    """Whether its two terms are one function at two points, as in ℓ(θ̂) - ℓ(θ₀)."""
    vanishes = claim.theory.vanishes
    sides = (x.reading.statistic for x in (claim.left, claim.right))
    return len(terms) == 2 and all(vanishes(x) or vanishes(moved_to_the_target(x)) for x in sides)


def _parts_of_law(claim: Claim) -> Iterator[Subclaim]:
    variable, law = (claim.left, claim.right)[:: 1 if claim.right.reading.law else -1]
    assert law.reading.law
    variance, higher, stated_size, *_ = law.reading.law
    _require_size(claim, variable.reading.shape, stated_size)
    if any(x.reading.law and x.reading.law.freedoms for x in (variable, law)):
        yield from (
            Subclaim(x, failure) for failure, x in conditions_of_ratio(claim, variable, law)
        )
        return
    mean = replace(law.reading, law=None)
    own = variable.reading.law

    def part(
        what: str, latex: str, left: Reading, right: Reading, bounds: tuple[StatedRemainder, ...]
    ) -> Subclaim:
        sides = Side(latex, replace(left, bounds=())), Side("", replace(right, bounds=()))
        found = Claim.of(*sides, claim.relation, bounds, claim.theory, claim.context)
        found = replace(found, needs_series=not (own or claim.theory.settings.model))
        return Subclaim(found, f"{what} is not that of the law.")

    if root := variable.reading.root:  # the law of A^{1/2} X says that of X
        if not (_is_spherical(variance, claim) and mean.is_zero):
            raise ExpansionError("The root of a matrix is read only before a limit N(0, I).")
        variance = variance * root.inverse_square
        variable = replace(variable, reading=replace(variable.reading, root=None))
    variance = variance.sized((*variable.reading.shape.axes, claim.theory.vocabulary.axis)[0])
    is_exact = (
        claim.relation == EQUALS
        if own or (claim.context.held and claim.relation == EQUALS)
        else claim.relation == IS_DISTRIBUTED and _is_meant_exactly(claim)
    )
    size = set() if is_exact else leading_terms(claim.theory, variance.statistic).rates
    if not (size or is_exact):
        raise ExpansionError("The variance of the law is zero.")

    def small(rank: int) -> tuple[StatedRemainder, ...]:
        if not own and (stated := law.reading.bounds):
            spread = [Rate().times(x, Fraction(rank - 1, 2)) for x in sorted(size)]
            return tuple(replace(x, rate=x.rate.times(y)) for x in stated for y in spread)
        return () if is_exact else _little_o(size, Fraction(rank, 2))

    if own:
        if bool(own.higher) != bool(higher):
            raise ExpansionError("A normal law is not compared with a chi-square.")
        yield part("The mean", r"\text{mean}", replace(variable.reading, law=None), mean, small(1))
        yield part("The variance", r"\text{variance}", own.variance, variance, small(2))
        for rank, (first, second) in enumerate(zip(own.higher, higher, strict=True), 3):
            yield part("A higher cumulant", rf"\kappa_{rank}", first, second, small(rank))
        return
    left, mean = alike([replace(variable.reading, bounds=()).multiplied_out(), mean])
    if left.shape.rank > 1:
        raise ExpansionError("The law of a matrix is not decided.")
    centred, held = total([left, -mean]).whole(), claim.context.held
    cumulants = [x.statistic for x in (variance, *higher)]
    is_limit = not (is_exact or law.reading.bounds or held)
    if is_limit and (decision := claim.theory.in_the_limit(centred.statistic, cumulants)):
        yield Subclaim(claim, decision.reason, decision)
        return
    shown = rf"\left\{{{variable.latex}\right\}}"
    # A centre that is random, as in N(θ̂, V), stays with the variable.
    if nodes.randomness(mean.statistic.node):
        yield part(
            "The mean", r"\text{bias}", _cumulant(centred, 1, held), Reading(sp.S.Zero), small(1)
        )
    else:
        yield part("The mean", f"E{shown}", _cumulant(left.whole(), 1, held), mean, small(1))
    is_special = is_exact or nodes.posteriors_in(centred.statistic.node)

    def leading() -> Reading:
        """Terms that are small beside the law cannot matter to it. They would be costly."""
        if law.reading.bounds or is_special or claim.mentions_m:
            return centred
        order = -max(rate.at(PROPORTIONAL) for rate in size) / 2
        return replace(centred, value=claim.theory.truncated(centred.statistic, order))

    # Without a model they stay in the variance, whose correction may need them.
    spread = _cumulant(leading() if claim.theory.settings.model else centred, 2, held)
    yield part("The variance", rf"\operatorname{{var}}{shown}", spread, variance, small(2))
    for rank, name in (3, "The skewness"), (4, "The kurtosis"):
        wanted = higher[rank - 3] if higher else Reading(sp.S.Zero)
        yield part(
            name, rf"\kappa_{rank}{shown}", _cumulant(leading(), rank, held), wanted, small(rank)
        )


def _require_size(claim: Claim, shape: Shape, size: sp.Expr | None) -> None:
    """The p of N_p. A scalar may stand for a function with any number of components."""
    if size is None or not (shape.rank or size.is_number):
        return
    own = claim.context.size_of(shape.axes[0]) if shape.rank else sp.S.One
    # A model's letter may count its coefficients with or without an intercept and a variance.
    if size.has(n) != own.has(n) if claim.theory.settings.model else size != own:
        raise NotationError(f"The size on N is {size}, but the variable has {own} component(s).")


def _is_spherical(variance: Reading, claim: Claim) -> bool:
    if variance.shape.axes != (Axis.PARAMETERS,) * 2:
        return variance.shape.is_identity
    mean = matrices.trace(variance, Axis.PARAMETERS).statistic / claim.context.dimension
    unit = shapes.kronecker(Axis.PARAMETERS, ROW, COLUMN)
    return claim.theory.vanishes(variance.statistic - mean**1 * unit)


def _is_meant_exactly(claim: Claim) -> bool:
    """In a linear model a law can be exact. Unless the errors are normal, few are."""
    if not claim.theory.is_exact:
        return False
    if "normal" in claim.theory.settings.regression:
        return True
    return not claim.context.choose(r"\sim", "is exact", "holds as n grows")


def _cumulant(variable: Reading, rank: int, held: frozenset[int]) -> Reading:
    """The mean as a vector, the variance as a matrix, and the others with free indices."""
    value, axes = variable.statistic, variable.shape.axes

    def joint(*parts: Statistic) -> Statistic:
        found = cumulant(*parts)
        if held and isinstance(node := found.node, nodes.Cumulant):
            return replace(found, node=replace(node, over=node.over - held))
        return found

    if not axes:
        return Reading(joint(*[value] * rank))
    further = [Label(-21 - k) if axes[0].is_of_rows else f"r{k}" for k in range(rank)]
    places = [None, COLUMN][:rank] if rank < 3 else further
    copies = [
        as_statistic(value if x is None else shapes.moved(value, axes[0], ROW, x)) for x in places
    ]
    return Reading(joint(*copies), Shape(axes * rank if rank < 3 else ()))


def needs_its_terms(claim: Claim) -> bool:
    """Whether no term on the page lies within the stated remainder."""
    terms = [x for x in claim.shown if not claim.theory.vanishes(x)] if claim.bounds else []
    if claim.relation != EQUALS and len(terms) < 2:
        return True
    with suppress(AsymptoteError):
        sizes = (leading_terms(claim.theory, term).rates for term in terms)
        return not any(is_covered(size, claim.bounds, PROPORTIONAL) for size in sizes if size)
    return True


def true_remainder(claim: Claim) -> tuple[StatedRemainder, ...]:
    """The order of the difference itself. There is none if that is zero."""
    if claim.theory.vanishes(claim.difference):
        return ()
    terms = leading_terms(claim.theory, claim.difference)
    rates = sorted(terms.rates or terms.error)
    others = (
        x
        for x in rates
        if not is_covered([x], [StatedRemainder(y, True) for y in rates], PROPORTIONAL)
    )
    return tuple(map(StatedRemainder, others))
