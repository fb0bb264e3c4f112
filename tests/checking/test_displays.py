"""Probabilities, inequalities, arrays that are written out, and other shapes of a display."""

# A case reads best on one line.
# ruff: noqa: E501

import pytest

from tests.checking.test_authors_claims import OBSERVED, RIGHT, SCALAR, TOTAL, UNIT, judged
from tests.checking.test_nuisance import NUMBERED, PARTS

FREE, LIKELIHOOD = r"\theta be any point", "L be the likelihood"
STANDARD = ["x be a constant", TOTAL, r"T = \ell'(\theta)/\sqrt{I}", r"\rho = \kappa_3(T)"]
BIAS = ["g be a smooth function", r"\text{bias of } g = E g(\hat\theta) - g(\theta)", "k = d - 1"]

PROBABILITIES = [
    (SCALAR, STANDARD, r"P\{\sqrt{I}(\hat\theta - \theta) \le x\} \to \Phi(<x|2x>)"),
    (SCALAR, STANDARD, r"P(T \le x) = \Phi(x) <-|+> \frac{\rho}{6}(x^2 - 1)\phi(x) + O(n^{-1})"),
    (SCALAR, STANDARD, r"\Pr(T \le x) = \Phi(x <-|+> \rho (x^2 - 1)/6) + O(n^{-1})"),
    (SCALAR, STANDARD, r"P(|T| > x) = <2|>\{1 - \Phi(x)\} + O(n^{-1})"),
    (SCALAR, [*STANDARD, "z be a normal quantile", "a be a constant"], r"P(-z_{a/2} < T < z_{1 - a/2}) \to 1 - <a|a/2>"),
    (SCALAR, STANDARD, r"P(T^2 \le x) \to P(\chi^2_<1|2> \le x)"),
]  # fmt: skip
TESTS = [
    *STANDARD,
    "a be a constant",
    r"K = \kappa_4(T)",
    r"W = 2\{\ell(\hat\theta) - \ell(\theta)\}",
    "b = E(W) - 1",
]
HARRIS = [*TESTS, r"R_3 = 5\rho^2", r"R_2 = 3K - 3R_3", "R_1 = 3R_3 - 6K", "R_0 = 3K - R_3"]
NEARBY = [
    "x be a constant",
    "h be a constant",
    UNIT,
    r"V = n I(\theta) (\hat\theta - \theta - h/\sqrt{n})^2",
    r"\lambda = h^2 I(\theta)",
]
CHI_SQUARES = [
    (SCALAR, HARRIS, r"P(T^2 \le x) = G_1(x) + \frac{1}{24} \sum_{k=0}^<3|2> R_k G_{1+2k}(x) + o(n^{-1})"),
    (SCALAR, TESTS, r"P(W \le x) \approx P(\chi^2_1 \le x) + \frac{b}{2} \{P(\chi^2_<3|5> \le x) - P(\chi^2_1 \le x)\}"),
    (SCALAR, TESTS, r"P(T^2 \le x) = G_1(x) - x g_1(x) \{K (x - 3)/12 + \rho^2 (x^2 - 10x <+|-> 15)/36\} + O(n^{-2})"),
    (SCALAR, TESTS, r"P(W > (1 <+|-> b) \chi^2_{1, 1 - a}) = a + O(n^{-2})"),
    (SCALAR, TESTS, r"P(W \le x) = G_1(x/(1 + <|2>b)) + O(n^{-2})"),
    (SCALAR, TESTS, r"P(-W <\ge|\le> -x) \to 2\Phi(\sqrt{x}) - 1"),
    ("correct, d = 2", TESTS, r"P(0 \le W \le x) \to 1 - e^{-x<{}/2|>}"),
    ("d = 1", [*TESTS, r"c = \operatorname{var}(\ell'(\theta))/I"], r"P(W \le <c|> x) \to G_1(x)"),
    (SCALAR, NEARBY, r"P(V > x) \to 1 - G_{1, <|3>\lambda}(x)"),
    (SCALAR, NEARBY, r"P(V \le x + 1/\sqrt{n}) - P(V \le x) = \{g_3(x; \lambda) <+|-> \lambda g_5(x; \lambda)\}/(x\sqrt{n}) + O(1/n)"),
]  # fmt: skip
INEQUALITIES = [
    (RIGHT, [UNIT], r"-\frac1n \nabla^2 \ell(\hat\theta) \to I(\theta) \succ <0|2 I(\theta)>"),
    (SCALAR, [UNIT], r"\ell''(\theta)/n \to -I(\theta) \in <(-\infty, 0)|(0, \infty)>"),
    ("iid", [FREE, LIKELIHOOD], r"L(\hat\theta) <\ge|\le> L(\theta)"),
    ("iid", [], r"\|\hat\theta - \theta\|_\infty \le O_p(n^{<-1/2|-1>})"),
]  # fmt: skip
MARGINAL = [r"M = \log \int e^{\ell(\theta)} d\theta - \ell(\hat\theta)"]
LOGARITHMS = [
    ("", MARGINAL, r"M = -<\frac{d}{2}|\frac{d}{3}> \log \frac{n}{2\pi} + O_p(1)"),
    ("", MARGINAL, r"M = -<\frac{d}{2}|\frac12> \log n \{1 + o_p(1)\}"),
    ("", MARGINAL, r"M/\log n \to -<d/2|d>"),
    ("", MARGINAL, r"M = <O|o>_p(\log n)"),
    ("", MARGINAL, r"M^2 = O_p((\log n)^{<2|3/2>})"),
    ("d = 1", [], r"\log j(\hat\theta) = <|2>\log n + O_p(1)"),
    ("", [], r"\hat\theta - \theta = O_p(<\sqrt{\log n / n}|1/\sqrt{n \log n}>)"),
]  # fmt: skip
WRITTEN_OUT = [
    ("", [LIKELIHOOD], r"L(\theta)<|^2> = f(Y_1; \theta) f(Y_2; \theta) \cdots f(Y_n; \theta)"),
    ("", [], r"<|2>\ell(\theta) = \log f(Y_1; \theta) + \dots + \log f(Y_n; \theta)"),
    ("", [], r"\nabla\ell(<\theta|\hat\theta>) = (\partial\ell/\partial\theta_1, \dots, \partial\ell/\partial\theta_p)^T"),
    ("", [], r"<|->\nabla^2 \ell = \begin{pmatrix} \ell_{11} & \cdots & \ell_{1p} \\ \vdots & \ddots & \vdots \\ \ell_{p1} & \cdots & \ell_{pp} \end{pmatrix}"),
    ("", [], r"<|->\nabla^2 \ell = \left[\frac{\partial^2\ell}{\partial\theta_i \partial\theta_j}\right]_{i,j=1}^p"),
    (RIGHT, NUMBERED, r"I = \begin{pmatrix} I_{11} & I_{12} \\ I_{21} & <|2>I_{22} \end{pmatrix}"),
    (RIGHT, PARTS, r"\begin{pmatrix} \hat\psi - \psi \\ \hat\lambda - \lambda \end{pmatrix} \approx <|-> I^{-1} \begin{pmatrix} U_\psi \\ U_\lambda \end{pmatrix}"),
    (RIGHT, NUMBERED, r"1/I^{11} = I_{11} <-|+> I_{12}^2/I_{22}"),
]  # fmt: skip
OTHERS = [
    (RIGHT, [TOTAL], r"d = p = <|2> \mathrm{tr}\{I I^{-1}\}"),
    (SCALAR, [], r"\ell'(\theta) = 0 \quad \text{at } \theta = <\hat\theta|\theta_0>"),
    (SCALAR, [], r"\hat\theta - \theta \approx <-|> \frac{\frac{d}{d\theta} \ell}{\frac{d^2}{d\theta^2} \ell}"),
    (RIGHT, [r"\kappa be a moment", TOTAL, r"\kappa^{rs} = (I^{-1})_{rs}"], r"E(\hat\theta_u - \theta_u) \approx <|-> \kappa^{ur} \kappa^{st} [\kappa_{rst}/2 + \kappa_{rs,t}]"),
    ("", [LIKELIHOOD], r"L(\theta) \propto <2|L(\theta)> \prod_i f(Y_i; \theta)"),
    (SCALAR, [], r"0 = \ell'(\theta) <+|-> (\hat\theta - \theta) \ell''(\theta) + \cdots"),
    (SCALAR, STANDARD, r"<|2>T \to Z \sim N(0, 1)"),
    (RIGHT, [LIKELIHOOD, OBSERVED, FREE], r"L(\theta) \approx L(\hat\theta) \exp\{-<\frac12|> (\theta-\hat\theta)^T J(\hat\theta) (\theta-\hat\theta)\}"),
    (SCALAR, [OBSERVED], r"\theta \mid Y \sim N(<\hat\theta|\theta_0>, 1/J(\hat\theta))"),
    ("iid", [r"M(\theta) = E \log f(Y_1; \theta)"], r"\sup_\theta |<\frac1n|\frac2n> \ell(\theta) - M(\theta)| \to 0"),
    ("iid", [], r"E\{\nabla\ell(\theta) \mid Y_1\} = <|2>\nabla\log f(Y_1; \theta)"),
    ("iid", BIAS, r"\text{bias of } g \approx g[E\hat\theta] - g(\theta) + <\frac12|> \sum_{r=1}^{k+1} \sum_{s=1}^{k+1} g_{rs}(\theta) \mathrm{Var}_{rs}(\hat\theta)"),
    ("iid", ["z be the sample", "c be the log-likelihood of one observation"], r"E\, c(\theta; z) = <\frac1n|\frac2n> E \sum_i c(\theta; z_i)"),
    (RIGHT, [TOTAL], r"I(\hat\theta) = <-|> E\{\nabla^2 \ell(\theta)\} \big|_{\theta = \hat\theta}"),
    (RIGHT, [TOTAL], r"I_Y(\theta) = <n|2n> I_{Y_1}(\theta)"),
    ("iid, penalty = \\pi", [], r"\nabla\ell(\check\theta) = <|2>\nabla\pi(\check\theta)"),
]  # fmt: skip


def test_a_false_probability_is_corrected_in_its_own_functions():
    verdict = judged(SCALAR, STANDARD, r"P(T^2 \le x) \to G_2(x)", 1)
    assert verdict.corrected == r"P(T^{2} \le x) = G_{1}(x) + o\left(1\right)"
    assert verdict.counterexample is None


@pytest.mark.parametrize(
    ("words", "lets", "latex"),
    [*PROBABILITIES, *CHI_SQUARES, *INEQUALITIES, *LOGARITHMS, *WRITTEN_OUT, *OTHERS],
)
def test_it_holds_and_its_slip_is_found(words, lets, latex):
    assert judged(words, lets, latex, 1).status == "holds"
    assert judged(words, lets, latex, 2).status in ("false", "remainder")
