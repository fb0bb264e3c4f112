"""With no start, the search finds what SciPy finds from the truth, or says why there is nothing."""

import numpy as np
import pytest
import sympy as sp
from scipy import optimize, special, stats
from sympy import stats as st

from asymptote import Model
from asymptote.errors import BoundaryError, SeparationError, SingularError
from asymptote.models.cumulants.derivatives import Derivatives

y, x, a, b, c = sp.symbols("y x a b c", real=True)
s, k, p, w = sp.symbols("s k p w", positive=True)
GRID = np.linspace(0, 10, 60)


def curve(mean, *params):
    return Model(st.Normal("y", mean, s), params=[*params, s])


def normal(mean, sd):
    return sp.exp(-((y - mean) ** 2) / (2 * sd**2)) / (sd * sp.sqrt(2 * sp.pi))


PEAK = curve(a * sp.exp(-((x - b) ** 2) / (2 * w**2)), a, b, w)
MIXTURE = Model(sp.log(p * normal(a, s) + (1 - p) * normal(b, k)), y, [a, b, s, k, p])
STUDENT = Model(a + s * st.StudentT("y", k), params=[a, s, k])
SKEW = Model(sp.log(normal(a, s) * (1 + sp.erf(c * (y - a) / s / sp.sqrt(2)))), y, [a, s, c])
COUNTS = Model(st.NegativeBinomial("y", k, k / (k + p)), params=[p, k])
ZERO, RATE = 1 / (1 + sp.exp(-c)), sp.exp(a + b * x)
INFLATED = ZERO * sp.KroneckerDelta(y, 0) + (1 - ZERO) * RATE**y * sp.exp(-RATE) / sp.factorial(y)


def peak_data(seed):
    return 5 * np.exp(-((GRID - 7) ** 2) / 0.5) + np.random.default_rng(seed).normal(0, 0.3, 60)


def highest(logpdf, start):
    result = optimize.minimize(lambda t: -logpdf(*t).sum(), start, method="Nelder-Mead")
    return -result.fun


@pytest.mark.parametrize("seed", range(8))
def test_one_peak_anywhere_in_any_units(seed):
    values, rng = peak_data(seed), np.random.default_rng(seed)
    expected = highest(
        lambda a, b, w, s: stats.norm.logpdf(values, a * np.exp(-(((GRID - b) / w) ** 2) / 2), s),
        [5, 7, 0.5, 0.3],
    )
    origin, unit, size = (0, 1, 1) if seed < 4 else 10 ** rng.uniform([0, -9, -9], [4, 9, 9])
    fit = PEAK.fit({"x": unit * (origin + GRID), "y": size * values})
    assert fit.loglik + 60 * np.log(size) == pytest.approx(expected, abs=1e-3)
    assert fit.params[b] / unit - origin == pytest.approx(7, abs=0.1)


CASES = {
    "two distant clusters": (
        Model(st.Cauchy("y", a, 1), params=[a]),
        lambda rng: np.r_[rng.normal(0, 0.3, 26), rng.normal(1e4, 0.3, 34)],
        lambda y, a: stats.cauchy.logpdf(y, a),
        [1e4],
    ),
    "an unknown frequency": (
        curve(a * sp.sin(w * x + b), a, w, b),
        lambda rng: rng.normal(2 * np.sin(5 * GRID + 1)),
        lambda y, a, w, b, s: stats.norm.logpdf(y, a * np.sin(w * GRID + b), s),
        [2, 5, 1, 1],
    ),
    "an unbounded mixture": (
        MIXTURE,
        lambda rng: np.r_[rng.normal(500, 1, 40), rng.normal(530, 2, 20)],
        lambda y, a, b, s, k, p: np.log([p, 1 - p] @ stats.norm([[a], [b]], [[s], [k]]).pdf(y)),
        [500, 530, 1, 2, 0.6],
    ),
    "skew-normal": (
        SKEW,
        lambda rng: stats.skewnorm(2, 500, 20).rvs(60, rng),
        lambda y, a, s, c: stats.skewnorm.logpdf(y, c, a, s),
        [500, 20, 2],
    ),
    "large counts with extra zeros": (
        Model(sp.log(INFLATED), y, [a, b, c]),
        lambda rng: rng.poisson(np.exp(6 + GRID / 5)) * (rng.random(60) < 0.7),
        lambda y, a, b, c: np.where(
            y, stats.poisson.logpmf(y, np.exp(a + b * GRID)) - c, 0
        ) + special.log_expit(c),
        [6, 0.2, -1],
    ),
}  # fmt: skip


