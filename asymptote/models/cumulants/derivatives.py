"""Derivatives of a function of one observation, with respect to its linear predictors.

A log-density g(y, x'β, σ) has few distinct derivatives however long β is: those in the
parameters are those in (x'β, σ), times the slopes x on each index.
"""

from collections.abc import Sequence
from contextlib import suppress
from copy import copy
from functools import cached_property
from itertools import combinations_with_replacement
from typing import Any

import numpy as np
import sympy as sp

from asymptote.algebra.coefficients import exact
from asymptote.errors import AsymptoteError, ModelError
from asymptote.models.backends.arithmetic import (
    EXACT,
    FLOATS,
    Arithmetic,
    Array,
    Digits,
    generic_number,
)
from asymptote.models.backends.graphs import (
    EMPTY_PRODUCT,
    EMPTY_SUM,
    PRODUCT,
    SUM,
    Graph,
    GraphDerivatives,
    graph_of,
    in_order_of_use,
    weighted_sum,
)
from asymptote.models.backends.precision import MPMATH_LOCK
from asymptote.models.backends.stable import stabilised
from asymptote.models.cumulants.tables import DerivativeTable, RandomParts, statistics_of
from asymptote.models.laws.kinks import kinks

# Shares of a long way, on which a wall may be very near to either end.
_NEAR = np.logspace(-12, -1, 45)
_ON_THE_WAY = np.r_[_NEAR, np.linspace(0.1, 0.9, 38), 1 - _NEAR]
_TRIAL_POINTS = 256


