"""Inequalities: proved by a certificate or by their leading term, and refuted by an example.

`certificates/` has the exact proofs. For large n there is another. The information, its inverse,
the score's variance and the sandwich are positive definite. So the trace of such an A is positive,
and so is v'Av, and a leading term of one of those shapes proves a claim. No search ever proves one.
"""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from fractions import Fraction
from functools import partial
from itertools import combinations
from typing import TYPE_CHECKING, cast

import numpy as np
import sympy as sp

from asymptote.algebra.coefficients import n
from asymptote.algebra.dominance import PROPORTIONAL
from asymptote.calculus import nodes
from asymptote.calculus.language.samples import Sample
from asymptote.calculus.language.statistic import Statistic, as_statistic
from asymptote.calculus.language.tensors import delta, letters_of
from asymptote.calculus.series.logarithms import logarithmic_slopes
from asymptote.checking.deciding.claims import Claim
from asymptote.checking.deciding.decisions import Decision
from asymptote.checking.deciding.estimators import at_the_target
from asymptote.checking.deciding.moment_inequalities import can_be_negative, has_any_moments
from asymptote.checking.deciding.relations import leading_terms
from asymptote.checking.deciding.terms import ExpandedDifference
from asymptote.checking.rates import StatedRemainder, is_covered
from asymptote.checking.reading.shapes import Axis
from asymptote.checking.reading.vocabulary import Vocabulary
from asymptote.checking.rules.estimators.optima import Supremum
from asymptote.checking.symbols.meanings import Role
from asymptote.errors import ExpansionError, ModelError
from asymptote.results.verbs import E, expand

if TYPE_CHECKING:
    from asymptote.checking.deciding.numerical.theory import RegressionTheory

_ROUNDING = 1e-9
_FOR_LARGE_N = "It was judged by its leading term, so for large n."
_LEADING = Decision("holds", reason=_FOR_LARGE_N)
_NO_CERTIFICATE = "The difference was not found to equal a square, a variance or the like."
_OF_A_SUPREMUM = "All that is known of the supremum is that no value is above it."
_ONLY_NEAR = (
    "It was not shown for a free point that is far from the target. If that is near, write it as "
    r"\theta_0 + h/\sqrt{n}."
)
_NEAR = " The free point was taken within O(n^{-1/2}) of the target."


def decided_order(claim: Claim) -> Decision:
    if any(isinstance(x, Supremum) for x in nodes.walk(claim.difference.node)):
        return _with_supremum(claim)
    if claim.bounds and _has_free_point(claim):  # near the target, a remainder covers too much
        return _certified(claim, _gap(claim)) or Decision("undecided", reason=_ONLY_NEAR)
    stated = claim
    if not claim.mentions_m and (claim.bounds or not claim.theory.settings.model):
        if not (reduced := _beyond_the_remainder(claim)):
            is_false = _is_strict(claim) and Role.LIMIT in claim.context.roles
            reason = "The sides differ by no more than the remainder."
            return Decision("false" if is_false else "holds", reason=reason)
        claim = reduced
    decision = decided_inequality(claim, stated)
    if decision != _LEADING or not _has_free_point(claim):
        return decision
    parts = nodes.walk(claim.difference.node)
    if any(isinstance(x, nodes.Derivative) and x.at and not x.letters for x in parts):
        return Decision("undecided", reason=_ONLY_NEAR)
    return Decision("holds", reason=_FOR_LARGE_N + _NEAR)


def decided_inequality(claim: Claim, stated: Claim | None = None) -> Decision:
    """`stated` is the claim with the remainder that it had."""
    stated = stated or claim
    if claim.bounds or claim.mentions_m:
        raise ExpansionError("An inequality is decided only with no remainder or subset.")
    if claim.theory.vanishes(_gap(claim)):
        is_strict = _is_strict(claim)
        return Decision("false", reason="The sides are equal.") if is_strict else Decision("holds")
    if found := _certified(stated, _gap(stated)):
        return found
    searched = _by_search(claim) if claim.theory.settings.model else None
    if searched and searched.status == "false":
        return searched
    if found := _by_leading_term(claim):
        return found
    if searched:
        return replace(searched, reason=f"{_NO_CERTIFICATE} {searched.reason}")
    return _refuted(claim) or Decision("undecided", reason=_NO_CERTIFICATE)


