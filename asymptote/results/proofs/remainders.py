"""Why the mean of what a series leaves out is smaller than its order in probability.

Each omitted term is a constant times a product of centred sums, and `bounds.py` knows how many. The
step lists the largest kinds of term, with the order of the mean of each. For a plain fit, or a
derivative at one, an induction covers all later terms. Otherwise it says how far it has counted.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import cache, partial
from itertools import product

from asymptote.algebra.dominance import is_within
from asymptote.algebra.orders import Order
from asymptote.algebra.orders import product as product_of_orders
from asymptote.algebra.regimes import EVERY_REGIME
from asymptote.algebra.terms import Label
from asymptote.calculus import nodes
from asymptote.calculus.assumptions import Assumptions
from asymptote.calculus.exact.expectation import expect
from asymptote.calculus.exact.sizes import cell_order, polynomial_orders
from asymptote.calculus.exact.weights import variance_order
from asymptote.calculus.kinds import Cell, Fit, rows_of
from asymptote.calculus.nodes import Sources
from asymptote.calculus.schemes import Scheme
from asymptote.calculus.series import bound_rules
from asymptote.calculus.series.bounds import Bound, Noise, SumCounts
from asymptote.calculus.series.expander import Expander
from asymptote.calculus.series.parts import PartBounds
from asymptote.printing.boxes import NumberBox, WordsBox
from asymptote.printing.formulas import minus
from asymptote.results.derivation import (
    Displayable,
    Passage,
    Prose,
    Step,
    Table,
    equation,
    once,
    prose,
)
from asymptote.results.proofs.worksheet import (
    Subexpression,
    Worksheet,
    big_o,
    name_of,
    order_of,
)

MeanOrders = Callable[[SumCounts, Order], set[Order]]
# A kind of omitted term: its centred sums, its order in probability, and orders for its mean.
OmittedTerm = tuple[SumCounts, Order, set[Order]]
_DEGREES_LISTED, _DEGREES_SEARCHED = 2, 8
_FEW_TERMS = 12
_PLAIN = (nodes.Sum, nodes.Product, nodes.Power, nodes.Scalar, nodes.Derivative, nodes.Coordinate)


def _omitted_terms(body: Subexpression, mean_orders: MeanOrders) -> list[OmittedTerm]:
    """Those of the first two degrees, and any later one whose mean is not bounded by theirs."""
    bound, degrees = PartBounds(body.expander.held), 0
    found: list[OmittedTerm] = []
    first = min(body.last - 1, body.series.top)
    for degree in range(first, first - _DEGREES_SEARCHED, -1):
        kinds = sorted(bound(body.series, degree), key=lambda x: [(a.key, -k) for a, k in x[0]])
        degrees += bool(kinds)
        for counts, order in kinds:
            means = mean_orders(counts, order)
            if degrees <= _DEGREES_LISTED or not _are_within(means, _means(found)):
                found.append((counts, order, means))
    return found


def _means(terms: list[OmittedTerm]) -> set[Order]:
    return {order for _, _, means in terms for order in means}


def _are_within(orders: set[Order], others: set[Order]) -> bool:
    return all(is_within(order, others, EVERY_REGIME) for order in big_o(orders).orders)


def _mean_by_the_engine(
    body: Subexpression, over: Sources, counts: SumCounts, order: Order
) -> set[Order]:
    present, floor = nodes.sources(body.node), order.degree - _DEGREES_SEARCHED
    with_data = not body.expander.about
    return bound_rules.of_expectation(
        Bound([(counts, order)]), over, present, floor, with_data
    ).orders()


@cache
def mean_of_product(split: Scheme, inside: int, outside: int) -> frozenset[Order]:
    """Of so many centred sums over a subset and over the rest, by grouping them into cumulants."""
    if not inside and not outside:
        return frozenset([Order()])
    found: set[Order] = set()
    for first, second in product(range(inside + 1), range(outside + 1)):
        if first + second > 1:
            is_mixed = first and second
            size = variance_order(split) if is_mixed else cell_order(Cell(split, int(not first)))
            found |= {size * x for x in mean_of_product(split, inside - first, outside - second)}
    return frozenset(found)


def _constant(counts: SumCounts, order: Order) -> Order:
    return order * product_of_orders(noise.variance.sqrt() ** -k for noise, k in counts)


def _by_training_and_test(body: Subexpression, over: Sources) -> list[OmittedTerm] | None:
    """The omitted terms in sums over a subset and over the rest, if it has no other randomness.

    With each sum centred over the subset as well as the data, the series has the shape that it
    has for a fixed subset and centred scores. So its bounds are taken from that one.
    """
    sources, parts = nodes.sources(body.node), list(nodes.walk(body.node))
    splits = [x for x in nodes.schemes_among(sources) if x.is_subset]
    is_plain = all(isinstance(x, _PLAIN) and x.is_polynomial for x in parts)
    is_adjusted = any(at and at.adjustment for at in map(nodes.point_of, parts))
    if not splits or not (sources == over == {0, splits[0]}) or not is_plain or is_adjusted:
        return None
    split, function = splits[0], body.expander.assumptions.estimating_function
    fixed = Expander(Assumptions(centred=True, estimating_function=function), None, split)

    def mean_orders(counts: SumCounts, order: Order) -> set[Order]:
        inside, outside = (dict(counts).get(Noise(Cell(split, k)), 0) for k in (0, 1))
        return {_constant(counts, order) * x for x in mean_of_product(split, inside, outside)}

    return _omitted_terms(
        Subexpression(fixed, body.node, fixed.series(body.node), body.last), mean_orders
    )


def _name(noise: Noise) -> Displayable:
    if noise.origin is None:
        return WordsBox("data")
    if isinstance(noise.origin, Cell | Label):
        return name_of(rows_of(0, noise.origin), "data")
    return name_of(noise.origin, "scheme")


def _table(terms: list[OmittedTerm], stochastic: bool) -> tuple[list[Noise], Table]:
    noises = sorted({noise for counts, _, _ in terms for noise, _ in counts}, key=lambda x: x.key)
    rows = tuple(
        (
            *(NumberBox(dict(counts).get(noise, 0)) for noise in noises),
            order_of([_constant(counts, order)]),
            order_of(means, stochastic),
        )
        for counts, order, means in terms
    )
    names = [WordsBox("sums")] if noises == [Noise(None)] else map(_name, noises)
    headings = (*names, WordsBox("constant"), WordsBox("mean of the term"))
    return noises, Table(headings, rows)


def _size_of_cumulants(noises: list[Noise]) -> Prose:
    kinds: list[Prose] = []
    for noise in noises:
        size = order_of([noise.variance])
        if noise.origin is None:
            kinds.append(prose("{} for sums of data", size))
        else:
            sums = "of the weights" if noise.of_weights else "over"
            kinds.append(prose(f"{{}} for sums {sums} {{}}", size, _name(noise)))
    return tuple(x for kind in kinds for x in (", ", *kind))[1:]


def _omitted_passage(
    words: Prose, terms: list[OmittedTerm], split: Scheme | None, stochastic: bool
) -> Passage:
    noises, table = _table(terms, stochastic)
    words += once(
        " Every omitted term is a constant times a product of "
        "centred sums. A centred sum alone has mean zero, so the mean of such a product adds up "
        "the ways to group all its sums into cumulants of two or more."
    )
    if noises:
        words += (" Here a cumulant is ", *_size_of_cumulants(noises))
        words += (
            prose(", and {} if it has both", order_of([variance_order(split)])) if split else ()
        )
        words += prose(". The table counts the sums in the largest omitted terms.")
    return Passage(words, table=table)


def _plain_fit(body: Subexpression) -> Fit | None:
    """The fit to one set of rows, if the body is that fit or a derivative at it."""
    is_simple = isinstance(body.node, nodes.Derivative | nodes.Coordinate)
    fit = nodes.point_of(body.node) if is_simple and not body.expander.about else None
    return fit if fit and not fit.adjustment and len(fit.rows) == 1 else None


def _factor_of_each_sum(sheet: Worksheet, body: Subexpression, fit: Fit) -> set[Order]:
    step = minus(nodes.Coordinate(fit, ("r",)), nodes.Coordinate(None, ("r",)))
    return {size**2 for size in sheet.size(body.expander, step)}


def _later_terms(
    sheet: Worksheet, body: Subexpression, terms: list[OmittedTerm], split: Scheme | None
) -> Prose:
    """Why the terms that the table leaves out have no larger mean.

    The induction goes up by two of the fit's sums at a time. It starts from the table's two
    degrees, which hold an odd and an even number of them. It needs those sums to be of one kind,
    and no row with mean zero, as such a row bounds no other.
    """
    if fit := _plain_fit(body):
        selector = fit.rows[0].selector
        own = Noise(selector if split and isinstance(selector, Cell) else None)
        noises = {noise for counts, _, _ in terms for noise, _ in counts}
        is_one_kind = own in noises if split else noises == {own} and selector is None
        if is_one_kind and all(own in dict(counts) and means for counts, _, means in terms):
            factors = {x**2 for x in _factor_of_each_sum(sheet, body, fit)}
            return prose(
                "Any later term is like one of these, with further pairs of sums over {}. Each "
                "pair multiplies the constant by {} and allows one more cumulant, so it multiplies "
                "the bound on the mean by {}. ",
                name_of(fit.rows, "data"),
                order_of(factors),
                order_of(x * own.variance for x in factors),
            )
    return prose(
        f"The count was made for {_DEGREES_SEARCHED} orders, each {{}} times the last, and found "
        "no larger mean. Later orders are taken to be smaller still. ",
        order_of([Order.of_n(-1)]),
    )


def _origin_of_terms(sheet: Worksheet, body: Subexpression) -> Prose:
    """For a fit or a derivative at one, where the constants of the table come from."""
    node, expander = body.node, body.expander
    if not (fit := _plain_fit(body)):
        return ()
    words = prose(
        " Divide the score equation by the size of {}: it has bounded coefficients, plus centred "
        "sums divided by that size. So in the series of {}, each sum comes with a factor {}.",
        name_of(fit.rows, "data"),
        name_of(fit, "point"),
        order_of(_factor_of_each_sum(sheet, body, fit)),
    )
    if isinstance(node, nodes.Derivative):
        words += prose(
            " Taylor's formula multiplies powers of that series by one derivative over {}, "
            "which is a mean {} plus a centred sum.",
            name_of(node.rows, "data"),
            order_of(sheet.size(expander, replace(node, letters=("r", "s"), at=None))),
        )
    return words


def mean_step(sheet: Worksheet, piece: Subexpression, body: Subexpression, over: Sources) -> Step:
    """The mean of the kept terms, and of all the others."""
    result, expander, kept = sheet.expansion(piece), body.expander, body.terms
    stochastic = result.remainder.stochastic
    is_joint = isinstance(piece.node, nodes.Cumulant) and len(piece.node.parts) > 1
    terms = None if is_joint or expander.about else _by_training_and_test(body, over)
    split = next((x for x in nodes.schemes_among(over) if x.has_indicators), None)
    if not terms or not _are_within(_means(terms), set(result.remainder.orders)):
        terms, split = _omitted_terms(body, partial(_mean_by_the_engine, body, over)), None
    words = prose("The remainder of {} is an order in probability, so ", body.node)
    words += prose("its mean must be found term by term.") + _origin_of_terms(sheet, body)
    if is_joint:
        words = prose(
            "For {}, multiply the arguments' series, less their constants. The cumulant is the "
            "mean of that product, without the groupings that fail to link all the arguments.",
            piece.node,
        )
    passages = [_omitted_passage(words, terms, split, stochastic)] if terms else []
    words = () if terms else words
    if means := _means(terms):
        words = _later_terms(sheet, body, terms, split)
        words += prose("So the omitted terms add {}. ", order_of(means, stochastic))
    sides = [sheet.written(result)]
    if is_joint or len(kept) > _FEW_TERMS or not isinstance(piece.node, nodes.Cumulant):
        words += prose("The same count bounds the smaller groupings of the terms that are kept, ")
        words += prose("and the others give")
    elif kept:
        exact = expander.normal_part(expect(kept, over, None, expander.algebra, sheet.assumptions))
        words += prose("The terms shown have an exact mean")
        if small := polynomial_orders(exact - result.polynomial):
            words += prose(", of which {} joins the remainder", order_of(small, stochastic))
            if len(exact) <= _FEW_TERMS:
                whole = replace(sheet.exact(piece.node, exact), remainder=big_o(means, stochastic))
                sides.insert(0, sheet.written(whole))
        words += (":",)
    else:
        words += prose("No term is kept:")
    passages.append(Passage(words, [equation(piece.node, *sides)]))
    return sheet.step("Remainder", result, passages)
