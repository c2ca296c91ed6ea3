"""The kernel's side of a criterion: it hands over a batch of tables and reads back their scores."""

import numpy as np

from silvics.arrays import Array, Floats
from silvics.compiler.intrinsics import address_of, as_matrix, call, signed, unsigned
from silvics.compiler.vectors import as_bits, lane, load, maximum
from silvics.protocols import TIE
from silvics.tree.grow.records import Candidate, State
from silvics.tree.grow.samples import weight_of
from silvics.tree.grow.workspace import LANES, Parameters, Workspace

#: What a criterion's choice is until it has made a valid one.
NO_ANSWER = -2
#: Two scores tie within max(min(`TIE`, `_WIDEST_TIE` × scale), `_NARROWEST_TIE` × |score|). The
#: first term suits criteria whose scores are all tiny; the second is a large score's rounding.
_WIDEST_TIE, _NARROWEST_TIE = 1e-7, 1e-13


def score_tables(
    score: int,
    parameters: Parameters,
    state: State,
    tables: Floats,
    scores: Floats,
    shape: tuple[int, int, int],
) -> None:
    """Have the function at the address `score` score the tables `[table, branch, column]`."""
    n_tables, n_branches, n_columns = shape
    state.asked, state.tables = score, address_of(tables)
    state.n_tables, state.n_branches, state.n_columns = shape
    scores[0] = np.nan
    call(
        score,
        (state.tables, n_tables, n_branches, n_columns, parameters.options, address_of(scores)),
    )
    if state.least_weight > 0:
        branches = as_matrix(tables, n_tables * n_branches, n_columns)
        for branch in range(len(branches)):
            if weight_of(parameters, branches[branch]) < state.least_weight:
                forbid(scores, branch // n_branches)


def forbid(scores: Array, table: int) -> None:
    """Rule a table out. A NaN stays, to be reported."""
    scores[table] = -np.inf if scores[table] == scores[table] else np.nan


def tolerance(state: State, score: float) -> float:
    """How close another score must be to tie with this one, whatever the criterion's scale."""
    size = abs(score) if abs(score) < np.inf else 0.0
    state.score_scale = max(state.score_scale, size)
    return float(max(min(TIE, _WIDEST_TIE * state.score_scale), _NARROWEST_TIE * size))


def highest_score(scores: Floats, n_scores: int) -> float:
    """The highest of the first scores, which fails on a NaN. The array has room after them."""
    for at in range(LANES):  # so that the last vector may run over
        scores[unsigned(n_scores + at)] = -np.inf
    highest = load(scores, n_scores, LANES)
    are_numbers = highest == highest
    for at in range(0, n_scores, LANES):
        some = load(scores, at, LANES)
        highest, are_numbers = maximum(some, highest), are_numbers & (some == some)
    if as_bits(are_numbers) != (1 << LANES) - 1:
        raise ArithmeticError
    result: float = lane(highest, 0)
    for at in range(1, LANES):
        result = max(result, lane(highest, at))
    return result


def best_score(state: State, scores: Floats) -> tuple[int, int]:
    """The first score that ties with the highest, and how many are forbidden. None is NaN."""
    highest, n_forbidden = -np.inf, 0
    for score in scores:
        highest = score if score > highest else highest
        n_forbidden += score == -np.inf
    best, least = 0, highest - tolerance(state, highest)
    while scores[best] < least:
        best += 1
    return best, n_forbidden


def keep_table(work: Workspace, split: Candidate, tables: Floats, table: int, score: float) -> None:
    """Make one of the scored tables the candidate's."""
    state = work.state[0]
    size = split.n_branches * state.n_columns
    source, target = (
        tables[table * size :],
        work.splits.tables[split.first_branch * state.n_columns :],
    )
    for cell in range(size):
        target[cell] = source[cell]
    split.score, state.best_score = score, max(state.best_score, score)


def choose(
    parameters: Parameters,
    work: Workspace,
    nodes: Array,
    node: int,
    n_found: int,
    n_considered: int,
) -> int:
    """The candidate to split on, or -1 for a leaf."""
    state: State = work.state[0]
    splits = work.splits
    candidates = splits.candidates[:n_found]
    if state.best_score == -np.inf:
        return -1
    if not parameters.choose:
        best, least = 0, state.best_score - tolerance(state, state.best_score)
        while candidates[best].score < least:
            best += 1
        return best
    _mark_path(nodes, node, splits.on_path, signed(1))
    for split in candidates:
        split.used = splits.on_path[split.feature]
    _mark_path(nodes, node, splits.on_path, signed(0))
    state.asked, state.n_candidates, state.n_considered = parameters.choose, n_found, n_considered
    state.depth, state.choice = nodes[node].depth, NO_ANSWER
    addresses = address_of(work.state), address_of(candidates), address_of(splits.tables)
    call(parameters.choose, (*addresses, parameters.options))
    if state.choice == NO_ANSWER:
        raise ArithmeticError
    return state.choice


def _mark_path(nodes: Array, node: int, on_path: Array, mark: int) -> None:
    while nodes[node].parent >= 0:
        node = nodes[node].parent
        on_path[nodes[node].feature] = mark
