"""A file is read with the columns, types and notation that a model was fitted on."""

import itertools
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import NamedTuple, Unpack

import attrs
import pandas as pd

from silvics.arrays import Array
from silvics.data.encoding import as_source, learn_schema
from silvics.data.schema import Feature
from silvics.ensemble.model import Model
from silvics.files.cells import Cells, without_category
from silvics.files.dataset import Dataset
from silvics.files.formats import NUMBER, Format
from silvics.files.head import Expected
from silvics.files.levels import Levels
from silvics.files.matching import Matcher
from silvics.files.notation import FRAME_KEY, Notation
from silvics.files.options import ReadOptions, Source, count, listing, option
from silvics.files.raw import RawTable, name_key
from silvics.files.sources import naming_file, open_table
from silvics.files.styles import resolve_styles
from silvics.files.training import read_row_weights

_NEARLY_ALL = 0.9
_FEWEST_UNSEEN = 3
"""Fewer unseen cells than this do not show that a column is written in another way."""
_MANY_LEVELS = 100


class Batch(NamedTuple):
    """Rows with a model's features, and their labels and weights if the file has those."""

    X: pd.DataFrame
    y: pd.Series | None
    weights: pd.Series | None


@attrs.frozen(slots=False)
class _Fitted:
    """What is known of the data that a model was fitted on. A regressor has no `classes`."""

    features: Sequence[Feature]
    classes: Levels | None
    notation: Notation

    @classmethod
    def of(cls, like: object) -> "_Fitted":
        if isinstance(like, Dataset):
            notation = Notation.from_json(getattr(like.X, "attrs", {}).get(FRAME_KEY))
            if notation.target is None and isinstance(like.y.name, str):
                notation = attrs.evolve(notation, target=like.y.name)
            classes = None if like.regression else Levels([*like.y.unique(), None])
            return cls(learn_schema(as_source(like.X)).source.features, classes, notation)
        if not isinstance(model := getattr(like, "model_", like), Model):
            raise TypeError(
                f"like must be a fitted Silvics model or a Dataset, but this {type(like).__name__} "
                "is neither. For a pipeline or another library's model, which does not record its "
                "columns' types, pass like=silvics.read_dataset(the training file)"
            )
        classes = None if model.is_regression else Levels([*model.classes.tolist(), None])
        return cls(model.schema.source.features, classes, Notation.from_json(model.notation))

    @cached_property
    def levels(self) -> dict[str, Levels]:
        return {each.name: Levels(each.levels) for each in self.features if each.nominal}

    def labels(self, cells: Cells, form: Format, notes: list[str]) -> pd.Series | None:
        """The classes in a column, or the numbers in that format; None if it is empty."""
        if self.classes is None:
            values = form.parse(cells, notes)
        else:
            values = cells.categorise(list(map(self.classes.find, cells.values)))
        y = without_category(values, cells.name)
        return None if y.isna().all() else y

    def format_of(self, feature: Feature) -> Format:
        """The recorded format, unless the column was given another type before the fit."""
        form = self.notation.formats.get(feature.name)
        if form and form.kind.replace("time", "number") == feature.kind:
            return form
        is_lenient, has_gaps = len(feature.levels) > _MANY_LEVELS, None in feature.levels
        return Format(feature.kind, unit=None, lenient=is_lenient, has_gaps=has_gaps)


def read_batches(
    source: Source,
    like: object,
    notes: list[str],
    *,
    every_row: bool = True,
    whole: bool = False,
    **options: Unpack[ReadOptions],
) -> Iterator[Batch]:
    """A file's rows in order, with exactly the features of `like`, a fitted model or a `Dataset`.

    Unless `every_row` is wanted, the rows are for scoring: they come with their weights, less the
    totals and those that lack a label when others have one. What was skipped or changed is added
    to `notes`. The options are those of `read_dataset`, except that their columns may be absent
    and that none changes a fitted type.
    """
    fitted = _Fitted.of(like)
    vocabularies = [*fitted.levels.values(), *filter(None, [fitted.classes])]
    expected = Expected(
        options.get("header"),
        names=frozenset(name_key(feature.name) for feature in fitted.features),
        levels=frozenset(word for each in vocabularies for word in each.words),
        notation=fitted.notation,
        every_row=every_row,
    )
    with naming_file(source):
        table = open_table(source, options, expected, whole=whole)
        if table.matrix is None:
            yield from _Reader(table, fitted, options, whole).batches(every_row)
        else:
            (cells,) = next(table.chunks((), whole=True)).values()
            yield Batch(table.matrix, fitted.labels(cells, NUMBER, table.notes), None)
    notes += dict.fromkeys(table.notes)


