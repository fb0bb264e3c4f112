"""Integrals in a generalised linear model: over a response, and over the mean up to a limit."""

from collections import deque
from dataclasses import replace

from asymptote.algebra.terms import Label
from asymptote.calculus import nodes
from asymptote.calculus.language.statistic import Statistic, as_statistic
from asymptote.checking.latex.scripts import pieces
from asymptote.checking.latex.syntax import Item, in_brackets
from asymptote.checking.reading.reader import Items, Reader, Rule
from asymptote.checking.reading.readings import Reading
from asymptote.checking.rules.families.dispersion import OfNumber
from asymptote.checking.rules.generalised.parts import family_of
from asymptote.checking.rules.regression.predictors import of_each_row
from asymptote.checking.rules.regression.row_derivatives import by_quantity
from asymptote.checking.rules.regression.rows import mean_of
from asymptote.checking.rules.regression.scripts import one_row, rows_of_model
from asymptote.checking.symbols.meanings import POINTS, Role
from asymptote.checking.symbols.table import Symbol
from asymptote.errors import NotationError


def with_row_integrals(rule: Rule) -> Rule:
    def read(reader: Reader, symbol: Symbol, rest: Items) -> Reading | None:
        items = list(rest)
        start = next((k for k, x in enumerate(items[:-1]) if x.name == "d" and x.is_bare), 0)
        end = (
            start
            + 2
            + any(x.name == "(" and _is_response(reader, x) for x in items[start + 2 :][:1])
        )
        if not start or reader.may_be(items[start + 1], *POINTS):
            return rule(reader, symbol, rest)
        variable = items[end - 1].parts[0][0].items[0] if end > start + 2 else items[end - 1]
        is_definite = symbol.sup and r"\infty" not in pieces(symbol.sup)
        if not (is_definite or reader.may_be(variable, Role.RESPONSE)):
            return rule(reader, symbol, rest)
        for _ in range(end):
            rest.popleft()
        body = in_brackets(items[:start])
        if is_definite:
            return _over_means(reader, symbol, body, variable)
        return _over_response(reader, body, variable)

    return read


def _is_response(reader: Reader, brackets: Item) -> bool:
    first, *others = brackets.parts[0][0].items
    return not (others or brackets.parts[0][1:]) and reader.may_be(first, Role.RESPONSE)


def _over_response(reader: Reader, body: Item, variable: Item) -> Reading:
    """With the density as a factor, it is a mean."""
    one = one_row(reader, pieces(variable.sub)) if variable.sub else reader.one
    value = reader.factor(deque([body]))
    density = value.log_factor
    if (
        one is None
        or density is None
        or not reader.context.vocabulary.vanishes(density - one.loglik())
    ):
        raise NotationError("Expected the density of this response as a factor of the integrand.")
    return replace(value, log_factor=None).mapped(lambda x: mean_of(as_statistic(x)))


def _over_means(reader: Reader, sign: Symbol, body: Item, variable: Item) -> Reading:
    """As dθ = dt/V(t) and db = t dθ, the integral of (A + Bt)/V(t) is Aθ + Bb(θ)."""
    family, rows, context = family_of(reader), rows_of_model(reader), reader.context
    ends = [reader.script(x).scalar("a limit").whole() for x in (sign.sup, sign.sub) if x]
    labels = {x for end in ends for x in nodes.sources(end.statistic.node) if isinstance(x, Label)}
    if len(labels) != 1 or len(ends) != 2:
        raise NotationError(r"Expected two limits of one row, as in \int_{y_i}^{\mu_i}.")
    own = context.sample.point(context.target["r"] + context.vector("dummy")["r"] * context.reach)
    mean = Reading(rows.function("chance", rows.row(labels.pop()), own) ** 1)
    integrand = replace(reader, values={**reader.values, variable.name: mean}).factor(deque([body]))
    line = integrand.scalar("an integrand").whole() * of_each_row(
        reader, family.variance_function, mean
    )
    slope = by_quantity(reader, line, mean)
    curvature = by_quantity(reader, slope, mean).statistic
    if not context.vocabulary.vanishes(
        replace(curvature, node=nodes.at_root(curvature.node, None))
    ):
        raise NotationError("Expected a linear function over the variance function, to integrate.")

    def between(function: OfNumber) -> Statistic:
        upper, lower = (of_each_row(reader, function, x).statistic for x in ends)
        return upper - lower

    rise = slope.statistic
    level = line.statistic - rise * mean.statistic
    natural = family.canonical.inverse
    value = level * between(natural) + rise * between(
        lambda x: family.cumulant_function(natural(x))
    )
    return Reading(value**1)
