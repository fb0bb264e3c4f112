"""What would make a faulty claim right: another formula, stronger assumptions, another regime."""

import itertools
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import cache, partial

from asymptote.algebra.orders import Rate
from asymptote.calculus.language.statistic import Statistic
from asymptote.checking.deciding.authors import scalars_of
from asymptote.checking.deciding.chains import Chain
from asymptote.checking.deciding.claims import EQUALS, Claim
from asymptote.checking.deciding.decisions import Comparison, about_the_fit, excess_logarithm, proof
from asymptote.checking.deciding.examples import needs_interest
from asymptote.checking.deciding.phrases import Phrasebook, without_spacing
from asymptote.checking.deciding.relations import leading_terms, parts_of, with_intermediate_points
from asymptote.checking.deciding.rescaling import rescaled
from asymptote.checking.deciding.terms import ExpandedDifference
from asymptote.checking.deciding.theories import theory_of
from asymptote.checking.deciding.wordings import AuthorsWording, in_notation, remainder_for
from asymptote.checking.latex.statements import statements
from asymptote.checking.latex.tokens import tokenised
from asymptote.checking.rates import StatedRemainder, is_covered, range_in_words
from asymptote.checking.reading.choices import Choices, Doubt
from asymptote.checking.rules.likelihood.nuisance import has_own_coordinates
from asymptote.checking.settings import UP_TO_A_CONSTANT, Settings
from asymptote.checking.symbols.meanings import Role
from asymptote.errors import AsymptoteError, LimitError, ReadingError

_WITH_MATRICES = {Role.VECTOR_FUNCTION, Role.MATRIX, Role.SYMMETRIC}


def as_shown(comparison: Comparison) -> Comparison:
    """The comparison in the claim's own terms: about the fit, if it has only observed ones."""

    def length(each: Comparison) -> float:
        return len(in_notation(each.claim, _excess(each, each.terms))) / (1 + each.observed)

    # About the fit, a constant matrix would be shown as a series.
    if comparison.logarithms or comparison.claim.context.roles & _WITH_MATRICES:
        return comparison
    if comparison.order is not None and (observed := about_the_fit(comparison.claim)):
        return min(observed, comparison, key=length)
    return comparison


def _excess(comparison: Comparison, terms: ExpandedDifference) -> ExpandedDifference:
    """Those of the terms that lie outside the stated remainder."""
    if comparison.order is None:
        return terms
    return terms.only(comparison.is_excess, comparison.claim.theory.settings.regime.m_is_small)


def difference(chain: Chain, comparison: Comparison) -> str:
    """The left side minus the right, without what lies within the stated remainder."""
    claim, error = comparison.claim, comparison.terms.error
    wording = AuthorsWording(claim, Phrasebook(claim, chain.glossary))
    is_complete = not any(map(comparison.is_excess, error))
    missing = wording.latex(_excess(comparison, comparison.terms))
    if has_own_coordinates(missing, claim.context):
        return _remainder(comparison, {*comparison.rates, *error})
    return _joined(missing, "" if is_complete else _remainder(comparison, error))


def _joined(*summands: str) -> str:
    parts = [text for text in summands if text not in ("", "0")] or ["0"]
    return " ".join([parts[0], *(f"- {x[1:]}" if x[0] == "-" else f"+ {x}" for x in parts[1:])])


def _remainder(comparison: Comparison, rates: set[Rate], *others: StatedRemainder) -> str:
    """The stated remainder, widened by the fewest of the rates that then bound them all."""
    claim = comparison.claim
    further = sorted(rates)
    if claim.theory.settings.regime.m_is_small:  # then n - m is as good as n
        further = [Rate(x.of_n + x.of_rest, x.of_m) for x in further]
    bounds = [*claim.bounds, *map(StatedRemainder, further), *others]
    points = comparison.points(rates)
    for bound in bounds[::-1]:
        rest = list(bounds)
        rest.remove(bound)
        if all(any(other.covers(bound, point) for other in rest) for point in points):
            bounds = rest
    return remainder_for(claim, bounds)


