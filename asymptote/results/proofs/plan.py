"""Which steps a proof has, and how far each must go.

The definition is first written in plain means, such as (n/m) E{l(fit; Y_q)}. Its
series is then taken just deep enough to give the result. That tells how deep each piece had to be
taken, and each piece gets a step that shows it so far, inner pieces first.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import count
from typing import TYPE_CHECKING

import sympy as sp

from asymptote.algebra.coefficients import m, n
from asymptote.algebra.dominance import is_within
from asymptote.algebra.partitions import cumulant_of
from asymptote.algebra.regimes import EVERY_REGIME
from asymptote.calculus import nodes
from asymptote.calculus.exact.fold_symmetry import by_symmetry
from asymptote.calculus.exact.normal_form import is_polynomial
from asymptote.calculus.exact.sizes import polynomial_orders
from asymptote.calculus.kinds import Cell
from asymptote.calculus.language.statistic import worked_out
from asymptote.calculus.nodes import Node, Sources
from asymptote.calculus.series.expander import Expander
from asymptote.calculus.series.parts import ExactSeries
from asymptote.calculus.series.posteriors import is_bayesian
from asymptote.calculus.series.tower import without_inner_expectations
from asymptote.calculus.series.truncation import Cut, last_degree, remainder_below
from asymptote.limits import limited_to, rare_collections
from asymptote.printing.schools import Style
from asymptote.results.derivation import (
    Derivation,
    Passage,
    Step,
    equation,
    names_passages,
    prose,
    without_repeats,
)
from asymptote.results.partial_sums import PartialSum
from asymptote.results.proofs import series
from asymptote.results.proofs.moments import bartlett_passages, moment_steps
from asymptote.results.proofs.posteriors import draw_step, integral_step
from asymptote.results.proofs.remainders import mean_step
from asymptote.results.proofs.worksheet import (
    Subexpression,
    Worksheet,
    big_o,
    mean,
    name_of,
    order_of,
    times,
    with_letters,
)

if TYPE_CHECKING:
    from asymptote.results.expansion import Expansion

# How many degrees past the result's a proof may go, to see a cancellation in its remainder.
_SPARE_DEGREES = 2


def proof_of(result: Expansion) -> Derivation:
    sheet, source, request = Worksheet(result), result.source, result.request
    with limited_to(request.max_terms):
        steps = []
        for node in dict.fromkeys(nodes.walk(source.node)):
            if isinstance(node, PartialSum):
                steps += node.proof(source.population)
        if not (steps and steps[-1].result == result):
            steps += (_exact_steps if request.is_exact_first(source) else _series_steps)(sheet)
    with rare_collections():
        first, *others = without_repeats(steps, set())
    *earlier, last = replace(first, _passages=(*_schemes(source.node), *first._passages)), *others
    return Derivation([*earlier, replace(last, title="Result", result=result)])


def _schemes(node: Node) -> Iterator[Passage]:
    reduced = by_symmetry(node)
    yield from _sizes(nodes.Sum((node, reduced)))
    if reduced != node:
        words = "The folds are exchangeable, so it matters only which summands share one:"
        yield Passage(prose(words), [equation(node, reduced)])


def _sizes(node: Node) -> Iterator[Passage]:
    """The size of each subset or resample, unless it is the usual one, which symbols imply."""
    for scheme in sorted(nodes.schemes_in(node), key=lambda x: x.serial):
        if scheme.sizes[0] != scheme.usual_size:
            name = name_of(Cell(scheme, scheme.first_cell), "cell")
            yield Passage(prose(scheme.size_in_words, name, nodes.Scalar(scheme.sizes[0])))


def _exact_steps(sheet: Worksheet) -> Iterator[Step]:
    source = sheet.result.source
    for node in reversed(list(dict.fromkeys(nodes.walk(by_symmetry(source.node))))):
        if isinstance(node, nodes.Cumulant) and not _is_tensor(node) and is_polynomial(node):
            for _, blocks in cumulant_of(node.parts):
                for body in (x[0] if len(x) == 1 else times(*x) for x in blocks):
                    yield from moment_steps(sheet, body, sheet.exact(body), node.over)
    whole = sheet.exact(source.node, worked_out(source))
    words = prose("No series is needed. Multiply out, and use the identities that hold exactly:")
    passages = [
        *bartlett_passages(sheet, source.node),
        Passage(words, [equation(source.node, whole)]),
    ]
    yield from _last_steps(sheet, whole, passages)


def _is_tensor(node: nodes.Cumulant) -> bool:
    """Whether it is a moment or a cumulant of one total's derivatives, which has a symbol."""
    body = node.parts[0]
    parts = body.parts if len(node.parts) == 1 and isinstance(body, nodes.Product) else node.parts
    rows = {x.rows if isinstance(x, nodes.Derivative) and not x.at else None for x in parts}
    return len(rows) == 1 and None not in rows and not nodes.schemes_among(node.over)


