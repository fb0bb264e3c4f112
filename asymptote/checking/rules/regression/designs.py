"""Rules for the design, the hat matrix and the vector of ones."""

import re
from collections import deque
from collections.abc import Callable
from dataclasses import replace
from functools import partial

import sympy as sp

from asymptote.algebra.coefficients import n
from asymptote.calculus.kinds import INTEREST
from asymptote.calculus.language.statistic import Statistic
from asymptote.checking.latex.scripts import Pieces, as_tokens, is_letter, pieces, text_in
from asymptote.checking.reading import matrices
from asymptote.checking.reading.choices import Doubt
from asymptote.checking.reading.reader import Items, Reader
from asymptote.checking.reading.readings import Reading
from asymptote.checking.reading.shapes import COLUMN, ROW, SLOPES, Axis, Shape, ShapeError
from asymptote.checking.rules.regression.layouts import has_blocks
from asymptote.checking.rules.regression.partitioned import unit_vector
from asymptote.checking.rules.regression.scripts import (
    BAR,
    HAT,
    TILDE,
    VECTOR,
    Script,
    is_all_but_interest,
    is_row_vector,
    new_point,
    one_row,
    point_of_row,
    rows_of_model,
    unnamed_row,
    vector_of,
    with_scripts,
    without_deleted,
)
from asymptote.checking.settings import FROM_ONE, NULL, SEPARATE_INTERCEPT, WEIGHTED
from asymptote.checking.symbols.meanings import Role
from asymptote.checking.symbols.table import Symbol
from asymptote.errors import NotationError


def block_named(reader: Reader, script: Pieces) -> Axis | None:
    """The second block is the one of interest, as a test leaves it out. With no test, it is
    whichever has one column."""
    context = reader.context
    if not (script in (["1"], ["2"]) and script[0] not in reader.bound and has_blocks(context)):
        return None
    is_open = context.settings.dim_interest and NULL not in context.settings.regression
    answers = "is the second", "is the first"
    is_first = is_open and context.choose("the block of one column", *answers, doubt=Doubt.SHAPE)
    return Axis.INTEREST if script == ["1" if is_first else "2"] else Axis.NUISANCE


def design(reader: Reader, symbol: Symbol, rest: Items) -> Reading | None:
    """The design in any of its forms; or those of a block X_1, or of a scalar covariate."""
    settings, script = reader.context.settings, [x for x in pieces(symbol.sub) if x != ","]
    number = _column_number(reader, script)
    axis = block_named(reader, [number]) if number else None
    is_simple = settings.covariates == 1
    if symbol.value in ("1", "2"):  # it was declared as a block
        axis = block_named(reader, [symbol.value])
    elif is_all_but_interest(reader, symbol):
        axis, script = Axis.NUISANCE, []
    elif axis or (number and settings.is_numbered and not _is_first_row(reader, script)):
        del script[-1 if number == "0" else script.index(str(number))]
        # Where the words fix d, the columns are counted from the intercept's.
        position = int(str(number)) + (FROM_ONE not in settings.regression and not settings.dim)
    elif is_simple and not _is_whole(reader, symbol):
        position = 2
    elif SEPARATE_INTERCEPT in settings.regression and _is_of_slopes(reader, symbol):
        axis = SLOPES
    else:
        return _of_all_columns(reader, symbol, rest)
    # The row and any star are read first. Powers and transposes belong to the part.
    is_row = bool(re.fullmatch(r"\(.\)", text_in(symbol.sup)))
    stars, above = "*" * ("*" in symbol.marks), symbol.sup * is_row
    plain = replace(symbol, sub=as_tokens(script, symbol.tokens[0]), sup=above, marks=stars)
    if not (whole := _of_all_columns(reader, plain, deque(), is_column=True)):
        return None
    if axis:
        part = reader.block(whole, [None, axis][-whole.shape.rank :])
        part = replace(part, shape=part.shape._replace(may_turn=False))
    else:
        part = _column_at(reader, whole, position, settings.covariates or position)
    outside = replace(symbol, marks=symbol.marks.replace("*", ""), sup=() if is_row else symbol.sup)
    return reader.decorated(part, outside)


def _is_first_row(reader: Reader, script: Pieces) -> bool:
    """With one covariate, x_1 is its first value, unless x_{1i} shows that to be its name."""
    scripts = (pieces(x.sub) for x in reader.context.items if reader.may_be(x, Role.DESIGN))
    is_name = any(x[1:] and "1" in x and "+" not in x for x in scripts)
    return reader.context.settings.covariates == 1 and len(script) == 1 and not is_name


def _column_number(reader: Reader, script: Pieces) -> str | None:
    """A digit in the script, but for those of the new points x_0 and x_{n+1}."""
    digits = (x for x in script if x.isdigit() and x != "0" and x not in reader.bound)
    is_of_ones = script[1:] == ["0"] and reader.context.settings.is_numbered  # as in x_{i0}
    return None if "+" in script else next(digits, "0" if is_of_ones else None)


