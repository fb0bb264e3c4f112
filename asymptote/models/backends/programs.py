"""Graphs as lists of NumPy operations, in which each power and partial product is formed once."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from fractions import Fraction
from functools import lru_cache, partial, reduce
from math import factorial
from operator import add, itemgetter, mul, sub, truediv
from typing import Any

import mpmath
import numpy as np
import sympy as sp

from asymptote.errors import ModelError
from asymptote.models.backends.graphs import (
    CALL,
    EMPTY_PRODUCT,
    PRODUCT,
    SUM,
    ExactNumber,
    Graph,
    in_order_of_use,
    placeholder,
)
from asymptote.models.backends.stable_functions import (
    OfExponentials,
    Stable,
    indicator_of_equal,
    plain_form,
    scaled_sum,
)

# Up to this power, multiplying is quicker than NumPy's general power and about as accurate.
_MULTIPLIED = 8


def as_float(value: Any) -> float:
    if isinstance(value, sp.Float) or (isinstance(value, sp.Rational) and abs(value.p) < 2**53):
        # SymPy's own way to a complex number is slow.
        return float(value) if value.is_Float else float(value.p / value.q)
    number = complex(value)
    return np.nan if number.imag else number.real


def cannot_compute(expression: sp.Expr) -> ModelError:
    used = {type(x).__name__ for x in plain_form(expression).atoms(sp.Function, sp.Sum, sp.Product)}
    return ModelError(
        f"SciPy or mpmath cannot compute one of {', '.join(sorted(used))} here. Write the model "
        "and the truth with other functions, and with no sum of variable length."
    )


def lambdified(
    expression: sp.Expr, symbols: Sequence[sp.Symbol], modules: list[Any]
) -> Callable[..., Any]:
    # Fresh names, so that nothing a user wrote reaches the generated code.
    names = sp.symbols(f"v:{len(symbols)}")
    renamed = expression.replace(sp.KroneckerDelta, indicator_of_equal).xreplace(
        dict(zip(symbols, names, strict=True))
    )
    try:
        return sp.lambdify(names, renamed, modules, cse=True, docstring_limit=0)  # type: ignore[no-any-return]
    except NotImplementedError:
        raise cannot_compute(expression) from None


def zeta_derivative(context: Any, argument: Any, order: Any) -> Any:
    return context.zeta(argument, 1, int(order)) if argument > 1 else context.nan


def _zeta_derivative_in_floats(argument: Any, order: Any) -> Any:
    context = mpmath.mp.clone()
    context.dps = 17
    return np.vectorize(partial(zeta_derivative, context), otypes=[float])(argument, order)


def _polygamma(order: Any, argument: Any) -> Any:
    from scipy import special

    if isinstance(order, int) and order == 0:
        return special.digamma(argument)
    # SciPy counts up from a negative argument one by one, and no signal can stop it.
    argument = np.where(argument < -1e4, np.nan, argument)
    if not isinstance(order, int):
        return special.polygamma(order, argument)
    return (-1.0) ** (order + 1) * factorial(order) * special.zeta(order + 1.0, argument)


def _loggamma(argument: Any) -> Any:
    from scipy import special

    return special.gammaln(argument)


_FUNCTIONS: dict[str, Callable[..., Any]] = {
    **{x.__name__: x.in_floats for x in Stable.kinds()},
    "Abs": np.abs,
    **{name: getattr(np, name) for name in ("exp", "log", "sin", "cos", "sinh", "cosh", "tanh")},
    "loggamma": _loggamma,
    "polygamma": _polygamma,
    "polylog": np.vectorize(
        lambda order, x: mpmath.fp.polylog(order, x).real if x <= 1 else np.nan, otypes=[float]
    ),
    "zeta_derivative": _zeta_derivative_in_floats,
}


@lru_cache(maxsize=2**12)
def float_function(template: sp.Expr, operands: int) -> tuple[list[sp.Symbol], Callable[..., Any]]:
    """The template's own symbols, and a function of its operands and then of those."""
    places = tuple(map(placeholder, range(operands)))
    symbols = sorted(template.free_symbols - set(places), key=sp.default_sort_key)
    if template.is_Symbol:
        return symbols, np.asarray
    if template.is_number:
        return symbols, partial(np.float64, as_float(template))
    known, fixed = _FUNCTIONS.get(type(template).__name__), template.args[: -operands or None]
    if known and template.args[len(fixed) :] == places and all(x.is_Integer for x in fixed):
        return symbols, partial(known, *map(int, fixed)) if fixed else known
    # NumPy has no logarithm of an integer as long as 100!.
    constants = (x for x in template.atoms(sp.log, sp.loggamma) if x.is_number)
    rounded = template.xreplace({x: x.evalf(20) for x in constants})
    function = lambdified(rounded, [*places, *symbols], [_FUNCTIONS, "scipy"])

    def real_values(*arguments: Any) -> Any:
        try:
            values = np.asarray(function(*arguments))
        except (NameError, TypeError, ValueError):
            raise cannot_compute(template) from None
        if np.iscomplexobj(values):
            values = np.where(values.imag == 0, values.real, np.nan)
        return np.asarray(values, dtype=float)

    return symbols, real_values


