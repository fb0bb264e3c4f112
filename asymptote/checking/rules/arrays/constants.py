"""Rules for what the data do not touch: constant arrays, small steps and vector functions.

The language has constant vectors and smooth scalar functions. Any symmetric matrix is the Hessian
of such a function, and any square matrix is a product of two symmetric ones.
"""

from functools import partial
from itertools import pairwise, product

import sympy as sp

from asymptote.calculus.language.statistic import Statistic
from asymptote.calculus.language.tensors import Smooth, letters_of
from asymptote.checking.latex.scripts import pieces
from asymptote.checking.latex.syntax import Expression, items_within
from asymptote.checking.reading.choices import Doubt
from asymptote.checking.reading.reader import Items, Reader
from asymptote.checking.reading.readings import Reading
from asymptote.checking.reading.shapes import Axis
from asymptote.checking.rules.inputs.calls import call_of
from asymptote.checking.rules.likelihood.functions import tensor_of
from asymptote.checking.symbols.meanings import POINTS, Role
from asymptote.checking.symbols.table import Symbol
from asymptote.errors import NotationError


def constant_vector(reader: Reader, symbol: Symbol, rest: Items) -> Reading | None:
    whole = reader.array(reader.context.vector(symbol.value).__getitem__, 1)
    whole = _sized(reader, symbol, whole)
    whole = reader.context.small(whole) if symbol.role is Role.STEP else whole
    return reader.decorated(reader.entry(whole, pieces(symbol.sub)), symbol)


def _sized(reader: Reader, symbol: Symbol, array: Reading) -> Reading:
    """Beside a moment function, each axis is over the moments or the parameters, as it fits."""
    if not reader.context.has_moment_function:
        return array
    sizes = list(product([None, Axis.NUISANCE], repeat=array.shape.rank))
    sizes = [x for x in sizes if symbol.role is not Role.SYMMETRIC or x[0] is x[1]]
    answers = (" by ".join("parameters" if x else "moments" for x in size) for size in sizes)
    return reader.block(
        array, sizes[reader.context.choose(symbol.name, *answers, doubt=Doubt.SHAPE)]
    )


def small_constant(reader: Reader, symbol: Symbol, rest: Items) -> Reading | None:
    if symbol.sub or symbol.accents:
        return None
    return reader.decorated(reader.context.small(Reading(sp.Symbol(symbol.value))), symbol)


def is_series_in_a_step(reader: Reader, formulas: list[Expression], relations: set[str]) -> bool:
    """Whether it has ≈ or remainders such as O(‖θ - θ₀‖²), and nothing that speaks of large n."""
    terms = (term.items for formula in formulas for term in formula)
    orders = [b for x in terms for a, b in pairwise(x) if reader.may_be(a, Role.REMAINDER)]
    count = sum(reader.may_be(x, Role.REMAINDER) for x in reader.context.items)
    inside = [list(items_within(sum(x.parts, ()))) for x in orders]
    return (
        relations <= {"=", r"\approx"}
        and bool(orders or r"\approx" in relations)
        and count == len(orders)
        and all(any(reader.may_be(x, *POINTS) for x in items) for items in inside)
        and not reader.context.roles & {Role.NORMAL, Role.CHI_SQUARE, Role.LIMIT}
    )


def _symmetric(reader: Reader, name: str) -> Reading:
    return reader.array(partial(Smooth(name).derivative, at=reader.context.target), 2)


def constant_matrix(reader: Reader, symbol: Symbol, rest: Items) -> Reading | None:
    """A square one, over the parameters."""
    if symbol.accents:
        return None
    value = _symmetric(reader, symbol.value)
    if symbol.role is Role.MATRIX:
        value = (_symmetric(reader, symbol.value + "factor") * value).whole()
    return reader.entry(reader.decorated(_sized(reader, symbol, value), symbol), pieces(symbol.sub))


def vector_function(reader: Reader, symbol: Symbol, rest: Items) -> Reading | None:
    """A symmetric matrix times a gradient, so that its Jacobian is any square matrix."""
    call, left = call_of(reader, symbol, rest, is_scalar=False), Smooth(symbol.value + "left")
    if call.rows or call.is_mean:
        raise NotationError("Expected a point alone as the argument of a smooth function.")
    at, target = reader.taken_at(call.at), reader.context.target

    def build(letters: str) -> Statistic:
        component, *along = letters_of(letters)
        slope = Smooth(symbol.value).derivative("".join(["r77", *along]), at)
        return (left.derivative(component + "r77", target) * slope) ** 1

    return tensor_of(reader, call, 1, build)
