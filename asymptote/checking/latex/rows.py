"""A display, cut into its rows and columns, each apart from its number and its remark."""

import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from asymptote.checking.latex import asides
from asymptote.checking.latex.provisos import is_proviso
from asymptote.checking.latex.tokens import (
    UNITS,
    Stream,
    Token,
    Tokens,
    spelled,
    unreadable,
    written,
)
from asymptote.checking.latex.typography import (
    DIFFERS,
    INEQUALITIES,
    MATRIX,
    RELATIONS,
    in_bold,
    is_bold,
    is_upright,
    usual,
    visible,
)

_OPENING = ("{", "(", "[", r"\{", r"\langle", MATRIX[0])
_CLOSING = ("}", ")", "]", r"\}", r"\rangle", MATRIX[1])
SIGNS = (*RELATIONS, *INEQUALITIES, DIFFERS, r"\propto")
CONTINUING = (*SIGNS, "+", "-", r"\cdot", "/")
_LABELLED = (r"\xrightarrow", r"\overset", r"\stackrel")
_CELL_ENDS = {"&": ",", "\\\\": ";"}
_APART = ("&", r"\quad", r"\qquad")
# Any other tag is only a name.
_CONDITIONAL_TAG = re.compile(r"(?i)(if|when|unless|under|provided|assuming) ")
_REMARK = re.compile(
    r"(&|\\q?quad)+([(\[]?\\(text|mbox)\{([^{}=<>$]|\{[^{}]*\})*\}[)\]]?"
    r"|\\text(rm)?\{\((?!.*\)\}.*\\text).*\)\})[.,]?"
)
# With a colon at its end, \textbf{...} holds a heading, and no bold letters.
_EMPHASES = (r"\textbf", r"\textit", r"\textsf", r"\textsc", r"\emph")
_HEADING = re.compile(r"\{[^{}]+(:\}|[a-z]{3}\}:(?!=))")
# It stands for all the cases on the right of a relation.
BY_CASES = r"\cases"


class Row(NamedTuple):
    """`names` holds its label and its tag. The `remark` is set apart at its end."""

    tokens: Tokens
    names: dict[str, str]
    remark: list[Token]


class Column(NamedTuple):
    """A row's part after its `start`-th &, without alignment marks or empty braces.

    It `goes_on` if it continues its own one of several equations that stand side by side above.
    """

    start: int
    tokens: list[Token]
    goes_on: bool = False


def brackets_opened(tokens: Iterable[Token]) -> int:
    """Less those that are closed."""
    return sum((usual(x.text) in _OPENING) - (usual(x.text) in _CLOSING) for x in tokens)


def rows(formula: Tokens) -> Iterator[Row]:
    stream = Stream(formula)
    while stream:
        row: list[Token] = []
        names: dict[str, str] = {}
        tagged, braces = list[Token](), 0
        while stream and (braces or not stream.skip("\\\\", r"\cr")):
            token = stream.take()
            braces += (token.text == "{") - (token.text == "}")
            if begins_cases(token, row):
                stream.until(token.text.replace("begin", "end"), token)
                row = row[: -2 if spelled(row[-2:-1]) == r"\left" else None]
                row.append(token._replace(text=BY_CASES, dress=token.text))
            elif _is_matrix(token.text, row):
                row += _as_listed(token, stream)
            elif token.text in (r"\label", r"\tag"):
                stream.skip("*")
                name = stream.argument(token)
                names[token.text[1:]] = written(name)
                tagged += name * (
                    token.text == r"\tag" and bool(_CONDITIONAL_TAG.match(written(name)))
                )
            elif token.text in _EMPHASES and _HEADING.match("".join(map(stream.peek, range(60)))):
                row.append(token._replace(text=r"\text"))
            elif (gap := asides.gap_at(token, stream)) is not None:
                row += gap
            elif token.text in (r"\eqno", r"\leqno"):
                names["tag"] = written([stream.take() for _ in range(len(stream))]).strip("{()}")
            elif token.text == "(" and stream.peek() in (r"\#", "#") and stream.peek(1).isalpha():
                stream.take()  # bookdown's label
                names["label"] = spelled(stream.until(")", token))
            else:
                row.append(token)
        stream.skip("*")
        ahead = "".join(map(stream.peek, range(12)))
        if re.match(rf"\[-?[\d.]+({UNITS}|\\jot|\\\w*skip)\]", ahead):
            stream.option()
        row, number = asides.without_number(row)
        names |= {"tag": number} if number else {}
        if {x.text for x in row} - {"&", "=", r"\quad"} == {r"\vdots"}:  # more rows of the sort
            continue
        shown = _without_remark(row)
        plain = visible(_with_gaps_as_commas(asides.with_formulas_outside_words(shown)))
        yield Row(_without_idle_braces(plain), names, tagged or row[len(shown) :])


