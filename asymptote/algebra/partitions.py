"""Set partitions, and their orbits under a group of permutations.

A partition of 0, ..., size - 1 is a tuple that gives, for each member, the first of its block.
"""

from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from functools import cache
from itertools import combinations
from math import comb, factorial, prod
from operator import itemgetter
from typing import Any, TypeAlias, TypeVar

from sympy.utilities.iterables import multiset_partitions

from asymptote.algebra.terms import members, renumbered
from asymptote.limits import budget, remembered

Partition: TypeAlias = tuple[int, ...]
Permutation: TypeAlias = tuple[int, ...]
T = TypeVar("T")
_FAR_TOO_MANY = 30
# From this order on, just listing a cumulant's formula is work, and is counted. The default limit
# then admits order 10, with 115,975 products of moments.
_LONG_FORMULA, _TERMS_FOR_A_PRODUCT_OF_MOMENTS = 9, 40


def _split(items: tuple[int, ...], count: int, smallest: int) -> Iterator[list[tuple[int, ...]]]:
    if not items or not count:
        if not items and not count:
            yield []
        return
    first, rest = items[0], items[1:]
    for companions in range(smallest - 1, len(rest) - smallest * (count - 1) + 1):
        for chosen in combinations(rest, companions):
            left = tuple(item for item in rest if item not in chosen)
            for others in _split(left, count - 1, smallest):
                yield [(first, *chosen), *others]


@cache
def _number_of(size: int, count: int, smallest: int) -> int:
    if not size or not count:
        return int(size == count)
    others = range(smallest - 1, size)
    return sum(comb(size - 1, x) * _number_of(size - 1 - x, count - 1, smallest) for x in others)


@remembered
def partitions(size: int, count: int, smallest: int = 1) -> tuple[Partition, ...]:
    """The partitions into `count` blocks, each with at least `smallest` members."""
    budget().foresee(_number_of(size, count, smallest))
    found = []
    for blocks in _split(tuple(range(size)), count, smallest):
        first = {member: block[0] for block in blocks for member in block}
        found.append(tuple(first[member] for member in range(size)))
    return tuple(found)


@remembered
def blocks_of(partition: Partition) -> tuple[tuple[int, ...], ...]:
    return tuple(map(tuple, members(partition).values()))


@remembered
def partitions_of_multiset(items: tuple[int, ...], count: int) -> list[tuple[list[list[int]], int]]:
    """Of sorted items into `count` blocks of two or more, where equal items are not told apart.

    Each comes as blocks of positions, with the number of set partitions that it stands for.
    """
    found = []
    for blocks in multiset_partitions(list(items), count):
        budget().spend(1)
        if min(map(len, blocks)) > 1:
            # Equal items within a block, and equal blocks, can be exchanged to no effect.
            repeats = prod(map(_permutations_of_equals, [*blocks, map(tuple, blocks)]))
            unused = {item: iter(range(items.index(item), len(items))) for item in items}
            places = [[next(unused[item]) for item in block] for block in blocks]
            found.append((places, _permutations_of_equals(items) // repeats))
    return found


def _permutations_of_equals(items: Iterable[Hashable]) -> int:
    return prod(map(factorial, Counter(items).values()))


def foresee_splittings(size: int, smallest: int, terms_for_each: int = 1) -> None:
    """Refuse at once if there are too many ways to split this many items."""
    size = min(size, _FAR_TOO_MANY)
    ways = sum(_number_of(size, count, smallest) for count in range(size + 1))
    budget().foresee(ways * terms_for_each)


def splittings(items: Sequence[T], smallest: int = 1) -> Iterator[list[list[T]]]:
    """Every way to split the items into blocks."""
    foresee_splittings(len(items), smallest)
    for count in range(len(items) // smallest + 1):
        for partition in partitions(len(items), count, smallest):
            yield [[items[member] for member in block] for block in blocks_of(partition)]


def moebius(count: int) -> int:
    """The Möbius function of the partition lattice, from `count` blocks up to one."""
    return int((-1) ** (count - 1)) * factorial(count - 1)


class PartitionSet:
    """Partitions among which some permutations move, with their orbits cached."""

    def __init__(self, chosen: Sequence[Partition]) -> None:
        self.partitions = chosen
        self._position = {partition: position for position, partition in enumerate(chosen)}
        self._moves: dict[Permutation, list[int]] = {}
        self._orbits: dict[frozenset[Permutation], list[tuple[Partition, int]]] = {}

    def orbits(self, generators: frozenset[Permutation]) -> list[tuple[Partition, int]]:
        """One partition from each orbit, with the size of the orbit."""
        if generators not in self._orbits:
            self._orbits[generators] = [
                (self.partitions[orbit[0]], len(orbit))
                for orbit in self.positions_by_orbit(generators)
            ]
        return self._orbits[generators]

    def _move(self, permutation: Permutation) -> list[int]:
        if permutation not in self._moves:
            moved = map(itemgetter(*permutation), self.partitions)
            self._moves[permutation] = [self._position[renumbered(each)] for each in moved]
        return self._moves[permutation]

    def positions_by_orbit(self, generators: frozenset[Permutation]) -> Iterator[list[int]]:
        """The positions of the partitions in each orbit, the least first."""
        moves = [self._move(each) for each in generators]
        seen = [False] * len(self.partitions)
        for start in range(len(seen)):
            if seen[start]:
                continue
            seen[start] = True
            orbit = [start]
            for position in orbit:
                for move in moves:
                    if not seen[image := move[position]]:
                        seen[image] = True
                        orbit.append(image)
            yield orbit


def restricted(generators: list[list[int]], slots: Sequence[int]) -> frozenset[Permutation]:
    """How permutations of all vertices move the `slots`, which they keep among themselves."""
    position = {vertex: place for place, vertex in enumerate(slots)}
    moved = {tuple([position[generator[vertex]] for vertex in slots]) for generator in generators}
    return frozenset(moved - {tuple(range(len(slots)))})


def cumulant_formula(count: int) -> Iterator[tuple[int, list[tuple[int, ...]]]]:
    """A joint cumulant of `count` variables, as multiples of products of their joint moments."""
    if count >= _LONG_FORMULA:
        foresee_splittings(count, 1, _TERMS_FOR_A_PRODUCT_OF_MOMENTS)
    for blocks in splittings(range(count)):
        yield moebius(len(blocks)), [tuple(block) for block in blocks]


def cumulant_of(variables: Sequence[T]) -> list[tuple[int, list[tuple[T, ...]]]]:
    """The same for variables of which some may be equal, with like products added up."""
    first = [variables.index(variable) for variable in variables]
    multiples: Counter[tuple[tuple[int, ...], ...]] = Counter()
    for multiple, blocks in cumulant_formula(len(variables)):
        moments = [tuple(sorted([first[place] for place in block])) for block in blocks]
        multiples[tuple(sorted(moments))] += multiple
    return [
        (multiple, [tuple([variables[place] for place in moment]) for moment in moments])
        for moments, multiple in multiples.items()
    ]


def moment_less_cumulant(
    order: int, cumulant: Callable[[int], Any], moment: Callable[[int], Any]
) -> Any:
    """Of one variable, at an order of 1 or more. It needs only those of lower orders."""
    return sum(comb(order - 1, k - 1) * cumulant(k) * moment(order - k) for k in range(1, order))
