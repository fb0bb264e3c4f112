"""An inequality holds if its difference equals something that cannot be negative: a certificate.

Take var(T) ≥ 1/I, for an unbiased T. The claim holds two squares: var(T), and 1/I, which is the
variance of U/I. The variance of T - U/I cannot be negative, and the checker finds that it equals
the difference. That is the proof.

So the candidates are the claim's own squares (`squares.py`), those of their sums, differences and
projections, Jensen's gaps (`candidates.py`), and what the assumptions give (`assumed.py`). Some
combination of them must equal the difference (`combinations.py`). A weight within a square, or a
denominator that is cleared, needs a certificate of its own.
"""

from collections.abc import Iterator
from fractions import Fraction
from typing import Any

import sympy as sp

from asymptote.calculus import nodes
from asymptote.calculus.language.statistic import Statistic
from asymptote.calculus.nodes import Node
from asymptote.checking.deciding.certificates.assumed import Assumed, Certificate
from asymptote.checking.deciding.certificates.candidates import Candidates, without_suprema
from asymptote.checking.deciding.certificates.combinations import Combinations
from asymptote.checking.deciding.certificates.products import (
    ONE,
    Array,
    Monomial,
    minus,
    monomials,
    terms_of,
)
from asymptote.checking.deciding.certificates.squares import MEANS, inverted
from asymptote.checking.deciding.claims import Claim
from asymptote.checking.deciding.estimators import at_the_target
from asymptote.checking.rules.estimators.optima import Supremum
from asymptote.checking.rules.regression.given_arrays import Embedding

_DEEPEST = 8
_TESTED = " That identity was checked in numbers, to 80 digits or more."


def proof_of(claim: Claim, gap: Statistic, is_strict: bool) -> str | None:
    """In words, why the gap is not negative; or if `is_strict`, why it is positive."""
    node, bounds = without_suprema(
        (gap if claim.theory.settings.model else at_the_target(gap)).node
    )
    is_beyond = any(isinstance(x, Supremum | Embedding) for x in nodes.every_node(node))
    if is_beyond or nodes.schemes_in(node) or not node.free_letters() <= {*claim.square}:
        return None
    prover = _Prover(claim, node, bounds)
    found = prover.certificate(Array(node, claim.square), is_strict)
    return found and f"The difference is {found.words}." + _TESTED * prover.sums.was_tested


def _has_no_sign(power: Fraction) -> bool:
    """Whether the power is non-negative whatever its base is."""
    return power.numerator * power.denominator % 2 == 0


def _lone_factor(array: Array) -> tuple[sp.Expr, Array] | None:
    """The multiple of one node that it is."""
    match terms_of(array):
        case [(coefficient, [factor], ends)] if len({*ends}) == len(ends) == len(factor.places):
            axes = tuple(x for end in ends for x, y in factor.ends.items() if y is end)
            is_renamed = any(x != y for x, y in factor.ends.items() if x not in axes)
            if len({*axes}) == len({*factor.places}) == len(ends) and not is_renamed:
                return coefficient, Array(factor.node, axes)
    return None


