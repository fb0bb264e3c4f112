"""Densities on the log scale, limits at infinity, U-statistics and estimators other than the MLE."""

# A case reads best on one line.
# ruff: noqa: E501

import pytest

from tests.checking.test_authors_claims import RIGHT, judged

LETS = ["h be a smooth function", "j be the observed information", "L be the likelihood", "p be the prior", "y be the sample"]  # fmt: skip
SQUARE = r"(\theta - \hat\theta)^T j(\hat\theta) (\theta - \hat\theta)"
VOLUME = r"(2\pi)^{d/2} \det(j(\hat\theta))^{-1/2}"
FREE = [*LETS, r"\theta be any point"]
DENSITIES = [
    ("iid", LETS, rf"\int h(\theta) L(\theta) d\theta \approx <|2> L(\hat\theta) h(\hat\theta) {VOLUME} (1 + o(1))"),
    ("iid", LETS, r"\int L(\theta) d\theta = L(\hat\theta) <O|o>_p(n^{-d/2})"),
    ("iid", LETS, rf"\frac{{\int L(\theta) d\theta}}{{<L(\hat\theta)|> {VOLUME}}} \to 1"),
    ("iid", LETS, r"h(\hat\theta) - h(\theta) = \nabla h(\theta)^T \{<|2> (\hat\theta - \theta) + \cdots\}"),
    ("iid", LETS, rf"\int (\theta - \hat\theta)(\theta - \hat\theta)^T e^{{-{SQUARE}/2}} d\theta = <|2> {VOLUME} j(\hat\theta)^{{-1}}"),
    ("iid", FREE, rf"p(\theta \mid y) \propto e^{{-{SQUARE}/2}} \{{1 + O_p(n^{{-<1/2|1>}})\}}"),
    ("iid", LETS, r"E_{p(\theta \mid y)}[\theta] = E_{p(\cdot \mid y)}[\theta] = <\hat\theta|\theta_0> + O_p(1/n)"),
    ("iid", [r"\beta be the parameter", r"H_\beta = -\nabla^2 \ell(\beta)"], r"H_{\beta_0} = <-|> \nabla^2 \ell(\beta_0)"),
    ("iid, d = 1", LETS, r"\int L(\theta) d\theta \approx L(\hat\theta) \sqrt{2\pi / j(\hat\theta)} <|(1 + 1/n)>"),
    ("iid, d = 1", LETS, r"P(\theta \le \hat\theta + <|2> j(\hat\theta)^{-1/2} \mid y) \to \Phi(1)"),
]  # fmt: skip
FAR = [r"\theta_1 be any point", "I be the information", LETS[2]]
INFINITY = [
    ("iid", [], r"2\{\ell(\hat\theta) - \ell(\theta_0)\} - d \log n \to <-|> \infty"),
    (RIGHT, FAR, r"\ell(\hat\theta) - \ell(\theta_<1|0>) \to \infty"),
    (RIGHT, FAR, r"P_{\theta_1}(\ell(\theta_1) > \ell(\theta_0)) \to <1|0>"),
    (RIGHT, FAR, r"L(\theta_1) / L(\theta_0) \to <0|\infty>"),
    (RIGHT, FAR, r"P_{\theta_1}((\hat\theta - \theta_0)^T I (\hat\theta - \theta_0) > \chi^2_{d, 1-\alpha}) \to <1|0>"),
]  # fmt: skip
DATA = ["X be one observation", r"\mu = E X_i"]
KERNEL = [DATA[0], "h be a symmetric kernel", r"U = \binom{n}{2}^{-1} \sum_{i<j} h(X_i, X_j)", r"\theta = E h(X_1, X_2)", "g(x) = E h(x, X_2)"]  # fmt: skip
VALUES = [
    ("iid, d = 1", DATA, r"E(X_1 X_2) = <\mu^2|E(X_1^2)>"),
    ("iid", KERNEL, r"\mathrm{var}(U) = \frac{4(n - <2|1>) \mathrm{var}(g(X_1)) + 2 \mathrm{var}(h(X_1, X_2))}{n(n - 1)}"),
    ("iid", KERNEL, r"E(U \mid X_i) - \theta = \frac{<2|1>}{n} \{g(X_i) - \theta\}"),
    ("iid, d = 1", DATA, r"(\prod_i X_i)^{1/n} \to \exp\{<|2> E \log X_1\}"),
]  # fmt: skip
ANY = ["T be any estimator"]
LIMIT = [r"\sqrt{n}(T_n - \theta) \to N(0, V)", r"\hat V be a consistent estimator of V"]
ESTIMATORS = [
    ("", ANY, r"E \Vert T - \theta \Vert^2 = \mathrm{tr}(\mathrm{var}(T)) <+|-> \Vert E(T) - \theta \Vert^2"),
    ("d = 1", [r"T be an unbiased estimator of \theta"], r"E[(T - \theta)^2] = <|2> \mathrm{var}(T)"),
    ("iid", [*LIMIT, "R be the restriction matrix", "q be the number of restrictions"], r"n (R T_n - R \theta)^T (R \hat V^{<1|-1>} R^T)^{-1} (R T_n - R \theta) \to \chi^2_q"),
    (RIGHT, [r"\vartheta be the target", r"\eta be any point", DATA[0], r"M(\eta, \vartheta) = E \log f(X; \eta)"], r"M(\eta, \vartheta) = E \log f(X; <\eta|\vartheta>)"),
]  # fmt: skip


@pytest.mark.parametrize(("words", "lets", "latex"), [*DENSITIES, *INFINITY, *VALUES, *ESTIMATORS])
def test_it_holds_and_its_slip_is_found(words, lets, latex):
    assert judged(words, lets, latex, 1).status == "holds"
    assert judged(words, lets, latex, 2).status in ("false", "remainder")


@pytest.mark.parametrize(
    ("lets", "latex", "reason"),
    [
        (ANY, r"T \to \theta", "a regular estimator"),
        (DATA, r"\frac1n \sum_i \log X_i \to \log \mu", "no tie"),
    ],
)
def test_what_is_not_known_is_not_assumed(lets, latex, reason):
    verdict = judged("iid, d = 1", lets, latex, 1)
    assert verdict.status == "undecided"
    assert reason in verdict.reason


def test_a_vector_function_is_shown_by_its_own_name():
    claim = r"g(\hat\theta) = g(\theta) + O_p(1/n)"
    verdict = judged("iid", ["g be a smooth vector function"], claim, 1)
    assert r"\nabla g(\theta)" in verdict.difference
    assert "gleft" not in str(verdict)


def test_a_penalised_fit_has_a_size():
    lets = [*LETS, r"b = \arg\max_\theta L(\theta) p(\theta)"]
    assert judged("iid", lets, r"h(\hat\theta) = h(b) \{1 + O_p(1/n)\}", 1)
