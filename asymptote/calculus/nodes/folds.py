"""Sums over folds, written out fold by fold."""

from collections.abc import Callable
from typing import Any, TypeAlias

import sympy as sp

from asymptote.calculus.kinds import Cell, Folds, Scheme, Split
from asymptote.calculus.nodes.classes import FoldSum, Node, Sum
from asymptote.calculus.nodes.walks import every_node, with_members
from asymptote.errors import ExpansionError

MOST_LISTED_FOLDS = 100

Valuation: TypeAlias = Callable[[sp.Expr], Any]


def with_cells_moved(part: Any, scheme: Scheme, move: Callable[[int], Cell]) -> Any:
    """A definition, or any part of one, with other cells for those of the scheme that it names."""
    if isinstance(part, Cell) and part.scheme == scheme:
        return move(part.number)
    if isinstance(part, Scheme) or (isinstance(part, FoldSum) and part.scheme == scheme):
        return part
    return with_members(part, lambda member: with_cells_moved(member, scheme, move))


def on_fold(node: FoldSum, number: int) -> Node:
    """The summand for one fold."""
    summand: Node = with_cells_moved(node.body, node.scheme, lambda _: Cell(node.scheme, number))
    return summand


def with_folds_listed(node: Node, value_of: Valuation | None = None) -> Node:
    """The definition as it would be written with `Y.folds`. `value_of` gives a symbolic count."""
    schemes = {part.scheme for part in every_node(node) if isinstance(part, FoldSum)}
    if not schemes:
        return node
    partitions = {scheme: _listed_partition(scheme, value_of) for scheme in schemes}

    def listed(part: Any) -> Any:
        if isinstance(part, FoldSum):
            count = len(partitions[part.scheme].sizes)
            return Sum(tuple(listed(on_fold(part, number)) for number in range(count)))
        if isinstance(part, Folds):
            return partitions.get(part, part)
        return with_members(part, listed)

    result: Node = listed(node)
    return result


def _listed_partition(scheme: Scheme, value_of: Valuation | None) -> Split:
    count = (
        scheme.fold_count if value_of is None else sp.nsimplify(float(value_of(scheme.fold_count)))
    )
    if not count.is_Integer or count > MOST_LISTED_FOLDS:
        raise ExpansionError(
            f"A sum over {count} folds cannot be written out; that needs a whole number, up to "
            f"{MOST_LISTED_FOLDS}. For any number, there are means and cumulants of polynomials in "
            "such sums, if they are taken over the partition too."
        )
    return Split(scheme.serial, (scheme.sizes[0],) * int(count))
