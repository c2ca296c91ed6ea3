"""A file is read with the columns and types that a model was fitted on."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from typing import Unpack

import pandas as pd

from silvics.data.files import cells
from silvics.data.files.columns import Interpreter
from silvics.data.files.kinds import ColumnType, Level
from silvics.data.files.layout import Expected
from silvics.data.files.matching import Match, match_by_name, match_by_position
from silvics.data.files.notation import Notation, distinct, first_cell, spread
from silvics.data.files.options import ReadOptions, Source
from silvics.data.files.sources import blaming, open_table
from silvics.data.files.spelling import are_one_word
from silvics.data.files.table import Table, default_position, listing, name_key

_CHUNK_CELLS = 2_000_000
_UNNAMED = re.compile(r"(column_|x)?\d+")
"""The name of a feature that was fitted from an array or a file without a header."""


def read_like(
    source: Source,
    columns: Mapping[str, ColumnType],
    *,
    classes: Iterable[Level] | None = None,
    chunk_rows: int = 50_000,
    **options: Unpack[ReadOptions],
) -> Iterator[tuple[pd.DataFrame, pd.Series | None]]:
    """Every row of a file, up to `chunk_rows` at a time, with exactly the fitted `columns`.

    The labels come too, spelled as in `classes`, if the file has the target; otherwise they are
    None. A row without a label is kept, and its label is missing. The options are those of
    `read_dataset`, but `target` may be absent from the file and `nominal` has no effect.
    """
    labels = None if classes is None else _Levels(pd.Series(list(classes), dtype=object).tolist())
    levels = {name: _Levels(fitted.levels) for name, fitted in columns.items() if fitted.levels}
    expected = Expected(
        options.get("header"),
        frozenset(map(name_key, columns)),
        frozenset(word for each in [*levels.values(), labels] if each for word in each.words),
    )
    with blaming(source):
        table = open_table(source, options, expected, whole=False)
        reader = _Reader(table, columns, levels, labels, table.select(options.get("numeric"), "--numeric"))
        names, target = reader.match(options)
        as_written = {name for name, feature in zip(names, columns) if columns[feature].kind != "number"}
        rows, done = max(1, min(chunk_rows, _CHUNK_CELLS // len(table.names))), 0
        for chunk in table.chunks(as_written | {target or ""}, rows):
            index = pd.RangeIndex(done, done := done + len(chunk))
            X = reader.features(chunk, names).set_axis(index)
            yield X, reader.labels(chunk[target]).set_axis(index) if target else None


class _Levels:
    """Finds the fitted level that a cell stands for."""

    def __init__(self, levels: Iterable[Level]) -> None:
        levels = list(levels)
        known = [level.item() if hasattr(level, "item") else level for level in levels if level is not None]
        self.exact = {level: level for level in known if isinstance(level, str)}
        self.words = {cells.tidy(level): level for level in known}
        self.numbers = {float(level): level for level in known if not isinstance(level, str)}
        self.folded = defaultdict(list)
        for word in self.words:
            self.folded[cells.fold(word)].append(word)
        self.gaps = cells.GAPS if None in levels or not self.exact else cells.BLANKS

    def find(self, cell: object, mark: str) -> Level:
        """The level, None if the cell is missing, or the cell's own value if it is new."""
        text = cells.tidy(cell)
        if cell in self.exact:
            return self.exact[cell]
        if text in self.words:
            return self.words[text]
        if text in self.gaps:
            return None
        if found := cells.readings(text):
            number = found.get(mark, next(iter(found.values())))
            if number in self.numbers:
                return self.numbers[number]
            if not self.exact:
                return int(number) if number.is_integer() else number
            if re.fullmatch(r"-?\d+[.,]0+", text) and cells.tidy(number) in self.words:
                return self.words[cells.tidy(number)]
        alike = self.folded.get(cells.fold(text), [])
        if len(alike) == 1 and are_one_word([text, *alike], self.folded):
            return self.words[alike[0]]
        return text

    def convert(self, column: pd.Series, notation: Notation) -> pd.Series:
        codes, values = distinct(column)
        found = [self.find(value, notation.decimal or ".") for value in values]
        levels = pd.Series(found, dtype=object)
        return spread(levels if levels.hasnans else levels.infer_objects(), codes, column)

    def hold(self, column: pd.Series, notation: Notation, share: float) -> bool:
        """Whether at least that `share` of the filled cells are known levels."""
        known = self.convert(column, notation).dropna().isin(list(self.words.values()))
        return known.empty or bool(known.mean() >= share)


