"""Claims about a family of regressions, as with `model = gaussian`."""

from collections.abc import Hashable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from fractions import Fraction
from typing import Any

import numpy as np
import sympy as sp

from asymptote.algebra.coefficients import d, n, to_sympy
from asymptote.algebra.orders import GrowthRates
from asymptote.algebra.polynomials import Polynomial
from asymptote.algebra.powers import kinds_in
from asymptote.calculus import nodes
from asymptote.calculus.kinds import Fit, NamedVector, rows_of
from asymptote.calculus.language.statistic import Statistic, as_statistic
from asymptote.calculus.language.tensors import Estimate, letters_of
from asymptote.checking.deciding.design_examples import design_examples
from asymptote.checking.deciding.exact_least_squares import exact_form
from asymptote.checking.deciding.examples import Example, values_of_constants
from asymptote.checking.deciding.least_squares import ExactDifference, exact_ratio
from asymptote.checking.deciding.linear_models import LinearAssumptions
from asymptote.checking.deciding.numerical.examples import differing_regression, has_values
from asymptote.checking.deciding.numerical.regressions import DesignAssumptions
from asymptote.checking.deciding.numerical.theory import RegressionTheory
from asymptote.checking.deciding.predictors import predictors_in_terms
from asymptote.checking.deciding.regression_examples import RegressionExample, regression_examples
from asymptote.checking.deciding.specialised import SpecialisedDifference, with_known_inverses
from asymptote.checking.deciding.terms import ExpandedDifference
from asymptote.checking.deciding.theories import Theory
from asymptote.checking.deciding.work import MOST_TERMS
from asymptote.checking.latex.statements import ONLY_LAST
from asymptote.checking.reading.context import Context
from asymptote.checking.reading.row_sums import without_renamings
from asymptote.checking.rules.families.row_functions import (
    functions_of,
    is_data,
    require_defined,
    with_composites,
    without_idle_fit,
)
from asymptote.checking.rules.generalised_vocabulary import words_of_family
from asymptote.checking.rules.regression.given_arrays import MATRICES
from asymptote.checking.rules.regression.layouts import has_variance_block
from asymptote.checking.rules.regression.predictors import predictors_in_functions
from asymptote.checking.rules.regression.rows import RegressionRows
from asymptote.checking.rules.regression_vocabulary import RegressionVocabulary
from asymptote.checking.settings import OMITTED, Settings
from asymptote.checking.symbols.meanings import ADDITIVE, POINTS, Role
from asymptote.errors import AsymptoteError, ExpansionError
from asymptote.printing.schools import Style
from asymptote.regression.families.closed_form import ClosedForm, nonzero_parts, ratio_of
from asymptote.regression.families.derivatives import ERROR, MEAN_AT, RESIDUAL
from asymptote.regression.families.family import Family, specification_of
from asymptote.regression.families.specification import Specification, sigma_0
from asymptote.regression.families.standard import gaussian, glm
from asymptote.regression.least_squares.linear_model import SIGMA
from asymptote.results.expansion import Expansion


