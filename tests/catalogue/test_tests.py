"""Tests and bias reduction, against values that were found with no expansion."""

from dataclasses import replace
from functools import cache

import numpy as np
import pytest
import sympy as sp
from sympy.stats import Bernoulli, Exponential, Normal

from asymptote import (
    E,
    Model,
    Sample,
    catalogue,
    cumulant,
    derive,
    edgeworth,
    families,
    n,
    true_value,
    verify,
)
from asymptote.errors import NotationError
from tests.data.counts import a, b, counts_reference

x, rate = sp.Symbol("x", real=True), sp.Symbol("rate", positive=True)
R = sp.Rational
OPTIONS = {"digits": 40, "interest": [a]}


def reference_cases():
    for truth in "correct", "wrong":
        for where in "at_the_target", "at_a_nearby_null":
            yield from ((truth, where, name) for name in counts_reference(truth)[0][where])


def defined(truth, where, name):
    """The statistic, its reference cumulants, their case, and the options for it."""
    data, case = counts_reference(truth)
    Y = Sample(iid=True, correct=truth == "correct", dim_interest=1)
    definition = getattr(catalogue, name.replace("signed", "likelihood"))
    values = [sp.Float(value, 40) for value in data[where][name]]
    if where == "at_the_target":
        return definition(Y), values, case, OPTIONS
    # The shift of the nuisance parameter must not matter.
    shift = {"h": [R(data["shift"]), R(7, 10)]}
    return definition(Y, catalogue.nearby_null(Y)), values, case, OPTIONS | shift


@pytest.mark.parametrize(("truth", "where", "name"), list(reference_cases()))
def test_reference_cumulants(truth, where, name):
    statistic, values, case, options = defined(truth, where, name)
    for rank, value in enumerate(values[:3], 1):
        order = R(3, 2) if (name, rank, where) == ("signed_root", 1, "at_the_target") else 1
        if name == "profile_score" and rank > 1:  # as far, for its size, as the others
            order -= R(rank, 2)
        found = cumulant(*[statistic] * rank, order=order).evaluate(case, **options)
        assert abs(found - value) * case.n**order < 0.01


def test_the_variance_of_the_profile_score_in_a_wrong_model():
    """It is of order n, so this goes two orders past the leading term."""
    score, values, case, options = defined("wrong", "at_the_target", "profile_score")
    variance = cumulant(score, score, order=1)
    assert abs(variance.evaluate(case, **options) - values[1]) * case.n < 0.01


def test_the_variance_of_the_profile_score_at_a_nearby_null():
    """Its term of order n^-3/2 is 0.013/n at the reference's n. Quadrature finds the same term."""
    score, values, case, options = defined("correct", "at_a_nearby_null", "profile_score")
    variance, larger = cumulant(score, score, order=1), case.resized(10**16)
    shift = {"h": options["h"]}
    true = true_value(variance.source, larger, order=1.5, interest=[a], values=shift).value
    first, second = (
        float((value - variance.evaluate(at, **options)) * at.n ** R(3, 2))
        for value, at in [(values[1], case), (true, larger)]
    )
    assert first == pytest.approx(second, rel=1e-4)


def test_a_costly_normal_form_is_not_needed_to_print(monkeypatch):
    monkeypatch.setattr("asymptote.algebra.polynomials._QUICK_TO_NORMALISE", 0)
    monkeypatch.setattr("asymptote.results.expansion.MOST_TERMS_TO_SHORTEN", 3)
    Y = Sample(iid=True, correct=True, dim_interest=1)
    square = E(catalogue.profile_score(Y) ** 2, order=1)
    assert repr(square).endswith("more terms] + O(1/n^2)")
    assert "_labelled" not in vars(square.polynomial)


def test_a_long_result_has_the_same_terms_once_they_are_asked_for():
    Y = Sample(iid=True, correct=True, dim_interest=1)
    score = catalogue.profile_score(Y)
    square = E(score**2, order=1)
    assert len(square.polynomial.quickest_form()) < len(square.terms)
    assert square == cumulant(score, score, order=1) + E(score, order=1) ** 2


