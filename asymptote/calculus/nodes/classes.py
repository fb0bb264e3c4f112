"""One class for each thing that a definition can hold."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import Any, ClassVar, Self, TypeAlias

import sympy as sp

from asymptote.algebra.terms import Label
from asymptote.calculus.kinds import (
    Cell,
    Fit,
    Position,
    Posterior,
    Rows,
    Scheme,
    samples_of,
)
from asymptote.calculus.nodes.bases import (
    BaseNode,
    OfBody,
    OfParts,
    Sources,
    source_of,
    sources_of_rows,
    used_once,
)


@dataclass(frozen=True)
class Scalar(BaseNode):
    """A rational function of n, m and other symbols."""

    value: sp.Expr


@dataclass(frozen=True)
class Derivative(BaseNode):
    """A derivative of the rows' total of a function, by default the log-likelihood.

    The first letter of an estimating function is its component.
    """

    rows: Rows
    letters: tuple[str, ...]
    at: Fit | None
    function: str | None = None

    def own_sources(self) -> Sources:
        return sources_of_rows(self.rows)


@dataclass(frozen=True)
class SmoothDerivative(BaseNode):
    """A derivative of a named function of the parameter alone."""

    name: str
    letters: tuple[str, ...]
    at: Fit | None


@dataclass(frozen=True)
class Inverse(BaseNode):
    """The inverse of the rows' Hessian at a point if `observed`, else of their information.

    If `nuisance`, that of the nuisance block, padded with zeros. For an estimating function the
    first letter is a parameter index and the second a component.
    """

    is_polynomial = False
    rows: Rows
    letters: tuple[str, ...]
    at: Fit | None
    observed: bool
    nuisance: bool = False
    function: str | None = None

    def own_sources(self) -> Sources:
        return sources_of_rows(self.rows) - (
            frozenset() if self.observed else samples_of(self.rows)
        )


@dataclass(frozen=True)
class MatrixInverse(OfBody):
    """The inverse of `body`, whose row and column have the letters `axes`.

    If `nuisance`, that of the nuisance block, padded with zeros.
    """

    is_polynomial = False
    body: "Node"
    axes: tuple[str, str]
    letters: tuple[str, ...]
    nuisance: bool = False

    def free_letters(self) -> frozenset[str]:
        return used_once(self.letters)


@dataclass(frozen=True)
class OpaqueInverse(MatrixInverse):
    """One that is neither split into factors nor cancelled against its matrix.

    So its series is right even if the factors are not square, or the matrix is padded with zeros.
    """


@dataclass(frozen=True)
class InverseNear(MatrixInverse):
    """The inverse information of the rows at a point, which has a symbol of its own."""

    rows: Rows = ()

    @property
    def main(self) -> Inverse:
        """The same at the target."""
        return Inverse(self.rows, self.letters, None, False, self.nuisance)


@dataclass(frozen=True)
class LogDet(OfBody):
    """log |det| of `body`, whose row and column have the letters `axes`, as for its inverse."""

    is_polynomial = False
    body: "Node"
    axes: tuple[str, str]
    nuisance: bool = False

    def free_letters(self) -> frozenset[str]:
        return frozenset()


@dataclass(frozen=True)
class ConstantVector(BaseNode):
    """A vector that is given by name when the statistic is evaluated."""

    name: str
    letters: tuple[str, ...]


@dataclass(frozen=True)
class Coordinate(BaseNode):
    """A fit, or the target, as a vector."""

    at: Fit | None
    letters: tuple[str, ...]


@dataclass(frozen=True)
class Unit(BaseNode):
    """The unit vector along the coordinate at `position`."""

    position: Position
    letters: tuple[str, ...]


@dataclass(frozen=True)
class Identity(BaseNode):
    """The Kronecker delta."""

    letters: tuple[str, ...]


@dataclass(frozen=True)
class Membership(BaseNode):
    """The labelled observation's weight in a cell; or 1 if it is that other observation, else 0."""

    label: Label
    selector: Cell | Label

    def own_sources(self) -> Sources:
        return frozenset([self.label, source_of(self.selector)])


@dataclass(frozen=True)
class Sum(OfParts):
    def free_letters(self) -> frozenset[str]:
        return frozenset().union(*(part.free_letters() for part in self.parts))


@dataclass(frozen=True)
class OwnLawMoment(Sum):
    """The parts, which add up to a moment or cumulant under the model's own law at a `point`.

    The other fields serve only to print it, so it is a plain sum once its parts are changed.
    """

    at_the_target: "Cumulant"
    point: Fit

    def with_children(self, change: Callable[["Node"], "Node"]) -> Any:
        parts = tuple(map(change, self.parts))
        return self if parts == self.parts else Sum(parts)


