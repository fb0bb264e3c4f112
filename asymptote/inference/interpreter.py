"""The value of a definition on data, node by node. Each fit that it holds is solved for."""

from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from asymptote.algebra.partitions import cumulant_of
from asymptote.algebra.terms import Label
from asymptote.calculus import nodes
from asymptote.calculus.kinds import INTEREST, Scheme, samples_of
from asymptote.calculus.language.statistic import Statistic, worked_out
from asymptote.calculus.nodes import Node
from asymptote.errors import ModelError
from asymptote.inference import expectations, matrices
from asymptote.inference.arrays import (
    PLAIN,
    ArrayProduct,
    ArraySum,
    DenseTensor,
    UnobservedDerivative,
    constant,
    new_axis,
)
from asymptote.inference.fits import DefinedPoints
from asymptote.inference.points import DataAtPoints, Draws
from asymptote.inference.posteriors import PosteriorQuadrature, WeightedDraws
from asymptote.inference.scopes import DefinitionScope, not_polynomial_error, one_point
from asymptote.models.backends.arithmetic import FLOATS, Array
from asymptote.models.cumulants.rows import Cumulants, DerivativeOf


class DataInterpreter:
    """Gives each node of the `statistic` its value in a scope, which remembers it."""

    def __init__(self, data: DataAtPoints, statistic: Statistic) -> None:
        self._data, self._algebra, self._statistic = data, data.algebra, statistic
        self._points = DefinedPoints(data, self.dense)

    def value(self, node: Node, scope: DefinitionScope) -> ArraySum:
        if scope.fixed:
            scope = scope.owner(nodes.sources(node))
        if (known := scope.known.get(node)) is None:
            known = scope.known[node] = self._algebra.simplified(self._computed(node, scope))
        return known

    def dense(
        self, node: Node, scope: DefinitionScope, letters: Sequence[str] = (), plain: bool = False
    ) -> DenseTensor:
        terms = self.value(node, scope)
        if any(term.unobserved for term in terms):
            raise not_polynomial_error()
        return self._algebra.dense(terms, letters, plain=plain)

    def _computed(self, node: Node, scope: DefinitionScope) -> ArraySum:
        algebra, data = self._algebra, self._data
        if not self._statistic.assumptions.correct and _is_expected_quantity(node):
            return self._plug_in_estimate(node)
        match node:
            case nodes.Scalar(value):
                return constant(scope.number(value)) if value else []
            case nodes.OwnLawMoment():
                point = one_point(self._points.of(node.point, scope))
                return self.value(node.at_the_target, scope.with_point(None, point))
            case nodes.Sum(parts):
                return [term for part in parts for term in self.value(part, scope)]
            case nodes.Product(parts):
                return algebra.product(*(self.value(part, scope) for part in parts))
            case nodes.Derivative():
                return algebra.product(self._derivative(node, scope))
            case nodes.SmoothDerivative(name, letters, at):
                derivative = DerivativeOf(data.smooth_function(name), len(letters))
                slopes, axes = data.slopes(derivative.function, letters, row := new_axis())
                core = data.by_row(self._points.of(at, scope), derivative, axes)
                return algebra.product([slopes.times(core, (np.eye(1, data.fit.n)[0], (row,)))])
            case nodes.Inverse(rows, letters, at, observed, nuisance, function):
                hessian: Node = nodes.Derivative(rows, ("r", "s"), at, function)
                hessian = hessian if observed else nodes.Cumulant((hessian,), samples_of(rows))
                inverse = self.value(
                    nodes.MatrixInverse(hessian, ("r", "s"), letters, nuisance), scope
                )
                return inverse if observed else algebra.product(constant(-1), inverse)
            case nodes.MatrixInverse(body, axes, letters, nuisance):
                if (key := (body, axes, nuisance)) not in scope.known:
                    scope.known[key] = matrices.inverse(
                        data, partial(self.dense, body, scope, axes), nuisance
                    )
                scope.arguments[body] = scope.known[key].array.diagonal(axis1=-2, axis2=-1)
                return algebra.product(scope.known[key].with_letters(letters))
            case nodes.LogDet(body, axes, nuisance):
                matrix = partial(self.dense, body, scope, axes)
                return matrices.logdet(data, matrix, nuisance).with_letters()
            case nodes.Power(body, exponent):
                if node.is_polynomial and any(x.unobserved for x in self.value(body, scope)):
                    return algebra.product(*[self.value(body, scope)] * int(exponent))
                return self._applied(lambda x: x ** float(exponent), scope, body)
            case nodes.Function(name, body):
                return self._applied(getattr(np, name), scope, body)
            case nodes.SignedRoot(square, sign):
                root = self._applied(np.sqrt, scope, square)
                return algebra.product(root, self._applied(np.sign, scope, sign))
            case nodes.RowSum():
                return self._row_sum(node, scope)
            case nodes.Membership(label, selector):
                return self._membership(label, selector, scope)
            case nodes.StandingAverage(scheme, body):
                return self._scheme_average(body, scheme, scope)
            case nodes.Cumulant(parts, over):
                return self._cumulant(parts, over, scope)
            case nodes.ModelCumulant(parts, sample, at):
                return self._under_laws(parts, {sample: self._points.of_law(at, scope)}, scope)
            case nodes.LogMarginal():
                return constant(self._quadrature(node, scope).log_marginal())
            case nodes.PosteriorAverage():
                return self._posterior_average(node, scope)
            case nodes.FoldSum():
                raise AssertionError("Sums over folds are written out before a definition is read.")
            case _:
                tensor = self._constant_tensor(node, scope)
                return algebra.product(tensor.with_letters(node.letters))

    def _constant_tensor(self, node: Node, scope: DefinitionScope) -> DenseTensor:
        data = self._data
        identity, rounded = np.eye(len(data.params)), self._algebra.arithmetic.rounded
        match node:
            case nodes.Identity():
                return DenseTensor(identity, (), (data.lower, -data.lower))
            case nodes.Unit(position):
                place = data.interest[0] if position == INTEREST else position
                if place >= len(identity):
                    raise ModelError(f"The model has no parameter at position {place}.")
                return DenseTensor(identity[place], (), (PLAIN,))
            case nodes.ConstantVector(name):
                if name not in data.options.vectors:
                    raise ModelError(f"This holds the vector {name}. Give it, as in {name}=[1, 0].")
                return DenseTensor(FLOATS.array(list(data.options.vectors[name])), (), (PLAIN,))
        at = scope.fixed[node.posterior] if isinstance(node, nodes.DrawnPoint) else None
        at = at or self._points.of(nodes.point_of(node), scope)
        named = (at.axis,) if isinstance(at, Draws) else ()
        return DenseTensor(rounded(data.coordinates(at)), named, (PLAIN,))

    def _applied(
        self, function: Callable[[Array], Array], scope: DefinitionScope, body: Node
    ) -> ArraySum:
        argument = self.dense(body, scope)
        scope.arguments[body] = argument.array
        return argument._replace(array=function(argument.array)).with_letters()

    def _plug_in_estimate(self, node: Node) -> ArraySum:
        """Where the model may be wrong, the fit estimates an expected quantity from its rows."""
        free, whole = node.free_letters(), self._statistic
        polynomial = worked_out(Statistic(node, whole.population, free))
        estimate = self._data.fit._value(polynomial, replace(whole, free=free), self._data.options)
        tensor = DenseTensor(np.asarray(estimate, dtype=float), (), (PLAIN,) * len(free))
        return tensor.with_letters(sorted(free))

    def _derivative(self, node: nodes.Derivative, scope: DefinitionScope) -> ArraySum:
        data = self._data
        derivative = DerivativeOf(data.function(node.function), len(node.letters))
        terms: ArraySum = []
        for weight, sample, selector in node.rows:
            is_drawn = sample in scope.fixed
            is_axis = isinstance(selector, Label) and selector not in scope.fixed
            at = (
                self._points.of_law(node.at, scope) if is_drawn else self._points.of(node.at, scope)
            )
            is_observed = not is_drawn or data.is_nonrandom(*derivative)
            row = selector if is_axis else new_axis()
            term, axes = data.slopes(derivative.function, node.letters, row)
            if is_observed and not selector and derivative.rank <= 2 and isinstance(at, Cumulants):
                total = data.total(at, derivative), tuple(x.axis for x in term.indices)
                term = ArrayProduct((total,), term.indices)
            else:
                if is_observed:
                    term = term.times(data.by_row(at, derivative, axes))
                else:
                    unobserved = UnobservedDerivative(sample, derivative, one_point(at), axes)
                    term = replace(term, unobserved=(unobserved,))
                if selector and not is_axis:
                    term = term.times((scope.selection(selector), (row,)))
            terms.append(term.times((np.asarray(scope.number(weight)), ())))
        return terms

    def _membership(self, label: Label, selector: object, scope: DefinitionScope) -> ArraySum:
        row: Hashable = new_axis() if label in scope.fixed else label
        term = ArrayProduct(((scope.selection(label), (row,)),) if label in scope.fixed else ())
        if isinstance(selector, Label) and selector not in scope.fixed:
            return [term.times((expectations.same_row(self._data), (row, selector)))]
        return [term.times((scope.selection(selector), (row,)))]  # type: ignore[arg-type]

    def _row_sum(self, node: nodes.RowSum, scope: DefinitionScope) -> ArraySum:
        weights = np.prod([scope.selection(cell) for cell in (None, *node.cells)], axis=0)
        if _has_fit_of(node.body, node.label):
            rows = np.flatnonzero(weights).tolist()
            inner = ((scope.fixing({node.label: x}, len(rows)), weights[x]) for x in rows)
            return self._weighted_sum(node.body, inner)
        # An enclosing sum may have fixed the same label, and this one binds it anew.
        if node.label in scope.fixed:
            others = {x: y for x, y in scope.fixed.items() if x != node.label}
            scope = replace(scope, fixed=others, outer=scope)
        row = new_axis()
        terms = self.value(node.body, scope)
        return [term.renamed({node.label: row}).times((weights, (row,))) for term in terms]

    def _weighted_sum(
        self, body: Node, scopes: Iterable[tuple[DefinitionScope, float]]
    ) -> ArraySum:
        total: ArraySum = []
        for scope, weight in scopes:
            total += [term.times((np.asarray(weight), ())) for term in self.value(body, scope)]
            total = self._algebra.simplified(total)
        return total

    def _scheme_average(self, body: Node, scheme: Scheme, scope: DefinitionScope) -> ArraySum:
        sizes, n = [round(scope.number(x)) for x in scheme.sizes], self._data.fit.n
        count = expectations.number_of_outcomes(scheme, sizes, n)
        outcomes = expectations.outcomes(scheme, sizes, n)
        inner = ((scope.fixing({scheme: x}, count), chance) for x, chance in outcomes)
        return self._weighted_sum(body, inner)

    def _cumulant(
        self, parts: tuple[Node, ...], over: nodes.Sources, scope: DefinitionScope
    ) -> ArraySum:
        if not (schemes := nodes.schemes_among(over)):
            samples = nodes.samples_among(over)
            laws = dict.fromkeys(samples, self._points.of_law(None, scope)) if samples else {}
            return self._under_laws(parts, laws, scope)
        if len(parts) == 1:
            return self._scheme_average(
                nodes.Cumulant(parts, over - {schemes[0]}), schemes[0], scope
            )
        terms: ArraySum = []
        for multiple, blocks in cumulant_of(parts):
            moments = (self.value(nodes.Cumulant((nodes.Product(x),), over), scope) for x in blocks)
            terms += self._algebra.product(constant(multiple), *moments)
        return terms

    def _under_laws(
        self, parts: tuple[Node, ...], laws: dict[int, Cumulants], scope: DefinitionScope
    ) -> ArraySum:
        inner = scope.fixing(laws)
        values = [self.value(part, inner) for part in parts]
        if not self._statistic.assumptions.correct and any(
            x.sample in laws for value in values for term in value for x in term.unobserved
        ):
            raise ModelError(
                "This takes an expectation under the true law, which data give only as the fitted "
                "one. Use Sample(correct=True), or give E an order=."
            )
        return expectations.joint_cumulant(self._data, values, laws)

    def _quadrature(
        self, marginal: nodes.LogMarginal, scope: DefinitionScope
    ) -> PosteriorQuadrature:
        scope, posterior = scope.owner(nodes.sources(marginal)), marginal.posterior

        def log_density(draws: Draws) -> Array:
            return self.dense(marginal.body, scope.fixing({posterior: draws})).array

        if (key := ("quadrature", marginal)) not in scope.known:
            weights = scope.weights(posterior.rows)
            scope.known[key] = PosteriorQuadrature(self._data, weights, posterior, log_density)
        quadrature: PosteriorQuadrature = scope.known[key]
        return quadrature

    def _posterior_average(self, node: nodes.PosteriorAverage, scope: DefinitionScope) -> ArraySum:
        posterior, letters = node.marginal.posterior, sorted(node.free_letters())

        def mean(grid: WeightedDraws) -> tuple[DenseTensor, Array]:
            body = self.dense(node.body, scope.fixing({posterior: grid.draws}), letters)
            if posterior not in body.named:
                return body, np.abs(body.array)
            by_draw = np.moveaxis(body.array, body.named.index(posterior), -1)
            named = tuple(x for x in body.named if x != posterior)
            size = np.abs(by_draw) @ grid.weights
            return body._replace(array=by_draw @ grid.weights, named=named), size

        return self._quadrature(node.marginal, scope).converged_value(mean).with_letters(letters)


def _is_expected_quantity(node: Node) -> bool:
    """Whether it takes an expectation at the target, and nothing in it varies."""
    if not isinstance(node, nodes.Cumulant | nodes.RowSum | nodes.Inverse) or nodes.sources(node):
        return False
    return not any(nodes.point_of(part) for part in nodes.walk(node))


def _has_fit_of(body: Node, label: Label) -> bool:
    """Whether a point or a posterior depends on the observation, so that it takes a loop."""
    for part in nodes.every_node(body):
        if label in nodes.sources_of_point(nodes.point_of(part)):
            return True
        if isinstance(part, nodes.LogMarginal) and label in nodes.sources(part):
            return True
    return False
