"""Sums of terms, in normal form."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from itertools import accumulate, islice
from typing import Any, NamedTuple, TypeAlias

from flint import fmpq

from asymptote.algebra.coefficients import ONE, Coefficient, Ratio
from asymptote.algebra.labelling import canonical
from asymptote.algebra.partitions import Partition
from asymptote.algebra.terms import UNIT, Index, Kind, Term
from asymptote.limits import budget, remembered

Monomial: TypeAlias = tuple[Term, Coefficient]
# The first partition of each orbit, with a nonzero number; and a factor that they all share.
Orbits: TypeAlias = Sequence[tuple[Partition, int | fmpq]]
Members: TypeAlias = tuple[Orbits, Coefficient]
_QUICK_TO_NORMALISE = 1000


def _counted(monomials: Iterable[Monomial]) -> Iterator[Monomial]:
    remaining, active = iter(monomials), budget()
    while batch := list(islice(remaining, 2000)):
        active.spend(len(batch))
        yield from batch


class TermFamily(NamedTuple):
    """The terms made by joining a run of a skeleton's vertices into so many joint blocks.

    The skeleton is canonical and has no joint block, and it can be read back from any member.
    Members of different families therefore differ, and none has to be labelled to show that.
    """

    skeleton: Term
    start: int
    size: int
    block_count: int  # tells apart the families of one skeleton

    def monomials(self, orbits: Orbits, value: Coefficient) -> Iterator[Monomial]:
        kinds, edges, groups, _, scalars = self.skeleton
        start = self.start
        before, after = groups[:start], groups[start + self.size :]
        for partition, multiple in orbits:
            groups = before + _shifted(partition, start) + after
            yield Term(kinds, edges, groups, groups, scalars), value * multiple

    def sample(self, orbits: Orbits) -> Term:
        """One member. All have the same kinds and the same order."""
        return next(self.monomials(orbits, ONE))[0]


@remembered
def _shifted(partition: Partition, start: int) -> Partition:
    return tuple([start + first for first in partition])


def _sum_of_members(first: Members, second: Members) -> Members | None:
    """Two sums over one family, added. None if the coefficients then share no factor."""
    (orbits, value), (other_orbits, other_value) = first, second
    if orbits == other_orbits:
        return orbits, value + other_value
    if not value or not other_value:
        return first if value else second
    ratio = other_value / value
    if isinstance(ratio, Ratio):
        return None
    multiples: dict[Partition, int | fmpq] = dict(orbits)
    for partition, multiple in other_orbits:
        multiples[partition] = multiples.get(partition, 0) + ratio * multiple
    return [pair for pair in multiples.items() if pair[1]], value


class Polynomial:
    """An immutable sum of distinct terms with nonzero coefficients.

    Iteration gives (term, coefficient) pairs. Most terms of a large expectation are held as
    families, and get their canonical labels only when a sum or a comparison needs them.
    """

    def __init__(
        self,
        labelled: dict[Term, Coefficient] | None = None,
        families: dict[TermFamily, Members] | None = None,
    ) -> None:
        self._labelled = labelled or {}
        self._families = families or {}

    @classmethod
    def collect(cls, monomials: Iterable[Monomial]) -> "Polynomial":
        """Add up terms that are in normal form but for their labelling."""
        return cls.of_canonical((canonical(term), value) for term, value in _counted(monomials))

    @classmethod
    def of_canonical(cls, monomials: Iterable[Monomial]) -> "Polynomial":
        total: dict[Term, Coefficient] = {}
        for term, value in monomials:
            earlier = total.get(term)
            total[term] = value if earlier is None else earlier + value
        return cls(total if all(total.values()) else {t: v for t, v in total.items() if v})

    @classmethod
    def constant(cls, value: Coefficient) -> "Polynomial":
        return cls({UNIT: value} if value else {})

    @classmethod
    def sum(cls, summands: Iterable["Polynomial"]) -> "Polynomial":
        parts = [part for part in summands if part]
        if len(parts) == 1:
            return parts[0]
        with_families = [part._families for part in parts if part._families]
        if len(with_families) == 1:
            families = cls(None, with_families[0])
        else:
            families = cls.of_families(pair for each in with_families for pair in each.items())
        labelled = (pair for part in (*parts, families) for pair in part._labelled.items())
        result = cls.of_canonical(labelled)
        result._families = families._families
        if result._families and any(term.has_joint_block() for term in result._labelled):
            result._label_families()
        return result

    @classmethod
    def of_families(cls, summands: Iterable[tuple[TermFamily, Members]]) -> "Polynomial":
        """Add up families. If two of one skeleton have no common factor, all are labelled."""
        families: dict[TermFamily, Members] = {}
        misfits: list[Monomial] = []
        for family, members in summands:
            if (earlier := families.get(family)) is None:
                families[family] = members
            elif total := _sum_of_members(earlier, members):
                families[family] = total
            else:
                misfits += family.monomials(*members)
        for family in [x for x, (orbits, value) in families.items() if not orbits or not value]:
            del families[family]
        result = cls(None, families)
        return cls.collect([*result, *misfits]) if misfits else result

    def _label_families(self) -> None:
        if self._families:
            labelled, families = self.apart_from_families()
            self._labelled, self._families = (labelled + Polynomial.collect(families))._labelled, {}

    def as_dict(self) -> Mapping[Term, Coefficient]:
        """The coefficient of each canonical term."""
        self._label_families()
        return self._labelled

    def __iter__(self) -> Iterator[Monomial]:
        families = self._families
        yield from self._labelled.items()
        for family, members in families.items():
            yield from family.monomials(*members)

    def __len__(self) -> int:
        return len(self._labelled) + sum(len(orbits) for orbits, _ in self._families.values())

    def __bool__(self) -> bool:
        return bool(self._labelled or self._families)

    def quickest_form(self) -> "Polynomial":
        """An equal polynomial to evaluate, which need not be in normal form."""
        return self

    def form_to_print(self, long: int) -> "Polynomial":
        """An equal polynomial, which is in normal form unless that is both `long` and costly."""
        return self

    def apart_from_families(self) -> tuple["Polynomial", "Polynomial"]:
        """The labelled terms, and the rest."""
        return Polynomial(self._labelled), Polynomial(None, self._families)

    def samples(self) -> Iterator[Monomial]:
        """Every labelled term, and one member of each family."""
        yield from self._labelled.items()
        for family, (orbits, value) in self._families.items():
            yield family.sample(orbits), value

    def largest(self, count: int, size: Callable[[Term, Coefficient], Any]) -> "Polynomial":
        """At least `count` of the largest terms, if there are so many. No family is split."""
        singles = [(size(*pair), Polynomial(dict([pair]))) for pair in self._labelled.items()]
        for family, (orbits, value) in self._families.items():
            whole = Polynomial(None, {family: (orbits, value)})
            singles.append((size(family.sample(orbits), value), whole))
        chosen = []
        for _, part in sorted(singles, key=lambda pair: pair[0], reverse=True):
            chosen.append(part)
            if (count := count - len(part)) <= 0:
                break
        return Polynomial.sum(chosen)

    def as_constant(self) -> Coefficient | None:
        """The coefficient, if this is a lone nonzero scalar."""
        alone = len(self._labelled) == 1 and not self._families
        return self._labelled.get(UNIT) if alone else None

    def ratio_to(self, other: "Polynomial") -> Coefficient | None:
        """c, if this is c times the other and neither is zero."""
        above, below = self.as_dict(), other.as_dict()
        if above.keys() != below.keys():
            return None
        ratios = {value / below[term] for term, value in above.items()}
        return ratios.pop() if len(ratios) == 1 else None

    def scaled(self, factor: Coefficient) -> "Polynomial":
        if factor == ONE or not factor:
            return self if factor else Polynomial()
        return Polynomial(
            {term: value * factor for term, value in self._labelled.items()},
            {key: (orbits, value * factor) for key, (orbits, value) in self._families.items()},
        )

    def with_coefficients(self, change: Callable[[Term, Coefficient], Coefficient]) -> "Polynomial":
        """Change each coefficient. A family is changed as one, by way of one member."""
        labelled = {term: change(term, value) for term, value in self._labelled.items()}
        families = {
            family: (orbits, change(family.sample(orbits), value))
            for family, (orbits, value) in self._families.items()
        }
        return Polynomial(
            {term: value for term, value in labelled.items() if value},
            {family: entry for family, entry in families.items() if entry[1]},
        )

    def renamed(self, letters: Mapping[str, str]) -> "Polynomial":
        """Rename every free index, to distinct letters."""
        new: dict[Kind, Kind] = {Index(old): Index(letter) for old, letter in letters.items()}
        monomials = [
            (term.with_kinds([new.get(kind, kind) for kind in term.kinds]), value)
            for term, value in self.as_dict().items()
        ]
        keys = [new[old].key for old in sorted(new, key=lambda index: index.key)]
        # Labelling sees only the order of the kinds, so a renaming that keeps it changes nothing.
        return Polynomial(dict(monomials)) if keys == sorted(keys) else self.collect(monomials)

    def __add__(self, other: "Polynomial") -> "Polynomial":
        return Polynomial.sum([self, other])

    def __pos__(self) -> "Polynomial":
        return self

    def __neg__(self) -> "Polynomial":
        return self.scaled(-ONE)

    def __sub__(self, other: "Polynomial") -> "Polynomial":
        return self + -other

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Polynomial) and not self - other

    def __hash__(self) -> int:
        return self._hash

    @cached_property
    def _hash(self) -> int:
        return hash(frozenset(self.as_dict().items()))

    def __repr__(self) -> str:
        return f"Polynomial({sorted(map(repr, self.as_dict().items()))})"

    def __reduce__(self) -> tuple[Any, ...]:
        # Canonical labels may differ between releases of igraph, so they are not stored.
        return Polynomial.collect, (list(self),)


class PendingPolynomial(Polynomial):
    """Its normal form is long, and is found from a shorter form when a term is first asked for."""

    def __init__(self, shorter: Polynomial, normalise: Callable[[Polynomial], Polynomial]) -> None:
        self._shorter, self._normalise, self._families = shorter, normalise, {}

    @cached_property
    def _labelled(self) -> dict[Term, Coefficient]:  # type: ignore[override]
        return dict(self._normalise(self._shorter).as_dict())

    def quickest_form(self) -> Polynomial:
        return self._shorter

    def form_to_print(self, long: int) -> Polynomial:
        if len(self._shorter) <= _QUICK_TO_NORMALISE:
            return self
        # Terms cancel only if they have the same tensors of high rank, so a few groups may tell.
        groups: dict[tuple[int, ...], dict[Term, Coefficient]] = defaultdict(dict)
        for term, value in self._shorter.as_dict().items():
            ranks: Counter[int] = Counter()
            for block, rank in zip(term.blocks, term.ranks(), strict=True):
                ranks[block] += rank
            groups[tuple(sorted(x for x in ranks.values() if x > 2))][term] = value
        lengths = (len(self._normalise(Polynomial(x))) for x in sorted(groups.values(), key=len))
        return self._shorter if any(x > long for x in accumulate(lengths)) else self
