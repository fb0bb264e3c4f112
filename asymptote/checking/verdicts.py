"""What is found about a claim. The explanations are worked out when they are asked for."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any, TypeVar

from asymptote.algebra.coefficients import m, n
from asymptote.algebra.dominance import admits, telling_points
from asymptote.checking import reports
from asymptote.checking.deciding import remedies
from asymptote.checking.deciding.chains import Chain
from asymptote.checking.deciding.claims import APPROXIMATES, EQUALS, IS_DISTRIBUTED, Claim
from asymptote.checking.deciding.counterexamples import Counterexample, counterexample
from asymptote.checking.deciding.decisions import Comparison, Decision, decided
from asymptote.checking.deciding.determinants import for_either_sign
from asymptote.checking.deciding.divergence import decided_divergence, for_sure_events
from asymptote.checking.deciding.free_points import for_a_fixed_point
from asymptote.checking.deciding.generality import (
    for_an_exact_probability,
    for_any_data,
    for_any_estimator,
    for_any_restriction,
    is_special,
)
from asymptote.checking.deciding.inequalities import decided_order
from asymptote.checking.deciding.moment_inequalities import decided_beside_true_density
from asymptote.checking.deciding.relations import parts_of, true_remainder, with_intermediate_points
from asymptote.checking.deciding.wordings import remainder_for
from asymptote.checking.deciding.work import MOST_TERMS
from asymptote.checking.latex.statements import ONLY_LAST
from asymptote.checking.latex.tokens import Place
from asymptote.checking.latex.typography import DIFFERS, INEQUALITIES
from asymptote.checking.rates import range_in_words, remainder_latex
from asymptote.checking.reading.choices import Choices
from asymptote.checking.reading.complaints import pointing_at
from asymptote.checking.settings import LEAST_SQUARES, UP_TO_A_CONSTANT, Settings
from asymptote.checking.symbols.meanings import Role
from asymptote.errors import AsymptoteError, LimitError, ReadingError
from asymptote.limits import limited_to

STATUSES = ("holds", "remainder", "undecided", "false", "unreadable")
_ADVICE_ON_TERMS = "Ask for a lower order, assume more (iid, dim=1), or raise max_terms."
_ADVICE_ON_PENALTIES = "Make it part of the model's log-density instead."
_ADVICE_ON_CLAIMS = "A larger remainder, or stronger assumptions such as iid, would need fewer."
_DENIALS = {
    "holds": Decision("false", reason="The sides are equal."),
    **dict.fromkeys(["false", "remainder"], Decision("holds", reason="They differ in general.")),
}
T = TypeVar("T")


@dataclass(frozen=True)
class _Link:
    chain: Chain
    number: int
    claim: Claim
    decision: Decision

    @property
    def is_compared(self) -> bool:
        """If not, it was decided with no series, and no other assumptions were tried."""
        return self.decision.comparison is not None

    def _explained(self, work: Callable[[Comparison], T]) -> T | None:
        comparison = self.decision.comparison
        if comparison is None or self.decision.status == "holds" or is_special(comparison.claim):
            return None
        try:
            with limited_to(MOST_TERMS):
                return work(comparison)
        except AsymptoteError:
            return None

    @cached_property
    def _shown(self) -> Comparison | None:
        return self._explained(remedies.as_shown)

    @cached_property
    def difference(self) -> str | None:
        return self._explained(lambda x: remedies.difference(self.chain, self._shown or x))

    @cached_property
    def completed(self) -> str | None:
        if self.decision.status == "undecided":
            return None
        return self._with_aside(
            self._explained(lambda x: remedies.completed(self.chain, self._shown or x))
        )

    def _with_aside(self, formula: str | None) -> str | None:
        for wanted, values in ("d-1", r"1, \dots, d-1"), (ONLY_LAST, "d"):
            letters = [x for x, last in self.chain.statement.ranges.items() if last == wanted]
            if formula and letters:
                formula += rf", \quad {', '.join(letters)} = {values}"
        return formula

    @cached_property
    def corrected(self) -> str | None:
        is_too_small = self.decision.status == "remainder"
        return (
            self._with_aside(self._explained(remedies.with_true_remainder))
            if is_too_small
            else self.completed
        )

    @cached_property
    def conditions(self) -> tuple[list[str], bool]:
        """The words under which it holds, and whether the search for them came to its end."""
        found: list[str] = []
        comparison = self.decision.comparison
        if comparison and self.decision.status != "holds" and not is_special(comparison.claim):
            try:
                with limited_to(MOST_TERMS):
                    found.extend(remedies.conditions(self.chain, self.number, comparison))
            except LimitError:
                return found, False
        return found, True

    @cached_property
    def remainder(self) -> str | None:
        claim = self.claim
        if claim.relation not in (APPROXIMATES, IS_DISTRIBUTED) or claim.has_law:
            return None
        try:
            return remainder_for(claim, true_remainder(claim)) or "0"
        except AsymptoteError:
            return None

    @cached_property
    def counterexample(self) -> Counterexample | None:
        comparison = self.decision.comparison
        return counterexample(comparison.claim, self.decision) if comparison else None


@dataclass(frozen=True, repr=False)
class Verdict:
    r"""True if the claim holds. A chain of equalities has the status of its worst link.

    status: "holds", "remainder", "false", "undecided" or "ambiguous"; in a file, also "unreadable"
        or "skipped".
    reason: why it has that status, or how far it was judged.
    label: the equation's label or tag.
    place: its file, line and column.
    error: if it is unreadable, the `ReadingError`.
    links: the verdict on each sign, if there are several.
    symbols: how each symbol was read.
    readings: if it is ambiguous, the verdict under each reading, whose `lets` say which it is.
    conflicts: the symbols that need another reading here than in an earlier equation.

    >>> verdict = check(r"\nu_{r,s} = i_{rs}", "iid")
    >>> bool(verdict), verdict.status, verdict.holds_if
    (False, 'false', ['correct'])
    """

    status: str
    place: Place
    label: str | None = None
    reason: str | None = None
    links: tuple[Verdict, ...] = ()
    error: ReadingError | None = None
    symbols: Mapping[str, str] = field(default_factory=dict)
    readings: tuple[Verdict, ...] = ()
    lets: tuple[str, ...] = ()
    conflicts: tuple[str, ...] = ()
    _settings: Settings = field(default_factory=Settings)
    _link: _Link | None = None
    _typed: str | None = None

    def __bool__(self) -> bool:
        return self.status == "holds"

    @property
    def line(self) -> int:
        """The line on which the equation starts."""
        return self.place.line

    @property
    def expected(self) -> str:
        """The status that the word `expect` names, or else "holds"."""
        return "skipped" if self.status == "skipped" else self._settings.expect

    @property
    def notation(self) -> str:
        """The notation in which it was read."""
        return "matrix" if self._settings.model == LEAST_SQUARES else self._settings.notation.name

    @property
    def assumptions(self) -> str:
        """All that was assumed, with the regime if the claim has a subset or an m in it."""
        settings = self._settings
        words = [f"model = {settings.model}"] * bool(settings.model) + sorted(settings.regression)
        words += [UP_TO_A_CONSTANT] * settings.drops_constants
        given = str(settings.sample().assumptions)
        words += [given] * (given != "no assumptions" or not words)
        words += settings.further_words + (self._link.claim.context.assumed if self._link else [])
        if settings.size != m:
            words.append(f"m = {settings.size}")
        elif (
            settings.delta is not None
            or settings.gamma is not None
            or (self._link and self._link.claim.mentions_m)
        ):
            regime = settings.regime
            where = range_in_words(telling_points([], regime), partial(admits, regime))
            words.append("delta = 1, gamma = 1" if where == "delta = 1" else where)
        if self._link and self._link.claim.context.averages_free_subset:
            words.append("E averages over q too")
        return ", ".join(words)

    @property
    def claim(self) -> str | None:
        """The relation that was judged, with macros expanded."""
        if self._link is None:
            return self._typed
        claim = self._link.claim
        relation = DIFFERS if claim.is_denied else claim.relation
        return f"{claim.left.typed} {relation} {claim.right.typed}"

    @property
    def remainder(self) -> str | None:
        """Of an approximation, the true order of its error, in LaTeX."""
        return self._link.remainder if self._link else None

    @property
    def difference(self) -> str | None:
        """The left side minus the right in LaTeX, without terms within the stated remainder."""
        is_denied = self._link and self._link.claim.is_denied
        return "0" if self and not is_denied else self._link.difference if self._link else None

    @property
    def corrected(self) -> str | None:
        """The formula as it should stand, in LaTeX; if the status is "remainder", with a wider O.

        It is in the author's symbols and definitions, and has no indices if the claim has none.
        With `model =`, the terms that the claim lacks are in that model's symbols, with indices.
        """
        return self._link.corrected if self._link else None

    @property
    def completed(self) -> str | None:
        """Where only the remainder is at fault: the formula with the missing terms instead."""
        is_too_small = self.status == "remainder"
        return self._link.completed if is_too_small and self._link else None

    @property
    def holds_if(self) -> list[str]:
        """Each weakest set of further words under which it holds. A range replaces its own."""
        return self._link.conditions[0] if self._link else []

    @property
    def counterexample(self) -> Counterexample | None:
        """A small model, and the true values of the sides as n grows, found with no expansion.

        Its `rows` stop early once they need simulation or 200,000 fits. If even the first is too
        costly, there is only `leading`, the size of the excess term.
        """
        return self._link.counterexample if self._link else None

    def as_dict(self) -> dict[str, Any]:
        """The verdict in plain values, as `--format json` prints it."""
        names = "status expected reason notation assumptions claim"
        names += " difference corrected completed remainder holds_if"
        record = {"label": self.label, **self.place._asdict()}
        record |= {name: getattr(self, name) for name in names.split()}
        record["counterexample"] = self.counterexample and self.counterexample.as_dict()
        record["links"] = [link.as_dict() for link in self.links]
        record["readings"] = [x._in_brief() for x in self.readings]
        record |= {"symbols": dict(self.symbols), "conflicts": list(self.conflicts)}
        return record | ({"piece": self.error.piece} if self.error else {})

    def _in_brief(self) -> dict[str, Any]:
        return {"lets": list(self.lets), "status": self.status, "reason": self.reason}

    def __repr__(self) -> str:
        return reports.as_text(self)

    def _repr_markdown_(self) -> str:
        return reports.as_markdown(self)


def unread(error: ReadingError, label: str | None = None) -> Verdict:
    place = Place(error.file, error.line, error.column)
    return Verdict("unreadable", place, label, error.problem, error=error)


def of_cases(cases: Sequence[Verdict]) -> Verdict:
    """A claim by cases is false if any of them is, and else as bad as the worst."""
    ranks = (*STATUSES[:3], "ambiguous", "unreadable", "false")
    return replace(max(cases, key=lambda x: ranks.index(x.status)), links=tuple(cases))


def verdict_on(chain: Chain, settings: Settings, choices: Choices) -> Verdict:
    """The worst verdict on the chain's links in one reading, or else a ReadingError."""
    statement = chain.statement
    start, label = statement.checked_sides()[0][0].place, statement.label or statement.tag
    try:
        with limited_to(MOST_TERMS):
            claims = chain.claims(settings, choices)
    except ReadingError:
        raise
    except AsymptoteError as error:
        return Verdict("undecided", start, label, _reason(error), _settings=settings)
    symbols = {symbol: str(meaning) for symbol, meaning in claims[0].context.meanings.items()}
    links = []
    for number, (sign, claim) in enumerate(zip(statement.signs, claims, strict=True)):
        try:
            with pointing_at((sign,)), limited_to(MOST_TERMS):
                link = _judged(chain, number, claim)
                link = replace(link, decision=for_any_estimator(link.decision, claim))
        except ReadingError:
            raise
        except AsymptoteError as error:
            link = _Link(chain, number, claim, Decision("undecided", reason=_reason(error)))
        status, reason = link.decision.status, link.decision.reason
        links.append(Verdict(status, sign.place, label, reason, _settings=settings, _link=link))
    worst = max(links, key=lambda x: (STATUSES.index(x.status), bool(x.reason)))
    further = claims[0].context.further if worst else None
    plain = replace(settings, drops_constants=False)
    if further and not (other := verdict_on(replace(chain, statement=further), plain, choices)):
        return other
    return replace(worst, place=start, links=tuple(links) if links[1:] else (), symbols=symbols)


