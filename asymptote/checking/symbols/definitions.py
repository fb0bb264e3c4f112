"""The symbols that a manuscript defines by a formula, and how to tell where they are used."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property
from itertools import takewhile
from pathlib import Path

from asymptote.checking.latex.long_names import phrase_of
from asymptote.checking.latex.manuscript import Manuscript
from asymptote.checking.latex.scripts import Pieces, is_letter, pieces, text_in
from asymptote.checking.latex.statements import statements
from asymptote.checking.latex.syntax import ACCENTS, Expression, Item, compound, parsed, tokens_of
from asymptote.checking.latex.tokens import Stream, Tokens, spelled, unreadable, written
from asymptote.checking.latex.typography import SUMS, is_upright, usual
from asymptote.checking.symbols.meanings import Meaning, Role
from asymptote.checking.symbols.table import Entry, Provenance, Spelling
from asymptote.errors import ReadingError

# The place of our own definitions, which is in no manuscript.
STANDARD_FILE = "<standard definitions>"


def word_of(left: Tokens) -> str:
    """The letters with which a left side begins, as in AIC."""
    word = ""
    if left[0].text.startswith(phrase_of(())):
        return left[0].text
    for token in left[usual(left[0].text) in ACCENTS :]:
        if not token.text.isalpha() and token.text not in "{}":
            break
        word += token.text.strip("{}")
    return word


def as_phrase(tokens: Tokens) -> Tokens:
    """One token for them all."""
    return (tokens[0]._replace(text=phrase_of(tokens), dress=written(tokens)),)


@dataclass(frozen=True, eq=False)
class Definition:
    """`symbol`, with any `arguments` in brackets after it, stands for the formula `right`.

    An operator, as in P_n f = Σ f(X_i)/n, has an `operand` instead. In ψ_θ = ..., the parameter is
    an argument that stands below. `labels` are letters that are never indices, as in I_{ψψ·λ}.
    """

    symbol: Item
    arguments: tuple[Expression, ...]
    right: Tokens
    source: Provenance = Provenance.DEFINITION
    operand: Item | None = None
    has_point_below: bool = False
    labels: frozenset[str] = frozenset()
    # The letter of the sample size. If that is another, n is an index like any.
    size: str = "n"
    # Its left side.
    piece: Tokens = ()
    # Whether a display that names it says so, by "where" or by :=.
    is_explicit: bool = False

    @classmethod
    def of(cls, left: Tokens, right: Tokens, is_declared: bool = False) -> "Definition":
        """A name with words, such as "total bias", is a phrase, which is matched as it stands."""
        try:
            return replace(cls._of_symbol(left, right, is_declared), piece=left)
        except ReadingError:
            has_words = any(map(is_upright, left)) and all(x.text != "(" for x in left)
            if not has_words:
                raise
        return replace(cls._of_symbol(as_phrase(left), right, is_declared), piece=left)

    @classmethod
    def _of_symbol(cls, left: Tokens, right: Tokens, is_declared: bool) -> "Definition":
        (negative, (symbol, *after), _), *others = parsed(left, [word_of(left)])
        is_symbol = not (negative or others or symbol.parts or symbol.is_number)
        source = Provenance.LET if is_declared else Provenance.DEFINITION
        if is_symbol and after and not after[0].parts:
            is_applied = f"{spelled(after[0].tokens)}(" in spelled(right)
            if is_applied and all(x.is_bracket for x in after[1:]):
                return cls(symbol, (), right, source, after[0])
            symbol, after = compound([symbol, after[0]]), after[1:]
        if not is_symbol or len(after) > 1 or not all(x.is_bracket and x.is_bare for x in after):
            raise unreadable(left, r"Expected one symbol to define, such as \rho or T_{rs}(Y).")
        if symbol.name in ("n", "m", "d") and symbol.is_bare and not (after or is_declared):
            raise unreadable(
                left, "Expected a symbol of your own. Words such as `m = 1` set sizes."
            )
        arguments = after[0].parts if after else ()
        is_other_letter = {spelled(symbol.sub), r"\theta"} & {x.text for x in right} == {r"\theta"}
        if pieces(symbol.sub) == [r"\omega"] and (
            spelled(symbol.sub) != r"\omega" or not is_other_letter
        ):
            return cls(replace(symbol, sub=()), arguments, right, source, has_point_below=True)
        return cls(symbol, arguments, right, source)

    def with_point_below(self, parameter: str) -> "Definition":
        """In H_β = ∇²f(β), an author's own letter for the parameter is an argument too."""
        is_below = spelled(self.symbol.sub) == parameter and f"({parameter})" in spelled(self.right)
        plain = replace(self.symbol, sub=())
        return replace(self, symbol=plain, has_point_below=True) if is_below else self

    @property
    def left(self) -> list[Item]:
        """The symbol, and the brackets that hold its arguments."""
        commas = "," * (len(self.arguments) - 1)
        brackets = Item("(", self.symbol.tokens, self.arguments, commas)
        return [self.symbol, brackets] if self.arguments else [self.symbol]

    def body(self, words: Sequence[str]) -> Expression:
        """`words` are the names of several letters that the manuscript uses."""
        key = tuple(x for x in words if len(x) > 1)
        if key not in self._bodies:
            self._bodies[key] = parsed(self.right, key)
        return self._bodies[key]

    @cached_property
    def _bodies(self) -> dict[tuple[str, ...], Expression]:
        return {}

    @cached_property
    def entry(self) -> Entry:
        """It is found by its letter and label. `matched` then looks at the other scripts."""
        symbol = self.symbol
        above = () if self.power or self.has_upper_indices else tuple(pieces(symbol.sup))
        spelling = Spelling.of(symbol)._replace(below=tuple(self.label), above=above)
        return Entry(spelling, (Meaning(Role.DEFINED, value=self),), self.source)

    @cached_property
    def variables(self) -> set[str]:
        """The letters in the body's scripts; those in the symbol's can then take other values."""
        found, limits, stream = {"m"}, {self.size, "d", "Y", "Z"}, Stream(self.right)
        is_of_sum = False
        while stream:
            if (token := stream.take()).text in ("_", "^"):
                letters = limits if is_of_sum and token.text == "^" else found
                letters.update(filter(is_letter, pieces(stream.argument(token))))
            else:
                is_of_sum = token.text in SUMS
        found -= (limits - {"m"}) | {"T"} | self.labels
        script = pieces(self.symbol.sub)
        is_word = len(script) > 2 and all(map(str.isalpha, script)) and len({*script} - found) > 1
        return found - {*script} if is_word and script[-1] not in found - {"m"} else found

    @cached_property
    def power(self) -> int | None:
        """2 if it is sigma^2 that is defined; None if the superscript is part of the name."""
        text = spelled(self.symbol.sup) or "1"
        return int(text) if text in tuple("123456789") else -1 if text == "-1" else None

    @cached_property
    def has_upper_indices(self) -> bool:
        upper = set(pieces(self.symbol.sup))  # as in β^{(t+1)}, a sum is part of the name
        return not self.power and bool(self.variables & upper) and "+" not in upper

    @cached_property
    def indices(self) -> Pieces:
        """Its scripts, if they hold nothing but its label and index letters. Else none."""
        script = pieces(self.symbol.sub)[len(self.label) :]
        script += pieces(self.symbol.sup) if self.has_upper_indices else []
        letters = [x for x in script if x != ","]
        is_plain = set(letters) <= self.variables - {"m"} and len(set(letters)) == len(letters)
        return letters if is_plain else []

    def fits(self, item: Item) -> bool:
        """Whether the item has this symbol's scripts. A bracket above is no power."""
        is_labelled = bool(self.power) and text_in(item.sup).startswith("(")
        return not is_labelled and self.matched(item) is not None

    def matched(self, item: Item) -> dict[str, Pieces] | None:
        """The values of the letters in the symbol's scripts, if the item has scripts like them."""
        formal, actual = (self._scripts(x) for x in (self.symbol, item))
        values: dict[str, Pieces] = {}
        for place, piece in enumerate(formal):
            length = len(actual) - len(formal) + place + 1 if piece == "m" else 1
            given, actual = actual[:length], actual[length:]
            if length < 1 or not given:
                return None
            is_index = is_letter(given[0]) or given[0] in tuple("123456789")
            if piece in self.variables and (piece == "m" or is_index):
                if values.setdefault(piece, given) != given:
                    return None
            elif given != [piece]:
                return None
        return None if actual else values

    def _scripts(self, item: Item) -> Pieces:
        lower, upper = pieces(item.sub), pieces(item.sup)
        is_alone = not lower or bool(self.symbol.sup)
        if item.name == r"\omega" and is_alone and len(upper) == 1 and is_letter(upper[0]):
            return [*lower, *upper, "^"]  # a point's index may stand above or below
        return [*lower, "^", *([] if self.power else upper)]

    @cached_property
    def label(self) -> Pieces:
        """What leads the subscript and is no index, as p does in l_p."""
        label = list(takewhile(lambda x: x not in self.variables, pieces(self.symbol.sub)))
        return label[: -1 if label[-1:] == [","] else None]


@cache
def definitions_in(latex: str) -> list[Definition]:
    """Definitions of our own, with commas between them. They belong to the notation."""
    (marked,) = Manuscript(latex, Path(STANDARD_FILE)).marked_or_whole("define")
    sides = [statement.checked_sides() for statement in statements(marked.formula)]
    return [
        replace(Definition.of(left, right), source=Provenance.NOTATION) for left, right in sides
    ]


def text_of(formula: Expression) -> str:
    return text_in(tokens_of(formula))
