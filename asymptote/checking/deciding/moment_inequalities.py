"""Inequalities of Cauchy and Schwarz's or Jensen's kind, by a search for a law that breaks them.

Many finite laws are drawn, on all scales, and those that come closest are varied further. If none
breaks the claim, it stays undecided: a bound on the kurtosis, say, fails only for rare outcomes.
A law that breaks it need not be a model's. It is one if the claim has only means and covariances
at the target, since those of a sum can be any at all.
"""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from enum import Enum
from fractions import Fraction

import numpy as np
import sympy as sp
from numpy.typing import NDArray

from asymptote.algebra.dominance import PROPORTIONAL
from asymptote.calculus import nodes
from asymptote.calculus.language.statistic import Statistic
from asymptote.calculus.series.logarithms import logarithmic_slopes
from asymptote.checking.deciding.claims import Claim
from asymptote.checking.deciding.decisions import Decision, decided
from asymptote.checking.deciding.estimators import at_the_target
from asymptote.checking.deciding.examples import fewest_parameters, needs_interest
from asymptote.checking.deciding.finite_laws import Draws, FiniteLaws, Numbers, Sizes
from asymptote.checking.deciding.inequalities import decided_inequality
from asymptote.checking.deciding.relations import leading_terms
from asymptote.checking.rates import StatedRemainder, is_covered
from asymptote.checking.reading.shapes import Axis
from asymptote.checking.rules.estimators.optima import Supremum
from asymptote.checking.rules.likelihood.functions import TRUE_LOG_DENSITY
from asymptote.checking.symbols.meanings import Role
from asymptote.errors import ExpansionError, ModelError
from asymptote.results.verbs import expand

_LAWS, _KEPT, _FEWEST, _ROUNDS = 300, 30, 5, 20
_LARGEST_DRAW = 4.5
# A gap counts if it is this share of all that was added up in it.
_VISIBLE = 1e-12
_LARGEST_DIMENSION = 6
_SEARCHED = (
    "A search among finite laws for the sample found none that breaks it. That is a test and not "
    "a proof."
)
_UNBROKEN = Decision("undecided", reason=_SEARCHED)
_OF_A_SUPREMUM = "All that is known of the supremum is that no value is above it."
_ONLY_NEAR = (
    "It was not shown for a free point that is far from the target. If that is near, write it as "
    r"\theta_0 + h/\sqrt{n}."
)
_NEAR = " The free point was taken within O(n^{-1/2}) of the target."


class _Sign(Enum):
    ZERO, NEVER_NEGATIVE, NEGATIVE_SOMEWHERE, UNKNOWN = range(4)


def decided_order(claim: Claim) -> Decision:
    """By its leading term if that is known to have a sign, or else by the search."""
    if any(isinstance(x, Supremum) for x in nodes.walk(claim.difference.node)):
        return _with_supremum(claim)
    is_far = _has_free_point(claim)
    if is_far and claim.bounds:  # near the target, the remainder would cover too much
        if _is_shown(claim, claim.difference):
            return _UNBROKEN
        return Decision("undecided", reason=_ONLY_NEAR)
    if not claim.mentions_m and (claim.bounds or not claim.theory.settings.model):
        if not (reduced := _beyond_the_remainder(claim)):
            is_strict = claim.relation in ("<", ">") and Role.LIMIT in claim.context.roles
            reason = "The sides differ by no more than the remainder."
            return Decision("false" if is_strict else "holds", reason=reason)
        claim = reduced
    try:
        decision = decided_inequality(claim)
    except (ExpansionError, ModelError):
        settings = claim.theory.settings
        is_general = not (settings.model or claim.mentions_m)
        if is_general and claim.has_tensors and not claim.bounds and (found := _searched(claim)):
            return found
        raise
    if decision.status != "holds" or not (decision.reason and is_far):
        return decision
    sign = _sign(claim, at_the_target(_gap(claim, claim.difference)))
    if sign in (_Sign.ZERO, _Sign.NEVER_NEGATIVE):
        return decision
    parts = nodes.walk(claim.difference.node)
    has_values = any(isinstance(x, nodes.Derivative) and x.at and not x.letters for x in parts)
    if sign is _Sign.NEGATIVE_SOMEWHERE and has_values:
        return Decision("undecided", reason=_ONLY_NEAR)
    return replace(decision, reason=decision.reason + _NEAR)