def _reason(error: AsymptoteError) -> str:
    text = str(error).replace(_ADVICE_ON_TERMS, _ADVICE_ON_CLAIMS)
    return text.replace(
        _ADVICE_ON_PENALTIES, "If its weight tends to 0, declare `a small constant`."
    )


def _unless_known(
    decision: Decision | None, decide: Callable[[Claim], Decision], claim: Claim
) -> Decision:
    return decision or decide(claim)


def _judged(chain: Chain, number: int, claim: Claim) -> _Link:
    if claim.is_denied:
        equality = _judged(chain, number, replace(claim, is_denied=False)).decision
        return _Link(chain, number, claim, _DENIALS.get(equality.status, equality))
    if claim.diverges is not None:
        return _Link(chain, number, claim, for_any_data(decided_divergence(claim), claim))
    claim, floor = with_intermediate_points(chain, number, claim)
    if claim.relation in INEQUALITIES:
        order = for_any_restriction(decided_order, claim)
        return _Link(chain, number, claim, for_either_sign(order, claim))
    worst = Decision("holds")
    decide = decided_beside_true_density if Role.TRUE_DENSITY in claim.context.roles else decided
    for part in parts_of(claim):
        decision = for_any_restriction(partial(_unless_known, part.decision, decide), part.claim)
        if STATUSES.index(decision.status) >= STATUSES.index(worst.status):
            worst = decision
        if decision.status == "false":
            worst = replace(decision, reason=part.failure)
            break
    worst = for_either_sign(for_an_exact_probability(for_any_data(worst, claim), claim), claim)
    worst = for_sure_events(worst, claim)
    if floor and worst.status == "holds":
        reason = (
            f"It was judged up to {remainder_latex(floor, claim.is_random)}. Smaller terms depend "
            "on just where the intermediate point lies."
        )
        worst = replace(worst, reason=reason)
    elif claim.context.has_free_point and worst.comparison:
        # So close to the target that a small gradient is no longer hidden by the square.
        closer = replace(chain, reach=1 / n)
        if chain == closer:
            return _Link(chain, number, claim, worst)
        if worst.status == "holds" and claim.relation == EQUALS and claim.bounds:
            link = _judged(closer, number, closer.claims(claim.theory.settings)[number])
            if link.decision.status in ("false", "remainder"):
                return link
        worst = for_a_fixed_point(worst, chain, number, claim)
    return _Link(chain, number, claim, worst)
