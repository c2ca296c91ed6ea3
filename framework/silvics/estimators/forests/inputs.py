"""Read X and the weights as scikit-learn's forests do, where Silvics's other estimators differ."""

import numbers
import warnings
from contextlib import suppress
from typing import Any

import attrs
import numpy as np
import pandas as pd

from silvics.arrays import Floats
from silvics.data.encoding import Source, as_source, marked_columns
from silvics.data.numerals import are_codes, read_numbers
from silvics.data.schema import Feature, Schema
from silvics.data.table import Table
from silvics.ensemble.class_weights import class_factors

#: A share in `max_samples` that gives fewer draws than this, or than ∛rows, is likely a mistake.
_FEW_DRAWS = 10


def with_more_numbers(
    table: Table, source: Source, categorical_features: Any, booleans: bool
) -> Table:
    """The table in which text that spells numbers is numeric, however few its values.

    With `booleans` those are numeric too, as a monotonic constraint needs them to be.
    Codes such as the postcode 02785 stay nominal, and so does what the user declares nominal.
    """
    if source.is_matrix:
        return table
    features, matrix = list(table.schema.features), table.matrix
    declared = marked_columns(categorical_features, table.schema.names)
    for at in np.flatnonzero(table.schema.nominal & ~declared).tolist():
        levels = features[at].levels
        texts = [level.strip() for level in levels if isinstance(level, str)]
        if isinstance(source.column(at).dtype, pd.CategoricalDtype) or are_codes(texts):
            continue
        with suppress(ValueError):  # a word
            values = read_numbers(levels)
            if (texts or booleans) and not np.isnan(values).all():
                matrix = matrix.copy(order="F") if matrix is table.matrix else matrix
                matrix[:, at] = values[matrix[:, at].astype(np.intp)]
                features[at] = Feature(features[at].name)
    schema = attrs.evolve(table.schema, features=tuple(features))
    return attrs.evolve(table, schema=schema, matrix=matrix)


def row_weights(table: Table, sample_weight: Floats | None, class_weight: Any) -> Floats | None:
    """The weight of each row of X times that of its class, unscaled; None if neither is given."""
    if class_weight is None:
        return sample_weight
    if sample_weight is None:
        return class_factors(table, class_weight)
    weights = sample_weight.copy()
    weights[weights > 0] *= class_factors(table, class_weight)
    return weights


def check_categories_are_known(table: Table) -> None:
    """The trees of a warm start share the first fit's features, which cannot gain categories."""
    for at in np.flatnonzero(table.schema.nominal):
        feature = table.schema.features[at]
        if table.columns(np.array([at])).max() >= len(feature.levels):
            raise ValueError(
                f"The column {feature.name!r} has a category or a gap that the first fit did not "
                "see, and warm_start cannot add one. Fit all the rows at once, or encode it first"
            )


def count_draws(max_samples: float | None, total_weight: float, n_rows: int) -> int | None:
    """The size of a bootstrap sample. A share is of the rows' total weight, as it was given."""
    if max_samples is None:
        return None
    if isinstance(max_samples, numbers.Integral):
        return int(max_samples)
    n_draws = max(int(max_samples * total_weight), 1)
    if n_draws < max(_FEW_DRAWS, n_rows ** (1 / 3)):
        warnings.warn(
            f"max_samples={max_samples} is a share of the rows' total weight, {total_weight:g}, so "
            f"each tree draws only {n_draws} of {n_rows} rows. Give it as a number of rows",
            stacklevel=2,
        )
    return n_draws


def with_names_checked(X: Any, schema: Schema, owner: str) -> Any:
    """X, or its `Source`. Warns if only one of it and the training rows has column names."""
    if type(X) is not np.ndarray:
        X = as_source(X)
    # Programs filter these warnings by their opening words, which are therefore scikit-learn's.
    if schema.named and not (isinstance(X, Source) and _has_names(X, schema)):
        warnings.warn(
            f"X does not have valid feature names, but {owner} was fitted with feature names",
            stacklevel=2,
        )
    elif not schema.named and isinstance(X, Source) and X.named:
        warnings.warn(
            f"X has feature names, but {owner} was fitted without feature names", stacklevel=2
        )
    return X


def _has_names(source: Source, schema: Schema) -> bool:
    return source.named or set(source.names or ()) == set(schema.names)
