"""A faulty claim in numbers, from the route that reads its definition and expands nothing."""

from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np

from asymptote.algebra.dominance import PROPORTIONAL
from asymptote.calculus import nodes
from asymptote.checking.deciding.claims import Claim
from asymptote.checking.deciding.decisions import Decision
from asymptote.checking.deciding.design_examples import DesignExample
from asymptote.checking.deciding.examples import Example, left_out_at
from asymptote.checking.deciding.numerical.examples import NumericalExample
from asymptote.checking.deciding.regression_examples import RegressionExample
from asymptote.checking.deciding.work import MOST_ENTRIES
from asymptote.errors import AsymptoteError

_GROWTH = (1, 2, 4, 8)
# Twice the sample can take 16 times as many fits.
_MANY_FITS = 200_000
_MOST_STATES = 100_000
_DRAWS = 320
_MOST_UNDEFINED = 1e-4
_ROUNDING = 1e-12


@dataclass(frozen=True)
class CounterexampleRow:
    """Values at one sample size. Of an array, the entry where the sides differ most.

    Random sides are given by their means, or else their difference by its root mean square.
    `remainder` is what stands inside the claim's O.
    """

    n: int
    m: int | None
    left: float | None
    right: float | None
    difference: float
    standard_error: float
    remainder: float
    method: str

    def __str__(self) -> str:
        where = f"n = {self.n}" + f", m = {self.m}" * (self.m is not None)
        sides = "" if self.left is None else f"left {self.left:.8g}, right {self.right:.8g}, "
        name = "root mean square difference" if self.left is None else "difference"
        error = f" ± {self.standard_error:.1g}" * bool(self.standard_error)
        ratio = (
            f", or {abs(self.difference) / self.remainder:.3g} times the remainder's order"
            if self.remainder
            else ""
        )
        return f"{where}: {sides}{name} {self.difference:.4g}{error}{ratio} ({self.method})"


@dataclass(frozen=True)
class Counterexample:
    """A model that the claim admits, and the true values of its sides as n grows.

    `leading` is the size of the difference's leading term at the first n, by the expansion.
    """

    model: str
    n: int
    leading: float
    rows: tuple[CounterexampleRow, ...]

    def as_dict(self) -> dict[str, Any]:
        return asdict(self)

    def __str__(self) -> str:
        instead = f"n = {self.n}: the leading term has size {self.leading:.4g} (by the expansion)"
        return "\n  ".join([self.model, *(map(str, self.rows) if self.rows else [instead])])


def counterexample(claim: Claim, decision: Decision) -> Counterexample | None:
    if claim.context.has_probability or claim.context.unknown_values:  # no true values
        return None
    example, point, comparison = decision.example, decision.point, decision.comparison
    is_exact = isinstance(example, RegressionExample) and comparison and comparison.order is None
    if is_exact and (values := claim.theory.in_numbers(claim.difference)):
        example = next(claim.theory.witnesses(values, claim.difference, PROPORTIONAL), example)
    if isinstance(example, NumericalExample):
        return _in_numbers(claim, decision, example)
    if example is None or point is None or comparison is None or not claim.has_tensors:
        return None
    if isinstance(example, DesignExample):
        return _on_a_design(claim, decision, example)
    if claim.context.has_moment_function:
        words = example.description.replace(" is of interest", " is no parameter, but a constant")
        example = replace(example, description=words + "; psi is the moment function")
    if any(isinstance(x, nodes.RootEquation) for x in nodes.every_node(claim.difference.node)):
        # Solving an author's equation in thousands of samples would take a minute.
        return Counterexample(example.description, example.case.n, decision.size, ())
    # A difference that is led by a constant shows in the means, which are quicker to find.
    is_spread = bool(nodes.sources(comparison.terms.leading(point).expansion.formula.node))
    size = claim.theory.settings.size.subs(example.constants)
    rows: list[CounterexampleRow] = []
    with suppress(AsymptoteError):
        for total in (example.case.n * factor for factor in _GROWTH):
            larger = example.resized(total, left_out_at(point, size, total))
            row, is_costly = _row(claim, larger, is_spread)
            rows += [row] if row else []
            is_enough = len(rows) == 3 - claim.is_random  # random sides cost more as n grows
            if is_enough or (rows and total > example.case.n and is_costly):
                break
    return Counterexample(example.description, example.case.n, decision.size, tuple(rows))


def _on_a_design(claim: Claim, decision: Decision, example: DesignExample) -> Counterexample:
    """In least squares, sides that have an exact form are evaluated on the design itself."""
    size = example.case.n
    with suppress(AsymptoteError):
        if decision.comparison and decision.comparison.order is None:
            sides = [claim.theory.exact(x.reading.statistic) for x in (claim.left, claim.right)]
            words, left, right = example.sides(sides[0], sides[1], claim.context.names)
            row = CounterexampleRow(size, None, left, right, left - right, 0, 0, "exact")
            return Counterexample(words, size, decision.size, (row,))
    return Counterexample(example.in_words([]), size, decision.size, ())


def _in_numbers(claim: Claim, decision: Decision, example: NumericalExample) -> Counterexample:
    size = example.case.n
    with suppress(AsymptoteError):
        if decision.comparison and decision.comparison.order is None:
            first, second = (x.reading.statistic.node for x in (claim.left, claim.right))
            words, left, right = example.sides(first, second, claim.context.names)
            row = CounterexampleRow(size, None, left, right, left - right, 0, 0, "exact")
            return Counterexample(words, size, decision.size, (row,))
    return Counterexample(example.description, size, decision.size, ())


def _row(claim: Claim, example: Example, is_spread: bool) -> tuple[CounterexampleRow | None, bool]:
    """The row, unless too many samples have no fit; and whether a larger one would cost much."""
    from asymptote.verification.values import Route, expectation_of

    total, left_out = example.case.n, example.left_out
    options = {
        "m": left_out,
        "replications": _DRAWS,
        **example.options,
        "values": {**example.constants, **example.options.get("values", {})},
    }
    shown: list[float | None] = [None, None]
    method = "monte carlo" if is_spread else "auto"
    route = Route(claim.difference, example.case, method=method, **options)
    route.case.entries_left = MOST_ENTRIES
    if is_spread:
        found = [route.size(claim.difference.node)]
        gap, error = found[0].value, found[0].standard_error
    else:
        route.most_states = _MOST_STATES
        sides = (side.reading.statistic.node for side in (claim.left, claim.right))
        population = claim.difference.population
        found = [route.value(expectation_of(node, population)) for node in sides]
        left, right, spread = np.broadcast_arrays(
            found[0].value, found[1].value, np.hypot(*(x.standard_error for x in found))
        )
        place = np.argmax(np.abs(left - right))
        shown = [float(left.flat[place]), float(right.flat[place])]
        gap, error = (left - right).flat[place], spread.flat[place]
    is_costly = bool(error) or sum(x.fits for x in found) > _MANY_FITS
    error *= error > _ROUNDING * abs(gap)  # as when a constant was simulated
    if any(x.undefined > _MOST_UNDEFINED for x in found):
        return None, is_costly
    size = sum(bound.rate.value(total, left_out) for bound in claim.bounds)
    method = ("Monte Carlo" if error else "exact") + " means" * (claim.is_random and not is_spread)
    named = left_out if claim.mentions_m else None
    return CounterexampleRow(
        total, named, shown[0], shown[1], float(gap), float(error), size, method
    ), is_costly
