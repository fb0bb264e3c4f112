"""The terms of a polynomial, read back as the definition of a statistic.

A new kind registers one function here, which gives the node that it stands for.
"""

from functools import singledispatch
from itertools import count
from typing import NamedTuple

import sympy as sp

from asymptote.algebra.coefficients import Coefficient, to_sympy
from asymptote.algebra.matrices import COLUMN, ROW, InverseMatrix, LogDeterminant
from asymptote.algebra.polynomials import Polynomial
from asymptote.algebra.powers import Applied, Base
from asymptote.algebra.terms import AXIS, DIRECT, Index, Kind, Label, Term
from asymptote.calculus import nodes
from asymptote.calculus.assumptions import Assumptions
from asymptote.calculus.kinds import (
    ESTIMATING,
    Cell,
    Direction,
    DrawStep,
    EstimationError,
    Expected,
    Fluctuation,
    InverseEnd,
    InverseHessian,
    InverseInformation,
    Known,
    NamedVector,
    Observed,
    Point,
    Rows,
    Standing,
    Weight,
    rows_of,
)
from asymptote.calculus.nodes import Node
from asymptote.printing.indices import IndexedTerm
from asymptote.printing.readable import readable

_DATA = frozenset([0])
_AXES = ("a", "b")


class _Placement(NamedTuple):
    """Where a kind stands: in a block of `kinds`, with a group of indices for each, in a row that
    the `selector` picks. `function` is that whose derivative a matrix inverts."""

    assumptions: Assumptions
    kinds: tuple[Kind, ...] = ()
    groups: tuple[tuple[str, ...], ...] = ()
    selector: Cell | Label | None = None
    function: str | None = None

    @property
    def letters(self) -> tuple[str, ...]:
        return self.groups[0]

    def rows(self, sample: int) -> Rows:
        return rows_of(sample, self.selector)


def definition_of(polynomial: Polynomial, assumptions: Assumptions) -> Node:
    monomials = readable(polynomial, assumptions, by_order=False)
    parts = tuple(_monomial(*monomial, assumptions) for monomial in monomials)
    return nodes.Sum(parts) if parts else nodes.Scalar(sp.S.Zero)


def definition_of_factor(
    kinds: tuple[Kind, ...],
    groups: tuple[tuple[str, ...], ...],
    observation: Label | None,
    assumptions: Assumptions,
) -> Node:
    """That of one block or matrix, with a group of indices for each kind."""
    return _node_of(kinds[0], _Placement(assumptions, kinds, groups, observation))


def minus(first: Node, second: Node) -> Node:
    return nodes.Sum((first, nodes.Product((nodes.Scalar(sp.S.NegativeOne), second))))


def _monomial(term: Term, value: Coefficient, assumptions: Assumptions) -> Node:
    indexed = IndexedTerm(term)
    factors: list[Node] = [nodes.Scalar(to_sympy(value))]
    # Users' observations count up from zero, so these labels cannot meet theirs.
    for serial, blocks, marks in zip(count(-1, -1), indexed.rows, indexed.marks):
        factors += _row(indexed, blocks, marks, Label(serial), assumptions)
    for kind, letters in indexed.matrices:
        factors.append(_node_of(kind, _Placement(assumptions, (kind,), (tuple(letters),))))
    if AXIS in term.kinds:
        used = [x for letters in indexed.letters for x in letters]
        used += [x for _, letters in indexed.matrices for x in letters]
        used += [kind.letter for kind in term.kinds if isinstance(kind, Index)]
        factors += [nodes.Unit(0, (letter,)) for letter in used]
    standing = []
    for kind, exponent in term.scalars:
        if isinstance(kind, Standing):
            standing.append(kind.scheme)
        else:
            factors.append(nodes.Power(_node_of(kind, _Placement(assumptions)), exponent))
    product = nodes.Product(tuple(factors))
    return nodes.Cumulant((product,), frozenset(standing)) if standing else product


