"""Statements that say the same as a plain relation, put as that relation."""

import re
from dataclasses import replace

from asymptote.checking.latex.statements import Statement
from asymptote.checking.latex.tokens import Token, around
from asymptote.checking.latex.typography import usual, visible

_OMITTED = re.compile(
    r"[-+] (\\dots|\{ (h i g h e r|h \. o \. t|H \. O \. T|s m a l l e r) [^{}]*\}) $"
)
_AT = re.compile(r"\{ a t \} (?P<point>\S+ = [^=,]+? )([.,] )?")
_CONSTANT = re.compile(r"[-+] (\{ [cC] o n s t [^{}]*\}|c o n s t) (?=$|\+ (\\mathcal\{O\}|[Oo]) )")
_SCRIPT = r"(?:_ (?:\{ [^{}]*(?:\{ [^{}]*\} [^{}]*)*\} |\S+ ))?"
_PROBABILITY = re.compile(
    rf"(?P<limit>\\lim {_SCRIPT})?(?:P |\\Pr |\\mathbb\{{P\}} |\{{ P r (?:o b )?\}} ){_SCRIPT}"
    r"(?:\(|\[|\\\{) (?P<size>.+ )(?P<sign>>|\\ge|<|\\le) "
    r"\\(?:varepsilon|delta|eta) (?P<given>\| [^()]+ )?(?:\)|\]|\\\}) "
)
_NAMED_LIMIT = re.compile(r"\S+ (_ (\{ )?\\infty (\} )?)?|\\mathbb\{G\} (?!_ (\{ )?[nN] )[^-+]*")
_CDF = re.compile(
    rf"(?:P |\\Pr |\\mathbb\{{P\}} ){_SCRIPT}(?:\(|\[|\\\{{) "
    r"(?P<variable>.+ )(?:\\le|<) (?P<value>\S+) (?:\)|\]|\\\}) "
)


def plain_statement(statement: Statement) -> Statement:
    for paraphrase in (
        _at_a_point,
        _as_limit,
        _as_limit_in_law,
        _without_named_limit,
        up_to_a_constant,
        _as_series,
    ):
        statement = paraphrase(statement)
    return statement


def _text(side: list[Token]) -> str:
    return "".join(usual(token.text) + " " for token in side)


def _part(match: re.Match[str], group: str | int = 0) -> slice:
    return slice(*(match.string.count(" ", 0, place) for place in match.span(group)))


def _at_a_point(statement: Statement) -> Statement:
    """In "A = B at θ = θ̂", each side is taken at that point."""
    if len(statement.provisos) != 1 or not all(statement.sides):
        return statement
    said = list(visible(tuple(statement.provisos[0])))
    if not (match := _AT.fullmatch(_text(said))):
        return statement
    point = said[_part(match, "point")]
    sides = [around(r"(", side, r")_{") + around("", point, "}") for side in statement.sides]
    return replace(statement, sides=sides, provisos=[])


def _as_limit_in_law(statement: Statement) -> Statement:
    """P(W ≤ x) → P(χ² ≤ x) is W → χ²."""
    matches = [x for side in statement.sides if (x := _CDF.fullmatch(_text(side)))]
    if len(matches) != 2 or len(statement.signs) != 1 or usual(statement.signs[0].text) == "=":
        return statement
    if matches[0]["value"] != matches[1]["value"] or not matches[1]["variable"].startswith(r"\chi"):
        return statement
    pairs = zip(statement.sides, matches, strict=True)
    return replace(statement, sides=[side[_part(x, "variable")] for side, x in pairs])


def _without_named_limit(statement: Statement) -> Statement:
    """In T → Z ~ N(0, 1), the letter only names the limit. So does the bridge 𝔾f or 𝔾_P f."""
    sides, signs = statement.sides, statement.signs
    if [usual(x.text) for x in signs[-2:]] != [r"\to", r"\sim"]:
        return statement
    if not _NAMED_LIMIT.fullmatch(_text(sides[-2])):
        return statement
    return replace(statement, sides=[*sides[:-2], sides[-1]], signs=signs[:-1])


def up_to_a_constant(statement: Statement, is_said: bool = False) -> Statement:
    """A ∝ B and A = B + const are claims about the gradients, of the logarithms or of the sides."""
    signs = [usual(x.text) for x in statement.signs]
    constants = [_CONSTANT.search(_text(side)) for side in statement.sides]
    if r"\propto" not in signs and not (is_said or any(constants)):
        return statement
    if not all(statement.sides) or not set(signs) <= {"=", r"\propto", r"\approx"}:
        return statement
    sides = [
        (side[: _part(constant).start] + side[_part(constant).stop :] if constant else side) or side
        for side, constant in zip(statement.sides, constants, strict=True)
    ]
    equal = [x._replace(text="=") if x.text == r"\propto" else x for x in statement.signs]
    gradients = [around(r"\nabla[(", x, ")]") for x in sides]
    added = replace(statement, sides=gradients, signs=equal, is_up_to_a_constant=True)
    if r"\propto" not in signs:
        return added
    logarithms = [around(r"\nabla[\log(", x, ")]") for x in sides]
    return replace(added, sides=logarithms, as_logarithm=added)


def _as_series(statement: Statement) -> Statement:
    """A = B + ... is A ≈ B."""
    sides, signs = list(statement.sides), list(statement.signs)
    for place, side in enumerate(sides):
        if signs and (omitted := _OMITTED.search(_text(side))):
            sides[place] = side[: _part(omitted).start]
            for beside in {max(place - 1, 0), min(place, len(signs) - 1)}:
                if usual(signs[beside].text) == "=":
                    signs[beside] = signs[beside]._replace(text=r"\approx")
    return replace(statement, sides=sides, signs=signs)


def _as_limit(statement: Statement) -> Statement:
    """The statement X → 0 if this says so by a probability, and else the statement itself."""
    if len(statement.signs) != 1:
        return statement
    left, right = statement.sides
    match = _PROBABILITY.fullmatch(_text(left))
    if not match or bool(match["limit"]) != (usual(statement.signs[0].text) == "="):
        return statement
    if match["given"] and not re.fullmatch(r"(\\?\| )[^|]*\1", match["size"]):
        return statement
    if [token.text for token in right] != ["0" if match["sign"] in (">", r"\ge") else "1"]:
        return statement
    sign = statement.signs[0]
    sides = [left[_part(match, "size")], [Token("0", sign.place)]]
    if match["given"]:  # a posterior concentrates as its mean square vanishes
        sides[0] = around("E[", sides[0], "^2") + around("", left[_part(match, "given")], "]")
    return replace(statement, sides=sides, signs=[sign._replace(text=r"\to")])
