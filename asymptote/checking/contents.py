"""The declarations, definitions and claims of a manuscript, in their order."""

import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import TypeVar

from asymptote.checking.conflicts import Need, Needs, needs_of
from asymptote.checking.deciding.chains import Chain
from asymptote.checking.deciding.claims import EQUALS
from asymptote.checking.deciding.theories import theory_of
from asymptote.checking.latex.cases import by_cases
from asymptote.checking.latex.manuscript import Marked
from asymptote.checking.latex.paraphrases import plain_statement
from asymptote.checking.latex.statements import Statement, statements
from asymptote.checking.latex.tokens import VERBS, Token, Tokens, unreadable
from asymptote.checking.latex.typography import usual
from asymptote.checking.lets import Let, Lets
from asymptote.checking.names import named_in
from asymptote.checking.reading.complaints import pointing_at
from asymptote.checking.reading.glossaries import Glossary
from asymptote.checking.reading.moment_conditions import with_moments_as_blocks
from asymptote.checking.retries import with_readable_links
from asymptote.checking.settings import Settings
from asymptote.checking.symbols.definitions import Definition
from asymptote.checking.symbols.meanings import Role
from asymptote.checking.symbols.sayings import declarations_in
from asymptote.checking.symbols.table import Provenance
from asymptote.checking.undeclared import verdict_on_claim
from asymptote.checking.verdicts import Verdict, of_cases, unread
from asymptote.errors import ReadingError

_T = TypeVar("_T")


@dataclass(frozen=True)
class _Claimed:
    """A statement to check, and how many definitions and `let`s stand before it.

    Its own display may name things too, as in "X → N(0, V), where V = ...".
    """

    statement: Statement
    settings: Settings
    defined: int
    declared: int
    named: tuple[Definition, ...] = ()
    # The same claim in its further cases.
    cases: tuple[Statement, ...] = ()


