"""Rules for a sum over the coefficients of a regression or its slopes, and for a diagonal matrix.

The index stands for a unit vector e while the summand is read. If that is quadratic in e, as
x_ij β_j is, the sum is a contraction, which the general engine can expand. Any other, such as that
of d_j²/(d_j² + λ), has only a value in numbers.
"""

from collections import deque
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from typing import cast

from asymptote.algebra.coefficients import d
from asymptote.calculus import nodes
from asymptote.calculus.language.statistic import as_statistic
from asymptote.calculus.nodes import Node
from asymptote.checking.latex.scripts import as_tokens, is_letter, pieces, text_in
from asymptote.checking.latex.syntax import Item, items_within, term_of
from asymptote.checking.reading import ellipses
from asymptote.checking.reading.choices import Doubt
from asymptote.checking.reading.letters import Letters
from asymptote.checking.reading.reader import Items, Reader
from asymptote.checking.reading.readings import Reading
from asymptote.checking.reading.scope import ANY_COORDINATE, Actual
from asymptote.checking.reading.shapes import Axis, ShapeError, Value
from asymptote.checking.rules.arrays import brackets
from asymptote.checking.rules.averages import sums
from asymptote.checking.rules.regression.given_arrays import CoordinateSum, at_coordinate
from asymptote.checking.rules.regression.partitioned import unit_vector
from asymptote.checking.rules.regression.scripts import number_of_coefficients
from asymptote.checking.settings import FROM_ONE, SEPARATE_INTERCEPT
from asymptote.checking.symbols.meanings import POINTS, Role
from asymptote.checking.symbols.table import Symbol
from asymptote.errors import NotationError, ReadingError

_ANY_COEFFICIENT = "r77"  # which no author has


def summation(reader: Reader, symbol: Symbol, rest: Items) -> Reading | None:
    if rest and not symbol.sub and not symbol.sup:  # a bare sign is over the observations
        free = Letters.of([(term_of(rest),)], reader.table).free - reader.bound.keys()
        letter = min(free & (reader.context.letters.observed | {*"ijt"}), default="i")
        symbol = replace(symbol, sub=as_tokens([letter], symbol.tokens[0]))
    first = _first_coordinate(reader, symbol, rest) if rest and not reader.is_scalar else None
    if first is not None:
        return _over_coordinates(reader, pieces(symbol.sub)[0], lambda x: x.product(rest), first)
    given, letter = deque(rest), text_in(symbol.sub)
    try:
        return sums.summation(reader, symbol, rest)
    except ReadingError:
        # With no limits, the summand shows what its letter counts.
        if is_letter(letter) and not (symbol.sup or reader.context.settings.is_numbered):
            with suppress(ReadingError, NotationError):
                rest.clear()
                return _over_coordinates(reader, letter, lambda x: x.product(given), 0)
        raise


def diagonal(reader: Reader, symbol: Symbol, rest: Items) -> Reading | None:
    """Over the coefficients, it is the sum of a_j e_j e_j'."""
    if not (symbol.is_bare and rest and rest[0].is_bracket) or reader.is_scalar:
        return brackets.diagonal(reader, symbol, rest)
    given, letter = rest[0], _ANY_COEFFICIENT
    listed = ellipses.general_term(given.parts, letter) if given.separators else None
    if listed and not reader.may_be(Item(listed[1], ()), Role.SIZE):
        if reader.upper_limit(listed[1]) != number_of_coefficients(reader):
            raise NotationError(f"Expected a list over all the coefficients, not to {listed[1]}.")
    elif given.separators or Letters.of(given.parts, reader.table).free & brackets.row_letters(
        reader
    ):
        return brackets.diagonal(reader, symbol, rest)
    elif "j" in Letters.of(given.parts, reader.table).free - reader.context.letters.observed:
        listed, letter = (given.parts[0], ""), "j"
    elif Axis.PARAMETERS not in (array := reader.sum(given.parts[0]).whole()).shape.axes or (
        array.shape.rank == 2 and _is_vector(reader)
    ):
        return brackets.diagonal(reader, symbol, rest)

    def term(inner: Reader) -> Reading:
        unit = unit_vector(inner, int(inner.index(letter)))
        entry = inner.sum(listed[0]) if listed else inner.entry(array, [letter] * array.shape.rank)
        return entry.scalar("an entry").whole() * unit * unit.transposed()

    value = _over_coordinates(reader, letter, term, 0)
    return reader.decorated(reader.entry(value, pieces(given.sub)), rest.popleft())


