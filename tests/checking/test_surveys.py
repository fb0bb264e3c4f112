"""A manuscript with no marks."""

import json

import pytest
from typer.testing import CliRunner

from asymptote import AsymptoteError, check_file
from asymptote.cli import app

DISPLAYS = [
    r"S(\phi) = \frac{\partial}{\partial\phi} \log f(Y; \phi)",
    r"E\{S(\phi)\} = 0",
    r"\mathrm{Var}(\hat\phi) \approx I(\phi)^{-1}",
    r"\Xi = 2 \Upsilon + \ell",
    r"\ell(\hat\phi) \gg \ell(\phi)",
]


def surveyed(path, text):
    path.write_text(text)
    result = CliRunner().invoke(app, ["check", str(path), "--format", "json"])
    assert (result.exit_code, path.read_text()) == (2, text)
    return json.loads(result.stdout)[0]


@pytest.mark.parametrize(("name", "fence"), [("notes.tex", r"\[ {} \]"), ("notes.md", "$$ {} $$")])
def test_the_lines_of_a_survey_can_be_pasted(tmp_path, name, fence):
    displays, path = [fence.format(x) for x in DISPLAYS], tmp_path / name
    survey = surveyed(path, "\n\n".join(displays))
    kinds = [x["kind"] for x in survey["displays"]]
    assert kinds == ["definition", "readable", "readable", "definition", "unreadable"]
    lets = [x["line"] for x in survey["lets"]]
    assert r"let \phi be the parameter" in lets[0]
    marks = [x["mark"] for x in survey["displays"]]
    marked = [f"{mark}\n{display}" for mark, display in zip(marks[:3], displays, strict=False)]
    path.write_text("\n\n".join([*lets, *marked]))
    assert [x.status for x in check_file(path)] == ["holds", "holds"]


def test_from_python_the_survey_is_the_message_of_an_error(tmp_path):
    (tmp_path / "notes.tex").write_text(r"\[ 2 E(\Upsilon) = 0 \]")
    with pytest.raises(AsymptoteError, match=r"notes.tex:1: cannot be read: say what \\Upsilon is"):
        check_file(tmp_path / "notes.tex")


def test_a_sign_is_not_offered_as_a_symbol_to_declare(tmp_path):
    survey = surveyed(tmp_path / "notes.tex", r"\[ P(\{\omega \in \Omega : n < 0\}) \to 1 \]")
    assert survey["displays"][0]["reason"] == r"`\in` is not read in this place."


def test_any_point_is_said_to_be_near_the_target(tmp_path):
    survey = surveyed(tmp_path / "notes.tex", r"\[ E \ell(\theta) \le E \ell(\theta_0) \]")
    assert "within O(n^{-1/2}) of the target" in survey["notes"][0]


def test_the_prose_gives_lets_and_a_later_display_a_definition(tmp_path):
    text = r"""
        With the regressors $Z$ and a matrix $A$, the OLS residuals $r$ satisfy \[ Z^T r = 0 \]
        Here $v$ is the vector of disturbances, and $H$ the hat matrix.
        \[ 2 r = B v + B \mu \] \[ B = 2 (I - H) \]
    """
    survey = surveyed(tmp_path / "notes.tex", text)
    lets = [x["line"].removeprefix("% asymptote let ") for x in survey["lets"]]
    assert lets == [
        "Z be the design",
        "r be the residuals",
        "v be the errors",
        "H be the hat matrix",
    ]
    marks = [x["mark"].removeprefix("% asymptote ") for x in survey["displays"]]
    assert marks == ["check model = least squares"] * 2 + ["define"]
