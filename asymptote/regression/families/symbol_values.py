"""The numbers that the symbols of a family's closed forms stand for, in one arithmetic."""

from functools import cached_property
from math import isclose
from typing import Any

import numpy as np
import sympy as sp

from asymptote.arguments import real_array
from asymptote.errors import ModelError
from asymptote.models.backends.arithmetic import FLOATS, Arithmetic, Array
from asymptote.models.laws.responses import require_in_support
from asymptote.regression.design.kinds import RowSymbol
from asymptote.regression.design.values import as_numbers, numeric
from asymptote.regression.families import likelihood
from asymptote.regression.families.algebra import FamilyAlgebra
from asymptote.regression.families.data import FamilyData
from asymptote.regression.families.derivatives import ERROR, MEAN_AT, RESIDUAL
from asymptote.regression.families.fitting import Maximum
from asymptote.regression.families.links import LinkDerivative, eta, mu
from asymptote.regression.families.moments import MEAN
from asymptote.regression.families.predictors import InverseLink
from asymptote.regression.families.row_means import row_means
from asymptote.regression.families.specification import RHO_OVER_N, b, sigma_0, y

# A fit that is within this many standard errors of a boundary is taken to be on it.
_MARGIN = 1e-6
# The relative error of a mean by quadrature, which no higher precision removes.
_QUADRATURE_ERROR = 1e-12