@dataclass(frozen=True)
class _FamilyDifference(SpecialisedDifference):
    """If the terms are `unexpanded`, values at the fit and the target cancel across orders."""

    family: Specification
    unexpanded: bool
    # Shared with the parts that are taken from it, as their terms recur.
    forms: dict[Hashable, ClosedForm] = field(default_factory=dict, compare=False)

    def closed(self, polynomial: Polynomial, family: Specification | None = None) -> ClosedForm:
        family = family or self.family
        if (key := (frozenset(polynomial.as_dict().items()), family)) not in self.forms:
            alone = self.with_polynomial(polynomial).expansion
            functions = functions_of(family, alone.source.node)
            self.forms[key] = alone.specialize(Family(family), functions=functions)
        return self.forms[key]

    def survives(self, polynomial: Polynomial) -> bool:
        """A closed form takes β for any vector. So x_i'β is also tried as the link of the mean."""
        linked = polynomial if self.family.link.inverse is None else predictors_in_terms(polynomial)
        return all(map(self._is_nonzero, dict.fromkeys([polynomial, linked])))

    def _is_nonzero(self, polynomial: Polynomial) -> bool:
        form = self.closed(polynomial)
        if self.unexpanded and nonzero_parts(form) and not self.family.omitted:
            # A response is held as μ + ε at the target, and as μ̂ + e at the fit.
            form = form.subs({ERROR: MEAN_AT[True] + RESIDUAL - MEAN_AT[False]})
        return bool(nonzero_parts(form))

    def leading(self, point: GrowthRates) -> ExpandedDifference:
        return self if self.unexpanded else super().leading(point)

    @property
    def has_own_symbols(self) -> bool:
        return not _constant_vectors(self.polynomial)

    def latex(self, style: Style) -> str:
        if not self.has_own_symbols:
            return super().latex(style)
        form = self.closed(self.polynomial)
        coefficients = ("beta",) * len(self.expansion.source.free)
        return (form[coefficients] if nonzero_parts(form) <= {coefficients} else form).latex(None)

    def size(self, example: Example) -> float:
        if not isinstance(example, RegressionExample):
            return 0
        if _constant_vectors(self.polynomial):
            functions = example.concrete_functions(self.expansion.source.node)
            return super().size(
                replace(example, options={**example.options, "functions": functions})
            )
        form = self.closed(self.polynomial, example.family)
        return float(np.abs(example.value_of_form(form, self.expansion)).max())


def _constant_vectors(polynomial: Polynomial) -> set[NamedVector]:
    return {kind for kind in kinds_in(polynomial) if isinstance(kind, NamedVector)}


