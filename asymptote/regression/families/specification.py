"""What a regression family is made of: a log-density, one of whose parameters is linked to x'β."""

from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from math import inf
from typing import NamedTuple

import sympy as sp

from asymptote.algebra.coefficients import Coefficient, D, exact, n
from asymptote.arguments import flag
from asymptote.errors import ModelError, NoClosedFormError
from asymptote.models.backends.scalars import by_name
from asymptote.regression.design.kinds import RatioSymbol, RowSymbol
from asymptote.regression.families.links import LINK_DERIVATIVES, Link, mu
from asymptote.regression.families.moments import Moments
from asymptote.regression.families.pivots import Pivot

y, b = RowSymbol("y"), RowSymbol("b")
sigma_0, rho = sp.symbols("sigma_0 rho", positive=True)
# The noncentrality ρ = Σ b_i²/σ0² is of order n, so it is held as this ratio, of order 1.
RHO_OVER_N = RatioSymbol(rho, n)
COEFFICIENTS = "beta"
# The symbols of closed forms, and the arrays that `evaluate` takes.
_TAKEN = {
    *("n", "m", "d", "d_psi", "y", "b", "e", "h", "rho", "epsilon", "mu", "muhat", "eta"),
    *("mean", "response", COEFFICIENTS, *LINK_DERIVATIVES),
}


class Parameter(NamedTuple):
    """A parameter that all observations share, and how its values are written.

    If it is not estimated, `target` and `fitted` are the value that the model assumes. It is
    `displayed` as its symbol, unless it is a power such as σ².
    """

    symbol: sp.Symbol
    true: sp.Expr
    target: sp.Expr
    fitted: sp.Expr
    estimated: bool = True
    displayed: sp.Expr | None = None

    @property
    def values(self) -> sp.Tuple:
        return sp.Tuple(self.true, self.target, self.fitted)

    @property
    def shown(self) -> sp.Expr:
        return self.displayed or self.symbol

    @classmethod
    def unknown(cls, symbol: sp.Symbol, omitted: bool) -> "Parameter":
        def named(suffix: str) -> sp.Symbol:
            stem, bar, script = symbol.name.partition("_")
            return sp.Symbol(stem + suffix + bar + script, **symbol.assumptions0)

        if omitted:
            return cls(symbol, named("_0"), named("star"), named("hat"))
        return cls(symbol, symbol, symbol, named("hat"))

    @classmethod
    def known(cls, symbol: sp.Symbol, value: sp.Expr) -> "Parameter":
        return cls(symbol, value, value, value, estimated=False)


@dataclass(frozen=True, repr=False)
class Specification:
    """Independent responses y_i with log-density `loglik`, whose mu is tied to x_i'β by the link.

    With `omitted` covariates, the true mu is the target's plus b_i. The functions in `vanishing`
    add up to zero over the observations.
    """

    name: str
    loglik: sp.Expr
    link: Link
    shared: tuple[Parameter, ...] = ()
    omitted: bool = False
    intercept: bool = False
    support: sp.Set | None = None
    is_mean_positive: bool = False
    vanishing: tuple[sp.Expr, ...] = field(default=(), compare=False)

    def __post_init__(self) -> None:
        for name in "omitted", "intercept":
            flag(getattr(self, name), name)
        written = sp.Tuple(
            self.loglik, *(x.values for x in self.shared), *(x.symbol for x in self.shared)
        )
        symbols = (written.free_symbols - {y, mu}) | self.link.constants
        if clash := sorted(str(x) for x in symbols if str(x) in _TAKEN):
            raise ModelError(
                f"Closed forms use the name {clash[0]} themselves. Rename that symbol."
            )

    @property
    def estimated(self) -> list[Parameter]:
        return [parameter for parameter in self.shared if parameter.estimated]

    @property
    def names(self) -> list[str]:
        """The parts of the parameter vector, in order."""
        return [COEFFICIENTS, *(str(parameter.symbol) for parameter in self.estimated)]

    @cached_property
    def is_binary(self) -> bool:
        return bool(self.support == sp.FiniteSet(0, 1))

    @property
    def is_discrete(self) -> bool:
        return self.is_binary or self.support == sp.S.Naturals0

    @property
    def rank(self) -> Coefficient:
        """The number of regression coefficients."""
        return D - len(self.estimated)

    @cached_property
    def moments(self) -> Moments | Pivot:
        estimated = [parameter.symbol for parameter in self.estimated]
        # Differentiating by the known parameters too, where that works, reaches more moments.
        with suppress(ModelError):
            return Moments(self.loglik, y, [mu, *(parameter.symbol for parameter in self.shared)])
        try:
            return Moments(self.loglik, y, [mu, *estimated])
        except NoClosedFormError:
            pivot = None if self.omitted else Pivot.find(self.loglik, y, estimated)
            if pivot is None or not pivot.covers(self.support):
                raise
            return pivot

    @property
    def range_of_mean(self) -> tuple[float, float]:
        """The ends of the support, if mu is the mean; else what the user declared of it."""
        if self.support is None or self.support.free_symbols or self.moments.of(y) != mu:
            return 0 if self.is_mean_positive else -inf, inf
        return float(self.support.inf), float(self.support.sup)

    def read(self, expression: sp.Expr) -> sp.Expr:
        """A function of y, mu and the shared parameters, whose symbols are matched by name."""
        own = {str(x): x for x in (y, mu, *(parameter.symbol for parameter in self.shared))}
        return by_name(exact_formula(expression), own)

    def __repr__(self) -> str:
        notes = [
            f"{self.link.name} link",
            *(f"{x.symbol} known" for x in self.shared if not x.estimated),
        ]
        notes += ["omitted covariates"] * self.omitted + ["an intercept"] * self.intercept
        return f"<{self.name} regression: {', '.join(notes)}>"


def exact_formula(expression: object) -> sp.Expr:
    try:
        read = exact(expression)
    except sp.SympifyError:
        read = None
    if not isinstance(read, sp.Expr):
        raise ModelError(f"Expected a number or a SymPy expression, not {expression!r}.")
    return read