def _is_of_slopes(reader: Reader, symbol: Symbol) -> bool:
    """Beside a separate intercept, a vector or matrix has no 1 in it. An entry may be any."""
    letters = Script.of(reader, symbol).letters
    if symbol.name.isupper() and not (symbol.sub or symbol.accents):
        return not reader.context.choose(symbol.letter, "has no column of ones", "has one")
    is_lone = len(letters) == 1 and (
        BAR in symbol.accents or _is_column(reader, symbol, letters[0])
    )
    return not (is_lone or (len(letters) == 2 and is_letter(letters[1])))


def _is_whole(reader: Reader, symbol: Symbol) -> bool:
    """In simple regression, x_i' or a bold x_i has the 1 in it, and a fixed X is the matrix."""
    if symbol.sub or symbol.accents or _is_indexed_above(symbol):
        return bool(symbol.marks.strip("*")) or (symbol.face.is_bold and not symbol.accents)
    return symbol.name.isupper() and not unnamed_row(reader, symbol)


def _is_indexed_above(symbol: Symbol) -> bool:
    return text_in(symbol.sup).startswith("(") or "*" in symbol.marks


def _column_at(reader: Reader, whole: Reading, position: int, covariates: int) -> Reading:
    if position > covariates + 1:
        raise NotationError(f"Expected one of {covariates} covariate(s).")
    column = unit_vector(reader, position)
    return ((whole if whole.shape.rank == 2 else whole.transposed()) * column).whole()


def design_matrix(reader: Reader) -> Reading:
    return _whole_design(reader, Script(Symbol("X", ()), None, []))


def _projection_on(reader: Reader, axis: Axis) -> tuple[Reading, Reading]:
    """A block, and the matrix that takes a response to its coefficients on that block."""
    block = reader.block(design_matrix(reader), [None, axis])
    gram = (block.transposed() * block).whole()
    return block, matrices.power(
        gram, sp.S.NegativeOne, reader.context.vocabulary
    ) * block.transposed()


def fit_on_block(reader: Reader, axis: Axis) -> Reading:
    rows = rows_of_model(reader)
    rows.require_linear()
    response = Reading(rows.response(rows.row(ROW.label)) ** 1, VECTOR)
    return (_projection_on(reader, axis)[1] * response).whole()


def _of_all_columns(
    reader: Reader, symbol: Symbol, rest: Items, is_column: bool = False
) -> Reading | None:
    """X, a row x_i of it as a column, an entry, the mean row, or a new point x_0."""
    rows, is_starred = rows_of_model(reader), "*" in symbol.marks
    script = Script.of(reader, replace(symbol, marks=symbol.marks.replace("*", "", 1)))
    symbol, letters = script.symbol, script.letters
    if set(symbol.accents) - {BAR} or (is_starred and letters):
        return None
    if script.deleted and not letters and symbol.name.islower():
        answers = "is the row", "is the design without it"
        if not reader.context.choose(f"{symbol.letter}_{{({script.deleted})}}", *answers, usual=2):
            letters, script = [script.deleted], script._replace(deleted=None)
    build: Callable[[str], Statistic]
    if script.is_new_point or is_starred:
        build, letters = partial(new_point, reader), []
    elif letters[:1] == ["0"] and not rows.family:
        build, letters = partial(new_point, reader), letters[1:]
    elif BAR in symbol.accents:
        build = lambda letter: rows.total(rows.covariate(rows.summed, letter)) / n  # noqa: E731
    elif letters:
        if len(letters) == 1 and not is_column and _is_column(reader, symbol, letters[0]):
            one = unnamed_row(reader, symbol)
            column = reader.indexed(partial(rows.covariate, one or rows.row(ROW.label)), letters)
            return reader.decorated(Reading(column, Shape() if one else VECTOR), symbol)
        build, letters = partial(rows.covariate, one_row(reader, letters[:1])), letters[1:]
    elif not script.deleted and (one := unnamed_row(reader, symbol)):
        build = partial(rows.covariate, one)
    else:
        return with_scripts(reader, _whole_design(reader, script), symbol, rest)
    if letters[1:]:
        raise NotationError("Expected at most two indices: an observation and a covariate.")
    if letters:
        return reader.decorated(reader.indexed(build, letters), symbol)
    value = reader.array(build, 1)
    is_open = value.shape.rank and not is_column
    if is_open and is_row_vector(reader):
        value = value.transposed()
    return reader.decorated(value, symbol)