def _is_strict(claim: Claim) -> bool:
    return claim.relation in ("<", ">")


def _gap(claim: Claim) -> Statistic:
    """What the claim says is not negative."""
    return claim.difference * (1 if claim.relation in (">", r"\ge") else -1)


def _has_free_point(claim: Claim) -> bool:
    parts = nodes.every_node(claim.difference.node)
    is_general = claim.context.has_free_point and not claim.theory.settings.model
    return is_general and any(isinstance(x, nodes.ConstantVector) for x in parts)


def _has_any_statistic(claim: Claim) -> bool:
    """Then no term need be small."""
    return bool(claim.context.roles & {Role.STATISTIC, Role.UNBIASED})


def _certified(claim: Claim, gap: Statistic) -> Decision | None:
    """What is positive for each n may be zero in the limit."""
    from asymptote.checking.deciding.certificates.proofs import proof_of

    is_strict = _is_strict(claim)
    with suppress(ExpansionError, ModelError):
        if not (is_strict and claim.bounds) and (reason := proof_of(claim, gap, is_strict)):
            return Decision("holds", reason=reason)
    return None


def _beyond_the_remainder(claim: Claim) -> Claim | None:
    """The claim without its remainder, unless that covers all. Any multiple of log n leads."""
    theory = claim.theory
    if theory.vanishes(claim.difference):
        return None if claim.bounds else claim
    try:
        terms = leading_terms(theory, claim.difference)
    except ExpansionError:
        return claim
    if terms.rates and not theory.settings.model:
        leading = terms.leading(PROPORTIONAL)
        dimensions = [claim.context.size_of(x) for x in (Axis.PARAMETERS, Axis.NUISANCE)]
        if slopes := logarithmic_slopes(leading.polynomial, PROPORTIONAL, dimensions):
            slope = leading.with_polynomial(slopes).expansion.formula
            sizes = [StatedRemainder(x, logs=Fraction(1)) for x in leading.rates]
            if all(any(y.covers(x, PROPORTIONAL) for y in claim.bounds) for x in sizes):
                return None
            slope = replace(slope, population=claim.difference.population)
            return replace(claim, difference=slope, bounds=())
    if claim.bounds and is_covered(terms.rates | terms.error, claim.bounds, PROPORTIONAL):
        return None
    return replace(claim, bounds=()) if terms.rates else claim


def _with_supremum(claim: Claim) -> Decision:
    """It has no series. The claim may hold without its remainder, or without the supremum."""

    def dropped(node: nodes.Node) -> nodes.Node:
        return (
            nodes.Scalar(sp.S.Zero) if isinstance(node, Supremum) else node.with_children(dropped)
        )

    if not claim.theory.settings.model:
        if found := _certified(claim, _gap(claim)):
            return found
        rest = replace(
            claim, difference=replace(claim.difference, node=dropped(claim.difference.node))
        )
        is_spare = claim.bounds and _certified(claim, _gap(claim) - _gap(rest))
        if is_spare and (decision := decided_order(rest)).status == "holds":
            return decision
    return Decision("undecided", reason=_OF_A_SUPREMUM)


def _by_search(claim: Claim) -> Decision | None:
    regression, gap = cast("RegressionTheory", claim.theory), _gap(claim)
    if regression.in_numbers(gap):
        sides = [x.reading.statistic for x in (claim.left, claim.right)]
        larger, smaller = sides if claim.relation in (">", r"\ge") else sides[::-1]
        return regression.by_search(larger, smaller, claim.square, _is_strict(claim), False)
    if leading_terms(regression, gap).rates and (largest := regression.leading(gap)):
        found = regression.by_search(largest[1], as_statistic(0), claim.square, False, True)
        return replace(found, reason=f"{_FOR_LARGE_N} {found.reason}")
    return None


def _by_leading_term(claim: Claim) -> Decision | None:
    with suppress(ExpansionError, ModelError):
        terms = None if _has_any_statistic(claim) else leading_terms(claim.theory, _gap(claim))
        if terms and terms.rates and _is_positive(claim, _leading(claim, terms)):
            return _LEADING
    return None


