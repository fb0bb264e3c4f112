"""The sign of a determinant, which is lost in the logarithm that holds it."""

from collections.abc import Iterator
from contextlib import suppress
from typing import TYPE_CHECKING, cast

import numpy as np

from asymptote.calculus import nodes
from asymptote.checking.deciding.claims import EQUALS, Claim
from asymptote.checking.deciding.decisions import Decision
from asymptote.checking.deciding.finite_laws import FiniteLaws, Sizes, contracted
from asymptote.errors import ExpansionError

if TYPE_CHECKING:
    from asymptote.checking.deciding.numerical.theory import RegressionTheory

_LAWS, _DIMENSIONS = 100, (2, 3)
_ONLY_IN_SIZE = "It holds for the absolute values of its determinants, but one may be negative."


def for_either_sign(decision: Decision, claim: Claim) -> Decision:
    """Bars may mean the absolute value, so only a determinant that is named has a sign."""
    sides = claim.left, claim.right
    if decision.status != "holds" or claim.bounds or not any("det" in x.latex for x in sides):
        return decision
    factors = (x.reading.statistic if claim.is_logged else x.reading.log_factor for x in sides)
    odd = [[] if x is None else list(_odd_powers(x.node)) for x in factors]
    products = [odd[0] + odd[1]] if claim.relation == EQUALS else odd
    with suppress(ExpansionError):
        if any(x and _may_be_negative(x, claim) for x in products):
            return Decision("undecided", reason=_ONLY_IN_SIZE)
    return decision


def _odd_powers(node: nodes.Node) -> Iterator[nodes.LogDet]:
    """What stands under a root is taken to be positive."""
    if isinstance(node, nodes.LogDet):
        yield node
    elif isinstance(node, nodes.Sum | nodes.Product):
        scalars = [x.value for x in node.parts if isinstance(x, nodes.Scalar)]
        if isinstance(node, nodes.Sum) or all(x.is_odd for x in scalars):
            for part in node.parts:
                yield from _odd_powers(part)


def _may_be_negative(factors: list[nodes.LogDet], claim: Claim) -> bool:
    settings = claim.theory.settings
    if settings.model:
        return cast("RegressionTheory", claim.theory).has_negative_product(factors)
    whole, assumptions = nodes.Sum(tuple(factors)), claim.theory.sample.assumptions
    for dim in [settings.dim] if settings.dim else _DIMENSIONS:
        sizes, signs = Sizes(dim, settings.dim_interest or 1, dim + 4), np.ones((1, 1))
        draws = np.random.default_rng(0).standard_normal((_LAWS, sizes.outcomes))
        laws = FiniteLaws(whole, assumptions, sizes, {"chances": draws}, False)
        for factor in factors:
            start = sizes.interest * factor.nuisance
            matrices = contracted([laws.value(factor.body)], factor.axes).array
            signs = signs * np.linalg.slogdet(matrices[..., start:, start:]).sign
        if (signs < 0).mean() > 1 / _LAWS:
            return True
    return False
