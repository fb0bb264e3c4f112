"""Non-negative multiples of some candidates that add up to a difference.

The multiples are guessed in floating point. Then the identity is checked as any equality is.
"""

from collections.abc import Callable, Hashable, Iterator
from contextlib import suppress
from copy import copy
from fractions import Fraction
from functools import cache
from itertools import product, tee
from random import Random
from typing import Any, NamedTuple

import numpy as np
import sympy as sp
from scipy.optimize import nnls

from asymptote.algebra.coefficients import d, n, to_sympy
from asymptote.calculus import nodes
from asymptote.calculus.assumptions import Assumptions
from asymptote.calculus.kinds import rows_of
from asymptote.calculus.language.statistic import Statistic
from asymptote.calculus.nodes import Node
from asymptote.checking.deciding.certificates.assumed import Assumed, Certificate
from asymptote.checking.deciding.certificates.products import (
    Array,
    Index,
    indices_of,
    joined,
    minus,
    terms_of,
    times,
)
from asymptote.checking.deciding.exact_values import evaluated
from asymptote.checking.deciding.finite_laws import FiniteLaws, Numbers, Sizes, contracted
from asymptote.checking.deciding.numerical.arrays import UndefinedHereError, as_number
from asymptote.checking.deciding.numerical.extremes import varied_regressions
from asymptote.checking.deciding.numerical.regressions import RandomRegression
from asymptote.checking.deciding.numerical.values import ValuesInRegression
from asymptote.checking.deciding.theories import Theory
from asymptote.checking.reading.row_sums import without_renamings
from asymptote.errors import AsymptoteError
from asymptote.regression.least_squares.linear_model import SIGMA
from asymptote.results.verbs import expand

_ROUNDING = 1e-9
_CHECKS, _LAWS = 8, 24
Entries = dict[Hashable, float]


class Trial(NamedTuple):
    """A linear map from definitions to numbers. It is told which indices they are to have."""

    entries: Callable[[Node, tuple[Index, ...]], Entries]
    number: Callable[[sp.Expr], float]
    is_zero: Callable[[Node], bool] = lambda _: False


class _PlainLaws(FiniteLaws):
    """One law, whose numbers are all of one size."""

    smallest_n = 1

    def __init__(self, whole: Node, assumptions: Assumptions, sizes: Sizes, seed: int) -> None:
        self._random = np.random.default_rng(seed)
        chances = self._random.uniform(-1, 1, (1, sizes.outcomes))
        super().__init__(whole, assumptions, sizes, {"chances": chances}, True)

    def _drawn(self, key: Any, *shape: int) -> Numbers:
        spread = {"scale": 0.15, "root": 0.3}.get(key[0], 1)
        return self._draws.setdefault(key, self._random.normal(0, spread, (1, *shape)))


