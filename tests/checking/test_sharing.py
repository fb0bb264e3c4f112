"""A long manuscript gives the same report on several cores as on one."""

import pickle
import subprocess
import sys

import pytest

from asymptote.checking.checks import contents_of

CLAIMS = [
    r"\mathrm{Var}(\hat\theta) = I(\theta)^{-1} + O(n^{-2})",
    *(rf"E({k} U_r) = 0" for k in range(2, 15)),
    r"\nu_{r,s} = 2 i_{rs}",
    r"E(U_r) = \unknown",
    r"\mathrm{Var}(\hat\theta) = I(\theta)^{-1} / n + O(n^{-2})",
]


@pytest.fixture
def paper(tmp_path):
    marked = [f"% asymptote check iid, correct\n\\[ {claim} \\]\n" for claim in CLAIMS]
    path = tmp_path / "paper.tex"
    path.write_text("".join(["% asymptote check no such word\n$a = b$\n", *marked]))
    return path


def test_two_cores_print_what_one_does(paper):
    command = [sys.executable, "-m", "asymptote", "check", paper, "--jobs"]
    one, two = (
        subprocess.run([*command, jobs], capture_output=True, text=True, check=False)
        for jobs in "12"
    )
    assert "conflict: This holds only if I is" in one.stdout
    assert "18 checked (unreadable: 2, ambiguous: 2, holds: 13, false: 1)" in one.stdout
    assert (two.returncode, two.stdout, two.stderr) == (2, one.stdout, "")


def test_contents_reach_a_worker_that_is_not_forked(paper):
    contents = contents_of(paper)
    sent = pickle.loads(pickle.dumps(contents))
    for number in 0, 2:
        here, there = (x.verdict_on(x.entries[number]) for x in (contents, sent))
        assert str(here) == str(there)
