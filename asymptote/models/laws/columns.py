"""Columns of covariates or data, and how often each row occurs."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import sympy as sp

from asymptote.algebra import coefficients
from asymptote.algebra.coefficients import exact
from asymptote.arguments import require_same_row_order
from asymptote.errors import ModelError
from asymptote.models.backends.arithmetic import Array, each
from asymptote.models.backends.scalars import scalar
from asymptote.models.laws.truths import is_random

# Stands for a name that several columns share, which matters only if it is read.
_TWICE = ...


def columns_by_name(table: Any, role: str) -> dict[str, Any]:
    """The columns of a DataFrame, or of a mapping from symbols or names."""
    if not hasattr(table, "items"):
        raise ModelError(f"{role} is a DataFrame or a dict of columns, not {type(table).__name__}.")
    columns: dict[str, Any] = {}
    for key, column in table.items():
        columns[str(key)] = _TWICE if str(key) in columns else column
    require_same_row_order(columns)
    return columns


def column_of(values: Any, name: str) -> Array:
    """Floats or integers if the values are those, else SymPy scalars. It may be no copy."""
    if values is _TWICE:
        raise ModelError(f"Several columns are named {name}. Rename or drop all but one.")
    if np.ma.is_masked(values):
        raise ModelError(f"The column {name} has masked values. Drop or fill those rows.")
    try:
        column = np.asarray(values)
    except ValueError:
        column = np.empty(0)
    if column.ndim != 1 or not len(column):
        raise ModelError(f"The column {name} must be a list of one or more numbers.")
    if column.dtype.kind not in "biuf":
        return each(
            lambda x: scalar(np.nan if x is None else x, f"A value of {name}"),
            column.astype(object),
        )
    if not (finite := np.isfinite(column)).all():
        raise ModelError(
            f"The column {name} is NaN or infinite in {np.sum(~finite)} rows, first at position "
            f"{np.argmin(finite)}. Drop or fill those rows."
        )
    return column.astype(int) if column.dtype.kind == "b" else column


def length_of(columns: Iterable[Array]) -> int:
    lengths = sorted({len(column) for column in columns})
    if len(lengths) > 1:
        raise ModelError(f"The columns differ in length: {lengths}.")
    return lengths[0] if lengths else 1


@dataclass(frozen=True)
class Design:
    """If `n` is symbolic, the `counts` are the rows' shares of it."""

    columns: Mapping[sp.Symbol, Array]
    random: Mapping[sp.Symbol, sp.Expr]
    counts: tuple[Any, ...]
    n: Any

    @classmethod
    def read(
        cls, table: Any, counts: Sequence[Any] | None, n: Any, symbols: Iterable[sp.Symbol]
    ) -> "Design":
        """Columns are matched to the `symbols` by name."""
        given = columns_by_name({} if table is None else table, "A design")
        keys = [] if table is None else [x for x, _ in table.items() if isinstance(x, sp.Symbol)]
        symbol = {name: sp.Symbol(name) for name in given} | {x.name: x for x in [*keys, *symbols]}
        random = {symbol[name]: x for name, x in given.items() if is_random(x)}
        columns = {
            symbol[x]: column_of(given[x], x).copy() for x in given if symbol[x] not in random
        }
        rows = length_of(columns.values())
        if counts is None:
            design = cls(columns, random, (1,) * rows, rows)
            return (
                design
                if columns and n is None
                else design.resized(coefficients.n if n is None else n)
            )
        if np.asarray(counts, dtype=object).shape != (rows,):
            raise ModelError(f"counts needs one entry for each of the design's {rows} rows.")
        sizes = [exact(scalar(x, "A count")) for x in counts]
        total = sp.Add(*sizes)
        shares = [sp.cancel(x / total) for x in sizes] if total.free_symbols else sizes
        if not all(x.is_Rational and x >= 0 for x in shares) or total == 0:
            raise ModelError("Counts are whole numbers, not negative; or rational shares of n.")
        if (
            n is not None
            and total.is_Integer
            and total > 1
            and scalar(n, "n").is_number
            and n != total
        ):
            raise ModelError(f"The counts add up to {total}, but n = {n}. Leave n out.")
        kept = [row for row, share in enumerate(shares) if share]
        columns = {x: column[kept] for x, column in columns.items()}
        return cls(columns, random, tuple(shares[x] for x in kept), total).resized(
            total if n is None else n
        )

    def resized(self, n: Any) -> "Design":
        size = exact(scalar(n, "n"))
        if size.is_number and not (size.is_Integer and size > 0):
            raise ModelError(f"n must be a positive whole number or a symbol, not {n}.")
        factor = (size if size.is_number else sp.S.One) / sum(self.counts)
        scaled = {x: x * factor for x in set(self.counts)}
        if not size.is_number:
            return replace(self, counts=tuple(map(scaled.get, self.counts)), n=size)
        if broken := [x for x in scaled.values() if not x.is_Integer]:
            raise ModelError(
                f"With n = {n}, a row of the design would occur {broken[0]} times. Choose n so "
                "that every count is a whole number."
            )
        return replace(self, counts=tuple(int(scaled[x]) for x in self.counts), n=int(size))
