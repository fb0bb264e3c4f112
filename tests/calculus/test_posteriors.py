"""Posterior means and marginal likelihoods, for a wrong model with unequal rows."""

import pytest
import sympy as sp
from hypothesis import given, settings
from hypothesis import strategies as st
from sympy.stats import Bernoulli, Exponential, FiniteRV

from asymptote import (
    E,
    Model,
    Sample,
    Smooth,
    catalogue,
    check,
    cumulant,
    d,
    exp,
    expand,
    families,
    log,
    logdet,
    m,
    n,
    sqrt,
    true_value,
    verify,
)
from asymptote.calculus.language.gradients import gradient
from asymptote.errors import ExpansionError, LimitError, NotationError
from tests.verification.conftest import CONCAVE, R, a, b, x, y

FUNCTIONS = {"g": sp.exp(a / 2) + a * b - b**2, "h": sp.sin(a) + b**3 + b, "L": a * (y - b) ** 2}
g, h, p = Smooth("g"), Smooth("h"), sp.Symbol("p", positive=True)
Y = Sample()
w, i, q = Y.posterior(g), Y.observation(), Y.subset(m)


@pytest.fixture(scope="module")
def wrong():
    truth = FiniteRV("Y", {0: R(3, 5) - x / 4, 2: R(2, 5) + x / 4})
    return Model(CONCAVE, response=y, params=[a, b]).under(truth, design={x: [0, 1]})


def assert_sharp(expansion, case):
    """The error falls just as the remainder says, which no wrong coefficient would allow."""
    report = verify(expansion, case, n=[10**10, 10**12], functions=FUNCTIONS)
    assert report.rate == pytest.approx(report.claimed_rate, abs=0.01)


def weighted(value):
    return w.average(exp(-i.loglik(w)) * value)


def strong(point):
    return sqrt(n) * g(point)


EXPANSIONS = {
    "laplace": lambda: expand(Y.log_marginal(g), order=2, about=Y.mle),
    "laplace about the target": lambda: expand(Y.log_marginal(g), order=1),
    "a function": lambda: expand(w.average(h(w)), order=2, about=Y.mle),
    "skewness": lambda: expand(cumulant(w[0], w[0], w[1], over=w), order=2, about=Y.mle),
    "over draws and data": lambda: cumulant(w["r"], w["s"], order=2),
    "waic": lambda: expand(catalogue.waic(Y, g), order=1, about=Y.mle),
    "a ratio": lambda: expand(i.sum(weighted(i.loss(w)) / weighted(1)), order=0.5),
    "a sum of exponentials": lambda: E(w.average(exp(h(w)) + exp(g(w)) + 1), order=1),
    "a tilt": lambda: expand(log(w.average(exp(sqrt(n) * (w[0] - Y.mle[0])))), order=1),
    "tempered, with a strong prior": lambda: expand((Y / 3).log_marginal(strong), order=0.5),
    "a prior from the data": lambda: E(
        Y.posterior(lambda at: logdet(-Y.hessian("rs", at)))["r"], order=1
    ),
}


@pytest.mark.parametrize("name", EXPANSIONS)
def test_terms_and_remainder(name, wrong):
    assert_sharp(EXPANSIONS[name](), wrong)


def test_steps():
    steps = expand(Y.log_marginal(g) + i.sum(log(weighted(1))), order=0, about=Y.mle).steps()
    assert {"Posterior", "Laplace's method", "Posterior mean"} <= {step.title for step in steps}
    assert "(ω_r - ω̂_r)" in steps.text()


def test_a_prior_of_expected_quantities_about_the_fit():
    X = Sample(correct=True)
    model = Model(Bernoulli("Y", 1 / (1 + sp.exp(-a - a**2))), params=[a])
    mean = catalogue.posterior_mean(X, lambda at: logdet(-X.nu("rs", at)) / 2)
    assert_sharp(expand(mean, order=1.5, about=X.mle), model.at([R(1, 3)]))


@settings(max_examples=8, deadline=None, derandomize=True)
@given(st.sampled_from([R(-1, 2), R(1, 3), 1, 2]), st.integers(-2, 2), st.booleans())
def test_a_tilted_mean_is_a_ratio_of_marginal_likelihoods(power, strength, about_the_fit):
    def tilted(at):
        return g(at) + strength * h(at)

    mean = log(w.average(exp(power * Y.loglik(w) + strength * h(w))))
    ratio = (Y * (1 + power)).log_marginal(tilted) - Y.log_marginal(g)
    assert not expand(mean - ratio, order=1, about=Y.mle if about_the_fit else None).terms


