"""A definition's values under many laws at once, each with a few outcomes for the whole sample.

Every derivative and every fit is an arbitrary table over the outcomes. The tables obey only what is
true of all models: the score has mean zero, the information is positive definite, and a density
integrates to one. So an identity of all of them holds in any model, though not conversely.
"""

from collections.abc import Hashable
from functools import reduce
from itertools import permutations
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import sympy as sp
from numpy.typing import NDArray
from sympy.utilities.iterables import multiset_partitions

from asymptote.algebra.coefficients import d, d_interest, n
from asymptote.algebra.partitions import moebius
from asymptote.calculus import nodes
from asymptote.calculus.assumptions import Assumptions
from asymptote.calculus.kinds import ESTIMATING, Rows, samples_of
from asymptote.calculus.nodes import Node
from asymptote.checking.rules.likelihood.functions import TRUE_LOG_DENSITY
from asymptote.errors import ExpansionError

Numbers: TypeAlias = NDArray[np.float64]
# Standard normal numbers, by what they decide. The first axis runs over the laws.
Draws: TypeAlias = dict[Hashable, Numbers]

_HIGHEST_RANK = 3
_SPREAD_OF_SCALES = 2.5
_ROUNDING = 1e-16
_BEYOND = "The sign of the difference is not known."


class Sizes(NamedTuple):
    dim: int
    interest: int
    outcomes: int


class OutcomeTable(NamedTuple):
    """Its axes are the law, the outcome, and one for each letter.

    `bulk` is the size of all that was added up in an entry, which bounds its rounding error.
    """

    array: Numbers
    bulk: Numbers
    letters: tuple[str, ...] = ()

    @classmethod
    def of(cls, array: Numbers, letters: tuple[str, ...] = ()) -> "OutcomeTable":
        return contracted([cls(array, np.abs(array), letters)])


def contracted(tables: list[OutcomeTable], kept: tuple[str, ...] | None = None) -> OutcomeTable:
    """The product, summed over each letter that it has twice."""
    letters = [x for table in tables for x in table.letters]
    if kept is None:
        kept = tuple(sorted(x for x in letters if letters.count(x) == 1))
    if len(tables) > 2:
        # Each step takes the factor that leaves the fewest letters open.
        first, *rest = tables
        place = min(range(len(rest)), key=lambda k: len({*first.letters} ^ {*rest[k].letters}))
        return contracted([contracted([first, rest.pop(place)]), *rest], kept)
    if len(kept) > _HIGHEST_RANK + 1:
        raise ExpansionError(_BEYOND)
    axes = {x: k for k, x in enumerate(dict.fromkeys(letters))}
    places: list[Any] = [
        [..., *map(axes.get, x)] for x in (*(table.letters for table in tables), kept)
    ]

    def product(arrays: list[Numbers]) -> Any:
        operands: list[Any] = [x for pair in zip(arrays, places, strict=False) for x in pair]
        return np.einsum(*operands, places[-1])

    bulks = (product([x.bulk if x is y else np.abs(x.array) for x in tables]) for y in tables)
    return OutcomeTable(product([x.array for x in tables]), reduce(np.add, bulks), kept)


