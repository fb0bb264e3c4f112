"""Definitions that hold a series with no end, such as a Cornish-Fisher quantile.

No statistic of the language equals such a series, so a definition holds its first terms, and knows
how to find more. To expand the definition, what the series leaves out is written as an unknown
constant times its order: z + a/√n + u/n. The engine carries u through sums, products and functions
like any symbol. If u reaches the terms that are kept, the series is taken one step further.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace

import sympy as sp

from asymptote.algebra.orders import Order
from asymptote.algebra.polynomials import Polynomial
from asymptote.calculus import nodes
from asymptote.calculus.language.remainders import Remainder
from asymptote.calculus.language.scalars import scalar_node
from asymptote.calculus.language.statistic import Population, Statistic
from asymptote.calculus.nodes import Node
from asymptote.calculus.series.requests import Request
from asymptote.errors import ExpansionError
from asymptote.results.derivation import Step
from asymptote.results.substitution import atoms_in


@dataclass(frozen=True)
class PartialSum(nodes.Sum):
    """The terms of a series down to n^(-steps/2). `left_out` bounds the others.

    The series is that of the definition `statistic`.
    """

    steps: int
    left_out: tuple[Order, ...]
    statistic: Node

    def derived(self, population: Population | None, steps: int) -> PartialSum:
        """The same series, derived again to so many steps."""
        raise NotImplementedError

    def proof(self, population: Population | None) -> list[Step]:
        """The steps that lead to its terms."""
        raise NotImplementedError


def every_node_behind(statistic: Statistic) -> Iterator[Node]:
    """Its nodes; and for each series in it, those of that statistic and of its copies' points."""
    drawn_at = statistic.population.drawn_at if statistic.population else {}
    for node in nodes.every_node(statistic.node):
        yield node
        if isinstance(node, PartialSum):
            used = nodes.sources(node.statistic)
            points = (nodes.Coordinate(at, ()) for x, at in drawn_at.items() if x in used)
            yield from nodes.every_node(nodes.Sum((node.statistic, *points)))


def terms_with_series(
    statistic: Statistic, request: Request
) -> tuple[Polynomial, set[Order], Statistic]:
    """The terms, orders that bound the others, and the statistic with its series long enough."""
    found = (x for x in nodes.walk(statistic.node) if isinstance(x, PartialSum))
    steps = {series: series.steps for series in found}
    if not steps:
        return *request.terms_of(statistic), statistic
    if request.order is None:
        raise ExpansionError("An Edgeworth series has no end, and so no exact form. Give order=.")
    while True:
        # Values may have been put into the definition since a series was derived.
        current = {x: x.derived(statistic.population, count) for x, count in steps.items()}
        stand_ins = {}
        owners: dict[sp.Expr, PartialSum] = {}
        for series, partial_sum in current.items():
            rest = sp.S.Zero
            for order in partial_sum.left_out:
                unknown = sp.Symbol(f"left out {len(owners)}")
                rest += unknown * Remainder((order._replace(logs=0),)).expression
                owners[unknown] = series
            stand_ins[series] = nodes.Sum((*partial_sum.parts, scalar_node(rest)))
        terms, dropped = request.terms_of(_with_replaced(statistic, stand_ins))
        too_short = {owners[x] for x in atoms_in(terms) & owners.keys()}
        if not too_short:
            return terms, dropped, _with_replaced(statistic, current)
        for series in too_short:
            steps[series] += 1


def _with_replaced(statistic: Statistic, changes: Mapping[PartialSum, Node]) -> Statistic:
    def replaced(node: Node) -> Node:
        return changes[node] if isinstance(node, PartialSum) else node.with_children(replaced)

    return replace(statistic, node=replaced(statistic.node))
