"""Rules for brackets, norms and bars, and for the trace, the determinant and the diagonal."""

import re
from collections import deque
from dataclasses import replace
from functools import reduce
from operator import mul

import sympy as sp

from asymptote.algebra.coefficients import n
from asymptote.calculus import nodes
from asymptote.calculus.language.statistic import Statistic
from asymptote.checking.latex.scripts import is_letter, pieces, text_in
from asymptote.checking.latex.syntax import ANGLES, BARS, NORM, Item, items_within, lone_item
from asymptote.checking.reading import matrices, shapes
from asymptote.checking.reading.letters import Letters
from asymptote.checking.reading.reader import Items, Reader, catch_up
from asymptote.checking.reading.readings import Reading
from asymptote.checking.reading.shapes import Axis, Shape, ShapeError, Slot
from asymptote.checking.rules.arrays.lists import array_over_parameters
from asymptote.checking.rules.derivatives.differentiation import Differentiation
from asymptote.checking.rules.derivatives.operators import differentiated
from asymptote.checking.rules.inputs.arguments import evaluated
from asymptote.checking.rules.inputs.calls import count_of
from asymptote.checking.rules.inputs.data import rows_named, whole_sample
from asymptote.checking.rules.likelihood.moments import expected
from asymptote.checking.rules.scalars import as_count
from asymptote.checking.symbols.meanings import FUNCTIONS, Role
from asymptote.checking.symbols.table import Symbol
from asymptote.errors import NotationError

_MOST_SHOWN = 12
# The scripts of (a_ij)_{1 ≤ i, j ≤ p}, (a_ij)_{i,j = 1}^p and (a_i)_{i = 1, ..., p}.
_RANGED = re.compile(
    r"(1\\le)?(?P<letters>[a-z](,?[a-z])?)((\\le|=1,\\dots,)(?P<last>[a-zA-Z])\^|=1\^(?P<above>[a-zA-Z]))"
)
_OF_THE_MODEL = (Role.DENSITY, Role.LIKELIHOOD, Role.LOGLIK)


def brackets(reader: Reader, symbol: Symbol, rest: Items) -> Reading | None:
    if symbol.name in (BARS, NORM):
        return _norm(reader, symbol)
    if symbol.name == ANGLES and len(symbol.parts) == 2:
        first, second = (_column(reader.sum(part)) for part in symbol.parts)
        return reader.decorated(first.transposed() * second, symbol)
    is_average = symbol.name == ANGLES and not symbol.separators
    if is_average and not reader.context.choose("⟨·⟩", "is a mean", "is a pair of brackets"):
        mean = Item("E", symbol.tokens, sub=symbol.sub)
        operand = replace(symbol.whole, name="[", sub=(), sup=(), marks="")
        return reader.decorated(reader.factor(deque([mean, operand])), symbol)
    if symbol.separators:
        return reader.decorated(_listed(reader, symbol), symbol)
    if found := evaluated(reader, symbol):
        return found
    only = lone_item(symbol.parts[0])
    if symbol.sub and only and (inside := reader.symbol(only, [Role.MOMENT, Role.CUMULANT])):
        return expected(reader, inside, rest, symbol)
    if "'" in symbol.marks and _is_differentiated(reader, symbol):
        plain = deque([replace(symbol.whole, marks="", sup=())])
        value = differentiated(reader, [Differentiation()] * symbol.marks.count("'"), plain)
        return reader.decorated(value, replace(symbol, marks=""))
    return _with_indices(reader, _enclosed(reader, reader.sum(symbol.parts[0])), symbol)


def _enclosed(reader: Reader, inside: Reading) -> Reading:
    """A sum shows its terms, and also itself: θ̂ - θ is smaller than either."""
    if reader.context.is_approximate:
        inside = as_count(inside)
    value = inside.value**1
    if inside.summands and len(inside.summands) > 1 and isinstance(value, Statistic):
        is_step = all(_is_point(term) for term in inside.summands)
        is_many = len(inside.summands) > _MOST_SHOWN
        shown = None if is_step else inside.summands if is_many else (value, *inside.summands)
        return replace(inside, value=value, summands=shown)
    return replace(inside, value=value)


