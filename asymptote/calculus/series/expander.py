"""From the definition of a statistic to its asymptotic series."""

from collections.abc import Callable, Iterable, Iterator
from functools import cache, partial, reduce

import sympy as sp

from asymptote.algebra.coefficients import ONE, Coefficient, Ratio, d_interest, from_sympy, to_sympy
from asymptote.algebra.matrices import COLUMN, ROW
from asymptote.algebra.partitions import cumulant_of
from asymptote.algebra.polynomials import PendingPolynomial, Polynomial
from asymptote.algebra.powers import kinds_in, scalar
from asymptote.algebra.terms import Term
from asymptote.calculus import nodes
from asymptote.calculus.assumptions import Assumptions
from asymptote.calculus.exact.expectation import expect, sum_polynomial
from asymptote.calculus.exact.identities import centring, likelihood_algebra
from asymptote.calculus.exact.inverses import MatrixFunctions
from asymptote.calculus.exact.matrix_products import by_factors
from asymptote.calculus.exact.normal_form import (
    is_polynomial,
    normal_form,
    rows_mentioned,
    without_data,
)
from asymptote.calculus.exact.one_interest import NUISANCE_INFORMATION
from asymptote.calculus.kinds import (
    Fit,
    Scheme,
    Standing,
    Weight,
)
from asymptote.calculus.nodes import Node, Sources
from asymptote.calculus.series import bound_rules, functions, matrices, quotients, tower
from asymptote.calculus.series.bounds import Bound
from asymptote.calculus.series.fits import Fits
from asymptote.calculus.series.model_means import ModelMean
from asymptote.calculus.series.parts import (
    Added,
    ExactSeries,
    Mapped,
    Multiplied,
    Regraded,
    Series,
    at_once,
)
from asymptote.calculus.series.posteriors import Posteriors, is_bayesian
from asymptote.errors import ExpansionError
from asymptote.limits import budget, limited_to, remembered

_MOST_EXACT_FACTORS = 6
_MOST_TERMS_TO_FINISH = 200


