"""What a symbol can mean, in the words that follow `let SYMBOL be`."""

from dataclasses import dataclass
from enum import StrEnum
from typing import Any


class Role(StrEnum):
    """Each role has one rule that reads it, whatever its letter.

    The tables from roles to rules are the three files rules/*_vocabulary.py. The order
    here matters: an author can declare the roles before NUMBER, in the words of their values, and
    a verdict reports those before MEAN.
    """

    PARAMETER = "the parameter"
    TARGET = "the target"
    MLE = "the MLE"
    RESTRICTED = "the restricted MLE"
    ADJUSTED = "the penalised MLE"
    REGULAR = "a regular estimator"
    ANY_ESTIMATOR = "any estimator"
    ANY_POINT = "any point"
    INTERMEDIATE = "an intermediate point"
    INTEREST = "the interest parameter"
    NUISANCE = "the nuisance parameter"
    RESTRICTION = "the restriction"
    RESTRICTION_MATRIX = "the restriction matrix"
    CONTRASTS = "the contrast matrix"
    MULTIPLIER = "the Lagrange multiplier"

    SAMPLE = "the sample"
    OBSERVATION = "one observation"
    COPY = "a new sample"
    NEW_OBSERVATION = "a new observation"
    DENSITY = "the density"
    TRUE_DENSITY = "the true density"
    OTHER_LAW = "another law"
    PRIOR = "the prior"
    SIZE = "the sample size"
    DIMENSION = "the dimension"
    RESTRICTIONS = "the number of restrictions"
    MOMENT_COUNT = "the number of moments"
    LEFT_OUT = "the number left out"
    FOLDS = "the number of folds"

    LIKELIHOOD = "the likelihood"
    LOGLIK = "the log-likelihood"
    # The log-likelihood, with its sign and any factor 1/n in doubt.
    OBJECTIVE = "the objective function"
    EXPECTED_LOGLIK = "the expected log-likelihood"
    SCORE = "the score"
    HESSIAN = "the Hessian"
    INFORMATION = "the information"
    OBSERVED_INFORMATION = "the observed information"
    SCORE_VARIANCE = "the variance of the score"
    ESTIMATING = "the estimating function"
    UNBIASED_ESTIMATING = "an unbiased estimating function"
    MOMENT_FUNCTION = "the moment function"
    MOMENT = "a moment"
    CUMULANT = "a cumulant"
    FLUCTUATION = "a centred derivative"
    FUNCTION = "a smooth function"
    VECTOR_FUNCTION = "a smooth vector function"
    LOSS = "a loss"
    STATISTIC = "a statistic"
    KERNEL = "a symmetric kernel"
    UNBIASED = "an unbiased estimator"
    FUNCTIONAL = "the functional of the fit"
    INFLUENCE = "the influence function"
    PREDICTION = "the prediction function"
    CONSTANT = "a constant"
    VECTOR = "a constant vector"
    SMALL_CONSTANT = "a small constant"
    STEP = "a small step"
    IDENTITY = "the identity"
    KRONECKER = "the Kronecker delta"
    INDICATOR = "an indicator"
    RANDOM_WEIGHTS = "random weights"
    MULTIPLIERS = "random multipliers"
    COUNT = "the count in a resample"

    DESIGN = "the design"
    RESPONSE = "the response"
    NEW_RESPONSE = "a new response"
    COEFFICIENTS = "the coefficients"
    ERRORS = "the errors"
    RESIDUALS = "the residuals"
    HAT_MATRIX = "the hat matrix"
    MEANS = "the means"
    TRUE_MEANS = "the true means"
    FITTED = "the fitted values"
    PREDICTOR = "the linear predictor"
    WEIGHTS = "the weights"
    LEVERAGES = "the leverages"
    SD = "the standard deviation"
    ONES = "the vector of ones"
    LINK = "the link"
    INVERSE_LINK = "the inverse link"
    NATURAL = "the natural parameter"
    CUMULANT_FUNCTION = "the cumulant function"
    VARIANCE_FUNCTION = "the variance function"
    DISPERSION = "the dispersion"
    DISPERSION_FUNCTION = "the dispersion function"
    NORMALISER = "the normalising term"
    BASE_MEASURE = "the base measure"
    PRIOR_WEIGHTS = "the prior weights"
    OFFSET = "the offset"
    TRIALS = "the numbers of trials"
    CHANCES = "the probabilities"
    INTERCEPT = "the intercept"
    SLOPE = "the slope"
    INSTRUMENTS = "the instruments"
    MATRIX = "a constant matrix"
    SYMMETRIC = "a symmetric matrix"
    ERROR_COVARIANCE = "the covariance of the errors"
    RELATIVE_COVARIANCE = "the relative covariance of the errors"
    RATIO_LAW = "the t or F law"
    # A symbol of a model that authors of other models have no word for. Its value is its rule.
    SPECIAL = "a symbol of the model"

    MEAN = "the expectation"
    VARIANCE = "the variance"
    ASYMPTOTIC_VARIANCE = "the asymptotic variance"
    COVARIANCE = "the covariance"
    JOINT_CUMULANT = "the joint cumulant"
    EMPIRICAL = "the empirical mean"
    NORMAL = "the normal law"
    QUANTILE = "a normal quantile"
    CHI_SQUARE = "the chi-square law"
    CHI_SQUARE_FUNCTION = "the chi-square distribution function"
    CHI_SQUARE_DENSITY = "the chi-square density"
    TRACE = "the trace"
    DETERMINANT = "the determinant"
    DIAGONAL = "the diagonal matrix"
    PARTIAL = "a derivative"
    GRADIENT = "the gradient"

    # Mathematics that means the same to all, and what the reader binds for itself.
    NUMBER = "number"
    BRACKETS = "brackets"
    COMMAND = "command"
    ELEMENTARY = "elementary function"
    SUM = "sum"
    PRODUCT = "product"
    INTEGRAL = "integral"
    LIMIT = "limit"
    NORMAL_FUNCTION = "normal distribution function or density"
    DIFFERENCE = "difference in the degrees of freedom"
    OPTIMUM = "optimum"
    REMAINDER = "remainder"
    NUISANCE_BLOCK = "nuisance block"
    TWIN = "nuisance twin"
    DESCRIPTION = "description"
    DEFINED = "as defined"
    POINT = "a given point"
    DATA = "given data"
    VALUE = "a given value"


