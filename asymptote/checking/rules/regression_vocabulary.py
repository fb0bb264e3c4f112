"""The vocabulary of regression: its usual letters, and which rule reads each role."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from fractions import Fraction
from functools import partial
from typing import Protocol, cast

import sympy as sp

from asymptote.algebra.coefficients import as_fraction
from asymptote.calculus import nodes
from asymptote.calculus.language.statistic import Statistic, as_statistic
from asymptote.checking.latex.syntax import Expression
from asymptote.checking.reading.numbered import ALL_COEFFICIENTS, COEFFICIENTS
from asymptote.checking.reading.reader import Items, Reader, Rule
from asymptote.checking.reading.readings import Reading
from asymptote.checking.reading.shapes import Axis, ShapeError, Slot
from asymptote.checking.reading.vocabulary import Habits, Vocabulary
from asymptote.checking.rules.generalised.row_likelihoods import RANKS, with_row_arguments
from asymptote.checking.rules.likelihood_vocabulary import LIKELIHOOD, MATHEMATICS
from asymptote.checking.rules.regression import (
    any_functions,
    calculus,
    decompositions,
    descriptions,
    designs,
    means,
    posteriors,
    responses,
    scalars,
)
from asymptote.checking.rules.regression import given_arrays as given
from asymptote.checking.rules.regression.iterates import ITERATED, with_iterates
from asymptote.checking.rules.regression.layouts import has_variance_block
from asymptote.checking.rules.regression.normal_likelihoods import with_maximum_over_variance
from asymptote.checking.rules.regression.points import block_of_coefficients, coordinate
from asymptote.checking.rules.regression.rows import GivenDesign, GivenInstruments, RegressionRows
from asymptote.checking.rules.regression.scripts import rows_of_model
from asymptote.checking.rules.regression.sums import diagonal, summation
from asymptote.checking.settings import Settings
from asymptote.checking.symbols.declarations import point_forms
from asymptote.checking.symbols.definitions import definitions_in
from asymptote.checking.symbols.meanings import DATA, POINTS, Meaning, Role
from asymptote.checking.symbols.table import Entry, Provenance, Spelling, Symbol, spelling_of
from asymptote.checking.symbols.usual import STANDARD, entry, likelihood_symbols, row

# Known without being defined, unless the manuscript defines them otherwise.
_PRESS = f"PRESS = {scalars.PRESS}"
_DROGES = r"""
FCV(m) = \frac1n \sum_i (y_i - \tilde y_i)^2, MSEP(m) = \frac1n \sum_i E\{(y^*_i - \hat y_i)^2\},
L_n(m) = \frac1n \sum_i (\mu_i - \hat y_i)^2, R_n(m) = E L_n(m)
"""
_COEFFICIENTS = spelling_of(r"\beta")
_POWERS = (-2, -1, -sp.S.Half, sp.S.Half)


def _special(reader: Reader, symbol: Symbol, rest: Items) -> Reading | None:
    rule: Rule = symbol.value
    return rule(reader, symbol, rest)


def _named(rule: Rule, *names: str) -> Iterator[Entry]:
    return (Entry(Spelling(name), (Meaning(Role.SPECIAL, value=rule),)) for name in names)


def _in_coefficients(rule: Rule, reader: Reader, symbol: Symbol, rest: Items) -> Reading | None:
    """Where a claim has β and no other parameter, its score and information are those of β."""
    value = rule(reader, symbol, rest)
    meanings = [x.meanings[0] for y in reader.context.items for x, _ in reader.table.matches(y)[:1]]
    is_whole = any(x.role in POINTS and not x.is_coefficient for x in meanings)
    is_whole |= has_variance_block(reader.context)
    is_regression = any(x.is_coefficient or x.role is Role.DESIGN for x in meanings)
    if not value or value.shape.is_identity or is_whole or not is_regression:
        return value
    rows = rows_of_model(reader)
    for slot, axis in zip(Slot, value.shape.axes, strict=False):
        if axis is Axis.PARAMETERS:
            value = replace(value, value=rows.of_coefficients(value.statistic, slot.letter)).whole()
    return value


_OVER_THE_PARAMETER = (
    Role.LOGLIK, Role.SCORE, Role.HESSIAN, Role.INFORMATION, Role.OBSERVED_INFORMATION,
    Role.SCORE_VARIANCE, Role.GRADIENT,
)  # fmt: skip
_REGRESSION: dict[Role, Rule] = {
    **dict.fromkeys([Role.RESPONSE, Role.NEW_RESPONSE], responses.response),
    **dict.fromkeys([Role.HAT_MATRIX, Role.LEVERAGES], designs.hat_matrix),
    **dict.fromkeys([Role.NUMBER, Role.DIMENSION], scalars.number),
    **dict.fromkeys(POINTS, coordinate),
    **dict.fromkeys(DATA, scalars.no_factor),
    **dict.fromkeys(given.MATRICES, given.constant_matrix),
    **dict.fromkeys(given.COVARIANCES, given.error_covariance),
    **dict.fromkeys([Role.MEAN, Role.VARIANCE], means.moment),
    Role.BRACKETS: scalars.bracketed,
    Role.CHANCES: means.chances,
    Role.CONSTANT: scalars.constant,
    Role.ASYMPTOTIC_VARIANCE: LIKELIHOOD[Role.ASYMPTOTIC_VARIANCE],
    Role.DESCRIPTION: LIKELIHOOD[Role.DESCRIPTION],
    Role.DIAGONAL: diagonal,
    Role.DEFINED: calculus.defined_function,
    Role.RATIO_LAW: scalars.ratio_law,
    Role.VECTOR: given.constant_vector,
    Role.DESIGN: designs.design,
    Role.ELEMENTARY: scalars.elementary,
    Role.ERRORS: responses.errors,
    Role.FITTED: means.fitted,
    Role.IDENTITY: scalars.identity,
    Role.LINK: means.link_function,
    Role.MEANS: means.means,
    Role.ONES: designs.ones,
    Role.OPTIMUM: with_maximum_over_variance(calculus.optimum),
    **dict.fromkeys([Role.PARTIAL, Role.GRADIENT], calculus.derivative),
    Role.PREDICTOR: means.predictor,
    Role.RESIDUALS: responses.residuals,
    Role.SD: scalars.standard_deviation,
    Role.SPECIAL: _special,
    Role.SUM: summation,
    Role.TRACE: scalars.trace,
    Role.TRUE_MEANS: means.true_means,
    Role.WEIGHTS: means.weights,
}
_OF_LEAST_SQUARES: dict[Role, Rule] = {
    **{x: LIKELIHOOD[x] for x in (Role.VECTOR_FUNCTION, Role.RESTRICTION)},
    **{
        x: partial(descriptions.or_of_sample, (MATHEMATICS | _REGRESSION)[x])
        for x in (Role.VARIANCE, Role.COVARIANCE)
    },
    Role.FUNCTION: partial(descriptions.function_of_row, LIKELIHOOD[Role.FUNCTION]),
    Role.LEFT_OUT: scalars.model_name,
}


class Identities(Protocol):
    """What a theory knows of its statistics."""

    def vanishes(self, statistic: Statistic) -> bool: ...

    def ratio(self, first: Statistic, second: Statistic) -> sp.Expr | None: ...

    def in_numbers(self, statistic: Statistic) -> object: ...

    def leading(self, statistic: Statistic) -> tuple[Fraction, Statistic] | None: ...


class RegressionVocabulary(Vocabulary):
    """That of least squares, or of a family with all the symbols of its likelihood."""

    # What the claim's lets say is zero, as they do CX - I.
    constraints: tuple[nodes.Node, ...] = ()

    def __init__(self, settings: Settings, rows: RegressionRows, theory: Identities) -> None:
        self.settings, self.rows, self._theory = settings, rows, theory
        self.words = ("RSS", "SSE", "PRESS") * rows.is_linear + ("logit", *decompositions.OPERATORS)
        if rows.family:
            rules = MATHEMATICS | LIKELIHOOD | _REGRESSION
            rules |= {x: with_row_arguments(rules[x]) for x in RANKS}
            rules |= {x: with_iterates(rules[x]) for x in ITERATED if x in rules}
            blocks = {x: partial(_in_coefficients, rules[x]) for x in _OVER_THE_PARAMETER}
            self.rules = rules | blocks if rows.estimates_variance else rules
        else:
            self.rules = MATHEMATICS | _REGRESSION | _OF_LEAST_SQUARES
            self.axis, self.words = Axis.OBSERVATIONS, (*self.words, "FCV", "CV", "MSEP", "Corr")
        of_numbers = {x: self.rules.get(x, LIKELIHOOD[x]) for x in (Role.FUNCTION, Role.LOSS)}
        self.rules |= {x: any_functions.with_numbers_as_arguments(y) for x, y in of_numbers.items()}

    def entries(self, habits: Habits) -> Iterable[Entry]:
        family = self.rows.family
        is_settled = self.settings.names_notation or habits.is_vidonis
        yield from row("X x", "the design")
        yield from row("Y y", "the response")
        yield from row(r"\varepsilon", "the errors")
        yield from row("e", "the residuals" + "; the errors" * (not is_settled))
        yield from row(r"\mu", "the means")
        yield from row("h", "the leverages")
        yield from row("1 11", "the vector of ones")
        yield from row(r"\sigma", "the standard deviation")
        yield from descriptions.ENTRIES
        yield from _named(decompositions.of_matrix, *decompositions.OPERATORS)
        yield Entry(Spelling("logit"), (Meaning(Role.ELEMENTARY),))
        coefficients = Meaning(Role.PARAMETER, is_coefficient=True)
        yield Entry(_COEFFICIENTS, (coefficients,))
        yield from (
            replace(x, meanings=x.meanings[:1], rarer=())
            for x in point_forms(_COEFFICIENTS, Provenance.NOTATION, is_coefficient=True)
        )
        for name in (COEFFICIENTS, ALL_COEFFICIENTS) * self.settings.is_numbered:
            yield Entry(Spelling(name), (coefficients,), Provenance.IMPLIED)
            forms = point_forms(Spelling(name), Provenance.IMPLIED, is_coefficient=True)
            yield from (replace(x, rarer=()) for x in forms if not x.spelling.below)
        if self.rows.is_linear:
            yield from row("t F" * habits.has_ratio_law, "the t or F law")
            yield from row("P", "the hat matrix")
            yield from row("H", "the hat matrix", "the Hessian" * bool(family and not is_settled))
            yield from (definition.entry for definition in definitions_in(_PRESS))
            yield from _named(scalars.sum_of_squares, "RSS", "SSE")
        yield from self._of_family(habits) if family else _of_least_squares()
        yield entry("p", Role.SPECIAL, designs.hat_entry)
        yield from [entry("s", Role.SPECIAL, scalars.mean_square)] * self.rows.is_linear

    def _of_family(self, habits: Habits) -> Iterator[Entry]:
        assert self.rows.family
        if not self.rows.family.shared:
            yield from row("W w", "the weights")
        if self.rows.family.name == "poisson" and not self.settings.names_notation:
            yield from row(r"\lambda", "the means")
        if self.rows.family.is_binary and not self.rows.family.omitted:
            yield from _named(means.chance, "P", "Pr", r"\Pr", r"\mathbb{P}")
        yield entry(r"\eta", Role.SPECIAL, means.link)
        yield entry("b", Role.SPECIAL, means.omitted_means)
        yield entry("N", Role.SPECIAL, scalars.count_in_resample)
        yield entry(r"\Sigma", Role.SPECIAL, scalars.scaled_inverse_gram)
        yield from [entry(r"\rho", Role.SPECIAL, scalars.noncentrality)] * len(
            self.rows.family.shared
        )
        general = likelihood_symbols(self.settings, habits.is_vidonis, habits.logs_likelihood)
        if self.rows.family.is_binary and not self.settings.names_notation:
            general = [_or_a_loss(x) for x in general]
        yield from (x for x in general if x.spelling.name not in ("X", "x", "Y", "y", "p", "z"))
        yield entry("z", Role.SPECIAL, designs.kernel_entry)
        yield from (x for x in general if x.spelling.name == "z")

    def vanishes(self, statistic: Statistic) -> bool:
        return self._theory.vanishes(statistic)

    def ratio(self, first: Statistic, second: Statistic) -> sp.Expr | None:
        return self._theory.ratio(first, second)

    def leading(self, statistic: Statistic) -> tuple[Fraction, Statistic] | None:
        return self._theory.leading(statistic)

    def scoped(self, reader: Reader) -> Reader:
        self.constraints = given.constraints_in(reader)
        return reader

    def inverse(self, matrix: Statistic) -> Statistic:
        """A family knows X'WX for the information, whatever its link."""
        rows, letters = self.rows, sorted(matrix.free)
        is_plain = rows.sample.assumptions.correct and not given.has_given_arrays(matrix.node)
        if rows.family and not rows.family.shared and is_plain:
            at, one = rows.sample.target, rows.summed
            outer = rows.covariate(one, letters[0]) * rows.covariate(one, letters[1])
            if ratio := self.ratio(matrix, rows.total(rows.function("weight", one, at) * outer)):
                return rows.inverse_gram(at, "".join(letters)) / as_statistic(ratio)
        return super().inverse(matrix)

    def power_over_rows(self, matrix: Reading, exponent: sp.Expr | None) -> Statistic:
        if exponent is not None and exponent not in _POWERS:
            raise ShapeError("Expected the inverse of a matrix, its square or its root.")
        value = as_statistic(matrix.plain("a matrix"))
        power = given.RowMatrixFunction(
            value.node, matrix.shape.axes[0], as_fraction(exponent) if exponent else "det"
        )
        found = replace(value, node=cast(nodes.Node, power))
        if not self._theory.in_numbers(found) and self._theory.in_numbers(value):
            raise ShapeError(
                "Expected a matrix over the observations that has this inverse or root."
            )
        return found

    def block_of(self, reader: Reader, point: Symbol) -> Axis | None:
        return block_of_coefficients(reader, point)

    def blocks_named(self, reader: Reader, script: Sequence[str]) -> list[Axis]:
        found = [designs.block_named(reader, [x]) for x in script]
        return [x for x in found if x] if all(found) else []

    def of_coefficients(self, vector: Statistic, letter: str) -> Statistic:
        return self.rows.of_coefficients(vector, letter)

    def of_law(self, reader: Reader, variable: Reading, law: Reading) -> Reading:
        return posteriors.variable_of_law(reader, variable, law)

    def in_posterior(
        self, reader: Reader, cumulant: nodes.Cumulant, conditions: Sequence[Expression]
    ) -> nodes.Cumulant | None:
        return posteriors.in_posterior(reader, cumulant, conditions)

    def given_design(
        self, cumulant: nodes.Cumulant, samples: frozenset[int], has_covariates: bool
    ) -> nodes.Cumulant:
        if not self.rows.is_random:
            return cumulant
        kind = GivenDesign if has_covariates else GivenInstruments
        return kind(cumulant.parts, cumulant.over, samples)


def _or_a_loss(usual: Entry) -> Entry:
    """Those who classify often write ℓ for minus the log-likelihood."""
    losses = (replace(x, is_negated=True) for x in usual.meanings[:1] if x.role is Role.LOGLIK)
    return replace(usual, rarer=(*usual.rarer, *losses))


def _of_least_squares() -> Iterator[Entry]:
    yield from (x.entry for x in definitions_in(STANDARD) if x.symbol.name in ("Corr", "sd"))
    yield from row("f", "the true means")
    yield from row(r"I \mathbb{I} Id", "the identity")
    yield entry(r"\kappa", Role.SPECIAL, scalars.cumulant_of_errors)
    yield from _named(scalars.cross_validation, "CV")
    yield from (definition.entry for definition in definitions_in(_DROGES))
