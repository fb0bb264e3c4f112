"""Whole files, through the command."""

import json
from pathlib import Path

import pytest
from typer.testing import CliRunner

from asymptote import AsymptoteError, check_file
from asymptote.checking.latex.manuscript import Manuscript
from asymptote.checking.latex.tokens import written
from asymptote.cli import app

VIDONI = Path(__file__).parents[2] / "derivations" / "vidoni2015.tex"
PAPER = r"""\documentclass{article}
\input{macros}
\begin{document}
Café, 100\% true: $x$. % \input{absent}
\verb|\input{absent}|
% asymptote check centred
\be\label{eq:mean}
  \nu_{i;r} = \zero .
\ee
\iffalse
% asymptote check
\[ 1 = 2 \]
\fi
% asymptote check expect false
As for \emph{variances}, with $m = 1$ or \(m = 2\),
\begin{align}
  V &= d \label{eq:trace} \\
  \nu_{rs} &= -\nu_{r,s} \label{eq:bartlett}
\end{align}
where
% asymptote define
\[ V = \nu_{r,s} i^{rs}. \]
\end{document}
% asymptote check
\[ 1 = 2 \]
"""
MACROS = r"""\def\be{\begin{equation}} \def\ee{\end{equation}}
\newcommand{\zero}{0} \def\unused{\unused}"""
FOUND = [
    ("eq:mean", 8, "holds"),
    (None, 11, "skipped"),
    ("eq:trace", 17, "false"),
    ("eq:bartlett", 18, "false"),
    (None, 24, "skipped"),
]


@pytest.fixture
def saved(tmp_path):
    (tmp_path / "macros.tex").write_text(MACROS)

    def save(source):
        path = tmp_path / "paper.tex"
        path.write_bytes(source if isinstance(source, bytes) else source.encode())
        return path

    return save


def summary(path):
    return [(x.label, x.line, x.status) for x in check_file(path)]


@pytest.mark.parametrize(
    "source",
    [
        PAPER.encode(),
        PAPER.encode("utf-8-sig"),
        PAPER.encode("latin-1"),
        PAPER.replace("\n", "\r\n").encode(),
        PAPER.replace("\n", "\r").encode(),
    ],
    ids=["utf-8", "byte-order mark", "latin-1", "crlf", "cr"],
)
def test_how_a_file_is_saved_changes_nothing(saved, source):
    assert summary(saved(source)) == FOUND


@pytest.mark.parametrize(
    ("old", "new", "status"),
    [("", "", 0), ("expect false", "", 1), ("check centred", "check centred, expect false", 1),
     (r"\zero", r"\nought", 2)],
)  # fmt: skip
def test_exit_status_and_json(saved, old, new, status):
    result = CliRunner().invoke(
        app, ["check", str(saved(PAPER.replace(old, new))), "--format", "json"]
    )
    assert result.exit_code == status
    last = json.loads(result.stdout)[-2]
    assert (last["label"], last["line"], last["status"]) == FOUND[-2]
    assert (last["difference"], last["holds_if"]) == (r"\nu_{rs} + \nu_{r,s}", ["correct"])


def test_an_unreadable_claim_is_pointed_at_and_the_others_are_checked(saved):
    result = CliRunner().invoke(app, ["check", str(saved(PAPER.replace(r"\zero", r"\nought")))])
    assert "paper.tex:8:15: eq:mean unreadable\n  at `\\nought`: Expected a symbol" in result.stdout
    assert "eq:bartlett false, as expected (no assumptions; notation vidoni)" in result.stdout


@pytest.mark.parametrize(
    ("source", "problem"),
    [
        (r"\input{paper}", "inputs itself"),
        (r"\input absent.tex ", "Expected the file absent.tex"),
        ("% asymptote check\nNo equation.", "Expected an equation after it"),
        ("% asymptote check\n\\[ n = n", r"and then \]"),
        ("% asymptote chekc iid\n\\[ n = n \\]", "Expected check, define, let, read or assume"),
        ("% asymptote check 0 < delta < x\n\\[ n = n \\]", "not a word that can follow"),
        ("% asymptote define\n\\[ a + b = 1 \\]", "Expected one symbol to define"),
    ],
)
def test_a_fault_of_the_file_spares_the_next_claim(saved, source, problem):
    first, second = check_file(saved(source + "\n% asymptote check\n\\[ n = n \\]"))
    assert (first.status, second.status) == ("unreadable", "holds")
    assert problem in first.reason