def _row(
    indexed: IndexedTerm,
    blocks: list[list[int]],
    marks: list[Kind],
    fresh: Label,
    assumptions: Assumptions,
) -> list[Node]:
    def tensors(selector: Cell | Label | None) -> list[Node]:
        found = []
        for block in blocks:
            kinds = tuple(indexed.term.kinds[vertex] for vertex in block)
            groups = tuple(tuple(indexed.letters[vertex]) for vertex in block)
            found.append(_node_of(kinds[0], _Placement(assumptions, kinds, groups, selector)))
        return found

    labels = [kind for kind in marks if isinstance(kind, Label)]
    cells = tuple(kind.cell for kind in marks if isinstance(kind, Weight))
    if labels:
        weights = (nodes.Membership(labels[0], other) for other in labels[1:] + list(cells))
        return [*weights, *tensors(labels[0])]
    if len(blocks) == 1 and len(cells) < 2 and all(x.scales_once(len(blocks[0])) for x in cells):
        return tensors(cells[0] if cells else None)
    return [nodes.RowSum(fresh, nodes.Product((nodes.Scalar(sp.S.One), *tensors(fresh))), cells)]


@singledispatch
def _node_of(kind: Kind, at: _Placement) -> Node:
    assert kind is DIRECT, f"No definition of {kind} is registered."
    return nodes.Identity(at.letters)


@_node_of.register
def _expected(kind: Expected, at: _Placement) -> Node:
    derivatives = (
        nodes.Derivative(at.rows(0), letters, None, member.function)
        for member, letters in zip(at.kinds, at.groups, strict=True)
        if isinstance(member, Expected)
    )
    return nodes.Cumulant(tuple(derivatives), _DATA)


@_node_of.register
def _observed(kind: Observed, at: _Placement) -> Node:
    return nodes.Derivative(at.rows(kind.sample), at.letters, kind.at, kind.function)


@_node_of.register
def _fluctuation(kind: Fluctuation, at: _Placement) -> Node:
    derivative = nodes.Derivative(at.rows(kind.sample), at.letters, None, kind.function)
    return minus(derivative, nodes.Cumulant((derivative,), frozenset([kind.sample])))


@_node_of.register
def _known(kind: Known, at: _Placement) -> Node:
    return nodes.SmoothDerivative(kind.name, at.letters, kind.at)


@_node_of.register
def _point(kind: Point, at: _Placement) -> Node:
    return nodes.Coordinate(kind.at, at.letters)


@_node_of.register
def _draw_step(kind: DrawStep, at: _Placement) -> Node:
    draw = nodes.Coordinate(nodes.drawn_point(kind.posterior), at.letters)
    return minus(draw, nodes.Coordinate(kind.base, at.letters))


@_node_of.register
def _error(kind: EstimationError, at: _Placement) -> Node:
    return minus(nodes.Coordinate(None, at.letters), nodes.Coordinate(kind.fit, at.letters))


@_node_of.register
def _vector(kind: NamedVector, at: _Placement) -> Node:
    return nodes.ConstantVector(kind.name, at.letters)


@_node_of.register
def _direction(kind: Direction, at: _Placement) -> Node:
    return nodes.Unit(kind.position, at.letters)


@_node_of.register
def _hessian(kind: InverseHessian, at: _Placement) -> Node:
    return nodes.Inverse(kind.rows, at.letters, kind.at, True, kind.nuisance, at.function)


@_node_of.register
def _information(kind: InverseInformation, at: _Placement) -> Node:
    rows = kind.rows or rows_of(0)
    return nodes.Inverse(rows, at.letters, None, False, kind.nuisance, at.function)


@_node_of.register
def _asymmetric(kind: InverseEnd, at: _Placement) -> Node:
    return _node_of(kind.matrix, at._replace(function=ESTIMATING))


@_node_of.register
def _any_inverse(kind: InverseMatrix, at: _Placement) -> Node:
    inverse = nodes.OpaqueInverse if kind.is_opaque else nodes.MatrixInverse
    return inverse(_matrix_in(kind, at.assumptions), _AXES, at.letters, kind.nuisance)


@_node_of.register
def _logdet(kind: LogDeterminant, at: _Placement) -> Node:
    return nodes.LogDet(_matrix_in(kind, at.assumptions), _AXES, kind.nuisance)


@_node_of.register
def _base(kind: Base, at: _Placement) -> Node:
    return definition_of(kind.polynomial, at.assumptions)


@_node_of.register
def _applied(kind: Applied, at: _Placement) -> Node:
    return nodes.Function(kind.function, definition_of(kind.polynomial, at.assumptions))


def _matrix_in(kind: InverseMatrix | LogDeterminant, assumptions: Assumptions) -> Node:
    return definition_of(kind.polynomial.renamed({ROW: _AXES[0], COLUMN: _AXES[1]}), assumptions)
