"""The climb to one maximum, which tells a peak from a boundary and from a rise without end."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass

import numpy as np
import sympy as sp

from asymptote.errors import (
    BoundaryError,
    DivergenceError,
    FitError,
    ModelError,
    SeparationError,
    SingularError,
    UndefinedError,
)
from asymptote.models.backends.arithmetic import Array, diagonal_scale
from asymptote.models.backends.bases import condition_number
from asymptote.models.cumulants.derivatives import Derivatives
from asymptote.models.cumulants.distinct_rows import DistinctRows
from asymptote.models.cumulants.precise_peaks import (
    fits_exactly,
    graininess,
    rounding_error_of_height,
)
from asymptote.models.cumulants.rows import Cumulants, DerivativeOf

FAILURES = (FitError, SingularError, UndefinedError, DivergenceError)
MOST_STEPS = 300
# The squared length of a step that is lost in rounding, in standard deviations of one row's fit.
_ROUNDING = 1e-29
# On a concave likelihood, a step that is shorter than this needs no line search.
_NEAR = 1e-10


@dataclass(eq=False)
class Climb:
    """Where a climb from `start` has got to. If it ends with no `error`, that is a peak.

    `rise` is what the last step added to the `height`, which is the log-likelihood.
    """

    start: Array
    at: Cumulants
    height: float = -np.inf
    rise: float = np.inf
    error: ModelError | None = None


class NewtonAscent:
    """Damped Newton steps, which are taken on the log scale for positive parameters."""

    def __init__(
        self,
        rows: DistinctRows,
        function: Derivatives,
        params: Sequence[sp.Symbol],
        inverse: Callable[[Array], Array],
    ) -> None:
        self._rows, self._function, self._params, self._inverse = rows, function, params, inverse
        self._positive = np.array([bool(x.is_positive) for x in params])
        self._size = rows.counts.sum()

    def climb(
        self, start: Array, known: Sequence[Climb] = (), most_steps: int = MOST_STEPS
    ) -> Climb:
        """It ends early, with one of the `known` peaks, if it comes close to that."""
        climb = Climb(start, Cumulants(self._rows, start))
        try:
            return self._newton_iterations(climb, known, most_steps)
        except FAILURES as error:
            climb.error = error
            if isinstance(error, SingularError) and self._is_identified(start):
                moved = np.where(self._positive, 0, climb.at.point - start)
                climb.error = self._boundary_along(climb.at.point, moved)
            # A climb that was lost in rounding must not seem to have passed a true peak.
            with suppress(UndefinedError, DivergenceError):
                climb.height -= 4 * self._rounding_error(climb.at)
            return climb

    def _newton_iterations(self, climb: Climb, known: Sequence[Climb], most_steps: int) -> Climb:
        """Near a proper maximum the curvature settles. If the gain dies away while the curvature
        keeps changing, the iterates are on their way to a boundary or to infinity."""
        climb.height, earlier, drifting = self._height(climb.at), None, 0
        gain, settled, stuck = np.inf, False, 0
        highest = max((peak.height for peak in known), default=-np.inf)
        for _ in range(most_steps):
            if earlier is not None and self._function.has_one_peak:
                climb.at = self._with_known_curvature(climb.at, earlier[1])
            at = climb.at
            for peak in known:
                if self._is_close(climb, peak):
                    return peak
            try:
                score, curvature = self._score(at), self._curvature(at)
                root, is_flat = _inverse_root(curvature)
            except (UndefinedError, DivergenceError) as error:
                # Far out on a plateau, a quadrature fails as its integrand has cancelled to noise.
                on_plateau = gain < 1e-5 and not settled
                if earlier is None or (isinstance(error, DivergenceError) and not on_plateau):
                    raise
                raise self._boundary_at(at.point) from None
            if known and self._is_running_off(climb, known, curvature):
                climb.rise = np.inf
                raise self._boundary_at(at.point)
            step = root @ (root.T @ score)
            gain = score @ step / (self._size + abs(climb.height))
            settled = earlier is not None and _drift(curvature, *earlier) < 0.01
            earlier = curvature, root * ~is_flat
            # On a concave likelihood, the last steps of `_regular_peak` finish from further out.
            is_near = self._function.has_one_peak and score @ step < _NEAR * self._size
            if settled and (
                is_near or gain < 1e-13 or score @ step < graininess(at, self._function)
            ):
                # An exactly flat direction is a fault of the model, which the inverse names.
                if not is_flat.any() and self._is_plateau(climb, root):
                    raise self._boundary_at(at.point)
                climb.at = self._regular_peak(at, step)
                return climb
            if gain < 1e-18 and is_flat.any():
                # Neither slope nor curvature: this is a level ridge, which the inverse names.
                self._inverse(-at.total(DerivativeOf(self._function, 2)))
            # With large counts the height is huge, and a gain small beside it may be real.
            is_small = score @ step < 1e-7 * self._size
            has_died_away = gain < (1e-9 if is_small else 1e-13 * (not self._function.has_one_peak))
            drifting = drifting + 1 if has_died_away and not settled else 0
            if drifting > 6:
                raise self._boundary_along(at.point, step)
            climb.at, height = self._line_search(climb, root, is_trusted=gain < 1e-10)
            climb.height, climb.rise = height, height - climb.height
            # Beside a wall, such as a weight of 0, a climb gains far less than its steps promise.
            is_stuck = climb.rise < 1e-3 * min(score @ step, highest - height)
            stuck = stuck + 1 if is_stuck and most_steps < MOST_STEPS else 0
            if stuck > 2:
                break
        if (shrunk := self._positive & (at.point < 1e-100)).any():
            raise _boundary(names_of(self._params, shrunk))
        if gain < 1e-4 and most_steps == MOST_STEPS:
            raise self._boundary_along(at.point, step)
        raise UnfinishedClimb(
            f"The search for the maximum did not converge in {most_steps} steps. The likelihood "
            "may be unbounded, or highest on the boundary; if not, give start= nearer to its peak."
        )

    def _with_known_curvature(self, at: Cumulants, root: Array) -> Cumulants:
        """The last steps, for as long as the last curvature makes them a hundred times shorter. The
        next one, which costs d times as much as a score, is then that at the peak itself."""
        longest = _NEAR * self._size
        with suppress(UndefinedError, DivergenceError):
            while _ROUNDING * self._size < (along := root.T @ self._score(at)) @ along < longest:
                at = Cumulants(self._rows, self._point_after(at.point, root @ along))
                longest = along @ along / 1e4
        return at

    def _is_identified(self, point: Array) -> bool:
        """A concave likelihood that is curved here can only be level on the way to infinity."""
        if not self._function.has_one_peak:
            return False
        hessian = Cumulants(self._rows, point).total(DerivativeOf(self._function, 2))
        return condition_number(hessian) < 1e11

    def is_higher(self, climb: Climb, other: Climb) -> bool:
        """By more than rounding, so that the first of several equal peaks is kept."""
        return bool(climb.height > other.height + 1e-9 * (self._size + abs(climb.height)))

    def is_unbounded(self, climb: Climb, peak: Climb) -> bool:
        """Whether a climb that failed was heading for a pole, as when a part of a mixture shrinks
        to one observation. It then never levels off, or its curvature dwarfs that at a peak."""
        with suppress(UndefinedError, DivergenceError):
            own, usual = (
                x.at.total(DerivativeOf(self._function, 2)).diagonal() for x in (climb, peak)
            )
            # Each further factor of e in a scale that is already extreme adds as much again.
            ratios = np.log(np.where(self._positive, climb.at.point / peak.at.point, 1))
            is_steep = (abs(ratios) > 10) & (self._score(climb.at) * np.sign(ratios) > 0.2)
            is_rising = climb.rise > 1e-5 * self._size or is_steep.any()
            return bool(is_rising or not all(abs(own) < 1e16 * abs(usual)))
        return True

    def _is_running_off(self, climb: Climb, known: Sequence[Climb], curvature: Array) -> bool:
        """Far higher than a density in floats can be, and with no peak in sight: as where a
        covariance matrix has a positive determinant but is not positive definite."""
        ceiling = 1e3 * (self._size + max(abs(peak.height) for peak in known))
        is_rising = self._size < climb.rise < np.inf
        return climb.height > ceiling and is_rising and not is_positive_definite(curvature)

    def _is_close(self, climb: Climb, peak: Climb) -> bool:
        """Lower than the peak, and within a third of a standard error of it."""
        gap = climb.at.point - peak.at.point
        distance = -gap @ peak.at.total(DerivativeOf(self._function, 2)) @ gap
        return bool(distance < 0.1 and not self.is_higher(climb, peak))

    def _height(self, at: Cumulants) -> float:
        return float(self._rows.counts @ at.mean(self._function, self._function.kernel))

    def _height_reached(self, climb: Climb, at: Cumulants) -> float:
        if not self._function.is_defined_between(climb.at.point, at.point[None]):
            raise UndefinedError.at_target()
        return self._height(at)

    def _point_after(self, point: Array, step: Array) -> Array:
        return np.where(self._positive, point * np.exp(step), point + step)

    def _score(self, at: Cumulants) -> Array:
        return np.asarray(
            at.total(DerivativeOf(self._function, 1)) * np.where(self._positive, at.point, 1)
        )

    def _curvature(self, at: Cumulants) -> Array:
        scale = np.where(self._positive, at.point, 1)
        information = -at.total(DerivativeOf(self._function, 2)) * np.outer(scale, scale)
        return np.asarray(information - np.diag(self._score(at) * self._positive))

    def _line_search(self, climb: Climb, root: Array, is_trusted: bool) -> tuple[Cumulants, float]:
        """Newton's step is shortened until it leads higher; a trusted one gains too little to see.

        A straight step leaves a ridge that bends, so it is first given the chance to return to it.
        """
        along = root.T @ self._score(climb.at)
        step = self._capped_step(root @ along)
        for attempt in range(30):
            at = Cumulants(self._rows, self._point_after(climb.at.point, step))
            with suppress(UndefinedError, DivergenceError):
                if (reached := self._height_reached(climb, at)) > climb.height or is_trusted:
                    return at, reached
                for _ in range(2 if attempt < 4 and not self._function.has_one_peak else 0):
                    across = root.T @ self._score(at)
                    across -= along * (along @ across) / (along @ along)
                    at = Cumulants(
                        self._rows, self._point_after(at.point, self._capped_step(root @ across))
                    )
                    if (reached := self._height_reached(climb, at)) > climb.height:
                        return at, reached
            step = step / (2 if attempt < 6 else 8)
        raise self._boundary_at(climb.at.point)

    def _capped_step(self, step: Array) -> Array:
        return np.asarray(step / max(1, np.abs(step * self._positive).max() / 4))

    def _rounding_error(self, at: Cumulants) -> float:
        return rounding_error_of_height(at, self._function)

    def _is_plateau(self, climb: Climb, root: Array) -> bool:
        """Far out on a plateau, as for a negative binomial whose k is infinite, the score rounds
        to zero and the curvature is noise. The height then does not fall on every side."""
        if self._function.has_one_peak:
            return False
        noise = self._rounding_error(climb.at)
        if noise < 1e-12 * self._size:
            return False
        # The steps must rise above the noise, and reach well past what is left of the climb.
        length = np.sqrt(50 * noise) + 4 * np.linalg.norm(root.T @ self._score(climb.at))
        for step in length * np.vstack([root.T, -root.T]):
            try:
                nearby = Cumulants(self._rows, self._point_after(climb.at.point, step))
                if not climb.height - self._height(nearby) > 5 * self._rounding_error(nearby):
                    return True
            except UndefinedError:
                return True
        return False

    def _regular_peak(self, at: Cumulants, step: Array) -> Cumulants:
        """The last steps, if this is a maximum at which the score vanishes."""
        information = -at.total(DerivativeOf(self._function, 2))
        inverse = self._inverse(information)
        if not is_positive_definite(information):
            raise FitError("The search ended at a saddle point. Give another start=.")
        if fits_exactly(at, inverse):
            raise BoundaryError(
                "The model fits the data exactly, or to within their rounding error, so the "
                "maximum is on the boundary. If they differ only in their last digits, centre them."
            )
        if self._score(at) @ step <= _ROUNDING * self._size:
            return at
        point = self._point_after(at.point, step)
        score = Cumulants(self._rows, point).total(DerivativeOf(self._function, 1))
        if score @ inverse @ score > 1e-3 * self._size:
            raise self._boundary_at(point)
        peak = Cumulants(self._rows, point + inverse @ score)
        if not self._function.has_one_peak:
            # On a level ridge, as of a product a b, the information is singular only at the top.
            self._inverse(-peak.total(DerivativeOf(self._function, 2)))
        return peak

    def _boundary_at(self, point: Array) -> BoundaryError:
        pairs = zip(self._params, point, strict=True)
        return _boundary(", ".join(f"{x} = {value:.4g}" for x, value in pairs))

    def _boundary_along(self, point: Array, step: Array) -> BoundaryError:
        moving = np.abs(step) > 1e-3 * np.abs(step).max()
        if (shrinking := moving & self._positive & (step < 0)).any():
            return _boundary(names_of(self._params, shrinking))
        # Each step is set beside its own parameter, whatever the units of the others.
        growing = step * np.sign(point) > 1e-3 * np.where(self._positive, 1, np.abs(point))
        if not (growing := growing & (np.abs(step) > 1e-12 * np.abs(step).max())).any():
            return _boundary(names_of(self._params, moving))
        names = names_of(self._params, growing)
        return SeparationError(
            f"There is no finite maximum: the likelihood keeps rising along {names} to the "
            "boundary at infinity. Either covariates separate the responses, or a limit of the "
            "model fits best, as the normal may for Student's law. Drop a covariate or a parameter."
        )


class UnfinishedClimb(FitError):
    """The steps ran out."""


def names_of(params: Sequence[sp.Symbol], chosen: Array) -> str:
    return ", ".join(str(x) for x, wanted in zip(params, chosen, strict=False) if wanted)


def _boundary(where: str) -> BoundaryError:
    return BoundaryError(
        f"The maximum is on the boundary of the parameter space or at infinity ({where}), or the "
        "information vanishes there. The expansions need a regular maximum; if there is one, give "
        "start=."
    )


def is_positive_definite(matrix: Array) -> bool:
    """Up to rounding, so that a singular matrix is left for the inverse to refuse."""
    scale = np.sqrt(np.abs(matrix.diagonal()) + 1e-300)
    return bool(np.linalg.eigvalsh(matrix / np.outer(scale, scale))[0] > -1e-7)


def _inverse_root(curvature: Array) -> tuple[Array, Array]:
    """R with R R' the inverse, once negative curvature is turned over; and its flat columns."""
    scale = diagonal_scale(curvature)
    if not np.isfinite(scaled := curvature / np.outer(scale, scale)).all():
        raise UndefinedError.at_target()
    sizes, directions = np.linalg.eigh(scaled)
    sizes = np.abs(sizes)
    return directions / np.sqrt(np.maximum(sizes, 1e-14)) / scale[:, None], sizes < 1e-14


def _drift(curvature: Array, earlier: Array, root: Array) -> float:
    """The relative change of the curvature, in the direction in which it is greatest."""
    return float(np.abs(root.T @ (curvature - earlier) @ root).max())
