"""The symbols that need no declaration: those of the notation, and those that authors dispute.

A row gives some symbols, their usual meanings and any rarer ones. If there are several usual
meanings, a claim is judged under each. Naming a notation leaves only the first.
"""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import lru_cache

import sympy as sp

from asymptote.algebra.coefficients import d_interest
from asymptote.checking.latex.syntax import ANGLES, BARS, NORM
from asymptote.checking.latex.typography import MATRIX
from asymptote.checking.rates import DELTA, GAMMA
from asymptote.checking.settings import Settings, spelling
from asymptote.checking.symbols.declarations import engine_name, point_forms
from asymptote.checking.symbols.definitions import definitions_in
from asymptote.checking.symbols.meanings import Extent, Meaning, Role
from asymptote.checking.symbols.phrases import meaning_of
from asymptote.checking.symbols.table import Entry, Provenance, Spelling, SymbolTable, spelling_of
from asymptote.limits import remembered
from asymptote.printing.schools import Notation

PARAMETER = spelling_of(r"\omega")
# Known without being defined, unless the manuscript defines them otherwise.
STANDARD = r"""
\Psi_{CV(m)}(Y) = \frac{1}{\binom{n-1}{m-1}} \sum_q \log f(Y_q; \hat\omega_{(q)}),
\eta(g, \hat f) = E_Y[E_Z\{\log f(Z; \hat\omega)\}],
\mathrm{Corr}(S, T) = \frac{cov(S, T)}{\sqrt{var(S) var(T)}}, \mathrm{sd}(T) = \sqrt{var(T)},
\mathbb{G}_n u = \sqrt{n} \{\mathbb{P}_n u(\cdot) - E u(\cdot)\}
"""

# Letters for the true law, or with a point below them for the model's, as in E_G or dP_θ.
LAWS = ("0", "F", "G", "P", "f", "g", "p", r"\mathbb{P}", r"\mathcal{P}")

# As SymPy names them.
SPECIAL_FUNCTIONS = (
    "sin", "cos", "tan", "atan", "sinh", "cosh", "tanh", "erf", "loggamma", "polygamma"
)  # fmt: skip
_OPERATORS = {
    Role.BRACKETS: ("(", "[", r"\{", BARS, NORM, ANGLES, MATRIX[0]),
    Role.COMMAND: (r"\frac", r"\sqrt", r"\binom"),
    Role.ELEMENTARY: [
        prefix + name
        for name in (
            "log",
            "ln",
            "exp",
            "Gamma",
            "arctan",
            "sgn",
            "sign",
            "dim",
            *SPECIAL_FUNCTIONS,
        )
        for prefix in ("", "\\")
    ],
    Role.SUM: [r"\sum"],
    Role.PRODUCT: [r"\prod"],
    Role.INTEGRAL: [r"\int"],
    Role.LIMIT: [r"\lim", r"\liminf", r"\limsup", "lim", "plim", r"\plim"],
    Role.OPTIMUM: (r"\arg", "arg", "argmax", "argmin", r"\max", r"\min", r"\sup", r"\inf"),
    Role.REMAINDER: "Oo",
    Role.PARTIAL: [r"\partial"],
    Role.GRADIENT: [r"\nabla"],
    Role.MEAN: ("E", r"\E"),
    Role.VARIANCE: (
        "var",
        "Var",
        "VAR",
        r"\var",
        r"\Var",
        r"\VAR",
        "V",
        r"\mathbb{V}",
        r"\mathds{V}",
    ),
    Role.COVARIANCE: ("cov", "Cov", "COV", r"\cov", r"\Cov", r"\COV", r"\mathbb{C}"),
    Role.ASYMPTOTIC_VARIANCE: ("Avar", "AVar", "avar", "AVAR", "AsyVar", "Acov", "ACov"),
    Role.JOINT_CUMULANT: ["cum"],
    Role.TRACE: ("tr", "Tr", r"\tr", r"\Tr", "trace", "Trace"),
    Role.DETERMINANT: ("det", r"\det"),
    Role.DIAGONAL: ("diag", "Diag", r"\diag"),
    Role.NORMAL: ("N", r"\mathcal{N}", r"\mathscr{N}", "Normal", "normal", "MVN", "AN"),
    Role.CHI_SQUARE: [r"\chi"],
    Role.KRONECKER: [r"\delta"],
    Role.INDICATOR: ("1", r"\mathbb{I}"),
}
_NUMBERS = {r"\pi": sp.pi, r"\delta": DELTA, r"\gamma": GAMMA, "e": sp.E, r"d_\psi": d_interest}

