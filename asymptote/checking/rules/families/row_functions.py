"""Functions of one row of a regression, as losses that the general engine can expand.

The engine cannot divide by what belongs to one observation, nor take its logarithm. So such an
expression becomes a loss of its own.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import ClassVar, Self

import sympy as sp

from asymptote.algebra.coefficients import d, m, n
from asymptote.algebra.terms import Label
from asymptote.calculus import nodes
from asymptote.calculus.kinds import Fit
from asymptote.calculus.nodes import Node
from asymptote.checking.rules.families.dispersion import (
    PHI,
    ROW_CONSTANTS,
    DispersionFamily,
    derivative_of,
)
from asymptote.errors import ModelError
from asymptote.limits import remembered
from asymptote.regression.families.links import derivatives_in, mu
from asymptote.regression.families.specification import Specification, y

MOST_PRIMES = 4
PREDICTOR = "predictor"
LOGLIK = "loglik"
ARGUMENTS = sp.symbols("argument:6")
_NAMES = ("response", "mean", "variance", "spread", "weight")
_FIXED = {*ROW_CONSTANTS, sp.Symbol("dispersion")}
_KNOWN = {
    *_NAMES,
    PREDICTOR,
    LOGLIK,
    "chance",
    "linear",
    "scatter",
    "natural",
    "normaliser",
    *map(str, _FIXED),
}
_RANKED = ("slope", "rise")
_MOVING = {*_KNOWN, *_RANKED} - {"response", "normaliser", *map(str, _FIXED)}
_DATA, _RESPONSE = frozenset([0]), sp.Symbol("response")
_RANDOM = _RESPONSE, *sp.symbols(f"{LOGLIK} normaliser")
# Derivatives of a formula, which are worked out once the family is known.
BY_PREDICTOR, BY_DISPERSION, BY_RESPONSE = map(
    sp.Function, ("by_predictor", "by_dispersion", "by_response")
)


class Composite(str):
    """The name of a loss that is a `formula` in the names of the basic ones."""

    formula: sp.Expr

    @classmethod
    def of(cls, formula: sp.Expr) -> "Composite":
        name = cls(f"[{formula}]")
        name.formula = formula
        return name


@dataclass(frozen=True)
class FunctionOfScalars(nodes.BaseNode):
    """A `formula` in the ARGUMENTS, where those are any scalars."""

    is_polynomial = False
    name: ClassVar[str] = "givenFunction"  # so no rewrite rules are tried on it
    formula: sp.Expr
    arguments: tuple[Node, ...]

    def children(self) -> tuple[Node, ...]:
        return self.arguments

    def with_children(self, change: Callable[[Node], Node]) -> Self:
        return replace(self, arguments=tuple(map(change, self.arguments)))

    def slopes(self) -> list[Self]:
        return [replace(self, formula=self.formula.diff(x)) for x in ARGUMENTS]


def points_in(node: Node) -> set[Fit | None]:
    """Those at which its coefficients and its means are taken."""
    if isinstance(node, nodes.Coordinate | nodes.Derivative):
        is_given = isinstance(node, nodes.Derivative) and formula_of_loss(node.function) is None
        return set() if is_given or is_data(node) else {node.at}
    return set().union(*map(points_in, node.children()))


@cache
def _basic_functions(family: Specification) -> dict[str, sp.Expr]:
    """`slope<k>` is a derivative of the link by the mean, and `rise<k>` one of its inverse.

    A response has the variance `variance` times `spread`.
    """
    if isinstance(family, DispersionFamily):
        mean, link_of_mean = family.row_functions["chance"], family.inverse_link.inverse
        return family.row_functions | {
            f"{stem}{rank}": formula
            for rank in range(1, MOST_PRIMES + 1)
            for stem, formula in zip(
                _RANKED,
                (
                    derivative_of(link_of_mean, rank)(mean),
                    family.trials
                    * derivative_of(family.inverse_link.forward, rank)(family.predictor),
                ),
                strict=True,
            )
        }
    link, slopes, rises = family.link, [1 / family.link.slope], [family.link.slope]
    while len(slopes) < MOST_PRIMES:
        slopes.append(link.differentiate(slopes[-1]) * slopes[0])
        rises.append(link.differentiate(rises[-1]))
    variance = family.shared[0].symbol if family.shared else sp.S.One
    spread = sp.factor((family.moments.of(y**2) - mu**2) / variance)
    named = dict(zip(_NAMES, (y, mu, variance, spread, rises[0] ** 2 / spread), strict=True))
    named |= {LOGLIK: family.loglik, "chance": mu}
    if link.forward is not None:
        named[PREDICTOR] = link.forward
    for stem, ranked in zip(_RANKED, (slopes, rises), strict=True):
        named |= {f"{stem}{rank}": each for rank, each in enumerate(ranked, 1)}
    return named


@remembered
def _composites(family: Specification, definition: Node) -> dict[str, sp.Expr]:
    values = {sp.Symbol(name): function for name, function in _basic_functions(family).items()}
    names = (getattr(node, "function", None) for node in nodes.every_node(definition))
    dispersion = family.shared[0].symbol if family.shared else PHI
    derivatives = {
        BY_PREDICTOR: family.link.differentiate,
        BY_RESPONSE: lambda x: x.diff(y),
        BY_DISPERSION: lambda x: x.diff(dispersion),
    }

    def in_family(formula: sp.Expr) -> sp.Expr:
        formula = formula.xreplace(values).replace(
            lambda x: x.func in derivatives, lambda x: derivatives[x.func](x.args[0])
        )
        return formula if isinstance(family, DispersionFamily) else _simplified(formula)

    return {x: in_family(x.formula) for x in names if isinstance(x, Composite)}


def _simplified(function: sp.Expr) -> sp.Expr:
    """With the link's own formula cancelled: log[1 + exp{logit(μ)}] is -log(1 - μ)."""
    rest = sp.Dummy()

    def logarithm(argument: sp.Expr) -> sp.Expr:
        factored = sp.factor(argument).xreplace({mu - 1: -rest}).xreplace({rest: 1 - mu})
        return sp.log(argument if factored.as_coeff_Mul()[0].is_negative else factored)

    return function.replace(sp.log, logarithm)


