import attrs
import numpy as np
import pytest

from silvics.studies.claims import Claim
from tests.experiment.made_up import graded, results_of

HOLDS, FAILS, UNDECIDED = "holds", "does not hold", "cannot be told apart"


def scores(n_datasets, **shape):
    return graded([str(n) for n in range(n_datasets)], ["low", "mid", "high"], **shape), "accuracy"


@pytest.mark.parametrize(("n_datasets", "test"), [(1, "t-test"), (4, "t-test"), (12, "Wilcoxon")])
def test_beating_takes_a_significant_lead_over_every_rival(n_datasets, test):
    clear, level = scores(n_datasets, step=0.05), scores(n_datasets, step=0)
    best = Claim.beats("", "high", ["low", "mid"], clear)
    assert best.verdict == HOLDS
    assert test in best.grounds
    assert Claim.beats("", "mid", ["low", "high"], clear).verdict == FAILS
    assert Claim.beats("", "high", ["low", "mid"], level).verdict == UNDECIDED


def test_a_claim_about_several_scores_is_about_their_mean():
    ahead, behind = scores(1, step=0.05, noise=0), scores(1, step=-0.15, noise=0)
    claim = Claim.beats("", "mid", ["low"], ahead, behind)
    assert claim.verdict == FAILS
    assert "-5.00 against low" in claim.grounds


@pytest.mark.parametrize(
    ("step", "noise", "verdict"), [(0.002, 0.001, HOLDS), (0.05, 0.001, FAILS), (0, 0.1, UNDECIDED)]
)
def test_being_alike_must_be_shown_and_does_not_follow_from_noise(step, noise, verdict):
    on = scores(3, step=step, noise=noise)
    assert Claim.matches("", "mid", "low", on, within=0.01).verdict == verdict


@pytest.mark.parametrize(("ahead", "verdict"), [(10, HOLDS), (8, UNDECIDED), (7, FAILS)])
def test_a_count_of_wins_is_held_to_the_binomial_test(ahead, verdict):
    # With a true share of 5/6, P(8 or fewer of 12) = 0.125 and P(7 or fewer) = 0.036.
    cells = {str(n): {"a": [0.9 if n < ahead else 0.7], "b": [0.8]} for n in range(12)}
    assert (
        Claim.leads("", "a", "b", (results_of(cells), "accuracy"), share=5 / 6).verdict == verdict
    )


@pytest.mark.parametrize(("limit", "verdict"), [(0.9, HOLDS), (0.51, UNDECIDED), (0.2, FAILS)])
def test_a_limit_is_held_against_the_whole_interval(limit, verdict):
    results = results_of({"d": {"a": np.tile([0.4, 0.6], 5)}})
    assert Claim.below("", (results, "accuracy"), limit=limit).verdict == verdict


def test_a_model_that_did_not_finish_decides_nothing():
    results = results_of({"d": {"a": [0.9] * 5, "b": [0.1] * 4}})
    assert Claim.beats("", "a", ["b"], (results, "accuracy")).verdict == UNDECIDED


def test_the_levels_of_noise_of_one_data_set_are_not_counted_as_several_data_sets():
    noise = {f"iris, {percent}% label noise": percent / 100 for percent in range(8)}
    results = graded(list(noise), ["low", "high"], step=0.05)
    results = attrs.evolve(results, manifest=attrs.evolve(results.manifest, noise=noise))
    assert Claim.beats("", "high", ["low"], (results, "accuracy")).grounds.startswith("t-test")
    assert "1 of 1" in Claim.leads("", "high", "low", (results, "accuracy"), share=1).grounds


def test_a_lead_counts_in_any_unit():
    results = results_of({"set": {"low": [1e-14, 2e-14], "high": [3e-14, 5e-14]}})
    assert Claim.leads("", "high", "low", (results, "accuracy"), share=1).verdict == HOLDS
