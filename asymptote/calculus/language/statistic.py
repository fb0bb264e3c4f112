"""A statistic: an immutable definition that adds, multiplies and knows its indices."""

from __future__ import annotations

from collections import Counter
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Protocol, TypeVar
from uuid import uuid4

import sympy as sp

from asymptote.algebra.coefficients import as_fraction, d_interest, m
from asymptote.algebra.polynomials import Polynomial
from asymptote.calculus import nodes
from asymptote.calculus.assumptions import Assumptions, has_one_interest
from asymptote.calculus.exact.fold_symmetry import by_symmetry
from asymptote.calculus.exact.normal_form import is_polynomial, is_worked_out, normal_form
from asymptote.calculus.kinds import INTEREST, Fit, Posterior
from asymptote.calculus.language.scalars import (
    is_scalar,
    scalar_node,
    scalar_value,
    substituted,
    substitution,
)
from asymptote.calculus.nodes import Node
from asymptote.errors import AsymptoteError, ExpansionError, LimitError, ModelError, NotationError
from asymptote.limits import limited_to
from asymptote.printing.boxes import Box, sum_of
from asymptote.printing.definitions import definition_box
from asymptote.printing.display import LabelledFormula, PageLimits, Printable
from asymptote.printing.presentation import Presentation
from asymptote.printing.schools import Style
from asymptote.printing.symbols import array_of
from asymptote.printing.writers import length_without_signs

_SMALL_NORMAL_FORM = 2000
_HIGHEST_POWER = 64
Form = TypeVar("Form", covariant=True)


@dataclass(frozen=True)
class Population:
    """The law that a `Sample` and its copies share. It numbers copies, subsets and observations.

    It also carries what `subs` has fixed, the number of `interest` parameters or m, to all that is
    built from a statistic.
    """

    assumptions: Assumptions
    token: str = field(default_factory=lambda: uuid4().hex)
    issued: Counter[str] = field(default_factory=Counter, compare=False)
    reserved: dict[Hashable, int] = field(default_factory=dict, compare=False)
    # The point at which a copy is drawn from the model, for those that do not have the true law.
    drawn_at: dict[int, Fit] = field(default_factory=dict, compare=False)
    # The density of each draw from a posterior.
    posteriors: dict[Posterior, nodes.LogMarginal] = field(default_factory=dict, compare=False)
    interest: int | None = None
    m_is_fixed: bool = False

    def with_sizes(self, interest: Any, m_is_fixed: bool) -> Population:
        count = self.interest if interest is None else interest
        most = self.assumptions.dim
        if count is not None and not (sp.S(count).is_Integer and 1 <= count <= (most or count)):
            bound = f"from 1 to {most}" if most else "of at least 1"
            raise NotationError(f"d_interest is a whole number {bound}, not {count}.")
        if self.interest not in (None, count):
            raise NotationError(f"d_interest cannot be both {self.interest} and {count}.")
        return replace(
            self, interest=count and int(count), m_is_fixed=self.m_is_fixed or m_is_fixed
        )

    def next_number(self, of: str) -> int:
        self.issued[of] += 1
        return self.issued[of]

    def number_for(self, of: str, purpose: Hashable) -> int:
        """The same number each time, so that equal definitions are seen to be equal."""
        if (of, purpose) not in self.reserved:
            self.reserved[of, purpose] = self.next_number(of)
        return self.reserved[of, purpose]


class Evaluator(Protocol):
    def _value_of(self, polynomial: Polynomial, statistic: Statistic, **options: Any) -> Any: ...


class FormMaker(Protocol[Form]):
    """A regression family, which makes the closed forms of statistics and expansions."""

    def _closed_form_of(self, x: Any, functions: Any) -> Form: ...


