"""What has a sign by a claim's assumptions, or by the definition of a fit."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple, cast

import sympy as sp

from asymptote.algebra.coefficients import d, d_interest, n
from asymptote.algebra.terms import Label
from asymptote.calculus import nodes
from asymptote.calculus.kinds import Fit, Rows, samples_of
from asymptote.calculus.language.statistic import Statistic
from asymptote.calculus.nodes import Node
from asymptote.checking.deciding.certificates.products import Array, minus, times
from asymptote.checking.deciding.certificates.squares import Square, is_hessian
from asymptote.checking.deciding.claims import Claim
from asymptote.checking.deciding.numerical.regressions import random_regressions
from asymptote.checking.deciding.numerical.row_values import RowFunctions
from asymptote.checking.reading.shapes import ROW
from asymptote.checking.rules.families.curves import Curve
from asymptote.checking.rules.families.dispersion import (
    COUNT,
    EXCESS,
    OWN_PHI,
    PHI,
    WEIGHT,
    DispersionFamily,
)
from asymptote.checking.rules.likelihood.functions import TRUE_LOG_DENSITY
from asymptote.checking.rules.regression.given_arrays import DEFINITE, GIVEN, GIVEN_WEIGHTS, name_of
from asymptote.checking.settings import LEAST_SQUARES
from asymptote.errors import AsymptoteError
from asymptote.regression.families.links import LinkDerivative, mu
from asymptote.regression.families.specification import y

if TYPE_CHECKING:
    from asymptote.checking.deciding.numerical.theory import RegressionTheory

# The derivatives of a family's curves that are positive, and those that are probabilities.
_POSITIVE = {("b", 2), ("softplus", 2), ("Φ", 1)}
_CHANCES = {("F", 0), ("S", 0), ("Φ", 0), ("softplus", 1)}


class Certificate(NamedTuple):
    """What is never negative, or if it `is_strict` never zero either, and the `words` for why."""

    node: Node
    words: str
    is_strict: bool | None = False


class Assumed:
    """`bounds` are what is known of any suprema."""

    def __init__(self, claim: Claim, whole: Node, bounds: list[Certificate]) -> None:
        self._theory, self._given = claim.theory, claim.theory.sample.assumptions
        self._definite = {x.value for x in claim.context.constants() if x.is_definite}
        self.rows = self.model = self._family = None
        if claim.theory.settings.model:
            self.rows, self.model = cast("RegressionTheory", claim.theory).design_of(
                Statistic(whole)
            )
            self._family = self.rows.family
        self.bounds, self._ranges = bounds, dict[Any, sp.Expr]()
        designs = (x.value(("r", "s")) for x in self.designs(whole))
        self.definitions = nodes.Sum((whole, *designs, *(x.node for x in bounds)))
        # Whether a matrix over the coefficients has zeros for a variance or for instruments.
        self.is_padded = bool(
            self.model and (self.model.variance_axis or self.model.has_wide_indices)
        )

    def formula(self, node: Node) -> sp.Expr:
        """Factored, in symbols with a sign. NaN unless it has only constants and row functions."""
        with suppress(AsymptoteError, LookupError):
            return sp.factor(self._formula(node))
        return sp.nan

    def sign(self, constant: sp.Expr) -> sp.Expr:
        return self.formula(nodes.Scalar(constant))

    def _formula(self, node: Node) -> sp.Expr:
        match node:
            case nodes.Scalar(value):
                return self._in_range(value, None)
            case nodes.Product(parts) if not any(x.free_letters() for x in parts):
                return sp.Mul(*map(self._formula, parts))
            case nodes.Sum(parts) if type(node) is nodes.Sum:
                return sp.Add(*map(self._formula, parts))
            case nodes.Power(body, exponent):
                return self._formula(body) ** sp.Rational(exponent)
            case nodes.Cumulant((nodes.Derivative(at=None) as part,)) if self._family:
                if not self._functions.derivative(part.function, 0, 0).has(y):
                    return self._formula(part)
            case nodes.Derivative(((1, _, Label()),), (), at, str(name)) if self._family:
                return self._in_range(self._functions.derivative(name, 0, 0), (node.rows, at))
        raise LookupError

    @cached_property
    def _functions(self) -> RowFunctions:
        assert self.model
        return RowFunctions(next(random_regressions(self.model)), self.definitions)

    def _in_range(self, formula: sp.Expr, row: Any) -> sp.Expr:
        """Each symbol or curve is replaced by what runs over its range, as t/(1 + t) for t > 0."""
        family, name = self._family, getattr(self._family, "name", None)
        positive = {sp.Symbol(x) for x in self._definite if not row}
        if isinstance(family, DispersionFamily):
            positive |= {WEIGHT, COUNT, OWN_PHI, EXCESS} if row else set()
            positive |= {PHI} & family.dispersion.free_symbols
        elif family:
            positive |= {x.symbol for x in family.shared} | ({mu} if name == "poisson" else set())

        def value(x: Any) -> sp.Expr:
            kind = (x.stem, x.order) if isinstance(x, Curve) and not x.is_inverse else None
            if x.is_positive or x in positive or kind in _POSITIVE:
                return sp.Dummy(positive=True)
            if kind in _CHANCES or (x == mu and row and name == "bernoulli"):
                return 1 / (1 + sp.Dummy(positive=True))
            is_slope = kind and kind[1] == 1 and kind[0] in "hFS"  # a link can be inverted
            is_slope = is_slope or (isinstance(x, LinkDerivative) and x.order == 1)
            return sp.Dummy(real=True, nonzero=True) if is_slope else sp.Dummy(real=True)

        atoms = formula.atoms(sp.Symbol, Curve)
        return formula.xreplace(
            {x: self._sizes.get(x) or self._ranges.setdefault((x, row), value(x)) for x in atoms}
        )

    @cached_property
    def _sizes(self) -> dict[sp.Symbol, sp.Expr]:
        """1 ≤ d_ψ ≤ d, and a regression has more rows than coefficients."""
        a, b, c = (sp.Dummy(nonnegative=True) for _ in range(3))
        columns = 1 + a + b - int(self.model.linear.counts_variance) if self.model else 0
        return {d_interest: 1 + a, d: 1 + a + b, n: columns + 1 + c}

    def is_definite(self, array: Array) -> bool:
        """Whether it was declared positive, or positive definite."""
        node, name = array.node, name_of(array.node)
        is_said = name.startswith(GIVEN + DEFINITE) or name == GIVEN_WEIGHTS
        if isinstance(node, nodes.SmoothDerivative):
            return (is_said or name in self._definite) and len(node.letters) == len(array.axes) == 2
        if isinstance(node, nodes.Derivative):
            return is_said and _is_plain(node.rows) and not (node.letters or array.axes)
        return is_said and bool(array.axes) and getattr(node, "is_symmetric", False)

    def is_invertible(self, node: Node) -> bool:
        """Of an inverse or a determinant: that it is not that of a block, padded with zeros."""
        return not (getattr(node, "nuisance", True) or self.is_padded)

    def _is_regular(self, rows: Rows) -> bool:
        """Whether the rows have the target of the whole sample."""
        is_alike = self._given.iid and not self.rows and isinstance(rows[0].selector, Label)
        return _is_plain(rows) and (rows[0].selector is None or is_alike)

    def optima(self, node: Node) -> Iterator[Certificate]:
        """The fit maximises the log-likelihood, and the target or the true density its mean."""
        if self._given.estimating_function or self._theory.settings.model == LEAST_SQUARES:
            return
        parts = list(dict.fromkeys(nodes.walk(node)))
        logs = [x for x in parts if isinstance(x, nodes.Derivative) and not x.letters]
        logs = [x for x in logs if x.function in (None, TRUE_LOG_DENSITY)]
        means: list[Any] = [x for x in parts if type(x) in (nodes.Cumulant, nodes.ModelCumulant)]
        for other in (x for x in logs if not x.function):
            for best in (x for x in logs if x.rows == other.rows and not x.function):
                is_free = best.at == Fit(best.rows)
                if is_free or (not other.at and best.at == Fit(best.rows, restricted=True)):
                    yield Certificate(minus(best, other), "the gap to the log-likelihood's maximum")
            for mean in (x for x in means if other in nodes.walk(x)):
                over, at = mean.bound_sources(), nodes.point_of(mean)
                is_fixed = (
                    not (nodes.sources_of_point(other.at) | nodes.sources_of_point(at)) & over
                )
                if not (is_fixed and _is_plain(other.rows) and samples_of(other.rows) <= over):
                    continue
                true = replace(other, at=None, function=TRUE_LOG_DENSITY)
                own = replace(other, at=at)
                for best in [own] if isinstance(mean, nodes.ModelCumulant) else [own, true]:
                    is_density = self._given.correct or at or best == true
                    if (best == own or best in logs) and (
                        is_density or self._is_regular(other.rows)
                    ):
                        words = "Jensen's gap for the logarithm of a ratio of densities"
                        words = words if is_density else "the gap to the maximum at the target"
                        yield Certificate(replace(mean, parts=(minus(best, other),)), words)
                        apart = (replace(mean, parts=(x,)) for x in (best, other))
                        yield Certificate(minus(*apart), words)

    def informations(self, goal: Array) -> Iterator[Certificate]:
        """The second derivative at a maximum is negative definite."""
        if self._given.estimating_function or not (goal.axes and goal.node.free_letters()):
            return
        for part in filter(is_hessian, dict.fromkeys(nodes.walk(goal.node))):
            hessian = replace(cast(nodes.Derivative, part), letters=goal.axes)  # type: ignore[arg-type]
            if hessian.at == Fit(hessian.rows):
                yield Certificate(times(-1, hessian), "minus the Hessian at a maximum", True)
            elif self._given.canonical and _is_plain(hessian.rows) and not self.rows:
                is_strict = self._is_regular(hessian.rows)
                yield Certificate(times(-1, hessian), "a canonical statistic's variance", is_strict)
            elif not hessian.at and self._is_regular(hessian.rows):
                mean = nodes.Cumulant((hessian,), frozenset(samples_of(hessian.rows)))
                yield Certificate(times(-1, mean), "the information", True)

    def designs(self, node: Node) -> Iterator[Square]:
        """X'X; and in a family X'WX, at each point of the claim."""
        if not self.rows:
            return
        one, target = self.rows.row(ROW.label), self.rows.sample.target
        design = Array(self.rows.covariate(one, "r").node, ("r", ROW.label))
        yield Square(design, 1)
        points = {None: None} | {nodes.point_of(x): None for x in nodes.walk(node)}
        for fit in points if self._family else ():
            if not any(isinstance(x, Label) for x in nodes.sources_of_point(fit)):
                weight = self.rows.function("weight", one, replace(target, fit=fit)).node
                yield Square(design, 1, Array(weight, (ROW.label,)))


def _is_plain(rows: Rows) -> bool:
    return [x.weight for x in rows] == [1]
