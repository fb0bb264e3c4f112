"""A first-order bound on the rounding error of a formula, which is itself a formula.

It shares the formula's subexpressions, so it costs far less than a second evaluation in perturbed
floats. It takes no input for exact, so it has no finite value where whole numbers cancel.
"""

from functools import cache

import sympy as sp

from asymptote.errors import ModelError
from asymptote.models.backends.graphs import (
    EMPTY_PRODUCT,
    PRODUCT,
    SUM,
    Graph,
    function_of,
    graph_of,
    partial_derivative,
    product_of_powers,
    weighted_sum,
)
from asymptote.models.backends.stable_functions import OfExponentials, zero_unless_negative


def relative_error_bound(graph: Graph) -> Graph:
    """In rounding errors. For a - b it is (|a| + |b|) / |a - b| + 1. It is NaN if none is known."""
    unknown = graph_of(sp.nan)

    @cache
    def bound(node: Graph) -> Graph:
        own = [bound(x) for x in node.operands]
        if node.operation is PRODUCT:
            terms = [(x, max(power, -power)) for x, power in zip(own, node.weights, strict=True)]
        elif node.operation is SUM and len(own) > 1:
            sizes = (
                (_size(operand) * error, max(weight, -weight))
                for (operand, weight), error in zip(node.parts, own, strict=True)
            )
            terms = [(product_of_powers([(weighted_sum(sizes), 1), (_size(node), -1)]), 1)]
        elif node.operation is SUM or node.template.is_Symbol or node.template.is_number:
            terms = [(x, 1) for x in own]
        elif not own or isinstance(node.template, sp.Piecewise | OfExponentials):
            return unknown
        else:
            try:
                terms = [(_condition(node, place) * x, 1) for place, x in enumerate(own)]
            except ModelError:
                return unknown
        return weighted_sum([*terms, (EMPTY_PRODUCT, 1)])

    return bound(graph)


def _size(graph: Graph) -> Graph:
    return graph if graph is EMPTY_PRODUCT else function_of(sp.Abs, graph)


def _condition(call: Graph, place: int) -> Graph:
    """|u f'(u) / f(u)|, the factor by which a function magnifies a relative error."""
    operand, template = call.operands[place], call.template
    if isinstance(template, sp.polygamma) and template.args[0].is_positive:
        # This bound for positive arguments saves the dearest of the functions in common use.
        return graph_of(template.args[0] + 1) + function_of(zero_unless_negative, operand)
    slope = partial_derivative(call, place)
    return _size(product_of_powers([(slope, 1), (operand, 1), (call, -1)]))
