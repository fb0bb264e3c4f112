"""Criteria and studies do not depend on the origin or the unit of a covariate or the response."""

import mpmath
import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import sympy as sp
from hypothesis import given, settings
from hypothesis import strategies as st

from asymptote import Model, Study, compare, derive, steam
from asymptote.errors import CriterionWarning, DataError, SingularError
from asymptote.selection.plain_designs import plain_leverages

pytestmark = pytest.mark.filterwarnings("ignore:.*too high at m")

T = np.arange(-6.0, 6)
DATA = pd.DataFrame({"x": T, "w": np.cos(T), "y": [1.0, 0, 3, 2, 6, 4, 9, 5, 7, 3, 4, 1]})
QUADRATIC = "y ~ x + I(x**2)"

# Whole numbers and powers of two, so that the changed data hold no rounding error of their own.
shifts = st.integers(0, 7).map(lambda k: 3 * 10**k)
units = st.integers(-40, 40).map(lambda k: 2.0**k)
seeded = settings(max_examples=6, deadline=None, derandomize=True)


def criteria(data, candidate, names, **options):
    return compare(data, candidate, criteria=names, **options)[names].iloc[0].to_numpy(float)


@seeded
@given(shifts, shifts, units)
def test_least_squares(shift, level, unit):
    moved = DATA.assign(x=T + shift, w=DATA.w * unit, y=DATA.y + level**2)
    for options in {"m": 2}, {"order": 1}:
        expected, found = (
            criteria(data, f"{QUADRATIC} + w", ["CVm", "TIC", "FCV"], **options)
            for data in (DATA, moved)
        )
        assert found == pytest.approx(expected, rel=1e-7)


@seeded
@given(shifts, units)
def test_a_generalised_linear_model(shift, unit):
    expected, found = (
        criteria(data, f"{QUADRATIC} + w", ["CVm", "TIC"], family="poisson")
        for data in (DATA, DATA.assign(x=T + shift, w=DATA.w * unit))
    )
    assert found == pytest.approx(expected, rel=1e-7)


def quadratic_trend():
    y, x, a, b, c = sp.symbols("y x a b c", real=True)
    eta = a + b * x + c * x**2
    return Model(y * eta - sp.exp(eta) - sp.loggamma(y + 1), response=y, params=[a, b, c])


def test_many_counts_in_the_calendar_year():
    rng = np.random.default_rng(1)
    years = rng.integers(-10, 11, 20_000) * 1.0
    counts = rng.poisson(np.exp(1 + 0.03 * years - 0.004 * years**2))
    # At this size, leaving one out gives Takeuchi's criterion to within 0.01.
    peer = sm.Poisson(counts, np.vander(years, 3)).fit(disp=0)
    scores = peer.model.score_obs(peer.params)
    takeuchi = 2 * (np.sum(peer.cov_params() * (scores.T @ scores)) - peer.llf)
    found = compare({"x": years + 2010, "y": counts}, quadratic_trend()).CVm.item()
    assert [found, takeuchi] == pytest.approx([71640.45, 71640.45], abs=0.01)


@pytest.mark.parametrize("terms", ["poly(year, 2)", "year + I(year**2)"])
def test_a_case_of_a_study_in_the_calendar_year(terms):
    data = steam().assign(year=np.arange(2000.0, 2025))
    case = Study(data, "steam ~ temperature + poly(year, 2)").case(f"steam ~ {terms}")
    assert derive("cv-bias", 1).evaluate(case, m=3) == pytest.approx(-2.958301, rel=1e-6)


@pytest.mark.parametrize("options", [{}, {"order": 1}], ids=str)
@pytest.mark.parametrize("year", [2010, 300_000])
def test_a_model_that_is_quadratic_in_the_year(year, options):
    expected = criteria(DATA, QUADRATIC, ["CVm", "TIC"], family="poisson", **options)
    found = criteria(DATA.assign(x=T + year), quadratic_trend(), ["CVm", "TIC"], **options)
    assert found == pytest.approx(expected, rel=1e-6)


@seeded
@given(shifts, shifts, units)
def test_a_study(shift, level, unit):
    def results(data):
        study = Study(data, f"{QUADRATIC} + w", n=15)
        bias = study.bias(QUADRATIC, replications=4, n_jobs=1).bias.iloc[0]
        return [bias, derive("cv-bias", 1).evaluate(study.case(QUADRATIC), m=3)]

    moved = DATA.assign(x=T + shift, y=(DATA.y + level / 3) * unit)
    assert results(moved) == pytest.approx(results(DATA), rel=1e-6)


def test_counts_so_large_that_the_log_density_cancels():
    counts = 1e12 + 1e6 * DATA.y
    with mpmath.workdps(40):
        exact = [mpmath.mpf(k) for k in counts]

        def loglik(k, mean):
            return k * mpmath.log(mean) - mean - mpmath.loggamma(k + 1)

        aic = 2 - 2 * sum(loglik(k, sum(exact) / 12) for k in exact)
        cv = -2 * sum(loglik(k, (sum(exact) - k) / 11) for k in exact)
    found = criteria({"y": counts}, "y ~ 1", ["AIC", "CVm"], family="poisson")
    assert found == pytest.approx([float(aic), float(cv)], rel=1e-7)


