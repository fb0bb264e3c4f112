"""Data as values, the delta method, and estimators that are known only to be regular."""

# A case reads best on one line.
# ruff: noqa: E501

import pytest

from asymptote import AsymptoteError
from tests.checking.test_authors_claims import judged

X = ["X be one observation", r"\mu = E(X_i)", r"\sigma^2 = \operatorname{var}(X_i)"]
S = [
    *X,
    r"S^2 = \frac{1}{n-1} \sum_{i=1}^n (X_i - \bar X)^2",
    r"\mu_3 = E\{(X - \mu)^3\}",
    r"\mu_4 = E\{(X_1 - \mu)^4\}",
]
IN_WORDS = [
    "X_i be one observation",
    r"\mu be the mean",
    r"\sigma^2 be the variance",
    "S^2 be the sample variance",
]
PAIR = ["X, Y be one observation", "a = E(X)", "b = E(Y)"]
VECTOR = [
    "X be one observation",
    r"\mu be the mean",
    r"\Sigma be the covariance matrix",
    r"S = \frac{1}{n-1} \sum_i (X_i - \bar X)(X_i - \bar X)^T",
]
G = "g be a smooth function"
REGULAR = [
    "T_n be an asymptotically normal estimator",
    r"\theta be the target",
    "V be the asymptotic variance of T_n",
    G,
]

