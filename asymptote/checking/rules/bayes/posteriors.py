"""Rules for a posterior mean, and for an integral over the parameter."""

from collections import deque
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import partial

import sympy as sp

from asymptote.algebra.coefficients import n
from asymptote.calculus import nodes
from asymptote.calculus.kinds import UNKNOWN, Rows
from asymptote.calculus.language.gradients import gradient
from asymptote.calculus.language.observations import Observations
from asymptote.calculus.language.posteriors import PosteriorDraw
from asymptote.calculus.language.statistic import Statistic, as_statistic
from asymptote.calculus.language.tensors import Estimate, Smooth, delta
from asymptote.checking.latex.syntax import Expression, Item, items_within, lone_item, term_of
from asymptote.checking.reading.complaints import CriterionFound
from asymptote.checking.reading.reader import Reader
from asymptote.checking.reading.readings import Reading, logarithm, unless_zero
from asymptote.checking.reading.sizes import leading_part
from asymptote.checking.rules.bayes.exponents import (
    likelihood_and_prior,
    moving_and_fixed,
    summands,
    with_exponentials_apart,
)
from asymptote.checking.rules.bayes.marginals import over_the_nuisance
from asymptote.checking.rules.inputs.data import data
from asymptote.checking.rules.inputs.points import depends_on_unknown, point
from asymptote.checking.symbols.definitions import text_of
from asymptote.checking.symbols.meanings import ADDITIVE, DATA, Meaning, Role
from asymptote.checking.symbols.table import Spelling, Symbol
from asymptote.errors import AsymptoteError, ExpansionError, NotationError
from asymptote.results.verbs import E, expand, inverse, logdet

ANY_PRIOR = Smooth("logprior")
_OF_A_MODEL = {*ADDITIVE, *DATA, Role.DENSITY, Role.MEAN, Role.VARIANCE}


def drawn(
    reader: Reader, rows: Observations, prior: Callable[[Estimate], Statistic]
) -> PosteriorDraw:
    """One draw for each posterior, so that equal means are seen to be equal."""
    return reader.context.once((rows.rows, prior), lambda: rows.posterior(prior))


def _at_draw(reader: Reader, variable: Item, draw: Estimate) -> Reader:
    """The reader for which the variable, the parameter with or without primes, is the draw."""
    if not variable.marks:
        return replace(reader, point=draw, implied=False)
    return reader.with_argument(Spelling.of(variable), Meaning(Role.POINT, value=draw))


def posterior_below(reader: Reader, symbol: Symbol) -> tuple[Expression, ...] | None:
    """The draw, the data and any log prior of E_{θ|Y} or E_{θ|Y; g(θ)}."""
    if not any(token.text in ("|", r"\mid") for token in symbol.sub):
        return None
    opening, closing = (symbol.sub[0]._replace(text=x) for x in "()")
    brackets = reader.formula((opening, *symbol.sub, closing))[0].items[0]
    variable = lone_item(brackets.parts[0])
    is_drawn = variable and not variable.sub and reader.may_be(variable, Role.PARAMETER, Role.POINT)
    return brackets.parts if is_drawn and brackets.separators in ("|", "|;") else None


def posterior_mean(reader: Reader, below: tuple[Expression, ...], body: Expression) -> Reading:
    variable, (given, *prior) = below[0][0].items[0], below[1:]
    if not (rows := data(reader, given, surely=True)):
        raise NotationError(r"Expected the data after the bar, as in E_{\theta|Y; g(\theta)}.")

    def log_prior(at: Estimate) -> Statistic:
        value = _at_draw(reader, variable, at).sum(prior[0])
        return as_statistic(value.scalar("a log prior").plain("a log prior"))

    # Two means that are typed alike are seen to be equal, unless one stands within the other.
    key = rows.rows, *map(text_of, below), reader.point, reader.active, reader.table
    draw = reader.context.once(key, lambda: rows.posterior(log_prior if prior else None))
    return _at_draw(reader, variable, draw).sum(body).mapped(draw.average)


def over_the_parameter(
    reader: Reader, variable: Item, body: list[Item], is_whole: bool, is_half: bool
) -> Reading:
    """The integrand is exp(s) v: so this is a marginal likelihood, times the mean of v.

    It `is_whole` if it has the differentials of both parts, and `is_half` if it runs from 0.
    """

    def integrand(at: Estimate) -> Reading:
        return with_exponentials_apart(_at_draw(reader, variable, at).product(deque(body)))

    if not is_whole and (part := reader.table.part_in((term_of([variable]),))):
        if part is Role.INTEREST or variable.marks:
            raise NotationError("Expected an integral over the whole or the nuisance parameter.")
        return over_the_nuisance(reader, _plain_interest(reader, body), integrand)

    def split(at: Estimate) -> tuple[Rows, Statistic]:
        if (exponent := integrand(at).log_factor) is None:
            raise NotationError(
                "Expected the likelihood, or an exponential, as a factor of the integrand. Any "
                "function with one peak can be declared as `the likelihood`."
            )
        return likelihood_and_prior(exponent, at, reader.sample)

    def log_prior(at: Estimate) -> Statistic:
        return moving_and_fixed(split(at)[1], at)[0]

    # A first reading finds out whose likelihood it is.
    found, rest = split(trial := reader.sample.posterior())
    if gaussian := _gaussian_integral(reader, integrand):
        if is_half:
            raise NotationError("Expected a normal kernel to be integrated over the whole line.")
        return gaussian
    _require_criterion(reader, integrand(trial).log_factor, trial)
    rows = Observations(found, reader.sample.population)
    fixed, unknown = moving_and_fixed(rest, trial)[1], Estimate(UNKNOWN, rows.population)
    # One function for each prior, so that equal integrals are seen to be equal.
    priors: dict[object, Callable[[Estimate], Statistic]] = reader.context.once("priors", dict)
    priors[ANY_PRIOR(unknown).normal_form] = ANY_PRIOR
    try:
        prior = priors.setdefault(log_prior(unknown).normal_form, log_prior)
    except AsymptoteError:
        prior = log_prior
    draw = drawn(reader, rows, prior)
    mean = replace(integrand(draw), log_factor=None)
    mean = mean.mapped(draw.average) if nodes.sources(mean.statistic.node) else mean
    # A term of the integrand may have a mean that is far smaller than those left out.
    return replace(mean, summands=None, log_factor=unless_zero(rows.log_marginal(prior) + fixed))


