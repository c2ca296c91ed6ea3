from silvics.registry import KINDS, installed

pytest_plugins = ["tests.testing.fixtures"]

PLUGIN = '''
import silvics

def purity(counts, bonus=0.5):
    """Rows in the [bold]majority[/bold]."""
    return silvics.row_max(counts).sum() + bonus

purity.symmetric = True
purity.citation = "A citation"

@silvics.hookimpl
def silvics_criteria():
    return {"NAME": purity}
'''


def test_every_component_is_listed_under_its_kind(cli):
    status, out, _ = cli("plugins")
    sections = {part.split()[0]: part.splitlines()[1:] for part in out.split("\n\n")}
    assert status == 0
    for kind in KINDS:
        names = [line.split()[0] for line in sections.get(kind, ())]
        assert names == [entry.name for entry in installed().entries(kind)]
    assert "The fall in Gini impurity." in out


def test_a_component_is_described(cli, install):
    install("third_party", PLUGIN.replace("NAME", "purity"))
    assert cli("plugins", "purity").out.splitlines() == [
        "purity (criterion)",
        "  Rows in the [bold]majority[/bold].",
        "",
        "  options   bonus=0.5",
        "  declares  symmetric=True",
        "  plugin    third_party (third_party)",
        "  citation  A citation",
    ]


def test_a_name_of_two_kinds_shows_both(cli):
    out = cli("plugins", "gaigigr").out
    assert "gaigigr (criterion)" in out
    assert "gaigigr (study)" in out


def test_failures_and_clashes_are_listed_once_beside_what_works(cli, install, workplace):
    install("from_the_future", "SILVICS_API = 99")
    (workplace / "mine.py").write_text(PLUGIN.replace("NAME", "gini"))
    status, out, err = cli("plugins", "--plugin", "mine.py")
    listing, problems = out.split("\nproblems\n")
    assert (status, err) == (0, "")
    assert "bagging" in listing
    assert "from_the_future" in problems
    assert "written for version 99" in problems
    assert "'gini' is claimed by the plugins" in problems
    assert "mine.py" in problems


def test_an_unknown_name_gets_a_suggestion(cli):
    status, out, err = cli("plugins", "gaigig")
    assert (status, out) == (1, "")
    assert "Did you mean gaigigr" in err
