"""Laplace's method to any order: means under a density exp(L), and the logarithm of its integral.

L is a series in the step s from the base point to a draw, which is a vertex of its own. Its terms
of order 1 are those of a normal law, and all others, V, are smaller:

    L = constant + b_r s_r - (C^-1)_rt s_r s_t / 2 + V(s).

Integration by parts says that E(F' + F L') = 0 for any F, and so

    E(s_r F) = C_rt E(F_t + F b_t + F V_t),        where _t is a derivative along s_t.

So a step either pairs with another through C, or gives way to the *drift* C (b + V'). The first two
terms have fewer steps and the third is smaller, so the recursion ends. It builds only connected
terms, and needs no normalising constant. About the fit b is zero, and with F = 1

    E s_r = C_rt E(l_tuv s_u s_v / 2 + g_t) + ... = C_rt (l_tuv C_uv / 2 + g_t) + ...,

which is Lindley's formula. About the target, the drift is the fit's own equation.
"""

from collections.abc import Iterator
from functools import cached_property
from itertools import count

import sympy as sp

from asymptote.algebra.coefficients import ONE, Coefficient, from_sympy, m, n, to_sympy
from asymptote.algebra.matrices import COLUMN, ROW
from asymptote.algebra.polynomials import Monomial, Polynomial
from asymptote.algebra.powers import applied
from asymptote.algebra.rewriting import Algebra
from asymptote.algebra.terms import Index, Term
from asymptote.calculus.exact.inverses import MatrixFunctions
from asymptote.calculus.kinds import DrawStep, Expected, Observed
from asymptote.calculus.series.bound_rules import of_steps
from asymptote.calculus.series.bounds import Bound
from asymptote.calculus.series.parts import Added, ExactSeries, PartBounds, Series
from asymptote.errors import ExpansionError

NOT_CONCENTRATED = (
    "A posterior has an expansion only if it closes in on the base point: its rows must grow with "
    "n and, in an expansion about a fit, belong to that fit's sample."
)


def by_steps(polynomial: Polynomial, step: DrawStep) -> dict[int, Polynomial]:
    """The terms, by the number of steps that they hold."""
    found: dict[int, list[Monomial]] = {}
    for term, value in polynomial.as_dict().items():
        found.setdefault(term.kinds.count(step), []).append((term, value))
    return {steps: Polynomial(dict(monomials)) for steps, monomials in found.items()}


def large_terms(series: Series, lowest: int = 0) -> Polynomial:
    """The sum of the parts down to a degree; by default, of those that do not tend to zero."""
    return Polynomial.sum(map(series.part, range(lowest, series.top + 1)))


class LaplaceDensity:
    """The density of the step, from the series of its logarithm."""

    def __init__(
        self, algebra: Algebra, matrices: MatrixFunctions, step: DrawStep, logarithm: Series
    ) -> None:
        self.algebra, self.step, self.logarithm = algebra, step, logarithm
        self._matrices = matrices
        normal = by_steps(logarithm.part(0), step)
        if any(by_steps(large_terms(logarithm, 1), step)):
            raise ExpansionError(NOT_CONCENTRATED)
        if max(normal, default=0) != 2:
            raise ExpansionError(
                "The posterior is not nearly normal: its log density has no quadratic leading "
                "term, so that the matrix to invert is singular."
            )
        self._precision = -self.derivative(self.derivative(normal[2], ROW), COLUMN)
        _require_proper(self._precision)
        self.covariance = matrices.inverse(self._precision, False)
        self._linear = normal.get(1, Polynomial())
        self.drift = _Drift(self)

    def derivative(self, polynomial: Polynomial, letter: str) -> Polynomial:
        """Along the step, with a new free index."""
        return self.algebra.collect(
            (term.with_kind(vertex, Index(letter)), value)
            for term, value in polynomial
            for vertex, kind in enumerate(term.kinds)
            if kind is self.step
        )

    def beyond_quadratic(self, degree: int) -> Polynomial:
        """A part of b s + V."""
        return self.logarithm.part(degree) if degree else self._linear

    def mean(self, series: Series) -> Series:
        return _PosteriorMean(self, series)

    @cached_property
    def log_integral(self) -> Series:
        """The normal law's log integral, and what V adds to it."""
        algebra = self.algebra
        constant = by_steps(large_terms(self.logarithm), self.step).get(0, Polynomial())
        square = algebra.multiply(self.derivative(self._linear, ROW), self.drift.part(-1))
        volume = applied("log", Polynomial.constant(from_sympy(2 * sp.pi))).scaled(
            algebra.dimension
        )
        twice = square + volume - self._matrices.logdet(self._precision, False)
        # Scale each part V_k, of degree -k, by t^k. The log integral's derivative at t = 1 is then
        # the mean of the sum of k V_k; and it is also the sum of k times its own k-th part.
        slope = self.mean(_ScaledByDepth(self.logarithm, 1))
        return Added([ExactSeries(constant + twice.scaled(ONE / 2)), _ScaledByDepth(slope, -1)])


def _is_hessian(term: Term) -> bool:
    """Whether it is the log-likelihood's, but for the rows' weights."""
    tensors = [x for x in term.kinds if not isinstance(x, Index | DrawStep)]
    is_own = any(isinstance(x, Expected | Observed) and not x.function for x in tensors)
    return is_own and len(tensors) <= 2


