r"""What a macro means where a claim uses it: what TeX makes of it, or a refusal that names it."""

import re
from itertools import product
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from asymptote import check_file
from asymptote.checking.latex.manuscript import Manuscript
from asymptote.checking.latex.tokens import spelled

CLAIM = "\n% asymptote check\n\\[ \\K \\]\n"
HIDDEN = "\n\\gdef\\K{2}\n\\end{Kbox}\n"
# Each follows \newcommand\K{3}, and is followed by the claim unless it has its place.
KEEP_THREE = [
    r"\section{A}{\renewcommand\K{2}}",
    r"\label{a}{\renewcommand\K{2}}",
    r"$\renewcommand\K{2}$",
    r"$$\def\K{2}$$ \(\def\K{2}\) \[\def\K{2}\]",
    r"A\footnote{\renewcommand\K{2}}",
    r"\textbf{\def\K{2}} \mbox{\def\K{2}}",
    r"\begingroup\def\K{2}\endgroup \bgroup\def\K{2}\egroup",
    r"\newenvironment{Kbox}{\def\K{2}}{} \begin{Kbox}\end{Kbox}",
    r"\newcommand\Kset{\renewcommand\K{2}}",
    r"\newcommand\Kset{{\renewcommand\K{2}}} \Kset",
    r"\newcommand\Kdrop[1]{} \Kdrop{\renewcommand\K{2}}",
    r"\providecommand\K{2}",
    r"\def\Kset#1{\expandafter\def\csname#1\endcsname{2}} \Kset{Kother} \url{K}",
    r"\makeatletter \def\K@aux{2} \makeatother",
    r"\iffalse \iftoggle{a}{b}{} \def\K{2} \fi",
    r"\iffalse \ifnum1=1 \fi \def\K{2} \fi",
    r"\newif\ifKa {\Katrue} \ifKa \def\K{2} \fi",
    r"\let\ifKa\iffalse \ifKa \def\K{2} \fi",
    r"\ifnum1=2 {\def\K{2}} \fi",
    r"\ifnum1=2 \def\K{2} \fi \def\K{3}",
    r"\ifnum1=2 \def\K{3} \fi",
    r"\let\Kold\K \def\K{2} \let\K\Kold",
    r"\def\Kset{\def\K{2}} \ifx\Kset\relax \fi",
    r"\def\Kbox{\def\K{2}} \begin{Kbox}\end{Kbox}",
    r"\NewDocumentCommand\Kshow{s m}{#2} \Kshow\K",
    r"\verb|\def\K{2}| \url{a%b} % \def\K{2}",
    r"\newenvironment{Kbox}{\comment}{\endcomment} \begin{Kbox}" + HIDDEN,
    r"\let\Kbox\comment \let\endKbox\endcomment \begin{Kbox}" + HIDDEN,
    r"\newenvironment{Kbox}{\small\verbatim}{\endverbatim} \begin{Kbox}" + HIDDEN,
    r"\MakeShortVerb{\|} |\def\K{2}| \DeleteShortVerb{\|}",
]
MAKE_TWO = [
    r"{\global\def\K{2}}",
    r"{\global\long\def\K{2}}",
    r"$\gdef\K{2}$",
    r"\def\Ktwo{2} {\global\let\K=\Ktwo}",
    r"{\def\K{4} \gdef\K{2}}",
    r"\edef\K{2}",
    r"\newcommand\Kset[1]{\renewcommand\K{#1}} \Kset{2}",
    r"\def\Kset#1{\def#1{2}} \Kset\K",
    r"\def\Kset{\def\Kinner##1{\def\K{##1}}} \Kset \Kinner2",
    r"\newcommand\Kshow[1]{#1} \Kshow{\renewcommand\K{2}}",
    r"\newenvironment{Kbox}{\def\K{2}}{} \begin{Kbox} CLAIM \end{Kbox}",
    r"\newcommand\Kshow[1]{{\itshape #1}} \Kshow{\def\K{2} CLAIM}",
    r"\expandafter\def\csname K\endcsname{2}",
    r"\def\Ktwo{2} \expandafter\def\expandafter\K\expandafter{\Ktwo} \def\Ktwo{4}",
    r"\newif\ifKa \def\Kon{\Katrue} \Kon \ifKa \def\K{2} \else \def\K{4} \fi",
    r"\newif\ifKa {\global\Katrue} \ifKa \def\K{2} \fi",
    r"\ifnum1=1 \def\K{2} CLAIM \fi",
    r"\def\K{\ifmmode 2\else 4\fi}",
    r"\RenewDocumentCommand\K{}{2}",
    r"\newcommand\Kshow[1][]{#1} \Kshow[{\def\K{2}}]",
    r"\newif\ifKa \setboolean{Ka}{true} \ifKa \def\K{2} \fi",
    r"\let\Kdef\def \Kdef\K{2}",
    r"\ifx\Knew\undefined \newcommand\Knew{2} \fi \def\K{\Knew}",
    r"\let\K\relax \newcommand\K{2}",
    r"\def\Kbox{\def\K{2}} \begin{Kbox} CLAIM \end{Kbox}",
    r"\def\Kbox{} \def\endKbox{\gdef\K{2}} \begin{Kbox}\end{Kbox}",
    r"\newenvironment{Kbox}{\def\K{2}}{} \Kbox \endKbox",
    r"\def\Kset{\def\K{2}} \UseName{Kset}",
    r"\ExpandArgs{c}\renewcommand{K}{2}",
    r"\MakeShortVerb{\|} \DeleteShortVerb{\|} |\def\K{2}|",
]
IN_DOUBT = [
    r"\ifnum1=2 \renewcommand\K{2} \fi",
    r"\ifx\a\b \def\K{3} \else \def\K{2} \fi",
    r"\ifnum1=2 \def\K{2} \else CLAIM \fi",
    r"\ifcase1 \def\K{2} \or \def\K{4} \fi",
    r"\ifthenelse{1=2}{\renewcommand\K{2}}{}",
    r"\ifthenelse{1=2}{}{\renewcommand\K{2}}",
    r"\iftoggle{a}{\renewcommand\K{2}}{}",
    r"\ifdef\K{\renewcommand\K{2}}{}",
    r"\@ifundefined{K}{}{\def\K{2}}",
    r"\unless\iftrue \def\K{2} \fi",
    r"\def\Ktwo{2} \edef\K{\Ktwo} \def\Ktwo{3}",
    r"\newif\ifKa \ifnum1=1 \Katrue \fi \ifKa \def\K{2} \fi",
    r"\def\Kset{\def\K{2}} \ifnum1=2 \def\Kset{} \fi \Kset",
    r"\ifnum1=2 \def\K{2} \fi \let\Kold\K \def\K{\Kold}",
    r"\ifnum1=1 \begingroup \fi \def\K{2} \endgroup",
    r"\def\K{\ifnum1=1 2\else 3\fi}",
    r"\RenewDocumentCommand\K{s}{2}",
    r"\csdef{K}{2}",
    r"\def\do#1{\csdef{#1}{2}} \docsvlist{A, K}",
    r"\renewcommand*\do[1]{\def#1{2}} \docsvlist{\K}",
    r"\newcommand\Kset[2]{\csdef{#2}{#1}} \forcsvlist{\Kset{2}}{A,K}",
    r"\listadd\names{K} \def\do#1{\csdef{#1}{2}} \dolistloop\names",
    r"\def\hook#1{\expandafter\def\csname#1\endcsname{2}} \register{K}",
    r"\def\name{K} \csdef{\name}{2}",
    r"\NewDocumentCommand\Kset{s m m}{\renewcommand#2{#3}} \Kset\K{2}",
    r"\def\Kdef#1{\csdef{#1}} \NewDocumentCommand\Kset{s m}{\Kdef{#2}{2}} \Kset{K}",
    r"\AtBeginEnvironment{equation*}{\def\K{2}} \def\K{3}",
    r"\ExplSyntaxOn \cs_set:cpn {K} {2} \ExplSyntaxOff",
    r"\newcommandx\Kset[1][1=a, usedefault=b]{\def\K{2}} \Kset",
    r"\DeclareOption{a}{\def\K{2}} \def\K{3} \ProcessOptions",
    r"\begingroup\edef\x{\endgroup\noexpand\def\noexpand\K{2}}\x",
    r"\appto\K{2}",
    r"\pgfmathsetmacro{\K}{1+1}",
    r"\FPeval{\K}{1+1}",
    r"\StrLen{ab}[\K]",
    r"\read16 to\K",
    r"\ExplSyntaxOn \cs_set:Npn \K {2} \ExplSyntaxOff",
    r"\everydisplay{\def\K{2}} \def\K{3}",
    r"\let\old\equation \renewcommand\equation{\def\K{2}\old} \begin{equation} \end{equation}",
    r"\renewenvironment{equation}{\def\K{2}}{} \begin{equation} \end{equation}",
    r"\begin{tabular}{cc} \def\K{2} & CLAIM \end{tabular}",
    r"\newcommand\K{2}",
    r"\ifx\a\b \endinput \fi \def\K{2}",
]


