"""Identities between the inverses of constant matrices, such as Woodbury's.

Those that hold only for a small d, as Cayley and Hamilton's does, have some d! terms. So none that
can be written is left in the dimension that is tried here.
"""

from contextlib import suppress

import numpy as np

from asymptote.calculus import nodes
from asymptote.calculus.language.statistic import Statistic
from asymptote.checking.deciding.finite_laws import Draws, FiniteLaws, Sizes
from asymptote.errors import ExpansionError

_DRAWS, _SIZES, _ROUNDING = 40, Sizes(dim=9, interest=1, outcomes=1), 1e-14


def cancels_in_a_large_dimension(difference: Statistic) -> bool:
    parts = list(nodes.every_node(difference.node))
    if any(isinstance(x, nodes.MatrixInverse) for x in parts) and all(map(_is_rational, parts)):
        draws: Draws = {"chances": np.zeros((_DRAWS, 1))}
        laws = FiniteLaws(difference.node, difference.assumptions, _SIZES, draws, False)
        with suppress(ExpansionError), np.errstate(all="ignore"):
            gap, bulk, _ = laws.value(difference.node)
            return bool((np.abs(gap) <= _ROUNDING * bulk).all())
    return False


def _is_rational(node: nodes.Node) -> bool:
    """In the entries of constant arrays. A root or a determinant has a sign to settle too."""
    match node:
        case nodes.Power(_, exponent):
            return exponent.denominator == 1
        case nodes.Scalar(value):
            return bool(value.is_rational_function())
        case nodes.SmoothDerivative():
            return not node.at
        case nodes.MatrixInverse():
            return not node.nuisance
    return isinstance(node, nodes.Sum | nodes.Product | nodes.Identity | nodes.ConstantVector)
