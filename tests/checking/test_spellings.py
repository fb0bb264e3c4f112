"""The ways in which different authors write one thing."""

# A case reads best on one line.
# ruff: noqa: E501

import pytest

from asymptote import AsymptoteError, check, check_file

ONE = "d = 1, correct"
# The words, one way to write something, and the usual way.
SAME = [
    (ONE, "U", r"\ell'"),
    (ONE, r"U'(\hat\theta)", r"\hat\ell''"),
    (ONE, r"\dot\ell_\theta \ddot\ell(\theta) \dddot\ell", r"\ell' \ell'' \ell'''"),
    (ONE, r"\ell^{(3)}(\theta) g^{(2)}(\theta) g'(\hat\theta)", r"\ell''' \partial_{11} g(\theta) \partial_1 g(\hat\theta)"),
    (ONE + ", notation = vidoni", r"\ell_{\theta\theta} \kappa_{\theta,\theta} \partial_\theta \ell", r"\ell'' i \ell'"),
    (ONE, r"\frac{d^2\ell}{d\theta^2} + \frac{\mathrm{d}}{\mathrm{d}\theta} \ell", r"\ell'' + \ell'"),
    (ONE, r"d\ell(\theta)/d\theta", r"\ell'"),
    (ONE, r"I_n(\theta) + I_1(\theta)", "i + i/n"),
    (ONE + ", notation = vidoni", r"\mathcal{I}(\theta)", "i"),
    (ONE, r"\ell_j'(\hat\theta)", r"\ell'(\hat\theta; Y_j)"),
    (ONE, r"\kappa_3(\hat\theta)", r"cum(\hat\theta, \hat\theta, \hat\theta)"),
    (ONE, r"E(\hat\theta - \theta)^2", r"E\{(\hat\theta - \theta)^2\}"),
    (ONE, r"\kappa_{11,1}[3]", r"3 \kappa_{11,1}"),
    ("", r"\dot\ell_r \ddot\ell_{i;st}", r"\ell_r \ell_{i;st}"),
    ("", r"\partial^2 \ell / \partial\theta_r \partial\theta_s", r"\ell_{rs}"),
    ("correct", r"\partial\kappa_{rs}/\partial\theta_t", r"\kappa_{rst} + \kappa_{rs,t}"),
    ("correct", r"E(\ell_i \ell_j)", r"-E(\ell_{ij})"),
    ("", r"\ell_i(\hat\theta^{(-i)})", r"\ell(\hat\theta_{(i)}; Y_i)"),
    ("", r"\frac12 [3] \kappa_{rs,t}", r"\frac12 \kappa_{rs,t}[3]"),
    ("", r"\log p(X_i \mid \theta) + \log f_{\hat\theta}(Z) + \log L(\theta)", r"\ell_i + \ell(\hat\theta; Z) + \ell"),
    ("iid", r"E \log f(Y_1; \theta_0)", r"E(\ell)/n"),
    ("", r"\theta_{0,r} + \hat\theta_{n,r}", r"\omega^*_r + \hat\omega_r"),
    ("", r"\tilde\ell_r", r"\ell_r(\tilde\theta)"),
    ("", r"E_*\{\hat\theta^*_r \ell(\hat\theta; Y^*)\}", r"E_w\{\hat\theta_{wr} \ell(\hat\theta; Y_w)\}"),
    ("", r"(i^{-1})_{rs}", r"i^{rs}"),
    ("", r"0{\cdot}5 + 0\cdot25 + 2 \cdot 5 + 10\cdot2", "30.75"),
    ("", r"\underbrace{\ell + \ell}_{A}", r"2\ell"),
    (ONE, r"\sum_{i \ne j} \ell_i' \ell_j'", r"(\ell')^2 - \sum_i (\ell_i')^2"),
    (ONE, r"\sum_{j \ne i} \ell_j'", r"\ell' - \ell_i'"),
    (ONE, r"1/\hat j + \hat j^{1/2} \sqrt{\hat j^{11}}", r"\hat j^{11} + 1"),
    (ONE, r"\ell_1'(\theta)", r"\ell'(\theta; Y_1)"),
    ("", r"\sum_i \sum_{i \ne j} \ell_j", r"(n - 1) \ell"),
    ("iid", r"E \sum_{j \ne i} \ell_j", r"(1 - 1/n) E(\ell)"),
    ("folds = 3", r"\sum_{k=1}^K \ell(\hat\theta^{(-k)}; Y_k) + m", r"\sum_{k=1}^3 \ell(\hat\theta_{(q_k)}; Y_{q_k}) + n/3"),
    ("correct, notation = mccullagh", r"i_{rs}", r"\kappa_{r,s}"),
    ("d = 1", r"\ell' \log \frac{f(Y; \hat\theta)}{f_\theta(Y)}", r"\ell' \cdot (\hat\ell - \ell)"),
    ("|q'| = 3", r"\sum_{q'} 1", r"\binom{n}{3}"),
    ("notation = vidoni", r"var(\ell_r)", r"\kappa_{r,r}"),
    ("notation = vidoni", r"\sum_r var(\ell_r)", r"\kappa_{s,s}"),
    ("correct, notation = cordeiro-klein", r"\sum_{i,j} \kappa^{ij} E(U_i U_j)", "p"),
    (ONE, r"\partial \log f(Y_i; \theta)/\partial\theta + \partial \log L/\partial\theta", r"\ell_i' + \ell'"),
    (ONE, r"1/\{E(\ell'^2/n)\}^3 + \hat\ell", r"\hat\ell + n^3/i^3 + O(1/n)"),
    ("model = gaussian", r"(X'X)^{-1}_{rs}", r"(X'X)^{rs}"),
    (ONE, r"i(\hat\theta)", r"\hat i"),
    ("", r"\left. \frac{\partial^2 \ell(\theta)}{\partial\theta_r \partial\theta_s} \right|_{\theta = \hat\theta}", r"\hat\ell_{rs}"),
    ("function = pen, constants = c_1 lam", r"\mathrm{pen}(\theta) c_{1} lam", r"lam\, c_1\, pen(\theta)"),
]  # fmt: skip


