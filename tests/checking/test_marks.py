"""No mark is lost: each has its formula, a fault, or a reason why it is skipped."""

from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from asymptote import AsymptoteError, check_file
from asymptote.checking.latex.manuscript import Manuscript
from asymptote.checking.latex.tokens import spelled

MARK = "\n% asymptote check\n"
CLAIM = MARK + "\\[ 1 + 1 = 3 \\]\n"


def found(source, name="paper.tex"):
    return [
        x.skipped or (x.error and x.error.problem) or spelled(x.formula).strip("\\")
        for x in Manuscript(source, Path(name)).marked()
    ]


@pytest.mark.parametrize(
    "text",
    [
        r"\iffalse \iftoggle{a}{b}{} \fi CLAIM",
        r"\iffalse \ifdef\a{}{} \ifblank{a}{}{} \ifmine{a}{b} $a \iff b$ \newif\ifa \fi CLAIM",
        r"\iffalse \ifpdf {a} \else \fi \else CLAIM \fi",
        r"\iffalse \ifmine{a} \fi CLAIM",
        r"\ifnum1=2 CLAIM \fi",
        r"\ifdefined\a \let\proof\comment \fi \begin{proof} CLAIM \end{proof}",
        r"\newenvironment{a}{\ifnum1=2 \comment \fi}{} \begin{a} CLAIM \end{a}",
        r"\ifdefined\a \end{document} \fi CLAIM",
        r"\newcommand\revised[1]{{\color{red}#1}} \revised{CLAIM}",
        r"\includecomment{comment} \begin{comment} CLAIM \end{comment}",
        r"A stray $ and an open \[ do no harm." + "\n\nCLAIM",
        "% Asymptote figure\n% asymptote of the curve\n% Asymptote\nCLAIM",
        r"\begin{verbatim} CLAIM \end{verbatim} CLAIM",
    ],
)
def test_a_mark_that_tex_may_reach_has_its_formula(text):
    assert found(text.replace("CLAIM", CLAIM)) == ["1+1=3"]


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        (r"\iffalse CLAIM \fi", r"a branch of \iffalse that is switched off"),
        (r"\newif\ifa \atrue \ifa \else CLAIM \fi", r"a branch of \ifa that"),
        (r"\end{document} CLAIM", r"after \end{document}"),
        (r"\endinput CLAIM", r"after \endinput"),
        (r"\begin{comment} CLAIM \end{comment}", "in the comment environment"),
        (r"\excludecomment{old} \begin{old} CLAIM \end{old}", "in the old environment"),
        (r"\renewenvironment{proof}{\comment}{} \begin{proof} CLAIM \end{proof}", "in the proof"),
        (r"\lstnewenvironment{code}{}{} \begin{code} CLAIM \end{code}", "in the code environment"),
        (r"\newcommand\a{CLAIM} \a", r"in the definition of \a"),
        (r"\def\hide#1{} \hide{CLAIM}", r"\hide does not typeset"),
    ],
)
def test_a_mark_that_tex_passes_over_is_skipped_with_the_reason(text, reason):
    (skipped,) = Manuscript(text.replace("CLAIM", CLAIM), Path("paper.tex")).marked()
    assert reason in skipped.skipped
    assert (skipped.verb, skipped.mark.place.line) == ("check", 2)


@pytest.mark.parametrize(
    ("text", "formulas"),
    [
        (r"\(P^2 = P\) and \(P^T = 2P\)", [r"P^2=P\\P^T=2P"]),
        (r"$a = b$$c = d$", [r"a=b\\c=d"]),
        (r"$a = b$ $+ c$ and $d =$~$e$, $f$", [r"a=b+c\\d=e"]),
        (r"$2$ $a = b$, so that \[ c = d \]", ["2a=b", "c=d"]),
        (r"$a = b$, so that \[ c = d \]", ["a=b", "c=d"]),
        (r"$a$ satisfies $b = 1$ and \[ c = d \]", ["c=d"]),
        (r"So $a \approx b$, $c \to d$, $\sum_{i=1}^n x_i$", [r"a\approxb\\c\tod"]),
        (r"So $a \xrightarrow{p} b$ and $c \sim d$", [r"a\xrightarrow{p}b\\c\simd"]),
        ("As $n \\to \\infty$,\n\n\\[ c = d \\]", ["c=d"]),
        ("$a < b$\n\n\\[ c = d \\]", ["a<b"]),
        (r"\[ a = b \tag{1$'$} \]", [r"a=b\tag{1$'$}"]),
        (r"\[ a \eqdef \beta = c \]", [r"a\eqdef\beta=c"]),
        (r"\begin{IEEEeqnarray}{rCl} a &=& b \end{IEEEeqnarray}", ["a&=&b"]),
        (r"\begin{align} a &= b \\" + MARK + r"c &= d \end{align}", ["a&=b", "c&=d"]),
        (
            r"\begin{mine} a = b \end{mine} \[ c = d \]",
            [r"\begin{mine} is not a display that can be read."],
        ),
    ],
)
def test_what_a_mark_covers(text, formulas):
    assert found(MARK + text) == formulas