def is_covariate(node: Node) -> bool:
    return isinstance(node, nodes.Derivative) and node.function == PREDICTOR and bool(node.letters)


def is_data(node: Node) -> bool:
    """Whether it is made of the response and of known numbers, and so the same at any point."""
    if not isinstance(node, nodes.Derivative):
        return False
    formula = formula_in_row(node)
    if is_covariate(node) or formula is None:
        return is_covariate(node)
    return not {str(x).rstrip("1234") for x in formula.free_symbols} & _MOVING


def is_fixed(formula: sp.Expr | None) -> bool:
    return formula is not None and not formula.has(*_RANDOM)


def functions_of(family: Specification, definition: Node) -> dict[str, sp.Expr]:
    """What the losses in the definition stand for in the family."""
    return _basic_functions(family) | _composites(family, definition)


def require_defined(family: Specification, definition: Node) -> None:
    """For every response and mean, as 1/y and log y are not. A mean may be divided by."""
    functions = sp.Tuple(*_composites(family, definition).values())
    ranges = {x: sp.Dummy(real=True, nonzero=True) for x in derivatives_in(functions)}
    if family.support == sp.S.Reals:
        ranges[y] = sp.Dummy(real=True)
    else:
        odds, is_share = sp.Dummy(positive=True), family.range_of_mean[1] == 1
        ranges[y] = sp.Dummy(nonnegative=True)
        ranges[mu] = odds / (1 + odds) if is_share else odds
    for part in sp.ordered(functions.atoms(sp.log, sp.loggamma, sp.Pow)):
        is_whole_power = part.is_Pow and part.exp.is_Integer
        if is_whole_power and (part.exp > 0 or not part.has(y)):
            continue
        if not sp.factor(part.args[0].xreplace(ranges)).is_positive:
            raise ModelError(f"{part} may be undefined for some responses or means of {family}.")


