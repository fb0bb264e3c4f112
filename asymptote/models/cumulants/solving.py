"""The maximum of a total or expected log-likelihood, or the root of an estimating function."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from itertools import chain, islice
from typing import NamedTuple

import numpy as np
import sympy as sp

from asymptote.errors import BoundaryError, FitError, ModelError, SeparationError, SingularError
from asymptote.models.backends.arithmetic import Array, diagonal_scale
from asymptote.models.cumulants.derivatives import Derivatives
from asymptote.models.cumulants.distinct_rows import DistinctRows
from asymptote.models.cumulants.maxima import FAILURES, NewtonAscent, names_of
from asymptote.models.cumulants.multistart import highest_peak, most_telling
from asymptote.models.cumulants.precise_peaks import hidden_peak
from asymptote.models.cumulants.ranking import ranked_starts
from asymptote.models.cumulants.rows import Cumulants, DerivativeOf
from asymptote.models.cumulants.starts import plain_starts

_THINNING = 13


class Equations(NamedTuple):
    """The score equations of some rows."""

    rows: DistinctRows
    function: Derivatives
    params: Sequence[sp.Symbol]

    def solution(self, start: Array | None) -> Cumulants:
        """At the root that `start` leads to; with none, at the highest peak that can be found."""
        function = self.function
        is_long = len(self.rows.counts) > max(10_000, 50 * _THINNING * len(self.params))
        if is_long and (start is None if function.is_vector else function.has_one_peak):
            with suppress(ModelError):
                return self._first_root([self._start_from_few_rows(start)])
        if start is not None:
            return self._first_root([start])
        if not (function.is_vector or function.has_one_peak):
            return highest_peak(self.rows, function, self.params, self._ascent)
        drawn = ranked_starts(self.rows, self.function, self.params)
        most = 16 if self.function.is_vector else 2
        return self._first_root(
            chain(plain_starts(self.function, self.params), islice(drawn, most))
        )

    def _start_from_few_rows(self, start: Array | None) -> Array:
        """Their root; or the given `start`, if they cannot tell that from it."""
        few = self._replace(rows=self.rows.selected(slice(None, None, _THINNING)))
        root = few.solution(start)
        if start is None:
            return root.point
        gap = root.point - start
        distance = -gap @ root.total(DerivativeOf(self.function, 2)) @ gap
        return start if distance < 10 + 2 * len(gap) else root.point

    def _ascent(self, rows: DistinctRows) -> NewtonAscent:
        return NewtonAscent(rows, self.function, self.params, self.inverse)

    def _first_root(self, starts: Iterable[Array]) -> Cumulants:
        """From the first of the starts that leads to one."""
        errors: list[ModelError] = []
        for start in starts:
            if self.function.is_vector:
                try:
                    return Cumulants(self.rows, self._root(start))
                except FAILURES as error:
                    errors.append(error)
                continue
            climb = self._ascent(self.rows).climb(start)
            if climb.error is None:
                return climb.at
            may_be_hidden = not (errors or isinstance(climb.error, SeparationError))
            if may_be_hidden and (peak := hidden_peak(climb.at, self.function, self.params)):
                return peak
            errors.append(climb.error)
        raise most_telling(errors)

    def refined_root(self, point: Array) -> Array:
        """Newton's steps from a point near the root, to the precision of the rows' arithmetic."""
        for _ in range(8):
            step, distance = self.newton_step(Cumulants(self.rows, point))
            point = point + step
            if distance**1.5 < self.rows.arithmetic.epsilon:
                break
        return point

    def newton_step(self, at: Cumulants) -> tuple[Array, float]:
        """The step, and its length in standard deviations of a fit to one observation."""
        floats, score = self.rows.arithmetic.floats, at.total(DerivativeOf(self.function, 1))
        information = -at.total(DerivativeOf(self.function, 2))
        step = self.inverse(information) @ score
        size = np.abs(floats(step) * floats(score)).sum() / floats(self.rows.counts).sum()
        return step, float(np.sqrt(size))

    def inverse(self, information: Array) -> Array:
        inverse = self.rows.arithmetic.inverse(information)
        if inverse is None:
            raise self.singular(self.rows.arithmetic.floats(information))
        return inverse

    def singular(self, information: Array) -> SingularError:
        if (slopes := self.rows.slopes(self.function)) is not None:
            design = self.rows.arithmetic.floats(slopes).reshape(-1, len(self.params))
            size, names = self._null_direction(design.T @ design)
            if size < 1e-12:
                return SingularError(
                    "The design is collinear, so the information matrix is singular: it does not "
                    f"identify {names}. Drop a covariate, add rows, or centre before taking powers."
                )
        return SingularError(
            f"The information matrix is singular: the model does not identify "
            f"{self._null_direction(information)[1]} here. Drop or fix a parameter."
        )

    def _null_direction(self, matrix: Array) -> tuple[float, str]:
        scale = diagonal_scale(matrix)
        _, sizes, directions = np.linalg.svd(matrix / np.outer(scale, scale))
        return sizes[-1] / (sizes[0] or 1), names_of(self.params, np.abs(directions[-1]) > 1e-4)

    def _root(self, start: Array) -> Array:
        from scipy.optimize import root

        def equations(point: Array) -> tuple[Array, Array]:
            at = Cumulants(self.rows, point)
            mean, slope = (
                at.total(DerivativeOf(self.function, x)) / self.rows.counts.sum() for x in (1, 2)
            )
            return mean, slope

        point = root(equations, start, jac=True, method="lm").x
        step, distance = self.newton_step(Cumulants(self.rows, point))
        if distance > 1e-6 or np.abs(step).max() > 1e-5 * (1 + np.abs(point).max()):
            raise FitError("No root of the estimating function was found. Give start= near one.")
        if (outside := (point <= 0) & [bool(x.is_positive) for x in self.params]).any():
            raise BoundaryError(
                "The root of the estimating function is outside the parameter space: "
                f"{names_of(self.params, outside)} must be positive."
            )
        return self.refined_root(point)


class SearchedEquations(Equations):
    """Their solution is the highest peak that can be found. A start is only one more to try."""

    def solution(self, start: Array | None) -> Cumulants:
        return highest_peak(self.rows, self.function, self.params, self._ascent, start)
