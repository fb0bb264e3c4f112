"""Rules for the symbols that a manuscript defines. A body is read anew wherever it is used."""

from collections import deque
from dataclasses import replace
from typing import Any

import sympy as sp

from asymptote.calculus.kinds import UNKNOWN
from asymptote.calculus.language.posteriors import PosteriorDraw
from asymptote.calculus.language.tensors import Estimate
from asymptote.checking.latex.scripts import Pieces, is_letter, pieces, text_in
from asymptote.checking.latex.syntax import Expression, Item, items_within, lone_item
from asymptote.checking.latex.tokens import spelled, written
from asymptote.checking.reading import matrices, shapes
from asymptote.checking.reading.complaints import RepeatedIndex
from asymptote.checking.reading.leftovers import require_all_read
from asymptote.checking.reading.letters import Letters
from asymptote.checking.reading.reader import Items, Reader, catch_up
from asymptote.checking.reading.readings import Reading
from asymptote.checking.reading.scope import Actual
from asymptote.checking.reading.shapes import Axis, Shape, ShapeError, Slot
from asymptote.checking.rules.definitions.bindings import Binding, body_of
from asymptote.checking.rules.definitions.replicates import replicate
from asymptote.checking.rules.derivatives.operators import derivative_by_primes
from asymptote.checking.rules.inputs.arguments import Arguments, arguments
from asymptote.checking.rules.inputs.calls import POINT_ACCENTS, count_of
from asymptote.checking.rules.inputs.data import data, without_size
from asymptote.checking.rules.inputs.indices import DOTS, upper_indices
from asymptote.checking.rules.inputs.points import (
    accented_point,
    is_function_of_point_alone,
    plugged_in,
    point_in,
)
from asymptote.checking.symbols.definitions import Definition
from asymptote.checking.symbols.meanings import FUNCTIONS, POINTS, Role
from asymptote.checking.symbols.table import Provenance, Symbol, SymbolTable
from asymptote.errors import NotationError

_MOST_SHARED_INDICES = 3
_FUNCTIONS = (*FUNCTIONS, Role.TRUE_DENSITY, Role.DEFINED, Role.VALUE)


def defined(reader: Reader, symbol: Symbol, rest: Items) -> Reading | None:
    definition: Definition = symbol.value
    if found := replicate(reader, symbol, rest) or _at_one_observation(reader, symbol, rest):
        return found
    is_function = _is_function_of_parameter(reader, definition)
    accents, is_estimand = set(symbol.accents), is_function_of_point_alone(reader, definition)
    if is_estimand and not definition.arguments and (at := _point_shown(reader, symbol)):
        inner = replace(reader, point=reader.taken_at(at), implied=True, varied=None)
        plain = replace(symbol.whole, accents=symbol.spelling.accents, sub=definition.symbol.sub)
        return inner.factor(deque([plain]))
    if "*" in symbol.marks or accents - ({*POINT_ACCENTS, *DOTS} if is_function else set()):
        return _other_form(reader, symbol)
    if is_function and (accents & set(DOTS) or _has_derivative_prime(reader, symbol, rest)):
        return derivative_by_primes(reader, symbol, rest)
    at = next((accented_point(reader, accent) for accent in symbol.accents), None)
    if is_function and not at and not definition.indices and (at := point_in(reader, symbol.sub)):
        symbol = replace(symbol, sub=(), whole=replace(symbol.whole, sub=definition.symbol.sub))
    if symbol.spelling != definition.entry.spelling:  # another name for it
        symbol = replace(
            symbol, whole=replace(symbol.whole, sub=definition.symbol.sub + symbol.sub)
        )
    values, below = definition.matched(symbol.whole), without_size(reader, symbol.sub)
    is_inverse = len(definition.indices) == 2 and text_in(symbol.sup) == "-1"
    ahead = deque(rest)
    if values is not None and not (is_inverse and not reader.is_scalar):
        value, brackets = _body(reader, definition, values, ahead, at)
        is_index_above = not definition.power or (
            symbol.name == r"\omega" and is_letter(text_in(symbol.sup)) and not symbol.whole.sub
        )
        symbol, below = replace(symbol, sup=()) if is_index_above else symbol, []
    elif len(definition.indices) in (1, 2):
        value, brackets = _array(reader, definition, ahead, at)
    elif tuple(pieces(definition.symbol.sub)) == symbol.spelling.below and definition.power:
        value, brackets = _body(reader, definition, {}, ahead, at)
    else:
        return _other_form(reader, symbol)
    if value.shape.rank == 2 and not below and (upper := upper_indices(symbol)):
        value = matrices.power(value, sp.S.NegativeOne, reader.context.vocabulary)
        symbol, below = replace(symbol, sup=()), upper
    above = text_in(symbol.sup)
    is_component = is_letter(above) and above != "t"
    is_component &= above in tuple("ijk") or not reader.table.matches(Item(above, ()))
    if value.shape.rank == 1 and not below and is_component:
        symbol, below = replace(symbol, sup=()), [above]
    if value.shape.axes[1:] and value.shape.axes[0] is Axis.OBSERVATIONS and _is_row(reader, below):
        row = reader.entry(value, [*below, r"\cdot"])  # as a column, like x_i
        value, below = row.transposed() if row.shape.is_row else row, []
    if below and len([x for x in below if x != ","]) != value.shape.rank:
        return _other_form(reader, symbol)
    catch_up(rest, ahead)
    if definition.power not in (None, 1):
        exponent = reader.exponent(symbol) / definition.power
        value = matrices.power(value, exponent, reader.context.vocabulary)
        symbol = replace(symbol, sup=())
    if value.shape.rank == 2 and text_in(symbol.sup) == "-1":
        value = reader.entry(reader.decorated(value, symbol), below)
    else:
        value = reader.decorated(reader.entry(value, below), symbol)
    value = reader.decorated(value, brackets)
    return reader.entry(value, pieces(brackets.sub)) if brackets else value


