"""Words after `be` that stand for a formula, as in `let V be the asymptotic variance of T`."""

import re

from asymptote.checking.latex.scripts import as_tokens
from asymptote.checking.latex.statements import statements
from asymptote.checking.latex.syntax import parsed, term_of, tokens_of
from asymptote.checking.latex.tokens import Tokens, spelled, tokenised, unreadable, written
from asymptote.checking.latex.typography import usual, visible
from asymptote.checking.symbols.definitions import Definition, definitions_in

PRIOR = "apriori"
# With no operand, it may be applied to one.
_OPERATOR = r"\mathrm{sample"
# A is what follows the words. The operators that no author knows are read by descriptions.py in
# rules/estimators and rules/regression.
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
    "(ordered)?eigenvalues?of": r"(\mathrm{eigenvalues}(A))_{J J}",
    "singularvalues?of": r"(\mathrm{singularvalues}(A))_{J J}",
    "eigenvectors?of": r"(\mathrm{eigenvectors}(A))_{\cdot J}",
    "columns?of": r"(A)_{\cdot J}",
    "(mean|expectation|expectedvalue)of": "E(A)",
    "(co)?variance(matrix)?of": r"\mathrm{var}(A)",
    "standard(deviation|error)of": r"\sqrt{\mathrm{var}(A)}",
    "(asymptotic|limiting|limit)(co)?variance(matrix)?of": r"\mathrm{limitingvariance}(A)",
    "(probability)?limitof": r"\mathrm{limitof}(A)",
    "linear(and)?unbiasedestimator": r"\mathrm{linearunbiased}",
    "(orthogonal)?projection(matrix)?|symmetric(and)?idempotentmatrix": r"\mathrm{anyprojection}",
    "numberofinstruments": r"\mathrm{instrumentcount}",
    "consistentestimat(or|e)(of|for)": r"\mathrm{estimateof}(A)",
    "(efficient|optimal|two-step)+gmmestimator": r"\mathrm{efficientgmm}",
    "gmmestimator": r"\mathrm{plaingmm}",
    "influence(function|curve)of": r"\mathrm{influenceof}(A)",
    "gmmestimatorwith(the)?weight(ing)?(matrix)?": r"\mathrm{weightedgmm}(A)",
    "(root|zero|solution)(of|to)": r"\mathrm{rootof}(A)",
}


def described(symbol: Tokens, phrase: Tokens) -> Definition | None:
    """None if the phrase has none of these words."""
    for end in range(len(phrase), 0, -1):
        words, operand = spelled(phrase[:end]).lower().rstrip("."), visible(phrase[end:])
        if words == "thevariance" and not operand and spelled(symbol).strip("{}")[-1:] == "2":
            words = "populationvariance"  # as σ² is. Any other symbol is the operator.
        for pattern, formula in _FORMULAS.items():
            is_whole = bool(operand) == ("A)" in formula)
            if is_whole and re.fullmatch(f"(the|an?|any)?([ijk]-?th)?({pattern})", words):
                formula = _with_index(
                    formula if formula.startswith(_OPERATOR) else f"({formula})", symbol
                )
                return by_template(symbol, formula, _as_list(_as_difference(operand)))
    return None


def _with_index(formula: str, symbol: Tokens) -> str:
    index = spelled(symbol).rstrip("}")[-2:].lstrip("{")
    if "J" in formula and not re.fullmatch("_?[a-z]", index if "_" in spelled(symbol) else ""):
        raise unreadable(symbol, "Expected a symbol with an index, such as d_j.")
    return formula.replace("J", index[-1])


def _as_list(operand: Tokens) -> Tokens:
    """With a comma for the word in `x and y`."""
    for k, token in enumerate(operand):
        if token.after_space and spelled(operand[k : k + 3]) == "and" and operand[k + 3 :]:
            return (*operand[:k], token._replace(text=","), *operand[k + 3 :])
    return operand


def _as_difference(equation: Tokens) -> Tokens:
    """A = B becomes A - (B). The = of Σ_{i=1} stands within braces."""
    depth = 0
    for place, token in enumerate(equation):
        depth += token.braces
        if token.text == "=" and not depth:
            minus, opening, closing = (token._replace(text=x) for x in "-()")
            return (*equation[:place], minus, opening, *equation[place + 1 :], closing)
    return equation


def by_template(symbol: Tokens, formula: str, operand: Tokens) -> Definition:
    """The symbol stands for the formula, with the operand in the place of its A."""
    (template,) = definitions_in(f"F = {formula}")
    body = tuple(
        x
        for token in template.right
        for x in (operand if token.text == "A" else [token._replace(place=symbol[0].place)])
    )
    return Definition.of(symbol, body, is_declared=True)


def limit_declared(text: Tokens) -> list[Tokens]:
    """√n (T - θ) → N(0, V), as the lets that say the same."""
    if (
        not any(usual(x.text) in (r"\to", r"\xrightarrow") for x in text)
        or spelled(text[:1]) != r"\sqrt"
    ):
        return []
    sides = statements(text)[0].sides
    left, right = (parsed(tuple(x))[0].items for x in (sides[0], sides[-1]))
    if len(sides) != 2 or left[-1].name == r"\sqrt" or len(right) != 2:
        return []
    error, law = left[-1].parts[0] if left[-1].parts else (), right[1].parts
    is_plain = [x.negative for x in error] == [False, True] and len(left) == len(law) == 2
    if not is_plain or written(tokens_of(law[0])) != "0" or law[1][1:] or law[1][0].items[0].parts:
        raise unreadable(text, r"Expected a limit such as \sqrt{n}(T - \theta) \to N(0, V).")
    estimator, target = (tokens_of((term_of(x.items),)) for x in error)
    variance = tokens_of(law[1])

    def words(phrase: str) -> Tokens:
        return tuple(x._replace(place=text[0].place) for x in tokenised(f"{{}} {phrase} {{}}", ""))[
            2:-2
        ]

    return [
        target + words("be the target"),
        estimator + words("be a regular estimator"),
        variance
        + words("be the asymptotic variance of")
        + (estimator[0]._replace(after_space=True), *estimator[1:]),
    ]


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
