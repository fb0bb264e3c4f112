"""What one does with a statistic: expand it, take its expectation, take cumulants."""

from collections.abc import Iterable
from dataclasses import replace
from fractions import Fraction
from sys import maxsize
from typing import Any, TypeAlias, TypeVar, overload

import sympy as sp

from asymptote.algebra.regimes import Regime
from asymptote.algebra.terms import Label
from asymptote.calculus import nodes
from asymptote.calculus.kinds import Fit, rows_of
from asymptote.calculus.language.observations import anchor
from asymptote.calculus.language.own_law import joint_cumulant, sources_behind
from asymptote.calculus.language.posteriors import PosteriorDraw
from asymptote.calculus.language.samples import Sample, Subset
from asymptote.calculus.language.scalars import is_scalar, nuisance_flag, scalar_value
from asymptote.calculus.language.statistic import (
    Statistic,
    as_statistic,
    contracted,
    enclosed,
    require_scalar,
    shared_population,
)
from asymptote.calculus.language.tensors import NEEDS_AN_INDEX, Estimate
from asymptote.calculus.series.requests import Request
from asymptote.errors import ExpansionError, LimitError, NotationError, RegimeError
from asymptote.limits import MAX_TERMS
from asymptote.results.expansion import Expansion, expanded, function_of
from asymptote.results.truncated import ExactResult

Number: TypeAlias = int | float | Fraction | sp.Expr
Operand: TypeAlias = Statistic | Expansion | Number
Averaged: TypeAlias = Sample | PosteriorDraw
Exact = TypeVar("Exact", bound=ExactResult)


def expand(
    statistic: Operand,
    order: Number | None = None,
    *,
    regime: Regime | None = None,
    about: Estimate | None = None,
    standing: Subset | None = None,
    given: Subset | None = None,
    max_terms: int = MAX_TERMS,
) -> Expansion:
    """The stochastic expansion, with every term down to and including n^-order.

    order: any multiple of 1/2. Leave it out for the exact normal form, with no fit expanded.
    regime: how m and n - m grow. By default both count as n, and the remainder holds for any m.
    about: `Y.target` (the default) gives expected quantities; `Y.mle` gives observed ones.
    standing: a subset whose average is left as a sum over subsets.
    given: a subset that is held fixed, with its average left standing. Needs centred scores.
    max_terms: the most terms that may be built on the way; a larger job is refused at once.

    >>> Y = Sample()
    >>> expand(Y.mle["r"], order=0.5)
    ω*_r + ∂_s ℓ(ω*; Y) i^{rs} + O_p(1/n)
    """
    source = _statistic(statistic)
    if regime is not None and not isinstance(regime, Regime):
        raise RegimeError(f"regime must be a Regime, such as Regime(delta=0), not {regime!r}.")
    if not is_scalar(max_terms) or not max_terms >= 1:
        raise LimitError(f"max_terms must be a positive number, not {max_terms!r}.")
    if order is not None and nodes.posteriors_in(source.node):
        raise ExpansionError(
            "A draw from a posterior has no series in the data alone. Expand its posterior mean, "
            "w.average(x), or its whole mean, E(x)."
        )
    subset = _subset(source, given or standing)
    if given and not source.assumptions.centred:
        raise ExpansionError(
            "A subset can be held fixed only if the scores are centred; otherwise its own target "
            "is not the sample's. Use Sample(centred=True), or standing= for a random subset."
        )
    base = _base(source, about)
    if given and base:
        raise ExpansionError("A subset can be held fixed only in an expansion about the target.")
    if order is None and (base or subset):
        raise ExpansionError("about=, standing= and given= need an order=.")
    scheme = subset.scheme if subset else None
    request = Request(
        _order(order), regime, base, scheme, scheme if given else None, int(min(max_terms, maxsize))
    )
    return expanded(source, request)


@overload
def cumulant(
    first: Exact, /, *others: Exact, over: ExactResult | Iterable[ExactResult] | None = None
) -> Exact: ...


@overload
def cumulant(
    *statistics: Operand, order: None = None, over: Averaged | Iterable[Averaged] | None = None
) -> Statistic: ...


@overload
def cumulant(
    *statistics: Operand,
    order: Number,
    over: Averaged | Iterable[Averaged] | None = None,
    regime: Regime | None = None,
    standing: Subset | None = None,
    given: Subset | None = None,
    max_terms: int = MAX_TERMS,
) -> Expansion: ...


