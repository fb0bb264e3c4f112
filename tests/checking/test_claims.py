"""Claims from the literature, and plain identities, with the status that each must get."""
# A formula reads best on one line.
# ruff: noqa: E501

import pytest
import sympy as sp

from asymptote import Regime, check

T = r"\nu_{r,s} i^{rs}"
L = r"E\{\ell(\omega^*; Y)\}"
CV = r"E\{\Psi_{CV(m)}(Y)\}"
BIAS = r"E(\hat\theta_r - \theta_r)"
STEP = r"\hat\omega_r - \omega^*_r"
LAWLEY = r"""E[2\{L(\hat\theta) - L(\theta)\}] = p
  + \sum \lambda^{rs} \lambda^{tu} \{\tfrac14 \lambda_{rstu} - (\lambda_{rst})_u + (\lambda_{rt})_{su}\}
  - \sum \lambda^{rs} \lambda^{tu} \lambda^{vw} \{\tfrac16 \lambda_{rtv} \lambda_{suw}
    + \tfrac14 \lambda_{rtu} \lambda_{svw} - \lambda_{rtv} (\lambda_{sw})_u
    - \lambda_{rtu} (\lambda_{sw})_v + (\lambda_{rt})_v (\lambda_{sw})_u
    + (\lambda_{rt})_u (\lambda_{sw})_v\} + O(n^{-2})"""
COX_SNELL = r"\sum_{s,t,u} \kappa^{rs} \kappa^{tu} (\kappa_{st}^{(u)} - \frac12 \kappa_{stu})"
MCCULLAGH = r"\kappa^{r,s} \kappa^{t,u} (\kappa_{s,t,u} + \kappa_{s,tu})"

