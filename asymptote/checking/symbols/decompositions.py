"""A `let` that names the factors of a matrix, as in `let Q R be the QR decomposition of X`."""

import re
from itertools import takewhile

from asymptote.checking.latex.syntax import Item, parsed
from asymptote.checking.latex.tokens import Tokens, spelled, unreadable
from asymptote.checking.latex.typography import visible
from asymptote.checking.symbols.definitions import Definition
from asymptote.checking.symbols.descriptions import filled

# The formula of each factor, in which A is the matrix. The decompositions are the thin ones.
_RIGHT = r"\mathrm{eigenvectors}((A)^T (A))"
_UPPER = r"\mathrm{chol}((A)^T (A))^T"
_FACTORS = {
    "singularvalue|svd": (
        rf"(A) {_RIGHT} \mathrm{{singularvalues}}(A)^{{-1}}", r"\mathrm{singularvalues}(A)", _RIGHT,
    ),
    "qr": (f"(A) ({_UPPER})^{{-1}}", _UPPER),
    "eigen|eigenvalue|spectral": (
        r"\mathrm{eigenvectors}(A)", r"\mathrm{eigenvalues}(A)", r"\mathrm{eigenvectors}(A)",
    ),
    "cholesky": (r"\mathrm{chol}(A)",) * 2,
}  # fmt: skip
_PHRASE = r"(the|a)?(thin|reduced)?({})-?(decomposition|factori[sz]ation)?of"


def factors_declared(product: Tokens, phrase: Tokens) -> list[Definition]:
    """Empty if the phrase names no decomposition."""
    for end in range(len(phrase)):
        for names, formulas in _FACTORS.items():
            if re.fullmatch(_PHRASE.format(names), spelled(phrase[:end]).lower()):
                return _definitions(product, formulas, visible(phrase[end:]))
    return []


def _definitions(product: Tokens, formulas: tuple[str, ...], matrix: Tokens) -> list[Definition]:
    factors = parsed(visible(product))[0].items
    if len(factors) != len(formulas) or any(x.parts or x.sup for x in factors):
        raise unreadable(product, f"Expected a product of {len(formulas)} symbols before `be`.")
    found: dict[str, Definition] = {}
    for place, (factor, formula) in enumerate(zip(factors, formulas, strict=True)):
        # The last of the formulas is that of a factor which is usually written with a transpose.
        is_usually_turned = place == len(formulas) - 1 and formula != _UPPER
        is_turned = bool(factor.marks) != is_usually_turned
        turned = f"({formula})" + "^T" * is_turned
        body = filled(turned, {"A": matrix}, product[0])
        found.setdefault(factor.letter, Definition.of(_untransposed(factor), body, True))
    return list(found.values())


def _untransposed(factor: Item) -> Tokens:
    return tuple(takewhile(lambda x: x.text not in "^'", factor.tokens))