def float_weight(weight: ExactNumber) -> np.float64:
    try:
        return np.float64(weight)
    except OverflowError:
        return np.float64(np.inf if weight > 0 else -np.inf)


class Program:
    """Called with a column for each symbol, it gives the values of the `results` in floats.

    Each input, constant and operation has a place in one list of values. A value is made just
    before its first use and dropped after its last, so that few long columns are held at a time.
    """

    def __init__(self, results: Sequence[Graph]) -> None:
        self._places: dict[Hashable, int] = {}
        self._constants: list[Any] = []
        self._inputs: list[tuple[sp.Symbol, int]] = []
        self._operations: dict[int, tuple[Callable[..., Any], tuple[int, ...]]] = {}
        place_of = {CALL: self._call, PRODUCT: self._product, SUM: self._sum}
        for node in in_order_of_use(results):
            self._places[node] = place_of[node.operation](node)
        self._results = [self._places[x] for x in results]
        self._steps, needed = [], set(self._results)
        for place in reversed(self._schedule()):
            function, operands = self._operations[place]
            spent = tuple(set(operands) - needed)
            needed.update(spent)
            first = operands[0]
            getter = itemgetter(*operands) if operands[1:] else itemgetter(slice(first, first + 1))
            self._steps.append((function, getter, place, spent))
        self._steps.reverse()

    def _schedule(self) -> list[int]:
        """Depth first, so that Σ β_j x_j adds each product before it makes the next."""
        order, waiting, stack = [], dict(self._operations), self._results[::-1]
        while stack:
            if (place := stack.pop()) < 0:
                order.append(~place)
            elif place in waiting:
                stack += [~place, *waiting.pop(place)[1][::-1]]
        return order

    def __call__(self, columns: Mapping[sp.Symbol, Any]) -> list[Any]:
        values = self._constants.copy()
        for symbol, place in self._inputs:
            values[place] = np.asarray(columns[symbol], dtype=float)[()]
        for function, operands_in, place, spent in self._steps:
            values[place] = function(*operands_in(values))
            for operand in spent:
                values[operand] = None
        return [np.asarray(values[place]) for place in self._results]

    def _new_place(self, key: Hashable, constant: Any = None) -> int:
        self._places[key] = len(self._constants)
        self._constants.append(constant)
        return self._places[key]

    def _constant(self, value: float) -> int:
        if (key := ("constant", value)) not in self._places:
            self._new_place(key, np.float64(value))
        return self._places[key]

    def _input(self, symbol: sp.Symbol) -> int:
        if symbol not in self._places:
            self._inputs.append((symbol, self._new_place(symbol)))
        return self._places[symbol]

    def _applied(self, function: Callable[..., Any], *operands: int) -> int:
        if (key := (function, operands)) not in self._places:
            self._operations[self._new_place(key)] = function, operands
        return self._places[key]

    def _call(self, node: Graph) -> int:
        if node.template.is_Symbol:
            return self._input(node.template)
        symbols, function = float_function(node.template, len(node.operands))
        operands = [*(self._places[x] for x in node.operands), *map(self._input, symbols)]
        if isinstance(node.template, OfExponentials):
            # The shares of all the parts of a mixture have one denominator.
            first = len(operands) % 2
            scaled = self._applied(scaled_sum, *operands[first:])
            return self._applied(node.template.of_scaled_sum, scaled, *operands[:first])
        return self._applied(function, *operands) if operands else self._constant(function())

    def _sum(self, node: Graph) -> int:
        total = None
        for operand, weight in node.parts:
            is_subtracted = total is not None and weight < 0
            term, size = self._places[operand], float_weight(-weight if is_subtracted else weight)
            if operand is EMPTY_PRODUCT:
                term = self._constant(size)
            elif size != 1:
                term = self._applied(mul, self._constant(size), term)
            if total is not None:
                term = self._applied(sub if is_subtracted else add, total, term)
            total = term
        return self._constant(0.0) if total is None else total

    def _product(self, node: Graph) -> int:
        multiply = partial(self._applied, mul)
        above = [self._power(self._places[x], power) for x, power in node.parts if power > 0]
        below = [self._power(self._places[x], -power) for x, power in node.parts if power < 0]
        top = reduce(multiply, above) if above else self._constant(1.0)
        return self._applied(truediv, top, reduce(multiply, below)) if below else top

    def _power(self, base: int, power: ExactNumber) -> int:
        if power == 1:
            return base
        if isinstance(power, int) and power <= _MULTIPLIED:
            half = power // 2
            return self._applied(mul, self._power(base, half), self._power(base, power - half))
        if power == Fraction(1, 2):
            return self._applied(np.sqrt, base)
        return self._applied(np.power, base, self._constant(float(power)))


program_for = lru_cache(maxsize=2**11)(Program)
