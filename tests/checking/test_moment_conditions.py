"""Estimators that solve the author's own equation: GMM, two steps, weights and functionals."""

# A case reads best on one line.
# ruff: noqa: E501

import pytest

from asymptote import AsymptoteError, E, verify
from asymptote.algebra.dominance import PROPORTIONAL
from tests.checking.test_authors_claims import judged

MOMENTS = [
    "Z be one observation", "g be the moment function of one observation", "q be the number of moments",
    r"\bar g(\theta) = \frac1n \sum_i g(Z_i, \theta)", r"G = E\{\partial g(Z, \theta_0) / \partial\theta^T\}",
    r"S = E\{g(Z, \theta_0) g(Z, \theta_0)^T\}", "W be a symmetric matrix",
]  # fmt: skip
FIXED = [*MOMENTS, r"\hat\theta = \arg\min_\theta \bar g(\theta)^T W \bar g(\theta)"]
ESTIMATED = [
    *MOMENTS,
    "W_n be a consistent estimator of W",
    r"\hat\theta be the GMM estimator with weight W_n",
]
EFFICIENT = [
    *MOMENTS,
    r"\hat\theta be the efficient GMM estimator",
    r"\hat S = \frac1n \sum_i g(Z_i, \hat\theta) g(Z_i, \hat\theta)^T",
]
ROOT_N = r"\sqrt n (\hat\theta - \theta_0)"

