"""The sign of a determinant, which is lost in the logarithm that holds it."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from typing import TYPE_CHECKING, cast

import numpy as np

from asymptote.calculus import nodes
from asymptote.checking.deciding.claims import Claim
from asymptote.checking.deciding.decisions import Decision
from asymptote.checking.deciding.finite_laws import FiniteLaws, Sizes, contracted
from asymptote.checking.latex.typography import INEQUALITIES
from asymptote.checking.reading.sizes import leading_part
from asymptote.errors import ExpansionError, ModelError

if TYPE_CHECKING:
    from asymptote.checking.deciding.numerical.theory import RegressionTheory

_LAWS, _DIMENSIONS = 100, (2, 3)
_ROOT = re.compile(r"\\sqrt|\^\{[^{}]*(/|\.|\\[dt]?frac)")
_ONLY_IN_SIZE = {
    status: f"It {verb} for the absolute values of its determinants, but one may be negative."
    for status, verb in (("holds", "holds"), ("false", "fails"))
}


def for_either_sign(decision: Decision, claim: Claim) -> Decision:
    """In a product on each side of an equality, the signs need only agree."""
    if decision.status not in _ONLY_IN_SIZE:
        return decision
    readings = [x.reading for x in (claim.left, claim.right)]
    logs = [x.statistic if claim.is_logged else x.log_factor for x in readings]
    odd = [[] if x is None else list(_odd_powers(x.node)) for x in logs]
    has_root = _ROOT.search(claim.left.latex + claim.right.latex)  # of a square, it has no sign
    products = odd if has_root or claim.relation in INEQUALITIES else [odd[0] + odd[1]]
    products += [x for y in readings for x in _within(y.statistic.node) if not claim.is_logged]
    # Beside a density or a root, bars may be those of a Jacobian, which mean the absolute value.
    is_named = "det" in claim.left.latex + claim.right.latex
    if any(products) and (is_named or all(x is None or _is_product(x.node) for x in logs)):
        with suppress(ExpansionError, ModelError):
            if any(x and _may_be_negative(x, claim) for x in products):
                return Decision("undecided", reason=_ONLY_IN_SIZE[decision.status])
    return decision


def _within(node: nodes.Node) -> Iterator[list[nodes.LogDet]]:
    """The determinants of each term of a sum."""
    if isinstance(node, nodes.Function) and node.name == "exp":
        yield list(_odd_powers(node.body))
    elif not isinstance(node, nodes.Power) or node.exponent % 2 == 1:
        for child in node.children():
            yield from _within(child)


def _is_product(log: nodes.Node) -> bool:
    """Whether it is the logarithm of whole powers of determinants."""
    if isinstance(log, nodes.Sum | nodes.Product):
        return all(map(_is_product, log.parts))
    return isinstance(log, nodes.LogDet) or (isinstance(log, nodes.Scalar) and log.value.is_Integer)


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
    if claim.bounds:  # then only the signs for large n matter
        bodies = (replace(claim.difference, node=x.body, free=frozenset(x.axes)) for x in factors)
        limits = (leading_part(x).node for x in bodies)
        factors = [replace(x, body=y) for x, y in zip(factors, limits, strict=True)]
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
