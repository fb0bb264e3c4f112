"""The role that words name, such as "minus the expected Hessian of the log-likelihood".

A phrase is the name of a role, within any words that make another role of it or leave it alone.
No other word is passed over, since it might change the meaning.
"""

import re
from collections import Counter
from collections.abc import Callable, Collection
from dataclasses import replace
from difflib import get_close_matches
from functools import cache, lru_cache
from typing import Any, TypeAlias

from asymptote.checking.symbols.meanings import (
    ADDITIVE,
    DATA,
    DECLARABLE,
    OTHER_ESTIMATORS,
    PARTS,
    POINTS,
    Extent,
    Meaning,
    Role,
)

_MOST_WORDS = 30
# In their order, on words in the singular and without articles.
_SYNONYMS = {
    "estimate": "estimator",
    "(quasi |pseudo )?(maximum likelihood|ml) estimator|qmle": "mle",
    "constrained|null(?= mle| estimator)": "restricted",
    "ordinary least square|least square|ls": "ols",
    "log ?lik(elihood)?": "log likelihood",
    "(pseudo|chi)(true|square)": r"\1 \2",
    "(explanatory|independent|predictor) variable|regressor|feature": "covariate",
    "(?<!linear )predictor": "covariate",
    "(dependent|outcome|response) variable|outcome": "response",
    "(error|disturbance|noise) term|disturbance|noise": "error",
    "data ?point|datum|data point|unit(?=$| [a-z]$)": "observation",
    "(probability )?(density|mass)( function)?|pdf|pmf": "density",
    "variance covariance": "covariance",
    "non ?(singular|zero|random|stochastic)": r"non\1",
    "[a-z] ?th": "ith",
    "statistical(?= functional| model)": "",
    "empirical law": "empirical measure",
    "wrt|w r t": "with respect to",
    "(per|single) (sample|example|case)": "per observation",
    "(fresh|future|test)(?= observation| sample| data| response| point)": "new",
    "(free|unknown|model)(?= parameter| coefficient)": "",
    "(twice |continuously )*differentiable": "smooth",
    # Without the word `correct`, the log-likelihood stands for any criterion that is optimised.
    "empirical risk minimiser": "mle",
    "empirical risk": "minus mean log likelihood",
    "((population|expected|true) )?risk": "minus mean expected log likelihood",
    "fitted loss": "minus log likelihood",
}
_OTHER_NAMES = {
    Role.PARAMETER: "variable",
    Role.TARGET: "true value; pseudo-true value; KL projection; point of expansion",
    Role.MLE: "M-estimator; Z-estimator; estimator; OLS estimator; extremum estimator",
    Role.RESTRICTED: "restricted estimator; restricted OLS estimator; MLE under the null",
    Role.ADJUSTED: "penalised estimator",
    Role.REGULAR: "consistent estimator; asymptotically normal estimator; asymptotically linear "
    "estimator; root-n consistent estimator; consistent and asymptotically normal estimator",
    Role.ANY_ESTIMATOR: "arbitrary estimator; point estimator; estimator of the parameter",
    Role.KERNEL: "kernel; symmetric function",
    Role.INTERMEDIATE: "intermediate value; mean value",
    Role.INTEREST: "parameter of interest; parameters that are tested; tested parameters",
    Role.NUISANCE: "nuisance; other parameters; remaining parameters",
    Role.RESTRICTION: "constraint",
    Role.RESTRICTION_MATRIX: "constraint matrix; hypothesis matrix; matrix of restrictions",
    Role.MULTIPLIER: "multiplier",
    Role.SAMPLE: "data; dataset; data set; training set; training data; training sample",
    Role.OBSERVATION: "observation; single observation; random variable; random vector",
    Role.COPY: "new data; test set; independent copy of the sample",
    Role.NEW_OBSERVATION: "new point",
    Role.TRUE_DENSITY: "true law; true distribution; distribution; data generating density; "
    "data generating distribution",
    Role.DENSITY: "model; working model; parametric model",
    Role.NORMAL: "normal distribution; normal density; multivariate normal density",
    Role.OTHER_LAW: "another distribution; any law",
    Role.PRIOR: "prior density; prior distribution",
    Role.SIZE: "number of observations; number of cases; size of the sample",
    Role.DIMENSION: "number of parameters; number of coefficients",
    Role.RESTRICTIONS: "number of constraints",
    Role.MOMENT_COUNT: "number of moment conditions",
    Role.LIKELIHOOD: "joint density",
    Role.OBJECTIVE: "objective; criterion",
    Role.ESTIMATING: "estimating equation",
    Role.MOMENT_FUNCTION: "moment conditions",
    Role.FUNCTION: "function; quantity of interest",
    Role.VECTOR_FUNCTION: "vector function; vector-valued function; vector of functions",
    Role.FUNCTIONAL: "functional; M-functional; M-estimator functional",
    Role.INFLUENCE: "influence curve",
    Role.CONSTANT: "scalar; number; tuning parameter; ridge parameter",
    Role.VECTOR: "vector; vector of constants",
    Role.MATRIX: "matrix; square matrix; matrix of constants",
    Role.SYMMETRIC: "positive definite matrix; symmetric positive definite matrix; "
    "positive definite weight matrix; positive definite weighting matrix",
    Role.STEP: "small vector",
    Role.RANDOM_WEIGHTS: "bootstrap weights",
    Role.MULTIPLIERS: "bootstrap multipliers",
    Role.EMPIRICAL: "empirical distribution; empirical measure; average over data",
    Role.MEAN: "expectation operator; expected value",
    Role.DESIGN: "covariates; model matrix",
    Role.WEIGHTS: "case weights; weighting matrix",
    Role.HAT_MATRIX: "influence matrix; projection matrix onto the design",
    Role.LEVERAGES: "hat values; diagonal elements of the hat matrix",
    Role.FITTED: "predicted values; fitted means",
    Role.MEANS: "mean of the response; mean response; mean function; regression function; "
    "conditional mean",
    Role.INSTRUMENTS: "instrumental variables",
    Role.ONES: "column of ones",
    Role.INVERSE_LINK: "response function; inverse of the link",
    Role.NATURAL: "canonical parameter",
    Role.CUMULANT_FUNCTION: "log-partition function; cumulant generating function",
    Role.DISPERSION: "dispersion parameter; scale parameter",
    Role.PRIOR_WEIGHTS: "known weights",
    Role.TRIALS: "trials",
    Role.CHANCES: "success probabilities; success probability; probability of success",
    Role.SD: "error standard deviation; standard deviation of the errors",
    Role.ERROR_COVARIANCE: "error variance; error covariance",
}


