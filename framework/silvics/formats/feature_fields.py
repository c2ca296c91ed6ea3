"""A feature as an entry of a model file's header, and back."""

import itertools
import math

from silvics.data.schema import Bins, Feature, Ranks
from silvics.formats.container import Header, require


def is_boolean(feature: Feature) -> bool:
    """Whether the user's column holds only true, false and missing values."""
    levels = feature.source.levels
    return bool(levels) and all(isinstance(each, bool | None) for each in levels)


def encode_feature(feature: Feature) -> Header:
    """The user's column, and its ranks or cuts if it has any."""
    given, encoding = feature.source, feature.encoding
    fields: Header = {"name": given.name, "kind": given.kind, "levels": given.levels}
    if isinstance(encoding, Ranks):
        return fields | {"ranks": encoding.ranks, "unseen": encoding.unseen}
    return fields if encoding is None else fields | {"cuts": encoding.cuts}


def decode_feature(fields: Header) -> Feature:
    name, kind, levels = fields["name"], fields["kind"], tuple(fields["levels"])
    damaged = f"the feature {name!r:.50} is damaged"
    sound = isinstance(name, str) and kind in ("number", "date", "nominal")
    require(sound and len(set(levels)) == len(levels), damaged)
    if "ranks" in fields:
        ranks, unseen = tuple(fields["ranks"]), fields["unseen"]
        every = ranks if unseen is None else (*ranks, unseen)
        sound = all(isinstance(rank, int) and 0 <= rank <= len(levels) for rank in every)
        require(sound and kind == "nominal" and len(ranks) == len(levels), damaged)
        return Feature.encoded(name, Ranks(levels, ranks, unseen))
    if "cuts" in fields:
        cuts = tuple(map(float, fields["cuts"]))
        rising = all(low < high for low, high in itertools.pairwise((*cuts, math.inf)))
        require(rising and kind != "nominal", damaged)
        return Feature.encoded(name, Bins(kind, cuts))
    return Feature(name, kind, levels)
