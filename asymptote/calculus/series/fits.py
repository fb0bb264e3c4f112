"""Series for fits, and for derivatives and inverses at them, by reverting the score equation.

Let s be the step from the base point to the fit, and split the Hessian into a `main` part of order
n, whose inverse is an edge, and a smaller `rest`. The score equation is

    0 = U + (main + rest) s + U'' s s / 2 + ...,
    s = -main^-1 (U + rest s + U'' s s / 2 + ...).

On the right, s stands only beside something small, so each part of s follows from the higher ones.
About the target, main is minus the information i, and rest is the fluctuation H of the Hessian:

    order n^-1/2:  s1 = i^-1 U          order 1/n:  s2 = i^-1 (H s1 + nu_3 s1 s1 / 2).

About a fit, main is the observed Hessian there. A restricted fit takes the inverse of the nuisance
block in its place, and an adjustment is added to U. If the interest parameters are held at a point
whose step is p, then p - main^-1 main p is added to s: it has p's interest components, and leaves
the equations of the nuisance parameters as they are.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from operator import neg

from asymptote.algebra.coefficients import ONE, Coefficient
from asymptote.algebra.polynomials import Monomial, Polynomial
from asymptote.algebra.rewriting import Algebra
from asymptote.algebra.terms import Label, Term, with_indices
from asymptote.calculus import nodes
from asymptote.calculus.exact.summands import indexed, inverse_matrix, summands
from asymptote.calculus.kinds import (
    Adjustment,
    EstimationError,
    Expected,
    Fit,
    Fluctuation,
    InverseHessian,
    InverseInformation,
    Known,
    Observed,
    Point,
    Rows,
    Scheme,
    inverse_information,
    rows_of,
)
from asymptote.calculus.series.envelope import from_maximum
from asymptote.calculus.series.matrices import geometric
from asymptote.calculus.series.parts import (
    Added,
    Deferred,
    ExactSeries,
    Mapped,
    Multiplied,
    Series,
    Shortcut,
)
from asymptote.calculus.series.roots import StepToRoot
from asymptote.calculus.series.taylor import STEP_LETTER, StepPowers, TaylorSeries, TaylorTerm
from asymptote.errors import ExpansionError

_NOT_GROWING = (
    "A fit or an inverse has an expansion only if its rows grow with n and, in an expansion "
    "about a fit, belong to that fit's sample."
)


@dataclass(frozen=True)
class _Curvature:
    """A Hessian as `main` plus the smaller `rest`; `main` is `scale` times the matrix's inverse."""

    matrix: InverseInformation | InverseHessian
    function: str | None
    scale: Coefficient
    main: list[Monomial]
    rest: list[Monomial]

    def inverse(self, first: str, second: str) -> Monomial:
        return inverse_matrix(self.matrix, self.function, first, second), ONE / self.scale

    def taylor_terms(self, letters: str, fewest_for_main: int) -> list[TaylorTerm]:
        """-main^-1 times the derivative with these further letters; the first index is "0".

        The main part counts only with at least `fewest_for_main` factors of the step.
        """
        inverse, factor = self.inverse("0", "a")
        found = []
        for monomials, fewest in (self.main, fewest_for_main), (self.rest, 0):
            for term, value in monomials:
                derivative = indexed(term, self.function, "a" + letters)
                found.append(TaylorTerm(derivative.times(inverse), -value * factor, fewest))
        return found


def _is_fluctuation(summand: Term) -> bool:
    return isinstance(summand.kinds[0], Fluctuation)


