"""Rules for the factors and the rank of a matrix, which are known by their values in numbers.

A declared decomposition, such as X = UDV', defines its factors by these operators.
"""

from dataclasses import replace
from typing import cast

from asymptote.calculus import nodes
from asymptote.calculus.language.statistic import as_statistic
from asymptote.checking.reading.reader import Items, Reader
from asymptote.checking.reading.readings import Reading
from asymptote.checking.reading.shapes import Axis, Shape, ShapeError
from asymptote.checking.rules.regression.given_arrays import RowMatrixFunction, embedding
from asymptote.checking.symbols.table import Symbol

OPERATORS = ("chol", "eigenvectors", "eigenvalues", "singularvalues", "rank")


def of_matrix(reader: Reader, symbol: Symbol, rest: Items) -> Reading | None:
    if not (symbol.is_bare and rest):
        return None
    brackets = rest.popleft()
    outside = replace(brackets, sup=(), marks="") if brackets.is_bracket else brackets
    matrix = reader.factor(Items([outside])).sized(Axis.OBSERVATIONS).whole()
    found = function_of(symbol.name, matrix)
    return reader.decorated(found, brackets if brackets.is_bracket else None)


def function_of(name: str, matrix: Reading) -> Reading:
    if matrix.shape.rank != 2:
        raise ShapeError(f"Expected a matrix, but this is a {matrix.shape}.")
    if name in ("rank", "singularvalues"):
        matrix = matrix.transposed() * matrix
    if matrix.shape.axes[0] is not matrix.shape.axes[1]:
        raise ShapeError("Expected a symmetric matrix.")
    # In a stack of its own, a matrix over a block has no rows of zeros.
    into = embedding(matrix.shape.axes[:1], 0)
    value = as_statistic((into * matrix * into.transposed()).plain("a matrix"))
    node = cast(nodes.Node, RowMatrixFunction(value.node, Axis.STACK, name))
    found = Reading(replace(value, node=node), Shape((Axis.STACK,) * 2))
    is_rank = name == "rank"
    found = replace(found, shape=Shape()) if is_rank else into.transposed() * found * into
    return found.whole()
