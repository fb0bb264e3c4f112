"""Formulas as graphs in which each subexpression occurs once, and their derivatives.

The 66 second derivatives of a mixture of four normals fill pages when each is written out, but
together they are a few hundred operations. SymPy differentiates and compiles each one apart, and
asks about signs at every step. Here a sum or a product only collects like terms, and SymPy is
asked for the derivative of a function such as loggamma(u) once.

    graph = graph_of(y * log(1 + exp(b * x)))
    GraphDerivatives()(graph, b).expression      # x y exp(b x) / (1 + exp(b x))
"""

from __future__ import annotations

import zlib
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from enum import Enum
from fractions import Fraction
from functools import cache, cached_property, lru_cache
from itertools import chain
from operator import attrgetter
from typing import Any, TypeAlias, TypeVar
from weakref import WeakValueDictionary

import sympy as sp

from asymptote.errors import ModelError
from asymptote.models.backends.stable_functions import OfExponentials

T = TypeVar("T")
ExactNumber: TypeAlias = int | Fraction

# Their arguments stay inside the template, where no rounding error is added on purpose.
_JUMPS = (sp.floor, sp.ceiling, sp.frac, sp.Mod, sp.sign, sp.Heaviside, sp.KroneckerDelta)


class Operation(Enum):
    SUM, PRODUCT, CALL = range(3)


SUM, PRODUCT, CALL = Operation


class Graph:
    """Σ weight × operand, or Π operand ** weight, or a call: a SymPy `template` with a
    `placeholder` for each operand. A symbol or a constant such as π is a call with no operands.

    Equal subexpressions are one object. Their `order` is the same in every process, and so are the
    order of the operations and the rounding.
    """

    def __init__(
        self,
        operation: Operation,
        operands: tuple[Graph, ...],
        weights: tuple[ExactNumber, ...] = (),
        template: Any = None,
    ) -> None:
        self.operation, self.operands = operation, operands
        self.weights, self.template = weights, template
        own, digest = frozenset[sp.Symbol](), 0
        if operation is CALL:
            own, digest = _symbols_and_digest(template, len(operands))
        self.symbols: frozenset[sp.Symbol] = _union(own, *[x.symbols for x in operands])
        # What has few symbols comes first: it is often the same in all rows, and so is cheap.
        digest = hash((digest, operation is SUM, weights, *[x.order for x in operands]))
        self.order: tuple[int, int] = len(self.symbols), digest

    def __reduce__(self) -> tuple[Any, ...]:
        if self.operation is CALL:
            return _call, (self.template, self.operands)
        return _collected, (self.operation, dict(self.parts))

    @property
    def parts(self) -> Iterable[tuple[Graph, ExactNumber]]:
        return zip(self.operands, self.weights, strict=True)

    @cached_property
    def expression(self) -> sp.Expr:
        if self.operation is SUM:
            return sp.Add(*(sp.Rational(weight) * x.expression for x, weight in self.parts))
        if self.operation is PRODUCT:
            return sp.Mul(*(x.expression ** sp.Rational(weight) for x, weight in self.parts))
        operands = {placeholder(k): x.expression for k, x in enumerate(self.operands)}
        return self.template.xreplace(operands)

    def __add__(self, other: Graph) -> Graph:
        return weighted_sum([(self, 1), (other, 1)])

    def __sub__(self, other: Graph) -> Graph:
        return weighted_sum([(self, 1), (other, -1)])

    def __mul__(self, other: Graph) -> Graph:
        return product_of_powers([(self, 1), (other, 1)])


_EXISTING: WeakValueDictionary[Any, Graph] = WeakValueDictionary()
IN_ORDER = attrgetter("order")


@cache
def placeholder(place: int) -> sp.Symbol:
    """It has a fixed index, so that a pickled template means the same in another process."""
    return sp.Dummy(f"operand{place}", dummy_index=place, real=True)


@lru_cache(maxsize=2**12)
def _symbols_and_digest(template: sp.Expr, operands: int) -> tuple[frozenset[sp.Symbol], int]:
    own = frozenset(template.free_symbols - set(map(placeholder, range(operands))))
    words = (
        x.name if x.is_Symbol else f"{x.p % 2**61}/{x.q % 2**61}" if x.is_Rational else type(x)
        for x in sp.preorder_traversal(template)
    )
    return own, zlib.crc32(repr(list(words)).encode())


@lru_cache(maxsize=2**12)
def _union(*sets: frozenset[sp.Symbol]) -> frozenset[sp.Symbol]:
    """Thousands of nodes have the same symbols, and share one set."""
    return frozenset().union(*sets)


