"""A model, given by the log-density or the distribution of one observation."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from operator import methodcaller
from typing import Any

import numpy as np
import sympy as sp

from asymptote.algebra.polynomials import Polynomial
from asymptote.calculus.language.statistic import Statistic
from asymptote.errors import DivergenceError, ModelError
from asymptote.limits import rare_collections
from asymptote.models.backends.arithmetic import FLOATS, Array
from asymptote.models.backends.scalars import formula, listed
from asymptote.models.case import Case
from asymptote.models.definition import Objective
from asymptote.models.fitted import Fitted, columns_for
from asymptote.models.laws.columns import Design, columns_by_name
from asymptote.models.laws.normalisation import is_normalised
from asymptote.models.laws.responses import (
    density_of_variables,
    margins_of,
    read_supports,
    require_arguments,
    require_in_support,
    require_total,
)
from asymptote.models.laws.truths import Truth, is_random, with_values
from asymptote.models.setting import TargetProblem


def _symbols(value: Any, role: str) -> tuple[sp.Symbol, ...]:
    symbols = listed(value)
    if not symbols or not all(isinstance(x, sp.Symbol) for x in symbols):
        raise ModelError(f"{role}= takes a SymPy symbol or a list of them, not {value!r}.")
    return tuple(symbols)


def _require_same_rows(larger: Fitted, columns: Mapping[sp.Symbol, Array]) -> None:
    theirs = {symbol.name: column for symbol, column in larger.data.items()}
    for symbol, column in columns.items():
        if larger.n != len(column) or not np.array_equal(theirs.get(symbol.name, column), column):
            raise ModelError(
                "The larger model must be fitted to the same rows, in the same order: "
                f"its {symbol} differs."
            )


class Model:
    """`Model(loglik, response=y, params=[...])`, or `Model(distribution, params=[...])`.

    The distribution is a `sympy.stats` variable, or a list of them for a vector response. Symbols
    that are neither responses nor parameters are covariates. A `support`, such as `S.Naturals0`,
    gives a normalised log-density a law of its own, which `at` needs.

    A log-density need not be normalised otherwise. A distribution may also be `a + s * Y` for a
    continuous `Y`, a `MultivariateNormal`, a `Multinomial` or a `MultivariateBeta` (Dirichlet). Its
    response is named after the variable, and a vector `Y` has `Y0`, `Y1`, ... An end of an interval
    support may move with the parameters if the density vanishes there, as for the generalised
    extreme value law. An expansion that needs more moments than then exist is refused.

    >>> import sympy as sp
    >>> from asymptote import Model
    >>> y, rate = sp.symbols("y rate", positive=True)
    >>> model = Model(sp.log(rate) - rate * y, y, [rate], support=sp.Interval(0, sp.oo))
    >>> model.fit({"y": [0.3, 1.2, 0.8, 2.1, 0.6]})
    <Fitted to 5 rows: rate = 1>
    """

    # Whether a fit must search among several peaks. Most regression families have only one.
    _needs_search = True
    # Whether the log-density is normalised by construction, and so needs no check.
    _is_normalised = False
    # The covariates that were worked out from the user's own, and so hold rounding error.
    _computed_columns: frozenset[sp.Symbol] = frozenset()

    def __init__(
        self, loglik: Any, response: Any = None, params: Any = None, support: Any = None
    ) -> None:
        if params is None:
            raise ModelError("Name the parameters, as in Model(distribution, params=[a, b]).")
        params = _symbols(params, "params")
        self._distribution = loglik if all(map(is_random, listed(loglik))) else None
        if self._distribution is not None:
            self._is_normalised = True
            given = None if response is None else _symbols(response, "response")
            if support is not None:
                raise ModelError("A distribution has its own support. Leave support= out.")
            responses, loglik, support = density_of_variables(listed(loglik), given)
        else:
            responses = _symbols(response, "response")
        loglik = formula(loglik, "A log-density")
        self._supports = None if support is None else read_supports(support, responses)
        pairs = zip(responses, self._supports or (), strict=False)
        margins = [x for y, own in pairs for x in margins_of(loglik, y, own, params)]
        self._definition = Objective(loglik, params, responses, margins)

    @classmethod
    def from_estimating_function(cls, psi: Sequence[sp.Expr], response: Any, params: Any) -> Model:
        """The M-estimator that solves Σ psi = 0, for `Sample(estimating_function=True)`."""
        model = cls.__new__(cls)
        model._distribution = model._supports = None
        model._definition = Objective(
            sp.Tuple(*(formula(x, "An estimating function") for x in listed(psi))),
            _symbols(params, "params"),
            _symbols(response, "response"),
        )
        return model

    @staticmethod
    def from_formula(
        formula: str,
        data: Any,
        *,
        family: str = "gaussian",
        link: str | sp.Expr | None = None,
        variance: float | None = None,
        weights: str | None = None,
    ) -> Model:
        """The regression for a formula such as "y ~ a + log(b)", with the options of `compare`.

        Its parameters are named after the terms, and then `phi` is any dispersion. The data give
        each factor its levels and each spline its knots, and `at` and `under` a default design.

        >>> from asymptote import Model
        >>> data = {"group": ["a", "a", "b", "b"], "count": [2, 4, 5, 7]}
        >>> Model.from_formula("count ~ group", data, family="poisson").fit(data)
        <Fitted to 4 rows: Intercept = 1.09861, group[T.b] = 0.693147>
        """
        from asymptote.inference.formula_models import FormulaModel

        return FormulaModel(formula, data, weights, family=family, link=link, variance=variance)

    def __repr__(self) -> str:
        function = self._definition.function
        return f"Model({function}, response={self.response}, params={list(self.params)})"

    @property
    def loglik(self) -> Any:
        """The log-density of one observation; None for an estimating function."""
        return None if self._definition.name else self._definition.function

    @property
    def estimating_function(self) -> tuple[sp.Expr, ...]:
        """The components whose sums the estimate makes zero: the score, if there is a loglik."""
        if self.loglik is None:
            return tuple(self._definition.function)
        return tuple(self.loglik.diff(x) for x in self.params)

    @property
    def params(self) -> tuple[sp.Symbol, ...]:
        """The parameters, in the order of every array's axes."""
        return self._definition.params

    @property
    def covariates(self) -> tuple[sp.Symbol, ...]:
        """The symbols that are neither responses nor parameters, by name."""
        return self._definition.covariates

    @property
    def responses(self) -> tuple[sp.Symbol, ...]:
        """The symbols of the response's components, of which there may be just one."""
        return self._definition.responses

    @property
    def response(self) -> Any:
        """The response's symbol; a tuple of them for a vector."""
        return self.responses[0] if len(self.responses) == 1 else self.responses

    @property
    def support(self) -> Any:
        """The set of the response's values, if known; a list of them for a vector."""
        return self._supports[0] if self._supports and len(self._supports) == 1 else self._supports

    def under(
        self,
        truth: Any,
        *,
        design: Any = None,
        counts: Sequence[Any] | None = None,
        n: Any = None,
        target: Any = None,
        start: Any = None,
    ) -> Case:
        """The model when responses follow `truth`, which it need not hold.

        truth: a `sympy.stats` variable or a function of some; a list for a vector response. Their
            arguments may be columns of the design or other variables. `Min(T, 2)` censors, and
            `B * U + (1 - B) * W` with a Bernoulli `B` is a mixture.
        design: a column of values, or a random variable, for each covariate, matched by name.
        counts: how often each row of the design occurs. The cost does not depend on them.
        n: the sample size, spread over the rows as the counts are. Without it or a design, it stays
            symbolic.
        target: the pseudo-true value, which is otherwise solved for, from `start` if given.
        """
        rows, law, constants = self._rows(design, counts, n, {})
        law.add(self.responses, truth)
        given = None if target is None else self._definition.point(target)
        constants |= law.constants
        setting = TargetProblem(self._definition, law, rows, constants, given, self._start(start))
        return Case(self, truth, setting)

    @rare_collections()
    def at(
        self, values: Any, *, design: Any = None, counts: Sequence[Any] | None = None, n: Any = None
    ) -> Case:
        """The model under its own law, with these values, or symbols, for its parameters.

        The model needs a distribution or a `support`. The other arguments are those of `under`.
        Symbols give closed forms, for which a positive one must be declared so.
        """
        point = self._definition.point(values)
        given = dict(zip(self.params, point, strict=True))
        rows, law, constants = self._rows(design, counts, n, given)
        truth = None
        self._add_own_law(law, self.loglik)
        if self._distribution is not None:
            require_arguments(self._distribution, {x.name: given[x] for x in given}, rows.columns)
            variables = [with_values(x, given) for x in listed(self._distribution)]
            truth = variables if len(variables) > 1 else variables[0]
        problem = TargetProblem(self._definition, law, rows, constants | law.constants, point)
        return Case(self, truth, replace(problem, is_own_law=self._is_own_law(problem)))

    def _add_own_law(self, law: Truth, loglik: sp.Expr) -> None:
        """Let the responses follow the model, whose log-density is written as `loglik`."""
        if self._supports is None:
            raise ModelError(
                "This needs the model's own law. Make the model from a sympy.stats distribution, "
                "or give it support= and a normalised log-density."
            )
        if self._distribution is None:
            law.add_density(self.responses, self._supports, loglik)
        else:
            law.add(self.responses, self._distribution)

    def _in_parameter(self, old: sp.Symbol, new: sp.Symbol, formula: sp.Expr) -> Model:
        """The same model with a new parameter in the place of the old, which is this formula."""
        model, own = Model.__new__(Model), self._definition
        changed = methodcaller("xreplace", {old: formula})
        model._distribution = (
            None if self._distribution is None else [*map(changed, listed(self._distribution))]
        )
        model._supports = self._supports and [*map(changed, self._supports)]
        model._is_normalised, model._computed_columns = self._is_normalised, self._computed_columns
        # Holding a function of several parameters, as in a b = 1, can split one peak in two.
        model._needs_search = self._needs_search or len(formula.free_symbols) > 1
        params = tuple(new if x == old else x for x in own.params)
        margins = [*map(changed, own.margins)]
        model._definition = Objective(changed(own.function), params, own.responses, margins)
        return model

    def _is_own_law(self, problem: TargetProblem) -> bool:
        """Whether the model is known to be correct. If not, each expansion checks that it is."""
        if problem.free_symbols and self._definition.margins:
            return False
        if not (self._is_normalised or is_normalised(problem.law, problem.columns)):
            return False
        if self._definition.margins:
            # This refuses a density that does not vanish at its moving end at these values.
            with suppress(DivergenceError):
                problem.cumulants(FLOATS)
        return True

    def fit(
        self,
        data: Any,
        *,
        estimator: Callable[[Any], Any] | None = None,
        start: Any = None,
        truth: Any = None,
        **options: Any,
    ) -> Fitted:
        """The fit to a DataFrame, or to columns named as the symbols are.

        estimator: a function from a sample to a point, such as `catalogue.bias_reduced_mle`, with
            any `options` of `evaluate`. By default it is the MLE, which another need not have.
        start: where the one climb by Newton's method begins.
        truth: the fit of a larger model to the same rows, or a `sympy.stats` variable. It gives
            each row's law to expansions that do not assume a correct model.

        With no start, a concave likelihood takes one climb and a full exponential family three.
        For any other, up to 1024 starts are drawn on the data's scale by a fixed Latin hypercube,
        and 16 times as many for an unknown frequency. From 10 to 48 of the best are climbed.
        Where the highest peak is in doubt, that is repeated with new draws until two rounds agree
        on it, or else refused. Past 1000 rows, a sample of up to 10,000 picks the last climbs.
        A maximum that rounding blurs, as with a gamma shape of 1e14, is found again in 60 digits.

        Expected quantities take the fitted law if the sample is `correct`, or else the empirical
        law of responses and covariates if it is `iid`. With neither, one response a row estimates
        that row's moments, but not their products. Those need replicates in every row of
        covariates, from which they are estimated without bias, or else a `truth`.
        """
        if options and estimator is None:
            raise ModelError(f"{min(options)} is no option of fit, unless it has an estimator=.")
        table = self._table(data)
        symbols = [*self.responses, *self.covariates]
        if isinstance(truth, sp.Expr):
            others = table.keys() - {x.name for x in symbols}
            symbols += [x for x in truth.atoms(sp.Symbol) if x.name in others]
        columns = columns_for(symbols, table)
        for response, support in zip(self.responses, self._supports or (), strict=False):
            require_in_support(response, support, columns, self.params)
        if self._distribution is not None:
            require_total(listed(self._distribution), self.responses, columns)
        if isinstance(truth, Fitted):
            _require_same_rows(truth, columns)
        own = {x.name for x in (*symbols, *self.params)}
        unread = {name: column for name, column in table.items() if name not in own}
        point = self._start(start)
        return Fitted(self, self._definition, columns, point, truth, unread, estimator, options)

    @property
    def _columns_read(self) -> list[str]:
        return [symbol.name for symbol in (*self.responses, *self.covariates)]

    def _coefficients_of(self, key: Any) -> list[Any]:
        """The names of a term's coefficients, if the key names a term; and else the key alone."""
        return [key]

    def _table(self, data: Any) -> dict[str, Any]:
        """The columns of the data, by the names of the model's symbols."""
        return columns_by_name(data, "The data")

    def _design_table(self, design: Any) -> Any:
        """The same for a design."""
        return design

    def _own_start(self, columns: dict[sp.Symbol, Array]) -> Array | None:
        """Where the search begins, if the model knows a good place."""
        return None

    def _as_function(
        self, polynomial: Polynomial, statistic: Statistic, given: Mapping[str, Any]
    ) -> Callable[..., Any]:
        """What `to_numpy` returns: a function of data."""
        return partial(self._value_for_data, polynomial, statistic, **given)

    def _value_for_data(
        self, polynomial: Polynomial, statistic: Statistic, data: Any, /, **given: Any
    ) -> Any:
        return self.fit(data)._value_of(polynomial, statistic, **given)

    def _start(self, start: Any) -> Array | None:
        return None if start is None else self._definition.float_point(start)

    def _rows(
        self, table: Any, counts: Any, n: Any, given: Mapping[sp.Symbol, sp.Expr]
    ) -> tuple[Design, Truth, dict[sp.Symbol, sp.Expr]]:
        """The design, the law of the covariates, and those that stay symbolic."""
        table = self._design_table(table)
        design = Design.read(table, counts, n, self.covariates)
        supplied = [*design.columns, *design.random]
        missing = [x for x in self.covariates if x not in supplied]
        if missing and table is not None:
            raise ModelError(f"The design has no column for the covariate {missing[0]}.")
        reserved = {x.name for x in (*self.responses, *self.params)}
        if clash := [x for x in supplied if x.name in reserved]:
            raise ModelError(f"{clash[0]} is a response or a parameter, so not part of a design.")
        law = Truth([*design.columns, *missing], given)
        for symbol, variable in design.random.items():
            law.add([symbol], variable)
        return design, law, {x: x for x in missing}
