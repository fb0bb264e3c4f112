"""A `let` for any piece of notation, wherever it stands. In <right|wrong> stands a slip."""

# A case reads best on one line.
# ruff: noqa: E501

import re

import pytest

from asymptote import AsymptoteError, check_file
from asymptote.checking.latex.rewrites import Rewrite, Rewriter
from asymptote.checking.latex.tokens import spelled, tokenised
from asymptote.checking.latex.typography import visible
from tests.checking.test_authors_claims import RIGHT, SCALAR, UNIT, judged

LINEAR = "model = least squares"
LIMIT = r"\to N(0, I<^{-1}|>)"

PIECES = [
    ("iid", [r"G(\theta)^\top \iota = \sum_i \nabla\ell_i(\theta)"], r"G(<\hat\theta|\theta_0>)^T \iota = 0"),
    ("iid", [r"[\![\theta]\!] = E\{\ell(\theta)\}"], r"[\![\hat\theta]\!] - [\![\theta_0]\!] <\approx|=> -\frac12 (\hat\theta - \theta_0)^T i (\hat\theta - \theta_0)"),
    (LINEAR, [r"\langle\!\langle #1, #2 \rangle\!\rangle = #1^T H #2"], r"\langle\!\langle y, y - <\hat y|\mu> \rangle\!\rangle = 0"),
    (LINEAR, [r"[Hy]_{\bullet i} \star = \sum_j h_{ij} y_j"], r"[Hy]_{\bullet k} \star = <\hat y_k|y_k>"),
    ("iid", [r"n(\hat\theta - t) = n \hat\theta - n \theta_0"], r"n(\hat\theta - t) / <n|2> = \hat\theta - \theta_0"),
    (LINEAR, [r"^{+} = ^{-1}"], r"\hat\beta = (X'X)<^{+}|> X'y"),
    (RIGHT, [UNIT, r"^{\langle i \rangle} = _i"], r"\frac1n \sum_j \nabla\ell(\theta; X^{\langle j \rangle}) \nabla\ell(\theta; X^{\langle j \rangle})^T \to <|2> I"),
    (LINEAR, [r"y - X \circ b = (I - H) y"], r"X'(y - X \circ b) = <0|X'y>"),
    (SCALAR, [r"\left.n\left[-\ell''\right|_{\hat\theta}\right] = n j(\hat\theta)"], r"\left.n\left[-\ell''\right|_{\hat\theta}\right] = <-|> n \ell''(\hat\theta)"),
    (RIGHT, [UNIT, r"\text{small} = o_p(1)"], r"\sqrt n (\hat\theta - \theta) = I^{-1} U / <\sqrt n|n> + \text{small}"),
]  # fmt: skip
SYMBOLS = [
    ("iid", [r"\mathsf{S} = \frac1n \sum_i"], r"\mathsf{S} \nabla\ell_i(<\hat\theta|\theta_0>) = 0"),
    ("iid", [r"D = \frac{\partial}{\partial\theta}"], r"D \ell(<\hat\theta|\theta_0>) = 0"),
    (RIGHT, [UNIT, r"\mathcal{G} = N(0, I^{-1})"], r"<\sqrt n|2 \sqrt n> (\hat\theta - \theta) \to \mathcal{G}"),
    (RIGHT, [UNIT, r"Z \sim N(0, I)"], r"\sqrt n (\hat\theta - \theta) \to <I^{-1}|> Z"),
    (SCALAR, [], r"\left.n\left[-\ell''\right|_{\hat\theta}\right] = <|-> n j(\hat\theta)"),
    (LINEAR, [r"Z be the instruments", "Z = X"], r"\hat\beta = (Z'Z)<^{-1}|> Z'y"),
]  # fmt: skip
LABELS = [
    (RIGHT, [UNIT, r"\hat\theta_j^{ML} be the MLE", r"j, \mathcal{M}_j be labels"], rf"\sqrt n (\hat\theta_j^{{ML}} - \theta_j) {LIMIT}"),
    ("iid", [r"h(\theta | A_j) = -\ell(\theta | A_j)/n", "| A_j be ignored"], r"\nabla h(<\hat\theta|\theta_0> | A_j) = 0"),
    ("iid", ["v be a label"], r"\nabla\ell(<\hat\theta(v)|\theta_0>, v) = 0"),
    (RIGHT, [UNIT, "_{big} be ignored"], rf"\sqrt n (\hat\theta_{{big}} - \theta) {LIMIT}"),
    (RIGHT, [UNIT, r"\text{ under mixing} be ignored"], rf"\sqrt n (\hat\theta - \theta) {LIMIT} \quad \text{{under mixing}}"),
]  # fmt: skip