def cumulant(
    *statistics: Operand | ExactResult,
    order: Number | None = None,
    over: Averaged | ExactResult | Iterable[Averaged | ExactResult] | None = None,
    regime: Regime | None = None,
    standing: Subset | None = None,
    given: Subset | None = None,
    max_terms: int = MAX_TERMS,
) -> Statistic | Expansion | ExactResult:
    """The joint cumulant: of one statistic its mean, of two their covariance, and so on.

    It covers every sample and subset, or only the samples named by `over`. With an `order` it is
    expanded, as by `expand`; without one it is itself a statistic. For quantities of
    `LeastSquares` it is exact, and `over` names responses.

    >>> Y = Sample(correct=True)
    >>> cumulant(Y.mle["r"], Y.mle["s"], order=1)
    i^{rs} + O(1/n^2)
    """
    if exact := [x for x in statistics if isinstance(x, ExactResult)]:
        return exact[0]._cumulant(
            statistics, over, order=order, regime=regime, standing=standing, given=given
        )
    if not statistics:
        raise NotationError("A cumulant needs at least one statistic.")
    if len(statistics) > 1 and is_scalar(statistics[-1]):
        raise NotationError(
            f"The cumulant of a constant is 0. Is {statistics[-1]} the order? Give it as order=."
        )
    parts = [_statistic(statistic) for statistic in statistics]
    free, _ = contracted(letter for part in parts for letter in part.free)
    sources = frozenset().union(*(nodes.randomness(part.node) for part in parts))
    population = shared_population(parts)
    sources = frozenset(x for x in sources_behind(sources, population) if not isinstance(x, Label))
    if over is not None:
        samples: list[Any] = list(over) if isinstance(over, Iterable) else [over]
        if not all(isinstance(sample, Sample | PosteriorDraw) for sample in samples):
            raise NotationError(
                "over= takes a Sample or several, or a posterior. For a subset, use q.average(x)."
            )
        anchors = [anchor(x) if isinstance(x, Sample) else x["r"] for x in samples]
        population = shared_population([*parts, *anchors])
        sources &= frozenset().union(*(nodes.sources(x.node) for x in anchors))
    if isinstance(given, Subset):
        sources -= {given.scheme}
    node = joint_cumulant(tuple(part.node for part in parts), sources, population)
    result = Statistic(node, population, free)
    if order is None and regime is None and standing is None and given is None:
        return result
    if order is None:
        raise ExpansionError("regime=, standing= and given= need an order=.")
    return expand(
        result, order=order, regime=regime, standing=standing, given=given, max_terms=max_terms
    )


@overload
def E(
    statistic: Operand, order: None = None, *, over: Averaged | Iterable[Averaged] | None = None
) -> Statistic: ...


@overload
def E(
    statistic: Operand,
    order: Number,
    *,
    over: Averaged | Iterable[Averaged] | None = None,
    regime: Regime | None = None,
    standing: Subset | None = None,
    given: Subset | None = None,
    max_terms: int = MAX_TERMS,
) -> Expansion: ...


@overload
def E(statistic: Exact, *, over: ExactResult | Iterable[ExactResult] | None = None) -> Exact: ...


def E(
    statistic: Any,
    order: Any = None,
    *,
    over: Any = None,
    regime: Regime | None = None,
    standing: Subset | None = None,
    given: Subset | None = None,
    max_terms: int = MAX_TERMS,
) -> Statistic | Expansion | ExactResult:
    """The expectation over every sample and subset, or only over the samples named by `over`.

    With an `order` it is expanded, as by `expand`; without one it is itself a statistic.

    >>> Y = Sample(correct=True)
    >>> E(Y.loglik(Y.mle) - Y.loglik(Y.target), order=0)
    d/2 + O(1/n)
    """
    return cumulant(
        statistic,
        order=order,
        over=over,
        regime=regime,
        standing=standing,
        given=given,
        max_terms=max_terms,
    )


def sqrt(value: Operand) -> Any:
    """The square root of a scalar statistic, an expansion or a SymPy expression.

    >>> Y = Sample(correct=True, iid=True)
    >>> z = sqrt(n) * (Y.mle[0] - Y.target[0])
    >>> cumulant(z, z, order=0)
    ī^{11} + O(1/n)
    """
    return _function("sqrt", value)


def signed_root(square: Operand, sign: Operand) -> Statistic:
    """The root of a scalar that has the sign of another. Of an expansion, the source is taken.

    For a series, the two must vanish together, as a likelihood ratio for one interest parameter
    and `Y.mle.interest - null.interest` do.

    >>> Y = Sample(correct=True, dim_interest=1)
    >>> null = Y.restricted_mle
    >>> W = 2 * (Y.loglik(Y.mle) - Y.loglik(null))
    >>> r = signed_root(W, sign=Y.mle.interest - null.interest)
    >>> cumulant(r, r, order=0)
    1 + O(1/n)
    """
    parts = _statistic(square), _statistic(sign)
    for part in parts:
        require_scalar(part, "passed to signed_root")
    return Statistic(nodes.SignedRoot(parts[0].node, parts[1].node), shared_population(parts))


