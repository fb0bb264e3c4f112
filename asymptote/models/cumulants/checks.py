"""Refusing a case that breaks the assumptions of an expansion."""

from collections import Counter
from itertools import combinations_with_replacement

import numpy as np
import sympy as sp

from asymptote.algebra.partitions import splittings
from asymptote.algebra.polynomials import Polynomial
from asymptote.algebra.powers import kinds_in, polynomials_in
from asymptote.calculus.assumptions import Assumptions
from asymptote.calculus.kinds import Known, Point
from asymptote.errors import AssumptionError, ModelError
from asymptote.models.backends.arithmetic import Array
from asymptote.models.cumulants.derivatives import Derivatives
from asymptote.models.cumulants.distinct_rows import DistinctRows
from asymptote.models.cumulants.maxima import is_positive_definite
from asymptote.models.cumulants.rows import Cumulants, DerivativeOf
from asymptote.models.laws.trial_values import vanishes

_TOLERANCE = 1e-7


def _assumption_error(assumption: str, reason: str) -> AssumptionError:
    return AssumptionError(
        f"The expansion assumes {assumption}, but {reason}. Derive it from a Sample without that "
        "assumption."
    )


def require_form(assumptions: Assumptions, function: Derivatives, dimension: int) -> None:
    """The assumptions that concern the model alone."""
    if assumptions.dim not in (None, dimension):
        raise _assumption_error(f"dim={assumptions.dim}", f"the model has {dimension} parameters")
    if assumptions.canonical and not function.is_nonrandom(2):
        raise _assumption_error("a canonical family", "this model's second derivatives are random")
    if function.is_vector and not assumptions.estimating_function:
        raise _assumption_error("a log-likelihood", "the model is an estimating function")


def require_iid(rows: DistinctRows, used: set[sp.Symbol]) -> None:
    for symbol in sorted(used & rows.columns.keys(), key=str):
        if (rows.columns[symbol] != rows.columns[symbol][:1]).any():
            raise _assumption_error(
                "iid observations", f"{symbol} differs between the rows of the design"
            )


def require_maximum(at: Cumulants, function: Derivatives) -> None:
    if not is_positive_definite(-at.rows.arithmetic.floats(at.total(DerivativeOf(function, 2)))):
        raise ModelError(
            "The information matrix is not positive definite at the target, so that is no "
            "maximum of the expected log-likelihood. Check the values, or leave target= out."
        )


def _score_deviations(at: Cumulants, function: Derivatives) -> list[Array]:
    """The size of each score in each row."""
    floats, hessian = at.rows.arithmetic.floats, function.table(2)
    slopes = [hessian[place, place] for place in range(len(function.variables))]
    return [np.sqrt(np.abs(floats(at.mean(function, x))) + 1e-300) for x in slopes]


def require_centred(at: Cumulants, function: Derivatives, assumptions: Assumptions) -> None:
    arithmetic, scores = at.rows.arithmetic, at.factor((DerivativeOf(function, 1),))
    floats, means, slopes = arithmetic.floats, scores.core(), scores.slopes[0]
    if slopes is not None:
        means = np.einsum("ia,iar->ir", means, slopes)
    assumed = "a correct model, so centred scores" if assumptions.correct else "centred scores"
    curvature = (
        floats(at.total(DerivativeOf(function, 2))).diagonal() / floats(at.rows.counts).sum()
    )
    if (off := np.abs(floats(means)) > _TOLERANCE * np.sqrt(np.abs(curvature))).any():
        row = np.argmax(off.any(axis=1))
        raise _assumption_error(assumed, f"the score of row {row} has a mean that is not zero")
    if not vanishes(means, arithmetic):
        raise _assumption_error(assumed, "that holds only for some values of the symbols")


def require_correct(at: Cumulants, function: Derivatives, polynomial: Polynomial) -> None:
    """Bartlett's identities, to the highest order in the polynomial and at least the fourth."""
    floats, deviations = at.rows.arithmetic.floats, _score_deviations(at, function)
    for order in range(2, max(4, _highest_rank(polynomial)) + 1):
        for indices in combinations_with_replacement(range(len(deviations)), order):
            groupings = Counter(tuple(sorted(map(tuple, x))) for x in splittings(indices))
            summands = [
                count * at.joint(function, [function.table(len(x))[x] for x in groups])
                for groups, count in groupings.items()
            ]
            cumulants = floats(np.array(summands))
            size = np.abs(cumulants).sum(axis=0) + np.prod([deviations[x] for x in indices], axis=0)
            if (np.abs(cumulants.sum(axis=0)) > _TOLERANCE * size).any():
                raise _assumption_error(
                    "a correct model",
                    f"Bartlett's identity of order {order} fails under this truth",
                )
            if not vanishes(np.sum(summands, axis=0), at.rows.arithmetic):
                raise _assumption_error(
                    "a correct model", "that holds only for some values of the symbols"
                )


def _highest_rank(polynomial: Polynomial) -> int:
    highest = 0
    for term, _ in (monomial for part in polynomials_in(polynomial) for monomial in part):
        ends = (x for edge in term.edges for x in edge[:2] if term.kinds[x].per_observation)
        highest = max(highest, *Counter(term.blocks[x] for x in ends).values(), 0)
    return highest


def require_no_target(polynomial: Polynomial) -> None:
    """Beside the estimate, the target cannot be estimated by it."""
    kinds = {kind for part in polynomials_in(polynomial) for kind in kinds_in(part)}
    if {x.at is None for x in kinds if isinstance(x, Point | Known)} == {True, False}:
        raise ModelError("This compares the fit with the target, which data do not give.")
