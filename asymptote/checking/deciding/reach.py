"""Signs that a bound may fail only beyond the sizes and scales that a search reaches."""

from collections.abc import Iterator

import sympy as sp

from asymptote.algebra.coefficients import d, n
from asymptote.calculus import nodes


def _scalars(node: nodes.Node) -> Iterator[sp.Expr]:
    return (x.value for x in nodes.every_node(node) if isinstance(x, nodes.Scalar))


def has_large_number(node: nodes.Node, largest: int) -> bool:
    """Whether one is above that, or a fraction or a root has such a denominator."""
    numbers = [max(abs(x.p), x.q) for y in _scalars(node) for x in y.atoms(sp.Rational)]
    numbers += [x.exponent.denominator for x in nodes.every_node(node) if type(x) is nodes.Power]
    return max(numbers, default=0) > largest


def has_log_of_size(node: nodes.Node) -> bool:
    logs = [x for y in _scalars(node) for x in y.atoms(sp.log)]
    functions = (x for x in nodes.every_node(node) if isinstance(x, nodes.Function))
    bodies = (x.body for x in functions if x.name == "log")
    logs += [x for y in bodies if not nodes.sources(y) for x in _scalars(y)]
    return any(x.has(n, d) for x in logs)
