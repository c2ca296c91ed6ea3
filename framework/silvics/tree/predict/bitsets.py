"""Run the programs of the hot nodes, on sets of rows that are one SIMD vector of bits each.

Row r is bit r // _N_LANES of lane r % _N_LANES.
"""

from typing import Any, NamedTuple

import numpy as np

from silvics.arrays import Array, Floats, Ints, aligned, as_floats
from silvics.compiler import kernel
from silvics.compiler.intrinsics import address_of, array_at, popcount, trailing_zeros, unsigned
from silvics.compiler.references import by_reference
from silvics.compiler.vectors import load, store, widen
from silvics.tree.predict.hot_nodes import ALL_ROWS, LEVELS_PER_SET, N_PLANES, NO_ROWS, Programs

_N_LANES, _BITS_PER_LANE = 64, 16
ROWS_PER_BITSET = _N_LANES * _BITS_PER_LANE
#: With up to so many thresholds, a column is compared with each. With more, values are looked up.
_FEW_THRESHOLDS = 24
_COLUMNS_AT_ONCE, _ROWS_PER_TILE = 64, 8


class BitsetWorkspace(NamedTuple):
    columns: Floats  #: `[column, row]`, for a few columns at a time
    bins: Array  #: for each row, the number of one column's thresholds below its value
    bitset_of: Array  #: for each test
    bitsets: Array  #: the empty one, each column's missing values, then the rows that pass tests
    levels: Array  #: the rows of each level of one group, then all others
    registers: Array
    planes: Array  #: for each bit of the exits' codes, the rows in whose code it is set
    codes: Array


class _Cells(NamedTuple):
    """Sparse rows, feature by feature. A dense matrix of no columns goes with them."""

    feature_start: Ints
    rows: Ints
    values: Floats


_NO_CELLS = _Cells(np.empty(0, int), np.empty(0, int), np.empty(0))


def allocate(programs: Programs) -> BitsetWorkspace:
    """The memory that one thread needs to run the programs."""
    n_tests, most_instructions = len(programs.values), np.diff(programs.instruction_start).max()
    work = BitsetWorkspace(
        columns=np.empty((_COLUMNS_AT_ONCE, ROWS_PER_BITSET + 8)),  # padded against 4K aliasing
        bins=np.empty(ROWS_PER_BITSET, np.uint32),
        bitset_of=np.empty(n_tests, np.uint32),
        bitsets=_bitsets(1 + len(programs.features) + n_tests),
        levels=_bitsets(LEVELS_PER_SET + 1),
        registers=_bitsets(ALL_ROWS + 1 + int(most_instructions)),
        planes=_bitsets(N_PLANES + 1),
        codes=_bitsets(_BITS_PER_LANE),
    )
    work.bitsets[0] = work.registers[NO_ROWS] = 0
    work.registers[ALL_ROWS] = np.iinfo(np.uint16).max
    return work


def pass_hot_nodes(programs: Programs, work: BitsetWorkspace, rows: Any, nodes: Array) -> None:
    """Write the exit `nodes[tree, row]` by which each row, dense or CSR, leaves the hot nodes."""
    for start in range(0, rows.shape[0], ROWS_PER_BITSET):
        some = rows[start : start + ROWS_PER_BITSET]
        if isinstance(some, np.ndarray):
            _pass(programs, work, some, _NO_CELLS, nodes, start)
        else:
            some = some.tocsc()
            cells = _Cells(
                some.indptr.astype(int), some.indices.astype(int), some.data.astype(float)
            )
            _pass(programs, work, as_floats(np.empty((some.shape[0], 0))), cells, nodes, start)


def _bitsets(n: int) -> Array:
    """Room for so many. Pages that are never written cost no memory."""
    return aligned(n * _N_LANES, np.uint16).reshape(n, _N_LANES)


@kernel(allocates=False)
def _pass(
    programs: Programs,
    work: BitsetWorkspace,
    rows: Floats,
    cells: _Cells,
    nodes: Array,
    first_row: int,
) -> None:
    programs, work = by_reference(programs), by_reference(work)
    n_bitsets = 1 + len(programs.features)
    for column in range(len(programs.features)):
        line = column % _COLUMNS_AT_ONCE
        if len(cells.feature_start):
            line = 0
            _spread_cells(cells, programs.features[column], work.columns[line, : len(rows)])
        elif line == 0:
            _copy_columns(rows, programs.features[column : column + _COLUMNS_AT_ONCE], work)
        n_bitsets = _test_column(programs, work, column, work.columns[line, : len(rows)], n_bitsets)
    for tree in range(len(nodes)):
        first, stop = programs.instruction_start[tree], programs.instruction_start[tree + 1]
        _run(programs.instructions[first:stop], work)
        exits = programs.exits[programs.exit_start[tree] : programs.exit_start[tree + 1]]
        _look_up(exits, work, nodes[tree, first_row : first_row + len(rows)])


def _row(matrix: Array, row: int) -> Any:
    return load(matrix, row, _N_LANES)


def _in_bit(booleans: Any, bit: int) -> Any:
    return widen(booleans, np.uint16) & 1 << bit


def _spread_cells(cells: _Cells, feature: int, values: Floats) -> None:
    for row in range(len(values)):
        values[row] = 0
    for at in range(cells.feature_start[feature], cells.feature_start[feature + 1]):
        values[cells.rows[at]] += cells.values[at]


