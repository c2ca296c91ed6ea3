import dataclasses

import pytest

from silvics import resolve
from silvics.registry import declared, describe, options_of, with_options
from silvics_plugins.gaigigr import Gaigigr
from silvics_plugins.wjd import Cluster, Rcjac


def powered(counts, power: float = 2.0):
    return counts**power


powered.convex = True


@dataclasses.dataclass(frozen=True)
class Scaled:
    by: float = 1.0

    def __call__(self, counts):
        return counts * self.by


def test_a_name_a_spec_a_class_and_an_instance_give_the_same_component():
    forms = ("gaigigr", "gaigigr(epsilon=0.001)", Gaigigr, Gaigigr())
    assert {resolve("criterion", form) for form in forms} == {Gaigigr()}
    assert resolve("selector", "cluster(measure=rcjac)") == Cluster(Rcjac())


@pytest.mark.parametrize(
    ("kind", "spec", "message"),
    [
        ("criterion", "gain_ration", "no criterion named 'gain_ration'. Did you mean gain_ratio"),
        ("criterion", "GINI", "Did you mean gini"),
        ("criterion", "wjd", "'wjd' is a measure"),
        ("criterion", "gaigigr(epsilom=1)", "no option 'epsilom'. Did you mean epsilon"),
        ("criterion", "gini(a=1)", "Known: none"),
        ("criterion", "gaigigr(epsilon=-1)", "'gaigigr'.*'epsilon' must be >= 0"),
        ("criterion", "gaigigr(epsilon=nan)", "epsilon must be a number, not nan"),
        ("criterion", "gaigigr(epsilon=small)", "epsilon must be a number, not 'small'"),
        ("pool", "bagging(n_trees=2.5)", "n_trees must be a whole number, not 2.5"),
        ("pool", "bagging(n_trees=true)", "n_trees must be a whole number, not True"),
        ("pool", "adaboost(resample=no)", "resample must be true or false"),
        ("selector", "cluster(linkage=far)", "linkage must be single or complete"),
        ("selector", "cluster(measure=wjb)", "no measure named 'wjb'. Did you mean wjd"),
    ],
)
def test_a_wrong_name_or_option_says_what_would_do(kind, spec, message):
    with pytest.raises(ValueError, match=message):
        resolve(kind, spec)


@pytest.mark.parametrize(
    ("kind", "given"),
    [("criterion", 3), ("criterion", None), ("pool", len), ("selector", Rcjac), ("measure", int)],
)
def test_something_of_the_wrong_kind_is_refused(kind, given):
    with pytest.raises(TypeError, match=f"A {kind} is a registry name"):
        resolve(kind, given)


def test_options_are_changed_in_a_copy_even_when_nested():
    original = Cluster(linkage="average")
    changed = with_options("selector", original, {"measure": "rcjac"})
    assert (changed, original) == (Cluster("rcjac", "average"), Cluster("wjd", "average"))
    nested = with_options("selector", Cluster(powered), {"measure__power": 3})
    assert options_of(nested.measure) == {"power": 3}
    with pytest.raises(ValueError, match="no option 'linkage__x'"):
        with_options("selector", original, {"linkage__x": 1})


def test_a_function_keeps_its_name_and_declarations_under_new_options():
    cubed = with_options("criterion", powered, {"power": 3})
    assert (cubed(2), describe("criterion", cubed), declared(cubed, "convex")) == (
        8,
        "powered",
        True,
    )
    with pytest.raises(ValueError, match="power must be a number"):
        with_options("criterion", powered, {"power": "three"})


def test_a_dataclass_has_options_and_may_be_called():
    assert with_options("criterion", Scaled, {"by": 3}) == Scaled(3)
    assert with_options("criterion", Scaled(2), {"by": 3})(5) == 15
