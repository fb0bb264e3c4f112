"""A claim's reader, with a table filled from the notation, the definitions and the `let`s."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property

from asymptote.calculus.language.samples import Sample
from asymptote.checking.latex.rewrites import Rewrite, Rewriter
from asymptote.checking.latex.scripts import pieces, text_in
from asymptote.checking.latex.syntax import (
    Expression,
    Item,
    formula_of,
    items_within,
    lone_item,
    parsed,
    term_of,
    tokens_of,
)
from asymptote.checking.latex.tokens import Tokens
from asymptote.checking.latex.typography import usual as usual_spelling
from asymptote.checking.reading.choices import Choices
from asymptote.checking.reading.complaints import RepeatedIndex, pointing_at
from asymptote.checking.reading.context import Context
from asymptote.checking.reading.exponential_families import functions_in, natural_family
from asymptote.checking.reading.habits import MOMENT_NAMES, habits_of
from asymptote.checking.reading.letters import Letters
from asymptote.checking.reading.reader import Reader
from asymptote.checking.reading.readings import alike
from asymptote.checking.reading.shapes import ShapeError
from asymptote.checking.reading.spellings import respelled
from asymptote.checking.reading.vocabulary import Habits, Vocabulary
from asymptote.checking.settings import Settings, spelling
from asymptote.checking.symbols.declarations import Declaration, entries_of
from asymptote.checking.symbols.definitions import Definition, word_of
from asymptote.checking.symbols.descriptions import PRIOR
from asymptote.checking.symbols.meanings import PARTS, POINTS, Extent, Meaning, Role
from asymptote.checking.symbols.table import Entry, Provenance, SymbolTable
from asymptote.checking.symbols.usual import table_of
from asymptote.errors import AsymptoteError, ReadingError

_NO_NATURAL_FAMILY = (
    "The claim has a function of this density, which is therefore not arbitrary. Expected a "
    "natural exponential family, as in exp{θ'T(y) - b(θ)} h(y)."
)
_TENSORS = (Role.LOGLIK, Role.SCORE, Role.MOMENT, Role.CUMULANT, Role.ESTIMATING, Role.INFORMATION)


@dataclass(frozen=True)
class Glossary:
    """What the manuscript says of its symbols where a claim stands, the preferred first."""

    declarations: Sequence[Declaration] = ()
    definitions: Sequence[Definition] = ()
    # What its `read` marks say of typing that has two readings.
    readings: Sequence[str] = ()

    @property
    def symbols(self) -> list[Item]:
        return [x.symbol for x in self.declarations] + [x.symbol for x in self.definitions]

    @cached_property
    def words(self) -> list[str]:
        """The names of several letters, such as AIC."""
        return sorted({word for x in self.symbols if len(word := word_of(x.tokens)) > 1})

    def rewriter(self, rewrites: Sequence[Rewrite]) -> Rewriter:
        roles = {*POINTS, *PARTS, Role.COEFFICIENTS}
        points = {x.symbol.name for x in self.declarations if x.meaning.role in roles}
        return Rewriter(rewrites, self.words, {r"\omega", r"\beta", *points})

    def reached_from(self, sides: Sequence[Expression]) -> dict[Definition, Expression]:
        """The definitions that the sides may use, with their bodies."""
        found: dict[Definition, Expression] = {}
        names = {token.text for side in sides for token in tokens_of(side)}
        names |= {item.name for side in sides for item in items_within(side)}
        while fresh := [
            x for x in self.definitions if x not in found and _may_be_used(x.symbol, names)
        ]:
            for definition in fresh:
                found[definition] = ()
                with suppress(ReadingError):
                    found[definition] = definition.body(self.words)
                names |= {token.text for token in definition.right}
                names |= {item.name for item in items_within(found[definition])}
        return found


def _may_be_used(symbol: Item, names: set[str]) -> bool:
    r"""A defined \tilde\theta is used by \tilde\ell too."""
    if "N" in names and text_in(symbol.sub) == PRIOR:  # it bears on the law of the responses
        return True
    first = symbol.name if " " not in symbol.name else symbol.tokens[0].text
    # In a script, the θ of E_{θ_n} has not yet been given its usual name.
    return first in names or bool({first, *symbol.accents} & set(map(usual_spelling, names)))


@dataclass(frozen=True)
class _Subject:
    sample: Sample
    settings: Settings
    vocabulary: Vocabulary
    choices: Choices
    readings: Sequence[str]


def reader_for(
    sides: Sequence[Tokens],
    glossary: Glossary,
    sample: Sample,
    settings: Settings,
    vocabulary: Vocabulary,
    choices: Choices,
) -> tuple[Reader, list[Expression]]:
    """The reader, and the sides as it is to read them."""
    subject = _Subject(sample, settings, vocabulary, choices, glossary.readings)
    words = [*glossary.words, *vocabulary.words]
    formulas = [parsed(side, words) for side in sides]
    reached = glossary.reached_from(
        [*formulas, *(formula_of(spelling(x)) for _, x in settings.adjustments)]
    )
    bodies = [body for body in reached.values() if body]
    habits = habits_of([*formulas, *bodies], glossary.symbols)
    usual = table_of(settings, vocabulary.entries(habits))
    # The x of P(T ≤ x) is no value of X, unless it has a subscript somewhere.
    named = {x.symbol.name for x in glossary.declarations}
    named |= {x.name for y in (*formulas, *bodies) for x in items_within(y) if x.sub or x.accents}
    unbound = habits.bounds - named
    declared = [x for x in entries_of(glossary.declarations) if x.spelling.name not in unbound]
    entries = {definition: definition.entry for definition in reached}
    # Where N is the sample size, n is free to be an index.
    is_resized = any(entry.may_be([Role.SIZE]) for entry in declared)
    base = usual.without(Role.SIZE) if is_resized else usual
    for definition, body in reversed(reached.items()):
        others = [entry for x, entry in entries.items() if x is not definition]
        if not (settings.is_numbered and any(x.sub for x in items_within(body))):  # as in b = β̂_0
            entries[definition] = _alias(definition, body, SymbolTable([*declared, *others], base))

    def reader_of(
        formulas: Sequence[Expression], own: list[Entry]
    ) -> tuple[Reader, list[Expression]]:
        return _reader(
            subject, habits, SymbolTable([*declared, *own], base), usual, formulas, bodies, words
        )

    family, written = None, None if settings.model else _written_density(glossary, declared)
    if written:
        density, formula, is_logarithm = written
        own, (formula,) = reader_of([formula], [])
        # A claim with none of the density's functions is one about any model.
        if functions_in(own) & functions_in(reader_of(formulas, list(entries.values()))[0]):
            if family := natural_family(own, formula, is_logarithm):
                entries.pop(density, None)  # its declaration has more forms
                reached.pop(density, None)
            elif density not in reached:
                with pointing_at(density.right):
                    raise ShapeError(_NO_NATURAL_FAMILY)

    has_moments = any(x.meanings[0].value is Role.MOMENT_FUNCTION for x in declared)
    for definition, body in (
        reached.items() if SymbolTable(declared).parts and not has_moments else ()
    ):
        # As in λ̂_ψ = arg max ℓ(ψ, λ). The symbol has more forms without its definition.
        others = [entry for x, entry in entries.items() if x is not definition]
        if body and _holds_anyway(definition, body, others, reader_of):
            del entries[definition]

    redefined = set[Definition]()
    doubtful = [x for x in reversed(entries) if _has_usual_meaning(x, entries, declared, usual)]
    while True:  # one that restates can show that another does, too
        for definition in doubtful:
            others = [entry for x, entry in entries.items() if x is not definition]
            restated = _restated(definition, reached[definition], others, reader_of, usual)
            if isinstance(restated, Entry):
                entries[definition] = restated
            (redefined.add if restated is False else redefined.discard)(definition)
        still = [x for x in doubtful if entries[x] is x.entry]
        if len(still) == len(doubtful):
            break
        doubtful = still
    reader, formulas = reader_of(formulas, list(entries.values()))
    reader.context.redefined, reader.context.family = redefined, family
    with pointing_at(sides[0]):
        sizes = settings.sizes
        reader.context.sizes = {name: reader.constant(size, f"|{name}|") for name, size in sizes}
    return reader, formulas


def _written_density(
    glossary: Glossary, declared: list[Entry]
) -> tuple[Definition, Expression, bool] | None:
    """The formula for the declared density of one observation, and whether it is its logarithm."""
    table = SymbolTable(declared)
    for definition in glossary.definitions:
        for entry, _ in table.matches(definition.symbol)[:1]:
            if entry.meanings[0] in (Meaning(Role.DENSITY), Meaning(Role.LOGLIK, Extent.ONE)):
                with suppress(ReadingError):  # which is reported at the definition
                    return definition, definition.body(glossary.words), entry.may_be([Role.LOGLIK])
    return None


def _reader(
    subject: _Subject,
    habits: Habits,
    table: SymbolTable,
    usual: SymbolTable,
    formulas: Sequence[Expression],
    bodies: Sequence[Expression],
    words: Sequence[str],
) -> tuple[Reader, list[Expression]]:
    sides = [respelled(x, table, subject.settings) for x in formulas]
    used = [respelled(x, table, subject.settings) for x in bodies]
    own = [item for side in sides for item in _with_scripts(side, table, words)]
    items = own + [item for body in used for item in _with_scripts(body, table, words)]
    roles = {
        x.role for item in items for entry, _ in table.matches(item)[:1] for x in entry.meanings
    }
    roles |= {Role.PRIOR for item in items if table.may_also_be(item, Role.PRIOR)}
    # A definition with both θ and θ₀ in its body, such as δ = θ - θ₀, brings both to the claim.
    mixed = [body for body in used if any(table.may_be(x, Role.TARGET) for x in _points_in(body))]
    plain = (x for formula in (*sides, *mixed) for x in _points_in(formula))
    indexed = (x for x in items if table.may_be(x, *_TENSORS) and len(pieces(x.sub)) > 1)
    context = Context(
        **vars(subject),
        habits=habits,
        table=table,
        usual=usual,
        items=items,
        words=words,
        letters=Letters.of(sides, table),
        roles=roles,
        has_plain_parameter=any(table.may_be(item, Role.PARAMETER) for item in plain),
        is_index_free=not any(indexed) and any(_is_of_matrices(item, table) for item in items),
    )
    return Reader(context, table, subject.settings.size), sides


def _with_scripts(formula: Expression, table: SymbolTable, words: Sequence[str]) -> list[Item]:
    """Its items, and the points in their subscripts, as in E_{θ₀} or p_θ."""
    found = list(items_within(formula))
    for item in list(found):
        if any(table.may_be(Item(x, ()), *POINTS) for x in pieces(item.sub)):
            with suppress(ReadingError):
                found += [
                    x for x in items_within(parsed(item.sub, words)) if table.may_be(x, *POINTS)
                ]
    return found


def _points_in(formula: Expression) -> list[Item]:
    """Its items, without those below the line of a derivative."""
    found = []
    for item in (item for term in formula for item in term.items):
        parts = item.parts[:1] if item.name == r"\partial" else item.parts
        found += [item, *(x for part in parts for x in _points_in(part))]
        if item.name not in (r"\partial", r"\nabla") and "=" not in pieces(item.sub):
            with suppress(ReadingError):
                below = item.sub and r"\omega" in pieces(item.sub) and item.name not in MOMENT_NAMES
                found += items_within(parsed(item.sub)) if below else []
    return found


def _is_of_matrices(item: Item, table: SymbolTable) -> bool:
    below = item.parts[1][0].items[1::2] if item.name == r"\partial" and item.parts else ()
    return (
        any(not x.sub and not x.sup for x in below)
        or "T" in item.marks
        or table.may_be(item, Role.GRADIENT, Role.TRACE)
    )


def _alias(definition: Definition, body: Expression, table: SymbolTable) -> Entry:
    """A symbol that is defined as another has all of its forms, be it a point or an operator."""
    other = lone_item(body) if body and not (definition.arguments or definition.indices) else None
    is_name = definition.power == 1 and not definition.operand
    if is_name and other and not (other.parts or other.is_number):
        for entry, rest in table.matches(other)[:1]:
            value = entry.meanings[0].value
            is_whole = not isinstance(value, Definition) or value.operand
            if rest.is_bare and is_whole and not entry.may_be([Role.PARAMETER, Role.NUMBER]):
                return replace(entry, spelling=definition.entry.spelling, source=definition.source)
    return definition.entry


def _has_usual_meaning(
    definition: Definition,
    entries: dict[Definition, Entry],
    declared: list[Entry],
    usual: SymbolTable,
) -> bool:
    """Whether it is the definition that counts, of a letter that the notation knows too."""
    symbol = definition.symbol
    best = SymbolTable([*declared, *entries.values()]).matches(symbol)[:1]
    is_plain = not (definition.label or definition.operand or definition.has_point_below)
    known = [entry for entry, _ in usual.matches(symbol) if not entry.may_be([Role.DEFINED])]
    is_labelled = bool(known) and len(known[0].spelling.below) == len(definition.label)
    is_own = definition.source is not Provenance.DISPLAY and text_in(symbol.sup)[:1] != "("
    return (
        is_own
        and bool(known)
        and [x for x, _ in best] == [definition.entry]
        and (is_plain or is_labelled)
    )


def _holds_anyway(
    definition: Definition,
    body: Expression,
    others: list[Entry],
    reader_of: Callable[[Sequence[Expression], list[Entry]], tuple[Reader, list[Expression]]],
) -> bool:
    with suppress(AsymptoteError, RepeatedIndex):
        reader, sides = reader_of([(term_of(definition.left),), body], others)
        left, right = alike([reader.sum(side) for side in sides])
        return reader.context.vocabulary.vanishes(left.statistic - right.statistic)
    return False


def _restated(
    definition: Definition,
    body: Expression,
    others: list[Entry],
    reader_of: Callable[[Sequence[Expression], list[Entry]], tuple[Reader, list[Expression]]],
    usual: SymbolTable,
) -> Entry | bool | None:
    """A definition that only restates a usual meaning gives way to it, as that has more forms.

    False if the letter means something else without the definition, and None if it means nothing.
    """
    if not body:  # it could not be read, which is reported where it is used
        return None
    items = definition.left
    found: bool | None = None
    for known, _ in usual.matches(definition.symbol):
        for meaning in known.meanings + known.rarer:
            if meaning.role in (Role.NUMBER, Role.DIMENSION) and (items[1:] or items[0].sub):
                continue
            entry = replace(known, meanings=(meaning,), rarer=(), source=Provenance.DEFINITION)
            with suppress(AsymptoteError, RepeatedIndex):
                reader, (left, right) = reader_of([(term_of(items),), body], [entry, *others])
                without = reader.sum(left)
                found = False
                own = replace(reader, table=reader_of([body], others)[0].table).sum(right)
                own, without = alike([own, without])
                if not own.bounds and reader.context.vocabulary.vanishes(
                    own.statistic - without.statistic
                ):
                    return entry
    return found