_EACH = "{0}; {0} of one observation"
_LOGLIKS = "the mean log-likelihood; the log-likelihood of one observation"
_RISKS = (
    "the mean log-likelihood; minus the mean log-likelihood; minus the mean expected log-likelihood"
)
_SCORES = "the mean score; the score of one observation"
_HESSIANS = "the Hessian; the mean Hessian"
_OBSERVED = "the observed information; the mean observed information"
_EXPECTED = _EACH.format("the information")
_VARIANCES = _EACH.format("the variance of the score")
_LIKELIHOOD = [
    (r"\ell l", "the log-likelihood", _LOGLIKS),
    (r"\ell_n l_n", "the log-likelihood; the mean log-likelihood", ""),
    (r"L \mathcal{L} \mathscr{L}", "the likelihood; the log-likelihood", _RISKS),
    ("L_n", "the likelihood; the log-likelihood; the mean log-likelihood", ""),
    ("U", "the score", _SCORES),
    ("i", "the information", "the information of one observation"),
    (r"I \mathcal{I} \mathscr{I}", _EXPECTED, f"{_VARIANCES}; the observed information"),
    (r"I_n \mathcal{I}_n i_n", "the information", f"the mean information; {_OBSERVED}"),
    (r"I_1 \mathcal{I}_1 i_1", "the information of one observation", ""),
    ("j", "the observed information", "the mean observed information"),
    (r"J \mathcal{J}", f"{_OBSERVED}; {_EXPECTED}", f"{_VARIANCES}; {_HESSIANS}"),
    (r"J_1 \mathcal{J}_1 j_1", "the mean observed information; the mean information", ""),
    ("f p", "the density", ""),
    ("Y y", "the sample", "one observation"),
    (r"\mathrm{data} \mathrm{Data} \mathcal{D}", "the sample", ""),
    ("X x", "the sample; one observation", ""),
    ("Z z", "a new sample", "a new observation; one observation; the sample"),
    ("w", "the count in a resample", ""),
    (r"\mathbb{P}_n \mathbb{E}_n E_n P_n", "the empirical mean", ""),
    (r"P P_0 \mathbb{P} \Pr \mathrm{Pr} \mathrm{Prob}", "the expectation", ""),
    (r"g p_{data} P_{data} p_{true}", "the true density", ""),
    (r"I_d I_p I_k I \mathbb{I} Id", "the identity", ""),
]
# Where no notation is named, and the claim has none of Vidoni's own symbols.
_UNNAMED = [
    ("H", f"{_HESSIANS}; {_EXPECTED}; minus the information; minus the mean "
     "information; a centred derivative", f"the Hessian of one observation; {_OBSERVED}"),
    (r"\kappa", "a cumulant; a cumulant of one observation", ""),
]  # fmt: skip


def row(symbols: str, usual: str, rarer: str = "") -> Iterator[Entry]:
    for symbol in symbols.split():
        yield Entry(spelling_of(symbol), _meanings(usual), rarer=_meanings(rarer))


@remembered
def _meanings(phrases: str) -> tuple[Meaning, ...]:
    return tuple(filter(None, map(meaning_of, phrases.split(";"))))


def entry(symbol: str, role: Role, value: object = None, extent: Extent = Extent.ALL) -> Entry:
    return Entry(spelling_of(symbol), (Meaning(role, extent, value=value),))


