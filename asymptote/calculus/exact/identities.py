"""The identities of likelihood theory, as rewrite rules that give terms a normal form."""

from collections.abc import Collection
from functools import partial
from itertools import chain, product

from asymptote.algebra.coefficients import ONE, N
from asymptote.algebra.matrices import InverseMatrix
from asymptote.algebra.partitions import splittings
from asymptote.algebra.polynomials import Monomial
from asymptote.algebra.powers import polynomials_in
from asymptote.algebra.rewriting import Algebra, RewriteRule, only_with, with_vertices_merged
from asymptote.algebra.terms import DIRECT, Term, members, renumbered
from asymptote.calculus.assumptions import Assumptions, dimension
from asymptote.calculus.exact import weights, wick
from asymptote.calculus.exact.cancelling import cancelling, general_inverses
from asymptote.calculus.exact.equations import FITTED, equations_of_fit
from asymptote.calculus.exact.one_dimension import powers_of_information
from asymptote.calculus.exact.one_interest import rank_one_difference
from asymptote.calculus.kinds import (
    EXPECTED,
    INTEREST,
    Direction,
    Expected,
    Fluctuation,
    InverseInformation,
    Scheme,
    Standing,
    Weight,
)
from asymptote.limits import remembered

Replacement = list[Monomial] | None

FITTED_MEANS = tuple(map(Expected, FITTED))


def likelihood_algebra(
    assumptions: Assumptions,
    *further: RewriteRule,
    wick_products: bool = True,
    is_final: bool = True,
) -> Algebra:
    """The algebra of terms under the assumptions, with any further rules.

    One that is not final leaves the inverse of a nuisance block whole where it can.
    """
    optional: list[tuple[bool, RewriteRule]] = [
        (assumptions.centred, _centred_scores),
        (assumptions.canonical, _constant_hessian),
        (True, partial(equations_of_fit, dimension(assumptions))),
        (True, _weights_in_a_row),
        (wick_products, _fluctuations_in_a_row),
        (assumptions.iid, _equal_observations),
        (assumptions.correct, _bartlett),
        (assumptions.dim_interest == 1, partial(rank_one_difference, put_off=not is_final)),
        (assumptions.dim == 1, _only_direction),
        ((assumptions.dim or 0) > 1, _orthonormal_directions),
        (assumptions.dim == 1, powers_of_information),
        (True, _plain_averages),
    ]
    rules = [rule for wanted, rule in optional if wanted]
    # Cancelling puts in terms of the normal form, which `further` rules for printing would undo.
    last = [cancelling(dimension(assumptions))] if wick_products else []
    return Algebra([*rules, *further, *last], dimension(assumptions))


def removed_from_rows(term: Term, vertices: Collection[int]) -> Monomial:
    """Take away factors that stood under sums; a sum left with nothing in it is n."""
    left = {row for vertex, row in enumerate(term.rows) if vertex not in vertices}
    emptied = {term.rows[vertex] for vertex in vertices} - left
    return term.without(vertices), N ** len(emptied) if emptied else ONE


def _centred_scores(term: Term) -> Replacement:
    """Each observation's score has mean zero."""
    if term.rows == term.blocks:  # each mean is a total, which `equations_of_fit` sees to
        return None
    for vertex, rank in enumerate(term.ranks()):
        if (
            rank == 1
            and term.kinds[vertex] in FITTED_MEANS
            and term.blocks.count(term.blocks[vertex]) == 1
        ):
            return []
    return None


def _constant_hessian(term: Term) -> Replacement:
    """In a canonical exponential family, derivatives past the first are not random."""
    for kind, rank, block in zip(term.kinds, term.ranks(), term.blocks, strict=True):
        if rank < 2 or not isinstance(kind, Fluctuation | Expected) or kind.function not in FITTED:
            continue
        if type(kind) is Fluctuation or term.blocks.count(block) > 1:
            return []
    return None


@only_with(Weight)
def _weights_in_a_row(term: Term) -> Replacement:
    """A row holds at most one weight of each scheme, and a sum of weights alone is known."""
    together: dict[tuple[int, int], list[int]] = {}
    for vertex, kind in enumerate(term.kinds):
        if type(kind) is Weight:
            if term.rows.count(term.rows[vertex]) == 1 and weights.has_fixed_size(kind.cell):
                return [] if kind.centred else [(term.without([vertex]), weights.size(kind.cell))]
            together.setdefault((term.rows[vertex], kind.cell.scheme.serial), []).append(vertex)
    return next((_one_weight(term, x) for x in together.values() if len(x) > 1), None)


@only_with(Fluctuation)
def _fluctuations_in_a_row(term: Term) -> Replacement:
    """A row holds at most one Wick product."""
    if term.rows == term.blocks:
        return None
    product_in_row: dict[int, int] = {}
    for kind, block, row in zip(term.kinds, term.blocks, term.rows, strict=True):
        if type(kind) is Fluctuation and (first := product_in_row.setdefault(row, block)) != block:
            blocks = members(term.blocks)
            return wick.multiplied(term, blocks[first], blocks[block])
    return None


