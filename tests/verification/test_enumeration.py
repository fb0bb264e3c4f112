"""Counts and shortcuts, against plain loops over every sequence of four observations."""

from collections import Counter
from functools import cache
from itertools import combinations, product

import numpy as np
import pytest
import sympy as sp
from scipy.optimize import fsolve
from scipy.stats import binom
from sympy.stats import Bernoulli, Poisson

from asymptote import E, Model, Sample, cumulant, exp, log, n, true_value
from asymptote.errors import ModelError, OptionError

ROWS, ONES = (0, 0, 1, 1), (1, 1, 1, 1)
PAIRS = [tuple(int(i in pair) for i in range(4)) for pair in combinations(range(4), 2)]
SINGLES = [tuple(row) for row in np.eye(4, dtype=int)]
RESAMPLES = Counter(tuple(np.bincount(x, minlength=4)) for x in product(range(4), repeat=4))
SAMPLES = list(product((0, 2), repeat=4))


def rest(weights):
    return tuple(1 - np.array(weights))


def mean(function):
    chances = (
        [0.4 + x / 4 if y else 0.6 - x / 4 for x, y in zip(ROWS, s, strict=True)] for s in SAMPLES
    )
    return sum(np.prod(p) * function(s) for p, s in zip(chances, SAMPLES, strict=True))


def average(values, times=None):
    return np.average(list(values), axis=0, weights=times and list(times))


class Loops:
    def __init__(self, case):
        model = case.model
        arguments = [model.params, model.covariates[0], model.response]
        self._loglik = sp.lambdify(arguments, model.loglik)
        self._score = sp.lambdify(arguments, [model.loglik.diff(x) for x in model.params])
        self.target, self.fit = case.target.astype(float), cache(self._fit)

    def loglik(self, sample, weights, at):
        return self._loglik(at, np.array(ROWS), np.array(sample)) @ weights

    def score(self, sample, weights, at):
        return np.array(self._score(at, np.array(ROWS), np.array(sample))) @ weights

    def _fit(self, sample, weights=ONES):
        return fsolve(lambda at: self.score(sample, weights, at), self.target, xtol=1e-11)

    def cv(self, sample):
        return average(self.loglik(sample, q, self.fit(sample, rest(q))) for q in PAIRS)


Y = Sample()
Z, q, p, i, b = Y.independent_copy(), Y.subset(2), Y.subset(2), Y.observation(), Y.resample()
k = b.observation()
cv = q.average(q.loglik((~q).mle))

TABLE = {
    "fit": (Y.mle["r"], lambda L: mean(L.fit)),
    "cross-validation": (cv, lambda L: mean(L.cv)),
    "its variance": (cumulant(cv, cv), lambda L: mean(lambda s: L.cv(s) ** 2) - mean(L.cv) ** 2),
    "its third cumulant": (
        cumulant(cv, cv, cv),
        lambda L: (lambda centre: mean(lambda s: (L.cv(s) - centre) ** 3))(mean(L.cv)),
    ),
    "a function of a partial mean": (
        log(-E(Z.loglik(Y.mle), over=Z)),
        lambda L: mean(lambda s: np.log(-mean(lambda z: L.loglik(z, ONES, L.fit(s))))),
    ),
    "two subsets": (
        q.loglik(p.mle) * q.mle[1],
        lambda L: mean(
            lambda s: average(
                L.loglik(s, u, L.fit(s, v)) * L.fit(s, u)[1] for u, v in product(PAIRS, PAIRS)
            )
        ),
    ),
    "a sum over rows": (
        i.sum(exp(i.loglik((~i).mle))),
        lambda L: mean(lambda s: sum(np.exp(L.loglik(s, u, L.fit(s, rest(u)))) for u in SINGLES)),
    ),
    "a moment of a subset": (
        q.nu("r,s,0"),
        lambda L: average(
            mean(lambda s, u=u: np.outer(*[L.score(s, u, L.target)] * 2) * L.loglik(s, u, L.target))
            for u in PAIRS
        ),
    ),
    "a sum over a resample": (
        k.sum(k.loglik(b.mle) ** 2),
        lambda L: mean(
            lambda s: average(
                (np.dot(w, [L.loglik(s, u, L.fit(s, w)) ** 2 for u in SINGLES]) for w in RESAMPLES),
                RESAMPLES.values(),
            )
        ),
    ),
    "a variance given the resample": (
        cumulant(b.loglik(), b.loglik(), over=Y),
        lambda L: average(
            (
                mean(lambda s, w=w: L.loglik(s, w, L.target) ** 2)
                - mean(lambda s, w=w: L.loglik(s, w, L.target)) ** 2
                for w in RESAMPLES
            ),
            RESAMPLES.values(),
        ),
    ),
}


