"""A constant is any number or matrix, unless its `let` says more."""

import pytest

from asymptote import check

NUMBER, POSITIVE = r"\lambda be a constant", r"\lambda be a positive constant"


def judged(latex, let):
    return check(latex, "model = least squares", definitions=f"% asymptote let {let}")


@pytest.mark.parametrize(
    ("latex", "any_value", "status", "narrower"),
    [
        (r"\sqrt{\lambda^2} = \lambda", NUMBER, "ambiguous", POSITIVE),
        (r"\|\lambda y\| = \lambda \|y\|", NUMBER, "ambiguous", POSITIVE),
        (r"\sqrt{c_i^2} = c_i", "c_i be a constant", "false", "c_i be a positive constant"),
        (r"\operatorname{rank}(\lambda X) = d", NUMBER, "false", r"\lambda be a nonzero constant"),
        (r"\operatorname{rank}(A X'X) = d", "A be a symmetric matrix", "false",
         "A be a positive definite matrix"),
        (r"\operatorname{rank}(X A) = d", "A be a constant matrix", "false",
         "A be an invertible matrix"),
    ],
)  # fmt: skip
def test_a_claim_that_needs_a_sign_or_an_inverse_must_say_so(latex, any_value, status, narrower):
    assert judged(latex, any_value).status == status
    assert judged(latex, narrower).status == "holds"


def test_the_reading_as_a_positive_constant_is_offered():
    readings = judged(r"|\lambda| = \lambda", NUMBER).readings
    assert sorted((x.status, *x.lets) for x in readings) == [
        ("false", f"% asymptote let {NUMBER}"),
        ("holds", f"% asymptote let {POSITIVE}"),
    ]


def test_a_claim_is_only_about_the_values_at_which_it_is_defined():
    assert judged(r"\|\sqrt{\lambda} y\|^2 = \lambda y'y", NUMBER).status == "holds"


@pytest.mark.parametrize("root", [r"\sqrt{\det(A)^2}", r"\{\det(A)^2\}^{1/2}"])
def test_the_root_of_a_squared_determinant_has_lost_its_sign(root):
    let = "% asymptote let A be a symmetric matrix"
    assert check(root + r" = \det(A)", definitions=let).status == "undecided"
    assert check(root.replace("A", r"I(\theta)") + r" = \det(I(\theta))", "correct")
