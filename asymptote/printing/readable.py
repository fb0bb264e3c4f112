"""From the normal form to the terms that a statistician would write, in reading order."""

from collections.abc import Callable, Iterable
from functools import cache, lru_cache
from itertools import chain
from math import inf

from asymptote.algebra.coefficients import ONE, Coefficient
from asymptote.algebra.growth import degree, leading, leading_if_rest_small, leading_terms_and_rest
from asymptote.algebra.polynomials import Monomial, Polynomial
from asymptote.algebra.regimes import Regime
from asymptote.algebra.rewriting import Algebra, RewriteRule
from asymptote.algebra.terms import Term, members
from asymptote.calculus.assumptions import Assumptions
from asymptote.calculus.exact import weights, wick
from asymptote.calculus.exact.equations import FITTED
from asymptote.calculus.exact.identities import likelihood_algebra, removed_from_rows
from asymptote.calculus.exact.sizes import edge_order, term_order
from asymptote.calculus.kinds import Cell, Fluctuation, Observed, Weight
from asymptote.limits import remembered

_MOST_TERMS_TO_SEARCH = 300


def readable(
    polynomial: Polynomial, assumptions: Assumptions, by_order: bool, regime: Regime | None = None
) -> list[Monomial]:
    """The shortest of the usual ways to write the polynomial, largest terms first.

    With `by_order`, a coefficient such as 1 + 1/n is split, and each part goes with its order.
    """
    monomials = list(_shortest(polynomial, assumptions).as_dict().items())
    if by_order:
        monomials = [part for monomial in monomials for part in _by_order(*monomial, leading)]
    if by_order and regime and regime.rest_is_small:
        monomials = [
            x for monomial in monomials for x in _by_order(*monomial, leading_if_rest_small)
        ]
    return in_reading_order(monomials)


def leading_terms(polynomial: Polynomial, count: int) -> Polynomial:
    """The terms with which a long result begins, found without labelling or sorting the others."""

    def size(term: Term, value: Coefficient) -> tuple[int, int]:
        return term_order(term).degree + degree(value), -len(term.edges)

    return (
        polynomial.largest(count, size) if len(polynomial) > _MOST_TERMS_TO_SEARCH else polynomial
    )


def in_reading_order(monomials: Iterable[Monomial]) -> list[Monomial]:
    """The largest first, and among equals the simplest."""

    def key(monomial: Monomial) -> tuple[object, ...]:
        term, value = monomial
        shape = len(term.edges), len(term.kinds), len(set(term.blocks)), len(term.scalars)
        kinds = [kind.key for kind in term.kinds]
        wiring = [(start, end, kind.key) for start, end, kind in term.edges]
        return (
            -printed_degree(term, value),
            shape,
            kinds,
            wiring,
            term.blocks,
            term.rows,
            repr(term.scalars),
        )

    return sorted(monomials, key=key)


def printed_degree(term: Term, value: Coefficient) -> int:
    # A sum of scores is small even where it is not written as a fluctuation.
    for vertex, kind in enumerate(term.kinds):
        if isinstance(kind, Observed) and kind.function in FITTED and term.ranks()[vertex] == 1:
            term = term.with_kind(vertex, Fluctuation(kind.sample))
    of_edges = sum([edge_order(edge[2]).degree for edge in term.edges])
    return _degree_without_edges(term.with_edges(())) + of_edges + degree(value)


@remembered
def _degree_without_edges(term: Term) -> int:
    """The terms of a long result differ mostly in their edges."""
    return term_order(term).degree


def _by_order(
    term: Term, value: Coefficient, first: Callable[[Coefficient], Coefficient]
) -> list[Monomial]:
    """The terms of the coefficient's series, if that has an end."""
    found = leading_terms_and_rest(value, first, lambda _: True)
    return [(term, part) for part in (found[0] if found else [value])]


def _shortest(polynomial: Polynomial, assumptions: Assumptions) -> Polynomial:
    """The normal form holds fluctuations and centred weights, which readers do not write.

    Try a derivative less its mean in place of the fluctuations up to some rank, and a subset or its
    complement in place of the weights. Each way is exact, and the fewest terms win.
    """
    present = {type(kind) for term, _ in polynomial.samples() for kind in term.kinds}
    if not present & {Fluctuation, Weight}:
        return polynomial
    search = len(polynomial) <= _MOST_TERMS_TO_SEARCH
    sides = (False, True) if search and Weight in present else (False,)
    ways = [[_uncentred(polynomial, _uncentring_algebra(assumptions, 0, x)) for x in sides]]
    if search and Fluctuation in present:
        for rank in 1, inf:  # each starts from the last, in which many terms have merged
            algebras = (_uncentring_algebra(assumptions, rank, x) for x in sides)
            ways.append(list(map(_uncentred, ways[-1], algebras)))
        ways[0], ways[1] = ways[1], ways[0]  # in a tie, the scores are written as they are
    return min(chain.from_iterable(ways), key=len)


# A proof lays out each display twice: to find repeats, and to print it.
@lru_cache(maxsize=128)
def _uncentred(polynomial: Polynomial, algebra: Algebra) -> Polynomial:
    return algebra.collect(polynomial)


@cache
def _uncentring_algebra(
    assumptions: Assumptions, highest_rank: float, by_complement: bool
) -> Algebra:
    rules = (
        _wick_products_expanded,
        _uncentred_derivatives(highest_rank),
        _uncentred_weights(by_complement),
    )
    return likelihood_algebra(assumptions, *rules, wick_products=False)


def _wick_products_expanded(term: Term) -> list[Monomial] | None:
    for block in members(term.blocks).values():
        if len(block) > 1 and isinstance(term.kinds[block[0]], Fluctuation):
            return wick.written_out(term, block)
    return None


def _uncentred_derivatives(highest_rank: float) -> RewriteRule:
    def uncentre(term: Term) -> list[Monomial] | None:
        for vertex, (kind, rank) in enumerate(zip(term.kinds, term.ranks(), strict=True)):
            if isinstance(kind, Fluctuation) and rank <= highest_rank:
                observed = term.with_kind(vertex, Observed(kind.sample, None, kind.function))
                return [(observed, ONE), (term.with_kind(vertex, wick.mean_of(kind)), -ONE)]
        return None

    return uncentre


def _uncentred_weights(by_complement: bool) -> RewriteRule:
    def uncentre(term: Term) -> list[Monomial] | None:
        for vertex, kind in enumerate(term.kinds):
            if isinstance(kind, Weight) and kind.centred:
                cell, sign = kind.cell, ONE
                if by_complement and cell.scheme.is_subset:
                    cell, sign = Cell(cell.scheme, 1), -ONE
                bare, count = removed_from_rows(term, [vertex])
                whole = term.with_kind(vertex, Weight(cell, False))
                return [(whole, sign), (bare, -sign * count * weights.mean(cell))]
        return None

    return uncentre
