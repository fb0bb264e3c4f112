"""Vectors taken entry by entry, joint and penalised maxima, and inverses of constant matrices.

In <right|wrong> stands a slip.
"""

# A case reads best on one line.
# ruff: noqa: E501

import pytest

from asymptote import AsymptoteError
from tests.checking.test_authors_claims import judged

RIDGE = [r"k be a positive constant", r"b = \arg\max_\beta \{\ell(\beta) - k \beta^T\beta / 2\}"]
CLAIMS = [
    ("model = logistic", [], r"\mu = 1/(1 + e^{<-|>X\beta})"),
    ("iid", ["V be a positive definite matrix"], r"\sqrt{\operatorname{diag}(V)}_j = <\sqrt|>{V_{jj}}"),
    ("model = least squares", [r"v = \sqrt{\operatorname{diag}(\mathrm{var}(\hat\beta))}"], r"v_j = \sigma<|^2> \sqrt{[(X'X)^{-1}]_{jj}}"),
    ("model = gaussian", [], r"(\hat\beta, <|2> \hat\sigma^2) = \arg\max_{\beta, \sigma^2} \ell(\beta, \sigma^2)"),
    ("", ["A be a symmetric matrix", "u be a constant vector"], r"(A + uu^T)^{-1} = A^{-1} <-|+> \frac{A^{-1} u u^T A^{-1}}{1 + u^T A^{-1} u}"),
    ("model = logistic", RIDGE, r"b = \hat\beta <-|+> k (X^TWX)^{-1} \hat\beta + O_p(n^{-3/2})"),
]  # fmt: skip


@pytest.mark.parametrize(("words", "lets", "latex"), CLAIMS)
def test_it_holds_and_its_slip_is_found(words, lets, latex):
    assert [judged(words, lets, latex, x).status for x in (1, 2)] == ["holds", "false"]


@pytest.mark.parametrize(
    ("words", "latex", "advice"),
    [
        ("iid", r"\operatorname{diag}(i)^T \operatorname{diag}(i) = 0", "entry by entry"),
        ("model = gaussian", r"\hat\beta = \arg\max_{\beta, \sigma^2} \ell(\beta, \sigma^2)", "a pair"),
    ],
)  # fmt: skip
def test_what_may_mean_something_else_is_not_read(words, latex, advice):
    with pytest.raises(AsymptoteError, match=advice):
        judged(words, [], latex, 1)
