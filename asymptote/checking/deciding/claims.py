"""One relation between two sides, as a claim about their difference."""

from dataclasses import dataclass, replace
from fractions import Fraction

import sympy as sp

from asymptote.algebra.coefficients import m, n
from asymptote.algebra.orders import Rate
from asymptote.algebra.terms import Label
from asymptote.calculus import nodes
from asymptote.calculus.language.statistic import Statistic, as_statistic
from asymptote.checking.deciding.densities import (
    are_densities,
    has_series,
    log_of_density,
    log_of_size,
    relative_precision,
)
from asymptote.checking.deciding.theories import Theory
from asymptote.checking.latex.typography import INEQUALITIES
from asymptote.checking.rates import StatedRemainder, rates_of
from asymptote.checking.reading import matrices
from asymptote.checking.reading.context import Context
from asymptote.checking.reading.readings import Reading, alike
from asymptote.checking.reading.row_sums import scalar_factors
from asymptote.checking.reading.shapes import Axis, Shape, Slot
from asymptote.checking.reading.sizes import power_of_n
from asymptote.checking.rules.averages.expectations import MOMENTS
from asymptote.checking.rules.bayes.exponents import with_exponentials_apart
from asymptote.checking.rules.inputs.data import distinct
from asymptote.checking.symbols.table import Provenance
from asymptote.errors import NotationError
from asymptote.printing.schools import Style

EQUALS, APPROXIMATES, TENDS, IS_DISTRIBUTED = "=", r"\approx", r"\to", r"\sim"


@dataclass(frozen=True)
class Side:
    """`latex` is the side without its remainder."""

    latex: str
    reading: Reading
    typed: str = ""
    states_remainder: bool = False
    # Its sign, if it is ∞.
    infinity: int = 0


@dataclass(frozen=True)
class Claim:
    """left - right is within the `bounds`, or is zero if there are none.

    That is all of an equality. Any other `relation` is first brought to one or several of those.
    The `difference` of vectors or matrices is that of their entries at the `indices`.
    """

    left: Side
    right: Side
    relation: str
    bounds: tuple[StatedRemainder, ...]
    difference: Statistic
    indices: str
    theory: Theory
    context: Context
    # The cumulants of a limit are costly in normal form, and never cancel there.
    needs_series: bool = False
    is_in_law: bool = False
    # Whether the sides are the logarithms of those on the page.
    is_logged: bool = False
    # Of a claim about growth: whether the difference is to tend to ∞, or only not to -∞.
    diverges: bool | None = None
    # With ≠, it is that the equality is not always true.
    is_denied: bool = False
    # Where the entries of a square matrix are taken.
    square: tuple[str | Label, ...] = ()

    @classmethod
    def of(
        cls,
        left: Side,
        right: Side,
        relation: str,
        bounds: tuple[StatedRemainder, ...],
        theory: Theory,
        context: Context,
    ) -> "Claim":
        readings = [side.reading for side in (left, right)]
        if (gap := _unbounded_gap(readings, right.infinity, bounds, context)) is not None:
            diverges = bool(right.infinity) or all(x.strict for x in bounds)
            return cls(left, right, relation, bounds, gap, "", theory, context, diverges=diverges)
        if has_law := any(x.law for x in readings):
            readings = [replace(x, law=None, root=None) for x in readings]
        if not (bounds or theory.settings.model) and all(
            x.log_factor is not None for x in readings
        ):
            readings = [
                with_exponentials_apart(x) if isinstance(x.value, Statistic) else x
                for x in readings
            ]
        # Between two densities a remainder is relative, as in L(θ) = L(θ̂) exp(q) {1 + O(x)}.
        is_relative = all(x.log_factor is not None for x in readings)
        if is_logged := not has_law and are_densities(readings, relation in INEQUALITIES, context):
            if bounds and readings[1].bounds:
                size = rates_of(n ** -power_of_n(readings[1].value))[0]
                bounds = tuple(replace(x, rate=x.rate.times(size)) for x in bounds)
            precision = StatedRemainder(relative_precision(readings), strict=True)
            readings = [log_of_density(x, context) for x in readings]
            left, right = (
                replace(x, latex=rf"\log\left\{{{x.latex}\right\}}") for x in (left, right)
            )
            if context.has_fixed_size:  # then each term of an exponent counts
                readings = [replace(x, summands=_terms_of(x.statistic)) for x in readings]
            elif relation not in (EQUALS, *INEQUALITIES):
                bounds = bounds or (precision,)
        is_relative &= relation in (EQUALS, APPROXIMATES, IS_DISTRIBUTED)
        if (bounds and not is_relative) or has_law or any(x.root for x in readings):
            readings = [x.multiplied_out() for x in readings]
        if bounds and readings[1].is_zero and (square := _square_of_norm(readings[0].statistic)):
            readings[0] = Reading(square)
            left = replace(left, latex=rf"\left({left.latex}\right)^{{2}}")
            bounds = tuple(replace(x, rate=x.rate.times(x.rate)) for x in bounds)
        readings = [x.sized(theory.vocabulary.axis) for x in alike(readings)]
        if any(Axis.DIAGONAL in x.shape.axes for x in readings):
            readings = [replace(x, shape=Shape()) for x in readings]
        places = _free_places(readings, context)
        first, second = (matrices.entry(x, list(places.values())) for x in readings)
        difference = first.statistic - second.statistic
        if len(numbered := context.numbered & nodes.sources(difference.node)) > 1:
            difference = difference**1 * distinct(numbered)
        difference = replace(difference, population=theory.sample.population)
        if not has_law:
            left, right = replace(left, reading=first), replace(right, reading=second)
        claim = cls(left, right, relation, bounds, difference, "".join(places), theory, context)
        claim = replace(claim, is_logged=is_logged and not context.has_fixed_size)
        axes = readings[0].shape.axes
        return replace(claim, square=(*places.values(),)) if axes[:1] == axes[1:] else claim

    @property
    def style(self) -> Style:
        """It writes terms in the claim's notation, with its names for subsets and observations."""
        return Style(self.theory.settings.notation, self.context.names)

    @property
    def shown(self) -> list[Statistic]:
        """The terms on the page. Where neither side is zero, each as a whole is one too."""
        sides = [side.reading for side in (self.left, self.right)]
        wholes = [x.value for x in sides if len(x.shown) > 1]
        if wholes and any(self.theory.vanishes(x.statistic) for x in sides):
            wholes = []
        wholes += [sp.S.One] * self.is_logged  # any factor but 1 + o(1) is a fault in the terms
        return [as_statistic(x) for x in (*(x for side in sides for x in side.shown), *wholes)]

    @property
    def is_algebraic(self) -> bool:
        """Whether it has no mean, limit, law or remainder, so that no law bears on it."""
        is_exact = not (self.bounds or self.context.is_approximate or self.is_denied)
        has_moments = bool(self.context.roles & set(MOMENTS))
        return self.relation in (EQUALS, *INEQUALITIES) and is_exact and not has_moments

    @property
    def has_law(self) -> bool:
        return bool(self.left.reading.law or self.right.reading.law)

    @property
    def mentions_m(self) -> bool:
        parts = nodes.walk(self.difference.node)
        return (
            any(bound.rate.of_m or bound.rate.of_rest for bound in self.bounds)
            or any(law.sizes[0].has(m) for law in nodes.schemes_in(self.difference.node))
            or any(isinstance(part, nodes.Scalar) and part.value.has(m) for part in parts)
        )

    @property
    def has_tensors(self) -> bool:
        """If not, the claim is one of arithmetic, and no model is needed to refute it."""
        return any(hasattr(part, "letters") for part in nodes.walk(self.difference.node))

    @property
    def is_random(self) -> bool:
        return bool(nodes.randomness(self.difference.node))


