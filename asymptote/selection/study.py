"""Simulation from a normal linear truth: how biased a criterion is, and what it selects."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from math import ceil
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import pandas as pd
import sympy as sp
from sympy.stats import Normal

from asymptote.arguments import rows_left_out, some_of, whole
from asymptote.errors import DataError, OptionError
from asymptote.models.backends.arithmetic import Array
from asymptote.models.backends.bases import Basis
from asymptote.models.case import Case
from asymptote.regression.design.spans import full_rank_basis, is_nearly_spanned, leverages
from asymptote.regression.families.family import specification_of
from asymptote.regression.families.likelihood import design_columns, family_model
from asymptote.regression.families.standard import glm
from asymptote.selection.centring import spanning_design
from asymptote.selection.criteria import (
    OF_LEAST_SQUARES,
    OF_LIKELIHOOD,
    FitAmongRivals,
    Undefined,
    largest_variance,
    zhang_alpha,
)
from asymptote.selection.formulas import Formula
from asymptote.selection.least_squares import (
    LinearFit,
    isolated_rows,
    normal_loglik,
    squares_out_of_range,
)
from asymptote.selection.rows import as_frame, shared_rows
from asymptote.selection.subsets import all_subsets, high_leverage, random_subsets, subset_count
from asymptote.workers import Workers


class Summary(NamedTuple):
    """A candidate's fits to a batch of samples, as a criterion of the user's own sees them."""

    n: int
    p: int
    d: int
    rss: Array
    loglik: Array


# The value to minimise in each sample, from a candidate's summary and that of the largest.
Criterion: TypeAlias = Callable[[Summary, Summary], Array]
# The same for every candidate, from all their fits.
_Rule: TypeAlias = Callable[[list[LinearFit]], list[Array]]

MAX_ROWS = 1_000_000
MAX_REPLICATIONS = 10**8

# A batch draws from its own seed, so that it does not matter which worker runs it.
_LEAST_BATCHES = 20
_BATCH_ENTRIES = 200_000
_LEAST_NOISE = 1e-9


class Study:
    """Responses drawn from the normal linear model `truth`, as fitted to `data`.

    The true variance is RSS/(rows − p). For an `n` beyond the data, the design is extended by
    resampling each column separately; with one seed, a smaller design is the start of a larger.

    >>> study = Study(steam(), "steam ~ temperature", n=50, seed=1)
    >>> chances = study.selection(["steam ~ temperature", "steam ~ ."], ["BIC"], n_jobs=1)
    >>> chances.probability.round(1).tolist()
    [1.0, 0.0]
    """

    def __init__(
        self, data: pd.DataFrame, truth: str, *, n: int | None = None, seed: int = 0
    ) -> None:
        data = as_frame(data)
        self._seed = whole(seed, "seed", 0)
        self.n = len(data) if n is None else whole(n, "n", 2, MAX_ROWS)
        self._truth = _formula(truth, data)
        _complete(data, self._truth)
        self._extended = _extended(data, self.n, self._seed)
        rows = _complete(self._extended, self._truth)
        # The further rows get no weight, but their place in the basis.
        is_observed = np.arange(len(rows)) < len(data)
        design = self._truth.design(rows)
        design, basis = spanning_design(self._truth, rows, design, is_observed.astype(float))
        response = design.response[is_observed]
        if basis.dependent or is_nearly_spanned(design.matrix[is_observed], response):
            raise DataError(
                f"The truth {truth!r} is collinear on these data, or fits perfectly. If the "
                "response varies only in its last digits, subtract a constant from it."
            )
        if refusal := squares_out_of_range(response):
            raise DataError(f"The truth {truth!r} has no fit: {refusal}.")
        fit = LinearFit(basis.vectors[is_observed], response)
        self.means: Array = basis.vectors[: self.n] @ fit.coefficients
        self.variance = float(fit.rss / (fit.n - fit.p))
        if np.sqrt(self.variance) < _LEAST_NOISE * np.abs(self.means).max():
            raise DataError(
                f"The errors of {truth!r} are so small beside its means that simulated responses "
                "would keep under six digits of them. Subtract a constant from the response."
            )

    def __repr__(self) -> str:
        return f"<Study of {self._truth.text}: n = {self.n}, variance {self.variance:.4g}>"

    def basis(self, candidate: str) -> Array:
        """An orthonormal basis of the candidate's design."""
        return self._design(candidate)[1].vectors

    def _design(self, candidate: str) -> tuple[Array, Basis]:
        """The candidate's own columns, and a basis of their span."""
        formula = _formula(candidate, self._extended)
        if formula.response.key != self._truth.response.key:
            raise DataError(f"{candidate!r} must have the response {self._truth.response.text}.")
        rows = _complete(self._extended, formula)
        design, is_used = formula.design(rows), np.arange(len(rows)) < self.n
        basis = spanning_design(formula, rows, design, is_used.astype(float))[1]
        matrix, basis = design.matrix[is_used], basis._replace(vectors=basis.vectors[is_used])
        if basis.dependent or matrix.shape[1] >= self.n:
            raise DataError(f"{candidate!r} is collinear on {self.n} rows, or fits them perfectly.")
        return matrix, basis

    def case(self, candidate: str) -> Case:
        """The candidate under this truth, for `evaluate` and `true_value`.

        Its parameters are the coefficients of the formula's columns, and then the variance.
        """
        matrix = self._design(candidate)[0]
        basis = full_rank_basis(matrix)
        best, mean = LinearFit(basis.vectors, self.means), sp.Symbol("mean", real=True)
        coefficients = basis.change @ best.coefficients
        return family_model(specification_of(glm("gaussian")), best.p).under(
            Normal("Y", mean, np.sqrt(self.variance)),
            design={**design_columns(matrix.T), mean: self.means},
            target=[*coefficients, self.variance + best.variance],
        )

    def bias(
        self,
        candidate: str,
        m: int | sp.Expr | Iterable[int | sp.Expr] = 1,
        *,
        replications: int = 1000,
        subsets: int = 2500,
        n_jobs: int | None = -1,
        progress: bool = True,
    ) -> pd.DataFrame:
        """For each m: the target η, and the bias and standard deviation of Ψ_CV(m) as its estimate.

        Where there are more than `subsets` subsets, each batch of samples draws that many, and
        the standard errors cover that too. `singular` counts the training sets left out as such.
        """
        basis = self.basis(candidate)
        if reason := isolated_rows(leverages(basis), range(self.n)):
            raise DataError(f"Cross-validation of {candidate!r} is undefined: {reason}.")
        sizes = [rows_left_out(size, self.n) for size in (m if isinstance(m, Iterable) else [m])]
        if not sizes or self.n - max(sizes) - basis.shape[1] <= 2:
            raise OptionError(
                f"Ψ has a finite mean only if n − m − p > 2. With n = {self.n} and "
                f"p = {basis.shape[1]}, give values of m up to {self.n - basis.shape[1] - 3}."
            )
        work = partial(
            self._bias_batch, basis, sizes, whole(subsets, "subsets", 1, MAX_REPLICATIONS)
        )
        etas, psis, singular = zip(
            *self._run(work, replications, Workers(n_jobs, progress)), strict=True
        )
        deviations = np.concatenate(psis, axis=1).std(axis=1, ddof=1)
        mean = np.concatenate(psis, axis=1).mean(axis=1, keepdims=True)
        bias, bias_se = _mean_of_batches([psi - eta for psi, eta in zip(psis, etas, strict=True)])
        eta, eta_se = _mean_of_batches(etas)
        variance_se = _mean_of_batches([(psi - mean) ** 2 for psi in psis])[1]
        columns = {"eta": eta, "eta_se": eta_se, "bias": bias, "bias_se": bias_se}
        columns |= {"sd": deviations, "sd_se": variance_se / (2 * deviations)}
        return pd.DataFrame({**columns, "singular": sum(singular)}, pd.Index(sizes, name="m"))

    def selection(
        self,
        candidates: Iterable[str] | Mapping[Any, str],
        criteria: Iterable[str] | Mapping[Any, Criterion] = ("AIC", "BIC", "CV"),
        *,
        m: int | sp.Expr = 1,
        replications: int = 1000,
        n_jobs: int | None = -1,
        progress: bool = True,
    ) -> pd.DataFrame:
        """The `probability` that each criterion selects each candidate, with its standard error.

        candidates: formulas, in a list or in a dict by name.
        criteria: names from `compare`, other than CVm and MSEm; or a dict of functions of a
            candidate's `Summary` and the largest candidate's, which give the value to minimise.
            Of several with the most coefficients, the largest is the best fit in each sample.
        m: sets the α of CR.
        """
        if isinstance(candidates, str) or not np.iterable(candidates):
            raise OptionError(f"A study of selection needs a list of formulas, not {candidates!r}.")
        formulas = (
            dict(candidates) if isinstance(candidates, Mapping) else {str(x): x for x in candidates}
        )
        if not formulas:
            raise OptionError("A study of selection needs a list of formulas, not an empty one.")
        bases = [self.basis(formula) for formula in formulas.values()]
        rules = _rules(criteria, zhang_alpha(self.n, rows_left_out(m, self.n)))
        work = partial(self._selection_batch, bases, rules)
        shares = (
            np.sum(self._run(work, replications, Workers(n_jobs, progress)), axis=0).ravel()
            / replications
        )
        index = pd.MultiIndex.from_product([rules, formulas], names=["criterion", "candidate"])
        errors = np.sqrt(shares * (1 - shares) / replications)
        return pd.DataFrame({"probability": shares, "se": errors}, index)

    def _run(self, work: Callable[[Any], Any], replications: int, workers: Workers) -> list[Any]:
        """The result of each batch, which is given by its number and its size."""
        total = whole(replications, "replications", 2, MAX_REPLICATIONS)
        count = min(total, max(_LEAST_BATCHES, ceil(total * max(self.n, 1000) / _BATCH_ENTRIES)))
        batches = ((number, len(range(number, total, count))) for number in range(count))
        return list(workers.map(work, batches, count, f"Simulating at n = {self.n}"))

    def _generator(self, *key: int) -> np.random.Generator:
        return np.random.default_rng(np.random.SeedSequence(self._seed, spawn_key=(self.n, *key)))

    def _responses(self, number: int, size: int) -> Array:
        return self._generator(number).normal(self.means, np.sqrt(self.variance), (size, self.n))

    def _bias_batch(
        self, basis: Array, sizes: list[int], subsets: int, batch: tuple[int, int]
    ) -> tuple[Array, Array, Array]:
        responses = self._responses(*batch)
        fit = LinearFit(basis, responses)
        # The mean over new responses is known, so only the fit is simulated.
        missed = np.sum((self.means - responses + fit.residuals) ** 2, axis=1)
        eta = normal_loglik(self.n * self.variance + missed, self.n, fit.variance)
        psis, singular, favoured = [], [], high_leverage([fit.leverages])
        for m in sizes:
            size = ceil(_BATCH_ENTRIES / (m * (len(responses) + fit.p) + self.n))
            generator = self._generator(batch[0], m)
            chunks = (
                all_subsets(self.n, m, size)
                if subset_count(self.n, m) <= subsets
                else random_subsets(self.n, m, size, subsets, favoured, generator)
            )
            change, used, failed = np.zeros(len(responses)), 0, 0
            for chunk, weights in chunks:
                logliks = fit.held_out(chunk).loglik
                regular = np.isfinite(logliks).all(axis=0)
                # As in `compare`, the subset's value at the full fit serves as a control.
                times = np.bincount(chunk[regular].ravel(), weights[regular].repeat(m), self.n)
                change += logliks[:, regular] @ weights[regular] - fit.logliks @ times
                used, failed = used + weights[regular].sum(), failed + (~regular).sum()
            psis.append(fit.logliks.sum(axis=1) + self.n / m * change / used)
            singular.append(failed)
        return eta, np.array(psis), np.array(singular)

    def _selection_batch(
        self, bases: list[Array], rules: dict[Any, _Rule], batch: tuple[int, int]
    ) -> Array:
        responses = self._responses(*batch)
        fits = [LinearFit(basis, responses) for basis in bases]
        counts = []
        for name, rule in rules.items():
            values = np.array(rule(fits))
            if np.isnan(values).any():
                position = np.isnan(values).any(axis=1).argmax() + 1
                raise DataError(f"The criterion {name} has no value for candidate {position}.")
            counts.append(np.bincount(values.argmin(axis=0), minlength=len(fits)))
        return np.array(counts)


