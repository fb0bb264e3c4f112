"""The general terms of a difference, judged by what is left of them in a regression model."""

from collections.abc import Callable
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from typing import NamedTuple

from asymptote.algebra.dominance import PROPORTIONAL
from asymptote.algebra.orders import GrowthRates, Rate
from asymptote.algebra.polynomials import Polynomial
from asymptote.calculus import nodes
from asymptote.calculus.language.statistic import Statistic
from asymptote.calculus.nodes import Node
from asymptote.checking.deciding.terms import ExpandedDifference

_MOST_TRIES = 12
_EXTREMES = GrowthRates(Fraction(0), Fraction(1)), GrowthRates(Fraction(1), Fraction(0))


class _Survivor(NamedTuple):
    """The terms of one degree, and the largest of them when m or n - m is small."""

    whole: ExpandedDifference
    if_m_small: ExpandedDifference
    if_rest_small: ExpandedDifference

    @property
    def rate(self) -> Rate:
        both, m_fixed, rest_fixed = (
            max(rate.at(point) for rate in terms.rates)
            for terms, point in zip(self, (PROPORTIONAL, *_EXTREMES), strict=True)
        )
        return Rate(m_fixed + rest_fixed - both, both - m_fixed, both - rest_fixed)


@dataclass(frozen=True)
class SpecialisedDifference(ExpandedDifference):
    def survives(self, polynomial: Polynomial) -> bool:
        """Whether anything is left of these general terms in the model."""
        raise NotImplementedError

    def _general(self, polynomial: Polynomial) -> ExpandedDifference:
        return ExpandedDifference(self.expansion).with_polynomial(polynomial)

    @cached_property
    def _survivors(self) -> list[_Survivor]:
        """A closed form's own orders ignore that a sum may have mean zero. So the general terms
        give the orders, and the family only says which of them cancel."""
        found, rest = list[_Survivor](), self._general(self.polynomial)
        while rest.polynomial and len(found) < _MOST_TRIES:
            whole = rest.leading(PROPORTIONAL)
            rest = self._general(rest.polynomial - whole.polynomial)
            if self.survives(whole.polynomial):
                found.append(_Survivor(whole, *(self._first_left(whole, x) for x in _EXTREMES)))
        return found

    def _first_left(self, terms: ExpandedDifference, point: GrowthRates) -> ExpandedDifference:
        """The largest terms at the point that the family does not cancel."""
        for _ in range(_MOST_TRIES):
            leading = terms.leading(point)
            is_all = leading.polynomial == terms.polynomial
            if is_all or self.survives(leading.polynomial):
                break
            terms = self._general(terms.polynomial - leading.polynomial)
        return leading

    @property
    def is_zero(self) -> bool:
        return not self.survives(self.polynomial)

    @property
    def rates(self) -> set[Rate]:
        return {survivor.rate for survivor in self._survivors}

    def only(self, wanted: Callable[[Rate], bool], m_is_small: bool = False) -> ExpandedDifference:
        kept = Polynomial.sum(x.whole.polynomial for x in self._survivors if wanted(x.rate))
        return self.with_polynomial(self._general(kept).only(wanted, m_is_small).polynomial)

    def leading(self, point: GrowthRates) -> ExpandedDifference:
        top = max(self._survivors, key=lambda survivor: survivor.rate.at(point))
        part = (
            top.if_m_small
            if point.delta < 1
            else top.if_rest_small
            if point.gamma < 1
            else top.whole
        )
        return self.with_polynomial(part.polynomial)


def with_known_inverses(
    node: Node, known: Callable[[Statistic, str, str], Statistic | None]
) -> Node:
    """The definition, with the inverse information in the place of the inverse of X'WX.

    `known` is given a matrix, its letters and those of its inverse.
    """
    node = node.with_children(lambda child: with_known_inverses(child, known))
    is_own = isinstance(node, nodes.InverseNear)
    if not isinstance(node, nodes.MatrixInverse) or is_own or node.nuisance:
        return node
    matrix = Statistic(node.body, None, frozenset(node.axes))
    inverse = known(matrix, "".join(node.axes), "".join(node.letters))
    return node if inverse is None else (inverse**1).node