@pytest.mark.parametrize(("words", "other", "usual"), SAME)
def test_spellings(words, other, usual):
    assert check(f"{other} = {usual}", words)


def test_a_verdict_says_when_a_mean_covers_the_subset():
    assert check(r"E\{\ell_r(\theta; Y_q)\} = 0").assumptions.endswith("E averages over q too")
    assert not check(r"E_Y\{\ell_r(\theta; Y_q)\} = 0")


@pytest.mark.parametrize(
    ("latex", "words"),
    [
        (r"E(\hat\theta^2) = \theta + O(1/n)", ONE),
        (r"cov(\hat\theta_1, \hat\theta_2) = i^{11} + O(n^{-2})", "correct"),
        (r"\sum_i e_i = O_p(1)", "model = gaussian"),
    ],
)
def test_the_examples_have_no_structure_that_was_not_assumed(latex, words):
    assert check(latex, words).status in ("false", "remainder")


def test_the_correction_for_one_coordinate_reads_back():
    assert check(check(r"var(\hat\theta_r) = i^{rr} + O(n^{-2})", iid=True).corrected, iid=True)


def test_a_definition_comes_first():
    assert check(r"X + \mathcal{I} = 3n", definitions=r"X = n, \mathcal{I} = 2n")


def test_the_terms_within_a_mean_count_as_shown():
    half_the_penalty = r"E\{-2\ell(\hat\theta; Z)\} = E\{-2\ell(\hat\theta) + p\} + o(1)"
    assert check(half_the_penalty, correct=True).status == "false"