def _is_point(term: shapes.Value) -> bool:
    parts = nodes.walk(term.node) if isinstance(term, Statistic) else ()
    leaves = {type(x) for x in parts if hasattr(x, "letters")} - {nodes.Unit, nodes.Identity}
    scalars = (
        (x.value for x in nodes.walk(term.node) if isinstance(x, nodes.Scalar)) if leaves else ()
    )
    return leaves == {nodes.Coordinate} and all(x.is_number for x in scalars)


def _is_differentiated(reader: Reader, symbol: Symbol) -> bool:
    """A prime on (log f) is a derivative. On a vector, or on θ̂ - θ, it is a transpose."""
    items = list(items_within(symbol.parts[0]))
    if not any(reader.may_be(x, *FUNCTIONS) for x in items):
        return False
    is_gradient = any(
        reader.may_be(x, Role.PARTIAL, Role.GRADIENT) for x in symbol.parts[0][0].items
    )
    if is_gradient or replace(reader, varied=None).sum(symbol.parts[0]).shape.rank:
        return False
    answers = "is a derivative", "is a transpose"
    return any(reader.may_be(x, *_OF_THE_MODEL) for x in items) or not reader.context.choose(
        "the prime on a scalar", *answers
    )


def _has_value(reader: Reader, letter: str) -> bool:
    """A model's own symbol, such as the s of s², is never an exponent."""
    return any(not x.may_be([Role.SPECIAL]) for x, _ in reader.table.matches(Item(letter, ())))


def _with_indices(reader: Reader, inside: Reading, symbol: Symbol) -> Reading:
    """(θ̂ - θ)^{rs} is a product of components, (AB)_{rs} an entry, and [a_{rs}]_{rs} a matrix."""
    if ranged := _RANGED.fullmatch(f"{text_in(symbol.sub)}^{text_in(symbol.sup)}"):
        letters, last = re.findall("[a-z]", ranged["letters"]), ranged["last"] or ranged["above"]
        if not inside.shape.rank and reader.upper_limit(last) == reader.context.dimension:
            return reader.decorated(array_of(reader, inside, letters), replace(symbol, sup=()))
    below, upper = [x for x in pieces(symbol.sub) if x != ","], pieces(symbol.sup)
    is_above = upper and all(
        (is_letter(x) and not _has_value(reader, x)) or x in "ijk" for x in upper
    )
    is_above = is_above and (upper != ["t"] or "t" in reader.context.letters.indices)
    is_matrix = len(below or upper) == 2 and bool(below or is_above) and _is_matrix(reader, inside)
    if not below and is_above:
        below, symbol = upper, replace(symbol, sup=())
        if is_matrix:  # upper indices invert
            inside = matrices.power(inside, sp.S.NegativeOne, reader.context.vocabulary)
    if not below and text_in(symbol.sup) == "-1" and (pair := _indices_of_entry(reader, inside)):
        return reader.entry(reader.decorated(array_of(reader, inside, pair), symbol), pair)
    if not below:
        return reader.decorated(inside, symbol)
    is_numbered = all(is_letter(x) or x.isdigit() or x == r"\cdot" for x in below)
    if not is_numbered or (not inside.shape.rank and set(below) & set("023456789")):
        raise NotationError("Expected only indices below a bracket.")
    if symbol.name == "[" and not inside.shape.rank and len(below) < 3:
        return reader.decorated(array_of(reader, inside, below), symbol)
    if inside.shape.rank == 2 and text_in(symbol.sup) == "-1":
        return reader.entry(reader.decorated(inside, symbol), below)
    if is_matrix or inside.shape.rank == 2:
        return reader.decorated(reader.entry(inside, below), symbol)
    if not inside.shape.rank and not reader.is_scalar:
        raise ShapeError("Expected a vector or a matrix in a bracket with an index.")
    return reader.decorated(reduce(mul, (reader.entry(inside, [x]) for x in below)), symbol)


def _is_matrix(reader: Reader, inside: Reading) -> bool:
    """With d = 1 nothing has a shape, so two indices name an entry unless they stand on a step."""
    if inside.shape.rank or not reader.is_scalar:
        return inside.shape.rank == 2
    return not any(isinstance(x, nodes.Coordinate) for x in nodes.walk(inside.statistic.node))


