"""An exact claim that no series can settle, evaluated in many digits in a few small models.

Both sides are analytic in the model and the data, so if they agree at an arbitrary point they all
but surely agree everywhere. Each value is found in two precisions. A gap that is only rounding
shrinks with the second, and a true one stays, however small or large the sides are.
"""

from collections.abc import Iterator
from random import Random
from typing import Any, NamedTuple

import numpy as np
import sympy as sp
from flint import arb, ctx

from asymptote.calculus import nodes
from asymptote.calculus.kinds import ESTIMATING
from asymptote.calculus.language.statistic import Statistic
from asymptote.checking.deciding.examples import (
    LARGEST_DIMENSION,
    Example,
    case_of,
    fewest_parameters,
    in_words,
    needs_interest,
    values_of_constants,
    values_of_vectors,
    y,
)
from asymptote.checking.settings import Settings
from asymptote.errors import AsymptoteError
from asymptote.verification.values import Route

DIGITS = 120, 200
# So large that every fit exists, and is near the target.
_SIZE = 10**8
_MOST_ENTRIES = 10_000_000
# Beside a larger exponential, a term could be lost in both precisions.
_LARGEST_EXPONENT = 100
_MEANS = nodes.Cumulant | nodes.ModelCumulant


class Agreement(NamedTuple):
    """In how many models the sides agree; or else the one in which they differ, and by how much."""

    agreeing: int
    example: Example | None = None
    gap: str = ""


def evaluated(difference: Statistic, settings: Settings) -> Agreement | None:
    """None if it cannot be evaluated, or if a gap may be the error of a rule of integration."""
    parts = list(nodes.every_node(difference.node))
    is_drawn = any(isinstance(x, nodes.DrawnPoint) for x in parts)
    if is_drawn or nodes.schemes_in(difference.node):
        return None
    count = 0
    try:
        for count, example in enumerate(_examples(difference, settings), 1):
            (rough, size), (fine, _) = (_gap(difference, example, count, x) for x in DIGITS)
            if fine <= max(rough, size * arb(10) ** -DIGITS[0]) / 10**20:
                continue
            is_exact = not any(isinstance(x, _MEANS) for x in parts)
            is_true_gap = is_exact and abs(rough - fine) < fine / 10**6
            return Agreement(0, example, fine.str(3, radius=False)) if is_true_gap else None
    except AsymptoteError:
        return None
    return Agreement(count) if count else None


def _gap(difference: Statistic, example: Example, seed: int, digits: int) -> tuple[Any, Any]:
    """The largest entry of the difference, and of its terms. It is NaN if it cannot be trusted."""
    node = difference.node
    exponents = [
        x.body
        for x in nodes.walk(node)
        if isinstance(x, nodes.Function) and x.name == "exp"
        if nodes.sources(x) <= nodes.sources(node)
    ]
    route = Route(
        difference, example.case, digits, method="quadrature", seed=seed, **example.options
    )
    route.case.entries_left = _MOST_ENTRIES
    with ctx.workdps(digits):
        values = route.on_one_sample([node, *exponents, *node.children()])
        sizes = [np.abs(x).ravel() for x in values]
        if not all(arb(x).is_finite() for each in sizes for x in each):
            return arb.nan(), arb.nan()
        gap, *others = (max(arb(x).mid() for x in each) for each in sizes)
    if any(x > _LARGEST_EXPONENT for x in others[: len(exponents)]):
        return arb.nan(), arb.nan()
    return gap, max(others[len(exponents) :], default=gap)


class _ArbitraryValues:
    """Numbers between -1 and 1, and functions of the parameter that are made of them."""

    def __init__(self, case: Any, seed: int) -> None:
        self._random = Random(seed)
        self._steps = [a - b for a, b in zip(case.model.params, case.target, strict=True)]

    def number(self) -> sp.Rational:
        return sp.Rational(self._random.randint(11, 97) * self._random.choice([-1, 1]), 101)

    def ridge(self) -> sp.Expr:
        return sp.exp(sum(self.number() * x for x in self._steps))

    def function(self, datum: sp.Expr) -> sp.Expr:
        terms = range(len(self._steps) + 1)
        return sum(self.number() * self.ridge() / (datum + self.number() ** 2) for _ in terms)


def _examples(statistic: Statistic, settings: Settings) -> Iterator[Example]:
    """Unlike those of a counterexample, their functions and constants have no pattern."""
    assumptions = settings.sample().assumptions
    parts = list(nodes.every_node(statistic.node))
    fewest = fewest_parameters(parts)
    has_interest = needs_interest(statistic)
    dims = [assumptions.dim] * 2 if assumptions.dim else [2, 3 + has_interest]
    for number, dim in enumerate(max(x, fewest) for x in dims):
        if dim > LARGEST_DIMENSION:
            return
        case, words = case_of(assumptions, dim, 1, _SIZE + 2 * number)
        params, draws = list(case.model.params), _ArbitraryValues(case, number)
        smooth = sorted({x.name for x in parts if isinstance(x, nodes.SmoothDerivative)})
        losses = sorted({getattr(x, "function", None) or ESTIMATING for x in parts} - {ESTIMATING})
        functions: dict[str, Any] = {x: 5 + draws.function(sp.S.One) for x in smooth}
        functions |= {x: draws.function(y + 1) for x in losses}
        if assumptions.estimating_function:
            factor = 1 if assumptions.canonical else y + 1
            functions[ESTIMATING] = [
                sp.diff(case.model.loglik, x) + factor * (1 - draws.ridge()) / 9 for x in params
            ]
        constants = values_of_constants(settings, statistic, 0)
        values: dict[Any, Any] = {x: 2 * abs(draws.number()) for x in constants}
        values |= {x: [draws.number() for _ in params] for x in values_of_vectors(statistic, dim)}
        options: dict[str, Any] = {"functions": functions, "values": values}
        if has_interest:
            options["interest"] = params[: assumptions.dim_interest or max(dim // 2, 1)]
        yield Example(case, 1, words + in_words(functions | values), options)
