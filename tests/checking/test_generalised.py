"""The standard derivations of a generalised linear model, each with a planted fault."""

import pytest

from asymptote import check
from asymptote.errors import NotationError, ReadingError

_WEIGHTS = r"""
I be the information; \phi be the dispersion; A = \mathrm{diag}(1/\{V(\mu_i) g'(\mu_i)^2\})
"""
_SCORING = r"""
\beta^{(t+1)} = \beta^{(t)} - \{\nabla^2\ell(\beta^{(t)})\}^{-1} \nabla\ell(\beta^{(t)});
z = \eta + W^{-1}(y - \mu)
"""
_DENSITY = r"F be the inverse link; f(t) = F'(t)"

# The words, the lets, a true claim, and a replacement that makes it false.
_CLAIMS = [
    ("glm", "", r"E(Y) = b'(\theta)", ("b'", "b''")),
    ("glm", "", r"\mathrm{Var}(Y) = a(\phi) b''(\theta)", (r"a(\phi)", r"a(\phi)^2")),
    ("glm", "", r"E(Y_i - \mu_i)^3 = \phi^2 b'''(\theta_i)", ("phi^2", "phi")),
    ("glm", "", r"\theta_i = (b')^{-1}(\mu_i)", ("(b')^{-1}", "g")),
    ("glm", "w be the prior weights", r"\mathrm{var}(y_i) = \phi V(\mu_i)/w_i", ("/w", " w")),
    ("glm", "", r"\ell(\theta, \phi) = \{y\theta - b(\theta)\}/\phi + c(y, \phi)", ("- b", "+ b")),
    ("glm", "", r"\frac{\partial^2 \ell}{\partial\theta^2} = -b''(\theta)/\phi", ("-b", "b")),
    ("glm", "",
     r"\frac{\partial\ell_i}{\partial\beta_j} = \frac{\partial\ell_i}{\partial\theta_i}"
     r"\frac{d\theta_i}{d\mu_i} \frac{d\mu_i}{d\eta_i} \frac{\partial\eta_i}{\partial\beta_j}",
     (r"\frac{d\mu_i}{d\eta_i}", r"\frac{d\eta_i}{d\mu_i}")),
    ("glm", "", r"\sum_i \frac{(y_i - \hat\mu_i) x_i}{V(\hat\mu_i) g'(\hat\mu_i)} = 0",
     ("g'", "g")),
    ("glm", _WEIGHTS, r"I(\hat\beta) = X^T \hat A X/\phi", ("X/", "X ")),
    ("glm", r"\tilde\theta_i = \theta(y_i)",
     r"\ell(y; y) - \ell(\hat\mu; y) = \sum_i \{y_i(\tilde\theta_i - \hat\theta_i)"
     r" - b(\tilde\theta_i) + b(\hat\theta_i)\}/\phi", ("+ b", "- b")),
    ("glm, canonical link", "", r"\nabla^2\ell(\beta) = -\sum_i b''(x_i^T\beta) x_i x_i^T/\phi",
     ("b''", "b'")),
    ("probit", "q_i = 2y_i - 1", r"\ell(\beta) = \sum_i \log\Phi(q_i x_i'\beta)", ("(q_i", "(")),
    ("binary", _DENSITY,
     r"-E\nabla^2\ell(\beta) = \sum_i \frac{f(x_i'\beta)^2}{F(x_i'\beta)\{1 - F(x_i'\beta)\}}"
     r"x_i x_i'", ("-E", "-")),
    ("logistic", "m be the numbers of trials", r"\nabla\ell(\beta) = \sum_i (y_i - m_i\pi_i) x_i",
     ("- m_i", "- ")),
    ("poisson", "o be the offset", r"\nabla\ell(\beta) = \sum_i (y_i - e^{o_i + x_i^T\beta}) x_i",
     ("o_i +", "")),
    ("gaussian", "", r"\frac{\partial\ell}{\partial\sigma} = \|y - X\beta\|^2/\sigma^3 - n/\sigma",
     ("^3", "^4")),
    ("gaussian", r"\tau = 1/\sigma^2",
     r"\frac{\partial^2\ell}{\partial\beta \partial\tau} = X^T(y - X\beta)", ("= X", "= -X")),
    ("gaussian", "",
     r"\ell(\hat\beta, \sigma^2) = -\frac n2 \log(2\pi\sigma^2) - \frac{RSS}{2\sigma^2}",
     (r"\frac{RSS}{2\sigma^2}", r"\frac n2")),
    ("gaussian", "",
     r"\left.\frac{\partial^2\ell}{\partial(\sigma^2)^2}\right|_{\beta = \hat\beta, \sigma^2 ="
     r"\hat\sigma^2} = -\frac{n}{2\hat\sigma^4}", (r"2\hat", "2")),
    ("gaussian", "", r"\arg\max_{\sigma^2} \ell(\beta, \sigma^2) = RSS(\beta)/n", ("/n", "/(n-1)")),
    ("glm", "",
     r"\frac{\partial}{\partial\mu} \int_y^\mu \frac{y - t}{\phi V(t)} dt ="
     r"\frac{y - \mu}{\phi V(\mu)}", (r"_y^\mu", r"^y_\mu")),
    ("glm", "f be the density", r"\int y f(y; \theta, \phi) dy = b'(\theta)", (" y f", " y^2 f")),
    ("logistic", _SCORING,
     r"\beta^{(t+1)} = (X^T W^{(t)} X)^{-1} X^T W^{(t)} z^{(t)}", ("W^{(t)} z", "z")),
    ("poisson, intercept", "", r"\ell(y; y) - \ell(\hat\mu; y) = \sum_i y_i \log(y_i/\hat\mu_i)",
     (r"y_i \log", r"\hat\mu_i \log")),
    ("glm, wrong variance", "", r"\mathrm{var}(y_i) = E\{(y_i - \mu_i)^2\}",
     (r"\mathrm{var}(y_i)", r"V(\mu_i)")),
    ("least squares, nonlinear", r"J = \partial f(\beta)/\partial\beta^T",
     r"\hat J^T \{y - f(\hat\beta)\} = 0", (r"\hat J", "J")),
    ("glm", "t be a constant", r"\log E(e^{tY}) = \{b(\theta + t\phi) - b(\theta)\}/\phi",
     (r"t\phi", "t")),
    ("glm", "", r"\frac{\partial}{\partial\theta} [b(\theta)] \frac{d\theta}{d\mu} = \mu/V(\mu)",
     (r"\mu/V(\mu)", r"\mu V(\mu)")),
    ("probit, iid", "", r"E(y_i^2 \mid x_i) = \Phi(x_i'\beta)", (r" \mid x_i", "")),
]  # fmt: skip


