"""Words after `be` that stand for a formula, as in `let V be the asymptotic variance of T`."""

import re
from collections.abc import Mapping

from asymptote.checking.latex.scripts import as_tokens
from asymptote.checking.latex.statements import statements
from asymptote.checking.latex.syntax import parsed, term_of, tokens_of
from asymptote.checking.latex.tokens import Token, Tokens, spelled, tokenised, unreadable, written
from asymptote.checking.latex.typography import usual, visible
from asymptote.checking.symbols.definitions import Definition
from asymptote.checking.symbols.phrases import plain_words

PRIOR = "apriori"
# These stand without brackets, since they may be applied to an operand or a point.
_BARE = (r"\mathrm{sample", r"\nabla")
_PROFILE = r"\max_{<nuisance parameter>} <@>(<interest parameter>, <nuisance parameter>)"
_POSTERIOR = r"<prior>(\theta | <sample>)"
_ONTO = "(A) ((A)^T (A))^{-1} (A)^T"
_FIT = "(<design>^T @ <design>)^{-1} <design>^T @ <response>"
# A is what follows the words, and <...> is the symbol of a role. The operators that no author knows
# are read by descriptions.py in rules/estimators and rules/regression.
_FORMULAS = {
    "(population|true|common)?(mean|meanvector)": r"\mathrm{populationmean}",
    "(population|true|common)(co)?variance(matrix)?|(co)?variancematrix": (
        r"\mathrm{populationvariance}"
    ),
    "samplemean": r"\mathrm{samplemean}",
    "sample(co)?variance(matrix)?": r"\mathrm{samplevariance}",
    "samplemeanof": r"\mathrm{samplemean}(A)",
    "sample(co)?variance(matrix)?(of|between)": r"\mathrm{samplevariance}(A)",
    "samplestandarddeviationof": r"\sqrt{\mathrm{samplevariance}(A)}",
    "samplecorrelation(coefficient)?(of|between)": r"\mathrm{samplecorrelation}(A)",
    # J is the symbol's own index.
    "(ordered)?eigenvalueof": r"(\mathrm{eigenvalues}(A))_{J J}",
    "singularvalueof": r"(\mathrm{singularvalues}(A))_{J J}",
    "eigenvectorof": r"(\mathrm{eigenvectors}(A))_{\cdot J}",
    "columnof": r"(A)_{\cdot J}",
    "(mean|expectation|expectedvalue)of|expected": "E(A)",
    "(co)?variance(matrix)?of": r"\mathrm{var}(A)",
    # B is what A estimates.
    "bias?of": "E(A) - (B)",
    "(mse|meansquared?error)of": r"E(\mathrm{squareof}((A) - (B)))",
    "(mse|meansquared?error)matrixof": "E(((A) - (B)) ((A) - (B))^T)",
    "standard(deviation|error)of": r"\sqrt{\mathrm{var}(A)}",
    "(asymptotic|limiting|limit)(co)?variance(matrix)?of": r"\mathrm{limitingvariance}(A)",
    "(probability)?limitof": r"\mathrm{limitof}(A)",
    "linear(and)?unbiasedestimator": r"\mathrm{linearunbiased}",
    "(orthogonal)?projection(matrix)?|symmetric(and)?idempotentmatrix": r"\mathrm{anyprojection}",
    "numberofinstrument": r"\mathrm{instrumentcount}",
    "consistentestimator(of|for)": r"\mathrm{estimateof}(A)",
    "(efficient|optimal|twostep)+gmmestimator": r"\mathrm{efficientgmm}",
    "gmmestimator": r"\mathrm{plaingmm}",
    "influence(function|curve)of": r"\mathrm{influenceof}(A)",
    "gmmestimatorwithweight(ing)?(matrix)?": r"\mathrm{weightedgmm}(A)",
    "(root|zero|solution)(of|to)": r"\mathrm{rootof}(A)",
    "equalto|defined(as|by)|givenby|shorthandfor": "A",
    "(smooth|arbitrary)?functionof": "<function>(A)",
    "inverse(of)?": "(A)^{-1}",
    "minus|negative(of)?": "-(A)",
    "twice": "2 (A)",
    "(gradient(vector)?|derivative|jacobian(matrix)?)of": r"\nabla A",
    "(hessian(matrix)?|secondderivative)of": r"\nabla^2 A",
    "log(arithm)?(of)?": r"\log(A)",
    "squarerootof": "(A)^{1/2}",
    "transposeof": "(A)^T",
    "traceof": r"\mathrm{tr}(A)",
    "determinantof": r"\det(A)",
    "outerproductof": "(A) (A)^T",
    "diagonal(element|entry)?of": "(A)_{J J}",
    "maximiserof": r"\arg\max_\theta (A)",
    "maximised|maximum(value)?of": r"\max_\theta (A)",
    "minimiserof": r"\arg\min_\theta (A)",
    "(mle|plugin(estimator|value))of": r"(A)_{\theta = \hat\theta}",
    "truevalueof": r"(A)_{\theta = \theta_0}",
    "(leaveoneout|loo|jackknife)(mle|estimator)|(mle|estimator)(without|omitting|leavingout)"
    "(ith)?(observation|case)[a-z]?": r"\hat\theta_{(J)}",
    "matrixof(individual)?(score(contribution)?|contributionto(score|gradient))": (
        r"(<score>_1, \dots, <score>_{<sample size>})^T"
    ),
    "profilelikelihood": _PROFILE.replace("@", "likelihood"),
    "profileloglikelihood": _PROFILE.replace("@", "log-likelihood"),
    "posterior(density|distribution)?": _POSTERIOR,
    "marginallikelihood|(model)?evidence": "<prior>(<sample>)",
    "posteriormode|(map|maximumposteriori)(estimator)?": rf"\arg\max_\theta {_POSTERIOR}",
    "(weightedols|wls)estimator": _FIT.replace("@", "<weights>"),
    "(generalisedols|gls)estimator": _FIT.replace("@", "<covariance of the errors>^{-1}"),
    "(twostageols|sls|tsls)(estimator)?": _FIT.replace("@", _ONTO.replace("A", "<instruments>")),
    "(orthogonal)?projection(matrix)?on(to)?((column(space)?|span)of)?": _ONTO,
    "(residualmaker|annihilator)(matrix)?": "<identity> - <hat matrix>",
    "residualsumofsquare|sumofsquaredresidual": "<residuals>^T <residuals>",
}


