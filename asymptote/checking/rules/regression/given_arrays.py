"""Rules for the constant vectors and matrices of a regression, such as R, c, W, Z and Ω.

Where it can be, each is held by nodes that the general engine knows, so that a claim about it has
a series. Only a matrix with two axes over the rows needs a node of its own.
"""

from dataclasses import dataclass, replace
from fractions import Fraction
from functools import partial
from typing import cast

import sympy as sp

from asymptote.algebra.coefficients import n
from asymptote.algebra.terms import Label
from asymptote.calculus import nodes
from asymptote.calculus.language.observations import Observations
from asymptote.calculus.language.statistic import Statistic, as_statistic
from asymptote.calculus.language.tensors import tensor
from asymptote.checking.latex.scripts import pieces, text_in
from asymptote.checking.reading import matrices
from asymptote.checking.reading.choices import Doubt
from asymptote.checking.reading.complaints import MisshapenError
from asymptote.checking.reading.reader import Items, Reader, Rule
from asymptote.checking.reading.readings import Reading
from asymptote.checking.reading.shapes import (
    COLUMN,
    INNER,
    ROW,
    SLOPES,
    Axis,
    Shape,
    ShapeError,
    Slot,
)
from asymptote.checking.rules.averages.expectations import MOMENTS
from asymptote.checking.rules.definitions.bindings import body_of
from asymptote.checking.rules.likelihood.invariance import to_restrictions
from asymptote.checking.rules.regression.rows import GivenInstruments, label_of
from asymptote.checking.rules.regression.scripts import (
    BAR,
    VECTOR,
    Script,
    is_new_point_declared,
    is_row_vector,
    number_of_coefficients,
    one_row,
    rows_of_model,
    unnamed_row,
    vector_of,
    without_deleted,
)
from asymptote.checking.settings import (
    CORRELATED,
    ENDOGENOUS,
    HETEROSKEDASTIC,
    NULL,
    SEPARATE_INTERCEPT,
)
from asymptote.checking.symbols.constraints import CONSTRAINT
from asymptote.checking.symbols.meanings import Role
from asymptote.checking.symbols.table import Symbol
from asymptote.errors import NotationError, ReadingError
from asymptote.regression.least_squares.linear_model import SIGMA

# What the name of each such array begins with.
GIVEN = "given"
GIVEN_WEIGHTS = GIVEN + "weights"
# What the name has in it if the array's indices run over the instruments.
OF_INSTRUMENTS = "Wide"
# What it begins with if it is a function of the covariates, which may be endogenous.
OF_COVARIATES = GIVEN + "Own"
# What follows GIVEN if it was said to be positive definite.
DEFINITE = "Definite"
# Or if it is an orthogonal projection, of any rank.
PROJECTION = "Projection"
INSTRUMENT_COUNT = sp.Symbol("instruments", positive=True)
COVARIANCES = (Role.ERROR_COVARIANCE, Role.RELATIVE_COVARIANCE)
RESTRICTIONS = (Role.RESTRICTION_MATRIX, Role.CONTRASTS)
MATRICES = (Role.MATRIX, Role.SYMMETRIC, Role.INSTRUMENTS, *RESTRICTIONS)
LIMITS = (Role.REMAINDER, Role.LIMIT, Role.ASYMPTOTIC_VARIANCE)

_AXES = {"q": Axis.INTEREST, "d": Axis.PARAMETERS, "n": Axis.OBSERVATIONS, "l": Axis.INSTRUMENTS}
# The sizes that are tried, until the shapes fit.
_SIZES = {
    Role.MATRIX: ("qd", "dq", "dd", "nn", "dn", "nl", "nd", "ll"),
    Role.SYMMETRIC: ("dd", "nn", "ll", "qq"),
    Role.INSTRUMENTS: ("nl", "nd", "n"),
    Role.VECTOR: ("d", "n", "q"),
    **dict.fromkeys(RESTRICTIONS, ("qd", "dq")),
}


@dataclass(frozen=True)
class RowMatrixEntry(nodes.BaseNode):
    """An entry of a constant matrix. One over the instruments has zeros beyond their number."""

    name: str
    axes: tuple[Axis, ...]
    is_symmetric: bool

    def own_sources(self) -> nodes.Sources:
        return frozenset([ROW.label, COLUMN.label])


