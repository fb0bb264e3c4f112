"""Claims about regression families."""
# A case reads best on one line.
# ruff: noqa: E501

import pytest

from asymptote import check, derive, families
from asymptote.errors import AsymptoteError

BIAS = r"E(\hat\beta_r) - \beta_r"
FROM_XI = r"(X'WX)^{{rs}} \sum_i x_{{is}} w_i z_{{ii}} {} + O(n^{{-2}})".format


# The biases are those of Cordeiro and McCullagh (1991).
@pytest.mark.parametrize(
    ("words", "left", "right", "wrong"),
    [
        ("model = logistic", BIAS, FROM_XI(r"(\mu_i - 1/2)"), FROM_XI(r"(1/2 - \mu_i)")),
        ("model = poisson", BIAS, FROM_XI("(-1/2)"), FROM_XI(r"(-\mu_i/2)")),
        ("model = bernoulli, general link", BIAS, FROM_XI(r"\frac{-\mu''_i}{2\mu'_i}"), FROM_XI(r"(\mu_i - 1/2)")),
        ("model = poisson, general link", BIAS, FROM_XI(r"\frac{-\mu''_i}{2\mu'_i}"), FROM_XI("(-1/2)")),
        ("model = poisson", r"cov(\hat\beta_r, \hat\beta_s)", "(X'WX)^{rs} + O(n^{-2})", "2 (X'WX)^{rs} + O(n^{-2})"),
        ("model = gaussian", r"E\{\sum_i (Y_i - \mu_i)^2\}", r"n \sigma^2", r"(n - d) \sigma^2"),
        ("model = poisson", r"\sum_i \hat h_i", "d", "d - 1"),
        ("model = poisson, intercept", r"\sum_i \hat\mu_i", r"\sum_i Y_i", r"\sum_i \mu_i"),
        ("model = logistic", r"\sum_i w_i", r"\sum_i \mu_i (1 - \mu_i)", r"\sum_i \mu_i"),
        ("model = logistic", r"E\{\sum_i \frac{(Y_i - \mu_i)^2}{\mu_i (1 - \mu_i)}\}", "n", "n - d"),
        ("model = poisson", r"E\{\sum_i \frac{(Y_i - \mu_i)^3}{\mu_i}\}", "n", "2n"),
        ("model = logistic", r"\ell(\hat\omega; Y)", r"\sum_i \{Y_i \log \hat\mu_i + (1 - Y_i) \log(1 - \hat\mu_i)\}", r"\sum_i Y_i \log \hat\mu_i"),
    ],
)  # fmt: skip
def test_claims_as_authors_type_them(words, left, right, wrong):
    assert check(f"{left} = {right}", words).status == "holds"
    assert check(f"{left} = {wrong}", words).status == "false"


@pytest.mark.parametrize(
    ("name", "model", "link", "omitted"),
    [
        ("mle-bias", "poisson", None, True),
        ("mle-bias", "poisson", "sqrt", False),
        ("mle-bias", "bernoulli", "general", False),
        ("bartlett-factor", "poisson", None, False),
        ("bartlett-factor", "bernoulli", "probit", False),
        ("bartlett-factor", "gaussian", "general", False),
        ("cv-bias", "bernoulli", None, True),
        ("cv-one-fit", "bernoulli", None, False),
        ("cv-one-fit", "poisson", None, False),
    ],
)
def test_closed_forms_read_back(name, model, link, omitted):
    expansion = derive(name, correct=not omitted)
    family = (
        families.gaussian(link)
        if model == "gaussian"
        else families.glm(model, link, omitted=omitted)
    )
    words = f"model = {model}" + ", general link" * bool(link) + ", omitted covariates" * omitted
    left, right = expansion.source.latex(), expansion.specialize(family).latex()
    assert check(f"{left} = {right}", words).status == "holds"
    wrong = right.replace(r"\sum", r"\frac32 \sum", 1)
    assert check(f"{left} = {wrong}", words).status == "false"