def _is_row(reader: Reader, below: Pieces) -> bool:
    return len(below) == 1 and (below == ["i"] or below[0] in reader.bound)


def _at_one_observation(reader: Reader, symbol: Symbol, rest: Items) -> Reading | None:
    """φ(X_i) or φ_i, where φ is described as the influence function of a formula."""
    if "influenceof" not in spelled(symbol.value.right) or symbol.accents:
        return None
    brackets = rest.popleft() if rest and rest[0].is_bracket and not symbol.sub else None
    given = (data(reader, x, surely=True) for x in (brackets.parts if brackets else ()))
    one = reader.rows(pieces(symbol.sub)) if symbol.sub else next(filter(None, given), None)
    if (brackets and not one) or (one and count_of(one) != 1):
        raise ShapeError("Expected one observation as the argument of an influence function.")
    inner = replace(reader, one=one or reader.one, active=(*reader.active, symbol.value))
    value = inner.sum(body_of(reader, symbol.value)).whole()
    return reader.decorated(reader.decorated(value, symbol), brackets)


def _point_shown(reader: Reader, symbol: Symbol) -> Estimate | None:
    """With τ = g(θ), the τ̂ and τ₀ that are not defined are g(θ̂) and g(θ₀)."""
    below = without_size(reader, symbol.sub)
    if len(symbol.accents) == 1 and symbol.accents[0] in POINT_ACCENTS and not below:
        return accented_point(reader, symbol.accents[0])
    return reader.context.target if below == ["0"] and not symbol.accents else None


def _other_form(reader: Reader, symbol: Symbol) -> Reading | None:
    """If the manuscript has given a letter a meaning, none of its forms keeps the usual one."""
    definition: Definition = symbol.value
    # A symbol with many indices, such as Lawley's l_{rstu}, says nothing of those with fewer.
    is_apart = len(definition.indices) > _MOST_SHARED_INDICES
    is_apart |= bool(definition.labels and reader.parts_named(pieces(symbol.whole.sub)))
    if (definition in reader.context.redefined or definition.label) and not is_apart:
        raise NotationError(
            f"The manuscript gives {written(definition.symbol.tokens)} a meaning of its own, so "
            "this form of it needs a definition too."
        )
    return None


def _is_function_of_parameter(reader: Reader, definition: Definition) -> bool:
    formals = [lone_item(formal) for formal in definition.arguments]
    return definition.has_point_below or any(
        x and (reader.may_be(x, *POINTS, Role.CONSTANT, Role.VECTOR) or not reader.table.matches(x))
        for x in formals
    )


def _has_derivative_prime(reader: Reader, symbol: Symbol, rest: Items) -> bool:
    """A prime on a scalar is a derivative, and on a matrix a transpose. On a vector, either."""
    if "'" not in symbol.marks:
        return False
    plain = replace(symbol.whole, marks=symbol.spelling.marks, sup=())
    ahead = [replace(x, sup=(), marks="") for x in list(rest)[:1]]
    rank = replace(reader, varied=None).factor(deque([plain, *ahead])).shape.rank
    answers = "is a derivative", "is a transpose"
    return not rank or (
        rank == 1 and not reader.context.choose(f"{symbol.letter}'", *answers, usual=2)
    )


