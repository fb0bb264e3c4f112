"""The rule for a maximum or a minimum over the parameter, and for the point where it lies."""

import re
from collections import deque
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial

import sympy as sp

from asymptote.algebra.coefficients import n, to_sympy
from asymptote.calculus import nodes
from asymptote.calculus.language.gradients import gradient
from asymptote.calculus.language.statistic import Statistic, as_statistic
from asymptote.calculus.language.tensors import Estimate, Smooth, delta
from asymptote.checking.latex.scripts import pieces
from asymptote.checking.latex.syntax import BARS, NORM, Item, in_brackets, items_within, term_of
from asymptote.checking.reading.complaints import CriterionFound
from asymptote.checking.reading.reader import Items, Reader
from asymptote.checking.reading.readings import Reading
from asymptote.checking.reading.shapes import Axis
from asymptote.checking.reading.sizes import leading_part
from asymptote.checking.rules.bayes.exponents import likelihood_and_prior
from asymptote.checking.rules.bayes.posteriors import smooth_functions
from asymptote.checking.rules.derivatives.differentiation import Differentiation
from asymptote.checking.rules.derivatives.operators import differentiated
from asymptote.checking.rules.estimators import roots
from asymptote.checking.rules.inputs.nearby_points import any_point
from asymptote.checking.rules.inputs.points import held_at, point
from asymptote.checking.rules.inputs.variations import plain_point
from asymptote.checking.rules.likelihood.criteria import find_large_penalty, find_own_loss
from asymptote.checking.settings import LEAST_SQUARES
from asymptote.checking.symbols.meanings import Role
from asymptote.checking.symbols.table import Symbol
from asymptote.errors import AsymptoteError, ExpansionError, ModelError, NotationError
from asymptote.results.verbs import expand

_WHOLE_SPACE = re.compile(
    r"(\\Theta|\\Omega|\\mathbb\{R\}(\^.)?|((\\Theta|H)_?0\\cup)?(\\Theta|H)_?[1aA])?"
)
_NULL = re.compile(r"(\\Theta|\\Omega|H|\\mathcal\{H\})_?0")


@dataclass(frozen=True)
class Supremum(nodes.Sum):
    """Its one part is the value at any point, and `known` are those at the target and the fit."""

    known: tuple[nodes.Node, ...]


def optimum(reader: Reader, symbol: Symbol, rest: Items) -> Reading | None:
    name, script = symbol.name.lstrip("\\"), symbol.sub
    if name == "arg" and rest and rest[0].name.lstrip("\\") in ("max", "min"):
        name, script = name + rest[0].name.lstrip("\\"), rest.popleft().sub
    below = pieces(script)
    if name == "arg" or not rest:
        return None
    function = deque(rest)
    rest.clear()
    is_of_size = reader.is_order or reader.context.is_ordered
    if is_of_size and name in ("sup", "max") and function[-1].name in (BARS, NORM):
        if below[:1] and below[0] in reader.context.habits.bounds:  # a limit law is continuous
            return reader.product(function)
        _is_under_the_null(reader, below)  # only a known range is read
        return _supremum(reader, function)
    part = reader.table.part_in(reader.listed(script)[0]) if reader.table.parts and script else None
    at = _where_largest(reader, function, 1 if name.endswith(("max", "sup")) else -1)
    if not at:
        axis = Axis[part.name] if part and "," not in below else None
        axis = Axis.NUISANCE if reader.context.has_moment_function else axis
        if not axis and _is_under_the_null(reader, below):
            raise NotationError("Under the null, expected the maximum of the likelihood.")
        criterion = roots.at_the_unknown(reader).product(deque(function))
        at = roots.stationary_point(reader, criterion, axis)
        _require_direction(reader, criterion, axis, name.endswith(("max", "sup")))
        if name.startswith("arg"):
            return roots.as_value(reader, at, axis)
        return replace(roots.at_the_unknown(reader), point=at).product(function).whole()
    is_profile = part is Role.NUISANCE and "," not in below
    if is_profile or (not part and _is_under_the_null(reader, below)):
        if at != reader.sample.mle:
            raise NotationError("Under the null, expected the maximum of the likelihood.")
        given = (
            reader.taken_at(_interest_in(reader, function)) if is_profile else reader.sample.target
        )
        at = held_at(reader.sample, given)
    if name.startswith("arg"):
        found = reader.array(at.__getitem__, 1)
        if part and "," not in below:
            found = reader.block(found, [Axis[part.name]])
        return replace(found, origin=at)
    return replace(reader, point=at, implied=True, varied=None).product(function).whole()


def _require_direction(reader: Reader, criterion: Reading, part: Axis | None, is_max: bool) -> None:
    """Refuse a maximum where the curvature is upward, if that depends on the model alone."""
    with suppress(ExpansionError, ModelError):
        curvature = gradient(gradient(criterion.multiplied_out().statistic, "r88"), "r89")
        trace = (curvature * delta("r88r89")) ** 1
        trace = replace(trace, node=nodes.at_root(trace.node, None))
        limit = leading_part(trace)
        parts = nodes.every_node(limit.node)
        is_any = any(getattr(x, "name", None) or getattr(x, "function", None) for x in parts)
        is_open = is_any or part or reader.values or nodes.sources(limit.node)
        if not is_open and reader.context.vocabulary.is_positive(limit if is_max else -limit):
            wanted, found = ("maximum", "minimum")[:: 1 if is_max else -1]
            raise NotationError(f"Expected a function with a {wanted}, but this has a {found}.")


