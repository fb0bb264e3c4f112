"""Claims about least squares. Exact ones are decided exactly, and others by the general series."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cached_property
from itertools import combinations

import sympy as sp

from asymptote.algebra import growth
from asymptote.algebra.coefficients import n, to_sympy
from asymptote.algebra.orders import GrowthRates, Rate
from asymptote.algebra.polynomials import Polynomial
from asymptote.algebra.powers import Base, kinds_in
from asymptote.algebra.terms import Kind, Label, Term
from asymptote.calculus import nodes
from asymptote.calculus.exact.sizes import term_order
from asymptote.calculus.language.samples import Sample
from asymptote.calculus.language.statistic import Statistic, as_statistic
from asymptote.checking.deciding.design_examples import DesignExample, design_examples
from asymptote.checking.deciding.design_latex import design_latex
from asymptote.checking.deciding.exact_least_squares import exact_form
from asymptote.checking.deciding.examples import Example, values_of_constants
from asymptote.checking.deciding.linear_models import (
    MEAN_INVERSE,
    LinearAssumptions,
    is_constant_edge,
    is_of_the_law,
)
from asymptote.checking.deciding.numerical.regressions import DesignAssumptions
from asymptote.checking.deciding.numerical.theory import RegressionTheory
from asymptote.checking.deciding.specialised import SpecialisedDifference, with_known_inverses
from asymptote.checking.deciding.terms import ExpandedDifference
from asymptote.checking.deciding.theories import Theory
from asymptote.checking.reading.context import Context
from asymptote.checking.reading.row_sums import without_renamings
from asymptote.checking.rules.regression.layouts import has_test_law, prior_in
from asymptote.checking.rules.regression.rows import GivenDesign, RegressionRows
from asymptote.checking.rules.regression_vocabulary import RegressionVocabulary
from asymptote.checking.settings import (
    ENDOGENOUS,
    HETEROSKEDASTIC,
    HOMOSKEDASTIC,
    NULLS,
    OMITTED,
    Settings,
)
from asymptote.checking.symbols.meanings import Role
from asymptote.checking.symbols.table import Provenance
from asymptote.errors import ExpansionError, NotationError
from asymptote.printing.schools import Style
from asymptote.regression.design.kinds import Gram
from asymptote.results.expansion import Expansion
from asymptote.results.verbs import expand

_LONGEST_SERIES = 8
_WORDS = ("correct", "intercept", HOMOSKEDASTIC, "normal")


@dataclass(frozen=True)
class ExactDifference(ExpandedDifference):
    """All of a difference. It has no series, so its terms count as one, of one order."""

    exact: Polynomial
    model: LinearAssumptions

    @classmethod
    def of(cls, statistic: Statistic, model: LinearAssumptions) -> "ExactDifference":
        return cls(expand(0), exact_form(statistic.node, model), model)

    @property
    def rates(self) -> set[Rate]:
        return {Rate()} if self.exact else set()

    def only(self, wanted: Callable[[Rate], bool], m_is_small: bool = False) -> ExpandedDifference:
        return self

    def leading(self, point: GrowthRates) -> ExpandedDifference:
        return self

    @property
    def in_model(self) -> Polynomial:
        return self.exact

    def latex(self, style: Style) -> str:
        return design_latex(self.exact, self.model, style.kept)

    def size(self, example: Example) -> float:
        return example.size_of(self.exact) if isinstance(example, DesignExample) else 0

    def noise(self, example: Example) -> float:
        return 0


@dataclass(frozen=True)
class _PopulationDifference(ExactDifference):
    """Moments of the law of random rows. Only their coefficients change with n."""

    @staticmethod
    def can_hold(polynomial: Polynomial) -> bool:
        for term, _ in polynomial:
            is_fixed = all(is_of_the_law(term, row) for row in term.observations())
            is_fixed &= all(_is_free_of_n(edge) for _, _, edge in term.edges)
            bases = (x.polynomial if isinstance(x, Base) else None for x, _ in term.scalars)
            if not is_fixed or not all(x and x.as_constant() for x in bases):
                return False
        return True

    @cached_property
    def _by_rate(self) -> dict[Rate, Polynomial]:
        found: dict[Rate, Polynomial] = defaultdict(Polynomial)
        for term, value in self.exact:
            size = term_order(Term(scalars=term.scalars))
            for _, part in growth.homogeneous_parts(value, growth.degree(value) - _LONGEST_SERIES):
                found[(size * growth.orders(part)[0]).rate] += Polynomial({term: part})
        return found

    @property
    def rates(self) -> set[Rate]:
        return set(self._by_rate)

    def only(self, wanted: Callable[[Rate], bool], m_is_small: bool = False) -> ExpandedDifference:
        return replace(self, exact=Polynomial.sum(y for x, y in self._by_rate.items() if wanted(x)))

    def leading(self, point: GrowthRates) -> ExpandedDifference:
        top = max(rate.at(point) for rate in self.rates)
        return self.only(lambda rate: rate.at(point) == top)


def _is_free_of_n(edge: Kind) -> bool:
    has_n = edge is MEAN_INVERSE or (isinstance(edge, Gram) and to_sympy(edge.weight).has(n))
    return is_constant_edge(edge) and not has_n


@dataclass(frozen=True)
class _LeastSquaresSeries(SpecialisedDifference):
    model: LinearAssumptions

    def _exact(self, polynomial: Polynomial) -> ExactDifference:
        return ExactDifference.of(self.with_polynomial(polynomial).expansion.formula, self.model)

    def survives(self, polynomial: Polynomial) -> bool:
        return bool(self._exact(polynomial).exact)

    @property
    def in_model(self) -> Polynomial:
        return self._exact(self.polynomial).exact

    def latex(self, style: Style) -> str:
        return self._exact(self.polynomial).latex(style)

    def size(self, example: Example) -> float:
        return self._exact(self.polynomial).size(example)

    def noise(self, example: Example) -> float:
        return 0


def exact_ratio(first: Statistic, second: Statistic, model: LinearAssumptions) -> sp.Expr | None:
    with suppress(ExpansionError):
        above, below = (exact_form(x.node, model) for x in (first, second))
        if ratio := above.ratio_to(below):
            return to_sympy(ratio)
    return None


class _LeastSquares(RegressionTheory):
    """The general engine sees -(y - x'β)²/2 as the log-likelihood of a wrong model."""

    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        words, is_random = settings.flags | settings.regression, "iid" in settings.flags
        self.sample = Sample(iid=is_random, dim=settings.dim, dim_interest=settings.dim_interest)
        self._rows = RegressionRows(self.sample, None)
        self.vocabulary = RegressionVocabulary(settings, self._rows, self)
        self.is_exact = True
        self._model = LinearAssumptions(
            "correct" in words and ENDOGENOUS not in words, "normal" in words,
            "intercept" in words, is_random,
            not is_random or bool(words & {"normal", HOMOSKEDASTIC}), settings.dim,
        )  # fmt: skip

    @property
    def words(self) -> frozenset[str]:
        return frozenset(word for word in _WORDS if getattr(self._model, word))

    def note_symbols(self, context: Context) -> None:
        """To speak of β is to speak of y = Xβ + ε, and σ is the one spread of ε."""
        super().note_symbols(context)
        declared = (x.meanings[0] for x in context.table if x.source is Provenance.LET)
        has_coefficients = bool(
            context.roles & {Role.PARAMETER, Role.TARGET, Role.INSTRUMENTS}
        ) or any(meaning.is_coefficient for meaning in declared)
        has_coefficients |= bool(self.settings.is_numbered or self.settings.regression & set(NULLS))
        has_coefficients |= has_test_law(context) or bool(prior_in(context))
        is_open = not (self._model.correct or self.settings.regression & {OMITTED, ENDOGENOUS})
        designs = (x for x in context.items if context.table.may_be(x, Role.DESIGN) and not x.sub)
        variances = (
            x
            for x in context.items
            if x.name == "s" or (x.accents and context.table.may_be(x, Role.SD))
        )
        is_of_fit = context.roles & {Role.MLE, Role.RESIDUALS} or any(designs) or any(variances)
        if is_open and not has_coefficients and is_of_fit:
            answers = f"is any vector (`{OMITTED}`)", "is Xβ (`correct`)"
            has_coefficients = bool(context.choose("the mean", *answers))
        if is_open and has_coefficients:
            self._model = replace(self._model, correct=True)
            context.assumed.append("correct")
        sigmas = (x for x in context.items if context.table.may_be(x, Role.SD) and not x.accents)
        is_unequal = HETEROSKEDASTIC in self.settings.regression
        if any(sigmas) and not (self._model.homoskedastic or is_unequal):
            self._model = replace(self._model, homoskedastic=True)
            context.assumed.append(HOMOSKEDASTIC)

    def exact(self, statistic: Statistic) -> Polynomial:
        return exact_form(statistic.node, self._model)

    def _vanishes_by_rules(self, statistic: Statistic) -> bool:
        with suppress(ExpansionError):
            return not self.exact(statistic)
        with suppress(ExpansionError):
            if self._model.random and not exact_form(_over_all_rows(statistic.node), self._model):
                return True
        return not _is_conditional(statistic) and not statistic.normal_form

    def ratio(self, first: Statistic, second: Statistic) -> sp.Expr | None:
        return None if self._breaks_the_rules else exact_ratio(first, second, self._model)

    def _is_finite_by_rules(self, statistic: Statistic) -> bool:
        with suppress(ExpansionError):
            return MEAN_INVERSE not in kinds_in(self.exact(statistic))
        return False

    def is_observed(self, statistic: Statistic) -> bool:
        return False

    def _terms_by_rules(
        self, statistic: Statistic, order: Fraction | None, observed: bool, max_terms: int
    ) -> ExpandedDifference:
        if order is None:
            return ExactDifference.of(statistic, self._model)
        with suppress(ExpansionError):
            if self._model.random and _PopulationDifference.can_hold(self.exact(statistic)):
                return _PopulationDifference.of(statistic, self._model)
        return _LeastSquaresSeries(
            self._general_series(statistic, order, False, max_terms), self._model
        )

    def _general_series(
        self, statistic: Statistic, order: Fraction, observed: bool, max_terms: int
    ) -> Expansion:
        if _is_conditional(statistic):
            raise ExpansionError("This moment given random covariates has no series.")
        node = with_known_inverses(without_renamings(statistic.node), self._known_inverse)
        return Theory.terms(self, replace(statistic, node=node), order, False, max_terms).expansion

    def _design_assumptions(self, for_series: bool) -> DesignAssumptions:
        covariates = self.settings.covariates
        count = covariates + 1 if covariates else self.settings.dim
        return DesignAssumptions(self._model, None, self._design_words, count)

    def _known_inverse(self, matrix: Statistic, axes: str, letters: str) -> Statistic | None:
        hessian = -self.sample.hessian(axes)
        if (ratio := self.ratio(matrix, -self.sample.nu(axes))) is not None:
            return self.sample.inverse_information(letters) / as_statistic(ratio)
        if (ratio := self.ratio(matrix, hessian)) is not None:
            return -self.sample.inverse_hessian(letters) / as_statistic(ratio)
        return None

    def examples(self, statistic: Statistic, point: GrowthRates) -> Iterator[Example]:
        return design_examples(self._model, values_of_constants(self.settings, statistic, 0))

    def narrower(self) -> list[str]:
        open_words = [word for word in _WORDS if word not in self.words]
        return [
            ", ".join(x) for k in range(1, len(_WORDS) + 1) for x in combinations(open_words, k)
        ]


def _over_all_rows(node: nodes.Node) -> nodes.Node:
    """Random rows are exchangeable, so the mean of h_i is that of the average leverage."""
    rows = [x for x in nodes.sources(node) if isinstance(x, Label)]
    if type(node) is not nodes.Cumulant or node.parts[1:] or node.over != {0} or len(rows) != 1:
        return node.with_children(_over_all_rows)
    average = nodes.Product((nodes.Scalar(1 / n), nodes.RowSum(rows[0], node.parts[0])))
    return replace(node, parts=(average,))


def _is_conditional(statistic: Statistic) -> bool:
    return any(isinstance(x, GivenDesign) for x in nodes.every_node(statistic.node))


def theory(settings: Settings) -> Theory:
    if stray := sorted(settings.flags - {"iid", "correct"}):
        raise NotationError(
            f"{stray[0]!r} does not go with model = least squares, which takes only the words "
            f"iid, {', '.join(_WORDS)} and {OMITTED}."
        )
    return _LeastSquares(settings)