def with_claim(text):
    return r"\newcommand\K{3} " + (text if "CLAIM" in text else text + "CLAIM")


def reading(text):
    (marked,) = Manuscript(with_claim(text).replace("CLAIM", CLAIM), Path("paper.tex")).marked()
    return marked.error or spelled(marked.formula)


def values_in_tex(texts, pdflatex):
    """One document holds all the texts, each with names of its own."""
    parts = []
    for text, letters in zip(texts, product("abcdefghijklmnopqrstuvwxyz", repeat=2), strict=False):
        part = with_claim(text).replace(
            "CLAIM", "\n\\[ \\count9=\\K\\relax \\typeout{value:\\the\\count9} \\]\n"
        )
        parts.append(part.replace("K", "K" + "".join(letters)))
    preamble = r"\documentclass{article}\usepackage{ifthen,url,verbatim,shortvrb}\begin{document}"
    log = pdflatex("\n\n".join([preamble, *parts, r"\end{document}"]))
    return re.findall(r"value:\s*(\d)", log)


@pytest.mark.parametrize(
    ("text", "value"), [*product(KEEP_THREE, "3"), *product(MAKE_TWO, "2")], ids=str
)
def test_a_macro_has_the_value_that_tex_gives_it(text, value):
    assert reading(text) == value


