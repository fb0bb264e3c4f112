"""A claim whose letters are not all declared.

An identity of a regression that is true whatever its undeclared arrays are needs no `let`.
Any other claim stays unreadable, but its message has the lines under which it would hold.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import islice

from asymptote.checking.ambiguity import in_doubt, verdict_over_readings
from asymptote.checking.deciding.chains import Chain
from asymptote.checking.latex.scripts import text_in
from asymptote.checking.latex.syntax import Item
from asymptote.checking.reading.complaints import UnknownSymbolError
from asymptote.checking.retries import with_definitions_in_place
from asymptote.checking.settings import Settings
from asymptote.checking.symbols.declarations import Declaration
from asymptote.checking.symbols.guesses import let_line
from asymptote.checking.symbols.meanings import LOW_MOMENTS, Meaning, Role
from asymptote.checking.symbols.phrases import meaning_of
from asymptote.checking.symbols.table import Provenance, Spelling
from asymptote.checking.transposes import with_advice_on_transposes
from asymptote.checking.verdicts import Verdict, unread

_MOST_SYMBOLS, _MOST_TRIALS = 4, 24
# What authors commonly mean by letters that have no usual meaning.
_COMMON: dict[str, str] = {
    Role.MLE: "b",
    Role.ERRORS: r"u U v \epsilon \eta",
    Role.RESIDUALS: "r u",
    Role.SIZE: "N T m",
    Role.DIMENSION: "k K P",
    Role.RESTRICTION_MATRIX: "R L C",
    Role.RESTRICTIONS: "q J r",
    Role.COEFFICIENTS: r"\theta \gamma b w",
    Role.WEIGHTS: "W w",
    Role.ERROR_COVARIANCE: r"\Omega \Sigma V \Psi",
    Role.INSTRUMENTS: "W w",
    Role.DESIGN: r"\mathbb{X} \mathcal{X} Z z A W \Phi",
    Role.LINK: "g",
    Role.MEANS: r"\pi \lambda F",
    Role.INVERSE_LINK: r"F G h g \Lambda \sigma",
    Role.PREDICTOR: "z t u",
    Role.NATURAL: r"\theta \gamma",
    Role.CUMULANT_FUNCTION: r"b A \psi \kappa",
    Role.VARIANCE_FUNCTION: "v",
    Role.PRIOR_WEIGHTS: r"m \omega",
}
_COMMON_IN_LIKELIHOOD: dict[str, str] = {
    "the sample size": "N T",
    "the dimension": "k K",
    "the parameter": r"\beta \phi \eta \alpha",
    "the score": "S s u",
    "the score of one observation": "S s u",
    "the variance of the score of one observation": "K B",
    "the information of one observation": "F A",
    "the information": "F K",
    "the mean log-likelihood": "Q M",
    "the empirical risk": "R",
    "the estimating function of one observation": r"\psi",
    "a smooth function": r"h \tau",
}


def verdict_on_claim(chain: Chain, settings: Settings) -> Verdict:
    verdict = with_definitions_in_place(verdict_over_readings, chain, settings)
    verdict = with_advice_on_transposes(verdict, chain, settings) if settings.model else verdict
    if not isinstance(error := verdict.error, UnknownSymbolError):
        return verdict if verdict or settings.model else _unless_unbiased(verdict, chain, settings)
    arrays = _trials(chain, settings, error.item, _any_array) if settings.model else ()
    for _, trial in islice(arrays, _MOST_TRIALS):
        if trial and _is_algebraic(trial):
            return trial
    likely = partial(_likely, bool(settings.model))
    for added, trial in islice(_trials(chain, settings, error.item, likely), _MOST_TRIALS):
        if trial:
            names = (Spelling.of(x.symbol).latex(x.symbol.letter) for x in added)
            lines = (f"`{let_line(x, y.meaning)}`" for x, y in zip(names, added, strict=True))
            problem = f"{error.problem} The claim holds with {' and '.join(lines)}."
            advised = UnknownSymbolError(*verdict.place, error.piece, problem).about(error.item)
            return unread(advised, verdict.label)
    return verdict


def _unless_unbiased(verdict: Verdict, chain: Chain, settings: Settings) -> Verdict:
    """An undeclared θ̂ is the MLE, but that of a bound on the variance may be any unbiased one."""
    if not (verdict._link and (context := verdict._link.claim.context).is_ordered):
        return verdict
    fits = (x for x in context.items if x.accents and context.table.may_be(x, Role.MLE))
    fit = next((x for x in fits if context.table.matches(x)[0][0].source != Provenance.LET), None)
    if not fit or not context.roles & {*LOW_MOMENTS}:
        return verdict
    added = Declaration(fit := replace(fit, sub=(), sup=(), marks=""), Meaning(Role.UNBIASED))
    glossary = replace(chain.glossary, declarations=[*chain.glossary.declarations, added])
    trial = verdict_over_readings(replace(chain, glossary=glossary), settings)
    if not (holding := [x for x in trial.readings or [trial] if x]):
        return verdict
    name = Spelling.of(fit).latex(fit.letter)
    readings = [replace(x, lets=(let_line(name, added.meaning), *x.lets)) for x in holding]
    readings.append(replace(verdict, lets=(let_line(name, Meaning(Role.MLE)),)))
    return in_doubt(name, verdict, readings)


def _trials(
    chain: Chain,
    settings: Settings,
    item: Item,
    roles: Callable[[Item], Sequence[str]],
    earlier: tuple[Declaration, ...] = (),
) -> Iterator[tuple[tuple[Declaration, ...], Verdict]]:
    """The verdict under each of the letter's roles, and of those of any that is unknown then."""
    letter = item.letter_alone
    if len(earlier) == _MOST_SYMBOLS or any(x.symbol.name == item.name for x in earlier):
        return
    for meaning in filter(None, map(meaning_of, roles(item))):
        is_labelled = meaning.role is Role.MLE and len(text_in(item.sub)) > 2  # as in b_{OLS}
        added = (*earlier, Declaration(replace(letter, sub=item.sub * is_labelled), meaning))
        glossary = replace(chain.glossary, declarations=[*chain.glossary.declarations, *added])
        trial = verdict_over_readings(replace(chain, glossary=glossary), settings)
        yield added, trial
        if isinstance(trial.error, UnknownSymbolError):
            yield from _trials(chain, settings, trial.error.item, roles, added)


def _likely(is_regression: bool, item: Item) -> list[str]:
    common = _COMMON if is_regression else _COMMON_IN_LIKELIHOOD
    named = [x for x, letters in common.items() if item.name in letters.split()]
    return [*named, *_any_array(item) * is_regression]


def _any_array(item: Item) -> list[Role]:
    """The roles that say nothing of its value."""
    if item.accents or not item.name.lstrip("\\").isalpha():
        return []
    if item.name in ("Z", "z"):
        return [Role.INSTRUMENTS]
    is_capital = item.name.lstrip("\\")[0].isupper()
    return [] if item.sub else [Role.MATRIX] if is_capital else [Role.CONSTANT, Role.VECTOR]


def _is_algebraic(verdict: Verdict) -> bool:
    """In a mean or a limit, it would matter that the symbol is a constant."""
    links = [x._link for x in verdict.links or [verdict]]
    return all(x and x.claim.is_algebraic for x in links)
