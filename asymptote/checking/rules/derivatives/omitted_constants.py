"""What the constant in A ∝ B or A = B + const is free of.

Such a claim is read as one about gradients, so the constant is free of the parameter. In
ℓ(β, σ²) = B + const it is free of σ too. And ℓ(β̂, σ̂²) = -(n/2) log RSS + const has no parameter
to vary. Its constant is free of the data, so both sides change alike on a new sample.
"""

from dataclasses import replace

import sympy as sp

from asymptote.calculus import nodes
from asymptote.calculus.kinds import Rows
from asymptote.checking.latex.statements import Statement
from asymptote.checking.latex.syntax import Expression, items_within, lone_item
from asymptote.checking.latex.tokens import around
from asymptote.checking.reading.reader import Reader
from asymptote.checking.reading.readings import Reading, total
from asymptote.checking.symbols.meanings import Role
from asymptote.errors import NotationError

_ANSWERS = "is free of ", "may depend on "
NOTHING_VARIES = (
    "Neither the parameter nor the data vary here, so the constant could be anything. Expected it "
    "written out."
)


def by_scale(reader: Reader, statement: Statement, left: Expression) -> Statement | None:
    """The claim about the derivatives by σ or φ, if that is an argument on the left."""
    listed = (x for item in items_within(left) if "," in item.separators for x in item.parts)
    for item in filter(None, map(lone_item, listed)):
        if item.accents or not reader.may_be(item, Role.SD, Role.DISPERSION):
            continue
        if reader.context.choose("the constant", *(x + item.name for x in _ANSWERS)):
            return None
        sign = around(r"\frac{\partial}{\partial ", item.tokens, "}")
        sides = [[*sign, *side[1:]] for side in statement.sides]
        return replace(statement, sides=sides, as_logarithm=None, is_up_to_a_constant=False)
    return None


def change_on_new_data(reader: Reader, value: Reading) -> Reading:
    copy = reader.context.copy("Z", 0).rows[0].sample

    def on_copy(rows: Rows) -> Rows:
        return tuple(x._replace(sample=x.sample or copy) for x in rows)

    def moved(node: nodes.Node) -> nodes.Node:
        if 0 not in nodes.randomness(node):
            return node
        node = node.with_children(moved)
        if at := nodes.point_of(node):
            node = nodes.with_point(node, replace(at, rows=on_copy(at.rows)))
        if isinstance(node, nodes.Derivative | nodes.Inverse):
            return replace(node, rows=on_copy(node.rows))
        return node

    value = value.multiplied_out().whole()
    if 0 in nodes.randomness(node := moved(value.statistic.node)):
        raise NotationError("Expected the constant written out, or a side that holds θ.")
    if node == value.statistic.node:
        return Reading(sp.S.Zero)
    return total([value, -replace(value, value=replace(value.statistic, node=node), origin=None)])