def _is_column(reader: Reader, symbol: Symbol, letter: str) -> bool:
    """x_j is a column of the design where j counts the coefficients."""
    if reader.is_scalar or letter in reader.bound:
        return False
    if letter in reader.letters:
        index = "" if reader.selects(letter) else reader.index(letter)
        return index.isdigit() or index == INTEREST
    if letter.isdigit() and not rows_of_model(reader).is_random:
        raise NotationError(f"Is {symbol.letter}_{letter} a row or a block? Expected x_i.")
    if letter in (*reader.summed, reader.context.coordinate, reader.context.interest_index):
        return True
    subject = f"{symbol.letter}_{letter}"
    return letter in "jk" and bool(reader.context.choose(subject, "is a case", "is a covariate"))


def _whole_design(reader: Reader, script: Script) -> Reading:
    rows = rows_of_model(reader)
    one = rows.row(ROW.label, reader.sample.rows[0].sample if rows.is_random else 0)

    def entry(letter: str) -> Statistic:
        return without_deleted(reader, script, partial(rows.covariate, letter=letter))(one) ** 1

    if reader.is_scalar:
        return Reading(reader.indexed(entry, ["1"]), VECTOR)
    return Reading(entry(COLUMN.letter), Shape((Axis.OBSERVATIONS, Axis.PARAMETERS)))


def hat_matrix(reader: Reader, symbol: Symbol, rest: Items) -> Reading | None:
    """H and its entries, and the leverages. A tilde leaves out the covariates of interest."""
    rows, script = rows_of_model(reader), Script.of(reader, symbol)
    letters = [] if script.letters in (["m"], ["X"]) else script.letters
    if WEIGHTED in reader.context.settings.regression:
        raise NotationError(
            "A weighted fit has several hat matrices. Say which, as in "
            "`% asymptote let H = X (X'WX)^{-1} X'W` and `% asymptote let h_i = H_{ii}`."
        )
    if axis := block_named(reader, [x.removeprefix("X") for x in letters]):
        rows.require_linear()
        block, solver = _projection_on(reader, axis)
        return None if symbol.accents else reader.decorated((block * solver).whole(), symbol)
    is_usual = not symbol.is_declared and rows.family
    if set(symbol.accents) - ({HAT, TILDE} if rows.family else set()) or script.deleted:
        return None
    if is_usual and not all(x in "ijkl" or reader.selects(x) for x in letters):
        return None
    at, nuisance = point_of_row(reader, script, None), TILDE in symbol.accents
    if rows.is_linear and not nuisance:
        at = reader.context.target
    is_diagonal = symbol.role is Role.LEVERAGES and len(set(letters)) < 2
    if is_diagonal or len(letters) == 1:
        own = script._replace(letters=letters[:1])
        return vector_of(reader, own, rest, partial(rows.leverage, at=at, nuisance=nuisance))
    is_weighted = rows.family and not rows.family.shared and symbol.name != "p"
    if symbol.role is not Role.SPECIAL and not is_weighted:
        rows.require_linear()
    if len(letters) > 2:
        raise ShapeError(f"Expected two indices on a matrix, not {''.join(letters)}.")
    if letters and symbol.name.isupper() and text_in(symbol.sup) not in ("", "t"):
        answers = "is that of the entry", "is that of the matrix"
        if reader.context.choose(f"the power on {symbol.letter}", *answers):
            whole = hat_matrix(reader, replace(symbol, sub=()), rest)
            return whole and reader.entry(whole, letters)
    ends = [one_row(reader, [x]) for x in letters] or [rows.row(x.label) for x in (ROW, COLUMN)]
    value = rows.kernel(ends[0], ends[1], at, nuisance)
    for one in ends if symbol.role is not Role.SPECIAL and not rows.is_linear else ():
        value = value * rows.function("weight", one, at) ** sp.S.Half
    return with_scripts(
        reader, Reading(value, Shape(VECTOR.axes * 2 * (not letters))), symbol, rest
    )


def hat_entry(reader: Reader, symbol: Symbol, rest: Items) -> Reading | None:
    """p_ij, where p alone is a size."""
    plain = replace(symbol, meaning=replace(symbol.meaning, role=Role.HAT_MATRIX))
    return hat_matrix(reader, plain, rest) if symbol.sub else None


def kernel_entry(reader: Reader, symbol: Symbol, rest: Items) -> Reading | None:
    """z_ij, an entry of X(X'WX)^-1 X'."""
    return hat_matrix(reader, symbol, rest) if len(pieces(symbol.sub)) == 2 else None


def ones(reader: Reader, symbol: Symbol, rest: Items) -> Reading | None:
    """A 1 is the vector if it is bold or transposed, or has the sample size below it."""
    is_turned = symbol.marks or text_in(symbol.sup) == "t"
    is_vector = symbol.is_declared or symbol.face.is_bold or is_turned or symbol.sub
    if not is_vector or symbol.accents or (symbol.sub and not reader.is_size(symbol.sub)):
        return None
    vector = Reading(sp.S.One, VECTOR)
    return vector * vector.transposed() if symbol.name == "11" else reader.decorated(vector, symbol)
