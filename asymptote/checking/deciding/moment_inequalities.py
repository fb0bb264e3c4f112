"""The search for a law that breaks an inequality between moments.

Many finite laws are drawn, on all scales, and those that come closest are varied further. Such a
law need not be a model's. It is one if the claim has only means and covariances at the target,
since those of a sum can be any at all. To find none shows nothing: a bound on the kurtosis, say,
fails only for rare outcomes.
"""

from collections.abc import Iterator

import numpy as np

from asymptote.calculus import nodes
from asymptote.calculus.language.statistic import Statistic
from asymptote.checking.deciding.claims import Claim
from asymptote.checking.deciding.decisions import Decision, decided
from asymptote.checking.deciding.examples import fewest_parameters, needs_interest
from asymptote.checking.deciding.finite_laws import Draws, FiniteLaws, Numbers, Sizes
from asymptote.checking.rules.likelihood.functions import TRUE_LOG_DENSITY
from asymptote.errors import ExpansionError

_LAWS, _KEPT, _ROUNDS = 300, 30, 20
_LARGEST_DRAW = 4.5
# A gap counts if it is this share of all that was added up in it.
_VISIBLE = 1e-12
_LARGEST_DIMENSION = 6
_AGREE = "Its sides agree under many finite laws for the sample. That is a test and not a proof."


def decided_beside_true_density(claim: Claim) -> Decision:
    """That the model's density has a total of one is known only to the finite laws."""
    try:
        return decided(claim)
    except ExpansionError:
        if claim.bounds or _least_gap(claim, claim.difference, False) != np.inf:
            raise
        return Decision("holds", reason=_AGREE)


def can_be_negative(claim: Claim, statistic: Statistic) -> bool:
    """Under some finite law, with positive constants."""
    return _least_gap(claim, statistic, True) < 0


def has_any_moments(statistic: Statistic) -> bool:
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


def _least_gap(claim: Claim, statistic: Statistic, is_positive: bool) -> float:
    """Infinite if it is zero under all the laws, and NaN if it has no values."""
    random, found = np.random.default_rng(0), np.inf
    try:
        for sizes in _sizes(claim, statistic):
            draws: Draws = {"chances": random.standard_normal((_LAWS, sizes.outcomes))}
            for attempt in range(_ROUNDS):
                gaps = _gaps(claim, statistic, sizes, draws, is_positive)
                if not attempt and np.isnan(gaps).any(axis=1).mean() > 0.5:
                    return np.nan
                least = np.nan_to_num(gaps, nan=np.inf, posinf=np.inf).min(axis=1)
                if (found := min(found, least.min())) < 0:
                    return found
                best = np.resize(np.argsort(least)[:_KEPT], _LAWS)
                steps = np.where(np.arange(_LAWS) < _KEPT, 0, 10 ** random.uniform(-2, 0, _LAWS))
                draws = _varied({x: y[best] for x, y in draws.items()}, steps, random)
    except ExpansionError:
        return np.nan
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
) -> Numbers:
    """For each law, the entries or eigenvalues of the difference, as shares of its terms.

    One that may be only rounding is infinite.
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
        return np.broadcast_to(shares, (_LAWS, *shares.shape[1:])).reshape(_LAWS, -1)
