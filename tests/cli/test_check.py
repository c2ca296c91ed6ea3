import pytest

pytest_plugins = ["tests.testing.fixtures"]

PLUGIN = """
import silvics

def first(evidence, size, start=0):
    return range(start, start + size)

@silvics.hookimpl
def silvics_selectors():
    return {"first": first}
"""


@pytest.fixture
def check(cli, workplace):
    (workplace / "mine.py").write_text(PLUGIN)
    return lambda spec: cli("check", spec, "--plugin", "mine.py", "--examples", 10)


def test_a_sound_component_passes(check):
    status, out, _ = check("first")
    assert status == 0
    assert out.startswith("The selector first passes")


def test_a_fault_in_a_spec_fails_with_its_smallest_case(check):
    status, out, _ = check("first(start=1)")
    assert status == 1
    assert "FAILED" in out
    assert "sizes: [1]" in out
    assert "tree 0" in out
    assert "tree 1" not in out


def test_a_criterion_is_said_to_compile_and_its_study_is_left_out(cli):
    status, out, _ = cli("check", "gaigigr", "--examples", 2)
    assert status == 0
    assert "ok      compiles" in out
    assert "study" not in out


@pytest.mark.parametrize(
    ("spec", "words"),
    [
        ("frist", "Did you mean first"),
        ("first(begin=1)", "no option 'begin'"),
        ("first(", "Cannot read the spec"),
    ],
)
def test_a_slip_is_explained(check, spec, words):
    status, out, err = check(spec)
    assert (status, out) == (1, "")
    assert words in err


def test_a_plugin_that_failed_to_load_is_named(cli, install):
    install("broken", "import nowhere_to_be_found")
    status, _, err = cli("check", "broken")
    assert status == 1
    assert "nowhere_to_be_found" in err.partition("Error: There is no component")[2]
