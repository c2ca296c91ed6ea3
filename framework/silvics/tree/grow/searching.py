"""Draw features at a node, and find the best split of each."""

from typing import Any

import numpy as np

from silvics.arrays import Array, Floats
from silvics.compiler.intrinsics import array_at, signed, unsigned
from silvics.tree.grow.batching import is_full, score_batch
from silvics.tree.grow.bounding import can_bound, fold_hopeless, is_large
from silvics.tree.grow.fractional import discount, known_samples
from silvics.tree.grow.gathering import gather, gather_folded, is_all_common, key_range
from silvics.tree.grow.nominal import best_grouping
from silvics.tree.grow.numeric import batch_cuts
from silvics.tree.grow.presorting import batch_sorted_cuts, code_of, entries_address, row_of
from silvics.tree.grow.randomness import draw_cut, prefetch_draws, random_below
from silvics.tree.grow.samples import shown, weight_of
from silvics.tree.grow.slots import assign_slots, sort_in_place
from silvics.tree.grow.two_values import batch_only_cut, can_count_bits
from silvics.tree.grow.workspace import Parameters, Samples, Workspace

#: With fewer rows, folding the common ones costs more than it saves.
_LEAST_TO_FOLD = 9
#: As a set of bits: each of a node's two rows has come first in some feature's order.
_EITHER_ROW = 0b11


def search(
    parameters: Parameters,
    columns: Array,
    work: Workspace,
    samples: Samples,
    node: Any,
    statistics: Floats | None,
    fractions: Array | None,
    distinct: Floats | None,
) -> tuple[int, int]:
    """Fill in the candidates. Returns their number, and that of the features considered.

    A feature found constant joins the front of the permutation, where no descendant looks again.
    Descendants reorder only what lies behind it, so the front holds for the next sibling too.
    """
    features, state, n_columns = work.splits.features, work.state[0], len(samples.totals)
    if not parameters.shuffle:
        sort_in_place(features[node.n_constant :])
    state.best_score = -np.inf
    n_drawn = n_branches = n_levels = first_rows = signed(0)
    is_pair = (
        len(samples.rows) == 2 and parameters.presorts_all and not parameters.needs_every_candidate
    )
    bounds_cuts = is_large(parameters, samples)  # and the bounds need the best score so far
    last_draw = len(features)
    if parameters.constants_count:  # those known to be constant would have had their share of draws
        n_usable, n_left = len(features) - state.n_excluded, len(features) - node.n_constant
        last_draw = node.n_constant + parameters.max_features * n_left // n_usable
    for at in range(node.n_constant, len(features) + 1):
        # Two rows make two tables, one for each order, and a later feature loses a tie.
        is_done = at == len(features) or (is_pair and first_rows == _EITHER_ROW)
        has_enough = n_drawn >= parameters.max_features or at >= last_draw
        if has_enough or is_done or is_full(work, n_columns) or bounds_cuts:
            score_batch(parameters, work, n_columns)
            if is_done or (has_enough and state.best_score > -np.inf):
                break
        drawn = at + random_below(state, len(features) - at) if parameters.shuffle else at
        feature = features[unsigned(drawn)]
        features[unsigned(drawn)], features[unsigned(at)] = features[unsigned(at)], feature
        if parameters.has_lists:
            prefetch_draws(state, columns, features[at + 1 :])
        split, column = work.splits.candidates[unsigned(n_drawn)], columns[unsigned(feature)]
        split.feature, split.score, split.n_cuts, split.cut = feature, -np.inf, 0, 0
        split.first_branch, split.level_start, split.n_levels = n_branches, n_levels, 0
        split.missing, split.threshold, split.n_branches = 0.0, np.nan, 2
        if statistics is not None and node.is_presorted and work.presorted.line_of[feature] >= 0:
            entries = array_at(entries_address(work, node, feature), (len(samples.rows),), np.int64)
            varies = code_of(entries[0]) != code_of(entries[unsigned(len(entries) - 1)])
            if varies:
                batch_sorted_cuts(parameters, work, samples, entries, column.missing_code, n_drawn)
                first_rows |= 1 << (row_of(entries[0]) == samples.rows[0])
        else:
            varies = not is_all_common(column, work.splits) and _search_binned(
                parameters, work, samples, samples.weights, column, n_drawn, fractions, distinct
            )
        if varies:
            n_drawn += 1
            n_branches += split.n_branches
            n_levels += split.n_levels
        else:
            features[at], features[node.n_constant] = features[node.n_constant], feature
            node.n_constant += 1
    tries_all = parameters.max_features >= len(features) - state.n_excluded
    n_considered = len(features) - node.n_used_up if tries_all else n_drawn
    if parameters.needs_every_candidate:
        return _those_with_a_split(parameters, work, samples, n_drawn, fractions), n_considered
    return n_drawn, n_considered


