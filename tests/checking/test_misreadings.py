"""Typing under which a false claim could pass for a true one, or a true one for a false one."""

# A case reads best on one line.
# ruff: noqa: E501

import pytest

from asymptote import AsymptoteError
from tests.checking.test_authors_claims import RIGHT, UNIT, judged

SIZE = "N be the sample size"
DIVERGENCE = [r"\theta be any point", UNIT, r"K(\theta) = E\{\log f(Y_1; \theta_0) - \log f(Y_1; \theta)\}"]  # fmt: skip
RATIO = r"\frac1n \{\ell(\theta) - \ell(\theta_0)\}"
STEP = r"(\theta - \theta_0)"


@pytest.mark.parametrize(
    ("words", "lets", "latex"),
    [
        ("estimating function", [SIZE, "u be the estimating function of one observation"], r"\sum_{n=1}^N <|w_n> u_n(\hat\theta) = 0"),
        ("estimating function", [SIZE, "u_n be the estimating function of one observation"], r"\sum_{n=1}^N <|w_n> u_n(\hat\theta) = 0"),
        ("estimating function", [SIZE, "u be the estimating function of one observation"], r"u_<N|n>(\hat\theta) = 0"),
        (RIGHT, [SIZE, "U be the score"], r"\sum_{n=1}^N I_n(\theta) = <|N> \mathrm{var}(U)"),
    ],
)  # fmt: skip
def test_an_index_is_no_label_of_the_sample_size(words, lets, latex):
    assert [judged(words, lets, latex, side).status for side in (1, 2)] == ["holds", "false"]


@pytest.mark.parametrize(
    ("latex", "slip"),
    [
        (rf"{RATIO} \to <-|> K(\theta)", "undecided"),
        (rf"{RATIO} = -K(\theta) + O_p(n^{{<-1/2|-1>}})", "undecided"),
        (rf"\sup_\theta |{RATIO} <+|-> K(\theta)| = o_p(1)", "undecided"),
        (r"\ell(\theta)/n \to E \log f(Y_1; <\theta|\theta_0>)", "undecided"),
        (rf"{RATIO} = <-|> \frac12 {STEP}^T I {STEP} + O(\|\theta - \theta_0\|^3) + O_p(n^{{-1/2}})", "undecided"),
        (rf"{RATIO} \approx -<|2> K(\theta)", "false"),
    ],
)  # fmt: skip
def test_a_law_of_large_numbers_is_judged_at_a_fixed_point(latex, slip):
    assert "held fixed" in judged(RIGHT, DIVERGENCE, latex, 1).reason
    assert [judged(RIGHT, DIVERGENCE, latex, side).status for side in (1, 2)] == ["holds", slip]


@pytest.mark.parametrize("lets", [[], ["f be the density"]])
@pytest.mark.parametrize(
    "latex", [r"f(\theta|y) \propto f(y|\theta) f(\theta)", r"f(y, \theta) = f(y|\theta) f(\theta)"]
)
def test_a_density_of_the_parameter_needs_a_prior(lets, latex):
    with pytest.raises(AsymptoteError, match="let f be the prior"):
        judged("", lets, latex, 1)
    assert judged("", [*lets, "f be the prior"], latex, 1).status == "holds"


def test_a_bold_heading_is_no_formula():
    law = (
        r"\textbf{Asymptotically normal:} \quad \sqrt n (\hat\theta - \theta_0) \to N(0, I<^{-1}|>)"
    )
    assert [judged(RIGHT, [UNIT], law, side).status for side in (1, 2)] == ["holds", "false"]


def test_a_power_of_n_in_laplaces_constant_is_read():
    lets = [r"\pi be the prior", "J be the mean observed information"]
    latex = r"\int e^{\ell(\theta)} \pi(\theta) d\theta \approx (2\pi/n)^{d/2} |J(\hat\theta)|^{<-|>1/2} e^{\ell(\hat\theta)} \pi(\hat\theta)"
    assert [judged("iid", lets, latex, side).status for side in (1, 2)] == ["holds", "false"]


def test_the_subscript_of_a_dimension_is_a_label():
    latex = r"2\{\ell(\hat\theta) - \ell(\theta_0)\} \to \chi^2_{<|2> k_j}"
    lets = ["k_j be the dimension"]
    assert [judged(RIGHT, lets, latex, side).status for side in (1, 2)] == ["holds", "false"]


BELOW_TARGET = r"(\sqrt n (\hat\theta - \theta) \le 0)"
ROW_MEAN = r"\frac1n \sum_i \ell(\theta; X_i)"


