"""`silvics export`: a saved model in another form."""

import enum
import inspect
import sys
from pathlib import Path
from typing import Annotated, Any

import typer

from silvics.cli.model_files import MaxDepth, ModelFile, Out, TreePosition, check_out, emit
from silvics.cli.plugin_files import PluginFiles, load_plugin_files


class Format(enum.StrEnum):
    TEXT = "text"
    RULES = "rules"
    JSON = "json"
    DOT = "dot"
    SVG = "svg"
    LATEX = "latex"
    ONNX = "onnx"
    C = "c"


_BY_SUFFIX = {f".{each}": each for each in Format} | {
    ".txt": Format.TEXT,
    ".gv": Format.DOT,
    ".tex": Format.LATEX,
    ".h": Format.C,
    ".hpp": Format.C,
}


def export(
    model: ModelFile,
    format: Annotated[
        Format | None, typer.Option(case_sensitive=False, help="Default: by the ending of --out.")
    ] = None,
    out: Out = None,
    tree: TreePosition = None,
    max_depth: MaxDepth = None,
    max_leaves: Annotated[
        int | None, typer.Option(metavar="N", help="Fold to this size. SVG: 64; LaTeX: 24.")
    ] = None,
    name: Annotated[
        str | None, typer.Option(metavar="PREFIX", help="Starts every name in C. Default: model.")
    ] = None,
    dtype: Annotated[
        str | None,
        typer.Option(
            metavar="TYPE", help="Of the inputs: float64 (ONNX's default), float32 (C's)."
        ),
    ] = None,
    plugin: PluginFiles = None,
) -> None:
    """Write a saved model as text, if-then rules, JSON, DOT, SVG, LaTeX, ONNX or C."""
    from silvics.estimators.export import Exportable
    from silvics.estimators.storage import load, to_c, to_onnx

    format = format or _format_of(out)
    if format is Format.ONNX and out is None and sys.stdout.isatty():
        raise ValueError("ONNX is not text; name a file with --out")
    functions: dict[Format, Any] = {Format.ONNX: to_onnx, Format.C: to_c}
    write = functions.get(format) or getattr(Exportable, f"export_{format}")
    options = {"tree": tree, "max_depth": max_depth, "max_leaves": max_leaves}
    given = {
        option: value
        for option, value in {**options, "name": name, "dtype": dtype}.items()
        if value is not None
    }
    for option in given.keys() - inspect.signature(write).parameters.keys():
        raise ValueError(f"--{option.replace('_', '-')} does not apply to --format {format}")
    check_out(out, model, *plugin or ())
    load_plugin_files(plugin)
    result = write(load(model), **given)
    emit([result if isinstance(result, str) else result.SerializeToString()], out)


def _format_of(out: Path | None) -> Format:
    if out is not None and out.suffix.lower() == ".pdf":
        raise ValueError(f"For a PDF, write {out.with_suffix('.tex')} and compile it with LaTeX")
    if out is None or out.suffix.lower() not in _BY_SUFFIX:
        cause = f"{out.suffix} is not a format. " if out and out.suffix else ""
        raise ValueError(f"{cause}Say which --format to write: {', '.join(Format)}")
    return _BY_SUFFIX[out.suffix.lower()]