def cumulants_of(series, case, options, count):
    """Of the standardised statistic, from the generating function of its series."""
    t, shift = sp.Symbol("t"), series.noncentrality.evaluate(case, **given(options, series))
    Delta = 2 * t / (1 - 2 * t)
    values = (A.evaluate(case, **options) for A in series.coefficients)
    limit = shift * Delta / 2 - series.degrees_of_freedom * sp.log(1 - 2 * t) / 2
    whole = limit + sp.log(1 + sum(A * Delta**j / 24 for j, A in enumerate(values, 1)))
    return [whole.diff(t, rank).subs(t, 0) for rank in range(1, count + 1)]


def given(options, series):
    return options if series.noncentrality.terms else OPTIONS


@pytest.mark.parametrize(
    ("truth", "where", "name"),
    [
        ("correct", "at_the_target", "wald_test"),
        ("wrong", "at_the_target", "gradient_test"),
        ("correct", "at_a_nearby_null", "likelihood_ratio"),
        ("correct", "at_a_nearby_null", "score_test"),
        ("wrong", "at_a_nearby_null", "gradient_test"),
    ],
)
def test_chi_square_series_give_the_reference_cumulants(truth, where, name):
    statistic, values, case, options = defined(truth, where, name)
    is_quick = where == "at_the_target" or name == "likelihood_ratio"
    order = 1 if is_quick else R(1, 2)
    series = edgeworth(statistic, order=order)
    Y = Sample(iid=True, correct=truth == "correct", dim_interest=1)
    sandwich = Y.inverse_information("ra") * Y.nu("a,b") * Y.inverse_information("bs")
    scale = (sandwich.interest / Y.inverse_information("rs").interest).evaluate(case, **OPTIONS)
    for rank, found in enumerate(cumulants_of(series, case, options, len(values)), 1):
        assert abs(found * scale**rank - values[rank - 1]) * case.n**order < 0.01


@cache
def unequal_rows():
    logit = a + b * x + (a * b * x**2 + b**2) / 4 + a**2 * x / 3
    model = Model(Bernoulli("Y", 1 / (1 + sp.exp(-logit))), params=[a, b])
    rows = {"design": {x: [-1, 0, 2]}, "counts": [1, 2, 1]}
    return model.at([R(3, 10), R(2, 5)], **rows).resized(10**12)


def assert_agrees(expansion, **options):
    case, order = unequal_rows(), expansion.order
    true = true_value(expansion.source, case, order=float(order), **options).value
    errors = np.ravel(true) - np.ravel(expansion.evaluate(case, digits=40, **options))
    assert max(map(abs, errors)) * case.n ** R(order) < 0.001


@pytest.mark.parametrize(
    "name",
    ["r-mean", "r-variance", "profile-score-bias", "cox-reid-bias", "empirical-reduced-bias"],
)
def test_unequal_rows(name):
    assert_agrees(derive(name), interest=[b])


@pytest.mark.parametrize("name", ["signed_root", "gradient_test"])
def test_a_series_is_verified_by_a_moment(name):
    statistic, _, case, options = defined("wrong", "at_a_nearby_null", name)
    options = {"interest": [a], "values": {"h": options["h"]}, "n": [10**12, 10**14]}
    series = edgeworth(statistic)
    doubled = series._parts | {(key := max(series._parts)): 2 * series._parts[key]}
    assert verify(series, case, **options).agrees
    assert not verify(replace(series, _parts=doubled), case, **options).agrees
    polynomial = series.correction if name == "signed_root" else series.operator
    assert str(series.steps()) == str(polynomial.steps())
    with pytest.raises(NotationError, match="Verify the whole"):
        verify(polynomial, case, **options)


