"""The value of a closed form on a concrete design."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import sympy as sp

from asymptote.algebra.coefficients import d, d_interest, m, n
from asymptote.algebra.polynomials import Polynomial
from asymptote.algebra.terms import Index, Kind, Label
from asymptote.calculus.kinds import Known, Point, Weight
from asymptote.errors import ModelError
from asymptote.models.backends.arithmetic import FLOATS, Arithmetic
from asymptote.regression.design.accuracy import TermSum, with_six_digits
from asymptote.regression.design.contents import matrices_within, vertices_within
from asymptote.regression.design.values import DesignValues, as_numbers, estimated_work, numeric
from asymptote.regression.families.algebra import MLE, FamilyAlgebra
from asymptote.regression.families.conditions import Conditions
from asymptote.regression.families.data import FamilyData
from asymptote.regression.families.derivatives import ERROR, MEAN_AT, RESIDUAL
from asymptote.regression.families.specification import y
from asymptote.regression.families.symbol_values import SymbolValues
from asymptote.regression.families.tensor_values import TensorValues
from asymptote.results.domains import require_domain

# Powers of a probability this near 0 or 1 would soon underflow. Such rows seldom count, so they
# are moved back to each of these distances in turn, and the two results must agree.
_GAPS = 1e-25, 1e-30
_UNDEFINED = (
    "The formula has no finite value here: it overflows, divides by zero, or takes the logarithm "
    "or root of a negative number."
)


class ClosedFormTerms(NamedTuple):
    """What is evaluated of a closed form."""

    components: Mapping[tuple[int, ...], Polynomial]
    letters: Sequence[str]
    labels: Sequence[Label]
    conditions: Conditions


@np.errstate(all="ignore")
def value_on(
    terms: ClosedFormTerms,
    family_algebra: FamilyAlgebra,
    design: Any,
    counts: Any,
    subset: Any,
    interest: Any,
    given: Mapping[str, Any],
    functions: Mapping[str, Any],
    is_argument: bool = False,
) -> Any:
    """Free indices come first among the axes, and run over β and then the shared parameters.

    The terms may be an argument within a definition, which need not use all that is given.
    """
    family, polynomials = family_algebra.family, list(terms.components.values())
    # A vector may have the name of a symbol, as h has the leverage's.
    constants = {name: x for name, x in given.items() if name in terms.conditions.vectors}
    others = {name: x for name, x in given.items() if name not in constants}
    data = FamilyData(family, design, counts, subset, interest, others)
    sizes = _sizes(data, terms.conditions, len(family.estimated))
    kinds = vertices_within(polynomials)
    tensors = TensorValues(kinds, family, data.design.shape[1], constants, functions)
    grams, scalars = matrices_within(polynomials, family_algebra.grams)
    in_subset = np.isin(np.arange(len(data.design)), data.subset or [])
    weights = [] if data.subset is None else _weights_of_subset(kinds, sizes)
    # An estimate would take the place of the truth beside itself in a random form, such as β̂ - β.
    fitted = [MEAN_AT[True], *(parameter.fitted for parameter in family.estimated)]
    is_random = any(isinstance(kind, Point | Known) and kind.at == MLE for kind in kinds)
    is_random |= scalars.has(y, RESIDUAL, ERROR, *fitted)
    plugs_in = data.given.keys() & {"beta", "response"} == {"response"}
    plugs_in &= not (is_random or family.omitted)
    gap, is_saturated = _GAPS[0], False
    SymbolValues(family_algebra, data, FLOATS, gap).require_admissible()

    def compute(arithmetic: Arithmetic) -> TermSum:
        nonlocal is_saturated
        symbols = SymbolValues(family_algebra, data, arithmetic, gap, plugs_in)
        vectors: dict[Kind, Any] = {x: as_numbers(arithmetic, in_subset * 1.0) for x in weights}
        vectors |= {x: symbols.coefficients(x.at == MLE) for x in kinds if isinstance(x, Point)}
        vectors |= tensors.arrays(symbols, arithmetic)
        values = symbols.values_for(scalars) | sizes
        is_saturated |= symbols.is_saturated
        if not is_argument:
            data.refuse_unused()
        table = DesignValues(
            data.design, data.basis_of, values, arithmetic, data.counts, vectors, data.interest
        )
        for gram in grams:
            table.include(gram)
        return _stacked(terms, table)

    work = estimated_work(polynomials, data.design.shape, len(terms.labels))
    inputs = [*data.given.values(), *data.given.get("beta", ())]
    result = with_six_digits(compute, work, len(terms.labels), _UNDEFINED, inputs)
    if is_saturated:
        first, gap = result, _GAPS[1]
        result = with_six_digits(compute, work, len(terms.labels), _UNDEFINED, inputs)
        if np.abs(first - result).max() > 1e-8 * np.abs(result).max():
            raise ModelError(
                f"The value depends on probabilities within {_GAPS[0]:g} of 0 or 1, which a "
                "closed form cannot hold in floating point. Use Model(...) and evaluate."
            )

    def argument(leading: Polynomial) -> Any:
        own = ClosedFormTerms({(): leading}, (), (), terms.conditions)
        arguments = design, counts, subset, interest, given, functions
        return value_on(own, family_algebra, *arguments, is_argument=True)

    require_domain(() if is_argument else terms.conditions.domain, argument)
    return result if result.ndim else float(result)


def _sizes(data: FamilyData, conditions: Conditions, shared: int) -> dict[sp.Expr, float]:
    """n, d, m and the number of interest parameters. Every source must agree on each."""
    columns = data.design.shape[1]
    sizes = {n: data.counts.sum(), d: columns + shared}
    if data.interest:
        sizes[d_interest] = len(data.interest)
    if data.subset is not None:
        sizes[m] = len(data.subset)
        if (data.counts != 1).any() or data.given.get(str(m), sizes[m]) != sizes[m]:
            raise ModelError("subset= lists m of the rows, so it takes no counts and no other m.")
    for size in n, d, d_interest, m:
        if (name := str(size)) in data.given:
            data.used.add(name)
            if sizes.setdefault(size, data.number(name)) != data.number(name):
                raise ModelError(f"Here {name} is {sizes[size]:g}, not {data.number(name):g}.")
    if m in sizes and (sizes[m] % 1 or not 0 < sizes[m] < sizes[n]):
        raise ModelError(
            f"m = {sizes[m]:g} must be a whole number between 0 and n = {sizes[n]:g}. For a share, "
            "multiply by n."
        )
    for symbol, fixed in conditions.sizes.items():
        if symbol in sizes:
            _require_size(sizes[symbol], fixed, sizes, str(symbol))
    here = Conditions({x: sp.Rational(size) for x, size in sizes.items()})
    (conditions & here).require_columns(columns)
    return sizes


def _require_size(given: float, size: sp.Expr, values: Mapping[sp.Expr, Any], name: str) -> None:
    """A size such as n/5 may have been rounded."""
    if size.free_symbols <= values.keys() and abs(numeric(size, values) - given) >= 1:
        raise ModelError(f"This form holds where {name} is {size}, but here it is {given:g}.")


def _weights_of_subset(kinds: set[Kind], values: Mapping[sp.Expr, Any]) -> list[Kind]:
    weights = [kind for kind in kinds if isinstance(kind, Weight)]
    schemes = {weight.cell.scheme for weight in weights}
    for scheme in schemes:
        if len(schemes) > 1 or not scheme.is_subset:
            raise ModelError(
                "subset= gives one subset, but this varies with several, or with folds or a "
                "resample. Evaluate its average, or the part for each subset in turn."
            )
        _require_size(values[m], scheme.sizes[0], values, "the subset's size")
    return [*weights]


def _stacked(terms: ClosedFormTerms, table: DesignValues) -> TermSum:
    """The parts of the parameter, side by side along each free index."""
    components, letters, labels, _ = terms
    columns = table.dimension
    length = columns + max(max(key, default=0) for key in components)
    blocks = []
    for key, polynomial in components.items():
        free = [Index(letter) for letter, part in zip(letters, key, strict=True) if not part]
        place = tuple(columns + part - 1 if part else slice(columns) for part in key)
        blocks.append(((*place, ...), table.total(polynomial, [*free, *labels])))
    first = blocks[0][1].value
    sizes = np.zeros((length,) * len(letters) + first.shape[first.ndim - len(labels) :])
    value = as_numbers(table.arithmetic, sizes.copy())
    for where, block in blocks:
        value[where], sizes[where] = block.value, block.sizes
    return TermSum(value, sizes, np.concatenate([block.factors for _, block in blocks]))