def plain_words(phrase: str) -> str:
    """In lower case and the singular, with no articles, and with one of each set of synonyms."""
    text = re.sub(r"iz(?=e|ation|ing)", "is", phrase.lower().replace("matrices", "matrix"))
    text = re.sub(r"^\W*(an|some) estimat(or|e)\W*$", "any estimator", text)
    text = re.sub(r"\b(the|an?|their|our|some)\b|[^a-z]", " ", text)
    text = " ".join(re.sub(r"(?<=\w\w[^siu\W])(?<!\bmean)(?<!\bslope)s\b", "", text).split())
    for pattern, usual in _SYNONYMS.items():
        text = " ".join(re.sub(rf"\b(?:{pattern})\b", usual, text).split())
    return text


@cache
def _names() -> dict[str, Role]:
    names = ((x, y) for y in DECLARABLE for x in (y, *_OTHER_NAMES.get(y, "").split(";")) if x)
    return {plain_words(x): role for x, role in names}


_Change: TypeAlias = Callable[[Meaning], Meaning | None]
_CONSTANTS = {Role.CONSTANT, Role.VECTOR, Role.MATRIX, Role.SYMMETRIC, Role.RESTRICTION_MATRIX}
_SQUARE = {Role.CONSTANT, Role.MATRIX, Role.SYMMETRIC}
_FUNCTIONS = {Role.FUNCTION, Role.VECTOR_FUNCTION, Role.PRIOR, Role.LINK, Role.RESTRICTION}
_PARAMETERS = {Role.PARAMETER, Role.COEFFICIENTS, *PARTS}
_ESTIMATES = {*POINTS, *OTHER_ESTIMATORS, Role.UNBIASED} - {Role.PARAMETER}
_ROWS = {
    Role.DESIGN, Role.RESPONSE, Role.ERRORS, Role.RESIDUALS, Role.FITTED, Role.MEANS, Role.WEIGHTS,
    Role.PREDICTOR, Role.LEVERAGES, Role.INSTRUMENTS, Role.NATURAL, Role.OFFSET, Role.CHANCES,
    Role.PRIOR_WEIGHTS, Role.TRIALS,
}  # fmt: skip
_SUMS = ADDITIVE - {Role.LIKELIHOOD}
_ONE = "(one|single|each|ith|individual) observation|observation( [a-z])?"


