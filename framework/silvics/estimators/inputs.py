"""What `fit` is given, and the tables that it becomes."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import attrs
import numpy as np

from silvics.data.encoding import as_source, encode_table, learn_schema
from silvics.data.table import Table
from silvics.data.targets import as_targets, learn_classes
from silvics.ensemble.model import Model

#: The key of `DataFrame.attrs` under which the reader says how a frame's file was written.
NOTATION = "silvics.notation"


class Inputs(NamedTuple):
    """The arguments of `fit`."""

    X: Any
    y: Any
    sample_weight: Any = None
    X_val: Any = None
    y_val: Any = None
    extra: Any = None
    extra_val: Any = None

    @property
    def notation(self) -> Mapping[str, Any] | None:
        attributes = getattr(self.X, "attrs", None)
        return attributes.get(NOTATION) if isinstance(attributes, dict) else None

    def new_table(self, categorical_features: Any, regression: bool = False) -> Table:
        """The training rows, with their features and classes learned from them."""
        source = as_source(self.X)
        parts = [as_targets(self.y, source.shape[0])]
        schema, n_targets = learn_schema(source, categorical_features), len(parts[0].columns)
        if regression:
            classes, widths = np.empty(0), (1,) * n_targets
        else:
            if self.X_val is not None:  # a class that only they have still gets its column
                parts.append(as_targets(self.y_val, as_source(self.X_val).shape[0]))
            classes, widths = learn_classes(self.y, parts)
        if n_targets > 1:
            schema = attrs.evolve(schema, target_widths=widths)
        return encode_table(source, schema, classes, parts[0], self.sample_weight, self.extra)

    def table_for(self, model: Model) -> Table:
        """The training rows, with the features and classes of a fitted model."""
        return encode_table(
            self.X, model.schema, model.classes, self.y, self.sample_weight, self.extra
        )

    def validation_table(self, like: Table) -> Table | None:
        if self.X_val is None:
            return None
        return encode_table(self.X_val, like.schema, like.classes, self.y_val, extra=self.extra_val)