@pytest.mark.parametrize(("model", "draw", "logpdf", "truth"), CASES.values(), ids=CASES)
def test_the_highest_peak(model, draw, logpdf, truth):
    values = draw(np.random.default_rng(1))
    expected = highest(lambda *t: logpdf(values, *t), truth)
    assert model.fit({"x": GRID, "y": values}).loglik == pytest.approx(expected, abs=1e-3)


def test_a_mixture_with_its_weight_on_the_logit_scale():
    first, second = np.random.default_rng(3).normal([[0], [30]], 1, (2, 100))
    density = (normal(a, s) + sp.exp(c) * normal(b, k)) / (1 + sp.exp(c))
    fit = Model(sp.log(density), y, [a, b, s, k, c]).fit(
        {y: [*first, *second]}, start=[0, 30, 1, 1, 0]
    )
    assert fit.mle == pytest.approx([first.mean(), second.mean(), first.std(), second.std(), 0])


def test_a_mixture_of_four_with_plain_weights():
    means = sp.symbols("m:4", real=True)
    scales, weights = sp.symbols("s:4", positive=True), sp.symbols("w:3", positive=True)
    parts = zip([*weights, 1 - sum(weights)], means, scales, strict=True)
    density = sum(weight * normal(mean, scale) for weight, mean, scale in parts)
    rng = np.random.default_rng(0)
    groups = [rng.normal(100 + 30 * j, 1 + j / 2, 20 + 10 * j) for j in range(4)]
    fit = Model(sp.log(density), y, [*means, *scales, *weights]).fit({y: np.concatenate(groups)})
    order = np.argsort(fit.mle[:4])
    assert fit.mle[order] == pytest.approx([group.mean() for group in groups])
    assert fit.mle[4 + order] == pytest.approx([group.std() for group in groups])


@pytest.mark.parametrize("is_covariance", [True, False])
def test_a_multivariate_normal_stays_positive_definite(is_covariance):
    ys, means = sp.symbols("y:3", real=True), sp.symbols("m:3", real=True)
    lower = np.tril_indices(3)
    entries = {
        (i, j): sp.Symbol(f"s{i}{j}", real=True, positive=bool(i == j) or None)
        for i, j in zip(*lower, strict=True)
    }
    matrix = sp.Matrix(3, 3, lambda i, j: entries[int(max(i, j)), int(min(i, j))])
    residual, det = sp.Matrix(ys) - sp.Matrix(means), matrix.det(method="berkowitz")
    precision = matrix.adjugate(method="berkowitz") / det if is_covariance else matrix
    loglik = (-1) ** is_covariance * sp.log(det) / 2 - (residual.T * precision * residual)[0] / 2
    model = Model(loglik, list(ys), [*means, *entries.values()])
    for seed, (origin, unit) in enumerate([(100, 5), (5, 0.01), (1e4, 300)]):
        rng = np.random.default_rng(seed)
        values = origin + unit * rng.normal(size=(80, 3)) @ (np.eye(3) + rng.normal(0, 0.4, (3, 3)))
        expected = np.linalg.matrix_power(np.cov(values.T, bias=True), 1 if is_covariance else -1)
        fit = model.fit(dict(zip(ys, values.T, strict=True)))
        assert fit.mle == pytest.approx([*values.mean(axis=0), *expected[lower]], rel=1e-6)


@pytest.mark.parametrize(
    ("loglik", "bracket"),
    [
        # Its natural parameter turns back, and so makes a lower peak at a = 1.
        (-((y - a**3 + 3 * a) ** 2) / 2 + y**2 / 2, (-5, -1)),
        # These only look like an exponential family, of which the second is canonical.
        (
            y * (a + a**3 / 99) - 5 * a**2 - a**4 / 9 - 9 * sp.log(sp.Rational(1, 99) + a**2),
            (-1, 0),
        ),
        (-((y - a) ** 2) / 2 - 6 * sp.log(1 + 9 * a**2), (-20, -5)),
    ],
)
def test_a_formula_with_one_statistic_may_have_two_peaks(loglik, bracket):
    function = sp.lambdify(a, -loglik.subs(y, -10))
    expected = optimize.minimize_scalar(function, bounds=bracket).x
    assert Model(loglik, y, [a]).fit({y: [-11, -10, -9]}).mle == pytest.approx([expected], abs=1e-4)


