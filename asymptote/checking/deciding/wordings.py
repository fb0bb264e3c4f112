"""Terms as LaTeX: in the claim's notation, or in its author's own symbols."""

import re
from collections.abc import Hashable, Iterable
from functools import cached_property

from asymptote.algebra.coefficients import N
from asymptote.algebra.polynomials import Polynomial
from asymptote.algebra.terms import AXIS, Index, Label
from asymptote.calculus.exact.identities import likelihood_algebra
from asymptote.calculus.exact.sizes import polynomial_orders
from asymptote.calculus.kinds import PORT
from asymptote.checking.deciding.authors import AuthorsSymbols, phrase_box, scalars_of
from asymptote.checking.deciding.claims import Claim
from asymptote.checking.deciding.phrases import Phrase, Phrasebook, without_spacing
from asymptote.checking.deciding.terms import ExpandedDifference
from asymptote.checking.rates import StatedRemainder, remainder_latex
from asymptote.printing.boxes import sum_of
from asymptote.printing.names import Abbreviation, in_names
from asymptote.printing.presentation import Presentation
from asymptote.printing.schools import Style
from asymptote.printing.writers import as_latex

_MOST_TERMS_TO_NAME = 300
_SAMPLE_SIZE = re.compile(r"(?<![A-Za-z\\])n(?![A-Za-z])")


def in_notation(claim: Claim, terms: ExpandedDifference) -> str:
    size = as_latex(scalars_of(claim).scalar(N))
    latex = _SAMPLE_SIZE.sub(lambda _: size, terms.latex(claim.style))
    latex = claim.context.with_unknown_values(latex)
    is_whole = not claim.indices or claim.style.notation.is_index_free or latex == "0"
    return latex if is_whole else rf"\left[{latex}\right]_{{{claim.indices}}}"


def remainder_for(claim: Claim, bounds: Iterable[StatedRemainder]) -> str:
    return remainder_latex(bounds, claim.is_random, scalars_of(claim))


class AuthorsWording:
    """The manuscript's definitions, and what the claim has typed, are names as for `using`.

    Terms that `explain_left` side are not written as that side itself.
    """

    def __init__(self, claim: Claim, book: Phrasebook, explain_left: bool = False) -> None:
        self._claim, self._book, self._explain_left = claim, book, explain_left

    def latex(self, terms: ExpandedDifference) -> str:
        """A typed operator, as in P f(X), may take the next factor for more of its operand. If the
        whole does not read back, it is written again from the author's bare symbols."""
        if terms.has_own_symbols:
            return in_notation(self._claim, terms)
        is_short = len(terms.polynomial) <= _MOST_TERMS_TO_NAME
        latex = self._written(terms, self._phrases, self._names if is_short else [])
        if not is_short or self._reads_back(latex, terms):
            return latex
        plain = self._written(terms, [], [])
        return plain if self._reads_back(plain, terms) else latex

    def _reads_back(self, latex: str, terms: ExpandedDifference) -> bool:
        read = self._book.entry(latex)
        return read is not None and self._book.value(read) == self._book.value(
            terms.expansion.formula
        )

    def _written(
        self, terms: ExpandedDifference, phrases: list[Phrase], names: list[Abbreviation]
    ) -> str:
        claim, expansion, polynomial = self._claim, terms.expansion, terms.polynomial
        polynomial = in_names(polynomial, names, likelihood_algebra(expansion.assumptions))
        # A style's names are never used as summed indices.
        taken: dict[Hashable, str] = {
            ("symbol", x): x for x in self._book.letters_in_use() - {*"ijk"}
        }
        presentation = Presentation(
            expansion.source.node,
            expansion.assumptions,
            Style(claim.style.notation, {**taken, **claim.style.kept}),
            by_order=expansion.order is not None,
            regime=expansion.regime,
            author=AuthorsSymbols(claim, self._book, phrases, names),
        )
        return as_latex(sum_of(presentation.summands(polynomial)))

    @cached_property
    def _phrases(self) -> list[Phrase]:
        """The shortest first."""
        book, claim = self._book, self._claim
        found = [*book.typed(claim.right.latex), *book.typed(claim.left.latex), *book.defined]
        if self._explain_left:
            own = {without_spacing(x.product) for x in book.terms(claim.left.latex)}
            # I(θ) is no better explained by I.
            found = [
                x
                for x in found
                if not any(y.startswith(without_spacing(x.latex)) for y in own if len(own) == 1)
            ]
        return sorted(found, key=lambda phrase: len(without_spacing(phrase.latex)))

    @cached_property
    def _names(self) -> list[Abbreviation]:
        found: dict[Polynomial, Abbreviation] = {}
        for phrase in self._phrases:
            value = self._book.value(phrase.statistic)
            if value and _is_compound(value) and value not in found:
                size = max(order.degree for order in polynomial_orders(value))
                # With d = 1 the values have lost their indices.
                letters = () if self._claim.context.settings.dim == 1 else phrase.letters
                symbol = phrase_box(phrase.latex) if phrase.is_array or not letters else phrase.stem
                if symbol and symbol not in [name.symbol for name in found.values()]:
                    found[value] = Abbreviation(symbol, value, letters, size, len(found))
        return list(found.values())


def _is_compound(value: Polynomial) -> bool:
    """A lone tensor needs no name, as each factor gets the author's symbol anyway.

    In the normal form it may be two terms, a fluctuation and a mean.
    """
    counts = []
    for term, _ in value:
        pairs = zip(term.kinds, term.blocks, strict=True)
        blocks = {
            x for kind, x in pairs if type(kind) not in (Index, Label) and kind not in (AXIS, PORT)
        }
        counts.append(len(blocks) + sum(edge[2].is_matrix for edge in term.edges))
    return max(counts) > 1 or sum(counts) > 2