def test_the_derivative_of_a_marginal_likelihood_is_a_mean():
    at = Y.point(Y.target["r"])

    def prior(draw):
        return draw["s"] * at["s"]

    draw = Y.posterior(prior)
    slope = gradient(Y.log_marginal(prior), "r", at.fit)
    assert not expand(slope - draw.average(draw["r"]), order=1).terms
    curvature = gradient(draw.average(draw["r"]), "t", at.fit)
    assert not expand(curvature - cumulant(draw["r"], draw["t"], over=draw), order=1).terms


def test_exact_identities():
    assert w.average(2 * g(w) + Y.loglik()) == 2 * w.average(g(w)) + Y.loglik()
    assert Y.log_marginal(g) == Y.log_marginal(g) != Y.log_marginal()
    normal = Y.loglik(Y.mle) + d / 2 * sp.log(2 * sp.pi) - logdet(-Y.hessian("rs", Y.mle)) / 2
    assert expand(Y.log_marginal(), order=0, about=Y.mle).formula == normal


def test_printing_and_closed_forms():
    assert str(w.average(h(w))) == "E_{ω|Y;g(ω)}{h(ω)}"
    assert str((~q).log_marginal()) == "log(∫ exp{ℓ(ω; Y_{(q)})} dω)"
    X = Sample(correct=True, canonical=True)
    bias = expand(catalogue.bayesian_loo_bias(X, None), order=1)
    assert str(bias.specialize(families.glm("poisson"))) == "-1/2 Σ_i h_i^2 + O(1/n^2)"


@pytest.mark.parametrize(
    ("build", "cause"),
    [
        (lambda: Y.log_marginal(lambda at: n * g(at)), "smaller order than n"),
        (
            lambda: Y.log_marginal(lambda at: -n * (at[0] - Y.target[0]) ** 2),
            "smaller order than n",
        ),
        (lambda: log(w.average(exp(-Y.loglik(w)))), "singular"),
        (lambda: (-Y).log_marginal(), "negative weight"),
        (lambda: Y.subset(3).log_marginal(), "must grow with n"),
        (lambda: i.sum(w.average(exp(i.loglik(w)))), "Take its log"),
        (lambda: w["r"], "no series in the data alone"),
    ],
)
def test_what_has_no_expansion(build, cause):
    with pytest.raises(ExpansionError, match=cause):
        expand(build(), order=0)


@pytest.mark.parametrize(
    ("build", "cause"),
    [
        (lambda: Y.posterior(a**2), "A log prior is a function"),
        (lambda: Y.posterior(lambda at: at["r"]), "must give a scalar"),
        (lambda: Sample(estimating_function=True).posterior(), "needs a likelihood"),
        (lambda: E(w["r"], over=Y), "not over the draw"),
        (lambda: q.average((~q).posterior()["r"]), "not over the draw"),
        (lambda: (~q).posterior()["r"].subs({m: 1}), "law of a draw"),
    ],
)
def test_slips(build, cause):
    with pytest.raises(NotationError, match=cause):
        build()


def test_true_values_at_a_small_n():
    coin = Model(Bernoulli("Y", p), params=[p]).at([0.3], n=20)
    beta = true_value(w[0], coin, functions={"g": sp.log(p) + 2 * sp.log(1 - p)})
    assert beta.value == pytest.approx((6 + 2) / (20 + 5), abs=1e-8)
    waiting = Model(Exponential("Y", p), params=[p]).at([1], n=10)
    gamma = true_value(Y.posterior()[0], waiting, replications=1000)
    assert abs(gamma.value - 11 / 9) < 4 * gamma.standard_error < 0.05
    with pytest.raises(LimitError, match="improper"):
        true_value(w[0], coin.resized(2), functions={"g": -2 * sp.log(p * (1 - p))})


MARGINAL = r"\log \int \exp\{\ell(\theta)\} d\theta = \ell(\hat\theta)"
DENSITY = r"\exp\{\ell(\theta) + g(\theta)\} d\theta"


@pytest.mark.parametrize(
    ("claim", "status"),
    [
        (r"E_{\theta|Y;g(\theta)}\{\ell(\theta)\} = \ell(\hat\theta) - d/2 + O_p(1/n)", "holds"),
        (r"E_{\theta|Y;g(\theta)}\{\ell(\theta)\} = \ell(\hat\theta) - d + O_p(1/n)", "false"),
        (r"E_{\theta|Y}\{E_{\theta'|Y}(\theta_r - \theta'_r)\} = O_p(1/n^2)", "holds"),
        (rf"\frac{{\int \theta_r {DENSITY}}}{{\int {DENSITY}}} = \hat\theta_r + O_p(1/n)", "holds"),
        (MARGINAL + r" - \frac{d}{2} \log n + O_p(1)", "holds"),
        (MARGINAL + r" - d \log n + O_p(1)", "false"),
        (MARGINAL + " + O_p(1)", "remainder"),
    ],
)
def test_claims(claim, status):
    assert check(claim).status == status
