"""Six right digits or a refusal, and no dependence on the origin or the unit of anything."""

from fractions import Fraction

import mpmath
import numpy as np
import pandas as pd
import pytest
import sympy as sp
from hypothesis import given, settings
from hypothesis import strategies as st

from asymptote import E, LeastSquares, Model, Sample, compare, cumulant, d, derive, expand, families
from asymptote.errors import CriterionWarning, ModelError, SingularError

Y = Sample()
BIAS = E(Y.mle["r"] - Y.target["r"], order=1)
LINEAR = LeastSquares()
i = LINEAR.observation()
CV = i.mean((LINEAR.response[i] - LINEAR.fit.without(i)[i]) ** 2)
LINE = np.column_stack([np.ones(10), np.arange(10)])
T = np.arange(-6.0, 6)
COUNTS = np.array([1.0, 0, 3, 2, 6, 4, 9, 5, 7, 3, 4, 1])

# Whole numbers and powers of two, so that the changed input holds no rounding error of its own.
shifts = st.integers(0, 7).map(lambda k: 3 * 10**k)
units = st.integers(-60, 60).map(lambda k: 2.0**k)
seeded = settings(max_examples=12, deadline=None, derandomize=True)


def quadratic(shift, unit=1.0):
    x = (T + shift) * 1.0
    return np.column_stack([np.ones(len(x)), x * unit, x**2])


def bartlett(*family, **options):
    return derive("bartlett-factor").specialize(families.glm(*family, **options))


@pytest.mark.parametrize("phi", [1e-8, 1e-12, 1e-20])
def test_a_gamma_family_with_a_tiny_dispersion_is_normal(phi):
    # The normal test of one coefficient among two: 1 + (2p - q + 2)/(2n).
    found = bartlett("gamma", "log").evaluate(LINE, beta=[0, 0], phi=phi, interest=[1])
    assert found == pytest.approx(1.25, rel=1e-6)


@pytest.mark.parametrize("phi", [1e-30, 1e-45])
def test_a_value_that_cancels_in_a_hundred_digits_is_not_taken_for_zero(phi):
    form = E(Y.mle["r"] - Y.target["r"], order=2).specialize(families.glm("gamma", "log"))
    # As for a normal variance, the bias is -p/n of the dispersion.
    assert form["phi"].evaluate(LINE, beta=[0, 0.1], phi=phi) / phi == pytest.approx(-2 / 10)


@pytest.mark.parametrize("phi", [1e-9, 1e-18])
def test_a_negative_binomial_with_a_tiny_dispersion_is_poisson(phi):
    given = {"beta": [1, 0.1], "interest": [1]}
    form = bartlett("negative_binomial", dispersion=sp.Symbol("k", positive=True))
    expected = bartlett("poisson").evaluate(LINE, **given)
    assert form.evaluate(LINE, k=phi, **given) == pytest.approx(expected, rel=1e-7)


@pytest.mark.parametrize("rows", [10, 500, 100_000])
def test_a_bias_that_vanishes_by_symmetry_is_zero(rows):
    X = np.column_stack([np.ones(rows), np.linspace(0, 1, rows)])
    assert not BIAS.specialize(families.glm("binomial")).evaluate(X, beta=[0, 0]).any()


def test_a_bias_that_nearly_vanishes_keeps_its_digits():
    found = BIAS.specialize(families.glm("binomial")).evaluate(np.ones((10, 1)), beta=[1e-13])
    assert found[0] == pytest.approx(np.sinh(1e-13) / 10, rel=1e-7, abs=0)


@seeded
@given(shifts, units)
def test_a_family_ignores_the_origin_and_unit_of_a_covariate(shift, unit):
    unit = unit if shift < 1e5 else 1.0
    form = bartlett("poisson")
    expected = form.evaluate(quadratic(0), response=COUNTS, interest=[2])
    found = form.evaluate(quadratic(shift, unit), response=COUNTS, interest=[2])
    assert found == pytest.approx(expected, rel=1e-7)


@seeded
@given(shifts, units)
def test_a_family_follows_the_origin_and_unit_of_its_parameters(shift, unit):
    form = BIAS.specialize(families.glm("binomial", "probit"))
    expected = form.evaluate(quadratic(0)[:, :2], beta=[0.5, 0.25])[1]
    found = form.evaluate(quadratic(shift, unit)[:, :2], beta=[0.5 - shift / 4, 0.25 / unit])
    assert found[1] * unit == pytest.approx(expected, rel=1e-7)


@seeded
@given(shifts, units)
def test_a_family_ignores_the_origin_and_unit_of_the_response(shift, unit):
    left_out = Y.subset(1)
    penalty = left_out.average(left_out.loglik(Y.mle) - left_out.loglik((~left_out).mle))
    form = expand(penalty, about=Y.mle, order=1).specialize(families.gaussian())
    expected = form.evaluate(quadratic(0), response=COUNTS)
    found = form.evaluate(quadratic(0), response=(COUNTS + shift) * unit)
    assert found == pytest.approx(expected, rel=1e-6)


