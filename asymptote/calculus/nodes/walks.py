"""What a whole tree holds: its nodes, its points, and the sources with which it varies."""

from collections.abc import Callable, Iterator
from dataclasses import fields, is_dataclass, replace
from typing import Any

import sympy as sp

from asymptote.algebra.terms import Kind, Label
from asymptote.calculus.kinds import UNKNOWN, Adjustment, Fit, Posterior, Scheme
from asymptote.calculus.nodes.bases import Sources, sources_of_rows
from asymptote.calculus.nodes.classes import (
    DrawnPoint,
    LogMarginal,
    Node,
    PosteriorAverage,
    Scalar,
    Sum,
)
from asymptote.limits import remembered


def walk(node: Node) -> Iterator[Node]:
    yield node
    for child in node.children():
        yield from walk(child)


def with_members(part: Any, change: Callable[[Any], Any]) -> Any:
    """Any part of a definition, such as a node, a point or its rows, with each member changed."""
    if isinstance(part, tuple | frozenset):
        rebuild = getattr(part, "_make", type(part))
        return rebuild(map(change, part))
    if is_dataclass(part) and not isinstance(part, Kind | type):
        return replace(part, **{x.name: change(getattr(part, x.name)) for x in fields(part)})
    return part


def without_brackets(node: Node) -> Node:
    """What is inside any sums of one part."""
    while isinstance(node, Sum) and len(node.parts) == 1:
        node = node.parts[0]
    return node


def point_of(node: Node) -> Fit | None:
    return getattr(node, "at", None)


def every_node(node: Node) -> Iterator[Node]:
    """The nodes of the tree, and those that define its points."""
    for part in walk(node):
        yield part
        if (fit := point_of(part)) and fit.adjustment:
            yield from every_node(fit.adjustment.node)


def sources_of_point(at: Fit | None) -> Sources:
    if at and at.adjustment:
        return sources_of_rows(at.rows) | sources(at.adjustment.node)
    return sources_of_rows(at.rows) if at else frozenset()


def with_point(node: Node, at: Fit | None) -> Node:
    """The node, which stands at a point, at another."""
    changes: dict[str, Any] = {"at": at}
    return replace(node, **changes)


def at_root(node: Node, fit: Fit | None) -> Node:
    """A definition, with the fit in the place of `UNKNOWN`."""
    at = point_of(node)
    if at == UNKNOWN:
        node = with_point(node, fit)
    elif at and (given := at.formula or at.held_at):
        formula = given._replace(node=at_root(given.node, fit))
        node = with_point(node, replace(at, adjustment=formula))
    return node.with_children(lambda child: at_root(child, fit))


@remembered
def sources(node: Node) -> Sources:
    """What the node varies with: all that it mentions and does not bind."""
    below: Sources = frozenset().union(*map(sources, node.children()))
    return (below - node.bound_sources()) | node.own_sources() | sources_of_point(point_of(node))


def randomness(node: Node) -> Sources:
    return frozenset(source for source in sources(node) if not isinstance(source, Label))


def posteriors_in(node: Node) -> list[Posterior]:
    """The draws that the node has not averaged over."""
    return [source for source in sources(node) if isinstance(source, Posterior)]


def drawn_point(posterior: Posterior) -> Fit:
    return Fit((), adjustment=Adjustment(DrawnPoint(posterior, ("r",)), "r"))


def posterior_of(at: Fit | None) -> Posterior | None:
    """The posterior from which the point is a draw, if it is one."""
    formula = at.formula.node if at and at.formula else None
    return formula.posterior if isinstance(formula, DrawnPoint) else None


def averaged(marginal: LogMarginal, body: Node) -> Node:
    """The posterior mean of the body."""
    return PosteriorAverage(marginal, body) if marginal.posterior in sources(body) else Sum((body,))


def samples_among(among: Sources) -> frozenset[int]:
    return frozenset(source for source in among if isinstance(source, int))


def schemes_among(among: Sources) -> list[Scheme]:
    return sorted((x for x in among if isinstance(x, Scheme)), key=lambda scheme: scheme.serial)


@remembered
def schemes_in(node: Node) -> frozenset[Scheme]:
    """Every scheme in the tree, bound or not."""
    fit = point_of(node)
    below = [*node.children(), *([fit.adjustment.node] if fit and fit.adjustment else [])]
    return frozenset(schemes_among(sources(node))).union(*map(schemes_in, below))


def scalar_factor(parts: tuple[Node, ...]) -> sp.Expr:
    return sp.Mul(*(part.value for part in parts if isinstance(part, Scalar)))
