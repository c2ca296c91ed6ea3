"""Builds the manual as a site: sphinx-build -W docs site"""

from docutils import nodes
from pygments.lexers.special import TextLexer
from sphinx.util.docutils import SphinxDirective
from typer.main import get_command

import silvics
from silvics.cli import build_app

project = "Silvics"
release = silvics.__version__
extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.autosummary", "numpydoc"]
templates_path = ["_templates"]
exclude_patterns = ["_templates"]
html_theme = "furo"
html_title = "Silvics"
html_show_copyright = False
smartquotes = False  # quoted values are to be typed
default_role = "code"  # as in Markdown
myst_heading_anchors = 4
autodoc_typehints = "none"  # the docstrings give the types, in words
# Some file systems would take this page for that of the class.
autosummary_filename_map = {"silvics.evidence": "silvics.evidence-function"}
numpydoc_show_class_members = False


class Commands(SphinxDirective):
    """A section for each command, with what its --help prints."""

    def run(self):
        group = get_command(build_app())
        root = group.context_class(group, info_name="silvics", terminal_width=88)
        sections = []
        for name, command in group.commands.items():
            text = command.get_help(command.context_class(command, root, name))
            section = nodes.section(ids=[name], names=[name])
            section += nodes.title(text=f"silvics {name}")
            section += nodes.literal_block(text=text, language="text")
            sections.append(section)
        return sections


def without_borrowed_methods(app, what, name, member, skip, options):
    """Leave out what scikit-learn and Python document themselves."""
    home = getattr(getattr(member, "fget", member), "__module__", None) or ""
    return skip or (what == "class" and not home.startswith("silvics"))


def setup(app):
    app.add_lexer("csv", TextLexer)
    app.add_directive("commands", Commands)
    app.connect("autodoc-skip-member", without_borrowed_methods)