def _supremum(reader: Reader, function: Items) -> Reading:
    """Its order is that at any point. In an inequality, it is also no less than at the others."""

    def value(at: Estimate) -> Reading:
        return replace(reader, point=at, implied=False).product(deque(function))

    anywhere = value(any_point(reader))
    if reader.is_order:
        return anywhere
    known = tuple(value(x).statistic.node for x in (reader.context.target, reader.sample.mle))
    node = nodes.Product((Supremum((anywhere.statistic.node,), known),))
    return Reading(replace(anywhere.statistic, node=node))


def _interest_in(reader: Reader, function: Items) -> Estimate:
    """The value of ψ in the maximum over λ of ℓ(ψ, λ)."""
    for part in (x for item in items_within((term_of(function),)) for x in item.parts):
        if reader.table.part_in(part) is Role.INTEREST and (at := point(reader, part)):
            return at
    raise NotationError(
        r"Expected the interest parameter too, as in \max_\lambda \ell(\psi, \lambda)."
    )


def _is_under_the_null(reader: Reader, below: list[str]) -> bool:
    """Θ₀ or H₀ is the null, and Θ or nothing the whole space. Any other range is not read."""
    letters = {x.spelling.name for x in reader.table if x.may_be([Role.PARAMETER])}
    if below and (below[0] in letters or reader.may_be(Item(below[0], ()), Role.PARAMETER)):
        below = below[1 + (below[1:2] == [r"\in"]) :]
    if not _NULL.fullmatch(space := "".join(below)) and not _WHOLE_SPACE.fullmatch(space):
        raise NotationError(r"Expected a range such as \theta, \theta \in \Theta or \Theta_0.")
    return bool(_NULL.fullmatch(space))


def _where_largest(reader: Reader, function: Items, sign: int) -> Estimate | None:
    """The fit, if the function is the log-likelihood up to constants; if its mean, the target."""
    if reader.context.has_moment_function:
        return None
    inner, sample = replace(reader, point=reader.context.target, implied=True), reader.sample
    ratio, vanishes = reader.context.vocabulary.ratio, reader.context.vocabulary.vanishes
    value = inner.product(deque(function))
    if value.log_factor is not None and (
        isinstance(value.value, Statistic) or value.value.is_positive
    ):
        function = deque([Item(r"\log", function[0].tokens), in_brackets(function)])
    slope = differentiated(inner, [Differentiation()], deque(function), whole=True).statistic
    for name in smooth_functions(reader, slope):
        if weight := ratio(
            slope, reader.array(partial(Smooth(name).derivative, at=sample.target), 1).statistic
        ):
            raise CriterionFound(name, sign * sp.sign(weight.subs(n, 1)) / n)
    find_own_loss(reader, slope, sign)
    at, multiple = sample.mle, ratio(slope, reader.array(sample.score, 1).statistic)
    if vanishes(slope):
        curvature = differentiated(
            inner, [Differentiation()] * 2, deque(function), whole=True
        ).statistic
        at, multiple = sample.target, ratio(curvature, reader.array(sample.nu, 2).statistic)
    if multiple == 0:  # as when it is a difference from its own value at the target
        return None
    # A normal model's fit would take its variance along, which the range may hold fixed.
    if multiple is None and reader.context.settings.model not in (LEAST_SQUARES, "gaussian"):
        at, multiple = _adjusted_fit(inner, function, slope)
        if multiple is None:
            return None
    if multiple is None or not (sign * multiple).is_positive:
        raise NotationError(roots.NOT_AT_THE_TARGET)
    return at


def _adjusted_fit(
    reader: Reader, function: Items, slope: Statistic
) -> tuple[Estimate, sp.Expr | None]:
    """The slope is a multiple of the score, plus that of a penalty or of a weighted case."""
    sample = reader.sample
    term, value = next(iter(reader.array(sample.score, 1).statistic.normal_form.as_dict().items()))
    if term not in slope.normal_form.as_dict():
        return sample.mle, None
    multiple = to_sympy(slope.normal_form.as_dict()[term] / value)

    def adjustment(at: Estimate) -> Statistic:
        objective = replace(reader, point=at, varied=None).product(deque(function))
        scaled = as_statistic(objective.plain("an objective")) / multiple
        added: Statistic = gradient(scaled, "r") - sample.score("r", at)
        if reader.values:  # a weight must stay as it is, to be differentiated
            return added
        # In normal form the score has cancelled, so a penalty is seen to be small.
        with suppress(AsymptoteError):
            return expand(added).formula
        rows, penalty = likelihood_and_prior(scaled, at, sample)  # such as Jeffreys's, has none
        return gradient(penalty, "r") if rows == sample.rows else added

    if not (sample.assumptions.estimating_function or reader.context.settings.model):
        unknown = roots.at_the_unknown(reader)
        with suppress(AsymptoteError):
            whole = as_statistic(unknown.product(deque(function)).plain("an objective")) / multiple
            find_large_penalty(reader, expand(whole - sample.loglik(unknown.point)).formula)
    found = sample.adjusted_mle(adjustment)
    assert found.fit
    return replace(found, fit=plain_point(found.fit, found)), multiple