@dataclass(frozen=True)
class Embedding(nodes.BaseNode):
    """The matrix that puts one `part` into a stack. A part whose axis is None is a scalar."""

    layout: tuple[Axis | None, ...]
    part: int
    letters: tuple[str, ...]

    def own_sources(self) -> nodes.Sources:
        axis = self.layout[self.part]
        return frozenset([ROW.label, *[COLUMN.label] * bool(axis and axis.is_of_rows)])


def embedding(layout: tuple[Axis | None, ...], part: int) -> Reading:
    axis = layout[part]
    letters = (COLUMN.letter,) * bool(axis and not axis.is_of_rows)
    value = Statistic(cast(nodes.Node, Embedding(layout, part, letters)), None, frozenset(letters))
    return Reading(value, Shape((Axis.STACK, axis) if axis else (Axis.STACK,)))


@dataclass(frozen=True)
class RowMatrixFunction(nodes.OfBody):
    """The matrix `body` to a power; or its determinant, its rank or one of its factors."""

    is_polynomial = False
    body: nodes.Node
    axis: Axis
    operation: Fraction | str

    def bound_sources(self) -> nodes.Sources:
        return frozenset([ROW.label, COLUMN.label] if self.operation in ("det", "rank") else [])


@dataclass(frozen=True)
class CoordinateSum(nodes.OfBody):
    """The sum of `body` as the unit vector at `position` runs through those from the `first` on."""

    is_polynomial = False
    body: nodes.Node
    position: int
    first: int


def at_coordinate(node: nodes.Node, position: int, coordinate: int) -> nodes.Node:
    if isinstance(node, nodes.Unit) and node.position == position:
        return replace(node, position=coordinate)
    return node.with_children(lambda child: at_coordinate(child, position, coordinate))


def name_of(node: nodes.Node) -> str:
    return str(getattr(node, "function", None) or getattr(node, "name", ""))


def has_given_arrays(node: nodes.Node) -> bool:
    """Whether it holds what the exact rules of a design do not know."""
    for part in nodes.every_node(node):
        is_block = getattr(part, "nuisance", False) and not isinstance(part, nodes.Inverse)
        if (
            name_of(part).startswith(GIVEN)
            or is_block
            or isinstance(part, RowMatrixFunction | CoordinateSum | Embedding | GivenInstruments)
        ):
            return True
    return False


def row_matrix(name: str, axes: tuple[Axis, ...], is_symmetric: bool = False) -> Reading:
    node = cast(nodes.Node, RowMatrixEntry(GIVEN + name, axes, is_symmetric))
    return Reading(Statistic(node), Shape(axes))


def _size_of(reader: Reader, symbol: Symbol) -> str:
    sizes = _SIZES[symbol.role]
    if symbol.role is Role.INSTRUMENTS and (
        reader.is_scalar or reader.context.settings.covariates == 1
    ):
        sizes = sizes[::-1]
    own = (x for x in reader.context.items if x.name == symbol.name)
    if symbol.meaning.is_invertible or any(text_in(x.sup) == "-1" for x in own):
        sizes = tuple(x for x in sizes if x[0] == x[-1]) or sizes
    answers = (f"is {' by '.join(size)}" for size in sizes)
    size = sizes[reader.context.choose(symbol.name, *answers, doubt=Doubt.SHAPE)]
    if (
        size[1:]
        and (words := f"{symbol.name} is {' by '.join(size)}") not in reader.context.assumed
    ):
        reader.context.assumed.append(words)
    return size


def number_of_instruments(reader: Reader) -> sp.Expr:
    declared = (reader.symbol(x, [Role.INSTRUMENTS]) for x in reader.context.items)
    if symbol := next(filter(None, declared), None):
        size = _size_of(reader, replace(symbol, name=_name_of_matrix(reader, symbol)))
        return {"nd": number_of_coefficients(reader), "n": sp.S.One}.get(size, INSTRUMENT_COUNT)
    return INSTRUMENT_COUNT


def _name_of_matrix(reader: Reader, symbol: Symbol) -> str:
    context, is_definite = reader.context, symbol.meaning.is_definite
    if symbol.role is Role.SYMMETRIC and context.is_ordered and not is_definite:
        answers = str(symbol.meaning), str(replace(symbol.meaning, is_definite=True))
        is_definite = bool(context.choose(symbol.letter, *answers, doubt=Doubt.SYMBOL))
    if is_definite:
        return f"{DEFINITE}{symbol.value}"
    return symbol.value or symbol.name.lstrip("\\").upper()


def _row_constant(reader: Reader, name: str, one: Observations, letter: str = "") -> Statistic:
    return rows_of_model(reader).function(name, one, reader.context.target, letter)


