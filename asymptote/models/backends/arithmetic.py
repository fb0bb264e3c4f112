"""The three back-ends: arrays of floats, of mpmath numbers, or of exact rational functions."""

import zlib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, lru_cache, partial, reduce
from typing import Any, ClassVar, Literal, TypeAlias

import mpmath
import numpy as np
import sympy as sp
from flint import fmpq
from numpy.typing import NDArray

from asymptote.algebra.coefficients import exact, to_sympy
from asymptote.errors import UndefinedError
from asymptote.models.backends.constants import as_coefficient
from asymptote.models.backends.graphs import (
    CALL,
    SUM,
    ExactNumber,
    Graph,
    graph_of,
    placeholder,
    values_of,
)
from asymptote.models.backends.programs import as_float, lambdified, program_for, zeta_derivative
from asymptote.models.backends.stable_functions import expm1, log1p, plain_form

Array: TypeAlias = NDArray[Any]
Columns: TypeAlias = Mapping[sp.Symbol, Array]
Relation: TypeAlias = Literal["positive", "not negative", "zero", "not zero", "finite", "whole"]
# Columns that are collinear but for the rounding of floats give pivots near 1e-32.
_SMALLEST_PIVOT = 1e-24


def each(function: Callable[..., Any], *arrays: Any) -> Array:
    return np.asarray(np.frompyfunc(function, len(arrays), 1)(*arrays), dtype=object)


def diagonal_scale(matrices: Array) -> Array:
    """What to divide rows and columns by, to make each entry of a diagonal ±1 unless it is 0."""
    roots = np.sqrt(np.abs(matrices.diagonal(axis1=-2, axis2=-1)))
    return np.where(roots > 0, roots, 1)


@lru_cache(maxsize=2**14)
def symbols_in(expression: sp.Expr) -> frozenset[sp.Symbol]:
    """The free symbols, which SymPy would search for afresh each time."""
    return frozenset(expression.free_symbols)


def generic_number(symbol: sp.Symbol) -> sp.Expr:
    """Some unremarkable number of the sign that the symbol declares."""
    seed = zlib.crc32(symbol.name.encode()) % 499
    size = sp.Integer(7 + seed % 13) if symbol.is_integer else sp.Rational(251 + seed, 1009)
    return -size if symbol.is_negative else size


def generic_value(expression: sp.Expr, digits: int = 30) -> sp.Expr:
    values = {symbol: generic_number(symbol) for symbol in expression.free_symbols}
    return expression.evalf(digits, subs=values)


@cache
def _context(digits: int) -> Any:
    context = mpmath.mp.clone()
    context.dps = digits
    return context


def _besseli(context: Any, order: Any, argument: Any) -> Any:
    """mpmath reaches a negative whole order by a slow limit, though the sign is immaterial."""
    return context.besseli(abs(order) if context.isint(order) else order, argument)


@cache
def _functions_of(digits: int) -> dict[str, Any]:
    """What compiled code calls, by name, to work in so many digits."""
    context = _context(digits)
    functions = {name: getattr(context, name) for name in dir(mpmath) if hasattr(context, name)}
    own = {"zeta_derivative": zeta_derivative, "besseli": _besseli}
    return functions | {name: partial(function, context) for name, function in own.items()}


@lru_cache(maxsize=4096)
def _compiled(expression: sp.Expr, digits: int) -> tuple[list[sp.Symbol], Callable[..., Any]]:
    """For mpmath at so many digits."""
    expression = plain_form(expression, (expm1, log1p))
    # A fixed order of the symbols fixes the order of the operations, and so the rounding.
    symbols = sorted(expression.free_symbols, key=sp.default_sort_key)
    return symbols, lambdified(expression, symbols, [_functions_of(digits), "mpmath"])


@lru_cache(maxsize=4096)
def _with_constants_named(
    expression: sp.Expr, varying: frozenset[sp.Symbol]
) -> tuple[sp.Expr, dict[sp.Expr, sp.Symbol]]:
    """The expression with a symbol for each power or function that is free of the `varying`."""
    parts = (x for x in expression.atoms(sp.Pow, sp.Function) if not x.free_symbols & varying)
    symbols = {x: sp.Dummy(real=True) for x in sp.ordered(parts)}
    expression = expression.xreplace(symbols)
    return expression, {part: x for part, x in symbols.items() if x in expression.free_symbols}


