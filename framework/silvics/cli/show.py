"""`silvics show`: what a model file holds."""

from silvics.cli.model_files import MaxDepth, ModelFile, TreePosition, emit
from silvics.cli.plugin_files import PluginFiles, load_plugin_files
from silvics.cli.running import note


def show(
    model: ModelFile,
    tree: TreePosition = None,
    max_depth: MaxDepth = None,
    plugin: PluginFiles = None,
) -> None:
    """Describe a saved model, and print its tree, or the first of an ensemble's."""
    from silvics.estimators.storage import load
    from silvics.render.summary import summary
    from silvics.render.wording import printable

    load_plugin_files(plugin)
    estimator = load(model)
    has_trees = estimator.model_.pool.all_trees or tree is not None
    text = estimator.export_text(tree=tree or 0, max_depth=max_depth) if has_trees else ""
    lines = [printable(" ".join(repr(estimator).split())), *summary(estimator.model_), "", text]
    emit(["\n".join(lines)], None)
    if text and tree is None and len(estimator.model_.trees) > 1:
        note("--tree N shows another tree, and `silvics export --format text` all of them.")