@dataclass(frozen=True)
class RootEquation(Sum):
    """The adjustment of a fit that is the root of any function, which is the first part.

    The second takes the score away. A third holds at the target the parameters that are not solved
    for. `inverse` inverts the function's derivative at the target, in those that are.
    """

    COMPONENT: ClassVar[str] = "R001"
    COORDINATE: ClassVar[str] = "R002"
    inverse: "Node"

    @property
    def left(self) -> "Node":
        return self.parts[0]

    def with_children(self, change: Callable[["Node"], "Node"]) -> Self:
        return replace(self, parts=tuple(map(change, self.parts)), inverse=change(self.inverse))


@dataclass(frozen=True)
class Product(OfParts):
    """A product, summed over each letter that is free in two of its parts."""


@dataclass(frozen=True)
class Power(OfBody):
    body: "Node"
    exponent: Fraction

    @property
    def is_polynomial(self) -> bool:  # type: ignore[override]
        return self.exponent.denominator == 1 and self.exponent >= 0


@dataclass(frozen=True)
class Function(OfBody):
    """log or exp."""

    is_polynomial = False
    name: str
    body: "Node"


@dataclass(frozen=True)
class SignedRoot(BaseNode):
    """The root of `square` that has the sign of `sign`."""

    is_polynomial = False
    square: "Node"
    sign: "Node"

    def children(self) -> tuple["Node", ...]:
        return self.square, self.sign

    def with_children(self, change: Callable[["Node"], "Node"]) -> Self:
        return replace(self, square=change(self.square), sign=change(self.sign))


@dataclass(frozen=True)
class RowSum(OfBody):
    """The sum over the labelled observation, which is confined to each of the `cells`."""

    label: Label
    body: "Node"
    cells: tuple[Cell, ...] = ()

    def own_sources(self) -> Sources:
        return frozenset(cell.scheme for cell in self.cells)

    def bound_sources(self) -> Sources:
        return frozenset([self.label])


@dataclass(frozen=True)
class FoldSum(OfBody):
    """The sum of the body as the scheme's first cell runs through the folds of a partition."""

    scheme: Scheme
    body: "Node"

    def own_sources(self) -> Sources:
        return frozenset([self.scheme])


@dataclass(frozen=True)
class Cumulant(OfParts):
    """The joint cumulant of the parts over some sources, given the others.

    With one part it is an expectation; over one scheme, the average over all subsets.
    """

    over: Sources

    def bound_sources(self) -> Sources:
        return self.over


@dataclass(frozen=True)
class ModelCumulant(OfParts):
    """The joint cumulant over one sample, which is drawn from the model at a point."""

    sample: int
    at: Fit | None

    def bound_sources(self) -> Sources:
        return frozenset([self.sample])


@dataclass(frozen=True)
class StandingAverage(OfBody):
    """An average over a scheme that is to be shown, not worked out."""

    scheme: Scheme
    body: "Node"

    def bound_sources(self) -> Sources:
        return frozenset([self.scheme])


@dataclass(frozen=True)
class DrawnPoint(BaseNode):
    """A draw from a posterior, as a vector. It is the formula of a point: see `drawn_point`."""

    is_polynomial = False
    posterior: Posterior
    letters: tuple[str, ...]

    def own_sources(self) -> Sources:
        return frozenset([self.posterior])


@dataclass(frozen=True)
class LogMarginal(OfBody):
    """The log of the integral of exp(body) over the draw.

    The body is the sum of the log-likelihood at the draw and any log prior.
    """

    is_polynomial = False
    posterior: Posterior
    body: Sum

    @property
    def log_prior(self) -> tuple["Node", ...]:
        return self.body.parts[1:]

    def bound_sources(self) -> Sources:
        return frozenset([self.posterior])


@dataclass(frozen=True)
class PosteriorAverage(OfBody):
    """The mean of the body over the draw, whose density is that within the `marginal`."""

    is_polynomial = False
    marginal: LogMarginal
    body: "Node"

    def children(self) -> tuple["Node", ...]:
        return self.marginal, self.body

    def with_children(self, change: Callable[["Node"], "Node"]) -> Self:
        return replace(self, marginal=self.marginal.with_children(change), body=change(self.body))

    def bound_sources(self) -> Sources:
        return self.marginal.bound_sources()


Node: TypeAlias = (
    Scalar
    | Derivative
    | SmoothDerivative
    | Inverse
    | MatrixInverse
    | LogDet
    | ConstantVector
    | Coordinate
    | Unit
    | Identity
    | Membership
    | Sum
    | Product
    | Power
    | Function
    | SignedRoot
    | RowSum
    | FoldSum
    | Cumulant
    | ModelCumulant
    | StandingAverage
    | DrawnPoint
    | LogMarginal
    | PosteriorAverage
)
