"""A training file becomes features and labels, and a record of how they were written."""

from collections.abc import Mapping
from typing import Any

import attrs
import numpy as np
import pandas as pd
from scipy import sparse

from silvics.arrays import Bools, Floats, Ints
from silvics.data.numerals import CODE
from silvics.files import columns
from silvics.files.cells import Cells, without_category
from silvics.files.dataset import Dataset
from silvics.files.formats import NOMINAL, NUMBER, Format
from silvics.files.identifiers import is_identifier
from silvics.files.layout import TOTALS
from silvics.files.levels import unify
from silvics.files.notation import FRAME_KEY, Notation
from silvics.files.options import Columns, ReadOptions, count, listing, option
from silvics.files.raw import RawTable, default_position
from silvics.files.styles import resolve_styles

_MOST_UNLABELLED = 0.25
"""A target with more NA than this may well have a class of that name."""


class TrainingReader:
    """Reads an opened table as training data. `roles` names its `group` and `extra` columns."""

    def __init__(
        self, table: RawTable, options: ReadOptions, roles: Mapping[str, Columns], regression: bool
    ) -> None:
        self.table, self.options, self.notes = table, options, table.notes
        self.regression = regression
        given: dict[str, Any] = {"weight": table.declared.weight, **roles}
        given |= {role: value for role, value in options.items() if value is not None}
        self.roles = {
            role: table.select(given.get(role), role)
            for role in ("target", "weight", "group", "extra", "drop", "nominal", "numeric")
        }
        self.nominal, self.numeric = set(self.roles["nominal"]), set(self.roles["numeric"])
        aside = {name for role in ("weight", "group", "extra", "drop") for name in self.roles[role]}
        for role in ("target", "weight", "group"):
            if len(self.roles[role]) > 1:
                raise ValueError(f"{option(role)} takes one column")
        if clash := aside.intersection(self.roles["target"]):
            raise ValueError(f"{min(clash)!r} is the target, so it can have no other role")
        if both := self.nominal & self.numeric:
            raise ValueError(f"{min(both)!r} cannot be both nominal and numeric")
        self.ignored = set(table.declared.ignored) - aside - self.nominal - self.numeric
        self.ignored -= set(self.roles["target"])
        self.rest = [name for name in table.names if name not in aside and name not in self.ignored]

    def read(self, name: str) -> Dataset:
        """The data set, whose frame carries its notation."""
        table, roles = self.table, self.roles
        if table.matrix is not None:
            return self._read_sparse(name, table.matrix)
        cells, names, target = self._columns()
        labels = None if self.regression else self._labels(cells[target])
        labelled = self._has_number(cells[target]) if labels is None else ~labels.isna()
        if not labelled.any():
            raise ValueError(
                f"the target {target!r} is empty. Name another with {option('target')}"
            )
        if not labelled.all():
            self.notes.append(f"dropped {count(int(np.sum(~labelled)), 'row')} with no label")
            cells = {name: Cells(column.raw[labelled]) for name, column in cells.items()}
        formats = {each: self._format(cells[each]) for each in [*names, *roles["extra"]]}
        for each in [*roles["weight"], *([target] if self.regression else [])]:
            form = columns.numeric_format(cells[each], lenient=each in self.numeric)
            formats[each] = NUMBER if form.kind == "date" else form
        formats = resolve_styles(formats, cells, table, self.options)
        y = self._values(cells[target], formats) if labels is None else labels[labelled]
        codes = pd.factorize(y)[0] if labels is None else y.codes
        if labels is not None and formats[names[0]] is NOMINAL and names[0] not in self.nominal:
            _refuse_subtotals(cells[names[0]], codes)
        X = self._features([cells[each] for each in names], formats, codes)
        weight = next(iter(roles["weight"]), None)
        X.attrs[FRAME_KEY] = Notation(
            table.names,
            table.has_header,
            target,
            weight,
            table.encoding,
            table.skipped,
            formats,
            table.missing,
        ).to_json()
        extra = {each: self._values(cells[each], formats) for each in roles["extra"]}
        weights = read_row_weights(table, cells, weight, formats)
        return Dataset(
            name,
            X,
            without_category(y, target),
            None if weights is None else pd.Series(weights, name=weight or "weight"),
            self._groups(cells[roles["group"][0]]) if roles["group"] else None,
            tuple(self.notes),
            pd.DataFrame(extra) if extra else None,
            self.regression,
        )

    def _read_sparse(self, name: str, X: sparse.csr_matrix) -> Dataset:
        (cells,) = next(self.table.chunks((), whole=True)).values()
        notation = Notation(missing=self.table.missing, first_index=self.table.first_index)
        X.attrs = {FRAME_KEY: notation.to_json()}
        labels = cells.raw.to_numpy() if self.regression else self._labels(cells)
        y = without_category(labels, cells.name)
        return Dataset(name, X, y, notes=tuple(self.notes), regression=self.regression)

    def _columns(self) -> tuple[dict[str, Cells], list[str], str]:
        """Every column's cells, the names of those that may be features, and the target's."""
        table = self.table
        target = next(iter(self.roles["target"]), None) or table.named_target(self.rest)
        as_text = {*self.nominal, *table.declared.nominal, *self.roles["group"]}
        if not self.regression:
            labels = [target] if target else self.rest[-1:]
            as_text.update(labels)
            table.literal_target = min(self.nominal.intersection(labels), default=None)
        (cells,) = table.chunks(as_text, whole=True)
        names = [
            each for each in self.rest if each == target or not _is_empty_and_unnamed(cells[each])
        ]
        target = target or next(reversed(names), "")
        others = set(table.declared.targets).intersection(names) - self.nominal - self.numeric
        if ignored := self.ignored | (others - {target}):
            self.notes.append(f"left out {listing(sorted(ignored))}, marked as no feature")
        if not (names := [each for each in names if each != target and each not in ignored]):
            raise ValueError(
                "it needs a target and at least one other column, "
                "separated by commas, semicolons, tabs, bars or spaces"
            )
        return cells, names, target

    def _has_number(self, cells: Cells) -> Bools:
        if cells.typed:
            return np.asarray(cells.raw.notna())
        if cells.name in self.numeric:
            return cells.by_row(np.array(list(map(columns.is_quantity, cells.texts))))
        return cells.by_row(cells.filled)

    def _format(self, cells: Cells) -> Format:
        if cells.name in self.numeric:
            form = columns.numeric_format(cells, lenient=True)
        elif cells.name in self.nominal or cells.name in self.table.declared.nominal:
            return NOMINAL
        elif cells.name in self.table.declared.numeric:
            form = columns.numeric_format(cells, lenient=False)
        else:
            form = columns.find_format(cells, day_first=self.options.get("day_first"))
            if form is NOMINAL and columns.holds_digit_codes(cells):
                code = next(filter(CODE.fullmatch, cells.texts))
                self.notes.append(
                    f"read {cells.name!r} as categories, since {code!r} is written like a code "
                    f"({option('numeric', cells.name)} reads numbers)"
                )
        first_year = self.options.get("first_year")
        return attrs.evolve(form, first_year=first_year) if form.kind == "date" else form

    def _values(self, cells: Cells, formats: Mapping[str, Format]) -> Any:
        if (form := formats[cells.name]).kind != "nominal":
            return form.parse(cells, self.notes)
        stated = self._as_stated(cells)
        return columns.read_levels(cells, self.notes) if stated is None else stated

    def _as_stated(self, cells: Cells) -> pd.Categorical | None:
        """The column as a category, if the file or the user says that it is one."""
        if cells.name in self.table.declared.nominal and cells.raw.dtype == "category":
            return cells.raw.array
        is_stated = cells.name in self.nominal or cells.name in self.table.declared.nominal
        return columns.as_written(cells) if is_stated else None

    def _labels(self, cells: Cells) -> pd.Categorical:
        if cells.name in self.numeric:
            form = {cells.name: columns.numeric_format(cells, lenient=True)}
            form = resolve_styles(form, {cells.name: cells}, self.table, self.options)
            cells = Cells(pd.Series(self._values(cells, form), cells.raw.index, name=cells.name))
        elif (labels := self._as_stated(cells)) is not None:
            for spellings in unify(dict.fromkeys(map(str, labels.categories), 1))[1][:1]:
                self.notes.append(
                    f"in {cells.name!r}, {listing(spellings)} look alike and stay apart"
                )
            return labels
        labels = columns.read_labels(cells, self.notes, cells.name in self.table.declared.numeric)
        if "NA" not in labels.categories.tolist():
            return labels
        if not self._numbers_have_na(cells.name):
            self.notes.append(f"in {cells.name!r}, 'NA' is a class")
            return labels
        keep = option("nominal", cells.name)
        if np.mean(labels == "NA") > _MOST_UNLABELLED:
            raise ValueError(
                f"{cells.locate([text == 'NA' for text in cells.texts])}, which among the file's "
                f"numbers means missing. Empty those cells, or keep the class with {keep}"
            )
        self.notes.append(f"in {cells.name!r}, read 'NA' as missing ({keep} keeps it)")
        return labels.remove_categories("NA")

    def _numbers_have_na(self, target: str) -> bool:
        (chunk,) = self.table.chunks(set(self.table.names), whole=True)
        having = (cells for name, cells in chunk.items() if name != target and "NA" in cells.texts)
        return any(any(cells.numbers) for cells in having)

    def _features(self, chunk: list[Cells], formats: dict[str, Format], y: Ints) -> pd.DataFrame:
        features, left_out = {}, []
        for cells in chunk:
            name, form = cells.name, formats[cells.name]
            is_text, is_kept = form.kind == "nominal", name in self.nominal or name in self.numeric
            is_amount = form.kind == "time" or bool(form.unit) or _has_marks(cells, form)
            numbers: Any = None if is_text else self._values(cells, formats)
            is_first = cells is chunk[0]
            if not (is_kept or is_amount) and is_identifier(cells, numbers, y, is_first=is_first):
                keep = option("nominal" if is_text else "numeric", name)
                left_out.append(f"left out {name!r} as an identifier ({keep} keeps it)")
                continue
            features[name] = values = self._values(cells, formats) if is_text else numbers
            # Where most rows have a value of their own, new rows will too.
            if is_text and 2 * len(values.categories) > max(len(values), 20):
                formats[name] = attrs.evolve(form, lenient=True)
            if pd.isna(values).any():
                formats[name] = attrs.evolve(formats[name], has_gaps=True)
        if not features:
            raise ValueError("; ".join(["no feature remains", *left_out]))
        self.notes.extend(left_out)
        return pd.DataFrame(features, copy=False)

    def _groups(self, cells: Cells) -> pd.Series:
        words = columns.usual_words(cells, self.notes)
        if None in words:
            raise ValueError(f"{cells.locate([not each for each in words])}, which is no group")
        return without_category(cells.categorise(words), cells.name)