# The value is the order of the derivative of Φ.
NORMAL_FUNCTIONS = [
    entry(symbol, Role.NORMAL_FUNCTION, rank)
    for symbol, rank in ((r"\Phi", 0), (r"\phi", 1), (r"\varphi", 1))
]
LEVELS = [entry("z", Role.QUANTILE), entry(r"\alpha", Role.CONSTANT, "alpha")]
CHI_SQUARE_FUNCTIONS = [
    entry("G", Role.CHI_SQUARE_FUNCTION),
    entry("g", Role.CHI_SQUARE_DENSITY),
    entry(r"\Delta", Role.DIFFERENCE),
]


def mathematics(settings: Settings) -> Iterator[Entry]:
    """Operators and sizes, and the names that the claim's words give."""
    for kind, name in sorted(x for x in settings.names if x[0] != "adjustment"):
        role = {"constant": Role.CONSTANT, "loss": Role.LOSS}.get(kind, Role.FUNCTION)
        yield Entry(
            Spelling(spelling(name)), (Meaning(role, value=engine_name(name)),), Provenance.IMPLIED
        )
    for role, names in _OPERATORS.items():
        yield from (Entry(Spelling(name), (Meaning(role),)) for name in names)
    yield from (entry(name, Role.NUMBER, value) for name, value in _NUMBERS.items())
    yield entry("n", Role.SIZE)
    yield entry("m", Role.LEFT_OUT)
    yield from (entry(name, Role.DIMENSION) for name in "dp")
    yield from [entry("K", Role.FOLDS)] * bool(settings.folds)


def _of_notation(notation: Notation) -> Iterator[Entry]:
    def command(letter: str) -> str:
        return letter if len(letter) == 1 else "\\" + letter

    extent = Extent.ONE if notation.per_observation else Extent.ALL
    yield entry(command(notation.fluctuation), Role.FLUCTUATION)
    yield entry(command(notation.moment), Role.MOMENT, extent=extent)
    yield entry(command(notation.cumulant), Role.CUMULANT, extent=extent)
    if notation.derivative not in ("ell", "U"):
        yield entry(notation.derivative, Role.LOGLIK)
    yield entry(r"\tilde\epsilon", Role.TWIN)
    yield entry(r"\operatorname{nuisance}", Role.NUISANCE_BLOCK)
    if notation.is_index_free:
        yield entry("J", Role.INFORMATION)
        yield entry("K", Role.SCORE_VARIANCE)
        yield entry("I", Role.IDENTITY)
    if notation.per_observation:
        yield entry("i", Role.INFORMATION, extent=extent)


def _undisputed(entries: Iterable[Entry]) -> Iterator[Entry]:
    return (replace(x, meanings=x.meanings[:1], rarer=()) for x in entries)


@lru_cache(maxsize=64)
def likelihood_symbols(settings: Settings, is_vidonis: bool, logs_likelihood: bool) -> list[Entry]:
    """`is_vidonis` if the claim shows that notation, as by a ν or an ω, though it is not named."""
    general = [entry for line in _LIKELIHOOD for entry in row(*line)]
    general += point_forms(PARAMETER, Provenance.NOTATION)
    unnamed = [entry for line in _UNNAMED for entry in row(*line)]
    if settings.names_notation:
        general, unnamed = list(_undisputed(general)), []
    elif is_vidonis:
        general, unnamed = [replace(x, rarer=()) for x in general], []
    for_loss = "the likelihood; the log-likelihood" * bool(unnamed)
    estimating = r"\psi" if settings.has_estimating_function else ""
    return [
        *unnamed,
        *_of_notation(settings.notation),
        *row("L" * logs_likelihood, "the likelihood"),
        Entry(spelling_of("L"), (Meaning(Role.LOSS, value="L"),), rarer=_meanings(for_loss)),
        entry("g", Role.FUNCTION, "g"),
        entry("I", Role.INDICATOR),
        *row(
            estimating,
            "the estimating function",
            "the estimating function of one observation" * bool(unnamed),
        ),
        Entry(PARAMETER, (Meaning(Role.PARAMETER),)),
        *general,
        *(definition.entry for definition in definitions_in(STANDARD)),
    ]


def table_of(settings: Settings, entries: Iterable[Entry]) -> SymbolTable:
    return SymbolTable([*mathematics(settings), *entries])
