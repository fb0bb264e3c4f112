"""What least squares and the families share: rewrite rules first, and else random designs."""

from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import Any, cast

from asymptote.algebra.dominance import PROPORTIONAL
from asymptote.algebra.orders import GrowthRates, Rate
from asymptote.algebra.polynomials import Polynomial
from asymptote.calculus import nodes
from asymptote.calculus.language.statistic import Statistic
from asymptote.checking.deciding.decisions import Decision
from asymptote.checking.deciding.examples import Example
from asymptote.checking.deciding.numerical.arrays import (
    NoValueError,
)
from asymptote.checking.deciding.numerical.examples import (
    ON_DESIGNS,
    NumericalExample,
    differing_regression,
    example_of,
    has_values,
)
from asymptote.checking.deciding.numerical.explicit import (
    with_explicit_fits,
    with_explicit_moments,
)
from asymptote.checking.deciding.numerical.limits import decided_limit
from asymptote.checking.deciding.numerical.regressions import (
    ONE_OF_INTEREST,
    DesignAssumptions,
)
from asymptote.checking.deciding.numerical.series import (
    OpaqueRows,
    has_wide_indices,
    with_opaque_inverses,
    with_weighted_fit,
)
from asymptote.checking.deciding.numerical.signs import has_negative_product, searched
from asymptote.checking.deciding.relations import leading_terms
from asymptote.checking.deciding.specialised import SpecialisedDifference
from asymptote.checking.deciding.terms import ExpandedDifference
from asymptote.checking.deciding.theories import Theory
from asymptote.checking.deciding.work import MOST_TERMS
from asymptote.checking.reading.context import Context
from asymptote.checking.reading.row_sums import without_renamings
from asymptote.checking.reading.shapes import Axis
from asymptote.checking.rules.families.row_functions import FunctionOfScalars
from asymptote.checking.rules.likelihood.invariance import RestrictedCoordinate, ToRestrictions
from asymptote.checking.rules.regression.given_arrays import has_given_arrays, name_of
from asymptote.checking.rules.regression.layouts import implied_words
from asymptote.checking.rules.regression.rows import GivenInstruments, RegressionRows
from asymptote.checking.rules.regression_vocabulary import RegressionVocabulary
from asymptote.checking.settings import (
    CENTRED_DESIGN,
    CORRELATED,
    ENDOGENOUS,
    HETEROSKEDASTIC,
    INDEPENDENT,
    NULL,
    NULLS,
    OMITTED,
    ORTHONORMAL,
    WEIGHTED,
    Settings,
)
from asymptote.checking.symbols.meanings import Meaning, Role
from asymptote.errors import ExpansionError, ModelError
from asymptote.printing.schools import Style
from asymptote.results.expansion import Expansion
from asymptote.results.verbs import expand

_NOT_IN_THE_LIMIT = {CORRELATED, ORTHONORMAL, WEIGHTED}


class _OnDesigns(ExpandedDifference):
    """Terms that are known by their values alone, and so cannot be written down."""

    def example(self) -> NumericalExample | None:
        raise NotImplementedError

    @property
    def in_model(self) -> Polynomial:
        raise NoValueError("A difference that is known in numbers has no formula.")

    def latex(self, style: Style) -> str:
        raise NoValueError("A difference that is known in numbers has no formula.")

    def noise(self, example: Example) -> float:
        return 0


def _largest_entry(node: nodes.Node, example: Any) -> float:
    return max(abs(float(x)) for x in example.value(node).entries.flat)


@dataclass(frozen=True)
class NumericalDifference(_OnDesigns):
    """All of a difference. It has no series, so it counts as one term."""

    node: nodes.Node
    model: DesignAssumptions

    @property
    def rates(self) -> set[Rate]:
        return {Rate()} if differing_regression(self.node, self.model) else set()

    def only(self, wanted: Callable[[Rate], bool], m_is_small: bool = False) -> ExpandedDifference:
        return self

    def leading(self, point: GrowthRates) -> ExpandedDifference:
        return self

    def example(self) -> NumericalExample | None:
        return example_of(self.node, self.model)

    def size(self, example: Example) -> float:
        return _largest_entry(self.node, example)


@dataclass(frozen=True)
class _NumericalSeries(_OnDesigns, SpecialisedDifference):
    """The general series, whose terms of each order are tried on designs."""

    model: DesignAssumptions

    def survives(self, polynomial: Polynomial) -> bool:
        node = self.with_polynomial(polynomial).expansion.formula.node
        return bool(differing_regression(node, self.model))

    def example(self) -> NumericalExample | None:
        return example_of(self.expansion.formula.node, self.model)

    def size(self, example: Example) -> float:
        return _largest_entry(self.expansion.formula.node, example)


