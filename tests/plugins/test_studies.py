import pytest
from sklearn.datasets import load_iris

import silvics
from silvics_plugins.gaigigr import study as gaigigr


def verdicts(findings):
    return {claim.text: claim.verdict for claim in findings.claims}


def test_posppd_grows_the_papers_tree_on_its_example():
    findings = silvics.reproduce("posppd")
    example = findings.results["example"].scores.set_index("model")
    sizes = example.loc[["posppd", "positive_region", "entropy"], ["leaves", "mean_leaf_depth"]]
    assert sizes.to_numpy().ravel() == pytest.approx([7, 13 / 7, 8, 2.25, 8, 2.25])
    assert verdicts(findings)["POSPPD has fewer leaves than entropy"] == "holds"
    # Discretised, each of the four features is used up by one split.
    iris = findings.results["cross-validation"].scores.query("dataset == 'iris'")
    assert iris["mean_leaf_depth"].max() <= 4


def test_the_bundled_weather_table_is_quinlans():
    X, y = gaigigr.bundled_data()["weather"]
    gains = [
        silvics.gain(y.groupby([X[name], y]).size().unstack(fill_value=0).to_numpy(float))
        for name in X
    ]
    assert gains == pytest.approx([0.246750, 0.029223, 0.151836, 0.048127], abs=1e-6)


def test_gaigigr_runs_five_by_five_folds_on_weather_and_draws_its_trees():
    findings = silvics.reproduce("gaigigr", {"weather": gaigigr.bundled_data()["weather"]})
    folds = findings.results["cross-validation"].scores
    assert (folds["repeat"].max(), folds["fold"].max()) == (5, 5)
    assert list(verdicts(findings)) == [
        "weather: GAIGIGR beats CART",
        "weather: all take next to no time",
    ]
    assert "outlook" in findings.sections[-1].drawings["GAIGIGR on all of weather"]


def test_wjd_gives_the_papers_four_tables_four_on_held_out_rows_and_two_of_diverse_pools():
    X, y = load_iris(return_X_y=True)
    findings = silvics.reproduce("wjd", (X[::3], y[::3]))
    tables = [section.scores[0][0] for section in findings.sections]
    assert [t.models for t in tables[:8]] == [["wjd", "rcjac", "kappa", "mdm", "random", "all"]] * 8
    bagging, boosting = (tables[n].scores.groupby("model")["trees"] for n in (0, 2))
    assert (bagging.min()["all"], boosting.min()["all"]) == (50, 100)
    assert 5 <= bagging.min()["wjd"] <= bagging.max()["wjd"] <= 30
    assert 10 <= boosting.min()["wjd"] <= boosting.max()["wjd"] <= 80
    sizes = [table.scores.groupby("model")["trees"].max() for table in tables[8:]]
    assert (sizes[0]["wjd"], sizes[0]["all"]) == (10, 90)
    assert [len(section.questions) for section in findings.sections[8:]] == [7, 7]
    assert not any(results.failures for results in findings.results.values())
    assert len(findings.claims) == 10
