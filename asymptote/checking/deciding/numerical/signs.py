"""An inequality of a regression, by the search for one in which it fails.

Square matrices are compared as quadratic forms, and all else entry by entry. Unlike an equality, an
inequality can fail in a small region alone. So many regressions are tried, and extreme ones.
Even so, finding none shows nothing: the search can only refute.
"""

from collections.abc import Hashable, Iterable, Iterator
from contextlib import suppress
from itertools import chain, islice
from typing import Any

import numpy as np
from flint import fmpq, fmpq_mat

from asymptote.algebra.coefficients import d_interest
from asymptote.calculus import nodes
from asymptote.checking.deciding.decisions import Decision
from asymptote.checking.deciding.numerical import arrays
from asymptote.checking.deciding.numerical.arrays import UndefinedHereError
from asymptote.checking.deciding.numerical.examples import in_words
from asymptote.checking.deciding.numerical.extremes import (
    extreme_regressions,
    huge_regressions,
    of_one_column,
)
from asymptote.checking.deciding.numerical.regressions import (
    DesignAssumptions,
    RandomRegression,
    random_regressions,
)
from asymptote.checking.deciding.numerical.values import ValuesInRegression
from asymptote.checking.rules.regression.given_arrays import CoordinateSum, Embedding

_PLAIN, _FOR_SIGNS = 3, 20
_TOLERANCE = fmpq(1, 10**60)
_ARITHMETIC = nodes.Scalar, nodes.Sum, nodes.Product, nodes.Power, nodes.Function


def searched(
    larger: nodes.Node,
    smaller: nodes.Node,
    square: tuple[Hashable, ...],
    is_strict: bool,
    model: DesignAssumptions,
) -> Decision:
    """`square` are the axes of matrices."""
    both, count = nodes.Sum((larger, smaller)), 0
    plain = list(islice(random_regressions(model), _PLAIN))
    plain += [] if any(map(_needs_two_columns, nodes.every_node(both))) else of_one_column(model)

    def tried(regressions: Iterable[RandomRegression]) -> Iterator[tuple[Any, list[Any]]]:
        for regression in regressions:
            with suppress(UndefinedHereError):
                values = ValuesInRegression(regression, larger, smaller)
                gaps = list(_gaps(values, larger, smaller, square))
                if not values.caveat:
                    yield regression, gaps

    has_data = not all(isinstance(x, _ARITHMETIC) for x in nodes.every_node(both))
    for regression, gaps in tried(chain(plain, extreme_regressions(model))):
        count += 1
        if not _are_definite(gaps, _TOLERANCE):
            return Decision("false", reason=f"It fails if {in_words(regression, both)}.")
        if is_strict and regression in plain and not (gaps and _are_definite(gaps, -_TOLERANCE)):
            found = "The difference is singular" if square else "The sides can be equal"
            return Decision("false", reason=f"{found}, as when {in_words(regression, both)}.")
    for regression, gaps in tried(() if has_data else huge_regressions(model)):
        if not _are_definite(gaps, _TOLERANCE):
            sizes = f"{regression.n:.0e} rows and {regression.columns:.0e} columns"
            return Decision("false", reason=f"It fails with about {sizes}.")
    reason = f"None of {count} regressions breaks it, but that is not a proof."
    return Decision("undecided", reason=reason)


def _needs_two_columns(node: nodes.Node) -> bool:
    """As a block or a numbered coefficient does."""
    is_block = getattr(node, "nuisance", False) or getattr(
        nodes.point_of(node), "restricted", False
    )
    is_size = isinstance(node, nodes.Scalar) and node.value.has(d_interest)
    return is_block or is_size or isinstance(node, nodes.Unit | CoordinateSum | Embedding)


def has_negative_product(determinants: list[nodes.LogDet], model: DesignAssumptions) -> bool:
    for regression in islice(extreme_regressions(model), _FOR_SIGNS):
        with suppress(UndefinedHereError):
            values = ValuesInRegression(regression, *determinants)
            found = arrays.product([values.determinant(x, frozenset()) for x in determinants])
            if any(x < -_TOLERANCE for x in found.entries.flat):
                return True
    return False


def _gaps(
    values: ValuesInRegression,
    larger: nodes.Node,
    smaller: nodes.Node,
    square: tuple[Hashable, ...],
) -> Iterator[Any]:
    """A matrix for each value of the other indices, without the zeros that pad both sides."""
    sides = [values.shown(x).mapped(arrays.rounded) for x in (larger, smaller)]
    others = [x for x in dict.fromkeys(sides[0].axes + sides[1].axes) if x not in square]
    first, second = np.broadcast_arrays(*(x.along([*others, *square]) for x in sides))
    is_nonzero = np.frompyfunc(lambda x: not arrays.is_negligible(x), 1, 1)
    for index in np.ndindex(first.shape[: len(others)]):
        size = max(first.shape[len(others) :], default=1)
        pair = [np.broadcast_to(x[(*index, ...)], (size, size)) for x in (first, second)]
        if (kept := (is_nonzero(pair[0]) | is_nonzero(pair[1])).astype(bool)).any():
            lines = kept.any(0) | kept.any(1)
            yield (pair[0] - pair[1])[np.ix_(lines, lines)]


def _are_definite(matrices: list[Any], shift: fmpq) -> bool:
    """Whether each is, once the shift is added to its diagonal."""
    shifted = (x + x.T + shift * np.eye(len(x), dtype=int).astype(object) for x in matrices)
    return all(arrays.is_negative_definite(fmpq_mat((-x).tolist())) for x in shifted)
