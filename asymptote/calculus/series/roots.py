"""The series of the root of any equation F = 0, whose limit has its root at the target.

Let s_k be the step to the root, down to its part of depth k. What F leaves over there is led by
F' times the next part. So that part leads -F'^-1 F(target + s_k).
"""

from collections.abc import Callable
from functools import cache

from asymptote.algebra.polynomials import Polynomial
from asymptote.algebra.rewriting import Algebra
from asymptote.calculus import nodes
from asymptote.calculus.kinds import Fit
from asymptote.calculus.series.bounds import Bound
from asymptote.calculus.series.functions import leading_degree
from asymptote.calculus.series.parts import Deferred, Multiplied, PartBounds, Series
from asymptote.calculus.series.taylor import STEP_LETTER
from asymptote.errors import ExpansionError


class StepToRoot(Series):
    """`series` expands a definition in normal form, and `point` names the end of a step."""

    def __init__(
        self,
        algebra: Algebra,
        equation: nodes.RootEquation,
        series: Callable[[nodes.Node], Series],
        point: Callable[[Series, int], Fit],
    ) -> None:
        super().__init__(-1)
        inverse = series(equation.inverse)
        top = -leading_degree(inverse, "The inverse of an equation's derivative")
        value = series(nodes.at_root(equation.left, None))
        if any(value.part(degree) for degree in range(top, value.top + 1)):
            raise ExpansionError("The root of an equation is expanded only if it nears the target.")

        @cache
        def correction(degree: int) -> Series:
            at = point(_Above(self, degree), degree) if degree < -1 else None
            left_over = Deferred(top + degree, lambda: series(nodes.at_root(equation.left, at)))
            return Multiplied(algebra, Deferred(-top, lambda: inverse), left_over)

        self._correction = correction

    def compute(self, degree: int) -> Polynomial:
        return (
            -self._correction(degree)
            .part(degree)
            .renamed({nodes.RootEquation.COORDINATE: STEP_LETTER})
        )

    def bound_of_part(self, degree: int, bound: PartBounds) -> Bound:
        return bound(self._correction(degree), degree)


class _Above(Series):
    """The parts of a series above a degree."""

    def __init__(self, whole: Series, floor: int) -> None:
        super().__init__(whole.top)
        self._whole, self._floor = whole, floor

    def compute(self, degree: int) -> Polynomial:
        return self._whole.part(degree) if degree > self._floor else Polynomial()

    def bound_of_part(self, degree: int, bound: PartBounds) -> Bound:
        return bound(self._whole, degree) if degree > self._floor else Bound()