def _array(
    reader: Reader, definition: Definition, rest: Items, at: Estimate | None, by_rows: bool = False
) -> tuple[Reading, Item | None]:
    """The whole vector or matrix of a symbol that was defined by its entries, or by its rows."""
    context, given = reader.context, list(rest)
    observed = Letters.of([body_of(reader, definition)], context.table).observed | {*"i" * by_rows}
    names = [
        f"{letter[0]}{90 + 2 * len(reader.active) + k}"
        for k, letter in enumerate(definition.indices)
    ]
    rows = {
        name: context.observation(name)
        for name, letter in zip(names, definition.indices, strict=True)
        if letter in observed or (letter in "ij" and context.vocabulary.axis is Axis.OBSERVATIONS)
    }
    inner = replace(reader, bound={**reader.bound, **rows})
    values = {letter: [name] for letter, name in zip(definition.indices, names, strict=True)}
    value, brackets = _body(inner, definition, values, rest, at)
    if value.shape.rank == 1 and definition.indices == ["i"] and not rows:
        rest.extendleft(given[: len(given) - len(rest)][::-1])
        return _array(reader, definition, rest, at, by_rows=True)
    if value.shape.rank == 1 and len(names) == len(rows) == 1:
        (axis,) = value.shape.axes
        entry = shapes.moved(value.plain("a row"), axis, Slot.ROW, Slot.COLUMN)
        entry = shapes.into_slot(entry, Axis.OBSERVATIONS, inner.label(names[0]), Slot.ROW)
        return Reading(entry, Shape((Axis.OBSERVATIONS, axis))), brackets
    if value.shape.rank:
        raise NotationError(f"Expected the indices of {written(definition.symbol.tokens)}.")
    entry, axes = value.plain("an entry"), list[Axis]()
    for name in names:
        if name in rows or not reader.is_scalar:
            axes.append(Axis.OBSERVATIONS if name in rows else Axis.PARAMETERS)
            index = inner.label(name) if name in rows else inner.index(name)
            entry = shapes.into_slot(entry, axes[-1], index, Slot(len(axes) - 1))
    return Reading(entry, Shape(tuple(axes))), brackets


def _body(
    reader: Reader,
    definition: Definition,
    values: dict[str, Pieces],
    rest: Items,
    at: Estimate | None,
) -> tuple[Reading, Item | None]:
    """The value, and any brackets that held the arguments.

    `values` are those of the letters in the symbol's scripts.
    """
    body, binding = body_of(reader, definition), Binding(reader, definition)
    brackets = binding.take(rest)
    inner = _within(
        _at_its_point(reader, definition, binding, at), reader, definition, binding, values
    )
    inner = _with_shared_coordinate(inner, reader, body, values)
    value = inner.sum(body)
    if definition.source is not Provenance.NOTATION:
        require_all_read(inner, definition.right, value)
    value, context = value.whole(), reader.context
    # In T = β̂_j, the j is one coordinate throughout the claim and its definitions.
    free = () if value.is_constant or context.coordinate else value.statistic.free
    names: dict[tuple[str, int], str] = context.once("indices", dict)
    for (letter, depth), name in names.items():
        if depth == len(inner.active) and name in free and letter in "jk" and not values:
            context.is_coordinate_shared = True
            raise RepeatedIndex(letter)
    return value, brackets


def _table_of(reader: Reader, definition: Definition) -> SymbolTable:
    context = reader.context
    return context.usual if definition.source is Provenance.NOTATION else context.table


def _at_its_point(
    reader: Reader, definition: Definition, scope: Binding, at: Estimate | None
) -> Reader:
    """With the point that the body's parameter stands for. An accent may put it `at` one."""
    context, table, body = (
        reader.context,
        _table_of(reader, definition),
        body_of(reader, definition),
    )
    if at and scope.point:
        raise NotationError("Expected its point only once, and a power outside brackets.")
    formals = [x for formal in definition.arguments if (x := lone_item(formal))]
    has_parameter = definition.has_point_below or any(
        reader.may_be(x, Role.PARAMETER) for x in formals
    )
    has_parameter |= bool(scope.point)
    plain = [x for x in items_within(body) if table.may_be(x, Role.PARAMETER)]
    if plain and not (has_parameter or at or scope.has_point):
        has_parameter = _takes_the_dummy_variable(reader, definition)
    if at and not has_parameter:
        scope.bind_point(formals[0], at)
    has_values = any(x.may_be([Role.VALUE]) for x in scope.entries) and not definition.operand
    has_values &= not context.settings.model  # which has a rule for primes on such a function
    has_values &= not all(
        _is_function(*x.meanings[0].value) for x in scope.entries if x.may_be([Role.VALUE])
    )
    if reader.varied is not None and has_values and not (has_parameter or scope.has_point):
        raise NotationError("Expected a derivative only of a function whose argument is a point.")
    given = at or scope.point
    if has_parameter and (given or reader.varied is not None):
        point_within: Estimate | None = reader.taken_at(given)
    else:
        point_within = reader.point if has_parameter or reader.implied else None
    return replace(
        reader,
        point=point_within,
        implied=not plain or not has_parameter,
        varied=None if has_parameter or scope.has_point else reader.varied,
    )


