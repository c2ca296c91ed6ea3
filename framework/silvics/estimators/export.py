"""A fitted model as text, rules, JSON, DOT, a drawing or LaTeX."""

from typing import TYPE_CHECKING

from silvics.ensemble.model import Model
from silvics.formats.json_export import as_json
from silvics.render.dot import as_dot
from silvics.render.forms import check_form
from silvics.render.latex import as_latex
from silvics.render.outline import Outline
from silvics.render.svg import Drawing, as_svg
from silvics.render.text import as_rules, as_text


class Exportable:
    """The `export_*` methods of every estimator."""

    if TYPE_CHECKING:

        @property
        def _fitted(self) -> Model: ...

    def export_text(self, *, tree: int | None = None, max_depth: int | None = None) -> str:
        """The trees as indented text, with a line for each branch.

        Parameters
        ----------
        tree : int, optional
            The position of one tree of an ensemble; by default, all are printed.
        max_depth : int, optional
            Deeper subtrees are folded.

        Returns
        -------
        str

        Examples
        --------
        >>> import silvics
        >>> model = silvics.TreeClassifier().fit([[1], [3]], ["no", "yes"])
        >>> model.export_text().splitlines()[:2]
        ['x0 <= 2: no (p=1.00, n=1)', 'x0 > 2: yes (p=1.00, n=1)']
        """
        return as_text(self._outlines(tree, max_depth))

    def export_rules(self, *, tree: int | None = None) -> str:
        """If-then rules that give the model's predictions, for missing and unseen values too.

        Parameters
        ----------
        tree : int, optional
            The position of one tree of an ensemble; by default, all are given.

        Returns
        -------
        str
            A rule on each line. Every row meets exactly one rule of each tree.

        Examples
        --------
        >>> import silvics
        >>> model = silvics.TreeClassifier().fit([[1], [3]], ["no", "yes"])
        >>> model.export_rules().splitlines()[1]
        'IF x0 > 2 THEN yes (p=1.00, n=1)'
        """
        check_form(self._fitted, "if-then", projections=True, link=True)
        return as_rules(self._outlines(tree))

    def export_json(self) -> str:
        """All that prediction needs, as JSON, for a program in any language.

        Returns
        -------
        str

        Examples
        --------
        >>> import json, silvics
        >>> model = silvics.TreeClassifier().fit([[1], [3]], ["no", "yes"])
        >>> json.loads(model.export_json())["trees"][0]["nodes"][0]["threshold"]
        2.0
        """
        return as_json(self._fitted)

    def export_dot(self, *, tree: int = 0, max_depth: int | None = None) -> str:
        """One tree in Graphviz's DOT language.

        Parameters
        ----------
        tree : int, default 0
            The position of the tree in an ensemble.
        max_depth : int, optional
            Deeper subtrees are folded.

        Returns
        -------
        str

        Examples
        --------
        >>> import silvics
        >>> silvics.TreeClassifier().fit([[1], [3]], ["no", "yes"]).export_dot()[:14]
        'digraph tree {'
        """
        return as_dot(Outline(self._fitted, tree, max_depth))

    def export_svg(
        self, *, tree: int = 0, max_depth: int | None = None, max_leaves: int | None = 64
    ) -> Drawing:
        """One tree as a drawing, which needs no Graphviz.

        Parameters
        ----------
        tree : int, default 0
            The position of the tree in an ensemble.
        max_depth : int, optional
            Deeper subtrees are folded.
        max_leaves : int or None, default 64
            A bigger tree has its lightest subtrees folded. None draws it whole.

        Returns
        -------
        str
            SVG text, which a notebook shows as a picture.

        Examples
        --------
        >>> import silvics
        >>> silvics.TreeClassifier().fit([[1], [3]], ["no", "yes"]).export_svg()[:4]
        '<svg'
        """
        return as_svg(Outline(self._fitted, tree, max_depth, max_leaves))

    def export_latex(
        self, *, tree: int = 0, max_depth: int | None = None, max_leaves: int | None = 24
    ) -> str:
        r"""One tree for a column of a paper, in LaTeX that needs no package.

        Parameters
        ----------
        tree : int, default 0
            The position of the tree in an ensemble.
        max_depth : int, optional
            Deeper subtrees are folded.
        max_leaves : int or None, default 24
            A bigger tree has its lightest subtrees folded. None sets it whole.

        Returns
        -------
        str
            A file to `\input`, or to compile by itself to a cropped PDF.

        Examples
        --------
        >>> import silvics
        >>> silvics.TreeClassifier().fit([[1], [3]], ["no", "yes"]).export_latex()[:25]
        '% !TEX program = pdflatex'
        """
        return as_latex(Outline(self._fitted, tree, max_depth, max_leaves))

    def _outlines(self, tree: int | None, max_depth: int | None = None) -> list[Outline]:
        positions = range(len(self._fitted.trees)) if tree is None else [tree]
        return [Outline(self._fitted, position, max_depth) for position in positions]