@seeded
@given(shifts, shifts, units)
def test_least_squares_ignores_origins_and_follows_the_unit(shift, level, unit):
    expected = CV.evaluate(quadratic(0), response=COUNTS)
    found = CV.evaluate(quadratic(shift), response=COUNTS + level**2)
    assert found == pytest.approx(expected, rel=1e-7)
    samples = np.array([COUNTS, COUNTS[::-1]]) * unit
    found = CV.evaluate(quadratic(2000, unit), response=samples)
    assert found / unit**2 == pytest.approx([expected, expected], rel=1e-7)


def test_least_squares_with_a_covariate_near_the_last_whole_float():
    found = CV.evaluate([[1, j + 1e15] for j in range(5)], response=[0, 1, 4, 9, 16])
    assert found == pytest.approx((25 + 25 + 2 * 100 / 49 + 6.25) / 5, rel=1e-9)


def test_a_leverage_near_one_keeps_its_digits():
    x, y = [0, 1, 2, 3, 2**17], [1, 0, 3, 2, 5]
    errors = []
    for row in range(5):
        others = [(Fraction(a), Fraction(b)) for a, b in zip(x, y, strict=True) if a != x[row]]
        centre, mean = (sum(pair[k] for pair in others) / 4 for k in (0, 1))
        slope = sum((a - centre) * b for a, b in others) / sum((a - centre) ** 2 for a, _ in others)
        errors.append((y[row] - mean - slope * (x[row] - centre)) ** 2)
    samples = CV.evaluate(np.vander(x, 2), response=[y, y])
    assert samples == pytest.approx([float(sum(errors) / 5)] * 2, rel=1e-8)


def test_a_mean_by_quadrature_is_not_trusted_beyond_its_digits():
    form = E(Y.loglik(Y.target), order=0).specialize(families.glm("poisson"))
    with mpmath.workdps(30):
        logs = [k * mpmath.log(500) - 500 - mpmath.loggamma(k + 1) for k in range(200, 900)]
        expected = float(sum(mpmath.exp(x) * x for x in logs))
    assert form.evaluate([[1]], beta=[np.log(500)]) == pytest.approx(expected, rel=1e-7)
    with pytest.raises(ModelError, match="quadrature"):
        form.evaluate([[1]], beta=[np.log(1e8)])


def test_omitted_means_may_be_far_from_zero():
    form = derive("cv-bias").specialize(families.gaussian(omitted=True))
    near, far = (form.evaluate(quadratic(0), mean=COUNTS + x, sigma2=2, m=2) for x in (0, 1e13))
    assert far == pytest.approx(near, rel=1e-7)


def test_a_square_that_underflows_on_the_way():
    length = (LINEAR.response - LINEAR.fit).squared_norm() ** 0.5
    tiny, plain = (length.evaluate(quadratic(0), response=COUNTS * x) for x in (1e-170, 1))
    assert tiny * 1e170 == pytest.approx(plain)


def test_one_rule_for_rank():
    x = np.linspace(0.1, 1.3, 12)
    form = BIAS.specialize(families.glm("poisson"))
    for gap in 0, 1e-12:
        X = np.column_stack([np.ones(12), x, 0.3 * x + 0.1 + gap * np.sin(7 * x)])
        data = pd.DataFrame({"y": COUNTS, "a": x, "b": X[:, 2]})
        with pytest.warns(CriterionWarning, match="nearly collinear" if gap else "b left out"):
            line = compare(data, "y ~ a + b", criteria="CV").iloc[0]
        with pytest.raises(SingularError, match="nearly collinear" if gap else "are collinear"):
            form.evaluate(X, beta=[0, 0, 0])
        if gap:
            assert np.isnan(line.CV)
            with pytest.raises(SingularError, match="nearly collinear"):
                CV.evaluate(X, response=COUNTS)
        else:
            assert CV.evaluate(X, response=COUNTS) == pytest.approx(line.CV)


def test_responses_stand_for_the_true_values():
    import statsmodels.api as sm

    X = quadratic(0)
    beta = sm.GLM(COUNTS, X, sm.families.Poisson()).fit(tol=1e-13).params
    form = BIAS.specialize(families.glm("poisson"))
    assert form.evaluate(X, response=COUNTS) == pytest.approx(form.evaluate(X, beta=beta))
    variance = sm.OLS(COUNTS, X).fit().ssr / 12
    found = BIAS.specialize(families.gaussian())["sigma2"].evaluate(X, response=COUNTS)
    assert found == pytest.approx(-3 * variance / 12)
    error = expand(Y.mle["r"] - Y.target["r"], order=0.5).specialize(families.glm("poisson"))
    with pytest.raises(ModelError, match="needs beta="):
        error.evaluate(X, response=COUNTS)


