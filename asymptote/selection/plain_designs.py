"""A design that can be fitted as it stands. An orthonormal copy would cost as much as the fit."""

from collections.abc import Iterator, Sequence

import numpy as np

from asymptote.models.backends.arithmetic import Array
from asymptote.regression.design.spans import leverages

# So many rows at a time stay in the processor's cache.
_ROWS = 2048
# The eigenvalues of X'X / n are within this factor of 1, so X is well conditioned and scaled.
_SPREAD = 10


def plain_leverages(columns: Sequence[Array]) -> Array | None:
    """None if the columns need a better basis."""
    if not 0 < len(columns) < len(columns[0]):
        return None
    with np.errstate(all="ignore"):
        gram = np.asarray(sum(x @ x.T for x in _runs(columns)))
    if not np.isfinite(gram).all():
        return None
    sizes, directions = np.linalg.eigh(gram)
    if not 1 / _SPREAD < sizes[0] / len(columns[0]) <= sizes[-1] / len(columns[0]) < _SPREAD:
        return None
    root = (directions / np.sqrt(sizes)).T
    return np.concatenate([leverages((root @ x).T) for x in _runs(columns)])


def _runs(columns: Sequence[Array]) -> Iterator[Array]:
    """X', a few rows of X at a time."""
    for start in range(0, len(columns[0]), _ROWS):
        yield np.array([x[start : start + _ROWS] for x in columns], dtype=float)