def test_the_parametric_bootstrap():
    bias, (_, case) = derive("parametric-bootstrap-bias", iid=True), counts_reference("correct")
    errors = true_value(bias.source, case, order=2).value - bias.evaluate(case, digits=40)
    assert max(map(abs, errors)) * case.n**2 < 0.001


def test_firth_in_any_model():
    assert not derive("reduced-bias").terms
    Y = Sample(correct=True)
    assert E(catalogue.bias_reduced_mle(Y)["r"] - Y.mle["r"], order=1) == -derive(
        "mle-bias", correct=True
    )


def test_a_series_for_any_number_of_interest_parameters():
    interest = [a, b]
    statistic, case = catalogue.gradient_test(Sample(correct=True)), unequal_rows()
    series = edgeworth(statistic).subs({"d_psi": len(interest)})
    A = [x.evaluate(case, digits=40, interest=interest) for x in series.coefficients]
    true = true_value(cumulant(*[statistic] * 3), case, interest=interest, order=1).value
    assert abs(true - 8 * len(interest) - 2 * (A[0] + 2 * A[1] + A[2])) * case.n < 0.001


def test_the_truth_may_move_in_place_of_the_null():
    Y, case = Sample(correct=True, dim_interest=1), unequal_rows()
    statistic = catalogue.likelihood_ratio(
        Y.independent_copy(at=catalogue.nearby_null(Y)), Y.target
    )
    series, options = edgeworth(statistic), {"interest": [b], "values": {"h": [1, 2]}}
    true = true_value(cumulant(statistic, statistic), case, order=1, **options).value
    found = cumulants_of(series, case, options | {"digits": 40}, 2)[1]
    assert abs(found - true) * sp.sqrt(case.n) < 0.01


@pytest.mark.parametrize(
    ("name", "remainder"),
    [
        ("r-skewness", "O(1/n^(3/2))"),
        ("r-kurtosis", "O(1/n^2)"),
        ("r-star-edgeworth", "O(1/n^(3/2))"),
        ("reduced-median-bias", "O(1/n^(3/2))"),
    ],
)
def test_what_vanishes(name, remainder):
    assert str(derive(name)) == remainder


def test_the_exponential_rate():
    """The MLE is n over a gamma variable, whose median is n - 1/3 + 8/(405 n) + ..."""
    case = Model(Exponential("Y", rate), params=[rate]).at([rate])

    def exact(name, order, value):
        found = derive(name, order, iid=True, correct=True, canonical=True, dim=1).evaluate(case)
        expected = sp.series(value, n, sp.oo, order + 1).removeO()
        return sp.expand(np.ravel(found)[0] - expected) == 0

    assert exact("mle-median-bias", 2, rate * n / (n - R(1, 3) + 8 / (405 * n)) - rate)
    assert exact("parametric-bootstrap-bias", 3, rate * n / (n - 1) * (2 - n / (n - 1)) - rate)


def test_cox_and_reid_unbias_the_score_of_a_normal_variance():
    variance = sp.Symbol("v", positive=True)
    case = Model(Normal("Y", a, sp.sqrt(variance)), params=[a, variance]).at([a, variance])
    names = "profile-score-bias", "cox-reid-bias"
    biases = (derive(name).evaluate(case, interest=[variance]) for name in names)
    assert list(biases) == [-1 / (2 * variance), 0]


def test_closed_forms():
    design, beta = np.array([[1, 0], [1, 1], [1, 3.0]]), [0.5, -0.4]
    model = Model(Bernoulli("Y", 1 / (1 + sp.exp(-a - b * x))), params=[a, b])
    case = model.at(beta, design={x: design[:, 1]}, counts=[5, 10, 5])
    mean = derive("r-mean")
    form = mean.specialize(families.glm("binomial"))
    value = form.evaluate(design, beta=beta, counts=[5, 10, 5], interest=[1])
    assert value == pytest.approx(mean.evaluate(case, interest=[b]))
    assert str(mean.specialize(families.gaussian())) == "O(1/n^(3/2))"