def _copy_columns(rows: Floats, features: Array, work: BitsetWorkspace) -> None:
    for start in range(0, len(rows), _ROWS_PER_TILE):
        tile = rows[start : start + _ROWS_PER_TILE]
        for column in range(len(features)):
            feature = unsigned(features[column])
            for row in range(_ROWS_PER_TILE):
                work.columns[column, unsigned(start + row)] = tile[
                    unsigned(min(row, len(tile) - 1)), feature
                ]


def _test_column(
    programs: Programs, work: BitsetWorkspace, column: int, values: Floats, free: int
) -> int:
    """Give each test the bitset of the rows that pass it, from `free` on. Returns the next free."""
    first, stop = programs.value_start[column], programs.value_start[column + 1]
    tests, bitset_of, n_rows = programs.values[first:stop], work.bitset_of[first:stop], len(values)
    if programs.is_nominal[column]:
        return _test_sets(work, tests[:-1], values, bitset_of, free)
    lanes = array_at(address_of(values), (-(-n_rows // _N_LANES), _N_LANES), np.float64)
    missing = none = _row(work.bitsets, 0)
    for bit in range(len(lanes)):
        missing = missing | _in_bit((_row(lanes, bit) == _row(lanes, bit)) ^ 1, bit)
    store(work.bitsets, 1 + column, missing)
    if len(tests) > _FEW_THRESHOLDS:
        _find_bins(tests, values, work.bins)
        return _accumulate_bins(work, bitset_of, n_rows, missing, free)
    for test in range(len(tests) - 1):
        passed = none
        for bit in range(len(lanes)):
            passed = passed | _in_bit(_row(lanes, bit) <= tests[test], bit)
        bitset_of[test] = free + test
        store(work.bitsets, free + test, passed)
    return free + len(tests) - 1


def _test_sets(
    work: BitsetWorkspace, sets: Floats, values: Floats, bitset_of: Array, free: int
) -> int:
    """The rows of each level are marked once, and a set's rows are those of its levels."""
    of_level, none, marked_group = work.levels, _row(work.bitsets, 0), -1
    for test in range(len(sets)):
        group, members = divmod(int(sets[test]), 1 << LEVELS_PER_SET)
        if group != marked_group:
            for level in range(LEVELS_PER_SET):
                store(of_level, level, none)
            for row in range(len(values)):
                place = unsigned(np.int32(values[row]) - group * LEVELS_PER_SET)
                work.bins[row] = min(place, unsigned(LEVELS_PER_SET))
            for row in range(unsigned(len(values))):
                _mark(of_level, work.bins[row], row)
            marked_group = group
        passed = none
        while members:
            passed = passed | _row(of_level, trailing_zeros(members))
            members &= members - 1
        bitset_of[test] = free + test
        store(work.bitsets, free + test, passed)
    return free + len(sets)


def _mark(bitsets: Array, bitset: int, row: int) -> None:
    bitsets[bitset, row % unsigned(_N_LANES)] |= 1 << row // unsigned(_N_LANES)


def _find_bins(thresholds: Floats, values: Floats, bins: Array) -> None:
    """Binary searches that run in step. The last threshold stands for infinity, and is not read."""
    for row in range(len(values)):
        bins[row] = 0
    n_left = len(thresholds)
    while n_left > 1:
        half = n_left // 2
        middles = thresholds[half - 1 :]
        for row in range(len(values)):
            bins[row] += half * (middles[bins[row]] < values[row])
        n_left -= half


def _accumulate_bins(
    work: BitsetWorkspace, bitset_of: Array, n_rows: int, missing: Any, free: int
) -> int:
    """Only a bin that holds rows gets a bitset, and the thresholds up to the next one share it."""
    bins, bitsets = work.bins, work.bitsets
    for test in range(len(bitset_of)):
        bitset_of[test] = 0
    for row in range(n_rows):
        bitset_of[bins[row]] = 1
    last = free - 1 + (bitset_of[0] == 0)
    for test in range(len(bitset_of)):
        last += bitset_of[test]
        bitset_of[test] = last
    for at in range(free, last + 1):
        store(bitsets, at, _row(bitsets, 0))
    for row in range(unsigned(n_rows)):
        _mark(bitsets, bitset_of[bins[row]], row)
    below = missing  # they are in the first bin, and cancel there
    for at in range(free, last + 1):
        below = below ^ _row(bitsets, at)
        store(bitsets, at, below)
    return int(last + 1)


def _run(instructions: Array, work: BitsetWorkspace) -> None:
    bitsets, registers, planes = work.bitsets, work.registers, work.planes
    for plane in range(len(planes)):
        store(planes, plane, _row(registers, NO_ROWS))
    for each in instructions:
        result, plane = each.result, each.plane
        passed = _row(bitsets, work.bitset_of[each.test]) | _row(bitsets, each.missing)
        left = _row(registers, each.before) | (_row(registers, each.upto) & passed)
        store(registers, result, left)
        store(planes, plane, _row(planes, plane) ^ left)


def _look_up(exits: Array, work: BitsetWorkspace, nodes: Array) -> None:
    """From a bitset for each bit of the codes to a code for each row, and from that to its exit."""
    for bit in range(-(-len(nodes) // _N_LANES)):
        code = _row(work.registers, NO_ROWS)
        for plane in range(popcount(len(exits) - 1) - 1, -1, -1):
            code = code << 1 | _row(work.planes, plane) >> bit & 1
        store(work.codes, bit, code)
    codes = array_at(address_of(work.codes), (ROWS_PER_BITSET,), np.uint16)
    for row in range(len(nodes)):
        nodes[row] = exits[codes[row]]