def _takes_the_dummy_variable(reader: Reader, definition: Definition) -> bool:
    """Under ∫ dθ, the θ of q = (θ - θ̂)² may be the variable, though q shows no argument."""
    at = reader.point
    is_dummy = at is not None and (isinstance(at, PosteriorDraw) or at.fit == UNKNOWN)
    if not is_dummy or reader.implied or reader.varied is not None:
        return False
    if definition.source is Provenance.NOTATION:
        return False
    subject = f"the parameter within {written(definition.symbol.tokens)}"
    return bool(reader.context.choose(subject, "is the target", "is the dummy variable"))


def _within(
    inner: Reader, reader: Reader, definition: Definition, scope: Binding, values: dict[str, Pieces]
) -> Reader:
    """With the body's own symbols, letters and data. The `reader` is where it is used."""
    table, body = _table_of(reader, definition), body_of(reader, definition)
    size = _size(reader, values.pop("m")) if "m" in values else reader.size
    # Of the enclosing sums, the body sees the subsets, and the observations that it leaves free.
    # So do the definitions within it, if it has no use of its own for the letter.
    letters = Letters.of([body], table)
    own = {x.name for x in items_within(body)} | letters.indices | letters.free
    own -= letters.observed & letters.free
    seen = {x for x in reader.bound if x[0] == "q" or x not in own}
    passed = {x: y for x, y in reader.letters.items() if x in letters.observed & letters.free}
    inner = replace(
        inner,
        table=SymbolTable(scope.entries, table) if scope.entries else table,
        size=size,
        bound={name: reader.bound[name] for name in seen - values.keys()} | scope.bound,
        active=(*reader.active, definition),
        letters=passed | {x: Actual(y[0], reader) for x, y in values.items()} | scope.letters,
        data=scope.sample or reader.data,
        fitted=scope.sample or reader.fitted,
        one=scope.one or reader.one,
        part=scope.part or (None if scope.sample else reader.part),
    )
    # What it was given may hold a copy, and its own copies must then be other ones.
    sources = {*plugged_in(inner), inner.sample.rows[0].sample}
    if any(isinstance(source, int) and source for source in sources):
        inner = replace(inner, scope=len(inner.active))
    return inner


def _with_shared_coordinate(
    inner: Reader, reader: Reader, body: Expression, values: dict[str, Pieces]
) -> Reader:
    """In se = √(V_jj) too, j is the coordinate that the claim is about."""
    context = reader.context
    if context.coordinate and context.is_coordinate_shared and context.coordinate not in values:
        own = Actual(replace(reader, active=()).index(context.coordinate), reader)
        inner = replace(inner, letters={context.coordinate: own, **inner.letters})
    letters = Letters.of([body], context.table)
    diagonals = {z[0] for y in items_within(body) if (z := pieces(y.sub)) and z[1:] == z[:1]}
    for letter in diagonals & {*"ijk"} & letters.free & context.letters.free - values.keys():
        if not (context.coordinate or context.has_known_notation or letter in reader.summed):
            context.is_coordinate_shared = True
            raise RepeatedIndex(letter)
    return inner


def _size(reader: Reader, given: Pieces) -> sp.Expr:
    if given == ["m"] and reader.context.vocabulary.axis is Axis.OBSERVATIONS:
        return reader.size  # there it names the model
    size = reader.constant(" ".join(given), "the size of a subset")
    reader.context.subset(size, reader.binders)
    return size


def _is_function(formula: Expression, caller: Reader) -> bool:
    return any(caller.may_be(x, *_FUNCTIONS) for x in items_within(formula))


def argument(reader: Reader, symbol: Symbol, rest: Items) -> Reading | None:
    """A definition's own argument, where it is neither data nor a point.

    An operator's operand may be given an observation or a point, as f is in f(X_i).
    """
    if symbol.accents:
        return None
    formula, caller = symbol.value
    at, rows, brackets = arguments(reader, rest) if _is_function(formula, caller) else Arguments()
    at = at or (reader.point if reader.implied else None)
    moved: dict[str, Any] = {"point": at, "implied": True} if at else {}
    caller = replace(caller, one=rows or reader.one or caller.one, varied=reader.varied, **moved)
    caller = replace(caller, binders=reader.binders, depth=reader.depth)
    value = reader.entry(caller.sum(formula).whole(), pieces(symbol.sub))
    return reader.decorated(reader.decorated(value, symbol), brackets)


def given_data(reader: Reader, symbol: Symbol, rest: Items) -> None:
    if symbol.is_declared:
        raise NotationError(
            "Expected data only as the argument of a function, such as the density or a loss."
        )