def test_the_second_route_confirms_a_fault_and_the_correction_holds():
    verdict = check(f"{BIAS} = O(n^{{-2}})", "model = logistic")
    found = verdict.counterexample
    assert found.rows[0].method.startswith("exact")
    assert abs(found.rows[0].difference) == pytest.approx(
        found.leading * found.n / found.rows[0].n, rel=0.2
    )
    assert check(verdict.corrected, "model = logistic")


@pytest.mark.parametrize(
    ("latex", "words", "message"),
    [
        (r"\sum_i \hat h_i = d", "general link", "observed or expected"),
        (r"\sum_i w_i = n", "general link, omitted covariates", "observed or expected"),
        (r"\sum_i p_{ii} = d", "", "identity link"),
        (r"\hat\sigma = 1", "", "Expected a symbol"),
        ("n = n", "known variance", "model = gaussian"),
    ],
)
def test_what_has_no_one_meaning_is_refused(latex, words, message):
    with pytest.raises(AsymptoteError, match=message):
        check(latex, words, model="poisson")


@pytest.mark.parametrize(
    ("latex", "model"),
    [
        (r"\mu_i = \exp(x_{ir} \beta_r)", "poisson"),
        (r"\log(1 - \mu_i) = -\log(1 + e^{x_{ir} \beta_r})", "logistic"),
        (r"\ell(\hat\beta) - \ell(\beta) = \sum_i \{Y_i \log(\hat\mu_i/\mu_i) - \hat\mu_i + \mu_i\}", "poisson"),
        (r"\sum_i (\hat\mu_i - \mu_i - \epsilon_i + e_i)/\mu_i = 0", "gaussian"),
        (r"E\{1/(Y_i + 1)\} = (1 - e^{-\mu_i})/\mu_i", "poisson"),
    ],
)  # fmt: skip
def test_an_identity_beyond_the_normal_form_is_not_refuted(latex, model):
    residuals = "% asymptote let e_i be the residuals\n"
    assert check(latex, model=model, definitions=residuals).status in ("holds", "undecided")


@pytest.mark.parametrize(
    ("latex", "model"),
    [
        (r"E(1/Y_i) = O(1)", "poisson"),
        (r"E(1/Y_i) = O(1)", "gaussian"),
        (r"E(\log Y_i) = O(1)", "logistic"),
        (r"\log(\mu_i^2) = 2 \log\mu_i", "gaussian"),
    ],
)
def test_what_may_be_undefined_does_not_hold(latex, model):
    verdict = check(latex, model=model)
    assert verdict.status == "undecided"
    assert "may be undefined" in verdict.reason


@pytest.mark.parametrize(
    ("claim", "status"),
    [
        (r"i^{rs} = 2\sigma_0^4/n, \quad r, s = d", "holds"),
        (r"i^{rs} = \sigma_0^4/n, \quad r, s = d", "false"),
        (r"\nu_{i;rs} = x_{ir}, \quad r = 1, \dots, d-1, \quad s = d", "false"),
    ],
)
def test_an_aside_picks_the_variance(claim, status):
    verdict = check(claim, model="gaussian")
    assert verdict.status == status
    assert verdict or check(verdict.corrected, model="gaussian")


@pytest.mark.parametrize(("words", "further"), [("model = gaussian, known variance", ""), ("model = gaussian", " + 1/2")])  # fmt: skip
def test_the_inverse_of_a_matrix_that_holds_the_variance(words, further):
    # The likelihood ratio has the mean 1/2 for each coefficient, and for an estimated variance.
    trace = r"\operatorname{tr}\{(X^T X/\sigma^2)^{-1} X^T X\}/\sigma^2"
    left = r"E[\ell(\hat\omega) - \ell(\omega_0)]"
    assert check(rf"{left} = \frac12 {trace}{further} + O(n^{{-1}})", words).status == "holds"
    assert check(rf"{left} = {trace}{further} + O(n^{{-1}})", words).status == "false"
