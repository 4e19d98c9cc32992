"""Counts as users give them: one by one, or as the data to be counted."""

from collections import Counter
from collections.abc import Iterable, Mapping, Set
from itertools import chain, islice
from typing import Any

import numpy as np

from credal.core.gambles import is_pandas
from credal.core.reading import as_number, read
from credal.core.space import Space
from credal.errors import CredalError
from credal.solvers.arrays import require_short_range
from credal.solvers.progress import slices

_BLOCK = 2**16


def whole_number(value: Any, what: str, least: int = 0) -> int:
    """Check a count, which errors call `what`."""
    number = read(as_number(value, what))
    if isinstance(value, bool) or number.denominator != 1 or number < least:
        raise CredalError(f"{what} must be a whole number of at least {least}, not {value}.")
    return int(number)


def tally(categories: Space, data: Any) -> list[int]:
    """How often each category occurs in a sequence of labels, a Series or a dict of counts."""
    counts = [0] * categories.require_listable()
    for label, count in _counted(categories, data):
        position = categories.index(label.item() if isinstance(label, np.generic) else label)
        counts[position] += whole_number(count, f"the count of {label!r}")
    return counts


def _counted(categories: Space, data: Any) -> Iterable[tuple[Any, Any]]:
    if isinstance(data, Mapping):
        return data.items()
    if is_pandas(data, "Series"):
        counts = data if _holds_counts(categories, data) else data.value_counts(dropna=False).loc[lambda n: n > 0]
        return list(counts.items())
    if is_pandas(data, "DataFrame"):
        if not categories.names and data.shape[1] == 1:
            return count_labels(data.iloc[:, 0]).items()
        if not categories.names or set(categories.names) - set(data.columns):
            raise CredalError(
                "a DataFrame needs a column for each factor of a product space. Otherwise give one column."
            )
        return count_labels(data[list(categories.names)].itertuples(index=False, name=None)).items()
    if data in categories or (isinstance(data, str) and not all(letter in categories for letter in data)):
        return [(data, 1)]
    if isinstance(data, Set) or not isinstance(data, Iterable):
        raise CredalError(f"data is a sequence of categories, a Series or a dict of counts, not {data!r}.")
    if isinstance(data, np.ndarray):
        if data.ndim == 1 and data.dtype.kind in "biu":
            return zip(*np.unique(data, return_counts=True), strict=True)
        rows = np.atleast_1d(data)
        labels = chain.from_iterable(rows[at].tolist() for at in slices(len(rows), _BLOCK))
        data = map(tuple, labels) if rows.ndim == 2 else labels
    require_short_range(data, "data")
    try:
        return count_labels(data).items()
    except TypeError as error:
        raise CredalError(f"each observation must be one of the categories: {error}.") from None


def count_labels(labels: Iterable[Any]) -> Counter[Any]:
    """How often each label occurs, counted in blocks so that Ctrl-C is heard."""
    counts, remaining = Counter[Any](), iter(labels)
    while block := list(islice(remaining, _BLOCK)):
        counts.update(block)
    return counts


def _holds_counts(categories: Space, series: Any) -> bool:
    """Whether a Series is indexed by category, as ``value_counts`` gives, and is no sequence of observations."""
    index = series.index
    if series.dtype.kind not in "iuf" or not index.is_unique or not all(label in categories for label in index):
        return False
    if series.name == "count" or not len(index):
        return bool(series.name == "count")
    strangers, positional = [value for value in series if value not in categories], type(index).__name__ == "RangeIndex"
    if strangers and positional:
        raise CredalError(f"{strangers[0]!r} is not an outcome. If the Series holds counts, pass its .to_dict().")
    if strangers or positional:
        return not positional
    if index.name is not None or list(index) == list(categories):
        raise CredalError(
            "both the values and the index of this Series are categories. Give series.tolist() if it holds "
            "observations, or series.to_dict() if it holds counts."
        )
    return False