def with_true_remainder(comparison: Comparison) -> str:
    """The formula with the remainder that its terms deserve."""
    claim, rates = comparison.claim, {*comparison.rates, *comparison.terms.error}
    right = _joined(claim.right.latex, _remainder(comparison, rates, *comparison.logarithms))
    return f"{claim.left.latex} = {right}"


def completed(chain: Chain, comparison: Comparison) -> str:
    """The formula with the terms that its remainder calls for.

    It is the first way to write it that holds when it is read again. Those in the author's symbols
    come before that in the notation's.
    """
    claim = comparison.claim
    usual = sorted(_right_sides(comparison, partial(in_notation, claim)), key=len)[:1]
    own = (
        x
        for x in _in_authors_symbols(chain, comparison)
        if without_spacing(x) != without_spacing(claim.left.latex)
    )
    formulas = []
    for right in itertools.chain(own, usual):
        formula = f"{claim.left.latex} = {right}"
        if formula not in formulas and not has_own_coordinates(right, claim.context):
            if _holds(chain, formula, claim.theory.settings):
                return formula
            formulas.append(formula)
    if not formulas and comparison.order is not None and not claim.right.reading.is_zero:
        sizes = [
            StatedRemainder(x, True)
            for x in leading_terms(claim.theory, claim.right.reading.statistic).rates
        ]
        if all(is_covered(comparison.rates, sizes, x) for x in comparison.points()):
            formulas.append(with_true_remainder(comparison))
    # A cumulant of a law was not typed by the author, and may be no formula at all.
    return next(iter(formulas), "") if claim.left.typed else ""


def _in_authors_symbols(chain: Chain, comparison: Comparison) -> Iterator[str]:
    """If the author's terms need only other coefficients, that comes first. Then the shortest."""
    claim, book = comparison.claim, Phrasebook(comparison.claim, chain.glossary)
    wording = AuthorsWording(claim, book, explain_left=True)
    missing, found = _excess(comparison, comparison.terms), []
    with suppress(AsymptoteError):
        own, rest = rescaled(
            book.terms(claim.right.latex),
            missing.in_model,
            lambda x: _excess(comparison, _terms_of(comparison, x)).in_model,
            lambda x: leading_terms(claim.theory, x).in_model,
            scalars_of(claim),
        )
        remainder = _remainder(comparison, comparison.terms.error)
        if not rest:
            yield _joined(*own, remainder)
        elif rest != missing.in_model == missing.polynomial:
            found.append(_joined(*own, wording.latex(missing.with_polynomial(rest)), remainder))
    yield from sorted(found + _right_sides(comparison, wording.latex), key=len)


def _terms_of(comparison: Comparison, statistic: Statistic) -> ExpandedDifference:
    return comparison.claim.theory.terms(statistic, comparison.order, comparison.observed)


def _right_sides(comparison: Comparison, wording: Callable[[ExpandedDifference], str]) -> list[str]:
    """The claim's own with what it lacks, and the left side's series."""
    claim = comparison.claim
    missing = wording(_excess(comparison, comparison.terms))
    missing = _joined(missing, _remainder(comparison, comparison.terms.error))
    if claim.left.reading.scale * claim.right.reading.scale != 1:
        return [_joined(claim.right.latex, _scaled(claim, missing))]
    found = [_joined(claim.right.latex, missing)] if claim.right.latex or claim.right.typed else []
    with suppress(AsymptoteError):
        terms = _terms_of(comparison, claim.left.reading.statistic)
        if claim.bounds or not terms.error:
            series = wording(_excess(comparison, terms))
            found.append(_joined(series, _remainder(comparison, terms.error)))
    return found


def _holds(chain: Chain, formula: str, settings: Settings) -> bool:
    """Whether the formula holds if it takes the place of the chain, in each usual reading."""
    with suppress(AsymptoteError):
        (statement,) = statements(tuple(tokenised(formula, "")))
        statement = replace(statement, ranges=chain.statement.ranges)
        pasted = replace(chain, statement=statement, is_typed=False)
        claims = pasted.claims(settings, choices := Choices(chain.picks))
        others = [
            {key: answer}
            for key, question in choices.asked.items()
            for answer in range(question.usual if question.doubt is not Doubt.EXISTENCE else 0)
            if answer != chain.picks.get(key, 0)
        ]
        readings = (replace(pasted, picks={**chain.picks, **x}) for x in others)
        return _failed_part(pasted, 0, claims[0]) is None and all(
            _holds_or_is_no_reading(x, settings) for x in readings
        )
    return False


