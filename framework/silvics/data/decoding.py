"""A table's rows in the user's own terms, for a model that encodes rows itself."""

from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
import pandas as pd
import scipy.sparse

from silvics.arrays import Floats
from silvics.data.schema import Feature, Ranks
from silvics.data.table import Table


def template_of(table: Table) -> Any:
    """None of the rows of the user's frame, which tells the types of its columns; or None."""
    X = None if table.source is None else table.source.X
    if isinstance(X, pd.DataFrame):
        return X.iloc[:0].copy()
    frame = nw.from_native(X, eager_only=True, pass_through=True)
    return frame.head(0).clone().to_native() if isinstance(frame, nw.DataFrame) else None


def rows_like(table: Table, template: Any = None) -> Any:
    """The rows as the user gave them. Rows that were made up get the template's form."""
    if table.source is None:
        return _decoded(table, template)
    X, _, positions = table.source
    if isinstance(X, pd.DataFrame):
        if table.schema.named and set(table.schema.names) <= set(X.columns):
            X = X[table.schema.names]
        return X if positions is None else X.iloc[positions]
    if isinstance(frame := nw.from_native(X, eager_only=True, pass_through=True), nw.DataFrame):
        if table.schema.named:
            frame = frame.select(table.schema.names)
        return (frame if positions is None else frame[positions]).to_native()
    if template is not None:  # an array, for a model that was fitted on a frame
        return _decoded(table, template)
    if scipy.sparse.issparse(X):
        X = X.tocsr()
    elif not isinstance(X, np.ndarray):
        X = np.array(X, float if table.schema.all_numbers else object)
    return X if positions is None else X[positions]


def _decoded(table: Table, template: Any) -> Any:
    schema = table.schema
    if template is None and schema.all_numbers and not schema.named:
        return table.matrix
    columns = map(_decoded_column, schema.features, table.values.T)
    frame = pd.DataFrame(dict(zip(schema.names, columns)))
    if template is None:
        return frame if schema.named else frame.to_numpy()
    if not isinstance(template, pd.DataFrame):
        data = {
            name: column.astype(object).where(column.notna(), None).tolist()
            for name, column in frame.items()
        }
        return nw.from_dict(data, backend=nw.get_native_namespace(template)).to_native()
    frame.columns = template.columns
    for (label, dtype), feature in zip(template.dtypes.items(), schema.features):
        # Made-up numbers lie between the whole ones, and plain types cannot hold a gap.
        holds_gaps = not isinstance(dtype, np.dtype)
        fits_levels = feature.source.nominal and (holds_gaps or frame[label].notna().all())
        if fits_levels or (dtype.kind in "iu" and _are_whole(frame[label].to_numpy())):
            frame[label] = frame[label].astype(dtype)
        elif feature.kind == "date" and isinstance(dtype, pd.DatetimeTZDtype):
            frame[label] = frame[label].dt.tz_localize("UTC").astype(dtype)
    return frame


def _are_whole(values: Floats) -> bool:
    return values.dtype.kind == "f" and bool((values == np.rint(values)).all())


def _decoded_column(feature: Feature, values: Floats) -> Any:
    if isinstance(ranks := feature.encoding, Ranks):  # the first level that has the nearest rank
        order = np.argsort(ranks.ranks, kind="stable")
        nearest = np.searchsorted(np.take(ranks.ranks, order), values - 0.5).clip(0, len(order) - 1)
        codes = np.where(np.isnan(values), len(order), order[nearest])
        return np.array([*ranks.levels, None], object)[codes]
    if feature.encoding is not None:
        raise ValueError(f"the intervals of {feature.name!r} do not tell its values")
    if feature.nominal:
        return np.array([*feature.levels, None], object)[values.astype(np.intp)]
    return pd.to_datetime(values, unit="s") if feature.kind == "date" else values
