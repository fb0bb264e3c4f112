"""Inequalities, and the signs of determinants."""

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
