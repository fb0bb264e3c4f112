"""A regression family's likelihood as a `Model`: for fits, `compare` and studies alike."""

from collections.abc import Collection, Iterable, Mapping
from functools import lru_cache

import numpy as np
import sympy as sp

from asymptote.models.backends.arithmetic import FLOATS, Array
from asymptote.models.backends.bases import orthonormal_basis
from asymptote.models.cumulants.derivatives import Derivatives
from asymptote.models.model import Model
from asymptote.regression.families import specification
from asymptote.regression.families.links import eta, mu
from asymptote.regression.families.specification import Specification

y, trials, offset = sp.symbols("y trials offset", real=True)
weights = sp.Symbol("weights", positive=True)
EXTRAS = trials, offset, weights

_PREDICTORS = np.outer(np.logspace(-30, 30, 6001), [1, -1]).ravel()
_TRIAL_RESPONSES = 0, 2**-10, 0.5, 1, 50


def row_loglik(
    family: Specification, columns: Collection[str] = (), loglik: sp.Expr | None = None
) -> sp.Expr:
    """One row's log-likelihood in y, η and the estimated shared parameters.

    The `columns` may name an offset to η, prior weights that divide the dispersion, and the trials
    of a binary family. Another `loglik`, such as its mean, may stand for the family's own.
    """
    density = (family.loglik if loglik is None else loglik).xreplace({specification.y: y})
    if weights.name in columns:
        density = density.xreplace({x.symbol: x.symbol / weights for x in family.shared})
    density = density.xreplace({x.symbol: x.target for x in family.shared if not x.estimated})
    if trials.name in columns:
        ways = sp.loggamma(trials + 1) - sp.loggamma(y + 1) - sp.loggamma(trials - y + 1)
        density = ways + y * density.subs(y, 1) + (trials - y) * density.subs(y, 0)
    density = density.xreplace({mu: family.link.particular_inverse()})
    return density.xreplace({eta: eta + offset}) if offset.name in columns else density


@lru_cache(maxsize=64)
def has_one_peak(family: Specification) -> bool:
    """At trial values. With a cauchit link, for one, there may be many."""
    shared = [parameter.symbol for parameter in family.estimated]
    loglik = row_loglik(family)
    if family.support is None or loglik.free_symbols - {y, eta, *shared}:
        return False
    responses = [x for x in _TRIAL_RESPONSES if sp.Rational(x) in family.support]
    return bool(responses) and Derivatives(loglik, [eta, *shared], [y]).seems_unimodal(responses)


def linear_predictor(p: int) -> dict[sp.Symbol, sp.Symbol]:
    """The coefficients b0, b1, ..., each with its covariate x0, x1, ..."""
    # SymPy spends long on the sign of a real sum. The fitter takes parameters as real anyway.
    return {sp.Symbol(f"b{k}"): sp.Symbol(f"x{k}", real=True) for k in range(p)}


def with_predictor(loglik: sp.Expr, terms: Mapping[sp.Symbol, sp.Symbol]) -> sp.Expr:
    return loglik.xreplace({eta: sp.Add(*(b * x for b, x in terms.items()))})


def design_columns(columns: Iterable[Array]) -> dict[str, Array]:
    return {f"x{position}": column for position, column in enumerate(columns)}


class FamilyModel(Model):
    """Its parameters are the coefficients in the `terms`, and then the family's shared ones.

    The `columns` are those of `row_loglik`, whose symbols may be `renamed`.
    """

    _is_normalised = True

    def __init__(
        self,
        family: Specification,
        terms: Mapping[sp.Symbol, sp.Symbol],
        columns: Collection[str],
        renamed: Mapping[sp.Symbol, sp.Symbol],
    ) -> None:
        self._family, self._design_symbols = family, list(terms.values())
        self._own = {x: renamed.get(x, x) for x in (y, *EXTRAS) if x == y or x.name in columns}
        self._needs_search = not has_one_peak(family)
        support = family.support
        if trials in self._own:
            counts = sp.Interval(0, self._own[trials])
            support = sp.Intersection(sp.S.Naturals0, counts, evaluate=False)
        super().__init__(
            with_predictor(row_loglik(family, columns).xreplace(renamed), terms),
            self._own[y],
            [*terms, *(renamed.get(x.symbol, x.symbol) for x in family.estimated)],
            support,
        )

    def _own_start(self, columns: dict[sp.Symbol, Array]) -> Array:
        """About a constant mean, which every link admits."""
        family, own = self._family, {x: columns[name] for x, name in self._own.items()}
        # Half a success keeps the mean of a constant discrete response inside its range.
        prior = int(family.is_discrete)
        typical = (own[y].sum() + prior / 2) / (np.sum(own.get(trials, len(own[y]))) + prior)
        with np.errstate(all="ignore"):
            misses = np.abs(FLOATS.apply(family.link.inverse, {eta: _PREDICTORS}) - typical)
        predictor = _PREDICTORS[np.nanargmin(misses)] - np.mean(own.get(offset, 0))
        start = list(predictor * _fit_to_ones([columns[x] for x in self._design_symbols]))
        for shared in family.estimated:
            # The variance is the dispersion times the inverse of this curvature, or nearly.
            curvature = -family.loglik.diff(mu, 2).subs({specification.y: mu, shared.symbol: 1})
            guess = own[y].var() * np.mean(own.get(weights, 1)) * curvature.subs(mu, typical)
            start.append(float(guess) if guess.is_positive else 1.0)
        return np.array(start)


@lru_cache(maxsize=256)
def family_model(family: Specification, p: int, columns: tuple[str, ...] = ()) -> Model:
    """For the p columns of `design_columns`."""
    return FamilyModel(family, linear_predictor(p), columns, {})


def _fit_to_ones(columns: list[Array]) -> Array:
    """The coefficients of least squares."""
    first = columns[0]
    if np.ptp(first) < 1e-9 * abs(first[0]):
        return np.asarray(np.eye(len(columns))[0] / first[0])
    basis = orthonormal_basis(np.array(columns).T)
    return np.asarray(basis.change @ basis.vectors.sum(axis=0))
