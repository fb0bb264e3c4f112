"""Vectors and matrices of a regression that are written out, by their blocks or their entries.

Each is the sum of E_a A_ab E_b' over its cells A_ab, where E_a puts a part into the whole. The
whole is that of the coefficients if the parts are theirs, and else a stack of its own.
"""

from collections.abc import Sequence
from dataclasses import replace

import sympy as sp

from asymptote.calculus.language.tensors import delta
from asymptote.checking.latex.syntax import Expression, Item
from asymptote.checking.reading import blocks, ellipses, shapes
from asymptote.checking.reading.complaints import ReadAgain
from asymptote.checking.reading.reader import Reader
from asymptote.checking.reading.readings import Reading, total
from asymptote.checking.reading.shapes import BLOCKS, ROW, Axis, Shape, ShapeError
from asymptote.checking.rules.arrays.brackets import array_of_rows
from asymptote.checking.rules.arrays.lists import cells_by_row
from asymptote.checking.rules.regression.given_arrays import embedding
from asymptote.checking.rules.regression.layouts import has_blocks
from asymptote.checking.rules.regression.scripts import rows_of_model
from asymptote.checking.settings import SEPARATE_INTERCEPT
from asymptote.checking.symbols.meanings import Role
from asymptote.checking.symbols.table import Symbol

_ROW = "i79"  # which no author has


def unit_vector(reader: Reader, position: int) -> Reading:
    unit = reader.indexed(lambda letter: delta(letter + ROW.letter), [str(position)])
    return Reading(unit, Shape((Axis.PARAMETERS,)))


def written_array(reader: Reader, brackets: Symbol) -> Reading | None:
    if not (lines := cells_by_row(brackets)):
        return None
    if any(map(ellipses.is_dots, brackets.parts)):
        return _over_observations(reader, lines)
    if len({len(line) for line in lines}) > 1:
        return None
    cells = [[reader.sum(x).whole() for x in line] for line in lines]
    # (β_1, β_2) is a column, though it is written as a row.
    is_stacked = len(cells) == 1 and all(
        not x.shape.rank or (x.shape.is_column and not x.shape.axes[0].is_of_rows) for x in cells[0]
    )
    if is_stacked and any(x.shape.rank for x in cells[0]):
        whole = assembled(reader, [[x] for x in cells[0]])
        return whole.transposed() if brackets.marks else whole
    whole = assembled(reader, cells)
    is_open = len(cells) == 1 and whole.shape.rank == 1 and not brackets.marks
    return replace(whole, shape=whole.shape._replace(may_turn=is_open))


def _over_observations(reader: Reader, lines: list[list[Expression]]) -> Reading | None:
    """An array with a row for each observation, or a column for each."""
    for is_turned in False, True:
        given = [[*x] for x in zip(*lines, strict=False)] if is_turned else lines
        # A row of dots may have fewer cells.
        given = [[x[0]] * len(given[0]) if all(map(ellipses.is_dots, x)) else x for x in given]
        columns = list(zip(*given, strict=False))
        terms = [ellipses.general_term(x, _ROW) for x in columns]
        letters = {x[1] for x in terms if x}
        if len(letters) != 1 or not reader.may_be(Item(letters.pop(), ()), Role.SIZE):
            continue
        inner = reader.binding({_ROW: reader.context.observation(reader.binders)})
        cells = []
        for term, column in zip(terms, columns, strict=True):
            if not term and len({x[0].items[0].name for x in (column[0], column[-1])}) > 1:
                return None
            cells.append(inner.sum(term[0] if term else column[0]).whole())
        row = assembled(reader, [[x.transposed() if is_turned else x for x in cells]])
        label = inner.label(_ROW)
        if row.shape.rank:
            entries = shapes.moved(row.value, row.shape.axes[0], ROW, shapes.COLUMN)
            value = shapes.into_slot(entries, Axis.OBSERVATIONS, label, ROW)
            array = Reading(value, Shape((Axis.OBSERVATIONS, *row.shape.axes)))
        else:
            array = array_of_rows(inner, row, _ROW)
        is_list = is_turned and len(lines) == 1 and not row.shape.rank
        return None if is_list else array.transposed() if is_turned else array
    return None


