"""Vectors and matrices that are written out: by their two parts, their blocks, or with dots."""

from dataclasses import replace
from itertools import product

from asymptote.checking.latex.syntax import Expression, Item
from asymptote.checking.reading import blocks, ellipses, shapes
from asymptote.checking.reading.reader import Reader
from asymptote.checking.reading.readings import Reading, total
from asymptote.checking.reading.shapes import Axis, Shape, ShapeError, Slot
from asymptote.checking.rules.inputs.scalar_arrays import of_scalars
from asymptote.checking.symbols.meanings import Role
from asymptote.checking.symbols.table import Symbol
from asymptote.errors import NotationError

# No author has these letters.
_INDICES = "r78", "s78"


def cells_by_row(brackets: Item) -> list[list[Expression]]:
    """Those of an array that is written out. There are none if a bar parts the brackets."""
    if set(brackets.separators) - {",", ";"}:
        return []
    rows: list[list[Expression]] = [[]]
    for separator, cell in zip("," + brackets.separators, brackets.parts, strict=True):
        rows += [[]] * (separator == ";")
        rows[-1].append(cell)
    return rows


def array_over_parameters(reader: Reader, brackets: Symbol) -> Reading | None:
    """None if it is no such array, as a list over the observations is not."""
    if not (rows := cells_by_row(brackets)):
        return None
    if any(map(ellipses.is_dots, brackets.parts)):
        is_vector = len(rows) in (1, len(brackets.parts))
        return _dotted_vector(reader, brackets) if is_vector else _dotted_matrix(reader, rows)
    if reader.table.parts and brackets.separators == ",;,":
        return _of_blocks(reader, brackets)
    if not reader.table.parts and not reader.context.settings.model:
        return of_scalars(reader, rows)
    return _stacked(reader, brackets) if reader.table.parts and len(brackets.parts) == 2 else None


def _array(reader: Reader, entry: Expression, last: str, rank: int) -> Reading:
    if reader.upper_limit(last) != reader.context.dimension:
        raise NotationError(f"Expected a list over all d parameters, but {last} is not d.")
    value = reader.sum(entry).scalar("an entry").plain("an entry")
    if reader.is_scalar:
        return Reading(value)
    for slot, index in zip(Slot, _INDICES[:rank], strict=False):
        value = shapes.into_slot(value, Axis.PARAMETERS, reader.index(index), slot)
    return Reading(value, Shape((Axis.PARAMETERS,) * rank))


def _dotted_vector(reader: Reader, brackets: Symbol) -> Reading | None:
    found = ellipses.general_term(brackets.parts, _INDICES[0])
    if not found or reader.may_be(Item(found[1], ()), Role.SIZE):
        return None
    column = _array(reader, *found, 1)
    if ";" in brackets.separators or reader.is_scalar:
        return column
    # A list with no transpose is often meant as a column.
    return replace(column, shape=column.shape._replace(is_row=True, may_turn=not brackets.marks))


def _dotted_matrix(reader: Reader, rows: list[list[Expression]]) -> Reading:
    if not (found := ellipses.general_entry(rows, _INDICES)):
        raise NotationError("Expected a square matrix whose entries differ only in their indices.")
    entry, last = found
    # The last row and column are read as a third or fourth, and held against the general entry.
    numbers = [*map(str, range(1, len(rows) - 1)), "", str(len(rows))]
    for (row, first), (column, second) in product(enumerate(numbers), repeat=2):
        if first and second and not reader.is_scalar:
            given = reader.sum(ellipses.with_indices(rows[row][column], [last], numbers[-1:]))
            wanted = reader.sum(ellipses.with_indices(entry, _INDICES, [first, second]))
            if not reader.context.vocabulary.vanishes(given.statistic - wanted.statistic):
                raise NotationError(f"Entry {first}{second} does not follow the others' pattern.")
    return _array(reader, entry, last, 2)


def _stacked(reader: Reader, pair: Symbol) -> Reading:
    """(ψ, λ) or (U_ψ', U_λ')'. Rows side by side make a row, and other parts a column."""
    halves = [reader.sum(part) for part in pair.parts]
    axes = {x.shape.axes or (Axis.INTEREST,) for x in halves if not x.is_zero}
    if not axes <= {(x,) for x in shapes.BLOCKS} or len(axes) < sum(not x.is_zero for x in halves):
        raise ShapeError("Expected a pair of an interest part and a nuisance part.")
    whole = total([x if x.is_zero else blocks.padded(x) for x in halves]).whole()
    is_row = pair.separators == "," and (bool(pair.marks) or any(x.shape.is_row for x in halves))
    return whole.transposed() if is_row else whole


def _of_blocks(reader: Reader, matrix: Symbol) -> Reading:
    """Two rows of two blocks. The interest parameters come first, unless the shapes say not."""
    given = [reader.sum(part).whole() for part in matrix.parts]
    is_reversed = given[0].shape.axes == (Axis.NUISANCE,) * 2
    places = list(product(shapes.BLOCKS[:: -1 if is_reversed else 1], repeat=2))
    has_one = reader.context.settings.dim_interest == 1
    return total([blocks.in_place(*x, has_one) for x in zip(given, places, strict=True)]).whole()
