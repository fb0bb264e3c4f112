"""Numbers and SymPy scalars as users give them, and the sizes of subsets."""

import numbers
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

import sympy as sp

from asymptote.algebra.coefficients import as_fraction, d, exact, from_sympy, m, n
from asymptote.arguments import flag
from asymptote.calculus import nodes
from asymptote.calculus.assumptions import Assumptions
from asymptote.calculus.kinds import Scheme
from asymptote.calculus.nodes import Node
from asymptote.errors import NotationError, RegimeError
from asymptote.limits import remembered

_OUR_SYMBOLS = {str(symbol): symbol for symbol in (n, m, d)}
_HUGE = 10**18


def is_scalar(value: object) -> bool:
    return isinstance(value, numbers.Real | sp.Expr) and not isinstance(value, bool)


def scalar_value(value: object) -> sp.Expr:
    """The scalar in exact terms, with any symbol named n, m or d taken to be ours."""
    if not is_scalar(value):
        raise NotationError(f"Expected a statistic, a number or a SymPy scalar, not {value!r}.")
    return _in_our_symbols(exact(value))


@remembered
def _in_our_symbols(scalar: sp.Expr) -> sp.Expr:
    if scalar.has(sp.nan, sp.zoo, sp.oo, -sp.oo):
        raise NotationError(f"A scalar must be finite, not {scalar}. Is there a division by zero?")
    scalar = scalar.xreplace({x: _OUR_SYMBOLS.get(str(x), x) for x in scalar.free_symbols})
    return sp.combsimp(scalar) if scalar.has(sp.binomial, sp.factorial) else scalar


def scalar_node(value: sp.Expr) -> Node:
    """Roots become `Power` nodes, so that every `Scalar` is a rational function."""

    def is_root(part: sp.Expr) -> bool:
        return bool(part.is_Pow and part.exp.is_Rational and not part.exp.is_Integer)

    if any(map(is_root, value.atoms(sp.Pow))):
        if value.is_Add or value.is_Mul:
            return (nodes.Sum if value.is_Add else nodes.Product)(
                tuple(map(scalar_node, value.args))
            )
        if value.is_Pow and value.exp.is_Rational:
            return nodes.Power(scalar_node(value.base), as_fraction(value.exp))
    from_sympy(value)
    return nodes.Scalar(value)


def draw_count(size: object) -> sp.Expr:
    """The size of a resample, or of a subset."""
    count = sp.expand(scalar_value(size)) if is_scalar(size) else None
    linear = count is not None and count.is_polynomial(n, m)
    if count is None or not linear or sp.Poly(count, n, m).total_degree() > 1:
        raise RegimeError(
            f"A size is m, a number, or linear in n and m, like n / 5; not {size!r}. "
            "For m = n^delta, take m and give Regime(delta=...)."
        )
    if count.is_number and not count.is_Integer:
        raise RegimeError(f"A size must be a whole number, not {size}. For a share, multiply by n.")
    if max(_extremes(count), default=1) <= 0:
        raise RegimeError(f"A subset or resample of size {size} is empty: it needs 1 <= m.")
    return count


def subset_size(size: object) -> sp.Expr:
    count = draw_count(size)
    if min(_extremes(count), default=0) >= _HUGE:
        raise RegimeError(f"A subset of size {size} leaves nothing out of n: it needs m < n.")
    return count


def fold_count(count: object) -> sp.Expr:
    value = scalar_value(count) if is_scalar(count) else None
    if (
        value is None
        or value.has(n, m)
        or (value.is_number and not (value.is_Integer and value > 1))
    ):
        raise RegimeError(
            f"The number of folds is a whole number above 1, or a symbol like K; not {count!r}."
        )
    return value


@remembered
def _extremes(count: sp.Expr) -> list[sp.Expr]:
    """The count at a huge n, with m small and large; nothing if it has symbols of its own."""
    if count.free_symbols - {n, m}:
        return []
    return [count.subs({n: _HUGE, m: left_out}) for left_out in (10**6, _HUGE - 10**6)]


def substitution(values: Mapping[Any, object]) -> dict[str, sp.Expr]:
    """The values, by the names of their symbols."""
    if not isinstance(values, Mapping) or not all(isinstance(x, sp.Symbol | str) for x in values):
        raise NotationError("subs takes a dict from symbols or names to values, such as {m: 1}.")
    by_name = {str(key): scalar_value(value) for key, value in values.items()}
    if by_name.keys() & {"n", "d"}:
        raise NotationError("subs cannot fix n or d: use evaluate, or Sample(dim=...).")
    return by_name


def substituted(part: Any, values: Mapping[str, sp.Expr]) -> Any:
    """A definition, or any part of one, with values for symbols wherever they stand."""
    if isinstance(part, nodes.Scalar):
        return scalar_node(substituted(part.value, values))
    if isinstance(part, Scheme):
        first, *others = substituted(part.sizes, values)
        if part.has_equal_folds:
            fold_count(n / first)
        size = subset_size(first) if part.has_indicators else draw_count(first)
        return replace(part, sizes=(size, *map(sp.expand, others)))
    if isinstance(part, sp.Expr):
        require_as_declared(part.free_symbols, values)
        return scalar_value(part.xreplace({x: values.get(str(x), x) for x in part.free_symbols}))
    return nodes.with_members(part, lambda member: substituted(member, values))


def require_as_declared(symbols: Iterable[sp.Symbol], values: Mapping[str, sp.Expr]) -> None:
    """SymPy and the rules take a declaration for granted, as in writing c for the root of c²."""
    for symbol in set(symbols) - {n, m, d}:
        value = values.get(symbol.name, symbol)
        if (symbol * value).is_negative:
            raise RegimeError(
                f"{symbol} was declared to have the other sign, so it cannot be {value}."
            )
        if symbol.is_integer and value.is_number and not (value % 1).is_zero:
            raise RegimeError(f"{symbol} is a whole number, so it cannot be {value}.")


def nuisance_flag(value: object, assumptions: Assumptions) -> bool:
    if flag(value, "nuisance") and (assumptions.estimating_function or assumptions.dim == 1):
        raise NotationError("Nuisance parameters need a likelihood with d >= 2.")
    return bool(value)
