"""The grammar of a formula. It knows how symbols are set on the page, not what they mean."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache, lru_cache
from typing import Any, NamedTuple, TypeAlias

import lark

from asymptote.checking.latex.lexemes import (
    ACCENTS,
    ANGLES,
    AT,
    BARS,
    NORM,
    OVERLINE,
    PAIRS,
    PLAIN_BRACKETS,
    Face,
    Lexeme,
    lexemes,
)
from asymptote.checking.latex.tokens import Token, Tokens, spelled, tokenised, unreadable, written
from asymptote.checking.latex.typography import WITH_LIMITS, usual, visible

# The names that an item may have are used wherever items are.
__all__ = ["ACCENTS", "ANGLES", "AT", "BARS", "NORM", "OVERLINE", "Face"]

_GRAMMAR = r"""
sum: first_term next_term*
first_term: SIGN? item+ -> term
next_term: SIGN SIGN? item+ -> term
item: nucleus SCRIPT*
nucleus: SYMBOL -> symbol
    | OPEN sum (SEPARATOR sum)* CLOSE -> bracket
    | BINARY argument argument -> command
    | UNARY argument -> command
argument: BEGIN sum END
%declare SIGN SCRIPT SYMBOL OPEN SEPARATOR CLOSE BINARY UNARY BEGIN END
"""
_PLAIN_FACE = Face()
_TRANSPOSES = ("T", r"\top")
_STRAY = {
    "CLOSE": "Expected a bracket that this one closes.",
    "SEPARATOR": "Expected it only within brackets. Is a macro before it not defined?",
}
_EXPECTED = {"SYMBOL": "a symbol or number", "SIGN": "+ or -", "CLOSE": "a closing bracket"}


@dataclass(frozen=True)
class Item:
    r"""A symbol, number, bracket or command such as \frac, with its accents and scripts.

    The name of a bracket is its opening. `marks` are its stars and primes, and a T if it is
    transposed. The outermost accent comes first. `letter` is the bare symbol as it was typed.
    """

    name: str
    tokens: Tokens
    parts: tuple["Expression", ...] = ()
    separators: str = ""
    sub: Tokens = ()
    sup: Tokens = ()
    marks: str = ""
    accents: tuple[str, ...] = ()
    face: Face = _PLAIN_FACE
    letter: str = ""

    @property
    def is_bracket(self) -> bool:
        return self.name in PLAIN_BRACKETS

    @property
    def is_number(self) -> bool:
        return self.name.replace(".", "", 1).isdigit()

    @property
    def is_bare(self) -> bool:
        return not (self.sub or self.sup or self.marks or self.accents)

    @property
    def letter_alone(self) -> "Item":
        """The symbol with no accent, script or mark."""
        return Item(self.name, self.tokens, face=self.face, letter=self.letter)


class Summand(NamedTuple):
    negative: bool
    items: tuple[Item, ...]
    tokens: Tokens = ()


Expression: TypeAlias = tuple[Summand, ...]


def tokens_of(formula: Expression) -> Tokens:
    return tuple(token for term in formula for token in term.tokens)


def term_of(items: Iterable[Item]) -> Summand:
    factors = tuple(items)
    return Summand(False, factors, tuple(token for item in factors for token in item.tokens))


def in_brackets(items: Iterable[Item]) -> Item:
    term = term_of(items)
    return Item("(", term.tokens, ((term,),))


def compound(items: Sequence[Item]) -> Item:
    r"""Several items as one symbol, as in \Delta\theta or T(F). The last keeps its scripts."""
    *first, last = items
    term = term_of(items)
    bare = replace(last, sub=(), sup=(), marks="")
    name = " ".join(map(_outline, [*first, bare]))
    letter = written(term_of(first).tokens) + " " + (last.letter or _outline(bare))
    return replace(
        last, name=name, tokens=term.tokens, parts=(), separators="", accents=(), letter=letter
    )


def _outline(item: Item) -> str:
    inside = ",".join(spelled(tokens_of(part)) for part in item.parts)
    scripts = f"{item.marks}_{spelled(item.sub)}^{spelled(item.sup)}".rstrip("_^")
    text = "".join(item.accents) + item.name + inside + PAIRS.get(item.name, "") + scripts
    return text.replace("{", "").replace("}", "")


def items_within(formula: Expression) -> Iterator[Item]:
    for term in formula:
        for item in term.items:
            yield item
            for part in item.parts:
                yield from items_within(part)


def lone_item(formula: Expression) -> Item | None:
    (negative, items, _), *others = formula
    return items[0] if len(items) == 1 and not negative and not others else None


class _Builder(lark.Transformer[Any, Any]):
    def sum(self, terms: list[Summand]) -> Expression:
        return tuple(terms)

    def term(self, children: list[Any]) -> Summand:
        items = tuple(child for child in children if isinstance(child, Item))
        signs = [child.value for child in children if not isinstance(child, Item)]
        if signs[1:] and signs[1].text == "+":  # a term may have been lost
            raise unreadable(signs[1].tokens, "Expected a symbol or number.")
        negative = [sign.text for sign in signs].count("-") == 1
        return Summand(negative, items, _covered(children))

    def symbol(self, children: list[Any]) -> Item:
        _, name, tokens, _, accents, face, letter = children[0].value
        return Item(name, tokens, accents=accents, face=face, letter=letter)

    def argument(self, children: list[Any]) -> Any:
        return children

    def command(self, children: list[Any]) -> Item:
        name, *arguments = children
        tokens = _covered([name, *(child for argument in arguments for child in argument)])
        return Item(name.value.text, tokens, tuple(argument[1] for argument in arguments))

    def bracket(self, children: list[Any]) -> Item:
        opening, *separators, closing = (child.value for child in children[::2])
        if closing.text != PAIRS[opening.text]:
            raise unreadable(closing.tokens, f"Expected {PAIRS[opening.text]}.")
        between = "".join(separator.text[-1] for separator in separators)
        return Item(opening.text, _covered(children), tuple(children[1::2]), between)

    def item(self, children: list[Any]) -> Item:
        item: Item = children[0]
        for lexeme in (child.value for child in children[1:]):
            script = list(lexeme.script)
            item = replace(item, tokens=item.tokens + lexeme.tokens)
            if lexeme.text == "^" and item.name not in WITH_LIMITS:
                item = replace(item, marks=item.marks + _taken_marks(script))
            slot = "sub" if lexeme.text == "_" else "sup"
            if spelled(script).strip("{}"):
                if getattr(item, slot):
                    raise unreadable(item.tokens, "Expected brackets: it has two such scripts.")
                item = replace(item, **{slot: tuple(script)})  # type: ignore[arg-type]
        return item


def _covered(children: list[Any]) -> Tokens:
    """The tokens of some lexemes, items and sums."""
    parts = (x.value if isinstance(x, lark.Token) else x for x in children)
    runs = (x.tokens if isinstance(x, Item | Lexeme) else tokens_of(x) for x in parts)
    return tuple(token for run in runs for token in run)


def _taken_marks(script: list[Token]) -> str:
    """Take the stars, primes and any T out of a superscript. -T leaves -1."""
    shown, marks = [token for token in script if token.text not in "{}"], ""
    while shown and usual(shown[0].text) in ("*", "'"):
        marks += usual(shown.pop(0).text)
    if spelled(shown[-2:-1]) == "^" and usual(shown[-1].text) in _TRANSPOSES:
        del shown[-2]
    power = spelled(shown[:-1])
    is_whole = power in ("", "-", "-1") or power.endswith((")", "]"))
    if shown and usual(shown[-1].text) in (*_TRANSPOSES, "'") and is_whole:
        last = shown.pop()
        shown += [last._replace(text="1", dress="")] * (power == "-")
        marks += "T"
    if marks:
        script[:] = shown if not any(x.text == r"\frac" for x in shown) else script[len(marks) :]
    return marks


@cache
def _parser() -> lark.Lark:
    return lark.Lark(_GRAMMAR, start="sum", parser="lalr", transformer=_Builder())


def parsed(tokens: Tokens, words: Collection[str] = ()) -> Expression:
    """The formula's terms. `words` are names of several letters, such as AIC."""
    return _parsed(tuple(tokens), tuple(words))


@lru_cache(maxsize=4096)
def _parsed(tokens: Tokens, words: tuple[str, ...]) -> Expression:
    """Remembered, since each reading of a claim parses it and its definitions again."""
    parser = _parser().parse_interactive()
    piece, problem = tokens[-1:], "The formula ends here. Expected "
    try:
        for lexeme in lexemes(tokens, words):
            piece, problem = lexeme.tokens, "Expected "
            carrier = lark.Token(lexeme.terminal, lexeme.text)
            carrier.value = lexeme
            parser.feed_token(carrier)
        problem = "The formula ends here. Expected "
        result: Expression = parser.feed_eof()
    except lark.UnexpectedToken as error:
        names = [name for terminal, name in _EXPECTED.items() if terminal in error.expected]
        problem += " or ".join(names) + "."
        raise unreadable(
            piece, problem if names else _STRAY.get(error.token.type, "Expected more.")
        ) from None
    return result


def tokens_in(latex: str) -> Tokens:
    """LaTeX that is not on the page, such as the value of a word. Its tokens have no place."""
    return visible(tuple(tokenised(latex, "")))


def formula_of(latex: str) -> Expression:
    return parsed(tokens_in(latex))