def _series_steps(sheet: Worksheet) -> Iterator[Step]:
    source, request = sheet.result.source, sheet.result.request
    expander = Expander(source.assumptions, request.about, request.held)
    given = request.definition(source)
    definition = _in_plain_means(expander, given)
    whole = _deep_enough(sheet, expander, definition)
    for piece in _pieces(expander):
        yield from _steps_of(sheet, piece)
    passages = bartlett_passages(sheet, *filter(is_polynomial, nodes.walk(given)))
    if equation(definition).text(Style()) != equation(given).text(Style()):
        words = "Means are linear, and a mean of means is a single mean. So the statistic is"
        passages.append(Passage(prose(words), [equation(definition)]))
    general = sheet.expansion(whole._replace(node=given))
    words = "Put in the series found above, and their remainders:"
    passages.append(Passage(prose(words), [equation(source.node, sheet.written(general))]))
    yield from _last_steps(sheet, general, passages)


def _last_steps(sheet: Worksheet, general: Expansion, passages: list[Passage]) -> Iterator[Step]:
    """From the terms and the remainder that hold for any m, to those of the result."""
    yield sheet.step("Sum", general, passages)
    result, regime = sheet.result, sheet.result.regime
    names = result.definitions.names
    listed = [x for name in names for x in (" and " if name is names[-1] else ", ", name.symbol)]
    closing = names_passages(names)
    words = ("In terms of ", *listed[1:], ", that is") if names else prose("That is")
    if lost := general.polynomial - result.polynomial:
        cut = prose("Expand the coefficients. These parts are too small to keep:")
        if regime and (regime.m_is_small or regime.rest_is_small):
            small = nodes.Scalar(m if regime.m_is_small else n - m)
            cut = prose("Now {} is small beside {}. ", small, nodes.Scalar(n)) + cut
        size = order_of(polynomial_orders(lost), bool(nodes.randomness(result.source.node)))
        closing.append(Passage(cut, [equation(sheet.exact(result.source.node, lost), size)]))
        words = prose("They join the remainder:")
    elif any(isinstance(x, PartialSum) for x in nodes.walk(result.source.node)):
        words = prose("With what the Edgeworth series leaves out, that is")
    elif general.remainder.expression != result.remainder.expression:
        words = prose("In the range of the result, that remainder lies within this one:")
    final = equation(result.source.node, result if closing else sheet.written(result))
    yield sheet.step("Result", result, [*closing, Passage(words, [final])])


def _deep_enough(sheet: Worksheet, expander: Expander, definition: Node) -> Subexpression:
    """The fewest parts of the series that give the result's terms and bear out its remainder."""
    result, whole = sheet.result, expander.normal_series(definition)
    assert result.order is not None
    needed = last_degree(expander, whole, Cut(result.order, result.regime))
    for last in count(whole.top, -1):
        piece = Subexpression(expander, definition, whole, last)
        if result.request.truncated(piece.terms)[0] == result.polynomial:
            dropped = big_o(remainder_below(expander, whole, last)).orders
            regime = result.regime or EVERY_REGIME
            if all(is_within(x, result.remainder.orders, regime) for x in dropped):
                break
        if last <= needed - _SPARE_DEGREES:
            break
    return piece


def _pieces(expander: Expander) -> list[Subexpression]:
    """All that was needed, inner pieces first, and each point just before its first use."""
    records = list(expander.records())
    # A product skips the parts that meet a zero. Outer series fill their gaps first.
    for _, _, each in reversed(records):
        for degree in range(each.top, min(each.known, default=each.top + 1) - 1, -1):
            each.part(degree)
    found = [Subexpression(*x, min(x[2].known)) for x in expander.records() if x[2].known]
    # A point is shown with its first correction at least, which tells how near it is.
    points = {
        (x.expander, x.node.at): x._replace(last=min(x.last, -1))
        for x in found
        if isinstance(x.node, nodes.Coordinate)
    }
    # Pieces that differ only in the letters of their indices share a step.
    deepest: dict[object, Subexpression] = {}
    for piece in found:
        key = piece.expander, with_letters(piece.node)
        deepest[key] = min(deepest.get(key, piece), piece, key=lambda x: x.last)
    ordered = []
    for piece in deepest.values():
        if not isinstance(piece.node, nodes.Coordinate):
            used = dict.fromkeys(map(nodes.point_of, nodes.walk(piece.node)))
            keys = [(piece.expander, at) for at in used]
            ordered += [points.pop(key) for key in keys if key in points] + [piece]
    return [*points.values(), *ordered]


