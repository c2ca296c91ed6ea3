"""Which column of a file is which feature of a fitted model."""

import re
from collections.abc import Mapping, Sequence
from functools import cached_property

import attrs
import numpy as np

from silvics.data.schema import Feature
from silvics.files.cells import Cells
from silvics.files.columns import is_quantity
from silvics.files.levels import Levels, grouped
from silvics.files.notation import Notation
from silvics.files.options import ReadOptions, either, listing, option
from silvics.files.raw import RawTable, default_position, name_key

_Assignment = tuple[list[str], str | None]
"""The file's column for each feature, and for the target if it is there."""
_UNNAMED = re.compile(r"(column_|x)?\d+")
"""The name of a feature that was fitted from an array, or from a file without a header."""
_SAMPLE = 200


@attrs.frozen(slots=False)
class Matcher:
    """Matches the columns of a `table` to `features`: by name if it can, else by position."""

    table: RawTable
    features: Sequence[Feature]
    levels: Mapping[str, Levels]
    classes: Levels | None
    notation: Notation

    @cached_property
    def names(self) -> list[str]:
        return [feature.name for feature in self.features]

    def match(self, options: ReadOptions) -> tuple[list[str], str | None, str | None]:
        """The column of each feature, and of the target and the weights if the file has them."""
        table, notation, wanted = self.table, self.notation, options.get("target")
        dropped = table.select(options.get("drop"), "drop", if_present=True)
        target = None if wanted is None else table.find(wanted)
        weight = next(iter(table.select(options.get("weight"), "weight", if_present=True)), None)
        found = self._by_name([*self.names, *filter(None, [notation.target, notation.weight])])
        missing = [name for name in self.names if name not in found]
        if missing and table.has_header:
            if len(missing) < len(self.names) or not all(map(_UNNAMED.fullmatch, self.names)):
                raise ValueError(
                    f"it lacks the model's features {listing(missing)}. "
                    f"Its columns are {listing(table.names, 20)}"
                )
            if not notation.has_header and not options.get("header"):
                raise ValueError(
                    f"it starts with {listing(table.names, 3)}, but the training file had no "
                    f"header. Pass {either('header')}"
                )
            table.notes.append(f"took {listing(table.names, 3)} for a header, and went by position")
        if missing and wanted is None and self._is_like_training():
            found, missing = dict(zip(notation.columns, table.names)), []
        if missing:
            if target and default_position(str(wanted)) and not self._has_labels(target):
                target = None  # that was the target's place in the training file, not in this one
            target = target or table.named_target(table.names)
            return *self._by_position(target, [*dropped, *filter(None, [weight])]), weight
        columns = [found[name] for name in self.names]
        weight = weight or found.get(notation.weight or "") or table.declared.weight
        taken = {*columns, *dropped, weight}
        spare = [name for name in table.names if name not in taken]
        if wanted is None:
            target = found.get(notation.target or "") or table.named_target(spare)
            target = target or next(filter(self._has_labels, reversed(spare)), None)
        return columns, target if target in spare else None, None if weight in dropped else weight

    def _is_like_training(self) -> bool:
        """Whether the columns, with no header then or now, are those of the training file."""
        fitted, names = self.notation, self.table.names
        same = dict(zip(fitted.columns, names))
        if fitted.has_header or len(names) != len(fitted.columns) or set(self.names) - same.keys():
            return False
        labels = self._head[same.get(fitted.target or "", names[-1])]
        return self.classes is None or not _share_known(labels, self.classes) < 0.5

    def _by_name(self, names: list[str]) -> dict[str, str]:
        if not self.table.has_header:
            return {}
        exact = set(self.table.names).intersection(names)
        columns = grouped((name for name in self.table.names if name not in exact), name_key)
        wanted = grouped((name for name in names if name not in exact), name_key)
        loose = [key for key in wanted if len(wanted[key]) == 1 == len(columns.get(key, ()))]
        return {name: name for name in exact} | {wanted[key][0]: columns[key][0] for key in loose}

    def _by_position(self, target: str | None, dropped: list[str]) -> _Assignment:
        """With a column to spare there are several ways, and the cells must single one out."""
        features, names = self.names, self.table.names
        if len(names) == len(features):
            return names, None
        names = [name for name in names if name not in dropped and name != target]
        spare = len(names) - len(features)
        if spare == 0:
            return names, target
        ways: list[_Assignment] = []
        if set(features) <= set(names):  # this file may be laid out like the training file
            others = sorted(set(names) - set(features), key=names.index, reverse=True)
            if target := target or next(filter(self._has_labels, others), None):
                return features, target
            ways.append((features, None))
        if spare == 1:
            ways.append((names[1:], target))
        if spare in (1, 2) and not target:
            ways += [(names[spare - 1 : -1], names[-1]), (names[spare:], names[spare - 1])]
        possible = [way for way in ways if self._is_possible(way, names[0], target)]
        if len({tuple(columns) for columns, _ in possible}) == 1:
            return max(possible, key=lambda way: way[1] is not None)
        advice = f"Name the others with {option('target')} and {option('drop')}"
        raise ValueError(
            f"its {len(self.table.names)} columns go by position, but the model has "
            f"{len(features)} features: {listing(features)}. "
            + (advice if spare > 0 else "Add the missing ones")
        )

    def _is_possible(self, way: _Assignment, first: str, given: str | None) -> bool:
        columns, target = way
        if target and not given and self.classes and not self._has_labels(target):
            return False
        if first != target and first not in columns and not _may_identify(self._head[first]):
            return False
        return all(
            not _share_known(self._head[name], self.levels[feature.name]) < 0.5
            if feature.nominal
            else all(map(is_quantity, np.compress(self._head[name].filled, self._head[name].texts)))
            for name, feature in zip(columns, self.features)
        )

    def _has_labels(self, name: str) -> bool:
        return self.classes is not None and _share_known(self._head[name], self.classes) >= 0.9

    @cached_property
    def _head(self) -> dict[str, Cells]:
        chunk = next(self.table.chunks(set(self.table.names), whole=False))
        return {name: Cells(cells.raw.iloc[:_SAMPLE]) for name, cells in chunk.items()}


def _share_known(cells: Cells, levels: Levels) -> float:
    """The share of the filled cells that are among the `levels`, or NaN if none is filled."""
    found = cells.categorise(list(map(levels.find, cells.values))).dropna()
    return float(found.isin(list(levels.known)).mean()) if len(found) else np.nan


def _may_identify(cells: Cells) -> bool:
    has_fractions = any(re.fullmatch(r"-?\d*[.,]\d+", text) for text in cells.texts)
    return len(cells.values) > 0.8 * len(cells.raw) and not has_fractions