class _Reader:
    """Converts the columns of one file, which are keyed by their names in that file."""

    def __init__(self, table: RawTable, fitted: _Fitted, options: ReadOptions, whole: bool) -> None:
        self.table, self.fitted, self.options, self.whole = table, fitted, options, whole
        notation = fitted.notation
        matcher = Matcher(table, fitted.features, fitted.levels, fitted.classes, notation)
        names, self.target, self.weight = matcher.match(options)
        if options.get("weight") is not None and not self.weight:
            table.notes.append(f"it has no weights, since it has no column {options['weight']!r}")
        if fitted.classes and fitted.classes.known & set(map(fitted.classes.find, table.missing)):
            table.literal_target = self.target
        self.features = dict(zip(names, fitted.features))
        self.formats = {name: fitted.format_of(each) for name, each in self.features.items()}
        if self.weight:
            self.formats[self.weight] = notation.formats.get(notation.weight or "", NUMBER)
        if fitted.classes is None and not whole:
            self.target = None  # predictions need no true values, so none is worth a refusal
        if self.target and fitted.classes is None:
            self.formats[self.target] = notation.formats.get(notation.target or "", NUMBER)
        lenient = {
            role: table.select(options.get(role), role, if_present=True)  # type: ignore[arg-type]
            for role in ("numeric", "nominal")
        }
        self.as_text = {self.target}
        for name, form in self.formats.items():
            is_lenient = name in lenient["nominal" if form.kind == "nominal" else "numeric"]
            first_year = options.get("first_year") or form.first_year
            self.formats[name] = attrs.evolve(
                form, lenient=form.lenient or is_lenient, first_year=first_year
            )
            if form.kind != "number" or form.unit or form.style not in (None, table.decimal or "."):
                self.as_text.add(name)
        #: The columns that had no gaps in training, and have had nothing else in this file so far.
        self.blank = [name for name in self.features if not self.formats[name].has_gaps]
        self.cells: Counter[str] = Counter()
        self.unseen: dict[str, Counter[str]] = defaultdict(Counter)

    def batches(self, every_row: bool) -> Iterator[Batch]:
        chunks = itertools.chain(self.table.chunks(self.as_text, whole=self.whole), [{}])
        for number, (chunk, following) in enumerate(itertools.pairwise(chunks)):
            for name, form in self.formats.items():
                if form.kind == "number" and form.unit is None and form.lenient:
                    self.formats[name] = attrs.evolve(form, unit=chunk[name].unit)
            self.formats = resolve_styles(
                self.formats, chunk, self.table, self.options, number == 0
            )
            y = None
            if self.target:
                form = self.formats.get(self.target, NUMBER)
                y = self.fitted.labels(chunk[self.target], form, self.table.notes)
            if y is not None and not every_row and y.hasnans:
                self.table.notes.append(f"dropped {count(y.isna().sum(), 'row')} with no label")
                chunk = {
                    name: Cells(each.raw[y.notna().to_numpy()]) for name, each in chunk.items()
                }
                y = y.dropna().infer_objects().reset_index(drop=True)
            values = {each.name: self._values(chunk[name]) for name, each in self.features.items()}
            self.blank = [at for at in self.blank if pd.isna(values[self.features[at].name]).all()]
            if not following:
                self._check_unseen()
                if self.blank:
                    self.table.notes.append(f"every cell is missing in {listing(self.blank)}")
            weights = None
            if not every_row:
                weights = read_row_weights(self.table, chunk, self.weight, self.formats)
            elif self.whole and (self.weight or self.table.weights is not None):
                self.table.notes.append("left out the rows' weights, which read_dataset gives")
            X = pd.DataFrame(values, copy=False)
            if every_row and (empty := X.isna().to_numpy().all(axis=1)).any():
                index = chunk[self.table.names[0]].raw.index[empty]
                self.table.notes.append(f"no values in {index.name} {listing(index.tolist(), 3)}")
            if self.fitted.notation.columns:  # for a model that is fitted on these rows in turn
                X.attrs[FRAME_KEY] = self.fitted.notation.to_json()
            yield Batch(X, y, None if weights is None else pd.Series(weights, name="weight"))

    def _values(self, cells: Cells) -> Array | pd.Categorical:
        feature = self.features[cells.name]
        if not feature.nominal:
            return self.formats[cells.name].parse(cells, self.table.notes)
        levels = self.fitted.levels[feature.name]
        found = list(map(levels.find, cells.values))
        # A model refuses text where it was fitted on numbers, but a file has no types to get wrong.
        spare = next(number for number in itertools.count(2) if number not in levels.known)
        for at, (level, rows) in enumerate(zip(found, cells.counts.tolist())):
            self.cells[cells.name] += 0 if level is None else rows
            if level is not None and level not in levels.known:
                is_listed = len(self.unseen[cells.name]) < _MANY_LEVELS
                self.unseen[cells.name][cells.texts[at] if is_listed else ""] += rows
                found[at] = spare if isinstance(level, str) and not levels.has_text else level
        return cells.categorise(found)

    def _check_unseen(self) -> None:
        for name, values in self.unseen.items():
            rows, such = values.total(), listing(list(values)[:3])
            are_most = rows >= max(_FEWEST_UNSEEN, _NEARLY_ALL * self.cells[name])
            if are_most and not self.formats[name].lenient:
                known = listing(self.fitted.levels[self.features[name].name].words, 5)
                raise ValueError(
                    f"column {name!r} has values such as {such}, but the model knows {known}. "
                    f"Write them alike, or pass {option('nominal', name)} if they are new"
                )
            self.table.notes.append(
                f"in {name!r}, {count(rows, 'cell')} unseen in training ({such})"
            )
