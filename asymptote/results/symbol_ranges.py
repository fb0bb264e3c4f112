"""The values that a definition allows its own symbols, though a result's terms may not show it.

The bias of K-fold cross-validation is a fraction in K, and is finite at K = 5/2. The risk of a
posterior with the likelihood to the power t is finite at t = -1. Neither value means anything.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from itertools import product

import sympy as sp

from asymptote.algebra.coefficients import n, to_sympy
from asymptote.calculus import nodes
from asymptote.calculus.exact.weights import size, total_weight
from asymptote.calculus.kinds import Posterior, Rows
from asymptote.calculus.language.scalars import fold_count, scalar_value, substituted
from asymptote.calculus.language.statistic import Statistic
from asymptote.errors import ExpansionError
from asymptote.results.partial_sums import every_node_behind


@dataclass(frozen=True)
class SymbolRanges:
    """Each of the `fold_counts` is a whole number above 1.

    Each of the `posterior_powers`, the mean weight of an observation in a posterior, is positive.
    """

    fold_counts: frozenset[sp.Expr] = frozenset()
    posterior_powers: frozenset[sp.Expr] = frozenset()

    @classmethod
    def of(cls, statistic: Statistic) -> SymbolRanges:
        counts = (x.fold_count for x in nodes.schemes_in(statistic.node) if x.has_equal_folds)
        return cls(frozenset(counts), frozenset(_posterior_powers(statistic)))

    def __or__(self, other: SymbolRanges) -> SymbolRanges:
        powers = self.posterior_powers | other.posterior_powers
        return SymbolRanges(self.fold_counts | other.fold_counts, powers)

    def changed(self, change: Callable[[sp.Expr], sp.Expr]) -> SymbolRanges:
        """After a substitution, which is refused if it leaves the ranges."""
        counts = frozenset(fold_count(change(count)) for count in self.fold_counts)
        powers = frozenset(map(change, self.posterior_powers))
        for power in powers:
            if power.is_nonpositive:
                raise ExpansionError(
                    f"A posterior needs a positive weight on the likelihood, not {power}."
                )
        return SymbolRanges(counts, powers)

    def require(self, values: Mapping[str, object]) -> None:
        """Refuse values, given by name, that lie outside."""
        used = {x.name for x in sp.Tuple(*self.fold_counts, *self.posterior_powers).free_symbols}
        scalars = {name: scalar_value(values[name]) for name in used & values.keys()}
        self.changed(partial(substituted, values=scalars))


def _posterior_powers(statistic: Statistic) -> Iterator[sp.Expr]:
    for node in every_node_behind(statistic):
        if isinstance(node, nodes.LogMarginal):
            yield _mean_weight(node.posterior.rows)
        elif isinstance(node, nodes.PosteriorAverage):
            posterior = node.marginal.posterior
            yield from (_mean_weight(posterior.rows) + x for x in _tilts(node.body, posterior))


def _mean_weight(rows: Rows) -> sp.Expr:
    return sp.cancel(to_sympy(total_weight(rows)) / n)


def _tilts(node: nodes.Node, posterior: Posterior) -> set[sp.Expr]:
    """The powers of the likelihood in its terms: the mean of exp(t loglik) adds t to the power."""
    match node:
        case nodes.Function("exp", body):
            return {_multiple_of_loglik(body, posterior)}
        case nodes.Sum(parts):
            return set().union(*(_tilts(part, posterior) for part in parts))
        case nodes.Product(parts):
            return {sp.Add(*each) for each in product(*(_tilts(x, posterior) for x in parts))}
        case nodes.Power(body, exponent):
            return {sp.Rational(exponent) * tilt for tilt in _tilts(body, posterior)}
    return {sp.S.Zero}


def _multiple_of_loglik(node: nodes.Node, posterior: Posterior) -> sp.Expr:
    """Any other function of the draw counts as 0: one that could widen the posterior is refused."""
    if posterior not in nodes.sources(node):
        return sp.S.Zero
    match node:
        case nodes.Derivative(rows, (), at, None) if nodes.posterior_of(at) == posterior:
            return _mean_weight(rows)
        case nodes.Sum(parts):
            return sp.Add(*(_multiple_of_loglik(part, posterior) for part in parts))
        case nodes.RowSum(_, body, cells):
            count = to_sympy(size(cells[0])) if cells else n
            return sp.cancel(count * _multiple_of_loglik(body, posterior))
        case nodes.Product((nodes.Scalar(factor), part)):
            return factor * _multiple_of_loglik(part, posterior)
        case nodes.Product((part,)):
            return _multiple_of_loglik(part, posterior)
    return sp.S.Zero
