"""The words after `% asymptote check`: what a claim assumes, and how it is written."""

import re
from dataclasses import dataclass, replace
from difflib import get_close_matches
from functools import cached_property, lru_cache

import sympy as sp

from asymptote.algebra.coefficients import m, n
from asymptote.algebra.regimes import Regime
from asymptote.calculus.language.samples import Sample
from asymptote.checking.latex.provisos import usual_words
from asymptote.errors import NotationError
from asymptote.printing.schools import VIDONI, Notation, notation_named

FLAGS = ("centred", "iid", "correct", "canonical")
LEAST_SQUARES = "least-squares"
DISCRETE = ("poisson", "bernoulli")
OMITTED = "omitted covariates"
HOMOSKEDASTIC, INDEPENDENT = "homoskedastic", "errors independent of the design"
HETEROSKEDASTIC, CORRELATED, WEIGHTED = "heteroskedastic", "correlated errors", "weighted fit"
SIMPLE, FROM_ONE = "simple regression", "numbered from 1"
FROM_ZERO, SEPARATE_INTERCEPT = "numbered from 0", "separate intercept"
NULLS = NULL, ZERO_SLOPES, ZERO_COEFFICIENTS = "null hypothesis", "zero slopes", "zero coefficients"
CENTRED_DESIGN, ORTHONORMAL = "centred design", "orthonormal design"
ENDOGENOUS, FIXED_DESIGN, FLAT_PRIOR = "endogenous", "fixed design", "flat prior"
GLM, PROBIT, EXPONENTIAL_FAMILY = "glm", "probit link", "exponential family"
GENERAL_LINK, CANONICAL_LINK, SYMMETRIC_LINK = "general link", "canonical link", "symmetric link"
DISPERSION, DISPERSIONS = "dispersion", "unequal dispersions"
DISPERSION_FUNCTION, PRIOR_WEIGHTS = "dispersion function", "prior weights"
OFFSET, TRIALS = "offset", "several trials"
NONLINEAR, WRONG_VARIANCE = "nonlinear", "wrong variance"
M_ESTIMATION, UP_TO_A_CONSTANT = "M-estimation", "up to a constant"
NORMAL_MODELS = ("gaussian", LEAST_SQUARES)
# With any of these a regression is a dispersion family, whose claims are decided in numbers.
GENERALISED = frozenset(
    [EXPONENTIAL_FAMILY, PROBIT, SYMMETRIC_LINK, DISPERSION, DISPERSIONS, DISPERSION_FUNCTION,
     PRIOR_WEIGHTS, OFFSET, TRIALS, NONLINEAR, WRONG_VARIANCE, M_ESTIMATION]
)  # fmt: skip
# Other names of models, and the words that they bring.
_MODELS = {
    "logistic": ("bernoulli",), "logit": ("bernoulli",), "binomial": ("bernoulli",),
    "probit": ("bernoulli", PROBIT),
    "binary": ("bernoulli", GENERAL_LINK, EXPONENTIAL_FAMILY), "normal": ("gaussian",),
}  # fmt: skip
_COVARIATES = {SIMPLE: 1, **{f"{count} covariates": count for count in range(2, 8)}}
_NUMBERED = {FROM_ZERO, SEPARATE_INTERCEPT, *_COVARIATES}
_REGRESSION = (
    "normal", "intercept", HOMOSKEDASTIC, OMITTED, GENERAL_LINK, "known variance",
    HETEROSKEDASTIC, CORRELATED, WEIGHTED, FROM_ONE, CENTRED_DESIGN, ORTHONORMAL, *NULLS,
    *_NUMBERED, *GENERALISED, CANONICAL_LINK, ENDOGENOUS, FLAT_PRIOR, INDEPENDENT,
)  # fmt: skip
_ESTIMATING = "estimating function"
_NAMED = re.compile(r"(constant|loss|function|penalty|adjustment)(?:e?s)? ?= ?(.+)", re.IGNORECASE)
_SIZED = re.compile(r"\|([qw]'*)\| ?= ?(.+)")
_RESERVED = (*"nmdEOoYZ", "omega", "theta")
_NO_CONSTANTS = ("pi", "delta", "gamma", "psi")
_NUMBER = r"(\d{1,9}/[1-9]\d{0,8}|\d{0,9}\.\d{1,9}|\d{1,9})"
_RANGE = re.compile(rf"(?:{_NUMBER}(<=?|>=?))?(delta|gamma)(?:(<=?|>=?|!?=){_NUMBER})?")
_INTERVAL = re.compile(rf"(delta|gamma)in([(\[]){_NUMBER},{_NUMBER}([)\]])")
_SPELLINGS = {
    "δ": "delta", "γ": "gamma", "≤": "<=", "≥": ">=", "≠": "!=", "∈": "in", "leq": "<=",
    "geq": ">=", r"\le": "<=", r"\ge": ">=", "\\": "", "$": "", "centered": "centred",
    "i.i.d.": "iid", "scedastic": "skedastic", "==": "=", "least squares": LEAST_SQUARES,
    "endogenous covariates": ENDOGENOUS, "endogenous regressors": ENDOGENOUS,
    "random design": "iid", "iid errors": INDEPENDENT,
}  # fmt: skip
# SymPy is slow to intersect intervals, and a manuscript has few distinct ones.
_regime = lru_cache(Regime)
_EXAMPLES = (
    *FLAGS, "d = 1", "m fixed", "m = 1", "0 < delta < 1", "1/2 < gamma <= 1",
    "notation = mccullagh", "model = gaussian", OMITTED, "expect false", "expect remainder",
    _ESTIMATING, "folds = 5", "|q'| = 3", "penalty = g", "constants = K c",
    "d_interest = 1",
)  # fmt: skip