@pytest.mark.parametrize(
    ("words", "lets", "latex"),
    [
        ("iid, d = 1, notation = vidoni", [], r"H_r^2(Z) = H_r(Z) <H_s(Z)|>"),
        ("iid", ["X be one observation"], rf"\hat E^2[\ell(\theta; X)] = ({ROW_MEAN})<^2|>"),
        ("iid, correct, d = 1", [], rf"P^2{BELOW_TARGET} = P{BELOW_TARGET} <P{BELOW_TARGET}|> + O(n^{{-1}})"),
    ],
)  # fmt: skip
def test_a_power_before_the_brackets_counts(words, lets, latex):
    assert [judged(words, lets, latex, side).status for side in (1, 2)] == ["holds", "false"]


@pytest.mark.parametrize(
    ("words", "lets", "latex", "cause"),
    [
        ("iid", [], r"\dim(\Theta)^2 = d", "any power inside"),
        ("model = logistic", [], r"\operatorname{logit}(\mu_i)^2 = \operatorname{logit}(\mu_i^2)", "any power inside"),
        ("iid", ["J be the variance of the score"], r"\tilde J^{rs} = J^{rs}", "a tilde only"),
        ("iid", [], r"\mathbb{P}_n^* \ell(\theta; X) = \mathbb{P}_n \ell(\theta; X)", "not the sample's own"),
        ("model = poisson", [], r"\frac{d^{12} \mu_i}{d \eta_i^{12}} = \mu_i", "order 1 to 4"),
        (RIGHT, [], r"2\{\ell(\hat\theta) - \ell(\theta_0)\} \to \chi^2(d)^2", "no power"),
    ],
)  # fmt: skip
def test_a_script_that_is_not_read_is_refused(words, lets, latex, cause):
    with pytest.raises(AsymptoteError, match=cause):
        judged(words, lets, latex, 1)


@pytest.mark.parametrize(
    ("lets", "latex"),
    [
        ([r"\theta be any point"], r"\ell'(\theta) \approx \ell'(\theta_0) + \ell''(\theta_0) (\theta - \theta_0)<|^2>"),
        ([UNIT], r"E\{(\hat\theta - \theta_0)^2\} + 1 \approx 1 + I(\theta_0)^{-1} / <n|n^4>"),
    ],
)  # fmt: skip
def test_a_term_that_is_far_too_small_is_still_shown(lets, latex):
    found = [judged(f"{RIGHT}, d = 1", lets, latex, side).status for side in (1, 2)]
    assert found == ["holds", "false"]


def test_a_mean_is_never_named_by_its_display():
    latex = r"E_{\theta_0}[U(\theta_0)<|^2>] = E[U(\theta_0)] = 0"
    found = [judged(RIGHT, ["U be the score"], latex, side).status for side in (1, 2)]
    assert found == ["holds", "false"]


def test_a_power_of_the_posterior_is_not_the_posterior():
    latex = r"p(\theta | Y)<|^2> \approx N(\hat\theta, I(\hat\theta)^{-1})"
    lets = ["p be the prior", "I be the information"]
    assert [judged(RIGHT, lets, latex, side).status for side in (1, 2)] == ["holds", "undecided"]


def test_a_mean_given_random_covariates_keeps_its_remainder():
    latex, words = r"E(y_i + O_p(n^{-1}) | X) = E(y_i | X) + <1/n|1>", "model = least squares, iid"
    assert [judged(words, [], latex, side).status for side in (1, 2)] == ["holds", "false"]


def test_a_sum_runs_to_the_stated_number_of_covariates():
    latex = r"\sum_{j=<0|1>}^2 \hat\beta_j x_{ij} = \hat y_i"
    words = "model = least squares, 2 covariates"
    assert [judged(words, [], latex, side).status for side in (1, 2)] == ["holds", "false"]


@pytest.mark.parametrize(
    ("lets", "latex"),
    [
        ([], r"\hat\theta - \theta_0 = O_p(n^{-1/2})<|^4>"),
        ([], r"\nu_{r,s}(\theta)<|^2> = i_{rs}"),
        ([], r"<\nabla|\tilde\nabla> \ell(\hat\theta) = 0"),
        ([], r"\ell(\theta)<|_{\mathrm{null}}> = \sum_i \ell_i(\theta)"),
        ([], r"\ell(\hat\theta) = \max_\theta<|^*> \ell(\theta)"),
        ([r"G = \tilde\nabla \ell(\hat\theta)"], r"<0|G> = 0"),
    ],
)
def test_a_power_or_accent_that_no_rule_reads_is_refused(lets, latex):
    assert judged(RIGHT, lets, latex, 1).status == "holds"
    with pytest.raises(AsymptoteError, match="is not read in this place"):
        judged(RIGHT, lets, latex, 2)


def test_a_name_with_tr_in_it_is_no_trace():
    lets = [UNIT, r"\theta_{\mathrm{true}} be the target"]
    law = r"\sqrt n (\hat\theta - \theta_{\mathrm{true}}) \to N(0, <1|2>/I)"
    assert [judged(RIGHT, lets, law, side).status for side in (1, 2)] == ["holds", "false"]
