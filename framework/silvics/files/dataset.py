"""A labelled table, and the line that describes it."""

import attrs
import numpy as np
import pandas as pd
from scipy import sparse

from silvics.files.options import count, listing


@attrs.frozen(eq=False)
class Dataset:
    """A labelled table, as `read_dataset` gives it and `compare` takes it.

    Parameters
    ----------
    name : str
        What tables and reports call it.
    X : DataFrame or sparse matrix
        The features.
    y : Series
        The classes, or the numbers to predict.
    weights, groups : Series, optional
        The weight of each row, and the group that cross-validation keeps it with.
    notes : tuple of str
        What was left out of the file, or changed.
    extra : DataFrame, optional
        Columns that a criterion or a metric may read, and that are no features.
    regression : bool, default=False
        Whether `y` holds numbers to predict.

    Examples
    --------
    >>> import pandas as pd, silvics
    >>> X, y = pd.DataFrame({"size": [1.5, 7.2]}), pd.Series(["plum", "apple"], name="kind")
    >>> silvics.Dataset("fruit", X, y).describe()
    "fruit: 2 rows, 1 feature (1 numeric, 0 nominal), target 'kind' with 2 classes, 0 missing cells"
    """

    name: str
    X: pd.DataFrame
    y: pd.Series
    weights: pd.Series | None = None
    groups: pd.Series | None = None
    notes: tuple[str, ...] = ()
    extra: pd.DataFrame | None = None
    regression: bool = False

    def describe(self) -> str:
        """One line that says what was read."""
        n_rows, n_features = self.X.shape
        if sparse.issparse(self.X):
            kinds, missing = f"sparse, {self.X.nnz:,} values", np.isnan(self.X.data)
        else:
            numeric = sum(dtype.kind in "iufM" for dtype in self.X.dtypes)
            kinds, missing = f"{numeric:,} numeric, {n_features - numeric:,} nominal", self.X.isna()
        target = f"target {self.y.name!r}"
        classes = count(self.y.nunique(), "class", "classes")
        facts = [
            count(n_rows, "row"),
            f"{count(n_features, 'feature')} ({kinds})",
            f"numeric {target}" if self.regression else f"{target} with {classes}",
            count(int(np.count_nonzero(missing)), "missing cell"),
        ]
        if self.weights is not None:
            facts.append("weighted rows")
        if self.groups is not None:
            facts.append(f"{count(self.groups.nunique(), 'group')} by {self.groups.name!r}")
        if self.extra is not None:
            facts.append(f"extra {listing(self.extra.columns)}")
        return "; ".join([f"{self.name}: {', '.join(facts)}", *self.notes])
