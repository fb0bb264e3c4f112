"""Inequalities, and the signs of determinants."""

# A case reads best on one line.
# ruff: noqa: E501

import pytest

from tests.checking.test_authors_claims import judged

LINEAR = "model = least squares"
INFORMATIONS = ["I be the information", "j be the observed information"]


@pytest.mark.parametrize(
    ("words", "latex"),
    [
        ("iid", r"\vert <|->I \vert = \vert I \vert"),
        ("iid", r"\det(<|->I) + n = \det(I) + n"),
        ("iid", r"\det(<|->j(\hat\theta)/n) \to \det(I/n)"),
        (LINEAR, r"\vert <|->X'X \vert \ge 0"),
    ],
)
def test_a_determinant_keeps_its_sign_in_bars_sums_and_limits(words, latex):
    lets = INFORMATIONS * (words == "iid")
    assert [bool(judged(words, lets, latex, side)) for side in (1, 2)] == [True, False]


def test_an_inequality_does_not_hold_by_one_reading_of_a_squared_mean():
    verdict = judged("iid", ["X be one observation"], r"E(X_i)^2 \ge E(X_i^2)", 1)
    assert verdict.status == "ambiguous"


def test_an_efficient_estimator_meets_the_bound():
    lets = ["T be an unbiased estimator", "I be the information"]
    assert not judged("correct, d = 1", lets, r"\mathrm{Var}(T) > 1/I", 1)


def test_a_regression_may_have_one_column():
    verdict = judged(LINEAR, [], r"\mathrm{tr}(H) \ge 2", 1)
    assert verdict.status == "false"


def test_a_negative_determinant_refutes_no_true_identity():
    lets = ["A be a symmetric matrix", "u be a constant vector"]
    assert judged("iid", lets, r"\det(A + uu') = \det(A) (1 + u'A^{-1}u)", 1).status != "false"


DATA = ["X, Y be one observation"]
RIDGE = [r"\lambda be a positive constant", r"b = (X'X + \lambda I)^{-1} X'y"]
UNBIASED = ["T be an unbiased estimator", "I be the information"]
# fmt: off
# Each has a near miss, and the words that its certificate is given in.
CERTIFIED = [
    (LINEAR, [], r"<|1.01>h_i \le 1", "sum of squares"),
    (LINEAR, [], r"PRESS \ge <|1.01>RSS", "weighted sum of squares"),
    (LINEAR, [], r"<X'X|XX'> \succ 0", "Gram matrix"),
    (LINEAR, RIDGE, r"(X'X + \lambda I)^{-1} \prec <|0.99>(X'X)^{-1}", "monotone"),
    (LINEAR, ["C be a constant matrix", "CX = I"], r"CC' \succeq <|9>(X'X)^{-1}", "of a difference"),
    ("model = logistic", ["w be the weights"], r"w_i \le <1/4|0.2499>", "known sign"),
    ("correct", UNBIASED, r"\mathrm{Var}(T) <\succeq|\succ> I^{-1}", "a variance of"),
    ("iid", DATA, r"E(\exp(X_i)) \ge <|1.01>\exp(E X_i)", "Jensen"),
    ("iid", DATA, r"\vert \mathrm{Cov}(X_i, Y_i) \vert \le <|0.99>\sqrt{\mathrm{Var}(X_i) \mathrm{Var}(Y_i)}", "determinant"),
    ("iid", [r"\theta be any point", r"\ell be the log-likelihood"], r"\ell(<\hat\theta|\theta_0>) \ge \ell(\theta)", "maximum"),
]
# fmt: on


@pytest.mark.parametrize(("words", "lets", "latex", "certificate"), CERTIFIED)
def test_a_certificate_proves_a_claim_and_not_its_near_miss(words, lets, latex, certificate):
    verdict = judged(words, lets, latex, 1)
    assert verdict.status == "holds"
    assert certificate in verdict.reason
    assert judged(words, lets, latex, 2).status in ("false", "undecided")
