"""Turn a tree's settings and its criterion's declarations into what the kernel takes."""

from typing import NamedTuple

from silvics.data.table import Table
from silvics.registry import declared
from silvics.tree.criterion.compiling import Criterion
from silvics.tree.grow.codes import Codes
from silvics.tree.grow.settings import Settings
from silvics.tree.grow.workspace import CLASS_COUNTS, Parameters, may_presort, presorted_rows

#: Keeping every feature sorted pays if a node searches at least this share of them.
_PRESORT_SHARE = 0.3


class Plan(NamedTuple):
    """How to grow a tree, whatever its rows."""

    parameters: Parameters
    least_share: float  #: of the tree's weight, in a branch
    spreads: bool  #: whether a missing value is to go down every branch
    fractional: bool  #: whether any training row does so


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
    n_branches, most_copies, most_presorted = columns["n_levels"].clip(2), 0, 0
    if fractional:
        most_copies = len(table) + int((codes.n_missing * n_branches).max())
    searches_most = max_features >= _PRESORT_SHARE * n_features
    if statistics is not None and searches_most and not (fractional or best_first or random_cuts):
        most_presorted = presorted_rows(columns, statistics.n_columns)
    # A limit on weight can put the best cut inside a run of one class.
    limits_weight = settings.min_weight_fraction_leaf > 0 or (fractional and min_samples_leaf > 1)
    convex = criterion.convex and not limits_weight
    counts_directly = min_samples_leaf == 1 and not (fractional or random_cuts)
    parameters = Parameters(
        *limits,
        shuffle=shuffle or max_features < n_features,
        constants_count=codes.is_wide_and_sparse,
        has_lists=not columns["width"].all(),
        best_first=best_first,
        random_cuts=random_cuts,
        counts_directly=counts_directly,
        bounds_cuts=convex and counts_directly and not criterion.choose,
        needs_every_candidate=bool(criterion.choose) or fractional,
        binary=(settings.nominal_split or declared(component, "nominal_split")) == "binary",
        convex=convex,
        symmetric=criterion.symmetric,
        weight_column=CLASS_COUNTS if statistics is None else statistics.weight_column,
        score=criterion.score,
        score_nominal=criterion.score_nominal,
        choose=criterion.choose,
        options=criterion.options,
        presorts_all=bool(may_presort(columns).all()),
        most_presorted=most_presorted,
        most_nodes=int(n_branches.max()),
        most_copies=most_copies,
    )
    return Plan(parameters, float(settings.min_weight_fraction_leaf), spreads, fractional)
