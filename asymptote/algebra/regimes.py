"""How m and n - m grow with n."""

import sympy as sp

from asymptote.algebra.coefficients import exact
from asymptote.errors import RegimeError


def _as_range(name: str, value: object) -> sp.Set:
    try:
        given = exact(value)
    except sp.SympifyError:
        given = None
    if isinstance(given, sp.Rational):
        return sp.FiniteSet(given)
    if isinstance(given, sp.Interval | sp.FiniteSet) and all(
        end.is_Rational or end.is_infinite for end in (given.inf, given.sup)
    ):
        return given
    raise RegimeError(f"{name} must be a rational number or a SymPy Interval, not {value!r}.")


def _reaches_one(exponents: sp.Set) -> bool:
    """Of a range that ends at 1 or before. SymPy's own test of membership is slow."""
    return exponents.sup == 1 and not getattr(exponents, "right_open", False)


class Regime:
    """m ~ n^delta and n - m ~ n^gamma. Each is a number or a SymPy Interval, and 1 if omitted.

    Only max(delta, gamma) = 1 with gamma > 0 is possible, and ranges are cut to that.
    With m fixed, cross-validation has no bias of order 1 for iid data:

    >>> Y = Sample(iid=True)
    >>> error = catalogue.cross_validation(Y, m) - catalogue.predictive_loglik(Y)
    >>> E(error, order=0, regime=Regime(delta=0))
    O(1/n)
    """

    def __init__(self, delta: object = 1, gamma: object = 1) -> None:
        deltas = _as_range("delta", delta) & sp.Interval(0, 1)
        gammas = _as_range("gamma", gamma) & sp.Interval.Lopen(0, 1)
        if deltas.is_empty:
            raise RegimeError(f"delta = {delta} is impossible: 1 <= m < n needs 0 <= delta <= 1.")
        if gammas.is_empty:
            raise RegimeError(
                f"gamma = {gamma} is impossible: n - m must grow, and is below n, "
                "so 0 < gamma <= 1."
            )
        if not (_reaches_one(deltas) or _reaches_one(gammas)):
            raise RegimeError(
                f"delta = {delta} with gamma = {gamma} is impossible: m and n - m add up to n, "
                "so delta or gamma must be 1."
            )
        self.delta = deltas if _reaches_one(gammas) else sp.FiniteSet(1)
        self.gamma = gammas if _reaches_one(deltas) else sp.FiniteSet(1)

    @property
    def m_is_small(self) -> bool:
        """Whether m = o(n) throughout."""
        return not _reaches_one(self.delta)

    @property
    def rest_is_small(self) -> bool:
        """Whether n - m = o(n) throughout."""
        return not _reaches_one(self.gamma)

    def __and__(self, other: "Regime") -> "Regime":
        deltas, gammas = self.delta & other.delta, self.gamma & other.gamma
        if deltas.is_empty or gammas.is_empty:
            raise RegimeError(f"{self} and {other} have no case in common.")
        return Regime(deltas, gammas)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Regime) and vars(self) == vars(other)

    def __hash__(self) -> int:
        return hash((self.delta, self.gamma))

    def __repr__(self) -> str:
        delta, gamma = (x.inf if x.inf == x.sup else x for x in (self.delta, self.gamma))
        return f"Regime(delta={delta}, gamma={gamma})"


EVERY_REGIME = Regime(sp.Interval(0, 1), sp.Interval(0, 1))
