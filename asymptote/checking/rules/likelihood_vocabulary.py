"""The vocabulary of any likelihood: which rule reads each role."""

from collections.abc import Callable, Iterable

from asymptote.calculus.language.statistic import Statistic
from asymptote.checking.reading.reader import Rule
from asymptote.checking.reading.readings import Reading
from asymptote.checking.reading.vocabulary import Habits, Vocabulary
from asymptote.checking.rules import scalars
from asymptote.checking.rules.arrays import brackets, constants, spectra
from asymptote.checking.rules.averages import chi_square_series, expectations, integrals, sums
from asymptote.checking.rules.bayes import priors
from asymptote.checking.rules.definitions import defined
from asymptote.checking.rules.derivatives import operators, reparametrisations
from asymptote.checking.rules.estimators import (
    descriptions,
    estimating_functions,
    functionals,
    optima,
    statistics,
)
from asymptote.checking.rules.inputs import arguments, coordinates, values, weights
from asymptote.checking.rules.likelihood import exponential_families, functions, moments, nuisance
from asymptote.checking.rules.probability import distributions, laws
from asymptote.checking.settings import Settings
from asymptote.checking.symbols.definitions import definitions_in
from asymptote.checking.symbols.meanings import DATA, LOW_MOMENTS, POINTS, Role
from asymptote.checking.symbols.table import Entry
from asymptote.checking.symbols.usual import (
    CHI_SQUARE_FUNCTIONS,
    LEVELS,
    NORMAL_FUNCTIONS,
    entry,
    likelihood_symbols,
)

_SIZES = (
    Role.SIZE,
    Role.DIMENSION,
    Role.RESTRICTIONS,
    Role.LEFT_OUT,
    Role.FOLDS,
    Role.MOMENT_COUNT,
)
_DERIVATIVES = (Role.LOGLIK, Role.SCORE, Role.HESSIAN, Role.OBSERVED_INFORMATION, Role.ESTIMATING)

