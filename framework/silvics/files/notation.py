"""How a training file was written, as plain data that is saved with the model."""

from collections import defaultdict
from collections.abc import Mapping
from typing import Any

import attrs
from attrs.validators import deep_iterable, in_, instance_of, optional

from silvics.files.formats import Format

FRAME_KEY = "silvics.notation"
"""Where in `DataFrame.attrs` a frame carries its notation to the model that is fitted on it."""
_TEXT: Any = optional(instance_of(str))
_TEXTS = deep_iterable(instance_of(str), instance_of(list))


@attrs.frozen
class Notation:
    """How the file that a model was fitted on was written."""

    #: All the file's columns in order, features or not.
    columns: list[str] = attrs.field(factory=list, validator=_TEXTS)
    has_header: bool = attrs.field(default=True, validator=instance_of(bool))
    target: str | None = attrs.field(default=None, validator=_TEXT)
    weight: str | None = attrs.field(default=None, validator=_TEXT)
    encoding: str | None = attrs.field(default=None, validator=_TEXT)
    #: How the rows start that were skipped as units or totals.
    skipped: list[str] = attrs.field(factory=list, validator=_TEXTS)
    formats: Mapping[str, Format] = attrs.Factory(dict)
    #: The values that mark a missing cell, besides the usual ones.
    missing: list[str] = attrs.field(factory=list, validator=_TEXTS)
    #: The index of the first feature, in a file that was read as a sparse matrix.
    first_index: int | None = attrs.field(default=None, validator=in_((None, 0, 1)))

    def to_json(self) -> dict[str, Any]:
        """Plain data, in which each format is listed once, with its columns' positions."""
        positions = defaultdict(list)
        for position, name in enumerate(self.columns):
            if name in self.formats:
                positions[self.formats[name]].append(position)
        formats = [{"columns": at, **attrs.asdict(form)} for form, at in positions.items()]
        return _NeverCopied(attrs.asdict(self, recurse=False), formats=formats)

    @classmethod
    def from_json(cls, data: Mapping[str, Any] | None) -> "Notation":
        """The notation in data from `to_json`, which a model file may have damaged."""
        if data is None:
            return cls()
        try:
            formats = {}
            for fields in map(dict, data["formats"]):
                names = [data["columns"][position] for position in fields.pop("columns")]
                formats.update(dict.fromkeys(names, Format(**fields)))
            return cls(**{**data, "formats": formats})
        except (LookupError, TypeError, ValueError) as error:
            raise ValueError(
                "The model's record of how its data was written is damaged, or is from a newer "
                f"Silvics ({error.args[0]}). Fit the model again"
            ) from error


class _NeverCopied(dict[str, Any]):
    """pandas deep-copies a frame's attrs for every column that is taken from it."""

    def __deepcopy__(self, _: object) -> "_NeverCopied":
        return self
