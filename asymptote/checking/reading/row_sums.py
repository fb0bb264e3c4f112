"""A definition without the sums that only rename an observation.

Vectors and matrices move between their slots as Σ_j δ_ij v_j. Here that becomes v_i, so that a
quotient or a root of v_i is seen to belong to one row.
"""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from fractions import Fraction
from typing import Any

import sympy as sp

from asymptote.algebra.terms import Label
from asymptote.calculus import nodes
from asymptote.calculus.kinds import Fit, Rows, combined
from asymptote.calculus.nodes import Node

_FIRST_SPARE = -100


def unwrapped(node: Node) -> Node:
    while isinstance(node, nodes.Sum | nodes.Product) and len(node.parts) == 1:
        node = node.parts[0]
    return node


def scalar_factors(node: Node) -> list[Node]:
    node = unwrapped(node)
    if isinstance(node, nodes.Product) and not any(x.free_letters() for x in node.parts):
        return [factor for part in node.parts for factor in scalar_factors(part)]
    return [node]


def factors_with_powers(
    node: Node, exponent: Fraction = Fraction(1)
) -> Iterator[tuple[Node, Fraction]]:
    """The scalar factors. Those with open indices stay together, as one."""
    node = unwrapped(node)
    if isinstance(node, nodes.Power):
        yield from factors_with_powers(node.body, exponent * node.exponent)
    elif isinstance(node, nodes.Product) and any(not x.free_letters() for x in node.parts):
        for part in node.parts:
            yield from () if part.free_letters() else factors_with_powers(part, exponent)
        if indexed := tuple(x for x in node.parts if x.free_letters()):
            yield nodes.Product(indexed), exponent
    else:
        yield node, exponent


def without_renamings(node: Node, names: Mapping[Label, Label] | None = None) -> Node:
    names = names or {}
    if isinstance(node, nodes.RowSum):
        label, body = node.label, node.body
        if not names:  # an inner renaming may hide the delta that ties this sum
            body = without_renamings(body)
        others = [] if node.cells else [x for x in _tied_to(label, body) if x != label]
        if others:
            return without_renamings(body, {**names, label: names.get(others[0], others[0])})
        if label in names.values():  # it would capture another
            label = Label(min(_FIRST_SPARE, *(x.serial for x in names.values())) - 1)
        body = without_renamings(body, {**names, node.label: label})
        return replace(node, label=label, body=body)
    if isinstance(node, nodes.Membership):
        label, selector = (names.get(x, x) for x in (node.label, node.selector))  # type: ignore[arg-type]
        assert isinstance(label, Label)
        return nodes.Scalar(sp.S.One) if label == selector else nodes.Membership(label, selector)
    changes: dict[str, Any] = {}
    if names and (rows := getattr(node, "rows", None)):
        changes["rows"] = _renamed(rows, names)
    if at := nodes.point_of(node):
        changes["at"] = _renamed_point(at, names)
    node = replace(node, **changes) if changes else node
    return node.with_children(lambda child: without_renamings(child, names))


def without_deltas(node: Node) -> Node:
    """The same, where a δ_ij is one term of a sum, as in y'(I - H)y."""
    return without_renamings(_distributed(without_renamings(node)))


def _distributed(node: Node) -> Node:
    node = node.with_children(_distributed)
    if isinstance(node, nodes.Product | nodes.RowSum):
        for place, child in enumerate(node.children()):
            terms = own.parts if isinstance(own := unwrapped(child), nodes.Sum) else ()
            is_open = len(nodes.sources(own) - nodes.randomness(own)) > 1
            if terms and is_open and any(isinstance(x, nodes.Membership) for x in nodes.walk(own)):
                others = node.children()[:place], node.children()[place + 1 :]
                return nodes.Sum(
                    tuple(_distributed(_with(node, (*others[0], x, *others[1]))) for x in terms)
                )
    return node


def _with(node: nodes.Product | nodes.RowSum, children: tuple[Node, ...]) -> Node:
    return (
        nodes.Product(children)
        if isinstance(node, nodes.Product)
        else replace(node, body=children[0])
    )


def _renamed(rows: Rows, names: Mapping[Any, Label]) -> Rows:
    return combined(x._replace(selector=names.get(x.selector, x.selector)) for x in rows)


def _renamed_point(at: Fit, names: Mapping[Label, Label]) -> Fit:
    added = at.adjustment
    added = added and added._replace(node=without_renamings(added.node, names))
    return replace(at, rows=_renamed(at.rows, names), adjustment=added)


def _tied_to(label: Label, node: Node) -> Iterator[Label]:
    """The observations j for which δ(label, j) is a factor of the node."""
    node = unwrapped(node)
    if isinstance(node, nodes.Product):
        for part in node.parts:
            yield from _tied_to(label, part)
    elif isinstance(node, nodes.Membership) and isinstance(node.selector, Label):
        if label in (node.label, node.selector):
            yield node.selector if node.label == label else node.label
    elif isinstance(node, nodes.RowSum) and node.label != label:
        yield from (x for x in _tied_to(label, node.body) if x != node.label)
