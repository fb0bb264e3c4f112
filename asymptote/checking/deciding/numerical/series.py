"""A definition in the form that the general engine can expand, where numbers judge its terms.

The engine need not know what a function of one row is, nor that two functions are the same. Its
series is right for any, and their values show what cancels.
"""

from collections.abc import Callable
from dataclasses import replace
from fractions import Fraction
from functools import lru_cache

import sympy as sp

from asymptote.algebra.coefficients import n
from asymptote.algebra.dominance import PROPORTIONAL
from asymptote.algebra.orders import Rate
from asymptote.algebra.terms import Label
from asymptote.calculus import nodes
from asymptote.calculus.kinds import UNKNOWN, Fit, rows_of
from asymptote.calculus.language.gradients import gradient
from asymptote.calculus.language.statistic import Statistic, as_statistic
from asymptote.calculus.nodes import Node
from asymptote.checking.deciding.terms import ExpandedDifference
from asymptote.checking.reading.row_sums import without_renamings
from asymptote.checking.reading.shapes import ROW
from asymptote.checking.rules.families.row_functions import FunctionOfScalars, is_data, points_in
from asymptote.checking.rules.regression.given_arrays import (
    GIVEN,
    GIVEN_WEIGHTS,
    OF_INSTRUMENTS,
    name_of,
)
from asymptote.checking.rules.regression.rows import GivenDesign, RegressionRows, mean_of
from asymptote.errors import ExpansionError
from asymptote.results.verbs import inverse


def with_weighted_fit(node: Node, rows: RegressionRows, by_variances: bool) -> Node:
    """With the fit written out, as the engine's own has no weights. The mean must be Xβ."""
    one = rows.summed
    weight = (
        rows.covariance(one, one) ** -1
        if by_variances
        else rows.function(GIVEN_WEIGHTS, one, rows.sample.target)
    )
    gram = rows.total(weight * rows.covariate(one, "r") * rows.covariate(one, "s"))
    moment = rows.total(weight * rows.covariate(one, "s") * rows.error(one))
    # Its mean is zero, but the engine must see that.
    step = inverse(gram) * (moment - mean_of(moment))
    fit = rows.sample.point((rows.sample.target["r"] + step) ** 1).fit

    def written_out(part: Node) -> Node:
        part = nodes.with_point(part, fit) if nodes.point_of(part) == Fit(rows_of(0)) else part
        return part.with_children(written_out)

    return written_out(node)


class OpaqueRows:
    """Names for functions of one row. Each stands for its value at the row ROW."""

    def __init__(self) -> None:
        self._names: dict[Node, str] = {}

    @property
    def meanings(self) -> tuple[tuple[str, Node], ...]:
        return tuple((name, node) for node, name in self._names.items())

    def _name(self, node: Node) -> str:
        name = f"{GIVEN}Function{len(self._names) + 1}" + OF_INSTRUMENTS * has_wide_indices(node)
        return self._names.setdefault(node, name)

    def within(self, node: Node) -> Node:
        """With a name for each power, root or conditional moment of one row, such as 1/σ_i²."""
        is_opaque = isinstance(node, GivenDesign) or not node.is_polynomial
        if is_opaque and (label := _row_of(node)):
            name = self._name(without_renamings(node, {label: ROW.label}))
            return nodes.Derivative(rows_of(0, label), (), None, name)
        return _with_parts(node, self.within)

    def around_functions(self, node: Node) -> Node:
        """With a name for any function that is applied to one point, and at most one row."""
        parts, points = list(nodes.walk(node)), points_in(node) - {None}
        has_own = not node.is_polynomial and any(isinstance(x, FunctionOfScalars) for x in parts)
        is_local = has_own and not (node.free_letters() or any(map(_is_of_all_rows, parts)))
        if is_local and len(points) < 2:
            at = next(iter(points), None)
            meaning = _at_the_unknown(node, at)
            labels = [x for x in nodes.sources(meaning) if isinstance(x, Label)]
            if not labels:
                return nodes.SmoothDerivative(self._name(meaning), (), at)
            if not labels[1:]:
                name = self._name(without_renamings(meaning, {labels[0]: ROW.label}))
                return nodes.Derivative(rows_of(0, labels[0]), (), at, name)
        found = _with_parts(node, self.around_functions)
        if isinstance(found, FunctionOfScalars):
            raise ExpansionError(
                "In a limit, expected the arguments of a function to hold one fit and one row."
            )
        return found

    def by_influence(self, terms: ExpandedDifference) -> Node:
        """The terms; as one centred total, if each is linear in a total and all are of one size.

        The cumulants of that have a few terms, however long its influence function is.
        """
        formula, (rate, *others) = terms.expansion.formula, sorted(terms.rates) or [Rate()]
        is_linear = all(
            sum(any(term.kinds[v].is_random for v in row) for row in term.observations()) == 1
            for term, _ in terms.polynomial
        )
        if others or not is_linear or len(formula.free) > 1 or nodes.sources(formula.node) != {0}:
            return formula.node
        size = n ** sp.Rational(rate.at(PROPORTIONAL) - Fraction(1, 2))
        influence = replace(formula, node=_at_one_row(formula.node)) / as_statistic(size)
        total = nodes.Derivative(rows_of(0), (*formula.free,), None, self._name(influence.node))
        value = replace(formula, node=total)
        return ((value - mean_of(value)) * as_statistic(size)).node


