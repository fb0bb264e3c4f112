"""The variance of a normal regression as a variable: a maximum over it, and a bar that sets it."""

import re
from collections import deque
from dataclasses import replace
from itertools import groupby

import sympy as sp

from asymptote.calculus import nodes
from asymptote.calculus.language.statistic import Statistic, as_statistic
from asymptote.calculus.nodes import Node
from asymptote.checking.latex.scripts import as_tokens, pieces, split, text_in
from asymptote.checking.latex.syntax import Item, in_brackets, items_within, lone_item
from asymptote.checking.latex.tokens import Tokens
from asymptote.checking.reading.reader import Items, Reader, Rule
from asymptote.checking.reading.readings import Reading
from asymptote.checking.reading.shapes import Axis
from asymptote.checking.rules.inputs.points import point
from asymptote.checking.rules.regression.partitioned import assembled
from asymptote.checking.rules.regression.row_derivatives import by_quantity, moved, require_no_mean
from asymptote.checking.rules.regression.scripts import HAT, rows_of_model
from asymptote.checking.symbols.meanings import Role
from asymptote.checking.symbols.table import Symbol
from asymptote.errors import NotationError
from asymptote.regression.families.specification import sigma_0

_VARIABLE = re.compile(r"\(?(\\?[a-zA-Z]+)(2|\^2)?(>0|\\in.*)?\)?")


def _deviation_in(reader: Reader, script: list[str]) -> Item | None:
    """The σ of a range such as σ² or σ > 0."""
    match = _VARIABLE.fullmatch("".join(script))
    return item if match and reader.may_be(item := Item(match[1], ()), Role.SD) else None


def with_maximum_over_variance(rule: Rule) -> Rule:
    """The rule for an optimum, which also profiles σ² out: alone, or after the coefficients."""

    def read(reader: Reader, symbol: Symbol, rest: Items) -> Reading | None:
        is_split = symbol.name.lstrip("\\") == "arg" and rest
        sign = rest[0] if is_split else symbol.whole
        *others, last = split(pieces(sign.sub), ",")
        if not (deviation := _deviation_in(reader, last)) or not list(rest)[bool(is_split) :]:
            return rule(reader, symbol, rest)
        function, direction = list(rest)[bool(is_split) :], 1 if sign.name[-3:] in "maxsup" else -1
        rest.clear()
        if others:
            below = as_tokens([x for x in others[0] if x != "("], sign.tokens[0])
            where = replace(sign, name="argmax" if direction > 0 else "argmin", sub=below)
            best = reader.factor(deque([where, *function]))
            # Any other, such as a penalised fit, may move with the variance.
            if "arg" in symbol.name and (others[1:] or best.origin != reader.sample.mle):
                raise NotationError("Expected the coefficients and the variance one at a time.")
            reader = replace(reader, point=best.origin, implied=True)
        variance = _best_variance(reader, deviation, in_brackets(function), direction)
        if "arg" in symbol.name:
            scale = variance.raised(sp.S.One if "2" in "".join(last) else sp.S.Half)
            if others and not _has_pair(reader, "2" in "".join(last)):
                raise NotationError(r"Expected a pair beside it, such as (\hat\beta, \hat\sigma).")
            return assembled(reader, [[best], [scale]]) if others else scale
        values = {**reader.values, deviation.name: variance.raised(sp.S.Half)}
        return replace(reader, values=values).product(deque(function)).whole()

    return read


def _has_pair(reader: Reader, is_of_variance: bool) -> bool:
    """Or the whole fit, whose last entry is σ̂². Beside β̂ alone, σ may be meant as profiled out."""
    for item in reader.context.items:
        if item.separators and not (item.parts[0][0].items[0].is_bare and lone_item(item.parts[0])):
            return True
        fit = is_of_variance and reader.may_be(item, Role.MLE) and reader.symbol(item, [Role.MLE])
        if fit and not fit.meaning.is_coefficient:
            return True
    return False


def _best_variance(reader: Reader, deviation: Item, function: Item, direction: int) -> Reading:
    """The function, or its logarithm, must be -a log σ² - b/σ² and a constant."""
    variance = reader.factor(deque([replace(deviation, tokens=function.tokens)])).raised(sp.S(2))
    inner = replace(reader, values={**reader.values, deviation.name: variance.raised(sp.S.Half)})
    value = inner.factor(deque([function])).scalar("a criterion")
    if value.log_factor is not None and not isinstance(value.value, Statistic) and value.value == 1:
        value = Reading(value.log_factor)
    line = by_quantity(reader, value, variance) * variance * variance
    slope = by_quantity(reader, line, variance)
    vocabulary, size = reader.context.vocabulary, -direction * slope.statistic
    is_peak = vocabulary.vanishes((size**2) ** sp.S.Half - size) and not vocabulary.vanishes(size)
    if not (is_peak and vocabulary.vanishes(by_quantity(reader, slope, variance).statistic)):
        raise NotationError("Expected the maximum of a normal likelihood over its variance.")
    return Reading((variance.statistic - line.statistic / slope.statistic) ** 1)


def at_fitted_variance(reader: Reader, brackets: Item) -> Reading | None:
    """Brackets with β = β̂, σ² = σ̂² or θ = θ̂ below them, where the claim has σ as a variable."""
    rows, fit = rows_of_model(reader), reader.sample.mle
    if not (rows.estimates_variance and brackets.sub and HAT in text_in(brackets.sub)):
        return None
    if brackets.separators or not any(
        reader.may_be(x, Role.SD) and not x.accents for x in items_within(brackets.parts[0])
    ):
        return None
    if not _names_whole_fit(reader, brackets.sub):
        return None
    value = reader.sum(brackets.parts[0]).whole().multiplied_out()
    variance = reader.sample.loss(fit, "variance") / reader.context.size_of(Axis.OBSERVATIONS)

    def substituted(node: Node) -> Node:
        require_no_mean(reader, node)
        if isinstance(node, nodes.Coordinate) and node.at is None:
            return nodes.with_point(node, fit.fit)
        if not (isinstance(node, nodes.Scalar) and node.value.has(sigma_0)):
            return node.with_children(substituted)
        terms = [x.as_coeff_exponent(sigma_0) for x in sp.Add.make_args(sp.expand(node.value))]
        if any(multiple.has(sigma_0) for multiple, _ in terms):
            raise NotationError("Expected only powers and the logarithm of the variance.")
        return sum((x * variance ** (k / 2) for x, k in terms), as_statistic(0)).node

    node = moved(substituted(value.statistic.node), None, fit.fit)
    found = replace(value.statistic, node=node, population=fit.population)
    return reader.decorated(Reading(found, value.shape), brackets)


def _names_whole_fit(reader: Reader, script: Tokens) -> bool:
    runs = groupby(script, lambda x: x.text in (",", "=", "(", ")"))
    formulas = [reader.formula(tuple(run)) for is_sign, run in runs if not is_sign]
    has_coefficients = has_variance = False
    for formula, item in zip(formulas, map(lone_item, formulas), strict=True):
        if item and reader.may_be(item, Role.SD) and text_in(item.sup) in ("", "2"):
            if item.sub or item.accents not in ((), (HAT,)):
                return False
            has_variance |= bool(item.accents)
        elif (
            item
            and (fit := reader.symbol(item, [Role.MLE]))
            and point(reader, formula) == reader.sample.mle
        ):
            has_coefficients, has_variance = True, has_variance or not fit.meaning.is_coefficient
        elif not (item and item.is_bare and reader.may_be(item, Role.PARAMETER)):
            return False
    return has_coefficients and has_variance