class _Reader:
    def __init__(
        self,
        table: Table,
        columns: Mapping[str, ColumnType],
        levels: Mapping[str, _Levels],
        classes: _Levels | None,
        lenient: list[str],
    ) -> None:
        self.table, self.columns, self.levels = table, columns, levels
        self.classes, self.lenient = classes, lenient
        self.interpreter = Interpreter(table.notation, [])

    def features(self, chunk: pd.DataFrame, names: list[str]) -> pd.DataFrame:
        pairs = zip(self.columns, names)
        return pd.DataFrame({feature: self._feature(feature, chunk[name]) for feature, name in pairs})

    def _feature(self, feature: str, column: pd.Series) -> pd.Series:
        kind, notation = self.columns[feature].kind, self.table.notation
        if kind == "nominal":
            return self.levels.get(feature, _Levels(())).convert(column, notation).astype("category")
        if column.dtype.kind in ("iuf" if kind == "number" else "M"):
            return column
        codes, values = distinct(column)
        converted = notation.numbers(values) if kind == "number" else notation.dates(values)
        stray = converted.isna() & ~values.map(cells.tidy).isin(cells.GAPS)
        if stray.any() and column.name not in self.lenient:
            raise ValueError(
                f"{first_cell(values[stray])}, where the model expects a {kind}. Correct it, or "
                f"pass --numeric {column.name!r} to read it as missing"
            )
        return spread(converted, codes, column)

    def labels(self, column: pd.Series) -> pd.Series:
        if self.classes:
            return self.classes.convert(column, self.table.notation)
        return self.interpreter.labels(column).astype(object).infer_objects()

    def match(self, options: ReadOptions) -> Match:
        table, wanted = self.table, options.get("target")
        target = None if wanted is None else table.find(wanted)
        found = match_by_name(table, self.columns) if table.has_header else {}
        if len(found) == len(self.columns):
            names = [found[feature] for feature in self.columns]
            spare = [name for name in table.names if name not in set(names)]
            if wanted is not None:
                return names, target if target in spare else None
            return names, table.named_target(spare) or self._last_with_labels(spare)
        if table.has_header and (found or not all(map(_UNNAMED.fullmatch, self.columns))):
            missing = [feature for feature in self.columns if feature not in found]
            raise ValueError(
                f"it lacks the model's features {listing(missing)}. "
                f"Its columns are {listing(table.names, 20)}"
            )
        return self._match_by_position(target, options)

    def _head(self) -> pd.DataFrame:
        return next(self.table.chunks(set(self.table.names), 200))

    def _holds_labels(self, column: pd.Series) -> bool:
        if self.classes:
            return self.classes.hold(column, self.table.notation, 0.9)
        return bool(column.name == self.table.names[-1])

    def _last_with_labels(self, spare: list[str]) -> str | None:
        head = self._head() if spare else {}
        return next((name for name in reversed(spare) if self._holds_labels(head[name])), None)

    def _match_by_position(self, target: str | None, options: ReadOptions) -> Match:
        table, head = self.table, self._head()
        names = table.names
        if len(names) > len(self.columns):
            dropped = table.select(options.get("drop"), "--drop")
            names = [name for name in names if name not in dropped]
        target = target or table.named_target(names)
        if len(names) == len(self.columns):
            return names, None

        def holds_features(candidates: list[str]) -> bool:
            try:
                self.features(head, candidates)
            except ValueError:
                return False
            pairs = zip(self.columns, candidates)
            return all(
                self.levels[feature].hold(head[name], table.notation, 0.5)
                for feature, name in pairs
                if feature in self.levels
            )

        def holds_labels(name: str) -> bool:
            return name == target if target else self._holds_labels(head[name])

        def holds_identifiers(name: str) -> bool:
            texts = head[name].map(cells.tidy)
            return texts.nunique() > 0.8 * len(texts) and not texts.str.fullmatch(r"-?\d*[.,]\d+").any()

        if target and len(names) == len(self.columns) + 1 and not default_position(str(options.get("target"))):
            return [name for name in names if name != target], target
        return match_by_position(names, list(self.columns), holds_features, holds_labels, holds_identifiers)