@dataclass(frozen=True, eq=False, repr=False)
class Statistic(Printable):
    """A function of samples, in Einstein notation. Get one from a `Sample`.

    `free` are its free indices. `summed` are those that it has used twice and still remembers.

    >>> Y = Sample()
    >>> step = Y.inverse_information("rs") * Y.score("s")
    >>> sorted(step.free), E(step)
    (['r'], 0)
    """

    node: Node
    population: Population | None = None
    free: frozenset[str] = frozenset()
    summed: frozenset[str] = frozenset()

    # NumPy scalars must leave the arithmetic to us.
    __array_ufunc__ = None

    @property
    def assumptions(self) -> Assumptions:
        """Those of its sample."""
        return self.population.assumptions if self.population else Assumptions()

    @property
    def interest(self) -> Statistic:
        """The entry at which every free index is the interest parameter, if there is just one."""
        if self.population and not has_one_interest(self.assumptions):
            raise NotationError(".interest is the one interest parameter: Sample(dim_interest=1).")
        if not self.free:
            raise NotationError(".interest picks a component, but this has no free index.")
        units = (nodes.Unit(INTEREST, (letter,)) for letter in sorted(self.free))
        return Statistic(nodes.Sum((nodes.Product((*units, self.node)),)), self.population)

    @cached_property
    def normal_form(self) -> Polynomial:
        # An unworked mean is known by its text, and equal ones must keep the same.
        has_sums = any(isinstance(part, nodes.FoldSum) for part in nodes.every_node(self.node))
        node = by_symmetry(self.node) if has_sums or is_polynomial(self.node) else self.node
        return normal_form(node, self.assumptions)

    def evaluate(self, case: Evaluator, **options: Any) -> Any:
        """The value for a case or a fit, with the options of `Expansion.evaluate`.

        On a fit's data it solves for any other fit that it holds. `interest={b: 0}` gives a null.
        """
        if hasattr(case, "_value_on_data"):
            return case._value_on_data(self, options)
        return checked_case(case)._value_of(worked_out(self), self, **options)

    def specialize(
        self, family: FormMaker[Any], functions: Mapping[str, sp.Expr] | None = None
    ) -> Any:
        """The exact closed form for a regression family, as by `Expansion.specialize`."""
        return checked_family(family)._closed_form_of(self, functions)

    def subs(self, values: Mapping[sp.Symbol | str, object]) -> Statistic:
        """The definition with values for m, `d_interest` or the user's own symbols."""
        by_name = substitution(values)
        for sample, at in self.population.drawn_at.items() if self.population else ():
            if sample in nodes.sources(self.node) and substituted(at, by_name) != at:
                raise NotationError(
                    "subs cannot move the point at which a copy is drawn. Take the expectation "
                    "over the copy first."
                )
        for posterior in nodes.posteriors_in(self.node):
            density = self.population and self.population.posteriors.get(posterior)
            if substituted(density, by_name) != density:
                raise NotationError("subs cannot change the law of a draw. Average over it first.")
        sizes = by_name.get(d_interest.name), m.name in by_name
        population = self.population and self.population.with_sizes(*sizes)
        return replace(self, node=substituted(self.node, by_name), population=population)

    def __add__(self, other: object) -> Statistic:
        if not is_operand(other):
            return NotImplemented
        operands = [self, as_statistic(other)]
        nonzero = [x for x in operands if x.node != nodes.Scalar(sp.S.Zero)] or [self]
        if nonzero[0].free != nonzero[-1].free:
            first, second = ("".join(sorted(x.free)) or "none" for x in nonzero)
            raise NotationError(
                f"The free indices differ across a sum: one term has {first} and another has "
                f"{second}. Every term of a sum must have the same free indices."
            )
        parts = [x.node.parts if isinstance(x.node, nodes.Sum) else (x.node,) for x in nonzero]
        return Statistic(nodes.Sum(sum(parts, ())), shared_population(operands), nonzero[0].free)

    def __radd__(self, other: object) -> Statistic:
        return as_statistic(other) + self if is_operand(other) else NotImplemented

    def __neg__(self) -> Statistic:
        return -1 * self

    def __pos__(self) -> Statistic:
        return self

    def __sub__(self, other: object) -> Statistic:
        return self + -as_statistic(other) if is_operand(other) else NotImplemented

    def __rsub__(self, other: object) -> Statistic:
        return as_statistic(other) - self if is_operand(other) else NotImplemented

    def __mul__(self, other: object) -> Statistic:
        return product([self, as_statistic(other)]) if is_operand(other) else NotImplemented

    def __rmul__(self, other: object) -> Statistic:
        return as_statistic(other) * self if is_operand(other) else NotImplemented

    def __truediv__(self, other: object) -> Statistic:
        return self * as_statistic(other) ** -1 if is_operand(other) else NotImplemented

    def __rtruediv__(self, other: object) -> Statistic:
        return as_statistic(other) / self if is_operand(other) else NotImplemented

    def __pow__(self, exponent: object) -> Statistic:
        power = scalar_value(exponent) if is_scalar(exponent) else None
        if power is None or not power.is_Rational:
            raise NotationError(f"An exponent must be a rational number, not {exponent}.")
        if power == 1:
            return enclosed(self, nodes.Sum((self.node,)))
        require_scalar(self, "raised to a power")
        if abs(power) > _HIGHEST_POWER:
            raise LimitError(f"The power {power} is past the limit of {_HIGHEST_POWER}.")
        if isinstance(self.node, nodes.Scalar) and power.is_Integer:
            return as_statistic(self.node.value**power)
        return enclosed(self, nodes.Power(self.node, as_fraction(power)))

    def __eq__(self, other: object) -> bool:
        if not is_operand(other):
            return NotImplemented
        try:
            return not (self - other).normal_form
        except NotationError:
            return False

    def __hash__(self) -> int:
        return hash(self.normal_form)

    def _formulas(self, style: Style, limits: PageLimits) -> list[LabelledFormula]:
        return [LabelledFormula(self._shortest_box(style))]

    def _shortest_box(self, style: Style) -> Box:
        """The definition as it was given, or its normal form if that is plain and shorter."""
        given = definition_box(self.node, style)
        if style.notation.is_index_free and len(self.free) in (1, 2) and self.assumptions.dim != 1:
            given = array_of(given, sorted(self.free))
        try:
            with limited_to(_SMALL_NORMAL_FORM):
                worked_out(self)
        except AsymptoteError:
            return given
        normal = Presentation(self.node, self.assumptions, style).summands(self.normal_form)
        if normal and nodes.schemes_in(self.node) - nodes.sources(self.node):
            return given
        return min(given, sum_of(normal), key=length_without_signs)