PIECES = r"""\iffalse \iftrue \ifx \else \fi { } $ $$ \[ \] a=b \def\a#1 \a \newcommand\b \b [ ]
\begin{comment} \end{comment} \begin{align} \end{align} \endinput \let \expandafter \csname \input
\endcsname \AtBeginDocument \begin{document} \usepackage \newif \begin <!-- --> > \\ #"""


@given(st.lists(st.sampled_from([*PIECES.split(), MARK, MARK, MARK, "\n\n"]), max_size=30))
def test_every_mark_is_accounted_for(pieces):
    source = " ".join(pieces)
    lines = {k for k, line in enumerate(source.split("\n"), 1) if line == MARK.strip()}
    marks = Manuscript(source, Path("paper.tex")).marked()
    assert {x.mark.place.line for x in marks if x.verb == "check"} == lines


def test_an_encoding_that_is_not_utf_8_is_named(tmp_path):
    path = tmp_path / "paper.tex"
    source = MARK + r"\[ n = n \label{café} \]"
    path.write_text(source, "latin-1")
    assert "in Latin-1, save it as UTF-8" in check_file(path)[0].reason
    path.write_text(source, "utf-16")
    with pytest.raises(AsymptoteError, match="in UTF-16, save it as UTF-8"):
        check_file(path)


SWEAVE = r"""\documentclass{article} \newcommand\two{2}
\begin{document}
<<setup, echo=FALSE>>=
x <- d$y %*% z # \def\two{3} {
% asymptote check
@
It costs \Sexpr{d$y %% 2} dollars.
% asymptote check
\begin{equation} n + n = \two n \label{eq:a} \end{equation}
\end{document}"""
R_MARKDOWN = r"""---
title: "100% of $5"
date: !r Sys.Date()
header-includes:
  - \newcommand{\two}{2}
  - "\\newcommand{\\three}{3}"
---

```{r}
x <- d$y  # <!-- asymptote check -->
```

It costs $5, or `r d$y`% of $6; write `<!-- asymptote check -->` \[1\].

<!-- asymptote check -->
\begin{align}
  n + n &= \two n (\#eq:a) \\

    n + n &= \three n (\#eq:b)
\end{align}
"""
QUARTO = r"""::: {.hidden}
$$\def\two{2}$$
:::
\newcommand{\three}{3}

1.  A list.

    <!-- asymptote check
         iid -->
    $$
    n + n = \two n
    $$ {#eq-a}

> <!-- asymptote check -->
> $$
> n + n
> = \three n
> $$ {#eq-b}
"""
MARKDOWN = r"""$\newcommand{\two}{2}$ <!-- $\def\two{3}$ -->

~~~
<!-- asymptote check -->
~~~
<!-- asymptote check -->
```math
n + n = \two n
```
<!-- asymptote check --> So $`n = n`$ and 5% of $n = \two n$.

<!-- asymptote check -->
$$\begin{align} n &= n \tag{4} \end{align}$$
"""


@pytest.mark.parametrize(
    ("name", "source", "verdicts"),
    [
        ("a.Rnw", SWEAVE, [("eq:a", 9, "holds")]),
        ("a.Rmd", R_MARKDOWN, [("eq:a", 17, "holds"), ("eq:b", 19, "false")]),
        ("a.qmd", QUARTO, [("eq-a", 11, "holds"), ("eq-b", 16, "false")]),
        (
            "a.md",
            MARKDOWN,
            [(None, 8, "holds"), (None, 10, "holds"), (None, 10, "false"), ("4", 13, "holds")],
        ),
    ],
    ids=["Rnw", "Rmd", "qmd", "md"],
)
def test_documents_with_code(tmp_path, name, source, verdicts):
    (tmp_path / name).write_text(source)
    assert [(x.label, x.line, x.status) for x in check_file(tmp_path / name)] == verdicts
    lines = source.split("\n")
    for marked in Manuscript(source, Path(name)).marked():
        for _, line, column in (x.place for x in marked.formula if x.text == "="):
            assert lines[line - 1][column - 1] == "="


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.Rmd", "---\noutput:\n  pdf_document:\n    includes:\n      in_header: two.tex\n---"),
        ("a.qmd", "---\ninclude-in-header:\n  - text: |\n      \\def\\two{2}\n---"),
        ("a.qmd", "$$\n{{< include two.tex >}}\n$$"),
        ("a.qmd", "```{=latex}\n\\def\\two{2} % not \\def\\two{3}\n```"),
        ("a.Rmd", "```{r, child='two.md'}\n```"),
        ("a.md", "\\newcommand{\\two}{% not 3\n  2\n}"),
    ],
)
def test_where_markdown_keeps_its_macros(tmp_path, name, text):
    for each in "two.tex", "two.md":
        (tmp_path / each).write_text(r"\def\two{2}")
    assert found(text + "\n\n<!-- asymptote check -->\n$$\\two$$", tmp_path / name) == ["2"]


