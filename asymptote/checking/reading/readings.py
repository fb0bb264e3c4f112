"""The value of a piece of a formula, with the terms that it shows and the remainder it states."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import lru_cache, reduce
from math import comb
from operator import add
from typing import Any, NamedTuple

import sympy as sp

from asymptote.algebra.coefficients import as_fraction, n
from asymptote.algebra.dominance import PROPORTIONAL
from asymptote.algebra.orders import Rate
from asymptote.calculus import nodes
from asymptote.calculus.language.statistic import Statistic, as_statistic
from asymptote.checking.rates import StatedRemainder
from asymptote.checking.reading import shapes
from asymptote.checking.reading.row_sums import unwrapped
from asymptote.checking.reading.shapes import SCALAR, Axis, Shape, ShapeError, Value
from asymptote.checking.reading.sizes import power_of_n, scaled, size_of_exponential, sizes
from asymptote.errors import ExpansionError, NotationError
from asymptote.limits import budget
from asymptote.results.chi_square import chi_square_cumulant
from asymptote.results.verbs import exp, log

HIGHEST_DEGREE = 400
_MOST_SHOWN = 500
_ONLY_SQUARED = "Expected the root of a matrix only before a vector, in a norm or beside N(0, I)."


class NormalVariable(NamedTuple):
    """A matrix `factor` times the one normal vector that was written at this `place`."""

    place: Hashable
    variance: Reading
    factor: Reading
    is_row: bool = False


class LimitLaw(NamedTuple):
    """A normal law, or a multiple of a chi-square, which has a third and a fourth cumulant.

    Its mean is the value that it comes with.
    """

    variance: Reading
    higher: tuple[Reading, ...] = ()
    # The p of N_p.
    size: sp.Expr | None = None
    # The degrees of freedom, if it is a multiple of Student's or Fisher's law.
    freedoms: tuple[Reading, ...] = ()
    # The degrees of freedom and the noncentrality, if it is a chi-square with no factor.
    chi_square: tuple[Reading, ...] = ()
    variable: NormalVariable | None = None


class Root(NamedTuple):
    """A^{1/2} or A^{-1/2}, which is known only by its square."""

    square: Reading
    inverse_square: Reading


@dataclass(frozen=True)
class Reading:
    """`scale` × exp(`log_factor`) × (`value` + the `bounds`). With no tensor, it stays in SymPy.

    `scale` holds the powers of binomial(n, m), which have no order in n and must cancel.
    `log_factor` is the logarithm of its densities and determinants, which have no series.
    `summands` are the terms on the page, with brackets multiplied out; None for a single one.
    `degree` counts factors, so that a tower of powers is refused before it is built.
    `origin` is the point, design row or function that it is, for a model that knows their product.
    A `root` of a matrix stands to its left, and waits for a norm or a normal law to square it.
    """

    value: Value
    shape: Shape = SCALAR
    scale: sp.Expr = sp.S.One
    log_factor: Statistic | None = None
    bounds: tuple[StatedRemainder, ...] = ()
    summands: tuple[Value, ...] | None = None
    degree: int = 1
    law: LimitLaw | None = None
    origin: Any = None
    root: Root | None = None

    @property
    def shown(self) -> tuple[Value, ...]:
        return (self.value,) if self.summands is None else self.summands

    @property
    def statistic(self) -> Statistic:
        return as_statistic(self.value)

    @property
    def is_constant(self) -> bool:
        """Whether it is made of numbers and symbols such as n, with no tensor."""
        return not (isinstance(self.value, Statistic) or self.shape.rank or self.log_factor)

    @property
    def is_zero(self) -> bool:
        """A plain 0, or a remainder alone. That fits any shape."""
        return not isinstance(self.value, Statistic) and self.value == 0 and not self.law

    def plain(self, use: str) -> Value:
        """The value, where no remainder, law or binomial coefficient can stand."""
        if self.bounds or self.scale != 1:
            part = "a remainder" if self.bounds else "a binomial coefficient that does not cancel"
            raise NotationError(f"Expected {use} without {part}.")
        return self.multiplied_out().value

    def multiplied_out(self) -> Reading:
        """The same, with its densities in its value."""
        if self.law:
            raise NotationError(r"Expected a law only after \to or \sim.")
        if self.root:
            raise ShapeError(_ONLY_SQUARED)
        if self.log_factor is None:
            return self
        if self.is_zero and self.bounds:
            bounds = scaled(self.bounds, size_of_exponential(self.log_factor))
            return replace(self, log_factor=None, bounds=bounds)
        return replace(self, log_factor=None) * Reading(exp(self.log_factor))

    def scalar(self, use: str) -> Reading:
        if self.shape.rank:
            raise ShapeError(f"Expected a scalar as {use}, but this is a {self.shape}.")
        return self

    def constant(self, use: str) -> sp.Expr:
        if not self.is_constant:
            raise NotationError(f"Expected {use} made of numbers, n, m and d.")
        return self.plain(use)

    def whole(self) -> Reading:
        """The same, as one term whose summed indices are forgotten."""
        return replace(self, value=self.value**1, summands=None)

    def _changed(self, linear: Callable[[Value], Value], shape: Shape) -> Reading:
        summands = self.summands and tuple(map(linear, self.summands))
        return replace(self, value=linear(self.value), summands=summands, shape=shape, origin=None)

    def mapped(self, linear: Callable[[Value], Value], size: sp.Expr = sp.S.One) -> Reading:
        """Under a sum of `size` terms, or a mean."""
        plain = self.multiplied_out()
        bounds = scaled(self.bounds, sizes(size)) if self.bounds else ()
        if plain.is_zero:
            return replace(plain, bounds=bounds)
        return replace(plain._changed(linear, self.shape), bounds=bounds)

    def reshaped(self, linear: Callable[[Value], Value], shape: Shape) -> Reading:
        """With its indices moved."""
        return self if self.is_zero else self._changed(linear, shape)

    def transposed(self) -> Reading:
        if self.root and not self.shape.is_identity:
            raise NotationError(_ONLY_SQUARED)
        shape = shapes.transposed(sp.S.Zero, self.shape)[1]
        turned = self.reshaped(lambda x: shapes.transposed(x, self.shape)[0], shape)
        if self.law and (own := self.law.variable):  # with a mean of 0 it has no shape of its own
            turned = replace(
                turned, law=self.law._replace(variable=own._replace(is_row=not own.is_row))
            )
        return replace(turned, origin=self.origin if self.shape.rank < 2 else None)

    def sized(self, axis: Axis) -> Reading:
        """With an identity matrix over this axis."""
        if not self.shape.is_identity:
            return self
        unit = shapes.identity(axis)
        return self._changed(lambda x: x**1 * unit, Shape((axis, axis)))

    def __neg__(self) -> Reading:
        return Reading(sp.S.NegativeOne) * self

    def __mul__(self, other: Reading) -> Reading:
        if self.law or other.law:
            return _times_law(self, other)
        if self.root or other.root:
            is_pending = self.root and self.shape.rank == 2 and not other.root
            if not (is_pending or not (other if self.root else self).shape.rank):
                raise ShapeError(_ONLY_SQUARED)
            found = replace(self, root=None) * replace(other, root=None)
            return replace(found, root=self.root or other.root)
        bounds: tuple[StatedRemainder, ...] = ()
        for first, second in (self, other), (other, self):
            if first.bounds:
                bounds += scaled(first.bounds, [] if second.is_zero else sizes(second.value))
        bounds += scaled(self.bounds, other.bounds)
        scale, degree = self.scale * other.scale, _checked(self.degree + other.degree)
        logs = [x for x in (self.log_factor, other.log_factor) if x is not None]
        log_factor = unless_zero(logs[0] + logs[1]) if logs[1:] else next(iter(logs), None)
        if (self.is_zero or other.is_zero) and bounds:
            return Reading(sp.S.Zero, SCALAR, scale, log_factor, bounds, summands=())
        left, right, shape = shapes.product_shape(self.shape, other.shape)
        summands = None
        if (self.summands, other.summands) != (None, None):
            if len(self.shown) * len(other.shown) > _MOST_SHOWN:
                raise NotationError(f"Brackets multiply out past the limit of {_MOST_SHOWN} terms.")
            pairs = ((a**1, b**1) for a in self.shown for b in other.shown)
            summands = tuple(shapes.multiplied(a, left, b, right) for a, b in pairs)
        value = shapes.multiplied(self.value, left, other.value, right)
        return Reading(value, shape, scale, log_factor, bounds, summands, degree)

    def raised(self, exponent: sp.Expr) -> Reading:
        """A power of a scalar. A remainder in it keeps its size relative to the value."""
        if exponent == 1:
            return self.whole()
        if self.law and exponent == 2 and not self.shape.rank:
            return self * self
        if self.law or self.root:
            self.plain("the base of a power")
        self.scalar("a divisor" if exponent == -1 else "the base of a power")
        size = max(abs(x.p) for x in exponent.atoms(sp.Rational) | {sp.S.One})
        degree = _checked(self.degree * (1 if self.value.__class__ is sp.Symbol else size))
        _checked(size)
        is_constant = not isinstance(self.value, Statistic)
        if not isinstance(self.value, Statistic) and size > 1 and self.value.has(sp.Add):
            budget().foresee(comb(degree + len(self.value.free_symbols), degree))
        if is_constant and exponent.is_negative and _is_zero(self.value):
            raise NotationError("Expected a denominator that is not zero.")
        value = self.value**exponent
        if is_constant and value.has(sp.I, sp.nan, sp.zoo):
            raise NotationError("Expected a real number.")
        log_factor = None if self.log_factor is None else self.log_factor * exponent
        bounds = self.bounds_of_power(exponent)
        return Reading(value, SCALAR, self.scale**exponent, log_factor, bounds, degree=degree)

    def bounds_of_power(self, exponent: sp.Expr) -> tuple[StatedRemainder, ...]:
        if not self.bounds:
            return ()
        if not exponent.is_Rational or (self.is_zero and exponent < 0):
            raise NotationError("Expected the remainder outside this power or denominator.")
        power = as_fraction(exponent)
        if self.is_zero:
            return tuple(x.raised(power) for x in self.bounds)
        return scaled(self.bounds, [x.raised(power - 1) for x in sizes(self.value)])


@lru_cache(maxsize=1024)
def _is_zero(constant: sp.Expr) -> bool:
    return bool((constant if constant.is_Atom else sp.cancel(constant)) == 0)


def unless_zero(statistic: Statistic) -> Statistic | None:
    with suppress(ExpansionError):  # some arrays of a regression have values, but no terms
        return statistic if statistic.normal_form else None
    return statistic


def _times_law(left: Reading, right: Reading) -> Reading:
    """A N(μ, V) is N(Aμ, A V A')."""
    variable, factor = (left, right) if left.law else (right, left)
    law = variable.law
    assert law
    if factor.law and (form := _quadratic_form(left, right)):
        return form
    is_row = left.law and left.law.variable and left.law.variable.is_row
    if is_row and not right.law and right.shape.rank:  # as in Z'A
        return (right.transposed() * left.transposed()).transposed()
    if factor.law or (left.law and factor.shape.rank):
        raise NotationError("Expected a law to be multiplied by a constant, on its left.")
    if factor.root:
        is_inverse = law.variance.statistic == factor.root.inverse_square.statistic
        if not (law.variance.shape.is_identity or is_inverse) or variable.value != 0:
            raise NotationError(_ONLY_SQUARED)
        variable = replace(variable, law=LimitLaw(law.variance * factor.root.square))
        return replace(factor, root=None) * variable
    variance = factor * law.variance * factor.transposed()
    centre = replace(variable, law=None)
    mean = centre if centre.is_zero else factor * centre
    higher = (factor.raised(sp.Integer(rank)) * x for rank, x in enumerate(law.higher, 3))
    own = law.variable and law.variable._replace(factor=(factor * law.variable.factor).whole())
    law = LimitLaw(variance, tuple(higher), freedoms=law.freedoms, variable=own)
    return replace(mean, law=law, summands=None)


def _quadratic_form(left: Reading, right: Reading) -> Reading | None:
    """Z'AZ has the cumulants 2^{r-1} (r-1)! tr (AV)^r, if A is symmetric and Z is N(0, V)."""
    first, second = (x.law and x.law.variable for x in (left, right))
    if not (first and second and first.place == second.place):
        return None
    if any(isinstance(x.value, Statistic) or x.value != 0 for x in (left, right)):
        raise NotationError("Expected a normal vector with mean 0 in a quadratic form.")
    if left.law and left.law.variance.shape.rank and (second.is_row or not first.is_row):
        raise ShapeError("Expected a row on the left of a quadratic form, as in Z^T A Z.")
    matrix = (first.factor.transposed() * second.factor).whole()
    symmetric = Reading(sp.S.Half) * total([matrix, matrix.transposed()]).whole()
    return weighted_chi_square((symmetric * first.variance).whole())


def weighted_chi_square(matrix: Reading) -> Reading:
    """The law of Σ λ_j χ²₁, where the λ_j are the eigenvalues of the matrix."""
    cumulants, power = [], Reading(sp.S.One)
    for rank in range(4):
        power = (power * matrix).whole()
        axis = power.shape.axes[0] if power.shape.axes else Axis.PARAMETERS
        square = power.sized(axis)
        value = square.value**1 * shapes.identity(axis) if square.shape.rank else square.value
        cumulants.append(Reading(chi_square_cumulant(rank + 1) * value**1))
    return replace(cumulants[0], law=LimitLaw(cumulants[1], tuple(cumulants[2:])))


def rates(value: Value) -> list[Rate]:
    return [size.rate for size in sizes(value)]


def _checked(degree: int) -> int:
    if degree > HIGHEST_DEGREE:
        raise NotationError(f"A term has passed the limit of {HIGHEST_DEGREE} factors.")
    return degree


def alike(terms: Sequence[Reading]) -> list[Reading]:
    """The terms with one shape, scale and factor of densities, so that they can be added."""
    present = [x for x in terms if not x.is_zero] or terms[:1]
    scales = {x.scale for x in terms if x.bounds or not x.is_zero}
    if len(scales) > 1:
        raise NotationError(
            "Expected binomial coefficients that cancel: these terms differ by a factor of "
            "binomial(n, m). A sum over all subsets has that many terms."
        )
    shaped = [x.shape for x in present if x.law is None or x.value != 0]
    shape, log_factor = shapes.sum_shape(shaped or [SCALAR]), present[0].log_factor
    present = [*present, *(x for x in terms if x.bounds and x.log_factor is not None)]
    if any(x.log_factor is not None for x in present) and not all(
        x.log_factor is not None and x.log_factor == log_factor for x in present
    ):
        if any(x.log_factor is None for x in present):
            log_factor = None
        terms = [_relative_to(log_factor, x) for x in terms]
    scale = next(iter(scales), sp.S.One)
    sized = (x.sized(shape.axes[0]) if shape.rank and not shape.is_identity else x for x in terms)
    return [replace(x, shape=shape, scale=scale, log_factor=log_factor) for x in sized]


def _relative_to(log_factor: Statistic | None, term: Reading) -> Reading:
    """A ratio of densities has a series, though neither has one alone."""
    if log_factor is not None and term.log_factor is not None:
        term = replace(term, log_factor=unless_zero(term.log_factor - log_factor))
    return term if term.is_zero and not term.bounds else term.multiplied_out()


def total(terms: Sequence[Reading]) -> Reading:
    if len(terms) == 1:
        return terms[0]
    if any(term.root for term in terms):
        raise NotationError(_ONLY_SQUARED)
    laws = [term.law for term in terms if term.law]
    if laws[1:]:
        raise NotationError("Expected only one law in a sum.")
    terms = alike(terms)
    return replace(
        terms[0],
        value=reduce(add, [term.value for term in terms]),
        bounds=sum((term.bounds for term in terms), ()),
        summands=sum((term.shown for term in terms), ()),
        degree=max(term.degree for term in terms),
        law=next(iter(laws), None),
        origin=None,
    )


def logarithm(argument: Reading, log_n: Statistic | None = None) -> Reading:
    """The engine has no log n, so a caller may say what stands for it."""
    if (
        argument.bounds and not argument.is_zero
    ):  # log{a + O(x)} is log a + O(x/a), if that is small
        largest = sorted(sizes(argument.value), key=lambda x: x.rate.at(PROPORTIONAL))[-1:]
        error = scaled(argument.bounds, [x.raised(Fraction(-1)) for x in largest])
        if error and all(StatedRemainder(Rate(), True).covers(x, PROPORTIONAL) for x in error):
            return replace(logarithm(replace(argument, bounds=()), log_n), bounds=error)
    value = replace(argument, log_factor=None).plain("the argument of log")
    known = [] if argument.log_factor is None else [Reading(argument.log_factor)]
    if isinstance(value, Statistic):
        node = unwrapped(value.node)
        if isinstance(node, nodes.Function) and node.name == "exp":
            return total([*known, Reading(replace(value, node=node.body))]).whole()
        if log_n is not None and (power := power_of_n(value)):
            known.append(Reading(power * log_n))
            value = value**1 / n**power
        return total([*known, Reading(log(value))]).whole()
    if value.is_nonpositive:
        raise NotationError("Expected the logarithm of something positive.")
    if value == 1 and known:
        return known[0]
    # Split, so that log(2 pi) and log 2 + log pi are seen to be the same.
    size = sp.Dummy(positive=True)
    split = sp.expand_log(sp.log(value if log_n is None else value.subs(n, size)), factor=True)
    logs = []
    for part, multiple in split.as_coefficients_dict().items():
        if part == sp.log(size):
            part = log_n
        elif isinstance(part := part.subs(size, n), sp.log):
            part = log(as_statistic(part.args[0]))
        logs.append(multiple.subs(size, n) * part)
    return total([*known, Reading(sum(logs, sp.S.Zero))]).whole()
