"""What lies between the nodes of a grid, beyond its ends, or under the rounding error."""

import numpy as np
import pytest
import sympy as sp
from scipy import special, stats
from sympy import stats as st

from asymptote import E, Model, Sample, cumulant, families
from asymptote.errors import DivergenceError
from asymptote.models.laws import grids

y, x, a, b = sp.symbols("y x a b", real=True)
p, s = sp.symbols("p s", positive=True)
Z, W, COUNT = st.Normal("Z", 0, 1), st.Normal("W", 0, 1), st.Poisson("P", 3)
Y, C = Sample(iid=True), Sample(correct=True)
MEAN, VARIANCE = E(Y.mle[0], order=0), cumulant(Y.mle[0], Y.mle[0], order=1)
OWN_VARIANCE = cumulant(C.mle[0], C.mle[0], order=1)
LOCATION = Model(-((y - a) ** 2) / 2, y, [a])


def six_digits(expected):
    return pytest.approx(expected, rel=5e-7, abs=0)


def mean_of(truth):
    return MEAN.evaluate(LOCATION.under(truth, n=1), backend="numpy")


def indicator(event):
    return sp.Piecewise((1, event), (0, True))


@pytest.mark.parametrize(
    ("truth", "mean"),
    [
        (indicator(Z**2 - 1.5 * Z + 0.562499 < 0), special.ndtr(0.751) - special.ndtr(0.749)),
        (indicator((Z - 0.2) ** 2 + (W - 0.2) ** 2 < 1e-4), stats.ncx2.cdf(1e-4, 2, 0.08)),
        (indicator(sp.Eq(COUNT, 80)), stats.poisson.pmf(80, 3)),
        (sp.exp(1e5 * (Z - 0.3)) * sp.exp(-sp.exp(1e5 * (Z - 0.3))), 3.8138850e-6),
    ],
    ids=["quadratic", "disc", "far count", "Gumbel bump"],
)
def test_a_small_event_is_found(truth, mean):
    assert mean_of(truth) == six_digits(mean)


@pytest.mark.parametrize(
    "truth",
    [
        indicator(abs(Z + Z**3 - 1) < 1e-3),
        sp.frac(1000 * Z),
        sp.exp(st.LogNormal("L", 0, 0.2) / 10),
        sp.exp(st.StudentT("T", 200.0) / 10),
        1 / st.Poisson("P", 100.0),
        1 / (COUNT - 60),
        Z / (W + 50),
        sp.tan(Z / 10),
    ],
    ids=[
        "unplaced window",
        "endless jumps",
        "lognormal",
        "Student",
        "zero",
        "count",
        "ratio",
        "tan",
    ],
)
def test_a_mean_that_the_grid_would_miss_is_refused(truth):
    with pytest.raises(DivergenceError):
        mean_of(truth)


def test_a_far_pole_that_is_cut_off_or_mild_does_no_harm():
    for power, truth in (-1, 1 / sp.Max(Z + 50, 1)), (-0.25, abs(Z + 50) ** -0.25):
        assert mean_of(truth) == six_digits(stats.norm(50).expect(lambda z, k=power: z**k, lb=30))


def test_an_odd_factor_does_not_give_a_product_a_mean():
    for name in "AZ":
        truth = st.Normal("M", 0, 1) * st.Exponential(name, 1) ** -1
        with pytest.raises(DivergenceError):
            MEAN.evaluate(LOCATION.under(s * truth, n=1))


def test_two_tails_may_diverge_only_together(monkeypatch):
    monkeypatch.setattr(grids, "_MOST_BYTES", 10**6)
    assert mean_of(sp.exp(Z * W / 10)) == six_digits(0.99**-0.5)
    with pytest.raises(DivergenceError):
        mean_of(sp.exp(1e-4 * Z**2 * W**2))


def test_a_random_covariate_may_make_the_information_infinite():
    counts = Model(st.Poisson("y", sp.exp(a * x)), params=[a])
    variance = cumulant(*[Sample(iid=True, correct=True).mle[0]] * 2, order=1)
    assert variance.evaluate(counts.at([0.5], design={x: Z}, n=1)) == six_digits(0.8 / np.e**0.125)
    with pytest.raises(DivergenceError):
        variance.evaluate(counts.at([0.05], design={x: st.LogNormal("L", 0, 0.3)}, n=1))


def test_a_tail_too_heavy_for_quadrature_has_a_closed_form():
    assert VARIANCE.evaluate(LOCATION.under(st.StudentT("T", 2.001), n=1)) == six_digits(2001)


def test_a_compiled_target_keeps_the_range_in_which_it_exists():
    function = MEAN.to_numpy(LOCATION.under(sp.exp(s * st.Exponential("X", 1)), n=1))
    assert function(s=0.25) == six_digits(4 / 3)
    with pytest.raises(DivergenceError):
        function(s=1.5)


@pytest.mark.parametrize(
    ("loglik", "support", "value", "variance"),
    [
        (sp.log(a) - (a + 1) * sp.log(y), sp.Interval(1, sp.oo), 1e-4, 1e-8),
        (y * a - sp.exp(a) - sp.loggamma(y + 1), sp.S.Naturals0, 30.0, np.exp(-30)),
        (a * y + sp.log(a / (sp.exp(a) - 1)), sp.Interval(0, 1), 800.0, 800**2),
        (
            sp.log(st.density(Z)(y) / 2 + sp.exp(a - y) / (1 + sp.exp(a - y)) ** 2 / 2),
            sp.S.Reals,
            900.0,
            6,
        ),
    ],
    ids=["Pareto", "Poisson", "truncated exponential", "mixture"],
)
def test_a_density_is_normalised_at_extreme_values_too(loglik, support, value, variance):
    case = Model(loglik, y, [a], support).at([value], n=1)
    assert OWN_VARIANCE.evaluate(case) == six_digits(variance)


def test_a_large_job_does_not_take_the_effect_of_a_tiny_input_for_zero():
    bias = E(C.mle["r"] - C.target["r"], order=1)
    rows = np.arange(-400, 401) / 256
    case = Model(st.Bernoulli("y", 1 / (1 + sp.exp(-a - b * x))), params=[a, b])
    form = bias.specialize(families.glm("binomial"))
    routes = [
        lambda value: bias.evaluate(case.at([value, 1.0], design={x: rows})),
        lambda value: form.evaluate(np.vander(rows, 2, True), beta=[value, 1]),
    ]
    for route in routes:
        # The intercept's bias is odd in the intercept, and so linear near zero.
        assert route(1e-15)[0] == six_digits(route(2e-4)[0] / 2e11)
        assert route(0.0)[0] == 0


def test_a_large_job_does_not_take_a_tiny_factor_of_the_truth_for_zero():
    rows, free = np.linspace(1, 2, 21), Sample()
    case = LOCATION.under(Z + sp.exp(-35 * x) * Z**2, design={x: rows})
    third = cumulant(*[free.mle[0]] * 3, order=2).evaluate(case)
    assert third == six_digits(6 * np.exp(-35 * rows).sum() / 21**3)


def test_a_computed_float_is_the_binary_number_that_it_is():
    case = LOCATION.under(st.Geometric("G", 1 - 2.0**-40), n=1)
    assert VARIANCE.evaluate(case) == six_digits(2.0**-40)
