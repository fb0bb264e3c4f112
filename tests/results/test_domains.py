"""A function is expanded only where it is smooth, though the terms may be finite elsewhere."""

import pytest
import sympy as sp
from sympy.stats import Bernoulli, Exponential, Normal

from asymptote import (
    E,
    Model,
    Sample,
    Smooth,
    catalogue,
    cumulant,
    edgeworth,
    expand,
    families,
    log,
    sqrt,
)
from asymptote.errors import AssumptionError, BoundaryError, ModelError, RegimeError, UndefinedError

y, x, a, b, c = sp.symbols("y x a b c", real=True)
Y, G, g = Sample(iid=True), Sample(), Smooth("g")
LOCATION = Model(-((y - a) ** 2) / 2, y, [a])
POISSON, DESIGN = families.glm("poisson"), [[1, -1], [1, 1]]


def normal(mean):
    return LOCATION.under(Normal("Y", mean, 1), n=10)


@pytest.mark.parametrize("function", [log, sqrt])
def test_the_delta_method_needs_a_point_in_the_domain(function):
    """At 4, both have the slope 1/4."""
    variance = cumulant(*[function(Y.mle[0])] * 2, order=1)
    form = cumulant(*[function(G.mle[0])] * 2, order=1).specialize(POISSON)
    routes = [
        (lambda mean: variance.evaluate(normal(mean)), 1 / 10),
        (variance.to_numpy(normal(c)), 1 / 10),
        (lambda mean: variance.evaluate(LOCATION.fit({"y": [mean - 1, mean + 1]})), 1 / 2),
        (lambda mean: (2 * form / 2).evaluate(DESIGN, beta=[mean, 0]), sp.exp(-4.0) / 2),
    ]
    for route, of_estimate in routes:
        assert float(route(4)) == pytest.approx(float(of_estimate / 16))
        with pytest.raises(UndefinedError, match="logarithm or a root"):
            route(-4)


def test_a_divisor_that_cancels_must_not_be_zero():
    ratio = E(Y.mle[0] / Y.target[0], order=0)
    assert ratio.evaluate(normal(-2)) == 1
    with pytest.raises(UndefinedError, match="divides by"):
        ratio.evaluate(normal(0))


def test_a_declared_sign_is_kept():
    k = sp.Symbol("k", positive=True)
    size = E(sqrt(k**2 * Y.mle[0] ** 2), order=0)
    assert size.evaluate(normal(-2), k=3) == 6
    for mistake in lambda: size.subs({k: -3}), lambda: size.evaluate(normal(-2), k=-3):
        with pytest.raises(RegimeError, match="other sign"):
            mistake()


def test_a_prior_must_have_mass_at_the_fit():
    w, fit = Y.posterior(g), LOCATION.fit({"y": [1, 3]})
    mean = expand(w.average(w[0]), order=1, about=Y.mle)
    assert mean.evaluate(fit, functions={"g": sp.log(a - 1)}) == pytest.approx(2.5)
    for prior in sp.log(a - 5), sp.Piecewise((0, a > 5), (-sp.oo, True)):
        with pytest.raises(UndefinedError):
            mean.evaluate(fit, functions={"g": prior})


def test_nothing_is_expanded_at_a_kink():
    lasso = E(Y.penalised_mle(g)[0], order=1).to_numpy(normal(c), functions={"g": abs(a)})
    assert lasso(1) == pytest.approx(0.9)
    stick = Model(Normal("y", a + b * sp.Max(x - c, 0), 1), params=[a, b, c])
    form = E(G.penalised_mle(g)[0], order=1).specialize(POISSON)
    for mistake in (
        lambda: lasso(0),
        lambda: E(G.mle[2], order=1).evaluate(stick.at([0, 1, 2], design={x: range(5)})),
        lambda: form.evaluate(DESIGN, beta=[0, 1], functions={"g": lambda beta: abs(beta[0])}),
    ):
        with pytest.raises(AssumptionError, match="changes form"):
            mistake()


def test_a_compiled_target_must_be_a_maximum():
    case = Model(Normal("y", a**2, 1), params=[a]).under(Normal("Y", c, 1), target=[0], n=10)
    variance = cumulant(Y.mle[0], Y.mle[0], order=1).to_numpy(case)
    assert variance(-1) == 0
    with pytest.raises(ModelError, match="no maximum"):
        variance(1)


def test_a_closed_form_keeps_the_value_that_a_dispersion_was_given():
    bias = E(G.mle[0] - G.target[0], order=1).specialize(families.glm("gamma", "log"))
    fixed = bias.subs({"phi": 2})
    assert fixed.evaluate(DESIGN, beta=[0, 0], phi=2) == pytest.approx(-1)
    with pytest.raises(ModelError, match="holds where phi is 2"):
        fixed.evaluate(DESIGN, beta=[0, 0], phi=3)
    with pytest.raises(RegimeError, match="other sign"):
        bias.subs({"phi": -2})


@pytest.mark.parametrize("variance", ["sigma2", families.sigma_0**2])
@pytest.mark.parametrize("value", [-1, 0])
def test_a_closed_form_takes_only_a_positive_variance(variance, value):
    bias = E(G.mle["r"] - G.target["r"], order=1).specialize(families.gaussian())
    with pytest.raises(ModelError, match="must be positive"):
        bias.subs({variance: value})


def test_a_power_that_would_be_rounding_error_is_refused():
    X, rate = Sample(correct=True, iid=True, dim=1), sp.Symbol("rate", positive=True)
    series = edgeworth(catalogue.score_test(X, catalogue.nearby_null(X)), order=1)
    case = Model(Exponential("Y", rate), params=[rate]).at([1.0], n=10**4)
    assert series.evaluate(case, h=[10]).power() == pytest.approx(1)
    with pytest.raises(ModelError, match="cancel"):
        series.evaluate(case, h=[1000]).power()


def test_a_nearby_null_is_a_parameter_of_the_model():
    X, rate = Sample(iid=True, correct=True, dim=1), sp.Symbol("rate", positive=True)
    series = edgeworth(catalogue.score_test(X, catalogue.nearby_null(X)))
    waits = Model(Exponential("Y", rate), params=[rate])
    case = waits.at([1.0], n=25)
    assert series.evaluate(case, h=[-2]).noncentrality == pytest.approx(4)
    with pytest.raises(BoundaryError, match="rate must be positive"):
        series.evaluate(case, h=[-6])
    function = series.coefficients[0].to_numpy(waits.at([rate], n=25), h=[-6])
    inside = series.evaluate(waits.at([2], n=25), h=[-6])
    assert function(rate=2) == pytest.approx(inside.coefficients[0])
    with pytest.raises(BoundaryError, match="rate must be positive"):
        function(rate=1)
    coin = Model(Bernoulli("Y", rate), params=[rate]).at([0.9], n=25)
    with pytest.raises(BoundaryError, match="outside"):
        series.evaluate(coin, h=[1])
