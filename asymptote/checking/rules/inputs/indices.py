"""The indices and dots on a symbol, which count its derivatives or invert it."""

from asymptote.checking.latex.scripts import Pieces, is_letter, pieces
from asymptote.checking.latex.syntax import Item
from asymptote.errors import NotationError

MOST_INDICES = 12
DOTS = {r"\dot": 1, r"\ddot": 2, r"\dddot": 3}


def within_rank(indices: Pieces) -> Pieces:
    if len(indices) > MOST_INDICES:
        raise NotationError(f"A tensor has passed the limit of {MOST_INDICES} indices.")
    return indices


def upper_indices(symbol: Item) -> Pieces:
    """Two indices above, which invert a matrix."""
    upper = pieces(symbol.sup)
    return upper if len(upper) == 2 and all(x.isdigit() or is_letter(x) for x in upper) else []
