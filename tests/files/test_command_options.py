import typer
from typer.testing import CliRunner

from silvics.cli.reading import with_reading_options
from silvics.files import ReadOptions


def build(received):
    @with_reading_options
    def command(data: str, *, reading: dict) -> None:
        received.append((data, reading))

    app = typer.Typer(add_completion=False)
    app.command()(command)
    return app


def test_a_command_gets_only_the_options_that_were_given():
    received = []
    CliRunner().invoke(build(received), ["a.csv", "--drop", "1", "--drop", "b", "--no-header"])
    assert received == [("a.csv", {"drop": ["1", "b"], "header": False})]


def test_a_marker_of_gaps_may_be_negative():
    received = []
    CliRunner().invoke(build(received), ["a.csv", "--missing", "-200"])
    assert received == [("a.csv", {"missing": ["-200"]})]


def test_a_command_offers_every_reading_option():
    parameters = typer.main.get_command(build([])).params
    assert {parameter.name for parameter in parameters} == {"data", *ReadOptions.__optional_keys__}
