"""What is left of a statistic, given that each fit solves its own equation."""

from asymptote.algebra.patterns import Pattern, with_matrices_as_vertices
from asymptote.algebra.polynomials import Monomial, Polynomial
from asymptote.calculus import nodes
from asymptote.calculus.exact.cancelling import greatest_monomial
from asymptote.calculus.exact.identities import likelihood_algebra
from asymptote.calculus.exact.normal_form import normal_form
from asymptote.calculus.language.statistic import Statistic

_MOST_ROUNDS = 6


def vanishes_at_the_roots(statistic: Statistic) -> bool:
    """The greatest term of an equation is rewritten into its others, wherever it is a factor."""
    points = dict.fromkeys(map(nodes.point_of, nodes.every_node(statistic.node)))
    rest, algebra = statistic.normal_form, likelihood_algebra(statistic.assumptions)
    for fit in points:
        if not (
            fit and fit.adjustment and isinstance(own := fit.adjustment.node, nodes.RootEquation)
        ):
            continue
        equation = normal_form(nodes.at_root(own.left, fit), statistic.assumptions)
        if not equation or (greatest := greatest_monomial(equation))[0].scalars:
            continue
        pattern, others = Pattern(greatest[0]), equation - Polynomial(dict([greatest]))
        for _ in range(_MOST_ROUNDS):
            found = list[Monomial]()
            for term, value in rest:
                if (cut := pattern.cut_from(with_matrices_as_vertices(term))) is None:
                    found.append((term, value))
                else:
                    found += [(cut.times(x), -value * y / greatest[1]) for x, y in others]
            rest = algebra.collect(found)
    return not rest