class Fits:
    """Expands about the target, or about a fit. `series` expands the definitions in a point."""

    def __init__(
        self,
        algebra: Algebra,
        about: Fit | None,
        held: Scheme | None,
        series: Callable[[nodes.Node], Series],
        normal_series: Callable[[nodes.Node], Series],
    ) -> None:
        self._normal_series = normal_series
        self._algebra, self._about, self._held, self._series = algebra, about, held, series
        self._steps: dict[Fit | None, StepPowers] = {}
        self._maxima: dict[Fit, Series] = {}

    def steps(self) -> dict[Fit | None, Series]:
        """The step to each point that has been met."""
        return {at: powers.step for at, powers in self._steps.items()}

    def point(self, at: Fit | None) -> Series:
        """The point, with the index "0"."""
        base = self._exact((with_indices(Term.of([Point(self._about)]), 0, STEP_LETTER), ONE))
        powers = self._step(at)
        return Added([base, powers.step]) if powers else base

    def step(self, at: Fit) -> Series:
        """The point less the base point, with the index "0"."""
        powers = self._step(at)
        return powers.step if powers else ExactSeries(Polynomial())

    def smooth(self, name: str, letters: tuple[str, ...], at: Fit | None) -> Series:
        summand = TaylorTerm(with_indices(Term.of([Known(name, self._about)]), 0, letters), ONE)
        return TaylorSeries(self._algebra, [summand], self._step(at))

    def derivative(
        self,
        rows: Rows,
        function: str | None,
        letters: tuple[str, ...],
        at: Fit | None,
        averaged: Rows = (),
    ) -> Series:
        """Of the `averaged` pieces of the rows, only the mean is taken."""
        if at and at.solves(rows, function) and len(letters) == 1:
            return ExactSeries(Polynomial())
        found = self._summands(rows, function)
        if at and not letters and at.is_stationary_for(rows, function):
            return self._taylor(found, function, letters, at, stationary=True)
        whole = self._taylor(found, function, letters, at)
        if at is None:
            return whole
        if averaged:
            others = tuple(piece for piece in rows if piece not in averaged)
            means = [x for x in found if not _is_fluctuation(x[0])]
            found = means + [x for x in self._summands(others, function) if _is_fluctuation(x[0])]
        if not letters and not function and (objective := self._objective(at)):
            return Shortcut(whole, lambda: self._by_envelope(found, objective, at))
        if averaged:
            return Shortcut(whole, lambda: self._taylor(found, function, letters, at))
        return whole

    def _by_envelope(self, found: list[Monomial], objective: list[Monomial], fit: Fit) -> Series:
        """A log-likelihood. Only the summands that the fit's objective lacks are expanded anew."""
        in_objective = dict(objective)
        shared = [(term, value) for term, value in found if term in in_objective]
        rest = self._taylor([x for x in found if x not in shared], None, (), fit)
        if fit not in self._maxima:
            self._maxima[fit] = self._taylor(objective, None, (), fit, stationary=True)
        return Added([rest, from_maximum(self._algebra, self._maxima[fit], objective, shared)])

    def _objective(self, fit: Fit) -> list[Monomial]:
        """The summands of what the fit maximises, if each can be counted in a term."""
        is_plain = fit.is_stationary_for(fit.rows, None)
        has_labels = any(isinstance(piece.selector, Label) for piece in fit.rows)
        if not is_plain or has_labels or self._about or self._held:
            return []
        return self._summands(fit.rows, None)

    def _taylor(
        self,
        found: list[Monomial],
        function: str | None,
        letters: tuple[str, ...],
        at: Fit | None,
        stationary: bool = False,
    ) -> Series:
        taylor_terms = []
        for term, value in found:
            if letters or self._algebra.collect([(indexed(term, function, "r"), value)]):
                taylor_terms.append(TaylorTerm(indexed(term, function, letters), value))
            else:  # The first derivative vanishes, so the deepest part of the step is not needed.
                taylor_terms += [TaylorTerm(term, value, constant=True), TaylorTerm(term, value, 2)]
        return TaylorSeries(self._algebra, taylor_terms, self._step(at), stationary)

    def inverse(self, node: nodes.Inverse) -> Series:
        """(main + rest)^-1 = main^-1 - main^-1 rest (main + rest)^-1, with indices "0" and "1"."""
        curvature = self._curvature(node.rows, node.function, node.nuisance, not node.observed)
        term, value = curvature.inverse("0", "1")
        first = self._exact((term, value if node.observed else -value))
        correction = self._small_series(
            curvature.taylor_terms("2", 1), self._step(node.at) if node.observed else None
        )
        return geometric(self._algebra, first, correction)

    def _exact(self, monomial: Monomial) -> Series:
        return ExactSeries(self._algebra.collect([monomial]))

    def _summands(self, rows: Rows, function: str | None, expected: bool = False) -> list[Monomial]:
        found = summands(rows, function, self._about, self._held, expected=expected)
        # Those that vanish at every rank, as a centred weight on iid means does, are left out.
        return [monomial for monomial in found if self._algebra.collect([monomial])]

    def _curvature(
        self, rows: Rows, function: str | None, nuisance: bool, expected: bool = False
    ) -> _Curvature:
        found = self._summands(rows, function, expected)
        matrix: InverseInformation | InverseHessian
        if about := self._about:
            whole = Term.of([Observed(about.rows[0].sample, about, function)])
            matrix, sign = InverseHessian(about.rows, about, nuisance), ONE
        elif self._held in nodes.sources_of_rows(rows):
            main = summands(rows, function, None, self._held, expected=True)
            rest = [x for x in found if not isinstance(x[0].kinds[0], Expected)]
            return _Curvature(inverse_information(rows, nuisance), function, -ONE, main, rest)
        else:
            whole = Term.of([Expected(function)])
            matrix, sign = inverse_information(rows_of(0), nuisance), -ONE
        main = [(term, value) for term, value in found if term == whole]
        if not main:
            raise ExpansionError(_NOT_GROWING)
        return _Curvature(
            matrix, function, sign * main[0][1], main, [x for x in found if x not in main]
        )

    def _small_series(self, taylor_terms: list[TaylorTerm], powers: StepPowers | None) -> Series:
        # Contracting first saves doing so in every term. Vertex 0 must stay as it is, though.
        plain = Algebra()
        contracted = [x._replace(term=next(plain.reduce([x[:2]]))[0]) for x in taylor_terms]
        series = TaylorSeries(self._algebra, contracted, powers)
        if series.top >= 0:
            raise ExpansionError(_NOT_GROWING)
        return series

    def _step(self, at: Fit | None) -> StepPowers | None:
        """The powers of the step from the base point to this one."""
        if at == self._about:
            return None
        if at not in self._steps:
            if at is None:
                assert self._about
                error = with_indices(Term.of([EstimationError(self._about)]), 0, STEP_LETTER)
                self._steps[at] = StepPowers(self._exact((error, ONE)))
            elif at.formula:
                self._steps[at] = StepPowers(self._step_by(at.formula))
            else:
                self._steps[at] = StepPowers(Deferred(-1, lambda: solution))
                solution = self._solution(at, self._steps[at])
        return self._steps[at]

    def _step_by(self, formula: Adjustment) -> Series:
        point = Mapped(
            self._series(formula.node), lambda part: part.renamed({formula.letter: STEP_LETTER})
        )
        step = Added([point, Mapped(self.point(self._about), neg)])
        if any(step.part(degree) for degree in range(step.top, -1, -1)):
            raise ExpansionError("A point has an expansion only if it tends to the target.")
        return Deferred(-1, lambda: step)

    def _held_step(self, step: Series, curvature: _Curvature) -> Series:
        """p - main^-1 main p, for the step p to the point that holds the interest parameters."""
        of_main = replace(curvature, rest=[]).taylor_terms("2", 0)
        projection = ExactSeries(self._algebra.collect(x[:2] for x in of_main))
        inner = Mapped(step, lambda part: part.renamed({STEP_LETTER: "2"}))
        return Added([step, Multiplied(self._algebra, projection, inner)])

    def _on_the_way(self, fit: Fit, step: Series, degree: int) -> Fit:
        """A point of its own for the fit's step above that degree."""
        at = Fit((), f"above {degree}", adjustment=Adjustment(nodes.Coordinate(fit, ("r",)), "r"))
        self._steps[at] = StepPowers(step)
        return at

    def _solution(self, fit: Fit, powers: StepPowers) -> Series:
        """The step, in terms of its own `powers`."""
        if fit.adjustment and isinstance(equation := fit.adjustment.node, nodes.RootEquation):
            if self._about:
                raise ExpansionError("The root of an equation is expanded only about the target.")
            return StepToRoot(
                self._algebra, equation, self._normal_series, partial(self._on_the_way, fit)
            )
        curvature = self._curvature(fit.rows, fit.function, fit.restricted)
        step = self._small_series(curvature.taylor_terms("", 2), powers)
        if fit.restricted and (fit.held_at or self._about):
            held = fit.held_at or Adjustment(nodes.Coordinate(None, ("r",)), "r")
            return Added([step, self._held_step(self._step_by(held), curvature)])
        if not fit.adjustment:
            return step
        term, value = curvature.inverse(STEP_LETTER, fit.adjustment.letter)
        adjustment = self._series(nodes.at_root(fit.adjustment.node, fit))
        shift = Multiplied(self._algebra, self._exact((term, -value)), adjustment)
        if shift.top >= 0:
            raise ExpansionError(
                "A penalty or adjustment must be of smaller order than n; a larger one moves the "
                "target. Make it part of the model's log-density instead."
            )
        return Added([step, shift])