def test_tex_gives_those_values(pdflatex):
    expected = ["3"] * len(KEEP_THREE) + ["2"] * len(MAKE_TWO)
    assert values_in_tex(KEEP_THREE + MAKE_TWO, pdflatex) == expected


@pytest.mark.parametrize("text", IN_DOUBT)
def test_a_macro_in_doubt_is_refused_by_name(text):
    assert r"Cannot be sure what TeX makes of \K" in reading(text).problem


STEPS = [r"\def\K{2}", r"\def\K{4}", r"\gdef\K{5}", r"\global\let\K\Kx ", r"\edef\Kx{\K}",
         r"\let\Kx\K ", r"\Kset ", r"\Katrue ", r"\Kafalse ", r"\providecommand\K{7}"]  # fmt: skip
WRAPPERS = ["{%s}", r"\begingroup %s\endgroup ", r"\mbox{$%s$}", r"\ifKa %s\fi ",
            r"\ifKa\else %s\fi ", r"\ifnum1=1 %s\fi ", r"\ifnum1=2 %s\fi ", r"\iffalse %s\fi ",
            r"\ifthenelse{1=1}{%s}{}", r"\ifthenelse{1=2}{%s}{}", r"\Kshow{%s}", r"\Kdrop{%s}",
            r"\label{a}{%s}", r"\begin{Kbox}%s\end{Kbox}"]  # fmt: skip
SETUP = (
    r"\def\Kx{6} \def\Kset{\def\K{8}} \newif\ifKa \def\Kshow#1{#1} \def\Kdrop#1{}"
    r"\newenvironment{Kbox}{}{}"
)
PROGRAMS = st.recursive(
    st.sampled_from(STEPS),
    lambda inner: (
        st.builds(str.__mod__, st.sampled_from(WRAPPERS), inner)
        | st.builds(str.__add__, inner, inner)
    ),
)


