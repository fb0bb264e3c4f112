"""An expansion held against the true value of its statistic, over several sample sizes."""

from math import log
from typing import Any

import numpy as np
import sympy as sp

from asymptote.arguments import is_whole, rounded_m
from asymptote.calculus import nodes
from asymptote.calculus.language.statistic import Statistic, as_statistic, shared_population
from asymptote.errors import ModelError, NotationError, RegimeError
from asymptote.verification.numeric_case import by_name
from asymptote.verification.quadrature import QUADRATURE
from asymptote.verification.report import Report, ReportRow
from asymptote.verification.simulation import MONTE_CARLO
from asymptote.verification.values import (
    GUARD_DIGITS,
    HIGHEST_ORDER,
    Route,
    expectation_of,
    statistic_of,
)

# The options that the evaluator shares with the second route.
_SHARED = ("functions", "interest", "values")
_FLOAT_DIGITS = 14


def verify(*arguments: Any, n: Any = None, m: Any = None, **options: Any) -> Report:
    """verify(expansion, case) or verify(statistic, expansion, case): the error against n.

    The true value comes from the statistic's definition, by a route that shares no code with the
    engine. A formula, as a statistic or a SymPy expression in n and m, may stand for the expansion.
    If the expansion is random, the size of its error is found: the root mean square, without the
    largest 1% of values, since O_p says nothing of the far tails. Of a series from `edgeworth`,
    the moment E (1 + standardised)^k is compared, with k so high that every term enters.

    n: the sample sizes; by default the case's own, or for quadrature three near 10^12.
    m: the subset's size, as a number or an expression in n, which is rounded.
    The other options are those of `true_value`.

    >>> import sympy as sp
    >>> from sympy.stats import Bernoulli
    >>> a = sp.Symbol("a", real=True)
    >>> odds = Model(Bernoulli("Y", 1 / (1 + sp.exp(-a))), params=[a])
    >>> verify(derive("mle-bias"), odds.at([1]), n=[100, 200, 400]).agrees
    True
    """
    if len(arguments) == 2 and hasattr(arguments[0], "_telling_moment"):
        arguments = arguments[0]._telling_moment(), arguments[1]
    if len(arguments) not in (2, 3) or (
        len(arguments) == 2 and not hasattr(arguments[0], "source")
    ):
        raise NotationError(
            "Call verify(expansion, case) or verify(statistic, expansion, case), with n= and m= "
            "by name. For a statistic's value alone, use true_value(statistic, case)."
        )
    source, claim, case = statistic_of(arguments[0]), *arguments[-2:]
    if isinstance(source.node, nodes.Sum) and all(
        hasattr(x, "left_out") for x in source.node.parts
    ):
        raise NotationError(
            "A quantile or a coefficient of a series has no true value apart from the series. "
            "Verify the whole of it, as in verify(edgeworth(statistic), case)."
        )
    remainder, claimed = getattr(claim, "remainder", None), statistic_of(claim)
    shared_population([source, claimed])
    if source.free != claimed.free and claimed.node != nodes.Scalar(sp.S.Zero):
        raise NotationError("The statistic and the expansion have different free indices.")
    rows = []
    if n is None:
        n = getattr(case, "n", 1)
        if options.get("method") == QUADRATURE and is_whole(n, 1):
            n = [int(n) * 10 ** max(12 - len(str(n)) + k, k) for k in (0, 1, 2)]
    for size in _sizes(n):
        left_out = None if m is None else rounded_m(m, size)
        accuracy: dict[str, Any] = {"order": _order(remainder, size, left_out)} if remainder else {}
        route = Route(source, case, n=size, m=left_out, **accuracy | options)
        if nodes.sources(claimed.node):
            difference = source - as_statistic(getattr(claim, "formula", claim))
            true, value = route.size(difference.node), None
        else:
            value = _claimed_value(claim, route, case.resized(size), left_out, options)
            true = route.value(expectation_of(source.node, source.population))
            value = value + 0 * true.value
        bound = float(route.case.number(remainder.expression)) if remainder else None
        sums = any(isinstance(x, nodes.Derivative) for x in nodes.walk(source.node))
        digits = route.digits - GUARD_DIGITS if route.is_precise else _FLOAT_DIGITS
        rows.append(ReportRow(size, left_out, true, value, bound, size**sums * 10, digits))
    return Report(tuple(rows), remainder)


def _order(remainder: Any, n: int, m: int | None) -> float:
    """The power of 1/n that is as large as the remainder. Any other symbol counts as 1."""
    size = by_name(remainder.expression, {"n": n} | ({} if m is None else {"m": m}))
    size = size.subs(dict.fromkeys(size.free_symbols, 1))
    return min(-log(size) / log(n + 1), HIGHEST_ORDER) if size.is_positive else 0


def _sizes(n: Any) -> list[int]:
    sizes = list(n) if np.iterable(n) else [n]
    if not sizes or not all(is_whole(x, 1) for x in sizes):
        raise RegimeError(f"Give n= as sample sizes, such as [50, 100, 200]; not {n!r}.")
    return sorted(set(map(int, sizes)))


def _claimed_value(claim: Any, route: Route, case: Any, m: int | None, options: Any) -> Any:
    """An expansion's value is the evaluator's, which also checks its assumptions."""
    if not hasattr(claim, "source") or claim.request.standing:
        formula: Statistic = as_statistic(getattr(claim, "formula", claim))
        found = route.value(formula.node)
        if found.method == MONTE_CARLO and np.any(found.standard_error):
            raise ModelError("The formula's own averages have too many terms. Take a smaller n.")
        return found.value
    given = {name: x for name, x in options.items() if name in _SHARED}
    given |= {"digits": route.digits} if route.is_precise else {"backend": "numpy"}
    return claim.evaluate(case, m=m, **given)
