"""Find components by name, and build them from specs such as `cluster(measure=wjd)`."""

from silvics.registry.components import (
    declared,
    describe,
    errors_attributed_to,
    fault,
    forbid_exit,
    options_of,
    resolve,
    signature_of,
    with_options,
    without_options,
)
from silvics.registry.discovery import (
    Entry,
    Registry,
    available,
    installed,
    load_plugin_file,
    suggest,
    suggest_entries,
)
from silvics.registry.hooks import API_VERSION, KINDS, hookimpl
from silvics.registry.specs import Spec, parse_spec
from silvics.registry.tasks import check_targets, check_task, task_of
from silvics.registry.writing import spec_of

__all__ = [
    "API_VERSION",
    "KINDS",
    "Entry",
    "Registry",
    "Spec",
    "available",
    "check_targets",
    "check_task",
    "declared",
    "describe",
    "errors_attributed_to",
    "fault",
    "forbid_exit",
    "hookimpl",
    "installed",
    "load_plugin_file",
    "options_of",
    "parse_spec",
    "resolve",
    "signature_of",
    "spec_of",
    "suggest",
    "suggest_entries",
    "task_of",
    "with_options",
    "without_options",
]