def _over_coefficients(reader: Reader, name: str, is_symmetric: bool) -> Reading:
    """A second derivative is any symmetric matrix, and any matrix is a product of two such."""

    def factor(number: int, *slots: Slot) -> Statistic:
        letters = tuple(slot.letter for slot in slots)
        node = nodes.SmoothDerivative(f"{GIVEN}{name}{number}", letters, None)
        return tensor(node, letters, reader.sample.population)

    value = (
        factor(1, ROW, COLUMN) if is_symmetric else factor(1, ROW, INNER) * factor(2, INNER, COLUMN)
    )
    for slot in ROW, COLUMN:
        value = rows_of_model(reader).of_coefficients(value**1, slot.letter)
    return Reading(value, Shape((Axis.PARAMETERS,) * 2))


def _has_series(reader: Reader) -> bool:
    """Then the instruments are functions of a row, as they must be where rows are averaged."""
    context, rows = reader.context, rows_of_model(reader)
    roles = {*LIMITS, *MOMENTS * rows.is_random}
    is_limit = context.is_approximate or bool(context.roles & roles)
    return is_limit and not (rows.family or reader.is_scalar)


def whole_matrix(reader: Reader, name: str, size: str, is_symmetric: bool = False) -> Reading:
    if size in ("dn", "dq"):
        return whole_matrix(reader, name, size[::-1]).transposed()
    axes = tuple(_AXES[x] for x in size)
    if "l" in size and _has_series(reader):
        matrix = whole_matrix(reader, name + OF_INSTRUMENTS, size.replace("l", "d"), is_symmetric)
        indexed = (Axis.INDEXED_INSTRUMENTS if x is Axis.INSTRUMENTS else x for x in axes)
        return replace(matrix, shape=Shape(tuple(indexed)))
    if size == "nd":
        one = rows_of_model(reader).row(ROW.label)
        return Reading(_row_constant(reader, GIVEN + name, one, COLUMN.letter), Shape(axes))
    if size[0] in "nl":
        return row_matrix(name, axes, is_symmetric)
    square = _over_coefficients(reader, name, is_symmetric)
    if size == "qd" and reader.context.is_approximate:  # a change of basis, which spares terms
        square = Reading(sp.Symbol(f"c_{name}")) * to_restrictions(name)
    if size == "dd":
        return square
    # The design is general, so the restrictions may as well be on its second block.
    return replace(reader.block(square, [Axis.INTEREST] * 2), shape=Shape(axes))


def constant_matrix(reader: Reader, symbol: Symbol, rest: Items) -> Reading | None:
    """One with a row for each observation has the design's forms, such as z_i, z̄ and Z_(i)."""
    name = _name_of_matrix(reader, symbol)
    whole = replace(symbol, name=name) if symbol.role is Role.INSTRUMENTS else symbol
    if (size := _size_of(reader, whole)) == "n":
        return _over_observations(reader, symbol, rest, name)
    if set(symbol.accents) - ({BAR} if size[0] == "n" else set()):
        return None
    if reader.is_scalar and "d" in size:
        raise ShapeError("With d = 1, expected a constant or a constant vector.")
    matrix = whole_matrix(reader, name, size, symbol.role is Role.SYMMETRIC)
    if size[0] != "n":
        return reader.decorated(reader.entry(matrix, pieces(symbol.sub)), symbol)
    if size == "nd" and SEPARATE_INTERCEPT in reader.context.settings.regression:
        matrix = reader.block(matrix, [None, SLOPES])
    script, rows = Script.of(reader, symbol), rows_of_model(reader)
    kept = without_deleted(reader, script, lambda _: matrix.statistic)(rows.row(ROW.label))
    matrix, letters = replace(matrix, value=kept**1), script.letters
    is_bare = symbol.role is Role.INSTRUMENTS and not (letters or script.deleted)
    if symbol.accents:
        shares = as_statistic(1 / n)
    elif (
        one := one_row(reader, letters)
        if len(letters) == 1
        else is_bare and unnamed_row(reader, symbol)
    ):
        shares = Statistic(nodes.Membership(ROW.label, label_of(one)))
    else:
        return reader.decorated(reader.entry(matrix, letters), script.symbol)
    row = (matrix.transposed() * Reading(shares, VECTOR)).whole()
    is_turned = symbol.role is Role.INSTRUMENTS and is_row_vector(reader)
    return reader.decorated(row.transposed() if is_turned else row, script.symbol)


