"""The limit law of a statistic of least squares, in numbers.

The n rows are drawn from those of a small regression; or in a fixed design, each is repeated. A
total over them is n times its mean, plus √n times a combination of the variables W_kp. That is the
standardised total of the p-th power of the errors in the rows of kind k, and tends to a normal law.
So a statistic is a series in n^{-1/2}, and its leading term is a polynomial in normal variables.
"""

from collections.abc import Sequence
from fractions import Fraction
from functools import cache, partial, reduce
from operator import add
from typing import Any

import numpy as np
from flint import fmpq, fmpq_mat, fmpq_mpoly_ctx

from asymptote.algebra.coefficients import n
from asymptote.algebra.terms import Label
from asymptote.calculus import nodes
from asymptote.calculus.kinds import rows_of
from asymptote.calculus.nodes import Node
from asymptote.checking.deciding.decisions import Decision
from asymptote.checking.deciding.numerical import arrays
from asymptote.checking.deciding.numerical.arrays import NamedArray, NoValueError, product, scalar
from asymptote.checking.deciding.numerical.examples import in_words
from asymptote.checking.deciding.numerical.explicit import with_explicit_fits, with_explicit_moments
from asymptote.checking.deciding.numerical.regressions import (
    DesignAssumptions,
    RandomRegression,
    of_sizes,
)
from asymptote.checking.deciding.numerical.root_series import (
    RootSeries,
    TooShortError,
    first_power,
    is_nothing,
    shifted,
    term_at,
)
from asymptote.checking.deciding.numerical.row_values import value_of
from asymptote.checking.deciding.numerical.values import ValuesInRegression
from asymptote.checking.reading.row_sums import without_deltas
from asymptote.checking.reading.shapes import COLUMN, ROW
from asymptote.checking.rules.regression.given_arrays import RowMatrixEntry
from asymptote.results.chi_square import chi_square_cumulant

_SIZES = (6, 2, 1), (8, 3, 1), (7, 3, 2)
_POWERS, _MOST_TERMS = 5, 3
_NAMES = "mean", "variance", "skewness", "kurtosis"
_AGREES = f"Its limit has the law's first four cumulants in {len(_SIZES)} random regressions."
_UNKNOWN = "This has no limit that is known in numbers."


