"""The search for a small regression in which a definition is not zero.

Both sides of an exact claim are analytic functions of the design, the responses and the constants.
If they differ at all, they differ almost everywhere. So agreement to 80 digits on three random
regressions of different sizes is taken to show the claim. But the root of a square is analytic only
piece by piece, and so is a rank. A claim with either is tried in extreme regressions too.
"""

from collections.abc import Hashable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from fractions import Fraction
from functools import lru_cache
from itertools import islice
from typing import Any

import numpy as np
import sympy as sp
from flint import fmpq

from asymptote.calculus import nodes
from asymptote.checking.deciding.examples import Example, at_largest_gap
from asymptote.checking.deciding.numerical.arrays import (
    NamedArray,
    NoValueError,
    UndefinedHereError,
    as_number,
)
from asymptote.checking.deciding.numerical.extremes import extreme_regressions
from asymptote.checking.deciding.numerical.regressions import (
    DesignAssumptions,
    RandomRegression,
    random_regressions,
)
from asymptote.checking.deciding.numerical.row_values import given_in
from asymptote.checking.deciding.numerical.values import ValuesInRegression
from asymptote.checking.rules.families.curves import described
from asymptote.checking.rules.families.dispersion import PHI, ROW_CONSTANTS, DispersionFamily
from asymptote.checking.rules.regression.given_arrays import (
    DEFINITE,
    GIVEN,
    OF_INSTRUMENTS,
    PROJECTION,
)
from asymptote.checking.settings import CORRELATED

_AGREEING_DESIGNS = 3
_STRIDE = 3
# Extreme regressions lose more digits.
_VISIBLE = fmpq(1, 10**20)
ON_DESIGNS = f"The sides agree to 80 digits in {_AGREEING_DESIGNS} random regressions."


def has_values(node: nodes.Node, model: DesignAssumptions) -> bool:
    return not isinstance(_outcome(node, model), str)


def differing_regression(node: nodes.Node, model: DesignAssumptions) -> RandomRegression | None:
    """One in which the node is not zero, if there is any. Raises a NoValueError if it has none."""
    if isinstance(found := _outcome(node, model), str):
        raise NoValueError(found)
    return found


@lru_cache(maxsize=512)
def _outcome(node: nodes.Node, model: DesignAssumptions) -> RandomRegression | str | None:
    if nodes.schemes_in(node):
        return "A random subset has no value on a design."
    agreeing, problem = set[int](), ""
    try:
        for regression in random_regressions(model):
            if regression.n in agreeing:
                continue
            try:
                if not (values := ValuesInRegression(regression, node)).shown(node).is_zero:
                    return values.caveat or regression
            except UndefinedHereError as error:
                problem = str(error)
                continue
            agreeing.add(regression.n)
            if len(agreeing) == _AGREEING_DESIGNS:
                return _in_another_piece(node, model)
    except NoValueError as error:
        problem = str(error)
    return problem


def _in_another_piece(node: nodes.Node, model: DesignAssumptions) -> RandomRegression | None:
    if not any(map(_has_pieces, nodes.every_node(node))):
        return None
    for regression in islice(extreme_regressions(model), 0, None, _STRIDE):
        with suppress(UndefinedHereError):
            values = ValuesInRegression(regression, node)
            gaps = values.shown(node).entries.flat
            if any(abs(as_number(x)) > _VISIBLE for x in gaps) and not values.caveat:
                return regression
    return None


def _has_pieces(node: nodes.Node) -> bool:
    if isinstance(node, nodes.Scalar):
        return any(x.base.args and not x.exp.is_Integer for x in node.value.atoms(sp.Pow))
    exponent = getattr(node, "exponent", getattr(node, "operation", None))
    return exponent == "rank" or (isinstance(exponent, Fraction) and exponent.denominator > 1)


@dataclass(frozen=True)
class NumericalExample(Example):
    """Its case is the regression in which a difference shows."""

    def value(self, node: nodes.Node) -> NamedArray:
        return ValuesInRegression(self.case, node).shown(node)

    def sides(
        self, left: nodes.Node, right: nodes.Node, names: Mapping[Hashable, str]
    ) -> tuple[str, float, float]:
        """The example in words, and the entries of the sides that differ most."""
        values = [self.value(left), self.value(right)]
        axes = (values[0] - values[1]).axes
        first, second = (x.along(axes).astype(float) for x in values)
        letters = (x if isinstance(x, str) else names.get(x, "the new row") for x in axes)
        return at_largest_gap(self.description, first, second, letters)


def example_of(node: nodes.Node, model: DesignAssumptions) -> NumericalExample | None:
    if not (regression := differing_regression(node, model)):
        return None
    return NumericalExample(regression, 1, in_words(regression, node))


def in_words(regression: RandomRegression, node: nodes.Node) -> str:
    """The regression, with the constants that the node holds."""
    values = ValuesInRegression(regression, node)
    parts = list(nodes.every_node(values.whole))
    found = {"design rows": regression.design[:, : regression.columns]}
    found |= {"β": regression.target[: regression.columns], "μ": values.functions.true_means}
    found |= {"y" + "*" * k: values.responses(x, False) for k, x in enumerate(values.samples)}
    if not regression.has_own_law:
        covariance = regression.error_factor @ regression.error_factor.T
        is_full = CORRELATED in regression.model.words
        found["var(ε)"] = covariance if is_full else np.diagonal(covariance)
    found |= {"chances of the rows": regression.chances} if regression.model.linear.random else {}
    given = filter(None, (given_in(regression, x) for x in parts))
    for name, entries in given:
        shown = name.removeprefix(GIVEN).removeprefix(DEFINITE).removeprefix(PROJECTION)
        found[shown.replace(OF_INSTRUMENTS, "").strip()] = values.constants.get(name, entries)
    symbols = {x for y in parts if isinstance(y, nodes.Scalar) for x in y.value.free_symbols}
    found |= {str(x): regression.constant(x) for x in sorted(symbols, key=str)}
    if isinstance(family := regression.model.family, DispersionFamily):
        law = sp.Tuple(family.loglik, regression.inverse_link)
        found |= {str(x): regression.row_constant(x) for x in ROW_CONSTANTS if law.has(x)}
        found |= {str(PHI): regression.constant(PHI)} if law.has(PHI) else {}
        found |= {"dispersion": values.functions.of_means(family.dispersion, regression.target)}
    words = [f"{name} = {_listed(entries)}" for name, entries in found.items()]
    words += [f"the mean is {regression.inverse_link}"] * (not regression.is_linear)
    if family:
        words += described(sp.Tuple(family.loglik, regression.inverse_link), regression.form_of)
    has_blocks = any(getattr(x, "nuisance", False) for x in parts)
    return "; ".join(words + [f"the second block has {regression.interest} column(s)"] * has_blocks)


def _listed(entries: Any) -> str:
    if isinstance(entries, np.ndarray):
        return f"({', '.join(map(_listed, entries))})"
    return f"{float(entries):.6g}"