class Expander:
    """Builds series about the target, or about the fit to a whole sample.

    The cells of a `held` scheme are fixed, and count as samples of their own.
    """

    def __init__(
        self,
        assumptions: Assumptions,
        about: Fit | None = None,
        held: Scheme | None = None,
    ) -> None:
        self.assumptions, self.about, self.held = assumptions, about, held
        self.algebra = likelihood_algebra(assumptions)
        # With one interest parameter, series are built with ĩ left whole, for far fewer terms.
        self._working = likelihood_algebra(assumptions, is_final=False)
        self._centring = likelihood_algebra(assumptions, centring(held))
        self._series: dict[Node, Series] = {}
        self._fits = Fits(self._working, about, held, self.series, self.normal_series)
        self.posteriors = Posteriors(self)
        self.about_target = Expander(assumptions, None, held) if about else self

    def normal_part(self, polynomial: Polynomial) -> Polynomial:
        """The normal form of a part, whose weights and inverses ĩ may have been left whole."""
        return self._with_one_inverse(self._nearly_normal(polynomial))

    def _nearly_normal(self, polynomial: Polynomial) -> Polynomial:
        if any(Weight in map(type, term.kinds) for term, _ in polynomial.samples()):
            polynomial = self._centring.collect(polynomial)
        if self.assumptions.dim_interest == 1:  # the trace of ĩ i brings in the symbol
            return polynomial.with_coefficients(lambda _, value: _for_one_interest(value))
        return polynomial

    def _with_one_inverse(self, polynomial: Polynomial) -> Polynomial:
        """With one interest parameter, the normal form writes each ĩ by the whole inverse."""
        if self.assumptions.dim_interest == 1 and NUISANCE_INFORMATION in kinds_in(polynomial):
            return self.algebra.collect(polynomial)
        return polynomial

    def normal_series(self, node: Node) -> Series:
        return self.normal(self.series(node))

    def normal(self, series: Series) -> Series:
        """The series, with every term in normal form and in the part of its own degree."""
        return Regraded(series, at_once(self.normal_part), lambda bound, _: bound)

    def result_series(self, node: Node) -> Series:
        """As `normal_series`, for parts whose sum is then passed to `result`."""
        return Regraded(self.series(node), at_once(self._nearly_normal), lambda bound, _: bound)

    def result(self, terms: Polynomial) -> Polynomial:
        """In normal form. That doubles a term for each ĩ, so for a long one it is put off."""
        if self.assumptions.dim_interest != 1 or len(terms) <= _MOST_TERMS_TO_FINISH:
            return self._with_one_inverse(terms)
        return PendingPolynomial(terms, partial(_collected, self.assumptions, budget().limit))

    def matrix_functions(self, node: Node) -> MatrixFunctions:
        return MatrixFunctions(self._centring, rows_mentioned(node))

    def records(self) -> Iterator[tuple["Expander", Node, Series]]:
        """Each fit and each piece of the definition, inner ones first, as far as it was needed."""
        if self.about:
            yield from self.about_target.records()
        for fit, step in self._fits.steps().items():
            point = nodes.Coordinate(fit, ("r",))
            series = self._with_letters(self._fits.point(fit), point.letters)
            for degree in 0, *step.known:
                series.part(degree)
            yield self, point, series
        for node, series in self._series.items():
            if not isinstance(node, nodes.Coordinate):
                yield self, node, series

    def lowest_top(self) -> int:
        """The degree by which every piece of the definition has begun to count."""
        return min((series.top for series in self._series.values()), default=0)

    def series(self, node: Node) -> Series:
        if node not in self._series:
            self._series[node] = self._build(node)
        return self._series[node]

    def _build(self, node: Node) -> Series:
        if is_bayesian(node):
            return self.posteriors.series(node)
        match node:
            case nodes.Sum(parts):
                return Added([self.series(part) for part in parts])
            case nodes.Product(parts) if any(map(self.has_random_denominator, parts)):
                return self._quotient(parts)
            case nodes.Power() if self.has_random_denominator(node):
                return self._quotient((node,))
            case nodes.SignedRoot(square, sign):
                square_and_sign = self.normal_series(square), self.normal_series(sign)
                return quotients.signed_root(self._working, *square_and_sign, self.held)
            case nodes.Product(parts):
                return self._product(map(self.series, parts))
            case nodes.Power(body, exponent) if exponent.denominator == 1 and exponent > 0:
                return self._product([self.series(body)] * int(exponent))
            case nodes.Power(body, exponent):
                return functions.power(self._working, self.normal_series(body), exponent, self.held)
            case nodes.Function("exp", body) if self.assumptions.dim_interest == 1:
                logarithms, factor = matrices.with_whole_determinants(
                    self._working, self.normal_series(body)
                )
                return self._product([factor, functions.exp(self._working, logarithms, self.held)])
            case nodes.Function(name, body):
                function = functions.log if name == "log" else functions.exp
                return function(self._working, self.normal_series(body), self.held)
            case tower.AveragedDerivative(rows, letters, at, function, averaged):
                return self._fits.derivative(rows, function, letters, at, averaged)
            case nodes.Derivative(rows, letters, at, function):
                return self._fits.derivative(rows, function, letters, at)
            case nodes.SmoothDerivative(name, letters, at):
                return self._fits.smooth(name, letters, at)
            case nodes.Inverse(observed=observed):
                fits = (self if observed else self.about_target)._fits
                return self._with_letters(fits.inverse(node), node.letters)
            case nodes.InverseNear() if self.about:
                return self.about_target.series(node)
            case nodes.MatrixInverse() | nodes.LogDet():
                factorwise = by_factors(node)
                return self.series(factorwise) if factorwise else self._matrix_function(node)
            case nodes.Coordinate(at, letters):
                return self._with_letters(self._fits.point(at), letters)
            case nodes.RowSum():
                return self._row_sum(tower.with_weights_as_ranges(node))
            case nodes.StandingAverage(scheme, body):
                return self._standing(self.series(body), scheme)
            case nodes.Cumulant() if _is_plain_moment(node):
                return ExactSeries(normal_form(node, self.assumptions))
            case nodes.Cumulant(parts, over):
                takes_data = nodes.samples_among(over)
                return (self.about_target if takes_data else self)._cumulant(parts, over)
            case nodes.ModelCumulant(parts, sample, None):
                return self.series(nodes.Cumulant(parts, frozenset([sample])))
            case nodes.ModelCumulant(parts, sample, Fit() as at):
                return self.about_target._model_cumulant(parts, sample, at)
        return ExactSeries(without_data(node, self._working))

    def _exact(self, term: Term, value: Coefficient = ONE) -> Series:
        return ExactSeries(self._working.collect([(term, value)]))

    def _product(self, factors: Iterable[Series]) -> Series:
        return reduce(partial(Multiplied, self._working), factors)

    def has_random_denominator(self, node: Node) -> bool:
        """Whether it is a negative whole power of something whose leading term is random."""
        if not isinstance(node, nodes.Power) or node.exponent >= 0 or node.exponent % 1:
            return False
        base = self.normal_series(node.body)
        first = base.part(functions.leading_degree(base, f"The power {node.exponent}"))
        return any(functions.is_random(term, self.held) for term, _ in first)

    def _quotient(self, factors: tuple[Node, ...]) -> Series:
        below = [
            x for x in factors if isinstance(x, nodes.Power) and self.has_random_denominator(x)
        ]
        above = (nodes.Scalar(sp.S.One), *(x for x in factors if x not in below))
        series = self.normal_series(nodes.Product(above))
        for power in below:
            for _ in range(int(-power.exponent)):
                denominator = self.normal_series(power.body)
                series = quotients.Quotient(self._working, series, denominator, self.held)
        return series

    def _with_letters(self, series: Series, letters: tuple[str, ...]) -> Series:
        """Rename the indices "0", "1", ... of a series."""
        names = {str(position): letter for position, letter in enumerate(letters)}
        if len(set(letters)) == len(letters):
            return Mapped(series, lambda part: part.renamed(names))
        return Mapped(series, lambda part: self._working.collect(part.renamed(names)))

    def _matrix_function(self, node: nodes.MatrixInverse | nodes.LogDet) -> Series:
        axes = dict(zip(node.axes, (ROW, COLUMN), strict=True))
        matrix = Mapped(self.normal_series(node.body), lambda part: part.renamed(axes))
        name = "The log-determinant" if isinstance(node, nodes.LogDet) else "The inverse"
        first, rest = functions.leading_and_rest(matrix, name, self.held)
        exact = self.matrix_functions(node)
        inverse = exact.inverse(first, node.nuisance, isinstance(node, nodes.OpaqueInverse))
        if isinstance(node, nodes.MatrixInverse):
            return self._with_letters(matrices.inverse(self._working, inverse, rest), node.letters)
        beyond = matrices.logdet_beyond_leading(self._working, inverse, rest)
        return Added([ExactSeries(exact.logdet(first, node.nuisance)), beyond])

    def _row_sum(self, node: nodes.RowSum) -> Series:
        label, cells = node.label, node.cells
        # Only a mean or an indicator can make the observation one with another.
        ties = nodes.Cumulant | nodes.ModelCumulant | nodes.StandingAverage | nodes.Membership
        may_be_tied = any(isinstance(part, ties) for part in nodes.every_node(node.body))
        return Regraded(
            self.series(node.body),
            at_once(lambda part: sum_polynomial(part, label, cells, self._working)),
            lambda bound, _: bound_rules.of_row_sum(bound, label, cells, self.held, may_be_tied),
            rise=2,
        )

    def _standing(self, inner: Series, scheme: Scheme) -> Series:
        def mark(part: Polynomial) -> Polynomial:
            return self._working.collect((t.times(scalar(Standing(scheme))), v) for t, v in part)

        def bound(inner: Bound, floor: int) -> Bound:
            return bound_rules.of_average(inner, scheme, floor, not self.about)

        return Regraded(inner, at_once(mark), bound)

    def _cumulant(self, parts: tuple[Node, ...], over: Sources) -> Series:
        if self.held in over:
            raise ExpansionError(
                "A subset that is held fixed can be averaged over only where the statistic is "
                "linear in that average."
            )
        if len(parts) == 1:
            body = parts[0]
            if not self.about:
                body, over = tower.without_inner_expectations(body, over, self.held)
            return self._expectation(self.series(body), over, nodes.sources(body))
        present = frozenset().union(*map(nodes.sources, parts))
        return self._from_moments(parts, lambda inner: self._expectation(inner, over, present))

    def _model_cumulant(self, parts: tuple[Node, ...], sample: int, at: Fit) -> Series:
        present = frozenset().union(*map(nodes.sources, parts))

        def mean(inner: Series) -> Series:
            return ModelMean(self._working, inner, sample, self._fits.step(at), present)

        return mean(self.series(parts[0])) if len(parts) == 1 else self._from_moments(parts, mean)

    def _from_moments(self, parts: tuple[Node, ...], mean: Callable[[Series], Series]) -> Series:
        random = {part: self._random_part(self.series(part)) for part in parts}

        @cache
        def moment(block: tuple[Node, ...]) -> Series:
            return mean(self._product(random[part] for part in block))

        return Added([
            self._product([self._exact(Term(), ONE * multiple), *map(moment, blocks)])
            for multiple, blocks in cumulant_of(parts)
        ])  # fmt: skip

    def random_product(self, parts: tuple[Node, ...]) -> Series:
        """The product of the parts less their constants, whose mean bounds their cumulant."""
        return self._product(self._random_part(self.series(part)) for part in parts)

    def _random_part(self, series: Series) -> Series:
        """Constants do not change a cumulant, and would only cancel at great cost."""

        def is_random(term: Term) -> bool:
            return any(kind.is_random for kind in term.kinds)

        def keep(part: Polynomial) -> Polynomial:
            return Polynomial({t: v for t, v in part.as_dict().items() if is_random(t)})

        return Mapped(series, keep, Bound.random_part)

    def _expectation(self, inner: Series, over: Sources, present: Sources) -> Series:
        return Regraded(
            inner,
            lambda part, drop: expect(part, over, drop, self._working, self.assumptions),
            lambda bound, floor: bound_rules.of_expectation(
                bound, over, present, floor, not self.about
            ),
        )