def _one_weight(term: Term, vertices: list[int]) -> list[Monomial]:
    result = []
    own = tuple(kind for vertex in vertices if isinstance(kind := term.kinds[vertex], Weight))
    for cell, value in weights.linearised(own).items():
        weighted = term.with_vertex(Weight(cell, False), vertices[0]) if cell else term
        reduced, count = removed_from_rows(weighted, vertices)
        result.append((reduced, value * count))
    return result


def _equal_observations(term: Term) -> Replacement:
    """For iid data, the cumulant of an observation is the total over n."""
    if term.rows == term.blocks:
        return None
    for row in members(term.rows).values():
        blocks = {term.blocks[vertex] for vertex in row}
        cumulants = {term.blocks[vertex] for vertex in row if type(term.kinds[vertex]) is Expected}
        if cumulants and len(blocks) > 1:
            leaving = cumulants if cumulants != blocks else cumulants - {min(cumulants)}
            pairs = zip(term.blocks, term.rows, strict=True)
            rows = renumbered([~block if block in leaving else old for block, old in pairs])
            return [(term._replace(rows=rows), N ** -len(leaving))]
    return None


def _bartlett(term: Term) -> Replacement:
    """Over all ways to group some indices into derivatives, the cumulants add up to zero.

    This eliminates each cumulant of scores alone.
    """
    if not term.has_joint_block():
        return None
    scores: dict[int, list[int]] = {}
    kinds, blocks = term.kinds, term.blocks
    for vertex, rank in enumerate(term.ranks()):
        if rank == 1 and kinds[vertex] is EXPECTED:
            scores.setdefault(blocks[vertex], []).append(vertex)
    cumulants = [tuple(own) for name, own in scores.items() if 1 < len(own) == blocks.count(name)]
    if not cumulants:
        return None
    sign = (-ONE) ** len(cumulants)
    choices = product(*map(_other_groupings, cumulants))
    return [(with_vertices_merged(term, *chain(*choice)), sign) for choice in choices]


@remembered
def _other_groupings(scores: tuple[int, ...]) -> list[list[list[int]]]:
    return [groups for groups in splittings(scores) if len(groups) < len(scores)]


@only_with(Direction)
def _only_direction(term: Term) -> Replacement:
    units = [vertex for vertex, kind in enumerate(term.kinds) if type(kind) is Direction]
    return [(term.without(units), ONE)] if units else None


@only_with(Direction)
def _orthonormal_directions(term: Term) -> Replacement:
    for start, end, kind in term.edges:
        places = [
            x.position for x in map(term.kinds.__getitem__, (start, end)) if type(x) is Direction
        ]
        if kind is DIRECT and len(places) == 2 and INTEREST not in places:
            return [(term.without([start, end]), ONE)] if places[0] == places[1] else []
    return None


@only_with(Standing)
def _plain_averages(term: Term) -> Replacement:
    """An average need not stand before a term that is linear in the weights."""
    for tag, _ in term.scalars:
        if not isinstance(tag, Standing):
            continue
        own = {
            v: x
            for v, x in enumerate(term.kinds)
            if type(x) is Weight and x.cell.scheme == tag.scheme
        }
        of_subsets = (kind for _, _, kind in term.edges if isinstance(kind, InverseInformation))
        if any(map(_holds_weights, general_inverses(term))):
            continue
        if len(own) > 1 or len(term.scalars) > 1 or any(kind.rows for kind in of_subsets):
            continue
        averaged, value = removed_from_rows(term._replace(scalars=()), own)
        for weight in own.values():
            value *= 0 if weight.centred else weights.mean(weight.cell)
        return [(averaged, value)]
    return None


def _holds_weights(inverse: InverseMatrix) -> bool:
    terms = (term for part in polynomials_in(inverse.polynomial) for term, _ in part)
    return any(
        type(kind) is Weight or (type(kind) is InverseInformation and kind.rows)
        for term in terms
        for kind in (*term.kinds, *(edge[2] for edge in term.edges))
    )


def centring(held: Scheme | None) -> RewriteRule:
    """Write each weight as its mean plus a centred weight, unless its scheme is held fixed."""

    @only_with(Weight)
    def centre(term: Term) -> Replacement:
        for vertex, kind in enumerate(term.kinds):
            if type(kind) is Weight and not kind.centred and kind.cell.scheme != held:
                bare, count = removed_from_rows(term, [vertex])
                basis = weights.centred_basis(kind.cell)
                centred = [(term.with_kind(vertex, weight), sign) for weight, sign in basis]
                return [(bare, count * weights.mean(kind.cell)), *centred]
        return None

    return centre
