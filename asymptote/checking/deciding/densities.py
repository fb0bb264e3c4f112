"""Sides that are products of densities and determinants, which are compared by their logarithms."""

from contextlib import suppress
from dataclasses import replace
from fractions import Fraction
from functools import reduce
from operator import sub

import sympy as sp

from asymptote.algebra.dominance import PROPORTIONAL
from asymptote.algebra.orders import Rate
from asymptote.calculus import nodes
from asymptote.calculus.language.statistic import Statistic, as_statistic
from asymptote.calculus.language.tensors import delta
from asymptote.checking.rates import StatedRemainder
from asymptote.checking.reading.context import Context
from asymptote.checking.reading.reader import Reader
from asymptote.checking.reading.readings import Reading, logarithm, total
from asymptote.checking.reading.row_sums import factors_with_powers
from asymptote.checking.reading.sizes import power_of_n, scaled, sizes
from asymptote.errors import AsymptoteError, ExpansionError, NotationError
from asymptote.results.verbs import exp, expand, logdet


def are_densities(sides: list[Reading], is_inequality: bool, context: Context) -> bool:
    """Whether each is positive, times an exponential factor.

    Beside a statistic, as in L(θ̂) √(2π/j), that counts only if the factors' ratio has no series.
    """
    factors = [x.log_factor for x in sides if x.log_factor is not None]
    if not factors or any(x.law for x in sides):
        return False
    is_plain = not any(isinstance(x.value, Statistic) for x in sides)
    if is_plain and (is_inequality or len(factors) == 2):
        return all(context.vocabulary.stays_positive(x.value) for x in sides)
    if context.settings.model or any(x.shape.rank for x in sides):
        return False
    return not has_series(factors) and all(
        context.vocabulary.stays_positive(x.value) for x in sides
    )


def has_series(log_factors: list[Statistic]) -> bool:
    """Whether the ratio of the sides' exponential factors has one."""
    with suppress(ExpansionError):
        return not log_factors or expand(exp(reduce(sub, log_factors)), order=0) is not None
    return False


def relative_precision(sides: list[Reading]) -> Rate:
    """The smallest term beside its own side, as 1/n is in L(θ̂) (1 + a/n)."""
    found = [Rate()]
    for side in (x for x in sides if x.shown[1:]):
        with suppress(AsymptoteError):
            whole = [x.raised(Fraction(-1)) for x in sizes(side.value)[-1:]]
            found += [x.rate for term in side.shown for x in scaled(sizes(term)[-1:], whole)]
    return min(found, key=lambda x: x.at(PROPORTIONAL))


def log_of_size(side: Reading, context: Context, size: StatedRemainder | None = None) -> Statistic:
    """Its logarithm up to O_p(1), with any `size` for that of its value."""
    match [size] if size else sizes(side.value):
        case [StatedRemainder(rate, _, 0)] if not (rate.of_m or rate.of_rest):
            power = sp.Rational(rate.at(PROPORTIONAL))
            log_n = as_statistic(Reader(context, context.table).log_n)
            return as_statistic(power * log_n + (0 if side.log_factor is None else side.log_factor))
    raise NotationError("Expected a power of n as the factor of a density whose size is claimed.")


def log_of_density(side: Reading, context: Context) -> Reading:
    """With one parameter, an information in it is a determinant, as it is in Laplace's series."""
    reader, side = Reader(context, context.table), replace(side, bounds=())
    if not (reader.is_scalar and isinstance(side.value, Statistic)):
        return logarithm(side, reader.log_n)
    terms = [logarithm(replace(side, value=sp.S.One))]
    for node, power in factors_with_powers(side.value.node):
        factor = replace(side.value, node=node)
        if isinstance(node, nodes.Scalar):
            size = node.value * (-1 if node.value.could_extract_minus_sign() else 1)
            found = logarithm(Reading(size), reader.log_n).statistic
        elif power_of_n(factor):
            found = logdet(factor**1 * delta("rs"))
        else:
            found = logarithm(Reading(factor)).statistic
        terms.append(Reading(as_statistic(sp.Rational(power) * found)))
    return total(terms).whole()
