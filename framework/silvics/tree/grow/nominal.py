"""The best split of a nominal feature at a node: a branch for each value, or two subsets."""

import numpy as np

from silvics.arrays import Array
from silvics.compiler.intrinsics import as_matrix, signed
from silvics.tree.grow.randomness import random_below
from silvics.tree.grow.records import Candidate
from silvics.tree.grow.samples import add_row, clear, dequantised, fill_histogram, weight_of
from silvics.tree.grow.scoring import (
    best_score,
    forbid,
    highest_score,
    keep_table,
    score_tables,
    tolerance,
)
from silvics.tree.grow.slots import count_rows, is_empty, sort_in_place
from silvics.tree.grow.workspace import (
    CLASS_COUNTS,
    MAX_EXHAUSTIVE,
    NodeRows,
    Parameters,
    Workspace,
)

#: A value's position is kept in the low bits of the key by which values are sorted.
LEVEL_BITS = 24


def best_grouping(
    parameters: Parameters,
    work: Workspace,
    samples: NodeRows,
    n_slots: int,
    split: Candidate,
) -> None:
    """Fill in the split, with the values present and the branch that each one takes."""
    n_columns = len(samples.totals)
    n_values = _count_values(parameters, work, samples, n_slots, split)
    values = as_matrix(work.histogram.sums, n_values, n_columns)
    branch = work.splits.level_branch[split.level_start :]
    split.n_levels = n_values
    split.n_branches = 2 if parameters.binary else n_values
    if split.n_branches == n_values:
        _branch_for_each(parameters, work, values, branch, split)
    elif parameters.random_cuts:
        _random_subset(parameters, work, samples, values, branch, split)
    elif n_values <= MAX_EXHAUSTIVE:
        _best_subset(parameters, work, samples, values, branch, split)
    else:
        n_present = 0
        for total in samples.totals:
            n_present += total > 0
        for column in range(n_columns):
            are_counts = parameters.weight_column == CLASS_COUNTS
            if column == parameters.weight_column or (are_counts and not samples.totals[column]):
                continue
            _best_cut_by_mean(parameters, work, samples, values, column, split)
            if are_counts and n_present == 2:
                break  # the second class gives the first one's order, reversed


def _count_values(
    parameters: Parameters, work: Workspace, samples: NodeRows, n_slots: int, split: Candidate
) -> int:
    """Leave one histogram row for each value present, and its number of rows in `rows.spare`."""
    histogram, sizes, n_columns = work.histogram, work.rows.spare, len(samples.totals)
    shape = (n_slots, n_columns)
    fill_histogram(histogram, work.ranking.slots, samples.labels, samples.weights, shape)
    counted = parameters.min_samples_leaf > 1
    if counted:
        count_rows(work.ranking.slots, len(samples.rows), n_slots, sizes)
    sums = as_matrix(histogram.sums, n_slots, n_columns)
    n_values = 0
    for slot in range(n_slots):
        if not is_empty(sums, slot):
            for column in range(n_columns):
                sums[n_values, column] = sums[slot, column]
            sizes[n_values] = sizes[slot] if counted else 1
            work.splits.levels[split.level_start + n_values] = work.ranking.code_of_slot[slot]
            n_values += 1
    return n_values


def _branch_for_each(
    parameters: Parameters, work: Workspace, values: Array, branch: Array, split: Candidate
) -> None:
    n_values, n_columns = values.shape
    for value in range(n_values):
        branch[value] = value
        if work.rows.spare[value] < parameters.min_samples_leaf:
            return
    for cell in range(n_values * n_columns):
        work.histogram.tables[cell] = work.histogram.sums[cell]
    _score(parameters, work, (signed(1), n_values, n_columns))
    _keep_if_best(work, split, signed(1))


def _best_subset(
    parameters: Parameters,
    work: Workspace,
    samples: NodeRows,
    values: Array,
    branch: Array,
    split: Candidate,
) -> None:
    """Table m - 1 has on its left the values whose bits are set in m; the last stays right."""
    n_values, n_columns = values.shape
    n_tables = (1 << (n_values - 1)) - 1
    tables, n_left = as_matrix(work.histogram.tables, n_tables, 2 * n_columns), work.histogram.sizes
    for value in range(n_values - 1):
        alone = (1 << value) - 1
        _start_table(tables[alone], values[value], samples.totals)
        n_left[alone] = work.rows.spare[value]
        for column in range(n_columns):
            moved = values[value, column]
            for table in range(alone):
                tables[alone + 1 + table, column] = tables[table, column] + moved
                tables[alone + 1 + table, n_columns + column] = (
                    tables[table, n_columns + column] - moved
                )
        for table in range(alone):
            n_left[alone + 1 + table] = n_left[table] + n_left[alone]
    best = _best_of_two_way(parameters, work, samples, n_tables, split)
    for value in range(n_values):
        branch[value] = 1 - ((best + 1) >> value & 1)