def _plain_interest(reader: Reader, body: list[Item]) -> Estimate:
    """Where the ψ of an integrand is."""
    for item in items_within((term_of(body),)):
        alone = (term_of([item]),)
        if reader.table.part_in(alone) is Role.INTEREST and reader.may_be(item, Role.PARAMETER):
            return reader.taken_at(point(reader, alone))
    return reader.context.target


def _gaussian_integral(reader: Reader, integrand: Callable[[Estimate], Reading]) -> Reading | None:
    """If the exponent is a quadratic with a maximum, its square is completed."""
    unknown = integrand(Estimate(UNKNOWN, reader.sample.population))
    exponent, factor = unknown.log_factor, unknown.statistic
    if exponent is None or not all(_is_polynomial_in_it(x.node) for x in (exponent, factor)):
        return None
    slope = partial(gradient, exponent)
    precision = -gradient(slope("r81"), "r82")
    if gradient(precision, "r83").normal_form:
        return None

    def at_target(value: Statistic) -> Statistic:
        return replace(value, node=nodes.at_root(value.node, None)) ** 1

    precision = at_target(precision)
    with suppress(ExpansionError):  # its two halves are then seen to be the same matrix
        precision = expand(precision).formula
    trace = (precision * delta("r81r82")) ** 1
    if not reader.context.vocabulary.is_positive(expand(E(leading_part(trace))).formula):
        raise NotationError("Expected an exponent that has a maximum.")
    rise = at_target(slope("r81")) * inverse(precision) * at_target(slope("r82"))
    volume = reader.context.dimension * logarithm(Reading(2 * sp.pi)).statistic - logdet(precision)
    covariance = inverse(precision)
    centre = (covariance * at_target(slope("r82"))) ** 1
    # The mean of a polynomial is exp(centre ∇ + ∇' covariance ∇ / 2) of it, which is a finite sum.
    mean, term, count = unknown.value, factor**1, 0
    while depends_on_unknown(term.node) and (first := gradient(term, "r81") ** 1).normal_form:
        second, count = gradient(first, "r82") ** 1, count + 1
        term = ((centre * first) ** 1 + (covariance * second) ** 1 / 2) ** 1 / count
        mean = mean + term
    mean = at_target(mean) if isinstance(mean, Statistic) else mean
    log_factor = at_target(exponent) + (rise**1 + volume) / 2
    return replace(unknown, value=mean, summands=None, log_factor=log_factor)


def _is_polynomial_in_it(node: nodes.Node) -> bool:
    if not depends_on_unknown(node) or (isinstance(node, nodes.Coordinate) and node.at == UNKNOWN):
        return True
    is_plain = isinstance(node, nodes.Sum | nodes.Product | nodes.Power) and node.is_polynomial
    return is_plain and all(map(_is_polynomial_in_it, node.children()))


def smooth_functions(reader: Reader, statistic: Statistic) -> list[str]:
    """Those in it that may stand for a log-likelihood, since the claim has none of its own."""
    context = reader.context
    if context.roles & _OF_A_MODEL or context.criterion or not context.may_find_criterion:
        return []
    parts = nodes.walk(statistic.node)
    return sorted({x.name for x in parts if isinstance(x, nodes.SmoothDerivative)})


def _require_criterion(reader: Reader, exponent: Statistic | None, at: Estimate) -> None:
    """In Laplace's ∫ exp{n h(θ)} dθ, the log-likelihood n h is as good as any smooth function."""
    assert exponent is not None
    names, found = smooth_functions(reader, exponent), {}
    for weight, node in summands(exponent.node, sp.S.One):
        if isinstance(node, nodes.SmoothDerivative) and node.name in names and node.at == at.fit:
            found[node.name] = weight
        elif node == reader.sample.loglik(at).node and (weight * n).is_number:
            # It was taken for a mean where it was maximised, but no n stands before it.
            for name, multiple in reader.context.criterion.items():
                raise CriterionFound(name, multiple * n)
    for name, weight in found.items():
        if weight.has(n) or len(found) == 1:
            raise CriterionFound(name, 1 / weight)