class _Regression(RegressionTheory):
    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        family = self._family_with("general" if "general link" in settings.regression else None)
        self._family, self._rows = family, RegressionRows(self.sample, family)
        self.vocabulary = RegressionVocabulary(settings, self._rows, self)
        # With the identity link, a claim about the coefficients alone is one of least squares.
        self._linear: LinearAssumptions | None = None
        if self._rows.is_linear and not (settings.dim and family.estimated):
            self.is_exact = True
            self._linear = LinearAssumptions(
                not family.omitted, True, family.intercept, dim=settings.dim,
                likelihood_sd=sigma_0, counts_variance=bool(family.estimated),
            )  # fmt: skip
        self._names_variance_axis = self._varies_variance = False

    def _family_with(self, link: str | None) -> Specification:
        name, words = self.settings.model, self.settings.regression
        options: dict[str, Any] = {"omitted": OMITTED in words, "intercept": "intercept" in words}
        if name == "gaussian":
            known = "known variance" in words
            return specification_of(gaussian(link or "identity", known_variance=known, **options))
        return specification_of(glm(str(name), link, **options))

    def implied_words(self, context: Context, states_law: bool) -> list[str]:
        """A claim about matrices of its own and no likelihood is one of normal least squares."""
        if words := words_of_family(context):
            return words
        is_plain = self._linear and self._family.estimated and not self._family.omitted
        has_likelihood = context.roles & {*ADDITIVE, Role.DENSITY, Role.PARTIAL} or any(
            x.name in ("d", r"\omega") for x in context.items
        )
        has_matrices = context.roles & set(MATRICES)
        is_vidonis = self.settings.names_notation or Role.LEFT_OUT in context.roles
        if is_plain and has_matrices and not (has_likelihood or is_vidonis):
            return ["model = least squares", "normal"]
        return super().implied_words(context, states_law)

    def note_symbols(self, context: Context) -> None:
        super().note_symbols(context)
        self._varies_variance = {Role.PARTIAL, Role.SD} <= context.roles or has_variance_block(
            context
        )
        self._names_variance_axis |= context.has_variance_cell
        for item in context.items if self._family.estimated else ():
            for entry, _ in context.table.matches(item)[:1]:
                is_whole = entry.may_be(POINTS) and not entry.meanings[0].is_coefficient
                self._names_variance_axis |= is_whole

    def within_ranges(self, statistic: Statistic, ranges: Mapping[str, str]) -> Statistic:
        if not self._family.shared:
            return super().within_ranges(statistic, ranges)
        for letter in sorted(statistic.free):
            self._varies_variance |= ranges.get(letter) == ONLY_LAST
            if ranges.get(letter) == "d-1":
                statistic = self._rows.of_coefficients(statistic, letter)
            elif ranges.get(letter) == ONLY_LAST:
                statistic = self._rows.of_variance(statistic, letter)
        return statistic

    def _is_beyond_the_rules(self, statistic: Statistic) -> bool:
        """The inverse of X'WX + λI has no closed form, and its series is long."""
        inverses = (x for x in nodes.every_node(statistic.node) if type(x) is nodes.MatrixInverse)
        scalars = (x for y in inverses for x in nodes.walk(y) if isinstance(x, nodes.Scalar))
        is_penalised = not self._linear and any(
            x.value.free_symbols - {n, d, sigma_0} for x in scalars
        )
        return is_penalised or super()._is_beyond_the_rules(statistic)

    def _least_squares(self, statistic: Statistic) -> Polynomial | None:
        if self._linear and not self._names_variance_axis:
            with suppress(AsymptoteError):
                return exact_form(statistic.node, self._linear)
        return None

    def exact(self, statistic: Statistic) -> Polynomial:
        assert self._linear
        return exact_form(statistic.node, self._linear)

    def _vanishes_by_rules(self, statistic: Statistic) -> bool:
        if (exact := self._least_squares(statistic)) is not None and not exact:
            return True
        # Over the axis of a variance X'X is singular, which the general rules do not know.
        has_inverse = any(isinstance(x, nodes.MatrixInverse) for x in nodes.walk(statistic.node))
        is_singular = self._family.estimated and has_inverse and exact is not None
        if not is_singular and Theory.vanishes(self, statistic):
            return True
        for each in statistic, _with_one_point_as_target(statistic):
            if (closed := each is not None and self._closed(each)) and closed.is_zero:
                return True
        return False

    def ratio(self, first: Statistic, second: Statistic) -> sp.Expr | None:
        """Only a constant, and nothing that is fitted."""
        if self._linear and (found := exact_ratio(first, second, self._linear)) is not None:
            return found.subs(d, d - len(self._family.estimated)).subs(SIGMA, sigma_0)
        above, below = self._closed(first), self._closed(second)
        if not above or not below:
            return None
        ratio = ratio_of(above.closed(above.polynomial), below.closed(below.polynomial))
        return (
            to_sympy(ratio) if ratio and to_sympy(ratio).free_symbols <= {n, d, sigma_0} else None
        )

    def _closed(self, statistic: Statistic) -> _FamilyDifference | None:
        """What is written at the target and at the one fit has a closed form as it stands."""
        with suppress(AsymptoteError):
            terms = self._in_family(statistic, None, False, MOST_TERMS)
            _ = terms.is_zero
            return terms
        return None

    def _is_finite_by_rules(self, statistic: Statistic) -> bool:
        if self._closed(statistic):
            return True
        has_logs = any(isinstance(x, nodes.Function) for x in nodes.walk(statistic.node))
        return not has_logs and self._least_squares(statistic) is not None

    def _terms_by_rules(
        self, statistic: Statistic, order: Fraction | None, observed: bool, max_terms: int
    ) -> ExpandedDifference:
        if order is None and self._linear and not self._closed(statistic):
            return ExactDifference.of(statistic, self._linear)
        return self._in_family(statistic, order, observed, max_terms)

    def _in_family(
        self, statistic: Statistic, order: Fraction | None, observed: bool, max_terms: int
    ) -> _FamilyDifference:
        general = self._general_series(statistic, order, observed, max_terms)
        return _FamilyDifference(general, self._family, unexpanded=order is None)

    def _general_series(
        self, statistic: Statistic, order: Fraction | None, observed: bool, max_terms: int
    ) -> Expansion:
        node = with_known_inverses(without_renamings(statistic.node), self._known_inverse)
        if self._family.estimated and order is not None:
            self._require_whole_inverses(node)
        if not self._rows.has_general_link:
            node = predictors_in_functions(node, self._rows, self.vanishes)
        node = with_composites(node if observed else without_idle_fit(node, order is not None))
        require_defined(self._family, node)
        return Theory.terms(
            self, replace(statistic, node=node), order, observed, max_terms
        ).expansion

    def _require_whole_inverses(self, node: nodes.Node) -> None:
        """A series takes A A⁻¹ for the identity. If A has zeros for the variance, as C(X'X)⁻¹C'
        does, that counts one dimension too many. Such an inverse must be left to numbers."""
        model = self._design_assumptions(for_series=True)
        for part in nodes.walk(node):
            if type(part) is nodes.MatrixInverse:
                edge = nodes.Product((part.body, self._rows.variance_axis(part.axes[0]).node))
                if has_values(edge, model) and not differing_regression(edge, model):
                    raise ExpansionError("This inverse has no closed form beside the variance.")

    def _design_assumptions(self, for_series: bool) -> DesignAssumptions:
        family, settings, has_variance = self._family, self.settings, bool(self._family.estimated)
        linear = LinearAssumptions(
            True, not family.is_discrete, family.intercept, counts_variance=has_variance
        )
        count = (
            settings.covariates + 1
            if settings.covariates
            else settings.dim and settings.dim - has_variance
        )
        has_axis = has_variance and (
            for_series or self._names_variance_axis or self._varies_variance or bool(settings.dim)
        )
        return DesignAssumptions(linear, family, self._design_words, count, has_axis)

    def _known_inverse(self, matrix: Statistic, axes: str, letters: str) -> Statistic | None:
        """That of a multiple of X'WX, at the target or at the point of its weights."""
        rows, population = self._rows, self.sample.population
        first, second = letters_of(axes)
        matrix = replace(matrix, population=population)
        parts = (x for x in nodes.walk(matrix.node) if not is_data(x))
        fits = set() if rows.is_linear else set(filter(None, map(nodes.point_of, parts)))
        if len(fits) > 1 or (fits and rows.has_general_link):
            return None
        at = Estimate(next(iter(fits), None), population)
        if at.fit and at != self.sample.mle:  # a closed form knows no third point
            if (moved := _with_one_point_as_target(matrix)) is None:
                return None
            matrix = moved
        weights_at = at if at == self.sample.mle else self.sample.target
        ratio = self.ratio(
            matrix, rows.gram((first, second), None if rows.is_linear else weights_at)
        )
        return ratio and rows.inverse_from_information(at, letters) / as_statistic(ratio)

    def examples(self, statistic: Statistic, point: GrowthRates) -> Iterator[Example]:
        if self._linear:
            yield from design_examples(
                self._linear, values_of_constants(self.settings, statistic, 0)
            )
        yield from regression_examples(self._family_with, self.settings, statistic, point)

    def narrower(self) -> list[str]:
        return [f"no {OMITTED}"] * self._family.omitted


def _moved_to_target(node: nodes.Node, fit: Fit) -> nodes.Node:
    node = nodes.with_point(node, None) if nodes.point_of(node) == fit else node
    return node.with_children(lambda child: _moved_to_target(child, fit))


def _with_one_point_as_target(statistic: Statistic) -> Statistic | None:
    """An identity with no mean and no other point holds at any point if it does at the target."""
    parts = list(nodes.walk(statistic.node))
    points = {nodes.point_of(x) for x in parts if hasattr(x, "at") and not is_data(x)}
    has_means = any(isinstance(x, nodes.Cumulant | nodes.ModelCumulant) for x in parts)
    fit = points.pop() if len(points) == 1 else None
    if not fit or fit == Fit(rows_of(0)) or has_means:
        return None
    return replace(statistic, node=_moved_to_target(statistic.node, fit))


def theory(settings: Settings) -> Theory:
    is_correct = OMITTED not in settings.regression
    return _Regression(
        replace(settings, flags=settings.flags | {"correct"}) if is_correct else settings
    )