def _holds_or_is_no_reading(chain: Chain, settings: Settings) -> bool:
    try:
        return _failed_part(chain, 0, chain.claims(settings)[0]) is None
    except ReadingError:
        return True


def _failed_part(chain: Chain, link: int, claim: Claim) -> Comparison | None:
    claim, _ = with_intermediate_points(chain, link, claim)
    results = (proof(part.claim) for part in parts_of(claim))
    return next((x for x in results if x and (not x.holds or excess_logarithm(x))), None)


def _scaled(claim: Claim, latex: str) -> str:
    scale = next(x.reading.scale for x in (claim.left, claim.right) if x.reading.scale != 1)
    factors = (
        rf"\binom{{n}}{{{str(symbol)[len('binomial(n, ') : -1]}}}" + f"^{{{power}}}" * (power != 1)
        for symbol, power in scale.as_powers_dict().items()
    )
    return rf"{' '.join(factors)} \left({latex}\right)"


def conditions(chain: Chain, link: int, comparison: Comparison) -> Iterator[str]:
    """The weakest further words, and any other regime, under which the claim holds."""
    settings, narrower = comparison.claim.theory.settings, comparison.claim.theory.narrower()
    is_plain = comparison.claim.relation == EQUALS
    if needs_interest(comparison.claim.difference) and not (settings.dim_interest or settings.dim):
        narrower = ["d_interest = 1", *narrower]

    @cache
    def where_under(words: str) -> str | None:
        """Nothing more to say if it holds as it stands; None if it holds nowhere."""
        try:
            if not words:
                return _where(comparison) if is_plain else None
            if result := _failed_part(chain, link, chain.claims(settings.with_words(words))[link]):
                return _where(result) if is_plain else None
            return ""
        except LimitError:
            raise
        except AsymptoteError:
            return None

    found: list[tuple[Settings, str | None]] = []
    for words in ["", *narrower]:
        trial = settings.with_words(words)
        known = [where for earlier, where in found if _implies(trial, earlier)]
        # Nothing can do better than all the words together.
        if "" in known or (known and where_under(narrower[-1]) in known):
            continue
        if words and _implies(settings, trial):
            continue
        where = where_under(words)
        if where is not None and where not in known:
            yield from (", ".join(filter(None, [words, span])) for span in where.split(" or "))
        found.append((trial, where))
    context = comparison.claim.context
    is_loglik = context.roles & {Role.LOGLIK, Role.PARTIAL, Role.GRADIENT} == {Role.LOGLIK}
    if is_loglik and settings.model and context.has_plain_parameter:
        yield from [UP_TO_A_CONSTANT] * (where_under(UP_TO_A_CONSTANT) == "")


def _implies(stronger: Settings, weaker: Settings) -> bool:
    strong, weak = (vars(theory_of(x).sample.assumptions) for x in (stronger, weaker))
    more, fewer = (theory_of(x).words for x in (stronger, weaker))
    same_model = more >= fewer and stronger.regression - more == weaker.regression - fewer
    return same_model and all(not value or strong[name] == value for name, value in weak.items())


def _where(comparison: Comparison) -> str | None:
    """The regimes in which the claim holds, unless its subsets have a size of their own."""
    claim = comparison.claim
    if not claim.theory.settings.size.free_symbols or not claim.bounds:
        return None
    if comparison.holds and excess_logarithm(comparison):
        return None
    points = comparison.everywhere()
    if comparison.order is not None and any(
        is_covered(comparison.rates, claim.bounds, x) and not comparison.holds_at(x)
        for x in points
        if x.gamma == 1
    ):
        comparison = Comparison.of(claim, comparison.order + 1, comparison.observed)
    return range_in_words(comparison.everywhere(), comparison.holds_at) or None
