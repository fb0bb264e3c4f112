"""The one table in which the reader looks up a symbol."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from enum import IntEnum
from functools import lru_cache
from typing import Any, NamedTuple

from asymptote.checking.latex.scripts import as_tokens, pieces
from asymptote.checking.latex.syntax import Expression, Face, Item, formula_of, items_within
from asymptote.checking.symbols.meanings import DATA, POINTS, Meaning, Role


class Spelling(NamedTuple):
    r"""What tells a symbol from others: \hat\theta_0 is a letter, an accent and a label below."""

    name: str
    accents: tuple[str, ...] = ()
    marks: str = ""
    below: tuple[str, ...] = ()
    above: tuple[str, ...] = ()
    face: Face = Face()

    @classmethod
    def of(cls, item: Item) -> Spelling:
        scripts = tuple(pieces(item.sub)), tuple(pieces(item.sup))
        return cls(item.name, item.accents, item.marks, *scripts, item.face)

    @property
    def detail(self) -> int:
        return len(self.accents) + len(self.marks) + len(self.below) + len(self.above)

    def remainder_of(self, item: Item) -> Item | None:
        r"""If the item is this symbol, what else it carries: \ell_{n,r} leaves r of \ell_n."""
        outer = len(item.accents) - len(self.accents)
        if self.face.is_bold > item.face.is_bold and self.name.isdigit():
            return None
        if outer < 0 or item.accents[outer:] != self.accents or self.marks not in item.marks:
            return None
        if (self.below and not item.sub) or (self.above and tuple(pieces(item.sup)) != self.above):
            return None
        if self.accents or self.marks:
            marks = item.marks.replace(self.marks, "", 1)
            item = replace(item, accents=item.accents[:outer], marks=marks)
        if self.above:
            item = replace(item, sup=())
        if self.below:
            script = pieces(item.sub)
            label, others = tuple(script[: len(self.below)]), script[len(self.below) :]
            if label != self.below or (label[-1].isdigit() and others[:1] and others[0].isdigit()):
                return None
            item = replace(item, sub=as_tokens(others[others[:1] == [","] :], item.tokens[0]))
        return item

    def latex(self, letter: str) -> str:
        """With the letter as the author types it."""
        for accent in reversed(self.accents):
            letter = f"{accent}{{{letter}}}"
        above = self.marks.replace("'", r"\prime ") + _script(self.above)
        if self.marks.strip("'") == "" and not self.above:
            letter, above = letter + self.marks, ""
        return letter + _scripted("_", _script(self.below)) + _scripted("^", above)


def _script(script: tuple[str, ...]) -> str:
    return "".join(f"{x} " if x[0] == "\\" else x for x in script).strip()


def _scripted(sign: str, text: str) -> str:
    return "" if not text else sign + text if len(text) == 1 else f"{sign}{{{text}}}"


@lru_cache(maxsize=1024)
def spelling_of(latex: str) -> Spelling:
    return Spelling.of(formula_of(latex)[0].items[0])


class Provenance(IntEnum):
    """Where an entry comes from. Of two that fit equally well, the later source counts."""

    # A name that the claim's own display gives, which counts only if nothing else does.
    DISPLAY = -1
    NOTATION = 0
    IMPLIED = 1
    DEFINITION = 2
    LET = 3
    ARGUMENT = 4


@dataclass(frozen=True)
class Entry:
    """A symbol and its `meanings`: one, or the several on which authors disagree.

    `rarer` meanings matter only to a claim that fails under the usual ones.
    """

    spelling: Spelling
    meanings: tuple[Meaning, ...]
    source: Provenance = Provenance.NOTATION
    rarer: tuple[Meaning, ...] = ()

    @property
    def is_declared(self) -> bool:
        return self.source is not Provenance.NOTATION

    def may_be(self, roles: Iterable[Role]) -> bool:
        return any(meaning.role in roles for meaning in self.meanings)

    def is_apart(self, item: Item) -> bool:
        """θ, ϑ and ω are one parameter, until one of them is said to be something else."""
        variants = {self.spelling.face.variant, item.face.variant}
        is_other = item.name == r"\omega" and len(variants - {""}) > 1 and not self.spelling.detail
        return is_other and not self.may_be(POINTS)


@dataclass(frozen=True)
class Symbol(Item):
    """An item that was looked up. Its accents and scripts are those that its entry leaves over."""

    meaning: Meaning = Meaning(Role.NUMBER)
    whole: Item = Item("", ())
    spelling: Spelling = Spelling("")
    source: Provenance = Provenance.NOTATION

    @property
    def is_declared(self) -> bool:
        return self.source is not Provenance.NOTATION

    @property
    def role(self) -> Role:
        return self.meaning.role

    @property
    def value(self) -> Any:
        return self.meaning.value


class SymbolTable:
    """Entries by their letter. Those that come first are preferred to later ones like them."""

    def __init__(self, entries: Iterable[Entry] = (), below: SymbolTable | None = None) -> None:
        self._below = below
        self._entries: dict[str, list[Entry]] = {}
        self._roles: dict[object, set[Role]] = {}
        for entry in entries:
            self._entries.setdefault(entry.spelling.name, []).append(entry)
        # The symbols of the interest and the nuisance parameters, if any are declared.
        self.parts: dict[Spelling, Role] = dict(below.parts) if below else {}
        for entry in (x for named in self._entries.values() for x in named):
            if (part := entry.meanings[0].part) and entry.may_be([Role.PARAMETER]):
                self.parts.setdefault(entry.spelling, part)
        self.has_compounds: bool = any(" " in name for name in self._entries) or bool(
            below and below.has_compounds
        )

    def __iter__(self) -> Iterator[Entry]:
        for entries in self._entries.values():
            yield from entries
        yield from self._below or ()

    def arguments(self) -> Iterator[Entry]:
        """Those of the definition that is being read."""
        own = (x for entries in self._entries.values() for x in entries) if self._below else ()
        return (entry for entry in own if entry.source is Provenance.ARGUMENT)

    def without(self, role: Role) -> SymbolTable:
        return SymbolTable(entry for entry in self if not entry.may_be([role]))

    def _named(self, name: str) -> list[Entry]:
        return self._entries.get(name, []) + (self._below._named(name) if self._below else [])

    def matches(self, item: Item) -> list[tuple[Entry, Item]]:
        """The entries that fit the item, the best first, each with what it leaves over."""
        found = [
            (entry, rest)
            for entry in self._named(item.name)
            if (rest := entry.spelling.remainder_of(item)) is not None and not entry.is_apart(item)
        ]
        is_disputed = any(len(x.meanings) > 1 for x, _ in found if x.source is Provenance.NOTATION)

        def fit(match: tuple[Entry, Item]) -> tuple[int, ...]:
            entry = match[0]
            is_usual = entry.source is Provenance.NOTATION
            is_same_face = entry.spelling.face == item.face and not is_usual
            is_same_font = entry.spelling.face.is_bold == item.face.is_bold
            # A bold I is not the I that was declared, if it has usual meanings of its own.
            is_entry = bool(item.sub) and entry.may_be([Role.RESIDUALS, Role.ERRORS])
            is_own = entry.source > Provenance.NOTATION and (
                is_same_font or is_entry or not is_disputed
            )
            is_argument = entry.source is Provenance.ARGUMENT and is_own
            is_formula = entry.may_be([Role.DEFINED]) and entry.meanings[0].value.fits(item)
            return (
                is_own,
                is_usual,
                entry.spelling.detail,
                is_argument,
                bool(item.sub) and entry.meanings[0].has_rows and entry.may_be(DATA),
                is_same_face,
                entry.source,
                is_formula,
            )

        return sorted(found, key=fit, reverse=True) if found[1:] else found

    def may_be(self, item: Item, *roles: Role) -> bool:
        """Whether the item has one of these roles under some usual reading."""
        key = item.name, item.accents, item.marks, item.face, item.sub, item.sup
        if key not in self._roles:
            best = self.matches(item)[:1]
            self._roles[key] = {x.role for entry, _ in best for x in entry.meanings}
        return not self._roles[key].isdisjoint(roles)

    def part_in(self, formula: Expression) -> Role | None:
        """The part of the parameter that a formula such as ψ₀ + h/√n is about, if any."""
        for item in items_within(formula) if self.parts else ():
            for entry, _ in self.matches(item):
                if entry.may_be(POINTS):
                    return entry.meanings[0].part
        return None

    def may_also_be(self, item: Item, role: Role) -> bool:
        """Whether any entry that fits the item has the role."""
        entries = (entry for entry in self._named(item.name) if entry.may_be([role]))
        return any(entry.spelling.remainder_of(item) is not None for entry in entries)
