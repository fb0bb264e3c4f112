"""The true value of a statistic for a case, and the true size of a random one."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from math import ceil, log10
from numbers import Real
from typing import Any

import numpy as np
from flint import ctx

from asymptote.algebra.terms import Label
from asymptote.arguments import one_of, whole
from asymptote.calculus import nodes
from asymptote.calculus.language.own_law import joint_cumulant, sources_behind
from asymptote.calculus.language.statistic import Population, Statistic, as_statistic
from asymptote.calculus.nodes import Node
from asymptote.calculus.nodes.folds import with_folds_listed
from asymptote.errors import LimitError, NotationError, OptionError
from asymptote.models.case import float_target
from asymptote.verification.dependence import any_function_of
from asymptote.verification.drawn_copies import mean_ratios, under_true_law
from asymptote.verification.enumeration import Enumeration, in_listing_order
from asymptote.verification.gaussian import GaussianLinear
from asymptote.verification.interpreter import Diagnostics
from asymptote.verification.numeric_case import LARGEST_N_IN_FLOATS, NumericCase, sample_size
from asymptote.verification.outcomes import TooManyStates
from asymptote.verification.precise import is_finite, midpoints
from asymptote.verification.quadrature import QUADRATURE, OneSample, Quadrature
from asymptote.verification.results import TrueValue, true_value_of_runs
from asymptote.verification.simulation import Simulation
from asymptote.verification.states import StateBatch
from asymptote.verification.tensors import Numbers, StateTensor
from asymptote.workers import Workers

# The most states that are listed, for each method.
_LIMITS = {"auto": 4 * 10**6, "exact": 4 * 10**7, "monte carlo": 0, QUADRATURE: 0}
# The draws fall into this many independent runs, however many workers share them.
_RUNS = 32
_MEAN_DRAWS, _SIZE_DRAWS, _FEWEST_DRAWS, _MOST_DRAWS = 20_000, 2_000, 10 * _RUNS, 10**8
_KEPT_SHARE = 0.99
# Quadrature's error is to be this share of n^-order, with at most so many nodes for a count.
_TOLERANCE, _MOST_NODES, HIGHEST_ORDER = 1e-4, 12, 8
# So many of its last digits may be lost to rounding.
GUARD_DIGITS = 25


class Route:
    """One case, and the options by which its values are found. See `true_value`."""

    def __init__(
        self,
        statistic: Statistic,
        case: Any,
        digits: int = 0,
        /,
        *,
        n: int | None = None,
        m: Any = None,
        values: Mapping[Any, Any] | None = None,
        functions: Mapping[str, Any] | None = None,
        interest: Sequence[Any] | None = None,
        method: str = "auto",
        order: Any = 2,
        replications: int | None = None,
        seed: int = 0,
        n_jobs: int | None = None,
        progress: bool = True,
        **unknown: Any,
    ) -> None:
        if unknown:
            raise OptionError(
                f"{min(unknown)} is not an option of verify or true_value. They take n, m, values "
                "(for other symbols), functions, interest, method, order, replications, seed, "
                "n_jobs and progress."
            )
        self._method = one_of(method, "method", _LIMITS)
        size = sample_size(case, n)
        self.is_precise = method == QUADRATURE or (method == "auto" and size > LARGEST_N_IN_FLOATS)
        is_number = isinstance(order, Real) and not isinstance(order, bool)
        if not (is_number and abs(float(order)) <= HIGHEST_ORDER):
            raise OptionError(f"order is a number, at most {HIGHEST_ORDER}; not {order!r}.")
        self._tolerance = _TOLERANCE * float(size) ** -float(order)
        # Sums of size n may cancel, and a cumulant multiplies several.
        self.digits = digits or 30 + ceil(log10(size) * (max(float(order), 0) + 3))
        self.most_states = _LIMITS[self._method]
        self._replications, self._must_list = replications, False
        if replications is not None:
            whole(replications, "replications", _FEWEST_DRAWS, _MOST_DRAWS)
        self._seed, self._workers = whole(seed, "seed", 0), Workers(n_jobs, progress)
        if not isinstance(values or {}, Mapping) or not isinstance(functions or {}, Mapping):
            raise OptionError("values= and functions= take a dict, by symbol or by name.")
        symbols = {str(key): x for key, x in (values or {}).items()}
        symbols |= {} if m is None else {"m": m}
        estimating = statistic.assumptions.estimating_function
        with np.errstate(all="ignore"), ctx.workdps(self.digits):
            self.case = NumericCase(
                case,
                n,
                symbols,
                functions or {},
                interest,
                estimating,
                float_target,
                self.is_precise,
            )
            self._gaussian = None if self.is_precise else GaussianLinear.of(self.case)

    def _by_quadrature(
        self, find: Callable[[Enumeration, StateBatch], Numbers], relative: float = 0
    ) -> TrueValue:
        """Add nodes until the value stands still. The last change stands for its error."""
        previous = None
        with np.errstate(all="ignore"), ctx.workdps(self.digits):
            # With fewer nodes, a standardised count has only one size, and two rules may agree.
            for count in range(3, _MOST_NODES + 1):
                diagnostics = Diagnostics()
                value = midpoints(find(Quadrature(diagnostics, count), StateBatch.of(self.case)))
                change = np.abs(value - (np.inf if previous is None else previous))
                change = np.asarray(change).astype(float)
                allowed = relative * np.abs(value.astype(float)) if relative else self._tolerance
                is_settled = (change <= allowed + 10.0 ** (GUARD_DIGITS - self.digits)).all()
                if is_settled or not is_finite(value).all():
                    return true_value_of_runs(value, change, [diagnostics])
                previous = value
        raise LimitError(
            f"Quadrature with {_MOST_NODES} nodes a count has not settled at n = "
            f"{self.case.n:,}. Take a larger n, such as 10**12, or a lower order. The statistic "
            "must be a smooth function of the counts."
        )

    def _exact_or_simulated(
        self,
        exactly: Callable[[Enumeration, StateBatch], Numbers],
        run: Callable[[Simulation, StateBatch, int], Any],
        combine: Callable[[Sequence[Any]], Numbers],
        draws: int,
    ) -> TrueValue:
        """`combine` gives the estimate from all runs, and then from all but each in turn."""
        diagnostics, batch = Diagnostics(), StateBatch.of(self.case)
        with np.errstate(all="ignore"):
            try:
                if self._method == "monte carlo":
                    raise TooManyStates
                value = exactly(Enumeration(diagnostics, self._gaussian, self.most_states), batch)
                return true_value_of_runs(value, np.zeros_like(value), [diagnostics])
            except TooManyStates:
                if self._must_list:
                    raise LimitError(
                        "A copy drawn at a fit cannot be simulated, except in moments of its "
                        "sums. Take a discrete truth and a small n, so that all can be listed."
                    ) from None
                if self._method == "exact":
                    raise LimitError(
                        "This has no exact route: that needs a discrete truth with at most "
                        f"{_LIMITS['exact']:,} likely states, or the mean log-likelihood of a "
                        'normal linear model. Leave out method="exact" to simulate.'
                    ) from None
            count = -(-(self._replications or draws) // _RUNS)
            seeds = np.random.SeedSequence([self._seed, self.case.n]).spawn(_RUNS)
            work = partial(_run, run, self.case, self._gaussian, count)
            runs = self._workers.map(work, seeds, _RUNS, f"Simulating at n = {self.case.n}")
            results, run_diagnostics = zip(*runs, strict=True)
            estimate, *others = combine(results)
            return true_value_of_runs(
                estimate, np.sqrt((_RUNS - 1) * np.var(others, axis=0)), run_diagnostics
            )

    def _under_true_law(self, node: Node) -> Node:
        """With a likelihood ratio for each copy drawn at a point, if that can be trusted."""
        for ratio in mean_ratios(node):
            over = nodes.sources(ratio)
            # At a fit the ratio has no variance, so a simulation would not know its own error.
            self._must_list |= bool(nodes.randomness(ratio))
            mean = self.value(nodes.Cumulant((ratio,), over) if over else ratio)
            if not abs(mean.value - 1) <= 1e-7 + min(5 * mean.standard_error, 0.2):
                raise LimitError(
                    "The second route reaches a copy drawn at a point by weighting samples from "
                    "the truth, and this point is too far from the target for that."
                )
        return under_true_law(node)

    def value(self, node: Node) -> TrueValue:
        """The value of a definition that is not random."""
        node = with_folds_listed(node, self.case.number)
        if self.is_precise:
            direct = under_true_law(node, only_sums=True)
            return self._by_quadrature(lambda route, batch: route.value(direct, batch).array[0])
        node = self._under_true_law(node)
        averages = list(dict.fromkeys(_outermost_averages(node)))

        def combine(runs: Sequence[list[StateTensor]]) -> Numbers:
            batch = StateBatch.of(self.case)
            for average, estimates in zip(averages, zip(*runs, strict=True), strict=True):
                each = np.concatenate([x.array for x in estimates])
                means = [each.mean(axis=0, keepdims=True), (each.sum(axis=0) - each) / (_RUNS - 1)]
                batch.cache[average] = StateTensor(np.concatenate(means), estimates[0].letters)
            value = Enumeration(Diagnostics(), None, 0).value(node, batch).array
            return np.broadcast_to(value, (_RUNS + 1, *value.shape[1:]))

        return self._exact_or_simulated(
            lambda route, batch: route.value(node, batch).array[0],
            lambda route, batch, _: [route.value(x, batch) for x in averages],
            combine,
            _MEAN_DRAWS,
        )

    def on_one_sample(self, parts: Sequence[Node]) -> list[Numbers]:
        """Definitions in many digits, with a row for each value of the observations they name.

        An integral has a rule of only three nodes.
        """
        parts = [under_true_law(x, only_sums=True) for x in parts]
        whole, inner = nodes.Sum(tuple(parts)), Quadrature(Diagnostics(), 3)
        with np.errstate(all="ignore"), ctx.workdps(self.digits):
            over, start = in_listing_order(nodes.sources(whole)), StateBatch.of(self.case)
            drawn = OneSample(self._seed).states(any_function_of(whole), over, start)
            states = [x for x, _, _ in drawn] if over else [start]
            return [np.concatenate([inner.value(x, y).flat(len(y)) for y in states]) for x in parts]

    def size(self, node: Node) -> TrueValue:
        """The root mean square of a random definition, without its largest 1% of values.

        An O_p says nothing of the far tails, where moments need not exist.
        """
        node = with_folds_listed(node, self.case.number)
        node = under_true_law(node, True) if self.is_precise else self._under_true_law(node)
        stand_in, over = any_function_of(node), nodes.sources(node)

        def exactly(route: Enumeration, batch: StateBatch) -> Numbers:
            states = route.states(stand_in, in_listing_order(over), batch)
            parts = [(_norms(route.value(node, x), len(x)), chance) for x, _, chance in states]
            norms, chances = (np.concatenate(x).astype(float) for x in zip(*parts, strict=True))
            route.diagnostics.undefined += chances[np.isnan(norms)].sum()
            return _trimmed_root_mean_square(norms, chances)

        if self.is_precise:
            return self._by_quadrature(exactly, relative=0.25)

        def run(route: Simulation, batch: StateBatch, count: int) -> Numbers:
            (found,) = route.replicates(
                stand_in, over, batch, count, lambda x: [route.exact.value(node, x)]
            )
            norms = _norms(found, count)
            route.diagnostics.undefined += np.isnan(norms).mean()
            return norms

        def combine(runs: Sequence[Numbers]) -> Numbers:
            pooled = [np.ravel(runs), *(np.delete(runs, k, 0).ravel() for k in range(_RUNS))]
            return np.array([_trimmed_root_mean_square(x, np.ones(len(x))) for x in pooled])

        return self._exact_or_simulated(exactly, run, combine, _SIZE_DRAWS)


def _run(
    run: Callable[[Simulation, StateBatch, int], Any],
    case: NumericCase,
    gaussian: GaussianLinear | None,
    count: int,
    seed: np.random.SeedSequence,
) -> tuple[Any, Diagnostics]:
    route = Simulation(Diagnostics(), gaussian, count, np.random.default_rng(seed))
    try:
        with np.errstate(all="ignore"):
            return run(route, StateBatch.of(case), count), route.diagnostics
    except TooManyStates:
        raise LimitError(
            "An inner average has too many terms to be listed for every sample, and an estimate "
            "of it would distort the result. Take a smaller n or m, or a truth with fewer values."
        ) from None


def _outermost_averages(node: Node) -> Iterator[Node]:
    if isinstance(node, nodes.Cumulant | nodes.RowSum | nodes.StandingAverage):
        yield node
    else:
        for child in node.children():
            yield from _outermost_averages(child)


def _norms(value: StateTensor, states: int) -> Numbers:
    return np.asarray(np.linalg.norm(value.flat(states).astype(float), axis=1))


def _trimmed_root_mean_square(norms: Numbers, chances: Numbers) -> Numbers:
    order = np.argsort(norms)[: np.isfinite(norms).sum()]
    below = np.cumsum(chances[order]) / chances[order].sum()
    shares = np.diff(np.minimum(below / _KEPT_SHARE, 1), prepend=0)
    return np.asarray(np.sqrt(shares @ norms[order] ** 2) if len(order) else np.nan)


def statistic_of(value: Any) -> Statistic:
    return as_statistic(getattr(value, "source", value))


def expectation_of(node: Node, population: Population | None) -> Node:
    over = sources_behind(nodes.sources(node), population)
    if any(isinstance(x, Label) for x in over):
        raise NotationError("The statistic names an observation. Sum over it, as in i.sum(x).")
    return joint_cumulant((node,), over, population) if over else node


def true_value(statistic: Any, case: Any, **options: Any) -> TrueValue:
    """The value of a statistic for a case, or its mean if it is random, with no expansion.

    It is exact for a discrete truth with few enough states, and for the mean log-likelihood of a
    normal linear model. Otherwise it is simulated. Of an expansion, the source is taken.

    n: the sample size, if not the case's own.
    m: the subset's size: a number, or an expression in n.
    values: values for any other symbols in the statistic.
    functions, interest: as for `Expansion.evaluate`.
    method: "auto", "exact", "monte carlo" or "quadrature". The last is for a truth with finitely
        many values, and is the default beyond n = 10^8. It gives SymPy floats of many digits.
    order: for quadrature, whose error is then below 10^-4 n^-order.
    replications, seed, n_jobs, progress: for the simulation, by default of 20,000 samples, or
        2,000 for a random expansion. Workers change no result.

    Enumeration leaves out states of probability below 10^-19. Drawn subsets are stratified by their
    rows of high leverage, but only in the outermost mean.

    >>> import sympy as sp
    >>> from sympy.stats import Bernoulli
    >>> p = sp.Symbol("p", positive=True)
    >>> coin = Model(Bernoulli("Y", p), params=[p]).at([0.5], n=100)
    >>> round(true_value(Sample().mle[0] ** 2, coin).value, 6)
    0.2525
    """
    source = statistic_of(statistic)
    route = Route(source, case, **options)
    return route.value(expectation_of(source.node, source.population))
