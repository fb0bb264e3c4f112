"""Claims about a generalised linear model, as with `model = glm`.

It has no closed forms. The general engine expands any functions of a row, and small regressions
show what cancels.
"""

from collections.abc import Iterator
from dataclasses import replace
from fractions import Fraction

import sympy as sp

from asymptote.algebra.orders import GrowthRates
from asymptote.calculus.language.statistic import Statistic
from asymptote.checking.deciding.examples import Example
from asymptote.checking.deciding.linear_models import LinearAssumptions
from asymptote.checking.deciding.numerical.regressions import DesignAssumptions
from asymptote.checking.deciding.numerical.theory import RegressionTheory
from asymptote.checking.deciding.theories import Theory
from asymptote.checking.reading.context import Context
from asymptote.checking.reading.row_sums import without_renamings
from asymptote.checking.rules.dispersion_families import dispersion_family
from asymptote.checking.rules.generalised_vocabulary import (
    GeneralisedRows,
    GeneralisedVocabulary,
    words_of_family,
)
from asymptote.checking.rules.predictors import predictors_in_functions
from asymptote.checking.rules.row_functions import with_composites, without_idle_fit
from asymptote.checking.settings import CANONICAL_LINK, GLM, OMITTED, PROBIT, Settings
from asymptote.errors import NotationError
from asymptote.results.expansion import Expansion


class _Generalised(RegressionTheory):
    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        self._family = dispersion_family(str(settings.model), settings.regression)
        self._rows = GeneralisedRows(self.sample, self._family)
        self.vocabulary = GeneralisedVocabulary(settings, self._rows, self)

    def implied_words(self, context: Context, states_law: bool) -> list[str]:
        return words_of_family(context) or super().implied_words(context, states_law)

    def _design_assumptions(self, for_series: bool) -> DesignAssumptions:
        settings, linear = self.settings, LinearAssumptions(True, False, self._family.intercept)
        count = settings.covariates + 1 if settings.covariates else settings.dim
        return DesignAssumptions(linear, self._family, self._design_words, count)

    def _is_beyond_the_rules(self, statistic: Statistic) -> bool:
        return True

    def _vanishes_by_rules(self, statistic: Statistic) -> bool:
        """The general rules are tried only on what has no value, as they are slower."""
        return not self.in_numbers(statistic) and Theory.vanishes(self, statistic)

    def ratio(self, first: Statistic, second: Statistic) -> sp.Expr | None:
        return None

    def _general_series(
        self, statistic: Statistic, order: Fraction, observed: bool, max_terms: int
    ) -> Expansion:
        node = predictors_in_functions(without_renamings(statistic.node), self._rows, self.vanishes)
        node = with_composites(node if observed else without_idle_fit(node, True))
        return Theory.terms(
            self, replace(statistic, node=node), order, observed, max_terms
        ).expansion

    def examples(self, statistic: Statistic, point: GrowthRates) -> Iterator[Example]:
        return iter(())

    def narrower(self) -> list[str]:
        is_general = self._family.inverse_link != self._family.canonical
        return [CANONICAL_LINK] * (is_general and PROBIT not in self.settings.regression)


def theory(settings: Settings) -> Theory:
    words, flags = settings.regression, settings.flags | {"correct"}
    if OMITTED in words or "iid" in flags:
        name = settings.model if settings.model == GLM else "with these words"
        raise NotationError(
            f"A model {name} has a fixed design and a correct mean, so neither `iid` nor "
            f"`{OMITTED}`."
        )
    words |= {CANONICAL_LINK} if "canonical" in flags else set()
    return _Generalised(replace(settings, flags=flags - {"canonical"}, regression=words))