TRUE = [
    (rf"E\{{\ell(\hat\omega; Y)\}} = {L} + \tfrac12 {T} + O(n^{{-1}})", ""),
    (rf"E\{{\ell(\hat\omega; Y)\}} = {L} + \tfrac12 d + o(1)", "correct"),
    (rf"{CV} = \eta - \frac{{m}}{{2(n-m)}} {T} + O(n^{{-1}})", "centred"),
    (rf"{CV} = \eta - \frac18 {T} + O(n^{{-1}})", "iid, m = n/5"),
    (r"E\{\Psi_{CV(3)}\} = \eta - \sum_i \nu_{i;r} \nu_{i;s} i^{rs} + O(1/n)", ""),
    (r"\Psi_{CV(1)}(Y) = \sum_{i=1}^n \log f(Y_i; \hat\omega_{(i)})", ""),
    (r"\Psi_{CV(1)}(Y) = \ell(\hat\omega; Y) - d + O_p(n^{-1/2})", "correct"),
    (rf"{STEP} = i^{{rs}} \ell_s + O_p(n^{{-1}})", ""),
    (rf"{STEP} = j^{{rs}} \ell_s + O_p(n^{{-1}})", ""),
    (r"\hat\omega_{(i)r} = \hat\omega_r - \hat\jmath^{rs} \hat\ell_{i;s} + O_p(n^{-2})", ""),
    (r"\mathrm{cov}(\hat\omega_r, \hat\omega_s) = i^{rt} i^{su} \nu_{t,u} + O(n^{-2})", ""),
    (r"E\{(\hat\theta - \theta)^{rs}\} = i^{rs} \{1 + O(n^{-1})\}", "correct"),
    (r"\operatorname{var}[2\{\ell(\hat\omega) - \ell(\omega)\}] = 2d + O(n^{-1})", "correct"),
    (r"E\{(i^{rs} \ell_r \ell_s)^2\} = d^2 + 2d + O(1/n)", "iid, correct"),
    (r"\sum_{i=1}^n \nu_{i;r,s} = \nu_{r,s} + \sum_{i=1}^n \nu_{i;r} \nu_{i;s}", ""),
    (r"\sum_q \sum_{i \in q} \ell_{i;r} = \binom{n-1}{m-1} \ell_r", ""),
    (r"\sum_i \sum_{j \ne i} \nu_{i;r} \nu_{j;s} = -\sum_i \nu_{i;r} \nu_{i;s}", ""),
    (r"\nu_{rs,tu} = \kappa_{rs,tu} + \nu_{rs} \nu_{tu}", ""),
    (r"\nu_{rst} + \nu_{rs,t} + \nu_{rt,s} + \nu_{st,r} + \nu_{r,s,t} = 0", "correct"),
    (r"E_{Y_q}\{\partial_r \ell(\omega^*; Y_q)\} = \nu_{q;r}", ""),
    (r"E\{\partial_{rs} \ell(\omega^*; Y_q)\} = \frac{m}{n} \nu_{rs}", ""),
    (r"E\{\ell(\hat\omega; Z) \mid Y\} = E\{\ell(\omega; Y)\} + O_p(1)", ""),
    (r"E(\hat\theta) = \theta + \frac{\nu_{111}}{2 i^2} + O(n^{-2})", "correct, canonical, d = 1"),
    (r"\hat\theta - \theta = -\ell' / \ell'' + O_p(1/n)", "d = 1"),
    (r"i^{1/2} (\hat\theta - \theta) = \ell' / \sqrt{i} + O_p(n^{-1/2})", "d = 1"),
    (r"E\{g(\hat\omega)\} = g(\omega) + O(n^{-1})", ""),
    (r"2 E\{\ell(\hat\omega) - \ell(\tilde\omega)\} = d_\psi + O(n^{-1})", "correct"),
    (r"\frac{n}{n-m} = 1 + \frac{m}{n} + O(n^{2(\delta-1)})", "0 < delta < 1"),
    (r"E\{\hat\imath_{rs} (\hat\theta - \theta)^{rs}\} = d + O(1/n)", "correct"),
    (r"E\{U_r(\tilde\theta) U_s(\tilde\theta) \kappa^{r,s}(\tilde\theta)\} = d_\psi + O(1/n)", "correct, notation = cordeiro"),
    (r"\mathrm{Var}(\hat\theta) = \frac{1}{n \bar i} + O(n^{-2})", "iid, correct, d = 1"),
    (LAWLEY, "correct, notation = lawley"),
    (rf"{BIAS} = {COX_SNELL} + O(n^{{-2}})", "correct, notation = cordeiro"),
    (rf"{BIAS} = -\frac{{1}}{{2n}} {MCCULLAGH} + O(n^{{-2}})", "iid, correct, notation = mccullagh"),
    (r"\kappa^{rs} \kappa_{r,s} = -p", "correct, notation = cordeiro"),
    (r"\kappa^{rs} \kappa_{r,s} = p", "correct, notation = cordeiro-klein"),
    (r"n^{1/2} (\hat\theta - \theta)^r = \kappa^{r,s} Z_s + O_p(n^{-1/2})", "correct, notation = mccullagh"),
    (r"E(\hat\sigma^2) = \sigma_0^2 \{1 - (d-1)/n\} + O(n^{-2})", "model = gaussian"),
    (r"\sum_i h_i = d - 1", "model = gaussian"),
]  # fmt: skip
FAULTY = [
    (rf"E\{{\ell(\hat\omega; Y)\}} = {L} + \tfrac12 d + O(n^{{-1}})", "iid", "false"),
    (rf"E\{{\ell(\hat\omega; Y)\}} = {L} + \tfrac12 {T} + O(n^{{-2}})", "", "remainder"),
    (rf"E\{{\ell(\hat\omega; Y)\}} = {L} + \tfrac12 {T} + o(n^{{-1}})", "", "remainder"),
    (rf"E\{{\ell(\hat\omega; Y)\}} = {L} + \tfrac12 {T}", "", "false"),
    (rf"E\{{\ell(\hat\omega; Y)\}} = {L} + \tfrac12 \bar\nu_{{r,s}} i^{{rs}} + O(1/n)", "iid", "false"),
    (rf"{CV} = {L} - \tfrac12 (1 + m/n) {T} + O(n^{{-1}})", "iid, 0 < delta < 1", "remainder"),
    (rf"{CV} = {L} - \tfrac12 (1 + 2m/n) {T} + O(n^{{-1}})", "iid, 0 < delta < 1", "false"),
    (rf"{CV} = {L} - \tfrac12 (1 + m/n) {T} + O(n^{{-1}})", "iid", "false"),
    (rf"{STEP} = -i^{{rs}} \ell_s + O_p(n^{{-1}})", "", "false"),
    (r"\hat\omega_{(i)r} = \hat\omega_r + \hat\jmath^{rs} \hat\ell_{i;s} + O_p(n^{-2})", "", "false"),
    (r"\nu_{rs,tu} = \kappa_{rs,tu}", "", "false"),
    (r"\nu_{r,st} = \nu_{s,rt}", "iid, correct", "false"),
    (r"\nu_{rs} = -\nu_{r,s}", "iid, canonical", "false"),
    (r"\nu_{i;r} = 0", "", "false"),
    (r"\hat\ell_{rs} \hat\ell_{st} \hat\ell_{tu} \hat\ell_{ur} = d + O_p(n^{-2})", "", "false"),
    (r"\hat\sigma^2 = \frac{1}{n-1} \sum_i e_i^2", "model = gaussian, general link", "false"),
    (r"\sum_q \nu_{q;rs} = \binom{n}{m} \nu_{rs}", "", "false"),
    (r"\nu_{r,s} i^{st} \nu_{t,u} i^{ur} = (\nu_{r,s} i^{rs})^2", "iid", "false"),
    (r"i^{rs} i_{rs} = 2", "", "false"),
    (r"E\{g(\hat\omega)\} = g(\omega) + O(n^{-2})", "", "remainder"),
    (r"2 E\{\ell(\hat\omega) - \ell(\tilde\omega)\} = d + O(n^{-1})", "correct", "false"),
    (LAWLEY.replace(r"\tfrac16", r"\tfrac13"), "correct, notation = lawley", "false"),
    (rf"{BIAS} = -\frac12 {MCCULLAGH} + O(n^{{-2}})", "iid, correct, notation = mccullagh", "false"),
    (r"E(\hat\sigma^2) = \sigma_0^2 (1 - d/n) + O(n^{-2})", "model = gaussian", "false"),
]  # fmt: skip


