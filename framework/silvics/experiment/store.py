"""The results folder: written as folds finish, and continued by the same experiment only.

`experiment.json` holds the manifest. A line of `journal.jsonl` holds a record, or a list of records
that must be kept all or none. `results.csv` is derived from them, so nothing that a spreadsheet
does to it can reach later results.
"""

import csv
import errno
import io
import json
import warnings
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import attrs
import filelock
import numpy as np

from silvics.atomic import write_text
from silvics.experiment.metrics import CLASSIFICATION
from silvics.experiment.records import FitKey, Manifest, Record
from silvics.render.spreadsheet import inert

FORMAT = 3
MANIFEST, JOURNAL, SCORES = "experiment.json", "journal.jsonl", "results.csv"
REPORT, MARKDOWN, LATEX = "report.html", "tables.md", "tables.tex"
FIT_COLUMNS = ("dataset", "model", "repeat", "fold", "n_train", "n_test", "seed", "chosen")
"""The columns of results.csv that are no scores."""

_NO_LOCKS = (errno.ENOLCK, errno.ENOSYS, errno.ENOTSUP, errno.EOPNOTSUPP, errno.EINVAL)


def is_scores_file(path: Path) -> bool:
    """Whether `path` is the results.csv of some experiment's folder."""
    return path.name == SCORES and path.with_name(MANIFEST).is_file()


def header(manifest: Manifest) -> list[str]:
    """The columns of results.csv."""
    chosen = ["chosen"] if manifest.tuned else []
    return [*FIT_COLUMNS[:4], *manifest.columns, "n_train", "n_test", "seed", *chosen]


def score_rows(records: Iterable[Record], manifest: Manifest) -> Iterator[list[object]]:
    """The rows of results.csv."""
    columns = header(manifest)
    for record in records:
        if record.error is None:
            chosen = ", ".join(f"{name}={value}" for name, value in record.choice.items())
            fields = attrs.asdict(record, recurse=False) | record.scores | {"chosen": chosen}
            yield [fields.get(column) for column in columns]


def in_order(records: Iterable[Record], manifest: Manifest) -> list[Record]:
    """By data set, model, repeat and fold, however they finished."""
    datasets = {name: position for position, name in enumerate(manifest.datasets)}
    models = {name: position for position, name in enumerate(manifest.models)}
    return sorted(records, key=lambda r: (datasets[r.dataset], models[r.model], r.repeat, r.fold))


def read_folder(folder: Path) -> tuple[Manifest, list[Record]]:
    """The manifest and the records in a results folder."""
    try:
        fields = json.loads((folder / MANIFEST).read_bytes())
        if (version := fields.pop("format")) > FORMAT:
            raise OSError(
                f"{folder} has results in format {version}, from a later Silvics. Upgrade Silvics."
            )
        journal = (folder / JOURNAL).read_bytes() if (folder / JOURNAL).exists() else b""
        # What follows the last newline was cut short by a kill.
        lines = [json.loads(line) for line in journal.split(b"\n")[:-1]]
        lines = [each for line in lines for each in (line if isinstance(line, list) else [line])]
        if version == 1:  # format 2 only lacks fields that have defaults
            _migrate_format_1(fields, lines)
        manifest, records = Manifest.from_dict(fields), [Record(**line) for line in lines]
        return manifest, in_order({record.key: record for record in records}.values(), manifest)
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise ValueError(
            f"The {MANIFEST} or {JOURNAL} in {folder} is damaged, or is not from Silvics "
            f"({error!r}). Choose another folder."
        ) from error


def _migrate_format_1(manifest: dict[str, Any], records: list[dict[str, Any]]) -> None:
    """It had the standard columns only, and left out a score that was undefined."""
    columns = {name: attrs.asdict(column) for name, column in CLASSIFICATION.columns.items()}
    manifest.update(columns=columns, shown=["accuracy"])
    for record in records:
        if record["error"] is None:
            record["scores"] = dict.fromkeys(CLASSIFICATION.metrics) | record["scores"]


@attrs.frozen
class Journal:
    """The records of a run so far, kept in a folder if there is one."""

    manifest: Manifest
    records: dict[FitKey, Record]
    folder: Path | None = None

    def add(self, records: Sequence[Record]) -> None:
        """Keep the records of a fold that has just finished, or of folds just scored together."""
        is_first_time = not any(record.key in self.records for record in records)
        records = [self._with_earlier_scores(record) for record in records]
        self.records.update({record.key: record for record in records})
        if self.folder:
            with (self.folder / JOURNAL).open("ab") as file:
                file.write(_json_line(records).encode())
            if is_first_time:  # else its rows are there, and are brought up to date at the end
                with (self.folder / SCORES).open("ab") as file:
                    file.write(_csv_lines(score_rows(records, self.manifest)).encode())

    def _with_earlier_scores(self, record: Record) -> Record:
        earlier = self.records.get(record.key, record)
        scores, jackknife = earlier.scores | record.scores, earlier.jackknife | record.jackknife
        return attrs.evolve(record, scores=scores, jackknife=jackknife)


