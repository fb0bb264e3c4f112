"""The exponential dispersion family of a generalised linear model, as formulas for one row.

The log-density is {y θ - m b(θ)}/A + c(y, A), where m counts any trials and the dispersion A is
a(φ)/w. The mean is m b'(θ) = m h(η). A claim's words say which of these parts are there.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache, cached_property
from math import factorial
from typing import Any, NamedTuple, TypeAlias

import sympy as sp

from asymptote.checking.rules.families.curves import FLAT, curve
from asymptote.checking.settings import (
    CANONICAL_LINK,
    DISPERSION,
    DISPERSION_FUNCTION,
    DISPERSIONS,
    GENERAL_LINK,
    GLM,
    NONLINEAR,
    OFFSET,
    PRIOR_WEIGHTS,
    PROBIT,
    SYMMETRIC_LINK,
    TRIALS,
    WRONG_VARIANCE,
)
from asymptote.regression.families.links import Link, eta
from asymptote.regression.families.specification import Specification, y

OfNumber: TypeAlias = Callable[[sp.Expr], sp.Expr]

PHI = sp.Symbol("phi")
# The known numbers of a row. Each is also the name of a function of that row.
ROW_CONSTANTS = WEIGHT, SHIFT, COUNT, OWN_PHI, EXCESS, SKEWNESS = sp.symbols(
    "prior offset trials dispersions excess skewness"
)
# A nonlinear mean is a function of x_i'β and of this second linear function of β.
BEND = sp.Symbol("bend")
# The word for errors that have the variance of the model, but any law.
WRONG_SHAPE = "wrong shape"
_ANY = sp.Dummy()
# The dispersion function differs in this from one regression to the next.
_OWN_TO_A = sp.Symbol("a_0")


class Invertible(NamedTuple):
    forward: OfNumber
    inverse: OfNumber

    @classmethod
    def of(cls, stem: str, order: int = 0) -> "Invertible":
        return cls(curve(stem, order, False), curve(stem, order, True))


def derivative_of(function: OfNumber, order: int) -> OfNumber:
    return lambda x: sp.sympify(function(_ANY)).diff(_ANY, order).xreplace({_ANY: x})


def any_dispersion_function(phi: Any) -> Any:
    return phi**3 / 29 + phi**2 / 7 + phi / 3 + _OWN_TO_A / (phi + 2)


def any_normaliser(response: Any, dispersion: Any) -> Any:
    """A polynomial in the response, so that it has a mean."""
    return response**3 / 31 + response**2 / (dispersion + 3) + dispersion**2 / 17


# The cumulant function, and its derivative.
_CUMULANTS: dict[str, tuple[OfNumber, Invertible]] = {
    GLM: (curve("b", 0, False), Invertible.of("b", 1)),
    "gaussian": (lambda x: x**2 / 2, Invertible(sp.Id, sp.Id)),
    "poisson": (sp.exp, Invertible(sp.exp, sp.log)),
    "bernoulli": (
        curve("softplus", 0, False),  # SymPy would divide by 1 - y in that of a saturated model
        Invertible(lambda x: 1 / (1 + sp.exp(-x)), lambda x: sp.log(x) - sp.log(1 - x)),
    ),
}


class _LinkOfPredictor(Link):
    """That of a family whose formulas are written in the predictor, and not in the mean."""

    def differentiate(self, expression: sp.Expr) -> sp.Expr:
        return expression.diff(eta)


@dataclass(frozen=True, repr=False)
class DispersionFamily(Specification):
    words: frozenset[str] = frozenset()
    # What the fit maximises, if not the log-density. Its slope has mean zero in each row.
    criterion: sp.Expr | None = None

    def __post_init__(self) -> None:
        """No symbol in it is a user's."""

    @property
    def cumulant_function(self) -> OfNumber:
        return _CUMULANTS[self.name][0]

    @property
    def canonical(self) -> Invertible:
        """b', which takes the natural parameter to the mean of one trial."""
        return _CUMULANTS[self.name][1]

    @property
    def inverse_link(self) -> Invertible:
        if PROBIT in self.words:
            return Invertible.of("Φ")
        is_general = self.name == GLM or self.words & {GENERAL_LINK, SYMMETRIC_LINK}
        if CANONICAL_LINK in self.words or not is_general:
            return self.canonical
        is_symmetric = SYMMETRIC_LINK in self.words
        return Invertible.of("h" if self.name != "bernoulli" else "S" if is_symmetric else "F")

    def variance_function(self, mean: sp.Expr) -> sp.Expr:
        found = derivative_of(self.canonical.forward, 1)(self.canonical.inverse(mean))
        return found if self.name == GLM else sp.factor(found)

    def _given(self, word: str, value: sp.Expr, otherwise: int = 1) -> sp.Expr:
        return value if word in self.words else sp.Integer(otherwise)

    @property
    def trials(self) -> sp.Expr:
        return self._given(TRIALS, COUNT)

    @property
    def dispersion(self) -> sp.Expr:
        phi = OWN_PHI if DISPERSIONS in self.words else self._given(DISPERSION, PHI)
        phi = any_dispersion_function(phi) if DISPERSION_FUNCTION in self.words else phi
        return phi / self._given(PRIOR_WEIGHTS, WEIGHT)

    @property
    def common_dispersion(self) -> sp.Expr:
        """The factor of it that all rows share."""
        return sp.S.One if DISPERSIONS in self.words else self.dispersion.subs(WEIGHT, 1)

    @property
    def predictor(self) -> sp.Expr:
        return eta + self._given(NONLINEAR, BEND + BEND**2 / 9 + eta * BEND / 11 + eta**3 / 53, 0)

    @property
    def chance(self) -> sp.Expr:
        """The mean of one trial."""
        return self.inverse_link.forward(self.predictor)

    @property
    def natural(self) -> sp.Expr:
        is_canonical = self.inverse_link == self.canonical
        return self.predictor if is_canonical else self.canonical.inverse(self.chance)

    @property
    def has_any_normaliser(self) -> bool:
        """With a free dispersion, counts have only a quasi-likelihood."""
        return self.name == GLM or (self.name != "gaussian" and self.dispersion.has(PHI, OWN_PHI))

    @property
    def normaliser(self) -> sp.Expr:
        """The c(y, φ). Its slope in φ has no mean that could be known."""
        scale = self.dispersion
        if self.name == "gaussian":
            return -(y**2) / (2 * scale) - sp.log(2 * sp.pi * scale) / 2
        if self.has_any_normaliser:
            return any_normaliser(y, scale) + curve(FLAT, 0, False)(y + 2 * scale)
        count, trials = y / scale, self.trials / scale
        if self.name == "poisson":
            return -count * sp.log(scale) - sp.loggamma(count + 1)
        return sp.S.Zero if trials == 1 else log_binomial(trials, count)

    def cumulant(self, order: int) -> sp.Expr:
        """That of the response, under the model."""
        mean = self.chance
        if order == 1:
            return self.trials * mean
        found = self.variance_function(_ANY)
        for _ in range(order - 2):
            found = found.diff(_ANY) * self.variance_function(_ANY)
        return self.trials * self.dispersion ** (order - 1) * found.xreplace({_ANY: mean})

    def true_cumulant(self, order: int) -> sp.Expr:
        """Where only the mean is right, the higher ones are those of a gamma law."""
        if order == 1 or not self.words & {WRONG_VARIANCE, WRONG_SHAPE}:
            return self.cumulant(order)
        variance = self.cumulant(2) * self._given(WRONG_VARIANCE, EXCESS)
        return factorial(order - 1) * variance * (SKEWNESS / 5) ** (order - 2)

    @cached_property
    def row_functions(self) -> dict[str, sp.Expr]:
        """The `weight` has the dispersion in it, so that X'WX is the information."""
        mean, spread, natural = self.cumulant(1), self.cumulant(2), self.natural
        kernel = y * natural - self.trials * self.cumulant_function(natural)
        loglik = kernel / self.dispersion + self.normaliser
        return {
            "loglik": loglik if self.criterion is None else self.criterion,
            "response": y,
            "mean": mean,
            "chance": self.chance,
            "spread": spread,
            "scatter": self.true_cumulant(2),
            "weight": (mean.diff(eta) / self.predictor.diff(eta)) ** 2 / spread,
            "natural": natural,
            "linear": self.predictor,
            "predictor": eta - self._given(OFFSET, SHIFT, 0),
            "dispersion": self.dispersion,
            "normaliser": self.normaliser,
            **{x.name: x for x in ROW_CONSTANTS},
        }


def log_binomial(top: sp.Expr, bottom: sp.Expr) -> sp.Expr:
    return sp.loggamma(top + 1) - sp.loggamma(bottom + 1) - sp.loggamma(top - bottom + 1)


@cache
def dispersion_family(name: str, words: frozenset[str], criterion: Any = None) -> DispersionFamily:
    """It is made in two steps, as its log-density and its link follow from its words."""
    plain = DispersionFamily(name, sp.S.Zero, Link.of("identity"), words=words, criterion=criterion)
    mean, loglik = plain.cumulant(1), plain.row_functions["loglik"]
    is_binary = name == "bernoulli" and plain.trials == plain.dispersion == 1
    # Only a plain linear model is to be taken for least squares.
    link = _LinkOfPredictor(name, mean, sp.Derivative(mean, eta))
    support = sp.FiniteSet(0, 1) if is_binary else None
    return replace(plain, loglik=loglik, link=link, intercept="intercept" in words, support=support)
