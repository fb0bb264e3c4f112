"""Which means over random covariates are sums over the rows of a small regression."""

from collections.abc import Iterator
from typing import Any

from asymptote.algebra.terms import Label
from asymptote.calculus import nodes
from asymptote.calculus.kinds import rows_of
from asymptote.calculus.nodes import Node
from asymptote.checking.deciding.numerical.arrays import NoValueError
from asymptote.checking.reading.row_sums import without_renamings
from asymptote.checking.rules.regression.given_arrays import RowMatrixEntry, RowMatrixFunction

NO_EXACT_MEAN = "This mean over random covariates has no exact form."


def is_total(node: Node) -> bool:
    return isinstance(node, nodes.Derivative) and node.rows == rows_of(0) and not node.at


def only_row(node: Node, sample: int) -> set[Label] | None:
    """The observation through which alone the node depends on a sample of random rows, if any."""
    parts = list(_unaveraged(without_renamings(node), sample))
    rows = [x for part in parts for x in getattr(part, "rows", ()) if x.sample == sample]
    labels: set[Any] = {x.selector for x in rows}
    is_fitted = any(sample in nodes.sources_of_point(nodes.point_of(x)) for x in parts)
    has_others = any(
        labels & (x.bound_sources() | (x.own_sources() if type(x) is nodes.Membership else set()))
        for x in parts
    )
    is_whole = len(labels) > 1 or None in labels or is_fitted or has_others
    has_matrices = any(isinstance(x, RowMatrixEntry | RowMatrixFunction) for x in parts)
    if has_matrices or (is_whole and sample):
        raise NoValueError(NO_EXACT_MEAN)
    return None if is_whole else labels


def _unaveraged(node: Node, sample: int) -> Iterator[Node]:
    if sample in nodes.sources(node) or not node.children():
        yield node
        for child in node.children():
            yield from _unaveraged(child, sample)