def _has_marks(cells: Cells, form: Format) -> bool:
    """Whether numbers are written with a point or a comma, as no identifier is."""
    return form.kind == "number" and not cells.typed and bool({".", ","} & {*"".join(cells.sample)})


def _refuse_subtotals(first: Cells, classes: Ints) -> None:
    """Refuse a class that only the rows have which start with a word like Total."""
    are_totals = first.distinct.isin(TOTALS)
    if are_totals.any() and not are_totals.all():
        rows = first.by_row(are_totals)
        if not np.isin(classes[rows], classes[~rows]).all():
            raise ValueError(
                f"{first.locate(are_totals)}, and such rows have a class of their own. Delete "
                f"them if they sum up others, or else pass {option('nominal', first.name)}"
            )


def _is_empty_and_unnamed(cells: Cells) -> bool:
    """Whether a column has neither a name nor a value, and so is not part of the table."""
    if not default_position(cells.name):
        return False
    return bool(cells.raw.isna().all()) if cells.typed else not any(cells.texts)


def read_row_weights(
    table: RawTable, chunk: Mapping[str, Cells], column: str | None, formats: Mapping[str, Format]
) -> Floats | None:
    """The weights of a chunk's rows, from a `column` or else the table itself; or None."""
    index = chunk[table.names[0]].raw.index
    if column is None:
        return None if table.weights is None else table.weights.loc[index].to_numpy()
    weights = formats[column].parse(chunk[column], table.notes).astype(float)
    if not np.all(valid := np.isfinite(weights) & (weights >= 0)):
        line = index[np.argmin(valid)]
        raise ValueError(f"{index.name} {line} has no weight from 0 up in column {column!r}")
    return weights
