"""An author's own function in a regression, and the fit by it, each with a planted fault."""

import pytest

from asymptote.errors import ReadingError
from tests.checking.test_generalised import _verdict

_LOSS = r"\rho be a function; \psi(t) = \rho'(t); L(\beta) = \sum_i \rho(y_i - x_i^T\beta)"
_FIT = (
    r"\rho be a function; \psi(t) = \rho'(t); r_i = y_i - x_i^T\hat\beta;"
    r"\hat\beta = \arg\min_b \sum_i \rho(y_i - x_i^T b); W = \mathrm{diag}(\psi(r_i)/r_i)"
)
_ROOT = r"\psi be a function; \hat\beta be the root of X^T \psi(y - X\hat\beta) = 0"
_TWO = r"f be a function; u = x_{1i}^T\beta_1; v = x_{2i}^T\beta_2; F = f(u, v, y_i)"

_CLAIMS = [
    ("least squares", _LOSS, r"\nabla^2 L(\beta) = X^T \mathrm{diag}(\rho''(y - X\beta)) X",
     ("''", "'")),
    ("least squares", "f be a function",
     r"\nabla_\beta \sum_i f_i(x_i^T\beta) = \sum_i f_i'(x_i^T\beta) x_i", ("f_i'", "f_j'")),
    ("least squares, d_interest = 1", _TWO,
     r"\sum_i \frac{\partial F}{\partial\beta_1} = \sum_i \frac{\partial F}{\partial u} x_{1i}",
     ("partial u", "partial v")),
    ("least squares", _FIT, r"\hat\beta = (X^TWX)^{-1} X^TWy", ("X^TWy", "X^Ty")),
    ("least squares", _ROOT,
     r"\hat\beta - \beta = (X^TX)^{-1} X^T \psi(\varepsilon) / E\psi'(\varepsilon_1) + O_p(1/n)",
     (r"E\psi'(\varepsilon_1)", r"\psi'(0)")),
    ("glm", "", r"\nabla_\beta h(x_0^T\beta) = h'(x_0^T\beta) x_0", ("h'", "h")),
    ("logistic", "", r"\frac{\partial\hat\mu_i}{\partial y_i} = \hat h_i", ("= ", "= 1 - ")),
    ("least squares", "", r"\frac{\partial\hat y}{\partial y^T} = H", ("= ", "= I - ")),
    ("least squares", "", r"\frac{\partial}{\partial\hat\beta} \hat\beta^TX^Ty = X^Ty",
     ("= X^Ty", "= 0")),
    ("least squares, normal", "", r"Y \mid X = x \sim N(x^T\beta, \sigma^2)", ("^2", "")),
    ("least squares, iid", "", "E(h_i) = d/n", ("d/", "1/")),
    ("poisson", "", r"\log\hat\mu_0 = x_0^T\hat\beta", (r"\log", "")),
]  # fmt: skip


@pytest.mark.parametrize(("model", "lets", "claim", "fault"), _CLAIMS)
def test_a_standard_step_holds_and_its_fault_does_not(model, lets, claim, fault):
    assert fault[0] in claim
    assert _verdict(model, lets, claim).status == "holds"
    assert _verdict(model, lets, claim.replace(*fault, 1)).status == "false"


def test_no_one_dispersion_function_stands_for_all():
    assert _verdict("glm", "", r"a''''(\phi) = 0").status == "false"


@pytest.mark.parametrize(
    ("model", "lets", "claim", "advice"),
    [
        ("least squares", _LOSS, r"X^T \rho'(y - X\hat\beta) = 0", "Which fit"),
        ("least squares", _FIT.replace(r"\hat\beta =", "c ="), r"c = \hat\beta", "Which fit"),
        ("glm", "", r"\frac{\partial\beta}{\partial y_i} = 0", "be the MLE"),
        ("logistic", "F be a function", r"\mu_i = F(x_i^T\beta)", "the inverse link"),
        ("least squares", _ROOT.replace("X^T", "X^TXX^T"), r"\hat\beta = \beta", "times x_i"),
    ],
)
def test_a_refusal_names_its_cure(model, lets, claim, advice):
    with pytest.raises(ReadingError, match=advice):
        _verdict(model, lets, claim)


def test_a_limit_may_divide_by_leverages():
    lets = r"e be the residuals; V = (X'X)^{-1} (\sum_i x_i x_i' e_i^2/(1 - h_i)^2) (X'X)^{-1}"
    claim = r"(\hat\beta_1 - \beta_1)/\sqrt{V_{11}} \to N(0, 1)"
    assert _verdict("least squares, iid, correct, d = 2", lets, claim).status == "holds"


def test_a_likelihood_without_its_constants_names_the_words():
    claim = r"\ell(\beta, \sigma^2) = -n\log\sigma - \|y - X\beta\|^2/(2\sigma^2)"
    kernel = r"\ell(\beta) = \sum_i \{y_i\theta_i - b(\theta_i)\}"
    assert _verdict("glm", "", kernel).holds_if == ["up to a constant"]
    assert _verdict("gaussian, up to a constant", "", claim).status == "holds"
    assert _verdict("glm, up to a constant", "", kernel.replace("- b", "+ b")).status == "false"
