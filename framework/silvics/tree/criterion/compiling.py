"""Make a criterion callable from the growing kernel: compiled if possible, as Python if not."""

import ctypes
import functools
import inspect
import math
import numbers
import traceback
import warnings
from typing import Any

import numpy as np

from silvics.arrays import Array, Floats
from silvics.data.table import Table
from silvics.errors import ComponentError, SlowCriterionWarning
from silvics.protocols import Split
from silvics.registry import check_targets, declared, describe, fault
from silvics.tree.criterion.advice import explain_refusal, is_own
from silvics.tree.criterion.binding import Options, guarded_scores
from silvics.tree.criterion.callbacks import c_function, chooser, compiled, list_splits, scorer
from silvics.tree.criterion.statistics import Statistics, prepared, statistics_of
from silvics.tree.criterion.values import NodeValues
from silvics.tree.grow.workspace import CANDIDATE, STATE, Workspace


class Criterion:
    """A criterion as it is now: the addresses of its functions, and what it declares."""

    def __init__(self, component: Any, statistics: Statistics | None = None) -> None:
        self.component, self.statistics = component, statistics
        self.convex = statistics is None and bool(declared(component, "convex"))
        self.symmetric = statistics is None and bool(declared(component, "symmetric"))
        self._n_visible = None
        if statistics is not None and statistics.n_columns > statistics.rows.shape[1]:
            self._n_visible = statistics.rows.shape[1]
        self._failure: BaseException | None = None
        self._functions: dict[int, Any] = {}  # the Python behind each address
        self._python_callbacks: dict[int, Any] = {}
        names = [name for name in ("score_nominal", "choose") if getattr(component, name, None)]
        given = {"score": getattr(component, "score", component)}
        given |= {name: getattr(component, name) for name in names}
        options = Options()
        bound = {name: _bound(options, name, function) for name, function in given.items()}
        self._record = options.record()
        addresses = {name: self._address(name, given[name], bound[name]) for name in given}
        self.options, self.score = self._record.ctypes.data, addresses["score"]
        self.score_nominal = addresses.get("score_nominal", self.score)
        self.choose = addresses.get("choose", 0)
        #: What turns a tree's sums into its values, if the criterion says.
        self.values = NodeValues(component, statistics) if declared(component, "value") else None

    @classmethod
    def for_table(cls, component: Any, table: Table) -> "Criterion":
        check_targets("criterion", component, table.n_targets)
        component = prepared(component, table)
        return cls(component, statistics_of(component, table))

    @property
    def compiled(self) -> bool:
        return not self._python_callbacks

    def scores(self, tables: Floats, nominal: bool) -> Floats:
        """The scores of the tables `[table, branch, statistic]`; NaN from one that fails on."""
        hidden = 0 if self.statistics is None else self.statistics.n_columns - tables.shape[2]
        tables, scores = np.pad(tables, [(0, 0), (0, 0), (0, hidden)]), np.full(len(tables), np.nan)
        score = c_function(6)(self.score_nominal if nominal else self.score)
        score(tables.ctypes.data, *tables.shape, self.options, scores.ctypes.data)
        return scores

    def _address(self, name: str, function: Any, bound: Any) -> int:
        """The compiled function's address; failing that, a warning and the Python one's."""
        outcome = bound if isinstance(bound, Exception) else self._compile(name, bound)
        if isinstance(outcome, Exception):
            if self.compiled:
                _warn_user(
                    explain_refusal(describe("criterion", self.component), function, outcome)
                )
            callback = (
                c_function(4)(self._choose_in_python)
                if name == "choose"
                else c_function(6)(functools.partial(self._score_in_python, function))
            )
            outcome = ctypes.cast(callback, ctypes.c_void_p).value or 0
            self._python_callbacks[outcome] = callback
        self._functions[outcome] = function
        return outcome

    def _compile(self, name: str, method: Any) -> int | Exception:
        options, n_visible = self._record.dtype, self._n_visible
        width = 2 if self.statistics is None else self.statistics.n_columns
        if name != "choose":
            callbacks = [scorer(form, options, width) for form in guarded_scores(method, n_visible)]
        elif n_visible is None:
            callbacks = [chooser(method, options, lambda tables: tables)]
        else:
            callbacks = [chooser(method, options, lambda tables: tables[:, :n_visible].copy())]
        for callback in callbacks:
            if isinstance(outcome := compiled(callback), int):
                break
        return outcome

    def _score_in_python(
        self, score: Any, tables: int, n: int, n_branches: int, n_columns: int, _: int, out: int
    ) -> None:
        try:
            batch = _copy_of(tables, (n, n_branches, n_columns), np.dtype(float))[
                ..., : self._n_visible
            ]
            with np.errstate(all="ignore"):  # as in compiled code
                scores = list(map(score, batch))
            if any(each != each for each in scores):
                raise ArithmeticError("a score is NaN")
            (ctypes.c_double * n).from_address(out)[:] = scores
        except BaseException as failure:
            ctypes.c_double.from_address(out).value = np.nan
            self._failure = failure

    def _choose_in_python(self, state_at: int, candidates_at: int, tables_at: int, _: int) -> None:
        try:
            state = _copy_of(state_at, (1,), STATE)[0]
            splits = _splits_at(state, candidates_at, tables_at, self._n_visible)
            choice = self._checked_choice(splits, int(state["n_considered"]))
            _array_at(state_at, (1,), STATE)["choice"] = choice
        except BaseException as failure:
            self._failure = failure

    def explain_failure(self, work: Workspace) -> BaseException:
        """Ask the criterion again, as plain Python, to learn what stopped the kernel."""
        state, found = work.state[0], work.splits
        asked = int(state["asked"])
        if asked in self._python_callbacks and not isinstance(
            self._failure, Exception | SystemExit
        ):
            # With no failure on record, Ctrl-C struck as the callback began, before its `try`.
            return self._failure or KeyboardInterrupt()
        shape = tuple(int(state[name]) for name in ("n_tables", "n_branches", "n_columns"))
        tables = _copy_of(int(state["tables"]), shape, np.dtype(float))[..., : self._n_visible]
        try:
            for table in tables if asked != self.choose else ():
                self._check_score(self._functions[asked], table)
            if asked == self.choose:
                addresses = found.candidates.ctypes.data, found.tables.ctypes.data
                splits = _splits_at(state, *addresses, self._n_visible)
                self._checked_choice(splits, int(state["n_considered"]))
        except ComponentError as error:
            return error
        cause = f" ({self._failure!r})" if self._failure else ""
        what = f"raised or returned NaN{cause}, though not when asked again, on one of the tables"
        return fault("criterion", self.component, f"{what}\n{tables}")

    def _check_score(self, function: Any, table: Floats) -> None:
        name = "counts[branch, class]" if self.statistics is None else "sums[branch, statistic]"
        where = f"on the table {name} =\n{table}"
        try:
            with np.errstate(all="ignore"):
                score = function(table.copy())
        except (Exception, SystemExit) as error:
            what = f"raised {type(error).__name__} ({error}) {where}"
            raise fault("criterion", self.component, what) from error
        if not isinstance(score, numbers.Real | np.bool_) or score != score:
            shown = "NaN" if isinstance(score, numbers.Real) else repr(score)
            what = f"returned {shown} {where}\nA score is one number; -inf forbids a split"
            raise fault("criterion", self.component, what)

    def _checked_choice(self, splits: list[Split], n_features: int) -> int:
        try:
            choice = self.component.choose(splits, n_features)
        except (Exception, SystemExit) as error:
            what = f"raised {type(error).__name__} ({error}) when choosing among {splits}"
            raise fault("criterion", self.component, what) from error
        if choice is None:
            return -1
        if not (isinstance(choice, numbers.Integral) and 0 <= int(choice) < len(splits)):
            what = f"chose {choice!r}, which is neither None nor a position among {splits}"
            raise fault("criterion", self.component, what)
        return int(choice)


