"""The standard derivations of likelihood theory. Each claim has a slip."""

# A case reads best on one line.
# ruff: noqa: E501

import pytest

from asymptote import AsymptoteError, check, check_file
from tests.checking.test_authors_claims import RIGHT, judged

RIDGE = [r"\lambda be a constant", r"b = \arg\max_\theta \{\ell(\theta) - \lambda \theta^T \theta / 2\}", "j be the observed information"]  # fmt: skip
RANK_ONE = [r"u = U(\theta_0)", r"A = j(\theta_0)", "U be the score", "j be the observed information"]  # fmt: skip
NEWTON = [r"M(\theta) = \theta + j(\theta)^{-1} U(\theta)", *RANK_ONE[2:]]
BIASED = ["T be a statistic", "I be the information", "U be the score", r"b(\theta) = E_\theta T - \theta"]  # fmt: skip
DIVERGENCE = [r"\theta be any point", "X be one observation", "g be the true density"]
PARTS = [r"\psi be the interest parameter", r"\lambda be the nuisance parameter", "I be the information", "L be the likelihood"]  # fmt: skip

EXACT = [
    ("iid", RIDGE, r"U(b) <-|+> \lambda b = 0"),
    ("iid", RANK_ONE, r"u^T (A + u u^T)^{-1} u = \frac{u^T A^{-1} u}{1 <+|-> u^T A^{-1} u}"),
    # Three of Newton's steps miss the root by less than any series would be followed.
    ("iid", NEWTON, r"M(M(M(<\hat\theta|\theta_0>))) = \hat\theta"),
]
INEQUALITIES = [
    ("correct, d = 1", BIASED, r"\mathrm{Var}(T) \ge \frac{(1 + b'(\theta))<^2|>}{I(\theta)}"),
    ("iid", PARTS, r"L(\tilde\theta) / L(\hat\theta) <\le|\ge> 1"),
]  # fmt: skip
CERTIFIED = [
    ("correct, d = 1", BIASED, r"\mathrm{Cov}(T, U)^2 \le <|0.9999> \mathrm{Var}(T) \mathrm{Var}(U)"),
    ("iid", DIVERGENCE, r"\int g(x) \log\frac{g(x)}{f(x; \theta)} dx <\ge|\le> 0"),
    ("iid", DIVERGENCE, r"E \log\frac{f(X; \theta)}{g(X)} <\le|\ge> \log E \frac{f(X; \theta)}{g(X)} = 0"),
    (RIGHT, PARTS, r"I^{\psi\psi} \succeq <|1.001> I_{\psi\psi}^{-1}"),
]  # fmt: skip
SCALAR = "iid, correct, d = 1"
WALD = [
    "I be the information",
    r"s = 1/\sqrt{I(\hat\theta)}",
    r"T = (\hat\theta - \theta) \sqrt{I}",
]
REGION = [r"C = \{\theta : 2(\ell(\hat\theta) - \ell(\theta)) \le \chi^2_{d, 1-\alpha}\}"]
LOCAL = [r"\theta_n = \theta_0 + h/\sqrt{n}", "h be a constant vector", "i be the information of one observation", "U be the score"]  # fmt: skip
COVERAGE = [
    (SCALAR, WALD, r"P(\theta \in \hat\theta \pm z_{\alpha</2|>} s) \to 1 - \alpha"),
    (SCALAR, WALD, r"P(\theta \notin [\hat\theta - 1.96 s, \hat\theta + 1.96 s]) \to <0.05|0.025>"),
    (RIGHT, REGION, r"P(\theta_0 \in C) \to 1 - <|2>\alpha"),
    (SCALAR, WALD, r"\sup_x \vert P(T \le x) - P(N(0, <1|2>) \le x) \vert \to 0"),
    (SCALAR, WALD, r"\Phi(<|2>x) \approx P(T \le x)"),
    (SCALAR, WALD, r"P(\vert \hat\theta - \theta \vert / s > \Phi^{-1}(1 - \alpha/2)) \to P(\vert Z \vert > z_{\alpha/2}) = <|2>\alpha"),
    (SCALAR, LOCAL, r"P_{\theta_n}(U / \sqrt{n i} \le x) \to \Phi(x <-|+> h \sqrt{i})"),
    (RIGHT, [], r"P(2\{\ell(\hat\theta) - \ell(\theta_0)\} > d \log n) \to <0|1>"),
    (SCALAR, WALD, r"P(T \le x) <\to|=> \Phi(x)"),
    ("iid", [r"\theta be any point", PARTS[3]], r"P(L(\theta_0) / L(\theta) > 1) \to <1|0>"),
]  # fmt: skip
SMOOTH = ["h be a smooth function", "g be a smooth function", r"H = \nabla^2 h(\hat\theta)"]
PEAK = ["x be the parameter", SMOOTH[0], r"x_0 = \arg\max_x h(x)"]
LAPLACE = [
    ("", SMOOTH, r"\int e^{-n h(\theta)} d\theta = e^{-n h(\hat\theta)} (2\pi)^{d/2} n^{-<d|1>/2} \det(H)^{-1/2} \{1 + O(1/n)\}"),
    ("d = 1", SMOOTH, r"\int g(\theta) e^{-n h(\theta)} d\theta \approx g(\theta_0) e^{-n h(\theta_0)} \sqrt{\frac{2\pi}{<n|> h''(\theta_0)}}"),
    ("d = 1", PEAK, r"\int_a^b e^{h(x)} dx \approx e^{h(x_0)} \sqrt{-<2|>\pi / h''(x_0)}"),
    ("", RANK_ONE, r"\int \exp\{u^T (\theta - \theta_0) - (\theta - \theta_0)^T A (\theta - \theta_0) / 2\} d\theta = (2\pi)^{d/2} \det(A)^{-1/2} \exp\{u^T A^{-1} u </ 2|>\}"),
]  # fmt: skip
BAYES = [*PARTS, r"\pi be the prior", RANK_ONE[3], "q be the number of restrictions"]
POSTERIORS = [
    ("iid", BAYES, r"\int L(\psi, \lambda) d\lambda \approx (2\pi)^{(d - q)/2} L(\psi, \hat\lambda_\psi) \det(j_{\lambda\lambda}(\psi, \hat\lambda_\psi))^{<-|>1/2}"),
    ("iid", BAYES, r"\pi(\psi \mid Y) = <|2> \int L(\psi, \lambda) \pi(\psi, \lambda) d\lambda / \pi(Y)"),
    ("iid", BAYES[4:6], r"\log \pi(\theta \mid Y) = \log N(\theta; \hat\theta, <|2> j(\hat\theta)^{-1}) + o_p(1)"),
    ("iid", BAYES[4:6], r"\log \pi(Y) <\le|\ge> \ell(\hat\theta)"),
]  # fmt: skip
RISKS = ["M_n be the mean log-likelihood", "M be the mean expected log-likelihood"]
FORM = ["J be the information of one observation", "K be the variance of the score of one observation", "Z = N(0, K)"]  # fmt: skip
PROOFS = [
    ("iid", RISKS, r"M_n(\hat\theta) \ge M(\theta_0) <|+ 1> - o_p(1)"),
    ("iid", FORM, r"2\{\ell(\hat\theta) - \ell(\theta_0)\} \to Z^T <J|K>^{-1} Z"),
    ("iid", FORM, r"E(Z^T J^{-1} Z) = <\mathrm{tr}(J^{-1} K)|d>"),
    (
        "iid",
        [*FORM, r"\lambda_j be the eigenvalues of J^{-1} K"],
        r"2\{\ell(\hat\theta) - \ell(\theta_0)\} \to \sum_{j=1}^d \lambda_j<|^2> \chi^2_1",
    ),
    ("iid", FORM, r"Z^T <K|J>^{-1} Z \sim \chi^2_d"),
]


