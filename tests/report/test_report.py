import base64
import re
from html.parser import HTMLParser
from xml.etree import ElementTree

import attrs
import pytest
from markdown_it import MarkdownIt

from silvics import report
from silvics.experiment.labels import short_labels
from silvics.report import plots, tables
from tests.experiment.made_up import graded, results_of

HOSTILE = ["<b>x</b>", "$a_{b$", "[red]o'k|*1*", "50% \\ & #"]
LONG = [
    f"ensemble(pool={pool}, shortlist=50, selector={selector}, keep=(0.1, 0.6), combiner=lca)"
    for pool in ("bagging", "adaboost", "random_forest")
    for selector in ("cluster(measure=wjd)", "cluster(measure=kappa)", "mdm", "random")
]


class Page(HTMLParser):
    def __init__(self, text):
        super().__init__()
        self.texts, self.sources = [], []
        self.feed(text)

    def handle_data(self, data):
        self.texts.append(data)

    def handle_starttag(self, tag, attributes):
        self.sources += [value for name, value in attributes if name in ("src", "href")]


@pytest.fixture(scope="module")
def hostile():
    return graded(HOSTILE[:2], HOSTILE)


def test_a_league_shares_tied_places_and_counts_only_significant_leads():
    folds = {"low": [0.6, 0.7], "twin": [0.6, 0.7], "lacking": [0.9, 0.9], "high": [0.8, 0.9]}
    sets = {f"set {n}": folds for n in range(7)} | {"last": folds | {"lacking": [0.9]}}
    table = tables.league(results_of(sets), "accuracy")
    columns = dict(zip(table.header, zip(*[[cell.text for cell in row] for row in table.rows])))
    assert columns["Model"] == ("high", "low", "twin", "lacking")
    assert columns["Place"] == ("1", "2", "2", "-")
    assert columns["Rank"] == ("1.00", "2.50", "2.50", "-")
    # Ahead on all of eight sets, p = 2 / 2⁸, which Holm's correction triples.
    assert (columns["Beats"], columns["Beaten by"]) == (("2", "0", "0", "-"), ("0", "1", "1", "-"))
    assert "Beats" not in tables.league(graded(["a", "b"], ["x", "y"]), "accuracy").header


def test_wins_ties_and_losses_follow_the_corrected_test():
    base, better, noisy = [0.8, 0.82] * 5, [0.9, 0.91] * 5, [0.7, 0.95] * 5
    results = results_of(
        {
            "won": {"a": base, "b": better},
            "tied": {"a": base, "b": noisy},
            "lost": {"a": better, "b": base},
            "also won": {"a": base, "b": better},
        }
    )
    assert results.wins("b", "a") == (2, 1, 1)
    assert re.search(r"won +81\.0 ±1\.1 +90\.5 ±0\.5 \+\n", repr(results))
    assert "2/1/1" in results.to_markdown()


def test_one_set_of_test_rows_gives_no_interval_and_no_win():
    results = results_of({"d": {"a": [0.8] * 3, "b": [0.9] * 3}}, resampled=False)
    assert results.wins("b", "a") == (0, 0, 0)
    assert "±" not in repr(results)


def test_a_model_with_unfinished_folds_gets_no_mean():
    results = results_of({"d": {"a": [0.8] * 3, "b": [0.9]}, "e": {"a": [0.6] * 3, "b": [1] * 3}})
    assert results.means().isna().to_numpy().tolist() == [[False, True], [False, False]]
    assert results.averages().dropna().to_dict() == {"a": pytest.approx(0.7)}


def test_lower_is_better_for_a_cost():
    results = graded(["d"], ["slow", "quick"])
    timed = [
        attrs.evolve(r, scores={"fit_seconds": 2 if r.model == "slow" else 1})
        for r in results.records
    ]
    assert attrs.evolve(results, records=timed).wins("quick", "slow", "fit_seconds") == (1, 0, 0)


def test_labels_keep_what_tells_long_specs_apart():
    assert list(short_labels(["gini", *LONG[:2]]).values()) == [
        "gini",
        "ensemble wjd",
        "ensemble kappa",
    ]
    assert len(set(short_labels([*LONG, "x" * 30 + "a", "x" * 30 + "b"]).values())) == 14


def test_a_long_spec_without_its_like_is_labelled_by_what_it_names():
    labels = short_labels(["gini", "tree(criterion=posppd, max_depth=4, discretiser=mdl)"])
    assert list(labels.values()) == ["gini", "tree posppd mdl"]


def test_only_a_given_test_set_is_said_to_lack_intervals():
    for resampled in (True, False):
        results = results_of({"data": {"a": [0.8, 0.9]}}, resampled=resampled)
        assert ("one set of test rows" in tables.by_dataset(results, "roc_auc").note) != resampled


