"""What a claim leaves unsaid is not assumed in its favour."""

import pytest

from asymptote import check
from asymptote.errors import ReadingError

LINEAR, NORMAL = "model = least squares, correct", "model = gaussian"
KERNEL = r"\|y - X\beta\|^2/(2\sigma^2)"
CONSISTENT = r"\tilde\theta be a consistent estimator of \theta_0"


def judged(latex, words, *lets):
    return check(latex, words, definitions="\n".join(f"% asymptote let {x}" for x in lets))


@pytest.mark.parametrize(
    ("words", "latex", "status"),
    [
        (NORMAL, rf"\ell(\beta, \sigma^2) = -n \log\sigma - {KERNEL} + \text{{const}}", "holds"),
        (NORMAL, rf"\ell(\beta, \sigma^2) = n \log\sigma - {KERNEL} + \text{{const}}", "ambiguous"),
        (NORMAL, rf"\ell(\beta) = -{KERNEL} + \text{{const}}", "holds"),
        (NORMAL, r"\ell(\hat\beta, \hat\sigma^2) = -\frac n2 \log RSS + \text{const}", "holds"),
        (NORMAL, r"\ell(\hat\beta, \hat\sigma^2) = \frac n2 \log RSS + \text{const}", "false"),
        (LINEAR, r"RSS/\sigma^2 \sim \chi^2_{n-d}", "ambiguous"),
        (LINEAR + ", normal", r"RSS/\sigma^2 \sim \chi^2_{n-d}", "holds"),
        (LINEAR, r"E(\tilde\beta_1) = \beta_1", "ambiguous"),
        ("iid", r"\hat\theta \to \theta_0 + O_p(1/n)", "false"),
        ("iid", r"\hat\theta \to \theta_0 + O_p(n^{-1/2})", "holds"),
    ],
)
def test_constants_laws_and_rates(words, latex, status):
    assert judged(latex, words).status == status


def test_a_consistent_estimator_may_be_biased():
    assert judged(r"E(\tilde\theta) = \theta_0", "iid", CONSISTENT).status == "false"
    assert judged(r"E(\tilde\theta) = \theta_0 + O(n^{-1/2})", "iid", CONSISTENT)


@pytest.mark.parametrize(
    ("words", "latex", "message"),
    [
        (LINEAR, r"\mathrm{Var}(\hat\varepsilon_i) \propto h_i", "could be anything"),
        (LINEAR + ", weighted fit", r"H = X (X'X)^{-1} X'", "several hat matrices"),
        (LINEAR + ", 2 covariates", r"E(\tilde\beta_1) = \beta_1", "lacks some covariates"),
    ],
)
def test_what_could_mean_several_things_is_asked_for(words, latex, message):
    with pytest.raises(ReadingError, match=message):
        judged(latex, words)


def test_the_hat_matrix_of_a_weighted_fit_can_be_defined():
    lets = "W be the weights", "H = X (X'WX)^{-1} X'W"
    assert judged(r"\hat y = H y", LINEAR + ", weighted fit", *lets)


def test_an_estimator_need_not_be_consistent():
    assert judged(r"T \to \theta", "iid", "T be an estimator").status == "undecided"


def test_there_may_be_several_interest_parameters():
    lets = r"\psi be the interest parameter", r"\lambda be the nuisance parameter"
    ratio = r"2\{\ell(\hat\theta) - \ell(\psi_0, \hat\lambda_{\psi_0})\} \to \chi^2_1"
    assert judged(ratio, "iid, correct", *lets).status == "false"
    assert judged(ratio, "iid, correct, d_interest = 1", *lets)


def test_the_estimator_of_a_bound_on_the_variance_is_asked_for():
    bound = r"\mathrm{var}(\hat\theta) \succeq I(\theta)^{-1}"
    verdict = judged(bound, "correct", "I be the information")
    assert verdict.status == "ambiguous"
    assert verdict.readings[0].lets == (r"% asymptote let \hat{\theta} be an unbiased estimator",)


def test_a_bar_within_brackets_gives_no_condition():
    let = r"W(\theta_0 | \hat\theta) = 2\{\ell(\hat\theta) - \ell(\theta_0)\}"
    assert judged(let + r" \sim \chi^2_d", "iid, correct", let)


def test_a_zero_above_a_symbol_is_no_power():
    with pytest.raises(ReadingError, match="no power"):
        judged(r"E(Y_i^0) = 1", LINEAR)


def test_an_equation_to_solve_is_not_false_for_want_of_its_first_side():
    with pytest.raises(ReadingError, match="`Q`"):
        judged(r"2 \nabla Q = \sum_i (y_i - \mu_i) x_i = 0", LINEAR)


def test_a_size_may_be_written_with_an_argument():
    assert judged(r"E(RSS) = \{n - r(X)\} \sigma^2", LINEAR, "r(X) be the dimension")


def test_a_sum_over_the_rows_is_no_variable_of_one_row():
    best = r"\hat\sigma^2 = \arg\max_{\sigma^2} \ell(\beta, \sigma^2)"
    with pytest.raises(ReadingError, match="Expected a derivative by"):
        judged(r"\frac{d \ell(\beta, \hat\sigma^2)}{d \hat\sigma^2} = 0", NORMAL, best)