def log(value: Operand) -> Any:
    """The logarithm of a scalar statistic, an expansion or a SymPy expression.

    >>> Y = Sample()
    >>> expand(log(1 + Y.mle[0] - Y.target[0]), order=0.5)
    ∂_r ℓ(ω*; Y) i^{1r} + O_p(1/n)
    """
    return _function("log", value)


def exp(value: Operand) -> Any:
    """The exponential of a scalar statistic, an expansion or a SymPy expression.

    >>> Y = Sample()
    >>> expand(exp(Y.mle[0] - Y.target[0]), order=0.5)
    1 + ∂_r ℓ(ω*; Y) i^{1r} + O_p(1/n)
    """
    return _function("exp", value)


def inverse(matrix: Operand, nuisance: bool = False) -> Statistic:
    """The inverse of a statistic with two free indices. Of an expansion, the source is taken.

    It has the same two letters, and the first in the alphabet is the row of both matrices. Its
    series needs a constant, nonsingular leading term. With `nuisance`, it is the inverse of the
    nuisance block, padded with zeros.

    >>> Y = Sample()
    >>> expand(inverse(-Y.hessian("rs", Y.mle)), order=1)
    i^{rs} + O_p(1/n^(3/2))
    """
    body, axes = _matrix(matrix, "inverse")
    block = nuisance_flag(nuisance, replace(body.assumptions, estimating_function=False))
    return enclosed(body, nodes.MatrixInverse(body.node, axes, axes, block))


def logdet(matrix: Operand, nuisance: bool = False) -> Statistic:
    """The logarithm of the absolute determinant of a matrix, as for `inverse`.

    That of its leading term stays a symbol, which counts as order 1; a remainder shows its log n.

    Its exponential is refused, unless the powers of n cancel.

    >>> Y = Sample()
    >>> expand(logdet(-Y.hessian("rs", Y.mle)), order=0)
    log det([-ν_{ab}]_{ab}) + O_p(1/n^(1/2))
    """
    body, axes = _matrix(matrix, "logdet")
    block = nuisance_flag(nuisance, body.assumptions)
    return Statistic(nodes.LogDet(body.node, axes, block), body.population)


def _matrix(value: object, verb: str) -> tuple[Statistic, tuple[str, str]]:
    statistic = _statistic(value)
    if len(statistic.free) != 2:
        raise NotationError(
            f'{verb} takes a matrix, with two free indices as in Y.nu("r,s"); this has '
            f"{', '.join(sorted(statistic.free)) or 'none'}."
        )
    row, column = sorted(statistic.free)
    return statistic, (row, column)


def _function(name: str, argument: Any) -> Any:
    if isinstance(argument, sp.Expr):  # so that the same names serve in a model's log-density
        return getattr(sp, name)(argument)
    statistic = _statistic(argument)
    require_scalar(statistic, f"passed to {name}")
    if name == "sqrt":
        return (argument if isinstance(argument, Expansion) else statistic) ** Fraction(1, 2)
    if isinstance(argument, Expansion):
        return function_of(argument, name)
    return enclosed(statistic, nodes.Function(name, statistic.node))


def _statistic(value: object) -> Statistic:
    if isinstance(value, ExactResult):
        raise NotationError(
            "A least squares quantity is exact, and has no series. Of the verbs it takes E and "
            "cumulant; for a root, write x**0.5."
        )
    if isinstance(value, Estimate):
        raise NotationError(NEEDS_AN_INDEX)
    return value.source if isinstance(value, Expansion) else as_statistic(value)


def _order(order: object) -> Fraction | None:
    if order is None:
        return None
    if not is_scalar(order) or not (2 * scalar_value(order)).is_Integer:
        raise RegimeError(f"order must be a multiple of 1/2, such as 0, 0.5 or 2; not {order!r}.")
    return Fraction(int(2 * scalar_value(order)), 2)


def _subset(source: Statistic, subset: object) -> Subset | None:
    if subset is None:
        return None
    if not isinstance(subset, Subset):
        raise NotationError(f"standing= and given= take a subset, not {subset!r}.")
    shared_population([source, anchor(subset)])
    return subset


def _base(source: Statistic, about: object) -> Fit | None:
    if about is None:
        return None
    if not isinstance(about, Estimate) or (about.fit and not _is_whole(about.fit)):
        raise NotationError(f"about= takes Y.target, or Y.mle for a whole sample; not {about!r}.")
    shared_population([source, about["r"]])
    return about.fit


def _is_whole(fit: Fit) -> bool:
    return any(fit.solves(rows_of(piece.sample), fit.function) for piece in fit.rows)
