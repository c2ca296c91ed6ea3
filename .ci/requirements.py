"""Print the requirements of the named extras in pyproject.toml; `.` is the package's own."""

import sys
import tomllib
from pathlib import Path

project = tomllib.loads(Path("pyproject.toml").read_text())["project"]
groups = project["optional-dependencies"] | {".": project["dependencies"]}
for name in sys.argv[1:]:
    print(*(each for each in groups[name] if not each.startswith("silvics")), sep="\n")
