"""Symbolic jobs beside their peers: python benchmarks/derivations.py [--quick]

W1(k) is E[l(mle) - l(target)] and W2(k) is E[mle - target], through n^-k, for iid data, a model
that may be wrong and symbolic d. A peer that is not installed is left out; the `bench` extra has
them all. --quick leaves out the peers' slow jobs.
"""

import importlib.util
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from measure import Cost, command, python, report

PEERS = Path(__file__).parent.resolve() / "peers"
QUICK = "--quick" in sys.argv
SETUP = "from asymptote import E, Sample, derive, expand; Y = Sample(iid=True)"
STATISTICS = {1: "Y.loglik(Y.mle) - Y.loglik(Y.target)", 2: 'Y.mle["r"] - Y.target["r"]'}
FORM = shutil.which("form", path=Path(sys.executable).parent) or shutil.which("form")


def form_command(job: int, order: int, *flags: str) -> list[str]:
    options = [word for x in (f"W={job}", f"K={order}", *flags) for word in ("-d", x)]
    return [FORM, "-q", "-p", str(PEERS), *options, str(PEERS / "trees.frm")]


def form(job: int, order: int, *flags: str) -> Cost | None:
    if not FORM:
        return None
    with tempfile.TemporaryDirectory() as scratch:
        return command(*form_command(job, order, *flags), folder=scratch)


def script(module: str, library: str):
    def run(job: int, order: int) -> Cost | None:
        if not importlib.util.find_spec(library):
            return None
        setup = f"import sys; sys.path.insert(0, {str(PEERS)!r}); from {module} import derive"
        work = f"for k, terms in derive('W{job}', {order}): print(len(terms), 'terms')"
        return python(setup, work)

    return run


RUN = {
    "FORM": form,
    "Cadabra": script("with_cadabra", "cadabra2"),
    "SymPy": script("with_sympy", "sympy"),
}
RACES = [
    (1, 2, ["FORM", "Cadabra", "SymPy"]),
    (2, 3, ["FORM"] if QUICK else ["FORM", "Cadabra", "SymPy"]),
    (1, 3, ["FORM"]),
    (2, 4, [] if QUICK else ["FORM"]),
    (1, 4, []),
]

for job, order, peers in RACES:
    # Terms are stored compactly, so the time includes building each one in turn.
    work = f"print(sum(1 for _ in E({STATISTICS[job]}, order={order}).polynomial))"
    ours = python(SETUP, work)
    terms = int(ours.output)
    report(f"W{job}({order})", ours, f"{terms:,} terms, {1e6 * ours.seconds / terms:.1f} µs each")
    for name in peers:
        if cost := RUN[name](job, order):
            assert sum(map(int, re.findall(r"(\d+) terms", cost.output))) == terms
            report(f"    {name}", cost, f"{cost.seconds / ours.seconds:.1f} times as long")

# Bartlett's identities make terms merge. FORM must give the same terms, with the same coefficients.
correct = SETUP.replace("iid=True", "iid=True, correct=True")
ours = python(correct, f"print(sum(1 for _ in E({STATISTICS[1]}, order=3).polynomial))")
report("W1(3) in a correct model", ours, f"{int(ours.output):,} terms")
if cost := form(1, 3, "CORRECT"):
    check = [sys.executable, PEERS / "check_graphs.py", "3", *form_command(1, 3, "CORRECT", "SHOW")]
    subprocess.run(check, check=True)
    report("    FORM", cost, f"{cost.seconds / ours.seconds:.1f} times as long")

score_test = f"{correct}; from asymptote import catalogue, cumulant; S = catalogue.score_test(Y)"
for count in 3, 4:
    cost = python(score_test, f"print(len(cumulant(*[S] * {count}, order=1).terms))")
    report(f"cumulant {count} of the score test, order=1", cost, f"{int(cost.output):,} terms")

for name, orders in [
    ("cv-bias", (0, 1, 2)),
    ("cv-variance", (0, 1)),
    ("cv-one-fit", (0, 1, 2)),
    ("bartlett-factor", (1, 2, 3)),
    ("m-estimator-bias", (1, 2, 3)),
    ("bootstrap-bias", (1, 2)),
]:
    for order in orders:
        cost = python(SETUP, f"print(len(derive({name!r}, {order}).terms))")
        report(f"{name}, order={order}, not iid", cost, f"{int(cost.output):,} terms")

for count in 10, 20:
    cv = f"cv = sum(q.loglik((~q).mle) for q in Sample().folds({count}))"
    work = f"{cv}; cumulant(cv, cv, order=0)"
    report(f"variance of {count}-fold CV", python(f"{SETUP}; from asymptote import cumulant", work))
symbolic = f"{SETUP}; from asymptote import cumulant; import sympy; K = sympy.Symbol('K')"
work = "q = Sample().fold(K); cv = q.sum(q.loglik((~q).mle)); cumulant(cv, cv, order=0)"
report("variance of K-fold CV", python(symbolic, work))

simple = "Y = Sample(iid=True, correct=True, dim=1)"
test = "S = Y.score('r') * Y.inverse_information('rs') * Y.score('s')"
report("E(S**5, order=1) for d = 1", python(f"{SETUP}; {simple}; {test}", "E(S**5, order=1)"))

profile = "U = catalogue.profile_score(Sample(iid=True, dim_interest=1))"
profile = f"{SETUP}; from asymptote import catalogue, cumulant; {profile}"
for rank in 2, 3:
    work = f"cumulant(*[U] * {rank}, order=1)"
    report(f"cumulant {rank} of the profile score, not multiplied out", python(profile, work))
for name in "score-correction", "r-star-edgeworth", "reduced-median-bias", "waic-bias":
    report(name, python(SETUP, f"derive({name!r})"))

long = f"{SETUP}; x = E({STATISTICS[1]}, order=3)"
report("W1(3) as LaTeX", python(long, "x.latex()"))
report("W1(3) on screen", python(long, "repr(x)"))
report("steps of cv-bias, order=1", python(SETUP, "derive('cv-bias', 1).steps().latex()"))
refused = "try: derive('cv-bias', 9)\nexcept ValueError: pass"
report("refusing cv-bias, order=9", python(SETUP, refused))

series = f"{SETUP}; from asymptote import edgeworth"
report("Edgeworth series of the MLE, order=1", python(series, "edgeworth(Y.mle[0], 1).correction"))
droge = f"runpy.run_path({str(PEERS.parent.parent / 'derivations' / 'droge.py')!r})"
report("derivations/droge.py", python(f"{SETUP}; import runpy", droge))

closed = f"{SETUP}; from asymptote import families"
for name, order, family in [
    ("cv-bias", 1, "gaussian(omitted=True)"),
    ("bartlett-factor", 1, "glm('binomial', 'probit')"),
]:
    work = f"derive({name!r}, {order}).specialize(families.{family})"
    report(f"{name}, order={order}, for {family}", python(closed, work))

asymptote = [sys.executable, "-m", "asymptote"]
report("import sympy", command(sys.executable, "-c", "import sympy"))
report("asymptote --help", command(*asymptote, "--help"))
report("asymptote derive cv-bias", command(*asymptote, "derive", "cv-bias"))
report("asymptote derive cv-bias --steam", command(*asymptote, "derive", "cv-bias", "--steam"))
manuscript = PEERS.parent.parent / "derivations" / "vidoni2015.tex"
report("asymptote check derivations/vidoni2015.tex", command(*asymptote, "check", manuscript))
report("    on one core", command(*asymptote, "check", "--jobs", 1, manuscript))
