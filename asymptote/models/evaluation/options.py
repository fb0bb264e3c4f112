"""The options of `evaluate`, checked against the model and the statistic."""

import numbers
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, fields
from typing import Any

import numpy as np
import sympy as sp

from asymptote.algebra import coefficients
from asymptote.algebra.coefficients import Ratio, exact
from asymptote.algebra.polynomials import Polynomial
from asymptote.algebra.powers import polynomials_in
from asymptote.arguments import is_whole
from asymptote.calculus import nodes
from asymptote.calculus.language.scalars import (
    draw_count,
    require_as_declared,
    scalar_value,
    subset_size,
)
from asymptote.calculus.language.statistic import Statistic
from asymptote.errors import LimitError, ModelError, RegimeError
from asymptote.models.backends.scalars import SIZES, scalar
from asymptote.results.conditions import interest_count, require_same_m, symbols_in
from asymptote.results.partial_sums import every_node_behind
from asymptote.results.symbol_ranges import SymbolRanges

MOST_DIGITS = 200
_BACKENDS = (None, "sympy", "mpmath", "numpy")


@dataclass(frozen=True)
class Options:
    backend: str | None = None
    digits: int | None = None
    functions: Mapping[str, Any] = field(default_factory=dict)
    interest: Sequence[sp.Symbol | str | int] | None = None
    max_bytes: float = 1e9
    values: Mapping[str, sp.Expr] = field(default_factory=dict)
    vectors: Mapping[str, Sequence[sp.Expr]] = field(default_factory=dict)

    @classmethod
    def read(cls, given: Mapping[str, Any]) -> "Options":
        """Any other keyword, and any key of `values`, names a symbol or a vector."""
        own = {x.name: given[x.name] for x in fields(cls) if given.get(x.name) is not None}
        others = {x: y for x, y in given.items() if x not in cls.__annotations__ and y is not None}
        for name in "functions", "values", "vectors":
            if not isinstance(own.get(name, {}), Mapping):
                raise ModelError(f"{name}= takes a dict, not {own[name]!r}.")
        values = {**own.pop("values", {}), **own.pop("vectors", {}), **others}
        lists = [
            name
            for name, value in values.items()
            if np.iterable(value) and not isinstance(value, str)
        ]
        own["vectors"] = {str(name): _vector(values.pop(name), str(name)) for name in lists}
        if "digits" in own:
            own.setdefault("backend", "mpmath")
        return cls(**own, values={str(x): scalar(y, _role(str(x))) for x, y in values.items()})

    def __post_init__(self) -> None:
        if self.backend not in _BACKENDS:
            raise ModelError(f'backend is "sympy", "mpmath" or "numpy", not {self.backend!r}.')
        if not isinstance(self.max_bytes, numbers.Real) or not self.max_bytes > 0:
            raise ModelError(f"max_bytes must be a positive number, not {self.max_bytes!r}.")
        if self.digits is None:
            return
        if self.backend != "mpmath":
            raise ModelError('digits= goes with backend="mpmath".')
        if not is_whole(self.digits, 1):
            raise ModelError(f"digits must be a positive whole number, not {self.digits!r}.")
        if self.digits > MOST_DIGITS:
            raise LimitError(f'The limit is {MOST_DIGITS} digits. For more, use backend="sympy".')

    @property
    def symbols_of_functions(self) -> set[sp.Symbol]:
        formulas = sp.flatten(self.functions.values())
        return {y for x in formulas if isinstance(x, sp.Basic) for y in x.free_symbols}

    def positions_of_interest(self, params: Sequence[sp.Symbol]) -> list[int]:
        if self.interest is None:
            raise ModelError("This has nuisance parameters. Name the others, as in interest=[b].")
        names: list[Any] = [x.name for x in params]
        listed = isinstance(self.interest, Iterable) and not isinstance(self.interest, str)
        positions = set()
        for x in self.interest if listed else [self.interest]:
            if is_whole(x, 0, len(names) - 1):
                positions.add(int(x))
            elif str(x) in names:
                positions.add(names.index(str(x)))
            else:
                raise ModelError(f"interest= takes positions, or some of {names}; not {x!r}.")
        return sorted(positions)

    def nuisance(self, params: Sequence[sp.Symbol]) -> list[int]:
        return sorted(set(range(len(params))) - set(self.positions_of_interest(params)))

    def scalars(
        self,
        polynomial: Polynomial,
        statistic: Statistic,
        params: Sequence[sp.Symbol],
        n: sp.Expr,
        others: Iterable[sp.Symbol] = (),
    ) -> dict[sp.Symbol, sp.Expr]:
        """Values for the symbols of the coefficients. `others` are those of the case."""
        self._require_vectors(statistic, len(params))
        symbols = symbols_of(polynomial, statistic)
        of_case = {x.name for x in self.symbols_of_functions.union(others)}
        own = symbols_in(statistic.node)
        known = {x.name for x in symbols} | of_case | {*SIZES, *own}
        if unknown := sorted(self.values.keys() - known):
            raise ModelError(
                f"{unknown[0]} is neither an option of evaluate nor a free symbol of the expansion "
                f"or the case. The symbols are {', '.join(sorted(known))}."
            )
        self._require_sizes(statistic, params, n)
        found = {x: exact(self.values[x.name]) for x in symbols if x.name in self.values}
        found |= {coefficients.n: n, coefficients.d: sp.Integer(len(params))}
        if coefficients.d_interest in symbols:
            found[coefficients.d_interest] = sp.Integer(len(self.positions_of_interest(params)))
        for size in found.keys() & {coefficients.d, coefficients.d_interest}:
            given = exact(self.values.get(size.name, found[size]))
            if given != found[size] and size.name not in of_case:
                raise ModelError(f"Here {size} is {found[size]}, not {given}.")
        if coefficients.m in found:
            found[coefficients.m] = found[coefficients.m].xreplace({coefficients.n: n})
            _require_size(coefficients.m, found, n, proper=False)
        elif not n.is_number:
            found[coefficients.m] = coefficients.m
        for law in nodes.schemes_in(statistic.node):
            for size in law.sizes:
                _require_size(size, found, n, proper=law.has_indicators)
        SymbolRanges.of(statistic).require({**self.values, "n": n})
        require_as_declared(own.values(), self.values)
        return found

    def _require_sizes(self, statistic: Statistic, params: Sequence[sp.Symbol], n: sp.Expr) -> None:
        """The case must have the sizes that were put into the result."""
        if count := interest_count(statistic):
            named = self.interest is not None
            most = len(self.positions_of_interest(params) if named else params)
            if count > most or (named and count < most):
                actual = most if named else f"at most {most}"
                raise ModelError(
                    f"This holds where d_interest is {count}, but here it is {actual}."
                )
        if "m" in self.values:
            require_same_m(statistic, scalar_value(self.values["m"]), n)

    def _require_vectors(self, statistic: Statistic, dimension: int) -> None:
        parts = every_node_behind(statistic)
        names = {part.name for part in parts if isinstance(part, nodes.ConstantVector)}
        if unknown := self.vectors.keys() - names:
            raise ModelError(
                f"{min(unknown)} is no Vector of the statistic, so it must be a number or a SymPy "
                "expression."
            )
        for name in sorted(names & {*self.vectors, *self.values}):
            if len(self.vectors.get(name, ())) != dimension:
                raise ModelError(f"The vector {name} takes a list of d = {dimension} numbers.")