# What means the same under every model.
MATHEMATICS: dict[Role, Rule] = {
    **dict.fromkeys([Role.NUMBER, Role.CONSTANT, *_SIZES], scalars.number),
    **dict.fromkeys(expectations.MOMENTS, expectations.expectation),
    **dict.fromkeys([Role.PARTIAL, Role.GRADIENT], operators.operator),
    **dict.fromkeys([Role.TRACE, Role.DETERMINANT], brackets.of_matrix),
    **dict.fromkeys(POINTS, coordinates.coordinate),
    **dict.fromkeys(DATA, defined.given_data),
    Role.BRACKETS: brackets.brackets,
    Role.COMMAND: scalars.command,
    Role.DEFINED: defined.defined,
    Role.VALUE: defined.argument,
    Role.DIAGONAL: brackets.diagonal,
    Role.ELEMENTARY: scalars.elementary,
    Role.EMPIRICAL: expectations.empirical_mean,
    Role.IDENTITY: moments.identity,
    Role.INDICATOR: sums.indicator,
    Role.INTEGRAL: integrals.integral,
    Role.KRONECKER: moments.kronecker,
    Role.LIMIT: scalars.limit,
    Role.NORMAL: laws.normal_law,
    Role.CHI_SQUARE: laws.chi_square_law,
    Role.OPTIMUM: optima.optimum,
    Role.PRODUCT: sums.product_of_rows,
    Role.REMAINDER: scalars.remainder,
    Role.SUM: sums.summation,
    Role.SMALL_CONSTANT: constants.small_constant,
    **dict.fromkeys([Role.VECTOR, Role.STEP], constants.constant_vector),
}
LIKELIHOOD: dict[Role, Rule] = {
    **dict.fromkeys(_DERIVATIVES, functions.of_loglik),
    **dict.fromkeys([Role.TRUE_DENSITY, Role.LIKELIHOOD], functions.density),
    **dict.fromkeys([Role.FUNCTION, Role.LOSS], exponential_families.named_function),
    **dict.fromkeys(DATA, exponential_families.given_data),
    **dict.fromkeys([Role.INFORMATION, Role.SCORE_VARIANCE], moments.information),
    **dict.fromkeys([Role.MOMENT, Role.CUMULANT], moments.expected),
    **dict.fromkeys([Role.MATRIX, Role.SYMMETRIC], constants.constant_matrix),
    Role.VECTOR_FUNCTION: constants.vector_function,
    **dict.fromkeys([Role.STATISTIC, Role.UNBIASED], statistics.statistic),
    Role.KERNEL: statistics.kernel,
    Role.DESCRIPTION: descriptions.description,
    Role.FUNCTIONAL: functionals.functional,
    Role.INFLUENCE: functionals.influence,
    Role.WEIGHTS: weights.case_weights,
    Role.SD: values.standard_deviation,
    Role.ONES: weights.ones,
    **dict.fromkeys([Role.RANDOM_WEIGHTS, Role.MULTIPLIERS], weights.random_weights),
    Role.UNBIASED_ESTIMATING: estimating_functions.unbiased,
    Role.PRIOR: priors.prior,
    Role.DENSITY: priors.density,
    Role.EXPECTED_LOGLIK: functions.expected_loglik,
    Role.FLUCTUATION: moments.fluctuation,
    Role.LEFT_OUT: nuisance.interest_inverse,
    Role.NUISANCE_BLOCK: nuisance.nuisance_block,
    Role.TWIN: nuisance.twin,
    Role.COUNT: sums.count_in_resample,
    Role.QUANTILE: distributions.normal_quantile,
    Role.NORMAL_FUNCTION: distributions.normal_function,
    Role.CHI_SQUARE_FUNCTION: distributions.chi_square_function,
    Role.CHI_SQUARE_DENSITY: distributions.chi_square_function,
    Role.DIFFERENCE: chi_square_series.difference,
    Role.SUM: spectra.over_eigenvalues_too(chi_square_series.sum_over_freedoms),
    Role.ASYMPTOTIC_VARIANCE: expectations.asymptotic_variance,
    Role.BRACKETS: arguments.with_arguments(brackets.brackets),
    Role.COMMAND: arguments.with_arguments(scalars.command),
    Role.RESTRICTION: nuisance.restriction,
    Role.MULTIPLIER: nuisance.multiplier,
    **dict.fromkeys([Role.RESTRICTION_MATRIX, Role.CONTRASTS], nuisance.restriction_matrix),
}
_WITH_BLOCKS = (
    *_DERIVATIVES, Role.INFORMATION, Role.SCORE_VARIANCE, Role.DEFINED, Role.BRACKETS, Role.VECTOR
)  # fmt: skip
_RULES = {
    role: nuisance.with_blocks(rule) if role in _WITH_BLOCKS else rule
    for role, rule in (MATHEMATICS | LIKELIHOOD).items()
}
_RULES |= {x: laws.of_laws_too(_RULES[x]) for x in (Role.MEAN, Role.VARIANCE)}
_RULES |= {x: reparametrisations.with_other_parameter(_RULES[x]) for x in reparametrisations.RANKS}
_RULES |= {
    x: values.with_value_as_argument(_RULES[x]) for x in (Role.FUNCTION, Role.VECTOR_FUNCTION)
}
_RULES |= {
    role: estimating_functions.with_residual_as_argument(_RULES[role])
    for role in (Role.ESTIMATING, Role.LOGLIK, Role.LOSS)
}
_RULES |= {
    x: values.with_functions_as_variables(_RULES[x])
    for x in (*LOW_MOMENTS, Role.SUM, Role.PRODUCT, Role.EMPIRICAL)
}
_RULES[Role.ESTIMATING] = estimating_functions.with_own_part(_RULES[Role.ESTIMATING])


class AnyLikelihood(Vocabulary):
    rules = _RULES

    def __init__(self, settings: Settings, in_an_example: Callable[[Statistic], float]) -> None:
        self.settings, self._in_an_example = settings, in_an_example

    def entries(self, habits: Habits) -> Iterable[Entry]:
        usual = likelihood_symbols(self.settings, habits.is_vidonis, habits.logs_likelihood)
        chi_square = CHI_SQUARE_FUNCTIONS * habits.has_chi_square_cdf
        normal = NORMAL_FUNCTIONS * habits.has_normal_cdf
        bounds = [entry(x, Role.CONSTANT, x) for x in sorted(habits.bounds)]
        if habits.has_normal_variable:
            bounds += [x.entry for x in definitions_in(r"Z = \mathcal{N}(0, 1)")]
        return [
            *bounds,
            *LEVELS * habits.has_event,
            *chi_square,
            *usual,
            *normal,
            *descriptions.ENTRIES,
        ]

    def is_positive(self, constant: Statistic) -> bool:
        return self._in_an_example(constant) > 0

    def product(self, left: Reading, right: Reading) -> Reading:
        return chi_square_series.with_differences_taken(left, right)
