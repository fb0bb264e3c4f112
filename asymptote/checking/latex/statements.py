"""A display, cut into its equations, and each equation into its sides."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import pairwise, product

from asymptote.checking.latex import asides
from asymptote.checking.latex.asides import LONGEST_ASIDE
from asymptote.checking.latex.provisos import (
    is_proviso,
    qualified,
    says_large_sample,
    words_of_proviso,
)
from asymptote.checking.latex.tokens import Stream, Token, Tokens, spelled, unreadable, written
from asymptote.checking.latex.typography import (
    INEQUALITIES,
    MATRIX,
    RELATIONS,
    as_listed,
    in_bold,
    is_bold,
    is_matrix,
    is_upright,
    usual,
    visible,
)
from asymptote.errors import ReadingError

# The range that the aside r = d gives to r.
ONLY_LAST = "only d"
_OPENING = ("{", "(", "[", r"\{", r"\langle", MATRIX[0])
_CLOSING = ("}", ")", "]", r"\}", r"\rangle", MATRIX[1])
_SIGNS = (*RELATIONS, *INEQUALITIES, r"\propto")
_CONTINUING = (*_SIGNS, "+", "-", r"\cdot", "/")
_LABELLED = (r"\xrightarrow", r"\overset", r"\stackrel")
_APART = ("&", r"\quad", r"\qquad")
_REMARK = re.compile(
    r"(&|\\q?quad)+([(\[]?\\(text|mbox)\{([^{}=<>$]|\{[^{}]*\})*\}[)\]]?"
    r"|\\text(rm)?\{\((?!.*\)\}.*\\text).*\)\})[.,]?"
)
# Words after an equation: those that lead to another, and those that comment on this one.
_AND = re.compile(
    r"(and|where|with|so|hence|thus|then|or|i\.e|therefore|since|because"
    r"|denoting|writing|defining|noting|recalling)\b.*"
)
_COMMENT = re.compile(r"\(?(as|by|using|from|a\.s|almost|w\.p)\b.*")
_SIGN_OF_MEMBERSHIP = {"above": ">0", "below": "<0"}
# It stands for all the cases on the right of a relation.
_BY_CASES = r"\cases"


@dataclass
class Statement:
    """A chain of relations, with a sign between each two sides.

    `ranges` gives the last value of an index, as in r = 1, ..., d; or `ONLY_LAST`. `provisos`
    are the words beside it that limit it.
    """

    sides: list[list[Token]] = field(default_factory=lambda: [[]])
    signs: list[Token] = field(default_factory=list)
    label: str | None = None
    tag: str | None = None
    ranges: dict[str, str] = field(default_factory=dict)
    condition: list[Token] = field(default_factory=list)
    provisos: list[list[Token]] = field(default_factory=list)

    @property
    def words(self) -> str:
        """What its provisos add to the words after `check`."""
        return ", ".join(filter(None, map(words_of_proviso, self.provisos)))

    def is_condition(self) -> bool:
        return not self.signs and any(usual(x.text) == r"\ne" for x in self.sides[0])

    @property
    def distinct(self) -> tuple[str, ...]:
        """The two observations of the condition i ≠ j."""
        match = asides.DISTINCT.fullmatch(_usual(self.condition))
        return match.groups() if match else ()

    def checked_sides(self) -> list[Tokens]:
        _ = self.words
        if self.condition and not self.distinct:
            raise unreadable(self.condition, "Expected a claim for all values of its indices.")
        if cases := [x for side in self.sides for x in side if x.text == _BY_CASES]:
            raise unreadable(cases[:1], "Cases are not read. Expected an equation for each.")
        if not self.signs or any(sign.text == r"\propto" for sign in self.signs):
            raise unreadable(
                self.sides[0] or self.signs, r"Expected an equation, with =, \approx, \to or \sim."
            )
        for position, side in enumerate(self.sides):
            if not side:
                raise unreadable([self.signs[position - bool(position)]], "Expected two sides.")
        return [tuple(side) for side in self.sides]


def statements(formula: Tokens, gathered: bool = False) -> list[Statement]:
    """In a `gathered` display, no alignment shows whether a row goes on from the one above."""
    found = [Statement()]
    chain: Statement | None = None
    for row, names, remark in _rows(formula):
        if found[-1].signs and _begins_anew(row, gathered):
            found.append(Statement())
        elif chain and "".join(_outside_brackets(row)).startswith("&="):
            # What stood beside the row above was an aside, and the chain goes on.
            found = [x for x in found if x is not chain and x.sides != [[]]] + [chain]
        chain = found[-1] if _is_aligned_at_first_sign(row) else None
        for number, column in enumerate(columns := list(_columns(row))):
            found += [Statement()] * bool(number)
            _add_row(column, found)
        chain = chain if chain and chain.signs and not columns[1:] else None
        named = next((x for x in reversed(found) if x.sides != [[]]), found[-1])
        _add_words(remark, named, found)
        named.label, named.tag = named.label or names.get("label"), named.tag or names.get("tag")
    if not (found := [statement for statement in found if statement.sides != [[]]]):
        raise unreadable(formula, "Expected an equation.")
    for before, statement in list(pairwise(found)):
        if before.signs and statement.is_condition():
            before.condition = statement.sides[0]
            found.remove(statement)
    return found


def is_cut(before: Tokens, after: Tokens, gathered: bool) -> bool:
    """Whether an equation that begins in the one part of a display goes on in the other."""
    if not (before and after):
        return False
    try:
        parts = [len(statements(x, gathered)) for x in (before, after, before + after)]
    except ReadingError:  # one part shows nothing, or its fault is reported when it is read
        return False
    return parts[0] + parts[1] > parts[2]


def _is_aligned_at_first_sign(row: Tokens) -> bool:
    texts = [x for x in _outside_brackets(row) if x in ("&", "=")]
    return texts[:2] == ["&", "="] and "&" not in texts[2:]


def _rows(formula: Tokens) -> Iterator[tuple[Tokens, dict[str, str], list[Token]]]:
    stream = Stream(formula)
    while stream:
        row: list[Token] = []
        names: dict[str, str] = {}
        braces = 0
        while stream and (braces or not stream.skip("\\\\", r"\cr")):
            token = stream.take()
            braces += (token.text == "{") - (token.text == "}")
            if _begins_cases(token, row):
                stream.until(token.text.replace("begin", "end"), token)
                row = row[: -2 if spelled(row[-2:-1]) == r"\left" else None]
                row.append(token._replace(text=_BY_CASES, dress=token.text))
            elif is_matrix(token.text, row):
                row += as_listed(token, stream)
            elif token.text in (r"\label", r"\tag"):
                stream.skip("*")
                names[token.text[1:]] = written(stream.argument(token))
            elif (gap := asides.gap_at(token, stream)) is not None:
                row += gap
            elif token.text in (r"\eqno", r"\leqno"):
                names["tag"] = written([stream.take() for _ in range(len(stream))]).strip("{()}")
            elif token.text == "(" and stream.skip(r"\#", "#"):  # bookdown's label
                names["label"] = spelled(stream.until(")", token))
            else:
                row.append(token)
        stream.skip("*")
        ahead = "".join(map(stream.peek, range(12)))
        if re.match(r"\[-?[\d.]+(pt|mm|cm|ex|em|in|\\jot|\\\w*skip)\]", ahead):
            stream.option()
        row, number = asides.without_number(row)
        names |= {"tag": number} if number else {}
        if {x.text for x in row} - {"&", "=", r"\quad"} == {r"\vdots"}:  # more rows of the sort
            continue
        shown = _without_remark(row)
        plain = visible(_with_gaps_as_commas(asides.with_formulas_outside_words(shown)))
        yield _without_idle_braces(plain), names, row[len(shown) :]


def _begins_cases(token: Token, row: list[Token]) -> bool:
    """With nothing before it in its row, a brace only gathers a system of equations."""
    is_braced = [usual(x.text) for x in row[-2:]] == [r"\left", r"\{"]
    is_cases = token.text in (r"\begin{cases}", r"\begin{dcases}") or (
        is_braced and token.text in (r"\begin{array}", r"\begin{matrix}", r"\begin{aligned}")
    )
    return is_cases and "=" in _outside_brackets(tuple(row))[-12:]


def _without_remark(row: list[Token]) -> Tokens:
    """The row without words that are set apart at its end, such as "by (3)"."""
    for start, token in enumerate(row):
        is_complete = start and usual(row[start - 1].text) not in (*_CONTINUING, *_APART)
        if is_complete and token.text in _APART and _is_remark(row[:start], row[start:]):
            return tuple(row[:start])
    return tuple(row)


def _with_gaps_as_commas(row: Tokens) -> Tokens:
    """A wide gap between two equations parts them, with any words of any language that it holds."""
    texts = _outside_brackets(row)
    for start in (k for k, text in enumerate(texts) if text in _APART[1:] and "=" in texts[:k]):
        stream, words = Stream(row[start:]), Tokens()
        while stream.skip(*_APART[1:]):
            if stream.peek() == r"\text" and stream.peek(1) == "{":
                ahead = Stream(row[len(row) - len(stream) :])
                said = ahead.argument(ahead.take())
                if ahead.peek() in _APART[1:]:
                    stream, words = ahead, said
        end = len(row) - len(stream)
        is_apart = "=" in texts[end + 1 :] and not {texts[start - 1], texts[end]} & {
            *_CONTINUING,
            "&",
        }
        if is_apart:
            gap = row[start:end] if is_proviso(words) else (row[start]._replace(text=","),)
            return (*row[:start], *gap, *_with_gaps_as_commas(row[end:]))
    return row


def _is_remark(before: list[Token], end: list[Token]) -> bool:
    """Words alone; or after an equation, round brackets that hold words or a second equation."""
    if _REMARK.fullmatch(spelled(end)):
        return True
    shown = tuple(x for x in end if x.text not in (*_APART, r"\left", r"\right"))
    outside = "".join(_outside_brackets(shown)).rstrip(".,")
    signs = (r"\text", r"\mbox", r"\forall", r"\because", *["="] * (end[0].text == "&"))
    has_words = any(x.text in signs for x in end)
    return outside == "(" and has_words and "=" in _outside_brackets(tuple(before))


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
        depth = sum((usual(x.text) in _OPENING) - (usual(x.text) in _CLOSING) for x in inside)
        if before in ("_", "^") or not (depth or "=" in _outside_brackets(tuple(inside))):
            found += [token, *inside, closing]
        else:
            found += [in_bold(x) if is_bold(token) else x for x in inside]
    return tuple(found)


def _group(opening: Token, stream: Stream) -> list[Token]:
    return [*stream.until("}", opening), Token("}", opening.place)]


def _columns(row: Tokens) -> Iterator[list[Token]]:
    """The equations that stand side by side in a row, without alignment marks or empty braces."""
    texts = _outside_brackets(row)
    start = 0
    for place, text in enumerate(texts):
        if (
            text == "&"
            and "=" in texts[start:place]
            and texts[place - 1] not in (*_CONTINUING, "&")
        ):
            after = [x for x in texts[place:] if x != "&"]
            if "=" in after and after[0] not in _CONTINUING:
                yield _bare(row[start:place])
                start = place
    yield _bare(row[start:])


def _bare(row: Tokens) -> list[Token]:
    tokens = [token for token in row if token.text != "&"]
    tokens = tokens[2:] if spelled(tokens[:2]) == "{}" else tokens
    is_padded = spelled(tokens[-2:]) == "{}" and usual(spelled(tokens[-3:-2])) in _CONTINUING
    return tokens[:-2] if is_padded else tokens


def _outside_brackets(row: Tokens) -> list[str]:
    """The texts of the tokens, with = for any relation, and nothing for those in brackets."""
    depth, texts = 0, []
    for token in row:
        text = usual(token.text)
        texts.append("" if depth else "=" if text in (*RELATIONS, *_LABELLED) else text)
        depth += (text in _OPENING) - (text in _CLOSING)
    return texts


def _begins_anew(row: Tokens, gathered: bool) -> bool:
    """Whether a row has a left side of its own, or goes on from the row above."""
    texts = _outside_brackets(row)
    first = next((usual(x.text) for x in row if x.text not in ("&", "{", "}")), "=")
    if "=" not in texts or first in RELATIONS:
        return False
    is_aligned = texts[0] != "&" and "&" in texts[: texts.index("=") + 2]
    return first not in _CONTINUING or is_aligned or (gathered and first == "-")


def _add_row(row: list[Token], found: list[Statement]) -> None:
    open_side = found[-1].sides[-1]
    if found[-1].signs and not open_side and row and row[0].text == found[-1].signs[-1].text:
        row = row[1:]  # a relation that is repeated after the line break
    elif open_side and row and usual(open_side[-1].text) == usual(row[0].text) in _CONTINUING:
        open_side.pop()  # an operator that is repeated after the line break
    depth = sum((usual(x.text) in _OPENING) - (usual(x.text) in _CLOSING) for x in open_side)
    position = 0
    while position < len(row):
        token, text, current = row[position], usual(row[position].text), found[-1]
        before = spelled(current.sides[-1][-1:])
        is_outside = not depth and before not in ("_", "^")
        is_factor = text in ("n", "N", "m", "d") and bool(before)
        ahead = row[position:]
        if is_outside and not is_factor and (length := _aside(ahead[:LONGEST_ASIDE], found)):
            position += length
            found += [Statement()] * bool(current.signs)
            continue
        if is_outside and (length := _prose(ahead, found)):
            position += length
            continue
        if is_outside and current.signs and (member := asides.MEMBERSHIP.match(_usual(ahead))):
            row[position : position + asides.token_count(ahead, member.end())] = [
                token._replace(text=x) for x in _SIGN_OF_MEMBERSHIP.get(member.lastgroup or "", "")
            ]
            continue
        position += 1
        if text == r"\in" and re.match(
            r"\\?arg", spelled(row[position : position + 6]).lstrip("{")
        ):
            text, token = "=", token._replace(text="=")  # the maximum is taken to be unique
        is_decimal = text == "." and spelled(row[position : position + 1]).isdigit()
        if text == "," and usual(before) == r"\dots" and spelled(ahead[1:2]) in ("+", "-"):
            continue
        is_stop = text in (",", ";", ".", r"\implies") and not is_decimal
        if text == r"\implies" and current.sides[-1]:
            after = _outside_brackets(tuple(row[position:]))
            if not current.signs or (after and "=" not in after):  # a limit in law
                text, token, is_stop = r"\to", token._replace(text=r"\to"), False
        if is_outside and is_stop and (current.signs or current.sides == [[]]):
            found += [Statement()] * bool(current.signs)
        elif is_outside and text in _SIGNS:
            if current.sides == [[]] and len(found) > 1:  # a comma before the next link
                found.pop()
            found[-1].signs.append(token)
            found[-1].sides.append([])
        else:
            depth += (text in _OPENING) - (text in _CLOSING)
            current.sides[-1].append(token)


def _prose(tokens: list[Token], found: list[Statement]) -> int:
    """The number of tokens in words that start here, with any mathematics that belongs to them."""
    if tokens[0].text != "{" or not is_upright(tokens[0]):
        return 0
    words = Stream(tokens[1:]).until("}", tokens[0])
    text, length = written(words).lower(), len(words) + 2
    is_closed = any(x.signs for x in found[-2:]) and (found[-1].sides[-1] or not found[-1].signs)
    if written(words).isupper():  # a name, such as IF
        return 0
    if _AND.fullmatch(text) and not text.startswith("with prob"):
        found += [Statement()] * bool(found[-1].signs)
        return length
    if not is_closed or not (is_proviso(words) or _COMMENT.fullmatch(text)):
        return 0
    # It runs up to a comma that another equation follows, unless this equation goes on at once.
    texts = _outside_brackets(tuple(tokens))
    commas = (k for k, x in enumerate(texts) if x == "," and "=" in texts[k:])
    goes_on = usual(spelled(tokens[length : length + 1])) in _CONTINUING and "prob" not in text
    said = tokens[: length if goes_on else next(commas, len(tokens))]
    _add_words(said, next(x for x in reversed(found) if x.signs), found)
    return len(said)


def _add_words(words: list[Token], statement: Statement, display: list[Statement]) -> None:
    """Words beside a statement change its last sign, or limit it, or only give a reason."""
    if not words:
        return
    if statement.signs:
        sign = statement.signs[-1]
        is_exact = all(
            {usual(x.text) for x in each.signs} <= {"="} and not any(map(_has_limit, each.sides))
            for each in display
        )
        if is_exact and says_large_sample(words):
            statement.signs[-1] = sign._replace(text=r"\approx")
        elif other := qualified(sign, usual(sign.text), words):
            # A remainder already says how approximate it is.
            if sign.text != "=" or not _has_limit(statement.sides[-1]):
                statement.signs[-1] = other
            return
    statement.provisos += [words] * is_proviso(words)


def _has_limit(side: list[Token]) -> bool:
    return any(x.text in ("O", "o") for x in side) or "lim" in spelled(side)


def _usual(tokens: list[Token]) -> str:
    return "".join(usual(token.text) for token in tokens[:LONGEST_ASIDE])


def _are_indices(letters: str, found: list[Statement]) -> bool:
    """Whether the equation that has just ended has these letters on its left, after a script."""
    if len(found) < 2 or found[-1].sides != [[]]:
        return False
    left = spelled(found[-2].sides[0])
    return all(re.search(rf"[_^](\{{[^{{}}]*)?{x}", left) for x in letters.split(","))


def _aside(tokens: list[Token], found: list[Statement]) -> int:
    """The number of tokens in an aside that starts here, if one does."""
    if (match := asides.LAST_ENTRY.match(_usual(tokens))) and _are_indices(match["letters"], found):
        found[-2].ranges |= dict.fromkeys(match["letters"].split(","), ONLY_LAST)
        return len(match.group())
    if not (aside := asides.aside_at(tokens, stands_alone=found[-1].sides == [[]])):
        return 0
    (match, length), last = aside, next((x for x in reversed(found) if x.signs), None)
    if match.re in asides.RANGES:
        for statement, letter in product(found, match["letters"].split(",")):
            statement.ranges.setdefault(letter, match["last"])
    elif match.re is asides.DISTINCT:
        if not last:
            return 0
        end = asides.token_count(tokens, match.end())
        last.condition = tokens[end - 3 : end]
    elif match.re is asides.LARGE_SAMPLE and last:
        _add_words(tokens[:length], last, found)
    return length
