"""Wrap a criterion's functions as the C functions that the growing kernel calls.

A C function cannot raise. It leaves a NaN score, or no answer, and the kernel stops on that.
"""

import ctypes
from collections.abc import Callable
from typing import Any

import numpy as np

from silvics.arrays import Array, Floats
from silvics.compiler import compile_callback
from silvics.compiler.intrinsics import array_at, read_only_view
from silvics.protocols import Split
from silvics.tree.grow.workspace import CANDIDATE, STATE

Callback = Callable[..., None]


def c_function(n_words: int) -> Any:
    """The ctypes type of a callback, all of whose arguments are addresses or sizes."""
    return ctypes.CFUNCTYPE(None, *[ctypes.c_ssize_t] * n_words)


def compiled(callback: Callback) -> int | Exception:
    """The callback's address, or why numba refused it."""
    words = ", ".join(["intp"] * callback.__code__.co_argcount)
    return compile_callback(callback, f"void({words})")


def scorer(score: Callable[..., float], options_type: np.dtype[Any], width: int) -> Callback:
    """Scores a batch of tables, most of which have two branches and `width` columns.

    `score` gets the record of options in the place of `self`.
    """

    def score_each(options: Any, tables: Floats, scores: Floats) -> None:
        for i in range(len(tables)):
            scores[i] = score(options, tables[i])

    def score_batch(
        tables: int, n: int, n_branches: int, n_columns: int, options: int, out: int
    ) -> None:
        record, scores = array_at(options, (1,), options_type)[0], array_at(out, (n,), np.float64)
        try:
            # With the commonest shape a constant, loops unroll and tables are scored side by side.
            if n_branches == 2 and n_columns == width:
                score_each(record, array_at(tables, (n, 2, width), np.float64), scores)
            else:
                score_each(record, array_at(tables, (n, n_branches, n_columns), np.float64), scores)
        except Exception:
            scores[0] = np.nan

    return score_batch


def list_splits(candidates: Array, tables: Floats, depth: int) -> list[Split]:
    """What a criterion's `choose` gets. `tables` holds the candidates' branches in turn."""
    return [
        Split(
            tables[each["first_branch"] : each["first_branch"] + each["n_branches"]],
            each["score"],
            each["n_levels"] == 0,
            each["n_cuts"],
            each["feature"],
            depth,
            each["used"] != 0,
            each["missing"],
        )
        for each in candidates
    ]


def chooser(
    choose: Callable[..., Any], options_type: np.dtype[Any], visible: Callable[[Floats], Floats]
) -> Callback:
    """Writes the position of the chosen candidate, or -1 for a leaf, into the state."""

    def answer(state: Any, options: Any, candidates: Array, tables: Floats) -> None:
        splits = list_splits(candidates, read_only_view(visible(tables)), state.depth)
        choice = choose(options, splits, state.n_considered)
        if choice is None:
            state.choice = -1
        elif 0 <= choice < len(candidates) and choice % 1 == 0:
            state.choice = choice

    def choose_split(state_at: int, candidates_at: int, tables_at: int, options: int) -> None:
        state = array_at(state_at, (1,), STATE)[0]
        candidates = array_at(candidates_at, (state.n_candidates,), CANDIDATE)
        n_branches = candidates[-1].first_branch + candidates[-1].n_branches
        tables = array_at(tables_at, (n_branches, state.n_columns), np.float64)
        try:
            answer(state, array_at(options, (1,), options_type)[0], candidates, tables)
        except Exception:
            return

    return choose_split


def valuer(value: Callable[..., Any], options_type: np.dtype[Any]) -> Callback:
    """Writes the values of a tree's nodes, as far as it gets."""

    def value_each(options: Any, sums: Floats, values: Floats) -> None:
        for node in range(len(sums)):
            values[node, :] = value(options, sums[node])

    def value_nodes(
        sums: int, n: int, n_columns: int, n_values: int, options: int, out: int
    ) -> None:
        record, values = (
            array_at(options, (1,), options_type)[0],
            array_at(out, (n, n_values), np.float64),
        )
        try:
            value_each(record, array_at(sums, (n, n_columns), np.float64), values)
        except Exception:
            return

    return value_nodes