class Arithmetic:
    """A kind of number. `epsilon` bounds its relative rounding error.

    If it `searches`, SymPy may look for the integrals and roots that our own rules do not give.
    """

    dtype: ClassVar[type] = object
    bytes_per_number: ClassVar[int] = 100
    searches: ClassVar[bool] = True
    # See `PerturbedFloats`.
    stretch: ClassVar[float] = 1
    epsilon: float

    def spend(self, work: float) -> None:
        """Note the work that is about to be done, if there is a limit on it."""

    def assume(self, relation: Relation, *expressions: sp.Expr) -> None:
        """Note what the symbols must satisfy for a closed form to hold, if that is being kept."""

    def rounded(self, array: Any, salt: int | Array = 0) -> Array:
        """The result of some operations, to which `PerturbedFloats` adds a rounding error.

        Equal numbers get equal errors, unless the `salt` differs.
        """
        return array  # type: ignore[no-any-return]

    def given(self, array: Array, salt: int = 0) -> Array:
        """The same for an input, which has no such error if it holds whole numbers."""
        return array

    def number(self, value: Any) -> Any:
        raise NotImplementedError

    def to_sympy(self, value: Any) -> sp.Expr:
        return sp.sympify(value, strict=True)

    def array(self, values: Any) -> Array:
        return each(self.number, np.asarray(values, dtype=object))

    def floats(self, array: Array) -> Array:
        return np.asarray(array, dtype=float)

    def apply(self, expression: sp.Expr, columns: Columns) -> Array:
        """The expression's values, with the columns broadcast against one another."""
        if expression.is_Symbol:
            return columns[expression]
        return (
            self._apply(expression, columns) if symbols_in(expression) else self.array(expression)
        )

    def _apply(self, expression: sp.Expr, columns: Columns) -> Array:
        raise NotImplementedError

    def apply_all(self, graphs: tuple[Graph, ...], columns: Columns) -> Sequence[Array]:
        """The values of several formulas, which may share their subexpressions."""
        return [self.apply(x.expression, columns) for x in graphs]

    def inverse(self, matrix: Array) -> Array | None:
        """By Gauss-Jordan elimination; None if the matrix is singular."""
        size, scale = len(matrix), diagonal_scale(self.floats(matrix))
        table = np.hstack([matrix, self.array(np.eye(size, dtype=int))])
        # Pivots are judged as if the diagonal were 1, so that units do not count.
        row_scale = scale.copy()
        for step in range(size):
            sizes = np.abs(self.floats(table[step:, step])) / row_scale[step:] / scale[step]
            best = step + int(np.argmax(sizes))
            if not sizes.max() > _SMALLEST_PIVOT:
                return None
            row_scale[[step, best]] = row_scale[[best, step]]
            table[[step, best]] = table[[best, step]]
            pivot_row = table[step] / table[step, step : step + 1]
            table = table - table[:, step : step + 1] * pivot_row
            table[step] = pivot_row
        return table[:, size:]


@dataclass(frozen=True)
class Floats(Arithmetic):
    dtype = float
    bytes_per_number = 8
    epsilon = 2.0**-52

    def number(self, value: Any) -> float:
        return as_float(value)

    def array(self, values: Any) -> Array:
        array = np.asarray(values)
        return np.asarray(each(self.number, array) if array.dtype == object else array, dtype=float)

    def _apply(self, expression: sp.Expr, columns: Columns) -> Array:
        return self.apply_all((graph_of(expression),), columns)[0]

    def apply_all(self, graphs: tuple[Graph, ...], columns: Columns) -> Sequence[Array]:
        return program_for(graphs)(columns)

    def inverse(self, matrix: Array) -> Array | None:
        scale = np.outer(*[diagonal_scale(matrix)] * 2)
        if not np.isfinite(matrix).all() or not np.linalg.cond(matrix / scale) < 1e13:
            return None
        return np.asarray(np.linalg.inv(matrix / scale) / scale)