def _as_is(*roles: Collection[Role]) -> _Change:
    return lambda x: x if any(x.role in each for each in roles) else None


def _as(
    changes: dict[Role, Role], negates: Collection[Role] = (), sign: bool | None = None
) -> _Change:
    """With a `sign`, only what is negated, or is not, gives the new role, which has no extent."""

    def change(old: Meaning) -> Meaning | None:
        if old.role not in changes or sign not in (None, old.is_negated):
            return None
        if (role := changes[old.role]) not in ADDITIVE:
            return Meaning(role) if old.extent is not Extent.ONE else None
        extent = Extent.ONE if old.role is Role.DENSITY else old.extent
        return Meaning(role, extent, old.is_negated != (old.role in negates))

    return change


def _regrouped(unless: Extent, extent: Extent) -> _Change:
    return lambda x: replace(x, extent=extent) if x.role in _SUMS and x.extent != unless else None


def _variance(meaning: Meaning) -> Meaning | None:
    if meaning.role is Role.SCORE and meaning.extent is not Extent.MEAN:
        return Meaning(Role.SCORE_VARIANCE, meaning.extent)
    return Meaning(Role.ERROR_COVARIANCE) if meaning.role is Role.ERRORS else None


def _each(roles: Collection[Role], new: Role) -> _Change:
    return _as(dict.fromkeys(roles, new))


def _with(roles: Collection[Role], same: Collection[Role] = (), **changes: Any) -> _Change:
    return lambda x: replace(x, **changes) if x.role in roles else _as_is(same)(x)