def _indices_of_entry(reader: Reader, inside: Reading) -> list[str]:
    """The r and s of [a_{rs}]^{-1}, which is an entry of the inverse matrix."""
    free = () if inside.is_constant or inside.shape.rank else inside.statistic.free
    return sorted(free) if len(free) == 2 and not reader.active else []


def array_of(reader: Reader, entry: Reading, letters: list[str]) -> Reading:
    """The vector or matrix that has this entry."""
    axes: list[Axis] = []
    for letter in letters:
        is_free = not entry.is_constant and reader.index(letter) in entry.statistic.free
        if is_free or not reader.is_scalar or letter in reader.context.letters.observed:
            axis, slot = Axis.PARAMETERS if is_free else Axis.OBSERVATIONS, Slot(len(axes))
            index = reader.index(letter) if is_free else reader.label(letter)
            axes.append(axis)
            entry = entry.reshaped(
                lambda x: shapes.into_slot(x, axis, index, slot),  # noqa: B023
                Shape(tuple(axes)),
            )
    return entry


def _listed(reader: Reader, symbol: Symbol) -> Reading:
    """The row (a_1, ..., a_n), over the observations; or the matrix with such columns."""
    if found := array_over_parameters(reader, symbol):
        return found
    dots = lone_item(symbol.parts[-2]) if len(symbol.parts) in (3, 4) else None
    if set(symbol.separators) != {","} or not dots or dots.name != r"\dots":
        raise NotationError(
            r"Expected one expression in these brackets, or a list such as (a_1, \dots, a_n)."
        )
    scripts = [x for item in items_within(symbol.parts[-1]) for x in pieces(item.sub)]
    size = next((x for x in scripts if reader.may_be(Item(x, ()), Role.SIZE)), [*scripts, "n"][0])
    names, rows = [*"12"[: len(symbol.parts) - 2], size], list[Reading]()
    for name, part in zip(names, [*symbol.parts[:-2], symbol.parts[-1]], strict=True):
        inner = reader.binding({name: reader.context.observation(reader.binders)})
        entry = inner.sum(part)
        entry = entry if entry.shape.is_column else entry.scalar("an entry")
        slot, axes = Slot(entry.shape.rank), (*entry.shape.axes, Axis.OBSERVATIONS)
        value = shapes.into_slot(entry.plain("an entry"), axes[-1], inner.label(name), slot)
        rows.append(Reading(value, Shape(axes, is_row=slot is Slot.ROW)))
    if not all(reader.context.vocabulary.vanishes(x.statistic - rows[0].statistic) for x in rows):
        raise NotationError("Expected the entries of the list to differ only in their index.")
    return rows[0]


def _column(vector: Reading) -> Reading:
    if vector.shape.rank > 1:
        raise ShapeError("Expected a vector as the argument of a norm, but this is a matrix.")
    return (vector.transposed() if vector.shape.is_row else vector).whole()


def _norm(reader: Reader, symbol: Symbol) -> Reading | None:
    """The square of ‖z‖_A is z'Az. Single bars around a matrix are its determinant."""
    if symbol.separators or symbol.marks:
        raise NotationError("Expected one vector in a norm.")
    only = lone_item(symbol.parts[0])
    if only and reader.may_be(only, Role.SAMPLE) and whole_sample(reader, only):  # its size
        return reader.decorated(n, symbol)
    if only and reader.may_be(only, Role.DATA) and (rows := rows_named(reader, only)):
        return reader.decorated(count_of(rows), symbol)
    inside = reader.sum(symbol.parts[0])
    if inside.shape.rank == 2 and (reader.is_order or text_in(symbol.sub) == "F"):
        inside = matrices.trace(inside.transposed() * inside, Axis.PARAMETERS).raised(sp.S.Half)
        return reader.decorated(inside, symbol)
    if inside.shape.rank == 2 and symbol.name == BARS:
        return reader.decorated(matrices.determinant(inside, reader.context.vocabulary), symbol)
    vector = _column(replace(inside, root=None))
    is_weighted = pieces(symbol.sub) not in ([], ["2"]) and not reader.is_order
    if is_weighted and (text_in(symbol.sub).isdigit() or text_in(symbol.sub) in ("p", r"\infty")):
        raise NotationError("Expected the Euclidean norm, or one that a matrix below it weights.")
    weighted = reader.script(symbol.sub) * vector if is_weighted else vector
    weighted = inside.root.square * weighted if inside.root else weighted
    return (vector.transposed() * weighted).whole().raised(reader.exponent(symbol) / 2)