@pytest.mark.parametrize("n_datasets", [1, 30])
def test_the_terminal_shows_every_mean_whole_within_80_columns(n_datasets):
    results = graded([f"breast-cancer-wisconsin-{n}" for n in range(n_datasets)], LONG)
    text = repr(results)
    assert max(map(len, text.splitlines())) <= 80
    assert len(re.findall(r"\d+\.\d ±\d\.\d", text)) == n_datasets * len(LONG)


def test_printed_results_fit_a_windows_code_page():
    text = repr(graded(["d", "e"], ["a", "b"]))
    assert text.encode("cp1252", "replace").decode("cp1252") == text


def test_names_stay_text_in_the_terminal(hostile):
    assert all(name in repr(hostile) for name in HOSTILE)
    assert "\x1b" not in repr(graded(["\x1b[2Jd"], ["a", "b"]))


def test_names_stay_text_in_markdown(hostile):
    rendered = MarkdownIt("commonmark").enable("table").render(hostile.to_markdown())
    assert set(HOSTILE) <= set(Page(rendered).texts)


def test_a_notebook_gets_tables_and_no_style(hostile):
    shown = hostile._repr_html_()
    assert set(HOSTILE) <= set(Page(shown).texts)
    assert "<table" in shown
    assert "<style" not in shown


def test_a_pdf_has_no_type_3_font(tmp_path):
    plots.time_bars(graded(["a"], ["x", "y"])).savefig(tmp_path / "plot.pdf")
    written = (tmp_path / "plot.pdf").read_bytes()
    assert b"/CIDFontType2" in written
    assert b"/Type3" not in written


def test_the_page_is_self_contained_and_names_stay_text_in_it_and_its_plots(hostile):
    page = Page(hostile.to_html())
    assert set(HOSTILE) <= set(page.texts)
    assert all(source.startswith(("#", "data:")) for source in page.sources)
    pictures = [source.split(",")[1] for source in page.sources if source.startswith("data:")]
    assert len(pictures) == 3
    for picture in pictures:
        drawn = "".join(ElementTree.fromstring(base64.b64decode(picture)).itertext())
        assert all(name in drawn for name in HOSTILE)


def test_bars_are_as_long_as_the_means():
    results = graded(["d", "e"], ["a", "b", "c"])
    lengths = [[bar.get_width() for bar in axes.patches] for axes in plots.score_bars(results).axes]
    assert lengths == results.means().to_numpy().tolist()


def test_the_diagram_joins_only_models_that_cannot_be_told_apart():
    def bars(step):
        figure = plots.critical_difference(graded(list("defghijklm"), ["a", "b", "c"], step=step))
        return sum(line.get_linewidth() > 1 for line in figure.axes[0].lines)

    assert (bars(0), bars(0.05)) == (1, 0)


def test_an_unknown_metric_lists_the_known_ones(hostile):
    with pytest.raises(ValueError, match="macro_f1"):
        hostile.means("f1")


def test_the_plots_are_found_before_anything_has_imported_them(monkeypatch):
    monkeypatch.delattr(report, "plots")
    assert report.plots is plots


def test_no_bar_reaches_a_model_that_ties_in_rank_with_one_that_it_joins():
    # a and b tie. c always loses to a, but beats b by much on two data sets.
    levels = [(0.8, 0.9, 0.7)] * 7 + [(0.9, 0.8, 0.7)] * 3 + [(0.9, 0.1, 0.8)] * 2
    sets = {str(n): {"b": [b], "a": [a], "c": [c]} for n, (a, b, c) in enumerate(levels)}
    results = results_of(sets)
    ranking = results.ranking()
    assert ranking.ranks["a"] == ranking.ranks["b"]
    assert (ranking.differ("a", "c"), ranking.differ("b", "c")) == (True, False)
    lines = plots.critical_difference(results).axes[0].lines
    a, _, c = (line.get_xdata()[1] for line in lines[:3])
    bars = [line.get_xdata() for line in lines[3:]]
    assert len(bars) == 2
    assert not any(min(bar) - 0.05 < a and max(bar) + 0.05 > c for bar in bars)


def test_a_mean_that_lacks_a_data_set_says_how_many_it_has():
    results = results_of({name: {"a": [0.8] * 2, "b": [0.9] * 2} for name in "def"})
    records = [attrs.evolve(r, scores={}) if r.dataset == "d" else r for r in results.records]
    text = attrs.evolve(results, records=records).to_markdown()
    assert all(f"{each} (2 of 3 sets)" in text for each in ("Mean", "Rank", "Accuracy (%)"))
    assert "over 3 data sets" not in text
