"""How a display is typed changes nothing, and what could limit its claim is never dropped."""

# A case reads best on one line.
# ruff: noqa: E501

import re
from pathlib import Path

import pytest

from asymptote import check, check_file
from asymptote.checking.latex.manuscript import Manuscript
from asymptote.checking.latex.paraphrases import plain_statement
from asymptote.checking.latex.statements import statements
from asymptote.checking.latex.syntax import parsed
from asymptote.checking.latex.tokens import spelled
from asymptote.checking.latex.typography import usual
from asymptote.errors import ReadingError
from tests.checking.test_authors_claims import RIGHT, SCALAR, TOTAL, judged


def tree(formula):
    def script(tokens):
        return spelled(tokens).replace("{", "").replace("}", "")

    return [
        (term.negative, x.name, x.accents, x.marks, script(x.sub), script(x.sup), x.separators, [*map(tree, x.parts)])
        for term in formula
        for x in term.items
    ]  # fmt: skip


def read(latex):
    (display,) = Manuscript(latex, Path()).marked_or_whole("check")
    found = map(plain_statement, statements(display.formula))
    return [
        ([tree(parsed(side)) for side in x.checked_sides()], [usual(y.text) for y in x.signs], x.ranges, x.distinct)
        for x in found
    ]  # fmt: skip


KEYSTROKES = [
    ("θ̂₁ − θ₁ = σ²", r"\hat\theta_1 - \theta_1 = \sigma^2"),
    (r"a >= b_1 + ... + b_n", r"a \ge b_1 + \dots + b_n"),
    (r"a := \left|\left| b \right|\right| =: c", r"a = \|b\| = c"),
    (r"a\_i == \left< b, c \right>", r"a_i = \langle b, c \rangle"),
    (r"a = b - -c + -d", "a = b + c - d"),
    (r"a = n^\frac12 E_\hat\theta b", r"a = n^{\frac{1}{2}} E_{\hat{\theta}} b"),
    (r"a = \sqrt[3]{n}", r"a = ((n)^{1/(3)})"),
    (r"a = f(y \lvert b)", "a = f(y | b)"),
    (r"\widehat{Var(b)} = c", r"\widehat{\mathrm{Var}}(b) = c"),
    (r"\underset{n \times p}{X} = \overset{n}{\underset{i=1}{\sum}} a_i", r"X = \sum_{i=1}^n a_i"),
    (r"a = \smash[b]{c} \hspace{1pt} d", "a = c d"),
    (r"a = \norm{b}^2 + \abs*{c}", r"a = \|b\|^2 + |c|"),
    (r"a \in \operatornamewithlimits{arg\,max}_b c", r"a = \operatorname{argmax}_b c"),
    (r"a = \left. b \right|'_{t=0} c", "a = (b)'_{t=0} c"),
    (r"a = \begin{pmatrix} b \\ c. \end{pmatrix}", r"a = \begin{pmatrix} b \\ c \end{pmatrix}"),
    (r"a = 12\,000 b + 3.141\,59 + \frac12\,25 + c^2\;3", r"a = 12000 b + 3.14159 + \frac{1}{2} 25 + c^{2} 3"),
    (r"a = I_{1\,2}", "a = I_{12}"),
    (r"a = \alert<2->{b} + \bcancel{c}", "a = b + c"),
]  # fmt: skip
ROWS = [
    (r"a = \\ = b", "a = b"),
    (r"a &= b \\ &\vdots \\ c &= d", "a = b, c = d"),
    (r"a &= b, & c &= d \\ &= e & &\quad + f \\ &= g & h &= k", "c = d + f, a = b = e = g, h = k"),
    (r"a &= b & c &= d \\ &= e", "c = d, a = b = e"),
    (r"a &= b & c &= d \\ &&&= e \\ -f &= g & h &= k", "a = b, c = d = e, -f = g, h = k"),
    (r"a &=& b & c &=& d \IEEEnonumber \\ &=& e & &=& f", "a = b = e, c = d = f"),
    (r"a = b \quad \text{so that $c = d$}", "a = b, c = d"),
    (r"a = b \qquad \cdots (*)", "a = b"),
    (r"a = b ~~~~ c = d", "a = b, c = d"),
    (r"a = \left( b \right. \\ \left. + c \right) d", "a = (b + c) d"),
    (r"a = \underbrace{b}_{= 0} + \overbrace{c}^{\text{bias}}", "a = b + c"),
    (r"a = \underbrace{b}_\text{bias} + \underset{\text{noise}}{c d} + \underset{\to 0}{e}", "a = b + c d + e"),
    (r"a \overset{\text{Jensen}}{\le} b", r"a \le b"),
    (r"a &= b \\ h &\to 0", r"a = b; \\ h \to 0"),
    (r"a &= b \\ \text{in-sample error} &= c", r"a = b, \text{in-sample error} = c"),
]  # fmt: skip
ASIDES = [
    (r"a &= b \quad \text{(since } M X = 0) \\ &= c", "a = b = c"),
    (r"a = b \text{ by } (3) = c", "a = b = c"),
    (r"a = b \text{ almost surely and } c = d \text{ as well as } e = f", "a = b, c = d, e = f"),
    (r"a = b \because c = d \therefore e = f", "a = b, c = d, e = f"),
    (r"a_i ={}& b + c, \quad i = 1, \dots, n", r"a_i = b + c, i \in [n]"),
    (r"a_i = 2 p, i = 1, \dots, n", r"a_i = 2 p \quad (i = 1, \dots, n)"),
    (r"\text{Bias:} \quad a = b \quad (ii)", "a = b"),
    (r"\text{Under } H_0, \quad a = b \because c = d", "a = b"),
    (r"\forall i: a_i = b \quad \text{(by conditional independence)}", "a_i = b"),
    (r"a_j = b, \quad j = 0, 1, \dots, p, \quad \sigma^2 > 0", "a_j = b"),
    (r"a_i = b \quad \text{For } i = 1, \dots, n", r"a_i = b, i \in [n]"),
    (r"a_i = b_i \quad \text{for $i = 1, 2, 3, ..., n$}", r"a_i = b_i, i = 1, \dots, n"),
    (r"a_i = b_i \quad \forall i \in [n]", r"a_i = b_i, 1 \le i \le n"),
    (r"a_{ij} = 0 \quad (i \neq j)", r"a_{ij} = 0, i \ne j"),
    (r"a = X b \in \mathbb{R}^{n \times p}", "a = X b"),
    (r"a = b, \quad \theta \in \Theta \subset \mathbb{R}^p", "a = b"),
    (r"a = b \quad \text{for large } n", r"a \approx b"),
    (r"a = b \quad \text{(approximately)}", r"a \approx b"),
    (r"a \overset{n \to \infty}{=} b", r"a \approx b"),
    (r"a = b \quad \text{in distribution}", r"a \sim b"),
    (r"a = b + o(1) \quad \text{as } n \to \infty", "a = b + o(1)"),
    (r"a \xlongequal{\text{def}} b", "a = b"),
]


