"""What the letters mean where a formula is read: its symbols, indices and observations."""

from __future__ import annotations

import re
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, Self

import sympy as sp

from asymptote.algebra.coefficients import m, n
from asymptote.algebra.terms import Label
from asymptote.calculus import nodes
from asymptote.calculus.kinds import INTEREST, UNKNOWN
from asymptote.calculus.language.observations import Observations
from asymptote.calculus.language.samples import Sample, Subset
from asymptote.calculus.language.statistic import Statistic, as_statistic
from asymptote.calculus.language.tensors import Estimate, delta, tensor
from asymptote.checking.latex.scripts import Pieces, is_letter, text_in
from asymptote.checking.latex.syntax import Item
from asymptote.checking.latex.tokens import Tokens
from asymptote.checking.reading import blocks, matrices
from asymptote.checking.reading.complaints import RepeatedIndex
from asymptote.checking.reading.context import FOLD, RESAMPLE, Context
from asymptote.checking.reading.readings import Reading
from asymptote.checking.reading.shapes import ONLY_BY_ENTRY, Axis, Shape, ShapeError, Slot
from asymptote.checking.symbols.meanings import Meaning, Role
from asymptote.checking.symbols.table import Entry, Provenance, Spelling, Symbol, SymbolTable
from asymptote.errors import NotationError
from asymptote.results import verbs

# Positions from here on stand for whichever coordinate an enclosing sum has reached.
ANY_COORDINATE = 1000


class Actual(NamedTuple):
    """What a definition's letter or argument stands for where the definition is used."""

    given: Any
    scope: ReadingScope


