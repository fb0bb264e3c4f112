"""An inequality of a regression, by the search for one in which it fails.

Square matrices are compared as quadratic forms, and all else entry by entry. Unlike an equality, an
inequality can fail in a small region alone. So many more regressions are tried, and extreme ones.
"""

from collections.abc import Hashable, Iterator
from itertools import chain, islice
from typing import Any

import numpy as np
import sympy as sp
from flint import fmpq, fmpq_mat

from asymptote.calculus import nodes
from asymptote.checking.deciding.decisions import Decision
from asymptote.checking.deciding.numerical import arrays
from asymptote.checking.deciding.numerical.arrays import NoValueError, UndefinedHereError
from asymptote.checking.deciding.numerical.examples import in_words
from asymptote.checking.deciding.numerical.extremes import extreme_regressions
from asymptote.checking.deciding.numerical.regressions import (
    DesignAssumptions,
    random_regressions,
)
from asymptote.checking.deciding.numerical.values import ValuesInRegression

_PLAIN, _FEWEST = 3, 20
_TOLERANCE = fmpq(1, 10**60)
# The regressions are small, so a bound such as d ≤ 10 would pass.
_LARGEST_NUMBER = 4


def searched(
    larger: nodes.Node,
    smaller: nodes.Node,
    square: tuple[Hashable, ...],
    is_strict: bool,
    model: DesignAssumptions,
) -> Decision:
    """`square` are the axes of matrices. Strict sides may still meet in special regressions."""
    both, count = nodes.Sum((larger, smaller)), 0
    plain = list(islice(random_regressions(model), _PLAIN))
    for regression in chain(plain, extreme_regressions(model)):
        try:
            values = ValuesInRegression(regression, larger, smaller)
            gaps = list(_gaps(values, larger, smaller, square))
        except UndefinedHereError:
            continue
        if values.caveat:
            continue
        count += 1
        if not all(_is_definite(gap, _TOLERANCE) for gap in gaps):
            return Decision("false", reason=f"It fails if {in_words(regression, both)}.")
        is_generic = is_strict and regression in plain
        if is_generic and not (gaps and all(_is_definite(gap, -_TOLERANCE) for gap in gaps)):
            found = "The difference is singular" if square else "The sides can be equal"
            return Decision("false", reason=f"{found}, as when {in_words(regression, both)}.")
    if count < _FEWEST:
        raise NoValueError("The sides have values in too few of the regressions that were tried.")
    scalars = (x.value for x in nodes.every_node(both) if isinstance(x, nodes.Scalar))
    if any(max(abs(x.p), x.q) > _LARGEST_NUMBER for y in scalars for x in y.atoms(sp.Rational)):
        raise NoValueError(
            f"No small regression breaks it, but with a number above {_LARGEST_NUMBER} in the "
            "bound, a large one may."
        )
    reason = (
        f"It was tested, and not proved, in {count} regressions, most of them extreme. Any "
        "scalar constants were positive."
    )
    return Decision("holds", reason=reason)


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


def _is_definite(matrix: Any, shift: fmpq) -> bool:
    """Whether it is once the shift is added to its diagonal: by Descartes' rule of signs."""
    shifted = matrix + matrix.T + shift * np.eye(len(matrix), dtype=int).astype(object)
    return all(x > 0 for x in fmpq_mat((-shifted).tolist()).charpoly().coeffs())