GMM = [
    ("iid", ESTIMATED, rf"{ROOT_N} \to N(0, <(G^T W G)^{{-1}} G^T W S W G (G^T W G)^{{-1}}|(G^T S^{{-1}} G)^{{-1}}>)"),
    ("iid", EFFICIENT, r"n \bar g(\hat\theta)^T \hat S^{-1} \bar g(\hat\theta) \to \chi^2_{q <- p|>}"),
    ("iid", FIXED, r"\left(\frac{\partial \bar g(\hat\theta)}{\partial\theta^T}\right)^T <W|> \bar g(\hat\theta) = 0"),
    ("iid", [*FIXED, r"G_\theta = E\{\dot g(Z, \theta_0)\}"], r"\nabla \bar g(\hat\theta) \to <|->G_\theta"),
    ("iid", [*FIXED, r"\bar\theta be an intermediate point"], r"\bar g(\hat\theta) = \bar g(\theta_0) <+|-> \nabla \bar g(\bar\theta) (\hat\theta - \theta_0)"),
    ("iid", [*MOMENTS, "A be a constant matrix", r"\hat\theta be the root of A \bar g(\theta)"], r"\hat\theta - \theta_0 = <-|> (A G)^{-1} A \bar g(\theta_0) + O_p(1/n)"),
    ("iid", [*MOMENTS, "V = G^T S^{-1} G"], r"(G^T S^{-1} G)^{-1} G^T S^{-1} S S^{-1} G V^{-1} = V<^{-1}|>"),
    ("iid", FIXED, r"\frac{\partial}{\partial\theta} \{\bar g(\theta)^T W \bar g(\theta)\} = <2|> \left(\frac{\partial \bar g(\theta)}{\partial\theta^T}\right)^T W \bar g(\theta)"),
]  # fmt: skip
PSI = [
    "Z be one observation",
    r"\psi be the estimating function of one observation",
    r"A = E\{\partial\psi(Z, \theta_0) / \partial\theta^T\}",
]
ROOTS = [
    ("iid", PSI, rf"{ROOT_N} \to N(0, A^{{-1}} \operatorname{{var}}\{{\psi(Z, \theta_0)\}} (A^{{-1}})<^T|>)"),
    ("iid, estimating function", [*PSI, r"T_n be the solution of \sum_i \psi(Z_i, T_n) = 0"], r"T_n - \theta_0 = <-|> A^{-1} \frac1n \sum_i \psi(Z_i, \theta_0) + O_p(1/n)"),
    ("iid, correct, d = 1", ["X be one observation", r"\mu(\theta) = E_\theta(X)", r"T be the root of \mu(\theta) = \bar X"], r"\sqrt n (T - \theta_0) \to N(0, \operatorname{var}(X) / \mu'(\theta_0)<^2|>)"),
    ("iid", [r"T be the root of U(\theta_0) + \nabla^2\ell(\theta_0)(\theta - \theta_0)"], r"T = \hat\theta + O_p(n^{<-1|-3/2>})"),
    ("iid", [r"T be the root of (1 + \ell(\theta_0)^2 / n^2) U(\theta)"], r"T = \hat\theta <|+ 1/n \cdot \theta_0> + O_p(n^{-2})"),
]  # fmt: skip
STEPS = [
    "Z be one observation", r"\theta be the interest parameter", r"\gamma be the nuisance parameter",
    "g be the estimating function of the interest parameter", "m be the estimating function of the nuisance parameter",
    r"\hat\theta be the root of \sum_i g(Z_i, \theta, \hat\gamma)", r"M = E\{\partial m(Z, \gamma_0) / \partial\gamma^T\}",
    r"A = E\{\partial g(Z, \theta_0, \gamma_0) / \partial\theta^T\}", r"B = E\{\partial g(Z, \theta_0, \gamma_0) / \partial\gamma^T\}",
]  # fmt: skip
FIRST = r"\hat\gamma be the root of \sum_i m(Z_i, \gamma) = 0"
LOCATION = [
    "X be one observation",
    r"\psi be the estimating function of one observation",
    r"\rho be the fitted loss of one observation",
]
SPECIAL = [
    ("iid, estimating function", [*STEPS, FIRST], rf"{ROOT_N} \to N(0, A^{{-1}} \operatorname{{var}}\{{g(Z, \theta_0, \gamma_0) <-|+> B M^{{-1}} m(Z, \gamma_0)\}} (A^{{-1}})^T)"),
    ("iid, estimating function", [*STEPS, r"\hat\gamma be a regular estimator", r"\phi be the influence function"], rf"{ROOT_N} = -A^{{-1}} n^{{-1/2}} \sum_i \{{g(Z_i, \theta_0, \gamma_0) <+ B \phi(Z_i)|>\}} + o_p(1)"),
    ("iid", LOCATION, rf"{ROOT_N} \to N(0, E\{{\psi^2(X - \theta_0)\}} / [E\{{\psi'(X - \theta_0)\}}]<^2|>)"),
    ("", LOCATION, r"\rho_i(\theta)^2 = <|-> \rho_i(\theta) \rho_i(\theta)"),
    ("iid", LOCATION, r"\hat\theta - \theta_0 = <|-> \frac{\sum_i \psi(X_i - \theta_0)}{\sum_i \psi'(X_i - \theta_0)} + O_p(1/n)"),
    ("iid", LOCATION, rf"{ROOT_N} \to N(0, <|->E\{{\rho'(X - \theta_0)^2\}} / [E\{{\rho''(X - \theta_0)\}}]^2)"),
]  # fmt: skip
MODEL = [
    "X be one observation",
    "U be the score of one observation",
    "I be the information of one observation",
]
UNBIASED = [
    *MODEL, "g be an unbiased estimating function of one observation", r"T be the root of \sum_i g(X_i, T)",
    r"A = E\{\partial g(X, \theta) / \partial\theta^T\}", r"B = \operatorname{var}\{g(X, \theta)\}",
]  # fmt: skip
HAJEK = [
    *MODEL,
    "T be a regular estimator",
    r"\phi be the influence function",
    "V be the asymptotic variance of T",
]
OWEN = [
    *MOMENTS,
    r"\lambda be the root of \sum_i \frac{g(Z_i, \theta_0)}{1 + \lambda^T g(Z_i, \theta_0)}",
]
WILD = [
    *PSI,
    r"\xi be random weights",
    "e be random multipliers",
    r"\hat\theta^* be the root of \sum_i \xi_i \psi(Z_i, \theta)",
    r"V be the asymptotic variance of \hat\theta",
]
RIDGE = [
    "z be one observation", "m be a loss of one observation", r"\lambda be a constant", "I be the identity",
    r"R(\theta) = \frac1n \sum_i m(z_i, \theta)", r"\hat\theta = \arg\min_\theta R(\theta) + \frac\lambda2 \|\theta\|^2",
    r"\hat\theta_{-i} = \arg\min_\theta \frac1n \sum_{j \ne i} m(z_j, \theta) + \frac\lambda2 \|\theta\|^2",
]  # fmt: skip
FURTHER = [
    ("iid", [*RIDGE[:2], r"T = \arg\max_\theta \sum_i m(z_i, \theta)"], r"T - \theta_0 = <O|o>_p(n^{-1/2})"),
    ("iid", RIDGE, r"\hat\theta_{-i} - \hat\theta = \frac1n \{\nabla^2 R(\hat\theta) <+ \lambda I|>\}^{-1} \nabla m(z_i, \hat\theta) + O_p(n^{-2})"),
    ("iid", [*FIXED, r"\phi be the influence function of \hat\theta"], r"\phi(Z_i) = <-|> (G^T W G)^{-1} G^T W g(Z_i, \theta_0)"),
    ("iid", ["X be one observation", r"\phi be the influence function of \frac1n \sum_i (X_i - \bar X)^2"], r"\phi(x) = \{x - E(X)\}^2 <- \operatorname{var}(X)|>"),
    ("iid, correct", UNBIASED, r"A = <-|> E\{g(X, \theta) U(X, \theta)^T\}"),
    ("iid, correct", UNBIASED, r"\sqrt n (T - \theta) \to N(0, <A^{-1} B (A^{-1})^T|I^{-1}>)"),
    ("iid, correct", HAJEK, r"E\{\phi(X) U(X, \theta)^T\} I = <I|V>"),
    ("iid, correct", HAJEK, r"\sqrt n (T - \hat\theta) \to N(0, V <-|+> I^{-1})"),
    ("iid", OWEN, r"\lambda = <|-> S^{-1} \bar g(\theta_0) + O_p(1/n)"),
    ("iid", OWEN, r"<2|> \sum_i \log\{1 + \lambda^T g(Z_i, \theta_0)\} \to \chi^2_q"),
    ("iid", WILD, r"\sqrt n (\hat\theta^* - <\hat\theta|\theta_0>) \mid Z_1, \dots, Z_n \to N(0, V)"),
    ("iid", WILD, r"\operatorname{var}_*\{\sum_i e_i \psi(Z_i, \hat\theta)\} = <|2> \sum_i \psi(Z_i, \hat\theta) \psi(Z_i, \hat\theta)^T"),
]  # fmt: skip
W = [
    "w be the case weights", "L be the fitted loss of one observation", r"\mathbf{1} be the vector of ones", "f be a smooth function",
    r"H(w) = \sum_j w_j \nabla^2 L_j(\hat\theta(w))", r"J = \sum_j \nabla^2 L_j(\hat\theta)",
]  # fmt: skip
WEIGHTS = [
    ("", W, r"\sum_i <w_i|> \nabla L_i(\hat\theta(w)) = 0"),
    ("", W, r"\frac{\partial\hat\theta(w)}{\partial w_i}\Big|_{w=1} = <-|> J^{-1} \nabla L_i(\hat\theta)"),
    ("", W, r"\frac{\partial\hat\theta(w)}{\partial w_i} = -<H(w)|J>^{-1} \nabla L_i(\hat\theta(w))"),
    ("", W, r"\frac{d\hat\theta(w)}{dw^T}\Big|_{\mathbf{1}} (w - \mathbf{1}) = <-|> J^{-1} \sum_i w_i \nabla L_i(\hat\theta)"),
    ("", W, r"\hat\theta(w) \approx \hat\theta <-|+> J^{-1} \sum_i (w_i - 1) \nabla L_i(\hat\theta)"),
    ("iid", W, r"\hat\theta_{(i)} = \hat\theta <-|+> \left.\frac{\partial\hat\theta(w)}{\partial w_i}\right|_{w=1} + O_p(n^{-2})"),
    ("", W, r"\frac{\partial}{\partial w_i} \sum_j w_j L_j(\hat\theta(w)) = <|w_i> L_i(\hat\theta(w))"),
]  # fmt: skip
T = [
    "X be one observation",
    *PSI[1:2],
    r"A = \int \partial\psi(x, \theta_0) / \partial\theta^T dF(x)",
    r"\epsilon be a small constant",
    r"F_\epsilon = (1 - \epsilon) F + \epsilon \delta_x",
]
FIT, Z = [*T, "T be the functional of the fit"], "iid, estimating function"
SPREAD = [*T, r"\mu(F) = \int y dF(y)", r"V(F) = E_F\{(X - \mu(F))^2\}"]
IF = r"\mathrm{IF} be the influence function"
FUNCTIONALS = [
    (Z, FIT, r"\lim_{\epsilon \to 0} \frac{T(F_\epsilon) - T(F)}{\epsilon} = <-|> A^{-1} \psi(x, T(F))"),
    (Z, FIT, r"\frac{d}{d\epsilon} T((1 - \epsilon) F + \epsilon \delta_x) \Big|_{\epsilon = 0} = <-|> A^{-1} \psi(x, \theta_0)"),
    (Z, FIT, r"\int \psi(y, T(F_\epsilon)) d<F_\epsilon|F>(y) = 0"),
    (Z, [*FIT, IF], r"T(F_n) = T(F) + \int \mathrm{IF}(x; T, F) d(F_n - F)(x) + O_p(n^{<-1|-3/2>})"),
    (Z, [*FIT, IF, "G be another law"], r"\frac{d}{d\epsilon} T(F + \epsilon (G - F)) \Big|_{\epsilon = 0} = \int \mathrm{IF}(x) d<G|F>(x)"),
    (Z, [*FIT, IF], r"\sqrt n (\hat\theta - \theta_0) \to N(0, <|2> E\{\mathrm{IF}(X) \mathrm{IF}(X)^T\})"),
    (Z, FIT, r"\frac{\partial}{\partial\epsilon} [T(F_\epsilon)]_{\epsilon = 0} = <-A^{-1} \psi(x, \theta_0)|0>"),
    (Z, [*FIT, IF], r"\sum_i \mathrm{IF}(X_i; T, <F_n|F>) = 0"),
    (Z, FIT, r"T(F_{(i)}) = \hat\theta<_{(i)}|>"),
    ("iid", SPREAD, r"\lim_{\epsilon \to 0} \frac{V(F_\epsilon) - V(F)}{\epsilon} = (x - \mu(F))^2 <- V(F)|>"),
    ("iid", SPREAD, r"E\{V(F_n)\} = \frac{<n-1|n>}{n} V(F)"),
    ("iid", ["X be one observation", "T_n be an asymptotically linear estimator", r"\theta be the target", r"\phi be the influence function"], r"\sqrt n (T_n - \theta) = n^{-1/2} \sum_i \phi(X_i) <+ o_p(1)|>"),
]  # fmt: skip