@dataclass(frozen=True)
class ReadingScope:
    """What letters stand for at one place in a formula.

    `bound` are the subsets and observations of the enclosing sums, and `binders` counts those.
    Within a definition, `active` holds it, `letters` maps its own indices, and the `table` has its
    arguments. `summed` are the parameter indices of the enclosing sums.
    `point` is what the plain parameter stands for, if a definition or a bar has said so. If that
    is `implied`, symbols with no point are taken there too.
    Under a derivative, `varied` gathers the points at which functions are taken. One by a
    point among several, or a bar with that point below it, has it `moved` to another.
    `data` is the sample and `one` the observation of a symbol that names none. `fitted` is the
    sample of a hat, if that is another. `scope` is not 0 where copies must be new ones.
    A definition whose argument is the sample may be given a `part` of it, over which its sums run.
    Within an O, where the scope `is_order`, the power of a vector is that of its norm.
    `values` are those of letters such as t and ε, in a derivative by them or an integral over them.
    """

    context: Context
    table: SymbolTable
    size: sp.Expr = m
    bound: Mapping[str, Observations] = field(default_factory=dict)
    binders: int = 0
    active: tuple[object, ...] = ()
    letters: Mapping[str, Actual] = field(default_factory=dict)
    depth: int = 0
    data: Sample | None = None
    fitted: Sample | None = None
    one: Observations | None = None
    part: Observations | None = None
    point: Estimate | None = None
    implied: bool = False
    varied: list[Estimate] | None = None
    moved: Mapping[Estimate, Estimate] = field(default_factory=dict)
    scope: int = 0
    summed: frozenset[str] = frozenset()
    is_order: bool = False
    values: Mapping[str, Reading] = field(default_factory=dict)

    @property
    def sample(self) -> Sample:
        return self.data or self.context.sample

    @property
    def observation(self) -> Observations:
        return self.one or self.context.any_observation(self.scope)

    @property
    def is_scalar(self) -> bool:
        """Whether there is one parameter, so that no quantity over the parameters has an axis."""
        return self.context.settings.dim == 1

    @property
    def has_one_nuisance(self) -> bool:
        return (self.context.settings.dim, self.context.settings.dim_interest) == (2, 1)

    @property
    def any_coordinate(self) -> str:
        """The one that stands for all. An intercept is the only one that is special."""
        return str(1 + ("intercept" in self.context.settings.regression and not self.is_scalar))

    @property
    def log_n(self) -> Statistic | None:
        """As log det(n I) / d, it can cancel against the determinant of an information."""
        is_beside_integral = any(item.name == r"\int" for item in self.context.items)
        if self.context.settings.model and not (is_beside_integral or self.is_order):
            return None
        whole = Statistic(verbs.logdet(n * delta("rs")).node, self.sample.population)
        return as_statistic(whole / self.context.dimension)

    def matches(self, item: Item) -> Iterator[tuple[Entry, Item]]:
        for entry, rest in self.table.matches(item):
            if entry.meanings[0].value not in self.active and not self._is_captured(entry):
                yield entry, rest

    def _is_captured(self, entry: Entry) -> bool:
        """Under a sum over n, the n of ℓ_n is that observation, and no label of a total."""
        label = entry.spelling.below[:1]
        is_bound = label in (("n",), ("N",)) and label[0] in self.bound
        return is_bound and (
            entry.source is Provenance.NOTATION or not entry.may_be([Role.DEFINED])
        )

    def may_be(self, item: Item, *roles: Role) -> bool:
        """Whether the item has one of these roles under some usual reading."""
        if not self.active:  # the table remembers its answers
            return self.table.may_be(item, *roles)
        return any(entry.may_be(roles) for entry, _ in list(self.matches(item))[:1])

    def symbol(self, item: Item, roles: Collection[Role]) -> Symbol | None:
        """The item, if it has one of these roles in this reading."""
        for entry, rest in list(self.matches(item))[:1]:
            if any(meaning.role in roles for meaning in entry.meanings + entry.rarer):
                symbol = looked_up(entry, rest, self.context.chosen(entry, item), item)
                self.context.note(entry, item, symbol.meaning)
                return symbol if symbol.role in roles else None
        return None

    def is_size(self, script: Tokens) -> bool:
        """Whether a script is the sample size alone."""
        text = text_in(script)
        return text not in self.bound and self.may_be(Item(text, ()), Role.SIZE)

    def taken_at(self, given: Estimate | None) -> Estimate:
        """Where a function is taken, which may have been given no point."""
        if not given and self.point and self.point.fit and not self.implied:
            raise NotationError(
                r"Is this taken at the definition's argument or at the target? Expected (\theta) "
                r"or (\theta_0) after it."
            )
        at = given or self.point or self.context.target
        if self.varied is None:
            return at
        self.varied.append(at)
        return Estimate(UNKNOWN, at.population)

    def index(self, letter: str) -> str:
        """The engine's name for a parameter index; or the number of a coordinate."""
        if letter in self.letters:
            actual, caller = self.letters[letter]
            return caller.index(actual)
        if letter.isdigit() and int(letter):
            return letter
        is_of_one = self.context.settings.dim_interest == 1 or self.is_scalar
        if letter == self.context.interest_index and is_of_one:
            return INTEREST
        if self.may_be(Item(letter, ()), Role.PARAMETER):
            if not self.is_scalar:
                raise ShapeError("The parameter is an index only with `d = 1`.")
            return "1"
        if letter == self.context.coordinate and not (self.active or letter in self.bound):
            return self.any_coordinate
        if letter == r"\psi":
            raise NotationError(
                r"Is \psi the interest parameter? Expected `d_interest = 1` after `check`."
            )
        if not is_letter(letter):
            raise NotationError(
                f"Expected an index letter where {letter} stands; or, if it is meant so, "
                f"`% asymptote let {letter} be the parameter`."
            )
        if letter in self.bound:
            raise NotationError(f"Expected a parameter index: {letter} counts observations here.")
        if letter.isalnum() and not self.active:
            return letter
        # A definition's own indices must not meet those that it is given.
        names: dict[object, str] = self.context.once("indices", dict)
        return names.setdefault(
            (letter, len(self.active)), f"{letter.lstrip(chr(92))[0]}0{len(names)}"
        )

    def indexed(self, build: Callable[..., Statistic], *groups: Pieces) -> Statistic:
        """A tensor, from groups of indices. A digit picks a coordinate, as any index if d = 1."""
        dim, units, named = self.context.settings.dim, list[Statistic](), list[str]()
        for group in groups:
            letters = [self.index(piece) for piece in group]
            for place, letter in enumerate(letters):
                if letter.isdigit() and dim and dim < int(letter) <= ANY_COORDINATE:
                    raise NotationError(f"Expected a coordinate from 1 to {dim}.")
                if letter.isdigit() or letter == INTEREST or dim == 1:
                    letters[place] = f"U00{len(units)}"
                    units.append(_unit(letter, letters[place]))
            named.append("".join(letters))
        result = build(*named)
        for vector in units:
            result = result * vector
        kept = frozenset(x for x in result.summed if not x.startswith("U00"))
        return replace(result**1, summed=kept) if units else result

    def named_rows(self, name: str) -> Observations | None:
        """The subset, fold, resample or observation that a letter names, if it names one."""
        if name in self.letters and name not in self.bound:
            actual, caller = self.letters[name]
            return caller.named_rows(actual)
        return self.bound.get(name) or self.context.free_rows(name, self.size)

    def selects(self, name: str) -> bool:
        """Whether a letter that could be a parameter index names a subset or an observation."""
        if name in self.letters and name not in self.bound:
            actual, caller = self.letters[name]
            return bool(caller.selects(actual))
        return name in self.bound or name.rstrip("'") == "q" or bool(FOLD.fullmatch(name))

    def rows(self, selector: Pieces, sample: Observations | None = None) -> Observations:
        """The part of a sample that is written as nothing, q, (q), i, (i) or -i."""
        whole = sample or self.sample
        if not selector:
            return whole
        if left_out := re.fullmatch(r"\[-? ?([a-z])\]", "".join(selector)):
            selector = ["(", left_out[1], ")"]
        text = "".join(selector)
        inner = selector[1:-1] if (selector[0], selector[-1]) == ("(", ")") else selector
        name = "".join(inner[inner[:1] in (["-"], [r"\setminus"]) :])
        if name in tuple("123456789") and name not in self.bound:  # Y_1 is the first observation
            text, name = text.replace(name, "i" + name), "i" + name
        rows = self.named_rows(name) if is_letter(name) or name in self.bound else None
        if rows is None and sample and is_letter(name):  # below the data, any letter is a row
            self.label(name)
            rows = self.context.observation(name)
        if rows is None:
            raise NotationError(
                f"Expected q, (q), i, (i) or w to say which observations, not {text}."
            )
        if name != text and RESAMPLE.fullmatch(name) and name not in self.bound:
            raise NotationError(
                "Expected a subset or an observation: a resample has no complement."
            )
        if name != text:
            rows = ~rows if isinstance(rows, Subset) else self.context.sample - rows
        number = whole.rows[0].sample
        return Observations(tuple(x._replace(sample=number) for x in rows.rows), whole.population)

    def binding(self, names: Mapping[str, Observations]) -> Self:
        return replace(self, bound={**self.bound, **names}, binders=self.binders + 1)

    def with_argument(self, spelling: Spelling, meaning: Meaning) -> Self:
        """The symbol has this meaning alone, as the variable of an integral or an equation does."""
        entry = Entry(spelling, (meaning,), Provenance.ARGUMENT)
        return replace(self, table=SymbolTable([entry], self.table))

    def entry(self, array: Reading, script: Pieces) -> Reading:
        """The whole of a vector or matrix, or the entry that a script names."""
        letters = [piece for piece in script if piece != ","]
        if not letters or (self.is_scalar and not array.shape.rank):
            return array
        is_square = array.shape.axes == (Axis.PARAMETERS,) * len(letters)
        numbered = self.context.vocabulary.blocks_named(self, letters) if is_square else []
        if parts := self.parts_named(letters) or numbered:
            return self.block(array, parts)
        is_rows = any(self.selects(x) or x in self.context.letters.observed for x in letters)
        array = array.sized(Axis.OBSERVATIONS if is_rows else self.context.vocabulary.axis)
        if len(letters) != array.shape.rank:
            count = ("no index", "one index", "two indices")[array.shape.rank]
            raise ShapeError(f"Expected {count} on a {array.shape}, not {''.join(script)}.")
        if array.shape.axes == (Axis.DIAGONAL,):
            if (index := self.index(letters[0])) == self.any_coordinate:
                return replace(array, shape=Shape())
            if self.context.coordinate or letters[0] in self.summed or not is_letter(index):
                raise NotationError(ONLY_BY_ENTRY)
            raise RepeatedIndex(index)
        is_diagonal = letters[1:] == letters[:1] and array.shape.axes[0] is Axis.PARAMETERS
        is_open = not (self.context.coordinate or self.active or letters[0] in self.summed)
        if is_diagonal and is_open and is_letter(letters[0]):
            raise RepeatedIndex(letters[0])
        places: list[str | Label | Statistic | None] = []
        for slot, axis, letter in zip(Slot, array.shape.axes, letters, strict=False):
            if letter in (r"\cdot", r"\bullet", ".", ":"):
                places.append(None)
            elif axis is Axis.OBSERVATIONS:
                places.append(self.label(letter))
            elif (index := self.index(letter)).isdigit() or index == INTEREST:
                places.append(_unit(index, slot.letter))
            else:
                places.append(index)
        return matrices.entry(array, places)

    def parts_named(self, script: Pieces) -> list[Axis]:
        """The blocks that a script such as ψλ, 12 or θ₁θ₂ names; none if it says anything else."""
        text, labels = "".join(x for x in script if x not in ("_", ",")), self._block_labels(script)
        found = re.findall("|".join(map(re.escape, labels)), text) if labels else []
        return [labels[x] for x in found] if "".join(found) == text else []

    def _block_labels(self, script: Pieces) -> dict[str, Axis]:
        context, parts = self.context, self.context.table.parts
        numbered = {"1": Axis.INTEREST, "2": Axis.NUISANCE}
        if context.has_moment_function:  # its author knows of no blocks
            return {}
        if not parts:
            is_open = not (context.has_known_notation or context.settings.model or self.is_scalar)
            is_open &= len(script) == 2 and set(script) <= set(numbered)
            answers = "numbers a coordinate", "numbers a block"
            return numbered if is_open and context.choose("a script 1 or 2", *answers) else {}
        labels = {x.name + "".join(x.below): Axis[part.name] for x, part in parts.items()}
        own = {"".join(x.below): Axis[part.name] for x, part in parts.items() if x.below}
        return labels | (own or numbered)

    def block(self, array: Reading, parts: Sequence[Axis | None]) -> Reading:
        return blocks.block(array, parts, self.context.settings.dim_interest == 1)

    def array(self, build: Callable[..., Statistic], rank: int, may_turn: bool = False) -> Reading:
        """A tensor over the parameters that was written without its indices."""
        if self.is_scalar:
            return Reading(self.indexed(build, ["1"] * rank))
        if rank > 2:
            raise ShapeError("Expected indices on a tensor of rank above 2, or the word `d = 1`.")
        letters = "".join(slot.letter for slot in list(Slot)[:rank])
        return Reading(
            build(letters), Shape((Axis.PARAMETERS,) * rank, False, may_turn and rank == 1)
        )

    def label(self, letter: str) -> Label:
        """The one observation that a letter names."""
        rows = self.named_rows(letter) if is_letter(letter) or letter in self.bound else None
        is_tuning = letter == r"\lambda" or self.may_be(Item(letter, ()), Role.CONSTANT)
        is_taken = is_tuning or letter in dict(self.context.settings.sizes)
        if rows is None and is_letter(letter) and not is_taken:
            rows = self.context.observation(letter)
            self.context.names[rows.rows[0].selector] = letter
        if rows is None or not isinstance(label := rows.rows[0].selector, Label) or rows.rows[1:]:
            raise NotationError(f"Expected a letter such as i for an observation, not {letter}.")
        return label


def looked_up(entry: Entry, rest: Item, meaning: Meaning, whole: Item) -> Symbol:
    fields = {name: getattr(rest, name) for name in Item.__dataclass_fields__}
    return Symbol(
        **fields, meaning=meaning, whole=whole, spelling=entry.spelling, source=entry.source
    )


def _unit(index: str, letter: str) -> Statistic:
    """Along a numbered coordinate or the interest parameter; else along the only one."""
    if index == INTEREST:
        return blocks.along_interest(letter)
    position = int(index) - 1 if index.isdigit() else 0
    return tensor(nodes.Unit(position, (letter,)), (letter,), None)
