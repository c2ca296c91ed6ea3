"""Draw features at a node, and find the best split of each."""

import numpy as np

from silvics.arrays import Array, Floats
from silvics.compiler.intrinsics import signed, unsigned
from silvics.tree.grow.batching import score_batch
from silvics.tree.grow.fractional import discount
from silvics.tree.grow.paths import has_seen_every_table, search_feature, wants_scores
from silvics.tree.grow.randomness import prefetch_draws, random_below
from silvics.tree.grow.records import Node
from silvics.tree.grow.samples import dequantised, weight_of
from silvics.tree.grow.slots import sort_in_place
from silvics.tree.grow.workspace import NodeRows, Parameters, Workspace


def search(
    parameters: Parameters,
    columns: Array,
    work: Workspace,
    samples: NodeRows,
    node: Node,
    statistics: Floats | None,
    fractions: Array | None,
    extended: bool | None,
) -> tuple[int, int]:
    """Fill in the candidates. Returns their number, and that of the features considered.

    A feature found constant joins the front of the permutation, where no descendant looks again.
    Descendants reorder only what lies behind the front, so it holds for the next sibling too.
    """
    features, state = work.splits.features, work.state[0]
    n_usable, n_wanted = len(features) - parameters.n_excluded, parameters.max_features
    if not parameters.shuffle:
        sort_in_place(features[node.n_constant :])
    first_draw, last_draw = signed(node.n_constant), len(features)
    if extended is not None and len(parameters.always_searched):
        first_draw += _move_to_front(features[first_draw:], parameters.always_searched)
    if parameters.constants_count:  # those known to be constant would have had their share of draws
        last_draw = first_draw + n_wanted * (len(features) - first_draw) // n_usable
    state.best_score, state.orders_seen = -np.inf, 0
    n_found = n_branches = n_levels = signed(0)
    for at in range(node.n_constant, len(features) + 1):
        is_done = at == len(features) or (statistics is not None and has_seen_every_table(work))
        has_enough = n_found >= n_wanted or at >= last_draw
        if has_enough or is_done or wants_scores(parameters, work, samples):
            score_batch(parameters, work, len(samples.totals), extended)
            if is_done or (has_enough and state.best_score > -np.inf):
                break
        is_drawn = parameters.shuffle and at >= first_draw
        drawn = at + random_below(state, len(features) - at) if is_drawn else at
        feature = features[unsigned(drawn)]
        features[unsigned(drawn)], features[unsigned(at)] = features[unsigned(at)], feature
        if extended is not None and parameters.has_sparse:
            prefetch_draws(state, columns, features[at + 1 :])
        split, column = work.splits.candidates[unsigned(n_found)], columns[unsigned(feature)]
        split.feature, split.score, split.n_cuts, split.cut = feature, -np.inf, 0, 0
        split.first_branch, split.level_start, split.n_levels = n_branches, n_levels, 0
        split.missing, split.threshold, split.n_branches = 0.0, np.nan, 2
        if search_feature(
            parameters, work, samples, samples.weights, node, column, n_found, fractions, extended
        ):
            n_found += 1
            n_wanted += at < first_draw
            n_branches += split.n_branches
            n_levels += split.n_levels
        else:
            features[at], features[node.n_constant] = features[node.n_constant], feature
            node.n_constant += 1
    tries_all = parameters.max_features >= n_usable
    n_considered = len(features) - node.n_used_up if tries_all else n_found
    if parameters.keeps_every_candidate:
        return _drop_unsplittable(parameters, work, samples, n_found, fractions), n_considered
    return n_found, n_considered


def _move_to_front(features: Array, is_marked: Array) -> int:
    """Put the marked features first, and count them."""
    n_marked = 0
    for at in range(len(features)):
        if is_marked[features[at]]:
            features[n_marked], features[at] = features[at], features[n_marked]
            n_marked += 1
    return n_marked


def _drop_unsplittable(
    parameters: Parameters,
    work: Workspace,
    samples: NodeRows,
    n_found: int,
    fractions: Array | None,
) -> int:
    """Keep only the candidates that have an allowed split, and give them their final scores."""
    state, candidates, n_kept = work.state[0], work.splits.candidates, 0
    state.best_score = -np.inf
    for at in range(n_found):
        if candidates[at].score > -np.inf:
            if fractions is not None:
                discount(
                    candidates[at], dequantised(weight_of(parameters, samples.totals), state.unit)
                )
            state.best_score = max(state.best_score, candidates[at].score)
            candidates[n_kept] = candidates[at]
            n_kept += 1
    return n_kept