MOMENTS = [
    ("iid", X, r"\operatorname{var}(\bar X_n) = \sigma^2 / <n|(n-1)>"),
    ("", X[:1], r"\sum_i (X_i - \bar X)^2 = \sum_i X_i^2 - <n|> \bar X^2"),
    ("iid", IN_WORDS, r"E(S^2) = <|2> \sigma^2"),
    ("iid", S, r"\operatorname{var}(S^2) = \frac1n \left(\mu_4 - \frac{n-<3|2>}{n-1} \sigma^4\right)"),
    ("iid", S, r"\operatorname{cov}(\bar X, S^2) = \mu_3 / <n|(n-1)>"),
    ("", S, r"S^2 = \frac{1}{<2|> n(n-1)} \sum_{i \ne j} (X_i - X_j)^2"),
    ("", S, r"S^2 = \frac{1}{<|2> n(n-1)} \sum_{1 \le i < j \le n} (X_i - X_j)^2"),
    ("iid", X, r"E\left(\sum_{i < j} X_i X_j\right) = \binom{n}{2} <\mu^2|(\mu^2 + \sigma^2)>"),
    ("iid", PAIR, r"\operatorname{var}(X + Y) = \operatorname{var}(X) + \operatorname{var}(Y) + <2|> \operatorname{cov}(X, Y)"),
    ("iid", [*PAIR, "h(t) = t^2"], r"E\{h(<Y|X>_i)\} = b^2 + \operatorname{var}(Y)"),
    ("iid", VECTOR, r"E(S) = \Sigma <|+ \mu\mu^T>"),
    ("iid", VECTOR, r"E\|\bar X - \mu\|^2 = \operatorname{tr}(\Sigma) / <n|n^2>"),
    ("iid", VECTOR, r"\operatorname{cov}(\bar X_r, \bar X_s) = \Sigma_{rs} / <n|n^2>"),
    ("iid", [*X, "Z be a new observation"], r"E\{(Z - \bar X)^2\} = \sigma^2 (1 <+|-> 1/n)"),
]  # fmt: skip
LIMITS = [
    ("iid", IN_WORDS, r"\sqrt n (\bar X - \mu) / S<|^2> \to N(0, 1)"),
    ("iid", S, r"\sqrt n (S^2 - \sigma^2) \to N(0, \mu_4 <- \sigma^4|>)"),
    ("iid", [*X, G], r"\sqrt n \{g(\bar X) - g(\mu)\} \to N(0, g'(\mu)<^2|> \sigma^2)"),
    ("iid", [*X, G], r"E\{g(\bar X)\} = g(\mu) + \frac{g''(\mu) \sigma^2}{<2|> n} + O(n^{-2})"),
    ("iid", [*S, G], r"g(S^2) \to g(<\sigma^2|\mu>)"),
    ("iid", [*VECTOR, G], r"\sqrt n \{g(\bar X) - g(\mu)\} \to N(0, \nabla g(\mu)^T \Sigma<|^{-1}> \nabla g(\mu))"),
    ("iid", VECTOR, r"n (\bar X - \mu)^T S<^{-1}|> (\bar X - \mu) \to \chi^2_d"),
    ("iid", PAIR, r"\sqrt n (\bar X / \bar Y - a/b) \to N(0, \operatorname{var}(X - a Y / b) / b<^2|>)"),
    ("iid", [*X, G, r"\xi be an intermediate point"], r"g(\bar X) = g(\mu) <+|-> g'(\xi) (\bar X - \mu)"),
    ("iid", [*X, "k be a constant"], r"n \operatorname{var}(\frac1n \sum_i X_i^k) = E(X^{2k}) <- [E(X^k)]^2|>"),
    ("iid", [*X, "a be the case weights"], r"\operatorname{var}(\sum_i a_i X_i) = \sigma^2 \sum_i a_i<^2|>"),
    ("iid", S, r"\sqrt n \begin{pmatrix} \bar X - \mu \\ S^2 - \sigma^2 \end{pmatrix} \to N\left(0, \begin{pmatrix} \sigma^2 & \mu_3 \\ \mu_3 & \mu_4 <- \sigma^4|> \end{pmatrix}\right)"),
    ("iid", [*PAIR, G, r"\Sigma = \operatorname{var}\{(X, Y)^T\}"], r"\sqrt n \{g(\bar X, \bar Y) - g(a, b)\} \to N(0, <|2> \nabla g(a, b)^T \Sigma \nabla g(a, b))"),
    ("iid", [*PAIR, r"\Sigma = \operatorname{var}\{(X, Y)^T\}"], r"\sqrt n (\bar X \bar Y - a b) \to N(0, (<b, a|a, b>) \Sigma (b, a)^T)"),
    ("iid", S, r"P\{\sqrt n (\bar X - \mu) / S \le x\} = \Phi(x) + \phi(x) \frac{\mu_3 (<2|> x^2 + 1)}{6 \sigma^3 \sqrt n} + O(1/n)"),
    ("iid", [*X, G], r"g(\bar X_n) \to <|2> g(\mu)"),
    ("iid", X, r"\sqrt n (\log \bar X - \log \mu) \to N(0, \sigma^2 / \mu<^2|>)"),
    ("iid", REGULAR, r"\sqrt n \{g(T_n) - g(\theta)\} \to N(0, \nabla g(\theta)^T V<|^{-1}> \nabla g(\theta))"),
    ("iid", [*REGULAR, r"\hat V be a consistent estimator of V"], r"n (T_n - \theta)^T \hat V<^{-1}|> (T_n - \theta) \to \chi^2_d"),
    ("iid, correct", REGULAR, r"T_n - \hat\theta = <O|o>_p(n^{-1/2})"),
    ("iid", [*REGULAR, r"\hat V be a consistent estimator of V"], r"\hat V = V <+ o_p(1)|>"),
]  # fmt: skip
RESAMPLES = [
    ("", X[:1], r"\bar X_{(i)} = (n \bar X - X_i) / <(n - 1)|n>"),
    ("", S, r"\frac{n-1}{n} \sum_i (\bar X_{-i} - \bar X)^2 = S^2 / <n|(n-1)>"),
    ("", S, r"\operatorname{var}_*(\bar X^*) = \frac{<n-1|n>}{n^2} S^2"),
    ("", X[:1], r"E_*(X_1^*) = <|2> \bar X"),
    ("", X[:1], r"\operatorname{var}_*(X_i^*) = \frac{1}{<n|n-1>} \sum_j (X_j - \bar X)^2"),
    ("", X[:1], r"E(\bar X^* \mid X_1, \dots, X_n) = <|2> \bar X"),
    ("", X[:1], r"E_*\left\{\sum_i (X_i^* - \bar X^*)^2\right\} = \frac{<n-1|n>}{n} \sum_i (X_i - \bar X)^2"),
    ("iid", [*S, G], r"E_*\{g(\bar X^*)\} - g(\bar X) = \frac{g''(\bar X) S^2}{<2|> n} + O_p(n^{-2})"),
    ("", [*S, r"\hat\theta = \bar X^2"], r"\frac{n-1}{n} \sum_i (\hat\theta_{(i)} - \hat\theta) = S^2 / <n|(n-1)>"),
    ("", S, r"E_*(S^{*2}) = \frac{<n-1|n>}{n} S^2"),
    ("iid", S, r"\sqrt n (\bar X^* - <\bar X|\mu>) \mid X_1, \dots, X_n \to N(0, <|2> \sigma^2)"),
    ("iid", REGULAR, r"\frac{n-1}{n} \sum_i (T_{(i)} - T_n)(T_{(i)} - T_n)^T = <|2> V / n + o_p(1/n)"),
]  # fmt: skip


@pytest.mark.parametrize(("words", "lets", "latex"), [*MOMENTS, *LIMITS, *RESAMPLES])
def test_it_holds_and_its_slip_is_found(words, lets, latex):
    assert judged(words, lets, latex, 1).status == "holds"
    assert judged(words, lets, latex, 2).status in ("false", "remainder")


@pytest.mark.parametrize(
    ("lets", "latex", "message"),
    [
        (X, r"\sum_{i < j} X_i = n \bar X", "symmetric"),
        ([*X, G], r"E\{g(X)\} \approx g(\mu)", "not near its mean"),
        (X, r"\bar X_1 \to \mu", "mean of a group"),
        (["X, Y be one observation", r"\mu be the mean"], r"\bar X \to \mu", "which variable"),
    ],
)
def test_what_is_not_known_is_not_guessed(lets, latex, message):
    with pytest.raises(AsymptoteError, match=message):
        judged("iid, d = 1", lets, latex, 1)


def test_a_mean_that_was_never_defined_is_no_fault():
    verdict = judged("iid", X[:1], r"\bar X \to \theta", 1)
    assert verdict.status == "undecided" and "E(X_i)" in verdict.reason
