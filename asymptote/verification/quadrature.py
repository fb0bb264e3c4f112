"""Expectations at a huge n, by Gauss quadrature over counts, in many digits.

Under a truth with few values a statistic is a smooth function of counts, whose spread is only
n^-1/2 of their size. So a rule of k nodes a count errs by about n^-k. At n = 10^12 each power of
1/n stands in 12 digits of its own, and every coefficient of an expansion can be read off.
"""

from collections.abc import Callable, Iterable, Sequence
from itertools import product
from math import prod
from random import Random
from typing import Any

import numpy as np
from flint import arb

from asymptote.algebra.terms import Label
from asymptote.calculus import nodes
from asymptote.calculus.kinds import Cell, Resample, Split
from asymptote.calculus.nodes import Node, Source, Sources
from asymptote.errors import LimitError
from asymptote.verification import dependence, outcomes
from asymptote.verification.enumeration import Enumeration, cells_of, in_listing_order
from asymptote.verification.gauss_rules import GaussRule, multinomial_rule, subset_rule
from asymptote.verification.interpreter import Diagnostics
from asymptote.verification.outcomes import Branches
from asymptote.verification.precise import Numbers, midpoints
from asymptote.verification.states import StateBatch, source_of
from asymptote.verification.tensors import StateTensor

QUADRATURE = "quadrature"
_MOST_STATES = 300_000


class Quadrature(Enumeration):
    """As enumeration, with the nodes of a rule in place of all the values of each count."""

    def __init__(self, diagnostics: Diagnostics, nodes_per_count: int) -> None:
        super().__init__(diagnostics, None, np.inf)
        # Each order of a posterior's series holds three more powers of the step.
        self.nodes, self.nodes_per_parameter = nodes_per_count, 2 * nodes_per_count + 1
        diagnostics.methods.add(QUADRATURE)

    def uncached_value(self, node: Node, batch: StateBatch) -> StateTensor:
        if isinstance(node, nodes.ModelCumulant):
            return self._model_cumulant(node, batch)
        value = super().uncached_value(node, batch)
        return StateTensor(midpoints(value.array), value.letters)

    def _model_cumulant(self, node: nodes.ModelCumulant, batch: StateBatch) -> StateTensor:
        """The copy's counts follow the model's own probabilities at the point of each state."""
        table, at = batch.case.truth.points, self.point(node.at, batch)
        logliks = batch.case.function(None).each(0, at, table.reshape(-1, table.shape[2]))
        chances = np.exp(logliks).reshape(len(at), *table.shape[:2])
        groups = _groups(dependence.any_function_of(*node.parts), node.sample, batch)
        return self.cumulant_over(
            node.parts, batch, self._responses(batch, node.sample, groups, chances)
        )

    def mean(self, node: Node, over: Sources, batch: StateBatch) -> StateTensor:
        if isinstance(node, nodes.RowSum):
            # The terms of a sum over observations share the fits to a whole sample.
            for sample in in_listing_order(over & nodes.sources(node)):
                if isinstance(sample, int) and _is_fitted_whole(node, sample):
                    rest = over - {sample}
                    branches = self.branches(node, sample, batch)
                    return self.averages(batch, branches, lambda x: [self.mean(node, rest, x)])[0]  # noqa: B023
        return super().mean(node, over, batch)

    def branches(self, node: Node, source: Source, batch: StateBatch) -> Branches:
        if isinstance(source, Label):
            return super().branches(node, source, batch)
        if isinstance(source, Split):
            cells = tuple(cells_of(node, source))
            return _shared(batch, cells, lambda: self._splits(batch, cells))
        if isinstance(source, Resample):
            if dependence.tells_members_apart(node, source):
                raise LimitError(
                    "Quadrature knows a resample's totals, and not each observation's own count. "
                    'Take a small n, and method="exact".'
                )
            return _shared(batch, source, lambda: self._resamples(batch, source))
        assert isinstance(source, int)
        if not (groups := _groups(node, source, batch)):
            return super().branches(node, source, batch)
        chances = batch.case.truth.weights[None]
        return _shared(
            batch, (source, groups), lambda: self._responses(batch, source, groups, chances)
        )

    def _responses(
        self, batch: StateBatch, sample: int, groups: Sequence[tuple[int, ...]], chances: Numbers
    ) -> Branches:
        """Multinomial counts for each group of patterns, which these share in proportion."""
        patterns = sorted(pattern for group in groups for pattern in group)

        def rule(state: int) -> Iterable[tuple[Any, Any]]:
            members, law = batch.count[state], chances[state % len(chances)]
            sizes = [members[list(group)].sum() for group in groups]
            rules = [
                self._rule_for_responses(size, law[batch.row[group[0]]])
                for group, size in zip(groups, sizes, strict=True)
            ]
            for choice in product(*rules):
                table = {
                    pattern: np.array(counts) * (members[pattern] / size if size != 0 else 0)
                    for group, size, (counts, _) in zip(groups, sizes, choice, strict=True)
                    for pattern in group
                }
                yield [table[x] for x in patterns], prod(weight for _, weight in choice)

        child, origin, chance, counts = _children(batch, sample, rule)
        needed = np.isin(np.arange(len(batch.row)), patterns)
        yield outcomes.with_points(child, sample, needed, counts), origin, chance

    def _rule_for_responses(self, size: Any, chances: Numbers) -> GaussRule:
        return multinomial_rule(size, list(chances), self.nodes)

    def _splits(self, batch: StateBatch, cells: Sequence[Cell | Label]) -> Branches:
        def rule(members: Numbers, sizes: Sequence[int]) -> Iterable[tuple[Any, Any]]:
            if not sizes:
                yield [], 1
                return
            for counts, weight in subset_rule(arb(sizes[0]), list(members), self.nodes):
                for later, chance in rule(members - counts, sizes[1:]):
                    yield [counts, *later], weight * chance

        sizes = outcomes.sizes_to_choose(batch, cells)
        child, origin, chance, counts = _children(
            batch, source_of(cells[0]), lambda state: rule(batch.count[state], sizes)
        )
        yield outcomes.with_cells(child, cells, counts), origin, chance

    def _resamples(self, batch: StateBatch, scheme: Resample) -> Branches:
        cell = Cell(scheme, 1)

        def rule(state: int) -> GaussRule:
            return multinomial_rule(
                arb(batch.case.size(cell)), list(batch.count[state]), self.nodes
            )

        child, origin, chance, counts = _children(batch, scheme, rule)
        child.inclusions[cell] = counts / np.where(child.count != 0, child.count, 1)
        yield child, origin, chance