def test_marks_within_a_display_and_typed_numbers(saved):
    source = r"""\begin{align}
        1 &= 2 \\
        % asymptote check iid
        \nu_{i;r} &= 0, \quad r = 1, \dots, d. \quad (\text{A.3}) \\
        % asymptote check
        \nu_{i;r} &= 0
        \end{align}
        % asymptote check
        $n = n$"""
    assert summary(saved(source)) == [("A.3", 4, "holds"), (None, 6, "false"), (None, 9, "holds")]


def test_assume_sets_the_words_of_later_claims(saved):
    claim = "% asymptote check\n\\[ \\nu_{i;r} = 0 \\]\n"
    marks = ("iid", "", "idd")
    source = "".join(f"% asymptote assume {words}\n{claim}" for words in marks)
    statuses = [verdict.status for verdict in check_file(saved(source))]
    assert statuses == ["holds", "false", "unreadable", "unreadable"]


@pytest.mark.parametrize(
    ("source", "message"),
    [(r"\[ n = n \]", "% asymptote check iid"), ("", "no equation"), ("x" * 5_000_001, "limit")],
    ids=["unmarked", "empty", "huge"],
)
def test_files_that_are_refused(saved, source, message):
    with pytest.raises(AsymptoteError, match=message):
        check_file(saved(source))


def test_the_verdicts_on_vidoni():
    statuses = {verdict.label: verdict.status for verdict in check_file(VIDONI)}
    faulty = {label: status for label, status in statuses.items() if status != "holds"}
    assert faulty == {
        **dict.fromkeys(["3.5", "3.8", "5.5", "5.6", "5.7", "A.3"], "false"),
        **dict.fromkeys(["3.7", "3.7a", "5.2"], "remainder"),
    }
    numbered = [f"2.{k}" for k in (5, 6, 7)] + [f"3.{k}" for k in range(2, 11)]
    assert {*numbered, *(f"5.{k}" for k in range(1, 8))} <= statuses.keys()
    assert all(f"{label}$'$" in statuses for label in faulty)


def test_vidoni_compiles_within_its_margins(pdflatex):
    assert "Overfull" not in pdflatex(VIDONI.read_text())


def test_a_paragraph_without_a_display_has_its_inline_equations_checked(tmp_path):
    text = "% asymptote check\nThus $E(U_r) = 0$ for each $r$, and \\(m = n\\).\n\n\\[ n = n \\]"
    (tmp_path / "paper.tex").write_text(text)
    assert [x.status for x in check_file(tmp_path / "paper.tex")] == ["holds", "false"]


def found(source, method="marked", *arguments):
    marks = getattr(Manuscript(source, Path("paper.tex")), method)(*arguments)
    return [(x.verb, x.error.problem if x.error else written(x.formula)) for x in marks]


def test_a_let_takes_no_display_and_comes_before_the_equation_that_it_stands_in():
    source = r"""\def\p{\beta}
% asymptote check
% asymptote let $\p$ be the parameter
\[ a = % asymptote let k = 2 \p
  b \]"""
    lets = [("let", r"\beta be the parameter"), ("let", r"k = 2 \beta")]
    assert found(source) == [*lets, ("check", "a = b")]
    first = next(Manuscript(source, Path("paper.tex")).marked())
    assert [x.place[1:] for x in first.formula[:2]] == [(3, 18), (3, 22)]
    whole = "% asymptote let I be the information\na = b"
    assert found(whole, "marked_or_whole", "check")[1:] == [("check", "a = b")]


def test_every_display_is_found_and_a_fault_in_one_spares_the_rest():
    source = r"""\def\p#1{(#1)} $x = y$ \[ a = \p{b} \] \begin{equation} {\p} \end{equation}
% asymptote check
$$ c = d $$ $$ e = f $$"""
    assert found(source, "displays") == [
        ("", "a = (b)"), ("", "Expected an argument after it."), ("check", "c = d"), ("", "e = f")
    ]  # fmt: skip