def _collected(operation: Operation, weights: Mapping[Graph, ExactNumber]) -> Graph:
    key = operation is SUM, frozenset(weights.items())
    if (found := _EXISTING.get(key)) is None:
        operands = tuple(sorted(weights, key=IN_ORDER))
        found = Graph(operation, operands, tuple([weights[x] for x in operands]))
        _EXISTING[key] = found
    return found


def _call(template: sp.Expr, operands: tuple[Graph, ...] = ()) -> Graph:
    if (found := _EXISTING.get(key := (template, operands))) is None:
        found = _EXISTING[key] = Graph(CALL, operands, template=template)
    return found


EMPTY_SUM, EMPTY_PRODUCT = _collected(SUM, {}), _collected(PRODUCT, {})


def _nonzero(weights: Mapping[Graph, ExactNumber]) -> dict[Graph, ExactNumber]:
    """Whole weights become ints, which are much quicker than fractions."""
    return {x: y.numerator if y.denominator == 1 else y for x, y in weights.items() if y}


def weighted_sum(terms: Iterable[tuple[Graph, ExactNumber]]) -> Graph:
    """(y - μ) / 3 stays as it is, for y / 3 - μ / 3 would round before it cancels."""
    weights: dict[Graph, ExactNumber] = {}
    pending = list(terms)
    for term, weight in pending:
        if term.operation is SUM and (len(term.operands) < 2 or weight in (1, -1)):
            pending += [(x, own * weight) for x, own in term.parts]
        else:
            weights[term] = weights[term] + weight if term in weights else weight
    weights = _nonzero(weights)
    if list(weights.values()) == [1]:
        return next(iter(weights))
    return _collected(SUM, weights)


def product_of_powers(
    factors: Iterable[tuple[Graph, ExactNumber]], multiple: ExactNumber = 1
) -> Graph:
    exponents: dict[Graph, ExactNumber] = {}
    pending = list(factors)
    for factor, power in pending:
        # A root of a product is not the product of the roots, if two factors are negative.
        is_whole = power.denominator == 1
        if factor is EMPTY_SUM and power > 0:
            return EMPTY_SUM
        if is_whole and factor.operation is PRODUCT:
            pending += [(x, own * power) for x, own in factor.parts]
        elif is_whole and factor.operation is SUM and len(factor.operands) == 1:
            weight = factor.weights[0]
            multiple *= weight if power == 1 else Fraction(weight) ** int(power)
            pending.append((factor.operands[0], power))
        else:
            exponents[factor] = exponents.get(factor, 0) + power
    exponents = _nonzero(exponents)
    is_single = list(exponents.values()) == [1]
    product = next(iter(exponents)) if is_single else _collected(PRODUCT, exponents)
    return product if multiple == 1 else weighted_sum([(product, multiple)])


@lru_cache(maxsize=2**12)
def graph_of(expression: sp.Expr) -> Graph:
    # Complex numbers may cancel in the end, so such a formula is computed in one piece.
    return _call(expression) if expression.has(sp.I) else _graph_of_real(expression)


@lru_cache(maxsize=2**12)
def _graph_of_real(node: sp.Expr) -> Graph:
    if node.is_Rational:
        return weighted_sum([(EMPTY_PRODUCT, Fraction(node.p, node.q))])
    if node.is_number:
        return _call(node)
    if node.is_Add:
        return weighted_sum([(_graph_of_real(x), 1) for x in node.args])
    if node.is_Mul:
        return product_of_powers([(_graph_of_real(x), 1) for x in node.args])
    if node.is_Pow and node.exp.is_Rational:
        return product_of_powers([(_graph_of_real(node.base), Fraction(node.exp.p, node.exp.q))])
    if isinstance(node, sp.Piecewise):
        pieces = ((placeholder(k), piece.cond) for k, piece in enumerate(node.args))
        values = tuple(_graph_of_real(piece.expr) for piece in node.args)
        return _call(sp.Piecewise(*pieces, evaluate=False), values)
    if isinstance(node, OfExponentials):
        return function_of(node.func, *map(_graph_of_real, node.args))
    if not (node.is_Pow or node.is_Function) or isinstance(node, _JUMPS):
        return _call(node)
    arguments, operands = [], list[Graph]()
    for argument in node.args:
        if isinstance(argument, sp.Expr) and not argument.is_number:
            operands.append(_graph_of_real(argument))
            argument = placeholder(len(operands) - 1)
        arguments.append(argument)
    return _call(node.func(*arguments, evaluate=False), tuple(operands))


def function_of(function: Any, *operands: Graph) -> Graph:
    return _call(function(*map(placeholder, range(len(operands))), evaluate=False), operands)


