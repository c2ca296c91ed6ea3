"""The hot nodes of trees, which many rows pass, as straight-line programs over sets of rows.

A row leaves a tree's hot nodes by an exit: a leaf, a cold node, or a nominal node with no branch
for its value. Number the exits from left to right. A test then draws a boundary between two exits,
and the rows left of it are `before | (upto & passed)`, where `before` and `upto` are the rows left
of the subtree's two outer boundaries. In a Gray code one bit flips at each boundary, so the XOR of
the boundaries at which a bit flips is that bit of every row's exit.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from silvics.arrays import Array, Bools, Floats, Ints
from silvics.compiler import kernel
from silvics.compiler.intrinsics import trailing_zeros
from silvics.tree.routing import Routable, Routing

#: An instruction's `missing` is its column plus 1 if missing values pass, and else 0. The next
#: three are registers. `plane` is the bit of the Gray code that flips at its boundary.
_INSTRUCTION = np.dtype(
    [(name, "u4") for name in ("test", "missing")]
    + [(name, "u2") for name in ("result", "before", "upto", "plane")]
)
#: The registers that hold no row and every row.
NO_ROWS, ALL_ROWS = 0, 1
#: An exit's code has so many bits. An instruction that ends no boundary goes to a spare plane.
N_PLANES = SPARE_PLANE = 15
MOST_INSTRUCTIONS = (1 << N_PLANES) - 1
#: A set of levels is a number: a bit for each level of a group of so many, below the group's own.
LEVELS_PER_SET = 32
#: An instruction costs as much as one step of this share of the rows. With few nodes for each step
#: that a row takes, it is better that all are hot, so that no row has to be listed for a walk.
_HOT_SHARE, _FEW_NODES_PER_STEP = 0.003, 170


class Programs(NamedTuple):
    """The programs of all trees. A column is a feature that some hot node tests."""

    features: Ints
    is_nominal: Bools
    #: A test is a position in `values`: each column's thresholds or sets, ascending, then NaN.
    values: Floats
    value_start: Ints
    instructions: Array
    instruction_start: Ints
    exits: Array  #: for each tree, the node that has each code, numbered through
    exit_start: Ints


class HotNodes(NamedTuple):
    programs: Programs
    unfinished: Ints  #: the trees that have cold nodes
    n_steps: float  #: that the programs spare a row, on average


def find_hot_nodes(trees: Sequence[Routable], roots: Ints) -> HotNodes:
    instructions, keys, values, exits, are_whole, n_steps = zip(*map(_program_of, trees, roots))
    # Each distinct pair of a column and a value is one test, and each column ends in a NaN.
    columns, column = np.unique(np.concatenate(keys), return_inverse=True)
    distinct, rank = np.unique(np.concatenate([*values, [np.nan]]), return_inverse=True)
    ends = np.arange(len(columns)) * len(distinct) + rank[-1]
    pairs = np.append(column * len(distinct) + rank[:-1], ends)
    tests, test = np.unique(pairs, return_inverse=True)
    joined = np.concatenate(instructions)
    joined["test"], joined["missing"] = test[: len(joined)], joined["missing"] * (column + 1)
    programs = Programs(
        features=columns // 2,
        is_nominal=columns % 2 == 1,
        values=distinct[tests % len(distinct)],
        value_start=np.append(0, test[len(joined) :] + 1),
        instructions=joined,
        instruction_start=np.cumsum([0, *map(len, instructions)]),
        exits=np.concatenate(exits),
        exit_start=np.cumsum([0, *map(len, exits)]),
    )
    return HotNodes(programs, np.flatnonzero(np.logical_not(are_whole)), sum(n_steps))


def _program_of(tree: Routable, root: int) -> tuple[Array, Ints, Floats, Array, bool, float]:
    cover, routing = tree.cover, tree.routing
    n_groups = int(routing.levels.max(initial=0)) // LEVELS_PER_SET + 1
    n_levels = np.diff(routing.level_start)
    n_tests = n_levels.clip(1, routing.n_children.clip(1) * n_groups)  # at most
    is_inner = routing.n_children > 0
    is_hot = is_inner.copy()
    if n_tests.sum() * cover[0] > _FEW_NODES_PER_STEP * (cover @ is_inner):
        is_hot &= cover >= _HOT_SHARE * cover[0] * n_tests
    if tree.missing_spreads is not None:
        is_hot &= ~tree.missing_spreads | (n_levels > 0)
    is_hot &= np.cumsum(n_tests * is_hot) <= MOST_INSTRUCTIONS
    room = int(n_tests @ is_hot)
    instructions, keys = np.empty(room, _INSTRUCTION), np.empty(room, np.int64)
    values, exits = np.empty(room + 1), np.empty(room + 1, np.int64)
    n_used, n_exits = _write_program(
        routing, is_hot, instructions, keys, values, exits, np.empty((room + 1, 5), np.int64)
    )
    codes = np.arange(n_exits) ^ np.arange(n_exits) >> 1
    by_code = np.zeros(1 << (n_exits - 1).bit_length(), np.uint32)
    by_code[codes ^ codes[-1]] = root + exits[:n_exits]  # the XORs count from the right
    n_steps = float(cover @ is_hot / (cover[0] or 1))
    is_whole = np.array_equal(is_hot, is_inner)
    return instructions[:n_used], keys[:n_used], values[:n_used], by_code, is_whole, n_steps


@kernel(allocates=False)
def _write_program(
    tree: Routing,
    is_hot: Bools,
    instructions: Array,
    keys: Ints,
    values: Floats,
    exits: Ints,
    stack: Ints,
) -> tuple[int, int]:
    """Returns the numbers of instructions and exits. A key is 2 × the feature, + 1 if nominal.

    A nominal node is a chain of tests, for one branch after another, which ends in the node itself.
    """
    n_used = n_exits = n_waiting = node = branch = 0
    before, upto = NO_ROWS, ALL_ROWS
    while True:
        if is_hot[node] and branch < tree.n_children[node]:
            is_nominal = tree.level_start[node] < tree.level_start[node + 1]
            result, so_far = max(before, upto) + 1, before
            n_tests, values[n_used] = 1, tree.threshold[node]
            if is_nominal:
                n_tests = _write_sets(tree, node, branch, values[n_used:])
            for _ in range(n_tests):
                instruction = instructions[n_used]
                keys[n_used] = 2 * tree.feature[node] + is_nominal
                instruction.missing = tree.missing_go_to_left[node] and not is_nominal
                instruction.result, instruction.before, instruction.upto = result, so_far, upto
                instruction.plane, so_far = SPARE_PLANE, result
                n_used += 1
            if so_far == before:  # no value takes this branch
                branch += 1
                continue
            rest = stack[n_waiting]
            rest[0] = node if is_nominal else tree.first_child[node] + 1
            rest[1], rest[2], rest[3], rest[4] = (branch + 1) * is_nominal, result, upto, n_used - 1
            n_waiting += 1
            node, branch, upto = tree.first_child[node] + branch, 0, result
            continue
        exits[n_exits] = node
        n_exits += 1
        if not n_waiting:
            return n_used, n_exits
        n_waiting -= 1
        rest = stack[n_waiting]
        node, branch, before, upto = rest[0], rest[1], rest[2], rest[3]
        instructions[rest[4]].plane = trailing_zeros(n_exits)


def _write_sets(tree: Routing, node: int, branch: int, values: Floats) -> int:
    """Write the sets of levels that take a branch, and return their number."""
    n_sets, group = 0, -1
    for at in range(tree.level_start[node], tree.level_start[node + 1]):
        if tree.level_branch[at] == branch:
            if tree.levels[at] // LEVELS_PER_SET != group:
                n_sets, group = n_sets + 1, tree.levels[at] // LEVELS_PER_SET
                values[n_sets - 1] = group << LEVELS_PER_SET
            values[n_sets - 1] += 1 << tree.levels[at] % LEVELS_PER_SET
    return n_sets
