"""Series for posterior averages and marginal likelihoods, and for exponentials within them.

The density of one observation, exp(l_i(w)), has no series of its own: its leading term is neither
a constant nor a polynomial. So whatever holds such an exponential is kept as exp(X) times a
series. An average hands on the large terms of X if they do not vary with the draw, and a logarithm
or a ratio then removes the exponential:

    log E exp(l_i(w)) = l_i(base) + log E exp(l_i(w) - l_i(base)).

If they do vary, as for the likelihood of a subset that grows with n, X joins the log density L:

    E[exp(X) F] = exp{log int exp(L + X) - log int exp(L)} E_(L + X) F.
"""

from __future__ import annotations

from dataclasses import replace
from functools import partial, reduce
from itertools import product
from typing import TYPE_CHECKING, NamedTuple

from asymptote.algebra.coefficients import ONE, Coefficient
from asymptote.algebra.polynomials import Polynomial
from asymptote.algebra.terms import Label, Term, with_indices
from asymptote.calculus import nodes
from asymptote.calculus.exact.sizes import draw_order
from asymptote.calculus.kinds import DrawStep, EstimationError, Posterior
from asymptote.calculus.nodes import LogMarginal, Node, PosteriorAverage
from asymptote.calculus.series import functions
from asymptote.calculus.series.bound_rules import of_steps_from_the_fit
from asymptote.calculus.series.laplace import (
    NOT_CONCENTRATED,
    LaplaceDensity,
    by_steps,
    large_terms,
    require_convergent_tilt,
)
from asymptote.calculus.series.parts import Added, Deferred, ExactSeries, Mapped, Multiplied, Series
from asymptote.errors import ExpansionError
from asymptote.limits import remembered

if TYPE_CHECKING:
    from asymptote.calculus.series.expander import Expander


class _Factored(NamedTuple):
    """exp(exponent) times the product of the factors."""

    exponent: Series
    factors: tuple[Series, ...] = ()


@remembered
def _has_exponential(node: Node) -> bool:
    """Whether exp of something that varies with a draw is a factor of it, or of a summand."""
    match node:
        case nodes.Function("exp", body):
            return bool(nodes.posteriors_in(body))
        case nodes.Sum() | nodes.Product() | nodes.Power():
            return any(map(_has_exponential, node.children()))
        case PosteriorAverage(body=body):
            return _has_exponential(body)
    return False


def is_bayesian(node: Node) -> bool:
    """Whether the node's series is built here."""
    match node:
        case nodes.DrawnPoint() | LogMarginal() | PosteriorAverage():
            return True
        case nodes.Product() | nodes.Power() | nodes.Function("log"):
            return any(map(_has_exponential, node.children()))
    return False


def _scaled(series: Series, factor: Coefficient) -> Series:
    return Mapped(series, lambda part: part.scaled(factor))


