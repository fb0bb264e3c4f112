"""Identities between moments that hold for any estimator, such as MSE = variance + bias².

A fit has no exact moments that the engine could work out. But such an identity does not depend on
what the fit is. So each fit is replaced by the total of a loss of its own, whose cumulants are free
of any constraint, and the normal form decides. That is sound only where nothing else looks at
single rows, since a total is additive and a fit is not.
"""

from collections.abc import Hashable, Iterator
from dataclasses import replace

import sympy as sp

from asymptote.calculus import nodes
from asymptote.calculus.exact.normal_form import is_polynomial, normal_form
from asymptote.calculus.kinds import ESTIMATING, rows_of
from asymptote.calculus.language.statistic import Statistic
from asymptote.calculus.nodes import Node
from asymptote.checking.reading import shapes
from asymptote.checking.reading.shapes import INNER, ROW, Axis


def vanishes_for_any_estimator(statistic: Statistic) -> bool:
    parts = list(nodes.every_node(statistic.node))
    has_moments = any(isinstance(x, nodes.Cumulant) and not is_polynomial(x) for x in parts)
    if not has_moments or any(not isinstance(y, int) for x in parts for y in nodes.sources(x)):
        return False
    assumptions = replace(statistic.assumptions, canonical=False)
    names: dict[Hashable, str] = {}

    def generic(node: Node) -> Node:
        sources, letters = nodes.sources(node), tuple(sorted(node.free_letters()))
        if nodes.point_of(node) and not isinstance(node, nodes.Inverse | nodes.ModelCumulant):
            letters = node.letters  # type: ignore[union-attr]
            key: Hashable = _outline(node, len(letters))
        elif not node.is_polynomial and not letters and sources:
            key = normal_form(node, assumptions)
        else:
            return node.with_children(generic)
        if len(sources) != 1 or (getattr(node, "function", None) and len(letters) > 1):
            return node
        name = names.setdefault(key, f"any{len(names)}")
        return nodes.Derivative(rows_of(*sources), letters, None, name)  # type: ignore[arg-type]

    return not normal_form(generic(statistic.node), assumptions)


def _outline(node: Node, rank: int) -> Hashable:
    """What the leaf is, whatever its letters are and whichever copy of the sample it takes."""
    at, rows = nodes.point_of(node), getattr(node, "rows", ())
    assert at
    fitted, summed = (tuple(piece._replace(sample=0) for piece in x) for x in (at.rows, rows))
    name = getattr(node, "function", getattr(node, "name", None))
    return type(node).__name__, rank, replace(at, rows=fitted), summed, name


def vanishes_at_any_point(statistic: Statistic) -> bool:
    """Where no mean is over what a point depends on, the log-likelihood there is just some loss.

    A loss's means can be worked out, so that those of a sample and of its copy are seen to agree.
    """
    parts = list(nodes.walk(statistic.node))
    averaged = frozenset().union(*(x.bound_sources() for x in parts))
    names: dict[Hashable, str] = {}

    def as_loss(node: Node) -> Node:
        if not isinstance(node, nodes.Derivative) or not node.at:
            return node.with_children(as_loss)
        if nodes.sources_of_point(node.at) & averaged or node.function == ESTIMATING:
            return node
        name = names.setdefault((node.at, node.function), f"at{len(names)}")
        return replace(node, at=None, function=name)

    has_means = any(isinstance(x, nodes.Cumulant) and not is_polynomial(x) for x in parts)
    return has_means and not normal_form(as_loss(statistic.node), statistic.assumptions)