class SymbolValues:
    """Each value is worked out when a formula first needs it.

    If it `plugs_in`, the fit stands for each true value that was not given. A probability is kept
    at least `gap` from 0 and 1, and `is_saturated` tells whether one was moved.
    """

    def __init__(
        self,
        family_algebra: FamilyAlgebra,
        data: FamilyData,
        arithmetic: Arithmetic,
        gap: float,
        plugs_in: bool = False,
    ) -> None:
        self._family_algebra, self._family, self._data = family_algebra, family_algebra.family, data
        self._arithmetic, self._gap, self._plugs_in = arithmetic, gap, plugs_in
        self.is_saturated = False
        self._points: dict[bool, tuple[Array, Array]] = {}
        self._shared: dict[sp.Expr, Any] = {}
        for parameter in self._family.shared:
            if (name := str(parameter.symbol)) in data.given:
                self._assign(parameter.true, data.number(name, parameter.symbol.is_positive))

    def require_admissible(self) -> None:
        """The true coefficients and the responses must suit the family, needed or not."""
        family, given = self._family, self._data.given
        if "beta" in given and family.link.inverse is not None:
            self._link.require_inside(self._point(False)[1], 0, "beta=")
        if "response" in given and family.support is not None:
            columns = {y: given["response"], **self.values_for(sp.Tuple(family.support))}
            require_in_support(y, family.support, columns)

    def _assign(self, written: sp.Expr, value: Any) -> None:
        """A parameter is written as a symbol, as a power of one, or as a number."""
        base, exponent = written.as_base_exp()
        if base.is_Symbol and exponent.is_number:
            root = numeric(base ** (1 / exponent), {base: value}, self._arithmetic)
            self._shared.setdefault(base, root)
        elif written.is_number and not isclose(float(written), value):
            raise ModelError(f"The family fixes at {written} a parameter that is given as {value}.")

    def coefficients(self, fitted: bool) -> Array:
        """β at the fit or at the target."""
        return self._point(fitted)[0]

    def parameter(self, fitted: bool) -> Array:
        """β there, and then the shared parameters."""
        shared = sp.Tuple(*(x.fitted if fitted else x.target for x in self._family.estimated))
        beta, values = self.coefficients(fitted), self.values_for(shared)
        return np.append(beta, [numeric(x, values, self._arithmetic) for x in shared])

    def _point(self, fitted: bool) -> tuple[Array, Array]:
        """β and the linear predictors. The shared parameters get their values on the way."""
        if fitted in self._points:
            return self._points[fitted]
        data, arithmetic = self._data, self._arithmetic
        if fitted or self._plugs_in or self._family.omitted:
            beta, predictor, shared = self._maximum(fitted or self._plugs_in).refined(arithmetic)
            for parameter, value in zip(self._family.estimated, shared, strict=True):
                self._assign(parameter.fitted if fitted else parameter.target, value)
        else:
            beta = as_numbers(arithmetic, data.required("beta"))
            predictor = arithmetic.rounded(as_numbers(arithmetic, data.design) * beta).sum(axis=1)
        return self._points.setdefault(fitted, (beta, predictor))

    def _maximum(self, fitted: bool) -> Maximum:
        """That of the likelihood, or of its mean. It is found once, in floats."""
        family, data = self._family, self._data
        if fitted not in data.maxima:
            response = data.required("response" if fitted else "mean")
            mean_loglik = None if fitted else self._family_algebra.derivatives.mean_loglik()
            loglik = likelihood.row_loglik(family, loglik=mean_loglik)
            shared = [parameter.symbol for parameter in family.estimated]
            constants = loglik.free_symbols - {likelihood.y, eta, *shared}
            values = self.values_for(sp.Tuple(*constants))
            columns = {likelihood.y: response, **{x: numeric(x, values) for x in constants}}
            has_one_peak = likelihood.has_one_peak(family)
            found = Maximum(loglik, shared, data.design, data.counts, columns, has_one_peak)
            margin, source = _MARGIN * found.standard_errors(), "fit" if fitted else "target"
            self._link.require_inside(found.refined(FLOATS)[1], margin, f"The {source}")
            data.maxima[fitted] = found
        return data.maxima[fitted]

    @cached_property
    def _link(self) -> InverseLink:
        constants = self.values_for(sp.Tuple(*self._family.link.constants))
        return InverseLink(self._family, constants, self._arithmetic)

    def _predictor(self, fitted: bool) -> Array:
        predictor = self._point(fitted)[1]
        clipped = self._link.clipped(predictor, self._gap)
        self.is_saturated |= clipped is not predictor
        return clipped

    def _true_mean(self) -> Any:
        if self._family.omitted:
            return as_numbers(self._arithmetic, self._data.required("mean"))
        return self._value(MEAN_AT[False])

    def values_for(self, scalars: sp.Tuple) -> dict[sp.Expr, Any]:
        """The value of each symbol that the design itself does not decide."""
        means = {x: self._row_means(x.args[0]) for x in scalars.atoms(MEAN)}
        symbols = scalars.xreplace(dict.fromkeys(means, sp.S.One)).free_symbols
        found = {symbol: self._value(symbol) for symbol in symbols}
        for fitted, mean in MEAN_AT.items():
            if mean in symbols and self._link.saturates():
                complement = self._link.complement(self._predictor(fitted))
                found |= {1 - mean: complement, mean - 1: -complement}
        return means | {symbol: value for symbol, value in found.items() if value is not None}

    def _value(self, symbol: sp.Symbol) -> Any:
        data, arithmetic = self._data, self._arithmetic
        if isinstance(symbol, LinkDerivative):
            return self._link.at(self._predictor(symbol.fitted), symbol.order)
        if symbol in MEAN_AT.values():
            return self._link.at(self._predictor(symbol == MEAN_AT[True]))
        if symbol == y:
            return as_numbers(arithmetic, data.required("response"))
        if symbol in (RESIDUAL, ERROR):
            derivatives, mean = self._family_algebra.derivatives, self._family.moments.of(y)
            mean = derivatives.under_truth(mean) if symbol == ERROR else derivatives.at(mean, True)
            return self._value(y) - numeric(mean, self.values_for(sp.Tuple(mean)), arithmetic)
        if symbol == b:
            return self._true_mean() - self._value(MEAN_AT[False])
        if symbol == RHO_OVER_N:
            counts = as_numbers(arithmetic, data.counts)
            return counts @ self._value(b) ** 2 / counts.sum() / self._value(sigma_0) ** 2
        if symbol.name not in data.given and symbol not in self._shared:
            self._find_shared(symbol)
        if symbol in self._shared or symbol.name not in data.given:
            return self._shared.get(symbol)
        data.used.add(symbol.name)
        if isinstance(symbol, RowSymbol):
            return real_array(symbol.name, data.given[symbol.name], data.counts.shape)
        return data.number(symbol.name, symbol.is_positive)

    def _find_shared(self, symbol: sp.Symbol) -> None:
        for parameter in self._family.shared:
            if parameter.true.has(symbol) and not (self._plugs_in and parameter.estimated):
                is_plain = parameter.true.as_base_exp()[0] == symbol
                self._data.required(str(parameter.symbol if is_plain else symbol))
            elif parameter.fitted.has(symbol) or parameter.target.has(symbol):
                self._point(parameter.fitted.has(symbol))

    def _row_means(self, function: sp.Expr) -> Array:
        """The true mean of a function of the response, for each row."""
        family, support, known = self._family, self._family.support, self._data.row_means
        if function not in known:
            if support is None:
                raise ModelError(f"The mean of {function} needs the family's support=.")
            log_density = family.loglik.xreplace({x.symbol: x.true for x in family.shared})
            others = sp.Tuple(function, log_density, support).free_symbols - {y, mu}
            values = {mu: self._true_mean(), **self.values_for(sp.Tuple(*others))}
            if missing := sorted(map(str, others - values.keys())):
                raise ModelError(f"The formula needs a value for {', '.join(missing)}.")
            known[function] = row_means(function, log_density, support, values)
        # Each precision moves them by another amount, so that results which need more disagree.
        move = 0 if self._arithmetic is FLOATS else np.sin(np.log(self._arithmetic.epsilon))
        return np.asarray(known[function] * (1 + _QUADRATURE_ERROR * move))