def _over_observations(reader: Reader, symbol: Symbol, rest: Items, name: str) -> Reading | None:
    if set(symbol.accents) - {BAR}:
        return None
    entry = partial(_row_constant, reader, GIVEN + name)
    return vector_of(reader, Script.of(reader, symbol), rest, entry)


def constant_vector(reader: Reader, symbol: Symbol, rest: Items) -> Reading | None:
    """Over the coefficients, the observations or the restrictions."""
    context, letters = reader.context, pieces(symbol.sub)
    if any(is_new_point_declared(reader, x) for x, _ in reader.table.matches(symbol.whole)[:1]):
        design: Rule = context.vocabulary.rules[Role.DESIGN]
        return design(reader, replace(symbol, marks=symbol.marks + "*"), rest)
    is_of_rows = any(reader.selects(x) or x in context.letters.observed for x in letters)
    size = "n" if is_of_rows or symbol.role is Role.CONSTANT else _size_of(reader, symbol)
    if size == "n":
        name = DEFINITE * symbol.meaning.is_definite + symbol.value
        return _over_observations(reader, symbol, rest, name)
    if symbol.accents:
        return None
    rows, given = rows_of_model(reader), context.vector(symbol.value)
    vector = reader.array(lambda letter: rows.of_coefficients(given[letter], letter), 1)
    if size == "q":
        vector = _under_the_null(reader) or reader.block(vector, [Axis.INTEREST])
    return reader.decorated(reader.entry(vector, letters), symbol)


def _under_the_null(reader: Reader) -> Reading | None:
    """Rβ, which is what a vector over the restrictions stands for in Rβ = r."""
    symbols = (reader.symbol(x, [Role.MATRIX, *RESTRICTIONS]) for x in reader.context.items)
    matrix = next(filter(None, symbols), None)
    if not matrix or NULL not in reader.context.settings.regression:
        return None
    target = reader.array(reader.context.target.__getitem__, 1)
    return (whole_matrix(reader, _name_of_matrix(reader, matrix), "qd") * target).whole()


def covariance_of_errors(reader: Reader, first: Label, second: Label) -> Statistic:
    """Given the design; or if that is endogenous, the instruments."""
    rows = rows_of_model(reader)
    if ENDOGENOUS in reader.context.settings.regression:
        own = rows.covariance(*[rows.row(first)] * 2)
        own = replace(own, node=GivenInstruments(**vars(own.node)))
        return own if first == second else own * Statistic(nodes.Membership(first, second))
    if first == second or CORRELATED in reader.context.settings.regression:
        return rows.covariance(rows.row(first), rows.row(second))
    return rows.covariance(*[rows.row(first)] * 2) * Statistic(nodes.Membership(first, second))


def error_covariance(reader: Reader, symbol: Symbol, rest: Items) -> Reading | None:
    if symbol.accents:
        return None
    if rows_of_model(reader).family:
        raise NotationError("Expected `model = least squares` for errors with such a covariance.")
    value = covariance_of_errors(reader, ROW.label, COLUMN.label)
    value = value / SIGMA**2 if symbol.role is Role.RELATIVE_COVARIANCE else value
    matrix = Reading(value**1, Shape(VECTOR.axes * 2))
    letters = pieces(symbol.sub)
    if len(letters) == 1:
        matrix = matrices.diagonal_of(matrix)
    return reader.decorated(reader.entry(matrix, letters), symbol)


def given_weight(reader: Reader, one: Observations) -> Statistic:
    """Any positive number. It is σ²/var(ε_i) where nothing else names unequal variances."""
    context, label = reader.context, label_of(one)
    has_own = context.roles & set(COVARIANCES) or any(
        x.sub and reader.may_be(x, Role.SD) for x in context.items
    )
    if HETEROSKEDASTIC in context.settings.regression and not has_own:
        return as_statistic(SIGMA**2) / covariance_of_errors(reader, label, label)
    return _row_constant(reader, GIVEN_WEIGHTS, one)


def constraints_in(reader: Reader) -> tuple[nodes.Node, ...]:
    found = (x.meanings[0].value for x in reader.table if x.may_be([Role.DEFINED]))
    bodies = (body_of(reader, x) for x in found if text_in(x.symbol.sub).startswith(CONSTRAINT))
    constraints = []
    for body in bodies:
        try:
            constraints.append(reader.sum(body).sized(Axis.PARAMETERS).multiplied_out().statistic)
        except MisshapenError:  # which helps to find the array's size
            raise
        except ReadingError:  # then the `let` only retypes its piece
            continue
    return tuple(x.node for x in constraints)
