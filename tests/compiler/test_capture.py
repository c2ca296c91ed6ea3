"""The digest of a function changes with anything that it reads, and with nothing else."""

import types

import numpy as np
import pytest

from silvics.compiler.capture import Capture


def defined(source, **known):
    exec(source, known)
    return known["f"]


def digest(source, **known):
    return Capture(defined(source, **known)).digest


@pytest.mark.parametrize(
    "source",
    [
        "def f(): return {}",
        "G = {}\ndef f(): return G",
        "G = (0, ({},))\ndef f(): return G",
        "G = [0, {}]\ndef f(): return G",
        "G = np.zeros(5000); G[2500] = {}\ndef f(): return G",
        "def f(a={}): return a",
        "def f(*, a={}): return a",
        "f = (lambda a: lambda: a)({})",
        "G = {}\ndef f(): return [lambda: G]",
        "def h(): return {}\ndef g(): return h()\ndef f(): return g()",
        "def g(n): return f(n) + {}\ndef f(n): return g(n)",
        "def g(): return {}\ndef f(helper=g): return helper()",
        "m.value = {}\ndef f(): return m.value",
        "m.helper = lambda: {}\ndef f(): return m.helper()",
        "m.inner = m; m.value = {}\ndef f(): return m.inner.value",
        "G = [np.sin, np.cos][{} > 1]\ndef f(): return G(0)",
    ],
)
def test_whatever_is_read_is_in_the_digest(source):
    one, again, two = (
        digest(source.format(value), np=np, m=types.ModuleType("mine")) for value in (1, 1, 2)
    )
    assert one == again != two


def test_equal_values_of_different_types_differ():
    values = (1, 1.0, True, np.float32(1), "1", (1,), np.ones(1), np.ones((1, 1)), 0.0, -0.0)
    assert len({digest("def f(): return G", G=value) for value in values}) == len(values)


def test_unread_globals_and_the_place_in_the_file_do_not_matter():
    assert digest("def f(): return 1", other=1) == digest("\n\ndef f():\n  return 1", other=2)


@pytest.mark.parametrize("value", [object(), {"a": 1}, np.zeros(200_000), np.zeros(9)[::2]])
def test_what_numba_would_know_by_its_address_is_never_cached_on_disk(value):
    assert not Capture(defined("def f(): return G", G=value)).portable


def test_a_copy_wraps_its_helpers_and_leaves_the_originals_alone():
    f = defined("def g(*, by=1): return by\ndef f(): return g()")
    copy = Capture(f).copy(lambda helper: lambda: helper() + 10)
    assert (copy(), f()) == (11, 1)