class OneSample(Quadrature):
    """One node of each rule, at random. An identity holds at such counts too, whole or not."""

    def __init__(self, seed: int) -> None:
        super().__init__(Diagnostics(), 2)
        self._random = Random(seed)

    def _rule_for_responses(self, size: Any, chances: Numbers) -> GaussRule:
        return [self._random.choice(super()._rule_for_responses(size, chances))]


def _children(
    batch: StateBatch, source: Source, rule: Callable[[int], Iterable[tuple[Any, Any]]]
) -> tuple[StateBatch, Numbers, Numbers, Numbers]:
    """A state for each node of each state's rule; and their origins, chances and counts."""
    found = []
    for state in range(len(batch)):
        for counts, weight in rule(state):
            found.append((state, weight, counts))
            if len(found) / (state + 1) * batch.total_states > _MOST_STATES:
                raise LimitError(
                    f"Quadrature would need more than {_MOST_STATES:,} states. Take a truth with "
                    "fewer values, fewer design rows, or a lower order."
                )
    origin, chance, counts = map(np.array, zip(*found, strict=True))
    child = batch.child(origin, chance, [source])
    child.total_states = batch.total_states * len(found) / len(batch)
    return child, origin, chance, counts


def _shared(batch: StateBatch, key: object, branches: Callable[[], Branches]) -> Branches:
    """The branches, made once, so that the terms of a sum share their fits."""
    if (QUADRATURE, key) not in batch.cache:
        batch.cache[QUADRATURE, key] = list(branches())
    yield from batch.cache[QUADRATURE, key]


def _is_fitted_whole(node: Node, sample: int) -> bool:
    pieces = (x for rows in dependence.nonlinear_rows(node, sample) for x in rows)
    return any(x.sample == sample and x.selector is None for x in pieces)


def _groups(node: Node, sample: int, batch: StateBatch) -> tuple[tuple[int, ...], ...]:
    """The patterns whose responses are needed, in groups that the node cannot tell apart."""
    needed = np.flatnonzero(dependence.needed_patterns(node, sample, batch))
    pieces = (x for rows in dependence.rows_in(node) for x in rows if x.sample == sample)
    selectors = {x.selector for x in pieces if x.selector is not None}
    inner = dependence.bound_in(node)
    is_settled = all(
        x in batch.inclusions and source_of(x) not in inner and len(batch.inclusions[x]) == 1
        for x in selectors
    )
    groups: dict[object, list[int]] = {}
    for pattern in needed:
        traits = (float(batch.inclusions[x][0, pattern]) for x in selectors)
        groups.setdefault((batch.row[pattern], *traits) if is_settled else pattern, []).append(
            int(pattern)
        )
    return tuple(map(tuple, groups.values()))