def begins_cases(token: Token, row: list[Token]) -> bool:
    """With nothing before it in its row, a brace only gathers a system of equations."""
    is_braced = [usual(x.text) for x in row[-2:]] == [r"\left", r"\{"]
    is_cases = token.text in (r"\begin{cases}", r"\begin{dcases}") or (
        is_braced and token.text in (r"\begin{array}", r"\begin{matrix}", r"\begin{aligned}")
    )
    return is_cases and "=" in outside_brackets(row)[-12:]


def _is_matrix(opening: str, before: list[Token]) -> bool:
    is_in_brackets = spelled(before[-1:]) in ("(", "[")
    return bool(re.fullmatch(r"\\begin\{\w*matrix\}", opening)) or (
        opening == r"\begin{array}" and is_in_brackets
    )


def _as_listed(opening: Token, stream: Stream) -> list[Token]:
    """A matrix as (a, b; c, d), with a semicolon after each row but the last."""
    if opening.text == r"\begin{array}":
        stream.argument(opening)
    if "vmatrix" in opening.text.lower():
        raise unreadable([opening], r"Expected \det and a matrix in brackets.")
    cells = stream.until(opening.text.replace("begin", "end"), opening)
    while spelled(cells[-1:]) in ("\\\\", ",", ".") and spelled(cells[-2:]) not in (
        "..",
        r"\right.",
    ):
        cells = cells[:-1]
    inside = [x._replace(text=_CELL_ENDS.get(x.text, x.text)) for x in cells]
    return [opening._replace(text=MATRIX[0]), *inside, opening._replace(text=MATRIX[1])]


def _without_remark(row: list[Token]) -> Tokens:
    """The row without words that are set apart at its end, such as "by (3)"."""
    for start, token in enumerate(row):
        is_complete = start and usual(row[start - 1].text) not in (*CONTINUING, *_APART)
        is_reason = token.text == r"\because" and not (
            brackets_opened(row[:start]) or any(usual(x.text) == r"\implies" for x in row[start:])
        )
        if is_reason or (
            is_complete and token.text in _APART and _is_remark(row[:start], row[start:])
        ):
            return tuple(row[:start])
    return tuple(row)


def _with_gaps_as_commas(row: Tokens) -> Tokens:
    """A wide gap parts an equation from the next, or from a condition. It may hold any words."""
    texts = outside_brackets(row)
    for start in (k for k, text in enumerate(texts) if text in _APART[1:] and "=" in texts[:k]):
        stream, words = Stream(row[start:]), Tokens()
        while stream.skip(*_APART[1:]):
            if stream.peek() == r"\text" and stream.peek(1) == "{":
                ahead = Stream(row[len(row) - len(stream) :])
                said = ahead.argument(ahead.take())
                if ahead.peek() in _APART[1:]:
                    stream, words = ahead, said
        end = len(row) - len(stream)
        is_apart = _stands_alone(row[end:]) and not {texts[start - 1], texts[end]} & {
            *CONTINUING,
            "&",
        }
        if is_apart:
            gap = row[start:end] if is_proviso(words) else (row[start]._replace(text=","),)
            return (*row[:start], *gap, *_with_gaps_as_commas(row[end:]))
    return row


def _stands_alone(rest: Tokens) -> bool:
    """Whether the rest of a row holds an equation, or is a condition."""
    return "=" in outside_brackets(rest)[1:] or asides.is_condition(rest)


def _is_remark(before: list[Token], end: list[Token]) -> bool:
    """Words alone; or after an equation, round brackets that hold words or a second equation."""
    if _REMARK.fullmatch(spelled(end)):
        return True
    unseen = (*_APART, *"{}", r"\left", r"\right", r"\text", r"\mbox")
    shown = tuple(x for x in end if x.text not in unseen)
    outside = "".join(outside_brackets(shown)).rstrip(".,")
    signs = (r"\text", r"\mbox", r"\forall", r"\because", *["="] * (end[0].text == "&"))
    has_words = any(x.text in signs for x in end)
    return outside == "(" and has_words and "=" in outside_brackets(before)


