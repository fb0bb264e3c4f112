"""The quantities of one row of a regression, as statistics.

Each is a named loss: a function of one observation and the parameter. So the general engine can
expand it, and only the result is specialised to a family or to least squares.
"""

from dataclasses import dataclass

from asymptote.algebra.coefficients import n
from asymptote.algebra.terms import Label
from asymptote.calculus import nodes
from asymptote.calculus.kinds import rows_of
from asymptote.calculus.language.observations import Observations
from asymptote.calculus.language.samples import Sample
from asymptote.calculus.language.statistic import Statistic, as_statistic, enclosed, product
from asymptote.calculus.language.tensors import Estimate, delta, letters_of, tensor
from asymptote.errors import NotationError
from asymptote.regression.families.specification import Specification

_SPARE, _OTHER = "V00", "V01"
_SUMMED = Label(-9)


def mean_of(statistic: Statistic) -> Statistic:
    """The expectation; for what depends on no response, a way to tell the engine so."""
    return enclosed(statistic, nodes.Cumulant((statistic.node,), frozenset([0])))


@dataclass(frozen=True)
class RegressionRows:
    """Those of a `family`; or with none, those of least squares."""

    sample: Sample
    family: Specification | None

    @property
    def is_linear(self) -> bool:
        return self.family is None or bool(self.family.link.slope == 1)

    @property
    def has_general_link(self) -> bool:
        return self.family is not None and self.family.link.inverse is None

    @property
    def is_random(self) -> bool:
        """Whether the covariates are drawn with the responses."""
        return self.family is None and self.sample.assumptions.iid

    @property
    def estimates_variance(self) -> bool:
        return bool(self.family and self.family.estimated)

    @property
    def _anywhere(self) -> Estimate:
        """Data are the same at any point. At the fit, a family's claim can stay about the fit."""
        return self.sample.mle if self.family else self.sample.target

    def row(self, label: Label, sample: int = 0) -> Observations:
        return Observations(rows_of(sample, label), self.sample.population)

    def function(self, name: str, one: Observations, at: Estimate, letters: str = "") -> Statistic:
        """A function of the parameter and the covariates, or its derivative."""
        value = one.derivative(letters, at, name)
        return value if at.fit or self.is_random else mean_of(value)

    def response(self, one: Observations) -> Statistic:
        return self.of_response("response", one)

    def of_response(self, name: str, one: Observations) -> Statistic:
        return one.loss(self._anywhere, name)

    def true_mean(self, one: Observations) -> Statistic:
        if self.is_random:
            return one.loss(name="truth")
        return mean_of(self.row(label_of(one)).loss(name="response"))

    def error(self, one: Observations) -> Statistic:
        """With random rows, it is that of the best linear predictor."""
        mean = one.loss(name="mean") if self.is_random else self.true_mean(one)
        return one.loss(name="response") - mean

    def covariance(self, first: Observations, second: Observations) -> Statistic:
        """That of two errors, given the design."""
        errors, data = (self.error(first).node, self.error(second).node), frozenset([0])
        node = GivenDesign(errors, data, data) if self.is_random else nodes.Cumulant(errors, data)
        return Statistic(node, self.sample.population)

    def covariate(self, one: Observations, letter: str, at: Estimate | None = None) -> Statistic:
        """x_ir is the derivative of the linear predictor."""
        if self.has_general_link:
            at = at or self._anywhere
            return self.function("mean", one, at, letter) * self.function("slope1", one, at)
        return self.function("predictor", one, self._anywhere, letter)

    def total(self, summand: Statistic) -> Statistic:
        return enclosed(summand, nodes.RowSum(_SUMMED, summand.node))

    @property
    def summed(self) -> Observations:
        """The observation over which `total` sums."""
        return self.row(_SUMMED)

    def gram(self, letters: tuple[str, str], at: Estimate | None = None) -> Statistic:
        """X'X, or with a point X'WX."""
        factors = [self.covariate(self.summed, letter) for letter in letters]
        factors += [self.function("weight", self.summed, at)] if at else []
        return self.total(product(factors))

    def sum_of_squares(self, rows: Observations, at: Estimate | None = None) -> Statistic:
        """That of the residuals of these rows: at a point, or else from their own fit."""
        residual = self.response(self.summed) - self.function("mean", self.summed, at or rows.mle)
        return self.total(rows.weight(self.summed) * residual**2)

    def inverse_gram(self, at: Estimate, letters: str, nuisance: bool = False) -> Statistic:
        """The inverse of X'WX, with the weights of the Hessian at a point."""
        if self.is_linear and not (nuisance or at.fit):
            axes, ends = (_SPARE, _OTHER), letters_of(letters)
            node = nodes.MatrixInverse(self.gram(axes).node, axes, ends)
            return tensor(node, ends, self.sample.population)
        return self.inverse_from_information(at, letters, nuisance)

    def inverse_from_information(
        self, at: Estimate, letters: str, nuisance: bool = False
    ) -> Statistic:
        sample, family = self.sample, self.family
        if at.fit:
            inverse = -sample.inverse_hessian(letters, at, nuisance)
        else:
            inverse = sample.inverse_information(letters, nuisance=nuisance)
        if family is None:
            return inverse
        if not family.shared:
            self.require_one_weight(bool(at.fit))
            return inverse
        variance = sample.loss(at, "variance") / n if at.fit else family.shared[0].target
        inverse = inverse / as_statistic(variance)
        return self.of_coefficients(inverse, min(inverse.free)) if inverse.free else inverse

    def variance_axis(self, letter: str) -> Statistic:
        """The unit vector along σ²."""
        return mean_of(self.sample.derivative(letter, of="variance")) / as_statistic(n)

    def of_coefficients(self, statistic: Statistic, letter: str) -> Statistic:
        """The statistic, with zero where the free index stands for the variance."""
        if not self.estimates_variance:
            return statistic
        projector = delta(letter + _SPARE) - self.variance_axis(letter) * self.variance_axis(_SPARE)
        return product([product([statistic**1, projector]) ** 1, delta(letter + _SPARE)]) ** 1

    def of_variance(self, statistic: Statistic, letter: str) -> Statistic:
        """The entry at which the free index stands for the variance."""
        if not self.estimates_variance:
            raise NotationError(f"Expected {letter} = d only where the variance is estimated.")
        axis = mean_of(self.sample.derivative(letter, of="variance")) / n
        return product([statistic**1, axis]) ** 1

    def kernel(
        self, first: Observations, second: Observations, at: Estimate, nuisance: bool = False
    ) -> Statistic:
        """z_ij is x_i'(X'WX)^-1 x_j. With the identity link it is an entry of the hat matrix."""
        ends = self.covariate(first, "r", at) * self.covariate(second, "s", at)
        return (ends * self.inverse_gram(at, "rs", nuisance)) ** 1

    def leverage(self, one: Observations, at: Estimate, nuisance: bool = False) -> Statistic:
        """h_i is w_i z_ii."""
        if self.is_linear:
            return self.kernel(one, one, at, nuisance)
        assert self.family
        ends = self.function("mean", one, at, "r") * self.function("mean", one, at, "s")
        if not self.family.shared:
            ends = ends / self.function("spread", one, at)
        elif at.fit or self.family.omitted:  # else w_i is 1 / slope^2
            self.require_linear()
        return (ends * self.inverse_gram(at, "rs", nuisance)) ** 1

    def require_linear(self) -> None:
        if not self.is_linear:
            raise NotationError("This symbol is known only for the identity link.")

    def require_one_weight(self, at_fit: bool) -> None:
        """Authors weigh by the expected Hessian; closed forms, by the one that arises."""
        if self.family and self.has_general_link and (at_fit or self.family.omitted):
            raise NotationError(
                "With a general link, the weights at a fit or in a wrong model may be observed or "
                "expected ones. Expected the information or the Hessian in their place."
            )


def label_of(one: Observations) -> Label:
    label = one.rows[0].selector
    assert isinstance(label, Label)
    return label


@dataclass(frozen=True)
class GivenDesign(nodes.Cumulant):
    """A cumulant given the covariates of some samples, where those are random."""

    given: frozenset[int] = frozenset()

    def bound_sources(self) -> nodes.Sources:
        return self.over - self.given


@dataclass(frozen=True)
class GivenInstruments(GivenDesign):
    """One given their instruments alone, which leave the covariates random."""