def template_for(words: str, symbol: Tokens, has_operand: bool) -> str | None:
    """The formula for these words, which describe the symbol."""
    words = plain_words(words).replace(" ", "")
    if words == "variance" and not has_operand and spelled(symbol).strip("{}")[-1:] == "2":
        words = "populationvariance"  # as σ² is. Any other symbol is the operator.
    for pattern, formula in _FORMULAS.items():
        is_whole = has_operand == bool(re.search(r"\bA\b", formula))
        if is_whole and re.fullmatch(f"(any)?(ith)?({pattern})", words):
            return _with_index(formula if formula.startswith(_BARE) else f"({formula})", symbol)
    return None


def _with_index(formula: str, symbol: Tokens) -> str:
    if "J" not in formula:
        return formula
    if not (index := re.search(r"[_^][-{(\[]*([a-z])\1?[\])}]*$", spelled(symbol))):
        raise unreadable(symbol, "Expected a symbol with an index, such as d_j.")
    return formula.replace("J", index[1])


def filled(template: str, operands: Mapping[str, Tokens], beside: Token) -> Tokens:
    """With each operand in the place of its letter."""
    found = list[Token]()
    for token in visible(tuple(x._replace(place=beside.place) for x in tokenised(template, ""))):
        first, *others = operands.get(token.text, [token])
        found += [first._replace(after_space=token.after_space), *others]
    return tuple(found)


def limit_declared(text: Tokens) -> list[Tokens]:
    """√n (T - θ) → N(0, V), as the lets that say the same."""
    has_arrow = any(usual(x.text) in (r"\to", r"\xrightarrow") for x in text)
    if not has_arrow or spelled(text[:1]) != r"\sqrt":
        return []
    sides = statements(text)[0].sides
    left, right = (parsed(tuple(x))[0].items for x in (sides[0], sides[-1]))
    if len(sides) != 2 or left[-1].name == r"\sqrt" or len(right) != 2 or "N" not in right[0].name:
        return []
    error, law = left[-1].parts[0] if left[-1].parts else (), right[1].parts
    is_plain = [x.negative for x in error] == [False, True] and len(left) == len(law) == 2
    if not is_plain or written(tokens_of(law[0])) != "0" or law[1][1:] or law[1][0].items[0].parts:
        raise unreadable(text, r"Expected a limit such as \sqrt{n}(T - \theta) \to N(0, V).")
    own = dict(
        zip("ABV", map(tokens_of, (*((term_of(x.items),) for x in error), law[1])), strict=True)
    )
    lets = "B be the target", "A be a regular estimator", "V be the asymptotic variance of A"
    return [filled(x, own, text[0]) for x in lets]


def prior_declared(text: Tokens) -> Definition | None:
    """β ~ N(m, V) defines β with the label PRIOR as that law. It may be given σ²."""
    texts = [usual(x.text) for x in text]
    if r"\sim" not in texts[1:-1] or "=" in texts[: texts.index(r"\sim")]:
        return None
    sign = texts.index(r"\sim")
    symbol = text[: texts.index("|") if "|" in texts[1:sign] else sign]
    if any(usual(x.text) in ("y", "Y", r"\varepsilon") for x in symbol):
        raise unreadable(text, "Expected the law of the data in words after `check`, as `normal`.")
    label = as_tokens(["_", "{", *PRIOR, "}"], text[0])
    return Definition.of((*symbol, *label), text[sign + 1 :], is_declared=True)
