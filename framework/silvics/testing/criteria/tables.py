"""A criterion that reads the table may refuse some, as Poisson deviance does a negative target."""

import dis
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numpy as np

from silvics.data.schema import Schema
from silvics.data.table import Table
from silvics.errors import ComponentError
from silvics.registry import declared, errors_attributed_to, resolve
from silvics.testing.any_column import AnyColumn
from silvics.testing.assertions import Violation
from silvics.tree.criterion import statistics

_RAISE = dis.opmap["RAISE_VARARGS"]


def reads_the_table(criterion: Any) -> bool:
    """Whether it has statistics, or its `prepare` changes it or refuses a plain table."""
    if not declared(criterion, "statistics"):
        with suppress(ComponentError):
            return statistics.prepared(criterion, plain_table(regression=False)) is not criterion
    return True


def plain_table(regression: bool) -> Table:
    """Three features, both of two classes or a positive target, and both values of `extra`."""
    rows, y = np.arange(24.0).reshape(8, 3) % 5, np.arange(8, dtype=np.int32) % 2
    classes, truth = (np.empty(0), y + 1.0) if regression else (np.arange(2), y)
    return Table(Schema.of_numbers(3), rows, classes, truth, extra=AnyColumn(np.arange(8) // 4))


def prepared(criterion: Any, table: Table) -> Any:
    """The criterion that grows trees on this table."""
    own = statistics.prepared(criterion, table)
    with errors_attributed_to("criterion", criterion):
        return resolve("criterion", own)  # which refuses what is no criterion


def accepts_a_plain_table(criterion: Any, table: Table) -> None:
    try:
        statistics.statistics_of(prepared(criterion, table), table)
    except ComponentError as error:
        if not isinstance(error.__cause__, ValueError):
            raise
        raise Violation(
            f"{error}\nThe kit's features are x0, x1 and x2, its classes count from 0, and an "
            "extra column of any name holds 0 and 1: give options that suit them. A criterion for "
            "regression declares task = 'regression'."
        ) from error.__cause__


def unless_refused(test: Callable[..., Any]) -> Callable[..., Any]:
    """The test, for the tables that the criterion does not refuse."""

    def lenient(criterion: Any, table: Table, **case: Any) -> Any:
        try:
            statistics.statistics_of(prepared(criterion, table), table)
        except ComponentError as error:
            if _is_refusal(error.__cause__, criterion):
                return {}
            raise
        return test(criterion, table=table, **case)

    return lenient


def _is_refusal(error: BaseException | None, criterion: Any) -> bool:
    """Whether its own code says `raise ValueError`. One from NumPy, say, is an accident."""
    if not isinstance(error, ValueError) or not (last := error.__traceback__):
        return False
    while last.tb_next:
        last = last.tb_next
    modules = last.tb_frame.f_globals.get("__name__"), declared(criterion, "__module__")
    own, other = (str(module).partition(".")[0] for module in modules)
    return own == other and last.tb_frame.f_code.co_code[last.tb_lasti] == _RAISE