class Derivatives:
    """A scalar function, or the components of an estimating function if `is_vector`.

    `variables` stand for linear forms in the parameters, with coefficients `slopes`; if that is
    None they are the parameters themselves. The `random` symbols never enter a slope.
    `in_predictors` is the function of the `predictors` and the parameters that stand `alone`.
    """

    def __init__(
        self,
        function: sp.Expr | Sequence[sp.Expr],
        params: Sequence[sp.Symbol],
        responses: Sequence[sp.Symbol],
        random: Sequence[sp.Symbol] = (),
    ) -> None:
        self.is_vector = not isinstance(function, sp.Expr)
        components = sp.Tuple(*map(exact, function if self.is_vector else [function]))
        self.formula = components if self.is_vector else components[0]
        self.random = frozenset({*responses, *random})
        _require_smooth(components, set(params), self.random)
        predictors: dict[sp.Expr, sp.Symbol] = {}
        reduced = _with_predictors(components, params, self.random, predictors)
        forms = {form: x for form, x in predictors.items() if reduced.has(x)}
        alone = [x for x in params if x in reduced.free_symbols]
        self.slopes: list[list[sp.Expr]] | None = None
        if 0 < len(forms) + len(alone) < len(params):
            self.slopes = [_slopes(form, params) for form in [*forms, *alone]]
        else:
            reduced, forms, alone = components, {}, list(params)
        self.in_predictors, self.predictors, self.alone = reduced, tuple(forms.values()), alone
        real = {x: sp.Dummy(x.name, real=True, positive=x.is_positive or None) for x in alone}
        self.variables = (*forms.values(), *real.values())
        self._components = [graph_of(stabilised(x)) for x in reduced.xreplace(real)]
        self._tables: dict[int, DerivativeTable] = {}
        self._derivative = GraphDerivatives()

    @property
    def graph(self) -> Graph:
        """The function itself, in its variables."""
        return self._components[0]

    @cached_property
    def kernel(self) -> Graph:
        """The function, without the summands that are free of the parameters."""
        varying = (x for x in summands_of(self.graph) if not x.symbols.isdisjoint(self.variables))
        return weighted_sum([(x, 1) for x in varying])

    @cached_property
    def of_kernel(self) -> "Derivatives":
        """Those of the `kernel`, in the same variables."""
        other = copy(self)
        other._components, other._tables = [self.kernel], {}
        return other

    def shape(self, rank: int) -> tuple[int, ...]:
        """The first index of an estimating function is its component."""
        inner = (len(self.variables),) * (rank - self.is_vector)
        return (len(self._components), *inner) if self.is_vector else inner

    def table(self, rank: int) -> DerivativeTable:
        """The derivatives of this rank, each found from one of the rank below."""
        if rank not in self._tables:
            self._tables[rank] = self._new_table(rank)
        return self._tables[rank]

    def _new_table(self, rank: int) -> DerivativeTable:
        shape, order = self.shape(rank), rank - self.is_vector
        rising = list(combinations_with_replacement(range(len(self.variables)), order))
        indices = rising
        if self.is_vector:
            indices = [(number, *x) for number in range(shape[0]) for x in rising]
        entries = self._components
        if order:
            lower = self.table(rank - 1)
            entries = [self._derivative(lower[x[:-1]], self.variables[x[-1]]) for x in indices]
        if rank == 2:
            entries = self._with_response_cancelled(entries)
        numbers: dict[Graph, int] = {}
        places = np.zeros(shape, dtype=int)
        for index, entry in zip(indices, entries, strict=True):
            places[index] = numbers.setdefault(entry, len(numbers))
        # Every other order of the same indices gives the same derivative.
        every = np.indices(shape, dtype=np.int16)
        every[int(self.is_vector) :].sort(axis=0)
        return DerivativeTable(tuple(numbers), np.asarray(places[tuple(every)]))

    def is_nonrandom(self, rank: int) -> bool:
        """Whether the derivatives of this rank are free of all that is random."""
        # If those of one rank are, so are all higher ones, whose tables may be long.
        ranks = range(min(rank, 2), min(rank, 4) + 1)
        return any(self.table(x).symbols.isdisjoint(self.random) for x in ranks)

    @cached_property
    def has_one_peak(self) -> bool:
        """Whether this is a canonical family, or linear least squares with a free variance."""
        if self.is_vector:
            return self.is_nonrandom(2)
        # A canonical family is concave, but need not be once it is penalised.
        means = [place for place, x in enumerate(self.variables) if not x.is_positive]
        symbols = {x for r in means for s in means for x in self.table(2)[r, s].symbols}
        variances = {x for x in self.variables if x.is_positive}
        if len(symbols) == 1 and symbols < set(self.variables):
            return self.seems_unimodal()
        # Covariates that are drawn stay in the Hessian of least squares, beside its variance.
        if len(variances) == 1 and symbols & set(self.variables) == variances:
            return self.seems_unimodal((-3, 0.5, 1, 2))
        return self.is_nonrandom(2) and self.seems_unimodal()

    def seems_unimodal(self, responses: Sequence[float] = (1,)) -> bool:
        """Whether it is concave at points of many sizes, with these values of the response.

        A dispersion is set aside if it only scales the other scores, and so does not move their
        root. The k of a negative binomial does move it, and may give a second peak.
        """
        generator, columns = np.random.default_rng(0), {}
        for x in sorted({*self.graph.symbols, *self.variables}, key=sp.default_sort_key):
            sizes = 10 ** generator.uniform(-2, 2.5, _TRIAL_POINTS)
            is_signed = x in self.variables and not x.is_positive
            columns[x] = sizes * (generator.choice([-1, 1], _TRIAL_POINTS) if is_signed else 1)
        columns |= dict.fromkeys(self.random, generator.choice(responses, _TRIAL_POINTS) * 1.0)

        def values(rank: int) -> Array:
            table = self.table(rank)
            entries = FLOATS.apply_all(table.entries, columns)
            by_point = np.column_stack([np.broadcast_to(x, _TRIAL_POINTS) for x in entries])
            return np.asarray(by_point[:, table.places])

        with np.errstate(all="ignore"):
            heights, scores, hessians = map(values, range(3))
            usable = np.isfinite(heights) & np.isfinite(hessians).all(axis=(1, 2))
            means = np.array([not x.is_positive for x in self.variables])
            if (~means).sum() == 1 and means.any():
                dispersion = self.variables[means.argmin()]
                columns[dispersion] = columns[dispersion] * 2
                ratios = (values(1) / scores)[usable][:, means]
                ratios = ratios[np.isfinite(ratios) & (ratios != 0)]
                if len(ratios) and np.allclose(ratios, ratios[0]):
                    hessians = hessians[:, means][:, :, means]
        curvatures = np.linalg.eigvalsh(hessians[usable])
        return bool((curvatures[:, -1] <= 1e-9 * (1 + np.abs(curvatures).max(axis=1))).all())

    @cached_property
    def is_full_exponential_family(self) -> bool:
        """Whether the data enter through no more sufficient statistics than there are parameters,
        as in a gamma or a multivariate normal law, however it is parametrised."""
        variables = frozenset(self.variables)
        # One more is the constant 1, which multiplies the normalising term.
        found = statistics_of(self.kernel, variables, len(variables) + 1)
        return self.slopes is None and found is not None and EMPTY_PRODUCT in found

    @cached_property
    def walls(self) -> tuple[Graph, ...]:
        """The functions of several parameters, and of nothing else, under a logarithm or a root."""
        found: list[Graph] = []
        for node in in_order_of_use(self._components):
            if isinstance(node.template, sp.log):
                found += node.operands
            elif node.operation is PRODUCT:
                found += [x for x, power in node.parts if power.denominator > 1]
        own = (x for x in found if len(x.symbols) > 1 and x.symbols <= set(self.variables))
        return tuple(dict.fromkeys(own)) if self.slopes is None else ()

    def is_defined_between(self, start: Array, ends: Array) -> Array:
        """For each row of `ends`, whether the straight way there seems to cross no wall.

        The determinant of a covariance matrix is positive again once two eigenvalues have turned
        negative. The formula has values there, but is no density, and is unbounded.
        """
        is_defined = np.ones(len(ends), dtype=bool)
        if self.walls:
            points = start[:, None, None] + (ends - start).T[..., None] * _ON_THE_WAY
            columns = dict(zip(self.variables, points, strict=True))
            for values in FLOATS.apply_all(self.walls, columns):
                is_defined &= (values > 0).all(axis=1)
        return is_defined

    def _with_response_cancelled(self, entries: list[Graph]) -> list[Graph]:
        """The response often cancels from a second derivative, though it is written there."""
        hinted = tuple(x for x in dict.fromkeys(entries) if not x.symbols.isdisjoint(self.random))
        hinted = _seemingly_nonrandom(hinted, self.random, FLOATS, 1e-7)
        cancelled = {x: _without_response(x, self.random) for x in hinted}
        return [cancelled.get(x, x) for x in entries]