def _is_of_all_rows(node: Node) -> bool:
    has_size = isinstance(node, nodes.Scalar) and node.value.has(n)
    is_total = any(x.sample or not x.selector for x in getattr(node, "rows", ()))
    return has_size or is_total or isinstance(node, nodes.RowSum)


def _at_the_unknown(node: Node, at: Fit | None) -> Node:
    if at and nodes.point_of(node) == at and not is_data(node):
        return nodes.with_point(node, UNKNOWN)
    plain = nodes.with_point(node, None) if is_data(node) else node
    return plain.with_children(lambda child: _at_the_unknown(child, at))


@lru_cache(maxsize=256)
def derivative_of_meaning(meaning: Node, letters: tuple[str, ...], at: Fit | None) -> Node:
    """What a name stands for with these letters. That of a vector has its own."""
    found, own = Statistic(meaning), [*meaning.free_letters()]
    for k in range(len(own), len(letters)):
        own.append(f"G0{k}")
        found = gradient(found, own[-1])
    ends = (nodes.Identity((x, y)) for x, y in zip(own, letters, strict=True) if x != y)
    return nodes.Product((nodes.at_root(found.node, at), *ends))


def _at_one_row(node: Node) -> Node:
    """With the summand for ROW in the place of each random total."""
    if not nodes.randomness(node):
        return node
    if isinstance(node, nodes.Derivative):
        return replace(node, rows=rows_of(0, ROW.label))
    if isinstance(node, nodes.RowSum):
        return without_renamings(node.body, {node.label: ROW.label})
    return node.with_children(_at_one_row)


def _row_of(node: Node) -> Label | None:
    """The observation of which alone the node is a scalar function, at the target.

    It must not change with n, since its name will count as of order 1.
    """
    parts = list(nodes.walk(node))
    sizes = (x for x in parts if isinstance(x, nodes.Scalar) and x.value.has(n))
    if any(sizes) or any(isinstance(x, nodes.RowSum) for x in parts):
        return None
    leaves = [x for x in parts if not (x.children() or isinstance(x, nodes.Scalar))]
    labels = [x for x in nodes.sources(node) if isinstance(x, Label)]
    is_of_row = len(labels) == 1 and all(
        isinstance(x, nodes.Derivative) and x.rows == rows_of(0, labels[0]) and not x.at
        for x in leaves
    )
    letters = [x for leaf in leaves for x in getattr(leaf, "letters", ())]
    return labels[0] if is_of_row and all(letters.count(x) % 2 == 0 for x in letters) else None


def has_wide_indices(node: Node) -> bool:
    return any(OF_INSTRUMENTS in name_of(x) for x in nodes.every_node(node))


def with_opaque_inverses(node: Node, has_variance: bool) -> Node:
    """The engine takes A A⁻¹ for the identity over all d parameters. That is wrong if A is over
    the instruments, or has zeros for a variance; and it is slow if A has given functions."""
    node = _with_parts(node, lambda part: with_opaque_inverses(part, has_variance))
    if type(node) is not nodes.MatrixInverse or isinstance(node.body, nodes.Identity):
        return node
    names = (name_of(x) for x in nodes.every_node(node) if isinstance(x, nodes.Derivative))
    if has_variance or has_wide_indices(node) or any(x.startswith(GIVEN) for x in names):
        return nodes.OpaqueInverse(node.body, node.axes, node.letters, node.nuisance)
    return node


def _with_parts(node: Node, change: Callable[[Node], Node]) -> Node:
    """With its children changed, and the formula of its point."""
    if (at := nodes.point_of(node)) and at.formula:
        formula = at.formula._replace(node=change(at.formula.node))
        node = nodes.with_point(node, replace(at, adjustment=formula))
    return node.with_children(change)