def test_a_design_that_needs_no_basis_has_the_leverages_and_criteria_of_one_that_does():
    rng = np.random.default_rng(0)
    design = sm.add_constant(rng.normal(0.5, 1, size=(5000, 2)))
    plain = plain_leverages(list(design.T))
    assert plain == pytest.approx((np.linalg.qr(design)[0] ** 2).sum(axis=1))
    assert plain_leverages(list(np.add(design, [0, 1000, 0]).T)) is None
    data = pd.DataFrame({"x": design[:, 1], "w": design[:, 2], "y": rng.poisson(2, 5000)})
    expected, found = (
        criteria(x, "y ~ x + w", ["CVm", "TIC"], family="poisson", order=1)
        for x in (data, data.assign(x=data.x + 1000))
    )
    assert found == pytest.approx(expected, rel=1e-10)


@pytest.mark.parametrize("origin", [1e5, 2_460_000.5])
@pytest.mark.parametrize("family", ["gaussian", "poisson"])
def test_a_cubic_whose_powers_rounding_spoils(origin, family):
    near, cubic = DATA.assign(x=T * 0.3), f"{QUADRATIC} + I(x**3)"
    expected, found = (
        criteria(data, cubic, ["AIC", "CVm"], family=family)
        for data in (near, near.assign(x=near.x + origin))
    )
    assert found == pytest.approx(expected, rel=1e-6)


@pytest.mark.parametrize("origin", [2_460_000.5, 1.7e9])
def test_coefficients_of_such_powers_are_refused_as_collinear(origin):
    data = DATA.assign(x=T * 0.3 + origin)
    with pytest.raises(SingularError, match="collinear"):
        Model.from_formula(QUADRATIC, data).fit(data)


def test_a_model_whose_residuals_are_rounded_away_has_no_criteria():
    y, a, s = sp.Symbol("y", real=True), sp.Symbol("a", real=True), sp.Symbol("s", positive=True)
    cauchy = Model(-sp.log(sp.pi * s * (1 + ((y - a) / s) ** 2)), y, [a, s])
    with pytest.warns(CriterionWarning, match="Centre the response"):
        assert np.isnan(criteria(DATA + 1e12, cauchy, ["CVm"]))


def test_a_strong_signal_magnifies_the_rounding_of_a_square():
    far = DATA.assign(x=T * 0.3 + 2e4, y=DATA.y + 1e4 * T**2)
    near = far.assign(x=far.x - 2e4)
    found, expected = (criteria(x, QUADRATIC, ["AIC", "CVm"]) for x in (far, near))
    assert found == pytest.approx(expected, rel=1e-7)
    assert Study(far, QUADRATIC).variance == pytest.approx(Study(near, QUADRATIC).variance)
    with pytest.raises(SingularError, match="Centre"):
        Model.from_formula(QUADRATIC, far).fit(far)


def test_times_in_nanoseconds_are_shifted_before_floats_round_them():
    steps, epoch = 1001 * np.arange(12) ** 2, 1_700_000_000_000_000_000
    start = epoch + 10**12 * np.arange(12)
    data = DATA.assign(t=epoch + steps, start=start, end=start + steps)
    line = sm.OLS(data.y, sm.add_constant(steps)).fit()
    for term in "t", f"I(t - {epoch})", "I(end - start)":
        assert criteria(data, f"y ~ {term}", ["AIC"]) == pytest.approx(line.aic + 2, rel=1e-9)
    assert Study(data, "y ~ t").variance == pytest.approx(line.scale, rel=1e-9)
    with pytest.raises(ValueError, match="too long for floats"):
        compare(data, "y ~ scale(t)")
    a, b, t, y = sp.symbols("a b t y", real=True)
    with pytest.raises(ValueError, match="too long for floats"):
        Model(-((y - a - b * (t - epoch)) ** 2), y, [a, b]).fit(data)


def test_a_far_covariate_may_be_named_self():
    far = DATA.assign(x=T + 2000).rename(columns={"x": "self"})
    expected = sm.OLS(DATA.y, np.vander(T, 3)).fit().llf
    assert compare(far, ["y ~ self + I(self**2)"]).loglik.iloc[0] == pytest.approx(expected)


@pytest.mark.parametrize("unit", [1e-161, 1e-170, 1e155])
def test_a_response_whose_squares_leave_the_floats_is_refused(unit):
    data = DATA.assign(y=DATA.y * unit)
    with pytest.warns(CriterionWarning, match="Change the response's units"):
        assert compare(data, ["y ~ x"])["AIC"].isna().all()
    with pytest.raises(DataError, match="Change the response's units"):
        Study(data, "y ~ x")


@pytest.mark.parametrize("unit", [1e-135, 1e135])
def test_a_response_whose_squares_just_fit_keeps_its_digits(unit):
    loglik = sm.OLS(DATA.y, sm.add_constant(DATA.x)).fit().llf
    aic = compare(DATA.assign(y=DATA.y * unit), ["y ~ x"])["AIC"].iloc[0]
    assert aic - 2 * len(DATA) * np.log(unit) == pytest.approx(6 - 2 * loglik)
    plain, scaled = (
        compare(DATA.assign(y=DATA.y * k), ["y ~ x"], m=4, subsets=200)["MSEm_se"].iloc[0] / k**2
        for k in (1, unit)
    )
    assert scaled == pytest.approx(plain)