def _without_idle_braces(row: Tokens) -> Tokens:
    r"""Braces do not show. So those of \boxed{a = b} or \mathbf{y = Xb} must not hide the sign."""
    stream, found = Stream(row), list[Token]()
    while stream:
        token, before = stream.take(), spelled(found[-1:])
        is_argument = before in ("_", "^", "}", r"\frac", r"\sqrt")
        if token.text != "{" or is_upright(token) or (is_argument and not token.dress):
            found += [token, *(_group(token, stream) if token.text == "{" else ())]
            continue
        *inside, closing = _group(token, stream)
        inside = list(_without_idle_braces(tuple(inside)))
        depth = brackets_opened(inside)
        if before in ("_", "^") or not (depth or "=" in outside_brackets(inside)):
            found += [token, *inside, closing]
        else:
            found += [in_bold(x) if is_bold(token) else x for x in inside]
    return tuple(found)


def _group(opening: Token, stream: Stream) -> list[Token]:
    return [*stream.until("}", opening), Token("}", opening.place)]


def columns(row: Tokens, above: Collection[int]) -> Iterator[Column]:
    """The equations that stand side by side in a row. `above` are the starts of those above it."""
    texts = outside_brackets(row)
    marks = [k for k, text in enumerate(texts) if text == "&"]
    if len(above) > 1:
        parts = list(_cut_as_above(row, marks, above))
        is_whole = all(x.goes_on or _stands_alone(tuple(x.tokens)) for x in parts)
        if is_whole and any(x.goes_on for x in parts):
            yield from parts
            return
    start = first = 0
    for number, place in enumerate(marks, 1):
        cell = _bare(row[start:place])
        is_complete = "=" in texts[start:place] and usual(cell[-1].text) not in CONTINUING
        after = next((x for x in texts[place:] if x != "&"), "")
        if is_complete and after not in CONTINUING and _stands_alone(row[place:]):
            yield Column(first, cell)
            start, first = place, number
    yield Column(first, _bare(row[start:]))


def _cut_as_above(row: Tokens, marks: list[int], above: Collection[int]) -> Iterator[Column]:
    """What the row has under each of the equations above. `marks` are the places of its &."""
    places = [0, *(mark + 1 for mark in marks), len(row)]
    starts = sorted(start for start in above if start <= len(marks))
    for start, end in pairwise([*starts, -1]):
        if tokens := _bare(cell := row[places[start] : places[end]]):
            goes_on = usual(tokens[0].text) in CONTINUING and not begins_anew(cell, gathered=False)
            yield Column(start, tokens, goes_on)


def _bare(row: Tokens) -> list[Token]:
    tokens = [token for token in row if token.text != "&"]
    tokens = tokens[2:] if spelled(tokens[:2]) == "{}" else tokens
    is_padded = spelled(tokens[-2:]) == "{}" and usual(spelled(tokens[-3:-2])) in CONTINUING
    return tokens[:-2] if is_padded else tokens


def outside_brackets(row: Sequence[Token]) -> list[str]:
    """The texts of the tokens, with = for any relation, and nothing for those in brackets."""
    depth, texts = 0, []
    for token in row:
        text = usual(token.text)
        texts.append("" if depth else "=" if text in (*RELATIONS, *_LABELLED) else text)
        depth += brackets_opened([token])
    return texts


def is_aligned_at_first_sign(row: Tokens) -> bool:
    texts = [x for x in outside_brackets(row) if x in ("&", "=")]
    return texts[:2] == ["&", "="] and "&" not in texts[2:]


def begins_anew(row: Tokens, gathered: bool) -> bool:
    """Whether a row has a left side of its own, or goes on from the row above."""
    texts = outside_brackets(row)
    first = next((usual(x.text) for x in row if x.text not in ("&", "{", "}")), "=")
    if "=" not in texts or first in RELATIONS:
        # Any other sign shows a left side of its own only where it is aligned.
        has_sign = any(a == "&" and usual(b) in SIGNS for a, b in pairwise(texts))
        return has_sign and texts[0] != "&" and first not in CONTINUING
    is_aligned = texts[0] != "&" and "&" in texts[: texts.index("=") + 2]
    return first not in CONTINUING or is_aligned or (gathered and first == "-")