POINTS = frozenset(
    [Role.PARAMETER, Role.TARGET, Role.MLE, Role.RESTRICTED, Role.ADJUSTED, Role.ANY_POINT,
     Role.INTERMEDIATE, Role.POINT]
)  # fmt: skip
OTHER_ESTIMATORS = (Role.REGULAR, Role.ANY_ESTIMATOR)
SMALL = (Role.SMALL_CONSTANT, Role.STEP)
COUNTS = (Role.SIZE, Role.DIMENSION, Role.RESTRICTIONS)
PARTS = (Role.INTEREST, Role.NUISANCE)
LOW_MOMENTS = (Role.MEAN, Role.VARIANCE, Role.COVARIANCE)
DATA = frozenset([Role.SAMPLE, Role.OBSERVATION, Role.COPY, Role.NEW_OBSERVATION, Role.DATA])
# What can stand as the data among a function's arguments.
DATA_OR_ROWS = DATA | {Role.RESPONSE, Role.DESIGN}
# These come as a total, for one observation, or as a mean over the observations.
ADDITIVE = frozenset(
    [Role.LIKELIHOOD, Role.LOGLIK, Role.SCORE, Role.HESSIAN, Role.INFORMATION,
     Role.OBSERVED_INFORMATION, Role.SCORE_VARIANCE, Role.ESTIMATING, Role.MOMENT, Role.CUMULANT,
     Role.LOSS, Role.EXPECTED_LOGLIK, Role.MOMENT_FUNCTION, Role.UNBIASED_ESTIMATING,
     Role.MULTIPLIER, Role.OBJECTIVE]
)  # fmt: skip
# What takes a point as its argument.
FUNCTIONS = ADDITIVE | {Role.DENSITY, Role.PRIOR, Role.FUNCTION, Role.VECTOR_FUNCTION}
_ROLES = list(Role)
OF_A_FAMILY = frozenset(_ROLES[_ROLES.index(Role.INVERSE_LINK) : _ROLES.index(Role.CHANCES) + 1])
DECLARABLE = [x for x in _ROLES[: _ROLES.index(Role.NUMBER)] if x is not Role.SPECIAL]
# A verdict says how it read these. Of an operator there is nothing to say.
REPORTED = {*_ROLES[: _ROLES.index(Role.MEAN)], Role.DEFINED} - {Role.SPECIAL}


class Extent(StrEnum):
    ALL = "all"
    ONE = "one"
    MEAN = "mean"


@dataclass(frozen=True)
class Meaning:
    """The `value` is what the role needs: a name, a definition, a point or some data.

    A point `is_coefficient` if it is written for the regression coefficients alone, and `is_fixed`
    if it is a definition's argument that no mean in the body averages. A symbol `has_rows` if it
    was declared with an i below it, which is then no parameter index. A point has a `part` if it
    is written for the interest or the nuisance parameters alone.
    """

    role: Role
    extent: Extent = Extent.ALL
    is_negated: bool = False
    value: Any = None
    is_coefficient: bool = False
    is_fixed: bool = False
    has_rows: bool = False
    # Of a constant: that it is positive or positive definite; that it is not zero or singular.
    is_definite: bool = False
    is_invertible: bool = False
    part: Role | None = None
    # Of data that a definition was given, the letter that they had outside it.
    variable: str = ""

    def __str__(self) -> str:
        if self.is_definite:
            return "a positive " + ("constant" if self.role is Role.CONSTANT else "definite matrix")
        if self.is_invertible:
            matrix = "an invertible " + "symmetric " * (self.role is Role.SYMMETRIC) + "matrix"
            return "a nonzero constant" if self.role is Role.CONSTANT else matrix
        if self.is_coefficient and self.value is Role.PARAMETER:
            return Role.COEFFICIENTS
        if self.part and self.value is Role.PARAMETER:
            return self.part
        words = str(self.value if isinstance(self.value, Role) else self.role)
        if self.part:
            words += f" of {self.part}"
        if self.extent is Extent.MEAN:
            words = "the mean " + words.partition(" ")[2]
        return "minus " * self.is_negated + words + " of one observation" * (self.extent == "one")
