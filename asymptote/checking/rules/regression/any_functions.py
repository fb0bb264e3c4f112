"""An author's own function of numbers, as in ρ(y_i - x_i'β) or f(y_i, η_i), and the fit by it.

The function stays a node of its own, which the chain rule passes through. Where its total is
minimised, or is the left side of an estimating equation, the claim is read again with that
criterion in the place of the log-likelihood.
"""

from collections import deque
from collections.abc import Sequence
from dataclasses import replace
from typing import cast

import sympy as sp

from asymptote.algebra.coefficients import n
from asymptote.calculus import nodes
from asymptote.calculus.language.statistic import Statistic, as_statistic
from asymptote.calculus.nodes import Node
from asymptote.checking.latex.scripts import pieces, text_in
from asymptote.checking.latex.syntax import lone_item
from asymptote.checking.reading.complaints import ModelFound
from asymptote.checking.reading.reader import Items, Reader, Rule
from asymptote.checking.reading.readings import Reading
from asymptote.checking.reading.row_sums import scalar_factors, without_renamings
from asymptote.checking.reading.shapes import Axis, Shape, ShapeError
from asymptote.checking.rules.estimators import roots
from asymptote.checking.rules.families.curves import MOST_DERIVATIVES, AnyFunction, any_function
from asymptote.checking.rules.families.dispersion import PHI
from asymptote.checking.rules.families.row_functions import (
    ARGUMENTS,
    FunctionOfScalars,
    formula_in_row,
    is_covariate,
    points_in,
)
from asymptote.checking.rules.inputs.indices import DOTS
from asymptote.checking.rules.regression.given_arrays import name_of
from asymptote.checking.rules.regression.predictors import linked
from asymptote.checking.rules.regression.rows import label_of
from asymptote.checking.rules.regression.scripts import one_row, rows_of_model
from asymptote.checking.settings import LEAST_SQUARES, M_ESTIMATION, NONLINEAR
from asymptote.checking.symbols.meanings import DATA, POINTS, Meaning, Role
from asymptote.checking.symbols.table import Provenance, Spelling, Symbol
from asymptote.errors import NotationError
from asymptote.regression.families.links import eta
from asymptote.regression.families.specification import y
from asymptote.regression.least_squares.linear_model import SIGMA

_NO_NUMBERS = (*POINTS, *DATA, Role.DESIGN, Role.INSTRUMENTS)
_IN_A_ROW = {
    sp.Symbol("response"): y, SIGMA: sp.sqrt(PHI),
    **dict.fromkeys(sp.symbols("predictor mean linear"), eta),
}  # fmt: skip
_NO_CRITERION = (
    "For a fit by your own function, expected `model = least squares`, and a sum over i of a "
    r"function of y_i and x_i^T\beta alone. In an equation, that is times x_i."
)
_UNBIASED = "the estimating equation is unbiased in each row"
_WHICH_FIT = (
    r"Which fit is this? Expected \hat\beta itself, as in `let e_i = y_i - x_i^T\hat\beta`, with "
    r"`let \hat\beta = \arg\min_\beta ...` or `let \hat\beta be the root of ...`."
)


def with_numbers_as_arguments(rule: Rule) -> Rule:
    """The rule for any function or loss. Of vectors over the rows, it is taken row by row."""

    def read(reader: Reader, symbol: Symbol, rest: Items) -> Reading | None:
        is_called = symbol.is_declared and rest and rest[0].is_bracket
        alone = [lone_item(x) for x in rest[0].parts] if is_called else []
        if not is_called or any(x and reader.may_be(x, *_NO_NUMBERS) for x in alone):
            return rule(reader, symbol, rest)
        values = [reader.sum(x).whole() for x in rest[0].parts]
        if any(Axis.PARAMETERS in x.shape.axes for x in values):
            return rule(reader, symbol, rest)
        return reader.decorated(_at(reader, symbol, values), rest.popleft())

    return read


def _at(reader: Reader, symbol: Symbol, values: Sequence[Reading]) -> Reading:
    shapes = {x.shape.axes for x in values} - {()}
    parts = [(as_statistic(x.plain("an argument")) ** 1) for x in values]
    if shapes - {(Axis.OBSERVATIONS,)} or any(x.free for x in parts) or parts[len(ARGUMENTS) - 1 :]:
        raise ShapeError("Expected a few numbers as arguments, or vectors over the observations.")
    arguments = [without_renamings(x.node) for x in parts]
    _require_no_part_of_model(reader, symbol, nodes.Sum(tuple(arguments)))
    above = text_in(symbol.sup)
    is_ordinal = above[1:-1].isdigit() and above[0] == "("
    order = symbol.marks.count("'") + sum(DOTS.get(x, 0) for x in symbol.accents)
    order += int(above[1:-1]) if is_ordinal else 0
    moving = [k for k, x in enumerate(arguments) if points_in(x)] if arguments[1:] else [0]
    if order > MOST_DERIVATIVES or (order and len(moving) != 1):
        raise NotationError(
            f"Expected at most {MOST_DERIVATIVES} primes, for the one argument that has the "
            "coefficients in it. Any other derivative is a fraction."
        )
    if above == "-1" or set(symbol.accents) - set(DOTS):
        raise NotationError("Expected a function with no hat and no inverse.")
    if symbol.sub:  # f_i has the response in it
        one = one_row(reader, pieces(symbol.sub))
        arguments.append(rows_of_model(reader).response(one).node)
    orders = tuple(order * (k in moving) for k in range(len(arguments)))
    formula = any_function(str(symbol.value), orders)(*ARGUMENTS[: len(orders)])
    value = Statistic(
        cast(Node, FunctionOfScalars(formula, tuple(arguments))), reader.sample.population
    )
    left = replace(symbol, marks=symbol.marks.replace("'", ""), sup=symbol.sup * (not is_ordinal))
    return reader.decorated(Reading(value, Shape(next(iter(shapes), ()))), left)