def at_the_target(statistic: Statistic) -> Statistic:
    """If all is at one fixed point, and under the model's law there, that may be the truth."""

    def outer_parts(node: Node) -> Iterator[Node]:
        yield node
        for child in () if isinstance(node, nodes.OwnLawMoment) else node.children():
            yield from outer_parts(child)

    parts = list(outer_parts(statistic.node))
    # A function that is never taken at another point, or differentiated, is one of the data alone.
    leaves = [x for x in nodes.walk(statistic.node) if isinstance(x, nodes.Derivative)]
    alone = {x.function for x in leaves} - {
        None,
        *(x.function for x in leaves if x.at or x.letters),
    }
    points = {x.at for x in parts if hasattr(x, "at") and getattr(x, "function", None) not in alone}
    points |= {x.point for x in parts if isinstance(x, nodes.OwnLawMoment)}
    is_true_law = any(isinstance(x, nodes.Cumulant | nodes.Inverse) for x in parts)
    if len(points) != 1 or is_true_law or not any(points):
        return statistic
    moved = moved_to_the_target(statistic)
    # A fit is as good as a fixed point, if nothing else looks at its data.
    is_bound = any(x.bound_sources() & nodes.sources_of_point(*points) for x in parts)
    return (
        statistic
        if is_bound or nodes.sources_of_point(*points) & nodes.sources(moved.node)
        else moved
    )


def moved_to_the_target(statistic: Statistic) -> Statistic:
    """With the target for every point, and so the truth for the model's law there."""

    def moved(node: Node) -> Node:
        if isinstance(node, nodes.OwnLawMoment):
            return node.at_the_target
        if isinstance(node, nodes.InverseNear):
            return node.main
        node = node.with_children(moved)
        if isinstance(node, nodes.ModelCumulant):
            return nodes.Cumulant(node.parts, frozenset([node.sample]))
        return nodes.with_point(node, None) if hasattr(node, "at") else node

    return replace(statistic, node=moved(statistic.node))


def with_fits_solved(statistic: Statistic) -> Statistic:
    """At a restricted fit the nuisance score is zero, and the interest parameters are as held.

    At a penalised fit, the score is minus what was added to it.
    """

    def part(axis: Axis, vector: nodes.Derivative | nodes.Coordinate) -> Node:
        entry = Statistic(replace(vector, letters=(INNER.letter,)), None, frozenset([INNER.letter]))
        projected = (entry * shapes.identity(axis, INNER, ROW)) ** 1
        if vector.letters == (ROW.letter,):
            return projected.node
        return nodes.Product((projected.node, nodes.Identity((ROW.letter, *vector.letters))))

    def solved(node: Node) -> Node:
        fit = nodes.point_of(node)
        if isinstance(node, nodes.Derivative) and (score := _adjusted_score(node)):
            return score
        if not fit or not fit.restricted:
            return node.with_children(solved)
        if isinstance(node, nodes.Derivative) and len(node.letters) == 1:
            is_own = (node.rows, node.function) == (fit.rows, None)
            return part(Axis.INTEREST, node) if is_own else node
        held = fit.held_at.node if fit.held_at else nodes.Coordinate(None, ())
        if isinstance(node, nodes.Coordinate) and isinstance(held, nodes.Coordinate):
            given = replace(node, at=held.at)
            return nodes.Sum((part(Axis.INTEREST, given), part(Axis.NUISANCE, node)))
        return node

    return replace(statistic, node=solved(statistic.node))


def _adjusted_score(score: nodes.Derivative) -> Node | None:
    fit = score.at
    if len(score.letters) != 1 or not fit or fit.restricted or not fit.adjustment:
        return None
    if (score.rows, score.function) != (fit.rows, fit.function):
        return None
    node, letter = fit.adjustment
    if isinstance(node, nodes.RootEquation):  # which is not solved for the score
        return None
    # By way of a letter of its own, as the score's may be summed within the adjustment.
    inner = nodes.Product((nodes.at_root(node, fit), nodes.Identity((letter, INNER.letter))))
    renamed = nodes.Identity((INNER.letter, *score.letters))
    return nodes.Product((nodes.Scalar(sp.S.NegativeOne), nodes.Sum((inner,)), renamed))
