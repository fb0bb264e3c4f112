"""A display, cut into its equations, and each equation into its sides."""

import re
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
from asymptote.checking.latex.rows import (
    BY_CASES,
    CONTINUING,
    SIGNS,
    begins_anew,
    brackets_opened,
    columns,
    is_aligned_at_first_sign,
    outside_brackets,
    rows,
)
from asymptote.checking.latex.tokens import Stream, Token, Tokens, spelled, unreadable, written
from asymptote.checking.latex.typography import is_upright, usual
from asymptote.errors import ReadingError

# The range that the aside r = d gives to r.
ONLY_LAST = "only d"
# Words after an equation: those that lead to another, and those that comment on this one.
_AND = re.compile(
    r"(and|where|with|so|hence|thus|then|or|i\.e|therefore|since|because"
    r"|denoting|writing|defining|noting|recalling)\b.*"
)
_COMMENT = re.compile(r"\(?(as|by|using|from|a\.s|almost|w\.p)\b.*")
_SIGN_OF_MEMBERSHIP = {"above": ">0", "below": "<0"}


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
        if cases := [x for side in self.sides for x in side if x.text == BY_CASES]:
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
    for row, names, remark in rows(formula):
        if found[-1].signs and begins_anew(row, gathered):
            found.append(Statement())
        elif chain and "".join(outside_brackets(row)).startswith("&="):
            # What stood beside the row above was an aside, and the chain goes on.
            found = [x for x in found if x is not chain and x.sides != [[]]] + [chain]
        chain = found[-1] if is_aligned_at_first_sign(row) else None
        for number, column in enumerate(cells := list(columns(row))):
            found += [Statement()] * bool(number)
            _add_row(column, found)
        chain = chain if chain and chain.signs and not cells[1:] else None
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


def _add_row(row: list[Token], found: list[Statement]) -> None:
    open_side = found[-1].sides[-1]
    if found[-1].signs and not open_side and row and row[0].text == found[-1].signs[-1].text:
        row = row[1:]  # a relation that is repeated after the line break
    elif open_side and row and usual(open_side[-1].text) == usual(row[0].text) in CONTINUING:
        open_side.pop()  # an operator that is repeated after the line break
    depth = brackets_opened(open_side)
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
            after = outside_brackets(row[position:])
            if not current.signs or (after and "=" not in after):  # a limit in law
                text, token, is_stop = r"\to", token._replace(text=r"\to"), False
        if is_outside and is_stop and (current.signs or current.sides == [[]]):
            found += [Statement()] * bool(current.signs)
        elif is_outside and text in SIGNS:
            if current.sides == [[]] and len(found) > 1:  # a comma before the next link
                found.pop()
            found[-1].signs.append(token)
            found[-1].sides.append([])
        else:
            depth += brackets_opened([token])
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
    texts = outside_brackets(tokens)
    commas = (k for k, x in enumerate(texts) if x == "," and "=" in texts[k:])
    goes_on = usual(spelled(tokens[length : length + 1])) in CONTINUING and "prob" not in text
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