class Contents:
    def __init__(self) -> None:
        self.entries: list[_Claimed | Verdict] = []
        self.settings = Settings()
        self._unread_assumption: Token | None = None
        self._definitions: list[tuple[Definition, str | None]] = []
        self._lets: list[Let | str] = []

    def add(self, marked: Marked) -> None:
        try:
            if marked.error:
                raise marked.error
            if marked.skipped:
                is_claim = marked.verb == "check"
                self.entries += [
                    Verdict("skipped", marked.mark.place, None, marked.skipped)
                ] * is_claim
            elif marked.verb == "let":
                earlier = [x for let in self._lets if isinstance(let, Let) for x in let.said]
                self._lets.append(Let(marked.mark, marked.formula))  # which counts if it fails
                said = declarations_in(marked.mark, marked.formula, earlier)
                self._lets[-1] = Let(marked.mark, marked.formula, said)
            elif marked.verb == "read":
                self._lets.append(marked.words[len(marked.verb) :].lstrip(" :,"))
            else:
                self._add(marked, *re.split(r"[\s:,]+", marked.words, maxsplit=1)[1:])
        except ReadingError as error:
            self.entries.append(unread(error))

    def _add(self, marked: Marked, words: str = "") -> None:
        verb = marked.verb
        if verb not in VERBS:
            raise unreadable(
                [marked.mark], "Expected check, define, let, read or assume after asymptote."
            )
        if verb == "assume":
            self._unread_assumption = marked.mark
        elif verb == "check" and self._unread_assumption:
            line = self._unread_assumption.place.line
            raise unreadable([marked.mark], f"Its assumptions, on line {line}, could not be read.")
        with pointing_at((marked.mark,)):
            settings = (Settings() if verb == "assume" else self.settings).with_words(words)
            theory_of(settings)
        if verb == "assume":
            self.settings, self._unread_assumption = settings, None
        lets = self._lets_at(len(self._lets), len(self._definitions))
        # A definition is retyped where it is used, as the lets stand there.
        retyped = lets.rewriter if verb == "check" else lets.without_labels

        def read(formula: Tokens) -> list[Statement]:
            found = statements(formula, marked.is_gathered, retyped) if formula else []
            return list(map(plain_statement, found))

        named: tuple[Definition, ...] = ()
        if verb == "check":
            display = by_cases(marked.formula, read)
            named = tuple(named_in(marked.formula, [x for x, *others in display if not others]))
        else:
            display = [[x] for x in read(marked.formula)]
        for statement, *cases in display:
            if verb == "define":
                statement = self._define(statement)
                statement.sides = [list(lets.rewriter(x)) for x in statement.sides]
            if verb == "check" or statement.signs:
                counts = len(self._definitions), len(self._lets)
                self.entries.append(_Claimed(statement, settings, *counts, named, tuple(cases)))

    def _define(self, statement: Statement) -> Statement:
        """In a = b = c, the first link defines, and the others are claims."""
        left, right, *_ = statement.checked_sides()
        try:
            if usual(statement.signs[0].text) != EQUALS:
                raise unreadable(statement.signs[:1], "Expected = in a definition.")
            self._definitions.append((Definition.of(left, right), statement.label))
        except ReadingError as error:
            self.entries.append(unread(error, statement.label))
        return replace(statement, sides=statement.sides[1:], signs=statement.signs[1:])

    def _lets_at(self, declared: int, defined: int) -> Lets:
        """The latest `let` or definition counts; failing that the next, as after "where"."""
        found = [x for x, _ in self._definitions]
        return Lets(self._lets[:declared], [*found[:defined][::-1], *found[defined:]])

    def unread_definitions(self) -> Iterator[Verdict]:
        words = Glossary((), [x for x, _ in self._definitions]).words
        lets = self._lets_at(len(self._lets), 0)
        for definition, label in self._definitions:
            try:
                lets.retyped(definition).body(words)
            except ReadingError as error:  # it still hides any other meaning of its symbol
                yield unread(error, label)

    def verdict_on(self, entry: _Claimed | Verdict) -> Verdict | None:
        """None if it claims nothing. No verdict depends on another, but for its `conflicts`."""
        if isinstance(entry, Verdict):
            return entry
        sides = tuple(map(tuple, entry.statement.sides))
        if any(x.is_explicit and (x.piece, x.right) == sides for x in entry.named):
            return self._on_explanation(entry)
        verdicts = [self._verdict(entry, x) for x in (entry.statement, *entry.cases)]
        if verdicts[1:]:
            return of_cases(verdicts)
        if not verdicts[0] or _claims_something(entry, verdicts[0]):
            return verdicts[0]
        is_chain = bool(entry.statement.signs[1:])
        return self._verdict(replace(entry, named=()), entry.statement) if is_chain else None

    def _on_explanation(self, entry: _Claimed) -> Verdict | None:
        """A "where H = ..." claims something only of an H that is declared, or is as usual."""
        piece = tuple(entry.statement.sides[0])
        name = next(x.symbol.name for x in entry.named if x.piece == piece)
        others = tuple(x for x in entry.named if x.piece != piece)
        verdict = self._verdict(replace(entry, named=others), entry.statement)
        symbols = self._lets_at(entry.declared, entry.defined).glossary().symbols
        return verdict if verdict or any(x.name == name for x in symbols) else None

    def _verdict(self, entry: _Claimed, statement: Statement) -> Verdict:
        lets, settings = self._lets_at(entry.declared, entry.defined), entry.settings
        with suppress(ReadingError):  # the verdict will report it
            settings = settings.with_words(statement.words) if statement.provisos else settings
        try:
            lets.require_read(statement.sides)
            glossary = lets.glossary(entry.named)
            glossary, settings = with_moments_as_blocks(statement, glossary, settings)
        except ReadingError as error:
            return unread(error, statement.label)
        return with_readable_links(verdict_on_claim, Chain(statement, glossary), settings)

    def verdicts(self) -> Iterator[Verdict]:
        return self.reports(map(self.verdict_on, self.entries), lambda x: x, needs_of)

    def reports(
        self,
        judged: Iterable[_T | None],
        report: Callable[[Verdict], _T],
        needs_in: Callable[[_T], list[Need]],
    ) -> Iterator[_T]:
        """The `report` on each verdict, given those on the entries as they were `judged` apart."""
        yield from map(report, self.unread_definitions())
        needs = Needs()
        for entry, found in zip(self.entries, judged, strict=True):
            if found is not None and (conflicts := needs.conflicts_on_adding(needs_in(found))):
                verdict = self.verdict_on(entry)  # this is rare, so it is judged again
                assert verdict is not None
                found = report(replace(verdict, conflicts=conflicts))
            yield from [] if found is None else [found]


def _claims_something(entry: _Claimed, verdict: Verdict) -> bool:
    """It does not if all its sides but one are names for that one, as in "where V = ..."."""
    if verdict._link is None:
        return True
    sides, table = [tuple(x) for x in entry.statement.sides], verdict._link.claim.context.table
    elsewhere = {x.piece for x in entry.named if x.right not in sides and sides[2:]}
    names = {
        name.piece
        for name in entry.named
        if {name.piece, name.right} <= {*sides} and name.piece not in elsewhere
        if all(
            x.source is Provenance.DISPLAY or (x.may_be([Role.VARIANCE]) and not name.arguments)
            for x, _ in table.matches(name.symbol)
        )
    }
    return len(sides) - len(names) > 1
