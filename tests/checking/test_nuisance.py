"""Interest and nuisance parameters: blocks, profiles and restrictions. Each claim has a slip."""

# A case reads best on one line.
# ruff: noqa: E501

import pytest

from asymptote import AsymptoteError, Sample, catalogue, check
from tests.checking.test_authors_claims import RIGHT, judged

ONE = "iid, correct, d_interest = 1"
PARTS = [r"\psi be the interest parameter", r"\lambda be the nuisance parameter", "I be the information", "q be the number of restrictions"]  # fmt: skip
NUMBERED = [r"\theta_1 be the interest parameter", r"\theta_2 be the nuisance parameter", *PARTS[2:]]  # fmt: skip
PROFILE = [*PARTS, r"\ell_p(\psi) = \ell(\psi, \hat\lambda_\psi)"]
SCHUR = [*PARTS, r"I_{\psi\psi\cdot\lambda} = I_{\psi\psi} - I_{\psi\lambda} I_{\lambda\lambda}^{-1} I_{\lambda\psi}"]  # fmt: skip
ROOT = [*PROFILE, r"r = \operatorname{sgn}(\hat\psi - \psi) \sqrt{2\{\ell_p(\hat\psi) - \ell_p(\psi)\}}"]  # fmt: skip
LINEAR = ["R be the restriction matrix", r"r = R\theta_0", *PARTS[2:]]
SMOOTH = ["g be the restriction", r"G(\theta) = \partial g(\theta)/\partial\theta^T", *PARTS[2:]]

BLOCKS = [
    (RIGHT, NUMBERED, r"I^{11} = (I_{11} <-|+> I_{12} I_{22}^{-1} I_{21})^{-1}"),
    (RIGHT, NUMBERED, r"I^{22} = (I_{22} - <|2> I_{21} I_{11}^{-1} I_{12})^{-1}"),
    (RIGHT, NUMBERED, r"I^{12} = <-|> I^{11} I_{12} I_{22}^{-1}"),
    (RIGHT, NUMBERED, r"\hat\theta_1 - \theta_{10} \sim N(0, <I^{11}|I_{11}^{-1}>)"),
    (RIGHT, NUMBERED, r"U_1(\tilde\theta)^T <I^{11}|I_{11}^{-1}> U_1(\tilde\theta) \to \chi^2_q"),
    (RIGHT, PARTS, r"(\hat\psi - \psi)^T <(I^{\psi\psi})^{-1}|I_{\psi\psi}> (\hat\psi - \psi) \to \chi^2_q"),
    (RIGHT, PARTS, r"U_<\lambda|\psi>(\psi, \hat\lambda_\psi) = 0"),
    (RIGHT, PARTS, r"I_{\psi\lambda} = <-|> E\left(\frac{\partial^2 \ell}{\partial\psi \partial\lambda^T}\right)"),
    (RIGHT, PARTS, r"\hat\lambda_\psi - \hat\lambda = <|-> I_{\lambda\lambda}^{-1} I_{\lambda\psi} (\hat\psi - \psi) + O_p(n^{-1})"),
    (RIGHT, SCHUR, r"\mathrm{var}(U_\psi <-|+> I_{\psi\lambda} I_{\lambda\lambda}^{-1} U_\lambda) = I_{\psi\psi\cdot\lambda}"),
    (RIGHT, SCHUR, r"\log\det I = \log\det I_{\lambda\lambda} <+|-> \log\det I_{\psi\psi\cdot\lambda}"),
    (RIGHT, PARTS, r"\frac{\hat\psi - \psi}{\sqrt{<I^{\psi\psi}|1/I_{\psi\psi}>}} \to N(0, 1)"),
    (ONE, PARTS, r"1/I^{\psi\psi} = I_{\psi\psi} <-|+> I_{\psi\lambda} I_{\lambda\lambda}^{-1} I_{\lambda\psi}"),
    (RIGHT, PARTS, r"\tilde\theta = (\psi_0, <\hat\lambda(\psi_0)|\hat\lambda>)"),
]  # fmt: skip
PROFILES = [
    (RIGHT, PROFILE, r"<2|>\{\ell_p(\hat\psi) - \ell_p(\psi_0)\} \to \chi^2_q"),
    (RIGHT, [*PARTS, r"M(\psi) = \max_\lambda \ell(\psi, \lambda)"], r"M(<\hat\psi|\psi>) = \ell(\hat\psi, \hat\lambda)"),
    (RIGHT, [*PROFILE, r"\hat\lambda_\psi = \arg\max_\lambda \ell(\psi, \lambda)"], r"\nabla \ell_p(\psi) = \ell_\psi(\psi, <\hat\lambda_\psi|\hat\lambda>)"),
    (ONE, PROFILE, r"-\ell_p''(\hat\psi) = <1/j^{\psi\psi}(\hat\theta)|j_{\psi\psi}(\hat\theta)>"),
    (RIGHT, PARTS, r"\frac{\partial \hat\lambda_\psi}{\partial\psi^T} = <-|> j_{\lambda\lambda}(\hat\theta_\psi)^{-1} j_{\lambda\psi}(\hat\theta_\psi)"),
    (ONE, ROOT, r"<|2>r \to N(0, 1)"),
]  # fmt: skip
RESTRICTIONS = [
    (RIGHT, LINEAR, r"(R\hat\theta - r)^T (R I<^{-1}|> R^T)^{-1} (R\hat\theta - r) \to \chi^2_q"),
    (RIGHT, LINEAR, r"\tilde\theta = \hat\theta <-|+> I^{-1} R^T (R I^{-1} R^T)^{-1} (R\hat\theta - r) + O_p(1/n)"),
    (RIGHT, LINEAR, r"\|R\hat\theta - r\| = O_p(n^{<-1/2|-1>})"),
    (RIGHT, LINEAR, r"R <\tilde\theta|\hat\theta> = r"),
    (RIGHT, ["C be the contrast matrix", *PARTS[2:]], r"C\hat\theta \sim N(0, <|2> C I^{-1} C^T)"),
    (RIGHT, SMOOTH, r"g(\hat\theta)^T \{G(\hat\theta) I^{-1} G(\hat\theta)^T\}^{-1} g(\hat\theta) \to \chi^2_<q|d>"),
    (RIGHT, SMOOTH, r"g(\hat\theta) = G(\theta_0) (\hat\theta - \theta_0) + O_p(n^{<-1|-3/2>})"),
]  # fmt: skip