def _random_subset(
    parameters: Parameters,
    work: Workspace,
    samples: NodeRows,
    values: Array,
    branch: Array,
    split: Candidate,
) -> None:
    n_right = 0
    while n_right == 0 or n_right == len(values):
        n_right = 0
        for value in range(len(values)):
            branch[value] = random_below(work.state[0], signed(2))
            n_right += branch[value]
    table = as_matrix(work.histogram.tables, 2, values.shape[1])
    clear(work.histogram.tables[: table.size])
    work.histogram.sizes[0] = 0
    for value in range(len(values)):
        add_row(table[branch[value]], signed(0), values, value)
        if branch[value] == 0:
            work.histogram.sizes[0] += work.rows.spare[value]
    _best_of_two_way(parameters, work, samples, signed(1), split)


def _best_cut_by_mean(
    parameters: Parameters,
    work: Workspace,
    samples: NodeRows,
    values: Array,
    by: int,
    split: Candidate,
) -> None:
    """Sort the values by their share of a class, or their mean of a statistic; cut that order."""
    n_values, n_columns = values.shape
    order, mask = work.histogram.order[:n_values], (1 << LEVEL_BITS) - 1
    _sort_by_mean(parameters, values, by, order)
    tables = as_matrix(work.histogram.tables, n_values - 1, 2 * n_columns)
    n_rows = 0
    for table in range(n_values - 1):
        value = order[table] & mask
        n_rows += work.rows.spare[value]
        work.histogram.sizes[table] = n_rows
        _start_table(tables[table], values[value], samples.totals)
        if table:
            for column in range(n_columns):
                tables[table, column] += tables[table - 1, column]
                tables[table, n_columns + column] -= tables[table - 1, column]
    best = _best_of_two_way(parameters, work, samples, n_values - 1, split)
    if best >= 0:
        for at in range(n_values):
            work.splits.level_branch[split.level_start + (order[at] & mask)] = at > best


def _sort_by_mean(parameters: Parameters, values: Array, by: int, order: Array) -> None:
    low, high = 0.0, 1.0
    if parameters.weight_column != CLASS_COUNTS:
        low, high = np.inf, -np.inf
        for sums in values:
            mean = sums[by] / weight_of(parameters, sums)
            low, high = min(low, mean), max(high, mean)
    for value in range(len(values)):
        mean = values[value, by] / weight_of(parameters, values[value])
        place = (mean - low) / (high - low) if high > low else 0.0
        order[value] = int(place * (1 << (62 - LEVEL_BITS))) << LEVEL_BITS | value
    sort_in_place(order)


def _start_table(table: Array, left: Array, totals: Array) -> None:
    for column in range(len(totals)):
        table[column] = left[column]
        table[len(totals) + column] = totals[column] - left[column]


def _best_of_two_way(
    parameters: Parameters, work: Workspace, samples: NodeRows, n_tables: int, split: Candidate
) -> int:
    """Score two-way tables, whose numbers of rows on the left are in `histogram.sizes`."""
    _score(parameters, work, (n_tables, signed(2), len(samples.totals)))
    if parameters.min_samples_leaf > 1:
        for table in range(n_tables):
            n_left = signed(work.histogram.sizes[table])
            if min(n_left, len(samples.rows) - n_left) < parameters.min_samples_leaf:
                forbid(work.histogram.scores, table)
    return _keep_if_best(work, split, n_tables)


def _score(parameters: Parameters, work: Workspace, shape: tuple[int, int, int]) -> None:
    histogram, state = work.histogram, work.state[0]
    for cell in range(shape[0] * shape[1] * shape[2]):
        histogram.dequantised[cell] = dequantised(histogram.tables[cell], state.unit)
    score = parameters.score_nominal
    score_tables(score, parameters, state, histogram.dequantised, histogram.scores, shape)


def _keep_if_best(work: Workspace, split: Candidate, n_tables: int) -> int:
    """The best of the scored tables if it beats the candidate's own, else -1."""
    highest_score(work.histogram.scores, n_tables)  # which fails on a NaN
    best, n_forbidden = best_score(work.state[0], work.histogram.scores[:n_tables])
    split.n_cuts += n_tables - n_forbidden
    score = work.histogram.scores[best]
    if not score > split.score + tolerance(work.state[0], score):
        return -1
    keep_table(work, split, work.histogram.dequantised, best, score)
    return best
