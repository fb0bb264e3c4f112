"""Quadrature over counts, against closed forms and against values that were computed without it."""

import numpy as np
import pytest
import sympy as sp
from flint import arb, ctx
from hypothesis import given, settings
from hypothesis import strategies as st
from sympy.stats import Bernoulli, Normal

from asymptote import E, Model, Sample, cumulant, expand, m, n, true_value, verify
from asymptote.errors import LimitError, OptionError
from asymptote.verification.gauss_rules import binomial_rule, hypergeometric_rule, normal_rule
from tests.data.counts import a, counts_reference

N = 10**12
P = sp.Rational(3, 10)
Y = Sample(iid=True, correct=True)


@pytest.fixture(scope="module")
def coin():
    return Model(Bernoulli("Y", a), params=[a]).at([P], n=N)


def falling(x, k):
    return np.prod([x - j for j in range(k)], initial=arb(1))


@settings(max_examples=40, deadline=None, derandomize=True)
@given(*[st.sampled_from([0, 1, 2, 5, 1000.5, 10**6, 10**12])] * 2, st.sampled_from([0, 1, 4, 900]))
def test_rules_have_the_factorial_moments_of_their_laws(marked, others, drawn):
    if marked + others < max(drawn, 6):
        return
    with ctx.workdps(80):
        marked, others, drawn, p = arb(marked), arb(others), arb(drawn), arb(2) / 7
        subset, trials = hypergeometric_rule(marked, others, drawn, 3), binomial_rule(others, p, 3)
        for k in range(6):
            of_subset = falling(marked, k) * falling(drawn, k) / falling(marked + others, k)
            for rule, moment in (subset, of_subset), (trials, falling(others, k) * p**k):
                error = sum(weight * falling(node, k) for node, weight in rule) - moment
                assert abs(error) < 1e-50 * (1 + abs(moment))


def test_normal_rule():
    with ctx.workdps(60):
        assert abs(sum(weight * node**8 for node, weight in normal_rule(5)) - 105) < 1e-50


@pytest.mark.parametrize("name", ["correct", "wrong"])
def test_cumulants_of_a_likelihood_ratio(name):
    data, case = counts_reference(name)
    ratio = 2 * (Y.loglik(Y.mle) - Y.loglik(Y.restricted_mle))
    found = true_value(cumulant(ratio, ratio), case, interest=[a], order=1)
    assert found.method == "exact: quadrature"
    assert abs(found.value - sp.Rational(data["at_the_target"]["likelihood_ratio"][1])) < 1e-4 / N


def variance_at(point):
    return point[0] * (1 - point[0])


def test_resamples_copies_and_adjusted_fits(coin):
    b, Z, fresh = Y.resample(), Y.independent_copy(at=Y.mle), Y.independent_copy()
    # The root of score + (1 - 2p)/(p(1 - p)) is (k + 1)/(n + 2).
    smoothed = Y.adjusted_mle(
        lambda w: (1 - 2 * w[0]) / variance_at(w) * Y.point(w["r"])["r"] / w[0]
    )
    twice_shrunk = P * (1 - P) * (1 - sp.Rational(1, N)) ** 2
    for statistic, expected in [
        (b.average(variance_at(b.mle)), twice_shrunk),
        (E(variance_at(Z.mle), over=Z), twice_shrunk),
        ((Y.mle[0] - fresh.mle[0]) ** 2, 2 * P * (1 - P) / N),
        (smoothed[0], (N * P + 1) / (N + 2)),
    ]:
        assert abs(true_value(statistic, coin).value - expected) < 1e-40


@pytest.mark.parametrize("size", [2, 50, N // 4])
def test_subsets_within_a_sample(coin, size):
    q = Y.subset(m)
    spread = q.average((q.score("r") * Y.target["r"] / m) ** 2)
    found = true_value(E(spread * Y.mle[0]) - E(spread) * P, coin, m=size).value
    # The covariance is the third cumulant of one observation, over m n.
    assert abs(found - (1 - 2 * P) * P / (1 - P) / size / N) < 1e-40


def test_a_wrong_coefficient_is_seen(coin):
    expansion = E(Y.loglik(Y.mle) - Y.loglik(), order=1)
    small = coin.resized(10)
    assert verify(expansion, small, method="quadrature").agrees
    report = verify(expansion.source + 1 / (1000 * n), expansion, small, method="quadrature")
    assert report.agrees is False
    assert all(abs(row.error * row.n - 0.001) < 1e-9 for row in report.rows)
    assert verify(expand(Y.loglik(Y.mle), order=0), small, method="quadrature").agrees


@pytest.mark.parametrize("name", ["two_rows", "logistic"])
def test_a_case_in_floats_is_the_same_case_for_both_routes(name, request):
    case, X = request.getfixturevalue(name), Sample()
    report = verify(E(X.mle["r"], order=1), case, n=[10**10, 10**14, 10**18])
    assert report.agrees
    assert report.rate == pytest.approx(-2, abs=1e-6)


def test_refusals(coin):
    normal = Model(Normal("Y", a, 1), params=[a]).at([0], n=N)
    with pytest.raises(LimitError, match="finitely many values"):
        true_value(Y.mle[0], normal)
    with pytest.raises(OptionError, match="order"):
        true_value(Y.mle[0], coin, order="2")
    with pytest.raises(LimitError, match="has not settled"):
        true_value(Y.loglik(Y.mle), coin, n=60, order=8, method="quadrature")


def test_a_float_inside_an_argument_is_not_rounded():
    odds = Model(Bernoulli("Y", 1 / (1 + sp.exp(-0.3 * a))), params=[a])
    bias = E(Y.mle[0] - Y.target[0], order=2)
    assert verify(bias, odds.at([0.7]), n=[N, 2 * N, 4 * N]).agrees
