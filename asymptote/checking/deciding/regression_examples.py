"""Small concrete regressions, in which a faulty claim shows."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import product
from typing import Any, NamedTuple

import numpy as np
import sympy as sp

from asymptote.algebra.orders import GrowthRates
from asymptote.calculus import nodes
from asymptote.calculus.language.statistic import Statistic
from asymptote.checking.deciding.examples import (
    Example,
    in_words,
    left_out_at,
    needs_interest,
    values_of_constants,
    values_of_vectors,
)
from asymptote.checking.rules.families.row_functions import functions_of
from asymptote.checking.settings import Settings
from asymptote.regression.families.closed_form import ClosedForm
from asymptote.regression.families.links import derivatives_in, eta, mu
from asymptote.regression.families.specification import RHO_OVER_N, Specification, sigma_0
from asymptote.results.expansion import Expansion

_ROWS = np.array([0, 1, 8])
_TRUE_VARIANCE, _SIZE = 2, 48
_x = sp.Symbol("x", real=True)


class _Law(NamedTuple):
    """The data, and their `arguments` in `sympy.stats`. A wrong model misses the second mean."""

    words: str
    variable: str
    arguments: tuple[sp.Expr, ...]
    draw: Callable[[np.random.Generator, Any], Any]
    other_link: str
    beta: tuple[float, float]
    missed: float


_LAWS = {
    "gaussian": _Law(
        f"normal data of variance {_TRUE_VARIANCE}", "Normal", (mu, sp.sqrt(_TRUE_VARIANCE)),
        lambda rng, means: rng.normal(means, _TRUE_VARIANCE**0.5), "log", (1, 1 / 4), 12,
    ),
    "poisson": _Law(
        "Poisson data", "Poisson", (mu,),
        lambda rng, means: rng.poisson(means), "sqrt", (1, 1 / 4), 6,
    ),
    "bernoulli": _Law(
        "binary data", "Bernoulli", (mu,),
        lambda rng, means: rng.binomial(1, means), "cloglog", (-1, 1 / 5), 0.3,
    ),
}  # fmt: skip


@dataclass(frozen=True, kw_only=True)
class RegressionExample(Example):
    """With the arguments from which a closed form is evaluated."""

    family: Specification
    design: Any
    means: Any
    concrete: Callable[[sp.Expr], sp.Expr]

    def concrete_functions(self, definition: nodes.Node) -> dict[str, sp.Expr]:
        """The losses of the definition, in the example's own parameters and covariate."""
        return {x: self.concrete(f) for x, f in functions_of(self.family, definition).items()}

    def value_of_form(self, form: ClosedForm, terms: Expansion) -> Any:
        law, rng = _LAWS[self.family.name], np.random.default_rng(0)
        given: dict[str, Any] = {"mean": self.means} if self.family.omitted else {"beta": law.beta}
        if nodes.randomness(terms.formula.node):
            given["response"] = law.draw(rng, self.means)
            given["subset"] = rng.permutation(_SIZE)[: self.left_out]
        if "interest" in self.options:
            given["interest"] = [1]
        if self.family.shared:
            given["sigma2"] = _TRUE_VARIANCE
        return form.evaluate(self.design, m=self.left_out, values=self.constants_in(terms), **given)


def regression_examples(
    family_with: Callable[[str | None], Specification],
    settings: Settings,
    statistic: Statistic,
    point: GrowthRates,
) -> Iterator[Example]:
    links = [
        None,
        *[_LAWS[str(settings.model)].other_link] * ("general link" in settings.regression),
    ]
    for attempt, link in product(range(2), links):
        family, constants = family_with(link), values_of_constants(settings, statistic, attempt)
        # The second attempt has other constants, and no intercept unless that is assumed.
        first = 1 / (1 + _x) if attempt and not family.intercept else sp.S.One
        left_out = left_out_at(point, settings.size.subs(constants), _SIZE)
        yield _example(family, statistic, left_out, constants, first)


def _example(
    family: Specification,
    statistic: Statistic,
    left_out: int,
    constants: dict[sp.Symbol, int],
    first: sp.Expr,
) -> Example:
    from sympy import stats

    from asymptote.models.model import Model

    (y, a, b), x, law = sp.symbols("y a b", real=True), _x, _LAWS[family.name]
    inverse, predictor = family.link.particular_inverse(), a * first + b * x
    mean = inverse.subs(eta, predictor)
    variance = family.shared[0].symbol if family.estimated else sp.Integer(_TRUE_VARIANCE)

    def means_at(beta: Any) -> Any:
        return np.array([float(mean.subs({a: beta[0], b: beta[1], x: row})) for row in _ROWS])

    def concrete(function: sp.Expr) -> sp.Expr:
        own = {"y": y, "mu": mean, "sigma2": variance}
        for rise in derivatives_in(function):
            own[str(rise)] = inverse.diff(eta, rise.order).subs(eta, predictor)
        return function.xreplace({symbol: own[str(symbol)] for symbol in function.free_symbols})

    means = means_at(law.beta) + np.array([0, law.missed, 0]) * family.omitted
    params = [a, b] + [variance] * len(family.estimated)
    case = Model(concrete(family.loglik), response=y, params=params).under(
        getattr(stats, law.variable)("Y", *law.arguments),
        design={x: _ROWS.tolist(), mu: means.tolist()},
        counts=[_SIZE // len(_ROWS)] * len(_ROWS),
    )
    functions = functions_of(family, statistic.node)
    options: dict[str, Any] = {"functions": {name: concrete(f) for name, f in functions.items()}}
    if family.shared:
        noncentrality = np.mean((means - means_at(case.target)) ** 2) / _TRUE_VARIANCE
        options["values"] = {sigma_0: _TRUE_VARIANCE**0.5, RHO_OVER_N: noncentrality}
    words = (
        f"the mean {mean} is fitted to {law.words}; x is {_ROWS.tolist()} equally often, with "
        f"the true means {means.round(4).tolist()}{in_words(constants)}"
    )
    vectors = values_of_vectors(statistic, len(params))
    options["values"] = options.get("values", {}) | vectors
    words += in_words(vectors)
    if needs_interest(statistic):
        options["interest"] = [b]
        words += f"; {b} is of interest"
    rows = np.arange(_SIZE) % len(_ROWS)
    design = np.column_stack([[float(first.subs(x, row)) for row in _ROWS[rows]], _ROWS[rows]])
    return RegressionExample(
        case, left_out, words, options,
        family=family, design=design, means=means[rows], constants=constants, concrete=concrete,
    )  # fmt: skip
