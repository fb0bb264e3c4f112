"""Studies: their truths, their seeds, and their workers."""

from functools import cache

import joblib
import numpy as np
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from distributed import Client, LocalCluster
from pytest import approx
from scipy.stats import chi2

from asymptote import Study
from asymptote import progress as bars
from asymptote.errors import AsymptoteError

DATA = sm.datasets.stackloss.load_pandas().data
SMALL, LARGE = "STACKLOSS ~ AIRFLOW", "STACKLOSS ~ AIRFLOW + WATERTEMP"


@cache
def results(n_jobs):
    study = Study(DATA, LARGE, n=30, seed=3)
    return (
        study.bias(SMALL, [1, 6], replications=60, subsets=100, n_jobs=n_jobs),
        study.selection([SMALL, LARGE], ["AIC", "CV", "CR"], m=10, replications=60, n_jobs=n_jobs),
    )


def test_the_truth_is_the_fit_and_a_smaller_design_starts_a_larger():
    peer = smf.ols(LARGE, DATA).fit()
    small, large = Study(DATA, LARGE, n=40), Study(DATA, LARGE, n=90)
    assert large.variance == approx(peer.scale)
    assert large.means[:21] == approx(peer.fittedvalues.to_numpy())
    assert large.means[:40] == approx(small.means)
    # Whole rows would give no new combination of covariates.
    assert len(np.unique(large.means.round(8))) > 21


def test_selection_by_aic_has_the_probability_of_a_chi_square_test():
    table = Study(DATA, SMALL, n=2000).selection(
        [SMALL, LARGE], ["AIC"], replications=4000, n_jobs=1
    )
    line = table.loc["AIC", LARGE]
    assert line.probability == approx(chi2.sf(2, 1), abs=3 * line.se)


def test_criteria_of_ones_own_and_named_candidates():
    study, candidates = Study(DATA, SMALL), {"small": SMALL, "large": LARGE}
    own = {"AIC": lambda x, _: x.d - x.loglik, "Cp": lambda x, top: x.rss / top.rss + x.p / 9}
    ours, theirs = (study.selection(candidates, x, n_jobs=1) for x in (own, list(own)))
    assert ours.equals(theirs)
    assert 0.7 < ours.probability["AIC", "small"] < 0.9


def test_a_case_has_the_coefficients_of_its_formula():
    peer = smf.ols(LARGE, DATA).fit()
    target = Study(DATA, LARGE).case(LARGE).target
    assert list(map(float, target)) == approx([*peer.params, peer.scale])


def test_eta_is_what_aicc_estimates_without_bias():
    study, (n, p) = Study(DATA, LARGE), (21, 3)
    line = study.bias(LARGE, replications=20_000, n_jobs=1).loc[1]
    mean_log = chi2.expect(lambda x: np.log(2 * np.pi * study.variance * x / n), args=(n - p,))
    assert line.eta == approx(-n / 2 * (mean_log + (n + p) / (n - p - 2)), abs=3 * line.eta_se)


def test_any_number_of_workers_gives_the_same_numbers():
    assert all(a.equals(b) for a, b in zip(results(1), results(2), strict=True))


def test_a_dask_cluster_gives_the_same_numbers(tmp_path):
    options = {"host": "127.0.0.1", "dashboard_address": None, "local_directory": str(tmp_path)}
    # With no dashboard the scheduler still has status pages: keep them local, on any free port.
    options["scheduler_kwargs"] = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
    with (
        LocalCluster(n_workers=1, threads_per_worker=2, **options) as cluster,
        Client(cluster) as client,
        joblib.parallel_config(backend="dask"),
    ):
        remote = results(-1)
        assert client.run_on_scheduler(lambda dask_scheduler: dask_scheduler.n_tasks) > 0
    assert all(a.equals(b) for a, b in zip(results(1), remote, strict=True))


@pytest.mark.parametrize(("seconds", "progress"), [(0, True), (0, False), (1e6, True)])
def test_only_a_long_run_shows_progress(seconds, progress, monkeypatch, capsys):
    monkeypatch.setenv("TTY_COMPATIBLE", "1")
    monkeypatch.setenv("FORCE_COLOR", "1")
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setattr(bars, "QUIET_SECONDS", seconds)
    Study(DATA, LARGE).bias(SMALL, replications=40, n_jobs=1, progress=progress)
    assert ("n = 21" in capsys.readouterr().err) == (progress and not seconds)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda x: x.bias(LARGE, 16), "values of m up to 15"),
        (lambda x: x.bias(LARGE, 21), "leaves none"),
        (lambda x: x.bias(LARGE, replications=1), "replications must be"),
        (lambda x: x.bias(LARGE, n_jobs=0), "n_jobs must be"),
        (lambda x: x.bias("AIRFLOW ~ 1"), "must have the response STACKLOSS"),
        (lambda x: x.bias(SMALL + " + I(2 * AIRFLOW)"), "collinear"),
        (lambda x: x.bias(SMALL + " + I(AIRFLOW == 75)", n_jobs=1), "leverage 1 in row 2"),
        (lambda x: x.bias(SMALL + " + offset(ACIDCONC)"), "no offset"),
        (lambda x: x.selection([SMALL], ["DIC"]), "must be one of"),
        (lambda x: x.selection([SMALL], 3), "must be one of"),
        (lambda x: x.selection([SMALL], {"mine": 3}), "holds functions"),
        (lambda x: x.selection([]), "needs a list"),
        (lambda x: Study(DATA.where(DATA != 80), LARGE), "missing values in AIRFLOW"),
    ],
)
def test_refusals(call, message):
    with pytest.raises(AsymptoteError, match=message):
        call(Study(DATA, LARGE))


def test_the_order_of_equally_large_candidates_does_not_matter():
    candidates = ["STACKLOSS ~ ACIDCONC + I(ACIDCONC**2)", SMALL, LARGE]
    study, options = Study(DATA, LARGE), {"replications": 200, "n_jobs": 1}
    own = {"Cp": lambda x, largest: x.rss / largest.rss * (x.n - largest.p) + 2 * x.p}
    first, *others = (
        study.selection(order, criteria, **options).probability.sort_index().tolist()
        for order in (candidates[::-1], candidates)
        for criteria in (["Cp"], own)
    )
    assert others == [first] * 3