@pytest.mark.parametrize(("typed", "plain"), [*KEYSTROKES, *ROWS, *ASIDES])
def test_it_is_read_as_the_plain_display(typed, plain):
    assert read(typed) == read(plain)


@pytest.mark.parametrize(
    ("latex", "named"),
    [
        (r"a \to b \quad \text{as } h \to 0", "proviso"),
        (r"a = b \quad \text{/2}", "proviso"),
        (r"a \xrightarrow{p \to \infty} b", "label"),
        (r"a = b \quad \text{up to a factor}", "proviso"),
        (r"a = b \quad \text{with high probability}", "proviso"),
        (r"a = b \quad \text{in the balanced case}", "proviso"),
        (r"a = \begin{cases} b & i = j \\ 0 & i \ne j \end{cases}", "whole right side"),
        (r"a \cancel{=} b", "struck out"),
        (r"a = b \quad c > 0", "`c > 0`. This proviso"),
        (r"a = b, \quad x \in [0, 1]", r"`x \in [0, 1]`. This proviso"),
        (r"a_j = b_j, \quad j = 2, \dots, p", r"`j = 2, \dots, p`. This proviso"),
        (r"a &= b && (\lambda = 0)", r"(\lambda = 0)`. This proviso"),
        (r"a \overset{(\lambda = 0)}{=} b", r"(\lambda = 0)`. This proviso"),
        (r"a \to b, \quad h \to 0", r"`h \to 0`. This proviso"),
        (r"a = b \quad \forall \theta \in \Theta_0", r"\Theta_0`. This proviso"),
        (r"a = b \quad \text{for all } \theta \ne \theta_0", r"\theta_0`. This proviso"),
        (r"a = b \quad \text{(small errors)}", "errors)}`. This proviso"),
        (r"a = b \tag{if unbiased}", "`if unbiased`. This proviso"),
        (r"\text{If } \lambda = 0 \text{ then } a = b", "then}`. This proviso"),
        (r"\lambda = 0 \implies a = b", r"\implies`. This proviso"),
        (r"a = (b))", "a bracket that this one closes"),
    ],
)
def test_what_could_change_the_claim_is_refused(latex, named):
    with pytest.raises(ReadingError, match=re.escape(named)):
        read(latex)