def _unbounded_gap(
    sides: list[Reading], infinity: int, bounds: tuple[StatedRemainder, ...], context: Context
) -> Statistic | None:
    """Of A → ∞, it is A. Of a density's A = O(B) or A → 0, it is log B - log A."""
    left, right = sides
    left = replace(left, bounds=())
    if infinity and (context.settings.model or left.scalar("a sequence").statistic.free):
        raise NotationError(r"Expected a scalar before \to \infty, and a claim with no model.")
    if infinity and left.log_factor is not None and context.vocabulary.stays_positive(left.value):
        gap = log_of_size(left, context) if infinity > 0 else as_statistic(0)
    elif infinity:
        value = as_statistic(left.plain("a sequence"))
        gap = (_square_of_norm(value) if infinity > 0 else None) or value * infinity
    else:
        is_of_size = right.is_zero and len(bounds) < 2 and (bounds or context.is_approximate)
        if not is_of_size or context.settings.model or context.is_ordered or left.is_zero:
            return None
        if has_series([x.log_factor for x in sides if x.log_factor is not None]):
            return None
        size = bounds[0] if bounds else StatedRemainder(Rate())
        gap = log_of_size(right, context, size) - log_of_size(left, context)
    return replace(gap, population=context.sample.population)


def _terms_of(total: Statistic) -> tuple[Statistic, ...]:
    if not isinstance(total.node, nodes.Sum):
        return (total,)
    return tuple(x for part in total.node.parts for x in _terms_of(replace(total, node=part)))


def _square_of_norm(statistic: Statistic) -> Statistic | None:
    """A norm has no series, but its square has, and tells its order as well."""
    powers = [
        x if isinstance(x, nodes.Power) else nodes.Power(x, Fraction(1))
        for x in scalar_factors(statistic.node)
    ]
    if not any(x.exponent.denominator == 2 and nodes.sources(x) for x in powers):
        return None
    squares = tuple(replace(x, exponent=2 * x.exponent) for x in powers)
    return replace(statistic, node=nodes.Product(squares))


def _free_places(readings: list[Reading], context: Context) -> dict[str, str | Label]:
    """An index for each axis, by its letter on the page."""
    taken = {*context.names.values(), *(x for y in readings for x in y.statistic.free)}
    declared = {x.spelling.name for x in context.table if x.source > Provenance.NOTATION}
    letters = [*(x for x in "rstuvxyz" if x not in declared), *"abcrstuv"]
    places: dict[str, str | Label] = {}
    for slot, axis in zip(Slot, readings[0].shape.axes, strict=False):
        if not axis.is_of_rows:
            letter = next(x for x in letters if x not in taken | places.keys())
            places[letter] = letter
        else:
            label = Label(-11 - slot)
            letter = context.names.get(label) or next(
                x for x in "ijklgh" if x not in taken | places.keys()
            )
            context.names[label], places[letter] = letter, label
    return places