FORMS = [
    (LINEAR, [r"#1^{+} = (#1^T #1)^{-1} #1^T"], r"\hat\beta = X^{<+|T>} y"),
    (LINEAR, [r"\hat\beta = \hat\beta_1", r"\dot X = X_1 - X_2 (X_2'X_2)^{-1} X_2'X_1"], r"\hat\beta = (\sum_i \dot X_i \dot X_i')<^{-1}|> \sum_i \dot X_i y_i"),
    (LINEAR, ["a = h_{ij}"], r"\sum_j a y_j = <\hat y_i|y_i>"),
    ("iid", [r"H = \nabla^2 \ell(\theta)"], r"H(\hat\theta) = -j(<\hat\theta|\theta_0>)"),
    ("iid", [r"\overset{\circ}{\ell} = \nabla \ell", r"\asymp = \approx"], r"\hat\theta - \theta_0 \asymp <|2> j^{-1} \overset{\circ}{\ell}(\theta_0)"),
    ("iid", ["V be the inverse of the observed information at the MLE"], r"V = j(<\hat\theta|\theta_0>)^{-1}"),
    ("iid", ["Q is the mean log-likelihood", "G denote the gradient of Q"], r"G(<\hat\theta|\theta_0>) = 0"),
    ("iid", [r"\widehat{\nabla \ell} be the score"], r"\widehat{\nabla \ell}(<\hat\theta|\theta_0>) = 0"),
    ("iid", [r"Q(\theta) = \log L(\theta)"], r"Q(\theta) \propto \sum_i \log f(Y_i; \theta) + <1|\theta^T \theta>"),
    ("", ["D be the sample", r"R(\theta; D) = \sum_i \ell_i(\theta)"], r"R(\theta; D_{-j}) = R(\theta; D) <- \log f(D_j; \theta)|>"),
    ("", ["D be the sample", r"R(\theta; D) = \sum_i \log f(D_i; \theta)"], r"R(\theta; D_q) = \ell(\theta; <D_q|D>)"),
    ("", ["D be the sample", "z be one observation", r"R(\theta; D) = \frac{1}{|D|} \sum_{z \in D} \log f(z; \theta)"], r"<(n - 1)|n> R(\theta; D_{-j}) = n R(\theta; D) - \log f(z_j; \theta)"),
    (LINEAR, ["P_A = A(A'A)^{-1}A'", "M_A = I - P_A"], r"\hat\beta_1 = (X_1' M_{X_2} X_1)^{-1} X_1' <M|P>_{X_2} y"),
    (LINEAR, ["M_j = I - X_j(X_j'X_j)^{-1}X_j'"], r"\hat\beta_1 = <|2> (X_1' M_2 X_1)^{-1} X_1' M_2 y"),
    (LINEAR, [r"\lambda be a constant", r"\hat\beta(\lambda) = (X'X + \lambda I)^{-1} X'y"], r"\hat\beta(0) = <|2> \hat\beta"),
    (LINEAR, [r"R(\beta_1 | \beta_2) = y'Hy", r"R(\beta_1, \beta_2) = y'y"], r"R(\beta_1, \beta_2) <-|+> R(\beta_1 | \beta_2) = RSS"),
    ("iid", [r"\Delta #1 = \hat{#1} - #1"], r"\Delta\theta \approx <|2> j^{-1} U"),
    ("iid", ["S and T be the score", "R be o_p(1)"], r"S(\hat\theta) = T(<\hat\theta|\theta_0>) + R"),
]  # fmt: skip
DISPLAYS = [
    (f"{LINEAR}, correct, homoskedastic", [], r"E(\varepsilon_i \varepsilon_j) = \begin{cases} <\sigma^2|\sigma> & \text{if } i = j, \\ 0 & \text{otherwise.} \end{cases}"),
    (f"{LINEAR}, correct, homoskedastic", ["e be the residuals"], r"\mathrm{cov}(e_i, e_j) = \left\{ \begin{array}{ll} \sigma^2 (1 - h_{jj}), & i = j \\ <-|> \sigma^2 h_{ij}, & i \ne j \end{array} \right."),
    ("iid", [], r"\hat\theta - \theta_0 \approx <|2> j^{-1} U =: \Delta_n = O_p(n^{-1/2})"),
    ("iid", ["U be the score"], r"\nabla U = <2|1> H \quad \text{where } H = \nabla U / 2"),
    ("iid", [], r"E(U) &= <0|U> \\ W &:= U^T U"),
    ("iid", [], r"\underbrace{U^T U}_{=: A} - \underbrace{\ell}_{B} = A <-|+> B"),
]  # fmt: skip