def _require_no_part_of_model(reader: Reader, symbol: Symbol, arguments: Node) -> None:
    """Else a true claim about the model's own link, or about another fit, would be false."""
    has_response = any(name_of(x) == "response" for x in nodes.walk(arguments))
    settings, is_of_row = reader.context.settings, nodes.sources(arguments) - {0}
    is_usual = symbol.name in (*"abcghV",) or (is_of_row and not (has_response or symbol.sub))
    if is_usual and settings.model != LEAST_SQUARES:
        raise NotationError(
            "If it is the model's own, declare it as `the inverse link`, `the link`, `the cumulant "
            "function`, `the variance function`, `the dispersion function` or `the normalising "
            "term`. For any other, expected `model = least squares`."
        )
    is_fitted = any(at and at.rows for at in points_in(arguments))
    is_open = settings.model == LEAST_SQUARES and settings.criterion is None
    if is_fitted and has_response and is_open and not _has_defined_fit(reader):
        raise NotationError(_WHICH_FIT)


def _has_defined_fit(reader: Reader) -> bool:
    entries = (x for x in reader.context.table if x.source is Provenance.DEFINITION)
    return any(x.may_be([Role.MLE]) for x in entries)


def has_any_function(value: Reading) -> bool:
    parts = () if value.is_constant else nodes.walk(value.statistic.node)
    return any(isinstance(x, FunctionOfScalars) and x.formula.has(AnyFunction) for x in parts)


def _summand(reader: Reader, total: Node) -> tuple[sp.Expr, nodes.RowSum, sp.Expr]:
    """A constant, a sum over the rows, and its summand as a formula in y and η."""
    factors = scalar_factors(total)
    first, *others = [x for x in factors if not isinstance(x, nodes.Scalar)]
    multiple = sp.Mul(*(x.value for x in factors if isinstance(x, nodes.Scalar)))
    is_plain = reader.context.settings.model == LEAST_SQUARES and len(points_in(total)) == 1
    if not (is_plain and isinstance(first, nodes.RowSum)) or others:
        raise NotationError(_NO_CRITERION)
    if (found := formula_in_row(first.body)) is None:
        raise NotationError(_NO_CRITERION)
    return multiple, first, found.xreplace(_IN_A_ROW)


def take_as_criterion(reader: Reader, total: Reading, is_maximum: bool) -> None:
    multiple, _, formula = _summand(reader, linked(reader, without_renamings(total.statistic.node)))
    is_negative = multiple.subs(n, 10**9).could_extract_minus_sign()
    _require_criterion(reader, -formula if is_negative == is_maximum else formula)


def _require_criterion(reader: Reader, loglik: sp.Expr) -> None:
    settings = reader.context.settings
    if NONLINEAR in settings.regression:
        raise NotationError(_NO_CRITERION)
    if settings.criterion is None:
        words = settings.regression | {M_ESTIMATION}
        raise ModelFound(replace(settings, criterion=loglik, regression=words), _UNBIASED)
    if settings.criterion != loglik:
        raise NotationError("Expected only one fit by a function of your own.")


def require_one_fit(reader: Reader) -> None:
    """Beside the fit by a criterion, an undefined β̂ or residual may be that of least squares."""
    context = reader.context
    has_fit = context.roles & {Role.MLE, Role.RESIDUALS, Role.FITTED}
    if context.settings.criterion is not None and has_fit and not _has_defined_fit(reader):
        raise NotationError(_WHICH_FIT + " Write out any other fit.")


def root(reader: Reader, rest: Items) -> Reading:
    """Of Σ_i g(y_i, η_i) x_i, which is the gradient of the sum of the integrals of g."""
    rows, inner = rows_of_model(reader), roots.at_the_unknown(reader)
    if own := getattr(reader.active[-1], "symbol", None) if reader.active else None:
        inner = inner.with_argument(Spelling.of(own), Meaning(Role.POINT, value=inner.point))
    equation = inner.factor(deque(rest)).whole()
    if not has_any_function(equation):
        return roots.root_of_formula(reader, rest)
    rest.popleft()

    def without_covariates(node: Node) -> Node:
        own = node.parts[0] if isinstance(node, nodes.Cumulant) else node
        if is_covariate(own) or isinstance(node, nodes.Identity | nodes.Unit):
            return nodes.Scalar(sp.S.One)
        return node.with_children(without_covariates)

    given = linked(reader, without_renamings(nodes.at_root(equation.statistic.node, None)))
    multiple, total, formula = _summand(reader, without_covariates(given))
    entry = Statistic(without_renamings(total.body, {total.label: label_of(rows.summed)}))
    wanted = reader.array(lambda x: rows.total(entry * rows.covariate(rows.summed, x)), 1)
    gap = replace(equation.statistic, node=given) - multiple * wanted.statistic
    if not reader.context.vocabulary.vanishes(gap):
        raise NotationError(_NO_CRITERION)
    _require_criterion(reader, sp.Integral(formula, eta))
    return roots.as_value(reader, reader.sample.mle, None)
