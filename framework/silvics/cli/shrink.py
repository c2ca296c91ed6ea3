"""`silvics shrink`: cut a saved ensemble down to a few trees."""

import contextlib
import logging
import statistics
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any

import typer

from silvics.cli.model_files import Data, Jobs, ModelFile, ModelOut, check_model_out, emit
from silvics.cli.plugin_files import PluginFiles, load_plugin_files
from silvics.cli.reading import note_reading, with_reading_options
from silvics.cli.running import note

_RANDOM_DRAWS = 10
_SECONDS_BETWEEN_NOTES = 3.0


def _text(metavar: str, help: str) -> Any:
    return typer.Option(metavar=metavar, help=help, show_default=False)


@with_reading_options
def shrink(
    model: ModelFile,
    data: Data,
    out: ModelOut,
    keep: Annotated[
        str | None, _text("K", "A number of trees, or a share such as 0.1, the default.")
    ] = None,
    max_loss: Annotated[
        float | None, _text("LOSS", "Keep the fewest trees that lose at most this on --validation.")
    ] = None,
    max_nodes: Annotated[
        int | None, _text("N", "Choose the number and size of trees for so many nodes in all.")
    ] = None,
    max_bytes: Annotated[
        int | None, _text("N", "The same, for so many bytes of tables in an exported C header.")
    ] = None,
    link: Annotated[
        bool | None,
        typer.Option(
            "--link/--no-link",
            help="Add new trees up under a link, as boosting does. Default: under a budget.",
            show_default=False,
        ),
    ] = None,
    validation: Annotated[
        str | None, _text("FILE", "Labelled rows that the model has not seen, to choose a size on.")
    ] = None,
    test: Annotated[
        str | None, _text("FILE", "Labelled rows to report accuracy or r2 on. They choose nothing.")
    ] = None,
    selector: Annotated[str | None, _text("SPEC", "How to choose the trees.")] = None,
    combiner: Annotated[
        str | None, _text("SPEC", "How they vote. By default leaves are refitted; none keeps them.")
    ] = None,
    scoring: Annotated[
        str | None,
        _text("NAME", "What --max-loss measures. Default: accuracy, guarding a rare class."),
    ] = None,
    seed: Annotated[int, typer.Option(metavar="N", min=0, help="Fixes the result.")] = 0,
    jobs: Jobs = -1,
    plugin: PluginFiles = None,
    *,
    reading: dict[str, Any],
) -> None:
    """Cut a saved ensemble down to a few trees, using rows like those it will predict."""
    from silvics.estimators import shrinking
    from silvics.estimators.fitted import dynamic_combiner_of
    from silvics.estimators.storage import file_bytes, load
    from silvics.files import read_rows

    check_model_out(out, model, data, validation, test, *plugin or ())
    load_plugin_files(plugin)
    forest = load(model)
    dynamic = combiner is None and dynamic_combiner_of(forest)
    needed_by = "--max-loss" if max_loss is not None else "A dynamic combiner" if dynamic else None
    _check_validation(validation, needed_by, {"DATA": data, "--test": test})
    notes: list[str] = []
    X, y, weights = read_rows(data, forest, notes, every_row=False, **reading)
    note_reading(data, notes)
    held_out, test_rows = (_judging_rows(forest, each, reading) for each in (validation, test))
    named = {"selector": selector, "combiner": combiner, "scoring": scoring}
    methods: dict[str, Any] = {name: spec for name, spec in named.items() if spec is not None}
    if combiner is not None and combiner.lower() == "none":
        methods["combiner"] = None
    rows = {"X": X, "y": y, "sample_weight": weights, "n_jobs": jobs}
    if held_out is not None:
        rows |= {"X_val": held_out.X, "y_val": held_out.y, "sample_weight_val": held_out.weights}
    limits: dict[str, Any] = {"max_loss": max_loss, "max_nodes": max_nodes, "max_bytes": max_bytes}
    with _progress():
        small = shrinking.shrink(
            forest, keep=_size(keep), link=link, random_state=seed, **limits, **rows, **methods
        )
    emit([saved := file_bytes(small)], out)
    size, has_budget = len(small.trees_), max_nodes is not None or max_bytes is not None
    table: list[list[object]] = [
        ["", "trees", "bytes"],
        ["before", len(forest.trees_), model.stat().st_size],
        ["after", size, len(saved)],
    ]
    if has_budget:
        table[0] += ["nodes", "bytes in C"]
        for line, each in zip(table[1:], (forest, small)):
            line += [_n_nodes(each), _bytes_in_c(each)]
    if test is not None:
        drawn = (_random_trees(forest, size, seed + draw, rows) for draw in range(_RANDOM_DRAWS))
        if not has_budget:  # as many whole trees would not fit it
            table.append(["random", size, ""])
        table[0].append("r2" if forest.model_.is_regression else "accuracy")
        for line, models in zip(table[1:], ([forest], [small], drawn)):
            line.append(f"{statistics.fmean(_score(m, test_rows) for m in models):.4f}")
    for name, *cells in table:
        print(f"{name:6}" + "".join(f"{cell:>12}" for cell in cells))


