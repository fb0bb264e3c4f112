"""Where the logarithms, roots and quotients of a definition are smooth.

A result's terms need not show it. The variance of log x̄ is σ²/(n μ²), which is finite at μ = -2,
and the mean of x̄/μ is 1, even at μ = 0. So the leading term of each argument is evaluated too.
"""

from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from fractions import Fraction
from functools import lru_cache
from typing import Any, Literal, TypeAlias

import sympy as sp

from asymptote.algebra.coefficients import Ratio
from asymptote.algebra.polynomials import Polynomial
from asymptote.algebra.powers import Applied, Base, power
from asymptote.calculus import nodes
from asymptote.calculus.assumptions import Assumptions
from asymptote.calculus.kinds import Fit
from asymptote.calculus.language.statistic import Statistic
from asymptote.calculus.series.expander import Expander
from asymptote.calculus.series.functions import leading_and_rest
from asymptote.errors import AsymptoteError, DivergenceError, UndefinedError
from asymptote.results.partial_sums import every_node_behind

Requirement: TypeAlias = Literal["positive", "not zero"]


def unseen_arguments(
    polynomial: Polynomial, statistic: Statistic, about: Fit | None = None
) -> Iterator[tuple[Requirement, Polynomial]]:
    """The leading terms at whose forbidden values the polynomial would not fail by itself."""
    for requirement, argument in dict.fromkeys(_arguments(statistic)):
        leading = _leading_term(argument, statistic.assumptions, about)
        if leading is not None and not _is_shown(requirement, leading, polynomial):
            yield requirement, leading


def require_domain(
    arguments: Iterable[tuple[Requirement, Polynomial]], value_of: Callable[[Polynomial], Any]
) -> list[tuple[Requirement, sp.Expr]]:
    """Refuse values that lie outside. Returns what any open symbols must satisfy."""
    conditions = []
    for requirement, leading in arguments:
        try:
            value = sp.sympify(value_of(leading))
        except (DivergenceError, UndefinedError):
            raise
        except AsymptoteError:
            # It may depend on something that the result does not, and that was not given.
            continue
        if value.is_zero or (requirement == "positive" and value.is_nonpositive):
            use = "takes the logarithm or a root of" if requirement == "positive" else "divides by"
            raise UndefinedError(f"The statistic {use} what is about {sp.N(value, 6)} here.")
        conditions.append((requirement, value))
    return conditions


def constant_points(statistic: Statistic) -> Iterator[Statistic]:
    """Those of its points that do not vary with the data, such as a nearby null."""
    fits = filter(None, map(nodes.point_of, every_node_behind(statistic)))
    for point in dict.fromkeys(fit.formula for fit in fits):
        if point and not nodes.sources(point.node):
            yield Statistic(point.node, statistic.population, frozenset([point.letter]))


def _arguments(statistic: Statistic) -> Iterator[tuple[Requirement, nodes.Node]]:
    for node in every_node_behind(statistic):
        match node:
            case nodes.Function("log", body):
                yield "positive", body
            case nodes.Power(body, exponent) if exponent < 0:
                yield "positive" if exponent % 1 else "not zero", body
            # The root of a constant is not expanded, and may be 0.
            case nodes.Power(body, exponent) if exponent % 1 and nodes.randomness(body):
                yield "positive", body


@lru_cache(maxsize=2**8)
def _leading_term(
    node: nodes.Node, assumptions: Assumptions, about: Fit | None
) -> Polynomial | None:
    """None if no case fixes it, as for the denominator of an exact quotient; or if all do alike."""
    with suppress(AsymptoteError):
        first, _ = leading_and_rest(Expander(assumptions, about).normal_series(node), "It", None)
        constant = first.as_constant()
        if constant is None or (isinstance(constant, Ratio) and constant.atoms):
            return first
    return None


def _is_shown(requirement: Requirement, leading: Polynomial, polynomial: Polynomial) -> bool:
    """Whether the terms themselves fail where the requirement does."""
    scalars = {x for term, _ in polynomial.samples() for x in term.scalars}
    if Applied("log", leading) in dict(scalars):
        return True
    exponent = Fraction(-1, 2 if requirement == "positive" else 1)
    shown = {x for x, own in scalars if own < 0 and own.denominator >= exponent.denominator}
    bases = [x for x, _ in power(leading, exponent)[0].scalars if isinstance(x, Base)]
    varying = {x for x in bases if x.polynomial.as_constant() is None}
    return bool(varying) and varying <= shown
