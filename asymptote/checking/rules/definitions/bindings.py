"""The arguments of a definition, matched with those that it is given."""

from collections.abc import Iterator, Sequence
from itertools import pairwise

from asymptote.calculus.kinds import samples_of
from asymptote.calculus.language.observations import Observations
from asymptote.calculus.language.samples import Sample
from asymptote.calculus.language.tensors import Estimate
from asymptote.checking.latex.scripts import is_letter, pieces, text_in
from asymptote.checking.latex.syntax import (
    Expression,
    Item,
    items_within,
    lone_item,
    term_of,
    tokens_of,
)
from asymptote.checking.latex.tokens import unreadable, written
from asymptote.checking.reading.reader import Items, Reader, taken
from asymptote.checking.reading.scope import Actual
from asymptote.checking.reading.shapes import Axis
from asymptote.checking.reading.spellings import respelled
from asymptote.checking.rules.inputs.arguments import arguments, require_factor
from asymptote.checking.rules.inputs.calls import count_of
from asymptote.checking.rules.inputs.data import data, variable_given, whole_sample
from asymptote.checking.rules.inputs.points import point
from asymptote.checking.symbols.definitions import Definition, text_of
from asymptote.checking.symbols.meanings import (
    DATA_OR_ROWS,
    FUNCTIONS,
    PARTS,
    POINTS,
    Meaning,
    Role,
)
from asymptote.checking.symbols.table import Entry, Provenance, Spelling
from asymptote.errors import NotationError


def body_of(reader: Reader, definition: Definition) -> Expression:
    table = (
        reader.context.usual if definition.source is Provenance.NOTATION else reader.context.table
    )
    formula = definition.body(reader.context.words)
    return reader.context.once(
        definition, lambda: respelled(formula, table, reader.context.settings)
    )


