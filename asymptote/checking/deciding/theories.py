"""What a claim is about: any likelihood, or the model that `model = ...` names."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from fractions import Fraction
from functools import lru_cache
from importlib import import_module
from typing import Any

from asymptote.algebra.dominance import PROPORTIONAL
from asymptote.algebra.orders import GrowthRates
from asymptote.algebra.polynomials import Polynomial
from asymptote.calculus import nodes
from asymptote.calculus.assumptions import Assumptions
from asymptote.calculus.exact.normal_form import is_polynomial
from asymptote.calculus.kinds import samples_of
from asymptote.calculus.language.samples import Sample
from asymptote.calculus.language.statistic import Statistic, as_statistic
from asymptote.checking.deciding.equations import vanishes_at_the_roots
from asymptote.checking.deciding.estimators import (
    at_the_target,
    vanishes_at_any_point,
    vanishes_for_any_estimator,
    with_fits_solved,
)
from asymptote.checking.deciding.examples import Example, examples
from asymptote.checking.deciding.terms import ExpandedDifference
from asymptote.checking.deciding.work import MOST_TERMS
from asymptote.checking.latex.statements import ONLY_LAST
from asymptote.checking.reading.context import Context
from asymptote.checking.reading.vocabulary import Vocabulary
from asymptote.checking.rules.inputs.scalar_arrays import stacked_size
from asymptote.checking.rules.likelihood_vocabulary import AnyLikelihood
from asymptote.checking.settings import (
    CANONICAL_LINK,
    CORRELATED,
    DISCRETE,
    DISPERSION,
    ENDOGENOUS,
    GENERAL_LINK,
    GENERALISED,
    GLM,
    HETEROSKEDASTIC,
    HOMOSKEDASTIC,
    LEAST_SQUARES,
    M_ESTIMATION,
    NONLINEAR,
    NULL,
    WEIGHTED,
    WRONG_VARIANCE,
    Settings,
)
from asymptote.checking.symbols.meanings import Role
from asymptote.errors import ExpansionError, NotationError
from asymptote.results.verbs import expand

# For each word after `model =`, the module whose `theory(settings)` reads and expands its claims.
MODELS = dict.fromkeys(("gaussian", *DISCRETE), "deciding.regression") | {
    GLM: "deciding.generalised",
    LEAST_SQUARES: "deciding.least_squares",
}
_OF_A_MODEL = {Role.LOGLIK, Role.LIKELIHOOD, Role.DENSITY, Role.EXPECTED_LOGLIK, Role.RESTRICTED}


class Theory:
    """Any smooth model, under the claim's assumptions. A named model is a subclass."""

    # Whether its claims are decided with no series, so that X ~ N(0, V) is meant exactly.
    is_exact = False

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.sample: Sample = settings.sample()
        self.vocabulary: Vocabulary = AnyLikelihood(settings, self._in_an_example)

    @property
    def words(self) -> frozenset[str]:
        """What it assumes beyond its sample's assumptions and its regression's words."""
        return frozenset()

    def implied_words(self, context: Context, states_law: bool) -> list[str]:
        """Further words that the claim's symbols call for. It is then read again."""
        # Observations from one written density are alike.
        words = ["canonical", *["iid"] * self.sample.assumptions.correct] if context.family else []
        if not (self.settings.dim or self.settings.model) and (size := stacked_size(context)):
            words.append(f"d = {size}")
        if _has_estimating_function(context) and not self.settings.has_estimating_function:
            words.append("estimating function")
        return [x for x in words if x not in self.settings.flags]

    def note_symbols(self, context: Context) -> None:
        """Take in what the claim's symbols imply, before it is read."""

    def exact(self, statistic: Statistic) -> Polynomial:
        """The statistic with no series, in the model's own terms."""
        return statistic.normal_form

    def vanishes(self, statistic: Statistic) -> bool:
        """Whether the statistic is zero with no series needed to see it."""
        statistic = with_fits_solved(at_the_target(statistic))
        if not statistic.normal_form or vanishes_at_the_roots(statistic):
            return True
        return vanishes_at_any_point(statistic) or vanishes_for_any_estimator(statistic)

    def needs_no_series(self, statistic: Statistic) -> bool:
        """Whether it `vanishes`, as far as that is worth asking when a series would decide too."""
        return self.vanishes(statistic)

    def grounds_for_zero(self, statistic: Statistic) -> str | None:
        """Why it `vanishes`, unless that is proved."""
        return None

    def in_numbers(self, statistic: Statistic) -> ExpandedDifference | None:
        """The whole statistic, if it can be evaluated with no series."""
        return None

    def terms(
        self,
        statistic: Statistic,
        order: Fraction | None,
        observed: bool = False,
        max_terms: int = MOST_TERMS,
    ) -> ExpandedDifference:
        """The expansion: about the target, or if `observed`, about the fit to all the data."""
        return _terms(
            statistic.node, statistic.free, self.sample.assumptions, order, observed, max_terms
        )

    def in_the_limit(self, centred: Statistic, cumulants: Sequence[Statistic]) -> Any:
        """The decision on a limit law with these cumulants, if it needs no series."""
        return None

    def truncated(self, statistic: Statistic, order: Fraction) -> Statistic:
        """The statistic, which may be without its terms beyond the order."""
        return replace(statistic, node=self.terms(statistic, order).expansion.formula.node)

    def is_finite(self, statistic: Statistic) -> bool:
        """Whether `terms` can give all of the statistic's terms, with no order."""
        return is_polynomial(statistic.node)

    def is_observed(self, statistic: Statistic) -> bool:
        """Whether all that is random in the statistic is taken at the data's own fits."""
        points = [x.at for x in _random_parts(statistic.node) if hasattr(x, "at")]
        return bool(points) and all(
            at and not at.restricted and samples_of(at.rows) <= {0} for at in points
        )

    def examples(self, statistic: Statistic, point: GrowthRates) -> Iterator[Example]:
        """Concrete models that the claim admits, the simplest first."""
        return examples(statistic, self.settings, point)

    def _in_an_example(self, constant: Statistic) -> float:
        """The value of a polynomial in means."""
        terms = expand(replace(constant, population=self.sample.population))
        if (number := Vocabulary().ratio(terms.formula, as_statistic(1))) and number.is_number:
            return float(number)
        for example in self.examples(constant, PROPORTIONAL):
            return float(example.value_of(terms))
        raise ExpansionError("The sign of the statistic's scale is not known.")

    def witnesses(
        self, terms: ExpandedDifference, statistic: Statistic, point: GrowthRates
    ) -> Iterator[Example]:
        """The examples in which these terms of the statistic are to be tried."""
        return self.examples(statistic, point)

    def within_ranges(self, statistic: Statistic, ranges: Mapping[str, str]) -> Statistic:
        """The part of an array that a claim is about, as when r = 1, ..., d - 1."""
        if any(ranges.get(letter) in ("d-1", ONLY_LAST) for letter in statistic.free):
            raise NotationError("Expected indices that run from 1 to d.")
        return statistic

    def narrower(self) -> list[str]:
        """Further words under which a claim might hold: the weakest first, all of them last."""
        if self.sample.assumptions.estimating_function:
            return ["centred", "iid", "canonical", "iid, canonical"]
        general = ["centred", "iid", "correct", "canonical"]
        joint = ["iid, correct", "iid, canonical", "correct, canonical", "iid, correct, canonical"]
        if self.settings.dim:
            return general + joint
        scalar = [f"{words}, d = 1" for words in ("iid", "correct", joint[-1])]
        return [*general, "d = 1", *joint, *scalar]