class _Notes(logging.Handler):
    """Prints a message now and then, so that a short job prints none."""

    def __init__(self) -> None:
        super().__init__()
        self._last = time.monotonic()

    def emit(self, record: logging.LogRecord) -> None:
        if time.monotonic() - self._last >= _SECONDS_BETWEEN_NOTES:
            note(f"Shrinking: {record.getMessage()}")
            self._last = time.monotonic()


@contextlib.contextmanager
def _progress() -> Iterator[None]:
    logger, handler = logging.getLogger("silvics.shrink"), _Notes()
    level = logger.level
    logger.setLevel(logging.INFO)
    logger.addHandler(handler)
    try:
        yield
    finally:
        logger.removeHandler(handler)
        logger.setLevel(level)


def _size(keep: str | None) -> Any:
    try:
        return None if keep is None else int(keep) if keep.isdecimal() else float(keep)
    except ValueError:
        raise ValueError(f"--keep is a number of trees, or a share below 1, not {keep!r}") from None


def _check_validation(
    validation: str | None, needed_by: str | None, others: dict[str, str | None]
) -> None:
    if needed_by and validation is None:
        raise ValueError(
            f"{needed_by} has to estimate accuracy. Pass --validation FILE: labelled rows that "
            "the model was not fitted on, and that are not the --test rows"
        )
    for name, other in others.items():
        if validation and other and Path(validation).resolve() == Path(other).resolve():
            raise ValueError(f"--validation needs rows of its own, but {other} is also {name}")


def _judging_rows(forest: Any, source: str | None, reading: dict[str, Any]) -> Any:
    from silvics.files import read_dataset

    if source is None:
        return None
    dataset = read_dataset(source, like=forest, **reading)
    note_reading(source, dataset.notes)
    return dataset


def _random_trees(forest: Any, size: int, seed: int, rows: dict[str, Any]) -> Any:
    from silvics.estimators import shrinking
    from silvics.registry.defaults import BASELINE_SELECTOR

    return shrinking.shrink(
        forest, keep=size, selector=BASELINE_SELECTOR, combiner=None, random_state=seed, **rows
    )


def _n_nodes(forest: Any) -> int | str:
    return sum(tree.n_nodes for tree in forest.trees_) if forest.model_.pool.all_trees else ""


def _bytes_in_c(forest: Any) -> int | str:
    from silvics.formats.c_tables import table_bytes

    try:
        return table_bytes(forest.model_)
    except ValueError:  # C cannot hold this model
        return ""


def _score(model: Any, rows: Any) -> float:
    """R² or accuracy, in which a label that the model does not know counts as a mistake."""
    if model.model_.is_regression:
        return float(model.score(rows.X, rows.y, sample_weight=rows.weights))
    right = model.predict(rows.X).astype(object) == rows.y.to_numpy(object)
    return statistics.fmean(right.tolist(), None if rows.weights is None else rows.weights.tolist())