def _has_free_point(claim: Claim) -> bool:
    parts = nodes.every_node(claim.difference.node)
    is_general = claim.context.has_free_point and not claim.theory.settings.model
    return is_general and any(isinstance(x, nodes.ConstantVector) for x in parts)


def _gap(claim: Claim, difference: Statistic) -> Statistic:
    """What the claim says is not negative."""
    return difference * (1 if claim.relation in (">", r"\ge") else -1)


def _is_shown(claim: Claim, difference: Statistic) -> bool:
    is_weak = claim.relation not in ("<", ">")
    return is_weak and _sign(claim, _gap(claim, difference)) in (_Sign.ZERO, _Sign.NEVER_NEGATIVE)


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
        if _is_shown(claim, claim.difference):
            return _UNBROKEN
        rest = replace(claim.difference, node=dropped(claim.difference.node))
        if claim.bounds and _is_shown(claim, claim.difference - rest):
            decision = decided_order(replace(claim, difference=rest))
            if decision.status == "holds":
                return decision
    return Decision("undecided", reason=_OF_A_SUPREMUM)


def decided_beside_true_density(claim: Claim) -> Decision:
    """That the model's density has a total of one is known only to the search."""
    try:
        return decided(claim)
    except ExpansionError:
        if claim.bounds or _sign(claim, claim.difference) is not _Sign.ZERO:
            raise
        return Decision("holds", reason=_SEARCHED)


def _searched(claim: Claim) -> Decision | None:
    difference = _gap(claim, claim.difference)
    forms, leading = [at_the_target(difference)], None
    with suppress(ExpansionError):
        if (terms := leading_terms(claim.theory, difference)).rates:
            leading = terms.leading(PROPORTIONAL).expansion.formula
        # Here one observation's moments and the sample's are seen to be the same.
        forms.append(expand(difference).formula)
    if any(_sign(claim, x) in (_Sign.ZERO, _Sign.NEVER_NEGATIVE) for x in forms):
        return _UNBROKEN
    if claim.context.roles & {Role.STATISTIC, Role.UNBIASED}:  # of which no term need be small
        leading = forms[-1]
    telling = leading if leading is not None and _has_any_moments(leading) else None
    if telling is not None and _sign(claim, telling, True) is _Sign.NEGATIVE_SOMEWHERE:
        return Decision("false", reason="Some means and covariances give it the other sign.")
    parts = nodes.walk(difference.node)
    may_be_equal = leading is None and any(getattr(x, "letters", ()) for x in parts)
    if not may_be_equal and _sign(claim, -forms[0]) is _Sign.NEVER_NEGATIVE:
        return Decision("false", reason="Every law that was tried gives the opposite inequality.")
    return None


def _has_any_moments(statistic: Statistic) -> bool:
    """Whether each finite law's values of it are also those of some model."""

    def is_free(node: nodes.Node) -> bool:
        if isinstance(node, nodes.Cumulant):
            return len(node.parts) < 3 and all(isinstance(x, nodes.Derivative) for x in node.parts)
        if isinstance(node, nodes.Derivative):
            is_whole = [(x.weight, x.sample, x.selector) for x in node.rows] == [(1, 0, None)]
            is_tied = len(node.letters) > 2 or node.function == TRUE_LOG_DENSITY
            return is_whole and not (is_tied or node.at)
        return not nodes.point_of(node)

    return all(map(is_free, nodes.walk(statistic.node)))


