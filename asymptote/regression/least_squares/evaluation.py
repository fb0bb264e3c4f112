"""The value of a least squares quantity on a concrete design."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np
import sympy as sp
from numpy.typing import ArrayLike

from asymptote.algebra.coefficients import ONE, d, n
from asymptote.algebra.polynomials import Polynomial
from asymptote.algebra.powers import polynomials_in
from asymptote.algebra.terms import Kind, Label
from asymptote.arguments import design_matrix, real_array, real_number, require_same_row_order
from asymptote.errors import AssumptionError, ModelError, SingularError
from asymptote.models.backends.arithmetic import Arithmetic, Array
from asymptote.models.backends.bases import Basis, orthonormal_basis
from asymptote.models.backends.perturbed import PERTURBED
from asymptote.regression.design.accuracy import (
    FloatResult,
    TermSum,
    in_floats,
    in_higher_precision,
)
from asymptote.regression.design.contents import scalars_within
from asymptote.regression.design.kinds import HAT, LEVERAGE
from asymptote.regression.design.spans import (
    is_nearly_spanned,
    is_spanned,
    leverages,
    with_fit_removed,
)
from asymptote.regression.design.values import (
    DesignValues,
    as_numbers,
    basis_vectors,
    estimated_work,
)
from asymptote.regression.least_squares.conditions import require_consistent
from asymptote.regression.least_squares.entries import GeneralEntry
from asymptote.regression.least_squares.linear_model import LinearModel
from asymptote.regression.least_squares.moments import sources
from asymptote.regression.least_squares.poles import with_safe_divisors
from asymptote.regression.least_squares.vectors import (
    ERRORS,
    MEAN,
    RESPONSE,
    PartCombination,
    VectorPart,
    parts_in,
    substituted,
)

# A vector is tested for lying in the span if its residuals are below this share of it.
_SMALL_RESIDUAL = 1e-10


@np.errstate(all="ignore")
def evaluate(
    entry: GeneralEntry,
    axes: Sequence[Label],
    design: ArrayLike,
    responses: Sequence[ArrayLike | None],
    mean: ArrayLike | None,
    symbols: Mapping[str, float],
) -> Any:
    """An array with an axis of samples, if the responses have one, and then the `axes`."""
    if entry.labels() - set(axes):
        raise ModelError(
            "This depends on a named observation. Sum over it with i.sum(...), or get the value "
            "for every observation with i.vector(...)."
        )
    matrix = design_matrix(design)
    for given in mean, *responses:
        if getattr(given, "ndim", None) == 1:
            name = "the mean" if given is mean else "the response"
            require_same_row_order({"the design": design, name: given})
    basis = orthonormal_basis(matrix)
    rows, rank = basis.vectors.shape
    vectors = _vectors(entry, matrix, responses, mean)
    values = _symbols(entry, basis.vectors, symbols)
    diagonal = {LEVERAGE: leverages(basis.vectors)}
    polynomial = with_safe_divisors(entry.polynomial, values | diagonal, entry.linear_model.algebra)
    batches = {len(vector) for vector in vectors.values() if vector.ndim == 2}
    if len(batches) > 1:
        raise ModelError(f"The responses hold different numbers of samples: {sorted(batches)}.")
    used = {part for each in polynomials_in(polynomial) for part in parts_in(each)}
    matrix = np.delete(matrix, basis.dependent, axis=1)
    basis = Basis(basis.vectors, np.delete(basis.change, basis.dependent, axis=0), [])

    def compute(arithmetic: Arithmetic, samples: Any = slice(None)) -> TermSum:
        chosen = {key: x[samples] if x.ndim == 2 else x for key, x in vectors.items()}
        parts = _parts(used, matrix, basis, chosen, arithmetic)
        table = DesignValues(matrix, lambda *_: basis, values, arithmetic, vectors=parts)
        table.include(HAT)
        return table.total(polynomial, axes)

    undefined = (
        f"This has no finite value on these data, with n = {rows} and d = {rank}: it divides by "
        "zero, or takes the root of a negative number."
    )
    work = estimated_work([polynomial], (rows, rank), len(axes))
    rough = in_floats(
        compute, work * max(batches, default=1), len(axes), [*vectors.values(), *matrix.T]
    )
    value = rough.value
    if rough.doubtful.any() and value.ndim > len(axes):
        again = np.flatnonzero(rough.doubtful.reshape(len(value), -1).any(axis=1))
        some, rough = partial(compute, samples=again), FloatResult(*(x[again] for x in rough))
        value[again] = in_higher_precision(some, work * len(again), rough, undefined)
    elif rough.doubtful.any():
        value = in_higher_precision(compute, work, rough, undefined)
    shape = (*batches, *[rows] * len(axes))
    return np.array(np.broadcast_to(value, shape)) if shape else float(value)


def _parts(
    used: set[VectorPart],
    design: Array,
    basis: Basis,
    vectors: Mapping[int, Array],
    arithmetic: Arithmetic,
) -> dict[Kind, Array]:
    """The fitted values and the residuals of the mean, and of each response less the mean."""
    Z = basis_vectors(design, basis, arithmetic) if used else basis.vectors
    # In floats Z is orthonormal as it is.
    dual = Z if arithmetic.dtype is float or not used else Z @ arithmetic.inverse(Z.T @ Z)

    # In perturbed floats, all the samples get the same errors by row, which saves hashing them.
    errors = [arithmetic.rounded(np.ones(len(Z), int), np.arange(len(Z)) + x) for x in (0, len(Z))]

    def part(vector: Array, piece: str) -> Array:
        if not (vector.flat[:1].any() or vector.any()):
            return as_numbers(arithmetic, vector)
        reduced = vector if piece == "fitted" else with_fit_removed(design, basis, vector)
        numbers = as_numbers(arithmetic, reduced if arithmetic.dtype is float else vector)
        fitted: Array = numbers @ dual @ (Z.T * errors[0])
        if piece == "fitted":
            return fitted
        residuals = np.subtract(numbers, fitted, out=fitted)
        if arithmetic is PERTURBED:
            residuals *= errors[1]
        is_perfect = _is_fitted_perfectly(design, vector, arithmetic.floats(residuals[..., :8]))
        return np.asarray(residuals * ~is_perfect if is_perfect.any() else residuals)

    parts: dict[Kind, Array] = {}
    for kind in used:
        parts[kind] = part(vectors[kind.source], kind.piece)
        if kind.source != MEAN and vectors[MEAN].any():
            parts[kind] = parts[kind] - part(vectors[MEAN], kind.piece)
    return parts


def _is_fitted_perfectly(design: Array, vectors: Array, few_residuals: Array) -> Array:
    """For each sample, whether its residuals are only the rounding error of its entries.

    The residuals of a few rows are enough to rule that out.
    """
    samples, few = np.atleast_2d(vectors, few_residuals)
    squares, of_few = (np.einsum("si,si->s", x, x) for x in (samples, few))
    found = of_few <= _SMALL_RESIDUAL**2 * squares
    for position in np.flatnonzero(found):
        try:
            found[position] = is_spanned(design, samples[position])
        except SingularError:
            found[position] = False
    return np.asarray(found.reshape(*vectors.shape[:-1], 1))


def _vectors(
    entry: GeneralEntry,
    design: Array,
    responses: Sequence[ArrayLike | None],
    mean: ArrayLike | None,
) -> dict[int, Array]:
    """The mean and the responses. Where the mean cancels, zero serves for it."""
    linear_model, size = entry.linear_model, len(design)
    if linear_model.intercept and not is_nearly_spanned(design, np.ones(size)):
        raise AssumptionError("This was derived with intercept=True, but the design has none.")
    needs_mean = _needs_mean(entry.polynomial, linear_model)
    if mean is None and needs_mean:
        raise ModelError("This depends on the true mean of the response. Give mean=.")
    vectors = {MEAN: np.zeros(size) if mean is None else _vector("mean", mean, size, batch=False)}
    if linear_model.correct and not is_nearly_spanned(design, vectors[MEAN]):
        raise AssumptionError(
            "This was derived with correct=True, but the mean is not in the span of the design."
        )
    vectors[MEAN] = vectors[MEAN] * needs_mean
    for source, given in enumerate(responses, start=ERRORS):
        if given is not None:
            vectors[source] = _vector("response", given, size, batch=True)
    if missing := sources(entry.polynomial) - vectors.keys():
        option = "response" if ERRORS in missing else "new_responses"
        raise ModelError(f"This varies with the data. Give {option}=, or take its expectation.")
    return vectors


def _vector(name: str, given: ArrayLike, size: int, batch: bool) -> Array:
    array = real_array(f"The {name}", given)
    if array.shape[-1:] != (size,) or array.ndim > 1 + batch:
        raise ModelError(f"The design has {size} rows, but the {name} has shape {array.shape}.")
    return array


def _needs_mean(polynomial: Polynomial, linear_model: LinearModel) -> bool:
    """Whether μ is left once every error is written as a response less μ."""

    def through_response(part: VectorPart) -> PartCombination:
        response = (VectorPart(RESPONSE - part.source, part.piece), ONE)
        vanishes = linear_model.correct and part.piece == "residual"
        return [response] if vanishes else [response, (VectorPart(MEAN, part.piece), -ONE)]

    for each in polynomials_in(polynomial):
        sums = {part: through_response(part) for part in parts_in(each) if part.source >= ERRORS}
        left = parts_in(Polynomial.collect(substituted(each, sums)))
        if any(part.source == MEAN for part in left):
            return True
    return False


def _symbols(entry: GeneralEntry, basis: Array, given: Mapping[str, float]) -> dict[sp.Symbol, Any]:
    named = {str(n): float(len(basis)), str(d): float(basis.shape[1])}
    for name, value in given.items():
        value = real_number(name, value)
        if named.setdefault(name, value) != value:
            raise ModelError(f"The design gives {name} = {named[name]:.0f}, not {value:g}.")
    needed = scalars_within([entry.polynomial]).free_symbols - {LEVERAGE}
    require_consistent(entry.fixed, named, needed, entry.linear_model)
    if missing := sorted(set(map(str, needed)) - named.keys()):
        raise ModelError(f"Give a value for {', '.join(missing)}, as in {missing[0]}=1.0.")
    return {symbol: named[str(symbol)] for symbol in needed}
