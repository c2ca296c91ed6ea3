"""The experiments and claims of the papers whose methods are bundled."""

from typing import Any

from silvics import hookimpl


@hookimpl
def silvics_studies() -> dict[str, Any]:
    # Imported here, so that fitting a model does not load the experiment layer.
    from silvics_plugins.studies import gaigigr, posppd, wjd

    return {"gaigigr": gaigigr.STUDY, "posppd": posppd.STUDY, "wjd": wjd.STUDY}