def _rules(criteria: object, alpha: float) -> dict[Any, _Rule]:
    if not isinstance(criteria, Mapping):
        names = some_of(criteria, "A criterion", [*OF_LIKELIHOOD, "CV", *OF_LEAST_SQUARES])
        return {name: partial(_named, name, alpha) for name in names}
    if not criteria or not all(map(callable, criteria.values())):
        raise OptionError("A dict of criteria holds functions, as in lambda x, largest: x.rss.")
    return {name: partial(_own, criterion) for name, criterion in criteria.items()}


def _own(criterion: Criterion, fits: list[LinearFit]) -> list[Array]:
    summaries = [Summary(x.n, x.p, x.d, x.rss, x.logliks.sum(axis=-1)) for x in fits]
    most = max(x.p for x in fits)
    tied = [x for x in summaries if x.p == most]
    largest = tied[0]._replace(
        rss=np.min([x.rss for x in tied], axis=0), loglik=np.max([x.loglik for x in tied], axis=0)
    )
    values, shape = [np.asarray(criterion(x, largest)) for x in summaries], largest.rss.shape
    if any(x.shape not in ((), shape) or x.dtype.kind not in "biuf" for x in values):
        raise OptionError("A criterion must give one number for each sample, as x.rss does.")
    return [np.broadcast_to(x, shape) for x in values]


