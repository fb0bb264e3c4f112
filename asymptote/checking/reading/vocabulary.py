"""What the reader knows of a subject: its symbols, their rules, and its own algebra."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from fractions import Fraction
from typing import Any, NamedTuple

import sympy as sp

from asymptote.algebra.coefficients import ZERO, to_sympy
from asymptote.algebra.dominance import PROPORTIONAL
from asymptote.calculus import nodes
from asymptote.calculus.language.statistic import Statistic
from asymptote.checking.reading.readings import Reading, rates
from asymptote.checking.reading.shapes import Axis, ShapeError, Value
from asymptote.checking.reading.sizes import leading_part
from asymptote.checking.symbols.meanings import Role
from asymptote.checking.symbols.table import Entry, Symbol
from asymptote.errors import AsymptoteError
from asymptote.results.verbs import expand, inverse, logdet


class Habits(NamedTuple):
    """What a claim shows of its author's notation.

    `is_vidonis`: it has a ν or an ω. `logs_likelihood`: it has log L, so that L is no loss.
    `has_bootstrap`: a star on a fit or below an E, so that a star on the data marks a resample.
    `has_ratio_law`: a side ends in a t or an F with degrees of freedom.
    `has_normal_cdf`: it has Φ and an inequality, so that φ is the normal density.
    `has_chi_square_cdf`: it has an inequality, and a χ, or a G or g with a subscript.
    `has_event`: it has an inequality or a ∈ within a side. `bounds` are the letters, such as the x
    of P(T ≤ x) → Φ(x), that end such an event and stand elsewhere too.
    `has_normal_variable`: a Z stands in a later event only, as in P(T ≤ x) → P(Z ≤ x).
    """

    is_vidonis: bool = False
    logs_likelihood: bool = False
    has_bootstrap: bool = False
    has_ratio_law: bool = False
    has_normal_cdf: bool = False
    has_chi_square_cdf: bool = False
    has_event: bool = False
    bounds: frozenset[str] = frozenset()
    has_normal_variable: bool = False


class Vocabulary:
    """That of any likelihood. A model adds symbols, and may know more of inverses and products."""

    # The axis of an identity matrix that meets no other.
    axis = Axis.PARAMETERS
    # Its names of several letters, such as RSS.
    words: tuple[str, ...] = ()
    rules: Mapping[Role, Callable[..., Any]]

    def entries(self, habits: Habits) -> Iterable[Entry]:
        raise NotImplementedError

    def scoped(self, reader: Any) -> Any:
        """The reader of a claim's sides, with what the claim as a whole shows of its symbols."""
        return reader

    def vanishes(self, statistic: Statistic) -> bool:
        """Whether the statistic is zero with no series needed to see it."""
        return not statistic.normal_form

    def ratio(self, first: Statistic, second: Statistic) -> sp.Expr | None:
        """The first over the second, if that is a constant."""
        for term, value in second.normal_form.as_dict().items():
            ratio = to_sympy(first.normal_form.as_dict().get(term, ZERO) / value)
            return ratio if first == second * ratio else None
        return None

    def leading(self, statistic: Statistic) -> tuple[Fraction, Statistic] | None:
        """The power of n in its size, and its terms of that size; unless it is zero."""
        if not (sizes := rates(statistic)):
            return None
        power = max(rate.at(PROPORTIONAL) for rate in sizes)
        return power, replace(statistic, node=expand(statistic, order=-power).formula.node)

    def is_positive(self, constant: Statistic) -> bool:
        """Of one that has the same sign in every model."""
        raise NotImplementedError

    def stays_positive(self, value: Value) -> bool:
        """Whether its leading term is such a positive constant."""
        if not isinstance(value, Statistic):
            return bool(sp.S(value).is_positive)
        with suppress(AsymptoteError):
            limit = leading_part(value)
            return not (limit.free or nodes.sources(limit.node)) and self.is_positive(limit)
        return False

    def inverse(self, matrix: Statistic) -> Statistic:
        return inverse(matrix)

    def logdet(self, matrix: Statistic) -> Statistic:
        return logdet(matrix)

    def power_over_rows(self, matrix: Reading, exponent: sp.Expr | None) -> Statistic:
        """Of a matrix that is not diagonal; or with no exponent, its determinant."""
        raise ShapeError(
            "Expected a matrix over the parameters. Over the observations, only a diagonal one has "
            "an inverse or a root."
        )

    def block_of(self, reader: Any, point: Symbol) -> Axis | None:
        """The part of the parameter for which a point's symbol stands, unless that is all of it."""
        return Axis[point.meaning.part.name] if point.meaning.part else None

    def blocks_named(self, reader: Any, script: Sequence[str]) -> list[Axis]:
        """Those of a model's own partition, for which the digits of a script stand."""
        return []

    def of_coefficients(self, vector: Statistic, letter: str) -> Statistic:
        """The vector, with zero where the index stands for no regression coefficient."""
        return vector

    def given_design(
        self, cumulant: nodes.Cumulant, samples: frozenset[int], has_covariates: bool
    ) -> nodes.Cumulant:
        """The cumulant given the instruments of these samples, and any covariates."""
        return cumulant

    def of_law(self, reader: Any, variable: Reading, law: Reading) -> Reading:
        """The first side of a claim, given what stands after its bar."""
        return variable

    def in_posterior(
        self, reader: Any, cumulant: nodes.Cumulant, conditions: Sequence[Any]
    ) -> nodes.Cumulant | None:
        """The cumulant, if the conditions make it one of a posterior that the model knows."""
        return None

    def product(self, left: Reading, right: Reading) -> Reading:
        return left * right
