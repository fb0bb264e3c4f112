"""Symbols on which authors disagree, and the `let` lines that settle them."""

import json

import pytest
from typer.testing import CliRunner

from asymptote import AsymptoteError, check, check_file
from asymptote.cli import app

SCALAR = "iid, correct, d = 1"
VARIANCE = r"var(\hat\theta) = 1/I(\theta) + O(n^{-2})"
WRONG_SERIES = (
    r"\ell(\theta) = \ell(\theta_0) + (\theta - \theta_0) \ell'(\theta_0)"
    r" + \frac13 (\theta - \theta_0)^2 \ell''(\theta_0) + o_p(1)"
)


@pytest.fixture
def saved(tmp_path):
    def save(*lines):
        (tmp_path / "paper.tex").write_text("\n".join(lines))
        return tmp_path / "paper.tex"

    return save


@pytest.mark.parametrize(
    "latex",
    [
        VARIANCE,
        WRONG_SERIES,
        r"\ell'(\theta) = 0",
        r"\ell''(\theta^*) = \ell''(\theta_0)",
        r"\ell(\theta; X) = \ell(\theta; Y)",
        r"\kappa_{1,1} = var(\ell')",
        r"L(\theta) = \sum_i \log f(Y_i; \theta)",
    ],
)
def test_each_reading_gets_its_verdict_once_its_lines_are_pasted(latex):
    verdict = check(latex, SCALAR)
    assert (verdict.status, bool(verdict)) == ("ambiguous", False)
    assert {bool(reading) for reading in verdict.readings} == {True, False}
    for reading in (x for x in verdict.readings if not x.error):
        settled = check(latex, SCALAR, definitions="\n".join(reading.lets) + "\n")
        assert bool(settled) == bool(reading)


def test_a_doubt_that_changes_nothing_is_not_raised():
    verdict = check(r"I(\hat\theta) / I(\theta_0) \to 1", SCALAR)
    assert verdict.status == "holds"
    assert verdict.symbols["I"] == "the information, or the information of one observation"


def test_a_named_notation_leaves_no_doubt():
    assert check(VARIANCE, SCALAR, notation="vidoni").status == "holds"


def test_a_scalar_parameter_is_assumed_only_where_nothing_else_fits_and_is_said():
    assert "d = 1" in check(r"var(\hat\theta) = 1/i + O(n^{-2})", "iid, correct").assumptions
    assert "d = 1" not in check(r"var(\hat\theta) = i^{-1} + O(n^{-2})", "iid, correct").assumptions


def test_a_let_holds_until_the_next(saved):
    claim = f"% asymptote check {SCALAR}\n\\[ {VARIANCE} \\]"
    let = "% asymptote let I be the information"
    path = saved(claim, let, claim, let + " of one observation", claim)
    assert [x.status for x in check_file(path)] == ["ambiguous", "holds", "false"]


def test_a_symbol_that_needs_two_readings_is_reported(saved):
    path = saved(
        f"% asymptote assume {SCALAR}",
        "% asymptote check",
        rf"\begin{{equation}} \label{{eq:first}} {VARIANCE} \end{{equation}}",
        "% asymptote check",
        r"\[ \sqrt n (\hat\theta - \theta) \to N(0, 1/I(\theta)) \]",
    )
    first, second = check_file(path)
    assert not first.conflicts
    assert second.conflicts == (
        "This holds only if I is the information of one observation, but eq:first only if it is "
        "the information.",
    )


def test_the_command_prints_the_lines_to_paste(saved):
    path = str(saved(f"% asymptote check {SCALAR}", rf"\[ {VARIANCE} \]"))
    result = CliRunner().invoke(app, ["check", path])
    assert result.exit_code == 2
    assert "holds with:\n    % asymptote let I be the information\n" in result.stdout
    (record,) = json.loads(CliRunner().invoke(app, ["check", path, "--format", "json"]).stdout)
    assert [x["status"] for x in record["readings"]] == ["holds", "false"]


@pytest.mark.parametrize(
    ("let", "latex", "message"),
    [
        ("I be the informaton", "n = n", "Did you mean `the information`"),
        ("I the information", "n = n", "let SYMBOL be WORDS"),
        ("a + b be the score", "n = n", "one symbol before"),
        ("X be the design", "X = X", "model = least squares"),
        ("U be the score", r"\partial \ell / \partial \phi = U", r"let \\phi be the parameter"),
    ],
)
def test_what_is_missing_or_mistyped_is_named(let, latex, message):
    with pytest.raises(AsymptoteError, match=message):
        check(latex, definitions=f"% asymptote let {let}\n")