@pytest.mark.parametrize(
    ("words", "lets", "latex"), [*EXACT, *INEQUALITIES, *COVERAGE, *LAPLACE, *POSTERIORS, *PROOFS]
)
def test_it_holds_and_its_slip_is_found(words, lets, latex):
    assert judged(words, lets, latex, 1).status == "holds"
    assert judged(words, lets, latex, 2).status in ("false", "remainder")


@pytest.mark.parametrize(("words", "lets", "latex"), CERTIFIED)
def test_a_certificate_proves_an_inequality_and_its_slip_is_refuted(words, lets, latex):
    assert [judged(words, lets, latex, side).status for side in (1, 2)] == ["holds", "false"]


def test_a_bound_that_only_rare_outcomes_break_does_not_hold():
    assert not judged("iid", ["X be one observation"], r"E(X_i^4) \le 4 E(X_i^2)^2", 1)


def test_a_multiplier_has_either_sign_until_the_author_says_which():
    lets = ["R be the restriction matrix", r"\lambda be the Lagrange multiplier", *BIASED[1:3]]
    verdict = judged("iid", lets, r"U(\tilde\theta) + R^T \lambda = 0", 1)
    assert [(x.status, "is added" in x.lets[0]) for x in verdict.readings] == [("holds", True), ("false", False)]  # fmt: skip
    wald = r"\lambda^T R I<^{-1}|> R^T \lambda \to \chi^2_{d_\psi}"
    assert [judged(RIGHT, lets, wald, side).status for side in (1, 2)] == ["holds", "false"]