@contextmanager
def open_journal(folder: Path | None, manifest: Manifest) -> Iterator[Journal]:
    """Lock the folder, and start from the scores that it holds. Failures are tried again."""
    if folder is None:
        yield Journal(manifest, {})
        return
    with locked(folder):
        journal = _resumed(folder, manifest)
        if (folder / JOURNAL).exists():  # first, so that no record outlives its manifest
            _write_records(folder, journal)
        fields = {"format": FORMAT} | attrs.asdict(journal.manifest)
        write_text(folder / MANIFEST, json.dumps(fields, indent=2) + "\n")
        _write_scores(folder, journal)
        try:
            yield journal
            if any(record.jackknife for record in journal.records.values()):
                _write_records(folder, journal)  # without the outputs that have been scored
        finally:
            _write_scores(folder, journal)


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Create the folder, and keep other runs out of it."""
    folder.mkdir(parents=True, exist_ok=True)
    with ExitStack() as stack:
        try:
            stack.enter_context(filelock.FileLock(folder / ".lock").acquire(timeout=0))
        except filelock.Timeout:
            raise OSError(
                f"Another run is writing to {folder}. Wait for it, or choose another folder."
            ) from None
        except (NotImplementedError, OSError) as error:  # filelock 3 turns ENOSYS into the first
            if isinstance(error, OSError) and error.errno not in _NO_LOCKS:
                raise
            reason = f"The file system of {folder} has no locks"
            warnings.warn(f"{reason}, so start only one run at a time in it.", stacklevel=1)
        yield


def _resumed(folder: Path, manifest: Manifest) -> Journal:
    if not (folder / MANIFEST).exists():
        for name in (JOURNAL, SCORES, REPORT, MARKDOWN, LATEX):
            if (folder / name).exists():
                raise FileExistsError(
                    f"{folder} already has a {name} that is not from this experiment. "
                    "Choose another folder."
                )
        return Journal(manifest, {}, folder)
    old, records = read_folder(folder)
    scored = [record for record in records if record.error is None]
    if scored and (changes := list(_changes(old, manifest, scored))):
        raise FileExistsError(
            f"{folder} holds the results of another experiment: {'; '.join(changes[:3])}. "
            "Choose another folder, or delete this one."
        )
    # A metric that is no longer asked for keeps its column.
    measured = {name for record in scored for name in record.scores} - manifest.columns.keys()
    kept = {name: column for name, column in old.columns.items() if name in measured}
    manifest = attrs.evolve(manifest, columns=manifest.columns | kept)
    return Journal(manifest, {record.key: record for record in scored}, folder)


def _changes(old: Manifest, new: Manifest, scored: Sequence[Record]) -> Iterator[str]:
    """What would make the old scores wrong, or lose them. Adding to them does neither."""
    settings = [(name, getattr(old, name), getattr(new, name)) for name in ("design", "seed")]
    settings += [(name, was, new.versions.get(name)) for name, was in old.versions.items()]
    if changed := [f"its {name} was {was}, not {now}" for name, was, now in settings if was != now]:
        yield from changed
        return
    if (old.sizes, old.diversity) != (new.sizes, new.diversity):
        yield "it has other ensemble sizes or diversity measures"
    for name, column in new.columns.items():
        was_measured = any(name in record.scores for record in scored)
        if was_measured and column.digest != old.columns[name].digest:
            yield f"the metric {name!r} has changed since"
    for kind, before, after, used in (
        ("data set", old.datasets, new.datasets, {record.dataset for record in scored}),
        ("model", old.models, new.models, {record.model for record in scored}),
    ):
        for name in sorted(used):
            if name not in after:
                yield f"it has the {kind} {name!r}"
            elif after[name].digest != before[name].digest:
                yield f"the {kind} {name!r} has changed since"


def _write_scores(folder: Path, journal: Journal) -> None:
    manifest = journal.manifest
    rows = score_rows(in_order(journal.records.values(), manifest), manifest)
    write_text(folder / SCORES, _csv_lines([header(manifest), *rows]))


def _write_records(folder: Path, journal: Journal) -> None:
    write_text(folder / JOURNAL, "".join(map(_json_line, journal.records.values())))


def _json_line(records: Record | list[Record]) -> str:
    def plain(value: Record | np.ndarray) -> object:
        return attrs.asdict(value, recurse=False) if isinstance(value, Record) else value.tolist()

    return json.dumps(records, default=plain) + "\n"


def _csv_lines(rows: Iterable[Sequence[object]]) -> str:
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(
        [inert(cell) if isinstance(cell, str) else cell for cell in row] for row in rows
    )
    return text.getvalue()