@pytest.mark.parametrize("product", [r"2\,2", r"\cancel{2}\,2", r"2\cancel{2}", r"0.25\;\;2"])
def test_two_factors_do_not_run_into_one_number(product):
    with pytest.raises(ReadingError, match="between two numbers"):
        check(rf"{product} d = 4 d")


def test_a_premise_limits_every_equation_after_it(tmp_path):
    path = tmp_path / "paper.tex"
    display = r"\text{If } d = 2, \quad 1 + 1 = d \\ d^2 = 4"
    path.write_text(f"% asymptote check\n\\begin{{gather}} {display} \\end{{gather}}")
    assert [verdict.status for verdict in check_file(path)] == ["unreadable"] * 2


@pytest.mark.parametrize("name", ["asymtote", "assymptote", "@asymptote", "\u200basymptote"])
def test_a_slip_in_the_name_loses_no_mark(tmp_path, name):
    path = tmp_path / "paper.tex"
    path.write_text(f"% asymptotic check of a sum\n% {name} check\n$1 + 1 = 3$", encoding="utf-8")
    assert [verdict.status for verdict in check_file(path)] == ["false"]


def test_a_definition_that_is_not_read_is_reported_by_the_claims_that_use_it(tmp_path):
    path = tmp_path / "paper.tex"
    path.write_text("% asymptote define\n$U = (a$\n\n% asymptote check\n$E(U) = 0$")
    assert [verdict.status for verdict in check_file(path)] == ["unreadable"] * 2


def test_a_header_may_have_tabs_and_bring_macros_from_markdown(tmp_path):
    (tmp_path / "macros.md").write_text("$$\n\\newcommand{\\K}{2}\n$$\n")
    header = "---\ntitle: Notes\t\ninclude-before-body:\n  - file: macros.md\n---\n"
    (path := tmp_path / "notes.qmd").write_text(
        header + "<!-- asymptote check -->\n$$1 + 1 = \\K$$"
    )
    assert [verdict.status for verdict in check_file(path)] == ["holds"]


@pytest.mark.parametrize(
    ("words", "lets", "latex"),
    [
        ("", [], r"<|2>\ell(\theta) = \sum_{i=1} \log_e f(Y_i; \theta)"),
        ("", [], r"<|2>\ell(\theta) = \sum_{i=1}^{i=n} \log f(Y_i; \theta)"),
        ("", [], r"<|2>\ell(\theta) = \sum_{i \in [n]} \log f(Y_i; \theta)"),
        ("", [], r"<|2>\ell(\theta) = \sum_{i \le n} \log f(Y_i; \theta)"),
        ("", [], r"<|2>\ell(\theta) = \log f(Y_1; \theta) + ... \log f(Y_n; \theta)"),
        ("", [], r"<|->\nabla\ell = (\partial\ell/\partial\theta_1, \dots \partial\ell/\partial\theta_p)^T"),
        ("", [], r"<|2>\ell(\theta) = \sum_{\text{all } i} \log f(Y_i; \theta)"),
        ("", [], r"<|2>\ell(\theta) = \log f(Y_1; \theta) \dots + \log f(Y_{n-1}; \theta) + \log f(Y_n; \theta)"),
        ("", [], r"<|2>\ell(\theta) = \log \{f_\theta(Y_1) \cdots f_\theta(Y_{n-1}) f_\theta(Y_n)\}"),
        ("model = least squares", [], r"\sum_{1 \le i \ne j \le n} y_i y_j = (\sum_{i=1..n} y_i)^2 <-|+> y'y"),
        ("", [], r"U^T U = <|2> \sum_{r=0}^{d-1} U_r U_r"),
        (SCALAR, [TOTAL], r"\mathrm{Var}(\hat\theta) * I = <1|2> \quad \text{for large } n"),
        (RIGHT, [], r"\hat\theta \to <\theta|2\theta> \quad \text{with probability one}"),
    ],
)  # fmt: skip
def test_it_holds_and_its_slip_is_found(words, lets, latex):
    assert judged(words, lets, latex, 1).status == "holds"
    assert judged(words, lets, latex, 2).status in ("false", "remainder")


@pytest.mark.parametrize(
    "total",
    [
        r"\sum_{\text{train}} \log f(Y_i; \theta)",
        r"\log f(Y_1; \theta) - \dots + \log f(Y_n; \theta)",
        r"\log f(Y_1; \theta) + \dots + \log f(Y_{n-2}; \theta) + \log f(Y_n; \theta)",
    ],
)
def test_another_sum_is_not_taken_for_that_over_all(total):
    with pytest.raises(ReadingError):
        judged("", [], rf"\ell(\theta) = {total}", 1)
