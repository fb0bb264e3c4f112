"""What can go wrong while a formula is read, and where on the page that is."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, Self

from asymptote.checking.latex.syntax import Item
from asymptote.checking.latex.tokens import Tokens, unreadable
from asymptote.checking.reading.shapes import ShapeError
from asymptote.errors import NotationError, ReadingError, RegimeError


class MisshapenError(ReadingError):
    """A `ShapeError`, with its place."""


class RepeatedIndex(Exception):
    """var(X_r) or X_r² is about each r in turn. The claim is read again for one coordinate."""


class ReadAgain(Exception):
    """The context has learnt something that changes what was already read."""


class CriterionFound(Exception):
    """A smooth function is maximised, or stands in an exponent that is integrated over.

    The claim is read again, with that function as this multiple of the log-likelihood.
    """

    def __init__(self, name: str, multiple: Any) -> None:
        self.name, self.multiple = name, multiple


class ModelFound(Exception):
    """What was read says more of the model. The claim is read again under these settings."""

    def __init__(self, settings: Any, assumption: str) -> None:
        self.settings, self.assumption = settings, assumption


class UnknownSymbolError(ReadingError):
    """The `names` are those of all the claim's unknown symbols, with their arguments."""

    item: Item
    names: Sequence[str]

    def about(self, item: Item, names: Sequence[str] = ()) -> Self:
        self.item, self.names = item, names or [self.piece]
        return self


@contextmanager
def pointing_at(piece: Tokens) -> Iterator[None]:
    """Give the language's own complaints a place in the manuscript."""
    try:
        yield
    except (NotationError, RegimeError) as error:
        kind = MisshapenError if isinstance(error, ShapeError) else ReadingError
        raise placed(kind, piece, str(error)) from None


def placed(kind: type[ReadingError], piece: Tokens, problem: str) -> Any:
    return kind(*piece[0].place, unreadable(piece, problem).piece, problem)


@contextmanager
def without_place() -> Iterator[None]:
    """Leave it to the piece that is being read to say where a complaint belongs."""
    try:
        yield
    except ReadingError as error:
        if error.file:
            raise
        raise NotationError(f"In `{error.piece}`: {error.problem}") from None