def with_composites(node: Node) -> Node:
    """The definition, with each quotient, root, log or exp of one row's values as a single loss."""
    match node:
        case nodes.Function("log", body) if found := _logarithm(body):
            return found
        case nodes.Function("exp", body) if found := applied(sp.exp, body):
            return found
        case nodes.Power(body, exponent) if (exponent < 0 or exponent.denominator > 1) and (
            found := applied(lambda x: x ** sp.Rational(exponent), body)
        ):
            return found
        case nodes.Power(body, exponent) if exponent < 0 and exponent.denominator == 1:
            if isinstance(body, nodes.Sum) and len(body.parts) == 1:
                return with_composites(nodes.Power(body.parts[0], exponent))
            if isinstance(body, nodes.Power) and body.exponent.denominator == 1:
                return with_composites(nodes.Power(body.body, body.exponent * exponent))
            parts = body.parts if isinstance(body, nodes.Product) else ()
            if parts and not any(getattr(x, "letters", ()) for x in nodes.walk(body)):
                return nodes.Product(
                    tuple(with_composites(nodes.Power(x, exponent)) for x in parts)
                )
    return node.with_children(with_composites)


def _logarithm(body: Node) -> Node | None:
    """That of a product is split, if its factors are taken at different points."""
    if (whole := applied(sp.log, body)) or not isinstance(body, nodes.Product | nodes.Sum):
        return whole
    parts = [part for part in map(_logarithm, body.parts) if part]
    is_product = isinstance(body, nodes.Product) or len(body.parts) == 1
    return nodes.Sum(tuple(parts)) if is_product and len(parts) == len(body.parts) else None


def without_idle_fit(definition: Node, always: bool, is_random: bool = False) -> Node:
    """Data are the same at any point. They are read at the fit, but need not bring one in.

    For a series about the target, they are `always` moved there.
    """

    def moved(node: Node) -> Node:
        if is_data(node):
            plain = nodes.with_point(node, None)
            is_known = is_covariate(node) or (
                nodes.point_of(node) and is_fixed(formula_in_row(node))
            )
            return nodes.Cumulant((plain,), _DATA) if is_known and not is_random else plain
        return node.with_children(moved)

    plain = moved(definition)
    points = filter(None, map(nodes.point_of, nodes.walk(plain)))
    return definition if not always and any(at.rows for at in points) else plain


def applied(function: Callable[[sp.Expr], sp.Expr], body: Node) -> Node | None:
    return of_several(function, [body])


def of_several(function: Callable[..., sp.Expr], bodies: Sequence[Node]) -> Node | None:
    """The function of the bodies as a loss, if they hold only values of one row at one point."""
    losses = [x for body in bodies for x in nodes.walk(body) if isinstance(x, nodes.Derivative)]
    losses.sort(key=lambda x: (is_data(x), not x.at))  # the first says at which point
    places = {(x.rows, losses[0].at if is_data(x) else x.at) for x in losses}
    if len(places) != 1 or None in (formulas := [formula_in_row(x) for x in bodies]):
        return None
    formula = function(*formulas)
    loss = replace(losses[0], function=Composite.of(formula))
    # With a fixed design, a mean around it tells the engine that it is not random.
    is_known = not any(map(nodes.randomness, bodies)) and not loss.at and is_fixed(formula)
    return nodes.Cumulant((loss,), _DATA) if is_known else loss


def formula_of_loss(name: str | None) -> sp.Expr | None:
    """None if it is not one of a regression's own."""
    if isinstance(name, Composite):
        return name.formula
    name = name or LOGLIK
    return sp.Symbol(name) if name.rstrip("1234") in (*_KNOWN, *_RANKED) else None


def formula_in_row(node: Node) -> sp.Expr | None:
    parts = [formula_in_row(x) for x in node.children()]
    if None in parts:
        return None
    match node:
        case nodes.Scalar(value) if not value.has(n, m, d):
            return value
        case nodes.Derivative(rows=(row,), letters=(), function=str(name)):
            if row.weight != 1 or not isinstance(row.selector, Label):
                return None
            return formula_of_loss(name)
        case nodes.Cumulant((nodes.Derivative(at=None),), over) if over == _DATA:
            return parts[0] if is_fixed(parts[0]) else None
        case nodes.Sum() | nodes.Product():
            return (sp.Add if isinstance(node, nodes.Sum) else sp.Mul)(*parts)
        case nodes.Power(exponent=exponent):
            return sp.Pow(parts[0], sp.Rational(exponent))
        case nodes.Function(name):
            return getattr(sp, name)(parts[0])
        case FunctionOfScalars(formula):
            return formula.xreplace(dict(zip(ARGUMENTS, parts, strict=False)))
    return None
