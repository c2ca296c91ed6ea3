"""Silvics' own exceptions and warnings. Bad input is a plain ValueError or TypeError."""


class ComponentError(RuntimeError):
    """A component raised, or returned something that its protocol does not allow."""


class PluginWarning(UserWarning):
    """An installed plugin could not be loaded."""


class SlowCriterionWarning(UserWarning):
    """A criterion could not be compiled, so it runs as ordinary Python."""