def _matrix_after(reader: Reader, rest: Items) -> Reading:
    """Without brackets, the argument runs on up to the next scalar, as in tr PΔ or tr yy'."""
    is_open = not rest[0].is_bracket
    argument = reader.factor(rest)
    while is_open and rest and rest[0].name not in ("/", r"\cdot"):
        ahead = deque(rest)
        if not (following := reader.factor(ahead)).shape.rank:
            break
        argument = reader.context.vocabulary.product(argument, following)
        catch_up(rest, ahead)
    return argument


def of_matrix(reader: Reader, symbol: Symbol, rest: Items) -> Reading | None:
    """The trace or the determinant."""
    if symbol.sub or symbol.marks or symbol.accents:
        return None
    if not rest:
        raise NotationError("Expected a matrix after it.")
    outside = None
    if rest[0].is_bracket and rest[0].sup and symbol.role is Role.TRACE:
        answers = "is that of the matrix", "is that of the trace"
        if reader.context.choose("the power after a trace", *answers):
            outside, rest[0] = rest[0], replace(rest[0], sup=())
    elif rest[0].is_bracket and rest[0].sup:  # a determinant's power is that of its matrix
        outside, rest[0] = rest[0], replace(rest[0], sup=())
    argument, vocabulary = _matrix_after(reader, rest), reader.context.vocabulary
    if symbol.role is Role.TRACE:
        value = matrices.trace(argument, vocabulary.axis)
    else:
        value = matrices.determinant(argument, vocabulary)
    return reader.decorated(reader.decorated(value, outside), symbol)


def row_letters(reader: Reader) -> set[str]:
    """Those that usually count the observations."""
    return set("ik" if reader.may_be(Item("n", ()), Role.SIZE) else "ikn")


def diagonal(reader: Reader, symbol: Symbol, rest: Items) -> Reading | None:
    """diag of a vector, of its entries or of its entry i; or of a matrix, its diagonal."""
    if not symbol.is_bare:
        return None
    if not rest or not rest[0].is_bracket:
        raise NotationError("Expected its argument in brackets.")
    given = rest.popleft()
    free = Letters.of(given.parts[:1], reader.table).free - reader.bound.keys()
    letters = set() if given.separators else free & row_letters(reader) - set("ik")
    letters = letters or {x for x in free if x in "ijk" and not given.separators}
    if len(letters) == 1:
        inner = reader.binding(dict.fromkeys(letters, reader.context.observation(reader.binders)))
        inside = array_of_rows(inner, inner.sum(given.parts[0]), *letters)
    else:
        inside = reader.factor(deque([replace(given, sub=(), sup=(), marks="")]))
    has_special = reader.table.parts or reader.context.settings.is_numbered
    if inside.shape.axes == (Axis.PARAMETERS,) * 2 and not has_special:
        entry = reader.entry(inside.whole(), [reader.any_coordinate] * 2).scalar("an entry")
        entries = replace(entry, shape=Shape((Axis.DIAGONAL,), may_turn=True))
        return reader.decorated(reader.entry(entries, pieces(given.sub)), given)
    inside = inside.sized(Axis.OBSERVATIONS)
    vector = matrices.diagonal_of(inside) if inside.shape.rank == 2 else inside
    return reader.decorated(
        reader.entry(matrices.diagonal_matrix(vector), pieces(given.sub)), given
    )


def array_of_rows(reader: Reader, entry: Reading, letter: str) -> Reading:
    label = reader.label(letter)
    return entry.scalar("an entry").reshaped(
        lambda x: shapes.into_slot(x, Axis.OBSERVATIONS, label, Slot.ROW),
        Shape((Axis.OBSERVATIONS,)),
    )