@pytest.mark.parametrize(
    ("latex", "words", "message"),
    [
        (r"\ell(2\hat\theta) = 0", "d = 1", "before a factor"),
        (r"var(\ell_{rs}) = 0", "", "would be summed"),
        (r"\hat\theta_J = \ell_x", "d = 1", "a label"),
        (r"\ell_t' = 0", "d = 1", "a label"),
        (r"\ell_N = 0", "", "a label"),
        (r"\delta_{rs} = 0, \quad r \ne s", "", "for all values"),
        (r"E(\ell_r \ell_r) = 0, \quad r = 1, \dots, d", "", "it is summed"),
        (r"\frac{d}{d\theta} \ell(2\theta - \hat\theta) = 0", "d = 1", "chain rule"),
        (r"\partial_r \ell(\theta)^2 = 0", "", "differentiated too"),
        (r"E_*\{\ell(\theta^*)\} = 0", "", "the target or a resample"),
        (r"\tilde\ell_r \tilde\ell_s \tilde i^{rs} = 0", "", "restricted fit"),
        (r"\hat\theta^{(2)} = 0", "d = 1", "a definition"),
        (r"\hat j_{(i)} = 0", "d = 1", "to the rest"),
        (r"\hat\sigma^{*2} = 0", "model = gaussian", "no star"),
        (r"\overline{y_i^2} = 0", "model = least squares", "under the bar"),
        (r"O(1) = o(1)", "", "larger than the right"),
        (r"1\frac12 = 0", "", "sum or a product"),
        (r"\ell(\hat\theta; Y^*) = 0", "", "data such as"),
    ],
)
def test_what_could_be_misread_is_asked_about(latex, words, message):
    with pytest.raises(AsymptoteError, match=message):
        check(latex, words)


@pytest.mark.parametrize(
    ("display", "count"),
    [
        (r"\begin{align} E(\ell') &= 0 & E(\ell'') &= -i \end{align}", 2),
        (r"\begin{eqnarray} E(\ell'') &=& -i = \nu_{11} \end{eqnarray}", 1),
        (r"\begin{gather} E(\ell') = 0 \\ -E(\ell'') = i \end{gather}", 2),
        (
            r"\begin{align} 2n &\overset{(a)}{=} n + {} \\ & {} + n && \text{by \eqref{x}.} \end{align}",
            1,
        ),
        (r"\[ E(\ell') = 0 \qquad E(\ell'') =^{\text{def}} -i \quad \square \]", 2),
        (r"\[ E(\ell') = 0 \quad \text{d'où} \quad E(\ell'') \quad = \quad -i \]", 2),
        (r"\[ E(\ell') = 0 \quad \text{for all } \theta \in \Theta. \]", 1),
    ],
)
def test_layouts(display, count, tmp_path):
    (tmp_path / "paper.tex").write_text(f"%\u00a0asymptote\u00a0check d = 1\n{display}", "utf-8")
    assert [verdict.status for verdict in check_file(tmp_path / "paper.tex")] == ["holds"] * count


FUNCTIONS = r"""R(\theta) = E\{\ell(\theta)\}, b(\theta) = (\nu_{111} + 2\nu_{11,1})/(2i^2),
D(t) = \ell(t) - E_0\{\ell(t)\}, M(\theta) = \ell(\theta) - \ell, W(\theta) = \ell(\theta) - \ell(\theta_0),
\breve\omega_r = \theta_r + i^{rs} \ell_s, a_r(\theta) = \tfrac12 i^{st}(\kappa_{r,s,t} + \kappa_{r,st})"""


