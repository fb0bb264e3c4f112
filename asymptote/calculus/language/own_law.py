"""Moments under the model's own law at a point, such as the expected information at the fit.

In a correct model E_w f = E[f exp{l(w) - l(target)}] for one observation, so these are
ordinary definitions, and their series follow from those of exp and E. Any other statistic of a
copy that is drawn at a point gets a `ModelCumulant`, whose series is in series/model_means.py.
"""

from collections.abc import Callable
from functools import partial

import sympy as sp

from asymptote.algebra.partitions import cumulant_of, splittings
from asymptote.algebra.terms import Label
from asymptote.calculus import nodes
from asymptote.calculus.kinds import Cell, Fit, Rows, rows_of, samples_of
from asymptote.calculus.language.statistic import Population
from asymptote.calculus.nodes import Node, Sources
from asymptote.errors import NotationError

Groups = list[tuple[str, ...]]


class OwnLaw:
    """The law of the rows if the parameter were at the point."""

    def __init__(self, rows: Rows, at: Fit, population: Population) -> None:
        if not population.assumptions.correct:
            raise NotationError(
                "An expected quantity at a fit is taken under the model's own law there, which "
                "needs Sample(correct=True). Otherwise use the observed hessian(..., at=...)."
            )
        if len(rows) > 1 or rows[0].weight != 1:
            raise NotationError(
                "at= works on a sample, a subset or an observation, not a sum of them."
            )
        self._selector, self._at = rows[0].selector, at
        self._copy = population.number_for("copy", at)
        fresh = Label(population.number_for("observation", at))
        self._label = self._selector if isinstance(self._selector, Label) else fresh

    def moment(self, groups: Groups) -> Node:
        # A score has mean zero under this law, though its series would not show that at once.
        ways = (x for x in splittings(groups) if all(len(y) > 1 or len(y[0]) != 1 for y in x))
        products = tuple(nodes.Product(tuple(map(self.cumulant, x))) for x in ways)
        return nodes.Sum(products) if products else self.cumulant(groups)

    def cumulant(self, groups: Groups) -> Node:
        row = rows_of(self._copy, self._label)
        derivatives = tuple(nodes.Derivative(row, letters, self._at) for letters in groups)
        of_one = _cumulant_of_moments(derivatives, partial(_mean_at, rows=row, at=self._at))
        if self._selector is self._label:
            return of_one
        cells = (self._selector,) if isinstance(self._selector, Cell) else ()
        return nodes.RowSum(self._label, of_one, cells)


def sources_behind(sources: Sources, population: Population | None) -> Sources:
    """The sources, and those of the point or the posterior from which any of them is drawn."""
    if not population:
        return sources
    behind = [nodes.sources_of_point(at) for x, at in population.drawn_at.items() if x in sources]
    behind += [nodes.sources(law) for x, law in population.posteriors.items() if x in sources]
    return sources.union(*(sources_behind(x, population) for x in behind))


def require_no_copy_left(node: Node, over: Sources, population: Population | None) -> None:
    """A copy, or a draw from a posterior, cannot stay fixed while its law varies."""
    left = nodes.sources(node) - over
    if sources_behind(left.intersection(nodes.posteriors_in(node)), population) & over:
        raise NotationError(
            "This averages over what a posterior depends on, but not over the draw from it. Take "
            "the posterior mean first, as in w.average(x)."
        )
    if sources_behind(left, population) & over:
        raise NotationError(
            "This averages over what a copy's point depends on, but not over the copy. Take the "
            "expectation over the copy first, as in E(x, over=Z)."
        )


def joint_cumulant(parts: tuple[Node, ...], over: Sources, population: Population | None) -> Node:
    """The cumulant over some sources, among which may be drawn copies and posteriors."""
    require_no_copy_left(nodes.Product(parts), over, population)
    if marginal := _innermost_posterior(over, population):
        rest = over - {marginal.posterior}

        def mean(body: Node) -> Node:
            inner = nodes.averaged(marginal, body)
            return joint_cumulant((inner,), rest, population) if rest else inner

        return mean(parts[0]) if len(parts) == 1 else _cumulant_of_moments(parts, mean)
    drawn_at = population.drawn_at if population else {}
    # A copy's point can depend only on earlier copies, so the latest is averaged first.
    latest = max((sample for sample in drawn_at if sample in over), default=None)
    if latest is None:
        return nodes.Cumulant(parts, over)
    given_others = nodes.ModelCumulant(parts, latest, drawn_at[latest])
    if over == {latest}:
        return given_others
    if len(parts) == 1:
        return joint_cumulant((given_others,), over - {latest}, population)
    return _cumulant_of_moments(parts, lambda body: joint_cumulant((body,), over, population))


def _innermost_posterior(over: Sources, population: Population | None) -> nodes.LogMarginal | None:
    """The law of a draw among the sources on which none of the others depends."""
    for posterior, marginal in population.posteriors.items() if population else ():
        if posterior in over and posterior not in sources_behind(over - {posterior}, population):
            return marginal
    return None


def _cumulant_of_moments(parts: tuple[Node, ...], mean: Callable[[Node], Node]) -> Node:
    summands = []
    for multiple, blocks in cumulant_of(parts):
        moments = (mean(nodes.Product(block)) for block in blocks)
        summands.append(nodes.Product((nodes.Scalar(sp.Integer(multiple)), *moments)))
    return nodes.Sum(tuple(summands))


def _mean_at(body: Node, rows: Rows, at: Fit | None) -> Node:
    """The mean under the model at the point, of a function of the rows alone."""
    factors = body.parts if isinstance(body, nodes.Product) else (body,)
    return nodes.Cumulant((nodes.Product((*factors, _ratio(rows, at))),), samples_of(rows))


def _ratio(rows: Rows, at: Fit | None) -> Node:
    below = nodes.Product((nodes.Scalar(sp.S.NegativeOne), nodes.Derivative(rows, (), None)))
    return nodes.Function("exp", nodes.Sum((nodes.Derivative(rows, (), at), below)))


def without_likelihood_ratio(mean: nodes.Cumulant) -> tuple[nodes.Cumulant, Fit | None]:
    """If it is a mean under the model at a point: what it averages, and that point."""
    match mean.parts:
        case (nodes.Product((*factors, nodes.Function(_, nodes.Sum((own, _))) as ratio)),):
            if isinstance(own, nodes.Derivative) and ratio == _ratio(own.rows, own.at):
                return nodes.Cumulant((nodes.Product(tuple(factors)),), mean.over), own.at
    return mean, None
