"""Sides that are products of densities and determinants, which are compared by their logarithms."""

from contextlib import suppress
from dataclasses import replace

import sympy as sp

from asymptote.calculus import nodes
from asymptote.calculus.language.statistic import Statistic, as_statistic
from asymptote.calculus.language.tensors import delta
from asymptote.checking.reading.context import Context
from asymptote.checking.reading.reader import Reader
from asymptote.checking.reading.readings import Reading, logarithm, total
from asymptote.checking.reading.row_sums import factors_with_powers
from asymptote.checking.reading.sizes import leading_part, power_of_n
from asymptote.errors import AsymptoteError, ExpansionError
from asymptote.results.verbs import exp, expand, logdet


def are_densities(sides: list[Reading], is_inequality: bool, context: Context) -> bool:
    """Whether each is positive, times an exponential factor.

    Beside a statistic, as in L(θ̂) √(2π/j), that counts only if the factors' ratio has no series.
    """
    factors = [x.log_factor for x in sides if x.log_factor is not None]
    if not factors or any(x.law for x in sides):
        return False
    if not any(isinstance(x.value, Statistic) for x in sides):
        return (is_inequality or len(factors) == 2) and all(
            sp.S(x.value).is_positive for x in sides
        )
    if context.settings.model or any(x.shape.rank for x in sides):
        return False
    with suppress(ExpansionError):
        expand(exp(factors[0] - factors[1] if factors[1:] else factors[0]), order=0)
        return False
    with suppress(AsymptoteError):
        limits = [leading_part(x.value) for x in sides]
        is_settled = not any(x.free or nodes.sources(x.node) for x in limits)
        return is_settled and all(map(context.vocabulary.is_positive, limits))
    return False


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
