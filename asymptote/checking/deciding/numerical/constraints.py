"""Constant arrays that satisfy linear constraints, such as CX = I, and are otherwise random."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, TypeAlias

import numpy as np
from flint import fmpq, fmpq_mat, fmpq_mpoly_ctx

from asymptote.calculus import nodes
from asymptote.checking.deciding.numerical.arrays import NamedArray, NoValueError, is_negligible
from asymptote.checking.deciding.numerical.regressions import RandomRegression
from asymptote.checking.deciding.numerical.row_values import given_in
from asymptote.checking.rules.regression.given_arrays import GIVEN, PROJECTION

Arrays: TypeAlias = dict[str, Any]
UNCONSTRAINED = (
    "It fails unless a `let` on its constants is used, which could not be imposed. Only linear "
    "constraints that have a solution are, such as CX = I."
)


def constrained(
    regression: RandomRegression, value_of: Callable[[nodes.Node, Arrays], NamedArray]
) -> Arrays | None:
    """Each constraint is solved for its first array. None if that fails."""
    groups: dict[str, list[nodes.Node]] = {}
    arrays: Arrays = {}
    for constraint in regression.model.constraints:
        parts = list(nodes.walk(constraint))
        given = next(filter(None, (given_in(regression, x) for x in parts)), None)
        is_of_data = any(
            getattr(x, "function", "") == "response" or nodes.point_of(x) for x in parts
        )
        if not given or is_of_data or regression.model.is_paired:
            return None
        if given[0].startswith(GIVEN + PROJECTION):  # a linear step would leave it none
            return None
        arrays.setdefault(*given)
        groups.setdefault(given[0], []).append(constraint)
    try:
        for name, group in groups.items():
            unknown = _with_unknowns(arrays[name])
            values = (value_of(x, arrays | {name: unknown}) for x in group)
            steps = _solution([x for y in values for x in y.entries.flat], arrays[name].size)
            arrays[name] = np.array([x(*steps) for x in unknown.flat]).reshape(unknown.shape)
        return (
            arrays
            if all(value_of(x, arrays).is_zero for x in regression.model.constraints)
            else None
        )
    except NoValueError:
        return None


def _with_unknowns(entries: Any) -> Any:
    """With a step added to each entry. Padding stays zero, and a symmetric matrix symmetric."""
    generators = fmpq_mpoly_ctx.get(("t", entries.size)).gens()
    steps = np.fromiter(generators, object).reshape(entries.shape)
    if entries.ndim == 2 and np.array_equal(entries, entries.T):
        steps = steps + steps.T
    return entries + steps * (entries != 0).astype(int).astype(object)


def _solution(equations: Sequence[Any], count: int) -> list[fmpq]:
    """One in which the unknowns that are free are zero."""
    reduced, rank = fmpq_mat([[*_coefficients(x, count)] for x in equations]).rref()
    steps = [fmpq(0)] * count
    for *row, constant in reduced.tolist()[:rank]:
        if pivots := [k for k, x in enumerate(row) if not is_negligible(x)]:
            steps[pivots[0]] = -constant
    return steps


def _coefficients(equation: Any, count: int) -> Iterator[fmpq]:
    terms = {(0,): equation} if isinstance(equation, fmpq | int) else equation.to_dict()
    if any(sum(powers) > 1 for powers in terms):
        raise NoValueError(UNCONSTRAINED)
    found = {powers.index(1) if any(powers) else count: x for powers, x in terms.items()}
    return (fmpq(found.get(k, 0)) for k in range(count + 1))
