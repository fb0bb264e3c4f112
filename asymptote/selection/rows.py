"""The rows that all candidates share, and how rows are named in a message."""

from collections.abc import Iterable, Mapping
from difflib import get_close_matches

import numpy as np
import pandas as pd

from asymptote.errors import DataError, OptionError
from asymptote.models.backends.arithmetic import Array


def listing(items: Iterable[object], limit: int = 10) -> str:
    words = [str(item) for item in items]
    rest = f" and {len(words) - limit:,} more" if len(words) > limit else ""
    return ", ".join(words[:limit]) + rest


def named_rows(labels: Iterable[object]) -> str:
    labels = list(labels)
    return f"row{'s' * (len(labels) > 1)} {listing(labels)}"


def require_finite(values: Array, subject: str, labels: pd.Index) -> None:
    if not np.isfinite(values).all():
        bad = ~np.isfinite(values).reshape(len(labels), -1).all(axis=1)
        raise DataError(f"{subject} is infinite or undefined in {named_rows(labels[bad])}.")


def numbers_in(data: pd.DataFrame, name: str) -> Array:
    if data[name].dtype.kind == "O":
        raise DataError(f"The column {name} holds levels, where numbers are needed.")
    column: Array = data[name].to_numpy(dtype=float)
    require_finite(column, f"The column {name}", data.index)
    return column


def as_frame(data: object) -> pd.DataFrame:
    if isinstance(data, pd.DataFrame):
        return data
    if not isinstance(data, Mapping):
        raise DataError(f"The data must be a pandas DataFrame, not a {type(data).__name__}.")
    try:
        return pd.DataFrame(data)
    except ValueError as error:
        raise DataError(f"The data do not form a table: {error}") from None


def shared_rows(
    data: pd.DataFrame, columns: Iterable[str], use: str = "every candidate"
) -> tuple[pd.DataFrame, list[str]]:
    """These columns, in the rows where none is missing; and a note on any rows left out."""
    columns = list(dict.fromkeys(columns))
    for name in columns:
        if name not in data.columns:
            close = get_close_matches(name, [str(x) for x in data.columns], 1)
            hint = f"Did you mean {close[0]}?" if close else f"They have {listing(data.columns)}."
            raise DataError(f"The data have no column {name}. {hint}")
        if not isinstance(data.columns.get_loc(name), int):
            raise DataError(f"The data have several columns named {name}. Rename all but one.")
    used, notes = data[columns], []
    missing = used.isna()
    if (incomplete := missing.any(axis=1).to_numpy()).any():
        notes.append(
            f"missing values in {listing(used.columns[missing.any()])}: "
            f"{named_rows(used.index[incomplete])} left out of {use}"
        )
        used = used[~incomplete]
    if len(used) < 2:
        raise DataError(
            f"A fit needs at least 2 complete rows, and the data have {len(used)}"
            f"{''.join(f' ({note})' for note in notes)}."
        )
    used = used.copy(deep=False)
    for name in columns:
        if used[name].dtype.kind not in "biuf":
            used[name] = _plain(used[name])
    return used, notes


def _plain(column: pd.Series) -> pd.Series:
    """A column as numbers, as labels, or as a factor with no unused level."""
    if hasattr(getattr(column.dtype, "pyarrow_dtype", None), "index_type"):
        # Arrow's dictionary is its factor.
        factor = column.array.__arrow_array__().to_pandas()
        column = factor.set_axis(column.index).rename(column.name)
    if column.dtype == "category":
        return column.cat.remove_unused_categories()
    # Text has many dtypes, such as Arrow's. From here on, labels are Python objects.
    column = column.astype(object)
    kind = pd.api.types.infer_dtype(column)
    if kind in ("boolean", "integer", "floating", "mixed-integer-float", "decimal"):
        return column.astype(float)
    is_labels = kind == "string" or all(map(pd.api.types.is_hashable, column))
    if not is_labels or kind.startswith(("date", "time", "complex")):
        raise DataError(
            f"The column {column.name} holds values such as {column.iloc[0]!r}. Convert it to "
            "numbers, or to text for a factor."
        )
    return column


def columns_beside(data: pd.DataFrame, weights: str | None) -> list[str]:
    """Those that a formula's `.` may stand for."""
    if not isinstance(weights, str | None):
        raise OptionError("weights= takes the name of a column. Put the weights in the data.")
    return [x for x in data.columns if x != weights]