def worked_out(statistic: Statistic) -> Polynomial:
    """The normal form, if no series is needed to find it."""
    if not is_worked_out(statistic.normal_form):
        raise ExpansionError(
            "This statistic takes an expectation or a sum of something that is not a "
            "polynomial, such as a fit, so it has only an asymptotic expansion. Give order=."
        )
    return statistic.normal_form


def enclosed(inner: Statistic, node: Node) -> Statistic:
    """A statistic built around another. It has the same free indices, and forgets the summed."""
    return Statistic(node, inner.population, inner.free)


def require_scalar(statistic: Statistic, use: str) -> None:
    if statistic.free:
        raise NotationError(
            f"Only a scalar can be {use}, but this has the free index {min(statistic.free)}. "
            "Contract it, or pick one component."
        )


def checked_family(family: FormMaker[Form]) -> FormMaker[Form]:
    if not hasattr(family, "_closed_form_of"):
        raise ModelError(f"Expected a family, such as families.gaussian(), not {family!r}.")
    return family


def checked_case(case: Evaluator) -> Evaluator:
    if not callable(getattr(case, "_value_of", None)):
        raise ModelError(
            "evaluate takes a case: model.at(...), model.under(...) or model.fit(data). For a "
            f"family, use specialize. It got a {type(case).__name__}."
        )
    return case


def is_operand(value: object) -> bool:
    return isinstance(value, Statistic) or is_scalar(value)


def as_statistic(value: object) -> Statistic:
    return value if isinstance(value, Statistic) else Statistic(scalar_node(scalar_value(value)))


def shared_population(statistics: Iterable[Statistic]) -> Population | None:
    """Constants may come from any samples with equal assumptions; random ones, from one only."""
    placed = [(x.population, bool(nodes.sources(x.node))) for x in statistics if x.population]
    assumed = list(dict.fromkeys(str(population.assumptions) for population, _ in placed))
    if len(assumed) > 1:
        raise NotationError(
            f"These come from samples with different assumptions ({'; '.join(assumed)}), and "
            "cannot be combined. Build both from one Sample."
        )
    random = {population.token: population for population, varies in placed if varies}
    if len(random) > 1:
        raise NotationError(
            "These come from two unrelated Samples. For a second sample with the same law, use "
            "Y.independent_copy()."
        )
    if not placed:
        return None
    shared = next(iter(random.values()), placed[0][0])
    for population, _ in placed:
        if population.interest or population.m_is_fixed:
            shared = shared.with_sizes(population.interest, population.m_is_fixed)
    return shared


def contracted(letters: Iterable[str]) -> tuple[frozenset[str], frozenset[str]]:
    """The letters used once, and those used twice."""
    uses = Counter(letters)
    if overused := sorted(letter for letter, count in uses.items() if count > 2):
        raise NotationError(
            f"The index {overused[0]} is used three times or more in one product. A repeated "
            "index is summed, so it can stand only twice: use another letter, or a power for x * x."
        )
    once = frozenset(letter for letter, count in uses.items() if count == 1)
    return once, frozenset(uses) - once


def letters_in(factors: Sequence[Statistic]) -> list[str]:
    return [letter for x in factors for letter in (*x.free, *x.summed, *x.summed)]


def product(factors: Sequence[Statistic]) -> Statistic:
    free, summed = contracted(letters_in(factors))
    nested = (x.node.parts if isinstance(x.node, nodes.Product) else (x.node,) for x in factors)
    parts = sum(nested, ())
    scalar = nodes.Scalar(nodes.scalar_factor(parts))
    tensors = tuple(part for part in parts if not isinstance(part, nodes.Scalar))
    node = (
        nodes.Product((scalar, *tensors) if scalar.value != 1 else tensors) if tensors else scalar
    )
    return Statistic(node, shared_population(factors), free, summed)