class _ValuesInTheLimit:
    """Each total is known to `length` terms."""

    def __init__(self, regression: RandomRegression, whole: Node, length: int) -> None:
        self._regression, self._length = regression, length
        self._plain = ValuesInRegression(regression, whole)
        labels = dict.fromkeys(x.label for x in nodes.walk(whole) if isinstance(x, nodes.RowSum))
        self._errors = {label: regression.n * _POWERS + k for k, label in enumerate(labels)}
        self._variables = fmpq_mpoly_ctx.get(("w", regression.n * _POWERS + len(labels))).gens()
        self.of = cache(self._of)

    def _of(self, node: Node) -> NamedArray:
        match node:
            case nodes.Scalar(value):
                size, constant = shifted(fmpq(1), -2, self._length), self._regression.constant
                return value_of(value, lambda x: scalar(size if x == n else constant(x)))
            case nodes.Sum(parts):
                return reduce(add, map(self.of, parts))
            case nodes.Product(parts):
                return product([*map(self.of, parts)])
            case nodes.Power(body, exponent):
                return self.of(body).mapped(partial(arrays.power, exponent=exponent))
            case nodes.Function(name, body):
                return self.of(body).mapped(partial(arrays.elementary, name))
            case nodes.RowSum(label, body, ()):
                return self._total(label, self.of(body))
            case nodes.MatrixInverse():
                return self._inverse(node)
            case nodes.Derivative(rows, (), None, "response"):
                for label in (x for x in self._errors if rows == rows_of(0, x)):
                    return self._response(label)
            case _ if not any(map(_changes_with_n, nodes.walk(node))):
                inside = nodes.randomness(nodes.Sum(node.children()))
                is_mean = isinstance(node, nodes.Cumulant) and inside <= node.over
                if (is_mean or not node.children()) and nodes.randomness(node) <= {0}:
                    return self._plain.of(node)
        raise NoValueError(_UNKNOWN)

    def _response(self, label: Label) -> NamedArray:
        error = self._variables[self._errors[label]]
        spreads = np.diagonal(self._regression.error_factor)
        pairs = zip(self._plain.functions.true_means, spreads, strict=True)
        return NamedArray.of(np.fromiter((a + b * error for a, b in pairs), object), label)

    def _total(self, label: Label, summand: NamedArray) -> NamedArray:
        if label not in summand.axes:
            return summand.mapped(partial(shifted, power=-2, length=self._length))
        kinds = NamedArray.of(np.arange(self._regression.n), label)
        axes = summand.axes
        share = np.frompyfunc(partial(self._share, self._errors[label]), 2, 1)
        return NamedArray.of(share(summand.entries, kinds.along(axes)), *axes).summed(label)

    def _share(self, error: int, value: Any, kind: int) -> Any:
        """The total over the rows of one kind."""
        if not isinstance(value := shifted(value, -2, self._length), RootSeries):
            return value
        regression, terms = self._regression, [fmpq(0)] * (len(value.terms) + 1)
        for k, term in enumerate(value.terms):
            for power, part in enumerate(_by_powers(term, error)):
                if power == _POWERS:
                    raise NoValueError(_UNKNOWN)
                terms[k] += part * (regression.chances[kind] * regression.error_moment(power, kind))
                if k + 1 < len(value.terms) and (power or regression.model.linear.random):
                    terms[k + 1] += part * self._variables[kind * _POWERS + power]
        return RootSeries.of(value.first, terms[:-1])

    def _inverse(self, node: nodes.MatrixInverse) -> NamedArray:
        """By Neumann's series about the leading term."""
        matrix, (row, column) = self.of(node.body), node.axes
        first = _first_of(matrix)
        leading = matrix.mapped(lambda x: arrays.as_number(term_at(x, first)))
        inverse = found = self._plain.inverse(leading, node.axes, node.nuisance)
        scaled = matrix.mapped(partial(shifted, power=-first, length=self._length))
        step = inverse.renamed({column: "inner"}) * (scaled - leading).renamed({row: "inner"})
        step = step.renamed({column: "next"}) * scalar(-1)
        for _ in range(self._length - 1):
            found = inverse + step * found.renamed({row: "next"})
        found = found.mapped(partial(shifted, power=-first, length=self._length))
        return found.renamed(dict(zip(node.axes, node.letters, strict=True)))

    def covariance(self, variables: Sequence[int]) -> fmpq_mat:
        """That of some of the W_kp."""
        regression = self._regression
        chances, moment = regression.chances, regression.error_moment

        def entry(first: int, second: int) -> Any:
            (kind, p), (other, q) = divmod(first, _POWERS), divmod(second, _POWERS)
            within = moment(p + q, kind) * (kind == other)
            share = chances[other] if regression.model.linear.random else int(kind == other)
            return chances[kind] * (within - share * moment(p, kind) * moment(q, other))

        return fmpq_mat([[entry(x, y) for y in variables] for x in variables])


def _changes_with_n(node: Node) -> bool:
    rows = getattr(node, "rows", ())
    is_of_all = any(not x.selector for x in rows) or nodes.point_of(node)
    has_size = isinstance(node, nodes.Scalar) and node.value.has(n)
    is_over_rows = isinstance(node, nodes.RowSum | nodes.Membership | RowMatrixEntry)
    return bool(is_of_all or has_size or is_over_rows)


def _by_powers(term: Any, variable: int) -> list[Any]:
    """The coefficients of a polynomial in one of its variables."""
    if isinstance(term, fmpq | int) or term.degrees()[variable] < 1:
        return [term]
    constant = term.subs({variable: 0})
    return [constant, *_by_powers((term - constant) / term.context().gen(variable), variable)]