def test_no_value_differs_from_the_one_in_tex(pdflatex):
    texts = []

    @given(st.lists(PROGRAMS, min_size=1, max_size=4))
    def gather(steps):
        texts.append(SETUP + "".join(steps))

    gather()
    pairs = list(zip(map(reading, texts), values_in_tex(texts, pdflatex), strict=True))
    read = [(ours, theirs) for ours, theirs in pairs if isinstance(ours, str)]
    assert all(ours == theirs for ours, theirs in read)
    assert len(read) > len(pairs) / 2


def test_a_doubt_spares_the_claims_that_do_not_use_the_macro(tmp_path):
    (tmp_path / "paper.tex").write_text(
        r"""\def\K{3} \def\twice{2\K} \ifpdf \def\K{2} \fi
        % asymptote check
        With $\K$ folds, \[ n = n \]
        % asymptote check
        \[ \twice = 6 \]"""
    )
    first, second = check_file(tmp_path / "paper.tex")
    assert (first.status, second.status, second.error.piece) == ("holds", "unreadable", r"\twice")
    assert r"\K. It is defined at" in second.reason and r"branch of \ifpdf" in second.reason


@pytest.mark.parametrize(
    ("preamble", "value"),
    [
        (r"\providecommand\nu{2} \def\K{\nu}", r"\nu"),
        (r"\AtBeginDocument{\def\K{2}} \def\K{4}", "2"),
        (r"\input{glyphtounicode} \input xy \IfFileExists{absent}{\input{absent}}{}", "3"),
        (r"\usepackage{amsmath,mine} \def\K{4} \usepackage{mine}", "4"),
        (r"\usepackage{mine}", "2"),
        (r"\def\do#1{\csdef{b#1}{2}} \docsvlist{A,K} \keywords{K}", "3"),
        (r"\def\do#1{\csdef{#1}{2}} \docsvlist{A,B} \keywords{K}", "3"),
        (r"\ifthenelse{\ifmine{a}}{}{} \def\K{2}", "2"),
        (r"\DeclarePairedDelimiterX\p[2]{(}{)}{#1\delimsize|#2} \def\K{\p*ab}", "(a|b)"),
        (r"\def\folder{.} \input{\folder/mine.sty}", "2"),
        (r"\InputIfFileExists{absent}{}{\def\K{4}}", "4"),
        (r"\begin{filecontents*}{new.sty} \def\K{4} \end{filecontents*} \usepackage{new}", "4"),
        (r"\begin{filecontents}{mine.sty} \def\K{4} \end{filecontents} \usepackage{mine}", "2"),
        (r"\begin{filecontents}[force]{mine.sty}\def\K{4}\end{filecontents}\usepackage{mine}", "4"),
        (r"\bibliography{references}", "6"),
    ],
)
def test_preambles(tmp_path, preamble, value):
    style = "\\def\\K@two{2} \\def\\[{\\@display} \\endinput \\let\\K\\K@two\n\\def\\K{5}"
    (tmp_path / "mine.sty").write_text(style)
    (tmp_path / "paper.bbl").write_text(r"\def\K{6}")
    source = rf"\def\K{{3}} {preamble} \begin{{document}} {CLAIM} \end{{document}}"
    (marked,) = Manuscript(source, tmp_path / "paper.tex").marked()
    assert (spelled(marked.formula), marked.error) == (value, None)


def test_a_missing_file_may_redefine_what_came_before(tmp_path):
    source = rf"\def\K{{3}} \input{{absent}} {CLAIM} \def\K{{2}} {CLAIM}"
    _, before, after = Manuscript(source, tmp_path / "paper.tex").marked()
    assert "before the file absent" in before.error.problem
    assert spelled(after.formula) == "2"


@pytest.mark.parametrize("runaway", [r"\def\a#1{#1#1} \a\a", r"\def\a{\a\a} \a"])
def test_a_macro_that_never_ends_is_given_up(runaway):
    assert reading(runaway + "\n\n") == "3"
    assert "Does a macro use itself?" in reading(rf"\def\K{{{runaway.replace('#', '##')}}}").problem


