"""What the text after `let` says: a declaration, a definition or a piece to retype."""

import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from difflib import get_close_matches
from itertools import accumulate
from typing import TypeAlias

from asymptote.checking.latex.atoms import atoms_of
from asymptote.checking.latex.rewrites import Rewrite
from asymptote.checking.latex.rows import SIGNS, brackets_opened, rows
from asymptote.checking.latex.statements import statements
from asymptote.checking.latex.syntax import Item, compound, parsed
from asymptote.checking.latex.tokens import (
    Token,
    Tokens,
    around,
    spelled,
    unreadable,
    word_in,
    written,
)
from asymptote.checking.latex.typography import MATRIX, WITH_LIMITS, usual, visible
from asymptote.checking.symbols.declarations import Declaration
from asymptote.checking.symbols.decompositions import factors_declared
from asymptote.checking.symbols.definitions import Definition, as_phrase, word_of
from asymptote.checking.symbols.descriptions import described, limit_declared, prior_declared
from asymptote.checking.symbols.meanings import (
    DECLARABLE,
    POINTS,
    Meaning,
    Role,
    meaning_of,
)
from asymptote.errors import ReadingError

_IGNORED = re.compile(r"(ignored|dropped|omitted|prose|(only)?(alabel|(?P<many>labels)))\.?")
_VERBS = ("be", "is", "are", "denote", "denotes", "stand for")
# What stands before and after the formula for the rest of the words.
_OPERATIONS = {
    "inverse(of)?": ("(", ")^{-1}"),
    "minus|negative(of)?": ("-(", ")"),
    "(gradient|derivative)of": (r"\nabla", ""),
    "(Hessian(matrix)?|secondderivative)of": (r"\nabla^2", ""),
}
# These words name an operator, or else a moment of the data.
_ALSO_NUMBERS = (Meaning(Role.VARIANCE), Meaning(Role.COVARIANCE))


Said: TypeAlias = Declaration | Definition | Rewrite


def declarations_in(
    mark: Token, text: Tokens, retyped: Callable[[Tokens], Tokens] = tuple
) -> list[Said]:
    """What follows one `let`: symbols, `be` and a phrase; or an equation that defines a piece.

    Its mathematics is first `retyped` without the labels that are ignored.
    """
    if verb := word_in(text, *_VERBS):
        return _declared(text[: verb.start], text[verb.stop :], retyped)
    if lets := limit_declared(text):
        return [x for let in lets for x in declarations_in(mark, let, retyped)]
    if prior := prior_declared(text):
        return [prior]
    if not any(usual(token.text) == "=" for token in text):
        raise unreadable(
            text or [mark], "Expected `let SYMBOL be WORDS` or `let SYMBOL = FORMULA`."
        )
    return [_defined(left, right) for left, right in _equations(text, retyped)]


def _declared(subject: Tokens, phrase: Tokens, retyped: Callable[[Tokens], Tokens]) -> list[Said]:
    if labels := _IGNORED.fullmatch(spelled(phrase)):
        piece = _as_shown(subject)
        return [Rewrite(x) for x in (_listed(piece) if labels["many"] else [piece])]
    if factors := factors_declared(subject, phrase):
        return [*factors]
    while both := word_in(subject, "and"):
        comma = subject[both.start]._replace(text=",")
        subject = (*subject[: both.start], comma, *subject[both.stop :])
    is_role = meaning_of(written(phrase)) not in (None, *_ALSO_NUMBERS)
    if not is_role and (definition := described(retyped(visible(subject)), phrase)):
        return [definition]
    roles: list[Said] = []
    if not meaning_of(written(phrase)) and (formula := _formula_for(phrase, roles)):
        return [*roles, _defined(retyped(_as_shown(subject)), retyped(formula))]
    meaning = _meaning(phrase)
    if blocks := _blocks(subject, meaning):
        return [*blocks]
    return [
        Declaration(
            compound([symbol, after]) if after and meaning.role in POINTS else symbol, meaning
        )
        for symbol, after in _symbols(retyped(visible(subject)))
    ]


def _formula_for(phrase: Tokens, roles: list[Said]) -> Tokens:
    """For words such as `the inverse of the Hessian at the MLE`, or none. Each role among them
    is declared as a symbol of its own, and added to the `roles`."""
    if meaning := meaning_of(written(phrase)):
        name = as_phrase(phrase)
        roles.append(Declaration(parsed(name)[0].items[0], meaning))
        return name
    for end in range(len(phrase) - 1, 0, -1):
        for words, (before, after) in _OPERATIONS.items():
            if (
                re.fullmatch(f"(the|an?)?({words})", spelled(phrase[:end]))
                and phrase[end].after_space
            ):
                inner = _formula_for(phrase[end:], roles)
                return tuple(around(before, inner, after)) if inner else ()
    if at := word_in(phrase, "evaluated at", "at"):
        function, point = (_formula_for(x, roles) for x in (phrase[: at.start], phrase[at.stop :]))
        return (*function, *around("(", point, ")")) if function and point else ()
    has_words = re.search(r"(^| )[A-Za-z]{2,}( |-[a-z]|$)", written(visible(phrase)))
    return () if has_words else visible(phrase)