def _steps_of(sheet: Worksheet, piece: Subexpression) -> Iterator[Step]:
    node, expander = piece.node, piece.expander
    match node:
        case nodes.Coordinate(at) if posterior := nodes.posterior_of(at):
            yield draw_step(sheet, piece, posterior)
        case _ if is_bayesian(node):
            if any(isinstance(x, nodes.LogMarginal) for x in nodes.walk(node)):
                yield integral_step(sheet, piece)
        case nodes.Coordinate(at) if at:
            yield series.point_step(sheet, piece, at)
        case nodes.Derivative(rows, (_,), at, function) if at and at.solves(rows, function):
            yield series.vanishing_score_step(sheet, node)
        case nodes.Derivative(at=at) | nodes.SmoothDerivative(at=at) if at != expander.about:
            yield series.taylor_step(sheet, piece, node)
        case nodes.RowSum() if not is_polynomial(node):
            yield series.row_sum_step(sheet, piece, node)
        case nodes.Cumulant() if not isinstance(piece.series, ExactSeries):
            yield from _cumulant_steps(sheet, piece, node)
        case nodes.StandingAverage(scheme, body) if scheme != expander.held:
            yield mean_step(sheet, piece, piece.part(body, piece.last), frozenset([scheme]))
        case _ if step := series.function_step(sheet, piece):
            yield step


def _cumulant_steps(sheet: Worksheet, piece: Subexpression, node: nodes.Cumulant) -> Iterator[Step]:
    """The arguments' series, the means of their products, and the mean of what they leave out."""
    parts, over, expander = node.parts, node.over, piece.expander
    if nodes.samples_among(over):
        expander = expander.about_target
    piece_of = piece._replace(expander=expander).part
    if len(parts) > 1:
        arguments = [piece_of(part) for part in dict.fromkeys(parts)]
        body = Subexpression(expander, times(*parts), expander.random_product(parts), piece.last)
    else:
        only, over = (
            (parts[0], over)
            if expander.about
            else without_inner_expectations(parts[0], over, expander.held)
        )
        arguments = [body := piece_of(only, piece.last)]
    for argument in arguments:
        if operands := list(series.operand_passages(sheet, argument)):
            yield sheet.step("Substitution", sheet.expansion(argument), operands)
    subject = body.node if len(parts) == 1 else node
    yield from moment_steps(sheet, subject, sheet.exact(body.node, body.terms), over)
    yield mean_step(sheet, piece, body, over)


def _in_plain_means(expander: Expander, node: Node) -> Node:
    """Each mean split over the terms of a sum, and taken over all its sources at once."""
    if isinstance(node, nodes.ModelCumulant):
        return node
    if not isinstance(node, nodes.Cumulant) or len(node.parts) > 1 or _is_tensor(node):
        return node.with_children(partial(_in_plain_means, expander))
    body, over = node.parts[0], node.over
    if not expander.about or nodes.samples_among(over):
        body, over = without_inner_expectations(body, over, expander.held)
    terms = [_scaled_mean(x, _in_plain_means(expander, y), over) for x, y in _summands(body)]
    return terms[0] if len(terms) == 1 else nodes.Sum(tuple(terms))


def _summands(node: Node, value: sp.Expr = sp.S.One) -> list[tuple[sp.Expr, Node]]:
    if isinstance(node, nodes.Sum) and not isinstance(node, PartialSum):
        return [summand for part in node.parts for summand in _summands(part, value)]
    if isinstance(node, nodes.Product):
        value *= nodes.scalar_factor(node.parts)
        rest = tuple(part for part in node.parts if not isinstance(part, nodes.Scalar))
        return _summands(rest[0], value) if len(rest) == 1 else [(value, times(*rest))]
    return [(value, node)]


def _scaled_mean(value: sp.Expr, body: Node, over: Sources) -> Node:
    own = over & nodes.sources(body)
    term = mean(body, own) if own else body
    return term if value == 1 else times(term, by=value)