def _is_positive(value: Coefficient) -> bool:
    return bool(to_sympy(value).subs(n, m + sp.Dummy(positive=True)).factor().is_positive)


def _require_proper(precision: Polynomial) -> None:
    """Refuse a likelihood with a negative power, whose posterior has no mass near the fit."""
    if all(_is_hessian(term) and _is_positive(value) for term, value in precision):
        raise ExpansionError("The likelihood has a negative weight here, so the integral diverges.")


def require_convergent_tilt(exponent: Series, step: DrawStep) -> None:
    """A result holds log |det| of the curvature, and so cannot show that its sign was wrong.

    The sign of a power of the likelihood is checked when its symbols get values.
    """
    for term, value in by_steps(exponent.part(0), step).get(2, ()):
        others = [x for x in term.kinds if x is not step]
        is_square = not others or (others == others[:1] * 2 and term.ranks() == [1] * 4)
        if term.scalars or not (_is_hessian(term) or (is_square and _is_positive(-value))):
            raise ExpansionError(
                "This exponent bends as sharply as the log-likelihood, in a direction that is not "
                "known, so its posterior mean may be infinite. It may hold log-likelihoods, "
                "negative squares, and terms of smaller order."
            )


class _ScaledByDepth(Series):
    """The parts of negative degree -k, each times a power of k."""

    def __init__(self, inner: Series, exponent: int) -> None:
        super().__init__(-1)
        self._inner, self._exponent = inner, exponent

    def compute(self, degree: int) -> Polynomial:
        return self._inner.part(degree).scaled((-ONE * degree) ** self._exponent)

    def bound_of_part(self, degree: int, bound: PartBounds) -> Bound:
        return bound(self._inner, degree)


class _Drift(Series):
    """C (b + V'), with the index ROW. Its leading part, C b, holds no step."""

    def __init__(self, density: LaplaceDensity) -> None:
        super().__init__(-1)
        self._density = density

    def compute(self, degree: int) -> Polynomial:
        density = self._density
        slope = density.derivative(density.beyond_quadratic(degree + 1), COLUMN)
        return density.algebra.multiply(density.covariance, slope)

    def bound_of_part(self, degree: int, bound: PartBounds) -> Bound:
        density = self._density
        if degree == self.top:
            return bound.of(self.part(degree))
        opened = of_steps(bound(density.logarithm, degree + 1), density.step).with_one_fewer
        return bound.of(density.covariance) * opened


class _PosteriorMean(Series):
    """Each term's first step is *opened*, which leaves an index for C or the drift to fill."""

    def __init__(self, density: LaplaceDensity, inner: Series) -> None:
        super().__init__(inner.top)
        self._density, self._inner = density, inner
        # For each degree, the terms that were opened there; and bounds on those.
        self._opened: dict[int, Polynomial] = {}
        self._opened_bounds: dict[tuple[PartBounds, int], tuple[Bound, Bound]] = {}

    def _origins(self, degree: int) -> Iterator[tuple[int, int]]:
        """Each higher degree, and the part of the drift that brings its opened terms down here."""
        return zip(range(degree + 1, self.top + 1), count(-2, -1))

    def compute(self, degree: int) -> Polynomial:
        self.part(degree + 1)
        density, algebra, step = self._density, self._density.algebra, self._density.step
        from_above = (
            algebra.multiply(self._opened[origin], density.drift.part(depth))
            for origin, depth in self._origins(degree)
            if self._opened[origin]
        )
        pending = by_steps(Polynomial.sum([self._inner.part(degree), *from_above]), step)
        every_opened = []
        # The most steps go first, so that like terms are added up before they are opened.
        while steps := max(pending, default=0):
            opened = algebra.collect(
                (term.with_kind(term.kinds.index(step), Index(ROW)), value)
                for term, value in pending.pop(steps)
            )
            every_opened.append(opened)
            shifted = algebra.multiply(opened, density.drift.part(-1))
            paired = algebra.multiply(density.derivative(opened, COLUMN), density.covariance)
            for fewer, terms in (steps - 1, shifted), (steps - 2, paired):
                if terms:
                    pending[fewer] = pending.get(fewer, Polynomial()) + terms
        self._opened[degree] = Polynomial.sum(every_opened)
        return pending.get(0, Polynomial())

    def bound_of_part(self, degree: int, bound: PartBounds) -> Bound:
        return self._bounds(degree, bound)[0]

    def _bounds(self, degree: int, bound: PartBounds) -> tuple[Bound, Bound]:
        """The same recursion on bounds: those of the part, and of the terms opened there."""
        if (bound, degree) not in self._opened_bounds:
            density, step = self._density, self._density.step
            from_above = (
                self._bounds(origin, bound)[1] * bound(density.drift, depth)
                for origin, depth in self._origins(degree)
            )
            pending = Bound.sum([bound(self._inner, degree), *from_above])
            finished = every_opened = Bound()
            while pending:
                without, opened = of_steps(pending, step)
                finished, every_opened = finished + without, every_opened + opened
                paired = of_steps(opened, step).with_one_fewer * bound.of(density.covariance)
                pending = opened * bound(density.drift, -1) + paired
            self._opened_bounds[bound, degree] = finished, every_opened
        return self._opened_bounds[bound, degree]
