"""The plain data that an experiment leaves: what was run, and what came of each fold."""

from typing import TYPE_CHECKING, Any, TypedDict

import attrs

from silvics.experiment.metrics import ScoreColumn

if TYPE_CHECKING:
    from silvics.experiment.outputs import Outputs

FitKey = tuple[str, str, int, int]
"""A data set, a model, a repeat and a fold."""


def noise_suffix(share: float) -> str:
    """What follows the name of a design, or of a data set, to tell its label noise."""
    return f", {100 * share:g}% label noise"


@attrs.frozen
class Provenance:
    """A data set or a model of an experiment."""

    description: str
    digest: str
    """Changes with anything about it that could change a score."""


@attrs.frozen
class Manifest:
    """What an experiment runs, and with which releases."""

    design: str
    resampled: bool
    """Whether folds differ in their test rows, which intervals and t-tests rely on."""
    seed: int
    versions: dict[str, str]
    datasets: dict[str, Provenance]
    models: dict[str, Provenance]
    n_folds: dict[str, int]
    """Of each data set, over all repeats."""
    columns: dict[str, ScoreColumn]
    """What is measured on each fold."""
    shown: list[str]
    """The columns that the user asked to see. The first leads the report."""
    tuned: bool = False
    """Whether any model chooses its options in each fold."""
    sizes: list[int] = attrs.field(factory=list)
    diversity: dict[str, str] = attrs.field(factory=dict)
    """The hash of each measure whose correlation with accuracy is wanted."""
    notes: dict[str, list[str]] = attrs.field(factory=dict)
    """What a reader must be told about each data set to read its scores rightly."""
    positives: dict[str, str] = attrs.field(factory=dict)
    """The positive class of each data set that has two."""
    noise: dict[str, float] = attrs.field(factory=dict)
    """If there are several levels of label noise, that of each entry in `datasets`."""

    @classmethod
    def from_dict(cls, fields: dict[str, Any]) -> "Manifest":
        """The inverse of `attrs.asdict`."""
        entries: dict[str, Any] = {
            key: {name: Provenance(**entry) for name, entry in fields[key].items()}
            for key in ("datasets", "models")
        }
        entries["columns"] = {name: ScoreColumn(**each) for name, each in fields["columns"].items()}
        return cls(**(fields | entries))


class PoolDiversity(TypedDict):
    """How the trees of one ensemble differ. The matrices are `[tree][tree]`."""

    measure: str
    distances: list[list[float]]
    kappas: list[list[float]]
    errors: list[float]
    kept: list[int]


class Tuning(TypedDict):
    """A search in one fold: each candidate's mean inner score, and the position of the best."""

    metric: dict[str, Any]  #: the fields of its `ScoreColumn`
    candidates: list[dict[str, object]]
    scores: list[float | None]
    chosen: int


@attrs.frozen
class Record:
    """What came of one model on one fold: its scores, or its error."""

    dataset: str
    model: str
    repeat: int
    fold: int
    n_train: int
    n_test: int
    seed: int
    scores: dict[str, float | None] = attrs.field(factory=dict)
    """None where a metric is undefined on this fold. One that was not measured is absent."""
    error: str | None = None
    curve: dict[str, list[float]] | None = None
    """For a model that selects trees: accuracy by ensemble size, with and without its selector."""
    pool: PoolDiversity | None = None  #: for one fold of one ensemble
    correlations: dict[str, float | None] | None = None
    """For an ensemble: of each diversity measure with the accuracy of sub-ensembles."""
    tuning: Tuning | None = None
    notes: list[str] = attrs.field(factory=list)
    outputs: "Outputs | None" = None
    """Of a fold that is scored together with others, until they have all finished."""
    jackknife: dict[str, float | None] = attrs.field(factory=dict)
    """For each score that several folds have in common, a pseudo-value to estimate its error."""

    @property
    def choice(self) -> dict[str, object]:
        """The options that a tuned model chose on this fold."""
        return dict(self.tuning["candidates"][self.tuning["chosen"]]) if self.tuning else {}

    @property
    def key(self) -> FitKey:
        """Which model on which fold."""
        return self.dataset, self.model, self.repeat, self.fold