@pytest.mark.parametrize(("latex", "words"), TRUE)
def test_true_claims_hold(latex, words):
    assert check(latex, words).status == "holds"


@pytest.mark.parametrize(("latex", "words", "status"), FAULTY)
def test_faulty_claims_get_a_correction_that_holds(latex, words, status):
    verdict = check(latex, words)
    assert (verdict.status, bool(verdict)) == (status, False)
    assert check(verdict.corrected, words).status == "holds"
    assert status == "false" or check(verdict.completed, words).status == "holds"


def test_a_correction_keeps_the_typing_of_the_author():
    verdict = check(
        r"\operatorname{cov}\left(\ell_r, \ell_s\right) = \mathbb{E}[\ell_{rs}] \frac mn"
    )
    assert verdict.corrected == r"\operatorname{cov}\left(\ell_{r}, \ell_{s}\right) = \nu_{r,s}"
    assert verdict.claim.endswith(r"\mathbb{E}[\ell_{rs}] \frac mn")


def test_a_notebook_shows_formulas_as_mathematics():
    shown = check(r"\nu_{rs} = -\nu_{r,s}")._repr_markdown_()
    assert shown.startswith("**false** (no assumptions; notation vidoni)")
    assert "- left - right: $\\displaystyle \\nu_{rs} + \\nu_{r,s}$" in shown
    assert "- read as: $\\displaystyle \\nu$: a moment" in shown


def test_a_tag_in_an_authors_symbol_stays_text_in_a_notebook():
    name = r"\text{<b>size</b>}"
    verdict = check(f"{name} = 2d", definitions=f"% asymptote let {name} = d")
    assert name in verdict.corrected
    assert "<" not in verdict._repr_markdown_()


@pytest.mark.parametrize(
    ("latex", "words", "conditions"),
    [
        (*FAULTY[0][:2], ["correct"]),
        (*FAULTY[5][:2], ["0 <= delta <= 1/2"]),
        (r"\nu_{i;r} = 0", "", ["centred"]),
        (r"\nu_{rs,tu} = \nu_{rs} \nu_{tu}", "", ["canonical"]),
        (r"\nu_{r,st} = \nu_{s,rt}", "", ["canonical", "d = 1"]),
        (r"\nu_{rs} = \nu_{r,s}", "", []),
    ],
)
def test_weakest_conditions(latex, words, conditions):
    assert check(latex, words).holds_if == conditions