class FiniteLaws:
    """`draws` gains an entry for each number that the definition turns out to need."""

    smallest_n = 100

    def __init__(
        self, whole: Node, assumptions: Assumptions, sizes: Sizes, draws: Draws, is_positive: bool
    ) -> None:
        """The user's constants have either sign, unless each `is_positive`."""
        self._assumptions, self._sizes, self._draws = assumptions, sizes, draws
        self._is_positive, self._count = is_positive, len(draws["chances"])
        parts = list(nodes.walk(whole))
        self._averaged = frozenset().union(*(x.bound_sources() for x in parts))
        self._true_rows = {
            x.rows
            for x in parts
            if isinstance(x, nodes.Derivative) and x.function == TRUE_LOG_DENSITY
        }
        weights = np.exp(draws["chances"] * np.abs(draws["chances"]))
        self._chances = weights / weights.sum(axis=1, keepdims=True)
        self._known: dict[Node, OutcomeTable] = {}

    def value(self, node: Node) -> OutcomeTable:
        if node not in self._known:
            self._known[node] = self._value(node)
        return self._known[node]

    def _value(self, node: Node) -> OutcomeTable:
        unit = np.eye(self._sizes.dim)
        match node:
            case nodes.Scalar(value):
                return OutcomeTable.of(self._scalar(value))
            case nodes.Derivative(letters=letters):
                array = self._derivative(node)
                # Its mean was fixed by a sum over the outcomes, which is rounded too.
                bulk = np.abs(array) + self._mean(np.abs(array)) + (not letters)
                return contracted([OutcomeTable(array, bulk[:, : array.shape[1]], letters)])
            case nodes.SmoothDerivative(letters=letters) | nodes.Coordinate(letters=letters):
                key = getattr(node, "name", None), node.at
                return OutcomeTable.of(self._free(key, len(letters), self._varies(node)), letters)
            case nodes.ConstantVector(name, letters):
                return OutcomeTable.of(self._free(name, 1, False), letters)
            case nodes.Unit(position, letters):
                place = position if isinstance(position, int) else 0
                return OutcomeTable.of(unit[None, None, place], letters)
            case nodes.Identity(letters):
                return OutcomeTable.of(unit[None, None], letters)
            case nodes.Inverse(rows, letters, at, observed, nuisance, None) if observed or not at:
                hessian = nodes.Derivative(rows, ("r", "s"), at)
                array = self._derivative(hessian) if observed else self._information(rows)
                return self._inverse(OutcomeTable.of(array, hessian.letters), nuisance, letters)
            case nodes.MatrixInverse(body, axes, letters, nuisance):
                return self._inverse(contracted([self.value(body)], axes), nuisance, letters)
            case nodes.LogDet(body, axes, nuisance):
                start, matrix = (
                    self._sizes.interest * nuisance,
                    contracted([self.value(body)], axes),
                )
                array = np.linalg.slogdet(matrix.array[..., start:, start:]).logabsdet
                slopes = np.abs(self._inverse(matrix, nuisance, axes).array)
                return OutcomeTable(array, np.abs(array) + (slopes * matrix.bulk).sum(axis=(2, 3)))
            case nodes.Sum(parts):
                return self._sum([self.value(x) for x in parts])
            case nodes.Product(parts):
                return contracted([OutcomeTable.of(np.ones((1, 1))), *map(self.value, parts)])
            case nodes.Power(body, exponent):
                array, bulk, _ = self.value(body)
                power = float(exponent)
                error = abs(power) * np.abs(array) ** (power - 1) * bulk
                if 0 < power < 1:  # the slope of a root is infinite at zero
                    error = np.fmin(error, (_ROUNDING * bulk) ** power / _ROUNDING)
                return OutcomeTable(array**power, error)
            case nodes.Function(name, body):
                array, bulk, _ = self.value(body)
                found = getattr(np, name)(array)
                return OutcomeTable(
                    found, np.abs(found) + bulk * (found if name == "exp" else 1 / array)
                )
            case nodes.Cumulant(parts) if not self._varies(node):
                return self._cumulant([self.value(x) for x in parts])
        raise ExpansionError(_BEYOND)

    def _varies(self, node: Node) -> bool:
        return bool(nodes.sources(node) & self._averaged)

    def _drawn(self, key: Hashable, *shape: int) -> Numbers:
        if key not in self._draws:
            random = np.random.default_rng(len(self._draws))
            self._draws[key] = random.standard_normal((self._count, *shape))
        return self._draws[key]

    def _scale(self, key: Hashable, rank: int) -> Numbers:
        return np.exp(_SPREAD_OF_SCALES * self._drawn(("scale", key), 1, *[1] * rank))

    def _free(self, key: Hashable, rank: int, varies: bool) -> Numbers:
        """A symmetric array. Its level and its variation have sizes of their own."""
        if rank > _HIGHEST_RANK:
            raise ExpansionError(_BEYOND)
        array = np.zeros(1)
        for count in {1, self._sizes.outcomes if varies else 1}:
            own = key, rank, count
            array = array + self._scale(own, rank) * self._drawn(
                own, count, *[self._sizes.dim] * rank
            )
        return sum(array.transpose(0, 1, *x) for x in permutations(range(2, rank + 2)))  # type: ignore[return-value]

    def _root(self, key: Hashable, varies: bool = False) -> Numbers:
        """That of a positive definite matrix, which may be near the identity or near singular."""
        count, dim = self._sizes.outcomes if varies else 1, self._sizes.dim
        skew = self._drawn(("root", key), count, dim, dim) * self._scale(("skew", key), 2) ** 0.5
        return np.asarray((np.eye(dim) + skew) * self._scale(key, 2))

    def _score(self, rows: Rows) -> Numbers:
        roots = np.sqrt(self._chances)[..., None]
        given = self._drawn(("score", rows), self._sizes.outcomes, self._sizes.dim)
        standard = np.linalg.qr(np.concatenate([roots, given], axis=2)).Q[..., 1:] / roots
        root = self._root(rows if self._assumptions.correct else ("variance", rows))
        return np.asarray(standard @ root[:, 0].swapaxes(1, 2))

    def _mean(self, array: Numbers) -> Numbers:
        chances = self._chances.reshape(self._chances.shape + (1,) * (array.ndim - 2))
        return np.asarray((chances * array).sum(axis=1, keepdims=True))

    def _centred(self, key: Hashable, rank: int) -> Numbers:
        shape = self._sizes.outcomes, *[self._sizes.dim] * rank
        array = self._scale((key, rank), rank) * self._drawn(("centred", key, rank), *shape)
        array = array + array.swapaxes(2, 3) if rank == 2 else array
        return array - self._mean(array)

    def _information(self, rows: Rows) -> Numbers:
        if not self._is_regular(rows):
            raise ExpansionError(_BEYOND)
        return _square(self._root(rows))

    def _is_regular(self, rows: Rows) -> bool:
        """Whether the rows have the target of the whole sample."""
        (first, *others), given = rows, self._assumptions
        return first.weight == 1 and not others and (first.selector is None or given.iid)

    def _derivative(self, node: nodes.Derivative) -> Numbers:
        rows, at, rank, varies = node.rows, node.at, len(node.letters), self._varies(node)
        key = rows, at, node.function
        if node.function == ESTIMATING and rank > 1:  # whose first index is unlike the others
            if rank > 2:
                raise ExpansionError(_BEYOND)
            skew = self._drawn(("skew", key), 1, *[self._sizes.dim] * 2) * self._scale(key, 2)
            return np.asarray(self._free(key, rank, varies) + skew)
        if node.function == ESTIMATING and varies and not at and self._is_regular(rows):
            return self._score(rows)
        if node.function is None and varies and not rank:
            return self._log_density(node)
        if node.function is None and self._is_regular(rows):
            if not at and varies and rank == 1:
                return self._score(rows)
            if not at and varies and rank == 2:
                return self._centred(rows, 2) - self._information(rows)
            if rank == 2 and at and at.rows == rows and not at.adjustment:
                return -_square(self._root(key, varies))
        return self._free(key, rank, varies)

    def _log_density(self, node: nodes.Derivative) -> Numbers:
        """Its ratio to the true density has mean one, if its point is none of what is averaged."""
        rows, is_correct = node.rows, self._assumptions.correct
        own = self._free((rows, node.at, None), 0, True)
        is_plain = [x.weight for x in rows] == [1] and samples_of(rows) <= self._averaged
        is_known = bool(node.at) if is_correct else rows in self._true_rows
        if not (is_plain and is_known) or nodes.sources_of_point(node.at) & self._averaged:
            return own
        true = self._free((rows, None, None if is_correct else TRUE_LOG_DENSITY), 0, True)
        tilt = self._centred((rows, node.at), 0)
        return np.asarray(true + tilt - np.log(self._mean(np.exp(tilt))))

    def _scalar(self, value: sp.Expr) -> Numbers:
        symbols = sorted(value.free_symbols, key=str)
        known = {d: self._sizes.dim, d_interest: self._sizes.interest}

        def number(symbol: sp.Symbol) -> Any:
            if symbol == n:
                return self.smallest_n * (1 + self._scale(n, 0))
            drawn = self._free(symbol, 0, False)
            return known.get(symbol, np.abs(drawn) if self._is_positive else drawn)

        return np.asarray(_number(value, {x: number(x) for x in symbols}) * np.ones((1, 1)))

    def _inverse(
        self, matrix: OutcomeTable, nuisance: bool, letters: tuple[str, ...]
    ) -> OutcomeTable:
        start, found = self._sizes.interest * nuisance, np.zeros_like(matrix.array)
        block = matrix.array[..., start:, start:]
        is_singular = ~np.isfinite(np.linalg.slogdet(block).logabsdet)[..., None, None]
        inverse = np.linalg.inv(np.where(is_singular, np.eye(block.shape[-1]), block))
        found[..., start:, start:] = np.where(is_singular, np.nan, inverse)
        return contracted(
            [OutcomeTable(found, np.abs(found) @ matrix.bulk @ np.abs(found), letters)]
        )

    def _sum(self, tables: list[OutcomeTable]) -> OutcomeTable:
        """A plain 0 fits any shape."""
        letters = max((x.letters for x in tables), key=len, default=())
        terms = [contracted([x], letters) for x in tables if len(x.letters) == len(letters)]
        zero = np.zeros((1, 1) + (1,) * len(letters))
        return OutcomeTable(
            sum((x.array for x in terms), zero), sum((x.bulk for x in terms), zero), letters
        )

    def _cumulant(self, parts: list[OutcomeTable]) -> OutcomeTable:
        def moment(tables: list[OutcomeTable], weight: int = 1) -> OutcomeTable:
            array, bulk, letters = contracted(tables)
            return OutcomeTable(weight * self._mean(array), abs(weight) * self._mean(bulk), letters)

        if len(parts) == 1:
            return moment(parts)
        centred, terms = [self._sum([x, moment([x], -1)]) for x in parts], []
        for blocks in multiset_partitions(len(parts)):
            if min(map(len, blocks)) > 1:
                weight = moebius(len(blocks))
                terms.append(moment([moment([centred[k] for k in x]) for x in blocks], weight))
        return self._sum(terms)


def _square(root: Numbers) -> Numbers:
    return np.asarray(root @ root.swapaxes(2, 3))


def _number(value: sp.Expr, given: dict[sp.Symbol, Any]) -> Any:
    if value.is_number or value.is_Symbol:
        return given[value] if value.is_Symbol else np.float64(value)
    operations = {sp.Add: np.add, sp.Mul: np.multiply, sp.Pow: np.float_power}
    arguments = [_number(x, given) for x in value.args]
    if isinstance(value, sp.exp | sp.log):
        return getattr(np, type(value).__name__)(*arguments)
    if type(value) not in operations:
        raise ExpansionError(_BEYOND)
    return reduce(operations[type(value)], arguments)
