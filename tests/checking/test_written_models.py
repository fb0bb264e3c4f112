"""Models, points and means that an author writes out, where another would give them a name."""

# A case reads best on one line.
# ruff: noqa: E501

import pytest

from asymptote import AsymptoteError, check_file
from tests.checking.test_authors_claims import BETWEEN, ONE, RIGHT, SCALAR, TOTAL, UNIT, judged

SQUARES, LOGISTIC = "model = least squares", "model = logistic"
DISPERSED = [
    "Y be one observation", "f be the density", "b, c be a smooth function", r"\phi be a constant", UNIT,
    r"f(y; \theta) = \exp\{(y\theta - b(\theta))/\phi + c(y, \phi)\}",
]  # fmt: skip
NATURAL = [
    ONE, "p be the density", r"\eta be the parameter", "A, T, h be a smooth function",
    r"p(x | \eta) = h(x) \exp\{\eta^T T(x) - A(\eta)\}",
]  # fmt: skip
STEP = r"u = \hat\theta - \theta_0"

FAMILIES = [
    (SCALAR, DISPERSED, r"E(Y) = <|\phi> b'(\theta)"),
    (SCALAR, DISPERSED, r"\mathrm{var}(Y) = <\phi|\phi^2> b''(\theta)"),
    (SCALAR, DISPERSED, r"E\{(Y - b'(\theta))^3\} = \phi^<2|3> b'''(\theta)"),
    (SCALAR, DISPERSED, r"I(\theta) = b''(\theta) <\phi^{-1}|\phi>"),
    (SCALAR, DISPERSED, r"\ell'(\theta) = \sum_i \{y_i <-|+> b'(\theta)\}/\phi"),
    (SCALAR, DISPERSED, r"b'(<\hat\theta|\theta>) = \bar Y"),
    (SCALAR, DISPERSED, r"\sqrt n (\hat\theta - \theta) \to N(0, <\phi|1>/b''(\theta))"),
    (RIGHT, [*DISPERSED[:-1], "a be a smooth function", r"f(y; \theta, \phi) = e^{\{y\theta - b(\theta)\}/a(\phi) + c(y, \phi)}"], r"\mathrm{var}(Y) = <a(\phi)|\phi> b''(\theta)"),
    (SCALAR, DISPERSED, r"\frac{d}{d\theta} E_\theta(Y) = <|\phi> b''(\theta)"),
    (RIGHT, NATURAL, r"\nabla A(\eta) = <|-> E[T(X)]"),
    (RIGHT, NATURAL, r"\nabla^2 A(\eta) = <\mathrm{Cov}[T(X)]|E[T(X) T(X)^T]>"),
]  # fmt: skip
LIKELIHOODS = [
    ("iid", [STEP], r"\ell(\theta_0) = \ell(\hat\theta) + \frac12 \nabla^2 \ell(\hat\theta)[u, u] <-|+> \frac16 \nabla^3 \ell(\hat\theta)[u, u, u] + O_p(1/n)"),
    ("iid", [STEP, BETWEEN], r"\ell(\theta_0) = \ell(\hat\theta) + \frac12 u^T \nabla^2 \ell(\hat\theta) u - \frac1<6|3> \nabla^3 \ell(\theta^*) u^{\otimes 3}"),
    ("iid, d = 2", [r"\theta be the parameter"], r"\ell(\theta_1, \theta_2) = <|-> \ell(\theta)"),
    ("iid", [r"\theta be the parameter", "k be the dimension"], r"\nabla\ell(\hat\theta_1, \dots, \hat\theta_k) = <0|\hat\theta>"),
    (RIGHT, [], r"\mathrm{cov}(\hat\theta_r, \hat\theta_s) = \left[<-|>E\frac{\partial^2\ell}{\partial\theta_r\partial\theta_s}\right]^{-1} + o(1/n)"),
    ("iid", [r"\mathcal{D} be the sample"], r"\ell_{\mathcal D}(\theta) = <|->\sum_i \log f(Y_i | \theta, \mathcal{M})"),
    (SCALAR, [ONE, UNIT], r"I(\theta) = \int <-|+> \ell''(\theta; x) f(x; \theta) dx"),
    (SCALAR, [ONE], r"\int 2 f(x; \theta) <-|+> f(x; \theta) dx = 1"),
    (SCALAR, [TOTAL], r"\mathbb{E}{\ell'(\theta)^2 <+|-> \ell''(\theta)} = 0"),
    (SCALAR, [UNIT], r"\ell'(\theta)/\sqrt n \to Z_\infty \sim N(0, <I|1/I>)"),
]  # fmt: skip
REGRESSIONS = [
    (SQUARES, [], r"\sum_i (x_i - \bar x)(y_i - \bar y) = n(\overline{xy} <-|+> \bar x \bar y)"),
    (SQUARES, [], r"E(y_i) = \beta_0 <+|-> x_i^T\beta"),
    (SQUARES, [], r"\sum_i (y_i - \hat\beta_0 - \hat\beta^T x_i) = <0|1>"),
    (LOGISTIC, [], r"\frac{\partial\ell(\beta_0, \beta)}{\partial\beta} = \sum_i x_i \left(y_i - \frac{<e^{\beta_0 + x_i^T\beta}|1>}{1 + e^{\beta_0 + x_i^T\beta}}\right)"),
    (LOGISTIC, [r"F(x) = \frac{e^x}{1 + e^x}"], r"E(y_i) = F(<|->x_i^T\beta)"),
    (LOGISTIC, ["s be the score of one observation"], r"s(\beta; y, x) = x (y <-|+> \mu)"),
    (LOGISTIC, ["a, c be a constant vector"], r"a^T \nabla^2\ell(\beta) c = -\sum_i \mu_i (1 <-|+> \mu_i) (a^T x_i) (x_i^T c)"),
    (SQUARES, [r"T = \hat\beta_j", r"V = \{(X^T X)^{-1}\}_{jj}"], r"\mathrm{var}(T) = <\sigma^2|\sigma> V"),
]  # fmt: skip