@pytest.mark.parametrize(
    ("latex", "words", "status"),
    [
        (r"E\{\ell(\hat\theta) - R(\hat\theta)\} = \nu_{r,s} i^{rs} + o(1)", "iid", "holds"),
        (r"E\{D(\hat\theta)\} = d + o(1)", "correct", "holds"),
        (r"E\{\ell(\hat\theta) - R(\hat\theta)\} = 0", "iid", "false"),
        (r"E\{W(\hat\theta)\} = d/2 + o(1)", "correct", "holds"),
        (r"\ell_r(\breve\theta) = O_p(1)", "", "holds"),
        (r"\ell_r(\breve\theta) = o_p(1)", "", "false"),
        (r"\ell(2\hat\theta - \theta) = \ell + O_p(n^{-1/2})", "", "holds"),
        (
            r"\ell(\theta + h/\sqrt n) = \ell + h\ell'/\sqrt n - h^2 i/2n + o_p(1)",
            "d = 1, constant = h",
            "holds",
        ),
        (r"b(\hat\theta) = b(\theta)", ONE, "false"),
        (r"E\{\hat\theta - b(\hat\theta)\} = \theta + O(n^{-2})", ONE, "holds"),
        (r"E(\check\theta_r) = \theta_r + O(n^{-2})", "correct, adjustment = a", "holds"),
        (r"\hat\theta - \theta = \ell'/i + o_p(1/n)", ONE, "remainder"),
    ],
)
def test_a_defined_function_is_taken_at_its_argument(latex, words, status):
    assert check(latex, words, definitions=FUNCTIONS).status == status


def test_a_defined_function_that_is_ambiguous_at_a_fit():
    with pytest.raises(AsymptoteError, match="or at the target"):
        check(r"M(\hat\theta) = 0", correct=True, definitions=FUNCTIONS)


SANDWICH = r"J_{rs} = -\nu_{rs}/n, K_{rs} = \nu_{r,s}/n"
ONE_STEP = r"\tilde\theta_r = \theta_r + i^{rs} \ell_s"
RESTATED = r"\ell(\theta) = \sum_i \log f(Y_i; \theta), i_{rs} = -E(\ell_{rs})"


@pytest.mark.parametrize(
    ("definitions", "latex"),
    [
        (SANDWICH, r"cov(\hat\theta_r, \hat\theta_s) = J^{rt} K_{tu} (J^{-1})_{us}/n + O(n^{-2})"),
        (r"\mathcal{I}_{rs} = -\nu_{rs}/n", r"\mathcal{I}^{rs} = n i^{rs}"),
        (r"\ell(\theta) = \log f(Y; \theta)/n", r"\partial_r \ell(\hat\theta) = 0"),
        (
            r"\ell_p(\theta) = \ell(\theta) - g(\theta)^2 + \log g(\theta)",
            r"\frac{\partial \ell_p}{\partial\theta_r} = \ell_r + \{1/g(\theta) - 2g(\theta)\} g_r(\theta)",
        ),
        (
            r"R(\theta) = E \ell(\theta) + \theta_r \theta_r",
            r"\partial_{st} R(\theta) = \nu_{st} + 2\delta_{st}",
        ),
        (r"\ell_p(\theta) = 2\ell(\theta)", r"\hat\ell_p = 2\hat\ell"),
        (ONE_STEP, r"(\tilde\theta - \hat\theta)_r + \tilde\theta^r = \hat\theta_r + O_p(1/n)"),
        (ONE_STEP, r"\ell(\tilde\theta) = \hat\ell + O_p(1/n)"),
        (r"I = -\ell_{rr}, \mathcal I = -\nu_{rr}", r"E(I) = \mathcal I"),
        (r"\ell_{rstu} = i^{rs} i^{tu}", r"\ell_r(\hat\theta) = 0"),
        (r"\theta^*_r = \hat\theta_r", r"\ell(\theta^*) = \hat\ell + O_p(1/n)"),
        (SANDWICH, r"J^{-1}_{rs} = n i^{rs}"),
        (SANDWICH, r"K^{rs} K_{st} = \delta_{rt}"),
        (r"\ell(\theta) = \log f(Y; \theta)/n", r"n \ell_{rs} = \partial_{rs} \log f(Y; \theta)"),
        (ONE_STEP, r"\tilde\ell_r = O_p(1)"),
        (
            r"\ell(\omega; Y) = \log f(Y; \omega), \nu_{i;r} = E_{Y_i}\{\partial_r \ell(\omega^*; Y_i)\}",
            r"\sum_i \nu_{i;rs} = \nu_{rs}",
        ),
        (
            r"\kappa^{rst} = i^{ra} i^{sb} i^{tc} \kappa_{abc}",
            r"\kappa^{rst} = \kappa^{srt} + \kappa_r \nu_{st}",
        ),
        (r"\widehat{\mathrm{BIAS}} = 2\ell", r"\widehat{\mathrm{BIAS}} = 2\ell"),
        (r"\kappa^{rst} = \kappa_{rst}", r"\kappa_3(\ell) = cum(\ell, \ell, \ell)"),
        (r"H_{rs}(\theta) = \ell_{rs}(\theta)", r"H^{rs}(\hat\theta) = -\hat j^{rs}"),
        (RESTATED, r"E\{\ell(\hat\theta) - \ell(\hat\theta; Z)\} = \nu_{r,s} i^{rs} + o(1)"),
        (r"\ell(\theta) = \log f(Y; \theta)/n", r"n \ell(\hat\theta) = \log f(Y; \hat\theta)"),
        (
            r"T(\theta) = E_Z\{\ell(\theta; Z) - \ell(\theta; Y)\}",
            r"E T(\hat\theta) = -\nu_{r,s} i^{rs} + O(1/n)",
        ),
        (r"C(\theta) = E_w \ell(\theta; Y_w)", r"C(\hat\theta) = \hat\ell"),
        (r"C(\theta) = E\{\ell(\theta; Y_q) \mid Y\}", r"C(\hat\theta) = m \hat\ell/n"),
        (r"R(\theta) = E_Z \ell(\theta; Z)", r"E R(\hat\theta(Z)) = \eta + O(1/n)"),
        (
            r"b = E_*\{\ell(\hat\theta^*; Y^*) - \ell(\hat\theta^*; Y)\}",
            r"b = \nu_{r,s} i^{rs} + o_p(1)",
        ),
        (r"A(Y) = E_Z \ell(\hat\theta(Y); Z)", r"E A(Z) = \eta + O(1/n)"),
    ],
)
def test_letters_that_the_manuscript_defines(definitions, latex):
    assert check(latex, iid=True, definitions=definitions)