def in_order_of_use(results: Iterable[Graph]) -> list[Graph]:
    """Every subexpression of the results, each after its operands."""
    found: dict[Graph, None] = {}

    def visit(node: Graph) -> None:
        for operand in node.operands:
            if operand not in found:
                visit(operand)
        found[node] = None

    for result in results:
        visit(result)
    return list(found)


def values_of(results: Sequence[Graph], compute: Callable[[Graph, list[T]], T]) -> list[T]:
    """`compute` gives a node's value from its operands'. Each is dropped after its last use."""
    nodes = in_order_of_use(results)
    uses = Counter(chain(results, *(node.operands for node in nodes)))
    values: dict[Graph, T] = {}
    for node in nodes:
        values[node] = compute(node, [values[x] for x in node.operands])
        for operand in node.operands:
            uses[operand] -= 1
            if not uses[operand]:
                del values[operand]
    return [values[x] for x in results]


class GraphDerivatives:
    """Called with a graph and a symbol, it gives the derivative, and keeps all that it finds."""

    def __init__(self) -> None:
        self._known: dict[sp.Symbol, dict[Graph, Graph]] = {}
        self._partials: dict[tuple[Graph, int], Graph] = {}

    def __call__(self, graph: Graph, x: sp.Symbol) -> Graph:
        known = self._known.setdefault(x, {})

        def slope(node: Graph) -> Graph:
            if node not in known:
                depends = x in node.symbols
                slopes = [slope(own) for own in node.operands] if depends else []
                known[node] = self._chain_rule(node, slopes, x) if depends else EMPTY_SUM
            return known[node]

        return slope(graph)

    def _chain_rule(self, node: Graph, slopes: list[Graph], x: sp.Symbol) -> Graph:
        if node.operation is SUM:
            return weighted_sum(zip(slopes, node.weights, strict=True))
        varying = [k for k, slope in enumerate(slopes) if slope is not EMPTY_SUM]
        if node.operation is PRODUCT:
            terms = [
                product_of_powers(
                    [(node, 1), (node.operands[k], -1), (slopes[k], 1)], node.weights[k]
                )
                for k in varying
            ]
        elif isinstance(node.template, sp.Piecewise):
            # The pieces stay apart, since one may be undefined where another holds.
            return slopes[0] if len(set(slopes)) == 1 else _call(node.template, tuple(slopes))
        elif isinstance(node.template, OfExponentials):
            terms = node.template.derivative_terms(function_of, node.operands, slopes)
        else:
            terms = [self._partial(node, k) * slopes[k] for k in varying]
            if x in _symbols_and_digest(node.template, len(slopes))[0]:
                terms.append(_call_derivative(node, x))
        return terms[0] if len(terms) == 1 else weighted_sum([(term, 1) for term in terms])

    def _partial(self, call: Graph, place: int) -> Graph:
        if (call, place) not in self._partials:
            self._partials[call, place] = partial_derivative(call, place)
        return self._partials[call, place]


def _argument(place: int) -> sp.Symbol:
    """It stands for an operand in a template's derivative, whose own calls have placeholders."""
    return placeholder(-1 - place)


def partial_derivative(call: Graph, place: int) -> Graph:
    """That of a call by one of its operands."""
    return _call_derivative(call, _argument(place))


def _call_derivative(call: Graph, x: sp.Symbol) -> Graph:
    """By an `_argument`, or by a symbol of the template."""
    operands = {_argument(k): operand for k, operand in enumerate(call.operands)}

    def filled(node: Graph) -> Graph:
        own = [filled(operand) for operand in node.operands]
        if node.operation is not CALL:
            combine = weighted_sum if node.operation is SUM else product_of_powers
            return combine(zip(own, node.weights, strict=True))
        if node.template in operands:
            return operands[node.template]
        if _symbols_and_digest(node.template, len(own))[0].isdisjoint(operands):
            return _call(node.template, tuple(own))
        return graph_of(node.expression.xreplace({u: y.expression for u, y in operands.items()}))

    return filled(graph_of(_template_derivative(call.template, len(operands), x)))


@lru_cache(maxsize=2**10)
def _template_derivative(template: sp.Expr, operands: int, x: sp.Symbol) -> sp.Expr:
    template = template.xreplace({placeholder(k): _argument(k) for k in range(operands)})
    # No kink moves with anything random, so one is met only at a few parameter values.
    derivative = template.diff(x).replace(sp.DiracDelta, _undefined_at_zero)
    if derivative.has(sp.Derivative):
        raise ModelError(f"SymPy cannot find the derivative of {type(template).__name__} here.")
    return derivative


def _undefined_at_zero(place: sp.Expr, *_: sp.Expr) -> sp.Expr:
    return sp.Piecewise((sp.nan, sp.Eq(place, 0)), (0, True))