def assembled(reader: Reader, cells: list[list[Reading]]) -> Reading:
    heights = [_axis_of(line, 0) for line in cells]
    widths = [_axis_of(column, 1) for column in zip(*cells, strict=True)]
    for row, line in enumerate(cells):  # an identity is as high as it is wide
        for column, cell in enumerate(line):
            if cell.shape.is_identity:
                axis = next((x for x in (heights[row], widths[column]) if x is not Axis.ANY), None)
                heights[row] = widths[column] = axis or Axis.PARAMETERS
    left, right = _places(reader, heights), _places(reader, widths)
    terms = []
    for row, line in enumerate(cells):
        for column, cell in enumerate(line):
            if cell.is_zero:
                continue
            if not cell.shape.rank and heights[row] is Axis.OBSERVATIONS:  # as in [1, X]
                cell = cell * Reading(sp.S.One, Shape((Axis.OBSERVATIONS,)))
            cell = cell.sized(heights[row] or Axis.PARAMETERS)
            cell = replace(cell, shape=cell.shape._replace(may_turn=False))
            terms.append(left[row] * (cell * right[column].transposed()))
    return total(terms or [Reading(sp.S.Zero)]).whole()


def _axis_of(cells: Sequence[Reading], side: int) -> Axis | None:
    """That which the cells of a line share: on side 0 their height, and on side 1 their width."""
    axes = set()
    for shape in (x.shape for x in cells if not x.is_zero):
        has_axis = shape.rank == 2 or (shape.rank == 1 and shape.is_row == bool(side))
        axes.add(shape.axes[side - 2 if shape.rank == 2 else 0] if has_axis else None)
    known = axes - {Axis.ANY, None}
    if len(known) > 1:
        raise ShapeError("Expected blocks that are as high, or as wide, as those beside them.")
    return known.pop() if known else None if None in axes else Axis.ANY


def _places(reader: Reader, axes: Sequence[Axis | None]) -> list[Reading]:
    """The matrices E_a. A line of zeros has the axis ANY, and takes the size that is usual."""
    context = reader.context
    if len(axes) == 1:
        return [Reading(sp.S.One)]
    usual: list[tuple[Axis | None, Reading]] = []
    if count := context.settings.covariates:
        usual = [(None, unit_vector(reader, position + 1)) for position in range(count + 1)]
    elif has_blocks(context) or SEPARATE_INTERCEPT in context.settings.regression:
        usual = [
            (x, Reading(shapes.identity(x), Shape((Axis.PARAMETERS, x)))) for x in BLOCKS[::-1]
        ]
        if SEPARATE_INTERCEPT in context.settings.regression:
            usual = [(None, unit_vector(reader, 1)), usual[0]]
        elif context.settings.dim_interest:
            usual[1] = None, blocks.padded(Reading(sp.S.One))
    elif (rows := rows_of_model(reader)).estimates_variance:
        whole = Shape((Axis.PARAMETERS,) * 2)
        coefficients = rows.of_coefficients(shapes.identity(Axis.PARAMETERS), ROW.letter)
        variance = Reading(rows.variance_axis(ROW.letter), Shape((Axis.PARAMETERS,)))
        usual = [(Axis.PARAMETERS, Reading(coefficients, whole)), (None, variance)]
        if len(axes) == 2 and None in axes and not context.has_variance_cell:
            context.has_variance_cell = True  # or else that entry would not be compared
            raise ReadAgain
    for order in usual, usual[::-1]:
        if _fits(axes, [axis for axis, _ in order]):
            return [place for _, place in order]
    layout = context.once(
        "stack", lambda: tuple(Axis.PARAMETERS if x is Axis.ANY else x for x in axes)
    )
    if Axis.STACK in layout or not _fits(axes, layout):
        raise ShapeError("Expected arrays whose blocks have the same sizes throughout the claim.")
    return [embedding(layout, part) for part in range(len(layout))]


def _fits(axes: Sequence[Axis | None], layout: Sequence[Axis | None]) -> bool:
    pairs = zip(axes, layout, strict=False)
    return len(axes) == len(layout) and all(x in (y, Axis.ANY) for x, y in pairs)
