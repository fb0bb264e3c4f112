"""The exact normal form of a statistic, in which fits and inverses stay unexpanded."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cache, reduce

from asymptote.algebra import powers
from asymptote.algebra.coefficients import ONE, Coefficient, N, d, from_sympy, to_sympy
from asymptote.algebra.growth import is_homogeneous
from asymptote.algebra.matrices import COLUMN, ROW
from asymptote.algebra.partitions import cumulant_of
from asymptote.algebra.polynomials import Polynomial
from asymptote.algebra.rewriting import Algebra
from asymptote.algebra.terms import DIRECT, Index, Kind, Label, Term, matrix, with_indices
from asymptote.calculus import nodes
from asymptote.calculus.assumptions import Assumptions, dimension
from asymptote.calculus.exact.cancelling import cancelling_weighted_hessians
from asymptote.calculus.exact.equations import hessian_at_the_target
from asymptote.calculus.exact.expectation import expect, sum_polynomial
from asymptote.calculus.exact.identities import centring, likelihood_algebra
from asymptote.calculus.exact.inverses import MatrixFunctions
from asymptote.calculus.exact.matrix_products import by_factors
from asymptote.calculus.exact.summands import indexed, inverse_matrix, summands
from asymptote.calculus.exact.weights import total_weight
from asymptote.calculus.kinds import (
    ESTIMATING,
    Cell,
    Direction,
    Fit,
    InverseHessian,
    InverseInformation,
    Known,
    NamedVector,
    Point,
    Rows,
    Weight,
    inverse_information,
    rows_of,
    samples_of,
)
from asymptote.calculus.nodes import Node, Sources
from asymptote.errors import ExpansionError
from asymptote.limits import remembered


@dataclass(frozen=True, eq=False)
class Unworked(Kind):
    """One index of an expectation or a sum that only a series can work out."""

    operation: str
    body: Polynomial
    slot: int


def without_data(node: Node, algebra: Algebra) -> Polynomial:
    """A scalar, a constant vector, a Kronecker delta or one observation's weight."""
    if isinstance(node, nodes.Scalar):
        return powers.with_logarithms_apart(node.value.subs(d, to_sympy(algebra.dimension)))
    if isinstance(node, nodes.Unit | nodes.ConstantVector):
        kind = Direction(node.position) if isinstance(node, nodes.Unit) else NamedVector(node.name)
        return algebra.collect([(with_indices(Term.of([kind]), 0, node.letters), ONE)])
    if isinstance(node, nodes.Membership):
        mark = Weight(node.selector, False) if isinstance(node.selector, Cell) else node.selector
        return algebra.collect([(Term.of([node.label]).with_vertex(mark, 0), ONE)])
    if not isinstance(node, nodes.Identity):
        raise ExpansionError("A matrix over the observations has no terms, and no series.")
    return algebra.collect([(matrix(DIRECT, *node.letters), ONE)])


@remembered
def _nonpolynomial_sources(node: Node) -> Sources:
    """The sources on which the node depends other than as a polynomial."""
    if isinstance(node, nodes.Derivative) and node.at:
        return nodes.sources_of_point(node.at) | samples_of(node.rows)
    if not node.is_polynomial or nodes.point_of(node):
        return nodes.sources(node)
    below: Sources = frozenset().union(*map(_nonpolynomial_sources, node.children()))
    return nodes.sources(node) if below - nodes.sources(node) else below


def _multiplied_out(node: Node, label: Label) -> list[Node]:
    """Its terms, where it is linear in what depends on the observation."""
    if isinstance(node, nodes.Sum):
        return [term for part in node.parts for term in _multiplied_out(part, label)]
    parts = node.parts if isinstance(node, nodes.Product) else ()
    places = [k for k, part in enumerate(parts) if label in nodes.sources(part)]
    if len(places) != 1:
        return [node]
    before, after = parts[: places[0]], parts[places[0] + 1 :]
    return [nodes.Product((*before, x, *after)) for x in _multiplied_out(parts[places[0]], label)]