@pytest.mark.parametrize(
    ("definitions", "latex", "message"),
    [
        (r"\ell_p = 2\ell", r"\hat\ell_p = 0", "meaning of its own"),
        ("m = n - 1", "m = 0", "set sizes"),
        ("p = d - 1", r"\sum_{r=1}^p \delta_{rr} = 0", "p is not d"),
        (r"T = \ell(\theta_0)", r"T(\hat\theta) = 0", "no argument"),
        (r"F = \ell + O_p(1)", r"F = \ell", "larger than the right"),
    ],
)
def test_a_defined_letter_loses_its_built_in_forms(definitions, latex, message):
    with pytest.raises(AsymptoteError, match=message):
        check(latex, definitions=definitions)


@pytest.mark.parametrize(
    "text",
    [
        r"{\renewcommand{\two}{3} a}",
        r"\begin{proof} \def\two{3} \end{proof}",
        r"\def\two{3} \AtBeginDocument{\renewcommand{\two}{2}}",
        r"\def\two{3} {\gdef\two{2}}",
        r"\newif\ifdraft \ifdraft \def\two{3} \fi",
        r"\newif\ifdraft \drafttrue \ifdraft \ifx a b \else \fi \else \def\two{3} \fi",
        r"\RenewDocumentCommand{\two}{O{2}}{#1}",
        r"\NewDocumentCommand{\opt}{mo}{\IfNoValueTF{#2}{#1}{#2}} \def\two{\opt{1} + \opt{5}[1]}",
        r"\newcommandx\pair[2][1=1, 2={1}]{#1 + #2} \def\two{\pair[1] \cdot \pair[1][0]}",
        r"\newcommand\maybe[1][]{\ifthenelse{\equal{#1}{}}{1}{#1}} \def\two{\maybe + \maybe[1]}",
    ],
)
def test_macros_mean_what_they_do_in_tex(text, tmp_path):
    (tmp_path / "paper.tex").write_text(
        f"\\def\\two{{2}} {text}\n% asymptote check\n\\[ \\two = 2 \\]"
    )
    assert all(check_file(tmp_path / "paper.tex"))
