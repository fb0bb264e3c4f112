"""What a closed form takes for granted about the design, though its terms may not show it."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import sympy as sp

from asymptote.algebra.coefficients import d, d_interest, m, n
from asymptote.algebra.polynomials import Polynomial
from asymptote.calculus import nodes
from asymptote.calculus.kinds import Direction
from asymptote.calculus.language.scalars import is_scalar, scalar_value, substituted
from asymptote.calculus.language.statistic import Statistic
from asymptote.errors import ModelError
from asymptote.regression.design.contents import vertices_within
from asymptote.regression.design.scalars import greek_name
from asymptote.regression.families.specification import Specification
from asymptote.regression.families.substitution import Substitution
from asymptote.results.domains import Requirement
from asymptote.results.partial_sums import every_node_behind
from asymptote.results.symbol_ranges import SymbolRanges


@dataclass(frozen=True)
class Conditions:
    """`sizes` are the values that were put in for m, d or the number of interest parameters.
    `subsets` are the sizes of the subsets in its definition, which must fit into the design.
    `vectors` are the names of the constant vectors in it, which `evaluate` takes.
    `ranges` are those of the user's own symbols.
    `domain` is where the definition's logarithms, roots and quotients are smooth.
    `fixed` are the numbers that were put in for shared parameters, by name.

    While d is symbolic, `Y.mle[k]` can only be read as a regression coefficient, and `component`
    is the highest such k. The bias of a line's `mle[2]` would otherwise pass for that of σ².
    """

    sizes: Mapping[sp.Symbol, sp.Expr] = field(default_factory=dict)
    component: int = 0
    subsets: frozenset[sp.Expr] = frozenset()
    vectors: frozenset[str] = frozenset()
    ranges: SymbolRanges = field(default_factory=SymbolRanges)
    domain: tuple[tuple[Requirement, Polynomial], ...] = ()
    fixed: frozenset[tuple[str, float]] = frozenset()

    @classmethod
    def of(cls, polynomial: Polynomial, source: Statistic) -> Conditions:
        units = (x for x in vertices_within([polynomial]) if isinstance(x, Direction))
        positions = [x.position for x in units if isinstance(x.position, int)]
        subsets = frozenset(x.sizes[0] for x in nodes.schemes_in(source.node) if x.has_indicators)
        component = 0 if source.assumptions.dim else max(positions, default=0)
        parts = every_node_behind(source)
        vectors = {part.name for part in parts if isinstance(part, nodes.ConstantVector)}
        return cls({}, component, subsets, frozenset(vectors), SymbolRanges.of(source))

    def __and__(self, other: Conditions) -> Conditions:
        for symbol in self.sizes.keys() & other.sizes.keys():
            if sp.expand(self.sizes[symbol] - other.sizes[symbol]) != 0:
                raise ModelError(
                    f"This form holds where {symbol} is {self.sizes[symbol]}, not "
                    f"{other.sizes[symbol]}."
                )
        component = max(self.component, other.component)
        subsets, vectors = self.subsets | other.subsets, self.vectors | other.vectors
        sizes = {**other.sizes, **self.sizes}
        domain = (*self.domain, *(x for x in other.domain if x not in self.domain))
        # A form for one value may be compared with the form for any.
        ranges, fixed = self.ranges | other.ranges, self.fixed & other.fixed
        return Conditions(sizes, component, subsets, vectors, ranges, domain, fixed)

    @property
    def dimensions(self) -> dict[sp.Symbol, sp.Expr]:
        """The sizes that belong to the design, as m does not."""
        return {symbol: value for symbol, value in self.sizes.items() if symbol != m}

    def for_any_m(self) -> Conditions:
        return replace(self, sizes=self.dimensions)

    def changed(self, substitution: Substitution, family: Specification) -> Conditions:
        change = substitution.expression
        sizes = {symbol: change(value) for symbol, value in self.sizes.items()}
        subsets = frozenset(map(change, self.subsets))
        domain = tuple((requirement, substitution.polynomial(x)) for requirement, x in self.domain)
        true = {x.symbol.name: change(x.true) for x in family.estimated}
        fixed = self.fixed | {(name, float(x)) for name, x in true.items() if x.is_number}
        ranges = self.ranges.changed(change)
        return replace(
            self, sizes=sizes, subsets=subsets, ranges=ranges, domain=domain, fixed=fixed
        )

    def require_values(self, values: Mapping[str, Any]) -> None:
        """`values` are those of n and of other symbols, by name."""
        self.ranges.require({name: x for name, x in values.items() if is_scalar(x)})
        for name, value in self.fixed:
            if name in values and not np.allclose(values[name], value, rtol=1e-9, atol=0):
                raise ModelError(f"This form holds where {name} is {value:g}, not {values[name]}.")
        for size in self.subsets:
            if all(np.ndim(values.get(x.name, ())) == 0 for x in size.free_symbols):
                given = {x.name: scalar_value(values[x.name]) for x in size.free_symbols}
                count = substituted(size, given)
                if count.is_number and not 1 <= count < values[n.name]:
                    raise ModelError(
                        f"A subset's size must be at least 1 and below n = {values[n.name]:g}, but "
                        f"here it is {float(count):g}."
                    )

    def with_sizes(self, sizes: Mapping[sp.Symbol, sp.Expr], shared: int) -> Conditions:
        """After a substitution, in a family with so many `shared` parameters."""
        both = self & Conditions(sizes, fixed=self.fixed)
        if both.sizes.get(d, d).is_number:
            both.require_columns(int(both.sizes[d]) - shared)
        return both

    def require_columns(self, columns: int) -> None:
        if self.component >= columns:
            raise ModelError(
                f"Component {self.component} was taken for a regression coefficient, but the "
                f"design has {columns} columns. For a shared parameter, give the Sample its dim=, "
                'or use an index: mle["r"].'
            )
        interest = self.sizes.get(d_interest, d_interest)
        if interest.is_number and interest > columns:
            raise ModelError(
                f"In a family the interest parameters are regression coefficients, and there are "
                f"only {columns}, not {interest}. To test a shared parameter, use a Model."
            )

    def legend(self) -> Iterator[str]:
        for symbol, value in self.sizes.items():
            yield f"{greek_name(symbol.name).text}: fixed at {value}"
        if self.component:
            k = self.component
            yield f"component {k}: a regression coefficient, so X has more than {k} columns"
