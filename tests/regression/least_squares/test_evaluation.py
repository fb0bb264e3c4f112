from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
import sympy as sp

from asymptote import E, LeastSquares, cumulant, d, n
from asymptote.errors import AssumptionError, ModelError

LINE = np.column_stack([np.ones(5), np.arange(5)])
SQUARES = np.arange(5.0) ** 2
LONE = np.column_stack([np.ones(5), np.arange(5) == 3])


def test_only_the_span_of_the_design_matters(q, regression):
    r = regression(0)
    expected = q.cv.evaluate(r.X, response=r.y)
    redundant = np.column_stack([r.X, r.X @ [1, 2, 3], np.zeros(9)])
    for design in r.X * [1e-9, 1, 1e12], redundant, pd.DataFrame(r.X), r.X.tolist():
        assert q.cv.evaluate(design, response=pd.Series(r.y)) == pytest.approx(expected)
    assert q.P.trace().evaluate(redundant) == 3


def test_no_covariates(q):
    assert q.cv.evaluate(np.empty((5, 0)), response=SQUARES) == pytest.approx(np.mean(SQUARES**2))


def test_many_samples(q, regression):
    r = regression(0)
    samples, others = r.rng.normal(size=(2, 4, 9))
    residuals = samples - samples @ r.P
    rss = (residuals**2).sum(axis=1)
    np.testing.assert_allclose(q.rss.evaluate(r.X, response=samples), rss)
    scaled = ((q.y - q.fit) / q.rss).evaluate(r.X, response=samples)
    np.testing.assert_allclose(scaled, residuals / rss[:, None])
    tested = (q.new - q.fit).evaluate(r.X, response=r.y, new_responses=[others])
    np.testing.assert_allclose(tested, others - r.P @ r.y)


def test_a_long_design_needs_no_square_matrix(q, regression):
    X = np.random.default_rng(0).normal(size=(200_000, 3))
    p = (X * np.linalg.solve(X.T @ X, X.T).T).sum(axis=1)
    weighted = np.linalg.solve(X.T @ X, X.T @ (X * p[:, None]))
    A = q.p.diag() @ q.P
    assert (A @ A).trace().evaluate(X) == pytest.approx(np.trace(weighted @ weighted))


def test_full_cross_validation_survives_a_leverage_of_one(q):
    rest = np.delete(SQUARES, 3)
    assert q.fcv.evaluate(LONE, response=SQUARES) == pytest.approx(1.25**2 * rest.var() * 4 / 5)


@pytest.mark.parametrize("slope", [0, 1e-12, -1e-7, 1e-3, 0.049, 0.051, 2])
def test_a_nearly_constant_divisor_loses_no_digits(q, slope):
    P = LINE @ np.linalg.pinv(LINE)
    weights = np.diag(P) ** 3 / (1 + slope * np.diag(P)) ** 2
    for s in sp.Symbol("s"), slope:
        ours, expected = (q.p**3 / (1 + s * q.p) ** 2) @ q.P @ q.y, weights @ P @ SQUARES
        for power in (1, -1) if slope else (1,):
            found = (ours**power).evaluate(LINE, response=SQUARES, s=slope)
            assert found == pytest.approx(expected**power, rel=1e-9)


def test_a_mean_that_is_not_needed_changes_nothing(q):
    alone = q.cv.evaluate(LINE, response=SQUARES)
    assert q.cv.evaluate(LINE, response=SQUARES, mean=1e9 * SQUARES) == alone