def _vector(entries: Iterable[Any], name: str) -> list[sp.Expr]:
    vector = [scalar(entry, f"An entry of {name}") for entry in entries]
    if not all(entry.is_number and entry.is_real for entry in vector):
        raise ModelError(f"The entries of {name} must be real numbers, not {vector}.")
    return [exact(entry) for entry in vector]


def _role(name: str) -> str:
    return name if name in SIZES else f"{name}, being no option of evaluate but a symbol,"


def symbols_of(polynomial: Polynomial, statistic: Statistic) -> set[sp.Symbol]:
    """The symbols in the coefficients and in the sizes of subsets."""
    values = {value for part in polynomials_in(polynomial) for _, value in part.samples()}
    expressions = [coefficients.to_sympy(x) for x in values if isinstance(x, Ratio)]
    expressions += [size for scheme in nodes.schemes_in(statistic.node) for size in scheme.sizes]
    return set(sp.Tuple(*expressions).free_symbols)


def _require_size(
    size: sp.Expr, values: Mapping[sp.Symbol, sp.Expr], n: sp.Expr, proper: bool
) -> None:
    value = sp.sympify(size.xreplace(values))
    if not value.is_number:
        if value.free_symbols == {coefficients.n}:  # a share, such as c n at c = 2
            (subset_size if proper else draw_count)(value)
        return
    if not value.is_Integer:
        raise RegimeError(f"A subset's size must be a whole number, but {size} = {value} here.")
    if value < 1 or (proper and n.is_number and value >= n):
        raise RegimeError(f"A subset needs 1 <= m < n, but its size {size} is {value} and n = {n}.")