def _first_of(array: NamedArray) -> int:
    powers = [x for x in map(first_power, array.entries.flat) if x is not None]
    if not powers:
        raise NoValueError(_UNKNOWN)
    return min(powers)


def decided_limit(centred: Node, cumulants: Sequence[Node], model: DesignAssumptions) -> Decision:
    """Whether the statistic has mean zero and these further cumulants in the limit."""
    explicit = (
        with_explicit_fits(with_explicit_moments(without_deltas(x))) for x in (centred, *cumulants)
    )
    parts = tuple(map(without_deltas, explicit))
    whole, length = nodes.Sum(parts), 2
    for regression in of_sizes(RandomRegression, model, _SIZES):
        while True:
            try:
                rank = _first_difference(_ValuesInTheLimit(regression, whole, length), parts)
                break
            except TooShortError:
                if (length := length + 1) > _MOST_TERMS:
                    raise
        if rank:
            leaves = nodes.Sum(tuple(x for x in nodes.walk(whole) if not x.children()))
            where = f"where the rows are like these: {in_words(regression, leaves)}"
            return Decision("false", reason=f"The {_NAMES[rank - 1]} is not the law's {where}.")
    return Decision("holds", reason=_AGREES)


def _first_difference(values: _ValuesInTheLimit, parts: Sequence[Node]) -> int:
    """The rank of the first cumulant that is not as wanted, or 0."""
    variable, variance, *higher = (values.of(x) for x in parts)
    if set(variable.axes) - {ROW.letter} or set(variance.axes) - {ROW.letter, COLUMN.letter}:
        raise NoValueError(_UNKNOWN)
    size = Fraction(_first_of(variance), 2)
    if size.denominator > 1:
        raise NoValueError(_UNKNOWN)
    if (first := min(int(size), _first_of(variable))) < size:
        largest = (term_at(x, first) for x in variable.entries.flat)
        return 2 if any(x for y in largest for x in _monomials(y) if x) else 1
    terms = [term_at(x, int(size)) for x in variable.entries.flat]
    wanted = [
        np.array(
            [arrays.as_number(term_at(x, rank * int(size))) for x in array.along(array.axes).flat]
        )
        for rank, array in enumerate([variance, *higher], 2)
    ]
    found = _cumulants([*map(_monomials, terms)], values)
    for rank, (own, other) in enumerate(zip(found, [0, *wanted, 0, 0], strict=False), 1):
        if not all(map(is_nothing, (np.array(own) - other).flat)):
            return rank
    return 0


def _monomials(polynomial: Any) -> dict[tuple[int, ...], fmpq]:
    """Each is the list of its variables."""
    if isinstance(polynomial, fmpq | int):
        return {(): fmpq(polynomial)}
    terms = (x for x in polynomial.terms() if not is_nothing(x[1]))
    return {tuple(k for k, x in enumerate(y) for _ in range(x)): value for y, value in terms}


def _cumulants(terms: list[dict[tuple[int, ...], fmpq]], values: _ValuesInTheLimit) -> list[Any]:
    """Those of c + b'W + W'AW. The components of a vector must be linear."""
    if max((len(x) for term in terms for x in term), default=0) > (1 if terms[1:] else 2):
        raise NoValueError(_UNKNOWN)
    used = sorted({k for term in terms for x in term for k in x}) or [0]
    covariance = values.covariance(used)
    slopes = fmpq_mat([[term.get((k,), 0) for k in used] for term in terms])
    halves = fmpq_mat([[terms[0].get((j, k), 0) for k in used] for j in used]) / 2
    square = (halves + halves.transpose()) * covariance

    def trace(rank: int) -> fmpq:
        return fmpq(np.trace(np.array((square**rank).tolist())))

    found: list[Any] = [[term.get((), fmpq(0)) + trace(1) for term in terms]]
    for rank in 2, 3, 4:
        linear = (slopes * covariance * square ** (rank - 2) * slopes.transpose()).entries()
        scale, own = chi_square_cumulant(rank), trace(rank)
        found.append([scale * (own + x * rank / 4) for x in linear])
    return found