@dataclass(frozen=True)
class Settings:
    """`size` is m, or what it is said to equal. `delta` and `gamma` are None if not given.

    `names` pairs a role, such as constant or loss, with the name of a symbol that has it.
    `adjustments` are the role and name of what each checked fit adds to the score.
    `sizes` pairs the name of a subset or a resample with its own size, in LaTeX.
    A regression's fit maximises the total of any `criterion`, which is a formula in y and η.
    """

    flags: frozenset[str] = frozenset()
    dim: int | None = None
    dim_interest: int | None = None
    size: sp.Expr = m
    delta: sp.Set | None = None
    gamma: sp.Set | None = None
    notation: Notation = VIDONI
    names_notation: bool = False
    model: str | None = None
    expect: str = "holds"
    regression: frozenset[str] = frozenset()
    folds: int | None = None
    draws: sp.Expr = n
    names: frozenset[tuple[str, str]] = frozenset()
    adjustments: tuple[tuple[str, str], ...] = ()
    sizes: tuple[tuple[str, str], ...] = ()
    criterion: sp.Expr | None = None
    drops_constants: bool = False

    def named(self, role: str) -> dict[str, str]:
        """The names that have a role, by their `spelling`."""
        return {spelling(name): name for own, name in sorted(self.names) if own == role}

    @cached_property
    def long_names(self) -> list[str]:
        """The names that are set as several symbols, such as pen or c_1; the longest first."""
        spelled = {spelling(name) for _, name in self.names}
        long = (x for x in spelled if not re.fullmatch(r".|\\[A-Za-z]+", x))
        return sorted(long, key=lambda x: (-len(x), x))

    @property
    def further_words(self) -> list[str]:
        words = [f"folds = {self.folds}"] * bool(self.folds)
        words += [f"draws = {self.draws}"] * (self.draws != n)
        words += [f"|{name}| = {size}" for name, size in dict(self.sizes).items()]
        return words + [" = ".join(adjustment) for adjustment in self.adjustments]

    @property
    def covariates(self) -> int | None:
        """Their number, where they are scalars beside an intercept, as in β_0 + β_1 x_i."""
        return next((count for word, count in _COVARIATES.items() if word in self.regression), None)

    @property
    def is_numbered(self) -> bool:
        """Whether a digit below the coefficients numbers one of them, the first an intercept."""
        return bool(self.regression & _NUMBERED)

    def sample(self) -> Sample:
        # With one parameter, an estimating function is the score of its own integral.
        flags = self.flags - {"estimating_function"} if self.dim == 1 else self.flags
        return Sample(**dict.fromkeys(flags, True), dim=self.dim, dim_interest=self.dim_interest)

    @property
    def has_estimating_function(self) -> bool:
        return "estimating_function" in self.flags

    @cached_property
    def regime(self) -> Regime:
        if self.size != m:
            return _regime(int(self.size.has(n)))
        return _regime(*(1 if span is None else span for span in (self.delta, self.gamma)))

    def with_words(self, words: str) -> "Settings":
        settings = replace(self, adjustments=())
        for word in re.split(r"[,;](?![\d\s/.]+[)\]])", words):
            if word.strip():
                settings = settings._with_word(word.strip())
        settings = replace(settings, adjustments=settings.adjustments or self.adjustments)
        if settings.folds and (settings.size, settings.delta, settings.gamma) == (m, None, None):
            settings = replace(settings, size=n / max(settings.folds, 2))
        sample = settings.sample()
        sample.subset(settings.size)
        sample.resample(settings.draws)
        sample.folds(2 if settings.folds is None else settings.folds)
        if settings.model and (settings.dim_interest or 0) > 1:
            raise NotationError(f"Only d_interest = 1 goes with model = {settings.model}.")
        if settings.model and (settings.further_words or sample.assumptions.estimating_function):
            raise NotationError(
                f"Estimating functions, folds, draws and penalties do not go with model = "
                f"{settings.model}. Leave out one or the other."
            )
        _ = settings.regime
        return settings

    def _with_name(self, role: str, name: str) -> "Settings":
        subscript = r"(_[A-Za-z\d]+)?" if role == "constant" else ""
        name = re.sub(r"_(?=\d+$)", "", name) if role != "constant" else name
        reserved = _RESERVED + _NO_CONSTANTS * (role == "constant")
        if name in reserved or not re.fullmatch(rf"[A-Za-z]{{1,20}}\d*{subscript}", name):
            raise NotationError(
                f"{name!r} cannot name a {role}. Expected Latin letters or the name of a Greek "
                f"one, with any digits, but none of {', '.join(reserved)}."
            )
        added = ((role, name),) if role in ("penalty", "adjustment") else ()
        names = self.names | {("function" if role == "penalty" else role, name)}
        return replace(self, names=names, adjustments=self.adjustments + added)

    def _with_word(self, given: str) -> "Settings":
        if sized := _SIZED.fullmatch(given.strip("$")):
            return replace(self, sizes=(*self.sizes, (sized[1], sized[2])))
        bare = re.sub(r"[\\${}]", "", given).replace("penalties", "penalty")
        if named := _NAMED.fullmatch(" ".join(bare.split())):
            settings = self
            for name in named[2].split():
                settings = settings._with_name(named[1].lower(), name)
            return settings
        if share := re.fullmatch(r"m ?= ?n ?/ ?([A-Za-z])", given):
            return replace(self._with_name("constant", share[1]), size=n / sp.Symbol(share[1]))
        word = " ".join(given.lower().split())
        for other, usual in _SPELLINGS.items():
            word = word.replace(other, usual)
        if set(word.split()) <= set(FLAGS):
            return replace(self, flags=self.flags | set(word.split()))
        if word.replace("_", " ") == _ESTIMATING:
            return replace(self, flags=self.flags | {"estimating_function"})
        if word in _REGRESSION:
            implied = ["intercept"] * (word in _NUMBERED) + [HOMOSKEDASTIC] * (word == INDEPENDENT)
            return replace(self, regression=self.regression | {word, *implied})
        if word == UP_TO_A_CONSTANT:
            return replace(self, drops_constants=True)
        if word == FIXED_DESIGN:
            return replace(self, flags=self.flags - {"iid"})
        if word == f"no {OMITTED}":
            return replace(self, regression=self.regression - {OMITTED})
        word = "".join(word.split())
        word = {"mfixed": "delta=0", "fixedm": "delta=0", "m=o(n)": "delta<1"}.get(word, word)
        name, _, value = word.partition("=")
        if name == "notation":
            return replace(self, notation=notation_named(value), names_notation=True)
        if name == "model" and value:
            model, *words = _MODELS.get(value, (value,))
            return replace(self, model=model, regression=self.regression | {*words})
        if name in ("d", "dim") and re.fullmatch(r"\d{1,4}", value):
            return replace(self, dim=int(value))
        if name in ("d_interest", "dim_interest", "d_psi") and re.fullmatch(r"\d{1,4}", value):
            return replace(self, dim_interest=int(value))
        if name == "folds" and re.fullmatch(r"\d{1,4}", value):
            return replace(self, folds=int(value))
        if name in ("m", "draws") and (size := _size(value)) is not None:
            return replace(self, size=size) if name == "m" else replace(self, draws=size)
        if match := re.fullmatch("expect=?(holds|false|remainder|undecided)", word):
            return replace(self, expect=match[1])
        if found := _range(word):
            earlier = getattr(self, found[0])
            return replace(self, **{found[0]: found[1] if earlier is None else found[1] & earlier})
        if match := re.fullmatch(rf"({GLM}|poisson|{'|'.join(_MODELS)})(regression|model)?", word):
            return self._with_word(f"model = {match[1]}")
        if (same := usual_words(given)) is not None and not re.search("h_?0|null", word):
            return self._with_word(same) if same else self
        if re.fullmatch("(possibly|model)?mis-?specifi(ed|cation)(model)?", word):
            return replace(self, flags=self.flags - {"correct"})
        close = get_close_matches(given, _EXAMPLES + _REGRESSION, 1)
        raise NotationError(
            f"{given!r} is not a word that can follow `check`. "
            + (f"Did you mean {close[0]!r}? " if close else "")
            + f"Expected words such as these, with commas between: {', '.join(_EXAMPLES)}."
        )