@pytest.mark.parametrize(
    ("text", "outcome"),
    [
        ("<!-- Old:\n<!-- asymptote check -->\n$$a$$", "in a longer comment"),
        ("Text.\n\n    <!-- asymptote check -->\n    $$a$$", "indented by four spaces"),
        ("\\def\\K{3}\n\n$\\def\\K{2}$\n<!-- asymptote check -->\n$$\\K$$", r"TeX makes of \K"),
        ("<!-- asymptote check -->\n$$\na\n> b\n$$", "a>b"),
        ("% asymptote check\n$$a$$", "a"),
        ("<!-- asymptote check -->\n`$$1=3$$`\n\n$$2=2$$", "1=3"),
        ("<!-- asymptote let $\\beta$ be the parameter --> $x$", r"betabetheparameter"),
    ],
)
def test_marks_in_markdown(text, outcome):
    (result,) = found(text, "paper.md")
    assert outcome in result


def test_a_faulty_header_is_named():
    with pytest.raises(AsymptoteError, match=r"YAML header of a.qmd .* line 2"):
        found('---\ntitle: "a\n---\n', "a.qmd")


@pytest.mark.parametrize(
    "text",
    [
        "\\[ 1 = 3 \\] % asymptote check\n\n\\[ 2 = 2 \\]",
        "\\begin{align} 1 &= 3 % asymptote check\n\\\\ 2 &= 2 \\end{align}",
        r"\[ 5 - MARK 1 + 1 = 2 \]",
        r"\begin{align} 3 &= 1 + 2 \\ MARK &\quad + 2 = 1 + 1 \end{align}",
    ],
)
def test_a_mark_after_the_start_of_its_equation_is_refused(text):
    assert found(text.replace("MARK", MARK)) == [
        "Expected it on the line above the equation's start."
    ]


@pytest.mark.parametrize(
    "text",
    [
        r"\begin{equation} \label{a} MARK 1 + 1 = 3 \end{equation}",
        r"\begin{alignat}{2} MARK 1 + 1 = 3 \end{alignat}",
        r"\begin{align} 2 &= 2 \\[2pt] \intertext{and} MARK 1 + 1 = 3 \end{align}",
        "\\[ 2 = 2 \\] % asymptote check\n\\[ 1 + 1 = 3 \\]",
        r"MARK \begin{theorem}[name=A] \arraycolsep=2pt \tikzset{a=b} \[ 1 + 1 = 3 \]",
    ],
)
def test_layout_does_not_part_a_mark_from_its_equation(text):
    assert found(text.replace("MARK", MARK)) == ["1+1=3"]


@pytest.mark.parametrize(
    "display",
    [r"\beq 1=3 \eeq", r"\ensuremath{1=3}", r"\begin{subeqnarray}1&=&3\end{subeqnarray}"],
)
def test_a_mark_does_not_pass_over_an_unknown_display(display):
    assert "is not a display that can be read" in found(MARK + display + r" \[ 2 = 2 \]")[0]


@pytest.mark.parametrize(
    "command",
    [r"\import*{part/}{a}", r"\subfileinclude{part/a}", r"\includestandalone[mode=tex]{part/a}"],
)
def test_an_imported_file_inputs_from_its_own_folder(command, tmp_path):
    (tmp_path / "part").mkdir()
    files = {"paper": command, "b": "Another file.", "part/a": r"\input{b}", "part/b": CLAIM}
    for name, text in files.items():
        (tmp_path / f"{name}.tex").write_text(text)
    assert [x.status for x in check_file(tmp_path / "paper.tex")] == ["false"]


def test_a_loop_puts_in_doubt_only_the_names_that_it_may_define():
    source = r"""\def\cA{2} \def\cov{2}
        \foreach \x in {A,...,Z} {\expandafter\xdef\csname c\x\endcsname{3}}
        MARK \[ 2 = \cA \] MARK \[ 2 = \cov \]"""
    doubted, kept = found(source.replace("MARK", MARK))
    assert r"Cannot be sure what TeX makes of \cA" in doubted
    assert kept == "2=2"


def test_a_mark_above_subequations_covers_all_their_displays():
    group = r"\begin{subequations} \[a=1\] for $x=0$," + "\n\n" + r"\[b=2\] MORE \end{subequations}"
    assert found(MARK + group.replace("MORE", "") + r"\[c=3\]") == ["a=1", "b=2"]
    assert found(MARK + group.replace("MORE", CLAIM)) == ["a=1", "b=2", "1+1=3"]


@pytest.mark.parametrize(
    ("part", "outcome"),
    [("", r"It stands after \end{document}."), (r"\begin{document}", "1+1=3")],
)
def test_an_input_ends_the_manuscript_unless_it_is_a_document_itself(tmp_path, part, outcome):
    (tmp_path / "part.tex").write_text(part + r"\end{document}")
    assert found(r"\input{part}" + CLAIM, tmp_path / "paper.tex") == [outcome]
