"""The declarations, definitions and claims of a manuscript, in their order."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace

from asymptote.checking.conflicts import Needs, needs_of
from asymptote.checking.deciding.chains import Chain
from asymptote.checking.deciding.claims import EQUALS
from asymptote.checking.deciding.theories import theory_of
from asymptote.checking.latex.long_names import phrase_of
from asymptote.checking.latex.manuscript import Marked
from asymptote.checking.latex.paraphrases import plain_statement
from asymptote.checking.latex.statements import Statement, statements
from asymptote.checking.latex.syntax import Item
from asymptote.checking.latex.tokens import VERBS, Token, spelled, unreadable
from asymptote.checking.latex.typography import is_upright, usual
from asymptote.checking.lets import Let, Lets
from asymptote.checking.reading.complaints import pointing_at
from asymptote.checking.reading.glossaries import Glossary
from asymptote.checking.retries import with_readable_links
from asymptote.checking.settings import Settings
from asymptote.checking.symbols.declarations import declarations_in
from asymptote.checking.symbols.definitions import Definition
from asymptote.checking.symbols.meanings import Role
from asymptote.checking.symbols.table import Provenance
from asymptote.checking.undeclared import verdict_on_claim
from asymptote.checking.verdicts import Verdict, unread
from asymptote.errors import ReadingError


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
                self._lets.append(Let(marked.mark, marked.formula))  # which counts if it fails
                said = declarations_in(marked.mark, marked.formula)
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
        found = statements(marked.formula, marked.is_gathered, retyped) if marked.formula else []
        found = list(map(plain_statement, found))
        named = tuple(_named_in(found)) if verb == "check" else ()
        for statement in found:
            if verb == "define":
                statement = self._define(statement)
                statement.sides = [list(lets.rewriter(x)) for x in statement.sides]
            if verb == "check" or statement.signs:
                counts = len(self._definitions), len(self._lets)
                own = settings
                with suppress(ReadingError):  # the claim's verdict will report it
                    own = settings.with_words(statement.words) if statement.provisos else own
                self.entries.append(_Claimed(statement, own, *counts, named))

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
        lets = self._lets_at(entry.declared, entry.defined)
        try:
            lets.require_read(entry.statement.sides)
            chain = Chain(entry.statement, lets.glossary(entry.named))
        except ReadingError as error:
            return unread(error, entry.statement.label)
        verdict = with_readable_links(verdict_on_claim, chain, entry.settings)
        return None if verdict and _only_names(entry, verdict) else verdict

    def verdicts(self) -> Iterator[Verdict]:
        yield from self.unread_definitions()
        needs = Needs()
        for verdict in map(self.verdict_on, self.entries):
            if verdict is not None:
                yield replace(verdict, conflicts=needs.conflicts_on_adding(needs_of(verdict)))


def _only_names(entry: _Claimed, verdict: Verdict) -> bool:
    """Whether it is the "where V = ..." of another equation, and so claims nothing."""
    start = entry.statement.sides[0][0]
    own = [x for x in entry.named if x.symbol.tokens[0] == start and not entry.statement.signs[1:]]
    if not own or verdict._link is None:
        return False
    matches = verdict._link.claim.context.table.matches(own[0].symbol)
    rivals = (x for x, _ in matches if x.source is not Provenance.DISPLAY)
    return all(x.may_be([Role.VARIANCE]) and not own[0].arguments for x in rivals)


def _named_in(display: list[Statement]) -> Iterator[Definition]:
    """A symbol at either end of a longer chain, or one that another equation of the display uses.

    It is a name for the side next to it, if it has no other meaning.
    """
    for statement in display:
        others = [spelled(side) for x in display if x is not statement for side in x.sides]
        ends = [(0, 1, 0), (-1, -2, -1)] if statement.signs else []
        for own, beside, sign in ends:
            name, value = tuple(statement.sides[own]), tuple(statement.sides[beside])
            is_used = len(statement.signs) > 1 or (
                not own and any(spelled(name) in x for x in others)
            )
            if name and value and is_used and usual(statement.signs[sign].text) == EQUALS:
                with suppress(ReadingError):
                    definition = Definition.of(name, value)
                    if _is_one_name(definition.symbol) and not definition.operand:
                        yield replace(definition, source=Provenance.DISPLAY)


def _is_one_name(symbol: Item) -> bool:
    """A letter, an upright word or an acronym such as AIC. The nI of nI(θ) is a product."""
    name = symbol.name
    if name.startswith(phrase_of(())):  # any side with a word in it, such as tr A, would be one
        return False
    is_word = any(map(is_upright, symbol.tokens)) or (name.isupper() and len(name) > 2)
    return " " not in name and (len(name) == 1 or not name.isalpha() or is_word)