@dataclass(frozen=True)
class Digits(Arithmetic):
    """mpmath's numbers, in a context of their own: the global precision is left alone."""

    digits: int

    @property
    def epsilon(self) -> float:  # type: ignore[override]
        # Errors are measured in floats, which cannot hold less.
        return 10.0 ** -min(self.digits, 300)

    def number(self, value: Any) -> Any:
        context = _context(self.digits)
        if isinstance(value, int) or (hasattr(value, "_mpf_") and not isinstance(value, sp.Basic)):
            return context.mpf(value)
        number = plain_form(exact(value)).evalf(self.digits + 5)
        return context.mpf(number if number.is_real else FLOATS.number(number))

    def bit_for_bit(self, floats: Array) -> Array:
        """The floats themselves, where `array` reads them as the decimals that they show."""
        return each(_context(self.digits).mpf, floats)

    def _apply(self, expression: sp.Expr, columns: Columns) -> Array:
        # What is the same at all the nodes of a grid, such as a digamma, is computed once.
        most = max(np.size(columns[x]) for x in expression.free_symbols)
        varying = frozenset(x for x in expression.free_symbols if np.size(columns[x]) == most)
        expression, fixed = _with_constants_named(expression, varying)
        columns = {**columns, **{x: self.apply(part, columns) for part, x in fixed.items()}}
        symbols, function = _compiled(expression, self.digits)
        context = _context(self.digits)

        def value(*arguments: Any) -> Any:
            try:
                return context.mpf(function(*arguments))
            except (ZeroDivisionError, OverflowError, TypeError, ValueError):
                return context.nan

        return each(value, *(columns[symbol] for symbol in symbols))

    def apply_all(self, graphs: tuple[Graph, ...], columns: Columns) -> Sequence[Array]:
        def values(node: Graph, operands: list[Array]) -> Array:
            if node.operation is CALL:
                own = {placeholder(place): x for place, x in enumerate(operands)}
                return self.apply(node.template, {**columns, **own})
            is_sum = node.operation is SUM
            weighted = map(self._multiple if is_sum else self._power, operands, node.weights)
            parts = list(weighted) or [self.array(int(not is_sum))]
            return np.asarray(reduce(np.add if is_sum else np.multiply, parts), dtype=object)

        return values_of(graphs, values)

    def _multiple(self, array: Array, weight: ExactNumber) -> Any:
        if weight == 1:
            return array
        return array * self.array(self.number(weight.numerator) / weight.denominator)

    def _power(self, array: Array, exponent: ExactNumber) -> Array:
        if exponent == 1:
            return array
        return self.apply(placeholder(0) ** sp.Rational(exponent), {placeholder(0): array})


class Exact(Arithmetic):
    """Rationals, and rational functions of symbols and of values such as log(2)."""

    epsilon = 1e-40

    def number(self, value: Any) -> Any:
        if isinstance(value, int):
            return fmpq(value)
        expression = exact(value)
        if not expression.is_Rational:
            expression = plain_form(expression)
            if expression.has(sp.nan, sp.zoo, sp.oo, -sp.oo, sp.I):
                raise UndefinedError.at_target()
        return as_coefficient(expression)

    def to_sympy(self, value: Any) -> sp.Expr:
        return to_sympy(fmpq(value) if isinstance(value, int) else value)

    def floats(self, array: Array) -> Array:
        def approximately(value: Any) -> float:
            if isinstance(value, fmpq | int):
                return float(value)
            return complex(generic_value(self.to_sympy(value))).real

        return each(approximately, array).astype(float)

    def _apply(self, expression: sp.Expr, columns: Columns) -> Array:
        symbols = list(expression.free_symbols)

        def value(*arguments: sp.Expr) -> Any:
            return self.number(expression.xreplace(dict(zip(symbols, arguments, strict=True))))

        return each(value, *(each(self.to_sympy, columns[symbol]) for symbol in symbols))


FLOATS, EXACT = Floats(), Exact()