@pytest.mark.parametrize(("words", "lets", "latex"), [*BLOCKS, *PROFILES, *RESTRICTIONS])
def test_it_holds_and_its_slip_is_found(words, lets, latex):
    assert judged(words, lets, latex, 1).status == "holds"
    assert judged(words, lets, latex, 2).status in ("false", "remainder")


def test_undeclared_digits_may_number_blocks():
    latex = r"I^{11} = (I_{11} - I_{12} I_{22}^{-1} I_{21})^{-1}"
    assert judged(RIGHT, [], latex, 1).status == "ambiguous"


def test_the_printed_definition_of_r_star_is_read():
    sample = Sample(iid=True, correct=True, dim_interest=1)
    r, r_star = (x(sample).latex() for x in (catalogue.likelihood_root, catalogue.r_star))
    words = f"{ONE}, notation = vidoni"
    assert check(f"{r_star} = {r} + O_p(n^{{-1/2}})", words).status == "holds"


@pytest.mark.parametrize(
    ("lets", "latex", "cause"),
    [
        (LINEAR, r"R R^T \mathrm{tr}(R R^T) = q R R^T R R^T", "linear change"),
        (LINEAR, r"\mathrm{tr}(R^T R R^T R) q = \{\mathrm{tr}(R^T R)\}^2", "linear change"),
        ([*SMOOTH, r"A = G(\theta_0) G(\theta_0)^T"], r"A \mathrm{tr}(A) = q A A", "linear change"),
        (SMOOTH, r"G(\theta_0) (\tilde\theta - \theta_0) = 0", "curved"),
    ],
)
def test_what_holds_only_for_a_simple_restriction_is_undecided(lets, latex, cause):
    verdict = judged(RIGHT, lets, latex, 1)
    assert verdict.status == "undecided"
    assert cause in verdict.reason


def test_nor_does_it_hold_in_a_regression():
    latex = r"R R^T \mathrm{tr}(R R^T) \approx q R R^T R R^T"
    assert judged("model = least squares", [LINEAR[0], PARTS[3]], latex, 1).status == "undecided"
    law = r"R\hat\beta \sim N(R\beta, \sigma^2 R (X'X)^{-1} R')"
    assert judged("model = gaussian", LINEAR[:1], law, 1).status == "holds"


def test_a_fault_is_explained_without_our_coordinates():
    verdict = judged(RIGHT, SMOOTH, r"\nabla g(\hat\theta) = \nabla g(\theta_0)", 1)
    assert judged(RIGHT, SMOOTH, verdict.corrected, 1).status == "holds"
    shown = verdict.corrected + verdict.difference + verdict._link.decision.example.description
    assert not any(name in shown for name in ("curve", "c_", "nuisance"))


def test_a_probability_at_a_fixed_point_is_refused():
    with pytest.raises(AsymptoteError, match="fixed point away from the target"):
        judged(RIGHT, [r"\theta be any point", "L be the likelihood"], r"P(\Vert \hat\theta - \theta \Vert^2 < 2) \to 1", 1)  # fmt: skip