def _bound(options: Options, name: str, method: Any) -> Any:
    """The function to compile, or the reason why there is none."""
    try:
        return options.bind(method, ("splits", "n_features") if name == "choose" else ("counts",))
    except (TypeError, AttributeError) as reason:
        return reason


def _array_at(address: int, shape: tuple[int, ...], dtype: np.dtype[Any]) -> Array:
    memory = (ctypes.c_char * (dtype.itemsize * math.prod(shape))).from_address(address)
    return np.ndarray(shape, dtype, memoryview(memory))


def _copy_of(address: int, shape: tuple[int, ...], dtype: np.dtype[Any]) -> Array:
    """What a criterion gets, since it may keep it, or write to it."""
    return _array_at(address, shape, dtype).copy()


def _splits_at(
    state: Any, candidates_at: int, tables_at: int, n_visible: int | None
) -> list[Split]:
    candidates = _copy_of(candidates_at, (int(state["n_candidates"]),), CANDIDATE)
    shape = (
        int(candidates["first_branch"][-1] + candidates["n_branches"][-1]),
        int(state["n_columns"]),
    )
    tables = _copy_of(tables_at, shape, np.dtype(float))[:, :n_visible]
    splits = list_splits(candidates, tables, state["depth"])
    return [
        Split(counts, *(np.asarray(each).item() for each in facts)) for counts, *facts in splits
    ]


def _warn_user(message: str) -> None:
    """Warn at the first line of the call stack that is not Silvics' own."""
    frames = enumerate(traceback.walk_stack(inspect.currentframe()), 1)
    level = next((at for at, (frame, _) in frames if not is_own(frame.f_code.co_filename)), 1)
    warnings.warn(message, SlowCriterionWarning, stacklevel=level)