class _Prover:
    def __init__(self, claim: Claim, whole: Node, bounds: list[Certificate]) -> None:
        self._assumed = Assumed(claim, whole, bounds)
        self.sums = Combinations(claim.theory, self._assumed)
        self._candidates = Candidates(self._assumed, self.certificate, self.sums.signature)
        self._known: dict[Any, Certificate | None] = {}
        self._depth = 0

    def certificate(self, goal: Array, is_strict: bool = False) -> Certificate | None:
        """The first that is found. A goal that is being worked on has none."""
        key = *(x.key for x in terms_of(goal)), is_strict
        if key not in self._known and self._depth < _DEEPEST:
            self._known[key], self._depth = None, self._depth + 1
            found = filter(None, self._attempts(goal, is_strict))
            self._known[key] = next((x for x in found if x.is_strict or not is_strict), None)
            self._depth -= 1
        return self._known.get(key)

    def _attempts(self, goal: Array, is_strict: bool) -> Iterator[Certificate | None]:
        formula = sp.nan if goal.axes else self._assumed.formula(goal.node)
        if formula.is_nonnegative:
            yield Certificate(goal.node, "a product of factors of known sign", formula.is_positive)
        if not self._assumed.bounds and (formula is not sp.nan or self.sums.is_negative(goal)):
            return
        terms = monomials(goal)
        if len(terms) == 1:
            yield self._of_product(terms[0], is_strict)
        else:
            yield self._cleared(terms, goal, is_strict)
            yield self._by_monotonicity(terms, goal, is_strict)
        pool = [*self._assumed.bounds]
        for term in monomials(goal, multiplied_out=True) if terms[1:] else ():
            if self._assumed.sign(term.coefficient).is_positive and term.powers:
                pool += filter(None, [self._of_product(term, is_strict)])
        for stage in self._candidates.stages(goal, is_strict):
            pool = list({x.node: x for x in pool + stage}.values())
            if is_strict:
                yield self.sums.found(goal, [x for x in pool if x.is_strict])
            yield self.sums.found(goal, pool)

    def _of_product(self, term: Monomial, is_strict: bool) -> Certificate | None:
        """Each factor has a sign. One may be negative, if the coefficient is."""
        scale = self._assumed.sign(term.coefficient)
        found, factors = [], [(Array(x), y) for x, y in term.powers.items()]
        for factor, power in factors + [(term.matrix, Fraction(1))] * bool(term.matrix.axes):
            needs = is_strict and power > 0
            if _has_no_sign(power):
                own = Certificate(ONE, "a square" if power.denominator == 1 else "a root")
                own = (needs and self._of_factor(factor, 1, True)) or own
            elif scale.is_negative and (negated := self._of_factor(factor, -1, needs)):
                own, scale = negated, -scale
            elif not (own := self._of_factor(factor, 1, needs)):  # type: ignore[assignment]
                return None
            found.append(own._replace(is_strict=own.is_strict or power < 0))
        words = " times ".join(dict.fromkeys(x.words for x in found))
        is_positive = scale.is_positive and all(x.is_strict for x in found)
        return Certificate(term.node, words, is_positive) if scale.is_nonnegative else None

    def _of_factor(self, factor: Array, sign: int, is_strict: bool) -> Certificate | None:
        """An inverse, a mean and a logarithm have theirs from what is within them."""
        lone, found, words = _lone_factor(factor), None, ""
        node, axes = lone[1] if lone and lone[0] == 1 else Array(ONE)
        name = node.name if isinstance(node, nodes.Function) else None
        if sign > 0 and (name == "exp" or self._assumed.is_definite(Array(node, axes))):
            return Certificate(
                node, "a positive " + ("definite matrix" if axes else "number"), True
            )
        if (body := inverted(node)) and axes:
            found, words = self.certificate(body.scaled(sign)), "the inverse of"
            found = found and found._replace(is_strict=self._assumed.is_invertible(node))
        elif isinstance(node, MEANS) and len(node.parts) == 1:
            found = self.certificate(Array(node.parts[0], axes).scaled(sign), is_strict)
            words = "the mean of"
        elif name == "log":
            found = self.certificate(Array(minus(node.children()[0], ONE)).scaled(sign), is_strict)
            words = "of the sign of"
        if found:
            return found._replace(words=f"{words} {found.words}")
        return self.certificate(factor.scaled(sign), is_strict)

    def _cleared(self, terms: list[Monomial], goal: Array, is_strict: bool) -> Certificate | None:
        """Without its denominators and common factors."""
        powers = {}
        for base in dict.fromkeys(x for term in terms for x in term.powers):
            least = min(x.powers.get(base, Fraction(0)) for x in terms)
            needs = is_strict and least > 0
            if least and (
                (_has_no_sign(least) and not needs) or self.certificate(Array(base), needs)
            ):
                powers[base] = -least
        total = nodes.Sum(tuple(x.scaled(sp.S.One, powers).node for x in terms))
        found = self.certificate(Array(total, goal.axes), is_strict) if powers else None
        return found and Certificate(goal.node, f"a multiple of {found.words}", is_strict)

    def _by_monotonicity(
        self, terms: list[Monomial], goal: Array, is_strict: bool
    ) -> Certificate | None:
        """f(A) - f(B), where f is a root, an inverse, a logarithm or an exponential."""
        signs = [self._assumed.sign(x.coefficient) for x in terms]
        plus = [x for x, y in zip(terms, signs, strict=True) if y.is_positive]
        less = [x.scaled(-sp.S.One, {}) for x, y in zip(terms, signs, strict=True) if y.is_negative]
        if not (len(terms) == 2 and plus and less):
            return None
        lone = [_lone_factor(Array(x.node, goal.axes)) for x in plus + less]
        if any(y.denominator == 2 for x in terms for y in x.powers.values()) and not goal.axes:
            larger, smaller = (Array(x.scaled(x.coefficient, x.powers).node) for x in plus + less)
            floor = Array(plus[0].node)
        elif lone[0] and lone[1]:
            (p, (a, _)), (q, (b, _)) = lone[0], lone[1]
            kinds = {(type(x), getattr(x, "name", 0), getattr(x, "nuisance", 0)) for x in (a, b)}
            first, second = inverted(a), inverted(b)
            if len(kinds) == 1 and isinstance(a, nodes.Function | nodes.LogDet) and p == q:
                larger, smaller = (Array(x.children()[0], getattr(x, "axes", ())) for x in (a, b))
                floor = smaller if smaller.axes else Array(ONE)
            elif len(kinds) == 1 and first and second and goal.axes:
                larger, smaller, floor = second.scaled(p), first.scaled(q), first
            else:
                return None
            if is_strict and floor.axes and not self._assumed.is_invertible(a):
                return None
        else:
            return None
        gap = larger._replace(node=minus(larger.node, smaller.named(larger.axes)))
        found = self.certificate(floor) and self.certificate(gap, is_strict)
        words = "that of a monotone function at two points, which differ by"
        return found and Certificate(goal.node, f"{words} {found.words}", is_strict)
