"""The factors of a term in design rows, with a letter for each index."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from typing import NamedTuple

from asymptote.algebra.coefficients import ONE
from asymptote.algebra.terms import DIRECT, JUNCTION, Index, Label, Term
from asymptote.calculus.kinds import Direction, Point, index_name
from asymptote.printing.indices import dummy_letters
from asymptote.printing.symbols import observation_letter
from asymptote.regression.design.kinds import DerivativeBlock, Gram, GramDifference, TensorBlock

# Beside a design, h and p are the leverages and the projection.
row_letter = partial(observation_letter, letters="ijkl")


class IndexedFactor(NamedTuple):
    """A factor that touches `vertex`. It is an entry of the inverse of X'WX if it has a `gram`,
    and of a constant vector or a smooth function's derivative if it has a `block`.

    `summed` are those of its parameter indices that are not free.
    """

    vertex: int
    name: str
    indices: tuple[str, ...]
    summed: tuple[str, ...] = ()
    gram: Gram | None = None
    block: TensorBlock | None = None
    is_difference: bool = False


def row_letters(term: Term, named: Sequence[Label]) -> dict[int, str]:
    """The letter of each vertex that belongs to an observation. The named ones come first."""
    letters, used = {}, len(named)
    for row in term.observations():
        labels = [kind for v in row if isinstance(kind := term.kinds[v], Label)]
        letters.update(dict.fromkeys(row, row_letter(named.index(labels[0]) if labels else used)))
        used += not labels
    return letters


def matrix_name(gram: Gram) -> str:
    """p for the hat matrix of least squares, and z for X(X'WX)⁻¹X'."""
    return ("p" if gram.weight == ONE else "z") + gram.accent


def _block_name(block: TensorBlock) -> str:
    """h_beta for a vector, and ghat_beta_sigma2 for a derivative at the fit."""
    accent = "hat" if isinstance(block, DerivativeBlock) and block.at else ""
    shared = (str(parameter).replace("**", "") for parameter in block.shared)
    return "_".join([block.name + accent, *["beta"] * block.rank, *shared])


def tensors(term: Term, letters: Mapping[int, str]) -> Iterator[IndexedFactor]:
    """Each factor that is not a function of one observation."""
    kinds = term.kinds
    free = {v: kind.letter for v, kind in enumerate(kinds) if isinstance(kind, Index)}
    free |= {v: index_name(x.position) for v, x in enumerate(kinds) if isinstance(x, Direction)}
    fresh = dummy_letters(set(free.values()))
    fixed = free | {v: next(fresh) for v, kind in enumerate(kinds) if kind is JUNCTION}
    of_blocks: dict[int, list[str]] = defaultdict(list)
    for start, end, edge in term.edges:
        if isinstance(edge, Gram) and start in letters and end in letters:
            pair = tuple(sorted([letters[start], letters[end]]))
            is_difference = isinstance(edge, GramDifference)
            yield IndexedFactor(start, matrix_name(edge), pair, is_difference=is_difference)
            continue
        names = [fixed.get(start), fixed.get(end)]
        if edge is DIRECT and None in names:
            names = [names[0] or names[1] or next(fresh)] * 2
        indices = [name or next(fresh) for name in names]
        summed = tuple(index for index in indices if index not in free.values())
        for vertex, index in zip((start, end), indices, strict=True):
            if isinstance(point := kinds[vertex], Point):
                yield IndexedFactor(vertex, "betahat" if point.at else "beta", (index,), summed)
            elif vertex in letters:
                yield IndexedFactor(vertex, "x", (letters[vertex], index), summed)
            else:
                of_blocks[vertex].append(index)
        if isinstance(edge, Gram):
            yield IndexedFactor(start, "G" + edge.accent, tuple(sorted(indices)), summed, edge)
        elif start in fixed and end in fixed:
            yield IndexedFactor(start, "delta", tuple(sorted(indices)), summed)
    for vertex, kind in enumerate(kinds):
        if isinstance(kind, TensorBlock):
            own = tuple(sorted(of_blocks[vertex]))
            summed = tuple(index for index in own if index not in free.values())
            yield IndexedFactor(vertex, _block_name(kind), own, summed, block=kind)