@lru_cache(maxsize=1024)
def spelling(name: str) -> str:
    """The name's LaTeX with its subscript run in: c1 for c_1, and \\rho2 for rho2."""
    return re.sub("[{}_ ]", "", sp.latex(sp.Symbol(name)))


def _size(value: str) -> sp.Expr | None:
    if share := re.fullmatch(r"(\d{0,4})n/([1-9]\d{0,3})", value):
        return n * int(share[1] or 1) / int(share[2])
    return sp.Integer(value) if re.fullmatch(r"\d{1,4}", value) else {"m": m, "n": n}.get(value)


def _range(word: str) -> tuple[str, sp.Set] | None:
    if match := _INTERVAL.fullmatch(word):
        name, left, low, high, right = match.groups()
        return name, sp.Interval(sp.Rational(low), sp.Rational(high), left == "(", right == ")")
    if not (match := _RANGE.fullmatch(word)) or not (match[1] or match[5]):
        return None
    span = sp.Interval(0, 1)
    if match[1]:
        span &= _side(match[2].translate(str.maketrans("<>", "><")), sp.Rational(match[1]))
    if match[5]:
        span &= _side(match[4], sp.Rational(match[5]))
    return match[3], span


def _side(relation: str, end: sp.Rational) -> sp.Set:
    """The numbers that stand in this relation to the end."""
    if relation in ("=", "!="):
        return sp.FiniteSet(end) if relation == "=" else sp.Interval(0, 1) - sp.FiniteSet(end)
    if relation[0] == "<":
        return sp.Interval(-1, end, right_open=relation == "<")
    return sp.Interval(end, 2, left_open=relation == ">")
