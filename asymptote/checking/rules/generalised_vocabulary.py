"""The vocabulary of a generalised linear model, and the words that a claim's symbols imply."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

from asymptote.calculus import nodes
from asymptote.calculus.language.observations import Observations
from asymptote.calculus.language.statistic import Statistic
from asymptote.calculus.language.tensors import Estimate, letters_of, tensor
from asymptote.checking.latex.scripts import pieces
from asymptote.checking.latex.syntax import items_within
from asymptote.checking.reading.choices import Doubt
from asymptote.checking.reading.complaints import pointing_at
from asymptote.checking.reading.context import Context
from asymptote.checking.reading.reader import Reader, Rule
from asymptote.checking.reading.vocabulary import Habits, Vocabulary
from asymptote.checking.rules.generalised import parts
from asymptote.checking.rules.generalised.quasi_likelihoods import with_row_integrals
from asymptote.checking.rules.generalised.response_moments import with_moments_of_response
from asymptote.checking.rules.generalised.row_likelihoods import is_function_of_rows
from asymptote.checking.rules.regression import means
from asymptote.checking.rules.regression.any_functions import require_one_fit
from asymptote.checking.rules.regression.iterates import ITERATED, with_iterates
from asymptote.checking.rules.regression.layouts import with_role
from asymptote.checking.rules.regression.rows import RegressionRows
from asymptote.checking.rules.regression.scalars import mean_square, sum_of_squares
from asymptote.checking.rules.regression.scripts import is_new_row
from asymptote.checking.rules.regression_vocabulary import Identities, RegressionVocabulary
from asymptote.checking.settings import (
    DISCRETE,
    DISPERSION,
    DISPERSION_FUNCTION,
    DISPERSIONS,
    EXPONENTIAL_FAMILY,
    GENERAL_LINK,
    GENERALISED,
    GLM,
    NONLINEAR,
    NORMAL_MODELS,
    OFFSET,
    OMITTED,
    PRIOR_WEIGHTS,
    PROBIT,
    TRIALS,
    Settings,
)
from asymptote.checking.symbols.meanings import POINTS, Meaning, Role
from asymptote.checking.symbols.table import Entry, Provenance, Spelling
from asymptote.checking.symbols.usual import entry, row
from asymptote.errors import NotationError

# A part of the model is there if a symbol is declared as it, or has it as its usual meaning.
_WORDS = {
    Role.DISPERSION: DISPERSION, Role.DISPERSION_FUNCTION: DISPERSION_FUNCTION,
    Role.PRIOR_WEIGHTS: PRIOR_WEIGHTS, Role.OFFSET: OFFSET, Role.TRIALS: TRIALS,
}  # fmt: skip
_OF_ANY_FAMILY = {
    Role.NATURAL, Role.CUMULANT_FUNCTION, Role.VARIANCE_FUNCTION, Role.INVERSE_LINK,
    Role.NORMALISER, Role.BASE_MEASURE,
}  # fmt: skip
_OF_A_ROW = (Role.NATURAL, Role.MEANS, Role.CHANCES, Role.PREDICTOR)


def words_of_family(context: Context) -> list[str]:
    """Those that the claim does not have yet."""
    settings, table, usual = context.settings, context.table, set(context.usual)
    found = [(x, y) for y in context.items for x, _ in table.matches(y)[:1]]
    used = [(context.chosen(x, y).role, y) for x, y in found if x.may_be([*_WORDS, Role.SD])]
    declared = [x.meanings[0] for x in table if x not in usual and x.source > Provenance.NOTATION]
    roles = {x.role for x in declared} | {role for role, _ in used}
    words = {word for role, word in _WORDS.items() if role in roles}
    is_general = words or settings.regression & GENERALISED or settings.model == GLM
    if not is_general and _is_beyond_closed_forms(context):
        words.add(EXPONENTIAL_FAMILY)
    is_scaled = settings.model in NORMAL_MODELS or (settings.model == GLM and Role.SD in roles)
    if (is_scaled and (is_general or words)) or DISPERSION_FUNCTION in words:
        words.add(DISPERSION)
    below = {role for role, item in used if pieces(item.sub) not in ([], ["0"])}
    below |= {x.role for x in declared if x.has_rows}
    words |= {DISPERSIONS} if Role.DISPERSION in below else set()
    words |= {PRIOR_WEIGHTS} if Role.DISPERSION_FUNCTION in below else set()
    return sorted(words - settings.regression)


def _is_beyond_closed_forms(context: Context) -> bool:
    predictors = [x for x in context.items if context.table.may_be(x, Role.PREDICTOR)]
    is_variable = predictors and not context.roles & POINTS and not any(x.sub for x in predictors)
    if context.roles & _OF_ANY_FAMILY or is_function_of_rows(context):
        return True
    is_new = (is_new_row(context.table, x) for x in with_role(context, Role.DESIGN))
    if context.settings.model in DISCRETE and any(is_new):
        return OMITTED not in context.settings.regression
    if is_variable and context.settings.model in DISCRETE:  # as z is in σ'(z) = σ(z){1 - σ(z)}
        return OMITTED not in context.settings.regression
    settings, fractions = context.settings, (x for x in context.items if x.name == r"\partial")
    below = (y for x in fractions for y in items_within(sum(x.parts[1:], ())))
    is_by_row = any(context.table.may_be(x, *_OF_A_ROW, Role.SPECIAL) for x in below)
    is_hard = is_by_row and (Role.VARIANCE in context.roles or GENERAL_LINK in settings.regression)
    is_hard |= "iid" in settings.flags and {Role.MEAN, Role.DESIGN} <= context.roles
    return is_hard and settings.model in DISCRETE and OMITTED not in settings.regression


@dataclass(frozen=True)
class GeneralisedRows(RegressionRows):
    @property
    def is_random(self) -> bool:
        return self.sample.assumptions.iid

    @property
    def _anywhere(self) -> Estimate:
        """At the fit, a random row would seem to depend on the others."""
        return self.sample.target if self.is_random else self.sample.mle

    def true_mean(self, one: Observations) -> Statistic:
        return self.function("mean", one, self.sample.target)

    def covariate(self, one: Observations, letter: str, at: Estimate | None = None) -> Statistic:
        if NONLINEAR in getattr(self.family, "words", ()):
            raise NotationError(
                r"A nonlinear mean has no design. Expected covariates only as in f(x_i; \beta), "
                "and a Jacobian by its definition."
            )
        return super().covariate(one, letter, at)

    def inverse_gram(self, at: Estimate, letters: str, nuisance: bool = False) -> Statistic:
        """With the expected weights, as Fisher's scoring has them."""
        axes, ends = ("V00", "V01"), letters_of(letters)
        node = nodes.MatrixInverse(self.gram(axes, at).node, axes, ends, nuisance)
        return tensor(node, ends, self.sample.population)


