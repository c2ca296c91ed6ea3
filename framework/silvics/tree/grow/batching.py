"""Numeric cuts are scored many features at a time, since most nodes have only a few rows."""

from typing import NamedTuple

import numpy as np

from silvics.arrays import Array, Floats
from silvics.compiler.intrinsics import signed, trailing_zeros
from silvics.compiler.vectors import as_bits, in_units, load, store
from silvics.tree.grow.monotonic import forbid_violations
from silvics.tree.grow.records import Candidate, SweepRange
from silvics.tree.grow.scoring import best_score, highest_score, keep_table, score_tables, tolerance
from silvics.tree.grow.workspace import BATCH_CELLS, LANES, Parameters, Workspace


class Sweep(NamedTuple):
    """Rows or slots move to the left of a cut, one by one."""

    left: Array  #: the sums of those that have been passed
    totals: Floats  #: dequantised
    unit: float
    n_columns: int
    width: int  #: the columns, rounded up to whole vectors; fastest as a constant


def padded(n_columns: int) -> int:
    return (n_columns + LANES - 1) & -LANES


def write_table(
    tables: Floats, table: int, sweep: Sweep, sums: Array, first: int, n_lanes: int
) -> int:
    """Write the table of the cut, and then pass the sums from `sums[first]` on.

    Returns a bit for each of them that is not 0; from the 65th on they share the bits.
    """
    n_columns, present = sweep.n_columns, 0
    start, lanes = table * 2 * n_columns, (1 << n_lanes) - 1 >> sweep.width - n_columns
    # Backwards, since a branch's last vector runs over into the start of the next.
    for column in range(sweep.width - n_lanes, -1, -n_lanes):
        left, passed = load(sweep.left, column, n_lanes), load(sums, first + column, n_lanes)
        scaled = in_units(left, sweep.unit)
        store(tables, start + column, scaled)
        store(tables, start + n_columns + column, load(sweep.totals, column, n_lanes) - scaled)
        store(sweep.left, column, left + passed)
        present |= (~as_bits(passed == 0) & lanes) << (column & 63)
        lanes = (1 << n_lanes) - 1
    return present


def end_sweep(work: Workspace, candidate: int, missing_left: int, stop: int, n_cuts: int) -> None:
    """Add the tables that have been written, up to `stop`, to the batch."""
    state = work.state[0]
    sweep = work.batch.sweeps[state.n_sweeps]
    sweep.candidate, sweep.missing_go_to_left, sweep.n_cuts = candidate, missing_left, n_cuts
    sweep.start, sweep.stop = state.n_batched, stop
    state.n_sweeps += stop > state.n_batched
    state.n_batched = stop


def is_full(work: Workspace, n_columns: int) -> bool:
    return bool(work.state[0].n_batched * 2 * n_columns >= BATCH_CELLS)


def score_batch(
    parameters: Parameters, work: Workspace, n_columns: int, extended: bool | None
) -> None:
    """Score the batch and empty it. Each candidate that could yet be chosen gets its best cut."""
    state, batch = work.state[0], work.batch
    n_tables, sweeps = state.n_batched, batch.sweeps[: state.n_sweeps]
    state.n_batched = state.n_sweeps = 0
    if not n_tables:
        return
    scores = batch.scores
    score_tables(
        parameters.score, parameters, state, batch.tables, scores, (n_tables, signed(2), n_columns)
    )
    if extended is not None and len(parameters.directions):
        for sweep in sweeps:
            forbid_violations(parameters, work, sweep, n_columns)
    highest = highest_score(scores, n_tables)
    least = beaten = -np.inf
    if not parameters.keeps_every_candidate:
        best = max(highest, state.best_score)
        least = best - tolerance(state, best)
        if highest < least:
            return
    table = at = 0
    while table < n_tables:
        some = load(scores, table, LANES)
        are_wanted = ~(as_bits(some < least) | as_bits(some <= beaten)) & (1 << LANES) - 1
        if not are_wanted:
            table += LANES
            continue
        table += trailing_zeros(are_wanted)
        while sweeps[at].stop <= table:
            at += 1
        split, table = work.splits.candidates[sweeps[at].candidate], sweeps[at].stop
        _keep_best_cut(work, sweeps[at], split)
        is_done = table < n_tables and sweeps[at + 1].candidate != sweeps[at].candidate
        if is_done and not parameters.keeps_every_candidate:
            beaten = split.score  # a later feature loses a tie


def _keep_best_cut(work: Workspace, sweep: SweepRange, split: Candidate) -> None:
    state, batch = work.state[0], work.batch
    best, n_forbidden = best_score(state, batch.scores[sweep.start : sweep.stop])
    split.n_cuts += sweep.n_cuts - n_forbidden
    score, cut = batch.scores[sweep.start + best], batch.cuts[sweep.start + best]
    tie = tolerance(state, score)
    if score > split.score + tie or (score >= split.score - tie and cut < split.cut):
        split.cut, split.missing_go_to_left = cut, sweep.missing_go_to_left
        keep_table(work, split, batch.tables, sweep.start + best, score)
