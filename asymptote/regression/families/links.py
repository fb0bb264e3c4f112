"""Link functions, and differentiation along the linear predictor."""

from dataclasses import dataclass
from itertools import product, starmap
from typing import Any

import sympy as sp

from asymptote.errors import ModelError
from asymptote.regression.design.kinds import RowSymbol

mu = sp.Symbol("mu", real=True)
eta = sp.Symbol("eta", real=True)

GENERAL = "general"

# The link as a function of the mean, where that is elementary; and its inverse.
_NAMED: dict[str, tuple[sp.Expr | None, sp.Expr | None]] = {
    "identity": (mu, eta),
    "log": (sp.log(mu), sp.exp(eta)),
    "logit": (sp.log(mu / (1 - mu)), 1 / (1 + sp.exp(-eta))),
    "inverse": (1 / mu, 1 / eta),
    "inverse_squared": (mu**-2, 1 / sp.sqrt(eta)),
    "sqrt": (sp.sqrt(mu), eta**2),
    "probit": (None, sp.erfc(-eta / sp.sqrt(2)) / 2),
    "cloglog": (None, 1 - sp.exp(-sp.exp(eta))),
    "loglog": (None, sp.exp(-sp.exp(-eta))),
    "cauchit": (None, sp.S.Half + sp.atan(eta) / sp.pi),
    GENERAL: (None, None),
}


class LinkDerivative(RowSymbol):
    """A derivative `of` the mean by the predictor (μ′, μ″, ...), or of the predictor by the mean
    (η′, η″, ...). It is taken at the target, unless it is `fitted`."""

    of: sp.Symbol
    order: int
    fitted: bool

    def __new__(cls, of: sp.Symbol, order: int, fitted: bool = False) -> Any:
        symbol = super().__new__(cls, of.name + "hat" * fitted + "prime" * order)
        symbol.of, symbol.order, symbol.fitted = of, order, fitted
        return symbol

    def __getnewargs_ex__(self) -> tuple[Any, ...]:
        return (self.of, self.order, self.fitted), {}


# The names by which users refer to them. No expansion reaches a higher order.
LINK_DERIVATIVES = {
    str(symbol.name): symbol
    for symbol in starmap(LinkDerivative, product((mu, eta), range(1, 17), (False, True)))
}


@dataclass(frozen=True)
class Link:
    """The mean is `inverse` of the linear predictor η, and `slope` is dμ/dη.

    `forward` is the link itself, where that is elementary.
    Unless the slope is rational in μ, it and its derivatives are the symbols μ′, μ″, ...
    A general link has no inverse, and is written by its own derivatives η′(μ), η″(μ), ...
    """

    name: str
    inverse: sp.Expr | None
    slope: sp.Expr
    forward: sp.Expr | None = None

    @classmethod
    def of(cls, link: object) -> "Link":
        """Read a name, a function of `mu` (the link), or a function of `eta` (its inverse)."""
        if isinstance(link, str) and link in _NAMED:
            forward, inverse = _NAMED[link]
        elif isinstance(link, sp.Expr):
            forward, inverse = _read(link)
        else:
            raise ModelError(
                f"There is no link {link!r}. Give one of {', '.join(_NAMED)}; or a SymPy "
                "expression in mu for the link, or in eta for its inverse."
            )
        if inverse is None:
            return cls(str(link), None, 1 / LinkDerivative(eta, 1))
        if forward == mu:
            return cls(str(link), inverse, sp.S.One, forward)
        slope = None if forward is None else sp.factor(1 / forward.diff(mu))
        if slope is None or not slope.is_rational_function(mu):
            slope = LinkDerivative(mu, 1)
        return cls(str(link), inverse, slope, forward)

    @property
    def constants(self) -> set[sp.Symbol]:
        """The user's own symbols in it."""
        return set() if self.inverse is None else self.inverse.free_symbols - {eta}

    def particular_inverse(self) -> sp.Expr:
        if self.inverse is None:
            raise ModelError("A general link has no values. Specialise to a particular link.")
        return self.inverse

    def differentiate(self, expression: sp.Expr) -> sp.Expr:
        """The derivative with respect to the linear predictor."""
        step = self.slope if self.inverse is None else 1
        higher = (
            expression.diff(x) * LinkDerivative(x.of, x.order + 1) * step
            for x in derivatives_in(expression)
        )
        return sp.Add(expression.diff(mu) * self.slope, *higher)


def derivatives_in(expression: sp.Expr) -> list[LinkDerivative]:
    return sorted(expression.atoms(LinkDerivative), key=str)


def _read(link: sp.Expr) -> tuple[sp.Expr | None, sp.Expr]:
    named = {str(symbol): symbol for symbol in link.free_symbols}
    if ("mu" in named) == ("eta" in named):
        raise ModelError(
            f"The link {link} must hold a symbol named mu, if it is the link itself, or one "
            "named eta, if it is the inverse link; and not both."
        )
    if "eta" in named:
        return None, link.xreplace({named["eta"]: eta})
    forward = link.xreplace({named["mu"]: mu})
    try:
        # Of two inverses, as mu**2 has, the positive one is meant.
        positive = sp.Dummy(positive=True)
        inverses = sp.solve(forward.xreplace({mu: positive}) - eta, positive)
    except NotImplementedError:
        inverses = []
    if len(inverses) != 1:
        raise ModelError(
            f"The link {link} has no single inverse in closed form. Give the inverse link, as an "
            f'expression in eta, or use link="{GENERAL}".'
        )
    return forward, inverses[0]