class RegressionTheory(Theory):
    """A subclass supplies the methods `..._by_rules`, which know one design and plain errors."""

    _rows: RegressionRows

    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        self._has_restriction_value = False
        self._constants: list[Meaning] = []
        self._opaque = OpaqueRows()
        self._seen_in_numbers: set[nodes.Node] = set()

    def _design_assumptions(self, for_series: bool) -> DesignAssumptions:
        raise NotImplementedError

    def _assumptions_of(self, statistic: Statistic, for_series: bool) -> DesignAssumptions:
        constraints = cast(RegressionVocabulary, self.vocabulary).constraints
        whole = nodes.Sum((statistic.node, *constraints))
        parts, is_wide = list(nodes.every_node(whole)), has_wide_indices(whole)
        return replace(
            self._design_assumptions(for_series),
            constraints=constraints,
            signed=frozenset(x.value for x in self._constants),
            singular=frozenset(x.value for x in self._constants if not x.is_invertible),
            has_wide_indices=is_wide,
            has_instruments=is_wide
            or any(Axis.INSTRUMENTS in getattr(x, "axes", ()) for x in parts),
            is_paired=ENDOGENOUS in self.settings.regression
            or any(isinstance(x, GivenInstruments) for x in parts),
            row_functions=self._opaque.meanings,
        )

    def _vanishes_by_rules(self, statistic: Statistic) -> bool:
        raise NotImplementedError

    def _is_finite_by_rules(self, statistic: Statistic) -> bool:
        raise NotImplementedError

    def _terms_by_rules(
        self, statistic: Statistic, order: Fraction | None, observed: bool, max_terms: int
    ) -> ExpandedDifference:
        raise NotImplementedError

    def _general_series(
        self, statistic: Statistic, order: Fraction, observed: bool, max_terms: int
    ) -> Expansion:
        raise NotImplementedError

    def implied_words(self, context: Context, states_law: bool) -> list[str]:
        return implied_words(context, states_law)

    def note_symbols(self, context: Context) -> None:
        self._has_restriction_value = Role.VECTOR in context.roles
        self._constants = [x for x in context.constants() if not x.is_definite]

    @property
    def _design_words(self) -> frozenset[str]:
        """The null Rβ = r says what r is, and leaves β free."""
        words = self.settings.regression | {*[ONE_OF_INTEREST] * bool(self.settings.dim_interest)}
        return words - ({NULL} if self._has_restriction_value else set())

    @property
    def _breaks_the_rules(self) -> bool:
        """Whether what the rules prove of errors and fits may be untrue here."""
        words = self.settings.regression
        is_unequal = HETEROSKEDASTIC in words and not self.sample.assumptions.iid
        return is_unequal or bool(words & {CORRELATED, WEIGHTED, ENDOGENOUS})

    def _is_beyond_the_rules(self, statistic: Statistic) -> bool:
        """Whether they may leave terms that are zero."""
        if cast(RegressionVocabulary, self.vocabulary).constraints:
            return True
        is_narrower = self.settings.is_numbered or self.settings.regression & {
            *NULLS,
            CENTRED_DESIGN,
            ORTHONORMAL,
            INDEPENDENT,
        }
        return bool(self._breaks_the_rules or is_narrower or has_given_arrays(statistic.node))

    def in_numbers(self, statistic: Statistic) -> NumericalDifference | None:
        model = self._assumptions_of(statistic, for_series=False)
        if not has_values(statistic.node, model):
            return None
        return NumericalDifference(expand(0), statistic.node, model)

    def by_search(
        self,
        larger: Statistic,
        smaller: Statistic,
        square: tuple[Hashable, ...],
        is_strict: bool,
        for_series: bool,
    ) -> Decision:
        """The decision on an inequality between statistics that have values."""
        model = self._assumptions_of(larger - smaller, for_series)
        return searched(larger.node, smaller.node, square, is_strict, model)

    def design_of(self, statistic: Statistic) -> tuple[RegressionRows, DesignAssumptions]:
        return self._rows, self._assumptions_of(statistic, for_series=False)

    def has_negative_product(self, determinants: list[nodes.LogDet]) -> bool:
        whole = Statistic(nodes.Sum(tuple(determinants)))
        return has_negative_product(determinants, self._assumptions_of(whole, for_series=False))

    def _is_proved_zero(self, statistic: Statistic) -> bool:
        with suppress(ExpansionError, ModelError):
            return not self._breaks_the_rules and self._vanishes_by_rules(statistic)
        return False

    def vanishes(self, statistic: Statistic) -> bool:
        is_given = has_given_arrays(statistic.node)  # then the rules are slow, and seldom enough
        if not is_given and self._is_proved_zero(statistic):
            return True
        if values := self.in_numbers(statistic):
            self._seen_in_numbers.add(statistic.node)
            return not values.rates
        return is_given and self._is_proved_zero(statistic)

    def needs_no_series(self, statistic: Statistic) -> bool:
        if has_given_arrays(statistic.node) and not self.in_numbers(statistic):
            return False
        if self._is_beyond_the_rules(statistic):
            return self.vanishes(statistic)
        return self._is_proved_zero(statistic)

    def grounds_for_zero(self, statistic: Statistic) -> str | None:
        return ON_DESIGNS if statistic.node in self._seen_in_numbers else None

    def is_finite(self, statistic: Statistic) -> bool:
        if self._is_beyond_the_rules(statistic):
            return bool(self.in_numbers(statistic))
        return self._is_finite_by_rules(statistic)

    def terms(
        self,
        statistic: Statistic,
        order: Fraction | None,
        observed: bool = False,
        max_terms: int = MOST_TERMS,
    ) -> ExpandedDifference:
        if not self._is_beyond_the_rules(statistic):
            try:
                found = self._terms_by_rules(statistic, order, observed, max_terms)
                _ = found.rates
                return found
            except (ExpansionError, ModelError):
                if order is None or (OMITTED in self.settings.regression and self._rows.family):
                    raise
        return self._terms_in_numbers(statistic, order, observed, max_terms)

    def leading(self, statistic: Statistic) -> tuple[Fraction, Statistic] | None:
        """The power of n in its size, and its terms of that size."""
        if not (terms := leading_terms(self, statistic)).rates:
            return None
        power = max(rate.at(PROPORTIONAL) for rate in terms.rates)
        if not isinstance(terms, SpecialisedDifference):  # an exact form is no definition
            terms = self._terms_in_numbers(statistic, -power, False, MOST_TERMS)
        return power, replace(statistic, node=terms.leading(PROPORTIONAL).expansion.formula.node)

    def _terms_in_numbers(
        self, statistic: Statistic, order: Fraction | None, observed: bool, max_terms: int
    ) -> ExpandedDifference:
        model = self._assumptions_of(statistic, for_series=order is not None)
        if order is None:
            return NumericalDifference(expand(0), statistic.node, model)
        if (words := self.settings.regression) & {CORRELATED, ORTHONORMAL}:
            differing_regression(statistic.node, model)  # its own refusal says more
            raise ExpansionError(
                "With correlated errors or an orthonormal design, only exact claims are decided. "
                "If the errors are independent, say `heteroskedastic`."
            )
        if any(isinstance(x, nodes.RowSum) for y in model.constraints for x in nodes.walk(y)):
            differing_regression(statistic.node, model)
            raise ExpansionError("With a constraint over the rows, only exact claims are decided.")
        node = statistic.node
        if WEIGHTED in words:
            if not model.linear.correct:
                raise ExpansionError("The limit of a weighted fit needs the word `correct`.")
            node = with_weighted_fit(node, self._rows, by_variances=HETEROSKEDASTIC in words)
        if not model.family:  # which has its own closed forms for these
            node = without_renamings(node)
            # The engine expands a fit about its limit, which is then not the target.
            node = with_explicit_fits(node) if ENDOGENOUS in words else node
            node = self._opaque.within(without_renamings(with_explicit_moments(node)))
        if any(isinstance(x, FunctionOfScalars) for x in nodes.every_node(node)):
            node = self._opaque.around_functions(without_renamings(node))
        model = replace(model, row_functions=self._opaque.meanings)
        statistic = replace(statistic, node=with_opaque_inverses(node, model.variance_axis))
        return _NumericalSeries(self._general_series(statistic, order, observed, max_terms), model)

    def in_the_limit(self, centred: Statistic, cumulants: Sequence[Statistic]) -> Decision | None:
        """A series says more of a fault. But one with given or estimated matrices is too long,
        and so is one that divides by a function of the leverages."""
        whole = nodes.Sum((centred.node, *(x.node for x in cumulants)))
        parts = list(nodes.every_node(whole))
        inverted = (x for y in parts if isinstance(y, nodes.MatrixInverse) for x in nodes.walk(y))
        is_long = has_given_arrays(whole) or any(name_of(x) == "response" for x in inverted)
        summed = (x for y in parts if isinstance(y, nodes.RowSum) for x in nodes.walk(y))
        is_long |= any(isinstance(x, nodes.Power) and not x.is_polynomial for x in summed)
        model = self._assumptions_of(Statistic(whole), for_series=True)
        is_plain = not (model.family or model.constraints or model.words & _NOT_IN_THE_LIMIT)
        if is_long and is_plain and not any(isinstance(x, RestrictedCoordinate) for x in parts):
            with suppress(ExpansionError):
                return decided_limit(centred.node, [x.node for x in cumulants], model)
        return None

    def truncated(self, statistic: Statistic, order: Fraction) -> Statistic:
        # The kinds of a restriction's indices must stay in sight.
        is_restricted = any(isinstance(x, ToRestrictions) for x in nodes.walk(statistic.node))
        if is_restricted or not isinstance(terms := self.terms(statistic, order), _NumericalSeries):
            return statistic
        return replace(statistic, node=self._opaque.by_influence(terms.only(lambda _: True)))

    def witnesses(
        self, terms: ExpandedDifference, statistic: Statistic, point: GrowthRates
    ) -> Iterator[Example]:
        if isinstance(terms, _OnDesigns):
            return filter(None, [terms.example()])
        return self.examples(statistic, point)