class Combinations:
    """`was_tested` tells whether any identity rests on numbers."""

    def __init__(self, theory: Theory, assumed: Assumed) -> None:
        self._theory, self._assumed, self.was_tested = theory, assumed, False
        routes = [self._regressions()] if assumed.model else [self._laws(), self._terms()]
        self._routes = [tee(x, 1)[0] for x in routes]

    def signature(self, array: Array) -> Hashable:
        """Its entries in one trial, if it has any there."""
        with suppress(AsymptoteError):
            places = array.places()
            node, axes = joined([array.at(*places)], places)
            axes = (*dict.fromkeys([*axes, *indices_of(node)]),)
            for trial in copy(self._routes[0]):
                return *axes[len(places) :], *np.round([*trial.entries(node, axes).values()], 9)
        return array

    def is_negative(self, goal: Array) -> bool:
        """Whether a glance shows that. The finite laws obey too few assumptions for most goals."""
        parts = (type(x) for x in nodes.walk(goal.node))
        is_free = nodes.SmoothDerivative in parts or self._theory.sample.assumptions.canonical
        with suppress(AsymptoteError):
            for trial in (
                copy(self._routes[0]) if self._assumed.model or (goal.axes and not is_free) else ()
            ):
                trace = joined([goal.at(*goal.places()[:1] * 2)], ()).node
                return any(
                    x < -_ROUNDING for x in trial.entries(trace, (*indices_of(trace),)).values()
                )
        return False

    def found(self, goal: Array, pool: list[Certificate]) -> Certificate | None:
        pool = [x for x in pool if x.node.free_letters() == goal.node.free_letters()]
        for route in self._routes if pool else ():
            with suppress(AsymptoteError):  # if the goal has no values there
                for guess in _guesses(goal, pool, self._scales(goal), copy(route)):
                    total = nodes.Sum(tuple(times(scale, x.node) for x, scale in guess))
                    if self._is_zero(minus(goal.node, total)):
                        signs = (
                            x.is_strict and self._assumed.sign(y).is_positive for x, y in guess
                        )
                        words = " plus ".join(dict.fromkeys(x.words for x, _ in guess))
                        return Certificate(goal.node, words, any(signs))
                break
        return None

    def _scales(self, goal: Array) -> list[sp.Expr]:
        """Constants that may multiply a candidate: each term's own, times one that it hides."""

        def sizes(values: list[Any]) -> list[sp.Expr]:
            bare = dict.fromkeys(sp.factor(x).as_coeff_Mul()[1] for x in (1, *values))
            return [y for x in bare for y in (x, -x) if self._assumed.sign(y).is_nonnegative]

        own = [x.coefficient for x in terms_of(goal, multiplied_out=True)]
        own += [sum(own), *(y for x in own for y in sp.Add.make_args(sp.expand(x)))]
        parts = list(nodes.walk(goal.node))
        hidden = [x.value for x in parts if isinstance(x, nodes.Scalar)]
        hidden += [d] if self._assumed.model else [n, 1 / n]
        has_moments = any(isinstance(x, nodes.Cumulant) and x.parts[1:] for x in parts)
        spreads = [1, SIGMA**2] if self._assumed.model and has_moments else [1]
        return list(dict.fromkeys(sp.Mul(*x) for x in product(spreads, sizes(hidden), sizes(own))))

    def _statistic(self, node: Node) -> Statistic:
        return Statistic(node, self._theory.sample.population, node.free_letters())

    def _is_zero(self, node: Node) -> bool:
        theory = self._theory
        if not self._assumed.model and theory.vanishes(self._statistic(without_renamings(node))):
            return True
        if not all(map(self._is_analytic, nodes.every_node(node))):
            return False
        if self._assumed.model:
            # A test in three regressions is not enough for an identity that was fitted.
            outcomes = []
            for trial in copy(self._routes[0]):
                with suppress(UndefinedHereError):
                    outcomes.append(trial.is_zero(node))
                if len(outcomes) == _CHECKS or not all(outcomes):
                    break
            is_zero = outcomes == [True] * _CHECKS
        else:
            found = evaluated(self._statistic(without_renamings(node)), theory.settings)
            is_zero = bool(found and found.agreeing)
        self.was_tested |= is_zero
        return is_zero

    def _is_analytic(self, node: Any) -> bool:
        """Numbers may miss the region in which a root has the other sign, or a rank is lower."""
        if isinstance(node, nodes.Scalar):
            bases = [nodes.Scalar(x.base) for x in node.value.atoms(sp.Pow) if not x.exp.is_Integer]
        elif isinstance(node, nodes.Power):
            bases = [node.body] * (node.exponent.denominator > 1)  # type: ignore[list-item]
        else:
            operation = getattr(node, "operation", "det")
            is_whole = operation == "det" or getattr(operation, "denominator", 0) == 1
            return is_whole and not isinstance(node, nodes.SignedRoot)
        return all(self._assumed.formula(x).is_positive for x in bases)

    def _regressions(self) -> Iterator[Trial]:
        def trial(regression: RandomRegression) -> Trial:
            values = ValuesInRegression(regression, self._assumed.definitions)

            @cache
            def entries(node: Node, axes: tuple[Index, ...]) -> Entries:
                if not {*(array := values.shown(node)).axes} <= {*axes}:
                    return {}
                found = np.array(array.along(axes), object)
                shape = [
                    x if isinstance(y, str) else regression.n
                    for x, y in zip(found.shape, axes, strict=True)
                ]
                return {
                    k: float(as_number(x)) for k, x in np.ndenumerate(np.broadcast_to(found, shape))
                }

            return Trial(
                entries,
                lambda x: entries(nodes.Scalar(x), ())[()],
                lambda x: values.shown(x).is_zero,
            )

        assert self._assumed.model
        yield from map(trial, varied_regressions(self._assumed.model))

    def _terms(self) -> Iterator[Trial]:
        """The coefficients of the normal form."""

        @cache
        def terms(node: Node) -> dict[Hashable, sp.Expr]:
            form = self._statistic(without_renamings(node)).normal_form
            return {x: to_sympy(y) for x, y in form.as_dict().items()}

        def trial(seed: int) -> Trial:
            @cache
            def number(value: sp.Expr) -> float:
                drawn = {x: Random(f"{x} {seed}").uniform(1, 3) for x in value.free_symbols}
                return complex(value.xreplace(drawn)).real

            return Trial(lambda x, _: {a: number(b) for a, b in terms(x).items()}, number)

        return map(trial, range(_CHECKS))

    def _laws(self) -> Iterator[Trial]:
        """They know matrix algebra, which the normal form does not."""
        settings, assumptions = self._theory.settings, self._theory.sample.assumptions

        @cache
        def tied(node: Node) -> Node:
            """With all moments written as those of one sample."""
            node = without_renamings(node) if isinstance(node, nodes.RowSum) else node
            node = node.with_children(tied)
            if not isinstance(node, nodes.Cumulant | nodes.RowSum) or nodes.randomness(node):
                return node
            parts = list(nodes.walk(node))
            rows = {getattr(x, "rows", None) for x in parts} - {None, rows_of(0)}
            has_series = any(
                nodes.point_of(x) or (nodes.sources(x) and not x.is_polynomial) for x in parts
            )
            is_tied = has_series or not (rows or isinstance(node, nodes.RowSum))
            return node if is_tied else expand(self._statistic(node)).formula.node

        def trial(seed: int) -> Trial:
            dim = settings.dim or max(settings.dim_interest or 0, 1) + 1 + seed % 3
            sizes = Sizes(dim, settings.dim_interest or max(dim // 2, 1), 3 * dim + 4)
            laws = _PlainLaws(tied(self._assumed.definitions), assumptions, sizes, seed)

            @cache
            def entries(node: Node, _: Any = ()) -> Entries:
                with np.errstate(all="ignore"):
                    table = contracted([laws.value(tied(node))])
                array = np.broadcast_to(table.array, (1, sizes.outcomes, *table.array.shape[2:]))
                return dict(np.ndenumerate(array))

            return Trial(entries, lambda x: next(iter(entries(nodes.Scalar(x)).values())))

        return map(trial, range(_LAWS))


def _guesses(
    goal: Array, pool: list[Certificate], scales: list[sp.Expr], trials: Iterator[Trial]
) -> Iterator[list[tuple[Certificate, sp.Expr]]]:
    """Trials are added until there is no solution. One counts if the next trial keeps it."""
    axes = (*dict.fromkeys([*goal.axes, *indices_of(goal.node)]),)
    blocks, usable, guesses = [], np.ones(len(pool), bool), []
    for trial in trials:
        try:
            columns = [trial.entries(goal.node, axes)]
        except UndefinedHereError:
            continue
        for place, candidate in enumerate(pool):
            columns.append({})
            with suppress(AsymptoteError):
                columns[-1] = trial.entries(candidate.node, axes) if usable[place] else {}
            usable[place] &= bool(columns[-1]) and np.isfinite([*columns[-1].values()]).all()
        keys = {x: None for column in columns for x in column}
        block = np.nan_to_num([[column.get(x, 0.0) for column in columns] for x in keys])
        if not (keys and (size := np.abs(block[:, 0]).max())):
            continue
        multiples = np.kron([*map(trial.number, scales)], block[:, 1:])
        blocks.append(np.column_stack([block[:, 0], multiples]) / size)
        whole = np.vstack(blocks)
        if not (shares := _shares(whole[:, 0], whole[:, 1:] * np.tile(usable, len(scales)))):
            return
        guesses.append([(pool[k % len(pool)], x * scales[k // len(pool)]) for k, x in shares])
        if guesses.count(guesses[-1]) == 2:
            yield guesses[-1]


def _shares(wanted: Numbers, columns: Numbers) -> list[tuple[int, sp.Rational]]:
    """Non-negative multiples of a few columns that add up to the wanted one, if there are any."""
    lengths = np.linalg.norm(columns, axis=0)

    def fitted(kept: list[int]) -> dict[int, float]:
        with suppress(RuntimeError):
            shares, left = nnls(columns[:, kept] / lengths[kept], wanted) if kept else ([], 1)
            return {k: x for k, x in zip(kept, shares, strict=True) if x and left < _ROUNDING}
        return {}

    found = fitted(np.flatnonzero(lengths > _ROUNDING).tolist())
    for spare in sorted(found, key=found.__getitem__):  # equal columns share their multiple
        found = fitted([x for x in found if x != spare]) or found
    return [(k, _rational(x / lengths[k])) for k, x in found.items()]


def _rational(number: float) -> sp.Rational:
    fractions = (Fraction(number).limit_denominator(10**k) for k in range(1, 9))
    return sp.Rational(next((x for x in fractions if abs(x - number) < _ROUNDING * number), 0))