def test_the_excess_risk_is_within_twice_the_uniform_error_and_no_less():
    bound = (
        r"M(\theta_0) - M(\hat\theta) \le <2|1.9> \sup_\theta \vert M_n(\theta) - M(\theta) \vert"
    )
    assert [judged("iid", RISKS, bound, side).status for side in (1, 2)] == ["holds", "undecided"]


def test_a_minimum_is_not_taken_for_a_maximum():
    latex = (
        r"\arg<\min|\max>_\theta E_{\theta_0} \log\frac{f(X; \theta_0)}{f(X; \theta)} = \theta_0"
    )
    assert judged(RIGHT, DIVERGENCE[1:2], latex, 1).status == "holds"
    with pytest.raises(AsymptoteError, match="this has a minimum"):
        judged(RIGHT, DIVERGENCE[1:2], latex, 2)


def test_aligned_inequalities_are_not_one_product(tmp_path):
    rows = r"\ell(\hat\theta) &\geq& \ell(\theta_0) \\ \ell(\theta_0) &\leq& \ell(\hat\theta)"
    (paper := tmp_path / "paper.tex").write_text(f"% asymptote check\n\\begin{{eqnarray}} {rows} \\end{{eqnarray}}")  # fmt: skip
    assert [x.status for x in check_file(paper)] == ["holds", "holds"]


def test_a_verdict_from_numbers_says_so():
    assert "a test and not a proof" in judged(*EXACT[1], 1).reason


@pytest.mark.parametrize(
    ("words", "lets", "latex"),
    [
        # The exponential would be lost beside 1 in any precision.
        ("iid", [], r"\exp(\ell(\hat\theta)) + 1 = 1"),
        ("iid, d = 1", RANK_ONE, r"\sqrt{u^2} = u"),
        # It fails only where the truth all but misses a part of the model's mass.
        ("iid", DIVERGENCE, r"E \log\frac{g(X)}{f(X; \theta)} \ge 2.04 (1 - E \sqrt{f(X; \theta) / g(X)})"),
        # These hold only near the target.
        ("iid", [*RISKS, DIVERGENCE[0]], r"M(\theta) \ge M(\theta_0) - o_p(1)"),
        ("iid", [*RISKS, DIVERGENCE[0]], r"M(\theta_0) - M(\theta) \le 1"),
        ("iid", RISKS, r"\sup_\theta \vert M(\theta) - M(\theta_0) \vert \le \vert M_n(\theta_0) - M(\theta_0) \vert"),
        ("iid", PARTS[2:], r"(\mathrm{tr} I)^2 \le 4 \mathrm{tr}(I I)"),
        (RIGHT, PARTS, r"I^{\psi\psi} > I_{\psi\psi}^{-1}"),
    ],
)  # fmt: skip
def test_a_near_miss_does_not_hold(words, lets, latex):
    assert judged(words, lets, latex, 1).status in ("false", "undecided")


@pytest.mark.parametrize("mean", [r"E(q \mid Y)", r"E_{\theta|Y}(q)"])
def test_a_definition_may_hide_the_variable_of_a_posterior_mean(mean):
    lets = [
        "let p be the prior",
        "let j be the observed information",
        r"let q = (\theta - \hat\theta)^T j(\hat\theta) (\theta - \hat\theta)",
    ]

    def status(value, *more):
        marks = "".join(f"% asymptote {x}\n" for x in [*lets, *more])
        return check(mean + f" = {value} + O_p(n^{{-1}})", "iid", definitions=marks).status

    settled = "read: the parameter within q is the dummy variable"
    assert status("d") == "ambiguous"
    assert (status("d", settled), status("2 d", settled)) == ("holds", "false")
