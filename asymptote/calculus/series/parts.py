"""Asymptotic series whose parts are computed on demand, one degree at a time.

The part of degree k is a polynomial whose terms are of order n^(k/2). For the log-likelihood at
the MLE, part 2 is its mean at the target, part 1 its fluctuation there, and part 0 is U i^-1 U / 2.

Series form a graph that mirrors the definition, and each asks its operands for only what it needs:

    (A B).part(k) = sum_j A.part(j) B.part(k - j),    from j = k - B.top to A.top.

A series may therefore be defined through itself, if each part needs only higher ones: so is the
inverse X = 1 + R X, where R.top < 0, and so is a fit. Beside `compute`, each series has
`bound_of_part`, which runs the same recursion on the far smaller objects of `bounds.py`.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property

from asymptote.algebra.coefficients import Coefficient
from asymptote.algebra.growth import degree as degree_of
from asymptote.algebra.growth import homogeneous_part, is_homogeneous
from asymptote.algebra.polynomials import Monomial, Polynomial
from asymptote.algebra.rewriting import Algebra
from asymptote.algebra.terms import Term
from asymptote.calculus.exact.sizes import polynomial_orders, term_order
from asymptote.calculus.kinds import Scheme
from asymptote.calculus.series import bound_rules
from asymptote.calculus.series.bounds import Bound
from asymptote.calculus.series.logarithms import grows_with_log, power_of_log

_NOTHING = Bound()
_EMPTY = Polynomial()
_FEW_TERMS = 50


class Series:
    """A sum of parts of falling degree. No term is larger than its part's degree says."""

    top: int

    def __init__(self, top: int) -> None:
        self.top = top
        self.known: dict[int, Polynomial] = {}

    def part(self, degree: int) -> Polynomial:
        if degree > self.top:
            return _EMPTY
        if degree not in self.known:
            self.known[degree] = self.compute(degree)
        return self.known[degree]

    def compute(self, degree: int) -> Polynomial:
        raise NotImplementedError

    def bound_of_part(self, degree: int, bound: "PartBounds") -> Bound:
        """A bound on the part, found without computing it."""
        raise NotImplementedError


class PartBounds:
    """Bounds the parts of series, and sees the cancellations in leading parts already computed."""

    def __init__(self, held: Scheme | None) -> None:
        self.held = held
        self._found: dict[tuple[Series, int], Bound] = {}

    def __call__(self, series: Series, degree: int) -> Bound:
        if degree > series.top:
            return _NOTHING
        if (found := self._found.get((series, degree))) is None:
            # A part that is known and short is bounded term by term, which is sharper.
            leading = (series.known.get(each) for each in range(degree, series.top + 1))
            if all(part is not None and len(part) <= _FEW_TERMS for part in leading):
                found = self.of(series.known[degree])
            else:
                found = series.bound_of_part(degree, self)
            self._found[series, degree] = found
        return found

    def of(self, monomials: Iterable[Monomial]) -> Bound:
        monomials = list(monomials)
        bounds = [bound_rules.of_term(term, value, self.held) for term, value in monomials]
        if grows_with_log(monomials):
            logs = [Bound.of(power_of_log(term)) for term, _ in monomials]
            bounds = [bound * factor for bound, factor in zip(bounds, logs, strict=True)]
        return Bound.sum(bounds)


def _at_degree(monomials: Iterable[tuple[Monomial, int]], degree: int) -> Polynomial:
    """The part of this degree, of canonical terms that come with their own degrees."""
    return Polynomial.of_canonical(
        (term, homogeneous_part(value, degree - own)) for (term, value), own in monomials
    )


class ExactSeries(Series):
    """A polynomial, with each coefficient expanded in homogeneous parts."""

    def __init__(self, polynomial: Polynomial) -> None:
        super().__init__(max((order.degree for order in polynomial_orders(polynomial)), default=0))
        self._monomials = [(x, term_order(x[0]).degree) for x in polynomial.as_dict().items()]

    def compute(self, degree: int) -> Polynomial:
        return _at_degree(self._monomials, degree)

    def bound_of_part(self, degree: int, bound: PartBounds) -> Bound:
        return bound.of(self.part(degree))


class Added(Series):
    def __init__(self, summands: Sequence[Series]) -> None:
        super().__init__(max(summand.top for summand in summands))
        self._summands = summands

    def compute(self, degree: int) -> Polynomial:
        return Polynomial.sum([summand.part(degree) for summand in self._summands])

    def bound_of_part(self, degree: int, bound: PartBounds) -> Bound:
        return Bound.sum([bound(summand, degree) for summand in self._summands])