def test_ordered_thresholds_beside_a_large_covariate():
    cuts, rng = sp.symbols("t1:6", real=True), np.random.default_rng(0)
    below = [0, *(1 / (1 + sp.exp(b * x - t)) for t in cuts), 1]
    model = Model(st.FiniteRV("y", dict(enumerate(np.diff(below)))), params=[b, *cuts])
    values = np.digitize(GRID + rng.logistic(size=60), [2, 4, 5, 6, 8])
    plain, large = (model.fit({x: rows, y: values}) for rows in (GRID, 2e5 + 1e3 * GRID))
    assert large.loglik == pytest.approx(plain.loglik)


def test_the_target_of_a_case():
    truth = st.Normal("U", 5 * sp.exp(-2 * (x - 2007) ** 2), 0.3)
    assert PEAK.under(truth, design={x: 2000 + GRID}).target == pytest.approx([5, 2007, 0.5, 0.3])


def test_many_rows_are_searched_through_a_sample():
    rng = np.random.default_rng(0)
    values = np.r_[rng.normal(0, 1, 5000), rng.normal(1e4, 1, 5020)]
    assert Model(st.Cauchy("y", a, 1), params=[a]).fit({y: values}).mle == pytest.approx(1e4, 1e-4)


def test_an_estimating_function_whose_root_is_far_away():
    model = Model.from_estimating_function([(y - a) / (1 + (y - a) ** 2)], y, [a])
    assert model.fit({y: [9999, 10_000, 10_001]}).mle == pytest.approx([10_000])


@pytest.mark.parametrize(
    "search",
    [
        lambda: COUNTS.fit({y: np.random.default_rng(0).binomial(10, 0.5, 100)}),
        lambda: COUNTS.under(st.Binomial("U", 10, 0.5)).target,
        lambda: STUDENT.fit({y: GRID}),
        lambda: curve(1 / (1 + sp.exp((b - x) / w)), b, w).fit(
            {x: GRID, y: np.where(GRID > 5, 1.1, -0.1)}
        ),
        lambda: curve(a * x / (k + x), a, k).fit({x: GRID, y: GRID + GRID**2 / 50}),
    ],
)
def test_a_maximum_at_infinity(search):
    with pytest.raises(BoundaryError):
        search()


def test_a_level_ridge_is_no_peak():
    with pytest.raises(SingularError, match="a, b"):
        curve(a * b * x, a, b).fit({x: GRID, y: peak_data(0)})


@pytest.mark.parametrize(("rows", "period"), [(60, 3.7), (100, 0.3)])
def test_uneven_times_show_a_wave_that_is_faster_than_their_mean_gap(rows, period):
    rng = np.random.default_rng(rows)
    times = rng.uniform(0, 300, rows)
    values = 2 * np.sin(2 * np.pi * times / period + 1) + rng.normal(0, 0.5, rows)
    fit = curve(a * sp.sin(2 * sp.pi * x / p + b), a, p, b).fit({"x": times, "y": values})
    assert fit.params[p] == pytest.approx(period, rel=0.01)


def test_two_waves_at_uneven_times():
    rng = np.random.default_rng(0)
    times = rng.uniform(0, 100, 80)
    values = 2 * np.sin(7 * times) + np.sin(4.1 * times) + rng.normal(0, 0.3, 80)
    fit = curve(a * sp.sin(p * x) + b * sp.sin(k * x), a, b, p, k).fit({"x": times, "y": values})
    assert sorted(fit.mle[2:4]) == pytest.approx([4.1, 7], abs=0.01)


@pytest.mark.parametrize("seed", range(2))
def test_a_wave_is_told_from_its_aliases_at_clustered_times(seed):
    rng = np.random.default_rng(seed)
    times = np.repeat([0, 200, 900], 25) + rng.uniform(0, 5, 75)
    values = np.cos(5 * times) + np.sin(5 * times) + rng.normal(0, 0.1, 75)
    fit = curve(a * sp.cos(p * x) + b * sp.sin(p * x), a, b, p).fit({"x": times, "y": values})
    assert fit.params[p] == pytest.approx(5, abs=1e-3)


@pytest.mark.parametrize("level", [1e8, 1e10, 1e13])
def test_a_mean_that_dwarfs_its_standard_deviation(level):
    values = level + GRID + np.random.default_rng(0).normal(size=60)
    line = stats.linregress(GRID, values - level)
    deviation = np.std(values - level - line.slope * GRID)
    fit = curve(a + b * x, a, b).fit({x: GRID, y: values})
    assert fit.mle[1:] == pytest.approx([line.slope, deviation])
    assert fit.loglik == pytest.approx(stats.norm.logpdf(1, 0, 1) * 60 - 60 * np.log(deviation))