def _collected(assumptions: Assumptions, max_terms: int, terms: Polynomial) -> Polynomial:
    with limited_to(max_terms):
        return likelihood_algebra(assumptions).collect(terms)


@remembered
def _for_one_interest(value: Coefficient) -> Coefficient:
    if isinstance(value, Ratio) and d_interest in value.atoms:
        return from_sympy(to_sympy(value).subs(d_interest, 1))
    return value


def _is_plain_moment(node: nodes.Cumulant) -> bool:
    """Whether it is a small tensor such as nu or kappa, whose exact size is worth knowing."""
    return not nodes.randomness(node) and is_quickly_exact(node)


def is_quickly_exact(node: Node) -> bool:
    """Whether it is a polynomial with no mean of many factors, which is better cut beforehand."""
    means = (part for part in nodes.walk(node) if isinstance(part, nodes.Cumulant))
    return is_polynomial(node) and all(
        sum(map(_random_factors, mean.parts)) <= _MOST_EXACT_FACTORS for mean in means
    )


def _random_factors(node: Node) -> int:
    """The most sums over data or weights that one of its terms has."""
    if not nodes.randomness(node):
        return 0
    inner = [_random_factors(child) for child in node.children()]
    if isinstance(node, nodes.Power):
        return inner[0] * int(node.exponent)
    if isinstance(node, nodes.Sum):
        return max(inner)
    return sum(inner) + isinstance(node, nodes.Derivative)
