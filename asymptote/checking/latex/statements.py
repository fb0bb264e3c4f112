"""A display, cut into its equations, and each equation into its sides."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from itertools import dropwhile, pairwise, product
from operator import is_not

from asymptote.checking.latex import asides
from asymptote.checking.latex.asides import text_ahead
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
from asymptote.checking.latex.typography import is_upright, usual, visible
from asymptote.errors import ReadingError

# The range that the aside r = d gives to r.
ONLY_LAST = "only d"
# Words after an equation: those that lead to another, and those that comment on this one.
_AND = re.compile(
    r"(and|where|with|so|hence|thus|then|or|i\.e|therefore|since|because"
    r"|denoting|writing|defining|noting|recalling|as well as|(by|from) which)\b.*"
)
_WHERE = re.compile("where|with|denoting|writing|defining")
_COMMENT = re.compile(r"\(?(as|by|using|from|a\.s|almost|w\.p)\b.*")
_REFERENCE = re.compile(r"\([\d.]+[a-z]?\)|\\(eq)?ref\{[^{}]*\}")
_SIGN_OF_MEMBERSHIP = {"above": ">0", "below": "<0"}


@dataclass
class Statement:
    """A chain of relations, with a sign between each two sides.

    `ranges` gives the last value of an index, as in r = 1, ..., d; or `ONLY_LAST`. `provisos`
    are the words and formulas beside it that limit it, and `condition` is i ≠ j.
    """

    sides: list[list[Token]] = field(default_factory=lambda: [[]])
    signs: list[Token] = field(default_factory=list)
    label: str | None = None
    tag: str | None = None
    ranges: dict[str, str] = field(default_factory=dict)
    condition: list[Token] = field(default_factory=list)
    provisos: list[list[Token]] = field(default_factory=list)
    # For A ∝ B, what it says if A is a logarithm: that they differ by a constant.
    as_logarithm: "Statement | None" = None
    # Whether its sides have been made the gradients of those on the page.
    is_up_to_a_constant: bool = False
    # Whether a word such as "where" leads into it.
    explains: bool = False

    @property
    def words(self) -> str:
        """What its provisos add to the words after `check`."""
        return ", ".join(filter(None, map(words_of_proviso, self.provisos)))

    @property
    def is_empty(self) -> bool:
        return self.sides == [[]]

    @property
    def distinct(self) -> tuple[str, ...]:
        """The two observations of the condition i ≠ j."""
        match = asides.DISTINCT.fullmatch(text_ahead(self.condition))
        return match.groups() if match else ()

    def checked_sides(self) -> list[Tokens]:
        _ = self.words
        if cases := [x for side in self.sides for x in side if x.text == BY_CASES]:
            raise unreadable(cases[:1], "Expected cases only as the whole right side of a claim.")
        if not self.signs or any(sign.text == r"\propto" for sign in self.signs):
            raise unreadable(
                self.sides[0] or self.signs, r"Expected an equation, with =, \approx, \to or \sim."
            )
        for position, side in enumerate(self.sides):
            if not side:
                raise unreadable([self.signs[position - bool(position)]], "Expected two sides.")
        return [tuple(side) for side in self.sides]


def statements(
    formula: Tokens, gathered: bool = False, retyped: Callable[[Tokens], Tokens] | None = None
) -> list[Statement]:
    """In a `gathered` display, no alignment shows whether a row goes on from the one above.

    Each row is first `retyped` as the `let` marks say.
    """
    found = [Statement()]
    chain: Statement | None = None
    # Each limits the statements from this one on.
    premises: list[tuple[Statement, list[Token]]] = []
    # The latest statement of each column, by the column's start.
    above: dict[int, Statement] = {}
    for row, names, remark in rows(formula):
        if retyped:
            row, remark = (
                retyped(row),
                remark * (not remark or _shows(retyped(visible(tuple(remark))))),
            )
        if found[-1].signs and begins_anew(row, gathered):
            found.append(Statement())
        elif chain and "".join(outside_brackets(row)).startswith("&="):
            # What stood beside the row above was an aside, and the chain goes on.
            found = _resumed(found, chain)
        chain = found[-1] if is_aligned_at_first_sign(row) else None
        cells = list(columns(row, above))
        if not any(cell.goes_on for cell in cells):
            above = {}
        for start, column, goes_on in cells:
            if goes_on:
                found = _resumed(found, above[start])
            elif start and not found[-1].is_empty:
                found.append(Statement())
            if found[-1].is_empty and (premise := _premise(column)):
                is_label = _words_at(premise) and not is_proviso(premise)
                premises += [(found[-1], premise)] * (not is_label)
                column = column[len(premise) :]
            _add_cell(column, found, is_first=not start)
            above[start] = next((x for x in reversed(found) if x.signs), found[-1])
        chain = chain if chain and chain.signs and not cells[1:] else None
        named = next((x for x in reversed(found) if not x.is_empty), found[-1])
        _add_words(remark, named, found)
        named.provisos += [remark] * asides.is_condition(remark)
        named.label, named.tag = named.label or names.get("label"), named.tag or names.get("tag")
    for first, premise in premises:
        for statement in dropwhile(partial(is_not, first), found):
            statement.provisos.append(premise)
    if not (found := [statement for statement in found if not statement.is_empty]):
        raise unreadable(formula, "Expected an equation.")
    for before, statement in list(pairwise(found)):
        if before.signs and not statement.signs:  # it claims nothing, so it may limit
            before.provisos += statement.sides
            found.remove(statement)
    return found


def _shows(tokens: Tokens) -> bool:
    return bool(spelled(tokens).strip("&.,()[]{}"))


def _resumed(found: list[Statement], statement: Statement) -> list[Statement]:
    return [x for x in found if x is not statement and not x.is_empty] + [statement]


def is_cut(before: Tokens, after: Tokens, gathered: bool) -> bool:
    """Whether an equation that begins in the one part of a display goes on in the other."""
    if not (before and after):
        return False
    try:
        parts = [len(statements(x, gathered)) for x in (before, after, before + after)]
    except ReadingError:  # one part shows nothing, or its fault is reported when it is read
        return False
    return parts[0] + parts[1] > parts[2]


def _add_cell(row: list[Token], found: list[Statement], is_first: bool) -> None:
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
        if is_outside and not is_factor and (length := _aside(ahead, found)):
            position += length
            found += [Statement()] * bool(current.signs)
            continue
        is_beside = bool(position) or not is_first
        if is_outside and (
            length := _prose(ahead, found) or (is_beside and _condition(ahead, found))
        ):
            position += length
            continue
        ends_side = is_outside and current.signs and text in ("<", r"\in")
        if ends_side and (member := asides.MEMBERSHIP.match(text_ahead(ahead))):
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
        is_stop |= text == ":" and current.is_empty  # as after "for all i"
        if is_outside and is_stop and (current.signs or current.is_empty):
            found += [Statement()] * bool(current.signs)
        elif is_outside and text in SIGNS and not _is_given_value(current, row[position - 1 :]):
            if current.is_empty and len(found) > 1:  # a comma before the next link
                found.pop()
            found[-1].signs.append(token)
            found[-1].sides.append([])
        else:
            depth += brackets_opened([token])
            current.sides[-1].append(token)


def _is_given_value(statement: Statement, ahead: list[Token]) -> bool:
    """Whether it is the = of Y | X = x ~ N(μ, V)."""
    side = statement.sides[-1]
    bars = [k for k, x in enumerate(side) if usual(x.text) == "|"]
    later = (usual(x.text) for x in ahead[1:] if usual(x.text) in SIGNS)
    return (
        len(bars) == 1
        and not brackets_opened(side[: bars[0]])
        and ahead[0].text == "="
        and r"\sim" in later
    )


def _words_at(tokens: list[Token]) -> Tokens:
    """The words that start here. Capitals are a name, such as IF."""
    if not tokens or tokens[0].text != "{" or not is_upright(tokens[0]):
        return ()
    words = Stream(tokens[1:]).until("}", tokens[0])
    return () if written(words).isupper() else words


def _up_to_next_equation(tokens: list[Token]) -> list[Token]:
    """All before the comma that another equation follows."""
    texts = outside_brackets(tokens)
    commas = [k for k, x in enumerate(texts) if x == ","]
    ends = (k for k, after in pairwise([*commas, len(texts)]) if "=" in texts[k:after])
    return tokens[: next(ends, len(tokens))]


def _premise(row: list[Token]) -> list[Token]:
    """What leads into an equation, up to its colon, comma, arrow or "then"."""
    words, texts = _words_at(row), outside_brackets(row)
    if spelled(words).endswith((":", ",", "then")):
        end = len(words) + 2
    elif words and texts[len(words) + 2 :][:1] == ["="]:  # they name the left side
        end = 0
    elif is_proviso(words) or (words and spelled(row[len(words) + 2 :][:1]) == ":"):
        ends = (k + 1 for k, x in enumerate(texts) if x in (",", ":", r"\implies"))
        thens = (k for k in range(1, len(row)) if spelled(_words_at(row[k:])).endswith("then"))
        end = next((k + len(_words_at(row[k:])) + 2 for k in thens), 0) or next(ends, 0)
    else:
        match = asides.PREMISE.match(text_ahead(row))
        end = asides.token_count(row, match.end()) if match else 0
    return row[:end] if "=" in texts[end:] else []


def _prose(tokens: list[Token], found: list[Statement]) -> int:
    """The number of tokens in words that start here, with any mathematics that belongs to them."""
    if not (words := _words_at(tokens)):
        return 0
    text, length = written(words).lower(), len(words) + 2
    side, after = found[-1].sides[-1], usual(spelled(tokens[length : length + 1]))
    # Words that are a term or a left side are a name.
    is_name = usual(side[-1].text) in CONTINUING if side else found[-1].signs or after == "="
    is_closed = any(x.signs for x in found[-2:]) and not is_name
    if _AND.fullmatch(text) and not text.startswith("with prob") and not is_proviso(words):
        found += [Statement()] * bool(found[-1].signs)
        found[-1].explains = found[-1].is_empty and (
            bool(_WHERE.match(text)) or (text == "and" and any(x.explains for x in found[-2:]))
        )
        return length
    if not is_closed or not (is_proviso(words) or _COMMENT.fullmatch(text)):
        return 0
    cited = _REFERENCE.match(text_ahead(tokens[length:]))
    length += asides.token_count(tokens[length:], cited.end()) if cited else 0
    goes_on = usual(spelled(tokens[length : length + 1])) in CONTINUING and "prob" not in text
    leads_on = text.endswith(" and") and not is_proviso(words)
    said = tokens[:length] if goes_on or leads_on else _up_to_next_equation(tokens)
    _add_words(said, next(x for x in reversed(found) if x.signs), found)
    found += [Statement()] * (leads_on and not found[-1].is_empty)
    return len(said)


def _condition(tokens: list[Token], found: list[Statement]) -> int:
    """The number of tokens in a condition on a letter, such as λ > 0, that starts here."""
    equations = [x for x in found if x.signs]
    may_begin = equations and (found[-1].is_empty or tokens[0].text in (r"\forall", r"\exists"))
    if not (may_begin and (match := asides.CONDITION.match(text_ahead(tokens)))):
        return 0
    said = _up_to_next_equation(tokens)
    for statement in equations:
        letters = {usual(x.text) for side in statement.sides for x in side}
        statement.provisos += [said] * (statement is equations[-1] or match["letter"] in letters)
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


def _are_indices(letters: str, found: list[Statement]) -> bool:
    """Whether the equation that has just ended has these letters on its left, after a script."""
    if len(found) < 2 or not found[-1].is_empty:
        return False
    left = spelled(found[-2].sides[0])
    return all(re.search(rf"[_^](\{{[^{{}}]*)?{x}", left) for x in letters.split(","))


def _aside(tokens: list[Token], found: list[Statement]) -> int:
    """The number of tokens in an aside that starts here, if one does."""
    if (match := asides.LAST_ENTRY.match(text_ahead(tokens))) and _are_indices(
        match["letters"], found
    ):
        found[-2].ranges |= dict.fromkeys(match["letters"].split(","), ONLY_LAST)
        return len(match.group())
    if not (aside := asides.aside_at(tokens, stands_alone=found[-1].is_empty)):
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
