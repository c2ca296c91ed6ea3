"""The plots of a report. Each returns a matplotlib figure, to be saved with `savefig`."""

from silvics.experiment.plots.comparison import (
    critical_difference,
    ensemble_size,
    score_bars,
    time_bars,
)

__all__ = ["critical_difference", "ensemble_size", "score_bars", "time_bars"]