def summands_of(graph: Graph) -> tuple[Graph, ...]:
    if graph.operation is not SUM:
        return (graph,)
    return tuple(weighted_sum([part]) for part in graph.parts) or (graph,)


def _seemingly_nonrandom(
    entries: tuple[Graph, ...],
    random: frozenset[sp.Symbol],
    arithmetic: Arithmetic,
    tolerance: float,
) -> tuple[Graph, ...]:
    """Those that agree at two values of the response. That is no proof: a term may be tiny."""
    point = {}
    for x in frozenset().union(*(entry.symbols for entry in entries)):
        value = float(generic_number(x))
        point[x] = arithmetic.array([value, 1 / 3 if x in random else value])
    with np.errstate(all="ignore"):
        values = zip(entries, arithmetic.apply_all(entries, point), strict=True)
        return tuple(x for x, (one, other) in values if abs(one - other) <= tolerance * abs(one))


def _without_response(entry: Graph, random: frozenset[sp.Symbol]) -> Graph:
    """The entry with nothing random in it, if that can be proved equal to it."""
    coefficients = RandomParts(random)(entry)
    if coefficients.keys() <= {EMPTY_PRODUCT}:
        return coefficients.get(EMPTY_PRODUCT, EMPTY_SUM)
    with MPMATH_LOCK:
        is_likely = _seemingly_nonrandom((entry,), random, Digits(30), 1e-20)
    if is_likely and not kinks(written := entry.expression):
        fixed = written.xreplace(dict.fromkeys(random, sp.Rational(1, 3)))
        with suppress(AsymptoteError, ZeroDivisionError):
            return entry if EXACT.number(written - fixed) else graph_of(fixed)
    return entry


def _require_smooth(
    function: sp.Basic, params: set[sp.Symbol], random: frozenset[sp.Symbol]
) -> None:
    for kink in kinks(function):
        if kink.free_symbols & params and kink.free_symbols & random:
            raise ModelError(
                f"The model changes form where {kink} = 0, so its support depends on the "
                "parameter or it is not smooth in the parameter. These expansions need a fixed "
                "support and derivatives of every order."
            )


def _slopes(form: sp.Expr, params: Sequence[sp.Symbol]) -> list[sp.Expr]:
    slopes = dict.fromkeys(params, sp.S.Zero)
    for summand in sp.Add.make_args(form):
        (param,) = summand.free_symbols & slopes.keys()
        slopes[param] += summand / param
    return list(slopes.values())


def _with_predictors(
    node: Any,
    params: Sequence[sp.Symbol],
    random: frozenset[sp.Symbol],
    found: dict[sp.Expr, sp.Symbol],
) -> Any:
    """Put a symbol for each sum that is linear in several parameters, up to a factor."""
    if not node.args or not node.free_symbols & set(params):
        return node
    if not node.is_Add:
        return node.func(*(_with_predictors(x, params, random, found) for x in node.args))
    linear: dict[sp.Expr, list[sp.Expr]] = {}
    others = []
    for summand in node.args:
        factors = sp.Mul.make_args(summand)
        own = [x for x in factors if x.free_symbols & set(params)]
        if len(own) == 1 and own[0].is_Symbol:
            shared = sp.Mul(*(x for x in factors if x.free_symbols & random))
            linear.setdefault(shared, []).append(summand / shared)
        else:
            others.append(_with_predictors(summand, params, random, found))
    for shared, summands in linear.items():
        form = sp.Add(*summands)
        if len(form.free_symbols & set(params)) > 1:
            first = min(summands, key=lambda x: sp.default_sort_key(x.as_coeff_Mul()[1]))
            multiple = first.as_coeff_Mul()[0]
            form = sp.Add(*(x / multiple for x in summands))
            form = multiple * found.setdefault(form, sp.Dummy("eta", real=True))
        others.append(shared * form)
    return sp.Add(*others)
