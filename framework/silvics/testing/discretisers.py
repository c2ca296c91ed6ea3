"""The laws of a discretiser."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from hypothesis import strategies as st

from silvics.arrays import Floats, Ints
from silvics.data.binning import cuts_of
from silvics.protocols import Discretiser
from silvics.testing.assertions import close, require
from silvics.testing.laws import Case, Law, basic_laws

_ROWS = st.tuples(
    st.integers(-6, 6).map(lambda quarters: quarters / 4),
    st.integers(0, 2),
    st.sampled_from([1.0, 2.0, 0.5, 20.0]),
)


def laws(discretiser: Discretiser) -> Iterator[Law]:
    yield from basic_laws("gives rising thresholds", _answer, _cases())
    yield Law("cuts only where there are values on both sides", _stays_inside, _cases())
    yield Law("ignores the order of the rows", _ignores_order, _cases())


@st.composite
def _cases(draw: st.DrawFn) -> Case:
    values, y, weights = zip(*draw(st.lists(_ROWS, min_size=1, max_size=30)))
    return {"values": np.array(values), "y": np.array(y, np.int32), "weights": np.array(weights)}


def _answer(discretiser: Discretiser, **case: Any) -> Case:
    return {"cuts": cuts_of(discretiser, **case)}


def _stays_inside(discretiser: Discretiser, values: Floats, y: Ints, weights: Floats) -> None:
    cuts = cuts_of(discretiser, values, y, weights)
    inside = (values.min() <= cuts) & (cuts < values.max())
    require(inside.all(), "All the values are on one side of {cuts}", cuts=cuts[~inside])


def _ignores_order(discretiser: Discretiser, values: Floats, y: Ints, weights: Floats) -> None:
    cuts = cuts_of(discretiser, values, y, weights)
    again = cuts_of(discretiser, values[::-1], y[::-1], weights[::-1])
    same = cuts.shape == again.shape and close(cuts, again)
    require(same, "It gave {cuts}, but {again} with the rows reversed", cuts=cuts, again=again)