def is_polynomial(node: Node) -> bool:
    """Whether the statistic has finitely many terms about the target, each of a known order."""
    for part in nodes.walk(node):
        if isinstance(part, nodes.Power) and not part.is_polynomial:
            body = part.body
            if not (isinstance(body, nodes.Scalar) and is_homogeneous(from_sympy(body.value))):
                return False
            continue
        is_function = bool(part.children()) and not part.is_polynomial
        if is_function or isinstance(part, nodes.StandingAverage):
            return False
        if nodes.point_of(part) or _nonpolynomial_sources(part):
            return False
    return True


def rows_mentioned(node: Node) -> list[Rows]:
    return [part.rows for part in nodes.walk(node) if isinstance(part, nodes.Derivative)]


def is_worked_out(polynomial: Polynomial) -> bool:
    terms = (term for part in powers.polynomials_in(polynomial) for term, _ in part.samples())
    return not any(isinstance(kind, Unworked) for term in terms for kind in term.kinds)


def normal_form(node: Node, assumptions: Assumptions) -> Polynomial:
    return _ExactForms(assumptions).normal(node)


class _ExactForms:
    def __init__(self, assumptions: Assumptions) -> None:
        self._assumptions = assumptions
        self._algebra = likelihood_algebra(
            assumptions, hessian_at_the_target(dimension(assumptions))
        )
        function = ESTIMATING if assumptions.estimating_function else None
        weighted = cancelling_weighted_hessians(
            likelihood_algebra(assumptions, centring(None)), function
        )
        self._centring = likelihood_algebra(assumptions, centring(None), weighted)

    def normal(self, node: Node) -> Polynomial:
        return self._centring.collect(self._of(node))

    def _single(self, term: Term) -> Polynomial:
        return self._algebra.collect([(term, ONE)])

    def _product(self, factors: Iterable[Polynomial]) -> Polynomial:
        return reduce(self._algebra.multiply, factors, Polynomial.constant(ONE))

    def _of(self, node: Node) -> Polynomial:
        match node:
            case nodes.Sum(parts):
                return Polynomial.sum(map(self._of, parts))
            case nodes.Product(parts):
                return self._product(map(self._of, parts))
            case nodes.Power(body, exponent) if node.is_polynomial:
                return self._product([self._of(body)] * int(exponent))
            case nodes.Power(body, exponent):
                return self._algebra.collect([powers.power(self.normal(body), exponent)])
            case nodes.Function(name, body):
                return powers.applied(name, self.normal(body))
            case nodes.SignedRoot(square, sign):
                ratio = nodes.Product((square, nodes.Power(sign, Fraction(-2))))
                return self._of(nodes.Product((sign, nodes.Power(ratio, Fraction(1, 2)))))
            case nodes.Derivative(rows, letters, at, function):
                if at and at.solves(rows, function) and len(letters) == 1:
                    return Polynomial()
                # Weights stay whole until the end, so that a subset's Hessian meets its inverse.
                schemes = [x.selector.scheme for x in rows if isinstance(x.selector, Cell)]
                found = summands(rows, function, at, schemes[0] if schemes else None)
                return self._algebra.collect((indexed(t, function, letters), v) for t, v in found)
            case nodes.SmoothDerivative(name, letters, at):
                return self._single(with_indices(Term.of([Known(name, at)]), 0, letters))
            case nodes.Inverse():
                return self._inverse(node)
            case nodes.MatrixInverse() | nodes.LogDet():
                factorwise = by_factors(node)
                return self._of(factorwise) if factorwise else self._matrix_function(node)
            case nodes.Coordinate(at, (letter,)) if at and at.formula:
                return self._of(at.formula.node).renamed({at.formula.letter: letter})
            case nodes.Coordinate(at, letters):
                return self._single(with_indices(Term.of([Point(at)]), 0, letters))
            case nodes.RowSum(label, body, cells):
                if (
                    label in _nonpolynomial_sources(body)
                    and (terms := _multiplied_out(body, label))[1:]
                ):
                    return Polynomial.sum(self._of(replace(node, body=x)) for x in terms)
                if label in _nonpolynomial_sources(body):
                    return self._unworked(f"sum over {label} in {cells}", body)
                return sum_polynomial(self._of(body), label, cells, self._algebra)
            case nodes.Cumulant(parts, over):
                return self._cumulant(parts, lambda body: self._expectation(body, over))
            case nodes.ModelCumulant(parts, sample, at):
                return self._cumulant(parts, lambda body: self._model_mean(body, sample, at))
            case nodes.DrawnPoint(posterior, letters):
                point = Point(nodes.drawn_point(posterior))
                return self._single(with_indices(Term.of([point]), 0, letters))
            case nodes.PosteriorAverage(marginal, body):
                return self._posterior_mean(marginal, body)
            case nodes.LogMarginal():
                return self._single(Term.of([Unworked(repr(node), Polynomial(), 0)]))
        return without_data(node, self._algebra)

    def _cumulant(self, parts: tuple[Node, ...], mean: Callable[[Node], Polynomial]) -> Polynomial:
        @cache
        def moment(factors: tuple[Node, ...]) -> Polynomial:
            return mean(factors[0] if len(factors) == 1 else nodes.Product(factors))

        return Polynomial.sum(
            self._product(map(moment, blocks)).scaled(ONE * multiple)
            for multiple, blocks in cumulant_of(parts)
        )

    def _matrix_function(self, node: nodes.MatrixInverse | nodes.LogDet) -> Polynomial:
        functions = MatrixFunctions(self._centring, rows_mentioned(node))
        matrix = self.normal(node.body).renamed(dict(zip(node.axes, (ROW, COLUMN), strict=True)))
        if isinstance(node, nodes.LogDet):
            return functions.logdet(matrix, node.nuisance)
        letters = dict(zip((ROW, COLUMN), node.letters, strict=True))
        inverse = functions.inverse(matrix, node.nuisance, isinstance(node, nodes.OpaqueInverse))
        return self._algebra.collect(inverse.renamed(letters))

    def _model_mean(self, body: Node, sample: int, at: Fit | None) -> Polynomial:
        if at is None or sample not in nodes.sources(body):
            return self._expectation(body, frozenset([sample]))
        return self._unworked(f"E over {sample} at {at}", body)

    def _posterior_mean(self, marginal: nodes.LogMarginal, body: Node) -> Polynomial:
        if marginal.posterior not in nodes.sources(body):
            return self._of(body)
        if isinstance(body, nodes.Sum):
            return Polynomial.sum(self._posterior_mean(marginal, part) for part in body.parts)
        factors = body.parts if isinstance(body, nodes.Product) else (body,)
        varying = tuple(x for x in factors if marginal.posterior in nodes.sources(x))
        mean = self._unworked(f"E over {marginal}", nodes.Product(varying))
        return self._product([mean, *(self._of(x) for x in factors if x not in varying)])

    def _inverse(self, node: nodes.Inverse) -> Polynomial:
        rows = node.rows
        scale: Coefficient = ONE
        if node.observed and not node.at and self._assumptions.canonical:
            return -self._inverse(replace(node, observed=False))
        kind: InverseHessian | InverseInformation = InverseHessian(rows, node.at, node.nuisance)
        if not node.observed:
            if self._assumptions.iid or not any(piece.selector for piece in rows):
                if not (count := total_weight(rows)):
                    raise ExpansionError("These observations' information is zero.")
                rows, scale = rows_of(0), N / count
            kind = inverse_information(rows, node.nuisance)
        return self._single(inverse_matrix(kind, node.function, *node.letters)).scaled(scale)

    def _expectation(self, body: Node, over: Sources) -> Polynomial:
        if isinstance(body, nodes.Sum):
            return Polynomial.sum(self._expectation(part, over) for part in body.parts)
        if over & _nonpolynomial_sources(body):
            return self._unworked(f"E over {sorted(map(repr, over & nodes.sources(body)))}", body)
        return expect(self._of(body), over, None, self._algebra, self._assumptions)

    def _unworked(self, operation: str, body: Node) -> Polynomial:
        """A linear operation on each term, as a block with one vertex for each free index."""
        monomials = []
        for term, value in self.normal(body).as_dict().items():
            letters = sorted(kind.letter for kind in term.kinds if isinstance(kind, Index))
            slots = {letter: str(slot) for slot, letter in enumerate(letters)}
            inner = Polynomial({term: ONE}).renamed(slots)
            count = max(1, len(letters))
            block = Term.of(Unworked(operation, inner, slot) for slot in range(count))
            block = block._replace(blocks=(0,) * count, rows=(0,) * count)
            for slot, letter in enumerate(letters):
                block = with_indices(block, slot, [letter])
            monomials.append((block, value))
        return self._algebra.collect(monomials)