@pytest.mark.parametrize(
    ("words", "lets", "latex"), [*GMM, *ROOTS, *SPECIAL, *FURTHER, *WEIGHTS, *FUNCTIONALS]
)
def test_it_holds_and_its_slip_is_found(words, lets, latex):
    assert judged(words, lets, latex, 1).status == "holds"
    assert judged(words, lets, latex, 2).status in ("false", "remainder")


@pytest.mark.parametrize(
    ("words", "lets", "latex", "message"),
    [
        ("iid", MOMENTS, r"\bar g(\hat\theta) = 0", "GMM estimator"),
        ("iid", MOMENTS, r"G^{-1} G = I", "square"),
        ("iid, d = 1", FIXED, r"\bar g(\hat\theta) = 0", "as many moments"),
        (
            "iid",
            ["L be a loss", r"T be the root of \nabla L(\theta)"],
            r"T \to \theta",
            "target solves",
        ),
        ("iid", W, r"\hat\theta(w) = \hat\theta + O_p(1/n)", "near 1"),
        ("iid", [*MOMENTS, "r be the number of restrictions"], r"r = q - p", "overidentifying"),
        ("iid, correct", [*UNBIASED, IF], r"T \approx \mathrm{IF}(X_i)", "which estimator"),
        (Z, FIT, r"T((1 - \epsilon) F + \epsilon G) = T(F)", "another law"),
    ],
)
def test_what_would_narrow_a_claim_is_refused(words, lets, latex, message):
    with pytest.raises(AsymptoteError, match=message):
        judged(words, lets, latex, 1)


def test_the_bias_of_gmm_agrees_with_fits_that_are_solved_in_numbers():
    verdict = judged("iid", FIXED, r"\hat\theta - \theta_0 = O_p(n^{-1/2})", 1)
    claim = verdict._link.claim
    example = next(x for x in claim.theory.examples(claim.difference, PROPORTIONAL))
    bias = E(claim.difference, order=1)
    assert bias.polynomial
    assert verify(bias, example.case, n=[96, 192, 384], **example.options).agrees
