"""Lets in a statistician's own words. In <right|wrong> stands a slip."""

# A case reads best on one line.
# ruff: noqa: E501

import pytest

from asymptote import AsymptoteError, check
from asymptote.checking.symbols.phrases import meaning_of
from tests.checking.test_authors_claims import judged

WORDED = [
    ("iid, correct", [r"A be minus the expected Hessian of \ell at the MLE"], r"A = i(<\hat\theta|\theta_0>)"),
    ("iid", ["S be the score", "t be any point", "K be the gradient of S(t)"], r"K = -j(<t|\theta_0>)"),
    ("iid", [r"\psi be the interest parameter", r"\lambda be the nuisance parameter", r"\hat\lambda(\psi) be the MLE of \lambda for fixed \psi"], r"\ell_\lambda(\psi, \hat\lambda(\psi)) = <0|\ell_\lambda>"),
    ("iid", [r"G(\theta) be the matrix of individual scores", r"\iota be the vector of ones"], r"G(<\hat\theta|\theta_0>)^T \iota = 0"),
    ("model = least squares", ["b be the weighted least squares estimator", "W be a diagonal matrix of weights"], "X'W(y - Xb) = <0|X'y>"),
    ("iid", [r"p(\theta|y) be the posterior"], r"\log p(\theta|y) = \ell(\theta) + \log p(\theta) <-|+> \log p(y)"),
    ("iid", ["Q be the objective function", r"\hat\theta be the minimiser of Q"], r"\hat\theta - \theta_0 \approx <-|> [\nabla^2 Q(\theta_0)]^{-1} \nabla Q(\theta_0)"),
    ("iid", ["L be a loss", "R be minus L"], r"R(\theta) = <-|> L(\theta)"),
    ("iid", ["h be a smooth function", r"D be the gradient of h with respect to \theta evaluated at \theta_0"], r"h(\hat\theta) - h(\theta_0) \approx <|2>D^T(\hat\theta - \theta_0)"),
    ("iid", [r"\bar\theta be a point between \hat\theta and \theta_0"], r"0 = U(\theta_0) <+|-> \nabla^2\ell(\bar\theta)(\hat\theta - \theta_0)"),
    ("iid", [r"$S(\theta) = \nabla\ell(\theta)$ be the score"], r"S(<\hat\theta|\theta_0>) = 0"),
    ("iid", ["S be the score, and H be its derivative"], r"\nabla S = <|2> H"),
    ("iid", [r"\tilde\theta solve \sum_i \nabla\ell_i(\theta) = 0"], r"\tilde\theta = <\hat\theta|\theta_0>"),
    ("iid", ["T be any estimator", "b be the bias of T", "M be the MSE of T"], r"M = \operatorname{tr} \mathrm{var}(T) <+|-> b^T b"),
    ("iid", [r"b be the bias of \hat\theta", r"M be the mean squared error of \hat\theta"], r"M = \mathrm{var}(\hat\theta) <+|-> b b^T"),
    ("model = least squares, correct", [r"\hat\sigma^2 = RSS/n", r"b be the bias of \hat\sigma^2"], r"b = <-|> d \sigma^2 / n"),
    ("model = least squares, correct", [r"b be the bias of 2 s^2 for \sigma^2"], r"b = <\sigma^2|0>"),
    ("model = gaussian, correct", ["b be the OLS estimator", "c be the bias of b"], r"c + <E(b)|0> = \beta"),
]  # fmt: skip


@pytest.mark.parametrize(("words", "lets", "latex"), WORDED)
def test_it_holds_and_its_slip_is_found(words, lets, latex):
    assert judged(words, lets, latex, 1).status == "holds"
    assert judged(words, lets, latex, 2).status in ("false", "remainder")


@pytest.mark.parametrize(
    ("phrase", "usual"),
    [
        ("the negative expected Hessian of the log-likelihood", "the information"),
        ("the gradient of the average negative log likelihood", "minus the mean score"),
        ("the log density", "the log-likelihood of one observation"),
        ("the sum of the individual scores", "the score"),
        ("the covariance matrix of the score per observation", "the variance of the score of one observation"),
        ("the vector of unknown regression coefficients", "the coefficients"),
        ("the true parameter vector", "the target"),
        ("the minimizer of the empirical risk", "the MLE"),
        ("the OLS residuals", "the residuals"),
        ("a known vector of constants", "a constant vector"),
        ("a fixed positive number", "a positive constant"),
        ("the variance of the mean score", "None"),
        ("the minimiser of the log-likelihood", "None"),
        ("the matrix of scores", "None"),
        ("the studentised residuals", "None"),
    ],
)  # fmt: skip
def test_words_name_a_role_or_none(phrase, usual):
    assert str(meaning_of(phrase)) == usual


@pytest.mark.parametrize(
    ("let", "advice"),
    [
        ("S be the score / 2", "let S = FORMULA"),
        ("S be the efficient score vector", "Did you mean `the score`"),
        (r"S satisfy \nabla\ell = 0", "let SYMBOL be WORDS"),
        ("S be the profile likelihood", "let SYMBOL be the nuisance parameter"),
    ],
)
def test_no_word_is_passed_over(let, advice):
    with pytest.raises(AsymptoteError, match=advice):
        check("E(S) = 0", "iid", definitions=f"% asymptote let {let}\n")


def test_a_role_among_the_words_is_the_symbol_that_was_declared():
    lets = ["Z be the instruments", "b be the 2SLS estimator"]
    latex = "X'Z (Z'Z)^{-1} Z'(y - X <b|\\hat\\beta>) = 0"
    assert [judged("OLS", lets, latex, x).status for x in (1, 2)] == ["holds", "false"]


@pytest.mark.parametrize("estimator", [r"\hat y", r"2 \hat\beta"])
def test_what_is_estimated_is_not_guessed(estimator):
    with pytest.raises(AsymptoteError, match="What does it estimate"):
        judged("OLS", [f"b be the bias of {estimator}"], "b = 0", 1)
