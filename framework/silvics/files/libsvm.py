"""LIBSVM's format, which scikit-learn reads. A wide file stays a sparse matrix."""

import io
import re
from itertools import islice

import pandas as pd

from silvics.files import limits
from silvics.files.head import Expected
from silvics.files.raw import RawTable

_ROW = re.compile(r"[+-]?[\d.]+(?:[eE][+-]?\d+)?(?:\s+(?:qid|\d+):[\d.eE+-]+)*")
_TIME_OF_DAY = re.compile(r"\d\d?:[0-5]\d")
_LINES_TO_JUDGE = 20
_WIDEST_FRAME = 1000


def is_libsvm(start: str) -> bool:
    """Whether the first lines are each a label and pairs such as 3:0.5, not all times of day."""
    lines = (line.partition("#")[0].strip() for line in io.StringIO(start))
    rows = list(islice(filter(None, lines), _LINES_TO_JUDGE))
    pairs = (pair for row in rows for pair in row.split()[1:])
    return all(map(_ROW.fullmatch, rows)) and not all(map(_TIME_OF_DAY.fullmatch, pairs))


def read_libsvm(text: str, expected: Expected) -> RawTable:
    """The table, with the `expected` features even if they are all 0, and no others."""
    from sklearn.datasets import load_svmlight_file

    try:
        X, y = load_svmlight_file(io.BytesIO(text.encode()), zero_based=True)
    except OverflowError as error:
        raise ValueError(f"it has an index past the limit of {limits.MAX_COLUMNS:,}") from error
    named = (re.fullmatch(r"feature(\d{1,9})", name) for name in expected.names)
    known = [int(found[1]) for found in named if found]
    if (first := expected.notation.first_index) is None:
        first = 0 if 0 in known or 0 in X.indices else 1
    end = first + len(expected.names) if expected.names else X.shape[1]
    end = max(known) + 1 if known else end
    limits.check_shape(1, end - first)
    n_values = X.nnz
    X.resize(len(y), end)
    X = X[:, first:]
    notes = ["left out the features that the model does not have"] if X.nnz < n_values else []
    frame = pd.DataFrame({"class": y}, pd.RangeIndex(1, len(y) + 1, name="row"))
    if end - first > _WIDEST_FRAME and not known:
        return RawTable.of(frame, matrix=X, first_index=first, notes=notes)
    limits.check_shape(*X.shape)
    names = [f"feature_{index}" for index in range(first, end)]
    frame = pd.DataFrame(X.toarray(order="F"), frame.index, names, copy=False).join(frame)
    # Without a header, a model that was fitted elsewhere takes the features by position.
    return RawTable.of(frame, has_header=bool(known) or not expected.names, notes=notes)
