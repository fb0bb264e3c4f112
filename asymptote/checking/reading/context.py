"""What all sides of a claim share while they are read."""

import re
from collections.abc import Callable, Hashable, Iterator, Sequence, Set
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, TypeVar

import sympy as sp

from asymptote.algebra.coefficients import d, d_interest, n
from asymptote.algebra.terms import Label
from asymptote.calculus.kinds import Cell
from asymptote.calculus.language.observations import Observations
from asymptote.calculus.language.samples import Observation, Sample, Subset, Weighted
from asymptote.calculus.language.statistic import Statistic
from asymptote.calculus.language.tensors import Estimate, Vector
from asymptote.checking.latex.statements import Statement
from asymptote.checking.latex.syntax import BARS, NORM, Expression, Item
from asymptote.checking.latex.tokens import Token
from asymptote.checking.reading.choices import Choices, Doubt, Question
from asymptote.checking.reading.exponential_families import NaturalFamily
from asymptote.checking.reading.letters import Letters
from asymptote.checking.reading.readings import Reading
from asymptote.checking.reading.shapes import Axis
from asymptote.checking.reading.vocabulary import Habits, Vocabulary
from asymptote.checking.settings import Settings
from asymptote.checking.symbols.definitions import Definition
from asymptote.checking.symbols.meanings import DATA, REPORTED, Meaning, Role
from asymptote.checking.symbols.table import Entry, Provenance, SymbolTable
from asymptote.errors import NotationError
from asymptote.printing.characters import latex_of_name
from asymptote.printing.symbols import OBSERVATION_LETTERS

T = TypeVar("T")
_SIGN_MATTERS = BARS, NORM, r"\sqrt"
UNKNOWN_VALUE = "unknownvalue"
RESAMPLE = re.compile(r"(w'*)([1-9]?)")
FOLD = re.compile(r"(q'*)(\d{1,9})")