def _sizes(claim: Claim, statistic: Statistic) -> Iterator[Sizes]:
    """With one outcome more than parameters, every statistic is linear in the score."""
    settings, has_interest = claim.theory.settings, needs_interest(statistic)
    fewest = fewest_parameters(nodes.walk(statistic.node))
    fewest = max(fewest, (settings.dim_interest or 1) + 1 if has_interest else 1)
    usual = [fewest, fewest + 1, max(fewest + 2, _LARGEST_DIMENSION)]
    for dim in [settings.dim] if settings.dim else usual:
        if dim > 2 * _LARGEST_DIMENSION:
            raise ExpansionError("The dimension is too large for a search.")
        for outcomes in dim + 1, dim + 4:
            yield Sizes(dim, settings.dim_interest or max(dim // 2, 1), outcomes)


def _sign(claim: Claim, statistic: Statistic, is_positive: bool = False) -> _Sign:
    random, found = np.random.default_rng(0), _Sign.ZERO
    try:
        for sizes in _sizes(claim, statistic):
            draws: Draws = {"chances": random.standard_normal((_LAWS, sizes.outcomes))}
            for attempt in range(_ROUNDS):
                gaps, is_admitted = _gaps(claim, statistic, sizes, draws, is_positive)
                is_defined = ~np.isnan(gaps).any(axis=1)
                is_few = is_defined.mean() < 0.5 or (is_defined & is_admitted).sum() < _FEWEST
                if is_few and not attempt:
                    return _Sign.UNKNOWN
                gaps = np.where(is_admitted[:, None], gaps, np.inf)
                least = np.nan_to_num(gaps, nan=np.inf, posinf=np.inf).min(axis=1)
                if least.min() < 0:
                    return _Sign.NEGATIVE_SOMEWHERE
                if np.isfinite(least.min()):
                    found = _Sign.NEVER_NEGATIVE
                best = np.resize(np.argsort(least)[:_KEPT], _LAWS)
                steps = np.where(np.arange(_LAWS) < _KEPT, 0, 10 ** random.uniform(-2, 0, _LAWS))
                draws = _varied({x: y[best] for x, y in draws.items()}, steps, random)
    except ExpansionError:
        return _Sign.UNKNOWN
    return found


def _varied(draws: Draws, steps: Numbers, random: np.random.Generator) -> Draws:
    def varied(x: Numbers) -> Numbers:
        moved = x + (steps * random.standard_normal(x.shape).T).T
        return np.asarray(np.clip(moved, -_LARGEST_DRAW, _LARGEST_DRAW))

    return {key: varied(x) for key, x in draws.items()}


def _terms(node: nodes.Node) -> tuple[nodes.Node, ...]:
    """Those of the outermost sum, without any factor before it."""
    inner = [x for x in node.children() if not isinstance(x, nodes.Scalar)]
    if isinstance(node, nodes.Sum) and node.parts[1:]:
        return node.parts
    is_wrapped = isinstance(node, nodes.Sum | nodes.Product) and len(inner) == 1
    return _terms(inner[0]) if is_wrapped else (node,)


def _gaps(
    claim: Claim, statistic: Statistic, sizes: Sizes, draws: Draws, is_positive: bool
) -> tuple[Numbers, NDArray[np.bool_]]:
    """For each law, the entries or eigenvalues of the difference, as shares of its terms.

    One that may be only rounding is infinite. With them comes whether the law is admitted.
    """
    assumptions = claim.theory.sample.assumptions
    laws = FiniteLaws(statistic.node, assumptions, sizes, draws, is_positive)

    with np.errstate(all="ignore"):
        array, bulk, letters = laws.value(statistic.node)
        if len(claim.indices) == len(letters) == 2:
            is_defined = np.expand_dims(np.isfinite(array).all(axis=(2, 3)), 2)
            matrices = np.where(is_defined[..., None], array + array.swapaxes(2, 3), 0)
            array = np.where(is_defined, np.linalg.eigvalsh(matrices / 2), np.nan)
            bulk = bulk.sum(axis=(2, 3))[..., None]
        terms = (np.abs(laws.value(x).array) for x in _terms(statistic.node))
        size = sum(x.max(axis=tuple(range(2, x.ndim))) for x in terms)
        shares = (array.T / np.transpose(size)).T
        shares = np.where(np.abs(array) <= _VISIBLE * bulk, np.inf, shares)
        shares = np.where(np.isfinite(array + bulk), shares, np.nan)
        shares = np.broadcast_to(shares, (_LAWS, *shares.shape[1:])).reshape(_LAWS, -1)
        return shares, laws.has_its_optima()
