"""The Bayesian entries, against values that were computed with no expansion."""

import numpy as np
import pytest
import sympy as sp
from sympy.stats import Poisson

from asymptote import E, Model, Sample, Smooth, catalogue, cumulant, d, derive, expand, m, n
from asymptote.errors import ModelError
from tests.data.counts import counts_reference, expression

g = Smooth("g")


def posterior_variance(Y):
    w = Y.posterior(g)
    return cumulant(w[0], w[0], over=w)


REFERENCE = {
    "posterior_mean": lambda Y: Y.posterior(g)[0],
    "posterior_variance": posterior_variance,
    "predictive_minus_plug_in": lambda Y: -n * catalogue.predictive_risk(Y),
    "waic_minus_predictive": catalogue.waic_bias,
    "loo_minus_predictive": catalogue.bayesian_loo_bias,
    "dic_minus_its_target": catalogue.dic_bias,
}


@pytest.mark.parametrize("key", REFERENCE)
@pytest.mark.parametrize("name", ["correct", "wrong"])
def test_reference_values(name, key):
    data, case = counts_reference(name)
    Y = Sample(iid=True, correct=True) if name == "correct" else Sample()
    found = E(REFERENCE[key](Y), order=1).evaluate(
        case, functions={"g": expression(data["log_prior"])}, digits=40
    )
    assert abs(found - sp.Rational(data["posterior"][key][0])) * data["n"] < 1e-6


def test_waic_errs_alike_for_every_model_and_prior():
    assert derive("waic-bias", iid=True).formula == -d / (2 * n)


def test_leave_m_out_has_a_remainder_that_is_small_for_small_m():
    assert str(derive("bayesian-cv-bias", iid=True)) == "-m d/(2(n-m)) + O(n/(n-m)^2)"


def test_leave_one_out_from_one_posterior_is_that_from_n():
    Y = Sample()
    harmonic, refitted = (
        expand(x, order=1, about=Y.mle)
        for x in (
            catalogue.bayesian_leave_one_out(Y, g),
            catalogue.bayesian_cross_validation(Y, 1, g),
        )
    )
    jointly = catalogue.bayesian_cross_validation(Y, m, g, joint=True).subs({m: 1})
    assert harmonic == refitted == expand(jointly, order=1, about=Y.mle)


def test_a_conjugate_posterior_on_data():
    rate, counts = sp.Symbol("rate", positive=True), [3, 1, 4, 1, 5, 9, 2, 6, 5, 3] * 10
    fit = Model(Poisson("Y", rate), params=[rate]).fit({"Y": counts})
    prior = {"functions": {"g": 2 * sp.log(rate) - rate - sp.log(2)}}
    shape, size = sum(counts) + 3, len(counts) + 1
    constant = sum(sp.loggamma(k + 1) for k in [2, *counts])
    marginal = float(sp.loggamma(shape) - shape * sp.log(size) - constant)
    assert derive("lindley", 3).evaluate(fit, **prior) == pytest.approx([shape / size], abs=1e-7)
    assert derive("laplace", 2).evaluate(fit, **prior) == pytest.approx(marginal, abs=1e-6)
    with pytest.raises(ModelError, match="prior of order n"):
        derive("lindley").evaluate(fit, functions={"g": -n * rate})
    bic = catalogue.bic(Sample()).evaluate(fit)
    assert bic == pytest.approx(fit.loglik - np.log(100) / 2)
    assert bic + derive("bic-error").evaluate(fit, **prior) == pytest.approx(marginal, abs=0.01)