@pytest.mark.parametrize(("only", "after"), [("one", "holds"), ("two", "unreadable")])
def test_a_file_that_includeonly_omits_is_checked_and_leaves_doubt(tmp_path, only, after):
    claim = "\n% asymptote check\n\\[ \\K = 2 \\]\n"
    (tmp_path / "one.tex").write_text(r"\def\K{2}" + claim)
    (tmp_path / "paper.tex").write_text(rf"\def\K{{3}}\includeonly{{{only}}}\include{{one}}{claim}")
    assert [x.status for x in check_file(tmp_path / "paper.tex")] == ["holds", after]


def verdicts(tmp_path, preamble, formula):
    source = f"{preamble}\n% asymptote check constants = a b\n\\[ {formula} \\]\n"
    (tmp_path / "paper.tex").write_text(source)
    return check_file(tmp_path / "paper.tex")


@pytest.mark.parametrize(
    ("formula", "statuses"),
    [
        (r"\resizebox{\linewidth}{!}{$a + a = 2a$}", ["holds"]),
        (r"\resizebox*{1cm}{!}{\(a + a = a\).}", ["false"]),
        (r"\scalebox{.9}[1]{$\begin{aligned} a &= a \\ b &= a \end{aligned}$}", ["holds", "false"]),
        (r"2 \adjustbox{width=1cm}{$a + b$} = 2a + b", ["holds"]),
        (r"\underbrace{a}_{\makebox[0pt]{a note}} = a", ["holds"]),
        (r"a = \scalebox{-1}[1]{$a$}", ["unreadable"]),
        (r"a = \makebox[1cm]{$a$ less $b$}", ["unreadable"]),
        (r"a \mathchoice{\,\cdot\,}{\cdot}{\cdot}{\!\cdot} b = ba", ["holds"]),
    ],
)
def test_what_only_fits_a_formula_to_the_page(tmp_path, formula, statuses):
    assert [x.status for x in verdicts(tmp_path, "", formula)] == statuses


@pytest.mark.parametrize(
    ("definition", "formula", "expanded"),
    [
        (r"\def\p{\@ifstar{-}{+}}", r"\p* a \p b", "-a+b"),
        (r"\def\p{\@ifnextchar[{\q}{2}} \def\q[#1]{#1}", r"\p[3] a + \p b", "3a+2b"),
        (r"\def\p{\@ifnextchar\bgroup{2}{3}}", r"\p{a} + \p b", "2{a}+3b"),
        (r"\def\p#1{\if\relax\detokenize{#1}\relax 1\else(#1)\fi}", r"\p{} + \p{a}", "1+(a)"),
        (
            r"{\newcommandx\p[1][usedefault, addprefix=\global, 1=a]{(#1)}}",
            r"\p + \p[] + \p[b]",
            "(a)+(a)+(b)",
        ),
    ],
)
def test_a_macro_that_looks_at_what_follows(definition, formula, expanded):
    source = f"\\makeatletter {definition}\n% asymptote check\n\\[ {formula} \\]"
    (marked,) = Manuscript(source, Path("paper.tex")).marked()
    assert (spelled(marked.formula), marked.error) == (expanded, None)


@pytest.mark.parametrize(
    "body", [r"\mathchoice{1}{1}{2}{2}", r"\arabic{page}", r"\thepage", r"\@firstofone{1}"]
)
def test_a_command_of_tex_is_not_called_a_symbol(tmp_path, body):
    (verdict,) = verdicts(tmp_path, rf"\def\K{{{body}}}", r"\K a = a")
    assert verdict.error.piece == r"\K"
    assert verdict.reason.startswith(r"Cannot be sure what TeX makes of \K.")


def test_a_fault_within_a_usual_definition_is_placed_in_the_manuscript(tmp_path):
    (verdict,) = verdicts(tmp_path, "", r"\mathrm{sd}(Y) = a")
    assert (verdict.status, Path(verdict.place.file).name, verdict.line) == (
        "unreadable",
        "paper.tex",
        3,
    )
