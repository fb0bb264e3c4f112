"""A claim under each of its readings, and the one verdict that they come to.

Reading a claim meets questions, such as whether I is the information of one observation. Each
answer may meet further ones, so the readings form a tree, which is walked from its first answers.
"""

from collections.abc import Callable, Hashable, Iterable, Iterator
from dataclasses import replace
from typing import NamedTuple, TypeAlias

from asymptote.checking.deciding.chains import Chain
from asymptote.checking.deciding.relations import needs_its_terms
from asymptote.checking.latex.atoms import atoms_of, atoms_within
from asymptote.checking.latex.typography import SUMS
from asymptote.checking.reading.choices import Choices, Doubt, Picks, Question
from asymptote.checking.reading.complaints import MisshapenError
from asymptote.checking.settings import Settings
from asymptote.checking.symbols.meanings import DATA, PARTS, Role
from asymptote.checking.symbols.phrases import meaning_of
from asymptote.checking.verdicts import Verdict, unread, verdict_on
from asymptote.errors import ReadingError

Judge: TypeAlias = Callable[[Chain, Settings, Choices], Verdict]

MOST_READINGS = 96
_MOST_RARE_ANSWERS = 2
_OF_A_NULL = {*PARTS, Role.RESTRICTION, Role.RESTRICTION_MATRIX, Role.CONTRASTS}
_OF_MATRICES = ("tr", "Tr", "trace", "det")


class _Outcome(NamedTuple):
    picks: Picks
    asked: dict[Hashable, Question]
    verdict: Verdict

    @property
    def is_misshapen(self) -> bool:
        return isinstance(self.verdict.error, MisshapenError)

    def answers(self) -> dict[Hashable, int]:
        return {key: self.picks.get(key, 0) for key in self.asked}

    def misreads_data_of(self, other: "_Outcome") -> bool:
        """Whether it is unreadable just for what it takes the data to be."""
        own, theirs = self.answers(), other.answers()
        differing = (self.asked[x] for x in own.keys() & theirs.keys() if own[x] != theirs[x])
        return bool(self.verdict.error) and all({*x.answers} <= DATA for x in differing)


def verdict_over_readings(chain: Chain, settings: Settings, judge: Judge = verdict_on) -> Verdict:
    """Where only a scalar parameter makes the shapes fit, as in 1/I, that is assumed and said."""
    verdict = _Readings(chain, settings, judge).verdict()
    if not isinstance(verdict.error, MisshapenError):
        return verdict
    if settings.dim != 2 and (settings.dim or settings.model or _shows_matrices(chain)):
        return verdict
    scalars = [replace(settings, dim=1)] * (not settings.dim)
    if _OF_A_NULL & {x.meaning.role for x in chain.glossary.declarations}:
        scalars = [replace(settings, dim=x, dim_interest=1) for x in (settings.dim, 2)]
    for sizes in scalars:
        found = _Readings(chain, sizes, judge).verdict()
        if not isinstance(found.error, MisshapenError):
            return found
    return verdict


def _shows_matrices(chain: Chain) -> bool:
    """Whether it has a transpose, a trace or a determinant."""
    sides = (atoms_of(tuple(side), chain.glossary.words) for side in chain.statement.sides)
    return any(
        atom.text.lstrip("\\") in _OF_MATRICES
        or any(x.atoms and x.atoms[-1].text == "T" and atom.text not in SUMS for x in atom.of("^"))
        for side in sides
        for atom in atoms_within(side)
    )


