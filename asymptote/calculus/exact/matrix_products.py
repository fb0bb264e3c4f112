"""The inverse or the log-determinant of a matrix that was written as a product of matrices."""

from fractions import Fraction

from asymptote.calculus import nodes
from asymptote.calculus.nodes import Node

Link = tuple[Node, tuple[str, str]]


def by_factors(node: nodes.MatrixInverse | nodes.LogDet) -> Node | None:
    """The same, factor by factor; None if there is only one.

    This comes before the product is multiplied out, after which sums could not be told apart.
    """
    is_whole = node.nuisance or isinstance(node, nodes.OpaqueInverse)
    if is_whole or (found := _chain(node.body, *node.axes)) is None:
        return None
    links, scalars = found
    if isinstance(node, nodes.LogDet):
        if len(links) == 1:
            return None
        multiple = nodes.Product((*scalars, nodes.Identity(node.axes)))
        return nodes.Sum(tuple(nodes.LogDet(*link) for link in [*links, (multiple, node.axes)]))
    if len(links) == 1 and not _is_inverse(links[0][0]):
        return None
    # A factor may be a product itself, whose inverse then needs letters other than these.
    stem = max(node.letters, key=len) + "chain"
    inverses: list[Node] = []
    for place, (factor, axes) in enumerate(reversed(links)):
        first, last = f"{stem}{place}", f"{stem}{place + 1}"
        if isinstance(factor, nodes.MatrixInverse) and _is_inverse(factor):
            ends = (first, last) if factor.letters == axes else (last, first)
            deltas = map(nodes.Identity, zip(factor.axes, ends, strict=True))
            inverses.append(nodes.Product((factor.body, *deltas)))
        else:
            inverses.append(nodes.MatrixInverse(factor, axes, (first, last)))
    outer = zip((f"{stem}0", f"{stem}{len(links)}"), node.letters, strict=True)
    reciprocals = (nodes.Power(scalar, Fraction(-1)) for scalar in scalars)
    return nodes.Product((*inverses, *map(nodes.Identity, outer), *reciprocals))


def _is_inverse(node: Node) -> bool:
    return isinstance(node, nodes.MatrixInverse) and not node.nuisance


def _chain(node: Node, row: str, column: str) -> tuple[list[Link], list[Node]] | None:
    """The matrices from the row to the column, each with its two letters; and the scalars."""
    while isinstance(node, nodes.Sum) and len(node.parts) == 1:
        (node,) = node.parts
    parts = node.parts if isinstance(node, nodes.Product) else (node,)
    scalars = [part for part in parts if not part.free_letters()]
    waiting = [part for part in parts if part.free_letters()]
    if any(len(part.free_letters()) != 2 for part in waiting):
        return None
    links = []
    while row != column:
        factor = next(part for part in waiting if row in part.free_letters())
        waiting.remove(factor)
        (following,) = factor.free_letters() - {row}
        links.append((factor, (row, following)))
        row = following
    # Matrices that are not on the way form traces.
    return links, [*scalars, nodes.Product(tuple(waiting))] if waiting else scalars
