"""Turn a tree's settings and its criterion's declarations into what the kernel takes."""

from typing import NamedTuple

import numpy as np

from silvics.data.table import Table
from silvics.registry import declared
from silvics.tree.criterion.compiling import Criterion
from silvics.tree.grow.codes import Codes
from silvics.tree.grow.monotonic import directions_of, target_column_of
from silvics.tree.grow.settings import Settings
from silvics.tree.grow.workspace import CLASS_COUNTS, Parameters, may_presort, presorted_rows
from silvics.tree.projections import Projections

#: Keeping every feature sorted pays if a node searches at least this share of them.
_PRESORT_SHARE = 0.3
#: The wide histograms of several targets cost more, so for those it pays sooner.
_PRESORT_SHARE_OF_SEVERAL = 0.1
#: Where the codes take so many bytes, each read of a small node's code misses the cache. Subtrees
#: are then grown on copies of so many cells, if a node searches at least this share of features.
_BYTES_TO_COPY, _COPIED_CELLS, _COPY_SHARE = 1 << 25, 1 << 21, 0.1


class Plan(NamedTuple):
    """How to grow a tree, whatever its rows."""

    parameters: Parameters
    least_share: float  #: of the tree's weight, in a branch
    spreads: bool  #: whether a missing value is to go down every branch
    fractional: bool  #: whether any training row does so
    extended: bool  #: whether it takes the kernel's larger variant


def spreads_missing(settings: Settings, criterion: object, table: Table) -> bool:
    """The user's word holds on any data; a criterion's default only where cells are missing."""
    if settings.missing is not None:
        return settings.missing == "fractional"
    return declared(criterion, "missing") == "fractional" and table.has_missing


def make_plan(
    settings: Settings,
    criterion: Criterion,
    table: Table,
    codes: Codes,
    projections: Projections | None,
    shuffle: bool,
    n_features: int,
) -> Plan:
    """The plan for a tree that may use so many of the features."""
    component, statistics, columns = criterion.component, criterion.statistics, codes.columns
    limits = settings.limits(len(table), n_features)
    _, _, min_samples_leaf, max_features, _ = limits
    spreads = spreads_missing(settings, component, table)
    fractional = spreads and bool(codes.n_missing.any())
    best_first, random_cuts = settings.max_leaf_nodes is not None, settings.cuts == "random"
    n_branches, most_fractions = columns["n_levels"].clip(2), 0
    if fractional:
        most_fractions = len(table) + int((codes.n_missing * n_branches).max())
    has_sparse, draws_features = not columns["width"].all(), max_features < n_features
    always_searched = table.schema.always_searched
    if not (draws_features and always_searched.any()):
        always_searched = always_searched[:0]
    directions = directions_of(settings.monotonic_cst, table, projections)
    is_monotonic = len(directions) > 0

    most_presorted = most_copied = 0
    is_depth_first = not (fractional or best_first)
    share = _PRESORT_SHARE if table.n_targets == 1 else _PRESORT_SHARE_OF_SEVERAL
    searches_most = max_features >= share * n_features
    if statistics is not None and searches_most and is_depth_first and not random_cuts:
        most_presorted = presorted_rows(columns, statistics.n_columns)
    is_large = len(table) * int(columns["width"].sum()) >= _BYTES_TO_COPY
    if is_large and is_depth_first and not has_sparse and max_features >= _COPY_SHARE * n_features:
        most_copied = max(_COPIED_CELLS // table.n_features, most_presorted)
    # A limit on weight, or a constraint, can put the best cut inside a run of one class.
    limits_weight = settings.min_weight_fraction_leaf > 0 or (fractional and min_samples_leaf > 1)
    convex = criterion.convex and not (limits_weight or is_monotonic)
    counts_directly = min_samples_leaf == 1 and not fractional
    of_impurity = declared(component, "scores_impurity") or not declared(component, "statistics")
    of_classes_alone = of_impurity and not table.is_regression
    keeps_every_candidate = bool(criterion.choose) or fractional
    presorts_all = bool(may_presort(columns).all())

    parameters = Parameters(
        *limits,
        n_excluded=table.n_features - n_features,
        shuffle=shuffle or draws_features,
        constants_count=codes.is_wide_and_sparse,
        always_searched=always_searched.copy(),
        has_sparse=has_sparse,
        best_first=best_first,
        random_cuts=random_cuts,
        distinct=codes.distinct if random_cuts else np.empty(0),
        directions=directions,
        target_column=target_column_of(criterion, table) if is_monotonic else 0,
        counts_directly=counts_directly,
        bounds_cuts=convex and counts_directly and not (criterion.choose or random_cuts),
        keeps_every_candidate=keeps_every_candidate,
        binary=(settings.nominal_split or declared(component, "nominal_split")) == "binary",
        convex=convex,
        symmetric=criterion.symmetric,
        weight_column=CLASS_COUNTS if statistics is None else statistics.weight_column,
        keeps_units=of_classes_alone and not fractional,
        score=criterion.score,
        score_nominal=criterion.score_nominal,
        choose=criterion.choose,
        options=criterion.options,
        presorts_all=presorts_all,
        stops_at_both_orders=presorts_all and not (keeps_every_candidate or is_monotonic),
        most_presorted=most_presorted,
        most_copied=most_copied,
        most_nodes=int(n_branches.max()),
        most_fractions=most_fractions,
    )
    has_other_columns = has_sparse or bool(columns["n_levels"].any()) or len(always_searched) > 0
    # The variant for statistics can grow best first, so that `shrink` needs no larger one.
    has_options = fractional or random_cuts or is_monotonic or (best_first and statistics is None)
    extended = has_other_columns or has_options
    return Plan(parameters, float(settings.min_weight_fraction_leaf), spreads, fractional, extended)
