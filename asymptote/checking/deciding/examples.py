"""Small concrete models, each with no more structure than a claim's assumptions demand."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cache
from math import lcm
from random import Random
from typing import TYPE_CHECKING, Any

import numpy as np
import sympy as sp

from asymptote.algebra.coefficients import d_interest, m, n
from asymptote.algebra.orders import GrowthRates
from asymptote.calculus import nodes
from asymptote.calculus.assumptions import Assumptions
from asymptote.calculus.kinds import ESTIMATING, INTEREST
from asymptote.calculus.language.statistic import Statistic
from asymptote.checking.rules.likelihood.nuisance import CURVE, SCALE
from asymptote.checking.settings import Settings
from asymptote.results.expansion import Expansion

if TYPE_CHECKING:
    from asymptote.models.case import Case
    from asymptote.models.model import Model

LARGEST_DIMENSION = 4
_SIZE = 24
_PARAMETERS = sp.symbols("a b u v", real=True)
_TARGET = sp.Tuple(2, 3, 4, 5)
x, y = sp.symbols("x y", real=True)


@dataclass(frozen=True)
class Example:
    """A case, the number left out, the case in words, and any options for the second route."""

    case: Any
    left_out: int
    description: str
    options: Mapping[str, Any] = field(default_factory=dict)
    constants: Mapping[sp.Symbol, int] = field(default_factory=dict, kw_only=True)

    def resized(self, total: int, left_out: int) -> "Example":
        return replace(self, case=self.case.resized(total), left_out=left_out)

    def constants_in(self, terms: Expansion) -> dict[sp.Symbol, int]:
        from asymptote.models.evaluation.options import symbols_of

        used = symbols_of(terms.polynomial, terms.source) if self.constants else ()
        return {symbol: value for symbol, value in self.constants.items() if symbol in used}

    def value_of(self, terms: Expansion) -> Any:
        parts = nodes.every_node(terms.source.node)
        used = {part.name for part in parts if isinstance(part, nodes.ConstantVector)}
        given = self.options.get("values", {}).items()
        values = {x: y for x, y in given if x in used or not isinstance(x, str)}
        options = {**self.options, "values": self.constants_in(terms) | values}
        return terms.evaluate(self.case, m=self.left_out, backend="numpy", **options)


def in_words(choices: Mapping[Any, Any]) -> str:
    return "".join(f"; {name} = {choice}" for name, choice in choices.items())


def at_largest_gap(
    words: str, first: Any, second: Any, letters: Iterable[str]
) -> tuple[str, float, float]:
    """The entries of two arrays that differ most, after the `words` with their place added."""
    first, second = np.broadcast_arrays(first, second)
    where = np.unravel_index(np.abs(first - second).argmax(), first.shape)
    places = [f"{letter} = {place + 1}" for letter, place in zip(letters, where, strict=True)]
    return "; ".join([words, *places]), float(first[where]), float(second[where])


def left_out_at(point: GrowthRates, size: sp.Expr, total: int) -> int:
    """A subset size that suggests the regime."""
    if size != m:
        return int(size.subs(n, total))
    if point.gamma < 1:
        return total - max(2, min(round(total ** float(point.gamma)), total // 3))
    return max(
        2, min(round(total ** float(point.delta)), total // 2 if point.delta == 1 else total // 3)
    )


def values_of_constants(
    settings: Settings, statistic: Statistic, attempt: int
) -> dict[sp.Symbol, int]:
    parts = (x for x in nodes.every_node(statistic.node) if isinstance(x, nodes.Scalar))
    used = {x for part in parts for x in part.value.free_symbols if type(x) is sp.Symbol}
    named = set(map(sp.Symbol, settings.named("constant").values()))
    symbols = sorted(named | {x for x in used if x == sp.Symbol(x.name)}, key=str)
    return {symbol: 3 + attempt + k for k, symbol in enumerate(symbols)}


def values_of_vectors(statistic: Statistic, dim: int) -> dict[str, list[int]]:
    parts = nodes.every_node(statistic.node)
    names = sorted({part.name for part in parts if isinstance(part, nodes.ConstantVector)})
    return {name: [k + j for j in range(dim)] for k, name in enumerate(names, 1)}


def examples(statistic: Statistic, settings: Settings, point: GrowthRates) -> Iterator[Example]:
    assumptions = settings.sample().assumptions
    plans = [(1, 0), (2, 0), (2, 1), (3, 1)][assumptions.estimating_function :]
    if assumptions.dim:
        plans = [(assumptions.dim, rich) for rich in (0, 1)]
    fewest = fewest_parameters(nodes.every_node(statistic.node))
    for number, (dim, rich) in enumerate(plans):
        constants = values_of_constants(settings, statistic, number)
        size = settings.size.subs(constants)
        total = _total(
            [x.sizes[0].subs(constants) for x in nodes.schemes_in(statistic.node)] + [size]
        )
        if fewest <= dim <= LARGEST_DIMENSION:
            case, words = case_of(assumptions, dim, rich, total)
            options, notes = _further(statistic, case.model, assumptions, rich)
            notes += in_words({x: y for x, y in constants.items() if x != SCALE})
            notes += _restriction_in_words(options, constants)
            if dim > 1 or "interest" not in options:
                left_out = left_out_at(point, size, total)
                yield Example(case, left_out, words + notes, options, constants=constants)


def _restriction_in_words(options: Mapping[str, Any], constants: Mapping[sp.Symbol, int]) -> str:
    if SCALE not in constants:
        return ""
    words = f"; the restriction is {constants[SCALE]} times the error in {_PARAMETERS[0]}"
    if (curve := options.get("functions", {}).get(CURVE.name)) is not None:
        words += f", times 1 + the change from the target in {curve}"
    return words


def _total(sizes: list[sp.Expr]) -> int:
    """A small n, for which each size is whole and a fixed one is below a third."""
    fixed = max(abs(int(size.subs({n: 0, m: 0}))) for size in sizes)
    return lcm(_SIZE * (1 + fixed // 8), *(size.coeff(n).q for size in sizes))


def fewest_parameters(parts: Iterable[nodes.Node]) -> int:
    """How many a model needs, if it is to have each coordinate that these nodes name."""
    positions = (x.position for x in parts if isinstance(x, nodes.Unit))
    return 1 + max((x for x in positions if isinstance(x, int)), default=0)


def needs_interest(statistic: Statistic) -> bool:
    """Whether it sets a parameter of interest apart from the others."""
    return any(
        getattr(x, "nuisance", False)
        or getattr(x, "position", None) == INTEREST
        or getattr(nodes.point_of(x), "restricted", False)
        or (isinstance(x, nodes.Scalar) and x.value.has(d_interest))
        for x in nodes.every_node(statistic.node)
    )


def _further(
    statistic: Statistic, model: "Model", assumptions: Assumptions, rich: int
) -> tuple[dict[str, Any], str]:
    """The functions and the interest parameter that a statistic needs beside the likelihood."""
    first, last = model.params[0], model.params[-1]
    parts = list(nodes.every_node(statistic.node))
    smooth = {part.name for part in parts if isinstance(part, nodes.SmoothDerivative)}
    losses = {getattr(part, "function", None) or ESTIMATING for part in parts} - {ESTIMATING}
    functions = {name: sp.exp(first / k) * (k + last) for k, name in enumerate(sorted(smooth), 2)}
    for k, name in enumerate(sorted(losses), 1):
        functions[name] = (y**k + 1) * sp.exp(first * y / 4) + y * last**2
    if assumptions.estimating_function:
        # A term that is zero at the target keeps the root there, and spoils the symmetry.
        twist = (1 - sp.exp(first - 2 * rich)) * (1 if assumptions.canonical else y + 1)
        functions[ESTIMATING] = [
            sp.diff(model.loglik, x) + twist * int(x == last) for x in model.params
        ]
    vectors = values_of_vectors(statistic, len(model.params))
    shown = {x: y for x, y in functions.items() if x != CURVE.name} | vectors
    for name in (x.removesuffix("left") for x in sorted(smooth) if x.endswith("left")):
        at = {x: y * rich for x, y in zip(model.params, _TARGET, strict=False)}
        matrix = sp.hessian(shown.pop(name + "left"), model.params).subs(at)
        slope = sp.Matrix([functions[name]]).jacobian(model.params).T
        shown[name] = list(matrix * slope)
    notes = in_words(shown)
    options: dict[str, Any] = {"functions": functions} if functions else {}
    options |= {"values": vectors} if vectors else {}
    if needs_interest(statistic):
        # The largest model has two, for a claim that is true only of one.
        is_free = not assumptions.dim_interest and CURVE.name not in smooth
        interest = list(model.params[: 1 + (is_free and len(model.params) > 2)])
        return options | {"interest": interest}, f"{notes}; of interest: {str(interest)[1:-1]}"
    return options, notes


@cache
def case_of(assumptions: Assumptions, dim: int, rich: int, total: int) -> tuple["Case", str]:
    from sympy.stats import FiniteRV

    from asymptote.models.model import Model

    params = list(_PARAMETERS[:dim])
    target = [x * rich for x in _TARGET[:dim]]
    draw = Random(dim).choice
    steps = [param - value for param, value in zip(params, target, strict=True)]
    mixed = [sum(draw([-1, 1, 2]) * step for step in steps) for _ in range(1 + rich)]
    directions = [*steps, *(mixed if rich else [-sum(steps)])]
    row = sp.S.Zero if assumptions.iid else x
    weights = [1 + row, 2 - row, 1, 3, 1 + row, 2 - row][
        : dim + 3 if rich else 2 + assumptions.correct * (dim - 1)
    ]
    chances = {
        value: sp.S(weight) / sp.expand(sum(weights)) for value, weight in enumerate(weights)
    }
    build = _correct if assumptions.correct else _wrong
    loglik = build(assumptions, directions, chances, row, rich)
    rows = {"n": total} if assumptions.iid else {"design": {x: [0, 1]}, "counts": [total // 2] * 2}
    truth = FiniteRV("Y", chances)
    case = Model(loglik, response=y, params=params).under(truth, target=target, **rows)
    law = ", ".join(f"P(y = {value}) = {chance}" for value, chance in chances.items())
    design = "" if assumptions.iid else "; x is 0 in half of the rows and 1 in the others"
    point = ", ".join(f"{param} = {value}" for param, value in zip(params, target, strict=True))
    return (
        case,
        f"one observation's log-likelihood is {loglik}; truly {law}{design}; the target is {point}",
    )


def _wrong(
    assumptions: Assumptions,
    directions: list[sp.Expr],
    chances: dict[int, sp.Expr],
    row: sp.Expr,
    rich: int,
) -> sp.Expr:
    """A sum of Poisson terms t u - w exp(u). With t, w > 0, every sample has exactly one fit.

    The target is where each u is 0, as t and w have the same mean.
    """
    linear, curved = y * rich, []
    for k, direction in enumerate(directions):
        count = (
            1 + (y ** (k + 1) if rich else [4 * y, 1 - y + 3 * row, sp.S.Zero][k % 3]) + row * rich
        )
        exposure = sp.S.One if assumptions.canonical else 1 + (y - k) ** 2 if rich else 1 + y * k
        means = [[_mean(each, chances).subs(x, at) for at in (0, 1)] for each in (count, exposure)]
        if assumptions.centred:
            first, second = (a / b for a, b in zip(*means, strict=True))
            ratio = first + (second - first) * row
        else:
            ratio = sum(means[0]) / sum(means[1])
        linear += count * direction
        curved.append(-ratio * exposure * sp.exp(direction))
    return sp.collect(sp.expand(linear), _PARAMETERS) + sp.Add(*curved)


def _correct(
    assumptions: Assumptions,
    directions: list[sp.Expr],
    chances: dict[int, sp.Expr],
    row: sp.Expr,
    rich: int,
) -> sp.Expr:
    """The true law, tilted: exponentially if canonical, else by a curve of zero-mean factors.

    It is a density with respect to a measure that does not depend on the parameter.
    """
    steps = directions[: -1 - rich]
    powers = [y ** (k + 1) + row * y * rich for k in range(len(steps) + 1)]
    if assumptions.canonical:
        tilt = sp.Add(*(step * power for step, power in zip(steps, powers, strict=False)))
        return tilt + y * rich - sp.log(_mean(sp.exp(tilt), chances))
    curve = [*steps, directions[-1] * directions[-2]] if rich else [u + u**2 + u**3 for u in steps]
    factors = (
        step * sp.expand(power - _mean(power, chances))
        for step, power in zip(curve, powers, strict=False)
    )
    return y * rich + sp.log(1 + sp.Add(*factors))


def _mean(value: sp.Expr, chances: dict[int, sp.Expr]) -> sp.Expr:
    return sp.Add(*(chance * value.subs(y, at) for at, chance in chances.items()))