def _refuted(claim: Claim) -> Decision | None:
    theory, gap, leading = claim.theory, _gap(claim), None
    with suppress(ExpansionError, ModelError):
        if (terms := leading_terms(theory, gap)).rates:
            mean = expand(E(leading := _leading(claim, terms)))
            for example in theory.examples(gap, PROPORTIONAL) if mean.polynomial else ():
                value = np.atleast_1d(np.asarray(example.value_of(mean), dtype=float))
                is_definite = value.ndim == 2 and len(claim.indices) == 2
                least = np.linalg.eigvalsh(value + value.T).min() if is_definite else value.min()
                if least < -_ROUNDING * np.abs(value).max():
                    reason = f"Its leading term has the other sign if {example.description}."
                    return Decision("false", reason=reason)
    if theory.settings.model or not claim.has_tensors:
        return None
    with suppress(ExpansionError):
        leading = expand(gap).formula if _has_any_statistic(claim) else leading
    if leading is not None and has_any_moments(leading) and can_be_negative(claim, leading):
        return Decision("false", reason="Some means and covariances give it the other sign.")
    may_be_equal = leading is None and any(getattr(x, "letters", ()) for x in nodes.walk(gap.node))
    differs = leading is not None or (
        not may_be_equal and can_be_negative(claim, at_the_target(gap))
    )
    if differs and (opposite := _certified(replace(claim, relation=r"\ge"), -gap)):
        return Decision("false", reason=f"The opposite inequality holds. {opposite.reason}")
    return None


def _leading(claim: Claim, terms: ExpandedDifference) -> Statistic:
    formula = terms.leading(PROPORTIONAL).expansion.formula
    return replace(formula, population=claim.theory.sample.population)


def _is_positive(claim: Claim, leading: Statistic) -> bool:
    """Whether it is a positive multiple of something that is known to be positive."""
    ratio = Vocabulary().ratio
    for known in _positive_forms(claim, leading):
        multiple = ratio(leading, expand(known).formula)
        if multiple is not None and multiple.subs(n, sp.Dummy(positive=True)).is_positive:
            return True
    return False


def _positive_forms(claim: Claim, leading: Statistic) -> Iterator[Statistic]:
    sample, letters = claim.theory.sample, sorted(leading.free)
    if not letters:
        yield as_statistic(1)
    if sample.assumptions.estimating_function or len(letters) not in (0, 2):
        return
    if letters and not claim.indices:  # one entry of a matrix may have either sign
        return
    if not letters:  # Takeuchi's trace
        yield (sample.inverse_information("AB") * sample.kappa("A,B")) ** 1
    vectors = _vectors(claim)
    for matrix in _definite_matrices(sample, "".join(letters) or "AB"):
        if letters:
            yield matrix
            continue
        yield (matrix * delta("AB")) ** 1
        for vector in vectors:
            yield (vector("A") * matrix * vector("B")) ** 1


def _definite_matrices(sample: Sample, letters: str) -> list[Statistic]:
    row, column = letters_of(letters)
    left, right = (sample.inverse_information(x) for x in (f"{row}C", f"D{column}"))
    variance = sample.kappa("C,D")
    return [
        -sample.nu(letters),
        sample.inverse_information(letters),
        sample.kappa(f"{row},{column}"),
        (left * variance * right) ** 1,
        delta(letters),
    ]


def _vectors(claim: Claim) -> list[Callable[[str], Statistic]]:
    """The leading terms of the score and of the steps between the claim's points."""
    sample, theory = claim.theory.sample, claim.theory
    points = {None, *(nodes.point_of(x) for x in nodes.walk(claim.difference.node))}
    ends = [replace(sample.target, fit=fit) for fit in points]
    whole = [sample.score("Z"), *(vector["Z"] for vector in claim.context.vectors.values())]
    whole += [first["Z"] - second["Z"] for first, second in combinations(ends, 2)]
    found = (leading_terms(theory, x) for x in whole)
    steps = [_leading(claim, x) for x in found if x.rates]
    return [partial(_component, step) for step in steps]


def _component(vector: Statistic, letter: str) -> Statistic:
    return (vector**1 * delta(f"Z{letter}")) ** 1
