"""Rules for a posterior mean, and for an integral over the parameter."""

from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import replace

import sympy as sp

from asymptote.calculus import nodes
from asymptote.calculus.kinds import Rows, combined
from asymptote.calculus.language.observations import Observations
from asymptote.calculus.language.posteriors import PosteriorDraw
from asymptote.calculus.language.statistic import Statistic, as_statistic
from asymptote.calculus.language.tensors import Estimate, Smooth
from asymptote.checking.latex.syntax import Expression, Item, lone_item
from asymptote.checking.reading.reader import Reader
from asymptote.checking.reading.readings import Reading
from asymptote.checking.rules.data import data
from asymptote.checking.symbols.definitions import text_of
from asymptote.checking.symbols.meanings import Meaning, Role
from asymptote.checking.symbols.table import Entry, Provenance, Spelling, Symbol, SymbolTable
from asymptote.errors import NotationError

ANY_PRIOR = Smooth("logprior")


def drawn(
    reader: Reader, rows: Observations, prior: Callable[[Estimate], Statistic]
) -> PosteriorDraw:
    """One draw for each posterior, so that equal means are seen to be equal."""
    return reader.context.once((rows.rows, prior), lambda: rows.posterior(prior))


def _at_draw(reader: Reader, variable: Item, draw: Estimate) -> Reader:
    """The reader for which the variable, the parameter with or without primes, is the draw."""
    if not variable.marks:
        return replace(reader, point=draw, implied=False)
    entry = Entry(Spelling.of(variable), (Meaning(Role.POINT, value=draw),), Provenance.ARGUMENT)
    return replace(reader, table=SymbolTable([entry], reader.table))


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


def over_the_parameter(reader: Reader, variable: Item, body: list[Item]) -> Reading:
    """The integrand is exp(s) v: so this is a marginal likelihood, times the mean of v."""

    def integrand(at: Estimate) -> Reading:
        return _with_exponentials_apart(_at_draw(reader, variable, at).product(deque(body)))

    def split(at: Estimate) -> tuple[Rows, Statistic]:
        if (logarithm := integrand(at).log_factor) is None:
            raise NotationError("Expected the likelihood as a factor of the integrand.")
        return likelihood_and_prior(logarithm, at, reader.sample)

    def log_prior(at: Estimate) -> Statistic:
        return split(at)[1]

    # A first reading finds out whose likelihood it is.
    found, rest = split(trial := reader.sample.posterior())
    rows = Observations(found, reader.sample.population)
    is_declared = rest.node == (as_statistic(0) + sp.S.One * ANY_PRIOR(trial)).node
    prior = ANY_PRIOR if is_declared else log_prior
    draw = drawn(reader, rows, prior)
    mean = replace(integrand(draw), log_factor=None)
    mean = mean.mapped(draw.average) if nodes.sources(mean.statistic.node) else mean
    return replace(mean, log_factor=rows.log_marginal(prior))


def _with_exponentials_apart(integrand: Reading) -> Reading:
    """With each factor exp(x) as a part of the density."""
    value = integrand.statistic
    factors = list(value.node.parts if isinstance(value.node, nodes.Product) else [value.node])
    logarithm = integrand.log_factor
    for factor in list(factors):
        if isinstance(factor, nodes.Function) and factor.name == "exp":
            exponent = Statistic(factor.body, value.population)
            logarithm = exponent if logarithm is None else logarithm + exponent
            factors.remove(factor)
    rest = replace(value, node=nodes.Product(tuple(factors))) if factors else sp.S.One
    return replace(integrand, value=rest, log_factor=logarithm, summands=None)


def _summands(node: nodes.Node, weight: sp.Expr) -> Iterator[tuple[sp.Expr, nodes.Node]]:
    parts = [x for x in node.children() if not isinstance(x, nodes.Scalar)]
    if isinstance(node, nodes.Sum):
        yield from (summand for part in node.parts for summand in _summands(part, weight))
    elif isinstance(node, nodes.Product) and len(parts) == 1:
        yield from _summands(parts[0], weight * nodes.scalar_factor(node.parts))
    else:
        yield weight, node


def likelihood_and_prior(
    logarithm: Statistic, at: Estimate, sample: Observations
) -> tuple[Rows, Statistic]:
    """The rows of the log-likelihoods among its terms, or else the sample's; and the rest."""
    pieces, prior = [], as_statistic(0)
    for weight, node in _summands(logarithm.node, sp.S.One):
        if isinstance(node, nodes.Derivative) and node == nodes.Derivative(node.rows, (), at.fit):
            pieces += [piece._replace(weight=piece.weight * weight) for piece in node.rows]
        else:
            prior += weight * Statistic(node, logarithm.population)
    rows = combined(pieces)
    return (rows, prior) if rows else (sample.rows, logarithm - sample.loglik(at))