def test_exact_numbers_as_symbols(q):
    for half in Fraction(1, 2), sp.Rational(1, 2), np.float32(0.5):
        assert E(q.eps @ q.eps).evaluate(LINE, sigma=half) == 1.25


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda q: q.cv.evaluate(LONE, response=SQUARES), "Row 3 .* leverage 1,"),
        (lambda q: (1 / q.cv).evaluate(LONE, response=SQUARES), "Row 3 .* leverage 1,"),
        (lambda q: q.P.trace().evaluate(np.vander(np.arange(2000.0, 2020), 6)), "centre"),
        (lambda q: q.cv.evaluate(LINE, response=SQUARES, new_responses=3), "takes a list"),
        (lambda q: q.cv.evaluate(LINE), "Give response="),
        (lambda q: q.loss.evaluate(LINE, response=SQUARES), "Give mean="),
        (lambda q: (1 / q.loss).evaluate(LINE, response=SQUARES), "Give mean="),
        (lambda q: (q.new - q.y).evaluate(LINE, response=SQUARES), "Give new_responses="),
        (lambda q: E(q.cv).evaluate(LINE, mean=SQUARES), "value for sigma"),
        (lambda q: E(q.cv).evaluate(LINE, mean=SQUARES, sigma=-1), "negative"),
        (lambda q: E(q.cv).evaluate(LINE, mean=SQUARES, sigma="1"), "real number"),
        (lambda q: q.cv.evaluate(LINE, response=SQUARES, n=6), "gives n = 5"),
        (lambda q: q.cv.evaluate(LINE, response=SQUARES[:4]), "5 rows"),
        (lambda q: q.cv.evaluate(LINE, response=SQUARES[:, None]), "5 rows"),
        (lambda q: q.cv.evaluate(SQUARES, response=SQUARES), "must be a matrix"),
        (lambda q: q.cv.evaluate(LINE, response=SQUARES * np.nan), "missing"),
        (lambda q: q.cv.evaluate(LINE, response=list("abcde")), "real numbers"),
        (lambda q: q.cv.evaluate(LINE, response=SQUARES + 1j), "complex"),
        (lambda q: (1 / q.rss).evaluate(LINE, response=LINE @ [1, 3]), "no finite value"),
        (lambda q: q.y[q.i].evaluate(LINE, response=SQUARES), "named observation"),
        (lambda q: (q.rss / (n - d)).evaluate(np.eye(5), response=SQUARES), "no finite value"),
        (lambda q: (q.y.sum() ** 0.5).evaluate(LINE, response=-SQUARES), "no finite value"),
    ],
)
def test_mistakes(q, mistake, message):
    with pytest.raises(ModelError, match=message):
        mistake(q)


def test_broken_assumptions(state):
    with pytest.raises(AssumptionError, match="correct=True"):
        E(state(correct=True).cv).evaluate(LINE, mean=SQUARES, sigma=1)
    with pytest.raises(AssumptionError, match="intercept=True"):
        state(intercept=True).cv.evaluate(LINE[:, 1:], response=SQUARES)


def variance_of_rss(**assumptions):
    model = LeastSquares(correct=True, **assumptions)
    rss = (model.response - model.fit).squared_norm()
    return cumulant(rss, rss)


def test_normal_errors_take_no_other_cumulants():
    variance = variance_of_rss(normal=True)
    assert variance.evaluate(LINE, sigma=1, kappa_3=0, kappa_4=0) == pytest.approx(6)
    with pytest.raises(AssumptionError, match="normal=True, so kappa_4 is 0"):
        variance.evaluate(LINE, sigma=1, kappa_4=3)
    with pytest.raises(AssumptionError, match="normal=True, so kappa_3 is 0"):
        variance.subs({"kappa_3": 2})


def test_a_substituted_value_follows_the_quantity():
    variance, s = variance_of_rss(), sp.Symbol("s")
    excess = 3 * ((1 - np.diag(LINE @ np.linalg.pinv(LINE))) ** 2).sum()
    special = variance.subs({"sigma": 2})
    assert special.evaluate(LINE, sigma=2, kappa_4=3) == pytest.approx(96 + excess)
    in_steps = variance.subs({"sigma": 2 * s}).subs({s: 1})
    for form in special, 1 + 2 * special, E(special**2), in_steps:
        with pytest.raises(ModelError, match="sigma is 2, not 1"):
            form.evaluate(LINE, sigma=1, kappa_4=3)
    with pytest.raises(ModelError, match="sigma is 2, not 1"):
        special.subs({"sigma": 1})
    with pytest.raises(ModelError, match="No errors have these cumulants"):
        special.evaluate(LINE, kappa_4=-40)
    with pytest.raises(ModelError, match="cannot be negative"):
        variance.subs({"sigma": -2})
    # Values may still be compared with one another, and with the general form.
    mesokurtic = variance.subs({"kappa_4": 0})
    for other in variance, variance.subs({"kappa_4": 3}):
        assert (other - mesokurtic).evaluate(LINE, sigma=1, kappa_4=3) == pytest.approx(excess)
