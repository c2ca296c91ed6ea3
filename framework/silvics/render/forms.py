"""Which models can be written out in which form."""

from silvics.ensemble.model import Model
from silvics.registry import describe
from silvics.tree.tree import Tree


def check_form(model: Model, form: str, *, spreading: bool = False, **holds: bool) -> None:
    """Refuse a model that a form cannot predict by. The flags tell what more the form holds."""
    model.require(f"The {form} form", **holds)
    if model.dynamic is not None:
        raise ValueError(
            f"The combiner {describe('combiner', model.dynamic.combiner)!r} looks at each row "
            f"anew, so this model has no {form} form. Save it as a model file, or fit it "
            "with a combiner whose votes are fixed"
        )
    if not spreading and any(map(spreads, model.trees)):
        raise ValueError(
            f"This model spreads a missing value over all branches, which its {form} form cannot "
            'say. Export it as text or JSON, or fit it with missing="branch"'
        )


def spreads(tree: Tree) -> bool:
    return tree.missing_spreads is not None and bool(tree.missing_spreads.any())