@dataclass
class Context:
    """The claim's samples, subsets and observations, and what was found out while reading it.

    The `table` is the manuscript's, and the `usual` one its notation's. `items` are those of the
    claim and of the definitions that it reaches, and `words` the names of several letters among
    them. `redefined` are the definitions that take a usual meaning from a letter. `coordinate` is
    an index that stands for any one coordinate, even where it is repeated. `names` gathers what
    each free subset, observation, copy and adjustment is called on the page, and `meanings` how
    each symbol was read. `positions` are the unknown places of the intermediate points, each from 0
    to 1, unless they are `known_positions`. A free point is within `reach` of the target.
    """

    sample: Sample
    settings: Settings
    vocabulary: Vocabulary
    choices: Choices
    readings: Sequence[str]
    habits: Habits
    table: SymbolTable
    usual: SymbolTable
    items: Sequence[Item]
    words: Sequence[str]
    letters: Letters = Letters()
    roles: Set[Role] = frozenset()
    has_plain_parameter: bool = False
    is_index_free: bool = False
    is_approximate: bool = False
    # The last side that is said to equal another.
    conclusion: Expression = ()
    # What stands after the bar of a law's variable, and the samples that it holds fixed.
    conditions: Sequence[Expression] = ()
    held: frozenset[int] = frozenset()
    # The index of the one interest parameter.
    interest_index: str = r"\psi"
    is_limit: bool = False
    # Whether a constant is omitted; and whether that is one in the data, as no parameter varies.
    is_up_to_a_constant: bool = False
    varies_data: bool = False
    # What else must hold for the claim to.
    further: Statement | None = None
    sizes: dict[str, sp.Expr] = field(default_factory=dict)
    redefined: set[Definition] = field(default_factory=set)
    expectations_cover_subsets: bool = True
    averages_free_subset: bool = False
    family: NaturalFamily | None = None
    coordinate: str | None = None
    # Whether the definitions mean that coordinate by its letter too.
    is_coordinate_shared: bool = False
    symbols_read: int = 0
    # Powers and accents that are known to have been read.
    tokens_read: set[Token] = field(default_factory=set)
    names: dict[Hashable, str] = field(default_factory=dict)
    meanings: dict[str, Meaning] = field(default_factory=dict)
    positions: list[sp.Symbol] = field(default_factory=list)
    known_positions: Sequence[sp.Rational] = ()
    reach: sp.Expr = 1 / sp.sqrt(n)
    # The samples that stand for constants, and that no mean averages.
    fixed: frozenset[int] = frozenset()
    has_free_point: bool = False
    # The names of the vectors that lead to the free points.
    steps: set[str] = field(default_factory=set)
    # What was taken to be positive, for a probability to tend to 0 or 1.
    positive: list[Statistic] = field(default_factory=list)
    # Whether it is a series in some step, with no remainder in n; and whether n is then held fixed.
    may_fix_size: bool = False
    has_fixed_size: bool = False
    has_quadrature: bool = False
    # Whether an array that is written by its parts has one for a normal model's variance.
    has_variance_cell: bool = False
    # The smooth function that stands for a log-likelihood, and which multiple of it that is.
    criterion: dict[str, sp.Expr] = field(default_factory=dict)
    # The loss that is optimised, as a multiple of the log-likelihood.
    own_loss: dict[str, sp.Expr] = field(default_factory=dict)
    # What a criterion adds to the log-likelihood, if that is of order n.
    penalty: Statistic | None = None
    may_find_criterion: bool = False
    has_probability: bool = False
    is_of_posterior_law: bool = False
    # Whether a sign between its sides is one of order.
    is_ordered: bool = False
    vectors: dict[str, Vector] = field(default_factory=dict)
    # The symbols that stand for numbers such as Φ(x), and how those are written.
    unknown_values: dict[sp.Symbol, str] = field(default_factory=dict)
    # What the claim's symbols were taken to assume.
    assumed: list[str] = field(default_factory=list)
    _made: dict[object, Any] = field(default_factory=dict)

    def chosen(self, entry: Entry, item: Item) -> Meaning:
        """The meaning that a symbol has in this reading."""
        if len(meanings := entry.meanings + entry.rarer) == 1:
            return meanings[0]
        symbol, answers = entry.spelling.latex(item.letter), tuple(map(str, meanings))
        question = Question(symbol, answers, len(entry.meanings), Doubt.SYMBOL)
        # X and its value x are one question.
        key = symbol.lower() if entry.may_be(DATA) else symbol
        return meanings[self.choices.pick((key, answers), question)]

    def choose(
        self, subject: str, *answers: str, usual: int = 1, doubt: Doubt = Doubt.TYPING
    ) -> int:
        question = Question(subject, answers, usual, doubt)
        settled = question.settled_by(self.readings) if self.readings else None
        return self.choices.pick((subject, answers), question) if settled is None else settled

    def constants(self) -> Iterator[Meaning]:
        """The declared ones. Authors seldom say that one is positive, so that is a reading too."""
        is_signed = self.is_ordered or any(x.name in _SIGN_MATTERS for x in self.items)
        for item in self.items:
            for entry, _ in self.table.matches(item)[:1]:
                if entry.source is not Provenance.LET:
                    continue
                meaning = entry.meanings[0]
                if meaning.role is Role.CONSTANT and is_signed and not meaning.is_definite:
                    readings = meaning, replace(meaning, is_definite=True)
                    symbol = entry.spelling.latex(item.letter)
                    answers = map(str, readings)
                    meaning = readings[self.choose(symbol, *answers, usual=2, doubt=Doubt.SYMBOL)]
                if meaning.role in (Role.CONSTANT, Role.MATRIX, Role.SYMMETRIC):
                    yield meaning

    def note(self, entry: Entry, item: Item, meaning: Meaning) -> None:
        if meaning.role in REPORTED and entry.source is not Provenance.ARGUMENT:
            self.meanings.setdefault(entry.spelling.latex(item.letter), meaning)

    @property
    def has_known_notation(self) -> bool:
        """Whether the claim names its notation, or shows that it is Vidoni's."""
        return self.habits.is_vidonis or self.settings.names_notation

    @property
    def has_declarations(self) -> bool:
        return any(entry.source is Provenance.LET for entry in self.table)

    @cached_property
    def has_moment_function(self) -> bool:
        """If so, d counts the moments, and the author's parameters are the nuisance block."""
        return any(entry.meanings[0].value is Role.MOMENT_FUNCTION for entry in self.table)

    @property
    def dimension(self) -> sp.Expr:
        return sp.Integer(self.settings.dim) if self.settings.dim else d

    def size_of(self, axis: Axis) -> sp.Expr:
        interest = sp.Integer(self.settings.dim_interest or 0) or d_interest
        sizes = {Axis.OBSERVATIONS: n, Axis.INTEREST: interest}
        return (sizes | {Axis.NUISANCE: self.dimension - interest}).get(axis, self.dimension)

    @property
    def target(self) -> Estimate:
        return self.sample.target

    def unknown_value(self, latex: str) -> sp.Symbol:
        """A symbol for a number, which a verdict shows as this LaTeX."""
        symbol = sp.Symbol(f"{UNKNOWN_VALUE}{len(self.unknown_values)}x")
        self.unknown_values[symbol] = latex
        return symbol

    def with_unknown_values(self, latex: str) -> str:
        for symbol, written in self.unknown_values.items():
            latex = latex.replace(latex_of_name(symbol.name), written)
        return latex

    def once(self, key: object, make: Callable[[], T]) -> T:
        """Equal keys give the same object, so that two sums over q are seen to be the same."""
        if key not in self._made:
            self._made[key] = make()
        made: T = self._made[key]
        return made

    def free_rows(self, name: str, size: sp.Expr) -> Observations | None:
        """What a letter names where no sum binds it. A subset has this size unless a word says."""
        rows: Observations
        if name.rstrip("'") == "q":
            rows = self.subset(self.sizes.get(name, size), name)
        elif drawn := RESAMPLE.fullmatch(name):
            name, rows = drawn[1], self.resample(drawn[1], int(drawn[2] or 1))
        elif fold := FOLD.fullmatch(name):
            name, folds = fold[1], self.folds(fold[1])
            if not 1 <= int(fold[2]) <= len(folds):
                raise NotationError(f"Expected a fold from 1 to {len(folds)}.")
            rows = folds[int(fold[2]) - 1]
        elif name[0] in OBSERVATION_LETTERS or name in self.letters.observed:
            rows = self.observation(name)
        else:
            return None
        selector = rows.rows[0].selector
        self.names[selector.scheme if isinstance(selector, Cell) else selector] = name
        return rows

    @property
    def numbered(self) -> set[Label]:
        """The observations X_1, X_2, ..., which are not the same."""
        names = self.names.items()
        return {x for x, name in names if isinstance(x, Label) and re.fullmatch(r"i\d", name)}

    def copy(self, name: str, scope: int) -> Sample:
        """The copy that has this name in the claim (scope 0), or within a definition."""
        copy: Sample = self.once((name, scope), self.sample.independent_copy)
        if not scope:
            self.names[copy.rows[0].sample] = name
        return copy

    def subset(self, size: sp.Expr, key: object) -> Subset | Observation:
        """A subset of one is read as an observation, for which more identities are known."""
        if size == 1:
            return self.observation(key)
        subset: Subset = self.once(("subset", size, key), lambda: self.sample.subset(size))
        return subset

    def has_folds(self, name: str) -> bool:
        size = self.sizes.get(name)
        return bool(self.settings.folds) if size is None else bool((n / size).is_Integer)

    def folds(self, name: str) -> list[Subset]:
        if not self.has_folds(name):
            raise NotationError("Expected the number of folds after `check`, as in `folds = 5`.")
        count = int(n / size) if (size := self.sizes.get(name)) else self.settings.folds or 0
        folds: list[Subset] = self.once(("folds", name), lambda: self.sample.folds(count))
        return folds

    def resample(self, name: str, power: int = 1) -> Weighted:
        """The sample, weighted by a power of the number of times that each row is drawn."""
        draws = self.sizes.get(name, self.settings.draws)
        drawn = self.once(("resample", name), lambda: self.sample.resample(draws))
        return Weighted(self.sample, Cell(drawn.scheme, power))

    def observation(self, key: object) -> Observation:
        observation: Observation = self.once(("observation", key), self.sample.observation)
        return observation

    def vector(self, name: str) -> Vector:
        return self.vectors.setdefault(name, Vector(name))

    def small(self, value: Reading) -> Reading:
        """So small that n times its next power is negligible too, which is as if n were fixed."""
        if not self.has_fixed_size:
            self.assumed.append("a step of order 1/n^2, as if n were fixed")
        self.has_fixed_size = True
        return Reading(1 / n**2) * value

    def any_observation(self, scope: int) -> Observation:
        """An observation such as the X of f(X; θ), which is none of those that are fitted."""
        one = self.observation("any")
        self.names[one.rows[0].selector] = "1"
        return one.within(self.copy("X", scope))
