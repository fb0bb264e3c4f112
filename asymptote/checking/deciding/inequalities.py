"""Inequalities, by the sign of the leading term of their difference.

The information, its inverse, the score's variance and the sandwich are positive definite. So the
trace of such an A is positive, and so is v'Av. A leading term of one of those shapes proves a
claim. An example in which it has the wrong sign refutes it. Anything else is left undecided.

A regression has values, so one that breaks the claim is sought first.
"""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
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
from asymptote.checking.deciding.claims import Claim
from asymptote.checking.deciding.decisions import Decision
from asymptote.checking.deciding.relations import leading_terms
from asymptote.checking.deciding.terms import ExpandedDifference
from asymptote.checking.reading.vocabulary import Vocabulary
from asymptote.checking.rules.estimators.statistics import residual_of
from asymptote.checking.symbols.meanings import Role
from asymptote.errors import ExpansionError, ModelError
from asymptote.results.verbs import E, cumulant, expand

if TYPE_CHECKING:
    from asymptote.checking.deciding.numerical.theory import RegressionTheory

_ROUNDING = 1e-9
_FOR_LARGE_N = "It was judged by its leading term, so for large n."


def decided_inequality(claim: Claim) -> Decision:
    sign = 1 if claim.relation in (">", r"\ge") else -1
    theory, difference = claim.theory, claim.difference * sign
    if claim.bounds or claim.mentions_m:
        raise ExpansionError("An inequality is decided only with no remainder or subset.")
    is_strict = claim.relation in ("<", ">")
    if theory.vanishes(difference):
        return Decision("false", reason="The sides are equal.") if is_strict else Decision("holds")
    unbroken = _by_search(claim, sign, is_strict) if theory.settings.model else None
    if unbroken is None:
        return _by_leading_term(claim, difference)
    if unbroken.status == "undecided":
        with suppress(ExpansionError, ModelError):
            if (
                decision := _by_leading_term(claim, difference, may_refute=False)
            ).status == "holds":
                return decision
    return unbroken


def _by_search(claim: Claim, sign: int, is_strict: bool) -> Decision | None:
    regression, difference = cast("RegressionTheory", claim.theory), claim.difference * sign
    if regression.in_numbers(difference):
        larger, smaller = (x.reading.statistic for x in (claim.left, claim.right)[::sign])
        return regression.by_search(larger, smaller, claim.square, is_strict, for_series=False)
    if leading_terms(regression, difference).rates and (largest := regression.leading(difference)):
        zero = as_statistic(0)
        found = regression.by_search(largest[1], zero, claim.square, False, for_series=True)
        return replace(found, reason=f"{_FOR_LARGE_N} {found.reason}")
    return None


def _by_leading_term(claim: Claim, difference: Statistic, may_refute: bool = True) -> Decision:
    theory = claim.theory
    terms = leading_terms(theory, difference)
    if not terms.rates:
        raise ExpansionError("No difference of the sides was found, so its sign is not known.")
    leading = _leading(claim, terms)
    if claim.context.roles & {Role.STATISTIC, Role.UNBIASED}:  # of which no term need be small
        whole = replace(expand(difference).formula, population=leading.population)
        if claim.relation not in ("<", ">") and _is_positive(claim, whole):
            return Decision("holds")
    elif _is_positive(claim, leading):
        return Decision("holds", reason=_FOR_LARGE_N)
    mean = expand(E(leading) if may_refute else 0)
    for example in theory.examples(difference, PROPORTIONAL) if mean.polynomial else ():
        value = np.atleast_1d(np.asarray(example.value_of(mean), dtype=float))
        is_definite = value.ndim == 2 and len(claim.indices) == 2
        least = np.linalg.eigvalsh(value + value.T).min() if is_definite else value.min()
        if least < -_ROUNDING * np.abs(value).max():
            reason = f"Its leading term has the other sign if {example.description}."
            return Decision("false", reason=reason)
    raise ExpansionError("The sign of the difference's leading term is not known.")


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
    if sample.assumptions.correct:
        yield from _gaps(claim, letters)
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


def _gaps(claim: Claim, letters: list[str]) -> Iterator[Statistic]:
    """Those of Cramér and Rao's bound, for each statistic and estimator of the claim."""
    sample, context = claim.theory.sample, claim.context
    for meaning in context.meanings.values():
        if meaning.role in (Role.STATISTIC, Role.UNBIASED):
            residual = residual_of(sample.loss(name=meaning.value), sample)
            gap, along = cumulant(residual, residual), context.vectors.get("v" + meaning.value)
            if along:
                first, second = letters or (0, 0)
                gap = gap * along[first] * along[second]
            yield gap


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