_OPTIMA = {Role.LOGLIK: Role.MLE, Role.LIKELIHOOD: Role.MLE, Role.EXPECTED_LOGLIK: Role.TARGET}
_WHOLE = {Role.PARAMETER, Role.COEFFICIENTS}
_CURVATURES = (Role.HESSIAN, Role.OBSERVED_INFORMATION, Role.INFORMATION)
_OF_ONE = _with(ADDITIVE, [*_ROWS, Role.DENSITY, Role.OBSERVATION], extent=Extent.ONE)
_SECOND = _each([Role.LOGLIK], Role.HESSIAN)
# What the words around @ make of the role that stands there.
_CHANGES: dict[str, _Change] = {
    "(minus|negative|negated)( of)? @":
        lambda x: replace(x, is_negated=not x.is_negated) if x.role in _SUMS else None,
    "(mean|averaged|(sample |empirical )?average( of)?|(sample|empirical) mean of) @":
        _with(ADDITIVE, extent=Extent.MEAN),
    "@ (divided by|over) sample size": _regrouped(Extent.ONE, Extent.MEAN),
    "sum of @": _regrouped(Extent.MEAN, Extent.ALL),
    "@ (of|for|in|from) ((all|whole|full|entire|all n) observation|(whole |full )?(sample|data))":
        _with(ADDITIVE, [Role.SIZE, Role.TRUE_DENSITY], extent=Extent.ALL),
    "(individual|unit|pointwise|ith|(per|single|one) observation) @": _OF_ONE,
    f"contribution( of ({_ONE}))? to @": _OF_ONE,
    f"@ (contribution|(contribution )?(of|for|in|from) ({_ONE})|per observation)": _OF_ONE,
    "(log|logarithm)( of)? @": _each([Role.LIKELIHOOD, Role.DENSITY], Role.LOGLIK),
    "(gradient( vector)?|(first )?(partial )?derivative|jacobian) of @":
        _as({Role.LOGLIK: Role.SCORE, Role.SCORE: Role.HESSIAN}),
    "(hessian( matrix)?|(matrix of )?second( order)?( partial)? derivative) of @": _SECOND,
    "@ hessian": _SECOND,
    "(expected|(expectation|expected value) of) @": _as(
        {Role.LOGLIK: Role.EXPECTED_LOGLIK, **dict.fromkeys(_CURVATURES, Role.INFORMATION)},
        negates=[Role.HESSIAN],
    ),
    "observed @": _with([Role.INFORMATION], [*DATA, *_ROWS], role=Role.OBSERVED_INFORMATION),
    "(co)?variance( matrix)? of @": _variance,
    "maximiser of @": _as(_OPTIMA, sign=False),
    "minimiser of @": _as(_OPTIMA, sign=True),
    "(maximiser|minimiser) of @": _each([Role.OBJECTIVE], Role.MLE),
    "(root|zero|solution) (of|to) @": _each([Role.SCORE, Role.ESTIMATING], Role.MLE),
    "(probability )?limit of @": _each([Role.MLE], Role.TARGET),
    "(pseudo )?true @": _each(_WHOLE, Role.TARGET),
    "(estimated|fitted|ols) @": _each(_WHOLE, Role.MLE),
    "(dimension|length) of @": _each(_WHOLE, Role.DIMENSION),
    "@ (for|at|with|given) ((fixed|given) )?(value of )?interest parameter( held)?( fixed)?":
        _with([Role.MLE, Role.RESTRICTED], role=Role.RESTRICTED),
    "@ (of|for) interest parameter": _with([Role.ESTIMATING, *POINTS], part=Role.INTEREST),
    "@ (of|for) nuisance parameter": _with([Role.ESTIMATING, *POINTS], part=Role.NUISANCE),
    "positive @": _with([Role.CONSTANT], [*_FUNCTIONS, *_ROWS], is_definite=True),
    "(nonzero|nonsingular|invertible|full rank) @":
        _with(_SQUARE, [*_CONSTANTS, *_ROWS], is_invertible=True),
    # These words change nothing.
    "(?!consistent estimator (of|for))@ (of|for|on|in|at|with respect to) (parameter|coefficient)":
        _as_is(ADDITIVE, _ESTIMATES, _FUNCTIONS, [Role.DENSITY]),
    "@ (matrix|function|vector|value|of model)": lambda x: x,
    "(any|arbitrary|generic|given|usual|model) @": lambda x: x,
    "(total|full|whole|entire|joint|full sample|all( of)?) @": _as_is(ADDITIVE, DATA, _PARAMETERS),
    "fisher @": _as_is([Role.INFORMATION, Role.OBSERVED_INFORMATION, Role.SCORE]),
    "(column )?(vector|set|collection) of @":
        _as_is(_PARAMETERS, _ESTIMATES, _ROWS, DATA, [Role.ESTIMATING, Role.MOMENT_FUNCTION]),
    "((diagonal )?matrix|ith row) of @": _as_is([Role.DESIGN, Role.INSTRUMENTS, Role.WEIGHTS]),
    "(unknown|regression) @": _as_is(_PARAMETERS, _ROWS),
    "(ols|raw|ordinary) @": _as_is([Role.RESIDUALS, Role.FITTED, Role.HAT_MATRIX]),
    "(unrestricted|unconstrained) @": _as_is([Role.MLE]),
    "(iid|i i d|random) @": _as_is(DATA),
    "(fixed|known|constant|deterministic|nonrandom|nonstochastic) @":
        _as_is(_CONSTANTS, [Role.DESIGN]),
    "(smooth|(real|scalar)( valued)?) @":
        _as_is(_FUNCTIONS, [Role.CONSTANT, Role.LOSS]),
}  # fmt: skip


@lru_cache(maxsize=4096)
def _read(words: str) -> Meaning | None:
    if role := _names().get(words):
        return Meaning(role, is_definite="definite" in words)
    for pattern, change in _CHANGES.items():
        match = re.fullmatch(pattern.replace("@", "(?P<inner>.+?)"), words)
        if match and (inner := _read(match["inner"])) and (found := change(inner)):
            return found
    return None


def meaning_of(phrase: str) -> Meaning | None:
    """What words such as "the mean score" or "the information of one observation" say."""
    words = plain_words(phrase)
    found = _read(words) if words.count(" ") < _MOST_WORDS else None
    if found and found.role in POINTS and {"ols", "coefficient"} & set(words.split()):
        return replace(found, is_coefficient=True)  # so it has no entry for a normal variance
    return found


def nearest_phrases(phrase: str, count: int = 3) -> list[Role]:
    """The roles with a name that shares most with these words. A rare word counts for more."""
    names = [(set(x.split()) - {"of"}, role) for x, role in _names().items()]
    uses = Counter(word for words, _ in names for word in words)
    given = plain_words(re.sub(r"\S*\\\S*", "", phrase)).split()
    own = {x for word in given for x in get_close_matches(word, uses, 1, 0.8)}
    scores = [(sum(1 / uses[x] for x in own & words) / len(own | words), y) for words, y in names]
    return list(dict.fromkeys(y for x, y in sorted(scores, reverse=True) if x))[:count]
