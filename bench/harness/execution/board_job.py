"""The last job of a task: put its rows on the board."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from bench.core.results import Row, RowFold, RowShare
from bench.harness.boards.update import add_rows
from bench.harness.execution.jobs import FitJob, Job, TimingJob
from bench.harness.store.manifest import Manifest
from bench.utils.serialise import digest

Fits = tuple[tuple[FitJob, ...], ...]
"""For each fold, one for each seed."""


@dataclass(frozen=True)
class RowJobs:
    """A row, and the jobs whose results it will name. A skipped row has none."""

    row: Row
    fits: Fits = ()
    timing: TimingJob | None = None
    shares: Mapping[float, Fits] = field(default_factory=dict)

    def jobs(self) -> list[FitJob]:
        fits = (fit for fits in (self.fits, *self.shares.values()) for fold in fits for fit in fold)
        return [*fits, *filter(None, [self.timing])]

    def finished(self, failures: Mapping[str, str]) -> Row:
        if reasons := [failures[fit.key] for fold in self.fits for fit in fold if fit.key in failures]:
            return replace(self.row.public(), status="failed", reason=reasons[0])
        timing = self.timing.key if self.timing and self.timing.key not in failures else ""
        shares = tuple(
            RowShare(share, tuple(map(_row_fold, fits)))
            for share, fits in self.shares.items()
            if not any(fit.key in failures for fold in fits for fit in fold)
        )
        return replace(self.row, folds=tuple(map(_row_fold, self.fits)) or self.row.folds, timing=timing, shares=shares)


def _row_fold(seeds: tuple[FitJob, ...]) -> RowFold:
    model_run, fits = seeds[0].model_run, tuple(fit.result_key() for fit in seeds)
    return RowFold(fits, dict(seeds[0].settings()), model_run.study_key, model_run.input_keys)


@dataclass(frozen=True)
class BoardJob(Job):
    manifest: Manifest
    """The board without its rows."""
    rows: tuple[RowJobs, ...]
    ensemble: bool
    failures: Mapping[str, str] = field(default_factory=dict)
    action = "write the leaderboard"

    @property
    def key(self) -> str:
        return digest(self.manifest.location, [planned.row.model for planned in self.rows])

    def after(self, failures: Mapping[str, str]) -> "BoardJob":
        return replace(self, failures=failures)

    def done(self) -> bool:
        return False

    def run(self) -> None:
        rows = [planned.finished(self.failures) for planned in self.rows]
        add_rows(self.experiment.store, self.manifest, rows, self.ensemble)
