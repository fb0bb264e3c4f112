"""The layout of a formula: a tree of boxes, which says what is shown but not how it is spelled.

The term -m/(2n) ν_{rs} is

    Signed(True, TermBox(FractionBox(m, ProductBox((2, n))), (ScriptBox(ν, below=rs),)))

Build trees with the functions at the end, which leave out empty scripts and powers of 1, and put
in the brackets that a power needs.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from fractions import Fraction
from typing import Literal, NamedTuple, TypeAlias

Accent: TypeAlias = Literal["hat", "tilde", "bar", "check", "star"]
# Tall brackets are round ones that grow with what they hold. Big ones have a fixed size, so a line
# may break within them. A block may hold several lines.
BracketShape: TypeAlias = Literal["round", "tall", "big", "curly", "square", "norm", "block"]


@dataclass(frozen=True, slots=True)
class NameBox:
    """A letter, a sign or a function's name, in its two spellings."""

    text: str
    latex: str


@dataclass(frozen=True, slots=True)
class NumberBox:
    value: int | Fraction


@dataclass(frozen=True, slots=True)
class WordsBox:
    """Text, which may be anyone's, and is never read as mathematics."""

    text: str


@dataclass(frozen=True, slots=True)
class RowBox:
    """Boxes side by side with nothing between them, as the indices rs are."""

    parts: tuple["Box", ...]

    def __bool__(self) -> bool:
        return bool(self.parts)


class Signed(NamedTuple):
    """A summand."""

    negative: bool
    size: "Box"


@dataclass(frozen=True, slots=True)
class SumBox:
    """With no summands it is 0. A `compact` sum, such as n-m, has no spaces."""

    summands: tuple[Signed, ...]
    compact: bool = False


@dataclass(frozen=True, slots=True)
class ProductBox:
    """Scalars set close together, as in 2n(n-m)."""

    factors: tuple["Box", ...]


@dataclass(frozen=True, slots=True)
class TermBox:
    """A coefficient, if it is not 1, and factors that are set apart."""

    coefficient: "Box | None"
    factors: tuple["Box", ...]


@dataclass(frozen=True, slots=True)
class FractionBox:
    top: "Box"
    bottom: "Box"


@dataclass(frozen=True, slots=True)
class BinomialBox:
    top: "Box"
    bottom: "Box"


@dataclass(frozen=True, slots=True)
class PowerBox:
    base: "Box"
    exponent: "Box"


@dataclass(frozen=True, slots=True)
class ScriptBox:
    """Lower and upper indices. Either may be `EMPTY`."""

    base: "Box"
    below: "Box"
    above: "Box"


@dataclass(frozen=True, slots=True)
class AccentBox:
    base: "Box"
    accent: Accent


@dataclass(frozen=True, slots=True)
class BracketBox:
    inside: "Box"
    shape: BracketShape = "round"


@dataclass(frozen=True, slots=True)
class FunctionBox:
    """A function of what its brackets hold. Curly ones mark an expectation or a cumulant."""

    function: "Box"
    argument: BracketBox


@dataclass(frozen=True, slots=True)
class OperatorBox:
    """A sign such as Σ_i or ∂_r, which acts on what follows and is never parted from it."""

    sign: "Box"
    operand: "Box"


Box: TypeAlias = (
    NameBox
    | NumberBox
    | WordsBox
    | RowBox
    | SumBox
    | ProductBox
    | TermBox
    | FractionBox
    | BinomialBox
    | PowerBox
    | ScriptBox
    | AccentBox
    | BracketBox
    | FunctionBox
    | OperatorBox
)

EMPTY, UNITY = RowBox(()), NumberBox(1)


def literal(item: Box | str) -> Box:
    """A string stands for Latin letters or punctuation of our own, spelled alike in both ways."""
    if isinstance(item, str):
        return NameBox(item, item) if item else EMPTY
    return item


def row(*parts: Box | str, between: str = "") -> Box:
    boxes: list[Box] = []
    for part in filter(None, parts):
        if boxes and between:
            boxes.append(literal(between))
        boxes.append(literal(part))
    return boxes[0] if len(boxes) == 1 else RowBox(tuple(boxes))


def scripted(base: Box | str, below: Box | str = EMPTY, above: Box | str = EMPTY) -> Box:
    if not below and not above:
        return literal(base)
    return ScriptBox(literal(base), literal(below), literal(above))


def call(function: Box | str, argument: Box | str, shape: BracketShape = "round") -> Box:
    return FunctionBox(literal(function), BracketBox(literal(argument), shape))


def sum_of(summands: Iterable[Signed], compact: bool = False) -> Box:
    found = tuple(summands)
    return found[0].size if len(found) == 1 and not found[0].negative else SumBox(found, compact)


def plus(box: Box) -> Signed:
    return Signed(False, box)


def difference(first: Box, second: Box) -> Box:
    return SumBox((plus(first), Signed(True, second)))


def product_of(factors: Iterable[Box]) -> Box:
    found = tuple(factors) or (UNITY,)
    return found[0] if len(found) == 1 else ProductBox(found)


def term_of(factors: Iterable[Box], coefficient: Box = UNITY) -> Box:
    found = tuple(factors)
    if not found:
        return coefficient
    if coefficient == UNITY:
        return found[0] if len(found) == 1 else TermBox(None, found)
    return TermBox(coefficient, found)


def raised(base: Box, exponent: Box | Fraction | int, shape: BracketShape = "round") -> Box:
    """A power, with brackets of this shape unless the base is plainly one thing."""
    if exponent == 1:
        return base
    shown = NumberBox(exponent) if isinstance(exponent, Fraction | int) else exponent
    return PowerBox(base if takes_an_exponent(base) else BracketBox(base, shape), shown)


def takes_an_exponent(box: Box) -> bool:
    match box:
        case ScriptBox(base, _, above):
            return not above and takes_an_exponent(base)
        case AccentBox(_, accent):
            return accent != "star"
    return isinstance(box, NameBox | NumberBox | WordsBox | BracketBox)