@pytest.fixture(scope="module")
def loops(two_rows):
    return Loops(two_rows)


@pytest.mark.parametrize("name", TABLE)
def test_against_loops_over_sequences(name, two_rows, loops):
    statistic, by_loops = TABLE[name]
    expected = by_loops(loops)
    exact = true_value(statistic, two_rows, n=4, method="exact")
    assert exact.value == pytest.approx(expected, abs=1e-8)
    simulated = true_value(statistic, two_rows, n=4, method="monte carlo", replications=1600)
    assert np.all(np.abs(simulated.value - expected) < 4 * simulated.standard_error + 1e-8)


def test_samples_with_no_fit_are_left_out_and_reported():
    logit = sp.Symbol("logit", real=True)
    case = Model(Bernoulli("Y", 1 / (1 + sp.exp(-logit))), params=[logit]).at([1.0], n=10)
    chances, successes = binom.pmf(range(11), 10, 1 / (1 + np.exp(-1))), np.arange(1, 10)
    found = true_value(Y.mle[0], case)
    assert (found.failed, found.fits) == (2, 11)
    assert found.undefined == pytest.approx(chances[0] + chances[10])
    logits = np.log(successes / (10 - successes))
    assert found.value == pytest.approx(np.average(logits, weights=chances[1:10]))
    assert "2 of 11 fits do not exist" in repr(found)
    simulated = true_value(Y.mle[0], case, method="monte carlo", replications=6400)
    assert simulated.failed / simulated.fits == pytest.approx(found.undefined, rel=0.25)
    assert simulated.value == pytest.approx(found.value, abs=4 * simulated.standard_error)


def test_a_maximum_on_the_boundary_is_no_fit():
    rate = sp.Symbol("rate", positive=True)
    found = true_value(Y.mle[0], Model(Poisson("Y", rate), params=[rate]).at([0.5], n=4))
    assert found.undefined == pytest.approx(np.exp(-2))
    assert found.value == pytest.approx(0.5 / (1 - np.exp(-2)))


def test_firths_fit_exists_under_separation(logistic):
    fit = Y.adjusted_mle(lambda w: Y.derivative("rst", w) * Y.inverse_hessian("st", w) / 2)
    found = true_value(fit[0], logistic, n=10)
    chances = binom.pmf(range(6), 5, 1 / (1 + np.exp(-0.3)))
    assert found.failed == 0
    assert found.value == pytest.approx(chances @ np.log(np.arange(0.5, 6) / np.arange(5.5, 0, -1)))


def test_a_million_observations_of_two_values():
    chance = sp.Symbol("chance", positive=True)
    case = Model(Bernoulli("Y", chance), params=[chance]).at([0.3], n=10**6)
    found = true_value(n * cumulant(Y.mle[0], Y.mle[0]), case, method="exact")
    assert found.value == pytest.approx(0.21, rel=1e-7)


def test_a_shifted_covariate_changes_no_true_value_or_is_refused():
    a, b, x = sp.symbols("a b x", real=True)
    model = Model(Bernoulli("Y", 1 / (1 + sp.exp(-a - b * x))), params=[a, b])

    def mean_slope(shift):
        case = model.at([-shift / 2, 0.5], design={x: [shift, shift + 1, shift + 2]}, n=12)
        return true_value(Sample().mle[1], case).value

    assert mean_slope(2000) == pytest.approx(mean_slope(0))
    with pytest.raises(ModelError, match="Centre the covariates"):
        mean_slope(300_000)


def test_a_rare_value_keeps_its_probability():
    a, y = sp.symbols("a y", real=True)
    case = Model(-((y - a) ** 2), y, [a]).under(Bernoulli("Y", 1e-14), n=10)
    assert true_value(Sample().mle[0], case).value == pytest.approx(1e-14, rel=1e-6, abs=0)


def test_one_name_may_stand_for_the_list_of_interest():
    level, slope, x = sp.symbols("level slope x", real=True)
    model = Model(Bernoulli("Y", 1 / (1 + sp.exp(-level - slope * x))), params=[level, slope])
    case = model.at([0, 1], design={x: [0, 1]}, n=6)
    held = Sample().restricted_mle[1]
    assert true_value(held, case, interest="slope").value == pytest.approx(1)
    with pytest.raises(OptionError, match="order is a number"):
        true_value(held, case, interest="slope", order=float("nan"))