def _is_vector(reader: Reader) -> bool:
    """Whether diag of a matrix is one. Under a root it usually is, as standard errors are."""
    rooted = (x.parts[0][0].items[0] for x in reader.context.items if x.name == r"\sqrt")
    is_usual = any(reader.may_be(x, Role.DIAGONAL) for x in rooted)
    answers = ("is a matrix", "is a vector")[:: -1 if is_usual else 1]
    return is_usual != bool(reader.context.choose("diag of a matrix", *answers, doubt=Doubt.SHAPE))


def _over_coordinates(
    reader: Reader, letter: str, read: Callable[[Reader], Reading], first: int
) -> Reading:
    position = ANY_COORDINATE + reader.depth
    inner = replace(
        reader,
        letters={**reader.letters, letter: Actual(str(position + 1), reader)},
        bound={name: rows for name, rows in reader.bound.items() if name != letter},
        summed=reader.summed | {letter},
    )

    def total(value: Value) -> Value:
        summand = as_statistic(value) ** 1
        if _degree(summand.node, position) != 2:
            return replace(summand, node=cast(Node, CoordinateSum(summand.node, position, first)))
        whole = replace(summand, node=_contracted(summand.node, position))
        at_intercept = replace(summand, node=at_coordinate(summand.node, position, 0))
        return (whole - at_intercept) ** 1 if first else whole

    return read(inner).whole().mapped(total)


def _first_coordinate(reader: Reader, sign: Symbol, rest: Items) -> int | None:
    """0 for a sum over all the coefficients, 1 for one over the slopes, and None for any other."""
    settings, (letter, *start) = reader.context.settings, pieces(sign.sub) or [""]
    if not is_letter(letter) or start not in ([], ["=", "0"], ["=", "1"], ["=", "2"]):
        return None
    is_from_zero = settings.is_numbered and FROM_ONE not in settings.regression
    if not sign.sup:
        points = (x for x in items_within((term_of(rest),)) if reader.may_be(x, *POINTS))
        return int(is_from_zero) if any(text_in(x.sub) == letter for x in points) else None
    limits = [Item(x, ()) for x in pieces(sign.sup) if x.isalpha()]
    if not start or any(reader.may_be(x, Role.SIZE) for x in limits):
        return None
    first = int(start[1]) - (not is_from_zero and start[1] != "0")
    if all(reader.table.matches(x) for x in limits):
        count = reader.script(sign.sup).constant("an upper limit") - int(start[1]) + 1
        size = number_of_coefficients(reader)
        skipped = size - count
        if settings.covariates:
            skipped = skipped.subs(d, d - size + settings.covariates + 1)
        # From the first slope up to d, the sum would be taken for one over all the parameters.
        overruns = is_from_zero and first == 1 and skipped == -1
        if skipped not in (0, 1) and not overruns:
            return None
        if skipped != first and (is_from_zero or "intercept" not in settings.regression):
            raise ShapeError(
                "Expected a sum over all the coefficients, or over all the slopes. Say what its "
                f"upper limit counts, as in `% asymptote let p = {size - 1}`, with the word "
                "`intercept`."
            )
        first = int(skipped)
    elif letter in reader.context.letters.observed and not is_from_zero:
        return None
    if not first and SEPARATE_INTERCEPT in settings.regression:
        raise ShapeError("With a separate intercept, expected a sum over the slopes.")
    return first if first < 2 else None


def _degree(node: Node, position: int) -> int | None:
    """That in the unit vector, if the node is homogeneous in it."""
    if not any(getattr(x, "position", None) == position for x in nodes.every_node(node)):
        return 0
    degrees = [_degree(x, position) for x in node.children()]
    known = [x for x in degrees if x is not None]
    if isinstance(node, nodes.Unit):
        return 1
    if known != degrees:
        return None
    if isinstance(node, nodes.Product | nodes.Cumulant | nodes.RowSum):
        return sum(known)
    if isinstance(node, nodes.Power) and node.exponent in (1, 2):
        return known[0] * int(node.exponent)
    return known[0] if isinstance(node, nodes.Sum) and len(set(known)) == 1 else None


def _contracted(node: Node, position: int) -> Node:
    """With one repeated index in the place of the unit vector."""
    if isinstance(node, nodes.Unit) and node.position == position:
        return nodes.Identity((*node.letters, f"S{position}"))
    if not _degree(node, position):
        return node
    if isinstance(node, nodes.Power):
        return nodes.Product((_contracted(node.body, position),) * int(node.exponent))
    return node.with_children(lambda child: _contracted(child, position))