@pytest.mark.parametrize(("seed", "rows", "is_logged"), [(1, 80, False), (5, 300, True)])
def test_three_poisson_laws_of_which_two_are_close(seed, rows, is_logged):
    rng = np.random.default_rng(seed)
    values = rng.poisson(rng.choice([20, 300, 380], len(rng.random(rows))))
    params = [a, b, c] if is_logged else [s, k, sp.Symbol("t", positive=True)]
    rates = map(sp.exp, params) if is_logged else params
    laws = [rate**y * sp.exp(-rate) / sp.factorial(y) for rate in rates]
    model = Model(sp.log(np.dot([p, w, 1 - p - w], laws)), y, [*params, p, w])
    found = np.sort(model.fit({y: values}).mle[:3])
    assert (np.exp(found) if is_logged else found) == pytest.approx([20, 300, 380], rel=0.05)


def test_a_concentration_that_runs_to_a_pole_is_no_boundary():
    rng = np.random.default_rng(3)
    values = np.where(rng.random(60)[30:] < 0.3, rng.vonmises(1, 100, 30), rng.vonmises(2, 1, 30))
    laws = [sp.exp(v * sp.cos(y - u)) / sp.besseli(0, v) / 2 / sp.pi for u, v in [(a, k), (b, s)]]
    fit = Model(sp.log(np.dot([p, 1 - p], laws)), y, [p, a, k, b, s]).fit({y: values})

    def logpdf(p, a, k, b, s):
        return np.log([p, 1 - p] @ stats.vonmises([[k], [s]], [[a], [b]]).pdf(values))

    assert fit.loglik == pytest.approx(highest(logpdf, fit.mle), abs=1e-3)
    assert fit.loglik > highest(logpdf, [0.3, 1, 100, 2, 1]) - 1e-3


@pytest.mark.parametrize("large", [1e6, 1e12])
def test_a_group_of_huge_counts_beside_one_of_few_or_none(large):
    model, groups = Model(st.Poisson("y", RATE), params=[a, b]), [0, 0, 1, 1]
    fit = model.fit({x: groups, y: [0, 1, large, large]})
    assert fit.mle == pytest.approx(np.log([0.5, 2 * large]))
    with pytest.raises(BoundaryError):
        model.fit({x: groups, y: [0, 0, large, large]})


def test_a_narrow_line_beside_a_broad_and_faint_one():
    times = np.linspace(0, 100, 2000)
    values = 6 * np.exp(-100 * (times - 63) ** 2) + 0.8 * np.exp(-((times - 20) ** 2))
    fit = PEAK.fit({x: times, y: np.random.default_rng(0).normal(values)})
    assert fit.params[b] == pytest.approx(63, abs=0.05)


@pytest.mark.parametrize(
    ("model", "rows", "seed"),
    [
        (PEAK, 301, 0),
        (PEAK, 3000, 0),
        (curve(c + a / (1 + ((x - b) / w) ** 2), a, b, w, c), 900, 3),
    ],
)
def test_a_narrow_line_where_every_first_climb_finds_a_broad_one(model, rows, seed):
    waves = np.linspace(400, 700, rows)
    mean = np.exp(-(((waves - 480) / 15) ** 2) / 2) + 6 * np.exp(
        -(((waves - 656.3) / 0.8) ** 2) / 2
    )
    fit = model.fit({x: waves, y: np.random.default_rng(seed).normal(mean, 0.2)})
    assert fit.params[b] == pytest.approx(656.3, abs=0.2)


def test_separation_is_named_in_any_units():
    model = Model(st.Bernoulli("y", 1 / (1 + sp.exp(-a - b * x - c * s))), params=[a, b, c])
    data = {x: np.arange(7) * 1e-8, s: [0, 0, 0, 0, 0, 1, 1], y: [0, 1, 0, 1, 1, 1, 1]}
    with pytest.raises(SeparationError, match="along c to"):
        model.fit(data)


def test_the_root_for_a_positive_parameter_is_positive():
    with pytest.raises(BoundaryError, match="s must be positive"):
        Model.from_estimating_function([y - s], y, [s]).fit({y: [-1, -2]})


def test_drawn_covariates_leave_least_squares_one_peak_and_no_other_model():
    y, x, a, b = sp.symbols("y x a b", real=True)
    s = sp.Symbol("s", positive=True)

    def has_one_peak(variance):
        loglik = -sp.log(variance) / 2 - (y - a - b * x) ** 2 / (2 * variance)
        return Derivatives(loglik, [a, b, s], [y, x]).has_one_peak

    assert has_one_peak(s)
    assert has_one_peak(s * (1 + x**2))
    assert not has_one_peak(s**x)
    assert not has_one_peak(s + x**2)