class Posteriors:
    """The part of an `Expander` that deals with draws."""

    def __init__(self, expander: Expander) -> None:
        self._expander, self._algebra = expander, expander.algebra
        self._densities: dict[LogMarginal, LaplaceDensity] = {}
        self._factored_nodes: dict[Node, _Factored] = {}

    def series(self, node: Node) -> Series:
        match node:
            case nodes.DrawnPoint(posterior, letters):
                return self._draw(posterior, letters)
            case LogMarginal():
                return self.density(node).log_integral
            case nodes.Function("log", body):
                exponent, factors = self._factored(body)
                rest = self._expander.normal(self._product(factors))
                return Added([exponent, functions.log(self._algebra, rest, self._expander.held)])
        return self._multiplied_out(self._factored(node))

    def _draw(self, posterior: Posterior, letters: tuple[str, ...]) -> Series:
        base = self._expander.about
        if draw_order(posterior).degree != -1:
            raise ExpansionError(NOT_CONCENTRATED)
        step = with_indices(Term.of([DrawStep(posterior, base)]), 0, letters)
        point = self._expander.series(nodes.Coordinate(base, letters))
        return Added([point, ExactSeries(self._algebra.collect([(step, ONE)]))])

    def density(self, marginal: LogMarginal) -> LaplaceDensity:
        if marginal not in self._densities:
            step = DrawStep(marginal.posterior, self._expander.about)
            for prior in marginal.log_prior:
                _require_weak(self._from_base(self._expander.series(prior), step), step)
            logarithm = self._from_base(self._expander.series(marginal.body), step)
            self._densities[marginal] = self._density(marginal, step, logarithm)
        return self._densities[marginal]

    def _density(self, node: Node, step: DrawStep, logarithm: Series) -> LaplaceDensity:
        return LaplaceDensity(self._algebra, self._expander.matrix_functions(node), step, logarithm)

    def _from_base(self, series: Series, step: DrawStep) -> Series:
        """An expected quantity is expanded about the target even where all else is about a fit.

        Its steps w - target are then (w - fit) - (target - fit).
        """
        if step.base is None:
            return series
        from_target, error = DrawStep(step.posterior, None), EstimationError(step.base)

        def changed(part: Polynomial) -> Polynomial:
            if not any(from_target in term.kinds for term, _ in part):
                return part
            return self._algebra.collect(
                (term._replace(kinds=kinds), value * (-1) ** moved)
                for term, value in part
                for kinds in product(
                    *([step, error] if x is from_target else [x] for x in term.kinds)
                )
                for moved in [kinds.count(error) - term.kinds.count(error)]
            )

        return Mapped(series, changed, lambda bound: of_steps_from_the_fit(bound, step))

    def _product(self, factors: tuple[Series, ...]) -> Series:
        if not factors:
            return ExactSeries(Polynomial.constant(ONE))
        return reduce(partial(Multiplied, self._algebra), factors)

    def _exp(self, exponent: Series) -> Series:
        return functions.exp(self._algebra, self._expander.normal(exponent), self._expander.held)

    def _multiplied_out(self, factored: _Factored) -> Series:
        exponent, factors = factored
        if exponent is _ZERO:
            return self._product(factors)
        if not _settles(self._expander.normal(exponent)):
            raise ExpansionError(
                "This average of an exponential, such as a predictive density, has no series: its "
                "exponent does not settle at a constant. Take its log, or a ratio of two."
            )
        return self._product((self._exp(exponent), *factors))

    def _factored(self, node: Node) -> _Factored:
        if node not in self._factored_nodes:
            self._factored_nodes[node] = self._uncached_factored(node)
        return self._factored_nodes[node]

    def _uncached_factored(self, node: Node) -> _Factored:
        expander = self._expander
        if isinstance(node, PosteriorAverage):
            return self._average(node)
        if not _has_exponential(node):
            return _Factored(_ZERO, (expander.series(node),))
        match node:
            case nodes.Function(_, body):
                return _Factored(expander.series(body))
            case nodes.Product(parts):
                exponents, factors = zip(*map(self._factored, parts), strict=True)
                return _Factored(Added(exponents), sum(factors, ()))
            case nodes.Power(body, power):
                exponent, inner = self._factored(body)
                if node.is_polynomial:
                    raised = inner * int(power)
                else:
                    base = expander.normal(self._product(inner))
                    raised = (functions.power(self._algebra, base, power, expander.held),)
                return _Factored(
                    _scaled(exponent, ONE * power.numerator / power.denominator), raised
                )
        summands = list(map(self._factored, node.children()))
        common = summands[0].exponent
        if len(summands) == 1:
            return summands[0]
        if _settles(expander.normal(common)):
            return _Factored(_ZERO, (Added(list(map(self._multiplied_out, summands))),))
        relative = (_Factored(Added([x, _scaled(common, -ONE)]), rest) for x, rest in summands)
        return _Factored(common, (Added(list(map(self._multiplied_out, relative))),))

    def _average(self, node: PosteriorAverage) -> _Factored:
        if isinstance(node.body, nodes.Sum) and _has_exponential(node.body):
            averages = (replace(node, body=part) for part in node.body.parts)
            return self._factored(nodes.Sum(tuple(averages)))
        density = self.density(node.marginal)
        step = density.step
        exponent, factors = self._factored(node.body)
        factors = tuple(self._from_base(factor, step) for factor in factors)
        if exponent is _ZERO:
            return _Factored(_ZERO, (density.mean(self._product(factors)),))
        exponent = self._from_base(exponent, step)
        if not any(by_steps(large := large_terms(exponent), step)):
            small = self._exp(Deferred(-1, lambda: exponent))
            return _Factored(ExactSeries(large), (density.mean(self._product((small, *factors))),))
        require_convergent_tilt(exponent, step)
        tilted = self._density(node, step, Added([density.logarithm, exponent]))
        ratio = Added([tilted.log_integral, _scaled(density.log_integral, -ONE)])
        return _Factored(ratio, (tilted.mean(self._product(factors)),))


def _settles(exponent: Series) -> bool:
    """Whether it tends to a constant."""
    kinds = (kind for term, _ in exponent.part(0) for kind in term.kinds)
    return not large_terms(exponent, 1) and not any(x.is_random or type(x) is Label for x in kinds)


def _require_weak(prior: Series, step: DrawStep) -> None:
    """A log prior may tilt the posterior by as much as its spread, but not move or narrow it."""
    if (
        any(by_steps(large_terms(prior, 1), step))
        or max(by_steps(prior.part(0), step), default=0) > 1
    ):
        raise ExpansionError(
            "A log prior must be of smaller order than n; a larger one is as strong as the data, "
            "and moves the target. Make it part of the model's log-density instead."
        )


_ZERO = ExactSeries(Polynomial())