def _named(name: str, alpha: float, fits: list[LinearFit]) -> list[Array]:
    if name == "CV":
        return [_leave_one_out(fit) for fit in fits]
    criterion, variance = (OF_LIKELIHOOD | OF_LEAST_SQUARES)[name], largest_variance(fits)
    try:
        return [criterion(FitAmongRivals(fit, variance, alpha)) for fit in fits]
    except Undefined as reason:
        raise DataError(f"{name} is undefined: {reason}.") from None


def _leave_one_out(fit: LinearFit) -> Array:
    squares = fit.held_out(np.arange(fit.n)[:, None]).squares
    if squares is None or np.isnan(squares).any():
        raise DataError("CV is undefined, because a candidate gives a row leverage 1.")
    return np.asarray(squares.mean(axis=-1))


def _formula(text: object, data: pd.DataFrame) -> Formula:
    if not isinstance(text, str):
        raise OptionError(f'A study takes formulas, such as "y ~ a + b"; not {text!r}.')
    formula = Formula(text, data.columns)
    if formula.has_offset:
        raise OptionError(f"A study is of linear models with no offset: {text!r}.")
    return formula


def _complete(data: pd.DataFrame, formula: Formula) -> pd.DataFrame:
    used, notes = shared_rows(data, formula.columns)
    if notes:
        raise DataError(f"A study needs complete rows, but there are {notes[0].split(':')[0]}.")
    return used


def _extended(data: pd.DataFrame, n: int, seed: int) -> pd.DataFrame:
    columns = []
    for position, (_, column) in enumerate(data.items()):
        generator = np.random.default_rng([seed, position])
        drawn = generator.integers(len(data), size=max(n - len(data), 0))
        columns.append(column.iloc[np.r_[: len(data), drawn]].reset_index(drop=True))
    return pd.concat(columns, axis=1)


def _mean_of_batches(batches: Sequence[Array]) -> tuple[Array, Array]:
    """The mean over the last axis and its standard error; only the batches are independent."""
    sizes = np.array([batch.shape[-1] for batch in batches])
    totals = np.stack([batch.sum(axis=-1) for batch in batches], axis=-1)
    mean = totals.sum(axis=-1, keepdims=True) / sizes.sum()
    spread = np.sum((totals - sizes * mean) ** 2, axis=-1) * len(sizes) / (len(sizes) - 1)
    return mean[..., 0], np.sqrt(spread) / sizes.sum()
