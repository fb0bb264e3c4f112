"""The parts of an integrand's exponent, or of a function that is maximised."""

from collections.abc import Iterator
from dataclasses import replace

import sympy as sp

from asymptote.calculus import nodes
from asymptote.calculus.kinds import UNKNOWN, Rows, combined
from asymptote.calculus.language.observations import Observations
from asymptote.calculus.language.statistic import Statistic, as_statistic
from asymptote.calculus.language.tensors import Estimate
from asymptote.checking.reading.readings import Reading
from asymptote.checking.rules.inputs.points import depends_on_unknown


def with_exponentials_apart(integrand: Reading) -> Reading:
    """With each factor exp(x) as a part of the density."""
    value = integrand.statistic
    factors = list(value.node.parts if isinstance(value.node, nodes.Product) else [value.node])
    whole = integrand.log_factor
    for factor in list(factors):
        if isinstance(factor, nodes.Function) and factor.name == "exp":
            exponent = Statistic(factor.body, value.population)
            whole = exponent if whole is None else whole + exponent
            factors.remove(factor)
    if whole is integrand.log_factor:
        return integrand
    rest = replace(value, node=nodes.Product(tuple(factors)))
    if all(isinstance(x, nodes.Scalar) for x in factors):
        rest = nodes.scalar_factor(tuple(factors))
    return replace(integrand, value=rest, log_factor=whole, summands=None)


def summands(node: nodes.Node, weight: sp.Expr) -> Iterator[tuple[sp.Expr, nodes.Node]]:
    parts = [x for x in node.children() if not isinstance(x, nodes.Scalar)]
    if isinstance(node, nodes.Sum):
        yield from (summand for part in node.parts for summand in summands(part, weight))
    elif isinstance(node, nodes.Product) and len(parts) == 1:
        yield from summands(parts[0], weight * nodes.scalar_factor(node.parts))
    else:
        yield weight, node


def likelihood_and_prior(
    exponent: Statistic, at: Estimate, sample: Observations
) -> tuple[Rows, Statistic]:
    """The rows of the log-likelihoods among its terms, or else the sample's; and the rest."""
    pieces, prior = [], as_statistic(0)
    for weight, node in summands(exponent.node, sp.S.One):
        if isinstance(node, nodes.Derivative) and node == nodes.Derivative(node.rows, (), at.fit):
            pieces += [piece._replace(weight=piece.weight * weight) for piece in node.rows]
        else:
            prior += weight * Statistic(node, exponent.population)
    rows = combined(pieces)
    return (rows, prior) if rows else (sample.rows, exponent - sample.loglik(at))


def moving_and_fixed(exponent: Statistic, draw: Estimate) -> tuple[Statistic, Statistic]:
    """The terms that vary with the draw, and those that can stand before the integral."""
    parts, own = [as_statistic(0)] * 2, nodes.sources_of_point(draw.fit)
    for weight, node in summands(exponent.node, sp.S.One):
        if node != nodes.Scalar(sp.S.Zero):
            is_moving = (
                depends_on_unknown(node) if draw.fit == UNKNOWN else nodes.sources(node) & own
            )
            parts[not is_moving] += weight * Statistic(node, exponent.population)
    return parts[0], parts[1]
