"""Strata of subsets, so that a simulation meets the rare ones that can carry much of a mean.

A training set that lacks all of a few rows of high leverage predicts them very badly. Uniform draws
may never hold such a subset, and then neither the estimate nor its standard error shows it.

`selection/subsets.py` has the same leverage limits and hypergeometric chances. They are written
twice on purpose: this route is the check on that one, so they must not share a fault.
"""

from __future__ import annotations

from dataclasses import dataclass
from math import comb, perm

import numpy as np

from asymptote.verification.functions import WeightedPoints
from asymptote.verification.numeric_case import NumericCase
from asymptote.verification.tensors import Numbers

_LEAST_LEVERAGE, _MOST_OBSERVATIONS = 0.04, 24


@dataclass(frozen=True)
class Strata:
    """Draw k takes `taken[k]` of the observations in the design rows that are `influential`, and
    has the weight `weights[k]`. The weights have mean 1."""

    influential: Numbers
    taken: Numbers
    weights: Numbers

    @classmethod
    def of(cls, case: NumericCase, size: int, draws: int) -> Strata | None:
        """For about this many subsets of this size; None if no row stands out."""
        # Draws come in pairs, so that each half of them is stratified too, as the controls need.
        n, pairs = case.n, (draws + 1) // 2
        influential = _influential(case, min(_MOST_OBSERVATIONS, pairs // 2 - 1))
        if not (few := int(case.counts[influential].sum())):
            return None
        taken = np.arange(max(0, few - n + size), min(few, size) + 1)
        ways = (comb(few, k) * perm(size, k) * perm(n - size, few - k) for k in taken.tolist())
        chances = np.array([x / perm(n, few) for x in ways])
        # Half of the draws are shared equally, and the rest in proportion to the chances.
        shares = pairs // (2 * len(taken)) + (chances * (pairs // 2)).astype(int)
        shares[chances.argmax()] += pairs - shares.sum()
        weights = chances * pairs / shares
        return cls(influential, np.repeat(taken, 2 * shares), np.repeat(weights, 2 * shares))


def _influential(case: NumericCase, most: int) -> Numbers:
    """Which design rows have a large share of the information, tr(I⁻¹ I_i), in each observation."""
    rows = WeightedPoints(case.truth.weights, case.truth.points)
    hessians = case.function(case.fitted).total(2, case.target, [rows])
    leverages = -np.einsum("rs,gsr->g", np.linalg.inv(case.information), hessians) / case.n
    order = np.argsort(-leverages, kind="stable")
    among_most = np.isin(np.arange(len(order)), order[case.counts[order].cumsum() <= most])
    return np.asarray(among_most & (leverages > max(_LEAST_LEVERAGE, 2 * case.dim / case.n)))
