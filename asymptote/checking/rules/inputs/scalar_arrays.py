"""A vector or a square matrix whose few scalar entries are written out, as (X̄, S²)' is."""

from itertools import pairwise

from asymptote.calculus import nodes
from asymptote.calculus.language.statistic import Statistic, as_statistic
from asymptote.calculus.language.tensors import tensor
from asymptote.checking.latex.syntax import Expression, Item, items_within
from asymptote.checking.latex.typography import MATRIX
from asymptote.checking.reading.context import Context
from asymptote.checking.reading.reader import Reader
from asymptote.checking.reading.readings import Reading
from asymptote.checking.reading.shapes import COLUMN, ROW, Axis, Shape, Slot
from asymptote.checking.symbols.meanings import DATA, FUNCTIONS, Role


def stacked_size(context: Context) -> int:
    """The length of an array of the data's values, which are then scalars; or else 0."""
    found: int = context.once("stacked size", lambda: _stacked_size(context))
    return found


def _stacked_size(context: Context) -> int:
    table = context.table

    def is_value(item: Item) -> bool:
        return any(x.is_declared and x.may_be(DATA) for x, _ in table.matches(item)[:1])

    for before, item in pairwise([None, *context.items]) if not table.parts else ():
        assert item
        inside = list(items_within(sum(item.parts, ()))) if item.separators else []
        if not inside or any(x.name == r"\dots" or x.separators for x in inside):
            continue
        is_array = item.name == MATRIX[0] or (item.name == "(" and bool(item.marks))
        is_array &= item.name != "(" or not (
            before and table.may_be(before, *FUNCTIONS, Role.DEFINED, Role.INFLUENCE)
        )
        is_call = before and table.may_be(before, Role.FUNCTION, Role.VECTOR_FUNCTION)
        if any(is_value(x) and (is_array or (is_call and x.accents)) for x in inside):
            return item.separators.count(";") + 1 if ";" in item.separators else len(item.parts)
    return 0


def of_scalars(reader: Reader, rows: list[list[Expression]]) -> Reading | None:
    """None unless d is known, and is its length."""
    size, sizes = reader.context.settings.dim, {len(rows), *map(len, rows)} - {1}
    if not size or sizes != {size} or len({*map(len, rows)}) > 1:
        return None
    is_matrix, value = len(rows) == len(rows[0]), as_statistic(0)
    for i, row in enumerate(rows):
        for j, cell in enumerate(row):
            entry = reader.sum(cell).scalar("an entry").plain("an entry")
            place = _unit(i, ROW) * _unit(j, COLUMN) if is_matrix else _unit(i + j, ROW)
            value += entry**1 * place
    shape = Shape((Axis.PARAMETERS,) * (1 + is_matrix), len(rows) == 1, len(rows) == 1)
    return Reading(value**1, shape)


def _unit(position: int, slot: Slot) -> Statistic:
    return tensor(nodes.Unit(position, (slot.letter,)), (slot.letter,), None)