@pytest.mark.parametrize(("words", "lets", "latex"), PIECES + SYMBOLS + LABELS + FORMS + DISPLAYS)
def test_it_holds_and_its_slip_is_found(words, lets, latex):
    assert judged(words, lets, latex, 1).status == "holds"
    assert judged(words, lets, latex, 2).status in ("false", "remainder")


@pytest.mark.parametrize("latex", ["A = B = U", "A := U^T U =: B"])
def test_a_chain_of_names_alone_does_not_hold(latex):
    with pytest.raises(AsymptoteError, match="let A be"):
        judged("iid", [], latex, 1)


def test_a_message_names_every_unknown_symbol_in_full():
    with pytest.raises(AsymptoteError) as caught:
        judged("", [], r"\tilde\Gamma^{(2)}(\theta) + \Upsilon_j^* = \Omega^{-1} + \Upsilon_k^*", 1)
    assert r"let \tilde{\Gamma}^{(2)}(\theta) = FORMULA" in caught.value.problem
    assert caught.value.problem.endswith(r"Also unknown: \Upsilon_{j}^{*}, \Omega.")


@pytest.mark.parametrize(
    "latex",
    [
        r"\sqrt N (\hat\beta - \beta) \to N(0, F^{-1})",
        r"\nabla\ell(\hat\theta) = 0 \quad \text{if } \lambda > 0",
    ],
)
def test_the_lets_of_a_message_work(latex):
    with pytest.raises(AsymptoteError) as caught:
        judged(RIGHT, [], latex, 1)
    lets = re.findall("`% asymptote let (.*?)`", caught.value.problem.split("holds with")[-1])
    assert judged(RIGHT, lets, latex, 1).status == "holds"


def tokens(latex):
    return visible(tuple(tokenised(latex, "")))


@pytest.mark.parametrize(
    ("piece", "formula", "text", "expected"),
    [
        ("a b", "c + d", "2 a b", "2(c+d)"),
        ("a b", "c", r"a b^2 + \hat a b + x_a b", r"ab^2+\hatab+x_ab"),
        ("a + b", "c", "2a + b - (a + b) - a + b", "2a+b-(c)-a+b"),
        (r"x_i \circ", r"\sum_j y_{ij}", r"x_k \circ, x_j \circ", r"\sum_jy_{kj},x_j\circ"),
        (r"f(z) \circ", "z^2", r"f(a - b) \circ", "(a-b)^2"),
        (r"\frac{a}{b}", r"\frac{a}{b} + 1", r"x^{\frac a{b}}", r"x^{\frac{a}{b}+1}"),
        ("| X", "", r"f(y | \theta, X) + |X| + \mathrm{tr}(X)", r"f(y|\theta)+|X|+{tr}(X)"),
        ("M", "", r"f(y | M, \theta) + M + a_M + b_{M,i}", r"f(y|\theta)+M+a+b_{i}"),
        ("_n", "", r"\sqrt n \sum_n x_n^n", r"\sqrtn\sum_nx^n"),
    ],
)
def test_only_a_whole_piece_is_retyped(piece, formula, text, expected):
    assert spelled(Rewriter([Rewrite(tokens(piece), tokens(formula))])(tokens(text))) == expected


