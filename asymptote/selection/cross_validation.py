"""Leave-m-out cross-validation over all subsets or over random ones, and the choice of method."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from math import ceil

import numpy as np
import pandas as pd

from asymptote.arguments import one_of, whole
from asymptote.errors import LimitError, OptionError
from asymptote.models.backends.arithmetic import Array
from asymptote.selection.criteria import FitSummary
from asymptote.selection.least_squares import HeldOut
from asymptote.selection.rows import named_rows
from asymptote.selection.subsets import (
    MOST_FAVOURED,
    Batch,
    all_subsets,
    random_subsets,
    subset_count,
)
from asymptote.workers import Workers

# Estimated seconds for all candidates: what is spent unasked, and what is refused.
AFFORDABLE = 10.0
LIMIT = 86_400.0

_BATCH_SECONDS = 0.03
# Random subsets say little unless they hold out each row about this often.
_TIMES_HELD_OUT = 10
# The largest standard error of a default, as a share of the penalty that it estimates.
_ERRATIC = 0.15


@dataclass(frozen=True)
class ValidationMethod:
    """Ψ over all subsets, over `subsets` random ones, or to `order` from one fit.

    An approximation that the user did not ask for `is_guarded`: it is mended or refused where it
    may be far off.
    """

    subsets: int | None = None
    order: int | None = None
    seed: int = 0
    favoured: tuple[int, ...] = ()
    is_guarded: bool = False

    def __str__(self) -> str:
        if self.order is not None:
            return f"one-fit approximation, order {self.order}"
        return f"approximation over {self.subsets:,} random subsets" if self.subsets else "exact"

    def count(self, n: int, m: int) -> float:
        return self.subsets or subset_count(n, m)

    def batches(self, n: int, m: int, size: int) -> Iterator[Batch]:
        if self.subsets is None:
            return all_subsets(n, m, size)
        generator = np.random.default_rng(self.seed)
        return random_subsets(n, m, size, self.subsets, self.favoured, generator)


EXACT = ValidationMethod()


def chosen_method(
    fits: Sequence[FitSummary],
    n: int,
    m: int,
    name: str,
    subsets: int | None,
    order: int | None,
    seed: int,
    favoured: tuple[int, ...],
) -> ValidationMethod:
    """One method for all candidates, so that their differences mean something."""
    names = {one_of(name, "method", ("auto", "exact", "random", "one-fit"))} - {"auto"}
    if subsets is not None:
        names, subsets = names | {"random"}, whole(subsets, "subsets", 2)
    if order is not None:
        # Past these orders the formula has so many terms that random subsets are the cheaper way.
        highest = 3 if m == 1 else 2
        names, order = names | {"one-fit"}, whole(order, f"At m = {m}, order", 0, highest)
    if len(names) > 1:
        raise OptionError('subsets= goes with method="random", and order= with method="one-fit".')
    cost = sum(fit.seconds_per_subset(m) for fit in fits) or 1e-9
    d = max((fit.d for fit in fits), default=1)
    quick = next((x for x in (100_000, 10_000) if x * cost < 0.5), 1000)
    is_asked = bool(names)
    name = names.pop() if is_asked else _affordable_method(n, m, d, cost, quick)
    covering = ceil(_TIMES_HELD_OUT * n / m)
    subsets = subsets or (max(quick, covering) if covering * cost <= AFFORDABLE else quick)
    if name == "one-fit":
        # The second-order terms hold arrays of d³ sums over the rows.
        order = int(n * d**3 <= 1e9) if order is None else order
        return ValidationMethod(order=order, is_guarded=not is_asked)
    method = EXACT
    if name == "random":
        outliers = [row for fit in fits for row in fit.outliers(min(m, MOST_FAVOURED))]
        rows = tuple(dict.fromkeys([*outliers, *favoured]))[: min(MOST_FAVOURED, n // 2)]
        method = ValidationMethod(
            subsets, None, whole(seed, "seed", 0), rows, is_guarded=not is_asked
        )
    if (count := method.count(n, m)) * cost > LIMIT:
        written = f"{count:.3g}" if np.isfinite(float(count)) else "more than 1e+100"
        raise LimitError(
            f"Cross-validation over {written} subsets would take more than a day. Use "
            'method="random" with fewer subsets=, or method="one-fit".'
        )
    return method


def _affordable_method(n: int, m: int, d: int, cost: float, subsets: int) -> str:
    count = subset_count(n, m)
    # Leaving one row out in turn, by updates, costs no more than the fit.
    if count * cost <= AFFORDABLE or (m == 1 and cost < 1e-4):
        return "exact"
    if n - m < 10 * d:
        # The one-fit series is in d/(n − m), and of no use here.
        return "exact" if count <= subsets else "random"
    covers = subsets * m >= _TIMES_HELD_OUT * n
    return "random" if covers and subsets * cost <= AFFORDABLE else "one-fit"


@dataclass
class SubsetMean:
    """The running mean of a sum over each subset, as an estimate of that sum over all n rows.

    The subset's sum of the `control`, such as each row's value at the full fit, has a known mean.
    It is taken off to cut the variance.
    """

    control: Array
    # A change from the control that is too small to matter.
    least_change: float
    count: int = 0
    total: float = 0.0
    # The root of the changes' sum of squares, which itself could overflow or underflow.
    norm: float = 0.0
    failures: int = 0
    failed_weight: float = 0.0
    example: Array | None = None

    def add(self, batch: Batch, sums: Array) -> None:
        subsets, failed = batch.subsets, ~np.isfinite(sums)
        if failed.any():
            self.failures += int(failed.sum())
            self.failed_weight += batch.weights[failed].sum()
            self.example = np.sort(subsets[failed][0]) if self.example is None else self.example
        scale = batch.weights * len(self.control) / subsets.shape[1]
        changes = np.where(failed, 0, scale * (sums - self.control[subsets].sum(axis=1)))
        self.count += len(changes)
        self.total += changes.sum()
        self.norm = np.hypot.reduce(changes, initial=self.norm)

    @property
    def is_defined(self) -> bool:
        """Failures that are too rare for as many uniform draws to meet are left out."""
        return self.failed_weight < 1

    @property
    def value(self) -> float:
        return float(self.control.sum() + self.total / self.count)

    @property
    def is_erratic(self) -> bool:
        """Whether so few draws carry the mean that its standard error cannot be trusted either."""
        return self.standard_error > _ERRATIC * max(abs(self.total / self.count), self.least_change)

    @property
    def standard_error(self) -> float:
        spread = max(1 - (self.total / (self.norm or 1)) ** 2 / self.count, 0.0)
        return float(self.norm * np.sqrt(spread / (self.count - 1) / self.count))


@dataclass
class ValidationResult:
    """Ψ, and for least squares the sum of squared prediction errors on the same scale."""

    loglik: SubsetMean
    squares: SubsetMean | None
    reasons: set[str] = field(default_factory=set)

    def failure(self, mean: SubsetMean, labels: pd.Index) -> str:
        """Which training sets give no fit."""
        assert mean.example is not None
        reasons = " or ".join(sorted(self.reasons))
        rows = named_rows(labels[mean.example])
        if len(mean.example) == 1 and reasons == "singular":
            more = f" (and {mean.failures - 1:,} more)" * (mean.failures > 1)
            return f"{rows}{more} has leverage 1, so the training set without it is singular"
        verb = "is" if mean.failures == 1 else "are"
        return (
            f"{mean.failures:,} of {mean.count:,} training sets {verb} {reasons}, "
            f"such as the one without {rows}"
        )


def cross_validate(
    fit: FitSummary, m: int, method: ValidationMethod, workers: Workers, title: str
) -> ValidationResult:
    squares = None if fit.rss is None else SubsetMean(fit.residuals**2, fit.rss / fit.n)
    result = ValidationResult(SubsetMean(fit.logliks, 1.0), squares)
    size = ceil(_BATCH_SECONDS / fit.seconds_per_subset(m))
    batches, count = method.batches(fit.n, m, size), ceil(method.count(fit.n, m) / size)
    work = partial(_held_out, fit)
    for batch, held_out in workers.map(work, batches, count, title):
        result.loglik.add(batch, held_out.loglik)
        if squares and held_out.squares is not None:
            squares.add(batch, held_out.squares)
        result.reasons.update(held_out.reasons)
    return result


def _held_out(fit: FitSummary, batch: Batch) -> tuple[Batch, HeldOut]:
    return batch, fit.held_out(batch.subsets)