def _verdict(model, lets, claim):
    lines = (f"% asymptote let {x.strip()}" for x in lets.split(";") if x.strip())
    return check(claim, f"model = {model}", definitions="\n".join(lines))


@pytest.mark.parametrize(("model", "lets", "claim", "fault"), _CLAIMS)
def test_a_standard_step_holds_and_its_fault_does_not(model, lets, claim, fault):
    assert fault[0] in claim
    assert _verdict(model, lets, claim).status == "holds"
    assert _verdict(model, lets, claim.replace(*fault, 1)).status == "false"


def test_a_claim_that_needs_the_canonical_link_says_so():
    verdict = _verdict("glm", "", r"X^T(y - \hat\mu) = 0")
    assert (verdict.status, verdict.holds_if) == ("false", ["canonical link"])
    assert "b(t) = " in str(verdict.counterexample)


def test_a_limit_is_expanded_for_any_family():
    claim = r"\frac1n \sum_i (y_i - \hat\mu_i)^2 / V(\hat\mu_i) \to \phi"
    assert _verdict("glm", "", claim).status == "holds"
    assert _verdict("glm", "", claim + "^2").status == "false"


@pytest.mark.parametrize(
    ("model", "lets", "claim", "advice"),
    [
        ("glm", "b be a smooth function", r"\mu_i = b'(\theta_i)", "the cumulant function"),
        ("glm", "", r"b'(\tilde\theta_i) = y_i", "saturated"),
        ("glm", "", r"\hat\phi = \phi", "Which estimate"),
        ("glm, omitted covariates", "", r"\mu_i = b'(\theta_i)", "does not go with"),
        ("glm", "", r"\beta^{(t+1)} = \beta^{(t)}", "the step that gives"),
        ("glm", "", r"\frac{\partial\hat\beta}{\partial\eta_i} = 0", "not have the variable"),
        (
            "gaussian",
            r"R(\sigma^2) = \|y - X\hat\beta\|^2/\sigma^2",
            r"\frac{\partial R(\hat\sigma^2)}{\partial\sigma^2} = 0",
            "not have the variable",
        ),
        ("least squares", "V be the variance function", "V(y_i) = 1", "model = glm"),
        ("gaussian, nonlinear", "", r"X^T(y - f(\hat\beta)) = 0", "no design"),
    ],
)
def test_a_refusal_names_its_cure(model, lets, claim, advice):
    with pytest.raises((ReadingError, NotationError), match=advice):
        _verdict(model, lets, claim)
