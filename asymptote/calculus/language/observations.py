"""Weighted observations: their log-likelihood, its derivatives and moments, and their fits."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import TYPE_CHECKING, NoReturn

from asymptote.algebra.coefficients import from_sympy, m, n, to_sympy
from asymptote.algebra.terms import Label
from asymptote.calculus import nodes
from asymptote.calculus.exact.weights import total_weight
from asymptote.calculus.kinds import (
    ESTIMATING,
    UNKNOWN,
    Adjustment,
    Fit,
    Piece,
    Rows,
    combined,
    samples_of,
)
from asymptote.calculus.language.gradients import gradient
from asymptote.calculus.language.own_law import OwnLaw
from asymptote.calculus.language.posteriors import (
    LogPrior,
    PosteriorDraw,
    log_marginal,
    posterior_draw,
)
from asymptote.calculus.language.scalars import is_scalar, nuisance_flag, scalar_value
from asymptote.calculus.language.statistic import (
    Population,
    Statistic,
    as_statistic,
    shared_population,
)
from asymptote.calculus.language.tensors import (
    Estimate,
    Smooth,
    checked_name,
    checked_point,
    letters_of,
    tensor,
)
from asymptote.errors import NotationError
from asymptote.printing.schools import Style
from asymptote.printing.symbols import Symbols
from asymptote.printing.writers import as_text

_ONLY_WHOLE = "subsets, folds, resamples and copies are taken of a whole Sample, not of a part"
_MEMBERS_OF_SOME = {
    **dict.fromkeys(("subset", "fold", "folds", "resample", "independent_copy"), _ONLY_WHOLE),
    **dict.fromkeys(("sum", "mean"), "take i = observation(), and write i.sum(x)"),
    **dict.fromkeys(("point", "assumptions"), "ask the whole Sample"),
    "observation": "name an observation of the Sample, and multiply by its weight(i) here",
    "average": "average over a subset or a resample; over a sample, write E(x, over=Z)",
    "within": "only a subset, a resample or an observation has replicates in a copy",
    "size": "only a subset has one; a whole sample has n observations",
}


class NoSuchMember(NotationError, AttributeError):
    """A call that other observations have. It is an AttributeError too, for `hasattr`."""


class Observations:
    """Some observations, each with a weight. They add, and multiply by scalars: `~q + q / 2`."""

    def __init__(self, rows: Rows, population: Population) -> None:
        self.rows, self.population = rows, population
        self._fitted = ESTIMATING if population.assumptions.estimating_function else None

    def _rows_to_fit(self) -> Rows:
        if any(piece.weight.is_negative for piece in self.rows):
            total, large = to_sympy(total_weight(self.rows)), 10**9
            if all(total.subs({n: large, m: x}).is_negative for x in (1, large // 2, large - 1)):
                raise NotationError(
                    f"The weights of {self} add up to {total}, which is negative for large n. "
                    "Their log-likelihood has a minimum, and so no fit."
                )
        return self.rows

    @property
    def mle(self) -> Estimate:
        """The root of these observations' score equation."""
        return Estimate(Fit(self._rows_to_fit(), self._fitted), self.population)

    @property
    def restricted_mle(self) -> Estimate:
        """The fit of the nuisance parameters, with the interest parameters at their target."""
        return self.restricted_to(self.target)

    def restricted_to(self, point: Estimate) -> Estimate:
        """The fit of the nuisance parameters, with the interest parameters at those of the point.

        For a nearby null, the point is `Y.point(Y.target["r"] + h["r"] / sqrt(n))`.
        """
        at, assumed = self._point(checked_point(point)), self.population.assumptions
        if assumed.dim and assumed.dim == (assumed.dim_interest or 1):
            return point
        restricted = self._has_nuisance(True)
        if at and at.restricted:
            held_at = at.held_at
        else:
            held_at = Adjustment(nodes.Coordinate(at, ("r",)), "r") if at else None
        return Estimate(Fit(self._rows_to_fit(), None, restricted, held_at), self.population)

    def adjusted_mle(self, adjustment: Callable[[Estimate], Statistic]) -> Estimate:
        """The root of score(w) + adjustment(w), which has one free index and is below order n."""
        added = adjustment(Estimate(UNKNOWN, self.population)) if callable(adjustment) else None
        if not isinstance(added, Statistic) or len(added.free) != 1:
            raise NotationError(
                "An adjustment is a function from a point to a statistic with one free index, "
                'such as lambda w: g.derivative("r", w).'
            )
        shared_population([anchor(self), added])
        fit = Fit(self._rows_to_fit(), self._fitted, False, Adjustment(added.node, *added.free))
        return Estimate(fit, self.population)

    def penalised_mle(self, penalty: Callable[[Estimate], Statistic]) -> Estimate:
        """The point that maximises the log-likelihood minus the penalty.

        The penalty is a `Smooth`, or any function from a point to a scalar below order n.
        """
        if isinstance(penalty, Smooth):
            return self.adjusted_mle(lambda point: -penalty.derivative("r", point))
        value = penalty(Estimate(UNKNOWN, self.population)) if callable(penalty) else None
        if not isinstance(value, Statistic) or value.free:
            raise NotationError(
                'A penalty is a function such as Smooth("g"), or any function from a point to a '
                f"scalar statistic; not {penalty!r}."
            )
        return self.adjusted_mle(lambda _: -gradient(value, "r"))

    def posterior(self, prior: LogPrior = None) -> PosteriorDraw:
        """A new random point, drawn from the posterior given these observations.

        The prior is given by its logarithm: a `Smooth`, or any function from a point to a scalar
        statistic of smaller order than n. With none it is flat.
        """
        return posterior_draw(self.rows, self.population, prior)

    def log_marginal(self, prior: LogPrior = None) -> Statistic:
        """The logarithm of the integral of the likelihood times the prior, as for `posterior`."""
        return log_marginal(self.rows, self.population, prior)

    def _has_nuisance(self, wanted: bool) -> bool:
        return nuisance_flag(wanted, self.population.assumptions)

    @property
    def target(self) -> Estimate:
        """The pseudo-true value: the root of the expected score of the whole sample."""
        return Estimate(self._own_point(), self.population)

    def _own_point(self) -> Fit | None:
        """The point at which the observations are drawn from the model, if they are."""
        points = {self.population.drawn_at.get(sample) for sample in samples_of(self.rows)}
        if len(points) > 1:
            raise NotationError("These observations are drawn at different points. Give at=.")
        return points.pop()

    def _point(self, at: Estimate | None) -> Fit | None:
        if at is None:
            return self._own_point()
        shared_population([anchor(self), checked_point(at)["r"]])
        return at.fit

    def derivative(
        self, indices: str, at: Estimate | None = None, of: str | None = None
    ) -> Statistic:
        """A derivative of the log-likelihood, or of the loss named by `of`, at a point.

        The point is the target unless `at` says otherwise. For an estimating function the first
        index is the component.
        """
        letters = letters_of(indices)
        return tensor(self._node(letters, self._point(at), of), letters, self.population)

    def _node(self, letters: tuple[str, ...], at: Fit | None, of: str | None = None) -> nodes.Node:
        if self._fitted and of is None and not letters:
            raise NotationError("An estimating function has no log-likelihood. Score it by a loss.")
        function = self._fitted if of is None else checked_name(of)
        return nodes.Derivative(self.rows, letters, at, function)

    def loss(self, at: Estimate | None = None, name: str = "L") -> Statistic:
        """The total of any other smooth function of one observation and the parameter."""
        return self.derivative("", at, name)

    def loglik(self, at: Estimate | None = None) -> Statistic:
        """The log-likelihood at a point, by default the target."""
        return self.derivative("", at)

    def score(self, index: str, at: Estimate | None = None) -> Statistic:
        """The first derivative of the log-likelihood, or the estimating function."""
        return self.derivative("".join(letters_of(index, 1)), at)

    def hessian(self, indices: str, at: Estimate | None = None) -> Statistic:
        """The second derivative of the log-likelihood, which is minus the observed information."""
        return self.derivative("".join(letters_of(indices, 2)), at)

    def inverse_hessian(
        self, indices: str, at: Estimate | None = None, nuisance: bool = False
    ) -> Statistic:
        """The inverse of the matrix of second derivatives, which is negative definite."""
        letters = letters_of(indices, 2)
        node = nodes.Inverse(
            self.rows, letters, self._point(at), True, self._has_nuisance(nuisance), self._fitted
        )
        return tensor(node, letters, self.population)

    def inverse_information(
        self, indices: str, at: Estimate | None = None, nuisance: bool = False
    ) -> Statistic:
        """i^{rs}: the inverse of minus the expected Hessian, at a point as for `nu`.

        With `nuisance`, the inverse of its nuisance block, padded with zeros.
        """
        letters = letters_of(indices, 2)
        nuisance = self._has_nuisance(nuisance)
        node: nodes.Node = nodes.Inverse(self.rows, letters, None, False, nuisance, self._fitted)
        if self._point(at):
            information = (-self.nu("rs", at)).node
            node = nodes.InverseNear(information, ("r", "s"), letters, nuisance, self.rows)
        return tensor(node, letters, self.population)

    def nu(self, indices: str, at: Estimate | None = None) -> Statistic:
        """A moment: nu("rs,t") is E(l_rs l_t). The group 0 is l itself.

        At a fit, which needs a correct model, it is taken under the model's own law there.
        """
        return self._expected(indices, at, is_moment=True)

    def kappa(self, indices: str, at: Estimate | None = None) -> Statistic:
        """A joint cumulant, at a point as for `nu`: kappa("rs,tu") is cov(l_rs, l_tu)."""
        return self._expected(indices, at, is_moment=False)

    def _expected(self, indices: str, at: Estimate | None, is_moment: bool) -> Statistic:
        written = indices.split(",") if isinstance(indices, str) else [indices]
        groups = [() if str(group).strip() == "0" else letters_of(group) for group in written]
        if len(written) > 1 and not all(group.strip() for group in written):
            raise NotationError(f"{indices!r} has an empty group. Write 0 for the log-likelihood.")
        parts = tuple(self._node(group, None) for group in groups)
        over = samples_of(self.rows)
        at_the_target = nodes.Cumulant((nodes.Product(parts),) if is_moment else parts, over)
        node: nodes.Node = at_the_target
        if point := self._point(at):
            law = OwnLaw(self.rows, point, self.population)
            body = law.moment(groups) if is_moment else law.cumulant(groups)
            node = nodes.Product((nodes.OwnLawMoment((body,), at_the_target, point),))
        return tensor(node, sum(groups, ()), self.population)

    def weight(self, observation: Observations) -> Statistic:
        """The weight that one observation has among these: for a subset, whether it is in it."""
        rows = observation.rows if isinstance(observation, Observations) else ()
        if len(rows) != 1 or not isinstance(label := rows[0].selector, Label):
            raise NotationError(f"weight takes one Y.observation(), not {observation!r}.")
        population = shared_population([anchor(self), anchor(observation)])
        shares = (
            weight * (Statistic(nodes.Membership(label, selector)) if selector else 1)
            for weight, sample, selector in self.rows
            if sample == rows[0].sample
        )
        return replace(sum(shares, as_statistic(0)), population=population)

    def _with_rows(self, pieces: Iterable[Piece]) -> Observations:
        if not (rows := combined(pieces)):
            raise NotationError("These observations cancel, and leave none.")
        return Observations(rows, self.population)

    def __add__(self, other: Observations) -> Observations:
        if not isinstance(other, Observations):
            raise NotationError(
                f"Observations add only to observations, not to {other!r}. For a statistic, "
                "take their loglik, score or loss."
            )
        shared_population([anchor(self), anchor(other)])
        return self._with_rows(self.rows + other.rows)

    def __mul__(self, factor: object) -> Observations:
        if not is_scalar(factor):
            raise NotationError(f"A weight is a number or a SymPy scalar, not {factor!r}.")
        weight = scalar_value(factor)
        from_sympy(weight)
        return self._with_rows(piece._replace(weight=piece.weight * weight) for piece in self.rows)

    __rmul__, __radd__ = __mul__, __add__

    def __truediv__(self, divisor: object) -> Observations:
        return self.__mul__(1 / scalar_value(divisor))

    def __sub__(self, other: Observations) -> Observations:
        return self + (-other if isinstance(other, Observations) else other)

    def __rsub__(self, other: Observations) -> Observations:
        return -self + other

    def __neg__(self) -> Observations:
        return self * -1

    def __invert__(self) -> Observations:
        raise NotationError(f"Only a subset or one observation has a complement, and not {self}.")

    if not TYPE_CHECKING:  # a type checker should still refuse what is refused here

        def __getattr__(self, name: str) -> NoReturn:
            if name in _MEMBERS_OF_SOME:
                raise NoSuchMember(f"{self} has no {name}: {_MEMBERS_OF_SOME[name]}.")
            raise AttributeError(f"{type(self).__name__!r} object has no attribute {name!r}")

    def __repr__(self) -> str:
        return as_text(Symbols(Style()).data(self.rows))


def anchor(observations: Observations) -> Statistic:
    """A statistic that varies with the observations, to check what they may be mixed with."""
    return Statistic(nodes.Derivative(observations.rows, (), None), observations.population)