class Binding:
    """What the arguments of a definition stand for where it is used: points, data or values."""

    def __init__(self, reader: Reader, definition: Definition) -> None:
        self._reader, self._definition = reader, definition
        self.entries: list[Entry] = []
        self.bound: dict[str, Observations] = {}
        self.letters: dict[str, Actual] = {}
        self.point: Estimate | None = None
        self.sample: Sample | None = None
        self.one: Observations | None = None
        self.part: Observations | None = None

    @property
    def has_point(self) -> bool:
        """Whether an argument other than the plain parameter was given a point."""
        return any(entry.may_be([Role.POINT]) for entry in self.entries)

    def take(self, rest: Items) -> Item | None:
        """The next brackets, if they hold the arguments, which can be left out, and no factor."""
        reader, formals = self._reader, self._definition.arguments
        if operand := self._definition.operand:
            if not rest:
                raise NotationError("Expected something for this operator to act on.")
            items = taken(rest, 1 if rest[0].is_bracket else len(rest))
            self._bind(operand, Meaning(Role.VALUE, value=Actual((term_of(items),), reader)))
            return None
        if formals and not rest and (named := self._as_named()):
            rest.append(named)
        if not rest or not rest[0].is_bracket:
            return None
        actuals = rest[0].parts
        has_both_parts = set(PARTS) <= set(map(reader.table.part_in, formals))
        if len(actuals) == len(formals) and not has_both_parts:
            if all(self._bind_one(*pair, rest[0]) for pair in zip(formals, actuals, strict=True)):
                return rest.popleft()
            if actuals[1:] and "|" not in rest[0].separators:  # a list is no factor
                own = ", ".join(written(tokens_of(x)) for x in formals)
                raise unreadable(
                    rest[0].tokens, f"Expected points and data in the places of {own}."
                )
            self.__init__(reader, self._definition)  # type: ignore[misc]
            return None
        if not (formals or self._definition.has_point_below or self._takes(actuals)):
            if point(reader, actuals[0]):
                raise NotationError("Expected no argument, as it was defined with none.")
            self.sample = whole_sample(reader, lone_item(actuals[0])) if not actuals[1:] else None
            return rest.popleft() if self.sample else None
        self.point, rows, brackets = arguments(reader, rest)
        for formal in map(lone_item, formals):
            if rows and formal and reader.may_be(formal, *DATA_OR_ROWS):
                self._bind_data(formal, rows)
        self.one = rows if rows and not isinstance(rows, Sample) else None
        return brackets

    def _takes(self, actuals: Sequence[Expression]) -> bool:
        """A function that was defined with no arguments may be given a point or data even so.

        But if its body names a point, it is given no other.
        """
        reader = self._reader
        items = list(items_within(body_of(reader, self._definition)))
        starts = [x[0].items[0] for x in actuals if lone_item(x)]
        given = {Spelling.of(x) for x in starts if reader.may_be(x, *POINTS)}
        is_one = any(
            reader.may_be(x, Role.OBSERVATION) and not reader.may_be(x, Role.SAMPLE) for x in starts
        )
        fixed = {
            Spelling.of(x)
            for x in items
            if (x.accents or reader.may_be(x, *POINTS)) and not reader.may_be(x, Role.PARAMETER)
        }
        roles = (*FUNCTIONS, Role.PARAMETER, Role.REMAINDER, Role.GRADIENT)
        is_function = any(reader.may_be(x, *roles) for x in items)
        return is_function and bool(given or is_one) and (not given or fixed <= given)

    def _as_named(self) -> Item | None:
        """The arguments that a bare J has in a claim that begins J = J(θ̂)."""
        reader, name = self._reader, self._definition.symbol.name
        first = reader.context.items[:3]
        is_named = [x.name for x in first] == [name, name, "("] and not reader.active
        return first[2] if is_named and first[2].is_bare else None

    def _bind_one(self, formal: Expression, actual: Expression, brackets: Item) -> bool:
        """Bind one argument. False if the brackets turn out to be a factor, and no arguments."""
        reader, name = self._reader, lone_item(formal)
        is_same = text_of(formal) == text_of(actual)
        if name is None or not self._is_variable(name):
            return is_same or self._bind_within(formal, actual, brackets)
        if reader.context.table.may_be(name, *POINTS):
            return self._bind_as_point(name, actual, brackets)
        if self._stands_for_data(name, actual):
            if rows := data(reader, actual):
                self._bind_data(name, rows, variable_given(reader, actual))
                return True
            self._require_factor(brackets, is_same)
            return is_same
        is_passed_on = any(x.source is Provenance.ARGUMENT for x, _ in reader.table.matches(name))
        if is_passed_on or not is_same:
            self._bind_as_given(name, actual, is_same)
        return True

    def _is_variable(self, name: Item) -> bool:
        """It is not if it is a number, a law such as P_θ, or the m that names a regression."""
        reader = self._reader
        is_regression = reader.context.vocabulary.axis is Axis.OBSERVATIONS
        is_law = not reader.may_be(name, *POINTS) and _has_point_below(reader, name)
        names_model = is_regression and text_of((term_of([name]),)) == "m"
        return not (name.parts or name.is_number or is_law or names_model)

    def _stands_for_data(self, name: Item, actual: Expression) -> bool:
        """A letter such as x is a plain variable if the body computes with it."""
        if not self._reader.context.table.may_be(name, *DATA_OR_ROWS):
            return False
        if text_in(name.sub) == "0":  # the new point x_0 is no observation
            return False
        given = list(items_within(actual))
        has_point = any(self._reader.may_be(x, *POINTS) for x in given)
        has_design = any(self._reader.may_be(x, Role.DESIGN) for x in given)
        if (has_point and has_design) or any(self._reader.may_be(x, Role.PREDICTOR) for x in given):
            return False  # as in F(x_i'β)
        body = (x for term in _factors_of(body_of(self._reader, self._definition)) for x in term)
        is_factor = any(x.name == name.name and not x.sub for x in body)
        return not is_factor or bool(data(self._reader, actual))

    def _bind_as_point(self, name: Item, actual: Expression, brackets: Item) -> bool:
        """An estimator, which has an accent, may also be given any other value."""
        reader = self._reader
        is_same = text_of((term_of([name]),)) == text_of(actual)
        if index := _index_on(name, lone_item(actual)):
            self.letters |= {text_in(name.sub): Actual(index, reader)}
        elif at := point(reader, actual):
            self.bind_point(name, at)
        elif name.accents:
            self._bind_value(name, actual, is_same)
        else:
            self._require_factor(brackets, is_same)
            return is_same
        return True

    def _bind_as_given(self, name: Item, actual: Expression, is_same: bool) -> None:
        """A letter with no role of its own is whatever it is given."""
        reader = self._reader
        arrays = Role.RESPONSE, Role.DESIGN, Role.INSTRUMENTS, Role.ERRORS
        is_array = any(reader.may_be(x, *arrays) for x in items_within(actual))
        if at := point(reader, actual):
            self.bind_point(name, at)
        elif not is_array and (rows := data(reader, actual)):
            self._bind_data(name, rows, variable_given(reader, actual))
        else:
            self._bind_value(name, actual, is_same)

    def _bind_value(self, name: Item, actual: Expression, is_same: bool) -> None:
        if not (is_same or self._is_used(name)):
            raise unreadable(tokens_of(actual), f"Expected {written(name.tokens)}, as defined.")
        self._bind(name, Meaning(Role.VALUE, value=Actual(actual, self._reader)))

    def _require_factor(self, brackets: Item, is_same: bool) -> None:
        if not is_same and len(brackets.parts) == 1:
            require_factor(self._reader, brackets)

    def _is_used(self, name: Item) -> bool:
        items = items_within(body_of(self._reader, self._definition))
        is_below = name.name in self._definition.variables
        return is_below or any(
            x.name == name.name and Spelling.of(name).remainder_of(x) for x in items
        )

    def _bind_within(self, formal: Expression, actual: Expression, brackets: Item) -> bool:
        """An argument such as p(·; θ) or p_θ takes any other that differs only in its point."""
        mine, given = (x[0].items if len(x) == 1 else () for x in (formal, actual))
        is_alike = bool(mine) and [(x.name, len(x.parts), x.marks) for x in mine] == [
            (x.name, len(x.parts), x.marks) for x in given
        ]
        pairs: list[tuple[Expression, Expression]] = []
        for own, other in zip(mine, given, strict=True) if is_alike else ():
            pairs += zip(own.parts, other.parts, strict=True)
            if other.sub and _has_point_below(self._reader, own):
                pairs.append((self._reader.formula(own.sub), self._reader.formula(other.sub)))
            elif Spelling.of(own) != Spelling.of(other):
                is_alike = False
        if not is_alike or not all(self._bind_one(*pair, brackets) for pair in pairs):
            raise unreadable(
                tokens_of(actual), f"Expected {written(tokens_of(formal))}, as defined."
            )
        return True

    def bind_point(self, name: Item, at: Estimate) -> None:
        """An estimator, which has a hat or a capital, is averaged by a mean in the body. Any other
        point is held fixed there, unless the mean is of the point itself."""
        reader = self._reader
        if reader.context.table.may_be(name, Role.PARAMETER) and not self.point:
            self.point = at
        else:
            is_fixed = not (name.accents or name.name.isupper() or self._is_averaged(name))
            self._bind(name, Meaning(Role.POINT, value=reader.taken_at(at), is_fixed=is_fixed))

    def _is_averaged(self, name: Item) -> bool:
        """Whether the body takes a mean or variance of the argument itself, as in E(t - θ)."""
        terms = _factors_of(body_of(self._reader, self._definition))
        means = (
            part
            for items in terms
            for sign, after in pairwise(items)
            if self._reader.may_be(sign, Role.MEAN, Role.VARIANCE)
            for part in after.parts
        )
        inside = (x for part in means for items in _factors_of(part) for x in items)
        arguments = self._as_arguments()
        return any(x.name == name.name and x not in arguments for x in inside)

    def _as_arguments(self) -> list[Item]:
        """The body's items that stand in a list of arguments, as in f(X; t)."""
        lists = (x for x in items_within(body_of(self._reader, self._definition)) if x.separators)
        return [item for x in lists for part in x.parts for item in items_within(part)]

    def _bind_data(self, name: Item, rows: Observations, variable: str = "") -> None:
        table = self._reader.context.table
        if isinstance(rows, Sample):
            self.sample = rows
        else:
            if self._is_part(name, rows):
                self.part = rows
            # With two observations among the arguments, a symbol that names none means neither.
            self.one = None if self.one and self.one.rows != rows.rows else rows
            if is_letter(letter := text_in(name.sub)):
                self.bound[letter] = rows
        if not table.may_be(name, Role.RESPONSE, Role.DESIGN):
            self._bind(name, Meaning(Role.DATA, value=rows, variable=variable))

    def _is_part(self, name: Item, rows: Observations) -> bool:
        """Whether the rows stand in for the whole sample. A usual Y may be one observation too."""
        entry = next((x for x, _ in self._reader.context.table.matches(name)), None)
        if name.sub or not (entry and entry.may_be([Role.SAMPLE])) or samples_of(rows.rows) != {0}:
            return False
        return entry.source is Provenance.LET or count_of(rows) != 1

    def _bind(self, name: Item, meaning: Meaning) -> None:
        self.entries.append(Entry(Spelling.of(name), (meaning,), Provenance.ARGUMENT))


def _has_point_below(reader: Reader, item: Item) -> bool:
    return any(reader.may_be(Item(x, ()), *POINTS) for x in pieces(item.sub))


def _index_on(formal: Item, actual: Item | None) -> str | None:
    """Where an argument is a component, as in bias(θ̂_s), the index that it is given."""
    is_alike = actual and (actual.name, actual.accents) == (formal.name, formal.accents)
    if not actual or not is_alike or text_in(formal.sub) in ("n", "N"):
        return None
    return text_in(actual.sub) if is_letter(text_in(formal.sub)) and actual.sub else None


def _factors_of(formula: Expression) -> Iterator[tuple[Item, ...]]:
    """The items of its terms, apart from those that stand alone in brackets, as arguments do."""
    for term in formula:
        yield term.items
        for item in term.items:
            for part in item.parts:
                yield from () if item.is_bracket and lone_item(part) else _factors_of(part)
