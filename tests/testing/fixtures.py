"""What the tests of the plugin commands share."""

import pytest


@pytest.fixture
def workplace(tmp_path, monkeypatch):
    """An empty current folder, and a registry that is thrown away afterwards."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("silvics.registry.discovery._installed", None)
    return tmp_path


@pytest.fixture
def install(workplace, tmp_path_factory, monkeypatch):
    """`install(name, source)` makes a package with an entry point look installed."""

    def run(name, source):
        site = tmp_path_factory.mktemp("site")
        (site / f"{name}.py").write_text(source)
        (info := site / f"{name}-1.0.dist-info").mkdir()
        (info / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {name}\nVersion: 1.0\n")
        (info / "entry_points.txt").write_text(f"[silvics]\n{name} = {name}\n")
        monkeypatch.syspath_prepend(site)

    return run
