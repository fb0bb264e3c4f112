"""The exact value of a definition in least squares, as a polynomial in the rows of the design."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from fractions import Fraction
from functools import cache, lru_cache, reduce
from math import floor

import sympy as sp

from asymptote.algebra import powers
from asymptote.algebra.coefficients import ONE, d, from_sympy
from asymptote.algebra.partitions import cumulant_formula
from asymptote.algebra.polynomials import Polynomial
from asymptote.algebra.terms import DIRECT, Kind, Label, Term, matrix, with_indices
from asymptote.calculus import nodes
from asymptote.calculus.exact.expectation import sum_polynomial
from asymptote.calculus.exact.normal_form import without_data
from asymptote.calculus.exact.weights import total_weight
from asymptote.calculus.kinds import Cell, Fit, NamedVector, Point, Rows
from asymptote.calculus.nodes import Node
from asymptote.checking.deciding.design_polynomials import (
    as_function_of_leverage,
    is_positive,
    labels_in,
    log_or_exp,
    multiples_of_matrices,
    weight_in,
    with_plain_roots,
)
from asymptote.checking.deciding.linear_models import (
    COVARIATE,
    LAW,
    MISSED,
    POPULATION_INVERSE,
    RANDOM_INVERSE,
    SLOPE,
    LinearAssumptions,
    RidgeInverse,
    error_of,
    expectation,
    label_within,
    sample_of_label,
)
from asymptote.checking.reading.row_sums import scalar_factors, unwrapped, without_renamings
from asymptote.checking.rules.regression.rows import GivenInstruments
from asymptote.errors import ExpansionError, LimitError, NotationError
from asymptote.limits import budget
from asymptote.regression.design.kinds import HAT, Gram, scalar_at
from asymptote.regression.families.specification import RHO_OVER_N
from asymptote.regression.least_squares.division import reciprocal
from asymptote.regression.least_squares.entries import HIGHEST_POWER
from asymptote.regression.least_squares.linear_model import SIGMA

_SUMMED = Label(-50)
_FIRST, _SECOND, _INNER = "Z01", "Z02", "Z03"
_ONE, _ZERO = Polynomial.constant(ONE), Polynomial()
# A product of two terms passes all the rules of a design, so it costs as much as this many.
_TERMS_PER_PRODUCT = 2
_MOST_NESTED_DIVISIONS = 4


@lru_cache(maxsize=512)
def exact_form(node: Node, model: LinearAssumptions) -> Polynomial:
    """Raises an ExpansionError if there is none."""
    is_averaged = model.random and any(isinstance(x, nodes.Cumulant) for x in nodes.walk(node))
    forms = _forms(model, RANDOM_INVERSE if is_averaged else HAT)
    polynomial = forms.of(without_renamings(node))
    return _ZERO if forms.is_zero(polynomial) else polynomial


@lru_cache(maxsize=8)
def _forms(model: LinearAssumptions, inverse: Gram) -> "_LeastSquaresForms":
    return _LeastSquaresForms(model, inverse)


class _LeastSquaresForms:
    """`inverse` is the edge that stands for (X'X)⁻¹."""

    def __init__(self, model: LinearAssumptions, inverse: Gram) -> None:
        self._model, self._algebra, self._edge = model, model.algebra, inverse
        self._is_scalar = model.dim == 1
        self.of = lru_cache(maxsize=4096)(self._of)
        self._point = lru_cache(maxsize=64)(self._solved)

    def _single(self, term: Term) -> Polynomial:
        return self._algebra.collect([(term, ONE)])

    def _product(self, factors: Iterable[Polynomial]) -> Polynomial:
        found = _ONE
        for factor in factors:
            budget().spend(_TERMS_PER_PRODUCT * len(found) * len(factor))
            found = self._algebra.multiply(found, factor)
        return found

    def is_zero(self, polynomial: Polynomial) -> bool:
        """Quotients are compared over a common denominator."""
        for _ in range(_MOST_NESTED_DIVISIONS):
            lowest: dict[Kind, int] = defaultdict(int)
            for kind, exponent in (x for term, _ in polynomial for x in term.scalars):
                if isinstance(kind, powers.Base) and kind.polynomial.as_constant() is None:
                    lowest[kind] = min(lowest[kind], floor(exponent))
            if not any(lowest.values()):
                break
            factor = reduce(Term.times, (powers.scalar(x, -k) for x, k in lowest.items() if k))
            polynomial = self._algebra.collect((x.times(factor), k) for x, k in polynomial)
        return not self._algebra.collect((with_plain_roots(x), k) for x, k in polynomial)

    def _of(self, node: Node) -> Polynomial:
        match node:
            case nodes.Scalar(value):
                return without_data(nodes.Scalar(self._scalar(value)), self._algebra)
            case nodes.ConstantVector(name) if self._is_scalar:
                return Polynomial.constant(from_sympy(sp.Symbol(name, real=True)))
            case nodes.Unit() | nodes.Identity() if self._is_scalar:
                return _ONE
            case nodes.Unit() | nodes.Identity() | nodes.ConstantVector():
                return without_data(node, self._algebra)
            case nodes.Membership(_, Label()):
                return without_data(node, self._algebra)
            case nodes.Sum(parts):
                return Polynomial.sum(map(self.of, parts))
            case nodes.Product(parts):
                return self._product(map(self.of, parts))
            case nodes.Power(body, exponent):
                return self._power_of(body, exponent)
            case nodes.Function(name, body):
                return log_or_exp(name, self.of(body))
            case nodes.RowSum(label, body, ()):
                return self._sum(label, self.of(body))
            case nodes.Coordinate(at, (letter,)):
                return self._coefficients(at, letter)
            case nodes.Derivative(rows):
                return self._total(rows, lambda *row: self._loss(node, *row))
            case nodes.MatrixInverse(body, axes, letters, False):
                given = self.of(body).renamed(dict(zip(axes, (_FIRST, _SECOND), strict=True)))
                return self._named(self._inverse(given), letters)
            case nodes.Inverse(rows, letters, _, observed, False) if not self._model.likelihood_sd:
                gram = self._gram(rows)
                if not observed:
                    gram = expectation(gram, frozenset([0]), frozenset(), self._model)
                inverse = self._named(self._inverse(gram), letters)
                return -inverse if observed else inverse
            case GivenInstruments():
                pass
            case nodes.Cumulant(_, over) if all(isinstance(x, int) for x in over):
                return self._cumulant(node)
        raise ExpansionError("This has no exact form in least squares.")

    def _scalar(self, value: sp.Expr) -> sp.Expr:
        if value.has(RHO_OVER_N):
            raise ExpansionError("The noncentrality has no exact form in least squares.")
        if self._model.likelihood_sd:
            value = value.subs(self._model.likelihood_sd, SIGMA)
        return value.subs(d, d + 1) if self._model.counts_variance else value

    def _named(self, square: Polynomial, letters: tuple[str, ...]) -> Polynomial:
        """A matrix in _FIRST and _SECOND, with other letters. They may be one letter twice."""
        if self._is_scalar:
            return square
        ends = zip((_FIRST, _SECOND), letters, strict=True)
        return self._product([square, *(self._single(matrix(DIRECT, *end)) for end in ends)])

    def _sum(self, label: Label, body: Polynomial) -> Polynomial:
        inside = (x for term, _ in body for x, _ in term.scalars)
        if any(
            label in labels_in(x.polynomial) for x in inside if isinstance(x, powers.OfPolynomial)
        ):
            raise ExpansionError(
                "Under a sum, a divisor that varies with the observation must be a function of its "
                "leverage alone, and takes no root."
            )
        if any(label_within(label, k) == x for x in labels_in(body) if (k := sample_of_label(x))):
            raise ExpansionError("A sum over a second sample of random rows has no exact form.")
        return sum_polynomial(body, label, (), self._algebra)

    def _total(self, rows: Rows, summand: Callable[[Label, int], Polynomial]) -> Polynomial:
        parts = []
        for weight, sample, selector in rows:
            if isinstance(selector, Cell):
                raise ExpansionError("Least squares deletes single observations, and no subset.")
            label = selector or _SUMMED
            part = summand(label_within(label, sample * self._model.random), sample)
            parts.append((part if selector else self._sum(label, part)).scaled(from_sympy(weight)))
        return Polynomial.sum(parts)

    def _covariate(self, label: Label, letter: str) -> Polynomial:
        if self._is_scalar:
            return self._single(scalar_at(label, COVARIATE))
        return self._single(with_indices(scalar_at(label, sp.S.One), 1, [letter]))

    def _predictor(self, label: Label, at: Fit | None) -> Polynomial:
        return self._product([self._covariate(label, _INNER), self._coefficients(at, _INNER)])

    def _true_mean(self, label: Label) -> Polynomial:
        missed = _ZERO if self._model.correct else self._single(scalar_at(label, MISSED))
        return self._predictor(label, None) + missed

    def _response(self, label: Label, sample: int) -> Polynomial:
        error = self._single(Term.of([label]).with_vertex(error_of(sample), 0))
        return self._true_mean(label) + error

    def _loss(self, node: nodes.Derivative, label: Label, sample: int) -> Polynomial:
        """One observation's function. Its log-likelihood stands for -(y - x'β)²/2."""
        covariates = [self._covariate(label, letter) for letter in node.letters]
        match node.function, len(node.letters):
            case "response", 0:
                return self._response(label, sample)
            case "truth", 0:
                return self._true_mean(label)
            case "mean" | "predictor", 0:
                return self._predictor(label, node.at)
            case "mean" | "predictor", 1:
                return covariates[0]
            case "variance", 0 if node.at and node.at.rows and self._model.counts_variance:
                fit = node.at
                squares = self._total(fit.rows, lambda *row: self._squared_residual(fit, *row))
                return squares.scaled(total_weight(fit.rows) ** -1)
            case "variance", 0 if not self._model.counts_variance or (
                not node.at and self._model.correct
            ):
                return Polynomial.constant(from_sympy(SIGMA**2))
            case "response" | "truth" | "mean" | "predictor" | "variance", rank if rank:
                return _ZERO
            case None, rank if not self._model.likelihood_sd:
                if rank > 1:
                    return -self._product(covariates) if rank == 2 else _ZERO
                residual = self._response(label, sample) - self._predictor(label, node.at)
                return self._product([residual, *(covariates or [residual.scaled(-ONE / 2)])])
        raise ExpansionError("This has no exact form in least squares.")

    def _squared_residual(self, at: Fit, label: Label, sample: int) -> Polynomial:
        return self._product([self._response(label, sample) - self._predictor(label, at)] * 2)

    def _coefficients(self, at: Fit | None, letter: str) -> Polynomial:
        return self._point(at).renamed({_FIRST: letter})

    def _solved(self, at: Fit | None) -> Polynomial:
        """The point as a vector in _FIRST. A fit solves the normal equations of its rows."""
        if at is None:
            if self._is_scalar:
                return Polynomial.constant(from_sympy(SLOPE))
            return self._single(with_indices(Term.of([Point(None)]), 0, [_FIRST]))
        if at.formula:
            return self.of(at.formula.node).renamed({at.formula.letter: _FIRST})
        if at.restricted or at.adjustment or not at.rows:
            raise ExpansionError("Only the plain least squares fit has an exact form.")

        def moment(label: Label, sample: int) -> Polynomial:
            return self._product([self._covariate(label, _SECOND), self._response(label, sample)])

        return self._product([self._inverse(self._gram(at.rows)), self._total(at.rows, moment)])

    def _outer(self, label: Label, sample: int = 0) -> Polynomial:
        return self._product(self._covariate(label, letter) for letter in (_FIRST, _SECOND))

    def _gram(self, rows: Rows) -> Polynomial:
        return self._total(rows, self._outer)

    def _inverse(self, square: Polynomial) -> Polynomial:
        """Of a multiple of I, X'X, E(xx') or their inverses; of X'X + λI or X'X + c x_i x_i'."""
        if self._is_scalar:
            return self._power(square, Fraction(-1))
        multiples = multiples_of_matrices(square)
        gram = self._sum(_SUMMED, self._outer(_SUMMED))
        weighted = self._product([self._outer(_SUMMED), self._single(scalar_at(_SUMMED, LAW))])
        identity, inverse, of_law = (
            self._single(matrix(x, _FIRST, _SECOND))
            for x in (DIRECT, self._edge, POPULATION_INVERSE)
        )
        pairs = [(gram, inverse), (self._sum(_SUMMED, weighted), of_law), (identity, identity)]
        for known, other in pairs + [pair[::-1] for pair in pairs]:
            if multiples.keys() == {known}:
                return self._product([other, self._power(multiples[known], Fraction(-1))])
        if multiples.keys() == {gram, identity}:
            factor, shift = (multiples[x].as_constant() for x in (gram, identity))
            if factor and shift:
                ridge = self._single(matrix(RidgeInverse(shift / factor), _FIRST, _SECOND))
                return ridge.scaled(factor**-1)
        vectors = [self._covariate(label, _FIRST) for label in labels_in(square)]
        named = (x for x in powers.kinds_in(square) if isinstance(x, NamedVector))
        vectors += [self._single(with_indices(Term.of([x]), 0, [_FIRST])) for x in named]
        for vector in vectors:
            other = vector.renamed({_FIRST: _SECOND})
            if multiples.keys() == {gram, outer := self._product([vector, other])}:
                # Sherman and Morrison: (A + c xx')⁻¹ = A⁻¹ - c A⁻¹xx'A⁻¹ / (1 + c x'A⁻¹x).
                scale = self._power(multiples[gram], Fraction(-1))
                change = self._product([multiples[outer], scale])
                first = self._product([inverse, other])
                divisor = self._power(_ONE + self._product([change, first, vector]), Fraction(-1))
                update = [change, divisor, first, first.renamed({_FIRST: _SECOND})]
                return self._product([scale, inverse - self._product(update)])
        if weight := weight_in(square):
            return self._single(matrix(Gram(weight, None, "weighted"), _FIRST, _SECOND))
        raise ExpansionError(
            "The exact inverses are those of X'WX, and of X'X with λI or one row added."
        )

    def _power_of(self, body: Node, exponent: Fraction) -> Polynomial:
        """Factor by factor where that is sound, so that equal roots and divisors are seen to be."""
        body, is_whole = unwrapped(body), exponent.denominator == 1
        if isinstance(body, nodes.Power) and is_whole:
            return self._power_of(body.body, body.exponent * exponent)
        factors = scalar_factors(body)
        apart = [x for x in factors if is_whole or is_positive(self.of(x))] if factors[1:] else []
        others = self._product(self.of(x) for x in factors if x not in apart)
        return self._product(
            [*(self._power_of(x, exponent) for x in apart), self._power(others, exponent)]
        )

    def _power(self, base: Polynomial, exponent: Fraction) -> Polynomial:
        if abs(exponent) > HIGHEST_POWER:
            raise LimitError(f"An exponent may be at most {HIGHEST_POWER} in size, not {exponent}.")
        if exponent.denominator == 1 and exponent >= 0:
            return self._product([base] * int(exponent))
        if not base:
            if exponent < 0:
                raise NotationError("There is a division by zero: the divisor is exactly 0.")
            return base
        if exponent.denominator == 1 and as_function_of_leverage(base) is not None:
            return self._power(reciprocal(base, self._algebra), -exponent)
        return self._algebra.collect([powers.power(base, exponent)])

    def _cumulant(self, node: nodes.Cumulant) -> Polynomial:
        factors = [self.of(part) for part in node.parts]
        samples = frozenset(x for x in node.over if isinstance(x, int))
        given: frozenset[int] = getattr(node, "given", frozenset())
        # Equal factors share a position, so that the moments of a repeated one are found once.
        firsts = [factors.index(factor) for factor in factors]

        @cache
        def moment(block: tuple[int, ...]) -> Polynomial:
            return expectation(
                self._product(factors[k] for k in block), samples, given, self._model
            )

        return Polynomial.sum(
            self._product(moment(tuple(sorted(firsts[k] for k in x))) for x in blocks).scaled(
                ONE * multiple
            )
            for multiple, blocks in cumulant_formula(len(factors))
        )