class GeneralisedVocabulary(RegressionVocabulary):
    def __init__(self, settings: Settings, rows: RegressionRows, theory: Identities) -> None:
        super().__init__(settings, rows, theory)
        rules = self.rules
        own: dict[Role, Rule] = {
            **dict.fromkeys(parts.FUNCTIONS, parts.model_function),
            **dict.fromkeys(parts.CONSTANTS, parts.row_constant),
            **dict.fromkeys([Role.DISPERSION, Role.SD], parts.dispersion),
            Role.CONSTANT: parts.without_dispersion(rules[Role.CONSTANT]),
            **{
                x: with_moments_of_response(rules[x])
                for x in (Role.MEAN, Role.VARIANCE, Role.COVARIANCE)
            },
            Role.BRACKETS: parts.with_bracketed_functions(rules[Role.BRACKETS]),
            Role.COMMAND: parts.with_binomials(rules[Role.COMMAND]),
            Role.DISPERSION_FUNCTION: parts.dispersion_function,
            Role.MEANS: parts.with_inverse_link(means.means),
            Role.CHANCES: parts.with_inverse_link(means.chances),
            Role.NATURAL: parts.natural,
            Role.NORMALISER: parts.normaliser,
            Role.PREDICTOR: parts.predictor,
            Role.BASE_MEASURE: parts.normaliser,
            Role.INTEGRAL: with_row_integrals(rules[Role.INTEGRAL]),
        }
        self.rules = {
            **rules,
            **{x: with_iterates(y) if x in ITERATED else y for x, y in own.items()},
        }
        self.words += ("RSS", "SSE") * self._has_squares

    @property
    def _has_squares(self) -> bool:
        return (
            self.settings.model in NORMAL_MODELS and PRIOR_WEIGHTS not in self.settings.regression
        )

    def entries(self, habits: Habits) -> Iterable[Entry]:
        yield from self._own_entries()
        for usual in super().entries(habits):
            if usual.spelling.name == "H":
                usual = replace(usual, rarer=(Meaning(Role.HAT_MATRIX), *usual.rarer))
            yield from [usual] * (usual.spelling.name not in _TAKEN)

    def _own_entries(self) -> Iterator[Entry]:
        model, words = self.settings.model, self.settings.regression
        yield from row(r"\theta \vartheta", "the natural parameter")
        yield from row(r"\eta", "the linear predictor")
        yield from row("b", "the cumulant function")
        yield from row("g", "the link")
        yield from row("h", "the inverse link")
        yield from (
            replace(x, source=Provenance.IMPLIED) for x in row("V", "the variance function")
        )
        if model == GLM:
            yield from row("a", "the dispersion function")
            yield from row("c", "the normalising term")
            yield from row("w", "the weights; the prior weights")
        if self._has_squares:
            yield from (
                Entry(Spelling(x), (Meaning(Role.SPECIAL, value=sum_of_squares),))
                for x in ("RSS", "SSE")
            )
            yield entry("s", Role.SPECIAL, mean_square)
        if NONLINEAR in words:
            yield from row("f m", "the means")
        if model == "bernoulli":
            yield from row(r"F G \Lambda", "the inverse link")
        if PROBIT in words:
            yield from row(r"\Phi", "the inverse link")
            yield from (entry(x, Role.INVERSE_LINK, 1) for x in (r"\phi", r"\varphi"))
        else:
            yield from row(r"\phi \varphi", "the dispersion")

    def inverse(self, matrix: Statistic) -> Statistic:
        return Vocabulary.inverse(self, matrix)

    def scoped(self, reader: Reader) -> Reader:
        """In E(Y) = b'(θ), or a chain rule with no index, each symbol is that of one row."""
        context, table, is_random = reader.context, reader.table, self.rows.is_random
        with pointing_at(context.items[0].tokens):
            require_one_fit(reader)
        own = [x for x in context.items if table.may_be(x, *_OF_A_ROW, Role.RESPONSE, Role.ERRORS)]
        has_rows = any(table.may_be(x, *_OF_A_ROW) for x in own) or not context.roles & POINTS
        arrays = (x for x in context.items if table.may_be(x, Role.DESIGN, Role.WEIGHTS))
        is_whole = any(x.name.isupper() and x.marks for x in arrays) and not is_random
        is_whole |= bool(context.roles & {Role.SUM, Role.PRODUCT, Role.DIAGONAL})
        if is_whole or not own or any(x.sub or x.face.is_bold for x in own):
            return reader
        answers = "is one observation", "holds all observations"
        if not (has_rows or is_random) or context.choose(
            "a symbol with no subscript", *answers, doubt=Doubt.EXISTENCE
        ):
            return reader
        return replace(
            reader, one=reader.observation if is_random else self.rows.row(reader.label("i"))
        )


_TAKEN = (r"\omega", r"\eta", "b", "g", "N", r"\Sigma")