@pytest.mark.parametrize(("words", "lets", "latex"), [*FAMILIES, *LIKELIHOODS, *REGRESSIONS])
def test_it_holds_and_its_slip_is_found(words, lets, latex):
    assert judged(words, lets, latex, 1).status == "holds"
    assert judged(words, lets, latex, 2).status in ("false", "remainder")


@pytest.mark.parametrize(
    ("words", "lets", "latex"),
    [
        (SCALAR, DISPERSED, r"E\{c(Y)\} = b(\theta)"),
        (
            SCALAR,
            [*DISPERSED[:-1], r"f(y; \theta) = \exp\{y\theta^2 - b(\theta)\}"],
            r"2\theta I(\theta) = b'(\theta)",
        ),
        ("iid", [], r"f(Y_1 | \theta, M_1) = f(Y_1 | \theta, M_2)"),
        (SQUARES, [], r"\overline{x y_i} = 0"),
    ],
)
def test_what_would_be_lost_is_refused(words, lets, latex):
    with pytest.raises(AsymptoteError):
        judged(words, lets, latex, 1)


def test_a_written_family_says_nothing_of_a_claim_without_its_functions():
    assert judged(SCALAR, DISPERSED, r"\mathrm{var}\{\ell''(\theta)\} = 0", 1).status == "false"


def test_a_chain_goes_on_past_an_aside(tmp_path):
    (path := tmp_path / "a.tex").write_text(
        "% asymptote check d = 1\n"
        r"\begin{align} 2\hat\theta &= \hat\theta + \hat\theta, \quad \text{noting } \ell'(\hat\theta) = 0 \\"
        r" &= 3\hat\theta - \hat\theta \end{align}"
    )
    assert [x.status for x in check_file(path)] == ["holds", "holds"]


def test_no_assumption_is_offered_for_a_wrong_multiple_of_log_n():
    lets = [r"\pi be a smooth function", r"M = \int \exp\{\ell(\theta)\} \pi(\theta) d\theta"]
    latex = r"\log M = \ell(\hat\theta) - <\frac{d}{2}|d> \log n + O_p(1)"
    assert judged("iid, notation = vidoni", lets, latex, 1).status == "holds"
    slip = judged("iid, notation = vidoni", lets, latex, 2)
    assert not slip
    assert not slip.holds_if