def test_a_counterexample_has_true_values_that_outgrow_the_remainder():
    verdict = check(rf"{CV} = \eta + O(n^{{-1}})", "m fixed")
    assert verdict.difference == r"-\sum_{i} \nu_{i;r} \nu_{i;s} i^{rs}"
    first, *_, last = verdict.counterexample.rows
    assert last.method == "exact"
    assert last.left - last.right == pytest.approx(-verdict.counterexample.leading, rel=0.1)
    assert last.difference / last.remainder < 3 * first.difference / first.remainder < 0


def test_a_difference_with_mean_zero_is_shown_by_its_size():
    first, last = check(rf"{STEP} = -i^{{rs}} \ell_s + O_p(n^{{-1}})").counterexample.rows
    assert first.left is None
    assert first.difference / last.difference == pytest.approx(2**0.5, rel=0.2)


def test_a_table_that_would_fill_large_arrays_is_left_out(monkeypatch):
    monkeypatch.setattr("asymptote.checking.deciding.counterexamples.MOST_ENTRIES", 10**7)
    claim = r"\hat\beta - \beta = 2 (X'WX)^{-1} X' (y - \mu) + O_p(1/n)"
    found = check(claim, model="poisson").counterexample
    assert found.leading > 0
    assert not found.rows


@pytest.mark.parametrize(
    "latex",
    [
        r"\partial_{rstuvwab} \{\exp(\ell(\theta)^3) \log \ell(\theta)\} = 0",
        r"\frac{1}{(n + m + d + a + b + c)^{300} + 1} = 0",
    ],
)
def test_reading_has_a_limit_on_work(latex):
    verdict = check(latex, "constants = a b c")
    assert verdict.status == "undecided"
    assert "past the limit" in verdict.reason


def test_an_identity_of_two_dimensions_is_not_called_false():
    """Cayley and Hamilton's theorem holds for d = 2, and for no larger d."""
    definitions = r"""M_{rs} = \nu_{r,t} i^{ts},
        A = M_{rr}, \quad B = M_{rs} M_{sr}, \quad C = M_{rs} M_{st} M_{tr}"""
    statuses = [
        check("A^3 - 3 A B + 2 C = 0", dim=dim, definitions=definitions).status
        for dim in (1, 2, None)
    ]
    assert statuses == ["holds", "holds", "false"]


def test_each_link_of_a_chain_is_checked():
    verdict = check(rf"\eta = {L} - \frac12 {T} + O(1/n) = {L} - \frac12 d + O(1/n)")
    assert [link.status for link in verdict.links] == ["holds", "false"]
    assert (verdict.status, verdict.holds_if) == ("false", ["correct"])


def test_a_link_cannot_shrink_a_remainder_for_nothing():
    verdict = check(rf"\eta = {L} - \frac12 {T} + O(1/n) = {L} - \frac12 {T} + O(1/n^2)")
    assert [link.status for link in verdict.links] == ["holds", "remainder"]


@pytest.mark.parametrize(
    ("latex", "words"),
    [
        (r"E_{Y_q}\{\ell(\hat\omega_{(q)}; Y_q)\} = 0", ""),
        (r"\hat\omega_{q;r} = \omega_r + O_p(n^{-1/2})", "m = 3"),
    ],
)
def test_what_cannot_be_expanded_is_undecided_with_a_reason(latex, words):
    verdict = check(latex, words)
    assert verdict.status == "undecided"
    assert verdict.reason


def test_a_verdict_names_its_assumptions_and_notation():
    regime = Regime(delta=sp.Interval.Lopen(0, sp.S.Half))
    verdict = check(FAULTY[5][0], iid=True, regime=regime)
    head, symbols = repr(verdict).splitlines()
    assert head == "<claim>:1: holds (iid, 0 < delta <= 1/2; notation vidoni)"
    assert symbols.startswith("  read as: ") and "i: the information" in symbols