class _Readings:
    def __init__(self, chain: Chain, settings: Settings, judge: Judge) -> None:
        self._chain, self._settings, self._judge = chain, settings, judge
        self._known: dict[frozenset[tuple[Hashable, int]], _Outcome] = {}

    def _outcome(self, picks: Picks) -> _Outcome:
        key = frozenset((question, answer) for question, answer in picks.items() if answer)
        if key not in self._known:
            choices = Choices(picks)
            try:
                verdict = self._judge(replace(self._chain, picks=picks), self._settings, choices)
            except ReadingError as error:
                verdict = unread(error, self._chain.statement.label)
            self._known[key] = _Outcome(picks, choices.asked, verdict)
        return self._known[key]

    def _best(self, picks: Picks) -> _Outcome:
        """Where the claim says only that some answer makes it true, one that does."""
        found = first = self._outcome(picks)
        if first.is_misshapen:
            return self._first_that_fits(first)
        for key, question in first.asked.items():
            if question.doubt is Doubt.EXISTENCE and key not in picks and not first.verdict:
                for answer in range(1, len(question.answers)):
                    if (other := self._best({**picks, key: answer})).verdict:
                        return other
                    if other.verdict.status == "undecided" and not first.verdict.error:
                        found = other  # it may be true so
                picks = {**picks, key: 0}
        return found

    def _first_that_fits(self, misfit: _Outcome) -> _Outcome:
        """Other sizes for its constant arrays, the last symbol's first."""
        sized = (key for key, x in misfit.asked.items() if x.doubt is Doubt.SHAPE)
        keys = [key for key in sized if key not in misfit.picks]
        while keys:
            key = keys.pop()
            for answer in range(1, len(misfit.asked[key].answers)):
                other = self._best({**misfit.picks, **dict.fromkeys(keys, 0), key: answer})
                if not other.is_misshapen or len(self._known) >= MOST_READINGS:
                    return misfit if other.is_misshapen else other
        return misfit

    def _walk(self, most_rare: int) -> Iterator[_Outcome]:
        waiting: list[tuple[Picks, int]] = [({}, 0)]
        while waiting and len(self._known) < MOST_READINGS:
            picks, rare = waiting.pop(0)
            yield (outcome := self._best(picks))
            for key, question in outcome.asked.items():
                if key not in picks and question.doubt not in (Doubt.EXISTENCE, Doubt.SHAPE):
                    last = len(question.answers) if rare < most_rare else question.usual
                    waiting += [
                        ({**picks, key: answer}, rare + (answer >= question.usual))
                        for answer in range(1, last)
                    ]
                    picks = {**picks, key: 0}

    def verdict(self) -> Verdict:
        everything = list(self._walk(0))
        usual = [x for x in everything if not x.is_misshapen]
        if not usual:
            usual = [x for x in self._walk(1) if not x.is_misshapen]
        if not usual:
            return everything[0].verdict
        holding = [x for x in usual if x.verdict]
        usual = [x for x in usual if not any(x.misreads_data_of(y) for y in holding)]
        is_complete = len(self._known) < MOST_READINGS
        statuses = {x.verdict.status for x in usual}
        is_in_doubt = any({*x.answers} <= DATA for x in usual[0].asked.values())
        if "holds" not in statuses and (is_in_doubt or not usual[0].verdict.error):
            usual += [x for x in self._walk(_MOST_RARE_ANSWERS) if _is_telling(x.verdict)][:3]
            is_complete = len(self._known) < MOST_READINGS
        if len({x.verdict.status for x in usual}) > 1 or not (
            is_complete or statuses == {"unreadable"}
        ):
            return _ambiguous(usual, self._settings)
        return replace(usual[0].verdict, symbols=_agreed_symbols(usual))


def _is_telling(verdict: Verdict) -> bool:
    """A rare reading counts if the claim holds under it, and not because its terms became small."""
    links = (x._link for x in verdict.links or [verdict])
    return bool(verdict) and all(link and needs_its_terms(link.claim) for link in links)


def _agreed_symbols(outcomes: list[_Outcome]) -> dict[str, str]:
    found: dict[str, dict[str, None]] = {}
    for outcome in outcomes:
        for symbol, meaning in outcome.verdict.symbols.items():
            found.setdefault(symbol, {})[meaning] = None
    return {symbol: ", or ".join(meanings) for symbol, meanings in found.items()}


def _ambiguous(outcomes: list[_Outcome], settings: Settings) -> Verdict:
    questions = {key: question for x in outcomes for key, question in x.asked.items()}
    open_keys = [key for key in questions if _matters(key, outcomes)] or list(questions)
    readings: dict[tuple[str, ...], Verdict] = {}
    for outcome in sorted(outcomes, key=lambda x: not x.verdict):
        answers = [
            (questions[key], outcome.answers()[key]) for key in open_keys if key in outcome.asked
        ]
        lines = tuple(_settling(question, answer) for question, answer in answers)
        readings.setdefault(lines, replace(outcome.verdict, lets=lines))
    subjects = ", ".join(dict.fromkeys(questions[key].subject for key in open_keys))
    first = next((x.verdict for x in outcomes if not x.verdict.error), outcomes[0].verdict)
    first = replace(first, _settings=settings) if first.error else first
    return in_doubt(subjects, replace(first, symbols=_agreed_symbols(outcomes)), readings.values())


def in_doubt(subjects: str, first: Verdict, readings: Iterable[Verdict]) -> Verdict:
    advice = "Paste the lines of the reading that you mean above the mark."
    return Verdict(
        "ambiguous",
        first.place,
        first.label,
        f"The verdict depends on how this is read: {subjects}. {advice}",
        symbols=first.symbols,
        readings=tuple(readings),
        _settings=first._settings,
        _typed=first.claim,
    )


def _matters(key: Hashable, outcomes: list[_Outcome]) -> bool:
    """Whether two readings that differ on this question get different verdicts.

    It is enough to look at those that agree on the questions which both of them met.
    """
    for one in outcomes:
        for other in outcomes:
            first, second = one.answers(), other.answers()
            differing = {x for x in first.keys() & second.keys() if first[x] != second[x]}
            is_rare = any(first[x] >= one.asked[x].usual for x in differing)
            is_decisive = differing == {key} or (
                is_rare and first.get(key, 0) >= one.asked.get(key, _NONE).usual
            )
            if is_decisive and one.verdict.status != other.verdict.status:
                return True
    return False


_NONE = Question("", ())


def _settling(question: Question, answer: int) -> str:
    """The line that gives this answer."""
    words = question.answers[answer]
    if question.doubt is Doubt.SYMBOL and words[0] == "=":
        return f"% asymptote let {question.subject} {words}"
    if question.doubt is Doubt.SYMBOL and meaning_of(words):
        return f"% asymptote let {question.subject} be {words}"
    return f"% asymptote read: {question.sentence(answer)}"
