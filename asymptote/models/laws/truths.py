"""The law of one observation, as functions of variables that are drawn one after another."""

import sys
from collections.abc import Collection, Mapping, Sequence
from copy import copy
from functools import lru_cache
from typing import Any

import sympy as sp

from asymptote.algebra.coefficients import exact
from asymptote.errors import ModelError
from asymptote.models.laws.distributions import (
    OF_TRIALS,
    Draw,
    Points,
    beta_draw,
    binomial_draw,
    distribution_of,
    draw_on,
    family_name,
    is_univariate,
    log_density_of,
    probabilities_of,
    standard_normal,
    support_of,
)

_ARGUMENT_DIGITS = 200


class Truth:
    """`values` gives each response and random covariate in terms of the `draws`.

    A draw may depend on earlier ones, on the design's columns, and on `constants`. Those stand
    for floats and free symbols, so that one truth serves every precision and every value. Among
    them are the `parameters`, which stand for the `given` values of a model's own.
    """

    def __init__(self, columns: Collection[sp.Symbol], given: Mapping[sp.Symbol, sp.Expr]) -> None:
        self.draws: list[Draw] = []
        self.values: dict[sp.Symbol, sp.Expr] = {}
        self.constants: dict[sp.Symbol, sp.Expr] = {}
        self._named: dict[str, sp.Expr] = {x.name: x for x in columns}
        self._realised: dict[Any, Any] = {}
        # What messages call a random variable that is itself a response or a covariate.
        self._names: dict[Any, str] = {}
        self._symbols_made = 0
        self.parameters = [self._constant(x, value) for x, value in given.items()]
        self._named |= {x.name: x for x in self.parameters}

    def add(self, symbols: Sequence[sp.Symbol], law: Any) -> None:
        """Let the symbols follow a random variable, a function of some, or a list of those."""
        parts = list(law) if isinstance(law, list | tuple | sp.Tuple | sp.MatrixBase) else [law]
        if not all(map(is_random, parts)):
            raise ModelError(
                f"A truth is a sympy.stats variable, a function of some, or a list; not {law!r}. "
                "For the indicator of an event, write Piecewise((1, event), (0, True))."
            )
        self._names |= {part: x.name for part, x in zip(parts, symbols, strict=False)}
        if len(parts) == 1 and isinstance(whole := self._expression(parts[0]), sp.Tuple):
            parts = list(whole)
        if len(parts) != len(symbols):
            raise ModelError(
                f"The truth has {len(parts)} components, for {len(symbols)} responses."
            )
        for symbol, part in zip(symbols, parts, strict=True):
            value = self._expression(part)
            if len(value.atoms(sp.exp)) > 1:
                # Apart, one factor of exp(u) exp(-exp(u)) overflows where the other is 0.
                value = sp.powsimp(value, deep=True, combine="exp")
            self.values[symbol] = self._named[symbol.name] = value

    def add_density(
        self, responses: Sequence[sp.Symbol], supports: Sequence[sp.Set], log_density: sp.Expr
    ) -> None:
        """Let the responses have this joint log-density."""
        if len(responses) > 1 and not all(isinstance(x, sp.FiniteSet) for x in supports):
            raise ModelError(
                "A vector response has a law of its own only on finite supports. Make the model "
                "from a list of distributions, or give the truth to model.under."
            )
        for response, support in zip(responses, supports, strict=True):
            self._named[response.name] = response
            joint = self._expression(log_density) if response == responses[-1] else sp.S.Zero
            self.draws.append(draw_on(self._expression(support), joint, response))
            self.values[response] = self._named[response.name] = self.draws[-1].symbol

    @property
    def expressions(self) -> sp.Tuple:
        return sp.Tuple(*self.values.values(), *(x.expressions for x in self.draws))

    def renamed(self, symbols: Mapping[sp.Symbol, sp.Symbol]) -> "Truth":
        truth = copy(self)
        truth.values = {symbols.get(x, x): value for x, value in self.values.items()}
        return truth

    def _new_symbol(self, name: str, positive: bool | None = None) -> sp.Symbol:
        """Truths that differ only in their floats get the same symbols, and so share the work
        that is cached for their formulas."""
        self._symbols_made += 1
        return sp.Dummy(name, dummy_index=self._symbols_made, real=True, positive=positive)

    def _constant(self, like: sp.Expr, value: sp.Expr) -> sp.Symbol:
        is_positive = like.is_positive or value.is_positive or None
        constant = self._new_symbol(getattr(like, "name", "c"), is_positive)
        self.constants[constant] = value
        return constant

    def _expression(self, node: Any) -> Any:
        if "sympy.stats" in sys.modules and isinstance(node, _random_symbol()):
            if node not in self._realised:
                distribution = distribution_of(node)
                y = self._new_symbol(self._names.get(node, str(node.symbol)))
                self._realised[node] = self._variable(distribution, y)
            return self._realised[node]
        if isinstance(node, sp.Indexed):
            return self._expression(node.base)[node.indices[0]]
        if node.is_Float:
            # A constant is held as a float, in which a factor such as 0.1 / 199! would be 0.
            if node.is_zero or 1e-300 < abs(node) < 1e300:
                return self._constant(node, node)
            logarithm = sp.Float(float(sp.log(abs(node))))
            return sp.sign(node) * sp.exp(self._constant(logarithm, logarithm))
        if node.is_Dummy and any(node == draw.symbol for draw in self.draws):
            return node
        if node.is_Symbol:
            if node not in self.constants and node.name not in self._named:
                self._named[node.name] = self._constant(node, node)
            return node if node in self.constants else self._named[node.name]
        if isinstance(node, sp.Lambda):
            self._named |= {x.name: x for x in node.variables}
        if isinstance(node, sp.MatrixBase):
            return node.applyfunc(self._expression)
        if isinstance(node, sp.Intersection):
            return sp.Intersection(*map(self._expression, node.args), evaluate=False)
        return node.func(*map(self._expression, node.args)) if node.args else node

    def _normal(self, meaning: sp.Expr | None = None) -> sp.Symbol:
        self.draws.append(standard_normal(self._new_symbol("z"), meaning))
        return self.draws[-1].symbol

    def _variable(self, distribution: Any, y: sp.Symbol) -> Any:
        name = family_name(distribution)
        if name == "MultivariateNormal":
            mean, covariance = map(self._expression, distribution.args)
            standard = sp.Matrix([self._normal() for _ in mean])
            root = sp.Matrix(covariance).cholesky(hermitian=False)
            return sp.Tuple(*(mean.reshape(len(mean), 1) + root * standard))
        if name == "Multinomial":
            return self._multinomial(*map(self._expression, distribution.args))
        if name == "MultivariateBeta":
            return self._dirichlet(list(self._expression(distribution.alpha)))
        if not is_univariate(distribution):
            raise ModelError(
                f"A {name} variable is not supported. Give a list of variables, in which the "
                "arguments of one may be earlier ones."
            )
        distribution = self._expression(distribution)
        if name in OF_TRIALS and not probabilities_of(distribution):
            trials, *others = distribution.args
            # As a constant, a large number of trials is spared its factorial.
            trials = self._constant(trials, trials) if trials.is_Integer else trials
            distribution = distribution.func(trials, *others)
        if name in ("Normal", "LogNormal"):
            mean, deviation = distribution.mean, distribution.std
            meaning = ((y if name == "Normal" else sp.log(y)) - mean) / deviation
            normal = mean + deviation * self._normal(meaning)
            return normal if name == "Normal" else sp.exp(normal)
        self.draws.append(_draw_of(distribution, y))
        return self.draws[-1].symbol

    def _multinomial(self, trials: sp.Expr, chances: sp.Matrix) -> sp.Tuple:
        """Each count is binomial, given the earlier ones."""
        counts: list[sp.Expr] = []
        for place, chance in enumerate(chances[:-1]):
            left, share = trials - sp.Add(*counts), chance / sp.Add(*chances[place:])
            self.draws.append(binomial_draw(left, share, most=trials))
            counts.append(self.draws[-1].symbol)
        return sp.Tuple(*counts, sp.Max(trials - sp.Add(*counts), 0))

    def _dirichlet(self, shapes: list[sp.Expr]) -> sp.Tuple:
        """Each component takes a beta share of what the earlier ones left."""
        components, left = [], sp.S.One
        for place, shape in enumerate(shapes[:-1]):
            self.draws.append(beta_draw(shape, sp.Add(*shapes[place + 1 :])))
            components.append(left * self.draws[-1].symbol)
            left *= 1 - self.draws[-1].symbol
        return sp.Tuple(*components, left)


@lru_cache(maxsize=2**8)
def _draw_of(distribution: Any, y: sp.Symbol) -> Draw:
    if listed := probabilities_of(distribution):
        return Points(y, tuple(listed), tuple(listed.values()))
    return draw_on(support_of(distribution), log_density_of(distribution, y), y)


def with_values(variable: sp.Expr, values: Mapping[sp.Symbol, sp.Expr]) -> sp.Expr:
    """Floats get more digits first, or SymPy would round such an argument as exp(-0.7) at once."""
    floats = sp.Tuple(variable, *values.values()).atoms(sp.Float)
    longer = {x: sp.Float(exact(x), _ARGUMENT_DIGITS) for x in floats}
    return variable.xreplace(longer | {x: value.xreplace(longer) for x, value in values.items()})


def _random_symbol() -> Any:
    from sympy.stats.rv import RandomSymbol

    return RandomSymbol


def is_random(value: object) -> bool:
    # SymPy's statistics are slow to load, and nothing is random until they are.
    loaded = "sympy.stats" in sys.modules
    return loaded and isinstance(value, sp.Expr) and value.has(_random_symbol())
