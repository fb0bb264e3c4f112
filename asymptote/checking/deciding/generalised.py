"""Claims about a generalised linear model, as with `model = glm`.

It has no closed forms. The general engine expands any functions of a row, and small regressions
show what cancels.
"""

from collections.abc import Iterator
from dataclasses import replace
from fractions import Fraction
from itertools import product

import sympy as sp

from asymptote.algebra.coefficients import n
from asymptote.algebra.orders import GrowthRates
from asymptote.calculus import nodes
from asymptote.calculus.language.statistic import Statistic, as_statistic
from asymptote.calculus.nodes import Node
from asymptote.checking.deciding.examples import Example
from asymptote.checking.deciding.linear_models import LinearAssumptions
from asymptote.checking.deciding.numerical.arrays import is_negligible
from asymptote.checking.deciding.numerical.examples import example_of, has_values
from asymptote.checking.deciding.numerical.regressions import DesignAssumptions
from asymptote.checking.deciding.numerical.series import with_opaque_inverses
from asymptote.checking.deciding.numerical.theory import RegressionTheory
from asymptote.checking.deciding.theories import Theory
from asymptote.checking.reading.context import Context
from asymptote.checking.reading.row_sums import without_renamings
from asymptote.checking.rules.families.dispersion import PHI, WRONG_SHAPE, dispersion_family
from asymptote.checking.rules.families.row_functions import (
    applied,
    with_composites,
    without_idle_fit,
)
from asymptote.checking.rules.generalised_vocabulary import (
    GeneralisedRows,
    GeneralisedVocabulary,
    words_of_family,
)
from asymptote.checking.rules.regression.predictors import predictors_in_functions
from asymptote.checking.settings import (
    CANONICAL_LINK,
    CORRELATED,
    ENDOGENOUS,
    GENERALISED,
    GLM,
    HETEROSKEDASTIC,
    HOMOSKEDASTIC,
    INDEPENDENT,
    LEAST_SQUARES,
    M_ESTIMATION,
    OMITTED,
    PROBIT,
    WEIGHTED,
    WRONG_VARIANCE,
    Settings,
)
from asymptote.errors import NotationError
from asymptote.results.expansion import Expansion

_MULTIPLES = [sign * sp.S(2) ** power for sign in (1, -1) for power in (0, 1, -1)]
_POSITIVE = sp.Symbol(PHI.name, positive=True)


class _Generalised(RegressionTheory):
    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        name = "gaussian" if settings.model == LEAST_SQUARES else str(settings.model)
        self._family = dispersion_family(name, settings.regression, settings.criterion)
        self._rows = GeneralisedRows(self.sample, self._family)
        self.vocabulary = GeneralisedVocabulary(settings, self._rows, self)

    def implied_words(self, context: Context, states_law: bool) -> list[str]:
        return words_of_family(context) or super().implied_words(context, states_law)

    def _design_assumptions(self, for_series: bool) -> DesignAssumptions:
        settings = self.settings
        linear = LinearAssumptions(True, False, self._family.intercept, self._rows.is_random)
        count = settings.covariates + 1 if settings.covariates else settings.dim
        return DesignAssumptions(linear, self._family, self._design_words, count)

    def _is_beyond_the_rules(self, statistic: Statistic) -> bool:
        return True

    def needs_no_series(self, statistic: Statistic) -> bool:
        """An exact third or fourth cumulant costs more than its series."""
        cumulants = (x for x in nodes.walk(statistic.node) if isinstance(x, nodes.Cumulant))
        is_cheap = not any(x.parts[2:] for x in cumulants)
        return is_cheap and bool(self.in_numbers(statistic)) and self.vanishes(statistic)

    def _vanishes_by_rules(self, statistic: Statistic) -> bool:
        """The general rules are tried only on what has no value, as they are slower."""
        opaque = replace(statistic, node=with_opaque_inverses(statistic.node, has_variance=True))
        return not self.in_numbers(statistic) and Theory.vanishes(self, opaque)

    def ratio(self, first: Statistic, second: Statistic) -> sp.Expr | None:
        """A simple multiple of a power of n and of the dispersion, as between two criteria."""
        model, scale = self._design_assumptions(False), self._family.common_dispersion
        if not has_values(first.node, model) or not has_values(second.node, model):
            return None
        if not (example := example_of(second.node, model)):
            return None
        above, below = example.value(first.node), example.value(second.node)
        if set(above.axes) != set(below.axes):
            return None
        pairs = zip(above.along(below.axes).flat, below.entries.flat, strict=True)
        top, bottom = max(pairs, key=lambda x: abs(x[1]))
        for multiple, size, factor in product(_MULTIPLES, (1, 1 / n, n), (1, scale)):
            candidate = as_statistic(sp.S(multiple * size * factor))
            is_equal = is_negligible(top - bottom * example.value(candidate.node).entries[()])
            if is_equal and self.vanishes(first - candidate * second):
                return (multiple * size * factor).subs(PHI, _POSITIVE)
        return None

    def _general_series(
        self, statistic: Statistic, order: Fraction, observed: bool, max_terms: int
    ) -> Expansion:
        node = predictors_in_functions(without_renamings(statistic.node), self._rows, self.vanishes)
        node = _with_one_scalar(node) if self._rows.is_random else node
        node = with_composites(
            node if observed else without_idle_fit(node, True, self._rows.is_random)
        )
        node = with_opaque_inverses(node, has_variance=True)  # numbers know what cancels
        return Theory.terms(
            self, replace(statistic, node=node), order, observed, max_terms
        ).expansion

    def examples(self, statistic: Statistic, point: GrowthRates) -> Iterator[Example]:
        return iter(())

    def narrower(self) -> list[str]:
        if self.settings.criterion is not None:
            return [INDEPENDENT] * (self._rows.is_random and INDEPENDENT not in self._family.words)
        is_general = self._family.inverse_link != self._family.canonical
        return [CANONICAL_LINK] * (is_general and PROBIT not in self.settings.regression)


def _with_one_scalar(node: Node, is_averaged: bool = False) -> Node:
    """In E{(y - μ)² x x'}, the scalars as one function, which has far fewer cumulants."""
    if isinstance(node, nodes.Cumulant):  # nor is a mean over the rows to pass for a known number
        return node.with_children(lambda x: nodes.Sum((_with_one_scalar(x, True),)))
    is_plain = not any(isinstance(x, nodes.Cumulant) for x in nodes.walk(node))
    if is_averaged and is_plain and node.children() and (found := applied(sp.Id, node)):
        return found
    return node.with_children(lambda x: _with_one_scalar(x, is_averaged))


def theory(settings: Settings) -> Theory:
    words, flags = settings.regression, settings.flags
    if stray := sorted(words & {OMITTED, CORRELATED, WEIGHTED, ENDOGENOUS}):
        own = min(words & GENERALISED, default=f"model = {GLM}")
        raise NotationError(f"{stray[0]!r} does not go with {own!r}.")
    words |= {CANONICAL_LINK} if "canonical" in flags else set()
    if settings.model == LEAST_SQUARES and "normal" not in words:
        is_unequal = HETEROSKEDASTIC in words or ("iid" in flags and HOMOSKEDASTIC not in words)
        words |= {WRONG_VARIANCE if is_unequal else WRONG_SHAPE}
    is_wrong = words & {WRONG_VARIANCE, WRONG_SHAPE, M_ESTIMATION}
    flags = flags - {"canonical", "correct"} | {"centred" if is_wrong else "correct"}
    return _Generalised(replace(settings, flags=flags, regression=words))
