"""The numbers of a closed form's constant vectors, and of its smooth functions' derivatives."""

from collections.abc import Collection, Mapping
from typing import Any

import numpy as np
import sympy as sp

from asymptote.algebra.terms import Kind
from asymptote.arguments import real_array
from asymptote.errors import ModelError
from asymptote.models.backends.arithmetic import Arithmetic, Array
from asymptote.models.cumulants.derivatives import Derivatives
from asymptote.models.cumulants.rows import DerivativeOf
from asymptote.models.evaluation.smoothness import smooth_at
from asymptote.regression.design.kinds import DerivativeBlock, TensorBlock, VectorBlock
from asymptote.regression.design.values import as_numbers
from asymptote.regression.families.specification import Specification, exact_formula
from asymptote.regression.families.symbol_values import SymbolValues


class TensorValues:
    """The blocks among the `kinds`, for a design with so many `columns`.

    Each of the `vectors` runs over β and then the shared parameters. Each of the `functions` takes
    β and those parameters, as symbols.
    """

    def __init__(
        self,
        kinds: Collection[Kind],
        family: Specification,
        columns: int,
        vectors: Mapping[str, Any],
        functions: Mapping[str, Any],
    ) -> None:
        self._family, self._columns = family, columns
        beta = sp.symbols(f"beta:{columns}", real=True)
        self._params = [*beta, *(parameter.symbol for parameter in family.estimated)]
        blocks = (kind for kind in kinds if isinstance(kind, TensorBlock))
        self._blocks = sorted(blocks, key=lambda block: block.key)
        self._vectors = {name: self._vector(name, x) for name, x in vectors.items()}
        self._functions: dict[str, Derivatives] = {}
        for block in self._blocks:
            if isinstance(block, VectorBlock) and block.name not in vectors:
                raise ModelError(f"This formula needs the vector {block.name}=, {self._entries}.")
            if isinstance(block, DerivativeBlock) and block.name not in self._functions:
                self._functions[block.name] = self._function(block.name, functions.get(block.name))

    @property
    def _entries(self) -> str:
        shared = "".join(f" and one for {name}" for name in self._family.names[1:])
        return f"with an entry for each of the {self._columns} columns{shared}"

    def _vector(self, name: str, given: Any) -> Array:
        vector = real_array(name, given)
        if vector.shape != (self._columns + len(self._family.estimated),):
            raise ModelError(f"{name}= is a vector {self._entries}.")
        return vector

    def _function(self, name: str, given: Any) -> Derivatives:
        beta, shared = self._params[: self._columns], self._params[self._columns :]
        arguments = ", ".join(self._family.names)
        usage = (
            f"Give the Smooth function {name} as a function from symbols to a SymPy expression, "
            f'as in functions={{"{name}": lambda {arguments}: -beta @ beta / 2}}.'
        )
        if isinstance(given, sp.Expr) or not callable(given):
            raise ModelError(usage)
        try:
            formula = exact_formula(given(np.array(beta), *shared))
        except (TypeError, IndexError) as error:
            raise ModelError(f"{usage} This one fails: {error}.") from error
        if others := sorted(map(str, formula.free_symbols - set(self._params))):
            raise ModelError(f"{name} must depend on its arguments alone, and not on {others[0]}.")
        return Derivatives(formula, self._params, [])

    def arrays(self, symbols: SymbolValues, arithmetic: Arithmetic) -> dict[Kind, Array]:
        shown = [parameter.shown for parameter in self._family.estimated]
        found: dict[Kind, Array] = {}
        for block in self._blocks:
            if isinstance(block, VectorBlock):
                whole = arithmetic.rounded(as_numbers(arithmetic, self._vectors[block.name]))
            else:
                function = self._functions[block.name]
                point = symbols.parameter(block.at is not None)
                at = smooth_at(point, function, self._params, arithmetic)
                whole = at.total(DerivativeOf(function, block.rank + len(block.shared)))
            places = [self._columns + shown.index(parameter) for parameter in block.shared]
            where: Any = (*[slice(self._columns)] * block.rank, *places, ...)
            found[block] = np.asarray(whole)[where]
        return found
