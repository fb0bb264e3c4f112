"""A defined statistic on other data: T^* on the resample, and T_{(i)} without one observation."""

import re
from collections import deque
from dataclasses import replace

import sympy as sp

from asymptote.algebra.coefficients import n
from asymptote.algebra.terms import Label
from asymptote.calculus import nodes
from asymptote.calculus.kinds import Fit, Piece, Rows, combined, rows_of
from asymptote.calculus.language.observations import Observations
from asymptote.calculus.language.statistic import Statistic
from asymptote.checking.latex.scripts import pieces, text_in
from asymptote.checking.reading.reader import Items, Reader
from asymptote.checking.reading.readings import Reading
from asymptote.checking.rules.inputs.calls import count_of
from asymptote.checking.rules.inputs.conditioning import has_stars
from asymptote.checking.symbols.table import Symbol
from asymptote.errors import NotationError

_LEFT_OUT = re.compile(r"\(-?([a-z])\)|-([a-z])|\[-?([a-z])\]")


def replicate(reader: Reader, symbol: Symbol, rest: Items) -> Reading | None:
    """None unless the symbol has a star or an (i) that its definition lacks."""
    own, whole = symbol.value.symbol, symbol.whole
    if symbol.accents or symbol.value.arguments or reader.context.settings.model:
        return None
    below, above = (_LEFT_OUT.fullmatch(text_in(x)) for x in (symbol.sub, symbol.sup))
    if "*" in symbol.marks and has_stars(reader):
        rows, plain = reader.rows(["w"]), replace(whole, marks=whole.marks.replace("*", ""))
    elif below and not _LEFT_OUT.search(text_in(own.sub)):
        rows, plain = _without(reader, below), replace(whole, sub=own.sub)
    elif above and not own.sup and "".join(filter(None, above.groups())) in "ij":
        rows, plain = _without(reader, above), replace(whole, sup=())
    else:
        return None
    if pieces(own.sub) and not plain.sub:
        plain = replace(plain, sub=own.sub)
    value = reader.factor(deque([plain])).multiplied_out().whole()
    if 0 not in nodes.sources(value.statistic.node):
        return None
    moved = replace(value.statistic, node=_OnOtherRows(rows).of(value.statistic.node))
    return replace(value, value=moved, origin=None)


def _without(reader: Reader, match: re.Match[str]) -> Observations:
    return reader.rows(["(", *filter(None, match.groups()), ")"])


class _OnOtherRows:
    def __init__(self, rows: Observations) -> None:
        self._rows, self._size = rows, count_of(rows)

    def of(self, node: nodes.Node) -> nodes.Node:
        if 0 in node.bound_sources() or (isinstance(node, nodes.Inverse) and not node.observed):
            if self._size != n:  # its n could not be told from that of the sample
                raise NotationError(
                    "Without an observation, expected a statistic of the data alone."
                )
            return node
        if isinstance(node, nodes.Scalar):
            return nodes.Scalar(node.value.subs(n, self._size))
        if nodes.schemes_among(node.own_sources()):
            raise NotationError("Expected a statistic that has no resample or subset of its own.")
        node = node.with_children(self.of)
        if isinstance(node, nodes.RowSum):
            return replace(node, body=nodes.Product((self._weight(node.label), node.body)))
        if at := nodes.point_of(node):
            node = nodes.with_point(node, self._fit(at))
        if isinstance(node, nodes.Derivative | nodes.Inverse):
            return replace(node, rows=self._moved(node.rows))
        return node

    def _weight(self, label: Label) -> nodes.Node:
        weight: Statistic = self._rows.weight(
            Observations(rows_of(0, label), self._rows.population)
        )
        return nodes.Sum((weight.node,))

    def _fit(self, at: Fit) -> Fit:
        given = at.adjustment and at.adjustment._replace(node=self.of(at.adjustment.node))
        return replace(at, rows=self._moved(at.rows), adjustment=given)

    def _moved(self, rows: Rows) -> Rows:
        if len(rows) > 1:
            raise NotationError("Expected a statistic of the whole sample, with none left out.")
        if not rows or rows[0].sample or rows[0].selector:
            return rows
        scale: sp.Expr = rows[0].weight
        return combined(Piece(scale * x.weight, 0, x.selector) for x in self._rows.rows)