def _as_shown(piece: Tokens) -> Tokens:
    shown = tuple(x for row in rows(piece) for x in (*row.tokens, *visible(tuple(row.remark))))
    if not shown:
        raise unreadable(piece, "Expected a piece that shows on the page.")
    return shown


def _equations(text: Tokens, retyped: Callable[[Tokens], Tokens]) -> list[tuple[Tokens, Tokens]]:
    """In a = b = c, both a and b name c. A piece may also be half of a bracket, or a list."""
    try:
        found = [x.checked_sides() for x in statements(text, retyped=retyped)]
    except ReadingError:
        depths = accumulate((x.text == "{") - (x.text == "}") for x in text)
        signs = [k for k, depth in enumerate(depths) if not depth and text[k].text == "="]
        if len(signs) != 1 or signs[0] in (0, len(text) - 1):
            raise
        found = [[retyped(_as_shown(x)) for x in (text[: signs[0]], text[signs[0] + 1 :])]]
        if spelled(found[0][1][:1]) not in ("_", "^"):
            parsed(found[0][1])
    return [(side, sides[-1]) for sides in found for side in sides[:-1]]


def _defined(left: Tokens, right: Tokens) -> Definition | Rewrite:
    """What is no symbol with its arguments is retyped wherever it stands."""
    # As in XX = X'X, it may only mend the transposes of a product.
    letters = [[x.text for x in atoms_of(side) if not x.opens] for side in (left, right)]
    is_mended = letters[0] == letters[1] and bool(letters[0][1:])
    placeholders = [set(re.findall(r"#\d*", spelled(side))) for side in (left, right)]
    if placeholders[1] - placeholders[0] or re.fullmatch(r"[#\d{}]*#[#\d{}]*", spelled(left)):
        raise unreadable(
            left, "Expected a piece that has each #1 of its formula, and something else."
        )
    is_sign = left[0].text in WITH_LIMITS or usual(spelled(right)) in SIGNS
    with suppress(ReadingError):
        if not (is_mended or is_sign) and not placeholders[0]:
            definition = Definition.of(left, right, is_declared=True)
            # In n(a - b), the brackets hold no variable.
            if not any(x[1:] or x[0].negative for x in definition.arguments):
                return definition
    return Rewrite(left, right)


def _blocks(text: Tokens, meaning: Meaning) -> list[Declaration | Definition]:
    """The two symbols of a design [X D] or of its coefficients. That of [1 X] has one."""
    tokens = tuple(x for side in statements(text)[0].sides for x in side)
    is_pair = meaning.role is Role.DESIGN or (
        meaning.role is Role.COEFFICIENTS and spelled(tokens[:1]) != "("
    )
    if not (is_pair and tokens and tokens[0].text in ("(", "[", MATRIX[0])):
        return []
    symbols = [x for part in parsed(tokens)[0].items[0].parts for x in part[0].items]
    if len(symbols) != 2 or any(x.parts for x in symbols):
        raise unreadable(tokens, "Expected two blocks, as in [X, D].")
    first, second = (replace(x, marks="") for x in symbols)
    if meaning.role is Role.COEFFICIENTS and first.name == second.name:  # told by their labels
        return [
            Declaration(first, Meaning(Role.NUISANCE)),
            Declaration(second, Meaning(Role.INTEREST)),
        ]
    if meaning.role is Role.COEFFICIENTS:
        return [Declaration(first, meaning), Declaration(second, meaning)]
    if first.is_number:
        return [Declaration(second, meaning)]
    return [Declaration(x, replace(meaning, value=k)) for k, x in (("1", first), ("2", second))]


def _meaning(phrase: Tokens) -> Meaning:
    words = written(phrase)
    if meaning := meaning_of(words):
        return meaning
    close = get_close_matches(words, DECLARABLE, 1, 0.5)
    raise unreadable(
        phrase,
        "Expected words such as `the parameter`, `the mean score` or `the information of one "
        "observation`. "
        + (f"Did you mean `{close[0]}`? " if close else "")
        + "Anything else is declared by a formula, as in `let K = \\operatorname{var}(U)`.",
    )


def _listed(tokens: Tokens) -> Iterator[Tokens]:
    """What the commas outside brackets part."""
    start, depth = 0, 0
    for place, token in enumerate([*tokens, *(x._replace(text=",") for x in tokens[-1:])]):
        depth += brackets_opened([token])
        if token.text == "," and not depth:
            part, start = tokens[start:place], place + 1
            yield from [part] * bool(part and usual(spelled(part)) != r"\dots")


def _symbols(tokens: Tokens) -> Iterator[tuple[Item, Item | None]]:
    """Each of X, Y or f(x; a), and its brackets. A pair (X, Y) declares both."""
    for part in _listed(tokens[1:-1] if spelled(tokens[:1] + tokens[-1:]) == "()" else tokens):
        try:
            (negative, (symbol, *after), _), *others = parsed(part, [word_of(part)])
        except ReadingError:
            (negative, (symbol, *after), _), *others = parsed(as_phrase(part))
        if negative or others:
            raise unreadable(part, "Expected one symbol before `be`.")
        if symbol.parts or after[1:] or not all(x.parts for x in after):  # such as Δθ
            symbol, after = parsed(as_phrase(part))[0].items[0], []
        yield symbol, next(iter(after), None)