class Multiplied(Series):
    def __init__(self, algebra: Algebra, left: Series, right: Series) -> None:
        super().__init__(left.top + right.top)
        self._algebra, self._left, self._right = algebra, left, right

    def _pairs(self, degree: int) -> Iterator[tuple[tuple[Series, int], ...]]:
        """The parts that multiply to this degree. The shallower is first: it may well be zero."""
        left, right = self._left, self._right
        # An exact series costs nothing, however deep its part lies.
        left_is_costly, right_is_costly = (type(x) is not ExactSeries for x in (left, right))
        for share in range(degree - right.top, left.top + 1):
            pair = (left, share), (right, rest := degree - share)
            is_in_order = (left_is_costly, left.top - share) <= (right_is_costly, right.top - rest)
            yield pair if is_in_order else pair[::-1]

    def compute(self, degree: int) -> Polynomial:
        return Polynomial.sum([
            self._algebra.multiply(first.part(one), second.part(two))
            for (first, one), (second, two) in self._pairs(degree)
            if first.part(one)
        ])  # fmt: skip

    def bound_of_part(self, degree: int, bound: PartBounds) -> Bound:
        return Bound.sum([x * bound(*b) for a, b in self._pairs(degree) if (x := bound(*a))])


class Mapped(Series):
    """A series changed part by part, with no change of degree."""

    def __init__(
        self,
        inner: Series,
        change: Callable[[Polynomial], Polynomial],
        change_bound: Callable[[Bound], Bound] = lambda bound: bound,
    ) -> None:
        super().__init__(inner.top)
        self._inner, self._change, self._change_bound = inner, change, change_bound

    def compute(self, degree: int) -> Polynomial:
        return self._change(self._inner.part(degree))

    def bound_of_part(self, degree: int, bound: PartBounds) -> Bound:
        return self._change_bound(bound(self._inner, degree))


class Deferred(Series):
    """A series that is built when first needed, so that it can be defined through itself."""

    def __init__(self, top: int, build: Callable[[], Series]) -> None:
        super().__init__(top)
        self._build = build

    @cached_property
    def _series(self) -> Series:
        return self._build()

    def compute(self, degree: int) -> Polynomial:
        return self._series.part(degree)

    def bound_of_part(self, degree: int, bound: PartBounds) -> Bound:
        return bound(self._series, degree)


class Shortcut(Deferred):
    """The parts of a series by a quicker way, which has no say in their bounds."""

    def __init__(self, plain: Series, quicker: Callable[[], Series]) -> None:
        super().__init__(plain.top, quicker)
        self._plain = plain

    def bound_of_part(self, degree: int, bound: PartBounds) -> Bound:
        return bound(self._plain, degree)


class Regraded(Series):
    """A linear map of a series, with each resulting term moved to the part where it belongs.

    `change(part, drop)` gives the terms that are at least `drop` degrees below the most that the
    map can make of the part, which is `rise` degrees above it; each term comes from one `drop`.
    """

    def __init__(
        self,
        inner: Series,
        change: Callable[[Polynomial, int], Polynomial],
        change_bound: Callable[[Bound, int], Bound],
        rise: int = 0,
    ) -> None:
        super().__init__(inner.top + rise)
        self._inner, self._change, self._change_bound = inner, change, change_bound
        self._rise = rise
        self._smaller_terms: list[tuple[Monomial, int]] = []

    def _origins(self, degree: int) -> range:
        return range(degree - self._rise, self._inner.top + 1)

    def compute(self, degree: int) -> Polynomial:
        self.part(degree + 1)  # the higher parts may pass terms down to this one
        changed = Polynomial.sum([
            self._change(self._inner.part(origin), origin + self._rise - degree)
            for origin in self._origins(degree)
        ])  # fmt: skip
        # Families stay unlabelled if they all belong here, which is the usual case.
        labelled, families = changed.apart_from_families()
        if not all(_has_degree(*monomial, degree) for monomial in families.samples()):
            labelled, families = changed, _EMPTY
        settled = {}
        for term, value in labelled.as_dict().items():
            if _has_degree(term, value, degree):
                settled[term] = value
            else:
                self._smaller_terms.append(((term, value), term_order(term).degree))
        return Polynomial.sum(
            [families, Polynomial(settled), _at_degree(self._smaller_terms, degree)]
        )

    def bound_of_part(self, degree: int, bound: PartBounds) -> Bound:
        origins = Bound.sum([bound(self._inner, origin) for origin in self._origins(degree)])
        return self._change_bound(origins, degree).at(degree)


def _has_degree(term: Term, value: Coefficient, degree: int) -> bool:
    return is_homogeneous(value) and term_order(term).degree + degree_of(value) == degree


def at_once(change: Callable[[Polynomial], Polynomial]) -> Callable[[Polynomial, int], Polynomial]:
    """For `Regraded`: a map that gives all its terms with no drop."""
    return lambda part, drop: _EMPTY if drop else change(part)