def _has_estimating_function(context: Context) -> bool:
    """One that is declared need not be a gradient, unless the claim has its likelihood too."""
    settings, own = context.settings, [x for x in context.table if x.may_be([Role.ESTIMATING])]
    if settings.model or settings.dim == 1 or settings.adjustments or "correct" in settings.flags:
        return False
    is_restricted = context.table.parts and not any(x.meanings[0].part for x in own)
    return Role.ESTIMATING in context.roles and not (is_restricted or context.roles & _OF_A_MODEL)


@lru_cache(maxsize=256)
def _terms(
    node: nodes.Node,
    free: frozenset[str],
    assumptions: Assumptions,
    order: Fraction | None,
    observed: bool,
    max_terms: int,
) -> ExpandedDifference:
    """Remembered, since a manuscript's claims and their remedies share many terms."""
    sample = Sample(**vars(assumptions))
    about = sample.mle if observed else None
    return ExpandedDifference(
        expand(Statistic(node, sample.population, free), order, about=about, max_terms=max_terms)
    )


def _random_parts(node: nodes.Node) -> Iterator[Any]:
    if any(isinstance(source, int) for source in nodes.sources(node)):
        yield node
        for child in node.children():
            yield from _random_parts(child)


def theory_of(settings: Settings) -> Theory:
    of_least_squares = {"normal", HOMOSKEDASTIC, HETEROSKEDASTIC, CORRELATED, WEIGHTED, ENDOGENOUS}
    unknown = {
        None: settings.regression,
        LEAST_SQUARES: {
            GENERAL_LINK,
            CANONICAL_LINK,
            "known variance",
            *GENERALISED - {NONLINEAR, DISPERSION, M_ESTIMATION, WRONG_VARIANCE},
        },
        "gaussian": {HETEROSKEDASTIC, CORRELATED, WEIGHTED, ENDOGENOUS},
    }.get(settings.model, {*of_least_squares, "known variance"})
    if stray := sorted(settings.regression & unknown):
        is_linear = stray[0] in {*of_least_squares, "intercept"}
        families = (
            "gaussian" if stray[0] == "known variance" else "glm, gaussian, poisson or logistic"
        )
        owner = "least squares" if is_linear else families
        unsaid = " With no model, the null needs no word." * (stray[0] == NULL)
        raise NotationError(f"{stray[0]!r} needs model = {owner} beside it.{unsaid}")
    if settings.model is None:
        return Theory(settings)
    if settings.model not in MODELS:
        raise NotationError(
            f"There is no model {settings.model!r}. Choose from {', '.join(MODELS)}."
        )
    module = MODELS[GLM if settings.regression & GENERALISED else settings.model]
    theory: Theory = import_module(f"asymptote.checking.{module}").theory(settings)
    return theory
