"""What every node declares to the walks over a tree."""

from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, ClassVar, Self, TypeAlias

from asymptote.algebra.terms import Label
from asymptote.calculus.kinds import (
    Cell,
    Posterior,
    Rows,
    Scheme,
    samples_of,
)

if TYPE_CHECKING:
    from asymptote.calculus.nodes.classes import Node

# What a statistic can vary with: a sample (by number), random weights, a named observation, or a
# draw from a posterior.
Source: TypeAlias = int | Scheme | Label | Posterior
Sources: TypeAlias = frozenset[Source]


@dataclass(frozen=True)
class BaseNode:
    """A node says here what the walks over a tree must know of it. By default it is a leaf."""

    __slots__ = ("__dict__", "_hash")
    _hash: ClassVar[int]
    # Whether it is a polynomial in its children, or, for a leaf at the target, in the data.
    is_polynomial: ClassVar[bool] = True

    def __init_subclass__(cls) -> None:
        cls.__hash__ = BaseNode.__hash__  # type: ignore[method-assign]  # or `dataclass` writes one

    def __hash__(self) -> int:
        """Kept, since trees are the keys of many caches, and each hash would walk one again."""
        try:
            return self._hash
        except AttributeError:
            object.__setattr__(self, "_hash", hash((type(self), *vars(self).values())))
            return self._hash

    def __getstate__(self) -> dict[str, Any]:
        return vars(self)  # without the hash, which differs in another process

    def children(self) -> tuple["Node", ...]:
        return ()

    def with_children(self, change: Callable[["Node"], "Node"]) -> Self:
        return self

    def own_sources(self) -> Sources:
        """What it varies with, apart from its children and its point."""
        return frozenset()

    def bound_sources(self) -> Sources:
        """What it sums or averages its children over."""
        return frozenset()

    def free_letters(self) -> frozenset[str]:
        return used_once(getattr(self, "letters", ()))


@dataclass(frozen=True)
class OfParts(BaseNode):
    parts: tuple["Node", ...]

    def children(self) -> tuple["Node", ...]:
        return self.parts

    def with_children(self, change: Callable[["Node"], "Node"]) -> Self:
        return replace(self, parts=tuple(map(change, self.parts)))

    def free_letters(self) -> frozenset[str]:
        return used_once(letter for part in self.parts for letter in part.free_letters())


class OfBody(BaseNode):
    body: "Node"

    def children(self) -> tuple["Node", ...]:
        return (self.body,)

    def with_children(self, change: Callable[["Node"], "Node"]) -> Self:
        changes: dict[str, Any] = {"body": change(self.body)}
        return replace(self, **changes)

    def free_letters(self) -> frozenset[str]:
        return self.body.free_letters()


def used_once(letters: Iterable[str]) -> frozenset[str]:
    return frozenset(letter for letter, uses in Counter(letters).items() if uses == 1)


def source_of(selector: Cell | Label) -> Source:
    return selector.scheme if isinstance(selector, Cell) else selector


def sources_of_rows(rows: Rows) -> Sources:
    selectors = (source_of(piece.selector) for piece in rows if piece.selector)
    return frozenset([*samples_of(rows), *selectors])