def test_a_fixed_component_is_a_coefficient_or_is_refused():
    def bias(sample, k):
        return E(sample.mle[k] - sample.target[k], order=1).specialize(families.gaussian())

    assert bias(Y, 1).evaluate(LINE, sigma2=1) == 0
    assert bias(Sample(dim=3), 2).evaluate(LINE, sigma2=1) == pytest.approx(-1 / 5)
    assert "more than 2 columns" in bias(Y, 2).legend()
    for form in bias(Y, 2), bias(Y, 7), bias(Y, 0) + bias(Y, 2):
        with pytest.raises(ModelError, match="taken for a regression coefficient"):
            form.evaluate(LINE, sigma2=1)
        with pytest.raises(ModelError, match="taken for a regression coefficient"):
            form.subs({d: 3})


def test_the_interest_parameters_are_coefficients_or_are_refused():
    form = derive("bartlett-factor").specialize(families.gaussian())
    assert form.evaluate(LINE, d_psi=1) == pytest.approx(1.25)
    for mistake in (
        lambda: form.evaluate(LINE, interest=[2]),
        lambda: form.evaluate(LINE, d_psi=3),
        lambda: form.evaluate(LINE, interest=[1], d_psi=2),
        lambda: form.evaluate(LINE, interest=[1], n=50),
        lambda: form.subs({"d_psi": 3}).evaluate(LINE),
        lambda: form.subs({"d_psi": 3, d: 3}),
    ):
        with pytest.raises(ModelError):
            mistake()


def test_small_residuals_beside_a_huge_one_keep_their_digits():
    group = np.arange(3000) % 2
    response = np.r_[1e12, np.sqrt(np.arange(1, 3000))]
    design = np.column_stack([np.ones(3000), group])
    residuals = (LINEAR.response - LINEAR.fit).evaluate(design, response=response)
    assert residuals[1::2] == pytest.approx(response[1::2] - response[1::2].mean(), rel=1e-6)


def test_least_squares_refuses_inputs_that_mean_nothing():
    design, squares = np.ones((4, 1)), (LINEAR.response - LINEAR.fit).squared_norm()
    steps = np.arange(4)
    assert squares.evaluate(design, response=2**60 + 1 + 10**12 * steps) == pytest.approx(5e24)
    with pytest.raises(ModelError, match="too long for floats"):
        squares.evaluate(design, response=2**60 + steps)
    variance, rest = cumulant(squares, squares), {"mean": np.zeros(4), "sigma": 1, "kappa_3": 0}
    assert variance.evaluate(design, kappa_4=-2, **rest) == pytest.approx(1.5)
    with pytest.raises(ModelError, match="No errors have"):
        variance.evaluate(design, kappa_4=-3, **rest)


def test_rows_whose_labels_are_in_different_orders_are_not_paired():
    design, response = pd.DataFrame({"one": 1.0, "t": T}), pd.Series(COUNTS).sort_values()
    a, b, t, y = sp.symbols("a b t y", real=True)
    model = Model(y * (a + b * t) - sp.exp(a + b * t), y, [a, b])
    form = BIAS.specialize(families.glm("poisson"))
    for value in (
        lambda given: CV.evaluate(design, response=given),
        lambda given: form.evaluate(design, response=given),
        lambda given: model.fit({"t": design.t, "y": given}).mle,
    ):
        assert value(response.sort_index()) == pytest.approx(value(COUNTS))
        with pytest.raises(ModelError, match="different orders"):
            value(response)


def test_rows_in_different_orders_are_found_beside_others_with_labels_of_their_own():
    design, response = pd.DataFrame({"one": 1.0, "t": T}), pd.Series(COUNTS).sort_values()
    counts = pd.Series(1, index=range(100, 100 + len(T)))
    form = BIAS.specialize(families.glm("poisson"))
    with pytest.raises(ModelError, match="the design and response have the same labels"):
        form.evaluate(design, counts=counts, response=response)


def test_a_multiple_of_a_closed_form_keeps_the_variance_that_it_was_given():
    general = BIAS.specialize(families.gaussian())["sigma2"]
    special = general.subs({"sigma2": 2})
    for form in 2 * special, special / d, special + 1:
        with pytest.raises(ModelError, match="holds where sigma2 is 2, not 5"):
            form.evaluate(LINE, sigma2=5)
    # The bias is -2σ²/n for a line, and the two forms may still be compared.
    assert (2 * special).evaluate(LINE, sigma2=2) == pytest.approx(-2 * 2 * 2 / 10)
    assert (general - special).evaluate(LINE, sigma2=5) == pytest.approx(-2 * (5 - 2) / 10)


def test_a_closed_form_refuses_sizes_that_no_design_has():
    normal = families.gaussian()
    bias = derive("cv-bias").specialize(normal)
    assert bias.evaluate(LINE, m=2.0) == pytest.approx(-2 * 3 / (2 * 8))
    with pytest.raises(ModelError, match="For a share, multiply by n"):
        bias.evaluate(LINE, m=0.2)
    with pytest.raises(ModelError, match="at least 1"):
        derive("k-fold-bias").specialize(normal).evaluate(LINE, K=20)
    with pytest.raises(ModelError, match="another order"):
        BIAS.specialize(families.glm("poisson")).subs({families.h: 2})