def test_lets_that_double_each_other_end_at_a_limit():
    lets = [rf"[{k}] = [{k + 1}] + [{k + 1}]" for k in range(30)]
    with pytest.raises(AsymptoteError, match="past the limit"):
        judged("", lets, "[0] = 0", 1)


@pytest.mark.parametrize("let", ["#1 = #1", r"[#1] \circ = #2"])
def test_a_placeholder_needs_a_piece(let):
    with pytest.raises(AsymptoteError, match="each #1 of its formula"):
        judged("", [let], "E(U) = 0", 1)


def verdicts(tmp_path, text):
    (path := tmp_path / "paper.tex").write_text(text)
    return check_file(path)


def test_a_symbol_whose_let_is_unreadable_is_not_judged_by_its_usual_meaning(tmp_path):
    claims = "% asymptote check iid\n$E(U) = 0$\n\n"
    text = f"% asymptote let U be some gadget\n{claims}% asymptote let U be the score\n{claims}"
    _, spoilt, mended = verdicts(tmp_path, text)
    assert "on line 1" in spoilt.reason
    assert mended.status == "holds"


@pytest.mark.parametrize(
    ("chain", "status", "links"),
    [
        (r"E(U) = 2\spadesuit = 0", "unreadable", ["unreadable", "holds"]),
        (r"E(U) = 2\spadesuit = U", "false", ["unreadable", "false"]),
        (
            r"2\clubsuit = E(U) = 0 = 2\spadesuit",
            "unreadable",
            ["unreadable", "unreadable", "holds"],
        ),
        (r"\hat\theta = 2\spadesuit + o_p(1) = \theta_0", "unreadable", []),
    ],
)
def test_an_unreadable_side_hides_no_other(tmp_path, chain, status, links):

    (verdict,) = verdicts(tmp_path, f"% asymptote check iid\n${chain}$")
    assert (verdict.status, [x.status for x in verdict.links]) == (status, links)


@pytest.mark.parametrize(
    ("words", "lets", "latex", "cure"),
    [
        ("iid", [], r"U_{eff}(\hat\theta) = 0", r"let U_{eff} = FORMULA"),
        ("iid", [], r"\nabla_\lambda \ell(\hat\theta) = 0", "Its variable is not read"),
        (LINEAR, [r"c be a constant"], r"\hat\beta(c) = \hat\beta", r"let \hat\beta(c) = FORMULA"),
        (LINEAR, [], r"\mathrm{tr} H_\lambda = d", r"let H_{\lambda} = FORMULA"),
        ("iid", [r"g(#1, #2) = \log f(#1; #2)"], r"g'(Y_i, \theta) = 0", "letters in its `let`"),
    ],
)
def test_a_label_or_an_argument_is_not_misread(words, lets, latex, cure):
    with pytest.raises(AsymptoteError, match=re.escape(cure)):
        judged(words, lets, latex, 1)


@pytest.mark.parametrize(
    ("words", "lets", "latex"),
    [
        ("OLS", ["B(#1, #2) = #1_{#2}^2"], "B(y, i) = <|2> y_i y_i"),
        ("linear model", [r"#1 \odot #2 = #1 #2^T"], r"\sum_i x_i \odot x_i = <|2> X'X"),
        ("i.i.d. data, regularity conditions", [r"E_{#1} = E"], r"E_{a \sim b}[U] = <0|U>"),
    ],
)
def test_placeholders_and_assumptions_in_an_authors_words(words, lets, latex):
    assert [judged(words, lets, latex, x).status for x in (1, 2)] == ["holds", "false"]


@pytest.mark.parametrize(
    ("words", "lets", "latex"),
    [
        ("model = logistic", [], r"\sum_i y_i x_i'\beta - \log(1 + e^{x_i'\beta}) = <|2> \ell"),
        ("iid", [], r"\sum_{i=1}^n - \nabla\ell_i(\theta) + U = <0|U>"),
    ],
)
def test_a_sum_takes_the_terms_that_need_it(words, lets, latex):
    assert [judged(words, lets, latex, x).status for x in (1, 2)] == ["holds", "false"]
