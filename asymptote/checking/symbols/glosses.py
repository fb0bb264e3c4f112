"""What a manuscript's own prose says of its symbols, as lets for a survey to offer."""

import re
from collections.abc import Iterator, Sequence

from asymptote.checking.latex.tokens import Token, Tokens, written
from asymptote.checking.symbols.meanings import ADDITIVE, OF_A_FAMILY, PARTS, Role
from asymptote.checking.symbols.phrases import meaning_of

_INLINE = re.compile(r"\$([^$]{1,200})\$")
_SAID = re.compile(
    r" ?(?:is|are|be|denotes?|represents?|,)? ((?:the|an?) (?:\$[^$]*\$|[\w -])+?)"
    r"(?= ?[.,;:(]| (?:and|which|where|with|that|is|are|given|defined|as|in|by|from)\b)"
)
_NAMED = re.compile(r"\b(?:the|with|and|corresponding)(?=((?: [\w-]+){1,5}) ?$)", re.I)
_SYMBOL = re.compile(r"([^-+,[(=]+?)(\([^()]*\))? ?(:?=|\\equiv|\\in\b|$)")
_OF_A_POINT = re.compile(r"[^_^]*\\(theta|beta|vartheta)")
_HATTED = (Role.RESIDUALS, Role.FITTED)
# Words for other roles, as in "the matrix X" or "the estimator V", too often mean something else.
_TELLING = {
    *ADDITIVE - {Role.LOSS, Role.MOMENT, Role.CUMULANT}, *OF_A_FAMILY - {Role.TRIALS}, *PARTS,
    *_HATTED, Role.SIZE, Role.DIMENSION, Role.PRIOR, Role.IDENTITY, Role.DESIGN, Role.RESPONSE,
    Role.COEFFICIENTS, Role.ERRORS, Role.HAT_MATRIX, Role.LEVERAGES, Role.PREDICTOR, Role.LINK,
    Role.INSTRUMENTS, Role.ONES,
}  # fmt: skip


def glosses_in(prose: Sequence[Token | Tokens]) -> Iterator[str]:
    """The text of a `let` for each "S is the score" or "the score S"."""
    text = "".join(
        " " * x.after_space + x.text * (x.text not in "{}" and x.text[0] != "\\")
        if isinstance(x, Token)
        else f" ${written(x).replace('$', '')}$"
        for x in prose
    ).replace("~", " ")
    for formula in _INLINE.finditer(text):
        if not (symbol := _SYMBOL.match(formula[1])):
            continue
        said = _SAID.match(text, formula.end(), formula.end() + 300)
        named = _NAMED.finditer(text, max(formula.start() - 80, 0), formula.start())
        for match in filter(None, (said, *named)):
            meaning = meaning_of(re.sub(r"\$\w( ?\\times ?\w)?\$(-dimensional)?", "", match[1]))
            if meaning and _is_telling(symbol[1], meaning.role):
                yield f"{symbol[1]} be {meaning}"


def _is_telling(symbol: str, role: Role) -> bool:
    if role in (Role.PARAMETER, Role.TARGET, Role.RESTRICTED):
        return bool(_OF_A_POINT.match(symbol))
    is_plain = "hat" not in symbol and (role is not Role.SIZE or symbol in tuple("nmNT"))
    return role in _TELLING and (is_plain or role in _HATTED)