def _search_binned(
    parameters: Parameters,
    work: Workspace,
    samples: Samples,
    weights: Array,
    column: Any,
    candidate: int,
    fractions: Array | None,
    distinct: Floats | None,
) -> bool:
    """Returns whether the feature varies. By the samples' `weights` numba tells their kind."""
    if weights.ndim == 1 and parameters.counts_directly and can_count_bits(column, samples):
        return batch_only_cut(work, samples, column, candidate)
    split = work.splits.candidates[unsigned(candidate)]
    seen, low, high = _gather_keys(parameters, work, column, samples, fractions)
    if low == high:
        return False
    if fractions is not None:
        unknown = weight_of(parameters, samples.totals) - weight_of(parameters, seen.totals)
        split.missing = shown(unknown, work.state[0].unit)
    if distinct is not None and parameters.random_cuts and not column.n_levels:
        low, high = draw_cut(work, column, len(seen.rows), distinct, split)
    if weights.ndim == 1 and is_large(parameters, seen) and can_bound(column, seen, low, high):
        seen = fold_hopeless(parameters, work, seen, low, high)
    n_slots = assign_slots(work.ranking, len(seen.rows), low, high, len(seen.totals))
    if column.n_levels:
        best_grouping(parameters, work, seen, n_slots, split, distinct)
    else:
        batch_cuts(parameters, work, seen, n_slots, high == column.missing_code, candidate)
    return True


def _those_with_a_split(
    parameters: Parameters, work: Workspace, samples: Samples, n_drawn: int, fractions: Array | None
) -> int:
    """Close up the candidates that have an allowed split, with their final scores."""
    state, candidates, n_kept = work.state[0], work.splits.candidates, 0
    state.best_score = -np.inf
    for at in range(n_drawn):
        if candidates[at].score > -np.inf:
            if fractions is not None:
                discount(candidates[at], shown(weight_of(parameters, samples.totals), state.unit))
            state.best_score = max(state.best_score, candidates[at].score)
            candidates[n_kept] = candidates[at]
            n_kept += 1
    return n_kept


def _gather_keys(
    parameters: Parameters, work: Workspace, column: Any, samples: Samples, fractions: Array | None
) -> tuple[Samples, int, int]:
    """Returns the rows that the keys belong to, the lowest key and the highest."""
    # Folded rows cannot be counted, which `min_samples_leaf` needs.
    may_fold = column.common >= 0 and parameters.min_samples_leaf == 1 and fractions is None
    if may_fold and (len(samples.rows) >= _LEAST_TO_FOLD or not column.width):
        samples = gather_folded(column, samples, work)
        if not len(samples.rows):
            return samples, column.common, column.common
    else:
        gather(column, samples.rows, work.ranking.keys, work.rows)
    if fractions is not None:
        samples = known_samples(column, samples, work)
    low, high = key_range(work.ranking.keys, len(samples.rows))
    return samples, low, high
